// Moving bytes between the host and a buffer.
#ifndef RUNTIME_VULKAN_TRANSFER_H
#define RUNTIME_VULKAN_TRANSFER_H

#include "runtime/vulkan/heap.h"

gpuc_status vulkan_write(device *opened, device_buffer *buffer, uint64_t offset, const void *bytes, size_t size);
gpuc_status vulkan_read(device *opened, device_buffer *buffer, uint64_t offset, void *bytes, size_t size);
gpuc_status vulkan_copy(device *opened, device_binding from, device_buffer *to);

// Queues a read, whose bytes arrive by the time that the queue is next drained.
gpuc_status vulkan_read_later(vulkan_device *self, block_piece *piece, uint64_t offset, void *bytes, size_t size);

#endif
