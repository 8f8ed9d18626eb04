// A position is an integer variable whose next value follows from its own. Nothing is proved about
// how it wraps. For each strip of trips, the code supposes that every position counts up by one,
// computes all of their updates and of the indices that follow from them, and looks whether those
// count up too. If so, and no slice that is stored meets another, the trips work on copies of the
// slices. Otherwise they run as they were written.
#include "ir/opt/recurrence/rings.h"

#include "ir/copy.h"
#include "ir/opt/alias.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/rewrite.h"
#include "support/integer.h"

enum { LEAST_STRIP_TRIPS = 16, MOST_STRIP_TRIPS = 64, STRIPS_IN_RING = 16, MOST_SLICES = 24 };

// The elements of a ring that some accesses, all with one view, pick in a strip.
typedef struct {
    const Op *access;
    int axis;
    bool is_stored;
    Op *first; // the index in the first trip
    View view;
    Variable *copy;
} RingSlice;

typedef struct {
    Arena *arena;
    const LoopAnalysis *loop;
    VEC(const VariableAccesses *) positions;
    Map sources; // for each Op that follows from a position and from invariants, that position's
                 // load
    VEC(RingSlice) slices;
    int64_t trips; // in a strip
    Copies wide;   // of those Ops, with an entry for each trip
    Op *trip;      // of the strip that is being built
} Rings;

static bool is_integer_step(const Op *op) {
    return op_is_elementwise(op->kind) && !op->type->rank && !element_is_float(op->type->element);
}

static void find_sources(Rings *r, const Op *load) {
    *pointer_map_slot(r->arena, &r->sources, load) = (void *)load;
    vec_each (item, &r->loop->loop->blocks[0]) {
        const Op *op = *item;
        int own = 0, fixed = 0;
        for (int i = 0; is_integer_step(op) && i < op->operand_count; i++) {
            own += pointer_map_get(&r->sources, op->operands[i]) == load;
            fixed += loop_variance(r->loop, op->operands[i]) == VARIANCE_INVARIANT;
        }
        if (own && own + fixed == op->operand_count)
            *pointer_map_slot(r->arena, &r->sources, op) = (void *)load;
    }
}

// Whether it is likely to be `load + 1`, or the like, but for a wrap.
static bool counts_up(const Op *op, const Op *load, int depth) {
    enum { MOST_DEPTH = 3 };
    if (op->kind == OP_ADD && op->operands[0] == load)
        return op->operands[1]->kind == OP_CONSTANT && op->operands[1]->range.low == 1;
    bool wraps = op->kind == OP_REM || op->kind == OP_AND || op->kind == OP_SELECT;
    for (int i = 0; wraps && depth < MOST_DEPTH && i < op->operand_count; i++)
        if (counts_up(op->operands[i], load, depth + 1))
            return true;
    return false;
}

bool may_be_position(const LoopAnalysis *loop, const VariableAccesses *used) {
    const Op *load = used->accesses.items[0], *store = vec_last(&used->accesses);
    const Type *type = used->variable->type;
    return !type->rank && element_is_integer(type->element) && used->accesses.count == 2 &&
           load->kind == OP_LOAD && store->kind == OP_STORE &&
           loop_parent(loop, load) == loop->loop && loop_parent(loop, store) == loop->loop;
}

static void find_position(Rings *r, const VariableAccesses *used) {
    const Op *load = used->accesses.items[0], *store = vec_last(&used->accesses);
    if (!may_be_position(r->loop, used) || !counts_up(store->operands[0], load, 0))
        return;
    Map known = r->sources;
    r->sources = (Map){0};
    find_sources(r, load);
    bool follows = pointer_map_get(&r->sources, store->operands[0]);
    r->sources = known;
    if (!follows)
        return;
    find_sources(r, load);
    vec_push(r->arena, &r->positions, used);
}

// The one axis whose index follows from a position, if the others are constant. Otherwise -1.
static int ring_axis(const Rings *r, const Op *access) {
    const View *view = access->access.view;
    int found = -1;
    for (int axis = 0; axis < view->source_rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        if (along->start &&
            (found >= 0 || along->axis >= 0 || !pointer_map_get(&r->sources, along->start)))
            return -1;
        found = along->start ? axis : found;
    }
    return access->kind == OP_SCATTER || view->type->rank >= MAX_AXES || view_repeats(view) ? -1
                                                                                            : found;
}

static RingSlice *slice_of(const Rings *r, const Op *op) {
    vec_each (slice, &r->slices)
        if ((op->kind == OP_LOAD || op->kind == OP_STORE) &&
            op->access.variable == slice->access->access.variable &&
            view_equal(op->access.view, slice->access->access.view))
            return slice;
    return NULL;
}

