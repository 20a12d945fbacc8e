#include "runtime/vulkan/settings.h"

#include "runtime/settings.h"
#include "support/memory.h"

static const known_setting known[] = {
    {"validate", VULKAN_VALIDATE},
    {"staging", VULKAN_STAGING},
    {"non-coherent", VULKAN_NON_COHERENT},
    {"small-limits", VULKAN_SMALL_LIMITS | VULKAN_NO_SUBGROUPS},
    {"small-bindings", VULKAN_SMALL_BINDINGS},
    {"no-optional-types", VULKAN_NO_OPTIONAL_TYPES},
    {"no-subgroups", VULKAN_NO_SUBGROUPS},
    {"no-float-atomics", VULKAN_NO_FLOAT_ATOMICS},
    {"no-matrices", VULKAN_NO_MATRICES},
    {"wrong-matrices", VULKAN_WRONG_MATRICES},
    {"no-addresses", VULKAN_NO_ADDRESSES},
    {"no-timestamps", VULKAN_NO_TIMESTAMPS},
    {"statistics", VULKAN_STATISTICS},
    {"compile-only", VULKAN_COMPILE_ONLY},
    {"gpu-schedules", VULKAN_GPU_SCHEDULES},
};

gpuc_status vulkan_read_settings(unsigned *settings) {
    return settings_read("GPUC_VULKAN", known, COUNT_OF(known), settings);
}
