#include "backend/llvm/vector/shuffle.h"

#include "support/integer.h"

#include <assert.h>
#include <string.h>

enum { NO_LANE = -1, MAX_INDEX_BITS = 12 };

// One shufflevector. `b` may be NULL, and a pick may be NO_LANE.
static LLVMValueRef shuffle(const Code *code, LLVMValueRef a, LLVMValueRef b, const int *picks,
                            int count) {
    LLVMTypeRef i32 = code->module->i32;
    LLVMValueRef *mask = arena_array(code->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        mask[i] =
            picks[i] == NO_LANE ? LLVMGetPoison(i32) : LLVMConstInt(i32, (unsigned)picks[i], false);
    return LLVMBuildShuffleVector(code->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

static int *count_from(const Code *code, int first, int count) {
    int *picks = arena_array(code->arena, int, count);
    for (int i = 0; i < count; i++)
        picks[i] = first + i;
    return picks;
}

LLVMValueRef shuffle_slice(const Code *code, LLVMValueRef value, int first, int count) {
    if (count == code_lanes(value))
        return value;
    if (count == 1)
        return LLVMBuildExtractElement(code->builder, value, code_i64(code, first), "");
    return shuffle(code, value, NULL, count_from(code, first, count), count);
}

LLVMValueRef shuffle_lengthen(const Code *code, LLVMValueRef value, int count) {
    int lanes = code_lanes(value);
    if (lanes == count)
        return value;
    if (lanes == 1)
        return code_splat(code, value, count);
    int *picks = count_from(code, 0, count);
    for (int i = lanes; i < count; i++)
        picks[i] = NO_LANE;
    return shuffle(code, value, NULL, picks, count);
}

LLVMValueRef shuffle_join(const Code *code, const LLVMValueRef *values, int count) {
    if (count == 1)
        return values[0];
    int scalars = 0;
    while (scalars < count && code_lanes(values[scalars]) == 1)
        scalars++;
    if (scalars == count) {
        LLVMValueRef vector = LLVMGetPoison(code_vector_type(LLVMTypeOf(values[0]), count));
        for (int i = 0; i < count; i++)
            vector =
                LLVMBuildInsertElement(code->builder, vector, values[i], code_i64(code, i), "");
        return vector;
    }
    // Splitting at a power of two keeps equal pieces on register boundaries.
    int half = 1;
    while (2 * half < count)
        half *= 2;
    LLVMValueRef low = shuffle_join(code, values, half);
    LLVMValueRef high = shuffle_join(code, values + half, count - half);
    int low_lanes = code_lanes(low);
    int high_lanes = code_lanes(high);
    int width = (int)max64(low_lanes, high_lanes);
    int *picks = count_from(code, 0, low_lanes + high_lanes);
    for (int i = 0; i < high_lanes; i++)
        picks[low_lanes + i] = width + i;
    return shuffle(code, shuffle_lengthen(code, low, width), shuffle_lengthen(code, high, width),
                   picks, low_lanes + high_lanes);
}

LLVMValueRef shuffle_pad(const Code *code, LLVMValueRef value, int count) {
    int missing = count - code_lanes(value);
    if (!missing)
        return value;
    LLVMValueRef parts[] = {value, LLVMConstNull(code_vector_type(code_lane_type(value), missing))};
    return shuffle_join(code, parts, 2);
}

static bool is_power_of_two(int value) {
    return (value & (value - 1)) == 0;
}

// One narrow lane out of every 2, 4 or 8 is a shift and a truncation of wider lanes. x86 does that
// far better than a shuffle, and a widening that follows cancels the truncation.
static LLVMValueRef pick_by_shift(const Code *code, LLVMValueRef value, const int *picks,
                                  int count) {
    int bits = code_lane_bits(value);
    int stride = code_lanes(value) / count;
    if (code->module->cpu->architecture != ARCHITECTURE_X86_64 || (bits != 8 && bits != 16) ||
        stride * count != code_lanes(value) || stride < 2 || !is_power_of_two(stride) ||
        stride * bits > 64)
        return NULL;
    for (int i = 0; i < count; i++)
        if (picks[i] != picks[0] + i * stride)
            return NULL;
    LLVMTypeRef wide = code_vector_type(
        LLVMIntTypeInContext(code->module->context, (unsigned)(stride * bits)), count);
    LLVMValueRef groups = LLVMBuildBitCast(code->builder, value, wide, "");
    LLVMValueRef shifted = LLVMBuildLShr(code->builder, groups,
                                         code_integer(code, wide, (int64_t)picks[0] * bits), "");
    return LLVMBuildTrunc(code->builder, shifted, code_vector_type(code_lane_type(value), count),
                          "");
}

// Transposes, interleavings and their inverses permute the bits of a lane's index. LLVM lowers them
// one output register at a time, in about R * R shuffles for R registers. This network takes R for
// each bit that moves, and on x86 all but the last stages stay within 128-bit halves.
//
// The bits of a position are, from the lowest: those within 128 bits, the rest of the register's,
// and the register's number. `holds[p]` is the bit of the source's index that position bit p now
// stands for.
typedef struct {
    const Code *code;
    LLVMValueRef *registers;
    int near_bits, lane_bits, bits;
    int holds[MAX_INDEX_BITS];
} Network;

static int position_of(const Network *network, int source_bit) {
    int position = 0;
    while (network->holds[position] != source_bit)
        position++;
    return position;
}

// Moves register bit `from` to lane bit `low`, the lane bits up to `high` one up, and `high` to
// `from`.
static void rotate(Network *network, int from, int low, int high) {
    int lanes = 1 << network->lane_bits;
    assert(from >= network->lane_bits && low >= 0 && low <= high && high < MAX_INDEX_BITS);
    int partner = 1 << (from - network->lane_bits);
    int moved = (1 << high) - (1 << low);
    int *picks[2];
    for (int side = 0; side < 2; side++) {
        picks[side] = arena_array(network->code->arena, int, lanes);
        for (int i = 0; i < lanes; i++)
            picks[side][i] = (i & ~(moved | 1 << high)) | (i >> 1 & moved) | side << high |
                             (i >> low & 1) * lanes;
    }
    for (int first = 0; first < 1 << (network->bits - network->lane_bits); first++) {
        if (first & partner)
            continue;
        LLVMValueRef a = network->registers[first];
        LLVMValueRef b = network->registers[first | partner];
        network->registers[first] = shuffle(network->code, a, b, picks[0], lanes);
        network->registers[first | partner] = shuffle(network->code, a, b, picks[1], lanes);
    }
    int leaving = network->holds[high];
    memmove(&network->holds[low + 1], &network->holds[low], (size_t)(high - low) * sizeof(int));
    network->holds[low] = network->holds[from];
    network->holds[from] = leaving;
}

static bool is_wanted(const int *wanted, int count, int source_bit) {
    for (int position = 0; position < count; position++)
        if (wanted[position] == source_bit)
            return true;
    return false;
}

// Brings the wanted bits into the registers. Their order there may be left for one last shuffle.
static void route(Network *network, const int *wanted) {
    int near = network->near_bits;
    int low = 0;
    while (low < near && network->holds[low] == wanted[low])
        low++;
    // Each interleave pushes a bit in at `low`, so the highest goes in first.
    for (int next = near - 1; next >= low; next--) {
        int from = position_of(network, wanted[next]);
        if (from >= network->lane_bits)
            rotate(network, from, low, near - 1);
        else if (next != near - 1 || from != low)
            break;
    }
    for (int position = network->lane_bits - 1; position >= 0; position--) {
        if (is_wanted(wanted, network->lane_bits, network->holds[position]))
            continue;
        int from = position_of(network, wanted[position]);
        for (int other = 0; from < network->lane_bits; other++)
            from = position_of(network, wanted[other]);
        rotate(network, from, position, position);
    }
}

// If the picks only permute index bits, and fix the others, `wanted[b]` is the source of bit b.
static bool find_bit_sources(const int *picks, int count, int *wanted) {
    int used = picks[0];
    for (int bit = 0; 1 << bit < count; bit++) {
        int step = picks[1 << bit] - picks[0];
        if (step <= 0 || !is_power_of_two(step) || step & used)
            return false;
        used |= step;
        wanted[bit] = __builtin_ctz((unsigned)step);
    }
    for (int i = 1; i < count; i++)
        if (picks[i] != picks[i & (i - 1)] + picks[i & -i] - picks[0])
            return false;
    return true;
}

static LLVMValueRef pick_by_network(const Code *code, LLVMValueRef value, const int *picks,
                                    int count) {
    int total = code_lanes(value);
    int bits = code_lane_bits(value);
    int lanes = 8 * code->module->cpu->vector_bytes / bits;
    int wanted[MAX_INDEX_BITS] = {0};
    if (bits == 1 || total > 1 << MAX_INDEX_BITS || !is_power_of_two(total) ||
        !is_power_of_two(count) || count < lanes || !find_bit_sources(picks, count, wanted))
        return NULL;
    Network network = {.code = code,
                       .near_bits = __builtin_ctz(128U / (unsigned)bits),
                       .lane_bits = __builtin_ctz((unsigned)lanes),
                       .bits = __builtin_ctz((unsigned)total)};
    int arriving = 0;
    for (int position = 0; position < network.lane_bits; position++)
        arriving += wanted[position] >= network.lane_bits;
    if (arriving < 2)
        return NULL;

    network.registers = arena_array(code->arena, LLVMValueRef, total / lanes);
    for (int i = 0; i < total / lanes; i++)
        network.registers[i] = shuffle_slice(code, value, i * lanes, lanes);
    for (int position = 0; position < network.bits; position++)
        network.holds[position] = position;
    route(&network, wanted);

    LLVMValueRef *results = arena_array(code->arena, LLVMValueRef, count / lanes);
    int *within = arena_array(code->arena, int, lanes);
    for (int result = 0; result < count / lanes; result++) {
        int at = 0;
        for (int lane = 0; lane < lanes; lane++) {
            at = 0;
            for (int position = 0; position < network.bits; position++)
                at |= (picks[result * lanes + lane] >> network.holds[position] & 1) << position;
            within[lane] = at % lanes;
        }
        results[result] = shuffle_pick(code, network.registers[at / lanes], within, lanes);
    }
    return shuffle_join(code, results, count / lanes);
}

LLVMValueRef shuffle_pick(const Code *code, LLVMValueRef value, const int *picks, int count) {
    if (code_lanes(value) == 1)
        return code_splat(code, value, count);
    int in_order = 1;
    while (in_order < count && picks[in_order] == picks[0] + in_order)
        in_order++;
    if (in_order == count)
        return shuffle_slice(code, value, picks[0], count);
    // Truncating eight registers takes 15 shuffles for each pick, and the network 24 for all eight.
    bool is_sparse = code_lanes(value) >= 8 * count;
    LLVMValueRef result = is_sparse ? pick_by_network(code, value, picks, count) : NULL;
    if (!result)
        result = pick_by_shift(code, value, picks, count);
    if (!result && !is_sparse)
        result = pick_by_network(code, value, picks, count);
    return result ? result : shuffle(code, value, NULL, picks, count);
}
