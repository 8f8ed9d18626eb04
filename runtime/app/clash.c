#include "runtime/app/clash.h"

#include "runtime/app/trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *user; // a port, a parameter or an option
    const char *path; // NULL if it has no file
    bool writes;
    bool is_parameter; // so it is read to its end before any other is opened
    bool is_pair;      // of SigMF
} FileUse;

enum { OPTIONS_WITH_FILES = 2 };

// The bindings come first, then the options, and then the files of --expect.
static FileUse use_at(const Request *request, int index) {
    if (index == request->binding_count)
        return (FileUse){"--control", .path = request->control};
    if (index == request->binding_count + 1)
        return (FileUse){"--trace", request->trace, .writes = true};
    if (index > request->binding_count) {
        const PortBinding *file =
            &request->expectations[index - request->binding_count - OPTIONS_WITH_FILES].binding;
        return (FileUse){"--expect", file->format ? file->value : NULL,
                         .is_pair = file->format == &format_sigmf};
    }
    const PortBinding *binding = &request->bindings[index];
    const AppPort *port = &request->ports[binding->port];
    return (FileUse){port->name, binding->format ? binding->value : NULL, port->role == AIEC_OUTPUT,
                     port->role == AIEC_PARAMETER, binding->format == &format_sigmf};
}

static Path file_of(FileUse use, int index) {
    if (use.is_pair)
        return index ? description_path(use.path) : data_path(use.path);
    const char *standard = use.writes ? "/dev/stdout" : "/dev/stdin";
    Path path;
    snprintf(path.text, sizeof path.text, "%s", strcmp(use.path, "-") ? use.path : standard);
    return path;
}

bool is_standard_output(const char *path) {
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

// Unless it is a pipe, /dev/stdin is opened anew, and so is not shared.
static bool is_standard(FileUse use) {
    return use.writes ? is_standard_output(use.path) : !strcmp(use.path, "-");
}

static bool replaces(FileUse ours, FileUse theirs) {
    for (int i = 0; ours.writes && i <= ours.is_pair; i++)
        for (int k = 0; k <= theirs.is_pair; k++)
            if (output_replaces(file_of(ours, i).text, file_of(theirs, k).text))
                return true;
    return false;
}

static Status check_clash(FileUse ours, FileUse theirs) {
    bool same_way = ours.writes == theirs.writes;
    if (same_way && is_standard(ours) && is_standard(theirs))
        return bad_command("'%s' and '%s' cannot share standard %s", ours.user, theirs.user,
                           ours.writes ? "output" : "input");
    if (same_way && !theirs.is_parameter &&
        paths_share_pipe(file_of(ours, 0).text, file_of(theirs, 0).text))
        return bad_command("'%s' and '%s' cannot share the pipe '%s'", ours.user, theirs.user,
                           file_of(ours, 0).text);
    if (!replaces(ours, theirs))
        return STATUS_DONE;
    if (theirs.writes)
        return bad_command("'%s' and '%s' would both write '%s'", ours.user, theirs.user,
                           ours.path);
    return bad_command("the output '%s' would replace the input of '%s'; give '%s' another file",
                       ours.path, theirs.user, ours.user);
}

// An app doesn't know its sources, and no extension keeps a trace off them as it does an output.
static bool may_become_trace(const char *path) {
    const char *extension = strrchr(path, '.');
    struct stat older;
    if ((extension && !strcasecmp(extension, ".json")) || !strcmp(path, "-") ||
        stat(path, &older) || !S_ISREG(older.st_mode) || !older.st_size)
        return true;
    char start[sizeof TRACE_START] = "";
    FILE *file = fopen(path, "rbe");
    if (file) {
        (void)!fread(start, 1, sizeof start - 1, file);
        fclose(file);
    }
    return !strcmp(start, TRACE_START);
}

// --format, or a symbolic link, lets an output have any name.
static bool replaces_source(FileUse use) {
    char real[PATH_MAX];
    const char *extension = use.writes && realpath(use.path, real) ? strrchr(real, '.') : NULL;
    return extension && !strcasecmp(extension, ".adf");
}

static bool replaces_loaded(FileUse use) {
    const char *end, *files = getenv(LOADED_FILES_VARIABLE);
    for (; files && (end = strchr(files, '\n')); files = end + 1) {
        Path path;
        snprintf(path.text, sizeof path.text, "%.*s", (int)(end - files), files);
        if (replaces(use, (FileUse){.path = path.text}))
            return true;
    }
    return false;
}

Status check_clashes(const Request *request) {
    int count = request->binding_count + OPTIONS_WITH_FILES + request->expectation_count;
    for (int i = 0; i < count; i++) {
        FileUse ours = use_at(request, i);
        for (int k = 0; ours.path && !ours.is_parameter && k < count; k++) {
            FileUse theirs = use_at(request, k);
            if (k != i && theirs.path && check_clash(ours, theirs))
                return STATUS_BAD_COMMAND;
        }
    }
    if (request->trace && !may_become_trace(request->trace))
        return bad_command("--trace would replace '%s', which is not a trace; give it another "
                           "file, such as trace.json",
                           request->trace);
    for (int i = 0; i < request->binding_count; i++) {
        FileUse use = use_at(request, i);
        if (use.path && (replaces_source(use) || replaces_loaded(use)))
            return bad_command(
                "the output '%s' would replace a graph's source; give '%s' another file", use.path,
                use.user);
    }
    return STATUS_DONE;
}
