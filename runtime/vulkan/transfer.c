// The host copies to and from a mapped buffer itself. Otherwise the bytes pass through a batch's staging block, and a
// copy takes its turn in the queue like a launch.
#include "runtime/vulkan/transfer.h"

#include "runtime/vulkan/backend.h"

#include <string.h>

static vulkan_room room_to_stage(uint64_t size) {
    return (vulkan_room){.staging_bytes = aligned_size(size)};
}

static VkResult create_staging(vulkan_device *self, vulkan_batch *batch) {
    if (batch->staging.buffer)
        return VK_SUCCESS;
    return vulkan_block_create(self, &batch->staging, BLOCK_FOR_STAGING, VULKAN_BATCH_STAGING_BYTES);
}

// Gives the open batch, with room to stage this many bytes.
static vulkan_batch *reserve_staging(vulkan_device *self, uint64_t size) {
    vulkan_batch *batch = vulkan_queue_reserve(self, room_to_stage(size));
    if (!batch || create_staging(self, batch) == VK_SUCCESS)
        return batch;
    // Reclaiming memory may submit that batch.
    batch = vulkan_heap_reclaim(self) == GPUC_OK ? vulkan_queue_reserve(self, room_to_stage(size)) : NULL;
    if (!batch || vulkan_block_check(self, create_staging(self, batch), VULKAN_BATCH_STAGING_BYTES) != GPUC_OK)
        return NULL;
    return batch;
}

static void record_copy(vulkan_device *self, const vulkan_block *from, const vulkan_block *to, VkBufferCopy region) {
    self->api.vkCmdCopyBuffer(self->queue.open->command_buffer, from->buffer, to->buffer, 1, &region);
    self->counters.copies++;
}

// The parts of one transfer do not overlap, so each follows only what came before the first.
static gpuc_status write_staged(vulkan_device *self, block_piece *piece, uint64_t offset, const unsigned char *bytes,
                                size_t size) {
    uint64_t conflict = vulkan_last_conflict(piece, LAUNCH_WRITES);
    for (size_t done = 0; done < size; done += VULKAN_BATCH_STAGING_BYTES) {
        uint64_t part = smaller_of(size - done, VULKAN_BATCH_STAGING_BYTES);
        vulkan_batch *batch = reserve_staging(self, part);
        if (!batch)
            return fail_propagated();
        uint64_t staged_at = batch->used.staging_bytes;
        memcpy(batch->staging.bytes + staged_at, bytes + done, part);
        gpuc_status status = vulkan_queue_check(self, vulkan_block_flush(self, &batch->staging, staged_at, part));
        if (status != GPUC_OK)
            return status;
        vulkan_queue_order_after(self, conflict);
        record_copy(self, &batch->staging, vulkan_block_of(piece),
                    (VkBufferCopy){.srcOffset = staged_at, .dstOffset = piece->offset + offset + done, .size = part});
        vulkan_queue_commit(self, room_to_stage(part), (vulkan_command){0});
        vulkan_queue_mark(self, piece, LAUNCH_WRITES);
    }
    return GPUC_OK;
}

gpuc_status vulkan_read_later(vulkan_device *self, block_piece *piece, uint64_t offset, void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += VULKAN_BATCH_STAGING_BYTES) {
        uint64_t part = smaller_of(size - done, VULKAN_BATCH_STAGING_BYTES);
        vulkan_batch *batch = reserve_staging(self, part);
        if (!batch)
            return fail_propagated();
        uint64_t staged_at = batch->used.staging_bytes;
        vulkan_queue_order_after(self, vulkan_last_conflict(piece, LAUNCH_READS));
        record_copy(self, vulkan_block_of(piece), &batch->staging,
                    (VkBufferCopy){.srcOffset = piece->offset + offset + done, .dstOffset = staged_at, .size = part});
        vulkan_queue_commit(self, room_to_stage(part),
                            (vulkan_command){.destination = (char *)bytes + done, .offset = staged_at, .size = part});
        vulkan_queue_mark(self, piece, LAUNCH_READS);
    }
    return GPUC_OK;
}

// Even after a failure, no part may be delivered once the caller has its memory back.
static gpuc_status read_staged(vulkan_device *self, block_piece *piece, uint64_t offset, void *bytes, size_t size) {
    gpuc_status status = vulkan_read_later(self, piece, offset, bytes, size);
    gpuc_status waited = vulkan_queue_drain(self);
    return waited == GPUC_OK ? status : waited;
}

gpuc_status vulkan_write(device *opened, device_buffer *buffer, uint64_t offset, const void *bytes, size_t size) {
    vulkan_device *self = vulkan_device_of(opened);
    block_piece *piece = vulkan_piece_of(buffer);
    const vulkan_block *block = vulkan_block_of(piece);
    gpuc_status status = vulkan_queue_poll(self);
    if (status != GPUC_OK || size == 0)
        return status;
    // While queued work still needs the old bytes, copying a little twice is better than waiting for it.
    uint64_t conflict = vulkan_last_conflict(piece, LAUNCH_WRITES);
    if (!block->bytes || (conflict > self->queue.finished && size <= VULKAN_BATCH_STAGING_BYTES))
        return write_staged(self, piece, offset, bytes, size);
    status = vulkan_queue_wait(self, conflict);
    if (status == GPUC_OK)
        memcpy(block->bytes + piece->offset + offset, bytes, size);
    return status;
}

gpuc_status vulkan_read(device *opened, device_buffer *buffer, uint64_t offset, void *bytes, size_t size) {
    vulkan_device *self = vulkan_device_of(opened);
    block_piece *piece = vulkan_piece_of(buffer);
    const vulkan_block *block = vulkan_block_of(piece);
    // The host reads uncached memory many times more slowly than the device copies it.
    if (size > 0 && !(block->bytes && block->is_cached))
        return read_staged(self, piece, offset, bytes, size);
    gpuc_status status = vulkan_queue_wait(self, vulkan_last_conflict(piece, LAUNCH_READS));
    if (status == GPUC_OK && size > 0)
        memcpy(bytes, block->bytes + piece->offset + offset, size);
    return status;
}

gpuc_status vulkan_copy(device *opened, device_binding from, device_buffer *to) {
    vulkan_device *self = vulkan_device_of(opened);
    block_piece *source = vulkan_piece_of(from.buffer);
    block_piece *destination = vulkan_piece_of(to);
    if (from.size == 0)
        return GPUC_OK;
    if (!vulkan_queue_reserve(self, (vulkan_room){0}))
        return fail_propagated();
    vulkan_queue_order_after(
        self, larger_of(vulkan_last_conflict(source, LAUNCH_READS), vulkan_last_conflict(destination, LAUNCH_WRITES)));
    record_copy(
        self, vulkan_block_of(source), vulkan_block_of(destination),
        (VkBufferCopy){.srcOffset = source->offset + from.offset, .dstOffset = destination->offset, .size = from.size});
    vulkan_queue_commit(self, (vulkan_room){0}, (vulkan_command){0});
    vulkan_queue_mark(self, source, LAUNCH_READS);
    vulkan_queue_mark(self, destination, LAUNCH_WRITES);
    return GPUC_OK;
}
