// Each wide value that comes from narrow ones gets a twin, which holds its low 16 bits. Sums and
// products need no more of their operands than that. Shifts, quotients and comparisons need all
// bits, so their operands must fit. A twin takes its original's place only at those, and at
// conversions: a sum that outgrows 16 bits stays wide as a whole, which suits dot instructions.
// Nor has such a sum a twin if anything needs all of it, since it would be computed twice.
//
// Twins of 8 bits are the same, but have no products, and pay only if the whole expression ends in
// bytes or in a comparison. So they take an original's place only there.
#include "ir/opt/narrow.h"

#include "ir/copy.h"
#include "ir/opt/rewrite.h"
#include "support/map.h"

enum { LEAST_ELEMENTS = 32 };

typedef struct {
    Builder builder;
    int bytes; // of a twin's element
    Copies twins;
    Map kept_wide; // the Ops that something reads in full, whatever becomes of the rest
    bool changed;
} Narrower;

static bool is_wide(const Narrower *s, const Op *op) {
    Element element = op->type ? op->type->element : ELEMENT_BOOL;
    return element_is_integer(element) && element_bytes(element) > s->bytes &&
           element != ELEMENT_U64;
}

static bool fits_in(const Op *op, Element element) {
    return op->range.low >= least_of(element) && op->range.high <= (int64_t)greatest_of(element);
}

static Element element_for(const Narrower *s, const Op *op) {
    Element with_sign = element_integer(s->bytes, true), without = element_integer(s->bytes, false);
    return fits_in(op, without) && !fits_in(op, with_sign) ? without : with_sign;
}

static bool fits(const Narrower *s, const Op *op) {
    return fits_in(op, element_for(s, op));
}

// Narrowing it takes no work for each element of a large array.
static bool is_small(const Op *op) {
    return op->kind == OP_CONSTANT || op->type->count < LEAST_ELEMENTS;
}

static bool has_twin(const Narrower *s, const Op *op) {
    return is_small(op) || copies_get(&s->twins, op) != op;
}

static Op *twin_as(Narrower *s, const Op *op, Element element) {
    return build_convert(&s->builder, element, copies_get(&s->twins, op));
}

static bool needs_all_bits(const Op *op) {
    OpKind kind = op->kind == OP_REDUCE ? op->reduce.combine : op->kind;
    return kind == OP_DIV || kind == OP_REM || kind == OP_MIN || kind == OP_MAX || kind == OP_SHR ||
           kind == OP_ABS || kind == OP_POPCOUNT || kind == OP_CLZ ||
           (kind >= OP_EQ && kind <= OP_LE);
}

static bool is_quick_on_bytes(const Op *op) {
    OpKind kind = op->kind;
    if (kind == OP_SHL || kind == OP_SHR)
        return op_is_uniform(op->operands[1]);
    return (kind < OP_MUL || kind > OP_REM) && kind != OP_MAC && kind != OP_MSC &&
           kind != OP_REDUCE && kind != OP_CLZ;
}

static bool needs_low_bits(const Op *op) {
    OpKind kind = op->kind;
    return (kind >= OP_ADD && kind <= OP_MUL) || (kind >= OP_AND && kind <= OP_SHL) ||
           kind == OP_NEG || kind == OP_NOT || kind == OP_SELECT || kind == OP_MAC ||
           kind == OP_MSC || kind == OP_VIEW || kind == OP_RESHAPE || kind == OP_CONCAT ||
           kind == OP_REDUCE;
}

// The operands that have the type in which it computes.
static Range data_operands(const Op *op) {
    if (op->kind == OP_VIEW || op->kind == OP_SHL || op->kind == OP_SHR)
        return (Range){0, 0};
    return (Range){op->kind == OP_SELECT, op->operand_count - 1};
}

