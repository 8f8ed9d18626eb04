#include "backend/llvm/vector/tiling.h"

#include "backend/llvm/vector/cost.h"
#include "backend/llvm/vector/store.h"
#include "ir/opt/vector_unit.h"
#include "support/integer.h"

#include <assert.h>
#include <math.h>

enum {
    MOST_LANES = 256,
    TRANSPOSE_SIDE = 16,
    ALWAYS_ONE_TILE = 64, // elements; such a tile has no terms, so nothing blocks it
    UNROLLED_TILES = 2,   // a loop of so few is no smaller than its copies
    UNROLLED_REGISTER_TILES = 32,
    COST_OF_A_TRIP = 2,
    CHEAP_TILE_COST = 12, // below this, the loop's own instructions are worth halving
    HIDDEN_LATENCY = 24,  // cycles of a chain that the CPU overlaps with the next trip by itself
    INSTRUCTIONS_PER_CYCLE = 6, // at the costs of cost.c, which count loads too
    MOST_CHAINS = 8,
    LEAST_SHARED_READS = 6,   // in a tile
    MOST_WIDENED_OPS = 16384, // keeps compile time down
    MOST_PEELED_OPS = 2048,   // so does this
    MOST_PEELED_TILES = 4,    // at each end of an axis
    MOST_PEELED_AXES = 2,
};

// A later candidate must win clearly, since the earlier ones are simpler.
static const double CLEAR_WIN = 0.93;
static const double WAITING = 1.5;

static void append_lanes(Arena *arena, LaneMap *tile, const LaneMap *more, int64_t shift) {
    int64_t *lanes = arena_array(arena, int64_t, tile->lane_count + more->lane_count);
    for (int i = 0; i < tile->lane_count; i++)
        lanes[i] = tile->lanes[i];
    for (int i = 0; i < more->lane_count; i++)
        lanes[tile->lane_count + i] = more->lanes[i] + shift;
    tile->lanes = lanes;
    tile->lane_count += more->lane_count;
}

static bool is_contiguous(const LaneMap *tile) {
    for (int i = 1; i < tile->lane_count; i++)
        if (tile->lanes[i] != tile->lanes[0] + i)
            return false;
    return true;
}

// Strided stores that fill each other's gaps, such as the channels of a pixel, become one.
static bool merge_write(Arena *arena, VectorStore *write, const MemRef *memref,
                        const LaneMap *offsets) {
    if (write->memref != memref || (offsets->lane_count > 1 && is_contiguous(offsets)))
        return false;
    Address old = address_of(arena, write->offsets.terms, write->offsets.term_count);
    Address new = address_of(arena, offsets->terms, offsets->term_count);
    if (!address_in_step(&old, &new))
        return false;
    append_lanes(arena, &write->offsets, offsets, new.offset - old.offset);
    return true;
}

bool tiling_writes(Arena *arena, const Sinks *sinks, const LaneMap *tile, VectorStores *writes) {
    *writes = (VectorStores){0};
    for (int i = 0; i < sinks->count; i++) {
        const ArrayPlace *place = &sinks->items[i].place;
        LaneMap offsets;
        if (!lane_map_through(arena, tile, &place->stride_map, &offsets))
            return false;
        int at = 0;
        while (at < writes->count &&
               !merge_write(arena, &writes->items[at], place->memref, &offsets))
            at++;
        if (at == writes->count)
            vec_push(arena, writes, (VectorStore){.memref = place->memref, .offsets = offsets});
        vec_push(arena, &writes->items[at].sinks, i);
    }
    return true;
}

typedef struct {
    Emitter *emitter;
    const Sinks *sinks;
    StrideMap shape; // dense, with no axis of length 1
    int64_t count;
    int64_t unrolled;
    bool may_repeat;
    // The best so far.
    Nest nest;
    TileCost tile_cost;
    NestAxis axes[MAX_RANK + 1];
    int axis_count;
} Chooser;

