// What gathers and scatters share. Both work along the middle of three axes, with an index for each element.
#ifndef STDLIB_INDICES_H
#define STDLIB_INDICES_H

#include "stdlib/operation.h"

gpuc_status check_integers(operand indices);

// The kernel with its checks on, so that an index out of range is a fault. Nothing else may call that kernel.
gpuc_tensor *call_checked(kernel_name kernel, gpuc_dtype result_type, const gpuc_shape *shape,
                          const gpuc_value *arguments, size_t count);

typedef struct indexing {
    gpuc_shape from;      // [outer, n, inner], the shape in which to see x
    gpuc_shape picks;     // [outer, count, inner]
    gpuc_shape picked;    // the same elements, in the shape that the caller sees
    gpuc_tensor *indices; // broadcasts to `picks`; NULL after a failure
} indexing;

// A view of the part of x that the indices of gpuc_gather_elements() can reach. It resolves the axis.
gpuc_tensor *reached_part(gpuc_tensor *x, const gpuc_tensor *indices, int *axis);

// The indexing of that part. NULL flows through.
indexing index_elements(const gpuc_tensor *part, gpuc_tensor *indices, int axis);

// The indexing of gpuc_gather_nd(), in which each row of indexes has become one.
indexing index_by_rows(const gpuc_tensor *x, gpuc_tensor *indices, int batch_axes);

#endif
