// Builds the statements of a nest for all its trips at once.
//
// A loop around a store is parallel if no trip touches another's elements. If instead its trips all
// add to the same elements and do nothing else with them, it is a reduced axis. A variable that
// each trip has to itself is expanded, with an axis for each loop around it.
#include "ir/opt/alias.h"
#include "ir/opt/contraction/contract_internal.h"
#include "ir/opt/contraction/domain.h"
#include "ir/opt/loop/independence.h"
#include "ir/walk.h"

enum { MOST_LATER_LOOPS = 64, MOST_RAISED_OPS = 1 << 15 };

static const LoopAnalysis *analysis_of(Distribution *d, const Op *loop) {
    if (loop == d->r.t.nest->loop)
        return d->r.t.nest;
    void **slot = pointer_map_slot(d->r.t.arena, &d->analyses, loop);
    if (!*slot)
        *slot = (void *)analyse_loop(d->r.t.arena, loop);
    return *slot;
}

// The loops around an Op of the nest, outermost first. False if it is in anything else.
static bool find_loops(Distribution *d, const Op *op, Axes *loops) {
    const Op *parent = loop_parent(d->r.t.nest, op);
    if (!parent)
        return true;
    TensorAxis *axis = pointer_map_get(&d->r.loop_axes, parent);
    bool is_passed =
        pointer_map_get(&d->tilers, parent) || (d->r.takes_domains && parent->kind == OP_IF);
    if (!(axis || is_passed) || !find_loops(d, parent, loops))
        return false;
    if (axis)
        vec_push(d->r.t.arena, loops, axis);
    return true;
}

static bool keeps_apart(Distribution *d, const Op *op, const Variable *variable) {
    const LoopAnalysis *loop = analysis_of(d, op);
    return !loop_may_carry(loop, loop_accesses(loop, variable));
}

// Whether the trips of a loop keep to their own elements of a variable.
static bool is_parallel(Distribution *d, const TensorAxis *axis, const Variable *variable) {
    const Expanded *expanded = pointer_map_get(&d->r.expanded, variable);
    if (expanded && axes_have(&expanded->loops, axis))
        return true;
    return keeps_apart(d, axis->loop, variable) &&
           (!axis->tiler || keeps_apart(d, axis->tiler, variable));
}

// Whether the loads that were raised would give the same if `user` made them for all trips at once.
// They may depend on earlier trips of `reduced` loops, through `sums`.
static bool loads_may_move(Distribution *d, const Op *user, const Axes *reduced,
                           const Variable *sums) {
    const LoopAnalysis *nest = d->r.t.nest;
    vec_each (load, &d->r.loads) {
        const Variable *variable = (*load)->access.variable;
        Axes loops = {0};
        if (!nest || !loop_changes(nest, variable))
            continue;
        if (pointer_map_get(&d->stayed, variable) || !loop_load_is_current(nest, *load, user) ||
            !find_loops(d, *load, &loops))
            return false;
        vec_each (axis, &loops)
            if (!(variable == sums && axes_have(reduced, *axis)) &&
                !is_parallel(d, *axis, variable))
                return false;
    }
    return true;
}

static void begin_raising(Distribution *d, const Op *op) {
    d->r.loads.count = d->r.opened.count = d->r.bordered.count = 0;
    d->r.has_guards = false;
    d->r.raised = (Map){0};
    d->r.budget = MOST_RAISED_OPS;
    d->r.t.builder.span = op->span;
}

// Whether it may be computed for all trips, even those that a domain leaves out.
static bool may_speculate(Distribution *d, const Tensor *tensor) {
    return !d->r.takes_domains || !tensor || tensor_is_in_range(&d->r.t, tensor);
}

static void note_moved(Distribution *d, const Op *store) {
    *pointer_map_slot(d->r.t.arena, &d->moved, store) = d;
}

// The partial sums that a moved statement took in are needed no more.
static void drop_opened(Distribution *d) {
    vec_each (store, &d->r.opened) {
        d->staying -= !pointer_map_get(&d->moved, *store);
        note_moved(d, *store);
    }
}

