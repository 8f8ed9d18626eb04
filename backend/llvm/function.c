// A function takes a pointer for each interface variable, then scratch memory and the context, and
// gives NULL or a fault. For a routine it also takes the firings to run, and has the loop over
// them.
#include "backend/llvm/function.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/block.h"
#include "backend/llvm/debug/debug.h"
#include "backend/llvm/debug/remarks.h"
#include "backend/llvm/effect.h"
#include "backend/llvm/emitter.h"
#include "backend/llvm/vector/store.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <assert.h>
#include <stdlib.h>

enum {
    SCRATCH_ARGUMENT,
    CONTEXT_ARGUMENT,
    FIRST_ARGUMENT,
    COUNT_ARGUMENT,
    DONE_ARGUMENT, // those of the firings that batches have run already
    ROUTINE_ARGUMENTS,
};

enum { INLINED_SCALAR_OPS = 200 };

typedef struct {
    Emitter emitter;
    Arena lasting, passing;
    Function function; // a copy, which can take the code generator's own Ops
    Block own_ops;
} FunctionFrame;

static LLVMValueRef extra_argument(const FunctionFrame *frame, int which) {
    return LLVMGetParam(frame->emitter.code.function,
                        (unsigned)(frame->function.interface_count + which));
}

static const Generated *generate_callee(CodeModule *module, const Function *function);

// The limit on the stack is for a whole chain of calls, and the innermost choose first.
static int64_t stack_of_callees(CodeModule *module, const Block *block) {
    int64_t bytes = 0;
    vec_each (each, block) {
        const Op *op = *each;
        if (op->kind == OP_CALL)
            bytes = max64(bytes, generate_callee(module, op->callee)->stack_bytes);
        for (int i = 0; i < op_block_count(op); i++)
            bytes = max64(bytes, stack_of_callees(module, &op->blocks[i]));
    }
    return bytes;
}

