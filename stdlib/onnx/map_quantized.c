// Linear quantisation, in which a code stands for (code - zero point) * scale. Products of codes are summed exactly, in
// 32-bit integers.
#include "stdlib/onnx/windows.h"

// ---- Scales and zero points

// A scale or a zero point that broadcasts to a tensor of this shape. It is one number, a number for each index along
// the axis, or one for each block of indices.
static gpuc_tensor *along_axis(gpuc_tensor *given, gpuc_shape shape, int64_t asked, int64_t block) {
    if (!given || given == GPUC_NONE)
        return given;
    if (gpuc_tensor_count(given) == 1)
        return reshaped(given, GPUC_SHAPE());
    int axis = 0;
    if (resolve_real_axis(shape, asked, &axis) != GPUC_OK)
        return NULL;
    int64_t length = shape.sizes[axis];
    gpuc_shape expected = block > 0 ? shape : GPUC_SHAPE(length);
    if (block > 0)
        expected.sizes[axis] = length / block + (length % block != 0);
    if (!same_shape(gpuc_tensor_shape(given), expected))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "a scale or a zero point is %s; for axis %d of %s it must be %s",
                      SHAPE_OF(given), axis, shape_text(shape).chars, shape_text(expected).chars);
    if (block <= 0)
        return along_first_of(given, shape.rank - axis);
    gpuc_shape rows = around_axis(expected, axis);
    gpuc_shape repeated = GPUC_SHAPE(rows.sizes[0], rows.sizes[1], block < length ? block : length, rows.sizes[2]);
    given = gpuc_flatten(broadcast(with_new_axis(reshaped(given, rows), 2), repeated), 1, 2);
    return reshaped(part_along(given, 1, 0, length), shape);
}

static gpuc_tensor *from_zero(gpuc_tensor *codes, gpuc_tensor *zero, gpuc_dtype dtype) {
    return zero == GPUC_NONE ? in_type(codes, dtype) : gpuc_sub(in_type(codes, dtype), in_type(zero, dtype));
}

// `steps` are in units of the scale. The cast saturates.
static gpuc_tensor *to_codes(gpuc_tensor *steps, gpuc_tensor *zero, gpuc_dtype dtype) {
    steps = gpuc_round(in_type(steps, GPUC_F32));
    return gpuc_cast(zero == GPUC_NONE ? steps : gpuc_add(steps, in_type(zero, GPUC_F32)), dtype);
}

// ---- To codes and back

static gpuc_tensor *setting(onnx_node *node, size_t index) {
    return along_axis(onnx_input(node, index), onnx_input_shape(node, 0), onnx_axis(node, "axis", 1),
                      onnx_int(node, "block_size", 0));
}

static gpuc_dtype type_named(onnx_node *node, const char *attribute, gpuc_dtype fallback) {
    int64_t number = onnx_int(node, attribute, 0);
    return number != 0 ? onnx_dtype(node, number) : fallback;
}

static gpuc_tensor *quantize_linear(onnx_node *node) {
    gpuc_dtype precision = type_named(node, "precision", float_type(onnx_input_dtype(node, 1)));
    gpuc_dtype dtype = onnx_has_input(node, 2) ? onnx_input_dtype(node, 2) : type_named(node, "output_dtype", GPUC_U8);
    return to_codes(gpuc_div(in_type(onnx_input(node, 0), precision), in_type(setting(node, 1), precision)),
                    setting(node, 2), dtype);
}

static gpuc_tensor *dequantize_linear(onnx_node *node) {
    gpuc_tensor *steps = from_zero(onnx_input(node, 0), setting(node, 2), GPUC_F32);
    return in_type(gpuc_mul(steps, in_type(setting(node, 1), GPUC_F32)),
                   type_named(node, "output_dtype", onnx_input_dtype(node, 1)));
}

typedef struct quantized {
    gpuc_tensor *codes, *scale, *zero;
} quantized;

// Bytes whose range is that of x, widened to include 0.
static quantized in_bytes(gpuc_tensor *x) {
    gpuc_tensor *sampled = gpuc_tensor_count(x) > 0 ? x : gpuc_scalar(gpuc_tensor_context(x), GPUC_F32, 0);
    gpuc_tensor *low = gpuc_minimum(gpuc_min(sampled, GPUC_ALL_AXES, NULL), 0.0);
    gpuc_tensor *high = gpuc_maximum(gpuc_max(sampled, GPUC_ALL_AXES, NULL), 0.0);
    gpuc_tensor *scale = gpuc_where(gpuc_equal(low, high), 1.0, gpuc_div(gpuc_sub(high, low), 255.0));
    gpuc_tensor *zero = to_codes(gpuc_div(gpuc_neg(low), scale), GPUC_NONE, GPUC_U8);
    return (quantized){to_codes(gpuc_div(x, scale), zero, GPUC_U8), scale, zero};
}

