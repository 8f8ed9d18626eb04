// It doesn't know whether memories, channels and links will then suffice. When they don't, search.c
// asks for another placement: the first few follow other rules, and the rest add noise.
#include "backend/array/map/place/place.h"

#include "backend/array/map/mapper.h"

#include "backend/array/map/diagnose.h"
#include "backend/array/map/failure_internal.h"
#include "backend/array/map/kernel_size.h"
#include "backend/array/map/place/anneal.h"
#include "backend/array/map/place/cascades.h"
#include "backend/array/map/place/order.h"
#include "backend/array/map/place/ratios.h"
#include "backend/array/map/wire/wire.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    NodeOrder order;
    bool all_spread;   // every node wants room, not just those that outgrow a tile
    double elbow_room; // the cost of each neighbouring memory that a node can't have to itself
    double noise;
} Style;

static const Style styles[PLACEMENTS] = {
    {ORDER_FLOW, false, 1, 0},     {ORDER_WAVES, false, 0, 0},   {ORDER_DECLARED, false, 4, 0},
    {ORDER_FLOW, true, 4, 0},      {ORDER_LARGEST, false, 8, 0}, {ORDER_LARGEST, false, 0, 0},
    {ORDER_DECLARED, true, 16, 0}, {ORDER_FLOW, false, 1, 2},    {ORDER_WAVES, false, 2, 2},
    {ORDER_LARGEST, true, 4, 4},   {ORDER_FLOW, false, 4, 8},    {ORDER_LARGEST, false, 8, 64},
};

// A place that a node would like to be near.
typedef struct {
    double column, row, weight;
    bool shares; // it is a core, and the two need no stream if they have a memory in common
} Pull;

typedef VEC(Pull) Pulls;

typedef struct {
    Mapper *mapper;
    Style style;
    bool short_of_cores;
    bool *placed;               // for each node
    double *load;               // for each tile: the ratios of its nodes
    int *borrowers;             // for each tile: the nodes beside it that want its memory
    Nodes *tenants;             // for each tile
    int (*outside)[DIRECTIONS]; // for each column: the streams between its cores and frames
    uint32_t random;
} Placer;

// Every node has a core to itself, unless it is pinned.
static void place_boundless(Mapper *mapper) {
    const Device *device = mapper->device;
    Map pinned = {0};
    vec_each (node, &mapper->graph->nodes) {
        Tile tile = mapper->cores[(*node)->id] = pinned_tile(&(*node)->requests);
        if (is_pinned(&(*node)->requests))
            *map_slot(mapper->arena, &pinned, &tile, sizeof tile) = *node;
    }
    int next = 0;
    vec_each (node, &mapper->graph->nodes) {
        Tile *tile = &mapper->cores[(*node)->id];
        for (bool taken = !is_pinned(&(*node)->requests) && !(*node)->kernel->router; taken;
             next++) {
            *tile = (Tile){next / device->compute_rows,
                           1 + device->memory_rows + next % device->compute_rows};
            taken = map_get(&pinned, tile, sizeof *tile);
        }
    }
}

// A group of nodes, as the sum of the cores of those that are placed.
typedef struct {
    double column, row;
    int placed, members;
} NodeGroup;

static void join_group(const Placer *placer, NodeGroup *group, const End *end) {
    group->members += end->node != NULL;
    if (end->node && placer->placed[end->node->id]) {
        group->column += placer->mapper->cores[end->node->id].column;
        group->row += placer->mapper->cores[end->node->id].row;
        group->placed++;
    }
}

// A small group pulls harder than a large one, which is spread out anyway.
static void pull_to_group(const Placer *placer, Pulls *pulls, const NodeGroup *group) {
    if (group->placed)
        vec_push(placer->mapper->arena, pulls,
                 (Pull){group->column / group->placed, group->row / group->placed,
                        .weight = 2.0 / group->members});
}

