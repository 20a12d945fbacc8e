// Llama's architecture, which SmolLM2 shares: RMS norm, rotary positions, shared key heads and a gated feed-forward.
#include "transformer.h"

typedef struct block {
    gpuc_tensor *norm1, *query, *key, *value, *project;
    gpuc_tensor *norm2, *gate, *up, *down;
} block;

typedef struct llama {
    gpuc_tensor *tokens, *head; // both [vocabulary, width], and often the same
    gpuc_tensor *final_norm;
    double rope_base;
    block blocks[];
} llama;

// ---- The network

static gpuc_tensor *dense(gpuc_tensor *x, gpuc_tensor *weight) {
    return gpuc_linear(x, weight, GPUC_NONE);
}

static gpuc_tensor *normalise(const transformer *model, gpuc_tensor *x, gpuc_tensor *scale) {
    return gpuc_rms_norm(x, scale, GPUC_NONE, -1, model->epsilon);
}

static gpuc_tensor *forward(const transformer *model, const step *now) {
    const llama *weights = model->weights;
    gpuc_shape heads = GPUC_SHAPE(gpuc_tensor_count(now->tokens), -1, model->sizes.head_size);
    gpuc_tensor *positions = gpuc_reshape(now->positions, GPUC_SHAPE(-1, 1));
    const gpuc_rope_options *rope = GPUC_ROPE(.base = weights->rope_base);
    gpuc_tensor *x = gpuc_cast(gpuc_embedding(weights->tokens, now->tokens), GPUC_F32); // [T, width]

    for (int index = 0; index < model->sizes.layers; index++) {
        const block *w = &weights->blocks[index];
        gpuc_tensor *y = normalise(model, x, w->norm1);
        gpuc_tensor *q = gpuc_reshape(dense(y, w->query), heads); // [T, heads, D]
        gpuc_tensor *k = gpuc_reshape(dense(y, w->key), heads);   // [T, shared_heads, D]
        gpuc_tensor *v = gpuc_reshape(dense(y, w->value), heads);
        q = gpuc_rope(q, positions, GPUC_NONE, rope);
        k = gpuc_rope(k, positions, GPUC_NONE, rope);
        y = attend(&model->cache, now, index, q, k, v); // [T, heads * D]
        x = gpuc_add(x, dense(y, w->project));

        y = normalise(model, x, w->norm2);
        y = gpuc_mul(gpuc_silu(dense(y, w->gate)), dense(y, w->up)); // [T, hidden]
        x = gpuc_add(x, dense(y, w->down));
    }
    return dense(normalise(model, x, weights->final_norm), weights->head);
}

// ---- Loading

static void read_sizes(transformer *model, const checkpoint *files) {
    expect_setting(files, "hidden_act", "\"silu\"");
    expect_setting(files, "attention_bias", "false");
    expect_setting(files, "mlp_bias", "false");
    model->vocabulary = size_setting(files, "vocab_size");
    model->context = size_setting(files, "max_position_embeddings");
    model->width = size_setting(files, "hidden_size");
    model->hidden = size_setting(files, "intermediate_size");
    model->epsilon = real_setting(files, "rms_norm_eps", 0, 1);

    attention_sizes *sizes = &model->sizes;
    sizes->layers = whole_setting(files, "num_hidden_layers", 1, MOST_LAYERS);
    sizes->heads = sizes->shared_heads = whole_setting(files, "num_attention_heads", 1, model->width);
    sizes->head_size = model->width / sizes->heads;
    if (setting(files, "head_dim"))
        sizes->head_size = whole_setting(files, "head_dim", 1, INT32_MAX / sizes->heads);
    if (setting(files, "num_key_value_heads"))
        sizes->shared_heads = size_setting(files, "num_key_value_heads");
    if (sizes->heads % sizes->shared_heads != 0)
        stop("%s/config.json: %d heads cannot share %d key heads", files->folder, sizes->heads, sizes->shared_heads);
}

// transformers 5 gathered these settings in `rope_parameters`.
static double read_rope_base(const checkpoint *files) {
    expect_setting(files, "rope_scaling", "null");
    expect_setting(files, "rope_parameters.rope_type", "\"default\"");
    const char *key = setting(files, "rope_parameters") ? "rope_parameters.rope_theta" : "rope_theta";
    return setting(files, key) ? real_setting(files, key, 1, 1e12) : 10000;
}

static name in_block(int index, const char *part) {
    return named("model.layers.%d.%s.weight", index, part);
}

void load_llama(transformer *model, checkpoint *files) {
    read_sizes(model, files);
    int width = model->width, hidden = model->hidden;
    int queries = model->sizes.heads * model->sizes.head_size;
    int keys = model->sizes.shared_heads * model->sizes.head_size;
    llama *weights = allocate(1, sizeof(llama) + model->sizes.layers * sizeof(block));
    model->weights = weights;
    model->forward = forward;

    weights->rope_base = read_rope_base(files);
    weights->head = weights->tokens =
        load_token_table(files, named("model.embed_tokens.weight"), model->vocabulary, width);
    if (!json_is_true(setting(files, "tie_word_embeddings")))
        weights->head = load_token_table(files, named("lm_head.weight"), model->vocabulary, width);
    weights->final_norm = load_weight(files, named("model.norm.weight"), GPUC_SHAPE(width));
    for (int index = 0; index < model->sizes.layers; index++) {
        block *w = &weights->blocks[index];
        w->norm1 = load_weight(files, in_block(index, "input_layernorm"), GPUC_SHAPE(width));
        w->query = load_matrix(files, in_block(index, "self_attn.q_proj"), queries, width);
        w->key = load_matrix(files, in_block(index, "self_attn.k_proj"), keys, width);
        w->value = load_matrix(files, in_block(index, "self_attn.v_proj"), keys, width);
        w->project = load_matrix(files, in_block(index, "self_attn.o_proj"), width, queries);
        w->norm2 = load_weight(files, in_block(index, "post_attention_layernorm"), GPUC_SHAPE(width));
        w->gate = load_matrix(files, in_block(index, "mlp.gate_proj"), hidden, width);
        w->up = load_matrix(files, in_block(index, "mlp.up_proj"), hidden, width);
        w->down = load_matrix(files, in_block(index, "mlp.down_proj"), width, hidden);
    }
}
