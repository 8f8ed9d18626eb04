#include "backend/array/map/diagnose.h"

#include "backend/array/map/mapper.h"

#include "backend/array/map/diagnose_parameters.h"
#include "backend/array/map/failure_internal.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NOTES = 12 };

bool should_report(Mapper *mapper, Span span) {
    if (!mapper->reports)
        return false;
    void **seen = map_slot(mapper->arena, &mapper->reported, &span, sizeof span);
    bool first = !*seen;
    *seen = mapper;
    return first;
}

// The inner graph in the top graph that holds what has this name, or NULL.
static const Subgraph *use_of(const Mapper *mapper, const char *name) {
    size_t length = strcspn(name, ".");
    vec_each (subgraph, &mapper->graph->subgraphs)
        if (name[length] && strlen((*subgraph)->name) == length &&
            !strncmp((*subgraph)->name, name, length))
            return *subgraph;
    return NULL;
}

static bool is_in_other_file(const Mapper *mapper, const Subgraph *use, Span inner) {
    Sources *sources = mapper->ir->diagnostics->sources;
    return sources_locate(sources, inner.begin).source !=
           sources_locate(sources, use->span.begin).source;
}

// The entry of the library that holds what has this name, or NULL.
static const Subgraph *entry_of(const Mapper *mapper, const char *name) {
    vec_each (subgraph, &mapper->graph->subgraphs) {
        size_t length = (*subgraph)->entry ? strlen((*subgraph)->name) : 0;
        if (length && !strncmp((*subgraph)->name, name, length) && name[length] == '.')
            return *subgraph;
    }
    return NULL;
}

// Takes back `inner`, the last error or warning, whose advice only the library's author could
// follow. Its cause becomes a note.
static void blame_entry(Mapper *mapper, const Subgraph *entry, const Diagnostic *inner,
                        const char *advice) {
    Diagnostics *diagnostics = mapper->ir->diagnostics;
    Diagnostic cause = *inner;
    diagnostics->list.count = (int)(inner - diagnostics->list.items);
    if (cause.severity == SEVERITY_ERROR) {
        diagnostics->error_count--;
        report_error(diagnostics, entry->span, "%s does not fit %s; %s", entry->entry,
                     mapper->device->name, advice);
    } else {
        report_warning(diagnostics, entry->span, "%s may not fit %s; %s", entry->entry,
                       mapper->device->name, advice);
    }
    report_note(diagnostics, cause.span, "inside it, %.*s", (int)strcspn(cause.message, ";"),
                cause.message);
}

void note_use(Mapper *mapper, const char *name) {
    note_use_advising(mapper, name,
                      "give it smaller sizes, or share the data among several like it");
}

void note_use_advising(Mapper *mapper, const char *name, const char *advice) {
    Diagnostics *diagnostics = mapper->ir->diagnostics;
    const Subgraph *use = use_of(mapper, name), *entry = entry_of(mapper, name);
    if (!use || diagnostics->repeated)
        return;
    Diagnostic *error = &vec_last(&diagnostics->list);
    while (error->severity == SEVERITY_NOTE)
        error--;
    Span inner = error->span;
    if (entry && is_in_other_file(mapper, entry, inner)) {
        blame_entry(mapper, entry, error, advice);
    } else if (is_in_other_file(mapper, use, inner)) {
        error->span = use->span;
        report_note(diagnostics, inner, "that is here, inside '%s'", use->name);
    } else {
        report_note(diagnostics, use->span, "this is part of '%s'", use->name);
    }
}

const char *library_advice(Mapper *mapper, const char *name, Span span) {
    const Subgraph *use = use_of(mapper, name);
    if (!use || !is_in_other_file(mapper, use, span))
        return NULL;
    return arena_printf(mapper->ir->arena,
                        "give '%s' smaller sizes, or share the data among several like it",
                        use->name);
}

const char *inner_name(Mapper *mapper, const Channel *channel) {
    if (!channel->end || strchr(channel->name, '.'))
        return channel->name;
    const Connection *connection = channel->end->connection;
    return end_name(mapper->ir, channel->direction == S2MM ? connection->source
                                                           : connection->destinations.items[0]);
}

