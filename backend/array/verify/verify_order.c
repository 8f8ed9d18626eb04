// Checks that a channel moves the bytes that the graph says its end does, in that order.
//
// Both sides can say where any one byte of the stream belongs, without walking those before it. A
// stream is compared at the first, second and last trip of
// every loop on either side, where nests of strides that differ at all nearly always do, and at
// some scattered places.
#include "backend/array/verify/verify_internal.h"

#include "support/integer.h"

#include <inttypes.h>

enum { SCATTERED_PROBES = 32, MAX_STEP_PROBES = 512 };

// A byte of memory; or padding, which has no storage.
typedef struct {
    const Storage *storage;
    int64_t offset;       // from the first slot's start
    const Shifts *shifts; // that parameters add to that
} BytePlace;

typedef struct {
    MappingVerifier *verifier;
    const Channel *channel;
    const ChannelProgram *program;
    int64_t word_bytes;
    const Storage *storage; // where the end's windows or rounds are
    int64_t origin;         // in a slot, of what the end calls element 0
    int64_t round_bytes;    // that the end moves for each slot
    int probes_left;
} Probe;

bool element_at(const Pattern *pattern, int64_t position, int64_t *element) {
    Pattern at = pattern_at(pattern, position);
    *element = at.offset;
    for (int b = 0; b < at.bound_count; b++) {
        const Bound *bound = &at.bounds[b];
        int64_t inside = min64(max64(bound->start, 0), bound->limit - 1);
        if (inside != bound->start && at.pad != PAD_EDGE)
            return false;
        *element += (inside - bound->start) * bound->stride;
    }
    return true;
}

static BytePlace wanted_place(const Probe *probe, int64_t byte) {
    const End *end = probe->channel->end;
    const Storage *storage = probe->storage;
    int64_t round = (storage->restarts ? byte % probe->channel->bytes : byte) / probe->round_bytes;
    int64_t start = round % storage->slots * storage->pitch + probe->origin;
    byte %= probe->round_bytes;
    if (end->node || probe->channel->padding)
        return (BytePlace){storage, .offset = start + byte};

    int64_t size = element_bytes(end->connection->element), position = byte / size, element;
    const Pattern *pattern = end->access.patterns.items;
    for (; position >= pattern_volume(pattern); pattern++)
        position -= pattern_volume(pattern);
    if (!element_at(pattern, position, &element))
        return (BytePlace){0};
    return (BytePlace){storage, start + element * size + byte % size, pattern->shifts};
}

// The uses of a descriptor in all of a step, modulo its iterations.
static int64_t uses_in(const ChannelStep *step, const Descriptor *descriptor, int64_t times) {
    times %= descriptor->iterations;
    if (step->descriptor || step->lock_task || !times)
        return step->descriptor == descriptor ? times : 0;
    __int128 uses = 0;
    vec_each (inner, &step->body)
        uses += uses_in(inner, descriptor, step->count);
    return (int64_t)(uses * times % descriptor->iterations);
}

// Where a descent through a channel's steps ends.
typedef struct {
    const Descriptor *descriptor;
    int64_t byte;        // among the descriptor's
    int64_t shift_bytes; // by the loops around it
    int64_t uses;        // of it before this one
} Spot;

static Spot find_spot(const ChannelStep *step, int64_t byte) {
    if (step->descriptor)
        return (Spot){step->descriptor, .byte = byte};
    int64_t trip_bytes = step->bytes / step->count, trip = byte / trip_bytes;
    const ChannelStep *chosen = step->body.items;
    for (byte %= trip_bytes; byte >= chosen->bytes; chosen++)
        byte -= chosen->bytes;
    Spot spot = find_spot(chosen, byte);
    spot.shift_bytes += trip * step->stride_bytes;
    if (spot.descriptor->iterations > 1)
        vec_each (inner, &step->body)
            spot.uses += uses_in(inner, spot.descriptor, trip + (inner < chosen));
    return spot;
}

static BytePlace actual_place(const Probe *probe, int64_t byte) {
    const ChannelProgram *program = probe->program;
    int64_t later = byte - program->start.bytes;
    Spot spot = later < 0 ? find_spot(&program->start, byte)
                          : find_spot(&program->period, later % program->period.bytes);
    const Descriptor *descriptor = spot.descriptor;
    if (later >= 0)
        spot.uses += uses_in(&program->start, descriptor, 1) +
                     uses_in(&program->period, descriptor, later / program->period.bytes);

    const Storage *storage = descriptor->storage;
    int64_t word;
    if (storage->kind == STORAGE_ZEROS || storage->kind == STORAGE_SINK ||
        !element_at(&descriptor->walk, spot.byte / probe->word_bytes, &word))
        return (BytePlace){0};
    word += (descriptor->first_iteration + spot.uses) % descriptor->iterations *
            descriptor->iteration_stride;
    return (BytePlace){storage,
                       descriptor->slot * storage->pitch + spot.shift_bytes +
                           word * probe->word_bytes + spot.byte % probe->word_bytes,
                       descriptor->walk.shifts};
}

