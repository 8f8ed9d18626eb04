#include "backend/llvm/isel/product_sum.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/isel/dot.h"
#include "backend/llvm/vector/demand.h"
#include "backend/llvm/vector/shuffle.h"
#include "backend/llvm/vector/value.h"
#include "support/integer.h"

#include <stdlib.h>

// What it takes to put a factor beside another in each 32-bit lane.
typedef enum {
    FACTOR_WIDE,   // more than it saves
    FACTOR_FIXED,  // nothing: it is the same in every tile
    FACTOR_SPACED, // a mask or a shift: it is loaded 32 bits apart anyway
    FACTOR_PACKED, // an interleave, which on x86 leaves the lanes out of order
} FactorKind;

typedef struct {
    const Op *a, *b; // `b` is NULL for a term that is not a product
    bool negative;
} Summand;

typedef VEC(Summand) Summands;

typedef struct {
    TileBody *body;
    const Code *code;
    const Dot *dot;
    LaneMap tile;
    Summands others;
    Summands products[2][2]; // by whether they are packed, and then negative
} ProductSum;

static FactorKind factor_kind(const ProductSum *sum, const Op *op) {
    Emitter *emitter = sum->body->emitter;
    if (op->range.low < INT16_MIN || op->range.high > INT16_MAX)
        return FACTOR_WIDE;
    TileOrigin origin = demand_origin(emitter, (Demand){op, sum->tile});
    if (origin.kind == ORIGIN_SCALAR || origin.op->kind == OP_CONSTANT ||
        origin.op->type->count <= 2)
        return FACTOR_FIXED;
    if (origin.kind != ORIGIN_COMPUTED || origin.op->kind != OP_CONVERT)
        return FACTOR_WIDE;
    const Op *narrow = origin.op->operands[0];
    int bytes = element_bytes(narrow->type->element);
    if (bytes > 2 || !element_is_integer(narrow->type->element))
        return FACTOR_WIDE;
    TileOrigin source = demand_origin(emitter, (Demand){narrow, origin.tile});
    if (source.kind != ORIGIN_MEMORY)
        return FACTOR_PACKED;
    if (source.tile.lane_count == 1 || source.tile.lanes[1] == source.tile.lanes[0])
        return FACTOR_FIXED;
    return llabs(source.tile.lanes[1] - source.tile.lanes[0]) * bytes >= 4 ? FACTOR_SPACED
                                                                           : FACTOR_PACKED;
}

static void add_product(ProductSum *sum, const Op *a, const Op *b, bool negative) {
    FactorKind first = factor_kind(sum, a);
    FactorKind second = factor_kind(sum, b);
    // The factor that changes goes first, so that fixed ones pair with each other.
    Summand product = first < second ? (Summand){b, a, negative} : (Summand){a, b, negative};
    bool packed = first == FACTOR_PACKED || second == FACTOR_PACKED;
    bool pairs = first != FACTOR_WIDE && second != FACTOR_WIDE &&
                 (!packed || sum->tile.lane_count % (sum->dot->vector_bytes / 2) == 0);
    vec_push(sum->code->arena, pairs ? &sum->products[packed][negative] : &sum->others, product);
}

static void add_terms(ProductSum *sum, const Op *op, bool negative, bool is_root) {
    Emitter *emitter = sum->body->emitter;
    bool opens =
        is_root || (!emitter_is_ready(emitter, op) && emitter_value(emitter, op)->uses == 1);
    if (opens && (op->kind == OP_ADD || op->kind == OP_SUB)) {
        add_terms(sum, op->operands[0], negative, false);
        add_terms(sum, op->operands[1], negative ^ (op->kind == OP_SUB), false);
    } else if (opens && (op->kind == OP_MAC || op->kind == OP_MSC)) {
        add_terms(sum, op->operands[0], negative, false);
        add_product(sum, op->operands[1], op->operands[2], negative ^ (op->kind == OP_MSC));
    } else if (opens && op->kind == OP_MUL) {
        add_product(sum, op->operands[0], op->operands[1], negative);
    } else {
        vec_push(sum->code->arena, &sum->others, (Summand){op, NULL, negative});
    }
}

