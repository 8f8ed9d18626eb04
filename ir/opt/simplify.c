// The optimiser's identities.
#include "ir/opt/simplify.h"

#include "ir/range.h"

#include <math.h>
#include <stdlib.h>

// Whether each element has the bits of `number`, which tells 0.0 from -0.0. An unsigned -1 wraps.
static bool is(const Op *op, double number) {
    if (!op_is_uniform(op))
        return false;
    Element element = op->type->element;
    Scalar wanted = {.f = number};
    if (!element_is_float(element))
        wanted = scalar_convert(element, ELEMENT_I64, (Scalar){.i = (int64_t)number});
    return constant_at(op->constant, 0).u == wanted.u;
}

static bool is_same(const Op *a, const Op *b) {
    return a == b ||
           (op_is_uniform(a) && op_is_uniform(b) && constant_equal(a->constant, b->constant));
}

// A u64's bounds order it only when they aren't negative.
static bool surely_at_most(const Op *a, const Op *b) {
    Element element = a->type->element;
    return !element_is_float(element) && a->range.high <= b->range.low &&
           (element != ELEMENT_U64 || a->range.low >= 0);
}

// `a` and `b` may stand either way round.
static Op *simplify_commuting(Builder *builder, OpKind kind, Op *a, Op *b) {
    bool integer = !element_is_float(a->type->element);
    switch (kind) {
    case OP_ADD:
    case OP_ADD_SAT:
    case OP_XOR: return is(b, -0.0) ? a : NULL;
    case OP_OR: return is(b, 0) || a == b ? a : is(b, -1) ? b : NULL;
    case OP_AND: return is(b, -1) || a == b ? a : is(b, 0) ? b : NULL;
    case OP_MIN: return surely_at_most(a, b) ? a : NULL;
    case OP_MAX: return surely_at_most(b, a) ? a : NULL;
    case OP_MUL:
        if (integer && is(b, -1))
            return build_unary(builder, OP_NEG, a);
        return is(b, 1) ? a : integer && is(b, 0) ? b : NULL;
    default: return NULL;
    }
}

static Op *simplify_product(Builder *builder, OpKind kind, Op *acc, Op *a, Op *b) {
    bool adds = kind == OP_MAC, integer = !element_is_float(acc->type->element);
    if (integer && is(b, 0))
        return acc;
    if (integer && a->kind == OP_CONSTANT && b->kind == OP_CONSTANT)
        return build_binary(builder, adds ? OP_ADD : OP_SUB, acc,
                            build_binary(builder, OP_MUL, a, b));
    if (!is(b, 1) && !is(b, -1))
        return NULL;
    adds ^= is(b, -1);
    if (integer && is(acc, 0))
        return adds ? a : build_unary(builder, OP_NEG, a);
    return build_binary(builder, adds ? OP_ADD : OP_SUB, acc, a);
}

// On integers, `c + t * x - t * y` is `c + t * (x - y)`: an interpolation with one product.
static Op *simplify_common_factor(Builder *builder, OpKind kind, Op *acc, Op *a, Op *b) {
    if (element_is_float(acc->type->element) || acc->kind != (kind == OP_MAC ? OP_MSC : OP_MAC))
        return NULL;
    for (int side = 1; side <= 2; side++) {
        Op *factor = acc->operands[side];
        if (factor != a && factor != b)
            continue;
        Op *difference =
            build_binary(builder, OP_SUB, acc->operands[3 - side], factor == a ? b : a);
        return build_ternary(builder, acc->kind, acc->operands[0], factor, difference);
    }
    return NULL;
}

static Op *simplify_mac(Builder *builder, OpKind kind, Op *acc, Op *a, Op *b) {
    Op *simple = simplify_product(builder, kind, acc, a, b);
    if (!simple)
        simple = simplify_product(builder, kind, acc, b, a);
    if (!simple)
        simple = simplify_common_factor(builder, kind, acc, a, b);
    if (!simple && kind == OP_MAC && is(acc, -0.0))
        simple = build_binary(builder, OP_MUL, a, b);
    return simple;
}

