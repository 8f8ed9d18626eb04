// Copies leaves into a layout in which each term loads whole vectors.
//
// With columns along i, `b[i, k]` is transposed. The window `x[3 * i + t]` is dealt to three rows,
// and with t = 3 * turn + row it is then `packed[row, i + turn]`. Samples of 16 bits are laid
// beside their neighbours, so with t = 2 * turn + half, `x[i + t]` is `packed[i + 2 * turn, half]`.
#include "ir/opt/contraction/contraction_internal.h"
#include "support/integer.h"

typedef struct {
    TensorBuilder *t;
    const ContractionSchedule *schedule;
    TapDigits *digits;
    Axes last; // the axes that come after the first column axis in a copy
} Packer;

bool schedule_packs_leaf(const ContractionSchedule *s, const Tensor *leaf) {
    return s->packs && lane_stride(leaf, &s->columns) >= (s->group > 1 ? 1 : 2);
}

int64_t packed_step(const ContractionSchedule *s, const Tensor *leaf, int source_axis) {
    const TensorIndex *index = &leaf->indices[source_axis];
    int64_t step = index_step(index, s->columns.items[0]);
    for (int i = 1; step && i < s->columns.count && lane_stride(leaf, &s->columns) == 1; i++)
        step =
            index_step(index, s->columns.items[i]) ? index_step(index, s->columns.items[i]) : step;
    return step;
}

// Whether the source goes on for `count` more entries of `axis`.
static bool has_room(const Tensor *leaf, const TensorAxis *axis, int64_t count) {
    for (int i = 0; i < tensor_source(leaf)->rank; i++) {
        const TensorIndex *index = &leaf->indices[i];
        int64_t more = count * index_step(index, axis);
        Range reach = index_reach(index);
        if (more && (index->start.count || index->start.offset + reach.low + more < 0 ||
                     index->start.offset + reach.high + more >= tensor_source(leaf)->dims[i]))
            return false;
    }
    return true;
}

// The leaf with the digits in place of the taps. They may count a little further.
static const Tensor *with_digits(const Packer *p, const Tensor *leaf) {
    TensorBuilder *t = p->t;
    TapDigits *digits = p->digits;
    TensorAxis *axes[] = {&digits->half, &digits->row, &digits->turn};
    TensorIndex change = {0};
    int64_t count = 1;
    for (int i = 0; i < COUNT_OF(axes); count *= axes[i++]->length)
        if (axes[i]->length > 1)
            vec_push(t->arena, &change.steps, (AxisStep){axes[i], count});
    if (!has_room(leaf, digits->taps, count - digits->taps->length))
        leaf = build_padded_leaf(t, leaf, digits->taps, count - digits->taps->length);
    return tensor_substitute(t, leaf, digits->taps, &change);
}

// Takes the axes that move an index by multiples of one step as a single new axis, which it gives,
// or NULL. `*merged` becomes their index along that. The step is `unit`, unless that is 0.
static TensorAxis *merge_axes(const Packer *p, int64_t unit, TensorIndex *index,
                              TensorIndex *merged) {
    TensorBuilder *t = p->t;
    bool has_columns = unit;
    vec_each (own, &index->steps)
        if (!has_columns && !axes_have(&p->last, own->axis))
            unit = gcd64(unit, own->step);
    TensorIndex rest = {.start = index->start};
    vec_each (own, &index->steps) {
        bool stays = has_columns ? own->axis == &p->digits->half : axes_have(&p->last, own->axis);
        if (stays || !unit || own->step % unit)
            vec_push(t->arena, &rest.steps, *own);
        else
            vec_push(t->arena, &merged->steps, (AxisStep){own->axis, own->step / unit});
    }
    Range reach = index_reach(merged);
    TensorAxis *axis = axis_new(t, reach.high - reach.low + 1);
    merged->start.offset = -reach.low;
    rest.start.offset += reach.low * unit;
    if (axis)
        vec_push(t->arena, &rest.steps, (AxisStep){axis, unit});
    *index = rest;
    return axis;
}

