// Gives each buffer the nearest home that can do all that the graph asks of it.
#include "backend/export/vitis/vitis_internal.h"

// What a relay's windows and stack take of its tile, and the least that its ring holds.
enum { RELAY_OVERHEAD_BYTES = 8192, LEAST_RING_BYTES = 1024 };
// Each relay of a buffer sees all of its elements, so more than these mostly wait.
enum { FEW_RELAYS = 4 };

// What our own mapping leaves.
typedef struct {
    int64_t memory_tile_bytes, cores;
} SpareRoom;

bool port_has_plio(const Buffer *port) {
    Element part = element_part(port->type->element);
    return buffer_is_frame(port) && (port->is_stream || port->link.kind != LINK_GMIO) &&
           part != ELEMENT_F64 &&
           (buffer_end_count(port) || (port->kind == BUFFER_OUTPUT && !port->is_stream));
}

static bool is_plain(const End *end) {
    return !end->delay && !end->access.length &&
           access_is_whole(&end->access, end->buffer->type->count);
}

static bool is_odd(const Buffer *buffer) {
    return type_bytes(buffer->type) % WORD_BYTES;
}

bool buffer_is_widened(const VitisProject *project, const Buffer *buffer) {
    BufferHome home = project->buffers[buffer->id].home;
    return home == HOME_RELAYS
               ? is_odd(buffer)
               : home == HOME_PLIO && buffer_end_count(buffer) &&
                     connection_is_widened(project, buffer_end(buffer, 0)->connection);
}

// Tiling records

// Why they can't walk it, as the end of a sentence; or NULL.
static const char *tiling_obstacle(const VitisProject *project, const Buffer *buffer,
                                   TileKind tile) {
    if (!project->device->memory_rows)
        return "the part has no memory tiles";
    if (buffer->persistent || buffer->gaps || buffer->cleared)
        return buffer->persistent ? "it lasts between iterations"
                                  : "what nothing writes must be zeros";
    if (vitis_sample(project, buffer->type->element).count > 1)
        return "adf.h has no type for its elements";
    for (int i = 0; i < buffer_end_count(buffer); i++) {
        const End *end = buffer_end(buffer, i);
        if (end->access.margin || end->delay)
            return end->delay ? "it has a @delay" : "it is read with a @margin";
        if (access_varies(&end->access))
            return "one of its patterns follows a parameter";
        vec_each (pattern, &end->access.patterns)
            if (!tiling_of(project->ir->arena, pattern, buffer->type,
                           &project->device->tiles[tile]->dma, end_writes(end)))
                return "no tiling record has one of its patterns";
    }
    return is_odd(buffer) ? "it is not whole words" : NULL;
}

static const Storage *storage_on_array(const VitisProject *project, const Buffer *buffer) {
    vec_each (phase, &project->program->phases)
        vec_each (item, &phase->mapping->storage) {
            const Storage *storage = *item;
            if (storage->buffer && ORIGIN_OF(storage->buffer) == buffer &&
                storage->kind == STORAGE_BUFFER &&
                tile_kind(project->device, storage->tile) == TILE_MEMORY)
                return storage;
        }
    return NULL;
}

static bool fits_memory_tile(const VitisProject *project, const Buffer *buffer, SpareRoom *spare) {
    const TileModel *tile = project->device->tiles[TILE_MEMORY];
    const Storage *storage = storage_on_array(project, buffer);
    int64_t bytes = type_bytes(buffer->type), *slots = &project->buffers[buffer->id].slots;
    int64_t room = min64(tile->memory_bytes, spare->memory_tile_bytes);
    if (max64(buffer->writers.count, buffer->readers.count + (buffer->kind == BUFFER_OUTPUT)) >
            tile->channels ||
        bytes > tile->memory_bytes)
        return false;
    *slots = storage               ? storage->slots
             : buffer->rounds <= 1 ? 1 + (2 * bytes <= room)
                                   : max64(buffer->slots, 1);
    if (!storage && *slots * bytes > room)
        return false;
    spare->memory_tile_bytes -= storage ? 0 : *slots * bytes;
    return true;
}

