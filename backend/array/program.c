#include "backend/array/program.h"

#include "support/integer.h"

static void add_carry(Arena *arena, Carries *carries, Carry carry) {
    if (carry.bytes)
        vec_push(arena, carries, carry);
}

// After its last window, a core has put the margin in front of the one that would be next.
static void carry_margins(Arena *arena, Carries *carries, const Job *job) {
    for (int i = 0; i < job->node->kernel->ports.count; i++) {
        const JobBinding *binding = &job->bindings[i];
        const Storage *storage = binding->storage;
        int64_t next = job->node->firings / binding->every % storage->slots;
        add_carry(arena, carries,
                  (Carry){storage, next * storage->pitch + binding->offset, binding->offset,
                          binding->margin_bytes});
    }
}

static void carry_storage(Arena *arena, Carries *carries, const Storage *storage) {
    const Buffer *buffer = storage->buffer;
    if (storage->kind == STORAGE_STATE)
        add_carry(arena, carries, (Carry){storage, .bytes = storage->bytes});
    // A delay is a ring, which starts with its elements at the front.
    if (storage->kind == STORAGE_DELAY) {
        int64_t size = element_bytes(storage->end->connection->element);
        int64_t bytes = storage->end->delay * size;
        int64_t at = storage->end->connection->volume * size % storage->bytes;
        int64_t first = min64(bytes, storage->bytes - at);
        add_carry(arena, carries, (Carry){storage, at, 0, first});
        add_carry(arena, carries, (Carry){storage, 0, first, bytes - first});
    }
    if (storage->kind != STORAGE_BUFFER || !buffer ||
        !(buffer->writers.count || buffer_is_frame(buffer) || buffer->kind == BUFFER_PARAMETER))
        return;
    add_carry(arena, carries,
              (Carry){storage, buffer->rounds % storage->slots * storage->pitch, 0,
                      buffer_has_margin(buffer) ? storage->bytes - type_bytes(buffer->type) : 0});
}

Carries find_carries(Arena *arena, const Mapping *mapping) {
    Carries carries = {0};
    vec_each (job, &mapping->jobs)
        carry_margins(arena, &carries, job);
    vec_each (storage, &mapping->storage)
        carry_storage(arena, &carries, *storage);
    return carries;
}

const char *explain_cpu_cut(Arena *arena, const ArrayProgram *program, Span *span) {
    const End *end = program->cpu_end;
    if (!end)
        return NULL;
    const char *device = program->device->name;
    int alignment = program->device->tiles[TILE_SHIM]->dma.address_alignment;
    for (const Subgraph *use = end->within; use; use = use->within) {
        if (use->entry) {
            *span = use->span;
            return arena_printf(arena,
                                "no DMA of %s can move the data of '%s' at these sizes, so the CPU "
                                "copies it between phases; make its rows multiples of %d bytes",
                                device, use->name, alignment);
        }
    }
    *span = end->span;
    return arena_printf(arena,
                        "no DMA of %s can do a pattern on '%s', so the CPU does it between "
                        "phases; move runs that start and end at multiples of %d bytes, and pad, "
                        "slice or transpose in a kernel",
                        device, end->buffer->name, alignment);
}

ArrayProgram *program_of_mapping(Arena *arena, const Mapping *mapping) {
    ArrayProgram *program = arena_new(arena, ArrayProgram);
    *program = (ArrayProgram){.device = mapping->device, .graph = mapping->graph};
    vec_push(arena, &program->phases,
             (ArrayPhase){mapping, .handovers = arena_array(arena, const Handover *,
                                                            mapping->graph->buffers.count)});
    return program;
}

// A phase has its nodes in the graph's order.
const Job *program_job(const ArrayProgram *program, const Node *node, int *phase) {
    for (int i = 0;; i++) {
        const Mapping *mapping = program->phases.items[i].mapping;
        for (int low = 0, high = mapping->jobs.count; low < high;) {
            const Job *job = &mapping->jobs.items[(low + high) / 2];
            int id = ORIGIN_OF(job->node)->id;
            if (id == node->id && phase)
                *phase = i;
            if (id == node->id)
                return job;
            *(id < node->id ? &low : &high) = job->node->id + (id < node->id);
        }
    }
}
