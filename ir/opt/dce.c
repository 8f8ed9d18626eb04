// Walks each block from its last Op to its first, so that all uses of a value, and all that follows
// a store, are seen before it. A store is dead if it is overwritten before any read or jump, or if
// no load of its local can follow.
#include "ir/opt/dce.h"

#include "ir/opt/alias.h"
#include "ir/opt/cover.h"
#include "ir/walk.h"

#include <string.h>

// Each pass learns which loops carry which locals, and so may let the next drop more.
enum { MAX_PASSES = 6, MAX_READS = 8 };

// What the rest of a block does to one variable.
typedef struct {
    const Variable *variable;
    // The loads that may see what it holds now. Past MAX_READS, any of it may be read.
    const View *reads[MAX_READS];
    int read_count;
    // What is sure to be written before any jump; the first `fresh_count`, before any of `reads`.
    const CoveredWrite *writes;
    int write_count, fresh_count;
    int jump_count; // of its Rest, when the writes were last right
} Future;

typedef struct Rest Rest;

// The rest of a block, from the Op that has been reached.
struct Rest {
    Rest *outer;
    const Op *owner; // NULL for the function's body
    Map by_variable;
    VEC(Future *) futures;
    int jump_count;
    bool returns;
};

typedef struct {
    Arena arena;
    int pass;     // from 1
    bool *used;   // by Op
    bool *loaded; // by variable: later in the text
    Map carried;  // for a loop and a variable: the last pass in which a trip read what came before
    bool dropped_load, doubted; // in this pass
} Dce;

static Future *future_of(Dce *s, Rest *rest, const Variable *variable) {
    Future **slot = (Future **)map_slot(&s->arena, &rest->by_variable, &variable->id, sizeof(int));
    if (!*slot) {
        *slot = arena_new(&s->arena, Future);
        (*slot)->variable = variable;
        vec_push(&s->arena, &rest->futures, *slot);
    }
    Future *future = *slot;
    if (future->jump_count != rest->jump_count)
        future->write_count = future->fresh_count = 0;
    future->jump_count = rest->jump_count;
    return future;
}

static void add_read(Future *future, const View *view) {
    if (future->read_count < MAX_READS)
        future->reads[future->read_count] = view;
    future->read_count += future->read_count <= MAX_READS;
    future->fresh_count = 0;
}

static void add_write(Dce *s, Future *future, CoveredWrite write) {
    const View *view = write.store->access.view;
    const Type *type = future->variable->type;
    if (view_is_whole(view, type)) {
        future->read_count = future->write_count = 0;
    } else if (future->read_count <= MAX_READS) {
        int kept = 0;
        for (int i = 0; i < future->read_count; i++)
            if (!view_within(future->reads[i], view, type, &(View){0}))
                future->reads[kept++] = future->reads[i];
        future->read_count = kept;
    }
    write.next = future->writes;
    future->writes = arena_copy(&s->arena, &write, sizeof write);
    future->write_count++;
    future->fresh_count = future->read_count ? future->fresh_count + 1 : future->write_count;
}

static int *carried_pass(Dce *s, const Op *loop, const Variable *variable) {
    int key[] = {loop->id, variable->id};
    void **slot = map_slot(&s->arena, &s->carried, key, sizeof key);
    if (!*slot)
        *slot = arena_new(&s->arena, int);
    return *slot;
}

static bool may_be_loaded(Dce *s, const Rest *rest, const Variable *variable) {
    if (variable->role != ROLE_LOCAL || s->loaded[variable->id])
        return true;
    for (; rest->owner; rest = rest->outer) {
        if (rest->owner->kind != OP_IF && *carried_pass(s, rest->owner, variable) >= s->pass - 1) {
            s->doubted = true;
            return true;
        }
    }
    return false;
}

static bool is_overwritten(Dce *s, Rest *rest, const Op *store) {
    const Variable *variable = store->access.variable;
    const Future *future = future_of(s, rest, variable);
    if (view_is_whole(store->access.view, variable->type)
            ? writes_cover(future->writes, future->fresh_count)
            : writes_contain(future->writes, future->fresh_count, store->access.view))
        return true;
    return rest->owner && rest->owner->kind == OP_IF && !rest->jump_count && !future->read_count &&
           is_overwritten(s, rest->outer, store);
}

static bool keep_store(Dce *s, Rest *rest, const Op *store) {
    if (!may_be_loaded(s, rest, store->access.variable))
        return false;
    bool dead = is_overwritten(s, rest, store);
    // Even a dead store's elements are sure to be written before they are read.
    if (store->kind == OP_STORE)
        add_write(s, future_of(s, rest, store->access.variable), (CoveredWrite){.store = store});
    return !dead;
}

static void dce_block(Dce *s, Rest *rest, Block *block);

static void add_reads(Dce *s, Rest *rest, const Rest *inner) {
    vec_each (item, &inner->futures) {
        const Future *future = *item;
        Future *outer = future_of(s, rest, future->variable);
        for (int i = 0; i < future->read_count; i++)
            add_read(outer, future->reads[i % MAX_READS]);
    }
}

