// Timing code and checking results, included by gpuc.h. The manual for this header is docs/utilities.md.
#ifndef GPUC_UTILITIES_H
#define GPUC_UTILITIES_H

#ifdef __cplusplus
extern "C" {
#endif

// ---- Benchmarks -----------------------------------------------------------------------------------------------------

// Each call runs in a scope of its own, and is timed from when the device is idle until it is idle again.
typedef gpuc_status gpuc_timed_function(void *state);

typedef struct gpuc_benchmark_options {
    size_t size;
    int runs;    // by default 100
    int warm_up; // calls before those, which are not timed; by default 10, and none if it is negative
} gpuc_benchmark_options;

// By NumPy's definitions: the deviation is a population's, and a percentile interpolates between two times.
typedef struct gpuc_timings {
    size_t runs;
    double mean_ms, median_ms, std_dev_ms, p95_ms, p99_ms, min_ms, max_ms;
} gpuc_timings;

GPUC_API gpuc_status gpuc_time_call(gpuc_context *context, gpuc_timed_function *function, void *state,
                                    double *milliseconds);

// Both give a result for gpuc_free().
GPUC_API gpuc_timings *gpuc_benchmark(gpuc_context *context, gpuc_timed_function *function, void *state,
                                      const gpuc_benchmark_options *options);
GPUC_API gpuc_timings *gpuc_summarize_times(const double *milliseconds, size_t count);

// ---- References -----------------------------------------------------------------------------------------------------

// Each takes what the operator of its name takes, and gives an f64 tensor. It reads its operands and computes on the
// host, in plain C and double precision, with no kernel.
GPUC_API gpuc_tensor *gpuc_reference_relu(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_reference_softmax(gpuc_tensor *x, int axis);
GPUC_API gpuc_tensor *gpuc_reference_matmul(gpuc_tensor *a, gpuc_tensor *b, gpuc_tensor *bias,
                                            const gpuc_matmul_options *options);
GPUC_API gpuc_tensor *gpuc_reference_conv2d(gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias,
                                            const gpuc_conv_options *options);
GPUC_API gpuc_tensor *gpuc_reference_im2col(gpuc_tensor *x, int64_t height, int64_t width,
                                            const gpuc_conv_options *options);
GPUC_API gpuc_tensor *gpuc_reference_max_pool2d(gpuc_tensor *x, int64_t height, int64_t width,
                                                const gpuc_pool_options *options);

typedef struct gpuc_comparison {
    size_t size;       // the caller sets this, and the library the rest
    size_t mismatches; // elements that are not close
    gpuc_shape index;  // of the element that is furthest past its tolerance, or nearest to it
    double actual, expected;
} gpuc_comparison;

// Whether the shapes are equal, and each |actual - expected| <= absolute + relative * |expected|. NaN matches NaN. The
// tensors may differ in type and context. If it is false, the last error says why, and for a mismatch has the code
// GPUC_ERROR_ASSERTION and describes the worst element. `worst` may be NULL.
GPUC_API bool gpuc_allclose(gpuc_tensor *actual, gpuc_tensor *expected, double relative, double absolute,
                            gpuc_comparison *worst);

#ifdef __cplusplus
}
#endif

#endif
