// What the parts of this target share. Each phase of the program is an `aie.device`.
#pragma once

#include "backend/export/kernel/kernel.h"
#include "backend/export/mlir_aie/region.h"

#include <inttypes.h>

enum { NPU_WORD = 4, NPU_CASCADE_BYTES = 64 };

// All of external memory is in these arguments of the run-time sequence, however many ports there
// are: aiecc allows 16, and the firmware itself translates 5.
typedef enum { NPU_INPUTS, NPU_OUTPUTS, NPU_PARAMETERS, NPU_WORK, NPU_ARGUMENTS } NpuArgument;
extern const char *const npu_argument_names[NPU_ARGUMENTS];

typedef struct {
    NpuArgument argument;
    int64_t offset;
} NpuAddress;

// A Storage in a tile is one `aie.buffer`, or one for each of two slots that lie apart.
typedef struct {
    int count; // of those; 0 if nothing uses it there
    const char *names[2];
    int64_t addresses[2], bytes;
    // A core takes views, which need a memref of bytes. Any other is of words, which a DMA can
    // step.
    int unit;
    NpuAddress external;
} NpuStorage;

// The `extern "C"` function through which cores call a kernel.
typedef struct {
    PrintedKernel printed;
    const char *symbol, *type;
} NpuEntry;

// A descriptor's address that a parameter moves.
typedef struct {
    int64_t write; // counts the descriptors that the sequence writes
    const Shift *shift;
    int64_t written_bytes; // of the move, that the sequence's address has already
} NpuShift;

// A task that a Length may shorten or leave out.
typedef struct {
    int64_t push, wait, write; // count the sequence's own of each kind
    const Channel *channel;
    int64_t bytes_before;
} NpuCut;

// A Carry in a tile, as whole words.
typedef struct {
    const Storage *storage;
    Tile core; // that saves it
    int64_t saved_at, restored_at, bytes;
    NpuAddress kept;
} NpuCarry;

typedef VEC(NpuCarry) NpuCarries;

typedef struct {
    const ArrayPhase *phase;
    const Mapping *mapping;
    const char *name;
    NpuStorage *storage;     // for each
    const char **lock_names; // for each; NULL for the host's
    int64_t *stack_bytes;    // for each core
    int *packet_ids;         // for each channel that is shared
    NpuCarries carries;
    // It is the only phase, and its tiles hold something from one iteration to the next.
    bool must_stay_loaded;
    Channel saver;  // a shim's, to which those are sent
    Text functions; // the declarations of those that its cores call
    Map declared;

    // What the host program changes in the sequence's instruction list.
    int64_t writes, pushes;
    VEC(NpuShift) shifts;
    VEC(NpuCut) cuts;
    VEC(const Storage *) written; // the parameters in tiles
} NpuDevice;

typedef struct {
    Export *export;
    Arena *arena;
    const Device *device;
    VEC(NpuDevice) devices;
    Map entries;               // by kernel
    VEC(const char *) objects; // the names of the files in kernels/ that are compiled
    Text moves;                // the functions of kernels/aiec_moves.cc
    Map defined;
    VEC(const Job *) cramped; // those whose tiles lack their job_room()
    Map lasting;              // see state_lasts()
    Map external;             // an NpuAddress, by port or handover
    int64_t argument_bytes[NPU_ARGUMENTS];
} NpuDesign;

// design_refuse.c: reports all that the target can't express, as far as the mapping alone shows it.
void refuse_for_npu(const NpuDesign *design, const ArrayPhase *phase);

// design_streams.c
// NULL if the program is proved to run on its cores' own stream and cascade ports; else one of
// those.
const End *find_unproved_port(NpuDesign *design);
// Makes all ports of this kind windows, which is what their kernels' functions take them for.
void make_ports_windows(const Graph *graph, PortKind kind);

// design_entry.c: writes kernels/.
void print_entries(NpuDesign *design);
const NpuEntry *job_entry(const NpuDesign *design, const Job *job);
// "memref<256xi16>": what the entry takes for one of the kernel's variables.
const char *variable_memref(Arena *arena, const Variable *variable);
// These give the name of a function for a core to call, and declare it in the device.
const char *declare_entry(const NpuDesign *design, NpuDevice *device, const NpuEntry *entry);
typedef enum { MOVE_MARGIN, MOVE_TO_STREAM, MOVE_FROM_STREAM, MOVE_TO_PACKET } NpuMove;
// It takes a memref of `bytes`; for a margin, one to write and one to read; for a packet, its
// header too.
const char *declare_move(NpuDesign *design, NpuDevice *device, NpuMove move, int64_t bytes);
// Writes the file that has those.
void print_moves(NpuDesign *design);

// design_memory.c
void place_in_tiles(NpuDesign *design, NpuDevice *device);
void place_in_arguments(NpuDesign *design, NpuDevice *device);
// What a job needs of its core's own tile, beside the usual stack.
int64_t job_room(const NpuDesign *design, const Job *job);
NpuAddress reserve_external(NpuDesign *design, NpuArgument argument, int64_t bytes, Span span);
NpuAddress port_address(NpuDesign *design, const Buffer *port);
// The storage from which a job's core reads its Length.
const Storage *length_storage(const NpuDevice *device, const Job *job);
// The bytes of a stream port's items, which a core gathers on its stack; or 0.
int64_t staged_bytes(const JobBinding *binding);

// design_carries.c
// NULL if no core holds it.
const Job *carry_holder(const Mapping *mapping, const Carry *carry);
// Whether an iteration can depend on what the last one left there.
bool carry_matters(NpuDesign *design, const Mapping *mapping, const Carry *carry);
void plan_carries(NpuDesign *design, NpuDevice *device);
void refuse_carry(const NpuDesign *design, const Storage *storage, const char *why);
bool core_carries(const NpuDevice *device, Tile core);
// The number of the lock in its own tile at which such a core waits. Its name is carry_lock_name().
int carry_lock(const NpuDevice *device, Tile core);
static inline const char *carry_lock_name(Arena *arena, Tile core) {
    return arena_printf(arena, "%%carry_%d_%d", core.column, core.row);
}

// A shim's lock that each load clears and each dispatch sets, in a device that must stay loaded.
#define LOADED_LOCK "%has_run"

// design_tiles.c: the whole of aie.mlir, through the three below.
void print_module(NpuDesign *design);
const char *tile_value(Arena *arena, Tile tile);
const char *buffer_memref(Arena *arena, const NpuStorage *storage);
// All its words, as an MLIR attribute: `value`, which may be NULL, and then zeros.
const char *dense_words(Arena *arena, const Constant *value, int64_t bytes);

// design_routes.c
void print_routes(const NpuDesign *design, NpuDevice *device, MlirRegion *region);
int carry_packet_id(const NpuDevice *device, Tile tile);

// design_core.c
void print_core(NpuDesign *design, NpuDevice *device, const Core *core, Text *text);
// design_sequence.c
void print_sequence(NpuDesign *design, NpuDevice *device, Text *text);

// design_host.c: writes host/ and data/, and gives the arguments with which `make check` runs it.
const char *print_host(NpuDesign *design);
