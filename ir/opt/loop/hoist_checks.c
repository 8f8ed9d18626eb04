// If the test fails, a copy of the nest that makes only the checks finds the first fault. The nest
// has no other effect than its stores, so nothing can tell that it never began.
//
// An i32 index may wrap as it is computed. But one that begins in range and takes short steps
// leaves the range before it wraps. So its first value plus its steps, in 64 bits, is the index.
#include "ir/opt/loop/hoist_checks.h"

#include "ir/copy.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "support/integer.h"

#include <stdlib.h>

enum {
    MOST_CHECKS = 32,
    MOST_COUNTERS = 4,
    MOST_VISITS = 32,
    LONGEST_STEP = 1 << 14,
    LEAST_TRIPS = 16
};

typedef struct {
    const Op *check;
    AffineTerm counters[MOST_COUNTERS];
    int count;
    Op *base; // an i64: the index, were all the counters 0
} LinearIndex;

typedef struct {
    Arena *arena;
    const LoopAnalysis *nest;
    VEC(LinearIndex) indices;
} CheckedNest;

static bool is_invariant(const CheckedNest *all, const Op *op) {
    return loop_variance(all->nest, op) == VARIANCE_INVARIANT;
}

static bool add_counters(const CheckedNest *all, LinearIndex *index, const Op *op, int64_t scale,
                         int *budget) {
    if (is_invariant(all, op))
        return true;
    if (--*budget < 0 || llabs(scale) > LONGEST_STEP)
        return false;
    if (op->kind == OP_FOR) {
        int at = 0;
        while (at < index->count && index->counters[at].value != op)
            at++;
        if (at == MOST_COUNTERS || op->step > LONGEST_STEP)
            return false;
        index->count += at == index->count;
        index->counters[at] = (AffineTerm){op, index->counters[at].scale + scale};
        return llabs(index->counters[at].scale) * op->step <= LONGEST_STEP;
    }
    if (op->kind != OP_ADD && op->kind != OP_SUB && op->kind != OP_MUL)
        return false;
    const Op *a = op->operands[0], *b = op->operands[1];
    if (op->kind != OP_MUL)
        return add_counters(all, index, a, scale, budget) &&
               add_counters(all, index, b, op->kind == OP_SUB ? -scale : scale, budget);
    const Op *factor = a->kind == OP_CONSTANT ? a : b;
    return factor->kind == OP_CONSTANT &&
           add_counters(all, index, factor == a ? b : a, scale * factor->range.low, budget);
}

// Then it is sure to fail, and its loops may be far longer than any array that memory could hold.
static bool outruns_array(const LinearIndex *index) {
    int64_t span = 0;
    for (const AffineTerm *term = index->counters; term < index->counters + index->count; term++)
        span += llabs(term->scale) * term->value->step * max64(constant_trips(term->value) - 1, 0);
    return span > index->check->check.last;
}

// `is_sure` says that no branch is around the block, nor a loop whose bounds change.
static bool find_indices(CheckedNest *all, const Op *op, bool is_sure) {
    if (op->kind == OP_CHECK_INDEX) {
        LinearIndex index = {.check = op};
        const Type *type = op->operands[0]->type;
        if (!is_sure || type->rank || type->element != ELEMENT_I32 ||
            all->indices.count == MOST_CHECKS ||
            !add_counters(all, &index, op->operands[0], 1, &(int){MOST_VISITS}) ||
            outruns_array(&index))
            return false;
        vec_push(all->arena, &all->indices, index);
        return true;
    }
    if (op_has_effect(op) && op->kind != OP_STORE && op->kind != OP_IF && op->kind != OP_FOR)
        return false;
    is_sure &= op->kind == OP_FOR && is_invariant(all, op->operands[0]) &&
               is_invariant(all, op->operands[1]);
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            if (!find_indices(all, *inner, is_sure))
                return false;
    return true;
}

static Op *build_first(Builder *builder, const CheckedNest *all, const Op *op) {
    if (is_invariant(all, op) || op->kind == OP_FOR)
        return build_invariant(builder, all->nest, is_invariant(all, op) ? op : op->operands[0]);
    return build_binary(builder, op->kind, build_first(builder, all, op->operands[0]),
                        build_first(builder, all, op->operands[1]));
}

