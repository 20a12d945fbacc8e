// Copies that follow a fixed pattern: tiles, triangles, and blocks of pixels.
#include "stdlib/shapes.h"

#include <inttypes.h>

extern const char embedded_copy[];

// ---- Tiles

// A tiling is a padding that wraps around.
static gpuc_tensor *tile(gpuc_tensor *x, gpuc_shape repeats) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (repeats.rank < 0 || repeats.rank > GPUC_MAX_RANK)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "a list holds at most %d repeats", GPUC_MAX_RANK);
    shape = with_rank(shape, repeats.rank > shape.rank ? repeats.rank : shape.rank);
    gpuc_shape after = with_rank(repeats, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (after.sizes[axis] < 0 || after.sizes[axis] > INT32_MAX)
            return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the repeats are %s; each must be from 0 to %d",
                          shape_text(repeats).chars, INT32_MAX);
        after.sizes[axis] = (after.sizes[axis] - 1) * shape.sizes[axis];
    }
    return gpuc_pad(reshaped(x, shape), (gpuc_shape){.rank = shape.rank}, after, GPUC_PAD(.mode = GPUC_PAD_WRAP));
}

gpuc_tensor *gpuc_tile(gpuc_tensor *x, gpuc_shape repeats) {
    operation call;
    if (shape_is_of_failure(&repeats) || !OPERATION_BEGIN(&call, "tile", OPERAND(x)))
        return NULL;
    return operation_end(&call, tile(x, repeats));
}

// ---- Triangles

static gpuc_tensor *triangle(const char *name, kernel_name kernel, gpuc_tensor *x, int64_t diagonal) {
    operation call;
    if (!OPERATION_BEGIN(&call, name, OPERAND(x)))
        return NULL;
    if (gpuc_tensor_shape(x).rank < 2)
        return operation_end(&call, REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be [..., M, N]", SHAPE_OF(x)));
    diagonal = diagonal < INT32_MIN ? INT32_MIN : diagonal > INT32_MAX ? INT32_MAX : diagonal;
    return operation_end(&call, CALL_KERNEL(kernel, gpuc_tensor_dtype(x), NULL, GPUC_VALUE(x), GPUC_VALUE(diagonal)));
}

gpuc_tensor *gpuc_tril(gpuc_tensor *x, int64_t diagonal) {
    return triangle("tril", KERNEL(copy, tril), x, diagonal);
}

gpuc_tensor *gpuc_triu(gpuc_tensor *x, int64_t diagonal) {
    return triangle("triu", KERNEL(copy, triu), x, diagonal);
}

// ---- Blocks of pixels

enum {
    LARGEST_BLOCK = 1 << 15
};

static gpuc_status check_blocks(const gpuc_tensor *x, int64_t block, gpuc_block_order order) {
    if (gpuc_tensor_shape(x).rank != 4)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be [N, C, H, W]", SHAPE_OF(x));
    if (block < 1 || block > LARGEST_BLOCK)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the block is %" PRId64 "; it must be from 1 to %d", block,
                    LARGEST_BLOCK);
    if ((unsigned)order > GPUC_BLOCKS_BY_PIXEL)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the order is %d; it must be 0 or 1", (int)order);
    return GPUC_OK;
}

// Takes the axes [N, C, H, b, W, b] to where they are when the blocks lie along the channels.
static gpuc_axes blocks_in_depth(gpuc_block_order order) {
    return order == GPUC_BLOCKS_BY_CHANNEL ? GPUC_AXES(0, 1, 3, 5, 2, 4) : GPUC_AXES(0, 3, 5, 1, 2, 4);
}

// Merges six axes into an image's four, which are stored channels-last if `like` is. `rotation` takes the axes that
// make up the channels to the end.
static gpuc_tensor *as_images(gpuc_tensor *parts, gpuc_axes rotation, gpuc_shape shape, const gpuc_tensor *like) {
    if (storage_order(gpuc_tensor_shape(like), gpuc_tensor_strides(like)).list[3] != 1)
        return reshaped(parts, shape);
    gpuc_axes channels_last = GPUC_AXES(0, 2, 3, 1);
    return permuted(reshaped(permuted(parts, rotation), in_order(shape, channels_last)), inverse_order(channels_last));
}

static gpuc_tensor *depth_to_space(gpuc_tensor *x, int64_t block, gpuc_block_order order) {
    if (check_blocks(x, block, order) != GPUC_OK)
        return NULL;
    gpuc_shape from = gpuc_tensor_shape(x);
    if (from.sizes[1] % (block * block) != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; its channels must be a multiple of %" PRId64, SHAPE_OF(x),
                      block * block);
    int64_t channels = from.sizes[1] / (block * block);
    gpuc_shape parts = GPUC_SHAPE(from.sizes[0], channels, from.sizes[2], block, from.sizes[3], block);
    gpuc_axes in_depth = blocks_in_depth(order);
    return as_images(permuted(reshaped(x, in_order(parts, in_depth)), inverse_order(in_depth)),
                     GPUC_AXES(0, 2, 3, 4, 5, 1),
                     GPUC_SHAPE(from.sizes[0], channels, from.sizes[2] * block, from.sizes[3] * block), x);
}

static gpuc_tensor *space_to_depth(gpuc_tensor *x, int64_t block, gpuc_block_order order) {
    if (check_blocks(x, block, order) != GPUC_OK)
        return NULL;
    gpuc_shape from = gpuc_tensor_shape(x);
    if (from.sizes[2] % block != 0 || from.sizes[3] % block != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; its height and width must be multiples of %" PRId64,
                      SHAPE_OF(x), block);
    int64_t height = from.sizes[2] / block;
    int64_t width = from.sizes[3] / block;
    gpuc_shape parts = GPUC_SHAPE(from.sizes[0], from.sizes[1], height, block, width, block);
    return as_images(permuted(reshaped(x, parts), blocks_in_depth(order)), GPUC_AXES(0, 4, 5, 1, 2, 3),
                     GPUC_SHAPE(from.sizes[0], from.sizes[1] * block * block, height, width), x);
}

gpuc_tensor *gpuc_depth_to_space(gpuc_tensor *x, int64_t block, gpuc_block_order order) {
    operation call;
    if (!OPERATION_BEGIN(&call, "depth_to_space", OPERAND(x)))
        return NULL;
    return operation_end(&call, depth_to_space(x, block, order));
}

gpuc_tensor *gpuc_space_to_depth(gpuc_tensor *x, int64_t block, gpuc_block_order order) {
    operation call;
    if (!OPERATION_BEGIN(&call, "space_to_depth", OPERAND(x)))
        return NULL;
    return operation_end(&call, space_to_depth(x, block, order));
}
