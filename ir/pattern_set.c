// Patterns as sets of elements: do some overlap, and do some cover another?
//
// Each pattern is cut into boxes. A search then looks at ever smaller intervals of the buffer.
// Where all the boxes in an interval repeat, one period stands for the rest, so nested strides cost
// the same at any size. Patterns that the search can't settle cheaply are walked.
#include "ir/pattern_boxes.h"

#include "support/integer.h"

#include <stdlib.h>

enum { BASE_EFFORT = 1 << 20, EFFORT_PER_PATTERN = 1 << 10, MAX_DEPTH = 400 };

// Looks for an element that `read` visits and no other pattern does or, with no `read`, for one
// that is visited twice. `read` counts as the pattern after the last.
typedef struct {
    Arena arena;
    const Pattern *patterns, *read;
    int count;
    PatternBoxes boxes; // a stack, with a run of boxes for each open interval
    int64_t effort;     // what is left of it
    int64_t element;
    int visitors[2], visitor_count;
} OverlapSearch;

static PatternBox turn_of(const PatternBox *box, int64_t turn) {
    const BoxLevel *inner = box->level->inner;
    return (PatternBox){box->offset + turn * box->level->stride, inner, inner ? inner->count : 0,
                        box->pattern, box->repeats};
}

// Keeps the turns that reach into an interval, and unwraps a single one. False if there are none.
static bool narrow(PatternBox *box, Extent interval) {
    while (box->level) {
        int64_t stride = box->level->stride;
        int64_t first =
            max64(0, ceil_divide(interval.low - box->offset - box->level->reach, stride));
        int64_t last = min64(box->count - 1, floor_divide(interval.high - box->offset, stride));
        if (first > last)
            return false;
        if (first < last) {
            box->offset += first * stride;
            box->count = last - first + 1;
            return true;
        }
        *box = turn_of(box, first);
    }
    return box->offset >= interval.low && box->offset <= interval.high;
}

static void record_visit(OverlapSearch *search, int pattern) {
    if (search->visitor_count < COUNT_OF(search->visitors))
        search->visitors[search->visitor_count++] = pattern;
}

static void record_visits(OverlapSearch *search, PatternBox box) {
    if (--search->effort < 0 || !narrow(&box, (Extent){search->element, search->element}))
        return;
    if (!box.level)
        for (int i = 0; i <= box.repeats; i++)
            record_visit(search, box.pattern);
    else
        for (int64_t turn = 0; turn < box.count && search->effort >= 0; turn++)
            record_visits(search, turn_of(&box, turn));
}

static Answer examine_element(OverlapSearch *search, int first, int64_t element) {
    search->element = element;
    search->visitor_count = 0;
    for (int i = first; i < search->boxes.count; i++)
        record_visits(search, search->boxes.items[i]);
    if (search->effort < 0)
        return ANSWER_TOO_LARGE;
    // The read's boxes come last, so it is the first visitor only if it is the only one.
    bool found = search->read ? search->visitor_count && search->visitors[0] == search->count
                              : search->visitor_count == 2;
    return found ? ANSWER_YES : ANSWER_NO;
}

static bool is_nested(const BoxLevel *level) {
    return !level || (level->reach < level->stride && is_nested(level->inner));
}

// Whether the boxes from `first` on plainly hold nothing to find.
static bool is_clear(const OverlapSearch *search, int first, Extent interval) {
    int count = search->boxes.count - first;
    if (!count)
        return true;
    const PatternBox *boxes = search->boxes.items + first;
    if (!search->read)
        return count == 1 && !boxes->repeats && is_nested(boxes->level);
    for (int i = 0; i < count && boxes[i].pattern < search->count; i++)
        if (boxes[i].level && boxes[i].level->stride == 1 && !boxes[i].level->inner &&
            boxes[i].count > interval.high - interval.low)
            return true;
    return boxes[count - 1].pattern < search->count;
}

// Keeps, in `cut`, the place inside the interval that is nearest to its middle.
static void offer_cut(Extent interval, int64_t place, int64_t *cut) {
    int64_t middle = interval.low + (interval.high - interval.low + 1) / 2;
    if (place > interval.low && place <= interval.high &&
        (*cut == interval.low || llabs(place - middle) < llabs(*cut - middle)))
        *cut = place;
}

// Where to cut an interval in two. With `*periodic`, what follows the cut only repeats the rest.
static int64_t choose_cut(const OverlapSearch *search, int first, Extent interval, bool *periodic) {
    int64_t length = interval.high - interval.low + 1, period = 1, cut = interval.low;
    const PatternBox *widest = NULL;
    bool steady = true; // no box begins or ends here
    for (int i = first; i < search->boxes.count; i++) {
        const PatternBox *box = &search->boxes.items[i];
        int64_t begin = box->offset, end = box->offset + 1;
        if (box->level) {
            int64_t stride = box->level->stride;
            begin += box->level->reach - stride + 1;
            end = box->offset + box->count * stride;
            if (!checked_multiply(period, stride / gcd64(period, stride), &period))
                period = INT64_MAX;
            if (!widest || stride > widest->level->stride)
                widest = box;
        }
        steady &= begin <= interval.low && end > interval.high;
        offer_cut(interval, begin, &cut);
        offer_cut(interval, end, &cut);
    }
    *periodic = steady && period < length;
    if (*periodic)
        return interval.low + period;
    if (steady && widest)
        offer_cut(interval, widest->offset + widest->count / 2 * widest->level->stride, &cut);
    return cut == interval.low ? interval.low + length / 2 : cut;
}

