// The element type of an operator's result, and operands brought to it.
#ifndef STDLIB_TYPES_H
#define STDLIB_TYPES_H

#include <gpuc.h>

// PyTorch's promotion: a float beats an integer, which beats a bool, and among those of one kind the result is the
// narrowest that holds both. Fails and gives GPUC_DTYPE_AUTO if there is none. That value flows through.
gpuc_dtype promote_types(gpuc_dtype a, gpuc_dtype b);

// The same for tensors, where one of rank 0 gives way to one of the same kind that has axes.
gpuc_dtype promote_tensors(const gpuc_tensor *a, const gpuc_tensor *b);

// The type itself if it is a float type, and otherwise f32. GPUC_DTYPE_AUTO flows through.
gpuc_dtype float_type(gpuc_dtype dtype);

// The type of a layer's result, from its input, its weights and its bias or GPUC_NONE. It refuses bool.
gpuc_dtype promote_layer(const gpuc_tensor *x, const gpuc_tensor *w, const gpuc_tensor *bias);

// x as a kernel's `auto` parameter needs it, to compute a result of type `dtype`: x itself if it is already read as the
// right type, and otherwise a converted copy.
gpuc_tensor *computed_as(gpuc_tensor *x, gpuc_dtype dtype);

// A bias for the same purpose. GPUC_NONE becomes an empty view of `weights`, which computed_as() has been applied to.
gpuc_tensor *bias_computed_as(gpuc_tensor *bias, gpuc_tensor *weights, gpuc_dtype dtype);

#endif
