// main(): sets the parameters, runs the graph, and serves the buffers that are in its own memory.
#include "backend/export/vitis/vitis_internal.h"

// Of one iteration, in main()'s text.
enum { MOST_TURNS = 1 << 16, MOST_DEPTH = 1 << 12 };

// So many rounds of one buffer in a row.
typedef struct {
    const Buffer *buffer;
    int64_t rounds;
} HostTurn;

typedef struct {
    VitisProject *project;
    Arena *arena;
    const char **values; // the array of each parameter, by id, once it has one
    const char **passes; // the function that does a round of each buffer on the host, by id
    Map inlets;          // by End
    Text globals, setup, each_iteration, after_iteration, ending;
    // The order of the host's rounds.
    VEC(HostTurn) turns;
    int64_t *firings, *rounds; // that have been asked for, by id
    int depth;
} MainPrinter;

static const char *variable(MainPrinter *m, const char *name, const char *what) {
    return vitis_member(m->project, arena_printf(m->arena, "%s_%s", name, what));
}

static const Constant *starting_value(const MainPrinter *m, const Parameter *parameter) {
    Ir *ir = m->project->ir;
    const Constant *value = export_parameter_value(m->project->export, parameter);
    if (value)
        return value;
    const Type *type = type_of_parts(ir, parameter->type);
    report_warning(ir->diagnostics, parameter->span,
                   "'%s' has no default, so main() sets it to %s; give it a value there, or export "
                   "with inputs and %s=VALUE",
                   parameter->name, parameter->low ? "the least of its range" : "0",
                   parameter->name);
    return constant_uniform(ir, type,
                            parameter->low ? constant_at(parameter->low, 0) : (Scalar){0});
}

static const char *value_of(MainPrinter *m, const Parameter *parameter) {
    if (m->values[parameter->id])
        return m->values[parameter->id];
    VitisProject *project = m->project;
    Text inputs = {.arena = m->arena};
    vec_each (input, &parameter->inputs)
        text_printf(&inputs, "%s, ", value_of(m, *input));
    const char *name = m->values[parameter->id] = variable(m, parameter->name, "value");
    cpp_comment(&m->globals, 0, parameter->doc ? parameter->doc : "");
    text_printf(&m->globals, "alignas(16) static %s %s[%" PRId64 "]",
                cpp_element(parameter->type->element), name,
                type_of_parts(project->ir, parameter->type)->count);
    if (parameter->kind != PARAMETER_DERIVED) {
        text_printf(&m->globals, " = ");
        cpp_initialiser(&m->globals, starting_value(m, parameter), 0);
    }
    text_printf(&m->globals, ";\n\n");
    if (parameter->kind == PARAMETER_DERIVED)
        text_printf(&m->setup, "    %s(%s%s);\n",
                    print_derivation(project->export, parameter, &m->globals), text_string(&inputs),
                    name);
    return name;
}

static void print_update(MainPrinter *m, const char *port, const Parameter *parameter) {
    const Type *type = parameter->type;
    VitisSample sample = vitis_sample(m->project, type->element);
    const char *value = value_of(m, parameter);
    if (!type->rank && element_class(type->element) != CLASS_COMPLEX)
        text_printf(&m->setup, "    design.update(design.%s, exact::bitcast<%s>(%s[0]));\n", port,
                    sample.name, value);
    else
        text_printf(&m->setup,
                    "    design.update(design.%s, reinterpret_cast<const %s *>(%s), %" PRId64
                    ");\n",
                    port, sample.name, value, type->count * sample.count);
}

static const char *walk_value(void *context, const Parameter *parameter) {
    MainPrinter *m = context;
    return arena_printf(m->arena, "%s[0]", value_of(m, parameter));
}

static const char *walk_text(MainPrinter *m, const End *end) {
    return walk_of(m->arena, end, 8, (WalkValues){walk_value, m});
}

