// Whether the trips of a loop may run in any order, and at the same time.
#pragma once

#include "ir/opt/loop/loop_analysis.h"

typedef struct {
    // Each thread needs its own copy of these: locals that every trip writes before it reads them,
    // and that nothing else reads.
    VEC(const Variable *) privates;
    // NULL, or an i32 from outside the loop. The trip with that counter stores what all the others
    // load, as row k in Floyd and Warshall's loop over rows. It must run alone, in its turn.
    const Op *pivot;
} TripSharing;

// Whether each trip writes what it reads of the variable, so that none sees what another left.
bool trips_write_first(Arena *arena, const Op *loop, const Variable *variable);
// Whether, besides, it is a local that nothing outside the loop touches. `accesses` are those of
// count_accesses().
bool trips_own(Arena *arena, const Op *loop, const VariableAccesses *used, const int *accesses);

// True if they may, on the terms that it adds to `sharing`. A trip may stop the run, but has no
// other effect than its stores.
bool trips_are_independent(Arena *arena, const Function *function, const Op *loop,
                           TripSharing *sharing);
