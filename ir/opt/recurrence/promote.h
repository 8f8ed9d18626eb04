// Gives a variable of its own to each element or short slice of an array that a loop keeps
// updating, as in `y[0] = max(y[0], x[i]); y[1] += x[i];`. They are then recurrences and totals
// like any other. A small array may also be copied whole, as a cipher's state is from one step to
// the next.
#pragma once

#include "ir/build.h"

// Unless `register_bytes` is 0, one that the loop shifts gets a variable for each register.
bool promote_elements(Ir *ir, Function *function, int register_bytes);
