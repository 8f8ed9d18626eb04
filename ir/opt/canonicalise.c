// Rebuilds a function through the builder, in one pass from first Op to last. Calls are inlined,
// loads become the values that were stored, and equal values merge, so that straight-line code
// becomes one value graph. eliminate_dead_code() then drops what nothing needs any more.
#include "ir/opt/canonicalise.h"

#include "ir/affine.h"
#include "ir/complex.h"
#include "ir/eval/evaluate.h"
#include "ir/opt/alias.h"
#include "ir/opt/dce.h"
#include "ir/opt/forwarding.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/optimise.h"
#include "ir/opt/returns.h"
#include "ir/opt/simplify.h"
#include "ir/srs.h"
#include "ir/walk.h"
#include "support/integer.h"

// For a call whose arguments turn out to be constants.
enum { FOLD_STEPS = 1 << 18, FOLD_ELEMENTS = 1 << 16 };

// One function that is being built.
typedef struct {
    Optimiser *optimiser;
    Builder builder;
    BlockScope *scope;
    Forwarding forwarding;
    CseTable cse;
    int settled_count; // Ops with a lower id may be in use, so they are merged no more
    Map loaded;        // for each OP_LOAD, the latest KnownStore of its variable at that place
} Canonicaliser;

// One copy of a function's body: the outermost, or a call's. Its tables are by the original's ids.
typedef struct {
    const Function *function;
    Op **values;
    Variable **variables;
    Op **arguments; // the value that a variable always holds, or NULL
} InlineFrame;

static InlineFrame new_instance(Canonicaliser *r, const Function *function, bool inlined) {
    Arena *scratch = &r->optimiser->scratch;
    InlineFrame instance = {function, arena_array(scratch, Op *, function->op_count),
                            arena_array(scratch, Variable *, function->variables.count),
                            arena_array(scratch, Op *, function->variables.count)};
    for (int i = 0; i < function->variables.count; i++) {
        const Variable *old = function->variables.items[i];
        if (!inlined || old->role != ROLE_IN)
            instance.variables[i] =
                build_variable_like(&r->builder, old, inlined ? ROLE_LOCAL : old->role);
    }
    return instance;
}

static Op *translate(const InlineFrame *instance, Op *old) {
    return old->kind == OP_CONSTANT ? old : instance->values[old->id];
}

// If `op` was built just now, an earlier one that does the same takes its place.
static Op *merge(Canonicaliser *r, Op *op, const void *version) {
    Block *block = r->builder.block;
    bool is_new = op->id >= r->settled_count && block->count && vec_last(block) == op;
    r->settled_count = r->builder.function->op_count;
    if (!is_new)
        return op;
    Op *earlier = cse_op(&r->cse, op, version, r->scope);
    block->count -= earlier != op;
    return earlier;
}

// Whether a loop can use a value from outside it without that needing memory.
static bool is_free_in_loops(const Op *value) {
    if (value->kind == OP_VIEW)
        value = value->operands[0];
    return value->kind == OP_CONSTANT || value->type->count == 1 ||
           (value->kind == OP_LOAD && role_is_read_only(value->access.variable->role));
}

static Op *pick(Canonicaliser *r, Op *value, const View *view);

static Op *load(Canonicaliser *r, Variable *variable, const View *view) {
    const KnownStore *fact = forwarding_find(&r->forwarding, variable, view);
    View relative;
    if (fact && fact->value && !variable->packed &&
        (fact->scope->loop == r->scope->loop || is_free_in_loops(fact->value)) &&
        view_within(view, fact->view, variable->type, &relative))
        return pick(r, fact->value, &relative);
    Op *built = build_load(&r->builder, variable, view), *merged = merge(r, built, fact);
    if (!role_is_read_only(variable->role))
        *pointer_map_slot(&r->optimiser->scratch, &r->loaded, merged) =
            (void *)forwarding_latest(&r->forwarding, variable);
    return merged;
}

// Whether loading the same again, here, gives the same.
static bool is_current(const Canonicaliser *r, const Op *value) {
    return value->kind == OP_LOAD && pointer_map_get(&r->loaded, value) ==
                                         forwarding_latest(&r->forwarding, value->access.variable);
}

// A view of a value, taken as near to where its elements come from as can be.
static Op *pick(Canonicaliser *r, Op *value, const View *view) {
    if (view_is_whole(view, value->type))
        return value;
    if (value->kind == OP_VIEW || is_current(r, value)) {
        View composed = build_composed_view(&r->builder, value->access.view, view);
        return value->kind == OP_VIEW ? pick(r, value->operands[0], &composed)
                                      : load(r, value->access.variable, &composed);
    }
    Op draft = {.kind = OP_VIEW, .type = view->type, .operand_count = 1};
    Op *simple = simplify(&r->builder, &draft, &value, view);
    return merge(r, simple ? simple : build_compact_view(&r->builder, value, view), NULL);
}

