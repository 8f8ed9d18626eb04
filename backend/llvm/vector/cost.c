#include "backend/llvm/vector/cost.h"

#include "backend/llvm/vector/demand.h"

#include "backend/llvm/vector/reduce.h"
#include "support/integer.h"

#include <math.h>

// In instructions for each register: a store and a load, with a little for the loop.
static const double COST_OF_MATERIALISING = 2.5;

typedef struct {
    VEC(LaneMap) tiles;
    int asked;    // the first this many tiles are asked of it directly
    bool is_root; // it is what is being stored
    bool wanted;
} OpDemand;

typedef struct {
    Emitter *emitter;
    TileCost tile_cost;
    OpDemand *op_demands; // by EmittedValue.slot
    Map seen;
} CostWalk;

static OpDemand *demand_of(const CostWalk *walk, const Op *op) {
    return &walk->op_demands[emitter_value(walk->emitter, op)->slot];
}

static double registers_for(const CostWalk *walk, const Op *op, int64_t lanes) {
    Element element = op->type->element;
    if (op_is_elementwise(op->kind) &&
        element_bytes(op->operands[0]->type->element) > element_bytes(element))
        element = op->operands[0]->type->element;
    return (double)ceil_divide(lanes * element_bytes(element),
                               walk->emitter->code.module->cpu->vector_bytes);
}

// `budget` bounds the walk, which would otherwise visit shared operands again and again.
static int count_loads(Emitter *emitter, const Op *op, int *budget) {
    if (emitter_is_ready(emitter, op))
        return op->kind == OP_LOAD && op->type->rank;
    int count = 0;
    for (int i = 0; i < op->operand_count && --*budget > 0; i++)
        count += count_loads(emitter, op->operands[i], budget);
    return op->kind == OP_CONCAT ? count / op->operand_count : count;
}

static void want(CostWalk *walk, const Op *op) {
    OpDemand *op_demand = demand_of(walk, op);
    if (op_demand->wanted)
        return;
    op_demand->wanted = true;
    vec_push(walk->emitter->code.arena, &walk->tile_cost.wanted, op);
    // A view's own nest would compute its source once more than the other users do.
    const Op *source = emitter_unrepeated(walk->emitter, op);
    if (op->kind == OP_VIEW && source->type->count == op->type->count &&
        emitter_value(walk->emitter, source)->uses > 1 &&
        emitter_cost(walk->emitter, source) > 2 * COST_OF_MATERIALISING)
        want(walk, source);
    // What has a nest of its own goes to memory however it is used.
    if (!needs_own_nest(op)) {
        walk->tile_cost.plain = false;
        walk->tile_cost.cost += registers_for(walk, op, op->type->count) *
                                (2 * COST_OF_MATERIALISING + emitter_cost(walk->emitter, op) +
                                 max64(count_loads(walk->emitter, op, &(int){64}) - 1, 0));
    }
}

static bool is_new_key(CostWalk *walk, const Text *key) {
    void **slot = map_slot(key->arena, &walk->seen, key->bytes, key->length);
    bool fresh = !*slot;
    *slot = walk;
    return fresh;
}

static bool is_new(CostWalk *walk, const TileOrigin *origin) {
    Arena *arena = walk->emitter->code.arena;
    Text key = {.arena = arena};
    text_append(&key, &origin->op, sizeof(const Op *));
    lane_map_key(&origin->tile, &key);
    return is_new_key(walk, &key);
}

// Whether the picks only choose among whole registers, which takes no instruction.
static bool picks_registers(const int *picks, int count, int source_count, int lanes) {
    for (int i = 0; i < count; i++)
        if (picks[i] != picks[i - i % lanes] / lanes * lanes + i % lanes)
            return false;
    return count == source_count || (count % lanes == 0 && lanes < count);
}

static void add_shuffle(CostWalk *walk, const Op *op, int lanes, double changes) {
    walk->tile_cost.plain = false;
    walk->tile_cost.cost += registers_for(walk, op, lanes) * changes;
}

// Whether each register of a tile is one load: of neighbours, or of one element for all its lanes.
static bool is_in_whole_registers(const LaneMap *tile, int lanes) {
    for (int i = 1; i < tile->lane_count; i++) {
        const int64_t *first = &tile->lanes[i - i % lanes];
        if (i % lanes && (tile->lanes[i] - *first != i % lanes * (first[1] != first[0])))
            return false;
    }
    return tile->lane_count > lanes && tile->lane_count % lanes == 0;
}