static void pull_to_buffer(const Placer *placer, Pulls *pulls, const Buffer *buffer) {
    if (buffer->kind == BUFFER_SHARED && is_pinned(&buffer->requests)) {
        vec_push(
            placer->mapper->arena, pulls,
            (Pull){(double)buffer->requests.column, (double)buffer->requests.row, .weight = 1});
        return;
    }
    NodeGroup group = {0};
    vec_each (writer, &buffer->writers)
        join_group(placer, &group, (*writer)->connection->source);
    vec_each (reader, &buffer->readers)
        vec_each (end, &(*reader)->connection->destinations)
            join_group(placer, &group, *end);
    pull_to_group(placer, pulls, &group);
}

// The nodes on a router's connections.
static NodeGroup group_round(const Placer *placer, const Node *router) {
    NodeGroup group = {0};
    for (int i = 0; i < router->kernel->ports.count; i++) {
        const Connection *connection = router->ends[i]->connection;
        if (connection->source != router->ends[i])
            join_group(placer, &group, connection->source);
        else
            vec_each (end, &connection->destinations)
                join_group(placer, &group, *end);
    }
    return group;
}

static void pull_to_end(const Placer *placer, Pulls *pulls, const End *other, bool shares) {
    if (other->buffer) {
        pull_to_buffer(placer, pulls, other->buffer);
    } else if (other->node->kernel->router) {
        NodeGroup group = group_round(placer, other->node);
        pull_to_group(placer, pulls, &group);
    } else if (placer->placed[other->node->id]) {
        Tile core = placer->mapper->cores[other->node->id];
        vec_push(placer->mapper->arena, pulls, (Pull){core.column, core.row, 1, shares});
    }
}

static Pulls find_pulls(const Placer *placer, const Node *node) {
    Pulls pulls = {0};
    for (int i = 0; i < node->kernel->ports.count; i++) {
        const End *end = node->ends[i];
        if (!end)
            continue;
        const End *source = end->connection->source;
        NodeGroup listeners = {0};
        if (end != source)
            pull_to_end(placer, &pulls, source, could_share(end));
        vec_each (other, &end->connection->destinations) {
            if (end == source)
                pull_to_end(placer, &pulls, *other, could_share(*other));
            else if (source->node)
                join_group(placer, &listeners, *other);
        }
        pull_to_group(placer, &pulls, &listeners);
    }
    return pulls;
}

// The streams that a node has to itself, from frames for S2MM or to them for MM2S.
static int count_outside(const Node *node, DmaDirection direction) {
    int count = 0;
    for (int i = 0; i < node->kernel->ports.count; i++) {
        const End *end = node->ends[i];
        const Connection *connection = end ? end->connection : NULL;
        if (!end || (end == connection->source) != (direction == MM2S) ||
            connection->destinations.count > 1 || end_port(end)->rtp)
            continue;
        const End *other =
            direction == MM2S ? connection->destinations.items[0] : connection->source;
        count += other->buffer && buffer_is_frame(other->buffer);
    }
    return count;
}

// A part with programmable logic has more ports to it than a few columns have links.
static double outside_cost(const Placer *placer, const int *outside, Tile tile) {
    const Device *device = placer->mapper->device;
    double cost = 0;
    for (DmaDirection direction = S2MM; direction <= MM2S && device->plio_columns; direction++) {
        int links = device->tiles[TILE_COMPUTE]->links[direction == S2MM ? NORTH : SOUTH];
        int excess = placer->outside[tile.column][direction] + outside[direction] - links;
        cost += outside[direction] && excess > 0 ? 4 * excess : 0;
    }
    return cost;
}