// `variables` translates those of the blocks, unless it is NULL.
static void forget_stored(Canonicaliser *r, const Op *outer, Variable *const *variables,
                          const Op *cause) {
    each_op_of (op, outer) {
        if (op->kind == OP_STORE || op->kind == OP_SCATTER) {
            Variable *variable = op->access.variable;
            forwarding_forget(&r->forwarding, variables ? variables[variable->id] : variable,
                              cause);
        }
        if (op->kind == OP_EXTERN)
            vec_each (variable, &r->builder.function->variables)
                forwarding_forget(&r->forwarding, *variable, cause);
    }
}

static void canonicalise_block(Canonicaliser *r, const InlineFrame *instance, const Block *block);

static void canonicalise_inside(Canonicaliser *r, const InlineFrame *instance, const Op *old,
                                Op *op, int index) {
    BlockScope *outer = r->scope;
    Block *block = r->builder.block;
    int mark = r->forwarding.changed.count;
    r->scope = arena_new(&r->optimiser->scratch, BlockScope);
    r->scope->loop = op->kind == OP_IF ? outer->loop : r->scope;
    r->builder.block = &op->blocks[index];
    canonicalise_block(r, instance, &old->blocks[index]);
    forwarding_undo(&r->forwarding, mark);
    r->scope->closed = true;
    r->scope = outer;
    r->builder.block = block;
}

static void canonicalise_if(Canonicaliser *r, const InlineFrame *instance, const Op *old,
                            Op *condition) {
    if (condition->range.low == condition->range.high) {
        canonicalise_block(r, instance, &old->blocks[!condition->range.low]);
        return;
    }
    Op *op = build_if(&r->builder, condition);
    canonicalise_inside(r, instance, old, op, 0);
    canonicalise_inside(r, instance, old, op, 1);
    forget_stored(r, op, NULL, op);
}

static void canonicalise_loop(Canonicaliser *r, const InlineFrame *instance, const Op *old,
                              Op *const *bounds) {
    if (old->kind == OP_FOR) {
        Range begin = bounds[0]->range, end = bounds[1]->range;
        if (begin.low >= end.high)
            return;
        // A lone trip needs no loop, unless it has a break or a continue.
        if (begin.high < end.low && end.high - begin.low <= old->step &&
            count_exits(old->blocks) == count_returns(old->blocks)) {
            instance->values[old->id] = bounds[0];
            canonicalise_block(r, instance, &old->blocks[0]);
            return;
        }
    }
    // `for i in top..top + 8` counts from 0, so that its trips are plainly constant.
    int64_t length;
    bool shifts = old->kind == OP_FOR && bounds[0]->kind != OP_CONSTANT &&
                  affine_difference(bounds[1], bounds[0], &length) && length > 0 &&
                  length <= INT32_MAX - max64(bounds[0]->range.high, 0);
    Builder inside = r->builder;
    Op *op = shifts ? build_for(&inside, build_i32(inside.ir, 0), build_i32(inside.ir, length),
                                old->step)
                    : build_like(&inside, old, bounds, NULL, NULL);
    inside.block = &op->blocks[0];
    instance->values[old->id] = shifts ? build_binary(&inside, OP_ADD, bounds[0], op) : op;
    forget_stored(r, old, instance->variables, op);
    canonicalise_inside(r, instance, old, op, 0);
}

// NULL unless the arguments are constants and the call is quick and silent.
static Op *fold_call(Canonicaliser *r, const Op *call, Op *const *arguments) {
    if (function_is_observed(call->callee))
        return NULL;
    const Constant *result,
        **constants = arena_array(&r->optimiser->scratch, const Constant *, call->operand_count);
    for (int i = 0; i < call->operand_count; i++) {
        if (arguments[i]->kind != OP_CONSTANT)
            return NULL;
        constants[i] = arguments[i]->constant;
    }
    Evaluation evaluation = {
        .steps_left = FOLD_STEPS, .max_elements = FOLD_ELEMENTS, .replaces_code = true};
    Ir *ir = r->builder.ir;
    return evaluate_call(ir, call->callee, constants, &result, &evaluation) == EVALUATION_DONE
               ? build_constant(ir, result)
               : NULL;
}

static const Function *without_returns(Optimiser *o, const Function *callee) {
    Function *copy = pointer_map_get(&o->structured, callee);
    if (!copy) {
        copy = canonicalise_function(o, callee, NULL);
        remove_returns(o->ir, copy);
        *pointer_map_slot(&o->scratch, &o->structured, callee) = copy;
    }
    return copy;
}

