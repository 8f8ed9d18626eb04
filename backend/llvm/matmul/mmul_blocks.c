// The loops of a matrix product: a block of the result stays in registers while the whole of K goes
// by. Columns are taken a strip at a time, and all rows pass over each strip of `b`.
#include "backend/llvm/arithmetic.h"
#include "backend/llvm/matmul/mmul.h"
#include "backend/llvm/vector/nest.h"
#include "backend/llvm/vector/shuffle.h"
#include "support/integer.h"

// Some rows of a strip.
typedef struct {
    const Strip *strip;
    int rows;
    LaneMap first_row; // counts rows
    // What flipping `a` adds to each register. The block that `measures` has an extra row for it.
    LLVMValueRef *excess;
    bool measures;
    LLVMValueRef *sums;
    LeftRow starts[MOST_ROWS];    // of its rows, in `a`
    LLVMValueRef left[MOST_ROWS]; // the latest load from each row
} ResultBlock;

// Where a row of the block begins, in a matrix of this width.
static LaneMap row_start(const ResultBlock *block, LaneMap corner, int row, int64_t width) {
    Arena *arena = block->strip->product->emitter->code.arena;
    const LaneMap *first = &block->first_row;
    for (int i = 0; i < first->term_count; i++)
        corner = lane_map_with_term(arena, &corner, first->terms[i].counter,
                                    first->terms[i].scale * width);
    return lane_map_spread(arena, &corner, (first->lanes[0] + row) * width, 1, 1);
}

// A row's entries for one step, once for each of `lanes`.
static LLVMValueRef load_left(ResultBlock *block, int row, StepIndex index, const LaneMap *offset,
                              int lanes) {
    const Matmul *product = block->strip->product;
    const Code *code = &product->emitter->code;
    if (row == block->rows)
        return code_integer(code, code_vector_type(code->module->i8, lanes * product->depth), 128);
    int steps = index.counter ? product->left_steps : 1, step = (int)(index.step % steps);
    if (!step)
        block->left[row] = left_load(product, &block->starts[row], offset, steps);
    LLVMValueRef loaded = block->left[row];
    if (product->depth > 1)
        loaded = LLVMBuildBitCast(
            code->builder, loaded,
            code_vector_type(code_register_type(code->module, product->element), steps), "");
    LLVMValueRef repeated = code_splat(code, shuffle_slice(code, loaded, step, 1), lanes);
    LLVMTypeRef type = code_vector_type(code_lane_type(block->left[row]), lanes * product->depth);
    // LLVM would flip the scalar, which then takes a slower way into the register.
    if (product->flips_late)
        return LLVMBuildXor(code->builder,
                            LLVMBuildBitCast(code->builder, code_opaque(code, repeated), type, ""),
                            code_integer(code, type, 128), "");
    return LLVMBuildBitCast(code->builder, repeated, type, "");
}

static void prefetch_ahead(const ResultBlock *block, const TileCounter *trip) {
    const Strip *strip = block->strip;
    const Code *code = &strip->product->emitter->code;
    const CodeModule *module = code->module;
    Term terms[] = {{trip, strip->ahead_pitch},
                    {block->first_row.terms[0].counter, strip->ahead_pitch * (trip->last + 1)}};
    Address address = address_of(code->arena, terms, COUNT_OF(terms));
    LLVMValueRef bytes = address_sum(code, &address);
    LLVMValueRef first = LLVMBuildGEP2(code->builder, module->i8, strip->ahead, &bytes, 1, "");
    for (int64_t at = 0; at < strip->ahead_pitch; at += LINE_BYTES) {
        // To be read, kept in the second cache, and data.
        LLVMValueRef arguments[] = {
            code_offset_bytes(code, first, at), code_integer(code, module->i32, 0),
            code_integer(code, module->i32, 2), code_integer(code, module->i32, 1)};
        code_intrinsic(code, "prefetch", (LLVMTypeRef[]){module->pointer}, 1, arguments,
                       COUNT_OF(arguments));
    }
}

static LLVMValueRef multiply(const Matmul *product, LLVMValueRef sum, LLVMValueRef a,
                             LLVMValueRef b) {
    const Code *code = &product->emitter->code;
    ProductRounding rounding = product->op->order.rounding;
    if (rounding)
        return LLVMBuildFAdd(
            code->builder, sum,
            rounding == PRODUCT_ROUNDED
                ? LLVMBuildFMul(code->builder, a, b, "")
                : arithmetic_mac(code, product->element, LLVMConstNull(LLVMTypeOf(a)), a, b),
            "");
    if (!product->dot)
        return arithmetic_mac(
            code, product->element, sum,
            arithmetic_convert(code, product->element, product->a.memref->element, a),
            arithmetic_convert(code, product->element, product->b_element, b));
    sum = product->swapped ? dot_apply(code, product->dot, sum, b, a)
                           : dot_apply(code, product->dot, sum, a, b);
    // LLVM would regroup a chain of additions into a tree, which needs more registers than there
    // are.
    return product->dot->accumulates ? sum : code_opaque(code, sum);
}

