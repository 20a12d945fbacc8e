// `gpuc run`: calls the kernel, steps and times it if asked, and prints or saves the result.
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool returns_a_result(const gpuc_kernel *kernel) {
    for (int i = 0; i < gpuc_parameter_count(kernel); i++)
        if (gpuc_parameter_is_out(kernel, i))
            return false;
    return gpuc_output_count(kernel) > 0;
}

static gpuc_value *tensor_given_to(const job *work, const char *name) {
    for (gpuc_value *given = work->arguments; given < work->arguments + work->argument_count; given++)
        if (given->name && strcmp(given->name, name) == 0 && given->kind == GPUC_VALUE_TENSOR)
            return given;
    return NULL;
}

// The argument that each step's result replaces. A void kernel has none, as it steps in its `out` arrays.
static bool find_fed_argument(const job *work, gpuc_value **fed) {
    const char *name = work->asked->fed_parameter;
    *fed = NULL;
    if (!returns_a_result(work->kernel))
        return !name || report("a void kernel has no result for --feed; --steps alone repeats it on its out arrays");
    if (name)
        return (*fed = tensor_given_to(work, name)) ||
               report("--feed names '%s', but no parameter of that name is given an array", name);
    for (int i = 0; i < gpuc_parameter_count(work->kernel) && !*fed; i++)
        *fed = tensor_given_to(work, gpuc_parameter_name(work->kernel, i));
    return *fed || work->asked->steps == 0 ||
           report("--steps feeds the result to an array parameter, and no array is given");
}

// Queues all the steps, with nothing read back. Then it waits, so that a fault is known before anything is written.
static gpuc_tensor *finish_call(const job *work, gpuc_value *fed) {
    gpuc_value first = fed ? *fed : (gpuc_value){0};
    gpuc_tensor *result = gpuc_invoke(work->kernel, work->arguments, work->argument_count, NULL);
    for (uint64_t step = 1; result && step < work->asked->steps; step++) {
        gpuc_tensor *previous = result;
        if (fed)
            fed->as.tensor = previous;
        result = gpuc_invoke(work->kernel, work->arguments, work->argument_count, NULL);
        gpuc_release(previous);
    }
    if (fed)
        *fed = first;
    return result && gpuc_sync(work->gpu) == GPUC_OK ? result : NULL;
}

// Each call takes the memory of the one before, as it would in a program's loop.
static bool benchmark(const job *work, gpuc_value *fed) {
    int runs = (int)work->asked->bench_runs;
    double *milliseconds = allocate((size_t)runs, sizeof(double));
    bool timed = milliseconds != NULL;
    for (int run = 0; timed && run < runs; run++) {
        double start = now_ms();
        gpuc_tensor *result = finish_call(work, fed);
        milliseconds[run] = now_ms() - start;
        timed = result || report_last_error();
        gpuc_release(result);
    }
    timed = timed && print_timings(work->gpu, milliseconds, runs);
    free(milliseconds);
    return timed;
}

// Starting again discards the times so far.
static bool start_profile(const job *work) {
    return !(work->asked->profiles || work->asked->trace) || gpuc_set_profiling(work->gpu, true) == GPUC_OK ||
           report_last_error();
}

static bool show_profile(const job *work) {
    if (work->asked->profiles) {
        char *table = gpuc_format_profile(work->gpu);
        if (!table)
            return report_last_error();
        fputs(table, stderr);
        gpuc_free(table);
    }
    return !work->asked->trace || gpuc_save_trace(work->gpu, work->asked->trace) == GPUC_OK || report_last_error();
}

bool run_kernel(const job *work) {
    const request *asked = work->asked;
    gpuc_value *fed;
    if (!find_fed_argument(work, &fed) || !start_profile(work))
        return false;
    gpuc_scope scope = gpuc_scope_begin(work->gpu);
    gpuc_tensor *result = finish_call(work, fed);
    job_print_warnings(work);
    if (!result)
        return report_last_error();
    if (asked->destination && !save_outputs(work->kernel, result, asked->destination))
        return false;
    if (asked->bench_runs == 0)
        return (asked->destination || print_outputs(work->kernel, result)) && show_profile(work);
    gpuc_scope_end(scope); // that call compiled the kernel, and was the warm-up
    return start_profile(work) && benchmark(work, fed) && show_profile(work);
}
