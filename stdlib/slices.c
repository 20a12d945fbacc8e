// Views of a part of a tensor.
#include "stdlib/shapes.h"

#include <inttypes.h>

static bool stays_within(int64_t length, int64_t start, int64_t size, int64_t stride) {
    int64_t travel;
    if (size == 0)
        return true;
    if (start < 0 || start >= length || __builtin_mul_overflow(size - 1, stride, &travel))
        return false;
    return travel >= -start && travel < length - start;
}

static gpuc_tensor *slice(gpuc_tensor *x, gpuc_shape start, gpuc_shape size, gpuc_shape stride) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (start.rank != shape.rank || size.rank != shape.rank || stride.rank != shape.rank)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "x is %s, so start, size and stride need %d numbers each, not %d, %d and %d", SHAPE_OF(x),
                      shape.rank, start.rank, size.rank, stride.rank);
    int64_t strides[GPUC_MAX_RANK] = {0};
    int64_t offset = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t first = start.sizes[axis] + (start.sizes[axis] < 0 ? shape.sizes[axis] : 0);
        int64_t count = size.sizes[axis];
        if (count < 0)
            return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the size %s is negative on axis %d", shape_text(size).chars, axis);
        if (!stays_within(shape.sizes[axis], first, count, stride.sizes[axis]))
            return REFUSE(GPUC_ERROR_INDEX_OUT_OF_RANGE,
                          "x is %s, and %" PRId64 " elements from %" PRId64 " by %" PRId64 " reach outside axis %d",
                          SHAPE_OF(x), count, start.sizes[axis], stride.sizes[axis], axis);
        offset += count > 0 ? first * gpuc_tensor_strides(x)[axis] : 0;
        strides[axis] = count > 1 ? stride.sizes[axis] * gpuc_tensor_strides(x)[axis] : 0;
    }
    return gpuc_view(x, size, strides, offset);
}

gpuc_tensor *gpuc_slice(gpuc_tensor *x, gpuc_shape start, gpuc_shape size, gpuc_shape stride) {
    operation call;
    return OPERATION_BEGIN(&call, "slice", OPERAND(x)) ? operation_end(&call, slice(x, start, size, stride)) : NULL;
}

static gpuc_tensor *slice_axis(gpuc_tensor *x, int axis, int64_t begin, int64_t end) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_real_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    begin = clamp_bound(begin, shape.sizes[axis], 0, shape.sizes[axis]);
    end = clamp_bound(end, shape.sizes[axis], 0, shape.sizes[axis]);
    return narrowed(x, axis, begin, end > begin ? end - begin : 0);
}

gpuc_tensor *gpuc_slice_axis(gpuc_tensor *x, int axis, int64_t begin, int64_t end) {
    operation call;
    if (!OPERATION_BEGIN(&call, "slice_axis", OPERAND(x)))
        return NULL;
    return operation_end(&call, slice_axis(x, axis, begin, end));
}

// ---- Splitting

static gpuc_status check_sizes(const gpuc_tensor *x, int axis, const int64_t *sizes, size_t count) {
    int64_t length = gpuc_tensor_shape(x).sizes[axis];
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (sizes[i] < 0 || __builtin_add_overflow(total, sizes[i], &total))
            return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, and part %zu cannot have the size %" PRId64, SHAPE_OF(x), i,
                        sizes[i]);
    if (total == length)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, so the sizes on axis %d must add up to %" PRId64 ", not %" PRId64,
                SHAPE_OF(x), axis, length, total);
}

static bool split(gpuc_tensor *x, int axis, const int64_t *sizes, size_t count, gpuc_tensor **parts) {
    if (count == 0 || !parts) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "it needs an array of at least one part");
        return false;
    }
    if (resolve_real_axis(gpuc_tensor_shape(x), axis, &axis) != GPUC_OK ||
        (sizes && check_sizes(x, axis, sizes, count) != GPUC_OK))
        return false;
    int64_t length = gpuc_tensor_shape(x).sizes[axis];
    int64_t even = (int64_t)(((size_t)length + count - 1) / count);
    int64_t begin = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t size = sizes ? sizes[i] : even < length - begin ? even : length - begin;
        parts[i] = narrowed(x, axis, begin, size);
        if (!parts[i])
            return false;
        begin += size;
    }
    return true;
}

gpuc_status gpuc_split(gpuc_tensor *x, int axis, const int64_t *sizes, size_t count, gpuc_tensor **parts) {
    operation call;
    if (OPERATION_BEGIN(&call, "split", OPERAND(x))) {
        bool is_split = split(x, axis, sizes, count, parts);
        for (size_t i = 1; is_split && i < count; i++)
            gpuc_keep(parts[i]);
        if (operation_end(&call, is_split ? parts[0] : NULL))
            return GPUC_OK;
    }
    for (size_t i = 0; parts && i < count; i++)
        parts[i] = NULL;
    return gpuc_last_error()->code;
}
