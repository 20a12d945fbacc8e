// The one hook that all host allocation goes through, so that tests can count it and make it fail.
#ifndef SUPPORT_MEMORY_H
#define SUPPORT_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Each returns NULL, with the last error set, if there is no memory or the size overflows.
void *memory_allocate(size_t count, size_t size); // zeroed
void *memory_allocate_unset(size_t size);         // quicker, for a small struct that is about to be assigned
void *memory_resize(void *memory, size_t count, size_t size);
char *memory_copy_string(const char *string);
void memory_free(void *memory);

// A list with room for one more than its `count` items. If it is NULL, the list and its capacity are as they were.
static inline void *memory_with_room(void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    size_t larger = *capacity > 0 ? 2 * *capacity : 32;
    void *resized = memory_resize(items, larger, size);
    if (resized)
        *capacity = larger;
    return resized;
}

// memset() to zero. For a struct of a few hundred bytes, what compilers inline takes several times as long to start.
void memory_clear(void *memory, size_t size);

// Allocations that have not been freed, over all threads.
long memory_live_allocations(void);

// Lets this thread allocate `count` more times and fails the one after that. A negative count cancels it.
// Returns whether an earlier request was still waiting.
bool memory_fail_after(long count);

#endif
