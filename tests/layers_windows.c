// Convolution, pooling and resizing, against plain double-precision C. The results' shapes in the tables are PyTorch's.
#include "tests/layer_cases.h"

#include <math.h>

// A test's images are [N, C, H, W] on the host. With channels last, the operator gets and gives views of that.
static gpuc_tensor *as_given(gpuc_tensor *x, bool channels_last) {
    return channels_last ? gpuc_contiguous(gpuc_permute(x, GPUC_AXES(0, 2, 3, 1))) : x;
}

static gpuc_tensor *as_checked(gpuc_tensor *result, bool channels_last) {
    return channels_last ? gpuc_permute(result, GPUC_AXES(0, 3, 1, 2)) : result;
}

typedef struct place {
    int64_t image, channel, y, x;
} place;

static place place_of(size_t index, gpuc_shape shape) {
    int64_t i = (int64_t)index, *sizes = shape.sizes;
    return (place){i / sizes[3] / sizes[2] / sizes[1], i / sizes[3] / sizes[2] % sizes[1], i / sizes[3] % sizes[2],
                   i % sizes[3]};
}

// NULL outside the images.
static double *element_at(known images, place at) {
    const int64_t *sizes = images.shape.sizes;
    if (at.y < 0 || at.y >= sizes[2] || at.x < 0 || at.x >= sizes[3])
        return NULL;
    return &images.at[((at.image * sizes[1] + at.channel) * sizes[2] + at.y) * sizes[3] + at.x];
}

// ---- Convolution

typedef struct conv_case {
    gpuc_dtype dtype;
    int64_t x[4], w[4], result[4];
    bool has_bias;
    layout stored;
    gpuc_conv_options options;
} conv_case;

#define CONV(last, count, ...) \
    { sizeof(gpuc_conv_options), .channels_last = (last), .groups = (count), __VA_ARGS__ }

// clang-format off
static const conv_case conv_cases[] = {
    {GPUC_F32, {2, 3, 11, 13}, {5, 3, 3, 3},   {2, 5, 11, 13}, true,  ROW_MAJOR, CONV(false, 1, {1, 1}, {1, 1}, {1, 1, 1, 1}, {0})},
    {GPUC_F16, {1, 2, 12, 17}, {3, 2, 2, 3},   {1, 3, 6, 6},   false, SCATTERED, CONV(false, 1, {2, 3}, {3, 2}, {2, 0, 1, 3}, {0})},
    {GPUC_I32, {2, 6, 7, 5},   {9, 2, 3, 1},   {2, 9, 5, 5},   true,  ROW_MAJOR, CONV(false, 3, {1, 1}, {1, 1}, {0, 0, 0, 0}, {0})},
    {GPUC_F32, {1, 7, 9, 9},   {7, 1, 3, 3},   {1, 7, 5, 5},   true,  ROW_MAJOR, CONV(true,  7, {2, 2}, {1, 1}, {1, 1, 1, 1}, {0})},
    {GPUC_F32, {3, 19, 1, 2},  {17, 19, 1, 1}, {3, 17, 5, 2},  true,  ROW_MAJOR, CONV(true,  1, {1, 1}, {1, 1}, {2, 0, 2, 0}, {0})},
    {GPUC_F32, {2, 5, 3, 7},   {6, 5, 1, 1},   {2, 6, 3, 7},   true,  ROW_MAJOR, CONV(false, 1, {1, 1}, {1, 1}, {0, 0, 0, 0}, {0})},
    {GPUC_F32, {2, 36, 6, 5},  {34, 18, 3, 2}, {2, 34, 3, 6},  true,  ROW_MAJOR, CONV(true,  2, {2, 1}, {1, 2}, {1, 2, 1, 1}, {0})},
    {GPUC_F16, {1, 17, 4, 5},  {16, 17, 2, 3}, {1, 16, 4, 5},  true,  SCATTERED, CONV(false, 1, {1, 1}, {1, 1}, {1, 1, 0, 1}, {0})},
    {GPUC_F32, {1, 3, 9, 35},  {20, 3, 3, 3},  {1, 20, 5, 18}, true,  ROW_MAJOR, CONV(false, 1, {2, 2}, {1, 1}, {1, 1, 1, 1}, {0})},
    {GPUC_F32, {1, 16, 3, 4},  {2, 16, 2, 2},  {1, 2, 2, 3},   true,  ROW_MAJOR, CONV(true,  1, {1, 1}, {1, 1}, {0, 0, 0, 0}, {0})},
    {GPUC_F32, {1, 20, 6, 7},  {20, 1, 3, 3},  {1, 20, 6, 4},  false, ROW_MAJOR, CONV(true, 20, {1, 2}, {1, 1}, {1, 1, 1, 1}, {0})},
};

