// Interval arithmetic. It works in 128 bits, where a result that leaves its type shows a wrap.
#include "ir/range.h"

#include "ir/affine.h"
#include "ir/eval/lanes.h"
#include "ir/srs.h"
#include "ir/view.h"
#include "support/integer.h"

#include <math.h>

typedef __int128 Wide;

typedef struct {
    Wide low, high;
} Interval;

// No element type holds it.
static const Interval UNBOUNDED = {-((Wide)1 << 100), (Wide)1 << 100};

static Wide least(Wide a, Wide b) {
    return a < b ? a : b;
}

static Wide greatest(Wide a, Wide b) {
    return a > b ? a : b;
}

static Interval hull(Interval a, Interval b) {
    return (Interval){least(a.low, b.low), greatest(a.high, b.high)};
}

static Interval between(Wide a, Wide b) {
    return (Interval){least(a, b), greatest(a, b)};
}

static bool contains(Interval outer, Interval inner) {
    return outer.low <= inner.low && inner.high <= outer.high;
}

static Interval clip(Interval a, Interval limits) {
    return (Interval){least(greatest(a.low, limits.low), limits.high),
                      least(greatest(a.high, limits.low), limits.high)};
}

static Interval interval_of_element(Element element) {
    Wide span = element == ELEMENT_BOOL ? 2 : (Wide)1 << 8 * element_bytes(element);
    return element_class(element) == CLASS_SIGNED ? (Interval){-span / 2, span / 2 - 1}
                                                  : (Interval){0, span - 1};
}

static Interval interval_of(const Op *op) {
    if (element_is_float(op->type->element))
        return UNBOUNDED;
    if (op->type->element == ELEMENT_U64 && op->range.low < 0)
        return interval_of_element(ELEMENT_U64);
    return (Interval){op->range.low, op->range.high};
}

static Wide magnitude(Interval a) {
    return greatest(-a.low, a.high);
}

static Interval add(Interval a, Interval b) {
    return (Interval){a.low + b.low, a.high + b.high};
}

static Interval negate(Interval a) {
    return (Interval){-a.high, -a.low};
}

static Interval multiply(Interval a, Interval b) {
    if ((double)magnitude(a) * (double)magnitude(b) > 0x1p100)
        return UNBOUNDED;
    return hull(between(a.low * b.low, a.low * b.high), between(a.high * b.low, a.high * b.high));
}

static Interval divide(Interval a, Interval b) {
    if ((b.low > 0 && b.high > 0) || (b.low < 0 && b.high < 0))
        return hull(between(a.low / b.low, a.low / b.high),
                    between(a.high / b.low, a.high / b.high));
    return hull(a, b.low < 0 ? negate(a) : (Interval){0, 0});
}

static Interval remainder_of(Interval a, Interval b) {
    Wide limit = greatest(magnitude(b) - 1, 0);
    return clip(hull(a, (Interval){0, 0}), (Interval){-limit, limit});
}

