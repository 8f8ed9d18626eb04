// The function or the class that adf.h knows, for a kernel of the graph or for a relay.
#include "backend/export/vitis/vitis_internal.h"

EntryText entry_begin(VitisProject *project) {
    Text empty = {.arena = project->ir->arena};
    EntryText entry = {project, {0}, empty, empty, empty};
    entry_name(&entry, "run");
    entry_name(&entry, "registerKernelClass");
    return entry;
}

const char *entry_name(EntryText *entry, const char *format, ...) {
    Arena *arena = entry->project->ir->arena;
    va_list arguments;
    va_start(arguments, format);
    const char *wanted = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return cpp_take_name(arena, &entry->names, wanted);
}

void entry_add_parameter(EntryText *entry, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_printf(&entry->parameters, "%s\n    %s", entry->parameters.length ? "," : "",
                arena_vprintf(entry->parameters.arena, format, arguments));
    va_end(arguments);
}

const char *entry_buffer_type(const VitisProject *project, Element element, bool is_input,
                              bool is_async, int64_t bytes, int64_t margin_bytes) {
    VitisSample sample = vitis_sample(project, element);
    int size = element_bytes(element) / sample.count;
    return PROJECT_FORMAT(
        project, "adf::%sput_%sbuffer<%s, adf::extents<%" PRId64 ">%s>", is_input ? "in" : "out",
        is_async ? "async_" : "", sample.name, bytes / size,
        margin_bytes ? PROJECT_FORMAT(project, ", adf::margin<%" PRId64 ">", margin_bytes / size)
                     : "");
}

const char *entry_add_items(EntryText *entry, const char *name, Element element, bool is_input,
                            ItemPort port, int64_t margin_bytes) {
    const VitisProject *project = entry->project;
    const char *way = is_input ? "input" : "output";
    const char *object = entry_name(entry, "%s_port", name),
               *state = entry_name(entry, "%s_state", name);
    text_printf(&entry->members, "    ports::stream_state %s = {%s};\n", state,
                port.delayed_bytes ? PROJECT_FORMAT(project, "0, 0, %" PRId64, port.delayed_bytes)
                                   : "");
    if (port.window_bytes) {
        entry_add_parameter(
            entry, "%s &%s",
            entry_buffer_type(project, element, is_input, true, port.window_bytes, margin_bytes),
            name);
        text_printf(&entry->body, "    ports::windows %s{%s, %s, %" PRId64 "};\n", object, name,
                    state, port.window_bytes);
        return object;
    }
    const char *words =
        PROJECT_FORMAT(project, port.has_packets ? "%s_pktstream" : "%s_stream<int32>", way);
    const char *sample = !port.is_widened            ? vitis_sample(project, element).name
                         : element_is_float(element) ? "float"
                                                     : "int32";
    const char *type =
        port.has_packets ? words : PROJECT_FORMAT(project, "%s_stream<%s>", way, sample);
    entry_add_parameter(entry, "%s *%s", type, name);
    text_printf(&entry->body, "    ports::stream<%s, %s%s%s> %s{%s, %s};\n", type, words,
                port.is_widened ? ", " : "", port.is_widened ? cpp_element(element) : "", object,
                name, state);
    return object;
}

VitisKernel *entry_finish(EntryText *entry, const char *name, const char *header,
                          const char *source) {
    VitisProject *project = entry->project;
    Export *export = project->export;
    Arena *arena = project->ir->arena;
    VitisKernel *own = arena_new(arena, VitisKernel);
    *own = (VitisKernel){name, .is_class = entry->members.length};
    // A class has no member of its own name.
    do
        own->entry = cpp_take_name(arena, &export->names, arena_printf(arena, "%s_kernel", name));
    while (map_get(&entry->names, own->entry, strlen(own->entry)));
    const char *parameters = text_string(&entry->parameters);
    Text *declared = export_file(export, arena_printf(arena, "kernels/%s.h", name));
    text_printf(declared, "#pragma once\n\n#include %s\n\n", header);
    if (own->is_class)
        text_printf(
            declared,
            "// Each node has an object of its own.\nclass %s {\n%s\npublic:\n    void run(%s);\n\n"
            "    static void registerKernelClass() {\n        REGISTER_FUNCTION(%s::run);\n    "
            "}\n};\n",
            own->entry, text_string(&entry->members), parameters, own->entry);
    else
        text_printf(declared, "void %s(%s);\n", own->entry, parameters);
    text_printf(export_file(export, arena_printf(arena, "kernels/%s.cc", name)),
                "#include \"%s.h\"\n\n%s%s%s(%s) {\n%s}\n", name, source,
                arena_printf(arena, "void %s", own->entry), own->is_class ? "::run" : "",
                parameters, text_string(&entry->body));
    vec_push(arena, &project->kernels, own);
    return own;
}