// The statement that fills `memory` from the buffer's PLIO, file or parameter, or saves it there.
static const char *outer_transfer(MainPrinter *m, const Buffer *buffer, const char *memory) {
    Element part = element_part(buffer->type->element);
    int64_t bytes = type_bytes(buffer->type), size = element_bytes(part);
    if (buffer->kind == BUFFER_PARAMETER)
        return arena_printf(m->arena, "memcpy(%s, %s, %" PRId64 ");", memory,
                            value_of(m, buffer->parameter), bytes);
    const char *gmio = m->project->buffers[buffer->id].gmio;
    if (gmio)
        return arena_printf(m->arena, "design.%s.%s(%s, %" PRId64 ");", gmio,
                            buffer->kind == BUFFER_INPUT ? "aie2gm" : "gm2aie", memory, bytes);
    const char *file = variable(m, buffer->name, "file");
    if (buffer->kind == BUFFER_INPUT)
        text_printf(&m->setup, "    host::input_file<%s> %s(\"%s.txt\");\n", cpp_element(part),
                    file, buffer->name);
    else
        text_printf(&m->setup, "    host::output_file<%s> %s(\"%s.txt\", %d);\n", cpp_element(part),
                    file, buffer->name, vitis_numbers_per_line(m->project, buffer));
    return arena_printf(m->arena, "%s.%s(%s, %" PRId64 ");", file,
                        buffer->kind == BUFFER_INPUT ? "read" : "write", memory, bytes / size);
}

static void print_external_buffer(MainPrinter *m, const Buffer *buffer) {
    const char *name = m->project->buffers[buffer->id].name, *memory = variable(m, name, "memory");
    text_printf(&m->setup,
                "    host::shared_memory %s(%" PRId64 ");\n    design.%s.setAddress(%s.data);\n",
                memory, type_bytes(buffer->type), name, memory);
    const char *transfer = outer_transfer(m, buffer, arena_printf(m->arena, "%s.data", memory));
    for (int i = 0; i < buffer->readers.count; i++)
        text_printf(
            &m->each_iteration,
            "        if (iteration)\n            design.%1$s.wait(design.%1$s.out[%2$d]);\n", name,
            i);
    if (buffer->readers.count)
        text_printf(&m->each_iteration, "        %s\n", transfer);
    for (int i = 0; i < buffer->readers.count; i++)
        text_printf(&m->each_iteration, "        design.%1$s.gm2aie_nb(design.%1$s.out[%2$d]);\n",
                    name, i);
    for (int i = 0; i < buffer->writers.count; i++) {
        text_printf(&m->each_iteration, "        design.%1$s.aie2gm_nb(design.%1$s.in[%2$d]);\n",
                    name, i);
        text_printf(&m->after_iteration, "        design.%1$s.wait(design.%1$s.in[%2$d]);\n", name,
                    i);
    }
    if (buffer->writers.count)
        text_printf(&m->after_iteration, "        %s\n", transfer);
}

static int64_t round_bytes(const End *end) {
    return access_volume(&end->access) * element_bytes(end_element(end));
}

static void print_inlet(MainPrinter *m, const End *end) {
    const char *gmio = pointer_map_get(&m->project->gmios, end);
    const char *name = variable(m, gmio ? gmio : end->buffer->name, "inlet");
    *pointer_map_slot(m->arena, &m->inlets, end) = (void *)name;
    text_printf(
        &m->setup,
        "    host::inlet %s(%s%s, %" PRId64 ", size_t(%" PRId64 ") * ITERATIONS, %" PRId64 ");\n",
        name, gmio ? "&design." : "nullptr", gmio ? gmio : "", round_bytes(end),
        round_bytes(end) * end->buffer->rounds, end->delay * element_bytes(end_element(end)));
    if (gmio && end->delay)
        text_printf(&m->ending, "    %s.finish();\n", name);
}

static void print_read(MainPrinter *m, Text *round, const End *end, const char *memory) {
    const char *gmio = pointer_map_get(&m->project->gmios, end),
               *taken = variable(m, memory, "read");
    text_printf(round, "        const host::bytes %s = %s.read(%" PRId64 ", %s);\n", taken, memory,
                end->access.margin, walk_text(m, end));
    if (gmio) {
        const char *outlet = variable(m, gmio, "outlet");
        text_printf(&m->setup, "    host::outlet %s(design.%s, %" PRId64 ");\n", outlet, gmio,
                    round_bytes(end) * end->buffer->rounds);
        text_printf(round, "        %s.send(%s);\n", outlet, taken);
    }
    vec_each (destination, &end->connection->destinations)
        if (end_is_on_host(m->project, *destination))
            text_printf(round, "        %s.push(%s);\n",
                        (const char *)pointer_map_get(&m->inlets, *destination), taken);
}

