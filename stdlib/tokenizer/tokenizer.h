// A tokenizer.json as gpuc holds it. Its added tokens, normalizer and pre_tokenizer become one list of steps, each of
// which rewrites a piece of text or cuts it up. The pieces that leave the last step are the words that are merged.
#ifndef STDLIB_TOKENIZER_TOKENIZER_H
#define STDLIB_TOKENIZER_TOKENIZER_H

#include "stdlib/tokenizer/pattern.h"
#include "stdlib/tokenizer/vocabulary.h"

enum {
    MAX_STEPS_OF_FILE = 32,
    MAX_STEPS = MAX_STEPS_OF_FILE + 2, // with the two that find added tokens
};

// A token that is looked for in the text before that is cut into words.
typedef struct added_token {
    struct added_token *next; // with the same first byte
    span content;
    int32_t id;
    bool takes_spaces_before, takes_spaces_after;
} added_token;

typedef struct added_tokens {
    added_token *by_first_byte[256];
} added_tokens;

typedef enum step_kind {
    STEP_FIND_ADDED,
    STEP_SPLIT,
    STEP_PREPEND,
    STEP_REPLACE,
    STEP_SPELL_BYTES,
} step_kind;

// A pattern cuts a piece into matches and gaps. This says which of those stay together.
typedef struct split_behaviour {
    const char *name;
    bool joins[2][2]; // by whether the one before is a match, and whether this one is
    bool drops_matches;
} split_behaviour;

typedef struct step {
    step_kind kind;
    const added_tokens *added;
    struct {
        pattern *by;
        const split_behaviour *behaviour;
        bool inverts;
    } split;
    struct {
        span prefix;
        bool unless_there, only_at_start;
    } prepend;
    struct {
        span from, to;
    } replace;
} step;

// What becomes of each token's name, in this order.
typedef struct decoding {
    bool adds_spaces; // between tokens, as when the file has no decoder
    span from, to;
    bool first_drops; // the first token loses each `from`
    bool spells_bytes, names_bytes;
    char stripped; // leaves the start of the text, up to `strip_count` times
    size_t strip_count;
} decoding;

struct gpuc_tokenizer {
    arena memory;
    vocabulary vocabulary;
    added_tokens in_raw_text, in_normalised_text;
    step steps[MAX_STEPS];
    size_t step_count;
    text before, after; // the template's ids, as int32_t
    decoding decoding;
};

// Appends what a step that does not cut makes of a piece.
void step_rewrite(const step *rule, span source, bool is_at_start, text *out);

#endif
