#include "driver/compile.h"

#include "backend/array/emit/describe.h"
#include "backend/array/emit/literal.h"
#include "backend/array/emit/times.h"
#include "backend/array/timing/costs.h"
#include "backend/array/verify/verify.h"
#include "backend/host/host.h"
#include "backend/llvm/codegen.h"
#include "backend/llvm/target.h"
#include "backend/network/network.h"
#include "backend/plan/optimise.h"
#include "backend/plan/parallelism.h"
#include "driver/common/shapes.h"
#include "driver/export.h"
#include "driver/extern/extern_profile.h"
#include "driver/fit/fit.h"
#include "driver/header.h"
#include "driver/interface.h"
#include "driver/link.h"
#include "driver/project.h"
#include "driver/report/report.h"
#include "driver/run_cache.h"
#include "driver/source_bundle.h"
#include "ir/outline.h"
#include "ir/print.h"
#include "ir/schedule/schedule.h"
#include "ir/trap/instrument.h"
#include "ir/verify.h"

#include <string.h>

static const CodeFormat code_formats[] = {[EMIT_APP] = CODE_OBJECT,
                                          [EMIT_LLVM] = CODE_LLVM,
                                          [EMIT_ASSEMBLY] = CODE_ASSEMBLY,
                                          [EMIT_OBJECT] = CODE_OBJECT,
                                          [EMIT_SHARED] = CODE_OBJECT};

static Status fail(Ir *ir, Status status, const char *message) {
    report_error(ir->diagnostics, (Span){0}, "%s%s",
                 status == STATUS_OUR_FAULT ? "a bug in aiec, not in your program: " : "", message);
    return status;
}

static Status check_request(Compilation *compilation) {
    const Options *options = compilation->options;
    Ir *ir = compilation->ir;
    const char *problem =
        target_find_cpu(ir->arena, options->target, options->cpu, &compilation->cpu);
    if (problem)
        return fail(ir, STATUS_BAD_COMMAND, problem);
    if (options->command == COMMAND_EXPORT &&
        !export_device(compilation, options->device, (Span){0}))
        return STATUS_BAD_COMMAND;
    if (options->command == COMMAND_RUN &&
        compilation->cpu.architecture != target_host_architecture())
        return fail(ir, STATUS_BAD_COMMAND,
                    "this machine cannot run code for that --target; build an app with -o, and "
                    "start it there or under qemu-user");
    if (!check_device(ir, options->device, (Span){0}))
        return STATUS_BAD_COMMAND;
    compilation->home = find_home(ir);
    if (!compilation->home)
        return STATUS_BAD_PROGRAM;
    compilation->library_folder = options->bundle
                                      ? options->bundle->library_folder
                                      : arena_printf(ir->arena, "%s/stdlib", compilation->home);
    return STATUS_DONE;
}

static const char *verify_graph(Ir *ir, const Graph *graph) {
    Map seen = {0};
    const char *problem = NULL;
    vec_each (node, &graph->nodes) {
        const Function *function = (*node)->kernel->function;
        void **slot = map_slot(ir->arena, &seen, &function, sizeof function);
        if (!problem && !*slot)
            problem = verify_function(ir, function);
        *slot = *node;
    }
    vec_each (parameter, &graph->parameters)
        if (!problem && (*parameter)->derive)
            problem = verify_function(ir, (*parameter)->derive);
    return problem;
}

static FrontendOptions options_for_cpu(Compilation *compilation) {
    const Options *options = compilation->options;
    const Cpu *cpu = &compilation->cpu;
    TargetFacts target = cpu_target(cpu->vector_bytes, cpu->level1_bytes, cpu->level2_bytes);
    FrontendOptions frontend = options->frontend;
    frontend.library_folder = compilation->library_folder;
    frontend.extern_for_each_node = options->bundle && options->bundle->objects.count;
    frontend.target = arena_copy(compilation->ir->arena, &target, sizeof target);
    compilation->sizes = sizes_of_options(options);
    frontend.sizes = &compilation->sizes;
    frontend.may_lack_generics = options->command == COMMAND_CHECK;
    return frontend;
}

