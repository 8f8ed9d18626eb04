// The class that derives from adf::graph.
#include "backend/export/vitis/vitis_internal.h"

#include <math.h>

enum { BASE_STACK_BYTES = 1024, GMIO_BURST_BYTES = 64, GMIO_MB_PER_S = 1000 };

void put_statement(VitisProject *project, int phase, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_printf(&project->texts[phase].body, "        %s\n",
                arena_vprintf(project->ir->arena, format, arguments));
    va_end(arguments);
}

void declare_member(VitisProject *project, int phase, const char *type, const char *name,
                    const char *doc) {
    cpp_comment(&project->texts[phase].members, 4, doc ? doc : "");
    text_printf(&project->texts[phase].members, "    adf::%s %s;\n", type, name);
}

void declare_kernel(VitisProject *project, int phase, const char *name, const VitisKernel *kernel,
                    double ratio, int64_t firings) {
    text_printf(&project->texts[phase].body, "\n");
    put_statement(project, phase,
                  kernel->is_class ? "%s = adf::kernel::create_object<::%s>();"
                                   : "%s = adf::kernel::create(::%s);",
                  name, kernel->entry);
    put_statement(project, phase, "adf::source(%s) = \"kernels/%s.cc\";", name, kernel->name);
    put_statement(project, phase, "adf::runtime<adf::ratio>(%s) = %g;", name, ratio);
    put_statement(project, phase, "adf::repetition_count(%s) = %" PRId64 ";", name, firings);
    if (kernel->stack_bytes)
        put_statement(project, phase, "adf::stack_size(%s) = %" PRId64 ";", name,
                      BASE_STACK_BYTES + round_up(kernel->stack_bytes, 64));
}

void declare_update(VitisProject *project, int phase, const char *wanted,
                    const Parameter *parameter, const char *port) {
    const char *name = vitis_member(project, wanted);
    declare_member(project, phase, "input_port", name, parameter->doc);
    put_statement(project, phase, "adf::connect<adf::parameter>(%s, adf::async(%s));", name, port);
    vec_push(project->ir->arena, &project->updates, (VitisUpdate){name, parameter});
}

void connect_ports(VitisProject *project, int phase, const char *from, const char *to,
                   int64_t fifo_bytes) {
    Text *text = &project->texts[phase].connections;
    if (fifo_bytes)
        text_printf(text, "        adf::fifo_depth(adf::connect<>(%s, %s)) = %" PRId64 ";\n", from,
                    to, ceil_divide(fifo_bytes, WORD_BYTES));
    else
        text_printf(text, "        adf::connect<>(%s, %s);\n", from, to);
}

VitisEndpoint *add_endpoint(VitisProject *project, const End *end, const char *port,
                            bool is_outside) {
    Arena *arena = project->ir->arena;
    void **slot = pointer_map_slot(arena, &project->endpoints, end);
    VitisEndpoint *endpoint = *slot = *slot ? *slot : arena_new(arena, VitisEndpoint);
    vec_push(arena, &endpoint->ports, port);
    endpoint->is_outside = is_outside;
    return endpoint;
}

// Buffers

// Gives the port that it has within the graph.
static const char *print_gmio(VitisProject *project, int phase, const char *name, bool is_input,
                              const Buffer *buffer) {
    const char *type = is_input ? "input_gmio" : "output_gmio";
    PortLink link = buffer && buffer->link.kind == LINK_GMIO ? buffer->link : (PortLink){0};
    declare_member(project, phase, type, name, link.kind ? buffer->doc : NULL);
    put_statement(project, phase, "%s = adf::%s::create(\"%s\", %" PRId64 ", %.0f);", name, type,
                  name, link.burst_bytes ? link.burst_bytes : GMIO_BURST_BYTES,
                  link.mb_per_s > 0 ? ceil(link.mb_per_s) : GMIO_MB_PER_S);
    return PROJECT_FORMAT(project, is_input ? "%s.out[0]" : "%s.in[0]", name);
}

