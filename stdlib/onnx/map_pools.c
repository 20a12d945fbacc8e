// Pooling.
#include "stdlib/onnx/windows.h"

#include <math.h>

// ---- Pooling windows

typedef struct pool_kind {
    gpuc_tensor *(*images)(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options);
    gpuc_tensor *(*volumes)(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                            const gpuc_pool3d_options *options);
} pool_kind;

static const pool_kind LARGEST = {gpuc_max_pool2d, gpuc_max_pool3d}, MEAN = {gpuc_avg_pool2d, gpuc_avg_pool3d},
                       PLACES = {gpuc_argmax_pool2d, gpuc_argmax_pool3d};

static bool read_pooling(onnx_node *node, windows *found) {
    if (!onnx_read_padded_windows(node, onnx_input(node, 0), GPUC_NONE, found))
        return false;
    found->ceil_mode = onnx_int(node, "ceil_mode", 0);
    found->count_padding = onnx_int(node, "count_include_pad", 0);
    return true;
}

static gpuc_tensor *pool(pool_kind kind, gpuc_tensor *x, windows moves) {
    if (moves.first == 0)
        return kind.volumes(
            x, FOR_VOLUMES(moves, taps),
            GPUC_POOL3D(.ceil_mode = moves.ceil_mode, .count_padding = moves.count_padding, MOVES(moves, FOR_VOLUMES)));
    const gpuc_pool_options *options =
        GPUC_POOL(.ceil_mode = moves.ceil_mode, .count_padding = moves.count_padding, MOVES(moves, FOR_IMAGES));
    return onnx_from_images(kind.images(onnx_as_images(x), FOR_IMAGES(moves, taps), options), &moves);
}

// The same places, counted with the first side fastest.
static gpuc_tensor *in_column_order(gpuc_tensor *places, const windows *moves) {
    const int64_t depth = moves->sizes[0], height = moves->sizes[1], width = moves->sizes[2];
    gpuc_tensor *rows = gpuc_floor_div(places, width), *layer = gpuc_floor_div(rows, height);
    gpuc_tensor *column = gpuc_sub(places, gpuc_mul(rows, width)), *row = gpuc_sub(rows, gpuc_mul(layer, height));
    return gpuc_add(gpuc_mul(gpuc_add(gpuc_mul(column, height), row), depth), layer);
}

// ONNX counts places through the whole tensor, and not within a channel.
static gpuc_tensor *max_pool_indices(onnx_node *node, windows moves) {
    gpuc_tensor *places = pool(PLACES, onnx_input(node, 0), moves);
    gpuc_shape planes = onnx_input_shape(node, 0);
    for (int axis = 2; axis < planes.rank; axis++)
        planes.sizes[axis] = 1;
    gpuc_tensor *plane = gpuc_arange(onnx_context(node), GPUC_I64, 0, (double)(planes.sizes[0] * planes.sizes[1]), 1);
    return gpuc_add(onnx_int(node, "storage_order", 0) ? in_column_order(places, &moves) : places,
                    gpuc_mul(reshaped(plane, planes), moves.sizes[0] * moves.sizes[1] * moves.sizes[2]));
}

static gpuc_tensor *max_pool(onnx_node *node) {
    windows moves;
    if (!read_pooling(node, &moves))
        return NULL;
    if (onnx_wants_output(node, 1))
        onnx_set_output(node, 1, max_pool_indices(node, moves));
    return pool(LARGEST, onnx_input(node, 0), moves);
}

static gpuc_tensor *average_pool(onnx_node *node) {
    windows moves;
    return read_pooling(node, &moves) ? pool(MEAN, onnx_input(node, 0), moves) : NULL;
}

static gpuc_tensor *powers_of_input(onnx_node *node) {
    int64_t p = onnx_int(node, "p", 2);
    if (p < 1)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "p is %lld; it must be 1 or more", (long long)p);
    return gpuc_pow(gpuc_abs(working_input(node, 0)), (double)p);
}

