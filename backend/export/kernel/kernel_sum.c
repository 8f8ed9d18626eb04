// Integer arithmetic in accumulators: sums of products.
//
// A chain of additions and products is one sum, whose terms may come in any order. Terms that walk
// along an array, as a filter's do, go through aie::sliding_mul. An accumulator may be wider than
// the sum's type, so bounds on the terms say whether it has the sum itself or only its low bits.
#include "backend/export/kernel/kernel_internal.h"

#include <ctype.h>

enum { LEAST_POINTS = 4, MOST_POINTS = 8, SLIDING_SAMPLES = 32, SLIDING_TAPS = 16 };

static int bytes_for(Range range) {
    return range.low >= INT8_MIN && range.high <= (range.low < 0 ? INT8_MAX : UINT8_MAX) ? 1
           : range.low >= INT16_MIN && range.high <= INT16_MAX                           ? 2
                                                                                         : 4;
}

void sum_bounds_add(SumBounds *bounds, Range a, const Range *b, int64_t times) {
    // So that nothing here overflows. A factor beyond this fits no vector, and fails later.
    const int64_t limit = INT64_C(1) << 32;
    Range other = b ? *b : (Range){1, 1};
    __int128 low = 0, high = 0;
    for (int i = 0; i < 4; i++) {
        int64_t x = i & 1 ? a.high : a.low, y = i & 2 ? other.high : other.low;
        __int128 corner = (__int128)(b ? max64(-limit, min64(x, limit)) : x) *
                          max64(-limit, min64(y, limit)) * times;
        low = i && low < corner ? low : corner;
        high = i && high > corner ? high : corner;
    }
    bounds->low += low;
    bounds->high += high;
    if (b)
        bounds->product_bytes = (int)max64(bounds->product_bytes, bytes_for(a) + bytes_for(*b));
}

bool sum_fits_bits(SumBounds bounds, int bits) {
    __int128 limit = (__int128)1 << (bits - 1);
    return bounds.low >= -limit && bounds.high < limit;
}

const AccumulatorKind *choose_accumulator(KernelPrinter *p, Element element, SumBounds bounds) {
    int bits = 8 * element_bytes(element);
    for (const AccumulatorKind *kind = p->file->core->integers; kind->product_bytes; kind++)
        if (bounds.product_bytes <= kind->product_bytes &&
            (kind->bits >= bits || (kind->bits > 32 && sum_fits_bits(bounds, kind->bits))))
            return kind;
    lacks(p, element_name(element));
    return NULL;
}

CppValue finish_sum(CppValue sum, Element element, Range range, SumBounds bounds) {
    if (!sum.accumulator)
        return sum;
    bool fits = bounds.low >= least_of(element) && bounds.high <= (__int128)greatest_of(element) &&
                sum_fits_bits(bounds, sum.accumulator->bits) && sum_fits_bits(bounds, 64);
    sum.element = element;
    sum.exact = fits || (element_class(element) == CLASS_SIGNED &&
                         sum.accumulator->bits == 8 * element_bytes(element));
    sum.range = fits ? (Range){(int64_t)bounds.low, (int64_t)bounds.high} : range;
    return sum;
}

CppValue as_factor(KernelPrinter *p, CppValue value, const AccumulatorKind *kind,
                   bool may_be_scalar, int lanes) {
    Element held = value.held;
    if (!kind->bits)
        held = value.kind == CPP_VECTOR ? held : ELEMENT_F32;
    else if (value.kind != CPP_VECTOR || element_bytes(held) < kind->least_bytes ||
             element_bytes(held) > max64(bytes_for(value.range), kind->least_bytes))
        held = lane_type_for(p, value.element, value.range, kind->least_bytes, lanes);
    if (value.kind != CPP_SCALAR || !may_be_scalar || p->now.failure)
        return as_vector(p, value, held, lanes);
    if (value.narrow_text && value.held == held)
        value.text = value.narrow_text;
    else if (value.element != held ||
             (kind->bits && (strpbrk(value.text, " ~") || !islower((unsigned char)*value.text))))
        value.text = FORMAT(p, "%s(%s)", cpp_element(held), value.text);
    value.narrow_text = NULL;
    value.element = value.held = held;
    return value;
}

CppValue put_sum(KernelPrinter *p, CppValue sum, const char *text, int lanes) {
    sum.text = text;
    return put_value(p, sum, (double)ceil_divide(lanes, sum.accumulator->bits == 32 ? 32 : 16));
}

