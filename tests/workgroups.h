// What the tests of void and workgroup kernels share. It all lasts until the test ends, or the context does.
#ifndef TESTS_WORKGROUPS_H
#define TESTS_WORKGROUPS_H

#include "tests/samples.h"

static inline gpuc_kernel *kernel_named(const char *name) {
    return gpuc_load_kernel(gpu, "tests/workgroups/kernels.gpuc", name);
}

static inline gpuc_tensor *ints_of(const int *numbers, int count) {
    return gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(count), numbers);
}

// All zero if the tensor cannot be read, which fails the test.
static inline int *read_ints(gpuc_tensor *tensor, int count) {
    int *numbers = test_memory((size_t)count, sizeof(int));
    CHECK_OK(gpuc_read(tensor, GPUC_I32, numbers, (size_t)count));
    return numbers;
}

static inline int *random_ints(int count, float low, float high) {
    const float *reals = random_floats((size_t)count, low, high);
    int *numbers = test_memory((size_t)count, sizeof(int));
    for (int i = 0; i < count; i++)
        numbers[i] = (int)reals[i];
    return numbers;
}

#endif
