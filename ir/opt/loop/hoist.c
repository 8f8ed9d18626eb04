#include "ir/opt/loop/hoist.h"

#include "ir/copy.h"

static void copy_invariant(Builder *builder, const LoopAnalysis *analysis, Copies *copies,
                           const Op *op) {
    if (!loop_contains(analysis, op) || copies_get(copies, op) != op)
        return;
    for (int i = 0; i < op->operand_count; i++)
        copy_invariant(builder, analysis, copies, op->operands[i]);
    copy_op(builder, copies, op);
}

Op *build_invariant(Builder *builder, const LoopAnalysis *analysis, const Op *value) {
    Arena arena = {0};
    Copies copies = {.arena = &arena};
    Builder own = *builder; // whose span each copy sets
    if (loop_variance(analysis, value) == VARIANCE_INVARIANT)
        copy_invariant(&own, analysis, &copies, value);
    Op *copy = copies_get(&copies, value);
    arena_free(&arena);
    return copy;
}

Op *build_affine(Builder *builder, const Affine *sum) {
    Op *total = build_i64(builder->ir, sum->offset);
    for (const AffineTerm *term = sum->terms; term < sum->terms + sum->count; term++) {
        Op *value = build_convert(builder, ELEMENT_I64, (Op *)term->value);
        total =
            build_binary(builder, OP_ADD, total,
                         build_binary(builder, OP_MUL, value, build_i64(builder->ir, term->scale)));
    }
    return total;
}

Op *build_start_at(Builder *builder, const LoopAnalysis *analysis, const Op *start,
                   const Op *counter) {
    Affine sum = affine_of(start);
    for (AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++)
        term->value = term->value == analysis->loop
                          ? counter
                          : build_invariant(builder, analysis, term->value);
    return build_affine(builder, &sum);
}

Op *build_steps(Ir *ir, int64_t count, int64_t step) {
    int32_t *steps = arena_array(ir->arena, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        steps[i] = (int32_t)(i * step);
    return build_constant(ir, constant_array(ir, type_array(ir, ELEMENT_I32, 1, &count), steps));
}

View build_clamped_view(Builder *builder, const View *view, const Type *source) {
    View clamped = *view;
    for (int axis = 0; axis < source->rank; axis++) {
        Op **start = &clamped.axes[axis].start;
        if (axis_is_in_range(view, source, axis))
            continue;
        Range extent = view_extent(view, axis);
        *start = build_binary(builder, OP_MAX, *start, build_i64(builder->ir, -extent.low));
        *start = build_binary(builder, OP_MIN, *start,
                              build_i64(builder->ir, source->dims[axis] - 1 - extent.high));
    }
    return clamped;
}
