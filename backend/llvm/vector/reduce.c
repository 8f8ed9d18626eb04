#include "backend/llvm/vector/reduce.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/isel/long_sum.h"
#include "backend/llvm/vector/cost.h"
#include "backend/llvm/vector/nest.h"
#include "backend/llvm/vector/shuffle.h"
#include "backend/llvm/vector/store.h"
#include "backend/llvm/vector/value.h"
#include "support/integer.h"

#include <math.h>

enum { SHORT_AXIS = 9, ACCUMULATOR_REGISTERS = 4 };

// The operand as [outer, entries, inner].
typedef struct {
    int64_t outer, entries, inner;
} Extents;

static Extents extents_of(const Op *op) {
    const Type *type = op->operands[0]->type;
    int64_t strides[MAX_RANK];
    type_strides(type, strides);
    int64_t inner = strides[op->reduce.axis];
    return (Extents){op->type->count / inner, type->dims[op->reduce.axis], inner};
}

bool needs_own_nest(const Op *op) {
    if (op->kind != OP_REDUCE)
        return op->kind == OP_MMUL;
    int64_t entries = extents_of(op).entries;
    return entries > SHORT_AXIS || entries > 2 * op->type->count;
}

static LLVMValueRef combine(const Code *code, const Op *op, LLVMValueRef a, LLVMValueRef b) {
    return arithmetic_combine(code, op->reduce.combine, op->type->element, a, b);
}

LLVMValueRef reduce_entries(const Code *code, const Op *op, LLVMValueRef *entries) {
    Extents extents = extents_of(op);
    int partials = reduce_partials(extents.entries, extents.inner);
    for (int i = partials; i < extents.entries; i++)
        entries[i % partials] = combine(code, op, entries[i % partials], entries[i]);
    for (int half = partials / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            entries[i] = combine(code, op, entries[i], entries[i + half]);
    return entries[0];
}

// What gives back, bit for bit, any entry that it is combined with.
static LLVMValueRef identity(const Code *code, const Op *op, int lanes) {
    Element element = op->type->element;
    OpKind kind = op->reduce.combine;
    Scalar value = {.u = kind == OP_AND || kind == OP_MIN ? UINT64_MAX : 0};
    if (element_is_float(element))
        value.f = kind == OP_ADD ? -0.0 : kind == OP_MIN ? INFINITY : -INFINITY;
    else if (element == ELEMENT_BOOL)
        value.u &= 1;
    else if (element_class(element) == CLASS_SIGNED && (kind == OP_MIN || kind == OP_MAX))
        value.u ^= UINT64_MAX << (8 * element_bytes(element) - 1);
    uint64_t bits = 0;
    scalar_store(element, &bits, 0, value);
    Constant constant = {type_scalar(code->module->ir, element), true, &bits};
    return code_splat(code, code_element(code, &constant, 0), lanes);
}

// The entries that one tile of the result is made from.
typedef struct {
    TileCounter counter;
    LaneMap whole, rest; // `partials` entries in each trip, and then those that are left
} ReducedEntries;

typedef struct {
    Nest nest;               // over the result
    ReducedEntries *entries; // for each of its tiles
    TileCost tile_cost;
} Scheme;

static LaneMap spread_entries(Arena *arena, const LaneMap *first, int64_t from, int count,
                              int64_t inner) {
    int64_t *lanes = arena_array(arena, int64_t, count * first->lane_count);
    for (int i = 0; i < count * first->lane_count; i++)
        lanes[i] = first->lanes[i % first->lane_count] + (from + i / first->lane_count) * inner;
    return (LaneMap){count * first->lane_count, first->term_count, lanes, first->terms};
}

static Scheme make_scheme(Emitter *emitter, const Op *op, const NestAxis *axes, int axis_count,
                          int partials) {
    Arena *arena = emitter->code.arena;
    Extents extents = extents_of(op);
    int64_t trips = extents.entries / partials;
    StrideMap to_entry =
        stride_map_matrix(extents.outer, extents.inner, extents.entries * extents.inner, 1);
    Scheme scheme = {.nest = nest_make(arena, axes, axis_count, 1)};
    scheme.entries = arena_array(arena, ReducedEntries, scheme.nest.tiles.count);
    Demands demands = {0};
    for (int i = 0; i < scheme.nest.tiles.count; i++) {
        ReducedEntries *entries = &scheme.entries[i];
        LaneMap first;
        lane_map_through(arena, &scheme.nest.tiles.items[i].tile, &to_entry, &first);
        entries->counter =
            (TileCounter){.last = trips - 1, .changes = lane_map_changes(&first) * (double)trips};
        LaneMap moving =
            lane_map_with_term(arena, &first, &entries->counter, partials * extents.inner);
        entries->whole = spread_entries(arena, &moving, 0, partials, extents.inner);
        entries->rest = spread_entries(arena, &first, trips * partials,
                                       (int)(extents.entries % partials), extents.inner);
        vec_push(arena, &demands, (Demand){op->operands[0], entries->whole});
        if (entries->rest.lane_count)
            vec_push(arena, &demands, (Demand){op->operands[0], entries->rest});
    }
    scheme.tile_cost = cost_of_demands(emitter, &demands);
    return scheme;
}

// With the axes on each side of the reduced one collapsed, or else apart, whichever is cheaper.
static Scheme choose_scheme(Emitter *emitter, const Op *op, int partials, int64_t lanes) {
    Extents extents = extents_of(op);
    NestAxis axes[MAX_RANK] = {{extents.outer, extents.inner, 1},
                               {extents.inner, 1, partials > 1 ? extents.inner : lanes}};
    Scheme collapsed = make_scheme(emitter, op, axes, 2, partials);
    if (!collapsed.tile_cost.wanted.count || op->type->rank < 2)
        return collapsed;
    StrideMap shape = stride_map_dense(op->type);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t box = partials > 1 ? shape.dims[axis] : max64(1, lanes / shape.strides[axis]);
        axes[axis] =
            (NestAxis){shape.dims[axis], shape.strides[axis], axis < op->reduce.axis ? 1 : box};
    }
    Scheme apart = make_scheme(emitter, op, axes, shape.rank, partials);
    return apart.tile_cost.cost < collapsed.tile_cost.cost ? apart : collapsed;
}

