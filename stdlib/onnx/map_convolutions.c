// Convolutions.
#include "stdlib/onnx/windows.h"

extern const char embedded_chosen[];

static gpuc_tensor *run_convolution(onnx_node *node, gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, windows moves,
                                    bool is_transposed) {
    int64_t groups = onnx_int(node, "group", 1);
    const int64_t *extra = moves.extra;
    if (moves.first == 0)
        return (is_transposed ? gpuc_conv_transpose3d : gpuc_conv3d)(
            x, w, bias,
            GPUC_CONV3D(.groups = groups, MOVES(moves, FOR_VOLUMES), .output_pad = {extra[0], extra[1], extra[2]}));
    const gpuc_conv_options *options =
        GPUC_CONV(.groups = groups, MOVES(moves, FOR_IMAGES), .output_pad = {extra[1], extra[2]});
    return onnx_from_images(
        (is_transposed ? gpuc_conv_transpose2d : gpuc_conv2d)(onnx_as_images(x), onnx_as_images(w), bias, options),
        &moves);
}

gpuc_tensor *onnx_convolve(onnx_node *node, gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias) {
    windows moves;
    return onnx_read_padded_windows(node, x, w, &moves) ? run_convolution(node, x, w, bias, moves, false) : NULL;
}

static gpuc_tensor *conv(onnx_node *node) {
    return onnx_convolve(node, onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2));
}

// A shape that is asked for decides the padding. One that is larger than the windows reach grows at the end.
static gpuc_tensor *conv_transpose(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0), *w = onnx_input(node, 1);
    windows moves;
    int64_t asked[MAX_SIDES] = {0};
    if (!onnx_read_windows(node, x, w, &moves) ||
        !onnx_read_sides(node, "output_padding", moves.first, 1, &moves.extra) ||
        !onnx_read_sides(node, "output_shape", moves.first, 1, &asked))
        return NULL;
    bool has_shape = onnx_int_list(node, "output_shape").count > 0;
    for (int side = moves.first; (has_shape || moves.padding >= PAD_SAME_UPPER) && side < MAX_SIDES; side++) {
        slide *along = &moves.along[side];
        int64_t reached = (moves.sizes[side] - 1) * along->stride + reach_of(*along) + moves.extra[side];
        int64_t surplus = reached - (has_shape ? asked[side] : moves.sizes[side] * along->stride);
        onnx_share_padding(along, surplus, moves.padding);
        moves.extra[side] += surplus < 0 ? -surplus : 0;
    }
    return run_convolution(node, x, w, onnx_input(node, 2), moves, true);
}

// Samples every tap, and then convolves those as the channels of one point.
static gpuc_tensor *deform_conv(onnx_node *node) {
    gpuc_tensor *x = working_input(node, 0), *w = onnx_input(node, 1);
    gpuc_tensor *offsets = working_input(node, 2), *mask = working_input(node, 4);
    windows found;
    if (!offsets || !mask || !onnx_read_windows(node, x, w, &found))
        return NULL;
    if (found.first != 1)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "X is %s; only images are supported", SHAPE_OF(x));
    window moves = {found.along[1], found.along[2]};
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (!slide_window(x, moves, false, &shape))
        return NULL;
    const int64_t images = shape.sizes[0], height = shape.sizes[2], width = shape.sizes[3];
    const int64_t groups = onnx_int(node, "offset_group", 1), taps = moves.down.taps * moves.across.taps;
    if (groups < 1 || groups > shape.sizes[1] || shape.sizes[1] % groups != 0 ||
        !same_shape(gpuc_tensor_shape(offsets), GPUC_SHAPE(images, groups * taps * 2, height, width)) ||
        (mask != GPUC_NONE && !same_shape(gpuc_tensor_shape(mask), GPUC_SHAPE(images, groups * taps, height, width))))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "X is %s and offset %s; offset_group must divide C, offset be [N, offset_group * %lld * 2, %lld, "
                      "%lld], and a mask have half its channels",
                      SHAPE_OF(x), SHAPE_OF(offsets), (long long)taps, (long long)height, (long long)width);
    mask = mask != GPUC_NONE ? in_groups(mask, 1, groups) : gpuc_view(x, GPUC_SHAPE(0, 0, 0, 0, 0), NULL, 0);
    gpuc_shape apart = GPUC_SHAPE(images, shape.sizes[1], taps, height, width);
    gpuc_tensor *sampled = CALL_LAYER(KERNEL(chosen, deformed_taps), w, GPUC_DTYPE_AUTO, &apart, GPUC_VALUE(x),
                                      GPUC_VALUE(in_groups(in_groups(offsets, 1, groups), 2, taps)), GPUC_VALUE(mask),
                                      GPUC_VALUE(moves.across.taps), WINDOW_ARGUMENTS(moves));
    gpuc_tensor *filters = with_new_axis(with_new_axis(gpuc_flatten(w, 1, 3), 2), 3);
    return as_first_input(node, gpuc_conv2d(gpuc_flatten(sampled, 1, 2), filters, onnx_input(node, 3),
                                            GPUC_CONV(.groups = onnx_int(node, "group", 1))));
}

