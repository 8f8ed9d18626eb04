#include "backend/array/map/backoff.h"

#include "backend/array/map/wire/wire.h"

#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

// The outputs that one memory tile gathers: it has so many links from the cores.
enum { MAX_GATHERED = 4 };

static bool can_use_one_slot(const Unit *unit) {
    return unit->may_use_one_slot && !unit->choice->one_slot && unit->storage->slots > 1;
}

static bool can_give_slot(const Unit *unit) {
    return unit->gave_slot || can_use_one_slot(unit);
}

static bool can_save_descriptors(const Unit *unit) {
    return !unit->users.count && unit->choice && unit->choice->budget < BUDGET_HOST_ORDERED;
}

// Takes the next step that saves descriptors or locks. The last is the host's help, which a fixed
// list gives only in external memory.
static bool save_descriptors(const Mapper *mapper, Unit *unit) {
    Choice *choice = unit->choice;
    choice->budget++;
    choice->budget += choice->budget == BUDGET_RELAYED && !unit->fans;
    choice->budget +=
        choice->budget == BUDGET_COUNTED && !unit->may_use_one_slot && unit->storage->slots > 1;
    if (choice->budget < BUDGET_HOST_ORDERED || !mapper->device->fixed_list)
        return true;
    choice->external = !is_pinned(unit->requests);
    return choice->external;
}

// What a second slot takes, for each time in an iteration that it would be missed.
static double slot_waste(const Unit *unit) {
    const Storage *storage = unit->storage;
    const End *end = storage->end;
    int64_t turns = end ? end->connection->volume / end_volume(end) : storage->buffer->rounds;
    return (double)storage->bytes / (double)max64(turns, 1);
}

static double descriptor_count(const Unit *unit) {
    double count = 0;
    vec_each (channel, &unit->channels)
        count += held_descriptors(*channel);
    return count;
}

// The largest that can give way, of a unit and those in the tiles that it could use; or NULL.
static Unit *find_largest(Mapper *mapper, Unit *unit, bool (*can)(const Unit *),
                          double (*size)(const Unit *)) {
    Unit *largest = can(unit) ? unit : NULL;
    vec_each (tile, &unit->candidates)
        vec_each (other, &usage_of(mapper, *tile)->units)
            if (can(*other) && (!largest || size(*other) > size(largest)))
                largest = *other;
    return largest;
}

static bool set(bool *flag) {
    bool changed = !*flag;
    *flag = true;
    return changed;
}

static bool is_too_large(const Device *device, const Unit *unit) {
    return unit_footprint(device, unit) > device->tiles[unit->kind]->memory_bytes;
}

// Whether it lacks what no tile has, or what all shim tiles together don't.
static bool is_beyond_any_tile(const Device *device, const Unit *unit) {
    return unit->kind == TILE_HOST ? unit->lack == LACK_INPUTS || unit->lack == LACK_OUTPUTS
                                   : is_too_large(device, unit);
}

void keep_infeasible(Mapper *mapper) {
    const Device *device = mapper->device;
    vec_each (each, &mapper->units) {
        const Unit *unit = *each;
        mapper->infeasible |= is_beyond_any_tile(device, unit) && !can_use_one_slot(unit) &&
                              !unit->may_spill && (!unit->users.count || unit->storage->slots <= 2);
    }
    vec_each (unit, &mapper->units)
        if (mapper->infeasible && !is_beyond_any_tile(device, *unit))
            (*unit)->lack = LACK_NOTHING;
}

// Those that compete with a unit give up what costs nothing, before it gives up a slot.
static bool share_descriptors_near(Mapper *mapper, const Unit *unit) {
    bool found = false;
    vec_each (tile, &unit->candidates)
        vec_each (other, &usage_of(mapper, *tile)->units)
            if (can_save_descriptors(*other) && !(*other)->choice->budget &&
                (*other)->kind == TILE_MEMORY)
                found |= save_descriptors(mapper, *other);
    return found;
}

// Nodes alike are as slow as the slowest, so they all give up the slot of the same port.
static bool give_slot(Mapper *mapper, Unit *unit) {
    const End *end = unit->storage->end;
    vec_each (other, &mapper->units) {
        const End *peer = (*other)->storage->end;
        bool alike = end && end->node && peer && peer->node && peer->port == end->port &&
                     peer->node->kernel == end->node->kernel &&
                     peer->node->firings == end->node->firings;
        if (*other == unit || (alike && can_use_one_slot(*other)))
            (*other)->gave_slot = (*other)->choice->one_slot = true;
    }
    return true;
}

