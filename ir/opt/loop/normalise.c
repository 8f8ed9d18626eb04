// The body's Ops are kept, and moved into new loops. An Op whose value is now known another way,
// such as the old counter, is turned into a sum where it stands, so that its users need no change.
#include "ir/opt/loop/normalise.h"

#include "ir/copy.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <math.h>

enum { MOST_ADDITIONS = 16, MOST_SEARCHED_OPS = 64, MOST_CASES = 3 };

static Op *scaled(Builder *builder, Op *value, int64_t factor) {
    return build_binary(builder, OP_MUL, value,
                        build_integer(builder->ir, value->type->element, factor));
}

static void become_sum(Op *op, Op *a, Op *b) {
    op->kind = OP_ADD;
    op->exact = false;
    op->operands[0] = a;
    op->operands[1] = b;
}

// Appends the Ops of a block, but for `skipped`.
static void move_ops(Builder *builder, const Block *block, const Op *skipped) {
    vec_each (op, block)
        if (*op != skipped)
            vec_push(builder->ir->arena, builder->block, *op);
}

// Induction variables.

// What each trip adds to a variable, if that is all the loop does to it; else 0.
static int64_t induction_step(const LoopAnalysis *loop, const VariableAccesses *used) {
    const Type *type = used->variable->type;
    const Op *store = NULL;
    if (type->rank || !element_is_integer(type->element) || loop->calls_c)
        return 0;
    vec_each (access, &used->accesses) {
        if (store && (*access)->kind != OP_LOAD)
            return 0;
        store = (*access)->kind == OP_STORE ? *access : store;
    }
    if (!store || loop_parent(loop, store) != loop->loop)
        return 0;
    int64_t step = 0;
    const Op *sum = store->operands[0];
    for (int i = 0; i < MOST_ADDITIONS && (sum->kind == OP_ADD || sum->kind == OP_SUB); i++) {
        int side = sum->kind == OP_SUB || sum->operands[0]->kind != OP_CONSTANT;
        Range term = sum->operands[side]->range;
        if (term.low != term.high || term.low != (int32_t)term.low)
            return 0;
        step += sum->kind == OP_SUB ? -term.low : term.low;
        sum = sum->operands[!side];
    }
    bool is_own = sum->kind == OP_LOAD && sum->access.variable == used->variable;
    return is_own && loop_contains(loop, sum) ? step : 0;
}

// Builds a loop of so many trips, and leaves `inside` at the place for the body of the old one.
// Each trip has its own copy of an induction variable, which canonicalise_function() forwards. If
// the loop may end early, `trip_end` gets the Ops that keep the old variables up to date; else it
// is NULL.
static Op *build_counted(Arena *arena, Builder *builder, const LoopAnalysis *loop, int64_t trips,
                         Builder *inside, Block *trip_end) {
    Op **firsts = arena_array(arena, Op *, loop->variables.count);
    for (int i = 0; i < loop->variables.count; i++) {
        const VariableAccesses *used = loop->variables.items[i];
        if (induction_step(loop, used))
            firsts[i] = build_load(builder, used->accesses.items[0]->access.variable, NULL);
    }
    *inside = *builder;
    Op *counter = enter_count(inside, trips);
    for (int i = 0; i < loop->variables.count; i++) {
        const VariableAccesses *used = loop->variables.items[i];
        if (!firsts[i])
            continue;
        int64_t step = induction_step(loop, used);
        Variable *variable = firsts[i]->access.variable;
        Element element = variable->type->element;
        Variable *own = build_variable(builder, variable->name, ROLE_LOCAL, variable->type);
        Op *moved = scaled(inside, build_convert(inside, element, counter), step);
        build_store(inside, own, NULL, build_binary(inside, OP_ADD, firsts[i], moved));
        Builder after = *builder;
        after.block = trip_end ? trip_end : after.block;
        moved = scaled(builder, build_integer(builder->ir, element, trips), step);
        build_store(&after, variable, NULL,
                    trip_end ? build_load(&after, own, NULL)
                             : build_binary(&after, OP_ADD, firsts[i], moved));
        vec_each (access, &used->accesses)
            ((Op *)*access)->access.variable = own;
    }
    return counter;
}

