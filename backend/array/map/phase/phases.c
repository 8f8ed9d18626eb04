// Takes one phase after another off the front of the planned sequence, and makes each smaller until
// the mapper takes it. No choice is revisited, so the time is linear in the graph.
#include "backend/array/map/phase/phases.h"

#include "backend/array/map/phase/cuts.h"
#include "backend/array/map/phase/extract.h"
#include "backend/array/map/search.h"
#include "backend/array/map/wire/wire.h"

// NULL for one of the caller's frames. `known` has the others, by their buffer or connection.
static const Handover *handover_of(Arena *arena, ArrayProgram *program, Map *known,
                                   const Buffer *frame) {
    const Buffer *origin = frame->origin;
    if (!buffer_is_frame(frame) || (origin && buffer_is_frame(origin)))
        return NULL;
    const End *end = frame->writers.count ? frame->writers.items[0] : frame->readers.items[0];
    void **slot = pointer_map_slot(arena, known, origin ? (const void *)origin : end->origin);
    if (!*slot) {
        Handover handover = {program->handovers.count, frame->name, type_bytes(frame->type),
                             .zeroed = origin && (origin->gaps || !origin->writers.count)};
        *slot = arena_copy(arena, &handover, sizeof handover);
        vec_push(arena, &program->handovers, *slot);
    }
    return *slot;
}

static void add_phase(Arena *arena, ArrayProgram *program, Map *handovers, const Mapping *mapping) {
    const Graph *graph = mapping->graph;
    ArrayPhase phase = {mapping,
                        .handovers = arena_array(arena, const Handover *, graph->buffers.count)};
    vec_each (buffer, &graph->buffers)
        phase.handovers[(*buffer)->id] = handover_of(arena, program, handovers, *buffer);
    phase.carries = find_carries(arena, mapping);
    vec_push(arena, &program->phases, phase);
}

static void blame_group(Ir *ir, const Group *group, PhaseFailure *failure) {
    if (group->nodes.count < 2)
        return;
    const Node *first = group->nodes.items[0];
    bool has_cascade = false;
    vec_each (node, &group->nodes) {
        first = (*node)->id < first->id ? *node : first;
        has_cascade |= count_ports(*node, PORT_CASCADE, MM2S) > 0;
    }
    failure->span = first->span;
    failure->reason =
        arena_printf(ir->arena, "%s '%s' and %s, which must be on the array together",
                     has_cascade ? "cascades or feedback join" : "a feedback cycle joins",
                     first->name, counted(ir, group->nodes.count - 1, "other node"));
}

typedef struct {
    const Mapper *whole;
    const CutPlan *plan;
    Map refused; // by ArrayDemand: a graph that repeats itself would fail in the same way again
    PhaseFailure *failure;
} PhaseSearch;

// Only a range that would be a pity to cut, or that can't be cut, is worth a thorough search.
static const Mapping *try_range(PhaseSearch *search, int begin, int end) {
    const Mapper *whole = search->whole;
    const Sequence *sequence = planned_sequence(search->plan);
    bool thorough = end == begin + 1 || range_is_unit(search->plan, begin, end);
    ArrayDemand demand = range_demand(search->plan, begin, end);
    void **refused = map_slot(&whole->state->arena, &search->refused, &demand, sizeof demand);
    // All of the graph has been tried already.
    bool is_known = end - begin == sequence->groups.count || (*refused && !thorough);
    const Graph *graph = is_known ? NULL : extract_phase(whole->ir, sequence, begin, end);
    SearchState state = {.rooms = whole->state->rooms,
                         .is_for_export = whole->state->is_for_export};
    Mapper start = {whole->ir, whole->arena, graph, whole->device, .state = &state};
    const Mapping *mapping = graph ? search_mapping(&start, thorough) : NULL;
    arena_free(&state.arena);
    if (!mapping)
        *refused = search;
    search->failure->piece = graph;
    return mapping;
}

static bool is_empty(const Graph *graph) {
    return !graph->nodes.count && !graph->buffers.count;
}

ArrayProgram *map_phases(const Mapper *whole, PhaseFailure *failure) {
    const Graph *graph = whole->graph;
    if (graph->needs_fifos) {
        if (graph->nodes.count > whole->device->columns * whole->device->compute_rows)
            *failure = (PhaseFailure){
                .reason = "the graph runs on FIFOs, so no iteration has an end at which to switch",
                .span = graph->unproved ? graph->unproved_span : graph->span};
        return NULL;
    }
    const CutPlan *plan = plan_cuts(whole);
    const Sequence *sequence = planned_sequence(plan);
    PhaseSearch search = {whole, plan, .failure = failure};
    VEC(const Mapping *) mappings = {0};
    for (int begin = 0, end; begin < sequence->groups.count; begin = end) {
        const Mapping *mapping = NULL;
        end = next_cut(plan, begin, 0);
        while (end > begin && !(mapping = try_range(&search, begin, end)))
            end = next_cut(plan, begin, end);
        if (!mapping) {
            failure->is_cut_for_cpu = planned_cpu_end(plan) != NULL;
            blame_group(whole->ir, &sequence->groups.items[begin], failure);
            return NULL;
        }
        if (!is_empty(mapping->graph))
            vec_push(whole->arena, &mappings, mapping);
    }
    *failure = (PhaseFailure){0};
    if (mappings.count < 2)
        return NULL;
    ArrayProgram *program = arena_new(whole->arena, ArrayProgram);
    *program =
        (ArrayProgram){.device = whole->device, .graph = graph, .cpu_end = planned_cpu_end(plan)};
    Map handovers = {0};
    vec_each (mapping, &mappings)
        add_phase(whole->arena, program, &handovers, *mapping);
    return program;
}
