// Builds a contraction by its schedule. The code generator blocks an OP_MMUL or an expression for
// the registers, and block_accumulators() does that for loops.
#include "ir/opt/contraction/contraction_internal.h"
#include "ir/range.h"
#include "support/integer.h"

#include <assert.h>

// A reduced axis that the source wrote out stays so inside loops, if it is this short.
enum { FEW_TERMS = 7, MOST_TERMS_IN_A_TRIP = 16 };

static const Tensor *combined(TensorBuilder *t, OpKind kind, const Tensor *a, const Tensor *b) {
    if (a)
        return tensor_apply(t, kind, b->element, a, b, NULL);
    return kind == OP_SUB ? tensor_apply(t, OP_NEG, b->element, b, NULL, NULL) : b;
}

// What a sum begins with. Adding -0.0 changes no float.
static const Tensor *zero_of(TensorBuilder *t, Element element) {
    return tensor_of_scalar(t, build_float(t->builder.ir, element, -0.0));
}

// `acc` with one more term.
static const Tensor *step_of(TensorBuilder *t, const Contraction *c, const Tensor *acc) {
    const Tensor *term = tensor_convert(t, c->element, c->left);
    const Tensor *right = c->right ? tensor_convert(t, c->element, c->right) : NULL;
    ProductRounding rounding = element_is_float(c->element) ? c->order.rounding : PRODUCT_FUSED;
    if (right && acc && rounding == PRODUCT_FUSED)
        return tensor_apply(t, c->negative ? OP_MSC : OP_MAC, c->element, acc, term, right);
    if (right && rounding == PRODUCT_FROM_ZERO)
        term = tensor_apply(t, OP_MAC, c->element,
                            tensor_of_scalar(t, build_integer(t->builder.ir, c->element, 0)), term,
                            right);
    else if (right)
        term = combined(t, OP_MUL, term, right);
    return combined(t, c->negative ? OP_SUB : c->combine, acc, term);
}

// Begins the loops over the looped axes, and over blocks of the first row axis. It gives an array
// for the results of all their trips, or NULL if there are no such loops.
static Variable *begin_outer_loops(TensorBuilder *t, const Contraction *c,
                                   const ContractionSchedule *s) {
    bool has_blocks = s->row_block && s->row_block < s->rows.items[0]->length;
    if (!s->looped.count && !has_blocks)
        return NULL;
    Axes axes = schedule_axes(t, s);
    Variable *results = build_scheduled(t, "results", c->element, axes_shape(t, &axes));
    vec_each (axis, &s->looped)
        (*axis)->position = build_counter(t, 0, (*axis)->length, 1);
    if (has_blocks) {
        TensorAxis *first = s->rows.items[0];
        first->origin = build_counter(t, 0, first->length, s->row_block);
        first->length = s->row_block;
    }
    return results;
}

// Ends them, and goes back to `block`. `own` has one trip's results.
static const Tensor *end_outer_loops(TensorBuilder *t, const ContractionSchedule *s, Block *block,
                                     Variable *results, Op *own) {
    Axes axes = schedule_axes(t, s);
    if (!results)
        return tensor_of_array(t, own, &axes);
    View view;
    build_leaf_view(t, tensor_of_variable(t, results, &axes), &view, &(Axes){0});
    build_store(&t->builder, results, &view,
                build_reshape(&t->builder, own, view.type->rank, view.type->dims));
    for (int i = 0; i < axes.count; i++) {
        axes.items[i]->position = axes.items[i]->origin = NULL;
        axes.items[i]->length = results->type->dims[i];
    }
    t->builder.block = block;
    return tensor_of_array(t, build_load(&t->builder, results, NULL), &axes);
}

// Matrix products.

static const Type *matrix_shape(TensorBuilder *t, const Axes *down, const Axes *across) {
    return type_array(t->builder.ir, ELEMENT_BOOL, 2,
                      (int64_t[]){axes_count(down), axes_count(across)});
}

