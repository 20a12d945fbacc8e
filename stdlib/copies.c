// Operators that copy elements to new places: concat and pad.
#include "runtime/shape.h"
#include "stdlib/each.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>

extern const char embedded_copy[], embedded_pad[];

// ---- Joining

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
        each_call copy = {.kernel = converter_to(gpuc_tensor_dtype(joined)),
                          .destination = narrowed(joined, axis, begin, size)};
        if (!copy.destination || !call_for_each(copy, ARGUMENTS(GPUC_VALUE(tensors[i]))))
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

// ---- Padding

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
