#include "driver/export.h"

#include "backend/export/mlir_aie/mlir_aie.h"
#include "backend/export/vitis/vitis.h"
#include "driver/compile.h"
#include "driver/toolchain.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    void (*export)(Export *);
    FitPenalty *penalty;
    bool is_for_versal;
    const char *usual_device, *devices;
} targets[] = {
    {"vitis", export_vitis, vitis_detours, true, "ve2802", "vc1902, ve2302 or ve2802"},
    {"mlir-aie", export_mlir_aie, NULL, false, "npu1", "npu1 or npu2"},
};

static int find_target(const char *name) {
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(name, targets[i].name))
            return i;
    return -1;
}

FitPenalty *export_penalty(const Options *options) {
    return options->command == COMMAND_EXPORT ? targets[find_target(options->export_target)].penalty
                                              : NULL;
}

const Device *export_device(const Compilation *compilation, const char *name, Span span) {
    Ir *ir = compilation->ir;
    const char *to = compilation->options->export_target;
    int target = find_target(to);
    if (target < 0) {
        report_error(ir->diagnostics, (Span){0}, "--to takes vitis or mlir-aie, not '%s'", to);
        return NULL;
    }
    const Device *device = check_device(ir, name, span);
    if (device && device->boundless)
        return device_find(targets[target].usual_device);
    if (!device || (device->plio_columns != 0) == targets[target].is_for_versal)
        return device;
    report_error(ir->diagnostics, compilation->options->device ? (Span){0} : span,
                 "--to %s is not for %s; give --device %s, or use --to %s", to, device->name,
                 targets[target].devices, device->plio_columns ? "vitis" : "mlir-aie");
    return NULL;
}

// Samples

static void take_sample(Export *export, Toolchain *toolchain, const char *name) {
    Arena *arena = export->ir->arena;
    PortSample sample = {name, .bytes = {.arena = arena}};
    Text last = {.arena = arena};
    const char *bytes_path = toolchain_path(toolchain, arena_printf(arena, "%s.bin", name));
    const char *last_path = toolchain_path(toolchain, arena_printf(arena, "%s.last", name));
    if (!access(last_path, F_OK) && read_file(export->ir, last_path, &last))
        sample.last = (const bool *)last.bytes;
    if (!access(bytes_path, F_OK) && read_file(export->ir, bytes_path, &sample.bytes))
        vec_push(arena, &export->samples, sample);
}

static bool run_for_samples(Export *export, Toolchain *toolchain, const Compilation *built) {
    Ir *ir = export->ir;
    const char *app = toolchain_write(toolchain, "app", &built->result), *said;
    if (!app)
        return false;
    chmod(app, S_IRWXU);
    Words command = {0};
    words_add(ir->arena, &command, "env",
              arena_printf(ir->arena, "AIEC_RECORD_DIR=%s", toolchain->folder), app);
    vec_each (word, &built->options->app_arguments)
        vec_push(ir->arena, &command, *word);
    ToolResult result = toolchain_run(toolchain, &command, &said);
    const Graph *graph = export->program->graph;
    vec_each (buffer, &graph->buffers)
        if (buffer_is_frame(*buffer))
            take_sample(export, toolchain, (*buffer)->name);
    vec_each (parameter, &graph->parameters)
        if ((*parameter)->kind == PARAMETER_EXPOSED)
            take_sample(export, toolchain, (*parameter)->name);
    const char *count_path = toolchain_path(toolchain, "iterations");
    if (result == TOOL_FAILED)
        report_error(ir->diagnostics, (Span){0}, "the run that makes the golden data failed%s%s",
                     *said ? ":" : "", said);
    Text count = {.arena = ir->arena};
    if (result == TOOL_DONE && !access(count_path, F_OK) && read_file(ir, count_path, &count))
        memcpy(&export->iterations, count.bytes, sizeof export->iterations);
    return !ir->diagnostics->error_count;
}