// NULL after reporting why there is none, and then `*status` says whose fault that is.
static Graph *run_frontend(Compilation *compilation, const Source *source,
                           const FrontendOptions *frontend, Status *status) {
    const Options *options = compilation->options;
    Ir *ir = compilation->ir;
    if (options->debug)
        ir->outline =
            arena_copy(ir->arena, &(Outline){.stepwise = !options->level}, sizeof(Outline));
    bool bad_options = false;
    Graph *graph = frontend_compile(ir, source, frontend, &bad_options);
    // Until now, the paths in the imported text were relative to it.
    if (compilation->project)
        compilation->project->source->origins = compilation->project->imported.origins;
    *status = bad_options ? STATUS_BAD_COMMAND : STATUS_BAD_PROGRAM;
    vec_each (file, &ir->diagnostics->sources->files)
        if ((*file)->is_file)
            vec_push(ir->arena, &compilation->inputs, (*file)->path);
    vec_each (path, &ir->diagnostics->sources->data_files)
        vec_push(ir->arena, &compilation->inputs, *path);
    return graph;
}

// NULL after reporting that there is no such device.
static const Device *choose_device(const Compilation *compilation, Graph *graph) {
    if (compilation->options->device)
        graph->device = compilation->options->device;
    if (compilation->options->command == COMMAND_EXPORT)
        return export_device(compilation, graph->device, graph->device_span);
    const Device *device = check_device(compilation->ir, graph->device, graph->device_span);
    // Probes need streams and memory that a real part may not have to spare.
    return graph->probes.count ? device_at(0) : device;
}

static Status emit_code(Compilation *compilation, const Graph *graph, Plan *plan,
                        const ExternObjects *externs) {
    const Options *options = compilation->options;
    Ir *ir = compilation->ir;
    CodegenOptions codegen = {.cpu = &compilation->cpu,
                              .level = options->level,
                              .format = code_formats[options->emit],
                              .plan_symbol = APP_PLAN_SYMBOL,
                              .library = options->library};
    Text code = {.arena = ir->arena};
    const char *problem = codegen_emit(ir, plan, &codegen, &code);
    if (problem)
        return fail(ir, STATUS_OUR_FAULT, problem);
    if (options->library)
        header_write(ir, graph, options->library, &compilation->header);
    if (codegen.format != CODE_OBJECT)
        compilation->result = code;
    else if (!link_program(compilation, plan, &code, externs))
        return STATUS_BAD_PROGRAM;
    if (options->debug && options->command == COMMAND_BUILD && options->emit == EMIT_APP &&
        !compilation->project && !bundle_pack(compilation, own_path(ir->arena), externs))
        return STATUS_BAD_PROGRAM;
    return STATUS_DONE;
}

static void say_unproved(const Compilation *compilation, const Graph *graph) {
    Diagnostics *diagnostics = compilation->ir->diagnostics;
    const Options *options = compilation->options;
    if (graph->unproved &&
        (options->command == COMMAND_CHECK || options->command == COMMAND_REPORT))
        report_note(diagnostics, graph->unproved_span,
                    "'%s' is unproved, because %s; if it deadlocks, the run will stop and say why",
                    graph->name, graph->unproved);
    if (graph->unproved && options->command == COMMAND_CHECK && compilation->project &&
        !options->learns_counts)
        report_note(diagnostics, (Span){0}, "--learn-counts takes its streams' counts from a run");
}

static bool shows_times(const Options *options) {
    return options->command == COMMAND_REPORT || options->command == COMMAND_EXPORT ||
           options->emit == EMIT_SCHEDULE || options->emit == EMIT_TRACE;
}

static FitGoal fit_goal(const Options *options) {
    return options->command == COMMAND_CHECK          ? FIT_ANY_WHOLE
           : options->command == COMMAND_EXPORT       ? FIT_FASTEST_WHOLE
           : options->literal || shows_times(options) ? FIT_FASTEST
                                                      : FIT_ANY;
}

// What the elaborations of one program share.
typedef struct {
    Compilation *compilation;
    Map externs;         // the ExternObjects of each graph
    const char *problem; // with the IR of one of them
} Elaborations;

static ExternObjects *externs_of(Elaborations *all, const Graph *graph) {
    Arena *arena = all->compilation->ir->arena;
    void **slot = map_slot(arena, &all->externs, &graph, sizeof(void *));
    return *slot = *slot ? *slot : arena_new(arena, ExternObjects);
}

