// The largest element of each window, and the mean.
#include "stdlib/windows.h"

#include <math.h>

extern const char embedded_pool[];

typedef struct pooling {
    gpuc_pool_options options;
    gpuc_tensor *images;
    window moves;
    gpuc_shape shape; // the result's, with channels first
} pooling;

static gpuc_status check_padding(slide along) {
    int64_t wider = along.before > along.after ? along.before : along.after;
    if (wider < span_of(along))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT,
                "the padding along the %s is %lld and the window spans %lld, so a window could hold only padding",
                along.axis, (long long)wider, (long long)span_of(along));
}

static bool plan_pooling(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *given, pooling *plan) {
    const gpuc_pool_options *options = &plan->options;
    if (read_options("gpuc_pool_options", given, &plan->options, sizeof plan->options) != GPUC_OK)
        return false;
    int64_t stride[2] = {or_default(options->stride[0], height), or_default(options->stride[1], width)};
    plan->moves = make_window((int64_t[]){height, width}, stride, options->dilation, options->pad);
    plan->images = to_channels_first(x, options->channels_last);
    plan->shape = gpuc_tensor_shape(plan->images);
    return plan->images && slide_window(x, plan->moves, options->ceil_mode, &plan->shape) &&
           check_padding(plan->moves.down) == GPUC_OK && check_padding(plan->moves.across) == GPUC_OK;
}

static gpuc_value lowest_value(gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? gpuc_float_value(-INFINITY) : gpuc_int_value(scalar_lowest(dtype).integer);
}

static gpuc_tensor *max_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    pooling plan;
    if (!plan_pooling(x, height, width, options, &plan))
        return NULL;
    gpuc_dtype dtype = gpuc_tensor_dtype(x);
    gpuc_tensor *result =
        CALL_LAYER(KERNEL(pool, max_pool2d), GPUC_NONE, dtype, &plan.shape, GPUC_VALUE(plan.images),
                   lowest_value(dtype), GPUC_VALUE(height), GPUC_VALUE(width), WINDOW_ARGUMENTS(plan.moves));
    return from_channels_first(result, plan.options.channels_last);
}

gpuc_tensor *gpuc_max_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "max_pool2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, max_pool2d(x, height, width, options));
}

static gpuc_tensor *avg_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    pooling plan;
    if (!plan_pooling(x, height, width, options, &plan))
        return NULL;
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    const int64_t *margins = plan.options.count_padding ? plan.options.pad : (int64_t[4]){0};
    gpuc_tensor *result =
        CALL_LAYER(KERNEL(pool, avg_pool2d), GPUC_NONE, dtype, &plan.shape, GPUC_VALUE(computed_as(plan.images, dtype)),
                   GPUC_VALUE(height), GPUC_VALUE(width), GPUC_VALUE(margins[0]), GPUC_VALUE(margins[1]),
                   GPUC_VALUE(margins[2]), GPUC_VALUE(margins[3]), WINDOW_ARGUMENTS(plan.moves));
    return from_channels_first(result, plan.options.channels_last);
}

gpuc_tensor *gpuc_avg_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "avg_pool2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, avg_pool2d(x, height, width, options));
}
