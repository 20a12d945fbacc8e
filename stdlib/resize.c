// Resizing images, and any one axis of a tensor.
#include "stdlib/windows.h"

#include <math.h>
#include <stdlib.h>

extern const char embedded_resize[];

// A float holds every index up to this, so the kernels' first guess at a place is near.
#define LONGEST_SIDE (INT64_C(1) << 24)

typedef struct ratio {
    int64_t above, below;
} ratio;

// The result's element i lies at (step * i + start) / unit in x. `unit` is even.
typedef struct sampling {
    int64_t step, start, unit;
} sampling;

// The last convergent of the number's continued fraction whose terms are within the limit. So 0.6 is 3 / 5.
static ratio nearest_ratio(double number) {
    ratio latest = {1, 0}, earlier = {0, 1};
    while (number <= (double)LONGEST_SIDE) {
        int64_t whole = (int64_t)number;
        ratio next = {whole * latest.above + earlier.above, whole * latest.below + earlier.below};
        if (next.above > LONGEST_SIDE || next.below > LONGEST_SIDE)
            break;
        earlier = latest;
        latest = next;
        number = number > (double)whole ? 1 / (number - (double)whole) : INFINITY;
    }
    return latest;
}

static sampling sample_at(gpuc_coordinates coordinates, ratio scale, int64_t from, int64_t to) {
    switch (coordinates) {
    case GPUC_HALF_PIXEL:
        return (sampling){2 * scale.below, scale.below - scale.above, 2 * scale.above};
    case GPUC_ASYMMETRIC:
        return (sampling){2 * scale.below, 0, 2 * scale.above};
    case GPUC_ALIGN_CORNERS:
        break;
    }
    return (sampling){2 * (from - 1), 0, to > 1 ? 2 * (to - 1) : 2};
}

// What to add to a place so that rounding it down rounds it as asked.
static int64_t rounding_shift(gpuc_resize_mode mode, gpuc_rounding rounding, int64_t unit) {
    const int64_t shifts[] = {
        [GPUC_ROUND_DEFAULT] = unit / 2,       [GPUC_ROUND_DOWN] = 0,           [GPUC_ROUND_UP] = unit - 1,
        [GPUC_ROUND_HALF_DOWN] = unit / 2 - 1, [GPUC_ROUND_HALF_UP] = unit / 2,
    };
    return mode == GPUC_RESIZE_NEAREST ? shifts[rounding] : 0;
}

// ---- One axis

// The step is the nearest ratio. The unit is then as fine as int allows, so that the start keeps its digits too.
static sampling sample_from(double start, double step) {
    ratio pace = nearest_ratio(fabs(step));
    sampling plan = {2 * (step < 0 ? -pace.above : pace.above), 0, 2 * pace.below};
    while (llabs(plan.step) < 2 * LONGEST_SIDE && plan.unit < 2 * LONGEST_SIDE) {
        plan.step *= 2;
        plan.unit *= 2;
    }
    plan.start = llround(start * (double)plan.unit);
    return plan;
}

static gpuc_status check_resampling(int64_t from, int64_t length, double start, double step,
                                    const gpuc_resample_options *options) {
    if ((unsigned)options->mode > GPUC_RESIZE_BICUBIC || (unsigned)options->rounding > GPUC_ROUND_HALF_UP)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the mode is %d and the rounding %d; they go from 0 to 2 and 4",
                    (int)options->mode, (int)options->rounding);
    if (length < 0 || length > LONGEST_SIDE || from > LONGEST_SIDE || (from == 0 && length > 0))
        return fail(GPUC_ERROR_INVALID_SHAPE, "%lld elements cannot become %lld; each must be from 1 to 2^24",
                    (long long)from, (long long)length);
    const double reach = (double)LONGEST_SIDE;
    if (!(fabs(start) <= reach && fabs(step) <= reach && fabs(start + step * (double)(length - 1)) <= reach))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the start is %g and the step %g; every place must be within 2^24",
                    start, step);
    if (!(options->spread >= 1 && options->spread <= reach))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the spread is %g; it must be from 1 to 2^24", options->spread);
    return GPUC_OK;
}

static gpuc_tensor *resample(gpuc_tensor *x, int axis, int64_t length, double start, double step,
                             const gpuc_resample_options *given) {
    gpuc_resample_options options;
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (!x || read_options("gpuc_resample_options", given, &options, sizeof options) != GPUC_OK ||
        resolve_real_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    options.spread = options.spread != 0 ? options.spread : 1;
    if (check_resampling(shape.sizes[axis], length, start, step, &options) != GPUC_OK)
        return NULL;
    bool blends = options.mode != GPUC_RESIZE_NEAREST;
    gpuc_dtype dtype = blends ? PROMOTE_FLOATS(x) : gpuc_tensor_dtype(x);
    gpuc_tensor *rows = reshaped(computed_as(x, dtype), around_axis(shape, axis));
    shape.sizes[axis] = length;
    gpuc_shape result = around_axis(shape, axis);
    sampling plan = sample_from(start - floor(start), step);
    plan.start += rounding_shift(options.mode, options.rounding, plan.unit);
    const gpuc_value constants[] = {
        GPUC_NAMED("is_cubic", options.mode == GPUC_RESIZE_BICUBIC),
        GPUC_NAMED("cubic", options.cubic != 0 ? options.cubic : -0.75),
        GPUC_NAMED("spread", options.spread),
        GPUC_NAMED("reach", (int64_t)ceil(options.spread * (options.mode == GPUC_RESIZE_BICUBIC ? 2 : 1))),
        GPUC_NAMED("excludes_outside", options.exclude_outside),
    };
    return reshaped(CALL_WITH(blends ? KERNEL(resize, blend_along) : KERNEL(resize, nearest_along),
                              CALL_OPTIONS(.shape = &result, .result_type = dtype, WITH_CONSTANTS(constants)),
                              GPUC_VALUE(rows), GPUC_VALUE((int64_t)floor(start)), GPUC_VALUE(plan.step),
                              GPUC_VALUE(plan.start), GPUC_VALUE(plan.unit)),
                    shape);
}

gpuc_tensor *gpuc_resample(gpuc_tensor *x, int axis, int64_t length, double start, double step,
                           const gpuc_resample_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "resample", OPERAND(x)))
        return NULL;
    return operation_end(&call, resample(x, axis, length, start, step, options));
}

