// What the emitter must get right on every kind of target: element types, literals, parameters and loop limits.
#include "tests/specimens.h"

#include "runtime/context.h"
#include "support/dtype.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static gpuc_tensor *run_as(gpuc_context *context, const char *source, gpuc_tensor *x, gpuc_dtype result_type) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_tensor *result = gpuc_invoke(kernel, &(gpuc_value){.as.tensor = x}, 1,
                                      GPUC_OPTIONS(gpuc_call_options, .result_type = result_type));
    gpuc_destroy_kernel(kernel);
    return result;
}

static gpuc_tensor *run(gpuc_context *context, const char *source, gpuc_tensor *x) {
    return run_as(context, source, x, GPUC_DTYPE_AUTO);
}

static const char *glsl_of(gpuc_context *context, const char *source, gpuc_tensor *x) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    const char *glsl = emitted(kernel, &(gpuc_value){.as.tensor = x}, 1, GPUC_CODE_GLSL);
    gpuc_destroy_kernel(kernel);
    return glsl;
}

// Equal in value and in sign, or both NaN.
static void check_same(gpuc_tensor *tensor, const double *expected, size_t count) {
    double *actual = test_memory(count, sizeof *actual);
    if (!CHECK_OK(gpuc_read(tensor, GPUC_F64, actual, count)) || !CHECK(gpuc_tensor_count(tensor) == count))
        return;
    for (size_t i = 0; i < count; i++) {
        bool is_same = isnan(expected[i]) ? isnan(actual[i])
                                          : actual[i] == expected[i] && !signbit(actual[i]) == !signbit(expected[i]);
        if (!CHECK_THAT(is_same, "element %zu is %a, not %a", i, actual[i], expected[i]))
            return;
    }
}