static gpuc_tensor *root_of_total(onnx_node *node, gpuc_tensor *total) {
    return total ? as_first_input(node, gpuc_pow(total, 1 / (double)onnx_int(node, "p", 2))) : NULL;
}

// A sum is a mean that counts every tap, so a window that hangs over the edge gets padding to stand on.
static gpuc_tensor *lp_pool(onnx_node *node) {
    windows moves;
    if (!read_pooling(node, &moves))
        return NULL;
    double taps = 1;
    for (int side = 0; side < MAX_SIDES; side++) {
        slide *along = &moves.along[side];
        int64_t places = moves.sizes[side];
        if (count_places(onnx_input(node, 0), *along, moves.ceil_mode, &places) != GPUC_OK)
            return NULL;
        int64_t overhang = (places - 1) * along->stride + reach_of(*along) - along->before - moves.sizes[side];
        along->after = overhang > along->after ? overhang : along->after;
        taps *= (double)along->taps;
    }
    moves.count_padding = true;
    return root_of_total(node, gpuc_mul(pool(MEAN, powers_of_input(node), moves), taps));
}

static gpuc_tensor *max_unpool(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0), *indices = onnx_input(node, 1);
    windows moves;
    if (!onnx_read_windows(node, x, GPUC_NONE, &moves))
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(x);
    for (int side = moves.first; side < MAX_SIDES; side++) {
        slide along = moves.along[side];
        shape.sizes[2 + side - moves.first] =
            (moves.sizes[side] - 1) * along.stride + along.taps - along.before - along.after;
    }
    if (onnx_has_input(node, 2))
        shape = onnx_as_shape(node, onnx_input_ints(node, 2));
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (double)shape.sizes[axis];
    const gpuc_shape one_plane = GPUC_SHAPE(1, 1, -1);
    return gpuc_reshape(gpuc_max_unpool(gpuc_reshape(x, one_plane), gpuc_reshape(indices, one_plane),
                                        GPUC_SHAPE((int64_t)fmax(fmin(count, 0x1p62), -1))),
                        shape);
}

// ---- Pooling whole channels

static gpuc_axes all_sides(const onnx_node *node) {
    gpuc_axes sides = {0};
    for (int axis = 2; axis < onnx_input_shape(node, 0).rank; axis++)
        sides.list[sides.count++] = axis;
    return sides;
}

static gpuc_tensor *global_average_pool(onnx_node *node) {
    return gpuc_mean(onnx_input(node, 0), all_sides(node), GPUC_REDUCE(.keep_dims = true));
}

static gpuc_tensor *global_max_pool(onnx_node *node) {
    return gpuc_max(onnx_input(node, 0), all_sides(node), GPUC_REDUCE(.keep_dims = true));
}

static gpuc_tensor *global_lp_pool(onnx_node *node) {
    return root_of_total(node, gpuc_sum(powers_of_input(node), all_sides(node), GPUC_REDUCE(.keep_dims = true)));
}

#define POOL_ATTRIBUTES WINDOW_ATTRIBUTES "ceil_mode kernel_shape!"

const onnx_mapping onnx_pools_mappings[] = {
    {"MaxPool", max_pool, .outputs = 2, .attributes = POOL_ATTRIBUTES " storage_order=0|1"},
    {"AveragePool", average_pool, .attributes = POOL_ATTRIBUTES " count_include_pad"},
    {"LpPool", lp_pool, .since = 2, .attributes = POOL_ATTRIBUTES " p"},
    {"MaxUnpool", max_unpool, .inputs = {2, 3}, .host = HOST(2), .attributes = "kernel_shape! pads strides"},
    {"GlobalAveragePool", global_average_pool, .since = 1},
    {"GlobalMaxPool", global_max_pool, .since = 1},
    {"GlobalLpPool", global_lp_pool, .since = 2, .attributes = "p"},
    {0},
};
