// The parts from which the files of this folder build a mapping that has no tiles yet.
#pragma once

#include "backend/array/map/mapper.h"

typedef __typeof__((JobBinding){0}.handshakes) Handshakes;

typedef enum {
    LOCKS_IN_TILE, // descriptors take them
    LOCKS_IDEAL,   // so do those of a channel that is no DMA, but they take nothing of a tile
    LOCKS_BY_HOST, // the host does, between tasks
} LockHome;

// Slots that endpoints take in turn.
typedef struct {
    Unit *unit;
    int64_t count;
    int64_t part_bytes; // if not 0, they are equal parts of the storage's only slot
    LockHome locks;
    // If not 0, a divisor of `count`: slots take turns among so many pairs of locks, each with a
    // descriptor of its own, since one pair can't count them all.
    int64_t lanes;
} SlotRing;

// A channel, and what it does with each of a ring's slots.
typedef struct {
    Channel *channel;
    Access access; // its margin is not used
    int element_bytes;
    int64_t origin_bytes;
    int64_t first; // the slot that it starts with
    // It starts amid a part of the ring. So a round has two patterns: the rest of one part, which
    // it then releases, and the start of the next, which is the one that it has acquired.
    bool straddles;
    Handshakes handshakes; // at most one, unless they are the host's; its uses go by round
    // Unless the host has the locks: a round in slot 0 is `chain`, `beats` times, and each beat has
    // its own acquire and release. From write_out_round().
    DescriptorChain chain;
    int64_t beats;
} DmaEndpoint;

typedef VEC(DmaEndpoint) DmaEndpoints;

// A buffer while it is being wired. A slot holds the longest margin, and from `lead` bytes a round.
typedef struct {
    const Buffer *buffer;
    SlotRing ring;
    int64_t margin, lead;
    DmaEndpoints writers, readers;
} Rounds;

typedef struct {
    Mapper *mapper;
    Map channels;            // by End: the one that is on its connection's flow
    VEC(Channel *) gathered; // from gather_later()
    bool failed;
} Wiring;

// The elements in the shortest iteration that its Length allows. Any other has a multiple of them.
static inline int64_t least_volume(const Connection *connection) {
    return connection->volume / (connection->length ? length_parts(connection->length) : 1);
}

bool wire_graph(Mapper *mapper);
Unit *add_unit(Mapper *mapper, TileKind kind, Storage storage);
// The unit's zeros for MM2S, and its sink for S2MM.
Storage *filler_of(Mapper *mapper, Unit *unit, DmaDirection direction);
// `model` gives the kind, name, span, end, direction and bytes; and HOST as its tile, if it is the
// host's. It gets its tile with `unit`, unless that is NULL.
Channel *add_channel(Mapper *mapper, Unit *unit, Channel model);
// The model of a DMA for one end of a connection.
Channel end_channel(Mapper *mapper, const End *end);
// Adds the channel that wire_graph() joins to those of the other ends.
Channel *add_end_channel(Wiring *wiring, Unit *unit, const End *end, Channel model);
Flow *add_flow(Mapper *mapper, const char *name, const Connection *connection, Channel *source);
void add_destination(Mapper *mapper, Flow *flow, Channel *destination);

// wire_locks.c

// Whether a tile's own locks can count so many slots.
bool locks_can_count(const TileModel *model, int64_t slots);
Lock *add_lock(Mapper *mapper, const SlotRing *ring, int64_t start);
// Makes `consumer` wait for each slot that `producer` fills, and `producer` for it to be free
// again. The first `filled` slots start full.
void add_handshake(Mapper *mapper, const SlotRing *ring, Handshakes *producer, Handshakes *consumer,
                   int64_t filled);
// Has the producer of such a handshake start with slot `filled`, and acquire one slot ahead.
void acquire_ahead(Handshake *producer, int64_t filled);
// As add_handshake(), between a buffer's writer and reader, of which one may have several beats.
void pair_endpoints(Mapper *mapper, const SlotRing *ring, DmaEndpoint *writer, DmaEndpoint *reader);
// The same for one writer and several readers, or the other way round, still with one acquire and
// one release for each.
void fan_endpoints(Mapper *mapper, Rounds *rounds);

// wire_program.c

