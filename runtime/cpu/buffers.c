#define _GNU_SOURCE // NOLINT: for MAP_ANONYMOUS and MADV_HUGEPAGE
#include "runtime/cpu/buffers.h"

#include "support/error.h"
#include "support/memory.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
    SMALLEST_CAPACITY = 256,
    CLASSES_IN_OCTAVE = 4, // so a buffer is at most a quarter larger than was asked
    SMALLEST_MAPPING = 64 << 10,
    HUGE_PAGE_BYTES = 2 << 20,

    // A load waits for any earlier store whose address agrees in the low 12 bits, and such addresses compete for one
    // set of the cache. So each mapping starts its bytes at another offset, far from those of the last few.
    ALIASING_PERIOD = 4096,
    STAGGER_BYTES = 13 * BUFFER_ALIGNMENT,

    // Idle buffers may take this much more than was ever in use at once, but no more than this share of memory.
    IDLE_ALLOWANCE_BYTES = 64 << 20,
    IDLE_SHARE_OF_MEMORY = 4,
};

// ---- Lists

static void list_clear(buffer_link *head) {
    *head = (buffer_link){head, head};
}

static void list_add(buffer_link *head, buffer_link *newest) {
    *newest = (buffer_link){.older = head->older, .newer = head};
    head->older->newer = newest;
    head->older = newest;
}

static void list_remove(const buffer_link *link) {
    link->older->newer = link->newer;
    link->newer->older = link->older;
}

static cpu_buffer *leave_idle(buffer_pool *pool, cpu_buffer *buffer) {
    list_remove(&buffer->by_age);
    list_remove(&buffer->by_size);
    pool->idle_bytes -= buffer->capacity;
    return buffer;
}

// ---- Sizes

static uint64_t capacity_of(int size_class) {
    uint64_t step = (uint64_t)(SMALLEST_CAPACITY / CLASSES_IN_OCTAVE) << (size_class / CLASSES_IN_OCTAVE);
    return step * (uint64_t)(CLASSES_IN_OCTAVE + size_class % CLASSES_IN_OCTAVE);
}

static int class_for(uint64_t size) {
    int size_class = 0;
    while (capacity_of(size_class + CLASSES_IN_OCTAVE) < size)
        size_class += CLASSES_IN_OCTAVE;
    while (capacity_of(size_class) < size)
        size_class++;
    return size_class;
}

// ---- Memory from the system

static char *align_up(char *address, size_t alignment) {
    return address + (-(uintptr_t)address & (alignment - 1));
}

static cpu_buffer *create_small(uint64_t capacity) {
    cpu_buffer *buffer = memory_allocate(1, sizeof *buffer + BUFFER_ALIGNMENT + capacity + 2 * (size_t)BUFFER_PADDING);
    if (buffer)
        buffer->bytes = align_up((char *)(buffer + 1) + BUFFER_PADDING, BUFFER_ALIGNMENT);
    return buffer;
}

static void free_idle(buffer_pool *pool, uint64_t bytes_to_keep) {
    while (pool->idle_bytes > bytes_to_keep) {
        cpu_buffer *oldest = leave_idle(pool, (cpu_buffer *)pool->by_age.newer);
        if (oldest->mapping)
            munmap(oldest->mapping, oldest->mapping_size);
        memory_free(oldest);
    }
}

static void *map(buffer_pool *pool, size_t size) {
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED || pool->idle_bytes == 0)
        return mapping == MAP_FAILED ? NULL : mapping;
    free_idle(pool, 0);
    return map(pool, size);
}

static cpu_buffer *out_of_memory(const buffer_pool *pool, uint64_t size) {
    fail(GPUC_ERROR_OUT_OF_MEMORY,
         "out of memory: could not allocate %" PRIu64 " bytes, with %" PRIu64 " of %" PRIu64 " in use", size,
         pool->used_bytes, pool->memory_bytes);
    return NULL;
}

