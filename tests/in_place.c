// Calls that write into tensors that exist: destinations, and the `out` parameters of void kernels.
#include "tests/samples.h"

#include "runtime/context.h"

#include <string.h>

static const gpuc_status invalid = GPUC_ERROR_INVALID_ARGUMENT;

#define CALL_INTO(kernel, argument, ...)                                                     \
    gpuc_invoke((kernel), (gpuc_value[]){GPUC_VALUE(argument)}, 1,                           \
                GPUC_OPTIONS(gpuc_call_options, .destinations = (gpuc_value[]){__VA_ARGS__}, \
                             .destination_count = COUNT_OF(((gpuc_value[]){__VA_ARGS__}))))

static gpuc_tensor *call_into(gpuc_kernel *kernel, gpuc_tensor *argument, gpuc_tensor *destination) {
    return CALL_INTO(kernel, argument, GPUC_VALUE(destination));
}

static gpuc_tensor *part(gpuc_tensor *whole, int64_t first, int64_t count, int64_t stride) {
    return gpuc_view(whole, GPUC_SHAPE(count), &stride, first);
}

// Any thread that saw another's write would give a wrong number.
static gpuc_kernel *reverser(void) {
    return gpuc_create_kernel(gpu, "int reverse(int a[n]) shape(n) { return a[n - 1 - this.thread.x] + 10; }");
}

// ---- Destinations

TEST(a_destination_gives_the_type_the_shape_and_the_strides) {
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "float f(float x) { return x + 10 * this.thread.y + this.thread.x; }");
    gpuc_tensor *bytes = gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(9), (uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9});
    gpuc_tensor *flipped = gpuc_view(bytes, GPUC_SHAPE(2, 3), (int64_t[]){-1, 3}, 2);
    gpuc_tensor *result = CALL_INTO(kernel, 100.5, GPUC_VALUE(flipped));
    CHECK(result != flipped && gpuc_tensor_dtype(result) == GPUC_U8);
    CHECK_VALUES(result, 100, 101, 102, 110, 111, 112);
    gpuc_release(result);
    CHECK_VALUES(bytes, 1, 110, 100, 4, 111, 101, 7, 112, 102);
    gpuc_destroy_kernel(kernel);
}

TEST(a_kernel_steps_into_its_input_for_the_cost_of_one_launch) {
    enum {
        COUNT = 1001,
        STEPS = 5
    };
    int32_t *cells = test_memory(COUNT, sizeof *cells);
    double *expected = test_memory(COUNT, sizeof *expected);
    for (int i = 0; i < COUNT; i++) {
        cells[i] = i;
        expected[i] = COUNT - 1 - i + 10 * STEPS;
    }
    gpuc_kernel *kernel = reverser();
    gpuc_tensor *state = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(COUNT), cells);
    gpuc_tensor *older_view = part(state, 0, COUNT, 1);
    gpuc_stats before = *gpuc_get_stats(gpu);
    for (int step = 0; step < STEPS; step++)
        gpuc_release(call_into(kernel, state, state));
    const gpuc_stats *after = gpuc_get_stats(gpu);
    CHECK(after->launches == before.launches + STEPS && after->tensor_bytes == before.tensor_bytes);
    CHECK_CLOSE(older_view, expected, COUNT, 0);
    gpuc_destroy_kernel(kernel);
}

TEST(a_destination_may_overlap_part_of_an_input) {
    gpuc_kernel *kernel = reverser();
    gpuc_tensor *all = INTS(0, 1, 2, 3, 4, 5);
    uint64_t calls = gpuc_get_stats(gpu)->calls;
    CHECK_VALUES(call_into(kernel, part(all, 0, 4, 1), part(all, 1, 4, 1)), 13, 12, 11, 10);
    CHECK_VALUES(all, 0, 13, 12, 11, 10, 5);
    CHECK(gpuc_get_stats(gpu)->calls == calls + 1);
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(calls_see_a_tensor_as_it_was_when_they_were_made) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f(int x) { return x + this.constants.c[1 - this.thread.x]; }");
    gpuc_tensor *constant = INTS(1, 2);
    gpuc_tensor *x = INTS(10, 20);
    CHECK_OK(gpuc_set_constant(kernel, "c", constant));
    gpuc_tensor *earlier = gpuc_call(kernel, x);
    call_into(kernel, x, constant);
    gpuc_tensor *later = gpuc_call(kernel, x);
    call_into(kernel, INTS(0, 0), x);
    CHECK_VALUES(earlier, 12, 21);
    CHECK_VALUES(constant, 12, 21);
    CHECK_VALUES(later, 31, 32);
    CHECK_VALUES(x, 21, 12);
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(an_image_may_be_painted_over_itself) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "function(image) {\n"
                                                  "    const pixel = image[1 - this.thread.y][0];\n"
                                                  "    this.color(pixel.g, pixel.r, this.thread.y);\n"
                                                  "}");
    uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8};
    gpuc_tensor *image = gpuc_as_image(gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(2, 1, 4), pixels));
    CHECK(gpuc_is_image(call_into(kernel, image, image)));
    CHECK_VALUES(image, 6, 5, 255, 255, 2, 1, 0, 255);
    gpuc_destroy_kernel(kernel);
}

