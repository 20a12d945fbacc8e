#include "tests/math_comparison.h"
#include "tests/split_mix.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const precision floats = {"float", GPUC_F32, 1e-6, FLT_EPSILON, FLT_MIN, FLT_MAX, 0x1.f37c8ap95, next_float};
const precision doubles = {"double",   GPUC_F64, 1e-14, DBL_EPSILON, DBL_MIN, DBL_MAX, 0x1.6ac5b262ca1ffp849,
                           next_double};

static double rounded(const precision *format, real x) {
    return format->dtype == GPUC_F32 ? (float)x : (double)x;
}

// ---- The arguments

enum {
    SWEEP_COUNT = 8, // in a round
    SWEEP_LENGTH = 2048,
    MAX_ARGUMENTS = 65536,
};

static arguments with_room(const precision *format, size_t count) {
    double *both = test_memory(2 * count, sizeof(double));
    return (arguments){format, both, both + count, 0};
}

arguments no_arguments(const precision *format) {
    return with_room(format, MAX_ARGUMENTS);
}

void add_arguments(arguments *list, real x, real y) {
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
    arguments list = with_room(format, 6 * (COUNT_OF(edges) + COUNT_OF(limits)));
    for (size_t i = 0; i < COUNT_OF(edges) + COUNT_OF(limits); i++) {
        real x = i < COUNT_OF(edges) ? edges[i] : limits[i - COUNT_OF(edges)];
        for (int sign = -1; sign <= 1; sign += 2) {
            add_arguments(&list, sign * x, 0);
            add_arguments(&list, format->next(sign * x, -INFINITY), 0);
            add_arguments(&list, format->next(sign * x, INFINITY), 0);
        }
    }
    return list;
}

// A number in [0, 1) whose every bit is random.
static real random_fraction(uint64_t *state) {
    return 0x1p-64L * split_mix(state);
}

static void add_own_sweep(arguments *list, const function *row, uint64_t *seed, int length) {
    for (int i = 0; i < length; i++) {
        real x = row->low + random_fraction(seed) * (row->high - row->low);
        add_arguments(list, x, row->low + random_fraction(seed) * (row->high - row->low));
    }
}

static void add_common_sweeps(arguments *list, uint64_t *seed) {
    real exponents = log2l(list->format->largest);
    for (int i = 0; i < SWEEP_LENGTH; i++) {
        real first = random_fraction(seed), second = random_fraction(seed);
        real u = 2 * first - 1, v = 2 * second - 1, sign = i % 2 ? -1 : 1;
        add_arguments(list, 4 * u, 4 * v);
        add_arguments(list, 760 * u, rintl(12 * v));
        // Every size that the precision has, and then the ordinary sizes more densely.
        add_arguments(list, sign * exp2l(exponents * u), copysignl(exp2l(exponents * v), u));
        add_arguments(list, sign * exp2l(24 * u), exp2l(12 * v));
        // Close to whole numbers and to multiples of pi / 2, where there are zeros and poles.
        add_arguments(list, rintl(4 * u) + sign * exp2l(-30 * second), 1);
        add_arguments(list, rintl(exp2l(21 * first)) * asinl(1), 2);
        // Powers up to the point of overflow from bases near 1, which is where pow() loses most.
        add_arguments(list, exp2l(u), exponents * v / u);
    }
}

static void add_special_values(arguments *list, const function *row) {
    arguments specials = special_values(list->format);
    for (size_t i = 0; i < specials.count; i++)
        for (size_t j = 0; j < (row->binary ? specials.count : 1); j++)
            add_arguments(list, specials.x[i], specials.x[j]);
}

// ---- Running

bool supports(gpuc_context *context, const precision *format) {
    return test_needs(format == &floats || gpuc_device(context)->has_double, "double");
}

static bool is_script(const char *expression) {
    return strncmp(expression, "Math.", strlen("Math.")) == 0;
}

bool can_run(gpuc_context *context, const function *row, const precision *format) {
    if (format == &doubles && (row->is_float_only || is_script(row->call)))
        return false;
    return supports(context, format) && test_needs(!row->needs_long || gpuc_device(context)->has_long, "long");
}

// In the C form, vector(x, y) is a vector of the precision.
static gpuc_kernel *kernel_for(gpuc_context *context, const char *expression, const precision *format) {
    if (is_script(expression))
        return gpuc_create_kernel(context, test_format("function(a, b) { const x = a[this.thread.x], "
                                                       "y = b[this.thread.x]; return %s; }",
                                                       expression));
    const char *type = format->type;
    return gpuc_create_kernel(context, test_format("auto vector(%s x, %s y) { return %s2(x, y); } "
                                                   "%s f(%s x, %s y) { return %s; }",
                                                   type, type, type, type, type, type, expression));
}

