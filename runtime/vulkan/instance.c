#include "runtime/vulkan/instance.h"

#include "runtime/vulkan/vulkan.h"
#include "support/error.h"
#include "support/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

// ---- Validation

static const char *const validation_layer = "VK_LAYER_KHRONOS_validation";

static atomic_long validation_messages;

long vulkan_validation_messages(void) {
    return validation_messages;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL report_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                     VkDebugUtilsMessageTypeFlagsEXT types,
                                                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *state) {
    (void)severity, (void)types, (void)state;
    validation_messages++;
    fprintf(stderr, "gpuc: vulkan validation: %s\n", data->pMessage);
    return VK_FALSE;
}

// General messages are left out, as they are the loader's remarks on drivers that have no device here.
static const VkDebugUtilsMessengerCreateInfoEXT messenger_info = {
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    .pfnUserCallback = report_message,
};

// The layer's cache would be a file in the user's home, shared by every process.
static const VkValidationFeaturesEXT validation_features = {
    .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
    .pNext = &messenger_info,
    .enabledValidationFeatureCount = 1,
    .pEnabledValidationFeatures =
        (const VkValidationFeatureEnableEXT[]){VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT},
    .disabledValidationFeatureCount = 1,
    .pDisabledValidationFeatures =
        (const VkValidationFeatureDisableEXT[]){VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT},
};

// ---- Extensions and properties

static VkResult enumerate_extensions(const vulkan_instance *instance, VkPhysicalDevice device_or_null, uint32_t *count,
                                     VkExtensionProperties *list) {
    if (device_or_null)
        return instance->api.vkEnumerateDeviceExtensionProperties(device_or_null, NULL, count, list);
    return vkEnumerateInstanceExtensionProperties(NULL, count, list);
}

VkExtensionProperties *vulkan_list_extensions(const vulkan_instance *instance, VkPhysicalDevice device_or_null) {
    uint32_t count = 0;
    VkExtensionProperties *list = NULL;
    VkResult result = enumerate_extensions(instance, device_or_null, &count, NULL);
    if (result == VK_SUCCESS)
        list = memory_allocate(count + 1, sizeof *list);
    if (list)
        result = enumerate_extensions(instance, device_or_null, &count, list);
    if (vulkan_check(result, GPUC_ERROR_DEVICE_INIT, "list Vulkan's extensions") == GPUC_OK)
        return list;
    memory_free(list);
    return NULL;
}

bool vulkan_has_extension(const VkExtensionProperties *list, const char *name) {
    for (; list->extensionName[0]; list++)
        if (strcmp(list->extensionName, name) == 0)
            return true;
    return false;
}

void vulkan_get_properties(const vulkan_instance *instance, VkPhysicalDevice handle, void *chain) {
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = chain};
    instance->api.vkGetPhysicalDeviceProperties2(handle, &properties);
}

// ---- The instance

static gpuc_status check_creation(VkResult result) {
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return vulkan_fail_missing("no Vulkan driver was found");
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        return fail(GPUC_ERROR_DEVICE_INIT,
                    "GPUC_VULKAN asks to validate, but the layer %s was not found\n"
                    "    hint: on Debian or Ubuntu, `apt install vulkan-validationlayers`",
                    validation_layer);
    return vulkan_check(result, GPUC_ERROR_DEVICE_INIT, "start Vulkan");
}

static gpuc_status create_handle(vulkan_instance *instance, const VkExtensionProperties *available) {
    const char *extensions[3];
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "gpuc", .apiVersion = instance->version};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .ppEnabledExtensionNames = extensions};
    // Without this the loader hides drivers that translate to another API, such as MoltenVK.
    if (vulkan_has_extension(available, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    if (instance->settings & VULKAN_VALIDATE) {
        extensions[info.enabledExtensionCount++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        extensions[info.enabledExtensionCount++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
        info.pNext = &validation_features;
    }
    VkInstance handle;
    gpuc_status status = check_creation(vkCreateInstance(&info, NULL, &handle));
    if (status != GPUC_OK)
        return status;
    instance->handle = handle;
    vulkan_load_instance_table(&instance->api, handle);
    vulkan_pin_drivers();
    return GPUC_OK;
}

gpuc_status vulkan_instance_create(vulkan_instance *instance) {
    *instance = (vulkan_instance){0};
    gpuc_status status = vulkan_read_settings(&instance->settings);
    if (status == GPUC_OK)
        status = vulkan_find_loader();
    if (status != GPUC_OK)
        return status;
    // Vulkan 1.1 is enough, but a 1.2 driver need not list the extensions that 1.2 took in.
    instance->version = volkGetInstanceVersion() >= VK_API_VERSION_1_2 ? VK_API_VERSION_1_2 : VK_API_VERSION_1_1;
    VkExtensionProperties *available = vulkan_list_extensions(instance, VK_NULL_HANDLE);
    status = available ? create_handle(instance, available) : fail_propagated();
    memory_free(available);
    if (status != GPUC_OK || !(instance->settings & VULKAN_VALIDATE))
        return status;
    return vulkan_check(
        instance->api.vkCreateDebugUtilsMessengerEXT(instance->handle, &messenger_info, NULL, &instance->messenger),
        GPUC_ERROR_DEVICE_INIT, "listen to the validation layer");
}

void vulkan_instance_destroy(vulkan_instance *instance) {
    if (instance->messenger)
        instance->api.vkDestroyDebugUtilsMessengerEXT(instance->handle, instance->messenger, NULL);
    if (instance->handle)
        instance->api.vkDestroyInstance(instance->handle, NULL);
}
