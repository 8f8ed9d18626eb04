// Dynamic programming over the places of a sequence: the least time from each to the end, with a
// phase that begins there. A phase costs a reconfiguration, its longest path, and what its last cut
// sends through external memory.
//
// The model leaves room to spare, since a phase that the mapper refuses costs a whole search. But
// what has no seam, such as one graph of the library, was sized by its author, and is tried whole.
#include "backend/array/map/phase/cuts.h"

#include "backend/array/map/wire/wire.h"
#include "backend/array/timing/costs.h"
#include "backend/array/timing/estimate_kernel.h"
#include "runtime/abi/array.h"
#include "support/integer.h"

#include <math.h>

// The part of the tiles that a phase may be known to need, if its nodes share cores or it has
// seams.
static const double SHARED_CORES_PART = 0.375, BUFFERS_PART = 0.75;
// Cuts that the mapper is likely to refuse, or to leave to the CPU, cost this many
// reconfigurations.
enum { AWKWARD_CUT = 64, MAX_GROUPS_PER_CORE = 16 };

// With packets, gathered outputs or ports to programmable logic.
enum { MAX_STREAMS_PER_CHANNEL = 4 };

// A group, and the cut in front of it.
typedef struct {
    ArrayDemand demand;
    double cycles; // of its nodes in an iteration
    double lag;    // the part of its sources' time before which it passes nothing on
    bool works;    // it is more than a buffer that floats
    // The connections across the cut, and their bytes; those whose windows aren't whole words; and
    // the buffers that are written on both sides.
    int64_t spills, odd_spills, split_buffers;
    double spilt_bytes;
    int least_begin; // a phase that has this group begins no earlier
    double rest;     // the least cycles from here on
} CutStep;

struct CutPlan {
    const Device *device;
    SystemCosts costs;
    Sequence sequence;
    CutStep *steps;            // one more than there are groups
    double *starts, *finishes; // scratch, for each group
    const End *cpu_end;
};

static int64_t shim_channels(const Device *device) {
    return device->tiles[TILE_SHIM]->channels * __builtin_popcountll(device->shim_dma_columns);
}

static bool fits_no_tile(const Device *device, const Buffer *buffer) {
    return type_bytes(buffer->type) > device->tiles[buffer_tile_kind(device)]->memory_bytes;
}

static bool is_external(const Device *device, const Buffer *buffer) {
    return buffer->kind == BUFFER_PORT
               ? fits_no_tile(device, buffer) ||
                     buffer->writers.count + buffer->readers.count >
                         device->tiles[buffer_tile_kind(device)]->channels
               : buffer->kind != BUFFER_SHARED || needs_shims(device, buffer);
}

// Between one place and another, as differences that measure_steps() adds up.
static void add_spill(CutPlan *plan, const End *source, int from, int to) {
    int64_t size = element_bytes(source->connection->element);
    bool odd = end_volume(source) * size % plan->device->tiles[TILE_SHIM]->dma.word_bytes;
    for (int sign = 1; sign >= -1; sign -= 2) {
        CutStep *step = &plan->steps[(sign > 0 ? from : to) + 1];
        step->spills += sign;
        step->odd_spills += odd ? sign : 0;
        step->spilt_bytes += (double)(sign * size) * (double)source->connection->volume;
    }
}

static void measure_connection(CutPlan *plan, const Connection *connection) {
    const Sequence *sequence = &plan->sequence;
    const End *source = connection->source;
    int first = sequence->groups.count, last = 0;
    vec_each (end, &connection->destinations) {
        int place = end_place(sequence, *end);
        first = (int)min64(first, place);
        last = (int)max64(last, place);
        plan->steps[place].works = true;
        if ((*end)->buffer && is_external(plan->device, (*end)->buffer))
            plan->steps[place].demand.shim_channels[S2MM]++;
    }
    if (source->buffer && is_external(plan->device, source->buffer))
        plan->steps[first].demand.shim_channels[MM2S]++;
    if (!end_floats(sequence, source))
        add_spill(plan, source, end_place(sequence, source), last);
}

static void measure_group(CutPlan *plan, int place, const double *cycles) {
    const Group *group = &plan->sequence.groups.items[place];
    CutStep *step = &plan->steps[place];
    vec_each (node, &group->nodes) {
        ArrayDemand demand = node_demand(plan->sequence.graph, *node);
        demand_add(&step->demand, &demand);
        step->cycles = fmax(step->cycles, cycles[(*node)->id]);
        step->lag = fmax(step->lag, 1 / (double)(*node)->firings);
        step->works = true;
    }
    vec_each (buffer, &group->buffers) {
        const BufferPlaces *places = &plan->sequence.buffers[(*buffer)->id];
        ArrayDemand demand = buffer_demand(*buffer);
        if (!is_external(plan->device, *buffer))
            demand_add(&step->demand, &demand);
        step->lag = fmax(step->lag, 1 / (double)(*buffer)->rounds);
        plan->steps[places->first_write + 1].split_buffers++;
        plan->steps[places->last_write + 1].split_buffers--;
    }
}

