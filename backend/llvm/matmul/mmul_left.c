// Reads the left factor of a product where it lies, an entry at a time.
//
// Its rows, and the steps along each, may both run over several axes of memory. The patches of a
// convolution are such a factor: rows are pixels, and steps are taps and channels. So they need no
// copy, and the scalar unit, which has little else to do, works out where each is.
#include "backend/llvm/matmul/mmul.h"

#include "backend/llvm/vector/store.h"

// A copy brings shorter runs together, and costs no more than finding each.
enum { LEAST_RUN = 8 };

// Moves the last axes of `whole`, with `count` entries in all, into a mapping of their own.
static bool split_off(StrideMap *whole, int64_t count, StrideMap *inner) {
    int first = whole->rank;
    while (first && count % whole->dims[first - 1] == 0)
        count /= whole->dims[--first];
    if (count > 1 && whole->dims[first - 1] % count)
        return false;
    *inner = (StrideMap){0};
    for (int axis = first - (count > 1); axis < whole->rank; axis++) {
        inner->dims[inner->rank] = axis < first ? count : whole->dims[axis];
        inner->strides[inner->rank++] = whole->strides[axis];
    }
    whole->rank = first;
    if (count > 1) {
        whole->dims[first - 1] /= count;
        whole->strides[first - 1] *= count;
    }
    return true;
}

static bool split_axes(const Matmul *product, const ArrayPlace *place, LeftFactor *left) {
    StrideMap step;
    *left = (LeftFactor){.memref = place->memref, .rows = stride_map_merged(&place->stride_map)};
    return split_off(&left->rows, product->depth, &step) &&
           (!step.rank || (step.rank == 1 && step.strides[0] == 1)) &&
           split_off(&left->rows, product->steps, &left->steps);
}

static bool runs_forwards(const StrideMap *stride_map) {
    for (int axis = 0; axis < stride_map->rank; axis++)
        if (stride_map->strides[axis] < 0)
            return false;
    return true;
}

// How many steps in a row read neighbours.
static int64_t run_steps(const Matmul *product, const LeftFactor *left) {
    int last = left->steps.rank - 1;
    return last >= 0 && left->steps.strides[last] == product->depth ? left->steps.dims[last] : 1;
}

bool left_find(const Matmul *product, const Op *a, LeftFactor *left) {
    ArrayPlace place;
    if (!emitter_trace_place(product->emitter, a, &place) || !split_axes(product, &place, left))
        return false;
    int64_t run = run_steps(product, left);
    return left_is_plain(left) ||
           (!place.memref->in_registers && runs_forwards(&place.stride_map) &&
            run * product->depth >= LEAST_RUN &&
            (!product_is_tree(product) || run % product_groups(product) == 0));
}

LeftFactor left_place(const Matmul *product, const Op *a) {
    LeftFactor left;
    if (left_find(product, a, &left))
        return left;
    emit_placed(product->emitter, a);
    if (left_find(product, a, &left))
        return left;
    ArrayPlace place = emit_dense(product->emitter, a);
    split_axes(product, &place, &left);
    return left;
}

bool left_trips_are_runs(const Matmul *product) {
    int64_t run = run_steps(product, &product->a);
    return run == product->steps || run % UNROLLED_STEPS == 0;
}

static LLVMValueRef value_of(const Code *code, const Term *terms, int count, int64_t constant) {
    Address address = address_of(code->arena, terms, count);
    return LLVMBuildAdd(code->builder, address_sum(code, &address),
                        code_i64(code, address.offset + constant), "");
}

