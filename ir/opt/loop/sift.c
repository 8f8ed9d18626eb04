#include "ir/opt/loop/sift.h"

#include "ir/copy.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/rewrite.h"
#include "ir/view.h"
#include "ir/walk.h"

enum { WORD_BITS = 64 };

// Whether it does something that no vectoriser will take.
static bool stays_scalar(const LoopAnalysis *loop, const Block *block) {
    each_op (op, block)
        if (op->kind == OP_STORE ? loop_view_is_irregular(loop, op->access.view)
                                 : op_has_effect(op) && op->kind != OP_IF)
            return true;
    return false;
}

// Whether it can be computed for later trips too, and in vectors. `*reads` notes a load that moves.
static bool is_test(const LoopAnalysis *loop, const Op *op, bool *reads, int *budget) {
    if (op == loop->loop || !loop_contains(loop, op))
        return true;
    if (--*budget < 0 || op->type->rank)
        return false;
    if (op->kind != OP_LOAD) {
        bool is = op_is_elementwise(op->kind);
        for (int i = 0; is && i < op->operand_count; i++)
            is = is_test(loop, op->operands[i], reads, budget);
        return is;
    }
    const View *view = op->access.view;
    int moving = 0;
    for (int axis = 0; axis < view->source_rank; axis++) {
        IndexMovement index = loop_index_movement(loop, view->axes[axis].start);
        if (index.rest != VARIANCE_INVARIANT || !axis_is_in_range(view, op_view_source(op), axis))
            return false;
        moving += index.count;
    }
    *reads |= moving;
    return moving <= 1 && !loop_changes(loop, op->access.variable);
}

// The branch that ends the loop's body, if that is all it does. Else NULL.
static const Op *sifted_branch(Arena *arena, const Op *loop) {
    if (constant_trips(loop) < WORD_BITS || loop->range.high > INT32_MAX - 2 * WORD_BITS ||
        loop->step != 1)
        return NULL;
    const Op *branch = lone_statement(loop->blocks);
    if (!branch || branch->kind != OP_IF || (branch->blocks[0].count && branch->blocks[1].count))
        return NULL;
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    bool reads = false;
    return is_test(analysis, branch->operands[0], &reads, &(int){128}) && reads &&
                   stays_scalar(analysis, &branch->blocks[!branch->blocks[0].count])
               ? branch
               : NULL;
}

// All of the body before its branch. Gives the condition.
static Op *copy_test(Builder *builder, Copies *copies, const Op *loop, Op *counter) {
    const Op *branch = vec_last(&loop->blocks[0]);
    copies_set(copies, loop, counter);
    for (Op **op = loop->blocks[0].items; *op != branch; op++)
        copy_op(builder, copies, *op);
    Op *condition = copies_get(copies, branch->operands[0]);
    return branch->blocks[0].count ? condition : build_unary(builder, OP_NOT, condition);
}

// A bit for each trip from `first` on that passes the test.
static Op *build_bits(Arena *arena, Builder *builder, const Op *loop, Op *first) {
    Ir *ir = builder->ir;
    const int64_t count = WORD_BITS;
    Variable *passes = build_local(builder, "passes", type_array(ir, ELEMENT_BOOL, 1, &count));
    Builder inside = *builder;
    Op *bit = enter_count(&inside, count);
    Op *condition = copy_test(&inside, &(Copies){.arena = arena}, loop,
                              build_binary(&inside, OP_ADD, first, bit));
    build_store_entry(&inside, passes, bit, condition);
    uint64_t *powers = arena_array(ir->arena, uint64_t, count);
    for (int i = 0; i < count; i++)
        powers[i] = UINT64_C(1) << i;
    Op *own = build_constant(
        ir, constant_array(ir, type_with_element(ir, passes->type, ELEMENT_U64), powers));
    own = build_ternary(builder, OP_SELECT, build_load(builder, passes, NULL), own,
                        build_zeros(ir, own->type));
    return build_reduce(builder, OP_OR, own, 0);
}

static void break_if(Builder builder, Op *condition) {
    enter_branch(&builder, condition);
    build_jump(&builder, OP_BREAK);
}

// The last word reaches back, and drops the bits that the one before it had.
static bool sift_loop(Rewriting *rewriting, Op *loop) {
    const Op *branch =
        rewrite_inside(rewriting, loop) ? NULL : sifted_branch(rewriting->arena, loop);
    if (!branch)
        return false;
    Builder builder = rewriting->builder;
    Ir *ir = builder.ir;
    Op *word = enter_for(&builder, loop->operands[0], loop->operands[1], WORD_BITS);
    Op *last = build_i32(ir, loop->range.high);
    Op *first =
        build_binary(&builder, OP_MIN, word, build_i32(ir, loop->range.high + 1 - WORD_BITS));
    Op *bits = build_bits(rewriting->arena, &builder, loop, first);
    Variable *left = build_local(&builder, "bits", bits->type);
    Variable *unfinished = build_local(&builder, "unfinished", type_scalar(ir, ELEMENT_BOOL));
    build_store(&builder, left, NULL,
                build_binary(&builder, OP_SHR, bits, build_binary(&builder, OP_SUB, word, first)));

    Builder inside = builder;
    inside.block = build_loop(&builder)->blocks;
    bits = build_load(&inside, left, NULL);
    Op *any = build_convert(&inside, ELEMENT_BOOL, bits);
    build_store(&inside, unfinished, NULL, any);
    break_if(inside, build_unary(&inside, OP_NOT, any));
    Op *less = build_binary(&inside, OP_SUB, bits, build_integer(ir, ELEMENT_U64, 1));
    build_store(&inside, left, NULL, build_binary(&inside, OP_AND, bits, less));
    Op *below = build_binary(&inside, OP_AND, build_unary(&inside, OP_NOT, bits), less);
    Op *bit = build_convert(&inside, ELEMENT_I32, build_unary(&inside, OP_POPCOUNT, below));
    Copies copies = {.arena = rewriting->arena};
    copy_test(&inside, &copies, loop,
              build_binary(&inside, OP_MIN, build_binary(&inside, OP_ADD, word, bit), last));
    copy_block(&inside, &copies, &branch->blocks[!branch->blocks[0].count]);
    // The loop over the bits ends early only by a `break` of the user's.
    if (analyse_loop(rewriting->arena, loop)->jumps)
        break_if(builder, build_load(&builder, unfinished, NULL));
    return true;
}

bool sift_loops(Ir *ir, Function *function) {
    return rewrite_ops(ir, function, sift_loop, NULL);
}
