// No thread hands out work. Each worker looks for a stage that may start, claims ticks of it until
// none is left, and counts them off. The stage has ended when that count reaches 0, which is all
// that the workers of the next one wait for.
#include "runtime/core/batch.h"

#include "runtime/core/split.h"
#include "runtime/core/stage.h"
#include "runtime/core/walk.h"

#include <string.h>

static bool waits_for(const AiecPlan *plan, int64_t stage, int64_t earlier) {
    int64_t gap = stage - earlier;
    return gap >= AIEC_STAGE_WINDOW || ((uint64_t)plan->stages[stage].waits >> (gap - 1) & 1);
}

// After a fault, the stages that wait for that one still run the iterations before it. So their
// outputs are whole, and a fault in an earlier iteration is the one that is reported.
static int64_t sound_iterations(AiecInstance *instance, int64_t stage, int64_t iterations) {
    if (!atomic_load_explicit(&instance->first_fault.found, memory_order_relaxed))
        return iterations;
    for (int64_t i = 0; i < stage; i++) {
        int64_t tick = atomic_load(&instance->fault_ticks[i]);
        if (tick != INT64_MAX && waits_for(instance->plan, stage, i))
            iterations = least(iterations, greatest(tick, 0) / instance->plan->stages[i].ticks);
    }
    return iterations;
}

static void do_actions(const Worker *worker, const AiecStage *stage, AiecStageActionKind kind,
                       int64_t iterations) {
    for (int64_t i = 0; i < stage->action_count; i++) {
        const AiecStageAction *action = &worker->plan->actions[stage->first_action + i];
        const AiecStore *store = &worker->plan->stores[action->store];
        int64_t bytes = iterations * store->bytes;
        if (action->kind != kind || store->place == AIEC_PRIVATE)
            continue;
        if (kind == AIEC_CLEAR)
            memset(store_address(worker, store, 0), 0, (size_t)bytes);
        else
            aiec_save_history(worker, action->store, 0, bytes, bytes);
    }
}

static bool end_batch(AiecInstance *instance) {
    if (!atomic_load_explicit(&instance->first_fault.found, memory_order_relaxed))
        return true;
    aiec_forget_faults(instance);
    return false;
}

bool aiec_finish_batch(AiecInstance *instance, int64_t first, int64_t end, int64_t iterations) {
    Worker *caller = instance->workers;
    for (int64_t i = first; i < end; i++) {
        int64_t sound = sound_iterations(instance, i, iterations);
        aiec_enter_stage(caller, i, sound);
        aiec_run_ticks(caller, 0, caller->job.ticks);
        aiec_leave_stage(caller, sound);
        do_actions(caller, caller->job.stage, AIEC_SAVE, sound);
    }
    return end_batch(instance);
}

static bool is_shared(const AiecStage *stage, int64_t ticks) {
    return stage->order != AIEC_CYCLE && ticks >= stage->share_ticks;
}

// Even a stage with no ticks has to be begun by one worker, for its actions.
static int64_t claimable_ticks(const AiecStage *stage, int64_t iterations) {
    return greatest(iterations * stage->ticks, 1);
}

// What nothing can run beside stays with the first workers, whose caches have its data.
static Division divide_stage(const AiecInstance *instance, int64_t index) {
    const AiecStage *stage = &instance->plan->stages[index];
    int64_t ticks = claimable_ticks(stage, instance->batch.iterations);
    int workers = instance->worker_count;
    Division division = !is_shared(stage, ticks) ? aiec_divide_in_order(ticks, ticks, workers)
                        : stage->order == AIEC_IN_ORDER
                            ? aiec_divide_in_order(ticks, stage->task_ticks, workers)
                            : aiec_divide(ticks, stage->grain_ticks, stage->task_ticks,
                                          greatest(stage->share_ticks / 2, 1), workers,
                                          index == instance->batch.first);
    division.column = index;
    if (stage->overlap_ticks != INT64_MAX)
        division.members = workers;
    return division;
}

// The pool waits for all workers anyway. So unless they stay to split firings, nobody need know
// when the last stage ends.
static bool is_counted(const AiecInstance *instance, int64_t index) {
    return index + 1 < instance->batch.end || instance->batch.splits ||
           instance->plan->stages[index].action_count;
}

// A stage with actions counts one more than its ticks, which stands for those.
static void count_off(Worker *worker, int64_t index, int64_t ticks, int64_t iterations) {
    AiecInstance *instance = worker->instance;
    const AiecStage *stage = worker->job.stage;
    _Atomic int64_t *left = &instance->unfinished[index].value;
    if (atomic_fetch_sub(left, ticks) - ticks > (stage->action_count > 0))
        return;
    if (stage->action_count) {
        do_actions(worker, stage, AIEC_SAVE, iterations);
        atomic_store(left, 0);
    }
    if (index + 1 < instance->batch.end)
        aiec_pool_recall(&instance->pool);
}

static void take_part(Worker *worker, int64_t index) {
    AiecInstance *instance = worker->instance;
    Division division = divide_stage(instance, index);
    ClaimedRange claim;
    if (!aiec_claim(worker, &division, &claim))
        return;
    int64_t iterations = sound_iterations(instance, index, instance->batch.iterations);
    if (worker->meter)
        aiec_meter_wait(worker->meter);
    aiec_enter_stage(worker, index, iterations);
    StageJob *job = &worker->job;
    job->takes_turns = job->stage->order == AIEC_IN_ORDER && division.grains > 1;
    job->has_company = division.members > 1;
    int64_t claimed = 0;
    do {
        job->splits = job->stage->splits && claim.is_late;
        aiec_run_ticks(worker, claim.begin, least(claim.end, job->ticks));
        claimed += claim.end - claim.begin;
    } while (claimed < division.count && aiec_claim(worker, &division, &claim));
    aiec_leave_stage(worker, iterations);
    job->splits = false;
    if (is_counted(instance, index))
        count_off(worker, index, claimed, iterations);
}