// What `if` spells out: a minimum, a maximum or a magnitude. Their ranges are the narrower.
static Op *simplify_compared(Builder *builder, const Op *test, Op *if_true, Op *if_false) {
    if (test->kind != OP_LT && test->kind != OP_LE)
        return NULL;
    Op *low = test->operands[0], *high = test->operands[1];
    bool is_integer = element_is_integer(low->type->element);
    if (!is_integer && (test->kind == OP_LE || !element_is_float(low->type->element)))
        return NULL;
    for (int side = 0; side < 2; side++)
        if (is_same(test->operands[side], if_true) && is_same(test->operands[!side], if_false))
            return build_binary(builder, side ? OP_MAX : OP_MIN, if_true, if_false);
    Op *kept = is(high, 0) ? low : is(low, 0) ? high : NULL;
    const Op *negated = kept == low ? if_true : if_false;
    return element_class(low->type->element) == CLASS_SIGNED &&
                   kept == (kept == low ? if_false : if_true) && negated->kind == OP_NEG &&
                   negated->operands[0] == kept
               ? build_unary(builder, OP_ABS, kept)
               : NULL;
}

// The load of a scalar integer that `op` combines with a few terms, or is. `*combine` gets how.
static Op *total_of(Op *op, OpKind *combine) {
    enum { MOST_TERMS = 4 };
    for (int terms = 0; op->kind != OP_LOAD; terms++, op = op->operands[0]) {
        OpKind kind = op->kind == OP_SUB ? OP_ADD : op->kind;
        if ((kind != OP_ADD && kind != OP_OR && kind != OP_XOR) || terms == MOST_TERMS ||
            (*combine != OP_CONSTANT && kind != *combine))
            return NULL;
        *combine = kind;
    }
    return !op->type->rank && element_is_integer(op->type->element) ? op : NULL;
}

static Op *build_terms(Builder *builder, const Op *op) {
    if (op->kind == OP_LOAD)
        return build_zeros(builder->ir, op->type);
    if (op->operands[0]->kind == OP_LOAD && op->kind != OP_SUB)
        return op->operands[1];
    return build_binary(builder, op->kind, build_terms(builder, op->operands[0]), op->operands[1]);
}

static bool is_made_of(const Op *op, const Op *part, int depth) {
    for (int i = 0; depth && op_is_elementwise(op->kind) && i < op->operand_count; i++)
        if (is_made_of(op->operands[i], part, depth - 1))
            return true;
    return op == part;
}

// `select(c, total + x, total)` is `total + select(c, x, 0)`, in which a loop finds a plain total.
// It finds none if `c` looks at the total, and the sum would then only wait longer.
static Op *simplify_conditional_total(Builder *builder, Op *condition, Op *if_true, Op *if_false) {
    enum { TEST_DEPTH = 3 };
    OpKind combine = OP_CONSTANT;
    Op *total = total_of(if_true, &combine);
    if (!total || total != total_of(if_false, &combine) || is_made_of(condition, total, TEST_DEPTH))
        return NULL;
    if_true = build_terms(builder, if_true);
    if_false = build_terms(builder, if_false);
    return build_binary(builder, combine, total,
                        build_ternary(builder, OP_SELECT, condition, if_true, if_false));
}

static Op *simplify_select(Builder *builder, Op *condition, Op *if_true, Op *if_false) {
    if (is(condition, 1) || if_true == if_false)
        return if_true;
    if (is(condition, 0))
        return if_false;
    if (if_true == condition || if_false == condition)
        return build_binary(builder, if_true == condition ? OP_OR : OP_AND, if_true, if_false);
    // A minimum or maximum that keeps a NaN, of any payload. If both choices could give one value,
    // LLVM would merge their tests, and lose the instruction.
    if (condition->kind == OP_NE && condition->operands[0] == if_true &&
        condition->operands[1] == if_true && element_is_float(if_true->type->element) &&
        (if_false->kind == OP_MIN || if_false->kind == OP_MAX))
        return build_ternary(builder, OP_SELECT, condition,
                             build_float(builder->ir, if_true->type->element, NAN), if_false);
    // An arm that tests the same condition again has only one side.
    if (if_true->kind == OP_SELECT && if_true->operands[0] == condition)
        return build_ternary(builder, OP_SELECT, condition, if_true->operands[1], if_false);
    if (if_false->kind == OP_SELECT && if_false->operands[0] == condition)
        return build_ternary(builder, OP_SELECT, condition, if_true, if_false->operands[2]);
    Op *simple = simplify_compared(builder, condition, if_true, if_false);
    return simple ? simple : simplify_conditional_total(builder, condition, if_true, if_false);
}

