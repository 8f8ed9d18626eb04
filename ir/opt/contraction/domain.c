// Within a bound, its form is taken as a new axis that has just the allowed entries, in the place
// of one of the form's own. Whatever then no longer depends on the others is known over its domain.
#include "ir/opt/contraction/domain.h"

#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TESTS = 64, MOST_MASK_ENTRIES = 1 << 22, LEAST_SHARE = 3 };

// Raising.

// Adds that `index` is 0 or more.
static void domain_require(TensorBuilder *t, Domain *domain, const TensorIndex *index) {
    int64_t unit = 0, offset = index->start.offset;
    vec_each (own, &index->steps)
        unit = gcd64(unit, own->step);
    TensorIndex form = {0};
    vec_each (own, &index->steps)
        vec_push(t->arena, &form.steps, (AxisStep){own->axis, own->step / max64(unit, 1)});
    Range reach = index_reach(&form);
    int64_t least = unit ? -floor_divide(offset, unit) : offset < 0;
    if (least <= reach.low)
        return;
    vec_each (bound, &domain->bounds)
        for (int sign = -1; sign <= 1; sign += 2) {
            TensorIndex gap = form;
            if (!index_add(t, &gap, &bound->form, -sign) || gap.steps.count)
                continue;
            if (sign > 0)
                bound->allowed.low = max64(bound->allowed.low, least);
            else
                bound->allowed.high = min64(bound->allowed.high, -least);
            return;
        }
    // The form rises with its longest axis, as the entries of a padded array then do.
    const AxisStep *longest = NULL;
    vec_each (own, &form.steps)
        longest = longest && longest->axis->length >= own->axis->length ? longest : own;
    DomainBound bound = {form, {least, reach.high}};
    if (longest && longest->step < 0) {
        bound = (DomainBound){.allowed = {-reach.high, -least}};
        index_add(t, &bound.form, &form, -1);
    }
    vec_push(t->arena, &domain->bounds, bound);
}

static bool is_small(const TensorIndex *index) {
    bool small = !index->start.count && llabs(index->start.offset) <= MOST_MASK_ENTRIES;
    vec_each (own, &index->steps)
        small = small && llabs(own->step) <= MOST_MASK_ENTRIES / own->axis->length;
    return small;
}

// Adds that `low + margin <= high`. Either may be the least or greatest of two, as a bound is.
static bool require_order(Raiser *r, Domain *domain, const Op *low, const Op *high, int margin,
                          int *budget) {
    if (--*budget < 0 || !element_is_integer(low->type->element))
        return false;
    if (low->kind == OP_MAX)
        return require_order(r, domain, low->operands[0], high, margin, budget) &&
               require_order(r, domain, low->operands[1], high, margin, budget);
    if (high->kind == OP_MIN)
        return require_order(r, domain, low, high->operands[0], margin, budget) &&
               require_order(r, domain, low, high->operands[1], margin, budget);
    TensorIndex gap, taken;
    if (!raise_index(r, high, &gap) || !raise_index(r, low, &taken) ||
        !index_add(&r->t, &gap, &taken, -1) || !is_small(&gap))
        return false;
    gap.start.offset -= margin;
    domain_require(&r->t, domain, &gap);
    return true;
}

static const Tensor *both(TensorBuilder *t, const Tensor *a, const Tensor *b) {
    return a ? tensor_apply(t, OP_AND, ELEMENT_BOOL, a, b, NULL) : b;
}

static bool require_test(Raiser *r, Domain *domain, const Op *test, bool holds, int *budget) {
    if (--*budget < 0)
        return false;
    if (test->range.low == holds && test->range.high == holds)
        return true;
    if (test->kind == OP_NOT)
        return require_test(r, domain, test->operands[0], !holds, budget);
    if (test->kind == (holds ? OP_AND : OP_OR))
        return require_test(r, domain, test->operands[0], holds, budget) &&
               require_test(r, domain, test->operands[1], holds, budget);
    if ((test->kind == OP_LT || test->kind == OP_LE) &&
        require_order(r, domain, test->operands[!holds], test->operands[holds],
                      (test->kind == OP_LT) == holds, budget))
        return true;
    const Tensor *value = raise_value(r, test, NULL);
    if (value)
        domain->condition =
            both(&r->t, domain->condition,
                 holds ? value : tensor_apply(&r->t, OP_NOT, ELEMENT_BOOL, value, NULL, NULL));
    return value;
}

