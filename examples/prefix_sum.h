// The host's side of prefix_sum.gpuc, which the compaction and the radix sort share.
#ifndef EXAMPLES_PREFIX_SUM_H
#define EXAMPLES_PREFIX_SUM_H

#include <gpuc.h>

enum {
    BLOCK = 128 // threads in the kernels' workgroups, which every Vulkan device allows
};

typedef struct summer {
    gpuc_kernel *sum_blocks, *add_offsets;
} summer;

static inline summer load_summer(gpuc_context *gpu) {
    return (summer){gpuc_load_kernel(gpu, "examples/prefix_sum.gpuc", "sum_blocks"),
                    gpuc_load_kernel(gpu, "examples/prefix_sum.gpuc", "add_offsets")};
}

// Replaces each of any number of ints by the sum of those before it. Returns their total, as a tensor of one.
static inline gpuc_tensor *prefix_sum(summer kernels, gpuc_tensor *numbers) {
    size_t blocks = (gpuc_tensor_count(numbers) + BLOCK - 1) / BLOCK;
    gpuc_tensor *totals = gpuc_zeros(gpuc_tensor_context(numbers), GPUC_I32, GPUC_SHAPE(blocks > 1 ? blocks : 1));
    if (!gpuc_call(kernels.sum_blocks, numbers, totals))
        return NULL;
    if (blocks <= 1)
        return totals;
    gpuc_tensor *total = prefix_sum(kernels, totals);
    return total && gpuc_call(kernels.add_offsets, numbers, totals) ? total : NULL;
}

#endif
