#include "backend/plan/parallelism.h"

#include "backend/plan/work.h"
#include "ir/opt/loop/independence.h"

#include <math.h>

typedef struct {
    WorkEstimator estimator;
    Map functions; // the Parallelism of each
} PathFinder;

// The path through work that can be cut into `parts`, each of which has a path of its own.
static double path_of_parts(const Cpu *cpu, double work, double parts, double each) {
    double task = (double)cpu->task_nanoseconds;
    return work < 2 * task || parts < 2 ? parts * each : fmin(parts * each, fmax(each, task));
}

static Parallelism of_function(PathFinder *finder, const Function *function);

// Array operations that follow each other become one loop nest, with a trip for every few
// registers.
static double path_of_block(PathFinder *finder, const Function *function, const Block *block) {
    enum { REGISTERS_IN_A_TRIP = 4 };
    const Cpu *cpu = finder->estimator.cpu;
    double path = 0, nest = 0, nest_trip = 0;
    vec_each (item, block) {
        const Op *op = *item;
        double work = op_nanoseconds(&finder->estimator, op);
        const Type *type = op->kind == OP_STORE ? op->operands[0]->type : op->type;
        if (op_block_count(op) || op->kind == OP_CALL) {
            path += nest_trip > 0 ? path_of_parts(cpu, nest, nest / nest_trip, nest_trip) : 0;
            nest = nest_trip = 0;
        }
        if (op->kind == OP_CALL) {
            path += of_function(finder, op->callee).critical_path;
        } else if (work < 2 * (double)cpu->task_nanoseconds && op_block_count(op)) {
            path += work;
        } else if (op->kind == OP_IF) {
            path +=
                fmax(branch_is_unlikely(op) ? 0 : path_of_block(finder, function, &op->blocks[0]),
                     path_of_block(finder, function, &op->blocks[1]));
        } else if (op_block_count(op)) {
            double trips = likely_trips(op), each = path_of_block(finder, function, &op->blocks[0]);
            TripSharing sharing = {0};
            if (!trips_are_independent(finder->estimator.arena, function, op, &sharing))
                path += trips * each;
            else if (sharing.pivot)
                path += 2 * path_of_parts(cpu, work / 2, trips / 2, each) + each;
            else
                path += path_of_parts(cpu, work, trips, each);
        } else if (!type || !type->rank) {
            path += work;
        } else {
            double bytes = op->kind == OP_REDUCE ? (double)type->count * cpu->vector_bytes
                                                 : (double)type_bytes(type);
            nest += work;
            nest_trip += work / ceil(bytes / (REGISTERS_IN_A_TRIP * cpu->vector_bytes));
        }
    }
    return path + (nest_trip > 0 ? path_of_parts(cpu, nest, nest / nest_trip, nest_trip) : 0);
}

static Parallelism of_function(PathFinder *finder, const Function *function) {
    const Parallelism *known = pointer_map_get(&finder->functions, function);
    if (known)
        return *known;
    Parallelism found = {function_nanoseconds(&finder->estimator, function), 0};
    found.critical_path = fmin(path_of_block(finder, function, &function->body), found.work);
    Arena *arena = finder->estimator.arena;
    void *kept = arena_copy(arena, &found, sizeof found);
    *pointer_map_slot(arena, &finder->functions, function) = kept;
    return found;
}

Parallelism function_parallelism(Arena *arena, const Function *function, const Cpu *cpu) {
    return of_function(&(PathFinder){.estimator = {.arena = arena, .cpu = cpu}}, function);
}

// For one tick. A firing that is split shares out its loads and stores too.
static Parallelism of_step(PathFinder *finder, const Plan *plan, const AiecStage *stage,
                           int64_t index) {
    const AiecStep *step = &plan->steps.items[index];
    double moving = plan->moving_nanoseconds[index] / (double)stage->ticks;
    if (step->routine == AIEC_COPY)
        return (Parallelism){moving, moving};
    const Routine *routine = &plan->routines.items[step->routine];
    Parallelism each = of_function(finder, routine->batch ? routine->batch : routine->function);
    double calls = (double)step->firings / (double)(routine->batch ? routine->batch_firings : 1);
    double work = calls * each.work + moving;
    return (Parallelism){work, each.work > 0 ? work * each.critical_path / each.work : work};
}

static Parallelism of_stage(PathFinder *finder, const Plan *plan, const AiecStage *stage) {
    double ticks = (double)stage->ticks, work = 0, tick_path = 0, halo = 0, ordered = 0;
    for (int64_t i = stage->first_step; i < stage->first_step + stage->step_count; i++) {
        const AiecStep *step = &plan->steps.items[i];
        Parallelism tick = of_step(finder, plan, stage, i);
        work += ticks * tick.work;
        tick_path += tick.critical_path;
        halo += (double)(step->ticks_before + step->ticks_after) * tick.critical_path;
        ordered = fmax(ordered, step->ordered ? ticks * tick.critical_path : 0);
    }
    if (stage->order == AIEC_CYCLE || stage->ticks < stage->share_ticks)
        return (Parallelism){work, ticks * tick_path};
    double share = stage->order == AIEC_IN_ORDER ? (double)stage->task_ticks
                                                 : fmax((double)stage->share_ticks / 2, 1);
    return (Parallelism){work, fmin(share * tick_path + halo + ordered, ticks * tick_path)};
}

Parallelism plan_parallelism(Arena *arena, const Plan *plan, const Cpu *cpu) {
    PathFinder finder = {.estimator = {.arena = arena, .cpu = cpu}};
    Parallelism all = {0};
    double *ends = arena_array(arena, double, plan->stages.count), settled = 0;
    for (int i = (int)plan->header.preparations; i < plan->stages.count; i++) {
        const AiecStage *stage = &plan->stages.items[i];
        if (i >= AIEC_STAGE_WINDOW)
            settled = fmax(settled, ends[i - AIEC_STAGE_WINDOW]);
        double start = settled;
        for (int gap = 1; gap < AIEC_STAGE_WINDOW && gap <= i; gap++)
            if ((uint64_t)stage->waits >> (gap - 1) & 1)
                start = fmax(start, ends[i - gap]);
        Parallelism own = of_stage(&finder, plan, stage);
        ends[i] = start + own.critical_path;
        all = (Parallelism){all.work + own.work, fmax(all.critical_path, ends[i])};
    }
    return all;
}
