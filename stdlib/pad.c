// Padding, which crops where it is negative.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>

extern const char embedded_pad[];

typedef struct padding {
    gpuc_pad_options options;
    gpuc_tensor *x;           // after cropping
    gpuc_shape before, shape; // with a number for each axis
} padding;

static gpuc_status pad_axis(padding *plan, int axis, int64_t before, int64_t after) {
    int64_t length = plan->shape.sizes[axis];
    if (before > INT32_MAX || after > INT32_MAX)
        return fail(GPUC_ERROR_INVALID_SHAPE,
                    "padding axis %d by %" PRId64 " and %" PRId64 " is beyond the limit of %d elements", axis, before,
                    after, INT32_MAX);
    if (before < INT32_MIN || after < INT32_MIN || before + after < -length)
        return fail(GPUC_ERROR_INVALID_SHAPE,
                    "axis %d has %" PRId64 " elements, too few to pad by %" PRId64 " and %" PRId64, axis, length,
                    before, after);
    int64_t kept = length + (before < 0 ? before : 0) + (after < 0 ? after : 0);
    kept = kept > 0 ? kept : 0;
    plan->before.sizes[axis] = before > 0 ? before : 0;
    plan->shape.sizes[axis] += before + after;
    if (kept == 0 && plan->shape.sizes[axis] > 0 && plan->options.mode != GPUC_PAD_CONSTANT)
        return fail(GPUC_ERROR_INVALID_SHAPE, "axis %d has no elements left to repeat", axis);
    plan->x = narrowed(plan->x, axis, before < 0 && kept > 0 ? -before : 0, kept);
    return plan->x ? GPUC_OK : fail_propagated();
}

// The kernels see eight axes, in the order in which x is stored.
static gpuc_tensor *call_padding(const padding *plan) {
    gpuc_shape unpadded = gpuc_tensor_shape(plan->x);
    gpuc_axes order = storage_order(unpadded, gpuc_tensor_strides(plan->x));
    gpuc_dtype dtype = gpuc_tensor_dtype(plan->x);
    bool has_value = plan->options.mode == GPUC_PAD_CONSTANT;
    gpuc_value arguments[2 + GPUC_MAX_RANK] = {
        GPUC_VALUE(reshaped(permuted(plan->x, order), with_rank(in_order(unpadded, order), GPUC_MAX_RANK))),
        has_value ? number_as(gpuc_tensor_context(plan->x), GPUC_VALUE(plan->options.value), dtype)
                  : GPUC_VALUE((int)plan->options.mode),
    };
    for (int axis = 0; axis < GPUC_MAX_RANK; axis++) {
        int place = axis - (GPUC_MAX_RANK - order.count);
        arguments[2 + axis] = GPUC_VALUE(place < 0 ? 0 : plan->before.sizes[order.list[place]]);
    }
    gpuc_shape stored = in_order(plan->shape, order);
    gpuc_shape eight_axes = with_rank(stored, GPUC_MAX_RANK);
    gpuc_tensor *padded = call_kernel(has_value ? KERNEL(pad, pad_with_value) : KERNEL(pad, pad_from_inside), dtype,
                                      &eight_axes, arguments, COUNT_OF(arguments));
    return permuted(reshaped(padded, stored), inverse_order(order));
}

static gpuc_tensor *pad(gpuc_tensor *x, gpuc_shape before, gpuc_shape after, const gpuc_pad_options *options) {
    padding plan = {.x = x, .shape = gpuc_tensor_shape(x)};
    if (read_options("gpuc_pad_options", options, &plan.options, sizeof plan.options) != GPUC_OK)
        return NULL;
    if ((unsigned)plan.options.mode > GPUC_PAD_WRAP)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the mode is %d; it must be from 0 to %d", (int)plan.options.mode,
                      GPUC_PAD_WRAP);
    if (before.rank != after.rank || before.rank < 0 || before.rank > plan.shape.rank)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "x is %s, and before and after have %d and %d numbers; they need as many, and at most %d",
                      SHAPE_OF(x), before.rank, after.rank, plan.shape.rank);
    for (int i = 0; i < before.rank; i++)
        if (pad_axis(&plan, plan.shape.rank - before.rank + i, before.sizes[i], after.sizes[i]) != GPUC_OK)
            return NULL;
    return shape_check(&plan.shape) == GPUC_OK ? call_padding(&plan) : NULL;
}

gpuc_tensor *gpuc_pad(gpuc_tensor *x, gpuc_shape before, gpuc_shape after, const gpuc_pad_options *options) {
    operation call;
    return OPERATION_BEGIN(&call, "pad", OPERAND(x)) ? operation_end(&call, pad(x, before, after, options)) : NULL;
}
