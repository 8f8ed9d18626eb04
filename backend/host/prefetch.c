#include "backend/host/prefetch.h"

#include "backend/host/in_place_view.h"

enum { LONG_ROW_BYTES = 2048 };

// Loops and matrix products read a window many times, and would prefetch as often.
static bool reads_once(const Function *function) {
    vec_each (op, &function->body)
        if ((op_block_count(*op) && !((*op)->kind == OP_IF && branch_is_unlikely(*op))) ||
            (*op)->kind == OP_MMUL || (*op)->kind == OP_GATHER)
            return false;
    return true;
}

// Whether its loads come in bursts, between other steps or reductions, or have the memory to
// themselves. A lone loop that writes about as much as it reads is better left to the CPU.
static bool gains_by_prefetching(HostPlan *host, const HostStep *step) {
    enum { LITTLE_WRITTEN = 4 }; // one part in this many of what is read
    if (step->stage->steps.count > 1)
        return true;
    double read = 0, written = 0;
    vec_each (binding, &step->bindings)
        *((*binding)->writes ? &written : &read) +=
            (double)binding_volume(*binding) * element_bytes((*binding)->store->element);
    const Function *kernel = optimised_kernel(host, step->function);
    bool reduces = false;
    vec_each (op, &kernel->body)
        reduces |= (*op)->kind == OP_REDUCE;
    return reads_once(kernel) && (reduces || LITTLE_WRITTEN * written <= read);
}

static bool is_stream(const HostPlan *host, const HostBinding *reader) {
    const HostBuffer *store = reader->store;
    const InPlaceView *view = &reader->view;
    int bytes = element_bytes(store->element);
    if (store->is_private || store->volume * bytes < host->cpu->level2_bytes ||
        view->layout.advance_bytes <= 0)
        return false;
    return pattern_run(&view->window) * bytes >= LONG_ROW_BYTES ||
           (view_is_dense(view) && view->layout.advance_bytes <= binding_window(reader) * bytes);
}

void choose_prefetches(HostPlan *host) {
    const Stage **last_readers = arena_array(host->arena, const Stage *, host->stores.count);
    vec_each (item, &host->steps) {
        const HostStep *step = *item;
        if (!step->function || !reads_once(step->function))
            continue;
        vec_each (binding, &step->bindings) {
            const Stage **last = &last_readers[(*binding)->store->id];
            if (!(*binding)->writes && *last != step->stage && is_stream(host, *binding) &&
                gains_by_prefetching(host, step)) {
                (*binding)->view.layout.prefetches = true;
                *last = step->stage;
            }
        }
    }
}
