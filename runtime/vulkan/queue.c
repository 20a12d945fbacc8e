#include "runtime/vulkan/queue.h"

#include "runtime/vulkan/backend.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

// Fewer loop steps than this take less time to run than to submit, so they wait for company.
enum {
    WORK_WORTH_SUBMITTING = 1 << 22
};

// The batch that is this many places after the oldest one in flight.
static vulkan_batch *batch_at(vulkan_queue *queue, uint32_t place) {
    return &queue->batches[(queue->oldest + place) % VULKAN_BATCH_COUNT];
}

gpuc_status vulkan_queue_create(vulkan_device *self) {
    self->api.vkGetDeviceQueue(self->handle, self->adapter.queue_family, 0, &self->queue.handle);
    gpuc_status status = GPUC_OK;
    for (uint32_t i = 0; i < VULKAN_BATCH_COUNT && status == GPUC_OK; i++)
        status = vulkan_batch_create(self, &self->queue.batches[i]);
    return status;
}

// Lets the device come to rest, and forgets every command without delivering anything.
static void abandon_work(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    if (queue->in_flight > 0)
        self->api.vkDeviceWaitIdle(self->handle);
    for (uint32_t i = 0; i < VULKAN_BATCH_COUNT; i++)
        vulkan_batch_clear(self, &queue->batches[i]);
    queue->open = NULL;
    queue->in_flight = 0;
    queue->finished = queue->recorded;
}

void vulkan_queue_destroy(vulkan_device *self) {
    abandon_work(self);
    for (uint32_t i = 0; i < VULKAN_BATCH_COUNT; i++)
        vulkan_batch_destroy(self, &self->queue.batches[i]);
}

// ---- Losing the device

// Lists each kernel that has not been seen to finish, once, oldest first.
static void name_unfinished_kernels(vulkan_queue *queue, text *names) {
    const char *seen[VULKAN_BATCH_COUNT * VULKAN_BATCH_COMMANDS];
    size_t count = 0;
    for (uint32_t place = 0; place < VULKAN_BATCH_COUNT; place++) {
        const vulkan_batch *batch = batch_at(queue, place);
        for (uint32_t i = 0; i < batch->command_count; i++) {
            const device_program *program = batch->commands[i].program;
            bool is_new = program != NULL;
            for (size_t j = 0; j < count && is_new; j++)
                is_new = strcmp(seen[j], program->name) != 0;
            if (!is_new)
                continue;
            text_format(names, "%s'%s'", count ? ", " : "; the kernels in flight were ", program->name);
            seen[count++] = program->name;
        }
    }
}

gpuc_status vulkan_queue_check(vulkan_device *self, VkResult result) {
    if (result == VK_SUCCESS)
        return GPUC_OK;
    text names = {0};
    name_unfinished_kernels(&self->queue, &names);
    snprintf(self->queue.loss, sizeof self->queue.loss, "%s (VkResult %d)%s", vulkan_result_text(result), result,
             text_string(&names));
    text_free(&names);
    abandon_work(self);
    return vulkan_queue_status(self);
}

gpuc_status vulkan_queue_status(const vulkan_device *self) {
    if (!self->queue.loss[0])
        return GPUC_OK;
    return fail(GPUC_ERROR_DEVICE_LOST, "%s stopped working: %s\n    hint: close this context and open another",
                self->base.info.name, self->queue.loss);
}

// ---- Batches in flight

static gpuc_status submit(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    vulkan_batch *batch = queue->open;
    batch->last_command = queue->recorded;
    queue->open = NULL;
    queue->in_flight++;
    return vulkan_queue_check(self, vulkan_batch_submit(self, batch, queue->handle));
}

// Waits for the oldest batch in flight, and frees it for another use.
static gpuc_status retire(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    vulkan_batch *batch = batch_at(queue, 0);
    VkResult result = self->api.vkWaitForFences(self->handle, 1, &batch->fence, VK_TRUE, UINT64_MAX);
    if (result == VK_SUCCESS)
        result = vulkan_batch_deliver(self, batch);
    if (result != VK_SUCCESS)
        return vulkan_queue_check(self, result);
    vulkan_batch_clear(self, batch);
    queue->oldest = (queue->oldest + 1) % VULKAN_BATCH_COUNT;
    queue->in_flight--;
    queue->finished = batch->last_command;
    // Whatever is recorded from now on is submitted after that fence, which orders it as well as a barrier would.
    queue->ordered = larger_of(queue->ordered, queue->finished);
    return GPUC_OK;
}

gpuc_status vulkan_queue_poll(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    gpuc_status status = vulkan_queue_status(self);
    while (status == GPUC_OK && queue->in_flight > 0 &&
           self->api.vkGetFenceStatus(self->handle, batch_at(queue, 0)->fence) != VK_NOT_READY)
        status = retire(self);
    return status;
}

gpuc_status vulkan_queue_keep_busy(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    if (!queue->open || queue->open->used.work < WORK_WORTH_SUBMITTING)
        return GPUC_OK;
    gpuc_status status = vulkan_queue_poll(self);
    return status == GPUC_OK && queue->in_flight == 0 ? submit(self) : status;
}

gpuc_status vulkan_queue_wait(vulkan_device *self, uint64_t command) {
    vulkan_queue *queue = &self->queue;
    gpuc_status status = vulkan_queue_status(self);
    if (queue->open && command > queue->recorded - queue->open->command_count)
        status = submit(self);
    while (status == GPUC_OK && queue->finished < command)
        status = retire(self);
    return status;
}

gpuc_status vulkan_queue_drain(vulkan_device *self) {
    return vulkan_queue_wait(self, self->queue.recorded);
}

// ---- Recording

static gpuc_status open_batch(vulkan_device *self) {
    vulkan_queue *queue = &self->queue;
    gpuc_status status = queue->in_flight == VULKAN_BATCH_COUNT ? retire(self) : GPUC_OK;
    if (status != GPUC_OK)
        return status;
    queue->open = batch_at(queue, queue->in_flight);
    return vulkan_queue_check(self, vulkan_batch_begin(self, queue->open));
}

vulkan_batch *vulkan_queue_reserve(vulkan_device *self, vulkan_room room) {
    vulkan_queue *queue = &self->queue;
    gpuc_status status = vulkan_queue_status(self);
    if (queue->open && !vulkan_batch_has_room(self, queue->open, room))
        status = submit(self);
    if (status == GPUC_OK && !queue->open)
        status = open_batch(self);
    return status == GPUC_OK ? queue->open : NULL;
}

void vulkan_queue_order_after(vulkan_device *self, uint64_t command) {
    vulkan_queue *queue = &self->queue;
    if (command <= queue->ordered)
        return;
    vulkan_record_barrier(self, queue->open->command_buffer);
    queue->ordered = queue->recorded;
}

void vulkan_queue_commit(vulkan_device *self, vulkan_room room, vulkan_command command) {
    vulkan_batch *batch = self->queue.open;
    batch->used.descriptors += room.descriptors;
    batch->used.record_bytes += room.record_bytes;
    batch->used.staging_bytes += room.staging_bytes;
    batch->used.work += room.work;
    batch->commands[batch->command_count++] = command;
    if (command.program)
        command.program->references++;
    self->queue.recorded++;
}

void vulkan_queue_mark(vulkan_device *self, block_piece *piece, unsigned access) {
    if (access & LAUNCH_READS)
        piece->use.read = self->queue.recorded;
    if (access & LAUNCH_WRITES)
        piece->use.write = self->queue.recorded;
}
