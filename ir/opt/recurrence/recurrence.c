// A scan of n entries takes log2(n) steps, each of which combines every entry with the one that is
// twice as far back as in the step before. The best of n is found by one reduction, and its place
// by another.
#include "ir/opt/recurrence/recurrence.h"

#include "ir/copy.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/recurrence/totals.h"
#include "ir/view.h"
#include "support/integer.h"

#include <stdlib.h>

// A shorter search spends its time on the lanes of its last register.
enum { LEAST_SCANNED = 16, LEAST_REDUCED = 64, LEAST_SEARCHED = 128, MOST_DELAYED_ELEMENTS = 4 };

// Whether a value is made from `load`, or if that is NULL, from anything that the loop changes.
typedef struct {
    Arena *arena;
    const LoopAnalysis *loop;
    const Op *load;
    Map independent;
} Dependence;

static bool depends(Dependence *search, const Op *op, int depth) {
    enum { MOST_DEPTH = 256 };
    if (!loop_contains(search->loop, op) || op == search->loop->loop ||
        pointer_map_get(&search->independent, op))
        return false;
    if (depth > MOST_DEPTH || op == search->load ||
        (!search->load && op->kind == OP_LOAD && loop_changes(search->loop, op->access.variable)))
        return true;
    for (int i = 0; i < op->operand_count; i++)
        if (depends(search, op->operands[i], depth + 1))
            return true;
    *pointer_map_slot(search->arena, &search->independent, op) = search;
    return false;
}

bool has_fixed_terms(Arena *arena, const LoopAnalysis *loop, const Recurrence *recurrence) {
    Dependence search = {arena, loop, NULL, {0}};
    for (int i = 0; i < recurrence->term_count; i++)
        if (depends(&search, recurrence->terms[i], 0))
            return false;
    return true;
}

static uint64_t all_bits(Element element) {
    return UINT64_MAX >> (64 - 8 * element_bytes(element));
}

static uint64_t moved_bits(uint64_t bits, int64_t shift) {
    return llabs(shift) >= 64 ? 0 : shift < 0 ? bits >> -shift : bits << shift;
}

// `first`, and then `second`.
static Scaling composed(Scaling first, Scaling second) {
    return (Scaling){first.factor * second.factor,
                     moved_bits(first.mask, second.shift) & second.mask,
                     first.shift + second.shift};
}

// The Ops from a total's load to its update, as far as they have been followed.
typedef struct {
    Recurrence *recurrence;
    bool multiplies, drops_bits; // the first suits only a sum, and the second only `|` and `^`
    int length, uses;
} Chain;

// An Op that only scales its operand `own`.
static bool follow_scaling(Chain *chain, const Op *op, int own) {
    Recurrence *r = chain->recurrence;
    Element element = op->type->element;
    if (op->operand_count != 2 || op->operands[!own]->kind != OP_CONSTANT)
        return false;
    uint64_t number = constant_at(op->operands[!own]->constant, 0).u, all = all_bits(element);
    bool shifts = !own && number < 8U * (unsigned)element_bytes(element);
    Scaling step = {1, all, 0};
    if (op->kind == OP_MUL) {
        step.factor = number;
        chain->multiplies = true;
    } else if (op->kind == OP_SHL && shifts) {
        step = (Scaling){UINT64_C(1) << number, all, (int64_t)number};
    } else if (op->kind == OP_SHR && shifts && element_class(element) == CLASS_UNSIGNED) {
        step.shift = -(int64_t)number;
        chain->drops_bits = true;
    } else if (op->kind == OP_AND) {
        step.mask &= number;
        // At the end, a mask of the low bits makes a sum wrap sooner.
        chain->drops_bits |= op != r->update || step.mask & (step.mask + 1);
    } else {
        return false;
    }
    r->scaling = composed(r->scaling, step);
    return true;
}

static bool follow_combination(Chain *chain, const Op *op, int own) {
    Recurrence *r = chain->recurrence;
    OpKind kind = op->kind;
    if (kind == OP_SUB && own) {
        r->scaling.factor = -r->scaling.factor;
        chain->multiplies = true;
    }
    if (kind == OP_SUB || ((kind == OP_MAC || kind == OP_MSC) && !own))
        kind = OP_ADD;
    bool associates = kind == OP_ADD || kind == OP_MIN || kind == OP_MAX || kind == OP_AND ||
                      kind == OP_OR || kind == OP_XOR;
    if (!associates || (r->combine != OP_CONSTANT && r->combine != kind))
        return false;
    r->combine = kind;
    return true;
}

