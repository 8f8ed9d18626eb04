// Takes a sum apart into its terms, and raises each as a contraction.
//
// Integers wrap, so their sums may be regrouped at will. A sum of floats is opened only along the
// one chain in which each term is added to all those before it.
#include "ir/opt/contraction/raise.h"

#include "ir/complex.h"
#include "ir/range.h"

enum { LEAST_TERMS = 8, MOST_TERMS = 4096, MOST_NESTED_SUMS = 8 };

typedef struct {
    const Op *op;
    bool is_link; // the term is the product of this OP_MAC or its like, without its `acc`
    bool negative;
} Addend;

typedef VEC(Addend) Addends;

static bool is_link(const Op *op) {
    return op->kind == OP_MAC || op->kind == OP_MSC || op->kind == OP_MMUL ||
           op->kind == OP_COMPLEX_MAC || op->kind == OP_COMPLEX_MSC;
}

bool op_adds(const Op *op) {
    return is_link(op) || op->kind == OP_ADD || op->kind == OP_SUB;
}

static bool is_own(const Raiser *r, const Op *op) {
    return raiser_has(r, op) && r->uses[op->id].count == 1 && !pointer_map_get(&r->expanded, op);
}

// The operand of a float addition that is the sum so far.
static int chain_side(const Op *op) {
    return op->kind == OP_ADD && op->operands[0]->kind == OP_MUL && op->operands[1]->kind != OP_MUL;
}

static bool is_unordered_sum(const Raiser *r, const Op *op) {
    return op->kind == OP_REDUCE && op->reduce.combine == OP_ADD &&
           !keeps_order(&r->t, op->type->element);
}

static bool is_zero(const Raiser *r, const Op *op) {
    if (element_is_float(op->type->element))
        return r->t.regroups_floats && op_is_uniform(op) && constant_at(op->constant, 0).f == 0;
    return !op->range.low && !op->range.high;
}

// The terms, last first. False if there are too many.
static bool collect(const Raiser *r, const Op *root, Addends *addends) {
    Addends open = {0};
    vec_push(r->t.arena, &open, (Addend){root, false, false});
    bool regroups = !keeps_order(&r->t, root->type->element);
    for (int steps = 0; open.count; steps++) {
        Addend next = open.items[--open.count];
        const Op *op = next.op;
        if (steps > 2 * MOST_TERMS)
            return false;
        if (!op_adds(op) || (op != root && !is_own(r, op)) || !(regroups || !open.count)) {
            if (op == root || !is_zero(r, op))
                vec_push(r->t.arena, addends, next);
            continue;
        }
        int side = regroups ? 0 : chain_side(op);
        bool negative = next.negative ^
                        (op->kind == OP_SUB || op->kind == OP_MSC || op->kind == OP_COMPLEX_MSC);
        vec_push(r->t.arena, &open, (Addend){op->operands[side], false, next.negative});
        if (is_link(op))
            vec_push(r->t.arena, addends, (Addend){op, true, negative});
        else
            vec_push(r->t.arena, &open, (Addend){op->operands[!side], false, negative});
    }
    return true;
}

// Whether the sum that uses `op` takes it apart too.
static bool is_part(const Raiser *r, const Op *op) {
    const Op *user = r->uses[op->id].user;
    if (!is_own(r, op) || (is_link(user) && user->operands[0] != op))
        return false;
    if (keeps_order(&r->t, op->type->element))
        return op_adds(op) && op_adds(user) && user->operands[chain_side(user)] == op;
    return (op_adds(user) && (op_adds(op) || is_unordered_sum(r, op))) ||
           (is_unordered_sum(r, op) && is_unordered_sum(r, user));
}

bool is_long_sum(const Raiser *r, const Op *op) {
    if ((!op_adds(op) && op->kind != OP_REDUCE) || is_part(r, op))
        return false;
    Addends addends = {0};
    if (!collect(r, op, &addends))
        return false;
    vec_each (addend, &addends)
        if (addend->is_link ? addend->op->kind == OP_MMUL
                            : addend->op->kind == OP_REDUCE &&
                                  (addend->op == op || is_unordered_sum(r, addend->op)))
            return true;
    return addends.count >= LEAST_TERMS;
}

// Terms that are alike get the same axes, so that they can be compared.
typedef struct {
    Raiser *r;
    Map axes;
    const Op *root;
    Contractions terms;
    int depth;
} SumRaiser;

static TensorIndex reduced_index(SumRaiser *s, Contraction *c, int64_t length) {
    TensorBuilder *t = &s->r->t;
    int64_t key[] = {c->reduced.count, length};
    TensorAxis **axis = (TensorAxis **)map_slot(t->arena, &s->axes, key, sizeof key);
    if (!*axis)
        *axis = axis_new(t, length);
    if (*axis)
        vec_push(t->arena, &c->reduced, *axis);
    return index_of_axis(t, *axis);
}

