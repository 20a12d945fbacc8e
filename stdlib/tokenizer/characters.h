// UTF-8, and the alphabet in which a byte-level vocabulary spells bytes.
#ifndef STDLIB_TOKENIZER_CHARACTERS_H
#define STDLIB_TOKENIZER_CHARACTERS_H

#include "support/text.h"

#include <string.h>

typedef struct span {
    const char *bytes;
    size_t length;
} span;

static inline span span_of(const char *string) {
    return (span){string, strlen(string)};
}

static inline span span_of_text(const text *buffer) {
    return (span){text_string(buffer), buffer->length};
}

static inline span span_between(span whole, size_t begin, size_t end) {
    return (span){whole.bytes + begin, end - begin};
}

static inline bool span_has_at(span whole, size_t at, span part) {
    return part.length <= whole.length - at && memcmp(whole.bytes + at, part.bytes, part.length) == 0;
}

// Appends `source` with `to` in place of each `from`, which is not empty.
void append_replacing(text *out, span source, span from, span to);

enum {
    CHARACTER_INVALID = -1,
    CHARACTER_UNFINISHED = -2, // the text ends inside it
};

typedef struct character {
    int32_t code;
    size_t length; // of an invalid one, the bytes that one U+FFFD stands for
} character;

// `at` is before the end.
character character_at(span source, size_t at);

// Where the white space that ends or begins at a place begins or ends, in valid UTF-8.
size_t skip_spaces_backward(span source, size_t at);
size_t skip_spaces_forward(span source, size_t at);

// Each byte has a printable character of its own. A name with any other character is appended as it is.
void append_spelling_of_bytes(text *out, span bytes);
void append_bytes_of_spelling(text *out, span name);

#endif