static void print_host_buffer(MainPrinter *m, const Buffer *buffer) {
    const char *name = m->project->buffers[buffer->id].name, *memory = variable(m, name, "memory");
    int64_t history = 0;
    vec_each (end, &buffer->readers)
        history = max64(history, (*end)->access.margin);
    text_printf(&m->setup, "    host::buffer %s(%d, %" PRId64 ", %" PRId64 ");\n", memory,
                element_bytes(buffer->type->element), buffer->type->count, history);
    bool is_outer = buffer_is_frame(buffer) || buffer->kind == BUFFER_PARAMETER;
    Text round = {.arena = m->arena};
    text_printf(&round, "        %s.next_round(%s);\n", memory, buffer->persistent ? "true" : "");
    vec_each (end, &buffer->writers)
        text_printf(&round, "        %s.write(%s.take(), %s);\n", memory,
                    (const char *)pointer_map_get(&m->inlets, *end), walk_text(m, *end));
    if (is_outer)
        text_printf(&round, "        %s\n",
                    outer_transfer(m, buffer, arena_printf(m->arena, "%s.data()", memory)));
    vec_each (end, &buffer->readers)
        print_read(m, &round, *end, memory);
    m->passes[buffer->id] = variable(m, name, "round");
    text_printf(&m->setup, "    const auto %s = [&] {\n%s    };\n", m->passes[buffer->id],
                text_string(&round));
}

// The order of the rounds. main() waits for each, so it comes after all of main()'s own rounds that
// it depends on.

static void demand(MainPrinter *m, const End *destination, int64_t elements);

static void demand_firings(MainPrinter *m, const Node *node, int64_t firings) {
    if (firings <= m->firings[node->id])
        return;
    m->firings[node->id] = firings;
    for (int i = 0; i < node->kernel->ports.count; i++) {
        const End *end = node->ends[i];
        if (end && end != end->connection->source)
            demand(m, end,
                   end_has_rate(end) ? ceil_divide(firings, end_port(end)->every) * end_volume(end)
                                     : INT64_MAX);
    }
}

static void demand_rounds(MainPrinter *m, const Buffer *buffer, int64_t rounds) {
    bool is_on_host = m->project->buffers[buffer->id].home == HOME_HOST;
    int64_t *asked = &m->rounds[buffer->id];
    while (*asked < rounds && m->turns.count <= MOST_TURNS) {
        int64_t next = *asked = is_on_host ? *asked + 1 : rounds;
        vec_each (end, &buffer->writers)
            demand(m, *end, next * end_volume(*end));
        if (is_on_host && m->turns.count && vec_last(&m->turns).buffer == buffer)
            vec_last(&m->turns).rounds++;
        else if (is_on_host)
            vec_push(m->arena, &m->turns, (HostTurn){buffer, 1});
    }
}

// A node that has been asked already is not asked again, which ends the walk round a cycle.
static void demand(MainPrinter *m, const End *destination, int64_t elements) {
    const End *source = destination->connection->source;
    elements -= destination->delay;
    if (elements <= 0 || (source->buffer && source->buffer->is_stream) || m->depth > MOST_DEPTH)
        return;
    int64_t count = end_has_rate(source) ? ceil_divide(elements, end_volume(source)) : INT32_MAX;
    m->depth++;
    if (source->buffer)
        demand_rounds(m, source->buffer, min64(count, source->buffer->rounds));
    else
        demand_firings(m, source->node,
                       min64(min64(count, INT32_MAX) * end_port(source)->every,
                             max64(source->node->firings, 1)));
    m->depth--;
}

