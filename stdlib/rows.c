// Reductions. Their kernels work along the last axis, and views bring the chosen axes there.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_rows[];

// ---- Making rows

typedef struct reduction {
    gpuc_reduce_options options;
    bool is_reduced[GPUC_MAX_RANK];
    gpuc_shape kept, result;
    int64_t length; // of a row
} reduction;

static bool plan_reduction(gpuc_shape shape, gpuc_axes axes, const gpuc_reduce_options *given, reduction *plan) {
    *plan = (reduction){0};
    if (read_options("gpuc_reduce_options", given, &plan->options, sizeof plan->options) != GPUC_OK ||
        resolve_axes(shape, &axes) != GPUC_OK || (plan->options.dtype && dtype_check(plan->options.dtype) != GPUC_OK))
        return false;
    for (int i = 0; i < axes.count; i++)
        plan->is_reduced[axes.list[i]] = true;
    gpuc_shape reduced = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        gpuc_shape *side = plan->is_reduced[axis] ? &reduced : &plan->kept;
        side->sizes[side->rank++] = shape.sizes[axis];
        if (!plan->is_reduced[axis] || plan->options.keep_dims)
            plan->result.sizes[plan->result.rank++] = plan->is_reduced[axis] ? 1 : shape.sizes[axis];
    }
    plan->length = shape_count(&reduced);
    return shape_check(&plan->result) == GPUC_OK;
}

// The kept axes, and then the reduced ones in the order in which `within` has them.
static gpuc_axes kept_first(const reduction *plan, gpuc_axes within) {
    gpuc_axes order = {0};
    for (int axis = 0; axis < within.count; axis++)
        if (!plan->is_reduced[axis])
            order.list[order.count++] = axis;
    for (int i = 0; i < within.count; i++)
        if (plan->is_reduced[within.list[i]])
            order.list[order.count++] = within.list[i];
    return order;
}

// [rows, length], unless that alone would take a copy; then the kept axes stay apart.
static gpuc_shape shape_of_rows(const reduction *plan, const gpuc_tensor *x) {
    gpuc_shape merged = GPUC_SHAPE(shape_count(&plan->kept), plan->length);
    gpuc_shape apart = plan->kept;
    if (!x || apart.rank == GPUC_MAX_RANK || has_view(x, merged))
        return merged;
    apart.sizes[apart.rank++] = plan->length;
    return has_view(x, apart) ? apart : merged;
}

// Where the order of a row makes no difference, it follows the storage, so that more axes merge without a copy.
static gpuc_value as_rows(const reduction *plan, gpuc_tensor *x, bool in_any_order) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    x = permuted(x, kept_first(plan, in_any_order ? storage_order(shape, gpuc_tensor_strides(x)) : all_axes(shape)));
    return GPUC_VALUE(reshaped(x, shape_of_rows(plan, x)));
}

// ---- One operand

typedef enum reducer_kind {
    TOTAL,
    AVERAGE,
    EXTREME,
    INDEX,
    TRUTH,
} reducer_kind;

typedef struct reducer {
    const char *name;
    kernel_name kernel;
    reducer_kind kind;
    int start; // of a total or an average
} reducer;

static gpuc_dtype average_type(gpuc_dtype asked, gpuc_dtype otherwise) {
    if (asked == GPUC_DTYPE_AUTO || dtype_is_float(asked))
        return asked ? asked : otherwise;
    fail(GPUC_ERROR_INVALID_ARGUMENT, "an average has a float type, not %s", gpuc_dtype_name(asked));
    return GPUC_DTYPE_AUTO;
}

static gpuc_dtype result_type(reducer_kind kind, gpuc_dtype asked, gpuc_dtype own) {
    switch (kind) {
    case TOTAL:
        return total_type(asked, own);
    case AVERAGE:
        return average_type(asked, float_type(own));
    case EXTREME:
        return asked ? asked : own;
    case INDEX:
        return index_type(asked);
    case TRUTH:
        return asked ? asked : GPUC_BOOL;
    }
    return GPUC_DTYPE_AUTO;
}

static gpuc_tensor *reduce_rows(reducer how, gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options) {
    reduction plan;
    if (!plan_reduction(gpuc_tensor_shape(x), axes, options, &plan))
        return NULL;
    gpuc_dtype dtype = result_type(how.kind, plan.options.dtype, gpuc_tensor_dtype(x));
    if (dtype == GPUC_DTYPE_AUTO)
        return NULL;
    bool has_start = how.kind == TOTAL || how.kind == AVERAGE;
    if ((how.kind == EXTREME || how.kind == INDEX) && plan.length == 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s, and an empty axis has no element to choose", SHAPE_OF(x));
    gpuc_value arguments[2] = {as_rows(&plan, x, how.kind != INDEX)};
    if (has_start)
        arguments[1] = number_as(gpuc_tensor_context(x), GPUC_VALUE(how.start), dtype);
    return reshaped(call_kernel(how.kernel, dtype, NULL, arguments, has_start ? 2 : 1), plan.result);
}

static gpuc_tensor *reduce(reducer how, gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, how.name, OPERAND(x)))
        return NULL;
    return operation_end(&call, reduce_rows(how, x, axes, options));
}

// Each row defines gpuc_NAME().
#define REDUCTION(name, kernel, kind, start)                                                       \
    gpuc_tensor *gpuc_##name(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options) { \
        return reduce((reducer){#name, KERNEL(rows, kernel), (kind), (start)}, x, axes, options);  \
    }

REDUCTION(sum, sum, TOTAL, 0)
REDUCTION(prod, prod, TOTAL, 1)
REDUCTION(mean, mean, AVERAGE, 0)
REDUCTION(logsumexp, logsumexp, AVERAGE, 0)
REDUCTION(any, row_any, TRUTH, 0)
REDUCTION(all, row_all, TRUTH, 0)
REDUCTION(min, row_min, EXTREME, 0)
REDUCTION(max, row_max, EXTREME, 0)
REDUCTION(argmin, argmin, INDEX, 0)
REDUCTION(argmax, argmax, INDEX, 0)

// ---- Two operands

static gpuc_tensor *weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                     const gpuc_reduce_options *options) {
    gpuc_shape shape;
    reduction plan;
    if (broadcast_shapes(OPERAND(values), OPERAND(weights), &shape) != GPUC_OK ||
        !plan_reduction(shape, axes, options, &plan))
        return NULL;
    gpuc_dtype dtype =
        average_type(plan.options.dtype, promote_to_float(ARGUMENTS(GPUC_VALUE(values), GPUC_VALUE(weights))));
    gpuc_value zero = number_as(gpuc_tensor_context(values), GPUC_VALUE(0), dtype);
    gpuc_axes order = kept_first(&plan, all_axes(shape));
    values = permuted(broadcast(computed_as(values, dtype), shape), order);
    weights = permuted(broadcast(computed_as(weights, dtype), shape), order);
    gpuc_shape rows = shape_of_rows(&plan, values);
    gpuc_tensor *averages = CALL_KERNEL(KERNEL(rows, weighted_average), dtype, NULL, GPUC_VALUE(reshaped(values, rows)),
                                        GPUC_VALUE(reshaped(weights, rows)), zero);
    return reshaped(averages, plan.result);
}

gpuc_tensor *gpuc_weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                   const gpuc_reduce_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "weighted_average", OPERAND(values), OPERAND(weights)))
        return NULL;
    return operation_end(&call, weighted_average(values, weights, axes, options));
}
