#include "backend/llvm/isel/selector.h"

#include "backend/llvm/isel/ragged.h"

enum { LEAST_REGISTER_BITS = 128, LEAST_RATIO = 4 };

static bool is_integer_vector(LLVMValueRef value) {
    return code_lanes(value) > 1 && LLVMGetTypeKind(code_lane_type(value)) == LLVMIntegerTypeKind;
}

static bool is_ragged(LLVMValueRef value) {
    if (!is_integer_vector(value) || code_lane_bits(value) == 1)
        return false;
    int bits = code_lanes(value) * code_lane_bits(value);
    return bits > LEAST_REGISTER_BITS && bits % LEAST_REGISTER_BITS;
}

static bool has_wide_lanes(LLVMValueRef value) {
    return is_integer_vector(value) && (code_lane_bits(value) == 32 || code_lane_bits(value) == 64);
}

// Hides how an operand, which has wide lanes, was made. Only floats have a fence.
static void fence_operand(const Code *code, LLVMValueRef instruction, unsigned index) {
    LLVMValueRef wide = LLVMGetOperand(instruction, index);
    LLVMTypeRef real = code_lane_bits(wide) == 32 ? code->module->f32 : code->module->f64;
    LLVMPositionBuilderBefore(code->builder, instruction);
    LLVMValueRef fenced = code_apply(
        code, "arithmetic.fence",
        LLVMBuildBitCast(code->builder, wide, code_type_like(real, wide), ""), NULL, NULL);
    LLVMSetOperand(instruction, index,
                   LLVMBuildBitCast(code->builder, fenced, LLVMTypeOf(wide), ""));
}

static void fence_if_narrowed(const Code *code, LLVMValueRef cast) {
    LLVMValueRef wide = LLVMGetOperand(cast, 0);
    // What comes from floats was never narrow, and a fence would give the selector another fault.
    if (has_wide_lanes(wide) && !LLVMIsAFPToSIInst(wide) &&
        code_lane_bits(wide) >= LEAST_RATIO * code_lane_bits(cast))
        fence_operand(code, cast, 0);
}

static void guard_lane_sum(const Code *code, LLVMValueRef instruction) {
    if (!LLVMIsAExtractElementInst(instruction))
        return;
    LLVMValueRef sum = LLVMGetOperand(instruction, 0);
    if (has_wide_lanes(sum) && LLVMIsAInstruction(sum) && LLVMGetInstructionOpcode(sum) == LLVMAdd)
        fence_operand(code, instruction, 0);
}

static void guard_narrowing(const Code *code, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if ((opcode != LLVMTrunc && opcode != LLVMShuffleVector) || !is_ragged(instruction))
        return;
    if (opcode == LLVMTrunc)
        fence_if_narrowed(code, instruction);
    for (unsigned i = 0; opcode == LLVMShuffleVector && i < 2; i++)
        if (LLVMIsABitCastInst(LLVMGetOperand(instruction, i)))
            fence_if_narrowed(code, LLVMGetOperand(instruction, i));
}

// Whether it is a vector of 64-bit products that ends in half a register or less.
static bool is_ragged_product(LLVMValueRef value) {
    enum { REGISTER_LANES = 8, HALF = REGISTER_LANES / 2 };
    if (!LLVMIsAInstruction(value) || LLVMGetInstructionOpcode(value) != LLVMMul ||
        !is_integer_vector(value) || code_lane_bits(value) != 64)
        return false;
    int lanes = code_lanes(value), last = lanes % REGISTER_LANES;
    return lanes > HALF && last && last <= HALF;
}

static void guard_product(const Code *code, LLVMValueRef instruction) {
    if (LLVMIsAPHINode(instruction))
        return;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
        if (is_ragged_product(LLVMGetOperand(instruction, i)))
            fence_operand(code, instruction, i);
}

static void guard_load(LLVMValueRef instruction) {
    if (LLVMIsALoadInst(instruction) && code_lanes(instruction) > 1)
        LLVMSetVolatile(instruction, true);
}

static void guard_block(const Code *code, LLVMBasicBlockRef block) {
    for (LLVMValueRef each = LLVMGetFirstInstruction(block); each;
         each = LLVMGetNextInstruction(each)) {
        if (cpu_has(code->module->cpu, AIEC_FEATURE_AVX))
            guard_narrowing(code, each);
        if (code->module->cpu->architecture == ARCHITECTURE_X86_64)
            guard_lane_sum(code, each);
        if (cpu_has(code->module->cpu, AIEC_FEATURE_AVX512F))
            guard_product(code, each);
        if (!code->module->level)
            guard_load(each);
    }
}

void selector_guard(CodeModule *module) {
    Code code = {.module = module,
                 .builder = LLVMCreateBuilderInContext(module->context),
                 .arena = module->ir->arena};
    for (LLVMValueRef function = LLVMGetFirstFunction(module->llvm); function;
         function = LLVMGetNextFunction(function)) {
        if (module->level)
            ragged_pad(&code, function);
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block))
            guard_block(&code, block);
    }
    code_end(&code);
}