// The registers of a tile that no other load of the walk has brought. LLVM merges the others.
static int count_new_registers(CostWalk *walk, const MemRef *memref, const LaneMap *tile,
                               int lanes) {
    Arena *arena = walk->emitter->code.arena;
    Address address = address_of(arena, tile->terms, tile->term_count);
    int count = 0;
    for (int i = 0; i < tile->lane_count; i += lanes) {
        Text key = {.arena = arena};
        int64_t first = address.offset + tile->lanes[i];
        text_append(&key, (const void *)&memref, sizeof(const MemRef *));
        text_append(&key, &first, sizeof first);
        vec_each (term, &address.terms)
            text_append(&key, term, sizeof *term);
        count += is_new_key(walk, &key);
    }
    return count;
}

static AccessCost load_cost(CostWalk *walk, const MemRef *memref, const LaneMap *tile) {
    const Code *code = &walk->emitter->code;
    int lanes = code->module->cpu->vector_bytes / element_bytes(memref->element);
    return is_in_whole_registers(tile, lanes)
               ? (AccessCost){count_new_registers(walk, memref, tile, lanes), .plain = true}
               : memref_load_cost(code, memref, tile);
}

static void add_demand(CostWalk *walk, Demand demand, bool asked) {
    Emitter *emitter = walk->emitter;
    TileCost *tile_cost = &walk->tile_cost;
    TileOrigin origin = demand_origin(emitter, demand);
    if (origin.kind == ORIGIN_BLOCKED) {
        tile_cost->impossible |= asked && origin.op == demand.op;
        want(walk, origin.op);
    } else if (origin.kind == ORIGIN_MEMORY && is_new(walk, &origin)) {
        const MemRef *memref = emitter_value(emitter, origin.op)->place->memref;
        AccessCost access = load_cost(walk, memref, &origin.tile);
        tile_cost->cost += access.cost * lane_map_changes(&origin.tile);
        tile_cost->plain &= access.plain || !origin.tile.term_count;
        tile_cost->scattered |= access.scattered;
        vec_push(emitter->code.arena, &tile_cost->reads, (Read){origin.op, origin.tile});
    } else if (origin.kind == ORIGIN_COMPUTED) {
        int lanes =
            emitter->code.module->cpu->vector_bytes / element_bytes(origin.op->type->element);
        if (!picks_registers(origin.picks, demand.tile.lane_count, origin.tile.lane_count, lanes))
            add_shuffle(walk, origin.op, demand.tile.lane_count, lane_map_changes(&origin.tile));
        if (!is_new(walk, &origin))
            return;
        OpDemand *op_demand = demand_of(walk, origin.op);
        vec_push(emitter->code.arena, &op_demand->tiles, origin.tile);
        if (asked && origin.op == demand.op)
            op_demand->asked = op_demand->tiles.count;
    }
}

// One instruction loads and widens, so a wide copy would save nothing.
static bool extends_a_load(Emitter *emitter, const Op *op) {
    return op->kind == OP_CONVERT && element_is_integer(op->type->element) &&
           element_is_integer(op->operands[0]->type->element) &&
           element_bytes(op->operands[0]->type->element) < element_bytes(op->type->element) &&
           emitter_is_ready(emitter, op->operands[0]);
}

// The instructions that multiply narrow integers take them as they are stored.
static bool widens_a_load(Emitter *emitter, const Op *op) {
    return op->exact && op->type->element == ELEMENT_I32 && extends_a_load(emitter, op);
}

static bool is_computed_too_often(CostWalk *walk, const Op *op) {
    const OpDemand *op_demand = demand_of(walk, op);
    double elements = 0;
    vec_each (tile, &op_demand->tiles)
        elements += tile->lane_count * lane_map_changes(tile);
    double repeats = elements / (double)op->type->count - 1;
    return !op_demand->is_root && repeats > 0 && !extends_a_load(walk->emitter, op) &&
           !joins_registers(walk->emitter, op) &&
           repeats * emitter_cost(walk->emitter, op) > COST_OF_MATERIALISING;
}

