// The bytes under a tensor and its views, which are counted, and the places that they can come from.
#ifndef RUNTIME_STORAGE_H
#define RUNTIME_STORAGE_H

#include "runtime/context.h"
#include "support/packing.h"

typedef struct tensor_storage {
    size_t references;
    device_buffer *buffer; // NULL for a placeholder, or if it is traced
    uint64_t bytes;        // that tensors may reach
    uint64_t allocated;    // that the device or the pool gave, which may be more
    call_outcome *outcome; // whether its contents can be trusted; NULL if they can
    packing packing;       // if it is quantised
    gpuc_memory_pool *pool;
    char *host; // its address, once the caller may know that. From then on the buffer cannot be exchanged
    gpuc_release_handler *release;
    void *release_state;
    uint32_t padding; // bytes at the start that are there only for alignment
    uint8_t kind;     // a gpuc_memory_kind; a pool's buffer is GPUC_MEMORY_DEVICE here
    bool is_read_only;
    bool is_file_backed; // `host` is in a mapping of a file

    // What graphs need to know of it. Traces go by their numbers, and 0 is none.
    uint64_t traced_in;   // it has no buffer, and stands for that trace's `traced_as`
    uint64_t made_in;     // it was allocated while that trace was recording
    uint64_t stale_in;    // it is a result of a graph that has since run inside that trace
    uint64_t captured_in; // the latest to begin of the traces that have a buffer for it, which is `captured_as`
    uint64_t counted_in;  // that graph's statistics include it
    int traced_as, captured_as;
    uint32_t pins; // graphs that launch on its buffer, which therefore cannot be exchanged
    bool is_blank; // it holds the zeros that it was allocated with
    storage_freeze freeze;
} tensor_storage;

// For storage that is about to be written, and has no twin.
static inline void storage_note_change(tensor_storage *storage) {
    storage->freeze.contents = (identity){0};
    storage->is_blank = false;
}

static inline bool storage_is_placeholder(const tensor_storage *storage) {
    return !storage->buffer && !storage->traced_in;
}

// Each has one reference, or is NULL. The contents of what is allocated are unspecified, and `pool` may be NULL.
tensor_storage *storage_for_placeholder(uint64_t bytes);
tensor_storage *storage_allocate(gpuc_context *context, gpuc_memory_pool *pool, uint64_t bytes);
tensor_storage *storage_allocate_aligned(gpuc_context *context, gpuc_memory_pool *pool, uint64_t bytes,
                                         size_t alignment);
tensor_storage *storage_over_host(gpuc_context *context, void *host, uint64_t bytes, gpuc_memory_kind kind);

void storage_free(gpuc_context *context, tensor_storage *storage);

static inline void storage_release(gpuc_context *context, tensor_storage *storage) {
    if (--storage->references == 0)
        storage_free(context, storage);
}

// Writes `bytes` bytes from `offset` on, by repeating a pattern of 1, 2, 4 or 8.
gpuc_status storage_fill(gpuc_context *context, tensor_storage *storage, uint64_t offset, uint64_t bytes,
                         const void *pattern, size_t pattern_size);

#endif