static const Tensor *pack_leaf(const Packer *p, const Tensor *leaf) {
    TensorBuilder *t = p->t;
    if (p->schedule->period > 1)
        leaf = with_digits(p, leaf);
    int rank = tensor_source(leaf)->rank;
    TensorIndex *from = arena_copy(t->arena, leaf->indices, (size_t)rank * sizeof *from);
    TensorIndex merged[MAX_RANK] = {0};
    TensorAxis *hulls[MAX_RANK];
    Axes last = {0};
    for (int i = 0; i < rank; i++) {
        hulls[i] = merge_axes(p, packed_step(p->schedule, leaf, i), &from[i], &merged[i]);
        if (index_step(&merged[i], p->schedule->columns.items[0]))
            vec_push(t->arena, &last, hulls[i]);
    }
    const Tensor *source = tensor_leaf(t, leaf->variable, leaf->array, from);
    last = axes_union(t, &last, &p->last);
    last = axes_within(t, &last, &source->axes);
    Axes axes = axes_without(t, &source->axes, &last);
    axes = tensor_layout(t, source, &axes);
    axes = axes_union(t, &axes, &last);
    Element element = p->schedule->group > 1 ? ELEMENT_I16 : leaf->element;
    TensorIndex *to = arena_array(t->arena, TensorIndex, axes.count);
    for (int k = 0; k < axes.count; k++) {
        to[k] = index_of_axis(t, axes.items[k]);
        for (int i = 0; i < rank; i++)
            to[k] = hulls[i] == axes.items[k] ? merged[i] : to[k];
    }
    Op *copy = build_tensor(t, tensor_convert(t, element, source), &axes, NULL);
    return tensor_leaf(t, build_packed(t, "packed", copy), NULL, to);
}

static const Tensor *pack_if_asked(TensorBuilder *t, const Tensor *leaf, const void *packer) {
    const Packer *p = packer;
    (void)t;
    return schedule_packs_leaf(p->schedule, leaf) ? pack_leaf(p, leaf) : leaf;
}

// A copy of 16 bits in which one load takes a pair of taps. A zero makes their number even.
static const Tensor *pair_taps(const Packer *p, const Tensor *factor) {
    TensorBuilder *t = p->t;
    TensorAxis *taps = p->digits->taps;
    Axes axes = axes_without(t, &factor->axes, &(Axes){.items = &taps, .count = 1});
    vec_push(t->arena, &axes, taps);
    Op *array = build_tensor(t, tensor_convert(t, ELEMENT_I16, factor), &axes, NULL);
    array = build_padded_leaf(t, tensor_of_array(t, array, &axes), taps, taps->length % 2)->array;
    Variable *pairs = build_scheduled(t, "taps", ELEMENT_I16, array->type);
    pairs->packed = array->kind != OP_CONSTANT;
    build_store(&t->builder, pairs, NULL, array);
    return tensor_of_variable(t, pairs, &axes);
}

void pack_factors(TensorBuilder *t, const ContractionSchedule *s, TapDigits *digits,
                  Contraction *c) {
    TensorAxis *taps = vec_last(&s->reduced);
    *digits = (TapDigits){taps, .turn.length = ceil_divide(taps->length, s->period),
                          .row.length = s->period / s->group, .half.length = s->group};
    if (!s->packs)
        return;
    Packer p = {t, s, .digits = digits};
    for (int i = 1; i < s->columns.count; i++)
        vec_push(t->arena, &p.last, s->columns.items[i]);
    vec_push(t->arena, &p.last, &digits->half);
    if (s->group > 1) {
        c->left = pack_leaf(&p, tensor_unwidened(s->left));
        c->right = pair_taps(&p, s->right);
        return;
    }
    // Both at once, since they may share leaves.
    const Tensor *term = tensor_apply(t, OP_MUL, c->element, s->left, s->right, NULL);
    term = tensor_change_leaves(t, term, pack_if_asked, &p);
    c->left = term->operands[0];
    c->right = term->operands[1];
}
