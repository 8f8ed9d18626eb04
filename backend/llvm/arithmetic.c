#include "backend/llvm/arithmetic.h"

#include <assert.h>
#include <math.h>

static bool is_half(Element element) {
    return element == ELEMENT_F16 || element == ELEMENT_BF16;
}

static bool is_signed(Element element) {
    return element_class(element) == CLASS_SIGNED;
}

static LLVMValueRef like(const Code *code, LLVMValueRef value, int64_t integer) {
    return code_integer(code, LLVMTypeOf(value), integer);
}

static LLVMValueRef choose(const Code *code, LLVMValueRef mask, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(code->builder, mask, a, b, "");
}

static LLVMValueRef equals(const Code *code, LLVMValueRef value, int64_t integer) {
    return LLVMBuildICmp(code->builder, LLVMIntEQ, value, like(code, value, integer), "");
}

static LLVMValueRef compare(const Code *code, OpKind kind, Element element, LLVMValueRef a,
                            LLVMValueRef b) {
    static const struct {
        LLVMRealPredicate real;
        LLVMIntPredicate with_sign, without_sign;
    } predicates[] = {{LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
                      {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
                      {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
                      {LLVMRealOLE, LLVMIntSLE, LLVMIntULE}};
    int row = (int)kind - OP_EQ;
    if (is_half(element))
        return compare(code, kind, ELEMENT_F32, arithmetic_convert(code, ELEMENT_F32, element, a),
                       arithmetic_convert(code, ELEMENT_F32, element, b));
    if (element_is_float(element))
        return LLVMBuildFCmp(code->builder, predicates[row].real, a, b, "");
    return LLVMBuildICmp(
        code->builder,
        is_signed(element) ? predicates[row].with_sign : predicates[row].without_sign, a, b, "");
}

// No CPU divides integer vectors, but a float with twice the bits gives the exact quotient.
static LLVMValueRef quotient(const Code *code, Element element, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = code->builder;
    if (code_lanes(a) == 1 || element_bytes(element) == 8 || LLVMIsConstant(b))
        return (is_signed(element) ? LLVMBuildSDiv : LLVMBuildUDiv)(builder, a, b, "");
    Element real = element_bytes(element) == 4 ? ELEMENT_F64 : ELEMENT_F32;
    LLVMValueRef ratio = LLVMBuildFDiv(builder, arithmetic_convert(code, real, element, a),
                                       arithmetic_convert(code, real, element, b), "");
    LLVMValueRef whole = (element == ELEMENT_U32 ? LLVMBuildFPToUI : LLVMBuildFPToSI)(
        builder, ratio, code_type_like(code->module->i32, a), "");
    return LLVMBuildIntCast2(builder, whole, LLVMTypeOf(a), false, "");
}

// A divisor of 0, or of -1 under the least value, would poison every lane, so 1 stands in for both.
static LLVMValueRef divide(const Code *code, OpKind kind, Element element, LLVMValueRef a,
                           LLVMValueRef b) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef by_zero = equals(code, b, 0);
    LLVMValueRef negates =
        is_signed(element) ? equals(code, b, -1) : LLVMConstNull(LLVMTypeOf(by_zero));
    LLVMValueRef safe =
        choose(code, LLVMBuildOr(builder, by_zero, negates, ""), like(code, b, 1), b);
    LLVMValueRef result = quotient(code, element, a, safe);
    if (kind == OP_REM)
        return LLVMBuildSub(builder, a, LLVMBuildMul(builder, result, safe, ""), "");
    result = choose(code, negates, LLVMBuildNeg(builder, a, ""), result);
    return choose(code, by_zero, like(code, a, 0), result);
}

static LLVMValueRef shift(const Code *code, OpKind kind, Element element, LLVMValueRef a,
                          LLVMValueRef count) {
    LLVMBuilderRef builder = code->builder;
    int bits = code_lane_bits(a);
    LLVMValueRef fits = LLVMBuildICmp(builder, LLVMIntULT, count, like(code, count, bits), "");
    count = LLVMBuildIntCast2(builder, count, code_type_like(code_lane_type(a), count), false, "");
    bool keeps_sign = kind == OP_SHR && is_signed(element);
    if (keeps_sign)
        count = choose(code, fits, count, like(code, count, bits - 1));
    if (code_lanes(count) == 1)
        count = code_splat(code, count, code_lanes(a));
    if (keeps_sign)
        return LLVMBuildAShr(builder, a, count, "");
    LLVMValueRef shifted = (kind == OP_SHL ? LLVMBuildShl : LLVMBuildLShr)(builder, a, count, "");
    if (code_lanes(fits) == 1)
        fits = code_splat(code, fits, code_lanes(a));
    return choose(code, fits, shifted, like(code, a, 0));
}

static LLVMValueRef integer_op(const Code *code, OpKind kind, Element element,
                               const LLVMValueRef *operands) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef a = operands[0];
    LLVMValueRef b = operands[1];
    LLVMValueRef defined = LLVMConstNull(code->module->i1); // no poison for 0 or the least value
    bool sign = is_signed(element);
    switch (kind) {
    case OP_ADD: return LLVMBuildAdd(builder, a, b, "");
    case OP_SUB: return LLVMBuildSub(builder, a, b, "");
    case OP_MUL: return LLVMBuildMul(builder, a, b, "");
    case OP_DIV:
    case OP_REM: return divide(code, kind, element, a, b);
    case OP_MIN: return code_apply(code, sign ? "smin" : "umin", a, b, NULL);
    case OP_MAX: return code_apply(code, sign ? "smax" : "umax", a, b, NULL);
    case OP_ADD_SAT: return code_apply(code, sign ? "sadd.sat" : "uadd.sat", a, b, NULL);
    case OP_SUB_SAT: return code_apply(code, sign ? "ssub.sat" : "usub.sat", a, b, NULL);
    case OP_AND: return LLVMBuildAnd(builder, a, b, "");
    case OP_OR: return LLVMBuildOr(builder, a, b, "");
    case OP_XOR: return LLVMBuildXor(builder, a, b, "");
    case OP_SHL:
    case OP_SHR: return shift(code, kind, element, a, b);
    case OP_NEG: return LLVMBuildNeg(builder, a, "");
    case OP_NOT: return LLVMBuildNot(builder, a, "");
    case OP_ABS: return sign ? code_apply(code, "abs", a, defined, NULL) : a;
    case OP_POPCOUNT: return code_apply(code, "ctpop", a, NULL, NULL);
    case OP_CLZ: return code_apply(code, "ctlz", a, defined, NULL);
    case OP_MAC: return LLVMBuildAdd(builder, a, LLVMBuildMul(builder, b, operands[2], ""), "");
    case OP_MSC: return LLVMBuildSub(builder, a, LLVMBuildMul(builder, b, operands[2], ""), "");
    default: assert(!"not an operation on integers"); return NULL;
    }
}

// Before SSE4.1, LLVM would call libm for each lane. Adding 2^23 or 2^52 rounds a smaller
// magnitude.
static LLVMValueRef round_by_adding(const Code *code, OpKind kind, LLVMValueRef x) {
    LLVMBuilderRef builder = code->builder;
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef big = code_real(code, type, code_lane_bits(x) == 32 ? 0x1p23 : 0x1p52);
    LLVMValueRef size = code_apply(code, "fabs", x, NULL, NULL);
    LLVMValueRef whole = LLVMBuildFSub(builder, LLVMBuildFAdd(builder, size, big, ""), big, "");
    whole = code_apply(code, "copysign", whole, x, NULL);
    if (kind != OP_ROUND) {
        LLVMValueRef past =
            LLVMBuildFCmp(builder, kind == OP_FLOOR ? LLVMRealOGT : LLVMRealOLT, whole, x, "");
        LLVMValueRef back = code_real(code, type, kind == OP_FLOOR ? -1 : 1);
        whole = choose(code, past, LLVMBuildFAdd(builder, whole, back, ""), whole);
        whole = code_apply(code, "copysign", whole, x, NULL);
    }
    return choose(code, LLVMBuildFCmp(builder, LLVMRealOLT, size, big, ""), whole, x);
}

static LLVMValueRef round_to_whole(const Code *code, OpKind kind, const char *name,
                                   LLVMValueRef x) {
    const Cpu *cpu = code->module->cpu;
    if (cpu->architecture == ARCHITECTURE_X86_64 && !cpu_has(cpu, AIEC_FEATURE_SSE41))
        return round_by_adding(code, kind, x);
    return code_apply(code, name, x, NULL, NULL);
}

static LLVMValueRef float_op(const Code *code, OpKind kind, Element element,
                             const LLVMValueRef *operands) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef a = operands[0];
    LLVMValueRef b = operands[1];
    switch (kind) {
    case OP_ADD: return LLVMBuildFAdd(builder, a, b, "");
    case OP_SUB: return LLVMBuildFSub(builder, a, b, "");
    case OP_MUL: return LLVMBuildFMul(builder, a, b, "");
    case OP_DIV: return LLVMBuildFDiv(builder, a, b, "");
    case OP_NEG: return LLVMBuildFNeg(builder, a, "");
    case OP_ABS: return code_apply(code, "fabs", a, NULL, NULL);
    case OP_SQRT: return code_apply(code, "sqrt", a, NULL, NULL);
    case OP_FLOOR: return round_to_whole(code, kind, "floor", a);
    case OP_CEIL: return round_to_whole(code, kind, "ceil", a);
    case OP_ROUND: return round_to_whole(code, kind, "roundeven", a);
    case OP_MAC: return code_apply(code, "fma", b, operands[2], a);
    case OP_MSC: return code_apply(code, "fma", LLVMBuildFNeg(builder, b, ""), operands[2], a);
    default: return arithmetic_math(code, kind, element, operands);
    }
}