// A depthwise convolution of a sequence, which sees its own past and hands that on.
static gpuc_tensor *causal_conv_with_state(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0), filters = onnx_input_shape(node, 1);
    slide along = {"length", filters.sizes[2], 1, onnx_int(node, "dilation", 1), 0, 0};
    if (shape.rank != 3 || filters.rank != 3)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "the input is %s and the weight %s; they must be [N, C, L] and [C, 1, K]",
                      shape_text(shape).chars, shape_text(filters).chars);
    if (check_slide(along) != GPUC_OK)
        return NULL;
    gpuc_shape kept = GPUC_SHAPE(shape.sizes[0], shape.sizes[1], reach_of(along) - 1);
    gpuc_tensor *x = onnx_input(node, 0), *past = onnx_input(node, 3);
    if (past == GPUC_NONE)
        past = gpuc_full(onnx_context(node), onnx_input_dtype(node, 0), kept, 0);
    if (past && !same_shape(gpuc_tensor_shape(past), kept))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "past_state is %s; it must be %s", SHAPE_OF(past),
                      shape_text(kept).chars);
    gpuc_tensor *all = gpuc_concat((gpuc_tensor *[]){past, x}, 2, 2);
    onnx_set_output(node, 1, part_along(all, 2, shape.sizes[2], kept.sizes[2]));
    if (shape.sizes[2] == 0)
        return x;
    gpuc_tensor *result = gpuc_conv1d(all, onnx_input(node, 1), onnx_input(node, 2),
                                      GPUC_CONV(.groups = shape.sizes[1], .dilation = {along.dilation}));
    return onnx_choice(node, "activation") != 0 ? gpuc_silu(result) : result;
}

// ---- Columns back to images

// 0, step, 2 step and so on, along one axis of [taps on each side, windows on each side].
static gpuc_tensor *multiples(onnx_node *node, int64_t count, int64_t step, int axis) {
    gpuc_shape shape = GPUC_SHAPE(1, 1, 1, 1, 1, 1);
    shape.sizes[axis] = count;
    return reshaped(gpuc_arange(onnx_context(node), GPUC_I32, 0, (double)count * (double)step, (double)step), shape);
}

// Adds each tap of each window to its place in the padded images, and then crops them.
static gpuc_tensor *col2im(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0);
    gpuc_shape sizes = onnx_as_shape(node, onnx_input_ints(node, 1)),
               taps = onnx_as_shape(node, onnx_input_ints(node, 2));
    gpuc_shape columns = gpuc_tensor_shape(x);
    if (columns.rank != 3 || sizes.rank != taps.rank || sizes.rank < 1 || sizes.rank > MAX_SIDES)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "it takes [N, C * taps, windows], and two lists of one to three sizes");
    windows moves;
    if (!onnx_read_window_moves(node, sizes, taps, &moves))
        return NULL;
    gpuc_tensor *places = gpuc_scalar(onnx_context(node), GPUC_I32, 0);
    int64_t padded[MAX_SIDES], area = 1, tap_count = 1, window_count = 1;
    for (int side = MAX_SIDES - 1; side >= 0; side--) {
        slide along = moves.along[side];
        int64_t count = moves.sizes[side];
        if (count < 1)
            return REFUSE(GPUC_ERROR_INVALID_SHAPE, "image_shape is %s; its sizes must be positive",
                          shape_text(sizes).chars);
        if (count_places(x, along, false, &count) != GPUC_OK)
            return NULL;
        padded[side] = along.before + moves.sizes[side] + along.after;
        if (padded[side] > MAX_EXTENT / area)
            return REFUSE(GPUC_ERROR_UNSUPPORTED, "a padded image has more than 2^30 elements");
        places = gpuc_add(places, gpuc_add(multiples(node, along.taps, along.dilation * area, side),
                                           multiples(node, count, along.stride * area, MAX_SIDES + side)));
        area *= padded[side];
        tap_count *= along.taps;
        window_count *= count;
    }
    if (columns.sizes[1] % tap_count != 0 || columns.sizes[2] != window_count)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the input is %s; it must be [N, C * %lld, %lld]", SHAPE_OF(x),
                      (long long)tap_count, (long long)window_count);
    gpuc_shape shape = GPUC_SHAPE(columns.sizes[0], columns.sizes[1] / tap_count, tap_count * window_count);
    gpuc_tensor *zeros =
        gpuc_full(onnx_context(node), gpuc_tensor_dtype(x), GPUC_SHAPE(shape.sizes[0], shape.sizes[1], area), 0);
    gpuc_tensor *images = gpuc_scatter_elements(zeros, gpuc_broadcast_to(gpuc_flatten(places, 0, -1), shape),
                                                reshaped(x, shape), 2, GPUC_SCATTER_ADD);
    images = reshaped(images, GPUC_SHAPE(shape.sizes[0], shape.sizes[1], padded[0], padded[1], padded[2]));
    for (int side = 0; side < MAX_SIDES; side++)
        images = part_along(images, 2 + side, moves.along[side].before, moves.sizes[side]);
    return gpuc_flatten(images, 2, 2 + moves.first);
}

const onnx_mapping onnx_convolutions_mappings[] = {
    {"Conv", conv, .inputs = {2, 3}, .attributes = CONV_ATTRIBUTES},
    {"ConvTranspose", conv_transpose, .inputs = {2, 3}, .attributes = CONV_ATTRIBUTES " output_padding output_shape"},
    {"DeformConv", deform_conv, .inputs = {3, 5},
     .attributes = "dilations group kernel_shape offset_group pads strides"},
    {"CausalConvWithState", causal_conv_with_state, .inputs = {2, 4}, .outputs = 2,
     .attributes = "activation=none|silu|swish dilation"},
    {"Col2Im", col2im, .inputs = {3, 3}, .host = HOST(1) | HOST(2), .attributes = "dilations pads strides"},
    {0},
};
