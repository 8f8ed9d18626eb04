// Threads can't share a loop that carries a value, such as the best match so far. But where only
// the end of each trip touches it, the beginnings can run ahead, as a loop with independent trips.
#pragma once

#include "ir/build.h"

// Makes two loops of each such, if the first would have several times `task_operations` to do.
bool run_ahead(Ir *ir, Function *function, int64_t task_operations);
