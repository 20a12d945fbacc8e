#include "tests/math_functions.h"

#include <limits.h>
#include <math.h>

// ---- C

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

real next_float(real x, real y) {
    return nextafterf((float)x, (float)y);
}

real next_double(real x, real y) {
    return nextafter((double)x, (double)y);
}

// Rounding a long double difference to double would round twice.
static real double_difference(real x, real y) {
    return fdim((double)x, (double)y);
}

static const function c_functions[] = {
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

const function_table functions_of_c = {c_functions, COUNT_OF(c_functions)};

// ---- The 16-bit formats

// The nearest number with this many significant bits and normal exponents from 1 - max_exponent to max_exponent.
static real nearest_narrow(real x, int bits, int max_exponent) {
    if (x == 0 || !isfinite(x))
        return x;
    real unit = exp2l(fmaxl(logbl(x), 1 - max_exponent) + 1 - bits), nearest = rintl(x / unit) * unit;
    return logbl(nearest) > max_exponent ? copysignl(INFINITY, x) : nearest;
}

real nearest_half(real x) {
    return nearest_narrow(x, 11, 15);
}

real nearest_bfloat16(real x) {
    return nearest_narrow(x, 8, 127);
}

// ---- Beyond C

#define UNARY(name, value)     \
    static real name(real x) { \
        return value;          \
    }

#define BINARY(name, value)            \
    static real name(real x, real y) { \
        return value;                  \
    }

static uint32_t as_uint(real x) {
    return (uint32_t)fmaxl(0, saturated(x, UINT32_MAX));
}

BINARY(lesser, isnan(x) || isnan(y) ? NAN : fminl(x, y))
BINARY(greater, isnan(x) || isnan(y) ? NAN : fmaxl(x, y))
UNARY(same, x)
UNARY(size_of_long, x <= LONG_MIN ? LONG_MIN : fabsl(saturated(x, LONG_MAX)))
UNARY(ones, __builtin_popcount(as_uint(x)))
UNARY(zeros_above, as_uint(x) ? __builtin_clz(as_uint(x)) : 32)
UNARY(zeros_below, as_uint(x) ? __builtin_ctz(as_uint(x)) : 32)

UNARY(clamped, lesser(greater(x, -1), 2))
UNARY(direction, isnan(x) ? x : (x > 0) - (x < 0))
UNARY(fraction, x - floorl(x))
UNARY(eased, x<0 ? 0 : x> 1 ? 1 : x *x *(3 - 2 * x))
BINARY(stepped, y < x ? 0 : 1)
BINARY(mixed, x + (1 - x) * y)
BINARY(product_less_half, fmal(x, y, -0.5))
BINARY(dot_product, x *y + y * 0.5)
BINARY(cross_product, x *x - y * y)
BINARY(apart, hypotl(x - 1, y))
BINARY(share_of_length, x / hypotl(x, y))
BINARY(either_is_positive, x > 0 || y > 0)
BINARY(both_are_positive, x > 0 && y > 0)

UNARY(relu, greater(x, 0))
UNARY(leaky_relu, x < 0 ? x / 8 : x)
UNARY(thresholded_relu, x <= 1 ? 0 : x)
UNARY(elu, x > 0 ? x : 1.75 * expm1l(x))
UNARY(selu, 1.0625 * elu(x))
UNARY(sigmoid, 1 / (1 + expl(-x)))
UNARY(hard_sigmoid, lesser(greater(x / 4 + 0.5, 0), 1))
UNARY(scaled_tanh, 0.75 * tanhl(2 * x))
UNARY(softsign, isinf(x) ? copysignl(1, x) : x / (1 + fabsl(x)))
UNARY(softplus, x > 100 ? x : log1pl(expl(x)))
UNARY(silu, x < -1e4 ? 0 : x * sigmoid(x))
UNARY(gelu, x < -1e4 ? 0 : x / 2 * erfcl(-x / sqrtl(2)))
UNARY(gelu_tanh, x < -1e4 ? 0 : x / 2 * (1 + tanhl(sqrtl(1 / asinl(1)) * (x + 0.044715L * x * x * x))))

static const function other_functions[] = {
    {"abs(x)", EXACT, -4, 4, .unary = fabsl},
    {"labs((long)x)", EXACT, -100, 100, .unary = size_of_long, .needs_long = true},
    {"llabs((long)x)", EXACT, -100, 100, .unary = size_of_long, .needs_long = true},
    {"min(x, y)", EXACT, -4, 4, .binary = lesser, .has_any_zero = true},
    {"max(x, y)", EXACT, -4, 4, .binary = greater, .has_any_zero = true},
    {"fmin(x, y)", EXACT, -4, 4, .binary = fminl, .has_any_zero = true},
    {"fmax(x, y)", EXACT, -4, 4, .binary = fmaxl, .has_any_zero = true},
    {"fma(x, y, -0.5)", ABSOLUTE, -1, 1, .binary = product_less_half, .is_formula = true},
    {"float_from_bits(float_to_bits(x))", EXACT, -4, 4, .unary = same, .is_float_only = true},
    {"double_from_bits(double_to_bits(x))", EXACT, -4, 4, .unary = same, .needs_long = true},
    {"popcount((uint)x)", EXACT, 0, 0x1p32F, .unary = ones},
    {"clz((uint)x)", EXACT, 0, 0x1p32F, .unary = zeros_above},
    {"ctz((uint)x)", EXACT, 0, 0x1p32F, .unary = zeros_below},

    {"clamp(x, -1, 2)", EXACT, -4, 4, .unary = clamped},
    {"step(x, y)", EXACT, -4, 4, .binary = stepped},
    {"sign(x)", EXACT, -4, 4, .unary = direction, .has_any_zero = true},
    {"fract(x)", CLOSE, -100, 100, .unary = fraction},
    {"any(vector(x > 0, y > 0))", EXACT, -4, 4, .binary = either_is_positive},
    {"all(vector(x > 0, y > 0))", EXACT, -4, 4, .binary = both_are_positive},
    {"mix(x, 1, y)", ABSOLUTE, 0, 1, .binary = mixed, .is_formula = true},
    {"smoothstep(0, 1, x)", CLOSE, -1, 2, .unary = eased, .is_formula = true},
    {"dot(vector(x, y), vector(y, 0.5))", ABSOLUTE, -1, 1, .binary = dot_product, .is_formula = true},
    {"cross(vector(x, y).xyx, vector(x, y).yxy).z", ABSOLUTE, -1, 1, .binary = cross_product, .is_formula = true},
    {"length(vector(x, y))", CLOSE, -100, 100, .binary = hypotl, .is_formula = true},
    {"distance(vector(x, y), vector(1, 0))", CLOSE, -100, 100, .binary = apart, .is_formula = true},
    {"normalize(vector(x, y)).x", CLOSE, -100, 100, .binary = share_of_length, .is_formula = true},

    {"relu(x)", EXACT, -4, 4, .unary = relu, .has_any_zero = true},
    {"thresholded_relu(x, 1)", EXACT, -4, 4, .unary = thresholded_relu},
    {"leaky_relu(x, 0.125)", CLOSE, -4, 4, .unary = leaky_relu},
    {"elu(x, 1.75)", CLOSE, -20, 4, .unary = elu},
    {"selu(x, 1.75, 1.0625)", CLOSE, -20, 4, .unary = selu},
    {"sigmoid(x)", CLOSE, -90, 20, .unary = sigmoid},
    {"hard_sigmoid(x, 0.25, 0.5)", ABSOLUTE, -4, 4, .unary = hard_sigmoid},
    {"scaled_tanh(x, 0.75, 2)", CLOSE, -5, 5, .unary = scaled_tanh},
    {"softsign(x)", CLOSE, -20, 20, .unary = softsign},
    {"softplus(x, 1, 1)", CLOSE, -90, 20, .unary = softplus},
    {"silu(x)", ABSOLUTE, -20, 20, .unary = silu, .has_any_zero = true},
    {"gelu(x)", ABSOLUTE, -8, 8, .unary = gelu, .has_any_zero = true},
    {"gelu_tanh(x)", ABSOLUTE, -8, 8, .unary = gelu_tanh, .has_any_zero = true},
};

const function_table functions_beyond_c = {other_functions, COUNT_OF(other_functions)};

// ---- JavaScript, as ECMA-262 defines it

static uint32_t low_bits(real x) {
    return isfinite(x) ? (uint32_t)(int64_t)fmodl(x, 0x1p32L) : 0;
}

UNARY(halves_up, x - floorl(x) >= 0.5 ? ceill(x) : floorl(x))
UNARY(wrapped_zeros_above, zeros_above(low_bits(x)))
BINARY(wrapped_product, (int32_t)(low_bits(x) * low_bits(y)))
BINARY(script_power, isnan(y) || (fabsl(x) == 1 && isinf(y)) ? NAN : powl(x, y))

static const function script_functions[] = {
    {"Math.exp(x)", CLOSE, -90, 90, .unary = expl},
    {"Math.expm1(x)", CLOSE, -20, 20, .unary = expm1l},
    {"Math.log(x)", CLOSE, 0, 4, .unary = logl},
    {"Math.log2(x)", CLOSE, 0, 4, .unary = log2l},
    {"Math.log10(x)", CLOSE, 0, 4, .unary = log10l},
    {"Math.log1p(x)", CLOSE, -1, 3, .unary = log1pl},
    {"Math.pow(x, y)", CLOSE, 0, 30, .binary = script_power},
    {"Math.sqrt(x)", CLOSE, 0, 4, .unary = sqrtl},
    {"Math.cbrt(x)", CLOSE, -8, 8, .unary = cbrtl},
    {"Math.hypot(x, y)", CLOSE, -4, 4, .binary = hypotl},
    {"Math.sin(x)", CLOSE, -7000, 7000, .unary = sinl},
    {"Math.cos(x)", CLOSE, -7000, 7000, .unary = cosl},
    {"Math.tan(x)", CLOSE, -7000, 7000, .unary = tanl},
    {"Math.asin(x)", CLOSE, -1, 1, .unary = asinl},
    {"Math.acos(x)", CLOSE, -1, 1, .unary = acosl},
    {"Math.atan(x)", CLOSE, -4, 4, .unary = atanl},
    {"Math.atan2(x, y)", CLOSE, -4, 4, .binary = atan2l},
    {"Math.sinh(x)", CLOSE, -90, 90, .unary = sinhl},
    {"Math.cosh(x)", CLOSE, -90, 90, .unary = coshl},
    {"Math.tanh(x)", CLOSE, -10, 10, .unary = tanhl},
    {"Math.asinh(x)", CLOSE, -4, 4, .unary = asinhl},
    {"Math.acosh(x)", CLOSE, 1, 4, .unary = acoshl},
    {"Math.atanh(x)", CLOSE, -1, 1, .unary = atanhl},
    {"Math.abs(x)", EXACT, -4, 4, .unary = fabsl},
    {"Math.floor(x)", EXACT, -100, 100, .unary = floorl, .has_any_zero = true},
    {"Math.ceil(x)", EXACT, -100, 100, .unary = ceill, .has_any_zero = true},
    {"Math.trunc(x)", EXACT, -100, 100, .unary = truncl, .has_any_zero = true},
    {"Math.round(x)", EXACT, -100, 100, .unary = halves_up, .has_any_zero = true},
    {"Math.sign(x)", EXACT, -4, 4, .unary = direction, .has_any_zero = true},
    {"Math.min(x, y)", EXACT, -4, 4, .binary = lesser, .has_any_zero = true},
    {"Math.max(x, y)", EXACT, -4, 4, .binary = greater, .has_any_zero = true},
    {"Math.fround(x)", EXACT, -4, 4, .unary = same},
    {"Math.f16round(x)", EXACT, -70000, 70000, .unary = nearest_half},
    {"Math.clz32(x)", EXACT, -0x1p32F, 0x1p32F, .unary = wrapped_zeros_above},
    {"Math.imul(x, y)", EXACT, -1e5F, 1e5F, .binary = wrapped_product},
};

const function_table functions_of_script = {script_functions, COUNT_OF(script_functions)};
