#include "ir/opt/trim_fill.h"

#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"
#include "ir/opt/simplify.h"
#include "ir/view.h"
#include "ir/walk.h"
#include "support/integer.h"

// A short row is filled in the time that its two ends would take.
enum { LEAST_ROW_BYTES = 128, LEAST_BYTES = 4096, MOST_OPS_SEARCHED = 1024, MOST_ACCESSES = 256 };

// A box of a variable that is to be filled. Its view has all the axes, in their order.
typedef struct {
    const Op *store;
    View view;
} Fill;

static bool is_fill(Ir *ir, const Op *op, Fill *fill) {
    if (op->kind != OP_STORE || !op_is_uniform(op->operands[0]) ||
        type_bytes(op->operands[0]->type) < LEAST_ROW_BYTES ||
        type_bytes(op->access.variable->type) < LEAST_BYTES)
        return false;
    *fill = (Fill){op, *op->access.view};
    Type shape = *op->access.variable->type;
    for (int axis = 0; axis < shape.rank; axis++) {
        ViewAxis *along = &fill->view.axes[axis];
        if (along->axis >= 0 && along->step != 1)
            return false;
        shape.dims[axis] = along->axis < 0 ? 1 : op->access.view->type->dims[along->axis];
        *along = (ViewAxis){along->start, along->offset, 1, axis};
    }
    fill->view.type = type_array(ir, shape.element, shape.rank, shape.dims);
    return true;
}

static Fill cut_fill(Ir *ir, Fill fill, int axis, int64_t begin, int64_t end) {
    fill.view.type = view_slice(ir, fill.view.type, axis, begin, end - begin, 1).type;
    fill.view.axes[axis].offset += begin;
    return fill;
}

// The part from `begin` to `end` along one axis, if that is anything.
static void build_fill(Builder builder, Fill fill, int axis, int64_t begin, int64_t end) {
    if (begin == end)
        return;
    fill = cut_fill(builder.ir, fill, axis, begin, end);
    builder.span = fill.store->span;
    build_store(&builder, fill.store->access.variable, &fill.view,
                uniform_scalar(builder.ir, fill.store->operands[0]));
}

// What an access picks along one axis, counted from the box's first entry: `scale` times the
// counter of a loop, plus something in `rest`.
typedef struct {
    int64_t scale;
    Range rest;
} Reach;

// With no loop, the access must be a constant distance away.
static bool find_reach(const Fill *fill, const Op *access, int axis, const Op *loop, Reach *reach) {
    enum { LONGEST_STEP = 1 << 26 };
    Affine sum = affine_of(access->access.view->axes[axis].start);
    Affine own = affine_of(fill->view.axes[axis].start);
    if (access->kind == OP_SCATTER || !affine_add(&sum, &own, -1) ||
        sum.offset != (int32_t)sum.offset)
        return false;
    Range extent = view_extent(access->access.view, axis);
    int64_t offset = sum.offset - fill->view.axes[axis].offset;
    *reach = (Reach){0, {extent.low + offset, extent.high + offset}};
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++) {
        Range range = term->value->range;
        if (!loop || term->scale < 0 || term->scale > LONGEST_STEP || range.low < INT32_MIN ||
            range.high > INT32_MAX)
            return false;
        if (term->value == loop) {
            reach->scale = term->scale;
        } else {
            reach->rest.low += term->scale * range.low;
            reach->rest.high += term->scale * range.high;
        }
    }
    return true;
}

// Builds what is around a store of most of the box: along each axis in turn, its two sides.
static bool fill_around(Builder builder, Fill fill, const Op *store) {
    const Type *type = fill.view.type;
    Reach box[MAX_RANK];
    int64_t count = 1, row = 1;
    for (int axis = 0; axis < type->rank; axis++) {
        const ViewAxis *along = &store->access.view->axes[axis];
        if (store->kind != OP_STORE || (along->axis >= 0 && along->step != 1) ||
            !find_reach(&fill, store, axis, NULL, &box[axis]) || box[axis].rest.low < 0 ||
            box[axis].rest.high >= type->dims[axis])
            return false;
        int64_t length = box[axis].rest.high - box[axis].rest.low + 1;
        count *= length;
        row = length == type->dims[axis] ? row * length : length;
    }
    if (2 * count <= type->count || row * element_bytes(type->element) < LEAST_ROW_BYTES)
        return false;
    for (int axis = 0; axis < type->rank; axis++) {
        Range inside = box[axis].rest;
        build_fill(builder, fill, axis, 0, inside.low);
        build_fill(builder, fill, axis, inside.high + 1, type->dims[axis]);
        fill = cut_fill(builder.ir, fill, axis, inside.low, inside.high + 1);
    }
    return true;
}

