// The element type of an operator's result, and operands brought to it.
#ifndef STDLIB_TYPES_H
#define STDLIB_TYPES_H

#include "stdlib/operation.h"

// ---- Choosing a type

// PyTorch's promotion: a float beats an integer, which beats a bool, and among those of one kind the result is the
// narrowest that holds both. Fails and gives GPUC_DTYPE_AUTO if there is none. That value flows through.
gpuc_dtype promote_types(gpuc_dtype a, gpuc_dtype b);

// The same for tensors and numbers. Within a kind, a number gives way to any tensor, and a tensor of rank 0 to one that
// has axes. A number alone is f32, i64 or bool.
gpuc_dtype promote(const gpuc_value *values, size_t count);

// For a result that is a float whatever the operands are, so that integers need no type in common.
gpuc_dtype promote_to_float(const gpuc_value *values, size_t count);

// The type itself if it is a float type, and otherwise f32. GPUC_DTYPE_AUTO flows through.
gpuc_dtype float_type(gpuc_dtype dtype);

// f64 if the device has it, and otherwise f32.
gpuc_dtype widest_float(const gpuc_context *context);

// The types of a sum or a product, and of an index, given what the caller asked for, if anything.
gpuc_dtype total_type(gpuc_dtype asked, gpuc_dtype elements);
gpuc_dtype index_type(gpuc_dtype asked);

// The type of a layer's result, from its input, its weights and its bias or GPUC_NONE. It refuses bool.
gpuc_dtype promote_layer(const gpuc_tensor *x, const gpuc_tensor *w, const gpuc_tensor *bias);

// ---- Converting

// A copy of x that is stored in the same axis order.
gpuc_tensor *converted(gpuc_tensor *x, gpuc_dtype dtype);

// Writes the elements of x into a tensor of its shape and of any type. False if it fails, or either is NULL.
bool copy_into(gpuc_tensor *destination, gpuc_tensor *x);

// x itself if it has this type, and otherwise a converted copy.
gpuc_tensor *as_dtype(gpuc_tensor *x, gpuc_dtype dtype);

// Fails if the type is an integer type, and the number is not one of its values.
bool can_hold(gpuc_dtype dtype, gpuc_value number);

// A number rounded to a type, for an `auto` parameter, which then computes as it would with an element of that type.
// That takes a tensor of rank 0 for the types that no plain value has. A failure gives a NULL tensor.
gpuc_value number_as(gpuc_context *context, gpuc_value number, gpuc_dtype dtype);

// x as a kernel's `auto` parameter needs it, to compute a result of type `dtype`: x itself if it is already read as the
// right type, and otherwise a converted copy.
gpuc_tensor *computed_as(gpuc_tensor *x, gpuc_dtype dtype);

// A bias for the same purpose. GPUC_NONE becomes an empty view of `weights`, which computed_as() has been applied to.
gpuc_tensor *bias_computed_as(gpuc_tensor *bias, gpuc_tensor *weights, gpuc_dtype dtype);

#endif
