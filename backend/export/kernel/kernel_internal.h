// How the printer works.
//
// Most array values are never stored. A statement is a nest of loops, and its body asks for the
// stored value at some `LanePlaces`: one element, or a vector's worth. Each Op passes that question
// on to its operands, so views and reshapes cost nothing, and a sum of products stays in one
// accumulator. Every way to lay the loops over the statement is first tried in a dry run, which
// gives a cost or a failure, and the cheapest is printed. Scalars never fail.
#pragma once

#include "backend/export/cpp.h"
#include "backend/export/kernel/core_api.h"
#include "backend/export/kernel/kernel.h"
#include "ir/view.h"
#include "support/integer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// `name / divisor * scale`, where the division is exact and gives from `low` to `high`.
typedef struct {
    const char *name;
    int64_t divisor, scale, low, high;
    int depth; // of the innermost CppScope that it depends on
} LaneTerm;

// Elements of an array, counted in C order: lane i is at `offsets[i]` plus all the terms.
typedef struct {
    VEC(LaneTerm) terms;
    int count;
    int64_t *offsets;
} LanePlaces;

typedef struct {
    const char *name;
    Element element;
    int64_t count;
    int misalignment; // as in a KernelRequest
    bool is_scalar;   // a plain variable
    bool is_padded;   // a vector may be loaded past its end
} CppArray;

typedef enum { CPP_SCALAR, CPP_VECTOR, CPP_MASK, CPP_ACCUMULATOR } CppValueKind;

// A scalar stands for all lanes. A vector has the Op's very values, in any type that holds them. An
// accumulator has them if it is `exact`, and otherwise only their low bits.
typedef struct {
    CppValueKind kind;
    const char *text;
    Element element; // of the Op
    Range range;
    int depth;
    Element held; // a vector's lanes
    const AccumulatorKind *accumulator;
    bool exact;
    const char *narrow_text; // of a scalar that was widened from `held`, before that
} CppValue;

// The body of a loop or a block that is being printed. Each value goes to the outermost scope that
// has all it needs, so what is invariant stands before the loop.
typedef struct {
    Text text;
    const char *header;
    double trips; // in all, for each time that the statement runs
    Map values;   // by their text, and by Op and places
    bool has_loop;
} CppScope;

// The line that gave a value its name.
typedef struct {
    const Op *op;
    CppValue value;
    const char *name;
    size_t begin, end; // in the text of its scope
} CppDefinition;

// What the printer has decided about one Op.
typedef struct {
    bool is_used, is_stored;
    bool in_place;   // of a store: its value reads the very elements that it replaces
    int users;       // among the Ops that are printed
    int place;       // in the order of the whole function
    int last_use;    // the place of the last statement that needs it
    CppArray *array; // once it is stored; for an OP_FOR, its counter
} OpPlan;

typedef struct {
    CppArray *array;
    int busy_until; // a place
} CppTemporary;

// The tile's modes, as C++. NULL where any will do, or where it is not known.
typedef struct {
    const char *rounding, *saturation;
} CoreModes;

// What a dry run finds, and what it must leave as it was.
typedef struct {
    VEC(CppScope *) scopes;
    int floor; // nothing is moved out of this scope
    int values;
    double cost;
    const Op *op; // that is being printed
    const Op *failed;
    const char *failure; // what the core lacks
    bool gathers;        // some loop makes a vector lane by lane
    bool has_vectors;
    CoreModes modes; // that the statement needs
    bool mixes_modes, is_dry;
} PrintState;

// What all functions of one file share.
typedef struct {
    Export *export;
    const CoreApi *core; // NULL if all is to be scalar
    Arena scratch;
    Text before; // tables and functions
    Map names, tables, functions, commented_lines;
    int64_t stack_bytes, table_bytes;
    bool sets_modes;
    bool exact_floats; // its vector code keeps the language's roundings and order
    Span fuses;        // the first place where that takes a long sequence
} CppFile;

