// Reductions and matrix products: values that take a loop of their own.
//
// Scalar code adds floats in the language's order. Vector code does so only where their bits must
// be exact, and otherwise takes the order of its lanes.
#include "backend/export/kernel/kernel_internal.h"

typedef struct Fold Fold;

// Combines `length` entries.
struct Fold {
    const Op *op;
    OpKind combine;
    int64_t length;
    LanePlaces a, b; // of the first entry: in the reduced value, or in the two factors
    int64_t a_stride, b_stride;
    int lanes;
};

// A value that the innermost scope goes on to change.
static CppValue put_variable(KernelPrinter *p, CppValue value, const char *stem) {
    const char *name = fresh_name(p, stem);
    put_line(p, "%s %s = %s;", value.kind == CPP_SCALAR ? cpp_element(value.element) : "auto", name,
             value.text);
    value.text = name;
    value.narrow_text = NULL;
    value.depth = innermost_depth(p);
    return value;
}

// Each trip sees another value under the same name.
static CppValue in_this_trip(const KernelPrinter *p, CppValue variable) {
    variable.depth = innermost_depth(p);
    return variable;
}

static CppValue widened(KernelPrinter *p, CppValue value, Element element, int lanes) {
    if (value.element == element)
        return value;
    Op op = {OP_CONVERT,           -1,   type_scalar(p->ir, element),
             .range = value.range, true, .operand_count = 1};
    return apply_op(p, &op, &value, lanes);
}

// Whether vector code must add in the language's order too.
static bool keeps_order(const KernelPrinter *p, const Fold *fold) {
    return p->file->exact_floats && fold->combine == OP_ADD &&
           element_is_float(fold->op->type->element) && !op_depends_on_cpu(fold->op);
}

static void factors_at(KernelPrinter *p, const Fold *fold, LanePlaces k, CppValue *factors) {
    Element element = fold->op->type->element;
    factors[0] = value_at(p, fold->op->operands[1], lanes_add(p, fold->a, k, fold->a_stride));
    factors[1] = value_at(p, fold->op->operands[2], lanes_add(p, fold->b, k, fold->b_stride));
    for (int i = 0; i < 2; i++)
        if (fold->lanes == 1 || factors[i].element != ELEMENT_BF16 || keeps_order(p, fold))
            factors[i] = widened(p, factors[i], element, fold->lanes);
}

static CppValue entry_at(KernelPrinter *p, const Fold *fold, LanePlaces k) {
    const Op *op = fold->op;
    if (op->kind == OP_REDUCE)
        return value_at(p, op->operands[0], lanes_add(p, fold->a, k, fold->a_stride));
    CppValue operands[3] = {constant_value(p, op->type->element, (Scalar){0})};
    factors_at(p, fold, k, operands + 1);
    bool from_zero = op->order.rounding == PRODUCT_FROM_ZERO;
    return apply_kind(p, from_zero ? OP_MAC : OP_MUL, op->type->element, operands + !from_zero,
                      fold->lanes);
}

static CppValue combined(KernelPrinter *p, const Fold *fold, CppValue partial, CppValue entry,
                         int lanes) {
    Element element = fold->op->type->element;
    if (!reduce_keeps_nan(fold->combine, element)) {
        // No partial result leaves the range of the whole and of the entries.
        Range all = fold->op->range;
        Op op = {fold->combine,
                 -1,
                 type_scalar(p->ir, element),
                 .range = partial.range,
                 .exact = partial.kind == CPP_VECTOR && all.low > element_range(element).low &&
                          partial.held != element && element_is_integer(element),
                 .operand_count = 2};
        return apply_op(p, &op, (CppValue[]){partial, entry}, lanes);
    }
    entry = entry.kind == CPP_SCALAR ? put_value(p, entry, 0) : entry;
    CppValue choice[] = {
        apply_kind(p, OP_NE, ELEMENT_BOOL, (CppValue[]){entry, entry}, lanes), entry,
        apply_kind(p, fold->combine, element, (CppValue[]){entry, partial}, lanes)};
    return apply_kind(p, OP_SELECT, element, choice, lanes);
}

