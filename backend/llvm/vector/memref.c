#include "backend/llvm/vector/memref.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/vector/shuffle.h"
#include "backend/llvm/vector/slide.h"
#include "runtime/abi/routine.h"
#include "support/integer.h"

#include <string.h>

ArrayPlace place_of_constant(Arena *arena, const Constant *constant) {
    MemRef *memref = arena_new(arena, MemRef);
    *memref = (MemRef){.constant = constant,
                       .element = constant->type->element,
                       .extent = {0, constant->uniform ? 0 : constant->type->count - 1}};
    ArrayPlace place = {memref, stride_map_dense(constant->type)};
    for (int axis = 0; constant->uniform && axis < place.stride_map.rank; axis++)
        place.stride_map.strides[axis] = 0;
    return place;
}

bool places_overlap(Arena *arena, const ArrayPlace *a, const ArrayPlace *b) {
    return a->memref == b->memref && !stride_maps_disjoint(arena, &a->stride_map, &b->stride_map);
}

LLVMValueRef memref_base(const Code *code, const MemRef *memref) {
    if (!memref->constant)
        return memref->base;
    CodeModule *module = code->module;
    const void *data = memref->constant->data;
    size_t bytes = (size_t)(memref->extent.high + 1) * (size_t)element_bytes(memref->element);
    void **global = map_slot(module->ir->arena, &module->constants,
                             (uintptr_t[]){(uintptr_t)data, bytes}, 2 * sizeof(uintptr_t));
    if (!*global)
        *global = code_global_bytes(module, data, bytes, AIEC_ALIGNMENT);
    return *global;
}

static LLVMValueRef advance(const Code *code, const MemRef *memref, LLVMValueRef pointer,
                            LLVMValueRef elements) {
    LLVMTypeRef type = code_memory_type(code->module, memref->element);
    return LLVMBuildGEP2(code->builder, type, pointer, &elements, 1, "");
}

// Where offset 0 of a tile with these terms is.
static LLVMValueRef origin(const Code *code, const MemRef *memref, const Term *terms, int count,
                           int64_t *offset) {
    Address address = address_of(code->arena, terms, count);
    *offset = address.offset;
    LLVMValueRef base = memref_base(code, memref);
    return address.terms.count ? advance(code, memref, base, address_sum(code, &address)) : base;
}

// A lone element gets one in-bounds step, which LLVM's vectoriser needs to follow a loop of
// scalars.
static LLVMValueRef element_pointer(const Code *code, const MemRef *memref, const Term *terms,
                                    int count, int64_t offset) {
    Address address = address_of(code->arena, terms, count);
    LLVMValueRef index = LLVMBuildAdd(code->builder, address_sum(code, &address),
                                      code_i64(code, address.offset + offset), "");
    return LLVMBuildInBoundsGEP2(code->builder, code_memory_type(code->module, memref->element),
                                 memref_base(code, memref), &index, 1, "");
}

LLVMValueRef place_pointer(const Code *code, const ArrayPlace *place) {
    const StrideMap *stride_map = &place->stride_map;
    return element_pointer(code, place->memref, stride_map->terms, stride_map->term_count,
                           stride_map->offset);
}

// Neighbouring elements, accessed as one vector.
typedef struct {
    int64_t first;
    int count;
} LaneRun;

typedef VEC(LaneRun) Runs;

static int native_lanes(const Code *code, const MemRef *memref) {
    return code->module->cpu->vector_bytes / element_bytes(memref->element);
}

// Pieces of one register each are what LLVM can keep in registers, however each statement tiles
// them.
static void add_run(const Code *code, const MemRef *memref, Runs *runs, int64_t first, int count) {
    int piece = memref->in_registers ? native_lanes(code, memref) : count;
    for (int done = 0; done < count; done += piece)
        vec_push(code->arena, runs, (LaneRun){first + done, (int)min64(piece, count - done)});
}

