#include "runtime/process/status.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static void end_with(Status status, const char *message) {
    struct iovec pieces[] = {{program_invocation_short_name, strlen(program_invocation_short_name)},
                             {(char *)message, strlen(message)}};
    (void)!writev(STDERR_FILENO, pieces, 2);
    _exit(status);
}

// Arenas and LLVM both abort when an allocation fails.
static void report_crash(int signal_number) {
    if (signal_number == SIGABRT && errno == ENOMEM)
        end_with(STATUS_BAD_PROGRAM,
                 ": error: out of memory: this needs more than the machine has, or than the limit "
                 "that 'ulimit -v' sets\n");
    if (signal_number == SIGILL)
        end_with(STATUS_OUR_FAULT,
                 ": error: met a trap, or an instruction that this CPU lacks; if it was compiled "
                 "for another, compile it on this machine, or with another --cpu\n");
    end_with(STATUS_OUR_FAULT, ": error: crashed. A kernel in C or C++ may have done it; built "
                               "with -g, one stops at its first access outside a window. Otherwise "
                               "this is a bug in aiec; please report it with the source file.\n");
}

void status_catch_crashes(void) {
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &action, NULL);
}
