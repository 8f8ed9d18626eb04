#include "ir/opt/rewrite.h"

#include <string.h>

static bool rewrite_block(const Rewriting *outer, Block *block) {
    Block old = *block;
    *block = (Block){0};
    bool changed = false;
    vec_each (op, &old) {
        Arena arena = {0};
        Rewriting own = {outer->rewrite, outer->context, outer->builder, &arena, false};
        own.builder.block = block;
        own.builder.span = (*op)->span;
        bool replaced = own.rewrite(&own, *op);
        if (!replaced)
            vec_push(own.builder.ir->arena, block, *op);
        changed |= replaced || own.changed;
        arena_free(&arena);
    }
    return changed;
}

bool rewrite_ops(Ir *ir, Function *function, OpRewriter *rewrite, void *context) {
    return rewrite_block(
        &(Rewriting){rewrite, context, .builder = {.ir = ir, .function = function}},
        &function->body);
}

bool rewrite_inside(Rewriting *rewriting, Op *op) {
    for (int i = 0; i < op_block_count(op); i++)
        rewriting->changed |= rewrite_block(rewriting, &op->blocks[i]);
    return rewriting->changed;
}

void rewrite_as(Ir *ir, Op *op, Op *value) {
    op->kind = OP_RESHAPE;
    op->exact = false;
    op->operand_count = 1;
    op->operands = (Op **)arena_copy(ir->arena, (const void *)&value, sizeof(Op *));
}

void block_append(Ir *ir, Block *block, Op *const *ops, int count) {
    for (int i = 0; i < count; i++)
        vec_push(ir->arena, block, ops[i]);
}

void block_remove(Block *block, int at) {
    block->count--;
    memmove((void *)&block->items[at], (void *)&block->items[at + 1],
            (size_t)(block->count - at) * sizeof(Op *));
}
