// Chooses where to cut a sequence, from a rough model of each phase's needs and time.
#pragma once

#include "backend/array/map/phase/demand.h"
#include "backend/array/map/phase/sequence.h"

typedef struct CutPlan CutPlan;

// For the sequence that promises the least time.
const CutPlan *plan_cuts(const Mapper *mapper);
const Sequence *planned_sequence(const CutPlan *plan);
// The first end whose pattern forces a cut, however small the graph is; or NULL.
const End *planned_cpu_end(const CutPlan *plan);
// Where the phase that begins at a place should end. If one that ended at `refused` did not fit, it
// is well before that, or `begin` if nothing is left to try. Else `refused` is 0.
int next_cut(const CutPlan *plan, int begin, int refused);
// Whether only whole buffers cross a range's ends, and no place within it is like that. One layer
// of a network is such a range.
bool range_is_unit(const CutPlan *plan, int begin, int end);
ArrayDemand range_demand(const CutPlan *plan, int begin, int end);
