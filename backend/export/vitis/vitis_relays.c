// Relays: the kernels that an export adds, for what no connection or tiling record of adf.h does.
#include "backend/export/vitis/vitis_internal.h"

// Of a relay's windows. AMD's tools want whole vectors.
enum { MOST_WINDOW_BYTES = 1024, WINDOW_UNIT_BYTES = 16 };

typedef struct {
    EntryText entry;
    VEC(VitisUpdate) values; // its parameters after the ports, by their names there
    int inputs;
} Relay;

// The bytes of the best window that divides so many elements. A packet has all of them.
static int64_t window_bytes(int64_t elements, int size, bool is_packet) {
    for (int unit = WINDOW_UNIT_BYTES; !is_packet; unit = unit > WORD_BYTES ? WORD_BYTES : 1)
        for (int64_t count = MOST_WINDOW_BYTES / size; count; count--)
            if (elements % count == 0 && count * size % unit == 0)
                return count * size;
    return elements * size;
}

static bool feeds_router(const End *source) {
    bool found = false;
    vec_each (destination, &source->connection->destinations)
        found |= end_is_router(*destination);
    return found;
}

// Adds it to the graph, and gives its name there. Those with the same text share their files.
static const char *add_relay(Relay *relay, const char *wanted, const char *doc, int phase,
                             int64_t firings) {
    EntryText *entry = &relay->entry;
    VitisProject *project = entry->project;
    Arena *arena = project->ir->arena;
    const char *key = arena_printf(arena, "%s%s%s", text_string(&entry->members),
                                   text_string(&entry->parameters), text_string(&entry->body));
    if (!project->relays.count)
        export_shipped_file(project->export, "aiec_relay.hpp", "kernels/aiec_relay.hpp");
    void **kernel = map_slot(arena, &project->relays, key, strlen(key));
    if (!*kernel) {
        Text comment = {.arena = arena};
        cpp_comment(&comment, 0, doc);
        *kernel = entry_finish(entry, kernel_file_name(project->export, wanted),
                               "\"aiec_relay.hpp\"", text_string(&comment));
    }
    const char *name = vitis_member(project, wanted);
    declare_member(project, phase, "kernel", name, doc);
    declare_kernel(project, phase, name, *kernel, 1, firings);
    vec_each (value, &relay->values)
        declare_update(project, phase, arena_printf(arena, "%s_%s", name, value->member),
                       value->parameter, arena_printf(arena, "%s.in[%d]", name, relay->inputs++));
    return name;
}

// Buffers

static const char *relay_value(void *context, const Parameter *parameter) {
    Relay *relay = context;
    vec_each (value, &relay->values)
        if (value->parameter == parameter)
            return value->member;
    // No counter of a walk has such a name.
    const char *name = entry_name(&relay->entry, "%s_value", parameter->name);
    entry_add_parameter(&relay->entry, "int64 %s", name);
    vec_push(relay->entry.project->ir->arena, &relay->values, (VitisUpdate){name, parameter});
    return name;
}

