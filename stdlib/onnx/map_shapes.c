// The ONNX operators that rearrange elements by a fixed pattern. Most of them give views.
#include "stdlib/onnx/node.h"
#include "stdlib/onnx/ranges.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>
#include <math.h>

// ---- New shapes

// Unless zeros are allowed, a 0 copies the size of its axis.
static gpuc_tensor *reshape(onnx_node *node) {
    gpuc_shape shape = onnx_as_shape(node, onnx_input_ints(node, 1));
    if (onnx_int(node, "allowzero", 0))
        return gpuc_reshape(onnx_input(node, 0), shape);
    return gpuc_shuffle(onnx_input(node, 0), GPUC_ALL_AXES, shape, GPUC_ALL_AXES);
}

// The axis may also be the rank, which leaves one column.
static gpuc_tensor *flatten(onnx_node *node) {
    gpuc_shape from = onnx_input_shape(node, 0);
    int axis = onnx_axis(node, "axis", 1);
    if (axis != from.rank && resolve_real_axis(from, axis, &axis) != GPUC_OK)
        return NULL;
    gpuc_shape shape = GPUC_SHAPE(1, 1);
    for (int i = 0; i < from.rank; i++)
        shape.sizes[i >= axis] *= from.sizes[i];
    return gpuc_reshape(onnx_input(node, 0), shape);
}

static gpuc_tensor *squeeze(onnx_node *node) {
    onnx_ints axes = onnx_attribute_or_input(node, "axes", 1);
    return gpuc_squeeze(onnx_input(node, 0), axes.count > 0 ? onnx_as_axes(node, axes) : GPUC_ALL_AXES);
}

static gpuc_tensor *unsqueeze(onnx_node *node) {
    return gpuc_unsqueeze(onnx_input(node, 0), onnx_as_axes(node, onnx_attribute_or_input(node, "axes", 1)));
}

static gpuc_tensor *transpose(onnx_node *node) {
    gpuc_axes reversed = {.count = onnx_input_shape(node, 0).rank};
    for (int i = 0; i < reversed.count; i++)
        reversed.list[i] = -1 - i;
    onnx_ints order = onnx_int_list(node, "perm");
    return gpuc_permute(onnx_input(node, 0), order.at ? onnx_as_axes(node, order) : reversed);
}

static gpuc_tensor *bit_cast(onnx_node *node) {
    gpuc_dtype from = onnx_input_dtype(node, 0);
    gpuc_dtype to = onnx_dtype(node, onnx_int(node, "to", 0));
    if (to != GPUC_DTYPE_AUTO && dtypes[from].size != dtypes[to].size)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "%s and %s differ in width", dtypes[from].name, dtypes[to].name);
    if (from == GPUC_BOOL || to == GPUC_BOOL)
        return as_dtype(onnx_input(node, 0), to);
    return gpuc_view_as(gpuc_contiguous(onnx_input(node, 0)), to, onnx_input_shape(node, 0));
}

// ---- Repeating

// The input and the shape broadcast against each other.
static gpuc_tensor *expand(onnx_node *node) {
    gpuc_shape from = onnx_input_shape(node, 0);
    gpuc_shape shape = onnx_as_shape(node, onnx_input_ints(node, 1));
    shape = with_rank(shape, shape.rank > from.rank ? shape.rank : from.rank);
    from = with_rank(from, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = shape.sizes[axis] == 1 ? from.sizes[axis] : shape.sizes[axis];
    return gpuc_broadcast_to(onnx_input(node, 0), shape);
}

// Repeating only axes of size 1 takes no copy.
static gpuc_tensor *tile(onnx_node *node) {
    gpuc_shape from = onnx_input_shape(node, 0);
    gpuc_shape repeats = onnx_as_shape(node, onnx_input_ints(node, 1));
    if (repeats.rank != from.rank)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the input is %s, so it needs %d repeats, not %d",
                      shape_text(from).chars, from.rank, repeats.rank);
    for (int axis = 0; axis < from.rank; axis++)
        if (from.sizes[axis] != 1 && repeats.sizes[axis] != 1)
            return gpuc_tile(onnx_input(node, 0), repeats);
    return expand(node);
}

// ---- Joining and cutting

static gpuc_tensor *concat(onnx_node *node) {
    size_t count = onnx_input_count(node);
    return count == 1 ? onnx_input(node, 0) : gpuc_concat(onnx_inputs(node), count, onnx_axis(node, "axis", 1));
}

