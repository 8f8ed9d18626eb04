// The checker's entry, and its rules for what stands still: storage, locks and the cores' bindings.
//
// It reads only the mapping, the graph and the device's table, and calls nothing of the mapper's.
#include "backend/array/verify/verify.h"

#include "backend/array/dry_run.h"
#include "backend/array/verify/verify_internal.h"
#include "support/integer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_REPLAY_EFFORT = BUDGET(24) };

bool reject(MappingVerifier *verifier, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    verifier->problem = arena_vprintf(verifier->arena, format, arguments);
    va_end(arguments);
    return false;
}

const void *claim(MappingVerifier *verifier, Claim kind, Tile tile, int group, int number,
                  const void *owner) {
    int key[] = {kind, tile.column, tile.row, group, number};
    void **slot = map_slot(verifier->arena, &verifier->claims, key, sizeof key);
    const void *earlier = *slot;
    if (!earlier)
        *slot = (void *)owner;
    return earlier;
}

static bool exists(const MappingVerifier *verifier, Tile tile) {
    return tile_is_host(tile) || device_has(verifier->device, tile);
}

// Addresses from `begin` up to `end` that one storage takes.
typedef struct {
    const Storage *storage;
    int64_t begin, end;
} StorageRange;

typedef VEC(StorageRange) Pieces;

