// A core's loop: its order of jobs, and round each firing what JobBinding and ParameterGate say.
//
// Where a job stands is kept in counters on the stack, so that the code is as long as the order,
// whatever the numbers of slots. They are named after the node's id and the variable's.
#include "backend/export/mlir_aie/design.h"

#include <assert.h>

enum { CORE_DEPTH = 3 };

typedef struct {
    NpuDesign *design;
    NpuDevice *device;
    Arena *arena;
    MlirRegion region;
} CorePrinter;

static const char *job_counter(const CorePrinter *p, const char *what, const Job *job) {
    return arena_printf(p->arena, "%%%s%d", what, job->node->id);
}

static const char *port_counter(const CorePrinter *p, const char *what, const Job *job, int port) {
    return arena_printf(p->arena, "%%%s%d_%d", what, job->node->id, port);
}

static const char *load(CorePrinter *p, const char *counter) {
    return region_value(&p->region, "memref.load %s[] : memref<i32>", counter);
}

static void store(CorePrinter *p, const char *value, const char *counter) {
    region_line(&p->region, "memref.store %s, %s[] : memref<i32>", value, counter);
}

static void add_counter(CorePrinter *p, const char *counter) {
    region_line(&p->region, "%s = memref.alloca() : memref<i32>", counter);
    store(p, region_i32(&p->region, 0), counter);
}

static const char *compute(CorePrinter *p, const char *operation, const char *a, int64_t b) {
    return region_value(&p->region, "arith.%s %s, %s : i32", operation, a,
                        region_i32(&p->region, b));
}

// `value`, or 0 at the end.
static const char *wrap(CorePrinter *p, const char *value, const char *at_end) {
    return region_value(&p->region, "arith.select %s, %s, %s : i32", at_end,
                        region_i32(&p->region, 0), value);
}

static const char *following(CorePrinter *p, const char *value, int64_t count) {
    const char *next = compute(p, "addi", value, 1);
    return wrap(p, next, compute(p, "cmpi eq,", next, count));
}

// Where the condition is NULL, it always holds.
static void begin_if(CorePrinter *p, const char *condition) {
    if (condition)
        region_line(&p->region, "scf.if %s {", condition);
}

static void end_if(CorePrinter *p, const char *condition) {
    if (condition)
        region_line(&p->region, "}");
}

// Gives the loop's variable.
static const char *begin_loop(CorePrinter *p, int64_t count, int64_t step) {
    MlirRegion *region = &p->region;
    const char *variable = arena_printf(p->arena, "%%n%d", region->depth);
    region_line(region, "scf.for %s = %s to %s step %s {", variable, region_index(region, 0),
                region_index(region, count), region_index(region, step));
    return variable;
}

static void use_lock(CorePrinter *p, const char *action, LockUse use) {
    if (use.lock)
        region_line(&p->region, "aie.use_lock(%%%s, %s, %s)", p->device->lock_names[use.lock->id],
                    action, region_i32(&p->region, use.value));
}

static void use_locks(CorePrinter *p, const JobBinding *binding, bool acquires) {
    vec_each (handshake, &binding->handshakes) {
        const SlotUses *uses = acquires ? &handshake->acquire : &handshake->release;
        assert(uses->count <= 1); // only one-bit locks take turns at a core
        vec_each (use, uses)
            use_lock(p, acquires ? "AcquireGreaterEqual" : "Release", *use);
    }
}

// A memref of `type` at `offset` bytes into a slot. NULL stands for slot 0.
static const char *view(CorePrinter *p, const Storage *storage, const char *slot, int64_t offset,
                        const char *type) {
    MlirRegion *region = &p->region;
    const NpuStorage *placed = &p->device->storage[storage->id];
    const char *whole = buffer_memref(p->arena, placed), *at;
    const char *buffer = arena_printf(p->arena, "%%%s", placed->names[0]);
    if (slot && placed->count == 1) {
        at = compute(p, "muli", slot, storage->pitch);
        at = offset ? compute(p, "addi", at, offset) : at;
        at = region_value(region, "arith.index_cast %s : i32 to index", at);
    } else {
        at = region_index(region, offset);
        if (slot)
            buffer = region_value(region, "arith.select %s, %s, %%%s : %s",
                                  compute(p, "cmpi eq,", slot, 0), buffer, placed->names[1], whole);
    }
    return region_value(region, "memref.view %s[%s][] : %s to %s", buffer, at, whole, type);
}

