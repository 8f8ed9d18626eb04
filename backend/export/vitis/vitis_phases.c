// A Vitis graph is loaded all at once. One that is too large for that has a part for each phase of
// our mapping, which can be built alone, and all that passes between those goes through main().
#include "backend/export/vitis/vitis_internal.h"

// Phases are also cut where the host must walk a pattern, which relays can do instead.
static bool phases_fit_together(const ArrayProgram *program) {
    const Device *device = program->device;
    int64_t cores = (int64_t)device->columns * device->compute_rows, bytes = 0;
    if (device->memory_rows)
        bytes = device->tiles[TILE_MEMORY]->memory_bytes * device->columns * device->memory_rows;
    vec_each (phase, &program->phases) {
        const Mapping *mapping = phase->mapping;
        cores -= mapping->cores.count;
        vec_each (storage, &mapping->storage)
            if (tile_kind(device, (*storage)->tile) == TILE_MEMORY)
                bytes -= (*storage)->bytes * (*storage)->slots;
    }
    return cores >= 0 && bytes >= 0;
}

static int end_phase(const VitisProject *project, const End *end) {
    return end->node ? project->nodes[end->node->id].phase
                     : project->buffers[end->buffer->id].phase;
}

int connection_phase(const VitisProject *project, const Connection *connection) {
    int phase = end_phase(project, connection->source);
    vec_each (destination, &connection->destinations)
        phase = phase == NO_PHASE ? end_phase(project, *destination) : phase;
    return phase;
}

// That of its neighbours, if they are all nodes of one phase.
static int buffer_phase(const VitisProject *project, const Buffer *buffer) {
    VEC(const End *) others = {0};
    vec_each (end, &buffer->writers)
        vec_push(project->ir->arena, &others, (*end)->connection->source);
    vec_each (end, &buffer->readers)
        vec_each (destination, &(*end)->connection->destinations)
            vec_push(project->ir->arena, &others, *destination);
    vec_each (other, &others)
        if (!(*other)->node || end_phase(project, *other) != end_phase(project, others.items[0]))
            return NO_PHASE;
    return others.count ? end_phase(project, others.items[0]) : NO_PHASE;
}

// The destinations in other phases get a connection of their own: from the same buffer, or from a
// new one that holds an iteration of what the node sends.
static void cut_connection(VitisProject *project, Graph *graph, Connection *connection) {
    Ir *ir = project->ir;
    int phase = connection_phase(project, connection), kept = 0;
    VEC(End *) moved = {0};
    vec_each (end, &connection->destinations)
        if (end_phase(project, *end) == phase || end_phase(project, *end) == NO_PHASE)
            connection->destinations.items[kept++] = *end;
        else
            vec_push(ir->arena, &moved, *end);
    connection->destinations.count = kept;
    if (!moved.count)
        return;
    End source = *connection->source;
    if (source.node) {
        if (connection->volume > INT32_MAX)
            report_error(ir->diagnostics, source.span,
                         "an export can't hand %" PRId64 " elements from one phase to the next; "
                         "make the frames smaller",
                         connection->volume);
        int64_t count = min64(connection->volume, INT32_MAX);
        Buffer *cut = graph_add_buffer(
            ir, graph,
            (Buffer){BUFFER_EXTERNAL, .name = end_name(ir, &source), .span = source.span,
                     .type = type_array(ir, connection->element, 1, &count), .rounds = 1});
        project->buffers[cut->id].phase = NO_PHASE;
        source = (End){.span = source.span, .buffer = cut, .access = access_whole(ir, cut->type)};
        connection_add_destination(ir, connection, &source);
    }
    Connection *rest = graph_add_connection(ir, graph, &source);
    rest->volume = connection->volume;
    vec_each (end, &moved) {
        (*end)->connection = rest;
        vec_push(ir->arena, &rest->destinations, *end);
    }
}

void cut_phases(VitisProject *project, bool always) {
    Arena *arena = project->ir->arena;
    const ArrayProgram *program = project->program;
    Graph *graph = (Graph *)project->graph;
    project->nodes = arena_array(arena, VitisNode, graph->nodes.count);
    project->buffers =
        arena_array(arena, VitisBuffer, graph->buffers.count + graph->connections.count);
    project->phase_count = always || !phases_fit_together(program) ? program->phases.count : 1;
    if (project->phase_count == 1)
        return;
    vec_each (node, &graph->nodes)
        program_job(program, *node, &project->nodes[(*node)->id].phase);
    vec_each (buffer, &graph->buffers)
        project->buffers[(*buffer)->id].phase = buffer_phase(project, *buffer);
    for (int i = 0; i < graph->connections.count; i++)
        cut_connection(project, graph, graph->connections.items[i]);
}
