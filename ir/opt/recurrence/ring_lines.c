// The ring's indices are evaluated for every position, so it doesn't matter how they wrap. The line
// starts with the old samples, the oldest first.
#include "ir/opt/recurrence/ring_lines.h"

#include "ir/copy.h"
#include "ir/opt/loop/hoist.h"
#include "ir/opt/recurrence/delay_lines.h"
#include "ir/opt/recurrence/rings.h"
#include "ir/opt/recurrence/totals.h"
#include "ir/opt/rewrite.h"
#include "ir/range.h"
#include "support/integer.h"

enum {
    LEAST_TRIPS = 16,
    MOST_TRIPS = 1 << 18,
    MOST_ACCESSES = 64,
    SAMPLE_ELEMENTS = 4,
    MOST_EVALUATED = 1 << 17, // a ring's places, times the trips of a loop that reads it
    MOST_INDEX_OPS = 24,
};

typedef struct {
    Arena *arena;
    Ir *ir;
    const LoopAnalysis *loop;
    const VariableAccesses *used;
    const int *accesses; // by Variable, in the whole function
    int64_t length, trips;
    const Op *push; // the store of the new sample
    int direction;  // 1 if a sample lies one place above the one before it, and else -1
    const VariableAccesses *position;
    int64_t lead; // of the pushed place over the position
    Map ages;     // for each load from the ring, its Age
    Variable *samples;
    Op *first, *trip; // as the new loop is built: the position in its first trip, and its counter
} RingLine;

// How many trips ago a load's sample was pushed.
typedef struct {
    const Op *counter; // the one that it depends on, or NULL
    Op *table;         // for each value of that, from its first
} Age;

static const ViewAxis *first_axis(const Op *access) {
    return access->access.view->axes;
}

typedef struct {
    const Op *position, *counter; // the load of the one, and an inner loop; or NULL
    const Op *cursor;             // the load of a variable that this loop moves along the ring
    bool has_counter;             // it is used for more than to move that
    int budget;
} IndexInputs;

static bool take_input(const Op **input, const Op *op) {
    *input = *input ? *input : op;
    return *input == op;
}

static bool find_inputs(const RingLine *d, const Op *op, IndexInputs *inputs) {
    if (op->kind == OP_CONSTANT)
        return true;
    if (!loop_contains(d->loop, op) || op == d->loop->loop || op->type->rank || !inputs->budget--)
        return false;
    inputs->has_counter |= op->kind == OP_FOR;
    if (op->kind == OP_FOR)
        return take_input(&inputs->counter, op);
    if (op->kind == OP_LOAD) {
        const Op *parent = loop_parent(d->loop, op);
        return parent == d->loop->loop
                   ? take_input(&inputs->position, op)
                   : take_input(&inputs->cursor, op) && take_input(&inputs->counter, parent);
    }
    bool is = op_is_elementwise(op->kind) && !element_is_float(op->type->element);
    for (int i = 0; is && i < op->operand_count; i++)
        is = find_inputs(d, op->operands[i], inputs);
    return is;
}

static Op *build_counts(const RingLine *d, const Op *input, int64_t first, int64_t count,
                        int rank) {
    Builder constants = {.ir = d->ir};
    Op *counts =
        build_binary(&constants, OP_ADD, build_steps(d->ir, count, 1), build_i32(d->ir, first));
    counts = build_reshape(&constants, counts, rank, (int64_t[]){count, 1});
    return build_convert(&constants, input->type->element, counts);
}

static bool has_few_trips(const RingLine *d, const Op *inner) {
    int64_t trips = constant_trips(inner);
    return trips && inner->step == 1 && trips <= MOST_EVALUATED / d->length;
}

// For a cursor that starts from the position, and that each trip of an inner loop moves by itself:
// its value at each position, in a row for each of those trips. Otherwise NULL.
static Op *evaluate_cursor(const RingLine *d, const Variable *variable) {
    const VariableAccesses *used = loop_accesses(d->loop, variable);
    if (variable->type->rank || variable->role != ROLE_LOCAL || used->accesses.count != 3 ||
        d->accesses[variable->id] != 3)
        return NULL;
    const Op *start = used->accesses.items[0], *load = used->accesses.items[1];
    const Op *move = used->accesses.items[2], *inner = loop_parent(d->loop, load);
    const Op *position = d->position->accesses.items[0];
    IndexInputs first = {.budget = MOST_INDEX_OPS}, next = first;
    if (start->kind != OP_STORE || load->kind != OP_LOAD || move->kind != OP_STORE ||
        inner == d->loop->loop || !has_few_trips(d, inner) || loop_parent(d->loop, move) != inner ||
        loop_parent(d->loop, start) != loop_parent(d->loop, inner) ||
        loop_side(d->loop, start) != loop_side(d->loop, inner) ||
        !find_inputs(d, start->operands[0], &first) || first.position != position ||
        first.counter || !find_inputs(d, move->operands[0], &next) || next.cursor != load ||
        next.position || next.has_counter)
        return NULL;
    Builder constants = {.ir = d->ir};
    int count = (int)constant_trips(inner);
    Op **rows = arena_array(d->arena, Op *, count);
    for (int row = 0; row < count; row++) {
        Copies values = {.arena = d->arena};
        copies_set(&values, row ? load : position,
                   row ? rows[row - 1] : build_counts(d, position, 0, d->length, 1));
        rows[row] = copy_expression(&constants, &values, (row ? move : start)->operands[0]);
    }
    return build_stack(&constants, rows, count, 0);
}

