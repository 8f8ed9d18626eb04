#include "ir/opt/in_place.h"

#include "ir/view.h"

#include <string.h>

// A smaller local may live in registers, which an output can't. So may the sums of a loop up to
// twice the size.
enum { LEAST_BYTES = 512 };

static bool accesses(const Op *op, const Variable *variable) {
    return op_has_view(op->kind) && op->kind != OP_VIEW && op->access.variable == variable;
}

// How many Ops could tell that `copy`'s output held the local all along. Ops are numbered in order.
static int count_witnesses(const Block *block, const Op *copy) {
    const Op *load = copy->operands[0];
    int count = 0;
    vec_each (item, block) {
        const Op *op = *item;
        count += op != copy && accesses(op, copy->access.variable);
        count += op->id > load->id && op->kind != OP_LOAD && accesses(op, load->access.variable);
        count += op->kind == OP_EXTERN || (op->kind == OP_RETURN && op->id < copy->id);
        for (int i = 0; i < op_block_count(op); i++)
            count += count_witnesses(&op->blocks[i], copy);
    }
    return count;
}

// Makes each access to the local one to the same elements of the output.
static void replace(Ir *ir, const Block *block, const Variable *local, const Op *copy) {
    const View *whole = copy->access.view;
    vec_each (item, block) {
        Op *op = *item;
        if (accesses(op, local)) {
            View view = {.type = op->access.view->type, .source_rank = whole->source_rank};
            for (int axis = 0; axis < whole->source_rank; axis++) {
                int own = whole->axes[axis].axis;
                view.axes[axis] = own < 0 ? whole->axes[axis] : op->access.view->axes[own];
            }
            // An axis of length 1 may have gone, and its start with it.
            op->operand_count = op->kind == OP_LOAD ? 0 : op->kind == OP_STORE ? 1 : 2;
            for (int axis = 0; axis < view.source_rank; axis++)
                if (view.axes[axis].start)
                    op->operands[op->operand_count++] = view.axes[axis].start;
            op->access.variable = copy->access.variable;
            op->access.view = arena_copy(ir->arena, &view, sizeof view);
        }
        for (int i = 0; i < op_block_count(op); i++)
            replace(ir, &op->blocks[i], local, copy);
    }
}

static bool is_loaded_in_loop(const Block *block, const Variable *variable, bool in_loop) {
    vec_each (item, block) {
        const Op *op = *item;
        if (in_loop && op->kind == OP_LOAD && accesses(op, variable))
            return true;
        for (int i = 0; i < op_block_count(op); i++)
            if (is_loaded_in_loop(&op->blocks[i], variable, in_loop || op->kind != OP_IF))
                return true;
    }
    return false;
}

static bool may_be_in_registers(const Block *body, const Variable *local) {
    int64_t bytes = type_bytes(local->type);
    return bytes < LEAST_BYTES ||
           (bytes <= 2L * LEAST_BYTES && is_loaded_in_loop(body, local, false));
}

static bool loads_whole_local(const Op *op) {
    return op->kind == OP_LOAD && op->access.variable->role == ROLE_LOCAL &&
           view_is_whole(op->access.view, op->access.variable->type);
}

// Axes of length 1 may differ, as where a row fills a window of one row.
static bool stores_whole_output(const Op *op) {
    return op->kind == OP_STORE && op->access.variable->role == ROLE_OUT &&
           view_is_reshape(op->access.view, op->access.variable->type);
}

bool build_outputs_in_place(Ir *ir, Function *function) {
    Block *body = &function->body;
    bool changed = false;
    for (int at = body->count - 1; at >= 0; at--) {
        const Op *copy = body->items[at];
        if (!stores_whole_output(copy) || !loads_whole_local(copy->operands[0]) ||
            may_be_in_registers(body, copy->operands[0]->access.variable) ||
            count_witnesses(body, copy))
            continue;
        replace(ir, body, copy->operands[0]->access.variable, copy);
        body->count--;
        memmove((void *)&body->items[at], (void *)&body->items[at + 1],
                (size_t)(body->count - at) * sizeof(Op *));
        changed = true;
    }
    return changed;
}