typedef struct {
    CppFile *file;
    Ir *ir;
    Arena *arena; // for what dies with the file
    const Function *function;
    OpPlan *plans;       // by id
    CppArray **arrays;   // of the variables, by id
    const char **phases; // the same
    Map names;
    Text declarations;
    const char *result;    // the variable that it returns, or NULL
    const char *last_line; // of the source, that has been quoted
    VEC(CppTemporary) temporaries;
    const Op *building; // it is stored, but has yet to be computed
    int statement_depth, vector_statements;
    bool sets_modes_each_time; // unless a dry run has shown that the statement needs only one
    CppDefinition last_definition;
    PrintState now;
} KernelPrinter;

#define FORMAT(p, ...) arena_printf((p)->arena, __VA_ARGS__)

// kernel_prepare.c

// A copy with no complex products, in which short accumulating loops are written out.
const Function *prepare_for_printing(Ir *ir, const Kernel *kernel, const Function *optimised);

// kernel_storage.c

// Fills `plans`, but for their arrays.
void plan_storage(KernelPrinter *p);

// kernel_scope.c

static inline int innermost_depth(const KernelPrinter *p) {
    return p->now.scopes.count - 1;
}
// `header` is NULL for a bare block.
void enter_scope(KernelPrinter *p, const char *header, int64_t trips);
void leave_scope(KernelPrinter *p);
// `for (int i = begin; i < end; i += step)`, which has at least one trip. Gives the counter.
LaneTerm enter_loop(KernelPrinter *p, const char *name, int64_t begin, int64_t end, int64_t step);
// Adds a line to the innermost scope.
void put_line(KernelPrinter *p, const char *format, ...) PRINTF_LIKE(2);
const char *fresh_name(KernelPrinter *p, const char *stem);
// Gives the value a name in its scope, unless the same text has one.
CppValue put_value(KernelPrinter *p, CppValue value, double cost);
// Gives an Op's value the user's name for it, if it has one and has only just been put.
CppValue with_written_name(KernelPrinter *p, const Op *op, CppValue value);
// As put_value(), for a value whose result depends on the modes.
CppValue put_with_modes(KernelPrinter *p, CppValue value, CoreModes modes);
// Where a value of that depth goes.
CppScope *scope_at(KernelPrinter *p, int depth);
// A failure that other loops over the same statement may not have.
#define NO_SUCH_LAYOUT "this layout"
// Notes that the core has no vector form of `what`. Gives a value that lets the printing go on.
CppValue lacks(KernelPrinter *p, const char *what);
// Gives the state to return to. What is printed until then is thrown away.
PrintState begin_dry_run(KernelPrinter *p);
// Gives what the run found. If it failed, its cost is infinite.
PrintState end_dry_run(KernelPrinter *p, const PrintState *before);
// Takes a name that neither the file nor the function has yet.
const char *local_name(KernelPrinter *p, const char *wanted);

// kernel_lanes.c

// `count` lanes, `step` apart from `first`, with no terms.
LanePlaces lanes_from(KernelPrinter *p, int count, int64_t first, int64_t step);
// `a + scale * b`. One with a single lane is broadcast.
LanePlaces lanes_add(KernelPrinter *p, LanePlaces a, LanePlaces b, int64_t scale);
LanePlaces lanes_plus_term(KernelPrinter *p, LanePlaces a, LaneTerm term, int64_t scale);
LanePlaces lanes_plus(KernelPrinter *p, LanePlaces a, int64_t offset);
// `count` of them, in runs of `run` that are `period` apart, from lane `first`.
LanePlaces lanes_pick(KernelPrinter *p, LanePlaces a, int count, int first, int run, int period);
// The greatest power of two such that each run of that many lanes is consecutive elements.
int lanes_run(LanePlaces a);
bool lanes_are_uniform(LanePlaces a);
Range lanes_extent(LanePlaces a);
int lanes_depth(LanePlaces a);
// The greatest number that divides every sum of the terms; 0 if there are none.
int64_t lanes_multiple(LanePlaces a);
// The place of lane 0, as C++.
const char *lanes_text(KernelPrinter *p, LanePlaces a);
// Divides by `length`. It fails if which lanes share a quotient is not known now.
void lanes_split(KernelPrinter *p, LanePlaces a, int64_t length, LanePlaces *quotient,
                 LanePlaces *remainder);
