// How the caller's frames get in and out: through a shim's DMA, through a port to programmable
// logic, or by the host's own copies.
//
// A DMA moves whole words. A frame whose rows are not is staged: the host copies what a connection
// takes of it to a buffer in the order of the stream, with padding after each window. Other
// patterns that a shim can't walk are errors, which say what to change; but one that the library
// wrote is staged too, or goes through programmable logic, since the user can't change it.
#include "backend/array/map/wire/wire.h"

#include "backend/array/timing/costs.h"
#include "runtime/abi/array.h"

#include <assert.h>

enum { DEFAULT_PLIO_BITS = 64, FEW_TASKS = 4, MAX_OPTIONAL_COPY_BYTES = 64 << 20 };

Storage frame_storage(const Buffer *buffer) {
    bool is_value = buffer->kind == BUFFER_PARAMETER;
    return (Storage){is_value ? STORAGE_PARAMETER : STORAGE_FRAME,
                     .name = buffer->name,
                     .span = buffer->span,
                     .bytes = type_bytes(buffer->type),
                     .buffer = buffer,
                     .parameter = is_value ? buffer->parameter : NULL};
}

bool is_callers(const Buffer *buffer) {
    return buffer_is_frame(buffer) || buffer->kind == BUFFER_PARAMETER;
}

static int word_bytes(const Mapper *mapper) {
    return mapper->device->tiles[TILE_SHIM]->dma.word_bytes;
}

// Whether all of it, or a row along any axis, is no whole number of words. A pixel is no row.
static bool has_odd_rows(const Type *type, int word) {
    int64_t bytes = element_bytes(type->element);
    for (int axis = type->rank - 1; axis > 0; axis--) {
        bytes *= type->dims[axis];
        if (bytes > word && bytes % word)
            return true;
    }
    return type_bytes(type) % word;
}

static bool is_handover(const Buffer *buffer) {
    return buffer_is_frame(buffer) &&
           (buffer->holds_cut || (buffer->origin && !buffer_is_frame(buffer->origin)));
}

// Whether the CPU does any pattern on it: a handover has no other way left, and a parameter is
// copied only when it is set.
static bool takes_any_pattern(const Buffer *buffer) {
    return is_handover(buffer) || buffer->kind == BUFFER_PARAMETER;
}

// Whether an end may move runs that a DMA can't, by its buffer's kind or shape, by parameters, or
// because a firing has less than a word, such as one flag.
static bool is_ragged(const End *end, int word) {
    int64_t unit = padded_unit(end->connection);
    return has_odd_rows(end->buffer->type, word) || access_varies(&end->access) ||
           takes_any_pattern(end->buffer) || (unit && unit < word);
}

// Of the caller's frames it copies runs: picking single elements is work for a kernel.
bool may_stage(const Mapper *mapper, const End *end) {
    const Buffer *buffer = end->buffer;
    if (!is_callers(buffer) || buffer->is_stream ||
        (buffer->writers.count && buffer->readers.count))
        return false;
    vec_each (pattern, &end->access.patterns)
        if (!end->in_library && !takes_any_pattern(buffer) && !pattern_is_linear(pattern) &&
            !pattern->shifts &&
            pattern_run(pattern) * element_bytes(buffer->type->element) < word_bytes(mapper))
            return false;
    return true;
}

static bool may_repair(const Mapper *mapper, const End *end) {
    return may_stage(mapper, end) && (end->in_library || is_ragged(end, word_bytes(mapper)));
}

static const End *end_at(const Connection *connection, int index) {
    return index ? connection->destinations.items[index - 1] : connection->source;
}

// Whether each firing or round at an end fills a slot that may have spare bytes at its end.
static bool has_slack(const End *end) {
    const Buffer *buffer = end->buffer;
    return !buffer || (!is_callers(buffer) && access_is_whole(&end->access, buffer->type->count) &&
                       !buffer_has_margin(buffer));
}

int64_t padded_unit(const Connection *connection) {
    int64_t volume = 0;
    for (int i = 0; i <= connection->destinations.count; i++) {
        const End *end = end_at(connection, i);
        if (end->delay || !end_has_rate(end) || end_is_direct(end) || end->fifo_depth ||
            (has_slack(end) && volume && end_volume(end) != volume))
            return 0;
        volume = has_slack(end) ? end_volume(end) : volume;
    }
    return (volume ? volume : least_volume(connection)) * element_bytes(connection->element);
}

int connection_padding(Mapper *mapper, const Connection *connection) {
    int word = word_bytes(mapper);
    if (word == 1)
        return 0;
    int64_t unit = padded_unit(connection);
    if (unit % word == 0 || is_run_time_parameter(mapper, connection))
        return 0;
    for (int i = 0; i <= connection->destinations.count; i++) {
        const End *end = end_at(connection, i);
        if (!has_slack(end) && !may_repair(mapper, end))
            return 0;
    }
    return word - (int)(unit % word);
}