// The API multiplies two floats only of one type, and two integers only if they suit the
// accumulator together.
static void match_factors(KernelPrinter *p, const AccumulatorKind *kind, CppValue *factors,
                          int lanes) {
    for (int i = 0; i < 2 && !kind->bits; i++)
        if (factors[i].kind == CPP_SCALAR && factors[i].element == ELEMENT_BF16)
            factors[i] = as_vector(p, factors[i], ELEMENT_BF16, lanes);
    if (factors[0].kind == CPP_SCALAR && factors[1].kind == CPP_SCALAR)
        factors[0] = as_factor(p, factors[0], kind, false, lanes);
    for (int i = 0; i < 2; i++)
        factors[i] = as_factor(p, factors[i], kind, true, lanes);
    for (int i = 0; i < 2 && !kind->bits; i++)
        if (factors[i].held == ELEMENT_BF16 && factors[!i].held != ELEMENT_BF16)
            factors[i] = as_vector(p, factors[i], ELEMENT_F32, lanes);
    int sizes[] = {element_bytes(factors[0].held), element_bytes(factors[1].held)};
    if (!kind->bits || p->now.failure)
        return;
    if (sizes[0] + sizes[1] > kind->product_bytes)
        lacks(p, "so wide a product");
    AccumulatorKind wider = *kind;
    wider.least_bytes = 2;
    for (int i = 0; i < 2; i++)
        if (sizes[i] == 1 && sizes[!i] == 4)
            factors[i] = as_factor(p, factors[i], &wider, true, lanes);
}

CppValue accumulate(KernelPrinter *p, CppValue sum, CppValue a, const CppValue *b, bool subtracts,
                    int lanes) {
    const AccumulatorKind *kind = sum.accumulator;
    if (lanes < LEAST_LANES)
        lacks(p, NO_SUCH_LAYOUT);
    if (p->now.failure)
        return lacks(p, NULL);
    sum.depth = (int)max64(sum.depth, max64(a.depth, b ? b->depth : 0));
    if (!b && !sum.text && !subtracts && a.kind == CPP_ACCUMULATOR && a.accumulator == kind &&
        (a.exact || !kind->bits || a.element == sum.element)) {
        sum.text = a.text;
        return sum;
    }
    const char *zeros = FORMAT(p, "aie::zeros<%s, %d>()", kind->tag, lanes);
    if (!b && !sum.text && a.kind == CPP_SCALAR &&
        (kind->bits ? !a.range.low && !a.range.high : !strcmp(a.text, "0.0f")))
        return put_sum(p, sum, zeros, lanes);
    if (!b) {
        const char *term = as_factor(p, a, kind, false, lanes).text;
        return put_sum(p, sum,
                       sum.text || subtracts
                           ? FORMAT(p, "aie::%s(%s, %s)", subtracts ? "sub" : "add",
                                    sum.text ? sum.text : zeros, term)
                           : FORMAT(p, "vec::to_accum<%s>(%s)", kind->tag, term),
                       lanes);
    }
    CppValue factors[] = {a, *b};
    match_factors(p, kind, factors, lanes);
    return put_sum(p, sum,
                   sum.text ? FORMAT(p, "aie::%s(%s, %s, %s)", subtracts ? "msc" : "mac", sum.text,
                                     factors[0].text, factors[1].text)
                            : FORMAT(p, "aie::%s<%s>(%s, %s)", subtracts ? "negmul" : "mul",
                                     kind->tag, factors[0].text, factors[1].text),
                   lanes);
}

// Sums

typedef struct {
    const Op *a, *b; // `b` is NULL unless it is a product
    bool subtracts, is_done;
    // If `a` is neighbours in an array and `b` a scalar, both of 16 bits or less.
    const CppArray *samples;
    LanePlaces at;
} SumTerm;

typedef VEC(SumTerm) SumTerms;

static bool is_link(const Op *op) {
    return element_is_integer(op->type->element) &&
           (op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MUL || op->kind == OP_MAC ||
            op->kind == OP_MSC);
}

static bool is_inner_link(const KernelPrinter *p, const Op *op) {
    return is_link(op) && is_inlined(p, op) && p->plans[op->id].users == 1;
}

bool wants_accumulator(const KernelPrinter *p, const Op *op) {
    if (!is_link(op) || op->kind == OP_MUL || op->kind == OP_MAC || op->kind == OP_MSC)
        return is_link(op);
    bool wants = element_bytes(op->type->element) == 8;
    for (int i = 0; i < 2 && !wants; i++) {
        const Op *operand = op->operands[i];
        wants = is_inner_link(p, operand) ? wants_accumulator(p, operand)
                                          : operand->kind == OP_MMUL && is_inlined(p, operand);
    }
    return wants;
}

