#include "backend/export/vitis/vitis_internal.h"

#include <math.h>

VitisSample vitis_sample(const VitisProject *project, Element element) {
    static const VitisSample samples[] = {
        [ELEMENT_BOOL] = {"uint8", 1, true},    [ELEMENT_I8] = {"int8", 1, true},
        [ELEMENT_I16] = {"int16", 1, true},     [ELEMENT_I32] = {"int32", 1, true},
        [ELEMENT_I64] = {"int64", 1, true},     [ELEMENT_U8] = {"uint8", 1, true},
        [ELEMENT_U16] = {"uint16", 1, true},    [ELEMENT_U32] = {"uint32", 1, true},
        [ELEMENT_U64] = {"uint64", 1, true},    [ELEMENT_F16] = {"uint16", 1, false},
        [ELEMENT_BF16] = {"bfloat16", 1, true}, [ELEMENT_F32] = {"float", 1, true},
        [ELEMENT_F64] = {"uint64", 1, false},   [ELEMENT_CI16] = {"cint16", 1, true},
        [ELEMENT_CI32] = {"cint32", 1, true},   [ELEMENT_CI64] = {"int64", 2, true},
        [ELEMENT_CF32] = {"cfloat", 1, true},   [ELEMENT_CF64] = {"uint64", 2, false}};
    bool lacks_bf16 = project->device->core == CORE_AIE1;
    return samples[element == ELEMENT_BF16 && lacks_bf16 ? ELEMENT_F16 : element];
}

const char *vitis_member(VitisProject *project, const char *wanted) {
    return cpp_take_name(project->ir->arena, &project->members, wanted);
}

bool plio_has_floats(const VitisProject *project, const Buffer *port) {
    return port_has_plio(port) && !vitis_sample(project, port->type->element).native;
}

// Floats that stand for halves keep their places in the lines, as far as a PLIO is wide enough.
int vitis_plio_bits(const VitisProject *project, const Buffer *port) {
    int bits = port->link.width_bits ? (int)port->link.width_bits : 32;
    return plio_has_floats(project, port) && !buffer_is_widened(project, port)
               ? (int)min64(2 * (int64_t)bits, 128)
               : (int)max64(bits, INT64_C(8) * element_bytes(port->type->element));
}

int vitis_numbers_per_line(const VitisProject *project, const Buffer *port) {
    bool has_words = plio_has_floats(project, port) || buffer_is_widened(project, port);
    return vitis_plio_bits(project, port) / 8 /
           (has_words ? WORD_BYTES : element_bytes(element_part(port->type->element)));
}

static void name_buffer(VitisProject *project, const Buffer *buffer) {
    VitisBuffer *own = &project->buffers[buffer->id];
    own->name = vitis_member(project, buffer->name);
    if (!port_has_plio(buffer))
        return;
    own->plio = own->name;
    if (own->home != HOME_PLIO && own->home != HOME_RELAYS)
        own->name = vitis_member(project, PROJECT_FORMAT(project, "%s_frame", buffer->name));
    if (own->home >= HOME_EXTERNAL)
        own->gmio = vitis_member(project, PROJECT_FORMAT(project, "%s_frames", buffer->name));
}

static void check_buffer(const VitisProject *project, const Buffer *buffer) {
    Diagnostics *diagnostics = project->ir->diagnostics;
    const VitisBuffer *own = &project->buffers[buffer->id];
    const char *element = element_name(buffer->type->element);
    if (buffer->is_stream && buffer_end_count(buffer) &&
        !vitis_sample(project, buffer->type->element).native && !buffer_is_widened(project, buffer))
        report_error(diagnostics, buffer->span,
                     "a PLIO has no elements of %s; give '%s' frames, or elements of f32", element,
                     buffer->name);
    if (own->home >= HOME_EXTERNAL && own->plio && type_bytes(buffer->type) % WORD_BYTES)
        report_warning(diagnostics, buffer->span,
                       "a GMIO moves words of 4 bytes, so AMD's tools may refuse the %" PRId64
                       " of '%s'",
                       type_bytes(buffer->type), buffer->name);
    if (own->home < HOME_EXTERNAL || !own->obstacle || buffer->kind == BUFFER_EXTERNAL)
        return;
    report_warning(
        diagnostics, buffer->span,
        "'%s' goes through external memory%s, since %s, and no core has the room to keep "
        "it%s",
        buffer->name, own->home == HOME_HOST ? ", where main() walks it" : "", own->obstacle,
        own->plio ? "; with @gmio it would need no PLIO" : "");
}

