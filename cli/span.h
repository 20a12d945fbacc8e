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

// How well a name in a file matches the one that is wanted.
typedef enum likeness {
    UNLIKE,
    ALIKE_BUT_FOR_A_UNIT, // "Price (EUR)" for price
    ALIKE_BUT_FOR_SPACES, // "Unit Price" for unit_price or unitPrice
    ALIKE_BUT_FOR_CASE,
    IDENTICAL,
} likeness;

// Looks for the best match among names that are offered in turn. Start it with only `wanted` set.
typedef struct name_search {
    span wanted;
    likeness best;
    span name, rival_name; // a rival matches just as well; its `start` is NULL if there is none
    size_t index, rival_index;
} name_search;

void name_search_offer(name_search *search, span name, size_t index);

// The first few of a file's names, for a message. Starts zeroed.
typedef struct name_listing {
    char chars[640];
} name_listing;

void name_listing_add(name_listing *listing, span name);

#endif
