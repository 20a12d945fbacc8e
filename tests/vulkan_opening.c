// Choosing and opening a Vulkan device, and what the settings make of it.
#include "tests/vulkan_fixture.h"

static void remember_first(const gpuc_device_info *info, void *state) {
    const char **first = state;
    if (!*first)
        *first = test_format("%s  %s", info->id, info->name);
}

TEST(a_bad_index_names_the_devices) {
    const char *first = NULL;
    if (!CHECK_OK(vulkan_list(remember_first, &first)) || !CHECK(first && strstr(first, "vulkan:0  ") == first))
        return;
    CHECK_ERROR(!open_device(99, ""), GPUC_ERROR_DEVICE_INIT, "there is no device vulkan:99");
    CHECK_ERROR(true, GPUC_ERROR_DEVICE_INIT, first);
}

TEST(a_missing_driver_says_what_to_install) {
    set_variable("VK_DRIVER_FILES", test_path("none.json"));
    CHECK_ERROR(!open_device(VULKAN_BEST_DEVICE, ""), GPUC_ERROR_VULKAN_NOT_SUPPORTED, "mesa-vulkan-drivers");
}

TEST(a_missing_layer_says_what_to_install) {
    set_variable("VK_LAYER_PATH", test_path(""));
    CHECK_ERROR(!open_device(VULKAN_BEST_DEVICE, ""), GPUC_ERROR_DEVICE_INIT, "vulkan-validationlayers");
}

static void has_the_forced_target(void) {
    const target *forced = &tested->target;
    EXPECT(forced->max_workgroup_size == 128 && tested->info.max_workgroup_size == 128);
    EXPECT(forced->shared_bytes == 16384 && forced->push_bytes == 128);
    EXPECT(forced->max_bindings == 4 && forced->binding_bytes == 4096);
    EXPECT(forced->workgroup_size == 128 && forced->lanes == 128 && forced->busy_threads == 65536);
    EXPECT((forced->features & ~(uint32_t)(TARGET_ADDRESSES | TARGET_SPECIAL_FLOATS | TARGET_SHARED_VECTORS)) ==
           TARGET_FUSED_MULTIPLY_ADD);
    EXPECT(!tested->info.has_double && !tested->info.has_long);

    launch_code code = compile_shader(&step_shader);
    code.number_words = 32;
    CHECK_ERROR(!DEVICE(load, &code, "greedy"), GPUC_ERROR_INTERNAL, "'greedy' needs 132 bytes of push constants");
    device_binding bindings[] = {{new_buffer(8192), 8192, 0}, {new_buffer(BYTES), BYTES, 0}};
    device_launch launch = {
        .program = load_shader(&step_shader), .groups = 1, .bindings = bindings, .numbers = (uint32_t[]){0}};
    CHECK_ERROR(DEVICE(launch, &launch) != GPUC_OK, GPUC_ERROR_INTERNAL, "'step' binds 8192 bytes");
}

TEST(settings_change_the_target_and_are_enforced) {
    in_mode(",small-limits,,small-bindings,no-optional-types,no-float-atomics,gpu-schedules,", has_the_forced_target);
    CHECK_ERROR(!open_device(VULKAN_BEST_DEVICE, "stag"), GPUC_ERROR_INVALID_ARGUMENT, "unknown setting 'stag'");
}

// Sums the halves and bytes of each word in the wide types.
static const shader optional_types = {
    "optional_types",
    "#extension GL_EXT_shader_8bit_storage : require\n"
    "#extension GL_EXT_shader_16bit_storage : require\n"
    "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n"
    "layout(push_constant) uniform Push { uint first_group; };\n"
    "layout(binding = 2) readonly buffer Bytes { uint8_t bytes[]; };\n"
    "layout(binding = 3) readonly buffer Halves { uint16_t halves[]; };\n"
    "layout(binding = 4) writeonly buffer Y { uint y[]; };\n"
    "void main() {\n"
    "    if (THREAD >= COUNT) return;\n"
    "    uint64_t shifted = uint64_t(uint(bytes[4 * THREAD])) << 40;\n"
    "    y[THREAD] = uint(shifted >> 40) + uint(double(uint(halves[2 * THREAD + 1])) * 2.0lf);\n"
    "}",
    {.buffer_count = 3, .accesses = (const uint8_t[]){LAUNCH_READS, LAUNCH_READS, LAUNCH_WRITES}},
};

static void uses_optional_types(void) {
    if (!has_features(TARGET_DOUBLE | TARGET_LONG | TARGET_NARROW_STORAGE))
        return;
    uint32_t *words = random_words(COUNT);
    device_buffer *x = upload_words(words);
    device_binding bindings[] = {{x, BYTES, 0}, {x, BYTES, 0}, {new_buffer(BYTES), BYTES, 0}};
    EXPECT_OK(DEVICE(
        launch, &(device_launch){.program = load_shader(&optional_types), .groups = GROUPS, .bindings = bindings}));
    for (size_t i = 0; i < COUNT; i++)
        words[i] = (words[i] & 0xff) + 2 * (words[i] >> 16);
    EXPECT(buffer_holds(bindings[2].buffer, words, BYTES));
}

TEST(advertised_types_are_enabled) {
    in_mode("", uses_optional_types);
}
