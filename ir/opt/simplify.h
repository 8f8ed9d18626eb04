// The optimiser's identities. Each keeps every bit, but for the payload of a NaN.
#pragma once

#include "ir/build.h"

// An Op that is not built yet: like `op`, but with these operands and this view. NULL if no
// identity applies; else a simpler value that equals it.
Op *simplify(Builder *builder, const Op *op, Op *const *operands, const View *view);
// The inverse of a list of constant indices that has each from 0 to `count - 1` once. Else NULL.
Op *inverse_permutation(Ir *ir, const Op *indices, int64_t count);
// The one value of a uniform constant.
Op *uniform_scalar(Ir *ir, const Op *op);
// The constant that `value` equals, if its range leaves one choice; else `value`.
Op *simplify_by_range(Ir *ir, Op *value);