// The index at each position, in a row for each value of `*counter`. NULL if it has other inputs.
static const Constant *evaluate(const RingLine *d, const Op *index, const Op **counter) {
    const Op *position = d->position->accesses.items[0];
    IndexInputs inputs = {.budget = MOST_INDEX_OPS};
    if (!index || !find_inputs(d, index, &inputs) ||
        (inputs.position ? inputs.position != position : !inputs.cursor))
        return NULL;
    Copies values = {.arena = d->arena};
    copies_set(&values, position, build_counts(d, position, 0, d->length, 1));
    if ((*counter = inputs.counter)) {
        if (!has_few_trips(d, *counter))
            return NULL;
        copies_set(&values, *counter,
                   build_counts(d, *counter, (*counter)->range.low, constant_trips(*counter), 2));
    }
    if (inputs.cursor) {
        Op *cursor = evaluate_cursor(d, inputs.cursor->access.variable);
        if (!cursor)
            return NULL;
        copies_set(&values, inputs.cursor, cursor);
    }
    return copy_expression(&(Builder){.ir = d->ir}, &values, index)->constant;
}

// By how much a row of indices is ahead of the position, if that is one number. Otherwise -1.
static int64_t lead_of(const RingLine *d, const Constant *indices, int64_t row, int64_t offset) {
    int64_t lead = constant_at(indices, row * d->length).i;
    if (lead < -offset || lead >= d->length - offset)
        return -1;
    for (int64_t at = 1; at < d->length; at++)
        if (constant_at(indices, row * d->length + at).i !=
            (lead + offset + at) % d->length - offset)
            return -1;
    return lead + offset;
}

static int64_t fixed_lead(const RingLine *d, const Op *index, int64_t offset) {
    const Op *counter;
    const Constant *indices = evaluate(d, index, &counter);
    return indices && !counter ? lead_of(d, indices, 0, offset) : -1;
}

// The inner loop that takes each sample in turn by this load, if it only makes totals of integers
// of them, so that any order will do. Otherwise NULL.
static const Op *find_sweep(const RingLine *d, const Op *load) {
    const Op *inner = loop_parent(d->loop, load), *start = first_axis(load)->start;
    if (inner == d->loop->loop || constant_trips(inner) != d->length || inner->step != 1 ||
        !start || start->kind != OP_CONVERT || start->operands[0] != inner ||
        uses_in_block(inner->blocks, inner).count != 1 ||
        uses_in_block(inner->blocks, start).count != 1)
        return NULL;
    vec_each (op, inner->blocks)
        if ((*op)->kind != OP_STORE && op_has_effect(*op))
            return NULL;
    const LoopAnalysis *sweep = analyse_loop(d->arena, inner);
    vec_each (used, &sweep->variables)
        if ((*used)->is_stored &&
            ((*used)->variable->type->rank || !is_total(sweep, *used, &(OpKind){0})))
            return NULL;
    return inner->range.low + first_axis(load)->offset ? NULL : inner;
}

// Before the push, its place still has the oldest sample.
static bool find_age(RingLine *d, const Op *load, bool is_pushed) {
    if (first_axis(load)->axis >= 0)
        return false;
    Age age;
    const Constant *indices = evaluate(d, first_axis(load)->start, &age.counter);
    if (!indices && !(age.counter = find_sweep(d, load)))
        return false;
    int64_t rows = indices ? indices->type->count / d->length : d->length;
    int32_t *ages = arena_array(d->ir->arena, int32_t, rows);
    for (int64_t row = 0; row < rows; row++) {
        int64_t trips = row + !is_pushed;
        if (indices) {
            int64_t lead = lead_of(d, indices, row, first_axis(load)->offset);
            if (lead < 0)
                return false;
            trips = (d->direction * (d->lead - lead) + d->length) % d->length;
        }
        ages[row] = (int32_t)(trips || is_pushed ? trips : d->length);
    }
    const Type *type = type_array(d->ir, ELEMENT_I32, 1, &rows);
    age.table = build_constant(d->ir, constant_array(d->ir, type, ages));
    *pointer_map_slot(d->arena, &d->ages, load) = arena_copy(d->arena, &age, sizeof age);
    return true;
}

