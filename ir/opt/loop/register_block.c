// Builds the loops again for each block that the analysis chose. Each element sees the same
// operations in the same order as before.
#include "ir/opt/loop/register_block.h"

#include "ir/opt/alias.h"
#include "ir/opt/loop/cut.h"
#include "ir/opt/loop/hoist.h"

#include <string.h>

// One copy of the loops' Ops, for `units` units from `first` on.
typedef struct {
    const Accumulation *all;
    Builder *builder;
    Op *first;
    int64_t units;
    Variable *block;
    Map wholes, parts;
} BlockCopy;

static Op *copy_whole(BlockCopy *copy, const Op *op);

static View copy_view(BlockCopy *copy, const View *old) {
    View view = *old;
    for (int axis = 0; axis < view.source_rank; axis++)
        if (view.axes[axis].start)
            view.axes[axis].start = copy_whole(copy, view.axes[axis].start);
    return view;
}

// Ops are copied when they are first needed, since nothing that they read changes.
static Op *copy_whole(BlockCopy *copy, const Op *op) {
    const Accumulation *all = copy->all;
    if (!accumulation_contains(all, op))
        return (Op *)op;
    Op *known = pointer_map_get(&copy->wholes, op);
    if (known)
        return known;
    Op **operands = arena_array(all->arena, Op *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = copy_whole(copy, op->operands[i]);
    bool has_view = op_has_view(op->kind);
    View view = has_view ? copy_view(copy, op->access.view) : (View){0};
    copy->builder->span = op->span;
    Op *built =
        build_like(copy->builder, op, operands, op->kind == OP_LOAD ? op->access.variable : NULL,
                   has_view ? &view : NULL);
    return *pointer_map_slot(all->arena, &copy->wholes, op) = built;
}

// The block's part of an array of this type.
static View part_view(BlockCopy *copy, const Type *type, int axis) {
    Builder *builder = copy->builder;
    int64_t entries = type->dims[axis] / copy->all->units;
    View view = view_slice(builder->ir, type, axis, 0, copy->units * entries, 1);
    view.axes[axis].start = build_binary(builder, OP_MUL, copy->first,
                                         build_integer(builder->ir, ELEMENT_I64, entries));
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
        return build_compact_view(builder, copy_whole(copy, op), &view);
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

static Op *counter_at(Builder *builder, int64_t value) {
    return build_integer(builder->ir, ELEMENT_I32, value);
}

static void copy_loops(BlockCopy copy) {
    const Accumulation *all = copy.all;
    Builder *builder = copy.builder;
    Block *block = builder->block;
    copy.wholes = copy.parts = (Map){0};
    for (int depth = 0; depth < all->depth; depth++) {
        const Op *old = all->loops[depth];
        Op *begin = copy_whole(&copy, old->operands[0]);
        Op *loop = build_for(builder, begin, copy_whole(&copy, old->operands[1]), old->step);
        *pointer_map_slot(all->arena, &copy.wholes, old) = loop;
        builder->block = &loop->blocks[0];
        vec_each (op, &old->blocks[0])
            if ((*op)->kind == OP_CHECK_INDEX)
                copy_whole(&copy, *op);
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
                      .units = units};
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
    view = copy_view(&copy, all->finish->access.view);
    view = part_of_view(&copy, &view, accumulation_cut_axis(all, value));
    build_store(builder, all->finish->access.variable, &view, copy_part(&copy, value));
}

static void remove_op(Block *block, int at) {
    block->count--;
    memmove((void *)&block->items[at], (void *)&block->items[at + 1],
            (size_t)(block->count - at) * sizeof(Op *));
}

// A fill of the accumulator just before the loops moves into the blocks.
static Op *take_initial(Block *block, const Op *store) {
    for (int at = block->count - 1; at >= 0; at--) {
        const Op *op = block->items[at];
        if (op_block_count(op) || op->kind == OP_EXTERN)
            return NULL;
        if (!op_has_view(op->kind) || op->kind == OP_VIEW ||
            op->access.variable != store->access.variable)
            continue;
        if (op->kind != OP_STORE || !view_equal(op->access.view, store->access.view))
            return NULL;
        Op *value = op->operands[0];
        bool fills = op_is_uniform(value) ||
                     (value->kind == OP_VIEW && value->operands[0]->type->count == 1);
        if (!fills)
            return NULL;
        remove_op(block, at);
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
            remove_op(later, at);
    Block *outer = builder.block;
    builder.span = loop->span;
    const Op *initial = take_initial(outer, all.store);
    int64_t units = all.block_units, rest = all.units / units * units;
    Op *blocks =
        build_for(&builder, counter_at(&builder, 0), counter_at(&builder, rest - units + 1), units);
    builder.block = &blocks->blocks[0];
    build_block(&builder, &all, initial, blocks, units);
    builder.block = outer;
    if (rest < all.units)
        build_block(&builder, &all, initial, counter_at(&builder, rest), all.units - rest);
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
