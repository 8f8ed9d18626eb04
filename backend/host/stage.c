// Until the end, stages are numbered as they are made, which is the reverse of how they run, and
// each holds its steps in reverse too.
#include "backend/host/stage.h"

#include "backend/host/cost.h"
#include "backend/host/tick.h"

#include "support/integer.h"

#include <math.h>

enum {
    PLENTY_OF_TICKS = 32,     // to share among threads
    FINE_TICKS = 32,          // so many that fewer would not enlarge private stores by much
    HALO_SHARE = 32,          // a halo may be one part in this many of an iteration
    SMALL_NANOSECONDS = 2000, // work that is not worth a barrier, a thread or a second thought
};

static double nanoseconds_per_tick(double nanoseconds, int64_t ticks) {
    return nanoseconds / (double)ticks;
}

// With the threads that a fair-sized machine has.
static double nanoseconds_shared(double nanoseconds, int64_t ticks) {
    return nanoseconds_per_tick(nanoseconds, min64(ticks, PLENTY_OF_TICKS));
}

// The ticks that a stage would have with one more step, or 0 if it is better without.
static int64_t ticks_together(const Stage *stage, const HostStep *step) {
    int64_t own = step_ticks(step), ticks = gcd64(stage->row.ticks, own);
    bool linked = false;
    vec_each (binding, &step->bindings) {
        if (!(*binding)->writes)
            continue;
        vec_each (reader, &(*binding)->store->readers) {
            if ((*reader)->step->stage == stage) {
                ticks = gcd64(ticks, gcd64(binding_ticks(*binding), binding_ticks(*reader)));
                linked = true;
            }
        }
    }

    double together = stage->nanoseconds + step->nanoseconds;
    if (nanoseconds_per_tick(together, ticks) <= SMALL_NANOSECONDS)
        return ticks;
    // Stages that don't wait for each other run side by side, which steps of one tick can't.
    if (!linked && ticks == 1 && fmin(stage->nanoseconds, step->nanoseconds) > SMALL_NANOSECONDS)
        return 0;
    if (!linked && ticks < min64(max64(stage->row.ticks, own), FINE_TICKS) &&
        stage->row.ticks != own)
        return 0;
    double apart = nanoseconds_shared(stage->nanoseconds, stage->row.ticks) +
                   nanoseconds_shared(step->nanoseconds, step_is_ordered(step) ? 1 : own);
    return nanoseconds_shared(together, ticks) <= 1.25 * apart + SMALL_NANOSECONDS ? ticks : 0;
}

// Sets how far beyond a slice the stage's readers need a step. False if the step strays from its
// own share of a store that they read, so that another slice would have to wait for it.
static bool measure_halo(const Stage *stage, HostStep *step, int64_t ticks) {
    step->ticks_before = step->ticks_after = 0;
    vec_each (binding, &step->bindings) {
        if (!(*binding)->writes)
            continue;
        vec_each (reader, &(*binding)->store->readers) {
            const HostStep *user = (*reader)->step;
            if (user->stage != stage)
                continue;
            if (!halo_is_empty(binding_halo(*binding, ticks)))
                return false;
            Halo halo = binding_halo(*reader, ticks);
            step->ticks_before = max64(step->ticks_before, user->ticks_before + halo.before);
            step->ticks_after = max64(step->ticks_after, user->ticks_after + halo.after);
        }
    }
    return true;
}

// Whether a step's one output keeps pace with `ticks`, so that any stage with those has room for
// it.
static bool is_lane(const HostStep *step, int64_t triggers, int64_t ticks) {
    int outputs = 0;
    vec_each (binding, &step->bindings) {
        if (!(*binding)->writes)
            continue;
        if (binding_ticks(*binding) % ticks || !halo_is_empty(binding_halo(*binding, ticks)))
            return false;
        outputs++;
    }
    return outputs == 1 && !step->cycle && !step_is_ordered(step) && step->triggers == triggers &&
           step_ticks(step) % ticks == 0;
}

// Whether all the writers of a store are in the stage, or can follow the first one into it.
static bool writers_stay_together(const Stage *stage, const HostBuffer *store) {
    if (store->writers.count == 1)
        return true;
    vec_each (writer, &store->writers) {
        const HostStep *step = (*writer)->step;
        if ((step->stage && step->stage != stage) ||
            !is_lane(step, stage->row.triggers, stage->row.ticks))
            return false;
    }
    return true;
}

// Two workers may then fire it on the same ticks, so all that it writes must be private to each.
static bool may_recompute(const Stage *stage, const HostStep *step) {
    vec_each (binding, &step->bindings) {
        const HostBuffer *store = (*binding)->store;
        if (!(*binding)->writes)
            continue;
        if (store->kind != STORE_INNER || store->gaps || !store->readers.count ||
            !writers_stay_together(stage, store))
            return false;
        vec_each (reader, &store->readers)
            if ((*reader)->step->stage != stage)
                return false;
    }
    return !step_is_ordered(step);
}

