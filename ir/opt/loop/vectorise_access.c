// The loads and stores of a group of trips.
#include "ir/opt/loop/hoist.h"
#include "ir/opt/loop/vectorise_internal.h"
#include "ir/opt/recurrence/totals.h"

// A start in the group's first trip. Only the counter may vary in it. NULL gives NULL.
Op *first_start(TripGroup *group, const Op *start) {
    Affine sum = affine_of(start);
    for (AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++)
        term->value = term->value == group->analysis->loop
                          ? group->first
                          : copies_get(&group->copies, term->value);
    return start ? build_affine(&group->builder, &sum) : NULL;
}

Op *first_value(TripGroup *group, Op *op) {
    if (op == group->analysis->loop)
        return group->first;
    if (!varies_by_trip(group->analysis, op))
        return copy_of(group, op);
    return build_binary(&group->builder, op->kind, first_value(group, op->operands[0]),
                        first_value(group, op->operands[1]));
}

// A trip that makes no access, or has stopped, may have any index.
static View kept_inside(TripGroup *group, const View *view, const Type *source) {
    return group->analysis->strays ? build_clamped_view(&group->builder, view, source) : *view;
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
static View group_view(TripGroup *group, const View *old, Movement movement) {
    View view = *old;
    bool lengthens = movement.axis >= 0 && old->axes[movement.axis].axis >= 0;
    bool adds_axis = movement.axis >= 0 && !lengthens;
    for (int axis = 0; axis < old->source_rank; axis++) {
        ViewAxis along = old->axes[axis];
        along.start = axis == movement.axis && movement.kind == MOVES_ASTRAY
                          ? build_convert(&group->builder, ELEMENT_I64,
                                          first_value(group, along.start->operands[0]))
                          : first_start(group, along.start);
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
                   group_variable(group, variable->name,
                                  with_trips(group, row ? row->view.type : variable->type)));
    return copies_get(&group->copies, variable);
}

// The scalar that stands for a private variable while all trips have the same in it. Else NULL.
static Variable *uniform_variable(TripGroup *group, const Op *access) {
    const VariableAccesses *used = pointer_map_get(&group->analysis->uniform, access);
    if (used && copies_get(&group->copies, used) == used)
        copies_set(&group->copies, used,
                   group_variable(group, used->variable->name, used->variable->type));
    return used ? copies_get(&group->copies, used) : NULL;
}

static const Type *source_of(TripGroup *group, const Op *op) {
    return op->kind == OP_VIEW ? copy_of(group, op->operands[0])->type
                               : variable_for(group, op->access.variable)->type;
}

Op *read_source(TripGroup *group, const Op *op, const View *view) {
    View inside = kept_inside(group, view, source_of(group, op));
    return op->kind == OP_VIEW
               ? build_compact_view(&group->builder, copy_of(group, op->operands[0]), &inside)
               : build_load(&group->builder, variable_for(group, op->access.variable), &inside);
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
        View view = group_view(group, &entry, view_movement(group->analysis, &entry));
        entries[i] = read_source(group, op, &view);
    }
    return build_concat(&group->builder, entries, count, along.axis + 1);
}

// The nearest window that is inside has all the entries that matter, but some lanes off.
static Op *read_astray(TripGroup *group, const Op *op, Movement movement) {
    Builder *builder = &group->builder;
    View view = group_view(group, op->access.view, movement);
    View inside = kept_inside(group, &view, op_view_source(op));
    Variable *window = group_variable(group, "window", view.type);
    Op *near = read_source(group, op, &inside);
    build_store(builder, window, NULL, near);
    Op *starts[] = {view.axes[movement.axis].start, inside.axes[movement.axis].start};
    Builder astray = *builder;
    enter_unlikely(&astray, build_binary(builder, OP_NE, starts[0], starts[1]));
    Op *zero = build_zeros(builder->ir, starts[0]->type);
    Op *shift = build_binary(&astray, OP_SUB, starts[movement.step < 0], starts[movement.step > 0]);
    Op *around = build_binary(&astray, OP_ADD, shift, build_i64(builder->ir, group->trips));
    Op *twice = build_concat(&astray, (Op *[]){near, near}, 2, 0);
    View rotated = view_slice(builder->ir, twice->type, 0, 0, group->trips, 1);
    rotated.axes[0].start =
        build_ternary(&astray, OP_SELECT, build_binary(&astray, OP_LT, shift, zero), around, shift);
    rotated = build_clamped_view(&astray, &rotated, twice->type);
    build_store(&astray, window, NULL, build_compact_view(&astray, twice, &rotated));
    return build_load(builder, window, NULL);
}

