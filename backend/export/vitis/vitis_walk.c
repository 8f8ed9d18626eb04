// A connection's patterns as loops of C++, for a relay or for main().
#include "backend/export/vitis/vitis_internal.h"

#include <stdlib.h>

typedef struct {
    Text text;
    int indent, element_bytes;
    WalkValues values;
} WalkPrinter;

static void add_term(Text *sum, int64_t scale, const char *name) {
    if (!scale)
        return;
    text_printf(sum, "%s", sum->length ? scale < 0 ? " - " : " + " : scale < 0 ? "-" : "");
    if (!name || llabs(scale) != 1)
        text_printf(sum, "%lld%s", llabs(scale), name ? " * " : "");
    text_printf(sum, "%s", name ? name : "");
}

// The coordinate of a bound, or with -1 the element, in the first `loops` loops.
static const char *position_text(WalkPrinter *w, const Pattern *pattern, int loops, int bound) {
    Text sum = {.arena = w->text.arena};
    for (int i = 0; i < loops; i++)
        add_term(&sum, bound < 0 ? pattern->loops[i].stride : pattern->loops[i].steps[bound],
                 arena_printf(sum.arena, "i%d", i));
    for (int i = 0; pattern->shifts && i < pattern->shifts->count; i++) {
        const Shift *shift = &pattern->shifts->items[i];
        if (bound < 0 || pattern->bounds[bound].shift == shift)
            add_term(&sum, bound < 0 ? shift->bytes / w->element_bytes : shift->scale,
                     w->values.text(w->values.context, shift->by));
    }
    add_term(&sum, bound < 0 ? pattern->offset : pattern->bounds[bound].start, NULL);
    return sum.length ? text_string(&sum) : "0";
}

// The last loop, if it runs along neighbours, and each coordinate stays or goes with it.
static const Loop *row_of(const Pattern *pattern) {
    const Loop *last = pattern->loop_count ? &pattern->loops[pattern->loop_count - 1] : NULL;
    for (int b = 0; last && b < pattern->bound_count; b++)
        last = last->steps[b] == 0 || last->steps[b] == 1 ? last : NULL;
    return last && last->stride == 1 && last->count <= INT32_MAX ? last : NULL;
}

static bool counters_overflow(const Pattern *pattern) {
    Extent extent = pattern_extent(pattern);
    return pattern_volume(pattern) > INT32_MAX || extent.high - extent.low > INT32_MAX / 2 ||
           llabs(pattern->offset) > INT32_MAX / 2;
}

static void print_pattern(WalkPrinter *w, const Pattern *pattern) {
    const Loop *row = row_of(pattern);
    int loops = pattern->loop_count - (row != NULL), indent = w->indent;
    for (int i = 0; i < loops; i++)
        text_printf(&w->text, "%*sfor (%s i%d = 0; i%d < %" PRId64 "; i%d++)\n", indent += 4, "",
                    counters_overflow(pattern) ? "int64_t" : "int", i, i, pattern->loops[i].count,
                    i);
    text_printf(&w->text, "%*s%s%s, %" PRId64, indent + 4, "",
                !pattern->pad              ? "visit("
                : pattern->pad == PAD_EDGE ? "walk::row<walk::edge>(visit, "
                                           : "walk::row<walk::zeros>(visit, ",
                position_text(w, pattern, loops, -1), row ? row->count : 1);
    for (int b = 0; b < pattern->bound_count; b++)
        text_printf(&w->text, "%s{%s, %" PRId64 ", %" PRId64 ", %" PRId64 "}", b ? ", " : ", {",
                    position_text(w, pattern, loops, b), row ? row->steps[b] : 0,
                    pattern->bounds[b].limit, pattern->bounds[b].stride);
    text_printf(&w->text, "%s);\n", pattern->bound_count ? "}" : "");
}

const char *walk_of(Arena *arena, const End *end, int indent, WalkValues values) {
    WalkPrinter w = {{.arena = arena}, indent, element_bytes(end_element(end)), values};
    const Length *length = end->access.length;
    text_printf(&w.text, "[&](auto &%s) {\n", length ? "visit_all" : "visit");
    if (length) {
        int64_t volume = access_volume(&end->access), common = gcd64(volume, length->most);
        text_printf(&w.text, "%*sauto visit = walk::only_first(%s * %" PRId64 "%s, visit_all);\n",
                    indent + 4, "", values.text(values.context, length->turns), volume / common,
                    length->most == common
                        ? ""
                        : arena_printf(arena, " / %" PRId64, length->most / common));
    }
    vec_each (pattern, &end->access.patterns)
        print_pattern(&w, pattern);
    text_printf(&w.text, "%*s}", indent, "");
    return text_string(&w.text);
}

// Two visits first differ in some loop. From the earlier to the later, that loop steps at least
// once, and those inside it go anywhere. At an edge, each axis may move by less than its step.
int64_t access_lookback(const Access *access, int64_t count) {
    const Pattern *pattern = access->patterns.items;
    if (access->patterns.count > 1 || (pattern->shifts && pattern->pad == PAD_EDGE))
        return count;
    __int128 inner = 0, most = 0;
    for (int i = pattern->loop_count; i--;) {
        const Loop *loop = &pattern->loops[i];
        __int128 rest = loop->stride, forwards = 0, backwards = 0;
        for (int b = 0; pattern->pad == PAD_EDGE && b < pattern->bound_count; b++) {
            __int128 move = (__int128)loop->steps[b] * pattern->bounds[b].stride;
            *(move < 0 ? &backwards : &forwards) += move < 0 ? -move : move;
            rest -= move;
        }
        *(rest < 0 ? &backwards : &forwards) += rest < 0 ? -rest : rest;
        __int128 back = inner + backwards * (loop->count - 1) - (rest > 0 ? rest : 0);
        most = back > most ? back : most;
        inner += (forwards + backwards) * (loop->count - 1);
    }
    return most < count ? (int64_t)most : count;
}
