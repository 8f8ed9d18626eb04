// Conversions between element types. Each rounds once, and none is undefined for any value.
#include "backend/llvm/arithmetic.h"

#include "ir/range.h"

#include <math.h>

static LLVMValueRef as(const Code *code, LLVMTypeRef lane, LLVMValueRef value) {
    return LLVMBuildBitCast(code->builder, value, code_type_like(lane, value), "");
}

static LLVMValueRef resize(const Code *code, LLVMTypeRef lane, LLVMValueRef value, bool is_signed) {
    return LLVMBuildIntCast2(code->builder, value, code_type_like(lane, value), is_signed, "");
}

static LLVMValueRef with(const Code *code, LLVMOpcode opcode, LLVMValueRef value, int64_t integer) {
    return LLVMBuildBinOp(code->builder, opcode, value,
                          code_integer(code, LLVMTypeOf(value), integer), "");
}

static LLVMValueRef real_cast(const Code *code, LLVMTypeRef lane, LLVMValueRef value) {
    return LLVMBuildFPCast(code->builder, value, code_type_like(lane, value), "");
}

static LLVMValueRef half_to_f32(const Code *code, Element from, LLVMValueRef bits) {
    const CodeModule *module = code->module;
    // Without the fence, LLVM moves what follows back to f16, which x86 does lane by lane.
    if (from == ELEMENT_F16)
        return code_apply(
            code, "arithmetic.fence",
            real_cast(code, module->f32, as(code, LLVMHalfTypeInContext(module->context), bits)),
            NULL, NULL);
    return as(code, module->f32, with(code, LLVMShl, resize(code, module->i32, bits, false), 16));
}

// bf16 rounds with integers, since the instruction for it flushes subnormals.
static LLVMValueRef f32_to_half(const Code *code, Element to, LLVMValueRef x) {
    const CodeModule *module = code->module;
    LLVMBuilderRef builder = code->builder;
    if (to == ELEMENT_F16)
        return as(code, module->i16, real_cast(code, LLVMHalfTypeInContext(module->context), x));
    LLVMValueRef bits = as(code, module->i32, x);
    LLVMValueRef odd = with(code, LLVMAnd, with(code, LLVMLShr, bits, 16), 1);
    LLVMValueRef rounded = LLVMBuildAdd(builder, with(code, LLVMAdd, bits, 0x7fff), odd, "");
    LLVMValueRef is_nan = LLVMBuildFCmp(builder, LLVMRealUNO, x, x, "");
    rounded = LLVMBuildSelect(builder, is_nan, with(code, LLVMOr, bits, 0x400000), rounded, "");
    return resize(code, module->i16, with(code, LLVMLShr, rounded, 16), false);
}

// Rounds toward zero and sets the last bit if that lost anything. A second rounding, to at least
// two bits fewer, then gives what one rounding of `x` would.
static LLVMValueRef f64_to_odd_f32(const Code *code, LLVMValueRef x) {
    const CodeModule *module = code->module;
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef nearest = real_cast(code, module->f32, x);
    LLVMValueRef back = real_cast(code, module->f64, nearest);
    LLVMValueRef inexact = LLVMBuildFCmp(builder, LLVMRealONE, back, x, "");
    LLVMValueRef grew =
        LLVMBuildFCmp(builder, LLVMRealOGT, code_apply(code, "fabs", back, NULL, NULL),
                      code_apply(code, "fabs", x, NULL, NULL), "");
    LLVMValueRef bits = LLVMBuildSub(builder, as(code, module->i32, nearest),
                                     resize(code, module->i32, grew, false), "");
    return as(code, module->f32,
              LLVMBuildOr(builder, bits, resize(code, module->i32, inexact, false), ""));
}

// The same for a 64-bit integer: from 2^53 up, the low 11 bits become one, so that f64 holds it.
static LLVMValueRef fold_low_bits(const Code *code, LLVMValueRef x, bool is_signed) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef sticky = with(code, LLVMAdd, with(code, LLVMAnd, x, 0x7ff), 0x7ff);
    LLVMValueRef folded = with(code, LLVMAnd, LLVMBuildOr(builder, x, sticky, ""), ~0x7ffLL);
    LLVMValueRef size =
        is_signed ? code_apply(code, "abs", x, LLVMConstNull(code->module->i1), NULL) : x;
    LLVMValueRef small =
        LLVMBuildICmp(builder, LLVMIntULT, size, code_integer(code, LLVMTypeOf(x), 1LL << 53), "");
    return LLVMBuildSelect(builder, small, x, folded, "");
}

