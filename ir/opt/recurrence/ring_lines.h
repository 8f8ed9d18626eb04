// Filters that keep their samples in a ring: `z[at] = x[i]; ... z[(at + N - j) % N] ...`. The loop
// gets one long line instead, as in delay_lines.h, to which each trip adds a sample. distribute.h
// then lays them all first, and the rest is a plain filter.
#pragma once

#include "ir/op.h"

// One ring of each loop. The function must then be canonicalised.
bool unwind_rings(Ir *ir, Function *function);