static bool raise_factors(SumRaiser *s, Contraction *c, Op *const *factors, const TensorIndex *left,
                          const TensorIndex *right) {
    c->left = raise_value(s->r, factors[0], left);
    c->right = c->left ? raise_value(s->r, factors[1], right) : NULL;
    vec_push(s->r->t.arena, &s->terms, *c);
    return c->right;
}

static bool raise_mmul(SumRaiser *s, Contraction *c, const Op *op, const TensorIndex *at) {
    TensorIndex k = reduced_index(s, c, op->operands[2]->type->dims[0]);
    TensorIndex *both =
        arena_copy(s->r->t.arena, (TensorIndex[]){at[0], k, k, at[1]}, 4 * sizeof(TensorIndex));
    c->spelling = WRITTEN_MMUL;
    c->order = op->order;
    return raise_factors(s, c, op->operands + 1, both, both + 2);
}

// The two real terms that complex.h describes. Only the estimate has such a product taken apart: a
// CPU's is so already, and an export needs it whole.
static bool raise_complex(SumRaiser *s, Contraction *c, const Op *op, const TensorIndex *at) {
    TensorBuilder *t = &s->r->t;
    int last = op->type->rank - 1;
    size_t size = (size_t)op->type->rank * sizeof *at;
    TensorIndex *swapped = arena_copy(t->arena, at, size), *real = arena_copy(t->arena, at, size),
                *imaginary = arena_copy(t->arena, at, size);
    real[last] = (TensorIndex){0};
    swapped[last] = imaginary[last] = (TensorIndex){.start.offset = 1};
    Op *const *factors = op->operands + op->operand_count - 2;
    if (!t->regroups_floats || !index_add(t, &swapped[last], &at[last], -1) ||
        !raise_factors(s, c, factors, at, real) ||
        !raise_factors(s, c, factors, swapped, imaginary))
        return false;
    Op *signs = build_signs(&t->builder, c->element, 0);
    vec_last(&s->terms).right =
        tensor_apply(t, OP_MUL, c->element, c->right, tensor_leaf(t, NULL, signs, &at[last]), NULL);
    return true;
}

static int partials_of(const Op *reduce) {
    const Type *type = reduce->operands[0]->type;
    int64_t strides[MAX_RANK];
    type_strides(type, strides);
    return reduce_partials(type->dims[reduce->reduce.axis], strides[reduce->reduce.axis]);
}

// How many axes of its operand a reshape merges into `axis`, if that is all it does; else 0.
static int merged_axes(const Op *reshape, int axis) {
    const Type *from = reshape->operands[0]->type, *to = reshape->type;
    int count = from->rank - to->rank + 1;
    for (int i = 0; count > 0 && i < to->rank; i++)
        if (i != axis && to->dims[i] != from->dims[i < axis ? i : i + count - 1])
            return 0;
    return count > 0 ? count : 0;
}

// Gives what is reduced, and makes `*at` its indices. A reduction along several axes is one of a
// reshape.
static const Op *open_reduction(SumRaiser *s, Contraction *c, const Op *op,
                                const TensorIndex **at) {
    const Op *source = op->operands[0];
    int first = op->reduce.axis;
    int count = source->kind == OP_RESHAPE && is_own(s->r, source) ? merged_axes(source, first) : 0;
    source = count ? source->operands[0] : source;
    count += !count;
    TensorIndex *indices = arena_array(s->r->t.arena, TensorIndex, source->type->rank);
    for (int i = 0; i < source->type->rank; i++)
        indices[i] = i >= first && i < first + count ? reduced_index(s, c, source->type->dims[i])
                                                     : (*at)[i < first ? i : i - count];
    *at = indices;
    c->combine = op->reduce.combine;
    c->spelling = WRITTEN_REDUCE;
    return source;
}

// The factors of a product that has nothing added to it, or NULL.
static Op *const *factors_of(const Raiser *r, const Op *op) {
    bool is_integer = element_is_integer(op->type->element);
    if (!raiser_has(r, op) || pointer_map_get(&r->expanded, op))
        return NULL;
    if (is_integer && op->kind == OP_CONVERT && op->operands[0]->kind == OP_MUL &&
        op->operands[0]->exact && element_holds(op->type->element, op->operands[0]->type->element))
        return op->operands[0]->operands;
    if (op->kind == OP_MAC && op_is_uniform(op->operands[0]) &&
        !constant_at(op->operands[0]->constant, 0).u)
        return op->operands + 1;
    return op->kind == OP_MUL ? op->operands : NULL;
}

