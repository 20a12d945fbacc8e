#include "runtime/storage.h"

#include "runtime/pool.h"
#include "support/memory.h"

#include <string.h>

enum {
    FILL_PIECE_BYTES = 1 << 20
};

tensor_storage *storage_for_placeholder(uint64_t bytes) {
    tensor_storage *storage = memory_allocate_unset(sizeof *storage);
    if (!storage)
        return NULL;
    memory_clear(storage, sizeof *storage);
    storage->references = 1;
    storage->bytes = bytes;
    return storage;
}

static tensor_storage *with_buffer(tensor_storage *storage, device_buffer *buffer, gpuc_memory_kind kind) {
    if (!buffer) {
        memory_free(storage);
        return NULL;
    }
    storage->buffer = buffer;
    storage->kind = (uint8_t)kind;
    return storage;
}

tensor_storage *storage_allocate(gpuc_context *context, gpuc_memory_pool *pool, uint64_t bytes) {
    tensor_storage *storage = storage_for_placeholder(bytes);
    device *owner = context->device;
    if (!storage || !with_buffer(storage, pool ? pool_take(pool, bytes) : owner->operations->allocate(owner, bytes),
                                 GPUC_MEMORY_DEVICE))
        return NULL;
    storage->pool = pool;
    storage->made_in = context->trace_number;
    storage->allocated = bytes;
    context->stats.tensor_bytes += bytes;
    return storage;
}

// Where the host cannot reach the buffer, there is no address to align.
tensor_storage *storage_allocate_aligned(gpuc_context *context, gpuc_memory_pool *pool, uint64_t bytes,
                                         size_t alignment) {
    if (alignment <= DEVICE_ALIGNMENT)
        return storage_allocate(context, pool, bytes);
    tensor_storage *storage = storage_allocate(context, pool, bytes + alignment - DEVICE_ALIGNMENT);
    if (!storage)
        return NULL;
    storage->host = context->device->operations->host_address(context->device, storage->buffer);
    storage->padding = (uint32_t)(-(uintptr_t)storage->host & (alignment - 1));
    storage->bytes = storage->padding + bytes;
    return storage;
}

tensor_storage *storage_over_host(gpuc_context *context, void *host, uint64_t bytes, gpuc_memory_kind kind) {
    tensor_storage *storage = storage_for_placeholder(bytes);
    if (!storage || !with_buffer(storage, context->device->operations->wrap(context->device, host), kind))
        return NULL;
    storage->host = host;
    return storage;
}

void storage_free(gpuc_context *context, tensor_storage *storage) {
    if (storage->freeze.link)
        frozen_forget(context, storage);
    context->stats.tensor_bytes -= storage->allocated;
    if (storage->pool)
        pool_give_back(storage->pool, storage->buffer, storage->allocated);
    else if (storage->buffer)
        context->device->operations->release(context->device, storage->buffer);
    if (storage->release)
        storage->release(storage->release_state);
    outcome_release(storage->outcome);
    memory_free(storage);
}

gpuc_status storage_fill(gpuc_context *context, tensor_storage *storage, uint64_t offset, uint64_t bytes,
                         const void *pattern, size_t pattern_size) {
    if (bytes == 0)
        return GPUC_OK;
    size_t piece_size = bytes < FILL_PIECE_BYTES ? bytes : FILL_PIECE_BYTES;
    char *piece = memory_allocate_unset(piece_size);
    if (!piece)
        return GPUC_ERROR_OUT_OF_MEMORY;
    memcpy(piece, pattern, pattern_size);
    for (size_t done = pattern_size; done < piece_size; done *= 2)
        memcpy(piece + done, piece, done < piece_size - done ? done : piece_size - done);
    device *owner = context->device;
    gpuc_status status = GPUC_OK;
    for (uint64_t done = 0; done < bytes && status == GPUC_OK; done += piece_size)
        status = owner->operations->write(owner, storage->buffer, offset + done, piece,
                                          bytes - done < piece_size ? bytes - done : piece_size);
    memory_free(piece);
    return status;
}
