// The file's "model", and the names and ids of its "added_tokens".
#include "stdlib/tokenizer/loader.h"

#include <stdio.h>

// This bounds the table that a small file can ask for. The largest vocabularies have some 260,000 tokens.
enum {
    MAX_TOKENS = 1 << 22
};

static void check_kind(loader *self, const json_t *model) {
    // The oldest files name no type.
    const char *guess = json_object_get(model, "max_input_chars_per_word") ? "WordPiece"
                        : json_is_array(json_object_get(model, "vocab"))   ? "Unigram"
                                                                           : "BPE";
    const char *type = string_field(self, model, "type", guess);
    if (strcmp(type, "BPE") != 0)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "its model is %.100s, and only BPE is supported", type);
    const char *lacked = json_number_value(optional_field(self, model, "dropout", JSON_REAL)) != 0 ? "dropout"
                         : *string_field(self, model, "continuing_subword_prefix", "") ? "continuing_subword_prefix"
                         : *string_field(self, model, "end_of_word_suffix", "")        ? "end_of_word_suffix"
                                                                                       : NULL;
    if (lacked)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "the \"%s\" of its model is not supported", lacked);
}

// ---- Tokens

static void count_id(loader *self, const char *name, const json_t *id, size_t *count) {
    json_int_t number = json_integer_value(id);
    if (!json_is_integer(id) || number < 0 || number >= MAX_TOKENS)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "the id of '%.100s' is not an integer from 0 to %d", name, MAX_TOKENS - 1);
    else if ((size_t)number >= *count)
        *count = (size_t)number + 1;
}

// Checks every id, and gives one more than the largest.
static size_t count_ids(loader *self, json_t *names, const json_t *added) {
    size_t count = 0, i;
    const char *name;
    json_t *each;
    json_object_foreach(names, name, each) {
        count_id(self, name, each, &count);
    }
    if (count == 0)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "its \"vocab\" is empty");
    self->part = "added_tokens";
    json_array_foreach(added, i, each) {
        count_id(self, string_field(self, each, "content", NULL), json_object_get(each, "id"), &count);
    }
    return count;
}

static token *add_token(loader *self, const char *name, const json_t *number, bool is_added) {
    vocabulary *all = &self->tokenizer->vocabulary;
    int32_t id = (int32_t)json_integer_value(number), earlier = vocabulary_find(all, span_of(name));
    if (earlier != NO_TOKEN && earlier != id)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "'%.100s' has two ids, %d and %d", name, earlier, id);
    else if (earlier == NO_TOKEN && vocabulary_token(all, id))
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "'%.100s' and '%.100s' both have the id %d", all->tokens[id].name.bytes,
               name, id);
    else if (earlier == NO_TOKEN)
        vocabulary_add_token(all, id, (token){loader_keep(self, span_of(name)), .is_only_added = is_added});
    return &all->tokens[id];
}

static void add_tokens(loader *self, json_t *names, const json_t *added) {
    size_t i;
    const char *name;
    json_t *each;
    json_object_foreach(names, name, each) {
        add_token(self, name, each, false);
    }
    json_array_foreach(added, i, each) {
        token *made = add_token(self, string_field(self, each, "content", NULL), json_object_get(each, "id"), true);
        made->is_special = flag_field(self, each, "special", false);
    }
}

// ---- Merges

// A merge is "a b" or ["a", "b"].
static bool read_pair(const json_t *entry, span pair[2]) {
    const char *line = json_string_value(entry), *space = line ? strchr(line, ' ') : NULL;
    if (space) {
        pair[0] = (span){line, (size_t)(space - line)};
        pair[1] = span_of(space + 1);
        return !strchr(space + 1, ' ');
    }
    for (size_t side = 0; side < 2; side++) {
        const json_t *name = json_array_get(entry, side);
        pair[side] = (span){json_string_value(name), json_string_length(name)};
    }
    return json_array_size(entry) == 2 && pair[0].bytes && pair[1].bytes;
}

static int32_t merged_id(loader *self, size_t index, span name) {
    int32_t id = vocabulary_find_in_model(&self->tokenizer->vocabulary, name);
    if (id == NO_TOKEN)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "its merge %zu needs '%.*s', which is not in its \"vocab\"", index,
               name.length < 100 ? (int)name.length : 100, name.bytes);
    return id;
}

static void add_merges(loader *self, const json_t *merges) {
    text joined = {0};
    for (size_t i = 0; i < json_array_size(merges) && self->status == GPUC_OK; i++) {
        const json_t *entry = json_array_get(merges, i);
        span pair[2];
        if (json_is_string(entry) && strncmp(json_string_value(entry), "#version", strlen("#version")) == 0)
            continue;
        if (!read_pair(entry, pair)) {
            REFUSE(self, GPUC_ERROR_FILE_FORMAT, "its merge %zu is neither \"a b\" nor [\"a\", \"b\"]", i);
            break;
        }
        joined.length = 0;
        text_append(&joined, pair[0].bytes, pair[0].length);
        text_append(&joined, pair[1].bytes, pair[1].length);
        loader_check(self, !joined.failed);
        merge made = {.rank = (uint32_t)i + 1};
        made.left = merged_id(self, i, pair[0]);
        made.right = merged_id(self, i, pair[1]);
        made.result = merged_id(self, i, span_of_text(&joined));
        vocabulary_add_merge(&self->tokenizer->vocabulary, made);
    }
    text_free(&joined);
}

// ---- The model

static void read_fallbacks(loader *self, const json_t *model) {
    vocabulary *all = &self->tokenizer->vocabulary;
    bool has_bytes = flag_field(self, model, "byte_fallback", false);
    for (int byte = 0; byte < 256; byte++) {
        char name[sizeof "<0x00>"];
        snprintf(name, sizeof name, "<0x%02X>", (unsigned char)byte);
        all->of_byte[byte] = has_bytes ? vocabulary_find_in_model(all, span_of(name)) : NO_TOKEN;
    }
    const char *unknown = string_field(self, model, "unk_token", "");
    all->unknown = *unknown ? vocabulary_find_in_model(all, span_of(unknown)) : NO_TOKEN;
    if (*unknown && all->unknown == NO_TOKEN)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "its unk_token '%.100s' is not in its \"vocab\"", unknown);
    all->fuses_unknowns = flag_field(self, model, "fuse_unk", false);
    all->prefers_whole_words = flag_field(self, model, "ignore_merges", false);
}

void read_model(loader *self, const json_t *file) {
    const json_t *model = json_object_get(file, "model");
    const json_t *added = optional_field(self, file, "added_tokens", JSON_ARRAY);
    self->part = "model";
    check_kind(self, model);
    json_t *names = required_field(self, model, "vocab", JSON_OBJECT);
    const json_t *merges = required_field(self, model, "merges", JSON_ARRAY);
    size_t count = count_ids(self, names, added);
    if (self->status == GPUC_OK)
        self->status =
            vocabulary_reserve(&self->tokenizer->vocabulary, &self->tokenizer->memory, count, json_array_size(merges));
    if (self->status != GPUC_OK)
        return;
    add_tokens(self, names, added);
    self->part = "model";
    add_merges(self, merges);
    read_fallbacks(self, model);
}
