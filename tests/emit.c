// What the emitter must get right on every kind of target: literals, arithmetic, parameters and listings.
#include "tests/emit_checks.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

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