static void find_slices(Rings *r, const VariableAccesses *used) {
    int axis = ring_axis(r, used->accesses.items[0]);
    vec_each (access, &used->accesses)
        if (axis < 0 || ring_axis(r, *access) != axis || used->accesses.count > MOST_SLICES)
            return;
    int64_t length = used->variable->type->dims[axis];
    if (length < 3L * LEAST_STRIP_TRIPS)
        return;
    while (r->trips > LEAST_STRIP_TRIPS && r->trips * STRIPS_IN_RING > length)
        r->trips /= 2;
    vec_each (access, &used->accesses) {
        if (!slice_of(r, *access))
            vec_push(r->arena, &r->slices, (RingSlice){*access, .axis = axis});
        slice_of(r, *access)->is_stored |= (*access)->kind == OP_STORE;
    }
}

static Op *build_counts(const Rings *r, Builder *builder, Op *first) {
    Op *all = build_steps(builder->ir, r->trips, 1);
    return build_binary(builder, OP_ADD, first, build_convert(builder, first->type->element, all));
}

// What `op` is in some trips, given the copy of its position's load.
static Op *build_supposed(const Rings *r, Builder *builder, Copies *copies, const Op *op) {
    if (!pointer_map_get(&r->sources, op))
        return build_invariant(builder, r->loop, op);
    if (copies_get(copies, op) == op) {
        Op *operands[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = build_supposed(r, builder, copies, op->operands[i]);
        copies_set(copies, op, build_elementwise_as(builder, op, operands));
    }
    return copies_get(copies, op);
}

static Op *build_all(Builder *builder, Op *a, Op *b) {
    return build_binary(builder, OP_AND, a, b);
}

// An index as it was written, which is narrower than the start that is made of it.
static const Op *index_of(const RingSlice *slice) {
    const Op *start = slice->access->access.view->axes[slice->axis].start;
    return start->kind == OP_CONVERT && start->exact &&
                   element_is_integer(start->operands[0]->type->element)
               ? start->operands[0]
               : start;
}

// Sets the slice's view, and gives whether its first index is such that the view picks its
// elements.
static Op *place_slice(const Rings *r, Builder *builder, Copies *firsts, RingSlice *slice) {
    const View *own = slice->access->access.view;
    const Type *source = slice->access->access.variable->type;
    View view = *own;
    view.type = type_of_stack(builder->ir, r->trips, own->type);
    for (int axis = 0; axis < view.source_rank; axis++)
        view.axes[axis].axis += view.axes[axis].axis >= 0;
    Op *start = build_supposed(r, builder, firsts, own->axes[slice->axis].start);
    view.axes[slice->axis] = (ViewAxis){start, own->axes[slice->axis].offset, 1, 0};
    slice->view = build_clamped_view(builder, &view, source);
    Op *inside = slice->view.axes[slice->axis].start;
    slice->first = build_binary(builder, OP_ADD, inside,
                                build_i64(builder->ir, own->axes[slice->axis].offset));
    return build_binary(builder, OP_EQ, start, inside);
}

// A slice that is only loaded may also lie ahead of one that is stored, as each trip then loads
// what none has stored yet.
static Op *build_apart(const Rings *r, Builder *builder, const RingSlice *stored,
                       const RingSlice *other) {
    Ir *ir = builder->ir;
    Op *gap = build_binary(builder, OP_SUB, other->first, stored->first);
    return build_binary(
        builder, OP_OR, build_binary(builder, OP_LE, gap, build_i64(ir, -r->trips)),
        build_binary(builder, OP_LE, build_i64(ir, other->is_stored ? r->trips : 1), gap));
}

static Op *build_is_straight(Rings *r, Builder *builder) {
    Copies firsts = {.arena = r->arena};
    Op *yes = build_integer(builder->ir, ELEMENT_BOOL, true), *each = yes, *all = yes;
    vec_each (position, &r->positions) {
        const Op *load = (*position)->accesses.items[0];
        Op *first = build_load(builder, load->access.variable, NULL),
           *counts = build_counts(r, builder, first);
        copies_set(&firsts, load, first);
        copies_set(&r->wide, load, counts);
        Op *updates =
            build_supposed(r, builder, &r->wide, (*position)->accesses.items[1]->operands[0]);
        Op *one = build_integer(builder->ir, first->type->element, 1);
        each = build_all(
            builder, each,
            build_binary(builder, OP_EQ, updates, build_binary(builder, OP_ADD, counts, one)));
    }
    vec_each (slice, &r->slices) {
        const Op *index = index_of(slice);
        Op *first = build_supposed(r, builder, &firsts, index);
        Op *counts = build_counts(r, builder, first);
        each = build_all(
            builder, each,
            build_binary(builder, OP_EQ, build_supposed(r, builder, &r->wide, index), counts));
        // An index of a narrow type might wrap, and `counts` with it.
        Op *last = build_binary(builder, OP_ADD, first,
                                build_integer(builder->ir, first->type->element, r->trips - 1));
        all = build_all(builder, all, build_binary(builder, OP_LT, first, last));
        all = build_all(builder, all, place_slice(r, builder, &firsts, slice));
    }
    vec_each (stored, &r->slices)
        vec_each (other, &r->slices)
            if (stored->is_stored && other != stored &&
                other->access->access.variable == stored->access->access.variable &&
                !views_disjoint(&stored->view, &other->view))
                all = build_all(builder, all, build_apart(r, builder, stored, other));
    return build_all(builder, all, build_reduce(builder, OP_AND, each, 0));
}

// Whether a check follows from a slice's being inside its ring.
static bool is_implied(const Rings *r, const Op *check) {
    vec_each (slice, &r->slices) {
        const ViewAxis *along = &slice->access->access.view->axes[slice->axis];
        if (check->kind == OP_CHECK_INDEX && check->operands[0] == index_of(slice) &&
            !along->offset &&
            check->check.last == slice->access->access.variable->type->dims[slice->axis] - 1)
            return true;
    }
    return false;
}

static bool straighten_access(Builder *builder, Copies *copies, const Op *op) {
    const Rings *r = copies->context;
    vec_each (position, &r->positions)
        if (op_variable(op) == (*position)->variable)
            return true;
    const RingSlice *slice = slice_of(r, op);
    if (slice && op->kind == OP_STORE)
        build_store_entry(builder, slice->copy, r->trip, copies_get(copies, op->operands[0]));
    else if (slice)
        copies_set(copies, op, build_load_entry(builder, slice->copy, r->trip));
    return slice || is_implied(r, op);
}

static void build_straight(Rings *r, Builder builder, Op *first) {
    Copies copies = {r->arena, .rewrite = straighten_access, r};
    vec_each (slice, &r->slices) {
        Variable *ring = slice->access->access.variable;
        slice->copy = build_variable(&builder, ring->name, ROLE_LOCAL, slice->view.type);
        build_store(&builder, slice->copy, NULL, build_load(&builder, ring, &slice->view));
    }
    vec_each (position, &r->positions) {
        const Op *load = (*position)->accesses.items[0];
        Op *before = build_load(&builder, load->access.variable, NULL);
        copies_set(&copies, load, before);
        build_store(&builder, load->access.variable, NULL,
                    build_binary(&builder, OP_ADD, before,
                                 build_integer(builder.ir, before->type->element, r->trips)));
    }
    Builder inside = builder;
    r->trip = enter_count(&inside, r->trips);
    copy_counter(&inside, &copies, r->loop->loop, first, r->trip);
    vec_each (position, &r->positions) {
        const Op *load = (*position)->accesses.items[0];
        copies_set(&copies, load,
                   build_binary(&inside, OP_ADD, copies_get(&copies, load),
                                build_convert(&inside, load->type->element, r->trip)));
    }
    copy_block(&inside, &copies, r->loop->loop->blocks);
    vec_each (slice, &r->slices)
        if (slice->is_stored)
            build_store(&builder, slice->access->access.variable, &slice->view,
                        build_load(&builder, slice->copy, NULL));
}

static void build_strips(Rings *r, Builder builder) {
    const Op *loop = r->loop->loop;
    Op *strip = enter_for(&builder, loop->operands[0], loop->operands[1], r->trips);
    Op *last_first = build_i32(builder.ir, loop->operands[1]->range.low - r->trips);
    Op *is_whole = build_binary(&builder, OP_LE, strip, last_first);
    Op *is_straight = build_all(&builder, is_whole, build_is_straight(r, &builder));
    Builder straight = builder;
    enter_branch(&straight, is_straight);
    build_straight(r, straight, build_binary(&straight, OP_MIN, strip, last_first));

    // With bounds that aren't constants, no later pass spends time on it.
    Op *end = build_binary(&builder, OP_MIN,
                           build_binary(&builder, OP_ADD, strip, build_i32(builder.ir, r->trips)),
                           loop->operands[1]);
    end = build_ternary(&builder, OP_SELECT, is_straight, loop->operands[0], end);
    Copies copies = {.arena = r->arena};
    copies_set(&copies, loop, enter_for(&builder, strip, end, 1));
    copy_block(&builder, &copies, &loop->blocks[0]);
}

static bool straighten_loop(Rewriting *rewriting, Op *loop) {
    Arena *arena = rewriting->arena;
    int64_t trips = constant_trips(loop);
    if (rewrite_inside(rewriting, loop) || trips < LEAST_STRIP_TRIPS || loop->step != 1 ||
        loop->range.low < 0 || loop->range.high > INT32_MAX - MOST_STRIP_TRIPS)
        return false;
    Rings r = {arena, analyse_loop(arena, loop), .trips = MOST_STRIP_TRIPS,
               .wide = {.arena = arena}};
    while (r.trips > LEAST_STRIP_TRIPS && trips % r.trips * STRIPS_IN_RING > trips)
        r.trips /= 2;
    if (r.loop->jumps || r.loop->calls_c)
        return false;
    vec_each (used, &r.loop->variables)
        find_position(&r, *used);
    vec_each (used, &r.loop->variables)
        find_slices(&r, *used);
    if (!r.slices.count || r.slices.count > MOST_SLICES)
        return false;
    build_strips(&r, rewriting->builder);
    return true;
}

bool straighten_rings(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, straighten_loop, NULL);
}
