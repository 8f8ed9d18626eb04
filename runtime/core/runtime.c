// The runtime's interface: opens an instance in one allocation, takes parameters, and cuts a run
// into batches.
#include "runtime/core/batch.h"
#include "runtime/core/carver.h"
#include "runtime/core/cores.h"
#include "runtime/core/element.h"
#include "runtime/core/feature.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/messages.h"
#include "runtime/core/parameters/patch.h"
#include "runtime/core/repeat.h"
#include "runtime/core/split.h"
#include "runtime/core/stage.h"
#include "runtime/core/walk.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Gives each of the instance's arrays its piece, and returns that of the pool.
static PoolThread *carve_instance(Carver *carver, AiecInstance *instance) {
    const AiecPlan *plan = instance->plan;
    int64_t bindings = plan->bindings_count;
    for (int64_t i = 0; i < plan->jobs_count; i++)
        bindings = greatest(bindings, plan->jobs[i].window_count);

    int64_t loops = (int64_t)SPLIT_DEPTH * instance->worker_count;
    aiec_carve_array(carver, plan, &instance->array);
    instance->frames = (char **)carve(carver, plan->ports_count, sizeof(char *));
    instance->by_address = carve(carver, plan->ports_count, sizeof(int64_t));
    instance->given = carve(carver, plan->ports_count, sizeof(bool));
    instance->cursors = carve(carver, plan->stores_count, sizeof(int64_t));
    instance->progress = carve(carver, plan->steps_count, sizeof(LoneCounter));
    instance->unfinished = carve(carver, plan->stages_count, sizeof(LoneCounter));
    instance->fault_ticks = carve(carver, plan->stages_count, sizeof(int64_t));
    instance->loop_gates = carve(carver, loops, sizeof(Gate));
    instance->repeat.calls = carve(carver, plan->steps_count + 1, sizeof(RepeatedCall));
    instance->repeat.frame_pointers = carve(carver, plan->bindings_count, sizeof(FramePointer));
    instance->workers = carve(carver, instance->worker_count, sizeof(Worker));
    instance->memory = carve(carver, plan->header->shared_bytes, 1);
    for (int i = 0; i < instance->worker_count; i++) {
        Worker worker = {
            .index = i,
            .instance = instance,
            .plan = plan,
            .context = {.print = aiec_print, .count = aiec_count, .split = aiec_split}};
        worker.shares = carve(carver, plan->stages_count + loops, sizeof(uint64_t));
        worker.loops_seen = carve(carver, loops, sizeof(uint64_t));
        worker.in_place_windows = carve(carver, bindings, sizeof(WindowRun));
        worker.advances = carve(carver, bindings, sizeof(int64_t));
        worker.pointers = (void **)carve(carver, bindings, sizeof(void *));
        worker.counts = carve(carver, plan->counters_count, sizeof(Counts));
        worker.memory = carve(carver, plan->header->private_bytes, 1);
        worker.context.scratch = carve(carver, plan->header->scratch_bytes, 1);
        if (instance->workers)
            instance->workers[i] = worker;
    }
    return carve(carver, instance->worker_count - 1, sizeof(PoolThread));
}

static char *parameter_value(const AiecInstance *instance, const AiecPort *port) {
    return instance->memory + instance->plan->stores[port->store].offset;
}

static void set_defaults(AiecInstance *instance) {
    const AiecPlan *plan = instance->plan;
    for (int64_t i = 0; i < plan->ports_count; i++) {
        const AiecPort *port = &plan->ports[i];
        instance->by_address[i] = i;
        instance->frame_count += port->role != AIEC_PARAMETER;
        instance->given[i] = port->role == AIEC_PARAMETER && port->initial >= 0;
        if (instance->given[i])
            memcpy(parameter_value(instance, port), plan->data + port->initial,
                   (size_t)port->bytes);
    }
}

