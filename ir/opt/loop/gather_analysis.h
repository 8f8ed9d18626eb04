// How a loop's reads at uneven indices are best gathered, and which of them are neighbours.
#pragma once

#include "ir/opt/loop/vectorise_analysis.h"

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
