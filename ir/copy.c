#include "ir/copy.h"

void copies_set(Copies *copies, const void *original, void *copy) {
    *pointer_map_slot(copies->arena, &copies->entries, original) = copy;
}

void *copies_get(const Copies *copies, const void *original) {
    void *copy = pointer_map_get(&copies->entries, original);
    return copy ? copy : (void *)original;
}

View copy_view(const Copies *copies, const View *view) {
    View copy = *view;
    for (int axis = 0; axis < copy.source_rank; axis++)
        copy.axes[axis].start = copies_get(copies, copy.axes[axis].start);
    return copy;
}

Op *copy_op(Builder *builder, Copies *copies, const Op *op) {
    Op **operands = arena_array(copies->arena, Op *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = copies_get(copies, op->operands[i]);
    View view = op_has_view(op->kind) ? copy_view(copies, op->access.view) : (View){0};
    bool has_variable = op->kind == OP_PHASE || op_variable(op);
    builder->span = op->span;
    Op *copy = build_like(builder, op, operands,
                          has_variable ? copies_get(copies, op->access.variable) : NULL,
                          op_has_view(op->kind) ? &view : NULL);
    copies_set(copies, op, copy);
    return copy;
}

void copy_whole(Builder *builder, Copies *copies, const Op *op) {
    builder->span = op->span;
    if (copies->rewrite && copies->rewrite(builder, copies, op))
        return;
    Op *copy = copy_op(builder, copies, op);
    for (int i = 0; i < op_block_count(op); i++) {
        Builder inside = *builder;
        inside.block = &copy->blocks[i];
        copy_block(&inside, copies, &op->blocks[i]);
    }
}

void copy_block(Builder *builder, Copies *copies, const Block *block) {
    vec_each (op, block)
        copy_whole(builder, copies, *op);
}

Op *copy_expression(Builder *builder, Copies *copies, const Op *op) {
    if (op->kind != OP_CONSTANT && copies_get(copies, op) == op) {
        Op *operands[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = copy_expression(builder, copies, op->operands[i]);
        copies_set(copies, op, build_elementwise_as(builder, op, operands));
    }
    return copies_get(copies, op);
}

void copy_counter(Builder *builder, Copies *copies, const Op *loop, Op *first, Op *trips) {
    Op *passed = build_binary(builder, OP_MUL, trips, build_i32(builder->ir, loop->step));
    copies_set(copies, loop, build_binary(builder, OP_ADD, first, passed));
}
