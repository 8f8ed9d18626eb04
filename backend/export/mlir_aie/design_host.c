// The tables that the shipped host program runs (see files/npu/design.hpp), and its data files.
#include "backend/export/mlir_aie/design.h"

#include "backend/array/task_cursor.h"
#include "backend/export/cpp.h"
#include "support/integer.h"

#include <string.h>

typedef struct {
    NpuDesign *design;
    Export *export;
    Arena *arena;
    Text *text, *values;
    Text functions;                    // that derive parameters
    VEC(const Parameter *) parameters; // those that the host knows, each after its inputs
    int *numbers;                      // for each of the graph's: 1 more than its place there
} HostPrinter;

static int parameter_number(HostPrinter *p, const Parameter *parameter) {
    if (!p->numbers[parameter->id]) {
        vec_each (input, &parameter->inputs)
            parameter_number(p, *input);
        vec_push(p->arena, &p->parameters, parameter);
        p->numbers[parameter->id] = p->parameters.count;
    }
    return p->numbers[parameter->id] - 1;
}

// NumPy has no bf16, and no complex integers.
static const char *numpy_type(Arena *arena, Element element) {
    bool is_complex = element == ELEMENT_CF32 || element == ELEMENT_CF64;
    element = is_complex ? element : element == ELEMENT_BF16 ? ELEMENT_U16 : element_part(element);
    int bytes = element_bytes(element);
    return arena_printf(arena, "%c%c%d", bytes > 1 ? '<' : '|', "biufc"[element_class(element)],
                        bytes);
}

static const char *dims_list(Ir *ir, const Type *type) {
    if (type->element != ELEMENT_CF32 && type->element != ELEMENT_CF64)
        type = type_of_parts(ir, type);
    Text text = {.arena = ir->arena};
    for (int i = 0; i < type->rank; i++)
        text_printf(&text, "%s%" PRId64, i ? ", " : "", type->dims[i]);
    return text_string(&text);
}

static const char *array_text(const HostPrinter *p, const char *name, const Type *type) {
    return arena_printf(
        p->arena, "{%s, Element::%s, \"%s\", {%s}, %" PRId64 "}", cpp_quoted(p->arena, name),
        type->element == ELEMENT_BOOL ? "boolean" : element_name(element_part(type->element)),
        numpy_type(p->arena, type->element), dims_list(p->export->ir, type), type_bytes(type));
}

static const char *address_text(const HostPrinter *p, NpuAddress address, int64_t offset) {
    return arena_printf(p->arena, "{%s, %" PRId64 "}", npu_argument_names[address.argument],
                        address.offset + offset);
}

// Copies

static const char *run_text(const HostPrinter *p, NpuAddress address, int64_t offset,
                            int64_t bytes) {
    return arena_printf(p->arena, "{%s, {{%" PRId64 ", 1}}}", address_text(p, address, offset),
                        bytes);
}

// `from` is empty for zeros.
static void print_move(const HostPrinter *p, const char *when, const char *from, const char *to,
                       int64_t bytes) {
    text_printf(p->text, "    phase.%s.push_back({{%s}, {{%s}}, {%" PRId64 "}});\n", when, from, to,
                bytes);
}

static void print_walk(HostPrinter *p, const Pattern *walk, const char *start, Text *text) {
    static const char *const pads[] = {"none", "zero", "edge", "drop"};
    text_printf(text, "\n        {%s, {", start);
    for (int i = 0; i < walk->loop_count; i++) {
        text_printf(text, "{%" PRId64 ", %" PRId64 ", {", walk->loops[i].count,
                    walk->loops[i].stride);
        for (int b = 0; b < walk->bound_count; b++)
            text_printf(text, "%s%" PRId64, b ? ", " : "", walk->loops[i].steps[b]);
        text_printf(text, "}}, ");
    }
    text_printf(text, "}, Pad::%s, {", pads[walk->pad]);
    for (const Bound *bound = walk->bounds; bound < walk->bounds + walk->bound_count; bound++)
        text_printf(text, "{%" PRId64 ", %" PRId64 ", %" PRId64 ", {%d, %" PRId64 "}}, ",
                    bound->start, bound->limit, bound->stride,
                    bound->shift ? parameter_number(p, bound->shift->by) : -1,
                    bound->shift ? bound->shift->scale : 0);
    text_printf(text, "}, {");
    for (int i = 0; walk->shifts && i < walk->shifts->count; i++)
        text_printf(text, "{%d, %" PRId64 "}, ", parameter_number(p, walk->shifts->items[i].by),
                    walk->shifts->items[i].bytes);
    text_printf(text, "}},");
}

