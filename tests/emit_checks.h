// What the suites of the emitter and of loops share: kernels of one argument, and a comparison that tells -0 from 0.
#ifndef TESTS_EMIT_CHECKS_H
#define TESTS_EMIT_CHECKS_H

#include "tests/specimens.h"

#include <math.h>

static inline gpuc_tensor *run_as(gpuc_context *context, const char *source, gpuc_tensor *x, gpuc_dtype result_type) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_tensor *result = gpuc_invoke(kernel, &(gpuc_value){.as.tensor = x}, 1,
                                      GPUC_OPTIONS(gpuc_call_options, .result_type = result_type));
    gpuc_destroy_kernel(kernel);
    return result;
}

static inline gpuc_tensor *run(gpuc_context *context, const char *source, gpuc_tensor *x) {
    return run_as(context, source, x, GPUC_DTYPE_AUTO);
}

static inline const char *glsl_of(gpuc_context *context, const char *source, gpuc_tensor *x) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    const char *glsl = emitted(kernel, &(gpuc_value){.as.tensor = x}, 1, GPUC_CODE_GLSL);
    gpuc_destroy_kernel(kernel);
    return glsl;
}

// Equal in value and in sign, or both NaN.
static inline void check_same(gpuc_tensor *tensor, const double *expected, size_t count) {
    double *actual = test_memory(count, sizeof *actual);
    if (!CHECK_OK(gpuc_read(tensor, GPUC_F64, actual, count)) || !CHECK(gpuc_tensor_count(tensor) == count))
        return;
    for (size_t i = 0; i < count; i++) {
        bool is_same = isnan(expected[i]) ? isnan(actual[i])
                                          : actual[i] == expected[i] && !signbit(actual[i]) == !signbit(expected[i]);
        if (!CHECK_THAT(is_same, "element %zu is %a, not %a", i, actual[i], expected[i]))
            return;
    }
}

#define CHECK_SAME(tensor, ...) \
    check_same((tensor), (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

#endif