static void move_off_array(const VitisProject *project, const Buffer *buffer) {
    bool goes_one_way = buffer->kind == BUFFER_OUTPUT
                            ? buffer->writers.count && !buffer->readers.count
                            : buffer->readers.count && !buffer->writers.count;
    VitisBuffer *own = &project->buffers[buffer->id];
    bool is_tiled = goes_one_way && (buffer_is_frame(buffer) || buffer->parameter) &&
                    buffer->rounds == 1 && own->phase != NO_PHASE &&
                    !tiling_obstacle(project, buffer, TILE_SHIM);
    own->home = is_tiled ? HOME_EXTERNAL : HOME_HOST;
}

// Relays are only a hope, until fit_relays().
static void choose_first_home(const VitisProject *project, const Buffer *buffer, SpareRoom *spare) {
    VitisBuffer *own = &project->buffers[buffer->id];
    bool has_plio = port_has_plio(buffer);
    bool is_filled = buffer->writers.count || (has_plio && buffer->kind == BUFFER_INPUT);
    bool is_drained = buffer->readers.count || (has_plio && buffer->kind == BUFFER_OUTPUT);
    if (buffer->is_stream) {
        own->home = HOME_PLIO;
    } else if (!is_filled || !is_drained || own->phase == NO_PHASE ||
               (buffer_is_frame(buffer) && !has_plio)) {
        move_off_array(project, buffer);
    } else if (has_plio && buffer_end_count(buffer) == 1 && is_plain(buffer_end(buffer, 0))) {
        own->home = HOME_PLIO;
    } else {
        own->obstacle = tiling_obstacle(project, buffer, TILE_MEMORY);
        bool fits = !own->obstacle && fits_memory_tile(project, buffer, spare);
        own->obstacle =
            own->obstacle ? own->obstacle : "no memory tile has the room or the channels for it";
        own->home = fits ? HOME_SHARED : HOME_RELAYS;
    }
}

// Relays

// A plain end is joined to the stream of the rounds, if a relay or a PLIO sends that stream and
// keeps as much of it as must be kept.
static bool needs_relay(const VitisProject *project, const End *end) {
    const Buffer *buffer = end->buffer;
    if (!is_plain(end) || is_odd(buffer))
        return true;
    if (!end_writes(end))
        return !project->buffers[buffer->id].streams &&
               (buffer_is_frame(buffer) || buffer->readers.count > 1);
    bool is_needed = buffer->writers.count > 1 || buffer->kind == BUFFER_OUTPUT;
    vec_each (reader, &buffer->readers)
        is_needed |= !needs_relay(project, *reader);
    return is_needed;
}

int64_t queued_rounds(const VitisProject *project, const Buffer *buffer) {
    return project->buffers[buffer->id].streams
               ? 0
               : max64(min64(buffer->slots, buffer->rounds) - 1, 0);
}

int64_t relay_elements(const VitisProject *project, const End *end) {
    const Buffer *buffer = end->buffer;
    const VitisBuffer *own = &project->buffers[buffer->id];
    int64_t all = end->access.margin + buffer->type->count;
    if (!needs_relay(project, end))
        return 0;
    if (!own->streams || buffer->persistent)
        return all;
    int64_t least = LEAST_RING_BYTES / element_bytes(buffer->type->element);
    return min64(all,
                 max64(max64(access_lookback(&end->access, all) + 1, end->access.margin), least));
}

static int relay_count(const VitisProject *project, const Buffer *buffer) {
    int count = 0;
    for (int i = 0; i < buffer_end_count(buffer); i++)
        count += relay_elements(project, buffer_end(buffer, i)) != 0;
    return count;
}

static bool relays_fit(const VitisProject *project, const Buffer *buffer, SpareRoom *spare) {
    int64_t room = project->device->tiles[TILE_COMPUTE]->memory_bytes - RELAY_OVERHEAD_BYTES;
    for (int i = 0; i < buffer_end_count(buffer); i++) {
        const End *end = buffer_end(buffer, i);
        int64_t elements =
            relay_elements(project, end) + end->delay +
            queued_rounds(project, buffer) * max64(end_volume(end), buffer->type->count);
        if (elements > room / element_bytes(buffer->type->element))
            return false;
    }
    if ((buffer->persistent && buffer->writers.count > 1) ||
        relay_count(project, buffer) > spare->cores)
        return false;
    spare->cores -= relay_count(project, buffer);
    return true;
}

