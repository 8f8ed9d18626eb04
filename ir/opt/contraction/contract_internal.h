// What the pass that finds contractions knows while it tries one nest.
#pragma once

#include "ir/opt/contraction/raise.h"

// What the whole pass shares.
typedef struct {
    Arena arena;
    Builder builder;
    VectorUnit unit;
    ValueUses *uses;              // by Op
    const int *accesses;          // by Variable
    int *loads;                   // the same
    int op_count, variable_count; // before the pass built any
    int64_t most_elements;
} ContractionPass;

typedef struct {
    const ContractionPass *pass;
    Raiser r;
    bool gains, gains_in_part; // of some sum; see gains_alone()
    bool overflows_cache;      // with an array that one sum hands to another
    Map analyses;              // by loop
    Map moved;                 // the stores that now stand before the nest
    Map stayed;                // the Variables that have a store which doesn't
    int staying;               // those stores, and any other effects that matter
    Map tilers;                // the loops that only cut one inside them into tiles
} Distribution;

// contract_move.c

// Builds, for all trips at once, each statement and each sum in `loop` that allows it.
void move_within(Distribution *d, const Op *loop);
// The same for one sum. NULL if it stays.
const Expanded *move_sum(Distribution *d, const Op *op);