// Lanes with small gaps between them are loaded with the gaps. `x[1 : 64 : 4]` spans 61 elements;
// it is loaded as `x[0 : 64]` if that is inside, which is also what the other three channels load.
static void add_run_with_gaps(const Code *code, const MemRef *memref, Runs *runs,
                              const int64_t *lanes, int count, Range reach) {
    int native = native_lanes(code, memref);
    int64_t first = lanes[0];
    int span = (int)(lanes[count - 1] - first + 1);
    int whole = 1;
    while (whole < span)
        whole += (int)min64(whole, native);
    int period = 1;
    while (lanes[period] == first + period)
        period++;
    period = (int)(lanes[period] - first);

    int64_t most_before = min64(whole - span, first + reach.low - memref->extent.low);
    int64_t least_before = max64(0, first + whole - 1 + reach.high - memref->extent.high);
    if (least_before <= most_before) {
        int64_t aligned = first - floor_divide(first, period) * period;
        add_run(code, memref, runs, first - max64(least_before, min64(aligned, most_before)),
                whole);
    } else if (span > native) {
        add_run(code, memref, runs, first, whole - native);
        add_run(code, memref, runs, first + span - native, native);
    } else {
        add_run(code, memref, runs, first, span);
    }
}

// A run just short of whole registers, as beside a border, would be loaded in many small pieces.
static void add_loaded_run(const Code *code, const MemRef *memref, Runs *runs,
                           const LaneMap *sorted, int64_t first, int count) {
    int native = native_lanes(code, memref), spare = -count & (native - 1);
    if (memref->is_input && spare && 4 * spare < native) {
        Range reach = address_reach(code->arena, sorted);
        bool fits_after = first + count + spare - 1 + reach.high <= memref->extent.high;
        if (fits_after || first - spare + reach.low >= memref->extent.low) {
            first -= fits_after ? 0 : spare;
            count += spare;
        }
    }
    add_run(code, memref, runs, first, count);
}

static Runs find_runs(const Code *code, const MemRef *memref, const LaneMap *sorted, bool loading) {
    const int64_t *lanes = sorted->lanes;
    int64_t widest_gap = loading ? max64(8, 16 / element_bytes(memref->element)) : 1;
    Runs runs = {0};
    for (int begin = 0, end = 1; begin < sorted->lane_count; begin = end++) {
        while (end < sorted->lane_count && lanes[end] - lanes[end - 1] <= widest_gap)
            end++;
        bool has_gaps = lanes[end - 1] - lanes[begin] != end - 1 - begin;
        if (!has_gaps && loading && end - begin == sorted->lane_count)
            add_loaded_run(code, memref, &runs, sorted, lanes[begin], end - begin);
        else if (!has_gaps)
            add_run(code, memref, &runs, lanes[begin], end - begin);
        else
            add_run_with_gaps(code, memref, &runs, lanes + begin, end - begin,
                              address_reach(code->arena, sorted));
    }
    return runs;
}

static LLVMValueRef *run_pointers(const Code *code, const MemRef *memref, const LaneMap *tile,
                                  const Runs *runs) {
    LLVMValueRef *pointers = arena_array(code->arena, LLVMValueRef, runs->count);
    if (tile->lane_count == 1) {
        pointers[0] = element_pointer(code, memref, tile->terms, tile->term_count, tile->lanes[0]);
        return pointers;
    }
    int64_t offset;
    LLVMValueRef base = origin(code, memref, tile->terms, tile->term_count, &offset);
    for (int i = 0; i < runs->count; i++)
        pointers[i] = advance(code, memref, base, code_i64(code, offset + runs->items[i].first));
    return pointers;
}

static LLVMValueRef from_memory(const Code *code, const MemRef *memref, LLVMValueRef value) {
    return memref->element == ELEMENT_BOOL
               ? arithmetic_convert(code, ELEMENT_BOOL, ELEMENT_U8, value)
               : value;
}

