#include "support/memory.h"

#include "support/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long live_allocations;
static _Thread_local long allocations_until_failure = -1;

// The count orders nothing. If it did, ThreadSanitizer would take every allocation for a lock, and miss races.
static void count_live(long change) {
    atomic_fetch_add_explicit(&live_allocations, change, memory_order_relaxed);
}

static bool may_allocate(size_t count, size_t size) {
    if (allocations_until_failure >= 0 && allocations_until_failure-- == 0)
        return false;
    return size == 0 || count <= PTRDIFF_MAX / size;
}

static void *out_of_memory(size_t count, size_t size) {
    fail(GPUC_ERROR_OUT_OF_MEMORY, "out of host memory: could not allocate %.0f bytes", (double)count * (double)size);
    return NULL;
}

void *memory_allocate(size_t count, size_t size) {
    void *memory = may_allocate(count, size) ? calloc(count && size ? count * size : 1, 1) : NULL;
    if (!memory)
        return out_of_memory(count, size);
    count_live(1);
    return memory;
}

// glibc's calloc() passes over the thread's cache of small blocks, and its malloc() does not.
void *memory_allocate_unset(size_t size) {
    void *memory = may_allocate(size, 1) ? malloc(size) : NULL;
    if (!memory)
        return out_of_memory(size, 1);
    count_live(1);
    return memory;
}

void *memory_resize(void *memory, size_t count, size_t size) {
    if (!memory)
        return memory_allocate(count, size);
    void *resized = may_allocate(count, size) ? realloc(memory, count && size ? count * size : 1) : NULL;
    return resized ? resized : out_of_memory(count, size);
}

char *memory_copy_string(const char *string) {
    size_t size = strlen(string) + 1;
    char *copy = memory_allocate(size, 1);
    return copy ? memcpy(copy, string, size) : NULL;
}

void memory_free(void *memory) {
    if (memory)
        count_live(-1);
    free(memory);
}

void memory_clear(void *memory, size_t size) {
    memset(memory, 0, size);
}

long memory_live_allocations(void) {
    return live_allocations;
}

bool memory_fail_after(long count) {
    bool waiting = allocations_until_failure >= 0;
    allocations_until_failure = count;
    return waiting;
}

void gpuc_free(void *memory) {
    memory_free(memory);
}