static bool is_whole(const Op *access) {
    return view_is_whole(access->access.view, access->access.variable->type);
}

static bool is_complex_product(const Raiser *r, const Op *op) {
    return op->kind == OP_COMPLEX_MUL && r->t.regroups_floats && raiser_has(r, op);
}

// Whether each is a product, or a sum that may have some.
static bool are_products(const Raiser *r, const Addends *addends) {
    vec_each (addend, addends)
        if (!addend->is_link && !factors_of(r, addend->op) && !is_complex_product(r, addend->op) &&
            !is_unordered_sum(r, addend->op))
            return false;
    return addends->count;
}

// If `load` is of a local that loops have just added products to, from zero, this gives those, and
// makes the loops reduced axes.
static bool open_partial_sum(Raiser *r, Contraction *c, const Op *load, Addends *terms) {
    const LoopAnalysis *nest = r->t.nest;
    const Variable *variable = load->access.variable;
    const VariableAccesses *used = loop_accesses(nest, variable);
    const Op *const *all = used->accesses.items;
    if (variable->role != ROLE_LOCAL || variable->scheduled || r->accesses[variable->id] != 4 ||
        used->accesses.count != 4 || all[3] != load || all[0]->kind != OP_STORE ||
        all[1]->kind != OP_LOAD || all[2]->kind != OP_STORE || !is_whole(all[0]) ||
        !is_whole(all[1]) || !is_whole(all[2]) || !is_whole(load))
        return false;
    const Op *first = all[0], *old = all[1], *update = all[2], *around = loop_parent(nest, load);
    Addends addends = {0};
    if (!is_zero(r, first->operands[0]) || loop_parent(nest, first) != around ||
        around->kind != OP_FOR || loop_parent(nest, old) != loop_parent(nest, update) ||
        !is_own(r, old) || !collect(r, update->operands[0], &addends))
        return false;
    vec_each (addend, &addends)
        if (addend->op != old || addend->negative)
            vec_push(r->t.arena, terms, *addend);
    Axes loops = {0};
    for (const Op *loop = update; (loop = loop_parent(nest, loop)) != around;) {
        TensorAxis *axis = pointer_map_get(&r->loop_axes, loop);
        if (!axis || !constant_trips(loop))
            return false;
        vec_push(r->t.arena, &loops, axis);
    }
    if (terms->count == addends.count || !are_products(r, terms))
        return false;
    loops = raised_loops(r, &loops);
    c->reduced = axes_union(&r->t, &loops, &c->reduced);
    c->spelling = WRITTEN_ELEMENTWISE;
    vec_push(r->t.arena, &r->opened, first);
    vec_push(r->t.arena, &r->opened, update);
    return true;
}

// Whether a term that may be regrouped is itself a sum of products, which this gives.
static bool open_inner_sum(Raiser *r, Contraction *c, const Op *op, Addends *terms) {
    if (keeps_order(&r->t, c->element) || c->combine != OP_ADD || !is_own(r, op))
        return false;
    if (op->kind == OP_LOAD)
        return r->t.nest && open_partial_sum(r, c, op, terms);
    return op_adds(op) && !factors_of(r, op) && collect(r, op, terms) && are_products(r, terms);
}

static bool raise_addends(SumRaiser *s, Contraction outer, const Addends *addends,
                          const TensorIndex *at);

static bool raise_addend(SumRaiser *s, Contraction *c, Addend addend, const TensorIndex *at);

// Whether the last reduced axis of `c` runs along a list, such as `[a[k] * b[k] for k in 0..K]`.
static bool is_list(const SumRaiser *s, const Contraction *c, const Op *op, const TensorIndex *at) {
    if (op->kind != OP_CONCAT || op->operand_count != op->type->dims[op->axis] ||
        op->operand_count < LEAST_TERMS || !is_own(s->r, op) || !c->reduced.count)
        return false;
    return c->spelling == WRITTEN_REDUCE && s->depth == 1 && at[op->axis].steps.count == 1 &&
           at[op->axis].steps.items->axis == vec_last(&c->reduced);
}

