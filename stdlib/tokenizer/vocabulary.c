#include "stdlib/tokenizer/tokenizer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// A table is at most half full.
static size_t mask_for(size_t count) {
    size_t slots = 2;
    while (slots < 2 * count)
        slots *= 2;
    return slots - 1;
}

gpuc_status vocabulary_reserve(vocabulary *all, arena *memory, size_t token_count, size_t merge_count) {
    all->name_mask = mask_for(token_count);
    all->pair_mask = mask_for(merge_count);
    all->tokens = arena_allocate(memory, token_count, sizeof *all->tokens);
    all->by_name = arena_allocate(memory, all->name_mask + 1, sizeof *all->by_name);
    all->by_pair = arena_allocate(memory, all->pair_mask + 1, sizeof *all->by_pair);
    all->count = token_count;
    return all->tokens && all->by_name && all->by_pair ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
}

static int32_t *slot_of_name(const vocabulary *all, span name) {
    for (size_t place = XXH3_64bits(name.bytes, name.length);; place++) {
        int32_t *slot = &all->by_name[place & all->name_mask];
        if (*slot == 0)
            return slot;
        span held = all->tokens[*slot - 1].name;
        if (held.length == name.length && span_has_at(held, 0, name))
            return slot;
    }
}

static merge *slot_of_pair(const vocabulary *all, int32_t left, int32_t right) {
    const int32_t pair[] = {left, right};
    for (size_t place = XXH3_64bits(pair, sizeof pair);; place++) {
        merge *slot = &all->by_pair[place & all->pair_mask];
        if (slot->rank == 0 || (slot->left == left && slot->right == right))
            return slot;
    }
}

void vocabulary_add_token(vocabulary *all, int32_t id, token added) {
    all->tokens[id] = added;
    *slot_of_name(all, added.name) = id + 1;
}

void vocabulary_add_merge(vocabulary *all, merge added) {
    *slot_of_pair(all, added.left, added.right) = added;
}

int32_t vocabulary_find(const vocabulary *all, span name) {
    return *slot_of_name(all, name) - 1;
}

int32_t vocabulary_find_in_model(const vocabulary *all, span name) {
    int32_t id = vocabulary_find(all, name);
    return id == NO_TOKEN || all->tokens[id].is_only_added ? NO_TOKEN : id;
}

const merge *vocabulary_find_merge(const vocabulary *all, int32_t left, int32_t right) {
    const merge *slot = slot_of_pair(all, left, right);
    return slot->rank > 0 ? slot : NULL;
}

const token *vocabulary_token(const vocabulary *all, int64_t id) {
    return id >= 0 && (uint64_t)id < all->count && all->tokens[id].name.bytes ? &all->tokens[id] : NULL;
}

// ---- Questions

size_t gpuc_vocabulary_size(const gpuc_tokenizer *tokenizer) {
    return tokenizer ? tokenizer->vocabulary.count : 0;
}

int32_t gpuc_token_id(const gpuc_tokenizer *tokenizer, const char *name) {
    return tokenizer && name ? vocabulary_find(&tokenizer->vocabulary, span_of(name)) : NO_TOKEN;
}

const char *gpuc_token_name(const gpuc_tokenizer *tokenizer, int32_t id) {
    const token *found = tokenizer ? vocabulary_token(&tokenizer->vocabulary, id) : NULL;
    return found ? found->name.bytes : NULL;
}

bool gpuc_is_special_token(const gpuc_tokenizer *tokenizer, int32_t id) {
    return gpuc_token_name(tokenizer, id) && tokenizer->vocabulary.tokens[id].is_special;
}
