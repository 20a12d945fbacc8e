// Opening and closing contexts, choosing a device, and what the environment controls.
#include "tests/harness.h"

#include <pthread.h>
#include <string.h>

TEST_ONCE(a_listed_device_opens_by_its_id) {
    gpuc_device_info **devices = gpuc_list_devices();
    if (!CHECK(devices && devices[0] && devices[1]))
        return;
    for (size_t i = 0; devices[i]; i++) {
        gpuc_context *context = gpuc_open(devices[i]->id);
        if (CHECK(context != NULL)) {
            CHECK(strcmp(gpuc_device(context)->id, devices[i + 1] ? test_format("vulkan:%zu", i) : "cpu") == 0);
            CHECK(strcmp(gpuc_device(context)->name, devices[i]->name) == 0);
            CHECK(gpuc_device(context)->max_workgroup_size == devices[i]->max_workgroup_size);
        }
        gpuc_close(context);
    }
    gpuc_free(devices);
    CHECK(strcmp(gpuc_version(), GPUC_VERSION) == 0);
}

TEST_ONCE(a_named_device_is_never_swapped_for_another) {
    const char *names[] = {"cpu:0", "", "vulkan:", "vulkan:-1", "vulkan:0x", "vulkan:4294967296", "Vulkan"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_ERROR(!gpuc_open(names[i]), GPUC_ERROR_INVALID_ARGUMENT, test_format("unknown device '%s'", names[i]));
    CHECK_ERROR(!gpuc_open("vulkan:99"), GPUC_ERROR_DEVICE_INIT, "vulkan:99");
    command_result result = run_command("GPUC_DEVICE=abacus $GPUC_BUILD/gpuc run -e 'a + 1' 2");
    CHECK(result.status == 1 && strstr(result.err, "'abacus' in GPUC_DEVICE"));
}

static const char *best_device(void) {
    gpuc_context *context = gpuc_open("auto");
    const char *id = test_format("%s", context ? gpuc_device(context)->id : gpuc_last_error()->message);
    gpuc_close(context);
    return id;
}

VULKAN_TEST(the_best_device_is_a_gpu_or_else_the_processor_if_it_has_a_compiler) {
    if (!test_needs_program("cc"))
        return;
    gpuc_context *vulkan = gpuc_open("vulkan");
    const gpuc_device_info *info = gpuc_device(vulkan);
    CHECK(strcmp(best_device(), info->kind == GPUC_DEVICE_SOFTWARE ? "cpu" : info->id) == 0);
    set_variable("GPUC_CC", test_path("absent"));
    CHECK(strcmp(best_device(), info->id) == 0);
    set_variable("GPUC_VULKAN", "valid8");
    CHECK(strstr(best_device(), "unknown setting 'valid8'"));
    gpuc_close(vulkan);
}

TEST(closing_frees_everything_that_was_made) {
    long before = memory_live_allocations();
    gpuc_context *context = gpuc_open(NULL);
    gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
    gpuc_kernel *kernel = gpuc_create_kernel(context, "float f() { return this.constants.table[2]; }");
    CHECK_OK(gpuc_set_constant(kernel, "table", x));
    CHECK_OK(gpuc_set_checks(kernel, true));
    gpuc_scope_begin(context);
    CHECK(gpuc_relu(gpuc_call(kernel)) != NULL); // still queued, and about to fault
    gpuc_close(context);
    CHECK(memory_live_allocations() == before);
}

TEST(a_tensor_of_another_context_is_refused) {
    gpuc_context *other = gpuc_open(NULL);
    gpuc_tensor *foreign = gpuc_from_host(other, GPUC_F32, GPUC_SHAPE(), &(float){1});
    gpuc_tensor *state = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(), &(float){2});
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x + 1");
    CHECK_ERROR(!gpuc_call(kernel, foreign), GPUC_ERROR_INVALID_ARGUMENT, "'x' belongs to another context");
    CHECK_ERROR(gpuc_set_constant(kernel, "c", foreign), GPUC_ERROR_INVALID_ARGUMENT, "'c' belongs to another context");
    CHECK_ERROR(gpuc_assign(&state, foreign), GPUC_ERROR_INVALID_ARGUMENT, "different contexts");
    CHECK_VALUES(state, 2);
    gpuc_destroy_kernel(kernel);
    gpuc_close(other);
}

// Leaves 3 * *number there, unless something fails.
static void *triple_in_own_context(void *number) {
    gpuc_context *context = gpuc_open(NULL);
    gpuc_read(gpuc_call(gpuc_create_kernel(context, "x * 3"), *(float *)number), GPUC_F32, number, 1);
    gpuc_close(context);
    gpuc_open("the thread's own mistake");
    return NULL;
}

TEST(threads_have_their_own_contexts_and_errors) {
    float numbers[] = {1, 2};
    pthread_t threads[COUNT_OF(numbers)];
    bool failed = !gpuc_open("abacus");
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, triple_in_own_context, &numbers[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    CHECK(numbers[0] == 3 && numbers[1] == 6);
    CHECK_ERROR(failed, GPUC_ERROR_INVALID_ARGUMENT, "abacus");
}

TEST(each_debug_level_prints_more) {
    const char *marks[] = {on_cpu() ? "gpuc: device cpu" : "gpuc: device vulkan:", "launch 1 of 1", "store",
                           on_cpu() ? "gpuc_run" : "#version"};
    for (size_t level = 0; level <= COUNT_OF(marks); level++) {
        command_result result = run_command("GPUC_DEBUG=%zu $GPUC_BUILD/gpuc run -e 'a + 1' '[1, 2]'", level);
        CHECK(result.status == 0 && !strstr(result.out, "gpuc"));
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            CHECK_THAT((strstr(result.err, marks[i]) != NULL) == (i < level), "level %zu and \"%s\": %s", level,
                       marks[i], result.err);
    }
}
