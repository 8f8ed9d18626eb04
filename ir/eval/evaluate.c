// Runs a function Op by Op. Each Op and each variable has one slot, which is made when it is first
// needed and then reused by every trip of a loop and every call.
#include "ir/eval/evaluate.h"

#include "ir/eval/compute.h"
#include "ir/view.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

typedef struct CallFrame CallFrame;

typedef struct {
    Constant value;
    void *storage;             // `value.data` is here, unless it borrows another slot's
    const Constant **operands; // of an Op; NULL until it first runs
    CallFrame *callee;
    int64_t steps;
} ValueSlot;

// A function never calls itself, so one frame serves all its calls.
struct CallFrame {
    const Function *function;
    ValueSlot *ops, *variables;
};

typedef struct {
    Ir *ir;
    Evaluation *evaluation;
    int64_t firing;
    Arena scratch;
    Map frames;
    EvaluationStatus status;
} Evaluator;

typedef enum {
    COMPLETION_NEXT,
    COMPLETION_BREAK,
    COMPLETION_CONTINUE,
    COMPLETION_RETURN,
    COMPLETION_FAILED
} Completion;

// A math builtin is many Ops in one.
enum { ELEMENTS_PER_STEP = 8, STEPS_PER_MATH_STEP = 8 };

static Completion fail(Evaluator *e, EvaluationStatus status, const Op *op, const char *message) {
    e->status = status;
    e->evaluation->span = op->span;
    e->evaluation->message = message;
    return COMPLETION_FAILED;
}

static CallFrame *frame_of(Evaluator *e, const Function *function) {
    void **known = pointer_map_slot(&e->scratch, &e->frames, function);
    if (!*known) {
        CallFrame *frame = *known = arena_new(&e->scratch, CallFrame);
        frame->function = function;
        frame->ops = arena_array(&e->scratch, ValueSlot, function->op_count);
        frame->variables = arena_array(&e->scratch, ValueSlot, function->variables.count);
    }
    return *known;
}

static void bind_memory(ValueSlot *slot, const Type *type, void *memory) {
    slot->storage = memory;
    slot->value = (Constant){type, false, memory};
}

static bool reserve(Evaluator *e, ValueSlot *slot, const Type *type) {
    if (slot->value.data)
        return true;
    if (type->count > e->evaluation->max_elements)
        return false;
    bind_memory(slot, type, arena_alloc(&e->scratch, type_bytes(type)));
    return true;
}

// A whole load of what is never stored needs no copy.
static bool borrows(const Op *op) {
    if (op->kind != OP_LOAD)
        return op->kind == OP_RESHAPE;
    const Variable *variable = op->access.variable;
    return role_is_read_only(variable->role) && view_is_whole(op->access.view, variable->type);
}

static int64_t steps_of(const Op *op) {
    int64_t touched = op->type && !borrows(op) ? op->type->count : 0;
    if (op->kind == OP_MMUL)
        touched *= op->operands[2]->type->dims[0];
    else if (op->operand_count && (op->kind == OP_REDUCE || op_is_statement(op->kind)))
        touched = op->operands[0]->type->count;
    int64_t steps = 1 + touched / ELEMENTS_PER_STEP;
    return op_is_math(op->kind) ? steps * STEPS_PER_MATH_STEP : steps;
}

// False if an array is too large.
static bool prepare(Evaluator *e, CallFrame *frame, const Op *op) {
    ValueSlot *slot = &frame->ops[op->id];
    slot->steps = steps_of(op);
    slot->operands = arena_array(&e->scratch, const Constant *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        const Op *operand = op->operands[i];
        slot->operands[i] =
            operand->kind == OP_CONSTANT ? operand->constant : &frame->ops[operand->id].value;
    }
    if (op->kind == OP_CALL)
        slot->callee = frame_of(e, op->callee);
    if (op_variable(op)) {
        const Variable *variable = op->access.variable;
        if (!reserve(e, &frame->variables[variable->id], variable->type))
            return false;
    }
    return !op->type || borrows(op) || reserve(e, slot, op->type);
}

