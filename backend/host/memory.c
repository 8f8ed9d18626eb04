#include "backend/host/memory.h"

#include "backend/host/tick.h"

#include "backend/plan/optimise.h"
#include "ir/opt/batch.h"
#include "ir/outline.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TASK_NANOSECONDS = 2000, // dwarfs the cost of claiming it
    CALL_NANOSECONDS = 400,  // dwarfs the cost of starting a routine on a slice
    WALK_NANOSECONDS = 2000, // the same for the walker
    TURN_NANOSECONDS = 4000, // dwarfs the cost of passing state to another core
    SLIDE_SHARE = 12,        // slices, or halos, between two slides of a store
    MAX_BATCH = 1 << 20,
    PAGE_BYTES = 4096,
    SKEW_BYTES = 9 * AIEC_ALIGNMENT,
};

// From one step to another, by their ids, both included.
typedef struct {
    int first, last;
} Life;

static const Life FOR_EVER = {-1, INT32_MAX};

// Bytes that need a place.
typedef struct {
    int64_t bytes;
    Life life;
    int64_t *offset;
    int number; // makes the order total, so that plans are the same everywhere
} Allocation;

typedef VEC(Allocation) Claims;

static int64_t limited(double amount) {
    return (int64_t)fmin(ceil(amount), 2.0 * (double)MAX_PLAN_BYTES);
}

static void add_claim(HostPlan *host, Claims *claims, int64_t bytes, Life life, int64_t *offset) {
    // A load stalls on an earlier store whose address has the same low 12 bits, so buffers that are
    // walked side by side start at different places in a page.
    bytes = bytes < PAGE_BYTES / 2 ? round_up(bytes, AIEC_ALIGNMENT)
                                   : round_up(bytes, PAGE_BYTES) + SKEW_BYTES;
    Allocation claim = {.bytes = bytes, .life = life, .number = claims->count};
    claim.offset = offset;
    vec_push(host->arena, claims, claim);
}

static int compare_claims(const void *left, const void *right) {
    const Allocation *a = left, *b = right;
    return a->life.first != b->life.first ? a->life.first - b->life.first : a->number - b->number;
}

// First fit, in the order of birth. Gives the bytes used.
static int64_t allocate(HostPlan *host, Claims *claims) {
    if (claims->count)
        qsort(claims->items, (size_t)claims->count, sizeof(Allocation), compare_claims);
    Allocation *alive = arena_array(host->arena, Allocation, claims->count); // by offset
    int count = 0;
    int64_t total = 0;
    vec_each (claim, claims) {
        int kept = 0;
        for (int i = 0; i < count; i++)
            if (alive[i].life.last >= claim->life.first)
                alive[kept++] = alive[i];
        int place = 0;
        int64_t offset = 0;
        for (; place < kept && offset + claim->bytes > *alive[place].offset; place++)
            offset = min64(*alive[place].offset + alive[place].bytes, 2 * MAX_PLAN_BYTES);
        memmove(&alive[place + 1], &alive[place], sizeof(Allocation) * (size_t)(kept - place));
        alive[place] = *claim;
        count = kept + 1;
        *claim->offset = offset;
        total = max64(total, offset + claim->bytes);
    }
    return total;
}

static Life life_of_steps(const HostBuffer *store) {
    Life life = {INT32_MAX, -1};
    const HostBindings *lists[] = {&store->writers, &store->readers};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        vec_each (binding, lists[i]) {
            life.first = (int)min64(life.first, (*binding)->step->id);
            life.last = (int)max64(life.last, (*binding)->step->id);
        }
    }
    return life;
}

// All stages after this one wait for all that use the store.
static const Stage *last_beside_users(const HostPlan *host, const HostBuffer *store) {
    int64_t last = 0;
    const HostBindings *lists[] = {&store->writers, &store->readers};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        vec_each (binding, lists[i]) {
            const Stage *stage = (*binding)->step->stage;
            last = max64(last, stage->place + stage->row.reach);
        }
    }
    return host->stages.items[last];
}