// Builds the app, as `aiec run` would, and runs it on the words that are not the compiler's.
static bool take_samples(Export *export, const Compilation *compilation) {
    Ir *ir = export->ir;
    Options options = *compilation->options;
    options.command = COMMAND_RUN;
    options.device = export->program->device->name;
    options.level = 2;
    Compilation built = {.options = &options, .ir = ir};
    Toolchain toolchain;
    if (compile(&built) != STATUS_DONE || !toolchain_open(&toolchain, ir, built.cpu.architecture))
        return false;
    bool taken = run_for_samples(export, &toolchain, &built);
    toolchain_close(&toolchain);
    return taken;
}

// The files of kernels in C and C++

static bool lies_in(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

// Not the program, its data, or a header that AMD's tools have too.
static bool is_users_code(const Compilation *compilation, const char *path) {
    Arena *arena = compilation->ir->arena;
    const Sources *sources = compilation->ir->diagnostics->sources;
    vec_each (data, &sources->data_files)
        if (!strcmp(*data, path))
            return false;
    const char *identity = file_identity(arena, path), *dot = strrchr(path, '.');
    const char *ours = file_identity(arena, arena_printf(arena, "%s/include", compilation->home));
    return strcmp(path, compilation->options->source) && !(dot && !strcasecmp(dot, ".adf")) &&
           !lies_in(identity, ours) && !lies_in(identity, "/usr/include") &&
           !lies_in(identity, "/usr/lib");
}

// As an #include finds it: a link keeps its own name.
static const char *place_of(Arena *arena, const char *path) {
    const char *name = basename(path);
    return arena_printf(
        arena, "%s/%s",
        file_identity(arena, arena_printf(arena, "%.*s.", (int)(name - path), path)), name);
}

// Cuts `root` back until it holds the file or the folder.
static char *widen_root(Arena *arena, char *root, const char *path) {
    root = root ? root : arena_printf(arena, "%s", path);
    while (!lies_in(path, root))
        *strrchr(root, '/') = 0;
    return root;
}

// They go below sources/, and keep their places below the deepest folder that holds them all, and
// each -I folder that has one.
static void carry_files(Export *export, const Compilation *compilation) {
    Arena *arena = export->ir->arena;
    Map seen = {0};
    char *root = NULL;
    vec_each (input, &compilation->inputs) {
        const char *place = place_of(arena, *input);
        void **slot = map_slot(arena, &seen, place, strlen(place));
        if (*slot || !is_users_code(compilation, *input))
            continue;
        *slot = export;
        vec_push(arena, &export->carried, (CarriedFile){file_identity(arena, *input), place});
        root = widen_root(arena, root,
                          arena_printf(arena, "%.*s", (int)(basename(place) - place - 1), place));
    }
    vec_each (given, &compilation->options->frontend.include_folders) {
        const char *folder = file_identity(arena, *given);
        bool is_used = false;
        vec_each (file, &export->carried)
            is_used |= lies_in(file->path, folder);
        if (is_used) {
            root = widen_root(arena, root, folder);
            vec_push(arena, &export->include_folders, folder);
        }
    }
    if (!root)
        return;
    vec_each (folder, &export->include_folders)
        *folder = arena_printf(arena, "sources%s", *folder + strlen(root));
    vec_each (file, &export->carried) {
        if (strpbrk(file->path + strlen(root), "\"\\\r\n"))
            report_error(export->ir->diagnostics, (Span){0},
                         "no #include can name '%s'; give it a path with no quote, backslash or "
                         "line break",
                         file->path);
        file->path = arena_printf(arena, "sources%s", file->path + strlen(root));
        read_file(export->ir, file->identity, export_file(export, file->path));
    }
}

Status export_program(Compilation *compilation, const ArrayProgram *program) {
    const Options *options = compilation->options;
    Ir *ir = compilation->ir;
    Export export = {ir, program, basename(options->source),
                     arena_printf(ir->arena, "%s/export", compilation->home),
                     .scalar = !options->level};
    carry_files(&export, compilation);
    if (options->app_arguments.count && !take_samples(&export, compilation))
        return STATUS_BAD_PROGRAM;
    targets[find_target(options->export_target)].export(&export);
    return ir->diagnostics->error_count ? STATUS_BAD_PROGRAM
                                        : export_folder_write(&export, options->output);
}
