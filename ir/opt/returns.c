// A return sets a flag, and leaves any loops around it by their breaks. What follows runs only if
// the flag is clear; or, after `if c { return; }`, in the branch's other side.
#include "ir/opt/returns.h"

#include "ir/build.h"
#include "ir/walk.h"

int count_returns(const Block *block) {
    int count = 0;
    each_op (op, block)
        count += op->kind == OP_RETURN;
    return count;
}

// The side of a branch that never returns, if the other always does.
static Block *surviving_side(const Op *op) {
    for (int side = 0; op->kind == OP_IF && side < 2; side++) {
        const Block *ending = &op->blocks[!side];
        if (ending->count && vec_last(ending)->kind == OP_RETURN &&
            !count_returns(&op->blocks[side]))
            return &op->blocks[side];
    }
    return NULL;
}

// Builds the Ops of `old` into the builder's block.
static void move_ops(Builder builder, Block old, Variable *returned, bool in_loop) {
    vec_each (item, &old) {
        Op *op = *item;
        builder.span = op->span;
        if (op->kind == OP_RETURN) {
            build_store(&builder, returned, NULL, build_integer(builder.ir, ELEMENT_BOOL, true));
            if (in_loop)
                build_jump(&builder, OP_BREAK);
            return;
        }
        vec_push(builder.ir->arena, builder.block, op);
        if (!count_returns(&(Block){.items = item, .count = 1}))
            continue;
        Block *rest = surviving_side(op);
        for (int i = 0; i < op_block_count(op); i++) {
            Builder inside = builder;
            Block ops = op->blocks[i];
            inside.block = &op->blocks[i];
            *inside.block = (Block){0};
            move_ops(inside, ops, returned, in_loop || op->kind != OP_IF);
        }
        if (in_loop && op->kind == OP_IF)
            continue;
        if (rest) {
            builder.block = rest;
            continue;
        }
        Builder leaving = builder;
        Op *test = build_if(&builder, build_load(&builder, returned, NULL));
        leaving.block = &test->blocks[0];
        if (in_loop)
            build_jump(&leaving, OP_BREAK);
        else
            builder.block = &test->blocks[1];
    }
}

bool remove_returns(Ir *ir, Function *function) {
    int count = count_returns(&function->body);
    if (!count || count > MOST_RETURNS)
        return false;
    Block old = function->body;
    function->body = (Block){0};
    Builder builder = {ir, function, &function->body, function->span};
    Variable *returned = build_local(&builder, "returned", type_scalar(ir, ELEMENT_BOOL));
    build_store(&builder, returned, NULL, build_integer(ir, ELEMENT_BOOL, false));
    move_ops(builder, old, returned, false);
    return true;
}
