#include "backend/llvm/block.h"

#include "backend/llvm/arithmetic.h"
#include "backend/llvm/debug/debug.h"
#include "backend/llvm/debug/remarks.h"
#include "backend/llvm/debug/watch.h"
#include "backend/llvm/effect.h"
#include "backend/llvm/function.h"
#include "backend/llvm/stream.h"
#include "backend/llvm/vector/cost.h"
#include "backend/llvm/vector/reduce.h"
#include "backend/llvm/vector/slide.h"
#include "backend/llvm/vector/store.h"
#include "backend/llvm/vector/value.h"
#include "ir/complex.h"
#include "ir/opt/loop/independence.h"
#include "ir/view.h"
#include "support/integer.h"

// A deeper expression is materialised, which bounds both recursion and the size of a loop's body.
enum { DEEPEST_EXPRESSION = 600 };
// In Ops, nested ones included. No kernel of the standard library is long.
enum { LONG_BLOCK = 4096, PIECE = 1024 };

typedef struct {
    LLVMBasicBlockRef on_break, on_continue, on_return;
} Exits;

static void emit_block(Emitter *emitter, const Block *block, int position, const Exits *exits,
                       LLVMBasicBlockRef next);

static LLVMValueRef scalar_of(Emitter *emitter, const Op *op) {
    return emitter_value(emitter, op)->scalar;
}

static void set_scalar(Emitter *emitter, const Op *op, LLVMValueRef scalar) {
    EmittedValue *value = emitter_value(emitter, op);
    value->scalar = scalar;
    value->place = NULL;
    if (!element_is_float(op->type->element))
        emitter->code.indices[op->id] =
            arithmetic_convert(&emitter->code, ELEMENT_I64, op->type->element, scalar);
}

static ArrayPlace place_of_access(Emitter *emitter, const Op *op) {
    ArrayPlace place = emitter->variables[op->access.variable->id];
    place.stride_map = stride_map_view(emitter->arena, &place.stride_map, op->access.view);
    return place;
}

// Whether it has its operand's elements, in their order.
static bool is_reshape(const Op *op) {
    return op->kind == OP_RESHAPE ||
           (op->kind == OP_VIEW && view_is_reshape(op->access.view, op->operands[0]->type));
}

// A value that is stored in another shape, and has other users, is stored in its own. They can then
// read it from there, where it would otherwise get memory of its own, and be copied.
static Sink sink_of_store(Emitter *emitter, const Op *store) {
    Sink sink = {place_of_access(emitter, store), store->operands[0]};
    if (!is_reshape(sink.value) || emitter_is_ready(emitter, sink.value))
        return sink;
    const Op *source = sink.value->operands[0];
    StrideMap reshaped;
    if (source->type->rank && emitter_value(emitter, source)->uses > 1 &&
        stride_map_reshape(&sink.place.stride_map, source->type->rank, source->type->dims,
                           &reshaped)) {
        sink.place.stride_map = reshaped;
        sink.value = source;
    }
    return sink;
}

static LLVMValueRef compute_scalar(Lifetimes *lifetimes, const Op *op) {
    Emitter *emitter = lifetimes->emitter;
    if (op->kind == OP_PHASE)
        return emitter->phases[op->access.variable->id];
    if (op->kind == OP_LAST)
        return scalar_of(emitter, op);
    // A counter is an i64 already, and LLVM can't always see that it fits an i32.
    if (op->kind == OP_CONVERT && op->type->element == ELEMENT_I64 &&
        op->operands[0]->kind == OP_FOR)
        return emitter->code.indices[op->operands[0]->id];
    if (op_is_elementwise(op->kind)) {
        LLVMValueRef operands[3] = {0};
        for (int i = 0; i < op->operand_count; i++)
            operands[i] = scalar_of(emitter, op->operands[i]);
        return arithmetic_op(&emitter->code, op, operands);
    }
    Demand demand = {op, lane_map_first()};
    if (!emitter_is_ready(emitter, op)) {
        lifetimes_before_use(lifetimes, op);
        if (cost_of_demands(emitter, &(Demands){&demand, 1, 1}).wanted.count)
            emit_materialised(emitter, &op, 1);
    }
    return body_value(&(TileBody){.emitter = emitter}, demand);
}

