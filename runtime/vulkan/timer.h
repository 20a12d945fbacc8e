// Timing launches with the device's own timestamps, which are read when their batch finishes, so nothing waits for
// them.
#ifndef RUNTIME_VULKAN_TIMER_H
#define RUNTIME_VULKAN_TIMER_H

#include "runtime/vulkan/batch.h"

// A device's timestamps may have as few as 36 bits, so each is taken as a step from the last that was read.
typedef struct vulkan_clock {
    bool has_started;
    uint64_t last_stamp;
    int64_t ticks; // since the first
} vulkan_clock;

// These go round the commands of the batch's next launch.
VkResult vulkan_start_timer(vulkan_device *self, vulkan_batch *batch);
void vulkan_stop_timer(vulkan_device *self, const vulkan_batch *batch);

// Fills in the times of one of a finished batch's commands.
VkResult vulkan_read_timer(vulkan_device *self, const vulkan_batch *batch, uint32_t command);

#endif