// Where each trip keeps to its own slice of the box's first long axis, it fills that slice itself.
// The rest of the box is filled before the loop and after it.
static bool fill_in_trips(Builder before, Block *after, Fill fill, const LoopAnalysis *analysis) {
    const Op *loop = analysis->loop;
    const VariableAccesses *used = loop_accesses(analysis, fill.store->access.variable);
    const Type *type = fill.view.type;
    int axis = 0;
    while (type->dims[axis] == 1)
        axis++;
    int64_t trips = constant_trips(loop), entries = type->dims[axis];
    Reach all = {0, {INT64_MAX, INT64_MIN}}, own;
    if (!trips || used->accesses.count > MOST_ACCESSES || analysis->calls_c ||
        count_exits(loop->blocks))
        return false;
    vec_each (access, &used->accesses) {
        if (!find_reach(&fill, *access, axis, loop, &own) || !own.scale ||
            (all.scale && own.scale != all.scale))
            return false;
        all = (Reach){own.scale,
                      {min64(all.rest.low, own.rest.low), max64(all.rest.high, own.rest.high)}};
    }
    int64_t length = all.scale * loop->step, first = all.scale * loop->range.low;
    if (length > entries / trips || type_bytes(type) / entries * length < LEAST_ROW_BYTES)
        return false;
    int64_t begin = min64(first + all.rest.low, entries - trips * length);
    if (begin < 0 || first + all.rest.high >= begin + length)
        return false;
    build_fill(before, fill, axis, 0, begin);
    Builder builder = before;
    builder.block = after;
    build_fill(builder, fill, axis, begin + trips * length, entries);

    Block body = loop->blocks[0];
    builder.block = loop->blocks;
    *builder.block = (Block){0};
    Op **start = &fill.view.axes[axis].start;
    Op *moved = build_affine(&builder, &(Affine){-first, 1, {{loop, all.scale}}});
    *start = *start ? build_binary(&builder, OP_ADD, *start, moved) : moved;
    build_fill(builder, fill, axis, begin, begin + length);
    block_append(builder.ir, builder.block, body.items, body.count);
    return true;
}

static bool touches(const Op *outer, const Variable *variable, int *budget) {
    each_op_of (op, outer)
        if (--*budget < 0 || op->kind == OP_EXTERN || op_variable(op) == variable)
            return true;
    return false;
}

// Moves the fill at `at` to the next Op that touches its variable, if it gains by that.
static bool move_fill(Builder builder, Block *block, int at) {
    Ir *ir = builder.ir;
    Fill fill;
    if (!is_fill(ir, block->items[at], &fill))
        return false;
    // A loop's own local must be seen to be written in each trip, or threads can't share the loop.
    const Variable *variable = fill.store->access.variable;
    if (variable->role == ROLE_LOCAL && block != &builder.function->body &&
        fill.view.type == variable->type)
        return false;
    int next = at + 1, budget = MOST_OPS_SEARCHED;
    for (; next < block->count && !touches(block->items[next], variable, &budget); next++)
        if (count_exits(&(Block){.items = &block->items[next], .count = 1}))
            return false;
    if (next == block->count || budget < 0)
        return false;
    Op *op = block->items[next];
    Block before = {0}, after = {0};
    builder.block = &before;
    Arena arena = {0};
    bool moves = op->kind == OP_FOR ? fill_in_trips(builder, &after, fill, analyse_loop(&arena, op))
                                    : op->kind == OP_STORE && fill_around(builder, fill, op);
    arena_free(&arena);
    if (!moves)
        return false;
    Block old = *block;
    *block = (Block){0};
    block_append(ir, block, old.items, at);
    block_append(ir, block, old.items + at + 1, next - at - 1);
    block_append(ir, block, before.items, before.count);
    block_append(ir, block, &op, 1);
    block_append(ir, block, after.items, after.count);
    block_append(ir, block, old.items + next + 1, old.count - next - 1);
    return true;
}

static bool move_fills(Builder builder, Block *block, int *moves_left) {
    bool changed = false;
    for (int at = 0; at < block->count; at++) {
        for (; *moves_left && move_fill(builder, block, at); --*moves_left)
            changed = true;
        Op *op = block->items[at];
        for (int i = 0; i < op_block_count(op); i++)
            changed |= move_fills(builder, &op->blocks[i], moves_left);
    }
    return changed;
}

bool trim_fills(Ir *ir, Function *function) {
    enum { MOST_MOVES = 64 }; // since each copies its block
    return move_fills((Builder){.ir = ir, .function = function}, &function->body,
                      &(int){MOST_MOVES});
}
