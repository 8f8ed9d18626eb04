// Buffers and queues: their storage, and how their rounds are kept in order.
//
// Zeros cost nothing where patterns are the same in every round: an element that one round leaves
// unwritten is never written, and stays as it started. Where parameters move them, the host clears.
#include "backend/array/map/wire/wire.h"

#include "backend/array/map/diagnose_parameters.h"
#include "support/integer.h"

#include <assert.h>

enum { MAX_PAIRS = 16, MAX_ONE_BIT_SLOTS = 4 };
// The words of a FIFO that the switches along a route can hold. AMD's tools draw the line here too.
enum { MAX_SWITCH_FIFO_WORDS = 40 };

// `is_plain` if it has at most one writer and one reader, and no margin.
static LockHome choose_locks(const Mapper *mapper, Unit *unit, int64_t slots, bool is_plain) {
    const TileModel *model = mapper->device->tiles[unit->kind];
    DescriptorBudget budget = unit->choice->budget;
    if (unit->kind == TILE_HOST)
        return LOCKS_BY_HOST;
    if (mapper->device->fixed_list) {
        unit->too_deep = !locks_can_count(model, slots);
        return LOCKS_IN_TILE;
    }
    // An AIE1 descriptor releases only the lock that it acquires, so it can't pass anything on.
    const Buffer *buffer = unit->storage->buffer;
    bool by_host = budget == BUDGET_HOST_ORDERED || (buffer && buffer_access_varies(buffer)) ||
                   !locks_can_count(model, slots) || (mapper->device->boundless && !is_plain) ||
                   (model->one_bit_locks && (budget || !is_plain || slots > MAX_ONE_BIT_SLOTS));
    return by_host ? LOCKS_BY_HOST : LOCKS_IN_TILE;
}

// One more reader streams the end of each round to the start of the next slot. Gives the endpoint
// that writes it there, which is a round ahead, and meets only those who read a margin.
static DmaEndpoint carry_margin(Mapper *mapper, Rounds *rounds) {
    const Buffer *buffer = rounds->buffer;
    const char *name = arena_printf(mapper->arena, "the margin of %s", buffer->name);
    // A fixed list can't copy, and the CPU does only between dispatches.
    bool on_host = rounds->ring.unit->kind == TILE_HOST &&
                   (buffer->rounds == 1 || !mapper->device->fixed_list);
    int64_t count = rounds->lead / element_bytes(buffer->type->element);
    DmaEndpoint reader =
        add_copier(mapper, rounds, name, on_host, MM2S, type_bytes(buffer->type), count);
    DmaEndpoint writer = add_copier(mapper, rounds, name, on_host, S2MM, 0, count);
    writer.first = 1 % rounds->ring.count;
    add_destination(mapper, add_flow(mapper, name, NULL, reader.channel), writer.channel);
    vec_each (endpoint, &rounds->readers)
        if (endpoint->access.margin)
            add_handshake(mapper, &rounds->ring, &writer.handshakes, &endpoint->handshakes, 1);
    vec_push(mapper->arena, &rounds->readers, reader);
    return writer;
}

// Each writer has a handshake with each reader, unless those would be too many. Either way an
// endpoint waits for exactly what the schedule's proof has it wait for.
static void order_by_host(Wiring *wiring, Rounds *rounds) {
    Mapper *mapper = wiring->mapper;
    int64_t writers = rounds->writers.count, readers = rounds->readers.count;
    if (rounds->margin && writers) {
        DmaEndpoint carrier = carry_margin(mapper, rounds);
        program_endpoint(wiring, &rounds->ring, &carrier);
    }
    if (writers > 1 && readers > 1 && writers * readers > MAX_PAIRS) {
        relay_by_host(mapper, rounds);
        return;
    }
    vec_each (writer, &rounds->writers)
        vec_each (reader, &rounds->readers)
            pair_endpoints(mapper, &rounds->ring, writer, reader);
}

static void order_in_tile(Wiring *wiring, Rounds *rounds) {
    Unit *unit = rounds->ring.unit;
    int writers = rounds->writers.count, readers = rounds->readers.count, counted_ends = 0;
    DmaEndpoints *sides[] = {&rounds->writers, &rounds->readers};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        vec_each (endpoint, sides[i]) {
            write_out_round(wiring, &rounds->ring, endpoint);
            counted_ends += endpoint->beats > 1;
        }
    }
    if (!writers || !readers || unit->too_deep)
        return;
    unit->fans = !rounds->margin && (writers == 1) != (readers == 1);
    if (writers + readers == 2 && !rounds->margin && counted_ends < 2)
        pair_endpoints(wiring->mapper, &rounds->ring, rounds->writers.items, rounds->readers.items);
    else if (unit->fans && !counted_ends && unit->choice->budget != BUDGET_RELAYED)
        fan_endpoints(wiring->mapper, rounds);
    else
        relay_in_tile(wiring, rounds);
}

