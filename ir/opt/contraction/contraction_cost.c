// The cycles that a schedule would take, on a core that starts two multiplications, two loads and
// one shuffle in each. They need only rank the schedules of one contraction.
#include "ir/opt/contraction/contraction_internal.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

enum {
    LINE_BYTES = 64,
    BLOCK_REGISTERS = 8, // of sums, which hide their latency
    SLOW_OPERATION = 16, // plain ones that take as long as a division
    SHUFFLED_STRIDE = 4, // lanes that lie further apart may be loaded one by one
    FEW_LANES = 4,       // a pattern this short is repeated by a load
    SHIFTING_TURNS = 8,  // a shorter loop is unrolled
    MOST_NODES = 256,    // a tensor's operands may be shared many times over
};

// For each register.
static const double LOAD = 0.5, STORE = 1, HORIZONTAL_SUM = 4;
// The part of a sliding window's loads that is left when the others are shifted in registers.
static const double UNSHIFTED = 0.6;
// Loads cost a little even when the arithmetic takes longer.
static const double EXPOSED_LOADS = 0.1;
// A term that is written out takes code, and crowds the registers.
static const double WRITTEN_TERM = 0.1;
// An OP_MMUL has the more thorough code, which settles near ties.
static const double NOT_MATRIX = 1.1;

// An array's core multiplies floats far more slowly outside its matrix unit.
static const double EMULATED_FLOATS = 16;

static void add_nodes(ContractionModel *m, const Tensor *tensor, Map *seen) {
    if (!tensor || pointer_map_get(seen, tensor) || m->operations > MOST_NODES)
        return;
    *pointer_map_slot(m->t->arena, seen, tensor) = m;
    if (tensor_is_leaf(tensor)) {
        vec_push(m->t->arena, &m->leaves, tensor);
        return;
    }
    int operations = op_is_slow(tensor->kind) ? SLOW_OPERATION : tensor->kind != OP_CONVERT;
    m->operations += operations;
    m->shared_operations += axes_within(m->t, m->parallel, &tensor->axes).count ? 0 : operations;
    for (int i = 0; i < tensor->operand_count; i++)
        add_nodes(m, tensor->operands[i], seen);
}

ContractionModel model_contraction(TensorBuilder *t, const Contraction *c, const Axes *parallel,
                                   VectorUnit unit) {
    static const VectorUnit typical = {32, 64, true, .byte_products = 4, .word_products = 2};
    ContractionModel m = {t, c, parallel, unit.registers ? unit : typical,
                          .is_cpu = unit.registers};
    Map seen = {0};
    add_nodes(&m, c->left, &seen);
    add_nodes(&m, c->right, &seen);
    return m;
}

int64_t written_count(const Axes *axes) {
    int64_t count = 1;
    vec_each (axis, axes)
        count *= (*axis)->loop || (*axis)->unrolled ? 1 : (*axis)->length;
    return count;
}

int64_t lane_stride(const Tensor *leaf, const Axes *columns) {
    // A shuffle puts the few parts of an entry, such as a complex number's, in any order.
    int64_t parts = axes_count(columns) / columns->items[0]->length, run = 1;
    if (parts > 1 && parts <= FEW_LANES && llabs(tensor_stride(leaf, columns->items[0])) == parts) {
        bool are_inside = true;
        for (int i = 1; i < columns->count; i++)
            are_inside &= llabs(tensor_stride(leaf, columns->items[i])) < parts;
        if (are_inside)
            return 1;
    }
    for (int i = columns->count - 1; i >= 0; i--) {
        int64_t stride = llabs(tensor_stride(leaf, columns->items[i]));
        if (stride && stride != run)
            return max64(stride / run, 2);
        run *= stride ? columns->items[i]->length : 1;
    }
    return axes_have(&leaf->axes, columns->items[0]) || run > FEW_LANES;
}

