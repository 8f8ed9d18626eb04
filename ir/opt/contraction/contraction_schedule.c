// Chooses how a contraction runs. It tries a matrix product, a reduction, and each parallel axis as
// the one along the vectors: with the terms written out or in loops, and with the factors as they
// lie, packed, or packed in pairs. The cheapest is built, however the sum was written.
#include "ir/opt/contraction/contraction_internal.h"
#include "ir/opt/recurrence/rows.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

enum {
    // Smaller products are as fast when their loops are vectorised.
    LEAST_ROWS = 4,
    LEAST_COLUMNS = 8,
    LEAST_DEPTH = 4,
    LONG_AXIS = 16,
    MOST_COPIED_ELEMENTS = 1 << 22,
    // These bound the code.
    MOST_UNROLLED_DEPTH = 128,
    MOST_WRITTEN_TERMS = 64,
    LEAST_LOOPED_TERMS = 8,
    LEAST_REDUCED_TERMS = 128, // a shorter loop may be better in the lanes of one around it
    MOST_BLOCK_ROWS = 8,
    MOST_SHARERS = 4,
    MOST_BYTE_STENCIL = 32, // taps; up to here, bytes have instructions of their own
};

static const double CLEAR_WIN = 0.85;

typedef struct {
    ContractionModel m;
    ContractionSchedule best;
    double best_cycles;
} ScheduleSearch;

static bool are_unrolled(const Axes *axes) {
    vec_each (axis, axes)
        if (!(*axis)->unrolled)
            return false;
    return true;
}

bool are_short(const Axes *axes) {
    vec_each (axis, axes)
        if (!(*axis)->unrolled && (*axis)->length > FEW_WRITTEN_TERMS)
            return false;
    return true;
}

// A CPU takes one reduction after another just as fast, and keeps what is around them in its cache.
static bool reduces_all_at_once(const ContractionModel *m) {
    return !m->is_cpu && !element_is_float(m->c->element) && m->c->combine == OP_ADD;
}

// Whether a matrix product gains when a zero point is taken off one of its factors.
static bool has_zero_point(const ContractionModel *m, const ContractionSchedule *s) {
    const Tensor *left = s->left, *right = s->right;
    return axes_count(&s->rows) >= LEAST_COLUMNS && axes_count(&s->columns) >= LONG_AXIS &&
           (take_offset(m->t, m->c, &left) || take_offset(m->t, m->c, &right));
}

// Whether a schedule would only build again what the source has.
static bool is_written(const ContractionModel *m, const ContractionSchedule *s) {
    const Contraction *c = m->c;
    bool is_whole = written_count(m->parallel) == axes_count(m->parallel);
    if (s->kind == SCHEDULE_REDUCE)
        return c->spelling == WRITTEN_REDUCE && (is_whole || !reduces_all_at_once(m));
    // The vectoriser does as well with a small sum that has no factors to share.
    if (!is_whole && (c->right || s->kind == SCHEDULE_MATRIX))
        return false;
    if (s->kind == SCHEDULE_MATRIX)
        return c->spelling == WRITTEN_MMUL && s->left == c->left &&
               written_count(&c->reduced) == axes_count(&c->reduced) && c->widened == c->element &&
               !has_zero_point(m, s);
    // Vectors keep to the last axis of the result, unless that is short.
    const TensorAxis *last = vec_last(m->parallel);
    return s->kind == SCHEDULE_WRITTEN_OUT && are_short(&c->reduced) && !s->packs && !s->offset &&
           (axes_have(&s->columns, last) || last->length <= LEAST_ROWS);
}

static void consider(ScheduleSearch *search, const ContractionSchedule *s) {
    bool stays = is_written(&search->m, s);
    ContractionSchedule run = *s;
    // An array statement that stays in its loop shares no loads with the other trips.
    if (stays && s->kind == SCHEDULE_WRITTEN_OUT && !vec_last(&s->columns)->loop)
        run.rows = (Axes){0};
    double cycles = schedule_cycles(&search->m, &run) * (stays ? CLEAR_WIN : 1);
    if (cycles >= search->best_cycles)
        return;
    search->best = *s;
    search->best_cycles = cycles;
}

