// Convolution, its transpose, and the columns that would make it a product of matrices.
#include "stdlib/windows.h"

extern const char embedded_convolve[];

// ---- Rules

static bool read_conv_options(const gpuc_conv_options *given, bool is_transposed, gpuc_conv_options *options) {
    if (read_options("gpuc_conv_options", given, options, sizeof *options) != GPUC_OK)
        return false;
    options->groups = or_default(options->groups, 1);
    if (options->groups < 1 || options->groups > MAX_EXTENT)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "groups is %lld; it must be from 1 to 2^30", (long long)options->groups);
    else if (!is_transposed && (options->output_pad[0] || options->output_pad[1]))
        fail(GPUC_ERROR_INVALID_ARGUMENT, "output_pad is only for conv_transpose2d");
    else
        return true;
    return false;
}

static gpuc_status check_filters(const gpuc_tensor *x, int64_t channels, const gpuc_tensor *w, int64_t groups) {
    gpuc_shape filters = gpuc_tensor_shape(w);
    if (channels % groups != 0 || filters.sizes[0] % groups != 0)
        return fail(GPUC_ERROR_INVALID_SHAPE,
                    "x is %s and w is %s; %lld groups must divide both the %lld channels and the %lld filters",
                    SHAPE_OF(x), SHAPE_OF(w), (long long)groups, (long long)channels, (long long)filters.sizes[0]);
    if (filters.sizes[1] != channels / groups)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; x has %lld channels%s, but a filter has %lld",
                    SHAPE_OF(x), SHAPE_OF(w), (long long)(channels / groups), groups > 1 ? " in each group" : "",
                    (long long)filters.sizes[1]);
    return GPUC_OK;
}

static gpuc_tensor *as_rows(gpuc_tensor *w) {
    const gpuc_shape shape = gpuc_tensor_shape(w);
    return reshaped(w, GPUC_SHAPE(shape.sizes[0], shape.sizes[1] * shape.sizes[2] * shape.sizes[3]));
}

// Calls either kernel for a result [N, O, OH, OW].
static gpuc_tensor *convolve(kernel_name kernel, gpuc_tensor *images, gpuc_tensor *w, gpuc_tensor *bias, int64_t groups,
                             window moves, gpuc_shape shape) {
    if (!w)
        return NULL;
    gpuc_dtype dtype = promote_layer(images, w, bias);
    images = in_groups(computed_as(images, dtype), 1, groups);
    w = in_groups(computed_as(w, dtype), 0, groups);
    bias = in_groups(bias_computed_as(bias, w, dtype), 0, groups);
    gpuc_shape grouped = split_axis(shape, 1, groups);
    return reshaped(CALL_LAYER(kernel, w, dtype, &grouped, GPUC_VALUE(images), GPUC_VALUE(w), GPUC_VALUE(bias),
                               GPUC_VALUE(moves.down.taps), GPUC_VALUE(moves.across.taps), WINDOW_ARGUMENTS(moves)),
                    shape);
}

// ---- Convolution
//
// A processor's vectors are best filled with channels, of which there are a round number, and not with the short rows
// of a network's later layers. So there the result is stored with its channels last, which the operators after it keep.
// A 1 x 1 convolution can take all of an image's pixels as one row, and so keeps whichever order it is given.

enum {
    FEWEST_CHANNELS_LAST = 16
};

static gpuc_tensor *with_channels_last(gpuc_tensor *images) {
    if (!images || gpuc_tensor_strides(images)[1] == 1 || gpuc_tensor_shape(images).sizes[1] < FEWEST_CHANNELS_LAST)
        return images;
    gpuc_tensor *pixels = permuted(images, GPUC_AXES(0, 2, 3, 1));
    return permuted(gpuc_contiguous(pixels), GPUC_AXES(0, 3, 1, 2));
}

static gpuc_tensor *convolve_by_pixel(gpuc_tensor *images, gpuc_tensor *w, gpuc_tensor *bias, int64_t groups,
                                      window moves, gpuc_shape shape) {
    gpuc_dtype dtype = promote_layer(images, w, bias);
    images = in_groups(with_channels_last(computed_as(images, dtype)), 1, groups);
    w = in_groups(computed_as(w, dtype), 0, groups);
    bias = in_groups(bias_computed_as(bias, w, dtype), 0, groups);
    const int64_t *sizes = shape.sizes;
    gpuc_shape pixels = GPUC_SHAPE(sizes[0], sizes[2] * sizes[3], groups, sizes[1] / groups);
    return reshaped(CALL_LAYER(KERNEL(convolve, conv2d_by_pixel), w, dtype, &pixels, GPUC_VALUE(images), GPUC_VALUE(w),
                               GPUC_VALUE(bias), GPUC_VALUE(sizes[3]), WINDOW_ARGUMENTS(moves)),
                    GPUC_SHAPE(sizes[0], sizes[2], sizes[3], sizes[1]));
}