static void add_endpoint(Wiring *wiring, Rounds *rounds, DmaEndpoints *endpoints, const End *end) {
    int size = element_bytes(rounds->buffer->type->element);
    int64_t origin = rounds->lead - end->access.margin * size;
    DmaEndpoint endpoint = {add_buffer_channel(wiring, rounds, end, origin), end->access, size,
                            .origin_bytes = origin};
    int padding = endpoint.channel->padding;
    if (padding) {
        const Type *type = rounds->buffer->type;
        endpoint = linear_endpoint(wiring->mapper, endpoint.channel, type->element,
                                   type->count + padding / size);
        rounds->ring.unit->storage->bytes = type_bytes(type) + padding;
    }
    vec_push(wiring->mapper->arena, endpoints, endpoint);
}

// A fixed list writes only the shims' descriptors.
static bool needs_shims(const Device *device, const Buffer *buffer) {
    return device->fixed_list && buffer_access_varies(buffer);
}

static void add_storage(Mapper *mapper, Rounds *rounds) {
    const Buffer *buffer = rounds->buffer;
    const Device *device = mapper->device;
    Choice *choice = choice_of(mapper, buffer);
    bool external = is_callers(buffer) || buffer->kind == BUFFER_EXTERNAL || choice->external ||
                    needs_shims(device, buffer);
    TileKind kind = external ? TILE_HOST : buffer_tile_kind(device);
    const DmaModel *dma = &device->tiles[external ? TILE_SHIM : kind]->dma;
    rounds->lead = round_up(rounds->margin * element_bytes(buffer->type->element),
                            buffer->writers.count ? dma->address_alignment : 1);
    Storage storage = frame_storage(buffer);
    if (rounds->margin || !is_callers(buffer)) {
        storage.kind = STORAGE_BUFFER;
        storage.parameter = NULL;
        storage.bytes += rounds->lead;
        storage.slots = mapper->slots.buffers[buffer->id];
        storage.restarts = external && device->fixed_list &&
                           !(rounds->margin && (buffer->writers.count || is_callers(buffer)));
        if (is_callers(buffer))
            storage.name = arena_printf(mapper->arena, "%s.(with margin)", buffer->name);
    }
    bool given = buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_PARAMETER;
    storage.zeroed = rounds->margin || (!given && (buffer->gaps || !buffer->writers.count));
    storage.cleared = buffer->cleared && storage.kind == STORAGE_BUFFER;
    Unit *unit = add_unit(mapper, kind, storage);
    unit->choice = choice;
    unit->requests = buffer->kind == BUFFER_SHARED && !external ? &buffer->requests : NULL;
    unit->may_use_one_slot = !external && !buffer->depth;
    unit->may_spill = !external && buffer->kind == BUFFER_PORT;
    bool is_plain = buffer->writers.count <= 1 && buffer->readers.count <= 1 && !rounds->margin;
    int64_t slots = unit->storage->slots;
    rounds->ring = (SlotRing){unit, slots, .locks = choose_locks(mapper, unit, slots, is_plain)};
}

void wire_buffer(Wiring *wiring, const Buffer *buffer) {
    if (!is_callers(buffer) && !buffer->writers.count && !buffer->readers.count)
        return;
    if (is_pinned(&buffer->requests) && needs_shims(wiring->mapper->device, buffer)) {
        wiring->failed = true;
        diagnose_pinned_offsets(wiring->mapper, buffer);
    }
    Rounds rounds = {.buffer = buffer};
    vec_each (end, &buffer->readers)
        rounds.margin = max64(rounds.margin, (*end)->access.margin);
    add_storage(wiring->mapper, &rounds);
    vec_each (end, &buffer->writers)
        add_endpoint(wiring, &rounds, &rounds.writers, *end);
    vec_each (end, &buffer->readers)
        add_endpoint(wiring, &rounds, &rounds.readers, *end);
    if (buffer->is_stream)
        return;
    if (rounds.margin && is_callers(buffer))
        copy_frame(wiring, &rounds);
    (rounds.ring.locks == LOCKS_BY_HOST ? order_by_host : order_in_tile)(wiring, &rounds);
    vec_each (writer, &rounds.writers)
        program_endpoint(wiring, &rounds.ring, writer);
    vec_each (reader, &rounds.readers)
        program_endpoint(wiring, &rounds.ring, reader);
}

