// Shift registers with feedback, and xorshift generators: each bit of the next state is the
// exclusive or of some bits of this one. So is each bit of any later state, which can therefore be
// put together from a table for each four bits of the first.
#pragma once

#include "ir/build.h"
#include "ir/opt/loop/loop_analysis.h"

// The next state is `constant`, and `columns[i]` for each bit i of this one that is set.
typedef struct {
    uint64_t columns[64], constant;
} BitMatrix;

// How `update` follows from the integer `load`, if that is so and it follows from nothing else.
// Otherwise NULL.
const BitMatrix *find_bit_matrix(Arena *arena, const LoopAnalysis *loop, const Op *load,
                                 const Op *update);
// The states after 1 to `trips` trips. `*last` gets the last of them, by a shorter way.
Op *build_later_states(Builder *builder, const BitMatrix *matrix, Op *first, int64_t trips,
                       Op **last);
