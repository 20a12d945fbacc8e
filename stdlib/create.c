// Operators that make a tensor from numbers. All but eye() fill one axis, which a view then gives the caller's shape.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <math.h>

extern const char embedded_copy[], embedded_create[];

typedef struct creation {
    operation call;
    gpuc_context *context;
    gpuc_dtype dtype;
    gpuc_shape shape;
} creation;

// A shape that came from a NULL tensor leaves that failure's message as it is.
static bool begin(creation *made, const char *name, gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    *made = (creation){.context = shape_is_of_failure(&shape) ? NULL : context, .dtype = dtype, .shape = shape};
    if (!operation_begin_in(&made->call, name, made->context))
        return false;
    if (shape_check(&shape) == GPUC_OK && dtype_check(dtype) == GPUC_OK)
        return true;
    operation_end(&made->call, NULL);
    return false;
}

static gpuc_tensor *generate(const creation *made, kernel_name kernel, const gpuc_value *arguments, size_t count) {
    gpuc_shape flat = GPUC_SHAPE(shape_count(&made->shape));
    const gpuc_call_options *options = CALL_OPTIONS(.shape = &flat, .result_type = made->dtype);
    return reshaped(call_kernel_with(made->context, kernel, options, arguments, count), made->shape);
}

static gpuc_value element(const creation *made, double number) {
    return number_as(made->context, GPUC_VALUE(number), made->dtype);
}

// For a number that is computed with, and so should not be rounded to a half first.
static gpuc_value precise(const creation *made, double number) {
    return number_as(made->context, GPUC_VALUE(number), dtypes[made->dtype].computed_as);
}

static double rounded(double number, gpuc_dtype float_dtype) {
    return scalar_convert((scalar){.real = number}, GPUC_F64, float_dtype).real;
}

static bool makes_floats(const creation *made) {
    if (!dtype_is_float(made->dtype))
        fail(GPUC_ERROR_UNSUPPORTED, "the type is %s; it must be a float type", gpuc_dtype_name(made->dtype));
    return dtype_is_float(made->dtype);
}

// ---- Constants

static gpuc_tensor *fill(const char *name, gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double value) {
    creation made;
    if (!begin(&made, name, context, dtype, shape))
        return NULL;
    return operation_end(&made.call, generate(&made, KERNEL(copy, convert), ARGUMENTS(element(&made, value))));
}

gpuc_tensor *gpuc_ones(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    return fill("ones", context, dtype, shape, 1);
}

gpuc_tensor *gpuc_full(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double value) {
    return fill("full", context, dtype, shape, value);
}

gpuc_tensor *gpuc_scalar(gpuc_context *context, gpuc_dtype dtype, double value) {
    return fill("scalar", context, dtype, GPUC_SHAPE(), value);
}

gpuc_tensor *gpuc_eye(gpuc_context *context, gpuc_dtype dtype, int64_t rows, int64_t columns) {
    creation made;
    if (!begin(&made, "eye", context, dtype, GPUC_SHAPE(rows, columns)))
        return NULL;
    const gpuc_call_options *options = CALL_OPTIONS(.shape = &made.shape, .result_type = dtype);
    return operation_end(&made.call, call_kernel_with(context, KERNEL(create, eye), options, NULL, 0));
}

// ---- Sequences

// Integers wrap, so a step that the type cannot hold, such as a negative one for an unsigned type, still adds up.
static gpuc_value wrapped_step(const creation *made, double step) {
    gpuc_dtype computed = dtypes[made->dtype].computed_as;
    scalar held = scalar_convert((scalar){.integer = (int64_t)step}, GPUC_I64, computed);
    return number_as(made->context, computed == GPUC_U64 ? GPUC_VALUE(held.bits) : GPUC_VALUE(held.integer), computed);
}