// Each use of each descriptor of one of the CPU's channels, in one iteration.
static const char *walks_text(HostPrinter *p, const NpuDevice *device, const Channel *channel) {
    Text text = {.arena = p->arena};
    for (TaskCursor cursor = task_cursor(p->arena, channel); cursor.bytes < channel->bytes;
         task_cursor_advance(&cursor, p->design->device)) {
        const Task *task = cursor.task;
        for (int64_t trip = 0; task->kind == TASK_CHAIN && trip < task->count; trip++) {
            for (int at = task->first; at >= 0; at = channel->descriptors.items[at].next) {
                const Descriptor *descriptor = &channel->descriptors.items[at];
                const Storage *storage = descriptor->storage;
                bool moves = storage->kind != STORAGE_ZEROS && storage->kind != STORAGE_SINK;
                int64_t offset = descriptor->slot * storage->pitch + descriptor->walk.offset +
                                 trip % descriptor->iterations * descriptor->iteration_stride +
                                 (moves ? cursor.shift_bytes : 0);
                print_walk(p, &descriptor->walk,
                           address_text(p, device->storage[storage->id].external, offset), &text);
            }
        }
    }
    return arena_printf(p->arena, "{%s}", text_string(&text));
}

static const char *extent_text(HostPrinter *p, const Channel *channel) {
    const Length *length = channel->length;
    if (!length)
        return arena_printf(p->arena, "{%" PRId64 "}", channel->bytes);
    return arena_printf(p->arena, "{%" PRId64 ", %d, %" PRId64 "}",
                        channel->bytes / length_parts(length), parameter_number(p, length->turns),
                        length->step);
}

static void print_copy(HostPrinter *p, const NpuDevice *device, const Flow *flow,
                       const char *when) {
    cpp_comment(p->text, 4, flow->name);
    text_printf(p->text, "    phase.%s.push_back({%s, {", when,
                walks_text(p, device, flow->source));
    vec_each (destination, &flow->destinations)
        text_printf(p->text, "%s, ", walks_text(p, device, *destination));
    text_printf(p->text, "}, %s%s});\n", extent_text(p, flow->source),
                flow_is_prepared(flow) ? ", true" : "");
}

// External memory starts as zeros, so this is only what must be done again.
static void print_storage(HostPrinter *p, const NpuDevice *device, const Storage *storage) {
    NpuAddress address = device->storage[storage->id].external;
    bool is_zeroed =
        storage->zeroed && storage->kind == STORAGE_FRAME && storage->buffer->kind != BUFFER_INPUT;
    for (int64_t slot = 0; slot < storage->slots; slot++) {
        int64_t start = slot * storage->pitch, bytes = storage->bytes;
        if (storage->kind == STORAGE_PARAMETER) {
            text_printf(p->text, "    design.placed.push_back({%d, %s});\n",
                        parameter_number(p, storage->parameter), address_text(p, address, start));
        } else if (is_zeroed || storage->cleared) {
            bool keeps_margin = !is_zeroed && buffer_has_margin(storage->buffer);
            int64_t cleared = keeps_margin ? type_bytes(storage->buffer->type) : bytes;
            print_move(p, "before", "", run_text(p, address, start + bytes - cleared, cleared),
                       cleared);
        }
    }
}

// The list always begins at the start of a ring. So a ring that an iteration leaves elsewhere is
// turned, which also does all that a phase carries in external memory.
static void print_turn(const HostPrinter *p, const NpuDevice *device, const Storage *storage) {
    int64_t bytes = storage->slots * storage->pitch, at = 0;
    if (storage->kind == STORAGE_DELAY && storage->end->delay) {
        const Connection *connection = storage->end->connection;
        bytes = storage->bytes;
        at = connection->volume * element_bytes(connection->element) % bytes;
    } else if (storage->kind == STORAGE_BUFFER && storage->buffer && !storage->restarts) {
        at = storage->buffer->rounds % storage->slots * storage->pitch;
    }
    NpuAddress address = device->storage[storage->id].external;
    if (at)
        print_move(p, "after",
                   arena_printf(p->arena, "%s, %s", run_text(p, address, at, bytes - at),
                                run_text(p, address, 0, at)),
                   run_text(p, address, 0, bytes), bytes);
}

