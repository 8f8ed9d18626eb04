// An output begins as zeros. That fill moves into the loops that write it, a row for each trip, so
// it is no pass over memory of its own. Where most of it is then written, only the border is
// filled.
#pragma once

#include "ir/build.h"

bool trim_fills(Ir *ir, Function *function);
