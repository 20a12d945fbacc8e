// How many variants a kernel needs, and that calling one again and again costs no memory.
#include "tests/harness.h"

#include "runtime/kernel.h"

#include <stdlib.h>

static const char weighted_sum[] = "float weighted_sum(float v[n], float w[n]) {\n"
                                   "    float total = 0;\n"
                                   "    for (int i = 0; i < n; i++) total += v[i] * w[i];\n"
                                   "    return total;\n"
                                   "}";

// Another test may have left a variant in the disk cache, so both ways of getting one count.
static uint64_t variants_made(void) {
    const gpuc_stats *stats = gpuc_get_stats(gpu);
    return stats->compiles + stats->cache_loads;
}

// Small whole numbers, whose sums are exact in any order.
static gpuc_tensor *cycle_in(gpuc_context *context, int64_t length) {
    float *numbers = test_memory((size_t)length, sizeof *numbers);
    for (int64_t i = 0; i < length; i++)
        numbers[i] = (float)(i % 3 + 1);
    return gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(length), numbers);
}

static gpuc_tensor *cycle(int64_t length) {
    return cycle_in(gpu, length);
}

static double sum_of_squares(int64_t length) {
    int64_t sum = length / 3 * 14 + (int64_t[]){0, 1, 5}[length % 3];
    return (double)sum;
}

static gpuc_tensor *first_of(gpuc_tensor *tensor, int64_t length) {
    return gpuc_view(tensor, GPUC_SHAPE(length), NULL, 0);
}

TEST(a_repeated_call_makes_no_new_variant) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x * scale");
    uint64_t before = variants_made();
    for (int i = 0; i < 20; i++) {
        CHECK_VALUES(gpuc_call(kernel, cycle(2), i + 0.5), i + 0.5, 2 * i + 1);
        CHECK_VALUES(gpuc_call(kernel, cycle(3), i + 0.5), i + 0.5, 2 * i + 1, 3 * i + 1.5);
    }
    CHECK(variants_made() == before + 2);
    gpuc_destroy_kernel(kernel);
}

TEST(the_first_shape_keeps_its_baked_variant) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "-x");
    CHECK_VALUES(gpuc_call(kernel, cycle(3)), -1, -2, -3);
    const variant *baked = families_latest(kernel->families);
    CHECK_VALUES(gpuc_call(kernel, cycle(2)), -1, -2);
    CHECK(families_latest(kernel->families) != baked);
    CHECK_VALUES(gpuc_call(kernel, cycle(3)), -1, -2, -3);
    CHECK(families_latest(kernel->families) == baked);
    gpuc_destroy_kernel(kernel);
}

TEST(a_thousand_lengths_of_an_elementwise_kernel_make_few_variants) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "2 * x - 1");
    gpuc_tensor *x = cycle(1000);
    double *expected = test_memory(1000, sizeof *expected);
    uint64_t before = variants_made();
    for (size_t length = 1; length <= 1000; length++) {
        expected[length - 1] = (double)((length - 1) % 3 * 2 + 1);
        if (!CHECK_CLOSE(gpuc_call(kernel, first_of(x, (int64_t)length)), expected, length, 0))
            break;
    }
    CHECK_THAT(variants_made() - before <= 8, "%d variants", (int)(variants_made() - before));
    gpuc_destroy_kernel(kernel);
}

// The lengths run from 0 to a million, through every way in which the scheduler treats a sum.
static void sum_a_thousand_lengths(const char *settings) {
    gpuc_context *context = open_with_settings(settings);
    gpuc_kernel *kernel = gpuc_create_kernel(context, weighted_sum);
    gpuc_tensor *x = cycle_in(context, 1 << 20);
    for (int64_t i = 0; i < 1000; i++) {
        int64_t length = i < 980 ? i * 11 : (i - 979) * 43007;
        double expected = sum_of_squares(length);
        if (!CHECK_CLOSE(gpuc_call(kernel, first_of(x, length), first_of(x, length)), &expected, 1, 0))
            break;
    }
    const gpuc_stats *stats = gpuc_get_stats(context);
    CHECK_THAT(stats->compiles + stats->cache_loads <= 8, "%d variants", (int)(stats->compiles + stats->cache_loads));
    gpuc_close(context);
}

static void standardise_a_thousand_lengths(const char *settings) {
    gpuc_context *context = open_with_settings(settings);
    gpuc_kernel *kernel = gpuc_create_kernel(context, "(x - mean(x)) / sqrt(mean((x - mean(x)) * (x - mean(x))))");
    gpuc_tensor *x = cycle_in(context, 1000);
    for (int64_t length = 1000; length > 0; length--) {
        gpuc_tensor *result = gpuc_call(kernel, first_of(x, length));
        if (!CHECK(gpuc_tensor_count(result) == (size_t)length))
            break;
        gpuc_release(result);
    }
    CHECK_VALUES(gpuc_call(kernel, first_of(x, 2)), -1, 1);
    const gpuc_stats *stats = gpuc_get_stats(context);
    CHECK_THAT(stats->compiles + stats->cache_loads <= 8, "%d variants", (int)(stats->compiles + stats->cache_loads));
    gpuc_close(context);
}