static gpuc_tensor *split(onnx_node *node) {
    size_t count = onnx_output_count(node);
    onnx_ints sizes = onnx_attribute_or_input(node, "split", 1);
    int64_t wanted = sizes.count > 0 ? (int64_t)sizes.count : onnx_int(node, "num_outputs", (int64_t)count);
    if (wanted != (int64_t)count)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "it asks for %" PRId64 " parts, but has %zu outputs", wanted, count);
    gpuc_tensor **parts = onnx_allocate(node, count, sizeof(gpuc_tensor *));
    if (!parts || gpuc_split(onnx_input(node, 0), onnx_axis(node, "axis", 0), sizes.count > 0 ? sizes.at : NULL, count,
                             parts) != GPUC_OK)
        return NULL;
    for (size_t i = 1; i < count; i++)
        onnx_set_output(node, i, parts[i]);
    return parts[0];
}

// Resolves the axes that a list of `count` numbers is for. Without `given`, they are the first.
static bool find_axes(onnx_node *node, onnx_ints given, size_t count, gpuc_axes *axes) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    if (count > (size_t)shape.rank || (given.at && given.count != count)) {
        fail(GPUC_ERROR_INVALID_SHAPE, "the input is %s, with %zu axes to work on, but there are numbers for %zu",
             shape_text(shape).chars, given.at && given.count != count ? given.count : (size_t)shape.rank, count);
        return false;
    }
    *axes = given.at ? onnx_as_axes(node, given) : all_axes((gpuc_shape){.rank = (int)count});
    return resolve_axes(shape, axes) == GPUC_OK;
}

static gpuc_tensor *slice(onnx_node *node) {
    onnx_ints starts = onnx_attribute_or_input(node, "starts", 1);
    onnx_ints ends = onnx_attribute_or_input(node, "ends", 2);
    onnx_ints steps = onnx_input_ints(node, 4);
    gpuc_axes axes;
    if (ends.count != starts.count || (steps.at && steps.count != starts.count))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "there are %zu starts, and must be as many ends and steps",
                      starts.count);
    if (!find_axes(node, onnx_attribute_or_input(node, "axes", 3), starts.count, &axes))
        return NULL;
    gpuc_shape size = onnx_input_shape(node, 0);
    gpuc_shape start = {.rank = size.rank};
    gpuc_shape stride = with_rank(GPUC_SHAPE(), size.rank);
    for (size_t i = 0; i < starts.count; i++) {
        int64_t axis = axes.list[i];
        int64_t step = steps.at ? steps.at[i] : 1;
        if (step == 0)
            return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the step on axis %" PRId64 " is 0", axis);
        onnx_slice part = onnx_slice_of(size.sizes[axis], starts.at[i], ends.at[i], step);
        start.sizes[axis] = part.first;
        size.sizes[axis] = part.count;
        stride.sizes[axis] = step;
    }
    return gpuc_slice(onnx_input(node, 0), start, size, stride);
}

// ---- Padding

// gpuc_pad() takes its constant as a double from the host. Any other is put in afterwards.
static gpuc_tensor *pad_with_constant(onnx_node *node, gpuc_shape before, gpuc_shape after) {
    gpuc_tensor *x = onnx_input(node, 0);
    if (!onnx_has_input(node, 2))
        return gpuc_pad(x, before, after, GPUC_PAD(.value = onnx_real(node, "value", 0)));
    if (onnx_is_known(node, 2)) {
        double value = onnx_input_real(node, 2, 0);
        if (dtype_is_float(onnx_input_dtype(node, 2)) || fabs(value) < 0x1p53)
            return gpuc_pad(x, before, after, GPUC_PAD(.value = value));
    }
    gpuc_tensor *inside = gpuc_broadcast_to(gpuc_scalar(onnx_context(node), GPUC_BOOL, 1), onnx_input_shape(node, 0));
    return gpuc_where(gpuc_pad(inside, before, after, NULL), gpuc_pad(x, before, after, NULL),
                      gpuc_reshape(onnx_input(node, 2), GPUC_SHAPE()));
}

static gpuc_tensor *pad(onnx_node *node) {
    onnx_ints pads = onnx_attribute_or_input(node, "pads", 1);
    onnx_ints given = onnx_input_ints(node, 3);
    gpuc_shape before = {.rank = onnx_input_shape(node, 0).rank};
    gpuc_shape after = before;
    size_t count = given.at ? given.count : (size_t)before.rank;
    gpuc_axes axes;
    if (pads.count != 2 * count)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "there are %zu pads, and %zu axes need two each", pads.count, count);
    if (!find_axes(node, given, count, &axes))
        return NULL;
    bool changes = false;
    for (size_t i = 0; i < count; i++) {
        before.sizes[axes.list[i]] = pads.at[i];
        after.sizes[axes.list[i]] = pads.at[count + i];
        changes |= pads.at[i] != 0 || pads.at[count + i] != 0;
    }
    if (!changes)
        return onnx_input(node, 0);
    gpuc_pad_mode mode = (gpuc_pad_mode)onnx_choice(node, "mode");
    return mode == GPUC_PAD_CONSTANT ? pad_with_constant(node, before, after)
                                     : gpuc_pad(onnx_input(node, 0), before, after, GPUC_PAD(.mode = mode));
}