// Whether a schedule gains even if loops remain that fetch its results one by one. Those of two
// loops lie the wrong way for one of them, which only an OP_MMUL makes up for. And a few terms are
// best written out by the vectoriser, along with the rest of their loop.
static bool gains_alone(Distribution *d, const ContractionSchedule *s, const Axes *parallel) {
    return s->kind == SCHEDULE_MATRIX ||
           (raised_loops(&d->r, parallel).count < 2 &&
            (s->packs ? axes_count(&s->reduced) > FEW_WRITTEN_TERMS : !are_short(&s->reduced)));
}

// Whether a sum with a border is a small stencil along rows so long that the vectoriser will set
// their ends apart, and write out its taps. That needs no copy.
static bool is_better_uncopied(const Distribution *d, const ContractionSchedule *s) {
    enum { LONG_ROW = 32 };
    const TensorAxis *row = s->columns.count ? vec_last(&s->columns) : NULL;
    return d->pass->unit.registers && row && row->length >= LONG_ROW &&
           axes_have(&d->r.bordered, row) && (s->kind != SCHEDULE_MATRIX || !s->rows.count) &&
           (d->r.has_guards ? axes_count(&s->reduced) <= FEW_WRITTEN_TERMS
                            : are_short(&s->reduced));
}

// Whether a factor was built for all trips and so leaves the cache, though one trip of the
// outermost loop has enough rows for a good schedule.
static bool is_expanded_too_far(Distribution *d, const Contraction *c, const Tensor *factor) {
    enum { ENOUGH_ROWS = 64 };
    const Tensor *leaf = factor ? tensor_unwidened(factor) : NULL;
    if (!leaf || !tensor_is_leaf(leaf) || !d->r.t.nest || !d->pass->unit.registers ||
        type_bytes(tensor_source(leaf)) <= LEVEL2_BYTES)
        return false;
    bool is_new = leaf->array
                      ? leaf->array->id >= d->r.end
                      : leaf->variable->id >= d->pass->variable_count && !leaf->variable->packed;
    Axes rows = axes_without(&d->r.t, &leaf->axes, &c->reduced);
    vec_each (axis, &rows)
        if ((*axis)->loop == d->r.t.outermost)
            return is_new && axes_count(&rows) / (*axis)->length >= ENOUGH_ROWS;
    return false;
}

// Adds the terms to `acc`, which may be NULL. `order` has all of their parallel axes. It gives NULL
// if one has no schedule, or, outside a nest, if none gains.
static const Tensor *build_sum(Distribution *d, const Contractions *sum, const Tensor *acc,
                               const Axes *order) {
    TensorBuilder *t = &d->r.t;
    ContractionSchedule *schedules = arena_array(t->arena, ContractionSchedule, sum->count);
    Axes axes = acc ? acc->axes : (Axes){0};
    bool gains = false;
    for (int i = 0; i < sum->count; i++) {
        Contraction *c = &sum->items[i];
        if (!may_speculate(d, c->left) || !may_speculate(d, c->right))
            return NULL;
        axes = axes_union(t, &axes, &c->left->axes);
        axes = axes_union(t, &axes, c->right ? &c->right->axes : &axes);
        Axes parallel = axes_within(t, order, &axes);
        d->overflows_cache |=
            is_expanded_too_far(d, c, c->left) || is_expanded_too_far(d, c, c->right);
        simplify_factors(t, c, d->pass->unit);
        schedules[i] = choose_schedule(t, c, &parallel, d->pass->unit);
        if (schedules[i].kind == SCHEDULE_NONE || is_better_uncopied(d, &schedules[i]))
            return NULL;
        gains |= schedules[i].gains;
        d->gains_in_part |= schedules[i].gains && gains_alone(d, &schedules[i], &parallel);
    }
    if (!gains && !t->nest)
        return NULL;
    d->gains |= gains;
    for (int i = 0; i < sum->count; i++)
        acc = build_contraction(t, &sum->items[i], &schedules[i], acc);
    return acc;
}

