// Loop skewing, for a nest in which each element needs the one before it and some in earlier rows,
// as in error diffusion or a Gauss-Seidel sweep. Several rows run at once, each a few columns
// behind the one above, so that the CPU has several chains to work on.
#pragma once

#include "ir/op.h"

bool skew_loops(Ir *ir, Function *function);
