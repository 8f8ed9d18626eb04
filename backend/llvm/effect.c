#include "backend/llvm/effect.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/debug/remarks.h"
#include "backend/llvm/extern/call.h"
#include "backend/llvm/vector/cost.h"
#include "backend/llvm/vector/nest.h"
#include "backend/llvm/vector/shuffle.h"
#include "backend/llvm/vector/store.h"
#include "backend/llvm/vector/value.h"
#include "runtime/abi/routine.h"

#include <assert.h>
#include <string.h>

static LLVMValueRef scalar_of(Emitter *emitter, const Op *op) {
    return emitter_value(emitter, op)->scalar;
}

static LLVMValueRef context_member(const Emitter *emitter, size_t offset) {
    return code_offset_bytes(&emitter->code, emitter->context, (int64_t)offset);
}

void emit_firing_number(Emitter *emitter) {
    LLVMBuilderRef builder = emitter->code.builder;
    if (emitter->firing)
        LLVMBuildStore(builder, LLVMBuildAdd(builder, emitter->first_firing, emitter->firing, ""),
                       context_member(emitter, offsetof(AiecContext, firing)));
}

void emit_return_if_fault(Emitter *emitter, LLVMValueRef fault) {
    Code *code = &emitter->code;
    LLVMBasicBlockRef after =
        code_enter_unlikely(code, LLVMBuildIsNotNull(code->builder, fault, ""));
    emit_firing_number(emitter);
    LLVMBuildRet(code->builder, fault);
    code_enter(code, after);
}

// Gives its letter for AiecFault.kinds.
static char store_fault_value(Emitter *emitter, int index, Element element, LLVMValueRef value) {
    bool is_float = element_is_float(element);
    LLVMBuildStore(
        emitter->code.builder,
        arithmetic_convert(&emitter->code, is_float ? ELEMENT_F64 : ELEMENT_I64, element, value),
        context_member(emitter, offsetof(AiecContext, values) + index * sizeof(AiecValue)));
    return is_float ? 'f' : element == ELEMENT_U64 ? 'u' : 'i';
}

static void return_fault(Emitter *emitter, Span span, const char *message, const char *kinds) {
    CodeModule *module = emitter->code.module;
    LLVMValueRef members[] = {
        code_string(module, sources_built_position(module->ir->diagnostics->sources, span)),
        code_string(module, message), code_string(module, kinds)};
    LLVMValueRef fault = LLVMConstStructInContext(module->context, members, 3, false);
    emit_firing_number(emitter);
    LLVMBuildRet(emitter->code.builder, code_global(module, fault, sizeof(int64_t)));
}

// Calls the function at this offset in the context. The first argument is the context.
static void call_runtime(Emitter *emitter, size_t offset, LLVMValueRef *arguments, int count) {
    const Code *code = &emitter->code;
    LLVMTypeRef *types = arena_array(code->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(code->module->context), types,
                                        (unsigned)count, false);
    LLVMValueRef function =
        LLVMBuildLoad2(code->builder, code->module->pointer, context_member(emitter, offset), "");
    emit_firing_number(emitter);
    LLVMBuildCall2(code->builder, type, function, arguments, (unsigned)count, "");
}

// The fault names the first lane that is out of range.
static void check_lanes(Emitter *emitter, const Op *op, LLVMValueRef indices) {
    const Code *code = &emitter->code;
    LLVMBuilderRef builder = code->builder;
    Element element = op->operands[0]->type->element;
    bool is_signed = element_class(element) == CLASS_SIGNED;
    uint64_t greatest = UINT64_MAX >> (64 - 8 * element_bytes(element) + is_signed);
    uint64_t last = (uint64_t)op->check.last < greatest ? (uint64_t)op->check.last : greatest;
    LLVMValueRef outside = LLVMBuildICmp(
        builder, LLVMIntUGT, indices, code_integer(code, LLVMTypeOf(indices), (int64_t)last), "");
    LLVMBasicBlockRef after = code_enter_unlikely(code, code_any(code, outside));
    if (code_lanes(indices) > 1) {
        LLVMTypeRef bits =
            LLVMIntTypeInContext(code->module->context, (unsigned)code_lanes(indices));
        LLVMValueRef lane = code_apply(code, "cttz", LLVMBuildBitCast(builder, outside, bits, ""),
                                       LLVMConstNull(code->module->i1), NULL);
        indices = LLVMBuildExtractElement(builder, indices, lane, "");
    }
    char kinds[] = {store_fault_value(emitter, 0, element, indices), 0};
    return_fault(emitter, op->span,
                 arena_printf(code->arena, "index {} is out of range %s", op->check.what), kinds);
    code_enter(code, after);
}

static void emit_check(Emitter *emitter, const Op *op) {
    const Code *code = &emitter->code;
    const Op *indices = op->operands[0];
    NestAxis all = {indices->type->count, 1, natural_lanes(emitter, &indices, 1)};
    Nest nest = nest_make(code->arena, &all, 1, 1);
    Demands demands = {0};
    vec_each (tile, &nest.tiles)
        vec_push(code->arena, &demands, (Demand){indices, tile->tile});
    if (cost_of_demands(emitter, &demands).wanted.count)
        emit_dense(emitter, indices);
    for (NestWriter writer = {.code = code, .nest = &nest}; nest_next(&writer);)
        check_lanes(
            emitter, op,
            body_value(&(TileBody){.emitter = emitter}, (Demand){indices, writer.tile->tile}));
}

