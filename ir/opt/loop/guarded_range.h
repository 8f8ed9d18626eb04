// What the branches around an operation say of an integer, as `if c >= 0 && c < 640` does of `c`.
#pragma once

#include "ir/opt/loop/loop_analysis.h"

// Bounds on a scalar, whenever `op` runs. Only the branches inside the loop count, and
// with `only_shared`, only those that all of its trips take alike.
Range guarded_range(const LoopAnalysis *loop, const Op *value, const Op *op, bool only_shared);
