// The Ops of the body, with all that is inside each, are the nodes of a dependence graph. Each
// cycle in it stays whole, and is serial unless recurrence.h can compute it. Every node then goes
// to the earliest part that its operands allow. Even parts are for the vectoriser, and odd ones are
// serial. A value that a later part uses gets an array, with an entry for each trip.
#include "ir/opt/recurrence/distribute.h"

#include "ir/copy.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/recurrence/recurrence.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <assert.h>

enum {
    LEAST_TRIPS = 16,
    STRIP_TRIPS = 1024, // at a time, so that the arrays stay in the first cache
    MOST_NODES = 512,
    MOST_PARTS = 24,
    FEW_ELEMENTS = 4,
    LEAST_WORK = 6, // less is hidden by the wait for a recurrence
    WORDS = MOST_NODES / 64,
};

typedef struct {
    Op *op;
    uint64_t needs[WORDS]; // the nodes that it depends on, at any distance
    uint64_t reads[WORDS]; // those of them whose stores, of this trip or earlier ones, it loads
    const Recurrence *recurrence;
    bool is_serial;
    bool is_repeated; // each part computes it anew, as it costs no more than a load would
    int part;
    bool crosses;    // another part uses it
    Variable *array; // if so
} Statement;

typedef struct {
    Arena *arena;
    const LoopAnalysis *loop;
    const int *accesses;
    Statement *nodes;
    int count;
    Map by_op;
} Distribution;

// The node that an Op is, or is in. NULL for the counter, and outside the loop.
static Statement *node_of(const Distribution *d, const Op *op) {
    if (!loop_contains(d->loop, op) || op == d->loop->loop)
        return NULL;
    while (loop_parent(d->loop, op) != d->loop->loop)
        op = loop_parent(d->loop, op);
    return pointer_map_get(&d->by_op, op);
}

static bool has_node(const Distribution *d, const uint64_t *set, const Statement *node) {
    size_t at = (size_t)(node - d->nodes);
    return set[at / 64] >> at % 64 & 1;
}

static void add_node(const Distribution *d, uint64_t *set, const Statement *node) {
    size_t at = (size_t)(node - d->nodes);
    set[at / 64] |= UINT64_C(1) << at % 64;
}

static bool needs(const Distribution *d, const Statement *node, const Statement *other) {
    return has_node(d, node->needs, other);
}

static void add_need(const Distribution *d, Statement *node, const Statement *other) {
    add_node(d, node->needs, other);
}

static void tie(const Distribution *d, Statement *a, Statement *b) {
    add_need(d, a, b);
    add_need(d, b, a);
}

static bool are_tied(const Distribution *d, const Statement *a, const Statement *b) {
    return a == b || (needs(d, a, b) && needs(d, b, a));
}

static bool is_repeated(const Distribution *d, const Op *op) {
    bool is_index = op_is_elementwise(op->kind) && op->exact;
    bool is_read =
        op->kind == OP_VIEW || (op->kind == OP_LOAD && !loop_changes(d->loop, op->access.variable));
    bool is = is_index || (is_read && loop_may_speculate(d->loop, op));
    for (int i = 0; is && i < op->operand_count; i++) {
        const Statement *operand = node_of(d, op->operands[i]);
        is = !operand || (operand->is_repeated && (is_read || operand->op->kind != OP_LOAD));
    }
    return is || (!op_has_effect(op) && loop_variance(d->loop, op) == VARIANCE_INVARIANT);
}

// Effects keep their order, and so does a loop that might never end. What a check may guard comes
// after it. `*effect` is the last node that has had one.
static void add_needs(const Distribution *d, Statement *node, Statement **effect) {
    each_op_of (op, node->op) {
        for (int i = 0; i < op->operand_count; i++) {
            const Statement *operand = node_of(d, op->operands[i]);
            if (operand && operand != node && !operand->is_repeated)
                add_need(d, node, operand);
        }
        bool is_ordered =
            op->kind == OP_CALL || op->kind == OP_LOOP || (op->kind > OP_STORE && op->kind < OP_IF);
        bool is_guarded =
            op_has_view(op->kind) ? !loop_may_speculate(d->loop, op) : op->kind == OP_GATHER;
        if (*effect && is_ordered)
            tie(d, node, *effect);
        else if (*effect && is_guarded)
            add_need(d, node, *effect);
        *effect = is_ordered ? node : *effect;
        node->is_serial |= is_ordered || op->kind == OP_MMUL;
    }
}

