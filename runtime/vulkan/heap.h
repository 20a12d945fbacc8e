// Buffers, as pieces of a few large blocks.
#ifndef RUNTIME_VULKAN_HEAP_H
#define RUNTIME_VULKAN_HEAP_H

#include "runtime/device.h"
#include "runtime/vulkan/block.h"
#include "runtime/vulkan/suballocator.h"

typedef struct vulkan_heap_block {
    suballocator pieces; // first, so that a piece's owner is its block
    vulkan_block block;
    bool is_dedicated;     // it holds one large buffer at a time
    uint64_t unused_since; // the heap's clock when its last buffer was released
    struct vulkan_heap_block *next;
} vulkan_heap_block;

typedef struct vulkan_heap {
    vulkan_heap_block *blocks; // oldest first
    uint64_t clock;            // counts releases
} vulkan_heap;

// A device_buffer is a piece under another name.
static inline block_piece *vulkan_piece_of(device_buffer *buffer) {
    return (block_piece *)buffer;
}

static inline const vulkan_block *vulkan_block_of(const block_piece *piece) {
    return &((const vulkan_heap_block *)piece->owner)->block;
}

device_buffer *vulkan_allocate(device *opened, uint64_t size);
void vulkan_release(device *opened, device_buffer *buffer);
void *vulkan_host_address(device *opened, device_buffer *buffer);

// Returns to the driver the unused blocks that are not worth keeping, except those that queued work still needs.
void vulkan_heap_trim(vulkan_device *self);

// Waits for queued work and returns every unused block.
gpuc_status vulkan_heap_reclaim(vulkan_device *self);

// The device is idle.
void vulkan_heap_destroy(vulkan_device *self);

#endif