// Computes a sum for all trips.
const Expanded *move_sum(Distribution *d, const Op *op) {
    Raiser *r = &d->r;
    begin_raising(d, op);
    Axes own = {0}, loops = {0};
    Contractions sum;
    Domain domain;
    if (!raise_domain(r, op, &domain) || domain.condition || !domain_is_dense(&domain) ||
        !raise_sum(r, op, raise_shape(r, op->type, &own), &sum) ||
        !loads_may_move(d, op, &loops, NULL))
        return NULL;
    vec_each (c, &sum) {
        loops = axes_union(&r->t, &loops, &c->left->axes);
        loops = axes_union(&r->t, &loops, c->right ? &c->right->axes : &loops);
    }
    vec_each (c, &sum)
        loops = axes_without(&r->t, &loops, &c->reduced);
    loops = raised_loops(r, &loops);
    Axes order = axes_union(&r->t, &loops, &own);
    const Tensor *result =
        expanded_type(r, &loops, op->type) ? build_sum(d, &sum, NULL, &order) : NULL;
    if (!result)
        return NULL;
    drop_opened(d);
    Expanded expanded = {loops, build_expanded(r, result, &loops, &own, op->type), NULL};
    return arena_copy(r->t.arena, &expanded, sizeof expanded);
}

// The one other access in a loop to what `store` writes, if that is a load; else NULL.
static const Op *old_value(const LoopAnalysis *loop, const Op *store) {
    const VariableAccesses *used = loop_accesses(loop, store->access.variable);
    const Op *old = NULL;
    vec_each (item, &used->accesses) {
        const View *view = (*item)->access.view;
        if (*item == store || (used->accesses.count > 2 && loop_view_is_fixed(loop, view) &&
                               views_disjoint(view, store->access.view)))
            continue;
        if (old || (*item)->kind != OP_LOAD)
            return NULL;
        old = *item;
    }
    return old;
}

// Floats that get two products in each trip, as a complex `mac` gives them, get one at each entry
// of a new, last axis. False if the two are added in different ways.
static bool join_products(TensorBuilder *t, Contraction *first, const Contraction *second) {
    if (!first->right || !second->right || first->reduced.count || second->reduced.count ||
        first->negative != second->negative || first->order.rounding != second->order.rounding ||
        first->left->element != second->left->element ||
        first->right->element != second->right->element)
        return false;
    Ir *ir = t->builder.ir;
    TensorAxis *turn = axis_new(t, 2);
    turn->unrolled = true;
    vec_push(t->arena, &first->reduced, turn);
    Op *flags[] = {build_integer(ir, ELEMENT_BOOL, true), build_integer(ir, ELEMENT_BOOL, false)};
    const Tensor *is_first =
        tensor_of_array(t, build_stack(&t->builder, flags, 2, 0), &first->reduced);
    first->left =
        tensor_apply(t, OP_SELECT, first->left->element, is_first, first->left, second->left);
    first->right =
        tensor_apply(t, OP_SELECT, first->right->element, is_first, first->right, second->right);
    return true;
}

// Appends to `sum` what the `reduced` loops add to `stored`. False if they do anything else to it.
static bool raise_terms(Distribution *d, const Op *store, const TensorIndex *at,
                        const Tensor *stored, const Axes *reduced, Contractions *sum) {
    TensorBuilder *t = &d->r.t;
    const Variable *variable = store->access.variable;
    // The old sum must be a term and nothing else, and no factor may be another of the sums.
    const Op *old = old_value(analysis_of(d, reduced->items[0]->loop), store);
    const ValueUses *uses = old ? &d->pass->uses[old->id] : NULL;
    Contractions terms;
    if (!uses || uses->count != 1 || !op_adds(uses->user) ||
        !raise_sum(&d->r, store->operands[0], at, &terms) ||
        !loads_may_move(d, store, reduced, variable))
        return false;
    vec_each (load, &d->r.loads)
        if ((*load)->access.variable == variable && *load != old)
            return false;
    bool is_float = keeps_order(t, stored->element), adds_old = false;
    if (is_float && terms.count == 3 && join_products(t, &terms.items[1], &terms.items[2]))
        terms.count--;
    vec_each (c, &terms) {
        if (!adds_old && !c->right && !c->negative && !c->reduced.count &&
            leaves_equal(c->left, stored) && (!is_float || c == terms.items)) {
            adds_old = true;
            continue;
        }
        c->reduced = axes_union(t, reduced, &c->reduced);
        vec_push(t->arena, sum, *c);
    }
    // Tiles interleave the terms of a float with those of its other loops.
    vec_each (axis, reduced)
        if (is_float && reduced->count > 1 && !(*axis)->is_bounded &&
            !constant_trips((*axis)->loop))
            return false;
    return adds_old && (!is_float || terms.count == 2);
}

