#include "ir/opt/loop/movement.h"

#include "ir/opt/loop/divergence.h"
#include "ir/opt/loop/guarded_range.h"
#include "ir/view.h"
#include "support/integer.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD_BYTES = 8,
    LEAST_GATHERED_BYTES = 4, // no instruction gathers less
    LOOKED_UP_ENTRIES = 256,  // a table of so few is held in registers
    MOST_NEIGHBOURS = 256,    // among which words are sought
    GATHER_COST = 6,
};

View view_in_row(const VectorLoop *analysis, const Op *op) {
    View view = *op->access.view;
    const Row *row =
        op->kind == OP_VIEW ? NULL : pointer_map_get(&analysis->rows, op->access.variable);
    if (!row)
        return view;
    view.source_rank--;
    for (int axis = row->axis; axis < view.source_rank; axis++)
        view.axes[axis] = view.axes[axis + 1];
    return view;
}

Movement view_movement(const VectorLoop *analysis, const View *view) {
    Movement movement = {.axis = -1};
    for (int axis = 0; axis < view->source_rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        IndexMovement index = loop_index_movement(analysis->facts, along->start);
        int64_t step = movement_step(&index, analysis->loop);
        if (!step && index.rest != VARIANCE_VARYING)
            continue;
        movement = (Movement){axis, movement.count + 1, step, MOVES_EVENLY};
        if (movement.count > 1 || index.rest == VARIANCE_VARYING)
            movement.kind = MOVES_FREELY;
        // Slices that follow on from each other, as their first axis, are one longer slice.
        else if (along->axis > 0 || (along->axis == 0 && step != along->step * view->type->dims[0]))
            movement.kind = MOVES_SLIDING;
    }
    return movement;
}

bool accesses_own(const VectorLoop *analysis, const Op *op) {
    return op->kind == OP_VIEW ? varies_by_trip(analysis, op->operands[0])
                               : is_private_to_trip(analysis, op->access.variable);
}

Movement access_movement(const VectorLoop *analysis, const Op *op) {
    View view = view_in_row(analysis, op);
    Movement movement = view_movement(analysis, &view);
    if (movement.axis >= 0 && accesses_own(analysis, op))
        movement.kind = MOVES_FREELY;
    if (!analysis->strays || movement.count != 1 || accesses_own(analysis, op) ||
        axis_is_in_range(&view, op_view_source(op), movement.axis))
        return movement;
    const ViewAxis *along = &view.axes[movement.axis];
    if (along->start->kind == OP_CONVERT && movement.kind != MOVES_FREELY) {
        Range start = guarded_range(analysis->facts, along->start->operands[0], op, true);
        Range extent = view_extent(&view, movement.axis);
        if (start.low >= -extent.low &&
            start.high < op_view_source(op)->dims[movement.axis] - extent.high)
            return movement;
    }
    bool is_window = along->axis < 0 && along->start->kind == OP_CONVERT &&
                     steps_with_trips(analysis, along->start->operands[0], &movement.step) &&
                     llabs(movement.step) == 1 &&
                     op_view_source(op)->dims[movement.axis] >= min64(analysis->trips, MOST_LANES);
    movement.kind = is_window ? MOVES_ASTRAY : MOVES_FREELY;
    return movement;
}

bool is_read_once(const VectorLoop *analysis, const Op *op) {
    if (!analysis->lanes_last || op->kind != OP_LOAD || !varies_by_trip(analysis, op) ||
        is_private_to_trip(analysis, op->access.variable) ||
        loop_changes(analysis->facts, op->access.variable) ||
        !loop_may_speculate(analysis->facts, op))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        Affine start = affine_of(op->operands[i]);
        for (const AffineTerm *term = start.terms; term < start.terms + start.count; term++)
            if (term->value != analysis->loop && loop_contains(analysis->facts, term->value))
                return false;
    }
    return true;
}

// Gathers.

// An integer less the constants that are added to it last.
static const Op *base_of(const Op *op, uint32_t *offset) {
    for (;;) {
        if (!op->operand_count)
            return op;
        const Op *a = op->operands[0];
        if (op->kind == OP_CONVERT && element_is_integer(a->type->element) &&
            element_bytes(a->type->element) >= 4) {
            op = a;
            continue;
        }
        if (op->kind != OP_ADD && op->kind != OP_SUB)
            return op;
        int side = op->kind == OP_SUB || a->kind != OP_CONSTANT;
        if (op->operands[side]->kind != OP_CONSTANT)
            return op;
        uint32_t number = (uint32_t)constant_at(op->operands[side]->constant, 0).u;
        *offset += op->kind == OP_SUB ? -number : number;
        op = op->operands[!side];
    }
}

