// Products of matrices.
#include "stdlib/onnx/layers.h"

extern const char embedded_chosen[];

gpuc_tensor *onnx_multiply(gpuc_tensor *a, gpuc_tensor *b) {
    gpuc_shape left = gpuc_tensor_shape(a), right = gpuc_tensor_shape(b);
    if (left.rank >= 1 && right.rank == 2 && left.sizes[left.rank - 1] == right.sizes[0])
        return gpuc_linear(a, with_axes_swapped(b, 0, 1), GPUC_NONE);
    return gpuc_matmul(a, b, GPUC_NONE, NULL);
}

static gpuc_tensor *matmul(onnx_node *node) {
    return onnx_multiply(onnx_input(node, 0), onnx_input(node, 1));
}

static gpuc_tensor *scaled(gpuc_tensor *x, double factor) {
    return factor == 1 ? x : gpuc_mul(x, factor);
}

// alpha A B + beta C. The usual one is a fully connected layer.
static gpuc_tensor *gemm(onnx_node *node) {
    gpuc_tensor *a = onnx_input(node, 0), *b = onnx_input(node, 1);
    double alpha = onnx_real(node, "alpha", 1), beta = onnx_real(node, "beta", 1);
    gpuc_tensor *c = beta == 0 ? GPUC_NONE : onnx_input(node, 2);
    if (!a || !b || !c)
        return NULL;
    int rank = gpuc_tensor_shape(a).rank;
    if (rank < 1 || gpuc_tensor_shape(b).rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "A is %s and B is %s; A must have an axis, and B two", SHAPE_OF(a),
                      SHAPE_OF(b));
    if (!dtype_is_float(gpuc_tensor_dtype(a)) && (alpha != 1 || (beta != 1 && c != GPUC_NONE)))
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "with integers, alpha and beta must be 1");
    a = rank > 1 && onnx_int(node, "transA", 0) ? with_axes_swapped(a, rank - 2, rank - 1) : a;
    b = onnx_int(node, "transB", 0) ? b : with_axes_swapped(b, 0, 1);
    gpuc_shape product = gpuc_tensor_shape(a), row = GPUC_SHAPE(gpuc_tensor_shape(b).sizes[0]);
    product.sizes[rank - 1] = row.sizes[0];
    if (!a || !b || check_broadcasts_to((operand){"C", c, true}, "the product", product) != GPUC_OK)
        return NULL;
    if (alpha == 1 && (c == GPUC_NONE || (beta == 1 && same_shape(gpuc_tensor_shape(c), row))))
        return gpuc_linear(a, b, c);
    gpuc_dtype dtype = dtype_is_float(gpuc_tensor_dtype(a)) ? working_type(node) : gpuc_tensor_dtype(a);
    gpuc_tensor *result = scaled(gpuc_linear(in_type(a, dtype), b, GPUC_NONE), alpha);
    return as_first_input(node, c == GPUC_NONE ? result : gpuc_add(result, scaled(in_type(c, dtype), beta)));
}

static gpuc_tensor *grouped_matmul(onnx_node *node) {
    gpuc_tensor *x = working_input(node, 0), *w = working_input(node, 1), *bias = working_input(node, 3);
    w = onnx_int(node, "transB", 0) ? w : gpuc_transpose(w, -2, -1);
    if (!x || !w || !bias)
        return NULL;
    const gpuc_shape tokens = gpuc_tensor_shape(x), stack = gpuc_tensor_shape(w), choices = onnx_input_shape(node, 2);
    if (stack.rank != 3 || choices.rank != 2 || !same_shape(tokens, GPUC_SHAPE(choices.sizes[0], stack.sizes[2])) ||
        (bias != GPUC_NONE && !same_shape(gpuc_tensor_shape(bias), gpuc_make_shape(2, stack.sizes))))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "it takes [M, K], [G, K, N] or with transB [G, N, K], [M, S] and [G, N]");
    return CALL_KERNEL(KERNEL(chosen, chosen_products), onnx_input_dtype(node, 0), NULL, GPUC_VALUE(x), GPUC_VALUE(w),
                       GPUC_VALUE(onnx_input(node, 2)),
                       GPUC_VALUE(bias != GPUC_NONE ? bias : gpuc_view(w, GPUC_SHAPE(0, 0), NULL, 0)));
}

static gpuc_tensor *einsum(onnx_node *node) {
    gpuc_tensor *const *operands = onnx_inputs(node);
    return operands ? gpuc_einsum(onnx_string(node, "equation", ""), operands, onnx_input_count(node)) : NULL;
}

const onnx_mapping onnx_products_mappings[] = {
    {"MatMul", matmul, .inputs = {2, 2}},
    {"Gemm", gemm, .inputs = {2, 3}, .attributes = "alpha beta broadcast transA transB"},
    {"GroupedMatMul", grouped_matmul, .inputs = {3, 4}, .attributes = "transB"},
    {"Einsum", einsum, .inputs = {1, MANY}, .attributes = "equation!"},
    {0},
};
