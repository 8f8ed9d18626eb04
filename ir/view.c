// Making and inspecting views.
#include "ir/view.h"

#include "support/integer.h"

#include <assert.h>

View view_whole(const Type *source) {
    View view = {.type = source, .source_rank = source->rank};
    for (int axis = 0; axis < source->rank; axis++)
        view.axes[axis] = (ViewAxis){.step = 1, .axis = axis};
    return view;
}

bool view_is_whole(const View *view, const Type *source) {
    if (!type_same_shape(view->type, source))
        return false;
    for (int axis = 0; axis < source->rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        if (along->start || along->offset)
            return false;
        if (source->dims[axis] > 1 && (along->axis != axis || along->step != 1))
            return false;
    }
    return true;
}

View view_broadcast(Ir *ir, const Type *source, const Type *shape) {
    assert(source->rank <= shape->rank);
    View view = {.type = type_with_element(ir, shape, source->element),
                 .source_rank = source->rank};
    for (int axis = 0; axis < source->rank; axis++) {
        int own = axis + shape->rank - source->rank;
        bool kept = source->dims[axis] == shape->dims[own];
        assert(kept || source->dims[axis] == 1);
        view.axes[axis] = (ViewAxis){.step = kept, .axis = kept ? own : -1};
    }
    return view;
}

View view_transpose(Ir *ir, const Type *source, const int *order) {
    View view = {.source_rank = source->rank};
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < source->rank; axis++) {
        dims[axis] = source->dims[order[axis]];
        view.axes[order[axis]] = (ViewAxis){.step = 1, .axis = axis};
    }
    view.type = type_array(ir, source->element, source->rank, dims);
    return view;
}

View view_slice(Ir *ir, const Type *source, int axis, int64_t offset, int64_t count, int64_t step) {
    View view = view_whole(source);
    Type shape = *source;
    shape.dims[axis] = count;
    view.type = type_array(ir, source->element, shape.rank, shape.dims);
    view.axes[axis] = (ViewAxis){.offset = offset, .step = step, .axis = axis};
    return view;
}

View view_index(Ir *ir, const Type *source, int axis, int64_t index) {
    View view = view_whole(source);
    Type shape = *source;
    view.axes[axis] = (ViewAxis){.offset = index, .axis = -1};
    for (int later = axis + 1; later < source->rank; later++) {
        shape.dims[later - 1] = source->dims[later];
        view.axes[later].axis--;
    }
    view.type = type_array(ir, source->element, source->rank - 1, shape.dims);
    return view;
}

View view_entry(Ir *ir, const Type *source, Op *index) {
    View view = view_index(ir, source, 0, 0);
    view.axes[0].start = index;
    return view;
}

bool view_reshape(const Type *source, const Type *shape, View *view) {
    assert(source->count == shape->count && source->element == shape->element);
    *view = (View){.type = shape, .source_rank = source->rank};
    int own = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        if (source->dims[axis] == 1) {
            view->axes[axis].axis = -1;
            continue;
        }
        while (shape->dims[own] == 1)
            own++;
        if (shape->dims[own] != source->dims[axis])
            return false;
        view->axes[axis] = (ViewAxis){.step = 1, .axis = own++};
    }
    return true;
}

bool view_is_reshape(const View *view, const Type *source) {
    View same;
    return view_is_whole(view, source) ||
           (source->count == view->type->count && view_reshape(source, view->type, &same) &&
            view_equal(&same, view));
}

const Type *type_of_stack(Ir *ir, int64_t count, const Type *entry) {
    assert(entry->rank < MAX_RANK);
    int64_t dims[MAX_RANK] = {count};
    for (int axis = 0; axis < entry->rank; axis++)
        dims[axis + 1] = entry->dims[axis];
    return type_array(ir, entry->element, entry->rank + 1, dims);
}

const Type *type_of_gather(Ir *ir, const Type *table, const Type *indices) {
    Type shape = *indices;
    assert(shape.rank + table->rank - 1 <= MAX_RANK);
    for (int axis = 1; axis < table->rank; axis++)
        shape.dims[shape.rank++] = table->dims[axis];
    return type_array(ir, table->element, shape.rank, shape.dims);
}

bool view_repeats(const View *view) {
    int64_t distinct = 1;
    for (int axis = 0; axis < view->source_rank; axis++)
        if (view->axes[axis].step)
            distinct *= view->type->dims[view->axes[axis].axis];
    return distinct < view->type->count;
}

bool view_has_start(const View *view) {
    for (int axis = 0; axis < view->source_rank; axis++)
        if (view->axes[axis].start)
            return true;
    return false;
}

bool view_equal(const View *a, const View *b) {
    if (a->type != b->type || a->source_rank != b->source_rank)
        return false;
    for (int axis = 0; axis < a->source_rank; axis++) {
        const ViewAxis *x = &a->axes[axis], *y = &b->axes[axis];
        if (x->start != y->start || x->offset != y->offset || x->step != y->step ||
            x->axis != y->axis)
            return false;
    }
    return true;
}

int64_t view_strides(const View *view, const Type *source, int64_t *strides) {
    for (int axis = 0; axis < view->type->rank; axis++)
        strides[axis] = 0;
    int64_t first = 0, stride = 1;
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        const ViewAxis *along = &view->axes[axis];
        first += along->offset * stride;
        if (along->axis >= 0)
            strides[along->axis] = along->step * stride;
        stride *= source->dims[axis];
    }
    return first;
}

Range view_extent(const View *view, int source_axis) {
    const ViewAxis *along = &view->axes[source_axis];
    int64_t reach = along->axis < 0 ? 0 : along->step * (view->type->dims[along->axis] - 1);
    return (Range){along->offset + min64(reach, 0), along->offset + max64(reach, 0)};
}

void unfold_strides(const Op *unfold, int64_t *strides) {
    for (int later = unfold->type->rank - 1; later > unfold->unfold.axis; later--)
        strides[later] = strides[later - 1];
    strides[unfold->unfold.axis] *= unfold->unfold.step;
}
