#include "ir/opt/loop/obstacle.h"

#include "ir/opt/loop/vectorise_analysis.h"

static const char *unvectorisable_text(const Op *op) {
    switch (op->kind) {
    case OP_BREAK:
    case OP_RETURN: return "it may end early";
    case OP_CONTINUE: return "it has a 'continue'";
    case OP_PRINT: return "it prints";
    case OP_ASSERT: return "an assertion in it may stop the run";
    case OP_CHECK_INDEX: return "an index may be out of range, and is checked in each trip";
    case OP_CALL: return "it calls a function that is too large to inline";
    default: return "it has an operation that can't run for many trips at once";
    }
}

static const char *refusal_text(Ir *ir, const VectorLoop *analysis) {
    const Op *op = analysis->culprit;
    switch (analysis->refusal) {
    case REFUSED_TRIPS:
        return op ? "both bounds of a loop in it differ from trip to trip"
                  : "its number of trips is not a constant";
    case REFUSED_OP: return unvectorisable_text(op);
    case REFUSED_INDEX:
        return op->kind == OP_STORE ? "it stores at an index that doesn't step evenly"
                                    : "it reads at an index that no slice or gather can express";
    case REFUSED_DEPENDENCE:
        return arena_printf(ir->arena, "a trip may use what another stores in '%s'",
                            op->access.variable->name);
    case REFUSED_COST: break;
    }
    return "vectors would not pay";
}

Obstacle vectorise_obstacle(Ir *ir, const Function *function, const Op *loop) {
    if (loop->kind != OP_FOR)
        return (Obstacle){.reason = "its number of trips is known only when it ends"};
    Arena arena = {0};
    const int *accesses = count_accesses(&arena, function);
    VectorLoop analysis;
    analyse_vector_loop(ir, &arena, loop, accesses, (VectorUnit){.registers = 1}, &analysis);
    Obstacle obstacle = {refusal_text(ir, &analysis),
                         analysis.culprit ? analysis.culprit->span : (Span){0}};
    arena_free(&arena);
    return obstacle;
}
