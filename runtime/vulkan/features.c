#include "runtime/vulkan/features.h"

#include "runtime/vulkan/bytes.h"
#include "runtime/vulkan/matrices.h"
#include "support/error.h"
#include "support/memory.h"

#include <string.h>

// The structs that serve both to ask about features and to enable them.
typedef struct feature_chain {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDevice16BitStorageFeatures storage16;
    VkPhysicalDevice8BitStorageFeatures storage8;
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics;
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups;
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics;
#ifdef VK_KHR_cooperative_matrix
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
    VkPhysicalDeviceShaderFloat16Int8Features halves;
    VkPhysicalDeviceVulkanMemoryModelFeatures model;
#endif
} feature_chain;

// One thing that a feature takes. A feature with several rows takes them all.
typedef struct requirement {
    uint32_t feature;
    const char *extension; // NULL if Vulkan 1.1 has it
    bool is_in_1_2;
    VkStructureType type;
    size_t holder, member; // the offsets in the chain of a struct and of its switch; 0 if there is nothing to switch
} requirement;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SWITCH(type, holder, member) \
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(feature_chain, holder), offsetof(feature_chain, holder.member)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
static const requirement requirements[] = {
    {TARGET_DOUBLE,                  NULL, false, SWITCH(FEATURES_2, core, features.shaderFloat64)},
    {TARGET_LONG,                    NULL, false, SWITCH(FEATURES_2, core, features.shaderInt64)},
    {TARGET_NARROW_STORAGE,          NULL, false, SWITCH(16BIT_STORAGE_FEATURES, storage16, storageBuffer16BitAccess)},
    {TARGET_NARROW_STORAGE,          "VK_KHR_8bit_storage", true,
                                     SWITCH(8BIT_STORAGE_FEATURES, storage8, storageBuffer8BitAccess)},
    {TARGET_ADDRESSES,               "VK_KHR_buffer_device_address", true,
                                     SWITCH(BUFFER_DEVICE_ADDRESS_FEATURES, addresses, bufferDeviceAddress)},
    {TARGET_SPECIAL_FLOATS,          "VK_KHR_shader_float_controls", true, 0, 0, 0},
    {TARGET_FLOAT_ATOMICS,           "VK_EXT_shader_atomic_float", false,
                                     SWITCH(SHADER_ATOMIC_FLOAT_FEATURES_EXT, atomics, shaderBufferFloat32AtomicAdd)},
    {TARGET_SHARED_FLOAT_ATOMICS,    "VK_EXT_shader_atomic_float", false,
                                     SWITCH(SHADER_ATOMIC_FLOAT_FEATURES_EXT, atomics, shaderSharedFloat32AtomicAdd)},
    {VULKAN_HAS_FULL_SUBGROUPS,      "VK_EXT_subgroup_size_control", false,
                                     SWITCH(SUBGROUP_SIZE_CONTROL_FEATURES_EXT, subgroups, computeFullSubgroups)},
    {VULKAN_HAS_CHOICE_OF_SUBGROUPS, "VK_EXT_subgroup_size_control", false,
                                     SWITCH(SUBGROUP_SIZE_CONTROL_FEATURES_EXT, subgroups, subgroupSizeControl)},
    {VULKAN_HAS_STATISTICS,          "VK_KHR_pipeline_executable_properties", false,
                                     SWITCH(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, statistics,
                                            pipelineExecutableInfo)},
    {VULKAN_IS_A_SUBSET,             "VK_KHR_portability_subset", false, 0, 0, 0}, // which must be enabled if listed
#ifdef VK_KHR_cooperative_matrix
    {VULKAN_HAS_MATRICES,            "VK_KHR_cooperative_matrix", false,
                                     SWITCH(COOPERATIVE_MATRIX_FEATURES_KHR, matrices, cooperativeMatrix)},
    {VULKAN_HAS_MATRICES,            "VK_KHR_shader_float16_int8", true,
                                     SWITCH(SHADER_FLOAT16_INT8_FEATURES, halves, shaderFloat16)},
    {VULKAN_HAS_MATRICES,            "VK_KHR_vulkan_memory_model", true,
                                     SWITCH(VULKAN_MEMORY_MODEL_FEATURES, model, vulkanMemoryModel)},
    {VULKAN_HAS_MATRICES,            "VK_KHR_vulkan_memory_model", true, // or no other shader could use atomics
                                     SWITCH(VULKAN_MEMORY_MODEL_FEATURES, model, vulkanMemoryModelDeviceScope)},
#endif
};
// clang-format on