bool is_run_time_parameter(const Mapper *mapper, const Connection *connection) {
    if (mapper->device->fixed_list || mapper->device->boundless)
        return false;
    const End *source = connection->source;
    for (int i = 0; i <= connection->destinations.count; i++) {
        const End *end = end_at(connection, i);
        if (end->delay || (end->node ? !end_port(end)->rtp : !is_callers(end->buffer)) ||
            (end->buffer && end->buffer->is_stream) || (i && !end->node == !source->node))
            return false;
    }
    return true;
}

DmaEndpoint add_copier(Mapper *mapper, Rounds *rounds, const char *name, bool on_host,
                       DmaDirection direction, int64_t origin, int64_t count) {
    const Buffer *buffer = rounds->buffer;
    Element element = buffer->type->element;
    Channel model = {.name = name,
                     .span = buffer->span,
                     .tile = on_host ? HOST : (Tile){0},
                     .direction = direction,
                     .length = buffer->length,
                     .bytes = buffer->rounds * count * element_bytes(element)};
    DmaEndpoint endpoint =
        linear_endpoint(mapper, add_channel(mapper, rounds->ring.unit, model), element, count);
    endpoint.origin_bytes = origin;
    return endpoint;
}

void add_copy(Mapper *mapper, const Buffer *buffer, Channel *a, Channel *b) {
    Flow *flow = add_flow(mapper, arena_printf(mapper->arena, "the copy of %s", buffer->name), NULL,
                          a->direction == MM2S ? a : b);
    add_destination(mapper, flow, a->direction == MM2S ? b : a);
}

void copy_frame(Wiring *wiring, Rounds *rounds) {
    Mapper *mapper = wiring->mapper;
    const Buffer *buffer = rounds->buffer;
    bool leaves = buffer->kind == BUFFER_OUTPUT;
    int64_t count = buffer->type->count;
    SlotRing frame = {add_unit(mapper, TILE_HOST, frame_storage(buffer)), .count = 1,
                      .locks = LOCKS_BY_HOST};
    DmaEndpoint outer =
        add_copier(mapper, rounds, buffer->name, true, leaves ? S2MM : MM2S, 0, count);
    DmaEndpoint inner =
        add_copier(mapper, rounds, buffer->name, true, leaves ? MM2S : S2MM, rounds->lead, count);
    program_endpoint(wiring, &frame, &outer);
    vec_push(mapper->arena, leaves ? &rounds->readers : &rounds->writers, inner);
    add_copy(mapper, buffer, outer.channel, inner.channel);
}

static bool may_be_plio(const Mapper *mapper, const Buffer *buffer) {
    return mapper->device->plio_columns && buffer_is_frame(buffer) &&
           buffer->link.kind != LINK_GMIO;
}

// Whether its runs are whole words, but start where a shim's DMA can't.
static bool is_misaligned(Mapper *mapper, const End *end, int64_t origin_bytes) {
    const DmaModel *dma = &mapper->device->tiles[TILE_SHIM]->dma;
    return dma->address_alignment > dma->word_bytes && is_callers(end->buffer) &&
           !end->buffer->is_stream &&
           try_shim_access(mapper, end, origin_bytes) == PATTERN_MISALIGNED;
}

// Makes `model` a port to programmable logic, if it is to be one.
static Channel choose_link(Mapper *mapper, const Buffer *buffer, Channel model, bool wants_plio) {
    const PortLink *link = &buffer->link;
    if (may_be_plio(mapper, buffer) &&
        (wants_plio || link->kind == LINK_PLIO || choice_of(mapper, mapper->device)->plio)) {
        model.kind = CHANNEL_PLIO;
        model.width_bits = link->width_bits ? (int)link->width_bits : DEFAULT_PLIO_BITS;
    }
    return model;
}

// Gives the host's channel that does the end's pattern.
static Channel *stage(Wiring *wiring, const End *end) {
    Mapper *mapper = wiring->mapper;
    const Connection *connection = end->connection;
    Channel model = end_channel(mapper, end), walker = model;
    walker.tile = HOST;
    walker.bytes = connection->volume * element_bytes(connection->element);
    walker.padding = 0;
    const char *name = arena_printf(mapper->arena, "%s.(staged)", end->buffer->name);
    Storage storage = {STORAGE_BUFFER, .name = name,         .span = end->span,
                       .end = end,     .bytes = model.bytes, .zeroed = model.padding > 0};
    SlotRing ring = {add_unit(mapper, TILE_HOST, storage), .count = 1, .locks = LOCKS_BY_HOST};

    Channel filler = walker;
    filler.end = model.end = NULL;
    filler.direction = model.direction == MM2S ? S2MM : MM2S;
    int64_t unit = model.padding ? padded_unit(connection) : walker.bytes;
    assert(unit > 0);
    DmaEndpoint host = strided_endpoint(mapper, add_channel(mapper, NULL, filler),
                                        walker.bytes / unit, unit + model.padding, unit);
    Channel *shim =
        add_end_channel(wiring, ring.unit, end, choose_link(mapper, end->buffer, model, false));
    DmaEndpoint dma = linear_endpoint(mapper, shim, ELEMENT_U8, model.bytes);
    bool enters = model.direction == MM2S;
    add_handshake(mapper, &ring, enters ? &host.handshakes : &dma.handshakes,
                  enters ? &dma.handshakes : &host.handshakes, 0);
    program_endpoint(wiring, &ring, &host);
    program_endpoint(wiring, &ring, &dma);
    Channel *channel = add_channel(mapper, NULL, walker);
    add_copy(mapper, end->buffer, channel, host.channel);
    return channel;
}

