// A kernel's entry: the function or the class that adf.h knows, which calls the printed function.
//
// adf.h has no delay and no @every. Whole windows of a delay, and a held window, make the port
// asynchronous, and the entry acquires it. The rest of a delay is more margin.
#include "backend/export/vitis/vitis_internal.h"

// The greatest alignment that a Versal's vectors need.
enum { MARGIN_UNIT_BYTES = 32 };

// How one port of a node appears in its entry. Those of two nodes compare as bytes.
typedef struct {
    int64_t margin_bytes;
    int64_t skipped_bytes;   // the part of that which the kernel doesn't see
    int64_t delayed_windows; // of zeros
    int64_t item_bytes;      // of a cascade
    ItemPort items;          // of a stream, or of a window that the kernel acquires
} PortForm;

// So does this.
typedef struct {
    const Kernel *kernel;
    int64_t firings, most; // under a length; else 0
    int64_t has_ticks;
} NodeForm;

typedef struct {
    EntryText text;
    VitisProject *project;
    const Kernel *kernel;
    const PortForm *forms;
    const char **held; // by port
    Text arguments, skipping, copies, after;
} EntryPrinter;

static bool end_has_packets(const End *end) {
    const Connection *connection = end->connection;
    bool found = end_is_router(connection->source);
    vec_each (other, &connection->destinations)
        found |= end == connection->source && end_is_router(*other);
    return found && end_is_stream(end);
}

// The bytes after which a stream port of a printed kernel may stop, if that is in mid-word; else 0.
static int64_t odd_bytes(const End *end) {
    if (!end->node || end->node->kernel->external || end_port(end)->kind != PORT_STREAM)
        return 0;
    const Port *port = end_port(end);
    int64_t bytes = type_bytes(port->uses_last ? port->item : port->type);
    return bytes % WORD_BYTES ? bytes : 0;
}

bool connection_is_widened(const VitisProject *project, const Connection *connection) {
    bool is_needed = false, is_possible = element_bytes(connection->element) < WORD_BYTES;
    for (int i = -1; i < connection->destinations.count; i++) {
        const End *end = i < 0 ? connection->source : connection->destinations.items[i];
        const Buffer *port = end->buffer;
        // A relay between two PLIOs may have to stop anywhere.
        is_needed |= odd_bytes(end) || (end_is_stream_port(end) &&
                                        (plio_has_floats(project, port) ||
                                         (i >= 0 && end_is_stream_port(connection->source))));
        is_possible &=
            port ? project->buffers[port->id].home == HOME_PLIO && buffer_end_count(port) == 1 &&
                       (port->is_stream || !plio_has_floats(project, port))
                 : end_is_stream(end) && !end->node->kernel->external && !end->node->kernel->router;
    }
    return is_needed && is_possible;
}

static void warn_of_odd_window(const VitisProject *project, const Port *port, int64_t bytes) {
    if (bytes % WORD_BYTES)
        report_warning(project->ir->diagnostics, port->span,
                       "a DMA moves words of 4 bytes, so AMD's compiler may refuse the %" PRId64
                       " that '%s' moves at a time",
                       bytes, port->name);
}

// One that may stop in mid-word, and can't be widened, becomes a buffer.
static ItemPort stream_form(const VitisProject *project, const End *end) {
    int64_t delay = relay_delays(end) ? 0 : end->delay * element_bytes(end_element(end));
    bool is_widened = connection_is_widened(project, end->connection);
    if (is_widened || !odd_bytes(end))
        return (ItemPort){0, delay, end_has_packets(end), is_widened};
    const Port *port = end_port(end);
    bool has_packets = end_has_packets(end), meets_stream = false;
    for (int i = -1; i < end->connection->destinations.count; i++) {
        const End *other = i < 0 ? end->connection->source : end->connection->destinations.items[i];
        meets_stream |= end_writes(other) != end_writes(end) && end_is_stream(other);
    }
    if (has_packets || (port->uses_last && meets_stream))
        report_error(project->ir->diagnostics, port->span,
                     "a stream of adf.h moves words of 4 bytes, but a packet of '%s' may end after "
                     "%" PRId64 "; give it items of whole words",
                     port->name, odd_bytes(end));
    int64_t bytes = gcd64(type_bytes(project->graph->needs_fifos ? port->item : port->type), delay);
    warn_of_odd_window(project, port, bytes);
    return (ItemPort){bytes, .delayed_bytes = delay};
}