FlatPlace flat_place(const Op *read) {
    const View *view = read->access.view;
    FlatPlace place = {0};
    int64_t strides[MAX_RANK];
    type_strides(op_view_source(read), strides);
    uint32_t all = 0;
    for (int axis = 0; axis < view->source_rank; axis++) {
        uint32_t offset = (uint32_t)view->axes[axis].offset;
        if (view->axes[axis].start)
            place.bases[axis] = base_of(view->axes[axis].start, &offset);
        all += offset * (uint32_t)strides[axis];
    }
    place.offset = (int32_t)all;
    return place;
}

int64_t flat_offset(const Op *read, int64_t element) {
    int64_t strides[MAX_RANK] = {0}, offset = 0;
    view_strides(read->access.view, op_view_source(read), strides);
    for (int axis = read->type->rank - 1; axis >= 0; element /= read->type->dims[axis--])
        offset += element % read->type->dims[axis] * strides[axis];
    return offset;
}

// Bit i says that some read with the same bases takes the element at `first + i`.
static uint64_t neighbours(const VectorLoop *analysis, const Op *read, int64_t first) {
    const VariableAccesses *used = loop_accesses(analysis->facts, read->access.variable);
    FlatPlace own = flat_place(read);
    uint64_t found = 0;
    for (int i = 0; i < min64(used->accesses.count, MOST_NEIGHBOURS); i++) {
        const Op *other = used->accesses.items[i];
        if (other->kind != OP_LOAD || other->type->count > MOST_GATHERED_ELEMENTS)
            continue;
        FlatPlace place = flat_place(other);
        if (memcmp((const void *)place.bases, (const void *)own.bases, sizeof own.bases) != 0)
            continue;
        for (int64_t element = 0; element < other->type->count; element++) {
            int64_t at = place.offset + flat_offset(other, element) - first;
            found |= at >= 0 && at < 64 ? UINT64_C(1) << at : 0;
        }
    }
    return found;
}

GatheredWord gathered_word(const VectorLoop *analysis, const Op *read, int64_t offset) {
    enum { OWN = 48 };
    int bytes = element_bytes(read->type->element), most = WORD_BYTES / bytes;
    if (read->kind != OP_LOAD || read->type->element == ELEMENT_BOOL || !analysis->has_gathers ||
        op_view_source(read)->count < most)
        return (GatheredWord){offset, 1};
    uint64_t taken = neighbours(analysis, read, offset - OWN) | UINT64_C(1) << OWN;
    int first = __builtin_ctzll(taken);
    while (first + most <= OWN)
        first += most + __builtin_ctzll(taken >> (first + most));
    int span = 64 - __builtin_clzll(taken >> first & ((UINT64_C(1) << most) - 1));
    int needed = span * bytes > LEAST_GATHERED_BYTES ? WORD_BYTES : LEAST_GATHERED_BYTES;
    return (GatheredWord){offset - OWN + first, needed / bytes};
}

static bool is_made_of_counter(const VectorLoop *analysis, const Op *op, int *budget) {
    if (op == analysis->loop || op->kind == OP_CONSTANT)
        return true;
    bool follows = --*budget >= 0 && (op_is_elementwise(op->kind) || op->kind == OP_VIEW);
    for (int i = 0; follows && i < op->operand_count; i++)
        follows = is_made_of_counter(analysis, op->operands[i], budget);
    return follows;
}

bool follows_counter(const VectorLoop *analysis, const Op *index) {
    enum { MOST_VISITS = 256 };
    return is_made_of_counter(analysis, index, &(int){MOST_VISITS});
}

bool gathers_from_row(const VectorLoop *analysis, const Op *read, Movement movement) {
    const ViewAxis *along = &read->access.view->axes[movement.axis];
    if (movement.count > 1 || along->axis >= 0)
        return true;
    const Type *source = op_view_source(read);
    return source->dims[movement.axis] > LOOKED_UP_ENTRIES && read->kind == OP_LOAD &&
           type_bytes(read->type) <= WORD_BYTES &&
           (source->rank == 1 || role_is_read_only(read->access.variable->role)) &&
           !follows_counter(analysis, along->start) &&
           gathered_word(analysis, read, flat_place(read).offset).elements > 1;
}

double gather_cost(const VectorLoop *analysis, const Op *read, Movement movement) {
    if (!gathers_from_row(analysis, read, movement)) {
        int64_t strides[MAX_RANK];
        type_strides(op_view_source(read), strides);
        int64_t span = op_view_source(read)->dims[movement.axis] * strides[movement.axis];
        return (double)read->type->count *
               (span > LOOKED_UP_ENTRIES ? GATHER_COST : 1 + (double)span / LOOKED_UP_ENTRIES);
    }
    double cost = 0;
    for (int64_t i = 0, first = flat_place(read).offset; i < read->type->count; i++) {
        int64_t offset = first + flat_offset(read, i);
        cost += gathered_word(analysis, read, offset).first == offset ? GATHER_COST : 1;
    }
    return cost;
}