static Life life_of(const HostPlan *host, const HostBuffer *store) {
    // Gaps keep the zeros that memory has at the start, or are cleared before the batch.
    if (store->gaps || store->cleared || (store->triggers && !store->is_private))
        return FOR_EVER;
    Life life = life_of_steps(store);
    if (store->is_private && !store->ticks_kept && !store_history(store))
        return life;
    const Stage *last = host->steps.items[life.last]->stage;
    if (!store->is_private)
        last = last_beside_users(host, store);
    return (Life){host->steps.items[life.first]->stage->steps.items[0]->id,
                  vec_last(&last->steps)->id};
}

static bool may_be_private(const HostPlan *host, const HostBuffer *store) {
    if (store->kind != STORE_INNER || !store->writers.count || store->cleared)
        return false;
    Life life = life_of_steps(store);
    const Stage *stage = host->steps.items[life.first]->stage;
    if (stage != host->steps.items[life.last]->stage || stage->row.order == AIEC_CYCLE)
        return false;
    vec_each (item, &store->writers) {
        const HostBinding *writer = *item;
        if (binding_ticks(writer) % stage->row.ticks ||
            !halo_is_empty(binding_halo(writer, stage->row.ticks)))
            return false;
        // Where writes are dropped, the gaps may be elsewhere in each tick.
        for (int i = 0; store->gaps && i < writer->pattern_count; i++)
            if (writer->patterns[i].bound_count)
                return false;
    }
    return true;
}

// Only a store with one writer has a halo.
static void make_private(HostBuffer *store) {
    const HostStep *writer = store->writers.items[0]->step;
    store->is_private = true;
    store->ticks_before = writer->ticks_before;
    store->ticks_after = writer->ticks_after;
    vec_each (reader, &store->readers) {
        Halo halo = binding_halo(*reader, writer->stage->row.ticks);
        int64_t lag = writer->ticks_after - (*reader)->step->ticks_after + halo.before;
        store->ticks_kept = max64(store->ticks_kept, lag);
    }
    AiecStage *row = &writer->stage->row;
    int64_t history = ceil_divide(store_history(store), max64(store->volume / row->ticks, 1));
    if (history)
        row->saved_ticks = max64(row->saved_ticks, history + store->ticks_after);
}

static double iteration_bytes(const HostBuffer *store) {
    return (double)store->volume * element_bytes(store->element);
}

// For each step, the bytes in one iteration of the private stores that are alive while it runs.
static double *private_bytes_alive(const HostPlan *host) {
    double *alive = arena_array(host->arena, double, host->steps.count + 1);
    vec_each (store, &host->stores) {
        if ((*store)->is_private) {
            Life life = life_of_steps(*store);
            alive[life.first] += iteration_bytes(*store);
            alive[life.last + 1] -= iteration_bytes(*store);
        }
    }
    for (int i = 1; i < host->steps.count; i++)
        alive[i] += alive[i - 1];
    return alive;
}

// A power of two keeps slices of small ticks on whole cache lines.
static int64_t round_ticks(double ticks) {
    return ticks < 8 ? max64((int64_t)ticks, 1) : (int64_t)1 << (int)fmin(log2(ticks), 40);
}

// The bytes that a stage moves in one iteration through stores that are not its own.
static double streamed_bytes(HostPlan *host, const Stage *stage) {
    double bytes = 0;
    Map counted = {0};
    vec_each (step, &stage->steps) {
        vec_each (binding, &(*step)->bindings) {
            const HostBuffer *store = (*binding)->store;
            if (store->is_private || store->triggers)
                continue;
            void **seen = map_slot(host->arena, &counted, &store->id, sizeof store->id);
            bytes += *seen ? 0 : iteration_bytes(store);
            *seen = *binding;
        }
    }
    return bytes;
}

