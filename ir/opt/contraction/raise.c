// Raises a value from its users down: each view turns the indices that are wanted of it into
// indices of its source, until they reach memory. An Op that indices can't pass through, such as a
// reshape, is built for all trips at once, and becomes a leaf.
#include "ir/opt/contraction/raise.h"

#include "ir/opt/simplify.h"
#include "ir/range.h"
#include "support/integer.h"

enum { MOST_PICKS = 1 << 22 };

static const Tensor *raise_op(Raiser *r, const Op *op, const TensorIndex *at, bool viewed);

const TensorIndex *raise_shape(Raiser *r, const Type *type, Axes *axes) {
    TensorIndex *at = arena_array(r->t.arena, TensorIndex, type->rank);
    for (int i = 0; i < type->rank; i++) {
        TensorAxis *axis = axis_new(&r->t, type->dims[i]);
        at[i] = index_of_axis(&r->t, axis);
        if (axis)
            vec_push(r->t.arena, axes, axis);
    }
    return at;
}

bool raise_index(Raiser *r, const Op *start, TensorIndex *index) {
    Affine sum = affine_of(start);
    // A counter within a tile is its axis, less the tile's start.
    const Affine written = sum;
    for (const AffineTerm *term = written.terms; term < written.terms + written.count; term++) {
        const TensorAxis *axis = pointer_map_get(&r->loop_axes, term->value);
        if (!axis || !axis->tiler)
            continue;
        Affine tile = {
            -axis->tile_scale * axis->tiler->range.low, 1, {{axis->tiler, axis->tile_scale}}};
        if (!affine_add(&sum, &tile, -term->scale))
            return false;
    }
    *index = (TensorIndex){.start.offset = sum.offset};
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++) {
        const Op *value = term->value;
        TensorAxis *axis = pointer_map_get(&r->loop_axes, value);
        TensorIndex part = index_of_axis(&r->t, axis);
        if (axis) {
            part.start.offset = value->range.low;
            part.steps.items[0].step = value->step;
        } else if (!r->t.nest || loop_variance(r->t.nest, value) == VARIANCE_INVARIANT) {
            part.start = (Affine){.count = 1, .terms = {{value, 1}}};
        } else {
            return false;
        }
        if (!index_add(&r->t, index, &part, term->scale))
            return false;
    }
    return true;
}

bool raise_view_axis(Raiser *r, const ViewAxis *along, const TensorIndex *at, TensorIndex *index) {
    return raise_index(r, along->start, index) &&
           checked_add(index->start.offset, along->offset, &index->start.offset) &&
           (along->axis < 0 || index_add(&r->t, index, &at[along->axis], along->step));
}

const TensorIndex *raise_view(Raiser *r, const View *view, const TensorIndex *at) {
    TensorIndex *source = arena_array(r->t.arena, TensorIndex, view->source_rank);
    for (int i = 0; i < view->source_rank; i++)
        if (!raise_view_axis(r, &view->axes[i], at, &source[i]))
            return NULL;
    return source;
}

static Tensor *leaf_of(Raiser *r, const Expanded *source, const TensorIndex *at) {
    int loops = source->loops.count;
    int rank = (source->array ? source->array->type : source->variable->type)->rank;
    TensorIndex *indices = arena_array(r->t.arena, TensorIndex, rank);
    for (int i = 0; i < rank; i++)
        indices[i] = i < loops ? index_of_axis(&r->t, source->loops.items[i]) : at[i - loops];
    // What was built for all trips may be a view, which would hide how its elements lie.
    if (loops && source->array && source->array->kind == OP_VIEW &&
        source->array->operand_count == 1)
        return tensor_leaf(&r->t, NULL, source->array->operands[0],
                           raise_view(r, source->array->access.view, indices));
    return tensor_leaf(&r->t, source->variable, source->array, indices);
}

