// An adapter is a physical device that gpuc can use, and what is known of it before it is opened.
#ifndef RUNTIME_VULKAN_ADAPTER_H
#define RUNTIME_VULKAN_ADAPTER_H

#include "compiler/target.h"
#include "runtime/device.h"
#include "runtime/vulkan/instance.h"

enum {
    VULKAN_MAX_PUSH_BYTES = 256, // more than this goes in a parameter buffer, whatever the driver offers
};

// Plain data, which may be copied. The settings have been applied to it.
typedef struct vulkan_adapter {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t version; // the version of Vulkan that it is used as
    char id[24];
    gpuc_device_kind kind;
    uint32_t queue_family;
    uint32_t timestamp_bits; // 0 if the queue cannot tell the time
    uint32_t features;       // target_feature and vulkan_feature flags
    uint32_t core_count;     // multiprocessors or compute units; 0 if the driver does not say

    target target;
    uint32_t max_groups;      // in one dispatch
    uint64_t submission_work; // loop steps in one submission
    uint64_t memory_bytes;    // the largest heap on the device
    uint64_t max_block_bytes; // the largest single allocation
} vulkan_adapter;

// The instance's adapters in order of index, for memory_free(). Fails if there is none.
vulkan_adapter *vulkan_find_adapters(const vulkan_instance *instance, uint32_t *count);

// Its strings point into the adapter.
gpuc_device_info vulkan_adapter_info(const vulkan_adapter *adapter);

// Completes the target, whose limits are the driver's on entry, and sets `submission_work`. This is in tuning.c.
void vulkan_adapter_tune(vulkan_adapter *adapter, unsigned settings);
int vulkan_list_tunings(const device *self, target candidates[DEVICE_MAX_TUNINGS]); // as in device.h

#endif