static bool back_off_unit(Mapper *mapper, Unit *unit) {
    if (unit->kind == TILE_HOST)
        return unit->lack == LACK_DESCRIPTORS && set(&choice_of(mapper, mapper->device)->rewrites);
    bool shared = unit->users.count > 1, deep = unit->storage->slots > 2;
    if (unit->may_queue && set(&unit->choice->queued))
        return true;
    if (shared && deep && set(&unit->choice->streamed))
        return true;
    bool too_large = is_too_large(mapper->device, unit);
    if (too_large && can_use_one_slot(unit))
        return set(&unit->choice->one_slot);
    bool lacks_relay = unit->is_relayed && unit->lack != LACK_MEMORY;
    if (!too_large && (unit->lack >= LACK_DEPTH || lacks_relay)) {
        if (unit->lack > LACK_DEPTH && !unit->too_long && unit->choice && unit->choice->budget &&
            share_descriptors_near(mapper, unit))
            return true;
        Unit *largest = can_save_descriptors(unit) ? unit
                        : unit->lack <= LACK_DEPTH || unit->too_long
                            ? NULL
                            : find_largest(mapper, unit, can_save_descriptors, descriptor_count);
        if (largest && save_descriptors(mapper, largest))
            return true;
    }
    // Where channels are short, the tiles that still have some may lack only memory.
    if (!too_large && !(unit->may_spill && unit->lack != LACK_MEMORY)) {
        // One that has just given a slot up may have made room for this unit too.
        Unit *largest = find_largest(mapper, unit, can_give_slot, slot_waste);
        if (largest)
            return give_slot(mapper, largest);
    }
    if (unit->may_spill)
        return set(&unit->choice->external);
    return shared && !too_large && set(&unit->choice->streamed);
}

// What crowds a tile may have been pushed there from afar, by slots that no neighbour of it holds.
static bool one_slot_for_largest(Mapper *mapper, TileKind kind) {
    double largest = 0;
    vec_each (unit, &mapper->units)
        if ((*unit)->kind == kind && can_use_one_slot(*unit))
            largest = fmax(largest, slot_waste(*unit));
    vec_each (unit, &mapper->units)
        if ((*unit)->kind == kind && can_use_one_slot(*unit) && slot_waste(*unit) >= largest)
            (*unit)->choice->one_slot = true;
    return largest > 0;
}

static int compare_bytes(const void *left, const void *right) {
    const Channel *a = *(const Channel *const *)left, *b = *(const Channel *const *)right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? -1 : 1) : a->id - b->id;
}

// Reads go out as packets, and writes are gathered.
static bool may_share(Mapper *mapper, const Channel *channel) {
    const End *end = channel->end;
    return end && (channel->direction == MM2S ||
                   (may_stage(mapper, end) && !channel->padding && !channel->length));
}

// Has the streams of one direction that move least share shims' channels, so that all fit.
static bool share_shims(Mapper *mapper, DmaDirection direction) {
    const Device *device = mapper->device;
    VEC(const Channel *) open = {0};
    int64_t room =
        device->tiles[TILE_SHIM]->channels * __builtin_popcountll(device->shim_dma_columns);
    vec_each (unit, &mapper->units) {
        vec_each (channel, &(*unit)->channels) {
            if ((*unit)->kind != TILE_HOST || (*channel)->direction != direction)
                continue;
            if (may_share(mapper, *channel))
                vec_push(mapper->arena, &open, *channel);
            else
                room--;
        }
    }
    int64_t most = direction == MM2S ? PACKET_IDS : MAX_GATHERED;
    if (!open.items || open.count <= room || open.count > room * most ||
        mapper->graph->needs_fifos || !device->fixed_list ||
        !set(&choice_of(mapper, device)->shares_shims[direction]))
        return false;
    qsort((void *)open.items, (size_t)open.count, sizeof *open.items, compare_bytes);
    int64_t groups = min64(open.count - room, room), members = open.count - room + groups;
    for (int i = 0; i < members; i++)
        choice_of(mapper, open.items[i]->end)->shim_group = 1 + (int)(i * groups / members);
    return true;
}

static bool use_plio(Mapper *mapper) {
    bool helps = false;
    vec_each (buffer, &mapper->graph->buffers)
        helps |= buffer_is_frame(*buffer) && (*buffer)->link.kind == LINK_ANY;
    return helps && mapper->device->plio_columns && set(&choice_of(mapper, mapper->device)->plio);
}

bool back_off_allocation(Mapper *mapper) {
    vec_each (unit, &mapper->units)
        if ((*unit)->kind == TILE_HOST && is_beyond_any_tile(mapper->device, *unit) &&
            (use_plio(mapper) || share_shims(mapper, (*unit)->lack == LACK_INPUTS ? S2MM : MM2S)))
            return true;
    keep_infeasible(mapper);
    bool found = false;
    vec_each (unit, &mapper->units)
        if ((*unit)->lack)
            found |= back_off_unit(mapper, *unit);
    vec_each (unit, &mapper->units)
        if (!found && (*unit)->lack == LACK_MEMORY && !is_too_large(mapper->device, *unit))
            found = one_slot_for_largest(mapper, (*unit)->kind);
    return found;
}

bool back_off_routing(Mapper *mapper) {
    return !mapper->infeasible &&
           ((mapper->device->memory_rows && set(&choice_of(mapper, mapper->device)->near_shims)) ||
            use_plio(mapper));
}

bool back_off_waits(Mapper *mapper) {
    bool found = false;
    vec_each (unit, &mapper->units) {
        if (!(*unit)->adds_waits || !can_save_descriptors(*unit) || mapper->infeasible)
            continue;
        // The steps before the host's help take a slot away, which nothing would prove on FIFOs.
        if (mapper->graph->needs_fifos)
            (*unit)->choice->budget = BUDGET_HOST_ORDERED - 1;
        found |= save_descriptors(mapper, *unit);
    }
    return found;
}
