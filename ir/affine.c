// Expands integer scalars into sums of terms.
#include "ir/affine.h"

#include "ir/constant.h"
#include "ir/view.h"
#include "support/integer.h"

// A value graph can stand for an exponentially larger tree, so each question visits only so much.
enum { EXPANSION_VISITS = 64, DIFFERENCE_VISITS = 4096 };

typedef struct {
    Affine sum;
    bool trusting; // nothing wraps, and values that are computed alike are equal
    int visits_left;
    LoadsAgree *agree; // NULL if they all do
    const void *context;
} Expansion;

static bool same_picks(const View *a, const View *b) {
    View moved = *b;
    for (int axis = 0; axis < a->source_rank; axis++)
        if (a->axes[axis].start && moved.axes[axis].start)
            moved.axes[axis].start = a->axes[axis].start;
    return view_equal(a, &moved);
}

static bool same_members(const Op *a, const Op *b) {
    switch (a->kind) {
    case OP_CONSTANT: return constant_equal(a->constant, b->constant);
    case OP_VIEW:
    case OP_LOAD:
        return a->access.variable == b->access.variable &&
               same_picks(a->access.view, b->access.view);
    case OP_PHASE: return a->access.variable == b->access.variable;
    case OP_CONCAT: return a->axis == b->axis;
    case OP_REDUCE:
        return a->reduce.combine == b->reduce.combine && a->reduce.axis == b->reduce.axis;
    case OP_CALL: return a->callee == b->callee;
    default: return !op_is_statement(a->kind);
    }
}

static bool alike(Expansion *e, const Op *a, const Op *b) {
    if (a == b)
        return true;
    if (!e->trusting || e->visits_left-- <= 0 || a->kind != b->kind || a->type != b->type ||
        a->operand_count != b->operand_count || !same_members(a, b))
        return false;
    if (a->kind == OP_LOAD && e->agree && !e->agree(a, b, e->context))
        return false;
    int same = 0;
    while (same < a->operand_count && alike(e, a->operands[same], b->operands[same]))
        same++;
    return same == a->operand_count ||
           (a->kind == OP_MUL && alike(e, a->operands[0], b->operands[1]) &&
            alike(e, a->operands[1], b->operands[0]));
}

static bool add_term(Expansion *e, const Op *value, int64_t scale) {
    Affine *sum = &e->sum;
    for (int i = 0; i < sum->count; i++) {
        AffineTerm *term = &sum->terms[i];
        if (!alike(e, term->value, value))
            continue;
        if (!checked_add(term->scale, scale, &term->scale))
            return false;
        if (!term->scale)
            *term = sum->terms[--sum->count];
        return true;
    }
    if (sum->count == MAX_AFFINE_TERMS)
        return false;
    if (scale)
        sum->terms[sum->count++] = (AffineTerm){value, scale};
    return true;
}

static bool add_offset(Affine *sum, int64_t number, int64_t scale) {
    return checked_multiply(number, scale, &number) &&
           checked_add(sum->offset, number, &sum->offset);
}

static bool is_number(const Op *op) {
    return op->kind == OP_CONSTANT && op->range.low == op->range.high;
}

static bool expand(Expansion *e, const Op *value, int64_t scale, int64_t factor);

// What a function of one expression returns, or NULL.
static const Op *returned_value(const Function *function) {
    vec_each (op, &function->body)
        if (op_is_statement((*op)->kind))
            return (*op)->kind == OP_STORE && *op == vec_last(&function->body) ? (*op)->operands[0]
                                                                               : NULL;
    return NULL;
}

// Looks through a call whose result is a sum of its arguments, such as `fn start(i)`.
static bool expand_call(Expansion *e, const Op *call, int64_t scale) {
    const Op *result = returned_value(call->callee);
    Expansion inner = {.trusting = true, .visits_left = e->visits_left};
    bool is_sum = result && expand(&inner, result, scale, 1);
    e->visits_left = inner.visits_left;
    for (int i = 0; is_sum && i < inner.sum.count; i++) {
        const Op *term = inner.sum.terms[i].value;
        is_sum = term->kind == OP_LOAD && term->access.variable->role == ROLE_IN &&
                 !term->access.variable->type->rank;
    }
    if (!is_sum)
        return add_term(e, call, scale);
    for (const AffineTerm *term = inner.sum.terms; term < inner.sum.terms + inner.sum.count; term++)
        if (!expand(e, call->operands[term->value->access.variable->id], term->scale, 1))
            return false;
    return add_offset(&e->sum, inner.sum.offset, 1);
}

