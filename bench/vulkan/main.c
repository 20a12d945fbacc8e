// The Vulkan benchmark: `bench-vulkan [--markdown] [NAME...]`, run from the root of the repository.
// docs/performance.md explains its method. Only results that are right are timed.
#include "bench/vulkan/handwritten.h"
#include "bench/vulkan/problem.h"
#include "bench/vulkan/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static label range_of(spread ratio) {
    label text;
    snprintf(text.chars, sizeof text.chars, "%.2f-%.2f", ratio.low, ratio.high);
    return text;
}

static bool is_right(const problem *task, const char *variant, double error) {
    if (!problem_accepts(task, error))
        report_wrong(task->spec.name, variant, error);
    return problem_accepts(task, error);
}

// ---- Scheduled against unscheduled

static const table scheduling = {"Scheduled against schedule none",
                                 {{"Case", -17},
                                  {"Sizes", -20},
                                  {"None, ms", 8},
                                  {"Auto, ms", 8},
                                  {"Speed-up", 8},
                                  {"Quartiles", 11},
                                  {"Error", 7},
                                  {"Target", 6},
                                  {"Verdict", -7}}};

static void compare_schedules(gpuc_context *gpu, const bench_case *spec) {
    problem task = problem_create(gpu, *spec);
    solver plain = solver_create(&task, "none");
    solver tuned = solver_create(&task, "auto");
    double error = solver_error(&tuned);
    if (is_right(&task, "auto", error) && is_right(&task, "none", solver_error(&plain))) {
        comparison times = time_together(solver_contender(&plain), solver_contender(&tuned));
        // The same code cannot be slower, whichever way the noise falls.
        bool unchanged = spec->speedup == 1 && solvers_share_code(&plain, &tuned);
        report_row(&scheduling, "%s\t%s\t%.3f\t%.3f\t%.2f\t%s\t%.1e\t>= %g\t%s%s", spec->name, sizes_of(spec).chars,
                   times.first_ms, times.second_ms, times.ratio.median, range_of(times.ratio).chars, error,
                   spec->speedup, unchanged ? judge(true) : judge_at_least(times.ratio, spec->speedup),
                   unchanged ? ", same code" : "");
    }
    solver_destroy(&tuned);
    solver_destroy(&plain);
    problem_destroy(&task);
}

// ---- Against hand-written GLSL

static const table overhead = {"Element-wise kernels against hand-written GLSL",
                               {{"Case", -17},
                                {"Sizes", -20},
                                {"GLSL, ms", 8},
                                {"gpuc, ms", 8},
                                {"Time ratio", 10},
                                {"Quartiles", 9},
                                {"Target", 7},
                                {"Verdict", -7}}};

static void compare_with_shader(gpuc_context *gpu, const bench_case *spec) {
    const double most = 1.25;
    problem task = problem_create(gpu, *spec);
    solver tuned = solver_create(&task, "auto");
    handwritten *shader = handwritten_create(&task, 1);
    if (is_right(&task, "auto", solver_error(&tuned)) && is_right(&task, "GLSL", handwritten_error(shader))) {
        comparison times = time_together(solver_contender(&tuned), handwritten_contender(shader));
        report_row(&overhead, "%s\t%s\t%.3f\t%.3f\t%.2f\t%s\t<= %g\t%s", spec->name, sizes_of(spec).chars,
                   times.second_ms, times.first_ms, times.ratio.median, range_of(times.ratio).chars, most,
                   judge_at_most(times.ratio, most));
    }
    handwritten_destroy(shader);
    solver_destroy(&tuned);
    problem_destroy(&task);
}

static void study_handwritten(gpuc_context *gpu) {
    for (const bench_case *spec = bench_cases; spec->name; spec++)
        if (spec->is_handwritten)
            compare_with_shader(gpu, spec);
}

// ---- Softmax by row length

enum {
    SOFTMAX_ELEMENTS = 1 << 20,
    SHORTEST_ROW = 256,
    LONGEST_ROW = 65536,
    ROW_GROWTH = 4,
};

static const table linearity = {"Softmax by row length, against rows of 256",
                                {{"Sizes", -10},
                                 {"ns per element", 14},
                                 {"The same at 256", 15},
                                 {"Time ratio", 10},
                                 {"Quartiles", 9},
                                 {"Error", 7},
                                 {"Target", 6},
                                 {"Verdict", -7}}};

