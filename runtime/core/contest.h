// Finds out whether a short batch is faster with helpers or on the caller alone. The compiler can't
// know: its times are rough, and what it costs to move data between cores depends on which cores.
//
// One way holds the title. Now and then a few of its batches are timed, and the other way takes
// over if most of its own beat their median. The more a challenge has cost, the longer the rest.
#pragma once

#include "runtime/core/integer.h"

#include <stdbool.h>

enum {
    CONTEST_SAMPLES = 5,
    CONTEST_WINS = 4,        // the first batches of a challenger find their data in other caches
    CONTEST_SPOT_CHECK = 16, // in a rest, one batch in this many is timed
    CONTEST_PATIENCE = 128,  // a rest lasts this many times what the challenge lost
    // These are nanoseconds.
    CONTEST_LONGEST_ALONE = 400000, // no batch goes alone that might then take longer
    CONTEST_WAKING = 16000000,      // helpers that take longer to wake are timed as they are
    CONTEST_LEAST_REST = 1000000,
    CONTEST_LONG_REST = 128000000,
};

typedef enum { CONTEST_REST, CONTEST_DEFENCE, CONTEST_CHALLENGE } ContestPhase;

// It starts in a rest, with helpers.
typedef struct {
    ContestPhase phase;
    bool is_alone; // the way of the next batch
    int untimed;   // the batches that may run before the next is timed
    int64_t rest, rested, waking, lost;
    int count, wins;
    int64_t samples[CONTEST_SAMPLES]; // rising
} Contest;

static inline void contest_end(Contest *contest, bool is_alone, bool is_confirmed) {
    int64_t rest = is_confirmed ? least(2 * contest->rest, CONTEST_LONG_REST) : 0;
    rest = greatest(greatest(rest, CONTEST_LEAST_REST), CONTEST_PATIENCE * contest->lost);
    *contest = (Contest){.is_alone = is_alone,
                         .untimed = CONTEST_SPOT_CHECK - 1,
                         .rest = least(rest, 2L * CONTEST_LONG_REST)};
}

static inline void contest_defend(Contest *contest, int64_t nanoseconds, int workers) {
    int at = contest->count++;
    for (; at && contest->samples[at - 1] > nanoseconds; at--)
        contest->samples[at] = contest->samples[at - 1];
    contest->samples[at] = nanoseconds;
    if (contest->count < CONTEST_SAMPLES)
        return;
    if (!contest->is_alone &&
        contest->samples[CONTEST_SAMPLES / 2] > CONTEST_LONGEST_ALONE / workers) {
        contest_end(contest, false, true);
        return;
    }
    contest->phase = CONTEST_CHALLENGE;
    contest->is_alone = !contest->is_alone;
    contest->count = 0;
}

// A tie goes to the helpers, as it may only show that one had no core for a while. And the caller
// gives up at once if it is far behind with warm caches, before they fall asleep.
static inline void contest_challenge(Contest *contest, int64_t nanoseconds, int workers) {
    int64_t median = contest->samples[CONTEST_SAMPLES / 2], margin = median / 32;
    bool is_hopeless = contest->is_alone && contest->count && nanoseconds > median + median / 4;
    contest->count++;
    contest->wins += nanoseconds < median + (contest->is_alone ? -margin : margin);
    contest->lost += greatest(least(nanoseconds, workers * median) - median, 0);
    if (contest->wins == CONTEST_WINS) {
        contest->lost = 0;
        contest_end(contest, contest->is_alone, false);
    } else if (is_hopeless || contest->count - contest->wins == CONTEST_WINS) {
        contest_end(contest, !contest->is_alone, true);
    }
}

// `some_sleep` is of the helpers, as the batch ended.
static inline void contest_note(Contest *contest, int64_t nanoseconds, int workers,
                                bool some_sleep) {
    if (contest->phase == CONTEST_REST) {
        contest->rested += CONTEST_SPOT_CHECK * nanoseconds;
        if (contest->rested >= greatest(contest->rest, CONTEST_LEAST_REST))
            contest->phase = CONTEST_DEFENCE;
        else
            contest->untimed = CONTEST_SPOT_CHECK - 1;
    } else if (!contest->is_alone && some_sleep && contest->waking < CONTEST_WAKING) {
        contest->waking += nanoseconds;
    } else if (contest->phase == CONTEST_DEFENCE) {
        contest_defend(contest, nanoseconds, workers);
    } else {
        contest_challenge(contest, nanoseconds, workers);
    }
}
