#include "stdlib/onnx/windows.h"

bool onnx_read_sides(onnx_node *node, const char *name, int first, size_t lists, int64_t (*numbers)[MAX_SIDES]) {
    onnx_ints given = onnx_int_list(node, name);
    size_t sides = (size_t)(MAX_SIDES - first);
    if (given.count != 0 && given.count != lists * sides) {
        fail(GPUC_ERROR_INVALID_SHAPE, "%s has %zu numbers, but the input needs %zu", name, given.count, lists * sides);
        return false;
    }
    for (size_t i = 0; i < given.count; i++) {
        if (given.at[i] < 0 || given.at[i] > MAX_EXTENT) {
            fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has %lld; it must be from 0 to 2^30", name, (long long)given.at[i]);
            return false;
        }
        numbers[i / sides][(size_t)first + i % sides] = given.at[i];
    }
    return true;
}

bool onnx_read_window_moves(onnx_node *node, gpuc_shape sizes, gpuc_shape taps, windows *found) {
    static const char *const names[MAX_SIDES] = {"depth", "height", "width"};
    int first = MAX_SIDES - sizes.rank;
    *found = (windows){.first = first, .padding = (auto_pad)onnx_choice(node, "auto_pad")};
    int64_t stride[] = {1, 1, 1}, dilation[] = {1, 1, 1}, pad[2][MAX_SIDES] = {{0}};
    if (!onnx_read_sides(node, "strides", first, 1, &stride) ||
        !onnx_read_sides(node, "dilations", first, 1, &dilation) ||
        (found->padding == PAD_AS_GIVEN && !onnx_read_sides(node, "pads", first, 2, pad)))
        return false;
    sizes = with_rank(sizes, MAX_SIDES);
    taps = with_rank(taps, MAX_SIDES);
    for (int side = 0; side < MAX_SIDES; side++) {
        found->sizes[side] = sizes.sizes[side];
        found->along[side] =
            (slide){names[side], taps.sizes[side], stride[side], dilation[side], pad[0][side], pad[1][side]};
        if (check_slide(found->along[side]) != GPUC_OK)
            return false;
    }
    return true;
}

static gpuc_shape sides_of(const gpuc_tensor *x) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    return gpuc_make_shape(shape.rank > 2 ? shape.rank - 2 : 0, &shape.sizes[2]);
}

bool onnx_read_windows(onnx_node *node, const gpuc_tensor *x, const gpuc_tensor *w, windows *found) {
    if (!x || !w)
        return false;
    gpuc_shape sizes = sides_of(x), stated = onnx_as_shape(node, onnx_int_list(node, "kernel_shape"));
    gpuc_shape taps = w == GPUC_NONE ? stated : sides_of(w);
    if (sizes.rank > MAX_SIDES)
        fail(GPUC_ERROR_UNSUPPORTED, "X is %s; a window slides over at most three sides", SHAPE_OF(x));
    else if (sizes.rank == 0 || taps.rank != sizes.rank)
        fail(GPUC_ERROR_INVALID_SHAPE, "X is %s and the window %s; it must have a size for each axis after N and C",
             SHAPE_OF(x), shape_text(taps).chars);
    else if (stated.rank > 0 && !same_shape(stated, taps))
        fail(GPUC_ERROR_INVALID_SHAPE, "W is %s, but kernel_shape is %s", SHAPE_OF(w), shape_text(stated).chars);
    else
        return onnx_read_window_moves(node, sizes, taps, found);
    return false;
}

void onnx_share_padding(slide *along, int64_t total, auto_pad padding) {
    total = total > 0 ? total : 0;
    along->before = padding == PAD_SAME_UPPER ? total / 2 : total - total / 2;
    along->after = total - along->before;
}

bool onnx_read_padded_windows(onnx_node *node, const gpuc_tensor *x, const gpuc_tensor *w, windows *found) {
    if (!onnx_read_windows(node, x, w, found))
        return false;
    for (int side = 0; found->padding >= PAD_SAME_UPPER && side < MAX_SIDES; side++) {
        slide *along = &found->along[side];
        int64_t last = (found->sizes[side] - 1) / along->stride * along->stride;
        onnx_share_padding(along, last + reach_of(*along) - found->sizes[side], found->padding);
    }
    return true;
}

gpuc_tensor *onnx_as_images(gpuc_tensor *x) {
    return gpuc_tensor_shape(x).rank == 3 ? with_new_axis(x, 2) : x;
}

gpuc_tensor *onnx_from_images(gpuc_tensor *result, const windows *moves) {
    return moves->first == 2 ? gpuc_flatten(result, 2, 3) : result;
}
