#include "transformer.h"

#include "terminal.h"

enum {
    BATCH = 32,         // a prompt goes in so many tokens at a time, which share one pass over the weights
    FEWEST_BATCHED = 8, // fewer than this are not worth a graph of their own
    CACHE_STEP = 1024,  // caches come in few sizes, so that runs find each other's kernels on disk
};

// ---- Loading

// Without logits, the graph drops all that only they need.
static gpuc_status trace_step(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state) {
    (void)count;
    const transformer *model = state;
    gpuc_tensor *logits = model->forward(model, &(step){graph, inputs[0], inputs[1]});
    require(logits != NULL);
    return model->wants_logits ? gpuc_graph_output(graph, "logits", logits) : GPUC_OK;
}

// The setting is one token or a list of them.
static void read_end_tokens(transformer *model, const checkpoint *files) {
    if (json_is_integer(setting(files, "eos_token_id")))
        model->end_tokens[model->end_token_count++] = whole_setting(files, "eos_token_id", 0, INT32_MAX);
    for (int i = 0; i < MOST_END_TOKENS && setting(files, named("eos_token_id.%d", i).text); i++)
        model->end_tokens[model->end_token_count++] =
            whole_setting(files, named("eos_token_id.%d", i).text, 0, INT32_MAX);
}

transformer *load_transformer(gpuc_context *gpu, const char *folder, weight_format format) {
    transformer *model = allocate(1, sizeof *model);
    checkpoint files = open_checkpoint(gpu, folder);
    files.format = format;
    const char *type = text_setting(&files, "model_type");
    if (strcmp(type, "gpt2") == 0)
        load_gpt2(model, &files);
    else if (strcmp(type, "llama") == 0)
        load_llama(model, &files);
    else
        stop("%s/config.json: the model_type is '%s', but must be gpt2 or llama", folder, type);
    read_end_tokens(model, &files);
    model->weight_bytes = files.bytes;
    close_checkpoint(&files);

    model->gpu = gpu;
    model->logits = allocate((size_t)BATCH * model->vocabulary, sizeof(float));
    model->function =
        gpuc_create_function(gpu, trace_step, model, GPUC_OPTIONS(gpuc_function_options, .graph = with_progress_bar()));
    require(model->function != NULL);
    return model;
}

void make_room(transformer *model, size_t tokens) {
    size_t rounded = (tokens + CACHE_STEP - 1) / CACHE_STEP * CACHE_STEP;
    model->capacity = rounded < (size_t)model->context ? (int)rounded : model->context;
    model->cache = create_attention(model->gpu, model->sizes, model->capacity);
}

void destroy_transformer(transformer *model) {
    gpuc_destroy_function(model->function);
    destroy_attention(&model->cache);
    free(model->weights);
    free(model->logits);
    free(model);
}

bool is_end_token(const transformer *model, int32_t token) {
    for (int i = 0; i < model->end_token_count; i++)
        if (model->end_tokens[i] == token)
            return true;
    return false;
}

// ---- Running

static void check_tokens(const transformer *model, const int32_t *tokens, size_t count) {
    if (model->length + count > (size_t)model->capacity)
        stop("%zu tokens are past the context length of %d", model->length + count, model->capacity);
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || tokens[i] >= model->vocabulary)
            stop("the token id %d is out of range: the model's ids are from 0 to %d", tokens[i], model->vocabulary - 1);
}

// Runs as many of the tokens as fit in a graph of `rows`, and returns how many. Spare rows repeat the last token at its
// own position, and so only store again what it stores.
static size_t run_rows(transformer *model, const int32_t *tokens, size_t count, size_t rows, bool wants_logits) {
    count = count < rows ? count : rows;
    int32_t ids[BATCH], positions[BATCH];
    for (size_t row = 0; row < rows; row++) {
        size_t taken = row < count ? row : count - 1;
        ids[row] = tokens[taken];
        positions[row] = model->length + (int)taken;
    }
    gpuc_scope scope = gpuc_scope_begin(model->gpu);
    gpuc_value inputs[] = {GPUC_VALUE(gpuc_from_host(model->gpu, GPUC_I32, GPUC_SHAPE(rows), ids)),
                           GPUC_VALUE(gpuc_from_host(model->gpu, GPUC_I32, GPUC_SHAPE(rows), positions))};
    model->wants_logits = wants_logits;
    model->last_run = gpuc_function_run(
        model->function, inputs, 2,
        GPUC_OPTIONS(gpuc_function_call_options, .key = &wants_logits, .key_size = sizeof wants_logits));
    require(model->last_run != NULL);
    if (wants_logits) {
        gpuc_tensor *logits = gpuc_graph_result(model->last_run, "logits");
        require(gpuc_read(logits, GPUC_F32, model->logits, rows * model->vocabulary) == GPUC_OK);
    }
    gpuc_scope_end(scope);
    model->length += (int)count;
    return count;
}

const float *feed(transformer *model, const int32_t *tokens, size_t count) {
    check_tokens(model, tokens, count);
    size_t done = 0, before_last = count - 1;
    while (before_last >= FEWEST_BATCHED && done < before_last)
        done += run_rows(model, tokens + done, before_last - done, BATCH, false);
    while (done < count)
        done += run_rows(model, tokens + done, 1, 1, true);
    return model->logits;
}

static double log_probability(const float *logits, int count, int32_t token) {
    float top = logits[0];
    for (int i = 1; i < count; i++)
        top = logits[i] > top ? logits[i] : top;
    double total = 0;
    for (int i = 0; i < count; i++)
        total += expf(logits[i] - top);
    return logits[token] - top - log(total);
}

double log_likelihood(transformer *model, const int32_t *tokens, size_t count) {
    model->length = 0;
    check_tokens(model, tokens, count);
    double sum = 0;
    for (size_t done = 0; done + 1 < count;) {
        size_t rows = run_rows(model, tokens + done, count - 1 - done, BATCH, true);
        for (size_t row = 0; row < rows; row++)
            sum += log_probability(model->logits + row * model->vocabulary, model->vocabulary, tokens[++done]);
    }
    return sum;
}
