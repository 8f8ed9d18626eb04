// Kernel IR: structured control flow over immutable array values.
//
// A Function is a block of Ops. An Op gives at most one value, a whole array, which later Ops of
// its block and of blocks inside that use. Only Variables change, and only through stores. Nothing
// is implicit: a variable holds nothing until it is stored, broadcasts are views, checks are Ops.
// There are no generics, no untyped values and no complex elements.
#pragma once

#include "ir/extern.h"
#include "ir/type.h"

typedef struct Op Op;
typedef struct Function Function;
typedef struct Local Local;
typedef struct OverflowSite OverflowSite;
typedef struct Rounding Rounding; // see srs.h

typedef VEC(Op *) Block;

// Operands are in brackets. What is not an operand is in the member of Op named after the colon.
typedef enum {
    // Belongs to no block and no function, so any may use it: constant.
    OP_CONSTANT,

    // Per element. Operands have the result's shape, and its element type unless noted. The
    // language's table of edge cases holds. f16 and bf16 compute in f32, and then round.
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_REM,
    OP_MIN,
    OP_MAX,
    OP_ADD_SAT,
    OP_SUB_SAT,
    OP_AND, // these three and OP_NOT take bool too
    OP_OR,
    OP_XOR,
    OP_SHL, // the count is of any integer type
    OP_SHR,
    // [integers, a count as for OP_SHR]: srs. Shifts right, rounds, and clamps or wraps to the
    // result's integer element. With a count of 0 it is `saturate`.
    OP_SRS,
    OP_EQ, // these four give bool; false is less than true
    OP_NE,
    OP_LT,
    OP_LE,
    OP_NEG,
    OP_NOT,
    OP_ABS,
    OP_POPCOUNT,
    OP_CLZ,
    OP_SQRT,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_CONVERT, // from any element; rounds once; to bool is `!= 0`
    OP_BITCAST, // from an element of the same size; neither is bool
    OP_SELECT,  // [bool, if true, if false]: rare
    OP_MAC,     // [acc, a, b], fused on floats
    OP_MSC,
    OP_EXP, // from here to OP_ATAN2, the meaning is math_recipe()'s
    OP_LOG,
    OP_LOG2,
    OP_SIN,
    OP_COS,
    OP_TANH,
    OP_POW,
    OP_ATAN2,

    // The same as OP_MUL, OP_MAC and OP_MSC on complex numbers, whose parts are the last axis. See
    // complex.h.
    OP_COMPLEX_MUL,
    OP_COMPLEX_MAC,
    OP_COMPLEX_MSC,

    // Other values.
    OP_VIEW,    // [value, starts...]: access.view
    OP_RESHAPE, // [value], with the same elements in C order
    // [value]: unfold. An axis becomes two, of windows and of their entries: entry k of window i is
    // entry `step * i + k`. The last window ends where the axis does.
    OP_UNFOLD,
    OP_REPACK, // [value]: T[..., n] from U[...], or T[...] from U[..., n]; the same bytes
    OP_CONCAT, // [values...]: axis
    OP_GATHER, // [table, integers in range], along the table's first axis
    OP_REDUCE, // [value]: reduce. The result lacks the axis. See reduce_partials().
    OP_MMUL,   // [acc, a, b]; a and b may be narrower than acc: order
    OP_LOAD,   // [starts...]: access
    OP_PHASE,  // an i32: access.variable, a port
    OP_CALL,   // [a value for each ROLE_IN of the callee], giving its one ROLE_OUT: callee

    // Statements.
    OP_STORE,   // [value, starts...]: access
    OP_SCATTER, // [value, integers in range, starts...]: access; the view's first axis, in order
    OP_CHECK_INDEX, // [integers]; stops the run unless each is from 0 to check.last
    // [bool scalar, scalars...]; stops the run with `message` if the first is false. The others
    // take the places of the first "{}"s in it.
    OP_ASSERT,
    OP_PRINT,  // [values...]: print
    OP_COUNT,  // [values that were clamped, values in all], i64 scalars; adds them to `counter`
    OP_EXTERN, // calls C with the function's own interface: external
    // These three wait on the stream of a kernel's port: port. The first two give a value too.
    OP_READ,
    OP_LAST,  // a bool: what was read last had TLAST
    OP_WRITE, // [value, bool scalar: its end has TLAST]
    OP_IF,    // [bool scalar]: blocks[0] if true, else blocks[1]
    OP_FOR,   // [begin, end]: step, blocks[0]. In that block, its value is the i32 counter.
    OP_LOOP,  // blocks[0], until a break
    OP_BREAK, // these three come last in their block
    OP_CONTINUE,
    OP_RETURN,
} OpKind;

static inline bool op_is_elementwise(OpKind kind) {
    return kind >= OP_ADD && kind <= OP_ATAN2;
}

