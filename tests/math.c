// A sample of the sweeps against libm, which tests/math/sweep.c makes in full; and the results that must be exact.
#include "tests/math_comparison.h"

#include <float.h>
#include <limits.h>
#include <math.h>

static void compare_all_with_libm(gpuc_context *context, const precision *format) {
    for (size_t i = 0; i < functions_of_c.count; i++)
        if (can_run(context, &functions_of_c.rows[i], format))
            compare_with_libm(context, &functions_of_c.rows[i], format, 1);
}

TEST(float_math_agrees_with_libm) {
    compare_all_with_libm(gpu, &floats);
}

TEST(double_math_agrees_with_libm) {
    compare_all_with_libm(gpu, &doubles);
}

VULKAN_TEST(float_math_needs_no_64_bit_type) {
    gpuc_context *modest = open_with_settings("gpu-schedules,no-optional-types");
    for (size_t i = 0; modest && i < functions_of_c.count; i++)
        if (!functions_of_c.rows[i].needs_long)
            compare_with_libm(modest, &functions_of_c.rows[i], &floats, 1);
    gpuc_close(modest);
}

// ---- Results that programs expect to be exact

static void check_exact(const char *expression, const arguments *list, real (*expected)(real, real)) {
    const double *results = evaluate(gpu, expression, list);
    size_t i = 0;
    while (results && i + 1 < list->count && results[i] == expected(list->x[i], list->y[i]))
        i++;
    if (results)
        CHECK_THAT(results[i] == expected(list->x[i], list->y[i]), "%s %s is %.17g for x = %.17g and y = %.17g",
                   list->format->type, expression, results[i], list->x[i], list->y[i]);
}

static real second_argument(real x, real y) {
    (void)x;
    return y;
}

static void check_whole_results(const precision *format) {
    arguments powers = no_arguments(format), cubes = no_arguments(format), factorials = no_arguments(format);
    arguments twos = no_arguments(format), tens = no_arguments(format);
    for (int base = -4096; base <= 4096; base++)
        for (int n = 1; n <= 53 && fabsl(powl(base, n)) <= 2 / format->epsilon; n++)
            add_arguments(&powers, base, n);
    for (int n = -255; n <= 255; n++)
        add_arguments(&cubes, n * n * n, n);
    for (int n = -126; n <= 127; n++)
        add_arguments(&twos, ldexpl(1, n), n);
    for (int n = 0; n <= 10; n++)
        add_arguments(&tens, powl(10, n), n);
    for (int n = 1, factorial = 1; n <= 10; factorial *= n++)
        add_arguments(&factorials, n, factorial);
    check_exact("pow(x, y)", &powers, powl);
    check_exact("cbrt(x)", &cubes, second_argument);
    check_exact("exp2(y) == x ? log2(x) : NAN", &twos, second_argument);
    check_exact("exp10(y) == x ? log10(x) : NAN", &tens, second_argument);
    check_exact("tgamma(x)", &factorials, second_argument);
}

TEST(whole_powers_roots_and_logarithms_are_exact) {
    check_whole_results(&floats);
    if (supports(gpu, &doubles))
        check_whole_results(&doubles);
}

TEST(the_power_of_a_half_of_minus_zero_is_positive_in_javascript) {
    arguments list = no_arguments(&floats);
    add_arguments(&list, -0.0, 0.5);
    const double *results = evaluate(gpu, "Math.pow(x, y)", &list);
    CHECK(results && results[0] == 0 && !signbit(results[0]));
}

// ---- The 16-bit formats

TEST(casts_to_narrow_floats_round_to_nearest_even) {
    static const function casts[] = {
        {"(half)x", EXACT, -1e-4F, 1e-4F, .unary = nearest_half},              // denormals
        {"(half)x", EXACT, 65519, 65521, .unary = nearest_half},               // the tie that overflows
        {"(half)x", EXACT, 2048.99F, 2049.01F, .unary = nearest_half},         // a tie that goes down
        {"(half)x", EXACT, 2050.99F, 2051.01F, .unary = nearest_half},         // a tie that goes up
        {"(bfloat16)x", EXACT, 256.999F, 257.001F, .unary = nearest_bfloat16}, // down
        {"(bfloat16)x", EXACT, 258.999F, 259.001F, .unary = nearest_bfloat16}, // up
    };
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        compare_with_libm(gpu, &casts[i], &floats, 1);
}

// ---- Constants and the helpers from shading languages

static gpuc_tensor *run_on(const char *source, double x) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, source);
    gpuc_tensor *result = gpuc_call(kernel, x);
    gpuc_destroy_kernel(kernel);
    return result;
}