static int compare_ranges(const void *left, const void *right) {
    const StorageRange *a = left, *b = right;
    Tile first = a->storage->tile, second = b->storage->tile;
    if (first.column != second.column)
        return first.column - second.column;
    if (first.row != second.row)
        return first.row - second.row;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

// The bytes of the thing that a slot must hold, where the graph says.
static int64_t content_bytes(const Storage *storage) {
    switch (storage->kind) {
    case STORAGE_FRAME: return type_bytes(storage->buffer->type);
    case STORAGE_PARAMETER: return type_bytes(storage->parameter->type);
    case STORAGE_STATE: return type_bytes(storage->variable->type);
    default: return 1;
    }
}

static bool verify_storage(MappingVerifier *verifier, const Storage *storage, Pieces *pieces) {
    const char *name = storage->name, *place = tile_title(verifier->arena, storage->tile);
    if (!exists(verifier, storage->tile))
        return reject(verifier, "'%s' is in %s, which the device lacks", name, place);
    if (storage->slots < 1 || storage->bytes < content_bytes(storage) ||
        (storage->slots > 1 && storage->pitch < storage->bytes))
        return reject(verifier,
                      "'%s' can't have %" PRId64 " slots of %" PRId64 " bytes, %" PRId64 " apart",
                      name, storage->slots, storage->bytes, storage->pitch);
    if (storage->kind == STORAGE_FRAME)
        return (tile_is_host(storage->tile) && storage->slots == 1 &&
                storage->bytes == content_bytes(storage)) ||
               reject(verifier, "'%s' must be exactly the caller's frame", name);

    int64_t memory = tile_model(verifier->device, storage->tile)->memory_bytes, last;
    if (storage->address < 0 || !checked_multiply(storage->slots - 1, storage->pitch, &last) ||
        last > memory - storage->address - storage->bytes)
        return reject(verifier,
                      "'%s', from address %" PRId64 ", runs past the %" PRId64 " bytes of %s", name,
                      storage->address, memory, place);
    // A memory without a limit has no banks to spread slots over, so there they are one piece.
    bool is_whole = storage->pitch == storage->bytes || memory == UNLIMITED;
    for (int64_t slot = 0; slot < (is_whole ? 1 : storage->slots); slot++) {
        int64_t begin = storage->address + slot * storage->pitch;
        vec_push(verifier->arena, pieces,
                 (StorageRange){storage, begin, begin + storage->bytes + (is_whole ? last : 0)});
    }
    return true;
}

static bool verify_memory(MappingVerifier *verifier) {
    Pieces pieces = {0};
    vec_each (storage, &verifier->mapping->storage)
        if (!verify_storage(verifier, *storage, &pieces))
            return false;
    if (!pieces.items)
        return true;
    qsort(pieces.items, (size_t)pieces.count, sizeof(StorageRange), compare_ranges);
    for (int i = 1; i < pieces.count; i++) {
        const StorageRange *low = &pieces.items[i - 1], *high = &pieces.items[i];
        if (tile_equal(low->storage->tile, high->storage->tile) && low->end > high->begin)
            return reject(verifier, "'%s' and '%s' overlap at address %" PRId64 " of %s",
                          low->storage->name, high->storage->name, high->begin,
                          tile_title(verifier->arena, low->storage->tile));
    }
    return true;
}

static bool verify_lock(MappingVerifier *verifier, const Lock *lock) {
    const char *title = lock_title(verifier->arena, lock);
    if (!exists(verifier, lock->tile) || lock->number < 0 ||
        lock->number >= tile_model(verifier->device, lock->tile)->locks)
        return reject(verifier, "the device lacks %s", title);
    const Lock *other = claim(verifier, CLAIM_LOCK, lock->tile, 0, lock->number, lock);
    if (other)
        return reject(verifier, "%s also guards %s", title, other->name);
    if (lock->start < 0 || lock->start > tile_model(verifier->device, lock->tile)->lock_limit)
        return reject(verifier, "%s can't start at %" PRId64, title, lock->start);
    return true;
}

bool verify_lock_use(MappingVerifier *verifier, LockUse use, const char *user) {
    const TileModel *model = tile_model(verifier->device, use.lock->tile);
    if (use.value >= !model->one_bit_locks && use.value <= model->lock_limit)
        return true;
    return reject(verifier, "%s can't use %s with the value %" PRId64, user,
                  lock_title(verifier->arena, use.lock), use.value);
}

static bool job_reaches(const MappingVerifier *verifier, const Job *job, Tile tile) {
    return verifier->device->boundless || core_reaches(verifier->device, job->tile, tile);
}

static bool verify_slot_uses(MappingVerifier *verifier, const Job *job, const SlotUses *uses,
                             bool is_stream, const char *title) {
    vec_each (use, uses) {
        if (!use->lock)
            continue;
        if (is_stream ? !tile_is_host(use->lock->tile)
                      : !job_reaches(verifier, job, use->lock->tile))
            return reject(verifier, "%s can't reach %s", title,
                          lock_title(verifier->arena, use->lock));
        if (!verify_lock_use(verifier, *use, title))
            return false;
    }
    return true;
}

// Whether a binding has the shape that the kernel's port, parameter or state has.
static bool binds_rightly(const Node *node, int index, const JobBinding *binding) {
    const Variable *variable = node_function(node)->variables.items[index];
    const Storage *storage = binding->storage;
    int64_t bytes = type_bytes(variable->type);
    if (binding->offset < 0 || binding->offset + bytes > storage->bytes ||
        binding->every != variable->every)
        return false;
    if (variable->role == ROLE_STATE)
        return storage->kind == STORAGE_STATE && storage->variable == variable;
    if (variable->role == ROLE_PARAM)
        return storage->kind == STORAGE_PARAMETER && storage->parameter == node->arguments[index];
    const Port *port = &node->kernel->ports.items[index];
    return binding->window_bytes == type_bytes(port->type) &&
           binding->margin_bytes == bytes - binding->window_bytes &&
           (!binding->margin_bytes || storage->zeroed);
}

static bool has_port(const Job *job, const End *end, const Channel *port) {
    ChannelKind kind = job->node->kernel->router             ? CHANNEL_ROUTER
                       : end_port(end)->kind == PORT_CASCADE ? CHANNEL_CASCADE
                                                             : CHANNEL_CORE;
    return port && port->kind == kind && port->end == end && tile_equal(port->tile, job->tile);
}

// An extern kernel's variables may be the HOST's, if as much room is kept for them near its core.
static bool is_held_in_pieces(const MappingVerifier *verifier, const Job *job,
                              const Storage *state) {
    int64_t room = 0;
    vec_each (each, &verifier->mapping->storage)
        if ((*each)->kind == STORAGE_STACK && (*each)->node == job->node &&
            core_reaches(verifier->device, job->tile, (*each)->tile))
            room += (*each)->bytes;
    return state->kind == STORAGE_STATE && job->node->kernel->external &&
           tile_is_host(state->tile) && room >= state->bytes;
}

static bool verify_binding(MappingVerifier *verifier, const Job *job, int index,
                           const char *title) {
    const JobBinding *binding = &job->bindings[index];
    const Storage *storage = binding->storage;
    const End *end = index < job->node->kernel->ports.count ? job->node->ends[index] : NULL;
    bool is_stream = end && end_is_stream(end);
    if (is_stream && !has_port(job, end, binding->port))
        return reject(verifier, "%s has no port for the stream '%s'", title, end_port(end)->name);
    if (is_stream && end_is_direct(end) && !storage)
        return true;
    if (!storage || !binds_rightly(job->node, index, binding) ||
        is_stream != (storage->kind == STORAGE_STREAM))
        return reject(verifier, "%s doesn't find '%s' as its kernel declares it", title,
                      node_function(job->node)->variables.items[index]->name);
    if (!is_stream && !job_reaches(verifier, job, storage->tile) &&
        !is_held_in_pieces(verifier, job, storage))
        return reject(verifier, "%s can't reach '%s' in %s", title, storage->name,
                      tile_title(verifier->arena, storage->tile));
    int alignment = verifier->device->alignment;
    if (storage->address % alignment || (storage->slots > 1 && storage->pitch % alignment))
        return reject(verifier, "a slot of '%s' is not aligned to %d bytes", storage->name,
                      alignment);
    vec_each (handshake, &binding->handshakes)
        if (!verify_slot_uses(verifier, job, &handshake->acquire, is_stream, title) ||
            !verify_slot_uses(verifier, job, &handshake->release, is_stream, title))
            return false;
    return true;
}

static bool verify_job(MappingVerifier *verifier, const Job *job) {
    const Device *device = verifier->device;
    const char *title = job_title(verifier->arena, job);
    if (!device_has(device, job->tile) || (!device->boundless && !job->node->kernel->router &&
                                           tile_kind(device, job->tile) != TILE_COMPUTE))
        return reject(verifier, "%s has no core there", title);
    for (int i = 0; i < node_function(job->node)->interface_count; i++)
        if (!verify_binding(verifier, job, i, title))
            return false;
    LockUse gate[] = {job->gate.core_acquire, job->gate.core_release};
    return verify_slot_uses(verifier, job, &(SlotUses){gate, 2, 2}, false, title);
}

// A run that takes too long is left to the mapper's, which may go on for longer.
static bool verify_progress(MappingVerifier *verifier) {
    const Mapping *mapping = verifier->mapping;
    const char *stalled;
    return mapping->graph->needs_fifos || verifier->device->boundless ||
           dry_run_replay(verifier->arena, mapping, DRY_PORTS_HOLD_SLOTS, MAX_REPLAY_EFFORT,
                          &stalled) != DRY_RUN_STALLED ||
           reject(verifier, "%s would wait for ever", stalled);
}

static bool verify_parts(MappingVerifier *verifier) {
    const Mapping *mapping = verifier->mapping;
    if (!verify_memory(verifier))
        return false;
    vec_each (lock, &mapping->locks)
        if (!verify_lock(verifier, *lock))
            return false;
    if (mapping->jobs.count != mapping->graph->nodes.count)
        return reject(verifier, "%d nodes have %d jobs", mapping->graph->nodes.count,
                      mapping->jobs.count);
    vec_each (job, &mapping->jobs)
        if (!verify_job(verifier, job))
            return false;
    return verify_channels(verifier) && verify_flows(verifier) && verify_against_graph(verifier) &&
           verify_balance(verifier) && verify_orders(verifier) && verify_cores(verifier) &&
           verify_host(verifier) && verify_progress(verifier);
}

const char *verify_mapping(Ir *ir, const Mapping *mapping) {
    Arena scratch = {0};
    MappingVerifier verifier = {.arena = &scratch, .mapping = mapping, .device = mapping->device};
    const char *problem = verify_parts(&verifier)
                              ? NULL
                              : arena_printf(ir->arena, "the mapping onto %s is wrong: %s",
                                             mapping->device->name, verifier.problem);
    arena_free(&scratch);
    return problem;
}