int products_in_a_lane(const ContractionModel *m) {
    const Contraction *c = m->c;
    if (c->element != ELEMENT_I32 || !c->right || c->combine != OP_ADD)
        return 1;
    Element left = tensor_narrowest(c->left), right = tensor_narrowest(c->right);
    if (element_bytes(left) == 1 && element_bytes(right) == 1)
        return m->unit.byte_products;
    bool are_words = (element_bytes(left) == 1 || left == ELEMENT_I16) &&
                     (element_bytes(right) == 1 || right == ELEMENT_I16);
    return are_words ? m->unit.word_products : 1;
}

static int64_t lanes_of(const ContractionModel *m, Element element) {
    return m->unit.register_bytes / element_bytes(element);
}

// From one term of some sums to their next. A core overlaps the loop for a lone register with the
// one that follows.
static double latency(double sums) {
    return sums > 1 ? 4 : 2;
}

// To multiply and add one register.
static double product_cycles(const ContractionModel *m) {
    const Contraction *c = m->c;
    bool is_float = element_is_float(c->element);
    bool adds_apart = is_float ? c->order.rounding && !m->unit.has_own_adders
                               : element_bytes(c->element) > 2 && products_in_a_lane(m) == 1;
    return c->right && adds_apart ? 1 : 0.5;
}

// To bring elements that lie `stride` apart into one register.
static double gather_cycles(const ContractionModel *m, Element element, int64_t stride) {
    return stride > 1 ? 1 + log2((double)min64(stride, lanes_of(m, element))) : 0;
}

// How many of the last of `axes` a tensor steps through evenly, as through one axis.
static int even_axes(const Tensor *tensor, const Axes *axes) {
    int first = axes->count - 1;
    while (first > 0 && tensor_stride(tensor, axes->items[first - 1]) ==
                            tensor_stride(tensor, axes->items[first]) * axes->items[first]->length)
        first--;
    return axes->count - (int)max64(first, 0);
}

bool lies_in_runs(const ContractionModel *m, const Tensor *left, const Axes *depth) {
    enum { LEAST_RUN = 8 };
    if (!depth->count || !tensor_is_leaf(tensor_unwidened(left)) || m->c->order.partials > 1 ||
        tensor_stride(left, vec_last(depth)) != 1)
        return false;
    Axes even = axes_from(depth, depth->count - even_axes(left, depth));
    int64_t run = axes_count(&even);
    return run >= LEAST_RUN && run % products_in_a_lane(m) == 0;
}

// To bring one factor of an OP_MMUL into the form that it takes, once.
static double factor_cycles(const ContractionModel *m, const Tensor *factor, const Axes *down,
                            const Axes *across, bool is_right) {
    const Tensor *source = tensor_unwidened(factor);
    if (source->array && source->array->kind == OP_CONSTANT)
        return 0;
    Element element = tensor_narrowest(factor);
    int64_t stride = across->count ? llabs(tensor_stride(factor, vec_last(across))) : 1;
    int even = even_axes(factor, across), depth = products_in_a_lane(m);
    Axes evenly = axes_from(across, across->count - even);
    double run = (double)axes_count(&evenly);
    bool is_matrix = even == across->count && even_axes(factor, down) == down->count &&
                     (stride == 1 || (!is_right && depth == 1));
    bool is_stored =
        (tensor_is_leaf(source) && is_matrix) || (!is_right && lies_in_runs(m, factor, across));
    double elements = (double)axes_count(down) * (double)axes_count(across);
    double lanes = (double)lanes_of(m, element);
    double registers = elements / run * ceil(run / lanes);
    double interleaving = is_right && depth > 1 ? 1 : 0;
    return registers *
           (interleaving + (is_stored ? 0 : LOAD + STORE + gather_cycles(m, element, stride)));
}