// These have one row.
static const conv_case sequence_cases[] = {
    {GPUC_I32, {2, 4, 1, 15}, {6, 2, 1, 3}, {2, 6, 1, 7}, true, ROW_MAJOR, CONV(true, 2, {1, 2}, {1, 2}, {0, 2, 0, 1}, {0})},
};

static const conv_case transposed_cases[] = {
    {GPUC_F32, {2, 4, 3, 5}, {4, 3, 3, 2}, {2, 6, 6, 14}, true,  SCATTERED, CONV(true,  2, {2, 3}, {1, 2}, {1, 0, 1, 3}, {1, 2})},
    {GPUC_U8,  {1, 3, 4, 4}, {3, 2, 2, 2}, {1, 2, 8, 8},  false, ROW_MAJOR, CONV(false, 1, {2, 2}, {1, 1}, {0, 0, 0, 0}, {0, 0})},
};
// clang-format on

// Where a tap of the window at `at` falls.
static place reach(const gpuc_conv_options *options, place at, int64_t channel, place tap) {
    return (place){at.image, channel, at.y * options->stride[0] + tap.y * options->dilation[0] - options->pad[0],
                   at.x * options->stride[1] + tap.x * options->dilation[1] - options->pad[1]};
}

// Each weight joins an element of the images that the window slides over to an element of those that have one for each
// window. A convolution adds to the second, and its transpose to the first.
static void join(const gpuc_conv_options *options, known slid_over, known w, known windows, bool is_transposed) {
    size_t taps = w.count / (size_t)w.shape.sizes[0];
    for (size_t i = 0; i < windows.count; i++) {
        place at = place_of(i, windows.shape);
        int64_t group = at.channel / (w.shape.sizes[0] / options->groups);
        for (size_t j = (size_t)at.channel * taps; j < (size_t)(at.channel + 1) * taps; j++) {
            place tap = place_of(j, w.shape);
            double *other = element_at(slid_over, reach(options, at, group * w.shape.sizes[1] + tap.channel, tap));
            if (other && is_transposed)
                *other += windows.at[i] * w.at[j];
            else if (other)
                windows.at[i] += *other * w.at[j];
        }
    }
}

typedef gpuc_tensor *convolution(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options);

static void check_convolution(convolution *convolve, const conv_case *given, gpuc_dtype dtype) {
    known x = random_known(dtype, gpuc_make_shape(4, given->x), given->stored, 0);
    known w = random_known(dtype, gpuc_make_shape(4, given->w), given->stored, 0);
    known bias = random_known(dtype, GPUC_SHAPE(given->result[1]), given->stored, 0);
    known expected = blank(gpuc_make_shape(4, given->result));
    for (size_t i = 0; i < expected.count && given->has_bias; i++)
        expected.at[i] = bias.at[place_of(i, expected.shape).channel];
    bool is_transposed = convolve == gpuc_conv_transpose2d, is_last = given->options.channels_last;
    join(&given->options, is_transposed ? expected : x, w, is_transposed ? x : expected, is_transposed);
    gpuc_tensor *result =
        convolve(as_given(x.tensor, is_last), w.tensor, given->has_bias ? bias.tensor : GPUC_NONE, &given->options);
    CHECK_AGREES(as_checked(result, is_last), dtype, expected);
}

