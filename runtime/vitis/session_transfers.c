// What main() and the graph give each other: GMIO transfers and run-time parameters. Both wait in a
// queue for each port. An input's has no limit, so only main()'s reading can wait.
#include "runtime/core/integer.h"
#include "runtime/vitis/session.h"

#include <string.h>

// In a row, of an endless graph, that may give an output nothing before it is taken to be stuck.
enum { MAX_IDLE_ITERATIONS = 1 << 16 };

// How far an output gets ahead of main(), or how much a file takes from kernels that never stop.
enum { MAX_UNASKED_MIB = 4 };
// How much a file takes from kernels that never stop, after their last piece of input.
enum { MAX_UNFED_MIB = 64 };

typedef struct {
    char *memory;
    int64_t bytes;
} Transfer;

static void enqueue(Fifo *queue, const void *data, int64_t bytes) {
    if (!aiec_fifo_put(queue, data, bytes, false))
        session_fail((AiecVitisCaller){0}, "there is no memory for the graph's streams");
}

bool session_fill(void *context, int64_t port, bool waits, AiecItems *items) {
    (void)waits;
    Session *session = context;
    SessionEntry *entry = session->ports[port];
    if (entry->file && plio_read(entry->file, items))
        return false;
    int64_t count = aiec_fifo_held(&entry->queue) / entry->port.bytes;
    if (count) {
        *items = (AiecItems){aiec_fifo_front(&entry->queue), .count = (size_t)count};
        aiec_fifo_take(&entry->queue, count * entry->port.bytes);
    }
    entry->moved += (int64_t)items->count * entry->port.bytes;
    for (int64_t i = 0; items->count && i < session->plan->ports_count; i++)
        if (session->ports[i])
            session->ports[i]->moved_before_input = session->ports[i]->moved;
    return true;
}

static void deliver(SessionEntry *entry) {
    while (aiec_fifo_held(&entry->transfers) && aiec_fifo_held(&entry->queue)) {
        Transfer *transfer = (Transfer *)aiec_fifo_front(&entry->transfers);
        int64_t bytes = least(transfer->bytes, aiec_fifo_held(&entry->queue));
        memcpy(transfer->memory, aiec_fifo_front(&entry->queue), (size_t)bytes);
        aiec_fifo_take(&entry->queue, bytes);
        transfer->memory += bytes;
        transfer->bytes -= bytes;
        if (!transfer->bytes)
            aiec_fifo_take(&entry->transfers, sizeof *transfer);
    }
}

bool session_is_full(void *context, int64_t port) {
    return aiec_fifo_held(&((Session *)context)->ports[port]->queue) >= MAX_UNASKED_MIB << 20;
}

// Whether a graph has a kernel that loops for ever, and each that no input would stop does so.
static bool never_stops(const Session *session, int graph) {
    bool loops = false;
    each_entry (entry, session) {
        const AiecVitisBinding *binding = entry->binding;
        if (!binding || binding->kind != AIEC_VITIS_ACTOR || binding->graph != graph)
            continue;
        const AiecActor *actor = &session->plan->actors[entry->row];
        if (actor->kind == AIEC_ACTOR_NODE && !actor->endless && !binding->has_input)
            return false;
        loops |= actor->endless;
    }
    return loops;
}

bool session_drain(void *context, int64_t port, const AiecItems *items) {
    SessionEntry *entry = ((Session *)context)->ports[port];
    const AiecVitisBinding *binding = entry->binding;
    int64_t bytes = (int64_t)items->count * entry->port.bytes;
    entry->moved += bytes;
    int most = binding->has_input ? MAX_UNFED_MIB : MAX_UNASKED_MIB;
    int64_t unfed = entry->moved - (binding->has_input ? entry->moved_before_input : 0);
    if (binding->kind == AIEC_VITIS_FILE && unfed > most << 20 &&
        never_stops(context, binding->graph)) {
        fflush(stdout);
        fprintf(stderr,
                "%s: error: '%s' has had %d MiB from kernels that loop for ever and take no input, "
                "so nothing would stop it; let a kernel return, and give run() a count\n",
                binding->position, binding->name, most);
        return false;
    }
    if (binding->kind == AIEC_VITIS_FILE)
        return !entry->file || !plio_write(entry->file, items);
    enqueue(&entry->queue, items->data, bytes);
    deliver(entry);
    int64_t value_bytes = binding->value_bytes;
    if (binding->kind == AIEC_VITIS_ASYNC_RTP)
        aiec_fifo_take(&entry->queue,
                       greatest(aiec_fifo_held(&entry->queue) / value_bytes - 1, 0) * value_bytes);
    return true;
}

static void expect(Session *session, SessionEntry *entry, void *memory, size_t bytes) {
    bool was_full = session_is_full(session, entry->row);
    if (bytes)
        enqueue(&entry->transfers, &(Transfer){memory, (int64_t)bytes}, sizeof(Transfer));
    deliver(entry);
    if (was_full)
        session_advance(session);
}

static void await_transfers(Session *session, SessionEntry *entry, AiecVitisCaller caller) {
    for (int idle = 0; aiec_fifo_held(&entry->transfers);) {
        int64_t moved = entry->moved;
        if (entry->binding->has_input || idle == MAX_IDLE_ITERATIONS ||
            !session_step(session, entry->binding->graph))
            session_fail_waiting(session, entry, caller);
        idle = moved == entry->moved ? idle + 1 : 0;
    }
}

