#include "ir/opt/in_place.h"

#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "ir/walk.h"

// A smaller local may live in registers, which an output can't. So may the sums of a loop up to
// twice the size.
enum { LEAST_BYTES = 512 };

static bool stores_to(const Op *outer, const Variable *variable) {
    each_op_of (op, outer)
        if (op->kind != OP_LOAD && op_variable(op) == variable)
            return true;
    return false;
}

typedef struct {
    const Op *copy;
    int last;    // the id of the last Op in the copy's block
    int first;   // and of the first
    int changed; // and of the first after the copy that stores to its target
} Copy;

// How many Ops could tell that the target held the local all along. Ops are numbered in order.
static int count_witnesses(const Block *block, const Copy *c) {
    const Op *copy = c->copy, *load = copy->operands[0];
    bool is_output = copy->access.variable->role == ROLE_OUT;
    int count = 0;
    each_op (op, block) {
        bool is_outside = op->id < c->first || op->id > c->last;
        if (op_variable(op) == copy->access.variable)
            count += op->id < copy->id || is_outside;
        if (op_variable(op) == load->access.variable)
            count += is_outside || op->id >= (op->kind == OP_LOAD ? c->changed : load->id);
        if (is_output)
            count += op->kind == OP_EXTERN || (op->kind == OP_RETURN && op->id < copy->id);
    }
    return count;
}

static bool has_witnesses(const Block *body, const Block *block, int at) {
    Copy c = {block->items[at], .first = block->items[0]->id, INT32_MAX};
    each_op_of (op, vec_last(block))
        c.last = op->id;
    for (int later = block->count - 1; later > at; later--)
        if (stores_to(block->items[later], c.copy->access.variable))
            c.changed = block->items[later]->id;
    return count_witnesses(body, &c);
}

// Makes each access to the local one to the same elements of the target.
static void replace(Ir *ir, const Block *block, const Variable *local, const Op *copy) {
    const View *whole = copy->access.view;
    each_op (op, block) {
        if (op_variable(op) != local)
            continue;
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
}

static bool is_loaded_in_loop(const Block *block, const Variable *variable, bool in_loop) {
    vec_each (item, block) {
        const Op *op = *item;
        if (in_loop && op->kind == OP_LOAD && op_variable(op) == variable)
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

// Axes of length 1 may differ, as where a row fills a window of one row. A packed copy is meant.
static bool stores_whole(const Op *op, bool is_outermost) {
    const Variable *target = op->kind == OP_STORE ? op->access.variable : NULL;
    return target && !target->packed && !target->in_lanes &&
           (target->role == ROLE_LOCAL || (target->role == ROLE_OUT && is_outermost)) &&
           view_is_reshape(op->access.view, target->type);
}

static bool remove_copies(Ir *ir, const Block *body, Block *block, int *budget) {
    bool changed = false;
    for (int at = block->count - 1; at >= 0; at--) {
        const Op *copy = block->items[at];
        for (int i = 0; i < op_block_count(copy); i++)
            changed |= remove_copies(ir, body, &copy->blocks[i], budget);
        if (!stores_whole(copy, block == body) || !loads_whole_local(copy->operands[0]) ||
            --*budget < 0 || may_be_in_registers(body, copy->operands[0]->access.variable) ||
            has_witnesses(body, block, at))
            continue;
        replace(ir, body, copy->operands[0]->access.variable, copy);
        block_remove(block, at);
        changed = true;
    }
    return changed;
}

bool build_in_place(Ir *ir, Function *function) {
    enum { MOST_COPIES = 256 }; // since each takes a walk through the function
    return remove_copies(ir, &function->body, &function->body, &(int){MOST_COPIES});
}