static problem softmax_problem(gpuc_context *gpu, int64_t length) {
    bench_case spec = *case_named("softmax");
    spec.inputs[0] = spec.output = GPUC_SHAPE(SOFTMAX_ELEMENTS / length, length);
    return problem_create(gpu, spec);
}

// Returns whether longer rows are worth trying. If the time is quadratic, they would take hours.
static bool compare_row_length(solver *shortest, int64_t length) {
    const double most = 2;
    problem task = softmax_problem(shortest->task->gpu, length);
    solver tuned = solver_create(&task, "auto");
    double error = solver_error(&tuned);
    bool go_on = is_right(&task, "auto", error);
    if (go_on) {
        comparison times = time_together(solver_contender(&tuned), solver_contender(shortest));
        report_row(&linearity, "%s\t%.2f\t%.2f\t%.2f\t%s\t%.1e\t<= %g\t%s", sizes_of(&task.spec).chars,
                   times.first_ms * 1e6 / SOFTMAX_ELEMENTS, times.second_ms * 1e6 / SOFTMAX_ELEMENTS,
                   times.ratio.median, range_of(times.ratio).chars, error, most, judge_at_most(times.ratio, most));
        go_on = times.ratio.median <= most || times.first_ms < 200;
    }
    solver_destroy(&tuned);
    problem_destroy(&task);
    return go_on;
}

static void study_row_lengths(gpuc_context *gpu) {
    problem task = softmax_problem(gpu, SHORTEST_ROW);
    solver shortest = solver_create(&task, "auto");
    bool go_on = is_right(&task, "auto", solver_error(&shortest));
    for (int64_t length = SHORTEST_ROW * ROW_GROWTH; length <= LONGEST_ROW; length *= ROW_GROWTH) {
        if (go_on)
            go_on = compare_row_length(&shortest, length);
        else
            report_row(&linearity, "%" PRId64 "x%" PRId64 "\tnot run\t\t\t\t\t\t%s", SOFTMAX_ELEMENTS / length, length,
                       judge(false));
    }
    solver_destroy(&shortest);
    problem_destroy(&task);
}

// ---- Long sums

static const table accuracy = {"The weighted average of 33,554,432 rows",
                               {{"Kernel", -27}, {"ms", 8}, {"Error", 7}, {"Target", 8}, {"Verdict", -7}}};

static void study_long_sums(gpuc_context *gpu) {
    const double most = 1e-5;
    const char *const kernels[] = {"weighted_average", "weighted_average_expression"};
    bench_case spec = *case_named("weighted_average");
    spec.inputs[0] = spec.inputs[1] = GPUC_SHAPE(1 << 25);
    problem task = problem_create(gpu, spec);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        task.spec.kernel = kernels[i];
        solver tuned = solver_create(&task, "auto");
        double error = solver_error(&tuned);
        if (is_right(&task, kernels[i], error))
            report_row(&accuracy, "%s\t%.3f\t%.1e\t<= %g\t%s", kernels[i], time_alone(solver_contender(&tuned)), error,
                       most, judge(error <= most));
        solver_destroy(&tuned);
    }
    problem_destroy(&task);
}

// ---- The GPU.js form

static const table forms = {"The GPU.js form against the C form",
                            {{"Kernel", -16},
                             {"Device", -8},
                             {"Sizes", -20},
                             {"C, ms", 8},
                             {"GPU.js, ms", 10},
                             {"Time ratio", 10},
                             {"Quartiles", 9},
                             {"Errors", 16},
                             {"Target", 6},
                             {"Verdict", -7}}};