static const char *view_staged(CorePrinter *p, const Job *job, int port, const char *type) {
    return region_value(&p->region, "memref.view %s[%s][] : memref<%" PRId64 "xi8> to %s",
                        port_counter(p, "items", job, port), region_index(&p->region, 0),
                        staged_bytes(&job->bindings[port]), type);
}

static void call_move(CorePrinter *p, NpuMove move, const char *memref, int64_t bytes) {
    region_line(&p->region, "func.call @%s(%s) : (memref<%" PRId64 "xi8>) -> ()",
                declare_move(p->design, p->device, move, bytes), memref, bytes);
}

// Moves a firing's items between the stack and a stream or a cascade.
static void move_items(CorePrinter *p, const Job *job, int port) {
    MlirRegion *region = &p->region;
    const Channel *channel = job->bindings[port].port;
    int64_t bytes = staged_bytes(&job->bindings[port]);
    bool sends = channel->direction == MM2S;
    if (channel->kind == CHANNEL_CORE) {
        call_move(p, sends ? MOVE_TO_STREAM : MOVE_FROM_STREAM, port_counter(p, "items", job, port),
                  bytes);
        return;
    }
    const char *type = arena_printf(p->arena, "memref<%" PRId64 "xi32>", bytes / NPU_WORD);
    const char *words = view_staged(p, job, port, type);
    const char *at = begin_loop(p, bytes / NPU_WORD, NPU_CASCADE_BYTES / NPU_WORD);
    if (sends)
        region_line(
            region, "aie.put_cascade(%s : vector<16xi32>)",
            region_value(region, "vector.load %s[%s] : %s, vector<16xi32>", words, at, type));
    else
        region_line(region, "vector.store %s, %s[%s] : %s, vector<16xi32>",
                    region_value(region, "aie.get_cascade() : vector<16xi32>"), words, at, type);
    region_line(region, "}");
}

// In the order that DRY_PORTS_BLOCK proves.
static void move_streams(CorePrinter *p, const Job *job, DmaDirection direction) {
    for (int i = 0; i < job->node->kernel->ports.count; i++)
        if (job->bindings[i].port && job->bindings[i].port->direction == direction)
            move_items(p, job, i);
}

// The values of a port's counters in one firing. Each is NULL where it would always be 0.
typedef struct {
    const char *slot, *held;
} PortPlace;

static PortPlace open_port(CorePrinter *p, const Job *job, int port) {
    const JobBinding *binding = &job->bindings[port];
    PortPlace place = {0};
    if (binding->storage->slots > 1)
        place.slot = load(p, port_counter(p, "slot", job, port));
    if (binding->every > 1)
        place.held = load(p, port_counter(p, "held", job, port));
    const char *is_first = place.held ? compute(p, "cmpi eq,", place.held, 0) : NULL;
    begin_if(p, is_first);
    use_locks(p, binding, true);
    end_if(p, is_first);
    return place;
}

