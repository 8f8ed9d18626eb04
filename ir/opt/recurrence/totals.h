// Variables that a loop only adds to, such as a count, a greatest value or a histogram. They hold
// integers, so the order of the terms doesn't matter.
#pragma once

#include "ir/build.h"
#include "ir/opt/loop/loop_analysis.h"

// Whether each store combines what was at its place with something else, and nothing else looks at
// the variable. `combine` gets OP_ADD, OP_MIN, OP_MAX, OP_AND or OP_OR.
bool is_total(const LoopAnalysis *loop, const VariableAccesses *used, OpKind *combine);
// What leaves an integer as it is, when they are combined.
Op *build_identity(Ir *ir, OpKind combine, Element element);
// Cuts a long loop that carries nothing but totals into parts with totals of their own, which
// threads can share. A part gets at least `task_elements` loads and stores.
bool divide_totals(Ir *ir, Function *function, int64_t task_elements);
