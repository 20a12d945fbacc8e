// The benchmark, the references and gpuc_allclose(). tests/peers/compare_tensors.py tries the references more widely.
#include "tests/samples.h"

#include <math.h>

static gpuc_tensor *from_one(gpuc_shape shape) {
    static const float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    return gpuc_from_host(gpu, GPUC_F32, shape, numbers);
}

TEST_ONCE(the_statistics_are_numpys) {
    gpuc_timings *timings = gpuc_summarize_times((double[]){9, 2, 4, 4, 5, 5, 7, 4}, 8);
    CHECK(timings->runs == 8 && timings->mean_ms == 5 && timings->median_ms == 4.5 && timings->std_dev_ms == 2);
    CHECK(fabs(timings->p95_ms - 8.3) < 1e-12 && fabs(timings->p99_ms - 8.86) < 1e-12);
    CHECK(timings->min_ms == 2 && timings->max_ms == 9);
    gpuc_free(timings);
    CHECK_ERROR(!gpuc_summarize_times(NULL, 0), GPUC_ERROR_INVALID_ARGUMENT, "at least one");
    CHECK_ERROR(!gpuc_summarize_times((double[]){1, NAN}, 2), GPUC_ERROR_INVALID_ARGUMENT, "finite");
}

typedef struct countdown {
    gpuc_kernel *kernel;
    int32_t left;
} countdown;

static gpuc_status count_down(void *state) {
    countdown *self = state;
    gpuc_tensor *left = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &(int32_t){--self->left});
    return gpuc_call(self->kernel, left) ? GPUC_OK : gpuc_last_error()->code;
}

TEST(a_benchmark_waits_for_each_call_and_releases_its_tensors) {
    countdown state = {gpuc_create_kernel(gpu, "int f(int x) { assert(x >= 0, \"too many\"); return x; }"), 120};
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_timings *timings = gpuc_benchmark(gpu, count_down, &state, NULL);
    CHECK(timings && timings->runs == 100 && timings->min_ms <= timings->p95_ms && state.left == 10);
    gpuc_free(timings);
    gpuc_free(gpuc_benchmark(gpu, count_down, &state, GPUC_OPTIONS(gpuc_benchmark_options, .runs = 3, .warm_up = -1)));
    CHECK(state.left == 7);
    CHECK_ERROR(!gpuc_benchmark(gpu, count_down, &state, NULL), GPUC_ERROR_ASSERTION, "too many");
    CHECK(state.left == -1 && gpuc_get_stats(gpu)->tensor_bytes == before);
    CHECK_ERROR(!gpuc_benchmark(gpu, NULL, NULL, NULL), GPUC_ERROR_INVALID_ARGUMENT, "function to time");
    gpuc_destroy_kernel(state.kernel);
}

TEST(the_references_give_the_worked_examples_with_no_kernel) {
    uint64_t before = gpuc_get_stats(gpu)->launches;
    CHECK_VALUES(gpuc_reference_relu(FLOATS(-1, 2, NAN)), 0, 2, NAN);
    gpuc_tensor *logits = gpuc_view(FLOATS(1000, 0, 1000, logf(3)), GPUC_SHAPE(2, 2), NULL, 0);
    CHECK_VALUES(gpuc_reference_softmax(logits, -2), 0.5, 0.25, 0.5, 0.75);

    gpuc_tensor *wide = from_one(GPUC_SHAPE(2, 3));
    CHECK_VALUES(gpuc_reference_matmul(wide, from_one(GPUC_SHAPE(3, 2)), FLOATS(100, 0), NULL), 122, 28, 149, 64);
    CHECK_VALUES(gpuc_reference_matmul(wide, wide, GPUC_NONE, GPUC_OPTIONS(gpuc_matmul_options, .transpose_b = true)),
                 14, 32, 32, 77);
    CHECK_VALUES(gpuc_reference_matmul(FLOATS(1, -1), from_one(GPUC_SHAPE(2, 2, 1)), GPUC_NONE, NULL), -1, -1);

    gpuc_tensor *image = from_one(GPUC_SHAPE(1, 1, 3, 3));
    gpuc_tensor *filter = from_one(GPUC_SHAPE(1, 1, 2, 2));
    CHECK_VALUES(gpuc_reference_conv2d(image, filter, FLOATS(0.5), NULL), 37.5, 47.5, 67.5, 77.5);
    CHECK_VALUES(gpuc_reference_conv2d(image, filter, GPUC_NONE, GPUC_CONV(.stride = {2, 2}, .pad = {1, 1})), 4, 18, 36,
                 77);
    CHECK_VALUES(gpuc_reference_conv2d(from_one(GPUC_SHAPE(1, 1, 2, 2)), from_one(GPUC_SHAPE(2, 1, 1, 2)), GPUC_NONE,
                                       GPUC_CONV(.groups = 2, .channels_last = true)),
                 7, 22);
    CHECK_VALUES(gpuc_reference_im2col(image, 2, 2, GPUC_CONV(.dilation = {2, 1})), 1, 2, 2, 3, 7, 8, 8, 9);
    CHECK_VALUES(gpuc_reference_max_pool2d(image, 2, 2, GPUC_POOL(.ceil_mode = true)), 5, 6, 8, 9);
    CHECK(gpuc_get_stats(gpu)->launches == before);

    CHECK_ERROR(!gpuc_reference_matmul(wide, wide, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE,
                "reference_matmul: a is [2, 3] and b is [2, 3]");
    CHECK_ERROR(!gpuc_reference_conv2d(filter, image, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "spans 3");
    CHECK_ERROR(!gpuc_reference_conv2d(image, filter, wide, NULL), GPUC_ERROR_INVALID_SHAPE, "bias must be [1]");
    CHECK_ERROR(!gpuc_reference_max_pool2d(image, 0, 2, NULL), GPUC_ERROR_INVALID_ARGUMENT, "size");
    CHECK_ERROR(!gpuc_reference_softmax(wide, 2), GPUC_ERROR_INVALID_ARGUMENT, "axis 2");
}

TEST(allclose_reports_the_element_furthest_past_its_tolerance) {
    gpuc_tensor *expected = FLOATS(1000, 1, NAN, INFINITY, 2);
    gpuc_comparison worst = {.size = sizeof worst};
    CHECK(gpuc_allclose(FLOATS(1005, 1, NAN, INFINITY, 2), expected, 0.01, 0, &worst) && worst.mismatches == 0);
    CHECK_ERROR(!gpuc_allclose(FLOATS(1005, 1.5, NAN, INFINITY, 2.25), expected, 0.01, 0, &worst), GPUC_ERROR_ASSERTION,
                "2 of 5 elements differ; the worst, at [1], is 1.5 where 1 is expected");
    CHECK(worst.mismatches == 2 && worst.index.sizes[0] == 1 && worst.actual == 1.5 && worst.expected == 1);
    CHECK_ERROR(!gpuc_allclose(FLOATS(NAN, 1, 0, 1e30F, 2), expected, 1, 1, NULL), GPUC_ERROR_ASSERTION, "3 of 5");
    CHECK_ERROR(!gpuc_allclose(FLOATS(1), expected, 0, 0, NULL), GPUC_ERROR_INVALID_SHAPE, "[1] where [5]");
    CHECK_ERROR(!gpuc_allclose(expected, expected, NAN, 0, NULL), GPUC_ERROR_INVALID_ARGUMENT, "tolerances");
}
