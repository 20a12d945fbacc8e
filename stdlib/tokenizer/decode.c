// Ids to text. Each token becomes bytes, which wait until they make whole characters.
#include "stdlib/tokenizer/tokenizer.h"
#include "support/memory.h"

#include <stdlib.h>

struct gpuc_detokenizer {
    const gpuc_tokenizer *tokenizer;
    gpuc_detokenize_options options;
    bool has_begun;
    size_t stripped; // SIZE_MAX once any other character has come
    text replaced, waiting, ready;
};

static gpuc_status begin(gpuc_detokenizer *self, const gpuc_tokenizer *tokenizer,
                         const gpuc_detokenize_options *options) {
    *self = (gpuc_detokenizer){.tokenizer = tokenizer};
    if (!tokenizer)
        return fail_propagated();
    return read_options("gpuc_detokenize_options", options, &self->options, sizeof self->options);
}

static void free_buffers(gpuc_detokenizer *self) {
    text_free(&self->replaced);
    text_free(&self->waiting);
    text_free(&self->ready);
}

// As in <0x0A>.
static bool names_a_byte(span name) {
    return name.length == 6 && span_has_at(name, 0, span_of("<0x")) && name.bytes[5] == '>' &&
           strspn(name.bytes + 3, "0123456789ABCDEFabcdef") == 2;
}

static void add_bytes_of(gpuc_detokenizer *self, span name) {
    const decoding *rules = &self->tokenizer->decoding;
    if (rules->adds_spaces && self->has_begun)
        text_add(&self->waiting, " ");
    if (rules->from.length > 0) {
        bool drops = rules->first_drops && !self->has_begun;
        self->replaced.length = 0;
        append_replacing(&self->replaced, name, rules->from, drops ? span_of("") : rules->to);
        name = span_of_text(&self->replaced);
    }
    if (rules->spells_bytes)
        append_bytes_of_spelling(&self->waiting, name);
    else if (rules->names_bytes && names_a_byte(name))
        text_append(&self->waiting, &(unsigned char){strtoul(name.bytes + 3, NULL, 16)}, 1);
    else
        text_append(&self->waiting, name.bytes, name.length);
    self->has_begun = true;
}

static void release_characters(gpuc_detokenizer *self, bool is_end) {
    const decoding *rules = &self->tokenizer->decoding;
    span waiting = span_of_text(&self->waiting);
    size_t at = 0;
    while (at < waiting.length) {
        character next = character_at(waiting, at);
        if (next.code == CHARACTER_UNFINISHED && !is_end)
            break;
        bool is_stripped = next.code == rules->stripped && self->stripped < rules->strip_count;
        self->stripped = is_stripped ? self->stripped + 1 : SIZE_MAX;
        if (next.code < 0)
            text_add(&self->ready, "\xEF\xBF\xBD");
        else if (!is_stripped)
            text_append(&self->ready, waiting.bytes + at, next.length);
        at += next.length;
    }
    self->waiting.length -= at;
    if (at > 0)
        memmove(self->waiting.data, waiting.bytes + at, self->waiting.length);
}

static gpuc_status add_token(gpuc_detokenizer *self, int32_t id) {
    const vocabulary *all = &self->tokenizer->vocabulary;
    const token *found = vocabulary_token(all, id);
    if (!found && !self->options.skip_missing)
        return fail(GPUC_ERROR_INDEX_OUT_OF_RANGE, "detokenize: no token has the id %d; the ids go from 0 to %zu", id,
                    all->count - 1);
    if (found && !(found->is_special && self->options.skip_special)) {
        add_bytes_of(self, found->normalised.bytes ? found->normalised : found->name);
        release_characters(self, false);
    }
    return GPUC_OK;
}

static char *ready_text(gpuc_detokenizer *self, gpuc_status status, size_t *length) {
    text_add(&self->ready, "");
    if (status == GPUC_OK && (self->replaced.failed || self->waiting.failed || self->ready.failed))
        status = fail(GPUC_ERROR_OUT_OF_MEMORY, "detokenize: out of host memory");
    if (length)
        *length = status == GPUC_OK ? self->ready.length : 0;
    return status == GPUC_OK ? self->ready.data : NULL;
}

char *gpuc_detokenize(const gpuc_tokenizer *tokenizer, const int32_t *ids, size_t count,
                      const gpuc_detokenize_options *options, size_t *length) {
    gpuc_detokenizer self;
    gpuc_status status = begin(&self, tokenizer, options);
    if (status == GPUC_OK && !ids && count > 0)
        status = fail_propagated();
    for (size_t i = 0; ids && i < count && status == GPUC_OK; i++)
        status = add_token(&self, ids[i]);
    if (status == GPUC_OK)
        release_characters(&self, true);
    char *result = ready_text(&self, status, length);
    if (result)
        self.ready = (text){0};
    free_buffers(&self);
    return result;
}

// ---- Streams

gpuc_detokenizer *gpuc_create_detokenizer(const gpuc_tokenizer *tokenizer, const gpuc_detokenize_options *options) {
    gpuc_detokenizer begun;
    gpuc_detokenizer *stream = begin(&begun, tokenizer, options) == GPUC_OK ? memory_allocate(1, sizeof begun) : NULL;
    if (stream)
        *stream = begun;
    return stream;
}

void gpuc_destroy_detokenizer(gpuc_detokenizer *stream) {
    if (stream)
        free_buffers(stream);
    memory_free(stream);
}

static const char *without_stream(size_t *length) {
    if (length)
        *length = 0;
    fail_propagated();
    return NULL;
}

const char *gpuc_detokenizer_add(gpuc_detokenizer *stream, int32_t id, size_t *length) {
    if (!stream)
        return without_stream(length);
    stream->ready.length = 0;
    return ready_text(stream, add_token(stream, id), length);
}

const char *gpuc_detokenizer_finish(gpuc_detokenizer *stream, size_t *length) {
    if (!stream)
        return without_stream(length);
    stream->ready.length = 0;
    release_characters(stream, true);
    stream->has_begun = false;
    stream->stripped = 0;
    const char *rest = ready_text(stream, GPUC_OK, length);
    if (!rest)
        free_buffers(stream); // with the failure that they remember
    return rest;
}