TEST(a_thousand_lengths_of_nested_means_make_few_variants) {
    standardise_a_thousand_lengths("");
}

VULKAN_TEST(a_thousand_lengths_of_nested_means_make_few_variants_on_a_gpu) {
    standardise_a_thousand_lengths("gpu-schedules");
}

TEST(a_thousand_lengths_of_a_sum_make_few_variants) {
    sum_a_thousand_lengths("");
}

VULKAN_TEST(a_thousand_lengths_of_a_sum_make_few_variants_on_a_gpu) {
    sum_a_thousand_lengths("gpu-schedules");
}

TEST(changing_integers_offsets_and_strides_make_few_variants) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float x[], int step) { return x[1] + step; }");
    gpuc_tensor *x = cycle(1000);
    uint64_t before = variants_made();
    for (int i = 0; i < 200; i++) {
        int64_t stride = i % 7 - 3;
        gpuc_tensor *view = gpuc_view(x, GPUC_SHAPE(4), &stride, 10 + i);
        CHECK_VALUES(gpuc_call(kernel, view, i), (double)((10 + i + stride) % 3 + 1 + i));
    }
    CHECK_THAT(variants_made() - before <= 8, "%d variants", (int)(variants_made() - before));
    gpuc_destroy_kernel(kernel);
}

TEST(a_variant_for_any_length_still_refuses_sizes_that_disagree) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, weighted_sum);
    for (int64_t length = 3; length < 8; length++)
        CHECK_VALUES(gpuc_call(kernel, cycle(length), cycle(length)), sum_of_squares(length));
    CHECK_ERROR(!gpuc_call(kernel, cycle(8), cycle(9)), GPUC_ERROR_INVALID_SHAPE, "9");
    CHECK_VALUES(gpuc_call(kernel, cycle(9), cycle(9)), 42);
    gpuc_destroy_kernel(kernel);
}

// Empty results need no launch, so each signature costs the driver little.
static void call_with_signature(gpuc_kernel *kernel, int number) {
    gpuc_shape shape = {.rank = 1 + number % GPUC_MAX_RANK};
    gpuc_dtype dtype = (gpuc_dtype)(GPUC_F32 + number / GPUC_MAX_RANK);
    CHECK_THAT(gpuc_call(kernel, gpuc_from_host(gpu, dtype, shape, NULL)), "%s", gpuc_last_error()->message);
}

TEST(a_kernel_keeps_only_the_variants_that_it_used_last) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f(int x) { return 1; }");
    for (int number = 0; number <= 64; number++)
        call_with_signature(kernel, number);
    uint64_t before = variants_made();
    call_with_signature(kernel, 1);
    CHECK(variants_made() == before);
    call_with_signature(kernel, 0);
    CHECK(variants_made() == before + 1);
    gpuc_destroy_kernel(kernel);
}

// Nothing here reads or waits, and each call could fault, so each has a record that stays pending for a while.
TEST(a_hundred_thousand_calls_leave_memory_flat) {
    enum {
        CALLS = 100000,
        EARLY_CALLS = 10000
    };
    set_variable("GPUC_VULKAN", NULL); // the validation layer would take many times as long as the calls do
    gpuc_context *context = gpuc_open(NULL);
    gpuc_kernel *next = gpuc_create_kernel(context, "int next(int x) { assert(x >= 0, \"wrapped\"); return x + 1; }");
    gpuc_tensor *state = gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int32_t[]){0, 5});
    struct peak {
        long allocations;
        uint64_t reserved_bytes;
    } early = {0}, late = {0};
    for (int i = 0; i < CALLS && gpuc_assign(&state, gpuc_call(next, state)) == GPUC_OK; i++) {
        struct peak *peak = i < EARLY_CALLS ? &early : &late;
        if (memory_live_allocations() > peak->allocations)
            peak->allocations = memory_live_allocations();
        if (gpuc_get_stats(context)->reserved_bytes > peak->reserved_bytes)
            peak->reserved_bytes = gpuc_get_stats(context)->reserved_bytes;
    }
    CHECK_VALUES(state, CALLS, CALLS + 5);
    // How far the device lags behind varies a little, and with it the number of buffers that wait to be reused.
    CHECK_THAT(late.allocations <= early.allocations + 1000, "%ld allocations grew to %ld", early.allocations,
               late.allocations);
    CHECK(late.reserved_bytes <= early.reserved_bytes);
    gpuc_close(context);
}
