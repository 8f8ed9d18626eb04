// Many firings of a kernel with tiny windows as one, so that vectors run across them.
#pragma once

#include "ir/op.h"
#include "ir/opt/vector_unit.h"

enum { TINY_BATCH_FIRINGS = 64 }; // of a kernel that has a window smaller than a register

// How many firings of an optimised kernel should run as one, each in a lane, because its loops are
// scalar recurrences. 0 for any other kernel. `firings` are those of one iteration, or 0.
int64_t serial_batch_firings(const Function *kernel, int64_t firings);
// A quick test of a kernel that need not be optimised: false if that gives 0.
bool may_be_serial(const Function *kernel);

// An optimised function in which each port has a new first axis, with an entry for each firing.
// `overlapping` says, by variable id, whose windows share elements. NULL unless the firings join
// into array statements; or if they have state, some of their work does.
Function *batch_firings(Ir *ir, const Function *kernel, int64_t firings, const bool *overlapping,
                        VectorUnit unit);
