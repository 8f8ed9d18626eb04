// A project's folder has a manifest, with the checksum of each file as the last export made it.
#include "driver/cache.h"
#include "driver/checksum.h"
#include "driver/export.h"
#include "runtime/process/output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST ".aiec-export"

typedef struct {
    const char *path;
    uint32_t checksum;
    bool is_made_again;
} ListedFile;

typedef struct {
    Ir *ir;
    const char *folder;
    VEC(ListedFile) listed;
    VEC(const ExportFile *) changed;
} ProjectFolder;

static const char *full_path(const ProjectFolder *project, const char *path) {
    return arena_printf(project->ir->arena, "%s/%s", project->folder, path);
}

static bool exists(const char *path) {
    struct stat status;
    return !lstat(path, &status);
}

// False for a link too, which no export makes.
static bool read_plain_file(const ProjectFolder *project, const char *path, Text *contents) {
    struct stat status;
    *contents = (Text){.arena = project->ir->arena};
    return !lstat(path, &status) && S_ISREG(status.st_mode) && append_file(path, contents);
}

static bool read_manifest(ProjectFolder *project) {
    Arena *arena = project->ir->arena;
    const char *path = full_path(project, MANIFEST);
    Text text;
    if (!exists(path))
        return true;
    if (!read_plain_file(project, path, &text) || !checksum_is_sealed(&text, "export")) {
        report_error(project->ir->diagnostics, (Span){0},
                     "'%s' is not as an export left it; remove it, or give -o another folder",
                     path);
        return false;
    }
    for (char *line = text.bytes, *name; *line != '\n'; line = strchr(line, '\n') + 1) {
        uint32_t checksum = (uint32_t)strtoul(line, &name, 16);
        const char *listed = arena_printf(arena, "%.*s", (int)strcspn(name + 1, "\n"), name + 1);
        if (!strstr(listed, "../"))
            vec_push(arena, &project->listed, (ListedFile){listed, checksum, false});
    }
    return true;
}

// An edited file stays if this export would make it just as the last did. False for one of the
// user's that has the right contents already, which stays theirs.
static bool compare_file(ProjectFolder *project, const ExportFile *file) {
    Diagnostics *diagnostics = project->ir->diagnostics;
    const char *path = full_path(project, file->path);
    ListedFile *listed = NULL;
    vec_each (other, &project->listed)
        listed = strcmp(other->path, file->path) ? listed : other;
    if (listed)
        listed->is_made_again = true;
    Text old;
    bool is_plain = read_plain_file(project, path, &old);
    if (is_plain && old.length == file->contents.length &&
        !memcmp(text_string(&old), text_string(&file->contents), old.length))
        return listed;
    if (!exists(path) || (is_plain && listed && listed->checksum == checksum_of(&old)))
        vec_push(project->ir->arena, &project->changed, file);
    else if (listed && listed->checksum == checksum_of(&file->contents))
        report_note(diagnostics, (Span){0},
                    "'%s' keeps its edits, since nothing that it is made from has changed", path);
    else
        report_error(diagnostics, (Span){0},
                     "the export would replace '%s', which %s; move that file, or give -o another "
                     "folder",
                     path, listed ? "has been edited" : "aiec did not write");
    return true;
}

static bool make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        bool made = !mkdir(path, 0777) || errno == EEXIST;
        *slash = '/';
        if (!made)
            return false;
    }
    return true;
}

static bool write_file(const ProjectFolder *project, const ExportFile *file) {
    const Text *contents = &file->contents;
    char *path = (char *)full_path(project, file->path);
    Output output = {0};
    bool written =
        make_folders(path) && output_open(&output, path, false) &&
        fwrite(text_string(contents), 1, contents->length, output.stream) == contents->length &&
        output_commit(&output, 1) < 0;
    if (!written)
        report_error(project->ir->diagnostics, (Span){0}, "cannot write '%s': %s", path,
                     strerror(errno));
    output_close(&output);
    return written;
}

// What the last export made and this one doesn't, unless it has been edited or is a source now.
static void remove_stale_files(const ProjectFolder *project, const Export *export) {
    vec_each (listed, &project->listed) {
        const char *path = full_path(project, listed->path);
        Text old;
        bool is_needed = listed->is_made_again;
        vec_each (source, &export->carried)
            is_needed |= !strcmp(source->identity, file_identity(project->ir->arena, path));
        if (!is_needed && read_plain_file(project, path, &old) &&
            checksum_of(&old) == listed->checksum)
            unlink(path);
    }
}

Status export_folder_write(const Export *export, const char *folder) {
    Ir *ir = export->ir;
    ProjectFolder project = {ir, .folder = folder};
    if (!read_manifest(&project))
        return STATUS_BAD_COMMAND;
    ExportFile manifest = {MANIFEST, {.arena = ir->arena}};
    vec_each (file, &export->files) {
        if (compare_file(&project, *file))
            text_printf(&manifest.contents, "%08" PRIx32 " %s\n", checksum_of(&(*file)->contents),
                        (*file)->path);
    }
    if (ir->diagnostics->error_count)
        return STATUS_BAD_COMMAND;
    checksum_seal(&manifest.contents, "export");
    vec_push(ir->arena, &project.changed, &manifest);
    vec_each (file, &project.changed)
        if (!write_file(&project, *file))
            return STATUS_BAD_PROGRAM;
    remove_stale_files(&project, export);
    return STATUS_DONE;
}
