// Kernel IR as text, one Op on each line.
#include "ir/constant.h"
#include "ir/print.h"
#include "ir/srs.h"
#include "ir/view.h"

#include <inttypes.h>

// clang-format off
static const char *const op_names[] = {
    [OP_CONSTANT] = "constant", [OP_ADD] = "add", [OP_SUB] = "sub", [OP_MUL] = "mul",
    [OP_DIV] = "div", [OP_REM] = "rem", [OP_MIN] = "min", [OP_MAX] = "max",
    [OP_ADD_SAT] = "add_sat", [OP_SUB_SAT] = "sub_sat", [OP_AND] = "and", [OP_OR] = "or",
    [OP_XOR] = "xor", [OP_SHL] = "shl", [OP_SHR] = "shr", [OP_SRS] = "srs", [OP_EQ] = "eq", [OP_NE] = "ne",
    [OP_LT] = "lt", [OP_LE] = "le", [OP_NEG] = "neg", [OP_NOT] = "not", [OP_ABS] = "abs",
    [OP_POPCOUNT] = "popcount", [OP_CLZ] = "clz", [OP_SQRT] = "sqrt", [OP_FLOOR] = "floor",
    [OP_CEIL] = "ceil", [OP_ROUND] = "round", [OP_CONVERT] = "convert", [OP_BITCAST] = "bitcast",
    [OP_SELECT] = "select", [OP_MAC] = "mac", [OP_MSC] = "msc", [OP_EXP] = "exp", [OP_LOG] = "log",
    [OP_LOG2] = "log2", [OP_SIN] = "sin", [OP_COS] = "cos", [OP_TANH] = "tanh", [OP_POW] = "pow",
    [OP_ATAN2] = "atan2", [OP_COMPLEX_MUL] = "complex_mul", [OP_COMPLEX_MAC] = "complex_mac",
    [OP_COMPLEX_MSC] = "complex_msc",
    [OP_VIEW] = "view", [OP_RESHAPE] = "reshape", [OP_UNFOLD] = "unfold", [OP_REPACK] = "repack",
    [OP_CONCAT] = "concat", [OP_GATHER] = "gather", [OP_REDUCE] = "reduce", [OP_MMUL] = "mmul",
    [OP_LOAD] = "load", [OP_PHASE] = "phase", [OP_CALL] = "call", [OP_STORE] = "store",
    [OP_SCATTER] = "scatter", [OP_CHECK_INDEX] = "check_index", [OP_ASSERT] = "assert",
    [OP_PRINT] = "print", [OP_COUNT] = "count", [OP_EXTERN] = "extern", [OP_IF] = "if",
    [OP_FOR] = "for", [OP_LOOP] = "loop", [OP_BREAK] = "break", [OP_CONTINUE] = "continue",
    [OP_RETURN] = "return", [OP_READ] = "read", [OP_LAST] = "last", [OP_WRITE] = "write",
};
// clang-format on

static const char *const role_names[] = {
    [ROLE_IN] = "in",       [ROLE_OUT] = "out",   [ROLE_PARAM] = "param",
    [ROLE_STATE] = "state", [ROLE_LOCAL] = "var",
};

const char *op_kind_name(OpKind kind) {
    return op_names[kind];
}

static void print_value(Ir *ir, Text *text, const Op *value) {
    if (value->kind != OP_CONSTANT) {
        text_printf(text, "%%%d", value->id);
        return;
    }
    Constant shown = *value->constant;
    if (shown.uniform)
        shown.type = type_scalar(ir, shown.type->element);
    text_printf(text, "%s(%s)", type_name(ir, value->type), constant_text(ir, &shown));
}

// Locals may share a name, so theirs carry their number.
static void print_name(Text *text, const Variable *variable) {
    text_printf(text, "%s", variable->name ? variable->name : "_");
    if (variable->role == ROLE_LOCAL)
        text_printf(text, ".%d", variable->id);
}

// As an index for each axis of the source, in which i0, i1, ... count along the view's own axes.
static void print_view(Text *text, const View *view, const Type *source) {
    if (view_is_whole(view, source))
        return;
    text_printf(text, "[");
    for (int axis = 0; axis < view->source_rank; axis++) {
        const ViewAxis *along = &view->axes[axis];
        const char *plus = "";
        text_printf(text, "%s", axis ? ", " : "");
        if (along->start) {
            text_printf(text, "%%%d", along->start->id);
            plus = " + ";
        }
        if (along->offset || (!along->start && along->axis < 0)) {
            text_printf(text, "%s%" PRId64, plus, along->offset);
            plus = " + ";
        }
        if (along->step == 1)
            text_printf(text, "%si%d", plus, along->axis);
        else if (along->step)
            text_printf(text, "%s%" PRId64 " * i%d", plus, along->step, along->axis);
    }
    text_printf(text, "]");
}

