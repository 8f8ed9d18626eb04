// AMD's compiler does its own mapping, so a project is made from the graph, and takes only places
// and slot counts from ours. What adf.h can't say is done by *relays*: small kernels that the
// export adds between the graph's own.
#pragma once

#include "backend/export/cpp.h"
#include "backend/export/kernel/kernel.h"
#include "backend/export/vitis/vitis.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

// What a stream or a DMA moves at a time.
enum { WORD_BYTES = 4 };
// The phase of what main() holds, or of a connection that joins only such buffers.
enum { NO_PHASE = -1 };

// What stands for a buffer of the graph.
typedef enum {
    HOME_PLIO,     // a port that one connection takes whole
    HOME_SHARED,   // a shared_buffer
    HOME_RELAYS,   // a relay for each pattern, which keeps as much of a round as that needs
    HOME_EXTERNAL, // an external_buffer, in memory that main() fills or saves
    HOME_HOST,     // main() walks it, and has a GMIO for each connection with the array
} BufferHome;

typedef struct {
    BufferHome home;
    const char *obstacle; // why it is not on the array, as the end of a sentence
    bool streams;         // its relays need not keep whole rounds
    int phase;
    int64_t slots;
    // Members of the graph. A port's `gmio` leads between its PLIO and main()'s memory.
    const char *name, *plio, *gmio;
} VitisBuffer;

// A kernel, with all that its entry must know of the connections of a node; or a relay.
typedef struct {
    const char *name; // of its files
    const char *entry;
    bool is_class;
    const Constant **known;
    int64_t stack_bytes;
} VitisKernel;

typedef struct {
    const char *name;
    const VitisKernel *kernel; // NULL for a router
    int phase;
    const char *ticks; // the GMIO by which main() counts its firings out, or NULL
} VitisNode;

// A run-time parameter that main() sets.
typedef struct {
    const char *member;
    const Parameter *parameter;
} VitisUpdate;

// What a connection joins for an End at a buffer. A source has one port.
typedef struct {
    VEC(const char *) ports;
    bool is_outside; // of the array
    int64_t fifo_bytes;
} VitisEndpoint;

// What one phase adds to the graph's class.
typedef struct {
    Text members, body, connections, placement;
} PhaseText;

typedef struct {
    Export *export;
    Ir *ir;
    const ArrayProgram *program;
    const Graph *graph;
    const Device *device;
    int phase_count;      // 1 if all that the mapping's phases have can be loaded at once
    bool runs_freely;     // some kernel fires as its data allows, so run() gets no count
    Map members;          // the names of the graph's members, and of main()'s variables
    VitisBuffer *buffers; // by id
    VitisNode *nodes;     // by id
    Map gmios;            // the name of each End that has one
    Map endpoints;        // by End
    Map relays;           // by their text
    VEC(const VitisKernel *) kernels;
    VEC(VitisUpdate) updates;
    PhaseText *texts; // by phase
} VitisProject;

#define PROJECT_FORMAT(project, ...) arena_printf((project)->ir->arena, __VA_ARGS__)

// vitis.c

// A type of adf.h that carries an element, and how many of it do. Where it is not `native`, it has
// only the bits.
typedef struct {
    const char *name;
    int count;
    bool native;
} VitisSample;

VitisSample vitis_sample(const VitisProject *project, Element element);
const char *vitis_member(VitisProject *project, const char *wanted);
// Whether a port's PLIO has a float for each element, as it has no such type. Unless the port is
// widened, a relay of its own converts them.
bool plio_has_floats(const VitisProject *project, const Buffer *port);
// The numbers on a line of a port's file, and the width of its PLIO.
int vitis_numbers_per_line(const VitisProject *project, const Buffer *port);
int vitis_plio_bits(const VitisProject *project, const Buffer *port);

// vitis_phases.c

// Sets `phase_count`, and makes `nodes` and `buffers`, with their phases. It keeps the mapping's
// phases apart if their cores or memory need that, or `always`. It then changes the graph so that
// no connection joins two.
void cut_phases(VitisProject *project, bool always);
int connection_phase(const VitisProject *project, const Connection *connection);

// vitis_buffers.c

static inline int buffer_end_count(const Buffer *buffer) {
    return buffer->writers.count + buffer->readers.count;
}
// The writers come first.
static inline const End *buffer_end(const Buffer *buffer, int index) {
    return index < buffer->writers.count ? buffer->writers.items[index]
                                         : buffer->readers.items[index - buffer->writers.count];
}
static inline bool end_writes(const End *end) {
    return end != end->connection->source;
}
static inline bool end_is_stream_port(const End *end) {
    return end->buffer && end->buffer->is_stream;
}
static inline bool end_is_router(const End *end) {
    return end->node && end->node->kernel->router;
}

