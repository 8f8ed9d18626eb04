// Whether a loop that accumulates can run one block at a time, and how large a block should be.
//
// Every array that the stored value is computed from is cut along one axis into the same number of
// units, and a block is some of those.
#pragma once

#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/vector_unit.h"

enum { MOST_NESTED_LOOPS = 4 };

typedef struct {
    Arena *arena;
    const LoopAnalysis *nest; // of the outermost loop
    const Op *loops[MOST_NESTED_LOOPS];
    int depth;
    const Op *store;
    const Op *finish; // NULL, or a store of what is made of the result, which joins the blocks
    Map finishing;    // the Ops between the loops and `finish`
    Map accumulated;  // the Ops that depend on the accumulator
    Map cut;          // for each array that blocks divide, along which axis
    int axis;         // that of the accumulator
    int64_t rows;     // the entries of its axes before that one
    int64_t units, block_units;
    bool widens; // some of the arrays are narrower than the accumulator
    int products;
    int windows; // that move with the trips, and lie apart
    const Op *last_window;
} Accumulation;

static inline bool op_multiplies_arrays(const Op *op) {
    return (op->kind == OP_MUL || op->kind == OP_MAC || op->kind == OP_MSC) && op->type->rank;
}

// The store that ends this loop, or the loops that end it, if that is all they do and what it
// stores is cheap. Otherwise NULL.
const Op *accumulation_store(const Op *loop);

// False if the loop is best left alone. With `only_long`, so is one that is better unrolled.
// `later` has the Ops after the loop, among which `finish` is sought.
bool analyse_accumulation(Arena *arena, const Op *loop, const Block *later, VectorUnit unit,
                          bool only_long, Accumulation *all);

// Whether each block computes it anew.
bool accumulation_contains(const Accumulation *all, const Op *op);
// The axis along which blocks divide an array.
int accumulation_cut_axis(const Accumulation *all, const Op *op);
// The axis of its operands that gives `axis`, or -1 if it is computed whole and then divided.
int accumulation_source_axis(const Accumulation *all, const Op *op, int axis);
// Whether a loop of `nest` adds several float products in each trip, from windows that slide with
// it. Written out, it would load each window anew.
bool accumulation_slides_far(const LoopAnalysis *nest, const Op *loop);
