// A connection to the machine's Vulkan drivers. Each context has its own.
#ifndef RUNTIME_VULKAN_INSTANCE_H
#define RUNTIME_VULKAN_INSTANCE_H

#include "runtime/vulkan/loader.h"
#include "runtime/vulkan/settings.h"

typedef struct vulkan_instance {
    VkInstance handle;
    vulkan_instance_table api;
    VkDebugUtilsMessengerEXT messenger;
    uint32_t version;  // the latest version of Vulkan that its devices may be used as
    unsigned settings; // vulkan_setting flags
} vulkan_instance;

// Reads the settings and connects. Destroy the instance whether or not this succeeds.
gpuc_status vulkan_instance_create(vulkan_instance *instance);
void vulkan_instance_destroy(vulkan_instance *instance);

// The extensions of a device, or of the loader, in a list for memory_free() that ends with an empty name.
VkExtensionProperties *vulkan_list_extensions(const vulkan_instance *instance, VkPhysicalDevice device_or_null);
bool vulkan_has_extension(const VkExtensionProperties *list, const char *name);

// Fills a chain of structs of properties.
void vulkan_get_properties(const vulkan_instance *instance, VkPhysicalDevice handle, void *chain);

#endif