// Also after a fork, which may have caught another thread in the middle of a job.
static void start_workers(AiecInstance *instance, PoolThread *threads) {
    instance->first_fault = (FirstFault){.lock = PTHREAD_MUTEX_INITIALIZER};
    aiec_forget_faults(instance);
    for (int i = 0; i < SPLIT_DEPTH * instance->worker_count; i++)
        atomic_fetch_and(&instance->loop_gates[i], -(uint64_t)GATE_JOB);
    for (int i = 0; i < instance->worker_count; i++)
        instance->workers[i].within = NULL;
    for (int i = 1; i < instance->worker_count; i++)
        threads[i - 1].first_write =
            &instance->workers[i].shares[instance->plan->header->preparations];
    aiec_pool_start(&instance->pool, threads, instance->worker_count - 1, aiec_work, instance);
    instance->worker_count = instance->pool.thread_count + 1;
}

// Memory that is new is zeros already, and takes no room until it is touched.
static void restore(AiecInstance *instance, bool is_new) {
    const AiecPlan *plan = instance->plan;
    for (int64_t i = 0; i < plan->stores_count; i++) {
        const AiecStore *store = &plan->stores[i];
        instance->cursors[i] = 0;
        memset(instance->memory + store->ring, 0, (size_t)(2 * store->history_bytes));
        if (store->place != AIEC_STATE)
            continue;
        char *state = instance->memory + store->offset;
        if (store->initial >= 0)
            memcpy(state, plan->data + store->initial, (size_t)store->bytes);
        else if (!is_new)
            memset(state, 0, (size_t)store->bytes);
    }
    aiec_reset_array(instance);
    aiec_network_reset(instance->network);
    aiec_restart_counts(instance);
}

static AiecInstance *open_instance(const AiecPlan *plan, int threads) {
    if (plan->header->literal || plan->header->network)
        threads = 1;
    int workers = (int)least(threads > 0 ? threads : aiec_core_count(), POOL_MAX_WORKERS);
    Carver carver = {0};
    carve(&carver, 1, sizeof(AiecInstance));
    carve_instance(&carver, &(AiecInstance){.plan = plan, .worker_count = workers});
    void *allocation = carver_allocate(&carver);
    if (!allocation)
        return NULL;

    AiecInstance *instance = carve(&carver, 1, sizeof(AiecInstance));
    instance->plan = plan;
    instance->allocation = allocation;
    instance->worker_count = workers;
    instance->changed = -1;
    instance->lacking = aiec_lacking_feature(plan->header->cpu_features);
    PoolThread *pool_threads = carve_instance(&carver, instance);
    if (plan->header->network && !(instance->network = aiec_network_open(instance))) {
        free(allocation);
        return NULL;
    }
    set_defaults(instance);
    restore(instance, true);
    start_workers(instance, pool_threads);
    return instance;
}

AiecInstance *aiec_open(const AiecPlan *plan, int threads) {
    if (!plan->patches_count)
        return open_instance(plan, threads);
    AiecPlan *copy = aiec_copy_plan(plan);
    AiecInstance *instance = copy ? open_instance(copy, threads) : NULL;
    if (instance)
        instance->original = plan;
    else
        free(copy);
    return instance;
}

void aiec_close(AiecInstance *instance) {
    if (!instance)
        return;
    aiec_pool_stop(&instance->pool);
    pthread_mutex_destroy(&instance->first_fault.lock);
    aiec_network_close(instance->network);
    if (instance->original)
        free((void *)instance->plan);
    free(instance->meters);
    free(instance->allocation);
}

void aiec_reset(AiecInstance *instance) {
    restore(instance, false);
}