static bool replace_inductions(Arena *arena, Builder builder, const LoopAnalysis *loop, Op *op) {
    bool any = false;
    vec_each (used, &loop->variables)
        any |= induction_step(loop, *used) != 0;
    if (!any)
        return false;
    Builder inside;
    Block body = op->blocks[0];
    Op *counter = build_counted(arena, &builder, loop, constant_trips(op), &inside, NULL);
    become_sum(op, op->operands[0], scaled(&inside, counter, op->step));
    vec_push(inside.ir->arena, inside.block, op);
    move_ops(&inside, &body, NULL);
    return true;
}

// Loops that end at a test of a count.

// The branch that is a loop's first statement and its only way out, or NULL.
static const Op *exit_test(const Op *loop) {
    vec_each (item, &loop->blocks[0]) {
        const Op *op = *item;
        if (!op_has_effect(op))
            continue;
        if (op->kind != OP_IF || op->blocks[0].count + op->blocks[1].count != 1)
            return NULL;
        const Op *jump = op->blocks[!op->blocks[0].count].items[0];
        return jump->kind == OP_BREAK && count_exits(loop->blocks) == 1 ? op : NULL;
    }
    return NULL;
}

// What a variable holds at the end of a block, or NULL.
static const Op *last_stored(const Block *block, const Variable *variable) {
    for (int at = block->count - 1; at >= max64(block->count - MOST_SEARCHED_OPS, 0); at--) {
        const Op *op = block->items[at];
        if (op->kind == OP_STORE && op->access.variable == variable)
            return op->operands[0];
        if (op_block_count(op) || op->kind == OP_EXTERN)
            return NULL;
    }
    return NULL;
}

// The trips of a loop that goes on while a comparison `holds`. Its right side begins `gap` above
// its left, and they come `step` nearer in each. 0 if there are none, or no end.
static int64_t trips_until(OpKind kind, bool holds, int64_t gap, int64_t step) {
    if (kind == OP_EQ || kind == OP_NE)
        return (kind == OP_NE) == holds && gap % step == 0 ? max64(gap / step, 0) : 0;
    gap += kind == OP_LE;
    return holds ? (step > 0 ? max64(ceil_divide(gap, step), 0) : 0)
                 : trips_until(OP_LT, true, 1 - gap, -step);
}

// The trips of a loop whose test compares an induction variable, as one of its sides; or 0.
static int64_t counted_trips(const LoopAnalysis *loop, const Block *before, const Op *test,
                             bool holds, int side) {
    const Op *load = test->operands[side];
    const VariableAccesses *used = load->kind == OP_LOAD && loop_contains(loop, load)
                                       ? loop_accesses(loop, load->access.variable)
                                       : NULL;
    int64_t step = used ? induction_step(loop, used) : 0, distance, sign = side ? -1 : 1;
    const Op *first = step ? last_stored(before, used->variable) : NULL;
    if (!first || !affine_difference(test->operands[!side], first, &distance) ||
        distance != (int32_t)distance)
        return 0;
    int64_t trips = trips_until(test->kind, holds, sign * distance, sign * step);
    // The variable must not wrap before the last test.
    Range last;
    bool fits = checked_add(first->range.low, trips * step, &last.low) &&
                checked_add(first->range.high, trips * step, &last.high) &&
                last.low >= load->range.low && last.high <= load->range.high;
    return fits && load->type->element != ELEMENT_U64 && trips <= INT32_MAX ? trips : 0;
}

static bool orders_integers(const Op *test) {
    return (test->kind == OP_LT || test->kind == OP_LE) &&
           element_is_integer(test->operands[0]->type->element);
}

// Makes a constant of a comparison whose answer the loop's bounds now give.
static void settle(const Builder *builder, Op *test, bool holds) {
    test->kind = OP_LT;
    test->operands[0] = build_i32(builder->ir, 0);
    test->operands[1] = build_i32(builder->ir, holds);
}

static bool checks_in_each_trip(const Op *loop, const Op *index) {
    vec_each (op, &loop->blocks[0])
        if ((*op)->kind == OP_CHECK_INDEX && (*op)->operands[0] == index &&
            (*op)->check.last < INT32_MAX - 1)
            return true;
    return false;
}