// A conversion that loses nothing can be skipped, unless it turns a later wrap into saturation.
static Op *simplify_convert(Builder *builder, Element to, Op *value) {
    // An untyped `1 << n` has 64 bits, but its low ones don't depend on the others.
    if (value->kind == OP_SHL && op_is_uniform(value->operands[0]) && element_is_integer(to) &&
        element_bytes(to) < element_bytes(value->type->element))
        return build_binary(builder, OP_SHL, build_convert(builder, to, value->operands[0]),
                            value->operands[1]);
    if (value->kind != OP_CONVERT)
        return NULL;
    Element middle = value->type->element, from = value->operands[0]->type->element;
    bool saturates = element_is_float(middle) && !element_is_float(from) && !element_is_float(to);
    if (!(element_holds(middle, from) || value->exact) || saturates)
        return NULL;
    return build_convert(builder, to, value->operands[0]);
}

// Long lists are searched only when their entries are single, and so can be found at once.
enum { MAX_SEARCHED_PARTS = 64 };

// A view that stays inside one part of a concat, such as the real part of a complex value.
static Op *simplify_view_of_concat(Builder *builder, const Op *concat, const View *view) {
    int axis = concat->axis;
    Range extent = view_extent(view, axis);
    bool single = concat->operand_count == concat->type->dims[axis];
    if (view->axes[axis].start || extent.low < 0 ||
        (!single && concat->operand_count > MAX_SEARCHED_PARTS))
        return NULL;
    int64_t first = single ? extent.low : 0;
    for (int64_t i = first; i < concat->operand_count && first <= extent.low; i++) {
        Op *part = concat->operands[i];
        if (extent.high < first + part->type->dims[axis]) {
            View moved = *view;
            moved.axes[axis].offset -= first;
            return build_compact_view(builder, part, &moved);
        }
        first += part->type->dims[axis];
    }
    return NULL;
}

// Where the entries from `begin` on stop going up by one `*step`.
static int64_t even_run(const Constant *list, int64_t begin, int64_t *step) {
    int64_t first = constant_at(list, begin).i, end = begin + 1;
    *step = end < list->type->count ? constant_at(list, end).i - first : 0;
    while (end < list->type->count && constant_at(list, end).i == first + (end - begin) * *step)
        end++;
    return end;
}

// An entry of a table of integers that step evenly is arithmetic, whose movement loops can follow.
static Op *simplify_progression(Builder *builder, const Op *table, const View *view) {
    enum { MOST_ENTRIES = 1 << 16 };
    int64_t count = table->type->count;
    Op *start = view->axes[0].start;
    if (table->type->rank != 1 || view->type->rank || !start || count < 2 || count > MOST_ENTRIES ||
        !element_is_integer(table->type->element) || element_bytes(table->type->element) < 4 ||
        table->range.low < INT32_MIN || table->range.high > INT32_MAX ||
        start->range.low < -view->axes[0].offset ||
        start->range.high >= count - view->axes[0].offset)
        return NULL;
    int64_t first = constant_at(table->constant, 0).i, step;
    if (even_run(table->constant, 0, &step) < count)
        return NULL;
    Op *moved = build_binary(builder, OP_MUL, start, build_i64(builder->ir, step));
    first += view->axes[0].offset * step;
    return build_convert(builder, table->type->element,
                         build_binary(builder, OP_ADD, moved, build_i64(builder->ir, first)));
}

// The axes along which a list of indices steps evenly, last first. False if there are too many.
static bool factor_indices(const Constant *indices, Type *shape, int64_t *steps) {
    int64_t count = indices->type->count, first = constant_at(indices, 0).i;
    for (int64_t inner = 1; inner < count; inner *= shape->dims[shape->rank++]) {
        int64_t step = constant_at(indices, inner).i - first, at = inner;
        while (at < count &&
               constant_at(indices, at).i == constant_at(indices, at - inner).i + step)
            at++;
        if (shape->rank == MAX_RANK || at % inner || count % at)
            return false;
        steps[shape->rank] = step;
        shape->dims[shape->rank] = at / inner;
    }
    return true;
}