size_t aiec_clamps(const AiecInstance *instance, AiecClamps *rows, size_t capacity) {
    const AiecPlan *plan = instance->plan;
    for (size_t i = 0; i < (size_t)plan->counters_count && i < capacity; i++) {
        const AiecCounter *counter = &plan->counters[i];
        rows[i] = (AiecClamps){.position = plan->text + counter->position,
                               .builtin = plan->text + counter->builtin,
                               .node = plan->text + plan->nodes[counter->node].name};
        for (int k = 0; k < instance->worker_count; k++) {
            rows[i].clamped += instance->workers[k].counts[i].clamped;
            rows[i].total += instance->workers[k].counts[i].total;
        }
    }
    return (size_t)plan->counters_count;
}

const char *aiec_error(const AiecInstance *instance) {
    return instance->error;
}

int aiec_threads(const AiecInstance *instance) {
    return instance->worker_count;
}

__attribute__((format(printf, 3, 4))) static AiecStatus
fail(AiecInstance *instance, AiecStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(instance->error, sizeof instance->error, format, arguments);
    va_end(arguments);
    return status;
}

static AiecStatus check_value(AiecInstance *instance, const AiecPort *port, const char *value) {
    const AiecPlan *plan = instance->plan;
    AiecElement element = (AiecElement)port->type.element;
    const uint8_t truth_values[] = {0, 1};
    if (port->low < 0 && element != AIEC_BOOL)
        return AIEC_DONE;
    const uint8_t *low = port->low < 0 ? &truth_values[0] : plan->data + port->low;
    const uint8_t *high = port->low < 0 ? &truth_values[1] : plan->data + port->high;

    for (int64_t at = 0; at < port->bytes; at += plan->stores[port->store].element_bytes) {
        if (aiec_element_in_range(element, value + at, low, high))
            continue;
        AiecElement shown = element == AIEC_BOOL ? AIEC_U8 : element;
        return fail(instance, AIEC_MISUSE, "%s is outside the range of parameter '%s', %s to %s",
                    aiec_element_text(shown, value + at).text, plan->text + port->name,
                    aiec_element_text(shown, low).text, aiec_element_text(shown, high).text);
    }
    return AIEC_DONE;
}

static const AiecPort *find_parameter(const AiecPlan *plan, const char *name) {
    for (const AiecPort *port = plan->ports; port < plan->ports + plan->ports_count; port++)
        if (port->role == AIEC_PARAMETER && strcmp(plan->text + port->name, name) == 0)
            return port;
    return NULL;
}

static AiecStatus check_setting(AiecInstance *instance, const AiecSetting *setting) {
    const AiecPlan *plan = instance->plan;
    const AiecPort *port = find_parameter(plan, setting->parameter);
    if (!port)
        return fail(instance, AIEC_MISUSE, "'%s' has no parameter '%s'",
                    plan->text + plan->header->name, setting->parameter);
    if (setting->bytes != (size_t)port->bytes)
        return fail(instance, AIEC_MISUSE, "parameter '%s' takes %" PRId64 " bytes, not %zu",
                    setting->parameter, port->bytes, setting->bytes);
    return check_value(instance, port, setting->value);
}

static AiecStatus check_settings(AiecInstance *instance, const AiecSetting *settings, size_t count,
                                 bool alone) {
    FloatMode callers_mode = float_mode_enter();
    AiecStatus status = AIEC_DONE;
    for (size_t i = 0; i < count && status == AIEC_DONE; i++)
        status = check_setting(instance, &settings[i]);
    if (status == AIEC_DONE && !aiec_try_limits(instance, settings, count, alone))
        status = AIEC_MISUSE;
    float_mode_leave(callers_mode);
    return status;
}

AiecStatus aiec_check(AiecInstance *instance, const char *parameter, const void *value,
                      size_t bytes) {
    return check_settings(instance, &(AiecSetting){parameter, value, bytes}, 1, true);
}

