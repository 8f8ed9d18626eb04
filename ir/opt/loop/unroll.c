// Three kinds of loop gain. A short one over scalars, such as a stencil's taps, leaves the loop
// around it simple enough to vectorise. One that keeps updating an array too large for registers
// would load and store all of it in each trip; written out, it does so once for many trips. And
// where each trip adds one term to integers, the code generator can then pair their products.
#include "ir/opt/loop/unroll.h"

#include "ir/copy.h"
#include "ir/opt/alias.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/loop/register_block_analysis.h"
#include "ir/opt/recurrence/rows.h"
#include "ir/opt/rewrite.h"
#include "support/integer.h"

enum {
    MOST_SCALAR_TRIPS = 9,
    MOST_OPS = 640,
    FEW_ELEMENTS = 4,
    VECTOR_BYTES = 64,
    REGISTER_BYTES = 1024,
    ONE_TERM_OPS = 24,
    MOST_ARRAY_TRIPS = 16,
    MOST_CASES = 4,
    SMALL_BODY_OPS = 12,
    SMALL_GROUP_TRIPS = 8,
    SHORT_BODY_OPS = 16,
    SHORT_TRIPS = 16,
};

typedef struct {
    int64_t ops, products, stores;
    bool plain;    // no jumps, loops or calls, and nothing that is long when it is written out
    bool straight; // no branches or checks
    bool scalar, has_floats;
    bool accumulates; // into an array that is too large for registers
    bool regroups;    // it adds one term to a vector of integers
} LoopBody;

static bool is_loaded(const Block *block, const Op *store) {
    vec_each (op, block)
        if ((*op)->kind == OP_LOAD && (*op)->access.variable == store->access.variable &&
            view_equal((*op)->access.view, store->access.view))
            return true;
    return false;
}

// If it is read at other places too, as by a stencil, trips that are written out don't join.
static bool is_only_updated(const LoopAnalysis *loop, const Op *store) {
    vec_each (access, &loop_accesses(loop, store->access.variable)->accesses)
        if (!view_equal((*access)->access.view, store->access.view) &&
            !views_disjoint((*access)->access.view, store->access.view))
            return false;
    return true;
}

// The side of a branch that ends in a break, if it is the only one. Otherwise -1.
static int breaking_side(const Op *op) {
    bool breaks[2] = {0};
    for (int side = 0; op->kind == OP_IF && side < 2; side++)
        breaks[side] = op->blocks[side].count && vec_last(&op->blocks[side])->kind == OP_BREAK;
    return breaks[0] == breaks[1] ? -1 : breaks[1];
}

// Whether its trips are few, and constant once the loops around it are written out.
static bool is_triangular(const LoopAnalysis *analysis, const Op *inner) {
    for (int i = 0; i < 2; i++) {
        Affine bound = affine_of(inner->operands[i]);
        for (const AffineTerm *term = bound.terms; term < bound.terms + bound.count; term++)
            if (term->value->kind != OP_FOR || !loop_contains(analysis, term->value))
                return false;
    }
    return !constant_trips(inner) &&
           inner->range.high - inner->range.low < MOST_SCALAR_TRIPS * inner->step;
}

static void analyse_block(const LoopAnalysis *loop, const Block *block, LoopBody *body) {
    body->ops += block->count;
    vec_each (item, block) {
        const Op *op = *item;
        if (op->kind == OP_STORE) {
            const Type *type = op->access.view->type;
            body->stores++;
            body->scalar &= type->count <= FEW_ELEMENTS;
            bool accumulates = loop_view_is_fixed(loop, op->access.view) && is_loaded(block, op);
            body->accumulates |= accumulates && type_bytes(type) > REGISTER_BYTES &&
                                 !op->access.variable->packed && is_only_updated(loop, op);
            body->regroups |= accumulates && type->element == ELEMENT_I32 &&
                              type_bytes(type) >= VECTOR_BYTES && block->count <= ONE_TERM_OPS;
        } else if (op->kind == OP_IF || op->kind == OP_CHECK_INDEX) {
            body->straight = false;
            for (int i = 0; i < op_block_count(op); i++)
                analyse_block(loop, &op->blocks[i], body);
        } else if (op->kind == OP_FOR && is_triangular(loop, op)) {
            int64_t before = body->ops;
            body->straight = false;
            analyse_block(loop, &op->blocks[0], body);
            body->ops += (body->ops - before) * ((op->range.high - op->range.low) / op->step) / 2;
            body->plain &= body->ops <= MOST_OPS;
            body->ops = min64(body->ops, MOST_OPS);
        } else if (op->kind == OP_BREAK) {
            const Op *branch = loop_parent(loop, op);
            body->plain &= loop_parent(loop, branch) == loop->loop && breaking_side(branch) >= 0;
        } else if (op_is_statement(op->kind) || op->kind == OP_MMUL || op->kind == OP_CALL ||
                   op_is_math(op->kind)) {
            body->plain = false;
        } else {
            body->scalar &= op->type->count <= FEW_ELEMENTS;
            body->products += op_multiplies_arrays(op);
            body->has_floats |= element_is_float(op->type->element);
        }
    }
}

