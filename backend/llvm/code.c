#include "backend/llvm/code.h"

#include <assert.h>
#include <string.h>

Code code_begin(CodeModule *module, Arena *arena, const char *name, LLVMTypeRef type) {
    Code code = {.module = module,
                 .function = LLVMAddFunction(module->llvm, name, type),
                 .builder = LLVMCreateBuilderInContext(module->context),
                 .arena = arena};
    LLVMSetLinkage(code.function, LLVMInternalLinkage);
    code_add_attribute(&code, LLVMAttributeFunctionIndex, "nounwind", 0);
    if (module->cpu->architecture == ARCHITECTURE_X86_64) {
        // Without this, LLVM's own vectoriser stops at 256 bits on Intel's CPUs.
        static const char key[] = "prefer-vector-width";
        const char *bits = arena_printf(arena, "%d", 8 * module->cpu->vector_bytes);
        LLVMAddAttributeAtIndex(code.function, LLVMAttributeFunctionIndex,
                                LLVMCreateStringAttribute(module->context, key, sizeof key - 1,
                                                          bits, (unsigned)strlen(bits)));
    }
    LLVMBasicBlockRef entry = code_block(&code, "entry");
    LLVMBasicBlockRef start = code_block(&code, "start");
    LLVMPositionBuilderAtEnd(code.builder, entry);
    LLVMBuildBr(code.builder, start);
    LLVMPositionBuilderAtEnd(code.builder, start);
    return code;
}

void code_end(Code *code) {
    LLVMDisposeBuilder(code->builder);
    code->builder = NULL;
}

void code_add_attribute(const Code *code, LLVMAttributeIndex where, const char *name,
                        uint64_t value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(code->function, where,
                            LLVMCreateEnumAttribute(code->module->context, kind, value));
}

LLVMTypeRef code_memory_type(const CodeModule *module, Element element) {
    if (element == ELEMENT_F32 || element == ELEMENT_F64)
        return element == ELEMENT_F32 ? module->f32 : module->f64;
    return LLVMIntTypeInContext(module->context, 8 * (unsigned)element_bytes(element));
}

LLVMTypeRef code_register_type(const CodeModule *module, Element element) {
    return element == ELEMENT_BOOL ? module->i1 : code_memory_type(module, element);
}

LLVMTypeRef code_vector_type(LLVMTypeRef lane, int lanes) {
    return lanes == 1 ? lane : LLVMVectorType(lane, (unsigned)lanes);
}

LLVMTypeRef code_type_like(LLVMTypeRef lane, LLVMValueRef like) {
    return code_vector_type(lane, code_lanes(like));
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static LLVMTypeRef lane_of(LLVMTypeRef type) {
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

static int lanes_of(LLVMTypeRef type) {
    return is_vector(type) ? (int)LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef code_lane_type(LLVMValueRef value) {
    return lane_of(LLVMTypeOf(value));
}

int code_lanes(LLVMValueRef value) {
    return lanes_of(LLVMTypeOf(value));
}

int code_lane_bits(LLVMValueRef value) {
    LLVMTypeRef lane = code_lane_type(value);
    if (LLVMGetTypeKind(lane) == LLVMIntegerTypeKind)
        return (int)LLVMGetIntTypeWidth(lane);
    return LLVMGetTypeKind(lane) == LLVMFloatTypeKind ? 32 : 64;
}

LLVMValueRef code_i64(const Code *code, int64_t value) {
    return LLVMConstInt(code->module->i64, (uint64_t)value, true);
}

LLVMValueRef code_integer(const Code *code, LLVMTypeRef type, int64_t value) {
    return code_splat(code, LLVMConstInt(lane_of(type), (uint64_t)value, true), lanes_of(type));
}

LLVMValueRef code_real(const Code *code, LLVMTypeRef type, double value) {
    return code_splat(code, LLVMConstReal(lane_of(type), value), lanes_of(type));
}

LLVMValueRef code_element(const Code *code, const Constant *constant, int64_t index) {
    Element element = constant->type->element;
    size_t bytes = (size_t)element_bytes(element);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)constant->data + (constant->uniform ? 0 : (size_t)index * bytes),
           bytes);
    LLVMTypeRef type = code_register_type(code->module, element);
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind)
        return LLVMConstInt(type, bits, false);
    LLVMTypeRef word = LLVMIntTypeInContext(code->module->context, 8 * (unsigned)bytes);
    return LLVMConstBitCast(LLVMConstInt(word, bits, false), type);
}