typedef enum { WALK_BY_SHIM, WALK_BY_LOGIC, WALK_BY_HOST } Walker;

// What the host's tasks for a pattern take beyond those that any may have.
static double excess_cycles(const Mapper *mapper, double tasks) {
    return (tasks - FEW_TASKS) * (double)system_costs(mapper->device).task;
}

static bool lags_stream(const Mapper *mapper, double tasks, int64_t bytes) {
    return excess_cycles(mapper, tasks) * mapper->device->stream_bytes > (double)bytes;
}

// Whether a frame's pattern is of whole words, but a shim would be far slower at it than a PLIO.
static bool suits_logic(Mapper *mapper, const End *end, int64_t origin_bytes, int64_t bytes) {
    double tasks;
    return may_be_plio(mapper, end->buffer) && !end->buffer->is_stream &&
           !access_varies(&end->access) && !count_shim_tasks(mapper, end, origin_bytes, &tasks) &&
           lags_stream(mapper, tasks, bytes);
}

// Many tasks are a reason to copy only for the library's patterns, since the user can't lengthen
// their runs; and for a parameter, whose copy costs an iteration nothing.
static Walker choose_walker(Mapper *mapper, const End *end, int64_t origin_bytes) {
    const Connection *connection = end->connection;
    int64_t bytes = connection->volume * element_bytes(connection->element);
    if (!may_repair(mapper, end)) {
        if (!is_misaligned(mapper, end, origin_bytes))
            return suits_logic(mapper, end, origin_bytes, bytes) ? WALK_BY_LOGIC : WALK_BY_SHIM;
        return may_be_plio(mapper, end->buffer) ? WALK_BY_LOGIC
               : may_stage(mapper, end)         ? WALK_BY_HOST
                                                : WALK_BY_SHIM;
    }
    if (connection_padding(mapper, connection))
        return WALK_BY_HOST;
    if (bytes % word_bytes(mapper))
        return WALK_BY_SHIM;
    double tasks;
    PatternErrorKind error = count_shim_tasks(mapper, end, origin_bytes, &tasks);
    if (access_varies(&end->access))
        return error ? WALK_BY_HOST : WALK_BY_SHIM;
    bool lags = lags_stream(mapper, tasks, bytes);
    if (!end->in_library) {
        bool is_free = end->buffer->kind == BUFFER_PARAMETER && !end->access.margin &&
                       bytes <= MAX_OPTIONAL_COPY_BYTES;
        return error || (is_free && lags) ? WALK_BY_HOST : WALK_BY_SHIM;
    }
    if (error && error != PATTERN_MISALIGNED)
        return WALK_BY_HOST;
    if (may_be_plio(mapper, end->buffer) && !is_ragged(end, word_bytes(mapper)) && (error || lags))
        return WALK_BY_LOGIC;
    double copy_cycles =
        (double)bytes * (double)system_costs(mapper->device).copy_pace / AIEC_PACE_BYTES;
    return error || excess_cycles(mapper, tasks) > 2 * copy_cycles ? WALK_BY_HOST : WALK_BY_SHIM;
}

Channel *add_buffer_channel(Wiring *wiring, Rounds *rounds, const End *end, int64_t origin_bytes) {
    Mapper *mapper = wiring->mapper;
    Channel model = end_channel(mapper, end);
    if (tile_is_host(model.tile))
        return add_end_channel(wiring, NULL, end, model);
    bool shares = rounds->ring.unit->kind == TILE_HOST && choice_of(mapper, end)->shim_group;
    if (shares && model.direction == S2MM)
        return gather_later(wiring, end);
    Walker walker = choose_walker(mapper, end, origin_bytes);
    if (walker == WALK_BY_HOST)
        return stage(wiring, end);
    model.shared = shares;
    return add_end_channel(wiring, rounds->ring.unit, end,
                           choose_link(mapper, end->buffer, model, walker == WALK_BY_LOGIC));
}