static void build_trips(Builder builder, Copies *copies, const Op *loop, Op *first, int64_t trips);

// A copy, in which the loops whose bounds have become constant are written out too. After a branch
// that breaks, the builder goes on in its other side.
static void build_trip(Builder *builder, Copies *copies, const Block *block) {
    vec_each (item, block) {
        const Op *op = *item;
        if (op->kind == OP_BREAK)
            return;
        if (op->kind == OP_FOR && !constant_trips(op)) {
            Op *begin = copies_get(copies, op->operands[0]),
               *end = copies_get(copies, op->operands[1]);
            int64_t trips = ceil_divide(end->range.low - begin->range.low, op->step);
            if (begin->kind == OP_CONSTANT && end->kind == OP_CONSTANT &&
                trips <= MOST_SCALAR_TRIPS) {
                build_trips(*builder, copies, op, begin, trips);
                continue;
            }
        }
        Op *copy = copy_op(builder, copies, op);
        Builder inside[2] = {*builder, *builder};
        for (int i = 0; i < op_block_count(op); i++) {
            inside[i].block = &copy->blocks[i];
            build_trip(&inside[i], copies, &op->blocks[i]);
        }
        if (breaking_side(op) >= 0)
            *builder = inside[!breaking_side(op)];
    }
}

static void build_trips(Builder builder, Copies *copies, const Op *loop, Op *first, int64_t trips) {
    for (int64_t trip = 0; trip < trips; trip++) {
        copy_counter(&builder, copies, loop, first, build_i32(builder.ir, trip));
        build_trip(&builder, copies, &loop->blocks[0]);
    }
}

static void build_groups(Arena *arena, Builder builder, const Op *loop, int64_t group) {
    Ir *ir = builder.ir;
    Op *begin = loop->operands[0];
    int64_t trips = constant_trips(loop);
    int64_t rest = begin->range.low + trips / group * group * loop->step;
    builder.span = loop->span;
    Builder inside = builder;
    Op *groups =
        enter_for(&inside, begin, build_i32(ir, rest - group * loop->step + 1), group * loop->step);
    build_trips(inside, &(Copies){.arena = arena}, loop, groups, group);
    build_trips(builder, &(Copies){.arena = arena}, loop, build_i32(ir, rest), trips % group);
}

bool unroll_loop(Arena *arena, Builder builder, const Op *loop) {
    Op *begin = loop->operands[0];
    int64_t trips = constant_trips(loop);
    if (!trips || 2 * loop->blocks[0].count > MOST_OPS)
        return false;
    LoopBody body = {.plain = true, .straight = true, .scalar = true};
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    analyse_block(analysis, &loop->blocks[0], &body);
    body.accumulates &= body.straight;
    body.scalar =
        body.scalar && !(loop->blocks[0].count && accumulation_slides_far(analysis, loop));
    int64_t ops = body.ops;
    if (!body.plain || trips * loop->step > INT32_MAX)
        return false;
    builder.span = loop->span;
    if (trips * ops <= MOST_OPS && (body.accumulates ? trips <= 2 * MOST_ARRAY_TRIPS
                                                     : body.scalar && trips <= MOST_SCALAR_TRIPS)) {
        build_trips(builder, &(Copies){.arena = arena}, loop, begin, trips);
        return true;
    }
    // A loop that this leaves has too many Ops to come here again more than a few times.
    int64_t group = min64(MOST_ARRAY_TRIPS, MOST_OPS / 4 / max64(ops, 1));
    if (!body.accumulates)
        group = body.regroups && body.straight && body.products < 2 && !body.has_floats &&
                        (body.products || body.stores == 1)
                    ? min64(trips, SMALL_GROUP_TRIPS)
                    : 0;
    if (group < 4)
        return false;
    build_groups(arena, builder, loop, group);
    return true;
}

