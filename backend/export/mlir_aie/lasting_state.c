// Abstract interpretation of an iteration's firings, with the phases known and the data not.
//
// A variable of the state either ends the iteration with its start value, as a counter does, or is
// taken to begin it stale. The state lasts if anything stale reaches an output or a decision.
#include "backend/export/mlir_aie/lasting_state.h"

#include "ir/eval/compute.h"
#include "support/budget.h"

#include <string.h>

enum { MAX_TRACED_OPS = BUDGET(24), MAX_FOLDED_OPERANDS = 3 };

// What is known of all elements of a value or a variable.
typedef struct {
    bool known;    // each has `bits`
    bool stale;    // they may depend on the last iteration
    uint64_t bits; // as an element is stored; 0 unless known
} StateFact;

typedef struct {
    Ir *ir;
    Arena scratch;
    int64_t firing, effort;
    bool leaks;
} StateTracer;

// One call of a function.
typedef struct {
    StateFact *values, *variables;
    bool may_have_returned;
    int64_t changes; // of its variables
} TracedCall;

static StateFact constant_fact(const Constant *constant) {
    StateFact fact = {.known = constant->uniform};
    if (fact.known)
        memcpy(&fact.bits, constant->data, (size_t)element_bytes(constant->type->element));
    return fact;
}

static bool facts_equal(StateFact a, StateFact b) {
    return a.known == b.known && a.stale == b.stale && a.bits == b.bits;
}

static StateFact operand_fact(const TracedCall *call, const Op *op, int index) {
    const Op *operand = op->operands[index];
    return operand->kind == OP_CONSTANT ? constant_fact(operand->constant)
                                        : call->values[operand->id];
}

// Whether all from `first` on are known, and whether any is stale.
static StateFact operands_fact(const TracedCall *call, const Op *op, int first) {
    StateFact all = {.known = true};
    for (int i = first; i < op->operand_count; i++) {
        StateFact fact = operand_fact(call, op, i);
        all.known &= fact.known;
        all.stale |= fact.stale;
    }
    return all;
}

static StateFact fold(StateTracer *t, const TracedCall *call, const Op *op) {
    if (op->kind == OP_SELECT && operand_fact(call, op, 0).known)
        return operand_fact(call, op, operand_fact(call, op, 0).bits ? 1 : 2);
    StateFact all = operands_fact(call, op, 0);
    if (op->kind == OP_VIEW || op->kind == OP_RESHAPE)
        return operand_fact(call, op, 0).known ? operand_fact(call, op, 0)
                                               : (StateFact){.stale = all.stale};
    if (!all.known || !op_is_elementwise(op->kind) || op_is_math(op->kind))
        return (StateFact){.stale = all.stale};
    StateFact facts[MAX_FOLDED_OPERANDS];
    Constant constants[MAX_FOLDED_OPERANDS];
    const Constant *operands[MAX_FOLDED_OPERANDS];
    for (int i = 0; i < op->operand_count; i++) {
        facts[i] = operand_fact(call, op, i);
        constants[i] =
            (Constant){.type = op->operands[i]->type, .uniform = true, .data = &facts[i].bits};
        operands[i] = &constants[i];
    }
    compute_value(t->ir, op, operands, true, &all.bits);
    return all;
}

// A store that may not happen, or that leaves some elements, adds to what the variable may hold.
static void trace_store(StateTracer *t, TracedCall *call, const Op *op, bool is_certain) {
    const Variable *variable = op->access.variable;
    StateFact *held = &call->variables[variable->id], value = operand_fact(call, op, 0);
    bool replaces = is_certain && !call->may_have_returned && op->kind == OP_STORE &&
                    op->access.view->type->count == variable->type->count;
    t->leaks |= operands_fact(call, op, 1).stale;
    if (!replaces && !facts_equal(*held, value))
        value = (StateFact){.stale = held->stale || value.stale};
    call->changes += !facts_equal(*held, value);
    *held = value;
}

static void trace_block(StateTracer *t, TracedCall *call, const Block *block, bool is_certain);

static TracedCall new_call(StateTracer *t, const Function *function) {
    t->effort -= function->op_count;
    return (TracedCall){arena_array(&t->scratch, StateFact, function->op_count),
                        .variables =
                            arena_array(&t->scratch, StateFact, function->variables.count)};
}

