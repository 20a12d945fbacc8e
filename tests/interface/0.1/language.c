// The kernel language, with its library against the C library's.
#include "expect.h"

#define MATH_H                                                                                                         \
    exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x), pow(x, y), sqrt(x), cbrt(x), hypot(x, y), sin(x),  \
        cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, y), sinh(x), cosh(x), tanh(x), asinh(x), acosh(y),         \
        atanh(x), erf(x), erfc(x), tgamma(y), lgamma(y), floor(y), ceil(y), trunc(y), round(y), rint(y), nearbyint(y), \
        fmod(y, x), remainder(y, x), fabs(-x), copysign(x, -y), fdim(y, x), ldexp(x, 3), scalbn(x, 3), logb(y),        \
        ilogb(y), nextafter(x, y), fmin(x, y), fmax(x, y), fma(x, y, x), expf(x)
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)

static const char script[] =
    "function(x, y) {"
    "    const {floor} = Math, twice = (z, by = 2) => z * by;"
    "    let [a, b] = [x, y], table = new Array(2).fill(7);"
    "    [a, b] = [b, a];"
    "    return [a, twice(b), table.length, 7 / 2, -7 % 2, 2 ** 3, -1 >>> 28, 0 || y, floor(y), Math.round(y),"
    "            Math.ceil(y), Math.trunc(y), Math.sign(-x), Math.abs(-x), Math.min(x, y), Math.max(x, y),"
    "            Math.imul(3, 4), Math.clz32(1), Math.fround(x), Math.f16round(x), Number.isInteger(y) ? 1 : 0,"
    "            Math.sqrt(x), Math.cbrt(x), Math.hypot(x, y), Math.pow(x, y), Math.exp(x), Math.expm1(x),"
    "            Math.log(x), Math.log2(x), Math.log10(x), Math.log1p(x), Math.sin(x), Math.cos(x), Math.tan(x),"
    "            Math.asin(x), Math.acos(x), Math.atan(x), Math.atan2(x, y), Math.sinh(x), Math.cosh(x),"
    "            Math.tanh(x), Math.asinh(x), Math.acosh(y), Math.atanh(x), Math.log(Math.E), Math.PI];"
    "}";

int main(void) {
    gpuc_context *gpu = gpuc_open(NULL);
    double x = 0.375;
    double y = 2.5;
    gpuc_kernel *math = gpuc_create_kernel(gpu, "float f(float x, float y) { return {" EXPANDED(MATH_H) "}; }");
    EXPECT_VALUES(gpuc_call(math, x, y), MATH_H);
    EXPECT_VALUES(gpuc_call(gpuc_create_kernel(gpu, script), x, y), y, 2 * x, 2, 3.5, -1, 8, 15, y, 2, 3, 3, 2, -1, x,
                  x, y, 12, 31, x, x, 0, sqrt(x), cbrt(x), hypot(x, y), pow(x, y), exp(x), expm1(x), log(x), log2(x),
                  log10(x), log1p(x), sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, y), sinh(x), cosh(x),
                  tanh(x), asinh(x), acosh(y), atanh(x), 1, acos(-1));

    gpuc_tensor *pair = gpuc_from_host(gpu, GPUC_I16, GPUC_SHAPE(2), (int16_t[]){9, 4});
    EXPECT_VALUES(gpuc_call(gpuc_load_kernel(gpu, "kernels.gpuc", "tour"), pair), 4, 9, 12, 15, -1, 0, 2, 6);
    EXPECT(gpuc_load_kernel(gpu, "kernels.gpuc", "names"));

    // A program's own names hide the library's, so a release that adds a function breaks no kernel.
    const char *hiding =
        "float exp(float M_PI) { return M_PI; } float f(float half) { return exp(7) + sigmoid(half); }";
    EXPECT_VALUES(gpuc_call(gpuc_create_kernel(gpu, hiding), 0), 7.5);
    EXPECT_VALUES(gpuc_call(gpuc_create_kernel(gpu, "step * length + min"), 2, 3, 4), 10);
    gpuc_close(gpu);
}