#define CHECK_SAME(tensor, ...) \
    check_same((tensor), (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

// ---- Element types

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

// ---- Literals and arithmetic

static gpuc_tensor *from_table(const char *type, int count, const char *literals) {
    const char *source =
        test_format("const %s table[] = {%s};\n%s f(int i) { return table[i]; }", type, literals, type);
    return run(gpu, source, counting_as(gpu, GPUC_I32, GPUC_SHAPE(count)));
}

// These tables are short enough to stand in the code.
TEST(literals_are_exact) {
    CHECK_SAME(from_table("float", 4, "0.1, 1e30, -FLT_MAX, 1.00000012"), 0.1F, 1e30F, -FLT_MAX, 1 + FLT_EPSILON);
    CHECK_SAME(from_table("float", 4, "-0.0, -INFINITY, NAN, 16777216"), -0.0, -INFINITY, NAN, 16777216);
    CHECK_SAME(from_table("int", 3, "INT_MIN, INT_MAX, -1"), INT32_MIN, INT32_MAX, -1);
    CHECK_SAME(from_table("uint", 2, "0xffffffffu, 0x80000000u"), UINT32_MAX, 0x1p31);
    CHECK_SAME(from_table("bool", 3, "true, false, true"), 1, 0, 1);
    if (test_needs_type(GPUC_F64)) {
        CHECK_SAME(from_table("double", 4, "0.1L, 0.30000000000000004L, DBL_MAX, DBL_MIN"), 0.1, 0.30000000000000004,
                   DBL_MAX, DBL_MIN);
        CHECK_SAME(from_table("double", 3, "-INFINITY, -0.0L, NAN"), -INFINITY, -0.0, NAN);
    }
    if (test_needs_type(GPUC_I64)) {
        CHECK_SAME(from_table("long", 3, "-9223372036854775807L - 1, 4294967297L, -5"), -0x1p63, 4294967297, -5);
        CHECK_SAME(from_table("ulong", 2, "0x8000000000000000UL, 4294967297UL"), 0x1p63, 4294967297);
    }
}

TEST(long_tables_are_passed_with_the_parameters) {
    enum {
        LENGTH = 901
    };
    char *squares = test_memory(LENGTH, sizeof "810000, ");
    double *expected = test_memory(LENGTH + 1, sizeof *expected);
    for (int i = 0, length = 0; i < LENGTH; i++) {
        length += sprintf(squares + length, "%d, ", i * i);
        expected[i] = i * i + (i % 5 == 1 || i % 5 == 4 ? 0 : -1 - i % 6);
    }
    expected[LENGTH] = 0;
    const char *source = test_format("const %s steps[] = {-1, -2, -3, -4, -5, -6};\n"
                                     "const bool skips[] = {false, true, false, false, true};\n"
                                     "const float squares[] = {%s};\n"
                                     "float f(int i) { return (skips[i %% 5] ? 0 : steps[i %% 6]) + squares[i]; }",
                                     gpuc_device(gpu)->has_long ? "long" : "int", squares);
    gpuc_tensor *indexes = counting_as(gpu, GPUC_I32, GPUC_SHAPE(LENGTH + 1));
    CHECK(on_cpu() || !strstr(glsl_of(gpu, source, indexes), "808201"));
    check_same(run(gpu, source, indexes), expected, LENGTH + 1);
}

VULKAN_TEST(a_table_that_cannot_be_passed_is_refused) {
    gpuc_context *context = open_with_settings("small-bindings");
    static const char source[] = "const float curve[2000] = {1, 2};\nfloat f(int i) { return curve[i]; }";
    CHECK_ERROR(!run(context, source, counting_as(context, GPUC_I32, GPUC_SHAPE(3))), GPUC_ERROR_UNSUPPORTED,
                "2000 constants of 'curve'");
    gpuc_close(context);
}

TEST(a_conversion_there_and_back_rounds) {
    gpuc_tensor *x = INTS(89855766, 16777217);
    CHECK_SAME(run(gpu, "int f(int x) { return (float)x; }", x), 89855768, 16777216);
    CHECK_SAME(run(gpu, "uint f(uint x) { return (float)x; }", x), 89855768, 16777216);
    CHECK_SAME(run(gpu, "bool f(int x) { return (float)x == (float)(x - 1); }", x), 1, 1);
    if (test_needs_type(GPUC_F64) && test_needs_type(GPUC_I64)) {
        CHECK_SAME(run(gpu, "double f(double x) { return (float)x; }", x), 89855768, 16777216);
        CHECK_SAME(run(gpu, "long f(long x) { return (long)(double)((x << 32) + 1) - (x << 32); }", x), 0, 0);
    }
}

TEST(arithmetic_with_zero_is_not_folded) {
    gpuc_tensor *x = FLOATS(0, -0.0F, -INFINITY);
    CHECK_SAME(run(gpu, "float3 f(float x) { return float3(x + 0, 0 - x, x * 0); }", x), 0, 0, 0, 0, 0, -0.0, -INFINITY,
               INFINITY, NAN);
}

TEST(infinities_do_not_cancel) {
    static const char source[] = "auto f(auto x) { return x - x; }";
    CHECK_SAME(run(gpu, source, FLOATS(1, INFINITY)), 0, NAN);
    if (test_needs_type(GPUC_F64))
        CHECK_SAME(run(gpu, source, gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(2), (double[]){1, INFINITY})), 0, NAN);
}

TEST(carried_values_are_assigned_at_once) {
    static const char source[] = "int rotate(int turns) {\n"
                                 "    int a = 1, b = 2, c = 3;\n"
                                 "    for (int i = 0; i < turns; i++) { int first = a; a = b; b = c; c = first; }\n"
                                 "    return 100 * a + 10 * b + c;\n"
                                 "}";
    CHECK_VALUES(run(gpu, source, counting_as(gpu, GPUC_I32, GPUC_SHAPE(4))), 123, 231, 312, 123);
}

// The schedules for a GPU do not trust its division.
VULKAN_TEST(corrected_division_keeps_whole_and_special_quotients) {
    enum {
        WHOLE_COUNT = 10000
    };
    static const float special[] = {0, -0.0F, 1, -4, 0x1p127F, INFINITY, -INFINITY, NAN};
    const int count = WHOLE_COUNT + COUNT_OF(special) * COUNT_OF(special);
    float(*pairs)[2] = test_memory((size_t)count, sizeof *pairs);
    double *expected = test_memory((size_t)count, sizeof *expected);
    for (int i = 0; i < count; i++) {
        int rest = i - WHOLE_COUNT;
        pairs[i][1] = rest < 0 ? (float)(1 + i % 100) : special[rest % COUNT_OF(special)];
        pairs[i][0] = rest < 0 ? pairs[i][1] * (float)(int)(i / 100) : special[rest / COUNT_OF(special)];
        if (fpclassify(pairs[i][0] / pairs[i][1]) == FP_SUBNORMAL) // a device may flush it
            pairs[i][0] *= 4;
        expected[i] = pairs[i][0] / pairs[i][1];
    }
    gpuc_context *context = open_with_settings("gpu-schedules");
    gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(count, 2), pairs);
    static const char source[] = "float f(float2 pair) { return pair.x / pair.y; }";
    CHECK(strstr(glsl_of(context, source, x), "divide("));
    check_same(run(context, source, x), expected, (size_t)count);
    gpuc_close(context);
}

