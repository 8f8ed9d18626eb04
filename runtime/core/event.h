// Tells an observer where an instance's time goes. An instance that has none times no step.
#pragma once

#include "runtime/core/runtime.h"

#include <stdbool.h>
#include <time.h>

// Each kind says which table its `row` is in, and what `count` counts.
typedef enum {
    AIEC_EVENT_STAGE, // stages; iterations. Around one worker's part in it.
    // Steps; slices. Over several slices, it is the sum of the step's time in them, and the sums of
    // a stage's steps lie end to end over the time that those slices took.
    AIEC_EVENT_STEP,
    AIEC_EVENT_TURN,     // the same, for waiting until another worker leaves an ordered step
    AIEC_EVENT_JOIN,     // The caller has nothing to do until other workers finish.
    AIEC_EVENT_FIRING,   // jobs; the firings before it, since the reset
    AIEC_EVENT_TRANSFER, // processes; bytes. From a descriptor's first word to its last.
} AiecEventKind;

// A worker's events nest, apart from transfers, which follow each other on their channel.
typedef struct {
    AiecEventKind kind;
    int worker;
    int64_t row, count;
    int64_t begin, end; // by aiec_nanoseconds()
    int64_t busy;       // the part of a transfer in which its words were being moved
} AiecEvent;

// Is called on the worker's own thread, some time after the event and before the run returns.
typedef void AiecObserver(void *context, const AiecEvent *event);

static inline int64_t aiec_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
