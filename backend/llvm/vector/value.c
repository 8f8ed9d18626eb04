#include "backend/llvm/vector/value.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/debug/debug.h"
#include "backend/llvm/isel/byte_sum.h"
#include "backend/llvm/isel/lookup.h"
#include "backend/llvm/isel/pack.h"
#include "backend/llvm/isel/product_sum.h"
#include "backend/llvm/vector/demand.h"
#include "backend/llvm/vector/reduce.h"
#include "backend/llvm/vector/shuffle.h"

#include <assert.h>
#include <string.h>

static LLVMValueRef repack(const Code *code, const Op *op, LLVMValueRef source) {
    int bytes = code_lanes(source) * element_bytes(op->operands[0]->type->element);
    LLVMTypeRef type = code_vector_type(code_register_type(code->module, op->type->element),
                                        bytes / element_bytes(op->type->element));
    return LLVMBuildBitCast(code->builder, source, type, "");
}

// Each entry of the table that is wanted is loaded as a vector, from its own base.
static LLVMValueRef gather_entries(const Code *code, const Op *op, const Parts *parts,
                                   LLVMValueRef indices) {
    const MemRef *table = parts->table.memref;
    const LaneMap *offsets = &parts->offsets;
    int64_t stride_bytes = parts->table.stride_map.strides[0] * element_bytes(table->element);
    Range reach = lane_map_reach(offsets);
    LLVMValueRef *entries = arena_array(code->arena, LLVMValueRef, code_lanes(indices));
    int *which = arena_array(code->arena, int, offsets->lane_count);
    int *picks = arena_array(code->arena, int, offsets->lane_count);
    for (int entry = 0, loaded = 0; entry < code_lanes(indices); entry++) {
        int count = 0;
        for (int lane = 0; lane < offsets->lane_count; lane++)
            if (parts->picks[lane] == entry) {
                which[count++] = lane;
                picks[lane] = loaded++;
            }
        LaneMap tile = lane_map_subset(code->arena, offsets, which, count);
        LaneMap sorted = lane_map_sorted(code->arena, &tile, NULL);
        LLVMValueRef index = arithmetic_convert(code, ELEMENT_I64, op->operands[1]->type->element,
                                                shuffle_slice(code, indices, entry, 1));
        LLVMValueRef bytes = LLVMBuildMul(code->builder, index, code_i64(code, stride_bytes), "");
        MemRef moved = {.base = LLVMBuildGEP2(code->builder, code->module->i8,
                                              memref_base(code, table), &bytes, 1, ""),
                        .element = table->element,
                        .extent = {sorted.lanes[0] + reach.low,
                                   sorted.lanes[sorted.lane_count - 1] + reach.high}};
        entries[entry] = memref_load(code, &moved, &tile);
    }
    return shuffle_pick(code, shuffle_join(code, entries, code_lanes(indices)), picks,
                        offsets->lane_count);
}

// Entries of four or eight bytes, whose lanes come in order, are gathered as words. Else NULL.
static LLVMValueRef gather_words(const Code *code, const Op *op, const Parts *parts,
                                 LLVMValueRef indices) {
    const LaneMap *offsets = &parts->offsets;
    int count = code_lanes(indices), width = offsets->lane_count / count;
    int bytes = width * element_bytes(op->type->element);
    if (count < 4 || (bytes != 4 && bytes != 8) || op->type->element == ELEMENT_BOOL ||
        !cpu_has(code->module->cpu, AIEC_FEATURE_AVX2) || width * count != offsets->lane_count)
        return NULL;
    for (int lane = 0; lane < offsets->lane_count; lane++)
        if (parts->picks[lane] != lane / width ||
            offsets->lanes[lane] != offsets->lanes[0] + lane % width)
            return NULL;
    LaneMap firsts =
        lane_map_subset(code->arena, offsets, arena_array(code->arena, int, count), count);
    return memref_gather(code, parts->table.memref, &firsts, indices,
                         op->operands[1]->type->element, parts->table.stride_map.strides[0], width);
}

