// Elementwise Ops on vectors and masks, and moving values between those and accumulators.
#include "backend/export/kernel/kernel_internal.h"

#include "ir/print.h"

static const CoreModes WRAPS = {NULL, "aie::saturation_mode::none"};

const char *lane_type_name(Element held) {
    return held == ELEMENT_BF16 ? "bfloat16" : cpp_element(held);
}

static bool holds(Element held, Range range) {
    Range all = element_range(held);
    return range.low >= all.low && range.high <= all.high;
}

static bool makes_vector(KernelPrinter *p, Element held, int lanes) {
    int bytes = lanes * element_bytes(held);
    if (!core_has_lanes(p->file->core, held))
        lacks(p, element_name(held));
    else if (bytes < LEAST_VECTOR_BYTES || bytes > MOST_VECTOR_BYTES)
        lacks(p, NO_SUCH_LAYOUT);
    return !p->now.failure;
}

CppValue put_vector(KernelPrinter *p, CppValue like, Element held, int lanes, const char *text) {
    if (!makes_vector(p, held, lanes))
        return lacks(p, NULL);
    // Two registers cost a little more than twice one, which leaves the compiler less room.
    double cost = lanes * element_bytes(held) > REGISTER_BYTES ? 2.2 : 1;
    CppValue vector = {CPP_VECTOR, text, like.element, like.range, like.depth, .held = held};
    return put_value(p, vector, cost);
}

Element lane_type_for(KernelPrinter *p, Element element, Range range, int bytes, int lanes) {
    static const Element integers[] = {ELEMENT_I8,  ELEMENT_U8,  ELEMENT_I16,
                                       ELEMENT_U16, ELEMENT_I32, ELEMENT_U32};
    if (element_is_float(element))
        return element;
    for (int i = 0; i < COUNT_OF(integers); i++) {
        int size = element_bytes(integers[i]);
        if (core_has_lanes(p->file->core, integers[i]) && holds(integers[i], range) &&
            size >= bytes && size * lanes >= LEAST_VECTOR_BYTES)
            return integers[i];
    }
    lacks(p, element_name(element));
    return ELEMENT_BOOL;
}

static CppValue broadcast(KernelPrinter *p, CppValue scalar, Element held, int lanes) {
    const char *text = scalar.text;
    if (held == ELEMENT_BF16)
        text = FORMAT(p, "exact::bitcast<bfloat16>(exact::convert<exact::bf16>(%s))", text);
    bool is_zero = !strcmp(text, "0") || !strcmp(text, "0.0f") || !strcmp(text, "false");
    return put_vector(
        p, scalar, held, lanes,
        is_zero ? FORMAT(p, "aie::zeros<%s, %d>()", lane_type_name(held), lanes)
                : FORMAT(p, "aie::broadcast<%s, %d>(%s)", lane_type_name(held), lanes, text));
}

static CppValue drain(KernelPrinter *p, CppValue sum, Element held, int lanes) {
    // What the accumulator has beyond the Op's bits is no part of the value.
    bool is_integer = sum.accumulator->bits;
    if (is_integer && !sum.exact && element_bytes(held) > element_bytes(sum.element))
        return as_vector(p, drain(p, sum, sum.element, lanes), held, lanes);
    if (element_bytes(held) < sum.accumulator->least_bytes) {
        Element wide = element_integer(sum.accumulator->least_bytes, true);
        return as_vector(p, drain(p, sum, wide, lanes), held, lanes);
    }
    if (!makes_vector(p, held, lanes))
        return lacks(p, NULL);
    CppValue vector = {CPP_VECTOR,  FORMAT(p, "%s.to_vector<%s>()", sum.text, lane_type_name(held)),
                       sum.element, sum.range,
                       sum.depth,   .held = held};
    if (held == ELEMENT_BF16)
        return put_with_modes(p, vector, (CoreModes){"aie::rounding_mode::conv_even", NULL});
    return is_integer && !(sum.exact && holds(held, sum.range)) ? put_with_modes(p, vector, WRAPS)
                                                                : put_value(p, vector, 1);
}