// Gives the port at which the frame passes in order, with its own elements; NULL if that is in
// main()'s memory.
static const char *print_plio(VitisProject *project, const Buffer *port) {
    const VitisBuffer *own = &project->buffers[port->id];
    bool is_input = port->kind == BUFFER_INPUT;
    int phase = (int)max64(own->phase, 0);
    const char *type = is_input ? "input_plio" : "output_plio";
    declare_member(project, phase, type, own->plio, port->doc);
    put_statement(
        project, phase, "%s = adf::%s::create(\"%s\", adf::plio_%d_bits, \"%s%s.txt\"%s);",
        own->plio, type, port->name, vitis_plio_bits(project, port), is_input ? "data/" : "",
        port->name, port->link.mhz > 0 ? PROJECT_FORMAT(project, ", %g", port->link.mhz) : "");
    const char *outer = PROJECT_FORMAT(project, is_input ? "%s.out[0]" : "%s.in[0]", own->plio);
    if (own->gmio || (plio_has_floats(project, port) && !buffer_is_widened(project, port)))
        outer = add_port_relay(project, port, outer, phase);
    if (!own->gmio)
        return outer;
    const char *gmio = print_gmio(project, phase, own->gmio, !is_input, NULL);
    connect_ports(project, phase, is_input ? outer : gmio, is_input ? gmio : outer, 0);
    return NULL;
}

// Gives that port of the buffer.
static const char *print_access(VitisProject *project, const Buffer *buffer, const Access *access,
                                bool writes, int index) {
    const VitisBuffer *own = &project->buffers[buffer->id];
    const TileModel *tile =
        project->device->tiles[own->home == HOME_SHARED ? TILE_MEMORY : TILE_SHIM];
    const char *port =
        PROJECT_FORMAT(project, "%s.%s[%d]", own->name, writes ? "in" : "out", index);
    bool is_list = access->patterns.count > 1;
    Text tilings = {.arena = project->ir->arena};
    vec_each (pattern, &access->patterns)
        text_printf(&tilings, "%sadf::tiling(\n            %s)", tilings.length ? ", " : "",
                    tiling_of(tilings.arena, pattern, buffer->type, &tile->dma, writes));
    put_statement(project, own->phase, "adf::%s_access(%s) = %s%s%s;", writes ? "write" : "read",
                  port, is_list ? "{" : "", text_string(&tilings), is_list ? "}" : "");
    return port;
}

// `outer` fills or drains it, unless it is NULL.
static void print_tiled_buffer(VitisProject *project, const Buffer *buffer, const char *outer) {
    Ir *ir = project->ir;
    const VitisBuffer *own = &project->buffers[buffer->id];
    bool is_filled = outer && buffer->kind == BUFFER_INPUT, is_drained = outer && !is_filled;
    bool is_shared = own->home == HOME_SHARED;
    const char *type = PROJECT_FORMAT(project, "%s_buffer<%s>", is_shared ? "shared" : "external",
                                      vitis_sample(project, buffer->type->element).name);
    Text dimensions = {.arena = ir->arena};
    for (int axis = buffer->type->rank; axis-- && buffer->type->rank <= 4;)
        text_printf(&dimensions, "%" PRId64 "%s", buffer->type->dims[axis], axis ? ", " : "");
    if (!dimensions.length)
        text_printf(&dimensions, "%" PRId64, buffer->type->count);
    declare_member(project, own->phase, type, own->name, own->plio ? NULL : buffer->doc);
    put_statement(project, own->phase, "%s = adf::%s::create({%s}, %d, %d);", own->name, type,
                  text_string(&dimensions), buffer->writers.count + is_filled,
                  buffer->readers.count + is_drained);
    if (is_shared) {
        put_statement(project, own->phase, "adf::num_buffers(%s) = %" PRId64 ";", own->name,
                      own->slots);
        put_statement(project, own->phase, "adf::repetition_count(%s) = %" PRId64 ";", own->name,
                      max64(buffer->rounds, 1));
    }
    for (int i = 0; i < buffer_end_count(buffer); i++) {
        const End *end = buffer_end(buffer, i);
        int index = end_writes(end) ? i : i - buffer->writers.count;
        add_endpoint(project, end,
                     print_access(project, buffer, &end->access, end_writes(end), index),
                     !is_shared);
    }
    if (!outer)
        return;
    Access whole = access_whole(ir, buffer->type);
    const char *port =
        print_access(project, buffer, &whole, is_filled, is_filled ? 0 : buffer->readers.count);
    connect_ports(project, own->phase, is_filled ? outer : port, is_filled ? port : outer, 0);
}

static void print_host_ends(VitisProject *project, const Buffer *buffer) {
    const VitisBuffer *own = &project->buffers[buffer->id];
    for (int i = 0; i < buffer_end_count(buffer); i++) {
        const End *end = buffer_end(buffer, i);
        if (!end_has_gmio(project, end))
            continue;
        const char *name =
            buffer_end_count(buffer) == 1
                ? own->name
                : vitis_member(project,
                               PROJECT_FORMAT(project, "%s_%s%d", own->name,
                                              end_writes(end) ? "in" : "out",
                                              end_writes(end) ? i : i - buffer->writers.count));
        *pointer_map_slot(project->ir->arena, &project->gmios, end) = (void *)name;
        add_endpoint(project, end,
                     print_gmio(project, connection_phase(project, end->connection), name,
                                !end_writes(end), buffer),
                     true);
    }
}

