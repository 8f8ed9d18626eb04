// The facts behind the summary: the diagnostics, what limits the rate, and how other parts would
// do.
#include "driver/report/view.h"

json_t *diagnostics_json(const Report *report) {
    json_t *list = json_array(), *notes = NULL;
    vec_each (diagnostic, &report->ir->diagnostics->list) {
        json_t *entry =
            json_pack("{so so}", "message", text_json(report->ir->arena, diagnostic->message), "at",
                      span_json(report, diagnostic->span));
        if (diagnostic->severity == SEVERITY_NOTE) {
            json_array_append_new(notes, entry);
            continue;
        }
        notes = json_array();
        json_object_set_new(entry, "notes", notes);
        json_object_set_new(entry, "error", json_boolean(diagnostic->severity == SEVERITY_ERROR));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *core_json(const Report *report, const Mapping *mapping, const Job *busiest) {
    const Node *node = busiest->node;
    const Firing *firing = &report->estimate->firings[ORIGIN_OF(node)->id];
    Caveats caveats = firing->caveats;
    json_t *nodes = json_array(), *emulated = json_array();
    vec_each (job, &mapping->jobs)
        if (tile_equal(job->tile, busiest->tile) && !job->node->kernel->router)
            json_array_append_new(nodes, node_id(job->node));
    for (int element = 0; element < ELEMENT_COUNT; element++)
        if (caveats.emulated >> element & 1)
            json_array_append_new(emulated, json_string(element_name((Element)element)));
    return json_pack("{so so so sb sb sI sI}", "id", node_id(node), "nodes", nodes, "emulated",
                     emulated, "guessed", caveats.guessed, "ordered", node->kernel->ordered,
                     "overhead", (json_int_t)firing->overhead, "firing", (json_int_t)firing->total);
}

// Whether its tile has room for as many slots again.
static bool has_room(const Mapping *mapping, const Storage *storage) {
    int64_t bytes = storage_footprint(mapping->device, storage);
    vec_each (other, &mapping->storage)
        if (tile_equal((*other)->tile, storage->tile) && !tile_is_host(storage->tile))
            bytes += storage_footprint(mapping->device, *other);
    return bytes <= tile_model(mapping->device, storage->tile)->memory_bytes;
}

static json_t *slots_json(const Mapping *mapping, const Storage *storage) {
    const End *end = storage->end;
    return json_pack("{so sI sI sb sb}", "id", end ? end_id(end) : buffer_id(storage->buffer),
                     "bytes", (json_int_t)storage_footprint(mapping->device, storage), "slots",
                     (json_int_t)storage->slots, "external", tile_is_host(storage->tile), "hasRoom",
                     has_room(mapping, storage));
}

// A second slot in one place gains little while the same node waits at another that has only one.
static json_t *single_slots_json(const Mapping *mapping, const Storage *blamed) {
    json_t *list = json_array();
    vec_each (job, &mapping->jobs) {
        int ports = job->node->kernel->ports.count;
        bool touches = false;
        for (int i = 0; i < ports; i++)
            touches |= job->bindings[i].storage == blamed;
        for (int i = 0; touches && i < ports; i++) {
            const Storage *storage = job->bindings[i].storage;
            if (storage && storage != blamed && storage->kind == STORAGE_WINDOWS &&
                storage->slots == 1)
                json_array_append_new(list, slots_json(mapping, storage));
        }
    }
    return list;
}

static bool is_external(const Mapping *mapping, const Channel *channel) {
    return channel->kind == CHANNEL_DMA && tile_kind(mapping->device, channel->tile) == TILE_SHIM;
}

// The connection that moves most to or from external memory.
static json_t *memory_json(const Mapping *mapping) {
    const Flow *heaviest = NULL;
    int64_t total = 0;
    vec_each (item, &mapping->flows) {
        const Flow *flow = *item;
        int ends = is_external(mapping, flow->source);
        vec_each (destination, &flow->destinations)
            ends += is_external(mapping, *destination);
        total += ends * flow->source->bytes;
        if (ends && flow->connection &&
            (!heaviest || flow->source->bytes > heaviest->source->bytes))
            heaviest = flow;
    }
    return json_pack("{so sI}", "heaviest", connection_id(heaviest ? heaviest->connection : NULL),
                     "bytes", (json_int_t)total);
}

static double count_chains(const Tasks *tasks) {
    double count = 0;
    vec_each (task, tasks)
        count += task->kind == TASK_LOOP ? (double)task->count * count_chains(&task->body)
                                         : task->kind == TASK_CHAIN;
    return count;
}

// The end whose pattern takes the most tasks, and the buffer of the host's largest copy.
static json_t *host_json(const Mapping *mapping) {
    const Channel *most = NULL, *copy = NULL;
    double most_tasks = 0;
    vec_each (item, &mapping->channels) {
        const Channel *channel = *item;
        double tasks = count_chains(&channel->tasks);
        if (tile_is_host(channel->tile)) {
            if (channel->descriptors.count && (!copy || channel->bytes > copy->bytes))
                copy = channel;
        } else if (channel->end && channel_needs_host(channel) && tasks > most_tasks) {
            most = channel;
            most_tasks = tasks;
        }
    }
    return json_pack("{so sf so}", "busiest", end_id(most ? most->end : NULL), "tasks", most_tasks,
                     "copied", buffer_id(copy ? copy->descriptors.items[0].storage->buffer : NULL));
}

static json_t *reconfiguration_json(const Report *report) {
    const char *cause = explain_cpu_cut(report->ir->arena, report->program, &(Span){0});
    return cause ? json_pack("{so}", "cause", text_json(report->ir->arena, cause)) : json_object();
}

static json_t *load_json(const Report *report, const Load *load) {
    const Mapping *mapping = report->program->phases.items[load->phase].mapping;
    const Estimate *estimate =
        report->estimate->phases ? &report->estimate->phases[load->phase] : report->estimate;
    json_t *entry = NULL;
    switch (load->kind) {
    case BOTTLENECK_CORE: return core_json(report, mapping, load->job);
    case BOTTLENECK_STREAM:
        return json_pack("{so sI sb}", "id", connection_id(load->flow->connection), "bytes",
                         (json_int_t)load->flow->source->bytes, "packets", load->flow->net != NULL);
    case BOTTLENECK_MEMORY: return memory_json(mapping);
    case BOTTLENECK_HOST:
        entry = host_json(mapping);
        json_object_set_new(entry, "busy", json_real(estimate->host_cycles));
        break;
    case BOTTLENECK_SLOTS:
        entry = slots_json(mapping, load->storage);
        json_object_set_new(entry, "others", single_slots_json(mapping, load->storage));
        break;
    case BOTTLENECK_FEEDBACK: return json_pack("{so}", "id", end_id(load->end));
    case BOTTLENECK_PHASES: return reconfiguration_json(report);
    }
    return entry;
}

static json_t *loads_json(const Report *report) {
    json_t *loads = json_array();
    vec_each (load, &report->estimate->loads) {
        json_t *entry = load_json(report, load);
        json_object_update_new(
            entry, json_pack("{ss si so sf}", "kind", bottleneck_kind_name(load->kind), "phase",
                             load->phase, "name", text_json(report->ir->arena, load->name),
                             "cycles", load->cycles));
        json_array_append_new(loads, entry);
    }
    return loads;
}

static json_t *cores_json(const Estimate *estimate) {
    json_t *cores = json_array();
    vec_each (core, &estimate->cores) {
        json_t *nodes = json_array(), *waits = json_array();
        vec_each (job, &core->jobs)
            json_array_append_new(nodes, node_id((*job)->node));
        vec_each (wait, &core->waits)
            json_array_append_new(waits, json_pack("{so sb sf}", "id", end_id(wait->end), "forRoom",
                                                   end_port(wait->end)->role == ROLE_OUT, "cycles",
                                                   wait->cycles));
        json_array_append_new(cores, json_pack("{si so sf so}", "phase", core->phase, "nodes",
                                               nodes, "busy", core->busy, "waits", waits));
    }
    return cores;
}

static json_t *phases_json(const Report *report) {
    json_t *phases = json_array();
    for (int i = 0; report->estimate->phases && i < report->program->phases.count; i++) {
        const Estimate *phase = &report->estimate->phases[i];
        json_array_append_new(phases, json_pack("{sf sf}", "ns", phase->latency_ns, "loadNs",
                                                phase->reconfiguration_ns));
    }
    return phases;
}

static json_t *times_json(const Report *report) {
    const Estimate *estimate = report->estimate;
    return json_pack("{sf sf sf sf sb so so so}", "ns", estimate->ns_per_iteration, "callNs",
                     estimate->ns_per_call, "latencyNs", estimate->latency_ns, "copyNs",
                     estimate->copy_ns, "approximate", estimate->approximate, "loads",
                     loads_json(report), "cores", cores_json(estimate), "phases",
                     phases_json(report));
}

// Why another part refuses the graph goes into the page, and not among the user's diagnostics.
static json_t *part_json(const Report *report, const Device *device) {
    Ir *ir = report->ir;
    Diagnostics *own = ir->diagnostics, aside = {.sources = own->sources};
    ir->diagnostics = &aside;
    FitRequest request = *report->request;
    request.device = device;
    const ArrayProgram *program =
        device == report->device ? report->program : fit_program(&request).program;
    ir->diagnostics = own;
    json_t *part = json_pack("{ss ss}", "name", device->name, "description", device->description);
    if (program) {
        Estimate estimate =
            device == report->device ? *report->estimate : estimate_program(ir, program);
        json_object_set_new(part, "phases", json_integer(program->phases.count));
        json_object_set_new(part, "ns", json_real(estimate.ns_per_iteration));
        json_object_set_new(part, "callNs", json_real(estimate.ns_per_call));
    } else if (aside.error_count) {
        const Diagnostic *error = aside.list.items;
        while (error->severity != SEVERITY_ERROR)
            error++;
        json_object_set_new(part, "refusal", text_json(ir->arena, error->message));
    }
    return part;
}

json_t *summary_json(const Report *report) {
    const Device *device = report->device;
    Arena *arena = report->ir->arena;
    json_t *parts = json_array();
    for (int i = 0; report->request && device_at(i); i++)
        if (!device_at(i)->boundless)
            json_array_append_new(parts, part_json(report, device_at(i)));
    json_t *summary = json_pack(
        "{so so so s{ss sb sf si si} sb sb so}", "name", text_json(arena, report->graph->name),
        "doc", text_json(arena, report->graph->doc), "at", span_json(report, report->graph->span),
        "device", "name", device->name, "boundless", device->boundless, "gigahertz",
        device->gigahertz, "streamBytes", device->stream_bytes, "cores",
        device->boundless ? 0 : device->columns * device->compute_rows, "scheduled",
        report->scheduled, "onFifos", report->graph->needs_fifos, "parts", parts);
    if (report->estimate)
        json_object_update_new(summary, times_json(report));
    return summary;
}
