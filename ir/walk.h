// Visits Ops in the order of the text: each comes before those inside it.
#pragma once

#include "ir/op.h"

// Declares `op` as each Op of a block in turn, at any depth. The loop may `break` or `return`, and
// may change the Ops, but not their blocks.
#define each_op(op, block) WALK_OPS(op, (block)->items, (block)->count)
// The same for one Op, which must be an lvalue, and for those inside it.
#define each_op_of(op, outer) WALK_OPS(op, (Op *const *)&(outer), 1)

typedef struct {
    Op *const *next;
    int left;
} OpRun;

typedef struct {
    OpRun run;
    VEC(OpRun) waiting; // on the stack, until it outgrows that
    Arena arena;
    bool is_over;
} OpWalk;

Op *walk_next(OpWalk *walk);
void walk_end(OpWalk *walk);

#define WALK_OPS(op, first, count)                                                                 \
    for (__attribute__((cleanup(walk_end))) OpWalk                                                 \
             op##_walk = {{first, count}, .waiting = {(OpRun[16]){{0}}, 0, 16}};                   \
         !op##_walk.is_over; op##_walk.is_over = true)                                             \
        for (Op * (op); ((op) = walk_next(&op##_walk));)
