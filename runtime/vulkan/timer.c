#include "runtime/vulkan/timer.h"

#include "runtime/vulkan/backend.h"

enum {
    STAMPS_PER_COMMAND = 2,
    STAMPS_PER_BATCH = STAMPS_PER_COMMAND * VULKAN_BATCH_COMMANDS,
};

// A stamp is taken once all earlier commands have finished, but holds up none of the later ones. So launches that
// overlap divide the time between them, and none is charged for its wait at a barrier.
static void stamp(vulkan_device *self, const vulkan_batch *batch, uint32_t which) {
    self->api.vkCmdWriteTimestamp(batch->command_buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch->stamps,
                                  STAMPS_PER_COMMAND * batch->command_count + which);
}

// A reset may stall the device, so a batch has only one.
VkResult vulkan_start_timer(vulkan_device *self, vulkan_batch *batch) {
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = STAMPS_PER_BATCH};
    VkResult result = batch->stamps ? VK_SUCCESS : VULKAN_CREATE(self, vkCreateQueryPool, &info, &batch->stamps);
    if (result != VK_SUCCESS)
        return result;
    if (!batch->is_timing)
        self->api.vkCmdResetQueryPool(batch->command_buffer, batch->stamps, 0, STAMPS_PER_BATCH);
    batch->is_timing = true;
    stamp(self, batch, 0);
    return VK_SUCCESS;
}

void vulkan_stop_timer(vulkan_device *self, const vulkan_batch *batch) {
    stamp(self, batch, 1);
}

static double milliseconds_at(vulkan_device *self, uint64_t next_stamp) {
    vulkan_clock *clock = &self->clock;
    uint32_t unused_bits = 64 - self->adapter.timestamp_bits;
    if (clock->has_started)
        clock->ticks += (int64_t)((next_stamp - clock->last_stamp) << unused_bits) >> unused_bits;
    clock->has_started = true;
    clock->last_stamp = next_stamp;
    return (double)clock->ticks * self->adapter.properties.limits.timestampPeriod * 1e-6;
}

VkResult vulkan_read_timer(vulkan_device *self, const vulkan_batch *batch, uint32_t command) {
    uint64_t stamps[STAMPS_PER_COMMAND];
    VkResult result = self->api.vkGetQueryPoolResults(self->handle, batch->stamps, STAMPS_PER_COMMAND * command,
                                                      STAMPS_PER_COMMAND, sizeof stamps, stamps, sizeof stamps[0],
                                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    if (result != VK_SUCCESS)
        return result;
    const vulkan_command *timed = &batch->commands[command];
    if (timed->begins_launch)
        timed->times->start_ms = milliseconds_at(self, stamps[0]);
    timed->times->end_ms = milliseconds_at(self, stamps[1]);
    return VK_SUCCESS;
}
