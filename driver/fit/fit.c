#include "driver/fit/fit.h"

#include "backend/array/map/map.h"
#include "backend/array/timing/estimate.h"
#include "driver/fit/facts.h"
#include "driver/fit/same_interface.h"
#include "driver/fit/shares.h"
#include "support/integer.h"

#include <string.h>

// How much faster phases must be, for a program that could do without them.
static const double PHASES_GAIN = 2;

// An elaboration for the device. The user sees the diagnostics of only the one that is kept.
typedef struct {
    Fit fit;
    Diagnostics diagnostics;
} Elaboration;

static Elaboration elaborate(const FitRequest *request, Map shares, bool may_phase) {
    Ir *ir = request->ir;
    const Device *device = request->device;
    Diagnostics *own = ir->diagnostics;
    Elaboration result = {.fit.graph = request->cpu_graph, .diagnostics.sources = own->sources};
    TargetFacts target = device_target(device);
    target.shares = shares;
    FrontendOptions options = *request->options;
    options.target = &target;
    options.only_top = true;
    options.records = NULL;
    ir->diagnostics = &result.diagnostics;
    Graph *graph = frontend_compile(ir, request->source, &options, &(bool){false});
    Fit *fit = &result.fit;
    if (graph && check_same_interface(ir, request->cpu_graph, graph, device->name)) {
        fit->graph = graph;
        graph->device = request->cpu_graph->device;
        fit->scheduled = request->schedule(request->context, ir, graph, device);
    }
    if (fit->scheduled && !result.diagnostics.error_count)
        fit->program =
            (may_phase ? map_program : map_whole_program)(ir, graph, device, &fit->failure);
    ir->diagnostics = own;
    return result;
}

// Without its advice, which is for a graph that the user wrote; but with its first note, which has
// the cause if it lies in the library.
static const char *first_error(Arena *arena, const Diagnostics *diagnostics) {
    vec_each (error, &diagnostics->list) {
        if (error->severity != SEVERITY_ERROR)
            continue;
        bool has_note =
            error != &vec_last(&diagnostics->list) && error[1].severity == SEVERITY_NOTE;
        return arena_printf(arena, "%.*s%s%s", (int)strcspn(error->message, ";"), error->message,
                            has_note ? "; " : "", has_note ? error[1].message : "");
    }
    return NULL;
}

static bool costs_more(const FitRequest *request, const Elaboration *a, const Elaboration *b) {
    return request->penalty && b->fit.program &&
           request->penalty(request->ir, a->fit.program) >
               request->penalty(request->ir, b->fit.program);
}

// All at once, or else in phases. Each try that fails leaves the next fewer cores to give out.
static Elaboration try_shares(const FitRequest *request, const Workloads *loads, Elaboration least,
                              bool in_phases) {
    Arena *arena = request->ir->arena;
    const Device *device = request->device;
    const char *backoff = NULL;
    int64_t cores = in_phases ? device->columns * device->compute_rows : loads->spare_cores;
    for (int tries = 0;; tries++) {
        Map shares =
            in_phases ? lend_cores(arena, loads, device, cores) : divide_cores(arena, loads, cores);
        Elaboration result = shares.count ? elaborate(request, shares, in_phases) : least;
        if (!shares.count || (result.fit.program && !costs_more(request, &result, &least))) {
            result.fit.graph->backoff = backoff ? backoff : result.fit.graph->backoff;
            return result;
        }
        backoff = backoff ? backoff : first_error(arena, &result.diagnostics);
        cores = min64(cores, cores_given(loads, &shares)) * (tries ? 2 : 3) / 4;
    }
}

static double steady_ns(Ir *ir, const Elaboration *elaboration) {
    return estimate_program(ir, elaboration->fit.program).ns_per_iteration;
}

// An array that barely holds the program leaves its busiest part few cores, so phases may be
// faster.
static Elaboration grow_shares(const FitRequest *request, Elaboration least) {
    Workloads loads = measure_workloads(request->ir, least.fit.graph, request->device);
    if (!least.fit.program || program_is_phased(least.fit.program))
        return try_shares(request, &loads, least, true);
    Elaboration whole = try_shares(request, &loads, least, false);
    if (request->goal == FIT_FASTEST_WHOLE)
        return whole;
    double ns = loads.claims.count > 1 ? steady_ns(request->ir, &whole) : 0;
    if (ns < PHASES_GAIN * guess_phased_ns(&loads, request->device))
        return whole;
    Elaboration phased = try_shares(request, &loads, least, true);
    return PHASES_GAIN * steady_ns(request->ir, &phased) < ns ? phased : whole;
}

static bool has_warning_at(const Diagnostics *diagnostics, int count, Span span) {
    for (int i = 0; i < count; i++)
        if (diagnostics->list.items[i].severity != SEVERITY_NOTE &&
            diagnostics->list.items[i].span.begin == span.begin)
            return true;
    return false;
}

// A place that drew a warning for the CPU would draw it again, with the device's numbers.
static void pass_on(const FitRequest *request, const Elaboration *kept) {
    Diagnostics *own = request->ir->diagnostics;
    int earlier = own->list.count;
    bool repeated = false;
    vec_each (diagnostic, &kept->diagnostics.list) {
        Severity severity = diagnostic->severity;
        if (severity != SEVERITY_NOTE)
            repeated =
                severity == SEVERITY_WARNING && has_warning_at(own, earlier, diagnostic->span);
        if (!repeated)
            (severity == SEVERITY_ERROR ? report_error
             : severity == SEVERITY_WARNING
                 ? report_warning
                 : report_note)(own, diagnostic->span, "%s", diagnostic->message);
    }
    if (!kept->fit.scheduled)
        report_note(own, request->cpu_graph->span,
                    "'%s' reads std.target, and this is wrong only when the target is %s",
                    request->cpu_graph->name, request->device->name);
}

Fit fit_program(const FitRequest *request) {
    Graph *graph = request->cpu_graph;
    if (!graph->reads_target || request->device->boundless) {
        Fit fit = {graph, .scheduled = true};
        fit.program = map_program(request->ir, graph, request->device, &fit.failure);
        return fit;
    }
    Elaboration kept = elaborate(request, (Map){0}, true);
    bool will_do = kept.fit.program &&
                   (request->goal == FIT_ANY ||
                    (request->goal == FIT_ANY_WHOLE && !program_is_phased(kept.fit.program)));
    if (kept.fit.scheduled && !will_do)
        kept = grow_shares(request, kept);
    pass_on(request, &kept);
    return kept.fit;
}
