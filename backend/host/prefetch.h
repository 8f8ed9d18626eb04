// A CPU prefetches well for one long loop, but not for steps that take turns on short slices. So in
// such a stage, the first step to read a large store fetches ahead for itself. So does a lone step
// that reduces what it reads.
#pragma once

#include "backend/host/host_plan.h"

// Marks the views whose routines should fetch ahead of what they read.
void choose_prefetches(HostPlan *host);
