// Attention and rotary embedding, against plain double-precision C.
#include "tests/layer_cases.h"

#include <math.h>

// ---- Attention

typedef enum mask_kind {
    NO_MASK,
    ADDED,
    KEPT,
} mask_kind;

typedef struct attention_case {
    gpuc_dtype dtype;
    int64_t batch, heads, key_heads, queries, keys, depth, value_depth;
    layout stored;
    mask_kind masked;
    gpuc_shape mask;
    gpuc_sdpa_options options;
} attention_case;

#define SDPA(...) \
    { sizeof(gpuc_sdpa_options), __VA_ARGS__ }

// clang-format off
static const attention_case attention_cases[] = {
    {GPUC_F32, 2, 4, 2, 5, 19, 7, 3, SCATTERED, KEPT,    {4, {2, 1, 5, 19}}, SDPA(0, true, -2)},
    {GPUC_F32, 1, 1, 1, 2, 0,  7, 3, ROW_MAJOR, NO_MASK, {0, {0}},           SDPA(0, false, 0)},
    {GPUC_F64, 1, 2, 1, 3, 9,  5, 5, ROW_MAJOR, ADDED,   {3, {2, 1, 9}},     SDPA(0, false, 0)},
    {GPUC_F16, 1, 3, 3, 1, 21, 4, 4, ROW_MAJOR, NO_MASK, {0, {0}},           SDPA(0.3, true, 17)},
};
// clang-format on

typedef struct operands {
    known q, k, v, mask;
} operands;

static operands make_operands(const attention_case *given, gpuc_dtype dtype) {
    operands made = {
        random_known(dtype, GPUC_SHAPE(given->batch, given->heads, given->queries, given->depth), given->stored, 0),
        random_known(dtype, GPUC_SHAPE(given->batch, given->key_heads, given->keys, given->depth), given->stored, 0),
        random_known(dtype, GPUC_SHAPE(given->batch, given->key_heads, given->keys, given->value_depth), given->stored,
                     0),
        random_known(given->masked == KEPT ? GPUC_BOOL : as_float(dtype), given->mask, given->stored, 0),
    };
    made.mask.tensor = given->masked == NO_MASK ? GPUC_NONE : made.mask.tensor;
    return made;
}

// `row` counts the queries of all the heads. The scores are small enough to need no maximum taken off.
static void attend_to(const attention_case *given, const operands *in, int64_t row, double *out) {
    gpuc_shape scores = GPUC_SHAPE(given->batch, given->heads, given->queries, given->keys);
    int64_t first_key = row / given->queries / (given->heads / given->key_heads) * given->keys;
    double scale = given->options.scale != 0 ? given->options.scale : 1 / sqrt((double)given->depth), total = 0;
    for (int64_t key = 0; key < given->keys; key++) {
        double mask = broadcast_at(in->mask, scores, (size_t)(row * given->keys + key)), score = 0;
        if ((given->options.causal && key > row % given->queries + given->options.offset) ||
            (given->masked == KEPT && mask == 0))
            continue;
        for (int64_t i = 0; i < given->depth; i++)
            score += in->q.at[row * given->depth + i] * in->k.at[(first_key + key) * given->depth + i];
        double weight = exp(score * scale + (given->masked == ADDED ? mask : 0));
        total += weight;
        for (int64_t i = 0; i < given->value_depth; i++)
            out[i] += weight * in->v.at[(first_key + key) * given->value_depth + i];
    }
    for (int64_t i = 0; i < given->value_depth && total > 0; i++)
        out[i] /= total;
}

// Compares one row in every `step`, counting back from the last.
static void check_attention(const attention_case *given, gpuc_dtype dtype, int64_t step) {
    operands in = make_operands(given, dtype);
    gpuc_tensor *result = gpuc_sdpa(in.q.tensor, in.k.tensor, in.v.tensor, in.mask.tensor, &given->options);
    if (!CHECK_TYPE(result, as_float(dtype),
                    GPUC_SHAPE(given->batch, given->heads, given->queries, given->value_depth)))
        return;
    int64_t rows = given->batch * given->heads * given->queries, first = (rows - 1) % step, width = given->value_depth;
    known expected = blank(GPUC_SHAPE((rows - 1) / step + 1, width));
    for (int64_t i = 0; i < expected.shape.sizes[0]; i++)
        attend_to(given, &in, first + i * step, expected.at + i * width);
    CHECK_AGREES(gpuc_view(gpuc_contiguous(result), expected.shape, (int64_t[]){step * width, 1}, first * width),
                 as_float(dtype), expected);
}

TEST(sdpa_agrees_with_plain_c) {
    EACH_CASE (attention_case, given, attention_cases)
        EACH_TYPE (dtype, given->dtype)
            check_attention(given, dtype, 1);
}

// With D = 1 and q = 1, the scores are the keys.
TEST(sdpa_of_large_scores_nan_and_masked_rows) {
    gpuc_tensor *q = gpuc_reshape(FLOATS(1, 1, 1), GPUC_SHAPE(1, 1, 3, 1));
    gpuc_tensor *k = gpuc_reshape(FLOATS(1e4F, 2e4F), GPUC_SHAPE(1, 1, 2, 1));
    gpuc_tensor *v = gpuc_reshape(FLOATS(5, 7), GPUC_SHAPE(1, 1, 2, 1));
    gpuc_tensor *mask = gpuc_reshape(FLOATS(0, 0, -INFINITY, -INFINITY, NAN, 0), GPUC_SHAPE(3, 2));
    CHECK_VALUES(gpuc_sdpa(q, k, v, mask, NULL), 7, 0, NAN);
}

