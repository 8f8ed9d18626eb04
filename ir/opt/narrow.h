// Integer arithmetic in 8 or 16 bits where the source asks for more, so a register holds more
// lanes.
#pragma once

#include "ir/op.h"

// Rewrites in place the arrays whose ranges allow elements of `bytes`. Whether it changed any; the
// function is then worth optimising again. It has dead code either way.
bool narrow_integers(Ir *ir, Function *function, int bytes);