static void print_buffer(VitisProject *project, const Buffer *buffer) {
    const VitisBuffer *own = &project->buffers[buffer->id];
    const char *outer = own->plio ? print_plio(project, buffer) : NULL;
    switch (own->home) {
    case HOME_PLIO:
        for (int i = 0; i < buffer_end_count(buffer); i++)
            add_endpoint(project, buffer_end(buffer, i), outer,
                         buffer->is_stream || !plio_has_floats(project, buffer));
        break;
    case HOME_SHARED:
    case HOME_EXTERNAL: print_tiled_buffer(project, buffer, outer); break;
    case HOME_RELAYS: add_buffer_relays(project, buffer, outer); break;
    case HOME_HOST: print_host_ends(project, buffer); break;
    }
}

// Nodes

// Parameters are numbered among the inputs. What the entry adds comes after the last port.
static const char *node_port(const VitisProject *project, const Node *node, int port, int extra) {
    const VitisNode *own = &project->nodes[node->id];
    const Port *ports = node->kernel->ports.items;
    bool is_output = port < node->kernel->ports.count && ports[port].role == ROLE_OUT;
    for (int i = 0; i < port; i++)
        extra += (ports[i].role == ROLE_OUT) == is_output &&
                 (ports[i].role != ROLE_PARAM || !own->kernel->known[i]);
    return PROJECT_FORMAT(project, "%s.%s[%d]", own->name, is_output ? "out" : "in", extra);
}

// Our mapping has room for a kernel's arrays as it counts them, and printed code may keep more.
static void check_stack(const VitisProject *project, const Node *node, const Mapping *mapping,
                        Tile tile) {
    int64_t room = tile_model(project->device, tile)->memory_bytes - BASE_STACK_BYTES;
    vec_each (storage, &mapping->storage)
        if (tile_equal((*storage)->tile, tile) && (*storage)->kind != STORAGE_STACK)
            room -= (*storage)->bytes * (*storage)->slots;
    int64_t bytes = project->nodes[node->id].kernel->stack_bytes;
    if (bytes > max64(room, BASE_STACK_BYTES))
        report_warning(
            project->ir->diagnostics, node->kernel->function->span,
            "as C++ this kernel keeps %" PRId64 " bytes on its stack, more than its windows "
            "leave of a tile; if AMD's compiler finds no room for them, make them smaller",
            bytes);
}

static void print_router(VitisProject *project, const Node *node) {
    const char *name = project->nodes[node->id].name;
    const char *type = PROJECT_FORMAT(project, "pkt%s<%d>",
                                      node->kernel->router == ROUTER_SPLIT ? "split" : "merge",
                                      node->kernel->ports.count - 1);
    declare_member(project, 0, type, name, NULL);
    put_statement(project, 0, "%s = adf::%s::create();", name, type);
}

static void print_node(VitisProject *project, const Node *node) {
    const VitisNode *own = &project->nodes[node->id];
    const Kernel *kernel = node->kernel;
    int mapped_phase, phase = own->phase, ports = kernel->ports.count;
    const Job *job = program_job(project->program, node, &mapped_phase);
    check_stack(project, node, project->program->phases.items[mapped_phase].mapping, job->tile);
    // Nodes on one core would share the variables of a file.
    bool needs_core = kernel->external && kernel->external->has_variables;
    declare_member(project, phase, "kernel", own->name, NULL);
    declare_kernel(project, phase, own->name, own->kernel,
                   job->ratio > 0 && !needs_core ? fmax(floor(job->ratio * 1000) / 1000, 0.001) : 1,
                   max64(node->firings, 1));
    if (project->phase_count == project->program->phases.count)
        text_printf(&project->texts[phase].placement,
                    "        adf::location<adf::kernel>(%s) = adf::tile(%d, %d);\n", own->name,
                    job->tile.column, job->tile.row - 1 - project->device->memory_rows);
    for (int i = 0; i < ports; i++) {
        const Storage *storage = job->bindings[i].storage;
        const End *end = node->ends[i];
        const Parameter *argument = node->arguments[i];
        if (end && !end_is_stream(end) && !end->delay && end->slots == 1 && storage &&
            storage->slots == 1)
            put_statement(project, phase, "adf::single_buffer(%s);",
                          node_port(project, node, i, 0));
        if (argument && !own->kernel->known[i])
            declare_update(
                project, phase,
                argument->kind == PARAMETER_EXPOSED
                    ? argument->name
                    : PROJECT_FORMAT(project, "%s_%s", node->name, kernel->ports.items[i].name),
                argument, node_port(project, node, i, 0));
    }
    if (node->length)
        declare_update(project, phase, PROJECT_FORMAT(project, "%s_turns", node->name),
                       node->length->turns, node_port(project, node, ports, 0));
    if (own->ticks)
        connect_ports(project, phase, print_gmio(project, phase, own->ticks, true, NULL),
                      node_port(project, node, ports, node->length != NULL), 0);
}