static inline bool op_is_math(OpKind kind) {
    return kind >= OP_EXP && kind <= OP_ATAN2;
}

// Whether a CPU takes many times as long for it as for an addition.
static inline bool op_is_slow(OpKind kind) {
    return op_is_math(kind) || kind == OP_DIV || kind == OP_REM || kind == OP_SQRT;
}

static inline bool op_is_complex(OpKind kind) {
    return kind >= OP_COMPLEX_MUL && kind <= OP_COMPLEX_MSC;
}

// The Op that a complex product applies to parts.
static inline OpKind complex_step(OpKind kind) {
    return kind == OP_COMPLEX_MUL ? OP_MUL : kind == OP_COMPLEX_MAC ? OP_MAC : OP_MSC;
}

static inline bool op_is_statement(OpKind kind) {
    return kind >= OP_STORE;
}

static inline bool op_uses_stream(OpKind kind) {
    return kind >= OP_READ && kind <= OP_WRITE;
}

static inline bool op_has_value(OpKind kind) {
    return !op_is_statement(kind) || kind == OP_FOR || kind == OP_READ || kind == OP_LAST;
}

typedef enum {
    ROLE_IN,    // an input window, with its margin, or a function's argument; never stored
    ROLE_OUT,   // an output window, or a function's result; kept between firings only by `every`
    ROLE_PARAM, // never stored
    ROLE_STATE,
    ROLE_LOCAL,
} Role;

static inline bool role_is_read_only(Role role) {
    return role == ROLE_IN || role == ROLE_PARAM;
}

typedef struct {
    Name name;
    Span span;
    Role role;
    int id; // its place in Function.variables
    const Type *type;
    int64_t every;           // the firings that one window is held for; 1 unless it is a port
    const Constant *initial; // of a ROLE_STATE
    bool overlapping; // an input whose entries share elements in memory, as sliding windows do
    // Of the locals that the optimiser makes.
    bool scheduled; // the loops that total it stay as they are from then on
    bool packed;    // a copy that is made for its layout, so its store is never forwarded
    bool in_lanes;  // the vectoriser made it for a register's worth of trips, which is final
} Variable;

// A view picks elements of a source array. Along one axis of the source, the index is
// `start + offset + step * i`, where i is the index along the view's own axis `axis`.
typedef struct {
    Op *start; // an i64 scalar, or NULL; also among the operands of the Op that has the view
    int64_t offset;
    int64_t step; // 0 when `axis` is -1
    int axis;     // -1 for a plain index. No two axes of the source name the same one.
} ViewAxis;

// A slice, transpose, reversal or broadcast: data repeats along an axis that no ViewAxis names.
// Every index is in range. A view that is stored through repeats nothing.
typedef struct {
    const Type *type; // of the elements picked
    int source_rank;
    ViewAxis axes[MAX_RANK];
} View;

// Bounds on every element of an integer or bool value, both included. A u64 that may pass INT64_MAX
// has the bounds of an i64, which say nothing.
typedef struct {
    int64_t low, high;
} Range;

// One argument of `print`: text, or the next operand.
typedef struct {
    const char *text;
    const Type *type; // when `text` is NULL: the operand as the user sees it, perhaps complex
} PrintItem;

// An `srs` or a `saturate` in the source. Each node counts how often it clamps.
typedef struct {
    const char *builtin;
    Span span; // counters with the same one are the same
} ClampCounter;

// How a product of floats is added to a sum.
typedef enum {
    PRODUCT_FUSED,     // as by OP_MAC
    PRODUCT_ROUNDED,   // as by OP_MUL and OP_ADD
    PRODUCT_FROM_ZERO, // the same, but an OP_MAC from +0.0 makes it, as the language's `mul` does
} ProductRounding;

// How an OP_MMUL adds floats. Zeros mean an OP_MAC for each k in turn.
typedef struct {
    ProductRounding rounding;
    // If it is above 1, the products are added as by an OP_REDUCE with this many partials, and
    // `acc` is added last. They are not fused then.
    int partials;
} SumOrder;

struct Op {
    OpKind kind;
    int id;           // below its function's op_count; -1 for a constant
    const Type *type; // NULL unless op_has_value()
    Span span;
    Range range;
    bool exact; // an integer OP_ADD, OP_SUB, OP_MUL, OP_NEG, OP_SHL or OP_CONVERT that never wraps
    int operand_count;
    Op **operands;
    const OverflowSite
        *site; // see trap/overflow.h; it means something only as the frontend left it
    union {
        const Constant *constant;
        bool rare; // the condition is seldom true, so the true side is worth a branch
        SumOrder order;
        struct {
            const Rounding *rounding;
            bool saturates;
        } srs;
        int axis;
        int port; // its place in the function's interface
        struct {
            Variable *variable;
            const View *view;
        } access;
        struct {
            OpKind combine; // OP_ADD, OP_MIN, OP_MAX, OP_AND or OP_OR
            int axis;
        } reduce;
        struct {
            int axis;
            int64_t step;
        } unfold;
        const Function *callee;
        struct {
            int64_t last;
            const char
                *what; // ends "index 9 is out of range ...", as in "for axis 0 of 'x', 0 to 7"
        } check;
        const char *message;
        struct {
            const PrintItem *items;
            int count;
        } print;
        const ClampCounter *counter;
        const Extern *external;
        struct {
            Block *blocks;
            int64_t step;
        };
    };
};

