// The operators that neural networks are built from, included by gpuc.h. The manual for this header is docs/layers.md.
// They follow the rules at the top of operators.h.
#ifndef GPUC_LAYERS_H
#define GPUC_LAYERS_H

#include "operators.h"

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

// Einstein summation, as in NumPy: "bij,bjk->bik", "ii->i" or "...ij,...j". Each product becomes a gpuc_matmul().
GPUC_API gpuc_tensor *gpuc_einsum(const char *equation, gpuc_tensor *const *operands, size_t count);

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

// The same options for volumes [N, C, D, H, W], with the depth first.
typedef struct gpuc_conv3d_options {
    size_t size;
    int64_t groups;
    int64_t stride[3];
    int64_t dilation[3];
    int64_t pad[6]; // front, top, left, back, bottom and right
    int64_t output_pad[3];
} gpuc_conv3d_options;

// w is [O, C / groups, KD, KH, KW], and for the transpose [C, O / groups, KD, KH, KW].
GPUC_API gpuc_tensor *gpuc_conv3d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                  const gpuc_conv3d_options *options);
GPUC_API gpuc_tensor *gpuc_conv_transpose3d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                            const gpuc_conv3d_options *options);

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

// The same options for volumes [N, C, D, H, W], with the depth first.
typedef struct gpuc_pool3d_options {
    size_t size;
    bool ceil_mode, count_padding;
    int64_t stride[3];
    int64_t dilation[3];
    int64_t pad[6]; // front, top, left, back, bottom and right
} gpuc_pool3d_options;

GPUC_API gpuc_tensor *gpuc_max_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                                      const gpuc_pool3d_options *options);
GPUC_API gpuc_tensor *gpuc_avg_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                                      const gpuc_pool3d_options *options);

// Where each window's largest element is, as i64: its row-major place in its channel. The first of equals wins.
GPUC_API gpuc_tensor *gpuc_argmax_pool2d(gpuc_tensor *x, int64_t height, int64_t width,
                                         const gpuc_pool_options *options);
GPUC_API gpuc_tensor *gpuc_argmax_pool3d(gpuc_tensor *x, int64_t depth, int64_t height, int64_t width,
                                         const gpuc_pool3d_options *options);

// Zeros [N, C, sizes...], with each element of x [N, C, ...] at such a place. A place out of range is a fault.
GPUC_API gpuc_tensor *gpuc_max_unpool(gpuc_tensor *x, gpuc_tensor *places, gpuc_shape sizes);

typedef enum gpuc_resize_mode {
    GPUC_RESIZE_NEAREST = 0,
    GPUC_RESIZE_BILINEAR = 1, // integers give f32
    GPUC_RESIZE_BICUBIC = 2,  // likewise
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
    bool antialias;     // blends over more of x where it shrinks
    gpuc_resize_mode mode;
    gpuc_coordinates coordinates;
    gpuc_rounding rounding;
    double scale[2]; // down, across; each stands in for a size that is given as 0
} gpuc_resize_options;

// x [N, C, H, W] gives [N, C, height, width]. Places outside x take its edge.
GPUC_API gpuc_tensor *gpuc_resize2d(gpuc_tensor *x, int64_t height, int64_t width, const gpuc_resize_options *options);

typedef struct gpuc_resample_options {
    size_t size;
    gpuc_resize_mode mode;
    gpuc_rounding rounding; // by default half up
    bool exclude_outside;   // places outside x have no weight, instead of taking its edge
    double cubic;           // the cubic filter's coefficient; by default -0.75
    double spread;          // widens the filter this many times, against aliasing; by default 1
} gpuc_resample_options;

// Resizes one axis of any tensor to `length` elements, of which element i lies at start + i * step in x.
GPUC_API gpuc_tensor *gpuc_resample(gpuc_tensor *x, int axis, int64_t length, double start, double step,
                                    const gpuc_resample_options *options);

// ---- Sampling and boxes ---------------------------------------------------------------------------------------------

typedef struct gpuc_grid_sample_options {
    size_t size;
    bool align_corners;    // -1 and 1 are the centres of the outermost elements, instead of their far sides
    gpuc_pad_mode padding; // what lies outside x: zeros, its reflection or its edge
} gpuc_grid_sample_options;

// Reads x [N, C, H, W] at the places in grid [N, OH, OW, 2], each (across, down) from -1 to 1, and gives
// [N, C, OH, OW]. Likewise x [N, C, D, H, W] with grid [N, OD, OH, OW, 3].
GPUC_API gpuc_tensor *gpuc_grid_sample(gpuc_tensor *x, gpuc_tensor *grid, gpuc_resize_mode mode,
                                       const gpuc_grid_sample_options *options);

typedef struct gpuc_roi_align_options {
    size_t size;
    bool aligned;    // moves the boxes back by half an element, and lets them be smaller than one
    bool largest;    // takes the largest weighted neighbour of any sample instead of the mean, as ONNX's "max" does
    double scale;    // multiplies the boxes; by default 1
    int64_t samples; // along each side of a bin; by default about one for each element that it covers
} gpuc_roi_align_options;