// The graph with no directions, as a forest and the edges that close its cycles. Its vertices are
// the connections, the nodes and the buffers.
typedef struct {
    int parent;                    // in the union-find
    int degree, neighbours, edges; // in the forest; the last two are XORs
    uint64_t cycles;               // the XOR of the hashes of the other edges
} Vertex;

static int root_of(Vertex *vertices, int vertex) {
    while (vertices[vertex].parent != vertex)
        vertex = vertices[vertex].parent = vertices[vertices[vertex].parent].parent;
    return vertex;
}

// Gives whether the edge closes a cycle.
static bool join(Vertex *vertices, int a, int b, int edge) {
    bool closes = root_of(vertices, a) == root_of(vertices, b);
    vertices[root_of(vertices, a)].parent = root_of(vertices, b);
    for (int i = 0; i < 2; i++) {
        Vertex *vertex = &vertices[i ? b : a];
        vertex->cycles ^= closes ? hash_bytes(&edge, sizeof edge) : 0;
        vertex->degree += !closes;
        vertex->neighbours ^= closes ? 0 : i ? a : b;
        vertex->edges ^= closes ? 0 : edge;
    }
    return closes;
}

// A buffer that lies on no cycle, even against the flow, can't be part of a deadlock, however
// little it holds. What main() only feeds or only drains waits for nothing else, and so joins
// nothing. All the other buffers that it holds are one vertex, since it serves them in turn.
static void find_streaming_buffers(const VitisProject *project) {
    const Graph *graph = project->graph;
    Arena scratch = {0};
    int first_buffer = graph->connections.count + graph->nodes.count;
    int host = first_buffer + graph->buffers.count;
    Vertex *vertices = arena_array(&scratch, Vertex, host + 1);
    VEC(const End *) edges = {0};
    for (int i = 0; i <= host; i++)
        vertices[i].parent = i;
    vec_each (buffer, &graph->buffers)
        project->buffers[(*buffer)->id].streams = true;
    vec_each (connection, &graph->connections)
        for (int i = -1; i < (*connection)->destinations.count; i++) {
            const End *end = i < 0 ? (*connection)->source : (*connection)->destinations.items[i];
            const Buffer *buffer = end->buffer;
            bool is_off_array = buffer && project->buffers[buffer->id].home >= HOME_EXTERNAL;
            if (is_off_array && buffer->rounds == 1 &&
                (!buffer->readers.count || !buffer->writers.count))
                continue;
            int vertex = is_off_array ? host
                         : buffer     ? first_buffer + buffer->id
                                      : graph->connections.count + end->node->id;
            if (join(vertices, (*connection)->id, vertex, edges.count) && buffer)
                project->buffers[buffer->id].streams = false;
            vec_push(&scratch, &edges, end);
        }
    // A leaf's edge is on a cycle if one leaves all that has been pruned into that leaf.
    for (int i = 0; edges.count && i <= host; i++)
        for (int leaf = i; vertices[leaf].degree == 1;) {
            Vertex *own = &vertices[leaf], *next = &vertices[own->neighbours];
            const Buffer *buffer = edges.items[own->edges]->buffer;
            if (own->cycles && buffer)
                project->buffers[buffer->id].streams = false;
            *next = (Vertex){0, next->degree - 1, next->neighbours ^ leaf, next->edges ^ own->edges,
                             next->cycles ^ own->cycles};
            own->degree = 0;
            leaf = own->neighbours;
        }
    arena_free(&scratch);
}

// Moves those whose relays don't fit off the array. Ports go first, as that may open a cycle.
static void fit_relays(const VitisProject *project, const SpareRoom *spare_in_phases) {
    Arena *arena = project->ir->arena;
    for (bool only_ports = true;;) {
        find_streaming_buffers(project);
        SpareRoom *spare =
            arena_copy(arena, spare_in_phases, sizeof *spare * (size_t)project->phase_count);
        bool moved = false;
        vec_each (buffer, &project->graph->buffers) {
            const VitisBuffer *own = &project->buffers[(*buffer)->id];
            if (own->home == HOME_RELAYS && (!only_ports || buffer_is_frame(*buffer)) &&
                !relays_fit(project, *buffer, &spare[own->phase])) {
                move_off_array(project, *buffer);
                moved = true;
            }
        }
        if (!moved && !only_ports)
            return;
        only_ports = moved;
    }
}