static void check_size(const VitisProject *project) {
    Diagnostics *diagnostics = project->ir->diagnostics;
    const Graph *graph = project->graph;
    if (project->phase_count > 1)
        report_warning(diagnostics, graph->span,
                       "'%s' fits %s only in %d phases, and a Vitis graph is loaded all at once; "
                       "x86simulator runs them together, and for the part, `make PHASE=1` and so "
                       "on builds each alone",
                       graph->name, project->device->name, project->phase_count);
    if (excess_gmios(project))
        report_warning(diagnostics, graph->span,
                       "the project takes %" PRId64 " more of the channels to external memory than "
                       "%s has, so it may only simulate; use fewer connections to large buffers",
                       excess_gmios(project), project->device->name);
}

static bool runs_freely(const VitisProject *project) {
    bool found = false;
    vec_each (node, &project->graph->nodes)
        found |= !(*node)->kernel->router && !node_keeps_pace(project->graph, *node);
    vec_each (connection, &project->graph->connections)
        vec_each (destination, &(*connection)->destinations)
            found |= needs_free_relay(project, *destination);
    return found;
}

// Data

static void print_number(Text *text, Element element, Scalar number) {
    if (!element_is_float(element))
        text_printf(text, element_class(element) == CLASS_SIGNED ? "%" PRId64 : "%" PRIu64,
                    number.u);
    else
        text_printf(text, "%.*e", element == ELEMENT_F64 ? 16 : 9,
                    isnan(number.f) ? NAN : number.f);
}

// As a PLIO has it: a beat on each line, and TLAST before the one that ends a packet.
static void print_sample(const VitisProject *project, Text *text, const Buffer *port,
                         const PortSample *sample) {
    Element part = element_part(port->type->element);
    int64_t size = element_bytes(part), count = (int64_t)sample->bytes.length / size;
    int64_t per_line = vitis_numbers_per_line(project, port),
            per_item = type_bytes(port->type) / size;
    for (int64_t first = 0, end; first < count; first = end) {
        bool is_last = false;
        for (end = first; end < min64(first + per_line, count) && !is_last; end++)
            is_last = sample->last && (end + 1) % per_item == 0 && sample->last[end / per_item];
        text_printf(text, "%s", is_last ? "TLAST\n" : "");
        for (int64_t i = first; i < end; i++) {
            print_number(text, part, scalar_load(part, sample->bytes.bytes, i));
            text_printf(text, "%c", i + 1 < end ? ' ' : '\n');
        }
    }
}

static void add_data(const VitisProject *project) {
    Export *export = project->export;
    vec_each (buffer, &project->graph->buffers) {
        const Buffer *port = *buffer;
        if (!buffer_is_frame(port) || !export->iterations)
            continue;
        const char *folder = port->kind == BUFFER_INPUT ? "data" : "golden";
        Text *text =
            export_file(export, arena_printf(project->ir->arena, "%s/%s.txt", folder, port->name));
        if (export_sample(export, port->name))
            print_sample(project, text, port, export_sample(export, port->name));
    }
    if (!export->iterations)
        text_printf(export_file(export, "data/README"),
                    "Each input reads PORT.txt here: its elements in C order, as a PLIO's text.\n");
}

static bool has_outputs_of(const Graph *graph, Element element) {
    vec_each (buffer, &graph->buffers)
        if ((*buffer)->kind == BUFFER_OUTPUT && (*buffer)->type->element == element)
            return true;
    return false;
}