static gpuc_tensor *convolve_depthwise(gpuc_tensor *images, gpuc_tensor *w, gpuc_tensor *bias, window moves,
                                       gpuc_shape shape) {
    gpuc_dtype dtype = promote_layer(images, w, bias);
    const int64_t *sizes = shape.sizes;
    w = row_major(permuted(computed_as(w, dtype), GPUC_AXES(1, 2, 3, 0)),
                  GPUC_SHAPE(moves.down.taps, moves.across.taps, sizes[1]));
    images = with_channels_last(computed_as(images, dtype));
    gpuc_shape stored = GPUC_SHAPE(sizes[0], sizes[2], sizes[3], sizes[1]);
    return CALL_LAYER(KERNEL(convolve, conv2d_depthwise), w, dtype, &stored, GPUC_VALUE(images), GPUC_VALUE(w),
                      GPUC_VALUE(bias_computed_as(bias, w, dtype)), WINDOW_ARGUMENTS(moves));
}

// `w` is [O, C / groups, KH, KW], and the result [N, O, OH, OW].
static gpuc_tensor *convolve_images(gpuc_tensor *images, gpuc_tensor *w, gpuc_tensor *bias, int64_t groups,
                                    window moves, gpuc_shape shape) {
    if (!w)
        return NULL;
    bool has_vectors = gpuc_device(gpuc_tensor_context(w))->kind == GPUC_DEVICE_CPU && gpuc_tensor_count(images) > 0;
    bool may_go_last = has_vectors && !gpuc_quantized_format(w) && shape.sizes[1] >= FEWEST_CHANNELS_LAST;
    bool is_depthwise = groups == shape.sizes[1] && gpuc_tensor_shape(w).sizes[1] == 1;
    bool is_last = gpuc_tensor_strides(images)[1] == 1;
    bool is_plain_product = moves.down.taps * moves.across.taps == 1 && moves.down.stride * moves.across.stride == 1;
    if (may_go_last && shape.sizes[1] / groups >= FEWEST_CHANNELS_LAST && (is_last || !is_plain_product))
        return permuted(convolve_by_pixel(images, w, bias, groups, moves, shape), GPUC_AXES(0, 3, 1, 2));
    if (may_go_last && is_depthwise && (is_last || shape.sizes[3] < FEWEST_CHANNELS_LAST))
        return permuted(convolve_depthwise(images, w, bias, moves, shape), GPUC_AXES(0, 3, 1, 2));
    if (has_vectors && is_last && !is_plain_product && gpuc_tensor_shape(images).sizes[1] >= FEWEST_CHANNELS_LAST)
        images = gpuc_contiguous(images); // its vectors will run along the rows
    return convolve(KERNEL(convolve, conv2d), images, as_rows(w), bias, groups, moves, shape);
}

static gpuc_tensor *conv2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *given) {
    gpuc_conv_options options;
    gpuc_tensor *images =
        read_conv_options(given, false, &options) ? to_channels_first(x, options.channels_last) : NULL;
    if (!images)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(images), filters = gpuc_tensor_shape(w);
    if (filters.rank != 4)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; w must be [O, C / groups, KH, KW]", SHAPE_OF(x),
                      SHAPE_OF(w));
    window moves = make_window(&filters.sizes[2], options.stride, options.dilation, options.pad);
    if (check_filters(x, shape.sizes[1], w, options.groups) != GPUC_OK || check_bias(w, bias) != GPUC_OK ||
        !slide_window(x, moves, false, &shape))
        return NULL;
    shape.sizes[1] = filters.sizes[0];
    return from_channels_first(convolve_images(images, w, bias, options.groups, moves, shape), options.channels_last);
}

gpuc_tensor *gpuc_conv2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "conv2d", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, conv2d(x, w, bias, options));
}

// A sequence is an image with one row.
static gpuc_tensor *conv1d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *given) {
    gpuc_conv_options options;
    if (!read_conv_options(given, false, &options))
        return NULL;
    if (gpuc_tensor_shape(x).rank != 3 || gpuc_tensor_shape(w).rank != 3)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; they must be %s and [O, C / groups, K]",
                      SHAPE_OF(x), SHAPE_OF(w), options.channels_last ? "[N, L, C]" : "[N, C, L]");
    if (options.stride[1] || options.dilation[1] || options.pad[2] || options.pad[3])
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "a sequence has one stride, one dilation and two paddings");
    gpuc_tensor *images = with_new_axis(options.channels_last ? with_axes_swapped(x, 1, 2) : x, 2);
    gpuc_shape shape = gpuc_tensor_shape(images);
    window moves = {.down = {"height", 1, 1, 1, 0, 0},
                    .across = {"length", gpuc_tensor_shape(w).sizes[2], or_default(options.stride[0], 1),
                               or_default(options.dilation[0], 1), options.pad[0], options.pad[1]}};
    if (!images || check_filters(x, shape.sizes[1], w, options.groups) != GPUC_OK || check_bias(w, bias) != GPUC_OK ||
        !slide_window(x, moves, false, &shape))
        return NULL;
    shape.sizes[1] = gpuc_tensor_shape(w).sizes[0];
    gpuc_tensor *result = convolve_images(images, with_new_axis(w, 2), bias, options.groups, moves, shape);
    result = reshaped(result, GPUC_SHAPE(shape.sizes[0], shape.sizes[1], shape.sizes[3]));
    return options.channels_last ? with_axes_swapped(result, 1, 2) : result;
}