static void add_parts(CostWalk *walk, const Op *op) {
    const OpDemand *op_demand = demand_of(walk, op);
    TileCost *tile_cost = &walk->tile_cost;
    for (int i = 0; i < op_demand->tiles.count; i++) {
        LaneMap tile = op_demand->tiles.items[i];
        Parts parts;
        const Op *blocked = demand_parts(walk->emitter, (Demand){op, tile}, &parts);
        if (blocked) {
            tile_cost->impossible |= blocked == op && i < op_demand->asked && !needs_own_nest(op);
            want(walk, blocked);
            continue;
        }
        double changes = lane_map_changes(&tile);
        bool widens = widens_a_load(walk->emitter, op);
        if (parts.table.memref)
            tile_cost->cost += 2.0 * parts.demands.items[0].tile.lane_count * changes;
        else if (op->kind != OP_GATHER && !widens)
            tile_cost->cost +=
                emitter_own_cost(op) * registers_for(walk, op, tile.lane_count) * changes;
        tile_cost->plain &= op_is_elementwise(op->kind);
        double before = tile_cost->cost;
        vec_each (demand, &parts.demands)
            add_demand(walk, *demand, false);
        // What shares a load shares its widening too.
        if (widens)
            tile_cost->cost += registers_for(walk, op, tile.lane_count) *
                               fmin((tile_cost->cost - before) /
                                        registers_for(walk, op->operands[0], tile.lane_count),
                                    changes);
    }
}

TileCost cost_of_demands(Emitter *emitter, const Demands *demands) {
    Arena *arena = emitter->code.arena;
    OpList roots = {0};
    vec_each (demand, demands)
        vec_push(arena, &roots, demand->op);
    OpList cone = emitter_cone(emitter, roots.items, roots.count);
    CostWalk walk = {.emitter = emitter,
                     .tile_cost = {.plain = true},
                     .op_demands = arena_array(arena, OpDemand, cone.count)};
    vec_each (demand, demands) {
        demand_of(&walk, demand->op)->is_root = true;
        add_demand(&walk, *demand, true);
    }
    // Users come before their operands, so each Op has all of its tiles when its turn comes.
    for (int i = cone.count - 1; i >= 0; i--) {
        if (is_computed_too_often(&walk, cone.items[i]))
            want(&walk, cone.items[i]);
        if (!walk.op_demands[i].wanted || walk.op_demands[i].asked)
            add_parts(&walk, cone.items[i]);
    }
    return walk.tile_cost;
}

int natural_lanes(Emitter *emitter, const Op *const *roots, int count) {
    enum { MOST_REGISTERS_FOR_A_VALUE = 4 };
    int64_t narrowest = element_bytes(roots[0]->type->element);
    int64_t widest = 1;
    OpList cone = emitter_cone(emitter, roots, count);
    vec_each (op, &cone) {
        const Type *type = (*op)->type;
        // A mask is as wide as what was compared.
        bool is_mask = type->element == ELEMENT_BOOL && !emitter_is_ready(emitter, *op);
        bool is_uniform = (*op)->kind == OP_CONSTANT && (*op)->constant->uniform;
        if (is_mask || is_uniform || emitter_unrepeated(emitter, *op)->type->count == 1)
            continue;
        narrowest = min64(narrowest, element_bytes(type->element));
        widest = max64(widest, element_bytes(type->element));
    }
    return emitter->code.module->cpu->vector_bytes /
           (int)max64(narrowest, ceil_divide(widest, MOST_REGISTERS_FOR_A_VALUE));
}

static int cycles_of(const Op *op) {
    enum { SLOW_CYCLES = 3 };
    bool slow = element_is_float(op->type->element) || op->kind == OP_MUL || op->kind == OP_MAC ||
                op->kind == OP_MSC || op->kind == OP_CONVERT;
    return op_is_elementwise(op->kind) ? emitter_own_cost(op) * (slow ? SLOW_CYCLES : 1) : 0;
}

int tile_latency(Emitter *emitter, const Op *const *roots, int count) {
    OpList cone = emitter_cone(emitter, roots, count);
    int *ready = arena_array(emitter->code.arena, int, cone.count);
    int longest = 0;
    for (int i = 0; i < cone.count; i++) {
        const Op *op = cone.items[i];
        if (emitter_is_ready(emitter, op))
            continue;
        for (int k = 0; k < op->operand_count; k++)
            ready[i] = (int)max64(ready[i], ready[emitter_value(emitter, op->operands[k])->slot]);
        ready[i] += cycles_of(op);
        longest = (int)max64(longest, ready[i]);
    }
    return longest;
}
