// `gpuc run`: calls the kernel, steps and times it if asked, and prints or saves the result.
#include "cli/cli.h"

#include <string.h>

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

// Queues all the steps, with nothing read back.
static gpuc_tensor *queue_steps(const job *work, gpuc_value *fed) {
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
    return result;
}

typedef struct timed_call {
    const job *work;
    gpuc_value *fed;
} timed_call;

static gpuc_status make_timed_call(void *state) {
    const timed_call *call = state;
    return queue_steps(call->work, call->fed) ? GPUC_OK : gpuc_last_error()->code;
}

bool run_kernel(const job *work) {
    const request *asked = work->asked;
    gpuc_value *fed;
    if (!find_fed_argument(work, &fed) || !start_profile(work))
        return false;
    gpuc_scope scope = gpuc_scope_begin(work->gpu);
    gpuc_tensor *result = queue_steps(work, fed);
    job_print_warnings(work);
    if (!result || gpuc_sync(work->gpu) != GPUC_OK) // so that a fault is known before anything is written
        return report_last_error();
    if (asked->destination && !save_outputs(work->kernel, result, asked->destination))
        return false;
    if (asked->bench_runs == 0)
        return (asked->destination || print_outputs(work->kernel, result)) && show_profile(work);
    gpuc_scope_end(scope); // that call compiled the kernel, and was the warm-up
    return start_profile(work) && print_benchmark(work, make_timed_call, &(timed_call){work, fed}) &&
           show_profile(work);
}