// Matrix products. A parallel axis that only one factor has lets each element of the other be used
// again. Those are the rows and the columns.

static bool is_unit(const Tensor *tensor, const Axes *axes) {
    vec_each (axis, axes)
        if (llabs(tensor_stride(tensor, *axis)) == 1)
            return true;
    return false;
}

// The bytes of `factor` over `outer` and `depth` if its windows overlap there, and else 0.
static double overlapping_bytes(const Tensor *factor, const Axes *outer, const Axes *depth) {
    bool overlaps = false;
    vec_each (a, outer)
        vec_each (b, depth) {
            int64_t first = llabs(tensor_stride(factor, *a));
            int64_t second = llabs(tensor_stride(factor, *b));
            overlaps |= first < second * (*b)->length && second < first * (*a)->length;
        }
    return overlaps ? (double)axes_count(outer) * (double)axes_count(depth) *
                          element_bytes(tensor_narrowest(factor))
                    : 0;
}

// Loops over the first of `outer` until the copy of `factor` stays in the second cache. False if it
// stays huge.
static bool bound_copy(TensorBuilder *t, ContractionSchedule *s, const Tensor *factor,
                       Axes *outer) {
    while (outer->count > 1 && overlapping_bytes(factor, outer, &s->reduced) > LEVEL2_BYTES) {
        Axes rest = axes_from(outer, 1);
        if (axes_count(&rest) < LONG_AXIS)
            break;
        vec_push(t->arena, &s->looped, outer->items[0]);
        *outer = rest;
    }
    bool is_stored = tensor_is_leaf(tensor_unwidened(factor)) &&
                     overlapping_bytes(factor, outer, &s->reduced) == 0;
    return is_stored || axes_count(outer) <= MOST_COPIED_ELEMENTS / axes_count(&s->reduced);
}

static bool has_matrix_order(const Contraction *c) {
    // The partials are taken a few at a time, and the code for those is unrolled.
    if (c->order.partials > 1 && axes_count(&c->reduced) / c->order.partials > MOST_UNROLLED_DEPTH)
        return false;
    // A product of 0 would get the wrong sign.
    if (c->negative && c->order.rounding == PRODUCT_FROM_ZERO)
        return false;
    // Instructions add bf16 in pairs, which must stay the same pairs.
    if (c->left->element == ELEMENT_BF16 && c->reduced.count > 1 &&
        (vec_last(&c->reduced)->length % 2 || written_count(&c->reduced) == 1))
        return false;
    return element_is_integer(c->element) || c->element == ELEMENT_F32 || c->element == ELEMENT_F64;
}

static bool is_large_enough(const ContractionModel *m, const ContractionSchedule *s) {
    int64_t depth = axes_count(&s->reduced);
    // A CPU would rather take more rows as its columns.
    bool is_deep = depth > 2 * LONG_AXIS && (!m->is_cpu || axes_count(&s->rows) < LEAST_COLUMNS);
    if (axes_count(&s->columns) < (is_deep ? LEAST_COLUMNS / 2 : LEAST_COLUMNS))
        return false;
    return depth >= (are_unrolled(&s->reduced) ? LONG_AXIS : LEAST_DEPTH) ||
           (m->t->regroups_floats && element_is_float(m->c->element));
}

