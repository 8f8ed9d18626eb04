#include "ir/opt/loop/vectorise_analysis.h"

#include "ir/build.h"
#include "ir/opt/loop/divergence.h"
#include "ir/opt/loop/guarded_range.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/loop/movement.h"
#include "ir/opt/loop/register_block_analysis.h"
#include "ir/opt/recurrence/rows.h"
#include "ir/opt/recurrence/totals.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <stdlib.h>

enum {
    FEW_ELEMENTS = 16,          // a loop over larger values is vector code already
    FEW_SUMMED_ELEMENTS = 64,   // unless it spends its time on waiting for sums
    FEW_SLIDING_ELEMENTS = 225, // or on reducing each window
    NEAR_ELEMENTS = 4,
    LONG_TRIPS = 16,
    LEAST_SERIAL_TRIPS = 4,
    MOST_PICKED_ENTRIES = 64, // each takes a comparison and a select
    MOST_PICKS = 512,         // of those entries, in all of a loop's accesses
    LEAST_TOTAL_TRIPS = 256,  // LLVM does as well with fewer
    LEAST_GAIN = 1,
};

typedef struct {
    Arena *arena;
    VectorLoop *analysis;
    bool reduces, reduces_inside, needs_last_axis;
    bool recurs; // an inner loop carries a float or ends early, so its own trips can't run side by
                 // side
    bool scatters; // the trips access places far apart
    bool mixes;    // an inner loop takes the short axes of a trip's own values apart, or joins them
    bool is_speculative;    // it does, in vectors, what scalar code may do as fast
    bool has_arrays_inside; // an inner loop works on more than scalars
    int branches;
    int64_t picked_entries;
    bool is_uneven; // some inner loop is
    VEC(const Op *) checks;
} VectorLoopWalk;

static bool refuse(VectorLoop *analysis, Refusal refusal, const Op *culprit) {
    analysis->refusal = refusal;
    analysis->culprit = culprit;
    return false;
}

bool varies_by_trip(const VectorLoop *analysis, const Op *op) {
    return loop_variance(analysis->facts, op) == VARIANCE_VARYING;
}

bool is_private_to_trip(const VectorLoop *analysis, const Variable *variable) {
    return pointer_map_get(&analysis->privates, variable) ||
           pointer_map_get(&analysis->totals, variable) ||
           pointer_map_get(&analysis->rows, variable);
}

static bool can_vectorise(OpKind kind) {
    return op_is_elementwise(kind) || op_is_complex(kind) || kind == OP_VIEW ||
           kind == OP_RESHAPE || kind == OP_CONCAT || kind == OP_REDUCE || kind == OP_REPACK ||
           kind == OP_LOAD || kind == OP_PHASE || kind == OP_STORE || kind == OP_IF ||
           kind == OP_FOR || kind == OP_LOOP || kind == OP_BREAK || kind == OP_GATHER ||
           kind == OP_CHECK_INDEX || kind == OP_ASSERT;
}

static bool carries_float(Arena *arena, const Op *loop) {
    const LoopAnalysis *facts = analyse_loop(arena, loop);
    vec_each (op, &loop->blocks[0])
        if ((*op)->kind == OP_STORE && element_is_float((*op)->access.view->type->element) &&
            loop_view_is_fixed(facts, (*op)->access.view))
            return true;
    return false;
}

static bool has_only_sums(const Block *block) {
    bool any = false;
    vec_each (op, block) {
        if (op_block_count(*op) && !accumulation_store(*op))
            return false;
        any |= (*op)->kind == OP_FOR;
    }
    return any;
}

// Around serial loops, a long value costs the same with the trips as its last axis.
static int64_t most_elements(const VectorLoop *analysis, const Op *op) {
    bool is_written_out = op->kind == OP_REDUCE && element_is_float(op->type->element);
    return (analysis->serial || analysis->turns) && !is_written_out ? MOST_ROW_ELEMENTS
                                                                    : FEW_SLIDING_ELEMENTS;
}

// What a gather looks in is as large for a group as for one trip.
static bool is_table(const VectorLoop *analysis, const Op *op) {
    return analysis->for_cpu && op->kind == OP_LOAD && op->type->rank == 1 && !op->operand_count &&
           op->access.variable->role == ROLE_PARAM;
}