static void emit_value(Lifetimes *lifetimes, const Op *op) {
    Emitter *emitter = lifetimes->emitter;
    EmittedValue *value = emitter_value(emitter, op);
    if (op->kind == OP_LOAD) {
        ArrayPlace place = place_of_access(emitter, op);
        lifetimes_before_load(lifetimes, &place, value->position);
        emitter_set_place(emitter, op, &place);
    } else if (op_uses_stream(op->kind)) {
        emit_stream_access(emitter, op);
    } else if (op->kind == OP_CALL) {
        lifetimes_before_use(lifetimes, op);
        emit_call(emitter, op);
    } else if (op_is_complex(op->kind)) {
        // Only unoptimised code has any.
        lifetimes_before_use(lifetimes, op);
        const Op *lowered = build_lowered_complex(&emitter->builder, op->kind, op->operands, false);
        ArrayPlace place = emitter_allocate(emitter, op->type, op, true);
        emit_stores(emitter, &(Sink){place, lowered}, 1);
        emitter_set_place(emitter, op, &place);
    } else if (op->kind == OP_REDUCE && op->type->rank && needs_own_nest(op)) {
        // Its loops will share nothing with those of the operand's later users.
        lifetimes_before_use(lifetimes, op);
    }
    if (op->type->rank == 0) {
        set_scalar(emitter, op, compute_scalar(lifetimes, op));
        return;
    }
    for (int i = 0; !value->place && i < op->operand_count; i++)
        value->depth = (int)max64(value->depth, emitter_value(emitter, op->operands[i])->depth + 1);
    if (value->depth > DEEPEST_EXPRESSION) {
        lifetimes_before_use(lifetimes, op);
        emit_materialised(emitter, &op, 1);
    }
    vec_push(emitter->arena, &lifetimes->open, op);
}

static void emit_if(Emitter *emitter, const Op *op, const Exits *exits) {
    const Code *code = &emitter->code;
    LLVMBasicBlockRef sides[] = {code_block(code, "then"), code_block(code, "else")};
    LLVMBasicBlockRef after = code_block(code, "joined");
    LLVMValueRef branch =
        LLVMBuildCondBr(code->builder, scalar_of(emitter, op->operands[0]), sides[0], sides[1]);
    if (branch_is_unlikely(op))
        code_mark_unlikely(code, branch);
    int position = emitter_value(emitter, op)->position + 1;
    for (int i = 0; i < 2; i++) {
        code_enter(code, sides[i]);
        emit_block(emitter, &op->blocks[i], position, exits, after);
        if (op->blocks[i].count)
            position = emitter_value(emitter, vec_last(&op->blocks[i]))->end;
    }
    code_enter(code, after);
}

// A loop that threads share.
typedef struct {
    ArrayPlace *variables;     // their places outside it; NULL if it isn't shared
    CountedLoop parts;         // with a pivot: the trips before it, its own, and those after it
    LLVMBasicBlockRef on_part; // where each of those ends; NULL without a pivot
} SharedTrips;

// Narrows the bounds to each part in turn, and passes over those that are empty.
static void begin_parts(Emitter *emitter, const Op *pivot, LLVMValueRef *bounds,
                        SharedTrips *shared) {
    const Code *code = &emitter->code;
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef at = arithmetic_convert(code, ELEMENT_I64, ELEMENT_I32, scalar_of(emitter, pivot));
    shared->parts = code_loop_begin(code, code_i64(code, 0));
    shared->on_part = code_block(code, "part");
    LLVMValueRef part = shared->parts.counter;
    for (int i = 0; i < 2; i++) {
        LLVMValueRef cut =
            LLVMBuildAdd(builder, at, LLVMBuildAdd(builder, part, code_i64(code, i - 1), ""), "");
        LLVMValueRef is_cut = LLVMBuildAnd(
            builder, LLVMBuildICmp(builder, LLVMIntNE, part, code_i64(code, 2L * i), ""),
            LLVMBuildICmp(builder, i ? LLVMIntSLT : LLVMIntSGT, cut, bounds[i], ""), "");
        bounds[i] = LLVMBuildSelect(builder, is_cut, cut, bounds[i], "");
    }
    LLVMBasicBlockRef runs = code_block(code, "for");
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, bounds[0], bounds[1], ""), runs,
                    shared->on_part);
    code_enter(code, runs);
}

