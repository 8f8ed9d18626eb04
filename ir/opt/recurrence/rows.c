#include "ir/opt/recurrence/rows.h"

#include "ir/opt/recurrence/totals.h"
#include "ir/view.h"

enum {
    NARROW_ELEMENTS = 4,
    MOST_ACCESSES = 64,   // of a stored variable, since each pair is compared
    LEAST_USED_SHARE = 2, // a row is transposed only if one in this many elements is used
};

static bool is_narrow(const Block *block, bool in_loop, bool *has_loop) {
    vec_each (item, block) {
        const Op *op = *item;
        const Type *type = op->kind == OP_STORE ? op->access.view->type : op->type;
        bool is_loop = op->kind == OP_FOR || op->kind == OP_LOOP;
        *has_loop |= is_loop;
        if (in_loop && type && type->count > NARROW_ELEMENTS)
            return false;
        for (int i = 0; i < op_block_count(op); i++)
            if (!is_narrow(&op->blocks[i], in_loop || is_loop, has_loop))
                return false;
    }
    return true;
}

bool has_narrow_loops(const Block *block) {
    bool has_loop = false;
    return is_narrow(block, false, &has_loop) && has_loop;
}

// LLVM vectorises a loop that has only totals.
bool is_serial_loop(Arena *arena, const Op *loop) {
    if (loop->kind == OP_LOOP)
        return true;
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    vec_each (item, &analysis->variables) {
        const VariableAccesses *used = *item;
        if (used->is_stored && used->accesses.items[0]->kind == OP_LOAD &&
            used->accesses.count <= MOST_ACCESSES && loop_carried_dependence(analysis, used) &&
            !is_total(analysis, used, &(OpKind){0}))
            return true;
    }
    return analysis->jumps;
}

// Adds the trips of the innermost loops: to `trips[1]` if they are serial, and else to `trips[0]`.
static void count_trips(Arena *arena, const Block *block, double repeats, double *trips) {
    enum { UNKNOWN_TRIPS = 16 };
    vec_each (item, block) {
        const Op *op = *item;
        bool is_loop = op->kind == OP_FOR || op->kind == OP_LOOP;
        double all = repeats * (double)(!is_loop             ? 1
                                        : constant_trips(op) ? constant_trips(op)
                                                             : UNKNOWN_TRIPS);
        if (is_loop && !has_narrow_loops(&op->blocks[0]))
            trips[is_serial_loop(arena, op)] += all;
        for (int i = 0; i < op_block_count(op); i++)
            count_trips(arena, &op->blocks[i], all, trips);
    }
}

bool has_serial_loops(Arena *arena, const Block *block) {
    enum { LANES = 16 };
    double trips[2] = {0};
    if (has_narrow_loops(block))
        count_trips(arena, block, 1, trips);
    return LANES * trips[1] > trips[0];
}

// Whether it is one index that moves with the counter, and with nothing else in the loop.
static bool picks_row(const LoopAnalysis *loop, const ViewAxis *along) {
    Affine start = affine_of(along->start);
    bool moves = false;
    for (const AffineTerm *term = start.terms; term < start.terms + start.count; term++) {
        if (term->value == loop->loop)
            moves = true;
        else if (loop_contains(loop, term->value))
            return false;
    }
    return moves && along->axis < 0;
}

static bool is_in_row(const LoopAnalysis *loop, const Op *access, int axis, const ViewAxis *row) {
    const View *view = access->access.view;
    int64_t apart;
    for (int other = 0; other < view->source_rank; other++) {
        IndexMovement index = loop_index_movement(loop, view->axes[other].start);
        if (other != axis && (movement_step(&index, loop->loop) || index.rest == VARIANCE_VARYING))
            return false;
    }
    return access->kind != OP_SCATTER && view->axes[axis].axis < 0 &&
           affine_difference(view->axes[axis].start, row->start, &apart) &&
           apart == row->offset - view->axes[axis].offset;
}

int row_axis(const LoopAnalysis *loop, const VariableAccesses *used) {
    const Type *type = used->variable->type;
    const View *first = used->accesses.items[0]->access.view;
    int axis = 0;
    // Along the last axis, the trips are neighbours already.
    while (axis < type->rank - 1 && !picks_row(loop, &first->axes[axis]))
        axis++;
    if (axis >= type->rank - 1)
        return -1;
    int64_t elements = type->count / type->dims[axis];
    bool repeats = false;
    vec_each (access, &used->accesses) {
        if (!is_in_row(loop, *access, axis, &first->axes[axis]))
            return -1;
        repeats |= loop_nests(loop, *access);
    }
    return repeats && elements <= MOST_ROW_ELEMENTS &&
                   LEAST_USED_SHARE * loop_elements_accessed(loop, used) >= (double)elements
               ? axis
               : -1;
}