static bool check_ops(VectorLoopWalk *walk, const Block *block, bool in_inner_loop) {
    vec_each (item, block) {
        const Op *op = *item;
        bool is_loop = op->kind == OP_FOR || op->kind == OP_LOOP;
        const Type *type = op->kind == OP_REDUCE ? op->operands[0]->type : op->type;
        if (is_table(walk->analysis, op))
            continue;
        if (!can_vectorise(op->kind) || (op->kind == OP_ASSERT && op->operand_count > 1) ||
            (op->kind == OP_GATHER && !walk->analysis->for_cpu) ||
            (op->kind == OP_BREAK && !in_inner_loop) ||
            (type && (type->count > most_elements(walk->analysis, op) || type->rank >= MAX_AXES)))
            return refuse(walk->analysis, REFUSED_OP, op);
        if (op->type && !walk->analysis->turns && (in_inner_loop || !walk->analysis->serial))
            walk->analysis->widest = max64(walk->analysis->widest, op->type->count);
        if (op_may_stop(op))
            vec_push(walk->arena, &walk->checks, op);
        walk->analysis->has_inner_loop |= is_loop;
        walk->analysis->diverges |= op->kind == OP_BREAK;
        walk->reduces_inside |= in_inner_loop && op->kind == OP_REDUCE;
        walk->needs_last_axis |= op->kind == OP_REPACK || op_is_complex(op->kind);
        walk->reduces |= op->kind == OP_REDUCE;
        walk->branches += op->kind == OP_IF;
        walk->has_arrays_inside |= in_inner_loop && op->type && op->type->rank;
        walk->recurs |= op->kind == OP_BREAK || (is_loop && carries_float(walk->arena, op));
        for (int i = 0; i < op_block_count(op); i++)
            if (!check_ops(walk, &op->blocks[i], in_inner_loop || is_loop))
                return false;
    }
    return true;
}

static bool is_near(const Op *op, const Movement *movement) {
    int64_t strides[MAX_RANK];
    type_strides(op_view_source(op), strides);
    return movement->axis < 0 || llabs(movement->step) * strides[movement->axis] <=
                                     NEAR_ELEMENTS * op->access.view->type->count;
}

static bool jumps_in_long_loop(const VectorLoopWalk *walk, const Op *op) {
    const View *view = op->access.view;
    for (int axis = 0; axis < view->source_rank; axis++) {
        IndexMovement index = loop_index_movement(walk->analysis->facts, view->axes[axis].start);
        for (int i = 0; i < index.count; i++) {
            const Op *loop = index.counters[i].loop;
            if (loop != walk->analysis->loop &&
                loop->range.high - loop->range.low >= LONG_TRIPS * loop->step &&
                !is_near(op, &(Movement){.axis = axis, .step = index.counters[i].step}))
                return true;
        }
    }
    return false;
}

static bool is_plain_gather(const View *view, const Movement *movement) {
    return movement->count == 1 && view->axes[movement->axis].axis < 0;
}

// The entries of the one axis along which it moves.
static int64_t entries_of(const VectorLoop *analysis, const Op *op, const Movement *movement) {
    const Row *row =
        op->kind == OP_VIEW ? NULL : pointer_map_get(&analysis->rows, op->access.variable);
    return (row ? row->view.type : op_view_source(op))->dims[movement->axis];
}

static bool can_pick(const VectorLoopWalk *walk, const Op *op, const Movement *movement) {
    View view = view_in_row(walk->analysis, op);
    return walk->analysis->for_cpu && is_plain_gather(&view, movement) &&
           view.type->rank + 1 < MAX_AXES &&
           entries_of(walk->analysis, op, movement) * view.type->count <= MOST_PICKED_ENTRIES;
}

// A store that each trip makes once, at a place that is known, to a variable that it doesn't load.
static bool is_scatter(const VectorLoop *analysis, const Op *op) {
    if (op->kind != OP_STORE || !analysis->for_cpu || analysis->has_inner_loop ||
        analysis->strays || analysis->trips < LONG_TRIPS ||
        loop_parent(analysis->facts, op) != analysis->loop ||
        loop_accesses(analysis->facts, op->access.variable)->accesses.count > 1)
        return false;
    Movement movement = access_movement(analysis, op);
    return movement.kind == MOVES_FREELY && is_plain_gather(op->access.view, &movement) &&
           follows_counter(analysis, op->access.view->axes[movement.axis].start);
}

