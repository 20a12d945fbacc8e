// The operators that work element by element, against plain double-precision C.
#include "tests/operator_types.h"

#include <math.h>

typedef enum typing {
    SAME,
    SAME_NUMBER, // and bool is refused
    FLOAT,
    TRUTH,
} typing;

static gpuc_dtype type_given(typing rule, gpuc_dtype dtype) {
    return rule == FLOAT ? as_float(dtype) : rule == TRUTH ? GPUC_BOOL : dtype;
}

// ---- One operand

#define ALPHA 0.3
#define BETA 1.7

// name, call, typing, number of the activation or -1, scale of the error, formula
// clang-format off
#define UNARY_ROWS(ROW)                                                                                           \
    ROW(neg,              (x),              SAME_NUMBER, -1, 0, -x)                                               \
    ROW(sign,             (x),              SAME,        -1, 0, isnan(x) ? x : (x > 0) - (x < 0))                 \
    ROW(sqrt,             (x),              FLOAT,       -1, 0, sqrt(x))                                          \
    ROW(round,            (x),              SAME,        -1, 0, rint(x))                                          \
    ROW(floor,            (x),              SAME,        -1, 0, floor(x))                                         \
    ROW(ceil,             (x),              SAME,        -1, 0, ceil(x))                                          \
    ROW(exp,              (x),              FLOAT,       -1, 0, exp(x))                                           \
    ROW(reciprocal,       (x),              FLOAT,       -1, 0, 1 / x)                                            \
    ROW(log,              (x),              FLOAT,       -1, 0, log(x))                                           \
    ROW(abs,              (x),              SAME,        -1, 0, fabs(x))                                          \
    ROW(erf,              (x),              FLOAT,       -1, 0, erf(x))                                           \
    ROW(cos,              (x),              FLOAT,       -1, 0, cos(x))                                           \
    ROW(sin,              (x),              FLOAT,       -1, 0, sin(x))                                           \
    ROW(logical_not,      (x),              TRUTH,       -1, 0, x == 0)                                           \
    ROW(gelu,             (x),              FLOAT,       -1, 1, x < -99 ? 0 : x * erfc(-x / sqrt(2)) / 2)         \
    ROW(relu,             (x),              SAME,         0, 0, x < 0 ? 0 : x)                                    \
    ROW(sigmoid,          (x),              FLOAT,        1, 0, 1 / (1 + exp(-x)))                                \
    ROW(leaky_relu,       (x, ALPHA),       FLOAT,        3, 0, x < 0 ? ALPHA * x : x)                            \
    ROW(tanh,             (x),              FLOAT,        2, 0, tanh(x))                                          \
    ROW(softsign,         (x),              FLOAT,        6, 0, isinf(x) ? copysign(1, x) : x / (1 + fabs(x)))    \
    ROW(elu,              (x, ALPHA),       FLOAT,        4, 0, x < 0 ? ALPHA * expm1(x) : x)                     \
    ROW(hard_sigmoid,     (x, ALPHA, BETA), FLOAT,        9, 1, limited(ALPHA * x + BETA, 0, 1))                  \
    ROW(scaled_tanh,      (x, ALPHA, BETA), FLOAT,       10, 0, ALPHA * tanh(BETA * x))                           \
    ROW(softplus,         (x, ALPHA, BETA), FLOAT,        7, 0.01, ALPHA * log_one_plus_exp(BETA * x))            \
    ROW(silu,             (x),              FLOAT,       -1, 1e-30, x < -999 ? 0 : x / (1 + exp(-x)))             \
    ROW(selu,             (x, ALPHA, BETA), FLOAT,        5, 0, BETA * (x < 0 ? ALPHA * expm1(x) : x))            \
    ROW(clamp,            (x, ALPHA, BETA), FLOAT,        8, 0, limited(x, ALPHA, BETA))                          \
    ROW(gelu_tanh,        (x),              FLOAT,       -1, 1, x < -99 ? 0 : x * (1 + tanh(cubic(x))) / 2)       \
    ROW(thresholded_relu, (x, ALPHA),       FLOAT,       11, 0, x > ALPHA || isnan(x) ? x : 0)                    \
    ROW(isnan,            (x),              TRUTH,       -1, 0, isnan(x) != 0)                                    \
    ROW(isinf,            (x),              TRUTH,       -1, 0, isinf(x) != 0)                                    \
    ROW(trunc,            (x),              SAME,        -1, 0, trunc(x))                                         \
    ROW(isfinite,         (x),              TRUTH,       -1, 0, isfinite(x) != 0)                                 \
    ROW(hard_swish,       (x),              FLOAT,       -1, 0, x < -3 ? 0 : x * limited(x / 6 + 0.5, 0, 1))      \
    ROW(mish,             (x),              FLOAT,       -1, 1e-30, x < -999 ? 0 : x * tanh(log_one_plus_exp(x))) \
    ROW(celu,             (x, BETA),        FLOAT,       -1, 0, x > 0 ? x : BETA * expm1(x / BETA))               \
    ROW(shrink,           (x, BETA, ALPHA), FLOAT,       -1, 0, fabs(x) <= BETA ? 0 : x - copysign(ALPHA, x))     \
    ROW(rsqrt,            (x),              FLOAT,       -1, 0, 1 / sqrt(x))                                      \
    ROW(expm1,            (x),              FLOAT,       -1, 0, expm1(x))                                         \
    ROW(log1p,            (x),              FLOAT,       -1, 0, log1p(x))                                         \
    ROW(log2,             (x),              FLOAT,       -1, 0, log2(x))                                          \
    ROW(log10,            (x),              FLOAT,       -1, 0, log10(x))                                         \
    ROW(tan,              (x),              FLOAT,       -1, 0, tan(x))                                           \
    ROW(asin,             (x),              FLOAT,       -1, 0, asin(x))                                          \
    ROW(acos,             (x),              FLOAT,       -1, 0, acos(x))                                          \
    ROW(atan,             (x),              FLOAT,       -1, 0, atan(x))                                          \
    ROW(sinh,             (x),              FLOAT,       -1, 0, sinh(x))                                          \
    ROW(cosh,             (x),              FLOAT,       -1, 0, cosh(x))                                          \
    ROW(asinh,            (x),              FLOAT,       -1, 0, asinh(x))                                         \
    ROW(acosh,            (x),              FLOAT,       -1, 0, acosh(x))                                         \
    ROW(atanh,            (x),              FLOAT,       -1, 0, atanh(x))
