// Floats in vector code: where they must keep the language's bits, and the math builtins.
//
// A core rounds a product before it adds it, and lanes add in their own order. That moves a float's
// last bits, which is harmless until something discrete is made of it.
#include "backend/export/kernel/kernel_internal.h"

#include "ir/eval/math.h"

// In order of what depends on the last bits.
typedef enum { FLOATS_FLOW, FLOATS_ARE_COMPARED, FLOATS_ARE_CUT } FloatUse;

static FloatUse float_use(Map *callees, Arena *arena, const Block *block) {
    FloatUse use = FLOATS_FLOW;
    vec_each (item, block) {
        const Op *op = *item;
        for (int i = 0; i < op_block_count(op); i++)
            use = max64(use, float_use(callees, arena, &op->blocks[i]));
        if (op->kind == OP_CALL && !pointer_map_get(callees, op->callee)) {
            *pointer_map_slot(arena, callees, op->callee) = callees;
            use = max64(use, float_use(callees, arena, &op->callee->body));
        }
        if (op->kind == OP_CALL || !op->type || op_is_statement(op->kind) || !op->operand_count ||
            !element_is_float(op->operands[0]->type->element))
            continue;
        if (op->type->element == ELEMENT_BOOL)
            use = max64(use, FLOATS_ARE_COMPARED);
        else if (!element_is_float(op->type->element) || op->kind == OP_REPACK ||
                 op->kind == OP_FLOOR || op->kind == OP_CEIL || op->kind == OP_ROUND)
            use = FLOATS_ARE_CUT;
    }
    return use;
}

typedef struct {
    Arena *arena;
    Map reached; // nodes and buffers
    VEC(const End *) pending;
} UpstreamWalk;

static void reach_node(UpstreamWalk *walk, const Node *node) {
    void **slot = pointer_map_slot(walk->arena, &walk->reached, node);
    for (int i = 0; !*slot && i < node->kernel->ports.count; i++)
        if (node->ends[i] && node->ends[i] != node->ends[i]->connection->source)
            vec_push(walk->arena, &walk->pending, node->ends[i]);
    *slot = walk;
}

static void reach_buffer(UpstreamWalk *walk, const Buffer *buffer) {
    void **slot = pointer_map_slot(walk->arena, &walk->reached, buffer);
    for (int i = 0; !*slot && i < buffer->writers.count; i++)
        vec_push(walk->arena, &walk->pending, buffer->writers.items[i]);
    *slot = walk;
}

static void reach_senders(UpstreamWalk *walk) {
    while (walk->pending.count) {
        const End *source = walk->pending.items[--walk->pending.count]->connection->source;
        if (source->node)
            reach_node(walk, source->node);
        else
            reach_buffer(walk, source->buffer);
    }
}

// Those that cut floats to whole numbers or to bits, or compare them on the way to an output of
// integers; and all that lead to those. A kernel in C or C++ may do either.
static void find_exact_kernels(Export *export) {
    const Graph *graph = export->program->graph;
    Arena scratch = {0};
    UpstreamWalk to_integers = {.arena = &scratch}, to_cuts = to_integers;
    Map uses = {0};
    vec_each (buffer, &graph->buffers)
        if ((*buffer)->kind == BUFFER_OUTPUT &&
            !element_is_float(element_part((*buffer)->type->element)))
            reach_buffer(&to_integers, *buffer);
    reach_senders(&to_integers);
    vec_each (node, &graph->nodes) {
        const Kernel *kernel = (*node)->kernel;
        FloatUse *use = pointer_map_get(&uses, kernel);
        if (!use) {
            use = *pointer_map_slot(&scratch, &uses, kernel) = arena_new(&scratch, FloatUse);
            *use = kernel->external || kernel->router
                       ? FLOATS_ARE_COMPARED
                       : float_use(&(Map){0}, &scratch, &kernel->fifo_function->body);
        }
        if (*use == FLOATS_ARE_CUT || (*use && pointer_map_get(&to_integers.reached, *node)))
            reach_node(&to_cuts, *node);
    }
    reach_senders(&to_cuts);
    vec_each (node, &graph->nodes) {
        void **slot = pointer_map_slot(export->ir->arena, &export->exact_kernels, (*node)->kernel);
        *slot = *slot ? *slot : pointer_map_get(&to_cuts.reached, *node) ? export : NULL;
    }
    arena_free(&scratch);
}

bool needs_exact_floats(Export *export, const Kernel *kernel) {
    if (!export->exact_kernels.count)
        find_exact_kernels(export);
    return pointer_map_get(&export->exact_kernels, kernel);
}

// Sequences of aiec_vector.hpp

enum { FUSED_COST = 40, DIVISION_COST = 40, PATCH_COST = 4 };

static CppValue put_sequence(KernelPrinter *p, const char *function, const CppValue *operands,
                             int count, int lanes, double cost) {
    CppValue result = {CPP_VECTOR, .element = ELEMENT_F32};
    Text list = {.arena = p->arena};
    for (int i = 0; i < count; i++) {
        result.depth = (int)max64(result.depth, operands[i].depth);
        text_printf(&list, "%s%s", i ? ", " : "",
                    as_vector(p, operands[i], ELEMENT_F32, lanes).text);
    }
    p->now.cost += scope_at(p, result.depth)->trips * cost * (double)ceil_divide(lanes, 16);
    return put_vector(p, result, ELEMENT_F32, lanes,
                      FORMAT(p, "%s%s)", function, text_string(&list)));
}

