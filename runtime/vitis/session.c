// The start and the end of a project's program. Linked without a graph, it only saves the
// description of what its constructors built, to the file that its argument names.
#include "runtime/vitis/session.h"

#include "runtime/process/descriptor.h"
#include "support/map.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const AiecPlan aiec_plan __attribute__((weak));
extern const AiecVitisProject aiec_vitis_project __attribute__((weak));
int aiec_vitis_main(int argc, char **argv, char **environment) __attribute__((weak));
__attribute__((noreturn)) void aiec_vitis_missing(const char *symbol);

static Session the_session;
static const char *description_path_given;

// Before the project's constructors, which may already fail. glibc gives it main()'s arguments.
static void note_arguments(int argc, char **argv, char **environment) {
    (void)environment;
    description_path_given = !&aiec_vitis_project && argc > 1 ? argv[1] : NULL;
}

__attribute__((section(".preinit_array"),
               used)) static void (*const note_arguments_entry)(int, char **,
                                                                char **) = note_arguments;

__attribute__((noreturn)) static void save_description(const char *description, size_t bytes) {
    FILE *file = fopen(description_path_given, "wbe");
    _exit(file && fwrite(description, 1, bytes, file) == bytes && !fclose(file)
              ? STATUS_DONE
              : STATUS_BAD_PROGRAM);
}