// If threads should share the loop, narrows its bounds to one thread's trips, and gives that its
// own private variables.
static SharedTrips begin_sharing(Emitter *emitter, const Op *op, LLVMValueRef *bounds) {
    const Code *code = &emitter->code;
    const Function *function = emitter->builder.function;
    double likely = likely_trips(op), nanoseconds = op_nanoseconds(&code->module->work, op);
    TripSharing sharing = {0};
    if (!parallel_pays(emitter, likely, nanoseconds) ||
        !trips_are_independent(code->arena, function, op, &sharing))
        return (SharedTrips){0};
    SharedTrips shared = {.variables = emitter->variables};
    if (sharing.pivot)
        begin_parts(emitter, sharing.pivot, bounds, &shared);
    LLVMBuilderRef builder = code->builder;
    LLVMValueRef step = code_i64(code, op->step), first = bounds[0];
    LLVMValueRef length = LLVMBuildSub(builder, bounds[1], first, "");
    LLVMValueRef trips = LLVMBuildUDiv(
        builder, LLVMBuildAdd(builder, length, code_i64(code, op->step - 1), ""), step, "");
    const ParallelLoop *loop = parallel_begin(emitter, trips, likely, nanoseconds);
    for (int i = 0; i < 2; i++)
        bounds[i] = LLVMBuildNSWAdd(
            builder, first, LLVMBuildNSWMul(builder, i ? loop->end : loop->begin, step, ""), "");

    emitter->variables = arena_copy(emitter->arena, shared.variables,
                                    (size_t)function->variables.count * sizeof(ArrayPlace));
    vec_each (variable, &sharing.privates)
        emitter->variables[(*variable)->id] =
            emitter_allocate(emitter, (*variable)->type, NULL,
                             !shared.variables[(*variable)->id].memref->in_registers);
    return shared;
}

static void end_sharing(Emitter *emitter, const SharedTrips *shared) {
    const Code *code = &emitter->code;
    parallel_end(emitter);
    emitter->variables = shared->variables;
    if (!shared->on_part)
        return;
    LLVMBuildBr(code->builder, shared->on_part);
    code_enter(code, shared->on_part);
    code_loop_end(code, &shared->parts, 1, code_i64(code, 3));
}

static void emit_loop(Emitter *emitter, const Op *op, const Exits *outer) {
    const Code *code = &emitter->code;
    Exits exits = {code_block(code, "after"), code_block(code, "next"), outer->on_return};
    int position = emitter_value(emitter, op)->position + 1;
    emitter->loop_depth++;
    remarks_enter(code, emitter->builder.function, op);
    if (op->kind == OP_LOOP) {
        LLVMBuildBr(code->builder, exits.on_continue);
        code_enter(code, exits.on_continue);
        emit_block(emitter, &op->blocks[0], position, &exits, exits.on_continue);
    } else {
        // The counter is an i64, so that its last step can't wrap.
        LLVMValueRef bounds[2];
        for (int i = 0; i < 2; i++)
            bounds[i] = arithmetic_convert(code, ELEMENT_I64, ELEMENT_I32,
                                           scalar_of(emitter, op->operands[i]));
        LLVMBasicBlockRef runs = code_block(code, "for");
        LLVMBuildCondBr(code->builder,
                        LLVMBuildICmp(code->builder, LLVMIntSLT, bounds[0], bounds[1], ""), runs,
                        exits.on_break);
        code_enter(code, runs);
        SharedTrips shared = begin_sharing(emitter, op, bounds);
        CountedLoop loop = code_loop_begin(code, bounds[0]);
        emitter_value(emitter, op)->scalar =
            arithmetic_convert(code, ELEMENT_I32, ELEMENT_I64, loop.counter);
        code->indices[op->id] = loop.counter;
        slides_begin(&emitter->code, emitter->arena, op, &loop, emitter->variables);
        emit_block(emitter, &op->blocks[0], position, &exits, exits.on_continue);
        code_enter(code, exits.on_continue);
        debug_locate(code, op->span);
        slides_end(&emitter->code);
        code_loop_end(code, &loop, op->step, bounds[1]);
        if (shared.variables)
            end_sharing(emitter, &shared);
        LLVMBuildBr(code->builder, exits.on_break);
    }
    remarks_leave(code);
    emitter->loop_depth--;
    code_enter(code, exits.on_break);
}

