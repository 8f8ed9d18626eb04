// Delay lines that are shifted in each trip: `d[1:L] = d[0:L - 1]; d[0] = x[n];`. All the samples
// are laid in one long line beforehand, and `d` becomes a window that slides along it. No trip then
// depends on another, so a filter that is written this way is a contraction like any other.
#pragma once

#include "ir/op.h"

// A loop that shifts an array entry by entry first becomes one copy. Whether it changed any loop;
// the function must then be canonicalised.
bool slide_delay_lines(Ir *ir, Function *function);
