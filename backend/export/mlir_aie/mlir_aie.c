#include "backend/export/mlir_aie/mlir_aie.h"

#include "backend/array/map/map.h"
#include "backend/array/verify/verify.h"
#include "backend/export/mlir_aie/design.h"

#include <string.h>

// The compiler lists the files that it read for Make, and has no escape for these.
static void check_path(const Export *export, const char *path) {
    const char *at = strpbrk(path, "\n\r\t\\;:|%=");
    if (at)
        report_error(export->ir->diagnostics, (Span){0},
                     "a Makefile can't name '%s', which has a '%c'; rename it",
                     path + strlen("sources/"), *at);
}

// For Make, and then in single quotes for the shell.
static void print_folder(const Export *export, Text *text, const char *folder) {
    check_path(export, folder);
    text_printf(text, " -I'");
    for (const char *at = folder; *at; at++)
        text_printf(text, "%s%c",
                    *at == '\''  ? "'\\'"
                    : *at == '$' ? "$"
                    : *at == '#' ? "\\"
                                 : "",
                    *at);
    text_printf(text, "'");
}

static void print_makefile(const NpuDesign *design, const char *check) {
    Export *export = design->export;
    vec_each (file, &export->carried)
        check_path(export, file->path);
    Text *text = export_file(export, "Makefile");
    text_printf(text,
                "# `make` builds the design and its host program, and `make check` tries them "
                "on the NPU.\n");
    text_printf(text,
                "TARGET = %s\nDEVICES =", design->device->core == CORE_AIE2P ? "aie2p" : "aie2");
    vec_each (device, &design->devices)
        text_printf(text, " %s", device->name);
    text_printf(text, "\nKERNELS =");
    vec_each (object, &design->objects)
        text_printf(text, " %s", *object);
    text_printf(text, "\nINCLUDES =");
    vec_each (folder, &export->include_folders)
        print_folder(export, text, *folder);
    text_printf(text,
                "\nCHECK = %s\n# How far a float may be off, as a share of its output's greatest.\n"
                "TOLERANCE ?= %s\n# And an integer, as one may be that a real core rounds from its "
                "floats.\n"
                "INTEGER_TOLERANCE ?= 0\n\ninclude rules.mk\n",
                check, export->scalar ? "0" : "1e-3");
    export_shipped_file(export, "npu/rules.mk", "rules.mk");
}

// Prints the kernels, and lays out the tiles round them.
static NpuDesign begin_design(Export *export) {
    const ArrayProgram *program = export->program;
    Arena *arena = export->ir->arena;
    NpuDesign design = {export, arena, program->device, .moves = {.arena = arena}};
    vec_each (phase, &program->phases) {
        int number = design.devices.count + 1;
        const char *name =
            program_is_phased(program) ? arena_printf(arena, "phase%d", number) : "main";
        vec_push(arena, &design.devices,
                 (NpuDevice){phase, phase->mapping, name, .functions = {.arena = arena}});
        refuse_for_npu(&design, phase);
    }
    if (export->ir->diagnostics->error_count)
        return design;
    print_entries(&design);
    vec_each (device, &design.devices)
        place_in_tiles(&design, device);
    return design;
}

// A printed kernel may take more than the mapper guessed. False if none does that had not before.
static bool add_rooms(const NpuDesign *design, Map *rooms) {
    size_t known = rooms->count;
    vec_each (job, &design->cramped) {
        int64_t bytes = job_room(design, *job);
        *pointer_map_slot(design->arena, rooms, (*job)->node->kernel) =
            arena_copy(design->arena, &bytes, sizeof bytes);
    }
    return rooms->count > known;
}

static const ArrayProgram *map_again(const Export *export, const Map *rooms) {
    const ArrayProgram *program =
        map_for_export(export->ir, export->program->graph, export->program->device, rooms);
    return program && !verify_program(export->ir, program) ? program : NULL;
}

static bool strands_history(NpuDesign *design) {
    vec_each (phase, &design->export->program->phases)
        vec_each (carry, &phase->carries)
            if (!carry_holder(phase->mapping, carry) &&
                carry_matters(design, phase->mapping, carry))
                return true;
    return false;
}

static void report_windows(Ir *ir, const End *port, PortKind kind, bool fits) {
    (fits ? report_note : report_error)(
        ir->diagnostics, port->span,
        "a core's own port can't serve '%s', so the export makes windows of all %s%s",
        end_name(ir, port), kind == PORT_CASCADE ? "cascades" : "streams",
        fits ? "" : ", and those don't fit; declare them so, and `aiec check` says why");
}

// Changes the export's program until it has what the printed design needs, or can't be made to. The
// attempts are not heard, and leave no files.
static void refit_program(Export *export) {
    Ir *ir = export->ir;
    Diagnostics *own = ir->diagnostics;
    Map rooms = {0};
    const ArrayProgram *first = export->program;
    for (const ArrayProgram *program = first; program;) {
        export->program = program;
        Export attempt = *export;
        ir->diagnostics = &(Diagnostics){.sources = own->sources};
        NpuDesign design = begin_design(&attempt);
        const End *port = ir->diagnostics->error_count ? NULL : find_unproved_port(&design);
        PortKind kind = port ? end_port(port)->kind : PORT_WINDOW;
        if (port)
            make_ports_windows(program->graph, kind);
        bool must_change =
            port || add_rooms(&design, &rooms) || (program == first && strands_history(&design));
        program = must_change ? map_again(export, &rooms) : NULL;
        ir->diagnostics = own;
        if (port)
            report_windows(ir, port, kind, program);
    }
}

void export_mlir_aie(Export *export) {
    Diagnostics *diagnostics = export->ir->diagnostics;
    refit_program(export);
    if (diagnostics->error_count)
        return;
    NpuDesign design = begin_design(export);
    if (design.cramped.count) {
        const Job *job = design.cramped.items[0];
        report_error(diagnostics, job->node->span,
                     "mlir-aie keeps the arrays and tables of '%s' in its own tile, and no mapping "
                     "has room for their %" PRId64
                     " bytes there; use smaller windows, or pass the tables as parameters",
                     job->node->name, job_room(&design, job));
    }
    if (diagnostics->error_count)
        return;
    vec_each (buffer, &export->program->graph->buffers)
        if (buffer_is_frame(*buffer))
            port_address(&design, *buffer);
    vec_each (device, &design.devices) {
        place_in_arguments(&design, device);
        plan_carries(&design, device);
    }
    if (diagnostics->error_count)
        return;
    print_module(&design);
    print_moves(&design);
    print_makefile(&design, print_host(&design));
}
