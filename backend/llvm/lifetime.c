#include "backend/llvm/lifetime.h"

#include "backend/llvm/debug/debug.h"
#include "backend/llvm/debug/watch.h"
#include "backend/llvm/vector/reduce.h"
#include "backend/llvm/vector/store.h"
#include "support/integer.h"

#include <stdlib.h>

enum {
    MOST_PENDING_STORES = 64,
    RECOMPUTED_COST = 4, // up to this, computing again beats a store and a load
    FAR_STRIDE_BYTES = 32,
};

static void number_block(Emitter *emitter, const Block *block, int *position) {
    for (int index = 0; index < block->count; index++) {
        const Op *op = block->items[index];
        watch_note_uses(emitter, block, index, *position);
        EmittedValue *value = emitter_value(emitter, op);
        value->position = value->last_use = (*position)++;
        for (int i = 0; i < op->operand_count; i++) {
            EmittedValue *operand = emitter_value(emitter, op->operands[i]);
            operand->last_use = value->position;
            operand->uses++;
        }
        for (int i = 0; i < op_block_count(op); i++)
            number_block(emitter, &op->blocks[i], position);
        value->end = *position;
    }
    watch_note_uses(emitter, block, block->count, *position);
}

void lifetimes_number(Emitter *emitter, const Block *body) {
    int position = 0;
    number_block(emitter, body, &position);
}

// The open values with a user at `position` or later.
static OpList still_needed(const Lifetimes *lifetimes, int position) {
    OpList needed = {0};
    vec_each (op, &lifetimes->open)
        if (emitter_value(lifetimes->emitter, *op)->last_use >= position)
            vec_push(lifetimes->emitter->code.arena, &needed, *op);
    return needed;
}

// What is about to happen.
typedef struct {
    OpList computed;
    Sinks written; // a sink's value is NULL when it is not known
    bool decides;  // it tests a mask, so the code that follows will share nothing with it
} Event;

typedef struct {
    bool computed; // the event computes it anyway
    bool needed;   // something that the event doesn't compute uses it
    bool stale;    // it reads what the event overwrites
    bool kept;
    int cost; // of the part of it that the event computes
} Prospect;

typedef struct {
    OpList kept;   // to be materialised, before the event or as part of it
    Sinks adopted; // values that can be read back from where the event stores them
} Verdict;

// A few elements, such as a row's ends, are cheaper to compute again than the whole is to store.
static bool is_glimpse(Emitter *emitter, const Op *op) {
    enum { SHARE = 16, FEW_USES = 4 };
    return op->kind == OP_VIEW && SHARE * op->type->count <= op->operands[0]->type->count &&
           emitter_value(emitter, op->operands[0])->uses <= FEW_USES;
}

static const Sink *sink_of(const Event *event, const Op *op) {
    vec_each (sink, &event->written)
        if (sink->value == op && !sink->place.memref->streams)
            return sink;
    return NULL;
}

static bool is_overwritten(Emitter *emitter, const Event *event, const EmittedValue *value) {
    vec_each (sink, &event->written)
        if (!value->scalar && places_overlap(emitter->code.arena, value->place, &sink->place))
            return true;
    return false;
}

static Prospect *find_prospects(Emitter *emitter, const Event *event, const OpList *needed,
                                OpList *cone) {
    OpList computed = emitter_cone(emitter, event->computed.items, event->computed.count);
    *cone = emitter_cone(emitter, needed->items, needed->count);
    Prospect *prospects = arena_array(emitter->code.arena, Prospect, cone->count);
    vec_each (op, &computed)
        if (emitter_value(emitter, *op)->visit == emitter->visits)
            prospects[emitter_value(emitter, *op)->slot].computed = true;
    vec_each (op, needed)
        prospects[emitter_value(emitter, *op)->slot].needed = true;
    for (int i = 0; i < cone->count; i++) {
        const Op *op = cone->items[i];
        for (int k = 0;
             !prospects[i].computed && !emitter_is_ready(emitter, op) && k < op->operand_count; k++)
            prospects[emitter_value(emitter, op->operands[k])->slot].needed = true;
    }
    return prospects;
}

