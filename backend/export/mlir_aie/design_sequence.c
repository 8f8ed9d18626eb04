// The host's list of one iteration, as the `aie.runtime_sequence`.
//
// A descriptor may serve several queued tasks, with different repeats, which mlir-aie's own tasks
// can't say. So dma_configure_task only writes descriptors, and pushes and waits are spelt out.
#include "backend/export/mlir_aie/design.h"

#include "backend/array/task_cursor.h"
#include "support/integer.h"

#include <assert.h>

enum { SEQUENCE_DEPTH = 3, SHIM_DESCRIPTORS = 16, SHIM_DIMS = 3 };

// What a shim's descriptor holds.
typedef struct {
    const Descriptor *descriptor;
    int64_t shift_bytes, write;
    int next;
} WrittenDescriptor;

typedef struct {
    TaskCursor cursor;
    int cuts[QUEUED_TASKS]; // of the tasks in its queue
    int64_t pushed, waited;
} ListedChannel;

typedef struct {
    NpuDesign *design;
    NpuDevice *device;
    Arena *arena;
    MlirRegion region;
    Text globals;
    ListedChannel *channels;                        // for each
    WrittenDescriptor (*written)[SHIM_DESCRIPTORS]; // for each column
    int64_t waits;
} SequencePrinter;

static const char *argument_memref(const SequencePrinter *p, NpuArgument argument) {
    return arena_printf(p->arena, "memref<%" PRId64 "xi32>",
                        max64(p->design->argument_bytes[argument] / NPU_WORD, 1));
}

// The iteration is the first of four dims. Only the second is free of the wrap, so the outermost
// loop goes there.
static const char *dims_text(Arena *arena, const Descriptor *descriptor) {
    const Pattern *walk = &descriptor->walk;
    bool is_run =
        pattern_is_linear(&(Pattern){.loop_count = walk->loop_count, .loops = walk->loops});
    if (is_run && descriptor->iterations == 1)
        return "";
    int64_t sizes[SHIM_DIMS] = {1, 1, is_run ? pattern_volume(walk) : 1};
    int64_t strides[SHIM_DIMS] = {0, 0, 1};
    for (int i = 0; !is_run && i < walk->loop_count; i++) {
        int dim = i ? SHIM_DIMS - walk->loop_count + i : 0;
        sizes[dim] = walk->loops[i].count;
        strides[dim] = walk->loops[i].stride;
    }
    return arena_printf(arena,
                        " sizes = [%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                        "] strides = [%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]",
                        descriptor->iterations, sizes[0], sizes[1], sizes[2],
                        descriptor->iterations > 1 ? descriptor->iteration_stride : 0, strides[0],
                        strides[1], strides[2]);
}

// Gives the address for the sequence: that for parameters of 0, or the nearest that is in the
// storage's argument. The host program moves it from there.
static int64_t add_shifts(SequencePrinter *p, const Descriptor *descriptor, int64_t write,
                          int64_t bytes) {
    const Shifts *shifts = descriptor->walk.shifts;
    if (!shifts)
        return bytes;
    NpuArgument argument = p->device->storage[descriptor->storage->id].external.argument;
    int64_t written = max64(min64(bytes, p->design->argument_bytes[argument] - NPU_WORD), 0);
    vec_each (shift, shifts)
        vec_push(p->arena, &p->device->shifts,
                 (NpuShift){write, shift, shift == shifts->items ? written - bytes : 0});
    return written;
}

static void write_descriptor(SequencePrinter *p, const Channel *channel, int number,
                             WrittenDescriptor contents) {
    const Descriptor *descriptor = contents.descriptor;
    const Storage *storage = descriptor->storage;
    NpuAddress address = p->device->storage[storage->id].external;
    int64_t bytes = address.offset + descriptor->slot * storage->pitch + contents.shift_bytes +
                    descriptor->walk.offset * NPU_WORD;
    assert(!descriptor->first_iteration);
    const char *packet =
        channel->shared
            ? arena_printf(p->arena, ", packet = #aie.packet_info<pkt_type = 0, pkt_id = %d>",
                           p->device->packet_ids[channel->id])
            : "";
    contents.write = p->device->writes++;
    bytes = add_shifts(p, descriptor, contents.write, bytes);
    region_line(&p->region,
                "aie.dma_bd(%%%s : %s offset = %" PRId64 " len = %" PRId64
                "%s) {bd_id = %d : i32%s}",
                npu_argument_names[address.argument], argument_memref(p, address.argument),
                bytes / NPU_WORD, pattern_volume(&descriptor->walk),
                dims_text(p->arena, descriptor), number, packet);
    if (contents.next < 0)
        region_line(&p->region, "aie.end");
    else
        region_line(&p->region, "aie.next_bd ^bd%d", contents.next);
    p->written[channel->tile.column][number] = contents;
}

static const char *begin_chain(SequencePrinter *p, const Channel *channel) {
    return region_value(&p->region, "aiex.dma_configure_task(%s, %s, %d) {",
                        tile_value(p->arena, channel->tile),
                        channel->direction == MM2S ? "MM2S" : "S2MM", channel->number);
}