// A constant permutation such as `x[iota(N) ^ 16]` transposes and reverses the axes of a reshape.
static Op *simplify_permutation(Builder *builder, Op *table, const Op *indices) {
    enum { LEAST_INDICES = 64 }; // fewer are one shuffle as they are
    Type picked = {0}, source = {0};
    int64_t steps[MAX_RANK], count = indices->type->count, stride = count;
    if (indices->kind != OP_CONSTANT || count < LEAST_INDICES || count != table->type->dims[0] ||
        !range_proves_index(indices, count - 1) ||
        !factor_indices(indices->constant, &picked, steps) ||
        picked.rank + table->type->rank - 1 > MAX_RANK)
        return NULL;
    View view = {.source_rank = picked.rank + table->type->rank - 1};
    Type shape = {.rank = view.source_rank};
    for (; source.rank < picked.rank; source.rank++) {
        int k = 0;
        while (k < picked.rank && llabs(steps[k]) * picked.dims[k] != stride)
            k++;
        if (k == picked.rank)
            return NULL;
        int64_t length = source.dims[source.rank] = shape.dims[picked.rank - 1 - k] =
            picked.dims[k];
        view.axes[source.rank] = (ViewAxis){NULL, steps[k] < 0 ? length - 1 : 0,
                                            steps[k] < 0 ? -1 : 1, picked.rank - 1 - k};
        stride /= length;
    }
    for (int axis = 1; axis < table->type->rank; axis++, source.rank++) {
        source.dims[source.rank] = shape.dims[source.rank] = table->type->dims[axis];
        view.axes[source.rank] = (ViewAxis){.step = 1, .axis = source.rank};
    }
    view.type = type_array(builder->ir, table->type->element, shape.rank, shape.dims);
    const Type *result = type_of_gather(builder->ir, table->type, indices->type);
    Op *permuted =
        build_view(builder, build_reshape(builder, table, source.rank, source.dims), &view);
    return build_reshape(builder, permuted, result->rank, result->dims);
}

// Constant indices that step evenly but for a few breaks, as clamped or mirrored ones do at the
// ends of a row, are slices joined.
static Op *simplify_gather(Builder *builder, Op *table, const Op *indices) {
    enum { MOST_SLICES = 4, LEAST_INDICES = 128 };
    int64_t count = indices->type->count;
    if (indices->kind != OP_CONSTANT || indices->type->rank != 1 || count < LEAST_INDICES ||
        !range_proves_index(indices, table->type->dims[0] - 1))
        return NULL;
    View views[MOST_SLICES];
    int found = 0;
    for (int64_t begin = 0, end, step; begin < count; begin = end) {
        int64_t first = constant_at(indices->constant, begin).i;
        end = even_run(indices->constant, begin, &step);
        if (found == MOST_SLICES)
            return NULL;
        views[found++] = view_slice(builder->ir, table->type, 0, first, end - begin, step);
    }
    Op *slices[MOST_SLICES];
    for (int i = 0; i < found; i++)
        slices[i] = build_compact_view(builder, table, &views[i]);
    return build_concat(builder, slices, found, 0);
}

// `x[first + 3 * iota(N)]` is a slice.
static Op *simplify_moving_gather(Builder *builder, Op *table, const Op *indices) {
    if (indices->kind != OP_ADD || !indices->exact || indices->type->rank != 1 ||
        indices->type->count < 2)
        return NULL;
    int side = indices->operands[0]->kind != OP_CONSTANT;
    const Op *steps = indices->operands[side], *first = indices->operands[!side];
    if (steps->kind != OP_CONSTANT || first->kind != OP_VIEW || first->operands[0]->type->rank ||
        steps->range.low < INT32_MIN || steps->range.high > INT32_MAX)
        return NULL;
    int64_t offset = constant_at(steps->constant, 0).i, step;
    if (even_run(steps->constant, 0, &step) < steps->type->count || !step ||
        llabs(step) * (steps->type->count - 1) >= table->type->dims[0])
        return NULL;
    View view = view_slice(builder->ir, table->type, 0, offset, steps->type->count, step);
    view.axes[0].start = first->operands[0];
    return build_view(builder, table, &view);
}