// Whether a load stays at or before the entry of the first axis that `store` stores, by `gap`.
static bool stays_behind(const Op *load, const Op *store, int64_t gap) {
    const ViewAxis *stored = store->access.view->axes;
    Affine ahead = affine_of(load->access.view->axes[0].start), own = affine_of(stored->start);
    Range range;
    return load->kind == OP_LOAD && affine_add(&ahead, &own, -1) && affine_range(&ahead, &range) &&
           range.high + view_extent(load->access.view, 0).high <= stored->offset - gap;
}

// The one store to an array that the trips fill from the front, if none looks further. Or NULL.
static const Op *find_appending(const Distribution *d, const VariableAccesses *used) {
    const Op *store = NULL;
    vec_each (access, &used->accesses)
        store = (*access)->kind == OP_STORE ? *access : store;
    if (!store || !used->variable->type->rank || store->access.view->axes[0].axis >= 0)
        return NULL;
    IndexMovement index = loop_index_movement(d->loop, store->access.view->axes[0].start);
    bool is = index.count == 1 && index.rest == VARIANCE_INVARIANT &&
              movement_step(&index, d->loop->loop) > 0;
    int64_t gap = 1;
    vec_each (access, &used->accesses) {
        gap &= *access != store;
        is = is && (*access == store || stays_behind(*access, store, gap));
    }
    return is ? store : NULL;
}

static void add_variable(Distribution *d, const VariableAccesses *used) {
    Statement *first = node_of(d, used->accesses.items[0]);
    bool carries =
        !trips_own(d->arena, d->loop->loop, used, d->accesses) && loop_may_carry(d->loop, used);
    const Recurrence *recurrence = carries ? find_recurrence(d->arena, d->loop, used) : NULL;
    const Op *store = carries && !recurrence ? find_appending(d, used) : NULL;
    vec_each (access, &used->accesses) {
        Statement *node = node_of(d, *access);
        assert(node);
        if (!store) {
            tie(d, first, node);
        } else if (*access != store) {
            add_need(d, node, node_of(d, store));
            add_node(d, node->reads, node_of(d, store));
        }
    }
    first->is_serial |= carries && !recurrence && !store;
    if (recurrence)
        node_of(d, recurrence->load)->recurrence = recurrence;
}

static void close_needs(Distribution *d) {
    for (Statement *via = d->nodes; via < d->nodes + d->count; via++)
        for (Statement *node = d->nodes; node < d->nodes + d->count; node++)
            for (int word = 0; needs(d, node, via) && word < WORDS; word++)
                node->needs[word] |= via->needs[word];
}

// A recurrence that has its own value among its terms, as through another variable, is serial.
static void find_serial_cycles(Distribution *d) {
    for (Statement *node = d->nodes; node < d->nodes + d->count; node++) {
        for (int i = 0; node->recurrence && i < node->recurrence->term_count; i++) {
            const Statement *term = node_of(d, node->recurrence->terms[i]);
            bool is_in_branch = term && term->op == node->recurrence->statement;
            node->is_serial |= term && !is_in_branch && needs(d, term, node);
        }
        for (const Statement *other = d->nodes; other < d->nodes + d->count; other++)
            node->is_serial |= has_node(d, node->reads, other) && are_tied(d, node, other);
        for (Statement *other = d->nodes; node->is_serial && other < d->nodes + d->count; other++)
            other->is_serial |= are_tied(d, node, other);
    }
}

