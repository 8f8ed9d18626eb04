// Reads the Ops of a loop nest, or of straight-line code, as tensors and contractions.
#pragma once

#include "ir/opt/contraction/contraction.h"

// Something of one trip, for all trips at once: it has a first axis for each of `loops`.
typedef struct {
    Axes loops;
    Op *array;          // for a value
    Variable *variable; // for a variable that is private to a trip
} Expanded;

typedef struct {
    TensorBuilder t;
    const ValueUses *uses; // by id
    int first, end;        // the ids of the Ops in the nest, or of those after the last statement
    int64_t most_elements; // in an array that the source didn't have
    const int *accesses;   // by Variable
    bool takes_domains;    // see domain.h; a leaf may then reach outside its source
    Map loop_axes;         // for each loop of the nest that has one
    Map expanded;          // by Op or Variable

    // Of the statement or value that is being raised.
    VEC(const Op *) loads;  // of variables that may change
    VEC(const Op *) opened; // the stores whose work it takes over
    Axes bordered;          // along which it reads a copy with a wider border
    bool has_guards;        // some of those are zeros for a guard, and not what an index picks
    Map raised;
    int budget;
} Raiser;

static inline bool raiser_has(const Raiser *r, const Op *op) {
    return op->id >= r->first && op->id < r->end;
}

// The entries of a value's axes, each of which gets a new TensorAxis, added to `axes`.
const TensorIndex *raise_shape(Raiser *r, const Type *type, Axes *axes);

// Each of these gives NULL or false where a tensor can't say it.

// An integer scalar, which may be NULL for 0.
bool raise_index(Raiser *r, const Op *value, TensorIndex *index);
// The indices of the source of a view, and one of them.
const TensorIndex *raise_view(Raiser *r, const View *view, const TensorIndex *at);
bool raise_view_axis(Raiser *r, const ViewAxis *along, const TensorIndex *at, TensorIndex *index);
// The indices of a reshape's operand, if it only splits the axes of that.
const TensorIndex *raise_split(Raiser *r, const Op *reshape, const TensorIndex *at);
// The elements of `op` at the indices `at`.
const Tensor *raise_value(Raiser *r, const Op *op, const TensorIndex *at);
// Those that a load or a store picks.
const Tensor *raise_access(Raiser *r, const Op *access, const TensorIndex *at);
// The loops of the nest on which `axes` depend, outermost first.
Axes raised_loops(Raiser *r, const Axes *axes);
// A tensor of `loops` and of the axes of `type`, as one array. NULL if that would be too large.
Op *build_expanded(Raiser *r, const Tensor *tensor, const Axes *loops, const Axes *own,
                   const Type *type);
// The shape with a first axis for each of `loops`. NULL if that would be too large.
const Type *expanded_type(Raiser *r, const Axes *loops, const Type *type);

// raise_border.c

// A load whose indices are clamped, mirrored or wrapped.
const Tensor *raise_widened(Raiser *r, const Op *load, const TensorIndex *at);
// A load of a local that holds a constant, unless a guard has let it be set.
const Tensor *raise_guarded(Raiser *r, const Op *load, const TensorIndex *at);
void note_border(Raiser *r, const TensorIndex *form, bool is_guard);

// raise_sum.c

bool op_adds(const Op *op);
// Whether `op` is the whole of a sum that has a reduced axis, even with no loop around it.
bool is_long_sum(const Raiser *r, const Op *op);
// `op` as a sum. Terms that were written out one by one become one contraction, as far as they are
// regular.
bool raise_sum(Raiser *r, const Op *op, const TensorIndex *at, Contractions *sum);

// raise_roll.c

// Joins each run of contractions that differ only by constants, and by even steps of their indices.
Contractions roll_contractions(TensorBuilder *t, const Contractions *terms);
// Whether two leaves read the same elements.
bool leaves_equal(const Tensor *a, const Tensor *b);