static void print_edits(HostPrinter *p, const NpuDevice *device) {
    vec_each (each, &device->written) {
        const Storage *storage = *each;
        text_printf(p->text, "    phase.written.push_back({%d, {%d, %d, %" PRId64 "}});\n",
                    parameter_number(p, storage->parameter), storage->tile.column,
                    storage->tile.row, device->storage[storage->id].addresses[0]);
    }
    vec_each (carry, &device->carries) {
        const Storage *storage = carry->storage;
        text_printf(
            p->text, "    phase.restored.push_back({%s, %" PRId64 ", {%d, %d, %" PRId64 "}});\n",
            address_text(p, carry->kept, 0), carry->bytes, storage->tile.column, storage->tile.row,
            device->storage[storage->id].addresses[0] + carry->restored_at);
    }
    vec_each (job, &device->mapping->jobs) {
        const Lock *lock = job->gate.host_acquire.lock;
        if (lock)
            text_printf(p->text, "    phase.polled.push_back({%d, %d, %d});\n", lock->tile.column,
                        lock->tile.row, lock->number);
    }
    if (device->must_stay_loaded)
        text_printf(p->text, "    phase.must_stay_loaded = true;\n");
    vec_each (each, &device->shifts)
        text_printf(p->text,
                    "    phase.shifts.push_back({%" PRId64 ", {%d, %" PRId64 "}, %" PRId64 "});\n",
                    each->write, parameter_number(p, each->shift->by), each->shift->bytes,
                    each->written_bytes);
    vec_each (cut, &device->cuts)
        text_printf(
            p->text,
            "    phase.cuts.push_back({%" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %" PRId64 "});\n",
            cut->push, cut->wait, cut->write, extent_text(p, cut->channel), cut->bytes_before);
}

static void print_phase(HostPrinter *p, const NpuDevice *device) {
    text_printf(p->text,
                "static void add_%s(Design &design) {\n"
                "    Phase phase = {\"%s\", %" PRId64 ", %" PRId64 "};\n",
                device->name, device->name, device->writes, device->pushes);
    vec_each (storage, &device->mapping->storage)
        if (tile_is_host((*storage)->tile) && (*storage)->kind != STORAGE_STREAM)
            print_storage(p, device, *storage);
    const char *when = "before";
    vec_each (step, &device->mapping->host) {
        when = step->kind == HOST_PUSH ? "after" : when;
        if (step->kind == HOST_COPY)
            print_copy(p, device, step->flow, when);
    }
    vec_each (storage, &device->mapping->storage)
        if (tile_is_host((*storage)->tile))
            print_turn(p, device, *storage);
    print_edits(p, device);
    text_printf(p->text, "    design.phases.push_back(phase);\n}\n\n");
}

// Parameters and ports

// Gives its place in data/values.bin, or -1 for NULL.
static int64_t add_value(const HostPrinter *p, const Constant *value) {
    if (!value)
        return -1;
    int64_t at = (int64_t)p->values->length;
    size_t bytes = (size_t)type_bytes(value->type);
    void *contents = value->uniform ? arena_alloc(p->arena, bytes) : NULL;
    if (contents)
        constant_write(value, contents);
    text_append(p->values, contents ? contents : value->data, bytes);
    return at;
}

static void print_parameter(HostPrinter *p, const Parameter *parameter) {
    bool is_derived = parameter->kind == PARAMETER_DERIVED;
    text_printf(p->text, "    design.parameters.push_back({%s, %s",
                array_text(p, parameter->name, parameter->type),
                parameter->kind == PARAMETER_EXPOSED ? "true" : "false");
    const Constant *values[] = {is_derived ? NULL : parameter->value, parameter->low,
                                parameter->high};
    for (int i = 0; i < COUNT_OF(values); i++)
        text_printf(p->text, ", %" PRId64, add_value(p, values[i]));
    if (is_derived) {
        Text inputs = {.arena = p->arena}, passed = inputs;
        for (int i = 0; i < parameter->inputs.count; i++) {
            const Parameter *input = parameter->inputs.items[i];
            text_printf(&inputs, "%s%d", i ? ", " : "", parameter_number(p, input));
            text_printf(&passed, "(const %s *)in[%d], ",
                        cpp_element(element_part(input->type->element)), i);
        }
        text_printf(p->text,
                    ", {%s},\n        [](const void *const *in, void *out) { %s(%s(%s *)out); }",
                    text_string(&inputs), print_derivation(p->export, parameter, &p->functions),
                    text_string(&passed), cpp_element(element_part(parameter->type->element)));
    }
    text_printf(p->text, "});\n");
}

