// Builds the Ops that compute: those per element, reductions and matrix products.
#include "ir/build_internal.h"
#include "ir/eval/compute.h"
#include "ir/range.h"
#include "support/integer.h"

#include <assert.h>

static const Type *broadcast_shape(Ir *ir, Element element, Op *const *operands, int count) {
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = (int)max64(rank, operands[i]->type->rank);
    int64_t dims[MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        const Type *type = operands[i]->type;
        int64_t *own = dims + rank - type->rank;
        for (int axis = 0; axis < type->rank; axis++)
            own[axis] = max64(own[axis], type->dims[axis]);
    }
    return type_array(ir, element, rank, dims);
}

// The broadcasts of constant operands are needed only for a moment, so they stay out of the arena.
static Op *fold_broadcasting(Builder *builder, const Op *draft) {
    Arena scratch = {0};
    Op wide[3], *operands[3];
    Constant constants[3];
    for (int i = 0; i < draft->operand_count; i++) {
        const Constant *narrow = draft->operands[i]->constant;
        View view = view_broadcast(builder->ir, narrow->type, draft->type);
        constants[i] = (Constant){view.type, narrow->uniform, narrow->data};
        if (!narrow->uniform && narrow->type->count < view.type->count) {
            void *data = arena_alloc(&scratch, type_bytes(view.type));
            compute_load(narrow, &view, NULL, data);
            constants[i].data = data;
        }
        wide[i] = (Op){.kind = OP_CONSTANT, .type = view.type, .constant = &constants[i]};
        operands[i] = &wide[i];
    }
    Op folded = *draft;
    folded.operands = operands;
    Op *result = emit_value(builder, &folded);
    arena_free(&scratch);
    return result;
}

// The draft needs no type.
static Op *build_draft(Builder *builder, Op draft, Element element) {
    assert(op_is_elementwise(draft.kind) || op_is_complex(draft.kind));
    Op **operands = draft.operands;
    int count = draft.operand_count;
    const Type *type = draft.type = broadcast_shape(builder->ir, element, operands, count);
    bool folds = type->count <= MAX_CONSTANT_ELEMENTS;
    for (int i = 0; i < count; i++)
        folds &= operands[i]->kind == OP_CONSTANT;
    if (folds)
        return fold_broadcasting(builder, &draft);
    for (int i = 0; i < count; i++)
        operands[i] = emit_broadcast(builder, operands[i], type);
    return emit_value(builder, &draft);
}

static Op *build_elementwise(Builder *builder, OpKind kind, Element element, Op **operands,
                             int count) {
    return build_draft(builder, (Op){.kind = kind, .operand_count = count, .operands = operands},
                       element);
}

Op *build_srs(Builder *builder, Element element, Op *value, Op *shift, const Rounding *rounding,
              bool saturates) {
    if (!shift->type->rank && shift->kind == OP_CONSTANT && !shift->range.low &&
        !shift->range.high && (!saturates || element_holds(element, value->type->element)))
        return build_convert(builder, element, value);
    Op draft = {.kind = OP_SRS,
                .operand_count = 2,
                .operands = (Op *[]){value, shift},
                .srs = {rounding, saturates}};
    return build_draft(builder, draft, element);
}

Op *build_elementwise_as(Builder *builder, const Op *op, Op *const *operands) {
    Element element = op->type->element;
    if (op->kind == OP_CONVERT)
        return build_convert(builder, element, operands[0]);
    if (op->kind == OP_SRS)
        return build_srs(builder, element, operands[0], operands[1], op->srs.rounding,
                         op->srs.saturates);
    Op *own[3] = {0};
    for (int i = 0; i < op->operand_count; i++)
        own[i] = operands[i];
    return build_elementwise(builder, op->kind, element, own, op->operand_count);
}

Op *build_unary(Builder *builder, OpKind kind, Op *a) {
    return build_elementwise(builder, kind, a->type->element, &a, 1);
}

Op *build_binary(Builder *builder, OpKind kind, Op *a, Op *b) {
    assert(a->type->element == b->type->element || kind == OP_SHL || kind == OP_SHR);
    Element element = kind >= OP_EQ && kind <= OP_LE ? ELEMENT_BOOL : a->type->element;
    return build_elementwise(builder, kind, element, (Op *[]){a, b}, 2);
}

