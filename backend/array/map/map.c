// Maps a graph whole if it can, and else in phases; and chooses which failure to report.
#include "backend/array/map/map.h"

#include "backend/array/map/diagnose.h"
#include "backend/array/map/failure_internal.h"
#include "backend/array/map/kernel_size.h"
#include "backend/array/map/phase/demand.h"
#include "backend/array/map/phase/phases.h"
#include "backend/array/map/place/cascades.h"
#include "backend/array/map/place/pins.h"
#include "backend/array/map/search.h"

// Refuses what neither placement nor phases could mend.
static bool check_graph(Mapper *reporter) {
    return check_kernels(reporter) && check_pins(reporter) && check_cascades(reporter);
}

Mapping *map_graph(Ir *ir, const Graph *graph, const Device *device) {
    SearchState state = {0};
    Mapper start = {ir, ir->arena, graph, device, .state = &state};
    Diagnostics *own = ir->diagnostics;
    ir->diagnostics = &(Diagnostics){.sources = own->sources};
    Mapping *mapping =
        check_graph(&start) && !graph_is_too_large(&start) ? search_mapping(&start, true) : NULL;
    ir->diagnostics = own;
    arena_free(&state.arena);
    return mapping;
}

// Where the whole graph has a core for each node, what it lacks is the likelier mistake. In a
// larger one that would only be a symptom of its size, so the error is that of the piece at fault.
// So it is where the whole graph would be blamed for patterns that the CPU does between phases.
static void explain_phases(Mapper *reporter, const PhaseFailure *failure) {
    const Graph *graph = reporter->graph;
    const Device *device = reporter->device;
    bool is_large = graph->nodes.count > device->columns * device->compute_rows;
    if (failure->piece && (is_large || failure->is_cut_for_cpu || graph_is_too_large(reporter)))
        reporter->graph = failure->piece;
    if (reporter->graph != graph || graph_is_too_large(reporter)) {
        Mapper start = {reporter->ir, reporter->arena, reporter->graph, device,
                        .state = reporter->state};
        search_mapping(&start, false);
    }
    explain_search(reporter);
    if (!reporter->ir->diagnostics->error_count)
        report_error(reporter->ir->diagnostics, graph->span, "'%s' does not fit %s", graph->name,
                     device->name);
    if (failure->reason)
        report_note(reporter->ir->diagnostics, failure->span, "phases can't help, because %s",
                    failure->reason);
}

static ArrayProgram *find_program(const Mapper *start, Mapper *reporter, bool may_phase) {
    if (!check_graph(reporter))
        return NULL;
    const Mapping *whole = graph_is_too_large(start) ? NULL : search_mapping(start, true);
    if (whole)
        return program_of_mapping(start->arena, whole);
    PhaseFailure failure = {0};
    ArrayProgram *program = may_phase ? map_phases(start, &failure) : NULL;
    if (!program)
        explain_phases(reporter, &failure);
    return program;
}

static ArrayProgram *map_reporting(Ir *ir, const Graph *graph, const Device *device,
                                   MapFailure *failure, bool may_phase) {
    SearchState state = {0};
    const Mapper start = {ir, ir->arena, graph, device, .state = &state};
    Mapper reporter = start;
    reporter.reports = true;
    reporter.failure = failure;
    ArrayProgram *program = find_program(&start, &reporter, may_phase);
    for (int i = 0; program && i < program->phases.count; i++)
        warn_of_mapping(&reporter, program->phases.items[i].mapping);
    if (!program && failure)
        record_failure(&reporter);
    arena_free(&state.arena);
    return program;
}

ArrayProgram *map_program(Ir *ir, const Graph *graph, const Device *device, MapFailure *failure) {
    return map_reporting(ir, graph, device, failure, !device->boundless);
}

ArrayProgram *map_whole_program(Ir *ir, const Graph *graph, const Device *device,
                                MapFailure *failure) {
    return map_reporting(ir, graph, device, failure, false);
}

ArrayProgram *map_for_export(Ir *ir, const Graph *graph, const Device *device, const Map *rooms) {
    SearchState state = {.rooms = *rooms, .is_for_export = true};
    const Mapper start = {ir, ir->arena, graph, device, .state = &state};
    Diagnostics *own = ir->diagnostics;
    ir->diagnostics = &(Diagnostics){.sources = own->sources};
    Mapper reporter = start;
    reporter.reports = true;
    ArrayProgram *program = find_program(&start, &reporter, true);
    ir->diagnostics = own;
    arena_free(&state.arena);
    return program;
}
