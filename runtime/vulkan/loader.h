// Vulkan's functions, found at run time so that the library starts on a machine that has none.
//
// volk's global pointers serve only the few calls that come before an instance. Every other call goes through the table
// of its own instance or device, because contexts on different threads must share nothing.
#ifndef RUNTIME_VULKAN_LOADER_H
#define RUNTIME_VULKAN_LOADER_H

#include <gpuc.h>
#include <volk.h>

#ifdef VK_KHR_cooperative_matrix
#define VULKAN_MATRIX_FUNCTIONS(FUNCTION) FUNCTION(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)
#else
#define VULKAN_MATRIX_FUNCTIONS(FUNCTION)
#endif

#define VULKAN_INSTANCE_FUNCTIONS(FUNCTION)        \
    VULKAN_MATRIX_FUNCTIONS(FUNCTION)              \
    FUNCTION(vkCreateDebugUtilsMessengerEXT)       \
    FUNCTION(vkCreateDevice)                       \
    FUNCTION(vkDestroyDebugUtilsMessengerEXT)      \
    FUNCTION(vkDestroyInstance)                    \
    FUNCTION(vkEnumerateDeviceExtensionProperties) \
    FUNCTION(vkEnumeratePhysicalDevices)           \
    FUNCTION(vkGetPhysicalDeviceFeatures2)         \
    FUNCTION(vkGetPhysicalDeviceMemoryProperties)  \
    FUNCTION(vkGetPhysicalDeviceProperties)        \
    FUNCTION(vkGetPhysicalDeviceProperties2)       \
    FUNCTION(vkGetPhysicalDeviceQueueFamilyProperties)

typedef struct vulkan_instance_table {
#define DECLARE(name) PFN_##name name;
    VULKAN_INSTANCE_FUNCTIONS(DECLARE)
#undef DECLARE
} vulkan_instance_table;

// Finds the system's Vulkan loader, once for the process.
gpuc_status vulkan_find_loader(void);

void vulkan_load_instance_table(vulkan_instance_table *table, VkInstance instance);
void vulkan_load_device_table(struct VolkDeviceTable *table, VkInstance instance, VkDevice handle);

// Keeps the drivers that an instance has loaded in the process after that instance ends.
void vulkan_pin_drivers(void);

// Reports that there is no Vulkan to use, for this reason, and what to install.
gpuc_status vulkan_fail_missing(const char *reason);

// Turns a failure into the last error, as in "could not <action>: <result>". `code` is for failures that have no
// status of their own.
gpuc_status vulkan_check(VkResult result, gpuc_status code, const char *action);

const char *vulkan_result_text(VkResult result);

#endif