// Sources go first, as they wait for nothing. Sinks of one round go last, as nothing waits for
// them. The others keep abreast of each other.
static void print_turns(MainPrinter *m) {
    const Graph *graph = m->project->graph;
    int64_t most = 1;
    vec_each (buffer, &graph->buffers) {
        if (m->passes[(*buffer)->id] && !(*buffer)->writers.count)
            demand_rounds(m, *buffer, (*buffer)->rounds);
        else if (m->passes[(*buffer)->id])
            most = max64(most, (*buffer)->rounds);
    }
    for (int64_t step = 1; step <= most && m->turns.count <= MOST_TURNS; step++)
        vec_each (buffer, &graph->buffers)
            if (m->passes[(*buffer)->id] && ((*buffer)->readers.count || (*buffer)->rounds > 1))
                demand_rounds(m, *buffer, (int64_t)((__int128)(*buffer)->rounds * step / most));
    vec_each (buffer, &graph->buffers)
        if (m->passes[(*buffer)->id])
            demand_rounds(m, *buffer, (*buffer)->rounds);
    if (m->turns.count > MOST_TURNS)
        report_error(m->project->ir->diagnostics, vec_last(&m->turns).buffer->span,
                     "main() would turn from one buffer to another more than %d times in an "
                     "iteration; make '%s' larger",
                     MOST_TURNS, vec_last(&m->turns).buffer->name);
    vec_each (turn, &m->turns) {
        if (turn->rounds > 1)
            text_printf(&m->each_iteration,
                        "        for (long turn = 0; turn < %" PRId64 "; turn++)\n    ",
                        turn->rounds);
        text_printf(&m->each_iteration, "        %s();\n", m->passes[turn->buffer->id]);
    }
}

// A word for each firing.
static void print_ticks(MainPrinter *m, const Node *node) {
    const char *gmio = m->project->nodes[node->id].ticks, *outlet = variable(m, gmio, "outlet");
    int64_t bytes = max64(node->firings, 1) * WORD_BYTES;
    text_printf(&m->setup, "    host::outlet %s(design.%s, %" PRId64 ");\n", outlet, gmio, bytes);
    text_printf(&m->each_iteration, "        %s.send(host::bytes(%" PRId64 "));\n", outlet, bytes);
}

void print_main(VitisProject *project, Text *text) {
    Arena *arena = project->ir->arena;
    const Graph *graph = project->graph;
    Text empty = {.arena = arena};
    MainPrinter m = {project,
                     arena,
                     arena_array(arena, const char *, graph->parameters.count),
                     arena_array(arena, const char *, graph->buffers.count),
                     {0},
                     empty,
                     empty,
                     empty,
                     empty,
                     empty,
                     .firings = arena_array(arena, int64_t, graph->nodes.count),
                     .rounds = arena_array(arena, int64_t, graph->buffers.count)};
    vec_each (update, &project->updates)
        print_update(&m, update->member, update->parameter);
    size_t updates = m.setup.length;
    vec_each (node, &graph->nodes)
        if (project->nodes[(*node)->id].ticks)
            print_ticks(&m, *node);
    vec_each (buffer, &graph->buffers)
        vec_each (end, &(*buffer)->writers)
            if (end_is_on_host(project, *end))
                print_inlet(&m, *end);
    vec_each (buffer, &graph->buffers) {
        BufferHome home = project->buffers[(*buffer)->id].home;
        if (home == HOME_EXTERNAL)
            print_external_buffer(&m, *buffer);
        else if (home == HOME_HOST && ((*buffer)->readers.count || (*buffer)->writers.count ||
                                       (*buffer)->kind == BUFFER_OUTPUT))
            print_host_buffer(&m, *buffer);
    }
    print_turns(&m);
    bool has_buffers = m.setup.length > updates, is_phased = project->phase_count > 1;
    if (has_buffers)
        export_shipped_file(project->export, "aiec_host.hpp", "aiec_host.hpp");
    if (has_buffers || project->relays.count)
        export_shipped_file(project->export, "aiec_walk.hpp", "kernels/aiec_walk.hpp");
    text_printf(text,
                "#if defined(__AIESIM__) || defined(__X86SIM__) || defined(__ADF_FRONTEND__)\n\n"
                "#include \"%s.hpp\"\n\n#ifndef ITERATIONS\n#define ITERATIONS 1\n#endif\n\n"
                "%sint main() {\n    design.init();\n%s%s    design.run(%s);\n",
                has_buffers ? "aiec_host" : "kernels/aiec_scalar", text_string(&m.globals),
                is_phased ? "#ifndef AIEC_PHASE // one alone has no data to run on\n" : "",
                text_string(&m.setup), project->runs_freely ? "" : "ITERATIONS");
    if (has_buffers)
        text_printf(
            text, "    for (int iteration = 0; iteration < ITERATIONS; iteration++) {\n%s%s    }\n",
            text_string(&m.each_iteration), text_string(&m.after_iteration));
    text_printf(text, "%s%s    design.end();\n    return 0;\n}\n\n#endif\n", text_string(&m.ending),
                is_phased ? "#endif\n" : "");
}
