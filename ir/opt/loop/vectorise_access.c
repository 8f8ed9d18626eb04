// The loads and stores of a group of trips.
#include "ir/opt/loop/hoist.h"
#include "ir/opt/loop/vectorise_internal.h"

// A start in the group's first trip. Only the counter may vary in it. NULL gives NULL.
Op *first_start(TripGroup *group, const Op *start) {
    Affine sum = affine_of(start);
    for (AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++)
        term->value = term->value == group->analysis->loop
                          ? group->first
                          : copies_get(&group->copies, term->value);
    return start ? build_affine(&group->builder, &sum) : NULL;
}

// The view of a source that has an axis for the trips too.
static View own_view(TripGroup *group, const View *old) {
    int first = !group->analysis->lanes_last;
    View view = {with_trips(group, old->type), old->source_rank + 1, {{0}}};
    view.axes[trip_axis(group, old->source_rank)] =
        (ViewAxis){.step = 1, .axis = trip_axis(group, old->type->rank)};
    for (int axis = 0; axis < old->source_rank; axis++) {
        ViewAxis *along = &view.axes[axis + first];
        *along = old->axes[axis];
        along->start = first_start(group, along->start);
        along->axis += first && along->axis >= 0;
    }
    return view;
}

// The view for all trips of the group, whose axis comes first. Slices that follow on from each
// other become one longer slice, so the view may lack that axis.
static View group_view(TripGroup *group, const View *old) {
    Movement movement;
    view_movement(group->analysis, old, &movement);
    View view = *old;
    bool lengthens = movement.axis >= 0 && old->axes[movement.axis].axis >= 0;
    bool adds_axis = movement.axis >= 0 && !lengthens;
    for (int axis = 0; axis < old->source_rank; axis++) {
        ViewAxis along = old->axes[axis];
        along.start = first_start(group, along.start);
        along.axis += adds_axis && along.axis >= 0;
        if (axis == movement.axis && !lengthens)
            along = (ViewAxis){along.start, along.offset, movement.step, 0};
        view.axes[axis] = along;
    }
    Type type = *old->type;
    type.dims[0] *= group->trips;
    if (adds_axis || lengthens)
        view.type = adds_axis ? with_trips_at(group, old->type, 0)
                              : type_array(group->builder.ir, type.element, type.rank, type.dims);
    return view;
}

Op *reshaped(TripGroup *group, Op *value, const Type *type) {
    return build_reshape(&group->builder, value, type->rank, type->dims);
}

static Variable *variable_for(TripGroup *group, Variable *variable) {
    if (!is_private_to_trip(group->analysis, variable))
        return variable;
    const Row *row = pointer_map_get(&group->analysis->rows, variable);
    if (copies_get(&group->copies, variable) == variable)
        copies_set(&group->copies, variable,
                   build_variable(&group->builder, variable->name, ROLE_LOCAL,
                                  with_trips(group, row ? row->view.type : variable->type)));
    return copies_get(&group->copies, variable);
}

static Op *read_source(TripGroup *group, const Op *op, const View *view) {
    return op->kind == OP_VIEW
               ? build_compact_view(&group->builder, copy_of(group, op->operands[0]), view)
               : build_load(&group->builder, variable_for(group, op->access.variable), view);
}

// Each entry of the slice is read for all trips, and those are joined.
static Op *vectorise_sliding(TripGroup *group, const Op *op, int axis) {
    View entry = *op->access.view;
    ViewAxis along = entry.axes[axis];
    Type type = *op->type;
    int count = (int)type.dims[along.axis];
    type.dims[along.axis] = 1;
    entry.type = type_array(group->builder.ir, type.element, type.rank, type.dims);
    Op **entries = arena_array(group->arena, Op *, count);
    for (int i = 0; i < count; i++) {
        entry.axes[axis] = (ViewAxis){along.start, along.offset + i * along.step, 0, -1};
        View view = group_view(group, &entry);
        entries[i] = read_source(group, op, &view);
    }
    return build_concat(&group->builder, entries, count, along.axis + 1);
}