static Op *build_matrix(TensorBuilder *t, const Tensor *tensor, const Axes *down,
                        const Axes *across) {
    Axes axes = axes_union(t, down, across);
    return build_tensor(t, tensor, &axes, matrix_shape(t, down, across));
}

// Integers are made as narrow as they can be. Floats are left as they are, since dot product
// instructions round otherwise.
static const Tensor *factor_of(TensorBuilder *t, const Contraction *c, const Tensor *factor) {
    Element narrow = tensor_narrowest(factor);
    return element_holds(c->element, narrow) ? tensor_convert(t, narrow, tensor_unwidened(factor))
                                             : tensor_convert(t, c->element, factor);
}

const Tensor *take_offset(TensorBuilder *t, const Contraction *c, const Tensor **factor) {
    const Tensor *sum = tensor_unwidened(*factor);
    if ((sum->kind != OP_ADD && sum->kind != OP_SUB) || c->element != ELEMENT_I32 ||
        (sum->element != c->element && !(sum->op && sum->op->exact)))
        return NULL;
    for (int side = 0; side <= (sum->kind == OP_ADD); side++) {
        const Tensor *narrow = sum->operands[side], *offset = sum->operands[!side];
        if (element_bytes(tensor_narrowest(narrow)) < element_bytes(tensor_narrowest(sum)) &&
            !axes_within(t, &offset->axes, &c->reduced).count) {
            *factor = narrow;
            return combined(t, sum->kind, NULL, tensor_convert(t, c->element, offset));
        }
    }
    return NULL;
}

// A factor, and its matrix if that is the same in every trip of the looped axes.
typedef struct {
    const Tensor *tensor, *offset;
    const Axes *down, *across;
    Op *matrix;
} MatrixFactor;

static Op *matrix_of(TensorBuilder *t, const MatrixFactor *factor) {
    return factor->matrix ? factor->matrix
                          : build_matrix(t, factor->tensor, factor->down, factor->across);
}

// The sum of (a + p) * (b + q) is that of a * b, plus q * sum(a), plus p * sum(b + q). So bytes
// with zero points are still multiplied as bytes. This adds the last two to `acc`.
static const Tensor *add_offsets(TensorBuilder *t, const ContractionSchedule *s, const Tensor *acc,
                                 const Tensor *p, const Tensor *q, Op *a, Op *b) {
    Builder *builder = &t->builder;
    Op *zero = build_i32(builder->ir, 0);
    if (p) {
        const Type *row = matrix_shape(t, &(Axes){0}, &s->reduced);
        Op *ones = build_broadcast(builder, build_integer(builder->ir, ELEMENT_U8, 1), row);
        const Tensor *sums =
            tensor_of_array(t, build_mmul(builder, zero, ones, b, (SumOrder){0}), &s->columns);
        Op *depth = build_i32(builder->ir, row->count);
        if (q)
            sums = combined(t, OP_ADD, sums, combined(t, OP_MUL, q, tensor_of_scalar(t, depth)));
        acc = combined(t, OP_ADD, acc, combined(t, OP_MUL, p, sums));
    }
    if (q) {
        Op *sums = build_reduce(builder, OP_ADD, build_convert(builder, ELEMENT_I32, a), 1);
        acc = combined(t, OP_ADD, acc, combined(t, OP_MUL, q, tensor_of_array(t, sums, &s->rows)));
    }
    return acc;
}

