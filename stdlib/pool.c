// The largest element of each window, its place, and the mean.
#include "stdlib/indices.h"
#include "stdlib/windows.h"

#include <math.h>

extern const char embedded_pool[];

typedef struct pooling {
    gpuc_pool_options options;
    gpuc_tensor *images;
    window moves;
    gpuc_shape shape; // the result's, with channels first
} pooling;

static bool plan_pooling(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *given, pooling *plan) {
    const gpuc_pool_options *options = &plan->options;
    if (read_options("gpuc_pool_options", given, &plan->options, sizeof plan->options) != GPUC_OK)
        return false;
    int64_t stride[2] = {or_default(options->stride[0], height), or_default(options->stride[1], width)};
    plan->moves = make_window((int64_t[]){height, width}, stride, options->dilation, options->pad);
    plan->images = to_channels_first(x, options->channels_last);
    plan->shape = gpuc_tensor_shape(plan->images);
    return plan->images && slide_window(x, plan->moves, options->ceil_mode, &plan->shape) &&
           check_pool_padding(plan->moves.down) == GPUC_OK && check_pool_padding(plan->moves.across) == GPUC_OK;
}

static gpuc_value lowest_value(gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? gpuc_float_value(-INFINITY) : gpuc_int_value(scalar_lowest(dtype).integer);
}

static gpuc_tensor *max_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    pooling plan;
    if (!plan_pooling(x, height, width, options, &plan))
        return NULL;
    gpuc_dtype dtype = gpuc_tensor_dtype(x);
    gpuc_tensor *result = call_on_channels(KERNEL(pool, max_pool2d), dtype, plan.shape,
                                           ARGUMENTS(GPUC_VALUE(plan.images), lowest_value(dtype), GPUC_VALUE(height),
                                                     GPUC_VALUE(width), WINDOW_ARGUMENTS(plan.moves)));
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
        call_on_channels(KERNEL(pool, avg_pool2d), dtype, plan.shape,
                         ARGUMENTS(GPUC_VALUE(computed_as(plan.images, dtype)), GPUC_VALUE(height), GPUC_VALUE(width),
                                   GPUC_VALUE(margins[0]), GPUC_VALUE(margins[1]), GPUC_VALUE(margins[2]),
                                   GPUC_VALUE(margins[3]), WINDOW_ARGUMENTS(plan.moves)));
    return from_channels_first(result, plan.options.channels_last);
}

gpuc_tensor *gpuc_avg_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "avg_pool2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, avg_pool2d(x, height, width, options));
}

// ---- Places

// An image is a volume of one layer.
static gpuc_tensor *argmax_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    pooling plan;
    if (!plan_pooling(x, height, width, options, &plan))
        return NULL;
    const slide down = plan.moves.down, across = plan.moves.across;
    gpuc_tensor *places =
        gpuc_argmax_pool3d(with_new_axis(plan.images, 2), 1, height, width,
                           GPUC_POOL3D(.ceil_mode = plan.options.ceil_mode, .stride = {1, down.stride, across.stride},
                                       .dilation = {1, down.dilation, across.dilation},
                                       .pad = {0, down.before, across.before, 0, down.after, across.after}));
    return from_channels_first(reshaped(places, plan.shape), plan.options.channels_last);
}

gpuc_tensor *gpuc_argmax_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "argmax_pool2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, argmax_pool2d(x, height, width, options));
}

static gpuc_tensor *max_unpool(gpuc_tensor *x, gpuc_tensor *places, gpuc_shape sizes) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (shape.rank < 2 || !same_shape(shape, gpuc_tensor_shape(places)))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and places is %s; both must be the same [N, C, ...]",
                      SHAPE_OF(x), SHAPE_OF(places));
    if (sizes.rank != shape.rank - 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s, so it takes %d sizes, not %d", SHAPE_OF(x), shape.rank - 2,
                      sizes.rank);
    if (check_integers(OPERAND(places)) != GPUC_OK)
        return NULL;
    gpuc_shape given = around_axis(shape, 1);
    for (int axis = 0; axis < sizes.rank; axis++)
        shape.sizes[2 + axis] = sizes.sizes[axis];
    gpuc_tensor *result = gpuc_full(gpuc_tensor_context(x), gpuc_tensor_dtype(x), shape, 0);
    gpuc_tensor *planes = result ? row_major(result, around_axis(shape, 1)) : NULL;
    return reshaped(CALL_KERNEL(KERNEL(pool, max_unpool), GPUC_DTYPE_AUTO, NULL, GPUC_VALUE(reshaped(x, given)),
                                GPUC_VALUE(reshaped(places, given)), GPUC_VALUE(planes)),
                    shape);
}

gpuc_tensor *gpuc_max_unpool(gpuc_tensor *x, gpuc_tensor *places, gpuc_shape sizes) {
    operation call;
    if (!OPERATION_BEGIN(&call, "max_unpool", OPERAND(x), OPERAND(places)))
        return NULL;
    return operation_end(&call, max_unpool(x, places, sizes));
}
