// An index as a sum of terms whose ranges are known. Taking such a sum apart along the axes of a shape needs a division
// only where a term spans two of them, so passing through a view and back leaves the indexes that it began with.
#ifndef COMPILER_FUSE_SUMS_H
#define COMPILER_FUSE_SUMS_H

#include "compiler/ir/ir.h"

// An int from 0 to extent - 1, times a positive weight.
typedef struct index_term {
    ir_node *index;
    int64_t extent, weight;
} index_term;

typedef struct index_sum {
    LIST(index_term) terms; // the heaviest first
    int64_t offset;
} index_sum;

// The weights here may have any sign.
void sum_add_term(ir_program *program, index_sum *sum, ir_node *index, int64_t extent, int64_t weight);
void sum_add_sum(ir_program *program, index_sum *sum, const index_sum *added, int64_t weight);

ir_node *sum_value(ir_program *program, const index_sum *sum);

// The index on each axis of the element whose row-major number this is.
index_sum *sum_unflatten(ir_program *program, index_sum flat, const gpuc_shape *shape);

#endif
