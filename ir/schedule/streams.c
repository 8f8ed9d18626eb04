// The passes here see the graph as vertices: its nodes, then its buffers, then its connections.
// Each end is an edge between its connection and its node or buffer.
#include "ir/schedule/streams.h"

#include "ir/schedule/diagnose.h"

#include <inttypes.h>

typedef VEC(End *) Ends;

static int vertex_count(const Graph *graph) {
    return graph->nodes.count + graph->buffers.count + graph->connections.count;
}

static int actor_vertex(const Graph *graph, const End *end) {
    return end->node ? end->node->id : graph->nodes.count + end->buffer->id;
}

static int connection_vertex(const Graph *graph, const End *end) {
    return graph->nodes.count + graph->buffers.count + end->connection->id;
}

static Ends all_ends(Ir *ir, const Graph *graph) {
    Ends ends = {0};
    vec_each (connection, &graph->connections) {
        vec_push(ir->arena, &ends, (*connection)->source);
        vec_each (end, &(*connection)->destinations)
            vec_push(ir->arena, &ends, *end);
    }
    return ends;
}

static bool sends(const End *end) {
    return end == end->connection->source;
}

static bool is_cascade(const End *end) {
    return end->node && end_port(end)->kind == PORT_CASCADE;
}

static bool is_probe(const Graph *graph, const End *end) {
    vec_each (probe, &graph->probes)
        if (end->buffer && end->buffer->name == probe->name)
            return true;
    return false;
}

static void check_cascade(Ir *ir, const End *source, const End *end, bool is_first) {
    const End *cascade = is_cascade(source) ? source : end;
    if (!is_cascade(source) || !is_cascade(end))
        report_in_graph(ir, SEVERITY_ERROR, statement_origin(end),
                        "'%s' is a cascade, but '%s' is not; a cascade joins the @cascade ports "
                        "of two kernels",
                        end_name(ir, cascade), end_name(ir, cascade == end ? source : end));
    else if (!is_first || end->node == source->node)
        report_in_graph(ir, SEVERITY_ERROR, statement_origin(end),
                        "the cascade '%s' leads to one neighbour, so it can't %s; use a @stream",
                        end_name(ir, source), is_first ? "feed its own node" : "be broadcast");
    else if (end_port(source)->lane_bits != end_port(end)->lane_bits)
        report_in_graph(ir, SEVERITY_ERROR, statement_origin(end),
                        "'%s' sends lanes of %d bits, but '%s' takes %d; give them the same @bits",
                        end_name(ir, source), end_port(source)->lane_bits, end_name(ir, end),
                        end_port(end)->lane_bits);
    else if (end->delay)
        report_in_graph(ir, SEVERITY_ERROR, end_origin(end),
                        "a cascade stores nothing, so '%s' can't have a @delay", end_name(ir, end));
}

// A packet is whole words, and loses its header only if every destination of its branch agrees.
static void check_branch(Ir *ir, const End *source, const End *end) {
    const End *first = source->connection->destinations.items[0];
    const End *outer = end_is_branch(source) ? end : source;
    int64_t bytes = end_volume(outer) * element_bytes(end_element(outer));
    if (end_is_branch(source) && end_is_stream(end) != end_is_stream(first))
        report_in_graph(ir, SEVERITY_ERROR, statement_origin(end),
                        "'%s' feeds both a stream, which gets each packet's header, and a window, "
                        "which doesn't; give each its own branch",
                        end_name(ir, source));
    else if (!end_is_stream(outer) && bytes % 4)
        report_in_graph(ir, SEVERITY_ERROR, statement_origin(end),
                        "a packet is whole words of 4 bytes, but '%s' moves %s at a time",
                        end_name(ir, outer), counted(ir, bytes, "byte"));
}

bool check_streams(Ir *ir, const Graph *graph) {
    int errors = ir->diagnostics->error_count;
    vec_each (connection, &graph->connections) {
        const End *source = (*connection)->source;
        vec_each (end, &(*connection)->destinations) {
            if (is_probe(graph, *end))
                continue;
            if (is_cascade(source) || is_cascade(*end))
                check_cascade(ir, source, *end, end == (*connection)->destinations.items);
            else if (end_is_branch(source) || end_is_branch(*end))
                check_branch(ir, source, *end);
        }
    }
    return ir->diagnostics->error_count == errors;
}