static bool follow(Chain *chain, Dependence *search, const Op *op) {
    Recurrence *r = chain->recurrence;
    chain->length++;
    chain->uses += uses_in_block(search->loop->loop->blocks, op).count;
    if (op == r->load)
        return true;
    if (!op_is_elementwise(op->kind) || op->operand_count < 2)
        return false;
    int own = -1;
    for (int i = 0; i < op->operand_count; i++) {
        bool is_own = depends(search, op->operands[i], 0);
        if (is_own ? own >= 0 : r->term_count == MOST_RECURRENCE_TERMS)
            return false;
        if (is_own)
            own = i;
        else
            r->terms[r->term_count++] = op->operands[i];
    }
    return own >= 0 && op->operands[own]->type == op->type &&
           follow(chain, search, op->operands[own]) &&
           (follow_scaling(chain, op, own) || follow_combination(chain, op, own));
}

// Whether the update is what it would be from the identity, combined with the scaled total.
static bool find_chain(Dependence *search, Recurrence *r) {
    Element element = r->load->type->element;
    Scaling none = {1, all_bits(element), 0};
    Chain chain = {.recurrence = r};
    r->scaling = none;
    if (element == ELEMENT_BOOL || !follow(&chain, search, r->update) || !r->term_count)
        return false;
    r->kind = chain.uses > chain.length ? RECURRENCE_SCAN : RECURRENCE_TOTAL;
    if (element_is_float(element)) {
        bool is_peak = r->kind == RECURRENCE_TOTAL && chain.length == 2 &&
                       reduce_keeps_nan(r->update->kind, element) &&
                       !r->load->access.variable->scheduled;
        r->kind = RECURRENCE_PEAK;
        return is_peak;
    }
    if (r->combine == OP_CONSTANT)
        r->combine = chain.multiplies ? OP_ADD : OP_OR;
    bool scales = chain.multiplies || r->scaling.shift || r->scaling.mask != none.mask;
    r->is_plain_total = r->kind == RECURRENCE_TOTAL && !scales;
    if (r->combine == OP_ADD) {
        bool wraps = r->update->kind == OP_AND;
        const Op *mask = r->update->operands[r->update->operands[1]->kind == OP_CONSTANT];
        r->scaling.mask = wraps ? constant_at(mask->constant, 0).u & none.mask : none.mask;
        r->scaling.shift = 0;
        return !chain.drops_bits;
    }
    // No reduction can do these.
    if (scales || r->combine == OP_XOR)
        r->kind = RECURRENCE_SCAN;
    return r->combine == OP_OR || r->combine == OP_XOR ? !chain.multiplies : !scales;
}

// Whether `load` picks what `store` did one trip earlier, which is not the same place.
static bool is_one_behind(const LoopAnalysis *loop, const View *load, const View *store) {
    bool moves = false;
    for (int axis = 0; axis < store->source_rank; axis++) {
        IndexMovement index = loop_index_movement(loop, store->axes[axis].start);
        int64_t step = movement_step(&index, loop->loop), apart;
        if (index.rest != VARIANCE_INVARIANT ||
            !affine_difference(store->axes[axis].start, load->axes[axis].start, &apart) ||
            apart != step + load->axes[axis].offset - store->axes[axis].offset)
            return false;
        moves |= step != 0;
    }
    return moves;
}

static bool find_total(Arena *arena, const LoopAnalysis *loop, const VariableAccesses *used,
                       Recurrence *r) {
    const Op *load = used->accesses.items[0], *store = vec_last(&used->accesses);
    *r = (Recurrence){.load = load, .update = store->operands[0], .statement = store};
    if (used->accesses.count != 2 || load->kind != OP_LOAD)
        return false;
    Dependence search = {arena, loop, load, {0}};
    bool stays =
        !view_has_start(store->access.view) && view_equal(load->access.view, store->access.view);
    if (!depends(&search, r->update, 0)) {
        *r = (Recurrence){RECURRENCE_DELAY, load, .statement = store, .terms = {store->operands[0]},
                          .term_count = 1};
        return stays && load->type->count <= MOST_DELAYED_ELEMENTS;
    }
    if (load->type->rank || store->access.view->type->rank)
        return false;
    if (!find_chain(&search, r)) {
        *r = (Recurrence){RECURRENCE_SCAN, load, r->update, store,
                          .feedback = find_bit_matrix(arena, loop, load, r->update)};
        return stays && r->feedback;
    }
    if (stays)
        return r->kind == RECURRENCE_SCAN || r->is_plain_total ||
               constant_trips(loop->loop) >= LEAST_REDUCED;
    r->kind = RECURRENCE_NEIGHBOUR;
    r->statement = NULL;
    r->is_plain_total = false;
    return !element_is_float(load->type->element) &&
           is_one_behind(loop, load->access.view, store->access.view);
}

