// A sweep gives every stream one move and every core one firing.
//
// All state is in cells. If each is as it was some sweeps ago, but for counts that have only gone
// down since, the same moves can be made again for as long as those stay positive. The run then
// skips ahead, so its time follows the periods in a graph, and not the amount of data.
#include "backend/array/dry_run.h"

#include "backend/array/titles.h"
#include "support/integer.h"

#include <assert.h>

enum { TAKEN = -1, SNAPSHOTS = 9 };

typedef struct {
    int64_t value;
    int64_t set_at; // the last sweep in which it did anything but count down
} Cell;

// A task or a turn; or the end of a loop of them, which goes back to `target`.
typedef struct {
    const Task *task;
    const Job *job;
    int target;
    int64_t count;
    int trips;           // a cell: those that are left
    const Channel *port; // if not NULL, the core moves a firing's items through it
} Instruction;

typedef VEC(Instruction) Instructions;

typedef struct {
    Instructions program;
    int at;
    CoreTurns turns;
} DryCore;

// The tasks that were pushed onto one of a shim's channels, and are not done.
typedef struct {
    VEC(const Channel *) tasks;
    int first;
} TaskQueue;

// The numbers of an actor's cells are `int`s.
typedef struct {
    const Channel *channel;
    Instructions program;
    TaskQueue *queue; // NULL unless it waits to be pushed
    DryCore *core;    // NULL unless it is a port that blocks
    int64_t *bytes;   // for each descriptor
    int at, descriptor, descriptor_left, left, finished;
    int64_t finish_time;
} DryChannel;

typedef struct {
    int left;
    int *held, *slot; // for each binding: the firings that its window has left, and which it is
} DryJob;

typedef struct {
    int64_t sweep; // 0 if it holds nothing
    int64_t *values;
    int *turn_counts; // for each core
    int suspect;      // the cell that last differed
} Snapshot;

struct DryRun {
    Arena *arena;
    const Mapping *mapping;
    DryRunPorts ports;
    bool chooses, moved;
    int64_t effort, sweep;
    VEC(Cell) cells; // the locks come first
    bool *one_bit;   // for each lock
    DryChannel *channels;
    VEC(DryChannel *) relays;
    DryJob *jobs;
    DryCore *cores;
    Snapshot snapshots[SNAPSHOTS];
};

static int new_cell(DryRun *run, int64_t value) {
    vec_push(run->arena, &run->cells, (Cell){.value = value});
    return run->cells.count - 1;
}

static int64_t get(const DryRun *run, int cell) {
    assert(run->cells.items);
    return run->cells.items[cell].value;
}

static void set(DryRun *run, int cell, int64_t value) {
    run->cells.items[cell] = (Cell){value, run->sweep};
    run->moved = true;
}

static int64_t count_down(DryRun *run, int cell, int64_t amount) {
    run->moved = true;
    return run->cells.items[cell].value -= amount;
}

static void add_instruction(DryRun *run, Instructions *program, Instruction instruction) {
    instruction.trips = instruction.count > 1 ? new_cell(run, instruction.count) : -1;
    vec_push(run->arena, program, instruction);
}

static void add_tasks(DryRun *run, Instructions *program, const Tasks *tasks) {
    vec_each (task, tasks) {
        int target = program->count;
        add_tasks(run, program, &task->body);
        add_instruction(run, program, (Instruction){task, .target = target, .count = task->count});
    }
}

static void add_ports(DryRun *run, DryCore *core, const Job *job, DmaDirection direction) {
    for (int i = 0; i < job->node->kernel->ports.count; i++) {
        const Channel *port = job->bindings[i].port;
        if (!port || port->direction != direction)
            continue;
        run->channels[port->id].core = core;
        add_instruction(run, &core->program, (Instruction){.port = port});
    }
}

static void add_turns(DryRun *run, DryCore *core, const CoreTurns *turns) {
    vec_each (turn, turns) {
        Instruction last = {NULL, turn->job, core->program.count, .count = turn->count};
        add_turns(run, core, &turn->body);
        if (turn->job && run->ports == DRY_PORTS_BLOCK) {
            add_ports(run, core, turn->job, S2MM);
            add_instruction(run, &core->program, (Instruction){.job = turn->job});
            add_ports(run, core, turn->job, MM2S);
            last.job = NULL;
        }
        add_instruction(run, &core->program, last);
    }
}

static const Instruction *next_instruction(const DryRun *run, const DryCore *core) {
    return &core->program.items[get(run, core->at)];
}

// Ends one trip of the instruction at the cell `at`. False after its last.
static bool end_trip(DryRun *run, const Instructions *program, int at) {
    const Instruction *instruction = &program->items[get(run, at)];
    bool again = instruction->count > 1 && count_down(run, instruction->trips, 1);
    if (!again && instruction->count > 1)
        set(run, instruction->trips, instruction->count);
    set(run, at, again ? instruction->target : (get(run, at) + 1) % program->count);
    return again;
}