gpuc_tensor *gpuc_conv1d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "conv1d", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, conv1d(x, w, bias, options));
}

// ---- Its transpose

// Replaces `*size`, a size of x, with the size of an input over which the window would take that many places.
static gpuc_status spread_places(const gpuc_tensor *x, slide along, int64_t extra, int64_t *size) {
    gpuc_status status = check_slide(along);
    if (status != GPUC_OK)
        return status;
    if (extra < 0 || extra > MAX_EXTENT)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "output_pad along the %s is %lld; it must be from 0 to 2^30",
                    along.axis, (long long)extra);
    int64_t padded = (*size - 1) * along.stride + reach_of(along) + extra;
    if (padded > MAX_EXTENT || reach_of(along) > MAX_EXTENT)
        return fail(GPUC_ERROR_UNSUPPORTED, "x is %s, and the result's %s would be past the limit of 2^30", SHAPE_OF(x),
                    along.axis);
    if (padded <= along.before + along.after)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, so the result's %s is %lld, but the padding takes off %lld",
                    SHAPE_OF(x), along.axis, (long long)padded, (long long)along.before + along.after);
    *size = padded - along.before - along.after;
    return GPUC_OK;
}

static gpuc_tensor *conv_transpose2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                     const gpuc_conv_options *given) {
    gpuc_conv_options options;
    gpuc_tensor *images = read_conv_options(given, true, &options) ? to_channels_first(x, options.channels_last) : NULL;
    if (!images)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(images), filters = gpuc_tensor_shape(w);
    if (filters.rank != 4 || filters.sizes[0] != shape.sizes[1])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; w must be [%lld, O / groups, KH, KW]",
                      SHAPE_OF(x), SHAPE_OF(w), (long long)shape.sizes[1]);
    if (shape.sizes[1] % options.groups != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; %lld groups must divide its %lld channels", SHAPE_OF(x),
                      (long long)options.groups, (long long)shape.sizes[1]);
    shape.sizes[1] = filters.sizes[1] * options.groups;
    if (bias != GPUC_NONE && (gpuc_tensor_shape(bias).rank != 1 || gpuc_tensor_shape(bias).sizes[0] != shape.sizes[1]))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "w is %s and bias is %s; bias must be [%lld]", SHAPE_OF(w),
                      SHAPE_OF(bias), (long long)shape.sizes[1]);
    window moves = make_window(&filters.sizes[2], options.stride, options.dilation, options.pad);
    if (spread_places(x, moves.down, options.output_pad[0], &shape.sizes[2]) != GPUC_OK ||
        spread_places(x, moves.across, options.output_pad[1], &shape.sizes[3]) != GPUC_OK)
        return NULL;
    gpuc_tensor *result = convolve(KERNEL(convolve, conv_transpose2d), images, w, bias, options.groups, moves, shape);
    return from_channels_first(result, options.channels_last);
}

gpuc_tensor *gpuc_conv_transpose2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                   const gpuc_conv_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "conv_transpose2d", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, conv_transpose2d(x, w, bias, options));
}

// ---- Windows as columns

static gpuc_tensor *im2col(gpuc_tensor *x, const int64_t taps[2], const gpuc_conv_options *given) {
    gpuc_conv_options options;
    gpuc_tensor *images =
        read_conv_options(given, false, &options) ? to_channels_first(x, options.channels_last) : NULL;
    if (!images)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(images);
    window moves = make_window(taps, options.stride, options.dilation, options.pad);
    if (!slide_window(x, moves, false, &shape))
        return NULL;
    const int64_t *sizes = shape.sizes;
    gpuc_shape apart = GPUC_SHAPE(sizes[0], sizes[1], taps[0], taps[1], sizes[2], sizes[3]);
    gpuc_tensor *result = CALL_KERNEL(KERNEL(convolve, im2col), gpuc_tensor_dtype(x), &apart, GPUC_VALUE(images),
                                      WINDOW_ARGUMENTS(moves));
    return result ? reshaped(result, GPUC_SHAPE(sizes[0], sizes[1] * taps[0] * taps[1], sizes[2] * sizes[3])) : NULL;
}

gpuc_tensor *gpuc_im2col(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_conv_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "im2col", OPERAND(x)))
        return NULL;
    return operation_end(&call, im2col(x, (int64_t[]){height, width}, options));
}
