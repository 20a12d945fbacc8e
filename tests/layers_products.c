// linear and matmul, against plain double-precision C.
#include "tests/layer_cases.h"

#include <math.h>

typedef struct linear_case {
    gpuc_dtype dtype;
    gpuc_shape input;
    int outputs;
    bool has_bias;
    layout stored;
} linear_case;

static const linear_case linear_cases[] = {
    {GPUC_F32, {2, {37, 131}}, 29, true, ROW_MAJOR},
    {GPUC_BF16, {3, {2, 5, 7}}, 3, false, SCATTERED},
    {GPUC_U32, {1, {509}}, 1, true, ROW_MAJOR},
    {GPUC_F32, {2, {2, 0}}, 3, true, ROW_MAJOR},
};

static void check_linear(const linear_case *given, gpuc_dtype dtype) {
    gpuc_shape shape = given->input;
    size_t k = (size_t)shape.sizes[shape.rank - 1], n = (size_t)given->outputs;
    known x = random_known(dtype, shape, given->stored, 0), w = random_known(dtype, GPUC_SHAPE(n, k), given->stored, 0);
    known bias = random_known(dtype, GPUC_SHAPE(n), given->stored, 0);
    shape.sizes[shape.rank - 1] = given->outputs;
    known expected = blank(shape);
    for (size_t out = 0; out < expected.count; out++) {
        expected.at[out] = given->has_bias ? bias.at[out % n] : 0;
        for (size_t i = 0; i < k; i++)
            expected.at[out] += x.at[out / n * k + i] * w.at[out % n * k + i];
    }
    CHECK_AGREES(gpuc_linear(x.tensor, w.tensor, given->has_bias ? bias.tensor : GPUC_NONE), dtype, expected);
}

TEST(linear_agrees_with_plain_c) {
    EACH_CASE (linear_case, given, linear_cases)
        EACH_TYPE (dtype, given->dtype)
            check_linear(given, dtype);
}

TEST(linear_on_integers_is_exact) {
    gpuc_tensor *w = gpuc_reshape(VECTOR(GPUC_I8, int8_t, 1, -1, 2, 3), GPUC_SHAPE(2, 2));
    gpuc_tensor *result = gpuc_linear(VECTOR(GPUC_I32, int32_t, 100000001, 7), w, GPUC_NONE);
    CHECK_TYPE(result, GPUC_I32, GPUC_SHAPE(2));
    CHECK_CLOSE(result, ((double[]){99999994, 200000023}), 2, 0);
}

// The results' shapes are NumPy's. A bias of rank -1 is absent.
typedef struct matmul_case {
    gpuc_dtype dtype;
    gpuc_shape a, b, bias, result;
    bool transpose_a, transpose_b;
    layout stored;
} matmul_case;

// clang-format off
static const matmul_case matmul_cases[] = {
    {GPUC_F32, {2, {19, 45}},      {2, {45, 21}},   {1, {21}},   {2, {19, 21}},     false, false, ROW_MAJOR},
    {GPUC_F32, {2, {3, 0}},        {2, {0, 2}},     {1, {2}},    {2, {3, 2}},       false, false, ROW_MAJOR},
    {GPUC_F32, {2, {0, 4}},        {2, {4, 2}},     {1, {1}},    {2, {0, 2}},       false, false, ROW_MAJOR},
    {GPUC_F16, {4, {2, 1, 17, 5}}, {3, {3, 4, 17}}, {-1, {0}},   {4, {2, 3, 5, 4}}, true,  true,  SCATTERED},
    {GPUC_I8,  {1, {33}},          {3, {2, 33, 5}}, {2, {2, 1}}, {2, {2, 5}},       true,  false, ROW_MAJOR},
    {GPUC_F64, {3, {2, 3, 18}},    {1, {18}},       {1, {3}},    {2, {2, 3}},       false, false, SCATTERED},
    {GPUC_I64, {1, {70}},          {1, {70}},       {0, {0}},    {0, {0}},          false, false, ROW_MAJOR},
};
// clang-format on

// A stack of matrices, with the number of the first element of each as a tensor that broadcasts.
typedef struct matrices {
    known starts;
    size_t rows, columns, row_stride, column_stride;
} matrices;

static matrices matrices_of(gpuc_shape shape, bool is_transposed, bool is_right) {
    size_t last = (size_t)shape.sizes[shape.rank - 1];
    if (shape.rank == 1)
        return (matrices){blank(GPUC_SHAPE()), is_right ? last : 1, is_right ? 1 : last, 1, 1};
    size_t before = (size_t)shape.sizes[shape.rank - 2];
    shape.rank -= 2;
    known starts = blank(shape);
    for (size_t i = 0; i < starts.count; i++)
        starts.at[i] = (double)(i * before * last);
    return is_transposed ? (matrices){starts, last, before, 1, last} : (matrices){starts, before, last, last, 1};
}