// The least part that `node` may be in, given that of one which it needs.
static int part_after(const Distribution *d, const Statement *node, const Statement *other) {
    if (are_tied(d, node, other))
        return other->part;
    if (node->is_serial != other->is_serial)
        return other->part + 1;
    bool loads_changed =
        other->op->kind == OP_LOAD && loop_changes(d->loop, other->op->access.variable);
    bool waits = (node->recurrence && loads_changed) || has_node(d, node->reads, other);
    return other->part + 2 * (waits && !node->is_serial);
}

// False if there would be too many.
static bool assign_parts(Distribution *d) {
    for (bool changed = true; changed;) {
        changed = false;
        for (Statement *node = d->nodes; node < d->nodes + d->count; node++) {
            int part = (int)max64(node->part, node->is_serial);
            for (const Statement *other = d->nodes; other < d->nodes + d->count; other++)
                if (needs(d, node, other))
                    part = (int)max64(part, part_after(d, node, other));
            if (part >= MOST_PARTS)
                return false;
            changed |= part != node->part;
            node->part = part;
        }
    }
    return true;
}

// Roughly the instructions that vectors would save. A gather takes more than the loads that it
// joins.
static int64_t work_of(const Distribution *d, const Op *op) {
    enum { MATH = 24, SLOW = 4, GATHER = 4, UNKNOWN_TRIPS = 4 };
    int64_t work = 0;
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            work += work_of(d, *inner) * (op->kind == OP_IF ? 1 : UNKNOWN_TRIPS);
    if (op->kind == OP_LOAD && loop_view_is_irregular(d->loop, op->access.view))
        return -GATHER;
    if (!op_is_elementwise(op->kind) ||
        (op->kind == OP_CONVERT && op->exact && op->type->element == ELEMENT_I64))
        return work;
    bool is_slow = op_is_slow(op->kind) ||
                   (op->kind == OP_CONVERT && element_is_float(op->operands[0]->type->element));
    return op_is_math(op->kind) ? MATH : is_slow ? SLOW : 1;
}

// Parts that have too little work to be worth their arrays join a serial neighbour. Between two, it
// takes more, as those then no longer wait at the same time. Numbers the parts anew, and gives
// their count.
static int merge_parts(Distribution *d) {
    enum { BETWEEN_SERIAL = 4, SCAN_WORK = 2 };
    int64_t work[MOST_PARTS] = {0};
    int first_serial = MOST_PARTS, last_serial = -1, numbers[MOST_PARTS], count = 0;
    bool is_used[MOST_PARTS] = {0};
    for (const Statement *node = d->nodes; node < d->nodes + d->count; node++) {
        if (node->is_repeated)
            continue;
        is_used[node->part] = true;
        bool scans = node->recurrence && node->recurrence->kind < RECURRENCE_DELAY;
        work[node->part] += work_of(d, node->op) - SCAN_WORK * (scans && !node->is_serial);
        first_serial = node->is_serial ? (int)min64(first_serial, node->part) : first_serial;
        last_serial = node->is_serial ? (int)max64(last_serial, node->part) : last_serial;
    }
    int64_t runs[3] = {0}; // before, between and after the serial parts
    for (int part = 0; part < MOST_PARTS; part += 2)
        runs[(part > first_serial) + (part > first_serial && part > last_serial)] += work[part];
    if (last_serial < 0 && runs[0] < 0)
        return 1;
    bool was_serial = false;
    for (int part = 0; part < MOST_PARTS; part++) {
        int place = (part > first_serial) + (part > first_serial && part > last_serial);
        bool is_serial = part % 2 || (last_serial >= 0 &&
                                      runs[place] < LEAST_WORK * (place == 1 ? BETWEEN_SERIAL : 1));
        count += is_used[part] && !(is_serial && was_serial);
        was_serial = is_used[part] ? is_serial : was_serial;
        numbers[part] = count - 1;
    }
    for (Statement *node = d->nodes; node < d->nodes + d->count; node++)
        node->part = numbers[node->part];
    return count;
}

