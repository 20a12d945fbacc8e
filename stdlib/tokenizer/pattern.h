// The regular expressions of a tokenizer.json. They are written for Oniguruma, and are run by PCRE2.
#ifndef STDLIB_TOKENIZER_PATTERN_H
#define STDLIB_TOKENIZER_PATTERN_H

#include "stdlib/tokenizer/characters.h"

typedef struct pattern pattern;

// Syntax that means one thing to Oniguruma and another to PCRE2 is translated or refused.
pattern *pattern_compile(const char *source, bool is_literal);
void pattern_free(pattern *compiled);

// One thread's searches, with any patterns. It starts zeroed.
typedef struct search {
    void *memory;
    bool found;
    size_t begin, end;
} search;

// Looks for the first match from a place on. The subject must be valid UTF-8.
gpuc_status search_next(search *state, const pattern *wanted, span subject, size_t from);
void search_free(search *state);

#endif