TEST(conv2d_agrees_with_plain_c) {
    EACH_CASE (conv_case, given, conv_cases)
        EACH_TYPE (dtype, given->dtype)
            check_convolution(gpuc_conv2d, given, dtype);
}

// For channels-last images with one row.
static gpuc_tensor *conv1d_of_row(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *given) {
    gpuc_tensor *result =
        gpuc_conv1d(gpuc_flatten(x, 1, 2), gpuc_flatten(w, 2, 3), bias,
                    GPUC_CONV(.channels_last = true, .groups = given->groups, .stride = {given->stride[1]},
                              .dilation = {given->dilation[1]}, .pad = {given->pad[1], given->pad[3]}));
    const gpuc_shape shape = gpuc_tensor_shape(result);
    return gpuc_reshape(result, GPUC_SHAPE(shape.sizes[0], 1, shape.sizes[1], shape.sizes[2]));
}

TEST(conv1d_agrees_with_plain_c) {
    EACH_CASE (conv_case, given, sequence_cases)
        EACH_TYPE (dtype, given->dtype)
            check_convolution(conv1d_of_row, given, dtype);
    gpuc_tensor *w = gpuc_reshape(FLOATS(1, 10), GPUC_SHAPE(1, 1, 2));
    CHECK_VALUES(gpuc_conv1d(counting(GPUC_SHAPE(1, 1, 4)), w, GPUC_NONE, NULL), 10, 21, 32);
}

TEST(conv_transpose2d_agrees_with_plain_c) {
    EACH_CASE (conv_case, given, transposed_cases)
        EACH_TYPE (dtype, given->dtype)
            check_convolution(gpuc_conv_transpose2d, given, dtype);
}

TEST(conv2d_has_defaults_and_does_not_flip_its_filter) {
    gpuc_tensor *w = gpuc_reshape(FLOATS(1, 10, 100, 1000), GPUC_SHAPE(1, 1, 2, 2));
    CHECK_VALUES(gpuc_conv2d(counting(GPUC_SHAPE(1, 1, 2, 3)), w, GPUC_NONE, NULL), 4310, 5421);
    CHECK_TYPE(gpuc_conv2d(counting(GPUC_SHAPE(0, 1, 2, 3)), w, GPUC_NONE, NULL), GPUC_F32, GPUC_SHAPE(0, 1, 1, 2));
}

TEST(im2col_agrees_with_plain_c) {
    const gpuc_conv_options *options = GPUC_CONV(.stride = {2, 1}, .dilation = {1, 2}, .pad = {1, 0, 0, 2});
    EACH_TYPE (dtype, GPUC_I16) {
        known x = random_known(dtype, GPUC_SHAPE(2, 3, 6, 7), SCATTERED, 0), expected = blank(GPUC_SHAPE(2, 18, 21));
        for (size_t i = 0; i < expected.count; i++) {
            place at = place_of(i, GPUC_SHAPE(2, 18, 3, 7)), tap = place_of((size_t)at.channel, GPUC_SHAPE(1, 3, 3, 2));
            const double *element = element_at(x, reach(options, at, tap.channel, tap));
            expected.at[i] = element ? *element : 0;
        }
        CHECK_AGREES(gpuc_im2col(x.tensor, 3, 2, options), dtype, expected);
    }
}

// ---- Pooling

typedef struct pool_case {
    gpuc_dtype dtype;
    int64_t x[4], window[2], result[4];
    layout stored;
    gpuc_pool_options options;
} pool_case;

#define POOL(...) \
    { sizeof(gpuc_pool_options), __VA_ARGS__ }

// clang-format off
static const pool_case pool_cases[] = {
    {GPUC_F32, {2, 3, 8, 5},  {3, 2}, {2, 3, 5, 3}, ROW_MAJOR, POOL(true,  true,  true,  {2, 2}, {1, 1}, {1, 1, 1, 1})},
    {GPUC_F32, {1, 5, 9, 14}, {3, 2}, {1, 5, 4, 5}, SCATTERED, POOL(false, false, false, {2, 3}, {2, 1}, {1, 0, 2, 1})},
    {GPUC_I8,  {2, 3, 7, 7},  {7, 7}, {2, 3, 1, 1}, ROW_MAJOR, POOL(false, false, false, {7, 7}, {1, 1}, {0, 0, 0, 0})},
};
// clang-format on