static void diagnose_part_word(Mapper *mapper, const Channel *channel, const Transfer *transfer) {
    Ir *ir = mapper->ir;
    const PatternError *pattern_error = &transfer->pattern_error;
    int word = transfer->dma.model->word_bytes, group = word / transfer->element_bytes;
    bool is_window = channel->end && channel->end->node;
    const char *what = counted(ir, pattern_error->run_bytes, "byte");
    if (pattern_error->run_bytes % word == 0)
        what = arena_printf(ir->arena, "%s that start at byte %" PRId64, what,
                            pattern_error->offset_bytes);
    report_error(ir->diagnostics, channel->span,
                 "'%s' %s of %s, but a DMA on %s moves only whole, aligned 32-bit words (4 bytes)",
                 channel->name,
                 is_window ? "has windows"
                 : pattern_error->kind == PATTERN_PADDING
                     ? "is padded here in a way that leaves runs"
                 : channel->end ? "is accessed here in runs"
                                : "moves in parts",
                 what, mapper->device->name);
    if (is_window || !channel->end)
        report_note(ir->diagnostics, is_window ? end_port(channel->end)->span : channel->span,
                    "make %s a multiple of %d elements",
                    is_window ? "the window" : "the delay, and each window or round,", group);
    else
        report_note(ir->diagnostics, channel->span,
                    "move aligned runs of a multiple of %d elements, and %s in a kernel", group,
                    pattern_error->kind == PATTERN_PADDING ? "pad, slice or transpose"
                                                           : "slice or transpose");
}

void diagnose_pattern(Mapper *mapper, const Channel *channel, const Transfer *transfer) {
    const PatternError *pattern_error = &transfer->pattern_error;
    // Another placement may let two kernels share a window that no stream could carry.
    mapper->infeasible |=
        !channel->end || !channel->end->node || !channel->end->connection->source->node;
    if (!should_report(mapper, channel->end ? channel->end->statement : channel->span))
        return;
    note_shortage(
        mapper, (Shortage){SHORT_OF_DMA, channel->name, channel->span, .end = channel->end}, NULL);
    switch (pattern_error->kind) {
    case PATTERN_NONE: break;
    case PATTERN_SHIFT_MISALIGNED:
    case PATTERN_SHIFT_PADDED:
    case PATTERN_CUT_WORD: diagnose_varying_pattern(mapper, channel, transfer); break;
    case PATTERN_PART_WORD:
    case PATTERN_PADDING: diagnose_part_word(mapper, channel, transfer); break;
    case PATTERN_MISALIGNED:
        report_error(mapper->ir->diagnostics, channel->span,
                     "a run of '%s' starts at byte %" PRId64 ", but a shim DMA on %s moves only "
                     "contiguous runs that start at a multiple of %d bytes; %s",
                     channel->name, pattern_error->offset_bytes, mapper->device->name,
                     transfer->dma.model->address_alignment,
                     channel->end ? "move it whole into a shared buffer and take the pattern from "
                                    "there, or make the port a @plio"
                                  : "make the delay or margin, and each window or round, a "
                                    "multiple of that");
        break;
    case PATTERN_TOO_LONG:
        report_error(mapper->ir->diagnostics, channel->span,
                     "this pattern crosses the border of '%s' in too many ways: on %s each needs "
                     "descriptors of its own, and a pattern is cut into at most %d pieces; use "
                     "less padding, or pad in a kernel",
                     channel->name, mapper->device->name, MAX_PIECES);
        break;
    }
    note_use_advising(mapper, inner_name(mapper, channel),
                      "give it rows and frames that are multiples of 16 bytes, or connect it to "
                      "ports of the top graph");
}

static const char *bytes_text(Ir *ir, int64_t bytes) {
    return bytes % 1024 ? counted(ir, bytes, "byte")
                        : arena_printf(ir->arena, "%" PRId64 " bytes (%" PRId64 " KiB)", bytes,
                                       bytes / 1024);
}

static const char *slots_text(Ir *ir, const Storage *storage) {
    if (storage->kind != STORAGE_WINDOWS && storage->kind != STORAGE_BUFFER)
        return bytes_text(ir, storage->bytes);
    return arena_printf(ir->arena, "%s of %s", counted(ir, storage->slots, "slot"),
                        bytes_text(ir, storage->bytes));
}

// The node that a unit is for, or NULL.
static const Node *owner(const Unit *unit) {
    return unit->users.count ? unit->users.items[0] : NULL;
}

static Span unit_span(const Unit *unit) {
    return owner(unit) ? owner(unit)->span : unit->storage->span;
}

static bool uses(const Unit *unit, const Node *node) {
    vec_each (user, &unit->users)
        if (*user == node)
            return true;
    return false;
}

