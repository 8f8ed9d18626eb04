#include "runtime/core/repeat.h"

#include "runtime/core/batch.h"
#include "runtime/core/stage.h"

// Each step's pointers are still in the caller's array, as its one call got them.
void aiec_note_calls(AiecInstance *instance, int64_t iterations) {
    const AiecPlan *plan = instance->plan;
    const Worker *caller = instance->workers;
    if (caller->is_irregular || caller->meter || plan->actions_count)
        return;
    RepeatedCall *call = instance->repeat.calls;
    for (int64_t i = plan->header->preparations; i < plan->stages_count; i++) {
        const AiecStage *stage = &plan->stages[i];
        int64_t ticks = iterations * stage->ticks;
        if (stage->order == AIEC_CYCLE || ticks > stage->slice_ticks)
            return;
        const AiecStep *steps = &plan->steps[stage->first_step];
        for (const AiecStep *step = steps; step < steps + stage->step_count; step++) {
            if (!ticks || !step->firings)
                return;
            *call++ = (RepeatedCall){plan->routines[step->routine],
                                     &caller->pointers[step->first_binding],
                                     ticks * step->firings,
                                     step->node,
                                     stage,
                                     step};
        }
    }
    call->routine = NULL;
    instance->repeat.iterations = (size_t)iterations;
    instance->repeat.pointer_count = -1;
    instance->repeat.left = INT64_MAX;
    if (iterations == instance->contested) {
        instance->repeat.left = instance->contest.untimed;
        instance->contest.untimed = 0;
    }
}

static void find_frame_pointers(AiecInstance *instance) {
    const AiecPlan *plan = instance->plan;
    Repeat *repeat = &instance->repeat;
    repeat->pointer_count = 0;
    for (const RepeatedCall *call = repeat->calls; call->routine; call++) {
        for (int64_t i = 0; i < call->step->binding_count; i++) {
            int64_t store = plan->bindings[call->step->first_binding + i].elements.store;
            if (store < 0 || plan->stores[store].place != AIEC_FRAMES)
                continue;
            int64_t port = plan->stores[store].offset;
            repeat->frame_pointers[repeat->pointer_count++] = (FramePointer){
                &call->pointers[i], port, (char *)call->pointers[i] - instance->frames[port]};
        }
    }
}

void aiec_move_calls(AiecInstance *instance, void *const *frames) {
    const Repeat *repeat = &instance->repeat;
    if (repeat->pointer_count < 0)
        find_frame_pointers(instance);
    for (int64_t i = 0; i < repeat->pointer_count; i++) {
        const FramePointer *each = &repeat->frame_pointers[i];
        *each->pointer = (char *)frames[each->port] + each->offset;
    }
    for (int64_t i = 0; i < instance->frame_count; i++)
        instance->frames[i] = frames[i];
}

void aiec_finish_calls(AiecInstance *instance, const RepeatedCall *call, const AiecFault *fault) {
    int64_t stage = call->stage - instance->plan->stages;
    int64_t iterations = (int64_t)instance->repeat.iterations;
    forget_calls(instance);
    aiec_enter_stage(instance->workers, stage, iterations);
    instance->workers->slice_begin = instance->workers->slide_begin = 0;
    aiec_finish_slice(instance->workers, call->step, fault, false);
    aiec_finish_batch(instance, stage + 1, instance->plan->stages_count, iterations);
}
