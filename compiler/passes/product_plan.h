// How a GPU's workgroup is to compute a block of a product: what it stages, and the shapes of the block and of each
// thread's tile. product.c carries it out. Every count here is a power of two.
#ifndef COMPILER_PASSES_PRODUCT_PLAN_H
#define COMPILER_PASSES_PRODUCT_PLAN_H

#include "compiler/analysis/axes.h"

enum {
    ROWS,
    COLUMNS,
    SIDE_COUNT
};

enum {
    RUN = 4,         // elements in 16 bytes
    LONGEST_TILE = 8 // outputs that a thread has along one side
};

typedef struct block_shape {
    int threads[SIDE_COUNT], outputs[SIDE_COUNT]; // along each side, the latter for each thread
    int steps;                                    // that are staged at a time
    int buffers;                                  // with two, the next steps can be copied while these are read
    int unrolled;                                 // of those steps, how many are written out
    bool loads_ahead;
} block_shape;

// Shared memory for the operands of one side and type: [buffer][step][operand][position], with each step padded.
typedef struct panel {
    int side;
    gpuc_dtype type;
    int operand_count; // the most that any one loop has
    ir_array *array;
} panel;

// A value that a loop computes for each step and each position along one side.
typedef struct staged_operand {
    panel *panel;                         // NULL for any other node
    int place;                            // among the panel's operands
    bool lies_along_steps, is_contiguous; // in memory
} staged_operand;

typedef struct product_plan {
    dependence known;
    axis_set batch, sides[SIDE_COUNT]; // a workgroup has one index of the batch, and a block of each side
    ir_node *extents[SIDE_COUNT];
    bool *is_staged;          // by id, for loops
    staged_operand *operands; // by id
    LIST(panel *) panels;
    block_shape shape;
} product_plan;

// False if the launch is no product, or too small to gain.
bool plan_product(ir_program *program, const ir_node *launch, product_plan *plan);

static inline int block_width(const block_shape *shape, int side) {
    return shape->threads[side] * shape->outputs[side];
}

static inline int block_threads(const block_shape *shape) {
    return shape->threads[ROWS] * shape->threads[COLUMNS];
}

// The elements in a step. The padding keeps runs aligned, and puts steps that are a run apart in different banks.
static inline int panel_pitch(const block_shape *shape, const panel *of) {
    int width = block_width(shape, of->side);
    return of->operand_count * width + (width >= RUN ? RUN : 0);
}

#endif