static void print_operands(Ir *ir, Text *text, const Op *op) {
    int count = op->operand_count;
    const char *comma = " ";
    if (op_has_view(op->kind))
        count = op->kind == OP_SCATTER ? 2 : op->kind != OP_LOAD;
    if (op->kind == OP_PHASE || op_variable(op)) {
        text_printf(text, " ");
        print_name(text, op->access.variable);
        if (op->kind != OP_PHASE)
            print_view(text, op->access.view, op->access.variable->type);
        comma = ", ";
    }
    for (int i = 0; i < count; i++, comma = ", ") {
        text_printf(text, "%s", comma);
        print_value(ir, text, op->operands[i]);
    }
}

static void print_members(Text *text, const Op *op) {
    switch (op->kind) {
    case OP_SELECT: text_printf(text, "%s", op->rare ? " rare" : ""); break;
    case OP_SRS:
        text_printf(text, " %s%s", op->srs.rounding->name, op->srs.saturates ? " saturating" : "");
        break;
    case OP_MMUL:
        text_printf(text, "%s%s", op->order.rounding ? " unfused" : "",
                    op->order.rounding == PRODUCT_FROM_ZERO ? " from zero" : "");
        if (op->order.partials > 1)
            text_printf(text, " in %d partials", op->order.partials);
        break;
    case OP_VIEW: print_view(text, op->access.view, op->operands[0]->type); break;
    case OP_UNFOLD:
        text_printf(text, " axis %d step %lld", op->unfold.axis, (long long)op->unfold.step);
        break;
    case OP_CONCAT: text_printf(text, " axis %d", op->axis); break;
    case OP_REDUCE:
        text_printf(text, " axis %d by %s", op->reduce.axis, op_names[op->reduce.combine]);
        break;
    case OP_CALL: text_printf(text, " to %s", op->callee->name); break;
    case OP_CHECK_INDEX: text_printf(text, " up to %" PRId64, op->check.last); break;
    case OP_ASSERT: text_printf(text, " \"%s\"", op->message); break;
    case OP_COUNT: text_printf(text, " for %s", op->counter->builtin); break;
    case OP_EXTERN: text_printf(text, " %s", op->external->name); break;
    case OP_READ:
    case OP_LAST:
    case OP_WRITE: text_printf(text, " at port %d", op->port); break;
    case OP_FOR: text_printf(text, " step %" PRId64, op->step); break;
    case OP_PRINT:
        text_printf(text, " as");
        for (int i = 0; i < op->print.count; i++)
            text_printf(text, " \"%s\"", op->print.items[i].text ? op->print.items[i].text : "{}");
        break;
    default: break;
    }
}

static void print_block(Ir *ir, Text *text, const Block *block, int indent) {
    vec_each (item, block) {
        const Op *op = *item;
        text_printf(text, "%*s", indent, "");
        if (op->type)
            text_printf(text, "%%%d: %s = ", op->id, type_name(ir, op->type));
        text_printf(text, "%s", op_names[op->kind]);
        print_operands(ir, text, op);
        print_members(text, op);
        for (int i = 0; i < op_block_count(op) && (!i || op->blocks[i].count); i++) {
            text_printf(text, "%s {\n", i ? " else" : "");
            print_block(ir, text, &op->blocks[i], indent + 4);
            text_printf(text, "%*s}", indent, "");
        }
        text_printf(text, "\n");
    }
}

void print_function(Ir *ir, Text *text, const Function *function) {
    text_printf(text, "function %s {\n", function->name);
    vec_each (item, &function->variables) {
        const Variable *variable = *item;
        text_printf(text, "    %s ", role_names[variable->role]);
        print_name(text, variable);
        text_printf(text, ": %s", type_name(ir, variable->type));
        if (variable->every > 1)
            text_printf(text, " @every(%" PRId64 ")", variable->every);
        if (variable->initial)
            text_printf(text, " = %s", constant_text(ir, variable->initial));
        text_printf(text, "\n");
    }
    print_block(ir, text, &function->body, 4);
    text_printf(text, "}\n");
}

typedef struct {
    Arena *arena;
    Functions functions;
    Map listed;
} CallList;

static void list_function(CallList *list, const Function *function) {
    void **listed = pointer_map_slot(list->arena, &list->listed, function);
    if (!*listed)
        vec_push(list->arena, &list->functions, function);
    *listed = list;
}

static void list_callees(CallList *list, const Block *block) {
    vec_each (op, block) {
        if ((*op)->kind == OP_CALL)
            list_function(list, (*op)->callee);
        for (int i = 0; i < op_block_count(*op); i++)
            list_callees(list, &(*op)->blocks[i]);
    }
}

void print_functions(Ir *ir, Text *text, const Functions *roots) {
    CallList list = {.arena = ir->arena};
    vec_each (function, roots)
        list_function(&list, *function);
    for (int i = 0; i < list.functions.count; i++) {
        const Function *function = list.functions.items[i];
        if (i)
            text_printf(text, "\n");
        print_function(ir, text, function);
        list_callees(&list, &function->body);
    }
}