static void consider_matrix(ScheduleSearch *search, const Tensor *left, const Tensor *right) {
    TensorBuilder *t = search->m.t;
    const Contraction *c = search->m.c;
    if (axes_without(t, &c->reduced, &left->axes).count ||
        axes_without(t, &c->reduced, &right->axes).count)
        return;
    ContractionSchedule s = {SCHEDULE_MATRIX, .left = left, .right = right};
    s.reduced = keeps_order(t, c->element) ? c->reduced : tensor_layout(t, left, &c->reduced);
    Axes in_left = axes_within(t, search->m.parallel, &left->axes);
    Axes in_right = axes_within(t, search->m.parallel, &right->axes);
    Axes rows = axes_without(t, &in_left, &in_right);
    Axes columns = axes_without(t, &in_right, &in_left);
    s.rows = tensor_layout(t, left, &rows);
    s.columns = tensor_layout(t, right, &columns);
    Axes matrix = axes_union(t, &rows, &columns);
    s.looped = axes_without(t, search->m.parallel, &matrix);
    if (!columns.count || is_unit(left, &s.looped) || is_unit(right, &s.looped))
        return;
    if (is_written(&search->m, &s))
        consider(search, &s);
    // The vector unit may still want such a factor widened, which copies it.
    bool is_in_place = lies_in_runs(&search->m, left, &s.reduced) &&
                       overlapping_bytes(left, &s.rows, &s.reduced) <= MOST_COPIED_ELEMENTS;
    if (!(is_in_place || bound_copy(t, &s, left, &s.rows)) ||
        !bound_copy(t, &s, right, &s.columns) || !is_large_enough(&search->m, &s))
        return;
    // An array's core slides a window as fast as it multiplies matrices, and with no idle rows.
    if (search->m.is_cpu || axes_count(&s.rows) >= LEAST_ROWS ||
        overlapping_bytes(right, &s.columns, &s.reduced) == 0)
        consider(search, &s);
}

// Terms that are added one by one.

// `first`, and the parallel axes that lie between its entries in a leaf, such as a number's parts.
static Axes columns_from(const ContractionModel *m, TensorAxis *first) {
    Axes columns = {0};
    vec_push(m->t->arena, &columns, first);
    vec_each (leaf, &m->leaves) {
        Axes own = axes_within(m->t, m->parallel, &(*leaf)->axes);
        own = tensor_layout(m->t, *leaf, &own);
        int place = axes_place(&own, first);
        Axes inner = axes_from(&own, place + 1);
        if (place < 0 || !inner.count || lane_stride(*leaf, &inner) != 1)
            continue;
        Axes all = axes_union(m->t, &columns, &inner);
        if (axes_count(&inner) < LONG_AXIS || lane_stride(*leaf, &all) == 1)
            return all;
    }
    // A leaf may also pick one part of each number.
    Axes parts = axes_from(m->parallel, axes_place(m->parallel, first) + 1);
    vec_each (leaf, &m->leaves)
        if (axes_count(&parts) == 2 && tensor_stride(*leaf, first) == 2)
            return axes_union(m->t, &columns, &parts);
    return columns;
}

// Whether some leaf has the same vectors for all entries of an axis.
static bool shares_vectors(const ContractionModel *m, const Axes *columns, const TensorAxis *axis) {
    vec_each (leaf, &m->leaves)
        if (lane_stride(*leaf, columns) && !axes_have(&(*leaf)->axes, axis))
            return true;
    return false;
}

// Loops keep only a few rows in registers, and so loop over the other axes too. Rows that are short
// must be whole registers.
static void limit_rows(const ContractionModel *m, ContractionSchedule *s) {
    int64_t bytes = axes_count(&s->columns) * element_bytes(m->c->element);
    int64_t each = m->unit.register_bytes;
    int64_t room = bytes >= (bytes % each ? MOST_BLOCK_ROWS : 2) * each ? MOST_BLOCK_ROWS : 1;
    int first = s->rows.count;
    for (s->row_block = 0; first > 0 && room > 1; first--) {
        int64_t length = s->rows.items[first - 1]->length;
        int64_t block = length <= room ? length : min64(room, SHARING_ROWS);
        while (length % block)
            block--;
        if (block == 1 || !shares_vectors(m, &s->columns, s->rows.items[first - 1]))
            break;
        s->row_block = block;
        room = block == length ? room / block : 1;
    }
    Axes rows = axes_from(&s->rows, first);
    s->looped = axes_without(m->t, &s->rows, &rows);
    s->rows = rows;
}

