// Integer scalars as sums of terms, for reasoning about indices.
#pragma once

#include "ir/op.h"

enum { MAX_AFFINE_TERMS = 8 };

typedef struct {
    const Op *value;
    int64_t scale; // never 0
} AffineTerm;

// offset + the sum of scale * value, in unbounded integers.
typedef struct {
    int64_t offset;
    int count;
    AffineTerm terms[MAX_AFFINE_TERMS];
} Affine;

// Equals `value` exactly: it looks only through Ops that are `exact`. At worst, the one term is
// `value`. NULL gives 0.
Affine affine_of(const Op *value);
// Adds `scale * other` to `sum`. False, leaving it spoilt, on overflow or with too many terms.
bool affine_add(Affine *sum, const Affine *other, int64_t scale);

// Bounds on the sum, from those of its terms. False if they pass 2^60, so that a caller may add a
// few such numbers.
bool affine_range(const Affine *sum, Range *range);

// True if `high - low` is sure to be one constant. NULL counts as 0.
bool affine_difference(const Op *high, const Op *low, int64_t *difference);

// Whether the variable is the same at two of its loads.
typedef bool LoadsAgree(const Op *a, const Op *b, const void *context);
// `high - low` as it is written: as if nothing wrapped, and with values that are computed alike
// taken as equal. That is how the language gives `x[i * j : i * j + 64]` a length. It proves
// nothing about the values, so no rewrite may rest on it. With no `agree`, all loads do.
bool affine_written_difference(const Op *high, const Op *low, LoadsAgree *agree,
                               const void *context, int64_t *difference);
