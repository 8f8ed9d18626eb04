#include "backend/llvm/isel/long_sum.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/isel/dot.h"
#include "backend/llvm/vector/cost.h"
#include "backend/llvm/vector/demand.h"
#include "backend/llvm/vector/nest.h"
#include "backend/llvm/vector/shuffle.h"
#include "backend/llvm/vector/store.h"
#include "backend/llvm/vector/value.h"
#include "support/integer.h"

enum { SUM_REGISTERS = 4, MOST_UNROLLED_TRIPS = 4, MOST_WIDE_ENTRIES = 1 << 16 };

typedef struct {
    Emitter *emitter;
    const Dot *dot;
    Op *factors[2]; // as the instruction takes them
    bool is_wide;   // the sum may pass 32 bits
} DotSum;

// What a wide sum has for each lane: the sum modulo 2^32, and that of the terms' high halves. Their
// low halves add up to less than 2^32, so the two give it exactly. Only `low` is used otherwise.
typedef struct {
    LLVMValueRef low, high;
} LaneSums;

static bool fits(const Op *op, Element element) {
    int64_t values = (int64_t)1 << 8 * element_bytes(element);
    int64_t low = element == ELEMENT_U8 ? 0 : -values / 2;
    return op->range.low >= low && op->range.high < low + values;
}

static bool keeps_values(const Op *op) {
    if (op->kind != OP_CONVERT)
        return false;
    Element from = op->operands[0]->type->element;
    return from == ELEMENT_BOOL || (op->exact && element_is_integer(from));
}

// The same values in the same order, before they were widened or reshaped.
static Op *source_of(Emitter *emitter, Op *op) {
    while (!emitter_is_ready(emitter, op) && (op->kind == OP_RESHAPE || keeps_values(op)))
        op = op->operands[0];
    return op;
}

// Whether it is computed in lanes of at most 16 bits.
static bool is_narrow(Emitter *emitter, Op *op) {
    op = source_of(emitter, op);
    bool compares = op->kind >= OP_EQ && op->kind <= OP_LE;
    return element_bytes((compares ? op->operands[0] : op)->type->element) <= 2;
}

// Narrows before a broadcast, so that what repeats is converted only once.
static Op *narrowed(Emitter *emitter, Op *op, Element element) {
    Builder *builder = &emitter->builder;
    if (emitter_is_ready(emitter, op) || op->type->element == element)
        return build_convert(builder, element, op);
    if (keeps_values(op))
        return narrowed(emitter, op->operands[0], element);
    // A sum's low bits need only those of its operands.
    if ((op->kind == OP_ADD || op->kind == OP_SUB) &&
        element_bytes(op->type->element) > element_bytes(element) &&
        is_narrow(emitter, op->operands[0]) && is_narrow(emitter, op->operands[1])) {
        Op *left = narrowed(emitter, op->operands[0], element);
        return build_binary(builder, op->kind, left, narrowed(emitter, op->operands[1], element));
    }
    if (op->kind == OP_RESHAPE)
        return build_reshape(builder, narrowed(emitter, op->operands[0], element), op->type->rank,
                             op->type->dims);
    if (op->kind != OP_VIEW || op->operand_count > 1 ||
        op->type->count < op->operands[0]->type->count)
        return build_convert(builder, element, op);
    View view = *op->access.view;
    view.type = type_with_element(builder->ir, view.type, element);
    return build_view(builder, narrowed(emitter, op->operands[0], element), &view);
}

static bool choose_dot(DotSum *sum, Op *const *factors, int64_t entries) {
    static const Element pairs[][2] = {{ELEMENT_I8, ELEMENT_I8},
                                       {ELEMENT_U8, ELEMENT_U8},
                                       {ELEMENT_U8, ELEMENT_I8},
                                       {ELEMENT_I16, ELEMENT_I16}};
    const Cpu *cpu = sum->emitter->code.module->cpu;
    for (int i = 0; i < 2 * COUNT_OF(pairs); i++) {
        const Element *pair = pairs[i / 2];
        Op *a = factors[i % 2], *b = factors[1 - i % 2];
        sum->dot = dot_find(cpu, ELEMENT_I32, pair[0], pair[1]);
        if (!sum->dot || !fits(a, pair[0]) || !fits(b, pair[1]) ||
            entries * element_bytes(pair[0]) < cpu->vector_bytes)
            continue;
        sum->factors[0] = narrowed(sum->emitter, a, pair[0]);
        sum->factors[1] = narrowed(sum->emitter, b, pair[1]);
        return true;
    }
    return false;
}

static Op *filled(Emitter *emitter, const Op *like, int64_t value) {
    Builder *builder = &emitter->builder;
    return build_broadcast(builder, build_integer(builder->ir, ELEMENT_U8, value), like->type);
}

