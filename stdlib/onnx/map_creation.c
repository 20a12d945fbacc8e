// The ONNX operators that make a tensor from a few numbers, or at random.
#include "stdlib/onnx/node.h"
#include "stdlib/onnx/ranges.h"
#include "stdlib/types.h"

// The attribute `dtype`, or else the type of the input, if there is one.
static gpuc_dtype asked_type(onnx_node *node) {
    if (onnx_has_attribute(node, "dtype"))
        return onnx_dtype(node, onnx_int(node, "dtype", 0));
    return onnx_has_input(node, 0) ? onnx_input_dtype(node, 0) : GPUC_F32;
}

// ---- Patterns

static gpuc_tensor *constant_of_shape(onnx_node *node) {
    gpuc_tensor *value = onnx_tensor(node, "value");
    value = value == GPUC_NONE ? gpuc_scalar(onnx_context(node), GPUC_F32, 0) : gpuc_reshape(value, GPUC_SHAPE());
    return gpuc_broadcast_to(value, onnx_as_shape(node, onnx_input_ints(node, 0)));
}

static gpuc_tensor *eye_like(onnx_node *node) {
    int64_t diagonal = onnx_int(node, "k", 0);
    gpuc_tensor *ones =
        gpuc_broadcast_to(gpuc_scalar(onnx_context(node), asked_type(node), 1), onnx_input_shape(node, 0));
    return gpuc_tril(gpuc_triu(ones, diagonal), diagonal);
}

// A double cannot hold every i64, so only the count goes through one.
static gpuc_tensor *integer_range(onnx_node *node, gpuc_dtype dtype) {
    int64_t start = onnx_input_int(node, 0, 0);
    int64_t limit = onnx_input_int(node, 1, 0);
    int64_t step = onnx_input_int(node, 2, 1);
    if (step == 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the step is 0");
    uint64_t count = onnx_range_count(start, limit, step);
    gpuc_tensor *steps = gpuc_arange(onnx_context(node), dtypes[dtype].computed_as, 0, (double)count, 1);
    return as_dtype(start == 0 && step == 1 ? steps : gpuc_add(gpuc_mul(steps, step), start), dtype);
}

static gpuc_tensor *range(onnx_node *node) {
    gpuc_dtype dtype = onnx_input_dtype(node, 0);
    if (!dtype_is_float(dtype))
        return integer_range(node, dtype);
    return gpuc_arange(onnx_context(node), dtype, onnx_input_real(node, 0, 0), onnx_input_real(node, 1, 0),
                       onnx_input_real(node, 2, 1));
}

// ---- Random numbers

static gpuc_shape asked_shape(onnx_node *node) {
    return onnx_has_input(node, 0) ? onnx_input_shape(node, 0) : onnx_as_shape(node, onnx_int_list(node, "shape"));
}

static gpuc_tensor *random_uniform(onnx_node *node) {
    return gpuc_random_uniform(onnx_context(node), asked_type(node), asked_shape(node), onnx_real(node, "low", 0),
                               onnx_real(node, "high", 1));
}

static gpuc_tensor *random_normal(onnx_node *node) {
    return gpuc_random_normal(onnx_context(node), asked_type(node), asked_shape(node), onnx_real(node, "mean", 0),
                              onnx_real(node, "scale", 1));
}

static gpuc_tensor *bernoulli(onnx_node *node) {
    gpuc_tensor *draws = gpuc_random_uniform(onnx_context(node), GPUC_F32, asked_shape(node), 0, 1);
    return as_dtype(gpuc_less(draws, as_dtype(onnx_input(node, 0), GPUC_F32)), asked_type(node));
}

// The largest of the log-probabilities, once each has Gumbel noise added, is a draw from their distribution.
static gpuc_tensor *multinomial(onnx_node *node) {
    gpuc_shape from = onnx_input_shape(node, 0);
    if (from.rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the input is %s; it must be [N, classes]", shape_text(from).chars);
    gpuc_shape shape = GPUC_SHAPE(from.sizes[0], onnx_int(node, "sample_size", 1), from.sizes[1]);
    gpuc_tensor *draws = gpuc_random_uniform(onnx_context(node), GPUC_F32, shape, 0x1p-25, 1);
    gpuc_tensor *scores =
        gpuc_sub(gpuc_unsqueeze(onnx_input(node, 0), GPUC_AXES(1)), gpuc_log(gpuc_neg(gpuc_log(draws))));
    return gpuc_argmax(scores, GPUC_AXES(2),
                       GPUC_REDUCE(.dtype = onnx_has_attribute(node, "dtype") ? asked_type(node) : GPUC_I32));
}

// ---- The table

// Draws come from the context's stream, so a node's own `seed` is refused.
// clang-format off
const onnx_mapping onnx_creation_mappings[] = {
    {"Bernoulli",         bernoulli,         .attributes = "dtype"},
    {"ConstantOfShape",   constant_of_shape, .host = HOST(0), .attributes = "value"},
    {"EyeLike",           eye_like,          .attributes = "dtype k"},
    {"Multinomial",       multinomial,       .attributes = "dtype sample_size"},
    {"RandomNormal",      random_normal,     .inputs = {0, -1}, .attributes = "shape! dtype mean scale"},
    {"RandomNormalLike",  random_normal,     .attributes = "dtype mean scale"},
    {"RandomUniform",     random_uniform,    .inputs = {0, -1}, .attributes = "shape! dtype low high"},
    {"RandomUniformLike", random_uniform,    .attributes = "dtype low high"},
    {"Range",             range,             .inputs = {3, 3}, .host = HOST(0) | HOST(1) | HOST(2), .attributes = "stash_type=1"},
    {0},
};
// clang-format on
