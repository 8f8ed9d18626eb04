// Makes and inspects axes, indices and tensors.
#include "ir/opt/contraction/tensor.h"

#include "ir/range.h"
#include "support/integer.h"

#include <assert.h>
#include <stdlib.h>

TensorAxis *axis_new(TensorBuilder *t, int64_t length) {
    return length > 1 ? arena_copy(t->arena, &(TensorAxis){.length = length}, sizeof(TensorAxis))
                      : NULL;
}

int axes_place(const Axes *axes, const TensorAxis *axis) {
    int place = axes->count - 1;
    while (place >= 0 && axes->items[place] != axis)
        place--;
    return place;
}

bool axes_have(const Axes *axes, const TensorAxis *axis) {
    return axes_place(axes, axis) >= 0;
}

static void add_axes(TensorBuilder *t, Axes *to, const Axes *from, const Axes *test, bool wanted) {
    vec_each (axis, from)
        if (axes_have(test, *axis) == wanted)
            vec_push(t->arena, to, *axis);
}

Axes axes_union(TensorBuilder *t, const Axes *a, const Axes *b) {
    Axes axes = {0};
    add_axes(t, &axes, a, &axes, false);
    add_axes(t, &axes, b, &axes, false);
    return axes;
}

Axes axes_within(TensorBuilder *t, const Axes *a, const Axes *b) {
    Axes axes = {0};
    add_axes(t, &axes, a, b, true);
    return axes;
}

Axes axes_without(TensorBuilder *t, const Axes *a, const Axes *b) {
    Axes axes = {0};
    add_axes(t, &axes, a, b, false);
    return axes;
}

Axes axes_from(const Axes *axes, int first) {
    return first < axes->count ? (Axes){.items = axes->items + first, .count = axes->count - first}
                               : (Axes){0};
}

int64_t axes_count(const Axes *axes) {
    int64_t count = 1;
    vec_each (axis, axes)
        if (!checked_multiply(count, (*axis)->length, &count))
            return INT64_MAX;
    return count;
}

TensorIndex index_of_axis(TensorBuilder *t, TensorAxis *axis) {
    TensorIndex index = {0};
    if (axis)
        vec_push(t->arena, &index.steps, (AxisStep){axis, 1});
    return index;
}

int64_t index_step(const TensorIndex *index, const TensorAxis *axis) {
    vec_each (own, &index->steps)
        if (own->axis == axis)
            return own->step;
    return 0;
}

bool index_add(TensorBuilder *t, TensorIndex *index, const TensorIndex *other, int64_t scale) {
    TensorIndex sum = {.start = index->start};
    vec_each (own, &index->steps)
        if (!index_step(other, own->axis))
            vec_push(t->arena, &sum.steps, *own);
    vec_each (added, &other->steps) {
        int64_t step;
        if (!checked_multiply(added->step, scale, &step) ||
            !checked_add(step, index_step(index, added->axis), &step))
            return false;
        if (step)
            vec_push(t->arena, &sum.steps, (AxisStep){added->axis, step});
    }
    *index = sum;
    return affine_add(&index->start, &other->start, scale);
}

bool index_substitute(TensorBuilder *t, TensorIndex *index, TensorAxis *axis,
                      const TensorIndex *value) {
    TensorIndex old = index_of_axis(t, axis);
    int64_t step = index_step(index, axis);
    return !step || (index_add(t, index, &old, -step) && index_add(t, index, value, step));
}

bool index_is_below(const TensorIndex *index, int64_t length) {
    Range start;
    if (!affine_range(&index->start, &start))
        return false;
    double low = (double)start.low, high = (double)start.high;
    vec_each (own, &index->steps)
        *(own->step < 0 ? &low : &high) += (double)own->step * (double)(own->axis->length - 1);
    return low >= 0 && high < (double)length && llabs(index->start.offset) <= INT32_MAX;
}

