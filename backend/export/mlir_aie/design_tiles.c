// aie.mlir, and in it what is configured once: tiles, buffers, locks and looped chains.
#include "backend/export/mlir_aie/design.h"

#include "backend/export/cpp.h"
#include "support/integer.h"

#include <assert.h>

enum { DEVICE_DEPTH = 2 };

const char *tile_value(Arena *arena, Tile tile) {
    return arena_printf(arena, "%%tile_%d_%d", tile.column, tile.row);
}

const char *buffer_memref(Arena *arena, const NpuStorage *storage) {
    return arena_printf(arena, "memref<%" PRId64 "xi%d>", storage->bytes / storage->unit,
                        8 * storage->unit);
}

const char *dense_words(Arena *arena, const Constant *value, int64_t bytes) {
    if (!value)
        return "dense<0>";
    uint8_t *contents = arena_array(arena, uint8_t, bytes);
    constant_write(value, contents);
    char *digits = arena_array(arena, char, 2 * bytes + 1);
    for (int64_t i = 0; i < 2 * bytes; i++)
        digits[i] = "0123456789ABCDEF"[i % 2 ? contents[i / 2] & 15 : contents[i / 2] >> 4];
    return arena_printf(arena, "dense<\"0x%s\">", digits);
}

static bool tile_is_used(const NpuDevice *device, Tile tile) {
    const Mapping *mapping = device->mapping;
    bool used = device->carries.count; // they may pass through any
    used |= device->must_stay_loaded && tile_equal(tile, (Tile){0});
    vec_each (storage, &mapping->storage)
        used |= device->storage[(*storage)->id].count && tile_equal((*storage)->tile, tile);
    vec_each (lock, &mapping->locks)
        used |= tile_equal((*lock)->tile, tile);
    vec_each (channel, &mapping->channels)
        used |= tile_equal((*channel)->tile, tile);
    vec_each (core, &mapping->cores)
        used |= tile_equal(core->tile, tile);
    vec_each (flow, &mapping->flows)
        vec_each (hop, &(*flow)->route)
            used |= tile_equal(hop->tile, tile);
    vec_each (net, &mapping->nets)
        vec_each (hop, &(*net)->outward)
            used |= tile_equal(hop->tile, tile);
    return used;
}

// NULL for rubbish.
static const char *first_contents(Arena *arena, const Storage *storage, int64_t bytes) {
    if (storage->kind == STORAGE_STATE)
        return dense_words(arena, storage->variable->initial, bytes);
    if (storage->kind == STORAGE_PARAMETER && storage->parameter->kind == PARAMETER_CONSTANT)
        return dense_words(arena, storage->parameter->value, bytes);
    return storage->zeroed ? dense_words(arena, NULL, bytes) : NULL;
}

static void print_memory(Arena *arena, const NpuDevice *device, Tile tile, MlirRegion *region) {
    const char *value = tile_value(arena, tile);
    region_line(region, "%s = aie.tile(%d, %d)", value, tile.column, tile.row);
    vec_each (storage, &device->mapping->storage) {
        const NpuStorage *placed = &device->storage[(*storage)->id];
        for (int i = 0; tile_equal((*storage)->tile, tile) && i < placed->count; i++) {
            const char *contents = first_contents(arena, *storage, placed->bytes);
            assert(!(*storage)->cleared);
            region_line(
                region,
                "%%%s = aie.buffer(%s) {address = %" PRId64 " : i32, sym_name = \"%s\"} : %s%s%s",
                placed->names[i], value, placed->addresses[i], placed->names[i],
                buffer_memref(arena, placed), contents ? " = " : "", contents ? contents : "");
        }
    }
    vec_each (lock, &device->mapping->locks)
        if (tile_equal((*lock)->tile, tile))
            region_line(region, "%%%s = aie.lock(%s, %d) {init = %" PRId64 " : i32}",
                        device->lock_names[(*lock)->id], value, (*lock)->number, (*lock)->start);
    if (core_carries(device, tile))
        region_line(region, "%s = aie.lock(%s, %d) {init = 0 : i32}", carry_lock_name(arena, tile),
                    value, carry_lock(device, tile));
    if (device->must_stay_loaded && tile_equal(tile, (Tile){0}))
        region_line(region, "%s = aie.lock(%s, 0) {init = 0 : i32}", LOADED_LOCK, value);
}

// The sizes count only the words that are read, and the offset is that of the first of them.
static const char *walk_text(Arena *arena, const Pattern *walk, int64_t origin, int scale) {
    Text sizes = {.arena = arena}, strides = sizes, zeros = sizes;
    int64_t offset = origin + walk->offset;
    for (int i = 0; i < walk->loop_count; i++) {
        const Loop *loop = &walk->loops[i];
        int64_t before = 0, after = 0;
        for (int b = 0; b < walk->bound_count; b++) {
            if (loop->steps[b]) {
                before = max64(-walk->bounds[b].start, 0);
                after = max64(walk->bounds[b].start + loop->count - walk->bounds[b].limit, 0);
            }
        }
        int64_t size = loop->count - before - after;
        const char *comma = i ? ", " : "";
        offset += before * loop->stride;
        text_printf(&sizes, "%s%" PRId64, comma, size);
        text_printf(&strides, "%s%" PRId64, comma, size > 1 ? loop->stride : 1);
        text_printf(&zeros, "%s<const_pad_before = %" PRId64 ", const_pad_after = %" PRId64 ">",
                    comma, before, after);
    }
    Text text = {.arena = arena};
    text_printf(&text, "offset = %" PRId64 " len = %" PRId64, offset * scale,
                pattern_volume(walk) * scale);
    assert(scale == 1 || pattern_is_linear(walk));
    if (!pattern_is_linear(walk))
        text_printf(&text, " sizes = [%s] strides = [%s]", text_string(&sizes),
                    text_string(&strides));
    if (walk->bound_count)
        text_printf(&text, " pad [%s]", text_string(&zeros));
    return text_string(&text);
}