static bool compares_kept(const LoopAnalysis *loop, const Op *test) {
    for (int i = 0; (test->kind == OP_LT || test->kind == OP_LE) && i < 2; i++)
        if (test->operands[i]->kind == OP_LOAD &&
            loop_changes(loop, test->operands[i]->access.variable))
            return true;
    return false;
}

// The branch may store a few scalars, which the loop doesn't touch elsewhere but to compare one.
static bool find_best(const LoopAnalysis *loop, const Op *branch, Recurrence *r) {
    const Op *test = branch->operands[0];
    Op *eligible = NULL;
    if (test->kind == OP_AND && uses_in_block(loop->loop->blocks, test).count == 1) {
        int side = !compares_kept(loop, test->operands[0]);
        eligible = test->operands[!side];
        test = test->operands[side];
    }
    if (loop_parent(loop, branch) != loop->loop || branch->blocks[1].count ||
        (test->kind != OP_LT && test->kind != OP_LE) ||
        uses_in_block(loop->loop->blocks, test).count != 1)
        return false;
    *r = (Recurrence){RECURRENCE_BEST, .update = test, .statement = branch, .term_count = 1};
    vec_each (item, &branch->blocks[0]) {
        const Op *op = *item;
        if (!op_has_effect(op))
            continue;
        if (op->kind != OP_STORE || op->operand_count > 1 || op->operands[0]->type->rank)
            return false;
        const VariableAccesses *used = loop_accesses(loop, op->access.variable);
        const Op *load = used->accesses.items[0];
        int side = test->operands[1] == load, place = r->term_count;
        if (used->accesses.count == 2 && test->operands[side] == load &&
            test->operands[!side] == op->operands[0] &&
            uses_in_block(loop->loop->blocks, load).count == 1 &&
            view_equal(load->access.view, op->access.view)) {
            r->load = load;
            r->combine = side ? OP_MIN : OP_MAX;
            place = 0;
        } else if (used->accesses.count > 1 || r->term_count++ == MOST_RECURRENCE_TERMS) {
            return false;
        }
        r->stores[place] = op;
        r->terms[place] = op->operands[0];
    }
    if (eligible && r->term_count == MOST_RECURRENCE_TERMS)
        return false;
    r->has_condition = eligible;
    if (eligible)
        r->terms[r->term_count++] = eligible;
    return r->load && r->load->type->element != ELEMENT_BOOL;
}

const Recurrence *find_recurrence(Arena *arena, const LoopAnalysis *loop,
                                  const VariableAccesses *used) {
    const Op *store = vec_last(&used->accesses), *parent = loop_parent(loop, store);
    int64_t trips = constant_trips(loop->loop);
    Recurrence r;
    bool found = store->kind == OP_STORE &&
                 (parent == loop->loop ? trips >= LEAST_SCANNED && find_total(arena, loop, used, &r)
                                       : trips >= LEAST_SEARCHED && parent->kind == OP_IF &&
                                             find_best(loop, parent, &r));
    return found ? arena_copy(arena, &r, sizeof r) : NULL;
}

// Each entry moved `count` places on, with `fill` in front.
static Op *build_shifted(Builder *builder, Op *entries, int64_t count, Op *fill) {
    int64_t kept = entries->type->dims[0] - count;
    fill =
        build_broadcast(builder, fill, view_slice(builder->ir, entries->type, 0, 0, count, 1).type);
    if (!kept)
        return fill;
    View first = view_slice(builder->ir, entries->type, 0, 0, kept, 1);
    return build_concat(builder, (Op *[]){fill, build_view(builder, entries, &first)}, 2, 0);
}

