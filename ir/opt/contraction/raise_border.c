// Reads that do something else at an array's border become plain reads of a copy with a wider one.
//
// `x[clamp(i + u - 1, 0, N - 1)]` is `wide[i + u]`, where `wide` is gathered once. And after
// `var v = 0; if i + u >= 1 { v = x[i + u - 1]; }`, `v` is that too, with zeros at the ends.
#include "ir/opt/contraction/domain.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/simplify.h"
#include "ir/range.h"

enum { MOST_INDEX_OPS = 32 };

// An index whose counters all come in through one affine form.
typedef struct {
    Raiser *r;
    TensorIndex form;
    int budget;
} IndexTable;

// A constant with the value of `op` for each value of the form, from the least; or NULL.
static Op *tabulate(IndexTable *table, const Op *op) {
    TensorBuilder *t = &table->r->t;
    Ir *ir = t->builder.ir;
    TensorIndex index;
    if (op->kind == OP_CONSTANT)
        return (Op *)op;
    if (--table->budget < 0 || op->type->rank || element_is_float(op->type->element))
        return NULL;
    if (element_is_integer(op->type->element) && raise_index(table->r, op, &index)) {
        if (!table->form.steps.count)
            table->form.steps = index.steps;
        int64_t sign = index.steps.count && index_step(&table->form, index.steps.items->axis) ==
                                                -index.steps.items->step
                           ? -1
                           : 1;
        Range reach = index_reach(&table->form);
        int64_t count = reach.high - reach.low + 1;
        if (!index_add(t, &index, &table->form, -sign) || index.steps.count || index.start.count ||
            count > 2 * table->r->most_elements)
            return NULL;
        int64_t *values = arena_array(ir->arena, int64_t, count);
        for (int64_t i = 0; i < count; i++)
            values[i] = index.start.offset + sign * (reach.low + i);
        const Constant *all = constant_array(ir, type_array(ir, ELEMENT_I64, 1, &count), values);
        return build_convert(&t->builder, op->type->element, build_constant(ir, all));
    }
    if (!op_is_elementwise(op->kind))
        return NULL;
    Op *operands[3];
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = tabulate(table, op->operands[i]);
        if (!operands[i])
            return NULL;
    }
    return build_elementwise_as(&t->builder, op, operands);
}

static Op *swap_axes(Builder *builder, Op *array, int axis) {
    int order[MAX_RANK];
    for (int i = 0; i < array->type->rank; i++)
        order[i] = i == axis ? 0 : i ? i : axis;
    View view = view_transpose(builder->ir, array->type, order);
    return build_view(builder, array, &view);
}

const Tensor *raise_widened(Raiser *r, const Op *load, const TensorIndex *at) {
    Builder *builder = &r->t.builder;
    const View *view = load->access.view;
    TensorIndex *indices = arena_array(r->t.arena, TensorIndex, view->source_rank);
    Op *array = build_load(builder, load->access.variable, NULL);
    for (int i = 0; i < view->source_rank; i++) {
        const ViewAxis *along = &view->axes[i];
        if (raise_view_axis(r, along, at, &indices[i])) {
            // A copy of the whole would be made again for each part that is picked from outside.
            if (indices[i].start.count)
                return NULL;
            continue;
        }
        IndexTable table = {r, .budget = MOST_INDEX_OPS};
        Op *picks = along->start && along->axis < 0 ? tabulate(&table, along->start) : NULL;
        if (!picks || picks->kind != OP_CONSTANT || !picks->type->rank)
            return NULL;
        picks = build_binary(builder, OP_ADD, picks, build_i64(builder->ir, along->offset));
        if (!range_proves_index(picks, array->type->dims[i] - 1) ||
            array->type->count / array->type->dims[i] > 2 * r->most_elements / picks->type->count)
            return NULL;
        array = swap_axes(builder, build_gather(builder, swap_axes(builder, array, i), picks), i);
        indices[i] = table.form;
        indices[i].start.offset = -index_reach(&table.form).low;
        note_border(r, &table.form, false);
    }
    return tensor_leaf(&r->t, build_packed(&r->t, "padded", array), NULL, indices);
}

// Whether `later`, in a trip that runs `first`, can't run.
static bool excludes(const LoopAnalysis *nest, const Op *first, const Op *later) {
    for (const Op *a = first; loop_parent(nest, a)->kind == OP_IF; a = loop_parent(nest, a))
        for (const Op *b = later; loop_parent(nest, b)->kind == OP_IF; b = loop_parent(nest, b))
            if (loop_parent(nest, a) == loop_parent(nest, b))
                return loop_side(nest, a) != loop_side(nest, b);
    return false;
}

// The one store to a local that is not of `*filler`, if that is all that comes before `load`.
static const Op *guarded_store(Raiser *r, const Op *load, Op **filler) {
    const LoopAnalysis *nest = r->t.nest;
    const Variable *variable = load->access.variable;
    const VariableAccesses *used = loop_accesses(nest, variable);
    const Op *loop = loop_parent(nest, load), *guarded = NULL;
    if (variable->role != ROLE_LOCAL || used->accesses.count != r->accesses[variable->id] ||
        vec_last(&used->accesses) != load || loop->kind != OP_FOR)
        return NULL;
    vec_each (item, &used->accesses) {
        const Op *access = *item, *around = loop_parent(nest, access);
        while (around->kind == OP_IF)
            around = loop_parent(nest, around);
        if (access == load)
            continue;
        if (around != loop || !view_is_whole(access->access.view, variable->type))
            return NULL;
        Op *value = access->kind == OP_STORE ? access->operands[0] : NULL;
        if (value && !op_is_uniform(value) && !guarded)
            guarded = access;
        else if (!value || !op_is_uniform(value) || (guarded && !excludes(nest, guarded, access)) ||
                 (*filler && !constant_equal(value->constant, (*filler)->constant)))
            return NULL;
        else
            *filler = value;
    }
    return *filler && trips_write_first(r->t.arena, loop, variable) ? guarded : NULL;
}

const Tensor *raise_guarded(Raiser *r, const Op *load, const TensorIndex *at) {
    Op *filler = NULL;
    const Op *store = r->takes_domains ? guarded_store(r, load, &filler) : NULL;
    Domain domain;
    if (!store || !raise_domain(r, store, &domain) || domain.condition || !domain.bounds.count ||
        !domain_is_dense(&domain))
        return NULL;
    at = raise_view(r, load->access.view, at);
    const Tensor *value = at ? raise_value(r, store->operands[0], at) : NULL;
    value =
        value ? pad_tensor(&r->t, &domain, value, uniform_scalar(r->t.builder.ir, filler)) : NULL;
    if (!value)
        return NULL;
    vec_each (bound, &domain.bounds)
        note_border(r, &bound->form, true);
    vec_each (access, &loop_accesses(r->t.nest, load->access.variable)->accesses)
        if (*access != load)
            vec_push(r->t.arena, &r->opened, *access);
    return value;
}

void note_border(Raiser *r, const TensorIndex *form, bool is_guard) {
    r->has_guards |= is_guard;
    vec_each (own, &form->steps)
        vec_push(r->t.arena, &r->bordered, own->axis);
}
