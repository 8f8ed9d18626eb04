// Values that each trip of a loop leaves for the next, where a group of trips can still compute
// them at once, with the same bits.
#pragma once

#include "ir/opt/recurrence/feedback_bits.h"

enum { MOST_RECURRENCE_TERMS = 8 };

typedef enum {
    RECURRENCE_TOTAL,     // `total += x[i]` on integers, or another associative operation
    RECURRENCE_SCAN,      // the same, where the trips use the total so far
    RECURRENCE_NEIGHBOUR, // a scan through memory: `y[i] = y[i - 1] + x[i]`
    RECURRENCE_DELAY,     // `previous = x[i]`
    RECURRENCE_BEST,      // `if x[i] < best { best = x[i]; at = i; }`
    RECURRENCE_PEAK,      // `peak = max(peak, x[i])` on floats
} RecurrenceKind;

// What each trip does to a total besides combining a term with it, as a hash, a random generator or
// a shift register does. A sum is multiplied by `factor`. Bits are moved left by `shift`, or right
// if it is negative, and only those of `mask` are kept.
typedef struct {
    uint64_t factor, mask;
    int64_t shift;
} Scaling;

typedef struct {
    RecurrenceKind kind;
    const Op *load;   // of what the trip before left
    const Op *update; // what is made of that: the new total, or the comparison; of a delay, NULL
    // What build_recurrence() replaces besides those: the store or the branch; or NULL.
    const Op *statement;
    OpKind combine;
    Scaling scaling;
    const BitMatrix *feedback; // instead of those two, for a scan that has no terms
    // The other operands of the Ops from `load` to `update`; or for each store of the branch, its
    // value, the best first.
    Op *terms[MOST_RECURRENCE_TERMS];
    const Op *stores[MOST_RECURRENCE_TERMS];
    int term_count;
    bool has_condition;  // of a best: the last term says which trips are compared at all
    bool is_plain_total; // a loop that has only these is left until last
} Recurrence;

// The recurrence of scalars that makes all of these accesses, or NULL.
const Recurrence *find_recurrence(Arena *arena, const LoopAnalysis *loop,
                                  const VariableAccesses *used);
// Whether its terms load nothing that the loop changes, so that they can be computed first.
bool has_fixed_terms(Arena *arena, const LoopAnalysis *loop, const Recurrence *recurrence);
// Takes it through some trips, for each of which `terms` have an entry. `first` is what the first
// of them loads. Of a scan, it gives the updates. `*before` gets what each trip loaded, if any uses
// that.
Op *build_recurrence(Builder *builder, const Recurrence *recurrence, Op *first, Op *const *terms,
                     int64_t trips, Op **before);
