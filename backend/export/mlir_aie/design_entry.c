// A file for each kernel: the printed function, and the entry that aie.mlir names.
#include "backend/export/mlir_aie/design.h"

#include "backend/export/cpp.h"

#include <string.h>

#define MOVES "aiec_moves"

const char *variable_memref(Arena *arena, const Variable *variable) {
    Element element = variable->type->element;
    const char *name = element_is_float(element)
                           ? element_name(element)
                           : arena_printf(arena, "i%d", 8 * element_bytes(element));
    return arena_printf(arena, "memref<%" PRId64 "x%s>", variable->type->count, name);
}

const NpuEntry *job_entry(const NpuDesign *design, const Job *job) {
    return pointer_map_get(&design->entries, job->node->kernel);
}

// Slots are aligned, so only a margin moves a pointer off that.
static const int *find_misalignment(const NpuDesign *design, const Job *first) {
    const Kernel *kernel = first->node->kernel;
    int count = kernel->function->interface_count, alignment = design->device->alignment;
    int *misalignment = arena_array(design->arena, int, count);
    for (int i = 0; i < count; i++)
        misalignment[i] = (int)(first->bindings[i].offset % alignment);
    vec_each (device, &design->devices)
        vec_each (job, &device->mapping->jobs)
            for (int i = 0; job->node->kernel == kernel && i < count; i++)
                if (job->bindings[i].offset % alignment != misalignment[i])
                    misalignment[i] = -1;
    return misalignment;
}

static NpuEntry *print_entry(NpuDesign *design, const Job *job) {
    Export *export = design->export;
    Arena *arena = design->arena;
    const Kernel *kernel = job->node->kernel;
    NpuEntry *entry = arena_new(arena, NpuEntry);
    entry->printed = print_kernel(export, &(KernelRequest){kernel, kernel->function,
                                                           constant_parameters(export, kernel),
                                                           find_misalignment(design, job)});
    const PrintedKernel *printed = &entry->printed;
    Text declared = {.arena = arena}, passed = declared, type = declared;
    vec_each (argument, &printed->arguments) {
        const char *comma = argument == printed->arguments.items ? "" : ", ";
        bool is_phase = argument->kind == ARGUMENT_PHASE;
        text_printf(&declared, "%s%s %s%s", comma, is_phase ? "int32_t" : argument->element,
                    is_phase ? "" : "*", argument->name);
        text_printf(&passed, "%s%s%s", comma, argument->kind == ARGUMENT_VALUE ? "*" : "",
                    argument->name);
        text_printf(&type, "%s%s", comma,
                    is_phase ? "i32" : variable_memref(arena, argument->variable));
    }
    entry->symbol = arena_printf(arena, "aiec_fire_%s", printed->name);
    entry->type = text_string(&type);
    text_printf(export_file(export, arena_printf(arena, "kernels/%s.cc", printed->name)),
                "%s\nextern \"C\" void %s(%s) {\n    aiec_kernels::%s(%s);\n}\n", printed->source,
                entry->symbol, text_string(&declared), printed->name, text_string(&passed));
    vec_push(arena, &design->objects, printed->name);
    return entry;
}

void print_entries(NpuDesign *design) {
    cpp_take_name(design->arena, &design->export->names, MOVES);
    add_kernel_headers(design->export);
    vec_each (device, &design->devices)
        vec_each (job, &device->mapping->jobs)
            if (!job_entry(design, job))
                *pointer_map_slot(design->arena, &design->entries, job->node->kernel) =
                    print_entry(design, job);
}

static bool is_new(Arena *arena, Map *known, const char *symbol) {
    void **slot = map_slot(arena, known, symbol, strlen(symbol));
    bool was_known = *slot;
    *slot = known;
    return !was_known;
}

static const char *declare(Arena *arena, NpuDevice *device, const char *symbol, const char *type,
                           const char *object) {
    if (is_new(arena, &device->declared, symbol))
        text_printf(&device->functions,
                    "    func.func private @%s(%s) attributes {link_with = \"build/%s.o\"}\n",
                    symbol, type, object);
    return symbol;
}

const char *declare_entry(const NpuDesign *design, NpuDevice *device, const NpuEntry *entry) {
    return declare(design->arena, device, entry->symbol, entry->type, entry->printed.name);
}

// mlir-aie's own operations on a stream can't stand in a loop.
const char *declare_move(NpuDesign *design, NpuDevice *device, NpuMove move, int64_t bytes) {
    static const struct {
        const char *name, *parameters, *statement;
    } moves[] = {
        [MOVE_MARGIN] = {"margin", "char *to, const char *from", "memmove(to, from, bytes);"},
        [MOVE_TO_STREAM] = {"put", "const int *words",
                            "for (int i = 0; i < bytes / 4; i++)\n        put_ms(words[i]);"},
        [MOVE_FROM_STREAM] =
            {"get", "int *words",
             "for (int i = 0; i < bytes / 4; i++)\n        words[i] = get_ss_int();"},
        [MOVE_TO_PACKET] = {"put_packet", "const int *words, int header",
                            "put_ms(header);\n    for (int i = 0; i < bytes / 4; i++)\n"
                            "        put_ms(words[i], i == bytes / 4 - 1);"},
    };
    Arena *arena = design->arena;
    const char *symbol = arena_printf(arena, "aiec_%s_%" PRId64, moves[move].name, bytes);
    const char *type = arena_printf(arena, "memref<%" PRId64 "xi8>", bytes);
    if (is_new(arena, &design->defined, symbol))
        text_printf(&design->moves,
                    "\nextern \"C\" void %s(%s) {\n    const int bytes = %" PRId64 ";\n    %s\n}\n",
                    symbol, moves[move].parameters, bytes, moves[move].statement);
    if (move == MOVE_MARGIN || move == MOVE_TO_PACKET)
        type = arena_printf(arena, "%s, %s", type, move == MOVE_MARGIN ? type : "i32");
    return declare(arena, device, symbol, type, MOVES);
}

void print_moves(NpuDesign *design) {
    if (!design->moves.length)
        return;
    text_printf(export_file(design->export, "kernels/" MOVES ".cc"),
                "// What cores move between their kernels' firings.\n#include <string.h>\n%s",
                text_string(&design->moves));
    vec_push(design->arena, &design->objects, MOVES);
}
