#include "tests/vulkan_fixture.h"

#include <shaderc/shaderc.h>
#include <stdio.h>
#include <stdlib.h>

// ---- Devices

device *tested;
const char *tested_settings;

bool expect_ok(gpuc_status status, const char *file, int line) {
    return check_that(status == GPUC_OK, file, line, "with GPUC_VULKAN=%s: %s", tested_settings,
                      gpuc_last_error()->message);
}

device *open_device(int index, const char *settings) {
    const char *usual = test_format("%s", getenv("GPUC_VULKAN"));
    setenv("GPUC_VULKAN", test_format("validate,%s", settings), 1);
    device *opened = vulkan_open(index);
    setenv("GPUC_VULKAN", usual, 1);
    return opened;
}

gpuc_status wait_for_all(void) {
    return tested->operations->wait(tested);
}

// What a scenario has made, which lasts until it ends.
static struct {
    device_buffer *buffers[64];
    device_program *programs[8];
    size_t buffer_count, program_count;
} made;

static void close_tested(void) {
    while (made.buffer_count > 0)
        DEVICE(release, made.buffers[--made.buffer_count]);
    while (made.program_count > 0)
        DEVICE(unload, made.programs[--made.program_count]);
    tested->operations->close(tested);
}

void in_mode(const char *settings, void (*scenario)(void)) {
    long allocations = memory_live_allocations();
    tested_settings = settings;
    tested = open_device(VULKAN_BEST_DEVICE, settings);
    if (!EXPECT_OK(tested ? GPUC_OK : GPUC_ERROR_DEVICE_INIT))
        return;
    scenario();
    close_tested();
    EXPECT(memory_live_allocations() == allocations);
}

void in_every_mode(void (*scenario)(void)) {
    static const char *const modes[] = {"", "staging,small-limits",
                                        "non-coherent,small-bindings,no-optional-types,gpu-schedules"};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        in_mode(modes[i], scenario);
}

// ---- Shaders

const shader step_shader = {
    "step",
    "layout(push_constant) uniform Push { uint first_group, number; };\n"
    "layout(binding = 2) readonly buffer X { uint x[]; };\n"
    "layout(binding = 3) writeonly buffer Y { uint y[]; };\n"
    "void main() { if (THREAD < COUNT) y[THREAD] = 3 * x[THREAD] + number; }",
    {.buffer_count = 2, .accesses = (const uint8_t[]){LAUNCH_READS, LAUNCH_WRITES}, .number_words = 1},
};

launch_code compile_shader(const shader *given) {
    // Starting the compiler is slow, so it stays for the whole run.
    static shaderc_compiler_t compiler;
    if (!compiler)
        compiler = shaderc_compiler_initialize();
    const char *source = test_format("#version 450\n#define COUNT %d\n"
                                     "#define THREAD (first_group * %d + gl_GlobalInvocationID.x)\n"
                                     "%s\nlayout(local_size_x = %d) in;\n",
                                     COUNT, GROUP, given->source, GROUP);
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_1);
    shaderc_compilation_result_t result = shaderc_compile_into_spv(
        compiler, source, strlen(source), shaderc_compute_shader, given->name, "main", options);
    launch_code code = given->code;
    code.workgroup_size = GROUP;
    code.code_size = shaderc_result_get_length(result);
    if (CHECK_THAT(code.code_size > 0, "%s", shaderc_result_get_error_message(result)))
        code.code = memcpy(test_memory(code.code_size, 1), shaderc_result_get_bytes(result), code.code_size);
    shaderc_result_release(result);
    shaderc_compile_options_release(options);
    return code;
}

void *required(void *result) {
    if (!result) {
        fprintf(stderr, "with GPUC_VULKAN=%s: %s\n", tested_settings, gpuc_last_error()->message);
        exit(EXIT_FAILURE);
    }
    return result;
}

device_program *load_shader(const shader *given) {
    launch_code code = compile_shader(given);
    return made.programs[made.program_count++] = required(DEVICE(load, &code, given->name));
}

bool has_features(uint32_t features) {
    bool present = (tested->target.features & features) == features;
    if (!present)
        test_skip("with GPUC_VULKAN=%s, the device lacks a feature", tested_settings);
    return present;
}

// ---- Buffers and launches

uint32_t *random_words(size_t count) {
    static uint32_t state = 1;
    uint32_t *words = test_memory(count, sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = state = state * 1664525 + 1013904223;
    return words;
}

device_buffer *new_buffer(uint64_t size) {
    return made.buffers[made.buffer_count++] = required(DEVICE(allocate, size));
}

device_buffer *upload_words(const uint32_t *words) {
    device_buffer *buffer = new_buffer(BYTES);
    EXPECT_OK(DEVICE(write, buffer, 0, words, BYTES));
    return buffer;
}

bool buffer_holds(device_buffer *buffer, const void *expected, size_t size) {
    void *actual = test_memory(size, 1);
    return EXPECT_OK(DEVICE(read, buffer, 0, actual, size)) && memcmp(actual, expected, size) == 0;
}

gpuc_status launch_step(device_program *program, device_buffer *x, device_buffer *y, uint32_t number) {
    device_binding bindings[] = {{x, BYTES, 0}, {y, BYTES, 0}};
    return DEVICE(launch,
                  &(device_launch){.program = program, .groups = GROUPS, .bindings = bindings, .numbers = &number});
}

uint32_t *stepped(const uint32_t *x, uint32_t number) {
    uint32_t *y = test_memory(COUNT, sizeof *y);
    for (size_t i = 0; i < COUNT; i++)
        y[i] = 3 * x[i] + number;
    return y;
}

vulkan_counters counters(void) {
    return vulkan_get_counters(tested);
}