static void end_chain(SequencePrinter *p, const char *name) {
    region_line(&p->region, "}");
    region_line(&p->region, "aiex.dma_free_task(%s)", name);
}

// Writes the chain of the next task, unless the shim has it already. True if it did.
static bool write_chain(SequencePrinter *p, const DispatchStep *push) {
    const Channel *channel = push->channel;
    const TaskCursor *cursor = &p->channels[channel->id].cursor;
    const Task *task = cursor->task;
    WrittenDescriptor chain[SHIM_DESCRIPTORS];
    int count = 0;
    bool differs = false;
    for (int at = task->first; at >= 0; at = channel->descriptors.items[at].next, count++) {
        const Descriptor *descriptor = &channel->descriptors.items[at];
        StorageKind kind = descriptor->storage->kind;
        chain[count] = (WrittenDescriptor){
            descriptor, kind == STORAGE_ZEROS || kind == STORAGE_SINK ? 0 : cursor->shift_bytes,
            .next = descriptor->next < 0 ? -1 : pushed_number(push, task, count + 1)};
        const WrittenDescriptor *old =
            &p->written[channel->tile.column][pushed_number(push, task, count)];
        differs |= old->descriptor != descriptor || channel->rewritten;
    }
    if (!differs)
        return false;
    const char *name = begin_chain(p, channel);
    for (int i = 0; i < count; i++) {
        if (i)
            region_line(&p->region, "^bd%d:", chain[i - 1].next);
        write_descriptor(p, channel, pushed_number(push, task, i), chain[i]);
    }
    end_chain(p, name);
    return true;
}

// The host ends a task early by its repeat count, or else by a descriptor that no earlier task has.
static void check_cuts(const SequencePrinter *p, const Channel *channel, bool has_own_chain) {
    const TaskCursor *cursor = &p->channels[channel->id].cursor;
    int64_t bytes = task_bytes(p->design->device, channel, cursor->task);
    int64_t lap = bytes / cursor->task->count;
    int64_t part = channel->bytes / length_parts(channel->length);
    int64_t first = part - cursor->bytes % part;
    bool by_repeats =
        first >= bytes || (first % lap == 0 && (first + part >= bytes || part % lap == 0));
    Diagnostics *diagnostics = p->design->export->ir->diagnostics;
    if (!by_repeats && !(has_own_chain && cursor->task->count == 1) && !diagnostics->error_count)
        report_error(diagnostics, channel->span,
                     "this length can end in the middle of a descriptor that is used several "
                     "times, which an instruction list can't say; give the loop a step that makes "
                     "its turns whole rows");
}

static void queue_task(SequencePrinter *p, const Channel *channel, int first, int64_t count) {
    region_line(&p->region,
                "aiex.npu.push_queue(%d, 0, %s : %d) bd_id %s repeat %s {issue_token = true} : "
                "i32, i32",
                channel->tile.column, channel->direction == MM2S ? "MM2S" : "S2MM", channel->number,
                region_i32(&p->region, first), region_i32(&p->region, count - 1));
    p->device->pushes++;
}

static void print_push(SequencePrinter *p, const DispatchStep *push) {
    const Channel *channel = push->channel;
    ListedChannel *listed = &p->channels[channel->id];
    NpuDevice *device = p->device;
    if (!listed->pushed)
        listed->cursor = task_cursor(p->arena, channel);
    while (listed->cursor.task->kind != TASK_CHAIN)
        task_cursor_advance(&listed->cursor, p->design->device);
    const Task *task = listed->cursor.task;
    int first = pushed_number(push, task, 0);
    region_comment(&p->region, channel->name);
    bool has_own_chain = write_chain(p, push);
    if (channel->length) {
        check_cuts(p, channel, has_own_chain);
        listed->cuts[listed->pushed % QUEUED_TASKS] = device->cuts.count;
        vec_push(p->arena, &device->cuts,
                 (NpuCut){device->pushes, .write = p->written[channel->tile.column][first].write,
                          .channel = channel, .bytes_before = listed->cursor.bytes});
    }
    listed->pushed++;
    queue_task(p, channel, first, task->count);
    task_cursor_advance(&listed->cursor, p->design->device);
}

static void print_wait(SequencePrinter *p, const Channel *channel) {
    MlirRegion *region = &p->region;
    ListedChannel *listed = &p->channels[channel->id];
    if (channel->length)
        p->device->cuts.items[listed->cuts[listed->waited++ % QUEUED_TASKS]].wait = p->waits;
    p->waits++;
    const int64_t operands[] = {channel->tile.column, 0, channel->direction == MM2S,
                                channel->number,      1, 1};
    Text text = {.arena = p->arena};
    for (int i = 0; i < COUNT_OF(operands); i++)
        text_printf(&text, "%s%s", i ? ", " : "", region_i32(region, operands[i]));
    region_line(region, "aiex.npu.sync(%s) : i32, i32, i32, i32, i32, i32", text_string(&text));
}

