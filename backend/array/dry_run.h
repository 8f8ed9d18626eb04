// Runs one iteration of a mapping with no data and no clock, to see whether it can get through.
//
// Every order in which the actors can move ends in the same state, so one run speaks for all.
// Streams store nothing here; on the part they hold a few words, which can only help. The mapping
// must be of a graph that needs no FIFOs.
#pragma once

#include "backend/array/mapping.h"

typedef struct DryRun DryRun;

typedef enum { DRY_RUN_DONE, DRY_RUN_STALLED, DRY_RUN_TOO_LONG } DryRunOutcome;

// What a core's stream and cascade ports are like.
typedef enum {
    DRY_PORTS_HOLD_SLOTS, // as the mapping says
    // They store nothing. The core reads all of a firing's items before it takes any lock, and
    // writes all after it has released them, port by port.
    DRY_PORTS_BLOCK,
} DryRunPorts;

// Runs the host's list and the cores' orders as they stand, for at most `effort` steps. After a
// stall, `*stalled` names one that fell short.
DryRunOutcome dry_run_replay(Arena *arena, const Mapping *mapping, DryRunPorts ports,
                             int64_t effort, const char **stalled);

// Starts a run for one who has those still to choose. A core fires whichever of its jobs is ready
// and furthest behind, and a channel that is `shared` has its queue to itself.
DryRun *dry_run_open(Arena *arena, const Mapping *mapping, int64_t effort);
// Lets a channel of the host's list do one more task.
void dry_run_push(DryRun *run, const Channel *channel);
// Goes on until nothing can move. False if the effort ran out.
bool dry_run_settle(DryRun *run);
// The tasks that the channel has finished, and a number that grows with the time of the last.
int64_t dry_run_finished(const DryRun *run, const Channel *channel);
int64_t dry_run_finish_time(const DryRun *run, const Channel *channel);
// One that has not done all of the iteration, or NULL.
const char *dry_run_shortfall(const DryRun *run);
// What the core at `index` has done so far, if it has several jobs.
CoreTurns dry_run_turns(const DryRun *run, int index);
