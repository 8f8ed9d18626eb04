// Turns loops over scalars into array statements, so that they become the same vector code.
#pragma once

#include "ir/op.h"
#include "ir/opt/vector_unit.h"

// Rewrites, in place, the innermost `for` loops whose trips are independent and work on only a few
// elements each, and unrolls or splits others where that pays. Whether it changed any; the function
// is then worth optimising, and vectorising, again. For a CPU, block_accumulators() will
// follow, and is left to fit sums into registers.
bool vectorise_loops(Ir *ir, Function *function, VectorUnit unit);
// The same for only the inner loops that fill a whole local with copies or with products. The local
// is then forwarded, and a sum of it is seen to be one of products.
bool vectorise_fills(Ir *ir, Function *function, VectorUnit unit);
