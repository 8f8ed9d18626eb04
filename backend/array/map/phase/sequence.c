// Groups are the strongly connected components of the graph, where a cascade leads both ways. Each
// is put in the row when something needs it, after all that feeds it, and the deepest of that
// first.
#include "backend/array/map/phase/sequence.h"

#include "backend/array/map/wire/wire.h"
#include "support/integer.h"

#include <assert.h>
#include <stdlib.h>

typedef VEC(int) Indices;

// Nodes come first, and then buffers.
typedef struct {
    Indices sources;
    int visit, low; // Tarjan's numbers; 0 until it is visited
    int component;  // -1 while it is on the stack
    int next;       // among its sources
} Vertex;

typedef struct Component Component;

struct Component {
    int id;
    Indices vertices;
    VEC(Component *) sources, users;
    int depth;   // the most components on a path to it
    int missing; // of its sources, those that are not in the row
    bool cyclic;
    bool follows; // it only passes on what nodes have made, so it stays behind them
    int next, place;
};

typedef struct {
    const Graph *graph;
    const Device *device;
    Arena *arena;
    Vertex *vertices;
    VEC(Component *) components; // each after its sources
    Sequence sequence;
} Sequencer;

static int vertex_of(const Graph *graph, const End *end) {
    return end->node ? end->node->id : graph->nodes.count + end->buffer->id;
}

static void add_edges(Sequencer *s) {
    const Graph *graph = s->graph;
    vec_each (connection, &graph->connections) {
        const End *source = (*connection)->source;
        int from = vertex_of(graph, source);
        vec_each (end, &(*connection)->destinations) {
            int to = vertex_of(graph, *end);
            vec_push(s->arena, &s->vertices[to].sources, from);
            if (source->node && end_port(source)->kind == PORT_CASCADE)
                vec_push(s->arena, &s->vertices[from].sources, to);
        }
    }
}

static void close_component(Sequencer *s, Indices *stack, int root) {
    Component *component = arena_new(s->arena, Component);
    *component = (Component){.id = s->components.count, .place = -1};
    for (int member = -1; member != root;) {
        member = stack->items[--stack->count];
        s->vertices[member].component = component->id;
        vec_push(s->arena, &component->vertices, member);
    }
    vec_push(s->arena, &s->components, component);
}

// Tarjan's algorithm, with a path of its own in place of recursion.
static void find_components(Sequencer *s, int count) {
    Indices stack = {0}, path = {0};
    for (int root = 0, visits = 0; root < count; root++) {
        if (!s->vertices[root].visit)
            vec_push(s->arena, &path, root);
        while (path.count) {
            int index = vec_last(&path);
            Vertex *vertex = &s->vertices[index];
            if (!vertex->visit) {
                vertex->visit = vertex->low = ++visits;
                vertex->component = -1;
                vec_push(s->arena, &stack, index);
            }
            if (vertex->next == vertex->sources.count) {
                if (vertex->low == vertex->visit)
                    close_component(s, &stack, index);
                path.count--;
                continue;
            }
            int from = vertex->sources.items[vertex->next];
            if (!s->vertices[from].visit) {
                vec_push(s->arena, &path, from);
                continue;
            }
            if (s->vertices[from].component < 0)
                vertex->low = (int)min64(vertex->low, s->vertices[from].low);
            vertex->next++;
        }
    }
}

// A handover has the rounds end to end, so a pattern takes one more loop, which can't go round
// several. And it is read only when it is all written, which a cycle of rounds can't wait for.
static bool floats(const Device *device, const Buffer *buffer, bool is_on_cycle) {
    bool stays = buffer->kind == BUFFER_SHARED &&
                 (!needs_shims(device, buffer) || is_pinned(&buffer->requests));
    if (stays || buffer->rounds == 1)
        return !stays;
    vec_each (end, &buffer->writers)
        if ((*end)->access.patterns.count > 1)
            return false;
    vec_each (end, &buffer->readers)
        if ((*end)->access.patterns.count > 1)
            return false;
    return !is_on_cycle;
}

static int compare_depths(const void *left, const void *right) {
    const Component *a = *(Component *const *)left, *b = *(Component *const *)right;
    return a->depth != b->depth ? b->depth - a->depth : a->id - b->id;
}

