// The operators that neural networks are built from, included by gpuc.h. The manual for this header is docs/layers.md.
// They follow the rules at the top of operators.h.
#ifndef GPUC_LAYERS_H
#define GPUC_LAYERS_H

#ifdef __cplusplus
extern "C" {
#endif

// ---- Products -------------------------------------------------------------------------------------------------------

typedef struct gpuc_matmul_options {
    size_t size;
    int transpose_a, transpose_b; // true swaps that operand's last two axes first, if it has two
} gpuc_matmul_options;

// a [..., M, K] times b [..., K, N] gives [..., M, N], by NumPy's rules: the leading axes broadcast, and an operand of
// rank 1 is a vector. `bias` broadcasts to the result, or is GPUC_NONE.
GPUC_API gpuc_tensor *gpuc_matmul(gpuc_tensor *a, gpuc_tensor *b, gpuc_tensor *bias,
                                  const gpuc_matmul_options *options);

// The fully connected layer: x [..., K] times w [N, K] transposed, plus bias [N] or GPUC_NONE, gives [..., N].
GPUC_API gpuc_tensor *gpuc_linear(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias);

// ---- Convolution ----------------------------------------------------------------------------------------------------

// gpuc_conv1d() takes stride[0], dilation[0], and pad[0] and pad[1] for its two ends.
typedef struct gpuc_conv_options {
    size_t size;
    bool channels_last;    // x and the result are [N, H, W, C]; w keeps its order
    int64_t groups;        // by default 1
    int64_t stride[2];     // down, across; by default 1
    int64_t dilation[2];   // down, across; by default 1
    int64_t pad[4];        // zeros at the top, left, bottom and right, which is ONNX's order
    int64_t output_pad[2]; // for gpuc_conv_transpose2d(): more rows at the bottom, and columns on the right
} gpuc_conv_options;

// x [N, C, L] with w [O, C / groups, K], plus bias [O] or GPUC_NONE, gives [N, O, OL].
GPUC_API gpuc_tensor *gpuc_conv1d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options);

// x [N, C, H, W] with w [O, C / groups, KH, KW], plus bias [O] or GPUC_NONE, gives [N, O, OH, OW]. As in PyTorch and
// ONNX, the filter is not flipped.
GPUC_API gpuc_tensor *gpuc_conv2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias, const gpuc_conv_options *options);

// The transpose of gpuc_conv2d(): x [N, C, H, W] with w [C, O / groups, KH, KW], plus bias [O] or GPUC_NONE, gives
// [N, O, OH, OW]. The padding is taken off the result.
GPUC_API gpuc_tensor *gpuc_conv_transpose2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                            const gpuc_conv_options *options);

// Each `height` by `width` window of x as a column: [N, C * height * width, OH * OW], even with channels last.
GPUC_API gpuc_tensor *gpuc_im2col(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_conv_options *options);

// ---- Pooling and resizing -------------------------------------------------------------------------------------------

typedef struct gpuc_pool_options {
    size_t size;
    bool channels_last;  // x and the result are [N, H, W, C]
    bool ceil_mode;      // keeps a last window that hangs over the edge, if it starts before the end of x
    bool count_padding;  // an average counts the padding as zeros
    int64_t stride[2];   // down, across; by default the window's size
    int64_t dilation[2]; // down, across; by default 1
    int64_t pad[4];      // top, left, bottom and right
} gpuc_pool_options;

// The largest element of each `height` by `width` window: x [N, C, H, W] gives [N, C, OH, OW]. Padding never wins, and
// NaN always does.
GPUC_API gpuc_tensor *gpuc_max_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options);

// The mean of each window. Integers give f32.
GPUC_API gpuc_tensor *gpuc_avg_pool2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_pool_options *options);

typedef enum gpuc_resize_mode {
    GPUC_RESIZE_NEAREST = 0,
    GPUC_RESIZE_BILINEAR = 1, // integers give f32
} gpuc_resize_mode;

// Where in x the result's element i lies.
typedef enum gpuc_coordinates {
    GPUC_HALF_PIXEL = 0,    // (i + 0.5) / scale - 0.5
    GPUC_ASYMMETRIC = 1,    // i / scale
    GPUC_ALIGN_CORNERS = 2, // i * (size of x - 1) / (size of the result - 1)
} gpuc_coordinates;

// Which element GPUC_RESIZE_NEAREST takes.
typedef enum gpuc_rounding {
    GPUC_ROUND_DEFAULT = 0, // down for GPUC_ASYMMETRIC, and otherwise half up
    GPUC_ROUND_DOWN = 1,
    GPUC_ROUND_UP = 2,
    GPUC_ROUND_HALF_DOWN = 3,
    GPUC_ROUND_HALF_UP = 4,
} gpuc_rounding;