// `ends_iteration` is NULL unless a Length decides that.
static void close_port(CorePrinter *p, const Job *job, int port, PortPlace place,
                       const char *ends_iteration) {
    const JobBinding *binding = &job->bindings[port];
    const Storage *storage = binding->storage;
    const char *is_last = NULL;
    if (place.held) {
        const char *held = compute(p, "addi", place.held, 1);
        is_last = ends_iteration && binding->every == job->node->firings
                      ? ends_iteration
                      : compute(p, "cmpi eq,", held, binding->every);
        store(p, wrap(p, held, is_last), port_counter(p, "held", job, port));
    }
    begin_if(p, is_last);
    const char *next = place.slot ? following(p, place.slot, storage->slots) : NULL;
    if (next)
        store(p, next, port_counter(p, "slot", job, port));
    if (binding->margin_bytes) {
        const char *type = arena_printf(p->arena, "memref<%" PRId64 "xi8>", binding->margin_bytes);
        const char *to = view(p, storage, next, binding->offset, type);
        const char *from =
            view(p, storage, place.slot, binding->offset + binding->window_bytes, type);
        region_line(&p->region, "func.call @%s(%s, %s) : (%s, %s) -> ()",
                    declare_move(p->design, p->device, MOVE_MARGIN, binding->margin_bytes), to,
                    from, type, type);
    }
    use_locks(p, binding, false);
    end_if(p, is_last);
}

static void call_kernel(CorePrinter *p, const Job *job, const PortPlace *places) {
    const NpuEntry *entry = job_entry(p->design, job);
    Text passed = {.arena = p->arena};
    vec_each (argument, &entry->printed.arguments) {
        int id = argument->variable->id;
        const JobBinding *binding = &job->bindings[id];
        const char *type = variable_memref(p->arena, argument->variable), *value;
        if (argument->kind == ARGUMENT_PHASE)
            value = places[id].held ? places[id].held : region_i32(&p->region, 0);
        else if (binding->port)
            value = view_staged(p, job, id, type);
        else
            value = view(p, binding->storage, places[id].slot, binding->offset, type);
        text_printf(&passed, "%s%s", passed.length ? ", " : "", value);
    }
    region_line(&p->region, "func.call @%s(%s) : (%s) -> ()",
                declare_entry(p->design, p->device, entry), text_string(&passed), entry->type);
}

// The host may write the next Length while the core still passes over this one's idle turns, so the
// core keeps its own count of the firings that take place.
static const char *begin_iteration(CorePrinter *p, const Job *job, const char *turn) {
    const Length *length = job->node->length;
    const char *is_first = compute(p, "cmpi eq,", turn, 0);
    begin_if(p, is_first);
    use_lock(p, "AcquireGreaterEqual", job->gate.core_acquire);
    if (length) {
        const char *turns =
            load(p, view(p, length_storage(p->device, job), NULL, 0, "memref<i32>"));
        store(p,
              compute(p, "muli", compute(p, "divui", turns, length->step),
                      job->node->firings / length_parts(length)),
              job_counter(p, "firings", job));
    }
    end_if(p, is_first);
    return length ? load(p, job_counter(p, "firings", job))
                  : region_i32(&p->region, job->node->firings);
}

static void print_firing(CorePrinter *p, const Job *job) {
    MlirRegion *region = &p->region;
    const Node *node = job->node;
    const char *takes_place = NULL, *is_last = NULL;
    region_comment(region, node->name);
    if (job->gate.core_acquire.lock) {
        const char *turn = load(p, job_counter(p, "turn", job));
        const char *firings = begin_iteration(p, job, turn);
        store(p, following(p, turn, node->firings), job_counter(p, "turn", job));
        if (node->length)
            takes_place = region_value(region, "arith.cmpi slt, %s, %s : i32", turn, firings);
        if (node->length || job->gate.core_release.lock)
            is_last = region_value(region, "arith.cmpi eq, %s, %s : i32",
                                   compute(p, "addi", turn, 1), firings);
    }
    begin_if(p, takes_place);
    PortPlace *places = arena_array(p->arena, PortPlace, node->kernel->function->interface_count);
    move_streams(p, job, S2MM);
    for (int i = 0; i < node->kernel->ports.count; i++)
        if (node->ends[i] && !job->bindings[i].port)
            places[i] = open_port(p, job, i);
    call_kernel(p, job, places);
    if (job->gate.core_release.lock) {
        begin_if(p, is_last);
        use_lock(p, "Release", job->gate.core_release);
        end_if(p, is_last);
    }
    for (int i = 0; i < node->kernel->ports.count; i++)
        if (node->ends[i] && !job->bindings[i].port)
            close_port(p, job, i, places[i], node->length ? is_last : NULL);
    move_streams(p, job, MM2S);
    end_if(p, takes_place);
}