// The elements that the @depths of streams ask for, between a source and one destination.
static int64_t fifo_volume(const End *end) {
    const End *const ends[] = {end->connection->source, end};
    int64_t volume = 0;
    for (int i = 0; i < COUNT_OF(ends); i++)
        volume += ends[i]->fifo_depth ? ends[i]->fifo_depth * end_port(ends[i])->item->count : 0;
    return volume;
}

// The least multiple of `part` with which a tile's locks can count a queue, and that leaves none
// half full when an iteration ends, however short a Length makes that; or `part` itself.
static int64_t coarser_part(const TileModel *model, const End *end, int64_t length, int64_t part) {
    int64_t whole = gcd64(end->delay, least_volume(end->connection));
    for (int64_t parts = model->lock_limit - 1; parts > 1; parts--) {
        int64_t coarse = round_up(ceil_divide(length, parts), part);
        if (whole && whole % coarse == 0)
            return coarse;
    }
    return part;
}

// A queue passes data on in parts that divide both its delay and the destination's windows, so it
// never holds back an element that the destination is waiting for.
Channel *wire_queue(Wiring *wiring, const End *end, Channel *destination) {
    Mapper *mapper = wiring->mapper;
    Element element = end->connection->element;
    int64_t size = element_bytes(element);
    int64_t word = ceil_divide(mapper->device->tiles[TILE_COMPUTE]->dma.word_bytes, size);
    int64_t fifo = round_up(fifo_volume(end), word);
    if (fifo * size <= (int64_t)MAX_SWITCH_FIFO_WORDS * mapper->device->stream_bytes ||
        destination->kind == CHANNEL_CASCADE) {
        destination->fifo_bytes = fifo * size;
        fifo = 0;
    }
    int64_t length = end->delay + max64(fifo, queued_slots(mapper, end) * end_volume(end));
    if (!length)
        return destination;
    bool is_fifo = fifo || end_is_stream(end);
    int64_t part =
        gcd64(gcd64(end->delay, length), destination->descriptors.count ? end_volume(end) : word);
    assert(part > 0 && length >= part);
    Choice *choice = choice_of(mapper, &end->delay);
    const TileModel *model = mapper->device->tiles[buffer_tile_kind(mapper->device)];
    int64_t fine = part;
    // Larger parts do hold data back, but the host of a fixed list can't count for the tile.
    if (mapper->device->fixed_list && !is_fifo && !choice->external &&
        !mapper->graph->needs_fifos && !locks_can_count(model, length / part))
        part = coarser_part(model, end, length, part);
    length = part == fine ? length : round_up(length, part) + part;
    const char *name = arena_printf(mapper->arena, "%s.(%s)", end_name(mapper->ir, end),
                                    end->delay ? "delay" : "queue");
    Span span = end->delay ? end->delay_span : end->span;
    Unit *unit = add_unit(mapper, choice->external ? TILE_HOST : buffer_tile_kind(mapper->device),
                          (Storage){STORAGE_DELAY, .name = name, .span = span, .end = end,
                                    .bytes = length * size, .zeroed = end->delay > 0});
    unit->choice = choice;
    unit->may_spill = !choice->external;
    unit->adds_waits = part != fine;
    is_fifo &= !choice->external;
    SlotRing ring = {unit, length / part, part * size,
                     is_fifo ? LOCKS_IDEAL : choose_locks(mapper, unit, length / part, true)};
    DmaEndpoint endpoints[DIRECTIONS];
    for (DmaDirection direction = S2MM; direction <= MM2S; direction++) {
        Channel model = {is_fifo ? CHANNEL_FIFO : CHANNEL_DMA,
                         .name = name,
                         .span = span,
                         .direction = direction,
                         .bytes = end->connection->volume * size,
                         .length = end->connection->length};
        endpoints[direction] =
            linear_endpoint(mapper, add_channel(mapper, unit, model), element, part);
    }
    endpoints[S2MM].first = end->delay / part % ring.count;
    add_handshake(mapper, &ring, &endpoints[S2MM].handshakes, &endpoints[MM2S].handshakes,
                  end->delay / part);
    program_endpoint(wiring, &ring, &endpoints[S2MM]);
    program_endpoint(wiring, &ring, &endpoints[MM2S]);
    Flow *onward =
        add_flow(mapper, arena_printf(mapper->arena, "%s -> %s", name, destination->name),
                 end->connection, endpoints[MM2S].channel);
    add_destination(mapper, onward, destination);
    return endpoints[S2MM].channel;
}