static double matrix_cycles(const ContractionModel *m, const ContractionSchedule *s) {
    const Axes rows = s->rows, columns = s->columns, depth = s->reduced;
    double height = (double)axes_count(&rows), width = (double)axes_count(&columns);
    // An array's core takes a few columns at a time.
    double lanes = (double)lanes_of(m, m->c->element), grain = m->is_cpu ? lanes : FEW_LANES;
    double sums = height * ceil(width / grain) * grain / lanes;
    double steps = ceil((double)axes_count(&depth) / products_in_a_lane(m));
    double products = (double)axes_count(&s->looped);
    // The rows share the loads of the right factor, which take twice as long if its window
    // slides, or if they miss the first cache.
    bool slides = depth.count && llabs(tensor_stride(s->right, vec_last(&depth))) < (int64_t)width;
    bool misses = width * (double)axes_count(&depth) * element_bytes(tensor_narrowest(s->right)) >
                  LEVEL1_BYTES;
    double loads = sums / height * LOAD * (slides || misses ? 2 : 1);
    // It multiplies integers of 64 bits in full, however small they are.
    double step = sums * product_cycles(m) * (m->c->element == ELEMENT_I64 ? 2 : 1);
    // Nor does it shift a window in registers, though partials that lie a register apart share.
    step = fmax(step, loads) + (slides && m->c->order.partials <= 1 ? loads / 2 : 0);
    double cycles = products * (steps * fmax(step, latency(sums)) + sums * STORE) +
                    (products - 1) * latency(sums);
    for (int side = 0; side < 2; side++) {
        const Tensor *factor = side ? s->right : s->left;
        Axes looped = axes_within(m->t, &s->looped, &factor->axes);
        cycles += (looped.count ? products : 1) *
                  factor_cycles(m, factor, side ? &depth : &rows, side ? &columns : &depth, side);
    }
    return cycles;
}

// The share of a leaf's loads that is left when several entries of `row` are taken together: they
// all use the same elements, or their windows overlap, and a load is soon used again.
static double row_share(const ContractionSchedule *s, const Tensor *leaf, const TensorAxis *row,
                        int64_t rows) {
    int64_t stride = llabs(tensor_stride(leaf, row));
    double share = stride ? 1 : 1 / (double)rows;
    vec_each (axis, &s->reduced) {
        int64_t step = llabs(tensor_stride(leaf, *axis)), taps = (*axis)->length;
        if (s->kind != SCHEDULE_WRITTEN_OUT || !step || stride % step || stride / step > rows)
            continue;
        int64_t loads = (rows - 1) * (stride / step) + taps;
        share = fmin(share, (double)loads / (double)(rows * taps));
    }
    return share;
}

static double shared_by_rows(const ContractionSchedule *s, const Tensor *leaf) {
    double share = 1;
    vec_each (axis, &s->rows)
        if (s->kind == SCHEDULE_WRITTEN_OUT)
            share = row_share(s, leaf, *axis, min64((*axis)->length, SHARING_ROWS));
        else
            share *=
                row_share(s, leaf, *axis, axis == s->rows.items ? s->row_block : (*axis)->length);
    return share;
}

// Whether its window moves by part of a register from one term to another.
static bool crosses_lines(const ContractionModel *m, const ContractionSchedule *s,
                          const Tensor *leaf) {
    if (schedule_packs_leaf(s, leaf) && s->period > 1)
        return s->period < vec_last(&s->reduced)->length;
    bool crosses = false;
    vec_each (axis, &s->reduced)
        crosses |=
            tensor_stride(leaf, *axis) * element_bytes(leaf->element) % m->unit.register_bytes != 0;
    return crosses && !schedule_packs_leaf(s, leaf);
}

double leaf_footprint(const Tensor *leaf) {
    double count = 1;
    for (int i = 0; i < tensor_source(leaf)->rank; i++) {
        Range reach = index_reach(&leaf->indices[i]);
        double picked = 1;
        vec_each (own, &leaf->indices[i].steps)
            picked *= (double)own->axis->length;
        count *= fmin(picked, (double)(reach.high - reach.low + 1));
    }
    return count;
}