static void collect_terms(KernelPrinter *p, const Op *op, bool is_last, bool subtracts,
                          SumTerms *terms) {
    Op *const *operands = op->operands;
    if (!is_last && !is_inner_link(p, op)) {
        vec_push(p->arena, terms, (SumTerm){op, .subtracts = subtracts});
    } else if (op->kind == OP_MUL) {
        vec_push(p->arena, terms, (SumTerm){operands[0], operands[1], .subtracts = subtracts});
    } else if (op->kind == OP_ADD || op->kind == OP_SUB) {
        collect_terms(p, operands[0], false, subtracts, terms);
        collect_terms(p, operands[1], false, subtracts != (op->kind == OP_SUB), terms);
    } else {
        collect_terms(p, operands[0], false, subtracts, terms);
        vec_push(
            p->arena, terms,
            (SumTerm){operands[1], operands[2], .subtracts = subtracts != (op->kind == OP_MSC)});
    }
}

static bool is_broadcast(const Op *op) {
    while (op->kind == OP_CONVERT || op->kind == OP_RESHAPE)
        op = op->operands[0];
    if (op->kind != OP_VIEW && op->kind != OP_LOAD)
        return op_is_uniform(op);
    for (int axis = 0; axis < op->access.view->source_rank; axis++)
        if (op->access.view->axes[axis].step)
            return false;
    return true;
}

static void find_samples(KernelPrinter *p, SumTerm *term, LanePlaces at) {
    if (!term->b || term->subtracts || bytes_for(term->a->range) > 2 ||
        bytes_for(term->b->range) > 2)
        return;
    if (is_broadcast(term->a))
        *term = (SumTerm){term->b, .b = term->a};
    const CppArray *array = is_broadcast(term->b) ? locate_value(p, term->a, &at) : NULL;
    if (array && lanes_run(at) == at.count && element_is_integer(array->element) &&
        bytes_for(element_range(array->element)) <= 2) {
        term->samples = array;
        term->at = at;
    }
}

// The term whose samples are `distance` after those of `first`, or NULL.
static SumTerm *term_after(KernelPrinter *p, const SumTerms *terms, const SumTerm *first,
                           int distance) {
    vec_each (term, terms)
        if (!term->is_done && term->samples == first->samples &&
            term->at.offsets[0] == first->at.offsets[0] + distance &&
            !lanes_add(p, term->at, first->at, -1).terms.count)
            return term;
    return NULL;
}

// SLIDING_SAMPLES of them, in which those of the first point begin at `*start`.
static CppValue load_samples(KernelPrinter *p, const SumTerm *first, int points, int *start) {
    const CppArray *array = first->samples;
    int size = element_bytes(array->element), spare = SLIDING_SAMPLES - SLIDING_LANES - points + 1;
    LanePlaces all =
        lanes_add(p, lanes_pick(p, first->at, 1, 0, 1, 1), lanes_from(p, SLIDING_SAMPLES, 0, 1), 1);
    int past = array_misalignment(p, array, all, SLIDING_SAMPLES * size) / size;
    *start = past > 0 && past <= spare && array_holds(array, lanes_plus(p, all, -past)) ? past : 0;
    all = lanes_plus(p, all, -*start);
    if (array_holds(array, all))
        return as_vector(p, read_array(p, array, all), ELEMENT_I16, SLIDING_SAMPLES);
    // The array ends too soon, so the second half is what the last point has beyond the first.
    CppValue halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = as_vector(p, read_array(p, array, lanes_plus(p, first->at, i * (points - 1))),
                              ELEMENT_I16, SLIDING_LANES);
    return put_vector(p, halves[0], ELEMENT_I16, SLIDING_SAMPLES,
                      FORMAT(p, "aie::concat(%s, aie::shuffle_down(%s, %d))", halves[0].text,
                             halves[1].text, spare));
}

