// Distributes a loop nest: each sum and each store that can be done for all trips at once becomes
// array statements before the nest, in their order. What can't, such as a branch on a result, stays
// in the loops, and fetches its values from those arrays.
//
// A loop around a store is parallel if no trip touches another's elements. If instead its trips all
// add to the same elements and do nothing else with them, it is a reduced axis. A variable that
// each trip has to itself is expanded, with an axis for each loop around it.
//
// The statements are built on trial. They are kept if a contraction among them gains; otherwise the
// nests inside are tried in turn.
#include "ir/opt/contraction/contract.h"

#include "ir/copy.h"
#include "ir/opt/contraction/raise.h"
#include "ir/opt/dce.h"
#include "support/integer.h"

enum { FEW_ELEMENTS = 1 << 16, MOST_ACCESSES = 64, MOST_RAISED_OPS = 1 << 15 };

// What the whole pass shares.
typedef struct {
    Arena arena;
    Builder builder;
    VectorUnit unit;
    ValueUses *uses;     // by Op
    const int *accesses; // by Variable
    int op_count;        // before the pass built any
    int64_t most_elements;
} ContractionPass;

typedef struct {
    const ContractionPass *pass;
    Raiser r;
    bool gains, gains_in_part; // of some sum; see gains_alone()
    Map analyses;              // by loop
    Map moved;                 // the stores that now stand before the nest
    Map stayed;                // the Variables that have a store which doesn't
} Distribution;

static const LoopAnalysis *analysis_of(Distribution *d, const Op *loop) {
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
    if (!axis || !find_loops(d, parent, loops))
        return false;
    vec_push(d->r.t.arena, loops, axis);
    return true;
}

// Whether the trips of a loop keep to their own elements of a variable.
static bool is_parallel(Distribution *d, const TensorAxis *axis, const Variable *variable) {
    const Expanded *expanded = pointer_map_get(&d->r.expanded, variable);
    if (expanded && axes_have(&expanded->loops, axis))
        return true;
    const LoopAnalysis *loop = analysis_of(d, axis->loop);
    const VariableAccesses *used = loop_accesses(loop, variable);
    return !used->is_stored ||
           (used->accesses.count <= MOST_ACCESSES && !loop_carried_dependence(loop, used));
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
    d->r.loads.count = 0;
    d->r.raised = (Map){0};
    d->r.budget = MOST_RAISED_OPS;
    d->r.t.builder.span = op->span;
}

