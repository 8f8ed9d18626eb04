// Turns `return` into branches and breaks, which can be inlined and vectorised.
#pragma once

#include "ir/op.h"

enum { MOST_RETURNS = 16 }; // since each nests what follows it one level deeper

int count_returns(const Block *block);
// Whether it changed any. It leaves a function that has more than MOST_RETURNS as it is.
bool remove_returns(Ir *ir, Function *function);
