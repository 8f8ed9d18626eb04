// Finds the axis in terms that were written out one by one, as `unroll for` does.
//
// `x[0:N] * 3 + x[1:N + 1] * 5 + x[2:N + 2] * 7` becomes the sum over t of `x[i + t] * taps[t]`.
// The terms of a 3 x 3 stencil take two rounds: one for each row, and one for the rows.
#include "ir/opt/contraction/raise.h"

enum { MOST_TERM_OPS = 64, FEW_ELEMENTS = 64 };

static bool are_parallel(const TensorIndex *a, const TensorIndex *b) {
    Affine gap = a->start;
    if (a->steps.count != b->steps.count || !affine_add(&gap, &b->start, -1) || gap.count)
        return false;
    vec_each (own, &a->steps)
        if (index_step(b, own->axis) != own->step)
            return false;
    return true;
}

static int64_t offset_between(const Tensor *from, const Tensor *to, int axis) {
    return to->indices[axis].start.offset - from->indices[axis].start.offset;
}

static bool is_constant(const Tensor *leaf) {
    return leaf->array && leaf->array->kind == OP_CONSTANT;
}

static bool have_one_source(const Tensor *a, const Tensor *b) {
    if (is_constant(a) && is_constant(b) && a->array->type == b->array->type &&
        a->array->type->count <= FEW_ELEMENTS)
        return constant_equal(a->array->constant, b->array->constant);
    return a->variable == b->variable && a->array == b->array;
}

bool leaves_equal(const Tensor *a, const Tensor *b) {
    bool equal = tensor_is_leaf(a) && tensor_is_leaf(b) && have_one_source(a, b);
    for (int i = 0; equal && i < tensor_source(a)->rank; i++)
        equal = are_parallel(&a->indices[i], &b->indices[i]) && !offset_between(a, b, i);
    return equal;
}

// Whether `later` is `place` times as far from `first` as `second` is, along one axis of the source
// at most. Small constants may differ freely instead.
static bool leaves_in_step(const Tensor *first, const Tensor *second, const Tensor *later,
                           int place) {
    const Type *source = tensor_source(first);
    bool is_shared = have_one_source(first, second) && have_one_source(first, later);
    if (!is_shared && !(is_constant(first) && is_constant(later) && source == later->array->type &&
                        source->count <= FEW_ELEMENTS && source->rank < MAX_AXES))
        return false;
    int moving = 0;
    for (int i = 0; i < source->rank; i++) {
        int64_t step = offset_between(first, second, i);
        moving += step != 0;
        if (!are_parallel(&first->indices[i], &later->indices[i]) ||
            offset_between(first, later, i) != place * step)
            return false;
    }
    return moving <= is_shared && first->axes.count < MAX_AXES;
}

// `second` has passed this test already, or is `later`.
static bool in_step(const Tensor *first, const Tensor *second, const Tensor *later, int place,
                    int *budget) {
    if (first == second && first == later)
        return true;
    if (!first || !later || --*budget < 0 || first->kind != later->kind ||
        first->element != later->element || first->kind == OP_SRS)
        return false;
    for (int i = 0; i < first->operand_count; i++)
        if (!in_step(first->operands[i], second->operands[i], later->operands[i], place, budget))
            return false;
    return !tensor_is_leaf(first) || leaves_in_step(first, second, later, place);
}

static bool continues_run(const Contraction *first, int place) {
    const Contraction *second = first + 1, *later = first + place;
    bool alike =
        first->negative == later->negative &&
        (first->order.rounding == later->order.rounding || !element_is_float(first->element)) &&
        first->spelling == later->spelling && first->order.partials <= 1 &&
        later->order.partials <= 1 && first->reduced.count == later->reduced.count;
    for (int i = 0; alike && i < first->reduced.count; i++)
        alike = first->reduced.items[i] == later->reduced.items[i];
    int budget = MOST_TERM_OPS;
    return alike && in_step(first->left, second->left, later->left, place, &budget) &&
           in_step(first->right, second->right, later->right, place, &budget);
}

static const Tensor *roll_leaves(TensorBuilder *t, const Tensor *const *run, TensorAxis *axis) {
    const Tensor *first = run[0];
    int count = (int)axis->length, rank = tensor_source(first)->rank;
    bool is_shared = true;
    for (int i = 1; i < count; i++)
        is_shared &= have_one_source(first, run[i]);
    TensorIndex *indices = arena_array(t->arena, TensorIndex, rank + 1);
    indices[0] = index_of_axis(t, axis);
    for (int i = 0; i < rank; i++) {
        indices[i + 1] = first->indices[i];
        index_add(t, &indices[i + 1], &indices[0], offset_between(first, run[1], i));
    }
    if (is_shared)
        return tensor_leaf(t, first->variable, first->array, indices + 1);
    Op **constants = arena_array(t->arena, Op *, count);
    for (int i = 0; i < count; i++)
        constants[i] = run[i]->array;
    return tensor_leaf(t, NULL, build_stack(&t->builder, constants, count, 0), indices);
}

// The tensor that is `run[i]` at entry i of `axis`. It has no Op, whose range would be that of one
// entry.
static const Tensor *roll(TensorBuilder *t, const Tensor *const *run, TensorAxis *axis) {
    const Tensor *first = run[0], *operands[3] = {0};
    bool same = true;
    for (int i = 1; i < axis->length; i++)
        same &= run[i] == first;
    if (same || tensor_is_leaf(first))
        return same ? first : roll_leaves(t, run, axis);
    for (int k = 0; k < first->operand_count; k++) {
        const Tensor **column = arena_array(t->arena, const Tensor *, axis->length);
        for (int i = 0; i < axis->length; i++)
            column[i] = run[i]->operands[k];
        operands[k] = roll(t, column, axis);
    }
    return tensor_apply(t, first->kind, first->element, operands[0], operands[1], operands[2]);
}

// `axes` has one axis for each depth and length, so that the runs of one round can be compared.
static Contraction roll_run(TensorBuilder *t, const Contraction *run, int count, Map *axes) {
    int key[] = {run->reduced.count, count};
    TensorAxis **slot = (TensorAxis **)map_slot(t->arena, axes, key, sizeof key);
    if (!*slot) {
        *slot = axis_new(t, count);
        (*slot)->unrolled = true;
    }
    TensorAxis *axis = *slot;
    const Tensor **factors = arena_array(t->arena, const Tensor *, 2 * count);
    for (int i = 0; i < count; i++) {
        factors[i] = run[i].left;
        factors[count + i] = run[i].right;
    }
    Contraction rolled = run[count - 1];
    rolled.left = roll(t, factors, axis);
    rolled.right = roll(t, factors + count, axis);
    rolled.reduced = axes_union(t, &(Axes){.items = &axis, .count = 1}, &run->reduced);
    return rolled;
}

Contractions roll_contractions(TensorBuilder *t, const Contractions *terms) {
    Contractions rolled = *terms;
    Map axes = {0};
    for (int before = 0; before != rolled.count;) {
        Contractions old = rolled;
        before = old.count;
        rolled = (Contractions){0};
        for (int at = 0, count; at < old.count; at += count) {
            const Contraction *run = &old.items[at];
            for (count = 1; at + count < old.count && continues_run(run, count);)
                count++;
            vec_push(t->arena, &rolled, count > 1 ? roll_run(t, run, count, &axes) : *run);
        }
    }
    return rolled;
}