// Of `f32` lanes that an Op was done in.
static CppValue in_own_type(KernelPrinter *p, const Op *op, CppValue value, int lanes) {
    value.element = op->type->element;
    return as_vector(p, value, value.element, lanes);
}

// A product of two of these fits a float.
static bool is_short(CppValue factor) {
    return factor.element == ELEMENT_BF16 ||
           (factor.kind == CPP_VECTOR && factor.held == ELEMENT_BF16);
}

static CppValue apply_product(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes,
                              bool is_fused) {
    CppValue sum = {CPP_ACCUMULATOR, .element = ELEMENT_F32, .accumulator = &p->file->core->floats};
    const CppValue *factors = operands + (op->kind != OP_MUL);
    bool adds = op->kind != OP_MUL &&
                (operands[0].kind != CPP_SCALAR || strcmp(operands[0].text, "0.0f") != 0);
    if (is_fused && adds && !(is_short(factors[0]) && is_short(factors[1]))) {
        if (p->file->exact_floats && !p->now.is_dry && !p->file->fuses.begin)
            p->file->fuses = p->now.op->span;
        return put_sequence(p, op->kind == OP_MAC ? "vec::fused_mac(" : "vec::fused_msc(", operands,
                            3, lanes, FUSED_COST);
    }
    if (op->kind != OP_MUL)
        sum = accumulate(p, sum, operands[0], NULL, false, lanes);
    sum = accumulate(p, sum, factors[0], &factors[1], op->kind == OP_MSC, lanes);
    sum.element = op->type->element;
    return sum.element == ELEMENT_F32 ? sum : as_vector(p, sum, sum.element, lanes);
}

// Math builtins

typedef struct {
    KernelPrinter *p;
    const CppValue *arguments;
    CppValue *values; // by id; with no text until they are needed
    int lanes;
    bool takes_rare_steps; // or else leaves them to the scalar function
    CppValue rare;         // the lanes that need those
} RecipePrinter;

static CppValue recipe_value(RecipePrinter *r, const Op *op) {
    KernelPrinter *p = r->p;
    if (op->kind == OP_CONSTANT)
        return constant_value(p, op->type->element, constant_at(op->constant, 0));
    if (op->kind == OP_LOAD)
        return r->arguments[op->access.variable->id];
    CppValue *value = &r->values[op->id], operands[3];
    if (value->text)
        return *value;
    if (op->kind == OP_SELECT && op->rare && !r->takes_rare_steps) {
        r->rare = as_mask(p, recipe_value(r, op->operands[0]), r->lanes);
        return *value = recipe_value(r, op->operands[2]);
    }
    operands[0] = recipe_value(r, op->operands[0]);
    for (int i = 1; i < op->operand_count; i++)
        operands[i] = recipe_value(r, op->operands[i]);
    // These take the multiples of pi or ln 2 from an argument, and what is left is all that counts.
    return *value = op->kind == OP_MSC && !p->now.failure
                        ? apply_product(p, op, operands, r->lanes, true)
                        : apply_op(p, op, operands, r->lanes);
}

// The recipe, step by step. Only `exp` meets its extreme arguments often, as in a masked softmax.
static CppValue apply_math(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes) {
    const Function *recipe = math_recipe(p->ir, op->kind, ELEMENT_F32);
    CppValue arguments[3];
    for (int i = 0; i < op->operand_count; i++) {
        arguments[1 + i] = as_vector(p, operands[i], ELEMENT_F32, lanes);
        arguments[1 + i].element = ELEMENT_F32;
    }
    RecipePrinter r = {p, arguments + 1, arena_array(p->arena, CppValue, recipe->op_count), lanes,
                       .takes_rare_steps = op->kind == OP_EXP};
    arguments[0] = recipe_value(&r, vec_last(&recipe->body)->operands[0]);
    if (p->now.failure && strcmp(p->now.failure, NO_SUCH_LAYOUT) != 0)
        p->now.failure = FORMAT(p, "'%s'", recipe->name);
    if (r.rare.text && !p->now.failure)
        arguments[0] = put_sequence(
            p, FORMAT(p, "vec::patch(%s, %s, ", r.rare.text, printed_callee(p, recipe)), arguments,
            1 + op->operand_count, lanes, PATCH_COST);
    return in_own_type(p, op, arguments[0], lanes);
}

CppValue apply_to_floats(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes) {
    if (op_is_math(op->kind))
        return apply_math(p, op, operands, lanes);
    if (op->kind != OP_DIV && op->kind != OP_SQRT)
        return apply_product(p, op, operands, lanes, p->file->exact_floats);
    return in_own_type(p, op,
                       put_sequence(p, op->kind == OP_DIV ? "vec::divide(" : "vec::sqrt(", operands,
                                    op->operand_count, lanes, DIVISION_COST),
                       lanes);
}