static const Tensor *build_product(TensorBuilder *t, const Contraction *c,
                                   const ContractionSchedule *s, const Tensor *acc) {
    Builder *builder = &t->builder;
    // A narrow integer's negative may not fit it, but a float's is exact.
    bool subtracts_after = c->negative && !keeps_order(t, c->element);
    MatrixFactor factors[] = {{s->left, NULL, &s->rows, &s->reduced, NULL},
                              {s->right, NULL, &s->reduced, &s->columns, NULL}};
    if (c->negative && !subtracts_after)
        factors[0].tensor = combined(t, OP_SUB, NULL, s->left);
    for (MatrixFactor *factor = factors; factor < factors + COUNT_OF(factors); factor++) {
        factor->offset = take_offset(t, c, &factor->tensor);
        factor->tensor = factor_of(t, c, factor->tensor);
        if (!axes_within(t, &s->looped, &factor->tensor->axes).count)
            factor->matrix = matrix_of(t, factor);
    }
    Block *block = builder->block;
    Variable *results = begin_outer_loops(t, c, s);
    Op *a = matrix_of(t, &factors[0]), *b = matrix_of(t, &factors[1]);
    const Tensor *first =
        add_offsets(t, s, subtracts_after ? NULL : acc, factors[0].offset, factors[1].offset, a, b);
    Op *product = build_mmul(
        builder, build_matrix(t, first ? first : zero_of(t, c->element), &s->rows, &s->columns), a,
        b, element_is_float(c->element) ? c->order : (SumOrder){0});
    const Tensor *result = end_outer_loops(t, s, block, results, product);
    return subtracts_after ? combined(t, OP_SUB, acc, result) : result;
}

// Reductions.

static const Tensor *build_reduction(TensorBuilder *t, const Contraction *c, const Axes *parallel,
                                     const Tensor *acc) {
    Contraction positive = *c;
    positive.negative = false;
    Axes axes = axes_union(t, parallel, &c->reduced);
    Op *sums = build_tensor(t, step_of(t, &positive, NULL), &axes, NULL);
    while (sums->type->rank > parallel->count)
        sums = build_reduce(&t->builder, OP_ADD, sums, sums->type->rank - 1);
    return combined(t, c->negative ? OP_SUB : OP_ADD, acc, tensor_of_array(t, sums, parallel));
}

// Terms that are added one by one.

// An array of sums while its terms are added.
typedef struct {
    TensorBuilder *t;
    Contraction contraction;
    const ContractionSchedule *schedule;
    TapDigits digits;
    Axes axes; // of the sums
    Variable *sums;
} Accumulator;

// A loop, or its trips written out. Trip i moves the axis on by `first + i * step`.
typedef struct {
    TensorAxis *axis;
    int64_t count, step;
    bool written_out;
    int64_t first;
} TermLevel;

static Op *moved_position(TensorBuilder *t, Op *position, Op *entries, int64_t step) {
    Op *distance = build_binary(&t->builder, OP_MUL, entries, build_i64(t->builder.ir, step));
    return position ? build_binary(&t->builder, OP_ADD, position, distance) : distance;
}

static void add_term(Accumulator *all) {
    TensorBuilder *t = all->t;
    const TapDigits *digits = &all->digits;
    Op *groups = moved_position(t, digits->row.position, digits->turn.position, digits->row.length);
    digits->taps->position = moved_position(t, digits->half.position, groups, digits->half.length);
    const Tensor *sums = tensor_of_array(t, build_load(&t->builder, all->sums, NULL), &all->axes);
    build_store(&t->builder, all->sums, NULL,
                build_tensor(t, step_of(t, &all->contraction, sums), &all->axes, all->sums->type));
    digits->taps->position = NULL;
}

static void add_levels(Accumulator *all, const TermLevel *level, int count,
                       void (*inside)(Accumulator *)) {
    if (count <= 0) {
        inside(all);
        return;
    }
    TensorBuilder *t = all->t;
    Block *block = t->builder.block;
    Op *outer = level->axis->position;
    bool loops = !level->written_out && level->count > 1;
    for (int64_t i = 0; i < (loops ? 1 : level->count); i++) {
        Op *trip = loops ? build_counter(t, 0, level->count, 1) : build_i64(t->builder.ir, i);
        Op *first = moved_position(t, outer, build_i64(t->builder.ir, level->first), 1);
        level->axis->position = moved_position(t, first, trip, level->step);
        add_levels(all, level + 1, count - 1, inside);
    }
    level->axis->position = outer;
    t->builder.block = block;
}

static bool is_written_out(const Accumulator *all, const TensorAxis *axis) {
    return all->schedule->kind == SCHEDULE_WRITTEN_OUT ||
           (axis->unrolled && axis->length <= FEW_TERMS);
}

