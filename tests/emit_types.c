// Every element type goes into a kernel and comes out, on devices that have it and on those that do not.
#include "tests/emit_checks.h"

#include "support/dtype.h"

#include <float.h>
#include <string.h>

enum {
    SAMPLE_COUNT = 5,
    LONG_COUNT = 4099, // past a small binding even for bytes, and no whole number of words
};

// Each sample's bits in memory, and the number that they stand for.
typedef struct element_case {
    gpuc_dtype dtype;
    uint64_t bits[SAMPLE_COUNT];
    double numbers[SAMPLE_COUNT];
} element_case;

static const element_case element_cases[] = {
    {GPUC_F32, {0x3FC00000, 0x80000000, 0x7F7FFFFF, 0xFF800000, 0x00800000}, {1.5, -0.0, FLT_MAX, -INFINITY, FLT_MIN}},
    {GPUC_F16, {0x3E00, 0x8000, 0x7BFF, 0xFC00, 0x0003}, {1.5, -0.0, 65504, -INFINITY, 0x3p-24}},
    {GPUC_BF16, {0x3FC0, 0x8000, 0x7F7F, 0xFF80, 0x0080}, {1.5, -0.0, 0xFFp120, -INFINITY, FLT_MIN}},
    {GPUC_F64,
     {0x3FF8000000000000, 0x8000000000000000, 0x7FEFFFFFFFFFFFFF, 0xFFF0000000000000, 0x3FB999999999999A},
     {1.5, -0.0, DBL_MAX, -INFINITY, 0.1}},
    {GPUC_I64, {7, UINT64_MAX, 0x8000000000000000, 0x100000001, 0}, {7, -1, -0x1p63, 4294967297, 0}},
    {GPUC_I32, {7, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0}, {7, -1, INT32_MIN, INT32_MAX, 0}},
    {GPUC_I16, {7, 0xFFFF, 0x8000, 0x7FFF, 0}, {7, -1, -32768, 32767, 0}},
    {GPUC_I8, {7, 0xFF, 0x80, 0x7F, 0}, {7, -1, -128, 127, 0}},
    {GPUC_U64, {7, 0xFFFFFFFF, 0x8000000000000000, 0x100000001, 0}, {7, UINT32_MAX, 0x1p63, 4294967297, 0}},
    {GPUC_U32, {7, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0}, {7, UINT32_MAX, 0x1p31, INT32_MAX, 0}},
    {GPUC_U16, {7, 0xFFFF, 0x8000, 0x7FFF, 0}, {7, 65535, 32768, 32767, 0}},
    {GPUC_U8, {7, 0xFF, 0x80, 0x7F, 0}, {7, 255, 128, 127, 0}},
    {GPUC_BOOL, {1, 0, 1, 1, 0}, {1, 0, 1, 1, 0}},
};

static gpuc_tensor *upload_samples(gpuc_context *context, const element_case *samples) {
    size_t size = gpuc_dtype_size(samples->dtype);
    unsigned char *bytes = test_memory(LONG_COUNT, size);
    for (size_t i = 0; i < LONG_COUNT * size; i++)
        bytes[i] = (unsigned char)(samples->bits[i / size % SAMPLE_COUNT] >> (8 * (i % size)));
    return gpuc_from_host(context, samples->dtype, GPUC_SHAPE(LONG_COUNT), bytes);
}

// The shift puts each element at another place in its word, and makes the last thread read past the end.
static void check_every_type(const char *settings) {
    static const char shift[] = "auto shift(auto x[n]) shape(n) { return x[this.thread.x + 1]; }";
    gpuc_context *context = open_with_settings(settings);
    const gpuc_device_info *info = gpuc_device(context);
    double *expected = test_memory(LONG_COUNT, sizeof *expected);
    for (size_t row = 0; info && row < COUNT_OF(element_cases); row++) {
        const element_case *samples = &element_cases[row];
        gpuc_dtype dtype = samples->dtype;
        gpuc_tensor *shifted = run_as(context, shift, upload_samples(context, samples), dtype);
        if (gpuc_dtype_size(dtype) == 8 && !(dtype == GPUC_F64 ? info->has_double : info->has_long)) {
            CHECK_ERROR(!shifted, GPUC_ERROR_UNSUPPORTED, dtypes[dtype].spelling);
            continue;
        }
        for (int i = 0; i < LONG_COUNT - 1; i++)
            expected[i] = samples->numbers[(i + 1) % SAMPLE_COUNT];
        CHECK_THAT(gpuc_tensor_dtype(shifted) == dtype, "%s: %s", gpuc_dtype_name(dtype), gpuc_last_error()->message);
        check_same(shifted, expected, LONG_COUNT);
    }
    CHECK(info);
    gpuc_close(context);
}

TEST(every_type_goes_in_and_out) {
    check_every_type("");
}

VULKAN_TEST(every_type_goes_in_and_out_of_whole_words) {
    check_every_type("no-optional-types");
}

VULKAN_TEST(every_type_goes_in_and_out_by_address) {
    check_every_type("small-bindings");
}

VULKAN_TEST(every_type_goes_in_and_out_of_whole_words_by_address) {
    check_every_type("no-optional-types,small-bindings,small-limits");
}