// clang-format on

static double limited(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

static double log_one_plus_exp(double x) {
    return x > 700 ? x : log1p(exp(x));
}

static double cubic(double x) {
    return sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
}

#define UNARY_FUNCTIONS(name, arguments, typing, number, scale, formula) \
    static gpuc_tensor *call_##name(gpuc_tensor *x) {                    \
        return gpuc_##name arguments;                                    \
    }                                                                    \
    static double expect_##name(double x) {                              \
        return (formula);                                                \
    }
UNARY_ROWS(UNARY_FUNCTIONS)

#define UNARY_ROW(name, arguments, typing, number, scale, formula) \
    {#name, call_##name, expect_##name, (typing), (number), (scale)},
static const struct unary_row {
    const char *name;
    gpuc_tensor *(*call)(gpuc_tensor *x);
    double (*expect)(double x);
    typing rule;
    int number;
    double scale;
} unary_rows[] = {UNARY_ROWS(UNARY_ROW)};

static void check_unary(const struct unary_row *row, gpuc_dtype dtype, gpuc_shape shape, arrangement stored) {
    specimen x = random_specimen(dtype, shape, stored, (value_range){-9, 9, true});
    const char *what = case_name(row->name, dtype);
    if (row->rule == SAME_NUMBER && dtype == GPUC_BOOL) {
        CHECK_ERROR(!row->call(x.tensor), GPUC_ERROR_UNSUPPORTED, "x is bool");
        return;
    }
    double *expected = test_memory(x.count, sizeof(double));
    for (size_t i = 0; i < x.count; i++)
        expected[i] = row->expect(row->rule == FLOAT ? held_as(as_float(dtype), x.at[i]) : x.at[i]);
    gpuc_dtype result = type_given(row->rule, dtype);
    CHECK_RESULT(row->call(x.tensor), result, shape, expected, row->scale, what);
    if (row->number >= 0)
        CHECK_RESULT(gpuc_activation((gpuc_activation_kind)row->number, x.tensor, ALPHA, BETA), result, shape, expected,
                     row->scale, what);
}

// The last rows only call a math function, which has a suite of its own, so a sample leaves them out.
enum {
    PLAIN_MATH_ROWS = 14
};

// However these three are stored, they merge to one axis of the same length, and share a variant.
TEST(functions_of_one_element_agree_with_plain_c) {
    for (size_t row = 0; row < COUNT_OF(unary_rows) - (tests_everything() ? 0 : PLAIN_MATH_ROWS); row++) {
        FOR_EACH_TYPE (dtype, row) {
            check_unary(&unary_rows[row], dtype, GPUC_SHAPE(3, 7, 15), PERMUTED);
            check_unary(&unary_rows[row], dtype, GPUC_SHAPE(3, 1, 3, 1, 5, 1, 7, 1), PERMUTED);
            check_unary(&unary_rows[row], dtype, GPUC_SHAPE(315), CONTIGUOUS);
            check_unary(&unary_rows[row], dtype, GPUC_SHAPE(2, 0, 3), CONTIGUOUS);
            if (tests_everything() && dtype == GPUC_F32)
                check_unary(&unary_rows[row], dtype, random_shape((int)(row % 4), 9), row % 2 ? STRIDED : BROADCAST);
        }
    }
}

TEST(kernels_call_the_activations) {
    gpuc_kernel *kernel = gpuc_create_kernel(
        gpu, "float f(float x) { return dot(silu(float2(x, 2 * x)), float2(1)) + gelu(x) + leaky_relu(-x, 0.3); }");
    double expected = expect_silu(1.5) + expect_silu(3) + expect_gelu(1.5) + expect_leaky_relu(-1.5);
    CHECK_VALUES(gpuc_call(kernel, FLOATS(1.5F)), expected);
    gpuc_destroy_kernel(kernel);
}

// ---- Conversion

static double cast_to(gpuc_dtype to, gpuc_dtype from, double x) {
    if (to == GPUC_BOOL)
        return x != 0;
    if (!dtype_is_float(from) || dtype_is_float(to))
        return x;
    double span = ldexp(1, 8 * dtypes[to].size);
    return isnan(x) ? 0 : dtype_is_signed(to) ? limited(x, -span / 2, span / 2 - 1) : limited(x, 0, span - 1);
}

TEST(cast_agrees_with_plain_c) {
    for (gpuc_dtype to = GPUC_F32; to <= GPUC_BOOL; to++) {
        FOR_EACH_TYPE (from, 2 * (size_t)to + 1) {
            specimen x = random_specimen(from, GPUC_SHAPE(5, 41), PERMUTED, (value_range){-300, 300, true});
            double *expected = test_memory(x.count, sizeof(double));
            for (size_t i = 0; i < x.count; i++)
                expected[i] = cast_to(to, from, x.at[i]);
            CHECK_RESULT(gpuc_cast(x.tensor, to), to, x.shape, expected, 0, case_name("cast", from));
        }
    }
}

TEST(a_cast_to_half_rounds_to_nearest_even) {
    gpuc_tensor *halves = gpuc_cast(FLOATS(2049, 2051, 2049.01F, 65519, 65520, 0x1.8p-24F), GPUC_F16);
    CHECK_CLOSE(halves, ((double[]){2048, 2052, 2050, 65504, INFINITY, 0x1p-23}), 6, 0);
}

// ---- Two operands

static double integer_power(double a, double b) {
    return b < 0 && fabs(a) != 1 ? 0 : pow(a, b);
}

// Python's float division, with an exact quotient standing in for its remainder.
static double floored_quotient(double a, double b) {
    if (b == 0)
        return a / b;
    if (isinf(a) || isinf(b))
        return !isfinite(a) || isnan(b) ? NAN : a != 0 && (a < 0) != (b < 0) ? -1 : 0;
    return (double)floorl((long double)a / b);
}

static double floored_rest(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// In the order of their kinds, with a formula for floats and one for integers.
// clang-format off
#define BINARY_ROWS(ROW)                                                                                       \
    ROW(add,         SAME,        a + b,                       a + b)                                          \
    ROW(mul,         SAME,        a * b,                       a * b)                                          \
    ROW(maximum,     SAME,        isnan(a) || a > b ? a : b,   fmax(a, b))                                     \
    ROW(minimum,     SAME,        isnan(a) || a < b ? a : b,   fmin(a, b))                                     \
    ROW(sub,         SAME_NUMBER, a - b,                       a - b)                                          \
    ROW(div,         FLOAT,       a / b,                       a / b)                                          \
    ROW(pow,         SAME_NUMBER, pow(a, b),                   integer_power(a, b))                            \
    ROW(floor_div,   SAME_NUMBER, floored_quotient(a, b),      b == 0 ? 0 : floor(a / b))                      \
    ROW(logical_and, TRUTH,       a != 0 && b != 0,            a != 0 && b != 0)                               \
    ROW(logical_or,  TRUTH,       a != 0 || b != 0,            a != 0 || b != 0)                               \
    ROW(logical_xor, TRUTH,       (a != 0) != (b != 0),        (a != 0) != (b != 0))                           \
    ROW(equal,       TRUTH,       a == b,                      a == b)                                         \
    ROW(greater,     TRUTH,       a > b,                       a > b)                                          \
    ROW(less,        TRUTH,       a < b,                       a < b)                                          \
    ROW(not_equal,   TRUTH,       a != b,                      a != b)                                         \
    ROW(greater_equal, TRUTH,       a >= b,                      a >= b)                                       \
    ROW(less_equal,  TRUTH,       a <= b,                      a <= b)                                         \
    ROW(trunc_div,   SAME_NUMBER, trunc(held_as(dtypes[dtype].computed_as, a / b)), b == 0 ? 0 : trunc(a / b)) \
    ROW(remainder,   SAME_NUMBER, floored_rest(a, b),          b == 0 ? 0 : floored_rest(a, b))                \
    ROW(fmod,        SAME_NUMBER, fmod(a, b),                  b == 0 ? 0 : fmod(a, b))                        \
    ROW(atan2,       FLOAT,       atan2(a, b),                 atan2(a, b))                                    \
    ROW(prelu,       SAME_NUMBER, a < 0 ? a * b : a,           a < 0 ? a * b : a)
// clang-format on

#define BINARY_FUNCTION(name, typing, of_floats, of_integers)           \
    static double expect_##name(double a, double b, gpuc_dtype dtype) { \
        const double results[] = {(of_integers), (of_floats)};          \
        return results[dtype_is_float(dtype)];                          \
    }
BINARY_ROWS(BINARY_FUNCTION)

#define BINARY_ROW(name, typing, of_floats, of_integers) {#name, gpuc_##name, expect_##name, (typing)},
static const struct binary_row {
    const char *name;
    gpuc_tensor *(*call)(gpuc_tensor *a, gpuc_tensor *b);
    double (*expect)(double a, double b, gpuc_dtype dtype);
    typing rule;
} binary_rows[] = {BINARY_ROWS(BINARY_ROW)};

// Some of the result's axes, with some of those shrunk to 1.
static gpuc_shape part_of(gpuc_shape shape) {
    int dropped = random_between(0, shape.rank / 2);
    gpuc_shape part = gpuc_make_shape(shape.rank - dropped, shape.sizes + dropped);
    for (int axis = 0; axis < part.rank; axis++)
        part.sizes[axis] = random_between(0, 2) == 0 ? 1 : part.sizes[axis];
    return part;
}

static double broadcast_at(specimen x, gpuc_shape shape, size_t position) {
    int64_t indexes[GPUC_MAX_RANK] = {0};
    indexes_of(shape, position, indexes);
    return x.at[position_of(x.shape, indexes, shape.rank)];
}

static void check_binary(size_t number, specimen a, specimen b, gpuc_shape shape) {
    const struct binary_row *row = &binary_rows[number];
    gpuc_dtype dtype = gpuc_tensor_dtype(a.tensor);
    gpuc_dtype result = type_given(row->rule, dtype);
    if (row->rule == SAME_NUMBER && dtype == GPUC_BOOL) {
        CHECK_ERROR(!row->call(a.tensor, b.tensor), GPUC_ERROR_UNSUPPORTED, "both bool");
        return;
    }
    double *expected = test_memory(count_of(shape), sizeof(double));
    for (size_t i = 0; i < count_of(shape); i++)
        expected[i] = row->expect(broadcast_at(a, shape, i), broadcast_at(b, shape, i), dtype);
    const char *what = case_name(row->name, dtype);
    CHECK_RESULT(row->call(a.tensor, b.tensor), result, shape, expected, 0, what);
    size_t kind =
        number <= GPUC_ELEMENTWISE_LESS ? number : number - GPUC_ELEMENTWISE_LESS - 1 + GPUC_ELEMENTWISE_NOT_EQUAL;
    CHECK_RESULT(gpuc_elementwise((gpuc_elementwise_kind)kind, GPUC_VALUE(a.tensor), GPUC_VALUE(b.tensor)), result,
                 shape, expected, 0, what);
}

// Every number of one operand meets every number of the other. Powers of integers stay within what a double holds.
static void check_all_pairs(size_t number, gpuc_dtype dtype) {
    value_range values = {-9, 9, dtype_is_float(dtype) || number != GPUC_ELEMENTWISE_POW};
    specimen a = random_specimen(dtype, GPUC_SHAPE(67, 1), STRIDED, values);
    specimen b = random_specimen(dtype, GPUC_SHAPE(71), CONTIGUOUS, values);
    check_binary(number, a, b, GPUC_SHAPE(67, 71));
}

TEST(functions_of_two_elements_agree_with_plain_c) {
    for (size_t number = 0; number < COUNT_OF(binary_rows); number++) {
        FOR_EACH_TYPE (dtype, number) {
            check_all_pairs(number, dtype);
        }
    }
    check_all_pairs(GPUC_ELEMENTWISE_POW, GPUC_I32);
    check_all_pairs(GPUC_ELEMENTWISE_FLOOR_DIV, GPUC_I32);
    check_all_pairs(GPUC_ELEMENTWISE_FLOOR_DIV, GPUC_F32);
}

TEST(integer_quotients_and_remainders_take_their_signs) {
    gpuc_tensor *a = VECTOR(GPUC_I32, int32_t, 7, -7, 7, -7, 7, INT32_MIN);
    gpuc_tensor *b = VECTOR(GPUC_I32, int32_t, 2, 2, -2, -2, 0, -1);
    CHECK_VECTOR(gpuc_trunc_div(a, b), GPUC_I32, 3, -3, -3, 3, 0, INT32_MIN);
    CHECK_VECTOR(gpuc_remainder(a, b), GPUC_I32, 1, 1, -1, -1, 0, 0);
}

TEST(bitwise_operators_work_on_every_bit) {
    gpuc_tensor *a = VECTOR(GPUC_U8, uint8_t, 0xF0, 0x3C);
    CHECK_VECTOR(gpuc_bitwise_not(a), GPUC_U8, 0x0F, 0xC3);
    CHECK_VECTOR(gpuc_bitwise_xor(gpuc_bitwise_and(a, 0x1F), gpuc_bitwise_or(a, 0x11)), GPUC_U8, 0xE1, 0x21);
    CHECK_VECTOR(gpuc_bitwise_not(VECTOR(GPUC_BOOL, bool, 0, 1)), GPUC_BOOL, 1, 0);
    gpuc_tensor *counts = VECTOR(GPUC_I32, int32_t, 0, 2, 31, 32, -1);
    CHECK_VECTOR(gpuc_left_shift(5, counts), GPUC_I32, 5, 20, INT32_MIN, 0, 0);
    CHECK_VECTOR(gpuc_right_shift(-20, counts), GPUC_I32, -20, -5, -1, -1, -1);
    CHECK_VECTOR(gpuc_right_shift(UINT64_C(1) << 63, VECTOR(GPUC_U64, uint64_t, 32, 63, 64)), GPUC_U64, 0x1p31, 1, 0);
    CHECK_ERROR(!gpuc_bitwise_not(FLOATS(1)), GPUC_ERROR_UNSUPPORTED, "bitwise_not: x is f32");
    CHECK_ERROR(!gpuc_left_shift(a, 0.5), GPUC_ERROR_UNSUPPORTED, "left_shift: an operand is f32");
}

TEST(operands_broadcast_at_any_rank_and_strides) {
    for (int round = 0; round < (tests_everything() ? 54 : 5); round++) {
        gpuc_shape shape = random_shape(round * 2 % 9, 4);
        value_range values = {-9, 9, false};
        specimen whole = random_specimen(GPUC_F32, shape, round % ARRANGEMENT_COUNT, values);
        specimen part = random_specimen(GPUC_F32, part_of(shape), (round + 1) % ARRANGEMENT_COUNT, values);
        check_binary(GPUC_ELEMENTWISE_SUB, round % 2 ? whole : part, round % 2 ? part : whole, shape);
    }
    CHECK_TYPE(gpuc_add(counting(GPUC_SHAPE(0, 1)), FLOATS(1, 2)), GPUC_F32, GPUC_SHAPE(0, 2));
}

TEST(a_result_keeps_the_axis_order_of_its_largest_operand) {
    gpuc_tensor *channels_last = gpuc_permute(counting(GPUC_SHAPE(1, 2, 2, 3)), GPUC_AXES(0, 3, 1, 2));
    gpuc_tensor *y = gpuc_add(gpuc_reshape(FLOATS(100, 200, 300), GPUC_SHAPE(3, 1, 1)), channels_last);
    CHECK_VALUES(y, 100, 103, 106, 109, 201, 204, 207, 210, 302, 305, 308, 311);
    CHECK(gpuc_is_contiguous(gpuc_permute(y, GPUC_AXES(0, 2, 3, 1))));
}

TEST(where_picks_without_mixing) {
    FOR_EACH_TYPE (dtype, 3) {
        gpuc_shape shape = GPUC_SHAPE(4, 5, 7);
        value_range values = {-9, 9, true};
        specimen condition = random_specimen(GPUC_BOOL, GPUC_SHAPE(4, 1, 7), STRIDED, values);
        specimen a = random_specimen(dtype, GPUC_SHAPE(5, 7), PERMUTED, values);
        specimen b = random_specimen(dtype, GPUC_SHAPE(4, 5, 1), CONTIGUOUS, values);
        double expected[4 * 5 * 7];
        for (size_t i = 0; i < COUNT_OF(expected); i++)
            expected[i] = broadcast_at(broadcast_at(condition, shape, i) != 0 ? a : b, shape, i);
        CHECK_RESULT((gpuc_where)(condition.tensor, a.tensor, b.tensor), dtype, shape, expected, 0, "where");
    }
}

// ---- Numbers and mixed types

TEST(a_number_stands_for_either_operand) {
    gpuc_tensor *x = FLOATS(-2, 3);
    CHECK_VECTOR(gpuc_sub(1, gpuc_pow(x, 3)), GPUC_F32, 9, -26);
    CHECK_VECTOR(gpuc_pow(FLOATS(6.25F, -1, -INFINITY), 0.5), GPUC_F32, 2.5, NAN, INFINITY);
    CHECK_VECTOR(gpuc_pow(x, -2), GPUC_F32, 0.25, 1.0 / 9);
    CHECK_VECTOR(gpuc_where(gpuc_logical_and(x, 0.5), -INFINITY, 0), GPUC_F32, -INFINITY, -INFINITY);
    gpuc_tensor *small = VECTOR(GPUC_I8, int8_t, -7, 100);
    CHECK_VECTOR(gpuc_floor_div(small, 2), GPUC_I8, -4, 50);
    CHECK_VECTOR(gpuc_clamp(small, 0, 6), GPUC_I8, 0, 6);
    CHECK_VECTOR(gpuc_less(small, 300), GPUC_BOOL, 1, 1);
    CHECK_ERROR(!gpuc_maximum(small, 300), GPUC_ERROR_INVALID_ARGUMENT, "maximum: the type i8 cannot hold 300");
    CHECK_VECTOR(gpuc_equal(VECTOR(GPUC_F16, uint16_t, 0x2E66, 0x2E67), 0.1), GPUC_BOOL, 1, 0);
    CHECK_VECTOR(gpuc_equal(VECTOR(GPUC_F16, uint16_t, 0x2E66, 0x2E67), gpuc_reshape(FLOATS(0.1F), GPUC_SHAPE())),
                 GPUC_BOOL, 1, 0);
    CHECK_VECTOR(gpuc_mul(VECTOR(GPUC_F64, double, 1, 3), 0.1), GPUC_F64, 0.1, 0.3);
    CHECK_ERROR(!gpuc_add(1, 2), GPUC_ERROR_INVALID_ARGUMENT, "add: no operand is a tensor");
}

TEST(long_integers_keep_every_bit) {
    int64_t out[2] = {0};
    if (CHECK_OK(gpuc_read(gpuc_sub(VECTOR(GPUC_I64, int64_t, INT64_MAX, 0), INT64_MAX - 2), GPUC_I64, out, 2)))
        CHECK(out[0] == 2 && out[1] == 2 - INT64_MAX);
}

// The expected values are PyTorch's.
TEST(an_integer_of_rank_0_wraps_to_the_type_of_the_result_first) {
    gpuc_tensor *bytes = gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(4), (uint8_t[]){0, 44, 45, 200});
    gpuc_tensor *wide = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &(int32_t){300});
    CHECK_VALUES(gpuc_maximum(bytes, wide), 44, 44, 45, 200);
    CHECK_VALUES(gpuc_equal(bytes, wide), 0, 1, 0, 0);
    CHECK_VALUES(gpuc_clamp(wide, 0, bytes), 0, 44, 44, 44);
}

