// The loop's body is run once on symbols: each bit of each value is a set of the state's bits.
#include "ir/opt/recurrence/feedback_bits.h"

#include "ir/view.h"

enum { MOST_OPS = 512, DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS };

// The exclusive or of the state's bits in `terms`, and of `flips`.
typedef struct {
    uint64_t terms;
    bool flips, is_unknown;
} Bit;

typedef struct {
    Bit bits[64];
} Bits;

static const Bit UNKNOWN = {.is_unknown = true};

static int width_of(const Op *op) {
    return op->type->element == ELEMENT_BOOL ? 1 : 8 * element_bytes(op->type->element);
}

static bool is_constant(Bit bit, bool value) {
    return !bit.is_unknown && !bit.terms && bit.flips == value;
}

static Bit either(Bit a, Bit b) {
    return (Bit){a.terms ^ b.terms, a.flips != b.flips, a.is_unknown || b.is_unknown};
}

static Bit negated(Bit bit) {
    return either(bit, (Bit){.flips = true});
}

static Bit both(Bit a, Bit b) {
    if (is_constant(a, false) || is_constant(b, true))
        return a;
    return is_constant(b, false) || is_constant(a, true) ? b : UNKNOWN;
}

// Past its width, a value has zeros or its sign.
static Bit bit_at(const Op *op, const Bits *value, int64_t at) {
    int width = width_of(op);
    if (at >= width && element_class(op->type->element) == CLASS_SIGNED)
        at = width - 1;
    return at < 0 || at >= width ? (Bit){0} : value->bits[at];
}

// Bit `at` of a sum, given what the bits below it carry. `*carry` is moved on.
static Bit sum_bit(Bit a, Bit b, Bit *carry) {
    Bit sum = either(either(a, b), *carry);
    *carry = either(both(a, b), both(either(a, b), *carry));
    return sum;
}

// The bit that tells two values apart, if the others are alike.
static Bit difference(const Op *op, const Bits *a, const Bits *b) {
    Bit differs = {0};
    for (int at = 0; at < width_of(op); at++)
        differs = negated(both(negated(differs), negated(either(a->bits[at], b->bits[at]))));
    return differs;
}

static Bit parity(const Op *op, const Bits *value) {
    Bit odd = {0};
    for (int at = 0; at < width_of(op); at++)
        odd = either(odd, value->bits[at]);
    return odd;
}

static bool is_one_bit(const Op *op) {
    return op->range.low >= 0 && op->range.high <= 1;
}

static Bit compute_bit(const Op *op, const Bits *const *in, int at, Bit *carry) {
    const Op *first = op->operands[0], *second = op->operands[op->operand_count > 1];
    Bit a = bit_at(first, in[0], at), b = bit_at(second, in[op->operand_count > 1], at);
    bool shifts = second->kind == OP_CONSTANT && second->range.low >= 0 && second->range.high < 64;
    switch (op->kind) {
    case OP_XOR: return either(a, b);
    case OP_AND: return both(a, b);
    case OP_OR: return negated(both(negated(a), negated(b)));
    case OP_NOT: return negated(a);
    case OP_ADD: return sum_bit(a, b, carry);
    case OP_SHL: return shifts ? bit_at(first, in[0], at - second->range.low) : UNKNOWN;
    case OP_SHR: return shifts ? bit_at(first, in[0], at + second->range.low) : UNKNOWN;
    case OP_CONVERT:
        return op->type->element == ELEMENT_BOOL ? difference(first, in[0], &(Bits){0}) : a;
    case OP_NE: return difference(first, in[0], in[1]);
    case OP_EQ: return negated(difference(first, in[0], in[1]));
    case OP_NEG: return is_one_bit(first) ? in[0]->bits[0] : UNKNOWN;
    case OP_MUL:
        return is_one_bit(first)    ? both(in[0]->bits[0], b)
               : is_one_bit(second) ? both(in[1]->bits[0], a)
                                    : UNKNOWN;
    case OP_POPCOUNT: return at ? UNKNOWN : parity(first, in[0]);
    case OP_SELECT:
        return either(in[2]->bits[at], both(in[0]->bits[0], either(b, in[2]->bits[at])));
    default: return UNKNOWN;
    }
}

