// State and margins that must outlast a phase in a tile.
//
// The host can write a tile's memory, but not read it. So such a core waits until the sequence has
// written them, does its order once, and then, when it is asked, sends them to a shim as packets.
//
// A single phase leaves them where they are. But the driver loads a context again whenever it has
// suspended the NPU or lent it to another, so the host program checks that this has not happened.
#include "backend/export/mlir_aie/design.h"

#include "backend/export/mlir_aie/lasting_state.h"
#include "support/integer.h"

#include <stdlib.h>

void refuse_carry(const NpuDesign *design, const Storage *storage, const char *why) {
    report_error(design->export->ir->diagnostics, storage->span,
                 "this graph runs in phases on %s, and '%s' can't be saved between them, because "
                 "%s; keep it in a @persistent buffer, or make the graph fit whole",
                 design->device->name, storage->name, why);
}

const Job *carry_holder(const Mapping *mapping, const Carry *carry) {
    vec_each (job, &mapping->jobs)
        for (int i = 0; i < job->node->kernel->function->interface_count; i++)
            if (job->bindings[i].storage == carry->storage &&
                job->bindings[i].offset == carry->restored_at)
                return job;
    return NULL;
}

// The variables of C code are the host's where no one tile holds them.
bool carry_matters(NpuDesign *design, const Mapping *mapping, const Carry *carry) {
    if (carry->storage->kind != STORAGE_STATE)
        return !tile_is_host(carry->storage->tile);
    return state_lasts(design->export->ir, &design->lasting, carry_holder(mapping, carry)->node);
}

static bool is_taken(const Mapping *mapping, const Channel *wanted) {
    vec_each (each, &mapping->channels)
        if (tile_equal((*each)->tile, wanted->tile) && (*each)->direction == wanted->direction &&
            (*each)->number == wanted->number)
            return true;
    return false;
}

static bool find_shim(const NpuDesign *design, NpuDevice *device) {
    for (Tile shim = {0}; shim.column < design->device->columns; shim.column++) {
        for (int number = 0; number < tile_model(design->device, shim)->channels; number++) {
            device->saver =
                (Channel){CHANNEL_DMA, .tile = shim, .direction = S2MM, .number = number};
            if (!is_taken(device->mapping, &device->saver))
                return true;
        }
    }
    return false;
}

int carry_lock(const NpuDevice *device, Tile core) {
    int number = 0;
    vec_each (lock, &device->mapping->locks)
        number += tile_equal((*lock)->tile, core);
    return number;
}

bool core_carries(const NpuDevice *device, Tile core) {
    vec_each (carry, &device->carries)
        if (tile_equal(carry->core, core))
            return true;
    return false;
}

static const char *find_obstacle(const NpuDesign *design, NpuDevice *device, const Carry *carry,
                                 const Job *job) {
    if (!job)
        return "only a DMA uses it";
    if (job->node->kernel->external && carry->storage->kind == STORAGE_STATE)
        return "the linker decides where it is";
    if (carry_lock(device, job->tile) == tile_model(design->device, job->tile)->locks)
        return "its core's tile has no lock left";
    return find_shim(design, device) ? NULL : "its phase leaves no shim channel free";
}

// Readers that share slots have margins that end together. Whole words are moved, and the first of
// those may hold part of a longer margin, so the longer is restored later.
static int compare_carries(const void *a, const void *b) {
    const NpuCarry *first = a, *second = b;
    return first->storage != second->storage ? first->storage->id - second->storage->id
                                             : (int)(second->restored_at - first->restored_at);
}

void plan_carries(NpuDesign *design, NpuDevice *device) {
    NpuCarries found = {0};
    Carries all = find_carries(design->arena, device->mapping);
    vec_each (carry, &all) {
        if (!carry_matters(design, device->mapping, carry))
            continue;
        device->must_stay_loaded = design->devices.count == 1;
        if (device->must_stay_loaded)
            return;
        const Storage *storage = carry->storage;
        const Job *job = carry_holder(device->mapping, carry);
        const char *obstacle = find_obstacle(design, device, carry, job);
        if (obstacle) {
            refuse_carry(design, storage, obstacle);
            return;
        }
        if (device->storage[storage->id].count)
            vec_push(design->arena, &found,
                     (NpuCarry){storage, job->tile, carry->saved_at, carry->restored_at,
                                .bytes = carry->bytes});
    }
    if (found.count)
        qsort(found.items, (size_t)found.count, sizeof(NpuCarry), compare_carries);
    vec_each (carry, &found) {
        int64_t lead = carry->restored_at % NPU_WORD;
        carry->saved_at -= lead;
        carry->restored_at -= lead;
        carry->bytes = round_up(carry->bytes + lead, NPU_WORD);
        carry->kept = reserve_external(design, NPU_WORK, carry->bytes, carry->storage->span);
        if (device->carries.count && !compare_carries(carry, &vec_last(&device->carries)))
            device->carries.count--;
        vec_push(design->arena, &device->carries, *carry);
    }
}
