// mac, msc, mul and mmul: products that are added to an accumulator at least as wide.
#include "frontend/builtin/builtin.h"

#include "frontend/diagnose.h"
#include "frontend/expression/complex.h"
#include "frontend/expression/convert.h"
#include "frontend/expression/operator.h"
#include "frontend/expression/overflow.h"
#include "frontend/expression/shape.h"
#include "frontend/expression/value.h"
#include "ir/complex.h"
#include "ir/range.h"

static Value widen(Checker *c, Value value, Element part) {
    Element element = part;
    if (is_complex(value))
        complex_element(part, &element);
    return convert_value(c, value, element);
}

// An untyped accumulator takes the type of the factors.
static Value check_accumulator(Checker *c, const Value *values, const Builtin *builtin) {
    Value accumulator = values[0];
    Agreement agreement;
    if (!accumulator.untyped)
        return require_class(c, accumulator, builtin->takes, builtin->name) ? accumulator
                                                                            : (Value){0};
    if (!agree(c, values, 3, builtin->name, &agreement))
        return (Value){0};
    accumulator = conform(c, accumulator, agreement);
    return agreement.complex && !is_poison(accumulator) ? as_complex(c, accumulator) : accumulator;
}

// Gives it a type, but does not widen it.
static Value check_factor(Checker *c, const Call *call, int parameter, Value accumulator) {
    Value factor = call->values[parameter];
    Span span = call->exprs[parameter]->span;
    Element part = element_part(element_of(accumulator));
    if (is_complex(factor) && !is_complex(accumulator))
        return fail(c, span,
                    "this factor is complex, but the accumulator of '%s' is %s; make that "
                    "complex too",
                    call->builtin->name, element_name(part));
    if (factor.untyped)
        return meet(c, factor, part);
    if (element_holds(part, element_part(element_of(factor))))
        return factor;
    return fail(c, span,
                "'%s' widens its factors to %s, which cannot hold every %s; use a wider "
                "accumulator, or convert this factor",
                call->builtin->name, element_name(element_of(accumulator)),
                element_name(element_of(factor)));
}

// Sets the accumulator and the two factors. If the first is complex, so is one of the others.
static bool check_operands(Checker *c, const Call *call, Value accumulator, Value *operands) {
    if (is_poison(accumulator))
        return false;
    operands[0] = accumulator;
    operands[1] = check_factor(c, call, 1, accumulator);
    operands[2] = check_factor(c, call, 2, accumulator);
    if (is_poison(operands[1]) || is_poison(operands[2]))
        return false;
    if (is_complex(accumulator) && !is_complex(operands[1]) && !is_complex(operands[2]))
        operands[2] = convert_value(c, operands[2], element_of(accumulator));
    return true;
}

static Value accumulate(Checker *c, const Call *call, Value accumulator) {
    Builder *builder = &c->builder;
    OpKind kind = call->builtin->op;
    Value operands[3];
    if (!check_operands(c, call, accumulator, operands) ||
        !common_shape(c, operands, 3, call->builtin->name))
        return (Value){0};
    Element part = element_part(element_of(accumulator));
    Value a = widen(c, operands[1], part);
    Value b = widen(c, operands[2], part);
    Op *sum = value_op(c, accumulator);
    if (is_complex(a) && is_complex(b)) {
        sum = complex_product(c, kind, sum, a, b);
    } else if (is_complex(accumulator)) {
        Op *left = spread_over_parts(c, a);
        sum = build_ternary(builder, kind, sum, left, spread_over_parts(c, b));
    } else {
        sum = build_ternary(builder, kind, sum, value_op(c, a), value_op(c, b));
    }
    // The accumulator of `mul` is no operand of the user's.
    bool is_mul = call->values[0].kind == VALUE_TYPE;
    OverflowSite site = {.kind = is_mul           ? OVERFLOW_MUL
                                 : kind == OP_MAC ? OVERFLOW_MAC
                                                  : OVERFLOW_MSC};
    return mark_site(c, site, moved_value(c, accumulator, sum), operands + is_mul, 3 - is_mul);
}

Value builtin_mac(Checker *c, const Call *call) {
    const Value *values = call->values;
    if (values[0].untyped && values[1].untyped && values[2].untyped)
        return apply_binary(c, call->builtin->op == OP_MAC ? OPERATOR_ADD : OPERATOR_SUBTRACT,
                            values[0], apply_binary(c, OPERATOR_MULTIPLY, values[1], values[2]));
    return accumulate(c, call, check_accumulator(c, values, call->builtin));
}

Value builtin_mul(Checker *c, const Call *call) {
    Value zero = convert_value(c, untyped_integer(c, 0), call->values[0].type->element);
    return accumulate(c, call, check_accumulator(c, &zero, call->builtin));
}