static CppValue resize_integers(KernelPrinter *p, CppValue vector, Element held, int lanes) {
    int from = element_bytes(vector.held), to = element_bytes(held);
    const char *type = lane_type_name(held);
    if (to == from)
        return put_vector(p, vector, held, lanes, FORMAT(p, "%s.cast_to<%s>()", vector.text, type));
    if (to < from)
        return put_vector(p, vector, held, lanes,
                          FORMAT(p, "vec::narrow<%s>(%s)", type, vector.text));
    if (lanes < LEAST_LANES)
        return lacks(p, NO_SUCH_LAYOUT);
    if (element_class(held) == CLASS_UNSIGNED && element_class(vector.held) == CLASS_SIGNED)
        return resize_integers(p, resize_integers(p, vector, element_integer(to, true), lanes),
                               held, lanes);
    return put_vector(p, vector, held, lanes, FORMAT(p, "vec::widen<%s>(%s)", type, vector.text));
}

CppValue as_vector(KernelPrinter *p, CppValue value, Element held, int lanes) {
    if (p->now.failure)
        return lacks(p, NULL);
    switch (value.kind) {
    case CPP_SCALAR: return broadcast(p, value, held, lanes);
    case CPP_ACCUMULATOR: return drain(p, value, held, lanes);
    case CPP_MASK: {
        CppValue one = broadcast(p, constant_value(p, ELEMENT_I8, (Scalar){1}), held, lanes);
        CppValue zero = broadcast(p, constant_value(p, ELEMENT_I8, (Scalar){0}), held, lanes);
        return put_vector(p, value, held, lanes,
                          FORMAT(p, "aie::select(%s, %s, %s)", zero.text, one.text, value.text));
    }
    case CPP_VECTOR: break;
    }
    if (value.held == held)
        return value;
    if (!element_is_float(held))
        return resize_integers(p, value, held, lanes);
    CppValue sum = {CPP_ACCUMULATOR, .element = ELEMENT_F32, .accumulator = &p->file->core->floats};
    sum = accumulate(p, sum, value, NULL, false, lanes);
    sum.element = value.element;
    return as_vector(p, sum, held, lanes);
}

CppValue as_mask(KernelPrinter *p, CppValue value, int lanes) {
    if (value.kind == CPP_MASK || p->now.failure)
        return value;
    value.text = value.kind == CPP_SCALAR
                     ? FORMAT(p, "aie::mask<%d>(bool(%s))", lanes, value.text)
                     : FORMAT(p, "aie::neq(%s, %s(0))", value.text, lane_type_name(value.held));
    value.kind = CPP_MASK;
    return put_value(p, value, 1);
}

// What the Op's result is, before it has a text.
static CppValue result_of(const Op *op, const CppValue *operands) {
    CppValue result = {CPP_VECTOR, NULL, op->type->element, .range = op->range};
    for (int i = 0; i < op->operand_count; i++)
        result.depth = (int)max64(result.depth, operands[i].depth);
    return result;
}

static CppValue put_mask(KernelPrinter *p, CppValue like, const char *text) {
    return put_value(p, (CppValue){CPP_MASK, text, ELEMENT_BOOL, {0, 1}, .depth = like.depth}, 1);
}

static CppValue apply_to_masks(KernelPrinter *p, const Op *op, const CppValue *operands,
                               int lanes) {
    static const char *const forms[] = {[OP_AND] = "%1$s & %2$s",
                                        [OP_MIN] = "%1$s & %2$s",
                                        [OP_OR] = "%1$s | %2$s",
                                        [OP_MAX] = "%1$s | %2$s",
                                        [OP_LT] = "~%1$s & %2$s",
                                        [OP_XOR] = "(%1$s | %2$s) & ~(%1$s & %2$s)",
                                        [OP_LE] = "~%1$s | %2$s",
                                        [OP_NE] = "(%1$s | %2$s) & ~(%1$s & %2$s)",
                                        [OP_NOT] = "~%1$s",
                                        [OP_EQ] = "~(%1$s | %2$s) | (%1$s & %2$s)",
                                        [OP_SELECT] = "(%1$s & %2$s) | (~%1$s & %3$s)"};
    const char *texts[3] = {"", "", ""};
    for (int i = 0; i < op->operand_count; i++)
        texts[i] = as_mask(p, operands[i], lanes).text;
    return put_mask(p, result_of(op, operands),
                    FORMAT(p, forms[op->kind], texts[0], texts[1], texts[2]));
}

