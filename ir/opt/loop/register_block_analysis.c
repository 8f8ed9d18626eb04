#include "ir/opt/loop/register_block_analysis.h"

#include "ir/opt/alias.h"
#include "ir/opt/loop/cut.h"
#include "support/integer.h"

#include <assert.h>
#include <math.h>

enum {
    MOST_ARITHMETIC = 24,      // a longer body hides its accumulator's load and store anyway
    LEAST_BLOCK_REGISTERS = 8, // fewer would wait for their results
    MOST_BLOCK_REGISTERS = 16,
    SPARE_REGISTERS = 4,
    CACHED_BYTES = 256 << 10, // a wider walk is best left in the order of memory
    MOST_FINISHING_OPS = 48,
    LONG_FLOAT_TRIPS = 8,
    LONG_INTEGER_TRIPS = 33,
};

static bool is_plain(const Op *op) {
    return (op_is_elementwise(op->kind) && !op_is_math(op->kind)) || op->kind == OP_LOAD ||
           op->kind == OP_VIEW || op->kind == OP_RESHAPE || op->kind == OP_REPACK ||
           op->kind == OP_CHECK_INDEX || (op->kind == OP_CONCAT && op->type->dims[op->axis] == 2);
}

const Op *accumulation_store(const Op *loop) {
    int arithmetic = 0;
    const Op *last = loop;
    for (int depth = 0; last->kind == OP_FOR && depth < MOST_NESTED_LOOPS; depth++) {
        const Block *block = &last->blocks[0];
        if (!block->count)
            return NULL;
        last = vec_last(block);
        vec_each (op, block) {
            if (*op != last && !is_plain(*op))
                return NULL;
            arithmetic += op_is_elementwise((*op)->kind) && (*op)->kind != OP_CONVERT &&
                          ((*op)->type->rank || element_is_float((*op)->type->element));
        }
    }
    return last->kind == OP_STORE && arithmetic <= MOST_ARITHMETIC ? last : NULL;
}

bool accumulation_contains(const Accumulation *all, const Op *op) {
    return loop_contains(all->nest, op) || pointer_map_get(&all->finishing, op);
}

// The bytes between where a view is in the first trip and in the last.
static double bytes_walked(const Accumulation *all, const Op *op) {
    const Type *source = op_view_source(op);
    int64_t strides[MAX_RANK];
    type_strides(source, strides);
    double elements = 0;
    for (int axis = 0; axis < source->rank; axis++)
        elements += loop_index_movement(all->nest, op->access.view->axes[axis].start).reach *
                    (double)strides[axis];
    double bytes = elements * element_bytes(source->element);
    return bytes < (double)type_bytes(source) ? bytes : (double)type_bytes(source);
}

bool accumulation_slides_far(const LoopAnalysis *nest, const Op *loop) {
    enum { LEAST_TRIPS = 4, LEAST_WINDOWS = 2, LEAST_TERMS = 12 };
    const Op *store = accumulation_store(loop);
    if (store != vec_last(&loop->blocks[0]) || !element_is_float(store->operands[0]->type->element))
        return false;
    int products = 0, windows = 0;
    vec_each (item, &loop->blocks[0]) {
        const Op *op = *item;
        products += op->kind == OP_MAC || op->kind == OP_MSC;
        if (!op_has_view(op->kind) || op == store)
            continue;
        int64_t strides[MAX_RANK], step = 0;
        type_strides(op_view_source(op), strides);
        for (int axis = 0; axis < op->access.view->source_rank; axis++) {
            IndexMovement index = loop_index_movement(nest, op->access.view->axes[axis].start);
            step += movement_step(&index, loop) * strides[axis];
        }
        windows += step == 1 || step == 2;
    }
    int64_t trips = constant_trips(loop);
    return products >= LEAST_WINDOWS && windows >= products && trips >= LEAST_TRIPS &&
           trips * products >= LEAST_TERMS;
}

// All of it, in order, though perhaps with other axes of length 1.
static bool reads_accumulator(const Accumulation *all, const Op *load) {
    const View *stored = all->store->access.view;
    View relative;
    View reshaped;
    return view_equal(load->access.view, stored) ||
           (load->type->count == stored->type->count &&
            view_within(load->access.view, stored, load->access.variable->type, &relative) &&
            view_reshape(stored->type, load->type, &reshaped) && view_equal(&relative, &reshaped));
}