// An endpoint that moves `count` elements in a row.
DmaEndpoint linear_endpoint(Mapper *mapper, Channel *channel, Element element, int64_t count);
// One that moves `count` runs of `bytes`, each `stride` bytes after the last.
DmaEndpoint strided_endpoint(Mapper *mapper, Channel *channel, int64_t count, int64_t stride,
                             int64_t bytes);
// Why a shim's DMA can't do all that an end of a frame does; or PATTERN_NONE.
PatternErrorKind try_shim_access(Mapper *mapper, const End *end, int64_t origin_bytes);
// The same, and if it can, about how many tasks the host pushes for it.
PatternErrorKind count_shim_tasks(Mapper *mapper, const End *end, int64_t origin_bytes,
                                  double *tasks);
// Fills the endpoint's `chain` and `beats`.
void write_out_round(Wiring *wiring, const SlotRing *ring, DmaEndpoint *endpoint);
// Gives a channel one looped chain that does `round` in each slot, from `first`. The round's own
// locks are kept, and those of `handshake`, if it is not NULL, go at its ends.
void loop_rounds(Mapper *mapper, const SlotRing *ring, Channel *channel,
                 const DescriptorChain *round, int64_t first, const Handshake *handshake);
// Gives an endpoint's channel its descriptors and tasks, once it has its handshakes.
void program_endpoint(Wiring *wiring, const SlotRing *ring, DmaEndpoint *endpoint);

// wire_relay.c

// Has the host pass on that a round is written, and that it is read.
void relay_by_host(Mapper *mapper, Rounds *rounds);
// Has a pair of the tile's own channels do that, and move the margin too.
void relay_in_tile(Wiring *wiring, Rounds *rounds);

// wire_frames.c

// The caller's frame, or the parameter's value.
Storage frame_storage(const Buffer *buffer);
// Whether the host holds it: a port of the top graph, or a parameter.
bool is_callers(const Buffer *buffer);
// The bytes of the windows or whole rounds that all of a connection's ends have, but for frames; or
// else of all its data, or of a part of its length. 0 if they differ, or if padding between them
// would be in the way.
int64_t padded_unit(const Connection *connection);
// The bytes that follow each window on the connection's stream, to make it whole words.
int connection_padding(Mapper *mapper, const Connection *connection);
// Whether the host itself reads or writes the windows of a connection.
bool is_run_time_parameter(const Mapper *mapper, const Connection *connection);
// An endpoint of the mapper's own, which moves `count` elements at `origin` bytes in each round.
DmaEndpoint add_copier(Mapper *mapper, Rounds *rounds, const char *name, bool on_host,
                       DmaDirection direction, int64_t origin, int64_t count);
// Whether the host could copy what an end of a buffer moves, between dispatches.
bool may_stage(const Mapper *mapper, const End *end);
// Joins two channels of the host, whichever of them reads.
void add_copy(Mapper *mapper, const Buffer *buffer, Channel *a, Channel *b);
// A frame has no room for a margin, so the host copies it to or from a buffer that has.
void copy_frame(Wiring *wiring, Rounds *rounds);
// The channel that walks an end's pattern in a buffer.
Channel *add_buffer_channel(Wiring *wiring, Rounds *rounds, const End *end, int64_t origin_bytes);

// wire_gather.c

// The host's channel that writes an output's end, once wire_gathers() has brought it the data.
Channel *gather_later(Wiring *wiring, const End *end);
void wire_gathers(Wiring *wiring);

// wire_buffers.c

// Whether it is kept in external memory, since a fixed list writes only the shims' descriptors.
bool needs_shims(const Device *device, const Buffer *buffer);
void wire_buffer(Wiring *wiring, const Buffer *buffer);
// Puts storage in front of a destination if it has a delay, queued slots or a deep FIFO. Gives the
// channel that the connection's source then feeds.
Channel *wire_queue(Wiring *wiring, const End *end, Channel *destination);

// wire_ports.c

void plan_slots(Mapper *mapper);
void wire_nodes(Wiring *wiring);
// The slots of an input that wait in a queue in front of it.
int64_t queued_slots(Mapper *mapper, const End *end);
// Whether a destination could read its source's slots, if both cores reached them.
bool could_share(const End *destination);

// wire_gates.c

// Gives each job that has a parameter which can change its gate, with locks in that one's unit.
void wire_gates(Mapper *mapper);
