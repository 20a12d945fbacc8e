// The softmaxes and the norms. Their kernels work along the last axis, and views bring the chosen axes there.
#include "stdlib/each.h"
#include "stdlib/layer.h"

#include <math.h>

extern const char embedded_normalise[];

// The axes from `first` on become one. A tensor of rank 0 becomes one row of one element.
static gpuc_shape merge_from(gpuc_shape shape, int first) {
    shape.sizes[first] = shape_count_between(&shape, first, shape.rank);
    shape.rank = first + 1;
    return shape;
}

// ---- Softmax

static gpuc_tensor *along_axis(kernel_name kernel, gpuc_tensor *x, int axis) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    int last = shape.rank > 0 ? shape.rank - 1 : 0;
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    gpuc_tensor *rows = with_axes_swapped(reshaped(computed_as(x, dtype), merge_from(shape, last)), axis, last);
    return reshaped(with_axes_swapped(CALL_KERNEL(kernel, dtype, NULL, GPUC_VALUE(rows)), axis, last), shape);
}

static gpuc_tensor *softmax_of_kind(kernel_name kernel, gpuc_tensor *x, int axis) {
    operation call;
    return OPERATION_BEGIN(&call, kernel.function, OPERAND(x)) ? operation_end(&call, along_axis(kernel, x, axis))
                                                               : NULL;
}

gpuc_tensor *gpuc_softmax(gpuc_tensor *x, int axis) {
    return softmax_of_kind(KERNEL(normalise, softmax), x, axis);
}

gpuc_tensor *gpuc_log_softmax(gpuc_tensor *x, int axis) {
    return softmax_of_kind(KERNEL(normalise, log_softmax), x, axis);
}

// ---- Norms over the last axes

static gpuc_status check_epsilon(double epsilon) {
    if (epsilon >= 0 && isfinite(epsilon))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "epsilon is %g; it must be finite, and 0 or more", epsilon);
}

// A scale or a bias, to broadcast against the rows. It is spread over the merged axes alone, so any copy is small.
static gpuc_tensor *beside_rows(gpuc_tensor *given, gpuc_shape shape, int first) {
    if (!given || given == GPUC_NONE)
        return given;
    gpuc_shape own = gpuc_tensor_shape(given);
    for (int axis = 0; axis < first; axis++)
        shape.sizes[axis] = axis < shape.rank - own.rank ? 1 : own.sizes[axis - (shape.rank - own.rank)];
    return reshaped(broadcast(given, shape), merge_from(shape, first));
}

static gpuc_tensor *normalise_rows(kernel_name kernel, gpuc_tensor *rows, gpuc_tensor *scale, gpuc_tensor *bias,
                                   gpuc_dtype dtype, double epsilon) {
    return CALL_WITH(kernel, CALL_OPTIONS(.result_type = dtype, WITH_CONSTANT("epsilon", epsilon)),
                     GPUC_VALUE(computed_as(rows, dtype)), tensor_or(optional_as(scale, dtype), 1),
                     tensor_or(optional_as(bias, dtype), 0));
}

static gpuc_tensor *over_last_axes(kernel_name kernel, gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis,
                                   double epsilon) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_axis(shape, axis, &axis) != GPUC_OK || check_epsilon(epsilon) != GPUC_OK ||
        check_broadcasts_to(OPERAND(scale), "x", shape) != GPUC_OK ||
        check_broadcasts_to(OPERAND(bias), "x", shape) != GPUC_OK)
        return NULL;
    gpuc_tensor *rows = normalise_rows(kernel, reshaped(x, merge_from(shape, axis)), beside_rows(scale, shape, axis),
                                       beside_rows(bias, shape, axis), PROMOTE_FLOATS(x, scale, bias), epsilon);
    return reshaped(rows, shape);
}

static gpuc_tensor *norm_of_kind(kernel_name kernel, gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis,
                                 double epsilon) {
    operation call;
    if (!OPERATION_BEGIN(&call, kernel.function, OPERAND(x), OPTIONAL_OPERAND(scale), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, over_last_axes(kernel, x, scale, bias, axis, epsilon));
}

gpuc_tensor *gpuc_layer_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis, double epsilon) {
    return norm_of_kind(KERNEL(normalise, layer_norm), x, scale, bias, axis, epsilon);
}