// mlir-aie takes both uses of a lock or neither. An acquire of 0 would wait for exactly that value,
// so it is switched off instead.
static void print_descriptor(Arena *arena, const NpuDevice *device, const Descriptor *descriptor,
                             MlirRegion *region) {
    const Storage *storage = descriptor->storage;
    const NpuStorage *placed = &device->storage[storage->id];
    LockUse acquire = descriptor->acquire, release = descriptor->release;
    const Lock *either = acquire.lock ? acquire.lock : release.lock;
    int scale = NPU_WORD / placed->unit;
    int64_t origin = placed->count == 1 ? descriptor->slot * storage->pitch / NPU_WORD : 0;
    if (either)
        region_line(region, "aie.use_lock(%%%s, AcquireGreaterEqual, %s)%s",
                    device->lock_names[either->id],
                    region_i32(region, acquire.lock ? acquire.value : 0),
                    acquire.lock ? "" : " {acq_en = false}");
    const char *iteration =
        descriptor->iterations == 1
            ? ""
            : arena_printf(arena,
                           ", iteration = #aie.bd_iteration<size = %" PRId64 ", stride = %" PRId64
                           ", current = %" PRId64 ">",
                           descriptor->iterations, descriptor->iteration_stride * scale,
                           descriptor->first_iteration);
    region_line(region, "aie.dma_bd(%%%s : %s %s) {bd_id = %d : i32%s}",
                placed->names[placed->count == 1 ? 0 : descriptor->slot],
                buffer_memref(arena, placed), walk_text(arena, &descriptor->walk, origin, scale),
                descriptor->number, iteration);
    if (either)
        region_line(region, "aie.use_lock(%%%s, Release, %s)",
                    device->lock_names[release.lock ? release.lock->id : either->id],
                    region_i32(region, release.lock ? release.value : 0));
}

static void print_chains(const NpuDesign *design, const NpuDevice *device, Tile tile, Text *text) {
    Arena *arena = design->arena;
    MlirRegion region = region_open(arena, DEVICE_DEPTH + 1);
    int count = 0;
    vec_each (each, &device->mapping->channels) {
        const Channel *channel = *each;
        assert(channel->kind != CHANNEL_FIFO);
        if (channel->kind != CHANNEL_DMA || !tile_equal(channel->tile, tile))
            continue;
        assert(!channel_needs_host(channel));
        const Descriptor *descriptors = channel->descriptors.items;
        region_comment(&region, channel->name);
        region_line(&region, "aie.dma_start(%s, %d, ^bd%d, ^next%d)",
                    channel->direction == MM2S ? "MM2S" : "S2MM", channel->number,
                    descriptors[channel->tasks.items[0].first].number, count);
        vec_each (descriptor, &channel->descriptors) {
            region_line(&region, "^bd%d:", descriptor->number);
            print_descriptor(arena, device, descriptor, &region);
            region_line(&region, "aie.next_bd ^bd%d", descriptors[descriptor->next].number);
        }
        region_line(&region, "^next%d:", count++);
    }
    if (!count)
        return;
    text_printf(text, "\n    aie.%s(%s) {\n",
                tile_kind(design->device, tile) == TILE_MEMORY ? "memtile_dma" : "mem",
                tile_value(arena, tile));
    region_close(&region, text);
    text_printf(text, "      aie.end\n    }\n");
}

static void print_device(NpuDesign *design, NpuDevice *device, Text *text) {
    Arena *arena = design->arena;
    const Mapping *mapping = device->mapping;
    MlirRegion top = region_open(arena, DEVICE_DEPTH);
    Text chains = {.arena = arena};
    for (Tile tile = {0}; tile.column < design->device->columns; tile.column++) {
        for (tile.row = 0; tile.row < device_rows(design->device); tile.row++) {
            if (tile_is_used(device, tile))
                print_memory(arena, device, tile, &top);
            if (tile_kind(design->device, tile) != TILE_SHIM)
                print_chains(design, device, tile, &chains);
        }
    }
    text_printf(&top.body, "\n");
    print_routes(design, device, &top);
    text_printf(&top.body, "\n");
    Text cores = {.arena = arena};
    vec_each (core, &mapping->cores)
        print_core(design, device, core, &cores);
    text_printf(&top.body, "%s", text_string(&device->functions));

    text_printf(text, "  aie.device(%s) @%s {\n", design->device->name, device->name);
    region_close(&top, text);
    text_printf(text, "%s%s", text_string(&chains), text_string(&cores));
    print_sequence(design, device, text);
    text_printf(text, "  }\n");
}

void print_module(NpuDesign *design) {
    Text *text = export_file(design->export, "aie.mlir");
    cpp_comment(
        text, 0,
        arena_printf(design->arena, "%s on %s, as aiec mapped it.%s", design->export->source_name,
                     design->device->name,
                     design->devices.count > 1 ? " The host loads each device in turn." : ""));
    text_printf(text, "module {\n");
    vec_each (device, &design->devices)
        print_device(design, device, text);
    text_printf(text, "}\n");
}
