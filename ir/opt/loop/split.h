// Cuts a loop where its tests of the counter change, so that no part has to make them.
#pragma once

#include "ir/build.h"

// Builds the loops that replace an OP_FOR. False, with nothing built, if it is better left whole.
// With `at_clamps`, a minimum, a maximum or a magnitude counts as a test.
bool split_loop(Arena *arena, Builder builder, const Op *loop, bool at_clamps);
// The same for a loop over long rows whose guards keep indices in range. It must come before the
// rows are vectorised, or each would go on testing whether it is at the border.
bool split_rows(Arena *arena, Builder builder, const Op *loop);
// Sets apart the first or last trip of each loop that adds up products, and there begins or stores
// its sums: `if k == 0 { y[i] = 0; }`. Whether it changed any.
bool peel_sums(Ir *ir, Function *function);
// Sets apart the last trip of each loop over tiles whose ends are such as `min(first + 16, N)`, so
// that the loops inside have constant trips. Whether it changed any.
bool split_ragged_tiles(Ir *ir, Function *function);
