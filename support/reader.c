#include "support/reader.h"

#include <string.h>

reader reader_over(const void *bytes, size_t size) {
    return (reader){.next = bytes, .left = size};
}

uint64_t reader_unsigned(reader *input, size_t size) {
    const unsigned char *bytes = reader_take(input, 1, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++)
        number |= (uint64_t)bytes[i] << (8 * i);
    return number;
}

bool reader_accept(reader *input, const char *literal) {
    size_t length = strlen(literal);
    return length <= input->left && memcmp(input->next, literal, length) == 0 && reader_take(input, length, 1);
}