static bool all_fit_in(const Op *op, Element element) {
    Range data = data_operands(op);
    for (int64_t i = data.low; i <= data.high; i++)
        if (!fits_in(op->operands[i], element))
            return false;
    // The least value's magnitude has the right bits too.
    return fits_in(op, element) || op->kind == OP_ABS;
}

static bool keeps_wide(const Narrower *s, const Op *user, const Op *operand) {
    bool converts = user->kind == OP_CONVERT;
    bool is_kept = pointer_map_get(&s->kept_wide, user);
    if (s->bytes == 1 && (is_kept || !is_quick_on_bytes(user)))
        return true;
    bool is_count = (user->kind == OP_SHL || user->kind == OP_SHR) && operand != user->operands[0];
    if (is_count)
        return !fits(s, operand);
    if (is_wide(s, user) && (converts || needs_low_bits(user)))
        return is_kept;
    if (converts && element_is_integer(user->type->element) &&
        element_bytes(user->type->element) <= s->bytes)
        return false;
    return !(((converts && s->bytes > 1) || needs_all_bits(user)) && fits(s, operand));
}

static void find_kept_wide(Narrower *s, const Block *block) {
    for (int i = block->count - 1; i >= 0; i--) {
        Op *op = block->items[i];
        for (int k = 0; k < op_block_count(op); k++)
            find_kept_wide(s, &op->blocks[k]);
        for (int k = 0; k < op->operand_count; k++)
            if (is_wide(s, op->operands[k]) && keeps_wide(s, op, op->operands[k]))
                *pointer_map_slot(s->twins.arena, &s->kept_wide, op->operands[k]) = op;
    }
}

static Op *build_on_twins(Narrower *s, const Op *op, Element element) {
    Builder *builder = &s->builder;
    Range data = data_operands(op);
    Op **operands = arena_array(s->twins.arena, Op *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] =
            i < data.low || i > data.high ? op->operands[i] : twin_as(s, op->operands[i], element);
    const Op *count = op->kind == OP_SHL || op->kind == OP_SHR ? op->operands[1] : NULL;
    if (count && !op_is_uniform(count) && is_wide(s, count) && has_twin(s, count) && fits(s, count))
        operands[1] = twin_as(s, count, element_for(s, count));
    Op narrow = *op;
    if (is_wide(s, op))
        narrow.type = type_with_element(builder->ir, op->type, element);
    View view = op->kind == OP_VIEW ? *op->access.view : (View){0};
    view.type = narrow.type;
    Op *twin = build_like(builder, &narrow, operands, NULL, &view);
    int dropped = 8 * (element_bytes(op->type->element) - s->bytes);
    if (op->kind == OP_CLZ)
        twin = build_binary(builder, OP_ADD, twin, build_integer(builder->ir, element, dropped));
    return is_wide(s, op) ? build_convert(builder, element_for(s, op), twin) : twin;
}

// NULL if it has none. That of a comparison is the same bool.
static Op *build_twin(Narrower *s, const Op *op) {
    enum { LEAST_REPEATS = 4 };
    if (op->kind == OP_CONVERT) {
        const Op *source = op->operands[0];
        Element from = source->type->element;
        bool narrow = is_wide(s, source)
                          ? has_twin(s, source)
                          : !element_is_float(from) && element_bytes(from) <= s->bytes;
        return is_wide(s, op) && narrow ? twin_as(s, source, element_for(s, op)) : NULL;
    }
    bool is_kept = pointer_map_get(&s->kept_wide, op);
    if ((!needs_all_bits(op) && !needs_low_bits(op)) ||
        (s->bytes == 1 && (is_kept || !is_quick_on_bytes(op))))
        return NULL;
    // What a view repeats is narrowed for little.
    bool repeats = op->kind == OP_VIEW && !is_kept &&
                   op->type->count >= LEAST_REPEATS * op->operands[0]->type->count;
    Range data = data_operands(op);
    for (int64_t i = data.low; i <= data.high; i++)
        if (!is_wide(s, op->operands[i]) || !(repeats || has_twin(s, op->operands[i])))
            return NULL;
    if (!needs_all_bits(op))
        return fits(s, op) || !is_kept ? build_on_twins(s, op, element_for(s, op)) : NULL;
    Element with_sign = element_integer(s->bytes, true), without = element_integer(s->bytes, false);
    // Unsigned quotients are the cheaper, but only signed lanes compare and pack directly.
    bool divides = op->kind == OP_DIV || op->kind == OP_REM;
    bool counts_bits = op->kind == OP_POPCOUNT || op->kind == OP_CLZ;
    bool is_signed =
        all_fit_in(op, with_sign) && !counts_bits &&
        !((divides || (op->kind == OP_SHR && s->bytes == 1)) && all_fit_in(op, without));
    Element element = is_signed ? with_sign : without;
    return all_fit_in(op, element) ? build_on_twins(s, op, element) : NULL;
}

