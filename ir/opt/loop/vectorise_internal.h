// A group of trips, while it is being built as one.
#pragma once

#include "ir/copy.h"
#include "ir/opt/loop/divergence.h"
#include "ir/opt/loop/movement.h"

// The varying conditions around a statement, innermost first.
typedef struct Guard Guard;

struct Guard {
    Op *condition;
    Variable *mask; // holds the condition instead: the trips that have not left a loop
    bool holds;
    const Guard *outer;
    bool merges; // private scalars are stored in all trips, and picked at the branch's end
};

typedef struct {
    Arena *arena;
    Builder builder;
    const VectorLoop *analysis;
    Block *entry; // goes before all else in the function
    int64_t trips;
    Op *first;     // the counter in the group's first trip
    Copies copies; // of Ops, and of private Variables
    // If faults are deferred: the first trip that has had one, or `trips`; which of the checks it
    // failed; and with what index.
    Variable *stopped, *failed_check, *failed_index;
    VEC(const Op *) checks;
} TripGroup;

Op *copy_of(TripGroup *group, Op *op);
int trip_axis(const TripGroup *group, int rank);
const Type *with_trips_at(const TripGroup *group, const Type *type, int place);
const Type *with_trips(const TripGroup *group, const Type *type);
// Its copy, with an axis for the trips even if it is the same in all.
Op *widened(TripGroup *group, Op *op);
Op *reshaped(TripGroup *group, Op *value, const Type *type);
Op *vectorise_op(TripGroup *group, const Op *op);
// A variable of the group's own.
Variable *group_variable(TripGroup *group, const char *name, const Type *type);
void vectorise_block(TripGroup *group, const Block *block, const Guard *guard);

// vectorise_access.c
// Memory that all trips share has their axis first. This moves it to where values have it, or back.
Op *turned(TripGroup *group, Op *value, bool back);
Op *first_start(TripGroup *group, const Op *start);
// What an i32 that steps_with_trips() is in the first trip.
Op *first_value(TripGroup *group, Op *op);
// Moves the first axis to the end, or the last to the front.
Op *rotated(TripGroup *group, Op *value, bool to_front);
// What a load or a view reads from, through another view.
Op *read_source(TripGroup *group, const Op *op, const View *view);
Op *vectorise_read(TripGroup *group, const Op *op);
void vectorise_store(TripGroup *group, const Op *op, const Guard *guard);
// The variable in which each trip has its own of a scalar that `op` stores, or NULL.
Variable *own_scalar(TripGroup *group, const Op *op);
void clear_privates(TripGroup *group);
// Clears the lanes' parts of each total, or adds them to it.
void move_totals(TripGroup *group, bool back);
void move_rows(TripGroup *group, bool back);

// vectorise_gather.c
// The index of each trip, which is right wherever it is in range. Narrow ones fill more lanes.
Op *lane_indices(TripGroup *group, const ViewAxis *along);
// A MOVES_FREELY of what the trips share. Their axis comes first.
Op *read_gathered(TripGroup *group, const Op *op, Movement movement);
void store_scattered(TripGroup *group, const Op *op, int axis, Op *value);
Op *vectorise_gather(TripGroup *group, const Op *op);

// vectorise_control.c
Op *condition_of(TripGroup *group, const Guard *guard);
Op *trips_within(TripGroup *group, const Guard *guard);
void vectorise_inner_loop(TripGroup *group, const Op *loop, const Guard *guard);
// Goes on building in a loop that runs the group twice if it has the trip that stores the pivot:
// up to that one, and then the others. Gives the trips of the present pass.
Op *enter_passes(TripGroup *group);
// Goes on building where some of the group's trips are within the loop's bounds. Gives those.
Op *enter_bounds(TripGroup *group);
void begin_checks(TripGroup *group);
void vectorise_check(TripGroup *group, const Op *check, const Guard *guard);
void end_checks(TripGroup *group);
void vectorise_break(TripGroup *group, const Op *op, const Guard *guard);
void vectorise_branch(TripGroup *group, const Op *op, const Guard *guard);