typedef VEC(const Op *) LoopStores;

// `unroll for` around a loop leaves a row of loops that each add to the same elements. This appends
// the terms of those that follow the loop of `axis`, as if they ran along that axis too, and gives
// their stores.
static LoopStores raise_later_loops(Distribution *d, const Op *store, const TensorIndex *at,
                                    const Tensor *stored, TensorAxis *axis, Contractions *sum) {
    Raiser *r = &d->r;
    const Op *own = axis->loop, *parent = loop_parent(r->t.nest, own);
    const Type *type = store->access.view->type;
    LoopStores stores = {0};
    if (!parent || r->takes_domains || lone_store(own) != store)
        return stores;
    vec_each (item, &parent->blocks[0]) {
        const Op *loop = *item;
        if (loop->id <= own->id || (!op_has_effect(loop) && loop->kind != OP_LOAD))
            continue;
        const Op *later = constant_trips(loop) == axis->length ? lone_store(loop) : NULL;
        if (!later || stores.count == MOST_LATER_LOOPS || later->access.view->type != type)
            break;
        TensorAxis *its = pointer_map_get(&r->loop_axes, loop);
        *pointer_map_slot(r->t.arena, &r->loop_axes, loop) = axis;
        axis->loop = loop;
        begin_raising(d, later);
        const Tensor *place = raise_access(r, later, at);
        int count = sum->count;
        bool adds = place && leaves_equal(place, stored) &&
                    raise_terms(d, later, at, stored, &(Axes){.items = &axis, .count = 1}, sum) &&
                    !r->opened.count;
        axis->loop = own;
        *pointer_map_slot(r->t.arena, &r->loop_axes, loop) = its;
        if (!adds) {
            sum->count = count;
            r->opened.count = 0;
            break;
        }
        vec_push(r->t.arena, &stores, later);
    }
    return stores;
}

// A store, for all trips.
typedef struct {
    const Op *store;
    const TensorIndex *at;
    const Tensor *stored;
    Domain domain;
    Axes reduced; // the loops whose trips store the same elements
    View view;    // of all that is stored
    Axes order;   // of the axes in that view
} Update;

// The terms inside a domain, by padding. `inner` has the bounds that move with their reduced axes.
static const Tensor *build_bounded_sum(Distribution *d, const Update *u, const Domain *inner,
                                       Contractions *sum) {
    TensorBuilder *t = &d->r.t;
    // So few floats would wait for each addition, where a batch of firings could fill the lanes.
    if (d->pass->unit.registers && element_is_float(u->stored->element) &&
        axes_count(&u->order) * element_bytes(u->stored->element) <= d->pass->unit.register_bytes)
        return NULL;
    Op *inexact = NULL;
    vec_each (bound, &inner->bounds)
        if (loop_parent(t->nest, u->store)->kind == OP_IF)
            note_border(&d->r, &bound->form, true);
    vec_each (c, sum)
        if (!pad_factors(t, inner, c, u->stored, &inexact))
            return NULL;
    const Tensor *total = build_sum(d, sum, u->stored, &u->order);
    return total && inexact ? build_masked_contraction(t, sum->items, &u->order, u->stored,
                                                       domain_mask(t, inner), inexact, total)
                            : total;
}