static LanePlaces counter_lanes(KernelPrinter *p, LaneTerm counter) {
    return lanes_plus_term(p, lanes_from(p, 1, 0, 0), counter, 1);
}

// A scalar, or floats that are to be kept from trip to trip.
static CppValue as_total(KernelPrinter *p, const Fold *fold, CppValue value) {
    return fold->lanes > 1 ? as_vector(p, value, value.element, fold->lanes) : value;
}

// Takes the entries from `begin` into such a total, in turn.
static void fold_in_turn(KernelPrinter *p, const Fold *fold, CppValue total, int64_t begin) {
    if (begin == fold->length)
        return;
    LanePlaces k = counter_lanes(p, enter_loop(p, fresh_name(p, "k"), begin, fold->length, 1));
    CppValue next = combined(p, fold, in_this_trip(p, total), entry_at(p, fold, k), fold->lanes);
    put_line(p, "%s = %s;", total.text, as_total(p, fold, next).text);
    leave_scope(p);
}

// The lanes of `step` partial results from number `first` on, each of which has the fold's lanes.
static LanePlaces partial_lanes(KernelPrinter *p, const Fold *fold, LanePlaces first, int step) {
    return lanes_add(p, lanes_from(p, step * fold->lanes, 0, 1), first, fold->lanes);
}

// See reduce_partials(). It takes `step` entries at a time, if the fold has one lane.
static CppValue fold_in_partials(KernelPrinter *p, const Fold *fold, int partials, int step) {
    Element element = fold->op->type->element;
    CppArray array = {fresh_name(p, "partial"), element, .count = (int64_t)partials * fold->lanes};
    put_line(p, "alignas(%d) %s %s[%" PRId64 "];", p->file->export->program->device->alignment,
             cpp_element(element), array.name, array.count);
    p->file->stack_bytes += p->now.is_dry ? 0 : array.count * element_bytes(element);
    const int64_t ends[] = {0, partials, fold->length / step * step, fold->length};
    for (int i = 0; i < 3; i++) {
        if (ends[i] == ends[i + 1])
            continue;
        int count = i < 2 ? step : 1;
        LanePlaces k =
            counter_lanes(p, enter_loop(p, fresh_name(p, "k"), ends[i], ends[i + 1], count));
        LanePlaces lap, slot;
        lanes_split(p, k, partials, &lap, &slot);
        LanePlaces at = partial_lanes(p, fold, slot, count);
        CppValue entry = entry_at(p, fold, lanes_add(p, lanes_from(p, count, 0, 1), k, 1));
        write_array(p, &array, at,
                    i ? combined(p, fold, read_array(p, &array, at), entry, at.count) : entry);
        leave_scope(p);
    }
    for (int half = partials / 2; half; half /= 2) {
        int count = half < step ? 1 : step;
        LanePlaces j = counter_lanes(p, enter_loop(p, fresh_name(p, "j"), 0, half, count));
        LanePlaces at = partial_lanes(p, fold, j, count);
        CppValue other =
            read_array(p, &array, partial_lanes(p, fold, lanes_plus(p, j, half), count));
        write_array(p, &array, at, combined(p, fold, read_array(p, &array, at), other, at.count));
        leave_scope(p);
    }
    CppValue total = {CPP_SCALAR, FORMAT(p, "%s[0]", array.name), element,
                      .depth = innermost_depth(p)};
    return fold->lanes == 1 ? total
                            : put_vector(p, total, element, fold->lanes,
                                         FORMAT(p, "aie::load_v<%d>(%s)", fold->lanes, array.name));
}