static bool is_ready(const DryRun *run, LockUse use) {
    return !use.lock || (run->one_bit[use.lock->id] ? get(run, use.lock->id) == use.value
                                                    : get(run, use.lock->id) >= use.value);
}

static bool acquire(DryRun *run, LockUse use) {
    if (!is_ready(run, use))
        return false;
    if (use.lock)
        set(run, use.lock->id,
            run->one_bit[use.lock->id] ? TAKEN : get(run, use.lock->id) - use.value);
    return true;
}

static void release(DryRun *run, LockUse use) {
    if (use.lock)
        set(run, use.lock->id,
            use.value + (run->one_bit[use.lock->id] ? 0 : get(run, use.lock->id)));
}

static bool has_turn(const DryChannel *state) {
    const TaskQueue *queue = state->queue;
    return !queue || (queue->first < queue->tasks.count &&
                      queue->tasks.items[queue->first] == state->channel);
}

// Takes a channel as far as it goes without its stream. Gives the bytes that it could then move.
static int64_t advance(DryRun *run, DryChannel *state) {
    if (state->core && next_instruction(run, state->core)->port != state->channel)
        return 0;
    while (!get(run, state->descriptor_left) && run->effort-- > 0) {
        int64_t at = get(run, state->descriptor);
        const Task *task = state->program.items[get(run, state->at)].task;
        if (at >= 0) {
            if (!get(run, state->left) ||
                !acquire(run, state->channel->descriptors.items[at].acquire))
                return 0;
            set(run, state->descriptor_left, state->bytes[at]);
        } else if (task->kind == TASK_CHAIN) {
            if (!has_turn(state))
                return 0;
            set(run, state->descriptor, task->first);
        } else {
            if (task->kind == TASK_ACQUIRE && !acquire(run, task->use))
                return 0;
            if (task->kind == TASK_RELEASE)
                release(run, task->use);
            end_trip(run, &state->program, state->at);
        }
    }
    return min64(get(run, state->descriptor_left), get(run, state->left));
}

static void move(DryRun *run, DryChannel *state, int64_t bytes) {
    count_down(run, state->left, bytes);
    if (count_down(run, state->descriptor_left, bytes))
        return;
    const Descriptor *descriptor = &state->channel->descriptors.items[get(run, state->descriptor)];
    release(run, descriptor->release);
    if (state->core && descriptor->release.lock)
        end_trip(run, &state->core->program, state->core->at);
    set(run, state->descriptor, descriptor->next);
    if (descriptor->next >= 0 || end_trip(run, &state->program, state->at) || !state->queue)
        return;
    set(run, state->finished, get(run, state->finished) + 1);
    state->finish_time = run->sweep;
    if (++state->queue->first == state->queue->tasks.count)
        state->queue->first = state->queue->tasks.count = 0;
}

static void step_flow(DryRun *run, const Flow *flow) {
    int64_t bytes = advance(run, &run->channels[flow->source->id]);
    vec_each (destination, &flow->destinations)
        bytes = min64(bytes, advance(run, &run->channels[(*destination)->id]));
    if (!bytes)
        return;
    move(run, &run->channels[flow->source->id], bytes);
    vec_each (destination, &flow->destinations)
        move(run, &run->channels[(*destination)->id], bytes);
}

static LockUse use_at(const SlotUses *uses, int64_t slot) {
    return uses->count ? uses->items[slot % uses->count] : (LockUse){0};
}

// Nobody else waits for what a core acquires, so it makes no odds in which order it does.
static bool can_fire(const DryRun *run, const Job *job) {
    const DryJob *state = &run->jobs[job->node->id];
    for (int i = 0; i < job->node->kernel->ports.count; i++)
        vec_each (handshake, &job->bindings[i].handshakes)
            if (!get(run, state->held[i]) &&
                !is_ready(run, use_at(&handshake->acquire, get(run, state->slot[i]))))
                return false;
    return get(run, state->left) > 0;
}

static void fire(DryRun *run, const Job *job) {
    const DryJob *state = &run->jobs[job->node->id];
    count_down(run, state->left, 1);
    for (int i = 0; i < job->node->kernel->ports.count; i++) {
        const JobBinding *binding = &job->bindings[i];
        int64_t slot = get(run, state->slot[i]);
        if (!get(run, state->held[i])) {
            vec_each (handshake, &binding->handshakes)
                acquire(run, use_at(&handshake->acquire, slot));
            set(run, state->held[i], binding->handshakes.count ? binding->every : 1);
        }
        if (count_down(run, state->held[i], 1))
            continue;
        vec_each (handshake, &binding->handshakes) {
            release(run, use_at(&handshake->release, slot));
            if (handshake->acquire.count > 1)
                set(run, state->slot[i], (slot + 1) % binding->storage->slots);
        }
    }
}

