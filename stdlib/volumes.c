// Convolution and pooling of volumes. Both are brought down to the operators on images, and so share their speed.
#include "stdlib/windows.h"

extern const char embedded_volumes[];

enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    SIDES
};

static slide slide_of(int side, const int64_t *taps, const int64_t *stride, const int64_t *dilation,
                      const int64_t *pad) {
    static const char *const names[SIDES] = {"depth", "height", "width"};
    return (slide){names[side], taps[side],       or_default(stride[side], 1), or_default(dilation[side], 1),
                   pad[side],   pad[SIDES + side]};
}

// ---- Convolution
//
// Each layer of the result is a convolution of one image, whose channels are all the layers that it is made from.

static gpuc_status check_volumes(const gpuc_tensor *x, const gpuc_tensor *w, int64_t groups, bool is_transposed) {
    gpuc_shape volumes = gpuc_tensor_shape(x), filters = gpuc_tensor_shape(w);
    if (volumes.rank == 5 && filters.rank == 5 && groups > 0 && volumes.sizes[1] % groups == 0 &&
        (is_transposed ? filters.sizes[0] == volumes.sizes[1] : filters.sizes[1] == volumes.sizes[1] / groups))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, w is %s and groups is %lld; they must be [N, C, D, H, W] and %s",
                SHAPE_OF(x), SHAPE_OF(w), (long long)groups,
                is_transposed ? "[C, O / groups, KD, KH, KW]" : "[O, C / groups, KD, KH, KW]");
}

// Replaces `*layers`, the depth of x, with that of the transpose's result.
static gpuc_status count_spread_layers(const gpuc_tensor *x, slide deep, int64_t extra, int64_t *layers) {
    if (check_slide(deep) != GPUC_OK)
        return gpuc_last_error()->code;
    bool is_in_range = extra >= 0 && extra <= MAX_EXTENT && reach_of(deep) <= MAX_EXTENT;
    int64_t padded = is_in_range ? (*layers - 1) * deep.stride + reach_of(deep) + extra : 0;
    *layers = padded - deep.before - deep.after;
    if (*layers > 0 && padded <= MAX_EXTENT)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, and these options do not give a depth from 1 to 2^30", SHAPE_OF(x));
}

// [N * layers, C * KD, H, W]
static gpuc_tensor *layers_as_channels(gpuc_tensor *x, slide deep, int64_t layers, bool is_transposed) {
    const gpuc_shape from = gpuc_tensor_shape(x);
    gpuc_shape apart = GPUC_SHAPE(from.sizes[0], layers, from.sizes[1], deep.taps, from.sizes[3], from.sizes[4]);
    gpuc_tensor *images = CALL_KERNEL(
        KERNEL(volumes, layers_in_reach), gpuc_tensor_dtype(x), &apart, GPUC_VALUE(x),
        GPUC_VALUE(is_transposed ? 1 : deep.stride), GPUC_VALUE(is_transposed ? -deep.dilation : deep.dilation),
        GPUC_VALUE(is_transposed ? -deep.before : deep.before), GPUC_VALUE(is_transposed ? deep.stride : 1));
    return gpuc_flatten(gpuc_flatten(images, 2, 3), 0, 1);
}

static gpuc_tensor *conv3d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv3d_options *given,
                           bool is_transposed) {
    gpuc_conv3d_options options;
    if (read_options("gpuc_conv3d_options", given, &options, sizeof options) != GPUC_OK ||
        check_volumes(x, w, or_default(options.groups, 1), is_transposed) != GPUC_OK)
        return NULL;
    const int64_t *pad = options.pad, *extra = options.output_pad;
    if (!is_transposed && (extra[DEPTH] || extra[HEIGHT] || extra[WIDTH]))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "output_pad is only for conv_transpose3d");
    gpuc_shape shape = gpuc_tensor_shape(x), filters = gpuc_tensor_shape(w);
    slide deep = slide_of(DEPTH, &filters.sizes[2], options.stride, options.dilation, pad);
    int64_t layers = shape.sizes[2];
    if ((is_transposed ? count_spread_layers(x, deep, extra[DEPTH], &layers) : count_places(x, deep, false, &layers)) !=
        GPUC_OK)
        return NULL;
    const gpuc_conv_options *flat =
        GPUC_CONV(.groups = options.groups, .stride = {options.stride[HEIGHT], options.stride[WIDTH]},
                  .dilation = {options.dilation[HEIGHT], options.dilation[WIDTH]},
                  .pad = {pad[HEIGHT], pad[WIDTH], pad[SIDES + HEIGHT], pad[SIDES + WIDTH]},
                  .output_pad = {extra[HEIGHT], extra[WIDTH]});
    gpuc_tensor *images = layers_as_channels(x, deep, layers, is_transposed);
    images = is_transposed ? gpuc_conv_transpose2d(images, gpuc_flatten(with_axes_swapped(w, 1, 2), 0, 1), bias, flat)
                           : gpuc_conv2d(images, gpuc_flatten(w, 1, 2), bias, flat);
    const gpuc_shape made = gpuc_tensor_shape(images);
    return with_axes_swapped(
        reshaped(images, GPUC_SHAPE(shape.sizes[0], layers, made.sizes[1], made.sizes[2], made.sizes[3])), 1, 2);
}

