// Making and inspecting views.
#pragma once

#include "ir/op.h"

// All of an array of this type, in order.
View view_whole(const Type *source);
// True if it picks all of `source`, in order and in the same shape.
bool view_is_whole(const View *view, const Type *source);
// The same, but axes of length 1 may be added or dropped.
bool view_is_reshape(const View *view, const Type *source);
// `source` repeated, by NumPy's rules, to the shape of `shape`, which it must allow.
View view_broadcast(Ir *ir, const Type *source, const Type *shape);
// Axis k of the view is axis order[k] of the source.
View view_transpose(Ir *ir, const Type *source, const int *order);
// `count` entries of one axis, `step` apart from `offset`; the other axes whole.
View view_slice(Ir *ir, const Type *source, int axis, int64_t offset, int64_t count, int64_t step);
// One entry of one axis, which the view then lacks.
View view_index(Ir *ir, const Type *source, int axis, int64_t index);
// The same along the first axis, at an index that is known only at run time.
View view_entry(Ir *ir, const Type *source, Op *index);
// `source` with axes of length 1 added or dropped to give `shape`. False if that is not enough.
bool view_reshape(const Type *source, const Type *shape, View *view);
// `count` arrays of one type, along a new first axis.
const Type *type_of_stack(Ir *ir, int64_t count, const Type *entry);
// What OP_GATHER gives, and what OP_SCATTER takes.
const Type *type_of_gather(Ir *ir, const Type *table, const Type *indices);

// Whether it picks some element more than once.
bool view_repeats(const View *view);
bool view_has_start(const View *view);
// The same starts, by identity, and the same numbers.
bool view_equal(const View *a, const View *b);
// The elements of `source` between neighbours along each axis of the view. Returns the place of its
// first element, were every start 0.
int64_t view_strides(const View *view, const Type *source, int64_t *strides);
// The least and greatest index along one axis of the source, were its start 0.
Range view_extent(const View *view, int source_axis);

// Turns the strides of an OP_UNFOLD's operand into those of its result.
void unfold_strides(const Op *unfold, int64_t *strides);

static inline bool op_has_view(OpKind kind) {
    return kind == OP_VIEW || kind == OP_LOAD || kind == OP_STORE || kind == OP_SCATTER;
}

// That of a load, a store or a scatter. NULL for any other Op.
static inline Variable *op_variable(const Op *op) {
    return op_has_view(op->kind) && op->kind != OP_VIEW ? op->access.variable : NULL;
}

// What the view of an Op picks from.
static inline const Type *op_view_source(const Op *op) {
    return op->kind == OP_VIEW ? op->operands[0]->type : op->access.variable->type;
}
