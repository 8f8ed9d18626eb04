// Delay lines that are kept as rings: `line[at] = x[i]; at = (at + 1) % N;`. Between two wraps such
// a loop reads and writes plain slices, and may well be vectorised.
#pragma once

#include "ir/opt/loop/loop_analysis.h"

// Whether it changed any loop. The function is then worth optimising again.
bool straighten_rings(Ir *ir, Function *function);

// Whether it is one integer, which each trip loads once and then stores once.
bool may_be_position(const LoopAnalysis *loop, const VariableAccesses *used);