// One tile of a result, while its entries are combined.
typedef struct {
    Emitter *emitter;
    const Op *op;
    // The least or the greatest of two floats is one instruction, but that may drop a NaN. For a
    // lone result this i1 notes them apart, so that the chain of values doesn't wait. Otherwise it
    // is NULL.
    LLVMValueRef has_nan;
} Reducer;

static LLVMValueRef take_entries(Reducer *reducer, LaneMap tile) {
    const Code *code = &reducer->emitter->code;
    LLVMValueRef values = body_value(&(TileBody){.emitter = reducer->emitter},
                                     (Demand){reducer->op->operands[0], tile});
    if (reducer->has_nan) {
        LLVMValueRef nans = LLVMBuildFCmp(code->builder, LLVMRealUNO, values, values, "");
        nans = tile.lane_count > 1 ? code_apply(code, "vector.reduce.or", nans, NULL, NULL) : nans;
        reducer->has_nan = LLVMBuildOr(code->builder, reducer->has_nan, nans, "");
    }
    return values;
}

static LLVMValueRef merge(const Reducer *reducer, LLVMValueRef a, LLVMValueRef b) {
    const Code *code = &reducer->emitter->code;
    if (!reducer->has_nan)
        return combine(code, reducer->op, a, b);
    LLVMRealPredicate wins = reducer->op->reduce.combine == OP_MIN ? LLVMRealOLT : LLVMRealOGT;
    return LLVMBuildSelect(code->builder, LLVMBuildFCmp(code->builder, wins, b, a, ""), b, a, "");
}

static LLVMValueRef emit_partials(Reducer *reducer, ReducedEntries *entries) {
    const Code *code = &reducer->emitter->code;
    int lanes = entries->whole.lane_count;
    LLVMValueRef partials;
    if (entries->counter.last == 0) {
        partials = take_entries(reducer, entries->whole);
    } else {
        LLVMValueRef start = identity(code, reducer->op, lanes);
        CountedLoop loop = code_loop_begin(code, code_i64(code, 0));
        entries->counter.value = loop.counter;
        LLVMValueRef carried = code_loop_value(code, &loop, start);
        LLVMValueRef had_nan =
            reducer->has_nan ? code_loop_value(code, &loop, reducer->has_nan) : NULL;
        reducer->has_nan = had_nan;
        partials = merge(reducer, carried, take_entries(reducer, entries->whole));
        code_loop_carry(code, carried, partials);
        if (had_nan)
            code_loop_carry(code, had_nan, reducer->has_nan);
        code_loop_end(code, &loop, 1, code_i64(code, entries->counter.last + 1));
    }
    int rest = entries->rest.lane_count;
    if (!rest)
        return partials;
    LLVMValueRef halves[] = {merge(reducer, shuffle_slice(code, partials, 0, rest),
                                   take_entries(reducer, entries->rest)),
                             shuffle_slice(code, partials, rest, lanes - rest)};
    return shuffle_join(code, halves, 2);
}