static int64_t cascade_item_bytes(const VitisProject *project, const End *end) {
    const End *a = end->connection->source, *b = end->connection->destinations.items[0];
    if (project->device->core == CORE_AIE1 &&
        !a->node->kernel->external != !b->node->kernel->external)
        report_error(
            project->ir->diagnostics, b->statement,
            "an exported kernel has no accumulators of 48 or 80 bits for its cascade; write "
            "both ends in C++, or neither");
    return gcd64(type_bytes(end_port(a)->item), type_bytes(end_port(b)->item));
}

static PortForm form_of(const VitisProject *project, const End *end) {
    const Port *port = end_port(end);
    const Extern *external = end->node->kernel->external;
    int64_t size = element_bytes(port->type->element), bytes = type_bytes(port->type);
    if (port->kind == PORT_CASCADE)
        return (PortForm){.item_bytes = cascade_item_bytes(project, end)};
    if (port->kind == PORT_STREAM)
        return (PortForm){.items = stream_form(project, end)};
    warn_of_odd_window(project, port, bytes);
    if (port->async && external)
        return (PortForm){port->margin * size, .items.window_bytes = bytes};
    if (port->async)
        return (PortForm){
            .items = {gcd64(bytes, end->delay * size), .delayed_bytes = end->delay * size}};
    int64_t needed = (port->margin + end->delay % port->type->count) * size;
    // A kernel of the user's may count on its margin being aligned, as it is in aiec.
    int64_t margin = external ? needed : round_up(needed, MARGIN_UNIT_BYTES);
    return (PortForm){margin, margin - needed, .delayed_windows = end->delay / port->type->count};
}

// Gives the address of the window that it holds in this firing.
static const char *hold_window(EntryPrinter *e, int index, const char *name) {
    const Port *port = &e->kernel->ports.items[index];
    const PortForm *form = &e->forms[index];
    EntryText *text = &e->text;
    const char *held = e->held[index] = entry_name(text, "%s_held", name), *zeros = "";
    text_printf(&text->members, "    ports::held<%" PRId64 ", %" PRId64 "> %s;\n", port->every,
                form->delayed_windows, held);
    if (form->delayed_windows) {
        zeros = entry_name(text, "%s_zeros", name);
        text_printf(&text->body, "    alignas(%d) static char %s[%" PRId64 "];\n",
                    e->project->device->alignment, zeros,
                    form->margin_bytes + type_bytes(port->type));
    }
    const char *data = entry_name(text, "%s_data", name);
    text_printf(&text->body, "    void *%s = %s.enter(%s%s%s);\n", data, held, name,
                *zeros ? ", " : "", zeros);
    if (e->kernel->external && port->role == ROLE_OUT && !port->rtp)
        text_printf(&text->body, "    if (!%s.phase)\n        memset(%s, 0, %" PRId64 ");\n", held,
                    data, type_bytes(port->type));
    text_printf(&e->after, "    %s.leave(%s);\n", held, name);
    return data;
}

static void print_window(EntryPrinter *e, const KernelArgument *argument, const char *name) {
    int index = argument->variable->id;
    const Port *port = &e->kernel->ports.items[index];
    const PortForm *form = &e->forms[index];
    bool is_held = port->every > 1 || form->delayed_windows;
    entry_add_parameter(&e->text, "%s &%s",
                        entry_buffer_type(e->project, port->type->element, port->role == ROLE_IN,
                                          is_held, type_bytes(port->type), form->margin_bytes),
                        name);
    const char *data =
        is_held ? hold_window(e, index, name) : PROJECT_FORMAT(e->project, "%s.data()", name);
    // The user's code expects it as the last firing left it.
    if (e->kernel->external && port->role == ROLE_OUT && port->rtp) {
        const char *kept = entry_name(&e->text, "%s_kept", name);
        text_printf(&e->text.members, "    alignas(%d) char %s[%" PRId64 "] = {};\n",
                    e->project->device->alignment, kept, type_bytes(port->type));
        text_printf(&e->copies, "    memcpy(%s, %s, sizeof %s);\n", data, kept, kept);
        data = kept;
    }
    text_printf(&e->arguments, "reinterpret_cast<%s *>(%s)", argument->element, data);
    if (form->skipped_bytes)
        text_printf(&e->arguments, " + %" PRId64,
                    form->skipped_bytes / element_bytes(element_part(port->type->element)));
}

