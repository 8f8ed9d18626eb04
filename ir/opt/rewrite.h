// The walk of a pass that replaces some Ops where they stand, and keeps the others.
#pragma once

#include "ir/build.h"

typedef struct Rewriting Rewriting;

// Builds what is to stand before `op`. True if that replaces it. It is for this to call
// rewrite_inside(), before, after or not at all.
typedef bool OpRewriter(Rewriting *rewriting, Op *op);

struct Rewriting {
    OpRewriter *rewrite;
    void *context;
    Builder builder; // at the Op's place and span
    Arena *arena;    // lasts for one Op
    bool changed;    // something inside the Op, or the Op itself
};

// These two say whether anything has changed.
bool rewrite_ops(Ir *ir, Function *function, OpRewriter *rewrite, void *context);
bool rewrite_inside(Rewriting *rewriting, Op *op);

// Makes `op` another name for a value that comes before it, so that its users need no change.
void rewrite_as(Ir *ir, Op *op, Op *value);
// These two move Ops that are built already.
void block_append(Ir *ir, Block *block, Op *const *ops, int count);
void block_remove(Block *block, int at);
