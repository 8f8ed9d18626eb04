// Gives each loop a counter that its indices follow evenly, which is what the other passes look
// for.
#pragma once

#include "ir/op.h"

// A `while` that counts becomes a `for`, and a `break` at a count, or a guard that cuts a tile
// short, its end. An integer that steps with the trips, as in `at += 8`, is worked out from the
// counter. A loop that takes its counter apart with `/` and `%` becomes two. A search that compares
// with `x[at]` keeps that element in a variable. Whether it changed any; the function must then be
// canonicalised.
bool normalise_loops(Ir *ir, Function *function);