static void link_component(Sequencer *s, Component *component) {
    const Graph *graph = s->graph;
    bool has_node = false, is_fed_within = false;
    vec_each (index, &component->vertices) {
        has_node |= *index < graph->nodes.count;
        vec_each (from, &s->vertices[*index].sources) {
            Component *source = s->components.items[s->vertices[*from].component];
            component->cyclic |= source == component;
            if (source == component)
                continue;
            is_fed_within |= *from < graph->nodes.count ||
                             !s->sequence.buffers[*from - graph->nodes.count].floats;
            component->depth = (int)max64(component->depth, source->depth + 1);
            component->missing++;
            vec_push(s->arena, &component->sources, source);
            vec_push(s->arena, &source->users, component);
        }
    }
    component->follows = !has_node && is_fed_within;
    vec_each (index, &component->vertices)
        if (*index >= graph->nodes.count)
            s->sequence.buffers[*index - graph->nodes.count].floats = floats(
                s->device, graph->buffers.items[*index - graph->nodes.count], component->cyclic);
    if (component->sources.count)
        qsort((void *)component->sources.items, (size_t)component->sources.count,
              sizeof(Component *), compare_depths);
}

static void add_group(Sequencer *s, Component *component) {
    const Graph *graph = s->graph;
    Group group = {0};
    component->place = s->sequence.groups.count;
    vec_each (index, &component->vertices) {
        int buffer = *index - graph->nodes.count;
        if (buffer < 0) {
            vec_push(s->arena, &group.nodes, graph->nodes.items[*index]);
            s->sequence.node_places[*index] = component->place;
        } else {
            vec_push(s->arena, &group.buffers, graph->buffers.items[buffer]);
            s->sequence.buffers[buffer].place = component->place;
        }
    }
    vec_each (source, &component->sources)
        if (!group.sources.count || vec_last(&group.sources) != (*source)->place)
            vec_push(s->arena, &group.sources, (*source)->place);
    vec_push(s->arena, &s->sequence.groups, group);
}

static void put_in_row(Sequencer *s, Component *goal) {
    VEC(Component *) path = {0};
    vec_push(s->arena, &path, goal);
    while (path.count) {
        Component *component = vec_last(&path);
        if (component->place < 0 && component->missing) {
            assert(component->sources.items);
            vec_push(s->arena, &path, component->sources.items[component->next++]);
            continue;
        }
        path.count--;
        if (component->place >= 0)
            continue;
        add_group(s, component);
        vec_each (user, &component->users)
            if (!--(*user)->missing && (*user)->follows)
                vec_push(s->arena, &path, *user);
    }
}

int end_place(const Sequence *sequence, const End *end) {
    const End *source = end->connection->source;
    if (end_floats(sequence, end) && !end_floats(sequence, source))
        end = source;
    return end->node ? sequence->node_places[end->node->id]
                     : sequence->buffers[end->buffer->id].place;
}

static void measure_buffer(const Sequence *sequence, const Buffer *buffer) {
    BufferPlaces *places = &sequence->buffers[buffer->id];
    places->first_write = places->last_place = places->place;
    places->last_write = buffer->writers.count ? 0 : places->place;
    vec_each (writer, &buffer->writers) {
        places->first_write = (int)min64(places->first_write, end_place(sequence, *writer));
        places->last_write = (int)max64(places->last_write, end_place(sequence, *writer));
    }
    places->first_place = places->first_write;
    vec_each (reader, &buffer->readers)
        vec_each (end, &(*reader)->connection->destinations)
            places->last_place = (int)max64(places->last_place, end_place(sequence, *end));
}

Sequence sequence_graph(const Mapper *mapper, SequenceOrder order) {
    const Graph *graph = mapper->graph;
    Arena *arena = &mapper->state->arena;
    int count = graph->nodes.count + graph->buffers.count;
    Sequencer s = {graph, mapper->device, arena, arena_array(arena, Vertex, count),
                   .sequence = {graph, .node_places = arena_array(arena, int, graph->nodes.count),
                                .buffers = arena_array(arena, BufferPlaces, graph->buffers.count)}};
    add_edges(&s);
    find_components(&s, count);
    assert(s.components.items || !graph->nodes.count);
    vec_each (component, &s.components)
        link_component(&s, *component);
    for (int i = 0; i < graph->nodes.count && order == SEQUENCE_DECLARED; i++)
        put_in_row(&s, s.components.items[s.vertices[i].component]);
    vec_each (component, &s.components)
        if (!(*component)->users.count)
            put_in_row(&s, *component);
    vec_each (buffer, &graph->buffers)
        measure_buffer(&s.sequence, *buffer);
    return s.sequence;
}