static void multiply_step(void *context, StepIndex index) {
    ResultBlock *block = context;
    const Strip *strip = block->strip;
    const Matmul *product = strip->product;
    if (strip->ahead && index.counter && !index.step && block->first_row.term_count)
        prefetch_ahead(block, index.counter);

    LLVMValueRef b[MOST_VECTORS];
    strip_load(strip, index, b);
    LaneMap offset = left_step(product, index);
    for (int row = 0; row < block->rows + block->measures; row++) {
        LLVMValueRef a = load_left(block, row, index, &offset, strip_lanes(strip, 0));
        for (int v = 0; v < strip->vectors; v++) {
            LLVMValueRef *sum = &block->sums[row * strip->vectors + v];
            *sum = multiply(product, *sum,
                            shuffle_slice(&product->emitter->code, a, 0, code_lanes(b[v])), b[v]);
        }
    }
}

static LaneMap sum_tile(const ResultBlock *block, int sum) {
    const Strip *strip = block->strip;
    const Matmul *product = strip->product;
    int vector = sum % strip->vectors;
    LaneMap start =
        row_start(block, strip->corner, sum / strip->vectors, product->op->type->dims[1]);
    return lane_map_spread(product->emitter->code.arena, &start, (int64_t)vector * product->lanes,
                           strip_columns(strip, vector), 1);
}

static LLVMValueRef first_sum(const ResultBlock *block, int sum) {
    const Strip *strip = block->strip;
    const Matmul *product = strip->product;
    const Code *code = &product->emitter->code;
    int lanes = strip_lanes(strip, sum % strip->vectors);
    if (sum >= block->rows * strip->vectors)
        return code_integer(code, code_vector_type(code->module->i32, lanes), 0);
    LaneMap tile = sum_tile(block, sum),
            offsets = offsets_in(code, &tile, &product->acc.stride_map);
    return shuffle_pad(code, memref_load(code, product->acc.memref, &offsets), lanes);
}

static void store_sum(const ResultBlock *block, int sum) {
    const Matmul *product = block->strip->product;
    const Code *code = &product->emitter->code;
    LLVMValueRef value = block->sums[sum];
    if (product->flipped)
        value = LLVMBuildSub(code->builder, value, block->excess[sum % block->strip->vectors], "");
    LaneMap tile = sum_tile(block, sum),
            offsets = offsets_in(code, &tile, &product->result.stride_map);
    value = epilogue_apply(code, &product->epilogue, &tile,
                           shuffle_slice(code, value, 0, tile.lane_count));
    memref_store(code, product->result.memref, &offsets, value);
}

// A block's sums of partials. A loop takes those that are equal modulo `groups`, which have the
// same code, and keeps each group's total on the stack.
typedef struct {
    ResultBlock block;
    int count; // of its sums
    int groups;
    TileCounter group;
    LLVMTypeRef *types;
    LLVMValueRef *totals;
} PartialTree;

static LLVMValueRef total_at(const PartialTree *tree, int sum, LLVMValueRef group) {
    const Code *code = &tree->block.strip->product->emitter->code;
    return LLVMBuildGEP2(code->builder, tree->types[sum], tree->totals[sum], &group, 1, "");
}

// The total of partials first, first + step and so on: in the loop those of its group, and after it
// those of all groups.
static LLVMValueRef *add_partials(PartialTree *tree, int first, int step, bool in_loop) {
    const Matmul *product = tree->block.strip->product;
    const Code *code = &product->emitter->code;
    if (step < (in_loop ? product->op->order.partials : tree->groups)) {
        LLVMValueRef *sums = add_partials(tree, first, 2 * step, in_loop);
        LLVMValueRef *others = add_partials(tree, first + step, 2 * step, in_loop);
        for (int i = 0; i < tree->count; i++)
            sums[i] = LLVMBuildFAdd(code->builder, sums[i], others[i], "");
        return sums;
    }
    LLVMValueRef *sums = tree->block.sums = arena_array(code->arena, LLVMValueRef, tree->count);
    for (int i = 0; i < tree->count; i++)
        sums[i] = in_loop ? LLVMBuildFNeg(code->builder, LLVMConstNull(tree->types[i]), "")
                          : LLVMBuildLoad2(code->builder, tree->types[i],
                                           total_at(tree, i, code_i64(code, first)), "");
    for (int64_t k = first; in_loop && k + tree->group.last < product->steps; k += step)
        multiply_step(&tree->block, (StepIndex){&tree->group, k, true});
    return sums;
}

