// The `aiec` command: reads the command line, compiles, and writes or runs the result.
#include "backend/array/emit/describe.h"
#include "driver/compile.h"
#include "driver/fmt/command.h"
#include "driver/guard.h"
#include "driver/lsp/server.h"
#include "driver/result.h"
#include "driver/source_bundle.h"
#include "runtime/process/descriptor.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void print_diagnostics(Diagnostics *diagnostics) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    diagnostics_print(diagnostics, stderr,
                      isatty(STDERR_FILENO) && !(no_colour && *no_colour) &&
                          !(terminal && !strcmp(terminal, "dumb")));
    fflush(stderr);
    diagnostics->list.count = 0;
}

static Status compile_untyped(void *compilation) {
    return compile(compilation);
}

static Status serve_untyped(void *argument) {
    const Compilation *compilation = argument;
    return lsp_run(compilation->options, compilation->ir);
}

// One file's fault doesn't keep the others from being done.
static Status format_files(void *argument) {
    const Options *options = argument;
    Status status = STATUS_DONE;
    vec_each (path, &options->files) {
        Arena arena = {0};
        Diagnostics diagnostics = {.sources = &(Sources){.arena = &arena}};
        if (!format_file(*path, options->check_only, &diagnostics))
            status = STATUS_BAD_PROGRAM;
        print_diagnostics(&diagnostics);
        arena_free(&arena);
    }
    return status;
}

static Status perform(Ir *ir, Options *options) {
    Compilation compilation = {.options = options, .ir = ir};
    switch (options->command) {
    case COMMAND_HELP: options_print_help(stdout); return STATUS_DONE;
    case COMMAND_DEVICES: describe_devices(stdout); return STATUS_DONE;
    case COMMAND_VERSION: puts("aiec " AIEC_VERSION); return STATUS_DONE;
    case COMMAND_FORMAT: return run_guarded(format_files, options);
    case COMMAND_LSP: return run_guarded(serve_untyped, &compilation);
    case COMMAND_PROBE:
        if (!bundle_unpack(ir, options))
            return STATUS_BAD_PROGRAM;
        break;
    case COMMAND_BUILD:
    case COMMAND_CHECK:
    case COMMAND_RUN:
    case COMMAND_IMPORT:
    case COMMAND_EXPORT:
    case COMMAND_REPORT: break;
    }
    ir->diagnostics->warnings_are_errors = options->warnings_are_errors;
    Status status = run_guarded(compile_untyped, &compilation);
    // An app's warnings were shown when it was built.
    if (options->bundle && status == STATUS_DONE)
        ir->diagnostics->list.count = 0;
    print_diagnostics(ir->diagnostics);
    // A report is written of a faulty graph too.
    if (options->command == COMMAND_REPORT && compilation.result.length) {
        Status written = result_write(&compilation);
        return written == STATUS_DONE ? status : written;
    }
    if (status != STATUS_DONE || options->command == COMMAND_CHECK ||
        options->command == COMMAND_EXPORT)
        return status;
    return options->command == COMMAND_RUN ? result_run(&compilation) : result_write(&compilation);
}

// A build touches some megabytes once, and page faults would be a tenth of its time. So the first
// stretch of the heap is asked for at once, in huge pages, and serves the compiler's thread too.
static void prepare_heap(void) {
#ifndef AIEC_SANITIZERS
    enum { HUGE_PAGE = 2 << 20, STRETCH = 12 * HUGE_PAGE };
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, STRETCH + 2 * HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 2 * STRETCH);
    void *stretch = aligned_alloc(HUGE_PAGE, STRETCH);
    if (stretch)
        madvise(stretch, STRETCH, MADV_HUGEPAGE);
    free(stretch);
#endif
}

int main(int argc, char **argv) {
    prepare_heap();
    descriptors_prepare();
    // Diagnostics are printed a character at a time.
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    // A parent that ignores this would keep us from learning how `cc` ended.
    signal(SIGCHLD, SIG_DFL);
    Arena arena = {0};
    Sources sources = {.arena = &arena};
    Diagnostics diagnostics = {.sources = &sources};
    Ir ir = {.arena = &arena, .diagnostics = &diagnostics};
    Options options;
    const char *problem = options_parse(&arena, argc, argv, &options);
    if (problem)
        report_error(&diagnostics, (Span){0}, "%s", problem);
    Status status = problem ? STATUS_BAD_COMMAND : perform(&ir, &options);
    if (status == STATUS_DONE && (fflush(stdout) || ferror(stdout))) {
        report_error(&diagnostics, (Span){0}, "cannot write '-': %s", strerror(errno));
        status = STATUS_BAD_PROGRAM;
    }
    print_diagnostics(&diagnostics);
#ifdef AIEC_SANITIZERS
    arena_free(&arena);
    return status;
#else
    // LLVM's destructors would take a millisecond or two.
    fflush(NULL);
    _exit((int)status);
#endif
}
