// Attention, its linear kind, and rotary position embedding.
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

// ---- Linear attention
//
// Each head keeps a matrix [D, Dv], to which each token adds its key times its value. The tokens are unrolled.

enum {
    PAST_STATE = 3,
    DECAY,
    RATE,
};

// The bits of an update rule's place in its row.
enum {
    DECAYS = 1,
    CORRECTS = 2,
};

// An input [B, T, heads * D] as [B, groups, heads / groups, T, D], where a group shares its keys.
static gpuc_tensor *in_key_groups(onnx_node *node, size_t index, int64_t groups, int64_t heads) {
    gpuc_shape shape = onnx_input_shape(node, index), queries = onnx_input_shape(node, QUERY);
    if (!onnx_has_input(node, index))
        return GPUC_NONE;
    if (shape.rank != 3 || shape.sizes[0] != queries.sizes[0] || shape.sizes[1] != queries.sizes[1] || groups < 1 ||
        heads < 1 || heads % groups != 0 || shape.sizes[2] % heads != 0)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "input %zu is %s; it must be [B, T, %lld heads * D], in %lld groups",
                      index, shape_text(shape).chars, (long long)heads, (long long)groups);
    return in_groups(with_axes_swapped(in_groups(working_input(node, index), 2, heads), 1, 2), 1, groups);
}

typedef struct linear_attention {
    gpuc_tensor *q, *k, *v, *decay, *rate;
} linear_attention;

static gpuc_tensor *next_state(const linear_attention *all, gpuc_tensor *state, int64_t token) {
    gpuc_tensor *key = part_along(all->k, 3, token, 1), *value = part_along(all->v, 3, token, 1);
    if (all->decay != GPUC_NONE)
        state = gpuc_mul(state, gpuc_exp(with_axes_swapped(part_along(all->decay, 3, token, 1), 3, 4)));
    if (all->rate != GPUC_NONE)
        value = gpuc_mul(part_along(all->rate, 3, token, 1), gpuc_sub(value, gpuc_matmul(key, state, GPUC_NONE, NULL)));
    return gpuc_add(state, gpuc_mul(with_axes_swapped(key, 3, 4), value));
}

static bool read_linear_attention(onnx_node *node, linear_attention *all) {
    int rule = onnx_has_attribute(node, "update_rule") ? onnx_choice(node, "update_rule") : DECAYS | CORRECTS;
    int64_t groups = onnx_int(node, "kv_num_heads", 1), queries = onnx_int(node, "q_num_heads", 1);
    int64_t values = or_default(onnx_int(node, "v_num_heads", 0), groups);
    if (onnx_has_input(node, DECAY) != ((rule & DECAYS) != 0) ||
        onnx_has_input(node, RATE) != ((rule & CORRECTS) != 0)) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "a gated rule, and no other, takes decay; and a delta rule, beta");
        return false;
    }
    bool has_one_rate = onnx_input_shape(node, RATE).sizes[2] == 1;
    *all = (linear_attention){in_key_groups(node, QUERY, groups, queries), in_key_groups(node, KEY, groups, groups),
                              in_key_groups(node, VALUE, groups, values), in_key_groups(node, DECAY, groups, values),
                              in_key_groups(node, RATE, has_one_rate ? 1 : groups, has_one_rate ? 1 : values)};
    return all->q && all->k && all->v && all->decay && all->rate;
}

static gpuc_tensor *attend_linearly(onnx_node *node) {
    linear_attention all;
    if (!read_linear_attention(node, &all))
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(all.v);
    const int64_t tokens = shape.sizes[3], depth = gpuc_tensor_shape(all.k).sizes[4];
    const gpuc_shape shown = GPUC_SHAPE(shape.sizes[0], shape.sizes[1] * shape.sizes[2], depth, shape.sizes[4]);
    shape.sizes[3] = depth;
    bool has_past = onnx_has_input(node, PAST_STATE);
    if (has_past && !same_shape(onnx_input_shape(node, PAST_STATE), shown))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "past_state must be %s", shape_text(shown).chars);
    gpuc_tensor *state = has_past ? reshaped(working_input(node, PAST_STATE), shape)
                                  : gpuc_full(onnx_context(node), working_type(node), shape, 0);
    // Both lists start with an empty tensor, so that they can be joined even if there are no tokens.
    gpuc_tensor **outputs = onnx_allocate(node, 2 * ((size_t)tokens + 1), sizeof *outputs);
    if (!outputs)
        return NULL;
    gpuc_tensor **states = outputs + tokens + 1;
    outputs[0] = gpuc_matmul(part_along(all.q, 3, 0, 0), state, GPUC_NONE, NULL);
    states[0] = part_along(with_new_axis(state, 1), 1, 0, 0);
    for (int64_t token = 0; state && token < tokens; token++) {
        state = next_state(&all, state, token);
        outputs[token + 1] = gpuc_matmul(part_along(all.q, 3, token, 1), state, GPUC_NONE, NULL);
        states[token + 1] = with_new_axis(state, 1);
    }
    gpuc_dtype state_type = onnx_input_dtype(node, has_past ? PAST_STATE : QUERY);
    onnx_set_output(node, 1, in_type(gpuc_flatten(state, 1, 2), state_type));
    if (onnx_wants_output(node, 2))
        onnx_set_output(node, 2, in_type(gpuc_flatten(gpuc_concat(states, (size_t)tokens + 1, 1), 2, 3), state_type));
    double scale = onnx_real(node, "scale", 0);
    gpuc_tensor *result = gpuc_flatten(gpuc_concat(outputs, (size_t)tokens + 1, 3), 1, 2);
    return from_heads(node, gpuc_mul(result, scale != 0 ? scale : 1 / sqrt((double)or_default(depth, 1))));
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
    {"LinearAttention", attend_linearly, .inputs = {3, 6}, .outputs = 3,
     .attributes =
         "chunk_size kv_num_heads! q_num_heads! scale update_rule=linear|gated|delta|gated_delta v_num_heads"},
    {"RotaryEmbedding", rotary_embedding, .since = 23, .inputs = {3, 4},
     .attributes = "interleaved num_heads rotary_embedding_dim"},
    {0},
};
