// Takes tensors through one shape together, in as few axes as their strides allow.
#ifndef STDLIB_WALK_H
#define STDLIB_WALK_H

#include "runtime/shape.h"

enum {
    MAX_WALKERS = 9
};

// A shape, and the strides with which each tensor follows it. They are 0 where it is broadcast.
typedef struct tensor_walk {
    gpuc_shape shape;
    int count;
    int64_t strides[MAX_WALKERS][GPUC_MAX_RANK];
} tensor_walk;

// The strides of x among the last of `rank` axes, with 0 wherever it would be broadcast.
void broadcast_strides(const gpuc_tensor *x, int rank, int64_t *strides);

// The tensors are known to broadcast together.
tensor_walk walk_together(gpuc_tensor *const *tensors, int count);

// Takes the axes in this order, drops those of size 1, and joins neighbours that every tensor crosses in even steps.
tensor_walk merge_axes(const tensor_walk *all, gpuc_axes order);

#endif
