// A piece of UTF-8 text inside a larger one.
#ifndef CLI_SPAN_H
#define CLI_SPAN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct span {
    const char *start;
    size_t length;
} span;

span span_of(const char *string);
bool span_equals(span a, span b);

// The whole number that a span of a few digits spells, or else 0.
size_t span_ordinal(span text);

// In quotes, on one line and cut short if need be. Use it as quoted(text).chars within one expression.
typedef struct quotation {
    char chars[56];
} quotation;

quotation quoted(span text);

#endif
