// Gives an endpoint's channel its program. Where descriptors take the locks, that is one looped
// chain, which needs nothing of the host. Where the host does, it is a list of tasks.
#include "backend/array/map/wire/wire.h"

#include "backend/array/map/diagnose.h"
#include "support/integer.h"

// Up to this many slots have descriptors of their own, and so may lie anywhere.
enum { MAX_SEPARATE_SLOTS = 2, TILE_FILLER_BYTES = 1024, EXTERNAL_FILLER_BYTES = 1 << 20 };

DmaEndpoint linear_endpoint(Mapper *mapper, Channel *channel, Element element, int64_t count) {
    DmaEndpoint endpoint = {channel, .element_bytes = element_bytes(element)};
    vec_push(mapper->arena, &endpoint.access.patterns, pattern_linear(mapper->arena, count));
    return endpoint;
}

DmaEndpoint strided_endpoint(Mapper *mapper, Channel *channel, int64_t count, int64_t stride,
                             int64_t bytes) {
    const Loop loops[] = {{.count = count, .stride = stride}, {.count = bytes, .stride = 1}};
    DmaEndpoint endpoint = {channel, .element_bytes = 1};
    vec_push(mapper->arena, &endpoint.access.patterns,
             pattern_simplify(mapper->arena, &(Pattern){.loop_count = 2, .loops = loops}));
    return endpoint;
}

static TileKind channel_tile_kind(const Unit *unit, const Channel *channel) {
    return tile_is_host(channel->tile) ? TILE_HOST
           : unit->kind == TILE_HOST   ? TILE_SHIM
                                       : unit->kind;
}

static const DmaModel *dma_of(const Mapper *mapper, const Unit *unit, const Channel *channel) {
    return channel->kind == CHANNEL_DMA
               ? &mapper->device->tiles[channel_tile_kind(unit, channel)]->dma
               : channel_dma(mapper->device, channel);
}

static bool saves_descriptors(const Unit *unit) {
    return unit->kind == TILE_HOST || (unit->choice && unit->choice->budget);
}

static Transfer new_transfer(Mapper *mapper, Unit *unit, const DmaEndpoint *endpoint) {
    return (Transfer){
        .dma = {mapper->arena, dma_of(mapper, unit, endpoint->channel),
                .saves_descriptors = saves_descriptors(unit)},
        .storage = unit->storage,
        .origin_bytes = endpoint->origin_bytes,
        .element_bytes = endpoint->element_bytes,
        .filler = filler_of(mapper, unit, endpoint->channel->direction),
        .most_filler_bytes = unit->kind == TILE_HOST ? EXTERNAL_FILLER_BYTES : TILE_FILLER_BYTES,
    };
}

static double count_tasks(const DmaProgram *steps) {
    double count = 0;
    vec_each (step, steps)
        count += step->kind == TASK_LOOP ? (double)step->count * count_tasks(&step->body) : 1;
    return count;
}

PatternErrorKind count_shim_tasks(Mapper *mapper, const End *end, int64_t origin_bytes,
                                  double *tasks) {
    Storage storage = {STORAGE_FRAME, .slots = 1}, filler = {STORAGE_ZEROS, .slots = 1};
    Transfer transfer = {
        .dma = {mapper->arena, &mapper->device->tiles[TILE_SHIM]->dma, .saves_descriptors = true},
        .storage = &storage,
        .origin_bytes = origin_bytes,
        .element_bytes = element_bytes(end->connection->element),
        .filler = &filler,
        .most_filler_bytes = EXTERNAL_FILLER_BYTES};
    DmaProgram steps = {0};
    vec_each (pattern, &end->access.patterns)
        transfer_pattern(&transfer, &steps, pattern);
    *tasks = count_tasks(&steps);
    return transfer.pattern_error.kind;
}

PatternErrorKind try_shim_access(Mapper *mapper, const End *end, int64_t origin_bytes) {
    return count_shim_tasks(mapper, end, origin_bytes, &(double){0});
}

static int64_t slot_stride(const SlotRing *ring) {
    return ring->part_bytes ? ring->part_bytes : ring->unit->storage->pitch;
}

static int64_t cut_bytes(const Channel *channel) {
    return channel->length ? channel->bytes / length_parts(channel->length) : 0;
}

// False after saying why a DMA can't do what it was given.
static bool accept(Wiring *wiring, const SlotRing *ring, const Channel *channel,
                   Transfer *transfer) {
    int64_t stride = slot_stride(ring);
    if (!transfer->pattern_error.kind && ring->count > 1 &&
        stride % transfer->dma.model->address_alignment)
        transfer->pattern_error = (PatternError){PATTERN_MISALIGNED, stride, stride};
    if (!transfer->pattern_error.kind && cut_bytes(channel) % transfer->dma.model->word_bytes)
        transfer->pattern_error = (PatternError){PATTERN_CUT_WORD, .run_bytes = cut_bytes(channel)};
    if (!transfer->pattern_error.kind)
        return true;
    wiring->failed = true;
    diagnose_pattern(wiring->mapper, channel, transfer);
    return false;
}