LLVMValueRef code_splat(const Code *code, LLVMValueRef scalar, int lanes) {
    if (lanes == 1)
        return scalar;
    LLVMValueRef poison = LLVMGetPoison(code_vector_type(LLVMTypeOf(scalar), lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(code->builder, poison, scalar, code_i64(code, 0), "");
    LLVMValueRef zeros = LLVMConstNull(code_vector_type(code->module->i32, lanes));
    return LLVMBuildShuffleVector(code->builder, first, poison, zeros, "");
}

LLVMValueRef code_global(CodeModule *module, LLVMValueRef initialiser, unsigned alignment) {
    LLVMValueRef global = LLVMAddGlobal(module->llvm, LLVMTypeOf(initialiser), "constant");
    LLVMSetInitializer(global, initialiser);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(global, alignment);
    return global;
}

LLVMValueRef code_global_bytes(CodeModule *module, const void *bytes, size_t count,
                               unsigned alignment) {
    LLVMValueRef array = LLVMConstStringInContext2(module->context, bytes, count, true);
    return code_global(module, array, alignment);
}

LLVMValueRef code_string(CodeModule *module, const char *text) {
    return code_global_bytes(module, text, strlen(text) + 1, 1);
}

LLVMValueRef code_alloca(const Code *code, LLVMTypeRef type, unsigned alignment) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(code->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(code->function);
    LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(code->builder);
    LLVMPositionBuilderBefore(code->builder, LLVMGetLastInstruction(entry));
    LLVMValueRef slot = LLVMBuildAlloca(code->builder, type, "");
    LLVMSetAlignment(slot, alignment);
    LLVMPositionBuilderAtEnd(code->builder, here);
    LLVMSetCurrentDebugLocation2(code->builder, line);
    return slot;
}

LLVMValueRef code_offset_bytes(const Code *code, LLVMValueRef pointer, int64_t bytes) {
    LLVMValueRef offset = code_i64(code, bytes);
    return bytes ? LLVMBuildGEP2(code->builder, code->module->i8, pointer, &offset, 1, "")
                 : pointer;
}

LLVMValueRef code_call(const Code *code, LLVMValueRef function, LLVMValueRef *arguments,
                       int count) {
    return LLVMBuildCall2(code->builder, LLVMGlobalGetValueType(function), function, arguments,
                          (unsigned)count, "");
}

LLVMValueRef code_intrinsic(const Code *code, const char *name, LLVMTypeRef *types, int type_count,
                            LLVMValueRef *arguments, int count) {
    const char *whole = arena_printf(code->arena, "llvm.%s", name);
    unsigned id = LLVMLookupIntrinsicID(whole, strlen(whole));
    assert(id != 0);
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(code->module->llvm, id, types, (size_t)type_count);
    return code_call(code, function, arguments, count);
}

LLVMValueRef code_apply(const Code *code, const char *name, LLVMValueRef a, LLVMValueRef b,
                        LLVMValueRef c) {
    LLVMTypeRef type = LLVMTypeOf(a);
    LLVMValueRef arguments[] = {a, b, c};
    return code_intrinsic(code, name, &type, 1, arguments, 1 + (b != NULL) + (c != NULL));
}

LLVMValueRef code_opaque(const Code *code, LLVMValueRef value) {
    static const char *const attributes[] = {"memory", "nounwind", "willreturn"};
    const char *constraints = code_lanes(value) > 1 ? "=v,0" : "=r,0";
    LLVMTypeRef own = LLVMTypeOf(value), type = LLVMFunctionType(own, &own, 1, false);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints), false,
                                            false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(code->builder, type, nothing, &value, 1, "");
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(attributes[i], strlen(attributes[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(code->module->context, kind, 0));
    }
    return call;
}

LLVMValueRef code_any(const Code *code, LLVMValueRef mask) {
    return code_lanes(mask) == 1 ? mask : code_apply(code, "vector.reduce.or", mask, NULL, NULL);
}

LLVMBasicBlockRef code_block(const Code *code, const char *name) {
    return LLVMAppendBasicBlockInContext(code->module->context, code->function, name);
}

void code_enter(const Code *code, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(code->builder));
    LLVMPositionBuilderAtEnd(code->builder, block);
}

void code_mark_unlikely(const Code *code, LLVMValueRef branch) {
    static const char kind[] = "prof";
    static const char weights[] = "branch_weights";
    LLVMContextRef context = code->module->context;
    LLVMMetadataRef items[] = {
        LLVMMDStringInContext2(context, weights, sizeof weights - 1),
        LLVMValueAsMetadata(LLVMConstInt(code->module->i32, 1, false)),
        LLVMValueAsMetadata(LLVMConstInt(code->module->i32, 1 << 20, false))};
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, items, 3)));
}

LLVMBasicBlockRef code_enter_unlikely(const Code *code, LLVMValueRef condition) {
    LLVMBasicBlockRef rare = code_block(code, "rare");
    LLVMBasicBlockRef usual = code_block(code, "usual");
    code_mark_unlikely(code, LLVMBuildCondBr(code->builder, condition, rare, usual));
    code_enter(code, rare);
    return usual;
}

CountedLoop code_loop_begin(const Code *code, LLVMValueRef first) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(code->builder);
    CountedLoop loop = {.head = code_block(code, "loop")};
    LLVMBuildBr(code->builder, loop.head);
    code_enter(code, loop.head);
    loop.counter = LLVMBuildPhi(code->builder, code->module->i64, "i");
    LLVMAddIncoming(loop.counter, &first, &before, 1);
    return loop;
}

void code_loop_end(const Code *code, const CountedLoop *loop, int64_t step, LLVMValueRef end) {
    LLVMValueRef next = LLVMBuildNSWAdd(code->builder, loop->counter, code_i64(code, step), "");
    code_loop_carry(code, loop->counter, next);
    LLVMBasicBlockRef after = code_block(code, "done");
    LLVMValueRef again = LLVMBuildICmp(code->builder, LLVMIntSLT, next, end, "");
    LLVMBuildCondBr(code->builder, again, loop->head, after);
    code_enter(code, after);
}

LLVMValueRef code_loop_value(const Code *code, const CountedLoop *loop, LLVMValueRef initial) {
    LLVMBasicBlockRef before = LLVMGetIncomingBlock(loop->counter, 0);
    LLVMValueRef carried = LLVMBuildPhi(code->builder, LLVMTypeOf(initial), "");
    LLVMAddIncoming(carried, &initial, &before, 1);
    return carried;
}

void code_loop_carry(const Code *code, LLVMValueRef carried, LLVMValueRef next) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(code->builder);
    LLVMAddIncoming(carried, &next, &here, 1);
}
