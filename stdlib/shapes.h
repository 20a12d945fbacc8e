// The shape rules and views that operators share. They are for use inside an operation, and NULL flows through them.
#ifndef STDLIB_SHAPES_H
#define STDLIB_SHAPES_H

#include "stdlib/operation.h"

// ---- Rules

// Counts a negative axis from the end. As in PyTorch, a tensor of rank 0 answers to the axes 0 and -1.
gpuc_status resolve_axis(gpuc_shape shape, int64_t given, int *axis);

// The same, but a tensor of rank 0 has no axis.
gpuc_status resolve_real_axis(gpuc_shape shape, int64_t given, int *axis);

// The same for a list, in which no axis may come twice. It leaves `all` false and the list filled in.
gpuc_status resolve_axes(gpuc_shape shape, gpuc_axes *axes);

// Whether a resolved list names the axis.
bool has_axis(gpuc_axes axes, int axis);

// The bound of a slice, which counts from the end if it is negative, and is then clamped.
int64_t clamp_bound(int64_t bound, int64_t length, int64_t lowest, int64_t highest);

// NumPy's rule. It also refuses a shape whose sizes overflow when they are multiplied.
gpuc_status broadcast_shapes(operand first, operand second, gpuc_shape *both);

// Its error, for an axis that shape_broadcast() gave.
gpuc_status fail_to_broadcast(operand first, operand second, int axis);

// Whether one shape broadcasts to another.
bool can_fill(gpuc_shape from, gpuc_shape shape);

// A layer's bias is GPUC_NONE, or has one element for each row of its weights.
gpuc_status check_bias(const gpuc_tensor *w, const gpuc_tensor *bias);

// The shape with axes of size 1 in front, up to this rank.
gpuc_shape with_rank(gpuc_shape shape, int rank);

// The shape, which has room, with a new axis of this size.
gpuc_shape insert_axis(gpuc_shape shape, int axis, int64_t size);

// [outer, size, inner], where the other two are the products of the sizes on either side of the axis.
gpuc_shape around_axis(gpuc_shape shape, int axis);

// ---- Orders of axes

gpuc_axes all_axes(gpuc_shape shape);
gpuc_axes swapping(gpuc_shape shape, int first, int second); // it is its own inverse
gpuc_axes inverse_order(gpuc_axes order);
gpuc_shape in_order(gpuc_shape shape, gpuc_axes order);

// From the longest stride to the shortest. An axis with a size of 1 or a stride of 0 stays where it is.
gpuc_axes storage_order(gpuc_shape shape, const int64_t *strides);

// ---- Views

// Whether reshaped() would make no copy.
bool has_view(const gpuc_tensor *x, gpuc_shape shape);

// These trust their arguments to be resolved and to fit. Only reshaped() may copy.
gpuc_tensor *broadcast(gpuc_tensor *x, gpuc_shape shape);
gpuc_tensor *permuted(gpuc_tensor *x, gpuc_axes order);
gpuc_tensor *flipped(gpuc_tensor *x, gpuc_axes axes);
gpuc_tensor *narrowed(gpuc_tensor *x, int axis, int64_t begin, int64_t size);
gpuc_tensor *reshaped(gpuc_tensor *x, gpuc_shape shape);

// The elements of x in this shape and stored in row-major order, which takes a copy unless they already are.
gpuc_tensor *row_major(gpuc_tensor *x, gpuc_shape shape);

#endif