static void step_core(DryRun *run, const Core *core, DryCore *state) {
    const Job *chosen = NULL;
    if (run->chooses) {
        double most = 0;
        vec_each (job, &core->jobs) {
            const Node *node = (*job)->node;
            double left = (double)get(run, run->jobs[node->id].left) / (double)node->firings;
            if (left > most && can_fire(run, *job)) {
                most = left;
                chosen = *job;
            }
        }
        if (chosen && core->jobs.count > 1)
            vec_push(run->arena, &state->turns, (CoreTurn){chosen, .count = 1});
    } else {
        while (!(chosen = next_instruction(run, state)->job) && !next_instruction(run, state)->port)
            end_trip(run, &state->program, state->at);
        if (!chosen || !can_fire(run, chosen))
            return;
        end_trip(run, &state->program, state->at);
    }
    if (chosen)
        fire(run, chosen);
}

static void take_snapshot(DryRun *run, Snapshot *snapshot) {
    if (!snapshot->values) {
        snapshot->values = arena_array(run->arena, int64_t, run->cells.count);
        snapshot->turn_counts = arena_array(run->arena, int, run->mapping->cores.count);
    }
    snapshot->sweep = run->sweep;
    for (int i = 0; i < run->cells.count; i++)
        snapshot->values[i] = get(run, i);
    for (int i = 0; i < run->mapping->cores.count; i++)
        snapshot->turn_counts[i] = run->cores[i].turns.count;
}

// How many more times all that happened since the snapshot can happen.
static int64_t count_periods(const DryRun *run, Snapshot *snapshot) {
    int64_t periods = INT64_MAX;
    for (int n = 0, i = snapshot->suspect; n < run->cells.count;
         n++, i = i + 1 < run->cells.count ? i + 1 : 0) {
        const Cell *cell = &run->cells.items[i];
        int64_t fall = snapshot->values[i] - cell->value;
        if (fall && (cell->set_at > snapshot->sweep || cell->value <= fall)) {
            snapshot->suspect = i;
            return 0;
        }
        periods = fall ? min64(periods, (cell->value - 1) / fall) : periods;
    }
    return periods == INT64_MAX ? 0 : periods;
}

static void skip_periods(DryRun *run, const Snapshot *snapshot, int64_t periods) {
    for (int i = 0; i < run->cells.count; i++)
        count_down(run, i, (snapshot->values[i] - get(run, i)) * periods);
    for (int i = 0; i < run->mapping->cores.count; i++) {
        CoreTurns *turns = &run->cores[i].turns;
        CoreTurn loop = {.count = periods + 1};
        for (int k = snapshot->turn_counts[i]; k < turns->count; k++)
            vec_push(run->arena, &loop.body, turns->items[k]);
        turns->count = snapshot->turn_counts[i];
        if (loop.body.count)
            vec_push(run->arena, turns, loop);
    }
    int64_t since = snapshot->sweep;
    for (int i = 0; i < SNAPSHOTS; i++)
        if (run->snapshots[i].sweep >= since)
            run->snapshots[i].sweep = 0;
}

// Snapshot i is taken every 4^(i + 1) sweeps, and finds the periods up to that.
static void watch_periods(DryRun *run, int64_t age) {
    for (int i = 0; i < SNAPSHOTS; i++) {
        Snapshot *snapshot = &run->snapshots[i];
        int64_t periods = snapshot->sweep ? count_periods(run, snapshot) : 0;
        if (periods)
            skip_periods(run, snapshot, periods);
    }
    for (int i = 0; i < SNAPSHOTS && age % (INT64_C(4) << 2 * i) == 0; i++)
        take_snapshot(run, &run->snapshots[i]);
}

bool dry_run_settle(DryRun *run) {
    const Mapping *mapping = run->mapping;
    for (int i = 0; i < SNAPSHOTS; i++)
        run->snapshots[i].sweep = 0;
    for (int64_t age = 1; run->effort > 0; age++) {
        run->sweep++;
        run->moved = false;
        vec_each (flow, &mapping->flows)
            step_flow(run, *flow);
        vec_each (relay, &run->relays)
            advance(run, *relay);
        for (int i = 0; i < mapping->cores.count; i++)
            step_core(run, &mapping->cores.items[i], &run->cores[i]);
        if (!run->moved)
            break;
        run->effort -= mapping->flows.count + mapping->jobs.count;
        watch_periods(run, age);
    }
    return run->effort > 0;
}