// Notes the values of other parts that it uses. False if one is too large to keep.
static bool find_crossing(const Distribution *d, const Statement *node) {
    each_op_of (op, node->op)
        for (int i = 0; i < op->operand_count; i++) {
            Statement *operand = node_of(d, op->operands[i]);
            if (!operand || operand->is_repeated || operand->part == node->part)
                continue;
            operand->crosses = true;
            if (operand->op->type->count > FEW_ELEMENTS || operand->op->type->rank >= MAX_AXES)
                return false;
        }
    return true;
}

static void build_part(const Distribution *d, Builder builder, int part, Op *first, int64_t trips) {
    Op *trip = enter_count(&builder, trips);
    Copies copies = {.arena = d->arena};
    copy_counter(&builder, &copies, d->loop->loop, first, trip);
    for (Statement *node = d->nodes; node < d->nodes + d->count; node++) {
        if (node->is_repeated || node->part == part)
            copy_whole(&builder, &copies, node->op);
        if (node->crosses && node->part == part)
            build_store_entry(&builder, node->array, trip, copies_get(&copies, node->op));
        else if (node->crosses && node->part < part)
            copies_set(&copies, node->op, build_load_entry(&builder, node->array, trip));
    }
}

static void build_strip(Distribution *d, Builder builder, int parts, Op *first, int64_t trips) {
    for (Statement *node = d->nodes; node < d->nodes + d->count; node++)
        if (node->crosses)
            node->array =
                build_local(&builder, "each", type_of_stack(builder.ir, trips, node->op->type));
    for (int part = 0; part < parts; part++)
        build_part(d, builder, part, first, trips);
}

// Gives the number of parts, or 0.
static int find_parts(Distribution *d, const Block *body) {
    d->nodes = arena_array(d->arena, Statement, d->count);
    Statement *effect = NULL;
    for (int at = 0; at < d->count; at++) {
        Statement *node = &d->nodes[at];
        node->op = body->items[at];
        *pointer_map_slot(d->arena, &d->by_op, node->op) = node;
        node->is_repeated = is_repeated(d, node->op);
        if (!node->is_repeated)
            add_needs(d, node, &effect);
    }
    vec_each (used, &d->loop->variables)
        if ((*used)->is_stored)
            add_variable(d, *used);
    close_needs(d);
    find_serial_cycles(d);
    return assign_parts(d) ? merge_parts(d) : 0;
}

static bool has_few_elements(const Block *block) {
    each_op (op, block)
        if (op->kind == OP_STORE && op->access.view->type->count > FEW_ELEMENTS)
            return false;
    return true;
}

static bool distribute_loop(Rewriting *rewriting, Op *loop) {
    int64_t trips = constant_trips(loop);
    if (rewrite_inside(rewriting, loop) || trips < LEAST_TRIPS || trips * loop->step > INT32_MAX ||
        loop->blocks[0].count > MOST_NODES || !has_few_elements(&loop->blocks[0]))
        return false;
    Distribution d = {rewriting->arena, analyse_loop(rewriting->arena, loop), rewriting->context,
                      .count = loop->blocks[0].count};
    int parts = d.loop->jumps || d.loop->calls_c ? 0 : find_parts(&d, &loop->blocks[0]);
    for (const Statement *node = d.nodes; parts > 1 && node < d.nodes + d.count; node++)
        parts = find_crossing(&d, node) ? parts : 0;
    if (parts < 2)
        return false;
    Builder builder = rewriting->builder;
    int64_t whole = trips < 2 * STRIP_TRIPS ? 0 : trips / STRIP_TRIPS * STRIP_TRIPS;
    int64_t rest = loop->operands[0]->range.low + whole * loop->step;
    if (whole) {
        Builder inside = builder;
        int64_t step = STRIP_TRIPS * loop->step;
        Op *strips =
            enter_for(&inside, loop->operands[0], build_i32(builder.ir, rest - step + 1), step);
        build_strip(&d, inside, parts, strips, STRIP_TRIPS);
    }
    if (whole < trips)
        build_strip(&d, builder, parts, build_i32(builder.ir, rest), trips - whole);
    return true;
}

bool distribute_loops(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, distribute_loop, (void *)count_accesses(ir->arena, function));
}
