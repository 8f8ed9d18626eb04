// Each axis of an input's type is an equation, such as `2 * N + 1 = 641`. One that has a single
// unknown, once, under + - * and <<, is solved by undoing those. That repeats until nothing new is
// learnt, and then all the equations are checked.
#include "frontend/graph/top_generics.h"

#include "frontend/diagnose.h"
#include "frontend/expression/expression.h"
#include "frontend/expression/value.h"
#include "frontend/graph/graph.h"
#include "frontend/graph/instance.h"
#include "frontend/scope.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Binding *binding;
    DataShape shape;
} PortData;

typedef struct {
    const Binding *binding;
    const Expr *define;
    bool is_open;           // data may set it
    Symbol *symbol;         // once it has a value
    const PortData *set_by; // or NULL
} TopGeneric;

typedef struct {
    Checker *c;
    const Symbol *top;
    VEC(TopGeneric) generics;
    VEC(PortData) ports;
} SizeSolver;

static Name name_of(const TopGeneric *generic) {
    return generic->binding->name.name;
}

static const Expr *element_expression(const Expr *type) {
    return type->kind == EXPR_INDEX ? type->index.base : type;
}

static int rank_of(const Expr *type) {
    return type->kind == EXPR_INDEX ? type->index.subscripts.count : 0;
}

// The first generic in it that has no value yet, or NULL.
static TopGeneric *unknown_in(const SizeSolver *s, const Expr *expr) {
    vec_each (generic, &s->generics)
        if (!generic->symbol && mentions(expr, name_of(generic)))
            return generic;
    return NULL;
}

static bool mentions_open(const SizeSolver *s, const Expr *expr) {
    vec_each (generic, &s->generics)
        if (generic->is_open && mentions(expr, name_of(generic)))
            return true;
    return false;
}

static void give_value(SizeSolver *s, TopGeneric *generic, Value value, const PortData *set_by) {
    generic->symbol = declare_value(s->c, generic->binding->name, value, "a generic");
    generic->set_by = set_by;
}

// Starts again, with only what -D gives.
static void forget_values(SizeSolver *s) {
    Checker *c = s->c;
    Scope *scope = new_scope(c, s->top->scope);
    vec_each (generic, &s->generics) {
        generic->symbol = NULL;
        c->scope = s->top->scope;
        Value value =
            generic->define ? check_constant(c, generic->define, "a generic") : (Value){0};
        c->bad_options |= generic->define && is_poison(value);
        c->scope = scope;
        if (generic->define)
            give_value(s, generic, value, NULL);
    }
}

static bool take_default(SizeSolver *s, TopGeneric *generic) {
    const Expr *value = generic->binding->value;
    if (generic->symbol || !value || unknown_in(s, value))
        return false;
    give_value(s, generic, check_constant(s->c, value, "a generic"), NULL);
    return true;
}

// The data's lengths along the port's own axes, of which a picture has only two. Gives how many,
// and 0 if the ranks don't match.
static int own_lengths(SizeSolver *s, const PortData *port, const int64_t **lengths) {
    const DataShape *shape = &port->shape;
    const Expr *type = port->binding->type, *element = element_expression(type);
    int rank = shape->rank;
    *lengths = shape->dims;
    if (shape->is_picture)
        return rank_of(type) >= rank ? rank : 0;
    Value named = unknown_in(s, element) ? (Value){0} : check_expr(s->c, element);
    const Type *known = named.kind == VALUE_TYPE ? named.type : NULL;
    if (known && element_class(known->element) == CLASS_COMPLEX &&
        element_is_integer(element_part(known->element)) &&
        element_class(shape->element) != CLASS_COMPLEX)
        rank = rank && shape->dims[rank - 1] == 2 ? rank - 1 : 0;
    if (rank == rank_of(type) + 1 && port->binding->direction == DIRECTION_IN) {
        ++*lengths;
        rank--;
    }
    // Unsigned bytes may be packed already, so their last axis tells nothing.
    if (known && known->nibbles && shape->element == ELEMENT_U8)
        return rank == rank_of(type) && rank ? rank - 1 : 0;
    return rank == rank_of(type) ? rank : 0;
}

// A picture for a port of [1, H, W, C] or [1, 1, H, W].
static void add_batch_axes(Checker *c, PortData *port) {
    const Expr *second = port->binding->type->index.subscripts.items[1].low;
    int added = second && !strcmp(quote(c, second->span), "1") ? 2 : 1;
    int64_t *dims = port->shape.dims;
    memmove(dims + added, dims, 2 * sizeof *dims);
    dims[0] = dims[added - 1] = 1;
    port->shape.rank += added;
}

static bool check_length(SizeSolver *s, const Expr *expr, int64_t *length) {
    return check_integer(s->c, expr, "the length of an axis", -MAX_ELEMENTS, MAX_ELEMENTS, length);
}