const Tensor *raise_access(Raiser *r, const Op *access, const TensorIndex *at) {
    Variable *variable = access->access.variable;
    const Expanded *expanded = pointer_map_get(&r->expanded, variable);
    at = variable->packed ? NULL : raise_view(r, access->access.view, at);
    return at ? leaf_of(r, expanded ? expanded : &(Expanded){.variable = variable}, at) : NULL;
}

static const Tensor *raise_constant(Raiser *r, const Op *op, const TensorIndex *at) {
    return op_is_uniform(op) ? tensor_of_scalar(&r->t, uniform_scalar(r->t.builder.ir, op))
                             : leaf_of(r, &(Expanded){.array = (Op *)op}, at);
}

static const Tensor *raise_counter(Raiser *r, const Op *loop) {
    Ir *ir = r->t.builder.ir;
    TensorAxis *axis = pointer_map_get(&r->loop_axes, loop);
    if (!axis || axis->tiler || axis->length > r->most_elements)
        return NULL;
    int32_t *values = arena_array(ir->arena, int32_t, axis->length);
    for (int64_t trip = 0; trip < axis->length; trip++)
        values[trip] = (int32_t)(loop->range.low + trip * loop->step);
    const Type *type = type_array(ir, ELEMENT_I32, 1, &axis->length);
    return tensor_of_array(&r->t, build_constant(ir, constant_array(ir, type, values)),
                           &(Axes){.items = &axis, .count = 1});
}

static const Tensor *raise_elementwise(Raiser *r, const Op *op, const TensorIndex *at,
                                       bool viewed) {
    const Tensor *operands[3] = {0};
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = raise_op(r, op->operands[i], at, viewed);
        if (!operands[i])
            return NULL;
    }
    Tensor *tensor =
        tensor_apply(&r->t, op->kind, op->type->element, operands[0], operands[1], operands[2]);
    tensor->op = op;
    return tensor;
}

Axes raised_loops(Raiser *r, const Axes *axes) {
    Axes loops = {0};
    vec_each (axis, axes) {
        if (!(*axis)->loop)
            continue;
        int at = loops.count;
        vec_push(r->t.arena, &loops, *axis);
        for (; at && loops.items[at - 1]->loop->id > (*axis)->loop->id; at--)
            loops.items[at] = loops.items[at - 1];
        loops.items[at] = *axis;
    }
    return loops;
}

const Type *expanded_type(Raiser *r, const Axes *loops, const Type *type) {
    if (loops->count + type->rank > MAX_AXES ||
        (loops->count && axes_count(loops) > r->most_elements / type->count))
        return NULL;
    Type shape = *axes_shape(&r->t, loops);
    for (int i = 0; i < type->rank; i++)
        shape.dims[shape.rank++] = type->dims[i];
    return type_array(r->t.builder.ir, type->element, shape.rank, shape.dims);
}

Op *build_expanded(Raiser *r, const Tensor *tensor, const Axes *loops, const Axes *own,
                   const Type *type) {
    const Type *shape = expanded_type(r, loops, type);
    Axes axes = axes_union(&r->t, loops, own);
    return shape ? build_tensor(&r->t, tensor, &axes, shape) : NULL;
}