// An inner loop would repeat a slow, scattered access; it is better left to run along its own axis.
static bool is_worthwhile(const VectorLoopWalk *walk, const Op *op, const Movement *movement) {
    const VectorLoop *analysis = walk->analysis;
    const View *view = op->access.view;
    int64_t stored = analysis->only_sums || analysis->picks ? FEW_SUMMED_ELEMENTS : FEW_ELEMENTS;
    int64_t most = op->kind == OP_STORE ? stored : FEW_SLIDING_ELEMENTS;
    if (view->type->count > (analysis->serial || analysis->turns ? MOST_ROW_ELEMENTS : most) ||
        view->type->rank >= MAX_AXES)
        return false;
    if (movement->kind != MOVES_EVENLY && accesses_own(analysis, op))
        return can_pick(walk, op, movement);
    if (is_scatter(analysis, op))
        return true;
    if (movement->kind != MOVES_EVENLY && (op->kind == OP_STORE || analysis->turns))
        return false;
    if (movement->kind == MOVES_SLIDING && analysis->serial)
        return false;
    if (movement->kind == MOVES_FREELY && !is_plain_gather(view, movement) &&
        (!walk->analysis->for_cpu || view->type->count > MOST_GATHERED_ELEMENTS))
        return false;
    // A gather is slow, but less so than waiting for each lookup in turn.
    if (movement->kind == MOVES_FREELY)
        return !analysis->has_inner_loop ||
               (walk->analysis->for_cpu &&
                (analysis->serial || walk->recurs || !loop_nests(analysis->facts, op)));
    return !analysis->has_inner_loop || walk->recurs || is_read_once(analysis, op) ||
           (analysis->serial && loop_parent(analysis->facts, op) == analysis->loop) ||
           is_near(op, movement);
}

static bool check_access(VectorLoopWalk *walk, const Op *op) {
    VectorLoop *analysis = walk->analysis;
    Movement movement = access_movement(analysis, op);
    bool is_own = accesses_own(analysis, op), is_free = movement.kind == MOVES_FREELY;
    if (!is_table(analysis, op) && !is_worthwhile(walk, op, &movement))
        return refuse(analysis, REFUSED_INDEX, op);
    analysis->slides |=
        movement.kind == MOVES_SLIDING ||
        (op->kind == OP_LOAD && op->access.variable->overlapping && !analysis->serial);
    walk->scatters |= !is_near(op, &movement);
    analysis->across |=
        movement.axis >= 0 && !is_free && !walk->recurs && jumps_in_long_loop(walk, op);
    analysis->gathers |= is_free && !is_own;
    analysis->picks |= is_free && is_own;
    walk->picked_entries += is_free && is_own ? entries_of(analysis, op, &movement) : 0;
    if (walk->picked_entries > MOST_PICKS)
        return refuse(analysis, REFUSED_INDEX, op);
    analysis->gathers_words |=
        is_free && !is_own && op->kind != OP_STORE && gathers_from_row(analysis, op, movement);
    analysis->shifts |= movement.kind == MOVES_ASTRAY;
    walk->is_speculative |= is_free && (is_own || movement.count > 1 ||
                                        (analysis->has_inner_loop && !analysis->serial));
    return true;
}

static bool check_accesses(VectorLoopWalk *walk, const Block *block) {
    VectorLoop *analysis = walk->analysis;
    each_op (op, block) {
        if (op_has_view(op->kind) && !check_access(walk, op))
            return false;
        if (op->kind == OP_GATHER && varies_by_trip(analysis, op->operands[0]) &&
            varies_by_trip(analysis, op->operands[1]))
            return refuse(analysis, REFUSED_INDEX, op);
        bool takes_part = op_has_view(op->kind) && accesses_own(analysis, op) &&
                          op->access.view->type->count < op_view_source(op)->count;
        walk->mixes |= (takes_part || (op->kind == OP_CONCAT && varies_by_trip(analysis, op))) &&
                       loop_nests(analysis->facts, op);
    }
    return true;
}

