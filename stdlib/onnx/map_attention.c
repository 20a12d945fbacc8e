// Attention, and rotary position embedding.
#include "stdlib/onnx/layers.h"

#include <math.h>

// ---- Heads

// An input as [B, heads, T, D]. One that is [B, T, heads * D] has an attribute that counts its heads.
static gpuc_tensor *in_heads(onnx_node *node, size_t index, const char *attribute) {
    gpuc_tensor *x = onnx_input(node, index);
    gpuc_shape shape = gpuc_tensor_shape(x);
    int64_t heads = onnx_int(node, attribute, 0);
    if (!x || shape.rank == 4)
        return x;
    if (shape.rank != 3 || heads < 1 || shape.sizes[2] % heads != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "input %zu is %s and %s is %lld; it must be [B, heads, T, D] or [B, T, heads * D]", index,
                      SHAPE_OF(x), attribute, (long long)heads);
    return with_axes_swapped(in_groups(x, 2, heads), 1, 2);
}

// A result [B, heads, T, D], in the form and the type of the first input.
static gpuc_tensor *from_heads(onnx_node *node, gpuc_tensor *result) {
    result = as_first_input(node, result);
    return onnx_input_shape(node, 0).rank == 3 ? gpuc_flatten(with_axes_swapped(result, 1, 2), 2, 3) : result;
}

// ---- Attention

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    PAST_KEY,
    PAST_VALUE,
    LENGTHS,
};

enum {
    PRESENT_KEY = 1,
    PRESENT_VALUE,
    SCORES
};

typedef struct attention {
    gpuc_tensor *q, *k, *v, *mask;
    int64_t queries, keys, past;
    bool is_causal; // and the mask does not say so yet
    double scale, cap;
} attention;

static gpuc_tensor *after_past(onnx_node *node, size_t past, gpuc_tensor *x) {
    return onnx_has_input(node, past) ? gpuc_concat((gpuc_tensor *[]){onnx_input(node, past), x}, 2, 2) : x;
}

// A mask may stop short of the keys, and then hides the rest. In opset 23, one column broadcasts.
static gpuc_tensor *given_mask(onnx_node *node, int64_t keys) {
    gpuc_tensor *mask = onnx_input(node, MASK);
    gpuc_shape shape = onnx_input_shape(node, MASK);
    int64_t covered = shape.rank > 0 ? shape.sizes[shape.rank - 1] : keys;
    bool is_added = onnx_input_dtype(node, MASK) != GPUC_BOOL;
    mask = is_added ? as_first_input(node, mask) : mask;
    if (covered >= keys || (covered == 1 && onnx_opset(node) < 24))
        return mask;
    return gpuc_pad(mask, GPUC_SHAPE(0), GPUC_SHAPE(keys - covered), GPUC_PAD(.value = is_added ? -INFINITY : 0));
}

static void hide_keys(attention *plan, gpuc_tensor *is_hidden) {
    if (plan->mask == GPUC_NONE)
        plan->mask = gpuc_logical_not(is_hidden);
    else if (gpuc_tensor_dtype(plan->mask) == GPUC_BOOL)
        plan->mask = gpuc_logical_and(plan->mask, gpuc_logical_not(is_hidden));
    else
        plan->mask = gpuc_where(is_hidden, -INFINITY, plan->mask);
}

// Adds to the mask all that depends on positions: each batch's length, the window around a query, and causality.
static void mask_by_position(onnx_node *node, attention *plan, int64_t left, int64_t right) {
    gpuc_context *context = onnx_context(node);
    gpuc_tensor *key = gpuc_arange(context, GPUC_I32, 0, (double)plan->keys, 1);
    gpuc_tensor *query =
        with_new_axis(gpuc_arange(context, GPUC_I32, (double)plan->past, (double)(plan->past + plan->queries), 1), 1);
    if (onnx_has_input(node, LENGTHS)) {
        gpuc_tensor *lengths = gpuc_reshape(in_type(onnx_input(node, LENGTHS), GPUC_I32), GPUC_SHAPE(-1, 1, 1, 1));
        hide_keys(plan, gpuc_greater_equal(key, lengths));
        query = gpuc_add(query, gpuc_sub(lengths, plan->queries));
    }
    right = plan->is_causal ? 0 : right;
    if (left >= 0 && left < INT32_MAX)
        hide_keys(plan, gpuc_greater(gpuc_sub(query, key), left));
    if (right >= 0 && right < INT32_MAX)
        hide_keys(plan, gpuc_greater(gpuc_sub(key, query), right));
    plan->is_causal = false;
}

// x [B, H, T, K] times `shared` [B, Hkv, K, N], where each run of heads has one matrix.
static gpuc_tensor *times_shared(gpuc_tensor *x, gpuc_tensor *shared) {
    if (!x || !shared)
        return NULL;
    gpuc_shape heads = gpuc_tensor_shape(x), matrices = gpuc_tensor_shape(shared);
    if (matrices.sizes[1] < 1 || heads.sizes[1] % matrices.sizes[1] != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the %lld heads of K and V must divide the %lld of Q",
                      (long long)matrices.sizes[1], (long long)heads.sizes[1]);
    return gpuc_flatten(gpuc_matmul(in_groups(x, 1, matrices.sizes[1]), with_new_axis(shared, 2), GPUC_NONE, NULL), 1,
                        2);
}

