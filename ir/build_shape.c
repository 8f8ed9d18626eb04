// Builds the Ops that only move elements: views, reshapes, joins and gathers.
#include "ir/build_internal.h"
#include "ir/range.h"
#include "support/integer.h"

#include <assert.h>

View build_normal_view(Builder *builder, const View *view, const Type *source) {
    assert(view->source_rank == source->rank && view->type->element == source->element);
    View normal = *view;
    for (int axis = 0; axis < source->rank; axis++) {
        ViewAxis *along = &normal.axes[axis];
        if (along->axis < 0 || !along->step || view->type->dims[along->axis] == 1) {
            along->axis = -1;
            along->step = 0;
        }
        if (along->start)
            along->start = build_convert(builder, ELEMENT_I64, along->start);
        if (along->start && along->start->kind != OP_CONSTANT)
            continue;
        // Behind a check that is sure to fail, any place inside the source will do.
        Range extent = view_extent(&normal, axis);
        int64_t start = along->start ? along->start->range.low : 0;
        along->offset += max64(-extent.low, min64(start, source->dims[axis] - 1 - extent.high));
        along->start = NULL;
    }
    return normal;
}

// A view is four times the size of an Op, and unrolled code has the same few again and again.
static const View *keep_view(Builder *builder, const View *view) {
    enum { RECENT_OPS = 16 };
    const Block *block = builder->block;
    int count = builder->function ? block->count : 0;
    for (int at = count - 1; at >= 0 && at >= count - RECENT_OPS; at--) {
        const Op *op = block->items[at];
        if (op_has_view(op->kind) && op->access.view != view && view_equal(op->access.view, view))
            return op->access.view;
    }
    return arena_copy(builder->ir->arena, view, sizeof *view);
}

static bool is_too_long(const View *view, const Type *source) {
    for (int axis = 0; axis < source->rank; axis++) {
        Range extent = view_extent(view, axis);
        if (extent.high - extent.low >= source->dims[axis])
            return true;
    }
    return false;
}

Op *emit_access(Builder *builder, const Op *draft, const Type *source, const View *view,
                bool folds) {
    View whole = view_whole(source),
         normal = build_normal_view(builder, view ? view : &whole, source);
    // The trips of a loop that runs past an array's end fit no place in it. Their check comes first
    // and is sure to fail, so nothing need be stored, and any element will do for a read.
    if (is_too_long(&normal, source)) {
        if (op_is_statement(draft->kind))
            return NULL;
        for (int axis = 0; axis < source->rank; axis++)
            normal.axes[axis] = (ViewAxis){.axis = -1};
    }
    if (draft->kind == OP_VIEW && view_is_whole(&normal, source))
        return draft->operands[0];
    Op op = *draft, *operands[2 + MAX_RANK];
    for (int i = 0; i < draft->operand_count; i++)
        operands[i] = draft->operands[i];
    for (int axis = 0; axis < source->rank; axis++)
        if (normal.axes[axis].start)
            operands[op.operand_count++] = normal.axes[axis].start;
    op.operands = operands;
    op.access.view = &normal;
    Op *built = folds ? emit_value(builder, &op) : emit_op(builder, &op);
    if (built->kind != OP_CONSTANT)
        built->access.view = keep_view(builder, &normal);
    return built;
}

View build_composed_view(Builder *builder, const View *inner, const View *outer) {
    View view = {.type = outer->type, .source_rank = inner->source_rank};
    for (int axis = 0; axis < inner->source_rank; axis++) {
        ViewAxis along = inner->axes[axis];
        if (along.axis >= 0) {
            const ViewAxis *picked = &outer->axes[along.axis];
            if (picked->start) {
                Op *moved = build_convert(builder, ELEMENT_I64, picked->start);
                if (along.step != 1)
                    moved = build_binary(builder, OP_MUL, moved,
                                         build_integer(builder->ir, ELEMENT_I64, along.step));
                if (along.start)
                    moved = build_binary(builder, OP_ADD,
                                         build_convert(builder, ELEMENT_I64, along.start), moved);
                along.start = moved;
            }
            along.offset += along.step * picked->offset;
            along.step *= picked->step;
            along.axis = picked->axis;
        }
        view.axes[axis] = along;
    }
    return view;
}

static Op *build_any_view(Builder *builder, Op *value, const View *view, bool compact) {
    if (view_is_whole(view, value->type))
        return value;
    if (value->kind == OP_VIEW) {
        View composed = build_composed_view(builder, value->access.view, view);
        return build_any_view(builder, value->operands[0], &composed, compact);
    }
    Op draft = {.kind = OP_VIEW, .type = view->type, .operand_count = 1, .operands = &value};
    bool grows = value->kind == OP_CONSTANT && !value->constant->uniform && view_repeats(view);
    return emit_access(builder, &draft, value->type, view, !(compact && grows));
}

