// A batch is one submission's command buffer, with the descriptors and memory that its commands need until they finish.
#ifndef RUNTIME_VULKAN_BATCH_H
#define RUNTIME_VULKAN_BATCH_H

#include "runtime/vulkan/block.h"
#include "runtime/vulkan/bytes.h"
#include "runtime/vulkan/program.h"

enum {
    // These are enough to spread the cost of a submission thinly, and few enough that the device starts early.
    VULKAN_BATCH_COMMANDS = 64,
    VULKAN_BATCH_DESCRIPTORS = 16 * VULKAN_BATCH_COMMANDS,
    VULKAN_BATCH_RECORD_BYTES = 128 * KIBIBYTE,

    // A longer transfer goes through several batches, so the host copies one part while the device copies another.
    VULKAN_BATCH_STAGING_BYTES = 4 * MEBIBYTE,
};

// Amounts of what a batch has a limited supply of. The byte counts are aligned.
typedef struct vulkan_room {
    uint64_t descriptors, record_bytes, staging_bytes, work;
} vulkan_room;

// What is left to do for a command when it has finished.
typedef struct vulkan_command {
    device_program *program; // a reference to drop; NULL for a copy
    void *destination;       // where to deliver a launch's faults or a copy's bytes; may be NULL
    uint64_t offset, size;   // where those are, in the batch's records or its staging block
    launch_times *times;     // NULL unless it is timed
    bool begins_launch;      // it is the first slice
} vulkan_command;

typedef struct vulkan_batch {
    VkCommandPool command_pool;
    VkCommandBuffer command_buffer;
    VkDescriptorPool descriptor_pool;
    VkFence fence;
    vulkan_block records; // parameter buffers and fault records
    vulkan_block staging; // made when a copy first needs it
    VkQueryPool stamps;   // made when a timed launch first needs it

    bool is_timing; // the stamps have been reset
    vulkan_room used;
    vulkan_command commands[VULKAN_BATCH_COMMANDS];
    uint32_t command_count;
    uint64_t last_command;
} vulkan_batch;

// Destroy the batch whether or not creating it succeeds.
gpuc_status vulkan_batch_create(vulkan_device *self, vulkan_batch *batch);
void vulkan_batch_destroy(vulkan_device *self, vulkan_batch *batch);

// A batch's life: it is begun, filled, submitted, delivered once its fence has signalled, and cleared.
VkResult vulkan_batch_begin(vulkan_device *self, vulkan_batch *batch);
VkResult vulkan_batch_submit(vulkan_device *self, vulkan_batch *batch, VkQueue queue);
VkResult vulkan_batch_deliver(vulkan_device *self, const vulkan_batch *batch);
void vulkan_batch_clear(vulkan_device *self, vulkan_batch *batch);

// Whether another command that needs this much fits.
bool vulkan_batch_has_room(const vulkan_device *self, const vulkan_batch *batch, vulkan_room room);

// Records a barrier between every command so far, in this buffer or an earlier one, and every later command.
void vulkan_record_barrier(vulkan_device *self, VkCommandBuffer commands);

VkResult vulkan_allocate_commands(vulkan_device *self, VkCommandPool pool, VkCommandBufferLevel level,
                                  VkCommandBuffer *commands);

#endif