// NULL for a value that isn't made of the state and constants alone.
static const Bits *bits_of(Arena *arena, const Map *known, const Op *op) {
    if (op->kind != OP_CONSTANT || op->type->rank || element_is_float(op->type->element))
        return pointer_map_get(known, op);
    Bits *value = arena_new(arena, Bits);
    for (int at = 0; at < width_of(op); at++)
        value->bits[at].flips = constant_at(op->constant, 0).u >> at & 1;
    return value;
}

const BitMatrix *find_bit_matrix(Arena *arena, const LoopAnalysis *loop, const Op *load,
                                 const Op *update) {
    const Block *body = &loop->loop->blocks[0];
    if (!element_is_integer(load->type->element) || body->count > MOST_OPS)
        return NULL;
    Map known = {0};
    Bits *state = *pointer_map_slot(arena, &known, load) = arena_new(arena, Bits);
    for (int at = 0; at < width_of(load); at++)
        state->bits[at].terms = UINT64_C(1) << at;
    vec_each (item, body) {
        const Op *op = *item;
        const Bits *in[3] = {state, state, state};
        bool follows =
            op_is_elementwise(op->kind) && !op->type->rank && !element_is_float(op->type->element);
        for (int i = 0; follows && i < op->operand_count; i++)
            follows = (in[i] = bits_of(arena, &known, op->operands[i]));
        if (!follows)
            continue;
        Bits *value = *pointer_map_slot(arena, &known, op) = arena_new(arena, Bits);
        Bit carry = {0};
        for (int at = 0; at < width_of(op); at++)
            value->bits[at] = compute_bit(op, in, at, &carry);
    }
    const Bits *next = pointer_map_get(&known, update);
    BitMatrix *matrix = next ? arena_new(arena, BitMatrix) : NULL;
    for (int at = 0; next && at < width_of(load); at++) {
        if (next->bits[at].is_unknown)
            return NULL;
        matrix->constant |= (uint64_t)next->bits[at].flips << at;
        for (int from = 0; from < width_of(load); from++)
            matrix->columns[from] |= (next->bits[at].terms >> from & 1) << at;
    }
    return matrix;
}

// The constant belongs to the first digit.
static Op *build_table(Builder *builder, const BitMatrix *matrix, Element element, int low,
                       int64_t trips) {
    Ir *ir = builder->ir;
    uint64_t *states = arena_array(ir->arena, uint64_t, DIGITS *trips);
    for (uint64_t digit = 0; digit < DIGITS; digit++) {
        uint64_t state = digit << low;
        for (int64_t trip = 0; trip < trips; trip++) {
            uint64_t next = low ? 0 : matrix->constant;
            for (; state; state &= state - 1)
                next ^= matrix->columns[__builtin_ctzll(state)];
            states[digit * trips + trip] = state = next;
        }
    }
    const Type *type = type_array(ir, ELEMENT_U64, 2, (int64_t[]){DIGITS, trips});
    return build_convert(builder, element, build_constant(ir, constant_array(ir, type, states)));
}

Op *build_later_states(Builder *builder, const BitMatrix *matrix, Op *first, int64_t trips,
                       Op **last) {
    Ir *ir = builder->ir;
    Element element = first->type->element;
    Op *all = *last = build_integer(ir, element, 0);
    for (int low = 0; low < width_of(first); low += DIGIT_BITS) {
        Op *table = build_table(builder, matrix, element, low, trips);
        Op *digit = build_binary(builder, OP_SHR, first, build_i32(ir, low));
        digit = build_binary(builder, OP_AND, digit, build_integer(ir, element, DIGITS - 1));
        View row = view_entry(ir, table->type, build_convert(builder, ELEMENT_I64, digit));
        all = build_binary(builder, OP_XOR, all, build_view(builder, table, &row));
        row.axes[1] = (ViewAxis){.offset = trips - 1, .axis = -1};
        row.type = first->type;
        *last = build_binary(builder, OP_XOR, *last, build_view(builder, table, &row));
    }
    return all;
}
