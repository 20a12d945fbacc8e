// Byte-pair encoding of one word, in time n log n.
#ifndef STDLIB_TOKENIZER_MERGER_H
#define STDLIB_TOKENIZER_MERGER_H

#include "stdlib/tokenizer/vocabulary.h"

// Memory that one word leaves to the next. It starts zeroed.
typedef struct merger {
    struct symbol *symbols;
    uint64_t *queue;
    size_t symbol_count, queue_count, capacity;
} merger;

// Appends the word's ids, as int32_t. The word is valid UTF-8.
gpuc_status merge_word(merger *work, const vocabulary *all, span word, text *ids);
void merger_free(merger *work);

#endif
