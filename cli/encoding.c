// A file's bytes to UTF-8, whichever way an editor, a spreadsheet or a shell saved them.
#include "cli/cli.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

typedef struct encoding {
    const char *name; // as iconv knows it
    size_t unit;      // bytes in its shortest character
    const char *mark;
    size_t mark_size;
} encoding;

// clang-format off
static const encoding
    utf_8        = {"UTF-8",        1, "\xEF\xBB\xBF", 3},
    utf_16_le    = {"UTF-16LE",     2, "\xFF\xFE",     2},
    utf_16_be    = {"UTF-16BE",     2, "\xFE\xFF",     2},
    utf_32_le    = {"UTF-32LE",     4, "\xFF\xFE\0\0", 4},
    utf_32_be    = {"UTF-32BE",     4, "\0\0\xFE\xFF", 4},
    windows_1252 = {"WINDOWS-1252", 1, "",             0};
// clang-format on

static bool begins_with(file_contents file, const char *bytes, size_t size) {
    return file.size >= size && memcmp(file.bytes, bytes, size) == 0;
}

static bool open_converter(const encoding *from, iconv_t *converter) {
    *converter = iconv_open("UTF-8", from->name);
    return (intptr_t)*converter != -1;
}

static bool is_utf_8(file_contents file) {
    while (file.size > 0 && (unsigned char)*file.bytes < 0x80)
        file = (file_contents){file.bytes + 1, file.size - 1};
    iconv_t converter;
    if (file.size == 0 || !open_converter(&utf_8, &converter))
        return true;
    char scratch[16 * 1024];
    while (iconv(converter, &file.bytes, &file.size, &(char *){scratch}, &(size_t){sizeof scratch}) == (size_t)-1 &&
           errno == E2BIG)
        continue;
    iconv_close(converter);
    return file.size == 0;
}

// UTF-16 with no mark shows by the zero half of its first character.
static const encoding *encoding_of(file_contents file) {
    const encoding *const marked[] = {&utf_8, &utf_32_le, &utf_32_be, &utf_16_le, &utf_16_be};
    for (size_t i = 0; i < COUNT_OF(marked); i++)
        if (begins_with(file, marked[i]->mark, marked[i]->mark_size))
            return marked[i];
    if (file.size >= 2 && !file.bytes[0] != !file.bytes[1])
        return file.bytes[0] ? &utf_16_le : &utf_16_be;
    return is_utf_8(file) ? &utf_8 : &windows_1252;
}

// What is no character becomes U+FFFD, which does no harm in a comment or a label and is refused in a number.
static bool transcode(iconv_t converter, size_t unit, file_contents from, file_contents *to) {
    char *next = to->bytes;
    while (iconv(converter, &from.bytes, &from.size, &next, &(size_t){3 * from.size}) == (size_t)-1) {
        if (errno != EILSEQ)
            return false;
        next = stpcpy(next, "\uFFFD");
        from = (file_contents){from.bytes + unit, from.size - unit};
    }
    to->size = (size_t)(next - to->bytes);
    return true;
}

static bool convert(file_contents *file, const encoding *from, const char *name) {
    iconv_t converter;
    if (!open_converter(from, &converter))
        return report("%s is %s text, which this system cannot convert; save it as UTF-8", name, from->name);
    file_contents text = {.bytes = allocate(file->size + 1, 3)};
    bool converted = text.bytes && (transcode(converter, from->unit, *file, &text) ||
                                    report("%s is truncated: it ends inside a %s character", name, from->name));
    iconv_close(converter);
    free(file->bytes);
    *file = text;
    return converted;
}

bool decode_text(file_contents *file, const char *name) {
    if (begins_with(*file, "PK\3\4", 4) || begins_with(*file, "\xD0\xCF\x11\xE0", 4))
        return report("%s is a workbook or an archive, not text; save a sheet as CSV, or unpack an archive", name);
    const encoding *found = encoding_of(*file);
    if (found != &utf_8 && !convert(file, found, name))
        return false;
    if (begins_with(*file, utf_8.mark, utf_8.mark_size)) {
        file->size -= utf_8.mark_size;
        memmove(file->bytes, file->bytes + utf_8.mark_size, file->size + 1);
    }
    if (file->size > 0 && file->bytes[file->size - 1] == '\x1A') // DOS's end of file
        file->bytes[--file->size] = '\0';
    return strlen(file->bytes) == file->size || report("%s is not text: it holds a zero byte", name);
}