static void pool_at(const pool_case *given, known x, place out, double *largest, double *mean) {
    const gpuc_pool_options *options = &given->options;
    double sum = 0, count = 0;
    *largest = -INFINITY;
    for (int64_t i = 0; i < given->window[0]; i++) {
        for (int64_t j = 0; j < given->window[1]; j++) {
            place in = {out.image, out.channel, out.y * options->stride[0] + i * options->dilation[0] - options->pad[0],
                        out.x * options->stride[1] + j * options->dilation[1] - options->pad[1]};
            const double *element = element_at(x, in);
            bool is_within_padding = in.y < given->x[2] + options->pad[2] && in.x < given->x[3] + options->pad[3];
            *largest = element ? fmax(*largest, *element) : *largest;
            sum += element ? *element : 0;
            count += element || (options->count_padding && is_within_padding);
        }
    }
    *mean = sum / count;
}

// The images are negative where their type allows, so padding that read as zero would win.
static void check_pooling(const pool_case *given, gpuc_dtype dtype) {
    known x = random_known(dtype, gpuc_make_shape(4, given->x), given->stored, -5);
    known largest = blank(gpuc_make_shape(4, given->result)), mean = blank(largest.shape);
    for (size_t i = 0; i < mean.count; i++)
        pool_at(given, x, place_of(i, mean.shape), &largest.at[i], &mean.at[i]);
    bool is_last = given->options.channels_last;
    gpuc_tensor *images = as_given(x.tensor, is_last);
    const int64_t *window = given->window;
    CHECK_AGREES(as_checked(gpuc_max_pool2d(images, window[0], window[1], &given->options), is_last), dtype, largest);
    CHECK_AGREES(as_checked(gpuc_avg_pool2d(images, window[0], window[1], &given->options), is_last), as_float(dtype),
                 mean);
}

TEST(pooling_agrees_with_plain_c) {
    EACH_CASE (pool_case, given, pool_cases)
        EACH_TYPE (dtype, given->dtype)
            check_pooling(given, dtype);
}

TEST(max_pool2d_of_nan_and_of_integers) {
    gpuc_shape row = GPUC_SHAPE(1, 1, 1, -1);
    CHECK_VALUES(gpuc_max_pool2d(gpuc_reshape(FLOATS(1, NAN, NAN, 2, 3, 4), row), 1, 2, NULL), NAN, NAN, 4);
    gpuc_tensor *x = gpuc_reshape(VECTOR(GPUC_I32, int32_t, INT32_MIN, -100000001, -100000002), row);
    gpuc_tensor *pooled = gpuc_max_pool2d(x, 1, 2, GPUC_POOL(.pad = {0, 1, 0, 0}));
    CHECK_TYPE(pooled, GPUC_I32, GPUC_SHAPE(1, 1, 1, 2));
    CHECK_CLOSE(pooled, ((double[]){INT32_MIN, -100000001}), 2, 0);
}

// ---- Resizing

static double source_place(const gpuc_resize_options *options, int axis, int64_t i, int64_t from, int64_t to) {
    double above = options->scale[axis] != 0 ? options->scale[axis] : (double)to;
    double below = options->scale[axis] != 0 ? 1 : (double)from;
    if (options->coordinates == GPUC_ALIGN_CORNERS)
        return to > 1 ? (double)(i * (from - 1)) / (double)(to - 1) : 0;
    return options->coordinates == GPUC_ASYMMETRIC ? (double)i * below / above
                                                   : ((double)i + 0.5) * below / above - 0.5;
}

static double rounded(const gpuc_resize_options *options, double at) {
    const double ways[] = {options->coordinates == GPUC_ASYMMETRIC ? floor(at) : floor(at + 0.5), floor(at), ceil(at),
                           ceil(at - 0.5), floor(at + 0.5)};
    return options->mode == GPUC_RESIZE_NEAREST ? ways[options->rounding] : at;
}