int product_groups(const Matmul *product) {
    enum { LEAST_STEPS = 16 }; // in a group, beside which its total's store and load cost little
    int groups = (int)gcd64(product->steps, product->op->order.partials);
    // Groups of two lengths take two loops, but no more code than a few long ones.
    if (product->steps / groups > 4 * LEAST_STEPS)
        groups = product->op->order.partials;
    while (groups > 1 && product->steps / groups < LEAST_STEPS)
        groups /= 2;
    return groups;
}

static void add_tree(const ResultBlock *block, int count) {
    const Matmul *product = block->strip->product;
    const Code *code = &product->emitter->code;
    PartialTree tree = {*block, count, product_groups(product),
                        .types = arena_array(code->arena, LLVMTypeRef, count),
                        .totals = arena_array(code->arena, LLVMValueRef, count)};
    for (int i = 0; i < count; i++) {
        tree.types[i] = LLVMTypeOf(block->sums[i]);
        tree.totals[i] = code_alloca(code, LLVMArrayType2(tree.types[i], (uint64_t)tree.groups),
                                     (unsigned)code->module->cpu->vector_bytes);
    }
    // The first few groups may have one more step.
    int64_t ends[] = {0, product->steps % tree.groups, tree.groups};
    for (int part = !ends[1]; part < 2; part++) {
        CountedLoop loop = code_loop_begin(code, code_i64(code, ends[part]));
        tree.group = (TileCounter){.last = ends[part + 1] - 1, .value = loop.counter};
        LLVMValueRef *sums = add_partials(&tree, 0, tree.groups, true);
        for (int i = 0; i < count; i++)
            LLVMBuildStore(code->builder, sums[i], total_at(&tree, i, loop.counter));
        code_loop_end(code, &loop, 1, code_i64(code, ends[part + 1]));
    }
    LLVMValueRef *sums = add_partials(&tree, 0, 1, false);
    for (int i = 0; i < count; i++)
        block->sums[i] = LLVMBuildFAdd(code->builder, block->sums[i], sums[i], "");
}

