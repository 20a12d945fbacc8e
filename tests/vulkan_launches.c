// Launches that pass one of a Vulkan device's limits, and launches that fault.
#include "tests/vulkan_fixture.h"

// y = 3x + number, from x[skip] on and with x reached by address.
static const shader step_by_address = {
    "step_by_address",
    "#extension GL_EXT_buffer_reference : require\n"
    "#extension GL_EXT_buffer_reference_uvec2 : require\n"
    "layout(push_constant) uniform Push { uint first_group, low, high, number, skip; };\n"
    "layout(buffer_reference, buffer_reference_align = 4) readonly buffer X { uint x[]; };\n"
    "layout(binding = 3) writeonly buffer Y { uint y[]; };\n"
    "void main() { if (THREAD < COUNT) y[THREAD] = 3 * X(uvec2(low, high)).x[skip + THREAD] + number; }",
    {.buffer_count = 2,
     .accesses = (const uint8_t[]){LAUNCH_READS | LAUNCH_BY_ADDRESS, LAUNCH_WRITES},
     .number_words = 2},
};

// Copies its numbers to y, which it reaches by address, and faults in the thread that the first number names.
static const shader copy_numbers = {
    "copy_numbers",
    "#extension GL_EXT_buffer_reference : require\n"
    "#extension GL_EXT_buffer_reference_uvec2 : require\n"
    "layout(push_constant) uniform Push { uint first_group; };\n"
    "layout(binding = 0) buffer Faults { uint count, earliest, unused[2]; uvec4 entries[15]; };\n"
    "layout(binding = 1) readonly buffer Parameters { uvec2 address; uint numbers[COUNT]; };\n"
    "layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Y { uint y[]; };\n"
    "void main() {\n"
    "    if (THREAD >= COUNT) return;\n"
    "    Y(address).y[THREAD] = numbers[THREAD];\n"
    "    if (THREAD == numbers[0] || THREAD == numbers[1]) {\n"
    "        uint slot = atomicAdd(count, 1);\n"
    "        if (slot < 15) entries[slot] = uvec4(7, THREAD, -1, numbers[2]);\n"
    "    }\n"
    "}",
    {.buffer_count = 1,
     .accesses = (const uint8_t[]){LAUNCH_WRITES | LAUNCH_BY_ADDRESS},
     .number_words = COUNT,
     .parameters_in_buffer = true,
     .reports_faults = true},
};

static void splits_dispatches(void) {
    uint32_t *words = random_words(COUNT);
    device_buffer *y = new_buffer(BYTES);
    EXPECT_OK(launch_step(load_shader(&step_shader), upload_words(words), y, 9));
    EXPECT(buffer_holds(y, stepped(words, 9), BYTES));
    EXPECT(counters().dispatches == (GROUPS + 6) / 7);
}

TEST(too_many_groups_make_several_dispatches) {
    in_mode("small-limits", splits_dispatches);
}

static void budgets_and_times_work(void) {
    uint32_t *words = random_words(COUNT);
    device_binding bindings[] = {{upload_words(words), BYTES, 0}, {new_buffer(BYTES), BYTES, 0}};
    launch_times times = {-1, -2};
    // The groups past the end do nothing, but are enough to fill any device four times.
    device_launch launch = {.program = load_shader(&step_shader),
                            .groups = 4096,
                            .bindings = bindings,
                            .numbers = (uint32_t[]){2},
                            .work = 4 * vulkan_device_of(tested)->adapter.submission_work,
                            .times = &times};
    EXPECT_OK(wait_for_all());
    vulkan_counters before = counters();
    EXPECT_OK(DEVICE(launch, &launch));
    EXPECT_OK(wait_for_all());
    EXPECT(counters().submissions == before.submissions + 4 && counters().barriers == before.barriers);
    EXPECT(times.start_ms >= 0 && times.end_ms >= times.start_ms);
    EXPECT(buffer_holds(bindings[1].buffer, stepped(words, 2), BYTES));

    launch.times = NULL;
    launch.work /= 8;
    before = counters();
    EXPECT_OK(DEVICE(launch, &launch));
    EXPECT(counters().submissions == before.submissions + 1); // an idle device starts at once
}

TEST(long_work_makes_several_submissions) {
    in_mode("", budgets_and_times_work);
    in_mode("no-timestamps", budgets_and_times_work);
}