// An odd element comes or goes at the end.
static gpuc_tensor *center_crop_pad(onnx_node *node) {
    gpuc_shape from = onnx_input_shape(node, 0);
    gpuc_shape sizes = onnx_as_shape(node, onnx_input_ints(node, 1));
    gpuc_shape before = {.rank = from.rank};
    gpuc_shape after = before;
    gpuc_axes axes;
    if (shape_check(&sizes) != GPUC_OK || !find_axes(node, onnx_int_list(node, "axes"), (size_t)sizes.rank, &axes))
        return NULL;
    for (int i = 0; i < sizes.rank; i++) {
        int64_t growth = sizes.sizes[i] - from.sizes[axes.list[i]];
        before.sizes[axes.list[i]] = growth / 2;
        after.sizes[axes.list[i]] = growth - growth / 2;
    }
    return gpuc_pad(onnx_input(node, 0), before, after, NULL);
}

// ---- Triangles and blocks

static gpuc_tensor *triangle(onnx_node *node) {
    return (onnx_int(node, "upper", 1) ? gpuc_triu : gpuc_tril)(onnx_input(node, 0), onnx_input_int(node, 1, 0));
}

static gpuc_block_order block_order(onnx_node *node) {
    return onnx_choice(node, "mode") == 0 ? GPUC_BLOCKS_BY_PIXEL : GPUC_BLOCKS_BY_CHANNEL;
}

static gpuc_tensor *depth_to_space(onnx_node *node) {
    return gpuc_depth_to_space(onnx_input(node, 0), onnx_int(node, "blocksize", 0), block_order(node));
}

static gpuc_tensor *space_to_depth(onnx_node *node) {
    return gpuc_space_to_depth(onnx_input(node, 0), onnx_int(node, "blocksize", 0), block_order(node));
}

// ---- The table

// Pad's modes are in the order of gpuc_pad_mode.
// clang-format off
const onnx_mapping onnx_shapes_mappings[] = {
    {"BitCast",       bit_cast,        .attributes = "to!"},
    {"CenterCropPad", center_crop_pad, .inputs = {2, 2}, .host = HOST(1), .attributes = "axes"},
    {"Concat",        concat,          .inputs = {1, MANY}, .attributes = "axis!"},
    {"DepthToSpace",  depth_to_space,  .attributes = "blocksize! mode=DCR|CRD"},
    {"Expand",        expand,          .inputs = {2, 2}, .host = HOST(1)},
    {"Flatten",       flatten,         .attributes = "axis"},
    {"Pad",           pad,             .since = 2, .until = 10, .attributes = "pads! value mode=constant|reflect|edge"},
    {"Pad",           pad,             .since = 11, .inputs = {2, 4}, .host = HOST(1) | HOST(3),
                                       .attributes = "mode=constant|reflect|edge|wrap"},
    {"Reshape",       reshape,         .since = 5, .inputs = {2, 2}, .host = HOST(1), .attributes = "allowzero"},
    {"Slice",         slice,           .until = 9, .attributes = "starts! ends! axes"},
    {"Slice",         slice,           .since = 10, .inputs = {3, 5}, .host = HOST(1) | HOST(2) | HOST(3) | HOST(4)},
    {"SpaceToDepth",  space_to_depth,  .attributes = "blocksize! mode=DCR|CRD"},
    {"Split",         split,           .inputs = {1, 2}, .outputs = MANY, .host = HOST(1), .attributes = "axis split num_outputs"},
    {"Squeeze",       squeeze,         .inputs = {1, 2}, .host = HOST(1), .attributes = "axes"},
    {"Tile",          tile,            .since = 6, .inputs = {2, 2}, .host = HOST(1)},
    {"Transpose",     transpose,       .attributes = "perm"},
    {"Trilu",         triangle,        .inputs = {1, 2}, .host = HOST(1), .attributes = "upper"},
    {"Unsqueeze",     unsqueeze,       .until = 12, .attributes = "axes!"},
    {"Unsqueeze",     unsqueeze,       .since = 13, .inputs = {2, 2}, .host = HOST(1)},
    {0},
};
// clang-format on