// An OP_MMUL widens integers itself, and has faster instructions for narrow ones.
static Op *simplify_mmul(Builder *builder, const Op *op, Op *const *operands) {
    Op *factors[] = {operands[1], operands[2]};
    for (int i = 0; i < 2 && element_is_integer(op->type->element); i++) {
        Op *source = factors[i]->kind == OP_CONVERT ? factors[i]->operands[0] : factors[i];
        if (element_is_integer(source->type->element) &&
            element_holds(factors[i]->type->element, source->type->element))
            factors[i] = source;
    }
    return factors[0] == operands[1] && factors[1] == operands[2]
               ? NULL
               : build_mmul(builder, operands[0], factors[0], factors[1], op->order);
}

// The sum of a list is its entries added one to another, so the list need never exist.
static Op *simplify_sum_of_list(Builder *builder, const Op *reduce, const Op *list) {
    int axis = reduce->reduce.axis, count = list->operand_count;
    if (list->kind != OP_CONCAT || list->axis != axis || list->type->dims[axis] != count ||
        reduce->reduce.combine != OP_ADD || reduce->type->count == 1)
        return NULL;
    int64_t strides[MAX_RANK];
    type_strides(list->type, strides);
    Op **entries = arena_array(builder->ir->arena, Op *, count);
    for (int i = 0; i < count; i++) {
        View view = view_index(builder->ir, list->operands[i]->type, axis, 0);
        entries[i] = build_compact_view(builder, list->operands[i], &view);
    }
    return build_combined(
        builder, OP_ADD, entries, count,
        element_is_float(list->type->element) ? reduce_partials(count, strides[axis]) : 1);
}

// The OP_MMUL, or the OP_UNFOLD in a product, from which elementwise Ops make a value; or NULL.
static const Op *product_source(const Op *op, bool in_product, int *budget) {
    in_product |= op->kind == OP_MUL || op->kind == OP_MAC || op->kind == OP_MSC;
    for (int i = op->operand_count - 1; op_is_elementwise(op->kind) && i >= 0 && --*budget > 0;
         i--) {
        const Op *source = product_source(op->operands[i], in_product, budget);
        if (source)
            return source;
    }
    return op->kind == OP_MMUL || (op->kind == OP_UNFOLD && in_product) ? op : NULL;
}

// What is done to a matrix product is done before its rows are reshaped, as to those of a picture.
// The code generator can then do it while the sums are in registers. The same goes for a stencil
// on a flat array, whose windows can't be read as one row.
static Op *simplify_reshaped_product(Builder *builder, const Op *op, Op *const *operands) {
    const Type *matrix = NULL;
    for (int i = 0; op_is_elementwise(op->kind) && i < op->operand_count; i++) {
        const Op *sums = operands[i]->kind == OP_RESHAPE ? operands[i]->operands[0] : NULL;
        const Op *source = sums ? product_source(sums, false, &(int){32}) : NULL;
        int rank = op->type->rank;
        if (source &&
            (source->kind == OP_MMUL && rank > 2 ? op->type->dims[rank - 1] == sums->type->dims[1]
                                                 : rank == 1 && sums->type->rank > 1))
            matrix = sums->type;
    }
    if (!matrix)
        return NULL;
    Op *matrices[3], draft = *op;
    for (int i = 0; i < op->operand_count; i++)
        matrices[i] = build_reshape(builder, operands[i], matrix->rank, matrix->dims);
    draft.type = type_with_element(builder->ir, matrix, op->type->element);
    return build_reshape(builder, build_like(builder, &draft, matrices, NULL, NULL), op->type->rank,
                         op->type->dims);
}

// Arithmetic on a short list of scalars, such as a cross product, is done on each of them. With
// many trips at once, the list then needn't be interleaved and taken apart again.
static Op *simplify_on_list(Builder *builder, const Op *op, Op *const *operands) {
    enum { MOST_ENTRIES = 4 };
    int count = (int)op->type->count;
    bool has_list = false;
    for (int i = 0; op_is_elementwise(op->kind) && i < op->operand_count; i++)
        has_list |= operands[i]->kind == OP_CONCAT && operands[i]->operand_count == count;
    if (!has_list || op->type->rank != 1 || op->type->count > MOST_ENTRIES || op_is_math(op->kind))
        return NULL;
    Op *results[MOST_ENTRIES];
    for (int entry = 0; entry < count; entry++) {
        Op *own[3];
        for (int i = 0; i < op->operand_count; i++) {
            View view = view_index(builder->ir, operands[i]->type, 0, entry);
            own[i] = operands[i]->kind == OP_CONCAT
                         ? simplify_view_of_concat(builder, operands[i], &view)
                         : NULL;
            own[i] = own[i] ? own[i] : build_view(builder, operands[i], &view);
        }
        results[entry] = build_elementwise_as(builder, op, own);
    }
    return build_stack(builder, results, count, 0);
}

