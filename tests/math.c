// The math functions against libm's long double ones, over special values and seeded sweeps. With GPUC_MATH_REPORT set,
// each comparison also prints its worst error in ulps, which is where docs/math.md gets its figures.
#include "tests/harness.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef long double real;

// ---- The functions

static real power_of_ten(real x) {
    return powl(10, x);
}

static real reciprocal_root(real x) {
    return 1 / sqrtl(x);
}

static real is_nan(real x) {
    return isnan(x) != 0;
}

static real is_infinite(real x) {
    return isinf(x) != 0;
}

static real is_finite(real x) {
    return isfinite(x) != 0;
}

static real is_normal_float(real x, real unused) {
    (void)unused;
    return isnormal((float)x) != 0;
}

static real is_normal_double(real x, real unused) {
    (void)unused;
    return isnormal((double)x) != 0;
}

static real has_sign_bit(real x) {
    return signbit(x) != 0;
}

// C leaves the answers for zero and NaN to each library.
static real whole_exponent(real x) {
    return x == 0 || isnan(x) ? INT_MIN : ilogbl(x);
}

// A conversion to an integer, as kernels make it.
static real saturated(real x, real limit) {
    return isnan(x) || truncl(x) == 0 ? 0 : fminl(fmaxl(truncl(x), -limit - 1), limit);
}

static real round_to_long(real x) {
    return saturated(roundl(x), LONG_MAX);
}

static real rint_to_long(real x) {
    return saturated(rintl(x), LONG_MAX);
}

static real times_power_of_two(real x, real y) {
    return ldexpl(x, (int)saturated(y, INT_MAX));
}

static real next_float(real x, real y) {
    return nextafterf((float)x, (float)y);
}

static real next_double(real x, real y) {
    return nextafter((double)x, (double)y);
}

// Rounding a long double difference to double would round twice.
static real double_difference(real x, real y) {
    return fdim((double)x, (double)y);
}

typedef enum accuracy {
    CLOSE,            // within the precision's tolerance, relative to the result
    EXACT,            // the nearest number to the true result
    ABSOLUTE_AT_ZEROS // as CLOSE, but results below 1 count as 1 where x < -2, since lgamma() crosses zero there
} accuracy;

typedef struct function {
    const char *call;
    accuracy accuracy;
    float low, high; // where one of the sweeps is dense
    bool needs_long;
    real (*unary)(real);
    real (*binary)(real, real);
    real (*binary_for_double)(real, real); // where the right answer depends on the precision
} function;

