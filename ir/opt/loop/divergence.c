#include "ir/opt/loop/divergence.h"

#include "ir/opt/loop/guarded_range.h"
#include "ir/view.h"

#include <stdlib.h>

#include <assert.h>

enum { MOST_UNIFORM_ROUNDS = 8 };

static bool find_step(const VectorLoop *analysis, const Op *op, int64_t *step, int depth) {
    enum { MOST_DEPTH = 8, LONGEST_STEP = 1 << 14 };
    *step = op == analysis->loop ? op->step : 0;
    if (op == analysis->loop || !varies_by_trip(analysis, op))
        return *step <= LONGEST_STEP;
    int64_t a, b;
    if ((op->kind != OP_ADD && op->kind != OP_SUB) || depth == MOST_DEPTH ||
        !find_step(analysis, op->operands[0], &a, depth + 1) ||
        !find_step(analysis, op->operands[1], &b, depth + 1))
        return false;
    *step = op->kind == OP_ADD ? a + b : a - b;
    return llabs(*step) <= LONGEST_STEP;
}

bool steps_with_trips(const VectorLoop *analysis, const Op *op, int64_t *step) {
    return op->type->element == ELEMENT_I32 && !op->type->rank && find_step(analysis, op, step, 0);
}

bool check_is_implied(const VectorLoop *analysis, const Op *check) {
    if (check->kind != OP_CHECK_INDEX || check->operands[0]->type->rank)
        return false;
    Range range = guarded_range(analysis->facts, check->operands[0], check, false);
    return range.low >= 0 && range.high <= check->check.last;
}

bool is_uneven_loop(const VectorLoop *analysis, const Op *op) {
    return op->kind == OP_FOR &&
           (varies_by_trip(analysis, op->operands[0]) || varies_by_trip(analysis, op->operands[1]));
}

static bool loop_breaks(const Op *loop) {
    return loop->kind == OP_LOOP || count_exits(&loop->blocks[0]);
}

// Whether a break is under a test that differs between trips.
static bool breaks_apart(const VectorLoop *analysis, const Block *block) {
    vec_each (item, block) {
        const Op *op = *item;
        for (int side = 0; op->kind == OP_IF && side < 2; side++)
            if (varies_by_trip(analysis, op) ? count_exits(&op->blocks[side])
                                             : breaks_apart(analysis, &op->blocks[side]))
                return true;
    }
    return false;
}

// One that no trip reaches might never end, so it needs a mask unless all do.
bool needs_mask(const VectorLoop *analysis, const Op *loop) {
    return loop_breaks(loop) &&
           (is_uneven_loop(analysis, loop) || breaks_apart(analysis, &loop->blocks[0]) ||
            !runs_together(analysis, loop, analysis->loop));
}

bool begins_private(const VectorLoop *analysis, const Op *store) {
    const Variable *variable = store->access.variable;
    const VariableAccesses *used = loop_accesses(analysis->facts, variable);
    bool begins = pointer_map_get(&analysis->privates, variable) &&
                  used->accesses.items[0] == store &&
                  view_is_whole(store->access.view, variable->type);
    vec_each (access, &used->accesses)
        begins = begins && loop_dominates(analysis->facts, store, *access);
    return begins;
}

bool runs_together(const VectorLoop *analysis, const Op *op, const Op *outer) {
    while ((op = loop_parent(analysis->facts, op)) != outer) {
        if (op->kind != OP_IF && loop_breaks(op))
            return !needs_mask(analysis, op);
        if (op->kind == OP_IF ? varies_by_trip(analysis, op) : is_uneven_loop(analysis, op))
            return false;
    }
    return true;
}

// Whether all trips that are still in `statement`, which holds the store, give it one value.
static bool stores_alike(const VectorLoop *analysis, const Op *store, const Op *statement) {
    if (varies_by_trip(analysis, store))
        return false;
    if (store == statement)
        return true;
    bool begins_together =
        statement->kind == OP_LOOP || !varies_by_trip(analysis, statement->operands[0]);
    return begins_together && runs_together(analysis, store, statement);
}

// A scalar is uniform from its first store on, up to a statement that stores it differently, or to
// the end of a loop that stores it and that the trips leave at different times. Gives the number of
// accesses before that.
static int count_uniform_accesses(const VectorLoop *analysis, const VariableAccesses *used) {
    const Op *scope = loop_parent(analysis->facts, used->accesses.items[0]), *present = NULL;
    int before = 0;
    bool has_parted = false;
    for (int i = 0; i < used->accesses.count; i++) {
        const Op *op = used->accesses.items[i], *statement = op;
        while (loop_parent(analysis->facts, statement) != scope)
            statement = loop_parent(analysis->facts, statement);
        assert(op && statement);
        if (statement != present && has_parted)
            return i;
        before = statement == present ? before : i;
        present = statement;
        if (op->kind == OP_LOAD)
            continue;
        if (!stores_alike(analysis, op, statement))
            return before;
        has_parted = !runs_together(analysis, op, scope);
    }
    return used->accesses.count;
}

// Whether it only adds a term to a private scalar, as a stencil does for a row that is inside.
static bool adds_term(const VectorLoop *analysis, const Op *branch) {
    enum { MOST_OPS = 16 };
    const Block *block = branch->blocks;
    if (branch->kind != OP_IF || !block->count || block->count > MOST_OPS ||
        branch->blocks[1].count)
        return false;
    const Op *store = vec_last(block);
    vec_each (op, block)
        if (*op != store &&
            (op_has_effect(*op) ? !check_is_implied(analysis, *op) : op_is_math((*op)->kind)))
            return false;
    return store->kind == OP_STORE && !store->access.variable->type->rank &&
           varies_by_trip(analysis, store) &&
           pointer_map_get(&analysis->privates, store->access.variable);
}

// With no loops inside, the terms then join into one expression, and their sum never sees memory.
static void find_masked_branches(Arena *arena, VectorLoop *analysis) {
    vec_each (op, analysis->loop->blocks)
        if (analysis->for_cpu && !analysis->has_inner_loop && adds_term(analysis, *op))
            *pointer_map_slot(arena, &analysis->masked, *op) = *op;
}

// Takes all private scalars for uniform, and then drops what proves not to be.
void find_uniform_accesses(Arena *arena, VectorLoop *analysis) {
    find_masked_branches(arena, analysis);
    vec_each (used, &analysis->facts->variables)
        if (!(*used)->variable->type->rank && (*used)->accesses.items[0]->kind == OP_STORE &&
            begins_private(analysis, (*used)->accesses.items[0]))
            vec_each (access, &(*used)->accesses)
                *pointer_map_slot(arena, &analysis->uniform, *access) = *used;
    for (int round = 0, dropped = 1; dropped; round++) {
        loop_run_in_step(analysis->facts, &analysis->uniform, &analysis->masked);
        dropped = 0;
        vec_each (used, &analysis->facts->variables) {
            const Op *const *accesses = (*used)->accesses.items;
            if (!pointer_map_get(&analysis->uniform, accesses[0]))
                continue;
            int kept = round < MOST_UNIFORM_ROUNDS ? count_uniform_accesses(analysis, *used) : 0;
            for (int i = kept; i < (*used)->accesses.count; i++) {
                void **slot = pointer_map_slot(arena, &analysis->uniform, accesses[i]);
                dropped += *slot != NULL;
                *slot = NULL;
            }
        }
    }
}
