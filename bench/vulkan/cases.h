// The kernels that are measured, at which sizes, and what each should give.
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include <gpuc.h>

enum {
    MAX_INPUTS = 3,

    // A prime, so that no tile or workgroup is a multiple of it.
    PERIOD = 13,
};

// Shapes for static tables.
// clang-format off
#define S(...) {sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}}
#define NUMBER {0}
// clang-format on

typedef struct operand {
    gpuc_shape shape;
    const float *values;
} operand;

// Computes a kernel's result in plain double-precision C. `out` starts zeroed.
typedef void reference_function(const operand *in, gpuc_shape shape, double *out);

typedef struct bench_case {
    const char *name;
    const char *kernel; // bench/kernels/<kernel>.gpuc
    reference_function *reference;
    size_t input_count;
    gpuc_shape inputs[MAX_INPUTS]; // one of rank 0 is passed as a number
    gpuc_shape output;
    double speedup;      // the least that scheduling should gain
    bool is_handwritten; // bench/kernels/<kernel>.comp is the same in GLSL
    bool is_chaotic;     // rounding changes a few of its results entirely
    bool is_half;        // its tensors are f16

    // If not 0, this input, counting from 1, repeats along its first axis every PERIOD places, and so does the result.
    // Every element is then checked for a small part of the reference's time.
    int periodic_input;
} bench_case;

// The last has no name.
extern const bench_case bench_cases[];

// NULL if there is none.
const bench_case *case_named(const char *name);

// A case of the same name, at a size that fills a large GPU and is far beyond its caches.
typedef struct gpu_case {
    const char *name;
    gpuc_shape inputs[MAX_INPUTS], output;
    int periodic_input;
    double of_pytorch, of_copy; // the least share of PyTorch's speed, or of the copy bandwidth, that it should reach
} gpu_case;

// The last has no name.
extern const gpu_case gpu_cases[];

bench_case at_gpu_size(const gpu_case *large);

size_t element_count(gpuc_shape shape);

typedef struct label {
    char chars[64];
} label;

// The shapes of a case's tensors, or of its result if it reads none.
label sizes_of(const bench_case *spec);

#endif