// Whether a run would take this data, with all the generics as they are.
static bool data_fits(SizeSolver *s, const PortData *port, bool allows_tail) {
    const Type *type = check_type(s->c, port->binding->type);
    if (!type)
        return true;
    const DataShape *shape = &port->shape;
    const int64_t *lengths;
    int rank = own_lengths(s, port, &lengths);
    bool is_input = port->binding->direction == DIRECTION_IN;
    if (!rank || rank > type->rank)
        return true; // there is nothing to learn from it
    for (int axis = 0; axis < rank; axis++) {
        bool counts_frames = !axis && is_input && !shape->is_picture && lengths == shape->dims;
        if (counts_frames ? lengths[0] % type_length(type, 0) && !allows_tail
                          : lengths[axis] != type_length(type, axis))
            return false;
    }
    return true;
}

static bool defaults_fit(SizeSolver *s, bool allows_tail) {
    vec_each (generic, &s->generics)
        if (!generic->symbol && !take_default(s, generic))
            return false;
    vec_each (port, &s->ports)
        if (!data_fits(s, port, allows_tail))
            return false;
    return true;
}

static void report_misfit(SizeSolver *s, const PortData *port, const Expr *axis, int64_t length,
                          const char *why) {
    Checker *c = s->c;
    fail(c, axis->span, "%s has a length of %" PRId64 " where '%s' has '%s', %s",
         port->shape.origin, length, port->binding->name.name, quote(c, axis->span), why);
}

// True if it has set a generic. A quotient that is not whole is an error.
static bool solve_axis(SizeSolver *s, const PortData *port, const Expr *axis, int64_t length) {
    int64_t value = length;
    const Expr *expr = axis;
    bool whole = true;
    while (expr->kind == EXPR_BINARY) {
        Operator kind = expr->binary.kind;
        bool on_left = unknown_in(s, expr->binary.left);
        const Expr *other = on_left ? expr->binary.right : expr->binary.left;
        int64_t known;
        if (unknown_in(s, other) || !check_length(s, other, &known))
            return false;
        if (kind == OPERATOR_SHIFT_LEFT && on_left && known >= 0 && known < 31) {
            kind = OPERATOR_MULTIPLY;
            known = INT64_C(1) << known;
        }
        if (kind == OPERATOR_ADD) {
            value -= known;
        } else if (kind == OPERATOR_SUBTRACT) {
            value = on_left ? value + known : known - value;
        } else if (kind == OPERATOR_MULTIPLY && known) {
            whole &= value % known == 0;
            value /= known;
        } else if (kind == OPERATOR_SHIFT_LEFT && !on_left && known > 0) {
            int64_t ratio = value / known;
            whole &= ratio > 0 && value % known == 0 && !(ratio & (ratio - 1));
            value = whole ? __builtin_ctzll((uint64_t)ratio) : 0;
        } else {
            return false;
        }
        expr = on_left ? expr->binary.left : expr->binary.right;
    }
    if (expr->kind != EXPR_NAME)
        return false;
    TopGeneric *generic = unknown_in(s, expr);
    if (!whole || value < 0)
        report_misfit(s, port, axis, length,
                      arena_printf(s->c->arena,
                                   "which no whole %s from 0 up gives; crop or pad the data",
                                   name_of(generic)));
    give_value(s, generic, whole && value >= 0 ? untyped_integer(s->c, value) : (Value){0}, port);
    return true;
}

// Data is converted to its port's type, so it chooses one only where nothing else does.
static bool learn_from(SizeSolver *s, const PortData *port) {
    const Expr *type = port->binding->type, *element = element_expression(type);
    TopGeneric *generic = element->kind == EXPR_NAME ? unknown_in(s, element) : NULL;
    if (generic && !take_default(s, generic) && !generic->binding->value)
        give_value(s, generic, type_value(type_scalar(s->c->ir, port->shape.element)), port);
    bool learnt = generic && generic->symbol;
    const int64_t *lengths;
    for (int axis = 0, rank = own_lengths(s, port, &lengths); axis < rank; axis++) {
        const Expr *expr = type->index.subscripts.items[axis].low;
        learnt |= unknown_in(s, expr) && solve_axis(s, port, expr, lengths[axis]);
    }
    return learnt;
}

// An axis that the data had no part in is the app's to check.
static void check_agreement(SizeSolver *s, const PortData *port) {
    Checker *c = s->c;
    const int64_t *lengths;
    for (int axis = 0, rank = own_lengths(s, port, &lengths); axis < rank; axis++) {
        const Expr *expr = port->binding->type->index.subscripts.items[axis].low;
        const TopGeneric *from_data = NULL;
        vec_each (generic, &s->generics)
            if (generic->set_by && mentions(expr, name_of(generic)))
                from_data = generic;
        int64_t length;
        if (!from_data || unknown_in(s, expr) || !check_length(s, expr, &length) ||
            length == lengths[axis])
            continue;
        report_misfit(s, port, expr, lengths[axis],
                      arena_printf(c->arena,
                                   "which is %" PRId64 ", since %s made %s %s; give data whose "
                                   "sizes agree",
                                   length, from_data->set_by->shape.origin, name_of(from_data),
                                   value_text(c, from_data->symbol->value)));
        return;
    }
}

