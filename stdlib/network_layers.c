// Each kind of layer: the operator that it calls, the settings that it has, and the function that adds one.
#include "stdlib/network.h"
#include "stdlib/operation.h"

#include <inttypes.h>
#include <math.h>

// For a NULL tensor or kernel, which an earlier failure gave.
static gpuc_layer *refuse_missing(gpuc_network *network) {
    network_refuse(network, fail_propagated());
    return NULL;
}

static gpuc_layer *add_weighted(gpuc_network *network, const layer_kind *kind, const char *name, gpuc_layer *x,
                                gpuc_tensor *weights, gpuc_tensor *bias) {
    if (!weights || !bias)
        return refuse_missing(network);
    return network_add(network, kind, name, &x, 1, (layer_settings){.weights = weights, .bias = bias, .groups = 1});
}

// ---- Sources

const layer_kind input_layer_kind = {"input", HAS_SHAPE, NULL};

gpuc_layer *gpuc_network_add_input(gpuc_network *network, const char *name, gpuc_dtype dtype, gpuc_shape shape) {
    return network_add(network, &input_layer_kind, name, NULL, 0, (layer_settings){.variant = dtype, .shape = shape});
}

static gpuc_tensor *constant(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    (void)operands;
    if (layer->settings.weights == GPUC_NONE)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "a constant cannot be GPUC_NONE");
    return layer->settings.weights;
}

gpuc_layer *gpuc_network_add_constant(gpuc_network *network, const char *name, gpuc_tensor *value) {
    static const layer_kind kind = {"constant", 0, constant};
    return value ? network_add(network, &kind, name, NULL, 0, (layer_settings){.weights = value})
                 : refuse_missing(network);
}

// ---- Windows

// Gives a list that has been set a number for each axis of the window, or fills in the least that it may have.
static bool read_list(const char *what, gpuc_shape list, int axes, int64_t least, int64_t *numbers) {
    if (list.rank != 0 && list.rank != axes)
        return !fail(GPUC_ERROR_INVALID_SHAPE, "its %s is %s, but its window has %d %s", what, shape_text(list).chars,
                     axes, axes == 1 ? "axis" : "axes");
    for (int axis = 0; axis < axes; axis++) {
        numbers[axis] = list.rank == 0 ? least : list.sizes[axis];
        if (numbers[axis] < least)
            return !fail(GPUC_ERROR_INVALID_ARGUMENT, "its %s is %s, but must be at least %" PRId64, what,
                         shape_text(list).chars, least);
    }
    return true;
}

static bool read_window(const layer_settings *set, int axes, int64_t *stride, int64_t *dilation, int64_t *pad) {
    return read_list("stride", set->stride, axes, 1, stride) &&
           read_list("dilation", set->dilation, axes, 1, dilation) && read_list("padding", set->before, axes, 0, pad) &&
           read_list("padding", set->after, axes, 0, pad + axes);
}

typedef gpuc_tensor *convolver(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options);

static gpuc_tensor *convolve_with(convolver *convolve, int axes, const layer_settings *set, gpuc_tensor *x) {
    gpuc_conv_options options = {.size = sizeof options, .groups = set->groups};
    if (set->groups < 1)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "it has %" PRId64 " groups, but must have at least 1", set->groups);
    if (!read_window(set, axes, options.stride, options.dilation, options.pad))
        return NULL;
    return convolve(x, set->weights, set->bias, &options);
}

static gpuc_tensor *convolution(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    bool is_line = gpuc_tensor_shape(layer->settings.weights).rank == 3;
    return convolve_with(is_line ? gpuc_conv1d : gpuc_conv2d, is_line ? 1 : 2, &layer->settings, operands[0]);
}

gpuc_layer *gpuc_network_add_convolution(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_tensor *weights,
                                         gpuc_tensor *bias) {
    static const layer_kind kind = {"convolution", HAS_STRIDE | HAS_WINDOW | HAS_GROUPS, convolution};
    return add_weighted(network, &kind, name, x, weights, bias);
}

static gpuc_tensor *deconvolution(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    return convolve_with(gpuc_conv_transpose2d, 2, &layer->settings, operands[0]);
}

gpuc_layer *gpuc_network_add_deconvolution(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_tensor *weights,
                                           gpuc_tensor *bias) {
    static const layer_kind kind = {"deconvolution", HAS_STRIDE | HAS_WINDOW | HAS_GROUPS, deconvolution};
    return add_weighted(network, &kind, name, x, weights, bias);
}