static void print_design(HostPrinter *p) {
    const Graph *graph = p->export->program->graph;
    text_printf(p->text, "Design npu::make_design() {\n    Design design;\n");
    vec_each (buffer, &graph->buffers)
        if (buffer_is_frame(*buffer))
            text_printf(p->text, "    design.ports.push_back({%s, %s});\n",
                        array_text(p, (*buffer)->name, (*buffer)->type),
                        address_text(p, port_address(p->design, *buffer), 0));
    for (NpuArgument i = 0; i < NPU_ARGUMENTS; i++)
        text_printf(p->text, "    design.bytes[%s] = %" PRId64 ";\n", npu_argument_names[i],
                    max64(p->design->argument_bytes[i], NPU_WORD));
    vec_each (limit, &graph->limits)
        text_printf(p->text, "    design.limits.push_back({%d, %s, %s, %" PRId64 ", %s});\n",
                    parameter_number(p, limit->parameter),
                    cpp_scalar(p->arena, ELEMENT_I64, (Scalar){.i = limit->low}),
                    cpp_scalar(p->arena, ELEMENT_I64, (Scalar){.i = limit->high}), limit->multiple,
                    cpp_quoted(p->arena, limit->rule));
    vec_each (parameter, &p->parameters)
        print_parameter(p, *parameter);
    vec_each (device, &p->design->devices)
        text_printf(p->text, "    add_%s(design);\n", device->name);
    text_printf(p->text, "    return design;\n}\n");
}

// Writes a sample as FOLDER/NAME.npy, and gives the host program's argument for it.
static const char *add_sample(const HostPrinter *p, const char *folder, const char *name,
                              const Type *type) {
    enum { MAGIC_BYTES = 10, HEADER_ALIGNMENT = 64 };
    const PortSample *sample = export_sample(p->export, name);
    if (!sample)
        return "";
    int64_t frames = (int64_t)sample->bytes.length / type_bytes(type);
    const char *header = arena_printf(
        p->arena, "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRId64 ", %s), }",
        numpy_type(p->arena, type->element), frames, dims_list(p->export->ir, type));
    int length =
        (int)round_up((int64_t)strlen(header) + MAGIC_BYTES + 1, HEADER_ALIGNMENT) - MAGIC_BYTES;
    const char *path = arena_printf(p->arena, "%s/%s.npy", folder, name);
    Text *file = export_file(p->export, path);
    const uint8_t magic[MAGIC_BYTES] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)length, (uint8_t)(length >> 8)};
    text_append(file, magic, sizeof magic);
    text_printf(file, "%-*s\n", length - 1, header);
    text_append(file, sample->bytes.bytes, (size_t)(frames * type_bytes(type)));
    return arena_printf(p->arena, " %s%s=%s", strcmp(folder, "golden") ? "" : "--expect ", name,
                        path);
}

static const char *add_samples(const HostPrinter *p) {
    const Graph *graph = p->export->program->graph;
    Text arguments = {.arena = p->arena};
    text_printf(&arguments, "--iterations %" PRId64, p->export->iterations);
    vec_each (parameter, &graph->parameters)
        if ((*parameter)->kind == PARAMETER_EXPOSED)
            text_printf(&arguments, "%s",
                        add_sample(p, "data", (*parameter)->name, (*parameter)->type));
    vec_each (buffer, &graph->buffers)
        if (buffer_is_frame(*buffer))
            text_printf(&arguments, "%s",
                        add_sample(p, (*buffer)->kind == BUFFER_INPUT ? "data" : "golden",
                                   (*buffer)->name, (*buffer)->type));
    return text_string(&arguments);
}

const char *print_host(NpuDesign *design) {
    static const char *const shipped[] = {"design.hpp", "list.hpp", "main.cpp", "npy.hpp",
                                          "run.hpp"};
    Export *export = design->export;
    Arena *arena = design->arena;
    const Graph *graph = export->program->graph;
    for (int i = 0; i < COUNT_OF(shipped); i++)
        export_shipped_file(export, arena_printf(arena, "npu/%s", shipped[i]),
                            arena_printf(arena, "host/%s", shipped[i]));
    Text tables = {.arena = arena};
    HostPrinter p = {design,
                     export,
                     arena,
                     &tables,
                     export_file(export, "data/values.bin"),
                     {.arena = arena},
                     .numbers = arena_array(arena, int, graph->parameters.count)};
    vec_each (parameter, &graph->parameters)
        if ((*parameter)->kind == PARAMETER_EXPOSED)
            parameter_number(&p, *parameter);
    vec_each (device, &design->devices)
        print_phase(&p, device);
    print_design(&p);
    text_printf(export_file(export, "host/design.cpp"),
                "// What the host does for aie.mlir. The two files change together.\n"
                "#include \"design.hpp\"\n\n%s%susing namespace npu;\n\n%s",
                p.functions.length ? "#include \"../kernels/aiec_scalar.hpp\"\n\n" : "",
                text_string(&p.functions), text_string(&tables));
    return export->iterations ? add_samples(&p) : "";
}
