// What a mapping may have, and mlir-aie's run-time sequence or a kernel's entry can't.
#include "backend/export/mlir_aie/design.h"

#include <string.h>

static bool have_same_files(const Extern *a, const Extern *b) {
    vec_each (first, &a->paths)
        vec_each (second, &b->paths)
            if (!strcmp(*first, *second))
                return true;
    return false;
}

// One program has one copy of a file's variables.
static void refuse_shared_files(Diagnostics *diagnostics, const Core *core) {
    for (int i = 0; i < core->jobs.count; i++) {
        const Node *node = core->jobs.items[i]->node;
        const Extern *external = node->kernel->external;
        for (int k = 0; external && k < i; k++) {
            const Node *other = core->jobs.items[k]->node;
            if (!other->kernel->external || !have_same_files(external, other->kernel->external) ||
                (other->kernel == node->kernel && !external->has_variables && !external->object))
                continue;
            report_error(diagnostics, node->span,
                         "'%s' and '%s' share a core, whose program can have only one copy of "
                         "their source file; give one of them @ratio(1)",
                         other->name, node->name);
            return;
        }
    }
}

static void refuse_ports(Diagnostics *diagnostics, const Job *job) {
    const Kernel *kernel = job->node->kernel;
    for (int i = 0; i < kernel->ports.count; i++) {
        const Port *port = &kernel->ports.items[i];
        if (kernel->external && port_has_handle(port))
            report_error(diagnostics, port->span,
                         "mlir-aie has none of ADF's streams for '%s'; make it a window, or use "
                         "--to vitis",
                         port->name);
    }
}

static Span find_fifo_user(const Graph *graph) {
    vec_each (node, &graph->nodes)
        if ((*node)->uses_fifos)
            return (*node)->span;
    return graph->span;
}

void refuse_for_npu(const NpuDesign *design, const ArrayPhase *phase) {
    Diagnostics *diagnostics = design->export->ir->diagnostics;
    const Mapping *mapping = phase->mapping;
    const Graph *graph = mapping->graph;
    if (graph->needs_fifos) {
        report_error(diagnostics, graph->unproved ? graph->unproved_span : find_fifo_user(graph),
                     "an NPU runs a list of transfers that is fixed beforehand, so it needs a "
                     "graph that moves whole firings, but %s; use windows or streams with counts, "
                     "or --to vitis",
                     graph->unproved ? graph->unproved
                                     : "this one uses TLAST or its core's own streams");
        return;
    }
    vec_each (job, &mapping->jobs)
        refuse_ports(diagnostics, job);
    vec_each (core, &mapping->cores)
        refuse_shared_files(diagnostics, core);
}