// The GPU.js form is told its output and its loop's length by the host, as it is in GPU.js.
static void compare_forms(gpuc_context *gpu, bench_case spec) {
    const double most = 1.1;
    problem task = problem_create(gpu, spec);
    solver in_c = solver_create(&task, "auto");
    label path;
    snprintf(path.chars, sizeof path.chars, "gpujs/%s", spec.kernel);
    task.spec.kernel = path.chars;
    solver in_gpujs = solver_create(&task, "auto");
    require(gpuc_set_shape(in_gpujs.kernel, spec.output) == GPUC_OK);
    require(gpuc_set_constant(in_gpujs.kernel, "size", spec.inputs[1].sizes[0]) == GPUC_OK);
    double errors[] = {solver_error(&in_c), solver_error(&in_gpujs)};
    if (is_right(&task, "C", errors[0]) && is_right(&task, "GPU.js", errors[1])) {
        comparison times = time_together(solver_contender(&in_gpujs), solver_contender(&in_c));
        report_row(&forms, "%s\t%s\t%s\t%.3f\t%.3f\t%.2f\t%s\t%.1e, %.1e\t<= %g\t%s", spec.name, gpuc_device(gpu)->id,
                   sizes_of(&spec).chars, times.second_ms, times.first_ms, times.ratio.median,
                   range_of(times.ratio).chars, errors[0], errors[1], most, judge_at_most(times.ratio, most));
    }
    solver_destroy(&in_gpujs);
    solver_destroy(&in_c);
    problem_destroy(&task);
}

static void study_gpujs(gpuc_context *gpu) {
    gpuc_context *cpu = gpuc_open("cpu");
    require(cpu != NULL);
    bench_case average = *case_named("weighted_average");
    average.inputs[0] = average.inputs[1] = GPUC_SHAPE(1 << 25);
    gpuc_context *const both[] = {gpu, cpu};
    for (int i = 0; i < 2; i++) {
        compare_forms(both[i], *case_named("matmul"));
        compare_forms(both[i], average);
    }
    gpuc_close(cpu);
}

// ---- Tiny calls

enum {
    TINY = 16
};

static const table call_cost = {"The cost of a call: saxpy on 16 elements",
                                {{"Calls", -31}, {"Microseconds each", 17}}};

static void run_and_read(void *state, int calls) {
    for (int i = 0; i < calls; i++) {
        float values[TINY];
        gpuc_tensor *result = solver_call(state);
        require(gpuc_read(result, GPUC_F32, values, TINY) == GPUC_OK);
        gpuc_release(result);
    }
}

static void study_tiny_calls(gpuc_context *gpu) {
    bench_case spec = *case_named("saxpy");
    spec.inputs[1] = spec.inputs[2] = spec.output = GPUC_SHAPE(TINY);
    problem task = problem_create(gpu, spec);
    solver tuned = solver_create(&task, "auto");
    if (is_right(&task, "auto", solver_error(&tuned))) {
        comparison times = time_together(solver_contender(&tuned), (contender){run_and_read, &tuned});
        report_row(&call_cost, "queued, with one wait for all\t%.1f", times.first_ms * 1e3);
        report_row(&call_cost, "each read back before the next\t%.1f", times.second_ms * 1e3);
    }
    solver_destroy(&tuned);
    problem_destroy(&task);
}

// ---- The command

static const struct study {
    const char *name;
    void (*run)(gpuc_context *gpu);
} studies[] = {
    {"handwritten", study_handwritten}, {"row_lengths", study_row_lengths},
    {"long_sums", study_long_sums},     {"gpujs", study_gpujs},
    {"tiny_calls", study_tiny_calls},   {0},
};

static bool is_known(const char *name) {
    for (const struct study *each = studies; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return true;
    return case_named(name) != NULL;
}

static bool is_chosen(const char *name, char **names) {
    for (char **each = names; *each; each++)
        if (strcmp(*each, name) == 0)
            return true;
    return !*names;
}

static int fail_usage(const char *unknown) {
    fprintf(stderr, "bench-vulkan: nothing is named '%s'\nusage: bench-vulkan [--markdown] [NAME...]\nnames:", unknown);
    for (const bench_case *spec = bench_cases; spec->name; spec++)
        fprintf(stderr, " %s", spec->name);
    for (const struct study *each = studies; each->name; each++)
        fprintf(stderr, " %s", each->name);
    fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv) {
    bool as_markdown = argc > 1 && strcmp(argv[1], "--markdown") == 0;
    char **names = argv + 1 + as_markdown;
    for (char **name = names; *name; name++)
        if (!is_known(*name))
            return fail_usage(*name);
    gpuc_context *gpu = open_vulkan();
    report_begin(gpuc_device(gpu), as_markdown);
    for (const bench_case *spec = bench_cases; spec->name; spec++)
        if (is_chosen(spec->name, names))
            compare_schedules(gpu, spec);
    for (const struct study *each = studies; each->name; each++)
        if (is_chosen(each->name, names))
            each->run(gpu);
    gpuc_close(gpu);
    return report_end();
}
