// The ONNX operators of signal processing. A Fourier transform is a product with a table, which suits short frames.
#include "stdlib/onnx/node.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <inttypes.h>
#include <math.h>

extern const char embedded_signals[];

enum {
    LONGEST_TRANSFORM = 4096, // its table grows with the square of this
    ONNX_FLOAT = 1,
};

static gpuc_value widest(onnx_node *node, double number) {
    return number_as(onnx_context(node), GPUC_VALUE(number), widest_float(onnx_context(node)));
}

static gpuc_tensor *make_table(onnx_node *node, kernel_name kernel, gpuc_dtype dtype, gpuc_shape shape,
                               const gpuc_value *arguments, size_t count) {
    const gpuc_call_options *options = CALL_OPTIONS(.shape = &shape, .result_type = dtype);
    return call_kernel_with(onnx_context(node), kernel, options, arguments, count);
}

static gpuc_dtype output_type(onnx_node *node) {
    return onnx_dtype(node, onnx_int(node, "output_datatype", ONNX_FLOAT));
}

// ---- Windows and weights

static const double blackman[] = {0.42, 0.5, 0.08};
static const double early_hamming[] = {25.0 / 46, 21.0 / 46, 0};
static const double hamming[] = {0.54, 0.46, 0};
static const double hann[] = {0.5, 0.5, 0};

static gpuc_tensor *window(onnx_node *node) {
    const double *terms = onnx_row(node)->with.data;
    int64_t size = onnx_input_int(node, 0, 0);
    double period = (double)size - (onnx_int(node, "periodic", 1) ? 0 : 1);
    return make_table(node, KERNEL(signals, cosine_window), output_type(node), GPUC_SHAPE(size),
                      ARGUMENTS(widest(node, onnx_real(node, "alpha", terms[0])),
                                widest(node, onnx_real(node, "beta", terms[1])), widest(node, terms[2]),
                                widest(node, period)));
}

static double mel_of(double hertz) {
    return 2595 * log10(1 + hertz / 700);
}

static gpuc_tensor *mel_weight_matrix(onnx_node *node) {
    int64_t bands = onnx_input_int(node, 0, 0);
    int64_t length = onnx_input_int(node, 1, 0);
    double lowest = mel_of(onnx_input_real(node, 3, 0));
    double spacing = (mel_of(onnx_input_real(node, 4, 0)) - lowest) / ((double)bands + 2);
    double bins_per_hertz = ((double)length + 1) / onnx_input_real(node, 2, 1);
    return make_table(node, KERNEL(signals, mel_weights), output_type(node), GPUC_SHAPE(length / 2 + 1, bands),
                      ARGUMENTS(widest(node, lowest), widest(node, spacing), widest(node, bins_per_hertz)));
}

// ---- Fourier transforms

typedef struct transform {
    int64_t length;
    bool inverse;
    bool onesided; // the spectrum has only its first half, and the signal is real
} transform;

static bool holds_parts(gpuc_shape shape) {
    bool fits = shape.rank >= 2 && (shape.sizes[shape.rank - 1] == 1 || shape.sizes[shape.rank - 1] == 2);
    if (!fits)
        fail(GPUC_ERROR_INVALID_SHAPE, "the signal is %s; it must be [..., N, 1] if real, or [..., N, 2] if complex",
             shape_text(shape).chars);
    return fits;
}

// x is [..., n, parts], and counts as cut or filled with zeros to the length.
static gpuc_tensor *fourier(onnx_node *node, gpuc_tensor *x, transform how) {
    if (how.length < 1 || how.length > LONGEST_TRANSFORM)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "the length is %" PRId64 "; only 1 to %d is supported", how.length,
                      LONGEST_TRANSFORM);
    int64_t bins = how.onesided ? how.length / 2 + 1 : how.length;
    x = gpuc_slice_axis(x, -2, 0, how.inverse ? bins : how.length);
    if (!x)
        return NULL;
    gpuc_dtype dtype = widest_float(onnx_context(node));
    gpuc_shape shape = gpuc_tensor_shape(x);
    int64_t *last = &shape.sizes[shape.rank - 2];
    gpuc_shape table =
        GPUC_SHAPE(last[0], last[1], how.inverse ? how.length : bins, how.inverse && how.onesided ? 1 : 2);
    gpuc_tensor *basis =
        make_table(node, KERNEL(signals, fourier_basis), dtype, table,
                   ARGUMENTS(widest(node, how.inverse ? -2 * M_PI : 2 * M_PI), GPUC_VALUE(how.length)));
    if (how.inverse && how.onesided)
        basis = gpuc_mul(basis, make_table(node, KERNEL(signals, mirror_count), dtype, GPUC_SHAPE(last[0], 1, 1, 1),
                                           ARGUMENTS(GPUC_VALUE(how.length))));
    basis = gpuc_flatten(gpuc_flatten(basis, 2, 3), 0, 1);
    gpuc_tensor *sums = gpuc_matmul(gpuc_flatten(as_dtype(x, dtype), -2, -1), basis, GPUC_NONE, NULL);
    last[0] = table.sizes[2];
    last[1] = table.sizes[3];
    return as_dtype(gpuc_reshape(how.inverse ? gpuc_div(sums, how.length) : sums, shape), onnx_input_dtype(node, 0));
}

