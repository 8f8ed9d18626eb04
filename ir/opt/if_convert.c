#include "ir/opt/if_convert.h"

#include "ir/build.h"
#include "ir/opt/alias.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"

enum {
    MOST_CONTINUES = 16, // in a row, since each nests what follows one level deeper
    MOST_FLATTENED_OPS = 32,
    MOST_CHOICE_OPS = 12,
};

static bool continues(const Block *block) {
    return block->count && vec_last(block)->kind == OP_CONTINUE;
}

// The trip ends where `block` does.
static bool remove_from_tail(Ir *ir, Block *block, int depth) {
    bool changed = continues(block);
    block->count -= changed;
    for (int at = 0; at < block->count && depth < MOST_CONTINUES; at++) {
        Op *op = block->items[at];
        if (op->kind != OP_IF)
            continue;
        Block *other = &op->blocks[continues(&op->blocks[0])];
        if ((continues(&op->blocks[0]) || continues(&op->blocks[1])) && !block_jumps(other)) {
            block_append(ir, other, block->items + at + 1, block->count - at - 1);
            block->count = at + 1;
        }
        for (int side = 0; at == block->count - 1 && side < 2; side++)
            changed |= remove_from_tail(ir, &op->blocks[side], depth + 1);
    }
    return changed;
}

static bool remove_within(Ir *ir, const Block *block) {
    bool changed = false;
    vec_each (item, block) {
        Op *op = *item;
        for (int i = 0; i < op_block_count(op); i++)
            changed |= remove_within(ir, &op->blocks[i]);
        if (op->kind == OP_FOR)
            changed |= remove_from_tail(ir, &op->blocks[0], 0);
    }
    return changed;
}

bool remove_continues(Ir *ir, Function *function) {
    return remove_within(ir, &function->body);
}

// The same integer in every trip.
static bool stores_count(const Op *store, const LoopAnalysis *loop) {
    const View *view = store->access.view;
    return !view->type->rank && !element_is_float(view->type->element) &&
           loop_view_is_fixed(loop, view);
}

static bool is_cheap(const Op *op) {
    return (op->kind == OP_LOAD || op->kind == OP_RESHAPE || op_is_elementwise(op->kind)) &&
           !op_is_math(op->kind) && !op->type->rank;
}

static bool adds_to_itself(const Op *store) {
    const Op *value = store->operands[0];
    bool adds = value->kind == OP_ADD || value->kind == OP_SUB || value->kind == OP_OR ||
                value->kind == OP_XOR;
    return adds && value->operands[0]->kind == OP_LOAD &&
           value->operands[0]->access.variable == store->access.variable;
}

static bool keeps_counts(const Op *branch, const LoopAnalysis *loop) {
    if (branch->blocks[0].count + branch->blocks[1].count > MOST_FLATTENED_OPS)
        return false;
    bool in_memory = false, has_totals = false, has_others = false;
    for (int side = 0; side < 2; side++)
        vec_each (item, &branch->blocks[side]) {
            const Op *op = *item;
            if (is_cheap(op))
                continue;
            if (op->kind != OP_STORE || !stores_count(op, loop))
                return false;
            in_memory |= op->access.variable->role != ROLE_LOCAL || op->access.variable->type->rank;
            *(adds_to_itself(op) ? &has_totals : &has_others) = true;
        }
    return in_memory || (has_totals && !has_others);
}

// What each side of a branch leaves in a scalar variable; NULL where it stores nothing.
typedef struct {
    Op *store, *values[2];
} Outcome;

typedef VEC(Outcome) Outcomes;

static Outcome *outcome_for(const Outcomes *outcomes, const Op *op) {
    vec_each (outcome, outcomes)
        if ((op->kind == OP_LOAD || op->kind == OP_STORE) &&
            outcome->store->access.variable == op->access.variable)
            return outcome;
    return NULL;
}

static void store_choice(Builder *builder, const Op *branch, Op *store, Op *const *sides) {
    builder->span = store->span;
    Op *old = sides[0] && sides[1]
                  ? NULL
                  : build_load(builder, store->access.variable, store->access.view);
    store->operands[0] = build_ternary(builder, OP_SELECT, branch->operands[0],
                                       sides[0] ? sides[0] : old, sides[1] ? sides[1] : old);
    vec_push(builder->ir->arena, builder->block, store);
}

// The branch has no checks, so its accesses are in range whichever side is taken. Scalar variables
// are stored last, so that the second side doesn't wait for the first.
static void flatten(Rewriting *rewriting, const Op *branch) {
    Builder *builder = &rewriting->builder;
    Outcomes outcomes = {0};
    for (int side = 0; side < 2; side++)
        vec_each (item, &branch->blocks[side]) {
            Op *op = *item, *sides[2] = {0};
            if (op->kind == OP_STORE && !op->access.variable->type->rank &&
                !outcome_for(&outcomes, op))
                vec_push(rewriting->arena, &outcomes, (Outcome){.store = op});
            Outcome *outcome = outcome_for(&outcomes, op);
            if (op->kind == OP_STORE) {
                (outcome ? outcome->values : sides)[side] = op->operands[0];
                if (!outcome)
                    store_choice(builder, branch, op, sides);
                continue;
            }
            if (outcome && outcome->values[side])
                rewrite_as(builder->ir, op, outcome->values[side]);
            vec_push(builder->ir->arena, builder->block, op);
        }
    vec_each (outcome, &outcomes)
        store_choice(builder, branch, outcome->store, outcome->values);
}

