// Small operands, and ways to see what a call gives: its elements, its prints and its code.
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "tests/harness.h"

// Seeded numbers, on the device and on the host.
typedef struct sample {
    gpuc_tensor *tensor; // f32
    const float *at;
    size_t count;
} sample;

size_t count_of(gpuc_shape shape);

sample random_sample(gpuc_shape shape, float low, float high);

// A tensor of one axis, as in VECTOR(GPUC_I32, int32_t, 1, 2, 3).
#define VECTOR(dtype, type, ...) \
    gpuc_from_host(gpu, (dtype), GPUC_SHAPE(COUNT_OF(((type[]){__VA_ARGS__}))), (type[]){__VA_ARGS__})
#define FLOATS(...) VECTOR(GPUC_F32, float, __VA_ARGS__)
#define INTS(...) VECTOR(GPUC_I32, int32_t, __VA_ARGS__)

// The numbers 0, 1, 2, ... in row-major order: as f32 on `gpu`, or as any type in any context.
gpuc_tensor *counting(gpuc_shape shape);
gpuc_tensor *counting_as(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape);

// The elements, in row-major order. A tensor that cannot be read fails the test, and gives zeros.
double *values_of(gpuc_tensor *tensor);

// Reads every element, for the status alone.
gpuc_status read_all(gpuc_tensor *tensor);

// A print handler, whose state is the address of a string to add to.
void append_printed(const char *printed, void *state);

// The text of all of a call's launches, one after another. A call that is refused fails the test, and gives none.
const char *emitted(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count, gpuc_code_format format);

// The tensor has this type and shape.
#define CHECK_TYPE(tensor, dtype, shape) check_type((tensor), (dtype), (shape), __FILE__, __LINE__)
bool check_type(const gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape, const char *file, int line);

#endif