gpuc_tensor *gpuc_conv3d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv3d_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "conv3d", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, conv3d(x, w, bias, options, false));
}

gpuc_tensor *gpuc_conv_transpose3d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                   const gpuc_conv3d_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "conv_transpose3d", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, conv3d(x, w, bias, options, true));
}

// ---- Pooling

typedef struct volume_pooling {
    gpuc_pool3d_options options;
    slide moves[SIDES];
    gpuc_shape shape; // the result's
} volume_pooling;

static bool plan_pooling(const gpuc_tensor *x, const int64_t *taps, const gpuc_pool3d_options *given,
                         volume_pooling *plan) {
    gpuc_pool3d_options *options = &plan->options;
    if (read_options("gpuc_pool3d_options", given, options, sizeof *options) != GPUC_OK)
        return false;
    plan->shape = gpuc_tensor_shape(x);
    if (plan->shape.rank != 5) {
        fail(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be [N, C, D, H, W]", SHAPE_OF(x));
        return false;
    }
    for (int side = 0; side < SIDES; side++) {
        options->stride[side] = or_default(options->stride[side], taps[side]);
        plan->moves[side] = slide_of(side, taps, options->stride, options->dilation, options->pad);
        if (count_places(x, plan->moves[side], options->ceil_mode, &plan->shape.sizes[2 + side]) != GPUC_OK ||
            check_pool_padding(plan->moves[side]) != GPUC_OK)
            return false;
    }
    return true;
}

typedef gpuc_tensor *image_pool(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options);

static gpuc_tensor *pool_images(image_pool *pool, gpuc_tensor *x, slide down, slide across,
                                const gpuc_pool3d_options *options) {
    return pool(x, down.taps, across.taps,
                GPUC_POOL(.ceil_mode = options->ceil_mode, .count_padding = options->count_padding,
                          .stride = {down.stride, across.stride}, .dilation = {down.dilation, across.dilation},
                          .pad = {down.before, across.before, down.after, across.after}));
}

// Pools each layer, and then through the layers. That is exact for a mean too, as each layer counts the same taps.
static gpuc_tensor *pool_in_two_steps(image_pool *pool, gpuc_tensor *x, const volume_pooling *plan) {
    const int64_t *sizes = plan->shape.sizes;
    gpuc_tensor *layers =
        pool_images(pool, gpuc_flatten(x, 1, 2), plan->moves[HEIGHT], plan->moves[WIDTH], &plan->options);
    layers = reshaped(layers, GPUC_SHAPE(sizes[0], sizes[1], gpuc_tensor_shape(x).sizes[2], sizes[3] * sizes[4]));
    return reshaped(pool_images(pool, layers, plan->moves[DEPTH], (slide){"width", 1, 1, 1, 0, 0}, &plan->options),
                    plan->shape);
}

static gpuc_tensor *places_of_largest(gpuc_tensor *x, const volume_pooling *plan) {
    const slide deep = plan->moves[DEPTH], down = plan->moves[HEIGHT], across = plan->moves[WIDTH];
    if ((double)deep.taps * (double)down.taps * (double)across.taps > (double)MAX_EXTENT)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "the window has more than 2^30 taps");
    return CALL_LAYER(KERNEL(volumes, argmax_pool), GPUC_NONE, GPUC_I64, &plan->shape, GPUC_VALUE(x),
                      GPUC_VALUE(deep.taps), GPUC_VALUE(down.taps), GPUC_VALUE(across.taps), GPUC_VALUE(deep.stride),
                      GPUC_VALUE(down.stride), GPUC_VALUE(across.stride), GPUC_VALUE(deep.dilation),
                      GPUC_VALUE(down.dilation), GPUC_VALUE(across.dilation), GPUC_VALUE(deep.before),
                      GPUC_VALUE(down.before), GPUC_VALUE(across.before));
}

// With no `pool`, it gives the places of the largest.
static gpuc_tensor *pool3d(const char *name, image_pool *pool, gpuc_tensor *x, const int64_t *taps,
                           const gpuc_pool3d_options *options) {
    operation call;
    volume_pooling plan;
    if (!OPERATION_BEGIN(&call, name, OPERAND(x)))
        return NULL;
    if (!plan_pooling(x, taps, options, &plan))
        return operation_end(&call, NULL);
    return operation_end(&call, pool ? pool_in_two_steps(pool, x, &plan) : places_of_largest(x, &plan));
}

gpuc_tensor *gpuc_max_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                             const gpuc_pool3d_options *options) {
    return pool3d("max_pool3d", gpuc_max_pool2d, x, (int64_t[]){depth, height, width}, options);
}

gpuc_tensor *gpuc_avg_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                             const gpuc_pool3d_options *options) {
    return pool3d("avg_pool3d", gpuc_avg_pool2d, x, (int64_t[]){depth, height, width}, options);
}

gpuc_tensor *gpuc_argmax_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                                const gpuc_pool3d_options *options) {
    return pool3d("argmax_pool3d", NULL, x, (int64_t[]){depth, height, width}, options);
}