// Decides, for what is needed from `position` on, what must get memory now: values that the event
// would spoil, and costly ones that it computes and that would otherwise be computed again.
static Verdict judge(Lifetimes *lifetimes, const Event *event, int position) {
    Emitter *emitter = lifetimes->emitter;
    Arena *arena = emitter->code.arena;
    OpList needed = still_needed(lifetimes, position);
    OpList cone;
    Prospect *prospects = find_prospects(emitter, event, &needed, &cone);
    Verdict verdict = {0};
    for (int i = 0; i < cone.count; i++) {
        const Op *op = cone.items[i];
        const EmittedValue *value = emitter_value(emitter, op);
        Prospect *prospect = &prospects[i];
        if (emitter_is_ready(emitter, op)) {
            prospect->stale = is_overwritten(emitter, event, value);
        } else {
            prospect->cost = prospect->computed ? emitter_own_cost(op) : 0;
            for (int k = 0; k < op->operand_count; k++) {
                const Prospect *operand = &prospects[emitter_value(emitter, op->operands[k])->slot];
                prospect->stale |= operand->stale;
                if (prospect->computed)
                    prospect->cost = (int)min64(prospect->cost + operand->cost, INT16_MAX);
            }
        }
        bool spoilt = prospect->stale && value->last_use >= position;
        bool is_free_to_keep = event->decides && emitter->loop_depth &&
                               op->type->element != ELEMENT_BOOL &&
                               type_bytes(op->type) <= 4L * emitter->code.module->cpu->vector_bytes;
        bool costly = prospect->cost > (is_free_to_keep ? 0 : RECOMPUTED_COST);
        const Sink *sink = value->position >= emitter->scope_start ? sink_of(event, op) : NULL;
        if (sink && (prospect->stale || costly)) {
            vec_push(arena, &verdict.adopted, *sink);
        } else if (spoilt || (costly && prospect->needed)) {
            const Op *source = emitter_unrepeated(emitter, op);
            Prospect *kept = &prospects[emitter_value(emitter, source)->slot];
            if (!kept->kept)
                vec_push(arena, &verdict.kept, source);
            *kept = (Prospect){.kept = true};
        } else {
            continue;
        }
        prospect->stale = false;
        prospect->cost = 0;
    }
    return verdict;
}

static void close_values(Lifetimes *lifetimes, int position) {
    int count = 0;
    vec_each (op, &lifetimes->open)
        if (emitter_value(lifetimes->emitter, *op)->last_use >= position)
            lifetimes->open.items[count++] = *op;
    lifetimes->open.count = count;
    emitter_reclaim(lifetimes->emitter, &lifetimes->open);
}

void lifetimes_flush(Lifetimes *lifetimes, int position) {
    Emitter *emitter = lifetimes->emitter;
    Arena *arena = emitter->code.arena;
    if (!lifetimes->pending.count)
        return;
    LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(emitter->code.builder);
    debug_locate(&emitter->code, lifetimes->span);
    const Type *shape = lifetimes->pending.items[0].value->type;
    Event event = {.written = lifetimes->pending};
    Sinks sinks = {0};
    vec_each (sink, &lifetimes->pending) {
        if (!is_glimpse(emitter, sink->value))
            vec_push(arena, &event.computed, sink->value);
        vec_push(arena, &sinks, *sink);
    }
    Verdict verdict = judge(lifetimes, &event, position);
    // A value of the stores' shape is one more result of their nest.
    OpList before = {0};
    vec_each (op, &verdict.kept) {
        if (needs_own_nest(*op) || !type_same_shape((*op)->type, shape)) {
            vec_push(arena, &before, *op);
            continue;
        }
        Sink sink = {emitter_allocate(emitter, (*op)->type, *op, !emitter->loop_depth), *op};
        vec_push(arena, &sinks, sink);
        vec_push(arena, &verdict.adopted, sink);
    }
    emit_materialised(emitter, before.items, before.count);
    emit_stores(emitter, sinks.items, sinks.count);
    vec_each (sink, &verdict.adopted)
        emitter_set_place(emitter, sink->value, &sink->place);
    LLVMSetCurrentDebugLocation2(emitter->code.builder, line);
    lifetimes->pending.count = 0;
    close_values(lifetimes, position);
}

