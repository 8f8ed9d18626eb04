// Distributes a loop nest: each sum and each store that can be done for all trips at once becomes
// array statements before the nest, in their order. What can't, such as a branch on a result, stays
// in the loops, and fetches its values from those arrays.
//
// A nest with guards, or with bounds that move, is first tried with each statement's domain. Then
// all of it must move, since its checks are dropped.
//
// The statements are built on trial. They are kept if a contraction among them gains; otherwise the
// nests inside are tried in turn.
#include "ir/opt/contraction/contract.h"

#include "ir/copy.h"
#include "ir/opt/contraction/contract_internal.h"
#include "ir/opt/dce.h"
#include "ir/opt/rewrite.h"
#include "ir/walk.h"
#include "support/integer.h"

enum { FEW_ELEMENTS = 1 << 16 };

// The one statement of a loop, if that is a loop and the rest is arithmetic; else NULL.
static const Op *lone_loop(const Op *loop) {
    const Block *body = &loop->blocks[0];
    for (int i = 0; i < body->count - 1; i++)
        if (!op_is_elementwise(body->items[i]->kind))
            return NULL;
    return body->count && vec_last(body)->kind == OP_FOR ? vec_last(body) : NULL;
}

// What multiplies the counter of `loop` in a value that depends on nothing else, and the value in
// the first trip.
static bool follows_counter(const Op *value, const Op *loop, int64_t *scale, int64_t *first) {
    Affine sum = affine_of(value);
    *scale = sum.count ? sum.terms[0].scale : 0;
    *first = sum.offset + *scale * loop->range.low;
    return !sum.count || (sum.count == 1 && sum.terms[0].value == loop);
}

// The one axis of `for first in 0..N step 16` and, somewhere inside it, of
// `for i in first..min(first + 16, N)` or `for u in 0..min(16, N - first)`. It has no loop if there
// are no such tiles.
static TensorAxis tiled_axis(const Op *tiler) {
    for (const Op *loop = tiler; constant_trips(tiler) && (loop = lone_loop(loop));) {
        const Op *begin = loop->operands[0], *end = loop->operands[1];
        for (int side = 0; loop->step == 1 && end->kind == OP_MIN && side < 2; side++) {
            int64_t length, rise, fall, first, limit;
            if (!affine_difference(end->operands[side], begin, &length) || length < 1 ||
                !follows_counter(begin, tiler, &rise, &first) ||
                !follows_counter(end->operands[!side], tiler, &fall, &limit) || (rise && fall) ||
                (rise - fall) * tiler->step != length || first != loop->range.low ||
                limit - first < 2)
                continue;
            return (TensorAxis){min64(limit - first, constant_trips(tiler) * length), loop,
                                .tiler = fall ? tiler : NULL, .tile_scale = -fall};
        }
    }
    return (TensorAxis){0};
}

static TensorAxis *add_axis(Raiser *r, const Op *loop, int64_t length) {
    TensorAxis *axis = length <= INT32_MAX ? axis_new(&r->t, length) : NULL;
    if (axis)
        axis->loop = loop;
    r->t.outermost = r->t.outermost ? r->t.outermost : loop;
    return *pointer_map_slot(r->t.arena, &r->loop_axes, loop) = axis;
}

// Gives an axis to each loop whose body runs a constant number of times. With domains, so it does
// for all that a counter may be, and it says whether the nest has any use for them.
static bool add_loop_axes(Distribution *d, const Op *op) {
    Raiser *r = &d->r;
    TensorAxis tiled = r->takes_domains ? tiled_axis(op) : (TensorAxis){0};
    bool is_irregular = tiled.loop || op->kind == OP_IF || pointer_map_get(&r->loop_axes, op);
    if (tiled.length > 1 && tiled.length <= INT32_MAX) {
        *pointer_map_slot(r->t.arena, &d->tilers, op) = d;
        *add_axis(r, tiled.loop, tiled.length) = tiled;
    } else if (constant_trips(op)) {
        if (!add_axis(r, op, constant_trips(op)))
            return false;
    } else if (!r->takes_domains) {
        return false;
    } else if (op->kind == OP_FOR && op->step == 1 && !is_irregular) {
        TensorAxis *axis = add_axis(r, op, op->range.high - op->range.low + 1);
        if (axis)
            is_irregular = axis->is_bounded = true;
    }
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            is_irregular |= add_loop_axes(d, *inner);
    return is_irregular;
}

