// A matrix product whose operands have their places, and what the files that write it share.
#pragma once

#include "backend/llvm/emitter.h"
#include "backend/llvm/isel/dot.h"

enum {
    UNROLLED_STEPS = 4,
    MOST_GROUP = 4, // divides UNROLLED_STEPS, so each trip of a loop takes whole groups
    MOST_ROWS = 12,
    MOST_VECTORS = 8,
};

enum { AXIS_GROUPS, AXIS_IN_GROUP, AXIS_PANELS, AXIS_IN_PANEL, FACTOR_RANK };

// The product, an elementwise Op that follows from it, or another operand of one of those.
typedef struct {
    const Op *op;
    ArrayPlace *place; // of another operand
    int operands[3];   // earlier entries of the list
} EpilogueOp;

// Begins with the product, and ends with what is stored.
typedef VEC(EpilogueOp) Epilogue;

// An entry is at the offset of its row plus that of its step. The entries of a step are neighbours.
typedef struct {
    const MemRef *memref;
    StrideMap rows, steps;
} LeftFactor;

static inline bool left_is_plain(const LeftFactor *left) {
    return left->rows.rank <= 1 && left->steps.rank <= 1;
}

typedef struct {
    Emitter *emitter;
    const Op *op;
    const Dot *dot; // NULL for one multiply-add at a time
    bool swapped;   // the instruction takes `b` first
    // The top bits of `a` are flipped, so that the instruction takes it. That adds one amount to
    // each column, which an extra row of top bits measures.
    bool flipped;
    bool flips_late; // in registers, and not in a copy
    // Bytes in groups of four are widened in pairs: entries 0 and 2 at one step, 1 and 3 at the
    // next. That takes shifts, where neighbours would take shuffles.
    bool alternates;
    int depth;
    int lanes;     // of the result, in a register
    int64_t steps; // K / depth
    Element element;
    Element b_element; // as it is multiplied
    ArrayPlace acc, b; // [M, N] and [K/G, G, panels, P], perhaps wider than N
    LeftFactor a;
    Epilogue epilogue;
    ArrayPlace result;
    int64_t block_rows, block_vectors;
    int left_steps; // how many steps one load of `a` serves
} Matmul;

// Of a dense [steps, columns, depth].
static inline StrideMap product_interleaved(const Matmul *product, int64_t columns) {
    return (StrideMap){.rank = FACTOR_RANK,
                       .dims = {product->steps, product->depth, 1, columns},
                       .strides = {columns * product->depth, 1, 0, product->depth}};
}

// Whether the products are added as a tree of partial sums.
static inline bool product_is_tree(const Matmul *product) {
    return product->op->order.partials > 1;
}

// The rows to compute.
static inline int64_t product_height(const Matmul *product) {
    return product->op->type->dims[0] + product->flipped;
}

// mmul_finish.c

// Places `op`, which is read a register at a time while `result` is written.
ArrayPlace place_beside(Emitter *emitter, const Op *op, const ArrayPlace *result);
Epilogue epilogue_plan(Emitter *emitter, const Op *product, const Sink *sink);
// What to store at this tile of the result, given the product's value there.
LLVMValueRef epilogue_apply(const Code *code, const Epilogue *epilogue, const LaneMap *tile,
                            LLVMValueRef sums);

// mmul_shape.c

void product_choose_block(Matmul *product);
// How many rows are taken in two halves, because a full block and a tiny one would be slower.
int64_t product_halved_rows(const Matmul *product, int64_t vectors);

// mmul_strip.c

// Some columns of the product: `vectors` registers, the last perhaps short.
typedef struct {
    const Matmul *product;
    int columns, vectors;
    LaneMap corner; // of the result
    ArrayPlace b;
    LaneMap b_corner;
    bool overreads; // a short register of `b` is loaded whole, with whatever follows it
    // What follows the strip in memory is prefetched, `ahead_pitch` bytes in each trip of a block.
    LLVMValueRef ahead;
    int64_t ahead_pitch;
} Strip;

// Step `step`, plus those that the counter of an unrolled loop stands for.
typedef struct {
    const TileCounter *counter;
    int64_t step;
    bool by_one; // the counter counts single steps
} StepIndex;

// The tile must pass through the mapping.
LaneMap offsets_in(const Code *code, const LaneMap *tile, const StrideMap *stride_map);
// Writes every step, which may change the `count` values.
void product_emit_steps(const Matmul *product, void (*emit_step)(void *, StepIndex), void *context,
                        LLVMValueRef *values, int count);

// Writes the code that gets `b` ready. `looped_blocks` of rows will share the prefetching.
Strip strip_prepare(const Matmul *product, LaneMap corner, int columns, int64_t looped_blocks);
// How many columns one of its registers has, and how many lanes are computed for them.
int strip_columns(const Strip *strip, int vector);
int strip_lanes(const Strip *strip, int vector);
// Each register of `b` for one step.
void strip_load(const Strip *strip, StepIndex index, LLVMValueRef *registers);

// mmul_left.c

typedef struct {
    const MemRef *memref;
    LaneMap start;
} LeftRow;

// Whether `a` can be read as it lies in memory.
bool left_find(const Matmul *product, const Op *a, LeftFactor *left);
// The same, after a copy if need be.
LeftFactor left_place(const Matmul *product, const Op *a);
// Whether the steps of each unrolled trip read neighbours.
bool left_trips_are_runs(const Matmul *product);
// Where row `first + row` is, and the offset of a step. Either may write code.
LeftRow left_row(const Matmul *product, const LaneMap *first, int row);
LaneMap left_step(const Matmul *product, StepIndex index);
// A row's entries for `steps` steps from that one.
LLVMValueRef left_load(const Matmul *product, const LeftRow *row, const LaneMap *step, int steps);

// mmul_blocks.c

void product_emit(const Matmul *product);
// The trips of a tree's loop. Trip g takes the steps that are g modulo this.
int product_groups(const Matmul *product);

// The product that a sink's value is cheaply made from, and that nothing else uses; or NULL.
const Op *mmul_behind(Emitter *emitter, const Sink *sink);
// The sink's value is `op`, or has it behind it. Its place overlaps neither factor.
void emit_mmul(Emitter *emitter, const Op *op, const Sink *sink);
