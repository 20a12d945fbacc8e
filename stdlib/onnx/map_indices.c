// The ONNX operators that read, write or select by index.
#include "stdlib/onnx/node.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>

// A list as a tensor of this rank, in which it runs along one axis.
static gpuc_tensor *along(gpuc_tensor *list, int axis, int rank) {
    gpuc_shape shape = with_rank(GPUC_SHAPE(), rank);
    shape.sizes[axis] = (int64_t)gpuc_tensor_count(list);
    return gpuc_reshape(list, shape);
}

static gpuc_tensor *count_along(onnx_node *node, gpuc_shape shape, int axis) {
    return along(gpuc_arange(onnx_context(node), GPUC_I32, 0, (double)shape.sizes[axis], 1), axis, shape.rank);
}

// ---- Reading

// One known index makes a view.
static gpuc_tensor *gather(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int axis;
    if (resolve_real_axis(shape, onnx_axis(node, "axis", 0), &axis) != GPUC_OK)
        return NULL;
    if (!onnx_is_known(node, 1) || onnx_input_shape(node, 1).rank > 0)
        return gpuc_gather(onnx_input(node, 0), onnx_input(node, 1), axis);
    int64_t index = onnx_input_int(node, 1, 0);
    if (index < -shape.sizes[axis] || index >= shape.sizes[axis])
        return REFUSE(GPUC_ERROR_INDEX_OUT_OF_RANGE, "the index %" PRId64 " is outside axis %d of %s", index, axis,
                      shape_text(shape).chars);
    index += index < 0 ? shape.sizes[axis] : 0;
    return gpuc_squeeze(gpuc_slice_axis(onnx_input(node, 0), axis, index, index + 1), GPUC_AXES(axis));
}

static gpuc_tensor *gather_elements(onnx_node *node) {
    return gpuc_gather_elements(onnx_input(node, 0), onnx_input(node, 1), onnx_axis(node, "axis", 0));
}

static gpuc_tensor *gather_nd(onnx_node *node) {
    return gpuc_gather_nd(onnx_input(node, 0), onnx_input(node, 1), onnx_axis(node, "batch_dims", 0));
}

static gpuc_tensor *reverse_sequence(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int time_axis = onnx_axis(node, "time_axis", 0);
    int batch_axis = onnx_axis(node, "batch_axis", 1);
    if (shape.rank < 2 || time_axis == batch_axis)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the input is %s; it needs a time axis, and another for the batch",
                      shape_text(shape).chars);
    gpuc_tensor *times = count_along(node, shape, time_axis);
    gpuc_tensor *lengths = along(onnx_input(node, 1), batch_axis, shape.rank);
    gpuc_tensor *sources = gpuc_where(gpuc_less(times, lengths), gpuc_sub(gpuc_sub(lengths, 1), times), times);
    return gpuc_gather_elements(onnx_input(node, 0), gpuc_broadcast_to(sources, shape), time_axis);
}

static gpuc_tensor *one_hot(onnx_node *node) {
    int rank = onnx_input_shape(node, 0).rank + 1;
    int64_t depth = onnx_input_int(node, 1, 0);
    gpuc_tensor *indices = onnx_input(node, 0);
    indices = onnx_input_dtype(node, 0) == GPUC_I32 ? indices : as_dtype(indices, GPUC_I64);
    if (onnx_opset(node) >= 11)
        indices = gpuc_where(gpuc_less(indices, 0), gpuc_add(indices, depth), indices);
    gpuc_tensor *is_on = gpuc_one_hot(indices, depth, GPUC_BOOL);
    gpuc_tensor *values[2];
    int axis;
    if (!is_on || resolve_axis(gpuc_tensor_shape(is_on), onnx_axis(node, "axis", -1), &axis) != GPUC_OK ||
        gpuc_split(onnx_input(node, 2), 0, (int64_t[]){1, 1}, 2, values) != GPUC_OK)
        return NULL;
    gpuc_axes order = {.count = rank};
    for (int i = 0; i < rank; i++)
        order.list[i] = i == axis ? rank - 1 : i - (i > axis);
    return gpuc_where(gpuc_permute(is_on, order), values[1], values[0]);
}

// ---- Writing

static gpuc_tensor *scatter_elements(onnx_node *node) {
    return gpuc_scatter_elements(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2),
                                 onnx_axis(node, "axis", 0), (gpuc_scatter_mode)onnx_choice(node, "reduction"));
}

static gpuc_tensor *scatter_nd(onnx_node *node) {
    return gpuc_scatter_nd(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2),
                           (gpuc_scatter_mode)onnx_choice(node, "reduction"));
}