static Op *build_beats(Builder *builder, const Recurrence *r, Op *value, Op *best) {
    return r->combine == OP_MIN ? build_binary(builder, r->update->kind, value, best)
                                : build_binary(builder, r->update->kind, best, value);
}

// Of equal values the first stays, unless an equal one beats the best too. A NaN beats nothing.
static void build_best(Builder builder, const Recurrence *r, Op *first, Op *const *terms) {
    Ir *ir = builder.ir;
    int64_t trips = terms[0]->type->dims[0];
    Op *eligible =
        r->has_condition ? terms[r->term_count - 1] : build_integer(ir, ELEMENT_BOOL, true);
    Op *beats = build_binary(&builder, OP_AND, eligible, build_beats(&builder, r, terms[0], first));
    Op *better = build_ternary(&builder, OP_SELECT, beats, terms[0], first);
    Op *best = build_reduce(&builder, r->combine, better, 0);
    enter_branch(&builder, build_beats(&builder, r, best, first));
    bool takes_last = r->update->kind == OP_LE;
    Op *none = build_i32(ir, takes_last ? -1 : trips);
    Op *places = build_ternary(
        &builder, OP_SELECT,
        build_binary(&builder, OP_AND, eligible, build_binary(&builder, OP_EQ, terms[0], best)),
        build_steps(ir, trips, 1), none);
    Op *place = build_reduce(&builder, takes_last ? OP_MAX : OP_MIN, places, 0);
    enter_branch(&builder, build_binary(&builder, OP_NE, place, none));
    for (int i = 0; i < r->term_count - r->has_condition; i++) {
        View entry = view_entry(ir, terms[i]->type, build_convert(&builder, ELEMENT_I64, place));
        entry = build_clamped_view(&builder, &entry, terms[i]->type);
        build_store(&builder, r->stores[i]->access.variable, r->stores[i]->access.view,
                    build_view(&builder, terms[i], &entry));
    }
}

// A NaN, or zeros of both signs, make the order matter. Then the terms are taken one by one.
static void build_peak(Builder builder, const Recurrence *r, Op *first, Op *terms) {
    Ir *ir = builder.ir;
    Op *all = build_reduce(&builder, r->combine, terms, 0);
    Op *is_sure = r->terms[0]->kind == OP_ABS
                      ? build_binary(&builder, OP_EQ, all, all)
                      : build_binary(&builder, OP_LT, build_zeros(ir, all->type),
                                     build_unary(&builder, OP_ABS, all));
    // Or the loop below would be taken for a peak in its turn.
    Variable *peak =
        build_variable(&builder, r->load->access.variable->name, ROLE_LOCAL, all->type);
    peak->scheduled = true;
    build_store(&builder, peak, NULL, first);
    Op *branch =
        build_if(&builder, build_unlikely(&builder, build_unary(&builder, OP_NOT, is_sure)));
    int own = r->update->operands[1] == r->load;
    for (int side = 0; side < 2; side++) {
        Builder inside = builder;
        inside.block = &branch->blocks[side];
        Op *operands[2] = {all, all};
        if (!side) {
            View entry = view_entry(ir, terms->type, enter_count(&inside, terms->type->dims[0]));
            operands[!own] = build_view(&inside, terms, &entry);
        }
        operands[own] = build_load(&inside, peak, NULL);
        build_store(&inside, peak, NULL,
                    build_binary(&inside, r->combine, operands[0], operands[1]));
    }
    build_store(&builder, r->load->access.variable, r->load->access.view,
                build_load(&builder, peak, NULL));
}

// The update of each trip, had that loaded the identity.
static Op *build_from_identity(Builder *builder, const Recurrence *r, Op *const *terms) {
    Copies copies = {.arena = builder->ir->arena};
    copies_set(&copies, r->load, build_identity(builder->ir, r->combine, r->load->type->element));
    for (int i = 0; i < r->term_count; i++)
        copies_set(&copies, r->terms[i], terms[i]);
    return copy_expression(builder, &copies, r->update);
}

static Op *build_numbers(Builder *builder, Element element, const uint64_t *numbers,
                         int64_t count) {
    Ir *ir = builder->ir;
    const Type *type = type_array(ir, ELEMENT_U64, count > 1, &count);
    return build_convert(builder, element, build_constant(ir, constant_array(ir, type, numbers)));
}

