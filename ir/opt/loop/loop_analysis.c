// One walk numbers the loop's Ops and lists its effects and accesses. A second gives each value its
// variance, which needs to know all that the loop stores. The rest is worked out when it is asked.
#include "ir/opt/loop/loop_analysis.h"

#include "ir/view.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const Op *parent;
    int side;
    int position, end; // the Ops inside it have the positions between these
    Variance variance;
} OpFacts;

static OpFacts *facts_of(const LoopAnalysis *analysis, const Op *op) {
    return pointer_map_get(&analysis->by_op, op);
}

int64_t constant_trips(const Op *op) {
    if (op->kind != OP_FOR || op->operands[0]->kind != OP_CONSTANT ||
        op->operands[1]->kind != OP_CONSTANT)
        return 0;
    return max64(0, ceil_divide(op->operands[1]->range.low - op->operands[0]->range.low, op->step));
}

bool op_has_effect(const Op *op) {
    return op_is_statement(op->kind) || (op->kind == OP_CALL && function_reports(op->callee));
}

const int *count_accesses(Arena *arena, const Function *function) {
    int *counts = arena_array(arena, int, function->variables.count);
    each_op (op, &function->body)
        if (op_variable(op))
            counts[op->access.variable->id]++;
    return counts;
}

ValueUses *count_uses(Arena *arena, const Function *function) {
    ValueUses *uses = arena_array(arena, ValueUses, function->op_count);
    each_op (op, &function->body)
        for (int i = 0; i < op->operand_count; i++) {
            const Op *value = op->operands[i];
            if (value->kind != OP_CONSTANT)
                uses[value->id] = (ValueUses){uses[value->id].count + 1, op};
        }
    return uses;
}

ValueUses uses_in_block(const Block *block, const Op *value) {
    ValueUses uses = {0};
    each_op (op, block)
        for (int i = 0; i < op->operand_count; i++)
            if (op->operands[i] == value)
                uses = (ValueUses){uses.count + 1, op};
    return uses;
}

static void note_access(Arena *arena, LoopAnalysis *analysis, const Op *op) {
    VariableAccesses **slot =
        (VariableAccesses **)pointer_map_slot(arena, &analysis->by_variable, op->access.variable);
    if (!*slot) {
        *slot = arena_new(arena, VariableAccesses);
        (*slot)->variable = op->access.variable;
        vec_push(arena, &analysis->variables, *slot);
    }
    (*slot)->is_stored |= op->kind != OP_LOAD;
    vec_push(arena, &(*slot)->accesses, op);
}

// Gives the position after the Op and all that is inside it.
static int note_op(Arena *arena, LoopAnalysis *analysis, const Op *op, const Op *parent,
                   int position) {
    OpFacts *facts = arena_new(arena, OpFacts);
    *facts = (OpFacts){.parent = parent, .position = position++};
    *pointer_map_slot(arena, &analysis->by_op, op) = facts;
    analysis->may_stop |= op_may_stop(op) || op_uses_stream(op->kind);
    analysis->jumps |= op->kind >= OP_BREAK;
    analysis->calls_c |= op->kind == OP_EXTERN;
    if (op_variable(op))
        note_access(arena, analysis, op);
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i]) {
            position = note_op(arena, analysis, *inner, op, position);
            facts_of(analysis, *inner)->side = i;
        }
    return facts->end = position;
}

static Variance greater(Variance a, Variance b) {
    return a > b ? a : b;
}

// The start `i - i + 1` is made of a counter, but doesn't move.
static Variance variance_of_start(const LoopAnalysis *analysis, const Op *start) {
    Variance variance = loop_variance(analysis, start);
    if (variance != VARIANCE_VARYING)
        return variance;
    Affine sum = affine_of(start);
    variance = VARIANCE_UNIFORM;
    for (int i = 0; i < sum.count; i++)
        variance = greater(variance, loop_variance(analysis, sum.terms[i].value));
    return variance;
}

static Variance variance_of_read(const LoopAnalysis *analysis, const Op *op) {
    Variance variance =
        op->kind == OP_VIEW ? loop_variance(analysis, op->operands[0]) : VARIANCE_INVARIANT;
    if (op->kind == OP_LOAD && loop_changes(analysis, op->access.variable))
        variance = analysis->uniform && pointer_map_get(analysis->uniform, op) ? VARIANCE_UNIFORM
                                                                               : VARIANCE_VARYING;
    for (int i = op->kind == OP_VIEW; i < op->operand_count; i++)
        variance = greater(variance, variance_of_start(analysis, op->operands[i]));
    return variance == VARIANCE_INVARIANT && !loop_may_speculate(analysis, op) ? VARIANCE_UNIFORM
                                                                               : variance;
}