// A kernel's body, a `fn` for one list of types and constants, or a parameter's expression.
struct Function {
    const char *name; // for people; need not be unique
    Span span;
    // The interface comes first: for a kernel, its ports and parameters as declared, then its
    // state.
    VEC(Variable *) variables;
    int interface_count;
    Block body;
    int op_count;
    int64_t code_size; // its Ops, each weighted by the machine code that it makes
    VEC(Local) locals; // see outline.h; a copy of the function has none
    // These count what it calls too.
    bool prints;
    bool counts;
    bool may_stop; // it has a check or an assertion
};

// Whether the CPU decides its bits: each one's dot product of bf16 has its own order and rounding.
static inline bool op_depends_on_cpu(const Op *op) {
    return op->kind == OP_MMUL && op->type->element == ELEMENT_F32 &&
           op->operands[1]->type->element == ELEMENT_BF16 &&
           op->operands[2]->type->element == ELEMENT_BF16;
}

// Whether it is a constant with one value all over.
static inline bool op_is_uniform(const Op *op) {
    return op->kind == OP_CONSTANT && op->constant->uniform;
}

// The one ROLE_OUT of a function that OP_CALL could call.
static inline Variable *function_result(const Function *function) {
    Variable **variable = function->variables.items;
    while ((*variable)->role != ROLE_OUT)
        variable++;
    return *variable;
}

static inline bool op_may_stop(const Op *op) {
    return op->kind == OP_CHECK_INDEX || op->kind == OP_ASSERT ||
           (op->kind == OP_CALL && op->callee->may_stop);
}

// Sets `prints`, `counts` and `may_stop` for one more of its Ops.
static inline void function_note_effects(Function *function, const Op *op) {
    bool calls = op->kind == OP_CALL;
    if (op->kind == OP_EXTERN) {
        function->prints |= op->external->prints;
        function->may_stop |= op->external->may_stop;
    }
    function->prints |= op->kind == OP_PRINT || (calls && op->callee->prints);
    function->counts |= op->kind == OP_COUNT || (calls && op->callee->counts);
    function->may_stop |= op_may_stop(op);
}

static inline bool function_has_state(const Function *function) {
    return function->interface_count &&
           function->variables.items[function->interface_count - 1]->role == ROLE_STATE;
}

// Whether the user can tell how often it is called.
static inline bool function_is_observed(const Function *function) {
    return function->prints || function->counts;
}

// Whether it has anything to say that names a node and a firing.
static inline bool function_reports(const Function *function) {
    return function_is_observed(function) || function->may_stop;
}

// Whether an OP_IF tests `unlikely(...)`, which is a rare choice of true over false.
static inline bool branch_is_unlikely(const Op *branch) {
    return branch->operands[0]->kind == OP_SELECT && branch->operands[0]->rare;
}

// Whether it ends in an OP_BREAK, OP_CONTINUE or OP_RETURN.
static inline bool block_jumps(const Block *block) {
    return block->count && vec_last(block)->kind >= OP_BREAK;
}

// How many of Op.blocks there are.
static inline int op_block_count(const Op *op) {
    return op->kind == OP_IF ? 2 : op->kind == OP_FOR || op->kind == OP_LOOP;
}

// OP_MIN and OP_MAX drop a NaN in their first operand. A reduction by them does not: its step gives
// `entry` if that is a NaN, and else `combine(entry, partial)`. The test doesn't wait for
// `partial`.
static inline bool reduce_keeps_nan(OpKind combine, Element element) {
    return (combine == OP_MIN || combine == OP_MAX) && element_is_float(element);
}

// The order of OP_REDUCE, which depends on shapes alone. With P = reduce_partials(), partial j
// starts as entry j and takes entries j + P, j + 2P, ... in turn, as `combine(partial, entry)`.
// Then, for H = P/2, P/4, ..., 1, partial j becomes `combine(partial j, partial j + H)`. `entries`
// is the length of the axis, and `inner` the elements in one entry.
static inline int reduce_partials(int64_t entries, int64_t inner) {
    int partials = 1;
    while (2 * partials <= entries && inner <= 32 / partials)
        partials *= 2;
    return partials;
}
