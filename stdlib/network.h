// A network is a list of layers, each of which reads only those before it. It holds no shape rule: a layer is a call of
// an operator, and its shape is what that call gives inside a trace.
#ifndef STDLIB_NETWORK_H
#define STDLIB_NETWORK_H

#include "runtime/library.h"
#include "support/text.h"

// The groups of settings that a kind of layer may have.
enum {
    HAS_SHAPE = 1 << 0,
    HAS_STRIDE = 1 << 1,
    HAS_WINDOW = 1 << 2, // padding and dilation
    HAS_GROUPS = 1 << 3,
    HAS_POOLING = 1 << 4,
    HAS_PARAMETERS = 1 << 5,
    HAS_AXIS = 1 << 6,
    HAS_TRANSPOSES = 1 << 7,
    HAS_START = 1 << 8,
    HAS_SHUFFLE = 1 << 9,
    HAS_SAMPLING = 1 << 10,
};

typedef struct layer_kind {
    const char *name;
    unsigned settings;
    gpuc_tensor *(*apply)(const gpuc_layer *layer, gpuc_tensor *const *operands); // NULL for an input
} layer_kind;

// A list that has not been set is empty, unless it has a flag.
typedef struct layer_settings {
    gpuc_shape shape;
    bool has_shape;
    gpuc_shape window, start, stride, dilation, before, after;
    int64_t groups;
    bool ceil_mode, count_padding;
    double alpha, beta;
    int axis;
    bool transposes[2];
    gpuc_axes first_transpose, second_transpose;
    double scales[2];
    gpuc_coordinates coordinates;
    gpuc_rounding rounding;
    int variant;                 // an input's type, or which activation, element-wise operation, pooling or resizing
    gpuc_tensor *weights, *bias; // retained
    gpuc_kernel *kernel;
    gpuc_layer_handler *handler;
    void *state;
} layer_settings;

struct gpuc_layer {
    gpuc_network *network;
    const layer_kind *kind;
    char *name;
    size_t index;
    layer_settings settings;
    size_t output_number; // from 1, or 0 if it is no output

    bool is_described; // so that its output has this type and shape
    gpuc_dtype dtype;
    gpuc_shape shape;

    size_t operand_count;
    gpuc_layer *operands[];
};

enum {
    REFUSAL_CAPACITY = 512
};

struct gpuc_network {
    resident resident;
    gpuc_context *context;
    gpuc_layer **layers;
    size_t layer_count, layer_capacity, output_count;
    gpuc_status refused; // the first failure of a call that would have changed it
    char refusal[REFUSAL_CAPACITY];
};

extern const layer_kind input_layer_kind;

gpuc_layer *network_add(gpuc_network *network, const layer_kind *kind, const char *name, gpuc_layer *const *operands,
                        size_t count, layer_settings settings);

// Keeps the last error, if it is the network's first. Returns `status`.
gpuc_status network_refuse(gpuc_network *network, gpuc_status status);

// NULL if there is none, or if the name is NULL.
gpuc_layer *network_layer_named(const gpuc_network *network, const char *name);

#endif