static void frame_begin(FunctionFrame *frame, CodeModule *module, const Function *function,
                        int extra_count) {
    *frame = (FunctionFrame){.function = *function};
    frame->emitter.stack_bytes = stack_of_callees(module, &function->body);
    int count = function->interface_count + extra_count;
    LLVMTypeRef *types = arena_array(&frame->lasting, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = i < function->interface_count + FIRST_ARGUMENT ? module->pointer : module->i64;
    Emitter *emitter = &frame->emitter;
    emitter->arena = &frame->lasting;
    emitter->code =
        code_begin(module, &frame->passing, arena_printf(&frame->lasting, "adf.%s", function->name),
                   LLVMFunctionType(module->pointer, types, (unsigned)count, false));
    for (int i = 0; i <= function->interface_count + CONTEXT_ARGUMENT; i++)
        code_add_attribute(&emitter->code, (unsigned)i + 1, "noalias", 0);
    debug_begin_function(&emitter->code, function, false);
    remarks_function(&emitter->code);
    emitter->code.indices = arena_array(emitter->arena, LLVMValueRef, function->op_count);
    emitter->builder = (Builder){module->ir, &frame->function, &frame->own_ops, function->span};
    emitter->variables = arena_array(emitter->arena, ArrayPlace, function->variables.count);
    emitter->phases = arena_array(emitter->arena, LLVMValueRef, function->interface_count);
    emitter->scratch = extra_argument(frame, SCRATCH_ARGUMENT);
    emitter->context = extra_argument(frame, CONTEXT_ARGUMENT);
}

static Generated frame_end(FunctionFrame *frame) {
    Code *code = &frame->emitter.code;
    LLVMBuildRet(code->builder, LLVMConstNull(code->module->pointer));
    vec_each (moved, &frame->emitter.ranges) {
        if (moved->loop)
            parallel_extract(code, moved->loop);
        else
            split_extract(code, moved->range);
        arena_free(code->arena);
    }
    code_end(code);
    arena_free(&frame->passing);
    arena_free(&frame->lasting);
    return (Generated){code->function, frame->emitter.scratch_bytes, frame->emitter.stack_bytes,
                       frame->emitter.splits};
}

// `strides` is NULL for C order.
static MemRef *place_variable(FunctionFrame *frame, int id, LLVMValueRef base,
                              const int64_t *strides) {
    const Type *type = frame->function.variables.items[id]->type;
    MemRef *memref = arena_new(&frame->lasting, MemRef);
    *memref = (MemRef){.base = base, .element = type->element};
    ArrayPlace place = {memref, stride_map_dense(type)};
    for (int axis = 0; axis < type->rank; axis++) {
        if (strides)
            place.stride_map.strides[axis] = strides[axis];
        int64_t reach = place.stride_map.strides[axis] * (type->dims[axis] - 1);
        *(reach < 0 ? &memref->extent.low : &memref->extent.high) += reach;
    }
    frame->emitter.variables[id] = place;
    return memref;
}

// Marks the variables that are accessed at run-time offsets.
static void find_indexed(const Block *block, bool *indexed) {
    vec_each (each, block) {
        const Op *op = *each;
        if (op->kind == OP_SCATTER || (op->kind == OP_LOAD && op->operand_count > 0) ||
            (op->kind == OP_STORE && op->operand_count > 1))
            indexed[op->access.variable->id] = true;
        bool moves = op->kind == OP_GATHER || op->kind == OP_MMUL || op->kind == OP_UNFOLD ||
                     (op->kind == OP_VIEW && op->operand_count > 1);
        for (int i = 0; moves && i < op->operand_count; i++)
            if (op->operands[i]->kind == OP_LOAD)
                indexed[op->operands[i]->access.variable->id] = true;
        for (int i = 0; i < op_block_count(op); i++)
            find_indexed(&op->blocks[i], indexed);
    }
}

static void place_locals(FunctionFrame *frame) {
    const Function *function = &frame->function;
    bool *indexed = arena_array(&frame->lasting, bool, function->variables.count);
    find_indexed(&function->body, indexed);
    for (int id = function->interface_count; id < function->variables.count; id++)
        frame->emitter.variables[id] = emitter_allocate(
            &frame->emitter, function->variables.items[id]->type, NULL, indexed[id]);
}

static const Generated *generate_callee(CodeModule *module, const Function *function) {
    Generated *generated = map_get(&module->callees, &function, sizeof(Function *));
    if (generated)
        return generated;
    FunctionFrame frame;
    frame_begin(&frame, module, function, FIRST_ARGUMENT);
    const Code *code = &frame.emitter.code;
    bool small = function->op_count <= INLINED_SCALAR_OPS;
    for (int id = 0; id < function->interface_count; id++) {
        place_variable(&frame, id, LLVMGetParam(code->function, (unsigned)id), NULL);
        small &= type_bytes(function->variables.items[id]->type) <= module->cpu->vector_bytes;
    }
    if (small && !is_stepwise(module->ir))
        code_add_attribute(code, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    place_locals(&frame);
    emit_body(&frame.emitter, &function->body, code_block(code, "return"));
    generated = arena_new(module->ir->arena, Generated);
    *generated = frame_end(&frame);
    *map_slot(module->ir->arena, &module->callees, &function, sizeof(Function *)) = generated;
    return generated;
}

void emit_call(Emitter *emitter, const Op *op) {
    const Code *code = &emitter->code;
    const Function *function = op->callee;
    const Generated *callee = generate_callee(code->module, function);
    emitter->splits |= callee->splits;
    int count = function->interface_count;
    LLVMValueRef *arguments = arena_array(code->arena, LLVMValueRef, count + FIRST_ARGUMENT);
    ArrayPlace result = emitter_allocate(emitter, op->type, op, true);
    for (int id = 0, operand = 0; id < count; id++) {
        ArrayPlace place = function->variables.items[id]->role == ROLE_OUT
                               ? result
                               : emit_dense(emitter, op->operands[operand++]);
        arguments[id] = place_pointer(code, &place);
    }
    arguments[count + SCRATCH_ARGUMENT] = emitter_borrow_scratch(emitter, callee->scratch_bytes);
    arguments[count + CONTEXT_ARGUMENT] = emitter->context;
    if (function_is_observed(function))
        emit_firing_number(emitter);
    LLVMValueRef fault = code_call(code, callee->function, arguments, count + FIRST_ARGUMENT);
    if (function->may_stop)
        emit_return_if_fault(emitter, fault);
    emitter_set_place(emitter, op, &result);
}

// A parameter's only value needs no pointer. C takes it as an array, though, even if it is uniform.
static ArrayPlace place_known(FunctionFrame *frame, const Constant *known) {
    const Block *body = &frame->function.body;
    if (known->uniform && body->count && vec_last(body)->kind == OP_EXTERN) {
        Arena *arena = frame->emitter.code.module->ir->arena;
        void *data = arena_alloc(arena, (size_t)type_bytes(known->type));
        constant_write(known, data);
        known = arena_copy(arena, &(Constant){known->type, false, data}, sizeof(Constant));
    }
    return place_of_constant(&frame->lasting, known);
}

static int count_accesses(const Block *block, const Variable *variable) {
    int count = 0;
    each_op (op, block)
        count += op->kind == OP_EXTERN || op_variable(op) == variable;
    return count;
}

// Stores that go past the caches pay only if no line is touched twice.
static bool may_stream(const FunctionFrame *frame, const Variable *variable, const Layout *layout) {
    return layout->past_caches &&
           frame->emitter.code.module->cpu->architecture == ARCHITECTURE_X86_64 &&
           count_accesses(&frame->function.body, variable) == 1;
}

// Math makes calls for rare arguments. If LLVM kept state in a register across those, from firing
// to firing, it would spill it in each trip of the loop before them too.
static bool has_math_after_loop(const Block *body) {
    bool has_loop = false;
    vec_each (op, body) {
        if (has_loop && op_is_math((*op)->kind))
            return true;
        has_loop |= (*op)->kind == OP_FOR;
    }
    return false;
}

// Window and phase of one interface variable, for firing `firing` of this call.
static void place_window(FunctionFrame *frame, int id, const Layout *layout, LLVMValueRef firing) {
    const Code *code = &frame->emitter.code;
    LLVMBuilderRef builder = code->builder;
    const Variable *variable = frame->function.variables.items[id];
    LLVMValueRef base = LLVMGetParam(code->function, (unsigned)id);
    LLVMValueRef phase = code_i64(code, 0);
    if (variable->every > 1) {
        LLVMValueRef every = code_i64(code, variable->every);
        LLVMValueRef held =
            LLVMBuildURem(builder, extra_argument(frame, FIRST_ARGUMENT), every, "");
        firing = LLVMBuildNUWAdd(builder, firing, held, "");
        phase = LLVMBuildURem(builder, firing, every, "");
        firing = LLVMBuildUDiv(builder, firing, every, "");
    }
    frame->emitter.phases[id] = arithmetic_convert(code, ELEMENT_I32, ELEMENT_I64, phase);
    if (layout->advance_bytes) {
        LLVMValueRef bytes =
            LLVMBuildNSWMul(builder, firing, code_i64(code, layout->advance_bytes), "");
        base = LLVMBuildInBoundsGEP2(builder, code->module->i8, base, &bytes, 1, "");
    }
    if (variable->role == ROLE_STATE && has_math_after_loop(&frame->function.body)) {
        LLVMValueRef zero = LLVMBuildSub(builder, code_opaque(code, firing), firing, "");
        base = LLVMBuildInBoundsGEP2(builder, code->module->i8, base, &zero, 1, "");
    }
    MemRef *memref = place_variable(frame, id, base, layout->strides);
    memref->is_input = variable->role == ROLE_IN;
    if (layout->prefetches)
        memref->prefetcher = prefetcher_new(&frame->lasting, variable->type->element);
    if (may_stream(frame, variable, layout)) {
        LLVMValueRef address = LLVMBuildPtrToInt(builder, base, code->module->i64, "");
        memref->streams = LLVMBuildIsNull(
            builder, LLVMBuildAnd(builder, address, code_i64(code, LINE_BYTES - 1), ""), "");
    }
    // So that a load under a condition may still leave the loop.
    Range extent = memref->extent;
    if (!layout->advance_bytes && extent.low == 0)
        code_add_attribute(code, (unsigned)id + 1, "dereferenceable",
                           (uint64_t)((extent.high + 1) * element_bytes(variable->type->element)));
}

// `function` does `batch` firings at once. The last batch ends with the last firing, so it may
// repeat some.
static Generated generate_firings(CodeModule *module, const Function *function,
                                  const Layout *layouts, int64_t batch) {
    FunctionFrame frame;
    frame_begin(&frame, module, function, ROUTINE_ARGUMENTS);
    const Code *code = &frame.emitter.code;
    if (!is_stepwise(module->ir))
        code_add_attribute(code, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    place_locals(&frame);
    CountedLoop firings = code_loop_begin(code, extra_argument(&frame, DONE_ARGUMENT));
    LLVMValueRef count = extra_argument(&frame, COUNT_ARGUMENT), firing = firings.counter;
    if (batch > 1)
        firing = code_apply(code, "smin", firing,
                            LLVMBuildSub(code->builder, count, code_i64(code, batch), ""), NULL);
    frame.emitter.first_firing = extra_argument(&frame, FIRST_ARGUMENT);
    frame.emitter.firing = firing;
    for (int id = 0; id < function->interface_count; id++) {
        if (layouts[id].known)
            frame.emitter.variables[id] = place_known(&frame, layouts[id].known);
        else
            place_window(&frame, id, &layouts[id], firing);
    }
    remarks_enter_firings(code, function);
    emit_body(&frame.emitter, &function->body, code_block(code, "fired"));
    remarks_leave(code);
    code_loop_end(code, &firings, batch, count);
    // Without this, another thread might not see what went past the caches.
    for (int id = 0; id < function->interface_count; id++)
        if (frame.emitter.variables[id].memref->streams)
            code_intrinsic(code, "x86.sse.sfence", NULL, 0, NULL, 0);
    return frame_end(&frame);
}

// Runs the firings in batches, if there are enough. State can't go through a firing twice, so then
// the builder goes on to those that are left over, as it does if there are too few.
static void call_batches(const Code *code, const Routine *routine, LLVMValueRef batches,
                         LLVMValueRef *arguments) {
    LLVMBuilderRef builder = code->builder;
    int count = routine->function->interface_count;
    LLVMValueRef all = arguments[count + COUNT_ARGUMENT], done = all;
    LLVMValueRef size = code_i64(code, routine->batch_firings);
    if (function_has_state(routine->function))
        done = LLVMBuildSub(builder, all, LLVMBuildURem(builder, all, size, ""), "");
    LLVMBasicBlockRef many = code_block(code, "many"), few = code_block(code, "few");
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSGE, all, size, ""), many, few);
    code_enter(code, many);
    arguments[count + COUNT_ARGUMENT] = done;
    LLVMValueRef fault = code_call(code, batches, arguments, count + ROUTINE_ARGUMENTS);
    arguments[count + COUNT_ARGUMENT] = all;
    // One by one, the firings come to the same fault, and know which of them has it.
    if (routine->function->may_stop || done != all) {
        LLVMBasicBlockRef after =
            code_enter_unlikely(code, done != all ? LLVMBuildICmp(builder, LLVMIntNE, done, all, "")
                                                  : LLVMBuildIsNotNull(builder, fault, ""));
        LLVMBuildBr(builder, few);
        code_enter(code, after);
    }
    if (done != all)
        arguments[count + DONE_ARGUMENT] = done;
    LLVMBuildRet(builder, fault);
    code_enter(code, few);
}

// Only arguments can be `noalias`, so the routine itself just unpacks `memory` for an inner
// function.
Generated function_for_routine(CodeModule *module, const Routine *routine) {
    const Function *function = routine->function;
    for (int id = 0; id < function->interface_count; id++)
        if (has_padding(&routine->layouts[id].padding))
            function =
                supply_padding(module->ir, function, id, &routine->layouts[id].padding).function;
    Generated inner = generate_firings(module, function, routine->layouts, 1);
    Generated batches = {0};
    if (routine->batch)
        batches = generate_firings(module, routine->batch, routine->batch_layouts,
                                   routine->batch_firings);
    LLVMTypeRef types[] = {module->pointer, module->i64, module->i64, module->pointer};
    Arena *arena = module->ir->arena;
    Code code = code_begin(module, arena, arena_printf(arena, "routine.%s", function->name),
                           LLVMFunctionType(module->pointer, types, COUNT_OF(types), false));
    debug_begin_function(&code, function, true);
    remarks_function(&code);
    LLVMValueRef given[COUNT_OF(types)];
    LLVMGetParams(code.function, given);
    int count = function->interface_count;
    LLVMValueRef *arguments = arena_array(arena, LLVMValueRef, count + ROUTINE_ARGUMENTS);
    for (int id = 0; id < count; id++)
        arguments[id] =
            LLVMBuildLoad2(code.builder, module->pointer,
                           code_offset_bytes(&code, given[0], id * (int64_t)sizeof(void *)), "");
    arguments[count + SCRATCH_ARGUMENT] =
        LLVMBuildLoad2(code.builder, module->pointer,
                       code_offset_bytes(&code, given[3], offsetof(AiecContext, scratch)), "");
    arguments[count + CONTEXT_ARGUMENT] = given[3];
    arguments[count + FIRST_ARGUMENT] = given[1];
    arguments[count + COUNT_ARGUMENT] = given[2];
    arguments[count + DONE_ARGUMENT] = code_i64(&code, 0);
    if (batches.function) {
        remarks_batched(module);
        call_batches(&code, routine, batches.function, arguments);
    }
    LLVMBuildRet(code.builder,
                 code_call(&code, inner.function, arguments, count + ROUTINE_ARGUMENTS));
    code_end(&code);
    return (Generated){code.function, max64(inner.scratch_bytes, batches.scratch_bytes),
                       max64(inner.stack_bytes, batches.stack_bytes),
                       inner.splits || batches.splits};
}
