// run(), wait() and end(). A project may have several graphs, which are parts of the one imported
// graph, so each actor is allowed the iterations of its own.
#include "runtime/vitis/session.h"

#include <string.h>

#define each_of_graph(entry, session, owner)                                                       \
    each_entry (entry, session)                                                                    \
        if ((entry)->binding && (entry)->binding->graph == (owner))

static bool is_actor(const SessionEntry *entry) {
    return entry->binding->kind == AIEC_VITIS_ACTOR;
}

static const SessionEntry *unset_parameter(Session *session, int graph) {
    each_of_graph (entry, session, graph)
        if (!is_actor(entry) && entry->port.role == AIEC_PARAMETER && !entry->has_value)
            return entry;
    return NULL;
}

static void release_iterations(Session *session, int graph) {
    SessionEntry *own = &session->entries[graph];
    if (!own->held_iterations || unset_parameter(session, graph))
        return;
    each_of_graph (entry, session, graph)
        if (is_actor(entry) && (!own->is_endless || entry->binding->has_input))
            aiec_allow(session->instance, entry->row, own->held_iterations);
    own->held_iterations = 0;
}

// A fault is a whole diagnostic. One that has no text was reported by a file.
static void say_fault(const Session *session) {
    const char *why = aiec_error(session->instance);
    fflush(stdout);
    if (strstr(why, ": error: "))
        say_line(why);
    else if (*why)
        say_error("%s", why);
}

void session_advance(Session *session) {
    session->is_deferred = false;
    for (int i = 0; i < session->entry_count; i++)
        release_iterations(session, i);
    AiecStatus status = aiec_run(session->instance, 0, session->frames);
    if (status)
        say_fault(session);
    each_entry (entry, session)
        if (plio_flush(entry->file) || status)
            session_stop();
}

bool session_step(Session *session, int graph) {
    const SessionEntry *own = &session->entries[graph];
    bool stepped = false;
    each_of_graph (entry, session, graph)
        if (own->is_endless && !own->held_iterations && is_actor(entry) &&
            !entry->binding->has_input) {
            aiec_allow(session->instance, entry->row, 1);
            stepped = true;
        }
    if (stepped)
        session_advance(session);
    return stepped;
}

static void open_plio(Session *session, SessionEntry *entry, AiecVitisCaller caller) {
    if (plio_open(&entry->file, entry->binding, &entry->port))
        session_stop();
    each_entry (other, session)
        if (plio_collide(entry->file, other->file))
            session_fail(caller,
                         "'%s' and '%s' would write one file below x86simulator_output; give them "
                         "different files",
                         other->binding->name, entry->binding->name);
}

void aiec_vitis_run(int graph, int64_t iterations, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    SessionEntry *own = session_entry(session, graph, caller);
    if (own->has_ended)
        session_fail(caller, "this graph has ended; use wait() between two runs, and end() once");
    if (iterations < -1)
        session_fail(caller, "run() takes a count of iterations, or -1 for no limit, not %lld",
                     (long long)iterations);
    bool has_parts = false;
    each_of_graph (entry, session, graph) {
        has_parts = true;
        if (entry->binding->kind == AIEC_VITIS_FILE && *entry->binding->file && !entry->file)
            open_plio(session, entry, caller);
    }
    if (!has_parts)
        session_fail(caller, "this graph is empty, or is part of another; call init() and run() on "
                             "the outermost, through its own class");
    own->is_endless |= iterations < 0;
    own->held_iterations = own->is_endless ? INT64_MAX : own->held_iterations + iterations;
    session->is_deferred = own->is_endless;
    if (!session->is_deferred)
        session_advance(session);
}

static void check_parameters(Session *session, int graph, AiecVitisCaller caller) {
    const SessionEntry *unset = unset_parameter(session, graph);
    if (session->entries[graph].held_iterations && unset)
        session_fail(caller,
                     "this would wait for ever, since the graph waits for the first update() of "
                     "'%s'; call that before, or give it an initial_value()",
                     unset->binding->name);
}

// After the runtime's account of who waits for whom.
__attribute__((noreturn)) static void fail_stuck(Session *session, int graph,
                                                 AiecVitisCaller caller) {
    say_fault(session);
    each_of_graph (entry, session, graph)
        if (entry->binding->kind == AIEC_VITIS_FILE && entry->port.role == AIEC_INPUT &&
            !*entry->binding->file)
            fprintf(stderr, "%s: note: '%s' names no file, so it has no data\n",
                    entry->binding->position, entry->binding->name);
    session_say(caller, "note", "main() would wait here for ever");
    session_stop();
}

void session_fail_waiting(Session *session, const SessionEntry *output, AiecVitisCaller caller) {
    check_parameters(session, output->binding->graph, caller);
    session_advance(session);
    aiec_explain_output(session->instance, output->row);
    fail_stuck(session, output->binding->graph, caller);
}

// An endless graph is done when its inputs are.
void aiec_vitis_wait(int graph, bool has_timeout, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    const SessionEntry *own = session_entry(session, graph, caller);
    if (!has_timeout)
        check_parameters(session, graph, caller);
    if (session_step(session, graph)) {
        if (!has_timeout)
            session_fail(caller, "this would wait for ever, since run() has no count, and some "
                                 "kernels have no input that could end; give run() a count");
        session_say(caller, "warning",
                    "this run has no clock, so the kernels that have no input ran for one "
                    "iteration; give run() a count");
    }
    each_of_graph (entry, session, graph)
        if (!has_timeout && !own->is_endless && is_actor(entry) &&
            aiec_is_behind(session->instance, entry->row))
            fail_stuck(session, graph, caller);
}

void aiec_vitis_end(int graph, bool has_timeout, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    if (session_entry(session, graph, caller)->has_ended)
        return;
    aiec_vitis_wait(graph, has_timeout, caller);
    session->entries[graph].has_ended = true;
    each_of_graph (entry, session, graph) {
        PlioFile *file = entry->file;
        entry->file = NULL;
        if (plio_close(file))
            session_stop();
    }
}
