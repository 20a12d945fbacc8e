// Sampling images and volumes at the points of a grid.
#include "stdlib/layer.h"

extern const char embedded_resize[];

static gpuc_tensor *grid_sample(gpuc_tensor *x, gpuc_tensor *grid, gpuc_resize_mode mode,
                                const gpuc_grid_sample_options *given) {
    gpuc_grid_sample_options options;
    if (read_options("gpuc_grid_sample_options", given, &options, sizeof options) != GPUC_OK)
        return NULL;
    if ((unsigned)mode > GPUC_RESIZE_BICUBIC || (unsigned)options.padding > GPUC_PAD_EDGE)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the mode is %d and the padding %d; each goes from 0 to 2",
                      (int)mode, (int)options.padding);
    gpuc_shape shape = gpuc_tensor_shape(x), points = gpuc_tensor_shape(grid);
    if ((shape.rank != 4 && shape.rank != 5) || points.rank != shape.rank || points.sizes[0] != shape.sizes[0] ||
        points.sizes[points.rank - 1] != shape.rank - 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "x is %s and grid is %s; they must be [N, C, H, W] and [N, OH, OW, 2], or "
                      "[N, C, D, H, W] and [N, OD, OH, OW, 3]",
                      SHAPE_OF(x), SHAPE_OF(grid));
    for (int axis = 2; axis < shape.rank; axis++)
        shape.sizes[axis] = points.sizes[axis - 1];
    gpuc_shape volumes = shape;
    if (shape.rank == 4) {
        volumes = GPUC_SHAPE(shape.sizes[0], shape.sizes[1], 1, shape.sizes[2], shape.sizes[3]);
        x = with_new_axis(x, 2);
        grid = with_new_axis(grid, 1);
    }
    if (!x || !grid)
        return NULL;
    gpuc_dtype dtype = PROMOTE_FLOATS(x), computed = PROMOTE_FLOATS(x, grid);
    const gpuc_value constants[] = {GPUC_NAMED("mode", (int)mode), GPUC_NAMED("padding", (int)options.padding),
                                    GPUC_NAMED("align_corners", options.align_corners),
                                    GPUC_NAMED("is_volume", (bool)(shape.rank == 5))};
    return reshaped(CALL_WITH(KERNEL(resize, grid_sample),
                              CALL_OPTIONS(.shape = &volumes, .result_type = dtype, WITH_CONSTANTS(constants)),
                              GPUC_VALUE(computed_as(x, computed)), GPUC_VALUE(computed_as(grid, computed))),
                    shape);
}

gpuc_tensor *gpuc_grid_sample(gpuc_tensor *x, gpuc_tensor *grid, gpuc_resize_mode mode,
                              const gpuc_grid_sample_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "grid_sample", OPERAND(x), OPERAND(grid)))
        return NULL;
    return operation_end(&call, grid_sample(x, grid, mode, options));
}