// Whether two views of one source are so close that they read mostly the same registers.
static bool share_a_window(const Op *a, const Op *b) {
    enum { NEAR_BYTES = 64 };
    if (a->kind != b->kind || op_view_source(a) != op_view_source(b))
        return false;
    const Type *source = op_view_source(a);
    double elements = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        const ViewAxis *first = &a->access.view->axes[axis], *second = &b->access.view->axes[axis];
        int64_t distance;
        if (!affine_difference(first->start, second->start, &distance))
            return false;
        elements = elements * (double)source->dims[axis] + (double)distance +
                   (double)(first->offset - second->offset);
    }
    return fabs(elements) * element_bytes(source->element) <= NEAR_BYTES;
}

// False if it reads another part of the accumulator's variable.
static bool note_accumulated(Accumulation *all, const Op *op) {
    bool accumulated = op->kind == OP_LOAD && op->access.variable == all->store->access.variable;
    if (accumulated && !reads_accumulator(all, op))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        accumulated |= pointer_map_get(&all->accumulated, op->operands[i]) != NULL;
    if (accumulated)
        *pointer_map_slot(all->arena, &all->accumulated, op) = all;
    return true;
}

static bool analyse_op(Accumulation *all, const Op *op) {
    if (!note_accumulated(all, op))
        return false;
    // Blocks load the accumulator where they store it, which would lose a snapshot of it.
    if (op->kind == OP_LOAD && !loop_load_is_current(all->nest, op, all->store))
        return false;
    all->products += op_multiplies_arrays(op);
    if (pointer_map_get(&all->accumulated, op))
        return op == all->store || (!op_is_statement(op->kind) && op->type->rank);
    if (op_has_view(op->kind) && view_has_start(op->access.view) && op->access.view->type->rank &&
        !view_repeats(op->access.view)) {
        all->windows += !all->last_window || !share_a_window(op, all->last_window);
        all->last_window = op;
    }
    return !op_has_view(op->kind) || bytes_walked(all, op) <= CACHED_BYTES;
}

int accumulation_source_axis(const Accumulation *all, const Op *op, int axis) {
    return accumulation_contains(all, op) ? cut_source_axis(op, axis) : -1;
}

int accumulation_cut_axis(const Accumulation *all, const Op *op) {
    return *(const int *)pointer_map_get(&all->cut, op);
}

static bool find_units(Accumulation *all, const Op *op, int axis) {
    if (pointer_map_get(&all->cut, op))
        return accumulation_cut_axis(all, op) == axis;
    *pointer_map_slot(all->arena, &all->cut, op) = arena_copy(all->arena, &axis, sizeof axis);
    all->units = gcd64(all->units, op->type->dims[axis]);
    all->widens |=
        element_bytes(op->type->element) < element_bytes(all->store->access.view->type->element);
    int source = accumulation_source_axis(all, op, axis);
    if (source < 0 && pointer_map_get(&all->accumulated, op))
        return op->kind == OP_LOAD &&
               cut_reshaped_axis(op->type, axis, all->store->access.view->type) == all->axis;
    if (source < 0)
        return op->kind != OP_RESHAPE || axis == 0;
    for (int i = 0; i < op->operand_count; i++)
        if (!find_units(all, op->operands[i], source))
            return false;
    return true;
}

// A few long rows are all in each block, where they share what is loaded for their columns.
static bool choose_cut(Accumulation *all, VectorUnit unit) {
    const Op *value = all->store->operands[0];
    int64_t strides[MAX_RANK];
    type_strides(value->type, strides);
    for (all->axis = value->type->rank - 1; all->axis >= 0; all->axis--) {
        int64_t row = value->type->dims[all->axis] * strides[all->axis];
        all->rows = value->type->count / row;
        all->cut = (Map){0};
        all->units = 0;
        if (value->type->dims[all->axis] > 1 && all->rows <= MOST_BLOCK_REGISTERS / 2 &&
            row * element_bytes(value->type->element) >= unit.register_bytes &&
            find_units(all, value, all->axis))
            return true;
    }
    return false;
}

static bool analyse_nest(Accumulation *all, const Op *loop) {
    all->store = accumulation_store(loop);
    if (!all->store || !all->store->operands[0]->type->rank)
        return false;
    all->nest = analyse_loop(all->arena, loop);
    for (const Op *op = loop; op != all->store; op = vec_last(&op->blocks[0])) {
        all->loops[all->depth++] = op;
        vec_each (inner, &op->blocks[0])
            if (!analyse_op(all, *inner))
                return false;
    }
    for (int i = 1; i < all->store->operand_count; i++)
        if (loop_variance(all->nest, all->store->operands[i]) != VARIANCE_INVARIANT)
            return false;
    return pointer_map_get(&all->accumulated, all->store);
}