static bool halo_suits(const Stage *stage, HostStep *step, int64_t ticks) {
    if (!measure_halo(stage, step, ticks))
        return false;
    int64_t halo = step->ticks_before + step->ticks_after;
    if (!halo)
        return true;
    return may_recompute(stage, step) &&
           (halo <= ticks / HALO_SHARE ||
            (double)halo * nanoseconds_per_tick(step->nanoseconds, ticks) <= SMALL_NANOSECONDS);
}

// An empty halo stays empty when ticks are joined, so what was allowed still is.
static void set_ticks(Stage *stage, int64_t ticks) {
    if (ticks == stage->row.ticks)
        return;
    stage->row.ticks = ticks;
    vec_each (step, &stage->steps)
        measure_halo(stage, *step, ticks);
}

static bool make_room(Stage *stage, HostStep *step) {
    if (stage->row.order == AIEC_CYCLE || step->cycle)
        return stage->steps.items[0]->cycle == step->cycle;
    int64_t before = stage->row.ticks;
    int64_t ticks = stage->row.triggers == step->triggers ? ticks_together(stage, step) : 0;
    // A length leaves out the last ticks; or, in a stage of one tick, the last firings.
    if (!ticks || step->length != stage->steps.items[0]->length ||
        (step->length && ticks > 1 && ticks % length_parts(step->length)))
        return false;
    set_ticks(stage, ticks);
    if (halo_suits(stage, step, ticks))
        return true;
    set_ticks(stage, before);
    step->ticks_before = step->ticks_after = 0;
    return false;
}

// The number of the stage that is the first to read what a step writes, or 0.
static int first_reading_stage(const HostStep *step) {
    int number = 0;
    vec_each (binding, &step->bindings)
        if ((*binding)->writes)
            vec_each (reader, &(*binding)->store->readers)
                if ((*reader)->step->stage)
                    number = (int)max64(number, (*reader)->step->stage->place);
    return number;
}

// The stage in which another writer of what a step writes has a halo, or NULL.
static Stage *recomputing_stage(const HostStep *step) {
    vec_each (binding, &step->bindings)
        if ((*binding)->writes && (*binding)->store->recomputed_in)
            return (*binding)->store->recomputed_in;
    return NULL;
}

static Stage *find_stage(HostPlan *host, HostStep *step) {
    Stage *promised = recomputing_stage(step);
    if (promised) {
        measure_halo(promised, step, promised->row.ticks);
        return promised;
    }
    if (host->stages.count) {
        Stage *reading = host->stages.items[first_reading_stage(step)];
        Stage *newest = vec_last(&host->stages);
        if (make_room(reading, step))
            return reading;
        if (newest != reading && make_room(newest, step))
            return newest;
    }
    Stage *stage = arena_new(host->arena, Stage);
    stage->place = host->stages.count;
    stage->row = (AiecStage){.order = step->cycle ? AIEC_CYCLE : AIEC_ANY_ORDER,
                             .ticks = step->cycle ? 1 : step_ticks(step),
                             .triggers = step->triggers};
    vec_push(host->arena, &host->stages, stage);
    return stage;
}

// Preparation reads nothing that other stages write, so all of it can go first.
static void put_in_running_order(HostPlan *host) {
    int count = host->stages.count;
    Stage **made = host->stages.items;
    host->stages.items = NULL;
    host->stages.count = host->stages.capacity = host->steps.count = 0;
    for (int prepared = 1; prepared >= 0; prepared--) {
        for (int i = count - 1; i >= 0; i--) {
            Stage *stage = made[i];
            if ((stage->row.triggers != 0) != prepared)
                continue;
            stage->place = host->stages.count;
            vec_push(host->arena, &host->stages, stage);
            HostStep **first = host->steps.items + host->steps.count;
            for (int k = stage->steps.count - 1; k >= 0; k--) {
                stage->steps.items[k]->id = host->steps.count;
                host->steps.items[host->steps.count++] = stage->steps.items[k];
            }
            stage->steps.items = first;
        }
    }
}

void form_stages(HostPlan *host) {
    estimate_steps(host);
    for (int i = host->steps.count - 1; i >= 0; i--) {
        HostStep *step = host->steps.items[i];
        Stage *stage = find_stage(host, step);
        step->stage = stage;
        vec_each (binding, &step->bindings)
            if ((*binding)->writes && (step->ticks_before || step->ticks_after))
                (*binding)->store->recomputed_in = stage;
        stage->nanoseconds += step->nanoseconds;
        vec_push(host->arena, &stage->steps, step);
        if (step_is_ordered(step) && !step->cycle)
            stage->row.order = AIEC_IN_ORDER;
    }
    put_in_running_order(host);
}
