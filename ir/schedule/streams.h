// What streams add to scheduling: the rules for cascades and packets, the depths of FIFOs, and how
// a graph runs when its rates can't all be known.
#pragma once

#include "ir/graph.h"

// Checks cascades, the branches of routers, and the graph's own stream ports, once the wires of
// inner graphs are gone. False after reporting a mistake.
bool check_streams(Ir *ir, const Graph *graph);
// Takes the @depth of each stream's end as that of its FIFO, and sets `unproved` if the graph has
// an end that the proof can't treat as a window.
void size_fifos(Ir *ir, Graph *graph);
// Sets `needs_fifos`, and if it does, each node's `uses_fifos` and what is paced.
void choose_fifos(Ir *ir, Graph *graph);
// False if no path joins any two of a buffer's readers, except through the buffer itself.
bool readers_may_meet(Ir *ir, const Graph *graph, const Buffer *buffer);
