// Whole kernels, through the public API, on the paths that only other devices would take.
#include "tests/harness.h"

#include <math.h>

static const char *const matmul_source = "float matmul(float a[m][k], float b[k][n]) shape(m, n) {\n"
                                         "    float sum = 0;\n"
                                         "    for (int i = 0; i < k; i++)\n"
                                         "        sum += a[this.thread.y][i] * b[i][this.thread.x];\n"
                                         "    return sum;\n"
                                         "}";

static const char *const softmax_source = "float softmax(float x[...][n]) shape(..., n) {\n"
                                          "    float top = -INFINITY, total = 0;\n"
                                          "    for (int i = 0; i < n; i++) top = max(top, x[i]);\n"
                                          "    for (int i = 0; i < n; i++) total += exp(x[i] - top);\n"
                                          "    return n * exp(x[this.thread.x] - top) / total;\n"
                                          "}";

static gpuc_tensor *floats_on(gpuc_context *context, gpuc_shape shape, const float *values) {
    return gpuc_from_host(context, GPUC_F32, shape, values);
}

// The second kernel reads the first one's result while that is still queued.
static void check_a_chain(gpuc_context *context) {
    enum {
        M = 67,
        K = 45,
        N = 83
    };
    const float *a = random_floats(M * K, -1, 1);
    const float *b = random_floats(K * N, -1, 1);
    double *expected = test_memory(M * N, sizeof *expected);
    for (int y = 0; y < M; y++) {
        double *row = expected + y * N;
        double total = 0;
        for (int x = 0; x < N; x++) {
            for (int i = 0; i < K; i++)
                row[x] += (double)a[y * K + i] * b[i * N + x];
            total += exp(row[x]);
        }
        for (int x = 0; x < N; x++)
            row[x] = N * exp(row[x]) / total;
    }
    gpuc_tensor *product = gpuc_call(gpuc_create_kernel(context, matmul_source),
                                     floats_on(context, GPUC_SHAPE(M, K), a), floats_on(context, GPUC_SHAPE(K, N), b));
    CHECK_CLOSE(gpuc_call(gpuc_create_kernel(context, softmax_source), product), expected, M * N, 2e-5);
}

// This is longer than any driver's loop budget, and takes more than one launch.
static void check_a_long_sum(gpuc_context *context) {
    enum {
        ROWS = 300007
    };
    const float *values = random_floats(ROWS, 0, 100);
    const float *weights = random_floats(ROWS, 0, 1);
    double total = 0;
    double weight = 0;
    for (int i = 0; i < ROWS; i++) {
        total += (double)values[i] * weights[i];
        weight += weights[i];
    }
    gpuc_tensor *average =
        gpuc_call(gpuc_create_kernel(context, "sum(v * w) / sum(w)"), floats_on(context, GPUC_SHAPE(ROWS), values),
                  floats_on(context, GPUC_SHAPE(ROWS), weights));
    CHECK_CLOSE(average, (double[]){total / weight}, 1, 1e-5);
}

// These are more tensors than the smallest device can bind. One is a view that runs backwards from an odd offset, and
// another, like the result, is bytes that fill no whole number of words.
static void check_many_arguments(gpuc_context *context) {
    enum {
        LENGTH = 5003
    };
    const float *x = random_floats(LENGTH + 1, 0, 1);
    uint8_t *bytes = test_memory(LENGTH, 1);
    double *expected = test_memory(LENGTH, sizeof *expected);
    for (int i = 0; i < LENGTH; i++) {
        bytes[i] = (uint8_t)(i % 200);
        expected[i] = bytes[i] + (x[i] < x[LENGTH - i] ? 2 : 3) + 10 + 20;
    }
    gpuc_tensor *forward = floats_on(context, GPUC_SHAPE(LENGTH), x);
    gpuc_tensor *backward =
        gpuc_view(floats_on(context, GPUC_SHAPE(LENGTH + 1), x), GPUC_SHAPE(LENGTH), (int64_t[]){-1}, LENGTH);
    gpuc_kernel *kernel =
        gpuc_create_kernel(context, "uint8_t mixed(int a, float b, float c, int d[], int e, int f) {\n"
                                    "    return a + d[b < c ? 0 : 1] + e + f;\n"
                                    "}");
    gpuc_tensor *result = gpuc_call(kernel, gpuc_from_host(context, GPUC_U8, GPUC_SHAPE(LENGTH), bytes), forward,
                                    backward, gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int32_t[]){2, 3}),
                                    gpuc_from_host(context, GPUC_I16, GPUC_SHAPE(1), (int16_t[]){10}),
                                    gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(1), (int32_t[]){20}));
    CHECK_CLOSE(result, expected, LENGTH, 0);
}

