#include "backend/export/kernel/kernel_internal.h"

#include "ir/opt/optimise.h"

void add_kernel_headers(Export *export) {
    export_shipped_file(export, "aiec_scalar.hpp", "kernels/aiec_scalar.hpp");
    export_shipped_file(export, "aiec_vector.hpp", "kernels/aiec_vector.hpp");
    export_shipped_file(export, "aiec_extern.hpp", "kernels/aiec_extern.hpp");
}

const Constant **constant_parameters(const Export *export, const Kernel *kernel) {
    const Constant **known = arena_array(
        export->ir->arena, const Constant *,
        max64(kernel->function->interface_count, kernel->fifo_function->interface_count));
    bool is_first = true;
    vec_each (node, &export->program->graph->nodes) {
        for (int i = 0; (*node)->kernel == kernel && i < kernel->ports.count; i++) {
            const Parameter *argument = (*node)->arguments[i];
            const Constant *value =
                argument && argument->kind == PARAMETER_CONSTANT ? argument->value : NULL;
            known[i] =
                value && (is_first || (known[i] && constant_equal(known[i], value))) ? value : NULL;
        }
        is_first &= (*node)->kernel != kernel;
    }
    return known;
}

// A kernel's header would hide one of the system's that has its name, for all in its folder.
const char *kernel_file_name(Export *export, const char *wanted) {
    static const char headers[] =
        " alloca assert complex ctype endian errno features fenv float inttypes limits locale "
        "malloc"
        " math memory pthread sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string"
        " strings time unistd wchar wctype ";
    Arena *arena = export->ir->arena;
    const char *name;
    do
        name = cpp_take_name(arena, &export->names, wanted);
    while (strstr(headers, arena_printf(arena, " %s ", name)));
    return name;
}

PrintedKernel print_kernel(Export *export, const KernelRequest *request) {
    Ir *ir = export->ir;
    const Kernel *kernel = request->kernel;
    const char *name = kernel_file_name(
        export, arena_printf(ir->arena, "%.*s", (int)strcspn(kernel->name, "<"), kernel->name));
    if (kernel->external)
        return print_extern_kernel(export, request, name);
    const Device *device = export->program->device;
    CppFile file = {export, export->scalar ? NULL : core_api(device->core),
                    .before = {.arena = ir->arena}};
    file.exact_floats = needs_exact_floats(export, kernel);
    cpp_take_name(&file.scratch, &file.names, name);
    Text source = {.arena = ir->arena}, comments = source, function = source;
    print_comments(&file, &comments, 0, request->function->span);
    PrintedKernel printed =
        print_cpp_function(&file, request, optimise_function(ir, request->function, request->known),
                           name, false, &function);
    cpp_comment(&source, 0,
                arena_printf(ir->arena, "%s, for %s.", kernel->name, core_api(device->core)->name));
    text_printf(&source,
                "#include \"aiec_%s.hpp\"\n\nnamespace aiec_kernels {\n\n%s%s%s\n"
                "} // namespace aiec_kernels\n",
                file.core ? "vector" : "scalar", text_string(&file.before), text_string(&comments),
                text_string(&function));
    printed.source = text_string(&source);
    printed.stack_bytes = file.stack_bytes;
    if (file.fuses.begin)
        report_note(ir->diagnostics, file.fuses,
                    "whole numbers depend on the last bits of these floats, so each product that "
                    "is added takes about 40 operations to round as it does here; define "
                    "AIEC_FAST_FLOATS for the core's own rounding");
    printed.table_bytes = file.table_bytes;
    arena_free(&file.scratch);
    return printed;
}

const char *print_derivation(Export *export, const Parameter *parameter, Text *text) {
    Ir *ir = export->ir;
    const char *name = cpp_take_name(ir->arena, &export->names,
                                     arena_printf(ir->arena, "derive_%s", parameter->name));
    CppFile file = {export, .before = {.arena = ir->arena}};
    Text function = {.arena = ir->arena};
    print_cpp_function(&file, &(KernelRequest){.function = parameter->derive},
                       optimise_function(ir, parameter->derive, NULL), name, false, &function);
    text_printf(text, "namespace %s {\n\n%s%s\n} // namespace %s\n\n", name,
                text_string(&file.before), text_string(&function), name);
    arena_free(&file.scratch);
    return arena_printf(ir->arena, "%s::%s", name, name);
}
