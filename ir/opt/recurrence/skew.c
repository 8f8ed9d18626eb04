// A band of rows has three parts: the triangle in which its upper rows get ahead, the loop in which
// all take a step together, and the triangle in which the lower ones catch up.
#include "ir/opt/recurrence/skew.h"

#include "ir/copy.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "support/integer.h"

enum {
    BAND_ROWS = 4,
    MOST_OPS = 96,
    MOST_ACCESSES = 32,
    SPARE_COLUMNS = 2, // so that a row doesn't wait for what the one above has only just stored
    LEAST_SHARE = 4,   // of a row's length to that of a triangle
};

typedef struct {
    Arena *arena;
    const Op *rows, *columns;
    int64_t lag; // of each row behind the one above
} SkewedNest;

// More than MOST_OPS, unless it has only scalar arithmetic and stores. Branches would be no
// easier to predict.
static int count_plain_ops(const Block *block) {
    vec_each (item, block) {
        const Op *op = *item;
        const Type *type = op->kind == OP_STORE ? op->access.view->type : op->type;
        if ((type && type->rank) || op_is_math(op->kind) || op->kind == OP_CALL ||
            (op_has_effect(op) && op->kind != OP_STORE))
            return MOST_OPS + 1;
    }
    return block->count;
}

// The axis whose index is the counter plus a constant, which `*offset` gets. -1 if there is none.
static int axis_of(const Op *access, const Op *loop, int64_t *offset) {
    const View *view = access->access.view;
    for (int axis = 0; axis < view->source_rank; axis++) {
        Affine start = affine_of(view->axes[axis].start);
        *offset = start.offset + view->axes[axis].offset;
        if (start.count == 1 && start.terms[0].value == loop && start.terms[0].scale == 1)
            return axis;
    }
    return -1;
}

// Raises the lag so that a row comes to a place only after the rows above it have.
static bool keep_order(SkewedNest *nest, const Op *a, const Op *b) {
    int64_t rows[2], columns[2];
    int down = axis_of(a, nest->rows, &rows[0]), along = axis_of(a, nest->columns, &columns[0]);
    if (down < 0 || along < 0 || axis_of(b, nest->rows, &rows[1]) != down ||
        axis_of(b, nest->columns, &columns[1]) != along)
        return false;
    if (rows[0] > rows[1])
        nest->lag = max64(nest->lag, ceil_divide(columns[1] - columns[0], rows[0] - rows[1]));
    return true;
}

static bool find_lag(SkewedNest *nest) {
    const LoopAnalysis *outer = analyse_loop(nest->arena, nest->rows);
    const LoopAnalysis *inner = analyse_loop(nest->arena, nest->columns);
    bool waits = false;
    vec_each (item, &outer->variables) {
        const VariableAccesses *used = *item, *inside = loop_accesses(inner, used->variable);
        if (!used->is_stored)
            continue;
        if (inside->accesses.count != used->accesses.count || used->accesses.count > MOST_ACCESSES)
            return false;
        if (!used->variable->type->rank && used->accesses.items[0]->kind == OP_STORE)
            continue;
        vec_each (a, &used->accesses)
            vec_each (b, &used->accesses)
                if (((*a)->kind == OP_STORE || (*b)->kind == OP_STORE) && !keep_order(nest, *a, *b))
                    return false;
        waits |= loop_carried_dependence(inner, inside) && loop_carried_dependence(outer, used);
    }
    nest->lag += SPARE_COLUMNS;
    return waits && LEAST_SHARE * (BAND_ROWS - 1) * nest->lag <= constant_trips(nest->columns);
}

// `scale * value + offset`
static Op *linear(Builder *builder, int64_t scale, Op *value, int64_t offset) {
    return build_binary(builder, OP_ADD,
                        build_binary(builder, OP_MUL, value, build_i32(builder->ir, scale)),
                        build_i32(builder->ir, offset));
}

static void build_element(Builder builder, const SkewedNest *nest, Op *row, Op *column) {
    Copies copies = {.arena = nest->arena};
    copies_set(&copies, nest->rows, row);
    copies_set(&copies, nest->columns, column);
    for (Op **op = nest->rows->blocks[0].items; *op != nest->columns; op++)
        copy_op(&builder, &copies, *op);
    copy_block(&builder, &copies, &nest->columns->blocks[0]);
}

static void build_triangle(Builder builder, const SkewedNest *nest, Op *top, bool is_last) {
    Op *const *bounds = nest->columns->operands;
    Op *down = enter_for(&builder, build_i32(builder.ir, is_last),
                         build_i32(builder.ir, BAND_ROWS - !is_last), 1);
    Op *edge = linear(&builder, -nest->lag, down,
                      bounds[is_last]->range.low + (is_last ? 0 : (BAND_ROWS - 1) * nest->lag));
    Op *row = build_binary(&builder, OP_ADD, top, down);
    Op *column = enter_for(&builder, is_last ? edge : bounds[0], is_last ? bounds[1] : edge, 1);
    build_element(builder, nest, row, column);
}

static bool skew_nest(Rewriting *rewriting, Op *op) {
    if (rewrite_inside(rewriting, op) || constant_trips(op) < 2L * BAND_ROWS || op->step != 1 ||
        !lone_statement(op->blocks))
        return false;
    Block before = op->blocks[0];
    SkewedNest nest = {rewriting->arena, op, before.items[--before.count], 0};
    if (!constant_trips(nest.columns) || nest.columns->step != 1 ||
        count_plain_ops(&before) + count_plain_ops(nest.columns->blocks) > MOST_OPS ||
        !find_lag(&nest))
        return false;
    Builder builder = rewriting->builder;
    int64_t rest = op->range.low + constant_trips(op) / BAND_ROWS * BAND_ROWS;
    Op *top = enter_for(&builder, op->operands[0], build_i32(builder.ir, rest), BAND_ROWS);
    build_triangle(builder, &nest, top, false);
    Builder inside = builder;
    Op *column = enter_for(
        &inside, build_i32(inside.ir, nest.columns->range.low + (BAND_ROWS - 1) * nest.lag),
        nest.columns->operands[1], 1);
    for (int down = 0; down < BAND_ROWS; down++) {
        Op *row = linear(&inside, 1, top, down),
           *own = linear(&inside, 1, column, -down * nest.lag);
        build_element(inside, &nest, row, own);
    }
    build_triangle(builder, &nest, top, true);
    builder = rewriting->builder;
    Op *row = enter_for(&builder, build_i32(builder.ir, rest), op->operands[1], 1);
    column = enter_for(&builder, nest.columns->operands[0], nest.columns->operands[1], 1);
    build_element(builder, &nest, row, column);
    return true;
}

bool skew_loops(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, skew_nest, NULL);
}
