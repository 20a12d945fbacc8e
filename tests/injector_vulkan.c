// The library finds Vulkan's functions through one of volk's global pointers, so taking that over is enough to stand
// in front of them all, as a layer would.
#include "tests/injector.h"

#include "runtime/vulkan/loader.h"

#include <string.h>

// Each function that has a result, whether it may report a lost device, and the types of its parameters.
// clang-format off
#define CREATOR(F, name, object) \
    F(name, false, 4, VkDevice, const Vk##object##CreateInfo *, const VkAllocationCallbacks *, Vk##object *)
#define FALLIBLE_FUNCTIONS(F)                                                                                          \
    F(vkEnumeratePhysicalDevices, false, 3, VkInstance, uint32_t *, VkPhysicalDevice *)                                \
    F(vkEnumerateDeviceExtensionProperties, false, 4, VkPhysicalDevice, const char *, uint32_t *,                      \
      VkExtensionProperties *)                                                                                         \
    F(vkCreateDevice, true, 4, VkPhysicalDevice, const VkDeviceCreateInfo *, const VkAllocationCallbacks *,            \
      VkDevice *)                                                                                                      \
    CREATOR(F, vkCreateBuffer, Buffer)                                                                                 \
    CREATOR(F, vkCreateCommandPool, CommandPool)                                                                       \
    CREATOR(F, vkCreateDescriptorPool, DescriptorPool)                                                                 \
    CREATOR(F, vkCreateDescriptorSetLayout, DescriptorSetLayout)                                                       \
    CREATOR(F, vkCreateFence, Fence)                                                                                   \
    CREATOR(F, vkCreatePipelineLayout, PipelineLayout)                                                                 \
    CREATOR(F, vkCreateQueryPool, QueryPool)                                                                           \
    CREATOR(F, vkCreateShaderModule, ShaderModule)                                                                     \
    F(vkCreateComputePipelines, false, 6, VkDevice, VkPipelineCache, uint32_t, const VkComputePipelineCreateInfo *,    \
      const VkAllocationCallbacks *, VkPipeline *)                                                                     \
    F(vkAllocateMemory, false, 4, VkDevice, const VkMemoryAllocateInfo *, const VkAllocationCallbacks *,               \
      VkDeviceMemory *)                                                                                                \
    F(vkBindBufferMemory, false, 4, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)                                  \
    F(vkMapMemory, false, 6, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkMemoryMapFlags, void **)          \
    F(vkFlushMappedMemoryRanges, false, 3, VkDevice, uint32_t, const VkMappedMemoryRange *)                            \
    F(vkInvalidateMappedMemoryRanges, false, 3, VkDevice, uint32_t, const VkMappedMemoryRange *)                       \
    F(vkAllocateCommandBuffers, false, 3, VkDevice, const VkCommandBufferAllocateInfo *, VkCommandBuffer *)            \
    F(vkAllocateDescriptorSets, false, 3, VkDevice, const VkDescriptorSetAllocateInfo *, VkDescriptorSet *)            \
    F(vkResetCommandPool, false, 3, VkDevice, VkCommandPool, VkCommandPoolResetFlags)                                  \
    F(vkResetFences, false, 3, VkDevice, uint32_t, const VkFence *)                                                    \
    F(vkBeginCommandBuffer, false, 2, VkCommandBuffer, const VkCommandBufferBeginInfo *)                               \
    F(vkEndCommandBuffer, false, 1, VkCommandBuffer)                                                                   \
    F(vkQueueSubmit, true, 4, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)                                        \
    F(vkGetFenceStatus, true, 2, VkDevice, VkFence)                                                                    \
    F(vkWaitForFences, true, 5, VkDevice, uint32_t, const VkFence *, VkBool32, uint64_t)                               \
    F(vkGetQueryPoolResults, true, 8, VkDevice, VkQueryPool, uint32_t, uint32_t, size_t, void *, VkDeviceSize,         \
      VkQueryResultFlags)

// NOLINTBEGIN(bugprone-macro-parentheses): these take types
#define EACH_1(F, type) F(type, a)
#define EACH_2(F, type, ...) F(type, b), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, type, ...) F(type, c), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, type, ...) F(type, d), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, type, ...) F(type, e), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, type, ...) F(type, f), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, type, ...) F(type, g), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, type, ...) F(type, h), EACH_7(F, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

#define DEFINE_STAND_IN(name, may_lose, count, ...)                                                \
    static PFN_vkVoidFunction real_##name;                                                         \
    static VKAPI_ATTR VkResult VKAPI_CALL faulty_##name(EACH_##count(PARAMETER, __VA_ARGS__)) {    \
        if ((may_lose) && injector_strikes(FAULT_DEVICE_LOSS))                                     \
            return VK_ERROR_DEVICE_LOST;                                                           \
        if (injector_strikes(FAULT_DRIVER_MEMORY))                                                 \
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;                                                  \
        return ((PFN_##name)real_##name)(EACH_##count(ARGUMENT, __VA_ARGS__));                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

FALLIBLE_FUNCTIONS(DEFINE_STAND_IN)
// clang-format on

static PFN_vkVoidFunction real_vkGetDeviceProcAddr;
static PFN_vkGetInstanceProcAddr find_in_instance;
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL faulty_vkGetDeviceProcAddr(VkDevice handle, const char *name);

static PFN_vkVoidFunction stand_in_for(const char *name, PFN_vkVoidFunction real) {
#define ROW(name, ...) {#name, &real_##name, (PFN_vkVoidFunction)faulty_##name},
    static const struct {
        const char *name;
        PFN_vkVoidFunction *real, faulty;
    } rows[] = {FALLIBLE_FUNCTIONS(ROW) ROW(vkGetDeviceProcAddr, false)};
#undef ROW
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (strcmp(rows[i].name, name) == 0) {
            *rows[i].real = real;
            return rows[i].faulty;
        }
    }
    return real;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL faulty_vkGetDeviceProcAddr(VkDevice handle, const char *name) {
    return stand_in_for(name, ((PFN_vkGetDeviceProcAddr)real_vkGetDeviceProcAddr)(handle, name));
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL faulty_vkGetInstanceProcAddr(VkInstance handle, const char *name) {
    return stand_in_for(name, find_in_instance(handle, name));
}

void injector_enter_vulkan(void) {
    if (find_in_instance || vulkan_find_loader() != GPUC_OK)
        return;
    find_in_instance = vkGetInstanceProcAddr;
    vkGetInstanceProcAddr = faulty_vkGetInstanceProcAddr;
}