static Completion run_block(Evaluator *e, CallFrame *frame, const Block *block);

static Completion run_call(Evaluator *e, CallFrame *frame, const Constant *const *arguments,
                           void *result) {
    for (int i = 0; i < frame->function->interface_count; i++) {
        const Variable *variable = frame->function->variables.items[i];
        if (variable->role == ROLE_IN)
            frame->variables[i].value = **arguments++;
        else
            bind_memory(&frame->variables[i], variable->type, result);
    }
    return run_block(e, frame, &frame->function->body) == COMPLETION_FAILED ? COMPLETION_FAILED
                                                                            : COMPLETION_NEXT;
}

// An OP_LOOP is an OP_FOR that never reaches its end.
static Completion run_loop(Evaluator *e, CallFrame *frame, const Op *op, ValueSlot *slot) {
    bool counts = op->kind == OP_FOR;
    int64_t counter = counts ? constant_at(slot->operands[0], 0).i : 0;
    int64_t end = counts ? constant_at(slot->operands[1], 0).i : 1;
    for (; counter < end; counter += counts ? op->step : 0) {
        if (--e->evaluation->steps_left < 0)
            return fail(e, EVALUATION_TOO_LONG, op, NULL);
        if (counts)
            scalar_store(ELEMENT_I32, slot->storage, 0, (Scalar){.i = counter});
        Completion flow = run_block(e, frame, &op->blocks[0]);
        if (flow == COMPLETION_BREAK)
            break;
        if (flow == COMPLETION_RETURN || flow == COMPLETION_FAILED)
            return flow;
    }
    return COMPLETION_NEXT;
}

static Completion run_check(Evaluator *e, const Op *op, const Constant *indices) {
    for (int64_t i = 0; i < indices->type->count; i++) {
        Scalar index = constant_at(indices, i);
        if (index.i >= 0 && index.i <= op->check.last)
            continue;
        bool negative = index.i < 0 && indices->type->element != ELEMENT_U64;
        return fail(e, EVALUATION_STOPPED, op,
                    arena_printf(e->ir->arena, "index %s%" PRIu64 " is out of range %s",
                                 negative ? "-" : "", negative ? -index.u : index.u,
                                 op->check.what));
    }
    return COMPLETION_NEXT;
}

static Completion run_assert(Evaluator *e, const Op *op, const Constant *const *operands) {
    if (constant_at(operands[0], 0).u)
        return COMPLETION_NEXT;
    Text text = {.arena = e->ir->arena};
    const char *rest = op->message;
    for (int i = 1; i < op->operand_count; i++) {
        const char *hole = strstr(rest, "{}");
        text_append(&text, rest, (size_t)(hole - rest));
        constant_print(&text, operands[i], operands[i]->type);
        rest = hole + 2;
    }
    text_printf(&text, "%s", rest);
    return fail(e, EVALUATION_STOPPED, op, text_string(&text));
}

static void run_print(FILE *stream, const Op *op, const Constant *const *values) {
    Arena arena = {0};
    Text text = {.arena = &arena};
    for (int i = 0; i < op->print.count; i++) {
        const PrintItem *item = &op->print.items[i];
        text_printf(&text, "%s%s", i ? " " : "", item->text ? item->text : "");
        if (!item->text)
            constant_print(&text, *values++, item->type);
    }
    fprintf(stream, "%s\n", text_string(&text));
    arena_free(&arena);
}

static void run_load(const CallFrame *frame, const Op *op, ValueSlot *slot) {
    const Constant *source = &frame->variables[op->access.variable->id].value;
    if (!slot->storage || source->uniform) {
        slot->value = (Constant){op->type, source->uniform, source->data};
    } else {
        bind_memory(slot, op->type, slot->storage);
        compute_load(source, op->access.view, slot->operands, slot->storage);
    }
}

static void run_store(const CallFrame *frame, const Op *op, const Constant *const *operands) {
    const Variable *variable = op->access.variable;
    bool scatters = op->kind == OP_SCATTER;
    compute_store(frame->variables[variable->id].storage, variable->type, op->access.view,
                  operands + 1 + scatters, scatters ? operands[1] : NULL, operands[0]);
}

