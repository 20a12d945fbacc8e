// An open Vulkan device, as the files of the back end see it. docs/vulkan.md says how the parts fit together.
#ifndef RUNTIME_VULKAN_BACKEND_H
#define RUNTIME_VULKAN_BACKEND_H

#include "runtime/vulkan/adapter.h"
#include "runtime/vulkan/heap.h"
#include "runtime/vulkan/queue.h"
#include "runtime/vulkan/timer.h"
#include "runtime/vulkan/vulkan.h"
#include "support/error.h"
#include "support/memory.h"

#include <inttypes.h>

struct vulkan_device {
    device base;
    device_operations operations;
    vulkan_instance instance;
    vulkan_adapter adapter;
    VkDevice handle;
    struct VolkDeviceTable api;
    vulkan_queue queue;
    vulkan_heap heap;
    vulkan_clock clock;
    bool trusts_matrices; // they have passed their trial
    vulkan_counters counters;
};

static inline vulkan_device *vulkan_device_of(device *opened) {
    return (vulkan_device *)opened;
}

// Calls a function such as vkCreateBuffer. Vulkan leaves the handle undefined after a failure; this makes it null,
// which is safe to destroy.
#define VULKAN_CREATE(self, function, info, created)                                              \
    __extension__({                                                                               \
        VkResult creation_result = (self)->api.function((self)->handle, (info), NULL, (created)); \
        if (creation_result != VK_SUCCESS)                                                        \
            *(created) = VK_NULL_HANDLE;                                                          \
        creation_result;                                                                          \
    })

#endif
