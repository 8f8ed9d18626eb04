// Reads at indices that don't step evenly. A gather takes as long for eight bytes in each lane as
// for one, so neighbours such as `x[r, c]` and `x[r, c + 1]` are fetched as one word.
#include "ir/opt/loop/hoist.h"
#include "ir/opt/loop/vectorise_internal.h"
#include "ir/range.h"
#include "support/integer.h"

// `sum + scale * value`, wrapping.
static Op *add_scaled(TripGroup *group, Op *sum, const Op *value, int64_t scale) {
    Builder *builder = &group->builder;
    Op *term = build_convert(builder, ELEMENT_I32, copy_of(group, (Op *)value));
    return build_binary(builder, OP_ADD, sum,
                        build_binary(builder, OP_MUL, term, build_i32(group->builder.ir, scale)));
}

Op *lane_indices(TripGroup *group, const ViewAxis *along) {
    const Op *start = along->start;
    if (start->kind == OP_CONVERT && element_is_integer(start->operands[0]->type->element) &&
        !along->offset)
        return copy_of(group, start->operands[0]);
    Affine sum = affine_of(start);
    Op *indices =
        build_i32(group->builder.ir, (int32_t)((uint64_t)sum.offset + (uint64_t)along->offset));
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++)
        indices = add_scaled(group, indices, term->value, term->scale);
    return indices;
}

static Op *build_safe_gather(TripGroup *group, Op *table, Op *indices) {
    Builder *builder = &group->builder;
    int64_t last = table->type->dims[0] - 1;
    if (group->analysis->strays && !range_proves_index(indices, last)) {
        Element element =
            element_integer((int)max64(4, element_bytes(indices->type->element)), false);
        indices = build_binary(builder, OP_MIN, build_convert(builder, element, indices),
                               build_integer(builder->ir, element, last));
    }
    return build_gather(builder, table, indices);
}

// An access with all the entries of one axis, which comes first.
static View every_entry(TripGroup *group, const Op *op, int axis) {
    View table = *op->access.view;
    for (int i = 0; i < table.source_rank; i++) {
        table.axes[i].start = i == axis ? NULL : first_start(group, table.axes[i].start);
        table.axes[i].axis += table.axes[i].axis >= 0;
    }
    table.axes[axis] = (ViewAxis){.step = 1};
    Type shape = *with_trips_at(group, table.type, 0);
    shape.dims[0] = op_view_source(op)->dims[axis];
    table.type = type_array(group->builder.ir, shape.element, shape.rank, shape.dims);
    return table;
}

static Op *gather_along(TripGroup *group, const Op *op, int axis) {
    View table = every_entry(group, op, axis);
    Op *indices = lane_indices(group, &op->access.view->axes[axis]);
    return build_safe_gather(group, read_source(group, op, &table), indices);
}

void store_scattered(TripGroup *group, const Op *op, int axis, Op *value) {
    View table = every_entry(group, op, axis);
    build_scatter(&group->builder, op->access.variable, &table,
                  lane_indices(group, &op->access.view->axes[axis]), value);
}

// A window with gaps has to be copied to be one row, so that is done once, before all loops.
static Op *source_as_row(TripGroup *group, const Op *op) {
    const Type *source = op_view_source(op);
    if (op->kind == OP_VIEW)
        return build_reshape(&group->builder, copy_of(group, op->operands[0]), 1, &source->count);
    Builder builder = group->builder;
    if (role_is_read_only(op->access.variable->role))
        builder.block = group->entry;
    return build_reshape(&builder, build_load(&builder, op->access.variable, NULL), 1,
                         &source->count);
}

// Entry `base + offset` of the row, for each trip where there is one.
static Op *gather_in_word(TripGroup *group, Op *row, Op *base, int64_t offset, GatheredWord word) {
    Builder *builder = &group->builder;
    Element element = row->type->element;
    Op *indices = build_binary(builder, OP_ADD, base, build_i32(group->builder.ir, offset));
    if (word.elements == 1)
        return build_safe_gather(group, row, indices);
    int64_t last = row->type->count - word.elements;
    Op *first = build_binary(builder, OP_ADD, base, build_i32(group->builder.ir, word.first));
    first = build_binary(builder, OP_MAX, first, build_i32(group->builder.ir, 0));
    first = build_binary(builder, OP_MIN, first, build_i32(group->builder.ir, last));
    Op *words = build_gather(builder, build_unfold(builder, row, 0, last + 1, 1), first);
    int bytes = element_bytes(element);
    int64_t halves[] = {group->trips, word.elements * bytes / 4, 4 / bytes};
    words = build_reshape(builder, words, 2 + (bytes < 4), halves);
    words = build_reshape(builder, build_bitcast(builder, ELEMENT_U32, words), 2, halves);
    Op *bits = build_binary(builder, OP_MUL, build_binary(builder, OP_SUB, indices, first),
                            build_i32(group->builder.ir, 8L * bytes));
    View low = view_index(builder->ir, words->type, 1, 0);
    View high = view_index(builder->ir, words->type, 1, halves[1] - 1);
    Op *own = build_ternary(builder, OP_SELECT,
                            build_binary(builder, OP_LT, bits, build_i32(group->builder.ir, 32)),
                            build_view(builder, words, &low), build_view(builder, words, &high));
    own = build_binary(
        builder, OP_SHR, own,
        build_binary(builder, OP_AND, bits, build_i32(group->builder.ir, 32 - 8L * bytes)));
    own = build_convert(builder, element_integer(bytes, false), own);
    return build_bitcast(builder, element, own);
}

static Op *gather_from_row(TripGroup *group, const Op *op) {
    FlatPlace place = flat_place(op);
    int64_t strides[MAX_RANK];
    type_strides(op_view_source(op), strides);
    Op *row = source_as_row(group, op), *base = build_i32(group->builder.ir, 0);
    for (int axis = 0; axis < op_view_source(op)->rank; axis++)
        if (place.bases[axis])
            base = add_scaled(group, base, place.bases[axis], strides[axis]);
    base = build_broadcast(&group->builder, base,
                           type_array(group->builder.ir, ELEMENT_I32, 1, &group->trips));
    Op **elements = arena_array(group->arena, Op *, op->type->count);
    for (int64_t i = 0; i < op->type->count; i++) {
        int64_t offset = place.offset + flat_offset(op, i);
        elements[i] =
            gather_in_word(group, row, base, offset, gathered_word(group->analysis, op, offset));
    }
    return build_stack(&group->builder, elements, (int)op->type->count, 1);
}

Op *read_gathered(TripGroup *group, const Op *op, Movement movement) {
    return gathers_from_row(group->analysis, op, movement) ? gather_from_row(group, op)
                                                           : gather_along(group, op, movement.axis);
}

Op *vectorise_gather(TripGroup *group, const Op *op) {
    Op *table = copy_of(group, op->operands[0]), *indices = copy_of(group, op->operands[1]);
    if (varies_by_trip(group->analysis, op->operands[1]))
        return turned(group, build_safe_gather(group, table, turned(group, indices, true)), false);
    if (group->analysis->lanes_last || !varies_by_trip(group->analysis, op))
        return build_safe_gather(group, table, indices);
    return rotated(group, build_safe_gather(group, rotated(group, table, false), indices), true);
}
