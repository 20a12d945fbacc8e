// Timing the caller's function, and the statistics of its times.
#include "support/clock.h"
#include "support/error.h"
#include "support/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_RUNS = 100,
    DEFAULT_WARM_UP = 10,
};

// ---- Statistics

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile(const double *sorted, size_t count, double percent) {
    double rank = percent / 100 * (double)(count - 1);
    size_t below = (size_t)rank;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (rank - (double)below) * (sorted[above] - sorted[below]);
}

// It sorts the times.
static gpuc_timings *summarize(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += times[i];
    double mean = total / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (times[i] - mean) * (times[i] - mean);
    gpuc_timings *timings = memory_allocate(1, sizeof *timings);
    if (timings)
        *timings = (gpuc_timings){.runs = count,
                                  .mean_ms = mean,
                                  .median_ms = percentile(times, count, 50),
                                  .std_dev_ms = sqrt(squares / (double)count),
                                  .p95_ms = percentile(times, count, 95),
                                  .p99_ms = percentile(times, count, 99),
                                  .min_ms = times[0],
                                  .max_ms = times[count - 1]};
    return timings;
}

gpuc_timings *gpuc_summarize_times(const double *milliseconds, size_t count) {
    size_t finite = 0;
    while (milliseconds && finite < count && isfinite(milliseconds[finite]))
        finite++;
    if (finite == 0 || finite < count) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_summarize_times needs at least one time, and each must be finite");
        return NULL;
    }
    double *times = memory_allocate(count, sizeof *times);
    gpuc_timings *timings = times ? summarize(memcpy(times, milliseconds, count * sizeof *times), count) : NULL;
    memory_free(times);
    return timings;
}

// ---- Timing

gpuc_status gpuc_time_call(gpuc_context *context, gpuc_timed_function *function, void *state, double *milliseconds) {
    gpuc_status status = gpuc_sync(context);
    if (status != GPUC_OK)
        return status;
    if (!function || !milliseconds)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the %s is NULL",
                    function ? "place for the time" : "function to time");
    gpuc_scope scope = gpuc_scope_begin(context);
    double start = clock_milliseconds();
    status = function(state);
    if (status == GPUC_OK)
        status = gpuc_sync(context);
    else if (status != gpuc_last_error()->code)
        fail(status, "the timed function failed: %s", gpuc_status_name(status));
    *milliseconds = clock_milliseconds() - start;
    gpuc_scope_end(scope);
    return status;
}

gpuc_timings *gpuc_benchmark(gpuc_context *context, gpuc_timed_function *function, void *state,
                             const gpuc_benchmark_options *options) {
    gpuc_benchmark_options chosen;
    if (!gpuc_device(context) || read_options("gpuc_benchmark_options", options, &chosen, sizeof chosen) != GPUC_OK)
        return NULL;
    if (chosen.runs < 0) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "a benchmark cannot make %d runs", chosen.runs);
        return NULL;
    }
    size_t runs = chosen.runs ? (size_t)chosen.runs : DEFAULT_RUNS;
    double *times = memory_allocate(runs, sizeof *times);
    gpuc_status status = times ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < (chosen.warm_up ? chosen.warm_up : DEFAULT_WARM_UP) && status == GPUC_OK; i++)
        status = gpuc_time_call(context, function, state, times);
    for (size_t i = 0; i < runs && status == GPUC_OK; i++)
        status = gpuc_time_call(context, function, state, &times[i]);
    gpuc_timings *timings = status == GPUC_OK ? summarize(times, runs) : NULL;
    memory_free(times);
    return timings;
}
