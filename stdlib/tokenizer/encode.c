// Text to ids. Each step hands its pieces to the next as it finds them, so no list of pieces is ever built.
#include "stdlib/tokenizer/merger.h"
#include "stdlib/tokenizer/tokenizer.h"

typedef struct encoder {
    const gpuc_tokenizer *tokenizer;
    gpuc_tokenize_options options;
    gpuc_status status;
    text ids;
    text rewritten[MAX_STEPS];
    search search;
    merger merger;
} encoder;

// A piece on its way through the steps.
typedef struct piece {
    span text;
    size_t step;
    bool is_at_start; // of the whole text
} piece;

static void encode_piece(encoder *self, piece whole);

static void pass_on(encoder *self, piece whole, size_t begin, size_t end) {
    if (begin < end)
        encode_piece(self, (piece){span_between(whole.text, begin, end), whole.step + 1, whole.is_at_start && !begin});
}

// ---- Added tokens

static const added_token *longest_added_at(const added_tokens *all, span source, size_t at) {
    const added_token *longest = NULL;
    for (const added_token *each = all->by_first_byte[(unsigned char)source.bytes[at]]; each; each = each->next)
        if ((!longest || each->content.length > longest->content.length) && span_has_at(source, at, each->content))
            longest = each;
    return longest;
}

static void find_added(encoder *self, const added_tokens *all, piece whole) {
    size_t done = 0;
    for (size_t at = 0, end; at < whole.text.length; at = end) {
        const added_token *found = longest_added_at(all, whole.text, at);
        end = at + (found ? found->content.length : 1);
        if (!found || (self->options.special_as_text && gpuc_is_special_token(self->tokenizer, found->id)))
            continue;
        pass_on(self, whole, done, found->takes_spaces_before ? skip_spaces_backward(whole.text, at) : at);
        text_append(&self->ids, &found->id, sizeof found->id);
        done = found->takes_spaces_after ? skip_spaces_forward(whole.text, end) : end;
    }
    pass_on(self, whole, done, whole.text.length);
}

// ---- Splitting

// The matches and gaps since the last cut.
typedef struct stretch {
    size_t begin, end;
    bool ends_with_match;
} stretch;

static void extend(encoder *self, piece whole, stretch *held, size_t end, bool is_match) {
    const step *rule = &self->tokenizer->steps[whole.step];
    is_match ^= rule->split.inverts;
    if (!rule->split.behaviour->joins[held->ends_with_match][is_match]) {
        pass_on(self, whole, held->begin, held->end);
        held->begin = is_match && rule->split.behaviour->drops_matches ? end : held->end;
    }
    held->end = end;
    held->ends_with_match = is_match;
}

static void split(encoder *self, const pattern *by, piece whole) {
    stretch held = {0};
    for (size_t from = 0; from < whole.text.length && self->status == GPUC_OK;) {
        self->status = search_next(&self->search, by, whole.text, from);
        search match = self->search; // the later steps search too
        if (self->status != GPUC_OK || !match.found || match.begin == whole.text.length)
            break;
        bool is_repeat = from > 0 && match.end == held.end; // it is empty, and where the last one ended
        if (match.begin > held.end)
            extend(self, whole, &held, match.begin, false);
        if (!is_repeat)
            extend(self, whole, &held, match.end, true);
        from = match.end > from ? match.end : from + character_at(whole.text, from).length;
    }
    if (held.end < whole.text.length)
        extend(self, whole, &held, whole.text.length, false);
    pass_on(self, whole, held.begin, held.end);
}

// ---- Rewriting

void step_rewrite(const step *rule, span source, bool is_at_start, text *out) {
    if (rule->kind == STEP_SPELL_BYTES) {
        append_spelling_of_bytes(out, source);
    } else if (rule->kind == STEP_REPLACE) {
        append_replacing(out, source, rule->replace.from, rule->replace.to);
    } else {
        span prefix = rule->prepend.prefix;
        bool is_there = rule->prepend.unless_there && span_has_at(source, 0, prefix);
        if (!is_there && (is_at_start || !rule->prepend.only_at_start))
            text_append(out, prefix.bytes, prefix.length);
        text_append(out, source.bytes, source.length);
    }
}

static void rewrite(encoder *self, const step *rule, piece whole) {
    text *out = &self->rewritten[whole.step];
    out->length = 0;
    step_rewrite(rule, whole.text, whole.is_at_start, out);
    if (out->failed)
        self->status = GPUC_ERROR_OUT_OF_MEMORY;
    whole.text = span_of_text(out);
    pass_on(self, whole, 0, out->length);
}

// ---- The whole text

static void encode_piece(encoder *self, piece whole) {
    if (self->status != GPUC_OK)
        return;
    if (whole.step == self->tokenizer->step_count) {
        self->status = merge_word(&self->merger, &self->tokenizer->vocabulary, whole.text, &self->ids);
        return;
    }
    const step *rule = &self->tokenizer->steps[whole.step];
    switch (rule->kind) {
    case STEP_FIND_ADDED:
        find_added(self, rule->added, whole);
        break;
    case STEP_SPLIT:
        split(self, rule->split.by, whole);
        break;
    case STEP_PREPEND:
    case STEP_REPLACE:
    case STEP_SPELL_BYTES:
        rewrite(self, rule, whole);
        break;
    }
}

static gpuc_status check_text(span source) {
    for (size_t at = 0; at < source.length;) {
        character next = character_at(source, at);
        if (next.code < 0)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "tokenize: the text is not UTF-8: byte %zu, 0x%02X, begins %s", at,
                        (unsigned char)source.bytes[at],
                        next.code == CHARACTER_INVALID ? "no character" : "a character that is cut off");
        at += next.length;
    }
    return GPUC_OK;
}

static void add_template(encoder *self, const text *ids) {
    text_append(&self->ids, ids->data, self->options.no_template ? 0 : ids->length);
}

int32_t *gpuc_tokenize(const gpuc_tokenizer *tokenizer, const char *utf8, size_t length,
                       const gpuc_tokenize_options *options, size_t *count) {
    if (count)
        *count = 0;
    encoder self = {.tokenizer = tokenizer};
    span source = {utf8 ? utf8 : "", length};
    if (!tokenizer || !count || (!utf8 && length > 0)) {
        if (tokenizer)
            fail(GPUC_ERROR_INVALID_ARGUMENT, "tokenize: the %s is NULL", count ? "text" : "place for the count");
        fail_propagated();
        return NULL;
    }
    if (read_options("gpuc_tokenize_options", options, &self.options, sizeof self.options) != GPUC_OK ||
        check_text(source) != GPUC_OK)
        return NULL;

    add_template(&self, &tokenizer->before);
    encode_piece(&self, (piece){source, 0, true});
    add_template(&self, &tokenizer->after);

    for (size_t i = 0; i < tokenizer->step_count; i++)
        text_free(&self.rewritten[i]);
    search_free(&self.search);
    merger_free(&self.merger);
    if (self.status != GPUC_OK || self.ids.failed)
        text_free(&self.ids);
    *count = self.ids.length / sizeof(int32_t);
    return (int32_t *)(void *)self.ids.data;
}
