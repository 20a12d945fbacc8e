// Each limit on a context, a call or a workgroup is met by one that works, and passed by one that is refused by number.
#include "compiler/launch.h"
#include "runtime/context.h"
#include "tests/limits.h"

CPU_TEST(added_functions_are_limited) {
    gpuc_context *context = gpuc_open(NULL);
    for (int i = 0; i < MAX_ADDED_BYTES / MAX_SOURCE_BYTES; i++) {
        const char *helper = test_format("int g%d(int x) { return x + %d; }", i, i);
        CHECK_OK(gpuc_add_functions(context, test_format("%-*s", MAX_SOURCE_BYTES, helper), NULL));
    }
    CHECK_VALUES(run_in(context, "g0(x) * g15(x)"), 16, 34);
    CHECK_ERROR(gpuc_add_functions(context, "int h() { return 0; }", NULL), GPUC_ERROR_COMPILE,
                naming(MAX_ADDED_BYTES));
    gpuc_close(context);
}

static gpuc_kernel *mapping(int count) {
    const char *source = test_format("%s int f(int x) { return %s 0; }",
                                     repeated("int g#(int x) { return x + #; }", count), repeated("g#(x) + ", count));
    return gpuc_create_kernel_with(gpu, source, GPUC_OPTIONS(gpuc_kernel_options, .map = repeated(",g#", count) + 1));
}

TEST(outputs_of_a_map_are_limited) {
    gpuc_kernel *kernel = mapping(MAX_RESULTS - 1);
    CHECK_VALUES(gpuc_call(kernel, 1), 120);
    gpuc_destroy_kernel(kernel);
    CHECK_ERROR(!mapping(MAX_RESULTS), GPUC_ERROR_INVALID_ARGUMENT, naming(MAX_RESULTS - 1));
}

// It sums 64 arguments and `constants` more tensors, all of which hold 1 and 2.
static gpuc_tensor *sum_of_tensors(int constants) {
    gpuc_kernel *kernel = gpuc_create_kernel(
        gpu, test_format("0%s%s", repeated(" + x#", MAX_PARAMETERS), repeated(" + this.constants.c#[0]", constants)));
    gpuc_tensor *pair = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(2), (int[]){1, 2});
    gpuc_value arguments[MAX_PARAMETERS];
    for (int i = 0; i < MAX_PARAMETERS; i++)
        arguments[i] = GPUC_VALUE(pair);
    for (int i = 0; i < constants; i++)
        gpuc_set_constant(kernel, test_format("c%d", i), pair);
    gpuc_tensor *sum = gpuc_invoke(kernel, arguments, MAX_PARAMETERS, NULL);
    gpuc_destroy_kernel(kernel);
    return sum;
}

CPU_TEST(tensors_of_a_call_are_limited) {
    CHECK_VALUES(sum_of_tensors(LAUNCH_MAX_BUFFERS - MAX_PARAMETERS - 1), 127, 191);
    CHECK_ERROR(!sum_of_tensors(LAUNCH_MAX_BUFFERS - MAX_PARAMETERS), GPUC_ERROR_UNSUPPORTED, "the limit is 128");
}

CPU_TEST(elements_and_axes_of_a_tensor_are_limited) {
    gpuc_tensor *one = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(1), (int[]){7});
    gpuc_tensor *longest = gpuc_broadcast_to(one, GPUC_SHAPE(MAX_ELEMENTS));
    gpuc_kernel *last = gpuc_create_kernel(gpu, "int f(int a[n]) shape(1) { return a[n - 1]; }");
    CHECK_VALUES(gpuc_call(last, longest), 7);
    gpuc_destroy_kernel(last);
    CHECK_ERROR(!gpuc_broadcast_to(one, GPUC_SHAPE(1 << 16, 1 << 15)), GPUC_ERROR_INVALID_SHAPE, naming(MAX_ELEMENTS));
    CHECK_VALUES(gpuc_add(gpuc_reshape(one, GPUC_SHAPE(1, 1, 1, 1, 1, 1, 1, 1)), one), 14);
    CHECK_ERROR(!gpuc_reshape(one, GPUC_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)), GPUC_ERROR_INVALID_SHAPE, "at most 8 axes");
}

static gpuc_tensor *reversed_in_workgroup(int threads, int words) {
    const char *body = "shared int rest[WORDS - THREADS]; shared int s[THREADS]; int t = this.local.x;"
                       "s[THREADS - 1 - t] = t; rest[t] = 0; barrier(); y[t] = s[t] + rest[0];";
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, test_format("const int THREADS = %d, WORDS = %d;"
                                            "void f(out int y[2]) shape(THREADS) workgroup(THREADS) { %s }",
                                            threads, words, body));
    gpuc_tensor *y = gpuc_call(kernel, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(2)));
    gpuc_destroy_kernel(kernel);
    return y;
}

TEST(workgroups_are_limited_by_the_device) {
    int threads = gpuc_device(gpu)->max_workgroup_size, bytes = (int)gpu->device->target.shared_bytes;
    CHECK_VALUES(reversed_in_workgroup(threads, bytes / 4), threads - 1, threads - 2);
    CHECK_ERROR(!reversed_in_workgroup(threads + 1, bytes / 4), GPUC_ERROR_UNSUPPORTED,
                test_format("allows from 1 to %d", threads));
    CHECK_ERROR(!reversed_in_workgroup(threads, bytes / 4 + 1), GPUC_ERROR_UNSUPPORTED,
                test_format("this device has %d", bytes));
}

CPU_TEST(operands_of_einsum_are_limited) {
    gpuc_tensor *operands[33];
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        operands[i] = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
    CHECK_VALUES(gpuc_einsum(test_format("i%s->i", repeated(",i", 31)), operands, 32), 1, 0x1p32);
    CHECK_ERROR(!gpuc_einsum(test_format("i%s->i", repeated(",i", 32)), operands, 33), GPUC_ERROR_INVALID_ARGUMENT,
                "from 1 to 32 operands");
}

typedef struct recursion {
    gpuc_function *function;
    int levels_left;
} recursion;

// Each level has a key of its own, so it must be built.
static gpuc_status build_level(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state) {
    recursion *self = state;
    int key = --self->levels_left;
    gpuc_function_call_options options = {.size = sizeof options, .key = &key, .key_size = sizeof key};
    if (key > 0 && !gpuc_function_run(self->function, (gpuc_value[]){GPUC_VALUE(inputs[0])}, count, &options))
        return gpuc_last_error()->code;
    return gpuc_graph_output(graph, "y", inputs[0]);
}

CPU_TEST(functions_that_run_themselves_are_limited) {
    gpuc_value x = GPUC_VALUE(gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2}));
    for (int levels = 64; levels <= 65; levels++) {
        recursion state = {.levels_left = levels};
        state.function = gpuc_create_function(gpu, build_level, &state, NULL);
        const gpuc_graph *ran = gpuc_function_run(state.function, &x, 1, NULL);
        if (levels == 64)
            CHECK_THAT(ran, "%s", gpuc_last_error()->message);
        else
            CHECK_ERROR(!ran, GPUC_ERROR_INVALID_ARGUMENT, "more than 64 deep");
        gpuc_destroy_function(state.function);
    }
}
