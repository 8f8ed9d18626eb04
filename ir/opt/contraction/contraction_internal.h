// What the files that schedule, cost and build a contraction share.
#pragma once

#include "ir/opt/contraction/contraction.h"

// A contraction on one target.
typedef struct {
    TensorBuilder *t;
    const Contraction *c;
    const Axes *parallel; // in the order that the result's user would like
    VectorUnit unit;
    bool is_cpu; // else `unit` is only typical, and the core picks its operands where they lie
    VEC(const Tensor *) leaves; // of both factors, each once
    int operations;             // in a term, besides its product and conversions
    int shared_operations;      // those of them that are the same for all results
} ContractionModel;

// All parallel axes, in the order of the result.
static inline Axes schedule_axes(TensorBuilder *t, const ContractionSchedule *s) {
    Axes outer = axes_union(t, &s->looped, &s->rows);
    return axes_union(t, &outer, &s->columns);
}

// contraction_cost.c. Costs are in cycles, for the whole contraction.

ContractionModel model_contraction(TensorBuilder *t, const Contraction *c, const Axes *parallel,
                                   VectorUnit unit);
// The entries that the source took at once, as axes of its arrays.
int64_t written_count(const Axes *axes);
// How far apart a leaf has the lanes of a vector along `columns`: 0 if it has one element for all,
// and 1 if they follow on.
int64_t lane_stride(const Tensor *leaf, const Axes *columns);
// No more than the elements that a leaf reaches, or than those that it is asked for.
double leaf_footprint(const Tensor *leaf);
// How many of its products one instruction can add to each lane.
int products_in_a_lane(const ContractionModel *m);
// Whether an OP_MMUL reads this left factor in place, as runs of neighbours along its `depth`.
bool lies_in_runs(const ContractionModel *m, const Tensor *left, const Axes *depth);
double schedule_cycles(const ContractionModel *m, const ContractionSchedule *s);

// contraction_build.c

// Takes a factor such as `i32(a) - zero_point` apart. It becomes the narrower `a`, and the result
// is what is added to that, or NULL.
const Tensor *take_offset(TensorBuilder *t, const Contraction *c, const Tensor **factor);

// contraction_pack.c

// Entry (turn * rows + row) * halves + half of `taps`, the last reduced axis. Any of the three may
// have a length of 1.
typedef struct {
    TensorAxis *taps;
    TensorAxis turn, row, half;
} TapDigits;

bool schedule_packs_leaf(const ContractionSchedule *s, const Tensor *leaf);
// Along one axis of a leaf's source, the step between the neighbours in a row of its copy, or 0.
int64_t packed_step(const ContractionSchedule *s, const Tensor *leaf, int source_axis);
// Builds the copies that the schedule asks for, and has the factors of `c` read those. They may
// have the axes of `digits`, which this sets, in place of the taps.
void pack_factors(TensorBuilder *t, const ContractionSchedule *s, TapDigits *digits,
                  Contraction *c);