// The descriptors that one channel could have.
static int64_t most_descriptors(const Mapper *mapper, const Unit *unit, const Channel *channel) {
    const TileModel *model = mapper->device->tiles[channel_tile_kind(unit, channel)];
    return channel->kind != CHANNEL_DMA ? UNLIMITED
                                        : model->descriptors / (model->split_descriptors ? 2 : 1);
}

void write_out_round(Wiring *wiring, const SlotRing *ring, DmaEndpoint *endpoint) {
    Mapper *mapper = wiring->mapper;
    Unit *unit = ring->unit;
    Transfer transfer = new_transfer(mapper, unit, endpoint);
    DmaProgram steps = {0};
    vec_each (pattern, &endpoint->access.patterns)
        transfer_pattern(&transfer, &steps, pattern);
    endpoint->beats = 1;
    if (!accept(wiring, ring, endpoint->channel, &transfer))
        return;
    int64_t most = most_descriptors(mapper, unit, endpoint->channel);
    bool counts = ring->count == 1 && unit->choice && unit->choice->budget == BUDGET_COUNTED;
    int64_t most_beats = counts ? mapper->device->tiles[unit->kind]->lock_limit : 1;
    endpoint->beats = dma_program_unroll(&transfer.dma, &steps, most, most_beats, &endpoint->chain);
    if (!endpoint->beats) {
        endpoint->beats = 1;
        unit->too_long = endpoint->channel;
    }
}

// Whether a round's descriptor lies in the part after that round's. See DmaEndpoint.straddles.
static bool is_ahead(const SlotRing *ring, const Descriptor *descriptor, int64_t stride) {
    return ring->part_bytes && descriptor->walk.offset >= stride;
}

void loop_rounds(Mapper *mapper, const SlotRing *ring, Channel *channel,
                 const DescriptorChain *round, int64_t first, const Handshake *handshake) {
    Unit *unit = ring->unit;
    const DmaModel *dma = dma_of(mapper, unit, channel);
    int64_t slots = ring->count, stride = slot_stride(ring) / dma->word_bytes;
    int64_t uses = handshake ? handshake->acquire.count : 1;
    int64_t lanes = max64(ring->lanes, 1);
    // A chain with a round for each lane is that many slots further on in each lap, and one with a
    // round more than there are slots is one further.
    bool iterates =
        slots > 1 && slots / lanes <= dma->iterations && lanes * stride <= dma->stride &&
        (uses == lanes ? slots > MAX_SEPARATE_SLOTS || saves_descriptors(unit) : uses == slots + 1);
    int64_t count = iterates ? uses : slots / gcd64(slots, uses) * uses;
    if (!round->count || count > most_descriptors(mapper, unit, channel) / round->count) {
        unit->too_long = channel;
        return;
    }
    unit->has_fixed_pitch |= iterates;
    for (int64_t n = first; n < first + count; n++) {
        vec_each (each, round) {
            Descriptor descriptor = *each;
            bool ahead = is_ahead(ring, each, stride);
            int64_t slot = (n + ahead) % slots;
            descriptor.walk.offset -= ahead ? stride : 0;
            if (descriptor.storage == unit->storage && iterates) {
                descriptor.walk.offset += slot % lanes * stride;
                descriptor.iterations = slots / lanes;
                descriptor.iteration_stride = lanes * stride;
                descriptor.first_iteration = slot / lanes;
            } else if (descriptor.storage == unit->storage) {
                descriptor.slot = ring->part_bytes ? 0 : slot;
                descriptor.walk.offset += ring->part_bytes ? slot * stride : 0;
            }
            if (handshake && each == round->items)
                descriptor.acquire = handshake->acquire.items[n % uses];
            if (handshake && !ahead &&
                (each == &vec_last(round) || is_ahead(ring, each + 1, stride)))
                descriptor.release = handshake->release.items[n % uses];
            descriptor.next = (channel->descriptors.count + 1) % (int)(count * round->count);
            vec_push(mapper->arena, &channel->descriptors, descriptor);
        }
    }
    vec_push(mapper->arena, &channel->tasks, (Task){TASK_CHAIN, .count = 1});
}

// A task that waits holds up all that share its queue. So each is a piece that its destinations
// take whole, once they have begun.
static void transfer_pieces(Transfer *transfer, DmaProgram *steps, const Pattern *pattern,
                            const Connection *connection) {
    int64_t volume = pattern_volume(pattern);
    vec_each (end, &connection->destinations)
        volume = gcd64(gcd64(volume, end_volume(*end)), (*end)->delay);
    Pattern outer, inner;
    bool splits = !pattern->bound_count &&
                  pattern_split(transfer->dma.arena, pattern, volume, &outer, &inner);
    for (int i = 0; splits && i < outer.loop_count; i++)
        splits = outer.loops[i].stride * transfer->element_bytes %
                     transfer->dma.model->address_alignment ==
                 0;
    if (!splits) {
        transfer_pattern(transfer, steps, pattern);
        return;
    }
    DmaProgram body = {0};
    transfer_pattern(transfer, &body, &inner);
    for (int i = outer.loop_count - 1; i >= 0; i--) {
        DmaProgram loop = {0};
        dma_program_host_loop(&transfer->dma, &loop, &body, outer.loops[i].count,
                              outer.loops[i].stride * transfer->element_bytes);
        body = loop;
    }
    dma_program_rounds(&transfer->dma, steps, &body, 1, 0);
}