AiecStatus aiec_set_several(AiecInstance *instance, const AiecSetting *settings, size_t count) {
    if (check_settings(instance, settings, count, false) != AIEC_DONE)
        return AIEC_MISUSE;
    for (size_t i = 0; i < count; i++) {
        const AiecPort *port = find_parameter(instance->plan, settings[i].parameter);
        int64_t index = port - instance->plan->ports;
        if (memcmp(parameter_value(instance, port), settings[i].value, settings[i].bytes) != 0) {
            memcpy(parameter_value(instance, port), settings[i].value, settings[i].bytes);
            instance->changed |= port->trigger;
        }
        instance->given[index] = true;
    }
    return AIEC_DONE;
}

AiecStatus aiec_set(AiecInstance *instance, const char *parameter, const void *value,
                    size_t bytes) {
    return aiec_set_several(instance, &(AiecSetting){parameter, value, bytes}, 1);
}

static bool run_preparations(AiecInstance *instance, int64_t begin, int64_t end) {
    const AiecStage *stages = instance->plan->stages;
    for (int64_t i = begin; i < end; i++)
        if ((stages[i].triggers & instance->changed) && !aiec_run_batch(instance, i, i + 1, 1))
            return false;
    return true;
}

// `changed` is cleared only on success, so what fails here fails again in each run.
static AiecStatus prepare(AiecInstance *instance) {
    const AiecPlan *plan = instance->plan;
    if (instance->lacking)
        return fail(instance, AIEC_FAULT,
                    "this program was compiled for the CPU '%s', and this one lacks %s; "
                    "compile it on this machine, or with another --cpu",
                    plan->text + plan->header->cpu, instance->lacking);
    for (int64_t i = 0; i < plan->ports_count; i++)
        if (plan->ports[i].role == AIEC_PARAMETER && !instance->given[i])
            return fail(instance, AIEC_MISUSE, "parameter '%s' has no default, and needs a value",
                        plan->text + plan->ports[i].name);

    if (!run_preparations(instance, 0, plan->header->derivations))
        return aiec_report_fault(instance);
    if (!aiec_patch_plan(instance))
        return AIEC_MISUSE;
    if (!run_preparations(instance, plan->header->derivations, plan->header->preparations))
        return aiec_report_fault(instance);
    aiec_fill_array(instance, AIEC_AT_CHANGE);
    instance->changed = 0;
    instance->preparations++;
    return AIEC_DONE;
}

static AiecStatus run_literally(AiecInstance *instance) {
    ArrayOutcome outcome = aiec_run_array(instance);
    if (outcome == ARRAY_STOPPED)
        return aiec_report_fault(instance);
    instance->iterations += outcome == ARRAY_DONE;
    return outcome == ARRAY_DONE ? AIEC_DONE : AIEC_BUG;
}

// The iterations before a fault are finished.
static AiecStatus stop_batch(AiecInstance *instance) {
    AiecStatus status = aiec_report_fault(instance);
    instance->iterations += instance->first_fault.iteration;
    return status;
}

static AiecStatus run_batch(AiecInstance *instance, int64_t iterations) {
    const AiecPlan *plan = instance->plan;
    if (!aiec_run_batch(instance, plan->header->preparations, plan->stages_count, iterations))
        return stop_batch(instance);
    instance->iterations += iterations;
    for (int64_t i = 0; i < plan->actions_count; i++) {
        int64_t store = plan->actions[i].store;
        if (plan->actions[i].kind == AIEC_SAVE)
            aiec_turn_ring(instance, store, iterations * plan->stores[store].bytes);
    }
    return AIEC_DONE;
}

