// A loop that tests each entry and does something that must stay scalar with those that pass, such
// as listing them or stopping at the first. The tests run across the lanes, and give a word of
// bits. The scalar code then runs for each bit that is set, with no branch to mispredict.
#pragma once

#include "ir/op.h"

// Whether it changed any. The loops of tests are left to the vectoriser.
bool sift_loops(Ir *ir, Function *function);
