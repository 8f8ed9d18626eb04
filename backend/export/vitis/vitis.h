// Exports a graph as a project for AMD's Vitis, on a Versal part.
#pragma once

#include "backend/export/export.h"

// It is the last user of the program's graph, to which it may add buffers.
void export_vitis(Export *export);
// How much of a program would leave the array, or wait in line behind a PLIO. Only the order of two
// results means anything: a share of the cores that raises it is not worth having.
int64_t vitis_detours(Ir *ir, const ArrayProgram *program);