// Whether `other` belongs to the same node as `unit`, or lies in a tile that `unit` could use.
static bool competes(const Unit *unit, const Unit *other) {
    vec_each (tile, &unit->candidates)
        if (other->usage && tile_equal(other->usage->tile, *tile))
            return true;
    return owner(unit) && uses(other, owner(unit));
}

static const char *memory_advice(Mapper *mapper, const Unit *unit, int64_t capacity) {
    const Storage *storage = unit->storage;
    const char *advice = library_advice(mapper, storage->name, storage->span);
    if (advice)
        return advice;
    if (storage->slots > 1 && storage->bytes <= capacity)
        return unit->may_use_one_slot ? "fewer slots would deadlock, so make it smaller, or let "
                                        "the data wait in an external buffer"
                                      : "give it a smaller @depth, or make it smaller";
    return storage->kind == STORAGE_WINDOWS ? "use smaller windows"
           : owner(unit) ? "make it smaller, or stream the data in through a port"
                         : "make it smaller, or declare it external";
}

static void diagnose_memory(Mapper *mapper, const Unit *unit) {
    Ir *ir = mapper->ir;
    const Device *device = mapper->device;
    const Storage *storage = unit->storage;
    int64_t capacity = device->tiles[unit->kind]->memory_bytes, most = 0;
    vec_each (tile, &unit->candidates)
        most = max64(most, capacity - usage_of(mapper, *tile)->bytes);
    int64_t needed = unit_footprint(device, unit);
    bool alone = needed > capacity;
    report_error(
        ir->diagnostics, unit_span(unit),
        "'%s' does not fit in memory: it needs %s%s, and a %s of %s has %s%s; %s", storage->name,
        slots_text(ir, storage),
        needed == storage->bytes ? "" : arena_printf(ir->arena, ", %" PRId64 " in all", needed),
        tile_kind_name(unit->kind), device->name, bytes_text(ir, capacity),
        alone ? ""
              : arena_printf(ir->arena,
                             ", of which at most %" PRId64 " are left in the %s that it could use",
                             most, counted(ir, unit->candidates.count, "tile")),
        memory_advice(mapper, unit, capacity));
    int notes = 0;
    vec_each (other, &mapper->units) {
        bool listed = alone ? owner(unit) && uses(*other, owner(unit)) : competes(unit, *other);
        if (*other == unit || !listed || notes++ >= MAX_NOTES)
            continue;
        const TileUsage *usage = (*other)->usage;
        report_note(ir->diagnostics, (*other)->storage->span, "'%s' takes %s%s",
                    (*other)->storage->name, slots_text(ir, (*other)->storage),
                    usage ? arena_printf(ir->arena, " in tile (%d, %d)", usage->tile.column,
                                         usage->tile.row)
                          : "");
    }
}

// The channels of one direction that a node has, or a buffer, or all of external memory. With
// `notes`, each gets one.
static int count_channels(Mapper *mapper, const Unit *unit, DmaDirection direction, bool notes) {
    int count = 0;
    vec_each (other, &mapper->units) {
        bool together = unit->kind == TILE_HOST ? (*other)->kind == TILE_HOST
                        : owner(unit)           ? owner(*other) == owner(unit)
                                                : *other == unit;
        for (int i = 0; together && i < (*other)->channels.count; i++) {
            const Channel *channel = (*other)->channels.items[i];
            count += channel->direction == direction;
            if (notes && channel->direction == direction && count <= MAX_NOTES &&
                should_report(mapper, channel->span))
                report_note(mapper->ir->diagnostics, channel->span, "%s takes a channel",
                            mapper->flow_of.items[channel->id]->name);
        }
    }
    return count;
}

// Why a unit that has no more connections than a tile could serve still finds no channels.
static const char *crowding_text(Mapper *mapper, const Unit *unit, DmaDirection direction) {
    const Device *device = mapper->device;
    int rows = unit->kind == TILE_MEMORY ? device->memory_rows : device->compute_rows;
    int64_t channels = device->tiles[unit->kind]->channels * device->columns * rows, wanted = 0;
    vec_each (other, &mapper->units)
        vec_each (channel, &(*other)->channels)
            wanted += (*other)->kind == unit->kind && (*channel)->direction == direction;
    if (wanted <= channels)
        return ", but too few are free where it can be";
    return arena_printf(mapper->arena,
                        ", but the graph needs %" PRId64 " in all, and the %d %ss have %" PRId64,
                        wanted, device->columns * rows, tile_kind_name(unit->kind), channels);
}

