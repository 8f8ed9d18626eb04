// All that an array does for a graph: one mapping, or several that take turns as phases.
//
// In each iteration, each phase in order is loaded into an array that has been reset, does one
// iteration of its own graph, and stops. So it always begins as its mapping says: at the first
// slot, with the locks at their start. What a later phase needs of it is in a handover. What it
// needs itself in the next iteration is carried.
//
// A single phase is the whole graph. It is loaded once, and has no handovers and no carries.
#pragma once

#include "backend/array/mapping.h"

// External memory that outlasts the phases. It holds a whole iteration of one of the graph's
// buffers, with its rounds end to end, or else of a connection.
typedef struct {
    int id;
    const char *name;
    int64_t bytes;
    bool zeroed; // before the first iteration
} Handover;

// State, a margin or a delay. When a phase has ended, the host reads these bytes; when it has
// loaded that phase again, it writes them back. Before the first iteration they are as the storage
// starts.
typedef struct {
    const Storage *storage;
    int64_t saved_at, restored_at; // from the start of its first slot
    int64_t bytes;
} Carry;

typedef VEC(Carry) Carries;

// All that one iteration of a mapping leaves for the next.
Carries find_carries(Arena *arena, const Mapping *mapping);

typedef struct {
    // Its graph's frames are the handovers that it uses, and the ports of the whole graph.
    const Mapping *mapping;
    const Handover **handovers; // for each buffer of that graph; NULL where it is none
    Carries carries;
} ArrayPhase;

typedef struct {
    const Device *device;
    const Graph *graph;
    VEC(ArrayPhase) phases;
    VEC(const Handover *) handovers;
    const End *cpu_end; // the first whose pattern the CPU does between phases, or NULL
} ArrayProgram;

static inline bool program_is_phased(const ArrayProgram *program) {
    return program->phases.count > 1;
}

// What `cpu_end` costs and what to change, with a place in the user's own source; or NULL.
const char *explain_cpu_cut(Arena *arena, const ArrayProgram *program, Span *span);

// The program that is one mapping.
ArrayProgram *program_of_mapping(Arena *arena, const Mapping *mapping);

// The job of one of the whole graph's nodes. `phase`, unless it is NULL, gets the index of its own.
const Job *program_job(const ArrayProgram *program, const Node *node, int *phase);

// What a part of a phase's graph is in the whole graph; itself, if that is the same graph.
#define ORIGIN_OF(part) ((part)->origin ? (part)->origin : (part))
