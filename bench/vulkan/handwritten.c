#include "bench/vulkan/handwritten.h"

#include "bench/vulkan/report.h"
#include "runtime/vulkan/vulkan.h"
#include "support/file.h"

#include <math.h>
#include <shaderc/shaderc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Its tensors are bound in order with the result last, and its numbers are push constants: see compiler/launch.h.
struct handwritten {
    const problem *task;
    size_t per_thread;
    device *opened;
    device_binding bindings[MAX_INPUTS + 1];
    uint8_t accesses[MAX_INPUTS + 1];
    uint32_t numbers[MAX_INPUTS];
    uint32_t buffer_count, number_count;
    device_launch launch;
};

static device_binding add_buffer(handwritten *self, gpuc_shape shape, launch_access access) {
    uint64_t size = element_count(shape) * sizeof(float);
    device_binding binding = {self->opened->operations->allocate(self->opened, size), size, 0};
    require(binding.buffer != NULL);
    self->accesses[self->buffer_count] = (uint8_t)access;
    return self->bindings[self->buffer_count++] = binding;
}

static void add_input(handwritten *self, operand input) {
    if (input.shape.rank == 0) {
        memcpy(&self->numbers[self->number_count++], input.values, sizeof(float));
        return;
    }
    device_binding binding = add_buffer(self, input.shape, LAUNCH_READS);
    require(self->opened->operations->write(self->opened, binding.buffer, 0, input.values, binding.size) == GPUC_OK);
}

static void define(shaderc_compile_options_t options, const char *name, size_t number) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%zuu", number);
    shaderc_compile_options_add_macro_definition(options, name, strlen(name), digits, (size_t)length);
}

static shaderc_compilation_result_t compile(const bench_case *spec, uint32_t group) {
    char path[128];
    snprintf(path, sizeof path, "bench/kernels/%s.comp", spec->kernel);
    text source = {0};
    require(file_read(path, SIZE_MAX, &source) == GPUC_OK);
    shaderc_compiler_t compiler = shaderc_compiler_initialize();
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_1);
    shaderc_compile_options_set_optimization_level(options, shaderc_optimization_level_performance);
    define(options, "GROUP", group);
    define(options, "COUNT", element_count(spec->output));
    define(options, "WIDTH", (size_t)spec->output.sizes[spec->output.rank - 1]);
    shaderc_compilation_result_t result =
        shaderc_compile_into_spv(compiler, source.data, source.length, shaderc_compute_shader, path, "main", options);
    if (shaderc_result_get_compilation_status(result) != shaderc_compilation_status_success) {
        fail(GPUC_ERROR_COMPILE, "%s", shaderc_result_get_error_message(result));
        give_up();
    }
    shaderc_compile_options_release(options);
    shaderc_compiler_release(compiler);
    text_free(&source);
    return result;
}

static void load(handwritten *self, uint32_t group) {
    const bench_case *spec = &self->task->spec;
    if (self->launch.program)
        self->opened->operations->unload(self->opened, self->launch.program);
    shaderc_compilation_result_t spirv = compile(spec, group);
    launch_code code = {.code = shaderc_result_get_bytes(spirv),
                        .code_size = shaderc_result_get_length(spirv),
                        .workgroup_size = group,
                        .buffer_count = self->buffer_count,
                        .accesses = self->accesses,
                        .number_words = self->number_count};
    size_t threads = element_count(spec->output) / self->per_thread;
    self->launch = (device_launch){.program = self->opened->operations->load(self->opened, &code, spec->name),
                                   .groups = (uint32_t)((threads + group - 1) / group),
                                   .bindings = self->bindings,
                                   .numbers = self->numbers,
                                   .work = threads};
    require(self->launch.program != NULL);
    shaderc_result_release(spirv);
}

static void load_fastest(handwritten *self) {
    uint32_t best_group = 64;
    double best_ms = INFINITY;
    for (uint32_t group = best_group; group <= self->opened->target.max_workgroup_size; group *= 4) {
        load(self, group);
        double milliseconds = time_alone(handwritten_contender(self));
        if (milliseconds < best_ms) {
            best_group = group;
            best_ms = milliseconds;
        }
    }
    load(self, best_group);
}

handwritten *handwritten_create(const problem *task, size_t per_thread) {
    handwritten *self = allocate(1, sizeof *self);
    self->task = task;
    self->per_thread = per_thread;
    self->opened = vulkan_open((int)strtol(gpuc_device(task->gpu)->id + strlen("vulkan:"), NULL, 10));
    require(self->opened != NULL);
    for (size_t i = 0; i < task->spec.input_count; i++)
        add_input(self, task->inputs[i]);
    add_buffer(self, task->spec.output, LAUNCH_WRITES);
    load_fastest(self);
    return self;
}

void handwritten_destroy(handwritten *self) {
    const device_operations *operations = self->opened->operations;
    operations->unload(self->opened, self->launch.program);
    for (uint32_t i = 0; i < self->buffer_count; i++)
        operations->release(self->opened, self->bindings[i].buffer);
    operations->close(self->opened);
    free(self);
}

static void run_shader(void *state, int calls) {
    const handwritten *self = state;
    for (int i = 0; i < calls; i++)
        require(self->opened->operations->launch(self->opened, &self->launch) == GPUC_OK);
    require(self->opened->operations->wait(self->opened) == GPUC_OK);
}

contender handwritten_contender(handwritten *self) {
    return (contender){run_shader, self};
}

// The result is cleared first, so that the runs with other workgroup sizes cannot answer for this one.
double handwritten_error(handwritten *self) {
    const device_operations *operations = self->opened->operations;
    device_binding result = self->bindings[self->buffer_count - 1];
    float *values = allocate(result.size, 1);
    require(operations->write(self->opened, result.buffer, 0, values, result.size) == GPUC_OK);
    run_shader(self, 1);
    require(operations->read(self->opened, result.buffer, 0, values, result.size) == GPUC_OK);
    double error = problem_error(self->task, values);
    free(values);
    return error;
}
