#include "stdlib/layer.h"

#include "runtime/library.h"
#include "runtime/tensor.h"

// ---- Operands

gpuc_dtype promote_floats(gpuc_tensor *const *tensors, size_t count) {
    gpuc_dtype promoted = GPUC_BOOL;
    for (size_t i = 0; i < count; i++)
        if (tensors[i] != GPUC_NONE && dtype_is_float(gpuc_tensor_dtype(tensors[i])))
            promoted = promote_types(promoted, gpuc_tensor_dtype(tensors[i]));
    return promoted == GPUC_BOOL ? GPUC_F32 : promoted;
}

gpuc_status check_broadcasts_to(operand given, const char *whose, gpuc_shape shape) {
    if (given.tensor == GPUC_NONE)
        return GPUC_OK;
    gpuc_shape own = gpuc_tensor_shape(given.tensor);
    return can_fill(own, shape) ? GPUC_OK
                                : fail(GPUC_ERROR_INVALID_SHAPE, "%s is %s, which does not broadcast to %s, %s",
                                       given.name, shape_text(own).chars, whose, shape_text(shape).chars);
}

bool same_shape(gpuc_shape a, gpuc_shape b) {
    return shapes_are_equal(&a, &b);
}

gpuc_value tensor_or(gpuc_tensor *tensor, int absent) {
    return tensor == GPUC_NONE ? GPUC_VALUE(absent) : GPUC_VALUE(tensor);
}

gpuc_tensor *optional_as(gpuc_tensor *tensor, gpuc_dtype dtype) {
    return tensor == GPUC_NONE ? tensor : computed_as(tensor, dtype);
}

// ---- Views

gpuc_tensor *with_axes_swapped(gpuc_tensor *x, int first, int second) {
    return tensor_is_present(x) ? permuted(x, swapping(gpuc_tensor_shape(x), first, second)) : x;
}

gpuc_tensor *with_new_axis(gpuc_tensor *x, int axis) {
    return tensor_is_present(x) ? reshaped(x, insert_axis(gpuc_tensor_shape(x), axis, 1)) : x;
}

gpuc_tensor *along_first_of(gpuc_tensor *list, int rank) {
    for (int axis = 1; axis < rank; axis++)
        list = with_new_axis(list, 1);
    return list;
}

gpuc_tensor *part_along(gpuc_tensor *x, int axis, int64_t first, int64_t count) {
    return tensor_is_present(x) ? narrowed(x, axis, first, count) : x;
}

gpuc_shape split_axis(gpuc_shape shape, int axis, int64_t groups) {
    shape.sizes[axis] /= groups;
    return insert_axis(shape, axis, groups);
}

gpuc_tensor *in_groups(gpuc_tensor *x, int axis, int64_t groups) {
    return tensor_is_present(x) ? reshaped(x, split_axis(gpuc_tensor_shape(x), axis, groups)) : x;
}

// ---- Calling

gpuc_tensor *call_layer(kernel_name kernel, const gpuc_tensor *weights, gpuc_dtype result_type, const gpuc_shape *shape,
                        const gpuc_value *arguments, size_t count) {
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    uint64_t key = 1;
    for (int axis = 0; tensor_is_present(weights) && axis < gpuc_tensor_shape(weights).rank; axis++)
        key = key * mixer + (uint64_t)gpuc_tensor_shape(weights).sizes[axis];
    for (size_t i = 0; i < count; i++)
        key = key * mixer + (arguments[i].kind == GPUC_VALUE_INT ? arguments[i].as.unsigned_integer : 0);
    gpuc_kernel *shared = kernel_in(gpuc_tensor_context(arguments->as.tensor), kernel);
    return gpuc_invoke(library_for_layer(shared, key), arguments, count,
                       CALL_OPTIONS(.shape = shape, .result_type = result_type));
}