// A value for each trip, repeated to a shape that has the trips along `axis`.
static Op *spread_trips(TripGroup *group, Op *value, const Type *shape, int axis) {
    View spread = {type_with_element(group->builder.ir, shape, value->type->element),
                   value->type->rank,
                   {{.step = 1, .axis = axis}}};
    return build_compact_view(&group->builder, value, &spread);
}

// The view of a private array that the trips have whose index along `axis` is `entry`.
static View picked_view(TripGroup *group, View old, int axis, int64_t entry) {
    old.axes[axis] = (ViewAxis){.offset = entry, .axis = -1};
    return own_view(group, &old);
}

static int64_t picked_entries(TripGroup *group, const Op *op, int axis) {
    return source_of(group, op)->dims[axis + !group->analysis->lanes_last];
}

static Op *trips_that_pick(TripGroup *group, const ViewAxis *along, int64_t entry) {
    Builder *builder = &group->builder;
    Op *indices = lane_indices(group, along);
    return build_binary(builder, OP_EQ, indices,
                        build_integer(builder->ir, indices->type->element, entry));
}

static Op *read_picked(TripGroup *group, const Op *op, const View *old, int axis) {
    Op *value = NULL;
    for (int64_t entry = 0; entry < picked_entries(group, op, axis); entry++) {
        View view = picked_view(group, *old, axis, entry);
        Op *own = read_source(group, op, &view);
        Op *picks = spread_trips(group, trips_that_pick(group, &old->axes[axis], entry), own->type,
                                 trip_axis(group, op->type->rank));
        value = value ? build_ternary(&group->builder, OP_SELECT, picks, own, value) : own;
    }
    return value;
}

static Op *read_shared(TripGroup *group, const Op *op, Movement movement) {
    const View *old = op->access.view;
    switch (movement.kind) {
    case MOVES_SLIDING: return vectorise_sliding(group, op, movement.axis);
    case MOVES_ASTRAY: return read_astray(group, op, movement);
    case MOVES_FREELY: return read_gathered(group, op, movement);
    case MOVES_EVENLY: break;
    }
    View view = group_view(group, old, movement);
    return read_source(group, op, &view);
}

Op *vectorise_read(TripGroup *group, const Op *op) {
    Variable *scalar = uniform_variable(group, op);
    if (scalar)
        return build_load(&group->builder, scalar, op->access.view);
    Movement movement = access_movement(group->analysis, op);
    if (!accesses_own(group->analysis, op)) {
        Op *value = read_shared(group, op, movement);
        if (!varies_by_trip(group->analysis, op))
            return value;
        const Type *all = with_trips_at(group, op->type, 0);
        value = movement.axis < 0 ? build_broadcast(&group->builder, value, all)
                                  : reshaped(group, value, all);
        return turned(group, value, false);
    }
    View view = view_in_row(group->analysis, op);
    if (movement.axis >= 0)
        return read_picked(group, op, &view, movement.axis);
    view = own_view(group, &view);
    return read_source(group, op, &view);
}

