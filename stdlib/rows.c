// Reductions and softmax. Their kernels work along the last axis, and views bring the chosen axes there.
#include "stdlib/operation.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_rows[];

// ---- Reductions

typedef struct reduction {
    gpuc_reduce_options options;
    gpuc_axes order;   // the axes that are kept, then those that are reduced
    gpuc_shape rows;   // the kept axes, then one for all the reduced ones
    gpuc_shape result; // as the caller asked for it
} reduction;

static void arrange_axes(gpuc_shape shape, const bool *reduced, reduction *plan) {
    int64_t row_count = 1;
    int64_t row_length = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!reduced[axis] || plan->options.keep_dims)
            plan->result.sizes[plan->result.rank++] = reduced[axis] ? 1 : shape.sizes[axis];
        if (!reduced[axis]) {
            plan->order.list[plan->order.count++] = axis;
            plan->rows.sizes[plan->rows.rank++] = shape.sizes[axis];
            row_count *= shape.sizes[axis];
        }
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        if (reduced[axis]) {
            plan->order.list[plan->order.count++] = axis;
            row_length *= shape.sizes[axis];
        }
    }
    if (plan->rows.rank == GPUC_MAX_RANK) // there is no room for one more axis
        plan->rows = GPUC_SHAPE(row_count);
    plan->rows.sizes[plan->rows.rank++] = row_length;
}

static bool plan_reduction(gpuc_shape shape, gpuc_axes axes, const gpuc_reduce_options *given, reduction *plan) {
    *plan = (reduction){0};
    if (read_options("gpuc_reduce_options", given, &plan->options, sizeof plan->options) != GPUC_OK ||
        resolve_axes(shape, &axes) != GPUC_OK)
        return false;
    if (plan->options.dtype != GPUC_DTYPE_AUTO && !gpuc_dtype_name(plan->options.dtype)) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the option dtype is %d, which is no type", (int)plan->options.dtype);
        return false;
    }
    bool reduced[GPUC_MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        reduced[axes.list[i]] = true;
    arrange_axes(shape, reduced, plan);
    return true;
}

static gpuc_value as_rows(gpuc_tensor *x, const reduction *plan) {
    return GPUC_VALUE(reshaped(permuted(x, plan->order), plan->rows));
}

static gpuc_tensor *argmax(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options) {
    reduction plan;
    if (!plan_reduction(gpuc_tensor_shape(x), axes, options, &plan))
        return NULL;
    gpuc_dtype dtype = plan.options.dtype != GPUC_DTYPE_AUTO ? plan.options.dtype : GPUC_I64;
    if (dtype != GPUC_I64 && dtype != GPUC_I32)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "an index is i64 or i32, not %s", gpuc_dtype_name(dtype));
    if (plan.rows.sizes[plan.rows.rank - 1] == 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s, and an empty axis has no largest element", SHAPE_OF(x));
    return reshaped(CALL_KERNEL(KERNEL(rows, argmax), dtype, NULL, as_rows(x, &plan)), plan.result);
}

gpuc_tensor *gpuc_argmax(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options) {
    operation call;
    return OPERATION_BEGIN(&call, "argmax", OPERAND(x)) ? operation_end(&call, argmax(x, axes, options)) : NULL;
}

// An average is a float, so two integer types need no type in common.
static gpuc_dtype average_type(const gpuc_tensor *values, const gpuc_tensor *weights) {
    bool any_float = dtype_is_float(gpuc_tensor_dtype(values)) || dtype_is_float(gpuc_tensor_dtype(weights));
    return any_float ? promote_tensors(values, weights) : GPUC_F32;
}

static gpuc_tensor *weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                     const gpuc_reduce_options *options) {
    gpuc_shape shape;
    reduction plan;
    if (broadcast_shapes(OPERAND(values), OPERAND(weights), &shape) != GPUC_OK ||
        !plan_reduction(shape, axes, options, &plan))
        return NULL;
    gpuc_dtype dtype = plan.options.dtype != GPUC_DTYPE_AUTO ? plan.options.dtype : average_type(values, weights);
    if (!dtype_is_float(dtype))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "an average has a float type, not %s", gpuc_dtype_name(dtype));
    values = broadcast(computed_as(values, dtype), shape);
    weights = broadcast(computed_as(weights, dtype), shape);
    gpuc_tensor *averages =
        CALL_KERNEL(KERNEL(rows, weighted_average), dtype, NULL, as_rows(values, &plan), as_rows(weights, &plan));
    return reshaped(averages, plan.result);
}

gpuc_tensor *gpuc_weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                   const gpuc_reduce_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "weighted_average", OPERAND(values), OPERAND(weights)))
        return NULL;
    return operation_end(&call, weighted_average(values, weights, axes, options));
}
