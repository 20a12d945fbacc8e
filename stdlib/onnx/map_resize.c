// Resize, and the Upsample that came before it. Each axis becomes a start and a step. The usual cases on images take
// one call, and the others one for each axis that changes.
#include "stdlib/onnx/layers.h"

#include <math.h>

// These follow the values in the table's last row.
typedef enum coordinates {
    HALF_PIXEL = GPUC_HALF_PIXEL,
    ASYMMETRIC = GPUC_ASYMMETRIC,
    ALIGN_CORNERS = GPUC_ALIGN_CORNERS,
    PYTORCH_HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    HALF_PIXEL_FOR_NEAREST,
    CROP,
} coordinates;

static const gpuc_rounding ROUNDINGS[] = {GPUC_ROUND_HALF_DOWN, GPUC_ROUND_HALF_UP, GPUC_ROUND_DOWN, GPUC_ROUND_UP};

enum {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
};

typedef struct side {
    int64_t from, to;
    double scale;
    double low, high; // the part that is cropped, from 0 to 1
} side;

typedef struct resizing {
    int rank;
    side sides[GPUC_MAX_RANK];
    gpuc_resize_mode mode;
    coordinates placing;
    gpuc_rounding rounding; // by default up where it shrinks and otherwise down, as before opset 11
    bool antialias, exclude_outside;
    double cubic, outside;
} resizing;

// ---- Sizes

static resizing unchanged(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    resizing plan = {.rank = shape.rank, .mode = (gpuc_resize_mode)onnx_choice(node, "mode"), .placing = ASYMMETRIC};
    for (int axis = 0; axis < shape.rank; axis++)
        plan.sides[axis] = (side){shape.sizes[axis], shape.sizes[axis], 1, 0, 1};
    return plan;
}

// A scale such as 0.6 or 1/3 has been rounded to a float, which would move places that should be whole.
static double simplest_fraction(float scale) {
    for (int below = 1; below <= 1000; below++) {
        double fraction = round((double)scale * below) / below;
        if ((float)fraction == scale)
            return fraction;
    }
    return scale;
}

static bool has_count(const char *name, size_t count, int wanted) {
    if (count != (size_t)wanted)
        fail(GPUC_ERROR_INVALID_SHAPE, "%s has %zu numbers, but needs %d", name, count, wanted);
    return count == (size_t)wanted;
}

static bool set_scales(resizing *plan, gpuc_axes axes, onnx_reals scales) {
    if (!has_count("scales", scales.count, axes.count))
        return false;
    for (int i = 0; i < axes.count; i++) {
        side *own = &plan->sides[axes.list[i]];
        if (!(scales.at[i] > 0 && scales.at[i] <= 0x1p24)) {
            fail(GPUC_ERROR_INVALID_ARGUMENT, "a scale is %g; it must be above 0, and at most 2^24", scales.at[i]);
            return false;
        }
        own->scale = simplest_fraction((float)scales.at[i]);
        own->to = own->scale == 1 ? own->from : (int64_t)((float)scales.at[i] * (float)own->from);
    }
    return true;
}

static bool set_sizes(resizing *plan, gpuc_axes axes, onnx_ints sizes, int policy) {
    if (!has_count("sizes", sizes.count, axes.count))
        return false;
    double common = policy == NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < axes.count; i++) {
        side *own = &plan->sides[axes.list[i]];
        own->to = sizes.at[i];
        if (own->to < 0 || own->to > INT32_MAX || (own->from == 0 && own->to > 0)) {
            fail(GPUC_ERROR_INVALID_SHAPE, "a size of %lld cannot become %lld", (long long)own->from,
                 (long long)own->to);
            return false;
        }
        own->scale = own->from > 0 ? (double)own->to / (double)own->from : 1;
        common = policy == NOT_LARGER ? fmin(common, own->scale) : fmax(common, own->scale);
    }
    for (int i = 0; policy != STRETCH && i < axes.count; i++) {
        side *own = &plan->sides[axes.list[i]];
        own->scale = common;
        own->to = (int64_t)(common * (double)own->from + 0.5);
    }
    return true;
}

// ---- Places

typedef struct line {
    double start, step;
} line;