// Each axis adds its quotient of the index, times the jump that it makes beyond the axis after it.
static LLVMValueRef offset_of(const Code *code, const LaneMap *index, const StrideMap *stride_map) {
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef whole = value_of(code, index->terms, index->term_count, index->lanes[0]);
    LLVMValueRef offset =
        value_of(code, stride_map->terms, stride_map->term_count, stride_map->offset);
    int64_t below = 1, covered = 0;
    for (int axis = stride_map->rank - 1; axis >= 0; axis--) {
        LLVMValueRef quotient = LLVMBuildUDiv(builder, whole, code_i64(code, below), "");
        LLVMValueRef jump = code_i64(code, stride_map->strides[axis] - covered);
        offset = LLVMBuildAdd(builder, offset, LLVMBuildMul(builder, quotient, jump, ""), "");
        below *= stride_map->dims[axis];
        covered = stride_map->dims[axis] * stride_map->strides[axis];
    }
    return offset;
}

// Of a mapping that runs forwards, from its first.
static int64_t last_offset(const StrideMap *stride_map) {
    int64_t last = 0;
    for (int axis = 0; axis < stride_map->rank; axis++)
        last += (stride_map->dims[axis] - 1) * stride_map->strides[axis];
    return last;
}

LeftRow left_row(const Matmul *product, const LaneMap *first, int row) {
    const Code *code = &product->emitter->code;
    const LeftFactor *left = &product->a;
    LaneMap index = lane_map_subset(code->arena, first, (int[]){0}, 1);
    index = lane_map_spread(code->arena, &index, row, 1, 1);
    if (left_is_plain(left))
        return (LeftRow){left->memref, offsets_in(code, &index, &left->rows)};
    Element element = left->memref->element;
    LLVMValueRef offset = offset_of(code, &index, &left->rows);
    LLVMValueRef base = LLVMBuildGEP2(code->builder, code_memory_type(code->module, element),
                                      memref_base(code, left->memref), &offset, 1, "");
    MemRef moved = {.base = base,
                    .element = element,
                    .extent = {0, last_offset(&left->steps) + product->depth - 1}};
    return (LeftRow){arena_copy(code->arena, &moved, sizeof moved), lane_map_first()};
}

LaneMap left_step(const Matmul *product, StepIndex index) {
    const Code *code = &product->emitter->code;
    const LeftFactor *left = &product->a;
    LaneMap first = lane_map_first(), step = first;
    // The groups of a tree's partials stay within one run.
    if (index.counter && index.by_one && product_is_tree(product)) {
        step = lane_map_spread(code->arena, &step, index.step, 1, 1);
        step = offsets_in(code, &step, &left->steps);
        return lane_map_with_term(code->arena, &step, index.counter,
                                  left->steps.strides[left->steps.rank - 1]);
    }
    if (index.counter)
        step = lane_map_with_term(code->arena, &step, index.counter,
                                  index.by_one ? 1 : UNROLLED_STEPS);
    if (left_is_plain(left) || !index.counter) {
        step = lane_map_spread(code->arena, &step, index.step, 1, 1);
        return offsets_in(code, &step, &left->steps);
    }
    // The steps of a trip share their divisions if they can.
    int64_t within = left_trips_are_runs(product) ? index.step : 0;
    step = lane_map_spread(code->arena, &step, index.step - within, 1, 1);
    LLVMValueRef value = LLVMBuildAdd(code->builder, offset_of(code, &step, &left->steps),
                                      code_i64(code, within * product->depth), "");
    // Where LLVM sees neighbours in each row, it loads them all at once and spills sums for them.
    TileCounter offset = {.last = last_offset(&left->steps), .value = code_opaque(code, value)};
    return lane_map_with_term(code->arena, &first, arena_copy(code->arena, &offset, sizeof offset),
                              1);
}

LLVMValueRef left_load(const Matmul *product, const LeftRow *row, const LaneMap *step, int steps) {
    const Code *code = &product->emitter->code;
    LaneMap start = row->start;
    for (int i = 0; i < step->term_count; i++)
        start =
            lane_map_with_term(code->arena, &start, step->terms[i].counter, step->terms[i].scale);
    LaneMap entries =
        lane_map_spread(code->arena, &start, step->lanes[0], steps * product->depth, 1);
    return memref_load(code, row->memref, &entries);
}