static double tile_cost(Placer *placer, const Pulls *pulls, int64_t wanted, Tile tile) {
    const Device *device = placer->mapper->device;
    int at = tile_index(device, tile);
    // Without a reason for anything else, fill columns from the first that has a shim DMA.
    double cost = 0.01 * abs(tile.column - __builtin_ctzll(device->shim_dma_columns)) +
                  0.001 * tile.row + placer->style.elbow_room * placer->borrowers[at];
    if (placer->style.order == ORDER_WAVES)
        cost += 4 * tile.column;
    vec_each (pull, pulls) {
        double across = fabs(pull->column - tile.column), up = fabs(pull->row - tile.row);
        bool beside = pull->shares && across + up <= 2 &&
                      have_common_memory(device, tile, (Tile){(int)pull->column, (int)pull->row});
        // Links between columns are the scarcer ones.
        cost +=
            beside ? 0.1 * (2 * across + up) : pull->weight * (2 * across + up + 2 * pull->shares);
    }
    if (wanted > 1) {
        Tile tiles[MAX_REACH];
        int count = reached_tiles(device, tile, tiles);
        for (int i = 1; i < count; i++) {
            int beside = tile_index(device, tiles[i]);
            wanted -= !(placer->load[beside] > 0) && !placer->borrowers[beside];
        }
        cost += 2 * placer->style.elbow_room * (double)max64(wanted - 1, 0);
    }
    // Sharing a core costs time, so it is for when cores are short; and then it can't be put off.
    if (placer->load[at] > 0)
        cost += placer->short_of_cores ? -64 : 64;
    placer->random = placer->random * 1664525 + 1013904223;
    return cost + placer->style.noise * (placer->random >> 16) / 65536;
}

static void settle(Placer *placer, const Node *node, int64_t wanted, Tile tile) {
    const Device *device = placer->mapper->device;
    placer->mapper->cores[node->id] = tile;
    placer->placed[node->id] = true;
    placer->load[tile_index(device, tile)] += placer->mapper->ratios[node->id];
    vec_push(placer->mapper->arena, &placer->tenants[tile_index(device, tile)], node);
    for (DmaDirection direction = S2MM; direction <= MM2S; direction++)
        placer->outside[tile.column][direction] += count_outside(node, direction);
    Tile tiles[MAX_REACH];
    int count = reached_tiles(device, tile, tiles);
    for (int i = 1; i < count && wanted > 1; i++) {
        int beside = tile_index(device, tiles[i]);
        if (!(placer->load[beside] > 0) && !placer->borrowers[beside]++)
            wanted--;
    }
}

// What a core would have too little of for one more node, apart from time; or NULL.
static const char *find_crowding(const Placer *placer, const Node *node, Tile tile) {
    Mapper *mapper = placer->mapper;
    const Nodes *tenants = &placer->tenants[tile_index(mapper->device, tile)];
    for (PortKind kind = PORT_STREAM; kind <= PORT_CASCADE && tenants->count; kind++) {
        for (DmaDirection direction = S2MM; direction <= MM2S; direction++) {
            int count = count_ports(node, kind, direction);
            for (int i = 0; i < tenants->count && count; i++)
                count += count_ports(tenants->items[i], kind, direction);
            if (count > core_ports(mapper->device, kind))
                return kind == PORT_STREAM ? "stream ports" : "cascade ports";
        }
    }
    // The user may know better than the estimate, but not than the least that is possible.
    int64_t code = 0;
    for (int i = 0; i <= tenants->count && tenants->count; i++) {
        const Node *each = i < tenants->count ? tenants->items[i] : node;
        KernelSize size = kernel_size(mapper->state, node_function(each));
        int first = 0;
        while (first < i && tenants->items[first]->kernel != each->kernel)
            first++;
        code += first < i                    ? 0
                : is_pinned(&node->requests) ? size.least_code_bytes
                                             : size.code_bytes;
    }
    return code > mapper->device->program_bytes ? "program memory" : NULL;
}

static int64_t room_wanted(Placer *placer, const Node *node) {
    return min64(tiles_wanted(placer->mapper, node) + placer->style.all_spread, MAX_REACH);
}

