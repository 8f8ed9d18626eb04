// The branches, inner loops and checks of a group of trips.
//
// The fault that stops the run must be the first one of the first trip that has any. So a trip that
// fails a check is only noted, and goes on with indices that are kept in range. The group's end
// repeats the check that was noted. No loop waits for that trip, or for those after it.
#include "ir/opt/loop/hoist.h"
#include "ir/opt/loop/vectorise_internal.h"
#include "ir/walk.h"

#include <assert.h>

Op *condition_of(TripGroup *group, const Guard *guard) {
    return guard->mask ? build_load(&group->builder, guard->mask, NULL) : guard->condition;
}

// The trips for which all the guards hold.
Op *trips_within(TripGroup *group, const Guard *guard) {
    Builder *builder = &group->builder;
    Op *all = build_integer(builder->ir, ELEMENT_BOOL, true);
    for (; guard; guard = guard->outer) {
        Op *condition = condition_of(group, guard);
        all = build_binary(builder, OP_AND, all,
                           guard->holds ? condition : build_unary(builder, OP_NOT, condition));
    }
    return all;
}

static Op *build_any(Builder *builder, Op *mask) {
    return mask->type->rank ? build_reduce(builder, OP_OR, mask, 0) : mask;
}

static Op *trip_numbers(const TripGroup *group) {
    Builder none = {.ir = group->builder.ir};
    return build_convert(&none, ELEMENT_U8, build_steps(none.ir, group->trips, 1));
}

static Op *no_trip(const TripGroup *group) {
    return build_integer(group->builder.ir, ELEMENT_U8, group->trips);
}

// Goes on building where some trip has stopped. Gives the trips before it.
static Op *enter_stopped(TripGroup *group) {
    Builder *builder = &group->builder;
    Op *stopped = build_load(builder, group->stopped, NULL);
    enter_unlikely(builder, build_binary(builder, OP_NE, stopped, no_trip(group)));
    return build_binary(builder, OP_LT, trip_numbers(group), stopped);
}

Op *enter_passes(TripGroup *group) {
    Builder *builder = &group->builder;
    const VectorLoop *analysis = group->analysis;
    const Op *store =
        vec_last(&loop_accesses(analysis->facts, analysis->pivot->access.variable)->accesses);
    int axis = access_movement(analysis, store).axis;
    const ViewAxis *alongs[] = {&analysis->pivot->access.view->axes[axis],
                                &store->access.view->axes[axis]};
    Affine distance = {.offset = alongs[0]->offset - alongs[1]->offset};
    for (int i = 0; i < 2; i++) {
        Op *start = build_start_at(builder, analysis->facts, alongs[i]->start, group->first);
        distance.terms[distance.count++] = (AffineTerm){start, i ? -1 : 1};
    }
    Op *trip = build_convert(builder, ELEMENT_U32, build_affine(builder, &distance));
    Op *is_here =
        build_binary(builder, OP_LT, trip, build_integer(builder->ir, ELEMENT_U32, group->trips));
    Op *pass = enter_for(builder, build_i32(builder->ir, 0),
                         build_ternary(builder, OP_SELECT, is_here, build_i32(builder->ir, 2),
                                       build_i32(builder->ir, 1)),
                         1);
    Op *is_later = build_binary(builder, OP_LT, trip,
                                build_convert(builder, ELEMENT_U32, trip_numbers(group)));
    return build_binary(builder, OP_EQ, is_later, build_convert(builder, ELEMENT_BOOL, pass));
}

Op *enter_bounds(TripGroup *group) {
    Builder *builder = &group->builder;
    Op *loop = (Op *)group->analysis->loop, *counters = copy_of(group, loop);
    Op *within =
        build_binary(builder, OP_AND, build_binary(builder, OP_LE, loop->operands[0], counters),
                     build_binary(builder, OP_LT, counters, loop->operands[1]));
    enter_branch(builder, build_any(builder, within));
    return within;
}

void begin_checks(TripGroup *group) {
    if (!group->analysis->defers)
        return;
    Builder *builder = &group->builder;
    Ir *ir = builder->ir;
    group->stopped = group_variable(group, "stopped", type_scalar(ir, ELEMENT_U8));
    group->failed_check = group_variable(group, "check", type_scalar(ir, ELEMENT_I32));
    group->failed_index = group_variable(group, "index", type_scalar(ir, ELEMENT_I64));
    build_store(builder, group->stopped, NULL, no_trip(group));
    build_store(builder, group->failed_check, NULL, build_i32(builder->ir, 0));
    build_store(builder, group->failed_index, NULL, build_zeros(ir, group->failed_index->type));
}