// `value` as it is `first + step * k` trips later, if those have no terms, for `count` values of k.
static Op *build_scaled(Builder *builder, const Recurrence *r, Op *value, int64_t first,
                        int64_t step, int64_t count) {
    Arena *arena = builder->ir->arena;
    Element element = value->type->element;
    int bytes = element_bytes(element);
    int64_t most = max64(first, first + step * (count - 1));
    uint64_t *numbers = arena_array(arena, uint64_t, count);
    uint64_t *shifts = arena_array(arena, uint64_t, count);
    Scaling all = {1, all_bits(element), 0};
    for (int64_t trips = 0; trips <= most; trips++, all = composed(all, r->scaling)) {
        int64_t k = (trips - first) * step;
        if (k < 0 || k >= count)
            continue;
        numbers[k] = r->combine == OP_ADD ? all.factor : all.mask;
        shifts[k] = (uint64_t)min64(llabs(all.shift), 8 * bytes - 1);
    }
    if (r->combine == OP_ADD)
        return build_binary(builder, OP_MUL, value,
                            build_numbers(builder, element, numbers, count));
    value = build_binary(builder, r->scaling.shift < 0 ? OP_SHR : OP_SHL, value,
                         build_numbers(builder, element, shifts, count));
    return build_binary(builder, OP_AND, value, build_numbers(builder, element, numbers, count));
}

// The same value from a variable of its own, so that it is computed once, and as a whole vector.
static Op *build_kept(Builder *builder, const Recurrence *r, Op *value) {
    if (value->kind == OP_CONSTANT)
        return value;
    Variable *kept =
        build_variable(builder, r->load->access.variable->name, ROLE_LOCAL, value->type);
    kept->packed = true;
    build_store(builder, kept, NULL, value);
    return build_load(builder, kept, NULL);
}

static Op *build_wrapped(Builder *builder, const Recurrence *r, Op *total) {
    Op *mask = build_integer(builder->ir, total->type->element, (int64_t)r->scaling.mask);
    return r->combine == OP_ADD ? build_binary(builder, OP_AND, total, mask) : total;
}

Op *build_recurrence(Builder *builder, const Recurrence *r, Op *first, Op *const *terms,
                     int64_t trips, Op **before) {
    Variable *variable = r->load->access.variable;
    if (r->feedback) {
        Op *next, *after = build_later_states(builder, r->feedback, first, trips, &next);
        after = build_kept(builder, r, after);
        *before = build_shifted(builder, after, 1, first);
        build_store(builder, variable, r->load->access.view, next);
        return after;
    }
    View last = view_index(builder->ir, terms[0]->type, 0, trips - 1);
    *before = build_broadcast(builder, first,
                              type_with_element(builder->ir, terms[0]->type, first->type->element));
    if (r->kind == RECURRENCE_BEST) {
        build_best(*builder, r, first, terms);
        return NULL;
    }
    if (r->kind == RECURRENCE_PEAK) {
        build_peak(*builder, r, first, terms[0]);
        return NULL;
    }
    if (r->kind == RECURRENCE_DELAY) {
        *before = build_shifted(builder, terms[0], 1, first);
        build_store(builder, variable, r->load->access.view, build_view(builder, terms[0], &last));
        return NULL;
    }
    Op *totals = build_from_identity(builder, r, terms), *after = NULL, *all;
    if (r->kind == RECURRENCE_TOTAL) {
        all = build_reduce(builder, r->combine,
                           build_scaled(builder, r, totals, trips - 1, -1, trips), 0);
    } else {
        Op *identity = build_identity(builder->ir, r->combine, first->type->element);
        for (int64_t back = 1; back < trips; back *= 2) {
            totals = build_kept(builder, r, totals);
            Op *earlier = build_shifted(builder, totals, back, identity);
            totals = build_binary(builder, r->combine, totals,
                                  build_scaled(builder, r, earlier, back, 1, 1));
        }
        totals = build_kept(builder, r, totals);
        last.type = first->type;
        all = build_view(builder, totals, &last);
        after = build_scaled(builder, r, first, 1, 1, trips);
        after = build_wrapped(builder, r, build_binary(builder, r->combine, after, totals));
        *before = build_shifted(builder, build_kept(builder, r, after), 1, first);
    }
    all = build_binary(builder, r->combine, build_scaled(builder, r, first, trips, 1, 1), all);
    if (r->statement)
        build_store(builder, variable, r->load->access.view, build_wrapped(builder, r, all));
    return after;
}