// Takes the entries up to `end`, `step` at a time, each as `lanes`.
static CppValue fold_vectors(KernelPrinter *p, const Fold *fold, LanePlaces lanes, int count,
                             int64_t end, int step) {
    Element element = fold->op->type->element, held = element;
    Range entries = fold->op->operands[0]->range, all = fold->op->range;
    all = (Range){min64(all.low, entries.low), max64(all.high, entries.high)};
    if (element_is_integer(element) && (element_bytes(element) == 8 || fold->combine != OP_ADD))
        held = lane_type_for(p, element, all, 1, count);
    CppValue total = entry_at(p, fold, lanes);
    total = element == ELEMENT_BOOL ? as_mask(p, total, count) : as_vector(p, total, held, count);
    total = put_variable(p, total, "total");
    total.range = all;
    if (end == step)
        return total;
    LaneTerm k = enter_loop(p, fresh_name(p, "k"), step, end, step);
    CppValue next = combined(p, fold, in_this_trip(p, total),
                             entry_at(p, fold, lanes_plus_term(p, lanes, k, 1)), count);
    put_line(p, "%s = %s;", total.text,
             (element == ELEMENT_BOOL ? next : as_vector(p, next, held, count)).text);
    leave_scope(p);
    return total;
}

// One result, from vectors of its entries.
static CppValue fold_across_lanes(KernelPrinter *p, const Fold *fold, int lanes) {
    static const char *const forms[] = {[OP_ADD] = "aie::reduce_add(%s)",
                                        [OP_MIN] = "aie::reduce_min(%s)",
                                        [OP_MAX] = "aie::reduce_max(%s)",
                                        [OP_AND] = "%s.full()",
                                        [OP_OR] = "!%s.empty()"};
    Element element = fold->op->type->element;
    int64_t end = fold->length / lanes * lanes;
    CppValue total = fold_vectors(p, fold, lanes_from(p, lanes, 0, 1), lanes, end, lanes);
    if (element_is_float(element) ? element != ELEMENT_F32
                                  : (fold->combine >= OP_AND) != (element == ELEMENT_BOOL))
        return lacks(p, FORMAT(p, "this reduction of %s", element_name(element)));
    if (total.kind == CPP_VECTOR && element_bytes(total.held) == 1 && fold->combine == OP_ADD)
        total = as_vector(p, total, ELEMENT_I16, lanes);
    const char *text = FORMAT(p, forms[fold->combine], total.text);
    if (reduce_keeps_nan(fold->combine, element))
        text = FORMAT(p, "vec::%s", text + strlen("aie::"));
    p->now.cost += vec_last(&p->now.scopes)->trips * 8;
    total = put_variable(p, (CppValue){CPP_SCALAR, text, .element = element}, "total");
    fold_in_turn(p, fold, total, end);
    return total;
}

static CppValue fold_one(KernelPrinter *p, const Fold *fold, int lanes) {
    const Op *op = fold->op;
    if (lanes > 1 && !keeps_order(p, fold))
        return fold_across_lanes(p, fold, lanes);
    int partials = reduce_partials(fold->length, fold->a_stride);
    if (lanes > partials || (lanes > 1 && op->type->element != ELEMENT_F32))
        return lacks(p, NO_SUCH_LAYOUT);
    if (element_is_float(op->type->element) && partials > 1)
        return fold_in_partials(p, fold, partials, lanes);
    CppValue total = put_variable(p, entry_at(p, fold, lanes_from(p, 1, 0, 0)), "total");
    total.range = element_range(total.element);
    fold_in_turn(p, fold, total, 1);
    return total;
}

CppValue reduction_at(KernelPrinter *p, const Op *op, LanePlaces at) {
    const Type *source = op->operands[0]->type;
    int64_t strides[MAX_RANK], length = source->dims[op->reduce.axis];
    type_strides(source, strides);
    LanePlaces outer, inner;
    lanes_split(p, at, strides[op->reduce.axis], &outer, &inner);
    Fold fold = {op,
                 op->reduce.combine,
                 length,
                 .a = lanes_add(p, inner, outer, length * strides[op->reduce.axis]),
                 .a_stride = strides[op->reduce.axis],
                 .lanes = at.count};
    int partials = reduce_partials(length, fold.a_stride);
    if (at.count > 1 && keeps_order(p, &fold) && partials > 1)
        return op->type->element == ELEMENT_F32 ? fold_in_partials(p, &fold, partials, 1)
                                                : lacks(p, element_name(op->type->element));
    if (at.count > 1)
        return fold_vectors(p, &fold, lanes_from(p, 1, 0, 0), at.count, length, 1);
    int best = 1;
    double least = INFINITY;
    for (int lanes = REGISTER_BYTES; p->file->core && lanes;
         lanes = lanes > LEAST_LANES ? lanes / 2 : lanes > 1) {
        if (lanes > length)
            continue;
        PrintState before = begin_dry_run(p);
        fold_one(p, &fold, lanes);
        double cost = end_dry_run(p, &before).cost;
        best = cost < least ? lanes : best;
        least = fmin(least, cost);
    }
    p->now.has_vectors |= best > 1;
    return fold_one(p, &fold, best);
}