// For a graph whose externs are compiled.
static bool schedule_with_externs(Elaborations *all, Graph *graph, const Device *device) {
    Compilation *compilation = all->compilation;
    Ir *ir = compilation->ir;
    ExternObjects *externs = externs_of(all, graph);
    if (externs->count && !ir->diagnostics->error_count && shows_times(compilation->options))
        profile_externs(compilation, graph, device);
    bool scheduled = schedule_graph(ir, graph);
    if (scheduled && !ir->diagnostics->error_count)
        compile_externs_on_fifos(compilation, graph, device, externs);
    return scheduled;
}

static bool schedule_for_device(void *context, Ir *ir, Graph *graph, const Device *device) {
    Elaborations *all = context;
    all->problem = all->problem ? all->problem : verify_graph(ir, graph);
    if (all->problem)
        return false;
    ExternObjects externs = compile_externs(all->compilation, graph, device);
    *externs_of(all, graph) = externs;
    return schedule_with_externs(all, graph, device);
}

static void say_phases(Ir *ir, const ArrayProgram *program) {
    int64_t bytes = 0;
    vec_each (handover, &program->handovers)
        bytes += (*handover)->bytes;
    report_note(ir->diagnostics, program->graph->span,
                "'%s' does not fit %s all at once, so it runs in %d phases: each iteration spends "
                "about %.0f us on reconfiguring, and hands %s over in external memory",
                program->graph->name, program->device->name, program->phases.count,
                program_reconfiguration_ns(program) / 1000, counted(ir, bytes, "byte"));
    Span span;
    const char *cause = explain_cpu_cut(ir->arena, program, &span);
    if (cause)
        report_note(ir->diagnostics, span, "%s", cause);
}

static void print_parallelism(Compilation *compilation, Plan *plan) {
    optimise_plan(compilation->ir, plan, &compilation->cpu);
    Parallelism found = plan_parallelism(compilation->ir->arena, plan, &compilation->cpu);
    text_printf(&compilation->result,
                "    parallelism: %.1f (work %.1f us over a critical path of %.1f us)\n",
                found.critical_path > 0 ? found.work / found.critical_path : 1, found.work / 1000,
                found.critical_path / 1000);
}

