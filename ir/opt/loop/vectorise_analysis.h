// Whether the trips of a loop can run side by side, and what differs between them.
#pragma once

#include "ir/opt/recurrence/recurrence.h"
#include "ir/opt/vector_unit.h"

enum {
    MOST_LANES = 64,             // of a small group
    MOST_GATHERED_ELEMENTS = 16, // of a view that is gathered one by one
};

typedef enum { REFUSED_COST, REFUSED_TRIPS, REFUSED_OP, REFUSED_INDEX, REFUSED_DEPENDENCE } Refusal;

typedef struct {
    const Op *loop;
    LoopAnalysis *facts;
    int64_t trips;
    int64_t widest; // the most elements in one of its values
    bool has_inner_loop;
    bool across;       // a long loop inside jumps through what this one walks closely
    bool only_sums;    // it has loops inside, and block_accumulators() will take them all
    bool slides;       // it reads slices that overlap from trip to trip
    bool gathers;      // it reads at indices that don't step evenly
    bool diverges;     // its trips may leave a loop inside at different times
    bool lanes_last;   // a loop inside reduces short axes, so vectors must run across the trips
    bool serial;       // the loops inside are scalar recurrences, so the same holds; see rows.h
    bool turns;        // it walks down a column in each trip, and so is a transpose as a whole
    bool takes_totals; // even if it has nothing but plain ones
    bool walks_rows;   // a recurrence inside reads places far apart, which strip_rows.h transposes
    bool is_last_chance; // see VectorUnit
    bool yields_totals;  // it is short, and the loop around it needs no sum across lanes
    bool scans;          // it has a running sum, or the like
    bool is_cut;         // its bounds are not constants, and `trips` are all that they may let run
    bool picks;          // its trips take different entries of a private array
    bool gathers_words;  // see gathers_from_row()
    bool shifts;         // it has a MOVES_ASTRAY
    bool defers;         // a fault waits for the trips before its own; see vectorise_control.c
    bool strays;         // the index of a trip that makes no access may be out of range
    bool for_cpu;        // and not for an array's core
    bool has_gathers;    // the CPU has an instruction for them
    int lane_bytes;      // of the widest element in a private variable, or 0
    const Op *pivot; // NULL, or the load of the one element that the trips depend on each other by
    Map recurrences; // by their loads
    Map privates;    // the Variables that each trip has to itself
    Map totals;      // the scalars that it only adds to, of which each lane has a part
    Map uniform;     // the accesses to those at which all trips have the same scalar
    Map masked;      // the branches that become selects, though all trips take them alike
    Map rows;        // for each Variable whose rows are transposed, their Row
    Refusal refusal; // if it can't be vectorised
    const Op *culprit; // of that, or NULL
} VectorLoop;

// The entry of a variable that one trip has to itself.
typedef struct {
    int axis;
    View view;
} Row;

// `accesses` counts, by variable id, the Ops of the whole function that touch each.
bool analyse_vector_loop(Ir *ir, Arena *arena, const Op *loop, const int *accesses, VectorUnit unit,
                         VectorLoop *analysis);
bool varies_by_trip(const VectorLoop *analysis, const Op *op);
bool is_private_to_trip(const VectorLoop *analysis, const Variable *variable);
// Whether it is built in groups that fit the registers.
static inline bool has_small_groups(const VectorLoop *analysis) {
    return analysis->has_inner_loop || analysis->picks || analysis->shifts || analysis->defers ||
           analysis->gathers_words || analysis->pivot;
}
