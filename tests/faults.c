// Faults at run time: what they say, when they surface, and which results they spoil.
#include "tests/samples.h"

#include "runtime/context.h"

#include <string.h>

static const gpuc_status out_of_range = GPUC_ERROR_INDEX_OUT_OF_RANGE;

static gpuc_kernel *checked_lookup(void) {
    const char *source = "float lookup(float table[], int i) {\n"
                         "    return table[i];\n"
                         "}";
    gpuc_kernel *kernel =
        gpuc_create_kernel_with(gpu, source, GPUC_OPTIONS(gpuc_kernel_options, .file = "lookup.gpuc"));
    CHECK_OK(gpuc_set_checks(kernel, true));
    return kernel;
}

static gpuc_tensor *table(void) {
    return FLOATS(10, 20, 30);
}

static gpuc_tensor *look_up(gpuc_kernel *lookup, int32_t index) {
    return gpuc_call(lookup, table(), gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &index));
}

TEST(an_index_that_no_int_holds_is_not_reported_as_its_low_bits) {
    if (!test_needs(gpuc_device(gpu)->has_long, "long"))
        return;
    CHECK_ERROR(read_all(gpuc_gather(table(), gpuc_scalar(gpu, GPUC_I64, 0x1p32 + 1), 0)), out_of_range,
                "index 2147483647 or more is out of range");
    CHECK_ERROR(read_all(gpuc_gather(table(), gpuc_scalar(gpu, GPUC_I64, -0x1p32), 0)), out_of_range,
                "index -2147483648 or less is out of range");
    CHECK_ERROR(read_all(gpuc_gather(table(), gpuc_scalar(gpu, GPUC_I64, -4), 0)), out_of_range, "index -4 is out");
}

TEST(a_fault_names_the_line_the_first_thread_the_index_and_the_size) {
    gpuc_kernel *lookup = checked_lookup();
    gpuc_tensor *indexes = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(2, 3), (int32_t[]){0, 1, 2, 0, -7, 3});
    CHECK_ERROR(read_all(gpuc_call(lookup, table(), indexes)), out_of_range,
                "error: index -7 is out of range for 'table' on an axis of size 3, in thread x = 1, y = 1\n");
    const gpuc_error *error = gpuc_last_error();
    CHECK(strstr(error->message, test_format("lookup.gpuc:2:%d: ", error->column)) && error->line == 2);
    CHECK(strstr(error->message, "return table[i];\n") && strchr(error->message, '^'));
    CHECK_OK(gpuc_set_checks(lookup, false));
    CHECK_VALUES(gpuc_call(lookup, table(), indexes), 10, 20, 30, 10, 0, 0);
    gpuc_destroy_kernel(lookup);
}

TEST(the_first_of_many_faulting_threads_is_named) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f() { assert(this.thread[1] < 3, \"too far\"); return 1; }");
    CHECK_OK(gpuc_set_shape(kernel, GPUC_SHAPE(20, 10, 10, 30)));
    CHECK_ERROR(read_all(gpuc_call(kernel)), GPUC_ERROR_ASSERTION, "assertion failed: too far, in thread [0, 3, 0, 0]");
    gpuc_destroy_kernel(kernel);
}

TEST(a_fault_spoils_its_result_and_all_that_is_computed_from_it) {
    gpuc_kernel *lookup = checked_lookup();
    gpuc_kernel *add = gpuc_create_kernel(gpu, "a + b");
    gpuc_tensor *good = look_up(lookup, 1);
    gpuc_tensor *bad = look_up(lookup, 5);
    gpuc_tensor *twice_good = gpuc_call(add, good, look_up(lookup, 1));
    gpuc_tensor *before_waiting = gpuc_call(add, good, gpuc_call(add, bad, bad));
    CHECK_ERROR(gpuc_sync(gpu), out_of_range, "index 5");
    gpuc_tensor *after_waiting = gpuc_call(lookup, gpuc_view(bad, GPUC_SHAPE(1), NULL, 0), 0);
    gpuc_tensor *spoiled[] = {bad, before_waiting, after_waiting, gpuc_call(add, after_waiting, good), bad};
    for (size_t i = 0; i < COUNT_OF(spoiled); i++) {
        float untouched = -1;
        CHECK_ERROR(gpuc_read(spoiled[i], GPUC_F32, &untouched, 1), out_of_range, "index 5");
        CHECK(untouched == -1);
        CHECK_VALUES(twice_good, 40);
    }
    CHECK_OK(gpuc_sync(gpu));
    CHECK_VALUES(look_up(lookup, 2), 30);
    gpuc_destroy_kernel(lookup);
    gpuc_destroy_kernel(add);
}

TEST(a_fault_spoils_a_call_through_a_constant) {
    gpuc_kernel *lookup = checked_lookup();
    gpuc_kernel *first = gpuc_create_kernel(gpu, "float first() { return this.constants.c[0]; }");
    CHECK_OK(gpuc_set_constant(first, "c", gpuc_view(look_up(lookup, 3), GPUC_SHAPE(1), NULL, 0)));
    CHECK_ERROR(gpuc_sync(gpu), out_of_range, "index 3");
    CHECK_ERROR(read_all(gpuc_call(first)), out_of_range, "index 3");
    gpuc_destroy_kernel(lookup);
    gpuc_destroy_kernel(first);
}

TEST(a_fault_outlives_its_kernel_and_its_result_and_surfaces_once) {
    gpuc_kernel *lookup = checked_lookup();
    gpuc_release(look_up(lookup, 4));
    gpuc_destroy_kernel(lookup);
    gpuc_tensor *unrelated = table();
    CHECK_ERROR(read_all(unrelated), out_of_range, "return table[i];");
    CHECK_VALUES(unrelated, 10, 20, 30);
}

TEST(waiting_reports_the_first_fault_and_each_result_keeps_its_own) {
    gpuc_kernel *lookup = checked_lookup();
    gpuc_tensor *results[] = {look_up(lookup, 0), look_up(lookup, 7), look_up(lookup, 8), look_up(lookup, 9)};
    CHECK_ERROR(read_all(results[2]), out_of_range, "index 8");
    CHECK_ERROR(gpuc_sync(gpu), out_of_range, "index 7");
    CHECK(strstr(gpuc_last_error()->message, "2 later calls faulted too") != NULL);
    CHECK_OK(gpuc_sync(gpu));
    CHECK_ERROR(read_all(results[3]), out_of_range, "index 9");
    CHECK_VALUES(results[0], 10);
    gpuc_destroy_kernel(lookup);
}

TEST(a_fault_is_not_lost_when_the_queue_fills) {
    gpuc_kernel *step = gpuc_create_kernel(gpu, "int step(int x) { assert(x != 3, \"three\"); return x + 1; }");
    gpuc_tensor *state = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &(int32_t){0});
    for (int i = 0; i < 1100; i++)
        CHECK_OK(gpuc_assign(&state, gpuc_call(step, state)));
    CHECK(gpu->faults.count < 1100);
    gpuc_destroy_kernel(step);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "three");
    CHECK_ERROR(read_all(state), GPUC_ERROR_ASSERTION, "three");
}