// Searches an interval with the boxes from `first` to the top of the stack.
static Answer search_interval(OverlapSearch *search, int first, Extent interval, int depth) {
    int top = search->boxes.count;
    search->effort -= top - first;
    if (search->effort < 0 || depth > MAX_DEPTH)
        return ANSWER_TOO_LARGE;
    for (int i = first; i < top; i++) {
        PatternBox box = search->boxes.items[i];
        if (narrow(&box, interval))
            vec_push(&search->arena, &search->boxes, box);
    }
    Answer answer = ANSWER_NO;
    if (interval.low == interval.high) {
        answer = examine_element(search, top, interval.low);
    } else if (!is_clear(search, top, interval)) {
        bool periodic;
        int64_t cut = choose_cut(search, top, interval, &periodic);
        answer = search_interval(search, top, (Extent){interval.low, cut - 1}, depth + 1);
        if (answer == ANSWER_NO && !periodic)
            answer = search_interval(search, top, (Extent){cut, interval.high}, depth + 1);
    }
    search->boxes.count = top;
    return answer;
}

// The element at a pattern's present position. False for padding that reads or writes nothing.
static bool present_element(const Pattern *at, int64_t *element) {
    *element = at->offset;
    for (int b = 0; b < at->bound_count; b++) {
        Bound bound = at->bounds[b];
        int64_t inside = min64(max64(bound.start, 0), bound.limit - 1);
        if (inside != bound.start && at->pad != PAD_EDGE)
            return false;
        *element += (inside - bound.start) * bound.stride;
    }
    return true;
}

static bool step_on(Pattern *at, int64_t *counters) {
    for (int i = at->loop_count - 1; i >= 0; i--) {
        const Loop *loop = &at->loops[i];
        bool goes_on = ++counters[i] < loop->count;
        pattern_advance(at, loop, goes_on ? 1 : 1 - loop->count);
        if (goes_on)
            return true;
        counters[i] = 0;
    }
    return false;
}

static const Pattern *pattern_of(const OverlapSearch *search, int index) {
    return index < search->count ? &search->patterns[index] : search->read;
}

// Marks each element in `marks`, which has a bit for each of `extent`. With no marks, it finds the
// visitors of the element that was found.
static bool walk(OverlapSearch *search, Extent extent, uint8_t *marks) {
    for (int index = 0; index < search->count + (search->read != NULL); index++) {
        Pattern at = pattern_simplify(&search->arena, pattern_of(search, index));
        int64_t counters[MAX_LOOPS] = {0}, element;
        do {
            if (!present_element(&at, &element))
                continue;
            if (!marks) {
                if (element == search->element)
                    record_visit(search, index);
                continue;
            }
            uint8_t *byte = &marks[(element - extent.low) / 8];
            uint8_t bit = (uint8_t)(1 << (element - extent.low) % 8);
            if (search->read ? index == search->count && !(*byte & bit) : *byte & bit) {
                search->element = element;
                return true;
            }
            *byte |= bit;
        } while (step_on(&at, counters));
    }
    return false;
}

static Answer search_by_walking(OverlapSearch *search, Extent extent) {
    int64_t positions = 0;
    for (int index = 0; index < search->count + (search->read != NULL); index++)
        positions += min64(pattern_volume(pattern_of(search, index)), MAX_WALKED_POSITIONS + 1);
    if (positions > MAX_WALKED_POSITIONS || extent.high - extent.low > UINT32_MAX)
        return ANSWER_TOO_LARGE;
    uint8_t *marks = arena_alloc(&search->arena, (size_t)(extent.high - extent.low) / 8 + 1);
    if (!walk(search, extent, marks))
        return ANSWER_NO;
    search->visitor_count = 0;
    walk(search, extent, NULL);
    return ANSWER_YES;
}

static Answer run_search(OverlapSearch *search) {
    int total = search->count + (search->read != NULL);
    Extent extent = {0, 0};
    search->effort = BASE_EFFORT + (int64_t)total * EFFORT_PER_PATTERN;
    for (int index = 0; index < total; index++) {
        Pattern pattern = pattern_simplify(&search->arena, pattern_of(search, index));
        Extent own = pattern_real_extent(&pattern);
        extent = (Extent){min64(extent.low, own.low), max64(extent.high, own.high)};
        pattern_add_boxes(&search->arena, &pattern, index, !search->read, &search->boxes,
                          &search->effort);
    }
    Answer answer = search_interval(search, 0, extent, 0);
    if (answer == ANSWER_TOO_LARGE)
        answer = search_by_walking(search, extent);
    arena_free(&search->arena);
    return answer;
}

Answer patterns_overlap(const Pattern *patterns, int count, int64_t *element, int *first,
                        int *second) {
    OverlapSearch search = {.patterns = patterns, .count = count};
    Answer answer = run_search(&search);
    *element = search.element;
    *first = search.visitors[0];
    *second = search.visitors[1];
    return answer;
}

Answer patterns_miss(const Pattern *written, int count, const Pattern *read, int64_t *element) {
    OverlapSearch search = {.patterns = written, .count = count, .read = read};
    Answer answer = run_search(&search);
    *element = search.element;
    return answer;
}