// Makes `op` a conversion of `value`, which has the same elements.
static void replace(Narrower *s, Op *op, Op *value) {
    op->kind = OP_CONVERT;
    op->operand_count = 1;
    op->operands[0] = value;
    s->changed = true;
}

static bool is_widened(const Narrower *s, const Op *op) {
    return op->kind == OP_CONVERT && has_twin(s, op) && fits(s, op);
}

// `total + i32(a) + i32(b)` widens once, where `a + b` fits too.
static void join_terms(Narrower *s, Op *op) {
    for (int sides = 0; sides < 4; sides++) {
        const Op *inner = op->operands[sides / 2], *b = op->operands[!(sides / 2)];
        if (inner->kind != OP_ADD || !is_widened(s, b))
            continue;
        const Op *a = inner->operands[sides % 2];
        if (!is_widened(s, a))
            continue;
        Op sum = {.range = {a->range.low + b->range.low, a->range.high + b->range.high}};
        if (!fits(s, &sum))
            continue;
        Element element = element_for(s, &sum);
        Op *twin =
            build_binary(&s->builder, OP_ADD, twin_as(s, a, element), twin_as(s, b, element));
        op->operands[0] = inner->operands[!(sides % 2)];
        op->operands[1] = build_convert(&s->builder, op->type->element, twin);
        op->exact = false;
        copies_set(&s->twins, op->operands[1], twin);
        s->changed = true;
        return;
    }
}

static void narrow_op(Narrower *s, Op *op) {
    Op *twin = build_twin(s, op);
    if (!twin && op->kind == OP_ADD && s->bytes > 1 && is_wide(s, op))
        join_terms(s, op);
    if (twin && is_wide(s, op))
        copies_set(&s->twins, op, twin);
    if (twin && needs_all_bits(op) && (s->bytes > 1 || !is_wide(s, op))) {
        replace(s, op, twin);
        return;
    }
    if (op->kind != OP_CONVERT || is_wide(s, op))
        return;
    const Op *source = op->operands[0];
    Element to = op->type->element;
    if (is_wide(s, source) && has_twin(s, source) &&
        ((s->bytes > 1 && fits(s, source)) ||
         (element_is_integer(to) && element_bytes(to) <= s->bytes)))
        replace(s, op, twin_as(s, source, element_for(s, source)));
}

static bool add_twin(Rewriting *rewriting, Op *op) {
    Narrower *s = rewriting->context;
    s->builder = rewriting->builder;
    if (!op_is_statement(op->kind) && !is_small(op))
        narrow_op(s, op);
    rewrite_inside(rewriting, op);
    return false;
}

bool narrow_integers(Ir *ir, Function *function, int bytes) {
    Arena arena = {0};
    Narrower s = {
        .builder = {.ir = ir, .function = function}, .bytes = bytes, .twins = {.arena = &arena}};
    find_kept_wide(&s, &function->body);
    rewrite_ops(ir, function, add_twin, &s);
    arena_free(&arena);
    return s.changed;
}
