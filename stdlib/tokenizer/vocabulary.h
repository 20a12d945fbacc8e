// Tokens by id and by name, and the pairs of them that merge.
#ifndef STDLIB_TOKENIZER_VOCABULARY_H
#define STDLIB_TOKENIZER_VOCABULARY_H

#include "stdlib/tokenizer/characters.h"
#include "support/arena.h"

enum {
    NO_TOKEN = -1
};

typedef struct token {
    span name;       // followed by a zero byte; NULL if no token has this id
    span normalised; // what an added token is found as and decodes as; otherwise NULL
    bool is_special;
    bool is_only_added; // the model does not know it
} token;

typedef struct merge {
    int32_t left, right, result;
    uint32_t rank; // from 1, and the lowest goes first; 0 in an empty slot
} merge;

typedef struct vocabulary {
    token *tokens;
    size_t count;
    int32_t *by_name; // open addressing, with one more than each id
    merge *by_pair;
    size_t name_mask, pair_mask;

    // A character with no token becomes its bytes' tokens, or else the unknown token, or else nothing.
    int32_t of_byte[256], unknown;
    bool fuses_unknowns;
    bool prefers_whole_words; // a word that is a token is not merged
} vocabulary;

// Makes room for the ids below `token_count`, and for so many merges.
gpuc_status vocabulary_reserve(vocabulary *all, arena *memory, size_t token_count, size_t merge_count);

// The name must outlive the vocabulary, and neither it nor the id may be taken. A merge replaces any of the same pair.
void vocabulary_add_token(vocabulary *all, int32_t id, token added);
void vocabulary_add_merge(vocabulary *all, merge added);

int32_t vocabulary_find(const vocabulary *all, span name);
int32_t vocabulary_find_in_model(const vocabulary *all, span name);
const merge *vocabulary_find_merge(const vocabulary *all, int32_t left, int32_t right); // NULL if there is none
const token *vocabulary_token(const vocabulary *all, int64_t id);                       // likewise

#endif
