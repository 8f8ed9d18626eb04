// The host's list is written while a dry run plays the array. The host pushes every task that it
// can. When it must wait, it waits for a task that the run has seen finish with no more pushes than
// the list has so far, so the list can't deadlock. Cores' orders are taken from the same run.
#include "backend/array/map/dispatch.h"

#include "backend/array/dry_run.h"
#include "backend/array/map/diagnose.h"
#include "backend/array/map/turns.h"
#include "backend/array/task_cursor.h"
#include "support/budget.h"

enum { MAX_DISPATCH_STEPS = BUDGET(20), MAX_DRY_RUN_EFFORT = BUDGET(27) };

typedef struct ShimQueue ShimQueue;

// A channel whose tasks the host does.
typedef struct {
    const Channel *channel;
    TaskCursor cursor;
    ShimQueue *queue; // NULL for one of the HOST
    int64_t pushed, waited;
    bool on_trial; // it is shared, and the run has its next task, though the list doesn't yet
} HostedChannel;

// A task that was pushed, and not yet waited for.
typedef struct {
    HostedChannel *owner;
    int descriptors;
    double due; // when it is likely to end, as a share of the iteration
    VEC(LockUse) releases;
} PendingTask;

struct ShimQueue {
    PendingTask tasks[QUEUED_TASKS];
    int count, place;
    bool is_stuck; // its first task was not done when the run last settled
};

typedef struct {
    Mapper *mapper;
    Mapping *mapping;
    DryRun *run; // NULL if the graph needs FIFOs; then every task is taken to end
    bool unsettled, has_run, too_long;
    HostedChannel *channels; // for each; `channel` is NULL if the host leaves it alone
    VEC(HostedChannel *) hosted;
    VEC(ShimQueue *) queues;
    int64_t *locks;
} Dispatcher;

static void add_step(Dispatcher *d, DispatchStep step) {
    vec_push(d->mapper->arena, &d->mapping->host, step);
}

static bool is_done(const HostedChannel *hosted) {
    return hosted->channel->descriptors.count && hosted->cursor.bytes >= hosted->channel->bytes;
}

static PendingTask *last_pending(const HostedChannel *hosted) {
    for (int i = hosted->queue ? hosted->queue->count : 0; i-- > 0;)
        if (hosted->queue->tasks[i].owner == hosted)
            return &hosted->queue->tasks[i];
    return NULL;
}

// Goes over acquires and releases, as far as it can. A release is put off until the task before it
// has been waited for. False if it did nothing.
static bool pass_locks(Dispatcher *d, HostedChannel *hosted) {
    for (bool passed = false;; passed = true) {
        const Task *task = hosted->cursor.task;
        PendingTask *pending = last_pending(hosted);
        if (task->kind == TASK_RELEASE && pending)
            vec_push(d->mapper->arena, &pending->releases, task->use);
        else if (task->kind == TASK_RELEASE)
            d->locks[task->use.lock->id] += task->use.value;
        else if (task->kind == TASK_ACQUIRE && !is_done(hosted) &&
                 d->locks[task->use.lock->id] >= task->use.value)
            d->locks[task->use.lock->id] -= task->use.value;
        else
            return passed;
        task_cursor_advance(&hosted->cursor, d->mapping->device);
    }
}

static bool is_at_chain(const HostedChannel *hosted) {
    return hosted->cursor.task->kind == TASK_CHAIN && !is_done(hosted);
}

static bool has_room(const HostedChannel *hosted) {
    const Channel *channel = hosted->channel;
    int descriptors = chain_length(channel, hosted->cursor.task);
    for (int i = 0; i < hosted->queue->count; i++)
        descriptors += hosted->queue->tasks[i].descriptors;
    return hosted->queue->count < QUEUED_TASKS &&
           (!channel->rewritten || descriptors <= channel->rewritten);
}

