// A stencil that guards its borders with `if i > 0` has index checks that keep it from being
// vectorised. In each part the counter's range settles the tests, and in the long middle part the
// checks too. A test with an inner counter in it, as `i + k > 2` has, is open for a few trips.
#include "ir/opt/loop/split.h"

#include "ir/copy.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"
#include "ir/walk.h"
#include "support/integer.h"

#include <stdlib.h>

enum { MOST_TILED_OPS = 512 };
enum { LEAST_TRIPS = 32, MOST_CUTS = 32, MOST_PARTS = 8, MOST_OPS = 4096, FEW_ELEMENTS = 16 };

typedef struct {
    const Op *loop;
    bool at_clamps;
    int64_t begin, trips;
    int64_t cuts[MOST_CUTS + 2]; // the trips that begin a part, rising
    int count;
    int64_t ops;
} Splitter;

static bool add_cut(Splitter *s, int64_t trip) {
    int at = 0;
    while (at < s->count && s->cuts[at] < trip)
        at++;
    if (trip <= 0 || trip >= s->trips || (at < s->count && s->cuts[at] == trip))
        return true;
    for (int i = s->count++; i > at; i--)
        s->cuts[i] = s->cuts[i - 1];
    s->cuts[at] = trip;
    return s->count < MOST_CUTS;
}

// Cuts where `first + trip * step <= 0` changes.
static bool cut_at_zero(Splitter *s, int64_t first, int64_t step) {
    return add_cut(s, step > 0 ? floor_divide(-first, step) + 1 : ceil_divide(first, -step));
}

static bool cut_at_test(Splitter *s, const Op *test) {
    enum { OPEN_SHARE = 4 };
    const Type *type = test->operands[0]->type;
    if (type->rank || !element_is_integer(type->element))
        return true;
    Affine difference = affine_of(test->operands[0]);
    Affine right = affine_of(test->kind == OP_ABS ? NULL : test->operands[1]);
    if (!affine_add(&difference, &right, -1) || difference.offset != (int32_t)difference.offset)
        return true;
    Range first = {difference.offset, difference.offset};
    int64_t step = 0;
    for (const AffineTerm *term = difference.terms; term < difference.terms + difference.count;
         term++) {
        Range range = term->value == s->loop ? (Range){s->begin, s->begin} : term->value->range;
        if (term->scale != (int16_t)term->scale || range.low < INT32_MIN || range.high > INT32_MAX)
            return true;
        step += term->value == s->loop ? term->scale * s->loop->step : 0;
        first.low += term->scale * (term->scale > 0 ? range.low : range.high);
        first.high += term->scale * (term->scale > 0 ? range.high : range.low);
    }
    if (!step || (first.high - first.low) / llabs(step) > s->trips / OPEN_SHARE)
        return true;
    // Where the two are equal, either will do for a clamp.
    bool is_clamp = test->kind < OP_EQ || test->kind > OP_LE;
    return cut_at_zero(s, first.low + (is_clamp || test->kind != OP_LE), step) &&
           cut_at_zero(s, first.high + (test->kind == OP_LT), step);
}

static bool find_cuts(Splitter *s, const Block *block) {
    each_op (op, block) {
        s->ops++;
        if (op->kind > OP_FOR || (op->type && op->type->count > FEW_ELEMENTS))
            return false;
        bool clamps = op->kind == OP_MIN || op->kind == OP_MAX || op->kind == OP_ABS;
        if (((op->kind >= OP_EQ && op->kind <= OP_LE) || (clamps && s->at_clamps)) &&
            !cut_at_test(s, op))
            return false;
    }
    return true;
}

// If one part has most of the trips, those before it stay together, and so do those after it.
static void keep_middle(Splitter *s) {
    for (int part = 0; part <= s->count; part++) {
        int64_t begin = part ? s->cuts[part - 1] : 0,
                end = part < s->count ? s->cuts[part] : s->trips;
        if (2 * (end - begin) > s->trips) {
            s->count = 0;
            add_cut(s, begin);
            add_cut(s, end);
            return;
        }
    }
}

static void build_parts(Arena *arena, Builder builder, const Splitter *s) {
    const Op *loop = s->loop;
    Op *begin = loop->operands[0];
    builder.span = loop->span;
    for (int part = 0; part <= s->count; part++) {
        Op *cut = part == s->count ? loop->operands[1]
                                   : build_i32(builder.ir, s->begin + s->cuts[part] * loop->step);
        Builder inside = builder;
        Copies copies = {.arena = arena};
        copies_set(&copies, loop, enter_for(&inside, begin, cut, loop->step));
        copy_block(&inside, &copies, &loop->blocks[0]);
        begin = cut;
    }
}

