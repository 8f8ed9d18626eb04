// The locks between those who fill a ring's slots and those who empty them.
#include "backend/array/map/wire/wire.h"

#include "support/integer.h"

bool locks_can_count(const TileModel *model, int64_t slots) {
    return slots <= (model->one_bit_locks ? model->locks : model->lock_limit);
}

Lock *add_lock(Mapper *mapper, const SlotRing *ring, int64_t start) {
    Lock *lock = arena_new(mapper->arena, Lock);
    *lock = (Lock){mapper->mapping->locks.count, ring->unit->storage->name, .start = start};
    vec_push(mapper->arena, &mapper->mapping->locks, lock);
    if (ring->locks == LOCKS_IN_TILE)
        vec_push(mapper->arena, &ring->unit->locks, lock);
    else
        lock->tile = HOST;
    return lock;
}

static void add_uses(Arena *arena, Handshake *handshake, LockUse acquire, LockUse release) {
    vec_push(arena, &handshake->acquire, acquire);
    vec_push(arena, &handshake->release, release);
}

void add_handshake(Mapper *mapper, const SlotRing *ring, Handshakes *producer, Handshakes *consumer,
                   int64_t filled) {
    Arena *arena = mapper->arena;
    Handshake fills = {0}, drains = {0};
    if (ring->locks == LOCKS_IN_TILE && !ring->unit->too_deep &&
        mapper->device->tiles[ring->unit->kind]->one_bit_locks) {
        for (int64_t slot = 0; slot < ring->count; slot++) {
            Lock *is_full = add_lock(mapper, ring, slot < filled);
            add_uses(arena, &fills, (LockUse){is_full, 0}, (LockUse){is_full, 1});
            add_uses(arena, &drains, (LockUse){is_full, 1}, (LockUse){is_full, 0});
        }
    } else {
        for (int64_t lane = 0, lanes = max64(ring->lanes, 1); lane < lanes; lane++) {
            int64_t own = filled / lanes + (lane < filled % lanes);
            LockUse empty = {add_lock(mapper, ring, ring->count / lanes - own), 1};
            LockUse full = {add_lock(mapper, ring, own), 1};
            add_uses(arena, &fills, empty, full);
            add_uses(arena, &drains, full, empty);
        }
    }
    vec_push(arena, producer, fills);
    vec_push(arena, consumer, drains);
}

void acquire_ahead(Handshake *producer, int64_t filled) {
    SlotUses *uses = &producer->acquire;
    uses->items[filled % uses->count].lock->start--;
    LockUse first = uses->items[0];
    for (int i = 1; i < uses->count; i++)
        uses->items[i - 1] = uses->items[i];
    vec_last(uses) = first;
}

// The locks count the beats, so the side that has only one takes and gives them all at once.
void pair_endpoints(Mapper *mapper, const SlotRing *ring, DmaEndpoint *writer,
                    DmaEndpoint *reader) {
    add_handshake(mapper, ring, &writer->handshakes, &reader->handshakes, 0);
    int64_t beats = max64(writer->beats, reader->beats);
    if (beats <= 1)
        return;
    Handshake *whole = &vec_last(writer->beats > 1 ? &reader->handshakes : &writer->handshakes);
    whole->acquire.items->value = whole->release.items->value = beats;
    vec_last(&writer->handshakes).acquire.items->lock->start *= beats;
}

// The one endpoint releases a token for each of the many, and acquires one from each. With a single
// lock, a fast reader could take the token of a slow one and read a round twice. So rounds take
// turns among more locks than there are slots: before a reader is back at a lock, the writer has
// reused a slot, and for that every reader had to pass it.
void fan_endpoints(Mapper *mapper, Rounds *rounds) {
    const SlotRing *ring = &rounds->ring;
    int64_t slots = ring->count, writers = rounds->writers.count, readers = rounds->readers.count;
    int64_t phases = slots > 2 || ring->unit->choice->budget ? slots + 1 : 2 * slots;
    Lock **empty = arena_array(mapper->arena, Lock *, phases);
    Lock **full = arena_array(mapper->arena, Lock *, phases);
    for (int64_t i = 0; i < phases; i++) {
        empty[i] = add_lock(mapper, ring, i < slots ? writers * readers : 0);
        full[i] = add_lock(mapper, ring, 0);
    }
    Handshake fills = {0}, drains = {0};
    for (int64_t i = 0; i < phases; i++) {
        add_uses(mapper->arena, &fills, (LockUse){empty[i], readers}, (LockUse){full[i], readers});
        add_uses(mapper->arena, &drains, (LockUse){full[i], writers},
                 (LockUse){empty[(i + slots) % phases], writers});
    }
    vec_each (writer, &rounds->writers)
        vec_push(mapper->arena, &writer->handshakes, fills);
    vec_each (reader, &rounds->readers)
        vec_push(mapper->arena, &reader->handshakes, drains);
}
