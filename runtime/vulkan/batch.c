#include "runtime/vulkan/batch.h"

#include "runtime/vulkan/backend.h"

#include <string.h>

// Synchronisation validation (1.3.239) never frees its record of a command buffer. LeakSanitizer, in a program that has
// it, is told to overlook that one call, so that it can still watch everything else.
__attribute__((weak)) void __lsan_disable(void); // NOLINT(bugprone-reserved-identifier)
__attribute__((weak)) void __lsan_enable(void);  // NOLINT(bugprone-reserved-identifier)

static void excuse_layer_leaks(const vulkan_device *self, void (*switch_sanitizer)(void)) {
    if (switch_sanitizer && (self->instance.settings & VULKAN_VALIDATE))
        switch_sanitizer();
}

VkResult vulkan_allocate_commands(vulkan_device *self, VkCommandPool pool, VkCommandBufferLevel level,
                                  VkCommandBuffer *commands) {
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .level = level,
                                        .commandBufferCount = 1};
    excuse_layer_leaks(self, __lsan_disable);
    VkResult result = self->api.vkAllocateCommandBuffers(self->handle, &info, commands);
    excuse_layer_leaks(self, __lsan_enable);
    return result;
}

static VkResult create_command_buffer(vulkan_device *self, vulkan_batch *batch) {
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = self->adapter.queue_family};
    VkResult result = VULKAN_CREATE(self, vkCreateCommandPool, &pool, &batch->command_pool);
    if (result != VK_SUCCESS)
        return result;
    return vulkan_allocate_commands(self, batch->command_pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, &batch->command_buffer);
}

gpuc_status vulkan_batch_create(vulkan_device *self, vulkan_batch *batch) {
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VULKAN_BATCH_DESCRIPTORS};
    VkDescriptorPoolCreateInfo descriptors = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = VULKAN_BATCH_COMMANDS,
                                              .poolSizeCount = 1,
                                              .pPoolSizes = &size};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkResult result = create_command_buffer(self, batch);
    if (result == VK_SUCCESS)
        result = VULKAN_CREATE(self, vkCreateDescriptorPool, &descriptors, &batch->descriptor_pool);
    if (result == VK_SUCCESS)
        result = VULKAN_CREATE(self, vkCreateFence, &fence, &batch->fence);
    if (result != VK_SUCCESS)
        return vulkan_check(result, GPUC_ERROR_DEVICE_INIT, "prepare the device's queue");
    result = vulkan_block_create(self, &batch->records, BLOCK_FOR_RECORDS, VULKAN_BATCH_RECORD_BYTES);
    return vulkan_block_check(self, result, VULKAN_BATCH_RECORD_BYTES);
}

void vulkan_batch_destroy(vulkan_device *self, vulkan_batch *batch) {
    self->api.vkDestroyCommandPool(self->handle, batch->command_pool, NULL);
    self->api.vkDestroyDescriptorPool(self->handle, batch->descriptor_pool, NULL);
    self->api.vkDestroyQueryPool(self->handle, batch->stamps, NULL);
    self->api.vkDestroyFence(self->handle, batch->fence, NULL);
    vulkan_block_destroy(self, &batch->records);
    vulkan_block_destroy(self, &batch->staging);
}

// ---- Recording

VkResult vulkan_batch_begin(vulkan_device *self, vulkan_batch *batch) {
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkResult result = self->api.vkResetCommandPool(self->handle, batch->command_pool, 0);
    if (result == VK_SUCCESS)
        result = self->api.vkResetDescriptorPool(self->handle, batch->descriptor_pool, 0);
    if (result == VK_SUCCESS)
        result = self->api.vkResetFences(self->handle, 1, &batch->fence);
    return result == VK_SUCCESS ? self->api.vkBeginCommandBuffer(batch->command_buffer, &info) : result;
}

// An empty batch takes any command, even one whose work is over the budget.
bool vulkan_batch_has_room(const vulkan_device *self, const vulkan_batch *batch, vulkan_room room) {
    const vulkan_room *used = &batch->used;
    uint64_t work_left = self->adapter.submission_work - smaller_of(used->work, self->adapter.submission_work);
    return batch->command_count == 0 || (batch->command_count < VULKAN_BATCH_COMMANDS && room.work <= work_left &&
                                         used->descriptors + room.descriptors <= VULKAN_BATCH_DESCRIPTORS &&
                                         used->record_bytes + room.record_bytes <= VULKAN_BATCH_RECORD_BYTES &&
                                         used->staging_bytes + room.staging_bytes <= VULKAN_BATCH_STAGING_BYTES);
}

static const VkPipelineStageFlags command_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
static const VkAccessFlags command_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
static const VkAccessFlags command_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

// One barrier over all memory also covers buffers that are reached by address.
static void record_barrier(vulkan_device *self, VkCommandBuffer commands, VkPipelineStageFlags next_stages,
                           VkAccessFlags next_accesses) {
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = command_writes, .dstAccessMask = next_accesses};
    self->api.vkCmdPipelineBarrier(commands, command_stages, next_stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void vulkan_record_barrier(vulkan_device *self, VkCommandBuffer commands) {
    record_barrier(self, commands, command_stages, command_reads | command_writes);
    self->counters.barriers++;
}

// Submitting shows the host's writes to the device, but a fence alone does not show the device's writes to the host.
VkResult vulkan_batch_submit(vulkan_device *self, vulkan_batch *batch, VkQueue queue) {
    record_barrier(self, batch->command_buffer, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch->command_buffer};
    VkResult result = self->api.vkEndCommandBuffer(batch->command_buffer);
    if (result == VK_SUCCESS)
        result = vulkan_block_flush(self, &batch->records, 0, batch->used.record_bytes);
    self->counters.submissions++;
    return result == VK_SUCCESS ? self->api.vkQueueSubmit(queue, 1, &info, batch->fence) : result;
}

// ---- Finishing

// A launch that spans several batches has a record in each. Its earlier threads ran in the earlier batches, so the
// first record with any fault is the one to keep.
static bool is_first_fault(const launch_faults *record, const launch_faults *destination) {
    return record->count > 0 && destination->count == 0;
}

static VkResult deliver_bytes(vulkan_device *self, const vulkan_batch *batch, const vulkan_command *command) {
    const vulkan_block *block = command->program ? &batch->records : &batch->staging;
    VkResult result = vulkan_block_invalidate(self, block, command->offset, command->size);
    const void *source = block->bytes + command->offset;
    if (result == VK_SUCCESS && (!command->program || is_first_fault(source, command->destination)))
        memcpy(command->destination, source, command->size);
    return result;
}

VkResult vulkan_batch_deliver(vulkan_device *self, const vulkan_batch *batch) {
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < batch->command_count && result == VK_SUCCESS; i++) {
        if (batch->commands[i].destination)
            result = deliver_bytes(self, batch, &batch->commands[i]);
        if (batch->commands[i].times && result == VK_SUCCESS)
            result = vulkan_read_timer(self, batch, i);
    }
    return result;
}

void vulkan_batch_clear(vulkan_device *self, vulkan_batch *batch) {
    for (uint32_t i = 0; i < batch->command_count; i++)
        if (batch->commands[i].program)
            vulkan_unload(&self->base, batch->commands[i].program);
    batch->command_count = 0;
    batch->is_timing = false;
    batch->used = (vulkan_room){0};
}
