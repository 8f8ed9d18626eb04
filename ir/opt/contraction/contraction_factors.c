// Brings the factors of a contraction to their plainest and narrowest form, before it is scheduled.
#include "ir/opt/contraction/contraction_internal.h"

// Takes one scale or sign off a factor, and says whether it had any.
static bool take_scale(TensorBuilder *t, Contraction *c, const Tensor **factor) {
    const Tensor *own = *factor, *const *parts = own->operands;
    if (own->element != c->element)
        return false;
    for (int side = 1; own->kind == OP_MUL && side >= 0; side--)
        if (!axes_within(t, &parts[side]->axes, &c->reduced).count) {
            c->scale = c->scale ? tensor_apply(t, OP_MUL, c->element, c->scale, parts[side], NULL)
                                : parts[side];
            *factor = parts[!side];
            return true;
        }
    // `p - a` is `-(a - p)`.
    if (own->kind == OP_SUB && parts[0]->axes.count < parts[1]->axes.count) {
        const Tensor *turned = tensor_apply(t, OP_SUB, c->element, parts[1], parts[0], NULL);
        *factor = take_offset(t, c, &(const Tensor *){turned}) ? turned : own;
    }
    *factor = own->kind == OP_NEG ? parts[0] : *factor;
    c->negative ^= *factor != own;
    return *factor != own;
}

// Bytes that are added up in 64 bits seldom need more than 32.
static void narrow_sum(TensorBuilder *t, Contraction *c) {
    Element left = tensor_narrowest(c->left), right = tensor_narrowest(c->right);
    int bits = 8 * (element_bytes(left) + element_bytes(right)) - (least_of(left) < 0) -
               (least_of(right) < 0);
    if (bits > 30 || axes_count(&c->reduced) > INT32_MAX >> bits)
        return;
    c->element = ELEMENT_I32;
    c->left = tensor_convert(t, c->element, tensor_convert(t, left, tensor_unwidened(c->left)));
    c->right = tensor_convert(t, c->element, tensor_convert(t, right, tensor_unwidened(c->right)));
}

static const Tensor *replace_window(TensorBuilder *t, const Tensor *leaf, const void *by) {
    (void)t;
    return leaf->axes.count ? by : leaf;
}

// The one leaf of a tensor that is not a scalar, or NULL.
static const Tensor *lone_window(const Tensor *tensor) {
    while (!tensor_is_leaf(tensor)) {
        const Tensor *next = NULL;
        for (int i = 0; i < tensor->operand_count; i++) {
            if (next && tensor->operands[i]->axes.count && tensor->operands[i] != next)
                return NULL;
            next = tensor->operands[i]->axes.count ? tensor->operands[i] : next;
        }
        if (!next)
            return NULL;
        tensor = next;
    }
    return tensor;
}

// `f32(x[i + k])` is worked out once for each sample, if many taps use it and the copy stays
// cached.
static const Tensor *computed_once(TensorBuilder *t, const Tensor *factor) {
    enum { LEAST_USES = 16 };
    const Tensor *window = tensor_is_leaf(factor) ? NULL : lone_window(factor);
    if (!window || (double)axes_count(&window->axes) < LEAST_USES * leaf_footprint(window))
        return factor;
    window = build_padded_leaf(t, window, NULL, 0);
    const Type *hull = window->array->type;
    if (hull->count > LEVEL2_BYTES / element_bytes(factor->element))
        return factor;
    Axes axes = {0};
    vec_push(t->arena, &axes, axis_new(t, hull->count));
    const Tensor *samples =
        tensor_change_leaves(t, factor, replace_window, tensor_of_array(t, window->array, &axes));
    return tensor_leaf(t, build_packed(t, "samples", build_tensor(t, samples, &axes, hull)), NULL,
                       window->indices);
}

void simplify_factors(TensorBuilder *t, Contraction *c, VectorUnit unit) {
    c->widened = c->element;
    if (unit.registers && c->right && element_is_float(c->element)) {
        c->left = computed_once(t, c->left);
        c->right = computed_once(t, c->right);
    }
    if (!c->right || !c->reduced.count || keeps_order(t, c->element))
        return;
    while (take_scale(t, c, &c->right) || take_scale(t, c, &c->left))
        continue;
    if (c->element == ELEMENT_I64)
        narrow_sum(t, c);
}