static Variance variance_of(const LoopAnalysis *analysis, const Op *op) {
    if (op->kind == OP_LOAD || op->kind == OP_VIEW)
        return variance_of_read(analysis, op);
    if (op_uses_stream(op->kind) ||
        (op->kind == OP_IF && analysis->masked && pointer_map_get(analysis->masked, op)))
        return VARIANCE_VARYING;
    if (op->kind == OP_FOR && analysis->uniform &&
        (loop_variance(analysis, op->operands[0]) != VARIANCE_VARYING ||
         (loop_variance(analysis, op->operands[1]) != VARIANCE_VARYING && op->step == 1)))
        return VARIANCE_UNIFORM;
    // A gather's indices may be behind a check, and a call may never return.
    bool stays = op_has_effect(op) || op->kind == OP_GATHER || op->kind == OP_CALL;
    Variance variance = stays ? VARIANCE_UNIFORM : VARIANCE_INVARIANT;
    for (int i = 0; i < op->operand_count; i++)
        variance = greater(variance, loop_variance(analysis, op->operands[i]));
    return variance;
}

static void find_variances(const LoopAnalysis *analysis) {
    each_op_of (op, analysis->loop)
        facts_of(analysis, op)->variance =
            op == analysis->loop ? VARIANCE_VARYING : variance_of(analysis, op);
}

void loop_run_in_step(LoopAnalysis *analysis, const Map *uniform, const Map *masked) {
    analysis->masked = masked;
    analysis->uniform = uniform;
    find_variances(analysis);
}

LoopAnalysis *analyse_loop(Arena *arena, const Op *loop) {
    LoopAnalysis *analysis = arena_new(arena, LoopAnalysis);
    analysis->loop = loop;
    note_op(arena, analysis, loop, NULL, 0);
    find_variances(analysis);
    return analysis;
}

static int exits_within(const Block *block, bool in_loop) {
    int count = 0;
    vec_each (item, block) {
        const Op *op = *item;
        count += op->kind == OP_RETURN || (op->kind >= OP_BREAK && !in_loop);
        for (int i = 0; i < op_block_count(op); i++)
            count += exits_within(&op->blocks[i], in_loop || op->kind != OP_IF);
    }
    return count;
}

int count_exits(const Block *block) {
    return exits_within(block, false);
}

Op *lone_statement(const Block *block) {
    for (int i = 0; i < block->count - 1; i++)
        if (op_has_effect(block->items[i]))
            return NULL;
    return block->count && op_has_effect(vec_last(block)) ? vec_last(block) : NULL;
}

const Op *lone_store(const Op *loop) {
    const Op *statement = lone_statement(&loop->blocks[0]);
    return statement && statement->kind == OP_STORE ? statement : NULL;
}

bool loop_contains(const LoopAnalysis *analysis, const Op *op) {
    return facts_of(analysis, op);
}

const Op *loop_parent(const LoopAnalysis *analysis, const Op *op) {
    return facts_of(analysis, op)->parent;
}

int loop_side(const LoopAnalysis *analysis, const Op *op) {
    return facts_of(analysis, op)->side;
}

bool loop_dominates(const LoopAnalysis *analysis, const Op *first, const Op *op) {
    const OpFacts *earlier = facts_of(analysis, first), *later = facts_of(analysis, op);
    while (later->parent && later->parent != earlier->parent)
        later = facts_of(analysis, later->parent);
    return later->parent == earlier->parent && later->side == earlier->side &&
           later->position >= earlier->position;
}

bool loop_nests(const LoopAnalysis *analysis, const Op *op) {
    while ((op = loop_parent(analysis, op)) != analysis->loop)
        if (op->kind != OP_IF)
            return true;
    return false;
}

bool loop_always_reaches(const LoopAnalysis *analysis, const Op *op) {
    while ((op = loop_parent(analysis, op)))
        if (op->kind != OP_FOR || op->operands[0]->range.high >= op->operands[1]->range.low)
            return false;
    return !analysis->may_stop && !analysis->jumps;
}

const VariableAccesses *loop_accesses(const LoopAnalysis *analysis, const Variable *variable) {
    return pointer_map_get(&analysis->by_variable, variable);
}