bool raise_domain(Raiser *r, const Op *op, Domain *domain) {
    const LoopAnalysis *nest = r->t.nest;
    int budget = MOST_TESTS;
    *domain = (Domain){0};
    for (const Op *around; r->takes_domains && (around = loop_parent(nest, op)); op = around) {
        const TensorAxis *axis = pointer_map_get(&r->loop_axes, around);
        if (around->kind == OP_IF &&
            (branch_is_unlikely(around) ||
             !require_test(r, domain, around->operands[0], !loop_side(nest, op), &budget)))
            return false;
        if (axis && axis->is_bounded &&
            !(require_order(r, domain, around->operands[0], around, 0, &budget) &&
              require_order(r, domain, around, around->operands[1], 1, &budget)))
            return false;
    }
    vec_each (bound, &domain->bounds)
        if (bound->allowed.high <= bound->allowed.low)
            return false;
    return true;
}

bool domain_is_dense(const Domain *domain) {
    vec_each (bound, &domain->bounds) {
        Range reach = index_reach(&bound->form);
        if (LEAST_SHARE * (bound->allowed.high - bound->allowed.low + 1) <= reach.high - reach.low)
            return false;
    }
    return true;
}

// Changing axes.

// The new axis of a bound, and the old one that it replaces, as an index of it and of the others.
typedef struct {
    TensorAxis *axis, *replaced;
    TensorIndex value;
    Axes others;
} AxisChange;

static bool change_of(TensorBuilder *t, const DomainBound *bound, AxisChange *change) {
    *change = (AxisChange){.axis = axis_new(t, bound->allowed.high - bound->allowed.low + 1)};
    vec_each (own, &bound->form.steps)
        if (!change->replaced && llabs(own->step) == 1)
            change->replaced = own->axis;
        else
            vec_push(t->arena, &change->others, own->axis);
    if (!change->replaced)
        return false;
    int64_t sign = index_step(&bound->form, change->replaced);
    TensorIndex rest = index_of_axis(t, change->axis);
    rest.start.offset = bound->allowed.low;
    change->value = index_of_axis(t, change->replaced);
    return index_add(t, &rest, &bound->form, -1) && index_add(t, &change->value, &rest, sign);
}

bool check_always_passes(Raiser *r, const Op *check) {
    TensorBuilder *t = &r->t;
    Domain domain;
    TensorIndex index;
    if (check->operands[0]->type->rank || !raise_domain(r, check, &domain) ||
        !raise_index(r, check->operands[0], &index))
        return false;
    vec_each (bound, &domain.bounds) {
        AxisChange change;
        TensorIndex changed = index;
        bool helps = change_of(t, bound, &change) &&
                     index_substitute(t, &changed, change.replaced, &change.value);
        vec_each (other, &change.others)
            helps = helps && !index_step(&changed, *other);
        index = helps ? changed : index;
    }
    return index_is_below(&index, check->check.last + 1);
}

// Puts `value` in the place of an axis, whose entries become a bound.
static bool replace_axis(TensorBuilder *t, Domain *domain, Contraction *c, TensorAxis *axis,
                         const TensorIndex *value) {
    TensorIndex room = {.start.offset = axis->length - 1};
    index_add(t, &room, value, -1);
    domain_require(t, domain, value);
    domain_require(t, domain, &room);
    bool is_product = c->right;
    c->left = tensor_substitute(t, c->left, axis, value);
    c->right = tensor_substitute(t, c->right, axis, value);
    return c->left && (c->right || !is_product);
}

// The same entries of an axis, last first.
static TensorIndex backwards(TensorBuilder *t, TensorAxis *axis) {
    TensorIndex index = index_of_axis(t, axis);
    index.steps.items[0].step = -1;
    index.start.offset = axis->length - 1;
    return index;
}

