#include "frontend/expression/call.h"

#include "frontend/builtin/builtin.h"
#include "frontend/diagnose.h"
#include "frontend/expression/convert.h"
#include "frontend/expression/expression.h"
#include "frontend/expression/nibbles.h"
#include "frontend/expression/value.h"
#include "frontend/kernel/function.h"
#include "frontend/scope.h"

#include <string.h>

// Up to this size, equal constants are the same argument even when they were made apart.
enum { MAX_KEYED_BYTES = 1024 };

Signature signature_of(Checker *c, const Decl *decl, const Bindings *bindings, const char *noun) {
    const char **names = arena_array(c->arena, const char *, bindings->count);
    bool *optional = arena_array(c->arena, bool, bindings->count);
    for (int i = 0; i < bindings->count; i++) {
        names[i] = bindings->items[i]->name.name;
        optional[i] = bindings->items[i]->value != NULL;
    }
    return (Signature){decl->name.name, noun, decl->name.span, bindings->count, names, optional};
}

static const char *names_text(Checker *c, const Signature *signature) {
    Text text = {.arena = c->arena};
    for (int i = 0; i < signature->count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", signature->names[i]);
    return signature->count ? text_string(&text) : "none";
}

static bool mismatch(Checker *c, const Signature *signature) {
    if (signature->span.begin)
        note(c, signature->span, "'%s' is declared here", signature->owner);
    return false;
}

// -1, with an error, if there is none.
static int parameter_named(Checker *c, const Signature *signature, Identifier name) {
    for (int i = 0; i < signature->count; i++)
        if (strcmp(signature->names[i], name.name) == 0)
            return i;
    Suggestion suggestion = {.wanted = name.name};
    for (int i = 0; i < signature->count; i++)
        suggest(&suggestion, signature->names[i]);
    fail(c, name.span, "'%s' has no %s '%s'%s", signature->owner, signature->noun, name.name,
         suggestion.best ? suggestion_text(c, &suggestion)
                         : arena_printf(c->arena, "; it has %s", names_text(c, signature)));
    return -1;
}

bool match_arguments(Checker *c, const Signature *signature, const Arguments *arguments, Span span,
                     int *sources) {
    const char *noun = signature->noun;
    for (int i = 0; i < signature->count; i++)
        sources[i] = -1;
    for (int i = 0; i < arguments->count; i++) {
        const Argument *argument = &arguments->items[i];
        int parameter = argument->name.name ? parameter_named(c, signature, argument->name) : i;
        if (parameter < 0)
            return mismatch(c, signature);
        if (!argument->name.name && i && argument[-1].name.name) {
            fail(c, argument->value->span, "this %s follows a named one, so it needs a name too",
                 noun);
            return false;
        }
        if (parameter >= signature->count) {
            fail(c, argument->value->span, "'%s' takes %d %s%s (%s), but is given %d",
                 signature->owner, signature->count, noun, plural(signature->count),
                 names_text(c, signature), arguments->count);
            return mismatch(c, signature);
        }
        if (sources[parameter] >= 0) {
            fail(c, argument->name.span, "the %s '%s' is given twice", noun, argument->name.name);
            return false;
        }
        sources[parameter] = i;
    }
    for (int i = 0; i < signature->count; i++) {
        if (sources[i] < 0 && !signature->optional[i]) {
            fail(c, span, "'%s' needs the %s '%s'; it takes %s", signature->owner, noun,
                 signature->names[i], names_text(c, signature));
            return mismatch(c, signature);
        }
    }
    return true;
}

Value *check_arguments(Checker *c, const Arguments *arguments) {
    Value *values = arena_array(c->arena, Value, arguments->count);
    bool valid = true;
    for (int i = 0; i < arguments->count; i++) {
        const Expr *expr = arguments->items[i].value;
        values[i] = check_expr(c, expr);
        if (values[i].kind == VALUE_NOTHING)
            values[i] =
                fail(c, expr->span, "a value is needed here, but this call returns nothing");
        valid &= !is_poison(values[i]);
    }
    return valid ? values : NULL;
}

static Value call_type(Checker *c, const Type *type, const Expr *call) {
    const Arguments *arguments = &call->call.arguments;
    const Value *values = check_arguments(c, arguments);
    if (refuse_nibbles(c, type, call->span, "the result of a conversion"))
        return (Value){0};
    if (arguments->count != 1 || arguments->items[0].name.name)
        return fail(
            c, call->span, "a conversion takes one value, as in %s(x)%s", type_name(c->ir, type),
            element_class(type->element) == CLASS_COMPLEX ? "; complex(re, im) joins two" : "");
    c->builder.span = call->span;
    if (!values ||
        !require_array(c, values[0], arguments->items[0].value->span, "what is converted"))
        return (Value){0};
    // To convert a quotient that has been given a name, as in f64(BLOCKS), is to mean it.
    Value value = values[0];
    if (value.truncated.begin < call->span.begin || value.truncated.end > call->span.end)
        value.truncated = (Span){0};
    value = convert_value(c, value, type->element);
    return type->rank ? coerce(c, value, type, call->span, "the result") : value;
}

Value check_call(Checker *c, const Expr *expr) {
    const Expr *callee = expr->call.callee;
    Value target = check_expr(c, callee);
    if (target.kind == VALUE_TYPE)
        return call_type(c, target.type, expr);
    if (node_callee_of(target))
        target = fail(c, callee->span,
                      "'%s' is %s, which only a 'node' of a graph can use; code that kernels share "
                      "goes in a 'fn'",
                      quote(c, callee->span), symbol_description(target.function));
    if (target.kind == VALUE_FUNCTION)
        return target.function->kind == SYMBOL_BUILTIN
                   ? call_builtin(c, target.function->builtin, expr)
                   : call_function(c, target.function, expr);
    if (!is_poison(target)) {
        bool hides = callee->kind == EXPR_NAME &&
                     pointer_map_get(&c->builtins->symbols, callee->name) &&
                     find_symbol(c, callee->name)->scope != c->builtins;
        fail(c, callee->span, "'%s' is %s, which cannot be called%s", quote(c, callee->span),
             value_description(c, target),
             hides ? "; it hides the builtin of that name, so rename it" : "");
    }
    // Without the callee, `len(buffer)` can't be told from a misuse of the buffer.
    bool shape_only = c->shape_only;
    c->shape_only = true;
    check_arguments(c, &expr->call.arguments);
    c->shape_only = shape_only;
    return (Value){0};
}

bool append_key(Text *key, Value value) {
    uint64_t words[4] = {(uint64_t)value.truncated.begin << 32 | (uint64_t)value.kind << 3 |
                             (uint64_t)value.untyped << 2 | (uint64_t)value.wraps << 1 |
                             is_constant(value),
                         (uintptr_t)value.type};
    const Constant *constant = value.op && is_constant(value) ? value.op->constant : NULL;
    size_t bytes = 0;
    if (constant) {
        bytes = (size_t)(constant->uniform ? element_bytes(constant->type->element)
                                           : type_bytes(constant->type));
        words[2] = bytes;
        words[3] = bytes > MAX_KEYED_BYTES ? (uintptr_t)constant->data : 0;
    } else if (value.kind == VALUE_STRING) {
        words[2] = (uintptr_t)value.string;
    } else if (value.kind == VALUE_FUNCTION) {
        words[2] = (uintptr_t)value.function;
    } else if (!value.op) {
        words[2] = value.parts[0].u;
        words[3] = value.parts[1].u;
    } else if (value.untyped) {
        words[2] = (uint64_t)value.op->range.low;
        words[3] = (uint64_t)value.op->range.high;
    }
    text_append(key, words, sizeof words);
    if (constant && bytes <= MAX_KEYED_BYTES)
        text_append(key, constant->data, bytes);
    return bytes <= MAX_KEYED_BYTES;
}
