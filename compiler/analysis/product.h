// Finds a loop that only sums products of two halves, each of which ignores some axes that the other depends on. Such
// a launch is a product of matrices, however it is written, and this gives its parts by row, column and step.
#ifndef COMPILER_ANALYSIS_PRODUCT_H
#define COMPILER_ANALYSIS_PRODUCT_H

#include "compiler/analysis/axes.h"

// The columns have the later axis.
enum {
    PRODUCT_ROWS,
    PRODUCT_COLUMNS,
    PRODUCT_SIDES
};

typedef struct factor {
    ir_node *load;
    ir_list operands;    // the nodes that its guard and indexes come from, in order
    axis_set axes;       // those that the other factor ignores
    ir_node *extent;     // of those together
    bool is_along_steps; // a step moves it to the next element in memory
} factor;

typedef struct product {
    const ir_node *launch, *loop;
    ir_node *steps; // a host int
    factor factors[PRODUCT_SIDES];
    axis_set batch; // the other axes
} product;

// Gives NULL if the launch has no such loop.
const product *find_product_of_halves(ir_program *program, const ir_node *launch);

// These build, wherever the builder stands, a factor's bits as a uint; and all that a thread does apart from the loop,
// given the sum of its products. Rows, columns and steps are counted from 0, and must be in range.
ir_node *load_factor_bits(ir_program *program, const product *found, int side, ir_list batch, ir_node *across,
                          ir_node *step);
void finish_with_sum(ir_program *program, const product *found, ir_list batch, ir_node *row, ir_node *column,
                     ir_node *sum);

#endif