static Op *add_scaled(Builder *builder, Op *sum, const Op *value, int64_t scale) {
    return build_binary(builder, OP_ADD, sum,
                        build_affine(builder, &(Affine){.count = 1, .terms = {{value, scale}}}));
}

// Sets its base too.
static Op *build_may_fail(Builder *builder, const CheckedNest *all, LinearIndex *index) {
    Ir *ir = builder->ir;
    index->base =
        build_convert(builder, ELEMENT_I64, build_first(builder, all, index->check->operands[0]));
    Op *ends[] = {index->base, index->base};
    for (const AffineTerm *term = index->counters; term < index->counters + index->count; term++) {
        const Op *loop = term->value;
        Op *begin = build_invariant(builder, all->nest, loop->operands[0]);
        Op *end = build_invariant(builder, all->nest, loop->operands[1]);
        Op *steps = build_binary(builder, OP_DIV,
                                 build_affine(builder, &(Affine){-1, 2, {{end, 1}, {begin, -1}}}),
                                 build_i64(ir, loop->step));
        ends[term->scale > 0] =
            add_scaled(builder, ends[term->scale > 0], steps, term->scale * loop->step);
        index->base = add_scaled(builder, index->base, begin, -term->scale);
    }
    Op *last = build_i64(ir, index->check->check.last);
    return build_binary(builder, OP_OR,
                        build_binary(builder, OP_LT, ends[0], build_zeros(ir, last->type)),
                        build_binary(builder, OP_LT, last, ends[1]));
}

// In the copy that makes only the checks, what those don't need is dead.
static bool drop_stores(Builder *builder, Copies *copies, const Op *op) {
    (void)builder, (void)copies;
    return op->kind == OP_STORE || op->kind == OP_IF;
}

// The index that a start of `access` is, if its check has been passed.
static const LinearIndex *index_of(const CheckedNest *all, const Op *start, const Op *access) {
    vec_each (index, &all->indices)
        if (start && start->kind == OP_CONVERT && start->operands[0] == index->check->operands[0] &&
            loop_dominates(all->nest, index->check, access))
            return index;
    return NULL;
}

static bool drop_checks(Builder *builder, Copies *copies, const Op *op) {
    const CheckedNest *all = copies->context;
    if (!op_has_view(op->kind))
        return op->kind == OP_CHECK_INDEX;
    View view = *op->access.view;
    for (int axis = 0; axis < view.source_rank; axis++) {
        const LinearIndex *index = index_of(all, view.axes[axis].start, op);
        if (!index)
            continue;
        Op **start = &view.axes[axis].start;
        *start = index->base;
        for (const AffineTerm *term = index->counters; term < index->counters + index->count;
             term++)
            *start = add_scaled(builder, *start, copies_get(copies, term->value), term->scale);
    }
    Op draft = *op;
    draft.access.view = &view;
    copies_set(copies, op, copy_op(builder, copies, &draft));
    return true;
}

// The checks of a short loop are better left to the loop around it.
static bool is_long(const Op *loop) {
    return loop->kind == OP_FOR && loop->range.high - loop->range.low >= LEAST_TRIPS * loop->step;
}

static bool hoist_from(Rewriting *rewriting, Op *op) {
    Arena *arena = rewriting->arena;
    CheckedNest all = {arena, is_long(op) ? analyse_loop(arena, op) : NULL, {0}};
    if (!all.nest || !find_indices(&all, op, true) || !all.indices.count) {
        if (!all.nest || all.nest->may_stop)
            rewrite_inside(rewriting, op);
        return false;
    }
    Builder *builder = &rewriting->builder;
    Op *fails = build_integer(builder->ir, ELEMENT_BOOL, false);
    vec_each (index, &all.indices)
        fails = build_binary(builder, OP_OR, fails, build_may_fail(builder, &all, index));
    Builder failing = *builder;
    enter_unlikely(&failing, fails);
    copy_whole(&failing, &(Copies){arena, .rewrite = drop_stores}, op);
    copy_whole(builder, &(Copies){arena, .rewrite = drop_checks, &all}, op);
    return true;
}

bool hoist_checks(Ir *ir, Function *function) {
    return function->may_stop && rewrite_ops(ir, function, hoist_from, NULL);
}