static Op *build_fails(Builder *builder, const Op *check, Op *tested) {
    if (check->kind == OP_ASSERT)
        return build_unary(builder, OP_NOT, tested);
    Element element = element_bytes(tested->type->element) > 4 ? ELEMENT_U64 : ELEMENT_U32;
    return build_binary(builder, OP_LT, build_integer(builder->ir, element, check->check.last),
                        build_convert(builder, element, tested));
}

static void note_fault(TripGroup *group, const Op *check, Op *failing) {
    Builder *builder = &group->builder;
    enter_unlikely(builder, build_any(builder, failing));
    Op *trip = build_reduce(
        builder, OP_MIN,
        build_ternary(builder, OP_SELECT, failing, trip_numbers(group), no_trip(group)), 0);
    enter_unlikely(builder,
                   build_binary(builder, OP_LT, trip, build_load(builder, group->stopped, NULL)));
    Op *tested = copy_of(group, check->operands[0]);
    if (tested->type->rank) {
        View own = view_entry(builder->ir, tested->type, build_convert(builder, ELEMENT_I64, trip));
        own = build_clamped_view(builder, &own, tested->type);
        tested = build_view(builder, tested, &own);
    }
    build_store(builder, group->stopped, NULL, trip);
    build_store(builder, group->failed_check, NULL, build_i32(builder->ir, group->checks.count));
    build_store(builder, group->failed_index, NULL, build_convert(builder, ELEMENT_I64, tested));
    vec_push(group->arena, &group->checks, check);
}

void vectorise_check(TripGroup *group, const Op *check, const Guard *guard) {
    Builder *builder = &group->builder;
    Op *tested = check->operands[0];
    if (group->analysis->strays && check_is_implied(group->analysis, check))
        return;
    if (!group->analysis->defers) {
        Op *copy = copy_of(group, tested);
        copy = varies_by_trip(group->analysis, tested) ? turned(group, copy, true) : copy;
        build_like(builder, check, &copy, NULL, NULL);
        return;
    }
    Block *outer = builder->block;
    int64_t step = 0;
    if (!varies_by_trip(group->analysis, tested) ||
        steps_with_trips(group->analysis, tested, &step)) {
        Op *first = first_value(group, tested), *fails = build_fails(builder, check, first);
        if (step) {
            Op *last = build_binary(builder, OP_ADD, first,
                                    build_i32(builder->ir, step * (group->trips - 1)));
            fails = build_binary(builder, OP_OR, fails, build_fails(builder, check, last));
        }
        enter_unlikely(builder, fails);
    }
    note_fault(group, check,
               build_binary(builder, OP_AND, trips_within(group, guard),
                            build_fails(builder, check, widened(group, tested))));
    builder->block = outer;
}

void end_checks(TripGroup *group) {
    Builder *builder = &group->builder;
    Block *outer = builder->block;
    if (group->checks.count)
        enter_stopped(group);
    for (int i = 0; i < group->checks.count; i++) {
        const Op *check = group->checks.items[i];
        Op *failed = build_binary(builder, OP_EQ, build_load(builder, group->failed_check, NULL),
                                  build_i32(builder->ir, i));
        Builder inside = {builder->ir, builder->function, build_if(builder, failed)->blocks,
                          check->span};
        Op *tested = build_convert(&inside, check->operands[0]->type->element,
                                   build_load(&inside, group->failed_index, NULL));
        build_like(&inside, check, &tested, NULL, NULL);
    }
    builder->block = outer;
}

static void break_unless_any(Builder builder, Op *mask) {
    builder.block = &build_if(&builder, build_any(&builder, mask))->blocks[1];
    build_jump(&builder, OP_BREAK);
}

// One counter goes through the values that any of the trips give it. Gives the trips that have
// the present one.
static Op *enter_uneven_loop(TripGroup *group, const Op *loop, const Guard *guard) {
    Builder *builder = &group->builder;
    bool ends = varies_by_trip(group->analysis, loop->operands[1]);
    Op *bounds[] = {copy_of(group, loop->operands[0]), copy_of(group, loop->operands[1])};
    Op *own = bounds[ends];
    Op *wanted = build_ternary(builder, OP_SELECT, trips_within(group, guard), own,
                               build_i32(builder->ir, ends ? own->range.low : own->range.high));
    bounds[ends] = build_reduce(builder, ends ? OP_MAX : OP_MIN, wanted, 0);
    Op *counter = enter_for(builder, bounds[0], bounds[1], loop->step);
    copies_set(&group->copies, loop, counter);
    return ends ? build_binary(builder, OP_LT, counter, own)
                : build_binary(builder, OP_LE, own, counter);
}