// A vector in which the taps of these points begin at `*start`.
static CppValue load_taps(KernelPrinter *p, SumTerm *const *run, int points, LanePlaces at,
                          int *start) {
    LanePlaces first = lanes_pick(p, at, 1, 0, 1, 1);
    int16_t *numbers = arena_array(p->arena, int16_t, MOST_POINTS);
    bool are_constant = true, are_neighbours = true;
    LanePlaces place = first;
    const CppArray *array = locate_value(p, run[0]->b, &place);
    for (int i = 0; i < points; i++) {
        LanePlaces other = first;
        are_constant &= run[i]->b->range.low == run[i]->b->range.high;
        numbers[i] = (int16_t)run[i]->b->range.low;
        are_neighbours &= array && locate_value(p, run[i]->b, &other) == array &&
                          !strcmp(lanes_text(p, other), lanes_text(p, lanes_plus(p, place, i)));
    }
    LanePlaces all = lanes_from(p, MOST_POINTS, 0, 1);
    *start = 0;
    if (are_constant) {
        Constant taps = {type_array(p->ir, ELEMENT_I16, 1, &(int64_t){MOST_POINTS}), false,
                         numbers};
        return read_array(p, constant_table(p, arena_copy(p->arena, &taps, sizeof taps)), all);
    }
    if (are_neighbours && array->element == ELEMENT_I16) {
        all = lanes_add(p, place, all, 1);
        *start = array_holds(array, all) ? 0 : MOST_POINTS - points;
        if (array_holds(array, lanes_plus(p, all, -*start)))
            return read_array(p, array, lanes_plus(p, all, -*start));
    }
    CppValue taps[MOST_POINTS];
    for (int i = 0; i < MOST_POINTS; i++)
        taps[i] = i < points ? value_at(p, run[i]->b, first)
                             : constant_value(p, ELEMENT_I16, (Scalar){0});
    *start = 0;
    return vector_of_scalars(p, taps, MOST_POINTS, ELEMENT_I16);
}

// Takes the terms that slide on from the earliest of this one's neighbours, if there are enough.
static bool slide(KernelPrinter *p, const SumTerms *terms, SumTerm *first, LanePlaces at,
                  CppValue *sum) {
    for (SumTerm *earlier; (earlier = term_after(p, terms, first, -1));)
        first = earlier;
    SumTerm *run[MOST_POINTS] = {first};
    int points = 1, sample, tap;
    while (points < MOST_POINTS && (run[points] = term_after(p, terms, first, points)))
        points++;
    points -= points % LEAST_POINTS;
    if (!points)
        return false;
    CppValue samples = load_samples(p, first, points, &sample);
    CppValue taps = load_taps(p, run, points, at, &tap);
    taps = put_vector(p, taps, ELEMENT_I16, SLIDING_TAPS,
                      FORMAT(p, "%s.grow<%d>()", taps.text, SLIDING_TAPS));
    for (int i = 0; i < points; i++)
        run[i]->is_done = true;
    sum->depth = (int)max64(sum->depth, max64(samples.depth, taps.depth));
    const char *start = sum->text ? FORMAT(p, "mac(%s, ", sum->text) : "mul(";
    *sum = put_sum(
        p, *sum,
        FORMAT(p, "aie::sliding_mul_ops<%d, %d, 1, 1, 1, int16_t, int16_t, %s>::%s%s, %d, %s, %d)",
               SLIDING_LANES, points, sum->accumulator->tag, start, taps.text, tap, samples.text,
               sample),
        at.count);
    return true;
}

CppValue integer_sum_at(KernelPrinter *p, const Op *op, LanePlaces at) {
    SumTerms terms = {0};
    collect_terms(p, op, true, false, &terms);
    SumBounds bounds = {0};
    vec_each (term, &terms)
        sum_bounds_add(&bounds, term->a->range, term->b ? &term->b->range : NULL,
                       term->subtracts ? -1 : 1);
    Element element = op->type->element;
    CppValue sum = {CPP_ACCUMULATOR, .element = element,
                    .accumulator = choose_accumulator(p, element, bounds)};
    vec_each (term, &terms)
        if (sum.accumulator && sum.accumulator->slides && at.count == SLIDING_LANES)
            find_samples(p, term, at);
    // An accumulator can only be the first term.
    bool starts_inexactly = false;
    for (int pass = 0; pass < 2; pass++)
        vec_each (term, &terms) {
            while (pass && term->samples && !term->is_done && !p->now.failure &&
                   slide(p, &terms, term, at, &sum))
                continue;
            bool is_sum =
                !term->b && (term->a->kind == OP_MMUL || term->a->range.high > UINT32_MAX);
            if (term->is_done || (!pass && !is_sum))
                continue;
            term->is_done = true;
            CppValue a = value_at(p, term->a, at), b = term->b ? value_at(p, term->b, at) : a;
            sum = accumulate(p, sum, a, term->b ? &b : NULL, term->subtracts, at.count);
            starts_inexactly |= a.kind == CPP_ACCUMULATOR && !a.exact && sum.text == a.text;
        }
    if (starts_inexactly)
        bounds.high = (__int128)1 << 100;
    return finish_sum(sum, element, op->range, bounds);
}
