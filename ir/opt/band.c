#include "ir/opt/band.h"

#include "ir/copy.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "support/integer.h"

enum {
    LEAST_BYTES = 1 << 17, // of the arrays between the stages
    BAND_BYTES = 1 << 14,  // of the same, in one band
    HALO_SHARE = 4,        // a band has at least this many rows for each that it computes again
};

// The rows of a value that a band needs: from its own first plus `low`, to its last plus `high`.
typedef struct {
    Range rows;
    int uses, slices; // by the Ops that are banded
    bool is_banded;
} BandNeed;

typedef struct {
    Arena *arena;
    const ValueUses *uses; // by Op, in the whole function
    Map needs;
    VEC(Op *) ops; // those that have a need, the latest first
} Statement;

// Whether its rows are made of the same rows of its operands, or for a view, of later ones.
static bool keeps_rows(const Op *op) {
    if (op->kind == OP_VIEW)
        return op->operand_count == 1 && op->access.view->source_rank &&
               op->access.view->axes[0].axis == 0 && op->access.view->axes[0].step == 1;
    return op_is_elementwise(op->kind) || (op->kind == OP_CONCAT && op->axis) ||
           (op->kind == OP_REDUCE && op->reduce.axis);
}

static int64_t shift_of(const Op *op) {
    return op->kind == OP_VIEW ? op->access.view->axes[0].offset : 0;
}

static void add_need(Statement *s, const Op *op, Range rows, bool is_slice) {
    BandNeed **need = (BandNeed **)pointer_map_slot(s->arena, &s->needs, op);
    if (!*need)
        *need = arena_copy(s->arena, &(BandNeed){.rows = rows}, sizeof(BandNeed));
    (*need)->rows =
        (Range){min64((*need)->rows.low, rows.low), max64((*need)->rows.high, rows.high)};
    (*need)->uses++;
    (*need)->slices += is_slice;
}

// Whether a band can read its part of the value without the whole being put in memory first.
static bool is_at_hand(const Op *value, const Op *store) {
    if (value->kind == OP_VIEW)
        value = value->operands[0];
    return value->kind == OP_LOAD
               ? value->access.variable != store->access.variable
               : value->kind == OP_CONSTANT || type_bytes(value->type) < BAND_BYTES;
}

// Gives the bytes of the banded arrays that several slices read, or 0 if bands would not pay.
static int64_t find_needs(Statement *s, const Block *before, const Op *store, int64_t *halo) {
    int64_t bytes = 0;
    add_need(s, store->operands[0], (Range){0, 0}, false);
    for (int at = before->count - 1; at >= 0; at--) {
        Op *op = before->items[at];
        BandNeed *need = pointer_map_get(&s->needs, op);
        if (!need)
            continue;
        if (need->uses != s->uses[op->id].count || !keeps_rows(op)) {
            if (!is_at_hand(op, store))
                return 0;
            continue;
        }
        need->is_banded = true;
        vec_push(s->arena, &s->ops, op);
        bytes += need->slices > 1 && op->kind != OP_VIEW ? type_bytes(op->type) : 0;
        *halo = max64(*halo, need->rows.high - need->rows.low);
        for (int i = 0; i < op->operand_count; i++)
            add_need(s, op->operands[i],
                     (Range){need->rows.low + shift_of(op), need->rows.high + shift_of(op)},
                     op->kind == OP_VIEW);
    }
    return bytes;
}

// `count` rows of a value, from `first + offset` on.
static Op *build_rows(Builder *builder, const Statement *s, const Copies *copies, Op *value,
                      Op *first, int64_t offset, int64_t count) {
    const BandNeed *need = pointer_map_get(&s->needs, value);
    Op *source = copies_get(copies, value);
    View view = view_slice(builder->ir, source->type, 0,
                           offset - (need->is_banded ? need->rows.low : 0), count, 1);
    view.axes[0].start = need->is_banded ? NULL : first;
    return build_compact_view(builder, source, &view);
}

static void build_band(Builder builder, const Statement *s, const Op *store, Op *first,
                       int64_t rows) {
    Copies copies = {.arena = s->arena};
    first = build_convert(&builder, ELEMENT_I64, first);
    for (int at = s->ops.count - 1; at >= 0; at--) {
        const Op *op = s->ops.items[at];
        Range needed = ((const BandNeed *)pointer_map_get(&s->needs, op))->rows;
        int64_t count = rows + needed.high - needed.low;
        builder.span = op->span;
        Op **operands = arena_array(s->arena, Op *, op->operand_count);
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = build_rows(&builder, s, &copies, op->operands[i], first,
                                     needed.low + shift_of(op), count);
        Op draft = *op;
        draft.type = view_slice(builder.ir, op->type, 0, 0, count, 1).type;
        View view = op->kind == OP_VIEW ? *op->access.view : (View){0};
        view.type = draft.type;
        view.axes[0].offset = 0;
        copies_set(&copies, op, build_like(&builder, &draft, operands, NULL, &view));
    }
    builder.span = store->span;
    View band = view_slice(builder.ir, store->access.view->type, 0, 0, rows, 1);
    band.axes[0].start = first;
    band = build_composed_view(&builder, store->access.view, &band);
    build_store(&builder, store->access.variable, &band, copies_get(&copies, store->operands[0]));
}

static bool band_statement(Rewriting *rewriting, Op *op) {
    rewrite_inside(rewriting, op);
    if (op->kind != OP_STORE || !op->operands[0]->type->rank ||
        8 * type_bytes(op->operands[0]->type) < LEAST_BYTES)
        return false;
    Builder builder = rewriting->builder;
    Statement s = {rewriting->arena, .uses = rewriting->context};
    int64_t halo = 0, bytes = find_needs(&s, builder.block, op, &halo);
    if (bytes < LEAST_BYTES)
        return false;
    int64_t all = op->operands[0]->type->dims[0];
    int64_t least = max64(ceil_divide(all * BAND_BYTES, bytes), HALO_SHARE * halo), rows = least;
    // Whole bands need no code for the rest.
    while (rows < 2 * least && all % rows)
        rows++;
    rows = all % rows ? least : rows;
    if (all < 4 * rows)
        return false;
    int64_t rest = all / rows * rows;
    Builder inside = builder;
    Op *first = enter_for(&inside, build_i32(builder.ir, 0), build_i32(builder.ir, rest), rows);
    build_band(inside, &s, op, first, rows);
    if (rest < all)
        build_band(builder, &s, op, build_i32(builder.ir, rest), all - rest);
    return true;
}

bool band_statements(Ir *ir, Function *function) {
    Arena arena = {0};
    bool changed = rewrite_ops(ir, function, band_statement, count_uses(&arena, function));
    arena_free(&arena);
    return changed;
}