// Defaults come last, and one at a time, since each may let an axis be solved.
static void solve(SizeSolver *s) {
    for (bool learnt = true; learnt;) {
        learnt = false;
        vec_each (port, &s->ports)
            learnt |= learn_from(s, port);
        vec_each (generic, &s->generics)
            learnt = learnt || (!generic->is_open && take_default(s, generic));
        vec_each (generic, &s->generics)
            learnt = learnt || take_default(s, generic);
    }
    vec_each (port, &s->ports)
        check_agreement(s, port);
}

static void solve_for_data(SizeSolver *s, DataSizes *sizes) {
    Checker *c = s->c;
    vec_each (item, &s->top->decl->parameters) {
        PortData port = {.binding = *item};
        if (port.binding->direction == DIRECTION_PARAM)
            vec_push(c->arena, &sizes->parameters, port.binding->name.name);
        if (port.binding->direction == DIRECTION_OUT || !mentions_open(s, port.binding->type))
            continue;
        vec_push(c->arena, &sizes->sized, port.binding->name.name);
        if (!sizes->find_shape(sizes->context, c->ir, port.binding->name.name, &port.shape))
            continue;
        if (port.shape.is_picture && rank_of(port.binding->type) == 4)
            add_batch_axes(c, &port);
        vec_push(c->arena, &s->ports, port);
    }
    Scope *outside = c->scope;
    if (s->ports.count) {
        forget_values(s);
        if (!defaults_fit(s, sizes->allows_tail)) {
            forget_values(s);
            solve(s);
        }
    }
    c->scope = outside;
    vec_each (generic, &s->generics)
        if (generic->is_open)
            vec_push(c->arena, &sizes->generics,
                     (Define){name_of(generic),
                              generic->set_by ? arena_printf(c->arena, "%s",
                                                             value_text(c, generic->symbol->value))
                                              : NULL});
    sizes->solved = true;
}

// A number or the name of a type, as if it stood at the generic.
static Expr *solved_expression(Checker *c, const TopGeneric *generic) {
    for (int i = 0; c->options->sizes && i < c->options->sizes->generics.count; i++) {
        Define solved = c->options->sizes->generics.items[i];
        if (!solved.value || strcmp(solved.name, name_of(generic)))
            continue;
        Expr expr = {EXPR_NAME, generic->binding->name.span, .name = intern(c, solved.value)};
        if (*solved.value <= '9')
            expr = (Expr){EXPR_INTEGER, expr.span, .integer = strtoumax(solved.value, NULL, 10)};
        return arena_copy(c->arena, &expr, sizeof expr);
    }
    return NULL;
}

static void report_missing(const SizeSolver *s, const TopGeneric *first, const char *defines) {
    Checker *c = s->c;
    Span span = first->binding->name.span;
    if (c->options->may_lack_generics) {
        if (!c->options->records)
            report_note(c->ir->diagnostics, span,
                        "without sizes, only what doesn't depend on them was checked; give%s",
                        defines);
        return;
    }
    const char *why = !first->is_open ? "it is in the type of no input"
                      : s->ports.count
                          ? "the data does not settle it: give it all of its port's axes, or"
                          : "only a run on pictures, .npy, .npz or .safetensors can take it from "
                            "the data";
    fail(c, span, "the generic '%s' of '%s' needs a value, and %s%s give%s", name_of(first),
         s->top->name, why, first->is_open && s->ports.count ? "" : ";", defines);
}

bool find_top_generics(Checker *c, Symbol *top, Arguments *arguments) {
    SizeSolver s = {.c = c, .top = top};
    vec_each (item, &top->decl->generics) {
        TopGeneric generic = {*item, .define = pointer_map_get(&c->defines, (*item)->name.name)};
        vec_each (port, &top->decl->parameters)
            generic.is_open |= !generic.define && (*port)->direction != DIRECTION_OUT &&
                               mentions((*port)->type, name_of(&generic));
        vec_push(c->arena, &s.generics, generic);
    }
    DataSizes *sizes = c->options->sizes;
    int errors = c->ir->diagnostics->error_count;
    if (sizes && !sizes->solved)
        solve_for_data(&s, sizes);
    if (c->ir->diagnostics->error_count != errors)
        return false;
    if (sizes && sizes->stops && !s.ports.count) {
        check_unused_graph(c, top);
        return false;
    }
    const TopGeneric *missing = NULL;
    Text defines = {.arena = c->arena};
    vec_each (generic, &s.generics) {
        Expr *value = generic->define ? (Expr *)generic->define : solved_expression(c, generic);
        if (value) {
            vec_push(c->arena, arguments, (Argument){generic->binding->name, value});
        } else if (!generic->binding->value) {
            missing = missing ? missing : generic;
            text_printf(&defines, " -D %s=VALUE", name_of(generic));
        }
    }
    if (missing)
        report_missing(&s, missing, text_string(&defines));
    if (missing && c->options->may_lack_generics)
        check_unused_graph(c, top);
    return !missing && !(sizes && sizes->stops);
}
