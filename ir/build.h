// Builds kernel IR. Operands must suit their Op: a user's mistakes are found before this.
//
// A value whose operands are all constants is evaluated on the spot, and comes back as an
// OP_CONSTANT with nothing added to the block. (Past MAX_CONSTANT_ELEMENTS, a result that is not
// uniform stays an ordinary Op.) Otherwise the result is never an OP_CONSTANT, not even of `x * 0`,
// since being constant is part of the language. Each integer Op gets its range, and checks that the
// ranges prove are left out.
#pragma once

#include "ir/constant.h"
#include "ir/view.h"

// With no function, only constants can be built.
typedef struct {
    Ir *ir;
    Function *function;
    Block *block; // new Ops go at its end
    Span span;    // and get this position
} Builder;

// Starts a new function, building at the end of its body.
Builder build_function(Ir *ir, const char *name, Span span);
// Interface variables come before the first ROLE_LOCAL. `every` starts as 1.
Variable *build_variable(Builder *builder, Name name, Role role, const Type *type);
// One that is like `old` in all but its role.
Variable *build_variable_like(Builder *builder, const Variable *old, Role role);
// A ROLE_LOCAL, whose name need not be interned.
Variable *build_local(Builder *builder, const char *name, const Type *type);

Op *build_constant(Ir *ir, const Constant *constant);
// Scalar constants of any real element, converted as by OP_CONVERT.
Op *build_integer(Ir *ir, Element element, int64_t value);
Op *build_i32(Ir *ir, int64_t value);
Op *build_i64(Ir *ir, int64_t value);
Op *build_float(Ir *ir, Element element, double value);
Op *build_zeros(Ir *ir, const Type *type);

// Per element, or per complex number. These broadcast their operands by NumPy's rules.
Op *build_unary(Builder *builder, OpKind kind, Op *a);
Op *build_binary(Builder *builder, OpKind kind, Op *a, Op *b);
Op *build_ternary(Builder *builder, OpKind kind, Op *a, Op *b, Op *c);
// A select between constants is converted arm by arm, so `u8(select(c, 255, 0))` is never wide.
Op *build_convert(Builder *builder, Element element, Op *value);
// One that has nothing to shift or to clamp is a conversion.
Op *build_srs(Builder *builder, Element element, Op *value, Op *shift, const Rounding *rounding,
              bool saturates);
// An elementwise Op like `op`, on operands that may have another shape.
Op *build_elementwise_as(Builder *builder, const Op *op, Op *const *operands);
// When the sizes differ, a last axis appears or goes, as for OP_REPACK.
Op *build_bitcast(Builder *builder, Element element, Op *value);

// A view of a view is one view; a whole view is the value itself. Constant starts join the offsets.
Op *build_view(Builder *builder, Op *value, const View *view);
// The same, but a constant that it repeats stays small, under an OP_VIEW. The broadcasts that the
// builder adds to operands and to stored values are of this kind.
Op *build_compact_view(Builder *builder, Op *value, const View *view);
Op *build_broadcast(Builder *builder, Op *value, const Type *shape);
Op *build_reshape(Builder *builder, Op *value, int rank, const int64_t *dims);
// `windows` of them, `step` apart. Windows that follow on from each other give a reshape.
Op *build_unfold(Builder *builder, Op *value, int axis, int64_t windows, int64_t step);
Op *build_concat(Builder *builder, Op *const *values, int count, int axis);
// Joins values of one type along a new axis.
Op *build_stack(Builder *builder, Op *const *values, int count, int axis);
// Constant indices that step evenly give a view.
Op *build_gather(Builder *builder, Op *table, Op *indices);
Op *build_reduce(Builder *builder, OpKind combine, Op *value, int axis);
// One step of such a reduction.
Op *build_combine(Builder *builder, OpKind combine, Op *partial, Op *entry);
// All its steps on these entries, in the order that reduce_partials() describes. It spoils them.
Op *build_combined(Builder *builder, OpKind combine, Op **entries, int count, int partials);
Op *build_mmul(Builder *builder, Op *acc, Op *a, Op *b, SumOrder order);
// Not evaluated, whatever the arguments: see evaluate_call().
Op *build_call(Builder *builder, const Function *callee, Op *const *arguments);
Op *build_phase(Builder *builder, Variable *port);

// The form in which Ops keep a view: its starts are i64 and not constant, and it names no axis of
// length 1.
View build_normal_view(Builder *builder, const View *view, const Type *source);
// The one view that picks what `outer` picks from the elements that `inner` picks. It may build the
// arithmetic for a start.
View build_composed_view(Builder *builder, const View *inner, const View *outer);
// A NULL view is the whole variable. Stores broadcast their value.
Op *build_load(Builder *builder, Variable *variable, const View *view);
void build_store(Builder *builder, Variable *variable, const View *view, Op *value);
// The same two, for a view_entry().
Op *build_load_entry(Builder *builder, Variable *variable, Op *index);
void build_store_entry(Builder *builder, Variable *variable, Op *index, Op *value);
void build_scatter(Builder *builder, Variable *variable, const View *view, Op *indices, Op *value);

// Needed before a run-time start, gather or scatter.
void build_check_index(Builder *builder, Op *indices, int64_t last, const char *what);
void build_assert(Builder *builder, Op *condition, const char *message);
// The same, with all the operands of the OP_ASSERT.
void build_assert_with_values(Builder *builder, Op *const *operands, int count,
                              const char *message);
void build_count(Builder *builder, const ClampCounter *counter, Op *clamped, Op *total);
void build_print(Builder *builder, const PrintItem *items, int item_count, Op *const *values);
void build_extern(Builder *builder, const Extern *external);
Op *build_read(Builder *builder, int port, const Type *type);
Op *build_last(Builder *builder, int port);
void build_write(Builder *builder, int port, Op *value, Op *last);

// The same bool, as the language's `unlikely` gives it.
Op *build_unlikely(Builder *builder, Op *condition);
// These add the Op with empty blocks; point `builder->block` at one to fill it.
Op *build_if(Builder *builder, Op *condition);
// `begin` and `end` are i32 scalars. The counter never wraps.
Op *build_for(Builder *builder, Op *begin, Op *end, int64_t step);
Op *build_loop(Builder *builder);
// These add one too, and leave the builder in its first block. The loops give their counters.
void enter_branch(Builder *builder, Op *condition);
void enter_unlikely(Builder *builder, Op *condition);
Op *enter_for(Builder *builder, Op *begin, Op *end, int64_t step);
Op *enter_count(Builder *builder, int64_t trips); // from 0, in steps of 1
// OP_BREAK, OP_CONTINUE or OP_RETURN. What is built after one in its block is never added to it.
void build_jump(Builder *builder, OpKind kind);

// Builds an Op like `op`, of any kind, from other operands, which may be constants now. `variable`
// and `view` replace its own, where it has them; the starts come from `view`. Blocks start empty.
// NULL for a statement that gives no value and has no blocks.
Op *build_like(Builder *builder, const Op *op, Op *const *operands, Variable *variable,
               const View *view);