bool split_loop(Arena *arena, Builder builder, const Op *loop, bool at_clamps) {
    Splitter s = {.loop = loop,
                  .at_clamps = at_clamps,
                  .begin = loop->range.low,
                  .trips = constant_trips(loop)};
    if (s.trips < LEAST_TRIPS || !find_cuts(&s, &loop->blocks[0]) || !s.count)
        return false;
    keep_middle(&s);
    if (s.count >= MOST_PARTS || s.ops * (s.count + 1) > MOST_OPS)
        return false;
    build_parts(arena, builder, &s);
    return true;
}

bool split_rows(Arena *arena, Builder builder, const Op *loop) {
    const Op *row = constant_trips(loop) ? lone_statement(&loop->blocks[0]) : NULL;
    return row && constant_trips(row) >= LEAST_TRIPS && analyse_loop(arena, row)->may_stop &&
           split_loop(arena, builder, loop, false);
}

static void find_tile_ends(Splitter *s, const Block *block) {
    each_op (op, block) {
        s->ops++;
        if (op->kind == OP_FOR && op->operands[1]->kind == OP_MIN && s->count < 2)
            cut_at_test(s, &(Op){.kind = OP_LE, .operands = op->operands[1]->operands});
    }
}

static bool split_if_ragged(Rewriting *rewriting, Op *op) {
    rewrite_inside(rewriting, op);
    Splitter s = {.loop = op, .trips = constant_trips(op)};
    if (s.trips < 2)
        return false;
    s.begin = op->range.low;
    find_tile_ends(&s, &op->blocks[0]);
    bool splits = s.count == 1 && s.cuts[0] == s.trips - 1 && s.ops <= MOST_TILED_OPS;
    if (!splits)
        return false;
    build_parts(rewriting->arena, rewriting->builder, &s);
    return true;
}

bool split_ragged_tiles(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, split_if_ragged, NULL);
}

// Whether a statement stores elements that outlast a trip, and are the same in each.
static bool stores_sums(Arena *arena, const LoopAnalysis *loop, const Op *op) {
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            if (stores_sums(arena, loop, *inner))
                return true;
    for (int i = 1; op->kind == OP_STORE && i < op->operand_count; i++) {
        IndexMovement movement = loop_index_movement(loop, op->operands[i]);
        if (movement.rest == VARIANCE_VARYING || movement_step(&movement, loop->loop))
            return false;
    }
    return op->kind == OP_STORE && (op->access.variable->role != ROLE_LOCAL ||
                                    !trips_write_first(arena, loop->loop, op->access.variable));
}

// Whether the block multiplies anything but indices.
static bool find_end_tests(Arena *arena, Splitter *s, const Block *block) {
    bool multiplies = false;
    each_op (op, block) {
        const Op *choice = op->kind == OP_STORE ? op->operands[0] : op;
        const Op *test = op->kind == OP_IF || (op != choice && choice->kind == OP_SELECT)
                             ? choice->operands[0]
                             : op;
        if (test != op && test->kind >= OP_EQ && test->kind <= OP_LE && s->count <= 2 &&
            s->ops <= MOST_TILED_OPS &&
            test->operands[test->operands[0]->kind == OP_CONSTANT] == s->loop &&
            stores_sums(arena, analyse_loop(arena, s->loop), op))
            cut_at_test(s, test);
        multiplies |= op->kind == OP_MAC || op->kind == OP_MSC || op->kind == OP_MMUL ||
                      op_is_complex(op->kind) ||
                      (op->kind == OP_MUL && op->operands[0]->kind != OP_FOR &&
                       op->operands[1]->kind != OP_FOR);
        s->ops += op->kind >= OP_BREAK ? MOST_TILED_OPS + 1 : 1;
    }
    return multiplies;
}

static bool peel_if_tested(Rewriting *rewriting, Op *op) {
    Splitter s = {.loop = op, .begin = op->range.low, .trips = constant_trips(op)};
    if (rewrite_inside(rewriting, op) || s.trips < 2)
        return false;
    bool peels =
        find_end_tests(rewriting->arena, &s, &op->blocks[0]) && s.count && s.ops <= MOST_TILED_OPS;
    for (int i = 0; i < s.count; i++)
        peels &= s.cuts[i] == 1 || s.cuts[i] == s.trips - 1;
    if (peels)
        build_parts(rewriting->arena, rewriting->builder, &s);
    return peels;
}

bool peel_sums(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, peel_if_tested, NULL);
}