// The first that has a pattern which no DMA can do, or NULL.
static const End *find_cpu_end(Mapper *trial, End *const *ends, int count, bool is_external) {
    for (int i = 0; i < count; i++) {
        const End *end = ends[i];
        bool is_padded = connection_padding(trial, end->connection) > 0;
        PatternErrorKind error = is_padded ? PATTERN_NONE : try_shim_access(trial, end, 0);
        if (error == PATTERN_PART_WORD || error == PATTERN_PADDING || (error && is_external))
            return end;
    }
    return NULL;
}

// The CPU does a pattern that no DMA can, but only between phases. So that buffer's readers come in
// a later one than its writers.
static void part_for_cpu(const Mapper *mapper, CutPlan *plan, const Buffer *buffer) {
    const BufferPlaces *places = &plan->sequence.buffers[buffer->id];
    if (!places->floats || is_callers(buffer))
        return;
    Arena scratch = {0};
    Mapper trial = *mapper;
    trial.arena = &scratch;
    bool external = buffer->kind == BUFFER_EXTERNAL || fits_no_tile(plan->device, buffer);
    const End *cause = find_cpu_end(&trial, buffer->writers.items, buffer->writers.count, external);
    if (!cause)
        cause = find_cpu_end(&trial, buffer->readers.items, buffer->readers.count, external);
    arena_free(&scratch);
    for (int i = 0; cause && i < buffer->readers.count; i++) {
        vec_each (end, &buffer->readers.items[i]->connection->destinations) {
            int place = end_place(&plan->sequence, *end);
            if (place <= places->last_write)
                continue;
            int *least = &plan->steps[place].least_begin;
            *least = (int)max64(*least, places->last_write + 1);
            plan->cpu_end = plan->cpu_end ? plan->cpu_end : cause;
        }
    }
}

static void measure_steps(CutPlan *plan, const double *cycles) {
    vec_each (connection, &plan->sequence.graph->connections)
        measure_connection(plan, *connection);
    for (int i = 0; i < plan->sequence.groups.count; i++)
        measure_group(plan, i, cycles);
    for (CutStep *step = plan->steps + 1; step <= plan->steps + plan->sequence.groups.count;
         step++) {
        step->spills += step[-1].spills;
        step->odd_spills += step[-1].odd_spills;
        step->split_buffers += step[-1].split_buffers;
        step->spilt_bytes += step[-1].spilt_bytes;
    }
}

static bool is_seam(const CutStep *step) {
    return !step->spills && !step->split_buffers;
}

// What crosses is written and read again, over as many streams as it has.
static double cut_cycles(const CutPlan *plan, const CutStep *step) {
    double reconfiguration = (double)plan->costs.reconfiguration;
    double pace = fmax((double)plan->costs.memory_pace / AIEC_PACE_BYTES,
                       1 / (double)(plan->device->stream_bytes * max64(step->spills, 1)));
    bool awkward = step->odd_spills || step->spills > shim_channels(plan->device);
    return reconfiguration * (1 + !is_seam(step) + (awkward ? AWKWARD_CUT : 0)) +
           2 * (step->spilt_bytes * pace + (double)(step->spills * plan->costs.task));
}

// A phase, as it grows by one group after another.
typedef struct {
    int begin, end;
    ArrayDemand demand;
    double cycles;
    bool works;
    int seam;        // the first place after some work that is one, or 0
    bool is_divided; // more work has followed that
} PhaseRange;

static void grow(const CutPlan *plan, PhaseRange *range) {
    int place = range->end++;
    const CutStep *step = &plan->steps[place];
    if (range->works && !range->seam && is_seam(step))
        range->seam = place;
    range->is_divided |= range->seam && step->works;
    range->works |= step->works;
    demand_add(&range->demand, &step->demand);
    double start = 0, finish = 0;
    vec_each (source, &plan->sequence.groups.items[place].sources) {
        if (*source >= range->begin) {
            start = fmax(start, plan->starts[*source]);
            finish = fmax(finish, plan->finishes[*source]);
        }
    }
    start += (finish - start) * step->lag;
    plan->starts[place] = start;
    plan->finishes[place] = fmax(finish, start + step->cycles);
    range->cycles = fmax(range->cycles, plan->finishes[place]);
}