static bool lacks_plio(const Unit *unit) {
    vec_each (channel, &unit->channels)
        if ((*channel)->number < 0 && (*channel)->kind == CHANNEL_PLIO)
            return true;
    return false;
}

// In one direction, with those that it could borrow.
static int64_t most_channels(const Device *device, const Unit *unit) {
    const TileModel *model = device->tiles[unit->kind];
    return owner(unit) ? model->channels * unit->candidates.count
                       : model->channels + 2 * (int64_t)model->far_channels;
}

static void diagnose_channels(Mapper *mapper, const Unit *unit) {
    Ir *ir = mapper->ir;
    const Device *device = mapper->device;
    DmaDirection direction = unit->lack == LACK_INPUTS ? S2MM : MM2S;
    const char *way = direction == S2MM ? "input" : "output";
    const char *connections =
        counted(ir, count_channels(mapper, unit, direction, false), "connection");
    if (unit->kind == TILE_HOST && lacks_plio(unit)) {
        int columns = __builtin_popcountll(device->plio_columns);
        report_error(
            ir->diagnostics, unit_span(unit),
            "no port to programmable logic is left for '%s': %s %s the array, and %s has "
            "%d ports of 64 bits for that, %d in each of %d shim tiles; a port of 128 bits "
            "takes two, and packets let streams share one",
            unit->storage->name, connections, direction == S2MM ? "leave" : "enter", device->name,
            columns * device->plio_ports[direction], device->plio_ports[direction], columns);
    } else if (unit->kind == TILE_HOST) {
        int64_t each = device->tiles[TILE_SHIM]->channels;
        int shims = __builtin_popcountll(device->shim_dma_columns);
        report_error(
            ir->diagnostics, unit_span(unit),
            "no DMA channel is left for '%s': %s %s external memory, and %s has %" PRId64
            " channels for that, %" PRId64 " in each of %d shim tiles; %s",
            unit->storage->name, connections, direction == S2MM ? "write" : "read", device->name,
            each * shims, each, shims,
            direction == S2MM
                ? "join streams in a shared buffer first"
                : "give one connection several destinations, or split it in a shared buffer");
    } else {
        const TileModel *model = device->tiles[unit->kind];
        int64_t most = most_channels(device, unit);
        const char *borrowed =
            most == model->channels
                ? ""
                : arena_printf(ir->arena, ", or at most %" PRId64 " with its neighbours'", most);
        bool crowded = count_channels(mapper, unit, direction, false) <= most;
        report_error(ir->diagnostics, unit_span(unit),
                     "'%s' has %s %s it, and a %s of %s has %" PRId64 " %s DMA channels%s%s; %s",
                     owner(unit) ? owner(unit)->name : unit->storage->name, connections,
                     direction == S2MM ? "into" : "out of", tile_kind_name(unit->kind),
                     device->name, model->channels, way, borrowed,
                     crowded ? crowding_text(mapper, unit, direction) : "",
                     owner(unit) ? "put several streams into one port, or split the kernel"
                     : crowded   ? "use fewer connections, each with several destinations or with "
                                   "the data of several ports"
                                 : "use fewer connections, each with several destinations, "
                                   "spread them over more buffers, or declare it external");
    }
    count_channels(mapper, unit, direction, true);
}

static void diagnose_descriptors(Mapper *mapper, const Unit *unit) {
    TileKind kind = unit->kind == TILE_HOST ? TILE_SHIM : unit->kind;
    const TileModel *model = mapper->device->tiles[kind];
    const Channel *largest = unit->too_long ? unit->too_long : unit->channels.items[0];
    const char *needed = unit->too_long
                             ? "more than one channel can have"
                             : arena_printf(mapper->arena, "%d", held_descriptors(largest));
    report_error(mapper->ir->diagnostics, largest->span,
                 "too few DMA descriptors are left for '%s': this connection needs %s, and a %s of "
                 "%s has %" PRId64 " for all its channels%s; use fewer slots, tilings or padded "
                 "borders, or keep the data in external memory",
                 unit->storage->name, needed, tile_kind_name(kind), mapper->device->name,
                 model->descriptors,
                 model->split_descriptors ? ", half for the even ones and half for the odd" : "");
}

