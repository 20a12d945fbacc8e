#include "stdlib/tokenizer/characters.h"

#include "support/memory.h"

void append_replacing(text *out, span source, span from, span to) {
    size_t copied = 0;
    for (size_t at = 0; at < source.length; at++) {
        if (at < copied || !span_has_at(source, at, from))
            continue;
        text_append(out, source.bytes + copied, at - copied);
        text_append(out, to.bytes, to.length);
        copied = at + from.length;
    }
    text_append(out, source.bytes + copied, source.length - copied);
}

// ---- UTF-8

character character_at(span source, size_t at) {
    const unsigned char *bytes = (const unsigned char *)source.bytes + at;
    unsigned char first = bytes[0];
    if (first < 0x80)
        return (character){first, 1};
    if (first < 0xC2 || first > 0xF4)
        return (character){CHARACTER_INVALID, 1};
    size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    int32_t code = first & (0x7F >> length);

    // The second byte's range rules out overlong forms, surrogates and whatever is past U+10FFFF.
    int low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    int high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xBF) {
        if (at + i == source.length)
            return (character){CHARACTER_UNFINISHED, i};
        if (bytes[i] < low || bytes[i] > high)
            return (character){CHARACTER_INVALID, i};
        code = code << 6 | (bytes[i] & 0x3F);
    }
    return (character){code, length};
}

// Unicode's property White_Space.
static bool is_space(int32_t code) {
    static const int32_t ranges[][2] = {{0x09, 0x0D},     {0x20, 0x20},     {0x85, 0x85},     {0xA0, 0xA0},
                                        {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F},
                                        {0x205F, 0x205F}, {0x3000, 0x3000}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

size_t skip_spaces_backward(span source, size_t at) {
    for (size_t before = at; before-- > 0;) {
        int32_t code = character_at(source, before).code;
        if (is_space(code))
            at = before;
        else if (code != CHARACTER_INVALID) // which here means the inside of a character
            break;
    }
    return at;
}

size_t skip_spaces_forward(span source, size_t at) {
    while (at < source.length && is_space(character_at(source, at).code))
        at += character_at(source, at).length;
    return at;
}

// ---- The alphabet of bytes

// A byte that Latin-1 prints stands for itself. The others take the characters from U+0100 on, in order.
static const struct {
    int first_byte, count, first_code;
} alphabet[] = {
    {0x00, 33, 0x100}, {0x21, 94, 0x21}, {0x7F, 34, 0x121}, {0xA1, 12, 0xA1}, {0xAD, 1, 0x143}, {0xAE, 82, 0xAE},
};

static int code_of_byte(int byte) {
    size_t row = 0;
    while (byte >= alphabet[row].first_byte + alphabet[row].count)
        row++;
    return alphabet[row].first_code + byte - alphabet[row].first_byte;
}

static int byte_of_code(int32_t code) {
    for (size_t row = 0; row < COUNT_OF(alphabet); row++)
        if (code >= alphabet[row].first_code && code < alphabet[row].first_code + alphabet[row].count)
            return alphabet[row].first_byte + code - alphabet[row].first_code;
    return -1;
}

void append_spelling_of_bytes(text *out, span bytes) {
    for (size_t i = 0; i < bytes.length; i++) {
        int code = code_of_byte((unsigned char)bytes.bytes[i]);
        if (code < 0x80)
            text_append(out, &bytes.bytes[i], 1);
        else
            text_append(out, (unsigned char[]){0xC0 | code >> 6, 0x80 | (code & 0x3F)}, 2);
    }
}

void append_bytes_of_spelling(text *out, span name) {
    size_t before = out->length;
    for (size_t at = 0; at < name.length;) {
        character next = character_at(name, at);
        int byte = byte_of_code(next.code);
        if (byte < 0) {
            out->length = before;
            text_append(out, name.bytes, name.length);
            return;
        }
        text_append(out, &(unsigned char){byte}, 1);
        at += next.length;
    }
}