void vectorise_inner_loop(TripGroup *group, const Op *loop, const Guard *guard) {
    enum { BRIEF_TRIPS = 1 << 10 };
    Builder *builder = &group->builder;
    Block *outer = builder->block;
    Guard remaining = {.holds = true}, present = {.holds = true};
    if (needs_mask(group->analysis, loop)) {
        remaining.mask = group_variable(group, "active",
                                        type_array(builder->ir, ELEMENT_BOOL, 1, &group->trips));
        build_store(builder, remaining.mask, NULL, trips_within(group, guard));
        guard = &remaining;
    }
    if (is_uneven_loop(group->analysis, loop))
        present = (Guard){enter_uneven_loop(group, loop, guard), NULL, true, guard, false};
    else
        builder->block = vectorise_op(group, loop)->blocks;
    Block *body = builder->block;
    if (group->analysis->defers &&
        (loop->kind == OP_LOOP ||
         (!constant_trips(loop) && loop->range.high - loop->range.low > BRIEF_TRIPS))) {
        Op *left = enter_stopped(group);
        left = build_binary(builder, OP_AND, left, trips_within(group, guard));
        if (remaining.mask)
            build_store(builder, remaining.mask, NULL, left);
        else
            break_unless_any(*builder, left);
        builder->block = body;
    }
    if (remaining.mask)
        break_unless_any(*builder, condition_of(group, &remaining));
    vectorise_block(group, &loop->blocks[0], present.condition ? &present : guard);
    builder->block = outer;
}

void vectorise_break(TripGroup *group, const Op *op, const Guard *guard) {
    Builder *builder = &group->builder;
    if (runs_together(group->analysis, op, group->analysis->loop)) {
        build_jump(builder, OP_BREAK);
        return;
    }
    assert(guard); // the mask of its loop
    Op *others = build_unary(builder, OP_NOT, trips_within(group, guard));
    while (guard->outer)
        guard = guard->outer;
    build_store(builder, guard->mask, NULL,
                build_binary(builder, OP_AND, condition_of(group, guard), others));
}

// Whether it is worth a test, to pass over it when no trip needs it.
static bool is_long(const VectorLoop *analysis, const Block *block) {
    enum { LONG_OPS = 20, SLOW_OPS = 16 };
    int ops = 0;
    each_op (op, block) {
        bool is_slow = op_is_slow(op->kind) || (op_has_view(op->kind) &&
                                                access_movement(analysis, op).kind == MOVES_FREELY);
        ops += !varies_by_trip(analysis, op) ? 0 : is_slow ? SLOW_OPS : 1;
        if (ops > LONG_OPS || op->kind == OP_FOR || op->kind == OP_LOOP)
            return true;
    }
    return false;
}

// A private scalar that a branch stores: as it was before, and as each side leaves it.
typedef struct {
    Variable *variable;
    const Op *store; // the first
    Op *before, *after[2];
} Merge;

typedef VEC(Merge) Merges;

// False if there is a loop or a break, which would go by what the other trips store too.
static bool find_merges(TripGroup *group, const Op *op, Merges *merges) {
    Variable *variable = own_scalar(group, op);
    vec_each (merge, merges)
        variable = merge->variable == variable ? NULL : variable;
    if (variable)
        vec_push(group->arena, merges, (Merge){variable, .store = op});
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            if (!find_merges(group, *inner, merges))
                return false;
    return op->kind < OP_FOR;
}

static void store_merged(TripGroup *group, const Merge *merge, Op *condition, const Guard *guard) {
    Builder *builder = &group->builder;
    Op *value = build_ternary(builder, OP_SELECT, condition, merge->after[0], merge->after[1]);
    if (guard && !guard->merges)
        value = build_ternary(builder, OP_SELECT, trips_within(group, guard), value, merge->before);
    build_store(builder, merge->variable, NULL, value);
}

void vectorise_branch(TripGroup *group, const Op *op, const Guard *guard) {
    Builder *builder = &group->builder;
    Block *outer = builder->block;
    Op *copy = varies_by_trip(group->analysis, op) ? NULL : vectorise_op(group, op);
    Merges found = {0}, merges = {0};
    bool is_merged = !copy && find_merges(group, op, &found);
    vec_each (merge, &found) {
        if (!is_merged || begins_private(group->analysis, merge->store))
            continue;
        merge->before = build_load(builder, merge->variable, NULL);
        vec_push(group->arena, &merges, *merge);
    }
    for (int side = 0; side < 2; side++) {
        Guard own = {copy_of(group, op->operands[0]), NULL, side == 0, guard, is_merged};
        builder->block = copy ? &copy->blocks[side] : outer;
        if (!copy && group->analysis->has_inner_loop && is_long(group->analysis, &op->blocks[side]))
            enter_branch(builder, build_any(builder, trips_within(group, &own)));
        vectorise_block(group, &op->blocks[side], copy ? guard : &own);
        builder->block = outer;
        vec_each (merge, &merges) {
            merge->after[side] = build_load(builder, merge->variable, NULL);
            build_store(builder, merge->variable, NULL, merge->before);
        }
    }
    vec_each (merge, &merges)
        store_merged(group, merge, copy_of(group, op->operands[0]), guard);
}
