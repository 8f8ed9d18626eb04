// Finds out whether a node's `state` takes anything from one iteration to the next. Much of it only
// counts a frame's blocks, or holds sums until a window is done, and need not be saved.
#pragma once

#include "ir/graph.h"

// False only if the node gives the same results when each iteration begins with its state's start
// values. `answers` is zeroed at first, and keeps those for nodes that are alike.
bool state_lasts(Ir *ir, Map *answers, const Node *node);
