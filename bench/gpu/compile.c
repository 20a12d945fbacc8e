#include "bench/gpu/compile.h"

#include "bench/vulkan/problem.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 4096,
    MOST_ARGUMENTS = 5,
};

typedef struct sample_call {
    const char *kernel;
    gpuc_dtype type;
    size_t count;
    gpuc_shape inputs[MOST_ARGUMENTS]; // one of rank 0 is the number SIDE, as is the constant `size`
    gpuc_shape output;                 // for a kernel that has no shape of its own
} sample_call;

// The kernels that bench/vulkan/cases.c leaves out.
// clang-format off
#define SQUARE S(SIDE, SIDE)
static const sample_call others[] = {
    {"add",                                 GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"black_scholes",                       GPUC_F32, 5, {SQUARE, SQUARE, SQUARE, NUMBER, NUMBER}, NUMBER},
    {"weighted_average_expression",         GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"gpujs/matmul",                        GPUC_F32, 2, {SQUARE, SQUARE}, SQUARE},
    {"gpujs/weighted_average",              GPUC_F32, 2, {S(SIDE), S(SIDE)}, S(1)},
    {"rephrased/blur_clamped",              GPUC_F32, 1, {SQUARE}, NUMBER},
    {"rephrased/blur_weighted",             GPUC_F32, 2, {SQUARE, S(5, 5)}, NUMBER},
    {"rephrased/convolution_channels_last", GPUC_F32, 2, {S(224, 224, 128), S(3, 3, 128, 128)}, NUMBER},
    {"rephrased/linear",                    GPUC_F32, 3, {S(4, SIDE), SQUARE, S(SIDE)}, NUMBER},
    {"rephrased/matmul_batched",            GPUC_F32, 2, {S(16, 1024, 1024), S(16, 1024, 1024)}, NUMBER},
    {"rephrased/matmul_condition",          GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/matmul_double",             GPUC_F64, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/matmul_first_transposed",   GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/matmul_flat",               GPUC_F32, 5, {SQUARE, SQUARE, NUMBER, NUMBER, NUMBER}, NUMBER},
    {"rephrased/matmul_helper",             GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/matmul_int",                GPUC_I32, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/matmul_swapped",            GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"rephrased/row_argmax",                GPUC_F32, 1, {SQUARE}, NUMBER},

    // Those whose cases are too small to get a large GPU's tiles.
    {"matmul_transposed",                   GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"distances",                           GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"min_plus",                            GPUC_F32, 2, {SQUARE, SQUARE}, NUMBER},
    {"matmul",                              GPUC_F32, 2, {S(4001, 3001), S(3001, 5003)}, NUMBER},
    {"nbody",                               GPUC_F32, 1, {S(1 << 20, 4)}, NUMBER},
};
// clang-format on

static bool compile_call(gpuc_context *gpu, const sample_call *call) {
    bench_case shown = {.input_count = 1, .inputs = {call->count ? call->inputs[0] : call->output}};
    fprintf(stderr, "case: %s %s\n", call->kernel, sizes_of(&shown).chars);
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_value arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < call->count; i++)
        arguments[i] = call->inputs[i].rank == 0 ? GPUC_VALUE((int)SIDE)
                                                 : GPUC_VALUE(gpuc_zeros(gpu, call->type, call->inputs[i]));
    gpuc_kernel *kernel = load_bench_kernel(gpu, call->kernel);
    gpuc_set_constant(kernel, "size", (int)SIDE);
    if (call->output.rank > 0)
        gpuc_set_shape(kernel, call->output);
    bool is_compiled = gpuc_invoke(kernel, arguments, call->count, NULL) && gpuc_sync(gpu) == GPUC_OK;
    if (!is_compiled)
        fprintf(stderr, "%s\n", gpuc_last_error()->message);
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
    return is_compiled;
}

static bool compile_case(gpuc_context *gpu, bench_case spec) {
    sample_call call = {.kernel = spec.kernel, .type = spec.is_half ? GPUC_F16 : GPUC_F32, .count = spec.input_count};
    for (size_t i = 0; i < spec.input_count; i++)
        call.inputs[i] = spec.inputs[i];
    if (spec.input_count == 0)
        call.output = spec.output;
    return compile_call(gpu, &call);
}

int compile_all(void) {
    gpuc_context *gpu = open_vulkan();
    bool is_compiled = true;
    for (const gpu_case *large = gpu_cases; large->name; large++)
        is_compiled &= compile_case(gpu, at_gpu_size(large));
    for (const bench_case *spec = bench_cases; spec->name; spec++)
        is_compiled &= compile_case(gpu, *spec);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        is_compiled &= compile_call(gpu, &others[i]);
    gpuc_close(gpu);
    return is_compiled ? EXIT_SUCCESS : EXIT_FAILURE;
}
