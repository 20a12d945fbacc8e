// Joining tensors along an axis.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_copy[];

static gpuc_status check_joins(gpuc_tensor *const *tensors, size_t which, int axis) {
    const gpuc_tensor *x = tensors[which];
    if (x == GPUC_NONE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "tensor %zu is GPUC_NONE", which);
    if (gpuc_tensor_context(x) != gpuc_tensor_context(tensors[0]))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "tensors 0 and %zu belong to different contexts", which);
    gpuc_shape first = gpuc_tensor_shape(tensors[0]);
    gpuc_shape own = gpuc_tensor_shape(x);
    bool fits = own.rank == first.rank;
    for (int other = 0; fits && other < own.rank; other++)
        fits = other == axis || own.sizes[other] == first.sizes[other];
    if (fits)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "tensor 0 is %s and tensor %zu is %s; they may differ only on axis %d",
                SHAPE_OF(tensors[0]), which, SHAPE_OF(x), axis);
}

// One kernel for a pair can fuse with its neighbours, but chooses a side for each element. That costs more than it
// saves if the sides take turns in memory more often than this, or if nearly all the elements come from one.
enum {
    SHORTEST_RUN = 32,
    MOST_UNEVEN = 8,
};

static bool suits_one_kernel(gpuc_tensor *const *pair, gpuc_axes order, int axis) {
    int64_t runs[2];
    for (int i = 0; i < 2; i++) {
        gpuc_shape around =
            around_axis(in_order(gpuc_tensor_shape(pair[i]), order), (int)inverse_order(order).list[axis]);
        runs[i] = around.sizes[1] * around.sizes[2];
    }
    int64_t shorter = runs[0] < runs[1] ? runs[0] : runs[1];
    return order.count < GPUC_MAX_RANK && gpuc_tensor_dtype(pair[0]) == gpuc_tensor_dtype(pair[1]) &&
           shorter >= SHORTEST_RUN && shorter * MOST_UNEVEN >= runs[0] + runs[1];
}

// The kernel sees the axes in this order, with those that then follow `axis` merged into one.
static gpuc_tensor *join_pair(gpuc_tensor *const *pair, gpuc_shape shape, gpuc_axes order, int axis) {
    int place = (int)inverse_order(order).list[axis];
    gpuc_value sides[2];
    for (int i = 0; i < 2; i++) {
        gpuc_shape merged = in_order(gpuc_tensor_shape(pair[i]), order);
        merged.sizes[place + 1] = around_axis(merged, place).sizes[2];
        merged.rank = place + 2;
        sides[i] = GPUC_VALUE(reshaped(permuted(pair[i], order), merged));
    }
    gpuc_tensor *joined = call_kernel(KERNEL(copy, join), gpuc_tensor_dtype(pair[0]), NULL, sides, COUNT_OF(sides));
    return permuted(reshaped(joined, in_order(shape, order)), inverse_order(order));
}

static gpuc_tensor *copy_parts(gpuc_tensor *const *tensors, size_t count, int axis, gpuc_tensor *joined) {
    int64_t begin = 0;
    for (size_t i = 0; joined && i < count; i++) {
        int64_t size = gpuc_tensor_shape(tensors[i]).sizes[axis];
        if (!copy_into(narrowed(joined, axis, begin, size), tensors[i]))
            return NULL;
        begin += size;
    }
    return joined;
}

// The result is stored in the axis order of the largest.
static gpuc_tensor *concat(gpuc_tensor *const *tensors, size_t count, int axis) {
    const gpuc_tensor *largest = tensors[0];
    gpuc_shape shape = gpuc_tensor_shape(largest);
    gpuc_dtype dtype = gpuc_tensor_dtype(largest);
    if (resolve_real_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    for (size_t i = 1; i < count; i++) {
        if (check_joins(tensors, i, axis) != GPUC_OK)
            return NULL;
        shape.sizes[axis] += gpuc_tensor_shape(tensors[i]).sizes[axis];
        dtype = promote_types(dtype, gpuc_tensor_dtype(tensors[i]));
        largest = gpuc_tensor_count(tensors[i]) > gpuc_tensor_count(largest) ? tensors[i] : largest;
    }
    if (dtype == GPUC_DTYPE_AUTO || shape_check(&shape) != GPUC_OK)
        return NULL;
    gpuc_axes order = storage_order(gpuc_tensor_shape(largest), gpuc_tensor_strides(largest));
    if (count == 2 && suits_one_kernel(tensors, order, axis))
        return join_pair(tensors, shape, order, axis);
    gpuc_tensor *joined =
        permuted(unwritten(gpuc_tensor_context(largest), dtype, in_order(shape, order)), inverse_order(order));
    return copy_parts(tensors, count, axis, joined);
}

gpuc_tensor *gpuc_concat(gpuc_tensor *const *tensors, size_t count, int axis) {
    if (!tensors || count == 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "concat: it needs an array of at least one tensor");
    gpuc_tensor *first = tensors[0];
    for (size_t i = 0; i < count; i++)
        first = tensors[i] ? first : NULL;
    operation call;
    if (!OPERATION_BEGIN(&call, "concat", ((operand){"tensor 0", first, false})))
        return NULL;
    return operation_end(&call, concat(tensors, count, axis));
}