// Gives the block that control goes to instead of the next Op, if any.
static LLVMBasicBlockRef emit_op(Lifetimes *lifetimes, const Op *op, const Exits *exits) {
    Emitter *emitter = lifetimes->emitter;
    switch (op->kind) {
    case OP_BREAK: return exits->on_break;
    case OP_CONTINUE: return exits->on_continue;
    case OP_RETURN: return exits->on_return;
    case OP_STORE:
        lifetimes_store(lifetimes, sink_of_store(emitter, op), op->span,
                        emitter_value(emitter, op)->position);
        break;
    case OP_IF:
        lifetimes_before_writes(lifetimes, op);
        emit_if(emitter, op, exits);
        break;
    case OP_FOR:
    case OP_LOOP:
        lifetimes_before_writes(lifetimes, op);
        emit_loop(emitter, op, exits);
        break;
    case OP_SCATTER:
    case OP_EXTERN:
        lifetimes_before_writes(lifetimes, op);
        emit_effect(emitter, op);
        break;
    case OP_CHECK_INDEX:
    case OP_ASSERT:
    case OP_PRINT:
    case OP_COUNT:
        lifetimes_before_use(lifetimes, op);
        emit_effect(emitter, op);
        break;
    case OP_WRITE:
        lifetimes_before_use(lifetimes, op);
        emit_stream_access(emitter, op);
        break;
    default: emit_value(lifetimes, op);
    }
    return NULL;
}

static void leave_scope(Emitter *emitter, int undo_count) {
    for (; emitter->undo.count > undo_count; emitter->undo.count--)
        vec_last(&emitter->undo).value->place = vec_last(&emitter->undo).place;
    emitter->scope--;
    int kept = 0;
    vec_each (temporary, &emitter->temporaries)
        if (temporary->scope <= emitter->scope)
            emitter->temporaries.items[kept++] = *temporary;
    emitter->temporaries.count = kept;
}

// Lines belong to the function that they were written in, so code that has them stays whole.
static bool is_split(Emitter *emitter, const Block *block, int position) {
    const CodeModule *module = emitter->code.module;
    return block->count && emitter_value(emitter, vec_last(block))->end - position > LONG_BLOCK &&
           !module->debug && !module->remarks;
}

// Gives the joint that begins the next piece.
static LLVMBasicBlockRef end_range(Emitter *emitter, LLVMBasicBlockRef joint) {
    BlockRange range = {joint, split_add_joint(&emitter->code)};
    vec_push(emitter->arena, &emitter->ranges, (MovedRange){.range = range});
    return range.after;
}

static void emit_block(Emitter *emitter, const Block *block, int position, const Exits *exits,
                       LLVMBasicBlockRef next) {
    int outer_start = emitter->scope_start;
    int undo_count = emitter->undo.count;
    emitter->scope++;
    emitter->scope_start = position;
    Lifetimes lifetimes = {.emitter = emitter};
    int names = debug_open_names(&emitter->code);
    LLVMBasicBlockRef joint =
        is_split(emitter, block, position) ? split_add_joint(&emitter->code) : NULL;
    for (int index = 0, range_start = position; index < block->count; index++) {
        const Op *op = block->items[index];
        if (joint && position - range_start >= PIECE) {
            joint = end_range(emitter, joint);
            range_start = position;
        }
        watch_step(&lifetimes, block, index, position);
        debug_locate(&emitter->code, op->span);
        LLVMBasicBlockRef jump = emit_op(&lifetimes, op, exits);
        next = jump ? jump : next;
        position = emitter_value(emitter, op)->end;
        if (op_is_statement(op->kind))
            arena_free(emitter->code.arena);
    }
    if (!block_jumps(block))
        watch_step(&lifetimes, block, block->count, position);
    lifetimes_flush(&lifetimes, INT32_MAX);
    debug_close_names(&emitter->code, names);
    if (joint)
        end_range(emitter, joint);
    LLVMBuildBr(emitter->code.builder, next);
    leave_scope(emitter, undo_count);
    emitter->scope_start = outer_start;
}

void emit_body(Emitter *emitter, const Block *body, LLVMBasicBlockRef done) {
    watch_begin(emitter);
    lifetimes_number(emitter, body);
    emit_block(emitter, body, 0, &(Exits){.on_return = done}, done);
    code_enter(&emitter->code, done);
    debug_locate_end(&emitter->code);
    watch_end(emitter);
}
