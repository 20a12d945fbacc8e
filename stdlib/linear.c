// Products of matrices.
#include "stdlib/layer.h"

extern const char embedded_linear[];

// ---- The fully connected layer

static gpuc_tensor *linear(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias) {
    gpuc_shape input = gpuc_tensor_shape(x);
    gpuc_shape weights = gpuc_tensor_shape(w);
    if (input.rank < 1 || weights.rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; they must be [..., K] and [N, K]", SHAPE_OF(x),
                      SHAPE_OF(w));
    if (input.sizes[input.rank - 1] != weights.sizes[1])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and w is %s; their last sizes %lld and %lld must be equal",
                      SHAPE_OF(x), SHAPE_OF(w), (long long)input.sizes[input.rank - 1], (long long)weights.sizes[1]);
    if (check_bias(w, bias) != GPUC_OK)
        return NULL;
    gpuc_dtype dtype = promote_layer(x, w, bias);
    x = computed_as(x, dtype);
    w = computed_as(w, dtype);
    bias = bias_computed_as(bias, w, dtype);
    return CALL_LAYER(KERNEL(linear, linear), w, dtype, NULL, GPUC_VALUE(x), GPUC_VALUE(w), GPUC_VALUE(bias));
}

gpuc_tensor *gpuc_linear(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias) {
    operation call;
    if (!OPERATION_BEGIN(&call, "linear", OPERAND(x), OPERAND(w), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, linear(x, w, bias));
}

// ---- NumPy's matmul

// A vector becomes one row if it is on the left, and one column if it is on the right.
static gpuc_tensor *as_matrices(gpuc_tensor *x, bool is_transposed, bool is_right) {
    int rank = gpuc_tensor_shape(x).rank;
    if (rank == 1)
        return with_new_axis(x, is_right);
    return is_transposed ? with_axes_swapped(x, rank - 2, rank - 1) : x;
}

// `left` and `right` are the shapes of `a` and `b` as matrices.
static gpuc_status product_shape(gpuc_tensor *a, gpuc_tensor *b, gpuc_shape left, gpuc_shape right,
                                 gpuc_shape *product) {
    int64_t *left_inner = &left.sizes[left.rank - 1], *right_inner = &right.sizes[right.rank - 2];
    if (*left_inner != *right_inner)
        return fail(GPUC_ERROR_INVALID_SHAPE, "a is %s and b is %s; the inner sizes %lld and %lld must be equal",
                    SHAPE_OF(a), SHAPE_OF(b), (long long)*left_inner, (long long)*right_inner);
    *left_inner = *right_inner = 1; // a column and a row broadcast to the result
    *product = left;
    int clash = shape_broadcast(product, &right);
    return clash ? fail_to_broadcast(OPERAND(a), OPERAND(b), clash) : GPUC_OK;
}

// Takes out the axes that as_matrices() added.
static gpuc_shape as_returned(gpuc_shape product, const gpuc_tensor *a, const gpuc_tensor *b) {
    if (gpuc_tensor_shape(a).rank == 1) {
        product.sizes[product.rank - 2] = product.sizes[product.rank - 1];
        product.rank--;
    }
    product.rank -= gpuc_tensor_shape(b).rank == 1;
    return product;
}

static gpuc_tensor *matmul(gpuc_tensor *a, gpuc_tensor *b, gpuc_tensor *bias, const gpuc_matmul_options *given) {
    gpuc_matmul_options options;
    if (read_options("gpuc_matmul_options", given, &options, sizeof options) != GPUC_OK)
        return NULL;
    if (gpuc_tensor_shape(a).rank == 0 || gpuc_tensor_shape(b).rank == 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "a is %s and b is %s; each must have an axis", SHAPE_OF(a),
                      SHAPE_OF(b));
    gpuc_tensor *left = as_matrices(a, options.transpose_a, false);
    gpuc_tensor *right = as_matrices(b, options.transpose_b, true);
    gpuc_shape product = {0};
    if (!left || !right || product_shape(a, b, gpuc_tensor_shape(left), gpuc_tensor_shape(right), &product) != GPUC_OK)
        return NULL;
    gpuc_shape returned = as_returned(product, a, b);
    if (check_broadcasts_to(OPERAND(bias), "the result", returned) != GPUC_OK)
        return NULL;
    gpuc_dtype dtype = promote_layer(a, b, bias);
    bias = optional_as(bias, dtype);
    if (bias != GPUC_NONE && returned.rank != product.rank)
        bias = reshaped(broadcast(bias, returned), product);
    gpuc_tensor *result = CALL_KERNEL(KERNEL(linear, matmul), dtype, NULL, GPUC_VALUE(computed_as(left, dtype)),
                                      GPUC_VALUE(computed_as(right, dtype)), tensor_or(bias, 0));
    return reshaped(result, returned);
}

gpuc_tensor *gpuc_matmul(gpuc_tensor *a, gpuc_tensor *b, gpuc_tensor *bias, const gpuc_matmul_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "matmul", OPERAND(a), OPERAND(b), OPTIONAL_OPERAND(bias)))
        return NULL;
    return operation_end(&call, matmul(a, b, bias, options));
}