static SessionEntry *find_memory_port(Session *session, int io, AiecRole role,
                                      AiecVitisCaller caller) {
    SessionEntry *entry = session_entry(session, io, caller);
    if (!entry->binding)
        session_fail(caller, "this is not connected to anything in the graph");
    if (entry->port.role != role)
        session_fail(caller, "'%s' is an %s of the graph, so it takes %s()", entry->port.name,
                     role == AIEC_INPUT ? "output" : "input",
                     role == AIEC_INPUT ? "aie2gm" : "gm2aie");
    return entry;
}

void aiec_vitis_send(int io, const void *memory, size_t bytes, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    enqueue(&find_memory_port(session, io, AIEC_INPUT, caller)->queue, memory, (int64_t)bytes);
    session_advance(session);
}

void aiec_vitis_receive(int io, void *memory, size_t bytes, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    expect(session, find_memory_port(session, io, AIEC_OUTPUT, caller), memory, bytes);
}

void aiec_vitis_await(int io, AiecVitisCaller caller) {
    Session *session = session_get(caller);
    await_transfers(session, session_entry(session, io, caller), caller);
}

int64_t aiec_vitis_bytes_moved(int io) {
    return session_entry(session_get((AiecVitisCaller){0}), io, (AiecVitisCaller){0})->moved;
}

static SessionEntry *find_rtp(Session *session, int port, bool reads, AiecVitisCaller caller) {
    SessionEntry *entry = session_entry(session, port, caller);
    if (!entry->binding || !entry->binding->value_bytes ||
        reads != (entry->port.role == AIEC_OUTPUT))
        session_fail(caller,
                     "%s() takes the outermost port that is connected to a run-time "
                     "parameter which a kernel %s",
                     reads ? "read" : "update", reads ? "writes" : "reads");
    return entry;
}

// The element of main()'s scalar, if that must be converted. Otherwise its bytes are the value.
static bool converts(const SessionEntry *entry, const char *name, size_t bytes,
                     AiecElement *element, AiecVitisCaller caller) {
    const ElementFacts *own = &element_facts[entry->port.element];
    bool is_real = entry->binding->value_bytes == own->bytes && own->part == entry->port.element;
    for (int i = 0; name && is_real && i < ELEMENT_KINDS; i++)
        if (!strcmp(element_facts[i].name, name)) {
            *element = (AiecElement)i;
            return true;
        }
    if ((int64_t)bytes != entry->binding->value_bytes)
        session_fail(caller, "'%s' is %lld %s, which is %lld bytes, but this is %zu",
                     entry->port.name, (long long)(entry->binding->value_bytes / own->bytes),
                     own->name, (long long)entry->binding->value_bytes, bytes);
    return false;
}

// Between integers it is the low bytes, as in C++.
static void convert(AiecElement to, void *result, AiecElement from, const void *value,
                    AiecVitisCaller caller) {
    Number number = number_load(from, value);
    if (strchr("iu", element_facts[to].kind) && element_facts[from].kind != 'f') {
        uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
        memcpy(result, &bits, (size_t)element_facts[to].bytes);
    } else if (!(element_facts[to].kind == 'f' ? number_round : number_store)(to, result, number)) {
        session_fail(caller, "%s is no %s; give a value of the parameter's own type",
                     element_text(from, value).text, element_facts[to].name);
    }
}

// Whether run() with no count has started, and so has read the graph's files as far as it could.
static bool has_run_ahead(Session *session, int graph) {
    const SessionEntry *own = &session->entries[graph];
    each_entry (entry, session)
        if (entry->file && entry->binding->graph == graph && entry->port.role == AIEC_INPUT)
            return own->is_endless && !own->held_iterations;
    return false;
}

void aiec_vitis_update(int port, const char *element, const void *value, size_t bytes,
                       AiecVitisCaller caller) {
    Session *session = session_peek(caller);
    SessionEntry *entry = find_rtp(session, port, false, caller);
    if (session->is_deferred && entry->was_updated)
        session_advance(session);
    AiecElement given;
    uint64_t converted;
    if (converts(entry, element, bytes, &given, caller)) {
        convert(entry->port.element, &converted, given, value, caller);
        value = &converted;
    }
    if (entry->binding->kind != AIEC_VITIS_SYNC_RTP &&
        has_run_ahead(session, entry->binding->graph))
        session_say(caller, "warning",
                    "this run has no clock, so run() has already used all the input that it could "
                    "with the old value of '%s'; give run() a count, and wait() before update()",
                    entry->binding->name);
    if (entry->binding->kind == AIEC_VITIS_SYNC_RTP)
        enqueue(&entry->queue, value, entry->binding->value_bytes);
    else if (aiec_set(session->instance, entry->port.name, value, (size_t)entry->port.bytes))
        session_fail(caller, "%s", aiec_error(session->instance));
    entry->has_value = entry->was_updated = true;
    if (!session->is_deferred)
        session_advance(session);
}

// Before a kernel has written an asynchronous one, it is zeros.
void aiec_vitis_read(int port, const char *element, void *value, size_t bytes,
                     AiecVitisCaller caller) {
    Session *session = session_get(caller);
    SessionEntry *entry = find_rtp(session, port, true, caller);
    AiecElement wanted;
    uint64_t unconverted;
    void *place = converts(entry, element, bytes, &wanted, caller) ? &unconverted : value;
    bytes = (size_t)entry->binding->value_bytes;
    if (entry->binding->kind == AIEC_VITIS_SYNC_RTP) {
        expect(session, entry, place, bytes);
        await_transfers(session, entry, caller);
    } else {
        if (!entry->binding->has_input)
            session_step(session, entry->binding->graph);
        if (aiec_fifo_held(&entry->queue) >= (int64_t)bytes)
            memcpy(place, aiec_fifo_front(&entry->queue), bytes);
        else
            memset(place, 0, bytes);
    }
    if (place != value)
        convert(wanted, value, entry->port.element, place, caller);
}