static bool can_privatise(Arena *arena, const VectorLoop *analysis, const VariableAccesses *used,
                          const int *accesses) {
    const Variable *variable = used->variable;
    return variable->type->rank < MAX_AXES &&
           variable->type->count <= (analysis->serial ? MOST_ROW_ELEMENTS : FEW_SUMMED_ELEMENTS) &&
           trips_own(arena, analysis->loop, used, accesses);
}

static bool check_inner_loops(VectorLoopWalk *walk, const Block *block) {
    each_op (op, block) {
        walk->is_uneven |= is_uneven_loop(walk->analysis, op);
        if (op->kind == OP_FOR && varies_by_trip(walk->analysis, op))
            return refuse(walk->analysis, REFUSED_TRIPS, op);
    }
    return true;
}

// A check stays as it is if the first trip is the one that fails it, or if it is the only one and
// each trip makes it once. Otherwise a later trip could stop the run before an earlier one.
static bool plan_checks(VectorLoopWalk *walk) {
    VectorLoop *analysis = walk->analysis;
    const Op *late = NULL, *unusual = NULL;
    int count = 0;
    vec_each (item, &walk->checks) {
        const Op *check = *item;
        if (!varies_by_trip(analysis, check) && runs_together(analysis, check, analysis->loop)) {
            count++;
        } else {
            analysis->strays = true;
            if (check_is_implied(analysis, check))
                continue;
            count++;
            late = check;
        }
        unusual = check->operands[0]->type->rank ? check : unusual;
    }
    analysis->defers = late && (count > 1 || analysis->has_inner_loop || late->kind == OP_ASSERT ||
                                loop_parent(analysis->facts, late) != analysis->loop);
    if (analysis->defers && unusual)
        return refuse(analysis, REFUSED_OP, unusual);
    if (walk->checks.count && (!walk->analysis->for_cpu || analysis->trips < LONG_TRIPS))
        return refuse(analysis, REFUSED_OP, walk->checks.items[0]);
    walk->is_speculative |= analysis->strays || walk->is_uneven;
    analysis->strays |= walk->is_uneven || analysis->is_cut;
    return !walk->is_uneven || (walk->analysis->for_cpu && analysis->trips >= LONG_TRIPS);
}

// What one lane pays for an Op, in scalar operations.
static double lane_cost(const VectorLoop *analysis, const Op *op) {
    const Type *type = op->kind == OP_STORE ? op->access.view->type : op->type;
    double elements = type ? (double)type->count : 1;
    Movement movement = op_has_view(op->kind) ? access_movement(analysis, op) : (Movement){0};
    if (movement.kind != MOVES_FREELY)
        return op->kind == OP_GATHER ? elements : elements / 8;
    return accesses_own(analysis, op)
               ? elements * (double)entries_of(analysis, op, &movement) / LONG_TRIPS
               : gather_cost(analysis, op, movement);
}

// The same in a scalar loop. A branch that trips take differently is often mispredicted,
// and a load waits for an index from data.
static double scalar_cost(const VectorLoop *analysis, const Op *op) {
    enum { BRANCH = 8, SLOW = 8, LOOKUP = 3 };
    if (op->kind == OP_IF)
        return varies_by_trip(analysis, op) ? BRANCH : 1;
    if ((op->kind == OP_CONVERT && op->type->element == ELEMENT_I64) ||
        ((op->kind == OP_LOAD || op->kind == OP_STORE) && !op->access.variable->type->rank))
        return 0;
    if (op->kind == OP_LOAD && analysis->strays && loop_nests(analysis->facts, op) &&
        access_movement(analysis, op).kind == MOVES_FREELY)
        return LOOKUP * (double)op->type->count;
    return (op->type ? (double)op->type->count : 1) * (op_is_slow(op->kind) ? SLOW : 1);
}

// What vectors save in each trip.
static double gain(const VectorLoop *analysis, const Block *block) {
    enum { UNKNOWN_TRIPS = 8 };
    static const double CLEAR_WIN = 1.25;
    double all = 0;
    vec_each (item, block) {
        const Op *op = *item;
        int64_t trips = op->kind == OP_IF ? 1 : constant_trips(op);
        all += scalar_cost(analysis, op) - CLEAR_WIN * lane_cost(analysis, op);
        for (int i = 0; i < op_block_count(op); i++)
            all += (double)(trips ? trips : UNKNOWN_TRIPS) * gain(analysis, &op->blocks[i]);
    }
    return all;
}

