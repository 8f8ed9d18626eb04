// Loop distribution: cuts a loop that has a scalar recurrence into several, so that the work before
// and after the recurrence can be vectorised.
#pragma once

#include "ir/op.h"

// Whether it changed any. The function is then worth optimising again. A loop around one that has
// been cut can no longer run a trip in each lane, so this comes after all that would do that.
bool distribute_loops(Ir *ir, Function *function);