// For each vertex, whether it may lie on a cycle: it is left when those that can't are peeled off,
// one after another. Unless cycles are `directed`, paths that part and meet again are one too.
static bool *find_cyclic(Ir *ir, const Graph *graph, bool directed) {
    typedef struct {
        VEC(int) neighbours[2]; // those that it receives from, and sends to
        int degrees[2];
    } Vertex;
    int count = vertex_count(graph);
    Vertex *vertices = arena_array(ir->arena, Vertex, count);
    Ends ends = all_ends(ir, graph);
    vec_each (end, &ends) {
        int pair[] = {connection_vertex(graph, *end), actor_vertex(graph, *end)};
        int from = pair[sends(*end)], to = pair[!sends(*end)];
        vec_push(ir->arena, &vertices[to].neighbours[0], from);
        vec_push(ir->arena, &vertices[from].neighbours[1], to);
        vertices[to].degrees[0]++;
        vertices[from].degrees[1]++;
    }
    bool *cyclic = arena_array(ir->arena, bool, count);
    VEC(int) pending = {0};
    for (int i = 0; i < count; i++) {
        cyclic[i] = true;
        vec_push(ir->arena, &pending, i);
    }
    while (pending.count) {
        int id = pending.items[--pending.count];
        const int *degrees = vertices[id].degrees;
        if (!cyclic[id] || (directed ? degrees[0] && degrees[1] : degrees[0] + degrees[1] > 1))
            continue;
        cyclic[id] = false;
        for (int side = 0; side < 2; side++)
            vec_each (neighbour, &vertices[id].neighbours[side]) {
                vertices[*neighbour].degrees[!side]--;
                vec_push(ir->arena, &pending, *neighbour);
            }
    }
    return cyclic;
}

// The source of a fork holds up both of its paths.
static bool is_cyclic_end(const Graph *graph, const bool *cyclic, const End *end) {
    return (sends(end) || cyclic[actor_vertex(graph, end)]) &&
           cyclic[connection_vertex(graph, end)];
}

bool readers_may_meet(Ir *ir, const Graph *graph, const Buffer *buffer) {
    const bool *cyclic = find_cyclic(ir, graph, false);
    int count = 0;
    vec_each (reader, &buffer->readers)
        count += is_cyclic_end(graph, cyclic, *reader);
    return count > 1;
}

static void leave_unproved(Graph *graph, const End *end, const char *why) {
    if (graph->unproved)
        return;
    graph->unproved = why;
    graph->unproved_span = end->span;
}

static const char *missing_rate_text(Ir *ir, const End *end) {
    if (end->node && end->node->kernel->router)
        return arena_printf(ir->arena, "'%s' routes packets", end->node->name);
    return arena_printf(ir->arena,
                        !end->node             ? "'%s' is a stream of any length"
                        : end_port(end)->async ? "'%s' is acquired and released by its kernel"
                                               : "'%s' declares no count",
                        end_name(ir, end));
}

static bool has_streams(const Ends *ends) {
    vec_each (end, ends)
        if (end_is_stream(*end) || !end_has_rate(*end))
            return true;
    return false;
}

void size_fifos(Ir *ir, Graph *graph) {
    Ends ends = all_ends(ir, graph);
    if (!has_streams(&ends))
        return;
    const bool *cyclic = find_cyclic(ir, graph, false);
    vec_each (each, &ends) {
        End *end = *each;
        if (!end_has_rate(end))
            leave_unproved(graph, end, missing_rate_text(ir, end));
        if (!end->node || !end_is_stream(end) || !end->depth)
            continue;
        int64_t count = end_port(end)->count;
        end->fifo_depth = end->depth;
        end->depth = count ? end->fifo_depth / count : 0;
        if (count && !end->depth && is_cyclic_end(graph, cyclic, end))
            leave_unproved(graph, end,
                           arena_printf(ir->arena,
                                        "the FIFO at '%s' holds less than the %s of a firing",
                                        end_name(ir, end), counted(ir, count, "item")));
    }
}

static bool sees_last(const End *end) {
    return end->node ? end_port(end)->uses_last : end->buffer->is_stream;
}

