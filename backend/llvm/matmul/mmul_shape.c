// Chooses the block of a product's result that stays in registers.
#include "backend/llvm/matmul/mmul.h"

#include "support/integer.h"

#include <math.h>

enum { MOST_POINTED_ROWS = 8 };

// Cycles for one step of a block: two multiply-adds or two loads in each, and four of latency.
static double block_cycles(int64_t rows, int64_t vectors) {
    return rows && vectors ? (double)max64(max64(rows * vectors, rows + vectors), 8) / 2 +
                                 (double)(rows + vectors) / 64
                           : 0;
}

static int64_t halved_rows(int64_t height, int64_t rows, int64_t vectors) {
    int64_t rest = height % rows, both = rows + rest;
    bool pays = block_cycles(both / 2, vectors) + block_cycles(both - both / 2, vectors) + 0.5 <
                block_cycles(rows, vectors) + block_cycles(rest, vectors);
    return rest && pays ? both : 0;
}

static double strip_cycles(int64_t height, int64_t rows, int64_t vectors) {
    int64_t halved = halved_rows(height, rows, vectors), rest = height - halved;
    int64_t blocks = rest / rows;
    return (double)blocks * block_cycles(rows, vectors) + block_cycles(rest % rows, vectors) +
           block_cycles(halved / 2, vectors) + block_cycles(halved - halved / 2, vectors);
}

// Arm multiplies by one lane of a register, so one load of `a` can serve a whole trip.
static int steps_in_one_load(const Matmul *product) {

    int64_t step_bytes = (int64_t)product->depth * element_bytes(product->a.memref->element);
    const Cpu *cpu = product->emitter->code.module->cpu;
    if (cpu->architecture != ARCHITECTURE_AARCH64 || product_is_tree(product) ||
        !left_trips_are_runs(product) || step_bytes < 2)
        return 1;
    return (int)min64(UNROLLED_STEPS, cpu->vector_bytes / step_bytes);
}

static int64_t registers_needed(const Matmul *product, int64_t rows, int64_t vectors) {
    int64_t left = product->left_steps > 1 ? rows : 1, right = rows > 1 ? vectors : 1;
    bool adds_apart = product->dot ? !product->dot->accumulates : product->op->order.rounding;
    // LLVM starts a whole row of rounded products before it adds the first.
    int64_t in_flight = product->op->order.rounding && !product_is_tree(product) ? vectors - 1 : 0;
    // The lowest levels of a tree are in use all the time.
    int64_t sums = rows * vectors * (product_is_tree(product) ? 3 : 1);
    return sums + left + right + adds_apart + in_flight + (product->flips_late ? 2 : 0);
}

void product_choose_block(Matmul *product) {
    int registers = product->emitter->code.module->cpu->vector_registers;
    int64_t height = product_height(product);
    int64_t width = ceil_divide(product->op->type->dims[1], product->lanes);
    product->left_steps = steps_in_one_load(product);
    // Rows that lie unevenly take a general register each.
    int64_t most_rows = left_is_plain(&product->a) ? MOST_ROWS : MOST_POINTED_ROWS;
    double best = INFINITY;
    for (int64_t v = 1; v <= min64(width, MOST_VECTORS); v++) {
        int64_t columns = v * product->lanes, panel = product->b.stride_map.dims[AXIS_IN_PANEL];
        if (product->b.stride_map.dims[AXIS_PANELS] > 1 && columns % panel && panel % columns)
            continue;
        int64_t strips = width / v;
        for (int64_t r = 1; r <= min64(height, most_rows); r++) {
            // With more sums than this, LLVM's scheduler spills some even though all would fit.
            if (4 * r * v > 3L * registers || registers_needed(product, r, v) > registers)
                break;
            double cycles =
                (double)strips * strip_cycles(height, r, v) + strip_cycles(height, r, width % v);
            if (cycles < best) {
                best = cycles;
                product->block_rows = r;
                product->block_vectors = v;
            }
        }
    }
}

int64_t product_halved_rows(const Matmul *product, int64_t vectors) {
    return halved_rows(product_height(product), product->block_rows, vectors);
}
