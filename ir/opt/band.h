// Fuses the stages of an array statement, such as a gradient and then a blur of it. An array that
// several shifted slices read would go to memory whole. Instead the statement is done in bands of
// rows, each of which computes the rows of that array that it needs, so they stay in the cache.
#pragma once

#include "ir/op.h"

bool band_statements(Ir *ir, Function *function);
