// What the optimiser knows of its target.
#pragma once

#include <stdbool.h>

// The rows of an expression that the code generator takes together, where they share loads.
enum { SHARING_ROWS = 4 };

// The vector unit of the CPU that the code is for. It is all zeros for an array's core, whose own
// compiler fits the code to its registers, and which has instructions for OP_SRS and for complex
// products.
typedef struct {
    int registers, register_bytes;
    bool fuses;                       // an OP_MAC of floats is one instruction
    int byte_products, word_products; // of 8 and of 16 bits, that one instruction adds to a lane
    bool has_own_adders;              // additions and shuffles run beside the multiplications
    // Sums of floats may be regrouped as those of integers are. That changes bits, so it is only
    // for a function whose cycles are counted, and which never runs.
    bool regroups_floats;
    int64_t task_elements;  // loads and stores that take long enough to be worth another thread
    bool is_last_chance;    // no outer loop will be vectorised, so plain totals and shifts may be
    bool is_in_vector_loop; // the loop around the present one can be vectorised as it is
} VectorUnit;