// How many of its firings will run side by side, or 0. That matters where their results are tiny,
// unless there are so many that few are left over.
static int64_t firings_at_once(HostPlan *host, const HostStep *step) {
    enum { PLENTY = 16 * TINY_BATCH_FIRINGS };
    if (!step->function || is_stepwise(host->ir))
        return 0;
    int64_t serial =
        may_be_serial(step->function)
            ? serial_batch_firings(optimised_kernel(host, step->function), step->firings)
            : 0;
    bool tiny = false;
    vec_each (binding, &step->bindings)
        tiny |=
            (*binding)->writes && type_bytes((*binding)->variable->type) < host->cpu->vector_bytes;
    if (serial || !tiny || step->firings < TINY_BATCH_FIRINGS || step->firings > PLENTY ||
        step->nanoseconds < (double)host->cpu->task_nanoseconds || step_is_ordered(step))
        return serial;
    const bool *overlapping = arena_array(host->arena, bool, step->function->interface_count);
    return batch_firings(host->ir, optimised_kernel(host, step->function), TINY_BATCH_FIRINGS,
                         overlapping, vector_unit_of(host->cpu))
               ? TINY_BATCH_FIRINGS
               : 0;
}

// The ticks in which each step whose firings run side by side has enough of them, or 0.
static int64_t grain_ticks(HostPlan *host, const Stage *stage) {
    int64_t grain = 0;
    vec_each (item, &stage->steps) {
        const HostStep *step = *item;
        int64_t firings = firings_at_once(host, step);
        while (grain * (step->firings / stage->row.ticks) < firings && firings <= step->firings)
            grain = max64(2 * grain, 1);
    }
    return grain;
}

static void size_slices(HostPlan *host, Stage *stage, const double *alive) {
    double bytes = 0, slowest_ordered = 0, starts = 0;
    int64_t halo = 0;
    bool prints = false, slides = false;
    vec_each (item, &stage->steps) {
        const HostStep *step = *item;
        bytes = fmax(bytes, alive[step->id]);
        halo = max64(halo, step->ticks_before + step->ticks_after);
        starts += step->function ? CALL_NANOSECONDS : WALK_NANOSECONDS;
        prints |= step->function && step->function->prints;
        vec_each (binding, &step->bindings)
            slides |= (*binding)->store->ticks_kept > 0;
        if (step_is_ordered(step))
            slowest_ordered = fmax(slowest_ordered, step->nanoseconds);
    }

    AiecStage *row = &stage->row;
    double ticks = (double)row->ticks, tick_nanoseconds = stage->nanoseconds / ticks;
    // One thread keeps printed lines in one order; and ordered steps gain only what they overlap.
    bool alone = prints || row->order == AIEC_CYCLE || slowest_ordered > 0.75 * stage->nanoseconds;
    bool takes_turns = row->order == AIEC_IN_ORDER && !alone;
    // Steps that alternate within the first cache find there what another has read or written, and
    // one's loads from memory overlap another's stores. But a slice must pay for starting them.
    double first =
        (double)host->cpu->level1_bytes / 2 * ticks / (bytes + streamed_bytes(host, stage) + 1);
    double second = (double)host->cpu->level2_bytes / 4 * ticks / (bytes + 1);
    double slice =
        takes_turns ? TURN_NANOSECONDS / tick_nanoseconds : fmax(first, starts / tick_nanoseconds);
    // Slices that are taken in turn don't follow each other, so each computes its halo anew.
    row->slice_ticks = max64(round_ticks(fmin(slice, second)), takes_turns ? 4 * halo : 1);
    row->grain_ticks = grain_ticks(host, stage);
    row->slice_ticks = max64(row->slice_ticks, row->grain_ticks);
    row->task_ticks = row->slide_ticks = row->slice_ticks;
    if (!takes_turns) {
        int64_t slide =
            max64(halo, min64(SLIDE_SHARE * max64(halo, row->slice_ticks), limited(second)));
        row->slide_ticks = slides ? max64(row->slice_ticks, slide) : INT64_MAX;
        row->task_ticks *= round_ticks(fmax(TASK_NANOSECONDS / tick_nanoseconds, (double)halo) /
                                       (double)row->slice_ticks);
    }
    int64_t least_shared =
        takes_turns ? row->task_ticks + 1 : max64(2, 2 * max64(halo, row->grain_ticks));
    double shared = 2 * (double)host->cpu->task_nanoseconds;
    row->share_ticks = alone ? INT64_MAX : max64(least_shared, limited(shared / tick_nanoseconds));
    row->overlap_ticks = stage->overlap_nanoseconds > 0
                             ? limited(shared * ticks / stage->overlap_nanoseconds)
                             : INT64_MAX;
    if (stage->steps.count == 1 && bytes < 1)
        row->slice_ticks = row->slide_ticks = INT64_MAX;
}

