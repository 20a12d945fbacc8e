// A case with its inputs and its expected result, and gpuc's kernel for it.
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "bench/vulkan/cases.h"
#include "bench/vulkan/timing.h"

// $GPUC_DEVICE may choose among the Vulkan devices, but the default device need not be one of them.
gpuc_context *open_vulkan(void);

typedef struct problem {
    bench_case spec;
    operand inputs[MAX_INPUTS];
    double *expected;
    gpuc_context *gpu;
    gpuc_scope scope;
    gpuc_value arguments[MAX_INPUTS];
} problem;

// The inputs are seeded numbers in [0, 1). Problems are destroyed in the reverse order of their creation.
problem problem_create(gpuc_context *gpu, bench_case spec);
void problem_destroy(problem *self);

// How far a result is from the expected one: the largest difference, over that element's size or the mean size,
// whichever is larger. For a chaotic case it is the share of elements that differ. A NaN gives infinity.
double problem_error(const problem *self, const float *result);
double tolerance_of(const bench_case *spec);
bool problem_accepts(const problem *self, double error);

gpuc_kernel *load_bench_kernel(gpuc_context *gpu, const char *name);

typedef struct solver {
    const problem *task;
    gpuc_kernel *kernel;
} solver;

solver solver_create(const problem *task, const char *schedule);
void solver_destroy(solver *self);
gpuc_tensor *solver_call(const solver *self);

// Runs it once. A failed call is reported on stderr, and gives infinity.
double solver_error(const solver *self);

bool solvers_share_code(const solver *a, const solver *b);
contender solver_contender(solver *self);

#endif
