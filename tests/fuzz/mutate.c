// Changes that keep most of an input's structure, so that it gets further than it would after a change of random bytes.
#include "tests/fuzz/fuzzer.h"

#include "support/reader.h"
#include "tests/split_mix.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// ---- Choices

size_t random_below(mutation *how, size_t limit) {
    uint64_t bits = split_mix(&how->random);
    return limit > 0 ? bits % limit : 0;
}

file_piece random_word(mutation *how) {
    const char *word = how->words + random_below(how, strlen(how->words));
    while (word > how->words && word[-1] != ' ')
        word--;
    return (file_piece){word, strcspn(word, " ")};
}

// A small number, or one beside a power of two at which some type ends.
int64_t random_extreme(mutation *how) {
    static const int powers[] = {7, 8, 10, 15, 16, 24, 30, 31, 31, 32, 53, 62, 63, 63};
    if (random_below(how, 2))
        return (int64_t)random_below(how, 13) - 3;
    uint64_t number = ((uint64_t)1 << powers[random_below(how, COUNT_OF(powers))]) + random_below(how, 3) - 1;
    return (int64_t)(random_below(how, 4) ? number : -number);
}

// ---- Bytes

void splice(text *input, size_t start, size_t count, file_piece with) {
    text changed = {0};
    text_append(&changed, text_string(input), start);
    text_append(&changed, with.bytes ? with.bytes : "", with.size);
    text_append(&changed, text_string(input) + start + count, input->length - start - count);
    text_free(input);
    *input = changed;
}

static void write_number(text *input, size_t start, size_t width, uint64_t number) {
    for (size_t i = 0; i < width && start + i < input->length; i++)
        input->data[start + i] = (char)(number >> 8 * i);
}

void mutate_bytes(mutation *how, text *input) {
    size_t width = (size_t)1 << random_below(how, 4);
    size_t start = random_below(how, input->length) / width * width;
    if (random_below(how, 8))
        write_number(input, start, width, random_below(how, 2) ? (size_t)random_extreme(how) : random_below(how, 100));
    else
        splice(input, start, random_below(how, input->length - start + 1), (file_piece){0});
}

// ---- Text

typedef enum unit {
    WORD,
    NUMBER,
    SYMBOL,
    GROUP, // brackets, and what is in them
    LINE,
    UNIT_COUNT,
} unit;

static bool is_among(char character, const char *set) {
    return character && strchr(set, character);
}

static bool belongs(unit kind, char character) {
    bool is_in_word = isalnum((unsigned char)character) || character == '_';
    return kind == WORD     ? is_in_word
           : kind == NUMBER ? is_among(character, "0123456789")
           : kind == SYMBOL ? !is_in_word && !is_among(character, " \n()[]{}")
           : kind == GROUP  ? is_among(character, "([{")
                            : character != '\n';
}

// The first one at or after a random place, which is empty if there is none.
static file_piece random_unit(mutation *how, file_piece within, unit kind) {
    const char *first = within.bytes, *end = first + within.size;
    const char *start = first + random_below(how, within.size);
    while (start < end && !belongs(kind, *start))
        start++;
    while (kind != GROUP && start > first && belongs(kind, start[-1]))
        start--;
    const char *next = start;
    for (int depth = 0; next < end && (depth > 0 || (kind == GROUP ? next == start : belongs(kind, *next))); next++)
        depth += kind == GROUP ? is_among(*next, "([{") - is_among(*next, ")]}") : 0;
    next += kind == LINE && next < end;
    return (file_piece){start, (size_t)(next - start)};
}

void mutate_text(mutation *how, text *input) {
    unit kind = (unit)random_below(how, UNIT_COUNT);
    file_piece old = random_unit(how, piece_of(input), kind);
    file_piece new = random_unit(how, random_below(how, 2) ? piece_of(input) : how->donor, kind);
    char digits[24];
    if (kind == NUMBER && random_below(how, 4))
        new = (file_piece){digits, (size_t)snprintf(digits, sizeof digits, "%" PRId64, random_extreme(how))};
    else if (random_below(how, kind == WORD ? 2 : 6) == 0)
        new = random_word(how);
    else if (random_below(how, 8) == 0)
        new.size = 0;
    bool inserts = random_below(how, kind == LINE ? 2 : 8) == 0;
    splice(input, (size_t)((const char *)old.bytes - text_string(input)), inserts ? 0 : old.size, new);
}

void mutate_header(mutation *how, text *input, size_t offset, size_t width) {
    reader file = reader_over(text_string(input), input->length);
    reader_take(&file, offset, 1);
    size_t length = reader_unsigned(&file, width);
    const void *bytes = reader_take(&file, length, 1);
    if (!bytes || random_below(how, 4) == 0) {
        mutate_bytes(how, input);
        return;
    }
    text header = {0};
    text_append(&header, bytes, length);
    mutate_text(how, &header);
    splice(input, offset + width, length, piece_of(&header));
    write_number(input, offset, width, header.length);
    text_free(&header);
}
