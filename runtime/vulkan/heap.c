// Drivers allow as few as 4,096 allocations and are slow to make one, so small buffers share blocks, and a block that
// falls unused is kept for a while. A released buffer's bytes can be taken again at once: see block_piece.
#include "runtime/vulkan/heap.h"

#include "runtime/vulkan/backend.h"

enum {
    // Each shared block is as large as all the others together, within these bounds, so a small job stays small.
    SMALLEST_SHARED_BLOCK = 16 * MEBIBYTE,
    LARGEST_SHARED_BLOCK = 256 * MEBIBYTE,

    // A larger buffer has a block to itself, which no small buffer can then keep alive.
    LARGEST_SHARED_BUFFER = 32 * MEBIBYTE,

    // A dedicated block is rounded up to this, so that buffers of nearly one size can take turns in it.
    DEDICATED_BLOCK_STEP = 2 * MEBIBYTE,

    // An unused block is returned after this many releases, by when a loop that wanted it has come round again.
    UNUSED_BLOCK_LIFE = 1024,

    // Unused blocks may hold one part in this many of the device's memory, not counting the latest of them.
    UNUSED_SHARE = 4,

    // Nothing is placed in a block's last bytes, as lavapipe may read one element past the end of a loop.
    BLOCK_PADDING = VULKAN_ALIGNMENT,
};

// ---- Returning blocks

static void destroy_block(vulkan_device *self, vulkan_heap_block **link) {
    vulkan_heap_block *entry = *link;
    *link = entry->next;
    vulkan_block_destroy(self, &entry->block);
    suballocator_destroy(&entry->pieces);
    memory_free(entry);
}

// The link to the block that has been unused for longest, if it should be returned.
static vulkan_heap_block **surplus_block(vulkan_device *self) {
    vulkan_heap_block **oldest = NULL;
    const vulkan_heap_block *latest = NULL;
    uint64_t unused_bytes = 0;
    for (vulkan_heap_block **link = &self->heap.blocks; *link; link = &(*link)->next) {
        if (!suballocator_is_unused(&(*link)->pieces))
            continue;
        unused_bytes += (*link)->block.size;
        if (!oldest || (*link)->unused_since < (*oldest)->unused_since)
            oldest = link;
        if (!latest || (*link)->unused_since > latest->unused_since)
            latest = *link;
    }
    if (!oldest)
        return NULL;
    bool too_old = self->heap.clock - (*oldest)->unused_since >= UNUSED_BLOCK_LIFE;
    bool too_much = unused_bytes - latest->block.size > self->adapter.memory_bytes / UNUSED_SHARE;
    return too_old || too_much ? oldest : NULL;
}

static uint64_t last_command_in(const vulkan_heap_block *unused) {
    return vulkan_last_conflict(unused->pieces.first, LAUNCH_WRITES);
}

void vulkan_heap_trim(vulkan_device *self) {
    vulkan_heap_block **link;
    while ((link = surplus_block(self)) && last_command_in(*link) <= self->queue.finished)
        destroy_block(self, link);
}

// Without this wait, a loop that queues ever larger buffers could outrun the trimming.
static gpuc_status return_surplus(vulkan_device *self) {
    for (vulkan_heap_block **link; (link = surplus_block(self));) {
        gpuc_status status = vulkan_queue_wait(self, last_command_in(*link));
        if (status != GPUC_OK)
            return status;
        destroy_block(self, link);
    }
    return GPUC_OK;
}

gpuc_status vulkan_heap_reclaim(vulkan_device *self) {
    gpuc_status status = vulkan_queue_drain(self);
    for (vulkan_heap_block **link = &self->heap.blocks; *link;) {
        if (suballocator_is_unused(&(*link)->pieces))
            destroy_block(self, link);
        else
            link = &(*link)->next;
    }
    return status;
}

void vulkan_heap_destroy(vulkan_device *self) {
    while (self->heap.blocks)
        destroy_block(self, &self->heap.blocks);
}

// ---- Adding blocks

static uint64_t largest_buffer(const vulkan_device *self) {
    return self->adapter.max_block_bytes / VULKAN_ALIGNMENT * VULKAN_ALIGNMENT - BLOCK_PADDING;
}