// Products

static Fold product_fold(KernelPrinter *p, const Op *mmul, LanePlaces at) {
    int64_t depth = mmul->operands[1]->type->dims[1], columns = mmul->type->dims[1];
    LanePlaces row, column;
    lanes_split(p, at, columns, &row, &column);
    return (Fold){mmul,   OP_ADD, depth,   lanes_add(p, lanes_from(p, 1, 0, 0), row, depth),
                  column, 1,      columns, at.count};
}

static SumBounds product_bounds(const Op *mmul) {
    SumBounds bounds = {0};
    sum_bounds_add(&bounds, mmul->operands[0]->range, NULL, 1);
    sum_bounds_add(&bounds, mmul->operands[1]->range, &mmul->operands[2]->range,
                   mmul->operands[1]->type->dims[1]);
    return bounds;
}

// An accumulator with the first operand.
static CppValue start_product(KernelPrinter *p, const Op *mmul, LanePlaces at) {
    Element element = mmul->type->element;
    const AccumulatorKind *kind = element == ELEMENT_F32 ? &p->file->core->floats
                                  : element_is_float(element)
                                      ? NULL
                                      : choose_accumulator(p, element, product_bounds(mmul));
    if (!kind)
        return lacks(p, element_name(element));
    CppValue first = value_at(p, mmul->operands[0], at);
    if (first.kind == CPP_ACCUMULATOR && kind->bits && !first.exact)
        first = as_vector(p, first, element, at.count);
    return accumulate(p, (CppValue){CPP_ACCUMULATOR, .element = element, .accumulator = kind},
                      first, NULL, false, at.count);
}

// Adds the products from `begin` on, one at a time.
static CppValue finish_product(KernelPrinter *p, const Fold *fold, CppValue sum, int64_t begin) {
    const Op *mmul = fold->op;
    if (begin < fold->length) {
        sum = put_variable(p, sum, "sum");
        CppValue factors[2];
        factors_at(p, fold,
                   counter_lanes(p, enter_loop(p, fresh_name(p, "k"), begin, fold->length, 1)),
                   factors);
        put_line(
            p, "%s = %s;", sum.text,
            accumulate(p, in_this_trip(p, sum), factors[0], &factors[1], false, fold->lanes).text);
        leave_scope(p);
    }
    return element_is_float(mmul->type->element)
               ? sum
               : finish_sum(sum, mmul->type->element, mmul->range, product_bounds(mmul));
}

CppValue product_at(KernelPrinter *p, const Op *mmul, LanePlaces at) {
    Fold fold = product_fold(p, mmul, at);
    Element element = mmul->type->element;
    if (at.count > 1 && (!keeps_order(p, &fold) || element != ELEMENT_F32))
        return finish_product(p, &fold, start_product(p, mmul, at), 0);
    CppValue operands[3] = {value_at(p, mmul->operands[0], at)};
    if (mmul->order.partials > 1) {
        operands[1] = fold_in_partials(p, &fold, mmul->order.partials, 1);
        return apply_kind(p, OP_ADD, element, operands, at.count);
    }
    CppValue total = put_variable(p, as_total(p, &fold, operands[0]), "sum");
    if (mmul->order.rounding != PRODUCT_FUSED) {
        fold_in_turn(p, &fold, total, 0);
        return total;
    }
    factors_at(p, &fold, counter_lanes(p, enter_loop(p, fresh_name(p, "k"), 0, fold.length, 1)),
               operands + 1);
    operands[0] = in_this_trip(p, total);
    put_line(p, "%s = %s;", total.text,
             as_total(p, &fold, apply_kind(p, OP_MAC, element, operands, at.count)).text);
    leave_scope(p);
    return total;
}

