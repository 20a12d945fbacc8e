// The environment variable GPUC_VULKAN, which makes one driver take the code paths of others.
#ifndef RUNTIME_VULKAN_SETTINGS_H
#define RUNTIME_VULKAN_SETTINGS_H

#include <gpuc.h>

typedef enum vulkan_setting {
    VULKAN_VALIDATE = 1 << 0,
    VULKAN_STAGING = 1 << 1,
    VULKAN_NON_COHERENT = 1 << 2,
    VULKAN_SMALL_LIMITS = 1 << 3,
    VULKAN_SMALL_BINDINGS = 1 << 4,
    VULKAN_NO_OPTIONAL_TYPES = 1 << 5,
    VULKAN_GPU_SCHEDULES = 1 << 6,
    VULKAN_NO_SUBGROUPS = 1 << 7,
    VULKAN_NO_FLOAT_ATOMICS = 1 << 8,
    VULKAN_NO_ADDRESSES = 1 << 9,
    VULKAN_NO_TIMESTAMPS = 1 << 10,
    VULKAN_STATISTICS = 1 << 11,
    VULKAN_COMPILE_ONLY = 1 << 12,
    VULKAN_NO_MATRICES = 1 << 13,
    VULKAN_WRONG_MATRICES = 1 << 14,
} vulkan_setting;

// Gives the vulkan_setting flags that the variable lists. An unknown item is an error.
gpuc_status vulkan_read_settings(unsigned *settings);

#endif
