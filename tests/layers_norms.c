// The softmaxes and the norms, against plain double-precision C.
#include "tests/layer_cases.h"

#include <math.h>

static size_t count_from(gpuc_shape shape, int first) {
    size_t count = 1;
    for (int axis = first; axis < shape.rank; axis++)
        count *= (size_t)shape.sizes[axis];
    return count;
}

typedef struct row_case {
    gpuc_dtype dtype;
    gpuc_shape shape;
    int axis;
    layout stored;
    double centre;
    gpuc_shape scale; // and the bias; absent if its rank is -1
} row_case;

// clang-format off
static const row_case row_cases[] = {
    {GPUC_F32, {2, {5, 131}},  1, ROW_MAJOR, 1e6, {1, {131}}},
    {GPUC_F32, {2, {3, 0}},    1, ROW_MAJOR, 0,   {1, {0}}},
    {GPUC_F64, {3, {2, 7, 3}}, 1, SCATTERED, 1e3, {3, {2, 7, 1}}},
    {GPUC_U8,  {0, {0}},       0, ROW_MAJOR, 0,   {-1, {0}}},
    {GPUC_F16, {2, {9, 4}},    0, ROW_MAJOR, 0,   {-1, {0}}},
};
// clang-format on

static void check_softmaxes(const row_case *given, gpuc_dtype dtype) {
    known x = random_known(dtype, given->shape, given->stored, dtype == given->dtype ? given->centre : 0);
    known logarithms = blank(x.shape), shares = blank(x.shape);
    size_t stride = count_from(x.shape, given->axis + 1), span = count_from(x.shape, given->axis);
    for (size_t i = 0; i < x.count; i++) {
        double total = 0;
        for (size_t j = i % stride; j < span; j += stride)
            total += exp(x.at[i - i % span + j] - x.at[i]);
        logarithms.at[i] = -log(total);
        shares.at[i] = 1 / total;
    }
    CHECK_AGREES(gpuc_softmax(x.tensor, given->axis), as_float(dtype), shares);
    CHECK_AGREES(gpuc_log_softmax(x.tensor, given->axis), as_float(dtype), logarithms);
}

TEST(the_softmaxes_agree_with_plain_c) {
    EACH_CASE (row_case, given, row_cases)
        EACH_TYPE (dtype, given->dtype)
            check_softmaxes(given, dtype);
}

TEST(the_softmaxes_of_extremes) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(-INFINITY, 3, NAN, 1, 1e30F, -1e30F), GPUC_SHAPE(3, 2));
    CHECK_VALUES(gpuc_softmax(x, -1), 0, 1, NAN, NAN, 1, 0);
    CHECK_VALUES(gpuc_log_softmax(x, -1), -INFINITY, 0, NAN, NAN, 0, -2e30);
}

// The mean and the variance of the elements i for which i / stride % period is `which`.
typedef struct moments {
    double mean, variance;
} moments;

static moments moments_of(known x, size_t stride, size_t period, size_t which) {
    moments found = {0};
    double count = (double)x.count / (double)period;
    for (size_t i = 0; i < x.count; i++)
        found.mean += i / stride % period == which ? x.at[i] : 0;
    found.mean /= count;
    for (size_t i = 0; i < x.count; i++)
        found.variance += i / stride % period == which ? pow(x.at[i] - found.mean, 2) / count : 0;
    return found;
}

static void check_norms(const row_case *given, gpuc_dtype dtype) {
    const double epsilon = 0.01;
    bool is_scaled = given->scale.rank >= 0;
    known x = random_known(dtype, given->shape, given->stored, dtype == given->dtype ? given->centre : 0);
    known scale = random_known(dtype, is_scaled ? given->scale : GPUC_SHAPE(), given->stored, 0);
    known bias = random_known(dtype, scale.shape, given->stored, 0);
    known centred = blank(x.shape), rms = blank(x.shape);
    size_t length = count_from(x.shape, given->axis);
    for (size_t i = 0; i < x.count; i++) {
        moments row = moments_of(x, length, x.count / length, i / length);
        double times = is_scaled ? broadcast_at(scale, x.shape, i) : 1;
        double plus = is_scaled ? broadcast_at(bias, x.shape, i) : 0;
        centred.at[i] = (x.at[i] - row.mean) / sqrt(row.variance + epsilon) * times + plus;
        rms.at[i] = x.at[i] / sqrt(row.variance + row.mean * row.mean + epsilon) * times + plus;
    }
    gpuc_tensor *times = is_scaled ? scale.tensor : GPUC_NONE, *plus = is_scaled ? bias.tensor : GPUC_NONE;
    CHECK_AGREES(gpuc_layer_norm(x.tensor, times, plus, given->axis, epsilon), as_float(dtype), centred);
    CHECK_AGREES(gpuc_rms_norm(x.tensor, times, plus, given->axis, epsilon), as_float(dtype), rms);
}

TEST(layer_norm_and_rms_norm_agree_with_plain_c) {
    EACH_CASE (row_case, given, row_cases)
        EACH_TYPE (dtype, given->dtype)
            check_norms(given, dtype);
}

