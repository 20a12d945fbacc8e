// The one bounded reader for untrusted bytes.
#ifndef SUPPORT_READER_H
#define SUPPORT_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A read past the end sets `failed`, and it and all later reads give zero or NULL, so a parser checks only once.
typedef struct reader {
    const unsigned char *next;
    size_t left;
    bool failed;
} reader;

reader reader_over(const void *bytes, size_t size);

// The next `count` items of `size` bytes each, which may be unaligned.
static inline const void *reader_take(reader *input, size_t count, size_t size) {
    if (input->failed || (size > 0 && count > input->left / size)) {
        *input = (reader){.failed = true};
        return NULL;
    }
    const void *taken = input->next;
    input->next += count * size;
    input->left -= count * size;
    return taken;
}

// A little-endian unsigned integer of 1 to 8 bytes.
uint64_t reader_unsigned(reader *input, size_t size);

// The next byte without taking it, or -1 at the end.
static inline int reader_peek(const reader *input) {
    return input->left > 0 ? *input->next : -1;
}

// Takes `literal` if that is what comes next.
bool reader_accept(reader *input, const char *literal);

#endif