static const char *place_title(Arena *arena, BytePlace place) {
    return place.storage ? arena_printf(arena, "byte %" PRId64 " of '%s'%s", place.offset,
                                        place.storage->name, place.shifts ? ", shifted" : "")
                         : "padding";
}

static bool agrees_at(const Probe *probe, int64_t byte) {
    BytePlace wanted = wanted_place(probe, byte), actual = actual_place(probe, byte);
    if (wanted.storage == actual.storage && wanted.offset == actual.offset &&
        wanted.shifts == actual.shifts)
        return true;
    Arena *arena = probe->verifier->arena;
    return reject(probe->verifier, "byte %" PRId64 " on %s is %s, but the graph says %s", byte,
                  channel_title(arena, probe->channel), place_title(arena, actual),
                  place_title(arena, wanted));
}

// Compares both ends of a pattern that begins at `byte`, and the second and last trip of each loop.
static bool agrees_along(const Probe *probe, const Pattern *pattern, int64_t unit_bytes,
                         int64_t byte) {
    for (int i = pattern->loop_count - 1; i >= 0; i--) {
        int64_t count = pattern->loops[i].count;
        if (count > 1 && (!agrees_at(probe, byte + unit_bytes) ||
                          !agrees_at(probe, byte + (count - 1) * unit_bytes)))
            return false;
        unit_bytes *= count;
    }
    return agrees_at(probe, byte) && agrees_at(probe, byte + unit_bytes - 1);
}

// The second and last trips of a loop are followed only down to their first descriptor.
static bool agrees_in(Probe *probe, const ChannelStep *step, int64_t byte) {
    if (!step->bytes || probe->probes_left <= 0)
        return true;
    if (step->descriptor) {
        probe->probes_left--;
        return agrees_along(probe, &step->descriptor->walk, probe->word_bytes, byte);
    }
    int64_t trip_bytes = step->bytes / step->count;
    if (!agrees_at(probe, byte + trip_bytes) || !agrees_at(probe, byte + step->bytes - 1))
        return false;
    vec_each (inner, &step->body) {
        if (!agrees_in(probe, inner, byte))
            return false;
        byte += inner->bytes;
    }
    return true;
}

static bool agrees_in_graph(const Probe *probe) {
    const End *end = probe->channel->end;
    int64_t size = element_bytes(end->connection->element), byte = 0;
    vec_each (pattern, &end->access.patterns) {
        if (end->buffer && !agrees_along(probe, pattern, size, byte))
            return false;
        byte += pattern_volume(pattern) * size;
    }
    // Over two iterations and then some, so that every slot has had its turn.
    int64_t length =
        2 * probe->channel->bytes + min64(probe->storage->slots, 8) * probe->round_bytes;
    for (uint64_t i = 1; i <= SCATTERED_PROBES; i++)
        if (!agrees_at(probe, (int64_t)(i * UINT64_C(0x9e3779b97f4a7c15) % (uint64_t)length)))
            return false;
    return true;
}

const Storage *storage_of(const Channel *channel) {
    vec_each (descriptor, &channel->descriptors) {
        const Storage *storage = descriptor->storage;
        if (storage && storage->kind != STORAGE_ZEROS && storage->kind != STORAGE_SINK)
            return storage;
    }
    return NULL;
}

static bool verify_order(MappingVerifier *verifier, const Channel *channel) {
    const End *end = channel->end;
    int64_t size = element_bytes(end->connection->element);
    Probe probe = {verifier,
                   channel,
                   &verifier->programs[channel->id],
                   word_bytes_of(verifier, channel),
                   .round_bytes = end_volume(end) * size + channel->padding,
                   .probes_left = MAX_STEP_PROBES};
    if (end->node) {
        const JobBinding *binding =
            &verifier->mapping->jobs.items[end->node->id].bindings[end->port];
        probe.storage = binding->storage;
        probe.origin = binding->offset + binding->margin_bytes;
    } else {
        probe.storage = storage_of(channel);
        if (!probe.storage)
            return true;
        // What a slot has beyond a round is a margin before it, or else padding after it.
        int64_t beyond = probe.storage->bytes - type_bytes(end->buffer->type);
        probe.origin =
            (beyond && buffer_has_margin(end->buffer) ? beyond : 0) - end->access.margin * size;
    }
    return agrees_in(&probe, &probe.program->start, 0) &&
           agrees_in(&probe, &probe.program->period, probe.program->start.bytes) &&
           agrees_in_graph(&probe);
}

bool verify_orders(MappingVerifier *verifier) {
    vec_each (channel, &verifier->mapping->channels)
        if ((*channel)->end && (*channel)->bytes && (*channel)->descriptors.count &&
            !verify_order(verifier, *channel))
            return false;
    return true;
}