// Builds an Op of the nest from its operands for all trips.
static const Expanded *expand(Raiser *r, const Op *op) {
    int count = op->operand_count;
    const Tensor **tensors = arena_array(r->t.arena, const Tensor *, count);
    Axes *own = arena_array(r->t.arena, Axes, count), loops = {0};
    for (int i = 0; i < count; i++) {
        tensors[i] =
            raise_value(r, op->operands[i], raise_shape(r, op->operands[i]->type, &own[i]));
        if (!tensors[i] || (r->takes_domains && !tensor_is_in_range(&r->t, tensors[i])))
            return NULL;
        loops = axes_union(&r->t, &loops, &tensors[i]->axes);
    }
    loops = raised_loops(r, &loops);
    Op **operands = arena_array(r->t.arena, Op *, count), draft = *op;
    for (int i = 0; i < count; i++) {
        operands[i] = build_expanded(r, tensors[i], &loops, &own[i], op->operands[i]->type);
        if (!operands[i])
            return NULL;
    }
    draft.type = expanded_type(r, &loops, op->type);
    if (!draft.type)
        return NULL;
    if (op->kind == OP_CONCAT)
        draft.axis += loops.count;
    if (op->kind == OP_REDUCE)
        draft.reduce.axis += loops.count;
    Builder builder = r->t.builder;
    builder.span = op->span;
    Expanded expanded = {loops, build_like(&builder, &draft, operands, NULL, NULL), NULL};
    return arena_copy(r->t.arena, &expanded, sizeof expanded);
}

static bool can_expand(OpKind kind) {
    return op_is_elementwise(kind) || kind == OP_RESHAPE || kind == OP_REPACK ||
           kind == OP_CONCAT || kind == OP_REDUCE;
}

static bool repeats(const Op *op) {
    return op_is_uniform(op) || (op->kind == OP_VIEW && view_repeats(op->access.view));
}

// Widening or negating an integer, adding its zero point, and setting the signs of a number's parts
// are worth seeing wherever they were computed.
static bool is_adjustment(const Op *op) {
    Element element = op->type->element, from = op->operands[0]->type->element;
    if (op->kind == OP_MUL) {
        const Op *signs =
            op->operands[1]->kind == OP_VIEW ? op->operands[1]->operands[0] : op->operands[1];
        return signs->kind == OP_CONSTANT && signs->type->count == 2;
    }
    if (!element_is_integer(element) || !element_is_integer(from))
        return false;
    if (op->kind == OP_CONVERT || op->kind == OP_NEG)
        return element_holds(element, from);
    for (int side = 0; (op->kind == OP_ADD || op->kind == OP_SUB) && side < 2; side++)
        if (op->operands[side]->kind == OP_CONVERT &&
            (!op->type->rank || repeats(op->operands[!side])))
            return true;
    return false;
}

static bool has_one_user(const Raiser *r, const Op *op) {
    const ValueUses *uses = &r->uses[op->id];
    int count = 0;
    for (int i = 0; uses->user && i < uses->user->operand_count; i++)
        count += uses->user->operands[i] == op;
    return count == uses->count;
}

// Under a view, other arithmetic might be done again for each time that an element is picked.
static bool opens(const Raiser *r, const Op *op, bool viewed) {
    return op_is_elementwise(op->kind) &&
           (is_adjustment(op) ||
            (raiser_has(r, op) && !viewed && (r->t.nest || has_one_user(r, op))));
}

// The one index of a gather, if its constant indices step evenly along each of their axes.
static bool raise_picks(Raiser *r, const Op *indices, const TensorIndex *at, TensorIndex *index) {
    const Type *type = indices->type;
    if (indices->kind != OP_CONSTANT || type->count > MOST_PICKS)
        return false;
    int64_t strides[MAX_RANK], first = constant_at(indices->constant, 0).i;
    type_strides(type, strides);
    *index = (TensorIndex){.start.offset = first};
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis] == 1)
            continue;
        int64_t stride = strides[axis], step = constant_at(indices->constant, stride).i - first;
        for (int64_t i = stride; i < stride * type->dims[axis]; i++)
            if (constant_at(indices->constant, i).i !=
                constant_at(indices->constant, i - stride).i + step)
                return false;
        if (!index_add(&r->t, index, &at[axis], step))
            return false;
    }
    return true;
}

const TensorIndex *raise_split(Raiser *r, const Op *reshape, const TensorIndex *at) {
    const Type *from = reshape->operands[0]->type, *to = reshape->type;
    TensorIndex *merged = arena_array(r->t.arena, TensorIndex, from->rank);
    for (int axis = from->rank - 1, part = to->rank - 1; axis >= 0; axis--) {
        int64_t count = 1;
        for (; count < from->dims[axis]; count *= to->dims[part--])
            if (!index_add(&r->t, &merged[axis], &at[part], count))
                return NULL;
        if (count != from->dims[axis])
            return NULL;
    }
    return merged;
}