// A falling variable is the complement of a rising counter, and the other way round.
static Op *build_rising(Builder *builder, Op *value, bool rises) {
    return rises ? value : build_binary(builder, OP_SUB, build_i32(builder->ir, -1), value);
}

// The same for a variable that steps by one, where only one of its two ends is a constant. With
// neither, the vectoriser could no longer run trips of a loop around it in step.
static bool count_to_limit(Builder builder, const LoopAnalysis *loop, const Op *branch, int side) {
    const Op *test = branch->operands[0], *load = test->operands[side];
    const Op *limit = test->operands[!side];
    if ((test->kind != OP_LT && test->kind != OP_LE) || load->kind != OP_LOAD ||
        load->type->element != ELEMENT_I32 || !loop_contains(loop, load) ||
        loop_variance(loop, limit) != VARIANCE_INVARIANT)
        return false;
    const VariableAccesses *used = loop_accesses(loop, load->access.variable);
    bool holds = !branch->blocks[0].count, rises = side != holds;
    bool includes = (test->kind == OP_LE) == holds;
    const Op *first = last_stored(builder.block, used->variable);
    if (induction_step(loop, used) != (rises ? 1 : -1) || !first ||
        (first->kind == OP_CONSTANT) == (limit->kind == OP_CONSTANT))
        return false;
    // It would wrap round at the last i32, unless a check stops the run before that.
    bool may_wrap = rises ? limit->range.high == INT32_MAX : limit->range.low == INT32_MIN;
    bool begins_last = rises ? first->range.high == INT32_MAX : first->range.low == INT32_MIN;
    if (includes && may_wrap && (begins_last || !checks_in_each_trip(loop->loop, load)))
        return false;
    Op *begin = build_rising(&builder, (Op *)first, rises);
    Op *end = build_rising(&builder, build_invariant(&builder, loop, limit), rises);
    if (includes)
        end =
            build_binary(&builder, OP_ADD,
                         build_binary(&builder, OP_MIN, end, build_i32(builder.ir, INT32_MAX - 1)),
                         build_i32(builder.ir, 1));
    Builder inside = builder;
    Op *counter = enter_for(&inside, begin, end, 1);
    Variable *variable = load->access.variable;
    Variable *own = build_variable(&builder, variable->name, ROLE_LOCAL, variable->type);
    build_store(&inside, own, NULL, build_rising(&inside, counter, rises));
    vec_each (access, &used->accesses)
        ((Op *)*access)->access.variable = own;
    move_ops(&inside, &loop->loop->blocks[0], branch);
    build_store(&builder, variable, NULL,
                build_rising(&builder, build_binary(&builder, OP_MAX, begin, end), rises));
    return true;
}

// Of `while k < L && k <= n`, one test gives the trips and the other stays, as a `break`.
static bool replace_while(Arena *arena, Builder builder, const Op *op) {
    const Op *branch = exit_test(op);
    if (!branch)
        return false;
    bool holds = !branch->blocks[0].count;
    Op *const *tests = branch->operands;
    bool has_two = tests[0]->kind == (holds ? OP_AND : OP_OR) &&
                   orders_integers(tests[0]->operands[0]) && orders_integers(tests[0]->operands[1]);
    tests = has_two ? tests[0]->operands : tests;
    if (tests[0]->kind < OP_EQ || tests[0]->kind > OP_LE)
        return false;
    const LoopAnalysis *loop = analyse_loop(arena, op);
    for (int i = 0; i < 2 + 2 * has_two; i++) {
        int64_t trips = counted_trips(loop, builder.block, tests[i / 2], holds, i % 2);
        if (!trips)
            continue;
        Builder inside;
        Block trip_end = {0};
        build_counted(arena, &builder, loop, trips, &inside, has_two ? &trip_end : NULL);
        if (has_two)
            settle(&builder, tests[i / 2], holds);
        move_ops(&inside, &op->blocks[0], has_two ? NULL : branch);
        move_ops(&inside, &trip_end, NULL);
        return true;
    }
    return !has_two &&
           (count_to_limit(builder, loop, branch, 0) || count_to_limit(builder, loop, branch, 1));
}

