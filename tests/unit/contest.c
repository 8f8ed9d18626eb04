// The choice between helpers and the caller alone, on made-up times.
#include "runtime/core/contest.h"

#include <assert.h>
#include <stddef.h>

typedef struct {
    int64_t alone, together; // nanoseconds of a batch with warm caches
    int workers;
    int64_t waking; // how long helpers take to wake, during which the caller does all the work
} Machine;

typedef struct {
    double share; // of the time that the better way alone would have taken
    int64_t longest;
} Outcome;

// One batch in 50 is interrupted, and the first after a change of way has cold caches.
static Outcome run(Contest *contest, Machine machine, int64_t duration) {
    int64_t now = 0, asleep_until = 0, best = 0, longest = 0;
    for (bool was_alone = contest->is_alone; now < duration;) {
        static unsigned batches;
        bool is_alone = contest->is_alone, is_asleep = is_alone || now < asleep_until;
        int64_t time = is_asleep ? machine.alone : machine.together;
        longest = greatest(longest, time);
        best += least(machine.alone, machine.together);
        now += time;
        asleep_until = is_alone ? now + machine.waking : asleep_until;
        time *= is_alone != was_alone ? 3 : ++batches % 50 ? 1 : 20;
        was_alone = is_alone;
        if (contest->untimed)
            contest->untimed--;
        else
            contest_note(contest, time, machine.workers, is_asleep);
    }
    return (Outcome){(double)now / (double)best, longest};
}

int main(void) {
    enum { SECOND = 1000000000 };
    const Machine machines[] = {
        {2000, 3000, 2, 30000},    {2000, 1500, 2, 30000},    {35000, 80000, 2, 30000},
        {40000, 21000, 2, 30000},  {40000, 21000, 2, 900000}, {5000, 9000, 32, 30000},
        {200000, 8000, 32, 30000}, {9000, 9000, 4, 30000},    {3000000, 100000, 32, 30000},
    };
    // Each follows each, as when the data or the cores change.
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        for (size_t k = 0; k < sizeof machines / sizeof *machines; k++) {
            Contest contest = {0};
            Outcome first = run(&contest, machines[i], SECOND);
            assert(first.share < 1.03 && first.longest <= CONTEST_LONGEST_ALONE);
            run(&contest, machines[k], SECOND / 2);
            assert(run(&contest, machines[k], SECOND).share < 1.03);
        }
    }
    return 0;
}