static LLVMValueRef load_constant(const Code *code, const Constant *constant,
                                  const LaneMap *offsets) {
    LLVMValueRef *lanes = arena_array(code->arena, LLVMValueRef, offsets->lane_count);
    for (int i = 0; i < offsets->lane_count; i++)
        lanes[i] = code_element(code, constant, offsets->lanes[i]);
    return offsets->lane_count == 1 ? lanes[0]
                                    : LLVMConstVector(lanes, (unsigned)offsets->lane_count);
}

// Whether the lanes are the same constants wherever the terms put them, as in a pattern that
// repeats.
static bool is_fixed_constant(const MemRef *memref, const LaneMap *offsets) {
    enum { MOST_COMPARED_BYTES = 1 << 18 };
    const Constant *constant = memref->constant;
    if (!constant || !offsets->term_count)
        return constant;
    int64_t all = type_bytes(constant->type);
    bool is = !constant->uniform && all <= MOST_COMPARED_BYTES;
    for (int i = 0; is && i < offsets->lane_count; i++)
        is = offsets->lanes[i] >= 0 && offsets->lanes[i] < constant->type->count;
    for (int i = 0; is && i < offsets->term_count; i++) {
        int64_t period = offsets->terms[i].scale * element_bytes(memref->element);
        is = !offsets->terms[i].counter->start && period > 0 && period < all &&
             !memcmp(constant->data, (const char *)constant->data + period, (size_t)(all - period));
    }
    return is;
}

LLVMValueRef memref_load(const Code *code, const MemRef *memref, const LaneMap *offsets) {
    if (is_fixed_constant(memref, offsets))
        return load_constant(code, memref->constant, offsets);
    int *picks;
    LaneMap sorted = lane_map_sorted(code->arena, offsets, &picks);
    Runs runs = find_runs(code, memref, &sorted, true);
    LLVMValueRef *pieces = run_pointers(code, memref, &sorted, &runs);
    LLVMTypeRef type = code_memory_type(code->module, memref->element);
    int *positions = arena_array(code->arena, int, sorted.lane_count);
    for (int i = 0, lane = 0, loaded = 0; i < runs.count; i++) {
        LaneRun run = runs.items[i];
        if (memref->prefetcher)
            prefetch_after(code, memref->prefetcher, pieces[i], run.first, run.count);
        LLVMValueRef piece = slides_load(code, memref, &sorted, run.first, run.count);
        if (!piece) {
            piece = LLVMBuildLoad2(code->builder, code_vector_type(type, run.count), pieces[i], "");
            LLVMSetAlignment(piece, (unsigned)element_bytes(memref->element));
        }
        pieces[i] = piece;
        for (; lane < sorted.lane_count && sorted.lanes[lane] < run.first + run.count; lane++)
            positions[lane] = loaded + (int)(sorted.lanes[lane] - run.first);
        loaded += run.count;
    }
    for (int i = 0; i < offsets->lane_count; i++)
        picks[i] = positions[picks[i]];
    LLVMValueRef all = shuffle_join(code, pieces, runs.count);
    return from_memory(code, memref, shuffle_pick(code, all, picks, offsets->lane_count));
}

static bool are_whole_lines(const Code *code, const MemRef *memref, const LaneMap *tile,
                            const Runs *runs) {
    Address address = address_of(code->arena, tile->terms, tile->term_count);
    int64_t common = 0;
    vec_each (term, &address.terms)
        common = gcd64(common, term->scale);
    vec_each (run, runs)
        common = gcd64(gcd64(common, run->count), address.offset + run->first);
    return common * element_bytes(memref->element) % LINE_BYTES == 0;
}