static void find_row(Ir *ir, Arena *arena, VectorLoop *analysis, const VariableAccesses *used) {
    int axis = row_axis(analysis->facts, used);
    if (axis < 0 ||
        !axis_is_in_range(used->accesses.items[0]->access.view, used->variable->type, axis))
        return;
    Row row = {axis, view_index(ir, used->variable->type, axis, 0)};
    row.view.axes[axis] = used->accesses.items[0]->access.view->axes[axis];
    *pointer_map_slot(arena, &analysis->rows, used->variable) = arena_copy(arena, &row, sizeof row);
}

// Whether the trips depend on each other only by an element that all load, and that one of them may
// then store, as `d[i, k]` is in the inner loop of Floyd and Warshall.
static bool find_pivot(Arena *arena, VectorLoop *analysis, const VariableAccesses *used) {
    const Op *store = vec_last(&used->accesses), *pivot = NULL;
    if (analysis->has_inner_loop || analysis->facts->may_stop || !analysis->for_cpu ||
        analysis->trips < 2L * LONG_TRIPS || store->kind != OP_STORE ||
        store->access.view->type->rank)
        return false;
    Movement movement = access_movement(analysis, store);
    VariableAccesses others = {.variable = used->variable};
    vec_each (item, &used->accesses) {
        const Op *op = *item;
        if (op->kind == OP_LOAD && !op->type->rank &&
            loop_view_is_fixed(analysis->facts, op->access.view) &&
            loop_may_speculate(analysis->facts, op) &&
            (!pivot || view_equal(pivot->access.view, op->access.view)))
            pivot = pivot ? pivot : op;
        else if (op->kind == OP_LOAD || op == store)
            vec_push(arena, &others.accesses, op);
        else
            return false;
    }
    if (!pivot || movement.kind != MOVES_EVENLY || movement.step != 1 ||
        loop_index_movement(analysis->facts, store->access.view->axes[movement.axis].start).rest !=
            VARIANCE_INVARIANT ||
        loop_carried_dependence(analysis->facts, &others))
        return false;
    analysis->pivot = pivot;
    return true;
}

// Whether each trip only loads what it or a later one stores, as in `z[j] = z[j + 1] + t`.
// A group does all of its loads first.
static bool only_loads_ahead(const VectorLoop *analysis, const VariableAccesses *used) {
    const Op *store = vec_last(&used->accesses);
    if (!analysis->is_last_chance || analysis->trips <= LONG_TRIPS || analysis->has_inner_loop ||
        analysis->strays || store->kind != OP_STORE)
        return false;
    Movement movement = access_movement(analysis, store);
    if (movement.kind != MOVES_EVENLY || movement.axis < 0)
        return false;
    const ViewAxis *stored = &store->access.view->axes[movement.axis];
    vec_each (access, &used->accesses) {
        const ViewAxis *along = &(*access)->access.view->axes[movement.axis];
        int64_t ahead;
        if ((*access != store && (*access)->kind != OP_LOAD) || along->axis >= 0 ||
            !affine_difference(along->start, stored->start, &ahead) ||
            (movement.step > 0 ? ahead < stored->offset - along->offset
                               : ahead > stored->offset - along->offset))
            return false;
    }
    return true;
}

static bool has_independent_trips(Arena *arena, VectorLoop *analysis) {
    enum { MOST_ACCESSES = 64 }; // of a stored variable, since each pair is compared
    const Op *total = NULL;
    bool gains = false, scatters = false;
    vec_each (item, &analysis->facts->variables) {
        const VariableAccesses *used = *item;
        if (!used->is_stored || is_private_to_trip(analysis, used->variable))
            continue;
        if (used->accesses.count > MOST_ACCESSES)
            return false;
        scatters |= is_scatter(analysis, used->accesses.items[0]);
        if (is_scatter(analysis, used->accesses.items[0]))
            continue;
        const Op *store = loop_carried_dependence(analysis->facts, used);
        if (store && (only_loads_ahead(analysis, used) ||
                      (!analysis->pivot && find_pivot(arena, analysis, used))))
            continue;
        // Its terms are read ahead of any checks, which is safe only if indices are kept in range.
        bool may_read_ahead = !analysis->facts->may_stop || analysis->strays;
        const Recurrence *recurrence = store && !analysis->has_inner_loop && may_read_ahead
                                           ? find_recurrence(arena, analysis->facts, used)
                                           : NULL;
        if (store && !(recurrence && has_fixed_terms(arena, analysis->facts, recurrence)))
            return refuse(analysis, REFUSED_DEPENDENCE, store);
        if (!store)
            continue;
        *pointer_map_slot(arena, &analysis->recurrences, recurrence->load) = (void *)recurrence;
        analysis->scans |=
            recurrence->kind == RECURRENCE_SCAN || recurrence->kind == RECURRENCE_NEIGHBOUR;
        total = recurrence->is_plain_total ? store : total;
        gains |= !recurrence->is_plain_total;
    }
    if (analysis->pivot && (analysis->recurrences.count || scatters))
        return refuse(analysis, REFUSED_DEPENDENCE, analysis->pivot);
    return gains || !total || analysis->takes_totals || refuse(analysis, REFUSED_DEPENDENCE, total);
}

