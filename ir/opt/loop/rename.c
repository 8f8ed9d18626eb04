#include "ir/opt/loop/rename.h"

#include "ir/build.h"
#include "ir/opt/loop/independence.h"
#include "ir/opt/loop/loop_analysis.h"
#include "ir/view.h"
#include "ir/walk.h"

enum { MOST_VISITS = 1 << 20 }; // of Ops, in all searches together

typedef struct {
    Builder builder;
    const int *accesses; // by Variable, of those that there were at first
    int variables;
    int64_t visits_left;
} Renamer;

// A search for a load that may see what a loop has stored.
typedef struct {
    Renamer *renamer;
    const Op *loop;
    const Variable *variable;
    bool is_read;
} Liveness;

static bool is_around(Liveness *search, const Op *outer) {
    each_op_of (op, outer) {
        search->renamer->visits_left--;
        if (op == search->loop)
            return true;
    }
    return false;
}

// Whether it is another loop, each of whose trips writes what it reads.
static bool overwrites_first(Liveness *search, const Op *loop) {
    Arena arena = {0};
    bool does = !is_around(search, loop) && trips_write_first(&arena, loop, search->variable);
    arena_free(&arena);
    return does;
}

// `holds` says that the variable may still have the loop's value. Gives the same for the block's
// end.
static bool follow(Liveness *search, const Block *block, bool holds) {
    search->renamer->visits_left -= block->count;
    vec_each (item, block) {
        const Op *op = *item;
        if (op == search->loop) {
            holds = true;
        } else if (op->kind == OP_IF) {
            bool then = follow(search, &op->blocks[0], holds);
            holds = follow(search, &op->blocks[1], holds) || then;
        } else if (op_block_count(op)) {
            holds = holds || is_around(search, op);
            if (holds && !overwrites_first(search, op))
                follow(search, &op->blocks[0], true);
        } else if (op->kind == OP_LOAD) {
            search->is_read |= holds && op->access.variable == search->variable;
        } else if (op->kind == OP_STORE && op->access.variable == search->variable) {
            holds = holds && !view_is_whole(op->access.view, search->variable->type);
        }
    }
    return holds;
}

static void rename_if_private(Renamer *r, Arena *arena, const Op *loop,
                              const VariableAccesses *used) {
    const Variable *old = used->variable;
    if (old->role != ROLE_LOCAL || old->id >= r->variables ||
        used->accesses.items[0]->kind != OP_STORE || used->accesses.count == r->accesses[old->id] ||
        r->visits_left < 0 || !trips_write_first(arena, loop, old))
        return;
    Liveness search = {r, loop, old, false};
    follow(&search, &r->builder.function->body, false);
    if (search.is_read)
        return;
    Variable *own = build_variable_like(&r->builder, old, ROLE_LOCAL);
    vec_each (access, &used->accesses)
        ((Op *)*access)->access.variable = own;
}

static void rename_within(Renamer *r, const Block *block) {
    vec_each (item, block) {
        const Op *loop = *item;
        for (int i = 0; i < op_block_count(loop); i++)
            rename_within(r, &loop->blocks[i]);
        if (loop->kind != OP_FOR || r->visits_left < 0)
            continue;
        Arena arena = {0};
        const LoopAnalysis *analysis = analyse_loop(&arena, loop);
        vec_each (used, &analysis->variables)
            rename_if_private(r, &arena, loop, *used);
        arena_free(&arena);
    }
}

void rename_locals(Ir *ir, Function *function) {
    Arena arena = {0};
    Renamer r = {{.ir = ir, .function = function},
                 count_accesses(&arena, function),
                 function->variables.count,
                 MOST_VISITS};
    rename_within(&r, &function->body);
    arena_free(&arena);
}
