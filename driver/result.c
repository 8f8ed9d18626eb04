#include "driver/result.h"

#include "driver/depfile.h"
#include "driver/header.h"
#include "driver/project.h"
#include "runtime/process/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILES = 4 };

typedef struct {
    const char *path;
    const char *option; // that chooses the path
    const Text *contents;
    bool executable;
} ResultFile;

static bool replaces(const char *output, const char *other) {
    return strcmp(output, "-") && output_replaces(output, other);
}

static bool are_one_output(const char *path, const char *other) {
    return strcmp(other, "-") ? replaces(path, other) : !strcmp(path, "-");
}

static bool has_source_extension(const char *path) {
    static const char *const extensions[] = {".adf", ".c",   ".cc",  ".cpp", ".cxx",
                                             ".c++", ".h",   ".hh",  ".hpp", ".hxx",
                                             ".h++", ".inc", ".inl", ".ipp", ".tcc"};
    const char *dot = strrchr(path, '.');
    for (int i = 0; dot && i < COUNT_OF(extensions); i++)
        if (!strcasecmp(dot, extensions[i]))
            return true;
    return false;
}

// By its name, or by that of the file that a link leads to. Only a header is ours to replace, and
// only with another.
static bool would_replace_source(const char *path, bool is_header) {
    struct stat status;
    char real[PATH_MAX];
    if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    if (is_header)
        return !header_is_generated(path);
    return has_source_extension(path) || (realpath(path, real) && has_source_extension(real));
}

// Against the files before it, the inputs, and any other source.
static bool check_file(const Compilation *compilation, const ResultFile *files, int index) {
    Diagnostics *diagnostics = compilation->ir->diagnostics;
    const ResultFile *file = &files[index];
    for (int i = 0; i < index; i++)
        if (are_one_output(file->path, files[i].path)) {
            report_error(diagnostics, (Span){0}, "'%s' would be two outputs; give %s another name",
                         file->path, file->option);
            return false;
        }
    vec_each (input, &compilation->inputs)
        if (replaces(file->path, *input)) {
            report_error(diagnostics, (Span){0},
                         "the output '%s' would replace the input '%s'; give %s another name",
                         file->path, *input, file->option);
            return false;
        }
    bool is_header = file->contents == &compilation->header;
    if (!would_replace_source(file->path, is_header) ||
        (compilation->options->command == COMMAND_IMPORT &&
         project_is_unedited(compilation->ir->arena, file->path)))
        return true;
    report_error(diagnostics, (Span){0}, "%s '%s'%s; give %s another name, or remove that file",
                 is_header ? "the library's header would replace"
                           : "the output would replace the source file",
                 file->path, is_header ? ", which aiec did not write" : "", file->option);
    return false;
}

static bool write_all(FILE *stream, const Text *text) {
    return fwrite(text_string(text), 1, text->length, stream) == text->length && !fflush(stream);
}

static Status write_files(Diagnostics *diagnostics, const ResultFile *files, int count) {
    Output outputs[MAX_FILES] = {0};
    int written = 0;
    while (written < count &&
           output_open(&outputs[written], files[written].path, files[written].executable) &&
           write_all(outputs[written].stream, files[written].contents))
        written++;
    int failed = written < count ? written : output_commit(outputs, count);
    if (failed >= 0)
        report_error(diagnostics, (Span){0}, "cannot write '%s': %s", files[failed].path,
                     strerror(errno));
    for (int i = 0; i < count; i++)
        output_close(&outputs[i]);
    return failed < 0 ? STATUS_DONE : STATUS_BAD_PROGRAM;
}

Status result_write(const Compilation *compilation) {
    const Options *options = compilation->options;
    Text rule = {.arena = compilation->ir->arena};
    if (options->depfile && !depfile_write(compilation, &rule))
        return STATUS_BAD_COMMAND;
    bool is_app = options->command == COMMAND_BUILD && options->emit == EMIT_APP;
    const ResultFile possible[MAX_FILES] = {
        {options->output, "-o", &compilation->result, is_app},
        {options->header, "-o", &compilation->header, false},
        {options->interface, "--interface", &compilation->interface, false},
        {options->depfile, "-MF", &rule, false},
    };
    ResultFile files[MAX_FILES];
    int count = 0;
    for (int i = 0; i < MAX_FILES; i++) {
        files[count] = possible[i];
        if (possible[i].path && !check_file(compilation, files, count++))
            return STATUS_BAD_COMMAND;
    }
    return write_files(compilation->ir->diagnostics, files, count);
}

Status result_run(const Compilation *compilation) {
    const Options *options = compilation->options;
    const Words *words = &options->app_arguments;
    Arena *arena = compilation->ir->arena;
    const char **argv = arena_array(arena, const char *, words->count + 2);
    argv[0] = options->app_name;
    for (int i = 0; i < words->count; i++)
        argv[i + 1] = words->items[i];
    Text loaded = {.arena = arena};
    vec_each (path, &compilation->ir->diagnostics->sources->data_files)
        text_printf(&loaded, "%s\n", *path);
    setenv(LOADED_FILES_VARIABLE, text_string(&loaded), true);
    int file = memfd_create("app", MFD_CLOEXEC);
    FILE *stream = file < 0 ? NULL : fdopen(file, "wb");
    if (stream && write_all(stream, &compilation->result))
        fexecve(file, (char *const *)argv, environ);
    report_error(compilation->ir->diagnostics, (Span){0}, "cannot start the app: %s",
                 strerror(errno));
    if (stream)
        fclose(stream);
    return STATUS_BAD_PROGRAM;
}