static const function functions[] = {
    {"exp(x)", CLOSE, -90, 90, .unary = expl},
    {"exp2(x)", CLOSE, -130, 130, .unary = exp2l},
    {"exp10(x)", CLOSE, -40, 40, .unary = power_of_ten},
    {"expm1(x)", CLOSE, -20, 20, .unary = expm1l},
    {"log(x)", CLOSE, 0, 4, .unary = logl},
    {"log2(x)", CLOSE, 0, 4, .unary = log2l},
    {"log10(x)", CLOSE, 0, 4, .unary = log10l},
    {"log1p(x)", CLOSE, -1, 3, .unary = log1pl},
    {"pow(x, y)", CLOSE, 0, 30, .binary = powl},
    {"sqrt(x)", CLOSE, 0, 4, .unary = sqrtl},
    {"rsqrt(x)", CLOSE, 0, 4, .unary = reciprocal_root},
    {"cbrt(x)", CLOSE, -8, 8, .unary = cbrtl},
    {"hypot(x, y)", CLOSE, -4, 4, .binary = hypotl},
    {"sin(x)", CLOSE, -7000, 7000, .unary = sinl},
    {"cos(x)", CLOSE, -7000, 7000, .unary = cosl},
    {"tan(x)", CLOSE, -7000, 7000, .unary = tanl},
    {"asin(x)", CLOSE, -1, 1, .unary = asinl},
    {"acos(x)", CLOSE, -1, 1, .unary = acosl},
    {"atan(x)", CLOSE, -4, 4, .unary = atanl},
    {"atan2(x, y)", CLOSE, -4, 4, .binary = atan2l},
    {"sinh(x)", CLOSE, -90, 90, .unary = sinhl},
    {"cosh(x)", CLOSE, -90, 90, .unary = coshl},
    {"tanh(x)", CLOSE, -10, 10, .unary = tanhl},
    {"asinh(x)", CLOSE, -4, 4, .unary = asinhl},
    {"acosh(x)", CLOSE, 1, 4, .unary = acoshl},
    {"atanh(x)", CLOSE, -1, 1, .unary = atanhl},
    {"erf(x)", CLOSE, -6, 6, .unary = erfl},
    {"erfc(x)", CLOSE, -6, 28, .unary = erfcl},
    {"tgamma(x)", CLOSE, -42, 36, .unary = tgammal},
    {"lgamma(x)", ABSOLUTE_AT_ZEROS, -25, 12, .unary = lgammal},
    {"fmod(x, y)", EXACT, -100, 100, .binary = fmodl},
    {"remainder(x, y)", EXACT, -100, 100, .binary = remainderl},
    {"floor(x)", EXACT, -100, 100, .unary = floorl},
    {"ceil(x)", EXACT, -100, 100, .unary = ceill},
    {"trunc(x)", EXACT, -100, 100, .unary = truncl},
    {"rint(x)", EXACT, -100, 100, .unary = rintl},
    {"nearbyint(x)", EXACT, -100, 100, .unary = nearbyintl},
    {"round(x)", EXACT, -100, 100, .unary = roundl},
    {"lround(x)", EXACT, -100, 100, .unary = round_to_long, .needs_long = true},
    {"lrint(x)", EXACT, -100, 100, .unary = rint_to_long, .needs_long = true},
    {"llround(x)", EXACT, -100, 100, .unary = round_to_long, .needs_long = true},
    {"llrint(x)", EXACT, -100, 100, .unary = rint_to_long, .needs_long = true},
    {"fabs(x)", EXACT, -4, 4, .unary = fabsl},
    {"copysign(x, y)", EXACT, -4, 4, .binary = copysignl},
    {"fdim(x, y)", EXACT, -4, 4, .binary = fdiml, .binary_for_double = double_difference},
    {"ldexp(x, (int)y)", EXACT, -300, 300, .binary = times_power_of_two},
    {"scalbn(x, (int)y)", EXACT, -2200, 2200, .binary = times_power_of_two},
    {"logb(x)", EXACT, -4, 4, .unary = logbl},
    {"ilogb(x)", EXACT, -4, 4, .unary = whole_exponent},
    {"nextafter(x, y)", EXACT, -4, 4, .binary = next_float, .binary_for_double = next_double},
    {"isnan(x)", EXACT, -4, 4, .unary = is_nan},
    {"isinf(x)", EXACT, -4, 4, .unary = is_infinite},
    {"isfinite(x)", EXACT, -4, 4, .unary = is_finite},
    {"isnormal(x)", EXACT, -4, 4, .binary = is_normal_float, .binary_for_double = is_normal_double},
    {"signbit(x)", EXACT, -4, 4, .unary = has_sign_bit},
};

// ---- The precisions

typedef struct precision {
    const char *type;
    gpuc_dtype dtype;
    double tolerance, epsilon, smallest, largest;
    double hardest_angle; // the number that lies closest to a multiple of pi / 2
    real (*next)(real, real);
} precision;

static const precision floats = {"float", GPUC_F32, 1e-6, FLT_EPSILON, FLT_MIN, FLT_MAX, 0x1.f37c8ap95, next_float};
static const precision doubles = {"double",   GPUC_F64, 1e-14, DBL_EPSILON, DBL_MIN, DBL_MAX, 0x1.6ac5b262ca1ffp849,
                                  next_double};

static double rounded(const precision *format, real x) {
    return format->dtype == GPUC_F32 ? (float)x : (double)x;
}

// ---- The arguments

enum {
    SWEEP_LENGTH = 2048,
    MAX_ARGUMENTS = 65536
};

typedef struct arguments {
    const precision *format;
    double *x, *y;
    size_t count;
} arguments;

static arguments no_arguments(const precision *format) {
    double *both = test_memory(2 * (size_t)MAX_ARGUMENTS, sizeof(double));
    return (arguments){format, both, both + MAX_ARGUMENTS, 0};
}

static void add(arguments *list, real x, real y) {
    if (list->count == MAX_ARGUMENTS)
        abort();
    list->x[list->count] = rounded(list->format, x);
    list->y[list->count++] = rounded(list->format, y);
}