static Completion run_op(Evaluator *e, CallFrame *frame, const Op *op, ValueSlot *slot) {
    const Constant *const *operands = slot->operands;
    if (e->evaluation->replaces_code && op_depends_on_cpu(op))
        return fail(e, EVALUATION_LEFT_TO_CPU, op, NULL);
    switch (op->kind) {
    case OP_RESHAPE:
        slot->value = (Constant){op->type, operands[0]->uniform, operands[0]->data};
        break;
    case OP_LOAD: run_load(frame, op, slot); break;
    case OP_PHASE:
        scalar_store(ELEMENT_I32, slot->storage, 0,
                     (Scalar){.i = e->firing % op->access.variable->every});
        break;
    case OP_CALL: return run_call(e, slot->callee, operands, slot->storage);
    case OP_STORE:
    case OP_SCATTER: run_store(frame, op, operands); break;
    case OP_CHECK_INDEX: return run_check(e, op, operands[0]);
    case OP_ASSERT: return run_assert(e, op, operands);
    case OP_COUNT:
        e->evaluation->clamped += constant_at(operands[0], 0).i;
        e->evaluation->narrowed += constant_at(operands[1], 0).i;
        break;
    case OP_PRINT:
        if (e->evaluation->print_stream)
            run_print(e->evaluation->print_stream, op, operands);
        break;
    case OP_IF: return run_block(e, frame, &op->blocks[!constant_at(operands[0], 0).u]);
    case OP_FOR:
    case OP_LOOP: return run_loop(e, frame, op, slot);
    case OP_BREAK: return COMPLETION_BREAK;
    case OP_CONTINUE: return COMPLETION_CONTINUE;
    case OP_RETURN: return COMPLETION_RETURN;
    default:
        assert(!op_is_statement(op->kind));
        slot->value.uniform = compute_is_uniform(op, operands);
        compute_value(e->ir, op, operands, slot->value.uniform, slot->storage);
    }
    return COMPLETION_NEXT;
}

static Completion run_block(Evaluator *e, CallFrame *frame, const Block *block) {
    for (int i = 0; i < block->count; i++) {
        const Op *op = block->items[i];
        ValueSlot *slot = &frame->ops[op->id];
        if (!slot->operands && !prepare(e, frame, op))
            return fail(e, EVALUATION_TOO_LARGE, op, NULL);
        e->evaluation->steps_left -= slot->steps;
        if (e->evaluation->steps_left < 0)
            return fail(e, EVALUATION_TOO_LONG, op, NULL);
        Completion flow = run_op(e, frame, op, slot);
        if (flow != COMPLETION_NEXT)
            return flow;
    }
    return COMPLETION_NEXT;
}

EvaluationStatus evaluate_function(Ir *ir, const Function *function, void *const *memory,
                                   int64_t firing, Evaluation *evaluation) {
    Evaluator e = {.ir = ir, .evaluation = evaluation, .firing = firing};
    CallFrame *frame = frame_of(&e, function);
    for (int i = 0; i < function->interface_count; i++)
        bind_memory(&frame->variables[i], function->variables.items[i]->type, memory[i]);
    run_block(&e, frame, &function->body);
    arena_free(&e.scratch);
    return e.status;
}

EvaluationStatus evaluate_call(Ir *ir, const Function *function, const Constant *const *arguments,
                               const Constant **result, Evaluation *evaluation) {
    const Type *type = function_result(function)->type;
    if (type->count > evaluation->max_elements) {
        evaluation->span = function->span;
        return EVALUATION_TOO_LARGE;
    }
    Evaluator e = {.ir = ir, .evaluation = evaluation};
    void *data = arena_alloc(ir->arena, type_bytes(type));
    if (run_call(&e, frame_of(&e, function), arguments, data) != COMPLETION_FAILED)
        *result = constant_array(ir, type, data);
    arena_free(&e.scratch);
    return e.status;
}