static bool find_position(RingLine *d) {
    IndexInputs inputs = {.budget = MOST_INDEX_OPS};
    const Op *start = first_axis(d->push)->start;
    if (!start || !find_inputs(d, start, &inputs) || !inputs.position)
        return false;
    d->position = loop_accesses(d->loop, inputs.position->access.variable);
    const Op *store = vec_last(&d->position->accesses);
    if (!may_be_position(d->loop, d->position) || inputs.position->type->element == ELEMENT_U64 ||
        inputs.position->range.high < d->length - 1)
        return false;
    int64_t step = fixed_lead(d, store->operands[0], 0);
    d->direction = step == 1 ? 1 : step == d->length - 1 ? -1 : 0;
    d->lead = fixed_lead(d, start, first_axis(d->push)->offset);
    return d->direction && d->lead >= 0;
}

// A long ring of which little is read, as by an echo, is better left where it is: see rings.h.
static bool find_ring(RingLine *d) {
    enum { COPIES_OF_A_RING = 8 };
    const Type *type = d->used->variable->type;
    vec_each (access, &d->used->accesses) {
        if (d->push && (*access)->kind != OP_LOAD)
            return false;
        d->push = (*access)->kind != OP_LOAD ? *access : d->push;
    }
    if (!d->push || d->push->kind != OP_STORE || loop_parent(d->loop, d->push) != d->loop->loop ||
        !takes_entries(d->push, 1))
        return false;
    d->length = type->dims[0];
    if (d->length <= 2 || d->length > MOST_EVALUATED || type->count > SAMPLE_ELEMENTS * d->length ||
        d->used->accesses.count > MOST_ACCESSES ||
        (loop_elements_accessed(d->loop, d->used) - 2) * (double)d->trips <
            COPIES_OF_A_RING * (double)type->count ||
        !find_position(d))
        return false;
    bool is_pushed = false;
    vec_each (access, &d->used->accesses) {
        is_pushed |= *access == d->push;
        if (*access != d->push && !find_age(d, *access, is_pushed))
            return false;
    }
    return !feeds_back(d->arena, d->loop, d->used->variable, d->push->operands[0]);
}

// Building.

static Op *build_plus(const RingLine *d, Builder *builder, Op *value, int64_t more) {
    return build_binary(builder, OP_ADD, value, build_i32(d->ir, more));
}

// A place of the ring, so many trips after it was `first`.
static Op *build_place(const RingLine *d, Builder *builder, Op *first, Op *trips) {
    Op *length = build_i32(d->ir, d->length), *moved = build_binary(builder, OP_REM, trips, length);
    if (d->direction < 0)
        moved = build_binary(builder, OP_SUB, length, moved);
    return build_binary(builder, OP_REM, build_binary(builder, OP_ADD, first, moved), length);
}

// Copies the ring to the start of the line, or the end of that to the ring.
static void move_ring(const RingLine *d, Builder builder, bool back) {
    Variable *ring = d->push->access.variable;
    Op *first = build_plus(d, &builder, d->first, d->lead);
    Op *at = build_plus(d, &builder, enter_count(&builder, d->length), back ? d->trips : 0);
    Op *indices[] = {build_place(d, &builder, first, at), at};
    Variable *arrays[] = {ring, d->samples};
    build_store_entry(&builder, arrays[!back], indices[!back],
                      build_load_entry(&builder, arrays[back], indices[back]));
}

static bool is_proven(const RingLine *d, const Op *op) {
    const Op *counter;
    const Constant *indices =
        op->kind == OP_CHECK_INDEX ? evaluate(d, op->operands[0], &counter) : NULL;
    return indices && range_proves_index(build_constant(d->ir, indices), op->check.last);
}

// The row for the present trip of an inner loop, which may be NULL.
static View row_of(const RingLine *d, Builder *builder, const Copies *copies, const Op *table,
                   const Op *inner) {
    View row = view_index(d->ir, table->type, 0, 0);
    if (inner)
        row.axes[0].start = build_plus(d, builder, copies_get(copies, inner), -inner->range.low);
    return row;
}

// It is seldom used for anything else, and then nothing is left of it.
static Op *build_cursor(const RingLine *d, Builder *builder, const Copies *copies, Op *table,
                        const Op *load) {
    View entry = row_of(d, builder, copies, table, loop_parent(d->loop, load));
    entry.axes[1] = (ViewAxis){build_place(d, builder, d->first, d->trip), .axis = -1};
    entry.type = load->type;
    return build_view(builder, table, &entry);
}