static bool place_pinned(Placer *placer, const Node *node) {
    Mapper *mapper = placer->mapper;
    Tile tile = pinned_tile(&node->requests);
    const char *lack = find_crowding(placer, node, tile);
    if (!lack) {
        settle(placer, node, room_wanted(placer, node), tile);
        return true;
    }
    mapper->infeasible = true;
    note_shortage(mapper, (Shortage){SHORT_OF_CORES, node->name, node->span, .node = node}, &tile);
    if (should_report(mapper, node->requests.at_span))
        report_error(mapper->ir->diagnostics, node->requests.at_span,
                     "'%s' can't share tile (%d, %d) with '%s': together they need more %s than a "
                     "core of %s has; move one",
                     node->name, tile.column, tile.row,
                     placer->tenants[tile_index(mapper->device, tile)].items[0]->name, lack,
                     mapper->device->name);
    return false;
}

// What it would cost to have a node on each tile.
static void fill_costs(Placer *placer, const Node *node, double *costs) {
    Mapper *mapper = placer->mapper;
    const Device *device = mapper->device;
    Pulls pulls = find_pulls(placer, node);
    int64_t wanted = room_wanted(placer, node);
    const int outside[] = {[S2MM] = count_outside(node, S2MM), [MM2S] = count_outside(node, MM2S)};
    for (Tile tile = {0}; tile.column < device->columns; tile.column++) {
        for (tile.row = 0; tile.row < device_rows(device); tile.row++) {
            int at = tile_index(device, tile);
            if (placer->placed[node->id])
                costs[at] = tile_equal(tile, mapper->cores[node->id]) ? 0 : INFINITY;
            else if (tile_kind(device, tile) != TILE_COMPUTE ||
                     placer->load[at] + mapper->ratios[node->id] > WHOLE_CORE ||
                     find_crowding(placer, node, tile))
                costs[at] = INFINITY;
            else
                costs[at] =
                    tile_cost(placer, &pulls, wanted, tile) + outside_cost(placer, outside, tile);
        }
    }
}

// Where there is one way for all cascades, and cores are few, a chain must not start so that it
// leaves a gap behind it which no chain of its length would fill.
static void avoid_gaps(const Placer *placer, int length, double *costs) {
    const Device *device = placer->mapper->device;
    int gap = 0;
    for (Tile tile = {0, 1}; tile.row < device_rows(device);) {
        int at = tile_index(device, tile);
        costs[at] += gap % length ? 1024 : 0;
        gap = placer->load[at] > 0 ? 0 : gap + 1;
        Tile ahead = tile_beside(tile, tile.row % 2 ? EAST : WEST);
        tile = device_has(device, ahead) ? ahead : tile_beside(tile, NORTH);
    }
}

// Places a node, and all that cascades join it to.
static bool place_chain(Placer *placer, const Nodes *chain) {
    const Device *device = placer->mapper->device;
    ptrdiff_t tiles = (ptrdiff_t)device->columns * device_rows(device);
    Arena scratch = {0};
    double *costs = arena_array(&scratch, double, tiles * chain->count);
    Tile *path = arena_array(&scratch, Tile, chain->count);
    for (int i = 0; i < chain->count; i++)
        fill_costs(placer, chain->items[i], costs + i * tiles);
    if (device->checkered && chain->count > 1 &&
        2 * placer->mapper->graph->nodes.count > device->columns * device->compute_rows)
        avoid_gaps(placer, chain->count, costs);
    bool found = find_cascade_path(device, chain->count, costs, path);
    for (int i = 0; i < chain->count && found; i++)
        if (!placer->placed[chain->items[i]->id])
            settle(placer, chain->items[i], room_wanted(placer, chain->items[i]), path[i]);
    arena_free(&scratch);
    return found;
}

// A router takes no core. Until its net has a root, it draws streams to where its nodes are.
static void place_routers(Placer *placer) {
    vec_each (node, &placer->mapper->graph->nodes) {
        NodeGroup group = (*node)->kernel->router ? group_round(placer, *node) : (NodeGroup){0};
        if (group.placed)
            placer->mapper->cores[(*node)->id] =
                (Tile){(int)(group.column / group.placed), (int)(group.row / group.placed)};
    }
}

