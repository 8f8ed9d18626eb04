#include "ir/opt/loop/independence.h"

#include "ir/eval/lanes.h"
#include "ir/opt/cover.h"
#include "ir/view.h"
#include "ir/walk.h"

// These bound the time that the questions take.
enum { MOST_ACCESSES = 256, MOST_VISITS = 1 << 22, MOST_INDEX_OPS = 64 };

// Whether it has an effect whose order matters, or a jump that ends it early.
static bool is_sequential(const LoopAnalysis *analysis) {
    each_op (op, analysis->loop->blocks)
        if (op->kind == OP_PRINT || op->kind == OP_COUNT || op->kind == OP_EXTERN ||
            op->kind == OP_RETURN || op_uses_stream(op->kind) ||
            (op->kind == OP_BREAK && !loop_nests(analysis, op)) ||
            (op->kind == OP_CALL && function_is_observed(op->callee)))
            return true;
    return false;
}

static bool is_loaded_outside(const Function *function, const LoopAnalysis *analysis,
                              const Variable *variable) {
    each_op (op, &function->body)
        if (op->kind == OP_LOAD && op->access.variable == variable && !loop_contains(analysis, op))
            return true;
    return false;
}

// What is sure to have been written, at some point of a trip.
typedef struct {
    const CoveredWrite *writes;
    int count;
    bool all;
    bool may_have_jumped; // out of the innermost loop, or on to its next trip
} Written;

static void add_write(Arena *arena, Written *written, CoveredWrite write) {
    write.next = written->writes;
    written->writes = arena_copy(arena, &write, sizeof write);
    written->count++;
}

static bool is_all_written(Written *written) {
    return written->all = written->all || writes_cover(written->writes, written->count);
}

// False if a load may see what the trip has not written.
static bool writes_first(Arena *arena, const Block *block, const Variable *variable,
                         Written *written) {
    vec_each (item, block) {
        const Op *op = *item;
        bool is_ours = (op->kind == OP_LOAD || op->kind == OP_STORE) &&
                       op->access.variable == variable && !written->all;
        if (is_ours && op->kind == OP_STORE)
            add_write(arena, written, (CoveredWrite){.store = op});
        else if (is_ours && !writes_contain(written->writes, written->count, op->access.view) &&
                 !is_all_written(written))
            return false;
        written->may_have_jumped |= op->kind >= OP_BREAK;

        Written inner[2] = {*written, *written};
        for (int i = 0; i < op_block_count(op); i++) {
            inner[i].may_have_jumped = false;
            if (!writes_first(arena, &op->blocks[i], variable, &inner[i]))
                return false;
        }
        if (op->kind == OP_IF) {
            written->may_have_jumped |= inner[0].may_have_jumped || inner[1].may_have_jumped;
            written->all |= inner[0].count > written->count && is_all_written(&inner[0]) &&
                            is_all_written(&inner[1]);
        } else if (op->kind == OP_FOR && !inner[0].may_have_jumped) {
            const CoveredWrite *write = inner[0].writes;
            CoveredWrite repeated;
            for (int left = inner[0].count - written->count; left; left--, write = write->next)
                if (write_repeat(arena, write, op, &repeated))
                    add_write(arena, written, repeated);
        }
    }
    return true;
}

bool trips_write_first(Arena *arena, const Op *loop, const Variable *variable) {
    return writes_first(arena, &loop->blocks[0], variable, &(Written){0});
}

bool trips_own(Arena *arena, const Op *loop, const VariableAccesses *used, const int *accesses) {
    const Variable *variable = used->variable;
    return variable->role == ROLE_LOCAL && used->accesses.count == accesses[variable->id] &&
           trips_write_first(arena, loop, variable);
}

// Indices such as a digit reversal are not affine, but if they follow from counters alone, every
// one can be listed. This notes, along one axis of a variable, the trip that touches each index.
typedef struct {
    const LoopAnalysis *analysis;
    int axis;
    int64_t length;
    int32_t *trips;  // for each index: 1 more than the trip; 0 if there is none
    int64_t *values; // of counters, by Op id
    int64_t visits_left;
} Enumeration;

static bool follows_from_counters(const LoopAnalysis *analysis, const Op *op, int *budget) {
    if (op->kind == OP_CONSTANT || op->kind == OP_FOR)
        return op->kind == OP_CONSTANT || loop_contains(analysis, op);
    if (--*budget < 0 || !op_is_elementwise(op->kind) || op->kind > OP_SELECT ||
        op->kind == OP_SRS || element_is_float(op->type->element))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (element_is_float(op->operands[i]->type->element) ||
            !follows_from_counters(analysis, op->operands[i], budget))
            return false;
    return true;
}

static Scalar value_of(const Enumeration *all, const Op *op) {
    if (op->kind == OP_CONSTANT)
        return constant_at(op->constant, 0);
    if (op->kind == OP_FOR)
        return (Scalar){.i = all->values[op->id]};
    Scalar operands[3] = {0}, result;
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = value_of(all, op->operands[i]);
    lanes_apply(op->kind, op->type->element, op->operands[0]->type->element,
                (const Scalar *[]){&operands[0], &operands[1], &operands[2]}, 1, &result);
    return result;
}