// The lanes in which an Op is done on `values`. They hold its result too, unless that is a truth.
static Element common_lanes(KernelPrinter *p, const Op *op, const CppValue *values, int count,
                            int lanes) {
    Element element = values[0].element;
    if (element_is_float(element)) {
        bool only_moves = op->kind == OP_SELECT && element == ELEMENT_BF16;
        return element == ELEMENT_BF16 && !only_moves && core_has_lanes(p->file->core, element)
                   ? ELEMENT_F32
                   : element;
    }
    bool may_wrap = !op->exact && op->kind != OP_MIN && op->kind != OP_MAX &&
                    op->kind != OP_SELECT && op->type->element != ELEMENT_BOOL &&
                    op->kind != OP_AND && op->kind != OP_OR && op->kind != OP_XOR;
    if (may_wrap)
        return element;
    Range all = op->type->element == ELEMENT_BOOL ? values[0].range : op->range;
    for (int i = 0; i < count; i++)
        all = (Range){min64(all.low, values[i].range.low), max64(all.high, values[i].range.high)};
    for (int i = 0; i < count; i++)
        if (values[i].kind == CPP_VECTOR && holds(values[i].held, all))
            return values[i].held;
    return lane_type_for(p, element, all, 1, lanes);
}

static CppValue apply_select(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes) {
    Element held = common_lanes(p, op, operands + 1, 2, lanes);
    const char *yes = as_vector(p, operands[1], held, lanes).text;
    const char *no = as_vector(p, operands[2], held, lanes).text;
    return put_vector(
        p, result_of(op, operands), held, lanes,
        operands[0].kind == CPP_SCALAR
            ? FORMAT(p, "(%s) ? %s : %s", operands[0].text, yes, no)
            : FORMAT(p, "aie::select(%s, %s, %s)", no, yes, as_mask(p, operands[0], lanes).text));
}

static CppValue convert_floats(KernelPrinter *p, CppValue value, CppValue result, int lanes) {
    Element to = result.element;
    if (to == ELEMENT_F32 && value.element == ELEMENT_BF16) {
        value = as_vector(p, value, ELEMENT_BF16, lanes);
        value.element = to;
        return value;
    }
    if (!makes_vector(p, value.element, lanes))
        return lacks(p, NULL);
    if (element_is_float(to)) {
        value.element = to;
        return makes_vector(p, to, lanes) ? as_vector(p, value, to, lanes) : value;
    }
    if (element_bytes(to) == 8 || to == ELEMENT_U32)
        return lacks(p, FORMAT(p, "a conversion of floats to %s", element_name(to)));
    result.range = element_range(to);
    return put_vector(p, result, ELEMENT_I32, lanes,
                      FORMAT(p, "vec::truncate<%s>(%s)", cpp_element(to),
                             as_vector(p, value, ELEMENT_F32, lanes).text));
}

static CppValue apply_conversion(KernelPrinter *p, const Op *op, CppValue value, int lanes) {
    CppValue result = result_of(op, &value);
    Element to = result.element;
    if (to == ELEMENT_BOOL) {
        CppValue pair[] = {value, constant_value(p, value.element, (Scalar){0})};
        return apply_kind(p, OP_NE, to, pair, lanes);
    }
    if (element_is_float(value.element))
        return convert_floats(p, value, result, lanes);
    if (element_is_float(to)) {
        // A float holds the integer, or is the result; else it would be rounded twice.
        if (!holds(ELEMENT_I32, value.range) ||
            (to != ELEMENT_F32 && (value.range.low < -(1 << 24) || value.range.high > 1 << 24)))
            return lacks(p, FORMAT(p, "a conversion of %s to %s", element_name(value.element),
                                   element_name(to)));
        value = as_vector(p, value, ELEMENT_I32, lanes);
        value = put_vector(p, result, ELEMENT_F32, lanes,
                           FORMAT(p, "aie::to_float<float>(%s, 0)", value.text));
        return makes_vector(p, to, lanes) ? as_vector(p, value, to, lanes) : value;
    }
    bool is_known = value.kind != CPP_ACCUMULATOR || value.exact;
    bool keeps_value = holds(to, value.range) && (to != ELEMENT_U64 || value.range.low >= 0) &&
                       (value.element != ELEMENT_U64 || value.range.low >= 0);
    if (value.kind == CPP_MASK)
        value = as_vector(p, value, lane_type_for(p, to, value.range, 1, lanes), lanes);
    else if (!keeps_value)
        value = as_vector(p, value, to, lanes);
    else if (!is_known)
        value = as_vector(p, value, value.element, lanes);
    value.element = to;
    value.range = keeps_value ? value.range : op->range;
    return value;
}