// The axes of its entries take the place of that one. False unless they differ by even steps.
static bool raise_list(SumRaiser *s, Contraction *c, const Op *list, const TensorIndex *at) {
    Raiser *r = s->r;
    TensorIndex *first = arena_copy(r->t.arena, at, (size_t)list->type->rank * sizeof *at);
    first[list->axis] = (TensorIndex){0};
    SumRaiser entries = {.r = r, .root = s->root, .depth = s->depth + 1};
    for (int i = 0; i < list->operand_count; i++) {
        Contraction entry = {.element = c->element, .combine = c->combine};
        if (!raise_addend(&entries, &entry, (Addend){.op = list->operands[i]}, first) ||
            entries.terms.count != i + 1 || vec_last(&entries.terms).reduced.count ||
            vec_last(&entries.terms).negative)
            return false;
    }
    Contractions rolled = roll_contractions(&r->t, &entries.terms);
    c->reduced.count--;
    vec_each (axis, &rolled.items->reduced) {
        (*axis)->unrolled = false;
        vec_push(r->t.arena, &c->reduced, *axis);
    }
    c->order.rounding = rolled.items->order.rounding;
    c->left = rolled.items->left;
    c->right = rolled.items->right;
    vec_push(r->t.arena, &s->terms, *c);
    return rolled.count == 1;
}

// The product of which `op` is only a part or another shape, as the runs of a long `sum` are. `*at`
// becomes its indices. Or else `op`.
static const Op *viewed_product(Raiser *r, const Op *op, const TensorIndex **at) {
    const Op *source = op;
    const TensorIndex *indices = *at;
    for (; indices && is_own(r, source); source = source->operands[0])
        if (source->kind == OP_RESHAPE)
            indices = raise_split(r, source, indices);
        else if (source->kind == OP_VIEW && !view_repeats(source->access.view))
            indices = raise_view(r, source->access.view, indices);
        else
            break;
    if (!indices || !factors_of(r, source))
        return op;
    *at = indices;
    return source;
}

static bool raise_addend(SumRaiser *s, Contraction *c, Addend addend, const TensorIndex *at) {
    Raiser *r = s->r;
    const Op *op = addend.op;
    bool is_float = element_is_float(c->element);
    if (addend.is_link)
        return op->kind == OP_MMUL       ? raise_mmul(s, c, op, at)
               : op_is_complex(op->kind) ? raise_complex(s, c, op, at)
                                         : raise_factors(s, c, op->operands + 1, at, at);
    if (op == s->root && op->kind == OP_REDUCE) {
        if (is_float && op->reduce.combine != OP_ADD)
            return false;
        c->order.partials = keeps_order(&r->t, c->element) ? partials_of(op) : 0;
        op = open_reduction(s, c, op, &at);
    }
    while (c->combine == OP_ADD && is_unordered_sum(r, op) && is_own(r, op))
        op = open_reduction(s, c, op, &at);
    if (is_list(s, c, op, at))
        return raise_list(s, c, op, at);
    Addends inner = {0};
    if (open_inner_sum(r, c, op, &inner))
        return raise_addends(s, *c, &inner, at);
    if (is_complex_product(r, op))
        return raise_complex(s, c, op, at);
    op = viewed_product(r, op, &at);
    Op *const *factors = c->combine == OP_ADD ? factors_of(r, op) : NULL;
    if (factors && (op->kind != OP_MAC || is_float))
        c->order.rounding = op->kind == OP_MAC ? PRODUCT_FROM_ZERO : PRODUCT_ROUNDED;
    if (factors)
        return raise_factors(s, c, factors, at, at);
    c->left = raise_value(r, op, at);
    vec_push(r->t.arena, &s->terms, *c);
    return c->left;
}

// Each has the sign and the reduced axes of `outer` too.
static bool raise_addends(SumRaiser *s, Contraction outer, const Addends *addends,
                          const TensorIndex *at) {
    bool raised = ++s->depth <= MOST_NESTED_SUMS;
    for (int i = addends->count - 1; raised && i >= 0; i--) {
        Contraction c = outer;
        c.reduced = axes_union(&s->r->t, &outer.reduced, &(Axes){0});
        c.negative ^= addends->items[i].negative;
        raised = raise_addend(s, &c, addends->items[i], at);
    }
    s->depth--;
    return raised;
}

bool raise_sum(Raiser *r, const Op *op, const TensorIndex *at, Contractions *sum) {
    Addends addends = {0};
    SumRaiser s = {.r = r, .root = op};
    Contraction empty = {.element = op->type->element, .combine = OP_ADD};
    if (!collect(r, op, &addends) || !addends.count || !raise_addends(&s, empty, &addends, at))
        return false;
    *sum = roll_contractions(&r->t, &s.terms);
    if (keeps_order(&r->t, op->type->element) || sum->count < LEAST_TERMS)
        return true;
    // Each complex product left two terms, which belong to two runs.
    Contractions dealt = {0};
    for (int part = 0; part < 2; part++)
        for (int i = part; i < s.terms.count; i += 2)
            vec_push(r->t.arena, &dealt, s.terms.items[i]);
    dealt = roll_contractions(&r->t, &dealt);
    *sum = 2 * dealt.count < sum->count ? dealt : *sum;
    return true;
}
