// Finding the column or the field that a user means among the names in a file.
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "cli/span.h"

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
