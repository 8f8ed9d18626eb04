// Rewrites the branches that would keep a loop scalar. Each pass says whether it changed any; the
// function must then be canonicalised.
#pragma once

#include "ir/op.h"

// `if c { continue; } REST` becomes `if c { } else { REST }`, which can be vectorised.
bool remove_continues(Ir *ir, Function *function);

// `if c { n[r] += 1; }` becomes a store in every trip, of a select. That is a total like any other,
// which LLVM can keep in a register too, though it would never invent the stores.
bool if_convert_counts(Ir *ir, Function *function);
// Makes a select of a branch that only works out an index or a condition, as `a && b` and
// `if c < 0 { c = 0; }` do. The value then has a range, and is seen to follow from the counters.
bool if_convert_choices(Ir *ir, Function *function);

// In a loop, `if x < least { least = x; }` becomes a minimum, which is a total and needs no search.
bool if_convert_extremes(Ir *ir, Function *function);
