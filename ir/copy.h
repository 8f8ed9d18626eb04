// Builds the Ops of a block once more.
#pragma once

#include "ir/build.h"
#include "support/map.h"

typedef struct Copies Copies;

// Builds what is to stand before `op` in a copy. True if that replaces it, and all inside it.
typedef bool CopyRewriter(Builder *builder, Copies *copies, const Op *op);

// What stands for each Op and Variable in the copy. One with no entry stands for itself.
struct Copies {
    Arena *arena;
    Map entries;
    CopyRewriter *rewrite; // unless NULL, copy_whole() asks it about each Op
    const void *context;   // for that
};

void copies_set(Copies *copies, const void *original, void *copy);
void *copies_get(const Copies *copies, const void *original);

// The view with the copies of its starts.
View copy_view(const Copies *copies, const View *view);
// Builds one Op from the copies of its operands, and notes it. Its blocks are left empty.
Op *copy_op(Builder *builder, Copies *copies, const Op *op);
// The same, with all that is inside it.
void copy_whole(Builder *builder, Copies *copies, const Op *op);
void copy_block(Builder *builder, Copies *copies, const Block *block);
// An elementwise expression, down to its constants and to the Ops that have copies. Those may have
// other shapes than their originals.
Op *copy_expression(Builder *builder, Copies *copies, const Op *op);
// Makes the counter of `loop` stand for what it is `trips` trips after it was `first`.
void copy_counter(Builder *builder, Copies *copies, const Op *loop, Op *first, Op *trips);