static void add_dry_channel(DryRun *run, Map *queues, const Channel *channel) {
    const Device *device = run->mapping->device;
    DryChannel *state = &run->channels[channel->id];
    state->channel = channel;
    add_tasks(run, &state->program, &channel->tasks);
    state->bytes = arena_array(run->arena, int64_t, channel->descriptors.count);
    for (int i = 0; i < channel->descriptors.count; i++)
        state->bytes[i] = pattern_volume(&channel->descriptors.items[i].walk) *
                          channel_dma(device, channel)->word_bytes;
    state->at = new_cell(run, 0);
    state->descriptor = new_cell(run, -1);
    state->descriptor_left = new_cell(run, 0);
    state->left = new_cell(run, channel->bytes);
    state->finished = new_cell(run, 0);
    if (!channel->descriptors.count)
        vec_push(run->arena, &run->relays, state);
    if (!channel_is_listed(device, channel))
        return;
    int key[] = {channel->tile.column, (int)channel->direction,
                 run->chooses ? channel->id : channel->number};
    void **queue = map_slot(run->arena, queues, key, sizeof key);
    state->queue = *queue = *queue ? *queue : arena_new(run->arena, TaskQueue);
}

static DryRun *start(Arena *arena, const Mapping *mapping, DryRunPorts ports, int64_t effort,
                     bool chooses) {
    DryRun *run = arena_new(arena, DryRun);
    *run = (DryRun){arena,
                    mapping,
                    ports,
                    chooses,
                    .effort = effort,
                    .one_bit = arena_array(arena, bool, mapping->locks.count),
                    .channels = arena_array(arena, DryChannel, mapping->channels.count),
                    .jobs = arena_array(arena, DryJob, mapping->jobs.count),
                    .cores = arena_array(arena, DryCore, mapping->cores.count)};
    vec_each (lock, &mapping->locks)
        run->one_bit[new_cell(run, (*lock)->start)] =
            tile_model(mapping->device, (*lock)->tile)->one_bit_locks;
    Map queues = {0};
    vec_each (channel, &mapping->channels)
        add_dry_channel(run, &queues, *channel);
    vec_each (job, &mapping->jobs) {
        int ports = job->node->kernel->ports.count;
        DryJob *state = &run->jobs[job->node->id];
        *state = (DryJob){new_cell(run, job->node->firings), arena_array(arena, int, ports),
                          arena_array(arena, int, ports)};
        for (int i = 0; i < ports; i++) {
            state->held[i] = new_cell(run, 0);
            state->slot[i] = new_cell(run, 0);
        }
    }
    for (int i = 0; i < mapping->cores.count && !chooses; i++) {
        add_turns(run, &run->cores[i], &mapping->cores.items[i].order);
        run->cores[i].at = new_cell(run, 0);
    }
    return run;
}

DryRun *dry_run_open(Arena *arena, const Mapping *mapping, int64_t effort) {
    return start(arena, mapping, DRY_PORTS_HOLD_SLOTS, effort, true);
}

void dry_run_push(DryRun *run, const Channel *channel) {
    vec_push(run->arena, &run->channels[channel->id].queue->tasks, channel);
}

int64_t dry_run_finished(const DryRun *run, const Channel *channel) {
    return get(run, run->channels[channel->id].finished);
}

int64_t dry_run_finish_time(const DryRun *run, const Channel *channel) {
    return run->channels[channel->id].finish_time;
}

const char *dry_run_shortfall(const DryRun *run) {
    vec_each (job, &run->mapping->jobs)
        if (get(run, run->jobs[job->node->id].left))
            return job_title(run->arena, job);
    vec_each (channel, &run->mapping->channels)
        if (get(run, run->channels[(*channel)->id].left))
            return channel_title(run->arena, *channel);
    return NULL;
}

CoreTurns dry_run_turns(const DryRun *run, int index) {
    return run->cores[index].turns;
}

DryRunOutcome dry_run_replay(Arena *arena, const Mapping *mapping, DryRunPorts ports,
                             int64_t effort, const char **stalled) {
    DryRun *run = start(arena, mapping, ports, effort, false);
    int64_t *waits = arena_array(arena, int64_t, mapping->channels.count);
    vec_each (step, &mapping->host) {
        if (step->kind == HOST_PUSH)
            dry_run_push(run, step->channel);
        if (step->kind != HOST_WAIT ||
            ++waits[step->channel->id] <= dry_run_finished(run, step->channel))
            continue;
        if (!dry_run_settle(run))
            return DRY_RUN_TOO_LONG;
        if (waits[step->channel->id] > dry_run_finished(run, step->channel)) {
            *stalled = arena_printf(arena, "the host, at %s,", channel_title(arena, step->channel));
            return DRY_RUN_STALLED;
        }
    }
    if (!dry_run_settle(run))
        return DRY_RUN_TOO_LONG;
    *stalled = dry_run_shortfall(run);
    return *stalled ? DRY_RUN_STALLED : DRY_RUN_DONE;
}