Range index_reach(const TensorIndex *index) {
    Range reach = {0, 0};
    vec_each (own, &index->steps)
        if (!own->axis->position)
            *(own->step < 0 ? &reach.low : &reach.high) += own->step * (own->axis->length - 1);
    return reach;
}

Tensor *tensor_leaf(TensorBuilder *t, Variable *variable, Op *array, const TensorIndex *indices) {
    Tensor *leaf = arena_new(t->arena, Tensor);
    *leaf = (Tensor){.kind = variable ? OP_LOAD : OP_VIEW,
                     .variable = variable,
                     .array = array,
                     .indices = indices};
    const Type *source = tensor_source(leaf);
    leaf->element = source->element;
    for (int i = 0; i < source->rank; i++)
        vec_each (own, &indices[i].steps) {
            if (axes_have(&leaf->axes, own->axis))
                return NULL;
            vec_push(t->arena, &leaf->axes, own->axis);
        }
    return leaf->axes.count <= MAX_RANK ? leaf : NULL;
}

const Type *axes_shape(TensorBuilder *t, const Axes *axes) {
    int64_t dims[MAX_RANK];
    assert(axes->count <= MAX_RANK);
    for (int i = 0; i < axes->count; i++)
        dims[i] = axes->items[i]->length;
    return type_array(t->builder.ir, ELEMENT_BOOL, axes->count, dims);
}

static const TensorIndex *indices_of(TensorBuilder *t, const Axes *axes) {
    TensorIndex *indices = arena_array(t->arena, TensorIndex, axes->count);
    for (int i = 0; i < axes->count; i++)
        indices[i] = index_of_axis(t, axes->items[i]);
    return indices;
}

const Tensor *tensor_of_array(TensorBuilder *t, Op *array, const Axes *axes) {
    const Type *shape = axes_shape(t, axes);
    Tensor *leaf = tensor_leaf(t, NULL, build_reshape(&t->builder, array, shape->rank, shape->dims),
                               indices_of(t, axes));
    vec_each (axis, axes)
        leaf->of_block |= (*axis)->origin != NULL;
    return leaf;
}

const Tensor *tensor_of_variable(TensorBuilder *t, Variable *variable, const Axes *axes) {
    return tensor_leaf(t, variable, NULL, indices_of(t, axes));
}

const Tensor *tensor_of_scalar(TensorBuilder *t, Op *scalar) {
    return tensor_of_array(t, scalar, &(Axes){0});
}

Tensor *tensor_apply(TensorBuilder *t, OpKind kind, Element element, const Tensor *a,
                     const Tensor *b, const Tensor *c) {
    Tensor *tensor = arena_new(t->arena, Tensor);
    *tensor = (Tensor){.kind = kind, .element = element, .operands = {a, b, c}};
    for (int i = 0; i < COUNT_OF(tensor->operands) && tensor->operands[i]; i++) {
        tensor->axes = axes_union(t, &tensor->axes, &tensor->operands[i]->axes);
        tensor->operand_count++;
    }
    return tensor;
}

const Tensor *tensor_convert(TensorBuilder *t, Element element, const Tensor *tensor) {
    return tensor->element == element ? tensor
                                      : tensor_apply(t, OP_CONVERT, element, tensor, NULL, NULL);
}

static const Tensor *change_leaves(TensorBuilder *t, const Tensor *tensor, LeafChange *change,
                                   const void *context, Map *done) {
    const Tensor *result = pointer_map_get(done, tensor), *operands[3] = {0};
    if (result)
        return result;
    bool same = true;
    for (int i = 0; i < tensor->operand_count; i++) {
        operands[i] = change_leaves(t, tensor->operands[i], change, context, done);
        if (!operands[i])
            return NULL;
        same &= operands[i] == tensor->operands[i];
    }
    if (same) {
        result = tensor_is_leaf(tensor) ? change(t, tensor, context) : tensor;
    } else {
        Tensor *copy =
            tensor_apply(t, tensor->kind, tensor->element, operands[0], operands[1], operands[2]);
        copy->op = tensor->op;
        result = copy;
    }
    return *pointer_map_slot(t->arena, done, tensor) = (void *)result;
}

