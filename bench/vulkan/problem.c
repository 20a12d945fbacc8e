#include "bench/vulkan/problem.h"

#include "bench/vulkan/report.h"
#include "support/dtype.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Problems

gpuc_context *open_vulkan(void) {
    const char *chosen = getenv("GPUC_DEVICE");
    gpuc_context *gpu = gpuc_open(chosen && strncmp(chosen, "vulkan", strlen("vulkan")) == 0 ? chosen : "vulkan");
    require(gpu != NULL);
    return gpu;
}

// Multiples of 2^-bits, so that a type with so many bits holds them exactly.
static float *random_floats(size_t count, uint64_t state, int bits) {
    float unit = ldexpf(1, -bits);
    float *numbers = allocate(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        numbers[i] = (float)(state >> (64 - bits)) * unit;
    }
    return numbers;
}

// Copies the first PERIOD places of the first axis over the rest.
static void repeat(void *elements, size_t element_size, gpuc_shape shape) {
    size_t place = element_count(shape) / (size_t)shape.sizes[0] * element_size;
    for (size_t i = PERIOD; i < (size_t)shape.sizes[0]; i++)
        memcpy((char *)elements + i * place, (char *)elements + i % PERIOD * place, place);
}

static gpuc_tensor *upload(gpuc_context *gpu, operand input, bool as_half) {
    if (!as_half)
        return gpuc_from_host(gpu, GPUC_F32, input.shape, input.values);
    size_t count = element_count(input.shape);
    uint16_t *bits = allocate(count, sizeof *bits);
    for (size_t i = 0; i < count; i++)
        bits[i] = (uint16_t)scalar_encode((scalar){.real = input.values[i]}, GPUC_F16);
    gpuc_tensor *halves = gpuc_from_host(gpu, GPUC_F16, input.shape, bits);
    free(bits);
    return halves;
}

static double *expected_result(const problem *self) {
    const bench_case *spec = &self->spec;
    double *expected = allocate(element_count(spec->output), sizeof *expected);
    operand inputs[MAX_INPUTS];
    memcpy(inputs, self->inputs, sizeof inputs);
    gpuc_shape shape = spec->output;
    if (spec->periodic_input)
        inputs[spec->periodic_input - 1].shape.sizes[0] = shape.sizes[0] = PERIOD;
    spec->reference(inputs, shape, expected);
    if (spec->periodic_input)
        repeat(expected, sizeof *expected, spec->output);
    return expected;
}

problem problem_create(gpuc_context *gpu, bench_case spec) {
    problem self = {.spec = spec, .gpu = gpu, .scope = gpuc_scope_begin(gpu)};
    for (size_t i = 0; i < spec.input_count; i++) {
        gpuc_shape shape = spec.inputs[i];
        float *values = random_floats(element_count(shape), i + 1, spec.is_half ? 11 : 24);
        if ((int)i + 1 == spec.periodic_input)
            repeat(values, sizeof *values, shape);
        self.inputs[i] = (operand){shape, values};
        self.arguments[i] =
            shape.rank == 0 ? GPUC_VALUE(values[0]) : GPUC_VALUE(upload(gpu, self.inputs[i], spec.is_half));
    }
    self.expected = expected_result(&self);
    return self;
}

void problem_destroy(problem *self) {
    gpuc_scope_end(self->scope);
    for (size_t i = 0; i < self->spec.input_count; i++)
        free((void *)self->inputs[i].values);
    free(self->expected);
}

double problem_error(const problem *self, const float *result) {
    size_t count = element_count(self->spec.output);
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += fabs(self->expected[i]) / (double)count;
    double largest = 0;
    size_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(result[i]))
            return INFINITY;
        largest = fmax(largest, fabs(result[i] - self->expected[i]) / fmax(fabs(self->expected[i]), mean));
        differing += result[i] != self->expected[i];
    }
    return self->spec.is_chaotic ? (double)differing / (double)count : largest;
}

// Rounding a result to half precision moves it by up to 4.9e-4.
double tolerance_of(const bench_case *spec) {
    return spec->is_chaotic ? 5e-3 : spec->is_half ? 1e-3 : 1e-4;
}

bool problem_accepts(const problem *self, double error) {
    return error <= tolerance_of(&self->spec);
}

// ---- Solvers

gpuc_kernel *load_bench_kernel(gpuc_context *gpu, const char *name) {
    char path[128];
    snprintf(path, sizeof path, "bench/kernels/%s.gpuc", name);
    return gpuc_load_kernel(gpu, path, NULL);
}

// A failure here leaves the kernel NULL, which its first call reports.
solver solver_create(const problem *task, const char *schedule) {
    solver self = {task, load_bench_kernel(task->gpu, task->spec.kernel)};
    if (self.kernel)
        require(gpuc_set_schedule(self.kernel, schedule) == GPUC_OK);
    if (self.kernel && task->spec.input_count == 0)
        require(gpuc_set_shape(self.kernel, task->spec.output) == GPUC_OK);
    return self;
}

void solver_destroy(solver *self) {
    gpuc_destroy_kernel(self->kernel);
}

gpuc_tensor *solver_call(const solver *self) {
    return gpuc_invoke(self->kernel, self->task->arguments, self->task->spec.input_count, NULL);
}

double solver_error(const solver *self) {
    size_t count = element_count(self->task->spec.output);
    float *values = allocate(count, sizeof *values);
    gpuc_tensor *result = solver_call(self);
    double error = INFINITY;
    if (gpuc_read(result, GPUC_F32, values, count) != GPUC_OK)
        fprintf(stderr, "%s: %s\n", self->task->spec.name, gpuc_last_error()->message);
    else if (gpuc_tensor_count(result) == count)
        error = problem_error(self->task, values);
    gpuc_release(result);
    free(values);
    return error;
}

static gpuc_code **emit_spirv(const solver *self) {
    const problem *task = self->task;
    gpuc_code **code = gpuc_emit(self->kernel, task->arguments, task->spec.input_count, NULL, GPUC_CODE_SPIRV);
    require(code != NULL);
    return code;
}

bool solvers_share_code(const solver *a, const solver *b) {
    gpuc_code **first = emit_spirv(a);
    gpuc_code **second = emit_spirv(b);
    size_t i = 0;
    while (first[i] && second[i] && first[i]->size == second[i]->size &&
           memcmp(first[i]->data, second[i]->data, first[i]->size) == 0)
        i++;
    bool same = !first[i] && !second[i];
    gpuc_free(first);
    gpuc_free(second);
    return same;
}

static void run_solver(void *state, int calls) {
    const solver *self = state;
    for (int i = 0; i < calls; i++) {
        gpuc_tensor *result = solver_call(self);
        require(result != NULL);
        gpuc_release(result);
    }
    require(gpuc_sync(self->task->gpu) == GPUC_OK);
}

contender solver_contender(solver *self) {
    return (contender){run_solver, self};
}