// For each term of one register, when `vectors` along the columns are taken together.
static double load_cycles(const ContractionModel *m, const ContractionSchedule *s, int64_t vectors,
                          const Tensor *leaf) {
    bool loops = s->kind == SCHEDULE_LOOPS, packs = schedule_packs_leaf(s, leaf);
    int64_t stride = packs ? 1 : lane_stride(leaf, &s->columns);
    // One load serves the sums of a block, or stays in a register for a row.
    if (!stride)
        return LOAD * fmin(1 / (double)(loops ? vectors : min64(vectors, SHARING_ROWS)),
                           shared_by_rows(s, leaf));
    // An array's core picks the samples of overlapping windows on their way into the multiplier.
    if (stride > 1 && (m->is_cpu || leaf_footprint(leaf) >= (double)axes_count(&leaf->axes))) {
        if (stride > SHUFFLED_STRIDE)
            return INFINITY;
        // Terms that are written out share the shuffles that take a register apart.
        double cycles = gather_cycles(m, leaf->element, stride) - !loops;
        return shared_by_rows(s, leaf) * (loops ? fmax(cycles, (double)min64(stride, 16)) : cycles);
    }
    // Narrow elements have fewer loads, but are widened or interleaved.
    if (m->is_cpu && element_bytes(leaf->element) < element_bytes(m->c->element) && s->group == 1)
        return (loops ? 1.5 : 1) * LOAD * shared_by_rows(s, leaf);
    int64_t turns = vec_last(&s->reduced)->length / s->period;
    double cycles = LOAD * shared_by_rows(s, leaf) / s->group;
    if (m->is_cpu && crosses_lines(m, s, leaf))
        cycles *=
            (1 + (double)m->unit.register_bytes / LINE_BYTES) *
            (loops && m->unit.register_bytes == LINE_BYTES && turns >= SHIFTING_TURNS ? UNSHIFTED
                                                                                      : 1);
    // The turns that are left over from whole runs share nothing.
    int64_t rest = turns % (s->sharers * s->apart);
    return cycles * ((double)(turns - rest) / (double)s->sharers + (double)rest + 1) /
           (double)(turns + 1);
}

static double packing_cycles(const ContractionModel *m, const ContractionSchedule *s,
                             const Tensor *leaf) {
    int64_t stride = lane_stride(leaf, &s->columns);
    // Pairs overlap unless the stride is even, and each has a shuffle.
    double registers = leaf_footprint(leaf) * (stride % s->group ? s->group : 1) /
                       (double)lanes_of(m, s->group > 1 ? ELEMENT_I16 : leaf->element);
    return registers *
           (LOAD + STORE + gather_cycles(m, leaf->element, stride) + (s->group - 1) * LOAD);
}

// The leaf, if a factor is one operation on it and a scalar; else NULL.
static const Tensor *adjusted_leaf(const Tensor *factor) {
    if (factor->operand_count != 2 || factor->operands[1]->axes.count)
        return NULL;
    const Tensor *source = tensor_unwidened(factor->operands[0]);
    return tensor_is_leaf(source) ? source : NULL;
}

