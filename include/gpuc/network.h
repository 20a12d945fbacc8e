// Networks of named layers, as TensorRT builds them; included by gpuc.h. The manual for this header is docs/network.md.
//
// A layer stands for its output too, and is the operand of later layers. Its settings may change at any time, and are
// checked against its operands only when its shape is asked for or the network is built. A network belongs to its
// context, and a layer to its network. A network that has refused a layer, a setting or an output cannot be built.
#ifndef GPUC_NETWORK_H
#define GPUC_NETWORK_H

#include "gpuc/graphs.h"
#include "gpuc/layers.h"
#include "gpuc/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuc_network gpuc_network;
typedef struct gpuc_layer gpuc_layer;

GPUC_API gpuc_network *gpuc_create_network(gpuc_context *context);
GPUC_API void gpuc_destroy_network(gpuc_network *network);

// ---- Adding layers --------------------------------------------------------------------------------------------------
//
// Each name must be new, and NULL makes one up, such as "convolution_3". The network retains the tensors that it is
// given, and reads them when it is built. A bias may be GPUC_NONE.

GPUC_API gpuc_layer *gpuc_network_add_input(gpuc_network *network, const char *name, gpuc_dtype dtype,
                                            gpuc_shape shape);
GPUC_API gpuc_layer *gpuc_network_add_constant(gpuc_network *network, const char *name, gpuc_tensor *value);

// gpuc_conv2d(), or gpuc_conv1d() for weights of rank 3; and gpuc_conv_transpose2d().
GPUC_API gpuc_layer *gpuc_network_add_convolution(gpuc_network *network, const char *name, gpuc_layer *x,
                                                  gpuc_tensor *weights, gpuc_tensor *bias);
GPUC_API gpuc_layer *gpuc_network_add_deconvolution(gpuc_network *network, const char *name, gpuc_layer *x,
                                                    gpuc_tensor *weights, gpuc_tensor *bias);

// gpuc_linear(), which takes an x [N, C, H, W] as [N, C * H * W].
GPUC_API gpuc_layer *gpuc_network_add_fully_connected(gpuc_network *network, const char *name, gpuc_layer *x,
                                                      gpuc_tensor *weights, gpuc_tensor *bias);

GPUC_API gpuc_layer *gpuc_network_add_matrix_multiply(gpuc_network *network, const char *name, gpuc_layer *a,
                                                      gpuc_layer *b);
GPUC_API gpuc_layer *gpuc_network_add_activation(gpuc_network *network, const char *name, gpuc_layer *x,
                                                 gpuc_activation_kind kind);
GPUC_API gpuc_layer *gpuc_network_add_elementwise(gpuc_network *network, const char *name, gpuc_layer *a, gpuc_layer *b,
                                                  gpuc_elementwise_kind kind);

// The numbers are those of TensorRT's PoolingType.
typedef enum gpuc_pooling_kind {
    GPUC_POOLING_MAX = 0,
    GPUC_POOLING_AVERAGE = 1,
} gpuc_pooling_kind;

// As in TensorRT, its stride is 1 until it is set.
GPUC_API gpuc_layer *gpuc_network_add_pooling(gpuc_network *network, const char *name, gpuc_layer *x,
                                              gpuc_pooling_kind kind, gpuc_shape window);

GPUC_API gpuc_layer *gpuc_network_add_softmax(gpuc_network *network, const char *name, gpuc_layer *x, int axis);
GPUC_API gpuc_layer *gpuc_network_add_concatenation(gpuc_network *network, const char *name, gpuc_layer *const *parts,
                                                    size_t count, int axis);
GPUC_API gpuc_layer *gpuc_network_add_slice(gpuc_network *network, const char *name, gpuc_layer *x, gpuc_shape start,
                                            gpuc_shape size, gpuc_shape stride);

// These two leave x as it is until they are given settings.
GPUC_API gpuc_layer *gpuc_network_add_shuffle(gpuc_network *network, const char *name, gpuc_layer *x);
GPUC_API gpuc_layer *gpuc_network_add_resize(gpuc_network *network, const char *name, gpuc_layer *x,
                                             gpuc_resize_mode mode);

// The kernel is called with these arguments, in order. It must last as long as the network.
GPUC_API gpuc_layer *gpuc_network_add_kernel(gpuc_network *network, const char *name, gpuc_kernel *kernel,
                                             gpuc_layer *const *arguments, size_t count);

// Makes a layer's output from its operands with any operators and kernels. It is called inside a trace, maybe often.
typedef gpuc_tensor *gpuc_layer_handler(gpuc_tensor *const *operands, size_t count, void *state);
GPUC_API gpuc_layer *gpuc_network_add_custom(gpuc_network *network, const char *name, gpuc_layer_handler *handler,
                                             void *state, gpuc_layer *const *operands, size_t count);