static gpuc_tensor *pooling(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    gpuc_pool_options options = {
        .size = sizeof options, .ceil_mode = set->ceil_mode, .count_padding = set->count_padding};
    if (set->variant != GPUC_POOLING_MAX && set->variant != GPUC_POOLING_AVERAGE)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "%d is no kind of pooling", set->variant);
    if (set->window.rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "its window is %s, but must have a height and a width",
                      shape_text(set->window).chars);
    if (!read_window(set, 2, options.stride, options.dilation, options.pad))
        return NULL;
    return (set->variant == GPUC_POOLING_MAX ? gpuc_max_pool2d : gpuc_avg_pool2d)(operands[0], set->window.sizes[0],
                                                                                  set->window.sizes[1], &options);
}

gpuc_layer *gpuc_network_add_pooling(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_pooling_kind kind,
                                     gpuc_shape window) {
    static const layer_kind pooling_kind = {"pooling", HAS_STRIDE | HAS_WINDOW | HAS_POOLING, pooling};
    return network_add(network, &pooling_kind, name, &x, 1, (layer_settings){.variant = kind, .window = window});
}

static gpuc_tensor *resize(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    gpuc_resize_options options = {sizeof options, .mode = (gpuc_resize_mode)set->variant,
                                   .coordinates = set->coordinates, .rounding = set->rounding};
    if (!set->has_shape) {
        options.scale[0] = set->scales[0];
        options.scale[1] = set->scales[1];
        return gpuc_resize2d(operands[0], 0, 0, &options);
    }
    gpuc_shape from = gpuc_tensor_shape(operands[0]), to = set->shape;
    if (to.rank != 4 || from.rank != 4 || to.sizes[0] != from.sizes[0] || to.sizes[1] != from.sizes[1])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "x is %s and its shape is %s, but only H and W of [N, C, H, W] can change",
                      shape_text(from).chars, shape_text(to).chars);
    return gpuc_resize2d(operands[0], to.sizes[2], to.sizes[3], &options);
}

gpuc_layer *gpuc_network_add_resize(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_resize_mode mode) {
    static const layer_kind kind = {"resize", HAS_SHAPE | HAS_SAMPLING, resize};
    layer_settings settings = {.variant = mode, .scales = {1, 1}, .coordinates = GPUC_ASYMMETRIC};
    return network_add(network, &kind, name, &x, 1, settings);
}

// ---- Products

static gpuc_tensor *fully_connected(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    gpuc_tensor *rows = gpuc_tensor_shape(operands[0]).rank == 4 ? gpuc_flatten(operands[0], 1, 3) : operands[0];
    return gpuc_linear(rows, layer->settings.weights, layer->settings.bias);
}

gpuc_layer *gpuc_network_add_fully_connected(gpuc_network *network, const char *name, gpuc_layer *x,
                                             gpuc_tensor *weights, gpuc_tensor *bias) {
    static const layer_kind kind = {"fully_connected", 0, fully_connected};
    return add_weighted(network, &kind, name, x, weights, bias);
}

static gpuc_tensor *matrix_multiply(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const bool *transposes = layer->settings.transposes;
    return gpuc_matmul(operands[0], operands[1], GPUC_NONE,
                       GPUC_MATMUL(.transpose_a = transposes[0], .transpose_b = transposes[1]));
}

gpuc_layer *gpuc_network_add_matrix_multiply(gpuc_network *network, const char *name, gpuc_layer *a, gpuc_layer *b) {
    static const layer_kind kind = {"matrix_multiply", HAS_TRANSPOSES, matrix_multiply};
    return network_add(network, &kind, name, (gpuc_layer *[]){a, b}, 2, (layer_settings){0});
}

// ---- Elements and rows

static gpuc_tensor *activation(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    return gpuc_activation((gpuc_activation_kind)set->variant, operands[0], set->alpha, set->beta);
}

gpuc_layer *gpuc_network_add_activation(gpuc_network *network, const char *name, gpuc_layer *x,
                                        gpuc_activation_kind kind) {
    static const layer_kind activation_kind = {"activation", HAS_PARAMETERS, activation};
    static const double defaults[][2] = {
        [GPUC_ACTIVATION_LEAKY_RELU] = {0.01},
        [GPUC_ACTIVATION_ELU] = {1},
        [GPUC_ACTIVATION_SELU] = {1.6732632423543772, 1.0507009873554805},
        [GPUC_ACTIVATION_SOFTPLUS] = {1, 1},
        [GPUC_ACTIVATION_CLIP] = {-INFINITY, INFINITY},
        [GPUC_ACTIVATION_HARD_SIGMOID] = {0.2, 0.5},
        [GPUC_ACTIVATION_SCALED_TANH] = {1, 1},
        [GPUC_ACTIVATION_THRESHOLDED_RELU] = {1},
    };
    const double *given = defaults[(size_t)kind < COUNT_OF(defaults) ? kind : GPUC_ACTIVATION_RELU];
    return network_add(network, &activation_kind, name, &x, 1,
                       (layer_settings){.variant = kind, .alpha = given[0], .beta = given[1]});
}