gpuc_tensor *gpuc_rms_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis, double epsilon) {
    return norm_of_kind(KERNEL(normalise, rms_norm), x, scale, bias, axis, epsilon);
}

// ---- Batch norm

enum {
    MEAN,
    VARIANCE,
    SCALE,
    BIAS,
    PER_CHANNEL_COUNT
};

static void line_up(const operand *given, int rank, gpuc_dtype dtype, gpuc_tensor **lined_up) {
    for (int i = 0; i < PER_CHANNEL_COUNT; i++)
        lined_up[i] = along_first_of(optional_as(given[i].tensor, dtype), rank);
}

// The gain is a call of its own, which a graph makes only once. The result is stored as x is.
static gpuc_tensor *with_statistics(gpuc_tensor *x, gpuc_tensor *const *each, gpuc_dtype dtype, double epsilon) {
    gpuc_tensor *gain = CALL_WITH(KERNEL(normalise, batch_norm_gain), CALL_OPTIONS(WITH_CONSTANT("epsilon", epsilon)),
                                  GPUC_VALUE(each[VARIANCE]), tensor_or(each[SCALE], 1));
    return CALL_FOR_EACH(KERNEL(normalise, batch_norm), dtype, GPUC_VALUE(x), GPUC_VALUE(each[MEAN]), GPUC_VALUE(gain),
                         tensor_or(each[BIAS], 0));
}

static gpuc_tensor *batch_norm(gpuc_tensor *x, const operand *given, int axis, double epsilon) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (shape.rank == 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must have an axis of channels", SHAPE_OF(x));
    if (resolve_axis(shape, axis, &axis) != GPUC_OK || check_epsilon(epsilon) != GPUC_OK)
        return NULL;
    if ((given[MEAN].tensor == GPUC_NONE) != (given[VARIANCE].tensor == GPUC_NONE))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "mean and variance must both be given, or both be GPUC_NONE");
    for (int i = 0; i < PER_CHANNEL_COUNT; i++) {
        gpuc_shape own = gpuc_tensor_shape(given[i].tensor);
        if (given[i].tensor != GPUC_NONE && (own.rank != 1 || own.sizes[0] != shape.sizes[axis]))
            return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and %s is %s; for axis %d it must be [%lld]", SHAPE_OF(x),
                          given[i].name, shape_text(own).chars, axis, (long long)shape.sizes[axis]);
    }
    gpuc_dtype dtype =
        PROMOTE_FLOATS(x, given[MEAN].tensor, given[VARIANCE].tensor, given[SCALE].tensor, given[BIAS].tensor);
    gpuc_tensor *each[PER_CHANNEL_COUNT];
    if (given[MEAN].tensor != GPUC_NONE) {
        line_up(given, shape.rank - axis, dtype, each);
        return with_statistics(computed_as(x, dtype), each, dtype, epsilon);
    }
    // Otherwise it is the layer norm of one row for each channel.
    line_up(given, 2, dtype, each);
    gpuc_tensor *by_channel = with_axes_swapped(x, 0, axis);
    if (!by_channel)
        return NULL;
    shape = gpuc_tensor_shape(by_channel);
    gpuc_tensor *rows = normalise_rows(KERNEL(normalise, layer_norm), reshaped(by_channel, merge_from(shape, 1)),
                                       each[SCALE], each[BIAS], dtype, epsilon);
    return with_axes_swapped(reshaped(rows, shape), 0, axis);
}

gpuc_tensor *gpuc_batch_norm(gpuc_tensor *x, gpuc_tensor *mean, gpuc_tensor *variance, gpuc_tensor *scale,
                             gpuc_tensor *bias, int axis, double epsilon) {
    const operand operands[] = {OPERAND(x), OPTIONAL_OPERAND(mean), OPTIONAL_OPERAND(variance), OPTIONAL_OPERAND(scale),
                                OPTIONAL_OPERAND(bias)};
    operation call;
    if (!operation_begin(&call, "batch_norm", operands, COUNT_OF(operands)))
        return NULL;
    return operation_end(&call, batch_norm(x, operands + 1, axis, epsilon));
}