const Tensor *tensor_change_leaves(TensorBuilder *t, const Tensor *tensor, LeafChange *change,
                                   const void *context) {
    return tensor ? change_leaves(t, tensor, change, context, &(Map){0}) : NULL;
}

typedef struct {
    TensorAxis *axis;
    const TensorIndex *value;
} AxisValue;

static const Tensor *substitute_in(TensorBuilder *t, const Tensor *leaf, const void *context) {
    const AxisValue *wanted = context;
    if (!axes_have(&leaf->axes, wanted->axis))
        return leaf;
    int rank = tensor_source(leaf)->rank;
    TensorIndex *indices = arena_copy(t->arena, leaf->indices, (size_t)rank * sizeof *indices);
    for (int i = 0; i < rank; i++)
        if (!index_substitute(t, &indices[i], wanted->axis, wanted->value))
            return NULL;
    return tensor_leaf(t, leaf->variable, leaf->array, indices);
}

const Tensor *tensor_substitute(TensorBuilder *t, const Tensor *tensor, TensorAxis *axis,
                                const TensorIndex *value) {
    return tensor_change_leaves(t, tensor, substitute_in, &(AxisValue){axis, value});
}

static const Tensor *if_in_range(TensorBuilder *t, const Tensor *leaf, const void *context) {
    (void)t, (void)context;
    for (int i = 0; i < tensor_source(leaf)->rank; i++)
        if (!index_is_below(&leaf->indices[i], tensor_source(leaf)->dims[i]))
            return NULL;
    return leaf;
}

bool tensor_is_in_range(TensorBuilder *t, const Tensor *tensor) {
    return tensor_change_leaves(t, tensor, if_in_range, NULL);
}

const Tensor *tensor_unwidened(const Tensor *tensor) {
    while (tensor->kind == OP_CONVERT && element_is_integer(tensor->element) &&
           element_is_integer(tensor->operands[0]->element) &&
           (element_holds(tensor->element, tensor->operands[0]->element) ||
            (tensor->op && tensor->op->exact)))
        tensor = tensor->operands[0];
    return tensor;
}

Element tensor_narrowest(const Tensor *tensor) {
    static const Element narrow[] = {ELEMENT_I8, ELEMENT_U8, ELEMENT_I16};
    if (!element_is_integer(tensor->element))
        return tensor->element;
    const Tensor *source = tensor_unwidened(tensor);
    const Op *bounded = source->op ? source->op : source->array;
    for (int i = 0; i < COUNT_OF(narrow) && element_bytes(source->element) > 1; i++)
        if (bounded && bounded->range.low >= least_of(narrow[i]) &&
            bounded->range.high <= (int64_t)greatest_of(narrow[i]))
            return narrow[i];
    return source->element;
}

int64_t tensor_stride(const Tensor *tensor, const TensorAxis *axis) {
    for (int i = 0; i < tensor->operand_count; i++)
        if (axes_have(&tensor->operands[i]->axes, axis))
            return tensor_stride(tensor->operands[i], axis);
    int64_t stride = 0;
    for (int i = 0; tensor_is_leaf(tensor) && i < tensor_source(tensor)->rank; i++)
        stride = stride * tensor_source(tensor)->dims[i] + index_step(&tensor->indices[i], axis);
    return stride;
}

Axes tensor_layout(TensorBuilder *t, const Tensor *tensor, const Axes *axes) {
    Axes sorted = {0};
    vec_each (axis, axes) {
        int at = sorted.count;
        vec_push(t->arena, &sorted, *axis);
        int64_t stride = llabs(tensor_stride(tensor, *axis));
        for (; at && llabs(tensor_stride(tensor, sorted.items[at - 1])) < stride; at--)
            sorted.items[at] = sorted.items[at - 1];
        sorted.items[at] = *axis;
    }
    return sorted;
}
