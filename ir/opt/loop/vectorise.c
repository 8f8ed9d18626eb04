// A group of trips runs as one: each value that differs between them gets a first axis, with an
// entry for each trip. So does a variable that is private to a trip. A branch that trips take
// differently runs both sides, with a select at each store. Loops inside stay, and work on the
// whole group. One that trips leave at different times has a mask of those that are still in it,
// and runs until none is. What one trip leaves for the next is computed as recurrence.h says.
#include "ir/opt/loop/vectorise.h"

#include "ir/opt/loop/hoist.h"
#include "ir/opt/loop/split.h"
#include "ir/opt/loop/unroll.h"
#include "ir/opt/loop/vectorise_internal.h"
#include "ir/opt/rewrite.h"
#include "ir/walk.h"
#include "support/integer.h"

enum {
    GROUP_TRIPS = 4096,
    GATHERING_GROUP_TRIPS =
        1 << 16, // in a loop of one group, indices made of the counter are constants
    SUMMED_GROUP_ELEMENTS = 2048,
    DIVERGING_GROUP_TRIPS = 32, // all wait for the slowest
    LEAST_OVERLAPPED_GROUPS = 4,
    PIXEL_ELEMENTS = 4,
    MANY_REGISTERS = 32,
    REGISTER_TRIPS = 16, // where each value should be one register
};

Op *copy_of(TripGroup *group, Op *op) {
    return copies_get(&group->copies, op);
}

// The axis for the trips, in a value that had this many axes.
int trip_axis(const TripGroup *group, int rank) {
    return group->analysis->lanes_last ? rank : 0;
}

const Type *with_trips_at(const TripGroup *group, const Type *type, int place) {
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis <= type->rank; axis++)
        dims[axis] = axis == place ? group->trips : type->dims[axis - (axis > place)];
    return type_array(group->builder.ir, type->element, type->rank + 1, dims);
}

const Type *with_trips(const TripGroup *group, const Type *type) {
    return with_trips_at(group, type, trip_axis(group, type->rank));
}

Op *widened(TripGroup *group, Op *op) {
    Op *copy = copy_of(group, op);
    if (varies_by_trip(group->analysis, op))
        return copy;
    View view = view_whole(op->type);
    view.type = with_trips(group, op->type);
    for (int axis = 0; axis < op->type->rank; axis++)
        view.axes[axis].axis += !group->analysis->lanes_last;
    return build_compact_view(&group->builder, copy, &view);
}

Variable *group_variable(TripGroup *group, const char *name, const Type *type) {
    Variable *variable = build_local(&group->builder, name, type);
    variable->in_lanes = has_small_groups(group->analysis) && !group->analysis->only_sums &&
                         group->analysis->trips >= REGISTER_TRIPS;
    return variable;
}

// Entry by entry, in the order of one trip's reduction, so that vectors run across the trips.
static Op *vectorise_reduction(TripGroup *group, const Op *op, Op *value) {
    Builder *builder = &group->builder;
    OpKind combine = op->reduce.combine;
    int axis = op->reduce.axis + !group->analysis->lanes_last;
    if ((!group->analysis->slides && !group->analysis->lanes_last) ||
        (group->analysis->serial && !element_is_float(op->type->element)))
        return build_reduce(builder, combine, value, axis);
    int64_t strides[MAX_RANK];
    type_strides(op->operands[0]->type, strides);
    int count = (int)value->type->dims[axis];
    Op **entries = arena_array(group->arena, Op *, count);
    for (int i = 0; i < count; i++) {
        View view = view_index(builder->ir, value->type, axis, i);
        entries[i] = build_compact_view(builder, value, &view);
    }
    return build_combined(builder, combine, entries, count,
                          reduce_partials(count, strides[op->reduce.axis]));
}