// The lanes in which aie::mmul takes each factor, and its K; 0 if it can't take them.
static int tile_depth(KernelPrinter *p, const Op *mmul, const AccumulatorKind *kind,
                      Element *held) {
    for (int bytes = 1; bytes <= 2; bytes++) {
        bool suits = kind->mmul_depth[bytes - 1];
        for (int i = 0; i < 2 && suits; i++) {
            const Op *factor = mmul->operands[1 + i];
            held[i] = lane_type_for(p, factor->type->element, factor->range, bytes,
                                    TILE_ROWS * TILE_COLUMNS);
            suits = element_bytes(held[i]) == bytes && held[i] != ELEMENT_F16;
        }
        if (suits)
            return kind->mmul_depth[bytes - 1];
    }
    return 0;
}

// A tile of a factor, in C order.
static CppValue factor_tile(KernelPrinter *p, const Op *factor, LanePlaces corner, int rows,
                            int columns, Element held) {
    LanePlaces tile = lanes_from(p, rows * columns, 0, 0);
    for (int i = 0; i < tile.count; i++)
        tile.offsets[i] = i / columns * factor->type->dims[1] + i % columns;
    return as_vector(p, value_at(p, factor, lanes_add(p, corner, tile, 1)), held, tile.count);
}

void put_product_tiles(KernelPrinter *p, const Op *mmul, const LanePlaces *tiles, int count) {
    const Op *user = p->now.op;
    p->now.op = mmul;
    Fold *folds = arena_array(p->arena, Fold, count);
    CppValue *sums = arena_array(p->arena, CppValue, count);
    for (int i = 0; i < count; i++) {
        folds[i] = product_fold(p, mmul, tiles[i]);
        sums[i] = start_product(p, mmul, tiles[i]);
    }
    Element held[2];
    int depth = p->now.failure ? 0 : tile_depth(p, mmul, sums[0].accumulator, held);
    if (!depth || depth > folds[0].length) {
        lacks(p, "this matrix product");
        p->now.op = user;
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = fresh_name(p, "tile");
        put_line(p, "aie::mmul<%d, %d, %d, %s, %s, %s> %s(%s);", TILE_ROWS, depth, TILE_COLUMNS,
                 lane_type_name(held[0]), lane_type_name(held[1]), sums[i].accumulator->tag, name,
                 sums[i].text);
        sums[i].text = name;
    }
    // Each trip takes the shortest load's worth of each row of A.
    int64_t done = 0;
    for (int step = LEAST_VECTOR_BYTES / element_bytes(held[0]); step >= depth; step /= 2) {
        int64_t end = done + (folds[0].length - done) / step * step;
        if (end == done)
            continue;
        LanePlaces k = counter_lanes(p, enter_loop(p, fresh_name(p, "k"), done, end, step));
        for (int i = 0; i < step / depth * count; i++) {
            const Fold *fold = &folds[i % count];
            LanePlaces part = lanes_plus(p, k, i / count * depth);
            LanePlaces a = lanes_add(p, lanes_pick(p, fold->a, 1, 0, 1, 1), part, 1);
            LanePlaces b = lanes_add(p, lanes_pick(p, fold->b, 1, 0, 1, 1), part, fold->b_stride);
            const char *left = factor_tile(p, mmul->operands[1], a, TILE_ROWS, depth, held[0]).text;
            const char *right =
                factor_tile(p, mmul->operands[2], b, depth, TILE_COLUMNS, held[1]).text;
            put_line(p, "%s.mac(%s, %s);", sums[i % count].text, left, right);
            p->now.cost += vec_last(&p->now.scopes)->trips;
        }
        leave_scope(p);
        done = end;
    }
    for (int i = 0; i < count; i++) {
        sums[i].text = FORMAT(p, "%s.to_accum()", sums[i].text);
        sums[i].depth = innermost_depth(p);
        remember_value(p, mmul, tiles[i], finish_product(p, &folds[i], sums[i], done));
    }
    p->now.op = user;
}
