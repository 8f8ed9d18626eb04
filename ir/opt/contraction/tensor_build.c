// Builds a tensor as array operations.
//
// A leaf is read in three steps. A slice takes all that it reaches. An axis of that along which
// several TensorAxes move is unfolded into one for each. A last view puts those in order. The steps
// cancel where they can, so `a[4 * i + r, k]` over (i, r, k) is just `a`.
#include "ir/opt/contraction/tensor.h"
#include "ir/opt/loop/hoist.h"
#include "support/integer.h"

#include <stdlib.h>

// The index's axes that are not held, from the longest step to the shortest.
static Axes free_axes(TensorBuilder *t, const Tensor *leaf, const TensorIndex *index) {
    Axes axes = {0};
    vec_each (own, &index->steps)
        if (!own->axis->position)
            vec_push(t->arena, &axes, own->axis);
    return tensor_layout(t, leaf, &axes);
}

// The index where all axes that are not held are 0.
static ViewAxis build_origin(TensorBuilder *t, const Tensor *leaf, const TensorIndex *index) {
    Affine start = index->start;
    for (AffineTerm *term = start.terms; t->nest && term < start.terms + start.count; term++)
        term->value = build_invariant(&t->builder, t->nest, term->value);
    start.offset = 0;
    Op *sum = build_affine(&t->builder, &start);
    vec_each (own, &index->steps) {
        Op *first = own->axis->position || leaf->of_block ? own->axis->position : own->axis->origin;
        if (first)
            sum = build_binary(
                &t->builder, OP_ADD, sum,
                build_binary(&t->builder, OP_MUL, first, build_i64(t->builder.ir, own->step)));
    }
    return (ViewAxis){.start = sum, .offset = index->start.offset, .axis = -1};
}

bool build_leaf_view(TensorBuilder *t, const Tensor *leaf, View *view, Axes *axes) {
    Type shape = {0};
    *view = (View){.source_rank = tensor_source(leaf)->rank};
    *axes = (Axes){0};
    for (int i = 0; i < view->source_rank; i++) {
        const TensorIndex *index = &leaf->indices[i];
        Axes own = free_axes(t, leaf, index);
        for (int k = 1; k < own.count; k++)
            if (index_step(index, own.items[k - 1]) !=
                index_step(index, own.items[k]) * own.items[k]->length)
                return false;
        view->axes[i] = build_origin(t, leaf, index);
        if (!own.count)
            continue;
        view->axes[i].step = index_step(index, vec_last(&own));
        view->axes[i].axis = shape.rank;
        shape.dims[shape.rank++] = axes_count(&own);
        *axes = axes_union(t, axes, &own);
    }
    view->type = type_array(t->builder.ir, leaf->element, shape.rank, shape.dims);
    return true;
}

// All that the leaf reaches, rising, in the longest steps that miss none of it.
static Op *build_hull(TensorBuilder *t, const Tensor *leaf, int64_t *units) {
    Type shape = {0};
    View view = {.source_rank = tensor_source(leaf)->rank};
    for (int i = 0; i < view.source_rank; i++) {
        const TensorIndex *index = &leaf->indices[i];
        units[i] = 0;
        vec_each (own, &index->steps)
            units[i] = gcd64(units[i], own->axis->position ? 0 : own->step);
        view.axes[i] = build_origin(t, leaf, index);
        if (!units[i])
            continue;
        Range reach = index_reach(index);
        view.axes[i].offset += reach.low;
        view.axes[i].step = units[i];
        view.axes[i].axis = shape.rank;
        shape.dims[shape.rank++] = (reach.high - reach.low) / units[i] + 1;
    }
    view.type = type_array(t->builder.ir, leaf->element, shape.rank, shape.dims);
    return leaf->variable ? build_load(&t->builder, leaf->variable, &view)
                          : build_view(&t->builder, leaf->array, &view);
}

const Tensor *build_padded_leaf(TensorBuilder *t, const Tensor *leaf, const TensorAxis *axis,
                                int64_t count) {
    Ir *ir = t->builder.ir;
    int64_t units[MAX_RANK] = {0};
    Op *array = build_hull(t, leaf, units);
    TensorIndex *indices = arena_array(t->arena, TensorIndex, array->type->rank), *index = indices;
    for (int i = 0; i < MAX_RANK; i++) {
        if (!units[i])
            continue;
        vec_each (own, &leaf->indices[i].steps)
            vec_push(t->arena, &index->steps, (AxisStep){own->axis, own->step / units[i]});
        int64_t more = count * index_step(index, axis);
        int along = (int)(index - indices);
        index->start.offset = -index_reach(index).low - min64(more, 0);
        index++;
        if (!more)
            continue;
        Op *parts[2];
        parts[more < 0] = array;
        parts[more > 0] =
            build_zeros(ir, view_slice(ir, array->type, along, 0, llabs(more), 1).type);
        array = build_concat(&t->builder, parts, 2, along);
    }
    return tensor_leaf(t, NULL, array, indices);
}