static const char *extension_for(const vulkan_adapter *adapter, const requirement *row) {
    return row->is_in_1_2 && adapter->version >= VK_API_VERSION_1_2 ? NULL : row->extension;
}

static VkBool32 *switch_for(feature_chain *chain, const requirement *row) {
    return (VkBool32 *)((char *)chain + row->member);
}

// Switches these features on. It links only the structs that they need, as a driver may not know the rest.
static void chain_features(feature_chain *chain, uint32_t features) {
    *chain = (feature_chain){.core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    for (const requirement *row = requirements; row < requirements + COUNT_OF(requirements); row++) {
        if (!(features & row->feature) || !row->member)
            continue;
        *switch_for(chain, row) = VK_TRUE;
        VkBaseOutStructure head;
        char *holder = (char *)chain + row->holder;
        memcpy(&head, holder, sizeof head);
        if (head.sType == row->type)
            continue;
        memcpy(holder, &(VkBaseOutStructure){row->type, chain->core.pNext}, sizeof head);
        chain->core.pNext = holder;
    }
}

// ---- Finding

static uint32_t withheld_by(unsigned settings) {
    return (settings & VULKAN_NO_OPTIONAL_TYPES ? TARGET_DOUBLE | TARGET_LONG | TARGET_NARROW_STORAGE : 0) |
           (settings & VULKAN_NO_FLOAT_ATOMICS ? TARGET_FLOAT_ATOMICS | TARGET_SHARED_FLOAT_ATOMICS : 0) |
           (settings & VULKAN_NO_SUBGROUPS ? VULKAN_HAS_FULL_SUBGROUPS | VULKAN_HAS_CHOICE_OF_SUBGROUPS : 0) |
           (settings & VULKAN_NO_MATRICES ? VULKAN_HAS_MATRICES : 0) |
           (settings & VULKAN_NO_ADDRESSES ? TARGET_ADDRESSES : 0) |
           (settings & VULKAN_STATISTICS ? 0 : VULKAN_HAS_STATISTICS);
}

static uint32_t offered_features(const vulkan_instance *instance, const vulkan_adapter *adapter,
                                 const VkExtensionProperties *available) {
    uint32_t known = 0;
    uint32_t lacking = withheld_by(instance->settings);
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const char *extension = extension_for(adapter, &requirements[i]);
        known |= requirements[i].feature;
        lacking |= extension && !vulkan_has_extension(available, extension) ? requirements[i].feature : 0;
    }
    feature_chain chain;
    chain_features(&chain, known & ~lacking);
    instance->api.vkGetPhysicalDeviceFeatures2(adapter->handle, &chain.core);
    for (size_t i = 0; i < COUNT_OF(requirements); i++)
        lacking |= requirements[i].member && !*switch_for(&chain, &requirements[i]) ? requirements[i].feature : 0;
    return known & ~lacking;
}

// Whether a shader may ask for NaN, infinities and the sign of zero to be kept, in every float type that the device
// has.
static bool keeps_special_floats(const vulkan_instance *instance, const vulkan_adapter *adapter) {
    VkPhysicalDeviceFloatControlsProperties controls = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    vulkan_get_properties(instance, adapter->handle, &controls);
    return controls.shaderSignedZeroInfNanPreserveFloat32 &&
           (controls.shaderSignedZeroInfNanPreserveFloat64 || !(adapter->features & TARGET_DOUBLE));
}

