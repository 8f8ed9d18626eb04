#include "ir/complex.h"

Op *build_part_shuffle(Builder *builder, Op *parts, int offset, int step) {
    View view = view_whole(parts->type);
    int last = parts->type->rank - 1;
    view.axes[last] = (ViewAxis){NULL, offset, step, step ? last : -1};
    return build_view(builder, parts, &view);
}

Op *build_signs(Builder *builder, Element element, int part) {
    Op *signs[2];
    for (int i = 0; i < 2; i++)
        signs[i] = build_integer(builder->ir, element, i == part ? -1 : 1);
    return build_stack(builder, signs, 2, 0);
}

Op *build_negated_part(Builder *builder, Op *parts, int part) {
    return build_binary(builder, OP_MUL, parts, build_signs(builder, parts->type->element, part));
}

Op *build_lowered_complex(Builder *builder, OpKind kind, Op *const *operands, bool fuses) {
    Op *const *factors = operands + (kind != OP_COMPLEX_MUL);
    Element element = factors[0]->type->element;
    Op *x = factors[0], *y = factors[1];
    if (!y->type->rank || y->type->dims[y->type->rank - 1] == 1)
        y = build_broadcast(builder, y, x->type);
    Op *swapped = build_part_shuffle(builder, x, 1, -1);
    Op *real = build_part_shuffle(builder, y, 0, 0);
    Op *imaginary = build_part_shuffle(builder, y, 1, 0);
    if (kind != OP_COMPLEX_MUL) {
        OpKind step = complex_step(kind);
        return build_ternary(builder, step, build_ternary(builder, step, operands[0], x, real),
                             swapped, build_negated_part(builder, imaginary, 0));
    }
    Op *first = build_binary(builder, OP_MUL, x, real);
    // The signs cost nothing on a factor that is constant or repeats. Else the addition takes them.
    if (fuses && element_is_float(element) && y->kind != OP_CONSTANT &&
        y->type->count == x->type->count)
        return build_ternary(builder, OP_MAC, first,
                             build_binary(builder, OP_MUL, swapped, imaginary),
                             build_signs(builder, element, 0));
    return build_binary(
        builder, OP_ADD, first,
        build_binary(builder, OP_MUL, swapped, build_negated_part(builder, imaginary, 0)));
}