// The branch whose `break` comes before any other effect of a trip, though perhaps not in each.
static Op *early_exit(const Block *block) {
    vec_each (item, block) {
        Op *op = *item;
        if (!op_has_effect(op))
            continue;
        if (op->kind != OP_IF || !op->blocks[0].count == !op->blocks[1].count)
            return NULL;
        const Block *inner = &op->blocks[!op->blocks[0].count];
        return inner->items[0]->kind == OP_BREAK ? op
               : item == &vec_last(block)        ? early_exit(inner)
                                                 : NULL;
    }
    return NULL;
}

// Whether a test `holds` just while the counter is below a `limit` that no trip changes.
static bool find_limit(const LoopAnalysis *loop, const Op *test, bool holds, Affine *limit) {
    if (!orders_integers(test))
        return false;
    Affine low = affine_of(test->operands[!holds]);
    Affine counter = {(test->kind == OP_LE) == holds, 1, {{loop->loop, 1}}};
    *limit = affine_of(test->operands[holds]);
    bool is_fixed = affine_add(limit, &low, -1) && affine_add(limit, &counter, 1);
    double reach = fabs((double)limit->offset);
    for (const AffineTerm *term = limit->terms; term < limit->terms + limit->count; term++) {
        is_fixed &= !loop_contains(loop, term->value) && term->value->type->element != ELEMENT_U64;
        reach += fabs((double)term->scale) *
                 fmax(-(double)term->value->range.low, (double)term->value->range.high);
    }
    return is_fixed && reach <= INT32_MAX;
}

static bool end_at_limit(Builder builder, Op *op, const Affine *limit, Op *test, bool holds) {
    Op *end = build_convert(&builder, ELEMENT_I32, build_affine(&builder, limit));
    op->operands[1] = build_binary(&builder, OP_MIN, op->operands[1], end);
    settle(&builder, test, holds);
    vec_push(builder.ir->arena, builder.block, op);
    return true;
}

// `for k in 0..N { if k > n { break; } ... }` ends at min(N, n + 1).
static bool end_at_break(Builder builder, const LoopAnalysis *loop, Op *op) {
    Op *branch = early_exit(&op->blocks[0]);
    Affine limit;
    bool holds = branch && !branch->blocks[0].count;
    return branch && find_limit(loop, branch->operands[0], holds, &limit) &&
           end_at_limit(builder, op, &limit, branch->operands[0], holds);
}

// The part of a condition that says where the last of an outer loop's tiles ends, or NULL.
static Op *find_tile_test(const LoopAnalysis *loop, Op *test, bool holds, int depth,
                          Affine *limit) {
    for (int i = 0; test->kind == (holds ? OP_AND : OP_OR) && depth < MOST_CASES && i < 2; i++) {
        Op *part = find_tile_test(loop, test->operands[i], holds, depth + 1, limit);
        if (part)
            return part;
    }
    if (!find_limit(loop, test, holds, limit) || limit->count != 1)
        return NULL;
    const Op *tiler = limit->terms[0].value;
    return constant_trips(tiler) && -limit->terms[0].scale * tiler->step ==
                                        constant_trips(loop->loop) * loop->loop->step
               ? test
               : NULL;
}

// If all that `for u in 0..16` does is under `if first + u < N`, it ends at min(16, N - first).
static bool end_at_guard(Builder builder, const LoopAnalysis *loop, Op *op) {
    for (const Op *inner = lone_statement(&op->blocks[0]); inner && op_block_count(inner);) {
        bool holds = inner->kind != OP_IF || !inner->blocks[1].count;
        if (inner->kind == OP_LOOP || (!holds && inner->blocks[0].count))
            return false;
        Affine limit;
        Op *test = inner->kind == OP_IF ? find_tile_test(loop, inner->operands[0], holds, 0, &limit)
                                        : NULL;
        if (test)
            return end_at_limit(builder, op, &limit, test, holds);
        inner = lone_statement(&inner->blocks[!holds]);
    }
    return false;
}

// Counters that stand for two.

typedef struct {
    VEC(Op *) divisions; // quotients and remainders of the counter
    int64_t least;       // of their divisors
    bool adds_up;
    bool has_cases; // a remainder by a small number picks rows or branches, or one by any a column
} CounterUses;

