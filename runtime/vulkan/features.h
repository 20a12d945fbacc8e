// The optional parts of Vulkan that gpuc uses: finding which a device has, and opening it with exactly those.
#ifndef RUNTIME_VULKAN_FEATURES_H
#define RUNTIME_VULKAN_FEATURES_H

#include "runtime/vulkan/adapter.h"

// These are flags beside those of target_feature, for what the compiler does not see as one.
typedef enum vulkan_feature {
    VULKAN_FIRST_FEATURE = 1 << 24,
    VULKAN_HAS_FULL_SUBGROUPS = VULKAN_FIRST_FEATURE,
    VULKAN_HAS_CHOICE_OF_SUBGROUPS = 1 << 25, // a pipeline can ask for a size
    VULKAN_HAS_MATRICES = 1 << 26,
    VULKAN_HAS_STATISTICS = 1 << 27,
    VULKAN_IS_A_SUBSET = 1 << 28, // it translates to another API
} vulkan_feature;

// Sets the adapter's features, less those that the settings withhold, and the parts of its target that follow from
// them. Its limits are already known.
gpuc_status vulkan_find_features(const vulkan_instance *instance, vulkan_adapter *adapter);

// Creates a logical device with one queue, and exactly the adapter's features.
gpuc_status vulkan_adapter_open(const vulkan_instance *instance, const vulkan_adapter *adapter, VkDevice *handle);

#endif
