// Builds functions, constants and statements.
#include "ir/build_internal.h"
#include "ir/eval/compute.h"
#include "ir/range.h"

#include <assert.h>
#include <string.h>

Builder build_function(Ir *ir, const char *name, Span span) {
    Function *function = arena_new(ir->arena, Function);
    function->name = name;
    function->span = span;
    return (Builder){ir, function, &function->body, span};
}

Variable *build_variable(Builder *builder, Name name, Role role, const Type *type) {
    Function *function = builder->function;
    Variable *variable = arena_new(builder->ir->arena, Variable);
    *variable = (Variable){.name = name,
                           .span = builder->span,
                           .role = role,
                           .id = function->variables.count,
                           .type = type,
                           .every = 1};
    if (role != ROLE_LOCAL) {
        assert(function->interface_count == function->variables.count);
        function->interface_count++;
    }
    vec_push(builder->ir->arena, &function->variables, variable);
    return variable;
}

Variable *build_variable_like(Builder *builder, const Variable *old, Role role) {
    Variable *variable = build_variable(builder, old->name, role, old->type);
    int id = variable->id;
    *variable = *old;
    variable->id = id;
    variable->role = role;
    return variable;
}

Variable *build_local(Builder *builder, const char *name, const Type *type) {
    Ir *ir = builder->ir;
    return build_variable(builder, name_intern(ir->arena, &ir->names, name, strlen(name)),
                          ROLE_LOCAL, type);
}

Op *build_constant(Ir *ir, const Constant *constant) {
    Op *op = arena_new(ir->arena, Op);
    *op = (Op){.kind = OP_CONSTANT, .id = -1, .type = constant->type, .constant = constant};
    range_infer(op);
    return op;
}

static Op *build_scalar(Ir *ir, Element element, Element from, Scalar value) {
    value = scalar_convert(element, from, value);
    return build_constant(ir, constant_uniform(ir, type_scalar(ir, element), value));
}

Op *build_integer(Ir *ir, Element element, int64_t value) {
    return build_scalar(ir, element, ELEMENT_I64, (Scalar){.i = value});
}

Op *build_i32(Ir *ir, int64_t value) {
    return build_integer(ir, ELEMENT_I32, value);
}

Op *build_i64(Ir *ir, int64_t value) {
    return build_integer(ir, ELEMENT_I64, value);
}

Op *build_float(Ir *ir, Element element, double value) {
    return build_scalar(ir, element, ELEMENT_F64, (Scalar){.f = value});
}

Op *build_zeros(Ir *ir, const Type *type) {
    return build_constant(ir, constant_uniform(ir, type, (Scalar){0}));
}

// In scalar operations. A math builtin is expanded in place, and a long array takes a loop.
static int code_size(const Op *op) {
    enum { MATH_SIZE = 64, LOOP_SIZE = 4, LONGEST_WITHOUT_LOOP = 16 };
    if (op_is_math(op->kind))
        return MATH_SIZE;
    return op->type && op->type->count > LONGEST_WITHOUT_LOOP ? LOOP_SIZE : 1;
}

Op *emit_op(Builder *builder, const Op *draft) {
    Arena *arena = builder->ir->arena;
    Function *function = builder->function;
    Op *op = arena_copy(arena, draft, sizeof(Op));
    op->span = builder->span;
    op->operands = (Op **)arena_copy(arena, (const void *)draft->operands,
                                     draft->operand_count * sizeof(Op *));
    if (op_block_count(op))
        op->blocks = arena_array(arena, Block, op_block_count(op));
    range_infer(op);
    // What is too large to fold, where only constants may be built, is the caller's to refuse.
    if (!function)
        return op;
    op->id = function->op_count++;
    if (block_jumps(builder->block))
        return op;
    vec_push(arena, builder->block, op);
    function_note_effects(function, op);
    function->code_size += code_size(op);
    return op;
}

// NULL if the result is too large.
static const Constant *fold(Ir *ir, const Op *op, const Constant *const *operands) {
    bool uniform = compute_is_uniform(op, operands);
    // What came from a file may be larger, and so may what is made from it.
    int64_t limit = MAX_CONSTANT_ELEMENTS;
    for (int i = 0; i < op->operand_count; i++)
        if (!operands[i]->uniform && operands[i]->type->count > limit)
            limit = operands[i]->type->count;
    if (!uniform && op->type->count > limit)
        return NULL;
    Constant result = {op->type, uniform, operands[0]->data};
    if (op->kind != OP_RESHAPE) {
        void *data =
            arena_alloc(ir->arena, uniform ? sizeof(Scalar) : (size_t)type_bytes(op->type));
        compute_value(ir, op, operands, uniform, data);
        if (!uniform)
            return constant_array(ir, op->type, data);
        result.data = data;
    }
    return arena_copy(ir->arena, &result, sizeof result);
}