// Takes in the next statement after the loops, if it stores a cheap function of each element.
static bool add_finish(Accumulation *all, const Block *later) {
    Block values = {.items = later->items};
    while (values.count < later->count && !op_is_statement(later->items[values.count]->kind))
        values.count++;
    if (values.count == later->count || values.count > MOST_FINISHING_OPS)
        return false;
    const Op *finish = later->items[values.count];
    if (finish->kind != OP_STORE || loop_accesses(all->nest, finish->access.variable))
        return false;
    vec_each (item, &values) {
        const Op *op = *item;
        *pointer_map_slot(all->arena, &all->finishing, op) = all;
        if (!is_plain(op) ||
            (op->kind == OP_LOAD && op->access.variable == finish->access.variable) ||
            !note_accumulated(all, op) ||
            (pointer_map_get(&all->accumulated, op) && !op->type->rank))
            return false;
    }
    const Op *value = finish->operands[0];
    int axis = 0;
    while (axis < value->type->rank && value->type->dims[axis] == 1)
        axis++;
    all->finish = finish;
    return axis < value->type->rank && pointer_map_get(&all->accumulated, value) &&
           find_units(all, value, axis);
}

// The units in a block, or 0 if the loops are best left alone. Blocks are about equal, and where
// they can be, whole registers wide, for narrower operands too.
static int64_t choose_block(const Accumulation *all, VectorUnit unit) {
    const Variable *variable = all->store->access.variable;
    int64_t bytes = type_bytes(all->store->access.view->type);
    // Where a register is a cache line, about a third of each window stays in registers too.
    int64_t limit = MOST_BLOCK_REGISTERS;
    if (unit.register_bytes == 64 && all->rows == 1)
        limit = min64(limit, max64(3 * (unit.registers - SPARE_REGISTERS) / (3 + all->windows),
                                   LEAST_BLOCK_REGISTERS));
    if (bytes <= min64(unit.registers - SPARE_REGISTERS / 2, limit) * unit.register_bytes) {
        bool is_in_registers =
            variable->role == ROLE_LOCAL && view_is_whole(all->store->access.view, variable->type);
        return is_in_registers ? 0 : all->units;
    }
    int64_t unit_bytes = bytes / max64(all->units, 1);
    // Each product of each row has a factor that stays in a register.
    int64_t free = unit.registers - max64(SPARE_REGISTERS, 2 + all->products * all->rows);
    // Rows go one after another, so the loads that they share stay too.
    if (all->rows > 1 && all->products == 1)
        free -= free / (all->rows + 1);
    int64_t most =
        min64(max64(free, LEAST_BLOCK_REGISTERS), limit) * unit.register_bytes / unit_bytes;
    for (int64_t width = (all->widens ? 2L : 1L) * unit.register_bytes;
         width >= unit.register_bytes; width /= 2) {
        int64_t grain = width / gcd64(unit_bytes / all->rows, width);
        assert(grain > 0 && all->units > 0);
        if (most < grain)
            continue;
        int64_t largest = most - most % grain;
        int64_t blocks = (all->units - 1) / max64(largest, 1) + 1;
        return round_up((all->units - 1) / blocks + 1, grain);
    }
    return most;
}

// Whether the innermost loop is better blocked than unrolled. Integers gain more from unrolling, as
// their products can then be paired. The contraction pass has already chosen for its own loops.
static bool is_long(const Accumulation *all) {
    const Op *loop = all->loops[all->depth - 1];
    assert(loop);
    bool is_float = element_is_float(all->store->operands[0]->type->element);
    return all->store->access.variable->scheduled || accumulation_slides_far(all->nest, loop) ||
           loop->operands[1]->range.high - loop->operands[0]->range.low >=
               (is_float ? LONG_FLOAT_TRIPS : LONG_INTEGER_TRIPS) * loop->step;
}

// `later` is NULL to leave what follows the loops alone.
static bool plan_blocks(Arena *arena, const Op *loop, const Block *later, VectorUnit unit,
                        bool only_long, Accumulation *all) {
    *all = (Accumulation){.arena = arena};
    if (!analyse_nest(all, loop) || (only_long && !is_long(all)) || !choose_cut(all, unit) ||
        (later && !add_finish(all, later)))
        return false;
    all->block_units = choose_block(all, unit);
    return all->block_units != 0;
}

bool analyse_accumulation(Arena *arena, const Op *loop, const Block *later, VectorUnit unit,
                          bool only_long, Accumulation *all) {
    return plan_blocks(arena, loop, later, unit, only_long, all) ||
           plan_blocks(arena, loop, NULL, unit, only_long, all);
}