static void emit_assert(Emitter *emitter, const Op *op) {
    const Code *code = &emitter->code;
    LLVMValueRef failed = LLVMBuildNot(code->builder, scalar_of(emitter, op->operands[0]), "");
    LLVMBasicBlockRef after = code_enter_unlikely(code, failed);
    char kinds[AIEC_MAX_FAULT_VALUES + 1] = {0};
    assert(op->operand_count - 1 <= AIEC_MAX_FAULT_VALUES);
    for (int i = 1; i < op->operand_count; i++)
        kinds[i - 1] = store_fault_value(emitter, i - 1, op->operands[i]->type->element,
                                         scalar_of(emitter, op->operands[i]));
    return_fault(emitter, op->span, op->message, kinds);
    code_enter(code, after);
}

// One index at a time, so that the last write wins. Neither operand reads the variable any more.
static void emit_scatter(Emitter *emitter, const Op *op) {
    const Code *code = &emitter->code;
    const Op *value = op->operands[0];
    const Op *indices = op->operands[1];
    const ArrayPlace *variable = &emitter->variables[op->access.variable->id];
    StrideMap target = stride_map_view(emitter->arena, &variable->stride_map, op->access.view);
    int64_t entry_bytes = target.strides[0] * element_bytes(variable->memref->element);
    target.dims[0] = indices->type->count;
    target.strides[0] = 0;
    emit_dense(emitter, indices);

    StrideMap shape = stride_map_dense(op->access.view->type);
    shape.dims[0] = indices->type->count;
    NestAxis axes[MAX_RANK];
    int64_t lanes = code->module->cpu->vector_bytes / element_bytes(value->type->element);
    for (int axis = 0; axis < shape.rank; axis++)
        axes[axis] = (NestAxis){shape.dims[axis], shape.strides[axis],
                                axis && axis == shape.rank - 1 ? lanes : 1};
    Nest nest = nest_make(code->arena, axes, shape.rank, 1);
    Demands demands = {0};
    vec_each (tile, &nest.tiles)
        vec_push(code->arena, &demands, (Demand){value, tile->tile});
    if (emitter_cost(emitter, value) || cost_of_demands(emitter, &demands).wanted.count)
        emit_dense(emitter, value);

    remarks_enter(code, emitter->builder.function, op);
    StrideMap to_index = stride_map_matrix(shape.dims[0], shape.strides[0], 1, 0);
    for (NestWriter writer = {.code = code, .nest = &nest}; nest_next(&writer);) {
        TileBody body = {.emitter = emitter};
        LaneMap tile = writer.tile->tile;
        LaneMap at = lane_map_subset(code->arena, &tile, (int[]){0}, 1);
        LaneMap offsets;
        lane_map_through(code->arena, &at, &to_index, &at);
        lane_map_through(code->arena, &tile, &target, &offsets);
        LLVMValueRef index = arithmetic_convert(code, ELEMENT_I64, indices->type->element,
                                                body_value(&body, (Demand){indices, at}));
        LLVMValueRef bytes = LLVMBuildMul(code->builder, index, code_i64(code, entry_bytes), "");
        MemRef entry = *variable->memref;
        entry.streams = NULL;
        entry.base = LLVMBuildGEP2(code->builder, code->module->i8, entry.base, &bytes, 1, "");
        memref_store(code, &entry, &offsets, body_value(&body, (Demand){value, tile}));
    }
    remarks_leave(code);
}

static LLVMValueRef type_record(CodeModule *module, const Type *type) {
    AiecType record = {.element = type->element, .rank = type->rank};
    memcpy(record.dims, type->dims, sizeof record.dims);
    return code_global_bytes(module, &record, sizeof record, sizeof(int64_t));
}

static void emit_print(Emitter *emitter, const Op *op) {
    const Code *code = &emitter->code;
    CodeModule *module = code->module;
    LLVMValueRef items = code_alloca(
        code, LLVMArrayType2(module->i8, (uint64_t)op->print.count * sizeof(AiecPrintItem)),
        sizeof(void *));
    LLVMValueRef null = LLVMConstNull(module->pointer);
    Op *const *operand = op->operands;
    for (int i = 0; i < op->print.count; i++) {
        const PrintItem *item = &op->print.items[i];
        LLVMValueRef members[] = {null, null, null};
        if (item->text) {
            members[0] = code_string(module, item->text);
        } else {
            ArrayPlace place = emit_dense(emitter, *operand++);
            members[1] = type_record(module, item->type);
            members[2] = place_pointer(code, &place);
        }
        for (int k = 0; k < COUNT_OF(members); k++)
            LLVMBuildStore(
                code->builder, members[k],
                code_offset_bytes(code, items,
                                  (int64_t)(i * sizeof(AiecPrintItem) + k * sizeof(void *))));
    }
    LLVMValueRef arguments[] = {emitter->context, items, code_i64(code, op->print.count)};
    call_runtime(emitter, offsetof(AiecContext, print), arguments, COUNT_OF(arguments));
}

static void emit_count(Emitter *emitter, const Op *op) {
    LLVMValueRef arguments[] = {emitter->context, code_i64(&emitter->code, op->counter->span.begin),
                                scalar_of(emitter, op->operands[0]),
                                scalar_of(emitter, op->operands[1])};
    call_runtime(emitter, offsetof(AiecContext, count), arguments, COUNT_OF(arguments));
}

void emit_effect(Emitter *emitter, const Op *op) {
    switch (op->kind) {
    case OP_CHECK_INDEX: emit_check(emitter, op); break;
    case OP_ASSERT: emit_assert(emitter, op); break;
    case OP_SCATTER: emit_scatter(emitter, op); break;
    case OP_PRINT: emit_print(emitter, op); break;
    case OP_COUNT: emit_count(emitter, op); break;
    case OP_EXTERN: emit_extern(emitter, op); break;
    default: assert(!"not an effect");
    }
}