// The subtraction of bytes whose magnitude `op` is, or NULL.
static Op *byte_difference(Emitter *emitter, const Op *op) {
    if (op->kind != OP_ABS || emitter_is_ready(emitter, op))
        return NULL;
    Op *difference = source_of(emitter, op->operands[0]);
    return difference->kind == OP_SUB && difference->exact &&
                   !emitter_is_ready(emitter, difference) &&
                   fits(difference->operands[0], ELEMENT_U8) &&
                   fits(difference->operands[1], ELEMENT_U8)
               ? difference
               : NULL;
}

// A plain term is its distance from zero, or its product with one.
static bool choose_factors(DotSum *sum, Op *terms, int64_t entries) {
    Emitter *emitter = sum->emitter;
    if (terms->kind == OP_MUL || (terms->kind == OP_MAC && !terms->operands[0]->range.low &&
                                  !terms->operands[0]->range.high))
        return choose_dot(sum, terms->operands + terms->operand_count - 2, entries);
    Op *source = source_of(emitter, terms);
    Op *difference = byte_difference(emitter, source);
    if (!difference && !is_narrow(emitter, source))
        return false;
    sum->dot = dot_find_distance(emitter->code.module->cpu);
    if (!sum->dot || !fits(source, ELEMENT_U8) || entries < sum->dot->vector_bytes)
        return choose_dot(sum, (Op *[]){source, filled(emitter, source, 1)}, entries);
    sum->factors[0] = narrowed(emitter, difference ? difference->operands[0] : source, ELEMENT_U8);
    sum->factors[1] = difference ? narrowed(emitter, difference->operands[1], ELEMENT_U8)
                                 : filled(emitter, source, 0);
    return true;
}

// One row's entries: whole groups of registers in a loop, and then a register at a time.
typedef struct {
    TileCounter counter;
    VEC(LaneMap) looped;
    VEC(LaneMap) rest;
} SumRow;

static SumRow *cut_row(const DotSum *sum, const LaneMap *result, int64_t entries,
                       Demands *demands) {
    Arena *arena = sum->emitter->code.arena;
    int64_t each = sum->dot->vector_bytes / element_bytes(sum->dot->a);
    int64_t trips = entries / (SUM_REGISTERS * each);
    LaneMap first;
    StrideMap to_entry = stride_map_matrix(sum->factors[0]->type->count / entries, 1, entries, 1);
    lane_map_through(arena, result, &to_entry, &first);
    SumRow *row = arena_new(arena, SumRow);
    row->counter =
        (TileCounter){.last = trips - 1, .changes = lane_map_changes(&first) * (double)trips};
    int64_t done = 0;
    if (trips > MOST_UNROLLED_TRIPS) {
        LaneMap moving = lane_map_with_term(arena, &first, &row->counter, SUM_REGISTERS * each);
        for (int i = 0; i < SUM_REGISTERS; i++)
            vec_push(arena, &row->looped, lane_map_spread(arena, &moving, i * each, (int)each, 1));
        done = trips * SUM_REGISTERS * each;
    }
    for (; done < entries; done += each)
        vec_push(arena, &row->rest,
                 lane_map_spread(arena, &first, done, (int)min64(each, entries - done), 1));
    for (int side = 0; side < 2; side++) {
        vec_each (tile, &row->looped)
            vec_push(arena, demands, (Demand){sum->factors[side], *tile});
        vec_each (tile, &row->rest)
            vec_push(arena, demands, (Demand){sum->factors[side], *tile});
    }
    return row;
}

static LaneSums add_tile(const DotSum *sum, LaneSums sums, const LaneMap *tile) {
    const Code *code = &sum->emitter->code;
    TileBody body = {.emitter = sum->emitter};
    LLVMValueRef a = body_value(&body, (Demand){sum->factors[0], *tile});
    LLVMValueRef b = body_value(&body, (Demand){sum->factors[1], *tile});
    if (!sum->is_wide)
        return (LaneSums){dot_apply(code, sum->dot, sums.low, a, b), sums.high};
    // Two products of 16 bits may be 2^31, so each term is made one too small.
    LLVMTypeRef type = LLVMTypeOf(sums.low);
    // LLVM would make the -1 anew each time, by an instruction that waits for its register.
    LLVMValueRef term =
        dot_apply(code, sum->dot, code_opaque(code, code_integer(code, type, -1)), a, b);
    LLVMValueRef high = LLVMBuildAShr(code->builder, term, code_integer(code, type, 16), "");
    return (LaneSums){LLVMBuildAdd(code->builder, sums.low, term, ""),
                      LLVMBuildAdd(code->builder, sums.high, high, "")};
}

// The totals of `low` and of `high`, side by side. They share the steps across the lanes.
static LLVMValueRef add_across(const Code *code, LaneSums sums) {
    int lanes = code_lanes(sums.low), *picks = arena_array(code->arena, int, lanes);
    LLVMValueRef both = shuffle_join(code, (LLVMValueRef[]){sums.low, sums.high}, 2), halves[2];
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < lanes; i++)
            picks[i] = i % 2 * lanes + i / 4 * 4 + 2 * half + i / 2 % 2;
        halves[half] = shuffle_pick(code, both, picks, lanes);
    }
    both = LLVMBuildAdd(code->builder, halves[0], halves[1], "");
    for (lanes /= 2; lanes >= 2; lanes /= 2)
        both = LLVMBuildAdd(code->builder, shuffle_slice(code, both, 0, lanes),
                            shuffle_slice(code, both, lanes, lanes), "");
    return both;
}