static gpuc_tensor *upload(gpuc_context *context, const arguments *list, const double *values) {
    static float narrow[MAX_ARGUMENTS];
    gpuc_shape shape = GPUC_SHAPE((int64_t)list->count);
    if (list->format->dtype == GPUC_F64)
        return gpuc_from_host(context, GPUC_F64, shape, values);
    for (size_t i = 0; i < list->count; i++)
        narrow[i] = (float)values[i];
    return gpuc_from_host(context, GPUC_F32, shape, narrow);
}

static bool run(gpuc_context *context, gpuc_kernel *kernel, const arguments *list, double *results) {
    gpuc_scope scope = gpuc_scope_begin(context);
    gpuc_set_shape(kernel, GPUC_SHAPE((int64_t)list->count));
    gpuc_tensor *result = gpuc_call(kernel, upload(context, list, list->x), upload(context, list, list->y));
    bool ran = CHECK_OK(gpuc_read(result, GPUC_F64, results, list->count));
    gpuc_scope_end(scope);
    return ran;
}

const double *evaluate(gpuc_context *context, const char *expression, const arguments *list) {
    double *results = test_memory(list->count, sizeof(double));
    gpuc_kernel *kernel = kernel_for(context, expression, list->format);
    bool ran = run(context, kernel, list, results);
    gpuc_destroy_kernel(kernel);
    return ran ? results : NULL;
}

// ---- Comparing

static real reference(const function *row, const precision *format, real x, real y) {
    if (row->unary)
        return row->unary(x);
    return format == &doubles && row->binary_for_double ? row->binary_for_double(x, y) : row->binary(x, y);
}

static bool identical(const function *row, double a, double b) {
    return isnan(a) ? isnan(b) : a == b && (row->has_any_zero || !signbit(a) == !signbit(b));
}

// What an error is measured against.
static real magnitude(const function *row, real x, real expected) {
    bool is_absolute = row->accuracy == ABSOLUTE || (row->accuracy == ABSOLUTE_AT_ZEROS && x < -2);
    return is_absolute ? fmaxl(1, fabsl(expected)) : fabsl(expected);
}

static bool agrees(const function *row, const precision *format, real x, real expected, double actual) {
    double nearest = rounded(format, expected);
    if (identical(row, actual, nearest))
        return true;
    if (magnitude(row, x, expected) == 0 || !isfinite(nearest))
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

// A device may take either argument for zero if it is denormal, and yet hand it on as the result.
static bool agrees_if_flushed(const function *row, const precision *format, double x, double y, double actual) {
    double seen_result = actual == x || actual == y ? flushed(format, actual) : actual;
    for (int which = 1; which <= 3; which++) {
        double seen_x = which & 1 ? flushed(format, x) : x, seen_y = which & 2 ? flushed(format, y) : y;
        real expected = reference(row, format, seen_x, seen_y);
        if (agrees(row, format, seen_x, expected, actual) || agrees(row, format, seen_x, expected, seen_result))
            return true;
    }
    return false;
}

// Gives the worst error where the arguments and the result are normal numbers.
static double check_results(const function *row, const arguments *list, const double *results) {
    const precision *format = list->format;
    size_t wrong = 0, first = 0;
    double worst = 0;
    for (size_t i = 0; i < list->count; i++) {
        double x = list->x[i], y = list->y[i];
        real expected = reference(row, format, x, y), size = magnitude(row, x, expected);
        if (!agrees(row, format, x, expected, results[i]) && !agrees_if_flushed(row, format, x, y, results[i]) &&
            wrong++ == 0)
            first = i;
        if (flushed(format, x) == x && flushed(format, y) == y && size > 2 * format->smallest && size < format->largest)
            worst = fmax(worst, (double)(fabsl(results[i] - expected) / ldexpl(format->epsilon, ilogbl(size))));
    }
    double x = list->x[first], y = list->y[first];
    CHECK_THAT(wrong == 0, "%s %s is wrong %zu times; for x = %.17g and y = %.17g it is %.17g, not %.17Lg",
               format->type, row->call, wrong, x, y, results[first], reference(row, format, x, y));
    return wrong == 0 ? worst : INFINITY;
}

double compare_with_libm(gpuc_context *context, const function *row, const precision *format, int rounds) {
    static double x[MAX_ARGUMENTS], y[MAX_ARGUMENTS], results[MAX_ARGUMENTS];
    gpuc_kernel *kernel = kernel_for(context, row->call, format);
    uint64_t seed = 0;
    double worst = 0;
    for (int round = 0; round < rounds && isfinite(worst); round++) {
        arguments list = {format, x, y, 0};
        if (round == 0 && !row->is_formula)
            add_special_values(&list, row);
        if (!row->is_formula)
            add_common_sweeps(&list, &seed);
        add_own_sweep(&list, row, &seed, row->is_formula ? SWEEP_COUNT * SWEEP_LENGTH : SWEEP_LENGTH);
        worst = run(context, kernel, &list, results) ? fmax(worst, check_results(row, &list, results)) : INFINITY;
    }
    gpuc_destroy_kernel(kernel);
    return worst;
}
