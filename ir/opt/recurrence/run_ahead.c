// The statements of the body are early up to the first that needs a carried variable, and late from
// there on. A value is early unless it needs something late. What the late loop takes from the
// early one, values and private variables alike, waits in arrays with an entry for each trip.
#include "ir/opt/recurrence/run_ahead.h"

#include "ir/copy.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "ir/walk.h"
#include "support/integer.h"

enum {
    LEAST_TRIPS = 8,
    LEAST_TASKS = 4,
    EARLY_SHARE = 4, // the early loop has this many times the work of the late one
    MOST_OPS = 1024,
    MOST_BYTES = 1 << 15,      // that cross in each trip
    BYTES_IN_AN_OPERATION = 8, // as they may go to another core
};

typedef struct {
    bool is_late;
    bool is_pure;     // it follows from the counter, and from variables that the loop leaves alone
    bool is_repeated; // and costs next to nothing, so both loops have it
    bool crosses;
    Variable *array;
} Timing;

typedef struct {
    Arena *arena;
    const LoopAnalysis *loop;
    const int *accesses;
    Map timings;               // of the body's own Ops, and of its private variables
    Map carried;               // variables
    VEC(Variable *) handed_on; // the private ones that both loops need
    int64_t bytes;             // that cross in each trip
    bool early_stops, late_stops;
} Halves;

typedef struct {
    const int *accesses;
    int64_t task_operations;
} AheadOptions;

static Timing *timing_of(const Halves *h, const void *key) {
    return pointer_map_get(&h->timings, key);
}

static Timing *add_timing(Halves *h, const void *key) {
    return *pointer_map_slot(h->arena, &h->timings, key) = arena_new(h->arena, Timing);
}