// A relay that walks one end's patterns. If it `merges`, its second input has the round so far.
static const char *add_walker(VitisProject *project, const End *end, bool merges) {
    const Buffer *buffer = end->buffer;
    const VitisBuffer *own = &project->buffers[buffer->id];
    Element element = buffer->type->element;
    bool writes = end_writes(end);
    int size = element_bytes(element);
    int64_t count = buffer->type->count, volume = end_volume(end);
    ItemPort walked = {window_bytes(gcd64(volume, end->delay), size, !writes && feeds_router(end)),
                       .delayed_bytes = end->delay * size};
    const End *reader = buffer->readers.count ? buffer->readers.items[0] : NULL;
    bool sends_packets = writes && reader && feeds_router(reader);
    ItemPort whole = {.is_widened = buffer_is_widened(project, buffer)};
    whole.window_bytes = whole.is_widened ? 0 : window_bytes(count, size, sends_packets);
    Relay relay = {entry_begin(project), .inputs = 1 + merges};
    EntryText *entry = &relay.entry;
    const char *in = entry_add_items(entry, "in", element, true, writes ? walked : whole, 0);
    const char *before = merges ? entry_add_items(entry, "before", element, true, whole, 0) : "";
    const char *out = entry_add_items(entry, "out", element, false, writes ? whole : walked, 0);
    if (writes)
        text_printf(&entry->members, "    relay::writer<%d, %" PRId64 ", %" PRId64 "%s> kept;\n",
                    size, count, relay_elements(project, end), buffer->persistent ? ", true" : "");
    else
        text_printf(&entry->members,
                    "    relay::reader<%d, %" PRId64 ", %" PRId64 ", %" PRId64 "> kept;\n", size,
                    count, end->access.margin, relay_elements(project, end));
    text_printf(&entry->body, "    kept.round(%s, %s, %s%s%s);\n", in, out,
                walk_of(project->ir->arena, end, 4, (WalkValues){relay_value, &relay}),
                merges ? ", " : "", before);
    const End *other = writes ? end->connection->source : end->connection->destinations.items[0];
    const char *name = add_relay(
        &relay, PROJECT_FORMAT(project, "%s_%s", buffer->name, writes ? "writer" : "reader"),
        PROJECT_FORMAT(project, writes ? "Puts what %s sends into %s." : "Gives %s its part of %s.",
                       end_name(project->ir, other), buffer->name),
        own->phase, max64(buffer->rounds, 1));
    for (int i = 0; i < 2 + merges; i++) {
        bool is_walked = i == !writes;
        if (is_walked || !whole.is_widened)
            put_statement(project, own->phase, "adf::async_repetition(%s.%s[%d]) = %" PRId64 ";",
                          name, i == 1 ? "out" : "in", i / 2,
                          size * (is_walked ? volume : count) /
                              (is_walked ? walked : whole).window_bytes);
    }
    return name;
}

// The round passes in order along a chain of the writers' relays, and from there to all the
// readers'.
void add_buffer_relays(VitisProject *project, const Buffer *buffer, const char *outer) {
    int phase = project->buffers[buffer->id].phase, size = element_bytes(buffer->type->element);
    int64_t queued = queued_rounds(project, buffer);
    const char *round = buffer->kind == BUFFER_INPUT ? outer : NULL;
    vec_each (end, &buffer->writers) {
        if (!relay_elements(project, *end))
            continue;
        const char *name = add_walker(project, *end, round);
        if (round)
            connect_ports(project, phase, round, PROJECT_FORMAT(project, "%s.in[1]", name), 0);
        add_endpoint(project, *end, PROJECT_FORMAT(project, "%s.in[0]", name), false)->fifo_bytes =
            (queued * end_volume(*end) + (*end)->delay) * size;
        round = PROJECT_FORMAT(project, "%s.out[0]", name);
    }
    if (buffer->kind == BUFFER_OUTPUT)
        connect_ports(project, phase, round, outer, 0);
    vec_each (end, &buffer->readers) {
        if (!relay_elements(project, *end)) {
            add_endpoint(project, *end, round, round == outer);
            continue;
        }
        const char *name = add_walker(project, *end, false);
        const char *in = PROJECT_FORMAT(project, "%s.in[0]", name);
        if (round)
            connect_ports(project, phase, round, in,
                          buffer->readers.count > 1 ? queued * type_bytes(buffer->type) : 0);
        else
            add_endpoint(project, buffer->writers.items[0], in, false)->fifo_bytes =
                queued * type_bytes(buffer->type);
        add_endpoint(project, *end, PROJECT_FORMAT(project, "%s.out[0]", name), false);
    }
}

// Copies