static void add_makefile(const VitisProject *project) {
    static const struct {
        const char *device, *part;
    } parts[] = {{"vc1902", "xcvc1902-vsva2197-2MP-e-S"},
                 {"ve2302", "xcve2302-sfva784-1LP-e-S"},
                 {"ve2802", "xcve2802-vsvh1760-2MP-e-S"}};
    Export *export = project->export;
    const char *device = project->device->name, *part = "";
    for (int i = 0; i < COUNT_OF(parts); i++)
        part = strcmp(parts[i].device, device) ? part : parts[i].part;
    export_shipped_file(export, "vitis.mk", "Makefile");
    if (project->ir->diagnostics->error_count)
        return;
    Text *makefile = &vec_last(&export->files)->contents, rules = *makefile;
    *makefile = (Text){.arena = project->ir->arena};
    bool is_coarse =
        has_outputs_of(project->graph, ELEMENT_BF16) || has_outputs_of(project->graph, ELEMENT_F16);
    text_printf(makefile,
                "# Source the settings64.sh of Vitis first, and run `make clean` after you "
                "change a variable.\n\nDEVICE = %s\nPART ?= %s\nITERATIONS ?= %" PRId64 "\n"
                "# Set it to 1 to keep the tiles that aiec chose.\nPLACEMENT ?=\n"
                "# Set it to 1 for the core's own rounding of floats, even where whole numbers "
                "depend on it.\nFAST_FLOATS ?=\n"
                "# How far a float may be off, as a share of the greatest in its output.\n"
                "TOLERANCE ?= %s\n# And an integer, as one may be that a real core rounds from its "
                "floats.\n"
                "INTEGER_TOLERANCE ?= 0\n%s",
                device, part, max64(export->iterations, 1), is_coarse ? "1e-2" : "1e-4",
                project->phase_count > 1
                    ? PROJECT_FORMAT(
                          project, "# Set it, from 1 to %d, to build that phase alone.\nPHASE ?=\n",
                          project->phase_count)
                    : "");
    text_printf(makefile, "%s", text_string(&rules));
    export_shipped_file(export, "check.py", "check.py");
}

static bool is_included_as(const Export *export, const char *name) {
    vec_each (file, &export->files) {
        const char *text = text_string(&(*file)->contents);
        for (const char *at = text; (at = strstr(at, name)); at++)
            if (at > text && strchr("\"<", at[-1]) && strchr("\">", at[strlen(name)]) &&
                !strncmp((*file)->path, "sources/", strlen("sources/")))
                return true;
    }
    return false;
}

// A header that was found through -I gets one of its name beside graph.cpp, so that no tool needs
// to be told of any folder.
static void add_forwarding_headers(Export *export) {
    Arena *arena = export->ir->arena;
    Map paths = {0};
    vec_each (file, &export->files)
        *map_slot(arena, &paths, (*file)->path, strlen((*file)->path)) = *file;
    vec_each (folder, &export->include_folders)
        vec_each (file, &export->carried) {
            size_t length = strlen(*folder);
            if (strncmp(file->path, *folder, length) != 0 || file->path[length] != '/')
                continue;
            const char *name = file->path + length + 1;
            void **slot = map_slot(arena, &paths, name, strlen(name));
            if (*slot || !is_included_as(export, name))
                continue;
            *slot = export_file(export, name);
            text_printf(*slot, "#include \"%s\"\n", file->path);
        }
}

void export_vitis(Export *export) {
    Ir *ir = export->ir;
    const ArrayProgram *program = export->program;
    const Graph *graph = program->graph;
    VitisProject project = {export, ir, program, graph, .device = program->device};
    // The methods of adf::graph, and what graph.cpp declares.
    static const char *const taken[] = {"init", "run",    "wait",   "resume",    "end", "update",
                                        "read", "Design", "design", "iteration", "turn"};
    for (int i = 0; i < COUNT_OF(taken); i++)
        vitis_member(&project, taken[i]);
    cut_phases(&project, false);
    choose_buffer_homes(&project);
    if (project.phase_count < program->phases.count && excess_gmios(&project)) {
        cut_phases(&project, true);
        choose_buffer_homes(&project);
    }
    vec_each (buffer, &graph->buffers)
        name_buffer(&project, *buffer);
    vec_each (buffer, &graph->buffers)
        check_buffer(&project, *buffer);
    check_size(&project);
    project.runs_freely = runs_freely(&project);
    add_kernel_headers(export);
    add_vitis_kernels(&project);
    if (ir->diagnostics->error_count)
        return;
    Text *text = export_file(export, "graph.cpp");
    cpp_comment(text, 0,
                arena_printf(ir->arena, "The graph '%s' of %s, for the %s.", graph->name,
                             export->source_name, program->device->name));
    cpp_comment(text, 0, graph->doc ? graph->doc : "");
    print_graph_class(&project, text);
    print_main(&project, text);
    add_data(&project);
    add_makefile(&project);
    add_forwarding_headers(export);
}