static LLVMValueRef emit_result(Emitter *emitter, const Op *op, ReducedEntries *entries,
                                int lanes) {
    const Code *code = &emitter->code;
    Element element = op->type->element;
    Reducer reducer = {.emitter = emitter, .op = op};
    if (lanes == 1 && reduce_keeps_nan(op->reduce.combine, element) && element_bytes(element) >= 4)
        reducer.has_nan = LLVMConstNull(LLVMInt1TypeInContext(code->module->context));
    LLVMValueRef value = emit_partials(&reducer, entries);
    if (element == ELEMENT_BOOL && lanes == 1 && code_lanes(value) > 1 &&
        (op->reduce.combine == OP_OR || op->reduce.combine == OP_AND))
        return code_apply(code,
                          op->reduce.combine == OP_OR ? "vector.reduce.or" : "vector.reduce.and",
                          value, NULL, NULL);
    for (int half = code_lanes(value) / 2; half >= lanes; half /= 2)
        value = merge(&reducer, shuffle_slice(code, value, 0, half),
                      shuffle_slice(code, value, half, half));
    return reducer.has_nan ? LLVMBuildSelect(code->builder, reducer.has_nan,
                                             LLVMConstReal(LLVMTypeOf(value), NAN), value, "")
                           : value;
}

// Whether it joins 1, 2, 4... where a mask is true, which gives the bits of that mask.
static bool packs_bits(const Op *op) {
    const Op *terms = op->operands[0];
    if (op->type->rank || !element_is_integer(op->type->element) || terms->kind != OP_SELECT ||
        (op->reduce.combine != OP_OR && op->reduce.combine != OP_ADD) ||
        terms->type->count != 8L * element_bytes(op->type->element) ||
        terms->operands[1]->kind != OP_CONSTANT || terms->operands[2]->kind != OP_CONSTANT)
        return false;
    for (int i = 0; i < terms->type->count; i++)
        if (constant_at(terms->operands[1]->constant, i).u != UINT64_C(1) << i ||
            constant_at(terms->operands[2]->constant, i).u)
            return false;
    return true;
}

static bool emit_packed_bits(Emitter *emitter, const Op *op, const ArrayPlace *dense) {
    if (!packs_bits(op))
        return false;
    const Code *code = &emitter->code;
    const Op *mask = op->operands[0]->operands[0];
    LaneMap first = lane_map_first();
    Demand all = {mask, lane_map_spread(code->arena, &first, 0, (int)mask->type->count, 1)};
    if (emitter_is_ready(emitter, op->operands[0]) ||
        cost_of_demands(emitter, &(Demands){&all, 1, 1}).wanted.count)
        return false;
    memref_store(code, dense->memref, &first,
                 LLVMBuildBitCast(code->builder, body_value(&(TileBody){.emitter = emitter}, all),
                                  code_register_type(code->module, op->type->element), ""));
    return true;
}

void emit_reduction(Emitter *emitter, const Op *op, const ArrayPlace *dense) {
    if (emit_dot_sum(emitter, op, dense) || emit_packed_bits(emitter, op, dense))
        return;
    const Code *code = &emitter->code;
    Extents extents = extents_of(op);
    int64_t lanes = (int64_t)ACCUMULATOR_REGISTERS * code->module->cpu->vector_bytes /
                    element_bytes(op->type->element);
    int partials = reduce_partials(extents.entries, extents.inner);
    // Integers give the same result in any order, so they fill just the registers that there are.
    if (!element_is_float(op->type->element)) {
        if (op->type->element == ELEMENT_BOOL)
            lanes /= ACCUMULATOR_REGISTERS;
        for (partials = 1; 2 * partials <= min64(extents.entries, lanes / extents.inner);)
            partials *= 2;
    }
    Scheme scheme = choose_scheme(emitter, op, partials, lanes);
    while (scheme.tile_cost.wanted.count) {
        emit_materialised(emitter, scheme.tile_cost.wanted.items, scheme.tile_cost.wanted.count);
        scheme = choose_scheme(emitter, op, partials, lanes);
    }
    scheme.nest.nanoseconds = tile_cost_nanoseconds(&scheme.tile_cost) +
                              (double)type_bytes(op->operands[0]->type) * NANOSECONDS_PER_BYTE;
    for (NestWriter writer = {.code = code, .nest = &scheme.nest, .splitter = emitter};
         nest_next(&writer);) {
        LLVMValueRef value = emit_result(emitter, op, &scheme.entries[writer.tiles_begun - 1],
                                         writer.tile->tile.lane_count);
        memref_store(code, dense->memref, &writer.tile->tile, value);
    }
}