static Status run_passes(Compilation *compilation, const Source *source) {
    const Options *options = compilation->options;
    Ir *ir = compilation->ir;
    Status status;
    FrontendOptions frontend = options_for_cpu(compilation);
    Graph *graph = run_frontend(compilation, source, &frontend, &status);
    if (options->emit == EMIT_GENERICS)
        sizes_describe(ir, &compilation->result, &compilation->sizes);
    if (!graph)
        return ir->diagnostics->error_count ? status : STATUS_DONE;
    const char *problem = verify_graph(ir, graph);
    if (problem)
        return fail(ir, STATUS_OUR_FAULT, problem);
    const Device *device = choose_device(compilation, graph);
    Elaborations all = {.compilation = compilation};
    if (device)
        *externs_of(&all, graph) = compile_externs(compilation, graph, device);
    if (ir->diagnostics->error_count && compilation->project && !options->device)
        report_note(ir->diagnostics, (Span){0},
                    "with no --device, kernels are built for AIE-ML; "
                    "if these are for the first AI Engine, give --device vc1902");
    if (!ir->diagnostics->error_count && !check_command_macros(compilation, graph))
        return STATUS_BAD_COMMAND;

    // A project's main() feeds its graph piece by piece, and needs no mapping.
    bool is_behind_main = graph->needs_fifos = project_is_program(compilation);
    // A report goes on after errors, for as long as it can.
    bool reports = options->command == COMMAND_REPORT && device;
    Fit fit = {.graph = graph, .scheduled = schedule_with_externs(&all, graph, device)};
    FitRequest request = {ir,
                          source,
                          &frontend,
                          device,
                          graph,
                          schedule_for_device,
                          &all,
                          fit_goal(options),
                          .penalty = export_penalty(options)};
    bool cpu_is_scheduled = fit.scheduled, is_network = fit.scheduled && graph->needs_fifos;
    if (is_network)
        say_unproved(compilation, graph);
    if (is_network && is_behind_main)
        project_open_frames(ir, graph);
    else if (fit.scheduled && (reports || !ir->diagnostics->error_count))
        fit = fit_program(&request);
    if (!is_network && fit.scheduled)
        say_unproved(compilation, fit.graph);
    const ArrayProgram *program = fit.program;
    if ((problem = all.problem) || (program && (problem = verify_program(ir, program))))
        return fail(ir, STATUS_OUR_FAULT, problem);
    if (reports) {
        Report report = {
            compilation,   ir,      fit.graph,   device,
            fit.scheduled, program, fit.failure, .request = cpu_is_scheduled ? &request : NULL};
        report_write(&report, &compilation->result);
        return ir->diagnostics->error_count ? STATUS_BAD_PROGRAM : STATUS_DONE;
    }
    if (is_network && is_behind_main ? ir->diagnostics->error_count : !program)
        return STATUS_BAD_PROGRAM;
    if (options->command == COMMAND_CHECK) {
        if (program && program_is_phased(program))
            say_phases(ir, program);
        return STATUS_DONE;
    }
    if (options->command == COMMAND_EXPORT)
        return export_program(compilation, program);
    if (options->interface)
        compilation->interface = interface_write(compilation, graph);
    if (options->emit == EMIT_SCHEDULE || options->emit == EMIT_TRACE) {
        Estimate estimate = estimate_program(ir, program);
        if (options->emit == EMIT_TRACE)
            describe_trace(ir, &compilation->result, program, &estimate);
        else
            describe_schedule(&compilation->result, program, &estimate);
        return STATUS_DONE;
    }

    if (options->literal)
        graph = fit.graph;
    if (options->frontend.traps) {
        instrument_graph(ir, graph);
        if ((problem = verify_graph(ir, graph)))
            return fail(ir, STATUS_OUR_FAULT, problem);
    }
    Plan *plan = options->literal ? literal_plan(ir, program, &compilation->cpu)
                 : is_network     ? plan_network(ir, graph, &compilation->cpu)
                                  : plan_for_host(ir, graph, &compilation->cpu, NULL);
    if (!plan || ir->diagnostics->error_count)
        return STATUS_BAD_PROGRAM;
    if (is_behind_main)
        project_open_ports(plan);
    if (options->emit == EMIT_IR) {
        print_graph(ir, &compilation->result, graph);
        text_printf(&compilation->result, "\n%s", plan->description);
        if (plan->moving_nanoseconds)
            print_parallelism(compilation, plan);
        return STATUS_DONE;
    }
    Text key = run_cache_key(compilation, externs_of(&all, graph));
    if (run_cache_find(compilation, &key))
        return STATUS_DONE;
    if (options->level)
        optimise_plan(ir, plan, &compilation->cpu);
    if (options->emit == EMIT_OPTIMISED_IR) {
        print_routines(ir, &compilation->result, plan);
        return STATUS_DONE;
    }
    status = emit_code(compilation, graph, plan, externs_of(&all, graph));
    if (status == STATUS_DONE)
        run_cache_keep(compilation, &key);
    return status;
}

Status compile(Compilation *compilation) {
    Ir *ir = compilation->ir;
    compilation->result = compilation->header = (Text){.arena = ir->arena};
    // Code that may be given to others doesn't tell where it was built.
    ir->diagnostics->sources->hides_folders =
        compilation->options->command == COMMAND_BUILD && !compilation->options->debug;
    Status status = check_request(compilation);
    if (status != STATUS_DONE)
        return status;
    const char *path = compilation->options->source;
    const Source *source = strcmp(path, "-") ? sources_read(ir->diagnostics->sources, path)
                                             : sources_read_input(ir->diagnostics->sources);
    if (!source)
        return fail(ir, STATUS_BAD_PROGRAM, sources_read_problem(ir->diagnostics->sources, path));
    if (!is_project_source(path))
        return run_passes(compilation, source);
    if (!project_import(compilation, &status))
        return status;
    if (compilation->options->command != COMMAND_IMPORT)
        return run_passes(compilation, compilation->project->source);
    return project_format(compilation) ? STATUS_DONE : STATUS_OUR_FAULT;
}