bool gather_terms(TensorBuilder *t, Domain *domain, Contraction *c, const Tensor **stored,
                  int axis) {
    const TensorIndex *index = &(*stored)->indices[axis];
    const AxisStep *steps = index->steps.items;
    if (index->steps.count != 2 || steps[0].step != 1 || steps[1].step != 1)
        return index->steps.count < 2;
    int longer = steps[1].axis->length > steps[0].axis->length;
    TensorAxis *n = steps[longer].axis, *k = steps[!longer].axis;
    TensorAxis *m = axis_new(t, n->length + k->length - 1);
    m->loop = n->loop;
    // The outer of their loops sets the order of the terms, and k falls as n rises.
    int of_n = axes_place(&c->reduced, n), of_k = axes_place(&c->reduced, k);
    bool falls = of_n >= 0 && (of_k < 0 || of_n < of_k);
    Axes reduced = {0};
    vec_each (own, &c->reduced)
        if (*own != (falls ? k : n))
            vec_push(t->arena, &reduced, *own == n ? k : *own);
    c->reduced = reduced;
    TensorIndex tap = falls ? backwards(t, k) : index_of_axis(t, k), sample = index_of_axis(t, m);
    index_add(t, &sample, &tap, -1);
    *stored = tensor_substitute(t, tensor_substitute(t, *stored, k, &tap), n, &sample);
    return *stored && replace_axis(t, domain, c, k, &tap) && replace_axis(t, domain, c, n, &sample);
}

bool follow_band(TensorBuilder *t, Domain *domain, Contraction *c) {
    Domain old = *domain;
    *domain = (Domain){0};
    vec_each (bound, &old.bounds) {
        TensorAxis **place = NULL;
        int count = 0;
        vec_each (axis, &c->reduced)
            if (index_step(&bound->form, *axis)) {
                place = axis;
                count++;
            }
        // Each bound must have a reduced axis to itself.
        if (count != 1 || llabs(index_step(&bound->form, *place)) != 1)
            return false;
        vec_each (other, &old.bounds)
            if (other != bound && index_step(&other->form, *place))
                return false;
        TensorAxis *taps = axis_new(t, bound->allowed.high - bound->allowed.low + 1), *own = *place;
        int64_t sign = index_step(&bound->form, own);
        TensorIndex rest = sign > 0 ? index_of_axis(t, taps) : backwards(t, taps);
        TensorIndex value = index_of_axis(t, own);
        rest.start.offset += bound->allowed.low;
        taps->loop = own->loop;
        *place = taps;
        if (!index_add(t, &rest, &bound->form, -1) || !index_add(t, &value, &rest, sign) ||
            !replace_axis(t, domain, c, own, &value))
            return false;
    }
    return domain_is_dense(domain);
}

Domain domain_split(TensorBuilder *t, Domain *domain, const Axes *axes) {
    Domain parts[2] = {0};
    if (domain->condition)
        parts[axes_within(t, axes, &domain->condition->axes).count > 0].condition =
            domain->condition;
    vec_each (bound, &domain->bounds) {
        bool depends = false;
        vec_each (own, &bound->form.steps)
            depends |= axes_have(axes, own->axis);
        vec_push(t->arena, &parts[depends].bounds, *bound);
    }
    *domain = parts[0];
    return parts[1];
}

// Padding.

// Puts `filler` around the allowed entries along one axis, for all that the form reaches. `*index`
// becomes the index there.
static Op *build_padding(TensorBuilder *t, const DomainBound *bound, Op *array, int axis,
                         Op *filler, TensorIndex *index) {
    Range reach = index_reach(&bound->form);
    int64_t widths[] = {bound->allowed.low - reach.low, 0, reach.high - bound->allowed.high};
    Op *parts[COUNT_OF(widths)];
    int count = 0;
    for (int i = 0; i < COUNT_OF(widths); i++) {
        Type shape = *array->type;
        shape.dims[axis] = widths[i];
        if (i == 1 || widths[i])
            parts[count++] = i == 1 ? array
                                    : build_broadcast(&t->builder, filler,
                                                      type_array(t->builder.ir, shape.element,
                                                                 shape.rank, shape.dims));
    }
    *index = bound->form;
    index->start.offset = -reach.low;
    return build_concat(&t->builder, parts, count, axis);
}