static SpareRoom *spare_room(const VitisProject *project) {
    const Device *device = project->device;
    SpareRoom *spare = arena_array(project->ir->arena, SpareRoom, project->phase_count);
    int64_t tile_bytes = device->memory_rows ? device->tiles[TILE_MEMORY]->memory_bytes : 0;
    for (int i = 0; i < project->phase_count; i++)
        spare[i] = (SpareRoom){tile_bytes * device->columns * device->memory_rows,
                               (int64_t)device->columns * device->compute_rows};
    for (int i = 0; i < project->program->phases.count; i++) {
        const Mapping *mapping = project->program->phases.items[i].mapping;
        SpareRoom *own = &spare[project->phase_count > 1 ? i : 0];
        own->cores -= mapping->cores.count;
        vec_each (storage, &mapping->storage)
            if (tile_kind(device, (*storage)->tile) == TILE_MEMORY)
                own->memory_tile_bytes -= (*storage)->bytes * (*storage)->slots;
    }
    return spare;
}

void choose_buffer_homes(VitisProject *project) {
    const Graph *graph = project->graph;
    SpareRoom *spare = spare_room(project);
    // The graph's own buffers come before those that only stage a port.
    for (int i = graph->buffers.count; i--;)
        choose_first_home(project, graph->buffers.items[i],
                          &spare[max64(project->buffers[i].phase, 0)]);
    fit_relays(project, spare);
}

bool end_is_on_host(const VitisProject *project, const End *end) {
    return end->buffer && project->buffers[end->buffer->id].home == HOME_HOST;
}

bool end_has_gmio(const VitisProject *project, const End *end) {
    bool meets_array = end_writes(end) && !end_is_on_host(project, end->connection->source);
    vec_each (destination, &end->connection->destinations)
        meets_array |= !end_writes(end) && !end_is_on_host(project, *destination);
    return project->buffers[end->buffer->id].home == HOME_EXTERNAL ||
           (end_is_on_host(project, end) && meets_array);
}

int64_t excess_gmios(const VitisProject *project) {
    const Device *device = project->device;
    int64_t *used = arena_array(project->ir->arena, int64_t, 2 * project->phase_count), most = 0;
    vec_each (item, &project->graph->buffers) {
        const Buffer *buffer = *item;
        const VitisBuffer *own = &project->buffers[buffer->id];
        if (own->home >= HOME_EXTERNAL && port_has_plio(buffer))
            used[2 * max64(own->phase, 0) + (buffer->kind == BUFFER_INPUT)]++;
        for (int i = 0; i < buffer_end_count(buffer); i++) {
            const End *end = buffer_end(buffer, i);
            if (end_has_gmio(project, end))
                used[2 * connection_phase(project, end->connection) + end_writes(end)]++;
        }
    }
    for (int i = 0; i < 2 * project->phase_count; i++)
        most = max64(most, used[i]);
    return max64(most - __builtin_popcountll(device->shim_dma_columns) *
                            device->tiles[TILE_SHIM]->channels,
                 0);
}

int64_t vitis_detours(Ir *ir, const ArrayProgram *program) {
    enum { OFF_ARRAY = 2, ON_HOST = 3, TOO_LARGE = 1 << 20 };
    if (program_is_phased(program))
        return (int64_t)TOO_LARGE * program->phases.count;
    VitisProject project = {.ir = ir, program, program->graph, program->device};
    cut_phases(&project, false);
    choose_buffer_homes(&project);
    int64_t detours = excess_gmios(&project) ? TOO_LARGE : 0;
    vec_each (item, &program->graph->buffers) {
        const Buffer *buffer = *item;
        const VitisBuffer *own = &project.buffers[buffer->id];
        if (own->home == HOME_RELAYS)
            detours += relay_count(&project, buffer) > FEW_RELAYS;
        else if (own->home >= HOME_EXTERNAL && own->obstacle)
            detours += own->home == HOME_HOST ? ON_HOST : OFF_ARRAY;
    }
    return detours;
}