// Each element of x counts by how near it is.
static void check_resize(known x, int64_t height, int64_t width, const gpuc_resize_options *options) {
    const int64_t *from = x.shape.sizes;
    known expected = blank(GPUC_SHAPE(from[0], from[1], height, width));
    for (size_t i = 0; i < expected.count; i++) {
        place out = place_of(i, expected.shape);
        double y =
            fmax(0, fmin((double)from[2] - 1, rounded(options, source_place(options, 0, out.y, from[2], height))));
        double at =
            fmax(0, fmin((double)from[3] - 1, rounded(options, source_place(options, 1, out.x, from[3], width))));
        for (int corner = 0; corner < 4; corner++) {
            place in = {out.image, out.channel, (int64_t)y + corner / 2, (int64_t)at + corner % 2};
            const double *element = element_at(x, in);
            expected.at[i] += element ? *element * (1 - fabs((double)in.y - y)) * (1 - fabs((double)in.x - at)) : 0;
        }
    }
    gpuc_dtype dtype = gpuc_tensor_dtype(x.tensor);
    gpuc_tensor *result = gpuc_resize2d(as_given(x.tensor, options->channels_last), options->scale[0] != 0 ? 0 : height,
                                        options->scale[1] != 0 ? 0 : width, options);
    CHECK_AGREES(as_checked(result, options->channels_last),
                 options->mode == GPUC_RESIZE_BILINEAR ? as_float(dtype) : dtype, expected);
}

TEST(resize2d_agrees_with_plain_c) {
    EACH_TYPE (dtype, GPUC_F32) {
        known x = random_known(dtype, GPUC_SHAPE(2, 2, 6, 5), SCATTERED, 0);
        for (gpuc_coordinates coordinates = GPUC_HALF_PIXEL; coordinates <= GPUC_ALIGN_CORNERS; coordinates++) {
            for (gpuc_rounding rounding = GPUC_ROUND_DEFAULT; rounding <= GPUC_ROUND_HALF_UP; rounding++)
                check_resize(x, 3, 17,
                             GPUC_RESIZE(.coordinates = coordinates, .rounding = rounding, .scale = {0, 3.5}));
            check_resize(x, 4, 17,
                         GPUC_RESIZE(.mode = GPUC_RESIZE_BILINEAR, .coordinates = coordinates, .scale = {0.75}));
        }
    }
    check_resize(random_known(GPUC_U8, GPUC_SHAPE(1, 3, 4, 1), ROW_MAJOR, 0), 1, 3,
                 GPUC_RESIZE(.channels_last = true, .coordinates = GPUC_ALIGN_CORNERS));
}

// Here step * i overflows an int, and a float cannot tell on which side of a half a place falls.
TEST(resize2d_is_exact_on_long_rows) {
    check_resize(random_known(GPUC_I16, GPUC_SHAPE(1, 1, 1, 100003), ROW_MAJOR, 0), 1, 70001, GPUC_RESIZE());
}

// ---- Refusals