// Whether a trip already stores many whole registers, as a butterfly does. More trips at once
// would fill no more lanes, and would only spill.
static bool stores_many_registers(const VectorLoop *analysis) {
    enum { MANY_STORES = 4, REGISTER_BYTES = 64 };
    int stores = 0;
    vec_each (op, &analysis->loop->blocks[0])
        stores += (*op)->kind == OP_STORE && type_bytes((*op)->operands[0]->type) >= REGISTER_BYTES;
    return stores >= MANY_STORES;
}

// `analysis` has the loop, its trips, and the way to try.
static bool fits(Ir *ir, Arena *arena, const int *accesses, VectorLoop *analysis) {
    const Op *loop = analysis->loop;
    VectorLoopWalk walk = {.arena = arena, .analysis = analysis};
    bool for_cpu = analysis->for_cpu;
    analysis->widest = 1;
    if (!check_ops(&walk, &loop->blocks[0], false) || (analysis->serial && walk.needs_last_axis))
        return false;
    analysis->facts = analyse_loop(arena, loop);
    bool has_arrays = false;
    vec_each (used, &analysis->facts->variables) {
        const Variable *variable = (*used)->variable;
        if (variable->in_lanes)
            return false;
        if (can_privatise(arena, analysis, *used, accesses))
            *pointer_map_slot(arena, &analysis->privates, variable) = *used;
        else if (for_cpu &&
                 (analysis->has_inner_loop || (walk.branches > 1 && !analysis->yields_totals)) &&
                 analysis->trips >= LONG_TRIPS && !variable->type->rank && !variable->scheduled &&
                 is_total(analysis->facts, *used, &(OpKind){0}))
            *pointer_map_slot(arena, &analysis->totals, variable) = *used;
        else if (analysis->serial)
            find_row(ir, arena, analysis, *used);
        has_arrays |=
            is_private_to_trip(analysis, variable) && variable->type->count > NEAR_ELEMENTS;
        if (is_private_to_trip(analysis, variable))
            analysis->lane_bytes =
                (int)max64(analysis->lane_bytes, element_bytes(variable->type->element));
    }
    if (analysis->serial && !has_arrays)
        return false;
    analysis->lanes_last = analysis->serial || (walk.reduces_inside && !walk.needs_last_axis);
    find_uniform_accesses(arena, analysis);
    vec_each (used, &analysis->facts->variables)
        vec_each (access, &(*used)->accesses)
            analysis->picks |=
                accesses_own(analysis, *access) && access_movement(analysis, *access).axis >= 0;
    if (!check_inner_loops(&walk, &loop->blocks[0]) || !plan_checks(&walk) ||
        !check_accesses(&walk, &loop->blocks[0]))
        return false;
    if (walk.is_speculative &&
        (analysis->trips < LONG_TRIPS || gain(analysis, &loop->blocks[0]) < LEAST_GAIN))
        return false;
    // It pays for the trips that don't run only if the loops inside can't be vectorised themselves.
    if (analysis->is_cut && !walk.recurs)
        return refuse(analysis, REFUSED_TRIPS, NULL);
    analysis->lanes_last &= !analysis->slides;
    analysis->walks_rows = for_cpu && walk.recurs && walk.scatters;
    walk.mixes |= analysis->has_inner_loop && !walk.has_arrays_inside && analysis->widest > 1 &&
                  !analysis->only_sums;
    analysis->lanes_last |= for_cpu && (walk.mixes || analysis->picks) && !walk.needs_last_axis;
    analysis->only_sums &= !walk.is_speculative && !analysis->lanes_last;
    analysis->only_sums &=
        !walk.scatters && !analysis->slides && analysis->widest <= FEW_SUMMED_ELEMENTS;
    bool is_small_matrix = for_cpu && analysis->lanes_last && walk.reduces_inside &&
                           loop->step == 1 && analysis->trips >= LONG_TRIPS;
    if (analysis->widest >
            (analysis->picks || is_small_matrix ? MOST_PICKED_ENTRIES : FEW_ELEMENTS) &&
        !analysis->only_sums && !(analysis->slides && walk.reduces))
        return false;
    if (for_cpu && !analysis->has_inner_loop && !analysis->lanes_last && !analysis->turns &&
        stores_many_registers(analysis))
        return false;
    return has_independent_trips(arena, analysis);
}

