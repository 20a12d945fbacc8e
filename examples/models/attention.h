// Attention with a key-value cache, which is a graph's state: each run adds its tokens to it in place.
#ifndef EXAMPLES_ATTENTION_H
#define EXAMPLES_ATTENTION_H

#include <gpuc.h>

typedef struct attention_sizes {
    int layers, head_size;
    int heads, shared_heads; // of the queries; and of the keys and values, which several query heads may share
} attention_sizes;

typedef struct attention {
    attention_sizes sizes;
    gpuc_kernel *remember, *attend;
    gpuc_tensor **keys, **values; // for each layer
} attention;

// What every layer of one trace has in common.
typedef struct step {
    gpuc_graph *graph;
    gpuc_tensor *tokens, *positions; // i32 [T]
} step;

attention create_attention(gpuc_context *gpu, attention_sizes sizes, int places);
void destroy_attention(attention *cache);

// Adds k and v [T, shared_heads, D] to a layer's cache. Then q [T, heads, D] gives [T, heads * D].
gpuc_tensor *attend(const attention *cache, const step *now, int index, gpuc_tensor *q, gpuc_tensor *k, gpuc_tensor *v);

#endif