TEST(mixed_types_promote_as_in_pytorch) {
    CHECK_VECTOR(gpuc_add(VECTOR(GPUC_U8, uint8_t, 200, 1), VECTOR(GPUC_I8, int8_t, 100, -7)), GPUC_I16, 300, -6);
    CHECK_VECTOR(gpuc_add(VECTOR(GPUC_I64, int64_t, 1, -2), VECTOR(GPUC_F16, uint16_t, 0x3800, 0x3800)), GPUC_F16, 1.5,
                 -1.5);
    CHECK_VECTOR(gpuc_add(FLOATS(1, 2), gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(), &(double){0.25})), GPUC_F32, 1.25,
                 2.25);
    CHECK_VECTOR(gpuc_add(VECTOR(GPUC_BOOL, bool, 0, 1, 1), VECTOR(GPUC_BOOL, bool, 0, 0, 1)), GPUC_BOOL, 0, 1, 1);
    CHECK_ERROR(!gpuc_add(VECTOR(GPUC_U64, uint64_t, 1), VECTOR(GPUC_I8, int8_t, 1)), GPUC_ERROR_UNSUPPORTED,
                "no integer type holds both i8 and u64");
}

VULKAN_TEST(wide_operands_join_floats_on_a_device_without_their_types) {
    gpuc_context *modest = open_with_settings("no-optional-types");
    gpuc_tensor *floats = gpuc_from_host(modest, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
    gpuc_tensor *longs = gpuc_from_host(modest, GPUC_I64, GPUC_SHAPE(2), (int64_t[]){INT64_C(1) << 40, -5});
    gpuc_tensor *quarter = gpuc_from_host(modest, GPUC_F64, GPUC_SHAPE(), &(double){0.25});
    CHECK_VALUES(gpuc_add(gpuc_add(floats, longs), quarter), 0x1p40, -2.75);
    CHECK_VALUES(gpuc_cast(longs, GPUC_I32), 0, -5);
    CHECK_ERROR(!gpuc_add(longs, longs), GPUC_ERROR_UNSUPPORTED, "long");
    gpuc_close(modest);
}