static gpuc_kernel *with_two_outputs(void) {
    return gpuc_create_kernel_with(gpu, "int twice(int a) { return 2 * a; } int f(int a) { return twice(a) + 1; }",
                                   GPUC_OPTIONS(gpuc_kernel_options, .map = "twice"));
}

TEST_ONCE(any_output_may_have_a_destination) {
    gpuc_kernel *kernel = with_two_outputs();
    gpuc_tensor *woven = INTS(0, 0, 0, 0);
    CALL_INTO(kernel, INTS(1, 2), GPUC_VALUE(part(woven, 0, 2, 2)), GPUC_NAMED("result", part(woven, 1, 2, 2)));
    CHECK_VALUES(woven, 2, 3, 4, 5);
    gpuc_tensor *x = INTS(5, 6);
    gpuc_tensor *result = CALL_INTO(kernel, x, GPUC_VALUE(GPUC_NONE), GPUC_VALUE(x));
    CHECK_VALUES(result, 11, 13);
    CHECK_VALUES(gpuc_named_output(result, "twice"), 10, 12);
    CHECK_VALUES(x, 10, 12);
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(a_destination_that_cannot_be_written_is_refused_and_left_alone) {
    gpuc_kernel *kernel = with_two_outputs();
    gpuc_tensor *x = INTS(1, 2);
    gpuc_tensor *kept = INTS(7, 8, 9);
    gpuc_value front = GPUC_VALUE(part(kept, 0, 2, 1));
    CHECK_ERROR(!call_into(kernel, x, kept), GPUC_ERROR_INVALID_SHAPE, "[3]");
    CHECK_ERROR(!call_into(kernel, part(kept, 0, 2, 1), kept), GPUC_ERROR_INVALID_SHAPE, "[3]");
    CHECK_ERROR(!call_into(kernel, x, part(kept, 0, 2, 0)), invalid, "strides [0], which repeats its elements");
    CHECK_ERROR(!CALL_INTO(kernel, x, front, GPUC_VALUE(part(kept, 1, 2, 1))), invalid, "'result' and 'twice' into");
    CHECK_ERROR(!CALL_INTO(kernel, x, front, front, front), invalid, "has 2 outputs, but was given 3 destinations");
    CHECK_ERROR(!CALL_INTO(kernel, x, GPUC_NAMED("thrice", front)), invalid, "no output named 'thrice'");
    CHECK_ERROR(!CALL_INTO(kernel, x, GPUC_NAMED("twice", front), GPUC_NAMED("twice", x)), invalid, "two destinations");
    CHECK_ERROR(!CALL_INTO(kernel, x, GPUC_VALUE(3)), invalid, "the destination of 'result' is not a tensor");
    CHECK_ERROR(!call_into(kernel, x, gpuc_placeholder(gpu, GPUC_I32, GPUC_SHAPE(2))), invalid, "a placeholder");
    CHECK_ERROR(!call_into(kernel, x, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(-1))), GPUC_ERROR_INVALID_SHAPE, "negative");
    gpuc_context *other = gpuc_open("cpu");
    CHECK_ERROR(!call_into(kernel, x, gpuc_zeros(other, GPUC_I32, GPUC_SHAPE(2))), invalid, "another context");
    gpuc_close(other);
    CHECK_VALUES(kept, 7, 8, 9);
    gpuc_destroy_kernel(kernel);
}

// ---- Faults

TEST_ONCE(only_a_write_of_its_whole_storage_heals_a_spoiled_tensor) {
    gpuc_kernel *kernel = gpuc_create_kernel_with(
        gpu, "int same(int a) { return a; } int f(int a) { assert(a > 0, \"zero\"); return same(a); }",
        GPUC_OPTIONS(gpuc_kernel_options, .map = "same"));
    gpuc_tensor *all = INTS(1, 2, 3, 4);
    call_into(kernel, INTS(0, 5), part(all, 0, 2, 1));
    gpuc_tensor *patched = call_into(kernel, INTS(6, 7), part(all, 0, 2, 1));
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "zero");
    CHECK_ERROR(read_all(patched), GPUC_ERROR_ASSERTION, "zero");
    CHECK_ERROR(read_all(part(all, 2, 2, 1)), GPUC_ERROR_ASSERTION, "zero");
    CHECK_VALUES(gpuc_named_output(patched, "same"), 6, 7);
    CHECK_ERROR(read_all(call_into(kernel, all, all)), GPUC_ERROR_ASSERTION, "zero");
    call_into(kernel, INTS(5, 6, 7, 8), all);
    CHECK_VALUES(all, 5, 6, 7, 8);

    call_into(kernel, INTS(0, 0, 0, 0), all);
    call_into(kernel, INTS(4, 3, 2, 1), all);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "zero");
    CHECK_VALUES(all, 4, 3, 2, 1);
    gpuc_destroy_kernel(kernel);
}

