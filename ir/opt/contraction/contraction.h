// The one form of every sum of products: result[p] = acc[p] + the sum over r of left * right, where
// `left` and `right` are tensors of parallel axes p and reduced axes r. A matrix product, a filter
// and a convolution differ only in their indices.
#pragma once

#include "ir/opt/contraction/tensor.h"
#include "ir/opt/vector_unit.h"

// The vectoriser and the code generator write out a sum of so few terms.
enum { FEW_WRITTEN_TERMS = 9 };
enum { LEVEL1_BYTES = 32 << 10, LEVEL2_BYTES = 256 << 10 };

// How the source took the reduced axes that are not loops or unrolled.
typedef enum { WRITTEN_ELEMENTWISE, WRITTEN_REDUCE, WRITTEN_MMUL } SumSpelling;

typedef struct {
    Element element;
    OpKind combine;             // OP_ADD, or for integers any that OP_REDUCE takes
    const Tensor *left, *right; // they may be narrower than `element`; `right` is NULL for a term
                                // that is not a product
    const Tensor *scale;        // unless NULL, the sum is multiplied by it
    Element widened;            // to which it is converted before that
    bool negative;              // the terms are subtracted
    SumOrder order;             // which changes the bits of floats only
    Axes reduced;               // floats are added in the order of these, the last running fastest
    SumSpelling spelling;
} Contraction;

// One after another, each with the one before as its accumulator.
typedef VEC(Contraction) Contractions;

typedef enum {
    SCHEDULE_NONE,        // it is best left as it was written
    SCHEDULE_MATRIX,      // an OP_MMUL
    SCHEDULE_WRITTEN_OUT, // one expression, with elementwise operations for each term
    SCHEDULE_LOOPS,       // loops over the terms, which add to an array
    SCHEDULE_REDUCE,      // an OP_REDUCE of integers, with vectors along the terms
} ScheduleKind;

typedef struct {
    ScheduleKind kind;
    bool gains; // it is faster than what was written, and not merely as good
    const Tensor *left, *right;
    Axes reduced; // in the order in which they are taken
    // The parallel axes, in the order of the result. Vectors lie along the columns, and the rows
    // share their loads.
    Axes looped, rows, columns;

    // The rest is for SCHEDULE_WRITTEN_OUT and SCHEDULE_LOOPS.
    bool turns; // its user wants the result transposed
    // Unless NULL, a zero point that was taken off one factor; `weights` is the other.
    const Tensor *offset, *weights;
    int64_t row_block; // the entries of the first row axis that are taken together
    // Leaves whose columns lie apart are first copied so that they follow on. If the last reduced
    // axis slides along them, its entries are dealt to `period` rows of the copy in turn.
    bool packs;
    int64_t period;
    int group; // 2 if the copy has each sample of `left` beside the one for the next tap; else 1
    // This many taps whose samples are a register apart are taken together, and share their loads.
    int64_t sharers, apart;
} ContractionSchedule;

// contraction_factors.c

// Takes out of the sum what keeps its integers wide: a `scale`, such as the signs of a complex
// product; the sign of `zero_point - a`; and bits that it can't reach. For a CPU, a float that is
// made from each sample of a sliding window is made once.
void simplify_factors(TensorBuilder *t, Contraction *contraction, VectorUnit unit);

// contraction_schedule.c

// Whether each is unrolled, or so short that later passes would write it out.
bool are_short(const Axes *axes);
// `parallel` is in the order that the result's user would like.
ContractionSchedule choose_schedule(TensorBuilder *t, const Contraction *contraction,
                                    const Axes *parallel, VectorUnit unit);

// contraction_build.c

// A NULL `acc` stands for the identity.
const Tensor *build_contraction(TensorBuilder *t, const Contraction *contraction,
                                const ContractionSchedule *schedule, const Tensor *acc);
// `usual`, unless the bool `rarely` is true. Then it is `acc` plus just the terms where `mask` is,
// one by one. `parallel` has the axes of all these but the reduced ones.
const Tensor *build_masked_contraction(TensorBuilder *t, const Contraction *contraction,
                                       const Axes *parallel, const Tensor *acc, const Tensor *mask,
                                       Op *rarely, const Tensor *usual);