void choose_buffer_homes(VitisProject *project);
// Whether a port has one, whatever its home.
bool port_has_plio(const Buffer *port);
// Whether each element of its rounds has a word to itself as they pass in order, on a PLIO too.
bool buffer_is_widened(const VitisProject *project, const Buffer *buffer);
bool end_is_on_host(const VitisProject *project, const End *end);
// Whether an End at a buffer takes one of the part's channels to external memory.
bool end_has_gmio(const VitisProject *project, const End *end);
// The most that a phase takes of those, one way, beyond what the part has; or 0.
int64_t excess_gmios(const VitisProject *project);
// The elements that the relay of an End at a buffer keeps; 0 if it needs none.
int64_t relay_elements(const VitisProject *project, const End *end);
// The rounds that the FIFOs in front of a buffer's relays hold, since each of those holds only one.
int64_t queued_rounds(const VitisProject *project, const Buffer *buffer);

// vitis_tiling.c: the initialiser of adf::tiling_parameters that is the same walk, or NULL if there
// is none that `dma` can do.
const char *tiling_of(Arena *arena, const Pattern *pattern, const Type *buffer, const DmaModel *dma,
                      bool writes);

// vitis_walk.c

// Gives the C++ for the value of an i64 parameter.
typedef struct {
    const char *(*text)(void *context, const Parameter *parameter);
    void *context;
} WalkValues;

// A lambda for aiec_walk.hpp that has the End's patterns as loops.
const char *walk_of(Arena *arena, const End *end, int indent, WalkValues values);
// The most by which an element lies before one that has been visited already, or more.
int64_t access_lookback(const Access *access, int64_t count);

// vitis_entry.c

// The function or the class that adf.h knows.
typedef struct {
    VitisProject *project;
    Map names;
    Text parameters, members, body;
} EntryText;

// How a port that is used item by item meets adf.h.
typedef struct {
    int64_t window_bytes; // if it is not 0, as an asynchronous buffer, and else as a stream
    int64_t delayed_bytes;
    int64_t has_packets, is_widened;
} ItemPort;

EntryText entry_begin(VitisProject *project);
const char *entry_name(EntryText *entry, const char *format, ...) PRINTF_LIKE(2);
void entry_add_parameter(EntryText *entry, const char *format, ...) PRINTF_LIKE(2);
const char *entry_buffer_type(const VitisProject *project, Element element, bool is_input,
                              bool is_async, int64_t bytes, int64_t margin_bytes);
// Adds the parameter, and gives the object that has read() or write() for it.
const char *entry_add_items(EntryText *entry, const char *name, Element element, bool is_input,
                            ItemPort port, int64_t margin_bytes);
// Adds the files. `name` is taken already, and `source` comes before the entry.
VitisKernel *entry_finish(EntryText *entry, const char *name, const char *header,
                          const char *source);

// vitis_kernels.c

// Gives each node its kernel, and adds their files.
void add_vitis_kernels(VitisProject *project);
// Whether each of its elements has a word to itself, since a stream port may stop in mid-word.
bool connection_is_widened(const VitisProject *project, const Connection *connection);

// vitis_relays.c. Each of these adds relays to the graph, between ports that are given as C++.

// `outer` is the port's PLIO, if it has one. It sets the endpoints.
void add_buffer_relays(VitisProject *project, const Buffer *buffer, const char *outer);
// Copies or converts what passes a port. `outer` is its PLIO. Gives the relay's other port.
const char *add_port_relay(VitisProject *project, const Buffer *port, const char *outer, int phase);
// Gives the port that the destination is to be connected to: `from`, or that of a relay after it.
const char *add_connection_relay(VitisProject *project, const End *destination, const char *from,
                                 bool stays_outside);
// Whether that is a relay whose firings can't be counted.
bool needs_free_relay(const VitisProject *project, const End *destination);
// Whether the kernel that a destination leads to can't make its delay, so that a relay does.
bool relay_delays(const End *destination);

// vitis_graph.c and vitis_host.c: the two parts of graph.cpp.

void declare_member(VitisProject *project, int phase, const char *type, const char *name,
                    const char *doc);
void declare_kernel(VitisProject *project, int phase, const char *name, const VitisKernel *kernel,
                    double ratio, int64_t firings);
void declare_update(VitisProject *project, int phase, const char *wanted,
                    const Parameter *parameter, const char *port);
VitisEndpoint *add_endpoint(VitisProject *project, const End *end, const char *port,
                            bool is_outside);
void put_statement(VitisProject *project, int phase, const char *format, ...) PRINTF_LIKE(3);
void connect_ports(VitisProject *project, int phase, const char *from, const char *to,
                   int64_t fifo_bytes);
void print_graph_class(VitisProject *project, Text *text);
void print_main(VitisProject *project, Text *text);