// Connections

// What the proof against deadlock counts on at a node's end, beyond the two buffers that it has.
static int64_t fifo_elements(const End *end) {
    if (end->node->kernel->router || end_port(end)->kind == PORT_CASCADE)
        return 0;
    if (!end_is_stream(end))
        return max64(end->slots - 2, 0) * end_volume(end) + end->delay;
    if (end->fifo_depth)
        return end->fifo_depth * end_port(end)->item->count + end->delay;
    return (end_has_rate(end) && (end->slots > 2 || end->delay) ? end->slots * end_volume(end)
                                                                : 0) +
           end->delay;
}

static const VitisEndpoint *endpoint_of(VitisProject *project, const End *end) {
    if (!end->node)
        return pointer_map_get(&project->endpoints, end);
    VitisEndpoint *endpoint =
        add_endpoint(project, end, node_port(project, end->node, end->port, 0), false);
    endpoint->fifo_bytes = fifo_elements(end) * (connection_is_widened(project, end->connection)
                                                     ? WORD_BYTES
                                                     : element_bytes(end_element(end)));
    return endpoint;
}

static void print_connection(VitisProject *project, const Connection *connection) {
    int phase = connection_phase(project, connection);
    const VitisEndpoint *from = endpoint_of(project, connection->source);
    vec_each (destination, &connection->destinations) {
        if (end_is_on_host(project, connection->source) && end_is_on_host(project, *destination))
            continue;
        const VitisEndpoint *to = endpoint_of(project, *destination);
        const char *sender = add_connection_relay(project, *destination, from->ports.items[0],
                                                  from->is_outside && to->is_outside);
        vec_each (port, &to->ports)
            connect_ports(project, phase, sender, *port, from->fifo_bytes + to->fifo_bytes);
    }
}

// A graph must have something on the array, even if main() does all of its copying.
static void print_idle_kernel(VitisProject *project) {
    EntryText entry = entry_begin(project);
    const char *name = vitis_member(project, "idle");
    declare_member(project, 0, "kernel", name, "This graph only copies, and main() does that.");
    declare_kernel(project, 0, name,
                   entry_finish(&entry, kernel_file_name(project->export, "idle"), "<adf.h>", ""),
                   1, 1);
}

static void print_phases(const VitisProject *project, Text *text, bool members) {
    for (int i = 0; i < project->phase_count; i++) {
        PhaseText *own = &project->texts[i];
        if (project->phase_count > 1)
            text_printf(text, "#if !defined(AIEC_PHASE) || AIEC_PHASE == %d\n", i + 1);
        if (members)
            text_printf(text, "%s", text_string(&own->members));
        else
            text_printf(text, "%s\n%s", text_string(&own->body), text_string(&own->connections));
        if (!members && own->placement.length)
            text_printf(text, "\n#ifdef AIEC_PLACEMENT\n%s#endif\n", text_string(&own->placement));
        text_printf(text, "%s", project->phase_count > 1 ? "#endif\n" : "");
    }
}

void print_graph_class(VitisProject *project, Text *text) {
    Arena *arena = project->ir->arena;
    Text empty = {.arena = arena};
    project->texts = arena_array(arena, PhaseText, project->phase_count);
    for (int i = 0; i < project->phase_count; i++)
        project->texts[i] = (PhaseText){empty, empty, empty, empty};
    vec_each (buffer, &project->graph->buffers)
        print_buffer(project, *buffer);
    vec_each (node, &project->graph->nodes)
        ((*node)->kernel->router ? print_router : print_node)(project, *node);
    vec_each (connection, &project->graph->connections)
        print_connection(project, *connection);
    if (!project->texts->members.length)
        print_idle_kernel(project);
    text_printf(text, "\n#include <adf.h>\n\n");
    vec_each (kernel, &project->kernels)
        text_printf(text, "#include \"kernels/%s.h\"\n", (*kernel)->name);
    text_printf(text, "\nclass Design : public adf::graph {\npublic:\n");
    print_phases(project, text, true);
    text_printf(text, "\n    Design() {\n");
    print_phases(project, text, false);
    text_printf(text, "    }\n};\n\nDesign design;\n\n");
}