static bool is_promising(const CutPlan *plan, const PhaseRange *range) {
    const Device *device = plan->device;
    const ArrayDemand *demand = &range->demand;
    int64_t cores = (int64_t)device->columns * device->compute_rows;
    if (range->begin < plan->steps[range->end - 1].least_begin ||
        range->end - range->begin > MAX_GROUPS_PER_CORE * cores ||
        !cores_could_hold(device, demand, demand->nodes > cores ? SHARED_CORES_PART : 1))
        return false;
    int64_t reads = demand->shim_channels[MM2S] + plan->steps[range->begin].spills;
    int64_t streams = max64(reads, demand->shim_channels[S2MM]);
    if (!range->is_divided && demand->nodes <= cores)
        return streams <= MAX_STREAMS_PER_CHANNEL * shim_channels(device);
    return buffers_could_hold(device, demand, BUFFERS_PART) && streams <= shim_channels(device);
}

// The best end from `least` to `most`, or the last that is promising if that comes before them.
// Nodes that share a core may well be busy at the same time.
static int choose_end(const CutPlan *plan, int begin, int least, int most, double *cycles) {
    int64_t cores = (int64_t)plan->device->columns * plan->device->compute_rows;
    int best = begin;
    for (PhaseRange range = {begin, .end = begin}; range.end < most;) {
        grow(plan, &range);
        if (range.end > begin + 1 && !is_promising(plan, &range))
            break;
        const CutStep *cut = &plan->steps[range.end];
        double total = range.cycles * (double)max64(ceil_divide(range.demand.nodes, cores), 1) +
                       cut_cycles(plan, cut) + cut->rest;
        if (best < least || total <= *cycles) {
            best = range.end;
            *cycles = total;
        }
    }
    return best;
}

static const CutPlan *plan_order(const Mapper *mapper, SequenceOrder order, const double *cycles) {
    Arena *arena = &mapper->state->arena;
    CutPlan *plan = arena_new(arena, CutPlan);
    *plan = (CutPlan){mapper->device, system_costs(mapper->device),
                      .sequence = sequence_graph(mapper, order)};
    int count = plan->sequence.groups.count;
    plan->steps = arena_array(arena, CutStep, count + 1);
    plan->starts = arena_array(arena, double, count);
    plan->finishes = arena_array(arena, double, count);
    measure_steps(plan, cycles);
    vec_each (buffer, &mapper->graph->buffers)
        part_for_cpu(mapper, plan, *buffer);
    for (int begin = count - 1; begin >= 0; begin--)
        choose_end(plan, begin, begin + 1, count, &plan->steps[begin].rest);
    return plan;
}

const CutPlan *plan_cuts(const Mapper *mapper) {
    const Graph *graph = mapper->graph;
    double *cycles = arena_array(&mapper->state->arena, double, graph->nodes.count);
    Map firings = {0};
    vec_each (node, &graph->nodes)
        cycles[(*node)->id] =
            (double)estimate_firing(mapper->ir, mapper->device, *node, &firings).total *
            (double)(*node)->firings;
    const CutPlan *best = plan_order(mapper, SEQUENCE_DECLARED, cycles);
    const CutPlan *other = plan_order(mapper, SEQUENCE_DEPTH_FIRST, cycles);
    return other->steps->rest < best->steps->rest ? other : best;
}

const Sequence *planned_sequence(const CutPlan *plan) {
    return &plan->sequence;
}

const End *planned_cpu_end(const CutPlan *plan) {
    return plan->cpu_end;
}

static PhaseRange measure_range(const CutPlan *plan, int begin, int end) {
    PhaseRange range = {begin, .end = begin};
    while (range.end < end)
        grow(plan, &range);
    return range;
}

bool range_is_unit(const CutPlan *plan, int begin, int end) {
    return is_seam(&plan->steps[begin]) && is_seam(&plan->steps[end]) &&
           !measure_range(plan, begin, end).is_divided;
}

ArrayDemand range_demand(const CutPlan *plan, int begin, int end) {
    return measure_range(plan, begin, end).demand;
}

// Each refusal takes a quarter off, so a phase is found in few searches.
int next_cut(const CutPlan *plan, int begin, int refused) {
    double cycles = 0;
    if (!refused)
        return choose_end(plan, begin, begin + 1, plan->sequence.groups.count, &cycles);
    PhaseRange range = measure_range(plan, begin, refused);
    int length = (refused - begin) * 3 / 4;
    if (range.is_divided)
        return choose_end(plan, begin, range.seam, (int)max64(begin + length, range.seam), &cycles);
    return choose_end(plan, begin, begin + 1 + length / 2, begin + length, &cycles);
}