// Whether an access has a long axis that jumps through memory, where the loop steps closely.
static bool walks_down_column(const LoopAnalysis *facts, const Op *op) {
    const View *view = op->access.view;
    int64_t strides[MAX_RANK], step = 0, jump = INT64_MAX;
    type_strides(op_view_source(op), strides);
    for (int axis = 0; axis < view->source_rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        IndexMovement index = loop_index_movement(facts, along->start);
        step += llabs(movement_step(&index, facts->loop)) * strides[axis];
        if (along->axis >= 0 && view->type->dims[along->axis] > NEAR_ELEMENTS)
            jump = min64(jump, llabs(along->step) * strides[axis]);
    }
    return step && step <= NEAR_ELEMENTS && jump >= LONG_TRIPS * step && jump < INT64_MAX;
}

static bool is_transpose(Arena *arena, const Op *loop) {
    vec_each (op, &loop->blocks[0])
        if (!op_is_elementwise((*op)->kind) && (*op)->kind != OP_VIEW && (*op)->kind != OP_LOAD &&
            (*op)->kind != OP_STORE)
            return false;
    const LoopAnalysis *facts = analyse_loop(arena, loop);
    vec_each (op, &loop->blocks[0])
        if (op_has_view((*op)->kind) && (*op)->access.view->type->count > FEW_ELEMENTS &&
            walks_down_column(facts, *op))
            return true;
    return false;
}

// LLVM takes an innermost loop with any bounds, but none that has a loop inside.
static bool may_run_cut(const Op *loop) {
    enum { MOST_CUT_TRIPS = 1 << 14 };
    int64_t length = loop->range.high - loop->range.low + 1;
    return loop->step == 1 && length >= LONG_TRIPS && length <= MOST_CUT_TRIPS &&
           has_narrow_loops(&loop->blocks[0]);
}

bool analyse_vector_loop(Ir *ir, Arena *arena, const Op *loop, const int *accesses, VectorUnit unit,
                         VectorLoop *analysis) {
    int64_t trips = constant_trips(loop);
    bool is_cut = !trips && unit.registers && may_run_cut(loop);
    VectorLoop start = {.loop = loop,
                        .trips = is_cut ? loop->range.high - loop->range.low + 1 : trips,
                        .is_cut = is_cut,
                        .for_cpu = unit.registers,
                        .takes_totals = unit.is_last_chance && trips >= LEAST_TOTAL_TRIPS,
                        .is_last_chance = unit.is_last_chance,
                        .yields_totals = unit.is_in_vector_loop && trips < LEAST_TOTAL_TRIPS,
                        .has_gathers = unit.register_bytes >= 32};
    *analysis = start;
    if (!start.trips)
        return refuse(analysis, REFUSED_TRIPS, NULL);
    analysis->serial = true;
    if (start.for_cpu && trips >= LEAST_SERIAL_TRIPS && has_serial_loops(arena, &loop->blocks[0]) &&
        fits(ir, arena, accesses, analysis))
        return true;
    *analysis = start;
    analysis->only_sums = start.for_cpu && !is_cut && has_only_sums(&loop->blocks[0]);
    analysis->turns = start.for_cpu && trips >= LONG_TRIPS && is_transpose(arena, loop);
    return start.trips >= 2 && fits(ir, arena, accesses, analysis);
}