bool loop_changes(const LoopAnalysis *analysis, const Variable *variable) {
    const VariableAccesses *used = loop_accesses(analysis, variable);
    return analysis->calls_c || (used && used->is_stored);
}

double loop_elements_accessed(const LoopAnalysis *analysis, const VariableAccesses *variable) {
    enum { UNKNOWN_TRIPS = 64, MOST_KNOWN_TRIPS = 1 << 24 };
    double all = 0;
    vec_each (access, &variable->accesses) {
        double elements = (double)(*access)->access.view->type->count;
        for (const Op *op = *access; (op = loop_parent(analysis, op)) != analysis->loop;) {
            int64_t trips = op->kind == OP_FOR    ? (op->range.high - op->range.low) / op->step + 1
                            : op->kind == OP_LOOP ? UNKNOWN_TRIPS
                                                  : 1;
            elements *= (double)(trips > MOST_KNOWN_TRIPS ? UNKNOWN_TRIPS : trips);
        }
        all += elements;
    }
    return all;
}

// The last with a position between `after` and `before`.
static const Op *last_store(const LoopAnalysis *analysis, const Variable *variable, int after,
                            int before) {
    const VariableAccesses *used = loop_accesses(analysis, variable);
    for (int i = used ? used->accesses.count - 1 : -1; i >= 0; i--) {
        const Op *access = used->accesses.items[i];
        int position = facts_of(analysis, access)->position;
        if (access->kind != OP_LOAD && after < position && position < before)
            return access;
    }
    return NULL;
}

bool loop_load_is_current(const LoopAnalysis *analysis, const Op *load, const Op *user) {
    const OpFacts *loaded = facts_of(analysis, load), *used = facts_of(analysis, user);
    if (!loaded || analysis->calls_c)
        return false;
    int end = used->position;
    for (const Op *around = used->parent; around && around != loaded->parent;
         around = loop_parent(analysis, around))
        if (around->kind != OP_IF)
            end = facts_of(analysis, around)->end;
    return !last_store(analysis, load->access.variable, loaded->position, end);
}

bool axis_is_in_range(const View *view, const Type *source, int axis) {
    const Op *start = view->axes[axis].start;
    Range extent = view_extent(view, axis);
    return !start || (start->range.low >= -extent.low &&
                      start->range.high < source->dims[axis] - extent.high);
}

static bool is_in_range(const Op *access) {
    for (int axis = 0; axis < access->access.view->source_rank; axis++)
        if (!axis_is_in_range(access->access.view, op_view_source(access), axis))
            return false;
    return true;
}

bool loop_may_speculate(const LoopAnalysis *analysis, const Op *access) {
    return is_in_range(access) || loop_always_reaches(analysis, access);
}

Variance loop_variance(const LoopAnalysis *analysis, const Op *op) {
    const OpFacts *facts = facts_of(analysis, op);
    return facts ? facts->variance : VARIANCE_INVARIANT;
}

IndexMovement loop_index_movement(const LoopAnalysis *analysis, const Op *start) {
    IndexMovement movement = {0};
    Affine sum = affine_of(start);
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++) {
        const Op *value = term->value;
        Variance variance = loop_variance(analysis, value);
        if (variance == VARIANCE_INVARIANT)
            continue;
        movement.reach +=
            fabs((double)term->scale) * ((double)value->range.high - (double)value->range.low);
        int64_t step;
        if (value->kind == OP_FOR && checked_multiply(term->scale, value->step, &step) &&
            step != INT64_MIN) {
            movement.counters[movement.count].loop = value;
            movement.counters[movement.count++].step = step;
        } else {
            movement.rest = greater(movement.rest, variance);
        }
    }
    return movement;
}

int64_t movement_step(const IndexMovement *movement, const Op *loop) {
    for (int i = 0; i < movement->count; i++)
        if (movement->counters[i].loop == loop)
            return movement->counters[i].step;
    return 0;
}

bool loop_index_is_fixed(const LoopAnalysis *analysis, const Op *start) {
    IndexMovement movement = loop_index_movement(analysis, start);
    return !movement.count && movement.rest == VARIANCE_INVARIANT;
}

bool loop_view_is_fixed(const LoopAnalysis *analysis, const View *view) {
    for (int axis = 0; axis < view->source_rank; axis++)
        if (!loop_index_is_fixed(analysis, view->axes[axis].start))
            return false;
    return true;
}