static void print_stream(EntryPrinter *e, const KernelArgument *argument, const char *name) {
    const Port *port = &e->kernel->ports.items[argument->variable->id];
    const PortForm *form = &e->forms[argument->variable->id];
    bool is_input = port->role == ROLE_IN;
    const char *object;
    if (port->kind == PORT_CASCADE) {
        const char *type = is_input ? "input_cascade<int32>" : "output_cascade<int32>";
        object = entry_name(&e->text, "%s_port", name);
        entry_add_parameter(&e->text, "%s *%s", type, name);
        text_printf(&e->text.body, "    ports::cascade<%s, %d, %" PRId64 "> %s{%s};\n", type,
                    e->project->device->core == CORE_AIE1 ? 8 : 16, form->item_bytes, object, name);
    } else {
        object = entry_add_items(&e->text, name, port->type->element, is_input, form->items,
                                 form->margin_bytes);
    }
    text_printf(&e->arguments, "%s", object);
    if (port->count)
        text_printf(&e->skipping, "        ports::skip_%s<%" PRId64 ", %s>(%s, %" PRId64 ");\n",
                    is_input ? "reading" : "writing", type_bytes(port->item), argument->element,
                    object, port->count);
}

static void print_parameter(EntryPrinter *e, const KernelArgument *argument, const char *name) {
    const Type *type = e->kernel->ports.items[argument->variable->id].type;
    VitisSample sample = vitis_sample(e->project, type->element);
    if (argument->kind == ARGUMENT_VALUE) {
        bool is_plain = sample.native && type->element != ELEMENT_BF16;
        entry_add_parameter(&e->text, "%s %s", sample.name, name);
        text_printf(&e->arguments, is_plain ? "%.0s%s" : "exact::bitcast<%s>(%s)",
                    argument->element, name);
        return;
    }
    entry_add_parameter(&e->text, "const %s (&%s)[%" PRId64 "]", sample.name, name,
                        type->count * sample.count);
    text_printf(&e->arguments, "reinterpret_cast<const %s *>(%s)", argument->element, name);
}

static void print_state(EntryPrinter *e, const KernelArgument *argument, const char *name) {
    const Variable *variable = argument->variable;
    Text *members = &e->text.members;
    text_printf(members, "    alignas(%d) %s %s[%" PRId64 "] = ", e->project->device->alignment,
                argument->element, name, variable->type->count);
    if (variable->initial)
        cpp_initialiser(members, variable->initial, 4);
    text_printf(members, "%s;\n", variable->initial ? "" : "{}");
    text_printf(&e->arguments, "%s", name);
}

static void print_argument(EntryPrinter *e, const KernelArgument *argument, int indent) {
    int index = argument->variable->id;
    text_printf(&e->arguments, "%s\n%*s", e->arguments.length ? "," : "", indent, "");
    if (argument->kind == ARGUMENT_PHASE) {
        text_printf(&e->arguments, e->held[index] ? "%s.phase" : "0", e->held[index]);
        return;
    }
    const char *name = entry_name(&e->text, "%s", argument->variable->name);
    if (index >= e->kernel->ports.count)
        print_state(e, argument, name);
    else if (argument->kind == ARGUMENT_STREAM)
        print_stream(e, argument, name);
    else if (argument->variable->role == ROLE_PARAM)
        print_parameter(e, argument, name);
    else
        print_window(e, argument, name);
}