static bool has_few_trips(const Op *loop) {
    int64_t trips = constant_trips(loop);
    return trips && trips <= MOST_CASES;
}

// Whether nothing but constants and the counters of short loops are in it.
static bool is_case(const Op *op, const Op *loop, bool *uses_loop, int *budget) {
    *uses_loop |= op == loop;
    if (op->kind == OP_CONSTANT || op->kind == OP_FOR)
        return op->kind == OP_CONSTANT || has_few_trips(op);
    bool is = --*budget >= 0 && op_is_elementwise(op->kind);
    for (int i = 0; is && i < op->operand_count; i++)
        is = is_case(op->operands[i], loop, uses_loop, budget);
    return is;
}

// Gives the Ops that the block may come to, or more than MOST_OPS if it has a jump.
static int64_t find_cases(const Block *block, const Op *loop, bool *decides) {
    enum { MOST_CONDITION_OPS = 16 };
    int64_t ops = block->count;
    vec_each (item, block) {
        const Op *op = *item;
        bool uses_loop = false;
        *decides |= op->kind == OP_IF &&
                    is_case(op->operands[0], loop, &uses_loop, &(int){MOST_CONDITION_OPS}) &&
                    uses_loop;
        ops += op->kind >= OP_BREAK || op->kind == OP_MMUL || op_is_math(op->kind) ? MOST_OPS : 0;
        for (int i = 0; i < op_block_count(op) && ops <= MOST_OPS; i++)
            ops += find_cases(&op->blocks[i], loop, decides) *
                   (has_few_trips(op) ? constant_trips(op) : 1);
    }
    return ops;
}

bool unroll_cases(Arena *arena, Builder builder, const Op *loop) {
    bool decides = false;
    int64_t trips = constant_trips(loop);
    if (!has_few_trips(loop) || trips * loop->step > INT32_MAX ||
        trips * find_cases(&loop->blocks[0], loop, &decides) > MOST_OPS || !decides)
        return false;
    builder.span = loop->span;
    build_trips(builder, &(Copies){.arena = arena}, loop, loop->operands[0], trips);
    return true;
}

// The trips to write out together, or 0. LLVM can't vectorise it, and either its own instructions
// count, or it is short, and what it reads could stay in registers around it.
static int64_t scalar_group(Arena *arena, const Op *loop, bool is_nested) {
    int64_t trips = constant_trips(loop);
    bool is_short = is_nested && trips <= SHORT_TRIPS;
    if (!trips || trips * loop->step > INT32_MAX ||
        loop->blocks[0].count > (is_short ? SHORT_BODY_OPS : SMALL_BODY_OPS))
        return 0;
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    bool stays = false;
    vec_each (item, &loop->blocks[0]) {
        const Op *op = *item;
        if (op->kind == OP_STORE)
            stays |= loop_view_is_irregular(analysis, op->access.view);
        else if (op->kind == OP_CHECK_INDEX)
            stays = true;
        else if (op->kind > OP_LOAD || op_is_math(op->kind) || op->type->rank)
            return 0;
    }
    if (stays)
        return loop->blocks[0].count <= SMALL_BODY_OPS ? min64(trips, SMALL_GROUP_TRIPS) : 0;
    return is_short && is_serial_loop(arena, loop) ? trips : 0;
}

// The context is the loop around `op`, or NULL.
static bool unroll_if_scalar(Rewriting *rewriting, Op *op) {
    const Op *outer = rewriting->context;
    rewriting->context = op->kind == OP_FOR ? op : rewriting->context;
    rewrite_inside(rewriting, op);
    int64_t group =
        scalar_group(rewriting->arena, op, outer && constant_trips(outer) >= SHORT_TRIPS);
    if (group)
        build_groups(rewriting->arena, rewriting->builder, op, group);
    return group;
}

bool unroll_scalar_loops(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, unroll_if_scalar, NULL);
}
