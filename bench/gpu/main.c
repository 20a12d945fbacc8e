// The measurements behind `make gpu-report`. bench/gpu/run.sh starts one process for each, so that a crash or a hang
// on a new GPU costs one figure. Each prints a line of JSON, and `summarise` joins them.
#include "bench/gpu/compile.h"
#include "bench/gpu/summary.h"
#include "bench/vulkan/handwritten.h"
#include "bench/vulkan/report.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: bench-gpu names                   the cases\n"
    "       bench-gpu compile                 calls every benchmark kernel once, for bench/gpu/spills.sh\n"
    "       bench-gpu device                  the device and the cases at its sizes; fails if it is not a GPU\n"
    "       bench-gpu measure CASE VARIANT    a variant is auto, tune, or for the case `copy`, shader\n"
    "       bench-gpu summarise FOLDER        the table, and FOLDER/report.json\n";

enum {
    PROFILED_CALLS = 5,
    WARM_UP_MS = 200, // an idle GPU takes a while to raise its clocks
};

static bool is_hardware(gpuc_context *gpu) {
    return gpuc_device(gpu)->kind != GPUC_DEVICE_SOFTWARE;
}

// $BENCH_GPU_SIZES tries the large sizes on a software driver.
static bench_case sized_for(gpuc_context *gpu, const gpu_case *entry) {
    return is_hardware(gpu) || getenv("BENCH_GPU_SIZES") ? at_gpu_size(entry) : *case_named(entry->name);
}

static void print_line(json_t *value) {
    json_dumpf(value, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(value);
}

// ---- Describing

static int list_names(void) {
    for (const gpu_case *entry = gpu_cases; entry->name; entry++)
        puts(entry->name);
    return EXIT_SUCCESS;
}

static json_t *shape_as_json(gpuc_shape shape) {
    json_t *sizes = json_array();
    for (int axis = 0; axis < shape.rank; axis++)
        json_array_append_new(sizes, json_integer(shape.sizes[axis]));
    return sizes;
}

// `bytes` counts each tensor once. A periodic case is a product, whose every output takes a row of that input.
static json_t *case_as_json(const gpu_case *entry, bench_case spec) {
    json_t *inputs = json_array();
    size_t elements = element_count(spec.output);
    for (size_t i = 0; i < spec.input_count; i++) {
        json_array_append_new(inputs, shape_as_json(spec.inputs[i]));
        elements += spec.inputs[i].rank > 0 ? element_count(spec.inputs[i]) : 0;
    }
    double operations = 0;
    if (entry->periodic_input) {
        gpuc_shape rows = spec.inputs[entry->periodic_input - 1];
        operations = 2 * (double)element_count(spec.output) * (double)element_count(rows) / (double)rows.sizes[0];
    }
    return json_pack("{ss ss ss so so sf sf sf sf sf}", "name", spec.name, "sizes", sizes_of(&spec).chars, "type",
                     spec.is_half ? "float16" : "float32", "inputs", inputs, "output", shape_as_json(spec.output),
                     "bytes", (double)elements * (spec.is_half ? 2 : 4), "operations", operations, "tolerance",
                     tolerance_of(&spec), "target_of_pytorch", entry->of_pytorch, "target_of_copy", entry->of_copy);
}

static int describe_device(void) {
    gpuc_context *gpu = open_vulkan();
    json_t *cases = json_array();
    for (const gpu_case *entry = gpu_cases; entry->name; entry++)
        json_array_append_new(cases, case_as_json(entry, sized_for(gpu, entry)));
    bool is_gpu = is_hardware(gpu);
    print_line(json_pack("{ss ss sb so}", "version", gpuc_version(), "device", gpuc_device(gpu)->name, "is_gpu", is_gpu,
                         "cases", cases));
    gpuc_close(gpu);
    return is_gpu ? EXIT_SUCCESS : EXIT_FAILURE;
}

// ---- Measuring

static double time_warm(contender subject) {
    double first = time_alone(subject);
    if (first > WARM_UP_MS / 4.0)
        return first;
    subject.run(subject.state, (int)(WARM_UP_MS / first));
    return time_alone(subject);
}

// Each launch's mean time by the device's own timestamps.
static json_t *launch_times(solver *subject) {
    gpuc_context *gpu = subject->task->gpu;
    require(gpuc_set_profiling(gpu, true) == GPUC_OK);
    solver_contender(subject).run(subject, PROFILED_CALLS);
    gpuc_launch_time **profile = gpuc_get_profile(gpu);
    require(profile != NULL);
    json_t *launches = json_array();
    for (int launch = 0; profile[launch] && launch < profile[0]->launch_count; launch++) {
        double total = 0;
        for (gpuc_launch_time **each = profile; *each; each++)
            total += (*each)->launch == launch ? (*each)->duration_ms : 0;
        json_array_append_new(launches,
                              json_pack("{sI sI sf}", "groups", (json_int_t)profile[launch]->groups, "threads",
                                        (json_int_t)profile[launch]->workgroup_size, "ms", total / PROFILED_CALLS));
    }
    gpuc_free(profile);
    return launches;
}

// Only a right result is timed.
static bool note_error(json_t *line, const problem *task, double error) {
    json_object_set_new(line, "error", isfinite(error) ? json_real(error) : json_null());
    return problem_accepts(task, error);
}

static void measure_kernel(json_t *line, const problem *task, const char *schedule) {
    solver subject = solver_create(task, schedule);
    if (note_error(line, task, solver_error(&subject))) {
        json_object_set_new(line, "ms", json_real(time_warm(solver_contender(&subject))));
        // A race may show only once calls follow each other closely.
        if (note_error(line, task, solver_error(&subject)))
            json_object_set_new(line, "launches", launch_times(&subject));
        else
            json_object_del(line, "ms");
    }
    solver_destroy(&subject);
}

static void measure_shader(json_t *line, const problem *task) {
    handwritten *shader = handwritten_create(task, 4);
    if (note_error(line, task, handwritten_error(shader)))
        json_object_set_new(line, "ms", json_real(time_warm(handwritten_contender(shader))));
    handwritten_destroy(shader);
}

static int measure(const char *name, const char *variant) {
    const gpu_case *entry = gpu_cases;
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    if (!entry->name) {
        fprintf(stderr, "bench-gpu: there is no case '%s'\n", name);
        return 2;
    }
    gpuc_context *gpu = open_vulkan();
    problem task = problem_create(gpu, sized_for(gpu, entry));
    json_t *line = json_pack("{ss ss}", "case", name, "variant", variant);
    if (strcmp(variant, "shader") == 0)
        measure_shader(line, &task);
    else
        measure_kernel(line, &task, variant);
    if (!json_object_get(line, "ms"))
        json_object_set_new(line, "failure", json_string("wrong"));
    print_line(line);
    fflush(stdout);
    problem_destroy(&task);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "names") == 0)
        return list_names();
    if (argc == 2 && strcmp(argv[1], "compile") == 0)
        return compile_all();
    if (argc == 2 && strcmp(argv[1], "device") == 0)
        return describe_device();
    if (argc == 4 && strcmp(argv[1], "measure") == 0)
        return measure(argv[2], argv[3]);
    if (argc == 3 && strcmp(argv[1], "summarise") == 0)
        return summarise(argv[2]);
    fputs(usage, stderr);
    return 2;
}
