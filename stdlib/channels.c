// The norms that work on groups of channels, and scaling to unit length.
#include "stdlib/windows.h"

#include <math.h>

extern const char embedded_channels[];

static gpuc_status check_channels(const gpuc_tensor *x) {
    if (gpuc_tensor_shape(x).rank >= 2)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be [N, C, ...]", SHAPE_OF(x));
}

// ---- Groups

// A scale or a bias as [groups, channels, 1].
static gpuc_tensor *beside_groups(operand given, const gpuc_tensor *x, int64_t groups, gpuc_dtype dtype) {
    int64_t channels = gpuc_tensor_shape(x).sizes[1];
    if (given.tensor != GPUC_NONE && !same_shape(gpuc_tensor_shape(given.tensor), GPUC_SHAPE(channels)))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and %s is %s; it must be [%lld]", SHAPE_OF(x), given.name,
                      SHAPE_OF(given.tensor), (long long)channels);
    return with_new_axis(in_groups(optional_as(given.tensor, dtype), 0, groups), 2);
}

static gpuc_tensor *group_norm(gpuc_tensor *x, int64_t groups, gpuc_tensor *scale, gpuc_tensor *bias, double epsilon) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (check_channels(x) != GPUC_OK)
        return NULL;
    if (groups < 1 || shape.sizes[1] % groups != 0 || !(epsilon >= 0))
        return REFUSE(
            GPUC_ERROR_INVALID_ARGUMENT,
            "x is %s, groups is %lld and epsilon %g; groups must divide the channels, and epsilon be 0 or more",
            SHAPE_OF(x), (long long)groups, epsilon);
    gpuc_dtype dtype = PROMOTE_FLOATS(x, scale, bias);
    scale = beside_groups(OPERAND(scale), x, groups, dtype);
    bias = scale ? beside_groups(OPERAND(bias), x, groups, dtype) : NULL;
    if (!bias)
        return NULL;
    x = in_groups(reshaped(computed_as(x, dtype), around_axis(shape, 1)), 1, groups);
    gpuc_tensor *moments =
        CALL_WITH(KERNEL(channels, group_moments), CALL_OPTIONS(WITH_CONSTANT("epsilon", epsilon)), GPUC_VALUE(x));
    return reshaped(CALL_KERNEL(KERNEL(channels, group_norm), dtype, NULL, GPUC_VALUE(x), GPUC_VALUE(moments),
                                tensor_or(scale, 1), tensor_or(bias, 0)),
                    shape);
}

gpuc_tensor *gpuc_group_norm(gpuc_tensor *x, int64_t groups, gpuc_tensor *scale, gpuc_tensor *bias, double epsilon) {
    operation call;
    if (!OPERATION_BEGIN(&call, "group_norm", OPERAND(x), OPTIONAL_OPERAND(scale), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, group_norm(x, groups, scale, bias, epsilon));
}

gpuc_tensor *gpuc_instance_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, double epsilon) {
    operation call;
    if (!OPERATION_BEGIN(&call, "instance_norm", OPERAND(x), OPTIONAL_OPERAND(scale), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, group_norm(x, or_default(gpuc_tensor_shape(x).sizes[1], 1), scale, bias, epsilon));
}

// ---- Neighbouring channels

static gpuc_tensor *local_response_norm(gpuc_tensor *x, int64_t size, double alpha, double beta, double k) {
    if (check_channels(x) != GPUC_OK)
        return NULL;
    if (size < 1 || size > MAX_EXTENT)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the size is %lld; it must be from 1 to 2^30", (long long)size);
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    const gpuc_value constants[] = {GPUC_NAMED("alpha", alpha), GPUC_NAMED("beta", beta), GPUC_NAMED("k", k)};
    return reshaped(CALL_WITH(KERNEL(channels, local_response_norm),
                              CALL_OPTIONS(.result_type = dtype, WITH_CONSTANTS(constants)),
                              GPUC_VALUE(reshaped(computed_as(x, dtype), around_axis(shape, 1))), GPUC_VALUE(size)),
                    shape);
}

gpuc_tensor *gpuc_local_response_norm(gpuc_tensor *x, int64_t size, double alpha, double beta, double k) {
    operation call;
    if (!OPERATION_BEGIN(&call, "local_response_norm", OPERAND(x)))
        return NULL;
    return operation_end(&call, local_response_norm(x, size, alpha, beta, k));
}

// ---- Unit length

static gpuc_tensor *normalize(gpuc_tensor *x, double p, int axis, double epsilon) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_real_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    if (!(p > 0 && epsilon >= 0))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "p is %g and epsilon %g; p must be positive, and epsilon 0 or more",
                      p, epsilon);
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    const gpuc_value constants[] = {GPUC_NAMED("p", p), GPUC_NAMED("whole_p", p == 1 || p == 2 ? (int)p : 0),
                                    GPUC_NAMED("epsilon", epsilon)};
    gpuc_tensor *rows = with_axes_swapped(computed_as(x, dtype), axis, shape.rank - 1);
    rows = CALL_WITH(KERNEL(channels, normalize), CALL_OPTIONS(.result_type = dtype, WITH_CONSTANTS(constants)),
                     GPUC_VALUE(rows));
    return with_axes_swapped(rows, axis, shape.rank - 1);
}

gpuc_tensor *gpuc_normalize(gpuc_tensor *x, double p, int axis, double epsilon) {
    operation call;
    if (!OPERATION_BEGIN(&call, "normalize", OPERAND(x)))
        return NULL;
    return operation_end(&call, normalize(x, p, axis, epsilon));
}