static void push(Dispatcher *d, HostedChannel *hosted) {
    const Channel *channel = hosted->channel;
    ShimQueue *queue = hosted->queue;
    int descriptors = chain_length(channel, hosted->cursor.task);
    add_step(d, (DispatchStep){HOST_PUSH, queue->place, .channel = channel});
    if (channel->rewritten)
        queue->place = (queue->place + descriptors) % channel->rewritten;
    int64_t before = hosted->cursor.bytes;
    task_cursor_advance(&hosted->cursor, d->mapping->device);
    // What leaves the array lags behind what enters it.
    int64_t end = hosted->cursor.bytes, lag = channel->direction == S2MM ? end - before : 0;
    queue->tasks[queue->count++] =
        (PendingTask){hosted, descriptors, .due = (double)(end + lag) / (double)channel->bytes};
    hosted->pushed++;
    pass_locks(d, hosted);
}

static void wait_for_first(Dispatcher *d, ShimQueue *queue) {
    PendingTask *task = &queue->tasks[0];
    add_step(d, (DispatchStep){HOST_WAIT, .channel = task->owner->channel});
    task->owner->waited++;
    vec_each (use, &task->releases)
        d->locks[use->lock->id] += use->value;
    queue->count--;
    for (int i = 0; i < queue->count; i++)
        queue->tasks[i] = queue->tasks[i + 1];
}

static void offer(Dispatcher *d, const Channel *channel) {
    if (d->run)
        dry_run_push(d->run, channel);
    d->unsettled = true;
}

// One task for each channel in turn, until none has any that needs no wait.
static void push_all(Dispatcher *d) {
    for (bool progress = true; progress;) {
        progress = false;
        vec_each (each, &d->hosted) {
            HostedChannel *hosted = *each;
            progress |= pass_locks(d, hosted);
            if (!hosted->queue || !is_at_chain(hosted) || hosted->on_trial)
                continue;
            if (hosted->channel->shared) {
                hosted->on_trial = true;
                offer(d, hosted->channel);
            } else if (has_room(hosted)) {
                offer(d, hosted->channel);
                push(d, hosted);
                progress = true;
            }
        }
    }
}

// A task that waits in a shared queue would hold up the others. So those are listed only once the
// run has seen them finish, and in that order.
static void push_tried(Dispatcher *d) {
    for (;;) {
        HostedChannel *first = NULL;
        vec_each (each, &d->hosted) {
            const Channel *channel = (*each)->channel;
            if ((*each)->on_trial && dry_run_finished(d->run, channel) > (*each)->pushed &&
                (!first || dry_run_finish_time(d->run, channel) <
                               dry_run_finish_time(d->run, first->channel)))
                first = *each;
        }
        if (!first)
            return;
        while (!has_room(first))
            wait_for_first(d, first->queue);
        first->on_trial = false;
        push(d, first);
    }
}

static bool settle(Dispatcher *d) {
    d->unsettled = false;
    vec_each (queue, &d->queues)
        (*queue)->is_stuck = false;
    if (!d->run)
        return true;
    d->has_run = true;
    d->too_long = !dry_run_settle(d->run);
    push_tried(d);
    return !d->too_long;
}

// The queue whose first task is due soonest. Unless the list is at its `end`, only one where
// waiting could lead to a push.
static ShimQueue *next_due(const Dispatcher *d, bool end) {
    ShimQueue *best = NULL;
    vec_each (each, &d->queues) {
        ShimQueue *queue = *each;
        bool helps = false;
        for (int i = 0; i < queue->count && !queue->is_stuck; i++) {
            const HostedChannel *owner = queue->tasks[i].owner;
            helps |= queue->tasks[i].releases.count || (!is_done(owner) && !owner->channel->shared);
        }
        if ((end ? queue->count : helps) && (!best || queue->tasks[0].due < best->tasks[0].due))
            best = queue;
    }
    return best;
}

static bool has_more(const Dispatcher *d) {
    vec_each (hosted, &d->hosted)
        if ((*hosted)->queue && !is_done(*hosted))
            return true;
    return false;
}