static Op *canonicalise_call(Canonicaliser *r, const InlineFrame *caller, const Op *old,
                             Op *const *arguments) {
    const Function *callee = old->callee;
    Op *folded = fold_call(r, old, arguments);
    if (folded)
        return folded;
    if (!should_inline(&r->optimiser->inlining, caller->function, callee)) {
        Op *call = build_call(&r->builder, optimised_callee(r->optimiser, callee), arguments);
        if (!function_is_observed(callee))
            return merge(r, call, NULL);
        // Nor may it be merged later, as what `call + 0` simplifies to.
        r->settled_count = r->builder.function->op_count;
        return call;
    }
    bool returns_early = count_returns(&callee->body);
    callee = returns_early ? without_returns(r->optimiser, callee) : callee;
    InlineFrame instance = new_instance(r, callee, true);
    Variable *result = instance.variables[function_result(callee)->id];
    // It shows that no call sees the result of the one before.
    if (returns_early)
        build_store(&r->builder, result, NULL, build_zeros(r->builder.ir, result->type));
    for (int i = 0; i < callee->interface_count; i++)
        if (callee->variables.items[i]->role == ROLE_IN)
            instance.arguments[i] = *arguments++;
    canonicalise_block(r, &instance, &callee->body);
    View whole = view_whole(old->type);
    return load(r, result, &whole);
}

// Some channels of many narrow pixels.
static bool takes_channels(const View *view, const Type *source) {
    enum { MOST_CHANNELS = 4, LEAST_PIXELS = 32 };
    int last = view->type->rank - 1;
    if (last < 1 || view->axes[source->rank - 1].axis != last || element_bytes(source->element) > 2)
        return false;
    int64_t channels = source->dims[source->rank - 1];
    return channels <= MOST_CHANNELS && view->type->dims[last] < channels &&
           view->type->dims[last - 1] >= LEAST_PIXELS;
}

static void canonicalise_statement(Canonicaliser *r, const Op *old, Op *const *operands,
                                   Variable *variable, const View *view) {
    Block *block = r->builder.block;
    int count = block->count;
    // Stores of one channel each share a nest with those of the others, and so fill whole vectors.
    if (old->kind == OP_STORE && takes_channels(view, variable->type)) {
        int last = view->type->rank - 1;
        for (int64_t i = 0; i < view->type->dims[last]; i++) {
            View channel = view_index(r->builder.ir, view->type, last, i);
            View place = build_composed_view(&r->builder, view, &channel);
            place = build_normal_view(&r->builder, &place, variable->type);
            canonicalise_statement(r, old, (Op *[]){pick(r, operands[0], &channel)}, variable,
                                   &place);
        }
        return;
    }
    Op *inverse = old->kind == OP_SCATTER
                      ? inverse_permutation(r->builder.ir, operands[1], view->type->dims[0])
                      : NULL;
    if (inverse) {
        Op *gathered[] = {operands[0], inverse};
        Op *value =
            simplify(&r->builder, &(Op){.kind = OP_GATHER, .type = view->type, .operand_count = 2},
                     gathered, NULL);
        value = value ? value : build_gather(&r->builder, operands[0], inverse);
        canonicalise_statement(r, &(Op){.kind = OP_STORE}, &value, variable, view);
        return;
    }
    if (old->kind == OP_STORE && is_current(r, operands[0]) &&
        operands[0]->access.variable == variable && view_equal(operands[0]->access.view, view))
        return;
    build_like(&r->builder, old, operands, variable, view);
    if (block->count == count)
        return;
    Op *op = vec_last(block);
    if (op->kind == OP_STORE || op->kind == OP_SCATTER)
        forwarding_store(&r->forwarding, op, r->scope);
    else if (op->kind == OP_CHECK_INDEX || op->kind == OP_ASSERT)
        merge(r, op, NULL);
    else
        forget_stored(r, op, NULL, op);
}

// What broadcasts to `value`, with none of the repeats.
static Op *unrepeated(Canonicaliser *r, Op *value) {
    int64_t strides[MAX_RANK] = {0};
    if (op_has_view(value->kind))
        view_strides(value->access.view, op_view_source(value), strides);
    else if (!op_is_uniform(value))
        return value;
    Type shape = {0};
    View view = {.source_rank = value->type->rank};
    for (int axis = 0; axis < view.source_rank; axis++) {
        view.axes[axis] =
            (ViewAxis){.step = strides[axis] != 0, .axis = strides[axis] ? shape.rank : -1};
        if (strides[axis] || shape.rank)
            shape.dims[shape.rank++] = strides[axis] ? value->type->dims[axis] : 1;
    }
    view.type = type_array(r->builder.ir, value->type->element, shape.rank, shape.dims);
    return pick(r, value, &view);
}