// A small table of short entries is looked up as one list of their elements. Else NULL.
static LLVMValueRef look_up_entries(const Code *code, const Op *op, const Parts *parts,
                                    LLVMValueRef indices) {
    enum { MOST_ENTRY_ELEMENTS = 4, MOST_ELEMENTS = 128 };
    const LaneMap *offsets = &parts->offsets;
    ArrayPlace list = parts->table;
    int count = offsets->lane_count;
    int64_t stride = list.stride_map.strides[0];
    LaneMap sorted = lane_map_sorted(code->arena, offsets, NULL);
    int64_t first = sorted.lanes[0], span = sorted.lanes[sorted.lane_count - 1] - first + 1;
    list.stride_map.dims[0] = (list.stride_map.dims[0] - 1) * stride + span;
    list.stride_map.strides[0] = 1;
    if (stride <= 0 || span > MOST_ENTRY_ELEMENTS || list.stride_map.dims[0] > MOST_ELEMENTS ||
        count == 1)
        return NULL;
    Element element = element_integer(element_bytes(op->type->element), false);
    indices = arithmetic_convert(code, element, op->operands[1]->type->element, indices);
    indices =
        LLVMBuildMul(code->builder, indices, code_integer(code, LLVMTypeOf(indices), stride), "");
    LLVMValueRef *within = arena_array(code->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        within[i] = code_integer(code, code_lane_type(indices), offsets->lanes[i] - first);
    indices = LLVMBuildAdd(code->builder, shuffle_pick(code, indices, parts->picks, count),
                           shuffle_join(code, within, count), "");
    LaneMap firsts =
        lane_map_subset(code->arena, &sorted, arena_array(code->arena, int, count), count);
    return lookup_in_registers(code, &list, &firsts, indices, element);
}

static LLVMValueRef gather(const Code *code, const Op *op, const Parts *parts,
                           LLVMValueRef indices) {
    int lanes = parts->offsets.lane_count;
    if (lanes == 1 || lanes > code_lanes(indices)) {
        LLVMValueRef found = look_up_entries(code, op, parts, indices);
        found = found ? found : gather_words(code, op, parts, indices);
        return found ? found : gather_entries(code, op, parts, indices);
    }
    indices = shuffle_pick(code, indices, parts->picks, lanes);
    Element index_element = op->operands[1]->type->element;
    LLVMValueRef found =
        lookup_in_registers(code, &parts->table, &parts->offsets, indices, index_element);
    return found ? found
                 : memref_gather(code, parts->table.memref, &parts->offsets, indices, index_element,
                                 parts->table.stride_map.strides[0], 1);
}

static LLVMValueRef in_order(const Code *code, Lanes lanes) {
    return lanes.places ? shuffle_pick(code, lanes.value, lanes.places, code_lanes(lanes.value))
                        : lanes.value;
}

static Lanes pick_lanes(const Code *code, Lanes lanes, const int *picks, int count) {
    if (!lanes.places || count < code_lanes(lanes.value))
        return (Lanes){.value = shuffle_pick(code, in_order(code, lanes), picks, count)};
    int *places = arena_array(code->arena, int, count);
    for (int i = 0; i < count; i++)
        places[i] = lanes.places[picks[i]];
    if (count == code_lanes(lanes.value))
        return (Lanes){lanes.value, places};
    return (Lanes){.value = shuffle_pick(code, lanes.value, places, count)};
}

static bool is_uniform(Emitter *emitter, Demand demand) {
    TileOrigin origin = demand_origin(emitter, demand);
    for (int i = 1; origin.kind == ORIGIN_MEMORY && i < origin.tile.lane_count; i++)
        if (origin.tile.lanes[i] != origin.tile.lanes[0])
            return false;
    return origin.kind != ORIGIN_COMPUTED;
}

// The order that all the operands of an elementwise Op are in, if they agree.
static const int *common_places(TileBody *body, const Demands *demands, const Lanes *operands) {
    const int *places = NULL;
    for (int i = 0; !places && i < demands->count; i++)
        places = operands[i].places;
    for (int i = 0; places && i < demands->count; i++) {
        size_t bytes = sizeof(int) * (size_t)demands->items[i].tile.lane_count;
        if (operands[i].places ? memcmp(operands[i].places, places, bytes) != 0
                               : !is_uniform(body->emitter, demands->items[i]))
            return NULL;
    }
    return places;
}

static Lanes compute_fused(TileBody *body, Demand demand) {
    if (demand.op->kind == OP_CONVERT)
        return narrow_by_packing(body, demand);
    return element_bytes(demand.op->type->element) == 2 ? byte_sum(body, demand)
                                                        : product_sum(body, demand);
}

static Lanes compute(TileBody *body, Demand demand) {
    const Code *code = &body->emitter->code;
    const Op *op = demand.op;
    Lanes fused = compute_fused(body, demand);
    if (fused.value)
        return fused;
    Parts parts;
    const Op *blocked = demand_parts(body->emitter, demand, &parts);
    assert(!blocked);
    Lanes *operands = arena_array(code->arena, Lanes, parts.demands.count);
    for (int i = 0; i < parts.demands.count; i++)
        operands[i] = body_lanes(body, parts.demands.items[i]);
    const int *places =
        op_is_elementwise(op->kind) ? common_places(body, &parts.demands, operands) : NULL;
    LLVMValueRef *values = arena_array(code->arena, LLVMValueRef, parts.demands.count);
    for (int i = 0; i < parts.demands.count; i++)
        values[i] = places ? operands[i].value : in_order(code, operands[i]);
    // One count for all lanes is a cheaper instruction.
    if (op->kind == OP_SHL || op->kind == OP_SHR) {
        TileOrigin count = demand_origin(body->emitter, parts.demands.items[1]);
        if (count.kind == ORIGIN_SCALAR)
            values[1] = emitter_value(body->emitter, count.op)->scalar;
    }
    if (op_is_elementwise(op->kind))
        return (Lanes){arithmetic_op(code, op, values), places};
    if (op->kind == OP_REDUCE)
        return (Lanes){.value = reduce_entries(code, op, values)};
    if (parts.table.memref)
        return (Lanes){.value = gather(code, op, &parts, values[0])};
    LLVMValueRef all = shuffle_join(code, values, parts.demands.count);
    if (op->kind == OP_REPACK)
        all = repack(code, op, all);
    return (Lanes){
        .value = parts.picks ? shuffle_pick(code, all, parts.picks, demand.tile.lane_count) : all};
}

static void **remembered(TileBody *body, const Op *op, const LaneMap *tile) {
    Arena *arena = body->emitter->code.arena;
    Text key = {.arena = arena};
    text_append(&key, &op, sizeof(const Op *));
    lane_map_key(tile, &key);
    return map_slot(arena, &body->computed, key.bytes, key.length);
}

static void remember(TileBody *body, Demand demand, Lanes lanes) {
    *remembered(body, demand.op, &demand.tile) =
        arena_copy(body->emitter->code.arena, &lanes, sizeof lanes);
}

static bool is_constant(const Op *op) {
    return (op->kind == OP_VIEW ? op->operands[0] : op)->kind == OP_CONSTANT;
}

Map body_find_twins(Emitter *emitter, const Sinks *sinks) {
    Arena *arena = emitter->code.arena;
    OpList roots = {0};
    vec_each (sink, sinks)
        vec_push(arena, &roots, sink->value);
    OpList cone = emitter_cone(emitter, roots.items, roots.count);
    Map by_operands = {0};
    Map twins = {0};
    vec_each (each, &cone) {
        const Op *op = *each;
        bool adds =
            op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MAC || op->kind == OP_MSC;
        if (!adds || !element_is_float(op->type->element) || emitter_is_ready(emitter, op))
            continue;
        const Op *operands[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = is_constant(op->operands[i]) ? NULL : op->operands[i];
        void **first = map_slot(arena, &by_operands, (const void *)operands, sizeof operands);
        if (*first) {
            *map_slot(arena, &twins, (const void *)first, sizeof(const Op *)) = (void *)op;
            *map_slot(arena, &twins, (const void *)&op, sizeof(const Op *)) = *first;
        }
        *first = *first ? NULL : (void *)op;
    }
    return twins;
}

// LLVM drops a twin that turns out not to be needed at this tile.
static void compute_twin(TileBody *body, Demand demand) {
    demand.op = map_get(&body->twins, (const void *)&demand.op, sizeof(const Op *));
    if (!demand.op || *remembered(body, demand.op, &demand.tile))
        return;
    for (int i = 0; i < demand.op->operand_count; i++)
        if (is_constant(demand.op->operands[i]) &&
            demand_origin(body->emitter, (Demand){demand.op->operands[i], demand.tile}).kind ==
                ORIGIN_BLOCKED)
            return;
    remember(body, demand, compute(body, demand));
}

// Optimised code is put down to the expression that it computes, whichever statement asks for it.
static Lanes compute_at_its_line(TileBody *body, Demand demand) {
    const Code *code = &body->emitter->code;
    LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(code->builder);
    if (!is_stepwise(code->module->ir))
        debug_locate(code, demand.op->span);
    Lanes lanes = compute(body, demand);
    LLVMSetCurrentDebugLocation2(code->builder, line);
    return lanes;
}

Lanes body_lanes(TileBody *body, Demand demand) {
    Emitter *emitter = body->emitter;
    const Code *code = &emitter->code;
    TileOrigin origin = demand_origin(emitter, demand);
    const EmittedValue *source = emitter_value(emitter, origin.op);
    assert(origin.kind != ORIGIN_BLOCKED);
    if (origin.kind == ORIGIN_SCALAR)
        return (Lanes){.value = code_splat(code, source->scalar, demand.tile.lane_count)};

    const Lanes *known = *remembered(body, origin.op, &origin.tile);
    Lanes lanes = known ? *known : (Lanes){0};
    if (!known) {
        if (origin.kind == ORIGIN_MEMORY)
            lanes.value = memref_load(code, source->place->memref, &origin.tile);
        else
            lanes = compute_at_its_line(body, (Demand){origin.op, origin.tile});
        remember(body, (Demand){origin.op, origin.tile}, lanes);
        compute_twin(body, (Demand){origin.op, origin.tile});
    }
    return origin.picks ? pick_lanes(code, lanes, origin.picks, demand.tile.lane_count) : lanes;
}

LLVMValueRef body_value(TileBody *body, Demand demand) {
    return in_order(&body->emitter->code, body_lanes(body, demand));
}