// What is stored once the reduced loops have added to it.
static const Tensor *accumulate(Distribution *d, Update *u, bool overlaps) {
    TensorBuilder *t = &d->r.t;
    Contractions sum = {0}, all = {0};
    if ((overlaps && (u->domain.bounds.count || u->domain.condition)) ||
        !may_speculate(d, u->domain.condition) ||
        !raise_terms(d, u->store, u->at, u->stored, &u->reduced, &sum))
        return NULL;
    for (int i = 0; overlaps && i < tensor_source(u->stored)->rank; i++)
        if (sum.count != 1 || !gather_terms(t, &u->domain, sum.items, &u->stored, i))
            return NULL;
    if (overlaps && !build_leaf_view(t, u->stored, &u->view, &u->order))
        return NULL;
    Domain inner = domain_split(t, &u->domain, overlaps ? &sum.items->reduced : &u->reduced);
    // A branch on data around a whole sum is there to save work.
    if (u->domain.condition || (inner.condition && !domain_is_dense(&inner)))
        return NULL;
    if (!domain_is_dense(&u->domain) || !(overlaps || domain_is_dense(&inner) ||
                                          (sum.count == 1 && follow_band(t, &inner, sum.items))))
        return NULL;
    // The sums outside the domain are dropped, but must still have something to read.
    vec_each (c, &sum)
        for (int side = 0; side < 2 && !inner.bounds.count && !inner.condition; side++) {
            const Tensor **factor = side ? &c->right : &c->left;
            if (may_speculate(d, *factor))
                continue;
            *factor =
                pad_tensor(t, &u->domain, *factor, build_integer(t->builder.ir, c->element, 0));
            if (!*factor)
                return NULL;
        }
    if (inner.bounds.count || inner.condition)
        return build_bounded_sum(d, u, &inner, &sum);
    vec_each (c, &sum)
        vec_push(t->arena, &all, *c);
    LoopStores later =
        u->reduced.count == 1 && sum.count == 1 && !d->r.opened.count
            ? raise_later_loops(d, u->store, u->at, u->stored, u->reduced.items[0], &all)
            : (LoopStores){0};
    all = later.count ? roll_contractions(t, &all) : all;
    const Tensor *total =
        later.count && all.count == 1 ? build_sum(d, &all, u->stored, &u->order) : NULL;
    for (int i = 0; total && i < later.count; i++)
        note_moved(d, later.items[i]);
    return total ? total : build_sum(d, &sum, u->stored, &u->order);
}

// Whether `store` is the first to a local that each trip of some loop has to itself. `*loops` are
// those around it, and lose any that are inside that one. A local that is set only in branches is
// better off in a register.
static bool is_worth_expanding(Distribution *d, const Op *store, Axes *loops) {
    const Variable *variable = store->access.variable;
    const VariableAccesses *used = loop_accesses(d->r.t.nest, variable);
    int loads = 0;
    vec_each (access, &used->accesses)
        loads += (*access)->kind == OP_LOAD;
    if (variable->role != ROLE_LOCAL || used->accesses.items[0] != store ||
        loads != d->pass->loads[variable->id] || loop_parent(d->r.t.nest, store)->kind != OP_FOR)
        return false;
    while (loops->count &&
           !loop_contains(analysis_of(d, vec_last(loops)->loop), vec_last(&used->accesses)))
        loops->count--;
    if (!loops->count || !trips_write_first(d->r.t.arena, vec_last(loops)->loop, variable))
        return false;
    bool all_move = true;
    vec_each (access, &used->accesses) {
        bool moves = (*access)->kind == OP_STORE && find_loops(d, *access, &(Axes){0});
        if (moves && op_adds((*access)->operands[0]))
            return true;
        all_move &= moves || (*access)->kind == OP_LOAD;
    }
    return all_move;
}

// What the variable holds after the store, or NULL.
static const Tensor *raise_update(Distribution *d, Update *u, const Axes *loops) {
    Raiser *r = &d->r;
    const Variable *variable = u->store->access.variable;
    u->at = raise_shape(r, u->store->access.view->type, &(Axes){0});
    u->stored = raise_access(r, u->store, u->at);
    if (!u->stored || !may_speculate(d, u->stored) || !raise_domain(r, u->store, &u->domain))
        return NULL;
    bool overlaps = !build_leaf_view(&r->t, u->stored, &u->view, &u->order);
    vec_each (axis, loops) {
        bool is_reduced = !axes_have(&u->stored->axes, *axis);
        for (int i = 0; overlaps && i < tensor_source(u->stored)->rank; i++)
            is_reduced |=
                u->stored->indices[i].steps.count > 1 && index_step(&u->stored->indices[i], *axis);
        if (is_reduced)
            vec_push(r->t.arena, &u->reduced, *axis);
        else if (!is_parallel(d, *axis, variable))
            return NULL;
    }
    if (u->reduced.count)
        return accumulate(d, u, overlaps);
    // A branch on data may be there to save work, unless that is on a lone value.
    if (overlaps || !domain_is_dense(&u->domain) ||
        (u->domain.condition && u->store->access.view->type->count > 2))
        return NULL;
    const Tensor *value = raise_value(r, u->store->operands[0], u->at);
    return loads_may_move(d, u->store, &u->reduced, NULL) && may_speculate(d, value) &&
                   may_speculate(d, u->domain.condition)
               ? value
               : NULL;
}

