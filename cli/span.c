#include "cli/span.h"

#include <stdio.h>
#include <string.h>

span span_of(const char *string) {
    return (span){string, strlen(string)};
}

bool span_equals(span a, span b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

size_t span_ordinal(span text) {
    size_t number = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (i == 9 || text.start[i] < '0' || text.start[i] > '9')
            return 0;
        number = 10 * number + (size_t)(text.start[i] - '0');
    }
    return number;
}

quotation quoted(span text) {
    quotation shown;
    size_t room = sizeof shown.chars - sizeof "'...'";
    size_t length = text.length < room ? text.length : room;
    while (length > 0 && length < text.length && (text.start[length] & 0xC0) == 0x80)
        length--;
    snprintf(shown.chars, sizeof shown.chars, "'%.*s%s'", (int)length, text.start, length < text.length ? "..." : "");
    for (char *next = shown.chars; *next; next++)
        if ((unsigned char)*next < ' ')
            *next = ' ';
    return shown;
}