// An operation whose result has its first operand's type. Operands that it lacks are NULL.
static LLVMValueRef apply(const Code *code, OpKind kind, Element element, LLVMValueRef a,
                          LLVMValueRef b, LLVMValueRef c) {
    LLVMValueRef operands[] = {a, b, c};
    if (!element_is_float(element))
        return integer_op(code, kind, element, operands);
    if (kind == OP_MIN || kind == OP_MAX) {
        // LLVM 19 takes `max(max(0, x), 0)` for `max(0, x)`, which lets a NaN through.
        if (LLVMIsConstant(a) && !is_half(element))
            a = code_apply(code, "arithmetic.fence", a, NULL, NULL);
        LLVMValueRef wins = kind == OP_MIN ? compare(code, OP_LT, element, a, b)
                                           : compare(code, OP_LT, element, b, a);
        return choose(code, wins, a, b);
    }
    if (!is_half(element))
        return float_op(code, kind, element, operands);
    if (kind == OP_NEG)
        return LLVMBuildXor(code->builder, a, like(code, a, INT16_MIN), "");
    if (kind == OP_ABS)
        return LLVMBuildAnd(code->builder, a, like(code, a, INT16_MAX), "");
    for (int i = 0; i < COUNT_OF(operands) && operands[i]; i++)
        operands[i] = arithmetic_convert(code, ELEMENT_F32, element, operands[i]);
    return arithmetic_convert(code, element, ELEMENT_F32,
                              float_op(code, kind, ELEMENT_F32, operands));
}