static void check_batch_norm(gpuc_dtype dtype, gpuc_shape shape, int axis, bool has_statistics, bool is_scaled) {
    const double epsilon = 0.01;
    size_t channels = (size_t)shape.sizes[axis], stride = count_from(shape, axis + 1);
    known x = random_known(dtype, shape, ROW_MAJOR, 50), expected = blank(shape), each[4];
    for (int i = 0; i < 4; i++)
        each[i] = random_known(dtype, GPUC_SHAPE(channels), SCATTERED, (double[]){50, 5, 0, 0}[i]);
    for (size_t i = 0; i < x.count; i++) {
        size_t c = i / stride % channels;
        moments own = has_statistics ? (moments){each[0].at[c], each[1].at[c]} : moments_of(x, stride, channels, c);
        double plain = (x.at[i] - own.mean) / sqrt(own.variance + epsilon);
        expected.at[i] = is_scaled ? plain * each[2].at[c] + each[3].at[c] : plain;
    }
    for (int i = 0; i < 4; i++)
        each[i].tensor = (i < 2 ? has_statistics : is_scaled) ? each[i].tensor : GPUC_NONE;
    CHECK_AGREES(
        gpuc_batch_norm(x.tensor, each[0].tensor, each[1].tensor, each[2].tensor, each[3].tensor, axis, epsilon),
        as_float(dtype), expected);
}

TEST(batch_norm_agrees_with_plain_c) {
    EACH_TYPE (dtype, GPUC_F32) {
        check_batch_norm(dtype, GPUC_SHAPE(2, 3, 5, 4), 1, true, true);
        check_batch_norm(dtype, GPUC_SHAPE(2, 3, 5, 4), 2, false, true);
    }
    EACH_TYPE (dtype, GPUC_BF16)
        check_batch_norm(dtype, GPUC_SHAPE(3, 19), 1, true, false);
}

TEST(group_norm_agrees_with_plain_c) {
    EACH_TYPE (dtype, GPUC_F32) {
        known x = random_known(dtype, GPUC_SHAPE(2, 6, 5), SCATTERED, dtype == GPUC_F32 ? 1e4 : 0);
        known scale = random_known(dtype, GPUC_SHAPE(6), ROW_MAJOR, 0), expected = blank(x.shape);
        for (size_t i = 0; i < x.count; i++) {
            moments own = moments_of(x, 15, 4, i / 15);
            expected.at[i] = (x.at[i] - own.mean) / sqrt(own.variance + 0.01) * scale.at[i / 5 % 6];
        }
        CHECK_AGREES(gpuc_group_norm(x.tensor, 2, scale.tensor, GPUC_NONE, 0.01), as_float(dtype), expected);
        CHECK_ERROR(!gpuc_group_norm(x.tensor, 4, GPUC_NONE, GPUC_NONE, 0), GPUC_ERROR_INVALID_ARGUMENT, "must divide");
    }
}

TEST(norms_along_one_axis) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(3e30F, -4e30F, 0, 0, 0.3F, 0.4F), GPUC_SHAPE(3, 2));
    CHECK_VALUES(gpuc_normalize(x, 2, 1, 1), 0.6, -0.8, 0, 0, 0.3, 0.4);
    CHECK_VALUES(gpuc_local_response_norm(counting(GPUC_SHAPE(1, 3)), 2, 2, 0.5, 4), 0, 1.0 / 3, 2 / sqrt(8));
}

TEST(losses_weigh_and_ignore_their_targets) {
    gpuc_tensor *x = counting(GPUC_SHAPE(3, 2)), *targets = VECTOR(GPUC_I32, int32_t, 1, -100, 0);
    const gpuc_loss_options *ignoring = GPUC_LOSS(.ignores = true, .ignored = -100);
    CHECK_VALUES(gpuc_nll_loss(x, targets, FLOATS(2, 3), ignoring), -(3 * 1 + 2 * 4) / 5.0);
    CHECK_VALUES(gpuc_cross_entropy(x, targets, FLOATS(2, 3), ignoring), log(1 + exp(1)) - 3 / 5.0);
    CHECK_ERROR(gpuc_nll_loss(x, targets, FLOATS(2, 3), NULL) && gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_ASSERTION,
                "not one of the classes");
}

TEST(norms_refuse_bad_shapes_and_options) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3)), *pair = FLOATS(1, 2);
    CHECK_ERROR(!gpuc_log_softmax(x, 2), GPUC_ERROR_INVALID_ARGUMENT, "log_softmax: axis 2 is out of range");
    CHECK_ERROR(!gpuc_layer_norm(x, pair, GPUC_NONE, -1, 0), GPUC_ERROR_INVALID_SHAPE,
                "layer_norm: scale is [2], which does not broadcast to x, [2, 3]");
    CHECK_ERROR(!gpuc_rms_norm(x, GPUC_NONE, GPUC_NONE, -1, -1), GPUC_ERROR_INVALID_ARGUMENT, "epsilon is -1");
    CHECK_ERROR(!gpuc_batch_norm(x, pair, pair, GPUC_NONE, GPUC_NONE, 1, 0), GPUC_ERROR_INVALID_SHAPE,
                "x is [2, 3] and mean is [2]; for axis 1 it must be [3]");
    CHECK_ERROR(!gpuc_batch_norm(x, pair, GPUC_NONE, pair, pair, 0, 0), GPUC_ERROR_INVALID_ARGUMENT, "both be given");
}