// Pages that are never touched cost nothing, so the slack for aligning a huge page is left mapped.
static cpu_buffer *create_large(buffer_pool *pool, uint64_t capacity, uint64_t size) {
    cpu_buffer *buffer = memory_allocate(1, sizeof *buffer);
    if (!buffer)
        return NULL;
    bool is_huge = capacity >= HUGE_PAGE_BYTES;
    size_t extent = ALIASING_PERIOD + capacity + 2 * (size_t)BUFFER_PADDING;
    buffer->mapping_size = extent + (is_huge ? HUGE_PAGE_BYTES : 0);
    buffer->mapping = map(pool, buffer->mapping_size);
    if (!buffer->mapping) {
        memory_free(buffer);
        return out_of_memory(pool, size);
    }
    char *start = is_huge ? align_up(buffer->mapping, HUGE_PAGE_BYTES) : buffer->mapping;
    if (is_huge)
        madvise(start, extent, MADV_HUGEPAGE);
    buffer->bytes = start + BUFFER_PADDING + pool->mappings_made++ * STAGGER_BYTES % ALIASING_PERIOD;
    return buffer;
}

static cpu_buffer *create(buffer_pool *pool, int size_class, uint64_t size) {
    uint64_t capacity = capacity_of(size_class);
    if (pool->used_bytes + pool->idle_bytes + capacity > pool->memory_bytes / IDLE_SHARE_OF_MEMORY * 3)
        free_idle(pool, 0);
    cpu_buffer *buffer = capacity < SMALLEST_MAPPING ? create_small(capacity) : create_large(pool, capacity, size);
    if (buffer) {
        buffer->capacity = capacity;
        buffer->size_class = size_class;
    }
    return buffer;
}

// ---- The pool

void buffer_pool_open(buffer_pool *pool, uint64_t memory_bytes) {
    *pool = (buffer_pool){.memory_bytes = memory_bytes};
    list_clear(&pool->by_age);
    for (int i = 0; i < BUFFER_SIZE_CLASSES; i++)
        list_clear(&pool->by_size[i]);
}

void buffer_pool_trim(buffer_pool *pool) {
    free_idle(pool, 0);
}

// The buffer that was released last is the likeliest to be in the processor's cache.
cpu_buffer *buffer_take(buffer_pool *pool, uint64_t size) {
    if (size > pool->memory_bytes || pool->used_bytes > pool->memory_bytes - size) // mmap() would promise it anyway
        return out_of_memory(pool, size);
    int size_class = class_for(size);
    buffer_link *idle = &pool->by_size[size_class];
    cpu_buffer *buffer = idle->older == idle
                             ? create(pool, size_class, size)
                             : leave_idle(pool, (cpu_buffer *)((char *)idle->older - offsetof(cpu_buffer, by_size)));
    if (!buffer)
        return NULL;
    pool->used_bytes += buffer->capacity;
    if (pool->used_bytes > pool->most_used_bytes)
        pool->most_used_bytes = pool->used_bytes;
    return buffer;
}

cpu_buffer *buffer_wrap(void *bytes) {
    cpu_buffer *buffer = memory_allocate_unset(sizeof *buffer);
    if (buffer)
        *buffer = (cpu_buffer){.bytes = bytes, .size_class = -1};
    return buffer;
}

void buffer_give_back(buffer_pool *pool, cpu_buffer *buffer) {
    if (buffer->size_class < 0) {
        memory_free(buffer);
        return;
    }
    list_add(&pool->by_age, &buffer->by_age);
    list_add(&pool->by_size[buffer->size_class], &buffer->by_size);
    pool->used_bytes -= buffer->capacity;
    pool->idle_bytes += buffer->capacity;
    uint64_t wanted = pool->most_used_bytes + IDLE_ALLOWANCE_BYTES;
    uint64_t allowed = pool->memory_bytes / IDLE_SHARE_OF_MEMORY;
    free_idle(pool, wanted < allowed ? wanted : allowed);
}