const Tensor *domain_mask(TensorBuilder *t, const Domain *domain) {
    Ir *ir = t->builder.ir;
    const Tensor *mask = domain->condition;
    vec_each (bound, &domain->bounds) {
        int64_t length = bound->allowed.high - bound->allowed.low + 1;
        Op *inside = build_broadcast(&t->builder, build_integer(ir, ELEMENT_BOOL, true),
                                     type_array(ir, ELEMENT_BOOL, 1, &length));
        TensorIndex *index = arena_new(t->arena, TensorIndex);
        Op *all = build_padding(t, bound, inside, 0, build_integer(ir, ELEMENT_BOOL, false), index);
        mask = both(t, mask, tensor_leaf(t, NULL, all, index));
    }
    return mask;
}

// Returns the padded factor, or NULL. `*inside` becomes its values within the bounds, and each
// bound that it took is marked in `taken`.
static const Tensor *pad_factor(TensorBuilder *t, const Domain *domain, Op *filler,
                                const Tensor **inside, bool *taken) {
    const Tensor *factor = *inside;
    Axes changed = {0};
    const DomainBound *bounds[MAX_RANK];
    for (int i = 0; i < domain->bounds.count && changed.count < MAX_RANK; i++) {
        AxisChange change;
        if (!change_of(t, &domain->bounds.items[i], &change))
            continue;
        const Tensor *own = tensor_substitute(t, *inside, change.replaced, &change.value);
        if (!own || own == *inside || axes_within(t, &own->axes, &change.others).count)
            continue;
        *inside = own;
        bounds[changed.count] = &domain->bounds.items[i];
        vec_push(t->arena, &changed, change.axis);
        taken[i] = true;
    }
    Axes axes = tensor_layout(t, *inside, &(*inside)->axes);
    if (axes.count > MAX_RANK || !tensor_is_in_range(t, *inside) ||
        axes_without(t, &changed, &axes).count)
        return NULL;
    if (!changed.count)
        return factor;
    Element narrow =
        filler->range.low || filler->range.high ? factor->element : tensor_narrowest(*inside);
    Op *array = build_tensor(t, tensor_convert(t, narrow, tensor_unwidened(*inside)), &axes, NULL);
    filler = build_convert(&t->builder, narrow, filler);
    TensorIndex *indices = arena_array(t->arena, TensorIndex, axes.count);
    for (int i = 0; i < axes.count; i++) {
        int place = axes_place(&changed, axes.items[i]);
        indices[i] = index_of_axis(t, axes.items[i]);
        array = place < 0 ? array : build_padding(t, bounds[place], array, i, filler, &indices[i]);
    }
    const Tensor *leaf = tensor_leaf(t, build_packed(t, "padded", array), NULL, indices);
    return leaf ? tensor_convert(t, factor->element, leaf) : NULL;
}

static bool are_all(const bool *flags, int count) {
    while (count && flags[count - 1])
        count--;
    return !count;
}

const Tensor *pad_tensor(TensorBuilder *t, const Domain *domain, const Tensor *tensor, Op *filler) {
    bool *taken = arena_array(t->arena, bool, domain->bounds.count);
    const Tensor *padded = pad_factor(t, domain, filler, &tensor, taken);
    return are_all(taken, domain->bounds.count) ? padded : NULL;
}

// Floats.

static Op *any_of(Builder *builder, Op *flags) {
    return build_reduce(builder, OP_OR, build_reshape(builder, flags, 1, &flags->type->count), 0);
}

static Op *values_of(TensorBuilder *t, const Tensor *tensor, Element element) {
    Axes axes = tensor_layout(t, tensor, &tensor->axes);
    return build_tensor(t, tensor_convert(t, element, tensor), &axes, NULL);
}