// Whether a TLAST that passes here can change anything.
static bool needs_last(const End *end) {
    if (!sees_last(end) || !sends(end))
        return sees_last(end);
    vec_each (destination, &end->connection->destinations)
        if (sees_last(*destination))
            return true;
    return false;
}

// A firing on windows waits for all of its input, and sends nothing until it ends. That is safe
// unless the node is on a cycle, or paths that rejoin have a FIFO that can't grow.
static void choose_forms(Ir *ir, const Graph *graph, const Ends *ends) {
    const bool *cyclic = find_cyclic(ir, graph, false);
    bool is_bounded = false;
    vec_each (end, ends)
        is_bounded |= (*end)->fifo_depth && is_cyclic_end(graph, cyclic, *end);
    if (!is_bounded)
        cyclic = find_cyclic(ir, graph, true);
    vec_each (end, ends)
        if ((*end)->node && end_is_stream(*end))
            (*end)->node->uses_fifos |= needs_last(*end) || (*end)->node->kernel->needs_fifos ||
                                        (graph->unproved && (cyclic[(*end)->node->id] ||
                                                             is_cyclic_end(graph, cyclic, *end)));
}

static int find_root(int *parents, int vertex) {
    while (parents[vertex] != vertex)
        vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
}

// For each vertex, one that stands for all that it is joined to: by any ends, or by those with
// rates.
static int *find_parts(Ir *ir, const Graph *graph, const Ends *ends, bool by_rates) {
    int *parents = arena_array(ir->arena, int, vertex_count(graph));
    for (int i = 0; i < vertex_count(graph); i++)
        parents[i] = i;
    vec_each (end, ends) {
        int root = find_root(parents, connection_vertex(graph, *end));
        if (!by_rates || end_has_rate(*end))
            parents[root] = find_root(parents, actor_vertex(graph, *end));
    }
    for (int i = 0; i < vertex_count(graph); i++)
        parents[i] = find_root(parents, i);
    return parents;
}

// A region is what rates tie together. One that has a frame or a @repeat keeps pace with the
// iterations. In a part of the graph that neither that nor an input would ever stop, the regions
// that no other feeds do, or else all.
static void choose_paced(Ir *ir, const Graph *graph, const Ends *ends) {
    int count = vertex_count(graph), first_buffer = graph->nodes.count;
    const int *regions = find_parts(ir, graph, ends, true);
    const int *parts = find_parts(ir, graph, ends, false);
    bool *paced = arena_array(ir->arena, bool, count), *fed = arena_array(ir->arena, bool, count);
    bool *stops = arena_array(ir->arena, bool, count);
    vec_each (node, &graph->nodes)
        paced[regions[(*node)->id]] |= (*node)->requests.repeat > 0;
    vec_each (each, &graph->buffers) {
        const Buffer *buffer = *each;
        paced[regions[first_buffer + buffer->id]] |=
            buffer->requests.repeat || (buffer->owner && buffer->owner->requests.repeat) ||
            (buffer_is_frame(buffer) && !buffer->is_stream);
        stops[parts[first_buffer + buffer->id]] |= buffer->kind == BUFFER_INPUT;
    }
    vec_each (end, ends) {
        int region = regions[actor_vertex(graph, *end)];
        fed[region] |=
            !sends(*end) && region != regions[actor_vertex(graph, (*end)->connection->source)];
    }
    int actors = first_buffer + graph->buffers.count;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < actors; i++)
            stops[parts[i]] |= paced[regions[i]];
        for (int i = 0; i < actors; i++)
            paced[regions[i]] |= !stops[parts[i]] && (pass || !fed[regions[i]]);
    }
    vec_each (node, &graph->nodes)
        (*node)->paced = paced[regions[(*node)->id]] && !(*node)->kernel->router;
    vec_each (buffer, &graph->buffers)
        (*buffer)->paced = paced[regions[first_buffer + (*buffer)->id]] && !(*buffer)->is_stream;
}

void choose_fifos(Ir *ir, Graph *graph) {
    Ends ends = all_ends(ir, graph);
    graph->needs_fifos |= graph->unproved != NULL;
    vec_each (end, &ends)
        graph->needs_fifos |=
            needs_last(*end) || ((*end)->node && (*end)->node->kernel->needs_fifos);
    if (!graph->needs_fifos)
        return;
    choose_forms(ir, graph, &ends);
    choose_paced(ir, graph, &ends);
}
