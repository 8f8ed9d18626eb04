#include "ir/opt/recurrence/totals.h"

#include "ir/copy.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/rewrite.h"
#include "support/integer.h"

#include <math.h>

enum {
    MOST_ACCESSES = 16,
    MOST_TERMS = 8,
    WIDEST_TERM = 64,     // a loop that adds up longer arrays is blocked for the registers instead
    TERMS_FOR_ENTRY = 16, // in a part, so that clearing and merging its totals costs little
    LEAST_PARTS = 4,
    MOST_PARTS = 64,
    ALIGNED_TRIPS = 64,
};

// How `op` combines `total` with its other operands, or else OP_CONSTANT.
static OpKind combination(const Op *op, const Op *total) {
    switch (op->kind) {
    case OP_ADD:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR: return op->kind;
    case OP_SUB:
    case OP_MAC:
    case OP_MSC: return op->operands[0] == total ? OP_ADD : OP_CONSTANT;
    default: return OP_CONSTANT;
    }
}

static bool updates(const LoopAnalysis *loop, const Op *load, const Op *store, OpKind *combine) {
    if (load->kind != OP_LOAD || store->kind != OP_STORE ||
        loop_parent(loop, load) != loop_parent(loop, store) ||
        !view_equal(load->access.view, store->access.view))
        return false;
    const Op *value = load;
    for (int terms = 0; terms <= MOST_TERMS; terms++) {
        ValueUses uses =
            uses_in_block(&loop_parent(loop, load)->blocks[loop_side(loop, load)], value);
        const Op *user = uses.user;
        if (uses.count != 1)
            return false;
        if (user == store)
            return terms && store->operands[0] == value;
        OpKind kind = combination(user, value);
        if (kind == OP_CONSTANT || (*combine != OP_CONSTANT && kind != *combine))
            return false;
        *combine = kind;
        value = user;
    }
    return false;
}

bool is_total(const LoopAnalysis *loop, const VariableAccesses *used, OpKind *combine) {
    *combine = OP_CONSTANT;
    int count = used->accesses.count;
    bool is = element_is_integer(used->variable->type->element) && count % 2 == 0 &&
              count <= MOST_ACCESSES;
    for (int i = 0; is && i < count; i += 2)
        is = updates(loop, used->accesses.items[i], used->accesses.items[i + 1], combine);
    return is;
}

Op *build_identity(Ir *ir, OpKind combine, Element element) {
    return build_integer(ir, element,
                         combine == OP_MIN   ? (int64_t)greatest_of(element)
                         : combine == OP_MAX ? least_of(element)
                                             : -(combine == OP_AND));
}

typedef struct {
    Variable *variable, *own, *parts;
    OpKind combine;
} Total;

typedef VEC(Total) Totals;

// False if the loop carries anything else.
static bool find_totals(Arena *arena, const LoopAnalysis *loop, Totals *totals) {
    vec_each (item, &loop->variables) {
        const VariableAccesses *used = *item;
        Total total = {.variable = used->accesses.items[0]->access.variable};
        if (!used->is_stored || (total.variable->role == ROLE_LOCAL &&
                                 trips_write_first(arena, loop->loop, total.variable)))
            continue;
        if (used->accesses.count > MOST_ACCESSES)
            return false;
        if (!loop_carried_dependence(loop, used))
            continue;
        if (total.variable->scheduled || total.variable->type->rank >= MAX_AXES ||
            used->accesses.items[0]->access.view->type->count > WIDEST_TERM ||
            !is_total(loop, used, &total.combine))
            return false;
        vec_push(arena, totals, total);
    }
    return totals->count;
}

static void build_range(Arena *arena, Builder builder, const Op *loop, Op *first, int64_t trips,
                        const Totals *totals) {
    Ir *ir = builder.ir;
    Copies copies = {.arena = arena};
    vec_each (total, totals)
        copies_set(&copies, total->variable, total->own);
    Op *copy = enter_for(&builder, build_i32(ir, 0), build_i32(ir, trips * loop->step), loop->step);
    copies_set(&copies, loop, build_binary(&builder, OP_ADD, first, copy));
    copy_block(&builder, &copies, &loop->blocks[0]);
}

static void build_parts(Arena *arena, Builder builder, const Op *loop, Totals *totals,
                        int64_t count, int64_t trips) {
    Ir *ir = builder.ir;
    Builder inside = builder;
    Op *part = enter_count(&inside, count);
    vec_each (total, totals) {
        const Type *type = total->variable->type;
        total->own = build_variable(&inside, total->variable->name, ROLE_LOCAL, type);
        total->parts = build_variable(&inside, total->variable->name, ROLE_LOCAL,
                                      type_of_stack(ir, count, type));
        build_store(&inside, total->own, NULL, build_identity(ir, total->combine, type->element));
    }
    Op *passed = build_binary(&inside, OP_MUL, part, build_i32(ir, trips * loop->step));
    build_range(arena, inside, loop, build_binary(&inside, OP_ADD, loop->operands[0], passed),
                trips, totals);
    vec_each (total, totals) {
        build_store_entry(&inside, total->parts, part, build_load(&inside, total->own, NULL));
        Op *all =
            build_reduce(&builder, total->combine, build_load(&builder, total->parts, NULL), 0);
        build_store(&builder, total->variable, NULL,
                    build_binary(&builder, total->combine,
                                 build_load(&builder, total->variable, NULL), all));
    }
}

static bool divide_loop(Rewriting *rewriting, Op *loop) {
    Arena *arena = rewriting->arena;
    Builder builder = rewriting->builder;
    int64_t trips = constant_trips(loop);
    if (trips < LEAST_PARTS || trips * loop->step > INT32_MAX)
        return false;
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    double elements = 0, least = (double)*(const int64_t *)rewriting->context;
    vec_each (used, &analysis->variables)
        elements += loop_elements_accessed(analysis, *used) * (double)trips;
    Totals totals = {0};
    if (analysis->jumps || analysis->calls_c || elements < LEAST_PARTS * least ||
        !find_totals(arena, analysis, &totals))
        return false;
    vec_each (total, &totals)
        least = fmax(least, TERMS_FOR_ENTRY * (double)total->variable->type->count);
    int64_t count = (int64_t)fmin(elements / least, (double)min64(trips, MOST_PARTS));
    if (count < LEAST_PARTS)
        return false;
    int64_t each = trips / count;
    each -= each > ALIGNED_TRIPS ? each % ALIGNED_TRIPS : 0;
    count = trips / each;
    build_parts(arena, builder, loop, &totals, count, each);
    if (trips % each) {
        int64_t first = loop->operands[0]->range.low + count * each * loop->step;
        build_range(arena, builder, loop, build_i32(builder.ir, first), trips % each, &(Totals){0});
    }
    return true;
}

bool divide_totals(Ir *ir, Function *function, int64_t task_elements) {
    return rewrite_ops(ir, function, divide_loop, &task_elements);
}