static gpuc_tensor *arange(creation *made, double start, double stop, double step) {
    double count = fmax(ceil((stop - start) / step), 0);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "from %g to %g by %g is no range; all three must be finite, and the step not 0", start, stop,
                      step);
    if (count > INT32_MAX)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "from %g to %g by %g is %g elements, beyond the limit of %d", start,
                      stop, step, count, INT32_MAX);
    made->shape = GPUC_SHAPE((int64_t)count);
    if (dtype_is_float(made->dtype))
        return generate(made, KERNEL(create, arange), ARGUMENTS(precise(made, start), precise(made, step)));
    if (made->dtype == GPUC_BOOL)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "the type is bool; it must hold numbers");
    if (step != trunc(step) || fabs(step) >= 0x1p63)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the step is %g; for %s it must be a whole number below 2^63", step,
                      gpuc_dtype_name(made->dtype));
    if (count > 0 && !can_hold(made->dtype, GPUC_VALUE(start + (count - 1) * step)))
        return NULL;
    return generate(made, KERNEL(create, arange), ARGUMENTS(element(made, start), wrapped_step(made, step)));
}

gpuc_tensor *gpuc_arange(gpuc_context *context, gpuc_dtype dtype, double start, double stop, double step) {
    creation made;
    if (!begin(&made, "arange", context, dtype, GPUC_SHAPE()))
        return NULL;
    return operation_end(&made.call, arange(&made, start, stop, step));
}

static gpuc_tensor *linspace(const creation *made, double start, double end, int64_t count) {
    if (!isfinite(rounded(start, made->dtype)) || !isfinite(rounded(end, made->dtype)))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the ends are %g and %g; both must be finite in %s", start, end,
                      gpuc_dtype_name(made->dtype));
    // Halving first keeps the difference finite. Two elements take no step, which might overflow.
    double step = count > 2 ? (end / 2 - start / 2) / (double)(count - 1) * 2 : 0;
    return generate(made, KERNEL(create, linspace),
                    ARGUMENTS(precise(made, start), precise(made, end), precise(made, step)));
}

gpuc_tensor *gpuc_linspace(gpuc_context *context, gpuc_dtype dtype, double start, double end, int64_t count) {
    creation made;
    if (!begin(&made, "linspace", context, dtype, GPUC_SHAPE(count)))
        return NULL;
    return operation_end(&made.call, makes_floats(&made) ? linspace(&made, start, end, count) : NULL);
}

// ---- Random numbers

// The type's next number below one that it holds. In every float format, that is the next code toward or from zero.
static double just_below(double number, gpuc_dtype dtype) {
    uint64_t code = scalar_encode((scalar){.real = number == 0 ? -0.0 : number}, dtype);
    return scalar_decode(number > 0 ? code - 1 : code + 1, dtype).real;
}

static gpuc_tensor *random_uniform(const creation *made, double low, double high) {
    double least = rounded(low, made->dtype);
    double limit = rounded(high, made->dtype);
    if (!isfinite(least) || !isfinite(limit) || low > high)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "low is %g and high is %g; they must be in order, and finite in %s",
                      low, high, gpuc_dtype_name(made->dtype));
    double highest = fmax(least, just_below(limit, made->dtype));
    return generate(made, KERNEL(create, random_uniform),
                    ARGUMENTS(element(made, low), element(made, high), element(made, highest)));
}

gpuc_tensor *gpuc_random_uniform(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double low, double high) {
    creation made;
    if (!begin(&made, "random_uniform", context, dtype, shape))
        return NULL;
    return operation_end(&made.call, makes_floats(&made) ? random_uniform(&made, low, high) : NULL);
}

static gpuc_tensor *random_normal(const creation *made, double mean, double deviation) {
    if (!(deviation >= 0))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the deviation is %g; it must be at least 0", deviation);
    return generate(made, KERNEL(create, random_normal), ARGUMENTS(precise(made, mean), precise(made, deviation)));
}

gpuc_tensor *gpuc_random_normal(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double mean,
                                double deviation) {
    creation made;
    if (!begin(&made, "random_normal", context, dtype, shape))
        return NULL;
    return operation_end(&made.call, makes_floats(&made) ? random_normal(&made, mean, deviation) : NULL);
}