Op *rotated(TripGroup *group, Op *value, bool to_front) {
    int rank = value->type->rank, order[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = (axis + (to_front ? rank - 1 : 1)) % rank;
    View view = view_transpose(group->builder.ir, value->type, order);
    return build_compact_view(&group->builder, value, &view);
}

Op *turned(TripGroup *group, Op *value, bool back) {
    return group->analysis->lanes_last ? rotated(group, value, back) : value;
}

// `value` has the trips along `axis`.
static void store_guarded(TripGroup *group, Variable *variable, View view, Op *value, int axis,
                          const Guard *guard) {
    Builder *builder = &group->builder;
    view = kept_inside(group, &view, variable->type);
    Op *old = guard ? reshaped(group, build_load(builder, variable, &view), value->type) : NULL;
    for (; guard; guard = guard->outer)
        value = build_ternary(builder, OP_SELECT,
                              spread_trips(group, condition_of(group, guard), value->type, axis),
                              guard->holds ? value : old, guard->holds ? old : value);
    build_store(builder, variable, &view, reshaped(group, value, view.type));
}

Variable *own_scalar(TripGroup *group, const Op *op) {
    return op->kind == OP_STORE && !op->access.variable->type->rank &&
                   is_private_to_trip(group->analysis, op->access.variable)
               ? variable_for(group, op->access.variable)
               : NULL;
}

void vectorise_store(TripGroup *group, const Op *op, const Guard *guard) {
    Variable *variable = variable_for(group, op->access.variable);
    Variable *scalar = uniform_variable(group, op);
    if (scalar)
        build_store(&group->builder, scalar, NULL, copy_of(group, op->operands[0]));
    Movement movement = access_movement(group->analysis, op);
    View one = view_in_row(group->analysis, op);
    Op *value = widened(group, op->operands[0]);
    int axis = trip_axis(group, one.type->rank);
    if (!accesses_own(group->analysis, op) && movement.kind == MOVES_FREELY) {
        store_scattered(group, op, movement.axis, turned(group, value, true));
    } else if (!accesses_own(group->analysis, op)) {
        store_guarded(group, variable, group_view(group, &one, movement),
                      turned(group, value, true), 0, guard);
    } else if (movement.axis < 0) {
        // The trips that skip a private variable's first store have no use for it.
        bool is_whole = begins_private(group->analysis, op) ||
                        (guard && guard->merges && own_scalar(group, op));
        store_guarded(group, variable, own_view(group, &one), value, axis, is_whole ? NULL : guard);
    } else {
        Op *within = trips_within(group, guard);
        for (int64_t entry = 0; entry < picked_entries(group, op, movement.axis); entry++) {
            Op *picks = trips_that_pick(group, &one.axes[movement.axis], entry);
            store_guarded(
                group, variable, picked_view(group, one, movement.axis, entry), value, axis,
                &(Guard){build_binary(&group->builder, OP_AND, within, picks), .holds = true});
        }
    }
}

// A store under a mask loads what was there, which must not seem to come from an earlier group.
void clear_privates(TripGroup *group) {
    vec_each (used, &group->analysis->facts->variables) {
        const Op *first = (*used)->accesses.items[0];
        if (!pointer_map_get(&group->analysis->privates, (*used)->variable) ||
            (*used)->variable->type->rank || begins_private(group->analysis, first))
            continue;
        Variable *variable = variable_for(group, first->access.variable);
        build_store(&group->builder, variable, NULL,
                    build_zeros(group->builder.ir, variable->type));
    }
}

void move_totals(TripGroup *group, bool back) {
    Builder *builder = &group->builder;
    vec_each (used, &group->analysis->facts->variables) {
        Variable *variable = (*used)->accesses.items[0]->access.variable;
        OpKind combine;
        if (!pointer_map_get(&group->analysis->totals, variable))
            continue;
        is_total(group->analysis->facts, *used, &combine);
        Variable *parts = variable_for(group, variable);
        if (!back) {
            build_store(builder, parts, NULL,
                        build_identity(builder->ir, combine, variable->type->element));
            continue;
        }
        Op *all = build_reduce(builder, combine, build_load(builder, parts, NULL), 0);
        build_store(builder, variable, NULL,
                    build_binary(builder, combine, build_load(builder, variable, NULL), all));
    }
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
        View all = group_view(group, &row->view, view_movement(group->analysis, &row->view));
        local->packed = true;
        if (back)
            build_store(builder, variable, &all,
                        turned(group, build_load(builder, local, NULL), true));
        else
            build_store(builder, local, NULL,
                        turned(group, build_load(builder, variable, &all), false));
    }
}
