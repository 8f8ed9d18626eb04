// What the parts of the runtime share: an instance of a plan, and its workers.
#pragma once

#include "runtime/core/array.h"
#include "runtime/core/contest.h"
#include "runtime/core/integer.h"
#include "runtime/core/meter.h"
#include "runtime/core/network/network.h"
#include "runtime/core/pool.h"
#include "runtime/core/runtime.h"
#include "runtime/core/share.h"

#include <stdbool.h>

// Windows of one binding that lie evenly apart, so that one call can fire on all of them. Unless it
// is staged, a run outlasts its slice, which makes the next slice cheap to start.
typedef struct {
    char *memory;
    int64_t offset, stride; // window i is at offset + i * stride
    // A private store starts at this tick of the worker's, so a window's place falls as that rises.
    const int64_t *origin;
    int64_t tick_bytes;
    int64_t end; // the firing that is the first to need another run
    bool staged;
} WindowRun;

// A worker's share of an AiecCounter.
typedef struct {
    uint64_t clamped, total;
} Counts;

// The stage that a worker is in.
typedef struct {
    const AiecStage *stage;
    int64_t ticks;
    _Atomic int64_t *fault_tick; // the stage's first; all ticks before it are run
    bool takes_turns;            // with other workers, at the ordered steps
    bool splits;                 // it offers others the long loops of its firings
    bool has_company;            // others may be busy with ticks of their own
} StageJob;

// A loop that a worker has offered to the others: see split.c.
typedef struct SharedLoop {
    _Alignas(AIEC_ALIGNMENT) const struct SharedLoop *outer; // whose trip it is in, or NULL
    const AiecSplitLoop *loop;
    const void *captured;
    int64_t step;
    Division division;
    _Atomic int64_t fault_trip; // the first of the earliest claim that stopped
    const AiecFault *fault;
    AiecContext fault_context;
} SharedLoop;

enum { SPLIT_DEPTH = 2 };

struct Worker {
    // Others read these, and nobody writes them. A share for each stage, then for each SharedLoop.
    _Alignas(AIEC_ALIGNMENT) _Atomic uint64_t *shares;
    int index;

    _Alignas(AIEC_ALIGNMENT) AiecInstance *instance;
    const AiecPlan *plan;
    char *memory; // its private stores
    AiecContext context;
    WindowRun *in_place_windows; // these three have one for each binding of the plan
    void **pointers;
    int64_t *advances;              // of the pointers, from one slice to the next
    int64_t slice_begin, slice_end; // the ticks that it is running
    int64_t slide_begin;            // the tick at which stores with a kept halo last slid
    StageJob job;
    int64_t step;             // the last that it fired
    bool is_irregular;        // some step of this run was not just one call on windows in place
    const SharedLoop *within; // the loop whose trips it is running, or NULL
    uint64_t *loops_seen;     // for each of the loops' gates, the last job that it looked at
    Counts *counts;           // for each counter of the plan
    Meter *meter;             // NULL unless it is observed

    SharedLoop loops[SPLIT_DEPTH]; // its own: an outer one, and one inside anybody's outer one
};

// One that has a cache line to itself.
typedef struct {
    _Alignas(AIEC_ALIGNMENT) _Atomic int64_t value;
} LoneCounter;

// The stages that the pool is running.
typedef struct {
    int64_t first, end, iterations;
    int64_t splits; // some stage does
} Batch;

// The fault to report. Of a batch's, it is the first by iteration, stage, tick and step.
typedef struct {
    _Atomic bool found; // in the present batch
    pthread_mutex_t lock;
    const AiecFault *fault;
    AiecContext context; // a copy of the worker's
    int64_t iteration, tick;
    const AiecStage *stage;
    const AiecStep *step;
} FirstFault;

typedef struct {
    AiecRoutine *routine; // NULL after the last
    void **pointers;
    int64_t firings, node;
    const AiecStage *stage;
    const AiecStep *step;
} RepeatedCall;

// One of a repeated call's pointers that is `offset` bytes into a port's frames.
typedef struct {
    void **pointer;
    int64_t port, offset;
} FramePointer;

// The calls of the last run: see repeat.h.
typedef struct {
    size_t iterations; // 0 if they can't be repeated
    int64_t left;      // the runs that may repeat them
    RepeatedCall *calls;
    FramePointer *frame_pointers;
    int64_t pointer_count; // -1 until they are needed
} Repeat;

enum { ERROR_BYTES = 4096 };

struct AiecInstance {
    const AiecPlan *plan;
    const AiecPlan *original; // if the plan has patches, `plan` is the instance's own copy of this
    void *allocation;         // holds the instance and all that it points to
    void *meters;             // holds those of the workers, if they have any
    char *memory;             // the shared stores and the rings
    char **frames;            // for each port, where the present batch begins
    int64_t frame_count;      // the inputs and outputs
    int64_t *by_address;      // the inputs and outputs, as the last run's arrays lay in memory
    int64_t *cursors;         // for each store, the place in its ring that stands for position 0
    // For each step: the tick whose slice may enter it next; or, in a cycle, its firings so far.
    LoneCounter *progress;
    LoneCounter *unfinished;      // for each stage, its ticks that have yet to be run
    _Atomic int64_t *fault_ticks; // for each stage; INT64_MAX without a fault
    Gate *loop_gates;             // for each SharedLoop of each worker
    Worker *workers;
    int worker_count;
    bool *given; // for each port: it is a parameter, and has a value
    Batch batch;
    FirstFault first_fault;

    // Helpers read what is above, and the caller keeps writing what follows.
    _Alignas(AIEC_ALIGNMENT) Repeat repeat;
    int64_t changed;      // the triggers that preparation has yet to answer
    int64_t iterations;   // that have been finished since the last reset, before the present batch
    int64_t preparations; // so far, each after a change of parameters
    const char *lacking;  // an instruction set that the code needs and this CPU doesn't have
    Contest contest;
    int64_t contested, last_batch; // iterations: of the batches that it is about, and of the last
    ArrayState array;
    Network *network; // NULL unless the plan is one
    Pool pool;
    char error[ERROR_BYTES];
};

static inline Worker *worker_of(AiecContext *context) {
    return (Worker *)(void *)((char *)context - offsetof(Worker, context));
}

static inline const int64_t *store_origin(const Worker *worker, const AiecStore *store) {
    return store->ticks_kept ? &worker->slide_begin : &worker->slice_begin;
}

// Where this worker finds a position of a store, other than in its history.
static inline char *store_address(const Worker *worker, const AiecStore *store, int64_t position) {
    switch ((AiecPlace)store->place) {
    case AIEC_FRAMES: return worker->instance->frames[store->offset] + position;
    case AIEC_DATA: return (char *)worker->plan->data + store->offset + position;
    case AIEC_SHARED:
    case AIEC_STATE: return worker->instance->memory + store->offset + position;
    case AIEC_PRIVATE: break;
    }
    int64_t origin = (*store_origin(worker, store) - store->ticks_before) * store->tick_bytes;
    return worker->memory + (store->offset + position - origin);
}
