// Operands for the operators' tests: seeded tensors, with the same numbers on the host.
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "tests/harness.h"

typedef enum layout {
    ROW_MAJOR,
    SCATTERED, // a view whose first axis varies fastest and runs backwards, with gaps between the elements
} layout;

typedef struct sample {
    gpuc_tensor *tensor; // f32
    const float *at;     // in row-major order, whatever the tensor's layout
    size_t count;
} sample;

size_t count_of(gpuc_shape shape);

sample random_sample(gpuc_shape shape, layout stored, float low, float high);

// A tensor of one axis, as in VECTOR(GPUC_I32, int32_t, 1, 2, 3).
#define VECTOR(dtype, type, ...) \
    gpuc_from_host(gpu, (dtype), GPUC_SHAPE(COUNT_OF(((type[]){__VA_ARGS__}))), (type[]){__VA_ARGS__})
#define FLOATS(...) VECTOR(GPUC_F32, float, __VA_ARGS__)

// The f32 numbers 0, 1, 2, ... in row-major order.
gpuc_tensor *counting(gpuc_shape shape);

// The tensor has this type and shape.
#define CHECK_TYPE(tensor, dtype, shape) check_type((tensor), (dtype), (shape), __FILE__, __LINE__)
bool check_type(const gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape, const char *file, int line);

#endif
