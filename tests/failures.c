// How a failure travels, running out of host memory, and option structs from other releases.
#include "tests/harness.h"

#include <pthread.h>
#include <string.h>

TEST(null_flows_through_every_call_and_keeps_its_error) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "a + b");
    gpuc_context *no_context = gpuc_open("the first failure");
    gpuc_status cause = GPUC_ERROR_INVALID_ARGUMENT;
    gpuc_scope scope = gpuc_scope_begin(no_context);
    gpuc_kernel *no_kernel = gpuc_create_kernel(no_context, "x");
    gpuc_tensor *no_tensor = gpuc_from_host(no_context, GPUC_F32, GPUC_SHAPE(), &(float){1});
    CHECK(!no_context && !no_kernel && !no_tensor && !gpuc_load_kernel(no_context, "absent.gpuc", NULL));
    CHECK(!gpuc_device(no_context) && !gpuc_get_stats(no_context) && gpuc_sync(no_context) == cause);
    CHECK(gpuc_set_output(no_kernel, 1) == cause && gpuc_set_constant(no_kernel, "n", 1) == cause);
    CHECK(gpuc_set_checks(no_kernel, true) == cause && gpuc_set_schedule(no_kernel, "none") == cause);
    CHECK(!gpuc_kernel_name(no_kernel) && !gpuc_parameter_count(no_kernel) && !gpuc_parameter_name(no_kernel, 0));
    CHECK(!*gpuc_kernel_warnings(no_kernel) && !gpuc_emit(no_kernel, NULL, 0, NULL, GPUC_CODE_IR));
    CHECK(!gpuc_call(no_kernel, 1) && !gpuc_call(kernel, 1, no_tensor) && !gpuc_call(kernel, no_tensor));
    CHECK(!gpuc_keep(no_tensor) && !gpuc_view(no_tensor, GPUC_SHAPE(1), NULL, 0));
    CHECK(!gpuc_tensor_count(no_tensor) && !gpuc_tensor_strides(no_tensor) && !gpuc_is_contiguous(no_tensor));
    CHECK(!gpuc_tensor_context(no_tensor) && gpuc_tensor_shape(no_tensor).rank == -1);
    CHECK(!gpuc_placeholder(gpu, gpuc_tensor_dtype(no_tensor), gpuc_tensor_shape(no_tensor)));
    CHECK(gpuc_set_shape(kernel, gpuc_tensor_shape(no_tensor)) == cause);
    gpuc_release(no_tensor);
    gpuc_destroy_kernel(no_kernel);
    gpuc_scope_end(scope);
    gpuc_close(no_context);
    CHECK_ERROR(gpuc_read(no_tensor, GPUC_F32, NULL, 0), cause, "the first failure");
    gpuc_destroy_kernel(kernel);
}

TEST(a_null_constant_fails_later_calls_instead_of_leaving_the_old_one) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f() { return this.constants.c[0]; }");
    gpuc_tensor *seven = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1), &(float){7});
    CHECK_OK(gpuc_set_constant(kernel, "c", seven));
    CHECK(gpuc_set_constant(kernel, "c", gpuc_load_npy(gpu, test_path("absent.npy"))) == GPUC_ERROR_IO);
    CHECK_ERROR(!gpuc_call(kernel), GPUC_ERROR_IO, "absent.npy");
    CHECK_OK(gpuc_set_constant(kernel, "c", seven));
    CHECK_VALUES(gpuc_call(kernel), 7);
    gpuc_destroy_kernel(kernel);
}

static void *pass_null_first(void *is_explained) {
    *(bool *)is_explained = gpuc_last_error()->code == GPUC_OK &&
                            gpuc_read(NULL, GPUC_F32, NULL, 0) == GPUC_ERROR_INVALID_ARGUMENT &&
                            strstr(gpuc_last_error()->message, "GPUC_NONE");
    return NULL;
}

TEST(a_null_with_no_failure_before_it_is_the_callers_own) {
    bool is_explained = false;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, pass_null_first, &is_explained) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(is_explained);
}

// ---- Option structs

TEST(options_of_an_older_release_take_defaults_for_the_rest) {
    gpuc_kernel_options older = {.size = offsetof(gpuc_kernel_options, file), .name = "f", .file = "beyond its size"};
    gpuc_kernel *kernel = gpuc_create_kernel_with(gpu, "float f() { return 2.5; } float g() { return 0; }", &older);
    gpuc_call_options shorter = {.size = offsetof(gpuc_call_options, result_type), .result_type = GPUC_I32};
    CHECK_VALUES(gpuc_invoke(kernel, NULL, 0, &shorter), 2.5);
    CHECK_ERROR(!gpuc_create_kernel_with(gpu, "1 +", &older), GPUC_ERROR_COMPILE, "<source>:1:");
    CHECK_ERROR(!gpuc_open_with(&(gpuc_context_options){0}), GPUC_ERROR_INVALID_ARGUMENT,
                "sizeof(gpuc_context_options)");
    gpuc_destroy_kernel(kernel);
}

TEST(options_of_a_newer_release_work_unless_they_use_what_is_new) {
    struct {
        gpuc_kernel_options known;
        size_t added;
    } newer = {.known = {.size = sizeof newer, .name = "f"}};
    gpuc_kernel *kernel = gpuc_create_kernel_with(gpu, "int f() { return 1; } int g() { return 2; }", &newer.known);
    CHECK(kernel && strcmp(gpuc_kernel_name(kernel), "f") == 0);
    newer.added = 1;
    CHECK_ERROR(!gpuc_create_kernel_with(gpu, "x", &newer.known), GPUC_ERROR_UNSUPPORTED, "does not have");
    gpuc_destroy_kernel(kernel);
}

// ---- Running out of host memory

TEST(a_fault_is_reported_even_with_no_memory_to_describe_it) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f(int x) { assert(x > 0, \"not positive\"); return x; }");
    gpuc_tensor *zero = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &(int32_t){0});
    for (long allowed = 0, finished = false; !finished; allowed++) {
        CHECK(gpuc_call(kernel, zero) != NULL);
        memory_fail_after(allowed);
        gpuc_status status = gpuc_sync(gpu);
        finished = memory_fail_after(-1);
        CHECK_ERROR(status, GPUC_ERROR_ASSERTION, "<source>:1:");
    }
    gpuc_destroy_kernel(kernel);
}