static void add_round(Transfer *transfer, DmaProgram *steps, const SlotRing *ring,
                      const DmaEndpoint *endpoint, int64_t slot) {
    const Channel *channel = endpoint->channel;
    transfer->slot = ring->part_bytes ? 0 : slot;
    transfer->origin_bytes = endpoint->origin_bytes + slot * ring->part_bytes;
    transfer->pieces = 0;
    vec_each (handshake, &endpoint->handshakes)
        dma_program_lock(&transfer->dma, steps, TASK_ACQUIRE, handshake->acquire.items[0]);
    const Pattern *patterns = endpoint->access.patterns.items;
    for (int i = 0; i < endpoint->access.patterns.count - endpoint->straddles; i++) {
        if (channel->shared)
            transfer_pieces(transfer, steps, &patterns[i], channel->end->connection);
        else
            transfer_pattern(transfer, steps, &patterns[i]);
    }
    vec_each (handshake, &endpoint->handshakes)
        dma_program_lock(&transfer->dma, steps, TASK_RELEASE, handshake->release.items[0]);
    if (endpoint->straddles) {
        transfer->origin_bytes -= slot == ring->count - 1 ? ring->count * ring->part_bytes : 0;
        transfer_pattern(transfer, steps, &patterns[1]);
    }
}

// The rounds in slots `from` up to `to`.
static void add_rounds(Transfer *transfer, DmaProgram *steps, const SlotRing *ring,
                       const DmaEndpoint *endpoint, int64_t from, int64_t to) {
    if (from >= to)
        return;
    bool wraps = endpoint->straddles && to == ring->count;
    DmaProgram round = {0};
    add_round(transfer, &round, ring, endpoint, from);
    dma_program_rounds(&transfer->dma, steps, &round, to - from - wraps, slot_stride(ring));
    if (wraps)
        add_round(transfer, steps, ring, endpoint, to - 1);
}

static bool moves_addresses(const Tasks *tasks) {
    vec_each (task, tasks)
        if (task->stride_bytes || moves_addresses(&task->body))
            return true;
    return false;
}

static void program_tasks(Wiring *wiring, const SlotRing *ring, const DmaEndpoint *endpoint) {
    Mapper *mapper = wiring->mapper;
    Unit *unit = ring->unit;
    Channel *channel = endpoint->channel;
    bool in_shim = channel->kind == CHANNEL_DMA && channel_tile_kind(unit, channel) == TILE_SHIM;
    Transfer transfer = new_transfer(mapper, unit, endpoint);
    transfer.dma.saves_descriptors = unit->has_fixed_pitch = true;
    transfer.dma.cut_bytes = cut_bytes(channel);
    transfer.dma.unchained =
        channel->shared || (in_shim && choice_of(mapper, mapper->device)->rewrites);
    DmaProgram steps = {0};
    if (unit->storage->restarts) {
        int64_t rounds = unit->storage->buffer->rounds;
        DmaProgram lap = {0};
        add_rounds(&transfer, &lap, ring, endpoint, 0, ring->count);
        dma_program_rounds(&transfer.dma, &steps, &lap, rounds / ring->count, 0);
        add_rounds(&transfer, &steps, ring, endpoint, 0, rounds % ring->count);
    } else {
        add_rounds(&transfer, &steps, ring, endpoint, endpoint->first, ring->count);
        add_rounds(&transfer, &steps, ring, endpoint, 0, endpoint->first);
    }
    if (!accept(wiring, ring, channel, &transfer))
        return;
    dma_program_finish(mapper->arena, &steps, channel);
    // A queued task's descriptor can't be written, so each address in flight needs its own.
    int count = channel->descriptors.count;
    if (channel->shared || (transfer.dma.unchained && count > QUEUED_TASKS))
        channel->rewritten = QUEUED_TASKS;
    else if (in_shim && mapper->device->fixed_list && moves_addresses(&channel->tasks))
        channel->rewritten = (int)max64(count, QUEUED_TASKS);
}

void program_endpoint(Wiring *wiring, const SlotRing *ring, DmaEndpoint *endpoint) {
    if (ring->locks == LOCKS_BY_HOST) {
        program_tasks(wiring, ring, endpoint);
        return;
    }
    if (!endpoint->beats)
        write_out_round(wiring, ring, endpoint);
    loop_rounds(wiring->mapper, ring, endpoint->channel, &endpoint->chain, endpoint->first,
                endpoint->handshakes.items);
}