// As IEEE 754 defines it.
static double half_value(unsigned bits) {
    int exponent = (int)(bits >> 10 & 31);
    int fraction = (int)(bits & 1023);
    double magnitude = exponent == 0   ? ldexp(fraction, -24)
                       : exponent < 31 ? ldexp(1024 + fraction, exponent - 25)
                       : fraction == 0 ? INFINITY
                                       : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

TEST(every_half_survives_both_ways) {
    enum {
        COUNT = 1 << 16
    };
    uint16_t *halves = test_memory(COUNT, sizeof *halves);
    double *expected = test_memory(COUNT, sizeof *expected);
    for (unsigned bits = 0; bits < COUNT; bits++) {
        halves[bits] = (uint16_t)bits;
        expected[bits] = half_value(bits);
    }
    gpuc_tensor *floats = run(gpu, "x", gpuc_from_host(gpu, GPUC_F16, GPUC_SHAPE(COUNT), halves));
    check_same(floats, expected, COUNT);
    check_same(run_as(gpu, "x", floats, GPUC_F16), expected, COUNT);
}

TEST(a_bfloat16_keeps_nan) {
    gpuc_tensor *x = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), (uint32_t[]){0x7F800001, 0xFFFFFFFF});
    CHECK_SAME(run_as(gpu, "x", x, GPUC_BF16), NAN, NAN);
}

// Random bits, with the low ones often made into a tie or a near tie for rounding to a float.
static uint64_t *awkward_words(size_t count) {
    const float *random = random_floats(6 * count, 0, 65536);
    uint64_t *words = test_memory(count, sizeof *words);
    for (size_t i = 0; i < count; i++, random += 6) {
        for (int part = 0; part < 4; part++)
            words[i] = words[i] << 16 | (uint16_t)random[part];
        int kept = 24 + (int)random[4] % 13;
        if (i % 2)
            words[i] &= ~(UINT64_MAX >> kept);
        words[i] = (words[i] >> (i % 3 ? 0 : (int)random[5] % 64)) + (i % 5 == 0);
    }
    return words;
}

VULKAN_TEST(wide_elements_are_read_where_the_device_has_no_wide_types) {
    enum {
        COUNT = 20000
    };
    gpuc_context *context = open_with_settings("no-optional-types");
    uint64_t *words = awkward_words(COUNT);
    memcpy(words, (uint64_t[]){0, UINT64_MAX, 1ULL << 63, 1ULL << 32, -(1ULL << 32)}, 5 * sizeof *words);
    double *expected = test_memory(COUNT, sizeof *expected);

    for (int i = 0; i < COUNT; i++)
        expected[i] = (float)words[i];
    check_same(run(context, "x", gpuc_from_host(context, GPUC_U64, GPUC_SHAPE(COUNT), words)), expected, COUNT);
    gpuc_tensor *longs = gpuc_from_host(context, GPUC_I64, GPUC_SHAPE(COUNT), words);
    for (int i = 0; i < COUNT; i++)
        expected[i] = (float)(int64_t)words[i];
    check_same(run(context, "x", longs), expected, COUNT);
    for (int i = 0; i < COUNT; i++)
        expected[i] = (int32_t)(uint32_t)words[i];
    check_same(run(context, "int same(int x) { return x; }", longs), expected, COUNT);

    double *doubles = test_memory(COUNT, sizeof *doubles);
    for (int i = 0; i < COUNT; i++)
        doubles[i] = ldexp((double)(int64_t)words[i], i % 200 - 120);
    memcpy(doubles,
           (double[]){0, -0.0, INFINITY, -INFINITY, NAN, DBL_MAX, -1e-300, FLT_MIN, 0x1.fffffefp127, 0x1.ffffffp127},
           10 * sizeof *doubles);
    for (int i = 0; i < COUNT; i++)
        expected[i] = (float)doubles[i];
    check_same(run(context, "x", gpuc_from_host(context, GPUC_F64, GPUC_SHAPE(COUNT), doubles)), expected, COUNT);
    gpuc_close(context);
}

VULKAN_TEST(a_type_that_the_device_lacks_is_refused_where_it_is_used) {
    gpuc_context *context = open_with_settings("no-optional-types");
    gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
    CHECK_ERROR(!run(context, "float f(float x) {\n    return (float)exp((double)x);\n}", x), GPUC_ERROR_UNSUPPORTED,
                "double");
    CHECK(gpuc_last_error()->line == 2);
    CHECK_ERROR(!run(context, "int f(int x) {\n\n    return (int)((long)x * x >> 32);\n}", x), GPUC_ERROR_UNSUPPORTED,
                "long");
    CHECK(gpuc_last_error()->line == 3);
    CHECK_VALUES(run(context, "x + 1", x), 2, 3);
    gpuc_close(context);
}

TEST(an_empty_tensor_reads_as_zero) {
    static const char source[] = "float f(float x[]) shape(3) { return x[this.thread.x] + 1; }";
    CHECK_VALUES(run(gpu, source, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(0), (float[]){9})), 1, 1, 1);
    CHECK_VALUES(run(gpu, source, gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(2, 0), (uint8_t[]){9})), 1, 1, 1);
}