// Domain edges, ties, the points of overflow and underflow and the points where a method changes, each with both of
// its neighbours and both signs.
static arguments special_values(const precision *format) {
    real largest = format->largest, smallest = format->smallest;
    const real edges[] = {0, 0.5, 1, 2, 2.5, 3, 4, 8.5, 20, 6000, 1e6, 0x1p60, M_PI, INFINITY, NAN};
    const real limits[] = {largest,        smallest,       format->epsilon, 1 / format->epsilon, logl(largest),
                           logl(smallest), log2l(largest), log2l(smallest), acoshl(largest),     format->hardest_angle};
    arguments list = no_arguments(format);
    for (size_t i = 0; i < COUNT_OF(edges) + COUNT_OF(limits); i++) {
        real x = i < COUNT_OF(edges) ? edges[i] : limits[i - COUNT_OF(edges)];
        for (int sign = -1; sign <= 1; sign += 2) {
            add(&list, sign * x, 0);
            add(&list, format->next(sign * x, -INFINITY), 0);
            add(&list, format->next(sign * x, INFINITY), 0);
        }
    }
    return list;
}

// Numbers in [0, 1) whose every bit is random.
static const real *random_fractions(size_t count) {
    const float *parts = random_floats(3 * count, 0, 1);
    real *fractions = test_memory(count, sizeof(real));
    for (size_t i = 0; i < count; i++)
        fractions[i] = parts[3 * i] + 0x1p-24L * parts[3 * i + 1] + 0x1p-48L * parts[3 * i + 2];
    return fractions;
}

static void add_sweeps(arguments *list, const function *row) {
    const real *first = random_fractions(SWEEP_LENGTH), *second = random_fractions(SWEEP_LENGTH);
    real exponents = log2l(list->format->largest), width = row->high - row->low;
    for (int i = 0; i < SWEEP_LENGTH; i++) {
        real u = 2 * first[i] - 1, v = 2 * second[i] - 1, sign = i % 2 ? -1 : 1;
        add(list, row->low + first[i] * width, row->low + second[i] * width);
        add(list, 4 * u, 4 * v);
        add(list, 760 * u, rintl(12 * v));
        // Every size that the precision has, and then the ordinary sizes more densely.
        add(list, sign * exp2l(exponents * u), copysignl(exp2l(exponents * v), u));
        add(list, sign * exp2l(24 * u), exp2l(12 * v));
        // Close to whole numbers and to multiples of pi / 2, where there are zeros and poles.
        add(list, rintl(4 * u) + sign * exp2l(-30 * second[i]), 1);
        add(list, rintl(exp2l(21 * first[i])) * asinl(1), 2);
        // Powers up to the point of overflow from bases near 1, which is where pow() loses most.
        add(list, exp2l(u), exponents * v / u);
    }
}

static arguments arguments_for(const function *row, const precision *format) {
    arguments specials = special_values(format), list = no_arguments(format);
    for (size_t i = 0; i < specials.count; i++)
        for (size_t j = 0; j < (row->binary ? specials.count : 1); j++)
            add(&list, specials.x[i], specials.x[j]);
    add_sweeps(&list, row);
    return list;
}

// ---- Running and comparing

static gpuc_tensor *upload(gpuc_context *context, const arguments *list, const double *values) {
    gpuc_shape shape = GPUC_SHAPE((int64_t)list->count);
    if (list->format->dtype == GPUC_F64)
        return gpuc_from_host(context, GPUC_F64, shape, values);
    float *narrow = test_memory(list->count, sizeof(float));
    for (size_t i = 0; i < list->count; i++)
        narrow[i] = (float)values[i];
    return gpuc_from_host(context, GPUC_F32, shape, narrow);
}

// The value of an expression in x and y for each pair of arguments, or NULL after a failed check.
static const double *evaluate(gpuc_context *context, const char *expression, const arguments *list) {
    const char *type = list->format->type;
    const char *source = test_format("%s f(%s x, %s y) { return %s; }", type, type, type, expression);
    double *results = test_memory(list->count, sizeof(double));
    gpuc_scope scope = gpuc_scope_begin(context);
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_tensor *result = gpuc_call(kernel, upload(context, list, list->x), upload(context, list, list->y));
    bool ran = gpuc_read(result, GPUC_F64, results, list->count) == GPUC_OK;
    CHECK_THAT(ran, "%s: %s", source, gpuc_last_error()->message);
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
    return ran ? results : NULL;
}

static real reference(const function *row, const precision *format, real x, real y) {
    if (row->unary)
        return row->unary(x);
    return format == &doubles && row->binary_for_double ? row->binary_for_double(x, y) : row->binary(x, y);
}