static Op *vectorise_value(TripGroup *group, const Op *op) {
    Builder *builder = &group->builder;
    bool varies = varies_by_trip(group->analysis, op);
    Op **operands = arena_array(group->arena, Op *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = varies ? widened(group, op->operands[i]) : copy_of(group, op->operands[i]);
    if (!varies)
        return build_like(builder, op, operands, op->kind == OP_PHASE ? op->access.variable : NULL,
                          NULL);
    switch (op->kind) {
    case OP_CONCAT:
        return build_concat(builder, operands, op->operand_count,
                            op->axis + !group->analysis->lanes_last);
    case OP_REDUCE: return vectorise_reduction(group, op, operands[0]);
    case OP_REPACK: return build_bitcast(builder, op->type->element, operands[0]);
    case OP_RESHAPE: return reshaped(group, operands[0], with_trips(group, op->type));
    default: return build_elementwise_as(builder, op, operands);
    }
}

static bool is_copied(TripGroup *group, const Op *op) {
    return copies_get(&group->copies, op) != op;
}

Op *vectorise_op(TripGroup *group, const Op *op) {
    group->builder.span = op->span;
    Op *copy = op_has_view(op->kind)   ? vectorise_read(group, op)
               : op->kind == OP_GATHER ? vectorise_gather(group, op)
                                       : vectorise_value(group, op);
    copies_set(&group->copies, op, copy);
    return copy;
}

// Computes a value before its turn. It must load nothing that the loop changes.
static void vectorise_early(TripGroup *group, const Op *op) {
    if (!loop_contains(group->analysis->facts, op) || is_copied(group, op))
        return;
    for (int i = 0; i < op->operand_count; i++)
        vectorise_early(group, op->operands[i]);
    vectorise_op(group, op);
}

// All that the group does to the variable, where its trips load it.
static void vectorise_recurrence(TripGroup *group, const Recurrence *recurrence) {
    Op *terms[MOST_RECURRENCE_TERMS];
    for (int i = 0; i < recurrence->term_count; i++) {
        vectorise_early(group, recurrence->terms[i]);
        terms[i] = turned(group, widened(group, recurrence->terms[i]), true);
    }
    group->builder.span = recurrence->load->span;
    View view = *recurrence->load->access.view;
    for (int axis = 0; axis < view.source_rank; axis++) {
        view.axes[axis].start = first_start(group, view.axes[axis].start);
    }
    Op *first = read_source(group, recurrence->load, &view), *before;
    Op *after = build_recurrence(&group->builder, recurrence, first, terms, group->trips, &before);
    copies_set(&group->copies, recurrence->load, turned(group, before, false));
    // These are done, though they may have no value that anything uses.
    if (recurrence->update)
        copies_set(&group->copies, recurrence->update, after ? after : before);
    if (recurrence->has_condition)
        copies_set(&group->copies, recurrence->statement->operands[0], before);
    if (recurrence->statement)
        copies_set(&group->copies, recurrence->statement, before);
}

// What is read only once, and the recurrences that must go on even if a branch skips their load.
static void vectorise_ahead(TripGroup *group) {
    each_op (op, group->analysis->loop->blocks) {
        const Recurrence *recurrence = pointer_map_get(&group->analysis->recurrences, op);
        if (recurrence && loop_parent(group->analysis->facts, op) != group->analysis->loop)
            vectorise_recurrence(group, recurrence);
        if (is_read_once(group->analysis, op))
            vectorise_op(group, op);
    }
}

void vectorise_block(TripGroup *group, const Block *block, const Guard *guard) {
    vec_each (item, block) {
        const Op *op = *item;
        const Recurrence *recurrence = pointer_map_get(&group->analysis->recurrences, op);
        group->builder.span = op->span;
        if (is_copied(group, op))
            continue;
        if (recurrence)
            vectorise_recurrence(group, recurrence);
        else if (op->kind == OP_STORE)
            vectorise_store(group, op, guard);
        else if (op->kind == OP_IF)
            vectorise_branch(group, op, guard);
        else if (op_may_stop(op))
            vectorise_check(group, op, guard);
        else if (op->kind == OP_BREAK)
            vectorise_break(group, op, guard);
        else if (op_block_count(op))
            vectorise_inner_loop(group, op, guard);
        else
            vectorise_op(group, op);
    }
}

typedef struct {
    const int *accesses; // by Variable
    VectorUnit unit;
    Block entry;
    int64_t outer_trips; // of the loops around the present one, as far as they are known
} Vectoriser;

static void vectorise_group(Rewriting *rewriting, Builder builder, const VectorLoop *analysis,
                            Op *first, int64_t trips) {
    Arena *arena = rewriting->arena;
    Block *entry = &((Vectoriser *)rewriting->context)->entry;
    TripGroup group = {arena, builder, analysis, entry, trips, first, .copies = {.arena = arena}};
    Op *counters = build_binary(&group.builder, OP_ADD, first,
                                build_steps(builder.ir, trips, analysis->loop->step));
    copies_set(&group.copies, analysis->loop, counters);
    Guard pass = {analysis->is_cut ? enter_bounds(&group) : NULL, .holds = true};
    vectorise_ahead(&group);
    move_rows(&group, false);
    clear_privates(&group);
    begin_checks(&group);
    if (analysis->pivot)
        pass.condition = enter_passes(&group);
    move_totals(&group, false);
    vectorise_block(&group, &analysis->loop->blocks[0], pass.condition ? &pass : NULL);
    end_checks(&group);
    move_totals(&group, true);
    move_rows(&group, true);
}

static int64_t group_trips(const VectorLoop *analysis, VectorUnit unit) {
    int64_t trips = analysis->gathers ? GATHERING_GROUP_TRIPS : GROUP_TRIPS;
    if (has_small_groups(analysis))
        trips = max64(MOST_LANES / (analysis->slides ? 1 : analysis->widest), 1);
    if (analysis->only_sums)
        trips = SUMMED_GROUP_ELEMENTS / analysis->widest;
    if (analysis->diverges || analysis->is_cut || analysis->pivot || analysis->walks_rows)
        trips = min64(trips, DIVERGING_GROUP_TRIPS);
    if (analysis->gathers && has_small_groups(analysis))
        trips = analysis->widest <= PIXEL_ELEMENTS ? DIVERGING_GROUP_TRIPS : REGISTER_TRIPS;
    if (analysis->lanes_last || analysis->scans)
        trips = REGISTER_TRIPS;
    // Two registers hide some of the wait for each step, and share what is broadcast.
    if (analysis->lanes_last &&
        analysis->widest <= (unit.registers >= MANY_REGISTERS ? PIXEL_ELEMENTS : 1))
        trips *= 2;
    if (analysis->lanes_last && analysis->lane_bytes)
        trips = max64(trips, unit.register_bytes / analysis->lane_bytes);
    return trips;
}

// Whether running a trip twice changes nothing, even what later passes can prove of the locals.
static bool may_repeat_trips(const VectorLoop *analysis) {
    vec_each (used, &analysis->facts->variables) {
        if (!(*used)->is_stored || pointer_map_get(&analysis->privates, (*used)->variable))
            continue;
        vec_each (access, &(*used)->accesses)
            if ((*access)->kind == OP_LOAD || (*used)->variable->role == ROLE_LOCAL)
                return false;
    }
    return true;
}

static void vectorise_loop(Rewriting *rewriting, const VectorLoop *analysis) {
    const Vectoriser *v = rewriting->context;
    const Op *loop = analysis->loop;
    Builder builder = rewriting->builder, inside = builder;
    int64_t trips = group_trips(analysis, v->unit), begin = loop->operands[0]->range.low;
    bool is_whole = analysis->trips <= (trips == GROUP_TRIPS ? 2 * trips : trips);
    int64_t groups = is_whole ? 0 : analysis->trips / trips;
    int64_t left = analysis->trips - groups * trips;
    // The last group reaches back, and needs no code of its own, if threads have another loop.
    bool overlaps = left && groups >= LEAST_OVERLAPPED_GROUPS && has_small_groups(analysis) &&
                    v->outer_trips >= REGISTER_TRIPS && may_repeat_trips(analysis);
    if (groups) {
        int64_t last = begin + (groups - !overlaps) * trips * loop->step;
        Op *first = enter_for(&inside, build_i32(builder.ir, begin),
                              build_i32(builder.ir, last + 1), trips * loop->step);
        if (overlaps)
            first =
                build_binary(&inside, OP_MIN, first,
                             build_i32(builder.ir, begin + (analysis->trips - trips) * loop->step));
        vectorise_group(rewriting, inside, analysis, first, trips);
    }
    if (left && !overlaps)
        vectorise_group(rewriting, builder, analysis,
                        build_i32(builder.ir, begin + groups * trips * loop->step), left);
}

static bool rewrite_inner_loops(Rewriting *rewriting, Op *op, bool vectorises) {
    Vectoriser *v = rewriting->context;
    int64_t outer = v->outer_trips;
    v->outer_trips = max64(outer, constant_trips(op));
    VectorUnit unit = v->unit;
    v->unit.is_in_vector_loop = vectorises;
    bool changed = rewrite_inside(rewriting, op);
    v->unit = unit;
    v->outer_trips = outer;
    return changed;
}

// Whether a few trips take every other element of a small local, or the like. Written out, they
// leave the loop around them whole vectors.
static bool has_sparse_lanes(const VectorLoop *analysis) {
    enum { FEW_TRIPS = 8 };
    vec_each (used, &analysis->facts->variables) {
        const Variable *variable = (*used)->variable;
        if (analysis->trips <= FEW_TRIPS && (*used)->is_stored && variable->role == ROLE_LOCAL &&
            variable->type->count <= 2 * FEW_TRIPS && (*used)->accesses.items[0]->kind == OP_LOAD &&
            access_movement(analysis, vec_last(&(*used)->accesses)).step > 1)
            return true;
    }
    return false;
}

static bool vectorise_or_unroll(Rewriting *rewriting, Op *op) {
    const Vectoriser *v = rewriting->context;
    Arena *arena = rewriting->arena;
    Builder builder = rewriting->builder;
    if (unroll_cases(arena, builder, op))
        return true;
    VectorLoop analysis = {0};
    bool vectorises = op->kind == OP_FOR &&
                      analyse_vector_loop(builder.ir, arena, op, v->accesses, v->unit, &analysis);
    if (!vectorises && v->unit.registers && split_rows(arena, builder, op))
        return true;
    if ((!(vectorises && analysis.across) && rewrite_inner_loops(rewriting, op, vectorises)) ||
        op->kind != OP_FOR)
        return false;
    // The middle part of a split loop has no checks and no clamps.
    bool clamps_hinder = (analysis.gathers && analysis.has_inner_loop) ||
                         (!vectorises && analysis.refusal == REFUSED_TRIPS);
    if (vectorises && (analysis.strays || clamps_hinder) &&
        split_loop(arena, builder, op, clamps_hinder))
        return true;
    if (vectorises && v->unit.registers && v->outer_trips >= REGISTER_TRIPS &&
        has_sparse_lanes(&analysis) && unroll_loop(arena, builder, op))
        return true;
    if (vectorises)
        vectorise_loop(rewriting, &analysis);
    return vectorises || unroll_loop(arena, builder, op) ||
           split_loop(arena, builder, op, clamps_hinder);
}

static bool fills_local(const Op *op) {
    enum { LEAST_FILLED = 10 }; // fewer are unrolled
    const Op *store = constant_trips(op) >= LEAST_FILLED ? lone_store(op) : NULL;
    if (!store || store->access.variable->role != ROLE_LOCAL ||
        store->access.variable->type->count != constant_trips(op) * store->access.view->type->count)
        return false;
    const Op *value = store->operands[0];
    value = value->kind == OP_CONVERT ? value->operands[0] : value;
    return value->kind == OP_LOAD || value->kind == OP_MUL;
}

static bool vectorise_if_fill(Rewriting *rewriting, Op *op) {
    const Vectoriser *v = rewriting->context;
    VectorLoop analysis;
    if (rewrite_inner_loops(rewriting, op, false) || !v->outer_trips || !fills_local(op) ||
        !analyse_vector_loop(rewriting->builder.ir, rewriting->arena, op, v->accesses, v->unit,
                             &analysis) ||
        analysis.gathers || analysis.strays)
        return false;
    vectorise_loop(rewriting, &analysis);
    return true;
}

static bool vectorise_with(Ir *ir, Function *function, VectorUnit unit, OpRewriter *rewrite) {
    Vectoriser v = {count_accesses(ir->arena, function), .unit = unit};
    bool changed = rewrite_ops(ir, function, rewrite, &v);
    if (v.entry.count) {
        vec_each (op, &function->body)
            vec_push(ir->arena, &v.entry, *op);
        function->body = v.entry;
    }
    return changed;
}

bool vectorise_loops(Ir *ir, Function *function, VectorUnit unit) {
    return vectorise_with(ir, function, unit, vectorise_or_unroll);
}

bool vectorise_fills(Ir *ir, Function *function, VectorUnit unit) {
    return vectorise_with(ir, function, unit, vectorise_if_fill);
}