// The places of those elements of `shape` in an array where its axes have these strides.
LanePlaces lanes_strided(KernelPrinter *p, LanePlaces a, const Type *shape, const int64_t *strides);
// The place of a view's first element, and the strides of its axes.
LanePlaces view_origin(KernelPrinter *p, const View *view, const Type *source, int64_t *strides);
// An integer scalar that is an index.
LaneTerm index_term(KernelPrinter *p, CppValue index);

// kernel_memory.c

CppValue read_array(KernelPrinter *p, const CppArray *array, LanePlaces at);
void write_array(KernelPrinter *p, const CppArray *array, LanePlaces at, CppValue value);
// Whether all of these lanes may be loaded.
bool array_holds(const CppArray *array, LanePlaces at);
// The bytes by which lane 0 is past the alignment that a vector of `bytes` needs; -1 if unknown.
int array_misalignment(const KernelPrinter *p, const CppArray *array, LanePlaces at, int bytes);
CppArray *constant_table(KernelPrinter *p, const Constant *constant);
// A vector of these scalars.
CppValue vector_of_scalars(KernelPrinter *p, const CppValue *scalars, int count, Element held);

// kernel_value.c

CppValue value_at(KernelPrinter *p, const Op *op, LanePlaces at);
CppValue constant_value(KernelPrinter *p, Element element, Scalar number);
Range element_range(Element element);
// Whether it is computed where it is used.
bool is_inlined(const KernelPrinter *p, const Op *op);
// Looks through views and widening. NULL unless the elements are simply read from an array.
const CppArray *locate_value(KernelPrinter *p, const Op *op, LanePlaces *at);
// Keeps a value that was computed by other means, for value_at() to find.
void remember_value(KernelPrinter *p, const Op *op, LanePlaces at, CppValue value);
// An elementwise Op on these operands, which need not be its own. `op` may be one that no function
// holds, with only a kind, an element and a range.
CppValue apply_op(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes);
// The same for any values of an element.
CppValue apply_kind(KernelPrinter *p, OpKind kind, Element element, const CppValue *operands,
                    int lanes);

// kernel_scalar.c

CppValue apply_to_scalars(KernelPrinter *p, const Op *op, const CppValue *operands);

// kernel_vector.c

CppValue apply_to_vectors(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes);
// The narrowest type of lanes that holds the value, has at least `bytes`, and makes a vector of so
// many lanes. ELEMENT_BOOL after a failure.
Element lane_type_for(KernelPrinter *p, Element element, Range range, int bytes, int lanes);
// Integers that `held` can't hold wrap.
CppValue as_vector(KernelPrinter *p, CppValue value, Element held, int lanes);
CppValue as_mask(KernelPrinter *p, CppValue value, int lanes);
// As the API spells it.
const char *lane_type_name(Element held);
// Makes a vector, unless the core has none of that type and length.
CppValue put_vector(KernelPrinter *p, CppValue like, Element held, int lanes, const char *text);

// kernel_floats.c

// Whether something discrete depends on the last bits of the kernel's floats.
bool needs_exact_floats(Export *export, const Kernel *kernel);
// OP_MUL, OP_MAC, OP_MSC, OP_DIV, OP_SQRT and the math builtins.
CppValue apply_to_floats(KernelPrinter *p, const Op *op, const CppValue *operands, int lanes);

// kernel_sum.c

// Sums of products, and their bounds if nothing wraps.
typedef struct {
    __int128 low, high;
    int product_bytes; // the most of any term's two factors
} SumBounds;