static gpuc_tensor *dft(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int64_t given = onnx_opset(node) < 20 ? onnx_axis(node, "axis", 1) : onnx_input_int(node, 2, -2);
    int axis;
    if (!holds_parts(shape) || resolve_axis(shape, given, &axis) != GPUC_OK)
        return NULL;
    if (axis == shape.rank - 1)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "axis %d holds the real and imaginary parts, not the signal", axis);
    transform how = {0, onnx_int(node, "inverse", 0) != 0, onnx_int(node, "onesided", 0) != 0};
    how.length = onnx_input_int(node, 1, how.inverse && how.onesided ? 2 * (shape.sizes[axis] - 1) : shape.sizes[axis]);
    return gpuc_transpose(fourier(node, gpuc_transpose(onnx_input(node, 0), axis, -2), how), axis, -2);
}

// The frames are a view of the signal, in which they overlap.
static gpuc_tensor *stft(onnx_node *node) {
    gpuc_tensor *signal = onnx_input(node, 0);
    gpuc_shape from = onnx_input_shape(node, 0);
    if (from.rank == 2) { // PyTorch leaves out the last axis of a real signal
        from.sizes[from.rank++] = 1;
        signal = gpuc_reshape(signal, from);
    }
    gpuc_tensor *weights = onnx_input(node, 2);
    if (!signal || !holds_parts(from))
        return NULL;
    int64_t step = onnx_input_int(node, 1, 1);
    int64_t length =
        onnx_input_int(node, 3, weights != GPUC_NONE ? (int64_t)gpuc_tensor_count(weights) : from.sizes[1]);
    if (from.rank != 3 || step < 1 || length < 1 || length > from.sizes[1])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "the signal is %s; it must be [N, L, parts], with room for frames of %" PRId64 " every %" PRId64,
                      shape_text(from).chars, length, step);
    const int64_t *strides = gpuc_tensor_strides(signal);
    int64_t count = (from.sizes[1] - length) / step + 1;
    gpuc_tensor *frames =
        gpuc_view(signal, GPUC_SHAPE(from.sizes[0], count, length, from.sizes[2]),
                  (int64_t[]){strides[0], count > 1 ? step * strides[1] : 0, strides[1], strides[2]}, 0);
    if (weights != GPUC_NONE)
        frames =
            gpuc_mul(as_dtype(frames, widest_float(onnx_context(node))), gpuc_reshape(weights, GPUC_SHAPE(length, 1)));
    return fourier(node, frames, (transform){length, false, onnx_int(node, "onesided", 1) != 0});
}

// ---- The table

#define WINDOW "output_datatype periodic"

// clang-format off
const onnx_mapping onnx_signals_mappings[] = {
    {"BlackmanWindow",  window,            .host = HOST(0), .attributes = WINDOW, .with.data = blackman},
    {"DFT",             dft,               .until = 19, .inputs = {1, 2}, .host = HOST(1), .attributes = "axis inverse onesided"},
    {"DFT",             dft,               .since = 20, .inputs = {1, 3}, .host = HOST(1) | HOST(2), .attributes = "inverse onesided"},
    {"HammingWindow",   window,            .until = 28, .host = HOST(0), .attributes = WINDOW, .with.data = early_hamming},
    {"HammingWindow",   window,            .since = 29, .host = HOST(0), .attributes = WINDOW " alpha beta", .with.data = hamming},
    {"HannWindow",      window,            .host = HOST(0), .attributes = WINDOW, .with.data = hann},
    {"MelWeightMatrix", mel_weight_matrix, .inputs = {5, 5}, .host = HOST(0) | HOST(1) | HOST(2) | HOST(3) | HOST(4),
                                           .attributes = "output_datatype"},
    {"STFT",            stft,              .inputs = {2, 4}, .host = HOST(1) | HOST(3), .attributes = "onesided"},
    {0},
};
// clang-format on