static bool identical(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

// What an error is measured against.
static real magnitude(const function *row, real x, real expected) {
    return row->accuracy == ABSOLUTE_AT_ZEROS && x < -2 ? fmaxl(1, fabsl(expected)) : fabsl(expected);
}

static bool agrees(const function *row, const precision *format, real x, real y, double actual) {
    real expected = reference(row, format, x, y);
    double nearest = rounded(format, expected);
    if (identical(actual, nearest))
        return true;
    if (expected == 0 || !isfinite(nearest))
        return false;
    // A result that is denormal, or as good as, may be flushed to zero.
    if (fabsl(expected) < format->smallest * (1 + format->tolerance) && fabsl(actual - expected) <= fabsl(expected))
        return true;
    real allowed = format->tolerance * magnitude(row, x, expected) + format->smallest * (real)format->epsilon;
    return row->accuracy != EXACT && fabsl(actual - expected) <= allowed;
}

static double flushed(const precision *format, double x) {
    return fabs(x) < format->smallest ? copysign(0, x) : x;
}

// A device may take either argument for zero if it is denormal.
static bool acceptable(const function *row, const precision *format, double x, double y, double actual) {
    double low_x = flushed(format, x), low_y = flushed(format, y);
    return agrees(row, format, x, y, actual) || agrees(row, format, low_x, y, actual) ||
           agrees(row, format, x, low_y, actual) || agrees(row, format, low_x, low_y, actual);
}

static void report_worst_error(const function *row, const arguments *list, const double *results) {
    const precision *format = list->format;
    real worst = 0;
    for (size_t i = 0; i < list->count; i++) {
        double x = list->x[i], y = list->y[i];
        real expected = reference(row, format, x, y), size = magnitude(row, x, expected);
        if (flushed(format, x) == x && flushed(format, y) == y && size > 2 * format->smallest && size < format->largest)
            worst = fmaxl(worst, fabsl(results[i] - expected) / ldexpl(format->epsilon, ilogbl(size)));
    }
    printf("\n    %-6s %-12s %4.1Lf ulps", format->type, row->call, worst);
}

static void compare_with_libm(gpuc_context *context, const function *row, const precision *format) {
    arguments list = arguments_for(row, format);
    const double *results = evaluate(context, row->call, &list);
    if (!results)
        return;
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < list.count; i++)
        if (!acceptable(row, format, list.x[i], list.y[i], results[i]) && wrong++ == 0)
            first = i;
    double x = list.x[first], y = list.y[first];
    CHECK_THAT(wrong == 0, "%s %s is wrong %zu times; for x = %.17g and y = %.17g it is %.17g, not %.17Lg",
               format->type, row->call, wrong, x, y, results[first], reference(row, format, x, y));
    if (row->accuracy != EXACT && getenv("GPUC_MATH_REPORT"))
        report_worst_error(row, &list, results);
}

static bool supports(gpuc_context *context, const precision *format) {
    return test_needs(format == &floats || gpuc_device(context)->has_double, "double");
}

static void compare_all_with_libm(gpuc_context *context, const precision *format) {
    if (!context || !supports(context, format))
        return;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (test_needs(!functions[i].needs_long || gpuc_device(context)->has_long, "long"))
            compare_with_libm(context, &functions[i], format);
    }
}

TEST(float_math_agrees_with_libm) {
    compare_all_with_libm(gpu, &floats);
}

TEST(double_math_agrees_with_libm) {
    compare_all_with_libm(gpu, &doubles);
}

VULKAN_TEST(float_math_needs_no_64_bit_type) {
    gpuc_context *modest = open_with_settings("gpu-schedules,no-optional-types");
    for (size_t i = 0; modest && i < COUNT_OF(functions); i++)
        if (!functions[i].needs_long)
            compare_with_libm(modest, &functions[i], &floats);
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
            add(&powers, base, n);
    for (int n = -255; n <= 255; n++)
        add(&cubes, n * n * n, n);
    for (int n = -126; n <= 127; n++)
        add(&twos, ldexpl(1, n), n);
    for (int n = 0; n <= 10; n++)
        add(&tens, powl(10, n), n);
    for (int n = 1, factorial = 1; n <= 10; factorial *= n++)
        add(&factorials, n, factorial);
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

// ---- The 16-bit formats

// The nearest number with this many significant bits and normal exponents from 1 - max_exponent to max_exponent.
static real nearest_narrow(real x, int bits, int max_exponent) {
    if (x == 0 || !isfinite(x))
        return x;
    real unit = exp2l(fmaxl(logbl(x), 1 - max_exponent) + 1 - bits), nearest = rintl(x / unit) * unit;
    return logbl(nearest) > max_exponent ? copysignl(INFINITY, x) : nearest;
}

static real nearest_half(real x) {
    return nearest_narrow(x, 11, 15);
}

static real nearest_bfloat16(real x) {
    return nearest_narrow(x, 8, 127);
}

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
        compare_with_libm(gpu, &casts[i], &floats);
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