// ---- Images

// Replaces `*size`, the height or the width of x, with the result's.
static gpuc_status plan_axis(const gpuc_tensor *x, const gpuc_resize_options *options, int axis, int64_t asked,
                             int64_t *size, sampling *plan) {
    const char *name = axis == 0 ? "height" : "width";
    double factor = options->scale[axis];
    if ((asked != 0) == (factor != 0))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the %s is %lld and its scale is %g; exactly one of them must be 0",
                    name, (long long)asked, factor);
    if (*size < 1 || *size > LONGEST_SIDE)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s; its %s must be from 1 to 2^24", SHAPE_OF(x), name);
    double resized = asked != 0 ? (double)asked : floor((double)*size * factor);
    if (!(resized >= 1 && resized <= (double)LONGEST_SIDE))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "x is %s, and its %s would become %.0f; that must be from 1 to 2^24",
                    SHAPE_OF(x), name, resized);
    ratio scale = asked != 0 ? (ratio){asked, *size} : nearest_ratio(factor);
    if (scale.above == 0 || scale.below == 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the scale of the %s is %g; it must be from 2^-24 to 2^24", name,
                    factor);
    *plan = sample_at(options->coordinates, scale, *size, (int64_t)resized);
    plan->start += rounding_shift(options->mode, options->rounding, plan->unit);
    *size = (int64_t)resized;
    return GPUC_OK;
}

// A wide filter takes one axis at a time. With antialiasing it is Pillow's, as in PyTorch.
static gpuc_tensor *filter_axis(gpuc_tensor *x, int axis, int64_t length, sampling plan,
                                const gpuc_resize_options *options) {
    double step = (double)plan.step / (double)plan.unit;
    return resample(x, axis, length, (double)plan.start / (double)plan.unit, step,
                    options->antialias ? GPUC_RESAMPLE(.mode = options->mode, .cubic = -0.5, .spread = fmax(step, 1),
                                                       .exclude_outside = true)
                                       : GPUC_RESAMPLE(.mode = options->mode));
}

static gpuc_tensor *resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *given) {
    gpuc_resize_options options;
    if (read_options("gpuc_resize_options", given, &options, sizeof options) != GPUC_OK)
        return NULL;
    if ((unsigned)options.mode > GPUC_RESIZE_BICUBIC || (unsigned)options.coordinates > GPUC_ALIGN_CORNERS ||
        (unsigned)options.rounding > GPUC_ROUND_HALF_UP)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "the mode is %d, the coordinates %d and the rounding %d; they go from 0 to 2, 2 and 4",
                      (int)options.mode, (int)options.coordinates, (int)options.rounding);
    if (options.rounding == GPUC_ROUND_DEFAULT && options.coordinates == GPUC_ASYMMETRIC)
        options.rounding = GPUC_ROUND_DOWN;
    gpuc_tensor *images = to_channels_first(x, options.channels_last);
    gpuc_shape shape = gpuc_tensor_shape(images);
    sampling down = {0}, across = {0};
    if (!images || plan_axis(x, &options, 0, height, &shape.sizes[2], &down) != GPUC_OK ||
        plan_axis(x, &options, 1, width, &shape.sizes[3], &across) != GPUC_OK)
        return NULL;
    bool blends = options.mode != GPUC_RESIZE_NEAREST;
    if (options.mode == GPUC_RESIZE_BICUBIC || (blends && options.antialias)) {
        gpuc_tensor *rows = filter_axis(images, 2, shape.sizes[2], down, &options);
        return from_channels_first(filter_axis(rows, 3, shape.sizes[3], across, &options), options.channels_last);
    }
    gpuc_dtype dtype = blends ? PROMOTE_FLOATS(x) : gpuc_tensor_dtype(x);
    gpuc_tensor *result = call_on_channels(
        blends ? KERNEL(resize, bilinear) : KERNEL(resize, nearest), dtype, shape,
        ARGUMENTS(GPUC_VALUE(computed_as(images, dtype)), GPUC_VALUE(down.step), GPUC_VALUE(down.start),
                  GPUC_VALUE(down.unit), GPUC_VALUE(across.step), GPUC_VALUE(across.start), GPUC_VALUE(across.unit)));
    return from_channels_first(result, options.channels_last);
}

gpuc_tensor *gpuc_resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "resize2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, resize2d(x, height, width, options));
}