// What remains of the nest, seen from its end.
typedef struct {
    Map needed; // Ops
    Map stored; // the Variables with a store that has moved, from later on
} Remainder;

// Whether a load that remains would now see a store that used to follow it.
static bool sees_too_much(Distribution *d, Remainder *rest, const Op *op) {
    Arena *arena = d->r.t.arena;
    for (int i = op_block_count(op) - 1; i >= 0; i--)
        for (int at = op->blocks[i].count - 1; at >= 0; at--)
            if (sees_too_much(d, rest, op->blocks[i].items[at]))
                return true;
    if (pointer_map_get(&d->moved, op)) {
        *pointer_map_slot(arena, &rest->stored, op->access.variable) = d;
        return false;
    }
    if (!op_has_effect(op) &&
        (!pointer_map_get(&rest->needed, op) || pointer_map_get(&d->r.expanded, op)))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        *pointer_map_slot(arena, &rest->needed, op->operands[i]) = d;
    return op->kind == OP_LOAD && pointer_map_get(&rest->stored, op->access.variable);
}

// The same elements in the current trip's part of what is expanded.
static View view_of_trip(const Expanded *expanded, const View *own) {
    int loops = expanded->loops.count;
    View view = {own->type, loops + own->source_rank, {{0}}};
    for (int i = 0; i < view.source_rank; i++)
        view.axes[i] = i < loops ? (ViewAxis){expanded->loops.items[i]->position, .axis = -1}
                                 : own->axes[i - loops];
    return view;
}

// In the copy of what remains, loops count along their axes, and values come from their arrays.
static bool fetch_moved(Builder *builder, Copies *copies, const Op *op) {
    const Distribution *d = copies->context;
    const Variable *variable = op_variable(op);
    const Expanded *expanded =
        pointer_map_get(&d->r.expanded, variable ? (const void *)variable : op);
    TensorAxis *axis = pointer_map_get(&d->r.loop_axes, op);
    if (pointer_map_get(&d->moved, op))
        return true;
    if (axis) {
        Builder inside = *builder;
        axis->position = build_convert(&inside, ELEMENT_I64, enter_count(&inside, axis->length));
        Op *moved = build_binary(&inside, OP_MUL, axis->position, build_i64(inside.ir, op->step));
        moved = build_binary(&inside, OP_ADD, moved,
                             build_convert(&inside, ELEMENT_I64, op->operands[0]));
        copies_set(copies, op, build_convert(&inside, ELEMENT_I32, moved));
        copy_block(&inside, copies, op->blocks);
    } else if (expanded) {
        View view = variable ? copy_view(copies, op->access.view) : view_whole(op->type);
        view = view_of_trip(expanded, &view);
        Op *operands[2] = {0};
        for (int i = 0; i < op->operand_count && i < COUNT_OF(operands); i++)
            operands[i] = copies_get(copies, op->operands[i]);
        copies_set(copies, op,
                   variable ? build_like(builder, op, operands, expanded->variable, &view)
                            : build_view(builder, expanded->array, &view));
    }
    return axis || expanded;
}

// A quick test, which spares most nests the trial.
static bool may_contract(const Raiser *r, const Op *loop) {
    each_op (op, loop->blocks)
        if (op->kind == OP_STORE ? op_adds(op->operands[0]) : is_long_sum(r, op))
            return true;
    return false;
}