// Under a length, the firings that are left out still pass their windows on.
static void print_call(EntryPrinter *e, const NodeForm *node, const char *function) {
    EntryText *text = &e->text;
    if (node->most) {
        const char *length = entry_name(text, "length"), *turns = entry_name(text, "turns");
        entry_add_parameter(text, "int64 %s", turns);
        text_printf(&text->members, "    ports::length<%" PRId64 ", %" PRId64 "> %s;\n",
                    node->firings, node->most, length);
        text_printf(&text->body, "    if (%s.wants_next(%s)) {\n    ", length, turns);
    }
    text_printf(&text->body, "    aiec_kernels::%s(%s);\n", function, text_string(&e->arguments));
    if (node->most)
        text_printf(&text->body, "%s%s    }\n", e->skipping.length ? "    } else {\n" : "",
                    e->skipping.length ? text_string(&e->skipping) : "");
    text_printf(&text->body, "%s%s", text_string(&e->copies), text_string(&e->after));
}

static const VitisKernel *add_kernel(VitisProject *project, const NodeForm *node,
                                     const PortForm *forms) {
    Arena *arena = project->ir->arena;
    const Kernel *kernel = node->kernel;
    const Function *function = kernel->fifo_function;
    int *misalignment = arena_array(arena, int, function->interface_count);
    for (int i = 0; i < kernel->ports.count; i++)
        misalignment[i] = (int)(forms[i].skipped_bytes % project->device->alignment);
    const Constant **known = constant_parameters(project->export, kernel);
    PrintedKernel printed =
        print_kernel(project->export, &(KernelRequest){kernel, function, known, misalignment});
    Text empty = {.arena = arena};
    EntryPrinter e = {entry_begin(project),
                      project,
                      kernel,
                      forms,
                      arena_array(arena, const char *, function->interface_count),
                      empty,
                      empty,
                      empty,
                      empty};
    const char *ticks = node->has_ticks ? entry_name(&e.text, "ticks") : NULL;
    if (ticks)
        text_printf(&e.text.body, "    readincr(%s);\n", ticks);
    vec_each (argument, &printed.arguments)
        print_argument(&e, argument, node->most ? 12 : 8);
    bool is_plain = !e.text.body.length && !node->most;
    print_call(&e, node, printed.name);
    if (ticks)
        entry_add_parameter(&e.text, "input_stream<int32> *%s", ticks);
    VitisKernel *own =
        entry_finish(&e.text, printed.name,
                     !is_plain               ? "\"aiec_ports.hpp\""
                     : e.text.members.length ? "\"aiec_scalar.hpp\"\n\n#include <adf.h>"
                                             : "<adf.h>",
                     arena_printf(arena, "%s\n", printed.source));
    own->known = known;
    own->stack_bytes = printed.stack_bytes;
    return own;
}

// If run() has no count, only its inputs stop a node. A delay lets it run ahead of those.
static bool needs_ticks(const VitisProject *project, const Node *node) {
    bool is_stopped = !project->runs_freely || !node_keeps_pace(project->graph, node);
    for (int i = 0; i < node->kernel->ports.count; i++)
        is_stopped |= node->ends[i] && end_writes(node->ends[i]) && !node->ends[i]->delay;
    return !is_stopped;
}

void add_vitis_kernels(VitisProject *project) {
    Arena *arena = project->ir->arena;
    Map variants = {0};
    export_shipped_file(project->export, "aiec_ports.hpp", "kernels/aiec_ports.hpp");
    vec_each (item, &project->graph->nodes) {
        const Node *node = *item;
        const Kernel *kernel = node->kernel;
        VitisNode *own = &project->nodes[node->id];
        own->name = vitis_member(project, node->name);
        if (kernel->router)
            continue;
        if (needs_ticks(project, node))
            own->ticks = vitis_member(project, arena_printf(arena, "%s_ticks", node->name));
        NodeForm form = {kernel, node->length ? node->firings : 0,
                         node->length ? node->length->most : 0, own->ticks != NULL};
        PortForm *forms = arena_array(arena, PortForm, kernel->ports.count);
        for (int i = 0; i < kernel->ports.count; i++)
            forms[i] = node->ends[i] ? form_of(project, node->ends[i]) : forms[i];
        Text key = {.arena = arena};
        text_append(&key, &form, sizeof form);
        text_append(&key, forms, sizeof *forms * (size_t)kernel->ports.count);
        own->kernel = map_get(&variants, key.bytes, key.length);
        own->kernel = own->kernel ? own->kernel : add_kernel(project, &form, forms);
        *map_slot(arena, &variants, key.bytes, key.length) = (void *)own->kernel;
    }
}