// Gives what would have to be in memory first.
static OpList consider_nest(Chooser *chooser, const NestAxis *axes, int count,
                            const int64_t *borders) {
    Emitter *emitter = chooser->emitter;
    Arena *arena = emitter->code.arena;
    Nest nest =
        nest_make_for_store(arena, axes, count, chooser->unrolled, chooser->may_repeat, borders);
    Demands demands = {0};
    AccessCost stores = {.plain = true};
    vec_each (tile, &nest.tiles) {
        VectorStores writes;
        if (!tiling_writes(arena, chooser->sinks, &tile->tile, &writes))
            return (OpList){0};
        double cost = COST_OF_A_TRIP;
        vec_each (write, &writes) {
            AccessCost access = memref_store_cost(&emitter->code, write->memref, &write->offsets);
            cost += access.cost;
            stores.plain &= access.plain;
            stores.scattered |= access.scattered;
        }
        stores.cost += cost * lane_map_changes(&tile->tile);
        vec_each (sink, chooser->sinks)
            vec_push(arena, &demands, (Demand){sink->value, tile->tile});
    }
    TileCost tile_cost = cost_of_demands(emitter, &demands);
    tile_cost.cost += stores.cost;
    tile_cost.plain &= stores.plain;
    tile_cost.scattered |= stores.scattered;
    if (tile_cost.impossible || tile_cost.cost >= CLEAR_WIN * chooser->tile_cost.cost)
        return tile_cost.wanted;
    chooser->nest = nest;
    chooser->tile_cost = tile_cost;
    chooser->axis_count = count;
    for (int i = 0; i < count; i++)
        chooser->axes[i] = axes[i];
    return tile_cost.wanted;
}

// In elements: the most that lies on either side of the longest part of a concat.
static int64_t border_of(const Op *concat) {
    int64_t longest = 0, before = 0, length = 0, strides[MAX_RANK];
    for (int i = 0; i < concat->operand_count; i++) {
        int64_t part = concat->operands[i]->type->dims[concat->axis];
        before = part > longest ? length : before;
        longest = max64(longest, part);
        length += part;
    }
    type_strides(concat->type, strides);
    return max64(before, length - before - longest) * strides[concat->axis];
}

// Gives a border to each axis that can keep its loop clear of the short parts of these concats, by
// peeling a few tiles. Gives the set of those axes.
static unsigned find_borders(const OpList *ops, const NestAxis *axes, int count, int64_t *borders) {
    unsigned found = 0;
    vec_each (op, ops) {
        for (int i = 0; (*op)->kind == OP_CONCAT && i < count; i++) {
            const NestAxis *axis = &axes[i];
            int64_t border = ceil_divide(border_of(*op), axis->stride);
            if (border <= MOST_PEELED_TILES * axis->box && axis->length >= 2 * axis->box &&
                2 * border < axis->length) {
                borders[i] = max64(borders[i], border);
                found |= 1U << i;
            }
        }
    }
    return found;
}

// A tile in a loop can't pass through a concat if its lanes move from one part to another. Which
// axes run along the concat is found by trying them, the innermost first.
static void consider(Chooser *chooser, const NestAxis *axes, int count) {
    OpList wanted = consider_nest(chooser, axes, count, NULL);
    int64_t borders[MAX_RANK + 1] = {0}, tried[MAX_RANK + 1];
    if (!find_borders(&wanted, axes, count, borders))
        return;
    OpList roots = {0};
    vec_each (sink, chooser->sinks)
        vec_push(chooser->emitter->code.arena, &roots, sink->value);
    OpList cone = emitter_cone(chooser->emitter, roots.items, roots.count), concats = {0};
    vec_each (op, &cone)
        if (!emitter_is_ready(chooser->emitter, *op))
            vec_push(chooser->emitter->code.arena, &concats, *op);
    unsigned all = find_borders(&concats, axes, count, borders);
    for (int size = 1; size <= MOST_PEELED_AXES; size++) {
        for (unsigned set = all; set; set = (set - 1) & all) {
            int64_t ops = cone.count;
            for (int i = 0; i < count; i++) {
                tried[i] = set >> i & 1 ? borders[i] : 0;
                ops *= 1 + 2 * ceil_divide(tried[i], axes[i].box);
            }
            if (__builtin_popcount(set) != size || ops > MOST_PEELED_OPS)
                continue;
            wanted = consider_nest(chooser, axes, count, tried);
            if (!find_borders(&wanted, axes, count, tried))
                return;
        }
    }
}

// Axes `first` to `last` run as one, `box` entries at a time, and later axes are whole in each
// tile. Unless it is -1, the earlier axis `across` goes `across_box` at a time too.
static void consider_box(Chooser *chooser, int first, int last, int64_t box, int across,
                         int64_t across_box) {
    const StrideMap *shape = &chooser->shape;
    NestAxis axes[MAX_RANK + 1];
    int count = 0;
    for (int axis = 0; axis < first; axis++)
        axes[count++] =
            (NestAxis){shape->dims[axis], shape->strides[axis], axis == across ? across_box : 1};
    int64_t inner = shape->strides[last];
    axes[count++] = (NestAxis){shape->dims[first] * shape->strides[first] / inner, inner, box};
    axes[count++] = (NestAxis){inner, 1, inner};
    consider(chooser, axes, count);
}