static bool has_ended(AiecInstance *instance, int64_t stage) {
    return !atomic_load_explicit(&instance->unfinished[stage].value, memory_order_acquire);
}

// A stage that may start and is not among the `visited`, whose first bit is for `oldest`; or -1.
// What only one worker can run comes first, since the rest can be shared out around it.
static int64_t find_stage(AiecInstance *instance, int64_t oldest, uint64_t visited) {
    const AiecStage *stages = instance->plan->stages;
    int64_t end = least(oldest + 1 + stages[oldest].reach, instance->batch.end), found = -1;
    uint64_t running = 0; // as in `waits`
    for (int64_t i = oldest; i < end; i++, visited >>= 1) {
        bool ended = i > oldest && has_ended(instance, i);
        if (!ended && !(visited & 1) && !((uint64_t)stages[i].waits & running)) {
            if (stages[i].share_ticks == INT64_MAX)
                return i;
            found = found < 0 ? i : found;
        }
        running = running << 1 | !ended;
    }
    return found;
}

// A helper that has waited long goes back to the pool to sleep, and is recalled from there.
void aiec_work(void *argument, int index) {
    AiecInstance *instance = argument;
    Worker *worker = &instance->workers[index];
    const Batch batch = instance->batch;
    uint64_t visited = 0;
    int turns = 0;
    for (int64_t oldest = batch.first; oldest < batch.end && (!index || turns < YIELD_TURNS);) {
        if (!batch.splits && __builtin_ctzll(~visited | UINT64_C(1) << 63) >= batch.end - oldest)
            return;
        if (has_ended(instance, oldest)) {
            oldest++;
            visited >>= 1;
            continue;
        }
        int64_t stage = find_stage(instance, oldest, visited);
        if (stage >= 0) {
            take_part(worker, stage);
            visited |= UINT64_C(1) << (stage - oldest);
            turns = 0;
        } else if (batch.splits && aiec_help_with_loops(worker, NULL)) {
            turns = 0;
        } else {
            aiec_relax(&turns);
        }
    }
}

static bool is_worth_helpers(const AiecStage *stage, int64_t iterations) {
    int64_t ticks = iterations * stage->ticks;
    return is_shared(stage, ticks) || ticks >= stage->overlap_ticks || stage->splits;
}

__attribute__((noinline)) static bool run_together(AiecInstance *instance, Batch batch) {
    const AiecPlan *plan = instance->plan;
    prefetch_to_write(&instance->pool.gate);
    for (int64_t i = batch.first; i < batch.end; i++)
        batch.splits |= plan->stages[i].splits;
    // Helpers keep a line in their caches for as long as it isn't written.
    if (memcmp(&instance->batch, &batch, sizeof batch) != 0)
        instance->batch = batch;
    for (int64_t i = batch.first; i < batch.end; i++) {
        const AiecStage *stage = &plan->stages[i];
        _Atomic int64_t *left = &instance->unfinished[i].value;
        int64_t all = claimable_ticks(stage, batch.iterations) + (stage->action_count > 0);
        if (is_counted(instance, i) || !atomic_load_explicit(left, memory_order_relaxed))
            atomic_store_explicit(left, all, memory_order_relaxed);
        if (stage->order == AIEC_IN_ORDER)
            aiec_restart_steps(instance, stage);
    }
    for (int k = 0; k < instance->worker_count; k++)
        for (int64_t i = batch.first; i < batch.end; i++)
            atomic_store_explicit(&instance->workers[k].shares[i], 0, memory_order_relaxed);
    instance->workers->is_irregular = true;
    Meter *meter = instance->workers->meter;
    if (meter)
        meter->stopped = aiec_nanoseconds();
    aiec_pool_run(&instance->pool);
    if (meter)
        aiec_meter_wait(meter);
    return end_batch(instance);
}

// The contest is about batches of one length: the last that came twice in a row. Others get
// helpers.
static bool run_fastest_way(AiecInstance *instance, Batch batch) {
    if (batch.first < instance->plan->header->preparations)
        return run_together(instance, batch);
    Contest *contest = &instance->contest;
    if (batch.iterations != instance->contested && batch.iterations == instance->last_batch) {
        instance->contested = batch.iterations;
        *contest = (Contest){.untimed = CONTEST_SPOT_CHECK};
    }
    instance->last_batch = batch.iterations;
    if (batch.iterations != instance->contested)
        return run_together(instance, batch);
    bool is_timed = !contest->untimed;
    contest->untimed -= !is_timed;
    int64_t begin = is_timed ? aiec_nanoseconds() : 0;
    bool done = contest->is_alone
                    ? aiec_finish_batch(instance, batch.first, batch.end, batch.iterations)
                    : run_together(instance, batch);
    if (is_timed)
        contest_note(contest, aiec_nanoseconds() - begin, instance->worker_count,
                     atomic_load_explicit(&instance->pool.sleepers, memory_order_relaxed));
    return done;
}

bool aiec_run_batch(AiecInstance *instance, int64_t first, int64_t end, int64_t iterations) {
    bool wants_helpers = false;
    for (int64_t i = first; i < end; i++) {
        const AiecStage *stage = &instance->plan->stages[i];
        do_actions(instance->workers, stage, AIEC_CLEAR, iterations);
        wants_helpers |= is_worth_helpers(stage, iterations);
    }
    return wants_helpers && instance->worker_count > 1
               ? run_fastest_way(instance, (Batch){first, end, iterations, false})
               : aiec_finish_batch(instance, first, end, iterations);
}