// The last reduced axis: the turns that share loads, the other whole turns, and a last part of one.
static void add_taps(Accumulator *all) {
    const ContractionSchedule *s = all->schedule;
    TensorAxis *turn = &all->digits.turn, *row = &all->digits.row;
    int64_t groups = ceil_divide(all->digits.taps->length, s->group), turns = groups / row->length;
    int64_t run = s->sharers * s->apart, shared = s->sharers > 1 ? turns / run * run : 0;
    bool all_out = is_written_out(all, all->digits.taps);
    bool rows_out = all_out || row->length * s->sharers * s->group <= MOST_TERMS_IN_A_TRIP;
    TermLevel rows = {row, row->length, 1, .written_out = rows_out};
    TermLevel halves = {&all->digits.half, s->group, 1, .written_out = true};
    if (shared)
        add_levels(all,
                   (TermLevel[]){{turn, shared / run, .step = run},
                                 {turn, s->apart, .step = 1},
                                 rows,
                                 {turn, s->sharers, s->apart, .written_out = true},
                                 halves},
                   5, add_term);
    if (shared < turns)
        add_levels(all, (TermLevel[]){{turn, turns - shared, 1, all_out, shared}, rows, halves}, 3,
                   add_term);
    rows.count = groups % row->length;
    add_levels(all, (TermLevel[]){{turn, 1, 1, true, turns}, rows, halves}, 3, add_term);
}

// The terms in the order of an OP_REDUCE.
static Op *build_tree(Accumulator *all) {
    TensorBuilder *t = all->t;
    const Contraction *c = &all->contraction;
    int count = (int)axes_count(&c->reduced);
    Op **terms = arena_array(t->arena, Op *, count);
    for (int term = 0; term < count; term++) {
        for (int64_t i = c->reduced.count - 1, rest = term; i >= 0; i--) {
            c->reduced.items[i]->position =
                build_i64(t->builder.ir, rest % c->reduced.items[i]->length);
            rest /= c->reduced.items[i]->length;
        }
        int64_t tap = term % all->digits.taps->length;
        all->digits.turn.position = build_i64(t->builder.ir, tap / all->digits.row.length);
        all->digits.row.position = build_i64(t->builder.ir, tap % all->digits.row.length);
        terms[term] = build_tensor(t, step_of(t, c, NULL), &all->axes, NULL);
    }
    vec_each (axis, &c->reduced)
        (*axis)->position = NULL;
    return build_combined(&t->builder, OP_ADD, terms, count, c->order.partials);
}

// Loops have all the columns as one axis, which block_accumulators() cuts.
static const Type *sums_shape(const Accumulator *all) {
    const ContractionSchedule *s = all->schedule;
    if (s->kind == SCHEDULE_WRITTEN_OUT)
        return axes_shape(all->t, &all->axes);
    Type shape = *axes_shape(all->t, &s->rows);
    shape.dims[shape.rank++] = axes_count(&s->columns);
    return type_array(all->t->builder.ir, ELEMENT_BOOL, shape.rank, shape.dims);
}

// `first` is what the sums begin with.
static Op *build_sums(Accumulator *all, const Tensor *first) {
    TensorBuilder *t = all->t;
    const Axes *reduced = &all->contraction.reduced;
    all->sums = build_scheduled(t, "sums", all->contraction.element, sums_shape(all));
    vec_each (axis, reduced)
        (*axis)->position = build_i64(t->builder.ir, 0);
    build_store(&t->builder, all->sums, NULL, build_tensor(t, first, &all->axes, all->sums->type));
    assert(reduced->count > 0 && reduced->count <= MAX_RANK);
    TermLevel levels[MAX_RANK];
    for (int i = 0; i < reduced->count; i++) {
        TensorAxis *axis = reduced->items[i];
        axis->position = NULL;
        levels[i] = (TermLevel){axis, axis->length, 1, .written_out = is_written_out(all, axis)};
    }
    add_levels(all, levels, reduced->count - 1, add_taps);
    return build_load(&t->builder, all->sums, NULL);
}