static const Tensor *raise_load(Raiser *r, const Op *load, const TensorIndex *at) {
    const Variable *variable = load->access.variable;
    bool is_inside = r->t.nest && raiser_has(r, load);
    const Tensor *tensor = is_inside ? raise_guarded(r, load, at) : NULL;
    if (tensor)
        return tensor;
    if (raiser_has(r, load))
        vec_push(r->t.arena, &r->loads, load);
    if (is_inside && !loop_changes(r->t.nest, variable) && !variable->packed &&
        !raise_view(r, load->access.view, at))
        return raise_widened(r, load, at);
    return raise_access(r, load, at);
}

static const Tensor *raise_anew(Raiser *r, const Op *op, const TensorIndex *at, bool viewed) {
    if (op->kind == OP_CONSTANT)
        return raise_constant(r, op, at);
    const Expanded *expanded = pointer_map_get(&r->expanded, op);
    if (expanded)
        return leaf_of(r, expanded, at);
    if (op->kind == OP_VIEW) {
        at = raise_view(r, op->access.view, at);
        return at ? raise_op(r, op->operands[0], at, true) : NULL;
    }
    const TensorIndex *merged =
        op->kind == OP_RESHAPE && op_adds(op->operands[0]) && is_adjustment(op->operands[0])
            ? raise_split(r, op, at)
            : NULL;
    if (merged)
        return raise_op(r, op->operands[0], merged, true);
    TensorIndex picked;
    if (op->kind == OP_GATHER &&
        range_proves_index(op->operands[1], op->operands[0]->type->dims[0] - 1) &&
        raise_picks(r, op->operands[1], at, &picked)) {
        int rank = op->operands[0]->type->rank;
        TensorIndex *source = arena_array(r->t.arena, TensorIndex, rank);
        for (int i = 0; i < rank; i++)
            source[i] = i ? at[op->type->rank - rank + i] : picked;
        return raise_op(r, op->operands[0], source, true);
    }
    if (op->kind == OP_LOAD && (raiser_has(r, op) || role_is_read_only(op->access.variable->role)))
        return raise_load(r, op, at);
    if (opens(r, op, viewed))
        return raise_elementwise(r, op, at, viewed);
    if (!r->t.nest || !raiser_has(r, op))
        return leaf_of(r, &(Expanded){.array = (Op *)op}, at);
    if (op->kind == OP_FOR)
        return raise_counter(r, op);
    expanded = pointer_map_get(&r->raised, op);
    if (!expanded && can_expand(op->kind)) {
        expanded = expand(r, op);
        *pointer_map_slot(r->t.arena, &r->raised, op) = (void *)expanded;
    }
    return expanded ? leaf_of(r, expanded, at) : NULL;
}

static const Tensor *raise_op(Raiser *r, const Op *op, const TensorIndex *at, bool viewed) {
    const void *key[] = {op, op->type->rank ? at : NULL};
    const Tensor *tensor = map_get(&r->raised, key, sizeof key);
    if (tensor || --r->budget < 0)
        return tensor;
    tensor = raise_anew(r, op, at, viewed);
    *map_slot(r->t.arena, &r->raised, key, sizeof key) = (void *)tensor;
    return tensor;
}

const Tensor *raise_value(Raiser *r, const Op *op, const TensorIndex *at) {
    enum { MOST_OPS = 512 }; // which bounds the recursion too
    int budget = r->budget, own = r->budget = (int)min64(budget, MOST_OPS);
    const Tensor *tensor = raise_op(r, op, at, false);
    r->budget = budget - (own - r->budget);
    return tensor;
}