static gpuc_tensor *elementwise(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    return gpuc_elementwise((gpuc_elementwise_kind)layer->settings.variant, GPUC_VALUE(operands[0]),
                            GPUC_VALUE(operands[1]));
}

gpuc_layer *gpuc_network_add_elementwise(gpuc_network *network, const char *name, gpuc_layer *a, gpuc_layer *b,
                                         gpuc_elementwise_kind kind) {
    static const layer_kind elementwise_kind = {"elementwise", 0, elementwise};
    return network_add(network, &elementwise_kind, name, (gpuc_layer *[]){a, b}, 2, (layer_settings){.variant = kind});
}

static gpuc_tensor *softmax(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    return gpuc_softmax(operands[0], layer->settings.axis);
}

gpuc_layer *gpuc_network_add_softmax(gpuc_network *network, const char *name, gpuc_layer *x, int axis) {
    static const layer_kind kind = {"softmax", HAS_AXIS, softmax};
    return network_add(network, &kind, name, &x, 1, (layer_settings){.axis = axis});
}

// ---- Shapes

static gpuc_tensor *concatenation(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    return gpuc_concat(operands, layer->operand_count, layer->settings.axis);
}

gpuc_layer *gpuc_network_add_concatenation(gpuc_network *network, const char *name, gpuc_layer *const *parts,
                                           size_t count, int axis) {
    static const layer_kind kind = {"concatenation", HAS_AXIS, concatenation};
    return network_add(network, &kind, name, parts, count, (layer_settings){.axis = axis});
}

static gpuc_tensor *slice(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    return gpuc_slice(operands[0], layer->settings.start, layer->settings.shape, layer->settings.stride);
}

gpuc_layer *gpuc_network_add_slice(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_shape start,
                                   gpuc_shape size, gpuc_shape stride) {
    static const layer_kind kind = {"slice", HAS_START | HAS_SHAPE | HAS_STRIDE, slice};
    return network_add(network, &kind, name, &x, 1, (layer_settings){.start = start, .shape = size, .stride = stride});
}

static gpuc_tensor *shuffle(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    gpuc_shape same = {.rank = gpuc_tensor_shape(operands[0]).rank}; // a size of 0 is kept
    return gpuc_shuffle(operands[0], set->first_transpose, set->has_shape ? set->shape : same, set->second_transpose);
}

gpuc_layer *gpuc_network_add_shuffle(gpuc_network *network, const char *name, gpuc_layer *x) {
    static const layer_kind kind = {"shuffle", HAS_SHUFFLE, shuffle};
    layer_settings settings = {.first_transpose = GPUC_ALL_AXES, .second_transpose = GPUC_ALL_AXES};
    return network_add(network, &kind, name, &x, 1, settings);
}

// ---- The user's own

static gpuc_tensor *kernel_call(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    gpuc_value *arguments = memory_allocate(layer->operand_count, sizeof *arguments);
    if (!arguments)
        return NULL;
    for (size_t i = 0; i < layer->operand_count; i++)
        arguments[i] = GPUC_VALUE(operands[i]);
    gpuc_tensor *result = gpuc_invoke(set->kernel, arguments, layer->operand_count,
                                      GPUC_OPTIONS(gpuc_call_options, .shape = set->has_shape ? &set->shape : NULL));
    memory_free(arguments);
    return result;
}

gpuc_layer *gpuc_network_add_kernel(gpuc_network *network, const char *name, gpuc_kernel *kernel,
                                    gpuc_layer *const *arguments, size_t count) {
    static const layer_kind kind = {"kernel", HAS_SHAPE, kernel_call};
    return kernel ? network_add(network, &kind, name, arguments, count, (layer_settings){.kernel = kernel})
                  : refuse_missing(network);
}

static gpuc_tensor *custom(const gpuc_layer *layer, gpuc_tensor *const *operands) {
    const layer_settings *set = &layer->settings;
    gpuc_tensor *result = set->handler ? set->handler(operands, layer->operand_count, set->state) : GPUC_NONE;
    return result != GPUC_NONE ? result : REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "it has no handler that gives a tensor");
}

gpuc_layer *gpuc_network_add_custom(gpuc_network *network, const char *name, gpuc_layer_handler *handler, void *state,
                                    gpuc_layer *const *operands, size_t count) {
    static const layer_kind kind = {"custom", 0, custom};
    return network_add(network, &kind, name, operands, count, (layer_settings){.handler = handler, .state = state});
}
