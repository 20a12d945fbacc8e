// operators.h, layers.h, quantize.h and utilities.h.
#include "expect.h"

static gpuc_context *gpu;
static gpuc_tensor *x; // [[1, 2, 3], [4, 5, 6]]

static void operators(void) {
    EXPECT_VALUES(gpuc_where(gpuc_greater(x, 4), 0, gpuc_sub(1, x)), 0, -1, -2, -3, 0, 0);
    EXPECT_VALUES(gpuc_sum(x, GPUC_AXES(-1), GPUC_REDUCE(.keep_dims = true)), 6, 15);
    EXPECT_VALUES(gpuc_cumsum(x, 1, GPUC_CUMSUM(.reverse = true)), 6, 5, 3, 15, 11, 6);
    EXPECT_VALUES(gpuc_slice(x, GPUC_SHAPE(1, 2), GPUC_SHAPE(1, 2), GPUC_SHAPE(1, -2)), 6, 4);
    EXPECT_VALUES(gpuc_pad(x, GPUC_SHAPE(1), GPUC_SHAPE(-2), GPUC_PAD(.value = 9)), 9, 1, 9, 4);
    EXPECT(!gpuc_relu(gpuc_reshape(x, GPUC_SHAPE(4))) && gpuc_last_error()->code == GPUC_ERROR_INVALID_SHAPE);
}

static void layers(void) {
    gpuc_tensor *image = gpuc_reshape(x, GPUC_SHAPE(1, 1, 2, 3));
    gpuc_tensor *filter = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1, 1, 1, 2), (float[]){1, 10});
    EXPECT_VALUES(gpuc_conv2d(image, filter, GPUC_NONE, GPUC_CONV(.stride = {1, 2}, .pad = {0, 1, 0, 0})), 10, 32, 40,
                  65);
    EXPECT_VALUES(gpuc_max_pool2d(image, 2, 1, NULL), 4, 5, 6);
    EXPECT_VALUES(gpuc_matmul(x, x, GPUC_NONE, GPUC_MATMUL(.transpose_b = true)), 14, 32, 32, 77);
}

static void quantised_weights(void) {
    gpuc_tensor *w = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1, 3), (float[]){-7, 2.25F, 1});
    gpuc_tensor *packed = gpuc_quantize(w, gpuc_quant_format_from_name("int4"), 3, 1);
    EXPECT(gpuc_quantized_format(packed) == GPUC_QUANT_INT4 && gpuc_quantized_group(packed) == 3);
    EXPECT_VALUES(gpuc_linear(x, packed, GPUC_NONE), 0, -12);
}

static gpuc_status count_call(void *calls) {
    ++*(int *)calls;
    return GPUC_OK;
}

static void utilities(void) {
    int calls = 0;
    gpuc_timings *timings =
        gpuc_benchmark(gpu, count_call, &calls, GPUC_OPTIONS(gpuc_benchmark_options, .runs = 3, .warm_up = 2));
    EXPECT(timings && timings->runs == 3 && calls == 5);
    gpuc_free(timings);

    gpuc_tensor *other = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2, 3), (float[]){1, 2, 3, 4, -5, 6});
    gpuc_comparison worst = {.size = sizeof worst};
    EXPECT(!gpuc_allclose(gpuc_reference_relu(other), x, 0, 0.5, &worst));
    EXPECT(worst.mismatches == 1 && worst.index.sizes[1] == 1 && worst.actual == 0 && worst.expected == 5);
}

int main(void) {
    gpu = gpuc_open(NULL);
    x = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6});
    operators();
    layers();
    quantised_weights();
    utilities();
    gpuc_close(gpu);
}