static void diagnose_node(Mapper *mapper, const Node *node) {
    const Device *device = mapper->device;
    int cores = device->columns * device->compute_rows;
    double total = 0;
    vec_each (each, &mapper->graph->nodes)
        total += mapper->ratios[(*each)->id];
    mapper->infeasible = total > cores * WHOLE_CORE;
    note_shortage(mapper, (Shortage){SHORT_OF_CORES, node->name, node->span, .node = node}, NULL);
    if (!should_report(mapper, node->span))
        return;
    int streams[DIRECTIONS] = {0};
    vec_each (each, &mapper->graph->nodes)
        for (DmaDirection direction = S2MM; direction <= MM2S; direction++)
            streams[direction] +=
                (*each)->kernel->router ? 0 : count_ports(*each, PORT_STREAM, direction);
    bool could_share =
        max64(streams[S2MM], streams[MM2S]) <= (int64_t)cores * core_ports(device, PORT_STREAM);
    report_error(mapper->ir->diagnostics, node->span,
                 "no core is left for '%s': the graph's %d nodes ask for the time of %g cores, "
                 "and %s has %d; use fewer nodes, or %s",
                 node->name, mapper->graph->nodes.count, total, device->name, cores,
                 could_share ? "give them a smaller @ratio so that they share"
                             : "windows for their streams, since nodes that share a core can't "
                               "share its stream ports");
    note_use_advising(mapper, node->name,
                      "the graph leaves it too few cores, so use fewer nodes, or give them a "
                      "smaller @ratio so that they share");
}

// NULL, or a node that found no core.
static const Node *place_all(Placer *placer, bool anneals) {
    Mapper *mapper = placer->mapper;
    vec_each (node, &mapper->graph->nodes)
        if (is_pinned(&(*node)->requests) && !(*node)->kernel->router &&
            !place_pinned(placer, *node))
            return *node;
    Nodes order = order_nodes(mapper, placer->style.order);
    for (int i = 0; i < mapper->graph->nodes.count; i++) {
        const Node *node = order.items[i];
        if (node->kernel->router || cascade_peer(node, S2MM))
            continue;
        Nodes chain = cascade_chain(mapper->arena, node);
        if (!place_chain(placer, &chain))
            return node;
    }
    int64_t *wanted = arena_array(mapper->arena, int64_t, mapper->graph->nodes.count);
    for (int i = 0; i < mapper->graph->nodes.count && anneals; i++)
        wanted[i] = room_wanted(placer, mapper->graph->nodes.items[i]);
    if (anneals)
        anneal_placement(mapper, wanted, placer->random);
    place_routers(placer);
    return NULL;
}

bool place_nodes(Mapper *mapper, Placement placement) {
    const Device *device = mapper->device;
    Arena *arena = mapper->arena;
    int count = mapper->graph->nodes.count, tiles = device->columns * device_rows(device),
        users = 0;
    vec_each (node, &mapper->graph->nodes)
        users += !(*node)->kernel->router;
    const Node *left = NULL;
    for (int try = 0; try < (mapper->state->loads ? RATIO_TRIES : 1) && !mapper->infeasible;
         try++) {
        mapper->cores = arena_array(arena, Tile, count);
        choose_ratios(mapper, try, placement.style % 2);
        if (device->boundless) {
            place_boundless(mapper);
            return true;
        }
        Placer placer = {mapper,
                         styles[placement.style],
                         users > device->columns * device->compute_rows,
                         arena_array(arena, bool, count),
                         arena_array(arena, double, tiles),
                         arena_array(arena, int, tiles),
                         arena_array(arena, Nodes, tiles),
                         arena_alloc(arena, sizeof(int[DIRECTIONS]) * (size_t)device->columns),
                         .random = (uint32_t)placement.style};
        if (!(left = place_all(&placer, placement.anneals)))
            return true;
    }
    if (mapper->infeasible)
        return false;
    Nodes chain = cascade_chain(arena, left);
    if (chain.count > 1)
        diagnose_chain(mapper, &chain);
    else
        diagnose_node(mapper, left);
    return false;
}