TEST(windows_refuse_bad_shapes_and_options) {
    gpuc_tensor *x = counting(GPUC_SHAPE(1, 4, 5, 5));
    gpuc_tensor *w = counting(GPUC_SHAPE(6, 4, 3, 3));
    CHECK_ERROR(!gpuc_conv2d(FLOATS(1), w, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "it must be [N, C, H, W]");
    CHECK_ERROR(!gpuc_conv2d(x, FLOATS(1), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "w must be [O, C / groups");
    CHECK_ERROR(!gpuc_conv2d(x, w, FLOATS(1), NULL), GPUC_ERROR_INVALID_SHAPE, "bias must be [6]");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.channels_last = true)), GPUC_ERROR_INVALID_SHAPE,
                "x has 5 channels, but a filter has 4");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.groups = 4)), GPUC_ERROR_INVALID_SHAPE,
                "4 groups must divide both the 4 channels and the 6 filters");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.dilation = {3, 1})), GPUC_ERROR_INVALID_SHAPE,
                "height is 5 with padding, but the window spans 7");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.stride = {1, -1})), GPUC_ERROR_INVALID_ARGUMENT,
                "the stride along the width is -1");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.pad = {INT64_MAX})), GPUC_ERROR_INVALID_ARGUMENT, "padding");
    CHECK_ERROR(!gpuc_conv2d(x, w, GPUC_NONE, &(gpuc_conv_options){0}), GPUC_ERROR_INVALID_ARGUMENT, "set .size");
    CHECK_ERROR(!gpuc_max_pool2d(x, 0, 2, NULL), GPUC_ERROR_INVALID_ARGUMENT, "the window along the height is 0");
    CHECK_ERROR(!gpuc_max_pool2d(x, 2, 6, NULL), GPUC_ERROR_INVALID_SHAPE, "max_pool2d: x is [1, 4, 5, 5]");
    CHECK_ERROR(!gpuc_max_pool2d(x, 2, 2, GPUC_POOL(.pad = {0, 0, 2, 0})), GPUC_ERROR_INVALID_ARGUMENT, "only padding");
}

TEST(the_other_windows_refuse_bad_shapes_and_options) {
    gpuc_tensor *x = counting(GPUC_SHAPE(1, 4, 5, 5)), *w = counting(GPUC_SHAPE(4, 3, 2, 2));
    gpuc_tensor *row = counting(GPUC_SHAPE(1, 2, 3));
    CHECK_ERROR(!gpuc_conv1d(x, row, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "[N, C, L] and [O, C / groups, K]");
    CHECK_ERROR(!gpuc_conv1d(row, row, GPUC_NONE, GPUC_CONV(.dilation = {2})), GPUC_ERROR_INVALID_SHAPE,
                "conv1d: x is [1, 2, 3], whose length is 3 with padding, but the window spans 5");
    CHECK_ERROR(!gpuc_conv1d(row, row, GPUC_NONE, GPUC_CONV(.pad = {0, 0, 1})), GPUC_ERROR_INVALID_ARGUMENT, "two pad");
    CHECK_ERROR(!gpuc_conv_transpose2d(x, x, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "w must be [4, O / groups");
    CHECK_ERROR(!gpuc_conv_transpose2d(x, w, FLOATS(1), GPUC_CONV(.groups = 2)), GPUC_ERROR_INVALID_SHAPE, "be [6]");
    CHECK_ERROR(!gpuc_conv_transpose2d(x, w, GPUC_NONE, GPUC_CONV(.pad = {3, 0, 3})), GPUC_ERROR_INVALID_SHAPE,
                "height is 6, but the padding takes off 6");
    CHECK_ERROR(!gpuc_conv_transpose2d(x, w, GPUC_NONE, GPUC_CONV(.stride = {1 << 30})), GPUC_ERROR_UNSUPPORTED,
                "2^30");
    CHECK_ERROR(!gpuc_im2col(x, 2, 2, GPUC_CONV(.output_pad = {1})), GPUC_ERROR_INVALID_ARGUMENT, "only for conv_tr");
    CHECK_ERROR(!gpuc_avg_pool2d(x, 6, 1, NULL), GPUC_ERROR_INVALID_SHAPE, "avg_pool2d: x is [1, 4, 5, 5]");
    CHECK_ERROR(!gpuc_resize2d(x, 2, 0, NULL), GPUC_ERROR_INVALID_ARGUMENT, "the width is 0 and its scale is 0");
    CHECK_ERROR(!gpuc_resize2d(x, -2, 2, NULL), GPUC_ERROR_INVALID_ARGUMENT, "would become -2");
    CHECK_ERROR(!gpuc_resize2d(x, 0, 2, GPUC_RESIZE(.scale = {NAN})), GPUC_ERROR_INVALID_ARGUMENT, "from 1 to 2^24");
    CHECK_ERROR(!gpuc_resize2d(x, 2, 2, GPUC_RESIZE(.mode = 7)), GPUC_ERROR_INVALID_ARGUMENT, "the mode is 7");
}