// Sets how the taps are dealt to the rows of the packed leaves. False if there is nothing to pack,
// or no way to.
static bool deal_taps(const ContractionModel *m, ContractionSchedule *s) {
    const TensorAxis *taps = vec_last(&s->reduced);
    bool any = false;
    s->period = s->group;
    vec_each (leaf, &m->leaves) {
        if (!schedule_packs_leaf(s, *leaf))
            continue;
        any = true;
        if (!axes_have(&(*leaf)->axes, s->columns.items[0]))
            return false;
        for (int i = 0; i < tensor_source(*leaf)->rank; i++) {
            int64_t column = llabs(packed_step(s, *leaf, i));
            int64_t tap = index_step(&(*leaf)->indices[i], taps);
            int64_t rows = column && tap ? column / gcd64(column, tap) : 1;
            if (rows < taps->length)
                s->period *= rows / gcd64(rows, s->period);
        }
    }
    return any && s->period <= taps->length &&
           m->parallel->count + s->reduced.count + 2 <= MAX_RANK;
}

// Whether one instruction could take two taps: `left` is a window of samples, and `right` has one
// tap for all columns.
static bool may_pair(const ContractionModel *m, const ContractionSchedule *s) {
    const Tensor *window = tensor_unwidened(s->left);
    const TensorAxis *taps = vec_last(&s->reduced);
    return products_in_a_lane(m) > 1 && m->unit.word_products > 1 && tensor_is_leaf(window) &&
           axes_have(&window->axes, taps) && axes_have(&s->right->axes, taps) &&
           !axes_within(m->t, &s->right->axes, &s->columns).count &&
           (element_bytes(window->element) > 1 || axes_count(&s->reduced) > MOST_BYTE_STENCIL);
}

// Integers may be added in any order, so taps whose samples lie a register apart go together.
static void consider_sharing(ScheduleSearch *search, ContractionSchedule s) {
    const ContractionModel *m = &search->m;
    consider(search, &s);
    int64_t column = tensor_stride(s.left, s.columns.items[0]);
    if (!m->is_cpu || s.kind != SCHEDULE_LOOPS || element_is_float(m->c->element) || !column)
        return;
    int64_t lanes = m->unit.register_bytes / element_bytes(m->c->element);
    int64_t moved = s.period * tensor_stride(s.left, vec_last(&s.reduced));
    int64_t shift = llabs(moved * (axes_count(&s.columns) / s.columns.items[0]->length) / column);
    if (!shift || lanes % shift)
        return;
    s.apart = lanes / shift;
    for (s.sharers = 2; s.sharers <= MOST_SHARERS; s.sharers++)
        consider(search, &s);
}

static bool may_build_terms(const ContractionModel *m, const ContractionSchedule *s) {
    int64_t terms = axes_count(&s->reduced), bytes = element_bytes(m->c->element);
    if (axes_count(&s->columns) < m->unit.register_bytes / bytes)
        return false;
    bool may_loop = terms >= LEAST_LOOPED_TERMS && m->c->order.partials <= 1;
    int64_t weight =
        ceil_divide(bytes, 4) * (may_loop ? 1 + (m->operations - m->shared_operations) / 2 : 1);
    return s->kind == SCHEDULE_WRITTEN_OUT ? terms <= MOST_WRITTEN_TERMS / weight : may_loop;
}

static void consider_terms(ScheduleSearch *search, ContractionSchedule s) {
    const ContractionModel *m = &search->m;
    const Contraction *c = m->c;
    bool is_out = s.kind == SCHEDULE_WRITTEN_OUT;
    if (!is_out)
        limit_rows(m, &s);
    if (is_written(m, &s))
        consider(search, &s);
    if (!may_build_terms(m, &s))
        return;
    if (tensor_stride(s.left, s.columns.items[0]) == 0 && c->right) {
        s.left = c->right;
        s.right = c->left;
    }
    if (!element_is_float(c->element) && !axes_without(m->t, &c->reduced, &s.left->axes).count)
        s.reduced = tensor_layout(m->t, s.left, &c->reduced);
    consider_sharing(search, s);
    s.packs = m->is_cpu;
    if (deal_taps(m, &s))
        consider_sharing(search, s);
    s.group = 2;
    if (!is_out && may_pair(m, &s) && deal_taps(m, &s))
        consider_sharing(search, s);
}

