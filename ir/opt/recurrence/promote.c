#include "ir/opt/recurrence/promote.h"

#include "ir/opt/alias.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/opt/returns.h"
#include "ir/opt/rewrite.h"
#include "ir/walk.h"
#include "support/integer.h"

enum { MOST_ACCESSES = 256, MOST_ELEMENTS = 32, MOST_PART_ELEMENTS = 16, MOST_REGISTERS = 8 };

static bool is_moved(const Op *value) {
    return value->kind == OP_CONSTANT || value->kind == OP_LOAD || value->kind == OP_VIEW ||
           value->kind == OP_CONCAT;
}

// Whether anything computes with the whole of `array`.
static bool is_computed_with(const Op *loop, const Op *array) {
    each_op (op, loop->blocks)
        for (int i = 0; i < op->operand_count; i++)
            if (op->operands[i] == array && op->kind != OP_STORE &&
                (op->kind != OP_VIEW || op->type->rank || op->operand_count > 1))
                return true;
    return false;
}

// Whether the loop updates small parts of it, no two of which overlap.
static bool has_separate_parts(const VariableAccesses *used) {
    vec_each (a, &used->accesses) {
        const View *view = (*a)->access.view;
        if (view->type->count > MOST_PART_ELEMENTS || view_repeats(view) ||
            (view->type->count == used->variable->type->count && view->type->rank))
            return false;
        for (const Op **b = used->accesses.items; b < a; b++)
            if (!view_equal(view, (*b)->access.view) && !views_disjoint(view, (*b)->access.view))
                return false;
    }
    return used->accesses.items[0]->kind == OP_LOAD;
}

// Whether it is small, is stored element by element, and is otherwise only copied.
static bool is_only_copied(const LoopAnalysis *analysis, const VariableAccesses *used) {
    const Type *type = used->variable->type;
    bool has_arrays = false, stores_elements = false;
    vec_each (item, &used->accesses) {
        const Op *op = *item, *value = op->kind == OP_STORE ? op->operands[0] : NULL;
        stores_elements |= value && (!value->type->rank || (value->kind == OP_CONCAT &&
                                                            value->operand_count == type->count));
        if (!op->access.view->type->rank)
            continue;
        has_arrays = true;
        if (type->count > MOST_ELEMENTS || op->access.view->type->rank > 1 ||
            (value ? !is_moved(value) : is_computed_with(analysis->loop, op)))
            return false;
    }
    return has_arrays && stores_elements;
}

// Whether it is a few registers long, and the loop loads slices of it at other places than it
// stores them. In memory, each such load would wait until the store has reached the cache.
static bool is_shifted(const VariableAccesses *used, int64_t lanes) {
    const Variable *variable = used->variable;
    int64_t places[2] = {-1, -1}; // of a load, and of a store
    if (variable->type->rank != 1 || variable->type->count > MOST_REGISTERS * lanes ||
        (variable->role == ROLE_LOCAL && variable->type->count <= lanes))
        return false;
    vec_each (op, &used->accesses) {
        const View *view = (*op)->access.view;
        if (view->type->rank > 1 || (view->type->rank && view->axes[0].step != 1))
            return false;
        if (2 * view->type->count > variable->type->count)
            places[(*op)->kind == OP_STORE] = view->axes[0].offset;
    }
    return places[0] >= 0 && places[1] >= 0 && (places[0] - places[1]) % lanes;
}

static bool has_fixed_places(const VariableAccesses *used) {
    vec_each (op, &used->accesses)
        if ((*op)->kind == OP_SCATTER || view_has_start((*op)->access.view))
            return false;
    return used->is_stored && used->variable->type->rank && !used->variable->packed &&
           used->accesses.count <= MOST_ACCESSES;
}

typedef struct {
    Variable *array, *own;
    const View *view;
} Promotion;

typedef VEC(Promotion) Promotions;

// What gets a variable of its own.
typedef enum { BY_ELEMENT, BY_REGISTER, BY_ACCESS } Division;

typedef struct {
    Arena *arena;
    Builder before; // the loop
    Map arrays;     // for each Variable to promote, its Division
    int register_bytes;
    Promotions all;
} Promoter;

static Variable *own_variable(Promoter *p, Variable *array, const View *view) {
    vec_each (known, &p->all)
        if (known->array == array && view_equal(known->view, view))
            return known->own;
    Promotion added = {array, .view = arena_copy(p->arena, view, sizeof *view)};
    added.own = build_variable(&p->before, array->name, ROLE_LOCAL, view->type);
    build_store(&p->before, added.own, NULL, build_load(&p->before, array, view));
    vec_push(p->arena, &p->all, added);
    return added.own;
}