static gpuc_status refuse_launch(device *self, const device_launch *launch) {
    (void)self;
    (void)launch;
    return fail(GPUC_ERROR_OUT_OF_MEMORY, "no room for a launch");
}

TEST_ONCE(a_call_that_fails_while_it_writes_spoils_its_destination) {
    gpuc_kernel *kernel = reverser();
    gpuc_tensor *x = INTS(1, 2);
    gpuc_tensor *destination = INTS(3, 4);
    const device_operations *real = gpu->device->operations;
    device_operations failing = *real;
    failing.launch = refuse_launch;
    gpu->device->operations = &failing;
    CHECK_ERROR(!call_into(kernel, x, destination) && !call_into(kernel, x, x), GPUC_ERROR_OUT_OF_MEMORY, "no room");
    gpu->device->operations = real;
    CHECK_ERROR(read_all(destination), invalid, "a call failed while it was writing this tensor");
    CHECK_VALUES(call_into(kernel, x, destination), 12, 11);
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(a_call_that_runs_out_of_memory_changes_nothing) {
    gpuc_kernel *kernel = reverser();
    gpuc_tensor *all = INTS(0, 1, 2, 3);
    gpuc_tensor *front = part(all, 0, 3, 1);
    gpuc_tensor *back = part(all, 1, 3, 1);
    CHECK_VALUES(call_into(kernel, front, back), 12, 11, 10);
    uint64_t bytes = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_tensor *result = NULL;
    for (long allowed = 0; !result && allowed < 100; allowed++) {
        CHECK_VALUES(all, 0, 12, 11, 10);
        memory_fail_after(allowed);
        result = call_into(kernel, front, back);
        memory_fail_after(-1);
        CHECK(result || gpuc_last_error()->code == GPUC_ERROR_OUT_OF_MEMORY);
    }
    CHECK_VALUES(all, 0, 21, 22, 10);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == bytes);
    gpuc_destroy_kernel(kernel);
}

// ---- Void kernels

static gpuc_kernel *scatterer(void) {
    return gpuc_create_kernel(gpu, "void scatter(int from[n], out int to[], out int total[1]) shape(n) {\n"
                                   "    int value = from[this.thread.x];\n"
                                   "    assert(value >= 0, \"negative\");\n"
                                   "    to[n - 1 - this.thread.x] = value + 10;\n"
                                   "    atomic_add(total[0], value);\n"
                                   "}");
}

TEST(a_void_kernel_changes_its_out_tensors_and_reads_its_inputs_as_they_were) {
    gpuc_kernel *kernel = scatterer();
    CHECK(!gpuc_parameter_is_out(kernel, 0) && gpuc_parameter_is_out(kernel, 2) && gpuc_output_count(kernel) == 2);
    CHECK(strcmp(gpuc_output_name(kernel, 0), "to") == 0);
    gpuc_tensor *to = INTS(1, 2, 3, 4);
    gpuc_tensor *total = INTS(100);
    gpuc_tensor *result = gpuc_call(kernel, INTS(5, 6, 7), to, total);
    CHECK(result != to);
    CHECK_VALUES(result, 17, 16, 15, 4);
    CHECK_VALUES(gpuc_named_output(result, "total"), 118);
    gpuc_call(kernel, part(to, 1, 3, 1), to, total);
    CHECK_VALUES(to, 14, 25, 26, 4);
    CHECK_VALUES(total, 153);

    gpuc_call(kernel, INTS(1, 2, -3), to, total);
    CHECK_ERROR(read_all(to), GPUC_ERROR_ASSERTION, "negative, in thread x = 2");
    CHECK_ERROR(read_all(gpuc_call(kernel, INTS(1, 2, 3), INTS(0, 0, 0, 0), total)), GPUC_ERROR_ASSERTION, "negative");
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(a_void_kernel_refuses_what_it_cannot_write) {
    gpuc_kernel *kernel = scatterer();
    gpuc_tensor *x = INTS(1, 2);
    CHECK_ERROR(!gpuc_call(kernel, x, 3, INTS(0)), invalid, "'to' is an out parameter, and is given a number");
    CHECK_ERROR(!gpuc_call(kernel, x, part(x, 0, 2, 0), INTS(0)), invalid, "repeats its elements");
    CHECK_ERROR(!gpuc_call(kernel, INTS(1), x, part(x, 1, 1, 1)), invalid,
                "'to' and 'total' into tensors that overlap");
    CHECK_ERROR(gpuc_set_result_type(kernel, GPUC_F32), invalid, "scatter is void");
    gpuc_value arguments[] = {GPUC_VALUE(x), GPUC_VALUE(INTS(0, 0)), GPUC_VALUE(INTS(0))};
    CHECK_ERROR(!gpuc_invoke(kernel, arguments, 3,
                             GPUC_OPTIONS(gpuc_call_options, .destinations = arguments, .destination_count = 1)),
                invalid, "takes no destinations");
    gpuc_destroy_kernel(kernel);
}
