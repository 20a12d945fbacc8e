// Windows over volumes, and the places of their largest elements, against plain double-precision C.
#include "tests/layer_cases.h"

#include <math.h>

// The index along each axis of a row-major element.
static gpuc_shape index_in(gpuc_shape shape, size_t element) {
    gpuc_shape at = shape;
    indexes_of(shape, element, at.sizes);
    return at;
}

// Where a tap of a window lands within a channel of `volumes`, or -1 in the padding.
static int64_t place_of_tap(gpuc_shape volumes, const int64_t *window, const int64_t *tap, const int64_t *stride,
                            const int64_t *dilation, const int64_t *pad) {
    int64_t place = 0;
    for (int side = 0; side < 3; side++) {
        int64_t at = window[side] * stride[side] + tap[side] * dilation[side] - pad[side];
        if (at < 0 || at >= volumes.sizes[2 + side])
            return -1;
        place = place * volumes.sizes[2 + side] + at;
    }
    return place;
}

// The transpose has the same products, with the roles of the two volumes swapped.
TEST(conv3d_and_its_transpose_agree_with_plain_c) {
    gpuc_conv3d_options options =
        *GPUC_CONV3D(.groups = 2, .stride = {2, 1, 2}, .dilation = {2, 1, 1}, .pad = {1, 0, 1, 2, 1, 0});
    EACH_TYPE (dtype, GPUC_F32) {
        known x = random_known(dtype, GPUC_SHAPE(2, 4, 5, 3, 4), SCATTERED, 0);
        known w = random_known(dtype, GPUC_SHAPE(6, 2, 2, 2, 3), ROW_MAJOR, 0);
        known y = random_known(dtype, GPUC_SHAPE(2, 6, 3, 3, 2), ROW_MAJOR, 0);
        known forward = blank(y.shape), backward = blank(x.shape);
        for (size_t i = 0; i < y.count; i++) {
            gpuc_shape at = index_in(y.shape, i);
            for (size_t j = (size_t)at.sizes[1] * 24; j < (size_t)(at.sizes[1] + 1) * 24; j++) {
                gpuc_shape tap = index_in(w.shape, j);
                int64_t place =
                    place_of_tap(x.shape, &at.sizes[2], &tap.sizes[2], options.stride, options.dilation, options.pad);
                if (place < 0)
                    continue;
                place += (at.sizes[0] * 4 + at.sizes[1] / 3 * 2 + tap.sizes[1]) * 60;
                forward.at[i] += x.at[place] * w.at[j];
                backward.at[place] += y.at[i] * w.at[j];
            }
        }
        options.output_pad[0] = 0;
        CHECK_AGREES(gpuc_conv3d(x.tensor, w.tensor, GPUC_NONE, &options), dtype, forward);
        options.output_pad[0] = 1;
        CHECK_AGREES(gpuc_conv_transpose3d(y.tensor, w.tensor, GPUC_NONE, &options), dtype, backward);
    }
}

TEST(pools_of_volumes_agree_with_plain_c) {
    const gpuc_pool3d_options *options =
        GPUC_POOL3D(.ceil_mode = true, .stride = {2, 1, 2}, .dilation = {1, 2, 1}, .pad = {1, 0, 0, 0, 1, 0});
    const gpuc_shape window = GPUC_SHAPE(3, 2, 2);
    known x = random_known(GPUC_F32, GPUC_SHAPE(1, 2, 5, 4, 5), ROW_MAJOR, 0);
    known largest = blank(GPUC_SHAPE(1, 2, 3, 3, 3)), places = blank(largest.shape), means = blank(largest.shape);
    for (size_t i = 0; i < largest.count; i++) {
        gpuc_shape at = index_in(largest.shape, i);
        double count = 0;
        for (size_t j = 0; j < count_of(window); j++) {
            gpuc_shape tap = index_in(window, j);
            int64_t place =
                place_of_tap(x.shape, &at.sizes[2], tap.sizes, options->stride, options->dilation, options->pad);
            if (place < 0)
                continue;
            double value = x.at[at.sizes[1] * 100 + place];
            if (count == 0 || value > largest.at[i]) {
                largest.at[i] = value;
                places.at[i] = (double)place;
            }
            means.at[i] += (value - means.at[i]) / ++count;
        }
    }
    CHECK_AGREES(gpuc_max_pool3d(x.tensor, 3, 2, 2, options), GPUC_F32, largest);
    CHECK_AGREES(gpuc_avg_pool3d(x.tensor, 3, 2, 2, options), GPUC_F32, means);
    if (test_needs(gpuc_device(gpu)->has_long, "long"))
        CHECK_AGREES(gpuc_argmax_pool3d(x.tensor, 3, 2, 2, options), GPUC_I64, places);
}

TEST(unpooling_puts_the_largest_back) {
    if (!test_needs(gpuc_device(gpu)->has_long, "long"))
        return;
    gpuc_tensor *x = gpuc_reshape(FLOATS(1, 7, 2, NAN, 7, 3, 9, 0), GPUC_SHAPE(1, 1, 2, 4));
    gpuc_tensor *places = gpuc_argmax_pool2d(x, 2, 2, NULL), *pair = gpuc_reshape(FLOATS(5, 6), GPUC_SHAPE(1, 1, 1, 2));
    CHECK_VALUES(places, 1, 3);
    CHECK_VALUES(gpuc_max_unpool(pair, places, GPUC_SHAPE(2, 4)), 0, 5, 0, 6, 0, 0, 0, 0);
    CHECK_ERROR(gpuc_max_unpool(pair, places, GPUC_SHAPE(1, 3)) && gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_ASSERTION,
                "a place lies outside");
}

TEST(volumes_refuse_bad_shapes) {
    gpuc_tensor *x = counting(GPUC_SHAPE(1, 2, 2, 3, 3)), *w = counting(GPUC_SHAPE(2, 2, 3, 1, 1));
    CHECK_ERROR(!gpuc_conv3d(x, w, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "whose depth is 2 with padding");
    CHECK_ERROR(!gpuc_conv3d(x, w, GPUC_NONE, GPUC_CONV3D(.groups = 2)), GPUC_ERROR_INVALID_SHAPE, "groups is 2");
    CHECK_ERROR(!gpuc_conv_transpose3d(x, w, GPUC_NONE, GPUC_CONV3D(.pad = {4})), GPUC_ERROR_INVALID_SHAPE, "a depth");
    CHECK_ERROR(!gpuc_max_pool3d(FLOATS(1), 1, 1, 1, NULL), GPUC_ERROR_INVALID_SHAPE, "must be [N, C, D, H, W]");
    CHECK_ERROR(!gpuc_max_unpool(x, x, GPUC_SHAPE(4, 6, 6)), GPUC_ERROR_INVALID_ARGUMENT, "places is f32");
}