static double term_cycles(const ContractionModel *m, const ContractionSchedule *s) {
    const Contraction *c = m->c;
    int64_t lanes = lanes_of(m, c->element), columns = axes_count(&s->columns);
    bool loops = s->kind == SCHEDULE_LOOPS;
    int64_t block = min64(ceil_divide(columns, lanes), BLOCK_REGISTERS);
    double loads = 0, shuffles = 0, copies = 0;
    vec_each (leaf, &m->leaves) {
        bool packs = schedule_packs_leaf(s, *leaf);
        double own = axes_within(m->t, &s->reduced, &(*leaf)->axes).count
                         ? load_cycles(m, s, block, *leaf)
                         : 0;
        loads += own;
        shuffles += m->is_cpu && !packs && lane_stride(*leaf, &s->columns) > 1 ? own : 0;
        copies += packs ? packing_cycles(m, s, *leaf) : 0;
    }
    // Narrow products go two at a time, though with more work unless they were paired beforehand.
    double pace = products_in_a_lane(m) == 1 ? 1 : s->group > 1 || !m->is_cpu ? 2 : 1.25;
    // A weight that is worked out from the counters serves a block of sums, or is a constant.
    double operations = m->operations - m->shared_operations * (1 - loops / (double)block);
    // What is done to the elements of one leaf alone is shared as their loads are.
    for (int side = 0; side < 2 && !loops; side++) {
        const Tensor *factor = side ? c->right : c->left;
        const Tensor *leaf = factor ? adjusted_leaf(factor) : NULL;
        operations -= leaf && lane_stride(leaf, &s->columns) ? 1 - shared_by_rows(s, leaf) : 0;
    }
    double arithmetic = product_cycles(m) / pace + 0.5 * (operations + shuffles);
    int64_t rows = s->rows.count ? s->row_block : 1;
    double sums = (double)(block * rows), waiting = loops ? latency(sums) / pace / sums : 0;
    double vectors =
        (double)axes_count(m->parallel) / (double)columns * (double)ceil_divide(columns, lanes);
    // In one long row, LLVM keeps a window's loads for the next vector, and spills them.
    bool spills = !s->rows.count && element_is_float(c->element) &&
                  2 * axes_count(&s->reduced) > m->unit.registers;
    double crowding = loops ? 0 : spills ? 3 * WRITTEN_TERM : WRITTEN_TERM;
    double terms = (double)axes_count(&s->reduced) *
                   (fmax(fmax(arithmetic, loads), waiting) + EXPOSED_LOADS * loads + crowding);
    return copies + vectors * (terms + STORE + (loops ? STORE : 0));
}

static double reduction_cycles(const ContractionModel *m) {
    const Contraction *c = m->c;
    const TensorAxis *along = vec_last(&c->reduced);
    double loads = 0;
    vec_each (leaf, &m->leaves) {
        int64_t stride = llabs(tensor_stride(*leaf, along));
        bool is_aligned = true;
        vec_each (axis, m->parallel)
            is_aligned &= tensor_stride(*leaf, *axis) * element_bytes((*leaf)->element) %
                              m->unit.register_bytes ==
                          0;
        loads +=
            stride ? LOAD * (is_aligned ? 1 : 2) + gather_cycles(m, (*leaf)->element, stride) : 0;
    }
    int64_t run = along->loop ? along->length : written_count(&c->reduced);
    double vectors = (double)ceil_divide(run, lanes_of(m, c->element) * products_in_a_lane(m));
    double sums = (double)axes_count(m->parallel) * (double)axes_count(&c->reduced) / (double)run;
    // Dot product instructions keep several registers of sums.
    double across = HORIZONTAL_SUM * (products_in_a_lane(m) > 1 ? 1.5 : 1);
    return sums * (vectors * fmax(product_cycles(m) + 0.5 * m->operations, loads) + across);
}

double schedule_cycles(const ContractionModel *m, const ContractionSchedule *s) {
    double pace = m->t->regroups_floats && element_is_float(m->c->element) ? EMULATED_FLOATS : 1;
    if (s->kind == SCHEDULE_REDUCE)
        return pace * reduction_cycles(m);
    double cycles =
        s->kind == SCHEDULE_MATRIX ? matrix_cycles(m, s) : pace * NOT_MATRIX * term_cycles(m, s);
    // The result is transposed into the order that its user wants.
    int64_t stride = 1;
    for (int i = m->parallel->count - 1; i >= 0 && m->parallel->items[i] != vec_last(&s->columns);
         i--)
        stride *= m->parallel->items[i]->length;
    return cycles + (double)axes_count(m->parallel) / (double)lanes_of(m, m->c->element) *
                        gather_cycles(m, m->c->element, stride);
}
