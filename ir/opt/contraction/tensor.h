// Arrays as functions of named axes, as in Einstein's notation.
//
// An axis stands for a loop's trips or for an axis of an array; here the two are alike. A tensor is
// an elementwise expression whose leaves read memory at affine indices, such as `x[i + k]`. It has
// no shape or order of its own, so every spelling of one computation gives the same tensor.
#pragma once

#include "ir/build.h"
#include "ir/opt/loop/loop_analysis.h"

typedef struct {
    int64_t length; // 2 or more
    const Op *loop; // that it stands for, or NULL
    // Unless NULL, that loop counts from each tile's start, which this one's counter times
    // `tile_scale` is.
    const Op *tiler;
    int64_t tile_scale;
    bool is_bounded; // that loop has bounds that move, and leave out some of its entries
    bool unrolled;   // its entries were written out one by one
    Op *position;    // an i64 while the axis is held at one entry, as inside a loop over it
    Op *origin;      // an i64 while it stands for one block of its entries, which begins there
} TensorAxis;

// In order. A list that grows must not share its items with another.
typedef VEC(TensorAxis *) Axes;

typedef struct {
    TensorAxis *axis;
    int64_t step; // never 0
} AxisStep;

// start + the sum of step * axis
typedef struct {
    Affine start; // invariant in the nest
    VEC(AxisStep) steps;
} TensorIndex;

typedef struct Tensor Tensor;

struct Tensor {
    OpKind kind; // elementwise; or for a leaf, OP_LOAD of `variable` or OP_VIEW of `array`
    Element element;
    Axes axes;    // on which it depends
    const Op *op; // from which it was raised, or NULL
    int operand_count;
    const Tensor *operands[3];
    Variable *variable;
    Op *array;
    bool of_block; // a leaf whose source has only the current block of any axis with an origin
    const TensorIndex *indices; // for each axis of a leaf's source; no two have the same TensorAxis
};

// Where tensors are kept, and where their arrays are built.
typedef struct {
    Arena *arena;
    Builder builder;
    const LoopAnalysis *nest; // NULL outside one; else the builder stands before it
    const Op *outermost;      // the first of its loops that has an axis
    bool regroups_floats;     // see VectorUnit
} TensorBuilder;

// Whether the terms of a sum of these must be added in the order that is written.
static inline bool keeps_order(const TensorBuilder *t, Element element) {
    return element_is_float(element) && !t->regroups_floats;
}

// Axes.

// NULL for a length of 1.
TensorAxis *axis_new(TensorBuilder *t, int64_t length);
// -1 if they lack it.
int axes_place(const Axes *axes, const TensorAxis *axis);
bool axes_have(const Axes *axes, const TensorAxis *axis);
Axes axes_union(TensorBuilder *t, const Axes *a, const Axes *b);
// Those of `a` that are in `b`, or that are not.
Axes axes_within(TensorBuilder *t, const Axes *a, const Axes *b);
Axes axes_without(TensorBuilder *t, const Axes *a, const Axes *b);
// Those from the place `first` on. They share their items with `axes`.
Axes axes_from(const Axes *axes, int first);
// The product of their lengths, or INT64_MAX.
int64_t axes_count(const Axes *axes);

// Indices.

// The index that is `axis`; NULL gives 0.
TensorIndex index_of_axis(TensorBuilder *t, TensorAxis *axis);
// Adds `scale * other`. False, leaving it spoilt, on overflow.
bool index_add(TensorBuilder *t, TensorIndex *index, const TensorIndex *other, int64_t scale);
int64_t index_step(const TensorIndex *index, const TensorAxis *axis);
// Puts `value` in the place of an axis. False as for index_add().
bool index_substitute(TensorBuilder *t, TensorIndex *index, TensorAxis *axis,
                      const TensorIndex *value);
// Whether it is sure to be 0 or more, and less than `length`.
bool index_is_below(const TensorIndex *index, int64_t length);
// The least and greatest sum of its steps, over the axes that are not held.
Range index_reach(const TensorIndex *index);

// Tensors.

// One of `variable` and `array` is NULL. It gives NULL if no view can read these indices.
Tensor *tensor_leaf(TensorBuilder *t, Variable *variable, Op *array, const TensorIndex *indices);
// An array that has one element for each entry of `axes`, or of their current blocks, in order.
const Tensor *tensor_of_array(TensorBuilder *t, Op *array, const Axes *axes);
const Tensor *tensor_of_variable(TensorBuilder *t, Variable *variable, const Axes *axes);
const Tensor *tensor_of_scalar(TensorBuilder *t, Op *scalar);
// Operands that `kind` lacks are NULL.
Tensor *tensor_apply(TensorBuilder *t, OpKind kind, Element element, const Tensor *a,
                     const Tensor *b, const Tensor *c);
const Tensor *tensor_convert(TensorBuilder *t, Element element, const Tensor *tensor);

// The same expression of what `change` gives for each leaf. NULL if that is NULL for any.
typedef const Tensor *LeafChange(TensorBuilder *t, const Tensor *leaf, const void *context);
const Tensor *tensor_change_leaves(TensorBuilder *t, const Tensor *tensor, LeafChange *change,
                                   const void *context);
// NULL if no view can read the indices that this gives.
const Tensor *tensor_substitute(TensorBuilder *t, const Tensor *tensor, TensorAxis *axis,
                                const TensorIndex *value);
// Whether its leaves stay inside their sources, for all entries of its axes.
bool tensor_is_in_range(TensorBuilder *t, const Tensor *tensor);

static inline bool tensor_is_leaf(const Tensor *tensor) {
    return !tensor->operand_count;
}

static inline const Type *tensor_source(const Tensor *leaf) {
    return leaf->variable ? leaf->variable->type : leaf->array->type;
}

// Without the conversions on top of it that change no integer.
const Tensor *tensor_unwidened(const Tensor *tensor);
// The narrowest of i8, u8 and i16 that is sure to hold an integer tensor, or else its own element.
Element tensor_narrowest(const Tensor *tensor);
// The elements between neighbours along `axis`, in the first leaf that has it. 0 if none does.
int64_t tensor_stride(const Tensor *tensor, const TensorAxis *axis);
// `axes`, from the one along which `tensor` takes the longest strides to the shortest.
Axes tensor_layout(TensorBuilder *t, const Tensor *tensor, const Axes *axes);

// Building arrays.

// The shape that `axes` have. Its element means nothing.
const Type *axes_shape(TensorBuilder *t, const Axes *axes);
// The tensor's elements in the order of `axes`, which include all of its own that are not held.
// The result has the shape of `shape`, or with NULL that of the axes.
Op *build_tensor(TensorBuilder *t, const Tensor *tensor, const Axes *axes, const Type *shape);
// The same leaf, of an array that has zeros for `count` more entries of `axis`.
const Tensor *build_padded_leaf(TensorBuilder *t, const Tensor *leaf, const TensorAxis *axis,
                                int64_t count);
// The one view that picks each element of a leaf once, and the order of its axes there. False if
// there is none.
bool build_leaf_view(TensorBuilder *t, const Tensor *leaf, View *view, Axes *axes);
// A local with the shape of `shape`, which is marked as `scheduled`.
Variable *build_scheduled(TensorBuilder *t, const char *name, Element element, const Type *shape);
// A new local that holds `array`, and is never forwarded.
Variable *build_packed(TensorBuilder *t, const char *name, Op *array);
// Begins a loop over every `step`th entry from `begin` to `end`, and gives its counter as an i64.
// The builder is left inside it.
Op *build_counter(TensorBuilder *t, int64_t begin, int64_t end, int64_t step);
