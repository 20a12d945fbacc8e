// GPT-2, from "Language Models are Unsupervised Multitask Learners" (Radford and others, 2019).
#include "transformer.h"

typedef struct block {
    layer norm1, qkv, project;
    layer norm2, up, down;
} block;

typedef struct gpt2 {
    gpuc_tensor *tokens;    // [vocabulary, width], which also makes the logits
    gpuc_tensor *positions; // [context, width]
    layer final_norm;
    block blocks[];
} gpt2;

// ---- The network

static gpuc_tensor *dense(gpuc_tensor *x, layer with) {
    return gpuc_linear(x, with.weight, with.bias);
}

static gpuc_tensor *normalise(const transformer *model, gpuc_tensor *x, layer with) {
    return gpuc_layer_norm(x, with.weight, with.bias, -1, model->epsilon);
}

static gpuc_tensor *forward(const transformer *model, const step *now) {
    const gpt2 *weights = model->weights;
    gpuc_tensor *x = gpuc_cast(gpuc_embedding(weights->tokens, now->tokens), GPUC_F32); // [T, width]
    x = gpuc_add(x, gpuc_embedding(weights->positions, now->positions));

    for (int index = 0; index < model->sizes.layers; index++) {
        const block *w = &weights->blocks[index];
        gpuc_tensor *y = dense(normalise(model, x, w->norm1), w->qkv); // [T, 3 * width]
        y = gpuc_reshape(y, GPUC_SHAPE(-1, 3 * model->sizes.heads, model->sizes.head_size));
        gpuc_tensor *qkv[3]; // each [T, heads, D]
        gpuc_split(y, 1, NULL, 3, qkv);
        y = attend(&model->cache, now, index, qkv[0], qkv[1], qkv[2]); // [T, width]
        x = gpuc_add(x, dense(y, w->project));

        y = gpuc_gelu_tanh(dense(normalise(model, x, w->norm2), w->up)); // [T, hidden]
        x = gpuc_add(x, dense(y, w->down));
    }
    return gpuc_linear(normalise(model, x, weights->final_norm), weights->tokens, GPUC_NONE);
}

// ---- Loading

static layer load_norm(checkpoint *files, name at, int width) {
    gpuc_tensor *weight = load_weight(files, named("%s.weight", at.text), GPUC_SHAPE(width));
    return (layer){weight, load_weight(files, named("%s.bias", at.text), GPUC_SHAPE(width))};
}

static layer load_dense(checkpoint *files, name at, int outputs, int inputs) {
    gpuc_tensor *weight = load_transposed_matrix(files, named("%s.weight", at.text), outputs, inputs);
    return (layer){weight, load_weight(files, named("%s.bias", at.text), GPUC_SHAPE(outputs))};
}

static void read_sizes(transformer *model, const checkpoint *files) {
    expect_setting(files, "activation_function", "\"gelu_new\"");
    expect_setting(files, "scale_attn_weights", "true");
    expect_setting(files, "scale_attn_by_inverse_layer_idx", "false");
    expect_setting(files, "tie_word_embeddings", "true");
    model->vocabulary = size_setting(files, "vocab_size");
    model->context = size_setting(files, "n_positions");
    model->width = size_setting(files, "n_embd");
    model->hidden = setting(files, "n_inner") ? size_setting(files, "n_inner") : 4 * model->width;
    model->epsilon = real_setting(files, "layer_norm_epsilon", 0, 1);
    int heads = size_setting(files, "n_head");
    if (model->width % heads != 0)
        stop("%s/config.json: %d heads do not divide the width %d", files->folder, heads, model->width);
    model->sizes = (attention_sizes){.layers = whole_setting(files, "n_layer", 1, MOST_LAYERS),
                                     .head_size = model->width / heads,
                                     .heads = heads,
                                     .shared_heads = heads};
}

void load_gpt2(transformer *model, checkpoint *files) {
    read_sizes(model, files);
    int width = model->width, hidden = model->hidden;
    gpt2 *weights = allocate(1, sizeof(gpt2) + model->sizes.layers * sizeof(block));
    model->weights = weights;
    model->forward = forward;

    // transformers writes a prefix that the original files lack.
    const char *root = has_weight(files, named("transformer.wte.weight")) ? "transformer." : "";
    weights->tokens = load_token_table(files, named("%swte.weight", root), model->vocabulary, width);
    weights->positions = load_weight(files, named("%swpe.weight", root), GPUC_SHAPE(model->context, width));
    weights->final_norm = load_norm(files, named("%sln_f", root), width);
    for (int index = 0; index < model->sizes.layers; index++) {
        block *w = &weights->blocks[index];
        w->norm1 = load_norm(files, named("%sh.%d.ln_1", root, index), width);
        w->qkv = load_dense(files, named("%sh.%d.attn.c_attn", root, index), 3 * width, width);
        w->project = load_dense(files, named("%sh.%d.attn.c_proj", root, index), width, width);
        w->norm2 = load_norm(files, named("%sh.%d.ln_2", root, index), width);
        w->up = load_dense(files, named("%sh.%d.mlp.c_fc", root, index), hidden, width);
        w->down = load_dense(files, named("%sh.%d.mlp.c_proj", root, index), width, hidden);
    }
}