// After `s += bias`, what the sum was made of is gone, so its other users must take it as stored.
static void note_stored_value(Distribution *d, const Op *store, const Axes *loops, Op *array) {
    Raiser *r = &d->r;
    const Variable *variable = store->access.variable;
    const Expanded *own = pointer_map_get(&r->expanded, variable);
    if (!own || own->loops.count != loops->count || !op_is_elementwise(store->operands[0]->kind) ||
        !view_is_whole(store->access.view, variable->type))
        return;
    Op *value =
        build_reshape(&r->t.builder, array, own->variable->type->rank, own->variable->type->dims);
    vec_each (load, &r->loads)
        if ((*load)->access.variable == variable)
            *pointer_map_slot(r->t.arena, &r->expanded, store->operands[0]) =
                arena_copy(r->t.arena, &(Expanded){*loops, value, NULL}, sizeof(Expanded));
}

static bool move_store(Distribution *d, const Op *store) {
    Raiser *r = &d->r;
    Variable *variable = store->access.variable;
    Axes loops = {0};
    if (variable->scheduled || pointer_map_get(&d->stayed, variable) ||
        !find_loops(d, store, &loops))
        return false;
    begin_raising(d, store);
    Axes own = axes_union(&r->t, &loops, &loops);
    const Type *type =
        is_worth_expanding(d, store, &own) ? expanded_type(r, &own, variable->type) : NULL;
    if (type) {
        Expanded expanded = {own, NULL,
                             build_variable(&r->t.builder, variable->name, ROLE_LOCAL, type)};
        *pointer_map_slot(r->t.arena, &r->expanded, variable) =
            arena_copy(r->t.arena, &expanded, sizeof expanded);
    }
    Update u = {.store = store};
    const Tensor *value = raise_update(d, &u, &loops);
    if (!value) {
        if (type)
            *pointer_map_slot(r->t.arena, &r->expanded, variable) = NULL;
        return false;
    }
    // A private variable's first value may as well be there in all trips.
    const Tensor *mask = type ? NULL : domain_mask(&r->t, &u.domain);
    if (mask)
        value = tensor_apply(&r->t, OP_SELECT, value->element, mask, value, u.stored);
    Op *array = build_tensor(&r->t, value, &u.order, u.view.type);
    build_store(&r->t.builder, u.stored->variable, &u.view, array);
    drop_opened(d);
    if (!u.reduced.count && !mask)
        note_stored_value(d, store, &loops, array);
    return true;
}

void move_within(Distribution *d, const Op *loop) {
    Raiser *r = &d->r;
    each_op_of (op, loop) {
        if (pointer_map_get(&d->moved, op))
            continue;
        if (op->kind == OP_STORE && move_store(d, op)) {
            note_moved(d, op);
        } else if (op->kind == OP_STORE || op->kind == OP_SCATTER) {
            *pointer_map_slot(r->t.arena, &d->stayed, op->access.variable) = d;
            d->staying++;
        } else if (op_has_effect(op)) {
            begin_raising(d, op);
            d->staying += r->takes_domains && op->kind != OP_IF && op->kind != OP_FOR &&
                          !(op->kind == OP_CHECK_INDEX && check_always_passes(r, op));
        } else if (is_long_sum(r, op) && find_loops(d, op, &(Axes){0})) {
            const Expanded *expanded = move_sum(d, op);
            *pointer_map_slot(r->t.arena, &r->expanded, op) = (void *)expanded;
        }
    }
}
