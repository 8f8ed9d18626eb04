// Takes index checks out of a nest, where the indices are linear in its counters, as in
// `for j in 0..width { y[j] = x[j + left]; }`. One test of their extremes comes before it instead.
#pragma once

#include "ir/op.h"

bool hoist_checks(Ir *ir, Function *function);
