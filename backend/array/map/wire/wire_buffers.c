// Buffers and queues: their storage, and how their rounds are kept in order.
//
// Zeros cost nothing where patterns are the same in every round: an element that one round leaves
// unwritten is never written, and stays as it started. Where parameters move them, the host clears.
#include "backend/array/map/wire/wire.h"

#include "backend/array/map/diagnose_parameters.h"
#include "support/integer.h"

#include <assert.h>

enum { MAX_PAIRS = 16, MAX_ONE_BIT_SLOTS = 4 };
// Of queues. A counting lock can count COARSE_PARTS and their spares.
enum { MAX_LANES = 12, COARSE_PARTS = 60, MAX_DIVISORS_TRIED = 4096 };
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

bool needs_shims(const Device *device, const Buffer *buffer) {
    return device->fixed_list && buffer_access_varies(buffer);
}

// Whether history in something that has this origin must lie where the host can read it.
static bool must_be_saved(const Mapper *mapper, const void *origin) {
    return mapper->state->is_for_export && origin;
}

static void add_storage(Mapper *mapper, Rounds *rounds) {
    const Buffer *buffer = rounds->buffer;
    const Device *device = mapper->device;
    Choice *choice = choice_of(mapper, buffer);
    bool external =
        is_callers(buffer) || buffer->kind == BUFFER_EXTERNAL || choice->external ||
        needs_shims(device, buffer) ||
        (rounds->margin && !is_pinned(&buffer->requests) && must_be_saved(mapper, buffer->origin));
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

// The greatest divisor of `whole` that is a multiple of `unit` and at most `most`; or 0.
static int64_t greatest_part(int64_t whole, int64_t most, int64_t unit) {
    int64_t least = ceil_divide(whole, most);
    for (int64_t parts = least; parts <= min64(least + MAX_DIVISORS_TRIED, whole); parts++)
        if (whole % (parts * unit) == 0)
            return whole / parts;
    return 0;
}

// The least that is at least `least`; or the greatest; or 0.
static int64_t least_part(int64_t whole, int64_t least, int64_t unit) {
    for (int64_t parts = min64(max64(whole / least, 1), MAX_DIVISORS_TRIED); parts; parts--)
        if (whole % (parts * unit) == 0)
            return whole / parts;
    return 0;
}

// How a queue is cut into parts of so many elements.
typedef struct {
    int64_t part, parts, lanes;
    bool adds_waits;
} QueueLayout;

// With two parts to spare: one that the writer has begun, and one that it acquires ahead.
static QueueLayout cut_queue(const End *end, int64_t length, int64_t part, bool adds_waits) {
    int64_t parts = end->delay / part + ceil_divide(length - end->delay, part) + 2;
    return (QueueLayout){part, parts, .lanes = 1, .adds_waits = adds_waits};
}

static bool tile_can_count(const TileModel *model, int64_t parts, int64_t lanes) {
    return model->one_bit_locks ? parts <= MAX_ONE_BIT_SLOTS : parts <= lanes * model->lock_limit;
}

// Each part costs a lock's count, or a task of the host. So while they are too many, they grow:
// from a divisor of both the delay and the destination's window, to one of the window, and then to
// one of the shortest iteration. Only the last holds back data that the destination could use.
static QueueLayout lay_out_queue(Mapper *mapper, const End *end, int64_t length, int64_t window,
                                 int64_t word, bool is_fifo) {
    const TileModel *model = mapper->device->tiles[buffer_tile_kind(mapper->device)];
    const Choice *choice = choice_of(mapper, &end->delay);
    int64_t fine = gcd64(gcd64(end->delay, length), window);
    assert(fine > 0 && length >= fine);
    QueueLayout layout = {fine, length / fine, .lanes = 1};
    if (is_fifo || fine % word || (!choice->external && tile_can_count(model, layout.parts, 1)))
        return layout;
    // The spare parts must not push it out of a small tile.
    int64_t eighth = ceil_divide(length, 8);
    int64_t bytes = length * element_bytes(end->connection->element);
    if (!mapper->device->memory_rows && !choice->external && bytes > model->memory_bytes / 3 * 2)
        return layout;
    int64_t part = greatest_part(window, mapper->device->memory_rows ? length : eighth, word);
    if (part / 2 > fine)
        layout = cut_queue(end, length, part, false);
    int64_t lanes = choice->external || choice->budget ? 1 : MAX_LANES;
    if (!tile_can_count(model, layout.parts, lanes) && !mapper->graph->needs_fifos &&
        choice->budget < BUDGET_HOST_ORDERED) {
        int64_t whole = least_volume(end->connection);
        part = choice->external || model->one_bit_locks
                   ? greatest_part(whole, eighth, fine)
                   : least_part(whole, ceil_divide(length, COARSE_PARTS), fine);
        if (part > layout.part && part <= length / 2)
            layout = cut_queue(end, length, part, true);
    }
    if (!model->one_bit_locks && tile_can_count(model, layout.parts, lanes))
        layout.lanes = ceil_divide(layout.parts, model->lock_limit);
    layout.parts = round_up(layout.parts, layout.lanes);
    return layout;
}

// Has a queue's writer start `lead` elements into its part.
static void straddle(Mapper *mapper, DmaEndpoint *writer, int64_t part, int64_t lead) {
    Pattern rest = pattern_linear(mapper->arena, part - lead);
    Pattern start = pattern_linear(mapper->arena, lead);
    rest.offset = lead;
    start.offset = part;
    writer->access.patterns.items[0] = rest;
    vec_push(mapper->arena, &writer->access.patterns, start);
    writer->straddles = true;
    acquire_ahead(writer->handshakes.items, writer->first);
}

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
    Choice *choice = choice_of(mapper, &end->delay);
    choice->external |= end->delay && must_be_saved(mapper, end->origin);
    QueueLayout layout =
        lay_out_queue(mapper, end, length, destination->descriptors.count ? end_volume(end) : word,
                      word, is_fifo);
    int64_t part = layout.part;
    const char *name = arena_printf(mapper->arena, "%s.(%s)", end_name(mapper->ir, end),
                                    end->delay ? "delay" : "queue");
    Span span = end->delay ? end->delay_span : end->span;
    Unit *unit = add_unit(mapper, choice->external ? TILE_HOST : buffer_tile_kind(mapper->device),
                          (Storage){STORAGE_DELAY, .name = name, .span = span, .end = end,
                                    .bytes = layout.parts * part * size, .zeroed = end->delay > 0});
    unit->choice = choice;
    unit->may_spill = !choice->external;
    unit->adds_waits = layout.adds_waits;
    is_fifo &= !choice->external;
    int64_t lead = end->delay % part;
    bool is_plain = !lead || !mapper->device->tiles[unit->kind]->one_bit_locks;
    SlotRing ring = {unit, layout.parts, part * size,
                     is_fifo ? LOCKS_IDEAL
                             : choose_locks(mapper, unit, layout.parts / layout.lanes, is_plain),
                     layout.lanes};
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
    if (lead)
        straddle(mapper, &endpoints[S2MM], part, lead);
    program_endpoint(wiring, &ring, &endpoints[S2MM]);
    program_endpoint(wiring, &ring, &endpoints[MM2S]);
    Flow *onward =
        add_flow(mapper, arena_printf(mapper->arena, "%s -> %s", name, destination->name),
                 end->connection, endpoints[MM2S].channel);
    add_destination(mapper, onward, destination);
    return endpoints[S2MM].channel;
}