static bool list_tasks(Dispatcher *d) {
    for (push_all(d); has_more(d); push_all(d)) {
        ShimQueue *queue = next_due(d, false);
        const HostedChannel *owner = queue ? queue->tasks[0].owner : NULL;
        if (d->mapping->host.count > MAX_DISPATCH_STEPS)
            return false;
        if (queue && (!d->run || dry_run_finished(d->run, owner->channel) > owner->waited))
            wait_for_first(d, queue);
        else if (queue && !d->unsettled)
            queue->is_stuck = true;
        else if (!d->unsettled || !settle(d))
            return false;
    }
    for (ShimQueue *queue; (queue = next_due(d, true));)
        wait_for_first(d, queue);
    return true;
}

// Lists each of the CPU's copies that can be made now.
static void list_copies(Dispatcher *d) {
    for (bool progress = true; progress;) {
        progress = false;
        vec_each (hosted, &d->hosted)
            progress |= !(*hosted)->queue && pass_locks(d, *hosted);
        vec_each (each, &d->mapping->flows) {
            const Flow *flow = *each;
            if (!tile_is_host(flow->source->tile))
                continue;
            HostedChannel *ends[] = {&d->channels[flow->source->id],
                                     &d->channels[flow->destinations.items[0]->id]};
            if (!is_at_chain(ends[0]) || !is_at_chain(ends[1]))
                continue;
            add_step(d, (DispatchStep){HOST_COPY, .flow = flow});
            for (int i = 0; i < COUNT_OF(ends); i++)
                while (is_at_chain(ends[i]))
                    task_cursor_advance(&ends[i]->cursor, d->mapping->device);
            progress = true;
        }
    }
}

static void find_hosted(Dispatcher *d) {
    Arena *arena = d->mapper->arena;
    d->channels = arena_array(arena, HostedChannel, d->mapping->channels.count);
    d->locks = arena_array(arena, int64_t, d->mapping->locks.count);
    vec_each (lock, &d->mapping->locks)
        d->locks[(*lock)->id] = (*lock)->start;
    Map queues = {0};
    vec_each (each, &d->mapping->channels) {
        const Channel *channel = *each;
        bool listed = channel_is_listed(d->mapping->device, channel);
        if (!channel->tasks.count || !(listed || tile_is_host(channel->tile)))
            continue;
        HostedChannel *hosted = &d->channels[channel->id];
        *hosted = (HostedChannel){channel, .cursor = task_cursor(arena, channel)};
        vec_push(arena, &d->hosted, hosted);
        if (!listed)
            continue;
        int key[] = {channel->tile.column, (int)channel->direction, channel->number};
        void **queue = map_slot(arena, &queues, key, sizeof key);
        if (!*queue)
            vec_push(arena, &d->queues, *queue = arena_new(arena, ShimQueue));
        hosted->queue = *queue;
    }
}

// A stream of any length is one task, whose length the host sets for each dispatch.
static void list_open_streams(Dispatcher *d, DispatchStepKind kind) {
    vec_each (channel, &d->mapping->channels)
        if (channel_is_listed(d->mapping->device, *channel) && !(*channel)->tasks.count)
            add_step(d, (DispatchStep){kind, .channel = *channel});
}

static void list_parameters(Dispatcher *d) {
    vec_each (job, &d->mapping->jobs)
        if (node_has_live_parameters(job->node))
            add_step(d, (DispatchStep){HOST_PARAMETERS, .job = job});
}

static bool write_list(Dispatcher *d) {
    if (!d->mapping->device->fixed_list) {
        list_parameters(d);
        return true;
    }
    find_hosted(d);
    list_copies(d);
    list_parameters(d);
    list_open_streams(d, HOST_PUSH);
    if (!list_tasks(d))
        return false;
    list_open_streams(d, HOST_WAIT);
    list_copies(d);
    return true;
}

// Whether the mapping has orders to choose, or waits that the schedule's proof lacks.
static bool needs_proof(const Mapper *mapper) {
    bool needs = false;
    vec_each (unit, &mapper->units)
        needs |= (*unit)->adds_waits;
    vec_each (core, &mapper->mapping->cores)
        needs |= core->jobs.count > 1;
    return needs;
}

