// What the operators of gpuc/layers.h share, beyond the frame of stdlib/operation.h.
#ifndef STDLIB_LAYER_H
#define STDLIB_LAYER_H

#include "stdlib/shapes.h"
#include "stdlib/types.h"

static inline int64_t or_default(int64_t given, int64_t fallback) {
    return given != 0 ? given : fallback;
}

// The promoted type of those tensors that are floats, or f32 if none is. GPUC_NONE is passed over.
gpuc_dtype promote_floats(gpuc_tensor *const *tensors, size_t count);
#define PROMOTE_FLOATS(...) promote_floats((gpuc_tensor *[]){__VA_ARGS__}, COUNT_OF(((gpuc_tensor *[]){__VA_ARGS__})))

// Fails unless `given` is GPUC_NONE or broadcasts to `shape`, which the message calls `whose`.
gpuc_status check_broadcasts_to(operand given, const char *whose, gpuc_shape shape);

bool same_shape(gpuc_shape a, gpuc_shape b);

// For a kernel's scalar parameter: the tensor, or a number in place of GPUC_NONE.
gpuc_value tensor_or(gpuc_tensor *tensor, int absent);

// computed_as(), through which GPUC_NONE passes.
gpuc_tensor *optional_as(gpuc_tensor *tensor, gpuc_dtype dtype);

// Views, which trust their arguments to be resolved and to fit. NULL and GPUC_NONE pass through them.
gpuc_tensor *with_axes_swapped(gpuc_tensor *x, int first, int second);
gpuc_tensor *with_new_axis(gpuc_tensor *x, int axis); // of size 1
gpuc_tensor *part_along(gpuc_tensor *x, int axis, int64_t first, int64_t count);
gpuc_tensor *in_groups(gpuc_tensor *x, int axis, int64_t groups); // an axis C becomes two, [groups, C / groups]

// A list as [n, 1, ...] with this many axes, to broadcast along an axis that is so far from the end.
gpuc_tensor *along_first_of(gpuc_tensor *list, int rank);

// The shape that in_groups() gives.
gpuc_shape split_axis(gpuc_shape shape, int axis, int64_t groups);

// call_kernel() for a kernel that is compiled anew for each layer. A layer is known by the shape of `weights`, which
// may be GPUC_NONE, and by the whole numbers among the arguments. The sizes of the input may still change at little
// cost.
gpuc_tensor *call_layer(kernel_name kernel, const gpuc_tensor *weights, gpuc_dtype result_type, const gpuc_shape *shape,
                        const gpuc_value *arguments, size_t count);
#define CALL_LAYER(kernel, weights, result_type, shape, ...) \
    call_layer((kernel), (weights), (result_type), (shape), ARGUMENTS(__VA_ARGS__))

#endif