// Pools each of boxes [K, 4], given as (left, top, right, bottom), from the image of x [N, C, H, W] that images [K]
// names, and gives [K, C, height, width].
GPUC_API gpuc_tensor *gpuc_roi_align(gpuc_tensor *x, gpuc_tensor *boxes, gpuc_tensor *images, int64_t height,
                                     int64_t width, const gpuc_roi_align_options *options);

typedef struct gpuc_nms_options {
    size_t size;
    bool centred;  // a box is (centre x, centre y, width, height) instead of two opposite corners
    int64_t limit; // the most boxes to keep; by default all
} gpuc_nms_options;

// Non-maximum suppression of boxes [..., N, 4] with scores [..., N]. From the best score down to `min_score`, which is
// left out, it keeps each box whose intersection over union with every kept one is at most `max_overlap`. It gives i64
// [..., min(limit, N)]: the kept boxes in that order, and then -1.
GPUC_API gpuc_tensor *gpuc_nms(gpuc_tensor *boxes, gpuc_tensor *scores, double max_overlap, double min_score,
                               const gpuc_nms_options *options);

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

// The same for x [N, C, ...], with statistics from each image's groups of C / groups channels, or from each channel
// alone. `scale` and `bias` are [C].
GPUC_API gpuc_tensor *gpuc_group_norm(gpuc_tensor *x, int64_t groups, gpuc_tensor *scale, gpuc_tensor *bias,
                                      double epsilon);
GPUC_API gpuc_tensor *gpuc_instance_norm(gpuc_tensor *x, gpuc_tensor *scale, gpuc_tensor *bias, double epsilon);

// x / max(norm, epsilon), where the norm is sum(|x|^p)^(1 / p) along one axis. Zeros stay zeros.
GPUC_API gpuc_tensor *gpuc_normalize(gpuc_tensor *x, double p, int axis, double epsilon);

// x / (k + alpha * mean(x * x))^beta for x [N, C, ...], where the mean is over `size` neighbouring channels.
GPUC_API gpuc_tensor *gpuc_local_response_norm(gpuc_tensor *x, int64_t size, double alpha, double beta, double k);

// ---- Losses ---------------------------------------------------------------------------------------------------------

typedef enum gpuc_loss_reduction {
    GPUC_LOSS_MEAN = 0, // the sum, divided by that of the targets' weights
    GPUC_LOSS_SUM = 1,
    GPUC_LOSS_EACH = 2, // no reduction: the result has the shape of the targets
} gpuc_loss_reduction;

typedef struct gpuc_loss_options {
    size_t size;
    gpuc_loss_reduction reduction;
    bool ignores; // targets that equal `ignored` have the weight 0
    int64_t ignored;
} gpuc_loss_options;

// -x[target] * weights[target], for log-probabilities x [N, C, ...] and integer targets [N, ...]. `weights` is [C] or
// GPUC_NONE. A target that is no class is a fault.
GPUC_API gpuc_tensor *gpuc_nll_loss(gpuc_tensor *x, gpuc_tensor *targets, gpuc_tensor *weights,
                                    const gpuc_loss_options *options);

// The same, of the log-softmax of x over its classes.
GPUC_API gpuc_tensor *gpuc_cross_entropy(gpuc_tensor *x, gpuc_tensor *targets, gpuc_tensor *weights,
                                         const gpuc_loss_options *options);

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

// The same with angles that are given: `cosines` and `sines` are [..., R / 2], and broadcast to the rows of x.
GPUC_API gpuc_tensor *gpuc_rotate_pairs(gpuc_tensor *x, gpuc_tensor *cosines, gpuc_tensor *sines, bool interleaved);

#ifdef __cplusplus
}
#else

// Options in place, as in GPUC_CONV(.stride = {2, 2}, .pad = {1, 1, 1, 1}).
#define GPUC_MATMUL(...) GPUC_OPTIONS(gpuc_matmul_options, __VA_ARGS__)
#define GPUC_CONV(...) GPUC_OPTIONS(gpuc_conv_options, __VA_ARGS__)
#define GPUC_CONV3D(...) GPUC_OPTIONS(gpuc_conv3d_options, __VA_ARGS__)
#define GPUC_POOL(...) GPUC_OPTIONS(gpuc_pool_options, __VA_ARGS__)
#define GPUC_POOL3D(...) GPUC_OPTIONS(gpuc_pool3d_options, __VA_ARGS__)
#define GPUC_RESIZE(...) GPUC_OPTIONS(gpuc_resize_options, __VA_ARGS__)
#define GPUC_RESAMPLE(...) GPUC_OPTIONS(gpuc_resample_options, __VA_ARGS__)
#define GPUC_GRID_SAMPLE(...) GPUC_OPTIONS(gpuc_grid_sample_options, __VA_ARGS__)
#define GPUC_ROI_ALIGN(...) GPUC_OPTIONS(gpuc_roi_align_options, __VA_ARGS__)
#define GPUC_NMS(...) GPUC_OPTIONS(gpuc_nms_options, __VA_ARGS__)
#define GPUC_LOSS(...) GPUC_OPTIONS(gpuc_loss_options, __VA_ARGS__)
#define GPUC_SDPA(...) GPUC_OPTIONS(gpuc_sdpa_options, __VA_ARGS__)
#define GPUC_ROPE(...) GPUC_OPTIONS(gpuc_rope_options, __VA_ARGS__)

#endif
#endif