// Whether a store's value is made straight from what it replaces.
static bool updates(const Op *store) {
    const Op *value = store->operands[0];
    for (int i = 0; i < value->operand_count; i++) {
        const Op *old = value->operands[i];
        if (old->kind == OP_LOAD && old->access.variable == store->access.variable &&
            view_equal(old->access.view, store->access.view))
            return true;
    }
    return false;
}

// What `op` divides a counter by, perhaps as a shift or a mask; else 0. Those of a few bits more
// often pair up entries than pick rows.
static int64_t divisor_of(const Op *op, const Op *counter) {
    enum { LEAST_BITS = 3, MOST_BITS = 30 };
    if (op->operand_count != 2 || op->operands[0] != counter ||
        op->operands[1]->kind != OP_CONSTANT)
        return 0;
    int64_t n = op->operands[1]->range.low;
    if (op->kind == OP_SHR)
        return n >= LEAST_BITS && n <= MOST_BITS ? INT64_C(1) << n : 0;
    if (op->kind == OP_AND)
        return n + 1 >= 1 << LEAST_BITS && n < INT32_MAX && !(n & (n + 1)) ? n + 1 : 0;
    return (op->kind == OP_DIV || op->kind == OP_REM) && n > 1 ? n : 0;
}

static void find_divisions(Arena *arena, const LoopAnalysis *loop, CounterUses *uses) {
    each_op (op, loop->loop->blocks) {
        int64_t divisor = divisor_of(op, loop->loop);
        if (divisor) {
            vec_push(arena, &uses->divisions, op);
            uses->has_cases |= op->kind == OP_REM && divisor <= MOST_CASES;
            uses->least = min64(uses->least, divisor);
        }
        for (int i = 1; op->kind == OP_STORE && i < op->operand_count; i++) {
            const Op *index =
                op->operands[i]->kind == OP_CONVERT ? op->operands[i]->operands[0] : op;
            uses->has_cases |= index->kind == OP_REM && index->operands[0] == loop->loop;
        }
        uses->adds_up |= op->kind == OP_REDUCE || (op->kind == OP_STORE && updates(op));
    }
}

// With n = least * high + low, `n / (least * d)` is `high / d`, which may be taken apart in turn.
static bool divide_counter(Arena *arena, Builder builder, const LoopAnalysis *loop, Op *op) {
    CounterUses uses = {.least = INT32_MAX};
    find_divisions(arena, loop, &uses);
    int64_t least = uses.least, end = constant_trips(op) * op->step;
    // Otherwise the vectoriser does well with the loop as it is.
    if (!uses.divisions.count || !(uses.adds_up || uses.has_cases) || op->range.low ||
        least % op->step || end % least || end > INT32_MAX)
        return false;
    Block body = op->blocks[0];
    Op *high = enter_count(&builder, end / least);
    Op *low = enter_for(&builder, build_i32(builder.ir, 0), build_i32(builder.ir, least), op->step);
    become_sum(op, scaled(&builder, high, least), low);
    vec_push(builder.ir->arena, builder.block, op);
    vec_each (item, &uses.divisions) {
        Op *division = *item;
        int64_t divisor = divisor_of(division, op);
        if (divisor % least)
            continue;
        OpKind kind = division->kind == OP_DIV || division->kind == OP_SHR ? OP_DIV : OP_REM;
        Op *part = divisor > least
                       ? build_binary(&builder, kind, high, build_i32(builder.ir, divisor / least))
                   : kind == OP_DIV ? high
                                    : build_i32(builder.ir, 0);
        if (kind == OP_DIV)
            become_sum(division, part, build_i32(builder.ir, 0));
        else
            become_sum(division, scaled(&builder, part, least), low);
    }
    move_ops(&builder, &body, NULL);
    return true;
}

// Searches that keep only a place.

