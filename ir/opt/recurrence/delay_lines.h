// Delay lines that are shifted in each trip: `d[1:L] = d[0:L - 1]; d[0] = x[n];`. All the samples
// are laid in one long line beforehand, and `d` becomes a window that slides along it. No trip then
// depends on another, so a filter that is written this way is a contraction like any other.
// A sample that the loop works out is laid in its own trip, for distribute.h to take apart.
#pragma once

#include "ir/build.h"
#include "ir/opt/loop/loop_analysis.h"

// A loop that shifts an array entry by entry first becomes one copy. Whether it changed any loop;
// the function must then be canonicalised.
bool slide_delay_lines(Ir *ir, Function *function);

// Whether it takes `count` whole entries of its variable's first axis, in order.
bool takes_entries(const Op *access, int64_t count);
// A local with room for the samples of `line`, and for one more from each trip.
Variable *build_long_line(Builder *builder, const Variable *line, int64_t trips);
// Whether a sample may depend on what the loop loads from `line`.
bool feeds_back(Arena *arena, const LoopAnalysis *loop, const Variable *line, const Op *sample);
