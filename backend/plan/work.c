// Counts the vector operations of a function.
#include "backend/plan/work.h"

#include "ir/affine.h"

#include <math.h>

// Turns, for a loop whose bounds say little.
enum { UNKNOWN_TURNS = 64, MOST_KNOWN_TURNS = 1 << 24 };

// Operations for each vector of a variable that is_large().
enum { LARGE_LOAD = 2, LARGE_STORE = 4 };

// Keeps products of nested loops finite.
static const double MOST_OPERATIONS = 1e15;

static double count_function(WorkEstimator *estimator, const Function *function);
static double count_block(WorkEstimator *estimator, const Block *block);

static double vectors_in(const WorkEstimator *estimator, const Type *type) {
    return ceil((double)type_bytes(type) / estimator->cpu->vector_bytes);
}

// Whether it moves an array that outgrows the first cache.
static bool is_large(const WorkEstimator *estimator, const Op *access) {
    return access->access.view->type->rank &&
           type_bytes(access->access.variable->type) > estimator->cpu->level1_bytes;
}

// A broadcast reads its elements once. Runs that are shorter than a register take several.
static double vectors_moved(const WorkEstimator *estimator, const Op *access) {
    enum { SCATTERED = 4 };
    const View *view = access->access.view;
    const Type *source = access->access.variable->type;
    double bytes = element_bytes(source->element), run = bytes, stride = bytes;
    for (int axis = view->source_rank - 1; axis >= 0; axis--) {
        const ViewAxis *along = &view->axes[axis];
        double count = along->axis < 0 ? 1 : (double)view->type->dims[along->axis];
        run *= run == stride * fabs((double)along->step) ? count : 1;
        bytes *= count;
        stride *= (double)source->dims[axis];
    }
    int vector_bytes = estimator->cpu->vector_bytes;
    return ceil(bytes / vector_bytes) * (run < fmin(bytes, vector_bytes) ? SCATTERED : 1);
}

double likely_trips(const Op *loop) {
    if (loop->kind == OP_LOOP)
        return UNKNOWN_TURNS;
    double turns = ((double)loop->operands[1]->range.high - (double)loop->operands[0]->range.low) /
                   (double)loop->step;
    bool is_triangular =
        loop->operands[0]->kind != OP_CONSTANT || loop->operands[1]->kind != OP_CONSTANT;
    int64_t length;
    if (affine_difference(loop->operands[1], loop->operands[0], &length))
        return fmax((double)length / (double)loop->step, 0);
    return turns > MOST_KNOWN_TURNS ? UNKNOWN_TURNS : fmax(is_triangular ? turns / 2 : turns, 0);
}

static double count_op(WorkEstimator *estimator, const Op *op) {
    switch (op->kind) {
    case OP_VIEW:
    case OP_RESHAPE:
    case OP_UNFOLD:
    case OP_REPACK: return 0;
    case OP_LOAD: return is_large(estimator, op) ? LARGE_LOAD * vectors_moved(estimator, op) : 0;
    case OP_CALL: return count_function(estimator, op->callee);
    case OP_IF:
        return fmax(branch_is_unlikely(op) ? 0 : count_block(estimator, &op->blocks[0]),
                    count_block(estimator, &op->blocks[1]));
    case OP_FOR:
    case OP_LOOP: return likely_trips(op) * (1 + count_block(estimator, &op->blocks[0]));
    case OP_MMUL:
        return vectors_in(estimator, op->operands[1]->type) *
               (double)op->type->dims[op->type->rank - 1];
    case OP_GATHER: return (double)op->operands[1]->type->count + vectors_in(estimator, op->type);
    case OP_SCATTER: return (double)op->operands[0]->type->count;
    case OP_COMPLEX_MUL:
    case OP_COMPLEX_MAC:
    case OP_COMPLEX_MSC: return 4 * vectors_in(estimator, op->type);
    case OP_DIV:
    case OP_REM:
    case OP_SQRT: return 8 * vectors_in(estimator, op->type);
    // What goes to a small local mostly stays in registers.
    case OP_STORE:
        if (is_large(estimator, op))
            return LARGE_STORE * vectors_moved(estimator, op);
        return op->access.variable->role == ROLE_LOCAL &&
                       vectors_in(estimator, op->access.variable->type) <=
                           estimator->cpu->vector_registers
                   ? 0
                   : vectors_in(estimator, op->operands[0]->type);
    case OP_REDUCE: return vectors_in(estimator, op->operands[0]->type);
    default:
        return op->type ? (op_is_math(op->kind) ? 20 : 1) * vectors_in(estimator, op->type) : 1;
    }
}

static double count_block(WorkEstimator *estimator, const Block *block) {
    double operations = 0;
    vec_each (op, block)
        operations += count_op(estimator, *op);
    return operations;
}

static double count_function(WorkEstimator *estimator, const Function *function) {
    Arena *arena = estimator->arena;
    const double *known = pointer_map_get(&estimator->functions, function);
    if (known)
        return *known;
    double operations = fmin(count_block(estimator, &function->body), MOST_OPERATIONS);
    void *kept = arena_copy(arena, &operations, sizeof operations);
    *pointer_map_slot(arena, &estimator->functions, function) = kept;
    return operations;
}

double op_nanoseconds(WorkEstimator *estimator, const Op *op) {
    return fmin(count_op(estimator, op), MOST_OPERATIONS) * NANOSECONDS_PER_OPERATION;
}

double function_nanoseconds(WorkEstimator *estimator, const Function *function) {
    return (1 + count_function(estimator, function)) * NANOSECONDS_PER_OPERATION;
}
