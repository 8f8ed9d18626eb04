// The mapper: finds a mapping of a scheduled graph onto a device, or says why there is none.
#pragma once

#include "backend/array/map/failure.h"
#include "backend/array/program.h"

// Maps the graph whole if it can, and otherwise in phases. NULL after reporting why it doesn't fit
// even so; that also fills `failure`, which is zeroed or NULL.
ArrayProgram *map_program(Ir *ir, const Graph *graph, const Device *device, MapFailure *failure);
// The same, but never in phases.
ArrayProgram *map_whole_program(Ir *ir, const Graph *graph, const Device *device,
                                MapFailure *failure);
// The mapping of the whole graph, or NULL. It reports nothing.
Mapping *map_graph(Ir *ir, const Graph *graph, const Device *device);
// As map_program(), for one who knows what kernels take beside the usual stack. `rooms` has an
// int64_t of bytes for some Kernels, which then lie in the core's own tile. In phases, delays and
// buffers' margins lie in external memory, since no core could send them out of a tile. It reports
// nothing.
ArrayProgram *map_for_export(Ir *ir, const Graph *graph, const Device *device, const Map *rooms);
