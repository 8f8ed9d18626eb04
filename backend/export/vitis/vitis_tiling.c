// A pattern as AMD's tiling record, whose loops each move along one dimension of the buffer.
#include "backend/export/vitis/vitis_internal.h"

#include <stdlib.h>

enum { MOST_DIMENSIONS = 4 };

typedef struct {
    int64_t length, stride, offset;
    int64_t last; // the furthest that the loops go
    int bound;    // of the pattern, or -1
} Dimension;

typedef struct {
    int dimension;
    int64_t stride, wrap;
} Traversal;

// Both lists have the fastest first.
typedef struct {
    Arena *arena;
    VEC(Dimension) dimensions;
    VEC(Traversal) loops;
} TilingRecord;

static void add_dimension(TilingRecord *record, int64_t length, int bound) {
    const Dimension *inner = record->dimensions.count ? &vec_last(&record->dimensions) : NULL;
    int64_t stride = inner ? inner->stride * inner->length : 1;
    vec_push(record->arena, &record->dimensions, (Dimension){length, stride, .bound = bound});
}

static bool take_declared_shape(TilingRecord *record, const Pattern *pattern, const Type *buffer) {
    for (int axis = buffer->rank; axis--;)
        add_dimension(record, buffer->dims[axis], -1);
    int found = 0;
    for (int b = 0; b < pattern->bound_count; b++)
        vec_each (dimension, &record->dimensions)
            if (dimension->bound < 0 && dimension->stride == pattern->bounds[b].stride &&
                dimension->length == pattern->bounds[b].limit) {
                dimension->bound = b;
                found++;
                break;
            }
    return found == pattern->bound_count && buffer->rank;
}

// The bounded axes, and one dimension for all that lies between two of them.
static bool take_least_shape(TilingRecord *record, const Pattern *pattern, const Type *buffer) {
    int64_t covered = 1;
    bool is_taken[MAX_AXES] = {0};
    for (int turn = 0; turn < pattern->bound_count; turn++) {
        int next = -1;
        for (int b = 0; b < pattern->bound_count; b++)
            if (!is_taken[b] &&
                (next < 0 || pattern->bounds[b].stride < pattern->bounds[next].stride))
                next = b;
        const Bound *bound = &pattern->bounds[next];
        is_taken[next] = true;
        if (bound->stride < covered || bound->stride % covered)
            return false;
        if (bound->stride > covered)
            add_dimension(record, bound->stride / covered, -1);
        add_dimension(record, bound->limit, next);
        covered = bound->stride * bound->limit;
    }
    if (covered < buffer->count || !record->dimensions.count)
        add_dimension(record, buffer->count / covered, -1);
    return buffer->count % covered == 0;
}

static bool take_offset(TilingRecord *record, const Pattern *pattern) {
    int64_t rest = pattern->offset;
    for (int b = 0; b < pattern->bound_count; b++)
        rest -= pattern->bounds[b].start * pattern->bounds[b].stride;
    for (int d = record->dimensions.count; d-- && rest >= 0;) {
        Dimension *dimension = &record->dimensions.items[d];
        bool is_bounded = dimension->bound >= 0;
        dimension->offset =
            is_bounded ? pattern->bounds[dimension->bound].start : rest / dimension->stride;
        dimension->last = dimension->offset;
        rest -= is_bounded ? 0 : dimension->offset * dimension->stride;
    }
    return !rest;
}

static void add_loop(TilingRecord *record, int d, int64_t stride, int64_t wrap) {
    record->dimensions.items[d].last += stride * (wrap - 1);
    vec_push(record->arena, &record->loops, (Traversal){d, stride, wrap});
}

static bool take_loop(TilingRecord *record, const Pattern *pattern, Loop loop) {
    int moved = -1;
    for (int b = 0; b < pattern->bound_count; b++) {
        if (loop.steps[b] && (moved >= 0 || loop.steps[b] < 0))
            return false;
        moved = loop.steps[b] ? b : moved;
    }
    if (!loop.stride && moved < 0) {
        add_loop(record, 0, 0, loop.count);
        return true;
    }
    for (int d = record->dimensions.count; d-- && loop.stride > 0;) {
        const Dimension *dimension = &record->dimensions.items[d];
        int64_t step = loop.stride / dimension->stride;
        if (dimension->bound != moved || !step || loop.stride % dimension->stride ||
            (moved >= 0 ? step != loop.steps[moved] : dimension->length == 1))
            continue;
        // A loop that runs on through whole rows is one along a row, and one over the rows.
        int64_t along = dimension->length / step;
        if (moved >= 0 || !along || loop.count <= along || dimension->length % step ||
            loop.count % along) {
            add_loop(record, d, step, loop.count);
            return true;
        }
        add_loop(record, d, step, along);
        return take_loop(record, pattern, (Loop){loop.count / along, loop.stride * along, {0}});
    }
    return false;
}

