// A loop over rows, each of which has a recurrence along it, can run a row in each lane. The rows
// of a group of trips are first transposed into a local, so that each step takes a whole vector.
#pragma once

#include "ir/opt/loop/loop_analysis.h"

// Whether its trips wait for each other, by more than a total of integers.
bool is_serial_loop(Arena *arena, const Op *loop);
// Whether much of its time goes to loops whose trips wait for each other, and none works on whole
// vectors.
bool has_serial_loops(Arena *arena, const Block *block);
// Whether all of its loops work on a few elements at a time, and it has some.
bool has_narrow_loops(const Block *block);
// The axis of a variable along which each trip has one entry to itself, if it is worth transposing
// that entry. Otherwise -1.
int row_axis(const LoopAnalysis *loop, const VariableAccesses *used);

// What each lane may hold of one variable.
enum { MOST_ROW_ELEMENTS = 1 << 14 };