static bool distribute(Distribution *d, const Op *loop) {
    Raiser *r = &d->r;
    r->first = loop->id;
    if (constant_trips(loop) < 2 || !may_contract(r, loop))
        return false;
    // All trips read their factors at once, so each must be sure to run.
    const LoopAnalysis *nest = r->t.nest = analyse_loop(r->t.arena, loop);
    if ((nest->may_stop && !r->takes_domains) || nest->jumps || nest->calls_c ||
        add_loop_axes(d, loop) != r->takes_domains)
        return false;
    move_within(d, loop);
    if (d->overflows_cache)
        return false;
    if (r->takes_domains)
        return d->gains && !d->staying;
    if (!d->gains || (d->staying && !d->gains_in_part) || sees_too_much(d, &(Remainder){0}, loop))
        return false;
    copy_whole(&r->t.builder, &(Copies){r->t.arena, .rewrite = fetch_moved, d}, loop);
    return true;
}

// A sum in straight-line code becomes a reshape of what replaces it.
static bool replace_sum(Distribution *d, Op *op) {
    const Expanded *expanded = is_long_sum(&d->r, op) ? move_sum(d, op) : NULL;
    if (!expanded)
        return false;
    rewrite_as(d->r.t.builder.ir, op, expanded->array);
    vec_push(d->r.t.builder.ir->arena, d->r.t.builder.block, op);
    return true;
}

// Builds what replaces `op`, which follows the Ops from `first` on in straight-line code.
static bool try_op(const ContractionPass *pass, Op *op, int first, bool takes_domains,
                   Block *built) {
    Arena arena = {0};
    Distribution d = {.pass = pass,
                      .r = {.t = {&arena, .builder = pass->builder,
                                  .regroups_floats = pass->unit.regroups_floats},
                            .uses = pass->uses,
                            .first = first,
                            .end = pass->op_count,
                            .most_elements = pass->most_elements,
                            .accesses = pass->accesses,
                            .takes_domains = takes_domains}};
    *built = (Block){0};
    d.r.t.builder.block = built;
    bool replaced = op->kind == OP_FOR ? distribute(&d, op) : replace_sum(&d, op);
    arena_free(&arena);
    return replaced;
}

static bool rewrite_block(const ContractionPass *pass, Block *block) {
    Block old = *block;
    *block = (Block){0};
    bool changed = false;
    int first = old.count ? old.items[0]->id : 0;
    for (int at = 0; at < old.count; at++) {
        Op *op = old.items[at];
        Block built;
        bool replaced = (op->kind == OP_FOR && try_op(pass, op, first, true, &built)) ||
                        try_op(pass, op, first, false, &built);
        for (int i = 0; i < op_block_count(op) && !replaced; i++)
            changed |= rewrite_block(pass, &op->blocks[i]);
        for (int i = 0; i < (replaced ? built.count : 1); i++)
            vec_push(pass->builder.ir->arena, block, replaced ? built.items[i] : op);
        changed |= replaced;
        if (op_is_statement(op->kind) && at + 1 < old.count)
            first = old.items[at + 1]->id;
    }
    return changed;
}

bool rewrite_contractions(Ir *ir, Function *function, VectorUnit unit) {
    ContractionPass pass = {.builder = {.ir = ir, .function = function},
                            .unit = unit,
                            .op_count = function->op_count,
                            .variable_count = function->variables.count,
                            .most_elements = FEW_ELEMENTS};
    pass.uses = count_uses(&pass.arena, function);
    pass.accesses = count_accesses(&pass.arena, function);
    pass.loads = arena_array(&pass.arena, int, function->variables.count);
    each_op (op, &function->body)
        if (op->kind == OP_LOAD)
            pass.loads[op->access.variable->id]++;
    // Loops that only reduce their sums further may have far more than memory should hold.
    vec_each (variable, &function->variables)
        pass.most_elements = max64(pass.most_elements, (*variable)->type->count);
    bool changed = rewrite_block(&pass, &function->body);
    arena_free(&pass.arena);
    if (!changed && function->op_count > pass.op_count)
        eliminate_dead_code(function); // the variables and the ids that the trials used
    return changed;
}
