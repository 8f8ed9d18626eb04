// Memory, and vector loads and stores of it. A tile of offsets becomes the fewest contiguous
// accesses and one shuffle. No access leaves its storage, and a store touches only its own
// elements.
#pragma once

#include "backend/llvm/vector/address.h"
#include "backend/llvm/vector/prefetch.h"

typedef struct {
    LLVMValueRef base; // NULL for a constant
    const Constant *constant;
    Element element;
    Range extent;      // the offsets that may be read
    bool in_registers; // an alloca that becomes registers, if all of its offsets are constants
    bool is_input;     // so no load waits for a store to it
    bool of_one_trip;  // allocated inside a loop that has slides
    // Unless NULL, an i1: whether the base is aligned, so that stores can go past the caches.
    LLVMValueRef streams;
    Prefetcher *prefetcher; // unless NULL, it hears of each load
} MemRef;

enum { LINE_BYTES = 64 };

// Where an array is.
typedef struct {
    const MemRef *memref;
    StrideMap stride_map;
} ArrayPlace;

// What an access takes, in instructions.
typedef struct {
    double cost;
    bool plain;     // whole vectors, with no shuffle
    bool scattered; // pieces much shorter than a vector
} AccessCost;

ArrayPlace place_of_constant(Arena *arena, const Constant *constant);
bool places_overlap(Arena *arena, const ArrayPlace *a, const ArrayPlace *b);
// Of its first element.
LLVMValueRef place_pointer(const Code *code, const ArrayPlace *place);

LLVMValueRef memref_base(const Code *code, const MemRef *memref);
// These two give and take values in their register type. No two lanes of a store are the same.
LLVMValueRef memref_load(const Code *code, const MemRef *memref, const LaneMap *offsets);
void memref_store(const Code *code, const MemRef *memref, const LaneMap *offsets,
                  LLVMValueRef value);
// Each lane is also moved by its own lane of `indices`, an integer of this type, times `stride`.
// It gives `width` neighbours, which make up an integer if they are several.
LLVMValueRef memref_gather(const Code *code, const MemRef *memref, const LaneMap *offsets,
                           LLVMValueRef indices, Element index_element, int64_t stride, int width);
AccessCost memref_load_cost(const Code *code, const MemRef *memref, const LaneMap *offsets);
AccessCost memref_store_cost(const Code *code, const MemRef *memref, const LaneMap *offsets);