// Adds the writes of one branch that the other is sure to make too.
static void add_common_writes(Dce *s, Rest *rest, Rest *branch, Rest *other) {
    for (int at = 0; at < branch->futures.count; at++) {
        const Variable *variable = branch->futures.items[at]->variable;
        const Future *own = future_of(s, branch, variable), *theirs = future_of(s, other, variable);
        if (!own->write_count || !theirs->write_count)
            continue;
        bool all = writes_cover(theirs->writes, theirs->write_count);
        const CoveredWrite *write = own->writes;
        for (int i = 0; i < own->write_count; i++, write = write->next)
            if (all || (!write->place && writes_contain(theirs->writes, theirs->write_count,
                                                        write->store->access.view)))
                add_write(s, future_of(s, rest, variable), *write);
    }
}

static bool keep_if(Dce *s, Rest *rest, Op *op) {
    Rest branches[2] = {{.outer = rest, .owner = op}, {.outer = rest, .owner = op}};
    for (int i = 1; i >= 0; i--)
        dce_block(s, &branches[i], &op->blocks[i]);
    rest->jump_count += branches[0].jump_count || branches[1].jump_count;
    rest->returns |= branches[0].returns || branches[1].returns;
    add_common_writes(s, rest, &branches[0], &branches[1]);
    add_reads(s, rest, &branches[0]);
    add_reads(s, rest, &branches[1]);
    return op->blocks[0].count || op->blocks[1].count;
}

static bool keep_loop(Dce *s, Rest *rest, Op *op) {
    Rest body = {.outer = rest, .owner = op};
    dce_block(s, &body, &op->blocks[0]);
    rest->jump_count += body.returns;
    rest->returns |= body.returns;
    vec_each (item, &body.futures) {
        const Future *future = *item;
        if (future->read_count)
            *carried_pass(s, op, future->variable) = s->pass;
        if (op->kind != OP_FOR || body.jump_count)
            continue;
        const CoveredWrite *write = future->writes;
        CoveredWrite repeated;
        for (int i = 0; i < future->write_count; i++, write = write->next)
            if (write_repeat(&s->arena, write, op, &repeated))
                add_write(s, future_of(s, rest, future->variable), repeated);
    }
    add_reads(s, rest, &body);
    return op->kind == OP_LOOP || op->blocks[0].count;
}

static bool keep_op(Dce *s, Rest *rest, Op *op) {
    switch (op->kind) {
    case OP_LOAD:
        if (s->used[op->id] && op->access.variable->role != ROLE_IN) {
            s->loaded[op->access.variable->id] = true;
            add_read(future_of(s, rest, op->access.variable), op->access.view);
        }
        s->dropped_load |= !s->used[op->id];
        return s->used[op->id];
    case OP_CALL: return s->used[op->id] || function_reports(op->callee);
    case OP_STORE:
    case OP_SCATTER: return keep_store(s, rest, op);
    case OP_IF: return keep_if(s, rest, op);
    case OP_FOR:
    case OP_LOOP: return keep_loop(s, rest, op);
    // C may read the whole interface, just as the caller may after a return.
    case OP_EXTERN:
    case OP_RETURN:
    case OP_BREAK:
    case OP_CONTINUE:
        rest->jump_count++;
        rest->returns |= op->kind == OP_RETURN || op->kind == OP_EXTERN;
        return true;
    default: return op_is_statement(op->kind) || s->used[op->id];
    }
}

static void dce_block(Dce *s, Rest *rest, Block *block) {
    int first = block->count;
    for (int at = block->count - 1; at >= 0; at--) {
        Op *op = block->items[at];
        if (!keep_op(s, rest, op))
            continue;
        block->items[--first] = op;
        for (int i = 0; i < op->operand_count; i++)
            if (op->operands[i]->kind != OP_CONSTANT)
                s->used[op->operands[i]->id] = true;
    }
    block->count -= first;
    if (first)
        memmove((void *)block->items, (void *)(block->items + first), block->count * sizeof(Op *));
}

void eliminate_dead_code(Function *function) {
    Dce s = {0};
    do {
        s.pass++;
        s.dropped_load = s.doubted = false;
        s.used = arena_array(&s.arena, bool, function->op_count);
        s.loaded = arena_array(&s.arena, bool, function->variables.count);
        dce_block(&s, &(Rest){0}, &function->body);
    } while (s.doubted && (s.pass == 1 || s.dropped_load) && s.pass < MAX_PASSES);

    bool *accessed = arena_array(&s.arena, bool, function->variables.count);
    function->op_count = 0;
    function->prints = function->counts = function->may_stop = false;
    each_op (op, &function->body) {
        op->id = function->op_count++;
        function_note_effects(function, op);
        if (op_variable(op))
            accessed[op->access.variable->id] = true;
    }
    int kept = function->interface_count;
    for (int i = kept; i < function->variables.count; i++) {
        if (accessed[i]) {
            function->variables.items[kept] = function->variables.items[i];
            function->variables.items[kept]->id = kept;
            kept++;
        }
    }
    function->variables.count = kept;
    arena_free(&s.arena);
}