// Gives the relay's name. It takes `count` elements in an iteration.
static const char *add_copier(VitisProject *project, const char *wanted, const char *doc,
                              const Element elements[2], int64_t count, bool is_packet, int phase) {
    int size = (int)min64(element_bytes(elements[0]), element_bytes(elements[1]));
    int64_t window = window_bytes(count, size, is_packet) / size;
    Relay relay = {.entry = entry_begin(project)};
    for (int i = 0; i < 2; i++)
        entry_add_parameter(&relay.entry, "%s &%s",
                            entry_buffer_type(project, elements[i], !i, false,
                                              window * element_bytes(elements[i]), 0),
                            i ? "out" : "in");
    if (elements[0] == elements[1])
        text_printf(&relay.entry.body, "    memcpy(out.data(), in.data(), %" PRId64 ");\n",
                    window * size);
    else
        text_printf(&relay.entry.body,
                    "    relay::convert<%s, %s>(in.data(), out.data(), %" PRId64 ");\n",
                    cpp_element(elements[0]), cpp_element(elements[1]), window);
    return add_relay(&relay, wanted, doc, phase, count / window);
}

const char *add_port_relay(VitisProject *project, const Buffer *port, const char *outer,
                           int phase) {
    bool is_input = port->kind == BUFFER_INPUT, converts = plio_has_floats(project, port);
    Element elements[] = {port->type->element, port->type->element};
    elements[!is_input] = converts ? ELEMENT_F32 : port->type->element;
    const char *doc = converts ? PROJECT_FORMAT(project, "A PLIO has no %s, so it has floats.",
                                                element_name(port->type->element))
                               : "No stream leads straight between a PLIO and a GMIO.";
    const char *name = add_copier(
        project, PROJECT_FORMAT(project, "%s_relay", port->name), doc, elements, port->type->count,
        port->readers.count && feeds_router(port->readers.items[0]), phase);
    const char *in = PROJECT_FORMAT(project, "%s.in[0]", name),
               *out = PROJECT_FORMAT(project, "%s.out[0]", name);
    connect_ports(project, phase, is_input ? outer : out, is_input ? in : outer, 0);
    return is_input ? out : in;
}

// Streams

// AMD's tools number a router's branches, so headers have those numbers within it. `ids` gets the
// one that stands for each id. False if nothing changes.
static bool branch_numbers(const End *end, uint8_t *ids) {
    bool differ = false, is_taken[PACKET_IDS] = {0};
    int branches = end_is_router(end) ? end->node->kernel->ports.count - 1 : 0, next = branches;
    for (int i = 0; i < branches; i++) {
        int id = end->node->kernel->ports.items[i + 1].packet_id;
        ids[id] = (uint8_t)i;
        is_taken[id] = true;
        differ |= id != i;
    }
    for (int id = 0; id < PACKET_IDS; id++)
        ids[id] = is_taken[id] ? ids[id] : (uint8_t)next++;
    return differ;
}

// The ids that headers must get on their way to a destination. False if they keep theirs.
static bool renumbers(const End *destination, uint8_t *ids) {
    const End *source = destination->connection->source;
    uint8_t leaving[PACKET_IDS], entering[PACKET_IDS];
    bool differ = branch_numbers(source, leaving);
    differ |= branch_numbers(destination, entering);
    for (int id = 0; id < PACKET_IDS; id++)
        ids[leaving[id]] = entering[id];
    return differ && (!end_is_branch(source) || end_is_stream(destination)) &&
           (!end_is_branch(destination) || end_is_stream(source));
}

bool relay_delays(const End *destination) {
    return destination->delay && (destination->node ? end_is_router(destination) ||
                                                          (destination->node->kernel->external &&
                                                           port_has_handle(end_port(destination)))
                                                    : destination->buffer->is_stream);
}

static bool needs_stream_relay(const End *destination) {
    return renumbers(destination, (uint8_t[PACKET_IDS]){0}) || relay_delays(destination) ||
           (end_is_stream_port(destination) && end_is_stream_port(destination->connection->source));
}