// A function is pure, so one of data alone need not be entered.
static StateFact trace_call(StateTracer *t, const TracedCall *caller, const Op *op) {
    StateFact all = operands_fact(caller, op, 0);
    if (!all.known && !all.stale)
        return all;
    Arena mark = arena_mark(&t->scratch);
    TracedCall call = new_call(t, op->callee);
    for (int i = 0, given = 0; i < op->callee->interface_count; i++)
        if (op->callee->variables.items[i]->role == ROLE_IN)
            call.variables[i] = operand_fact(caller, op, given++);
    trace_block(t, &call, &op->callee->body, true);
    StateFact result = call.variables[function_result(op->callee)->id];
    arena_rewind(&t->scratch, mark);
    return result;
}

static void trace_statement(StateTracer *t, TracedCall *call, const Op *op, bool is_certain) {
    if (op->kind == OP_STORE || op->kind == OP_SCATTER) {
        trace_store(t, call, op, is_certain);
        return;
    }
    t->leaks |= operands_fact(call, op, 0).stale || op->kind == OP_EXTERN;
    call->may_have_returned |= op->kind == OP_RETURN;
    if (op->kind == OP_IF) {
        StateFact condition = operand_fact(call, op, 0);
        for (int side = 0; side < 2; side++)
            if (!condition.known || side == (condition.bits ? 0 : 1))
                trace_block(t, call, &op->blocks[side], is_certain && condition.known);
    } else if (op_block_count(op)) {
        for (int64_t changes = -1; changes != call->changes;) {
            changes = call->changes;
            trace_block(t, call, op->blocks, false);
        }
    }
}

static void trace_block(StateTracer *t, TracedCall *call, const Block *block, bool is_certain) {
    t->leaks |= (t->effort -= block->count) < 0;
    for (int i = 0; i < block->count && !t->leaks; i++) {
        const Op *op = block->items[i];
        StateFact *value = &call->values[op->id];
        if (op_is_statement(op->kind)) {
            trace_statement(t, call, op, is_certain);
        } else if (op->kind == OP_LOAD) {
            *value = call->variables[op->access.variable->id];
            t->leaks |= operands_fact(call, op, 0).stale;
        } else if (op->kind == OP_PHASE) {
            *value = (StateFact){true, .bits = (uint64_t)(t->firing % op->access.variable->every)};
        } else {
            *value = op->kind == OP_CALL ? trace_call(t, call, op) : fold(t, call, op);
        }
    }
}

// All but the state is forgotten after each firing.
static void trace_firings(StateTracer *t, const Function *function, int64_t firings,
                          TracedCall *call) {
    for (t->firing = 0; t->firing < firings && !t->leaks; t->firing++) {
        call->may_have_returned = false;
        trace_block(t, call, &function->body, true);
        vec_each (each, &function->variables) {
            const Variable *variable = *each;
            t->leaks |= variable->role == ROLE_OUT && call->variables[variable->id].stale;
            if (variable->role != ROLE_STATE)
                call->variables[variable->id] = (StateFact){0};
        }
    }
}

// An iteration is any multiple of `firings`.
static bool trace_state(StateTracer *t, const Function *function, int64_t firings) {
    StateFact *starts = arena_array(&t->scratch, StateFact, function->variables.count);
    vec_each (each, &function->variables) {
        const Variable *variable = *each;
        t->leaks |= variable->id < function->interface_count && firings % variable->every;
        if (variable->role == ROLE_STATE)
            starts[variable->id] = variable->initial->uniform ? constant_fact(variable->initial)
                                                              : (StateFact){.stale = true};
    }
    TracedCall call = new_call(t, function);
    for (bool has_settled = false; !has_settled && !t->leaks;) {
        memcpy(call.variables, starts, sizeof *starts * (size_t)function->variables.count);
        trace_firings(t, function, firings, &call);
        has_settled = true;
        for (int i = 0; i < function->variables.count; i++) {
            if (starts[i].known && !facts_equal(starts[i], call.variables[i])) {
                starts[i] = (StateFact){.stale = true};
                has_settled = false;
            }
        }
    }
    return t->leaks;
}

bool state_lasts(Ir *ir, Map *answers, const Node *node) {
    int64_t firings = node->firings / (node->length ? length_parts(node->length) : 1);
    const int64_t key[] = {(intptr_t)node->kernel, firings};
    const bool *answer = map_get(answers, key, sizeof key);
    if (answer)
        return *answer;
    StateTracer tracer = {ir, .effort = MAX_TRACED_OPS};
    bool lasts = trace_state(&tracer, node->kernel->function, firings);
    arena_free(&tracer.scratch);
    *map_slot(ir->arena, answers, key, sizeof key) = arena_copy(ir->arena, &lasts, sizeof lasts);
    return lasts;
}
