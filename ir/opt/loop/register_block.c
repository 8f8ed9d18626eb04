// Builds the loops again for each block that the analysis chose. Each element sees the same
// operations in the same order as before.
#include "ir/opt/loop/register_block.h"

#include "ir/copy.h"
#include "ir/opt/alias.h"
#include "ir/opt/loop/cut.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"

// One copy of the loops' Ops, for `units` units from `first` on.
typedef struct {
    const Accumulation *all;
    Builder *builder;
    Op *first;
    int64_t units;
    Variable *block;
    Copies wholes;
    Map parts;
} BlockCopy;

// Ops are copied when they are first needed, since nothing that they read changes.
static Op *copy_uncut(BlockCopy *copy, const Op *op) {
    if (accumulation_contains(copy->all, op) && copies_get(&copy->wholes, op) == op) {
        for (int i = 0; i < op->operand_count; i++)
            copy_uncut(copy, op->operands[i]);
        copy_op(copy->builder, &copy->wholes, op);
    }
    return copies_get(&copy->wholes, op);
}

// The block's part of an array of this type.
static View part_view(BlockCopy *copy, const Type *type, int axis) {
    Builder *builder = copy->builder;
    int64_t entries = type->dims[axis] / copy->all->units;
    View view = view_slice(builder->ir, type, axis, 0, copy->units * entries, 1);
    view.axes[axis].start =
        build_binary(builder, OP_MUL, copy->first, build_i64(builder->ir, entries));
    return build_normal_view(builder, &view, type);
}

static View part_of_view(BlockCopy *copy, const View *whole, int axis) {
    View part = part_view(copy, whole->type, axis);
    return build_composed_view(copy->builder, whole, &part);
}

static Op *copy_part(BlockCopy *copy, const Op *op);