// As many iterations as keep what passes between stages in the cache, and counts within 63 bits.
static int64_t choose_batch(const HostPlan *host) {
    double bytes = 1, largest = 1;
    // The next iteration would write over a persistent store, and a length leaves out only an end.
    if (host->writer.graph->lengths.count)
        return 1;
    vec_each (item, &host->stores) {
        const HostBuffer *store = *item;
        if (store->kind == STORE_PERSISTENT)
            return 1;
        bool shared = store->kind == STORE_INNER && !store->is_private && !store->triggers;
        if (shared ? store_is_used(store) : store->kind == STORE_OUTPUT && store->gaps)
            bytes += iteration_bytes(store);
        largest = fmax(largest, iteration_bytes(store));
    }
    vec_each (step, &host->steps) {
        largest = fmax(largest, (double)(*step)->firings);
        vec_each (binding, &(*step)->bindings)
            largest = fmax(largest, (double)binding_volume(*binding));
    }
    double batch = fmin((double)host->cpu->level2_bytes / bytes, 0x1p60 / largest);
    return max64((int64_t)fmin(batch, MAX_BATCH), 1);
}

static int64_t store_bytes(const HostBuffer *store, int64_t batch) {
    if (!store->is_private)
        return limited(iteration_bytes(store) * (double)(store->triggers ? 1 : batch));
    const AiecStage *row = &store->writers.items[0]->step->stage->row;
    int64_t ticks =
        min64(store->ticks_kept ? row->slide_ticks : row->slice_ticks, row->ticks * batch);
    int64_t share = store->volume / row->ticks;
    return limited((double)share * element_bytes(store->element) *
                   (double)(store->ticks_before + ticks + store->ticks_after));
}

static void allocate_all(HostPlan *host) {
    AiecHeader *header = &host->writer.plan->header;
    Claims claims[2] = {0}; // shared and private
    vec_each (item, &host->stores) {
        HostBuffer *store = *item;
        if (store->kind == STORE_PERSISTENT)
            store->bytes = store_bytes(store, 1);
        if (store->kind != STORE_INNER || !store_is_used(store))
            continue;
        store->bytes = store_bytes(store, header->batch);
        add_claim(host, &claims[store->is_private], store->lead_bytes + store->bytes,
                  life_of(host, store), &store->offset);
    }
    vec_each (step, &host->steps) {
        vec_each (binding, &(*step)->bindings) {
            InPlaceView *view = &(*binding)->view;
            if (view->staged_windows)
                add_claim(host, &claims[true], view->staging_bytes,
                          (Life){(*step)->id, (*step)->id}, &view->staging_offset);
        }
    }
    header->private_bytes = allocate(host, &claims[true]);
    int64_t base = plan_reserve(&host->writer, allocate(host, &claims[false]));
    vec_each (claim, &claims[false])
        *claim->offset += base;
}

void place_stores(HostPlan *host) {
    vec_each (store, &host->stores)
        if (may_be_private(host, *store))
            make_private(*store);
    const double *alive = private_bytes_alive(host);
    vec_each (stage, &host->stages)
        size_slices(host, *stage, alive);
    // A halo runs ahead, so in a batch the first overflow would depend on the length of a call.
    host->writer.plan->header.batch = host->writer.graph->traps ? 1 : choose_batch(host);
    allocate_all(host);
}
