// Puts the body in a loop over the firings, and leaves the rest to the vectoriser.
#include "ir/opt/batch.h"

#include "ir/copy.h"
#include "ir/opt/optimise.h"
#include "ir/opt/recurrence/rows.h"
#include "ir/walk.h"

static bool is_port(const Variable *variable) {
    return variable->role == ROLE_IN || variable->role == ROLE_OUT;
}

// Whether any firings are still taken one by one.
static bool picks_firings(const Block *block) {
    each_op (op, block)
        if (op->kind == OP_STORE && is_port(op->access.variable) &&
            op->access.view->axes[0].axis < 0)
            return true;
    return false;
}

// Loops are worth a batch only if they work on a few elements at a time.
static bool is_plain(const Block *block, bool in_loop) {
    enum { FEW_ELEMENTS = 64 };
    vec_each (item, block) {
        const Op *op = *item;
        if (op->kind == OP_PHASE || (op->kind > OP_STORE && op->kind < OP_IF && !op_may_stop(op)) ||
            op->kind > OP_BREAK || (in_loop && op->type && op->type->count > FEW_ELEMENTS))
            return false;
        for (int i = 0; i < op_block_count(op); i++)
            if (!is_plain(&op->blocks[i], in_loop || op->kind != OP_IF))
                return false;
    }
    return true;
}

// Moves the windows of one role between a firing's locals and its entry of the ports.
static void move_windows(Builder *builder, const Function *kernel, const Copies *locals, Op *firing,
                         Role role) {
    for (int id = 0; id < kernel->interface_count; id++) {
        Variable *port = builder->function->variables.items[id];
        if (port->role != role)
            continue;
        Variable *local = copies_get(locals, kernel->variables.items[id]);
        if (role == ROLE_IN)
            build_store(builder, local, NULL, build_load_entry(builder, port, firing));
        else
            build_store_entry(builder, port, firing, build_load(builder, local, NULL));
    }
}

// Such a one works along each window, so gains nothing from having many.
static bool has_long_reduction(const Block *block) {
    enum { MOST_ENTRIES = 9 };
    vec_each (op, block)
        if ((*op)->kind == OP_REDUCE &&
            (*op)->operands[0]->type->dims[(*op)->reduce.axis] > MOST_ENTRIES)
            return true;
    return false;
}

static bool has_alike_firings(const Function *kernel) {
    vec_each (variable, &kernel->variables)
        if ((*variable)->every > 1 || (*variable)->type->rank >= MAX_AXES)
            return false;
    return !function_is_observed(kernel);
}

static bool has_vectors(const Block *block) {
    enum { LEAST_ELEMENTS = 16 };
    each_op (op, block)
        if (op_is_elementwise(op->kind) && op->type->count >= LEAST_ELEMENTS)
            return true;
    return false;
}

bool may_be_serial(const Function *kernel) {
    return has_alike_firings(kernel) && !function_has_state(kernel) &&
           has_narrow_loops(&kernel->body);
}

int64_t serial_batch_firings(const Function *kernel, int64_t firings) {
    enum { LANES = 16, LEAST_LANES = 4, TINY_BYTES = 32, SHORT_BYTES = 1024 };
    if (!may_be_serial(kernel) || !is_plain(&kernel->body, false))
        return 0;
    int64_t bytes = 0;
    vec_each (variable, &kernel->variables) {
        if ((*variable)->role == ROLE_PARAM)
            continue;
        if ((*variable)->type->count > MOST_ROW_ELEMENTS)
            return 0;
        bytes += type_bytes((*variable)->type);
    }
    Arena arena = {0};
    bool is_serial = has_serial_loops(&arena, &kernel->body);
    arena_free(&arena);
    // More hide some of the wait for each step, if they stay in registers or in the first cache.
    int registers = bytes <= TINY_BYTES ? 4 : bytes <= SHORT_BYTES ? 2 : 1;
    int64_t lanes = registers * LANES;
    while (firings >= LEAST_LANES && lanes > firings)
        lanes /= 2;
    return is_serial ? lanes : 0;
}

Function *batch_firings(Ir *ir, const Function *kernel, int64_t firings, const bool *overlapping,
                        VectorUnit unit) {
    if (!has_alike_firings(kernel) || !is_plain(&kernel->body, false) ||
        (function_has_state(kernel) && (kernel->may_stop || has_vectors(&kernel->body))))
        return NULL;
    Builder builder = build_function(ir, kernel->name, kernel->span);
    Copies copies = {.arena = ir->arena};
    bool is_serial = serial_batch_firings(kernel, firings);
    for (int id = 0; id < kernel->interface_count; id++) {
        const Variable *old = kernel->variables.items[id];
        Variable *variable =
            build_variable(&builder, old->name, old->role,
                           is_port(old) ? type_of_stack(ir, firings, old->type) : old->type);
        variable->initial = old->initial;
        variable->overlapping = overlapping[id];
        copies_set(&copies, old, variable);
    }
    Op *firing = enter_count(&builder, firings);
    vec_each (item, &kernel->variables) {
        const Variable *old = *item;
        if (old->role == ROLE_PARAM || old->role == ROLE_STATE)
            continue;
        // A store of all of it shows that no firing leaves anything in it for the next.
        Variable *local = build_variable(&builder, old->name, ROLE_LOCAL, old->type);
        local->in_lanes = old->in_lanes;
        local->scheduled = is_serial; // or each of its sums would transpose the windows anew
        if (old->type->rank || old->role != ROLE_LOCAL)
            build_store(&builder, local, NULL, build_zeros(ir, old->type));
        copies_set(&copies, old, local);
    }
    move_windows(&builder, kernel, &copies, firing, ROLE_IN);
    copy_block(&builder, &copies, &kernel->body);
    move_windows(&builder, kernel, &copies, firing, ROLE_OUT);
    Function *batch = optimise_for_cpu(ir, builder.function, NULL, unit);
    if (function_has_state(kernel)) {
        batch = optimise_recurrences(ir, batch, unit);
        return has_vectors(&batch->body) ? batch : NULL;
    }
    bool gains = !has_long_reduction(&batch->body) || is_serial;
    return gains && !picks_firings(&batch->body) ? batch : NULL;
}
