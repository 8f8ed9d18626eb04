// Whether counted streams and cascades can use the cores' own ports.
//
// The mapping is proved with slots at each such port, and a core has none: it waits in the middle
// of its order until the other side moves. So the dry run is made again with ports that block.
// Where it stalls, the ports become windows, whose slots are real.
#include "backend/export/mlir_aie/design.h"

#include "backend/array/dry_run.h"
#include "support/budget.h"

enum { MAX_REPLAY_EFFORT = BUDGET(27) };

// A core moves whole words, and on a cascade whole vectors. It can fill the last one up only if the
// other side leaves out as much.
static bool moves_whole_units(const JobBinding *binding) {
    const End *end = binding->port->end;
    return staged_bytes(binding) == binding->storage->bytes ||
           (binding->port->kind == CHANNEL_CASCADE &&
            end_volume(end->connection->source) ==
                end_volume(end->connection->destinations.items[0]));
}

static bool saves_through(NpuDesign *design, const ArrayPhase *phase, const Channel *port) {
    vec_each (carry, &phase->carries) {
        const Job *holder = carry_holder(phase->mapping, carry);
        if (port->kind == CHANNEL_CORE && port->direction == MM2S && holder &&
            tile_equal(holder->tile, port->tile) && carry_matters(design, phase->mapping, carry))
            return true;
    }
    return false;
}

static const End *find_in_phase(NpuDesign *design, const ArrayPhase *phase) {
    const Mapping *mapping = phase->mapping;
    // mlir-aie can't put a DMA into FIFO mode.
    vec_each (channel, &mapping->channels) {
        if ((*channel)->kind != CHANNEL_FIFO)
            continue;
        const End *end = (*channel)->descriptors.items[0].storage->end;
        return end_is_stream(end) ? end : end->connection->source;
    }
    const End *first = NULL; // a stream, if there is one, since a cascade is worth more
    vec_each (job, &mapping->jobs) {
        for (int i = 0; i < job->node->kernel->ports.count; i++) {
            const Channel *port = job->bindings[i].port;
            if (port &&
                (!moves_whole_units(&job->bindings[i]) || saves_through(design, phase, port)))
                return port->end;
            if (port && (!first || end_port(port->end)->kind < end_port(first)->kind))
                first = port->end;
        }
    }
    const char *stalled;
    return first && dry_run_replay(design->arena, mapping, DRY_PORTS_BLOCK, MAX_REPLAY_EFFORT,
                                   &stalled) != DRY_RUN_DONE
               ? first
               : NULL;
}

const End *find_unproved_port(NpuDesign *design) {
    const End *port = NULL;
    vec_each (device, &design->devices)
        port = port ? port : find_in_phase(design, device->phase);
    return port;
}

// The ends keep the slots that their @depths stood for.
void make_ports_windows(const Graph *graph, PortKind kind) {
    vec_each (node, &graph->nodes) {
        for (int i = 0; i < (*node)->kernel->ports.count; i++) {
            Port *port = &(*node)->kernel->ports.items[i];
            port->kind = port->kind == kind ? PORT_WINDOW : port->kind;
            if ((*node)->ends[i] && port->kind == PORT_WINDOW)
                (*node)->ends[i]->fifo_depth = 0;
        }
    }
}
