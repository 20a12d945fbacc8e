// Running sums. Each level of the recursion is a block's length shorter, so no thread's loop grows with the input.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_cumsum[];

enum {
    BLOCK = 128,                   // as in the kernels
    SHORTEST_FOR_A_WORKGROUP = 32, // below this, most of its threads would be idle
};

static kernel_name choose_scan(gpuc_shape shape, gpuc_dtype computed) {
    bool suits_workgroups = shape.sizes[2] == 1 && shape.sizes[1] >= SHORTEST_FOR_A_WORKGROUP;
    if (!suits_workgroups || dtypes[computed].size == 8) // subgroups add only 32 bits
        return KERNEL(cumsum, scan_columns);
    return computed == GPUC_F32 ? KERNEL(cumsum, scan_floats) : KERNEL(cumsum, scan_ints);
}

// Both are [outer, n, inner], and not empty. It returns another handle on `sums`.
static gpuc_tensor *scan(gpuc_tensor *x, bool exclusive, gpuc_tensor *sums) {
    if (!x || !sums)
        return NULL;
    gpuc_context *context = gpuc_tensor_context(x);
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_dtype computed = dtypes[gpuc_tensor_dtype(sums)].computed_as;
    gpuc_tensor *before = NULL;
    if (shape.sizes[1] > BLOCK) {
        gpuc_tensor *totals = CALL_KERNEL(KERNEL(cumsum, block_totals), computed, NULL, GPUC_VALUE(x),
                                          number_as(context, GPUC_VALUE(0), computed));
        before = scan(totals, true, unwritten(context, computed, gpuc_tensor_shape(totals)));
    } else {
        before = unwritten(context, computed, GPUC_SHAPE(0, 0, 0));
    }
    return CALL_KERNEL(choose_scan(shape, computed), GPUC_DTYPE_AUTO, NULL, GPUC_VALUE(x), GPUC_VALUE(before),
                       GPUC_VALUE(exclusive), GPUC_VALUE(sums));
}

static gpuc_tensor *backwards(gpuc_tensor *x) {
    return flipped(x, GPUC_AXES(1));
}

static gpuc_tensor *cumsum(gpuc_tensor *x, int axis, const gpuc_cumsum_options *given) {
    gpuc_cumsum_options options;
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (read_options("gpuc_cumsum_options", given, &options, sizeof options) != GPUC_OK ||
        resolve_axis(shape, axis, &axis) != GPUC_OK || (options.dtype && dtype_check(options.dtype) != GPUC_OK))
        return NULL;
    gpuc_dtype dtype = total_type(options.dtype, gpuc_tensor_dtype(x));
    gpuc_tensor *result = dtype ? unwritten(gpuc_tensor_context(x), dtype, shape) : NULL;
    if (gpuc_tensor_count(result) == 0)
        return result;
    x = reshaped(x, around_axis(shape, axis));
    gpuc_tensor *sums = reshaped(result, around_axis(shape, axis));
    sums = options.reverse ? scan(backwards(x), options.exclusive, backwards(sums)) : scan(x, options.exclusive, sums);
    return sums ? result : NULL;
}

gpuc_tensor *gpuc_cumsum(gpuc_tensor *x, int axis, const gpuc_cumsum_options *options) {
    operation call;
    return OPERATION_BEGIN(&call, "cumsum", OPERAND(x)) ? operation_end(&call, cumsum(x, axis, options)) : NULL;
}
