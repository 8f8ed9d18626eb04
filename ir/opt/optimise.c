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

// Most passes must be followed by this. It gives `changed` back.
static bool settle(Optimiser *o, Function **function, bool changed) {
    if (changed)
        *function = canonicalise_function(o, *function, NULL);
    return changed;
}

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
    Ir *ir = o->ir;
    bool for_cpu = o->unit.registers;
    Function *f = canonicalise_function(o, function, known);

    // Bring many spellings to one. What was lowered has yet to be simplified.
    bool had_returns = for_cpu && remove_returns(ir, f);
    settle(o, &f, remove_continues(ir, f) || had_returns || o->has_lowered);
    bool had_extremes = for_cpu && if_convert_extremes(ir, f);
    settle(o, &f, if_convert_choices(ir, f) || had_extremes);
    for (int round = 0; round < NORMALISING_ROUNDS && normalise(o, f); round++)
        f = canonicalise_function(o, f, NULL);

    // Find sums of products. Two passes leave regular nests inside those that weren't taken whole.
    f = contract(o, f);
    if (settle(o, &f, for_cpu && hoist_checks(ir, f)))
        f = contract(o, f);
    if (settle(o, &f, split_ragged_tiles(ir, f)))
        f = contract(o, f);

    // Vectorise.
    while (rewrite_loops(o, f))
        f = canonicalise_function(o, f, NULL);
    settle(o, &f, for_cpu && divide_totals(ir, f, o->unit.task_elements));
    settle(o, &f, for_cpu ? strip_rows(ir, f) : if_convert_counts(ir, f));

    // Make array statements cheaper.
    for (int round = 0; for_cpu && round < FILL_ROUNDS && trim_fills(ir, f); round++)
        f = canonicalise_function(o, f, NULL);
    settle(o, &f, tabulate_bytes(ir, f));
    for (int bytes = for_cpu ? 1 : 2; bytes <= 2; bytes++)
        if (!settle(o, &f, narrow_integers(ir, f, bytes)))
            eliminate_dead_code(f);
    settle(o, &f, for_cpu && band_statements(ir, f));
    if (build_in_place(ir, f))
        eliminate_dead_code(f);
    return f;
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
    settle(o, &function, run_ahead(o->ir, function, unit.task_elements));
    settle(o, &function, skew_loops(o->ir, function));
    settle(o, &function, unroll_scalar_loops(o->ir, function));
    if (settle(o, &function, promote_elements(o->ir, function, unit.register_bytes)))
        eliminate_dead_code(function);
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
