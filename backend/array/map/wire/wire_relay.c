// A descriptor takes one lock and gives one. Where a buffer's endpoints would need more, each meets
// only a relay, which waits for all of the writers and lets the readers go, and the other way
// round.
#include "backend/array/map/wire/wire.h"

#include "ir/schedule/streams.h"
#include "support/integer.h"

// Gives `written` and `read` the relay's side of a handshake with each writer and each reader.
static void meet_endpoints(Mapper *mapper, Rounds *rounds, Handshakes *written, Handshakes *read) {
    DmaEndpoint writers = {0}, readers = {0};
    vec_each (writer, &rounds->writers)
        pair_endpoints(mapper, &rounds->ring, writer, &writers);
    vec_each (reader, &rounds->readers) {
        pair_endpoints(mapper, &rounds->ring, &readers, reader);
        // The writers hold the free slots.
        vec_last(&readers.handshakes).acquire.items[0].lock->start = 0;
    }
    *written = writers.handshakes;
    *read = readers.handshakes;
}

static void add_host_relay(Mapper *mapper, const Buffer *buffer, const Handshakes *from,
                           const Handshakes *to) {
    Channel *relay = add_channel(
        mapper, NULL, (Channel){.name = buffer->name, .span = buffer->span, .tile = HOST});
    vec_each (handshake, from)
        vec_push(mapper->arena, &relay->tasks,
                 (Task){TASK_ACQUIRE, .use = handshake->acquire.items[0]});
    vec_each (handshake, to)
        vec_push(mapper->arena, &relay->tasks,
                 (Task){TASK_RELEASE, .use = handshake->release.items[0]});
}

void relay_by_host(Mapper *mapper, Rounds *rounds) {
    Handshakes written, read;
    meet_endpoints(mapper, rounds, &written, &read);
    add_host_relay(mapper, rounds->buffer, &written, &read);
    add_host_relay(mapper, rounds->buffer, &read, &written);
}

// A stream from one channel to another of the same tile. The sender does the acquires and the
// receiver the releases, and words of no meaning between them keep those in order.
typedef struct {
    Mapper *mapper;
    Unit *unit;
    DmaEndpoint ends[DIRECTIONS];
    int64_t words; // in a round
} TileRelay;

// Sends a word after `use` is acquired; or, for S2MM, releases `use` after one has come.
static void add_word(TileRelay *relay, DmaDirection direction, LockUse use) {
    Mapper *mapper = relay->mapper;
    DescriptorChain *chain = &relay->ends[direction].chain;
    Storage *filler = filler_of(mapper, relay->unit, direction);
    bool joins = chain->count && vec_last(chain).storage == filler &&
                 (direction == MM2S ? !use.lock : !vec_last(chain).release.lock);
    int64_t words = joins ? pattern_volume(&vec_last(chain).walk) + 1 : 1;
    if (!joins)
        vec_push(mapper->arena, chain, (Descriptor){.storage = filler, .iterations = 1});
    vec_last(chain).walk = pattern_linear(mapper->arena, words);
    if (use.lock)
        *(direction == MM2S ? &vec_last(chain).acquire : &vec_last(chain).release) = use;
    int word_bytes = mapper->device->tiles[relay->unit->kind]->dma.word_bytes;
    filler->bytes = max64(filler->bytes, words * word_bytes);
}

// Acquires all of `from`, and then releases all of `to`. `margins`, if not NULL, go between.
static void pass_on(TileRelay *relay, const Handshakes *from, const Handshakes *to,
                    const DmaEndpoint *margins) {
    for (int i = 0; i < from->count + to->count - 1; i++) {
        int given = i + 1 - from->count;
        LockUse uses[] = {[MM2S] = given <= 0 ? from->items[i].acquire.items[0] : (LockUse){0},
                          [S2MM] = given >= 0 ? to->items[given].release.items[0] : (LockUse){0}};
        for (DmaDirection direction = S2MM; direction <= MM2S; direction++) {
            if (given || !margins) {
                add_word(relay, direction, uses[direction]);
                continue;
            }
            DescriptorChain *chain = &relay->ends[direction].chain;
            int first = chain->count;
            vec_each (descriptor, &margins[direction].chain)
                vec_push(relay->mapper->arena, chain, *descriptor);
            if (chain->count > first)
                *(direction == MM2S ? &chain->items[first].acquire : &vec_last(chain).release) =
                    uses[direction];
        }
        relay->words += given || !margins;
    }
}

// One stream does both halves in turn, so no reader starts a round before all have ended the last.
// That is a wait which the schedule's proof lacks. On FIFOs, where no host's list is run, it can do
// harm only if the readers' paths meet.
void relay_in_tile(Wiring *wiring, Rounds *rounds) {
    Mapper *mapper = wiring->mapper;
    const Buffer *buffer = rounds->buffer;
    const SlotRing *ring = &rounds->ring;
    TileRelay relay = {.mapper = mapper, .unit = ring->unit};
    ring->unit->is_relayed = true;
    ring->unit->adds_waits =
        rounds->readers.count > 1 && ring->count > 1 &&
        (!mapper->graph->needs_fifos || readers_may_meet(mapper->ir, mapper->graph, buffer));
    const char *name = arena_printf(mapper->arena, "the %s of %s",
                                    rounds->margin ? "margin" : "relay", buffer->name);
    int64_t count = rounds->lead / element_bytes(buffer->type->element);
    DmaEndpoint margins[] = {
        [S2MM] = add_copier(mapper, rounds, name, false, S2MM, 0, count),
        [MM2S] = add_copier(mapper, rounds, name, false, MM2S, type_bytes(buffer->type), count)};
    for (int i = 0; i < DIRECTIONS && rounds->margin; i++)
        write_out_round(wiring, ring, &margins[i]);
    Handshakes written, read;
    meet_endpoints(mapper, rounds, &written, &read);
    pass_on(&relay, &written, &read, NULL);
    pass_on(&relay, &read, &written, rounds->margin ? margins : NULL);
    // With no margin, it is the same in every slot.
    SlotRing turns = {ring->unit, rounds->margin ? ring->count : 1, .locks = LOCKS_IN_TILE};
    int word_bytes = mapper->device->tiles[ring->unit->kind]->dma.word_bytes;
    for (DmaDirection direction = S2MM; direction <= MM2S; direction++) {
        Channel *channel = margins[direction].channel;
        channel->bytes += buffer->rounds * relay.words * word_bytes;
        loop_rounds(mapper, &turns, channel, &relay.ends[direction].chain, direction == S2MM, NULL);
    }
    add_destination(mapper, add_flow(mapper, name, NULL, margins[MM2S].channel),
                    margins[S2MM].channel);
}