// Writes each sample's update into its cache, from a place of its own.
static gpuc_tensor *tensor_scatter(onnx_node *node) {
    gpuc_shape cache = onnx_input_shape(node, 0);
    gpuc_shape update = onnx_input_shape(node, 1);
    int axis;
    if (resolve_real_axis(cache, onnx_axis(node, "axis", -2), &axis) != GPUC_OK)
        return NULL;
    if (axis == 0 || update.rank != cache.rank)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "the cache is %s and the update is %s; they need one rank, and an axis after the batch",
                      shape_text(cache).chars, shape_text(update).chars);
    gpuc_tensor *places = count_along(node, update, axis);
    if (onnx_has_input(node, 2))
        places = gpuc_add(places, along(onnx_input(node, 2), 0, update.rank));
    if (onnx_choice(node, "mode") == 1)
        places = gpuc_remainder(places, cache.sizes[axis]);
    return gpuc_scatter_elements(onnx_input(node, 0), gpuc_broadcast_to(places, update), onnx_input(node, 1), axis,
                                 GPUC_SCATTER_REPLACE);
}

// ---- Selecting

// Without an axis, these operators take the elements as one list.
static gpuc_tensor *input_or_list(onnx_node *node) {
    return onnx_has_attribute(node, "axis") ? onnx_input(node, 0) : gpuc_flatten(onnx_input(node, 0), 0, -1);
}

static gpuc_tensor *non_zero(onnx_node *node) {
    return gpuc_transpose(gpuc_nonzero(onnx_input(node, 0)), 0, 1);
}

static gpuc_tensor *compress(onnx_node *node) {
    return gpuc_compress(input_or_list(node), onnx_input(node, 1), onnx_axis(node, "axis", 0));
}

static gpuc_tensor *rising_order(gpuc_tensor *list) {
    gpuc_tensor *order;
    gpuc_topk(list, (int64_t)gpuc_tensor_count(list), 0, &order, GPUC_TOPK(.smallest = true));
    return order;
}

// Unless they are to be sorted, the distinct slices come in the order in which they first occur.
static gpuc_tensor *unique(onnx_node *node) {
    int axis = onnx_axis(node, "axis", 0);
    gpuc_tensor *first;
    gpuc_tensor *inverse;
    gpuc_tensor *counts;
    gpuc_tensor *distinct = gpuc_unique(input_or_list(node), axis, &first, &inverse, &counts);
    if (!onnx_int(node, "sorted", 1)) {
        gpuc_tensor *order = rising_order(first);
        distinct = gpuc_gather(distinct, order, axis);
        first = gpuc_gather(first, order, 0);
        inverse = gpuc_gather(rising_order(order), inverse, 0);
        counts = gpuc_gather(counts, order, 0);
    }
    onnx_set_output(node, 1, first);
    onnx_set_output(node, 2, inverse);
    onnx_set_output(node, 3, counts);
    return distinct;
}

// ---- The table

// In the order of gpuc_scatter_mode.
#define REDUCTIONS "reduction=none|add|mul|max|min"

// clang-format off
const onnx_mapping onnx_indices_mappings[] = {
    {"Compress",        compress,         .inputs = {2, 2}, .attributes = "axis", .untraced = true},
    {"Gather",          gather,           .inputs = {2, 2}, .attributes = "axis"},
    {"GatherElements",  gather_elements,  .inputs = {2, 2}, .attributes = "axis"},
    {"GatherND",        gather_nd,        .inputs = {2, 2}, .attributes = "batch_dims"},
    {"NonZero",         non_zero,         .untraced = true},
    {"OneHot",          one_hot,          .inputs = {3, 3}, .host = HOST(1), .attributes = "axis"},
    {"ReverseSequence", reverse_sequence, .inputs = {2, 2}, .attributes = "batch_axis=0|1 time_axis=0|1"},
    {"Scatter",         scatter_elements, .inputs = {3, 3}, .attributes = "axis"},
    {"ScatterElements", scatter_elements, .inputs = {3, 3}, .attributes = "axis " REDUCTIONS},
    {"ScatterND",       scatter_nd,       .inputs = {3, 3}, .attributes = REDUCTIONS},
    {"TensorScatter",   tensor_scatter,   .inputs = {2, 3}, .attributes = "axis mode=linear|circular"},
    {"Unique",          unique,           .outputs = 4, .attributes = "axis sorted", .untraced = true},
    {0},
};
// clang-format on