static LLVMValueRef value_of(const ProductSum *sum, const Op *op) {
    return body_value(sum->body, (Demand){op, sum->tile});
}

// Where lane `i` ends up when each register of 16-bit lanes is interleaved with another, within
// each 128 bits: first the low four of every eight, then the high four.
static int packed_position(const ProductSum *sum, int i) {
    int lanes = sum->dot->vector_bytes / 2;
    int within = i % lanes;
    return i - within + within / 4 % 2 * (lanes / 2) + within / 8 * 4 + within % 4;
}

static bool is_uniform(const ProductSum *sum, const Op *op) {
    TileOrigin origin = demand_origin(sum->body->emitter, (Demand){op, sum->tile});
    return origin.kind == ORIGIN_SCALAR || origin.tile.lane_count == 1;
}

// Two lanes of 16 bits for each lane of the tile.
static LLVMValueRef pair(const ProductSum *sum, const Op *low, const Op *high, bool packed) {
    const Code *code = sum->code;
    int count = sum->tile.lane_count;
    LLVMValueRef halves[] = {value_of(sum, low), value_of(sum, high)};
    bool same_everywhere = is_uniform(sum, low) && is_uniform(sum, high);
    if (!packed || same_everywhere) {
        // Two scalars that are neighbours in memory then become one load.
        for (int side = 0; same_everywhere && side < 2; side++)
            halves[side] = shuffle_slice(code, halves[side], 0, 1);
        LLVMTypeRef type = LLVMTypeOf(halves[0]);
        LLVMValueRef both = LLVMBuildOr(
            code->builder,
            LLVMBuildAnd(code->builder, halves[0], code_integer(code, type, 0xffff), ""),
            LLVMBuildShl(code->builder, halves[1], code_integer(code, type, 16), ""), "");
        both = same_everywhere ? code_splat(code, both, count) : both;
        return LLVMBuildBitCast(code->builder, both, code_vector_type(code->module->i16, 2 * count),
                                "");
    }
    int *picks = arena_array(code->arena, int, 2 * count);
    for (int side = 0; side < 2; side++) {
        halves[side] = arithmetic_convert(code, ELEMENT_I16, ELEMENT_I32, halves[side]);
        for (int i = 0; i < count; i++)
            picks[2 * packed_position(sum, i) + side] = side * count + i;
    }
    return shuffle_pick(code, shuffle_join(code, halves, 2), picks, 2 * count);
}