typedef struct gpuc_resize_options {
    size_t size;
    bool channels_last; // x and the result are [N, H, W, C]
    gpuc_resize_mode mode;
    gpuc_coordinates coordinates;
    gpuc_rounding rounding;
    double scale[2]; // down, across; each stands in for a size that is given as 0
} gpuc_resize_options;

// x [N, C, H, W] gives [N, C, height, width]. Places outside x take its edge.
GPUC_API gpuc_tensor *gpuc_resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *options);

// ---- Normalisation --------------------------------------------------------------------------------------------------
//
// Integers give f32, and `scale` and `bias` may each be GPUC_NONE.

// exp(x) / sum(exp(x)) along one axis, and its logarithm, without overflow.
GPUC_API gpuc_tensor *gpuc_softmax(gpuc_tensor *x, int axis);
GPUC_API gpuc_tensor *gpuc_log_softmax(gpuc_tensor *x, int axis);

// (x - mean) / sqrt(variance + epsilon) * scale + bias, over the axes from `axis` to the last. `scale` and `bias`
// broadcast to x.
GPUC_API gpuc_tensor *gpuc_layer_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis, double epsilon);

// x / sqrt(mean(x * x) + epsilon) * scale + bias, likewise.
GPUC_API gpuc_tensor *gpuc_rms_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, int axis, double epsilon);

// (x - mean) / sqrt(variance + epsilon) * scale + bias, where those four have an element for each channel along `axis`.
// If `mean` and `variance` are both GPUC_NONE, they are taken from x over all its other axes.
GPUC_API gpuc_tensor *gpuc_batch_norm(gpuc_tensor *x, gpuc_tensor *mean, gpuc_tensor *variance, gpuc_tensor *scale,
                                      gpuc_tensor *bias, int axis, double epsilon);

// ---- Attention ------------------------------------------------------------------------------------------------------

typedef struct gpuc_sdpa_options {
    size_t size;
    double scale;   // by default 1 / sqrt(D)
    bool causal;    // query t sees only the keys up to t + offset
    int64_t offset; // with a cache, how many keys come before the first query's own
} gpuc_sdpa_options;

// softmax(q k' * scale + mask) v, for q [B, H, T, D], k [B, Hkv, S, D] and v [B, Hkv, S, Dv], gives [B, H, T, Dv].
// `mask` broadcasts to [B, H, T, S], or is GPUC_NONE; a bool one keeps the keys where it is true. A query that sees no
// key gives 0. The memory that it needs is linear in T and S.
GPUC_API gpuc_tensor *gpuc_sdpa(gpuc_tensor *q, gpuc_tensor *k, gpuc_tensor *v, gpuc_tensor *mask,
                                const gpuc_sdpa_options *options);

typedef struct gpuc_rope_options {
    size_t size;
    bool interleaved; // pair i is the elements 2 i and 2 i + 1, instead of i and i + R / 2
    double base;      // by default 10,000
    int64_t offset;   // is added to each position
    int64_t rotated;  // R: how many of the D elements turn, from the first; by default all
} gpuc_rope_options;

// Rotary position embedding: turns pair i of each row of x [..., T, D] by the angle position * frequency[i].
// `positions` broadcasts to [..., T], and GPUC_NONE means 0 to T - 1. `frequencies` is [R / 2], and GPUC_NONE means
// base^(-2 i / R).
GPUC_API gpuc_tensor *gpuc_rope(gpuc_tensor *x, gpuc_tensor *positions, gpuc_tensor *frequencies,
                                const gpuc_rope_options *options);

#ifdef __cplusplus
}
#else

// Options in place, as in GPUC_CONV(.stride = {2, 2}, .pad = {1, 1, 1, 1}).
#define GPUC_MATMUL(...) GPUC_OPTIONS(gpuc_matmul_options, __VA_ARGS__)
#define GPUC_CONV(...) GPUC_OPTIONS(gpuc_conv_options, __VA_ARGS__)
#define GPUC_POOL(...) GPUC_OPTIONS(gpuc_pool_options, __VA_ARGS__)
#define GPUC_RESIZE(...) GPUC_OPTIONS(gpuc_resize_options, __VA_ARGS__)
#define GPUC_SDPA(...) GPUC_OPTIONS(gpuc_sdpa_options, __VA_ARGS__)
#define GPUC_ROPE(...) GPUC_OPTIONS(gpuc_rope_options, __VA_ARGS__)

#endif
#endif