static Op *vectorise_gather(TripGroup *group, const Op *op, int axis) {
    Ir *ir = group->builder.ir;
    View table = *op->access.view;
    ViewAxis index = table.axes[axis];
    for (int i = 0; i < table.source_rank; i++) {
        table.axes[i].start = i == axis ? NULL : first_start(group, table.axes[i].start);
        table.axes[i].axis += table.axes[i].axis >= 0;
    }
    table.axes[axis] = (ViewAxis){.step = 1};
    Type type = *with_trips(group, op->type);
    type.dims[0] = op_view_source(op)->dims[axis];
    table.type = type_array(ir, type.element, type.rank, type.dims);
    Op *indices = build_binary(&group->builder, OP_ADD, copy_of(group, index.start),
                               build_integer(ir, ELEMENT_I64, index.offset));
    // Narrow indices fill more lanes.
    if (!index.offset && index.start->kind == OP_CONVERT && index.start->exact &&
        element_is_integer(index.start->operands[0]->type->element))
        indices = copy_of(group, index.start->operands[0]);
    // It may be computed before its check, or even now if it is a constant.
    Element element = indices->type->element;
    if (group->analysis->check && indices->range.high >= type.dims[0])
        indices = build_binary(&group->builder, OP_MIN, indices,
                               build_integer(ir, element, type.dims[0] - 1));
    if (group->analysis->check && indices->range.low < 0)
        indices = build_binary(&group->builder, OP_MAX, indices, build_integer(ir, element, 0));
    return build_gather(&group->builder, read_source(group, op, &table), indices);
}

Op *vectorise_read(TripGroup *group, const Op *op) {
    Movement movement;
    View old = view_in_row(group->analysis, op);
    view_movement(group->analysis, &old, &movement);
    if (movement.kind == MOVES_SLIDING)
        return vectorise_sliding(group, op, movement.axis);
    if (movement.kind == MOVES_FREELY)
        return vectorise_gather(group, op, movement.axis);
    bool own = op->kind == OP_VIEW ? varies_by_trip(group->analysis, op->operands[0])
                                   : is_private_to_trip(group->analysis, op->access.variable);
    View view = (own ? own_view : group_view)(group, &old);
    Op *value = read_source(group, op, &view);
    if (own || !varies_by_trip(group->analysis, op))
        return value;
    return turned(group, reshaped(group, value, with_trips_at(group, op->type, 0)), false);
}

void vectorise_store(TripGroup *group, const Op *op, const Guard *guard) {
    Builder *builder = &group->builder;
    const Type *type = op->access.view->type;
    Variable *variable = variable_for(group, op->access.variable);
    bool own = variable != op->access.variable;
    View one = view_in_row(group->analysis, op), view = (own ? own_view : group_view)(group, &one);
    Op *value = widened(group, op->operands[0]);
    value = own ? value : turned(group, value, true);
    // The trips that skip a private variable's first store have no use for it.
    if (guard && begins_private(group->analysis, op))
        guard = NULL;
    Op *old = guard ? reshaped(group, build_load(builder, variable, &view), value->type) : NULL;
    for (; guard; guard = guard->outer) {
        View spread = {type_with_element(builder->ir, value->type, ELEMENT_BOOL),
                       1,
                       {{.step = 1, .axis = own ? trip_axis(group, type->rank) : 0}}};
        value = build_ternary(builder, OP_SELECT,
                              build_compact_view(builder, condition_of(group, guard), &spread),
                              guard->holds ? value : old, guard->holds ? old : value);
    }
    build_store(builder, variable, &view, reshaped(group, value, view.type));
}

// Transposes the group's rows into their locals, or those that it stores back again.
void move_rows(TripGroup *group, bool back) {
    Builder *builder = &group->builder;
    builder->span = group->analysis->loop->span;
    vec_each (used, &group->analysis->facts->variables) {
        Variable *variable = (*used)->accesses.items[0]->access.variable;
        const Row *row = pointer_map_get(&group->analysis->rows, variable);
        if (!row || (back && !(*used)->is_stored))
            continue;
        Variable *local = variable_for(group, variable);
        View all = group_view(group, &row->view);
        local->packed = true;
        if (back)
            build_store(builder, variable, &all,
                        turned(group, build_load(builder, local, NULL), true));
        else
            build_store(builder, local, NULL,
                        turned(group, build_load(builder, variable, &all), false));
    }
}
