// Products of matrices.
#include "stdlib/onnx/layers.h"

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
    if (gpuc_tensor_shape(a).rank != 2 || gpuc_tensor_shape(b).rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "A is %s and B is %s; both must be matrices", SHAPE_OF(a), SHAPE_OF(b));
    if (!dtype_is_float(gpuc_tensor_dtype(a)) && (alpha != 1 || (beta != 1 && c != GPUC_NONE)))
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "with integers, alpha and beta must be 1");
    a = onnx_int(node, "transA", 0) ? with_axes_swapped(a, 0, 1) : a;
    b = onnx_int(node, "transB", 0) ? b : with_axes_swapped(b, 0, 1);
    gpuc_shape product = GPUC_SHAPE(gpuc_tensor_shape(a).sizes[0], gpuc_tensor_shape(b).sizes[0]);
    if (!a || !b || check_broadcasts_to((operand){"C", c, true}, "the product", product) != GPUC_OK)
        return NULL;
    if (alpha == 1 && (c == GPUC_NONE || (beta == 1 && same_shape(gpuc_tensor_shape(c), GPUC_SHAPE(product.sizes[1])))))
        return gpuc_linear(a, b, c);
    gpuc_dtype dtype = dtype_is_float(gpuc_tensor_dtype(a)) ? working_type(node) : gpuc_tensor_dtype(a);
    gpuc_tensor *result = scaled(gpuc_linear(in_type(a, dtype), b, GPUC_NONE), alpha);
    return as_first_input(node, c == GPUC_NONE ? result : gpuc_add(result, scaled(in_type(c, dtype), beta)));
}

static gpuc_tensor *einsum(onnx_node *node) {
    gpuc_tensor *const *operands = onnx_inputs(node);
    return operands ? gpuc_einsum(onnx_string(node, "equation", ""), operands, onnx_input_count(node)) : NULL;
}

const onnx_mapping onnx_products_mappings[] = {
    {"MatMul", matmul, .inputs = {2, 2}},
    {"Gemm", gemm, .inputs = {2, 3}, .attributes = "alpha beta broadcast transA transB"},
    {"Einsum", einsum, .inputs = {1, MANY}, .attributes = "equation!"},
    {0},
};