static void store_runs(const Code *code, const MemRef *memref, const Runs *runs,
                       const LLVMValueRef *pointers, LLVMValueRef value, bool streams) {
    static const char kind[] = "nontemporal";
    LLVMContextRef context = code->module->context;
    for (int i = 0, stored = 0; i < runs->count; stored += runs->items[i++].count) {
        LLVMValueRef piece = shuffle_slice(code, value, stored, runs->items[i].count);
        LLVMValueRef store = LLVMBuildStore(code->builder, piece, pointers[i]);
        LLVMSetAlignment(store, streams ? LINE_BYTES : (unsigned)element_bytes(memref->element));
        if (!streams)
            continue;
        LLVMMetadataRef one = LLVMValueAsMetadata(code_integer(code, code->module->i32, 1));
        LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1),
                        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &one, 1)));
    }
}

// Where runs are many and close, the registers' worth of memory that cover them. Else none.
static Runs find_masked_runs(const Code *code, const MemRef *memref, const LaneMap *sorted,
                             const Runs *runs) {
    enum { RUNS_FOR_A_MASK = 4 };
    Runs masked = {0};
    if (memref->in_registers || !cpu_has(code->module->cpu, AIEC_FEATURE_AVX512BW))
        return masked;
    int native = native_lanes(code, memref);
    for (int lane = 0; lane < sorted->lane_count; lane++)
        if (!masked.count || sorted->lanes[lane] >= vec_last(&masked).first + native)
            vec_push(code->arena, &masked, (LaneRun){sorted->lanes[lane], native});
    return runs->count >= RUNS_FOR_A_MASK * masked.count ? masked : (Runs){0};
}

static void store_masked(const Code *code, const MemRef *memref, const LaneMap *sorted,
                         const Runs *runs, LLVMValueRef value) {
    const CodeModule *module = code->module;
    LLVMValueRef *pointers = run_pointers(code, memref, sorted, runs);
    for (int i = 0, lane = 0; i < runs->count; i++) {
        LaneRun run = runs->items[i];
        int *picks = arena_array(code->arena, int, run.count);
        LLVMValueRef *mask = arena_array(code->arena, LLVMValueRef, run.count);
        for (int at = 0; at < run.count; at++) {
            bool stored = lane < sorted->lane_count && sorted->lanes[lane] == run.first + at;
            mask[at] = code_integer(code, module->i1, stored);
            picks[at] = stored ? lane++ : lane - 1;
        }
        LLVMValueRef arguments[] = {shuffle_pick(code, value, picks, run.count), pointers[i],
                                    code_integer(code, module->i32, element_bytes(memref->element)),
                                    LLVMConstVector(mask, (unsigned)run.count)};
        code_intrinsic(code, "masked.store",
                       (LLVMTypeRef[]){LLVMTypeOf(arguments[0]), module->pointer}, 2, arguments, 4);
    }
}

void memref_store(const Code *code, const MemRef *memref, const LaneMap *offsets,
                  LLVMValueRef value) {
    int *positions;
    LaneMap sorted = lane_map_sorted(code->arena, offsets, &positions);
    int *picks = arena_array(code->arena, int, sorted.lane_count);
    for (int i = 0; i < offsets->lane_count; i++)
        picks[positions[i]] = i;
    if (memref->element == ELEMENT_BOOL)
        value = arithmetic_convert(code, ELEMENT_U8, ELEMENT_BOOL, value);
    value = shuffle_pick(code, value, picks, sorted.lane_count);
    Runs runs = find_runs(code, memref, &sorted, false);
    Runs masked = find_masked_runs(code, memref, &sorted, &runs);
    if (masked.count) {
        store_masked(code, memref, &sorted, &masked, value);
        return;
    }
    LLVMValueRef *pointers = run_pointers(code, memref, &sorted, &runs);
    if (!memref->streams || !are_whole_lines(code, memref, &sorted, &runs)) {
        store_runs(code, memref, &runs, pointers, value, false);
        return;
    }
    LLVMBasicBlockRef sides[] = {code_block(code, "cached"), code_block(code, "streamed")};
    LLVMBasicBlockRef after = code_block(code, "stored");
    LLVMBuildCondBr(code->builder, memref->streams, sides[true], sides[false]);
    for (int streams = 0; streams < 2; streams++) {
        code_enter(code, sides[streams]);
        store_runs(code, memref, &runs, pointers, value, streams);
        LLVMBuildBr(code->builder, after);
    }
    code_enter(code, after);
}