// At 16,384 all the scores together would take 1 GiB, and at 4,096 they would take 64 MiB. Vulkan's buffers are in use
// until the device has caught up, so only the processor's peak is the operator's own.
TEST(sdpa_over_long_sequences) {
    int64_t length = on_cpu() ? 16384 : 4096;
    uint64_t before = gpuc_get_stats(gpu)->reserved_bytes;
    check_attention(&(attention_case){GPUC_F32, 1, 1, 1, length, length, 8, 16, ROW_MAJOR, KEPT, GPUC_SHAPE(length),
                                      SDPA(0, !on_cpu(), 0)},
                    GPUC_F32, 127);
    uint64_t grown = gpuc_get_stats(gpu)->reserved_bytes - before;
    CHECK_THAT(grown <= 128 << 20, "it took %llu more bytes", (unsigned long long)grown);
}

// ---- Rotary embedding

static void check_rope(gpuc_dtype dtype, bool is_given_tables, const gpuc_rope_options *options) {
    gpuc_shape rows = GPUC_SHAPE(2, 3, 5);
    size_t length = 12, pairs = (options->rotated ? (size_t)options->rotated : length) / 2;
    known x = random_known(dtype, GPUC_SHAPE(2, 3, 5, length), SCATTERED, 0), expected = blank(x.shape);
    known positions = random_known(GPUC_I32, GPUC_SHAPE(2, 1, 5), ROW_MAJOR, 4);
    known frequencies = random_known(GPUC_F32, GPUC_SHAPE(pairs), SCATTERED, 0);
    for (size_t i = 0; i < x.count; i++)
        expected.at[i] = x.at[i];
    for (size_t i = 0; i < x.count / length * pairs; i++) {
        size_t row = i / pairs, pair = i % pairs;
        double position = (is_given_tables ? broadcast_at(positions, rows, row) : (double)(row % 5));
        double frequency = is_given_tables ? frequencies.at[pair] : pow(10000, -(double)pair / (double)pairs);
        double angle = (position + (double)options->offset) * frequency;
        size_t first = row * length + (options->interleaved ? 2 * pair : pair);
        size_t second = first + (options->interleaved ? 1 : pairs);
        expected.at[first] = x.at[first] * cos(angle) - x.at[second] * sin(angle);
        expected.at[second] = x.at[first] * sin(angle) + x.at[second] * cos(angle);
    }
    CHECK_AGREES(gpuc_rope(x.tensor, is_given_tables ? positions.tensor : GPUC_NONE,
                           is_given_tables ? frequencies.tensor : GPUC_NONE, options),
                 as_float(dtype), expected);
}

TEST(rope_agrees_with_plain_c) {
    EACH_TYPE (dtype, GPUC_F32)
        check_rope(dtype, false, GPUC_ROPE(.offset = 3));
    EACH_TYPE (dtype, GPUC_BF16)
        check_rope(dtype, true, GPUC_ROPE(.interleaved = true, .rotated = 8));
}

TEST(attention_refuses_bad_shapes_and_options) {
    gpuc_tensor *q = counting(GPUC_SHAPE(1, 3, 2, 4)), *k = counting(GPUC_SHAPE(1, 2, 5, 4));
    CHECK_ERROR(!gpuc_sdpa(q, k, k, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE,
                "sdpa: q is [1, 3, 2, 4], k is [1, 2, 5, 4] and v is [1, 2, 5, 4]; the number of heads");
    CHECK_ERROR(!gpuc_sdpa(k, k, q, GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "differ only in their last size");
    CHECK_ERROR(!gpuc_sdpa(q, q, FLOATS(1), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "[B, H, T, D]");
    CHECK_ERROR(!gpuc_sdpa(k, k, k, FLOATS(1, 2), NULL), GPUC_ERROR_INVALID_SHAPE,
                "mask is [2], which does not broadcast to the scores, [1, 2, 5, 5]");
    CHECK_ERROR(!gpuc_sdpa(k, k, k, VECTOR(GPUC_I32, int32_t, 1, 1, 1, 0, 0), NULL), GPUC_ERROR_UNSUPPORTED,
                "mask is i32; cast it to bool");
    CHECK_ERROR(!gpuc_rope(q, GPUC_NONE, GPUC_NONE, GPUC_ROPE(.rotated = 3)), GPUC_ERROR_INVALID_SHAPE, "must be even");
    CHECK_ERROR(!gpuc_rope(q, FLOATS(1, 2, 3), GPUC_NONE, NULL), GPUC_ERROR_INVALID_SHAPE, "the rows of x, [1, 3, 2]");
    CHECK_ERROR(!gpuc_rope(q, GPUC_NONE, FLOATS(1), NULL), GPUC_ERROR_INVALID_SHAPE, "it must be [2]");
    CHECK_ERROR(!gpuc_rope(q, GPUC_NONE, GPUC_NONE, GPUC_ROPE(.base = -1)), GPUC_ERROR_INVALID_ARGUMENT, "positive");
}

TEST(pairs_turn_by_the_angles_given) {
    gpuc_tensor *x = FLOATS(1, 2, 3, 4, 5), *cosines = FLOATS(0, -1), *sines = FLOATS(1, 0);
    CHECK_VALUES(gpuc_rotate_pairs(x, cosines, sines, false), -3, -2, 1, -4, 5);
    CHECK_VALUES(gpuc_rotate_pairs(x, cosines, sines, true), -2, 1, -3, -4, 5);
    CHECK_ERROR(!gpuc_rotate_pairs(x, x, x, false), GPUC_ERROR_INVALID_SHAPE, "D / 2 or fewer");
}