static Op *build_read_of_line(const RingLine *d, Builder *builder, const Copies *copies,
                              const Op *load) {
    View view = copy_view(copies, load->access.view);
    const Age *age = pointer_map_get(&d->ages, load);
    View row = row_of(d, builder, copies, age->table, age->counter);
    Op *back = build_view(builder, age->table, &row);
    view.axes[0] = (ViewAxis){build_binary(builder, OP_SUB, d->trip, back), d->length, 0, -1};
    return build_load(builder, d->samples, &view);
}

static bool unwind_access(Builder *builder, Copies *copies, const Op *op) {
    const RingLine *d = copies->context;
    const Variable *variable = op_variable(op);
    Op *cursor = variable ? evaluate_cursor(d, variable) : NULL;
    if (cursor) {
        if (op->kind == OP_LOAD)
            copies_set(copies, op, build_cursor(d, builder, copies, cursor, op));
    } else if (op == d->push) {
        View view = view_entry(d->ir, d->samples->type, build_plus(d, builder, d->trip, d->length));
        build_store(builder, d->samples, &view,
                    build_reshape(builder, copies_get(copies, op->operands[0]), view.type->rank,
                                  view.type->dims));
    } else if (variable == d->used->variable) {
        copies_set(copies, op, build_read_of_line(d, builder, copies, op));
    } else if (variable && variable == d->position->variable) {
        copies_set(copies, op,
                   build_convert(builder, variable->type->element,
                                 build_place(d, builder, d->first, d->trip)));
    } else {
        return is_proven(d, op);
    }
    return true;
}

static void build_loop_on_samples(RingLine *d, Builder builder) {
    const Op *loop = d->loop->loop;
    Copies copies = {d->arena, .rewrite = unwind_access, d};
    d->trip = enter_count(&builder, d->trips);
    copy_counter(&builder, &copies, loop, loop->operands[0], d->trip);
    copy_block(&builder, &copies, loop->blocks);
}

// Nothing shows that the position starts inside the ring. If it doesn't, the loop runs as written.
static void unwind_ring(RingLine *d, Builder builder, Op *loop) {
    Variable *variable = d->position->accesses.items[0]->access.variable;
    Op *given = build_convert(&builder, ELEMENT_I64, build_load(&builder, variable, NULL));
    Op *inside = build_binary(&builder, OP_MAX, given, build_i64(d->ir, 0));
    inside = build_binary(&builder, OP_MIN, inside, build_i64(d->ir, d->length - 1));
    Op *is_inside = build_binary(&builder, OP_EQ, given, inside);
    d->first = build_convert(&builder, ELEMENT_I32, inside);
    Builder then = builder;
    enter_branch(&then, is_inside);
    move_ring(d, then, false);
    build_loop_on_samples(d, then);
    move_ring(d, then, true);
    build_store(&then, variable, NULL,
                build_convert(&then, variable->type->element,
                              build_place(d, &then, d->first, build_i32(d->ir, d->trips))));
    // With bounds that aren't constants, no later pass spends time on it.
    loop->operands[1] =
        build_ternary(&builder, OP_SELECT, is_inside, loop->operands[0], loop->operands[1]);
    vec_push(d->ir->arena, builder.block, loop);
}

// A quick test, which spares most loops the analysis.
static bool may_push(const Op *loop) {
    bool stores[2] = {0}; // a scalar, and a place that varies
    for (int at = 0; loop->kind == OP_FOR && at < loop->blocks[0].count; at++) {
        const Op *op = loop->blocks[0].items[at];
        if (op->kind == OP_STORE && (op->operand_count > 1 || !op->access.variable->type->rank))
            stores[op->operand_count > 1] = true;
    }
    return stores[0] && stores[1];
}

static bool unwind_loop(Rewriting *rewriting, Op *loop) {
    Builder builder = rewriting->builder;
    int64_t trips = constant_trips(loop);
    if (rewrite_inside(rewriting, loop) || !may_push(loop) || trips < LEAST_TRIPS ||
        trips > MOST_TRIPS || trips * loop->step > INT32_MAX)
        return false;
    const LoopAnalysis *analysis = analyse_loop(rewriting->arena, loop);
    vec_each (used, &analysis->variables) {
        RingLine d = {rewriting->arena,   builder.ir,    analysis, *used,
                      rewriting->context, .trips = trips};
        if (analysis->jumps || analysis->calls_c || !find_ring(&d))
            continue;
        d.samples = build_long_line(&builder, d.used->variable, trips);
        unwind_ring(&d, builder, loop);
        return true;
    }
    return false;
}

bool unwind_rings(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, unwind_loop, (void *)count_accesses(ir->arena, function));
}
