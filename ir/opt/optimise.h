// Rewrites a function for the code generator, without changing a bit of what it computes.
#pragma once

#include "ir/opt/canonicalise.h"
#include "ir/opt/vector_unit.h"

// Inlines calls, forwards stored values to their loads, merges equal values, vectorises loops of
// scalars to array statements, and drops stores and values that nothing reads. The copy has the
// same interface. `known` is NULL, or has for each interface variable NULL or the value that this
// ROLE_PARAM always holds.
Function *optimise_function(Ir *ir, const Function *function, const Constant *const *known);
// The same, and it fits the function to this vector unit.
Function *optimise_for_cpu(Ir *ir, const Function *function, const Constant *const *known,
                           VectorUnit unit);
// For what that gave, once it is clear that its firings won't run side by side: vectorises the work
// around its scalar recurrences. It may change `optimised`.
Function *optimise_recurrences(Ir *ir, Function *optimised, VectorUnit unit);

// Runs all the passes, the first time that it is asked for a function.
Function *optimised_callee(Optimiser *o, const Function *callee);