// The size that a device reports is only the one that it prefers. A size can be relied on if it is the device's only
// one, or if pipelines can ask for it.
static void find_subgroup_size(const vulkan_instance *instance, vulkan_adapter *adapter) {
    enum {
        WIDEST = 32,
        OPERATIONS =
            VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
    };
    VkPhysicalDeviceSubgroupSizeControlPropertiesEXT sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
    VkPhysicalDeviceSubgroupProperties subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
                                                    .pNext = &sizes};
    vulkan_get_properties(instance, adapter->handle, &subgroups);
    uint32_t size = (uint32_t)smaller_of(sizes.maxSubgroupSize, WIDEST);
    bool is_only_size = sizes.minSubgroupSize == size && sizes.maxSubgroupSize == size;
    bool can_ask = (adapter->features & VULKAN_HAS_CHOICE_OF_SUBGROUPS) && size >= sizes.minSubgroupSize &&
                   (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                   (uint64_t)size * sizes.maxComputeWorkgroupSubgroups >= adapter->target.max_workgroup_size;
    bool has_operations = (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                          (subgroups.supportedOperations & OPERATIONS) == OPERATIONS;
    if (is_only_size || !can_ask)
        adapter->features &= ~(uint32_t)VULKAN_HAS_CHOICE_OF_SUBGROUPS;
    adapter->target.subgroup_size = has_operations && size > 1 && (is_only_size || can_ask) ? size : 0;
}

static uint32_t count_cores(const vulkan_instance *instance, VkPhysicalDevice handle,
                            const VkExtensionProperties *available) {
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCorePropertiesAMD amd = {.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
    VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
    if (vulkan_has_extension(available, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
        vulkan_get_properties(instance, handle, &nvidia);
    else if (vulkan_has_extension(available, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME))
        vulkan_get_properties(instance, handle, &amd);
    else if (vulkan_has_extension(available, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME))
        vulkan_get_properties(instance, handle, &arm);
    return nvidia.shaderSMCount + arm.shaderCoreCount +
           amd.shaderEngineCount * amd.shaderArraysPerEngineCount * amd.computeUnitsPerShaderArray;
}

gpuc_status vulkan_find_features(const vulkan_instance *instance, vulkan_adapter *adapter) {
    VkExtensionProperties *available = vulkan_list_extensions(instance, adapter->handle);
    if (!available)
        return fail_propagated();
    adapter->features = offered_features(instance, adapter, available);
    adapter->core_count = count_cores(instance, adapter->handle, available);
    memory_free(available);
    if ((adapter->features & TARGET_SPECIAL_FLOATS) && !keeps_special_floats(instance, adapter))
        adapter->features &= ~(uint32_t)TARGET_SPECIAL_FLOATS;
    if (adapter->features & VULKAN_HAS_FULL_SUBGROUPS)
        find_subgroup_size(instance, adapter);
    adapter->target.features = adapter->features % VULKAN_FIRST_FEATURE;
    // Metal may store a whole vector to change one component.
    if (!(adapter->features & VULKAN_IS_A_SUBSET))
        adapter->target.features |= TARGET_SHARED_VECTORS;
    if (adapter->features & VULKAN_HAS_MATRICES)
        vulkan_find_matrix_shape(instance, adapter);
    if (adapter->target.matrix_depth == 0)
        adapter->features &= ~(uint32_t)VULKAN_HAS_MATRICES;
    return GPUC_OK;
}

// ---- Opening

static uint32_t list_extensions(const vulkan_adapter *adapter, const char **names) {
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const char *name =
            adapter->features & requirements[i].feature ? extension_for(adapter, &requirements[i]) : NULL;
        if (name && (count == 0 || strcmp(names[count - 1], name) != 0))
            names[count++] = name;
    }
    return count;
}

gpuc_status vulkan_adapter_open(const vulkan_instance *instance, const vulkan_adapter *adapter, VkDevice *handle) {
    feature_chain chain;
    chain_features(&chain, adapter->features);
    const char *extensions[COUNT_OF(requirements)];
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = adapter->queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = (const float[]){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &chain.core,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = list_extensions(adapter, extensions),
                               .ppEnabledExtensionNames = extensions};
    return vulkan_check(instance->api.vkCreateDevice(adapter->handle, &info, NULL, handle), GPUC_ERROR_DEVICE_INIT,
                        "open the Vulkan device");
}