Op *build_ternary(Builder *builder, OpKind kind, Op *a, Op *b, Op *c) {
    assert(b->type->element == c->type->element);
    assert(a->type->element == (kind == OP_SELECT ? ELEMENT_BOOL : b->type->element));
    return build_elementwise(builder, kind, b->type->element, (Op *[]){a, b, c}, 3);
}

// Whether it is a constant, or picks among constants with at most `*budget` selects and views.
static bool chooses_constants(const Op *value, int *budget) {
    if (value->kind == OP_CONSTANT)
        return true;
    if (--*budget < 0)
        return false;
    if (value->kind == OP_VIEW)
        return !view_has_start(value->access.view) && chooses_constants(value->operands[0], budget);
    return value->kind == OP_SELECT && chooses_constants(value->operands[1], budget) &&
           chooses_constants(value->operands[2], budget);
}

Op *build_convert(Builder *builder, Element element, Op *value) {
    if (value->type->element == element)
        return value;
    if (value->kind == OP_CONSTANT || !chooses_constants(value, &(int){32}))
        return build_elementwise(builder, OP_CONVERT, element, &value, 1);
    if (value->kind == OP_VIEW) {
        View view = *value->access.view;
        view.type = type_with_element(builder->ir, view.type, element);
        return build_compact_view(builder, build_convert(builder, element, value->operands[0]),
                                  &view);
    }
    Op *if_true = build_convert(builder, element, value->operands[1]);
    Op *if_false = build_convert(builder, element, value->operands[2]);
    return build_ternary(builder, OP_SELECT, value->operands[0], if_true, if_false);
}

Op *build_bitcast(Builder *builder, Element element, Op *value) {
    Type shape = *value->type;
    int from = element_bytes(shape.element), to = element_bytes(element);
    if (shape.element == element)
        return value;
    if (to < from) {
        shape.dims[shape.rank++] = from / to;
    } else if (to > from) {
        shape.rank--;
        assert(shape.rank >= 0 && shape.dims[shape.rank] == to / from);
    }
    return emit_value(builder,
                      &(Op){.kind = to == from ? OP_BITCAST : OP_REPACK,
                            .type = type_array(builder->ir, element, shape.rank, shape.dims),
                            .operand_count = 1,
                            .operands = &value});
}

Op *build_reduce(Builder *builder, OpKind combine, Op *value, int axis) {
    View first = view_index(builder->ir, value->type, axis, 0);
    if (value->type->dims[axis] == 1)
        return build_view(builder, value, &first);
    return emit_value(builder, &(Op){.kind = OP_REDUCE,
                                     .type = first.type,
                                     .operand_count = 1,
                                     .operands = &value,
                                     .reduce = {combine, axis}});
}

Op *build_combine(Builder *builder, OpKind combine, Op *partial, Op *entry) {
    if (!reduce_keeps_nan(combine, partial->type->element))
        return build_binary(builder, combine, partial, entry);
    Op *combined = build_binary(builder, combine, entry, partial);
    return build_ternary(builder, OP_SELECT, build_binary(builder, OP_NE, entry, entry), entry,
                         combined);
}

Op *build_combined(Builder *builder, OpKind combine, Op **entries, int count, int partials) {
    for (int i = partials; i < count; i++)
        entries[i % partials] = build_combine(builder, combine, entries[i % partials], entries[i]);
    for (int half = partials / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            entries[i] = build_combine(builder, combine, entries[i], entries[i + half]);
    return entries[0];
}

Op *build_mmul(Builder *builder, Op *acc, Op *a, Op *b, SumOrder order) {
    const Type *shape = type_array(builder->ir, acc->type->element, 2,
                                   (int64_t[]){a->type->dims[0], b->type->dims[1]});
    Op *operands[] = {build_broadcast(builder, acc, shape), a, b};
    return emit_value(builder, &(Op){.kind = OP_MMUL,
                                     .type = shape,
                                     .operand_count = 3,
                                     .operands = operands,
                                     .order = order});
}