TEST(arrays_may_have_names_that_glsl_reserves) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "gl_Position + sampler2D * 2 + __a__b * 3 + _ * 4 + main * 5 + "
                                                  "a_name_that_is_much_longer_than_any_that_the_emitter_keeps");
    gpuc_tensor *x = counting_as(gpu, GPUC_I32, GPUC_SHAPE(3));
    CHECK_VALUES(gpuc_call(kernel, x, x, x, x, x, x), 0, 16, 32);
    gpuc_destroy_kernel(kernel);
}

// ---- Parameters

enum {
    MANY_TENSORS = 8,
    MANY_NUMBERS = 48,
};

// x0 * 1 + x1 * 2 + ..., where the first few are tensors.
static const char *weighted_sum_source(void) {
    const char *source = "x0";
    for (int i = 1; i < MANY_TENSORS + MANY_NUMBERS; i++)
        source = test_format("(%s + x%d * %d)", source, i, i + 1);
    return source;
}

// A number is passed at run time only once it has changed, so this makes several calls.
VULKAN_TEST(parameters_outgrow_push_constants_and_bindings) {
    gpuc_context *context = open_with_settings("small-limits");
    gpuc_kernel *kernel = gpuc_create_kernel(context, weighted_sum_source());
    gpuc_value arguments[MANY_TENSORS + MANY_NUMBERS];
    for (int round = 0; round < 5; round++) {
        double expected[2] = {0};
        for (int i = 0; i < MANY_TENSORS + MANY_NUMBERS; i++) {
            float parts[] = {(float)(round + i), (float)(i < MANY_TENSORS ? -i : round + i)};
            arguments[i] = i < MANY_TENSORS ? GPUC_VALUE(gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), parts))
                                            : GPUC_VALUE(parts[0]);
            for (int element = 0; element < 2; element++)
                expected[element] += (double)parts[element] * (i + 1);
        }
        check_same(gpuc_invoke(kernel, arguments, COUNT_OF(arguments), NULL), expected, 2);
    }
    const char *glsl = emitted(kernel, arguments, COUNT_OF(arguments), GPUC_CODE_GLSL);
    CHECK(strstr(glsl, "buffer passed") && strstr(glsl, "buffer_reference"));
    gpuc_close(context);
}

TEST(numbers_of_every_type_are_passed) {
    if (!test_needs_type(GPUC_F64) || !test_needs_type(GPUC_I64))
        return;
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "double pick(int which, bool a, int b, long c, uint d, double e, float f, ulong g) {\n"
                                "    if (which == 0) return (which == 0) == a;\n"
                                "    if (which == 1) return b - which;\n"
                                "    if (which == 2) return c - which;\n"
                                "    if (which == 3) return d - which;\n"
                                "    if (which == 4) return e - which;\n"
                                "    return which == 5 ? (double)(f - which) : (double)(g - which);\n"
                                "}");
    gpuc_tensor *which = counting_as(gpu, GPUC_I32, GPUC_SHAPE(7));
    for (int i = 1; i <= 5; i++) {
        int64_t large = i * 0x100000001LL;
        CHECK_SAME(gpuc_call(kernel, which, (bool)(i % 2), -i, -large, 0xF0000000U + i, 0.1 * i, 0.25 * i, large),
                   i % 2, -i - 1, (double)(-large - 2), 0xF0000000U + i - 3, 0.1 * i - 4, 0.25 * i - 5,
                   (double)(large - 6));
    }
    gpuc_destroy_kernel(kernel);
}

VULKAN_TEST(views_past_a_binding_go_by_address) {
    gpuc_context *context = open_with_settings("small-bindings");
    gpuc_tensor *x = counting_as(context, GPUC_I32, GPUC_SHAPE(3000));
    gpuc_kernel *kernel = gpuc_create_kernel(context, "x + 1");
    CHECK_VALUES(gpuc_call(kernel, gpuc_view(x, GPUC_SHAPE(3), (int64_t[]){1}, 1021)), 1022, 1023, 1024);
    CHECK_VALUES(gpuc_call(kernel, gpuc_view(x, GPUC_SHAPE(3), (int64_t[]){1}, 1022)), 1023, 1024, 1025);
    CHECK_VALUES(gpuc_call(kernel, gpuc_view(x, GPUC_SHAPE(3), (int64_t[]){-1400}, 2999)), 3000, 1600, 200);
    gpuc_close(context);
}

// ---- The loop budget