static void diagnose_locks(Mapper *mapper, const Unit *unit) {
    const TileModel *model = mapper->device->tiles[unit->kind];
    const char *tile = tile_kind_name(unit->kind), *device = mapper->device->name;
    if (unit->lack == LACK_DEPTH)
        report_error(mapper->ir->diagnostics, unit->storage->span,
                     "'%s' has %" PRId64
                     " slots, and the locks of a %s of %s count at most %" PRId64
                     "; give it a smaller @depth, and let the data wait in a shared buffer",
                     unit->storage->name, unit->storage->slots, tile, device,
                     model->one_bit_locks ? model->locks : model->lock_limit);
    else
        report_error(mapper->ir->diagnostics, unit->storage->span,
                     "too few locks are left for '%s': it needs %d, and a %s of %s has %" PRId64
                     " for all that it holds; use fewer ports or slots there",
                     unit->storage->name, unit->locks.count, tile, device, model->locks);
}

// Where phases have cut the connections of a buffer that has too many, those run out of shim
// channels first. The user wrote the buffer, so the error is its own.
static void blame_buffer_for_cuts(Mapper *mapper) {
    bool found = false;
    vec_each (each, &mapper->units) {
        Unit *unit = *each;
        const Buffer *buffer = unit->storage->buffer;
        if (!buffer || !buffer->origin || buffer->kind != BUFFER_SHARED || unit->kind == TILE_HOST)
            continue;
        int64_t most = most_channels(mapper->device, unit);
        if (max64(buffer->writers.count, buffer->readers.count) > most) {
            unit->lack = buffer->writers.count > most ? LACK_INPUTS : LACK_OUTPUTS;
            found = true;
        }
    }
    vec_each (unit, &mapper->units)
        if (found && (*unit)->kind == TILE_HOST)
            (*unit)->lack = LACK_NOTHING;
}

void diagnose_units(Mapper *mapper) {
    blame_buffer_for_cuts(mapper);
    bool external[LACK_DESCRIPTORS + 1] = {false};
    vec_each (each, &mapper->units) {
        const Unit *unit = *each;
        if (!unit->lack || (unit->kind == TILE_HOST && external[unit->lack]) ||
            !should_report(mapper, unit_span(unit)))
            continue;
        external[unit->lack] |= unit->kind == TILE_HOST;
        switch (unit->lack) {
        case LACK_NOTHING: break;
        case LACK_MEMORY: diagnose_memory(mapper, unit); break;
        case LACK_INPUTS:
        case LACK_OUTPUTS: diagnose_channels(mapper, unit); break;
        case LACK_DEPTH:
        case LACK_LOCKS: diagnose_locks(mapper, unit); break;
        case LACK_DESCRIPTORS: diagnose_descriptors(mapper, unit); break;
        }
        note_use(mapper, unit->lack == LACK_DESCRIPTORS
                             ? inner_name(mapper, unit->channels.items[0])
                             : unit->storage->name);
    }
}

void warn_of_mapping(Mapper *mapper, const Mapping *mapping) {
    const Device *device = mapper->device;
    vec_each (core, &mapping->cores) {
        const Node *node = vec_last(&core->jobs)->node;
        if (!device->boundless && core->jobs.count > 1 && core->code_bytes > device->program_bytes)
            report_warning(mapper->ir->diagnostics, node->span,
                           "the code of '%s' and the others on tile (%d, %d) may not fit: it is "
                           "estimated at %" PRId64 " bytes, and a core of %s has %d bytes of "
                           "program memory; move one",
                           node->name, core->tile.column, core->tile.row, core->code_bytes,
                           device->name, device->program_bytes);
    }
    vec_each (each, &mapping->storage) {
        const Storage *storage = *each;
        if (!storage->buffer || storage->buffer->kind != BUFFER_SHARED ||
            buffer_access_varies(storage->buffer) || !tile_is_host(storage->tile) ||
            !should_report(mapper, storage->span))
            continue;
        bool on_fifos = mapping->graph->needs_fifos && storage->buffer->readers.count > 1;
        report_warning(mapper->ir->diagnostics, storage->span,
                       "'%s' is kept in external memory: a memory tile of %s must run its patterns "
                       "with no help from the host, and has too few descriptors or locks for "
                       "that%s; use fewer loops, borders or slots, or declare it external",
                       storage->name, mapper->device->name,
                       on_fifos ? ", or to let its readers drift apart as FIFOs may need" : "");
        note_use(mapper, storage->name);
    }
}