Op *emit_value(Builder *builder, const Op *draft) {
    if (op_depends_on_cpu(draft))
        return emit_op(builder, draft);
    for (int i = 0; i < draft->operand_count; i++)
        if (draft->operands[i]->kind != OP_CONSTANT)
            return emit_op(builder, draft);
    const Constant *few[3] = {0}, **operands = few;
    if (draft->operand_count > COUNT_OF(few))
        operands = arena_array(builder->ir->arena, const Constant *, draft->operand_count);
    for (int i = 0; i < draft->operand_count; i++)
        operands[i] = draft->operands[i]->constant;
    const Constant *result = fold(builder->ir, draft, operands);
    return result ? build_constant(builder->ir, result) : emit_op(builder, draft);
}

Op *build_call(Builder *builder, const Function *callee, Op *const *arguments) {
    return emit_op(builder, &(Op){.kind = OP_CALL,
                                  .type = function_result(callee)->type,
                                  .operand_count = callee->interface_count - 1,
                                  .operands = (Op **)arguments,
                                  .callee = callee});
}

Op *build_phase(Builder *builder, Variable *port) {
    const Type *type = type_scalar(builder->ir, ELEMENT_I32);
    return emit_op(builder, &(Op){.kind = OP_PHASE, .type = type, .access.variable = port});
}

Op *build_load(Builder *builder, Variable *variable, const View *view) {
    Op draft = {.kind = OP_LOAD, .type = view ? view->type : variable->type};
    draft.access.variable = variable;
    return emit_access(builder, &draft, variable->type, view, false);
}

void build_store(Builder *builder, Variable *variable, const View *view, Op *value) {
    value = emit_broadcast(builder, value, view ? view->type : variable->type);
    Op draft = {.kind = OP_STORE, .operand_count = 1, .operands = &value};
    draft.access.variable = variable;
    emit_access(builder, &draft, variable->type, view, false);
}

Op *build_load_entry(Builder *builder, Variable *variable, Op *index) {
    View entry = view_entry(builder->ir, variable->type, index);
    return build_load(builder, variable, &entry);
}

void build_store_entry(Builder *builder, Variable *variable, Op *index, Op *value) {
    View entry = view_entry(builder->ir, variable->type, index);
    build_store(builder, variable, &entry, value);
}

void build_scatter(Builder *builder, Variable *variable, const View *view, Op *indices, Op *value) {
    const Type *shape =
        type_of_gather(builder->ir, view ? view->type : variable->type, indices->type);
    Op *operands[] = {emit_broadcast(builder, value, shape), indices};
    Op draft = {.kind = OP_SCATTER, .operand_count = 2, .operands = operands};
    draft.access.variable = variable;
    emit_access(builder, &draft, variable->type, view, false);
}

void build_check_index(Builder *builder, Op *indices, int64_t last, const char *what) {
    if (!range_proves_index(indices, last))
        emit_op(builder, &(Op){.kind = OP_CHECK_INDEX,
                               .operand_count = 1,
                               .operands = &indices,
                               .check = {last, what}});
}

void build_assert(Builder *builder, Op *condition, const char *message) {
    build_assert_with_values(builder, &condition, 1, message);
}

void build_assert_with_values(Builder *builder, Op *const *operands, int count,
                              const char *message) {
    if (!operands[0]->range.low)
        emit_op(builder, &(Op){.kind = OP_ASSERT,
                               .operand_count = count,
                               .operands = (Op **)operands,
                               .message = message});
}

void build_count(Builder *builder, const ClampCounter *counter, Op *clamped, Op *total) {
    emit_op(builder, &(Op){.kind = OP_COUNT,
                           .operand_count = 2,
                           .operands = (Op *[]){clamped, total},
                           .counter = counter});
}

void build_print(Builder *builder, const PrintItem *items, int item_count, Op *const *values) {
    Op draft = {.kind = OP_PRINT, .operands = (Op **)values};
    draft.print.items = arena_copy(builder->ir->arena, items, item_count * sizeof *items);
    draft.print.count = item_count;
    for (int i = 0; i < item_count; i++)
        draft.operand_count += !items[i].text;
    emit_op(builder, &draft);
}

void build_extern(Builder *builder, const Extern *external) {
    emit_op(builder, &(Op){.kind = OP_EXTERN, .external = external});
}

Op *build_read(Builder *builder, int port, const Type *type) {
    return emit_op(builder, &(Op){.kind = OP_READ, .type = type, .port = port});
}

Op *build_last(Builder *builder, int port) {
    const Type *type = type_scalar(builder->ir, ELEMENT_BOOL);
    return emit_op(builder, &(Op){.kind = OP_LAST, .type = type, .port = port});
}

