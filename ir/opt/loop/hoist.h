// Builds, outside a loop, what the loop computes inside.
#pragma once

#include "ir/build.h"
#include "ir/opt/loop/loop_analysis.h"

// A value with VARIANCE_INVARIANT. Any other is given back as it is.
Op *build_invariant(Builder *builder, const LoopAnalysis *analysis, const Op *value);
// The sum as an i64.
Op *build_affine(Builder *builder, const Affine *sum);
// A start that only the counter moves, in the trip where that is `counter`. NULL gives 0.
Op *build_start_at(Builder *builder, const LoopAnalysis *analysis, const Op *start,
                   const Op *counter);
// 0, step, 2 * step... as i32.
Op *build_steps(Ir *ir, int64_t count, int64_t step);
// `view` where that is inside `source`, and else the nearest one that is. It makes an access safe
// that loop_may_speculate() refuses; the checks that guarded it must stay.
View build_clamped_view(Builder *builder, const View *view, const Type *source);