static Op *build_part(BlockCopy *copy, const Op *op, int axis) {
    const Accumulation *all = copy->all;
    Builder *builder = copy->builder;
    View view = part_view(copy, op->type, axis);
    if (op->kind == OP_LOAD && pointer_map_get(&all->accumulated, op))
        return build_reshape(builder, build_load(builder, copy->block, NULL), view.type->rank,
                             view.type->dims);
    if (op_is_uniform(op))
        view.axes[axis].start = NULL;
    if (accumulation_source_axis(all, op, axis) < 0)
        return build_compact_view(builder, copy_uncut(copy, op), &view);
    Op **operands = arena_array(all->arena, Op *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = copy_part(copy, op->operands[i]);
    return build_cut(builder, op, operands, view.type);
}

static Op *copy_part(BlockCopy *copy, const Op *op) {
    Op *known = pointer_map_get(&copy->parts, op);
    if (known)
        return known;
    Op *part = build_part(copy, op, accumulation_cut_axis(copy->all, op));
    return *pointer_map_slot(copy->all->arena, &copy->parts, op) = part;
}

static void copy_loops(BlockCopy copy) {
    const Accumulation *all = copy.all;
    Builder *builder = copy.builder;
    Block *block = builder->block;
    copy.wholes.entries = copy.parts = (Map){0};
    for (int depth = 0; depth < all->depth; depth++) {
        const Op *old = all->loops[depth];
        Op *begin = copy_uncut(&copy, old->operands[0]);
        copies_set(&copy.wholes, old,
                   enter_for(builder, begin, copy_uncut(&copy, old->operands[1]), old->step));
        vec_each (op, &old->blocks[0])
            if ((*op)->kind == OP_CHECK_INDEX)
                copy_uncut(&copy, *op);
    }
    build_store(builder, copy.block, NULL, copy_part(&copy, all->store->operands[0]));
    builder->block = block;
}

// The accumulator is loaded before the loops and stored after them, where neither their checks nor
// their bounds guard it. If its place is out of range, then a check stops the run before the store,
// or there are no trips and the store changes nothing. So any place in range will do.
static View accumulator_view(Builder *builder, const Accumulation *all) {
    View view = *all->store->access.view;
    for (int axis = 0; axis < view.source_rank; axis++)
        if (view.axes[axis].start)
            view.axes[axis].start = build_invariant(builder, all->nest, view.axes[axis].start);
    return loop_may_speculate(all->nest, all->store)
               ? view
               : build_clamped_view(builder, &view, all->store->access.variable->type);
}

// `initial` is what the accumulator holds before the loops, if that is one value all over.
static void build_block(Builder *builder, const Accumulation *all, const Op *initial, Op *first,
                        int64_t units) {
    Variable *variable = all->store->access.variable;
    BlockCopy copy = {.all = all,
                      .builder = builder,
                      .first = build_convert(builder, ELEMENT_I64, first),
                      .units = units,
                      .wholes.arena = all->arena};
    View view = accumulator_view(builder, all);
    view = part_of_view(&copy, &view, all->axis);
    copy.block = build_variable(builder, variable->name, ROLE_LOCAL, view.type);
    copy.block->scheduled = variable->scheduled;
    build_store(builder, copy.block, NULL,
                initial ? build_part(&copy, initial, all->axis)
                        : build_load(builder, variable, &view));
    copy_loops(copy);
    build_store(builder, variable, &view, build_load(builder, copy.block, NULL));
    if (!all->finish)
        return;
    const Op *value = all->finish->operands[0];
    for (int i = 1; i < all->finish->operand_count; i++)
        copy_uncut(&copy, all->finish->operands[i]);
    view = copy_view(&copy.wholes, all->finish->access.view);
    view = part_of_view(&copy, &view, accumulation_cut_axis(all, value));
    build_store(builder, all->finish->access.variable, &view, copy_part(&copy, value));
}

// A fill of the accumulator just before the loops moves into the blocks.
static Op *take_initial(Block *block, const Op *store) {
    for (int at = block->count - 1; at >= 0; at--) {
        const Op *op = block->items[at];
        if (op_block_count(op) || op->kind == OP_EXTERN)
            return NULL;
        if (op_variable(op) != store->access.variable)
            continue;
        if (op->kind != OP_STORE || !view_equal(op->access.view, store->access.view))
            return NULL;
        Op *value = op->operands[0];
        bool fills = op_is_uniform(value) ||
                     (value->kind == OP_VIEW && value->operands[0]->type->count == 1);
        if (!fills)
            return NULL;
        block_remove(block, at);
        return value;
    }
    return NULL;
}

typedef struct {
    VectorUnit unit;
    bool only_long;
} BlockingOptions;

// `later` has the Ops after the loop, and loses any that joins the blocks.
static bool block_loop(Arena *arena, Builder builder, const Op *loop, Block *later,
                       BlockingOptions options) {
    Accumulation all;
    if (!analyse_accumulation(arena, loop, later, options.unit, options.only_long, &all))
        return false;
    for (int at = 0; all.finish && at < later->count; at++)
        if (later->items[at] == all.finish)
            block_remove(later, at);
    Block *outer = builder.block;
    builder.span = loop->span;
    const Op *initial = take_initial(outer, all.store);
    int64_t units = all.block_units, rest = all.units / units * units;
    Op *blocks = enter_for(&builder, build_i32(builder.ir, 0),
                           build_i32(builder.ir, rest - units + 1), units);
    build_block(&builder, &all, initial, blocks, units);
    builder.block = outer;
    if (rest < all.units)
        build_block(&builder, &all, initial, build_i32(builder.ir, rest), all.units - rest);
    return true;
}

static bool block_within(Builder builder, Block *block, BlockingOptions options) {
    Block later = *block;
    *block = (Block){0};
    builder.block = block;
    bool changed = false;
    while (later.count) {
        Op *op = *later.items++;
        later.count--;
        Arena arena = {0};
        bool blocked = op->kind == OP_FOR && block_loop(&arena, builder, op, &later, options);
        arena_free(&arena);
        changed |= blocked;
        if (blocked)
            continue;
        for (int i = 0; i < op_block_count(op); i++)
            changed |= block_within(builder, &op->blocks[i], options);
        vec_push(builder.ir->arena, block, op);
    }
    return changed;
}

bool block_accumulators(Ir *ir, Function *function, VectorUnit unit, bool only_long) {
    return block_within((Builder){.ir = ir, .function = function}, &function->body,
                        (BlockingOptions){unit, only_long});
}
