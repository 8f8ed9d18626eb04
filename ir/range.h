// Bounds on integer values, for the builder.
#pragma once

#include "ir/op.h"

// Sets `range` and `exact` from the Op's operands, or from its constant.
void range_infer(Op *op);
// Whether every element of an integer value is sure to be from 0 to `last`.
bool range_proves_index(const Op *value, int64_t last);
// Bounds on a float that was clamped, both included. False if it may be a NaN.
bool range_of_float(const Op *value, double *low, double *high);
// Whether `to` holds every value of `from`.
bool element_holds(Element to, Element from);
