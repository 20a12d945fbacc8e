// --bench, --profile and --trace.
#include "cli/cli.h"

#include <jansson.h>

static bool print_timings(gpuc_context *gpu, const gpuc_timings *timings) {
    // clang-format off
    json_t *summary = json_pack("{ss si sf sf sf sf sf sf sf sf}",
                                "device",     gpuc_device(gpu)->name,
                                "runs",       (int)timings->runs,
                                "compile_ms", gpuc_get_stats(gpu)->compile_ms,
                                "mean",       timings->mean_ms,
                                "median",     timings->median_ms,
                                "std_dev",    timings->std_dev_ms,
                                "p95",        timings->p95_ms,
                                "p99",        timings->p99_ms,
                                "min",        timings->min_ms,
                                "max",        timings->max_ms);
    // clang-format on
    if (!summary)
        return report("cannot write the timings as JSON");
    json_dumpf(summary, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(summary);
    return true;
}

bool print_benchmark(const job *work, gpuc_timed_function *call, void *state) {
    gpuc_timings *timings =
        gpuc_benchmark(work->gpu, call, state,
                       GPUC_OPTIONS(gpuc_benchmark_options, .runs = (int)work->asked->bench_runs, .warm_up = -1));
    bool is_printed = timings ? print_timings(work->gpu, timings) : report_last_error();
    gpuc_free(timings);
    return is_printed;
}

bool start_profile(const job *work) {
    return !(work->asked->profiles || work->asked->trace) || gpuc_set_profiling(work->gpu, true) == GPUC_OK ||
           report_last_error();
}

bool show_profile(const job *work) {
    if (work->asked->profiles) {
        char *table = gpuc_format_profile(work->gpu);
        if (!table)
            return report_last_error();
        fputs(table, stderr);
        gpuc_free(table);
    }
    return !work->asked->trace || gpuc_save_trace(work->gpu, work->asked->trace) == GPUC_OK || report_last_error();
}
