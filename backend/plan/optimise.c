#include "backend/plan/optimise.h"

#include "backend/plan/work.h"
#include "ir/opt/batch.h"
#include "ir/opt/optimise.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "support/integer.h"

#include <assert.h>
#include <stdlib.h>

// Windows are batched only if each begins within this many of their own lengths of the last.
enum { NEAR_WINDOWS = 4 };
// A kernel with a larger window has work enough in one firing, though another is tiny. But a
// larger table, which the firings share, is laid out once for a whole batch.
enum { LARGEST_BATCHED_BYTES = 1024 };

VectorUnit vector_unit_of(const Cpu *cpu) {
    bool is_x86 = cpu->architecture == ARCHITECTURE_X86_64;
    bool has_byte_dot = cpu_has(cpu, AIEC_FEATURE_AVX512VNNI) ||
                        cpu_has(cpu, AIEC_FEATURE_AVXVNNI) || cpu_has(cpu, AIEC_FEATURE_DOTPROD);
    int word_products = is_x86 ? 2 : 1;
    return (VectorUnit){cpu->vector_registers,
                        cpu->vector_bytes,
                        .fuses = !is_x86 || cpu_has(cpu, AIEC_FEATURE_FMA),
                        .byte_products = has_byte_dot ? 4 : word_products,
                        .word_products = word_products,
                        .task_elements =
                            (int64_t)((double)cpu->task_nanoseconds / NANOSECONDS_PER_OPERATION),
                        .has_own_adders = cpu->has_spare_vector_ports};
}

// For windows that fill no register, and that lie close together; and for scalar recurrences.
static void add_batch(Ir *ir, Routine *routine, int64_t firings, const Cpu *cpu) {
    const Function *function = routine->function;
    const Layout *layouts = routine->layouts;
    int count = function->interface_count;
    Layout *batched = arena_copy(ir->arena, layouts, (size_t)count * sizeof(Layout));
    bool *overlapping = arena_array(ir->arena, bool, count);
    bool tiny = false, has_table = false;
    for (int id = 0; id < count; id++)
        has_table |= function->variables.items[id]->role == ROLE_PARAM &&
                     type_bytes(function->variables.items[id]->type) > LARGEST_BATCHED_BYTES;
    int64_t serial = serial_batch_firings(function, firings);
    for (int id = 0; id < count; id++) {
        const Variable *port = function->variables.items[id];
        if (port->role != ROLE_IN && port->role != ROLE_OUT)
            continue;
        int64_t bytes = type_bytes(port->type), advance = layouts[id].advance_bytes;
        if ((!serial && llabs(advance) > NEAR_WINDOWS * bytes) ||
            (port->role == ROLE_OUT && !advance) || has_padding(&layouts[id].padding))
            return;
        tiny |= advance && bytes < cpu->vector_bytes;
        if (!serial && !has_table && advance && bytes > LARGEST_BATCHED_BYTES)
            return;
        overlapping[id] = advance && llabs(advance) < bytes;
        batched[id].strides[0] = advance / element_bytes(port->type->element);
        for (int axis = 1; axis < MAX_RANK; axis++)
            batched[id].strides[axis] = layouts[id].strides[axis - 1];
    }
    routine->batch_firings = serial ? serial : TINY_BATCH_FIRINGS;
    if (serial || tiny)
        routine->batch =
            batch_firings(ir, function, routine->batch_firings, overlapping, vector_unit_of(cpu));
    routine->batch_layouts = batched;
    assert(!routine->batch || !verify_function(ir, routine->batch));
}

// `firings` are the most in one iteration, or 0 if that isn't known.
static void optimise_routine(Ir *ir, Routine *routine, int64_t firings, const Cpu *cpu) {
    int count = routine->function->interface_count;
    const Constant **known = arena_array(ir->arena, const Constant *, count);
    for (int id = 0; id < count; id++)
        known[id] = routine->layouts[id].known;
    Function *function = optimise_for_cpu(ir, routine->function, known, vector_unit_of(cpu));
    routine->function = function;
    add_batch(ir, routine, firings, cpu);
    if (!routine->batch || firings < routine->batch_firings)
        routine->function = optimise_recurrences(ir, function, vector_unit_of(cpu));
    assert(!verify_function(ir, routine->function));
}

void optimise_plan(Ir *ir, Plan *plan, const Cpu *cpu) {
    int64_t *firings = arena_array(ir->arena, int64_t, plan->routines.count);
    vec_each (stage, &plan->stages) {
        for (int64_t i = 0; i < stage->step_count; i++) {
            const AiecStep *step = &plan->steps.items[stage->first_step + i];
            if (step->routine != AIEC_COPY)
                firings[step->routine] =
                    max64(firings[step->routine], step->firings * stage->ticks);
        }
    }
    for (int i = 0; i < plan->routines.count; i++)
        optimise_routine(ir, &plan->routines.items[i], firings[i], cpu);
}

void print_routines(Ir *ir, Text *text, const Plan *plan) {
    Functions functions = {0};
    vec_each (routine, &plan->routines) {
        vec_push(ir->arena, &functions, routine->function);
        if (routine->batch)
            vec_push(ir->arena, &functions, routine->batch);
    }
    print_functions(ir, text, &functions);
}