// The API's call for an Op on lanes of `held`, as a format for its operands; or NULL.
static const char *call_form(const CoreApi *core, OpKind kind, Element held) {
    bool is_float = element_is_float(held), has_bits = core->has_bit_operations;
    switch (kind) {
    case OP_ADD: return "aie::add(%s, %s)";
    case OP_SUB: return "aie::sub(%s, %s)";
    case OP_LT: return "aie::lt(%s, %s)";
    case OP_LE: return "aie::le(%s, %s)";
    case OP_EQ: return is_float ? "aie::le(%1$s, %2$s) & aie::le(%2$s, %1$s)" : "~aie::neq(%s, %s)";
    case OP_NE:
        return is_float ? "~(aie::le(%1$s, %2$s) & aie::le(%2$s, %1$s))" : "aie::neq(%s, %s)";
    case OP_MIN:
        return is_float ? "aie::select(%2$s, %1$s, aie::lt(%1$s, %2$s))" : "aie::min(%s, %s)";
    case OP_MAX:
        return is_float ? "aie::select(%2$s, %1$s, aie::lt(%2$s, %1$s))" : "aie::max(%s, %s)";
    case OP_AND: return has_bits ? "aie::bit_and(%s, %s)" : NULL;
    case OP_OR: return has_bits ? "aie::bit_or(%s, %s)" : NULL;
    case OP_XOR: return has_bits ? "aie::bit_xor(%s, %s)" : NULL;
    case OP_NOT: return has_bits ? "aie::bit_not(%s)" : NULL;
    case OP_NEG: return is_float ? "aie::neg(%s)" : NULL;
    case OP_ABS: return element_class(held) == CLASS_UNSIGNED ? "%s" : "aie::abs(%s)";
    case OP_FLOOR: return "vec::floor(%s)";
    case OP_CEIL: return "vec::ceil(%s)";
    case OP_ROUND: return "vec::round(%s)";
    default: return NULL;
    }
}

static CppValue apply_call(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes) {
    Element held = common_lanes(p, op, operands, op->operand_count, lanes);
    const char *form = call_form(p->file->core, op->kind, held), *texts[2] = {"", ""};
    if (!form)
        return lacks(
            p, FORMAT(p, "'%s' on %s", op_kind_name(op->kind), element_name(operands[0].element)));
    for (int i = 0; i < op->operand_count; i++)
        texts[i] = as_vector(p, operands[i], held, lanes).text;
    CppValue result = result_of(op, operands);
    result.text = FORMAT(p, form, texts[0], texts[1]);
    result.held = held;
    if (result.element == ELEMENT_BOOL)
        return put_mask(p, result, result.text);
    bool may_pack = op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_ABS;
    if (may_pack && !op->exact && element_bytes(held) == 1 && p->file->core->packs_byte_sums)
        return put_with_modes(p, result, WRAPS);
    result = put_vector(p, result, held, lanes, result.text);
    return result.element == ELEMENT_BF16 ? as_vector(p, result, ELEMENT_BF16, lanes) : result;
}

CppValue apply_to_vectors(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes) {
    Element from = operands[op->kind == OP_SELECT].element;
    if (op->kind == OP_CONVERT)
        return apply_conversion(p, op, operands[0], lanes);
    if (from == ELEMENT_BOOL)
        return apply_to_masks(p, op, operands, lanes);
    if (element_is_float(from) && !makes_vector(p, from, lanes))
        return lacks(p, NULL);
    switch (op->kind) {
    case OP_SELECT: return apply_select(p, op, operands, lanes);
    case OP_BITCAST:
        return put_vector(p, result_of(op, operands), op->type->element, lanes,
                          FORMAT(p, "%s.cast_to<%s>()", as_vector(p, operands[0], from, lanes).text,
                                 lane_type_name(op->type->element)));
    case OP_MUL:
    case OP_MAC:
    case OP_MSC:
    case OP_SQRT: return apply_to_floats(p, op, operands, lanes);
    case OP_DIV:
        return (element_is_float(from) ? apply_to_floats
                                       : apply_through_accumulator)(p, op, operands, lanes);
    case OP_NEG:
        if (element_is_float(from))
            break;
        Op difference = {OP_SUB, -1, op->type, .range = op->range, op->exact, .operand_count = 2};
        return apply_call(p, &difference,
                          (CppValue[]){constant_value(p, from, (Scalar){0}), operands[0]}, lanes);
    case OP_SRS:
    case OP_SHR:
    case OP_SHL:
    case OP_ADD_SAT:
    case OP_SUB_SAT:
        if (!element_is_float(from))
            return apply_through_accumulator(p, op, operands, lanes);
        break;
    default: break;
    }
    return (op_is_math(op->kind) ? apply_to_floats : apply_call)(p, op, operands, lanes);
}
