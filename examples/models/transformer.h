// A language model that is fed tokens, and gives the logits of the next. gpt2.c and llama.c are its two architectures.
#ifndef EXAMPLES_TRANSFORMER_H
#define EXAMPLES_TRANSFORMER_H

#include "attention.h"
#include "checkpoint.h"

enum {
    MOST_LAYERS = 1000,
    MOST_END_TOKENS = 8,
    DEFAULT_GROUP = 32,
};

typedef struct transformer transformer;

struct transformer {
    // An architecture sets these.
    int vocabulary, context, width, hidden;
    attention_sizes sizes;
    double epsilon;
    void *weights;                                                      // one allocation
    gpuc_tensor *(*forward)(const transformer *model, const step *now); // gives logits [T, vocabulary]

    gpuc_context *gpu;
    size_t weight_bytes;
    int32_t end_tokens[MOST_END_TOKENS];
    int end_token_count;
    attention cache;
    gpuc_function *function; // `forward`, with a graph for one token and another for a batch
    gpuc_graph *last_run;
    bool wants_logits; // in the graph that is being traced
    int length;        // how many tokens it has been fed; lower it to forget those at the end
    int capacity;      // how many it can be fed
    float *logits;     // of the last run
};

void load_gpt2(transformer *model, checkpoint *files);
void load_llama(transformer *model, checkpoint *files);

transformer *load_transformer(gpuc_context *gpu, const char *folder, weight_format format);
void destroy_transformer(transformer *model);

// Makes the cache, once and before any feeding: for at least so many tokens, or for the model's whole context.
void make_room(transformer *model, size_t tokens);

// Adds at least one token, and gives the logits of the one that follows, which last until the next call.
const float *feed(transformer *model, const int32_t *tokens, size_t count);

// Starts afresh, and gives the sum of the log probabilities of all these tokens but the first.
double log_likelihood(transformer *model, const int32_t *tokens, size_t count);

bool is_end_token(const transformer *model, int32_t token);

#endif
