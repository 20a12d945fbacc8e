#include "attention.h"

#include "../demo.h"

extern const char embedded_example_attention[];

static gpuc_kernel *attention_kernel(gpuc_context *gpu, const char *which) {
    return gpuc_create_kernel_with(gpu, embedded_example_attention,
                                   GPUC_OPTIONS(gpuc_kernel_options, .name = which, .file = "attention.gpuc"));
}

attention create_attention(gpuc_context *gpu, attention_sizes sizes, int places) {
    attention cache = {.sizes = sizes,
                       .remember = attention_kernel(gpu, "remember"),
                       .attend = attention_kernel(gpu, "attend"),
                       .keys = allocate(sizes.layers, sizeof(gpuc_tensor *)),
                       .values = allocate(sizes.layers, sizeof(gpuc_tensor *))};
    int d = sizes.head_size;
    require(cache.remember && gpuc_set_constant(cache.attend, "d", d) == GPUC_OK);
    gpuc_shape blocks = GPUC_SHAPE(sizes.shared_heads, (places + d - 1) / d, d, d);
    for (int index = 0; index < sizes.layers; index++) {
        cache.keys[index] = gpuc_zeros(gpu, GPUC_F32, blocks);
        cache.values[index] = gpuc_zeros(gpu, GPUC_F32, blocks);
        require(cache.keys[index] && cache.values[index]);
    }
    return cache;
}

// The tensors and kernels go with their context.
void destroy_attention(attention *cache) {
    free(cache->keys);
    free(cache->values);
}

gpuc_tensor *attend(const attention *cache, const step *now, int index, gpuc_tensor *q, gpuc_tensor *k,
                    gpuc_tensor *v) {
    gpuc_tensor *keys = gpuc_graph_state(now->graph, cache->keys[index]);
    gpuc_tensor *values = gpuc_graph_state(now->graph, cache->values[index]);
    require(q && gpuc_call(cache->remember, k, v, now->positions, keys, values));
    // As state, the result is not zeroed again in each run.
    gpuc_tensor *result =
        gpuc_graph_state(now->graph, gpuc_zeros(gpuc_tensor_context(q), GPUC_F32, gpuc_tensor_shape(q)));
    return gpuc_flatten(gpuc_call(cache->attend, q, now->positions, keys, values, result), 1, 2);
}
