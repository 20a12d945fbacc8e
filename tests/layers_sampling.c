// Resampling, grids and boxes. A ramp is its own linear interpolation, so most expected values are the places.
#include "tests/layer_cases.h"

#include <math.h>

TEST(resampling_follows_its_filter) {
    gpuc_tensor *spike = FLOATS(0, 0, 8, 0);
    CHECK_VALUES(gpuc_resample(counting(GPUC_SHAPE(4)), 0, 4, 3.5, -1, GPUC_RESAMPLE(.rounding = GPUC_ROUND_HALF_DOWN)),
                 3, 2, 1, 0);
    // Keys's filter is 19/32 at a half, and -3/32 at one and a half.
    CHECK_VALUES(gpuc_resample(spike, 0, 4, 0.5, 0.5, GPUC_RESAMPLE(.mode = GPUC_RESIZE_BICUBIC)), -0.75, 0, 4.75, 8);
    // The triangle's weights are 3, 3, 1 for the first element, and 1, 3, 3 for the second.
    CHECK_VALUES(gpuc_resize2d(gpuc_reshape(spike, GPUC_SHAPE(1, 1, 1, 4)), 1, 2,
                               GPUC_RESIZE(.mode = GPUC_RESIZE_BILINEAR, .antialias = true)),
                 8.0 / 7, 24.0 / 7);
    CHECK_ERROR(!gpuc_resample(spike, 0, 2, NAN, 1, NULL), GPUC_ERROR_INVALID_ARGUMENT, "the start is nan");
}

TEST(a_grid_reads_inside_and_outside) {
    gpuc_tensor *x = counting(GPUC_SHAPE(1, 1, 3, 5));
    gpuc_tensor *grid = gpuc_reshape(FLOATS(0.25F, -0.5F, 1.25F, 1), GPUC_SHAPE(1, 1, 2, 2));
    CHECK_VALUES(gpuc_grid_sample(x, grid, GPUC_RESIZE_BILINEAR, GPUC_GRID_SAMPLE(.align_corners = true)), 5, 7);
    CHECK_VALUES(gpuc_grid_sample(x, grid, GPUC_RESIZE_BILINEAR, GPUC_GRID_SAMPLE(.padding = GPUC_PAD_REFLECT)), 3.875,
                 13.875);
    CHECK_ERROR(!gpuc_grid_sample(x, x, GPUC_RESIZE_NEAREST, NULL), GPUC_ERROR_INVALID_SHAPE, "[N, OH, OW, 2]");
}

TEST(a_bin_of_a_ramp_is_its_centre) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 1, 6, 10)), *box = gpuc_reshape(FLOATS(2, 2, 14, 8), GPUC_SHAPE(1, 4));
    const gpuc_roi_align_options *options = GPUC_ROI_ALIGN(.aligned = true, .scale = 0.5);
    CHECK_VALUES(gpuc_roi_align(x, box, VECTOR(GPUC_I32, int32_t, 1), 1, 2, options), 82, 85);
    CHECK_ERROR(gpuc_roi_align(x, box, VECTOR(GPUC_I32, int32_t, 2), 1, 2, options) && gpuc_sync(gpu) != GPUC_OK,
                GPUC_ERROR_ASSERTION, "names an image");
}

static double overlap(const double *a, const double *b) {
    double both = 1;
    for (int axis = 0; axis < 2; axis++)
        both *= fmax(0, fmin(fmax(a[axis], a[axis + 2]), fmax(b[axis], b[axis + 2])) -
                            fmax(fmin(a[axis], a[axis + 2]), fmin(b[axis], b[axis + 2])));
    return both / (fabs((a[2] - a[0]) * (a[3] - a[1])) + fabs((b[2] - b[0]) * (b[3] - b[1])) - both);
}

// The best box that is clear of the `count` kept ones, or -1.
static int next_box(const double *boxes, const double *scores, int n, const double *kept, int count) {
    int best = -1;
    for (int i = 0; i < n; i++) {
        bool is_clear = scores[i] > (best < 0 ? 0 : scores[best]);
        for (int k = 0; k < count && is_clear; k++)
            is_clear = kept[k] >= 0 && overlap(&boxes[4 * i], &boxes[4 * (int)kept[k]]) <= 0.1;
        best = is_clear ? i : best;
    }
    return best;
}

// It takes more rounds than one call makes.
TEST(nms_keeps_a_long_row_of_boxes) {
    if (!test_needs(gpuc_device(gpu)->has_long, "long"))
        return;
    known expected = blank(GPUC_SHAPE(1500));
    for (size_t i = 0; i < expected.count; i++)
        expected.at[i] = (double)(expected.count - 1 - i);
    gpuc_tensor *points = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1500, 4));
    CHECK_AGREES(gpuc_nms(points, counting(expected.shape), 0.5, -1, NULL), GPUC_I64, expected);
}

// Whole scores make many ties.
TEST(nms_agrees_with_plain_c) {
    enum {
        BOXES = 300,
        LIMIT = 40
    };
    if (!test_needs(gpuc_device(gpu)->has_long, "long"))
        return;
    known boxes = random_known(GPUC_F32, GPUC_SHAPE(2, 1, BOXES, 4), ROW_MAJOR, 0);
    known scores = random_known(GPUC_I32, GPUC_SHAPE(2, 3, BOXES), ROW_MAJOR, 0), kept = blank(GPUC_SHAPE(2, 3, LIMIT));
    for (int i = 0; i < (int)kept.count; i++) {
        int list = i / LIMIT;
        kept.at[i] = next_box(&boxes.at[list / 3 * BOXES * 4], &scores.at[list * BOXES], BOXES, &kept.at[list * LIMIT],
                              i % LIMIT);
    }
    CHECK_AGREES(gpuc_nms(boxes.tensor, scores.tensor, 0.1, 0, GPUC_NMS(.limit = LIMIT)), GPUC_I64, kept);
    CHECK_ERROR(!gpuc_nms(boxes.tensor, FLOATS(1), 0.5, 0, NULL), GPUC_ERROR_INVALID_SHAPE, "[..., N, 4] and [..., N]");
}