static void check_matmul(const matmul_case *given, gpuc_dtype dtype) {
    bool has_bias = given->bias.rank >= 0;
    known a = random_known(dtype, given->a, given->stored, 0), b = random_known(dtype, given->b, given->stored, 0);
    known bias = random_known(dtype, has_bias ? given->bias : GPUC_SHAPE(), given->stored, 0);
    matrices left = matrices_of(a.shape, given->transpose_a, false);
    matrices right = matrices_of(b.shape, given->transpose_b, true);
    known expected = blank(given->result);
    gpuc_shape batch = given->result;
    batch.rank -= (a.shape.rank > 1) + (b.shape.rank > 1);
    for (size_t out = 0; out < expected.count; out++) {
        size_t column = out % right.columns, row = out / right.columns % left.rows;
        size_t matrix = out / right.columns / left.rows;
        const double *across = a.at + (size_t)broadcast_at(left.starts, batch, matrix) + row * left.row_stride;
        const double *down = b.at + (size_t)broadcast_at(right.starts, batch, matrix) + column * right.column_stride;
        expected.at[out] = has_bias ? broadcast_at(bias, expected.shape, out) : 0;
        for (size_t i = 0; i < left.columns; i++)
            expected.at[out] += across[i * left.column_stride] * down[i * right.row_stride];
    }
    CHECK_AGREES(gpuc_matmul(a.tensor, b.tensor, has_bias ? bias.tensor : GPUC_NONE,
                             GPUC_MATMUL(.transpose_a = given->transpose_a, .transpose_b = given->transpose_b)),
                 dtype, expected);
}

TEST(matmul_agrees_with_plain_c) {
    EACH_CASE (matmul_case, given, matmul_cases)
        EACH_TYPE (dtype, given->dtype)
            check_matmul(given, dtype);
}

TEST(matmul_keeps_nan_and_infinity_to_their_rows) {
    gpuc_tensor *a = gpuc_reshape(FLOATS(NAN, 1, INFINITY, 1, 1e30F, 0), GPUC_SHAPE(3, 2));
    gpuc_tensor *b = gpuc_reshape(FLOATS(1, -2, 3, 4), GPUC_SHAPE(2, 2));
    CHECK_VALUES(gpuc_matmul(a, b, FLOATS(0, 0), NULL), NAN, NAN, INFINITY, -INFINITY, 1e30, -2e30);
}

TEST(linear_refuses_bad_shapes) {
    gpuc_tensor *x = counting(GPUC_SHAPE(8, 3));
    CHECK_ERROR(!gpuc_linear(x, counting(GPUC_SHAPE(4, 2)), GPUC_NONE), GPUC_ERROR_INVALID_SHAPE,
                "linear: x is [8, 3] and w is [4, 2]; their last sizes 3 and 2 must be equal");
    CHECK_ERROR(!gpuc_linear(x, FLOATS(1, 2, 3), GPUC_NONE), GPUC_ERROR_INVALID_SHAPE, "[..., K] and [N, K]");
    CHECK_ERROR(!gpuc_linear(x, x, FLOATS(1, 2, 3)), GPUC_ERROR_INVALID_SHAPE, "bias is [3]; bias must be [8]");
}

TEST(matmul_refuses_bad_shapes) {
    gpuc_tensor *a = counting(GPUC_SHAPE(2, 8, 3));
    CHECK_ERROR(!gpuc_matmul(a, counting(GPUC_SHAPE(4, 2)), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE,
                "matmul: a is [2, 8, 3] and b is [4, 2]; the inner sizes 3 and 4 must be equal");
    CHECK_ERROR(!gpuc_matmul(a, counting(GPUC_SHAPE(5, 3, 1)), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE,
                "the sizes 2 and 5 of axis -3");
    CHECK_ERROR(!gpuc_matmul(a, counting(GPUC_SHAPE()), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "have an axis");
    CHECK_ERROR(!gpuc_matmul(a, FLOATS(1, 2, 3), FLOATS(1, 2), NULL), GPUC_ERROR_INVALID_SHAPE,
                "bias is [2], which does not broadcast to the result, [2, 8]");
    gpuc_tensor *flags = VECTOR(GPUC_BOOL, bool, true);
    CHECK_ERROR(!gpuc_matmul(flags, flags, GPUC_NONE, NULL), GPUC_ERROR_UNSUPPORTED, "bool");
}

#define EINSUM(equation, ...) \
    gpuc_einsum((equation), (gpuc_tensor *[]){__VA_ARGS__}, COUNT_OF(((gpuc_tensor *[]){__VA_ARGS__})))

TEST(einsum_follows_numpy) {
    gpuc_tensor *square = counting(GPUC_SHAPE(2, 2)), *wide = counting(GPUC_SHAPE(2, 3)), *pair = FLOATS(1, 10);
    CHECK_VALUES(EINSUM("ba", wide), 0, 3, 1, 4, 2, 5);
    CHECK_VALUES(EINSUM("...ii -> ...i", counting(GPUC_SHAPE(2, 2, 2))), 0, 3, 4, 7);
    CHECK_VALUES(EINSUM("i,ij,jk->k", pair, square, wide), 93, 144, 195);
    CHECK_VALUES(EINSUM("ii,...", square, pair), 3, 30);
    CHECK_ERROR(!EINSUM("ij,jk", wide, square), GPUC_ERROR_INVALID_SHAPE, "'j' has the size 3 elsewhere");
    CHECK_ERROR(!EINSUM("ijk", wide), GPUC_ERROR_INVALID_SHAPE, "operand 0 is [2, 3], but has 3 labels");
    CHECK_ERROR(!EINSUM("ij->ik", wide), GPUC_ERROR_INVALID_ARGUMENT, "the result's 'k'");
    CHECK_ERROR(!EINSUM("ij,j", wide), GPUC_ERROR_INVALID_ARGUMENT, "not an equation for 1 operand");
}
