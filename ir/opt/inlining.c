#include "ir/opt/inlining.h"

#include "ir/opt/returns.h"
#include "ir/walk.h"

// Inlining may add this many Ops for each call, and this many besides, for each callee of a
// function. No callee beyond the last size is inlined, which bounds the growth of any chain of
// calls.
enum { INLINE_OPS_PER_CALL = 128, INLINE_SPARE_OPS = 256, INLINE_MAX_OPS = 1 << 15 };

typedef struct {
    const Function *function;
    int64_t calls; // in one caller
} Callee;

// What is worked out once for each function that is reached.
typedef struct {
    Map callees;    // of Callee
    int64_t weight; // its Ops, once its own calls are inlined
    int returns;
} CallSummary;

static CallSummary *summary_of(Inlining *inlining, const Function *function);

static bool is_worth_inlining(Inlining *inlining, const CallSummary *caller,
                              const Function *function) {
    const Callee *callee = pointer_map_get(&caller->callees, function);
    const CallSummary *summary = summary_of(inlining, function);
    // The returns must be removed, which is worth it only if the caller may then be vectorised.
    return summary->returns <= (function_is_observed(function) ? 0 : MOST_RETURNS) &&
           summary->weight <= INLINE_MAX_OPS &&
           (callee->calls - 1) * (summary->weight - INLINE_OPS_PER_CALL) <= INLINE_SPARE_OPS;
}

static CallSummary *summary_of(Inlining *inlining, const Function *function) {
    CallSummary *summary = pointer_map_get(&inlining->summaries, function);
    if (summary)
        return summary;
    summary = arena_new(inlining->arena, CallSummary);
    *pointer_map_slot(inlining->arena, &inlining->summaries, function) = summary;
    VEC(Callee *) callees = {0};
    each_op (op, &function->body) {
        summary->weight++;
        summary->returns += op->kind == OP_RETURN;
        if (op->kind != OP_CALL)
            continue;
        Callee **callee =
            (Callee **)pointer_map_slot(inlining->arena, &summary->callees, op->callee);
        if (!*callee) {
            *callee = arena_copy(inlining->arena, &(Callee){op->callee, 0}, sizeof(Callee));
            vec_push(inlining->arena, &callees, *callee);
        }
        (*callee)->calls++;
    }
    vec_each (callee, &callees)
        if (is_worth_inlining(inlining, summary, (*callee)->function))
            summary->weight += (*callee)->calls * summary_of(inlining, (*callee)->function)->weight;
    return summary;
}

bool should_inline(Inlining *inlining, const Function *caller, const Function *callee) {
    return is_worth_inlining(inlining, summary_of(inlining, caller), callee);
}
