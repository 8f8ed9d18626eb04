// What the mapper's passes share. search.c runs them, again and again, with other choices.
#pragma once

#include "backend/array/map/failure.h"
#include "backend/array/map/wire/transfer.h"
#include "ir/schedule/schedule.h"

// How a buffer saves descriptors and locks.
typedef enum {
    BUDGET_FULL,
    BUDGET_SHARED,       // one set of descriptors serves all slots
    BUDGET_RELAYED,      // and all rounds, though it has several readers or writers
    BUDGET_COUNTED,      // it has one slot, and its locks count the trips of a pattern's outer loop
    BUDGET_HOST_ORDERED, // a host that can poll orders its rounds and runs its loops
} DescriptorBudget;

// What earlier attempts taught about a port, a buffer, a queue or the device. Zeros are the first
// choice.
typedef struct {
    bool one_slot;   // one slot, unless that deadlocks
    bool streamed;   // an output whose slots no neighbour reads
    bool queued;     // an input whose slots, beyond two, are a queue in front of it
    bool external;   // in external memory, though it would be better in a tile
    bool rewrites;   // no shim channel takes more than an equal share of its tile's descriptors
    bool near_shims; // buffers would rather be near their shim tiles than near their cores
    bool plio;       // frames that don't say otherwise go through programmable logic
    bool shares_shims[DIRECTIONS]; // ends have their `shim_group`
    int shim_group; // if not 0, the ends in external memory that have it and one direction share a
                    // channel
    DescriptorBudget budget;
} Choice;

// What a tile ran out of.
typedef enum {
    LACK_NOTHING,
    LACK_MEMORY,
    LACK_INPUTS,
    LACK_OUTPUTS,
    LACK_DEPTH, // its locks can't count the slots
    LACK_LOCKS,
    LACK_DESCRIPTORS,
} Lack;

typedef struct TileUsage TileUsage;
typedef VEC(Tile) Tiles;
typedef VEC(const Node *) Nodes;

// A piece of storage, with all that must lie in or beside its tile.
typedef struct {
    TileKind kind;
    Storage *storage;
    Storage *fillers[DIRECTIONS]; // a sink and zeros; those of 0 bytes are not needed
    VEC(Lock *) locks;
    VEC(Channel *) channels;
    Nodes users;                                 // whose cores must reach it
    const Requests *requests;                    // or NULL
    Choice *choice;                              // or NULL
    bool gave_slot;                              // for the next attempt
    bool may_use_one_slot, may_queue, may_spill; // the choices that are open to it
    bool too_deep;                               // its locks can't count its slots
    const Channel *too_long; // one whose chain no tile has the descriptors for, or NULL
    bool has_fixed_pitch;    // descriptors step from slot to slot
    bool fans;               // it has one writer and several readers, or the other way round
    bool is_relayed, adds_waits;
    Tiles candidates; // best first
    TileUsage *usage; // NULL until it has a tile
    Lack lack;        // why it has none
} Unit;

// What is taken in a tile.
struct TileUsage {
    Tile tile;
    VEC(Unit *) units;
    int64_t bytes, locks, descriptors[2]; // for even and odd channels, if they are split
    unsigned channels[DIRECTIONS];        // a bit for each
    unsigned ports[DIRECTIONS];           // of a shim tile, which its DMA shares with PLIO
    int core_streams[DIRECTIONS];         // in row 1, see core_streams(); in row 0, its PLIOs
    int visit;
};

typedef struct {
    int style;    // below PLACEMENTS
    bool anneals; // and then moves the nodes about, for shorter streams
} Placement;

// What outlasts the attempts.
typedef struct {
    Arena arena;
    Map choices; // by End, Buffer, Device, or the `delay` of an End
    Map sizes;   // by Function
    Map rooms;   // see map_for_export()
    bool is_for_export;
    double
        *loads; // NULL; or for each node its cycles in an iteration, if its ratio is ours to choose
    Placement furthest; // of a search that failed
} SearchState;

// The shim channels of each column that buffers count on, by the direction of their own.
typedef struct {
    uint8_t channels[DIRECTIONS][64];
} ShimReservations;

// One attempt.
typedef struct {
    Ir *ir;
    Arena *arena;
    const Graph *graph;
    const Device *device;
    SearchState *state;
    bool reports;        // it is the last one, and says why it fails
    bool infeasible;     // no other placement would help
    MapFailure *failure; // where the last one is kept, or NULL
    Map reported;        // by Span
    Tile *cores;         // for each node
    double *ratios;      // for each node: the share of its core that it was given
    Slots slots;
    Mapping *mapping;
    VEC(Unit *) units;
    Map usages; // by Tile
    VEC(TileUsage *) usage_list;
    VEC(Flow *) flow_of; // for each channel
    ShimReservations reservations;
    int64_t moves;       // the times that a unit was pushed out of its tile
    int64_t route_steps; // the tiles that the router's searches visited
} Mapper;

enum { PLACEMENTS = 12, MAX_REACH = 4 };

Choice *choice_of(Mapper *mapper, const void *key);
TileUsage *usage_of(Mapper *mapper, Tile tile);
// The tiles whose memory a core uses, its own first. Gives their number.
int reached_tiles(const Device *device, Tile core, Tile tiles[MAX_REACH]);
bool have_common_memory(const Device *device, Tile a, Tile b);
// The kind of tile that holds a shared buffer.
TileKind buffer_tile_kind(const Device *device);
int64_t unit_footprint(const Device *device, const Unit *unit);
// A node's streams or cascades in one direction, and the ports that a core has for those.
int count_ports(const Node *node, PortKind kind, DmaDirection direction);
int core_ports(const Device *device, PortKind kind);

// Ratios that were meant to add up to 1 may come to a little more.
static const double WHOLE_CORE = 1 + 1e-9;

// What it asks of a core, while there are enough.
static inline double node_ratio(const Node *node) {
    return node->kernel->router ? 0 : node->ratio > 0 ? node->ratio : 1;
}

static inline int tile_index(const Device *device, Tile tile) {
    return tile.column * device_rows(device) + tile.row;
}

static inline bool is_pinned(const Requests *requests) {
    return requests && requests->at_span.end;
}

static inline Tile pinned_tile(const Requests *requests) {
    return (Tile){(int)requests->column, (int)requests->row};
}

static inline bool has_shim_dma(const Device *device, int column) {
    return device->shim_dma_columns >> column & 1;
}
