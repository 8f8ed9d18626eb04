// The pass that runs first and after each of the others, and what it shares with optimise.c.
#pragma once

#include "ir/opt/inlining.h"
#include "ir/opt/vector_unit.h"

typedef struct {
    Ir *ir;
    Arena scratch;
    VectorUnit unit;  // none, if it is not for a CPU
    bool has_lowered; // some OP_SRS or complex product
    Inlining inlining;
    Map callees;    // the optimised copy of each that is not inlined
    Map structured; // the copy with no returns of each that is
} Optimiser;

// A simpler copy. `known` is as for optimise_function().
Function *canonicalise_function(Optimiser *o, const Function *function,
                                const Constant *const *known);
