// The operator library, included by gpuc.h. The manual for this header is docs/operators.md.
//
// Each operator queues its work and returns one new tensor, or NULL if it fails or an operand is NULL. Operands may
// have any strides. Mixed element types promote as in PyTorch, and a negative axis counts from the end. An options
// pointer may be NULL, which means every default.
#ifndef GPUC_OPERATORS_H
#define GPUC_OPERATORS_H

#ifdef __cplusplus
extern "C" {
#endif

// ---- Lists of axes --------------------------------------------------------------------------------------------------

// Write one as GPUC_AXES(0, -1) or GPUC_ALL_AXES.
typedef struct gpuc_axes {
    bool all; // every axis in order, whatever the rank; the list is then ignored
    int count;
    int64_t list[GPUC_MAX_RANK];
} gpuc_axes;

static inline gpuc_axes gpuc_private_axes(bool all, gpuc_shape numbers) {
    gpuc_axes axes = {all, numbers.rank, {0}};
    for (int i = 0; i < numbers.rank && i < GPUC_MAX_RANK; i++)
        axes.list[i] = numbers.sizes[i];
    return axes;
}

#define GPUC_AXES(...) gpuc_private_axes(false, GPUC_SHAPE(__VA_ARGS__))
#define GPUC_ALL_AXES gpuc_private_axes(true, GPUC_SHAPE())

// ---- Creating -------------------------------------------------------------------------------------------------------

// These join gpuc_zeros(). A number that an integer type cannot hold is refused. A scalar has rank 0.
GPUC_API gpuc_tensor *gpuc_ones(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape);
GPUC_API gpuc_tensor *gpuc_full(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double value);
GPUC_API gpuc_tensor *gpuc_scalar(gpuc_context *context, gpuc_dtype dtype, double value);

// start, start + step, ... up to `stop`, which is left out.
GPUC_API gpuc_tensor *gpuc_arange(gpuc_context *context, gpuc_dtype dtype, double start, double stop, double step);

// `count` evenly spaced floats, of which the first is exactly `start` and the last exactly `end`.
GPUC_API gpuc_tensor *gpuc_linspace(gpuc_context *context, gpuc_dtype dtype, double start, double end, int64_t count);

// Ones on the main diagonal, and zeros elsewhere.
GPUC_API gpuc_tensor *gpuc_eye(gpuc_context *context, gpuc_dtype dtype, int64_t rows, int64_t columns);

// Floats in [low, high), or with a normal distribution, from the stream that gpuc_set_random_seed() restarts.
GPUC_API gpuc_tensor *gpuc_random_uniform(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double low,
                                          double high);
GPUC_API gpuc_tensor *gpuc_random_normal(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double mean,
                                         double deviation);

// ---- Functions of one element ---------------------------------------------------------------------------------------

// These keep the type of x.
GPUC_API gpuc_tensor *gpuc_neg(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_abs(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_sign(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_floor(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_ceil(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_trunc(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_round(gpuc_tensor *x); // halves go to even

// These give f32 for integers.
GPUC_API gpuc_tensor *gpuc_reciprocal(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_sqrt(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_rsqrt(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_exp(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_expm1(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_log(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_log1p(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_log2(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_log10(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_sin(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_cos(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_tan(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_asin(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_acos(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_atan(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_sinh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_cosh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_tanh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_asinh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_acosh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_atanh(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_erf(gpuc_tensor *x);

// These give bool.
GPUC_API gpuc_tensor *gpuc_isnan(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_isinf(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_isfinite(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_logical_not(gpuc_tensor *x); // x == 0

// ~x of an integer, and !x of a bool.
GPUC_API gpuc_tensor *gpuc_bitwise_not(gpuc_tensor *x);

// A converted copy. Floats round to nearest even, or go toward zero to integers and saturate. Integers wrap.
GPUC_API gpuc_tensor *gpuc_cast(gpuc_tensor *x, gpuc_dtype dtype);

// ---- Activations ----------------------------------------------------------------------------------------------------

// All but relu give f32 for integers. Kernels can call the same functions, without the prefix.
GPUC_API gpuc_tensor *gpuc_relu(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_sigmoid(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_silu(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_gelu(gpuc_tensor *x);      // with erf
GPUC_API gpuc_tensor *gpuc_gelu_tanh(gpuc_tensor *x); // the approximation that GPT-2 uses
GPUC_API gpuc_tensor *gpuc_softsign(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_leaky_relu(gpuc_tensor *x, double alpha);                // below 0, alpha x
GPUC_API gpuc_tensor *gpuc_thresholded_relu(gpuc_tensor *x, double alpha);          // up to alpha, 0
GPUC_API gpuc_tensor *gpuc_elu(gpuc_tensor *x, double alpha);                       // below 0, alpha (e^x - 1)
GPUC_API gpuc_tensor *gpuc_selu(gpuc_tensor *x, double alpha, double beta);         // beta elu(x, alpha)
GPUC_API gpuc_tensor *gpuc_softplus(gpuc_tensor *x, double alpha, double beta);     // alpha log(1 + e^(beta x))
GPUC_API gpuc_tensor *gpuc_hard_sigmoid(gpuc_tensor *x, double alpha, double beta); // alpha x + beta, within [0, 1]
GPUC_API gpuc_tensor *gpuc_scaled_tanh(gpuc_tensor *x, double alpha, double beta);  // alpha tanh(beta x)

// These also give f32 for integers.
GPUC_API gpuc_tensor *gpuc_hard_swish(gpuc_tensor *x);                        // x hard_sigmoid(x, 1/6, 1/2)
GPUC_API gpuc_tensor *gpuc_mish(gpuc_tensor *x);                              // x tanh(log(1 + e^x))
GPUC_API gpuc_tensor *gpuc_celu(gpuc_tensor *x, double alpha);                // below 0, alpha (e^(x / alpha) - 1)
GPUC_API gpuc_tensor *gpuc_shrink(gpuc_tensor *x, double alpha, double beta); // 0 within alpha of 0, else beta nearer

// The numbers are those of TensorRT's ActivationType.
typedef enum gpuc_activation_kind {
    GPUC_ACTIVATION_RELU = 0,
    GPUC_ACTIVATION_SIGMOID = 1,
    GPUC_ACTIVATION_TANH = 2,
    GPUC_ACTIVATION_LEAKY_RELU = 3,
    GPUC_ACTIVATION_ELU = 4,
    GPUC_ACTIVATION_SELU = 5,
    GPUC_ACTIVATION_SOFTSIGN = 6,
    GPUC_ACTIVATION_SOFTPLUS = 7,
    GPUC_ACTIVATION_CLIP = 8, // to [alpha, beta]
    GPUC_ACTIVATION_HARD_SIGMOID = 9,
    GPUC_ACTIVATION_SCALED_TANH = 10,
    GPUC_ACTIVATION_THRESHOLDED_RELU = 11,
} gpuc_activation_kind;

// An activation ignores the parameters that it does not have.
GPUC_API gpuc_tensor *gpuc_activation(gpuc_activation_kind kind, gpuc_tensor *x, double alpha, double beta);

// ---- Functions of several elements ----------------------------------------------------------------------------------

// The operands broadcast by NumPy's rule. Each function has a macro of the same name, below, that takes numbers too.
GPUC_API gpuc_tensor *gpuc_add(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_sub(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_mul(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_div(gpuc_tensor *a, gpuc_tensor *b); // f32 for integers
GPUC_API gpuc_tensor *gpuc_floor_div(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_trunc_div(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_remainder(gpuc_tensor *a, gpuc_tensor *b); // of floor_div, with the sign of b
GPUC_API gpuc_tensor *gpuc_fmod(gpuc_tensor *a, gpuc_tensor *b);      // of trunc_div, with the sign of a
GPUC_API gpuc_tensor *gpuc_pow(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_maximum(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_minimum(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_atan2(gpuc_tensor *a, gpuc_tensor *b); // f32 for integers
GPUC_API gpuc_tensor *gpuc_prelu(gpuc_tensor *a, gpuc_tensor *b); // a b where a < 0, and a elsewhere

// These refuse floats. A shift by a negative count, or by the type's width or more, shifts every bit out.
GPUC_API gpuc_tensor *gpuc_bitwise_and(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_bitwise_or(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_bitwise_xor(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_left_shift(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_right_shift(gpuc_tensor *a, gpuc_tensor *b);

// These give bool.
GPUC_API gpuc_tensor *gpuc_logical_and(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_logical_or(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_logical_xor(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_equal(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_not_equal(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_greater(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_greater_equal(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_less(gpuc_tensor *a, gpuc_tensor *b);
GPUC_API gpuc_tensor *gpuc_less_equal(gpuc_tensor *a, gpuc_tensor *b);

GPUC_API gpuc_tensor *gpuc_where(gpuc_tensor *condition, gpuc_tensor *a, gpuc_tensor *b); // condition ? a : b
GPUC_API gpuc_tensor *gpuc_clamp(gpuc_tensor *x, gpuc_tensor *low, gpuc_tensor *high);    // min(max(x, low), high)

// The numbers below 100 are those of TensorRT's ElementWiseOperation.
typedef enum gpuc_elementwise_kind {
    GPUC_ELEMENTWISE_SUM = 0,
    GPUC_ELEMENTWISE_PROD = 1,
    GPUC_ELEMENTWISE_MAX = 2,
    GPUC_ELEMENTWISE_MIN = 3,
    GPUC_ELEMENTWISE_SUB = 4,
    GPUC_ELEMENTWISE_DIV = 5,
    GPUC_ELEMENTWISE_POW = 6,
    GPUC_ELEMENTWISE_FLOOR_DIV = 7,
    GPUC_ELEMENTWISE_AND = 8,
    GPUC_ELEMENTWISE_OR = 9,
    GPUC_ELEMENTWISE_XOR = 10,
    GPUC_ELEMENTWISE_EQUAL = 11,
    GPUC_ELEMENTWISE_GREATER = 12,
    GPUC_ELEMENTWISE_LESS = 13,
    GPUC_ELEMENTWISE_NOT_EQUAL = 100,
    GPUC_ELEMENTWISE_GREATER_EQUAL = 101,
    GPUC_ELEMENTWISE_LESS_EQUAL = 102,
    GPUC_ELEMENTWISE_TRUNC_DIV = 103,
    GPUC_ELEMENTWISE_REMAINDER = 104,
    GPUC_ELEMENTWISE_FMOD = 105,
    GPUC_ELEMENTWISE_ATAN2 = 106,
    GPUC_ELEMENTWISE_PRELU = 107,
    GPUC_ELEMENTWISE_BITWISE_AND = 108,
    GPUC_ELEMENTWISE_BITWISE_OR = 109,
    GPUC_ELEMENTWISE_BITWISE_XOR = 110,
    GPUC_ELEMENTWISE_LEFT_SHIFT = 111,
    GPUC_ELEMENTWISE_RIGHT_SHIFT = 112,
} gpuc_elementwise_kind;

// What the macros stand for. A value is a tensor or a number, and a call needs at least one tensor.
GPUC_API gpuc_tensor *gpuc_elementwise(gpuc_elementwise_kind kind, gpuc_value a, gpuc_value b);
GPUC_API gpuc_tensor *gpuc_where_values(gpuc_tensor *condition, gpuc_value a, gpuc_value b);
GPUC_API gpuc_tensor *gpuc_clamp_values(gpuc_tensor *x, gpuc_value low, gpuc_value high);

// As in gpuc_sub(1, gpuc_mul(x, 0.5)).
#define GPUC_PRIVATE_BINARY(kind, a, b) gpuc_elementwise(kind, GPUC_VALUE(a), GPUC_VALUE(b))
#define gpuc_add(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_SUM, a, b)
#define gpuc_sub(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_SUB, a, b)
#define gpuc_mul(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_PROD, a, b)
#define gpuc_div(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_DIV, a, b)
#define gpuc_floor_div(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_FLOOR_DIV, a, b)
#define gpuc_pow(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_POW, a, b)
#define gpuc_maximum(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_MAX, a, b)
#define gpuc_minimum(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_MIN, a, b)
#define gpuc_logical_and(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_AND, a, b)
#define gpuc_logical_or(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_OR, a, b)
#define gpuc_logical_xor(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_XOR, a, b)
#define gpuc_equal(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_EQUAL, a, b)
#define gpuc_greater(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_GREATER, a, b)
#define gpuc_less(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_LESS, a, b)
#define gpuc_not_equal(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_NOT_EQUAL, a, b)
#define gpuc_greater_equal(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_GREATER_EQUAL, a, b)
#define gpuc_less_equal(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_LESS_EQUAL, a, b)
#define gpuc_trunc_div(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_TRUNC_DIV, a, b)
#define gpuc_remainder(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_REMAINDER, a, b)
#define gpuc_fmod(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_FMOD, a, b)
#define gpuc_atan2(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_ATAN2, a, b)
#define gpuc_prelu(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_PRELU, a, b)
#define gpuc_bitwise_and(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_BITWISE_AND, a, b)
#define gpuc_bitwise_or(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_BITWISE_OR, a, b)
#define gpuc_bitwise_xor(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_BITWISE_XOR, a, b)
#define gpuc_left_shift(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_LEFT_SHIFT, a, b)
#define gpuc_right_shift(a, b) GPUC_PRIVATE_BINARY(GPUC_ELEMENTWISE_RIGHT_SHIFT, a, b)
#define gpuc_where(condition, a, b) gpuc_where_values((condition), GPUC_VALUE(a), GPUC_VALUE(b))
#define gpuc_clamp(x, low, high) gpuc_clamp_values((x), GPUC_VALUE(low), GPUC_VALUE(high))

// ---- Views ----------------------------------------------------------------------------------------------------------

// The same elements in row-major order. One size may be -1, and is inferred. It is a view wherever strides can express
// the new shape, and otherwise a copy.
GPUC_API gpuc_tensor *gpuc_reshape(gpuc_tensor *x, gpuc_shape shape);

// A reshape that merges the axes from `first` to `last`, both included.
GPUC_API gpuc_tensor *gpuc_flatten(gpuc_tensor *x, int first, int last);

// A view without these axes, whose sizes must be 1. GPUC_ALL_AXES drops every axis of size 1.
GPUC_API gpuc_tensor *gpuc_squeeze(gpuc_tensor *x, gpuc_axes axes);

// A view with new axes of size 1, which have these places in the result.
GPUC_API gpuc_tensor *gpuc_unsqueeze(gpuc_tensor *x, gpuc_axes axes);

// A view in which these axes run backwards.
GPUC_API gpuc_tensor *gpuc_flip(gpuc_tensor *x, gpuc_axes axes);

// A view whose axis i is axis order[i] of x.
GPUC_API gpuc_tensor *gpuc_permute(gpuc_tensor *x, gpuc_axes order);

// A view in which two axes have changed places.
GPUC_API gpuc_tensor *gpuc_transpose(gpuc_tensor *x, int first, int second);

// Permutes, reshapes and permutes again. A size of 0 keeps the size that the first step left on that axis.
GPUC_API gpuc_tensor *gpuc_shuffle(gpuc_tensor *x, gpuc_axes first, gpuc_shape shape, gpuc_axes second);

// A view that repeats x to fill a shape, by NumPy's rule.
GPUC_API gpuc_tensor *gpuc_broadcast_to(gpuc_tensor *x, gpuc_shape shape);

// The same tensor stored in row-major order: a view if it already is, and otherwise a copy.
GPUC_API gpuc_tensor *gpuc_contiguous(gpuc_tensor *x);

// A view of shape `size` whose index i on an axis is start + i * stride in x, which it must stay within. Each list has
// a number for each axis. A negative start counts from the end, and a stride may be negative or 0.
GPUC_API gpuc_tensor *gpuc_slice(gpuc_tensor *x, gpuc_shape start, gpuc_shape size, gpuc_shape stride);

// A view of begin:end along one axis. As in Python, a negative bound counts from the end, and both are clamped.
GPUC_API gpuc_tensor *gpuc_slice_axis(gpuc_tensor *x, int axis, int64_t begin, int64_t end);

// Fills `parts` with `count` views of these sizes along an axis, or with NULLs if it fails. If `sizes` is NULL, each
// has the axis's size divided by `count` and rounded up, until the axis runs out.
GPUC_API gpuc_status gpuc_split(gpuc_tensor *x, int axis, const int64_t *sizes, size_t count, gpuc_tensor **parts);

// ---- Copies ---------------------------------------------------------------------------------------------------------

// Joins tensors whose other sizes are equal along an axis.
GPUC_API gpuc_tensor *gpuc_concat(gpuc_tensor *const *tensors, size_t count, int axis);

typedef enum gpuc_pad_mode {
    GPUC_PAD_CONSTANT = 0, // 0 0 | a b c | 0 0
    GPUC_PAD_REFLECT = 1,  // c b | a b c | b a
    GPUC_PAD_EDGE = 2,     // a a | a b c | c c
    GPUC_PAD_WRAP = 3,     // b c | a b c | a b
} gpuc_pad_mode;

typedef struct gpuc_pad_options {
    size_t size;
    gpuc_pad_mode mode;
    double value; // the constant
} gpuc_pad_options;

// Adds elements at both ends of the last axes, as many of them as the lists have numbers. A negative number crops.
GPUC_API gpuc_tensor *gpuc_pad(gpuc_tensor *x, gpuc_shape before, gpuc_shape after, const gpuc_pad_options *options);

// Repeats x along its last axes, as in NumPy's tile(). If the list is longer than its rank, x gains axes in front.
GPUC_API gpuc_tensor *gpuc_tile(gpuc_tensor *x, gpuc_shape repeats);

// The matrices in the last two axes, with zeros above or below a diagonal. The main one is 0, and the one above it 1.
GPUC_API gpuc_tensor *gpuc_tril(gpuc_tensor *x, int64_t diagonal);
GPUC_API gpuc_tensor *gpuc_triu(gpuc_tensor *x, int64_t diagonal);

// How the C channels of a block of b by b pixels lie along one axis.
typedef enum gpuc_block_order {
    GPUC_BLOCKS_BY_CHANNEL = 0, // [C, b, b], as in PyTorch's pixel_shuffle()
    GPUC_BLOCKS_BY_PIXEL = 1,   // [b, b, C], as in TensorFlow
} gpuc_block_order;

// From [N, C b b, H, W] to [N, C, H b, W b], where b is `block`, and back.
GPUC_API gpuc_tensor *gpuc_depth_to_space(gpuc_tensor *x, int64_t block, gpuc_block_order order);
GPUC_API gpuc_tensor *gpuc_space_to_depth(gpuc_tensor *x, int64_t block, gpuc_block_order order);

// ---- Indexing -------------------------------------------------------------------------------------------------------

// Picks along an axis, whose place in the shape is taken by the shape of `indices`, as in NumPy's take(). A negative
// index counts from the end. One out of range is a fault, which the next read or wait reports.
GPUC_API gpuc_tensor *gpuc_gather(gpuc_tensor *x, gpuc_tensor *indices, int axis);

// Rows of table [V, D]: ids [...] gives [..., D]. An id that is not from 0 to V - 1 is a fault.
GPUC_API gpuc_tensor *gpuc_embedding(gpuc_tensor *table, gpuc_tensor *ids);

// Picks one element for each index, as in PyTorch's gather(): on axis 1, y[i][j][k] = x[i][indices[i][j][k]][k].
// `indices` has the rank of x, and on the other axes is no larger. Indexes are read as by gpuc_gather(), here and
// below.
GPUC_API gpuc_tensor *gpuc_gather_elements(gpuc_tensor *x, gpuc_tensor *indices, int axis);

// Picks by rows of indexes: x [A, B, C] with indices [..., 2] gives [..., C]. The first `batch_axes` axes of the two
// match, and the indexes are for the axes of x that follow them.
GPUC_API gpuc_tensor *gpuc_gather_nd(gpuc_tensor *x, gpuc_tensor *indices, int batch_axes);

// What an update does to its element. If several replace one element, which of them stays is unspecified.
typedef enum gpuc_scatter_mode {
    GPUC_SCATTER_REPLACE = 0,
    GPUC_SCATTER_ADD = 1,
    GPUC_SCATTER_MUL = 2,
    GPUC_SCATTER_MAX = 3,
    GPUC_SCATTER_MIN = 4,
} gpuc_scatter_mode;

// A copy of x with updates at the places that the gather of the same name reads. They broadcast to its result's shape.
GPUC_API gpuc_tensor *gpuc_scatter_elements(gpuc_tensor *x, gpuc_tensor *indices, gpuc_tensor *updates, int axis,
                                            gpuc_scatter_mode mode);
GPUC_API gpuc_tensor *gpuc_scatter_nd(gpuc_tensor *x, gpuc_tensor *indices, gpuc_tensor *updates,
                                      gpuc_scatter_mode mode);

// indices [...] gives [..., classes], with 1 at each index and 0 elsewhere. An index that is no class gives only zeros.
GPUC_API gpuc_tensor *gpuc_one_hot(gpuc_tensor *indices, int64_t classes, gpuc_dtype dtype);

// ---- Selecting ------------------------------------------------------------------------------------------------------

// The sizes of these results depend on the elements. So they wait for the device, and cannot be traced.

// The indexes of the elements that are not 0, in row-major order, as i64 [count, rank].
GPUC_API gpuc_tensor *gpuc_nonzero(gpuc_tensor *x);

// The slices along an axis for which `condition` is not 0. That has one axis, and counts as 0 past its end.
GPUC_API gpuc_tensor *gpuc_compress(gpuc_tensor *x, gpuc_tensor *condition, int axis);

// The distinct slices along an axis, in rising order. Each of the others that is not NULL gets a new i64 tensor, or
// NULL if the call fails: where each first occurs in x, which of them each slice of x is, and how often each occurs.
GPUC_API gpuc_tensor *gpuc_unique(gpuc_tensor *x, int axis, gpuc_tensor **first, gpuc_tensor **inverse,
                                  gpuc_tensor **counts);

// ---- Reductions -----------------------------------------------------------------------------------------------------

typedef struct gpuc_reduce_options {
    size_t size;
    bool keep_dims;   // leaves each reduced axis in place, with size 1
    gpuc_dtype dtype; // the result's type, which sums are also taken in, or in 32 bits if it is narrower
} gpuc_reduce_options;

// The sum and the product of integers are i64, and their mean is f32. An empty axis has no minimum or maximum.
GPUC_API gpuc_tensor *gpuc_sum(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_prod(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_mean(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_min(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_max(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);

// log(sum(exp(x))), which does not overflow. Integers give f32.
GPUC_API gpuc_tensor *gpuc_logsumexp(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);

// Whether any element is not 0, or all are, as bool.
GPUC_API gpuc_tensor *gpuc_any(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_all(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);

// The index of the largest or the smallest element, as i64 or, if asked, i32. The first NaN wins, or else the first of
// equals. Over several axes, the index counts their elements in row-major order.
GPUC_API gpuc_tensor *gpuc_argmax(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
GPUC_API gpuc_tensor *gpuc_argmin(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);

// sum(values * weights) / sum(weights), after the two are broadcast together. Integers give f32.
GPUC_API gpuc_tensor *gpuc_weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                            const gpuc_reduce_options *options);

typedef struct gpuc_cumsum_options {
    size_t size;
    bool exclusive;   // leaves each element out of its own sum
    bool reverse;     // sums from the end
    gpuc_dtype dtype; // as for gpuc_sum()
} gpuc_cumsum_options;

// The running sum along an axis, in the shape of x.
GPUC_API gpuc_tensor *gpuc_cumsum(gpuc_tensor *x, int axis, const gpuc_cumsum_options *options);

typedef struct gpuc_topk_options {
    size_t size;
    bool smallest;         // the smallest elements, in rising order
    gpuc_dtype index_type; // i64, the default, or i32
} gpuc_topk_options;

// The k largest elements along an axis, in falling order. Equals keep their order, and NaN is larger than any number.
// Unless `indices` is NULL it gets a second new tensor, of their places, or NULL if the call fails.
GPUC_API gpuc_tensor *gpuc_topk(gpuc_tensor *x, int64_t k, int axis, gpuc_tensor **indices,
                                const gpuc_topk_options *options);

#ifdef __cplusplus
}
#else

// Options in place, as in GPUC_REDUCE(.keep_dims = true).
#define GPUC_PAD(...) GPUC_OPTIONS(gpuc_pad_options, __VA_ARGS__)
#define GPUC_REDUCE(...) GPUC_OPTIONS(gpuc_reduce_options, __VA_ARGS__)
#define GPUC_CUMSUM(...) GPUC_OPTIONS(gpuc_cumsum_options, __VA_ARGS__)
#define GPUC_TOPK(...) GPUC_OPTIONS(gpuc_topk_options, __VA_ARGS__)

#endif
#endif