static void consider_columns(ScheduleSearch *search, ContractionSchedule s, TensorAxis *first) {
    TensorBuilder *t = search->m.t;
    s.columns = columns_from(&search->m, first);
    s.rows = axes_without(t, search->m.parallel, &s.columns);
    s.kind = SCHEDULE_WRITTEN_OUT;
    consider_terms(search, s);
    s.kind = SCHEDULE_LOOPS;
    consider_terms(search, s);
}

// The sum of (a + p) * b is that of a * b, plus p * sum(b), which is cheap if `b` is used many
// times.
static ContractionSchedule without_zero_point(TensorBuilder *t, Contraction *c,
                                              ContractionSchedule s) {
    if (!c->right || c->combine != OP_ADD)
        return s;
    bool is_left = axes_count(&c->left->axes) > axes_count(&c->right->axes);
    s.weights = is_left ? c->right : c->left;
    Axes sharing = axes_without(t, &s.columns, &s.weights->axes);
    if (axes_count(&sharing) >= LONG_AXIS)
        s.offset = take_offset(t, c, is_left ? &c->left : &c->right);
    s.left = c->left;
    s.right = c->right;
    return s;
}

// Integers may be added in any order, and so with vectors along the terms.
static void consider_reduction(ScheduleSearch *search, ContractionSchedule s) {
    const ContractionModel *m = &search->m;
    const Contraction *c = m->c;
    const TensorAxis *along = vec_last(&c->reduced);
    s.kind = SCHEDULE_REDUCE;
    bool follow_on = true;
    vec_each (leaf, &m->leaves)
        follow_on &= llabs(tensor_stride(*leaf, along)) <= 1;
    if (is_written(m, &s) ||
        (follow_on &&
         along->length >= LEAST_REDUCED_TERMS / (m->is_cpu && m->parallel->count ? 4 : 1) &&
         !element_is_float(c->element) &&
         axes_count(m->parallel) <= MOST_COPIED_ELEMENTS / axes_count(&c->reduced)))
        consider(search, &s);
}

// If the outermost loop would only be built again, a rewrite of the loops inside it does as well,
// with smaller arrays.
static bool takes_outer_loop(const ScheduleSearch *search) {
    TensorBuilder *t = search->m.t;
    const ContractionSchedule *s = &search->best;
    Axes taken = axes_union(t, &s->rows, &s->reduced);
    if (s->kind != SCHEDULE_REDUCE || reduces_all_at_once(&search->m))
        taken = axes_union(t, &taken, &s->columns);
    vec_each (leaf, &search->m.leaves)
        if (schedule_packs_leaf(s, *leaf)) {
            Axes reusing = axes_without(t, search->m.parallel, &(*leaf)->axes);
            taken = axes_union(t, &taken, &reusing);
        }
    vec_each (axis, &taken)
        if (t->nest && (*axis)->loop == t->outermost)
            return true;
    return !t->nest;
}

// Whether a loop around a loop adds up floats along the rows of a large factor, and uses each entry
// once. The vectoriser transposes a few rows at a time, where a schedule would transpose them all.
static bool sums_long_rows(const ContractionModel *m) {
    const Contraction *c = m->c;
    if (!m->is_cpu || !element_is_float(c->element) || m->parallel->count != 1 ||
        c->reduced.count != 1)
        return false;
    const TensorAxis *row = m->parallel->items[0], *along = c->reduced.items[0];
    bool is_large = false;
    vec_each (leaf, &m->leaves)
        is_large |= tensor_stride(*leaf, along) == 1 &&
                    tensor_stride(*leaf, row) >= along->length &&
                    row->length * along->length * element_bytes((*leaf)->element) > LEVEL1_BYTES;
    return is_large && along->length <= MOST_ROW_ELEMENTS && row->loop && along->loop &&
           row->loop->id < along->loop->id;
}