static line places_of(side own, coordinates placing) {
    double step = 1 / own.scale, last = (double)(own.from - 1), gaps = (double)(own.to - 1);
    switch (placing) {
    case PYTORCH_HALF_PIXEL:
        return (line){own.to > 1 ? (step - 1) / 2 : 0, step};
    case HALF_PIXEL_SYMMETRIC:
        return (line){(last - gaps * step) / 2, step};
    case HALF_PIXEL_FOR_NEAREST:
        return (line){step / 2, step};
    case ASYMMETRIC:
        return (line){0, step};
    case ALIGN_CORNERS:
        return (line){0, own.to > 1 ? last / gaps : 1};
    case CROP:
        return own.to > 1 ? (line){own.low * last, (own.high - own.low) * last / gaps}
                          : (line){(own.low + own.high) * last / 2, 1};
    case HALF_PIXEL:
        break;
    }
    return (line){(step - 1) / 2, step};
}

static bool stays(side own) {
    return own.to == own.from && own.scale == 1 && own.low == 0 && own.high == 1;
}

static gpuc_rounding rounding_of(const resizing *plan, side own) {
    return plan->rounding ? plan->rounding : own.scale < 1 ? GPUC_ROUND_UP : GPUC_ROUND_DOWN;
}

// ---- One call

// gpuc_resize2d() takes a size or a scale, and works out the other.
static bool fits_resize2d(const resizing *plan, side own, int64_t *size, double *scale) {
    bool is_ratio = own.scale == (double)own.to / (double)own.from;
    *size = is_ratio ? own.to : 0;
    *scale = is_ratio ? 0 : own.scale;
    return own.to > 1 && (is_ratio || floor((double)own.from * own.scale) == (double)own.to) &&
           !(plan->antialias && own.scale < 1);
}

// GPUC_NONE if it is not such a case.
static gpuc_tensor *resize_images(gpuc_tensor *x, const resizing *plan) {
    const side *sides = plan->sides;
    int64_t sizes[2];
    gpuc_resize_options options = *GPUC_RESIZE(.mode = plan->mode, .rounding = rounding_of(plan, sides[2]));
    if (plan->rank != 4 || !stays(sides[0]) || !stays(sides[1]) || plan->mode == GPUC_RESIZE_BICUBIC ||
        plan->placing > PYTORCH_HALF_PIXEL || rounding_of(plan, sides[3]) != options.rounding ||
        !fits_resize2d(plan, sides[2], &sizes[0], &options.scale[0]) ||
        !fits_resize2d(plan, sides[3], &sizes[1], &options.scale[1]))
        return GPUC_NONE;
    options.coordinates = plan->placing == PYTORCH_HALF_PIXEL ? GPUC_HALF_PIXEL : (gpuc_coordinates)plan->placing;
    return gpuc_resize2d(x, sizes[0], sizes[1], &options);
}

// ---- An axis at a time

static gpuc_tensor *resize_axis(gpuc_tensor *x, const resizing *plan, int axis) {
    side own = plan->sides[axis];
    line places = own.to > 0 ? places_of(own, plan->placing) : (line){0, 1};
    double spread = plan->antialias && own.to > 0 ? fmax(1 / own.scale, 1) : 1;
    return gpuc_resample(x, axis, own.to, places.start, places.step,
                         GPUC_RESAMPLE(.mode = plan->mode, .rounding = rounding_of(plan, own), .cubic = plan->cubic,
                                       .spread = spread, .exclude_outside = plan->exclude_outside));
}

// Fills what a crop took from outside x. The margin forgives the rounding of a place that lies on the edge.
static gpuc_tensor *fill_outside(gpuc_tensor *x, const resizing *plan, int axis) {
    const double margin = 1e-7;
    side own = plan->sides[axis];
    line places = places_of(own, CROP);
    double first = (-margin - places.start) / places.step;
    double last = ((double)(own.from - 1) + margin - places.start) / places.step;
    gpuc_tensor *index = gpuc_arange(gpuc_tensor_context(x), GPUC_F32, 0, (double)own.to, 1);
    index = along_first_of(index, plan->rank - axis);
    gpuc_tensor *is_outside =
        gpuc_logical_or(gpuc_less(index, ceil(fmin(first, last))), gpuc_greater(index, floor(fmax(first, last))));
    return gpuc_where(is_outside, gpuc_scalar(gpuc_tensor_context(x), gpuc_tensor_dtype(x), plan->outside), x);
}