bool loop_view_is_irregular(const LoopAnalysis *analysis, const View *view) {
    for (int axis = 0; axis < view->source_rank; axis++)
        if (loop_index_movement(analysis, view->axes[axis].start).rest == VARIANCE_VARYING)
            return true;
    return false;
}

// What a view picks along one axis in the trip whose counter is c: `scale * c + base`, plus
// something in `near`, plus a multiple of `period`. Other terms go to `period` if one step of
// theirs passes over all the trips, as j does in `x[j * ROWS + i]`.
typedef struct {
    int64_t scale, period;
    Affine base;
    Range near;
} Footprint;

static bool fits_i32(const Op *value) {
    return value->range.low >= INT32_MIN && value->range.high <= INT32_MAX;
}

static bool find_footprint(const LoopAnalysis *analysis, const View *view, int axis, Footprint *f) {
    enum { LONGEST_STEP = 1 << 26 }; // times a counter, a few of these can't overflow
    const Op *loop = analysis->loop;
    Affine sum = affine_of(view->axes[axis].start);
    *f = (Footprint){.base.offset = sum.offset, .near = view_extent(view, axis)};
    for (int i = 0; i < sum.count; i++)
        f->scale = sum.terms[i].value == loop ? sum.terms[i].scale : f->scale;
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++) {
        const Op *value = term->value;
        int64_t size = max64(term->scale, -term->scale);
        if (loop_variance(analysis, value) == VARIANCE_INVARIANT) {
            f->base.terms[f->base.count++] = *term;
        } else if (!fits_i32(value) || size > LONGEST_STEP || llabs(f->scale) > LONGEST_STEP) {
            return false;
        } else if (value != loop && size > llabs(f->scale) * (loop->range.high - loop->range.low)) {
            f->period = gcd64(f->period, size);
        } else if (value != loop) {
            f->near.low += min64(term->scale * value->range.low, term->scale * value->range.high);
            f->near.high += max64(term->scale * value->range.low, term->scale * value->range.high);
        }
    }
    return f->scale;
}

static const int64_t UNBOUNDED = INT64_MAX / 4;

// The most that a sum may be. A counter is also below the end of its loop, and not below its
// beginning, so `j - i` is negative inside `for j in 0..i`.
static int64_t upper_bound(Affine sum, int depth) {
    enum { DEEPEST = 3 };
    Range range;
    if (!affine_range(&sum, &range))
        return UNBOUNDED;
    int64_t bound = range.high;
    for (int i = 0; sum.count > 1 && depth < DEEPEST && i < sum.count; i++) {
        AffineTerm term = sum.terms[i];
        if (term.value->kind != OP_FOR || term.value->operands[term.scale > 0]->kind == OP_CONSTANT)
            continue;
        Affine limit = affine_of(term.value->operands[term.scale > 0]), other = sum;
        if (affine_add(&limit, &(Affine){-(term.scale > 0), 1, {{term.value, -1}}}, 1) &&
            affine_add(&other, &limit, term.scale))
            bound = min64(bound, upper_bound(other, depth + 1));
    }
    return bound;
}

// How far beyond `origin`, which may be NULL, a view picks along an axis.
static Range reach_from(const View *view, int axis, const Op *origin) {
    const Op *start = view->axes[axis].start;
    Range extent = view_extent(view, axis);
    if (start && !origin && fits_i32(start))
        return (Range){start->range.low + extent.low, start->range.high + extent.high};
    Affine ahead = affine_of(start), from = affine_of(origin), behind = {0};
    if (!affine_add(&ahead, &from, -1) || !affine_add(&behind, &ahead, -1))
        return (Range){-UNBOUNDED, UNBOUNDED};
    return (Range){extent.low - upper_bound(behind, 0), extent.high + upper_bound(ahead, 0)};
}

static bool are_apart(const View *a, const View *b, int axis, const Op *origin) {
    Range left = reach_from(a, axis, origin), right = reach_from(b, axis, origin);
    return left.high < right.low || right.high < left.low;
}

// Whether a branch around `op` has found that a sum is not 0.
static bool is_ruled_out(const LoopAnalysis *analysis, const Op *op, const Affine *sum) {
    for (const Op *around; (around = loop_parent(analysis, op)); op = around) {
        const Op *test = around->kind == OP_IF ? around->operands[0] : around;
        if (test->kind != (loop_side(analysis, op) ? OP_EQ : OP_NE) ||
            test->operands[0]->type->element != ELEMENT_I32)
            continue;
        for (int side = 0; side < 2; side++) {
            Affine rest = affine_of(test->operands[side]), right = affine_of(test->operands[!side]);
            if (affine_add(&rest, &right, -1) && affine_add(&rest, sum, -1) && !rest.count &&
                !rest.offset)
                return true;
        }
    }
    return false;
}