// Vectors along the last axes, as many of them collapsed into one as the operands allow.
static void consider_rows(Chooser *chooser, int64_t lanes) {
    const StrideMap *shape = &chooser->shape;
    for (int last = shape->rank - 1; last >= 0 && shape->strides[last] <= 2 * lanes; last--) {
        int64_t inner = shape->strides[last];
        // Whole registers, unless that takes too many: three for pixels of three channels.
        int64_t box = lanes / gcd64(lanes, inner);
        while (box * inner > min64(8 * lanes, MOST_LANES))
            box /= 2;
        for (int first = 0; first <= last; first++) {
            consider_box(chooser, first, last, box, -1, 0);
            if (chooser->tile_cost.plain && first == 0)
                return;
            // What has no inner axes fills its registers only when the box does.
            if (box < lanes && inner <= 4)
                consider_box(chooser, first, last, lanes, -1, 0);
        }
    }
}

// Blocks over two axes, for when one array is contiguous along each.
static void consider_blocks(Chooser *chooser, int64_t lanes, int64_t least_lanes) {
    const StrideMap *shape = &chooser->shape;
    for (int last = shape->rank - 1; last > 0 && shape->strides[last] <= 4; last--) {
        int64_t inner = shape->strides[last];
        int64_t full = 2;
        while (2 * full * inner <= lanes)
            full *= 2;
        for (int across = 0; across < last; across++) {
            int64_t rows = min64(min64(full, TRANSPOSE_SIDE), shape->dims[across]);
            int64_t box = max64(full, least_lanes / inner);
            while (rows * min64(box, shape->dims[last]) * inner > MOST_LANES)
                box /= 2;
            consider_box(chooser, last, last, box, across, rows);
            if (inner == 3 && rows >= 4 * box)
                consider_box(chooser, last, last, 2 * box, across, rows / 2);
        }
    }
}

// Several registers of each value: for a body so cheap that the loop's own instructions count, or
// for one long chain, such as a filter's sum, which would leave the CPU waiting for each result.
static void consider_wider(Chooser *chooser, const OpList *roots) {
    Emitter *emitter = chooser->emitter;
    NestAxis axes[MAX_RANK + 1];
    int count = chooser->axis_count;
    for (int i = 0; i < count; i++)
        axes[i] = chooser->axes[i];
    NestAxis *along = &axes[count - 2];
    int64_t lanes = along->box * along->stride;
    double work = chooser->tile_cost.cost * (double)lanes / (double)chooser->count;
    int latency = tile_latency(emitter, roots->items, roots->count);
    int64_t factor = 1;
    while (latency > HIDDEN_LATENCY && factor < MOST_CHAINS &&
           2 * (double)factor * work <= INSTRUCTIONS_PER_CYCLE * latency &&
           2 * factor * emitter->builder.function->op_count <= MOST_WIDENED_OPS)
        factor *= 2;
    if (work < CHEAP_TILE_COST && chooser->unrolled == UNROLLED_TILES &&
        along->length >= 8 * along->box)
        factor = max64(factor, 2);
    while (factor > 1 && (factor * lanes > MOST_LANES || factor * along->box > along->length))
        factor /= 2;
    along->box *= factor;
    double cost = chooser->tile_cost.cost;
    // Waiting is not in the cost model.
    if (latency > HIDDEN_LATENCY)
        chooser->tile_cost.cost *= WAITING;
    if (factor > 1)
        consider(chooser, axes, count);
    chooser->tile_cost.cost = fmin(chooser->tile_cost.cost, cost);
}

// Several entries of an outer axis at once, where they share loads, as a convolution's pixels share
// its weights, and the rows of a stencil their neighbours. False unless that wins.
static bool consider_shared_rows(Chooser *chooser, int64_t lanes) {
    const StrideMap *shape = &chooser->shape;
    const Cpu *cpu = chooser->emitter->code.module->cpu;
    if (chooser->tile_cost.reads.count < LEAST_SHARED_READS * chooser->nest.tiles.count)
        return false;
    int last = shape->rank - 1;
    while (last > 0 && 2 * shape->dims[last] * shape->strides[last] < lanes)
        last--;
    int64_t box = min64(lanes / gcd64(lanes, shape->strides[last]), shape->dims[last]);
    // Their sums, of 32 bits, take no more than half of the registers.
    int64_t most = min64(MOST_LANES, cpu->vector_registers / 2 * cpu->vector_bytes / 4);
    int64_t room = most / (box * shape->strides[last]), rows = min64(SHARING_ROWS, room);
    double cost = chooser->tile_cost.cost;
    for (int across = last - 1; across >= max64(last - 2, 0) && rows > 1; across--) {
        // Twice as many sums hide the wait for each multiply-add, if none is left over.
        bool doubles = 2 * rows <= room && shape->dims[across] % (2 * rows) == 0;
        consider_box(chooser, last, last, box, across,
                     doubles ? 2 * rows : min64(rows, shape->dims[across]));
    }
    return chooser->tile_cost.cost < cost;
}

