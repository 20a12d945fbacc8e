// A layer's settings. They are only stored here: the layer's operator checks them, as it alone knows what fits.
#include "stdlib/network.h"

// Whether the layer has such a setting. If so, its shape and those of the layers after it are forgotten.
static bool may_set(gpuc_layer *layer, unsigned group, const char *what) {
    if (!layer)
        return false;
    gpuc_network *network = layer->network;
    if (!(layer->kind->settings & group))
        return !network_refuse(network, fail(GPUC_ERROR_INVALID_ARGUMENT, "layer '%s' (%s) has no %s to set",
                                             layer->name, layer->kind->name, what));
    for (size_t i = layer->index; i < network->layer_count; i++)
        network->layers[i]->is_described = false;
    return true;
}

gpuc_status gpuc_set_layer_stride(gpuc_layer *layer, gpuc_shape stride) {
    if (!may_set(layer, HAS_STRIDE, "stride"))
        return fail_propagated();
    layer->settings.stride = stride;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_dilation(gpuc_layer *layer, gpuc_shape dilation) {
    if (!may_set(layer, HAS_WINDOW, "dilation"))
        return fail_propagated();
    layer->settings.dilation = dilation;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_padding(gpuc_layer *layer, gpuc_shape before, gpuc_shape after) {
    if (!may_set(layer, HAS_WINDOW, "padding"))
        return fail_propagated();
    layer->settings.before = before;
    layer->settings.after = after;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_groups(gpuc_layer *convolution, int64_t groups) {
    if (!may_set(convolution, HAS_GROUPS, "groups"))
        return fail_propagated();
    convolution->settings.groups = groups;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_ceil_mode(gpuc_layer *pooling, bool on) {
    if (!may_set(pooling, HAS_POOLING, "ceil mode"))
        return fail_propagated();
    pooling->settings.ceil_mode = on;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_count_padding(gpuc_layer *pooling, bool on) {
    if (!may_set(pooling, HAS_POOLING, "padding to count"))
        return fail_propagated();
    pooling->settings.count_padding = on;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_alpha(gpuc_layer *activation, double alpha) {
    if (!may_set(activation, HAS_PARAMETERS, "alpha"))
        return fail_propagated();
    activation->settings.alpha = alpha;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_beta(gpuc_layer *activation, double beta) {
    if (!may_set(activation, HAS_PARAMETERS, "beta"))
        return fail_propagated();
    activation->settings.beta = beta;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_axis(gpuc_layer *layer, int axis) {
    if (!may_set(layer, HAS_AXIS, "axis"))
        return fail_propagated();
    layer->settings.axis = axis;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_transposes(gpuc_layer *matrix_multiply, bool a, bool b) {
    if (!may_set(matrix_multiply, HAS_TRANSPOSES, "transposes of its operands"))
        return fail_propagated();
    matrix_multiply->settings.transposes[0] = a;
    matrix_multiply->settings.transposes[1] = b;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_start(gpuc_layer *slice, gpuc_shape start) {
    if (!may_set(slice, HAS_START, "start"))
        return fail_propagated();
    slice->settings.start = start;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_first_transpose(gpuc_layer *shuffle, gpuc_axes order) {
    if (!may_set(shuffle, HAS_SHUFFLE, "first transpose"))
        return fail_propagated();
    shuffle->settings.first_transpose = order;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_reshape(gpuc_layer *shuffle, gpuc_shape shape) {
    if (!may_set(shuffle, HAS_SHUFFLE, "reshape"))
        return fail_propagated();
    shuffle->settings.shape = shape;
    shuffle->settings.has_shape = true;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_second_transpose(gpuc_layer *shuffle, gpuc_axes order) {
    if (!may_set(shuffle, HAS_SHUFFLE, "second transpose"))
        return fail_propagated();
    shuffle->settings.second_transpose = order;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_scales(gpuc_layer *resize, double down, double across) {
    if (!may_set(resize, HAS_SAMPLING, "scales"))
        return fail_propagated();
    resize->settings.scales[0] = down;
    resize->settings.scales[1] = across;
    resize->settings.has_shape = false;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_coordinates(gpuc_layer *resize, gpuc_coordinates coordinates) {
    if (!may_set(resize, HAS_SAMPLING, "coordinates"))
        return fail_propagated();
    resize->settings.coordinates = coordinates;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_rounding(gpuc_layer *resize, gpuc_rounding rounding) {
    if (!may_set(resize, HAS_SAMPLING, "rounding"))
        return fail_propagated();
    resize->settings.rounding = rounding;
    return GPUC_OK;
}

gpuc_status gpuc_set_layer_shape(gpuc_layer *layer, gpuc_shape shape) {
    if (!may_set(layer, HAS_SHAPE, "shape"))
        return fail_propagated();
    layer->settings.shape = shape;
    layer->settings.has_shape = true;
    return GPUC_OK;
}
