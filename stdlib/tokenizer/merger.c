// The word is a linked list of symbols, at first one for each character. A heap holds the neighbours that can merge, by
// rank and then by place. A merge leaves stale entries there, which are known by their rank when they come up.
#include "stdlib/tokenizer/merger.h"

#include "support/memory.h"

enum {
    NO_SYMBOL = -1
};

typedef struct symbol {
    int32_t id; // NO_TOKEN once the symbol before has taken it
    int32_t previous, next;
} symbol;

// Each byte gives at most one symbol and one entry, and each merge takes an entry and gives at most two.
static gpuc_status reserve(merger *work, size_t bytes) {
    if (bytes > INT32_MAX)
        return fail(GPUC_ERROR_UNSUPPORTED, "tokenize: a word of %zu bytes is past the limit of %d", bytes, INT32_MAX);
    if (bytes > work->capacity) {
        merger_free(work);
        work->symbols = memory_allocate(2 * bytes, sizeof *work->symbols);
        work->queue = memory_allocate(4 * bytes, sizeof *work->queue);
        if (!work->symbols || !work->queue)
            return GPUC_ERROR_OUT_OF_MEMORY;
        work->capacity = 2 * bytes;
    }
    work->symbol_count = work->queue_count = 0;
    return GPUC_OK;
}

void merger_free(merger *work) {
    memory_free(work->symbols);
    memory_free(work->queue);
    *work = (merger){0};
}

// ---- The first symbols

static void add_symbol(merger *work, int32_t id) {
    int32_t place = (int32_t)work->symbol_count++;
    work->symbols[place] = (symbol){id, place - 1, NO_SYMBOL};
    if (place > 0)
        work->symbols[place - 1].next = place;
}

static bool add_bytes(merger *work, const vocabulary *all, span letter) {
    for (size_t i = 0; i < letter.length; i++)
        if (all->of_byte[(unsigned char)letter.bytes[i]] == NO_TOKEN)
            return false;
    for (size_t i = 0; i < letter.length; i++)
        add_symbol(work, all->of_byte[(unsigned char)letter.bytes[i]]);
    return true;
}

static void add_characters(merger *work, const vocabulary *all, span word) {
    bool follows_unknown = false;
    for (size_t at = 0; at < word.length;) {
        span letter = {word.bytes + at, character_at(word, at).length};
        int32_t id = vocabulary_find_in_model(all, letter);
        bool is_unknown = id == NO_TOKEN && !add_bytes(work, all, letter);
        if (is_unknown && !(follows_unknown && all->fuses_unknowns))
            id = all->unknown;
        if (id != NO_TOKEN)
            add_symbol(work, id);
        follows_unknown = is_unknown;
        at += letter.length;
    }
}

// ---- The heap

static void push(merger *work, uint64_t entry) {
    size_t hole = work->queue_count++;
    for (; hole > 0 && work->queue[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        work->queue[hole] = work->queue[(hole - 1) / 2];
    work->queue[hole] = entry;
}

static uint64_t pop(merger *work) {
    uint64_t *queue = work->queue, least = queue[0], last = queue[--work->queue_count];
    size_t hole = 0;
    for (size_t child = 1; child < work->queue_count; hole = child, child = 2 * child + 1) {
        child += child + 1 < work->queue_count && queue[child + 1] < queue[child];
        if (queue[child] >= last)
            break;
        queue[hole] = queue[child];
    }
    queue[hole] = last;
    return least;
}

// ---- Merging

static const merge *merge_at(const merger *work, const vocabulary *all, int32_t place) {
    if (place == NO_SYMBOL || work->symbols[place].next == NO_SYMBOL)
        return NULL;
    return vocabulary_find_merge(all, work->symbols[place].id, work->symbols[work->symbols[place].next].id);
}

static void offer(merger *work, const vocabulary *all, int32_t place) {
    const merge *possible = merge_at(work, all, place);
    if (possible)
        push(work, (uint64_t)possible->rank << 32 | (uint32_t)place);
}

static void merge_symbols(merger *work, const vocabulary *all) {
    for (size_t place = 0; place < work->symbol_count; place++)
        offer(work, all, (int32_t)place);
    while (work->queue_count > 0) {
        uint64_t entry = pop(work);
        int32_t place = (int32_t)(entry & UINT32_MAX);
        const merge *best = merge_at(work, all, place);
        if (!best || best->rank != entry >> 32)
            continue;
        symbol *left = &work->symbols[place], *right = &work->symbols[left->next];
        left->id = best->result;
        left->next = right->next;
        right->id = NO_TOKEN;
        if (left->next != NO_SYMBOL)
            work->symbols[left->next].previous = place;
        offer(work, all, left->previous);
        offer(work, all, place);
    }
}

gpuc_status merge_word(merger *work, const vocabulary *all, span word, text *ids) {
    gpuc_status status = reserve(work, word.length);
    if (status != GPUC_OK)
        return status;
    int32_t whole = all->prefers_whole_words ? vocabulary_find_in_model(all, word) : NO_TOKEN;
    if (whole == NO_TOKEN)
        add_characters(work, all, word);
    else
        add_symbol(work, whole);
    merge_symbols(work, all);
    for (size_t place = 0; place < work->symbol_count; place++)
        if (work->symbols[place].id != NO_TOKEN)
            text_append(ids, &work->symbols[place].id, sizeof(int32_t));
    return GPUC_OK;
}
