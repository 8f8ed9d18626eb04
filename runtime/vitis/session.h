// The imported graph behind a Vitis project's main(). There is one for a process, as there is one
// array. It runs on main()'s thread, as far as it can go, within each call that gives it work.
#pragma once

#include "runtime/compat/include/aiec/graph/host.h"
#include "runtime/core/network/fifo.h"
#include "runtime/core/network/network.h"
#include "runtime/vitis/plio.h"

#include <stdio.h>

// What the session keeps for a record.
typedef struct {
    const AiecVitisBinding *binding; // NULL unless it is a part of the imported graph
    int64_t row;                     // of the plan's actors or ports

    // Of a port.
    AppPort port;
    PlioFile *file;             // once its graph has been run
    Fifo queue;                 // what main() has given and the graph has not taken, or the reverse
    Fifo transfers;             // the memory that waits for an output, as Transfers
    int64_t moved;              // bytes
    int64_t moved_before_input; // of an output: when the graph last took any input
    bool has_value, was_updated; // of an asynchronous parameter

    // Of a top graph.
    int64_t held_iterations; // asked for, and waiting for the first update of a parameter
    bool is_endless, has_ended;
} SessionEntry;

typedef struct {
    AiecInstance *instance;
    const AiecPlan *plan;
    SessionEntry *entries; // by record
    int entry_count;
    SessionEntry **ports; // by the plan's port
    void **frames;        // all NULL: the ports are served as the graph goes
    // run() with no count would use up the input at once. So it waits for main()'s next call, other
    // than one that gives a parameter its first value.
    bool is_deferred;
} Session;

#define each_entry(entry, session)                                                                 \
    for (SessionEntry *entry = (session)->entries;                                                 \
         entry < (session)->entries + (session)->entry_count; entry++)

// session.c

// Opens it, if that has not been done. The second also starts a run that was deferred.
Session *session_peek(AiecVitisCaller caller);
Session *session_get(AiecVitisCaller caller);
SessionEntry *session_entry(Session *session, int record, AiecVitisCaller caller);
// Writes a diagnostic at a place in the project.
__attribute__((format(printf, 3, 4))) void session_say(AiecVitisCaller caller, const char *severity,
                                                       const char *format, ...);
// Ends the program with status 1. The output files keep what they have been given.
__attribute__((noreturn)) void session_stop(void);

#define session_fail(caller, ...) (session_say(caller, "error", __VA_ARGS__), session_stop())

// session_graphs.c

// Starts what a first update has let start, and runs until nothing can move.
void session_advance(Session *session);
// Runs one more iteration of the parts of an endless graph that no input paces. False if it has
// none.
bool session_step(Session *session, int graph);
// Ends the program, and says why an output that main() waits for gets no more.
__attribute__((noreturn)) void session_fail_waiting(Session *session, const SessionEntry *output,
                                                    AiecVitisCaller caller);

// session_transfers.c

// As AiecHost's, with the session as their context.
bool session_fill(void *context, int64_t port, bool waits, AiecItems *items);
bool session_drain(void *context, int64_t port, const AiecItems *items);
bool session_is_full(void *context, int64_t port);
