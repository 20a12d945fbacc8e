// Resizing images.
#include "stdlib/windows.h"

#include <math.h>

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
static int64_t rounding_shift(const gpuc_resize_options *options, int64_t unit) {
    const int64_t shifts[] = {
        [GPUC_ROUND_DEFAULT] = options->coordinates == GPUC_ASYMMETRIC ? 0 : unit / 2,
        [GPUC_ROUND_DOWN] = 0,
        [GPUC_ROUND_UP] = unit - 1,
        [GPUC_ROUND_HALF_DOWN] = unit / 2 - 1,
        [GPUC_ROUND_HALF_UP] = unit / 2,
    };
    return options->mode == GPUC_RESIZE_NEAREST ? shifts[options->rounding] : 0;
}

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
    plan->start += rounding_shift(options, plan->unit);
    *size = (int64_t)resized;
    return GPUC_OK;
}

static gpuc_tensor *resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *given) {
    gpuc_resize_options options;
    if (read_options("gpuc_resize_options", given, &options, sizeof options) != GPUC_OK)
        return NULL;
    if ((unsigned)options.mode > GPUC_RESIZE_BILINEAR || (unsigned)options.coordinates > GPUC_ALIGN_CORNERS ||
        (unsigned)options.rounding > GPUC_ROUND_HALF_UP)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "the mode is %d, the coordinates %d and the rounding %d; they go from 0 to 1, 2 and 4",
                      (int)options.mode, (int)options.coordinates, (int)options.rounding);
    gpuc_tensor *images = to_channels_first(x, options.channels_last);
    gpuc_shape shape = gpuc_tensor_shape(images);
    sampling down = {0}, across = {0};
    if (!images || plan_axis(x, &options, 0, height, &shape.sizes[2], &down) != GPUC_OK ||
        plan_axis(x, &options, 1, width, &shape.sizes[3], &across) != GPUC_OK)
        return NULL;
    bool blends = options.mode == GPUC_RESIZE_BILINEAR;
    gpuc_dtype dtype = blends ? PROMOTE_FLOATS(x) : gpuc_tensor_dtype(x);
    gpuc_tensor *result =
        CALL_KERNEL(blends ? KERNEL(resize, bilinear) : KERNEL(resize, nearest), dtype, &shape,
                    GPUC_VALUE(computed_as(images, dtype)), GPUC_VALUE(down.step), GPUC_VALUE(down.start),
                    GPUC_VALUE(down.unit), GPUC_VALUE(across.step), GPUC_VALUE(across.start), GPUC_VALUE(across.unit));
    return from_channels_first(result, options.channels_last);
}

gpuc_tensor *gpuc_resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "resize2d", OPERAND(x)))
        return NULL;
    return operation_end(&call, resize2d(x, height, width, options));
}