TEST(constants_have_the_values_of_c) {
#define CONSTANT(name) \
    { #name, (double)(name) }
    static const struct {
        const char *name;
        double value;
    } constants[] = {
        CONSTANT(M_PI),        CONSTANT(M_PI_2),     CONSTANT(M_PI_4),    CONSTANT(M_1_PI),      CONSTANT(M_2_PI),
        CONSTANT(M_2_SQRTPI),  CONSTANT(M_E),        CONSTANT(M_LOG2E),   CONSTANT(M_LOG10E),    CONSTANT(M_LN2),
        CONSTANT(M_LN10),      CONSTANT(M_SQRT2),    CONSTANT(M_SQRT1_2), CONSTANT(FLT_MAX),     CONSTANT(FLT_MIN),
        CONSTANT(FLT_EPSILON), CONSTANT(DBL_MAX),    CONSTANT(DBL_MIN),   CONSTANT(DBL_EPSILON), CONSTANT(INT_MAX),
        CONSTANT(INT_MIN),     CONSTANT(UINT_MAX),   CONSTANT(LONG_MAX),  CONSTANT(LONG_MIN),    CONSTANT(INT32_MAX),
        CONSTANT(INT32_MIN),   CONSTANT(UINT32_MAX), CONSTANT(INT64_MAX), CONSTANT(INT64_MIN),   CONSTANT(UINT64_MAX),
        CONSTANT(ULONG_MAX),   CONSTANT(LLONG_MAX),  CONSTANT(LLONG_MIN), CONSTANT(ULLONG_MAX),  CONSTANT(INT8_MIN),
        CONSTANT(INT8_MAX),    CONSTANT(UINT8_MAX),  CONSTANT(INT16_MIN), CONSTANT(INT16_MAX),   CONSTANT(UINT16_MAX),
        CONSTANT(HUGE_VAL),    CONSTANT(HUGE_VALF),
    };
#undef CONSTANT
    if (!supports(gpu, &doubles))
        return;
    const char *names = "";
    double expected[COUNT_OF(constants)];
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        names = test_format("%s%s%s", names, i ? ", " : "", constants[i].name);
        expected[i] = constants[i].value;
    }
    const char *source =
        test_format("auto f(float x) { double list[%zu] = {%s}; return list; }", COUNT_OF(constants), names);
    CHECK_CLOSE(run_on(source, 0), expected, COUNT_OF(constants), 0);
}

// An expression over v = (-1.5, 0, 0.25, 2), which is built from an argument so that the device does the work.
static gpuc_tensor *on_vector(const char *expression) {
    return run_on(test_format("auto f(float x) { float4 v = float4(-6, 0, 1, 8) * x; return %s; }", expression), 0.25);
}

TEST(shading_helpers_take_vectors_and_scalars) {
    CHECK_VALUES(on_vector("clamp(v, -1, 1)"), -1, 0, 0.25, 1);
    CHECK_VALUES(on_vector("mix(v, 4, x)"), -0.125, 1, 1.1875, 2.5);
    CHECK_VALUES(on_vector("step(x, v)"), 0, 0, 1, 1);
    CHECK_VALUES(on_vector("smoothstep(0, 1, v)"), 0, 0, 0.15625, 1);
    CHECK_VALUES(on_vector("fract(v)"), 0.5, 0, 0.25, 0);
    CHECK_VALUES(on_vector("sign(v)"), -1, 0, 1, 1);
    CHECK_VALUES(on_vector("normalize(v.xw)"), -0.6, 0.8);
    CHECK_VALUES(on_vector("cross(v.xyz, v.wzx)"), -0.0625, -1.75, -0.375);
    CHECK_VALUES(on_vector("float2(length(v.xw), distance(v.xy, v.yw))"), 2.5, 2.5);
    CHECK_VALUES(on_vector("float4(clamp(x, 1, 2), mix(4, 8, x), step(1, x), smoothstep(0, 1, x))"), 1, 5, 0, 0.15625);
    CHECK_VALUES(on_vector("float3(fract(-x), sign((int)v.x) + 7 / clamp((int)v.w, 0, 3), length(-x))"), 0.75, 2, 0.25);
    CHECK_VALUES(run_on("float2 f(float x) { return float2(sign(x), clamp(x, 0, 1)); }", NAN), NAN, NAN);
}

TEST(math_functions_map_over_vectors) {
    CHECK_VALUES(on_vector("exp(v)"), exp(-1.5), 1, exp(0.25), exp(2));
    CHECK_VALUES(on_vector("sin(v)"), sin(-1.5), 0, sin(0.25), sin(2));
    CHECK_VALUES(on_vector("pow(v, 3)"), -3.375, 0, 0.015625, 8);
}
