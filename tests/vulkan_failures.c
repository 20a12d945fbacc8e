// A Vulkan device that is lost, and devices that run side by side.
#include "tests/vulkan_fixture.h"

#include <pthread.h>

static VKAPI_ATTR VkResult VKAPI_CALL report_loss(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all,
                                                  uint64_t timeout) {
    (void)handle, (void)count, (void)fences, (void)all, (void)timeout;
    return VK_ERROR_DEVICE_LOST;
}

static void survives_losing_the_device(void) {
    shader other = step_shader;
    other.name = "finished";
    device_buffer *x = upload_words(random_words(COUNT));
    device_buffer *y = new_buffer(BYTES);
    EXPECT_OK(launch_step(load_shader(&other), x, y, 0));
    EXPECT_OK(wait_for_all());
    other.name = "other";
    device_program *programs[] = {load_shader(&step_shader), load_shader(&other)};
    for (uint32_t i = 0; i < 4; i++)
        EXPECT_OK(launch_step(programs[i % 2], x, y, i));
    vulkan_device_of(tested)->api.vkWaitForFences = report_loss;

    const char *culprits = "in flight were 'step', 'other'\n";
    uint32_t word = 0;
    launch_code code = compile_shader(&step_shader);
    CHECK_ERROR(DEVICE(read, y, 0, &word, sizeof word) != GPUC_OK, GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(DEVICE(read, x, 0, &word, sizeof word) != GPUC_OK, GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(DEVICE(write, x, 0, &word, sizeof word) != GPUC_OK, GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(launch_step(programs[0], x, y, 0) != GPUC_OK, GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(!DEVICE(allocate, BYTES), GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(!DEVICE(load, &code, "late"), GPUC_ERROR_DEVICE_LOST, culprits);
    CHECK_ERROR(wait_for_all() != GPUC_OK, GPUC_ERROR_DEVICE_LOST, culprits);
}

TEST(a_lost_device_names_the_kernels_in_flight) {
    in_mode("", survives_losing_the_device);
    in_mode("staging", survives_losing_the_device);
}

// A whole job on a device of its own. It stops at the first failure, and uses nothing of the harness.
typedef struct job {
    launch_code code;
    uint32_t words[COUNT];
    bool is_right;
} job;

static bool run_steps(device *own, job *work, device_program *program, device_buffer *x, device_buffer *y) {
    const device_operations *operations = own->operations;
    device_binding bindings[] = {{x, BYTES, 0}, {y, BYTES, 0}};
    device_launch launch = {.program = program, .groups = GROUPS, .bindings = bindings, .numbers = (uint32_t[]){1}};
    work->words[COUNT - 1] = 7;
    return operations->write(own, x, 0, work->words, BYTES) == GPUC_OK && operations->launch(own, &launch) == GPUC_OK &&
           operations->read(own, y, 0, work->words, BYTES) == GPUC_OK && work->words[COUNT - 1] == 22;
}

static void *run_job(void *state) {
    job *work = state;
    device *own = vulkan_open(VULKAN_BEST_DEVICE);
    device_program *program = own ? own->operations->load(own, &work->code, "step") : NULL;
    device_buffer *x = program ? own->operations->allocate(own, BYTES) : NULL;
    device_buffer *y = x ? own->operations->allocate(own, BYTES) : NULL;
    work->is_right = y && run_steps(own, work, program, x, y);
    if (y)
        own->operations->release(own, y);
    if (x)
        own->operations->release(own, x);
    if (program)
        own->operations->unload(own, program);
    if (own)
        own->operations->close(own);
    return NULL;
}

TEST(devices_on_separate_threads_are_independent) {
    launch_code code = compile_shader(&step_shader);
    job jobs[] = {{.code = code}, {.code = code}, {.code = code}};
    pthread_t threads[COUNT_OF(jobs)];
    size_t started = 0;
    while (started < COUNT_OF(jobs) && CHECK(pthread_create(&threads[started], NULL, run_job, &jobs[started]) == 0))
        started++;
    for (size_t i = 0; i < started; i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && jobs[i].is_right);
}
