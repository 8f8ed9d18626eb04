// A group of trips, while it is being built as one.
#pragma once

#include "ir/copy.h"
#include "ir/opt/loop/vectorise_analysis.h"

// The varying conditions around a statement, innermost first.
typedef struct Guard Guard;

struct Guard {
    Op *condition;
    Variable *mask; // holds the condition instead: the trips that have not left a loop
    bool holds;
    const Guard *outer;
};

typedef struct {
    Arena *arena;
    Builder builder;
    const VectorLoop *analysis;
    int64_t trips;
    Op *first;     // the counter in the group's first trip
    Copies copies; // of Ops, and of private Variables
} TripGroup;

Op *copy_of(TripGroup *group, Op *op);
int trip_axis(const TripGroup *group, int rank);
const Type *with_trips_at(const TripGroup *group, const Type *type, int place);
const Type *with_trips(const TripGroup *group, const Type *type);
// Its copy, with an axis for the trips even if it is the same in all.
Op *widened(TripGroup *group, Op *op);
Op *turned(TripGroup *group, Op *value, bool back);
Op *reshaped(TripGroup *group, Op *value, const Type *type);
Op *vectorise_op(TripGroup *group, const Op *op);
void vectorise_block(TripGroup *group, const Block *block, const Guard *guard);

// vectorise_access.c
Op *first_start(TripGroup *group, const Op *start);
Op *vectorise_read(TripGroup *group, const Op *op);
void vectorise_store(TripGroup *group, const Op *op, const Guard *guard);
void move_rows(TripGroup *group, bool back);

// vectorise_control.c
Op *condition_of(TripGroup *group, const Guard *guard);
Op *trips_within(TripGroup *group, const Guard *guard);
void vectorise_inner_loop(TripGroup *group, const Op *loop, const Guard *guard);
void vectorise_break(TripGroup *group, const Guard *guard);
void vectorise_branch(TripGroup *group, const Op *op, const Guard *guard);