static bool shares_channels(const Mapping *mapping) {
    vec_each (channel, &mapping->channels)
        if ((*channel)->shared)
            return true;
    return false;
}

static void diagnose_dispatch(Dispatcher *d, const char *stalled) {
    Mapper *mapper = d->mapper;
    const Graph *graph = mapper->graph;
    const HostedChannel *busiest = NULL;
    vec_each (hosted, &d->hosted)
        if (!busiest || (*hosted)->pushed > busiest->pushed)
            busiest = *hosted;
    bool too_many = busiest && d->mapping->host.count > MAX_DISPATCH_STEPS;
    mapper->infeasible |= too_many || d->too_long;
    if (!should_report(mapper, graph->span))
        return;
    Diagnostics *diagnostics = mapper->ir->diagnostics;
    if (too_many) {
        report_error(diagnostics, busiest->channel->span,
                     "the host of %s runs one fixed list for each iteration, and this one would "
                     "have more than %d pushes and waits, most of them for '%s'; move its data in "
                     "longer runs or larger rounds, or make the frames smaller",
                     mapper->device->name, MAX_DISPATCH_STEPS, busiest->channel->name);
        note_use(mapper, inner_name(mapper, busiest->channel));
    } else if (d->too_long) {
        report_error(diagnostics, graph->span,
                     "cannot prove in %d steps that '%s' never deadlocks on %s; make the frames "
                     "smaller, or use windows that have more factors in common",
                     MAX_DRY_RUN_EFFORT, graph->name, mapper->device->name);
    } else {
        report_error(
            diagnostics, graph->span,
            "on %s, '%s' must share channels or locks in a way that would leave %s "
            "waiting for ever; use fewer connections to external memory and to each buffer",
            mapper->device->name, graph->name, stalled ? stalled : "the host");
    }
}

// No dry run can play a graph on FIFOs, so its mapping may add no wait of that kind.
static bool check_unproved_waits(Mapper *mapper) {
    vec_each (unit, &mapper->units) {
        const Storage *storage = (*unit)->storage;
        if (!(*unit)->adds_waits)
            continue;
        if (should_report(mapper, storage->span))
            report_error(mapper->ir->diagnostics, storage->span,
                         "in a tile of %s, the readers of '%s' must take each round together, "
                         "which could deadlock a graph that runs on FIFOs; make it 'external'",
                         mapper->device->name, storage->name);
        return false;
    }
    return true;
}

bool plan_dispatch(Mapper *mapper) {
    if (mapper->graph->needs_fifos && !check_unproved_waits(mapper))
        return false;
    Mapping *mapping = mapper->mapping;
    Dispatcher d = {.mapper = mapper, .mapping = mapping};
    bool proves = needs_proof(mapper);
    if (!mapper->graph->needs_fifos && (proves || mapper->device->fixed_list))
        d.run = dry_run_open(mapper->arena, mapping, MAX_DRY_RUN_EFFORT);
    bool valid = write_list(&d);
    if (valid && d.run && (proves || d.has_run))
        valid = settle(&d) && !dry_run_shortfall(d.run);
    const char *stalled = !valid && d.run ? dry_run_shortfall(d.run) : NULL;
    for (int i = 0; i < mapping->cores.count && valid; i++) {
        Core *core = &mapping->cores.items[i];
        set_order(core, d.run && core->jobs.count > 1
                            ? fold_turns(mapper->arena, dry_run_turns(d.run, i))
                            : lap_of_jobs(mapper, core));
    }
    if (valid && shares_channels(mapping)) {
        DryRunOutcome outcome = dry_run_replay(mapper->arena, mapping, DRY_PORTS_HOLD_SLOTS,
                                               MAX_DRY_RUN_EFFORT, &stalled);
        valid = outcome == DRY_RUN_DONE;
        d.too_long = outcome == DRY_RUN_TOO_LONG;
    }
    if (!valid)
        diagnose_dispatch(&d, stalled);
    return valid;
}