static void access_registers(Promoter *p, Builder *builder, Op *op) {
    Ir *ir = builder->ir;
    Variable *array = op->access.variable;
    int64_t lanes = p->register_bytes / element_bytes(array->type->element);
    int64_t begin = op->access.view->axes[0].offset, count = op->access.view->type->count;
    Op *parts[MOST_REGISTERS];
    Op *stored = op->kind == OP_STORE ? build_reshape(builder, op->operands[0], 1, &count) : NULL;
    int found = 0;
    for (int64_t first = begin / lanes * lanes; first < begin + count; first += lanes) {
        View all =
            view_slice(ir, array->type, 0, first, min64(lanes, array->type->count - first), 1);
        Variable *own = own_variable(p, array, &all);
        if (!stored) {
            parts[found++] = build_load(builder, own, NULL);
            continue;
        }
        int64_t from = max64(begin, first), length = min64(begin + count, first + lanes) - from;
        View place = view_slice(ir, own->type, 0, from - first, length, 1);
        View part = view_slice(ir, stored->type, 0, from - begin, length, 1);
        build_store(builder, own, &place, build_view(builder, stored, &part));
    }
    if (stored)
        return;
    Op *joined = build_concat(builder, parts, found, 0);
    View part = view_slice(ir, joined->type, 0, begin % lanes, count, 1);
    rewrite_as(builder->ir, op, build_view(builder, joined, &part));
}

static bool promote_access(Rewriting *rewriting, Op *op) {
    Promoter *p = rewriting->context;
    Builder *builder = &rewriting->builder;
    rewrite_inside(rewriting, op);
    Variable *array = op_variable(op);
    const Division *division = array ? pointer_map_get(&p->arrays, array) : NULL;
    if (!division)
        return false;
    const Type *type = op->access.view->type;
    if (*division == BY_REGISTER) {
        access_registers(p, builder, op);
        return op->kind == OP_STORE;
    }
    if (*division == BY_ACCESS) {
        View whole = view_whole(type);
        op->access.variable = own_variable(p, array, op->access.view);
        op->access.view = arena_copy(builder->ir->arena, &whole, sizeof whole);
        return false;
    }
    Op **elements = arena_array(rewriting->arena, Op *, type->count);
    for (int64_t i = 0; i < type->count; i++) {
        View element = type->rank ? view_index(builder->ir, type, 0, i) : view_whole(type);
        View place = build_composed_view(builder, op->access.view, &element);
        place = build_normal_view(builder, &place, array->type);
        Variable *own = own_variable(p, array, &place);
        if (op->kind == OP_STORE)
            build_store(builder, own, NULL, build_view(builder, op->operands[0], &element));
        else
            elements[i] = build_load(builder, own, NULL);
    }
    if (op->kind == OP_STORE)
        return true;
    rewrite_as(builder->ir, op,
               type->rank ? build_stack(builder, elements, (int)type->count, 0) : elements[0]);
    return false;
}

// Adds the loop to the block, between the loads and the stores of what it promotes, if anything.
static bool promote_around(Arena *arena, Builder builder, Op *loop, int register_bytes) {
    const LoopAnalysis *analysis = analyse_loop(arena, loop);
    Promoter p = {.arena = arena, .before = builder, .register_bytes = register_bytes};
    vec_each (used, &analysis->variables) {
        if (analysis->calls_c || !has_fixed_places(*used) || count_returns(&loop->blocks[0]))
            continue;
        int lanes = register_bytes / element_bytes((*used)->variable->type->element);
        Division division = is_only_copied(analysis, *used) ? BY_ELEMENT
                            : is_shifted(*used, lanes)      ? BY_REGISTER
                                                            : BY_ACCESS;
        if (division != BY_ACCESS || has_separate_parts(*used))
            *pointer_map_slot(arena, &p.arrays, (*used)->variable) =
                arena_copy(arena, &division, sizeof division);
    }
    if (!p.arrays.count)
        return false;
    rewrite_inside(&(Rewriting){promote_access, &p, builder, arena, false}, loop);
    vec_push(builder.ir->arena, builder.block, loop);
    vec_each (each, &p.all)
        build_store(&builder, each->array, each->view, build_load(&builder, each->own, NULL));
    return true;
}

static bool promote_op(Rewriting *rewriting, Op *op) {
    bool promotes =
        (op->kind == OP_FOR || op->kind == OP_LOOP) &&
        promote_around(rewriting->arena, rewriting->builder, op, *(int *)rewriting->context);
    if (!promotes)
        rewrite_inside(rewriting, op);
    return promotes;
}

bool promote_elements(Ir *ir, Function *function, int register_bytes) {
    return rewrite_ops(ir, function, promote_op, &register_bytes);
}