static bool is_quick(const Op *op) {
    return is_cheap(op) && !op_is_slow(op->kind);
}

// The one integer or bool variable that a short branch sets, if it does nothing else.
static const Variable *chosen_variable(const Op *branch, int *sides) {
    const Variable *chosen = NULL;
    for (int side = 0; side < 2; side++) {
        bool stores = false;
        vec_each (item, &branch->blocks[side]) {
            const Op *op = *item;
            if (is_quick(op))
                continue;
            const Variable *variable = op->kind == OP_STORE ? op->access.variable : NULL;
            if (!variable || (chosen && chosen != variable) || variable->type->rank ||
                variable->role == ROLE_OUT || element_is_float(variable->type->element))
                return NULL;
            chosen = variable;
            stores = true;
        }
        *sides += stores;
    }
    return branch->blocks[0].count + branch->blocks[1].count <= MOST_CHOICE_OPS ? chosen : NULL;
}

// Whether both sides only work out a scalar, and end by storing it in one place.
static bool chooses_element(const Op *branch) {
    const Op *stores[2];
    for (int side = 0; side < 2; side++) {
        const Block *block = &branch->blocks[side];
        if (!block->count || block->count > MOST_CHOICE_OPS || vec_last(block)->kind != OP_STORE)
            return false;
        stores[side] = vec_last(block);
        vec_each (op, block)
            if (*op != stores[side] && !is_quick(*op) &&
                !(is_cheap(*op) && element_is_float((*op)->type->element)))
                return false;
    }
    const Variable *variable = stores[0]->access.variable;
    return variable == stores[1]->access.variable && variable->type->rank &&
           !stores[0]->access.view->type->rank && !stores[1]->access.view->type->rank &&
           view_within(stores[0]->access.view, stores[1]->access.view, variable->type, &(View){0});
}

static void store_one_element(Builder *builder, const Op *branch) {
    Op *values[2];
    for (int side = 0; side < 2; side++) {
        const Block *block = &branch->blocks[side];
        block_append(builder->ir, builder->block, block->items, block->count - 1);
        values[side] = vec_last(block)->operands[0];
    }
    store_choice(builder, branch, vec_last(&branch->blocks[0]), values);
}

static bool was_just_stored(const Block *block, const Variable *variable) {
    for (int at = block->count - 1; at >= 0 && at >= block->count - MOST_FLATTENED_OPS; at--)
        if (block->items[at]->kind == OP_STORE && block->items[at]->access.variable == variable)
            return true;
    return false;
}

static bool flatten_choice(Rewriting *rewriting, Op *op) {
    rewrite_inside(rewriting, op);
    int sides = 0;
    if (op->kind != OP_IF || branch_is_unlikely(op))
        return false;
    const Variable *variable = chosen_variable(op, &sides);
    if (variable ? sides < 2 && !was_just_stored(rewriting->builder.block, variable)
                 : !chooses_element(op))
        return false;
    if (variable)
        flatten(rewriting, op);
    else
        store_one_element(&rewriting->builder, op);
    return true;
}

bool if_convert_choices(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, flatten_choice, NULL);
}

// Whether it is `if x < least { least = x; }`, or the like, and does no more.
static bool keeps_extreme(const Op *branch) {
    const Op *test = branch->operands[0];
    if (branch->blocks[0].count != 1 || branch->blocks[1].count ||
        (test->kind != OP_LT && test->kind != OP_LE))
        return false;
    const Op *store = branch->blocks[0].items[0];
    if (store->kind != OP_STORE || view_has_start(store->access.view) ||
        (test->kind == OP_LE && element_is_float(store->access.view->type->element)))
        return false;
    int side = test->operands[1] == store->operands[0];
    const Op *load = test->operands[!side];
    return test->operands[side] == store->operands[0] && load->kind == OP_LOAD &&
           load->access.variable == store->access.variable &&
           view_equal(load->access.view, store->access.view);
}

// The context is the branch or the loop that `op` is directly in, or NULL.
static bool flatten_extreme(Rewriting *rewriting, Op *op) {
    const Op *parent = rewriting->context;
    rewriting->context = op;
    rewrite_inside(rewriting, op);
    bool flattens = parent && parent->kind == OP_FOR && op->kind == OP_IF && keeps_extreme(op);
    if (flattens)
        flatten(rewriting, op);
    return flattens;
}

bool if_convert_extremes(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, flatten_extreme, NULL);
}

// The context is the analysis of the innermost loop around `op`, or NULL.
static bool flatten_counts(Rewriting *rewriting, Op *op) {
    const LoopAnalysis *loop = rewriting->context;
    if (op->kind == OP_FOR || op->kind == OP_LOOP)
        rewriting->context = (void *)analyse_loop(rewriting->arena, op);
    rewrite_inside(rewriting, op);
    bool flattens = loop && op->kind == OP_IF && keeps_counts(op, loop);
    if (flattens)
        flatten(rewriting, op);
    return flattens;
}

bool if_convert_counts(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, flatten_counts, NULL);
}