Op *build_view(Builder *builder, Op *value, const View *view) {
    return build_any_view(builder, value, view, false);
}

Op *build_compact_view(Builder *builder, Op *value, const View *view) {
    return build_any_view(builder, value, view, true);
}

Op *build_broadcast(Builder *builder, Op *value, const Type *shape) {
    View view = view_broadcast(builder->ir, value->type, shape);
    return build_view(builder, value, &view);
}

Op *emit_broadcast(Builder *builder, Op *value, const Type *shape) {
    View view = view_broadcast(builder->ir, value->type, shape);
    return build_compact_view(builder, value, &view);
}

Op *build_reshape(Builder *builder, Op *value, int rank, const int64_t *dims) {
    const Type *type = type_array(builder->ir, value->type->element, rank, dims);
    if (value->kind == OP_RESHAPE)
        value = value->operands[0];
    if (value->type == type)
        return value;
    View view;
    if (value->kind != OP_CONSTANT && view_reshape(value->type, type, &view))
        return build_compact_view(builder, value, &view);
    return emit_value(
        builder, &(Op){.kind = OP_RESHAPE, .type = type, .operand_count = 1, .operands = &value});
}

Op *build_unfold(Builder *builder, Op *value, int axis, int64_t windows, int64_t step) {
    Type shape = *value->type;
    for (int later = shape.rank++; later > axis; later--)
        shape.dims[later] = shape.dims[later - 1];
    shape.dims[axis] = windows;
    shape.dims[axis + 1] -= step * (windows - 1);
    if (shape.dims[axis + 1] == step)
        return build_reshape(builder, value, shape.rank, shape.dims);
    return emit_value(builder,
                      &(Op){.kind = OP_UNFOLD,
                            .type = type_array(builder->ir, shape.element, shape.rank, shape.dims),
                            .operand_count = 1,
                            .operands = &value,
                            .unfold = {axis, step}});
}

Op *build_concat(Builder *builder, Op *const *values, int count, int axis) {
    if (count == 1)
        return values[0];
    Type shape = *values[0]->type;
    for (int i = 1; i < count; i++)
        shape.dims[axis] += values[i]->type->dims[axis];
    return emit_value(builder,
                      &(Op){.kind = OP_CONCAT,
                            .type = type_array(builder->ir, shape.element, shape.rank, shape.dims),
                            .operand_count = count,
                            .operands = (Op **)values,
                            .axis = axis});
}

Op *build_stack(Builder *builder, Op *const *values, int count, int axis) {
    const Type *entry = values[0]->type;
    int64_t dims[MAX_RANK];
    for (int i = 0; i <= entry->rank; i++)
        dims[i] = i == axis ? 1 : entry->dims[i - (i > axis)];
    Op **entries = arena_array(builder->ir->arena, Op *, count);
    for (int i = 0; i < count; i++)
        entries[i] = build_reshape(builder, values[i], entry->rank + 1, dims);
    return build_concat(builder, entries, count, axis);
}

// Whether the indices step evenly along at most one of their axes, and repeat along the others.
static bool steps_evenly(const Constant *indices, ViewAxis *along) {
    const Type *type = indices->type;
    int64_t strides[MAX_RANK];
    type_strides(type, strides);
    *along = (ViewAxis){.offset = constant_at(indices, 0).i, .axis = -1};
    for (int axis = 0; axis < type->rank && !along->step; axis++) {
        if (type->dims[axis] > 1)
            along->step = constant_at(indices, strides[axis]).i - along->offset;
        if (along->step)
            along->axis = axis;
    }
    if (!along->step)
        return indices->uniform;
    for (int64_t i = 0; i < type->count; i++) {
        int64_t place = i / strides[along->axis] % type->dims[along->axis];
        if (constant_at(indices, i).i != along->offset + along->step * place)
            return false;
    }
    return true;
}

Op *build_gather(Builder *builder, Op *table, Op *indices) {
    View view = view_whole(table->type);
    view.type = type_of_gather(builder->ir, table->type, indices->type);
    for (int axis = 1; axis < table->type->rank; axis++)
        view.axes[axis].axis += indices->type->rank - 1;
    view.axes[0] = (ViewAxis){.start = indices, .axis = -1};
    if (!indices->type->rank ||
        (indices->kind == OP_CONSTANT && range_proves_index(indices, table->type->dims[0] - 1) &&
         steps_evenly(indices->constant, &view.axes[0])))
        return build_view(builder, table, &view);
    return emit_value(builder, &(Op){.kind = OP_GATHER,
                                     .type = view.type,
                                     .operand_count = 2,
                                     .operands = (Op *[]){table, indices}});
}