// Step by step, for a node that caps its scores or shows them. A query that sees no key gives 0.
static gpuc_tensor *attend_in_steps(onnx_node *node, const attention *plan) {
    gpuc_tensor *q = in_type(plan->q, working_type(node)), *mask = plan->mask;
    gpuc_tensor *raw = gpuc_mul(times_shared(q, with_axes_swapped(plan->k, 2, 3)), plan->scale);
    if (!raw || !mask || check_broadcasts_to(OPERAND(mask), "the scores", gpuc_tensor_shape(raw)) != GPUC_OK)
        return NULL;
    gpuc_tensor *capped = plan->cap > 0 ? gpuc_scaled_tanh(raw, plan->cap, 1 / plan->cap) : raw;
    gpuc_tensor *masked = capped;
    if (mask != GPUC_NONE)
        masked = gpuc_tensor_dtype(mask) == GPUC_BOOL ? gpuc_where(mask, capped, -INFINITY) : gpuc_add(capped, mask);
    gpuc_tensor *weights = gpuc_where(gpuc_equal(masked, -INFINITY), 0.0, gpuc_softmax(masked, -1));
    gpuc_tensor *const stages[] = {raw, capped, masked, weights};
    if (onnx_wants_output(node, SCORES))
        onnx_set_output(node, SCORES, as_first_input(node, stages[onnx_int(node, "qk_matmul_output_mode", 0)]));
    return times_shared(weights, plan->v);
}

static gpuc_tensor *attend(onnx_node *node) {
    if (onnx_has_input(node, PAST_KEY) != onnx_has_input(node, PAST_VALUE) ||
        (onnx_has_input(node, PAST_KEY) && onnx_has_input(node, LENGTHS)))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "past_key and past_value go together, and without nonpad_kv_seqlen");
    attention plan = {.q = in_heads(node, QUERY, "q_num_heads"),
                      .k = after_past(node, PAST_KEY, in_heads(node, KEY, "kv_num_heads")),
                      .v = after_past(node, PAST_VALUE, in_heads(node, VALUE, "kv_num_heads")),
                      .is_causal = onnx_int(node, "is_causal", 0),
                      .cap = onnx_real(node, "softcap", 0)};
    if (!plan.q || !plan.k || !plan.v)
        return NULL;
    onnx_set_output(node, PRESENT_KEY, plan.k);
    onnx_set_output(node, PRESENT_VALUE, plan.v);
    plan.queries = gpuc_tensor_shape(plan.q).sizes[2];
    plan.keys = gpuc_tensor_shape(plan.k).sizes[2];
    plan.past = onnx_has_input(node, PAST_KEY) ? onnx_input_shape(node, PAST_KEY).sizes[2] : 0;
    plan.scale = onnx_real(node, "scale", 1 / sqrt((double)or_default(gpuc_tensor_shape(plan.q).sizes[3], 1)));
    plan.mask = given_mask(node, plan.keys);
    int64_t left = onnx_int(node, "left_window_size", -1), right = onnx_int(node, "right_window_size", -1);
    bool takes_steps = plan.cap > 0 || plan.scale == 0 || onnx_wants_output(node, SCORES);
    if (left >= 0 || right >= 0 || onnx_has_input(node, LENGTHS) || (takes_steps && plan.is_causal))
        mask_by_position(node, &plan, left, right);
    if (takes_steps)
        return from_heads(node, attend_in_steps(node, &plan));
    return from_heads(node, gpuc_sdpa(plan.q, plan.k, plan.v, plan.mask,
                                      GPUC_SDPA(.scale = plan.scale, .causal = plan.is_causal, .offset = plan.past)));
}

// ---- Rotary embedding

// The cosines or the sines as [B, 1, T, pairs].
static gpuc_tensor *angles(onnx_node *node, size_t index, int64_t pairs) {
    gpuc_tensor *table = onnx_input(node, index);
    table = onnx_has_input(node, 3) ? gpuc_embedding(table, onnx_input(node, 3)) : table;
    if (table && (gpuc_tensor_shape(table).rank != 3 || gpuc_tensor_shape(table).sizes[2] != pairs))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "input %zu gives %s; it must give [B, T, %lld]", index, SHAPE_OF(table),
                      (long long)pairs);
    return with_new_axis(table, 1);
}

static gpuc_tensor *rotary_embedding(onnx_node *node) {
    gpuc_tensor *x = in_heads(node, 0, "num_heads");
    if (!x)
        return NULL;
    int64_t pairs = or_default(onnx_int(node, "rotary_embedding_dim", 0), gpuc_tensor_shape(x).sizes[3]) / 2;
    return from_heads(
        node, gpuc_rotate_pairs(x, angles(node, 1, pairs), angles(node, 2, pairs), onnx_int(node, "interleaved", 0)));
}

const onnx_mapping onnx_attention_mappings[] = {
    {"Attention", attend, .since = 23, .inputs = {3, 7}, .outputs = 4,
     .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 "
                   "right_window_size scale softcap softmax_precision"},
    {"RotaryEmbedding", rotary_embedding, .since = 23, .inputs = {3, 4},
     .attributes = "interleaved num_heads rotary_embedding_dim"},
    {0},
};