// An array stays in registers only if every offset into it is a constant. So does a small part of
// another array that a user's loop keeps updating.
static bool wants_constant_offsets(Emitter *emitter, const Sinks *sinks, const OpList *roots,
                                   bool in_place) {
    enum { FEW_REGISTERS = 8 };
    bool accumulates =
        in_place && type_bytes(roots->items[0]->type) * sinks->count <=
                        (int64_t)FEW_REGISTERS * emitter->code.module->cpu->vector_bytes;
    int64_t count = roots->items[0]->type->count;
    bool may_unroll = emitter->loop_depth && count <= (int64_t)UNROLLED_REGISTER_TILES * MOST_LANES;
    vec_each (sink, sinks)
        if (sink->place.memref->in_registers ||
            (may_unroll && (accumulates || !sink->place.stride_map.term_count)))
            return true;
    OpList cone = emitter_cone(emitter, roots->items, roots->count);
    vec_each (op, &cone) {
        const ArrayPlace *place = emitter_value(emitter, *op)->place;
        if (place && place->memref->in_registers && 4 * (*op)->type->count >= count)
            return true;
    }
    return false;
}

// Whether the best so far moves less than a word at a time, as a lone pixel does.
static bool is_tiny(const Chooser *chooser) {
    enum { WORD_BYTES = 8 };
    return chooser->axis_count &&
           chooser->nest.tiles.items[0].tile.lane_count *
                   element_bytes(chooser->sinks->items[0].value->type->element) <
               WORD_BYTES;
}

// Whether the best so far must first rearrange what is in memory already.
static bool copies_a_load(const Chooser *chooser) {
    vec_each (op, &chooser->tile_cost.wanted)
        if ((*op)->kind == OP_LOAD && (*op)->type->count == chooser->count &&
            !view_repeats((*op)->access.view))
            return true;
    return false;
}

static Chooser choose_once(Emitter *emitter, const Sinks *sinks, const OpList *roots,
                           bool in_place) {
    assert(roots->count);
    const Type *type = roots->items[0]->type;
    const Cpu *cpu = emitter->code.module->cpu;
    Chooser chooser = {.emitter = emitter,
                       .sinks = sinks,
                       .count = type->count,
                       .unrolled = wants_constant_offsets(emitter, sinks, roots, in_place)
                                       ? UNROLLED_REGISTER_TILES
                                       : UNROLLED_TILES,
                       .tile_cost = {.cost = INFINITY}};
    chooser.may_repeat =
        !in_place && chooser.unrolled == UNROLLED_TILES && !sinks->items[0].place.memref->streams;
    StrideMap dense = stride_map_dense(type);
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] > 1) {
            chooser.shape.dims[chooser.shape.rank] = dense.dims[axis];
            chooser.shape.strides[chooser.shape.rank++] = dense.strides[axis];
        }
    int lanes = natural_lanes(emitter, roots->items, roots->count);
    if (type->count > lanes) {
        // Only whole lines can go past the caches.
        int64_t line =
            sinks->items[0].place.memref->streams ? LINE_BYTES / element_bytes(type->element) : 1;
        consider_rows(&chooser, max64(lanes, line));
        if (chooser.tile_cost.scattered || is_tiny(&chooser) || copies_a_load(&chooser))
            consider_blocks(&chooser, lanes, line);
        else if (chooser.axis_count && !consider_shared_rows(&chooser, max64(lanes, line)))
            consider_wider(&chooser, roots);
    }
    // The cost model doesn't count spills.
    bool crowded =
        chooser.axis_count && !chooser.tile_cost.scattered &&
        2 * type_bytes(type) * sinks->count > (int64_t)cpu->vector_bytes * cpu->vector_registers;
    if (type->count <= ALWAYS_ONE_TILE && !chooser.tile_cost.plain && !crowded)
        consider(&chooser, &(NestAxis){type->count, 1, type->count}, 1);
    assert(chooser.axis_count);
    return chooser;
}

Nest tiling_choose(Emitter *emitter, const Sinks *sinks, bool in_place) {
    OpList roots = {0};
    vec_each (sink, sinks)
        vec_push(emitter->code.arena, &roots, sink->value);
    for (;;) {
        Chooser chooser = choose_once(emitter, sinks, &roots, in_place);
        chooser.nest.nanoseconds = tile_cost_nanoseconds(&chooser.tile_cost);
        vec_each (sink, sinks)
            chooser.nest.nanoseconds +=
                2 * (double)type_bytes(sink->value->type) * NANOSECONDS_PER_BYTE;
        if (!chooser.tile_cost.wanted.count)
            return chooser.nest;
        emit_materialised(emitter, chooser.tile_cost.wanted.items, chooser.tile_cost.wanted.count);
    }
}