void build_write(Builder *builder, int port, Op *value, Op *last) {
    emit_op(builder, &(Op){.kind = OP_WRITE,
                           .operand_count = 2,
                           .operands = (Op *[]){value, last},
                           .port = port});
}

Op *build_unlikely(Builder *builder, Op *condition) {
    Op *operands[] = {condition, build_integer(builder->ir, ELEMENT_BOOL, true),
                      build_integer(builder->ir, ELEMENT_BOOL, false)};
    return emit_value(builder, &(Op){.kind = OP_SELECT,
                                     .type = condition->type,
                                     .operand_count = 3,
                                     .operands = operands,
                                     .rare = true});
}

Op *build_if(Builder *builder, Op *condition) {
    return emit_op(builder, &(Op){.kind = OP_IF, .operand_count = 1, .operands = &condition});
}

Op *build_for(Builder *builder, Op *begin, Op *end, int64_t step) {
    return emit_op(builder, &(Op){.kind = OP_FOR,
                                  .type = begin->type,
                                  .operand_count = 2,
                                  .operands = (Op *[]){begin, end},
                                  .step = step});
}

Op *build_loop(Builder *builder) {
    return emit_op(builder, &(Op){.kind = OP_LOOP});
}

void enter_branch(Builder *builder, Op *condition) {
    builder->block = build_if(builder, condition)->blocks;
}

void enter_unlikely(Builder *builder, Op *condition) {
    enter_branch(builder, build_unlikely(builder, condition));
}

Op *enter_for(Builder *builder, Op *begin, Op *end, int64_t step) {
    Op *loop = build_for(builder, begin, end, step);
    builder->block = loop->blocks;
    return loop;
}

Op *enter_count(Builder *builder, int64_t trips) {
    return enter_for(builder, build_i32(builder->ir, 0), build_i32(builder->ir, trips), 1);
}

void build_jump(Builder *builder, OpKind kind) {
    emit_op(builder, &(Op){.kind = kind});
}

static Op *build_elementwise_like(Builder *builder, const Op *op, Op *const *operands) {
    if (op->kind == OP_CONVERT)
        return build_convert(builder, op->type->element, operands[0]);
    Op draft = *op;
    draft.operands = (Op **)operands;
    return emit_value(builder, &draft);
}

Op *build_like(Builder *builder, const Op *op, Op *const *operands, Variable *variable,
               const View *view) {
    switch (op->kind) {
    case OP_CONSTANT: return (Op *)op;
    case OP_VIEW: return build_compact_view(builder, operands[0], view);
    case OP_RESHAPE: return build_reshape(builder, operands[0], op->type->rank, op->type->dims);
    case OP_UNFOLD:
        return build_unfold(builder, operands[0], op->unfold.axis, op->type->dims[op->unfold.axis],
                            op->unfold.step);
    case OP_REPACK: return build_bitcast(builder, op->type->element, operands[0]);
    case OP_CONCAT: return build_concat(builder, operands, op->operand_count, op->axis);
    case OP_GATHER: return build_gather(builder, operands[0], operands[1]);
    case OP_REDUCE: return build_reduce(builder, op->reduce.combine, operands[0], op->reduce.axis);
    case OP_MMUL: return build_mmul(builder, operands[0], operands[1], operands[2], op->order);
    case OP_LOAD: return build_load(builder, variable, view);
    case OP_PHASE: return build_phase(builder, variable);
    case OP_CALL: return build_call(builder, op->callee, operands);
    case OP_IF: return build_if(builder, operands[0]);
    case OP_FOR: return build_for(builder, operands[0], operands[1], op->step);
    case OP_LOOP: return build_loop(builder);
    case OP_READ: return build_read(builder, op->port, op->type);
    case OP_LAST: return build_last(builder, op->port);
    case OP_WRITE: build_write(builder, op->port, operands[0], operands[1]); break;
    case OP_STORE: build_store(builder, variable, view, operands[0]); break;
    case OP_SCATTER: build_scatter(builder, variable, view, operands[1], operands[0]); break;
    case OP_CHECK_INDEX:
        build_check_index(builder, operands[0], op->check.last, op->check.what);
        break;
    case OP_ASSERT:
        build_assert_with_values(builder, operands, op->operand_count, op->message);
        break;
    case OP_COUNT: build_count(builder, op->counter, operands[0], operands[1]); break;
    case OP_PRINT: build_print(builder, op->print.items, op->print.count, operands); break;
    case OP_EXTERN: build_extern(builder, op->external); break;
    case OP_BREAK:
    case OP_CONTINUE:
    case OP_RETURN: build_jump(builder, op->kind); break;
    default: return build_elementwise_like(builder, op, operands);
    }
    return NULL;
}