LLVMValueRef memref_gather(const Code *code, const MemRef *memref, const LaneMap *offsets,
                           LLVMValueRef indices, Element index_element, int64_t stride, int width) {
    const CodeModule *module = code->module;
    int count = offsets->lane_count;
    // 32-bit offsets fit twice as many lanes in one instruction.
    bool narrow = memref->extent.high - memref->extent.low < INT32_MAX;
    LLVMValueRef at =
        arithmetic_convert(code, narrow ? ELEMENT_I32 : ELEMENT_I64, index_element, indices);
    at = LLVMBuildMul(code->builder, at, code_integer(code, LLVMTypeOf(at), stride), "");
    LLVMValueRef *lanes = arena_array(code->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        lanes[i] = code_integer(code, code_lane_type(at), offsets->lanes[i] - offsets->lanes[0]);
    at = LLVMBuildAdd(code->builder, at, shuffle_join(code, lanes, count), "");

    int64_t offset;
    LLVMValueRef base = origin(code, memref, offsets->terms, offsets->term_count, &offset);
    base = advance(code, memref, base, code_i64(code, offset + offsets->lanes[0]));
    LLVMValueRef pointers = advance(code, memref, base, at);
    LLVMTypeRef lane = code_memory_type(module, memref->element);
    LLVMTypeRef word =
        LLVMIntTypeInContext(module->context, 8U * width * element_bytes(memref->element));
    LLVMTypeRef type = code_vector_type(width > 1 ? word : lane, count);
    LLVMValueRef arguments[] = {
        pointers, code_integer(code, module->i32, element_bytes(memref->element)),
        code_integer(code, code_vector_type(module->i1, count), -1), LLVMGetPoison(type)};
    LLVMValueRef words = code_intrinsic(
        code, "masked.gather", (LLVMTypeRef[]){type, LLVMTypeOf(pointers)}, 2, arguments, 4);
    return from_memory(
        code, memref,
        LLVMBuildBitCast(code->builder, words, code_vector_type(lane, width * count), ""));
}

static AccessCost access_cost(const Code *code, const MemRef *memref, const LaneMap *offsets,
                              bool loading) {
    int native = native_lanes(code, memref);
    int64_t registers = ceil_divide(offsets->lane_count, native);
    LaneMap sorted = lane_map_sorted(code->arena, offsets, NULL);
    if (sorted.lane_count == 1 || (memref->constant && !offsets->term_count))
        return (AccessCost){.cost = 1, .plain = true};
    Runs runs = find_runs(code, memref, &sorted, loading);
    Runs masked = loading ? (Runs){0} : find_masked_runs(code, memref, &sorted, &runs);
    if (masked.count)
        return (AccessCost){.cost = 3.0 * masked.count};
    int64_t accesses = 0;
    int64_t elements = 0;
    vec_each (run, &runs) {
        accesses += run->count / native + __builtin_popcount((unsigned)(run->count % native));
        elements += run->count;
    }
    bool shuffled =
        sorted.lanes != offsets->lanes || elements != offsets->lane_count || runs.count > registers;
    return (AccessCost){.cost = (double)(accesses + shuffled * max64(accesses, registers)),
                        .plain = !shuffled,
                        .scattered = accesses > 2 * registers};
}

AccessCost memref_load_cost(const Code *code, const MemRef *memref, const LaneMap *offsets) {
    return access_cost(code, memref, offsets, true);
}

AccessCost memref_store_cost(const Code *code, const MemRef *memref, const LaneMap *offsets) {
    return access_cost(code, memref, offsets, false);
}