// Adds the products of each pair of 16-bit lanes to a lane of `total`.
static LLVMValueRef add_dots(const ProductSum *sum, LLVMValueRef total, LLVMValueRef a,
                             LLVMValueRef b) {
    const Code *code = sum->code;
    int lanes = sum->dot->vector_bytes / 4;
    int count = sum->tile.lane_count / lanes;
    LLVMValueRef *sums = arena_array(code->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        sums[i] = dot_apply(code, sum->dot, shuffle_slice(code, total, i * lanes, lanes),
                            shuffle_slice(code, a, 2 * i * lanes, 2 * lanes),
                            shuffle_slice(code, b, 2 * i * lanes, 2 * lanes));
    return shuffle_join(code, sums, count);
}

// Adds an even number of products to `total`.
static LLVMValueRef add_pairs(const ProductSum *sum, LLVMValueRef total, const Summands *products,
                              bool packed) {
    for (int i = 0; i < products->count; i += 2) {
        const Summand *two = &products->items[i];
        LLVMValueRef a = pair(sum, two[0].a, two[1].a, packed);
        total = add_dots(sum, total, a, pair(sum, two[0].b, two[1].b, packed));
    }
    return total;
}

static LLVMValueRef add_signed(const ProductSum *sum, LLVMValueRef total, LLVMValueRef term,
                               bool negative) {
    return (negative ? LLVMBuildSub : LLVMBuildAdd)(sum->code->builder, total, term, "");
}

// Two factors of 16 bits make a pair by themselves, once the upper half of one is zero.
static bool is_half_pair(const Summand *term) {
    if (!term->b || term->negative)
        return false;
    Range a = term->a->range, b = term->b->range;
    return min64(a.low, b.low) >= INT16_MIN && max64(a.high, b.high) <= INT16_MAX;
}

static LLVMValueRef add_half_pair(const ProductSum *sum, LLVMValueRef total, const Summand *term) {
    const Code *code = sum->code;
    LLVMValueRef a = value_of(sum, term->a), b = value_of(sum, term->b);
    if (max64(term->a->range.low, term->b->range.low) < 0)
        b = LLVMBuildAnd(code->builder, b, code_integer(code, LLVMTypeOf(b), 0xffff), "");
    LLVMTypeRef type = code_vector_type(code->module->i16, 2 * sum->tile.lane_count);
    return add_dots(sum, total, LLVMBuildBitCast(code->builder, a, type, ""),
                    LLVMBuildBitCast(code->builder, b, type, ""));
}

static Lanes add_all(const ProductSum *sum) {
    const Code *code = sum->code;
    int count = sum->tile.lane_count;
    LLVMValueRef zeros = LLVMConstNull(code_vector_type(code->module->i32, count));
    LLVMValueRef total = zeros;
    vec_each (term, &sum->others) {
        if (is_half_pair(term)) {
            total = add_half_pair(sum, total, term);
            continue;
        }
        LLVMValueRef value = value_of(sum, term->a);
        if (term->b)
            value = LLVMBuildMul(code->builder, value, value_of(sum, term->b), "");
        total = add_signed(sum, total, value, term->negative);
    }
    total = add_pairs(sum, total, &sum->products[false][false], false);
    total = add_signed(sum, total, add_pairs(sum, zeros, &sum->products[false][true], false), true);
    if (!sum->products[true][false].count && !sum->products[true][true].count)
        return (Lanes){.value = total};
    // The other terms join the order that interleaving leaves, which narrowing will undo.
    int *places = arena_array(code->arena, int, count),
        *picks = arena_array(code->arena, int, count);
    for (int i = 0; i < count; i++) {
        places[i] = packed_position(sum, i);
        picks[places[i]] = i;
    }
    total =
        add_pairs(sum, shuffle_pick(code, total, picks, count), &sum->products[true][false], true);
    total = add_signed(sum, total, add_pairs(sum, zeros, &sum->products[true][true], true), true);
    return (Lanes){total, places};
}

Lanes product_sum(TileBody *body, Demand demand) {
    const Code *code = &body->emitter->code;
    ProductSum sum = {
        .body = body,
        .code = code,
        .dot = dot_find(code->module->cpu, demand.op->type->element, ELEMENT_I16, ELEMENT_I16),
        .tile = demand.tile};
    if (!sum.dot || demand.tile.lane_count % (sum.dot->vector_bytes / 4))
        return (Lanes){0};
    add_terms(&sum, demand.op, false, true);
    int paired = 0;
    for (int i = 0; i < 4; i++) {
        Summands *products = &sum.products[i / 2][i % 2];
        // One more pair is cheaper than a term that has to join the order of the packed ones.
        if (i >= 2 && products->count % 2 && products->count > 1) {
            Summand odd = vec_last(products);
            odd.b = build_zeros(body->emitter->builder.ir, odd.b->type);
            vec_push(code->arena, products, odd);
        }
        if (products->count % 2)
            vec_push(code->arena, &sum.others, vec_last(products));
        products->count -= products->count % 2;
        paired += products->count;
    }
    vec_each (term, &sum.others)
        paired += is_half_pair(term);
    return paired > 1 ? add_all(&sum) : (Lanes){0};
}
