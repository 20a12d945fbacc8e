// How a launch's axes relate to each other: which lie as one in memory, and which are the two sides of a product.
#ifndef COMPILER_ANALYSIS_AXES_H
#define COMPILER_ANALYSIS_AXES_H

#include "compiler/analysis/dependence.h"

static inline ir_node *axis_index(const dependence *known, int axis) {
    return known->launch->control->indexes.items[axis];
}

static inline sources axis_bit(const dependence *known, int axis) {
    return source_bit(known, axis_index(known, axis));
}

// The last whose size is not 1, or -1.
int last_axis(const dependence *known);

// Some of a launch's axes, in order.
typedef struct axis_set {
    ir_list indexes, extents;
} axis_set;

axis_set axes_among(ir_program *program, const dependence *known, sources chosen);

// The axes from `first` to `last`, which are only ever used together, on contiguous memory.
typedef struct merged_axes {
    int first, last;
    sources bits;
    ir_node *extent;
} merged_axes;

// It assumes what it needs of the strides, so it is for passes that change no result.
merged_axes widest_ending_at(ir_program *program, const dependence *known, int last);

// In a product such as a[y, k] * b[k, x], each load in a loop ignores either the rows or the columns. Several axes may
// be one side, as a convolution's pixels are. The columns have the last axis, and are empty if there is no product.
// Where only the rows have loads, as when every thread goes through one list, there may be no row axes.
typedef struct product_axes {
    sources rows, columns;
    bool loads_by_column;
} product_axes;

product_axes find_product(const dependence *known, const ir_node *loop_or_launch);

// Whether the loop has loads for both sides, in a launch that is still free to stage them, on a device that would.
bool is_staged_product(const ir_program *program, const dependence *known, const ir_node *loop);

#endif
