// The k largest elements. Blocks of a row are sorted into runs, and runs are merged in pairs until one is left.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>

extern const char embedded_topk[];

enum {
    BLOCK = 64 // as in the kernels
};

// Both are [rows, runs, length], and `places` is NULL after a failure.
typedef struct runs {
    gpuc_tensor *keys, *places;
} runs;

static runs new_runs(gpuc_context *context, gpuc_dtype key_type, gpuc_shape shape, int64_t k) {
    shape.sizes[2] = shape.sizes[2] < k ? shape.sizes[2] : k;
    gpuc_tensor *keys = unwritten(context, key_type, shape);
    return (runs){keys, keys ? unwritten(context, GPUC_I32, shape) : NULL};
}

static runs sort_blocks(gpuc_tensor *x, int64_t k, bool smallest) {
    gpuc_context *context = gpuc_tensor_context(x);
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_dtype dtype = gpuc_tensor_dtype(x);
    bool is_wide = dtypes[dtype].size == 8;
    kernel_name sort = dtype_is_float(dtype) ? (is_wide ? KERNEL(topk, sort_doubles) : KERNEL(topk, sort_floats))
                                             : (is_wide ? KERNEL(topk, sort_longs) : KERNEL(topk, sort_ints));
    runs sorted = new_runs(context, is_wide ? GPUC_U64 : GPUC_U32,
                           GPUC_SHAPE(shape.sizes[0], (shape.sizes[1] + BLOCK - 1) / BLOCK, BLOCK), k);
    bool is_sorted = CALL_WITH(sort, CALL_OPTIONS(.shape = &shape, WITH_CONSTANT("is_signed", dtype_is_signed(dtype))),
                               GPUC_VALUE(x), GPUC_VALUE(smallest), GPUC_VALUE(sorted.keys), GPUC_VALUE(sorted.places));
    return is_sorted ? sorted : (runs){0};
}

// It releases the old runs, so that memory does not grow with the number of rounds.
static runs merge_pairs(runs old, int64_t k) {
    gpuc_shape shape = gpuc_tensor_shape(old.keys);
    runs merged = new_runs(gpuc_tensor_context(old.keys), gpuc_tensor_dtype(old.keys),
                           GPUC_SHAPE(shape.sizes[0], (shape.sizes[1] + 1) / 2, 2 * shape.sizes[2]), k);
    gpuc_tensor *written = CALL_KERNEL(KERNEL(topk, merge_runs), GPUC_DTYPE_AUTO, NULL, GPUC_VALUE(old.keys),
                                       GPUC_VALUE(old.places), GPUC_VALUE(merged.keys), GPUC_VALUE(merged.places));
    runs next = written ? merged : (runs){0};
    gpuc_release(written);
    gpuc_release(old.keys);
    gpuc_release(old.places);
    return next;
}

// x [rows, n] gives i32 [rows, k].
static gpuc_tensor *find_places(gpuc_tensor *x, int64_t k, bool smallest) {
    if (!x)
        return NULL;
    runs sorted = sort_blocks(x, k, smallest);
    while (sorted.places && gpuc_tensor_shape(sorted.places).sizes[1] > 1)
        sorted = merge_pairs(sorted, k);
    return reshaped(sorted.places, GPUC_SHAPE(gpuc_tensor_shape(x).sizes[0], k));
}

// `indices` is NULL if they are not wanted.
static gpuc_tensor *topk(gpuc_tensor *x, int64_t k, int axis, gpuc_tensor **indices, const gpuc_topk_options *given) {
    gpuc_topk_options options;
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (read_options("gpuc_topk_options", given, &options, sizeof options) != GPUC_OK ||
        resolve_real_axis(shape, axis, &axis) != GPUC_OK || !index_type(options.index_type))
        return NULL;
    int64_t length = shape.sizes[axis];
    if (k < 0 || k > length)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "x is %s, so k for axis %d must be from 0 to %" PRId64 ", not %" PRId64, SHAPE_OF(x), axis,
                      length, k);
    gpuc_axes swap = swapping(shape, axis, shape.rank - 1);
    shape.sizes[axis] = k;
    shape = in_order(shape, swap);
    gpuc_tensor *places = NULL;
    gpuc_tensor *values = NULL;
    if (k == 0 || gpuc_tensor_count(x) == 0) {
        places = unwritten(gpuc_tensor_context(x), GPUC_I32, shape);
        values = unwritten(gpuc_tensor_context(x), gpuc_tensor_dtype(x), shape);
    } else {
        gpuc_tensor *rows = reshaped(permuted(x, swap), GPUC_SHAPE((int64_t)gpuc_tensor_count(x) / length, length));
        places = find_places(rows, k, options.smallest);
        values = CALL_KERNEL(KERNEL(topk, pick), gpuc_tensor_dtype(x), NULL, GPUC_VALUE(rows), GPUC_VALUE(places));
    }
    if (indices) {
        *indices = permuted(reshaped(computed_as(places, index_type(options.index_type)), shape), swap);
        values = *indices ? values : NULL;
    }
    return permuted(reshaped(values, shape), swap);
}

gpuc_tensor *gpuc_topk(gpuc_tensor *x, int64_t k, int axis, gpuc_tensor **indices, const gpuc_topk_options *options) {
    if (indices)
        *indices = NULL;
    operation call;
    if (!OPERATION_BEGIN(&call, "topk", OPERAND(x)))
        return NULL;
    gpuc_tensor *values = topk(x, k, axis, indices, options);
    if (indices)
        *indices = values ? gpuc_keep(*indices) : NULL;
    return operation_end(&call, values);
}