// A sum that doesn't begin as -0.0 can become one only if a fused product is rounded to it. None
// is, if each factor is 0 or so large that every product is a multiple of the least subnormal.
static Op *could_differ(TensorBuilder *t, const Contraction *c, const Tensor *const *factors,
                        const bool *meets_zeros, const Tensor *acc) {
    Builder *builder = &t->builder;
    Ir *ir = builder->ir;
    Element bits = element_integer(element_bytes(c->element), true);
    Op *risk =
        any_of(builder, build_binary(builder, OP_EQ,
                                     build_bitcast(builder, bits, values_of(t, acc, c->element)),
                                     build_integer(ir, bits, least_of(bits))));
    for (int side = 0; side < 2; side++) {
        Op *size = build_unary(builder, OP_ABS, values_of(t, factors[side], c->element));
        Op *flags = build_integer(ir, ELEMENT_BOOL, false);
        if (c->order.rounding == PRODUCT_FUSED) {
            Op *least = build_float(ir, c->element, c->element == ELEMENT_F32 ? 0x1p-51 : 0x1p-485);
            flags =
                build_binary(builder, OP_AND, build_binary(builder, OP_LT, size, least),
                             build_binary(builder, OP_NE, size, build_float(ir, c->element, 0)));
        }
        Op *finite = build_binary(builder, OP_LT, size, build_float(ir, c->element, INFINITY));
        if (meets_zeros[side])
            flags = build_binary(builder, OP_OR, flags, build_unary(builder, OP_NOT, finite));
        risk = build_binary(builder, OP_OR, risk, any_of(builder, flags));
    }
    return risk;
}

// The factor where `condition` holds, and else zero. NULL if it lacks an axis of that, or if too
// few entries of the other factor use each of its own to pay for a copy.
static const Tensor *mask_factor(TensorBuilder *t, const Tensor *condition, const Tensor *factor,
                                 const Tensor *other) {
    enum { LEAST_USES = 8 };
    if (!factor || !other || axes_without(t, &condition->axes, &factor->axes).count)
        return NULL;
    Axes users = axes_without(t, &other->axes, &factor->axes);
    if (axes_count(&users) < LEAST_USES)
        return NULL;
    Element narrow = tensor_narrowest(factor);
    const Tensor *zero = tensor_of_scalar(t, build_integer(t->builder.ir, narrow, 0));
    const Tensor *kept = tensor_convert(t, narrow, tensor_unwidened(factor));
    return tensor_convert(t, factor->element,
                          tensor_apply(t, OP_SELECT, narrow, condition, kept, zero));
}

bool pad_factors(TensorBuilder *t, const Domain *domain, Contraction *c, const Tensor *acc,
                 Op **inexact) {
    bool is_float = keeps_order(t, c->element);
    if (is_float && (element_bytes(c->element) < 4 || c->order.partials > 1 ||
                     (c->spelling == WRITTEN_MMUL && c->left->element == ELEMENT_BF16)))
        return false;
    bool *taken = arena_array(t->arena, bool, domain->bounds.count);
    const Tensor *inside[] = {c->left, c->right};
    if (domain->condition) {
        int side = axes_without(t, &domain->condition->axes, &c->left->axes).count > 0;
        inside[side] = mask_factor(t, domain->condition, inside[side], inside[!side]);
        if (!inside[side])
            return false;
    }
    // Adding -0.0 changes nothing, and nor does subtracting 0.0.
    Op *zero = build_float(t->builder.ir, c->element, c->right || c->negative ? 0.0 : -0.0);
    const Tensor *left = pad_factor(t, domain, zero, &inside[0], taken);
    const Tensor *right = c->right ? pad_factor(t, domain, zero, &inside[1], taken) : NULL;
    bool pads = left && (right || !c->right) && are_all(taken, domain->bounds.count);
    if (pads && is_float && right)
        *inexact = could_differ(t, c, inside, (bool[]){right != c->right, left != c->left}, acc);
    c->left = left;
    c->right = right;
    return pads;
}
