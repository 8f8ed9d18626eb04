// Maps a graph in phases.
#pragma once

#include "backend/array/map/mapper.h"
#include "backend/array/program.h"

typedef struct {
    const Graph *piece; // a phase that doesn't fit and can't be cut; or NULL
    const char *reason; // why it can't, if that isn't plain; or NULL
    Span span;
    bool is_cut_for_cpu;
} PhaseFailure;

// For a graph that doesn't fit whole. NULL if it finds none; it reports nothing.
ArrayProgram *map_phases(const Mapper *whole, PhaseFailure *failure);
