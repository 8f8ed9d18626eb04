// The tables that say what the host does for aie.mlir. design.cpp fills them.
#pragma once

#include <cstdint>
#include <vector>

namespace npu {

// The arguments of the run-time sequence. All of external memory is in them.
enum Argument { inputs, outputs, parameters, work, argument_count };

struct Address {
    Argument argument;
    int64_t offset;
};

// Of a complex element, that of its parts.
enum class Element { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

struct Array {
    const char *name;
    Element element;
    const char *numpy_type;
    std::vector<int64_t> shape;
    int64_t bytes;
};

struct Port : Array {
    Address address;
};

// The exposed ones are first. Tables name a parameter by its place.
struct Parameter : Array {
    bool is_exposed;
    int64_t value, low, high; // places in data/values.bin, or -1
    std::vector<int> inputs = {};
    void (*derive)(const void *const *inputs, void *result) = nullptr;
};

// What keeps a pattern inside its buffer.
struct Limit {
    int parameter;
    int64_t low, high, multiple;
    const char *rule;
};

// An i64 parameter times a constant, or 0 if there is none.
struct Term {
    int parameter;
    int64_t scale;
};

// So many bytes; or, with a parameter, so many for each `step` of its value.
struct Extent {
    int64_t bytes;
    int parameter = -1;
    int64_t step = 1;
};

struct Loop {
    int64_t count, stride;
    std::vector<int64_t> steps = {}; // of each bound's coordinate
};

// A coordinate, which is inside from 0 up to `limit`.
struct Bound {
    int64_t start, limit, stride;
    Term shift;
};

enum class Pad { none, zero, edge, drop };

// Visits bytes, with its last loop changing fastest.
struct Walk {
    Address start;
    std::vector<Loop> loops;
    Pad pad = Pad::none;
    std::vector<Bound> bounds = {};
    std::vector<Term> shifts = {};
};

// What no DMA can do. With no source, it writes zeros.
struct Copy {
    std::vector<Walk> source;
    std::vector<std::vector<Walk>> destinations;
    Extent extent;
    bool is_prepared = false; // it only rearranges parameters, so it is done when they change
};

// A parameter that shims or copies read.
struct PlacedParameter {
    int parameter;
    Address address;
};

struct TileAddress {
    int column, row;
    uint32_t offset;
};

// A parameter that the sequence writes into a tile.
struct WrittenParameter {
    int parameter;
    TileAddress address;
};

// State or a margin, which the sequence writes back where its last run saved it from.
struct Restored {
    Address kept;
    int64_t bytes;
    TileAddress address;
};

// A dispatch waits until it is 1. A core sets one when it has done with its parameters.
struct PolledLock {
    int column, row, number;
};

// Moves the address of the sequence's nth descriptor, which has `written` bytes of that already.
struct Shift {
    int64_t descriptor;
    Term bytes;
    int64_t written;
};

// A task of a channel that moves only `extent`. The first three count the sequence's own.
struct Cut {
    int64_t push, wait, descriptor;
    Extent extent;
    int64_t bytes_before;
};

// One `aie.device`.
struct Phase {
    const char *name;
    int64_t descriptors, pushes; // in its sequence
    std::vector<Copy> before = {}, after = {};
    std::vector<WrittenParameter> written = {};
    std::vector<Restored> restored = {};
    std::vector<PolledLock> polled = {};
    std::vector<Shift> shifts = {};
    std::vector<Cut> cuts = {};
    // Its tiles keep the graph's history. Loading it clears lock 0 of the first shim, and its
    // sequence sets that.
    bool must_stay_loaded = false;
};

struct Design {
    int64_t bytes[argument_count];
    std::vector<Port> ports;
    std::vector<Parameter> parameters;
    std::vector<Limit> limits;
    std::vector<PlacedParameter> placed;
    std::vector<Phase> phases;
};

Design make_design();

} // namespace npu
