// Spares the copy in `y = f(x)` or `var a = f(x)`, where `f` fills a local array piece by piece and
// returns it.
#pragma once

#include "ir/op.h"

// Where a large local is copied to an output or to another local that was not yet in use, that one
// takes its place. Whether any did; the function then has dead code.
bool build_in_place(Ir *ir, Function *function);
