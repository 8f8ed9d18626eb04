// phase, unlikely, print and assert.
#include "frontend/builtin/builtin.h"
#include "frontend/diagnose.h"
#include "frontend/expression/convert.h"
#include "frontend/expression/expression.h"
#include "frontend/expression/value.h"
#include "frontend/scope.h"

#include <string.h>

static const Value NOTHING = {.kind = VALUE_NOTHING};

Value builtin_phase(Checker *c, const Call *call) {
    const Expr *expr = call->exprs[0];
    const Symbol *symbol = expr->kind == EXPR_NAME ? find_symbol(c, expr->name) : NULL;
    Variable *port = symbol && symbol->kind == SYMBOL_VARIABLE ? symbol->variable : NULL;
    if (!port || c->body->decl->kind != DECL_KERNEL ||
        (port->role != ROLE_IN && port->role != ROLE_OUT))
        return fail(c, expr->span,
                    "'phase' takes the name of an 'in' or 'out' port, in that port's "
                    "own kernel");
    return array_value(c, ELEMENT_I32, build_phase(&c->builder, port));
}

Value builtin_unlikely(Checker *c, const Call *call) {
    Value condition = coerce(c, call->values[0], type_scalar(c->ir, ELEMENT_BOOL),
                             call->exprs[0]->span, "the condition of 'unlikely'");
    if (is_poison(condition) || is_constant(condition))
        return condition;
    return array_value(c, ELEMENT_BOOL, build_unlikely(&c->builder, condition.op));
}

Value builtin_print(Checker *c, const Call *call) {
    PrintItem *items = arena_array(c->arena, PrintItem, call->list_count);
    Op **values = arena_array(c->arena, Op *, call->list_count);
    for (int i = 0, count = 0; i < call->list_count; i++) {
        Value value = call->list[i];
        if (value.kind == VALUE_ARRAY) {
            items[i].type = value.type;
            values[count++] = value_op(c, value);
        } else {
            items[i].text = value.kind == VALUE_STRING ? value.string : value_text(c, value);
        }
    }
    build_print(&c->builder, items, call->list_count, values);
    return NOTHING;
}

// Adds "N = 7", once for each name.
static void list_constant(Checker *c, const Symbol *symbol, void *data) {
    enum { MAX_LISTED_BYTES = 200 };
    Text *text = data;
    if (symbol->kind != SYMBOL_VALUE || !symbol->scope->module || !is_constant(symbol->value) ||
        text->length > MAX_LISTED_BYTES)
        return;
    const char *entry = arena_printf(c->arena, " %s = ", symbol->name);
    if (!strstr(text_string(text), entry))
        text_printf(text, "%s%s%s", text->length ? "," : "", entry, value_text(c, symbol->value));
}

// The user can change their own file, so that is where a library's assertion is reported.
static Value report_assertion(Checker *c, const Call *call, const char *message) {
    Span span = call->expr->span;
    Text constants = {.arena = c->arena};
    visit_names(c, call->exprs[0], list_constant, &constants);
    if (constants.length)
        message = arena_printf(c->arena, "%s (with%s)", message, text_string(&constants));
    const Use *innermost = c->use;
    const Use *use = is_in_main_file(c, span) ? NULL : innermost;
    while (use && !is_in_main_file(c, use->span))
        use = use->outer;
    if (!use)
        return fail(c, span, "assertion failed: %s", message);
    c->use = use->outer;
    fail(c, use->span, "assertion failed: %s", message);
    c->use = innermost;
    note(c, span, "the 'assert' is here");
    return (Value){0};
}

Value builtin_assert(Checker *c, const Call *call) {
    Value condition = call->values[0];
    if (!require_class(c, condition, TAKES_BOOL, "assert"))
        return (Value){0};
    if (condition.type->rank) {
        Op *flat = build_reshape(&c->builder, condition.op, 1, &condition.type->count);
        condition = array_value(c, ELEMENT_BOOL, build_reduce(&c->builder, OP_AND, flat, 0));
    }
    if (!condition.op && (condition.parts[0].u || c->thoroughness == CHECK_UNUSED))
        return NOTHING;
    const char *message = call->exprs[1] ? call->values[1].string : quote(c, call->exprs[0]->span);
    if (!condition.op)
        return report_assertion(c, call, message);
    build_assert(&c->builder, condition.op,
                 arena_printf(c->arena, "assertion failed: %s", message));
    return NOTHING;
}
