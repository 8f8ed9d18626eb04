// A kernel in C or C++ goes out as it is. Its file gets the macros that aiec would give it,
// includes the user's files, and calls their function as the printed ones are called.
#include "backend/export/kernel/kernel_internal.h"

static void print_macros(Text *text, const Extern *external, bool for_call) {
    vec_each (macro, &external->macros)
        if ((macro->scope == MACRO_FOR_CALL) == for_call)
            text_printf(text, "#define %s %s\n", macro->name, macro->value);
}

// An older window can be made over any memory, but only AMD's compiler gives it a lock.
static void check_for_locks(const Export *export, const Extern *external, const char *path) {
    vec_each (file, &export->files)
        if (!strcmp((*file)->path, path) &&
            strstr(text_string(&(*file)->contents), "window_acquire"))
            report_error(export->ir->diagnostics, external->span,
                         "an export can't give '%s' a window for window_acquire(); have it take an "
                         "input_async_buffer or an output_async_buffer",
                         external->name);
}

static void print_includes(Export *export, Text *text, const Kernel *kernel) {
    Arena *arena = export->ir->arena;
    const Extern *external = kernel->external;
    bool has_async_ports = false;
    vec_each (port, &kernel->ports)
        has_async_ports |= port->async;
    if (!external->is_cpp)
        text_printf(text, "#define restrict __restrict\n#define _Bool bool\nextern \"C\" {\n");
    vec_each (path, &external->paths)
        vec_each (file, &export->carried)
            if (!strcmp(file->identity, file_identity(arena, *path))) {
                text_printf(text, "#include \"../%s\"\n", file->path);
                if (has_async_ports)
                    check_for_locks(export, external, file->path);
            }
    if (!external->is_cpp)
        text_printf(text, "}\n");
}

// The user's macros may have any plain name, so these have none.
static void take_port(Export *export, const KernelRequest *request, int index,
                      PrintedKernel *printed) {
    Arena *arena = export->ir->arena;
    const Port *port = &request->kernel->ports.items[index];
    KernelArgumentKind kind = request->kernel->external->by_value[index] ? ARGUMENT_VALUE
                              : port_has_handle(port)                    ? ARGUMENT_STREAM
                                                                         : ARGUMENT_POINTER;
    if (!request->known || !request->known[index])
        vec_push(arena, &printed->arguments,
                 (KernelArgument){kind, request->function->variables.items[index],
                                  arena_printf(arena, "aiec_%s", port->name),
                                  cpp_element(port->type->element)});
}

static void print_argument(Text *text, const KernelRequest *request, int index) {
    const Port *port = &request->kernel->ports.items[index];
    bool is_known = request->known && request->known[index];
    int size = element_bytes(port->type->element);
    if (request->kernel->external->by_value[index])
        text_printf(text, "carried::value(aiec_%s%s)", port->name, is_known ? "[0]" : "");
    else if (port_has_handle(port))
        text_printf(text, "aiec_%s.native()", port->name);
    else
        text_printf(text, "carried::memory{aiec_%s, %" PRId64 ", %" PRId64 "}", port->name,
                    port->type->count * size, port->margin * size);
}

PrintedKernel print_extern_kernel(Export *export, const KernelRequest *request, const char *name) {
    Ir *ir = export->ir;
    const Kernel *kernel = request->kernel;
    const Extern *external = kernel->external;
    PrintedKernel printed = {name, .stack_bytes = external->local_bytes};
    // Its tables count in both. Its variables are the state that follows the ports.
    printed.table_bytes = external->local_bytes;
    for (int i = kernel->ports.count; i < request->function->interface_count; i++)
        printed.table_bytes += type_bytes(request->function->variables.items[i]->type);
    Text text = {.arena = ir->arena};
    cpp_comment(&text, 0, arena_printf(ir->arena, "%s, from your own files.", kernel->name));
    text_printf(&text, "#include \"aiec_extern.hpp\"\n\n");
    print_macros(&text, external, false);
    print_includes(export, &text, kernel);
    print_macros(&text, external, true);
    text_printf(&text, "\nnamespace aiec_kernels {\n\n");
    for (int i = 0; i < kernel->ports.count; i++) {
        const Port *port = &kernel->ports.items[i];
        take_port(export, request, i, &printed);
        if (port_has_handle(port) && !external->is_cpp)
            report_error(
                ir->diagnostics, port->span,
                "AMD's tools have no <aiec/stream.h>, so '%s' can't be exported; write the "
                "kernel in C++, on AMD's streams",
                port->name);
        if (port->role == ROLE_IN && external->written && external->written[i] &&
            !port_has_handle(port))
            report_warning(
                ir->diagnostics, port->span,
                "the code may write to '%s', and on the part it has no copy of its own, so "
                "a margin or another reader would see that",
                port->name);
        if (!request->known || !request->known[i])
            continue;
        text_printf(&text, "alignas(%d) static %s aiec_%s[%" PRId64 "] = ",
                    export->program->device->alignment, cpp_element(port->type->element),
                    port->name, request->known[i]->type->count);
        printed.table_bytes += round_up(type_bytes(port->type), export->program->device->alignment);
        cpp_initialiser(&text, request->known[i], 0);
        text_printf(&text, ";\n\n");
    }
    print_signature(&text, "static void", &printed);
    for (int i = 0; i < external->inits.count; i++)
        text_printf(&text, "    static const bool aiec_init_%d = (%s, true);\n", i,
                    external->inits.items[i]);
    if (external->object)
        text_printf(&text, "    static auto aiec_object = %s;\n", external->object);
    for (int i = 0; i < kernel->ports.count; i++) {
        const Port *port = &kernel->ports.items[i];
        if (port->role == ROLE_OUT && !port_has_handle(port) && port->every == 1 && !port->rtp)
            text_printf(&text, "    memset(aiec_%s, 0, %" PRId64 ");\n", port->name,
                        type_bytes(port->type));
    }
    text_printf(&text, "    %s%s(", external->object ? "aiec_object." : "::", external->function);
    for (int i = 0; i < kernel->ports.count; i++) {
        text_printf(&text, "%s\n        ", i ? "," : "");
        print_argument(&text, request, i);
    }
    text_printf(&text, ");\n}\n\n} // namespace aiec_kernels\n\n");
    vec_each (macro, &external->macros)
        text_printf(&text, "#undef %s\n", macro->name);
    printed.source = text_string(&text);
    return printed;
}