static gpuc_tensor *resized(onnx_node *node, const resizing *plan) {
    gpuc_tensor *x = resize_images(onnx_input(node, 0), plan);
    bool blends = plan->mode != GPUC_RESIZE_NEAREST;
    if (x == GPUC_NONE) {
        x = blends ? working_input(node, 0) : onnx_input(node, 0);
        for (int axis = 0; axis < plan->rank; axis++)
            x = stays(plan->sides[axis]) ? x : resize_axis(x, plan, axis);
        for (int axis = 0; x && plan->placing == CROP && axis < plan->rank; axis++)
            x = stays(plan->sides[axis]) ? x : fill_outside(x, plan, axis);
    }
    return as_first_input(node, blends && !dtype_is_float(onnx_input_dtype(node, 0)) ? gpuc_round(x) : x);
}

// ---- The operators

static gpuc_tensor *upsample(onnx_node *node) {
    resizing plan = unchanged(node);
    onnx_reals scales = onnx_has_input(node, 1) ? onnx_input_reals(node, 1) : onnx_real_list(node, "scales");
    return set_scales(&plan, all_axes(onnx_input_shape(node, 0)), scales) ? resized(node, &plan) : NULL;
}

static gpuc_tensor *resize(onnx_node *node) {
    resizing plan = unchanged(node);
    plan.placing = (coordinates)onnx_choice(node, "coordinate_transformation_mode");
    plan.rounding = ROUNDINGS[onnx_choice(node, "nearest_mode")];
    plan.antialias = onnx_int(node, "antialias", 0) && plan.mode != GPUC_RESIZE_NEAREST;
    plan.exclude_outside = onnx_int(node, "exclude_outside", 0);
    plan.cubic = onnx_real(node, "cubic_coeff_a", -0.75);
    plan.outside = onnx_real(node, "extrapolation_value", 0);
    if (plan.cubic == 0 && plan.mode == GPUC_RESIZE_BICUBIC)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "a cubic_coeff_a of 0 is not supported");
    gpuc_axes axes = onnx_has_attribute(node, "axes") ? onnx_as_axes(node, onnx_int_list(node, "axes")) : GPUC_ALL_AXES;
    if (resolve_axes(onnx_input_shape(node, 0), &axes) != GPUC_OK)
        return NULL;
    onnx_reals crop = onnx_input_reals(node, 1), scales = onnx_input_reals(node, 2);
    onnx_ints sizes = onnx_input_ints(node, 3);
    if (plan.placing == CROP && !has_count("roi", crop.count, 2 * axes.count))
        return NULL;
    for (int i = 0; plan.placing == CROP && i < axes.count; i++) {
        plan.sides[axes.list[i]].low = crop.at[i];
        plan.sides[axes.list[i]].high = crop.at[axes.count + i];
    }
    if (sizes.count > 0 && scales.count > 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "it has both scales and sizes");
    bool is_planned = sizes.count > 0 ? set_sizes(&plan, axes, sizes, onnx_choice(node, "keep_aspect_ratio_policy"))
                                      : set_scales(&plan, axes, scales);
    return is_planned ? resized(node, &plan) : NULL;
}

const onnx_mapping onnx_resize_mappings[] = {
    {"Upsample", upsample, .since = 7, .inputs = {1, 2}, .host = HOST(1), .attributes = "mode=nearest|linear scales"},
    {"Resize", upsample, .until = 10, .inputs = {2, 2}, .host = HOST(1), .attributes = "mode=nearest|linear"},
    {"Resize", resize, .since = 11, .inputs = {1, 4}, .host = HOST(1) | HOST(2) | HOST(3),
     .attributes = "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
                   "coordinate_transformation_mode=half_pixel|asymmetric|align_corners|pytorch_half_pixel|"
                   "half_pixel_symmetric|tf_half_pixel_for_nn|tf_crop_and_resize "
                   "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
                   "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {0},
};