// There are enough for two batches, and each launch needs the result of the one before.
static void times_launches_in_the_queue(void) {
    enum {
        LAUNCHES = VULKAN_BATCH_COMMANDS + 3
    };
    device_buffer *buffers[] = {upload_words(random_words(COUNT)), new_buffer(BYTES)};
    device_launch launch = {.program = load_shader(&step_shader), .groups = GROUPS, .numbers = (uint32_t[]){2}};
    launch_times times[LAUNCHES];
    EXPECT_OK(wait_for_all());
    vulkan_counters before = counters();
    for (int i = 0; i < LAUNCHES; i++) {
        device_binding bindings[] = {{buffers[i % 2], BYTES, 0}, {buffers[1 - i % 2], BYTES, 0}};
        times[i] = (launch_times){-1, -2};
        launch.bindings = bindings;
        launch.times = &times[i];
        EXPECT_OK(DEVICE(launch, &launch));
    }
    EXPECT_OK(wait_for_all());
    if (test_needs(vulkan_device_of(tested)->adapter.timestamp_bits > 0, "timestamps"))
        EXPECT(counters().submissions == before.submissions + 2);
    for (int i = 0; i < LAUNCHES; i++)
        EXPECT(times[i].start_ms >= (i > 0 ? times[i - 1].end_ms : 0) && times[i].end_ms >= times[i].start_ms);
}

TEST(timing_launches_does_not_hold_up_the_queue) {
    in_mode("", times_launches_in_the_queue);
}

static void reaches_past_the_binding_range(void) {
    if (!has_features(TARGET_ADDRESSES))
        return;
    uint32_t *words = random_words(COUNT);
    device_buffer *y = new_buffer(BYTES);
    uint64_t skipped = smaller_of(tested->target.binding_bytes, 128 * MEBIBYTE);
    device_binding bindings[] = {{new_buffer(skipped + BYTES), skipped + BYTES, 0}, {y, BYTES, 0}};
    EXPECT_OK(DEVICE(write, bindings[0].buffer, skipped, words, BYTES));
    EXPECT_OK(DEVICE(launch, &(device_launch){.program = load_shader(&step_by_address),
                                              .groups = GROUPS,
                                              .bindings = bindings,
                                              .numbers = (uint32_t[]){4, (uint32_t)(skipped / 4)}}));
    EXPECT(buffer_holds(y, stepped(words, 4), BYTES));
}

TEST(addresses_reach_past_the_binding_range) {
    in_every_mode(reaches_past_the_binding_range);
}

// There are enough launches for their records to fill every batch and be reused. Every third one faults.
static void keeps_records_apart(void) {
    enum {
        LAUNCHES = (VULKAN_BATCH_COUNT + 1) * VULKAN_BATCH_RECORD_BYTES / BYTES
    };
    if (!has_features(TARGET_ADDRESSES))
        return;
    device_program *program = load_shader(&copy_numbers);
    device_binding y = {new_buffer(BYTES), BYTES, 0};
    launch_faults *faults = test_memory(LAUNCHES, sizeof *faults);
    uint32_t *numbers = random_words(COUNT);
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        numbers[0] = numbers[1] = i % 3 == 0 ? 5 * i : COUNT;
        numbers[2] = i;
        EXPECT_OK(DEVICE(
            launch,
            &(device_launch){
                .program = program, .groups = GROUPS, .bindings = &y, .numbers = numbers, .faults = &faults[i]}));
    }
    EXPECT_OK(wait_for_all());
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        launch_faults expected = {0};
        if (i % 3 == 0)
            expected = (launch_faults){.count = 1, .entries = {{7, 5 * i, -1, (int32_t)i}}};
        EXPECT(memcmp(&faults[i], &expected, sizeof expected) == 0);
    }
    EXPECT(buffer_holds(y.buffer, numbers, BYTES));
}

TEST(each_launch_has_its_own_parameters_and_faults) {
    in_every_mode(keeps_records_apart);
}

static void keeps_the_first_fault(void) {
    if (!has_features(TARGET_ADDRESSES))
        return;
    tested->target.busy_threads = GROUP; // so that each group can be a submission
    uint32_t *numbers = random_words(COUNT);
    numbers[0] = 900;
    numbers[1] = 300;
    device_binding y = {new_buffer(BYTES), BYTES, 0};
    launch_faults faults = {0};
    EXPECT_OK(DEVICE(launch, &(device_launch){.program = load_shader(&copy_numbers),
                                              .groups = GROUPS,
                                              .bindings = &y,
                                              .numbers = numbers,
                                              .work = UINT64_MAX,
                                              .faults = &faults}));
    EXPECT_OK(wait_for_all());
    EXPECT(counters().submissions == GROUPS && faults.count > 0 && faults.entries[0].thread == 300);
    EXPECT(buffer_holds(y.buffer, numbers, BYTES));
}

TEST(a_launch_over_several_submissions_keeps_its_first_fault) {
    in_mode("", keeps_the_first_fault);
}