static void emit_block(ResultBlock block) {
    const Matmul *product = block.strip->product;
    int vectors = block.strip->vectors, stored = block.rows * vectors;
    int count = stored + block.measures * vectors;
    block.sums = arena_array(product->emitter->code.arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        block.sums[i] = first_sum(&block, i);
    for (int row = 0; row < block.rows; row++)
        block.starts[row] = left_row(product, &block.first_row, row);
    if (product_is_tree(product))
        add_tree(&block, count);
    else
        product_emit_steps(product, multiply_step, &block, block.sums, count);
    for (int i = stored; i < count; i++)
        block.excess[i - stored] = block.sums[i];
    for (int i = 0; i < stored; i++)
        store_sum(&block, i);
}

// Of so many results. A single row is as slow as two, since it loads each register that it uses.
static double product_nanoseconds(const Matmul *product, int64_t rows, int64_t columns) {
    return (double)(rows + 1) * (double)ceil_divide(columns, product->lanes) *
           (double)product->steps * NANOSECONDS_PER_OPERATION;
}

static void emit_rows(ResultBlock block, int64_t first, int64_t count, int64_t box) {
    Emitter *emitter = block.strip->product->emitter;
    const Code *code = &emitter->code;
    Nest nest = nest_make(code->arena, &(NestAxis){count, 1, box}, 1, 1);
    nest.nanoseconds = product_nanoseconds(block.strip->product, count, block.strip->columns);
    for (NestWriter writer = {.code = code, .nest = &nest, .splitter = emitter};
         nest_next(&writer);) {
        block.rows = (int)writer.tile->boxes[0];
        block.first_row = lane_map_spread(code->arena, &writer.tile->tile, first, 1, 1);
        emit_block(block);
    }
}

// Gives the block at which the branch ends.
static LLVMBasicBlockRef enter_if(const Code *code, LLVMIntPredicate test, LLVMValueRef a,
                                  LLVMValueRef b) {
    LLVMBasicBlockRef then = code_block(code, "rows"), after = code_block(code, "joined");
    LLVMBuildCondBr(code->builder, LLVMBuildICmp(code->builder, test, a, b, ""), then, after);
    code_enter(code, then);
    return after;
}

static void leave_if(const Code *code, LLVMBasicBlockRef after) {
    LLVMBuildBr(code->builder, after);
    code_enter(code, after);
}

// Each trip of a band is a whole block of rows, but a strip with halved rows has fewer of those.
// The band that has the last trip also has all the rows that are left over.
static void emit_band(ResultBlock block, const ParallelLoop *band, int64_t halved) {
    const Matmul *product = block.strip->product;
    const Code *code = &product->emitter->code;
    int64_t height = product_height(product), rows = product->block_rows;
    int64_t blocks = (height - halved) / rows;
    LLVMValueRef end = code_apply(code, "smin", band->end, code_i64(code, blocks), NULL);
    LLVMBasicBlockRef after = enter_if(code, LLVMIntSLT, band->begin, end);
    CountedLoop loop = code_loop_begin(code, band->begin);
    TileCounter counter = {.last = blocks - 1, .changes = (double)blocks, .value = loop.counter};
    block.rows = (int)rows;
    block.first_row = lane_map_first();
    block.first_row = lane_map_with_term(code->arena, &block.first_row, &counter, rows);
    emit_block(block);
    code_loop_end(code, &loop, 1, end);
    leave_if(code, after);

    after = enter_if(code, LLVMIntEQ, band->end, code_i64(code, height / rows));
    emit_rows(block, blocks * rows, height - halved - blocks * rows, rows);
    if (halved)
        emit_rows(block, height - halved, halved, ceil_divide(halved, 2));
    leave_if(code, after);
}

// `band` is NULL for all rows.
static void emit_strip(const Matmul *product, const ParallelLoop *band, LaneMap corner,
                       int columns) {
    int64_t height = product_height(product), rows = product->block_rows;
    int64_t halved = product_halved_rows(product, ceil_divide(columns, product->lanes));
    int64_t half = ceil_divide(halved, 2);
    // The extra row comes first, in a block that would have needed code of its own anyway.
    int64_t first = !product->flipped ? 0 : halved ? half : (height - 1) % rows + 1;
    Strip strip = strip_prepare(product, corner, columns, (height - max64(halved, first)) / rows);
    LLVMValueRef excess[MOST_VECTORS];
    ResultBlock block = {.strip = &strip, .excess = excess};
    if (band) {
        emit_band(block, band, halved);
        return;
    }
    if (first) {
        emit_block((ResultBlock){.strip = &strip,
                                 .rows = (int)first - 1,
                                 .first_row = lane_map_first(),
                                 .excess = excess,
                                 .measures = true});
        emit_rows(block, first - 1, height - first, rows);
        return;
    }
    emit_rows(block, 0, height - halved, rows);
    if (halved)
        emit_rows(block, height - halved, halved, half);
}

// `count` runs of `span` columns, each cut into strips.
static void emit_spans(const Matmul *product, const ParallelLoop *band, int64_t first,
                       int64_t count, int64_t span) {
    const Code *code = &product->emitter->code;
    NestAxis axes[] = {{count, span, 1}, {span, 1, product->block_vectors * product->lanes}};
    Nest nest = nest_make(code->arena, axes, COUNT_OF(axes), 1);
    nest.nanoseconds = product_nanoseconds(product, product_height(product), count * span);
    for (NestWriter writer = {.code = code, .nest = &nest, .splitter = product->emitter};
         nest_next(&writer);) {
        LaneMap corner = lane_map_subset(code->arena, &writer.tile->tile, (int[]){0}, 1);
        emit_strip(product, band, lane_map_spread(code->arena, &corner, first, 1, 1),
                   (int)writer.tile->boxes[1]);
    }
}

// Threads that share the rows of one strip would all read the copy of it that one of them has made.
// So with few strips, each takes a band of rows through all of them, and makes its own copies.
static const ParallelLoop *begin_bands(const Matmul *product) {
    enum { PLENTY_OF_STRIPS = 8, BLOCKS_FOR_A_COPY = 8, BLOCKS_TO_HIDE_A_COPY = 32 };
    Emitter *emitter = product->emitter;
    int64_t width = product->op->type->dims[1], height = product_height(product);
    int64_t blocks = height / product->block_rows;
    double nanoseconds = product_nanoseconds(product, height, width);
    if (product->flipped || blocks < 2L * BLOCKS_FOR_A_COPY ||
        width >= PLENTY_OF_STRIPS * product->block_vectors * product->lanes ||
        !parallel_pays(emitter, (double)blocks, nanoseconds))
        return NULL;
    ParallelLoop *band = parallel_begin(emitter, code_i64(&emitter->code, blocks),
                                        (double)blocks / BLOCKS_FOR_A_COPY, nanoseconds);
    band->share_trips *= BLOCKS_FOR_A_COPY;
    band->task_trips = max64(band->share_trips, BLOCKS_TO_HIDE_A_COPY);
    return band;
}

void product_emit(const Matmul *product) {
    int64_t width = product->op->type->dims[1], panel = product->b.stride_map.dims[AXIS_IN_PANEL];
    int64_t span = product->block_vectors * product->lanes < panel ? panel : width;
    const ParallelLoop *band = begin_bands(product);
    emit_spans(product, band, 0, width / span, span);
    emit_spans(product, band, width / span * span, 1, width % span);
    if (band)
        parallel_end(product->emitter);
}
