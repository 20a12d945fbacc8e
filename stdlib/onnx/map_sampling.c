// Grids and boxes.
#include "stdlib/onnx/layers.h"

#include <math.h>

// ---- Grids

static gpuc_tensor *grid_sample(onnx_node *node) {
    static const gpuc_resize_mode modes[] = {GPUC_RESIZE_BILINEAR, GPUC_RESIZE_BILINEAR, GPUC_RESIZE_NEAREST,
                                             GPUC_RESIZE_BICUBIC, GPUC_RESIZE_BICUBIC};
    const gpuc_grid_sample_options *options =
        GPUC_GRID_SAMPLE(.align_corners = onnx_int(node, "align_corners", 0),
                         .padding = (gpuc_pad_mode)onnx_choice(node, "padding_mode"));
    return as_first_input(
        node, gpuc_grid_sample(onnx_input(node, 0), onnx_input(node, 1), modes[onnx_choice(node, "mode")], options));
}

// Each point is theta times (across, down, deep, 1), and so a sum with one term for each side.
static gpuc_tensor *affine_grid(onnx_node *node) {
    gpuc_shape size = onnx_as_shape(node, onnx_input_ints(node, 1));
    int sides = size.rank - 2;
    gpuc_tensor *theta = working_input(node, 0);
    if (!theta)
        return NULL;
    if (sides < 2 || sides > 3 || !same_shape(gpuc_tensor_shape(theta), GPUC_SHAPE(size.sizes[0], sides, sides + 1)))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "theta is %s and size is %s; theta must be [N, 2, 3] or [N, 3, 4]",
                      SHAPE_OF(theta), shape_text(size).chars);
    gpuc_shape column = sides == 2 ? GPUC_SHAPE(size.sizes[0], 1, 1, 2) : GPUC_SHAPE(size.sizes[0], 1, 1, 1, 3);
    gpuc_tensor *grid = reshaped(part_along(theta, 2, sides, 1), column);
    for (int side = 0; side < sides; side++) {
        int64_t count = size.sizes[size.rank - 1 - side];
        double edge = onnx_int(node, "align_corners", 0) ? 1 : 1 - 1 / fmax((double)count, 1);
        gpuc_tensor *places = gpuc_linspace(onnx_context(node), working_type(node), -edge, edge, count);
        places = along_first_of(places, side + 2);
        grid = gpuc_add(grid, gpuc_mul(places, reshaped(part_along(theta, 2, side, 1), column)));
    }
    return as_first_input(node, grid);
}

// ---- Boxes

static gpuc_tensor *roi_align(onnx_node *node) {
    bool is_aligned = onnx_opset(node) >= 16 && onnx_choice(node, "coordinate_transformation_mode") == 0;
    double scale = onnx_real(node, "spatial_scale", 1);
    if (scale == 0)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "a spatial_scale of 0 is not supported");
    return gpuc_roi_align(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2),
                          onnx_int(node, "output_height", 1), onnx_int(node, "output_width", 1),
                          GPUC_ROI_ALIGN(.aligned = is_aligned, .largest = onnx_choice(node, "mode") == 1,
                                         .scale = scale, .samples = onnx_int(node, "sampling_ratio", 0)));
}

// An empty tensor stands for an absent one.
static double setting(onnx_node *node, size_t index, double fallback) {
    return onnx_input_reals(node, index).count > 0 ? onnx_input_real(node, index, fallback) : fallback;
}

// A row (image, class, box) for each box that is kept.
static gpuc_tensor *non_max_suppression(onnx_node *node) {
    gpuc_shape boxes = onnx_input_shape(node, 0), scores = onnx_input_shape(node, 1);
    if (scores.rank != 3 || !same_shape(boxes, GPUC_SHAPE(scores.sizes[0], scores.sizes[2], 4)))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "boxes is %s and scores is %s; they must be [B, N, 4] and [B, C, N]",
                      shape_text(boxes).chars, shape_text(scores).chars);
    double limit = fmin(setting(node, 2, 0), (double)scores.sizes[2]);
    if (limit < 1)
        return gpuc_zeros(onnx_context(node), GPUC_I64, GPUC_SHAPE(0, 3));
    gpuc_tensor *kept = gpuc_nms(with_new_axis(onnx_input(node, 0), 1), onnx_input(node, 1), setting(node, 3, 0),
                                 setting(node, 4, -INFINITY),
                                 GPUC_NMS(.centred = onnx_int(node, "center_point_box", 0), .limit = (int64_t)limit));
    gpuc_tensor *places = gpuc_nonzero(gpuc_greater(kept, -1));
    gpuc_tensor *columns[] = {part_along(places, 1, 0, 2), with_new_axis(gpuc_gather_nd(kept, places, 0), 1)};
    return gpuc_concat(columns, COUNT_OF(columns), 1);
}

const onnx_mapping onnx_sampling_mappings[] = {
    {"GridSample", grid_sample, .inputs = {2, 2},
     .attributes = "align_corners mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|reflection|border"},
    {"AffineGrid", affine_grid, .inputs = {2, 2}, .host = HOST(1), .attributes = "align_corners"},
    {"RoiAlign", roi_align, .inputs = {3, 3},
     .attributes = "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height "
                   "output_width sampling_ratio spatial_scale"},
    {"NonMaxSuppression", non_max_suppression, .inputs = {2, 5}, .host = HOST(2) | HOST(3) | HOST(4),
     .attributes = "center_point_box=0|1", .untraced = true},
    {0},
};