// Generated code takes it for granted that an output overlaps nothing. The arrays most often lie in
// the same order as last time, and then sorting them by insertion takes one pass.
static AiecStatus check_overlaps(AiecInstance *instance, size_t iterations, void *const *frames) {
    const AiecPlan *plan = instance->plan;
    int64_t *order = instance->by_address, count = 0;
    for (; count < instance->frame_count; count++) {
        int64_t port = order[count], at = count;
        for (; at && (uintptr_t)frames[order[at - 1]] > (uintptr_t)frames[port]; at--)
            order[at] = order[at - 1];
        order[at] = port;
    }
    const AiecPort *farthest = NULL; // of those so far, the one that ends last
    uintptr_t reach = 0;
    for (int64_t i = 0; i < count; i++) {
        const AiecPort *port = &plan->ports[order[i]];
        if (port->is_stream)
            continue;
        uintptr_t begin = (uintptr_t)frames[order[i]], end = begin + iterations * port->bytes;
        if (begin < reach && (port->role == AIEC_OUTPUT || farthest->role == AIEC_OUTPUT))
            return fail(instance, AIEC_MISUSE,
                        "the arrays of '%s' and '%s' overlap; give each output memory of its own",
                        plan->text + farthest->name, plan->text + port->name);
        if (end > reach) {
            farthest = port;
            reach = end;
        }
    }
    return AIEC_DONE;
}

static AiecStatus run_batches(AiecInstance *instance, int64_t iterations, void *const *frames) {
    const AiecPlan *plan = instance->plan;
    AiecStatus status = AIEC_DONE;
    instance->workers->is_irregular = plan->header->literal || iterations > plan->header->batch;
    for (int64_t done = 0; status == AIEC_DONE && done < iterations;) {
        for (int64_t i = 0; i < instance->frame_count; i++) {
            char *frame = (char *)frames[i] + done * plan->ports[i].bytes;
            if (instance->frames[i] != frame) // or helpers would lose the line from their caches
                instance->frames[i] = frame;
        }
        int64_t batch = least(iterations - done, plan->header->batch);
        status = plan->header->literal ? run_literally(instance) : run_batch(instance, batch);
        done += batch;
    }
    if (status == AIEC_DONE && iterations)
        aiec_note_calls(instance, iterations);
    return status;
}

__attribute__((noinline)) static AiecStatus run_anew(AiecInstance *instance, size_t iterations,
                                                     void *const *frames) {
    forget_calls(instance);
    if (iterations && check_overlaps(instance, iterations, frames))
        return AIEC_MISUSE;
    if (aiec_pool_is_inherited(&instance->pool))
        start_workers(instance, instance->pool.threads);
    FloatMode callers_mode = float_mode_enter();
    AiecStatus status = instance->changed ? prepare(instance) : AIEC_DONE;
    if (status == AIEC_DONE)
        status = instance->network
                     ? aiec_network_run(instance->network, (int64_t)iterations, frames)
                     : run_batches(instance, (int64_t)iterations, frames);
    float_mode_leave(callers_mode);
    return status;
}

// Arrays that the last run had were found apart then.
AiecStatus aiec_run(AiecInstance *instance, size_t iterations, void *const *frames) {
    if (!iterations || iterations != instance->repeat.iterations || instance->changed ||
        !instance->repeat.left--)
        return run_anew(instance, iterations, frames);
    bool moved = false;
    for (int64_t i = 0; i < instance->frame_count; i++)
        moved |= frames[i] != instance->frames[i];
    if (moved) {
        if (check_overlaps(instance, iterations, frames))
            return AIEC_MISUSE;
        aiec_move_calls(instance, frames);
    }
    FloatMode callers_mode = float_mode_enter();
    AiecStatus status = AIEC_DONE;
    if (repeat_calls(instance))
        instance->iterations += (int64_t)iterations;
    else
        status = stop_batch(instance);
    float_mode_leave(callers_mode);
    return status;
}

AiecStatus aiec_flush(AiecInstance *instance, bool *more) {
    *more = false;
    if (!instance->network)
        return AIEC_DONE;
    FloatMode callers_mode = float_mode_enter();
    AiecStatus status = instance->changed ? prepare(instance) : AIEC_DONE;
    if (status == AIEC_DONE)
        status = aiec_network_flush(instance->network, more);
    float_mode_leave(callers_mode);
    return status;
}