static void print_turns(CorePrinter *p, const CoreTurns *turns, bool is_whole_order) {
    vec_each (turn, turns) {
        bool loops = turn->count > 1 && !(is_whole_order && turns->count == 1);
        if (loops)
            begin_loop(p, turn->count, 1);
        if (turn->job)
            print_firing(p, turn->job);
        else
            print_turns(p, &turn->body, false);
        if (loops)
            region_line(&p->region, "}");
    }
}

static void add_counters(CorePrinter *p, const Job *job) {
    const Node *node = job->node;
    if (node->firings > INT32_MAX)
        report_error(p->design->export->ir->diagnostics, node->span,
                     "'%s' fires %" PRId64 " times in each iteration, and a core counts in 32 "
                     "bits; use larger windows",
                     node->name, node->firings);
    if (job->gate.core_acquire.lock)
        add_counter(p, job_counter(p, "turn", job));
    if (node->length)
        add_counter(p, job_counter(p, "firings", job));
    for (int i = 0; i < node->kernel->ports.count; i++) {
        const JobBinding *binding = &job->bindings[i];
        if (binding->port)
            region_line(&p->region,
                        "%s = memref.alloca() {alignment = %d : i64} : memref<%" PRId64 "xi8>",
                        port_counter(p, "items", job, i), p->design->device->alignment,
                        staged_bytes(binding));
        else if (binding->storage->slots > 1)
            add_counter(p, port_counter(p, "slot", job, i));
        if (binding->every > 1)
            add_counter(p, port_counter(p, "held", job, i));
    }
}

// See design_carries.c. A packet's header has odd parity.
static void print_once(CorePrinter *p, const Core *core) {
    MlirRegion *region = &p->region;
    const char *acquire =
        arena_printf(p->arena, "aie.use_lock(%s, AcquireGreaterEqual, %s)",
                     carry_lock_name(p->arena, core->tile), region_i32(region, 1));
    int id = carry_packet_id(p->device, core->tile);
    region_line(region, "%s", acquire);
    print_turns(p, &core->order, false);
    region_line(region, "%s", acquire);
    vec_each (carry, &p->device->carries) {
        if (!tile_equal(carry->core, core->tile))
            continue;
        const Storage *storage = carry->storage;
        const char *type = arena_printf(p->arena, "memref<%" PRId64 "xi8>", carry->bytes);
        int64_t slot = carry->saved_at / storage->pitch;
        const char *words = view(p, storage, slot ? region_i32(region, slot) : NULL,
                                 carry->saved_at % storage->pitch, type);
        region_line(region, "func.call @%s(%s, %s) : (%s, i32) -> ()",
                    declare_move(p->design, p->device, MOVE_TO_PACKET, carry->bytes), words,
                    region_i32(region, id + (__builtin_parity((unsigned)id) ? 0 : INT32_MIN)),
                    type);
    }
    region_line(region, "aie.end");
}

static void print_for_ever(CorePrinter *p, const Core *core) {
    region_line(&p->region, "cf.br ^again");
    region_line(&p->region, "^again:");
    print_turns(p, &core->order, true);
    region_line(&p->region, "cf.br ^again");
}

void print_core(NpuDesign *design, NpuDevice *device, const Core *core, Text *text) {
    CorePrinter p = {design, device, design->arena, region_open(design->arena, CORE_DEPTH)};
    vec_each (job, &core->jobs)
        add_counters(&p, *job);
    (core_carries(device, core->tile) ? print_once : print_for_ever)(&p, core);
    text_printf(text, "\n    aie.core(%s) {\n", tile_value(design->arena, core->tile));
    region_close(&p.region, text);
    text_printf(text, "    } {stack_size = %" PRId64 " : i32}\n",
                device->stack_bytes[core - device->mapping->cores.items]);
}