// Whether `a` never picks the part of an axis that `b` always does: it keeps to one side of it, as
// `i in k + 1..N` does of row k; or steps over it, as `1 - t` does of `t`; or tests for it.
static bool avoids(const LoopAnalysis *analysis, const Op *a, const Op *b, int axis) {
    const ViewAxis *own = &a->access.view->axes[axis], *fixed = &b->access.view->axes[axis];
    if (!fixed->start || !loop_index_is_fixed(analysis, fixed->start))
        return false;
    if (are_apart(a->access.view, b->access.view, axis, fixed->start))
        return true;
    Affine gap = affine_of(own->start), other = affine_of(fixed->start);
    if (own->axis >= 0 || fixed->axis >= 0 || !affine_add(&gap, &other, -1) ||
        !checked_add(gap.offset, own->offset - fixed->offset, &gap.offset))
        return false;
    int64_t stride = 0;
    for (int i = 0; i < gap.count; i++)
        stride = gcd64(stride, max64(gap.terms[i].scale, -gap.terms[i].scale));
    return (stride && gap.offset % stride) || is_ruled_out(analysis, a, &gap);
}

// Whether some axis keeps what `a` picks in one trip from what `b` picks in any other. Along it,
// the two move in step, and no entry of one is a whole number of steps from an entry of the other:
// `x[2 * i]` and `x[2 * i + 1]` never meet, and `x[4 * i + j]` for j up to 3 meets only itself.
static bool move_in_step(const LoopAnalysis *analysis, const View *a, const View *b) {
    const Op *loop = analysis->loop;
    for (int axis = 0; axis < a->source_rank; axis++) {
        Footprint first, second;
        Range gap;
        if (!find_footprint(analysis, a, axis, &first) ||
            !find_footprint(analysis, b, axis, &second) || first.scale != second.scale ||
            !affine_add(&second.base, &first.base, -1) || second.base.count ||
            !checked_add(second.base.offset, second.near.low - first.near.high, &gap.low) ||
            !checked_add(second.base.offset, second.near.high - first.near.low, &gap.high))
            continue;
        int64_t size = llabs(first.scale), period = gcd64(first.period, second.period);
        int64_t room = period - size * (loop->range.high - loop->range.low);
        if (period && (gap.low <= -room || gap.high >= room))
            continue;
        int64_t step = size * loop->step;
        Range trips = {ceil_divide(gap.low, step), floor_divide(gap.high, step)};
        if (trips.low > trips.high || (!trips.low && !trips.high))
            return true;
    }
    return false;
}

// Each axis also bounds how far apart two trips may be that meet. With j up to i, one axis of
// `x[i, j]` and `x[j, i]` rules out the earlier trips, and the other the later ones.
static bool other_trips_miss(const LoopAnalysis *analysis, const Op *a, const Op *b) {
    const View *first = a->access.view, *second = b->access.view;
    if (move_in_step(analysis, first, second))
        return true;
    Range distance = {-UNBOUNDED, UNBOUNDED};
    for (int axis = 0; axis < first->source_rank; axis++) {
        if (are_apart(first, second, axis, NULL) || avoids(analysis, a, b, axis) ||
            avoids(analysis, b, a, axis))
            return true;
        if (analysis->loop->kind != OP_FOR)
            continue;
        Range left = reach_from(first, axis, analysis->loop);
        Range right = reach_from(second, axis, analysis->loop);
        distance.low = max64(distance.low, right.low - left.high);
        distance.high = min64(distance.high, right.high - left.low);
    }
    return distance.low >= 0 && distance.high <= 0;
}

const Op *loop_carried_dependence(const LoopAnalysis *analysis, const VariableAccesses *variable) {
    vec_each (store, &variable->accesses) {
        if ((*store)->kind == OP_LOAD)
            continue;
        vec_each (access, &variable->accesses)
            if (analysis->calls_c || !other_trips_miss(analysis, *store, *access))
                return *store;
    }
    return NULL;
}

bool loop_may_carry(const LoopAnalysis *analysis, const VariableAccesses *variable) {
    enum { MOST_ACCESSES = 64 };
    return variable->is_stored && (variable->accesses.count > MOST_ACCESSES ||
                                   loop_carried_dependence(analysis, variable));
}