// Only the last thread reads outside, and with small limits it is in a late dispatch.
static void check_a_fault(gpuc_context *context) {
    enum {
        LENGTH = 3000
    };
    gpuc_kernel *kernel =
        gpuc_create_kernel(context, "float next(float a[n]) shape(n) { return a[this.thread.x + 1]; }");
    CHECK_OK(gpuc_set_checks(kernel, true));
    CHECK(gpuc_call(kernel, floats_on(context, GPUC_SHAPE(LENGTH), random_floats(LENGTH, 0, 1))) != NULL);
    CHECK_ERROR(gpuc_sync(context) != GPUC_OK, GPUC_ERROR_INDEX_OUT_OF_RANGE, "2999");
}

static void check_kernels_with(const char *settings) {
    gpuc_context *context = open_with_settings(settings);
    if (!context)
        return;
    check_a_chain(context);
    check_a_fault(context);
    check_a_long_sum(context);
    check_many_arguments(context);
    gpuc_close(context);
}

TEST(kernels_run_with_staging) {
    check_kernels_with("staging");
}

TEST(kernels_run_with_non_coherent_memory) {
    check_kernels_with("non-coherent");
}

TEST(kernels_run_within_small_limits) {
    check_kernels_with("small-limits");
}

TEST(kernels_run_with_small_bindings) {
    check_kernels_with("small-bindings");
}

TEST(kernels_run_without_optional_types) {
    check_kernels_with("no-optional-types");
}

TEST(kernels_run_with_gpu_schedules) {
    check_kernels_with("gpu-schedules");
}

TEST(kernels_run_with_every_setting_at_once) {
    check_kernels_with("staging,non-coherent,small-limits,small-bindings,no-optional-types,gpu-schedules");
}

TEST(a_tensor_past_its_binding_needs_addresses) {
    gpuc_context *context = open_with_settings("small-bindings,no-addresses");
    CHECK_ERROR(!gpuc_call(gpuc_create_kernel(context, "x + 1"), gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(1025))),
                GPUC_ERROR_UNSUPPORTED, "'x' spans more than the 4096 bytes");
    gpuc_close(context);
}

TEST(a_device_that_only_compiles_gives_no_numbers) {
    gpuc_context *context = open_with_settings("compile-only");
    gpuc_tensor *result =
        gpuc_call(gpuc_create_kernel(context, "x + 1"), floats_on(context, GPUC_SHAPE(1), (float[]){1}));
    CHECK_OK(gpuc_sync(context));
    CHECK_ERROR(gpuc_read(result, GPUC_F32, (float[1]){0}, 1) != GPUC_OK, GPUC_ERROR_UNSUPPORTED, "compile-only");
    gpuc_close(context);
}

// There are just over 65,535 workgroups of a software driver's 64 threads, and the tensor between the kernels is just
// past its binding range of 128 MiB. Each element differs from all the others, so no part can stand in for another.
TEST(kernels_pass_the_real_limits_on_groups_and_bindings) {
    enum {
        ROWS = (1 << 22) + 1001
    };
    gpuc_kernel *count = gpuc_create_kernel(gpu, "int count() {\n"
                                                 "    int i = 8 * this.thread.x;\n"
                                                 "    return {i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7};\n"
                                                 "}");
    gpuc_kernel *reverse = gpuc_create_kernel(
        gpu, "int reverse(int a[n][8]) shape(n) { return a[n - 1 - this.thread.x][this.thread.x % 8]; }");
    CHECK_OK(gpuc_set_output(count, ROWS));
    int32_t *values = test_memory(ROWS, sizeof *values);
    if (CHECK_OK(gpuc_read(gpuc_call(reverse, gpuc_call(count)), GPUC_I32, values, ROWS))) {
        int right = 0;
        while (right < ROWS && values[right] == 8 * (ROWS - 1 - right) + right % 8)
            right++;
        CHECK_THAT(right == ROWS, "element %d is %d", right, values[right % ROWS]);
    }
    gpuc_destroy_kernel(reverse);
    gpuc_destroy_kernel(count);
}