// The elements of the array that a value is picked from.
static int64_t source_count(const Op *value) {
    while (value->kind == OP_VIEW || value->kind == OP_CONVERT)
        value = value->operands[0];
    return (value->kind == OP_LOAD ? value->access.variable->type : value->type)->count;
}

// A CPU has no instruction for `srs` or for a complex product, and their parts can be narrowed and
// merged like any others. The last operand takes the most work, which is done before it is
// repeated.
static Op *lower(Canonicaliser *r, const Op *old, Op *const *operands) {
    Op *own[3] = {0};
    int last = old->operand_count - 1;
    for (int i = 0; i <= last; i++)
        own[i] = operands[i];
    // So that should be the taps, wherever the order of the factors changes no bit.
    if (op_is_complex(old->kind) &&
        (old->kind == OP_COMPLEX_MUL || !element_is_float(old->type->element)) &&
        source_count(operands[last - 1]) < source_count(operands[last])) {
        own[last - 1] = operands[last];
        own[last] = operands[last - 1];
    }
    own[last] = unrepeated(r, own[last]);
    r->optimiser->has_lowered = true;
    return old->kind == OP_SRS
               ? build_lowered_srs(&r->builder, old, own[0], own[1])
               : build_lowered_complex(&r->builder, old->kind, own, r->optimiser->unit.fuses);
}

// NULL for a statement.
static Op *canonicalise_op(Canonicaliser *r, const InlineFrame *instance, const Op *old,
                           Op *const *operands) {
    View translated;
    const View *view = NULL;
    if (op_has_view(old->kind)) {
        translated = *old->access.view;
        for (int axis = 0; axis < translated.source_rank; axis++)
            if (translated.axes[axis].start)
                translated.axes[axis].start = translate(instance, translated.axes[axis].start);
        translated = build_normal_view(&r->builder, &translated, op_view_source(old));
        view = &translated;
    }
    if (old->kind == OP_VIEW)
        return pick(r, operands[0], view);
    Variable *variable = NULL;
    if (view || old->kind == OP_PHASE)
        variable = instance->variables[old->access.variable->id];

    if (old->kind == OP_LOAD) {
        Op *argument = instance->arguments[old->access.variable->id];
        return argument ? pick(r, argument, view) : load(r, variable, view);
    }
    if (old->kind == OP_CALL)
        return canonicalise_call(r, instance, old, operands);
    if (r->optimiser->unit.registers && (old->kind == OP_SRS || op_is_complex(old->kind)))
        return lower(r, old, operands);
    if (op_uses_stream(old->kind))
        return build_like(&r->builder, old, operands, NULL, NULL);
    if (!op_is_statement(old->kind)) {
        Op *simple = simplify(&r->builder, old, operands, NULL);
        return merge(r, simple ? simple : build_like(&r->builder, old, operands, variable, NULL),
                     NULL);
    }
    if (old->kind == OP_IF)
        canonicalise_if(r, instance, old, operands[0]);
    else if (old->kind == OP_FOR || old->kind == OP_LOOP)
        canonicalise_loop(r, instance, old, operands);
    else
        canonicalise_statement(r, old, operands, variable, view);
    return NULL;
}

static void canonicalise_block(Canonicaliser *r, const InlineFrame *instance, const Block *block) {
    for (int at = 0; at < block->count && !block_jumps(r->builder.block); at++) {
        const Op *old = block->items[at];
        Op **operands = arena_array(&r->optimiser->scratch, Op *, old->operand_count);
        for (int i = 0; i < old->operand_count; i++)
            operands[i] = translate(instance, old->operands[i]);
        r->builder.span = old->span;
        Op *value = canonicalise_op(r, instance, old, operands);
        if (value)
            instance->values[old->id] = simplify_by_range(r->builder.ir, value);
    }
}

Function *canonicalise_function(Optimiser *o, const Function *function,
                                const Constant *const *known) {
    Canonicaliser r = {.optimiser = o,
                       .builder = build_function(o->ir, function->name, function->span),
                       .scope = arena_new(&o->scratch, BlockScope),
                       .forwarding = {.arena = &o->scratch},
                       .cse = {.arena = &o->scratch}};
    InlineFrame instance = new_instance(&r, function, false);
    for (int i = 0; known && i < function->interface_count; i++)
        if (known[i])
            instance.arguments[i] = build_constant(o->ir, known[i]);
    canonicalise_block(&r, &instance, &function->body);
    eliminate_dead_code(r.builder.function);
    return r.builder.function;
}