void lifetimes_before_load(Lifetimes *lifetimes, const ArrayPlace *place, int position) {
    bool overlaps = false;
    vec_each (sink, &lifetimes->pending)
        overlaps |= places_overlap(lifetimes->emitter->code.arena, place, &sink->place);
    if (overlaps)
        lifetimes_flush(lifetimes, position);
}

void lifetimes_store(Lifetimes *lifetimes, Sink sink, Span span, int position) {
    lifetimes_before_load(lifetimes, &sink.place, position);
    if (lifetimes->pending.count == MOST_PENDING_STORES ||
        (lifetimes->pending.count &&
         lifetimes->pending.items[0].value->type->count != sink.value->type->count))
        lifetimes_flush(lifetimes, position);
    vec_push(lifetimes->emitter->arena, &lifetimes->pending, sink);
    lifetimes->span = span;
}

void lifetimes_before_use(Lifetimes *lifetimes, const Op *op) {
    Emitter *emitter = lifetimes->emitter;
    Event event = {.decides = op->kind == OP_REDUCE && op->type->element == ELEMENT_BOOL};
    for (int i = 0; i < op->operand_count; i++)
        if (emitter_cost(emitter, op->operands[i]))
            vec_push(emitter->code.arena, &event.computed, op->operands[i]);
    if (!event.computed.count || is_glimpse(emitter, op))
        return;
    int position = emitter_value(emitter, op)->position;
    lifetimes_flush(lifetimes, position);
    Verdict verdict = judge(lifetimes, &event, position + 1);
    emit_materialised(emitter, verdict.kept.items, verdict.kept.count);
}

typedef struct {
    Emitter *emitter;
    int position;  // of the statement
    bool *written; // by variable id
    OpList used;   // arrays from before it that it uses inside a loop
} Scan;

static void scan(Scan *found, const Op *op, bool in_loop) {
    Emitter *emitter = found->emitter;
    if (op->kind == OP_STORE || op->kind == OP_SCATTER)
        found->written[op->access.variable->id] = true;
    for (int i = 0; op->kind == OP_EXTERN && i < emitter->builder.function->interface_count; i++)
        found->written[i] = true;
    for (int i = 0; in_loop && i < op->operand_count; i++) {
        const Op *operand = op->operands[i];
        if (operand->type->rank && emitter_value(emitter, operand)->position < found->position)
            vec_push(emitter->code.arena, &found->used, operand);
    }
    for (int i = 0; i < op_block_count(op); i++)
        vec_each (inner, &op->blocks[i])
            scan(found, *inner, in_loop || op->kind != OP_IF);
}

// A loop should find the array in memory, with neighbours near each other.
static void place_for_loop(Emitter *emitter, const Op *op) {
    if (emitter_value(emitter, emitter_unrepeated(emitter, op))->scalar)
        return;
    ArrayPlace place = emit_placed(emitter, op);
    StrideMap merged = stride_map_merged(&place.stride_map);
    if (op->type->count == emitter_unrepeated(emitter, op)->type->count && merged.rank > 1 &&
        llabs(merged.strides[merged.rank - 1]) * element_bytes(op->type->element) >=
            FAR_STRIDE_BYTES)
        emit_dense(emitter, op);
}

void lifetimes_before_writes(Lifetimes *lifetimes, const Op *op) {
    Emitter *emitter = lifetimes->emitter;
    Arena *arena = emitter->code.arena;
    int variables = emitter->builder.function->variables.count;
    Scan found = {.emitter = emitter,
                  .position = emitter_value(emitter, op)->position,
                  .written = arena_array(arena, bool, variables)};
    lifetimes_flush(lifetimes, found.position);
    close_values(lifetimes, found.position);
    scan(&found, op, false);
    if (op->kind != OP_IF)
        vec_each (used, &found.used)
            place_for_loop(emitter, *used);
    Event event = {0};
    for (int i = 0; i < variables; i++)
        if (found.written[i])
            vec_push(arena, &event.written, (Sink){emitter->variables[i], NULL});
    Verdict verdict = judge(lifetimes, &event, found.position);
    emit_materialised(emitter, verdict.kept.items, verdict.kept.count);
}