void session_say(AiecVitisCaller caller, const char *severity, const char *format, ...) {
    fflush(stdout);
    if (caller.file)
        fprintf(stderr, "%s:%d:%d: ", caller.file + (strncmp(caller.file, "./", 2) ? 0 : 2),
                caller.line, caller.column);
    fprintf(stderr, "%s: ", severity);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void session_stop(void) {
    the_session.is_deferred = false;
    exit(STATUS_BAD_PROGRAM);
}

void aiec_vitis_fail(AiecVitisCaller caller, const char *message) {
    if (!description_path_given)
        session_fail(caller, "%s", message);
    char *record;
    int bytes = asprintf(&record, "error%cpath=%s%cline=%d%coffset_in_line=%d%cmessage=%s", 0,
                         caller.file, 0, caller.line, 0, caller.column, 0, message);
    if (bytes < 0)
        session_stop();
    save_description(record, (size_t)bytes + 1);
}

void aiec_vitis_warn(AiecVitisCaller caller, const char *message) {
    session_say(caller, "warning", "%s", message);
}

void aiec_vitis_missing(const char *symbol) {
    session_fail((AiecVitisCaller){0},
                 "the project calls '%s', which the file of its main() does not define; a kernel's "
                 "file is compiled for the kernel alone",
                 symbol);
}

// For --learn-counts: one record, as in a description, of the ports whose firings all moved the
// same.
static void save_counts(void) {
    const char *path = getenv("AIEC_COUNTS_FILE");
    const AiecPlan *plan = the_session.plan;
    FILE *file = path ? fopen(path, "wbe") : NULL;
    if (!file)
        return;
    fwrite("counts", sizeof "counts", 1, file);
    for (int64_t i = 0; i < plan->actor_ports_count; i++) {
        const char *name = plan->text + plan->actor_ports[i].name;
        int64_t count = aiec_observed_count(the_session.instance, name);
        if (count > 0)
            fprintf(file, "%s=%lld%c", name, (long long)count, 0);
    }
    fclose(file);
}

// For a main() that returns without end(), and for a run that fails.
static void close_files(void) {
    bool failed = false;
    each_entry (entry, &the_session) {
        failed |= plio_close(entry->file) != STATUS_DONE;
        entry->file = NULL;
    }
    if (failed) {
        fflush(NULL);
        _exit(STATUS_BAD_PROGRAM);
    }
}

static void start_deferred(void) {
    if (the_session.is_deferred)
        session_advance(&the_session);
}

// The signal then ends the process, as it would have.
static void explain_crash(int signal_number) {
    static const char message[] = "error: the program crashed. Built with -g, a kernel stops at "
                                  "its first access outside a window, and names the line.\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    (void)raise(signal_number);
}

static void bind_port(Session *session, SessionEntry *entry) {
    const AiecPlan *plan = session->plan;
    while (strcmp(plan->text + plan->ports[entry->row].name, entry->binding->name) != 0)
        entry->row++;
    entry->port = port_of_plan(plan, (int)entry->row);
    entry->has_value = entry->port.initial;
    session->ports[entry->row] = entry;
    if (entry->port.role != AIEC_PARAMETER || entry->has_value)
        return;
    // Its own graph waits for the first update, but the others must be able to run.
    void *zeros = allocate((size_t)entry->port.bytes);
    if (!zeros)
        session_stop();
    aiec_set(session->instance, entry->port.name, zeros, (size_t)entry->port.bytes);
    free(zeros);
}

// An actor that stands for none of the project's, such as a port's, is limited only by its data.
static void bind_actors(Session *session) {
    const AiecPlan *plan = session->plan;
    Arena arena = {0};
    Map entries = {0};
    each_entry (entry, session)
        if (entry->binding && entry->binding->kind == AIEC_VITIS_ACTOR)
            *map_slot(&arena, &entries, entry->binding->name, strlen(entry->binding->name)) = entry;
    for (int64_t i = 0; i < plan->actors_count; i++) {
        const char *name = plan->text + plan->actors[i].name;
        SessionEntry *entry = map_get(&entries, name, strlen(name));
        if (entry)
            entry->row = i;
        else
            aiec_allow(session->instance, i, INT64_MAX);
    }
    arena_free(&arena);
}

static void open_session(Session *session) {
    const AiecVitisProject *project = &aiec_vitis_project;
    session->plan = &aiec_plan;
    size_t port_bytes = (size_t)(session->plan->ports_count + 1) * sizeof(void *);
    session->instance = aiec_open(session->plan, 1);
    session->entries = allocate((size_t)project->record_count * sizeof *session->entries);
    session->ports = (SessionEntry **)allocate(port_bytes);
    session->frames = (void **)allocate(port_bytes);
    if (!session->instance || !session->entries || !session->ports || !session->frames)
        session_fail((AiecVitisCaller){0}, "there is no memory for the graph");
    session->entry_count = project->record_count;
    for (int i = 0; i < project->binding_count; i++) {
        SessionEntry *entry = &session->entries[project->bindings[i].record];
        entry->binding = &project->bindings[i];
        if (entry->binding->kind != AIEC_VITIS_ACTOR)
            bind_port(session, entry);
    }
    bind_actors(session);
    aiec_attach(session->instance, &(AiecHost){session_fill, session_drain, session, .paces = true,
                                               .is_full = session_is_full});
    atexit(close_files);
    atexit(save_counts);
    atexit(start_deferred);
    struct sigaction crash;
    if (!sigaction(SIGSEGV, NULL, &crash) && crash.sa_handler == SIG_DFL)
        sigaction(SIGSEGV,
                  &(struct sigaction){.sa_handler = explain_crash, .sa_flags = SA_RESETHAND}, NULL);
}

void aiec_vitis_start(const char *description, size_t bytes, int record_count) {
    if (description_path_given)
        save_description(description, bytes);
    if (record_count != aiec_vitis_project.record_count)
        session_fail(
            (AiecVitisCaller){0},
            "the project has built another graph than it did when it was compiled; a graph "
            "can't depend on arguments or on files that change, so compile it again");
    if (hash_bytes(description, bytes) != aiec_vitis_project.description_hash)
        session_say((AiecVitisCaller){0}, "warning",
                    "the graph's constructors gave other values than they did when the project was "
                    "compiled; as in Vitis, it runs with the earlier ones");
    open_session(&the_session);
}

Session *session_peek(AiecVitisCaller caller) {
    aiec_vitis_describe();
    if (!the_session.instance)
        aiec_vitis_fail(caller, "there is no graph yet");
    return &the_session;
}

Session *session_get(AiecVitisCaller caller) {
    Session *session = session_peek(caller);
    if (session->is_deferred)
        session_advance(session);
    return session;
}

SessionEntry *session_entry(Session *session, int record, AiecVitisCaller caller) {
    if (record >= session->entry_count)
        session_fail(caller, "this was made after the first graph had started, so it is not in the "
                             "program; make every graph before that, or make them all global");
    return &session->entries[record];
}

// A graph that is a global variable is recorded before main() can do anything.
int main(int argc, char **argv, char **environment) {
    descriptors_prepare();
    aiec_vitis_describe();
    if (description_path_given)
        argv[--argc] = NULL;
    return aiec_vitis_main ? aiec_vitis_main(argc, argv, environment) : STATUS_DONE;
}