static LLVMValueRef integer_to_float(const Code *code, Element to, Element from, LLVMValueRef x) {
    bool is_signed = element_class(from) == CLASS_SIGNED;
    int bytes = element_bytes(from);
    // Arm has no vector instruction from 64 bits to f32, and LLVM would round twice.
    bool direct = to == ELEMENT_F64 ||
                  (to == ELEMENT_F32 &&
                   (bytes < 8 || code->module->cpu->architecture == ARCHITECTURE_X86_64));
    if (direct) {
        LLVMTypeRef type = code_type_like(code_register_type(code->module, to), x);
        return (is_signed ? LLVMBuildSIToFP : LLVMBuildUIToFP)(code->builder, x, type, "");
    }
    Element exact = bytes < 4 ? ELEMENT_F32 : ELEMENT_F64;
    x = bytes == 8 ? fold_low_bits(code, x, is_signed) : x;
    return arithmetic_convert(code, to, exact, integer_to_float(code, exact, from, x));
}

static LLVMValueRef float_to_integer(const Code *code, Element to, LLVMValueRef x) {
    LLVMBuilderRef builder = code->builder;
    bool is_signed = element_class(to) == CLASS_SIGNED;
    LLVMTypeRef real = LLVMTypeOf(x);
    LLVMTypeRef type = code_type_like(code_register_type(code->module, to), x);
    if (code->module->cpu->architecture == ARCHITECTURE_AARCH64)
        return code_intrinsic(code, is_signed ? "fptosi.sat" : "fptoui.sat",
                              (LLVMTypeRef[]){type, real}, 2, &x, 1);
    // On x86 those intrinsics work lane by lane.
    int value_bits = 8 * element_bytes(to) - is_signed;
    double end = ldexp(1, value_bits);
    if (is_signed)
        x = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealORD, x, x, ""), x,
                            LLVMConstNull(real), "");
    LLVMValueRef least = code_real(code, real, is_signed ? -end : 0);
    // LLVM 19 would drop this guard after `select(x < 0, 0, x)`, which lets a NaN through.
    if (!is_signed)
        least = code_apply(code, "arithmetic.fence", least, NULL, NULL);
    x = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOGT, x, least, ""), x, least, "");
    if (element_bytes(to) < 4) {
        LLVMValueRef most = code_real(code, real, end - 1);
        x = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOLT, x, most, ""), x, most, "");
        LLVMValueRef word = LLVMBuildFPToSI(builder, x, code_type_like(code->module->i32, x), "");
        return LLVMBuildTrunc(builder, word, type, "");
    }
    LLVMValueRef fits = LLVMBuildFCmp(builder, LLVMRealOLT, x, code_real(code, real, end), "");
    LLVMValueRef whole = (is_signed ? LLVMBuildFPToSI : LLVMBuildFPToUI)(builder, x, type, "");
    int64_t most = (int64_t)(UINT64_MAX >> (64 - value_bits));
    return LLVMBuildSelect(builder, fits, whole, code_integer(code, type, most), "");
}

LLVMValueRef arithmetic_convert(const Code *code, Element to, Element from, LLVMValueRef value) {
    if (to == from)
        return value;
    if (from == ELEMENT_F16 || from == ELEMENT_BF16)
        return arithmetic_convert(code, to, ELEMENT_F32, half_to_f32(code, from, value));
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(value));
    if (to == ELEMENT_BOOL)
        return element_is_float(from) ? LLVMBuildFCmp(code->builder, LLVMRealUNE, value, zero, "")
                                      : LLVMBuildICmp(code->builder, LLVMIntNE, value, zero, "");
    LLVMTypeRef lane = code_register_type(code->module, to);
    if (!element_is_float(from))
        return element_is_float(to)
                   ? integer_to_float(code, to, from, value)
                   : resize(code, lane, value, element_class(from) == CLASS_SIGNED);
    if (!element_is_float(to))
        return float_to_integer(code, to, value);
    if (to == ELEMENT_F32 || to == ELEMENT_F64)
        return real_cast(code, lane, value);
    return f32_to_half(code, to, from == ELEMENT_F64 ? f64_to_odd_f32(code, value) : value);
}

LLVMValueRef arithmetic_convert_op(const Code *code, const Op *op, LLVMValueRef value) {
    Element to = op->type->element, from = op->operands[0]->type->element;
    double low, high;
    if ((from != ELEMENT_F32 && from != ELEMENT_F64) || !element_is_integer(to) ||
        !range_of_float(op->operands[0], &low, &high) ||
        low < fmax((double)least_of(to), INT32_MIN) ||
        high > fmin((double)greatest_of(to), INT32_MAX))
        return arithmetic_convert(code, to, from, value);
    LLVMValueRef word =
        LLVMBuildFPToSI(code->builder, value, code_type_like(code->module->i32, value), "");
    return resize(code, code_register_type(code->module, to), word, true);
}