LLVMValueRef arithmetic_combine(const Code *code, OpKind kind, Element element, LLVMValueRef a,
                                LLVMValueRef b) {
    if (!reduce_keeps_nan(kind, element))
        return apply(code, kind, element, a, b, NULL);
    // If both choices could give `b`, LLVM would merge their tests, and lose the instruction for
    // the maximum.
    uint64_t bits = 0;
    scalar_store(element, &bits, 0, (Scalar){.f = NAN});
    Constant nan = {type_scalar(code->module->ir, element), true, &bits};
    return choose(code, compare(code, OP_NE, element, b, b),
                  code_splat(code, code_element(code, &nan, 0), code_lanes(b)),
                  apply(code, kind, element, b, a, NULL));
}

LLVMValueRef arithmetic_mac(const Code *code, Element element, LLVMValueRef acc, LLVMValueRef a,
                            LLVMValueRef b) {
    return apply(code, OP_MAC, element, acc, a, b);
}

LLVMValueRef arithmetic_op(const Code *code, const Op *op, const LLVMValueRef *operands) {
    Element element = op->type->element;
    Element source = op->operands[0]->type->element;
    LLVMValueRef a = operands[0];
    LLVMValueRef b = op->operand_count > 1 ? operands[1] : NULL;
    LLVMValueRef c = op->operand_count > 2 ? operands[2] : NULL;
    // LLVM needs to know that an index doesn't wrap before it vectorises a loop of scalars.
    bool no_wrap = op->exact && is_signed(element);
    // Nor can it always see that a dividend isn't negative, which leaves only a shift or a mask.
    if ((op->kind == OP_DIV || op->kind == OP_REM) && element_is_integer(element) &&
        op->operands[0]->range.low >= 0 && op_is_uniform(op->operands[1]) &&
        op->operands[1]->range.low > 0 &&
        __builtin_popcountll((uint64_t)op->operands[1]->range.low) == 1)
        return (op->kind == OP_DIV ? LLVMBuildUDiv : LLVMBuildURem)(code->builder, a, b, "");
    switch (op->kind) {
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE: return compare(code, op->kind, source, a, b);
    case OP_CONVERT: return arithmetic_convert_op(code, op, a);
    case OP_SRS: return arithmetic_srs(code, op, operands);
    case OP_BITCAST:
        return LLVMBuildBitCast(code->builder, a,
                                code_type_like(code_register_type(code->module, element), a), "");
    case OP_SELECT: return choose(code, a, b, c);
    case OP_ADD:
        return no_wrap ? LLVMBuildNSWAdd(code->builder, a, b, "")
                       : apply(code, op->kind, element, a, b, c);
    case OP_MUL:
        return no_wrap ? LLVMBuildNSWMul(code->builder, a, b, "")
                       : apply(code, op->kind, element, a, b, c);
    default: return apply(code, op->kind, element, a, b, c);
    }
}

int arithmetic_cost(const Op *op) {
    if (op_is_math(op->kind))
        return 24;
    if (op->kind == OP_DIV || op->kind == OP_REM || op->kind == OP_SQRT || op->kind == OP_SRS)
        return 8;
    if (op->kind == OP_BITCAST)
        return 0;
    return is_half(op->type->element) ? 4 : 1;
}