static bool expand(Expansion *e, const Op *value, int64_t scale, int64_t factor) {
    if (!checked_multiply(scale, factor, &scale) || scale == INT64_MIN)
        return false;
    if (is_number(value))
        return add_offset(&e->sum, value->range.low, scale);
    if (value->kind == OP_CALL && e->trusting && e->visits_left-- > 0)
        return expand_call(e, value, scale);
    if (!op_is_elementwise(value->kind) || !(value->exact || e->trusting) || e->visits_left-- <= 0)
        return add_term(e, value, scale);

    const Op *a = value->operands[0], *b = value->operands[value->operand_count - 1];
    if (value->kind == OP_ADD || value->kind == OP_SUB)
        return expand(e, a, scale, 1) && expand(e, b, scale, value->kind == OP_ADD ? 1 : -1);
    if (value->kind == OP_NEG)
        return expand(e, a, scale, -1);
    if (value->kind == OP_MUL && is_number(b))
        return expand(e, a, scale, b->range.low);
    if (value->kind == OP_MUL && is_number(a))
        return expand(e, b, scale, a->range.low);
    if (value->kind == OP_SHL && is_number(b) && b->range.low >= 0 && b->range.low < 63)
        return expand(e, a, scale, INT64_C(1) << b->range.low);
    if (value->kind == OP_CONVERT && element_is_integer(a->type->element))
        return expand(e, a, scale, 1);
    return add_term(e, value, scale);
}

Affine affine_of(const Op *value) {
    Expansion e = {.visits_left = EXPANSION_VISITS};
    if (!value || expand(&e, value, 1, 1))
        return e.sum;
    return (Affine){.count = 1, .terms = {{value, 1}}};
}

bool affine_add(Affine *sum, const Affine *other, int64_t scale) {
    Expansion e = {.sum = *sum};
    for (int i = 0; i < other->count; i++) {
        int64_t product;
        if (!checked_multiply(other->terms[i].scale, scale, &product) ||
            !add_term(&e, other->terms[i].value, product))
            return false;
    }
    *sum = e.sum;
    return add_offset(sum, other->offset, scale);
}

bool affine_range(const Affine *sum, Range *range) {
    *range = (Range){sum->offset, sum->offset};
    for (const AffineTerm *term = sum->terms; term < sum->terms + sum->count; term++) {
        int64_t first, last;
        if (!checked_multiply(term->value->range.low, term->scale, &first) ||
            !checked_multiply(term->value->range.high, term->scale, &last) ||
            !checked_add(range->low, min64(first, last), &range->low) ||
            !checked_add(range->high, max64(first, last), &range->high))
            return false;
    }
    return range->low >= -(INT64_C(1) << 60) && range->high <= INT64_C(1) << 60;
}

bool affine_difference(const Op *high, const Op *low, int64_t *difference) {
    Affine gap = affine_of(high), other = affine_of(low);
    if (!affine_add(&gap, &other, -1) || gap.count)
        return false;
    *difference = gap.offset;
    return true;
}

bool affine_written_difference(const Op *high, const Op *low, LoadsAgree *agree,
                               const void *context, int64_t *difference) {
    Expansion e = {.trusting = true, DIFFERENCE_VISITS, agree, context};
    // The usual `low : low + length` is settled without expanding `low`, however many terms it has.
    if (high && low && high->kind == OP_ADD && is_number(high->operands[1]) &&
        alike(&e, high->operands[0], low)) {
        *difference = high->operands[1]->range.low;
        return true;
    }
    if ((high && !expand(&e, high, 1, 1)) || (low && !expand(&e, low, 1, -1)) || e.sum.count)
        return false;
    *difference = e.sum.offset;
    return true;
}