static bool take_walk(TilingRecord *record, const Pattern *pattern) {
    if (record->dimensions.count > MOST_DIMENSIONS || !take_offset(record, pattern))
        return false;
    for (int i = pattern->loop_count; i--;)
        if (pattern->loops[i].count > INT32_MAX || !take_loop(record, pattern, pattern->loops[i]))
            return false;
    vec_each (dimension, &record->dimensions)
        if ((dimension->bound < 0 && dimension->last >= dimension->length) ||
            dimension->last > INT32_MAX || dimension->offset < INT32_MIN)
            return false;
    return true;
}

// A DMA moves whole words, and has few loops and little padding.
static bool suits_dma(const TilingRecord *record, const DmaModel *dma, int element_bytes,
                      bool writes) {
    int64_t per_word = max64(dma->word_bytes / element_bytes, 1);
    const Dimension *first = record->dimensions.items;
    bool suits = first->offset % per_word == 0 && first->length % per_word == 0 &&
                 record->loops.count <= dma->dims + 2 && (record->loops.count || per_word == 1);
    vec_each (loop, &record->loops)
        suits &= per_word == 1 ||
                 (loop == record->loops.items
                      ? !loop->dimension && loop->stride == 1 && loop->wrap % per_word == 0
                      : loop->dimension || loop->stride % per_word == 0);
    for (int d = 0; d < record->dimensions.count; d++) {
        int64_t zeros = max64(-first[d].offset, first[d].last + 1 - first[d].length);
        int64_t most = writes || d >= PADDED_DIMS ? 0 : dma->zeros[d];
        suits &=
            (d ? zeros : zeros * element_bytes / dma->word_bytes) <= most && (most || zeros <= 0);
    }
    return suits;
}

static const char *record_text(const TilingRecord *record) {
    Text lists[3] = {{.arena = record->arena}, {.arena = record->arena}, {.arena = record->arena}};
    Text text = lists[0];
    const Traversal *loop = record->loops.items, *end = loop + record->loops.count;
    for (int d = 0; d < record->dimensions.count; d++) {
        bool is_tile = loop < end && loop->dimension == d && loop->stride == 1;
        const Dimension *dimension = &record->dimensions.items[d];
        int64_t numbers[] = {dimension->length, is_tile ? loop++->wrap : 1, dimension->offset};
        for (int i = 0; i < COUNT_OF(lists); i++)
            text_printf(&lists[i], "%s%" PRId64, d ? ", " : "", numbers[i]);
    }
    text_printf(&text, "{.buffer_dimension = {%s}, .tiling_dimension = {%s}, .offset = {%s}",
                text_string(&lists[0]), text_string(&lists[1]), text_string(&lists[2]));
    const Traversal *repetition = loop < end && !end[-1].stride ? --end : NULL;
    for (const Traversal *first = loop; loop < end; loop++)
        text_printf(&text,
                    "%s\n                {.dimension = %d, .stride = %" PRId64 ", .wrap = %" PRId64
                    "}%s",
                    loop == first ? ",\n             .tile_traversal = {" : ",", loop->dimension,
                    loop->stride, loop->wrap, loop + 1 == end ? "}" : "");
    if (repetition)
        text_printf(&text, ",\n             .repetition = %" PRId64, repetition->wrap);
    text_printf(&text, "}");
    return text_string(&text);
}

const char *tiling_of(Arena *arena, const Pattern *pattern, const Type *buffer, const DmaModel *dma,
                      bool writes) {
    if (pattern->shifts || (pattern->pad != PAD_NONE && pattern->pad != PAD_ZERO))
        return NULL;
    for (int attempt = 0; attempt < 2; attempt++) {
        TilingRecord record = {.arena = arena};
        if ((attempt ? take_least_shape : take_declared_shape)(&record, pattern, buffer) &&
            take_walk(&record, pattern) &&
            suits_dma(&record, dma, element_bytes(buffer->element), writes))
            return record_text(&record);
    }
    return NULL;
}