static const Tensor *build_terms(TensorBuilder *t, const Contraction *c,
                                 const ContractionSchedule *s, const Tensor *acc) {
    assert(s->reduced.count);
    if (s->offset) {
        Contraction weights = *c;
        weights.left = s->weights;
        weights.right = NULL;
        Axes own = axes_without(t, &s->weights->axes, &c->reduced);
        acc = combined(t, OP_ADD, acc,
                       combined(t, OP_MUL, s->offset, build_reduction(t, &weights, &own, NULL)));
    }
    Accumulator all = {t, *c, s, .axes = axes_union(t, &s->rows, &s->columns)};
    all.contraction.left = s->left;
    all.contraction.right = s->right;
    all.contraction.reduced = s->reduced;
    // No instruction subtracts a pair.
    bool adds_after = c->order.partials > 1 || (c->negative && s->group > 1);
    all.contraction.negative &= !adds_after;
    pack_factors(t, s, &all.digits, &all.contraction);
    Block *block = t->builder.block;
    Variable *results = begin_outer_loops(t, c, s);
    // A minimum and its like may take their first term twice.
    const Tensor *first = c->combine != OP_ADD ? c->left
                          : acc && !adds_after ? acc
                                               : zero_of(t, c->element);
    Op *sums = c->order.partials > 1 ? build_tree(&all) : build_sums(&all, first);
    // Else each of its loads would be transposed, and not its one result.
    if (s->turns && s->kind == SCHEDULE_WRITTEN_OUT)
        sums = build_load(&t->builder, build_packed(t, "sums", sums), NULL);
    const Tensor *result = end_outer_loops(t, s, block, results, sums);
    return adds_after ? combined(t, c->negative ? OP_SUB : OP_ADD, acc, result) : result;
}

const Tensor *build_masked_contraction(TensorBuilder *t, const Contraction *c, const Axes *parallel,
                                       const Tensor *acc, const Tensor *mask, Op *rarely,
                                       const Tensor *usual) {
    Builder *builder = &t->builder;
    if (rarely->kind == OP_CONSTANT && !rarely->range.low)
        return usual;
    Block *block = builder->block;
    Variable *sums = build_scheduled(t, "sums", c->element, axes_shape(t, parallel));
    sums->packed = true;
    build_store(builder, sums, NULL, build_tensor(t, usual, parallel, NULL));
    enter_unlikely(builder, rarely);
    build_store(builder, sums, NULL, build_tensor(t, acc, parallel, NULL));
    vec_each (axis, &c->reduced)
        (*axis)->position = build_counter(t, 0, (*axis)->length, 1);
    const Tensor *old = tensor_of_variable(t, sums, parallel);
    const Tensor *next = tensor_apply(t, OP_SELECT, c->element, mask, step_of(t, c, old), old);
    build_store(builder, sums, NULL, build_tensor(t, next, parallel, NULL));
    vec_each (axis, &c->reduced)
        (*axis)->position = NULL;
    builder->block = block;
    return tensor_of_array(t, build_load(builder, sums, NULL), parallel);
}

const Tensor *build_contraction(TensorBuilder *t, const Contraction *c,
                                const ContractionSchedule *s, const Tensor *acc) {
    if (!c->reduced.count)
        return step_of(t, c, acc);
    if (c->scale || c->widened != c->element) {
        Contraction plain = *c;
        plain.scale = NULL;
        plain.widened = c->element;
        const Tensor *sum = tensor_convert(t, c->widened, build_contraction(t, &plain, s, NULL));
        return combined(t, OP_ADD, acc, combined(t, OP_MUL, c->scale, sum));
    }
    if (s->kind == SCHEDULE_REDUCE)
        return build_reduction(t, c, &s->columns, acc);
    return s->kind == SCHEDULE_MATRIX ? build_product(t, c, s, acc) : build_terms(t, c, s, acc);
}
