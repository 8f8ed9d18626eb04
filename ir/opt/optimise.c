// The optimiser's passes, in order.
#include "ir/opt/optimise.h"

#include "ir/opt/band.h"
#include "ir/opt/canonicalise.h"
#include "ir/opt/contraction/contract.h"
#include "ir/opt/dce.h"
#include "ir/opt/if_convert.h"
#include "ir/opt/in_place.h"
#include "ir/opt/loop/hoist_checks.h"
#include "ir/opt/loop/normalise.h"
#include "ir/opt/loop/register_block.h"
#include "ir/opt/loop/rename.h"
#include "ir/opt/loop/sift.h"
#include "ir/opt/loop/split.h"
#include "ir/opt/loop/unroll.h"
#include "ir/opt/loop/vectorise.h"
#include "ir/opt/narrow.h"
#include "ir/opt/recurrence/delay_lines.h"
#include "ir/opt/recurrence/distribute.h"
#include "ir/opt/recurrence/promote.h"
#include "ir/opt/recurrence/ring_lines.h"
#include "ir/opt/recurrence/rings.h"
#include "ir/opt/recurrence/run_ahead.h"
#include "ir/opt/recurrence/skew.h"
#include "ir/opt/recurrence/strip_rows.h"
#include "ir/opt/recurrence/totals.h"
#include "ir/opt/returns.h"
#include "ir/opt/tabulate.h"
#include "ir/opt/trim_fill.h"

// Each round works on what the one before left of the nests.
enum { NORMALISING_ROUNDS = 8, CONTRACTION_ROUNDS = 3, FILL_ROUNDS = 2 };

// Makes the first kind of change that applies. Each needs the function canonicalised before the
// next.
static bool rewrite_loops(const Optimiser *o, Function *function) {
    Ir *ir = o->ir;
    rename_locals(ir, function);
    if (!o->unit.registers)
        return vectorise_loops(ir, function, o->unit);
    return block_accumulators(ir, function, o->unit, true) ||
           vectorise_loops(ir, function, o->unit) ||
           block_accumulators(ir, function, o->unit, false) || promote_elements(ir, function, 0) ||
           if_convert_counts(ir, function) || sift_loops(ir, function);
}

// The same for the changes that bring many spellings of a loop to one.
static bool normalise(const Optimiser *o, Function *function) {
    // An exported kernel has only the memory that its source names.
    bool has_room = o->unit.registers || o->unit.regroups_floats;
    return normalise_loops(o->ir, function) || peel_sums(o->ir, function) ||
           (has_room && slide_delay_lines(o->ir, function)) ||
           (o->unit.registers && unwind_rings(o->ir, function)) ||
           vectorise_fills(o->ir, function, o->unit);
}

static Function *contract(Optimiser *o, Function *function) {
    rename_locals(o->ir, function);
    for (int round = 0;
         round < CONTRACTION_ROUNDS && rewrite_contractions(o->ir, function, o->unit); round++)
        function = canonicalise_function(o, function, NULL);
    return function;
}

static Function *optimise(Optimiser *o, const Function *function, const Constant *const *known) {
    Function *canonical = canonicalise_function(o, function, known);
    // What was lowered has yet to be simplified.
    bool had_returns = o->unit.registers && remove_returns(o->ir, canonical);
    if (remove_continues(o->ir, canonical) || had_returns || o->has_lowered)
        canonical = canonicalise_function(o, canonical, NULL);
    bool had_extremes = o->unit.registers && if_convert_extremes(o->ir, canonical);
    if (if_convert_choices(o->ir, canonical) || had_extremes)
        canonical = canonicalise_function(o, canonical, NULL);
    for (int round = 0; round < NORMALISING_ROUNDS && normalise(o, canonical); round++)
        canonical = canonicalise_function(o, canonical, NULL);
    canonical = contract(o, canonical);
    // These leave regular nests inside those that were not taken whole.
    if (o->unit.registers && hoist_checks(o->ir, canonical))
        canonical = contract(o, canonicalise_function(o, canonical, NULL));
    if (split_ragged_tiles(o->ir, canonical))
        canonical = contract(o, canonicalise_function(o, canonical, NULL));
    while (rewrite_loops(o, canonical))
        canonical = canonicalise_function(o, canonical, NULL);
    if (o->unit.registers && divide_totals(o->ir, canonical, o->unit.task_elements))
        canonical = canonicalise_function(o, canonical, NULL);
    if (o->unit.registers ? strip_rows(o->ir, canonical) : if_convert_counts(o->ir, canonical))
        canonical = canonicalise_function(o, canonical, NULL);
    for (int round = 0; o->unit.registers && round < FILL_ROUNDS && trim_fills(o->ir, canonical);
         round++)
        canonical = canonicalise_function(o, canonical, NULL);
    if (tabulate_bytes(o->ir, canonical))
        canonical = canonicalise_function(o, canonical, NULL);
    for (int bytes = o->unit.registers ? 1 : 2; bytes <= 2; bytes++) {
        if (narrow_integers(o->ir, canonical, bytes))
            canonical = canonicalise_function(o, canonical, NULL);
        else
            eliminate_dead_code(canonical);
    }
    if (o->unit.registers && band_statements(o->ir, canonical))
        canonical = canonicalise_function(o, canonical, NULL);
    if (build_in_place(o->ir, canonical))
        eliminate_dead_code(canonical);
    return canonical;
}

// Each of these would keep a loop around its own from running a trip in each lane.
static Function *finish(Optimiser *o, Function *function) {
    if (straighten_rings(o->ir, function))
        function = optimise(o, function, NULL);
    if (distribute_loops(o->ir, function))
        function = optimise(o, function, NULL);
    VectorUnit unit = o->unit;
    unit.is_last_chance = true;
    if (vectorise_loops(o->ir, function, unit))
        function = optimise(o, function, NULL);
    if (run_ahead(o->ir, function, o->unit.task_elements))
        function = canonicalise_function(o, function, NULL);
    if (skew_loops(o->ir, function))
        function = canonicalise_function(o, function, NULL);
    if (unroll_scalar_loops(o->ir, function))
        function = canonicalise_function(o, function, NULL);
    if (promote_elements(o->ir, function, unit.register_bytes)) {
        function = canonicalise_function(o, function, NULL);
        eliminate_dead_code(function);
    }
    return function;
}

Function *optimised_callee(Optimiser *o, const Function *callee) {
    Function *optimised = pointer_map_get(&o->callees, callee);
    if (!optimised) {
        optimised = optimise(o, callee, NULL);
        optimised = o->unit.registers ? finish(o, optimised) : optimised;
        *pointer_map_slot(&o->scratch, &o->callees, callee) = optimised;
    }
    return optimised;
}

Function *optimise_function(Ir *ir, const Function *function, const Constant *const *known) {
    return optimise_for_cpu(ir, function, known, (VectorUnit){0});
}

Function *optimise_for_cpu(Ir *ir, const Function *function, const Constant *const *known,
                           VectorUnit unit) {
    Optimiser o = {.ir = ir, .unit = unit};
    o.inlining.arena = &o.scratch;
    Function *optimised = optimise(&o, function, known);
    arena_free(&o.scratch);
    return optimised;
}

Function *optimise_recurrences(Ir *ir, Function *optimised, VectorUnit unit) {
    Optimiser o = {.ir = ir, .unit = unit};
    o.inlining.arena = &o.scratch;
    optimised = finish(&o, optimised);
    arena_free(&o.scratch);
    return optimised;
}