// `loops` are those around the access, innermost first. False if it meets another trip's index.
static bool visit(Enumeration *all, const Op *access, const Op *const *loops, int depth) {
    if (depth) {
        const Op *loop = loops[depth - 1];
        for (int64_t trip = 0, trips = constant_trips(loop); trip < trips; trip++) {
            all->values[loop->id] = loop->operands[0]->range.low + trip * loop->step;
            if (!visit(all, access, loops, depth - 1))
                return false;
        }
        return true;
    }
    const Op *loop = all->analysis->loop;
    int32_t trip =
        1 + (int32_t)((all->values[loop->id] - loop->operands[0]->range.low) / loop->step);
    const ViewAxis *along = &access->access.view->axes[all->axis];
    int64_t start = value_of(all, along->start).i;
    int64_t count = along->axis < 0 ? 1 : access->access.view->type->dims[along->axis];
    if (start < INT32_MIN || start > INT32_MAX)
        return false;
    for (int64_t i = 0, at = start + along->offset; i < count; i++, at += along->step) {
        if (at < 0 || at >= all->length || (all->trips[at] && all->trips[at] != trip))
            return false;
        all->trips[at] = trip;
    }
    return true;
}

static bool visit_access(Enumeration *all, const Op *access) {
    const View *view = access->access.view;
    const ViewAxis *along = &view->axes[all->axis];
    const Op *loops[MAX_RANK];
    int depth = 0;
    if (!along->start ||
        !follows_from_counters(all->analysis, along->start, &(int){MOST_INDEX_OPS}))
        return false;
    int64_t visits = along->axis < 0 ? 1 : view->type->dims[along->axis];
    for (const Op *op = access; (op = loop_parent(all->analysis, op));) {
        if (op->kind != OP_FOR)
            continue;
        int64_t trips = constant_trips(op);
        if (!trips || depth == MAX_RANK || visits > all->visits_left / trips)
            return false;
        loops[depth++] = op;
        visits *= trips;
    }
    all->visits_left -= visits;
    return visit(all, access, loops, depth);
}

static bool listed_indices_differ(const Function *function, const LoopAnalysis *analysis,
                                  const VariableAccesses *used) {
    const Type *type = used->variable->type;
    bool differ = false;
    for (int axis = 0; axis < type->rank && !differ; axis++) {
        if (type->dims[axis] > MOST_VISITS ||
            !used->accesses.items[0]->access.view->axes[axis].start)
            continue;
        Arena arena = {0};
        Enumeration all = {analysis,
                           axis,
                           type->dims[axis],
                           arena_array(&arena, int32_t, type->dims[axis]),
                           arena_array(&arena, int64_t, function->op_count),
                           MOST_VISITS};
        differ = true;
        vec_each (access, &used->accesses)
            differ = differ && visit_access(&all, *access);
        arena_free(&arena);
    }
    return differ;
}

// The value that an access has for its index along an axis, or NULL.
static const Op *plain_index(const Op *access, int axis) {
    const ViewAxis *along = &access->access.view->axes[axis];
    Affine sum = affine_of(along->start);
    bool is_plain = along->axis < 0 && sum.offset == -along->offset && sum.count == 1 &&
                    sum.terms[0].scale == 1 && sum.terms[0].value->type->element == ELEMENT_I32;
    return is_plain ? sum.terms[0].value : NULL;
}

// Whether each trip keeps to its own entry of some axis, but for loading that of the pivot.
static bool find_pivot(const LoopAnalysis *analysis, const VariableAccesses *used,
                       const Op **pivot) {
    for (int axis = 0; analysis->loop->step == 1 && axis < used->variable->type->rank; axis++) {
        const Op *found = *pivot;
        bool fits = true;
        vec_each (access, &used->accesses) {
            const Op *index = plain_index(*access, axis);
            if (index == analysis->loop)
                continue;
            found = found ? found : index;
            fits &= index && index == found && (*access)->kind == OP_LOAD &&
                    !loop_contains(analysis, index);
        }
        if (fits) {
            *pivot = found;
            return true;
        }
    }
    return false;
}

bool trips_are_independent(Arena *arena, const Function *function, const Op *loop,
                           TripSharing *sharing) {
    const LoopAnalysis *analysis = loop->kind == OP_FOR ? analyse_loop(arena, loop) : NULL;
    if (!analysis || is_sequential(analysis))
        return false;
    VEC(const VariableAccesses *) unproved = {0};
    vec_each (item, &analysis->variables) {
        const VariableAccesses *used = *item;
        const Variable *variable = used->variable;
        if (!used->is_stored)
            continue;
        if (variable->role == ROLE_LOCAL && !is_loaded_outside(function, analysis, variable) &&
            trips_write_first(arena, loop, variable))
            vec_push(arena, &sharing->privates, variable);
        else if (used->accesses.count > MOST_ACCESSES)
            return false;
        else if (loop_carried_dependence(analysis, used))
            vec_push(arena, &unproved, used);
    }
    vec_each (used, &unproved)
        if (!find_pivot(analysis, *used, &sharing->pivot) &&
            !listed_indices_differ(function, analysis, *used))
            return false;
    return true;
}