static Op *build_filled(Ir *ir, const Type *type, Scalar value) {
    return build_constant(ir, constant_uniform(ir, type, value));
}

Op *simplify(Builder *builder, const Op *op, Op *const *operands, const View *view) {
    if (!op->operand_count)
        return NULL;
    Op *a = operands[0], *b = op->operand_count > 1 && !view ? operands[1] : NULL;
    if ((op->kind == OP_VIEW || op->kind == OP_GATHER) && op_is_uniform(a))
        return build_filled(builder->ir, op->type, constant_at(a->constant, 0));
    if (op->kind == OP_VIEW && view && a->kind == OP_CONSTANT)
        return simplify_progression(builder, a, view);
    if (op->kind == OP_VIEW)
        return view && a->kind == OP_CONCAT ? simplify_view_of_concat(builder, a, view) : NULL;
    if (op->kind == OP_GATHER && b) {
        Op *slices = simplify_gather(builder, a, b);
        slices = slices ? slices : simplify_moving_gather(builder, a, b);
        return slices ? slices : simplify_permutation(builder, a, b);
    }
    if (op->kind == OP_MMUL)
        return simplify_mmul(builder, op, operands);
    if (op->kind == OP_REDUCE)
        return simplify_sum_of_list(builder, op, a);
    Op *before_reshape = simplify_reshaped_product(builder, op, operands);
    if (before_reshape)
        return before_reshape;
    Op *listed = simplify_on_list(builder, op, operands);
    if (listed)
        return listed;
    if (op->kind == OP_CONVERT)
        return simplify_convert(builder, op->type->element, a);
    if (op->kind == OP_BITCAST && a->kind == OP_BITCAST)
        return build_bitcast(builder, op->type->element, a->operands[0]);
    if (op->kind == OP_NEG && a->kind == OP_SUB && !element_is_float(a->type->element) &&
        is(a->operands[0], 0))
        return a->operands[1];
    if (!b || !op_is_elementwise(op->kind))
        return NULL;
    switch (op->kind) {
    case OP_SUB:
    case OP_SUB_SAT: return is(b, 0) ? a : NULL;
    case OP_SHL:
    case OP_SHR: return is(b, 0) || is(a, 0) ? a : NULL;
    case OP_DIV: return is(b, 1) ? a : NULL;
    case OP_SELECT: return simplify_select(builder, a, b, operands[2]);
    case OP_MAC:
    case OP_MSC: return simplify_mac(builder, op->kind, a, b, operands[2]);
    default: break;
    }
    Op *simple = simplify_commuting(builder, op->kind, a, b);
    return simple ? simple : simplify_commuting(builder, op->kind, b, a);
}

Op *inverse_permutation(Ir *ir, const Op *indices, int64_t count) {
    if (indices->kind != OP_CONSTANT || indices->type->rank != 1 || indices->type->count != count ||
        !range_proves_index(indices, count - 1))
        return NULL;
    int32_t *inverse = arena_array(ir->arena, int32_t, count);
    for (int32_t i = 0; i < count; i++)
        inverse[constant_at(indices->constant, i).i] = i;
    for (int64_t i = 0; i < count; i++)
        if (constant_at(indices->constant, inverse[i]).i != i)
            return NULL;
    return build_constant(
        ir, constant_array(ir, type_with_element(ir, indices->type, ELEMENT_I32), inverse));
}

Op *uniform_scalar(Ir *ir, const Op *op) {
    return build_filled(ir, type_scalar(ir, op->type->element), constant_at(op->constant, 0));
}

Op *simplify_by_range(Ir *ir, Op *value) {
    if (value->kind == OP_CONSTANT || element_is_float(value->type->element) ||
        value->range.low != value->range.high)
        return value;
    return build_filled(ir, value->type, (Scalar){.i = value->range.low});
}