// Of words or widened elements, in an iteration; 0 if that is not known.
static int64_t stream_relay_firings(const VitisProject *project, const End *destination) {
    const Connection *connection = destination->connection;
    int64_t bytes = connection->volume * (connection_is_widened(project, connection)
                                              ? WORD_BYTES
                                              : element_bytes(connection->element));
    bool has_rate = end_has_rate(connection->source) || end_has_rate(destination);
    bool has_headers = end_is_router(connection->source) || end_is_router(destination);
    return has_rate && !has_headers && bytes % WORD_BYTES == 0 ? bytes / WORD_BYTES : 0;
}

bool needs_free_relay(const VitisProject *project, const End *destination) {
    return needs_stream_relay(destination) && !stream_relay_firings(project, destination);
}

// getPacketid() would find the relay where it expects a router.
static void check_for_packet_ids(const VitisProject *project, const End *end) {
    if (end->node && !end_is_router(end) && end->node->kernel->external)
        report_error(project->ir->diagnostics, end->statement,
                     "AMD's compiler gives '%s' the branches' own numbers as packet ids; leave out "
                     "the list of ids",
                     end->node->name);
}

// Each firing passes on a word.
static const char *add_stream_relay(VitisProject *project, const End *destination,
                                    const char *wanted, int phase) {
    const Connection *connection = destination->connection;
    const End *source = connection->source;
    Element element = end_element(end_is_router(destination) ? source : destination);
    bool is_widened = connection_is_widened(project, connection);
    uint8_t ids[PACKET_IDS];
    Relay relay = {.entry = entry_begin(project)};
    EntryText *entry = &relay.entry;
    int64_t delay = relay_delays(destination) ? destination->delay * element_bytes(element) : 0;
    const char *in = entry_add_items(entry, "in", element, true,
                                     (ItemPort){0, delay, end_is_router(source), is_widened}, 0);
    const char *out = entry_add_items(entry, "out", element, false,
                                      (ItemPort){0, 0, end_is_router(destination), is_widened}, 0);
    text_printf(&entry->body, "    %s word;\n    %s.read(&word, 1);\n",
                is_widened ? cpp_element(element) : "int32_t", in);
    if (renumbers(destination, ids)) {
        check_for_packet_ids(project, source);
        check_for_packet_ids(project, destination);
        text_printf(&entry->members, "    bool is_header = true;\n");
        for (int id = 0; id < PACKET_IDS; id++)
            text_printf(&entry->body, "%s%d",
                        id ? ", " : "    static const uint8_t ids[] = {\n        ", ids[id]);
        text_printf(&entry->body,
                    "};\n    word = is_header ? relay::renumbered(word, ids) : word;\n"
                    "    is_header = %s.last();\n",
                    in);
    }
    text_printf(&entry->body, "    %s.write(&word, 1, %s.last());\n", out, in);
    const char *doc = renumbers(destination, ids) ? "A router's ids are its branches' numbers."
                      : delay                     ? "Sends the zeros of a @delay first."
                                                  : "No stream leads straight between two PLIOs.";
    return add_relay(&relay, wanted, doc, phase,
                     max64(stream_relay_firings(project, destination), 1));
}

const char *add_connection_relay(VitisProject *project, const End *destination, const char *from,
                                 bool stays_outside) {
    const Connection *connection = destination->connection;
    if (!stays_outside && !needs_stream_relay(destination))
        return from;
    int phase = connection_phase(project, connection);
    const char *wanted = PROJECT_FORMAT(project, "%s_relay", end_name(project->ir, destination));
    const char *name =
        needs_stream_relay(destination)
            ? add_stream_relay(project, destination, wanted, phase)
            : add_copier(project, wanted, "No stream leads straight from outside to outside.",
                         (Element[]){connection->element, connection->element}, connection->volume,
                         false, phase);
    connect_ports(project, phase, from, PROJECT_FORMAT(project, "%s.in[0]", name), 0);
    return PROJECT_FORMAT(project, "%s.out[0]", name);
}