// ---- Settings -------------------------------------------------------------------------------------------------------

// Of a convolution, a deconvolution or a pooling, with a number for each axis of the window. A slice has a stride too.
GPUC_API gpuc_status gpuc_set_layer_stride(gpuc_layer *layer, gpuc_shape stride);
GPUC_API gpuc_status gpuc_set_layer_dilation(gpuc_layer *layer, gpuc_shape dilation);
GPUC_API gpuc_status gpuc_set_layer_padding(gpuc_layer *layer, gpuc_shape before, gpuc_shape after);

GPUC_API gpuc_status gpuc_set_layer_groups(gpuc_layer *convolution, int64_t groups);
GPUC_API gpuc_status gpuc_set_layer_ceil_mode(gpuc_layer *pooling, bool on);
GPUC_API gpuc_status gpuc_set_layer_count_padding(gpuc_layer *pooling, bool on);

// They default to the values that ONNX gives that activation.
GPUC_API gpuc_status gpuc_set_layer_alpha(gpuc_layer *activation, double alpha);
GPUC_API gpuc_status gpuc_set_layer_beta(gpuc_layer *activation, double beta);

GPUC_API gpuc_status gpuc_set_layer_axis(gpuc_layer *layer, int axis); // of a softmax or a concatenation
GPUC_API gpuc_status gpuc_set_layer_transposes(gpuc_layer *matrix_multiply, bool a, bool b);
GPUC_API gpuc_status gpuc_set_layer_start(gpuc_layer *slice, gpuc_shape start);

// The three steps of gpuc_shuffle().
GPUC_API gpuc_status gpuc_set_layer_first_transpose(gpuc_layer *shuffle, gpuc_axes order);
GPUC_API gpuc_status gpuc_set_layer_reshape(gpuc_layer *shuffle, gpuc_shape shape);
GPUC_API gpuc_status gpuc_set_layer_second_transpose(gpuc_layer *shuffle, gpuc_axes order);

// Scales replace a shape, and a shape replaces scales. As in TensorRT, coordinates are asymmetric until they are set.
GPUC_API gpuc_status gpuc_set_layer_scales(gpuc_layer *resize, double down, double across);
GPUC_API gpuc_status gpuc_set_layer_coordinates(gpuc_layer *resize, gpuc_coordinates coordinates);
GPUC_API gpuc_status gpuc_set_layer_rounding(gpuc_layer *resize, gpuc_rounding rounding);

// The whole shape of the output of an input, a slice, a resize or a kernel.
GPUC_API gpuc_status gpuc_set_layer_shape(gpuc_layer *layer, gpuc_shape shape);

// ---- Questions ------------------------------------------------------------------------------------------------------

GPUC_API size_t gpuc_network_layer_count(const gpuc_network *network);
GPUC_API gpuc_layer *gpuc_network_layer(gpuc_network *network, size_t index); // in the order of adding
GPUC_API gpuc_layer *gpuc_network_find_layer(gpuc_network *network, const char *name);
GPUC_API const char *gpuc_layer_name(const gpuc_layer *layer); // "" for NULL

// Of its output. If it or a layer that it reads is wrong, these give rank -1 and GPUC_DTYPE_AUTO, and an error that
// names that layer.
GPUC_API gpuc_shape gpuc_layer_shape(gpuc_layer *layer);
GPUC_API gpuc_dtype gpuc_layer_dtype(gpuc_layer *layer);

// ---- Building -------------------------------------------------------------------------------------------------------

// The graph's inputs and outputs take their layers' names.
GPUC_API gpuc_status gpuc_network_mark_output(gpuc_network *network, gpuc_layer *layer);

// A compiled graph, which does not need the network. Layers that no output reads are left out. `options` may be NULL.
GPUC_API gpuc_graph *gpuc_network_build(gpuc_network *network, const gpuc_graph_options *options);

// A gpuc_build_handler whose state is a network, for inputs of the declared types and ranks but of any sizes:
// gpuc_create_function(context, gpuc_network_trace, network, NULL).
GPUC_API gpuc_status gpuc_network_trace(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *network);

#ifdef __cplusplus
}
#else

// A list of layers and its length, as in gpuc_network_add_concatenation(network, "both", GPUC_LAYERS(a, b), 1).
#define GPUC_LAYERS(...) (gpuc_layer *[]){__VA_ARGS__}, sizeof((gpuc_layer *[]){__VA_ARGS__}) / sizeof(gpuc_layer *)

#endif
#endif