gpuc_tensor *onnx_rounded_to_bytes(gpuc_tensor *x) {
    quantized own = in_bytes(x);
    return gpuc_mul(from_zero(own.codes, own.zero, GPUC_F32), own.scale);
}

static gpuc_tensor *dynamic_quantize_linear(onnx_node *node) {
    quantized own = in_bytes(working_input(node, 0));
    onnx_set_output(node, 1, own.scale);
    onnx_set_output(node, 2, own.zero);
    return own.codes;
}

// ---- Products

// A list for the left operand has a number for each row. One for the right has one for each column, and broadcasts.
static gpuc_tensor *by_row(gpuc_tensor *given) {
    if (given == GPUC_NONE || gpuc_tensor_shape(given).rank != 1)
        return given;
    return gpuc_tensor_count(given) == 1 ? reshaped(given, GPUC_SHAPE()) : with_new_axis(given, 1);
}

static gpuc_tensor *multiply_codes(gpuc_tensor *a, gpuc_tensor *a_zero, gpuc_tensor *b, gpuc_tensor *b_zero) {
    return onnx_multiply(from_zero(a, by_row(a_zero), GPUC_I32), from_zero(b, b_zero, GPUC_I32));
}

static gpuc_tensor *matmul_integer(onnx_node *node) {
    return multiply_codes(onnx_input(node, 0), onnx_input(node, 2), onnx_input(node, 1), onnx_input(node, 3));
}

// The inputs of QLinearMatMul and QLinearConv.
enum {
    X,
    X_SCALE,
    X_ZERO,
    W,
    W_SCALE,
    W_ZERO,
    Y_SCALE,
    Y_ZERO,
    BIAS,
};

// `w_scale` broadcasts to the sums.
static gpuc_tensor *requantized(onnx_node *node, gpuc_tensor *sums, gpuc_tensor *w_scale) {
    gpuc_tensor *factor =
        gpuc_div(gpuc_mul(by_row(working_input(node, X_SCALE)), w_scale), by_row(working_input(node, Y_SCALE)));
    return to_codes(gpuc_mul(in_type(sums, GPUC_F32), factor), by_row(onnx_input(node, Y_ZERO)),
                    onnx_input_dtype(node, Y_ZERO));
}

static gpuc_tensor *qlinear_matmul(onnx_node *node) {
    gpuc_tensor *sums =
        multiply_codes(onnx_input(node, X), onnx_input(node, X_ZERO), onnx_input(node, W), onnx_input(node, W_ZERO));
    return requantized(node, sums, working_input(node, W_SCALE));
}

// ---- Convolutions. The zero point is taken off first, so the padding stands for 0.

static gpuc_tensor *convolve_codes(onnx_node *node, size_t x_zero, size_t w, size_t w_zero, gpuc_tensor *bias) {
    gpuc_tensor *filter_zeros = along_axis(onnx_input(node, w_zero), onnx_input_shape(node, w), 0, 0);
    gpuc_tensor *zero = along_axis(onnx_input(node, x_zero), GPUC_SHAPE(1), 0, 0);
    return onnx_convolve(node, from_zero(onnx_input(node, X), zero, GPUC_I32),
                         from_zero(onnx_input(node, w), filter_zeros, GPUC_I32), bias);
}

static gpuc_tensor *conv_integer(onnx_node *node) {
    return convolve_codes(node, 2, 1, 3, GPUC_NONE);
}

static gpuc_tensor *qlinear_conv(onnx_node *node) {
    gpuc_tensor *sums = convolve_codes(node, X_ZERO, W, W_ZERO, onnx_input(node, BIAS));
    return sums ? requantized(node, sums, along_axis(working_input(node, W_SCALE), gpuc_tensor_shape(sums), 1, 0))
                : NULL;
}

const onnx_mapping onnx_quantized_mappings[] = {
    {"QuantizeLinear", quantize_linear, .inputs = {2, 3},
     .attributes = "axis block_size output_dtype=0|2|3|4|5 precision saturate"},
    {"DequantizeLinear", dequantize_linear, .inputs = {2, 3}, .attributes = "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", dynamic_quantize_linear, .outputs = 3},
    {"MatMulInteger", matmul_integer, .inputs = {2, 4}},
    {"QLinearMatMul", qlinear_matmul, .inputs = {8, 8}},
    {"ConvInteger", conv_integer, .inputs = {2, 4}, .attributes = CONV_ATTRIBUTES},
    {"QLinearConv", qlinear_conv, .inputs = {8, 9}, .attributes = CONV_ATTRIBUTES},
    {0},
};
