// The branches and inner loops of a group of trips.
#include "ir/opt/loop/vectorise_internal.h"

#include <assert.h>

Op *condition_of(TripGroup *group, const Guard *guard) {
    return guard->mask ? build_load(&group->builder, guard->mask, NULL) : guard->condition;
}

// The trips for which all the guards hold.
Op *trips_within(TripGroup *group, const Guard *guard) {
    Builder *builder = &group->builder;
    Op *all = build_integer(builder->ir, ELEMENT_BOOL, true);
    for (; guard; guard = guard->outer) {
        Op *condition = condition_of(group, guard);
        all = build_binary(builder, OP_AND, all,
                           guard->holds ? condition : build_unary(builder, OP_NOT, condition));
    }
    return all;
}

void vectorise_inner_loop(TripGroup *group, const Op *loop, const Guard *guard) {
    Builder *builder = &group->builder;
    Block *outer = builder->block;
    Guard remaining = {.holds = true};
    if (loop->kind == OP_LOOP || loop_breaks(loop)) {
        Ir *ir = builder->ir;
        remaining.mask = build_variable(builder, name_intern(ir->arena, &ir->names, "active", 6),
                                        ROLE_LOCAL, type_array(ir, ELEMENT_BOOL, 1, &group->trips));
        build_store(builder, remaining.mask, NULL, trips_within(group, guard));
    }
    builder->block = &vectorise_op(group, loop)->blocks[0];
    if (remaining.mask) {
        Builder ending = *builder;
        Op *any = build_reduce(builder, OP_OR, condition_of(group, &remaining), 0);
        ending.block = &build_if(builder, any)->blocks[1];
        build_jump(&ending, OP_BREAK);
    }
    vectorise_block(group, &loop->blocks[0], remaining.mask ? &remaining : guard);
    builder->block = outer;
}

void vectorise_break(TripGroup *group, const Guard *guard) {
    Builder *builder = &group->builder;
    assert(guard); // the mask of its loop
    Op *others = build_unary(builder, OP_NOT, trips_within(group, guard));
    while (guard->outer)
        guard = guard->outer;
    build_store(builder, guard->mask, NULL,
                build_binary(builder, OP_AND, condition_of(group, guard), others));
}

void vectorise_branch(TripGroup *group, const Op *op, const Guard *guard) {
    Block *outer = group->builder.block;
    Op *copy = varies_by_trip(group->analysis, op) ? NULL : vectorise_op(group, op);
    for (int side = 0; side < 2; side++) {
        Guard own = {copy_of(group, op->operands[0]), NULL, side == 0, guard};
        group->builder.block = copy ? &copy->blocks[side] : outer;
        vectorise_block(group, &op->blocks[side], copy ? guard : &own);
    }
    group->builder.block = outer;
}