static void write_words(SequencePrinter *p, const Storage *storage, int64_t offset, int64_t bytes,
                        const Constant *value) {
    const char *buffer = p->device->storage[storage->id].names[0];
    const char *type = arena_printf(p->arena, "memref<%" PRId64 "xi32>", bytes / NPU_WORD);
    const char *name = arena_printf(p->arena, "at%" PRId64 "_%s", offset, buffer);
    text_printf(&p->globals, "    memref.global \"private\" constant @%s : %s = %s\n", name, type,
                dense_words(p->arena, value, bytes));
    region_line(&p->region,
                "aiex.npu.blockwrite(%s) {address = %" PRId64 " : ui32, buffer = @%s} : %s",
                region_value(&p->region, "memref.get_global @%s : %s", name, type),
                offset / NPU_WORD, buffer, type);
}

// The list has what they start as. From the second iteration on, the host program replaces that.
static void restore_carries(SequencePrinter *p) {
    vec_each (carry, &p->device->carries) {
        const Variable *state = carry->storage->variable;
        write_words(p, carry->storage, carry->restored_at, carry->bytes,
                    state ? state->initial : NULL);
    }
    vec_each (core, &p->device->mapping->cores)
        if (core_carries(p->device, core->tile))
            region_line(&p->region, "aiex.set_lock(%s, 1)", carry_lock_name(p->arena, core->tile));
}

// The core may not yet have taken the token that starts it, so it gets two.
static void save_carries(SequencePrinter *p, Tile core) {
    NpuDevice *device = p->device;
    region_line(&p->region, "aiex.set_lock(%s, 2)", carry_lock_name(p->arena, core));
    vec_each (carry, &device->carries) {
        if (!tile_equal(carry->core, core))
            continue;
        region_comment(&p->region, carry->storage->name);
        const char *name = begin_chain(p, &device->saver);
        region_line(
            &p->region,
            "aie.dma_bd(%%work : %s offset = %" PRId64 " len = %" PRId64 ") {bd_id = 0 : i32}",
            argument_memref(p, NPU_WORK), carry->kept.offset / NPU_WORD, carry->bytes / NPU_WORD);
        region_line(&p->region, "aie.end");
        end_chain(p, name);
        device->writes++;
        queue_task(p, &device->saver, 0, 1);
        print_wait(p, &device->saver);
    }
}

// The list has the values that the export was given. The host program puts in those of each run.
static void print_parameters(SequencePrinter *p, const Job *job) {
    NpuDevice *device = p->device;
    const ParameterGate *gate = &job->gate;
    region_comment(&p->region, job->node->name);
    if (gate->host_acquire.lock) {
        const char *name = device->lock_names[gate->host_acquire.lock->id];
        region_comment(
            &p->region,
            "No task waits for this core, so the host program first polls for a 1 here.");
        region_line(&p->region, "aiex.set_lock(%%%s, 0)", name);
    }
    vec_each (each, &device->mapping->storage) {
        const Storage *storage = *each;
        const NpuStorage *placed = &device->storage[storage->id];
        if (storage->node != job->node || storage->kind != STORAGE_PARAMETER || !placed->count ||
            storage->parameter->kind == PARAMETER_CONSTANT)
            continue;
        write_words(p, storage, 0, round_up(storage->bytes, NPU_WORD),
                    export_parameter_value(p->design->export, storage->parameter));
        vec_push(p->arena, &device->written, storage);
    }
    region_line(&p->region, "aiex.set_lock(%%%s, 1)",
                device->lock_names[gate->host_release.lock->id]);
}

void print_sequence(NpuDesign *design, NpuDevice *device, Text *text) {
    Arena *arena = design->arena;
    SequencePrinter p = {
        design,
        device,
        arena,
        region_open(arena, SEQUENCE_DEPTH),
        {.arena = arena},
        arena_array(arena, ListedChannel, device->mapping->channels.count),
        .written = arena_alloc(arena, sizeof *p.written * (size_t)design->device->columns)};
    if (device->must_stay_loaded) {
        region_comment(&p.region,
                       "The tiles keep the graph's history. If the driver has loaded them "
                       "again, the host program's poll for this 1 fails.");
        region_line(&p.region, "aiex.set_lock(%s, 1)", LOADED_LOCK);
    }
    restore_carries(&p);
    vec_each (step, &device->mapping->host) {
        if (step->kind == HOST_PUSH)
            print_push(&p, step);
        else if (step->kind == HOST_WAIT)
            print_wait(&p, step->channel);
        else if (step->kind == HOST_PARAMETERS)
            print_parameters(&p, step->job);
    }
    vec_each (core, &device->mapping->cores)
        if (core_carries(device, core->tile))
            save_carries(&p, core->tile);
    text_printf(text, "\n%s    aie.runtime_sequence @run(", text_string(&p.globals));
    for (NpuArgument i = 0; i < NPU_ARGUMENTS; i++)
        text_printf(text, "%s%%%s: %s", i ? ", " : "", npu_argument_names[i],
                    argument_memref(&p, i));
    text_printf(text, ") {\n");
    region_close(&p.region, text);
    text_printf(text, "    }\n");
}