// Roughly its instructions.
static double operations_in(const Op *op) {
    enum { VECTOR_BYTES = 64, SLOW = 8, UNKNOWN_TRIPS = 16 };
    const Type *type = op->kind == OP_REDUCE ? op->operands[0]->type : op->type;
    double own = type ? (double)ceil_divide(type_bytes(type), VECTOR_BYTES) : 1, inside = 0;
    for (int i = op->kind == OP_IF && branch_is_unlikely(op); i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            inside += operations_in(*inner);
    if (op->kind == OP_FOR)
        return inside * (double)(constant_trips(op) ? constant_trips(op) : UNKNOWN_TRIPS);
    bool is_slow = op_is_slow(op->kind) || op->kind == OP_GATHER || op->kind == OP_MMUL;
    return inside + own * (is_slow ? SLOW : 1);
}

// False if there is none, or if they can't be told.
static bool find_carried(Halves *h) {
    vec_each (item, &h->loop->variables) {
        const VariableAccesses *used = *item;
        const Variable *variable = used->variable;
        if (!used->is_stored)
            continue;
        if (trips_own(h->arena, h->loop->loop, used, h->accesses))
            add_timing(h, variable)->is_late = true;
        else if (loop_may_carry(h->loop, used))
            *pointer_map_slot(h->arena, &h->carried, variable) = h;
    }
    return h->carried.count;
}

static bool needs_late(const Halves *h, const Op *outer) {
    each_op_of (op, outer) {
        for (int i = 0; i < op->operand_count; i++)
            if (timing_of(h, op->operands[i]) && timing_of(h, op->operands[i])->is_late)
                return true;
        if (op_variable(op) ? pointer_map_get(&h->carried, op->access.variable) != NULL
                            : op->kind >= OP_PRINT && op->kind < OP_IF)
            return true;
    }
    return false;
}

static bool is_pure(const Halves *h, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (timing_of(h, op->operands[i]) && !timing_of(h, op->operands[i])->is_pure)
            return false;
    if (op->kind == OP_LOAD && loop_changes(h->loop, op->access.variable))
        return false;
    return op->kind == OP_LOAD || op->kind == OP_VIEW
               ? loop_may_speculate(h->loop, op)
               : op_is_elementwise(op->kind) || op->kind == OP_RESHAPE || op->kind == OP_REDUCE;
}

static bool is_repeated(const Halves *h, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (timing_of(h, op->operands[i]) && !timing_of(h, op->operands[i])->is_repeated)
            return false;
    return op_is_elementwise(op->kind) ? op->exact && !op->type->rank : op->kind != OP_REDUCE;
}

// After the first late statement, only a pure value may be early: a check may guard any other.
static void time_ops(Halves *h, const Block *body) {
    bool is_past = false;
    vec_each (item, body) {
        const Op *op = *item;
        Timing timing = {.is_pure = is_pure(h, op)};
        timing.is_repeated = timing.is_pure && is_repeated(h, op);
        timing.is_late = needs_late(h, op) || (is_past && !timing.is_pure);
        *add_timing(h, op) = timing;
        is_past |= timing.is_late && !op_is_elementwise(op->kind) &&
                   !(op->kind == OP_LOAD && pointer_map_get(&h->carried, op->access.variable));
    }
}

static void note_crossing(Halves *h, Timing *timing, const Type *type) {
    h->bytes += timing->crosses ? 0 : type->rank < MAX_AXES ? type_bytes(type) : MOST_BYTES;
    timing->crosses = true;
}

// A rare branch computes the pure values that it needs again.
static void find_crossings(Halves *h, const Op *op, bool is_late, bool is_rare) {
    *(is_late ? &h->late_stops : &h->early_stops) |=
        op->kind == OP_CALL || (op->kind > OP_SCATTER && op->kind < OP_IF);
    Timing *own = op_variable(op) ? timing_of(h, op->access.variable) : NULL;
    if (own && !is_late)
        own->is_late = false;
    if (own && is_late && !own->is_late && !own->crosses) {
        note_crossing(h, own, op->access.variable->type);
        vec_push(h->arena, &h->handed_on, op->access.variable);
    }
    for (int i = 0; is_late && i < op->operand_count; i++) {
        Timing *timing = timing_of(h, op->operands[i]);
        if (timing && !timing->is_late && !timing->is_repeated && !(is_rare && timing->is_pure))
            note_crossing(h, timing, op->operands[i]->type);
    }
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            find_crossings(
                h, *inner, is_late,
                is_rare || (!i && timing_of(h, op) && op->kind == OP_IF && branch_is_unlikely(op)));
}

static void make_array(Builder *builder, Timing *timing, const Type *type, int64_t count) {
    timing->array = build_local(builder, "each", type_of_stack(builder->ir, count, type));
}

static void build_early(const Halves *h, Builder builder, Copies *copies, Op *place) {
    vec_each (op, &h->loop->loop->blocks[0]) {
        const Timing *timing = timing_of(h, *op);
        if (!timing->is_late)
            copy_whole(&builder, copies, *op);
        if (timing->crosses)
            build_store_entry(&builder, timing->array, place, copies_get(copies, *op));
    }
    vec_each (variable, &h->handed_on)
        build_store_entry(&builder, timing_of(h, *variable)->array, place,
                          build_load(&builder, *variable, NULL));
}

// Builds the pure values that `op` needs and the late loop lacks. `built` gets them.
static void compute_again(const Halves *h, Builder *builder, Copies *copies, const Op *op,
                          Block *built) {
    for (int i = 0; i < op->operand_count; i++) {
        const Op *operand = op->operands[i];
        if (!timing_of(h, operand) || !timing_of(h, operand)->is_pure ||
            copies_get(copies, operand) != operand)
            continue;
        compute_again(h, builder, copies, operand, built);
        copy_op(builder, copies, operand);
        vec_push(h->arena, built, (Op *)operand);
    }
}

static void build_rare_branch(const Halves *h, Builder builder, Copies *copies, const Op *op) {
    Op *branch = copy_op(&builder, copies, op);
    Block built = {0};
    builder.block = &branch->blocks[0];
    each_op (inner, &op->blocks[0])
        compute_again(h, &builder, copies, inner, &built);
    copy_block(&builder, copies, &op->blocks[0]);
    vec_each (value, &built)
        copies_set(copies, *value, NULL);
    builder.block = &branch->blocks[1];
    copy_block(&builder, copies, &op->blocks[1]);
}

static void build_late(const Halves *h, Builder builder, Copies *copies, Op *place) {
    vec_each (variable, &h->handed_on) {
        const Timing *timing = timing_of(h, *variable);
        Variable *own = build_variable(&builder, (*variable)->name, ROLE_LOCAL, (*variable)->type);
        build_store(&builder, own, NULL, build_load_entry(&builder, timing->array, place));
        copies_set(copies, *variable, own);
    }
    vec_each (item, &h->loop->loop->blocks[0]) {
        Op *op = *item;
        const Timing *timing = timing_of(h, op);
        if (timing->crosses) {
            copies_set(copies, op, build_load_entry(&builder, timing->array, place));
        } else if (timing->is_late && op->kind == OP_IF && branch_is_unlikely(op)) {
            build_rare_branch(h, builder, copies, op);
        } else if (timing->is_late || timing->is_repeated) {
            copy_whole(&builder, copies, op);
        }
    }
}

static void build_halves(const Halves *h, Builder builder, int64_t strip) {
    Ir *ir = builder.ir;
    const Op *loop = h->loop->loop;
    vec_each (op, &loop->blocks[0])
        if (timing_of(h, *op)->crosses)
            make_array(&builder, timing_of(h, *op), (*op)->type, strip);
    vec_each (variable, &h->handed_on)
        make_array(&builder, timing_of(h, *variable), (*variable)->type, strip);
    Op *first = build_i32(ir, 0);
    Op *end = build_i32(ir, constant_trips(loop));
    if (strip < constant_trips(loop)) {
        first = enter_for(&builder, first, end, strip);
        Op *next = build_binary(&builder, OP_ADD, first, build_i32(ir, strip));
        end = build_binary(&builder, OP_MIN, next, end);
    }
    for (int is_late = 0; is_late < 2; is_late++) {
        Builder inside = builder;
        Op *trip = enter_for(&inside, first, end, 1);
        Copies copies = {.arena = h->arena};
        copy_counter(&inside, &copies, loop, loop->operands[0], trip);
        (is_late ? build_late : build_early)(h, inside, &copies,
                                             build_binary(&inside, OP_SUB, trip, first));
    }
}

// The trips in a strip, or 0 if the loop is best left whole.
static int64_t plan_halves(Halves *h, int64_t task) {
    const Block *body = &h->loop->loop->blocks[0];
    time_ops(h, body);
    double work[2] = {0};
    for (int is_late = 0; is_late < 2; is_late++) {
        vec_each (op, body) {
            if (timing_of(h, *op)->is_late != is_late)
                continue;
            find_crossings(h, *op, is_late, false);
            work[is_late] += operations_in(*op);
        }
    }
    int64_t trips = constant_trips(h->loop->loop);
    // What a strip hands on takes about as long to move as a task to run, and so stays in the
    // cache.
    int64_t strip =
        min64(trips, max64(task * BYTES_IN_AN_OPERATION / max64(h->bytes, 1), LEAST_TRIPS));
    bool pays = work[0] >= EARLY_SHARE * (work[1] + (double)h->bytes / BYTES_IN_AN_OPERATION) &&
                h->bytes < MOST_BYTES && work[0] * (double)strip >= LEAST_TASKS * (double)task;
    return pays && !(h->early_stops && h->late_stops) ? strip : 0;
}

static bool run_loop_ahead(Rewriting *rewriting, Op *op) {
    const AheadOptions *options = rewriting->context;
    double least = LEAST_TASKS * (double)options->task_operations;
    int64_t trips = constant_trips(op);
    if (!op_block_count(op) || operations_in(op) < least)
        return false;
    if (trips >= LEAST_TRIPS && trips * op->step <= INT32_MAX / 2 &&
        op->blocks[0].count <= MOST_OPS) {
        Halves h = {rewriting->arena, analyse_loop(rewriting->arena, op),
                    .accesses = options->accesses};
        if (!find_carried(&h))
            return false;
        int64_t strip =
            h.loop->jumps || h.loop->calls_c ? 0 : plan_halves(&h, options->task_operations);
        if (strip) {
            build_halves(&h, rewriting->builder, strip);
            return true;
        }
    }
    rewrite_inside(rewriting, op);
    return false;
}

bool run_ahead(Ir *ir, Function *function, int64_t task_operations) {
    AheadOptions options = {count_accesses(ir->arena, function), task_operations};
    return rewrite_ops(ir, function, run_loop_ahead, &options);
}