// How much a new block should hold, if it is made for a buffer of this size.
static uint64_t capacity_for(const vulkan_device *self, uint64_t size) {
    if (size > LARGEST_SHARED_BUFFER)
        return smaller_of((size / DEDICATED_BLOCK_STEP + 1) * DEDICATED_BLOCK_STEP, largest_buffer(self));
    uint64_t shared_bytes = 0;
    for (const vulkan_heap_block *entry = self->heap.blocks; entry; entry = entry->next)
        shared_bytes += entry->is_dedicated ? 0 : entry->block.size - BLOCK_PADDING;
    return larger_of(smaller_of(shared_bytes, LARGEST_SHARED_BLOCK), larger_of(size, SMALLEST_SHARED_BLOCK));
}

// When memory is short, this gives back all that it can and asks again for no more than the buffer needs.
static gpuc_status create_block(vulkan_device *self, vulkan_block *block, uint64_t size) {
    gpuc_status status = return_surplus(self);
    if (status != GPUC_OK)
        return status;
    if (vulkan_block_create(self, block, BLOCK_FOR_BUFFERS, capacity_for(self, size) + BLOCK_PADDING) == VK_SUCCESS)
        return GPUC_OK;
    status = vulkan_heap_reclaim(self);
    if (status != GPUC_OK)
        return status;
    return vulkan_block_check(self, vulkan_block_create(self, block, BLOCK_FOR_BUFFERS, size + BLOCK_PADDING), size);
}

// Gives the one free piece of a new block that can hold `size` bytes.
static block_piece *add_block(vulkan_device *self, uint64_t size) {
    vulkan_heap_block *entry = memory_allocate(1, sizeof *entry);
    if (!entry)
        return NULL;
    if (create_block(self, &entry->block, size) != GPUC_OK ||
        !suballocator_create(&entry->pieces, entry->block.size - BLOCK_PADDING)) {
        destroy_block(self, &entry);
        return NULL;
    }
    entry->is_dedicated = size > LARGEST_SHARED_BUFFER;
    vulkan_heap_block **end = &self->heap.blocks;
    while (*end)
        end = &(*end)->next;
    *end = entry;
    return entry->pieces.first;
}

// ---- Buffers

// The oldest block that has room comes first, which lets the newer ones drain.
static block_piece *find_shared(const vulkan_heap *heap, uint64_t size) {
    block_piece *piece = NULL;
    for (const vulkan_heap_block *entry = heap->blocks; entry && !piece; entry = entry->next)
        if (!entry->is_dedicated)
            piece = suballocator_find(&entry->pieces, size);
    return piece;
}

// The smallest unused block that fits, unless more than a third of it would go to waste.
static block_piece *find_dedicated(const vulkan_heap *heap, uint64_t size) {
    block_piece *best = NULL;
    for (const vulkan_heap_block *entry = heap->blocks; entry; entry = entry->next) {
        block_piece *whole = entry->pieces.first;
        bool fits = whole->size >= size && whole->size - size <= size / 2;
        if (entry->is_dedicated && suballocator_is_unused(&entry->pieces) && fits &&
            (!best || whole->size < best->size))
            best = whole;
    }
    return best;
}

device_buffer *vulkan_allocate(device *opened, uint64_t size) {
    vulkan_device *self = vulkan_device_of(opened);
    if (vulkan_queue_status(self) != GPUC_OK)
        return NULL;
    if (size > largest_buffer(self)) {
        fail(GPUC_ERROR_OUT_OF_MEMORY, "could not allocate %" PRIu64 " bytes: the largest buffer on %s is %" PRIu64,
             size, opened->info.name, largest_buffer(self));
        return NULL;
    }
    size = aligned_size(larger_of(size, 1));
    block_piece *piece =
        size > LARGEST_SHARED_BUFFER ? find_dedicated(&self->heap, size) : find_shared(&self->heap, size);
    if (!piece)
        piece = add_block(self, size);
    return piece && suballocator_take(piece, size) ? (device_buffer *)piece : NULL;
}

void vulkan_release(device *opened, device_buffer *buffer) {
    vulkan_device *self = vulkan_device_of(opened);
    block_piece *piece = vulkan_piece_of(buffer);
    ((vulkan_heap_block *)piece->owner)->unused_since = ++self->heap.clock;
    suballocator_release(piece);
    vulkan_heap_trim(self);
}

void *vulkan_host_address(device *opened, device_buffer *buffer) {
    (void)opened;
    const block_piece *piece = vulkan_piece_of(buffer);
    unsigned char *mapping = vulkan_block_of(piece)->bytes;
    return mapping ? mapping + piece->offset : NULL;
}
