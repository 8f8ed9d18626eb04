// Where the trips of a loop that run side by side go different ways, and what they keep in common.
#pragma once

#include "ir/opt/loop/vectorise_analysis.h"

// Whether an i32 goes up by `*step` in each trip, though it may wrap.
bool steps_with_trips(const VectorLoop *analysis, const Op *op, int64_t *step);
// Whether the branches around a check already keep its index in range.
bool check_is_implied(const VectorLoop *analysis, const Op *check);
// Whether the trips differ in its bounds.
bool is_uneven_loop(const VectorLoop *analysis, const Op *op);
// Whether trips may leave an inner loop by a break at different times.
bool needs_mask(const VectorLoop *analysis, const Op *loop);
// Whether all that a trip does with a private variable follows this store of the whole.
bool begins_private(const VectorLoop *analysis, const Op *store);
// Whether the trips that reach `outer` all reach `op`, which is inside it, and as often.
bool runs_together(const VectorLoop *analysis, const Op *op, const Op *outer);
// Fills `uniform` and `masked`, given the private variables, and works out the variances that
// follow.
void find_uniform_accesses(Arena *arena, VectorLoop *analysis);