// Parts [R, C, ...] as a matrix of `rows` rows.
static Op *as_matrix(Checker *c, Op *parts, int64_t rows) {
    return build_reshape(&c->builder, parts, 2, (int64_t[]){rows, parts->type->count / rows});
}

// Row k of b becomes two, b[k] and i * b[k], which the two parts of a[m, k] multiply.
static Op *real_form(Checker *c, Value b) {
    Value imaginary = complex_part(c, b, 1);
    Value negated = moved_value(c, imaginary, build_unary(&c->builder, OP_NEG, imaginary.op));
    Value turned = make_complex(c, negated, complex_part(c, b, 0));
    Op *rows = build_stack(&c->builder, (Op *[]){b.op, turned.op}, 2, 1);
    return as_matrix(c, rows, 2 * b.type->dims[0]);
}

static Value multiply_matrices(Checker *c, Value accumulator, Value a, Value b) {
    Builder *builder = &c->builder;
    if (!is_complex(accumulator))
        return moved_value(c, accumulator,
                           build_mmul(builder, accumulator.op, a.op, b.op, (SumOrder){0}));
    if (!is_complex(b)) {
        Value parts[2];
        for (int i = 0; i < 2; i++) {
            Value start = complex_part(c, accumulator, i);
            parts[i] = multiply_matrices(c, start, complex_part(c, a, i), b);
        }
        return make_complex(c, parts[0], parts[1]);
    }
    // The least integer has no negative in its own type, so the sums are turned, and not b.
    if (is_complex(a) && element_is_integer(element_part(element_of(accumulator)))) {
        Value zeros = moved_value(c, accumulator, build_zeros(c->ir, accumulator.op->type));
        Op *sums = multiply_matrices(c, zeros, complex_part(c, a, 1), b).op;
        Op *turned = build_negated_part(builder, build_part_shuffle(builder, sums, 1, -1), 0);
        accumulator =
            moved_value(c, accumulator, build_binary(builder, OP_ADD, accumulator.op, turned));
        a = complex_part(c, a, 0);
    }
    int64_t rows = a.type->dims[0];
    Op *right = is_complex(a) ? real_form(c, b) : as_matrix(c, b.op, b.type->dims[0]);
    Op *left = as_matrix(c, a.op, rows);
    Op *sum = build_mmul(builder, as_matrix(c, accumulator.op, rows), left, right, (SumOrder){0});
    const Type *parts = accumulator.op->type;
    return moved_value(c, accumulator, build_reshape(builder, sum, parts->rank, parts->dims));
}

static const Type *product_shape(Checker *c, const Value *values) {
    const Type *a = values[1].type;
    const Type *b = values[2].type;
    if (a->rank != 2 || b->rank != 2 || a->dims[1] != b->dims[0]) {
        fail(c, here(c),
             "'mmul' multiplies a[M, K] by b[K, N], but 'a' is %s and 'b' is %s; "
             "reshape or transpose one",
             shape_text(c, a), shape_text(c, b));
        return NULL;
    }
    const Type *shape = checked_type(c, a->element, 2, (int64_t[]){a->dims[0], b->dims[1]});
    if (!shape || broadcasts_to(values[0].type, shape))
        return shape;
    fail(c, here(c), "the product of %s and %s is %s, but the accumulator is %s", shape_text(c, a),
         shape_text(c, b), shape_text(c, shape), shape_text(c, values[0].type));
    return NULL;
}

Value builtin_mmul(Checker *c, const Call *call) {
    const Type *shape = product_shape(c, call->values);
    Value operands[3];
    if (!shape ||
        !check_operands(c, call, check_accumulator(c, call->values, call->builtin), operands))
        return (Value){0};
    bool folded = is_constant(operands[0]) && is_constant(operands[1]) && is_constant(operands[2]);
    // The code generator has narrow forms only within integers, and within floats. That of bf16 is
    // left to the CPU, which a constant can't be.
    Element part = element_part(element_of(operands[0]));
    for (int i = 1; i < 3; i++) {
        Element from = element_part(element_of(operands[i]));
        if (from == ELEMENT_BOOL || element_is_float(from) != element_is_float(part) ||
            (folded && from == ELEMENT_BF16))
            operands[i] = widen(c, operands[i], part);
    }
    if (folded && !spend(c, here(c), shape->count * operands[1].type->dims[1] / 8))
        return (Value){0};
    Value sum =
        multiply_matrices(c, broadcast_value(c, operands[0], shape), operands[1], operands[2]);
    return mark_site(c, (OverflowSite){.kind = OVERFLOW_MMUL}, sum, operands, 3);
}