// The load of `x[at]`, if that is the loop's one look at a variable that it sets to its counter.
static Op *find_kept_element(const LoopAnalysis *loop, const VariableAccesses *used) {
    const Op *at = used->accesses.items[0], *store = vec_last(&used->accesses);
    if (used->accesses.count != 2 || used->variable->type->rank || at->kind != OP_LOAD ||
        store->kind != OP_STORE || store->operands[0] != loop->loop ||
        loop_parent(loop, store)->kind != OP_IF ||
        loop_parent(loop, loop_parent(loop, store)) != loop->loop)
        return NULL;
    const Op *test = loop_parent(loop, store)->operands[0];
    for (int side = 0; (test->kind == OP_LT || test->kind == OP_LE) && side < 2; side++) {
        Op *kept = test->operands[side];
        const Op *next = test->operands[!side];
        if (kept->kind != OP_LOAD || next->kind != OP_LOAD || !loop_contains(loop, kept) ||
            !loop_contains(loop, next) || kept->access.variable != next->access.variable ||
            loop_changes(loop, kept->access.variable))
            continue;
        View view = *kept->access.view;
        int moved = 0;
        for (int axis = 0; axis < view.source_rank; axis++) {
            const Op *own = view.axes[axis].start, *other = next->access.view->axes[axis].start;
            if (own && other && own->kind == OP_CONVERT && own->operands[0] == at &&
                other->kind == OP_CONVERT && other->operands[0] == loop->loop) {
                view.axes[axis].start = (Op *)other;
                moved++;
            } else if (own && loop_variance(loop, own) != VARIANCE_INVARIANT) {
                return NULL;
            }
        }
        if (moved == 1 && view_equal(&view, next->access.view))
            return kept;
    }
    return NULL;
}

// Only the first trip can fail the check of `at`, and it does so before any other effect.
static bool keep_element(Arena *arena, Builder builder, const LoopAnalysis *loop, Op *op,
                         const VariableAccesses *used) {
    Op *kept = find_kept_element(loop, used);
    if (!kept)
        return false;
    const Op *at = used->accesses.items[0], *branch = loop_parent(loop, vec_last(&used->accesses)),
             *check = NULL;
    for (Op **item = op->blocks[0].items; *item != kept; item++) {
        if (op_has_effect(*item) &&
            (check || (*item)->kind != OP_CHECK_INDEX || (*item)->operands[0] != at))
            return false;
        check = op_has_effect(*item) ? *item : check;
    }
    if (!check || op->range.low < 0 || op->range.high > check->check.last)
        return false;
    Copies first = {.arena = arena};
    copies_set(&first, op, op->operands[0]);
    Op *element = NULL;
    for (Op **item = op->blocks[0].items; copies_get(&first, kept) == kept; item++)
        element = copy_op(&builder, &first, *item);
    Variable *best = build_variable(&builder, kept->access.variable->name, ROLE_LOCAL, kept->type);
    build_store(&builder, best, NULL, element);
    View whole = view_whole(kept->type);
    kept->access.variable = best;
    kept->access.view = arena_copy(builder.ir->arena, &whole, sizeof whole);
    kept->operand_count = 0;
    const Op *test = branch->operands[0];
    Builder inside = builder;
    inside.block = &branch->blocks[loop_side(loop, vec_last(&used->accesses))];
    build_store(&inside, best, NULL, test->operands[test->operands[0] == kept]);
    Block body = op->blocks[0];
    inside.block = op->blocks;
    *inside.block = (Block){0};
    move_ops(&inside, &body, check);
    vec_push(builder.ir->arena, builder.block, op);
    return true;
}

static bool normalise_op(Rewriting *rewriting, Op *op) {
    rewrite_inside(rewriting, op);
    if (op->kind == OP_LOOP)
        return replace_while(rewriting->arena, rewriting->builder, op);
    int64_t trips = constant_trips(op);
    if (!trips || trips > INT32_MAX)
        return false;
    const LoopAnalysis *loop = analyse_loop(rewriting->arena, op);
    if (count_exits(op->blocks))
        return end_at_break(rewriting->builder, loop, op);
    vec_each (used, &loop->variables)
        if (keep_element(rewriting->arena, rewriting->builder, loop, op, *used))
            return true;
    return replace_inductions(rewriting->arena, rewriting->builder, loop, op) ||
           end_at_guard(rewriting->builder, loop, op) ||
           divide_counter(rewriting->arena, rewriting->builder, loop, op);
}

bool normalise_loops(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, normalise_op, NULL);
}
