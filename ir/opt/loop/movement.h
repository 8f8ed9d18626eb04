// How the accesses of a loop that is vectorised move from trip to trip, and how those that move
// unevenly are best gathered.
#pragma once

#include "ir/opt/loop/vectorise_analysis.h"

typedef enum {
    MOVES_EVENLY,  // the views of all trips together are one view
    MOVES_SLIDING, // that holds for each entry of a slice along the axis
    MOVES_ASTRAY,  // a plain index steps by one, but may be out of range in some of the trips
    MOVES_FREELY,  // the starts take any values
} MovementKind;

// How a view moves from one trip to the next: by `step` along an axis of its source.
typedef struct {
    int axis;  // the last along which it moves; -1 if it stays
    int count; // of those axes
    int64_t step;
    MovementKind kind;
} Movement;

// The view of a load or a store within its Row, if it has one, and else its own.
View view_in_row(const VectorLoop *analysis, const Op *op);
// Whether a load is made, and transposed, once for a group, and not in each trip of an inner loop.
bool is_read_once(const VectorLoop *analysis, const Op *op);
// Of a view, a load or a store, whose view is taken within its Row.
Movement access_movement(const VectorLoop *analysis, const Op *op);
Movement view_movement(const VectorLoop *analysis, const View *view);
// Whether it is of a value or a variable that has an axis for the trips.
bool accesses_own(const VectorLoop *analysis, const Op *op);

// Gathers.

// Where a view begins in its source, taken as one row: at the sum of `offset` and of each base
// times the stride of its axis, all modulo 2^32.
typedef struct {
    const Op *bases[MAX_RANK];
    int64_t offset;
} FlatPlace;

// Neighbours that one gather fetches: `elements` from the offset `first`, past the same bases.
typedef struct {
    int64_t first;
    int elements;
} GatheredWord;

FlatPlace flat_place(const Op *read);
// From that place to one of the view's elements, which are counted in C order.
int64_t flat_offset(const Op *read, int64_t element);
// Whether an index is a constant for each trip, which makes its gather or scatter a shuffle.
bool follows_counter(const VectorLoop *analysis, const Op *index);
// Whether a MOVES_FREELY goes by its flat place, and not by an index along one axis.
bool gathers_from_row(const VectorLoop *analysis, const Op *read, Movement movement);
// The word that has the element at this offset.
GatheredWord gathered_word(const VectorLoop *analysis, const Op *read, int64_t offset);
// What a MOVES_FREELY of shared memory costs each trip, in scalar operations.
double gather_cost(const VectorLoop *analysis, const Op *read, Movement movement);