static Interval bitwise(OpKind kind, Interval a, Interval b) {
    if (kind == OP_AND && (a.low >= 0 || b.low >= 0))
        return (Interval){0, least(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    Interval both = hull(a, b);
    Wide power = 1;
    while (power <= both.high || -power > both.low)
        power *= 2;
    return (Interval){both.low < 0 ? -power : 0, power - 1};
}

static Interval shift(OpKind kind, Interval a, Interval count, int bits) {
    bool in_range = contains((Interval){0, bits - 1}, count);
    if (kind == OP_SHL)
        return in_range ? multiply(a, (Interval){(Wide)1 << count.low, (Wide)1 << count.high})
                        : UNBOUNDED;
    if (!in_range)
        count = (Interval){0, 64};
    return hull(between(a.low >> count.low, a.low >> count.high),
                between(a.high >> count.low, a.high >> count.high));
}

static int bit_length(Wide value) {
    return value ? 64 - __builtin_clzll((uint64_t)value) : 0;
}

static Interval of_constant(const Constant *constant) {
    Interval all = {UNBOUNDED.high, UNBOUNDED.low};
    Element element = constant->type->element;
    int64_t total = constant->uniform ? 1 : constant->type->count;
    for (int64_t first = 0; first < total; first += LANES) {
        Scalar lanes[LANES];
        int count = (int)min64(LANES, total - first);
        lanes_load(element, constant->data, first, count, lanes);
        // With its top bit flipped, a u64 is ordered as a signed number.
        int64_t flip = element == ELEMENT_U64 ? INT64_MIN : 0, low = INT64_MAX, high = INT64_MIN;
        for (int i = 0; i < count; i++) {
            low = min64(low, lanes[i].i ^ flip);
            high = max64(high, lanes[i].i ^ flip);
        }
        all = hull(all, (Interval){(Wide)low - flip, (Wide)high - flip});
        if (all.low == least_of(element) && all.high == greatest_of(element))
            break;
    }
    return all;
}

static Interval of_counter(Interval begin, Interval end, int64_t step) {
    Wide last = greatest(end.high - 1, begin.low);
    if (begin.low == begin.high)
        last -= (last - begin.low) % step;
    return (Interval){begin.low, last};
}

static Interval of_comparison(OpKind kind, Interval a, Interval b) {
    bool may_equal = a.low <= b.high && b.low <= a.high;
    bool may_differ = a.low != b.high || b.low != a.high;
    switch (kind) {
    case OP_EQ: return (Interval){!may_differ, may_equal};
    case OP_NE: return (Interval){!may_equal, may_differ};
    case OP_LT: return (Interval){a.high < b.low, a.low < b.high};
    default: return (Interval){a.high <= b.low, a.low <= b.high};
    }
}

static Interval of_operands(const Op *op, int first) {
    Interval all = interval_of(op->operands[first]);
    for (int i = first + 1; i < op->operand_count; i++)
        all = hull(all, interval_of(op->operands[i]));
    return all;
}

static Interval of_reduction(const Op *op, Interval a) {
    Wide entries = op->operands[0]->type->dims[op->reduce.axis];
    if (op->reduce.combine == OP_ADD)
        return multiply(a, (Interval){entries, entries});
    return op->reduce.combine == OP_MIN || op->reduce.combine == OP_MAX ? a : UNBOUNDED;
}

// Rounding adds 1 at most to what the shift gives.
static Interval of_srs(const Op *op, Interval a, Interval count, Interval limits) {
    Interval shifted = shift(OP_SHR, a, count, 8 * element_bytes(op->operands[0]->type->element));
    shifted.high += op->srs.rounding != &ROUNDINGS[0];
    return op->srs.saturates ? clip(shifted, limits) : shifted;
}

// Of either part.
static Interval of_complex_product(Interval a, Interval b) {
    Interval product = multiply(a, b);
    return add(product, hull(product, negate(product)));
}

// If `rest` is `whole - weight` for a constant, gives that constant. Else -1.
static Wide complement_of(const Op *weight, const Op *rest) {
    if (weight->kind == OP_VIEW && rest->kind == OP_VIEW &&
        view_equal(weight->access.view, rest->access.view))
        return complement_of(weight->operands[0], rest->operands[0]);
    bool is_rest = rest->kind == OP_SUB && rest->exact && rest->operands[1] == weight &&
                   op_is_uniform(rest->operands[0]) && weight->range.low >= 0 &&
                   rest->range.low >= 0;
    return is_rest ? rest->operands[0]->range.low : -1;
}

// A blend `a * t + b * (255 - t)` lies between 255 times the least and the greatest of `a` and `b`.
static Interval of_sum(const Op *left, const Op *right) {
    Interval sum = add(interval_of(left), interval_of(right));
    if (left->kind != OP_MUL || right->kind != OP_MUL || !left->exact || !right->exact)
        return sum;
    for (int i = 0; i < 4; i++) {
        const Op *a = left->operands[i & 1], *b = right->operands[i >> 1];
        Wide whole = greatest(complement_of(a, b), complement_of(b, a));
        Interval ends =
            hull(interval_of(left->operands[!(i & 1)]), interval_of(right->operands[!(i >> 1)]));
        if (whole >= 0)
            sum = clip(sum, multiply(ends, (Interval){whole, whole}));
    }
    return sum;
}

static bool find_bounds(const Op *op, int depth, double *low, double *high);

// Rounding keeps the order, so the bounds are among the rounded results of the operands' bounds. A
// double has enough bits that rounding to it first changes no result of floats.
static bool bound_arithmetic(const Op *op, int depth, double *low, double *high) {
    double a[2], b[2], least = INFINITY, most = -INFINITY;
    if (!find_bounds(op->operands[1], depth, &b[0], &b[1]) ||
        !find_bounds(op->operands[0], depth, &a[0], &a[1]))
        return false;
    for (int corner = 0; corner < 4; corner++) {
        double x = a[corner / 2], y = b[corner % 2];
        double exact = op->kind == OP_MUL ? x * y : op->kind == OP_ADD ? x + y : x - y;
        if (!(fabs(exact) < 0x1p100))
            return false;
        double result = op->type->element == ELEMENT_F32 ? (float)exact : exact;
        least = fmin(least, result);
        most = fmax(most, result);
    }
    *low = least;
    *high = most;
    return true;
}

// False if it may be a NaN. OP_MIN and OP_MAX give their second operand if the first is one.
static bool find_bounds(const Op *op, int depth, double *low, double *high) {
    *low = -INFINITY;
    *high = INFINITY;
    if (op_is_uniform(op)) {
        *low = *high = constant_at(op->constant, 0).f;
        return !isnan(*low);
    }
    enum { EXACT = 1 << 24 };
    bool is_plain = op->type->element == ELEMENT_F32 || op->type->element == ELEMENT_F64;
    if (is_plain && op->kind == OP_CONVERT &&
        contains((Interval){-EXACT, EXACT}, interval_of(op->operands[0]))) {
        *low = (double)op->operands[0]->range.low;
        *high = (double)op->operands[0]->range.high;
        return true;
    }
    if (is_plain && depth && (op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MUL))
        return bound_arithmetic(op, depth - 1, low, high);
    bool rounds = op->kind == OP_FLOOR || op->kind == OP_CEIL || op->kind == OP_ROUND;
    if (!depth || !(rounds || op->kind == OP_MIN || op->kind == OP_MAX))
        return false;
    bool is_number = find_bounds(op->operands[!rounds], depth - 1, low, high);
    if (rounds || !is_number) {
        *low = is_number ? floor(*low) : -INFINITY;
        *high = is_number ? ceil(*high) : INFINITY;
        return is_number;
    }
    double first_low, first_high;
    if (!find_bounds(op->operands[0], depth - 1, &first_low, &first_high)) {
        first_low = -INFINITY;
        first_high = INFINITY;
    }
    double (*pick)(double, double) = op->kind == OP_MIN ? fmin : fmax;
    *low = pick(*low, first_low);
    *high = pick(*high, first_high);
    return true;
}

bool range_of_float(const Op *value, double *low, double *high) {
    enum { DEPTH = 4 };
    return find_bounds(value, DEPTH, low, high);
}

static bool is_from_float(const Op *convert) {
    return element_is_float(convert->operands[0]->type->element);
}

// A float is truncated and clamped.
static Interval of_float(const Op *value, Interval limits) {
    double low, high;
    if (!range_of_float(value, &low, &high))
        return limits;
    return clip(
        (Interval){(Wide)fmin(fmax(low, -0x1p64), 0x1p64), (Wide)fmin(fmax(high, -0x1p64), 0x1p64)},
        limits);
}

// The value before it wraps to the Op's type.
static Interval unwrapped(const Op *op, Interval limits) {
    Interval in[3] = {UNBOUNDED, UNBOUNDED, UNBOUNDED};
    for (int i = 0; i < op->operand_count && i < 3; i++)
        in[i] = interval_of(op->operands[i]);
    Interval a = in[0], b = in[1];
    int bits = 8 * element_bytes(op->type->element);
    switch (op->kind) {
    case OP_CONSTANT: return of_constant(op->constant);
    case OP_ADD: return of_sum(op->operands[0], op->operands[1]);
    case OP_SUB: return add(a, negate(b));
    case OP_MUL: return multiply(a, b);
    case OP_DIV: return divide(a, b);
    case OP_REM: return remainder_of(a, b);
    case OP_MIN: return (Interval){least(a.low, b.low), least(a.high, b.high)};
    case OP_MAX: return (Interval){greatest(a.low, b.low), greatest(a.high, b.high)};
    case OP_ADD_SAT: return clip(add(a, b), limits);
    case OP_SUB_SAT: return clip(add(a, negate(b)), limits);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bitwise(op->kind, a, b);
    case OP_SHL:
    case OP_SHR: return shift(op->kind, a, b, bits);
    case OP_SRS: return of_srs(op, a, b, limits);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE: return of_comparison(op->kind, a, b);
    case OP_NEG: return negate(a);
    case OP_NOT: return add(negate(a), between(limits.low + limits.high, limits.low + limits.high));
    case OP_ABS: return (Interval){greatest(0, greatest(a.low, -a.high)), magnitude(a)};
    case OP_POPCOUNT: return (Interval){0, a.low < 0 ? bits : bit_length(a.high)};
    case OP_CLZ:
        return a.low < 0 ? (Interval){0, bits}
                         : (Interval){bits - bit_length(a.high), bits - bit_length(a.low)};
    case OP_SELECT: return of_operands(op, 1);
    case OP_MAC: return add(a, multiply(b, in[2]));
    case OP_MSC: return add(a, negate(multiply(b, in[2])));
    case OP_COMPLEX_MUL: return of_complex_product(a, b);
    case OP_COMPLEX_MAC: return add(a, of_complex_product(b, in[2]));
    case OP_COMPLEX_MSC: return add(a, negate(of_complex_product(b, in[2])));
    case OP_CONVERT:
        return is_from_float(op) && op->type->element != ELEMENT_BOOL
                   ? of_float(op->operands[0], limits)
                   : a;
    case OP_BITCAST:
    case OP_VIEW:
    case OP_RESHAPE:
    case OP_UNFOLD:
    case OP_GATHER: return a;
    case OP_CONCAT: return of_operands(op, 0);
    case OP_REDUCE: return of_reduction(op, a);
    case OP_PHASE: return (Interval){0, op->access.variable->every - 1};
    case OP_FOR: return of_counter(a, b, op->step);
    default: return UNBOUNDED;
    }
}

void range_infer(Op *op) {
    if (!op->type || element_is_float(op->type->element))
        return;
    Interval limits = interval_of_element(op->type->element), value = unwrapped(op, limits);
    bool fits = contains(limits, value);
    if (!fits)
        value = limits;
    op->range = value.high > INT64_MAX ? (Range){INT64_MIN, INT64_MAX}
                                       : (Range){(int64_t)value.low, (int64_t)value.high};
    op->exact = fits && (op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MUL ||
                         op->kind == OP_NEG || op->kind == OP_SHL ||
                         (op->kind == OP_CONVERT && !is_from_float(op)));
}

// The greatest value of `sum`. Counters give way to their loops' bounds, the innermost first, which
// shows that `i - j` is positive inside `for j in 0..i`.
static Wide upper_bound(Affine sum) {
    for (;;) {
        Interval bound = {sum.offset, sum.offset};
        AffineTerm counter = {0};
        for (int i = 0; i < sum.count; i++) {
            AffineTerm term = sum.terms[i];
            bound = add(bound, multiply(interval_of(term.value), between(term.scale, term.scale)));
            if (term.value->kind == OP_FOR &&
                term.value->operands[term.scale > 0]->kind != OP_CONSTANT &&
                (!counter.value || term.value->id > counter.value->id))
                counter = term;
        }
        if (!counter.value)
            return bound.high;
        Affine limit = affine_of(counter.value->operands[counter.scale > 0]);
        Affine itself = affine_of(counter.value);
        itself.offset = counter.scale > 0;
        if (!affine_add(&sum, &itself, -counter.scale) || !affine_add(&sum, &limit, counter.scale))
            return bound.high;
    }
}

bool range_proves_index(const Op *value, int64_t last) {
    Interval known = interval_of(value);
    if (contains((Interval){0, last}, known))
        return true;
    if (value->type->rank)
        return false;
    Affine sum = affine_of(value), negated = {0};
    return (known.high <= last || upper_bound(sum) <= last) &&
           (known.low >= 0 || (affine_add(&negated, &sum, -1) && upper_bound(negated) <= 0));
}

// The bits of a float's significand.
static int float_digits(Element element) {
    static const int digits[ELEMENT_COUNT] = {
        [ELEMENT_F16] = 11, [ELEMENT_BF16] = 8, [ELEMENT_F32] = 24, [ELEMENT_F64] = 53};
    return digits[element];
}

bool element_holds(Element to, Element from) {
    if (element_is_float(from))
        return to == from || (element_is_float(to) && element_bytes(to) > element_bytes(from));
    if (element_is_float(to))
        return magnitude(interval_of_element(from)) <= (Wide)1 << float_digits(to);
    return contains(interval_of_element(to), interval_of_element(from));
}
