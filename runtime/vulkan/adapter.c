#include "runtime/vulkan/adapter.h"

#include "compiler/launch.h"
#include "runtime/vulkan/bytes.h"
#include "runtime/vulkan/features.h"
#include "support/error.h"
#include "support/memory.h"

#include <stdio.h>

// ---- Limits

static void find_limits(vulkan_adapter *adapter) {
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    uint64_t bindings = smaller_of(limits->maxPerStageDescriptorStorageBuffers, limits->maxDescriptorSetStorageBuffers);
    adapter->target.max_bindings = (uint32_t)smaller_of(bindings, LAUNCH_FIRST_BINDING + LAUNCH_MAX_BUFFERS);
    adapter->target.max_workgroup_size =
        (uint32_t)smaller_of(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    adapter->target.shared_bytes = limits->maxComputeSharedMemorySize;
    adapter->target.push_bytes = (uint32_t)smaller_of(limits->maxPushConstantsSize, VULKAN_MAX_PUSH_BYTES);
    adapter->target.binding_bytes = limits->maxStorageBufferRange / 4 * 4;
    adapter->max_groups = limits->maxComputeWorkGroupCount[0];
}

static void find_memory(const vulkan_instance *instance, vulkan_adapter *adapter) {
    instance->api.vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++)
        if (adapter->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            adapter->memory_bytes = larger_of(adapter->memory_bytes, adapter->memory.memoryHeaps[i].size);

    VkPhysicalDeviceMaintenance3Properties maintenance = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    vulkan_get_properties(instance, adapter->handle, &maintenance);
    adapter->max_block_bytes = smaller_of(maintenance.maxMemoryAllocationSize, adapter->memory_bytes);
}

static void force_limits(vulkan_adapter *adapter, unsigned settings) {
    if (settings & VULKAN_SMALL_LIMITS) {
        adapter->target.max_workgroup_size = 128;
        adapter->target.shared_bytes = 16 * KIBIBYTE;
        adapter->target.push_bytes = 128;
        adapter->target.max_bindings = 4;
        adapter->target.binding_bytes = 128 * MEBIBYTE;
        adapter->max_block_bytes = smaller_of(adapter->max_block_bytes, UINT64_C(1024) * MEBIBYTE);
        // Vulkan promises 65,535, but then only a huge launch would be split.
        adapter->max_groups = 7;
    }
    if (settings & VULKAN_SMALL_BINDINGS)
        adapter->target.binding_bytes = 4 * KIBIBYTE;
    if (settings & VULKAN_NO_TIMESTAMPS)
        adapter->timestamp_bits = 0;
}

// ---- Finding adapters

static bool find_queue_family(const vulkan_instance *instance, vulkan_adapter *adapter) {
    VkQueueFamilyProperties families[16];
    uint32_t count = COUNT_OF(families);
    instance->api.vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            adapter->queue_family = i;
            adapter->timestamp_bits = families[i].timestampValidBits;
            return true;
        }
    }
    return false;
}

static gpuc_device_kind kind_of(VkPhysicalDeviceType type) {
    if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        return GPUC_DEVICE_DISCRETE_GPU;
    if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU)
        return GPUC_DEVICE_INTEGRATED_GPU;
    return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? GPUC_DEVICE_SOFTWARE : GPUC_DEVICE_VIRTUAL_GPU;
}

// Appends the device to the adapters if it is usable.
static gpuc_status consider(const vulkan_instance *instance, VkPhysicalDevice handle, vulkan_adapter *adapters,
                            uint32_t *count) {
    vulkan_adapter adapter = {.handle = handle};
    instance->api.vkGetPhysicalDeviceProperties(handle, &adapter.properties);
    adapter.version = (uint32_t)smaller_of(instance->version, adapter.properties.apiVersion);
    if (adapter.version < VK_API_VERSION_1_1 || !find_queue_family(instance, &adapter))
        return GPUC_OK;
    snprintf(adapter.id, sizeof adapter.id, "vulkan:%u", *count);
    adapter.kind = kind_of(adapter.properties.deviceType);
    find_limits(&adapter);
    find_memory(instance, &adapter);
    force_limits(&adapter, instance->settings);
    gpuc_status status = vulkan_find_features(instance, &adapter);
    if (status != GPUC_OK)
        return status;
    vulkan_adapter_tune(&adapter, instance->settings);
    adapters[(*count)++] = adapter;
    return GPUC_OK;
}

vulkan_adapter *vulkan_find_adapters(const vulkan_instance *instance, uint32_t *count) {
    VkPhysicalDevice handles[64];
    uint32_t found = COUNT_OF(handles);
    VkResult result = instance->api.vkEnumeratePhysicalDevices(instance->handle, &found, handles);
    // This is the loader's answer when drivers are installed but none of them has a device.
    if (result == VK_ERROR_INITIALIZATION_FAILED)
        found = 0;
    else if (vulkan_check(result, GPUC_ERROR_DEVICE_INIT, "list the Vulkan devices") != GPUC_OK)
        return NULL;

    vulkan_adapter *adapters = memory_allocate(found, sizeof *adapters);
    if (!adapters)
        return NULL;
    gpuc_status status = GPUC_OK;
    *count = 0;
    for (uint32_t i = 0; i < found && status == GPUC_OK; i++)
        status = consider(instance, handles[i], adapters, count);
    if (status == GPUC_OK && *count > 0)
        return adapters;
    if (status == GPUC_OK)
        vulkan_fail_missing(found ? "no device has Vulkan 1.1 and a compute queue" : "no Vulkan driver has a device");
    memory_free(adapters);
    return NULL;
}

gpuc_device_info vulkan_adapter_info(const vulkan_adapter *adapter) {
    return (gpuc_device_info){
        .id = adapter->id,
        .name = adapter->properties.deviceName,
        .kind = adapter->kind,
        .max_workgroup_size = (int)adapter->target.max_workgroup_size,
        .memory_bytes = adapter->memory_bytes,
        .has_double = (adapter->target.features & TARGET_DOUBLE) != 0,
        .has_long = (adapter->target.features & TARGET_LONG) != 0,
    };
}
