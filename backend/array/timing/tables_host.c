// Writes what the host does as programs on locks. To push a task is to work for a while and release
// a lock, which the channel acquires before the task; to wait is to acquire one that it releases.
#include "backend/array/timing/tables_internal.h"

#include "backend/array/titles.h"

bool tables_have_list(const TableWriter *w) {
    return w->mapping->device->fixed_list && !w->for_coroutines;
}

int64_t tables_host_cause(TableWriter *w) {
    return tables_cause(w, w, (Load){BOTTLENECK_HOST, .name = "the host"});
}

static int64_t add_channel_counter(TableWriter *w, const Channel *channel, const char *what,
                                   int64_t start, int64_t limit) {
    const char *name = arena_printf(w->arena, "%s of %s", what, channel_title(w->arena, channel));
    return tables_add_counter(w, name, start, limit);
}

static bool is_polled(const TableWriter *w, const Channel *channel) {
    return !tables_have_list(w) && w->costs.task && !tile_is_host(channel->tile) &&
           channel->descriptors.count && channel_needs_host(channel);
}

// The steps that are done in each iteration. Where iterations overlap, the waits that end the list
// are put off, until the next iteration first waits for the same channel.
static int steps_in_turn(const TableWriter *w) {
    int count = w->mapping->host.count;
    while (w->for_time && count && w->mapping->host.items[count - 1].kind == HOST_WAIT)
        count--;
    return count;
}

static void plan_queue(TableWriter *w, const Channel *channel, bool has_room) {
    TaskQueue *queue = &w->queues[channel->id];
    if (queue->queued >= 0)
        return;
    queue->queued = add_channel_counter(w, channel, "the queue", 0, QUEUED_TASKS);
    if (has_room)
        queue->room = add_channel_counter(w, channel, "room in the queue", QUEUED_TASKS, UNLIMITED);
    if (channel->shared && tables_have_list(w))
        queue->turn = add_channel_counter(w, channel, "the turn", 0, UNLIMITED);
}

void tables_plan_host(TableWriter *w) {
    const Mapping *mapping = w->mapping;
    w->queues = arena_array(w->arena, TaskQueue, mapping->channels.count);
    w->copies = arena_array(w->arena, HostCopy, mapping->flows.count);
    for (int i = 0; i < mapping->flows.count; i++)
        w->copies[i] = (HostCopy){-1, -1};
    vec_each (channel, &mapping->channels) {
        w->queues[(*channel)->id] = (TaskQueue){-1, -1, -1, -1};
        if (is_polled(w, *channel))
            plan_queue(w, *channel, true);
    }
    if (w->for_coroutines)
        return;
    int in_turn = steps_in_turn(w);
    vec_each (step, &mapping->host) {
        if (step->kind == HOST_PUSH) {
            plan_queue(w, step->channel, w->for_time);
        } else if (step->kind == HOST_COPY) {
            HostCopy *copy = &w->copies[step->flow->id];
            copy->start = tables_add_counter(w, step->flow->name, 0, UNLIMITED);
            copy->done = tables_add_counter(w, step->flow->name, 0, UNLIMITED);
        } else if (step->kind == HOST_WAIT) {
            int64_t *done = &w->queues[step->channel->id].done;
            bool is_put_off = step - mapping->host.items >= in_turn;
            if (!is_put_off && *done < 0)
                *done = add_channel_counter(w, step->channel, "the finished tasks", 0, UNLIMITED);
            else if (is_put_off && *done >= 0)
                w->plan->tile_locks.items[*done].start++;
        }
    }
}

static void add_push(TableWriter *w, const TaskQueue *queue, int64_t pushed) {
    tables_add_acquire(w, (AiecLockUse){queue->room, .value = 1});
    tables_add_instruction(w,
                           (AiecInstruction){AIEC_DO_WORK, RESOURCE_HOST, .count = w->costs.task});
    tables_add_release(w, (AiecLockUse){pushed, .value = 1});
}

static bool share_queue(const Channel *a, const Channel *b) {
    return tile_equal(a->tile, b->tile) && a->direction == b->direction && a->number == b->number;
}

// Channels that share a queue take their turns in the order of the pushes. A process hands those
// out, and `pushed` gets the lock that feeds it for each of the channels.
static void add_shared_queue(TableWriter *w, const Channel *first, int64_t *pushed) {
    int64_t lock = add_channel_counter(w, first, "the shared queue", 0, UNLIMITED);
    tables_add_process(w, NULL, -1, 0);
    vec_each (step, &w->mapping->host) {
        if (step->kind != HOST_PUSH || !share_queue(step->channel, first))
            continue;
        const TaskQueue *queue = &w->queues[step->channel->id];
        pushed[step->channel->id] = lock;
        tables_add_acquire(w, (AiecLockUse){lock, .value = 1});
        tables_add_release(w, (AiecLockUse){queue->queued, .value = 1});
        tables_add_acquire(w, (AiecLockUse){queue->turn, .value = 1});
    }
    tables_end_process(w);
}

static void add_step(TableWriter *w, const DispatchStep *step, const int64_t *pushed,
                     bool *waited) {
    switch (step->kind) {
    case HOST_PUSH: add_push(w, &w->queues[step->channel->id], pushed[step->channel->id]); break;
    case HOST_WAIT: {
        int64_t done = w->queues[step->channel->id].done;
        int64_t put_off = waited[step->channel->id] ? 0 : w->plan->tile_locks.items[done].start;
        waited[step->channel->id] = true;
        tables_add_acquire(w, (AiecLockUse){done, .value = 1 + put_off});
        break;
    }
    case HOST_COPY:
        tables_add_release(w, (AiecLockUse){w->copies[step->flow->id].start, .value = 1});
        tables_add_acquire(w, (AiecLockUse){w->copies[step->flow->id].done, .value = 1});
        break;
    case HOST_PARAMETERS:
        if (!w->for_time) {
            tables_add_acquire(w, tables_lock_use(w, step->job->gate.host_acquire, 0));
            tables_add_release(w, tables_lock_use(w, step->job->gate.host_release, 0));
        }
        break;
    }
}

void tables_add_host(TableWriter *w) {
    const Mapping *mapping = w->mapping;
    int64_t *pushed = arena_array(w->arena, int64_t, mapping->channels.count);
    for (int i = 0; i < mapping->channels.count; i++)
        pushed[i] = w->queues[i].queued;
    vec_each (channel, &mapping->channels) {
        const TaskQueue *queue = &w->queues[(*channel)->id];
        if (is_polled(w, *channel)) {
            tables_add_process(w, NULL, -1, 0);
            add_push(w, queue, queue->queued);
            tables_end_process(w);
        } else if (queue->turn >= 0 && pushed[(*channel)->id] == queue->queued) {
            add_shared_queue(w, *channel, pushed);
        }
    }
    if (!mapping->host.count || w->for_coroutines || (w->for_time && !tables_have_list(w)))
        return;
    bool *waited = arena_array(w->arena, bool, mapping->channels.count);
    tables_add_process(w, "the host", -1, 1);
    tables_add_instruction(w, (AiecInstruction){.kind = AIEC_DO_ITERATION});
    for (int i = 0, count = steps_in_turn(w); i < count; i++)
        add_step(w, &mapping->host.items[i], pushed, waited);
    tables_end_process(w);
}