// The result is right, or else the failure names the loop. Only a driver with a budget may fail.
static void check_not_cut_short(gpuc_tensor *result, double expected, int line) {
    double last[64];
    gpuc_status status = gpuc_read(result, GPUC_F64, last, COUNT_OF(last));
    if (status == GPUC_OK) {
        CHECK(last[gpuc_tensor_count(result) - 1] == expected);
        return;
    }
    CHECK_ERROR(gpu->device->target.loop_budget > 0, GPUC_ERROR_LOOP_LIMIT, "loop");
    CHECK(gpuc_last_error()->line == line);
}

static double scrambled(int steps) {
    uint32_t state = 1;
    for (int i = 0; i < steps; i++)
        state = state * 1664525U + 1013904223U;
    return state;
}

TEST(a_long_loop_is_never_cut_short_in_silence) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "uint scramble(int steps) {\n"
                                                  "    uint state = 1;\n"
                                                  "    for (int i = 0; i < steps; i++)\n"
                                                  "        state = state * 1664525u + 1013904223u;\n"
                                                  "    return state;\n"
                                                  "}");
    CHECK_CLOSE(gpuc_call(kernel, 60000), (double[]){scrambled(60000)}, 1, 0);
    for (int steps = 65528; steps < 65540; steps++)
        check_not_cut_short(gpuc_call(kernel, steps), scrambled(steps), 3);

    // Only the last of the threads runs long.
    int32_t steps[37] = {[36] = 200000};
    check_not_cut_short(gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(37), steps)), scrambled(200000), 3);
    steps[36] = 60000;
    uint32_t states[37];
    CHECK_OK(gpuc_read(gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(37), steps)), GPUC_U32, states, 37));
    CHECK(states[0] == 1 && states[36] == scrambled(60000));
    gpuc_destroy_kernel(kernel);
}

TEST(nested_loops_share_the_budget) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "uint scramble(int side) {\n"
                                                  "    uint state = 1;\n"
                                                  "    for (int i = 0; i < 3; i++) state *= state;\n"
                                                  "    for (int i = 0; i < side; i++)\n"
                                                  "        for (int j = 0; j < side; j++)\n"
                                                  "            state = state * 1664525u + 1013904223u;\n"
                                                  "    return state;\n"
                                                  "}");
    CHECK_CLOSE(gpuc_call(kernel, 250), (double[]){scrambled(250 * 250)}, 1, 0);
    for (int side = 253; side < 258; side++)
        check_not_cut_short(gpuc_call(kernel, side), scrambled(side * side), 4);
    gpuc_destroy_kernel(kernel);
}

VULKAN_TEST(an_endless_loop_is_reported_by_a_driver_that_stops_it) {
    if (!test_needs(gpu->device->target.loop_budget > 0, "a driver that stops loops"))
        return;
    gpuc_tensor *result = run(gpu, "uint f(uint x) { while (x + 1u != x) x = x * 3u + 1u; return x; }",
                              counting_as(gpu, GPUC_I32, GPUC_SHAPE(2)));
    CHECK_ERROR(gpuc_read(result, GPUC_U32, (uint32_t[2]){0}, 2) != GPUC_OK, GPUC_ERROR_LOOP_LIMIT, "loop");
}

VULKAN_TEST(loops_that_are_known_to_be_short_need_no_canary) {
    static const char source[] = "float total(float x[n]) { float sum = 0; for (int i = 0; i < n; i++) sum += x[i]; "
                                 "return sum; }";
    CHECK(!strstr(glsl_of(gpu, source, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(1000))), "canary"));
    CHECK(!strstr(glsl_of(gpu, source, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(33554433))), "canary"));
}

// ---- Listings

VULKAN_TEST(each_format_is_listed) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float twice(float prices) { return 2 * prices; }");
    gpuc_value prices = GPUC_VALUE(gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(100)));
    CHECK(strstr(emitted(kernel, &prices, 1, GPUC_CODE_IR), "kernel twice"));
    const char *glsl = emitted(kernel, &prices, 1, GPUC_CODE_GLSL);
    CHECK(strstr(glsl, "#version 450") == glsl && strstr(glsl, "readonly buffer prices") &&
          strstr(glsl, "writeonly buffer result"));
    const char *assembly = emitted(kernel, &prices, 1, GPUC_CODE_SPIRV_ASM);
    CHECK(strstr(assembly, "OpEntryPoint GLCompute") && strstr(assembly, "NoContraction"));

    gpuc_code **modules = gpuc_emit(kernel, &prices, 1, NULL, GPUC_CODE_SPIRV);
    CHECK(modules && modules[0] && !modules[1] && modules[0]->size % 4 == 0 &&
          memcmp(modules[0]->data, &(uint32_t){0x07230203}, 4) == 0);
    gpuc_free(modules);
    gpuc_destroy_kernel(kernel);
}