static const Type *type_of_axes(TensorBuilder *t, Element element, const Axes *axes) {
    return type_with_element(t->builder.ir, axes_shape(t, axes), element);
}

static Op *build_leaf(TensorBuilder *t, const Tensor *leaf, const Axes *axes) {
    int64_t units[MAX_RANK] = {0};
    Op *array = build_hull(t, leaf, units);
    View view = {.type = type_of_axes(t, leaf->element, axes)};
    for (int i = 0; i < MAX_RANK; i++) {
        if (!units[i])
            continue;
        Axes own = free_axes(t, leaf, &leaf->indices[i]);
        vec_each (axis, &own) {
            int64_t step = index_step(&leaf->indices[i], *axis) / units[i];
            if (*axis != vec_last(&own)) {
                array = build_unfold(&t->builder, array, view.source_rank, (*axis)->length,
                                     llabs(step));
                step = step < 0 ? -1 : 1;
            }
            view.axes[view.source_rank++] = (ViewAxis){
                NULL, step < 0 ? -step * ((*axis)->length - 1) : 0, step, axes_place(axes, *axis)};
        }
    }
    return build_view(&t->builder, array, &view);
}

// `built` has the operands that were built for the same axes and shape.
static Op *build_once(TensorBuilder *t, const Tensor *tensor, const Axes *axes, const Type *shape,
                      Map *built) {
    Op *array = pointer_map_get(built, tensor);
    if (array)
        return array;
    Builder *builder = &t->builder;
    Axes own = axes_within(t, axes, &tensor->axes);
    if (own.count < axes->count) {
        // It is computed before it is repeated.
        View view = {.source_rank = own.count};
        view.type = own.count ? type_of_axes(t, tensor->element, axes)
                              : type_with_element(builder->ir, shape, tensor->element);
        for (int i = 0; i < own.count; i++)
            view.axes[i] = (ViewAxis){.step = 1, .axis = axes_place(axes, own.items[i])};
        array = build_compact_view(builder, build_tensor(t, tensor, &own, NULL), &view);
    } else if (tensor_is_leaf(tensor)) {
        array = build_leaf(t, tensor, axes);
    } else {
        Op *operands[COUNT_OF(tensor->operands)];
        for (int i = 0; i < tensor->operand_count; i++)
            operands[i] = build_once(t, tensor->operands[i], axes, shape, built);
        Op draft = tensor->op ? *tensor->op : (Op){.kind = tensor->kind};
        draft.type = type_with_element(builder->ir, shape, tensor->element);
        draft.operand_count = tensor->operand_count;
        Builder placed = *builder;
        placed.span = tensor->op ? tensor->op->span : builder->span;
        array = build_like(&placed, &draft, operands, NULL, NULL);
    }
    array = build_reshape(builder, array, shape->rank, shape->dims);
    return *pointer_map_slot(t->arena, built, tensor) = array;
}

Op *build_tensor(TensorBuilder *t, const Tensor *tensor, const Axes *axes, const Type *shape) {
    return build_once(t, tensor, axes, shape ? shape : axes_shape(t, axes), &(Map){0});
}

Variable *build_scheduled(TensorBuilder *t, const char *name, Element element, const Type *shape) {
    Variable *local =
        build_local(&t->builder, name, type_with_element(t->builder.ir, shape, element));
    local->scheduled = true;
    return local;
}

Variable *build_packed(TensorBuilder *t, const char *name, Op *array) {
    Variable *local = build_scheduled(t, name, array->type->element, array->type);
    local->packed = true;
    build_store(&t->builder, local, NULL, array);
    return local;
}

Op *build_counter(TensorBuilder *t, int64_t begin, int64_t end, int64_t step) {
    Builder *builder = &t->builder;
    Op *loop = enter_for(builder, build_i32(builder->ir, begin), build_i32(builder->ir, end), step);
    return build_convert(builder, ELEMENT_I64, loop);
}