// Whether a schedule gains even if loops remain that fetch its results one by one. Those of two
// loops lie the wrong way for one of them, which only an OP_MMUL makes up for. And a few terms are
// best written out by the vectoriser, along with the rest of their loop.
static bool gains_alone(Distribution *d, const ContractionSchedule *s, const Axes *parallel) {
    return s->kind == SCHEDULE_MATRIX ||
           (raised_loops(&d->r, parallel).count < 2 && axes_count(&s->reduced) > FEW_WRITTEN_TERMS);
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
        axes = axes_union(t, &axes, &c->left->axes);
        axes = axes_union(t, &axes, c->right ? &c->right->axes : &axes);
        Axes parallel = axes_within(t, order, &axes);
        take_scale(t, c);
        schedules[i] = choose_schedule(t, c, &parallel, d->pass->unit);
        if (schedules[i].kind == SCHEDULE_NONE)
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
static const Expanded *move_sum(Distribution *d, const Op *op) {
    Raiser *r = &d->r;
    begin_raising(d, op);
    Axes own = {0}, loops = {0};
    Contractions sum;
    if (!raise_sum(r, op, raise_shape(r, op->type, &own), &sum) ||
        !loads_may_move(d, op, &loops, NULL))
        return NULL;
    vec_each (c, &sum) {
        loops = axes_union(&r->t, &loops, &c->left->axes);
        loops = axes_union(&r->t, &loops, c->right ? &c->right->axes : &loops);
    }
    loops = raised_loops(r, &loops);
    Axes order = axes_union(&r->t, &loops, &own);
    const Tensor *result =
        expanded_type(r, &loops, op->type) ? build_sum(d, &sum, NULL, &order) : NULL;
    if (!result)
        return NULL;
    Expanded expanded = {loops, build_expanded(r, result, &loops, &own, op->type), NULL};
    return arena_copy(r->t.arena, &expanded, sizeof expanded);
}

// Appends to `sum` what the `reduced` loops add to `stored`. False if they do anything else to it.
static bool raise_terms(Distribution *d, const Op *store, const TensorIndex *at,
                        const Tensor *stored, const Axes *reduced, Contractions *sum) {
    TensorBuilder *t = &d->r.t;
    const Variable *variable = store->access.variable;
    const LoopAnalysis *outermost = analysis_of(d, reduced->items[0]->loop);
    const VariableAccesses *used = loop_accesses(outermost, variable);
    // The one load is the old sum, which must be a term and nothing else.
    const ValueUses *old = &d->pass->uses[used->accesses.items[0]->id];
    Contractions terms;
    if (used->accesses.count != 2 || old->count != 1 || !op_adds(old->user) ||
        !raise_sum(&d->r, store->operands[0], at, &terms) ||
        !loads_may_move(d, store, reduced, variable))
        return false;
    bool is_float = element_is_float(stored->element), adds_old = false;
    vec_each (c, &terms) {
        if (!adds_old && !c->right && !c->negative && !c->reduced.count &&
            leaves_equal(c->left, stored) && (!is_float || c == terms.items)) {
            adds_old = true;
            continue;
        }
        c->reduced = axes_union(t, reduced, &c->reduced);
        vec_push(t->arena, sum, *c);
    }
    return adds_old && (!is_float || terms.count == 2);
}

typedef VEC(const Op *) LoopStores;

// The one statement of a loop, if that is a store; else NULL.
static const Op *lone_store(const Op *loop) {
    const Block *body = &loop->blocks[0];
    for (int i = 0; i < body->count - 1; i++)
        if (op_has_effect(body->items[i]))
            return NULL;
    return body->count && vec_last(body)->kind == OP_STORE ? vec_last(body) : NULL;
}

// `unroll for` around a loop leaves a row of loops that each add to the same elements. This appends
// the terms of those that follow the loop of `axis`, as if they ran along that axis too, and gives
// their stores.
static LoopStores raise_later_loops(Distribution *d, const Op *store, const TensorIndex *at,
                                    const Tensor *stored, TensorAxis *axis, Contractions *sum) {
    Raiser *r = &d->r;
    const Op *own = axis->loop, *parent = loop_parent(r->t.nest, own);
    LoopStores stores = {0};
    if (!parent || lone_store(own) != store)
        return stores;
    vec_each (item, &parent->blocks[0]) {
        const Op *loop = *item;
        if (loop->id <= own->id || (!op_has_effect(loop) && loop->kind != OP_LOAD))
            continue;
        const Op *later = constant_trips(loop) == axis->length ? lone_store(loop) : NULL;
        if (!later || stores.count == MOST_ACCESSES ||
            later->access.view->type != store->access.view->type)
            break;
        TensorAxis *its = pointer_map_get(&r->loop_axes, loop);
        *pointer_map_slot(r->t.arena, &r->loop_axes, loop) = axis;
        axis->loop = loop;
        begin_raising(d, later);
        const Tensor *place = raise_access(r, later, at);
        int count = sum->count;
        bool adds = place && leaves_equal(place, stored) &&
                    raise_terms(d, later, at, stored, &(Axes){.items = &axis, .count = 1}, sum);
        axis->loop = own;
        *pointer_map_slot(r->t.arena, &r->loop_axes, loop) = its;
        if (!adds) {
            sum->count = count;
            break;
        }
        vec_push(r->t.arena, &stores, later);
    }
    return stores;
}

// What `stored` holds once the `reduced` loops have added to it.
static const Tensor *accumulate(Distribution *d, const Op *store, const TensorIndex *at,
                                const Tensor *stored, const Axes *reduced, const Axes *order) {
    TensorBuilder *t = &d->r.t;
    Contractions sum = {0};
    if (!raise_terms(d, store, at, stored, reduced, &sum))
        return NULL;
    Contractions all = {0};
    vec_each (c, &sum)
        vec_push(t->arena, &all, *c);
    LoopStores later = reduced->count == 1 && sum.count == 1
                           ? raise_later_loops(d, store, at, stored, reduced->items[0], &all)
                           : (LoopStores){0};
    all = later.count ? roll_contractions(t, &all) : all;
    const Tensor *total = later.count && all.count == 1 ? build_sum(d, &all, stored, order) : NULL;
    for (int i = 0; total && i < later.count; i++)
        *pointer_map_slot(t->arena, &d->moved, later.items[i]) = d;
    return total ? total : build_sum(d, &sum, stored, order);
}

// Whether each trip of the loop around `store` begins by storing all of a local, which nothing
// outside that loop touches. One that is set only in branches is better off in a register.
static bool is_worth_expanding(Distribution *d, const Op *store) {
    const Variable *variable = store->access.variable;
    const LoopAnalysis *loop = analysis_of(d, loop_parent(d->r.t.nest, store));
    const VariableAccesses *used = loop_accesses(loop, variable);
    if (variable->role != ROLE_LOCAL || used->accesses.items[0] != store ||
        used->accesses.count != d->pass->accesses[variable->id] ||
        !view_is_whole(store->access.view, variable->type))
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

static bool move_store(Distribution *d, const Op *store) {
    Raiser *r = &d->r;
    Variable *variable = store->access.variable;
    Axes loops = {0}, reduced = {0}, order;
    if (variable->scheduled || pointer_map_get(&d->stayed, variable) ||
        !find_loops(d, store, &loops))
        return false;
    begin_raising(d, store);
    const Type *type =
        is_worth_expanding(d, store) ? expanded_type(r, &loops, variable->type) : NULL;
    if (type) {
        Expanded expanded = {loops, NULL,
                             build_variable(&r->t.builder, variable->name, ROLE_LOCAL, type)};
        *pointer_map_slot(r->t.arena, &r->expanded, variable) =
            arena_copy(r->t.arena, &expanded, sizeof expanded);
    }
    const TensorIndex *at = raise_shape(r, store->access.view->type, &(Axes){0});
    const Tensor *stored = raise_access(r, store, at), *value = NULL;
    View view;
    bool moves = stored && build_leaf_view(&r->t, stored, &view, &order);
    vec_each (axis, &loops) {
        if (moves && !axes_have(&stored->axes, *axis))
            vec_push(r->t.arena, &reduced, *axis);
        else
            moves = moves && is_parallel(d, *axis, variable);
    }
    if (moves && reduced.count) {
        value = accumulate(d, store, at, stored, &reduced, &order);
    } else if (moves) {
        value = raise_value(r, store->operands[0], at);
        value = loads_may_move(d, store, &reduced, NULL) ? value : NULL;
    }
    if (value)
        build_store(&r->t.builder, stored->variable, &view,
                    build_tensor(&r->t, value, &order, view.type));
    else if (type)
        *pointer_map_slot(r->t.arena, &r->expanded, variable) = NULL;
    return value;
}

// Gives an axis to each loop whose body runs a constant number of times.
static void add_loop_axes(Raiser *r, const Op *op) {
    int64_t trips = constant_trips(op);
    TensorAxis *axis = trips <= INT32_MAX ? axis_new(&r->t, trips) : NULL;
    if (!axis)
        return;
    axis->loop = op;
    *pointer_map_slot(r->t.arena, &r->loop_axes, op) = axis;
    vec_each (inner, &op->blocks[0])
        add_loop_axes(r, *inner);
}

static void move_within(Distribution *d, const Op *op) {
    Raiser *r = &d->r;
    bool reached = pointer_map_get(&r->loop_axes, loop_parent(r->t.nest, op));
    if (pointer_map_get(&d->moved, op))
        return;
    if (op->kind == OP_STORE || op->kind == OP_SCATTER) {
        bool moved = reached && op->kind == OP_STORE && move_store(d, op);
        *pointer_map_slot(r->t.arena, moved ? &d->moved : &d->stayed,
                          moved ? (const void *)op : op->access.variable) = d;
    } else if (reached && is_long_sum(r, op)) {
        const Expanded *expanded = move_sum(d, op);
        *pointer_map_slot(r->t.arena, &r->expanded, op) = (void *)expanded;
    }
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            move_within(d, *inner);
}

// What remains of the nest, seen from its end.
typedef struct {
    Map needed; // Ops
    Map stored; // the Variables with a store that has moved, from later on
} Remainder;

// Whether a load that remains would now see a store that used to follow it.
static bool sees_too_much(Distribution *d, Remainder *rest, const Op *op) {
    Arena *arena = d->r.t.arena;
    for (int i = op_block_count(op) - 1; i >= 0; i--)
        for (int at = op->blocks[i].count - 1; at >= 0; at--)
            if (sees_too_much(d, rest, op->blocks[i].items[at]))
                return true;
    if (pointer_map_get(&d->moved, op)) {
        *pointer_map_slot(arena, &rest->stored, op->access.variable) = d;
        return false;
    }
    if (!op_has_effect(op) &&
        (!pointer_map_get(&rest->needed, op) || pointer_map_get(&d->r.expanded, op)))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        *pointer_map_slot(arena, &rest->needed, op->operands[i]) = d;
    return op->kind == OP_LOAD && pointer_map_get(&rest->stored, op->access.variable);
}

// The same elements in the current trip's part of what is expanded.
static View view_of_trip(const Expanded *expanded, const View *own) {
    int loops = expanded->loops.count;
    View view = {own->type, loops + own->source_rank, {{0}}};
    for (int i = 0; i < view.source_rank; i++)
        view.axes[i] = i < loops ? (ViewAxis){expanded->loops.items[i]->position, .axis = -1}
                                 : own->axes[i - loops];
    return view;
}

static void copy_remainder(Distribution *d, Copies *copies, const Op *op) {
    Builder *builder = &d->r.t.builder;
    Block *block = builder->block;
    builder->span = op->span;
    bool accesses = op_has_view(op->kind) && op->kind != OP_VIEW;
    const Expanded *expanded =
        pointer_map_get(&d->r.expanded, accesses ? (const void *)op->access.variable : op);
    TensorAxis *axis = pointer_map_get(&d->r.loop_axes, op);
    if (pointer_map_get(&d->moved, op))
        return;
    if (axis) {
        axis->position = build_counter(&d->r.t, 0, axis->length, 1);
        Op *moved = build_binary(builder, OP_MUL, axis->position,
                                 build_integer(builder->ir, ELEMENT_I64, op->step));
        moved = build_binary(builder, OP_ADD, moved,
                             build_convert(builder, ELEMENT_I64, op->operands[0]));
        copies_set(copies, op, build_convert(builder, ELEMENT_I32, moved));
        vec_each (inner, &op->blocks[0])
            copy_remainder(d, copies, *inner);
    } else if (expanded) {
        View view = accesses ? *op->access.view : view_whole(op->type);
        for (int i = 0; i < view.source_rank; i++)
            view.axes[i].start = copies_get(copies, view.axes[i].start);
        view = view_of_trip(expanded, &view);
        Op *operands[2] = {0};
        for (int i = 0; i < op->operand_count && i < COUNT_OF(operands); i++)
            operands[i] = copies_get(copies, op->operands[i]);
        copies_set(copies, op,
                   accesses ? build_like(builder, op, operands, expanded->variable, &view)
                            : build_view(builder, expanded->array, &view));
    } else {
        Op *copy = copy_op(builder, copies, op);
        for (int i = 0; i < op_block_count(op); i++) {
            builder->block = &copy->blocks[i];
            vec_each (inner, &op->blocks[i])
                copy_remainder(d, copies, *inner);
        }
    }
    builder->block = block;
}

// A quick test, which spares most nests the trial.
static bool may_contract(const Raiser *r, const Op *op) {
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            if (may_contract(r, *inner))
                return true;
    return op->kind == OP_STORE ? op_adds(op->operands[0]) : is_long_sum(r, op);
}

static bool distribute(Distribution *d, const Op *loop) {
    Raiser *r = &d->r;
    r->first = loop->id;
    if (constant_trips(loop) < 2 || !may_contract(r, loop))
        return false;
    // All trips read their factors at once, so each must be sure to run.
    const LoopAnalysis *nest = r->t.nest = analysis_of(d, loop);
    if (nest->may_stop || nest->jumps || nest->calls_c)
        return false;
    add_loop_axes(r, loop);
    move_within(d, loop);
    if (!d->gains || (d->stayed.count && !d->gains_in_part) ||
        sees_too_much(d, &(Remainder){0}, loop))
        return false;
    copy_remainder(d, &(Copies){.arena = r->t.arena}, loop);
    return true;
}

// A sum in straight-line code becomes a reshape of what replaces it.
static bool replace_sum(Distribution *d, Op *op) {
    const Expanded *expanded = is_long_sum(&d->r, op) ? move_sum(d, op) : NULL;
    if (!expanded)
        return false;
    op->kind = OP_RESHAPE;
    op->exact = false;
    op->operand_count = 1;
    op->operands[0] = expanded->array;
    vec_push(d->r.t.builder.ir->arena, d->r.t.builder.block, op);
    return true;
}

static bool rewrite_block(const ContractionPass *pass, Block *block) {
    Block old = *block;
    *block = (Block){0};
    bool changed = false;
    int first = old.count ? old.items[0]->id : 0;
    for (int at = 0; at < old.count; at++) {
        Op *op = old.items[at];
        Arena arena = {0};
        Block built = {0};
        Distribution d = {.pass = pass,
                          .r = {.t = {&arena, pass->builder, NULL},
                                .uses = pass->uses,
                                .first = first,
                                .end = pass->op_count,
                                .most_elements = pass->most_elements}};
        d.r.t.builder.block = &built;
        bool replaced = op->kind == OP_FOR ? distribute(&d, op) : replace_sum(&d, op);
        arena_free(&arena);
        for (int i = 0; i < op_block_count(op) && !replaced; i++)
            changed |= rewrite_block(pass, &op->blocks[i]);
        for (int i = 0; i < (replaced ? built.count : 1); i++)
            vec_push(pass->builder.ir->arena, block, replaced ? built.items[i] : op);
        changed |= replaced;
        if (op_is_statement(op->kind) && at + 1 < old.count)
            first = old.items[at + 1]->id;
    }
    return changed;
}

static void count_uses(ContractionPass *pass, const Block *block) {
    vec_each (item, block) {
        const Op *op = *item;
        for (int i = 0; i < op->operand_count; i++) {
            if (op->operands[i]->kind == OP_CONSTANT)
                continue;
            ValueUses *uses = &pass->uses[op->operands[i]->id];
            *uses = (ValueUses){uses->count + 1, op};
        }
        for (int i = 0; i < op_block_count(op); i++)
            count_uses(pass, &op->blocks[i]);
    }
}

bool rewrite_contractions(Ir *ir, Function *function, VectorUnit unit) {
    ContractionPass pass = {.builder = {.ir = ir, .function = function},
                            .unit = unit,
                            .op_count = function->op_count,
                            .most_elements = FEW_ELEMENTS};
    pass.uses = arena_array(&pass.arena, ValueUses, function->op_count);
    pass.accesses = count_accesses(&pass.arena, function);
    count_uses(&pass, &function->body);
    // Loops that only reduce their sums further may have far more than memory should hold.
    vec_each (variable, &function->variables)
        pass.most_elements = max64(pass.most_elements, (*variable)->type->count);
    bool changed = rewrite_block(&pass, &function->body);
    arena_free(&pass.arena);
    if (!changed && function->op_count > pass.op_count)
        eliminate_dead_code(function); // the variables and the ids that the trials used
    return changed;
}