// Whether each term has a math builtin of its own, which takes longer than any schedule can save.
static bool has_own_math(const Tensor *tensor, int axes, int *budget) {
    if (!tensor || tensor->axes.count < axes || --*budget < 0)
        return false;
    bool has = op_is_math(tensor->kind);
    for (int i = 0; !has && i < tensor->operand_count; i++)
        has = has_own_math(tensor->operands[i], axes, budget);
    return has;
}

static bool is_mostly_math(const ContractionModel *m) {
    int axes = m->parallel->count + m->c->reduced.count, budget = 64;
    return m->is_cpu && m->t->nest &&
           (has_own_math(m->c->left, axes, &budget) || has_own_math(m->c->right, axes, &budget));
}

static bool may_schedule(const ContractionModel *m) {
    const Contraction *c = m->c;
    // Partials can't run on from one written sum to the next.
    return c->reduced.count && m->parallel->count + c->reduced.count <= MAX_RANK &&
           (c->order.partials <= 1 || written_count(&c->reduced) == axes_count(&c->reduced));
}

static bool adds_up_one_factor(const ContractionModel *m) {
    const Contraction *c = m->c;
    return !c->right && c->combine == OP_ADD && !keeps_order(m->t, c->element) &&
           !axes_without(m->t, &c->reduced, &c->left->axes).count &&
           axes_count(&c->left->axes) <= MOST_COPIED_ELEMENTS;
}

ContractionSchedule choose_schedule(TensorBuilder *t, const Contraction *c, const Axes *parallel,
                                    VectorUnit unit) {
    ContractionSchedule plain = {.left = c->left,
                                 .right = c->right,
                                 .reduced = c->reduced,
                                 .columns = *parallel,
                                 .period = 1,
                                 .group = 1,
                                 .sharers = 1,
                                 .apart = 1};
    bool is_elementwise = are_unrolled(&c->reduced) && c->spelling == WRITTEN_ELEMENTWISE &&
                          parallel->count + c->reduced.count <= MAX_RANK;
    plain.kind = is_elementwise || !c->reduced.count ? SCHEDULE_WRITTEN_OUT : SCHEDULE_NONE;
    ScheduleSearch search = {model_contraction(t, c, parallel, unit), plain, INFINITY};
    if (!may_schedule(&search.m) || sums_long_rows(&search.m) || is_mostly_math(&search.m))
        return plain;
    // The sums of rows that correct a zero point are the same for all columns.
    if (adds_up_one_factor(&search.m) && axes_without(t, parallel, &c->left->axes).count)
        return (ContractionSchedule){SCHEDULE_REDUCE, .gains = true, .reduced = c->reduced,
                                     .columns = axes_within(t, parallel, &c->left->axes)};
    if (c->right && c->combine == OP_ADD && has_matrix_order(c)) {
        consider_matrix(&search, c->left, c->right);
        consider_matrix(&search, c->right, c->left);
    }
    consider_reduction(&search, plain);
    Contraction bare = *c;
    ContractionSchedule terms = without_zero_point(t, &bare, plain);
    if (terms.offset)
        search.m = model_contraction(t, &bare, parallel, unit);
    for (int i = parallel->count - 1; i >= 0 && c->spelling != WRITTEN_MMUL; i--)
        consider_columns(&search, terms, parallel->items[i]);
    search.best.gains = search.best_cycles < INFINITY && !is_written(&search.m, &search.best) &&
                        takes_outer_loop(&search);
    const Axes *columns = &search.best.columns;
    search.best.turns = columns->count && !axes_have(columns, vec_last(parallel)) &&
                        vec_last(parallel)->length > LEAST_ROWS;
    // A product or a plain sum that gains nothing still lets the statements around it move.
    if (c->spelling == WRITTEN_REDUCE && adds_up_one_factor(&search.m) && tensor_is_leaf(c->left))
        plain.kind = SCHEDULE_REDUCE;
    return search.best.gains || search.best.kind == SCHEDULE_MATRIX ? search.best : plain;
}
