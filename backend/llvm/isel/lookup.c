// One instruction looks in one piece of the table, by the low bits of each index. The higher bits
// then choose among the pieces' results.
#include "backend/llvm/isel/lookup.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/vector/shuffle.h"
#include "support/integer.h"

#include <stdlib.h>

typedef enum {
    PERMUTE_PAIR,   // (low half, indices, high half)
    PERMUTE_SINGLE, // (piece, indices)
    PERMUTE_BYTES,  // the same within each 128 bits, and an index's top bit gives 0
} PermuteKind;

typedef struct {
    AiecFeature feature;
    int vector_bytes, element_bytes;
    const char *name;
    PermuteKind kind;
    int entries, most_pieces;
} Permute;

static const Permute permutes[] = {
    {AIEC_FEATURE_AVX512VBMI, 64, 1, "x86.avx512.vpermi2var.qi.512", PERMUTE_PAIR, 128, 2},
    {AIEC_FEATURE_AVX512BW, 64, 1, "x86.avx512.pshuf.b.512", PERMUTE_BYTES, 16, 16},
    {AIEC_FEATURE_AVX512BW, 64, 2, "x86.avx512.vpermi2var.hi.512", PERMUTE_PAIR, 64, 8},
    {AIEC_FEATURE_AVX512BW, 64, 4, "x86.avx512.vpermi2var.d.512", PERMUTE_PAIR, 32, 8},
    {AIEC_FEATURE_AVX2, 32, 1, "x86.avx2.pshuf.b", PERMUTE_BYTES, 16, 16},
    {AIEC_FEATURE_AVX2, 32, 4, "x86.avx2.permd", PERMUTE_SINGLE, 8, 4},
};

static const Permute *find_permute(const Cpu *cpu, Element element, int64_t entries) {
    for (const Permute *permute = permutes; permute < permutes + COUNT_OF(permutes); permute++)
        if (cpu_has(cpu, permute->feature) && permute->vector_bytes == cpu->vector_bytes &&
            permute->element_bytes == element_bytes(element) &&
            entries <= (int64_t)permute->entries * permute->most_pieces)
            return permute;
    return NULL;
}

typedef struct {
    const Code *code;
    const Permute *permute;
    const ArrayPlace *table;
    const LaneMap *offsets;
    int lanes;
} Lookup;

// A register of entries from `first` on, which start again after `period`.
static LLVMValueRef load_entries(const Lookup *lookup, int first, int period, LLVMTypeRef type) {
    const StrideMap *stride_map = &lookup->table->stride_map;
    int64_t *lanes = arena_array(lookup->code->arena, int64_t, lookup->lanes);
    for (int i = 0; i < lookup->lanes; i++)
        lanes[i] = lookup->offsets->lanes[0] +
                   min64(first + i % period, stride_map->dims[0] - 1) * stride_map->strides[0];
    LaneMap tile = {lookup->lanes, lookup->offsets->term_count, lanes, lookup->offsets->terms};
    return LLVMBuildBitCast(lookup->code->builder,
                            memref_load(lookup->code, lookup->table->memref, &tile), type, "");
}

static LLVMValueRef masked(const Code *code, LLVMValueRef indices, int mask) {
    return LLVMBuildAnd(code->builder, indices, code_integer(code, LLVMTypeOf(indices), mask), "");
}

// For indices among the `count` entries from `first`.
static LLVMValueRef look_among(const Lookup *lookup, LLVMValueRef indices, int first, int count) {
    const Code *code = lookup->code;
    const Permute *permute = lookup->permute;
    LLVMTypeRef type = LLVMTypeOf(indices);
    if (count > permute->entries) {
        int half = count / 2;
        LLVMValueRef low = look_among(lookup, indices, first, half);
        if (first + half >= lookup->table->stride_map.dims[0])
            return low;
        LLVMValueRef high = look_among(lookup, indices, first + half, half);
        return LLVMBuildSelect(code->builder,
                               LLVMBuildIsNull(code->builder, masked(code, indices, half), ""), low,
                               high, "");
    }
    LLVMValueRef arguments[3] = {load_entries(lookup, first, count, type), indices};
    if (permute->kind == PERMUTE_PAIR)
        arguments[2] = load_entries(lookup, first + lookup->lanes, count, type);
    if (permute->kind == PERMUTE_BYTES)
        arguments[1] = masked(code, indices, count - 1);
    return code_intrinsic(code, permute->name, NULL, 0, arguments, arguments[2] ? 3 : 2);
}

LLVMValueRef lookup_in_registers(const Code *code, const ArrayPlace *table, const LaneMap *offsets,
                                 LLVMValueRef indices, Element index_element) {
    Element element = table->memref->element;
    const Permute *permute = find_permute(code->module->cpu, element, table->stride_map.dims[0]);
    // A long column of a table would itself have to be gathered.
    enum { LONGEST_COLUMN = 512 };
    int64_t stride = llabs(table->stride_map.strides[0]);
    if (stride > 4 && stride * table->stride_map.dims[0] > LONGEST_COLUMN)
        return NULL;
    if (!permute || element == ELEMENT_BOOL ||
        lane_map_sorted(code->arena, offsets, NULL).lane_count > 1)
        return NULL;
    Lookup lookup = {code, permute, table, offsets, permute->vector_bytes / permute->element_bytes};
    int total = offsets->lane_count;
    if (4 * total < lookup.lanes ||
        2 * (int64_t)total * permute->entries < table->stride_map.dims[0])
        return NULL;
    int span = permute->entries;
    while (span < table->stride_map.dims[0])
        span *= 2;
    indices = arithmetic_convert(code, element_integer(permute->element_bytes, false),
                                 index_element, indices);
    int count = (int)ceil_divide(total, lookup.lanes);
    LLVMValueRef *results = arena_array(code->arena, LLVMValueRef, count);
    int *picks = arena_array(code->arena, int, lookup.lanes);
    for (int i = 0; i < count; i++) {
        for (int lane = 0; lane < lookup.lanes; lane++)
            picks[lane] = (int)min64(i * lookup.lanes + lane, total - 1);
        results[i] = look_among(&lookup, shuffle_pick(code, indices, picks, lookup.lanes), 0, span);
    }
    return LLVMBuildBitCast(code->builder,
                            shuffle_slice(code, shuffle_join(code, results, count), 0, total),
                            code_vector_type(code_register_type(code->module, element), total), "");
}
