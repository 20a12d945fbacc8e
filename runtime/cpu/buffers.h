// Memory for tensors. Released buffers are kept for reuse, because touching fresh pages costs several times what a
// simple kernel does with them.
#ifndef RUNTIME_CPU_BUFFERS_H
#define RUNTIME_CPU_BUFFERS_H

#include <stddef.h>
#include <stdint.h>

enum {
    BUFFER_ALIGNMENT = 64,
    BUFFER_PADDING = 64, // bytes on either side, as a narrow gather reads the whole word around an element
    BUFFER_SIZE_CLASSES = 256,
};

// A place in a circular list, whose head is one too.
typedef struct buffer_link {
    struct buffer_link *older, *newer;
} buffer_link;

typedef struct cpu_buffer {
    buffer_link by_age, by_size; // while it is idle
    char *bytes;
    uint64_t capacity;
    int size_class; // -1 if the bytes are another's
    void *mapping;  // NULL if the bytes follow this struct
    size_t mapping_size;
} cpu_buffer;

typedef struct buffer_pool {
    uint64_t memory_bytes; // that the process may use
    uint64_t used_bytes, most_used_bytes, idle_bytes;
    unsigned mappings_made;
    buffer_link by_age, by_size[BUFFER_SIZE_CLASSES];
} buffer_pool;

// The pool must not move afterwards.
void buffer_pool_open(buffer_pool *pool, uint64_t memory_bytes);

// Frees the idle buffers, which is all that closing it takes.
void buffer_pool_trim(buffer_pool *pool);

// The contents are unspecified.
cpu_buffer *buffer_take(buffer_pool *pool, uint64_t size);

// The bytes have no padding, but the word around an element never reaches into another page.
cpu_buffer *buffer_wrap(void *bytes);

void buffer_give_back(buffer_pool *pool, cpu_buffer *buffer);

#endif