void sum_bounds_add(SumBounds *bounds, Range a, const Range *b, int64_t times);
// For a sum in `element`. NULL after a failure.
const AccumulatorKind *choose_accumulator(KernelPrinter *p, Element element, SumBounds bounds);
// Says what is known of an accumulator that holds such a sum.
CppValue finish_sum(CppValue sum, Element element, Range range, SumBounds bounds);
// `sum` plus or minus `a`, or `a * b` if there is a `b`. A `sum` with no text is zero.
CppValue accumulate(KernelPrinter *p, CppValue sum, CppValue a, const CppValue *b, bool subtracts,
                    int lanes);
// Whether an integer Op is the last of a sum that is best kept in an accumulator; then that sum.
bool wants_accumulator(const KernelPrinter *p, const Op *op);
CppValue integer_sum_at(KernelPrinter *p, const Op *op, LanePlaces at);
bool sum_fits_bits(SumBounds bounds, int bits);
// A vector, or a scalar of a vector's type, that can enter such an accumulator.
CppValue as_factor(KernelPrinter *p, CppValue value, const AccumulatorKind *kind,
                   bool may_be_scalar, int lanes);
CppValue put_sum(KernelPrinter *p, CppValue sum, const char *text, int lanes);

// kernel_shift.c

// An i64 in memory is two lanes of i32: the low one, which is really unsigned, and the high one.
CppValue sum_of_words(KernelPrinter *p, const CppValue *words, int lanes);
void words_of_sum(KernelPrinter *p, CppValue value, CppValue *words, int lanes);
// Whether it is `x << n >> n` on i64, as a cascade wraps its lanes; then that value.
bool wraps_sum(const KernelPrinter *p, const Op *op);
CppValue wrapped_sum_at(KernelPrinter *p, const Op *op, LanePlaces at);
// OP_SRS, OP_SHR, OP_SHL, OP_DIV, OP_ADD_SAT and OP_SUB_SAT, on integers.
CppValue apply_through_accumulator(KernelPrinter *p, const Op *op, const CppValue *operands,
                                   int lanes);

// kernel_reduce.c

CppValue reduction_at(KernelPrinter *p, const Op *op, LanePlaces at);
CppValue product_at(KernelPrinter *p, const Op *mmul, LanePlaces at);
// Computes tiles of TILE_ROWS by TILE_COLUMNS in one loop of aie::mmul, and remembers them.
void put_product_tiles(KernelPrinter *p, const Op *mmul, const LanePlaces *tiles, int count);

// kernel_nest.c

// Computes `value` into the elements of `array` that `view` picks from `source`; or into all of it,
// if `view` is NULL. `op` is the statement, or the stored value.
void print_assignment(KernelPrinter *p, const Op *op, const CppArray *array, const View *view,
                      const Type *source, const Op *value);
// These enclose each statement that is printed with value_at().
void begin_statement(KernelPrinter *p);
void end_statement(KernelPrinter *p);

// kernel_comments.c

// The comments above the line, unless they have been printed.
void print_comments(CppFile *file, Text *text, int indent, Span span);
// The line itself, with its place.
const char *source_line(KernelPrinter *p, Span span);
// The name that a `let` or a `for` gives to the Op's value, or NULL.
const char *written_name(KernelPrinter *p, const Op *op);

// kernel_function.c

// Adds the request's function to `text`, from its optimised copy, and gives its arguments.
// `by_value` is for a function of scalars, which returns its result.
PrintedKernel print_cpp_function(CppFile *file, const KernelRequest *request,
                                 const Function *optimised, const char *name, bool by_value,
                                 Text *text);
// Up to the brace that opens the body. `start` is what comes before the name.
void print_signature(Text *text, const char *start, const PrintedKernel *printed);
// The name of a function that is printed before the one that calls it. It takes and gives values if
// all of them are scalars, and otherwise takes a pointer for each, as its interface has them.
const char *printed_callee(KernelPrinter *p, const Function *function);

// kernel_extern.c

PrintedKernel print_extern_kernel(Export *export, const KernelRequest *request, const char *name);