// `terms` is how many were added, in all lanes.
static LLVMValueRef wide_total(const Code *code, LaneSums sums, int64_t terms) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef both = add_across(code, sums);
    LLVMValueRef low = shuffle_slice(code, both, 0, 1), high = shuffle_slice(code, both, 1, 1);
    high = LLVMBuildMul(builder, arithmetic_convert(code, ELEMENT_I64, ELEMENT_I32, high),
                        code_i64(code, 1 << 16), "");
    low = LLVMBuildSub(builder, low, arithmetic_convert(code, ELEMENT_I32, ELEMENT_I64, high), "");
    return LLVMBuildAdd(builder, LLVMBuildAdd(builder, high, code_i64(code, terms), ""),
                        arithmetic_convert(code, ELEMENT_I64, ELEMENT_U32, low), "");
}

static LLVMValueRef emit_row(const DotSum *sum, SumRow *row, Element element) {
    const Code *code = &sum->emitter->code;
    int lanes = sum->dot->vector_bytes / 4;
    LLVMValueRef zeros = LLVMConstNull(code_vector_type(code->module->i32, lanes));
    LaneSums totals[SUM_REGISTERS], carried[SUM_REGISTERS];
    for (int i = 0; i < SUM_REGISTERS; i++)
        totals[i] = (LaneSums){zeros, zeros};
    if (row->looped.count) {
        CountedLoop loop = code_loop_begin(code, code_i64(code, 0));
        row->counter.value = loop.counter;
        for (int i = 0; i < SUM_REGISTERS; i++)
            carried[i] = (LaneSums){code_loop_value(code, &loop, zeros),
                                    code_loop_value(code, &loop, zeros)};
        for (int i = 0; i < SUM_REGISTERS; i++)
            totals[i] = add_tile(sum, carried[i], &row->looped.items[i]);
        for (int i = 0; i < SUM_REGISTERS; i++) {
            code_loop_carry(code, carried[i].low, totals[i].low);
            code_loop_carry(code, carried[i].high, totals[i].high);
        }
        code_loop_end(code, &loop, 1, code_i64(code, row->counter.last + 1));
    }
    for (int i = 0; i < row->rest.count; i++)
        totals[i % SUM_REGISTERS] = add_tile(sum, totals[i % SUM_REGISTERS], &row->rest.items[i]);
    for (int i = 1; i < SUM_REGISTERS; i++)
        totals[0] = (LaneSums){LLVMBuildAdd(code->builder, totals[0].low, totals[i].low, ""),
                               LLVMBuildAdd(code->builder, totals[0].high, totals[i].high, "")};
    if (!sum->is_wide)
        return arithmetic_convert(code, element, ELEMENT_I32,
                                  code_apply(code, "vector.reduce.add", totals[0].low, NULL, NULL));
    int64_t tiles = row->looped.count * (row->counter.last + 1) + row->rest.count;
    return wide_total(code, totals[0], tiles * lanes);
}

bool emit_dot_sum(Emitter *emitter, const Op *op, const ArrayPlace *dense) {
    const Code *code = &emitter->code;
    Op *terms = op->operands[0];
    int64_t entries = terms->type->dims[op->reduce.axis];
    Element element = op->type->element;
    DotSum sum = {.emitter = emitter, .is_wide = element == ELEMENT_I64 && !fits(op, ELEMENT_I32)};
    if (op->reduce.combine != OP_ADD ||
        (element != ELEMENT_I32 && element != ELEMENT_U32 && element != ELEMENT_I64) ||
        (sum.is_wide && entries > MOST_WIDE_ENTRIES) || op->reduce.axis != terms->type->rank - 1 ||
        emitter_is_ready(emitter, terms) || !choose_factors(&sum, terms, entries) ||
        (sum.is_wide && sum.dot->a != ELEMENT_I16))
        return false;
    StrideMap shape = stride_map_dense(op->type);
    NestAxis axes[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        axes[axis] = (NestAxis){shape.dims[axis], shape.strides[axis], 1};
    Nest nest = nest_make(code->arena, axes, shape.rank, 1);
    Demands demands = {0};
    SumRow *row = cut_row(&sum, &nest.tiles.items[0].tile, entries, &demands);
    for (TileCost tile_cost; (tile_cost = cost_of_demands(emitter, &demands)).wanted.count;)
        emit_materialised(emitter, tile_cost.wanted.items, tile_cost.wanted.count);
    nest.nanoseconds = (double)terms->type->count * NANOSECONDS_PER_BYTE;
    for (NestWriter writer = {.code = code, .nest = &nest, .splitter = emitter};
         nest_next(&writer);)
        memref_store(code, dense->memref, &writer.tile->tile, emit_row(&sum, row, element));
    return true;
}
