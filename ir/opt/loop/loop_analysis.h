// What a pass may know about one loop and everything inside it: its effects, the variables that it
// changes, which values differ between trips, how each index moves, and which trips depend on each
// other. Every answer is safe to act on: where the truth is unknown, it forbids the rewrite.
//
// Two rules hold throughout. A value is known by its Op, so two loads of one variable are never
// taken as equal. And an index is opened up only through arithmetic that can't wrap.
#pragma once

#include "ir/affine.h"
#include "support/map.h"

// The loads, stores and scatters of one variable.
typedef struct {
    const Variable *variable;
    VEC(const Op *) accesses; // in order
    bool is_stored;
} VariableAccesses;

typedef struct {
    const Op *loop;
    bool may_stop;                     // a check or an assertion, perhaps in a call; or a wait
    bool jumps;                        // a break, continue or return, at any depth
    bool calls_c;                      // which may change any variable
    VEC(VariableAccesses *) variables; // in the order of their first accesses
    Map by_variable, by_op;
    const Map *uniform, *masked; // see loop_run_in_step()
} LoopAnalysis;

// Of an OP_FOR or OP_LOOP. It stays valid while the loop's blocks are rebuilt from the same Ops.
LoopAnalysis *analyse_loop(Arena *arena, const Op *loop);

// The trips of an OP_FOR with constant bounds. 0 for any other Op.
int64_t constant_trips(const Op *op);
// Whether it does more than give a value, so that it may be neither dropped, repeated nor moved.
bool op_has_effect(const Op *op);
// The jumps that leave a block: its returns, and the breaks and continues of the loop around it.
int count_exits(const Block *block);
// The only Op of a block that has an effect, if that is also its last; else NULL.
Op *lone_statement(const Block *block);
// The same for a loop's body, if that is a store.
const Op *lone_store(const Op *loop);
// For each Variable, by its id: its loads, stores and scatters in the whole function.
const int *count_accesses(Arena *arena, const Function *function);

// Where one value is an operand.
typedef struct {
    int count;
    const Op *user; // the last
} ValueUses;

// For each Op of the function, by its id.
ValueUses *count_uses(Arena *arena, const Function *function);
// For one, in a block at any depth.
ValueUses uses_in_block(const Block *block, const Op *value);

// Structure.

// True of the loop itself too, which stands for its counter.
bool loop_contains(const LoopAnalysis *analysis, const Op *op);
// The branch or loop that an Op of the loop is directly in.
const Op *loop_parent(const LoopAnalysis *analysis, const Op *op);
// Which block of that it is in.
int loop_side(const LoopAnalysis *analysis, const Op *op);
// Whether `op` is `first`, or comes after it in its block, at any depth.
bool loop_dominates(const LoopAnalysis *analysis, const Op *first, const Op *op);
// Whether another loop lies between this one and an Op of it.
bool loop_nests(const LoopAnalysis *analysis, const Op *op);
// Whether `op`, once the loop begins, is sure to run in every trip of each loop around it, and at
// least once.
bool loop_always_reaches(const LoopAnalysis *analysis, const Op *op);

// Memory.

// NULL if the loop doesn't access it.
const VariableAccesses *loop_accesses(const LoopAnalysis *analysis, const Variable *variable);
bool loop_changes(const LoopAnalysis *analysis, const Variable *variable);
// About how many elements one trip loads and stores. It is for costs, and proves nothing.
double loop_elements_accessed(const LoopAnalysis *analysis, const VariableAccesses *variable);
// Whether loading again at `user` would give what `load` gave: no store to the variable can run
// between them, not even in an earlier trip of a loop that only `user` is in.
bool loop_load_is_current(const LoopAnalysis *analysis, const Op *load, const Op *user);
// Whether the ranges alone show that an access stays inside one axis of its source.
bool axis_is_in_range(const View *view, const Type *source, int axis);
// Whether an access with invariant starts is in range before the loop too. It may not be if it is
// behind a check, or in a loop that may have no trips.
bool loop_may_speculate(const LoopAnalysis *analysis, const Op *access);
// A store to `variable` whose elements another trip may load or store, or NULL. It takes time for
// each pair of accesses.
const Op *loop_carried_dependence(const LoopAnalysis *analysis, const VariableAccesses *variable);
// Whether there is one, or so many accesses that it would take too long to tell.
bool loop_may_carry(const LoopAnalysis *analysis, const VariableAccesses *variable);

// Values.

typedef enum {
    VARIANCE_INVARIANT, // one value throughout, which can be computed before the loop
    VARIANCE_UNIFORM,   // the same at the same point of every trip, as an inner loop's counter is
    VARIANCE_VARYING,
} Variance;

// What the loop doesn't contain is invariant. A statement has the variance of its operands.
Variance loop_variance(const LoopAnalysis *analysis, const Op *op);
// Works the variances out again, for trips that run side by side. The loads in `uniform` give the
// same in all of them, and the branches in `masked` count as varying. An inner loop has one counter
// for all, unless both of its bounds vary.
void loop_run_in_step(LoopAnalysis *analysis, const Map *uniform, const Map *masked);

// An index, as a multiple of each counter of the loop and of those inside it, plus a rest.
typedef struct {
    int count;
    struct {
        const Op *loop;
        int64_t step; // from one of its trips to the next; never 0
    } counters[MAX_AFFINE_TERMS];
    Variance rest;
    double reach; // the most by which two of its values in one run of the loop differ
} IndexMovement;

// `start` is that of an axis of a view, and may be NULL.
IndexMovement loop_index_movement(const LoopAnalysis *analysis, const Op *start);
// 0 if the counter of `loop` is not in it.
int64_t movement_step(const IndexMovement *movement, const Op *loop);
bool loop_index_is_fixed(const LoopAnalysis *analysis, const Op *start);
// Whether it picks the same elements throughout.
bool loop_view_is_fixed(const LoopAnalysis *analysis, const View *view);
// Whether more than counters moves it from trip to trip, as an index from data does.
bool loop_view_is_irregular(const LoopAnalysis *analysis, const View *view);
