// The file's "normalizer", "pre_tokenizer", "post_processor" and "decoder". Each is a tree of components, and the table
// at the end has a row for each type of component that gpuc has.
#include "stdlib/tokenizer/loader.h"
#include "support/memory.h"

static void read_component(loader *self, const json_t *component);

static void add_step(loader *self, step added) {
    gpuc_tokenizer *made = self->tokenizer;
    if (made->step_count == MAX_STEPS) {
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "its normalizer and pre_tokenizer take more than %d steps",
               MAX_STEPS_OF_FILE);
        pattern_free(added.split.by);
    } else {
        made->steps[made->step_count++] = added;
    }
}

static span kept_field(loader *self, const json_t *component, const char *key) {
    return loader_keep(self, span_of(string_field(self, component, key, NULL)));
}

static span nonempty_field(loader *self, const json_t *component, const char *key) {
    span value = kept_field(self, component, key);
    if (value.length == 0)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "\"%s\" in its %s is empty", key, self->part);
    return value;
}

// ---- Normalizers

static span replaced_string(loader *self, const json_t *component) {
    const json_t *wanted = required_field(self, component, "pattern", JSON_OBJECT);
    if (json_object_get(wanted, "Regex"))
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "a Replace by Regex in its %s is not supported", self->part);
    return nonempty_field(self, wanted, "String");
}

static void read_replace(loader *self, const json_t *component) {
    span from = replaced_string(self, component);
    add_step(self, (step){STEP_REPLACE, .replace = {from, kept_field(self, component, "content")}});
}

static void read_prepend(loader *self, const json_t *component) {
    add_step(self, (step){STEP_PREPEND, .prepend = {.prefix = kept_field(self, component, "prepend")}});
}

// ---- Pre-tokenizers

static const split_behaviour behaviours[] = {
    {"Isolated", .drops_matches = false},
    {"Removed", .drops_matches = true},
    {"Contiguous", .joins = {[false][false] = true, [true][true] = true}},
    {"MergedWithPrevious", .joins = {[false][true] = true}},
    {"MergedWithNext", .joins = {[true][false] = true}},
};

static void add_split(loader *self, const char *source, bool is_literal, const char *behaviour, bool inverts) {
    size_t row = 0;
    while (row < COUNT_OF(behaviours) && strcmp(behaviours[row].name, behaviour) != 0)
        row++;
    if (row == COUNT_OF(behaviours))
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "the behavior %.100s of its Split is not supported", behaviour);
    pattern *by = self->status == GPUC_OK ? pattern_compile(source, is_literal) : NULL;
    if (loader_check(self, by))
        add_step(self, (step){STEP_SPLIT, .split = {by, &behaviours[row], inverts}});
}

static void read_split(loader *self, const json_t *component) {
    const json_t *wanted = required_field(self, component, "pattern", JSON_OBJECT);
    bool is_literal = json_object_get(wanted, "String");
    const char *source = string_field(self, wanted, is_literal ? "String" : "Regex", NULL);
    const char *behaviour = string_field(self, component, "behavior", NULL);
    add_split(self, source, is_literal, behaviour, flag_field(self, component, "invert", false));
}

static void read_digits(loader *self, const json_t *component) {
    add_split(self, flag_field(self, component, "individual_digits", false) ? "\\p{N}" : "\\p{N}+", false, "Isolated",
              false);
}

static void read_byte_level(loader *self, const json_t *component) {
    static const char gpt2_words[] =
        "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    if (json_is_true(required_field(self, component, "add_prefix_space", JSON_TRUE)))
        add_step(self, (step){STEP_PREPEND, .prepend = {span_of(" "), .unless_there = true}});
    if (flag_field(self, component, "use_regex", true))
        add_split(self, gpt2_words, false, "Isolated", false);
    add_step(self, (step){.kind = STEP_SPELL_BYTES});
}

static const char *prepend_scheme(loader *self, const json_t *component) {
    const char *older = flag_field(self, component, "add_prefix_space", true) ? "always" : "never";
    const char *scheme = string_field(self, component, "prepend_scheme", older);
    if (strcmp(scheme, "always") != 0 && strcmp(scheme, "first") != 0 && strcmp(scheme, "never") != 0)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "the prepend_scheme '%.100s' of its Metaspace is not supported", scheme);
    return scheme;
}

static void read_metaspace(loader *self, const json_t *component) {
    span mark = nonempty_field(self, component, "replacement");
    const char *scheme = prepend_scheme(self, component);
    add_step(self, (step){STEP_REPLACE, .replace = {span_of(" "), mark}});
    if (strcmp(scheme, "never") != 0)
        add_step(self, (step){STEP_PREPEND, .prepend = {mark, true, .only_at_start = strcmp(scheme, "first") == 0}});
    if (flag_field(self, component, "split", true))
        add_split(self, mark.bytes, true, "MergedWithNext", false);
}

// ---- Post-processors

static void add_template_id(loader *self, text *side, const json_t *number) {
    if (!json_is_integer(number) || !vocabulary_token(&self->tokenizer->vocabulary, json_integer_value(number)))
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "its post_processor adds an id that no token has");
    text_append(side, &(int32_t){(int32_t)json_integer_value(number)}, sizeof(int32_t));
    loader_check(self, !side->failed);
}

static void begin_template(loader *self) {
    if (self->tokenizer->before.length > 0 || self->tokenizer->after.length > 0)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "a second template in its post_processor is not supported");
}

static void read_template(loader *self, const json_t *component) {
    begin_template(self);
    const json_t *specials = required_field(self, component, "special_tokens", JSON_OBJECT);
    const json_t *items = required_field(self, component, "single", JSON_ARRAY);
    size_t texts = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (json_object_get(json_array_get(items, i), "Sequence")) {
            texts++;
            continue;
        }
        const json_t *item = required_field(self, json_array_get(items, i), "SpecialToken", JSON_OBJECT);
        const json_t *special = required_field(self, specials, string_field(self, item, "id", NULL), JSON_OBJECT);
        const json_t *ids = required_field(self, special, "ids", JSON_ARRAY);
        for (size_t j = 0; j < json_array_size(ids); j++)
            add_template_id(self, texts ? &self->tokenizer->after : &self->tokenizer->before, json_array_get(ids, j));
    }
    if (texts != 1)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "a template that holds the text %zu times is not supported", texts);
}

static void read_class_and_separator(loader *self, const json_t *component) {
    begin_template(self);
    add_template_id(self, &self->tokenizer->before,
                    json_array_get(required_field(self, component, "cls", JSON_ARRAY), 1));
    add_template_id(self, &self->tokenizer->after,
                    json_array_get(required_field(self, component, "sep", JSON_ARRAY), 1));
}

// It only moves offsets, which gpuc does not give.
static void read_nothing(loader *self, const json_t *component) {
    (void)self, (void)component;
}

// ---- Decoders

static void decode_replace(loader *self, const json_t *component) {
    self->tokenizer->decoding.from = replaced_string(self, component);
    self->tokenizer->decoding.to = kept_field(self, component, "content");
}

static void decode_metaspace(loader *self, const json_t *component) {
    self->tokenizer->decoding.from = nonempty_field(self, component, "replacement");
    self->tokenizer->decoding.to = span_of(" ");
    self->tokenizer->decoding.first_drops = strcmp(prepend_scheme(self, component), "never") != 0;
}

static void decode_byte_level(loader *self, const json_t *component) {
    (void)component;
    self->tokenizer->decoding.spells_bytes = self->decoder_has_fused = true;
}

static void decode_byte_fallback(loader *self, const json_t *component) {
    (void)component;
    self->tokenizer->decoding.names_bytes = true;
}

static void decode_fuse(loader *self, const json_t *component) {
    (void)component;
    self->decoder_has_fused = true;
}

static void decode_strip(loader *self, const json_t *component) {
    const char *content = string_field(self, component, "content", NULL);
    json_int_t start = json_integer_value(required_field(self, component, "start", JSON_INTEGER));
    json_int_t stop = json_integer_value(required_field(self, component, "stop", JSON_INTEGER));
    if (!self->decoder_has_fused || strlen(content) != 1 || start < 0 || stop != 0)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "a Strip is supported only after Fuse, for ASCII at the start of a text");
    self->tokenizer->decoding.stripped = content[0];
    self->tokenizer->decoding.strip_count = (size_t)start;
}

// ---- Components

static const struct {
    const char *part, *type;
    void (*read)(loader *self, const json_t *component);
    const char *list;  // in place of `read`, the key of a Sequence's components
    int decoder_stage; // decoders are applied in the order of these, and must come in it
} components[] = {
    {"normalizer", "Sequence", .list = "normalizers"},
    {"normalizer", "Prepend", .read = read_prepend},
    {"normalizer", "Replace", .read = read_replace},
    {"pre_tokenizer", "Sequence", .list = "pretokenizers"},
    {"pre_tokenizer", "ByteLevel", .read = read_byte_level},
    {"pre_tokenizer", "Digits", .read = read_digits},
    {"pre_tokenizer", "Metaspace", .read = read_metaspace},
    {"pre_tokenizer", "Split", .read = read_split},
    {"post_processor", "Sequence", .list = "processors"},
    {"post_processor", "ByteLevel", .read = read_nothing},
    {"post_processor", "TemplateProcessing", .read = read_template},
    {"post_processor", "RobertaProcessing", .read = read_class_and_separator},
    {"post_processor", "BertProcessing", .read = read_class_and_separator},
    {"decoder", "Sequence", .list = "decoders"},
    {"decoder", "Replace", decode_replace, .decoder_stage = 1},
    {"decoder", "Metaspace", decode_metaspace, .decoder_stage = 1},
    {"decoder", "ByteLevel", decode_byte_level, .decoder_stage = 2},
    {"decoder", "ByteFallback", decode_byte_fallback, .decoder_stage = 2},
    {"decoder", "Fuse", decode_fuse, .decoder_stage = 3},
    {"decoder", "Strip", decode_strip, .decoder_stage = 4},
};

static void read_row(loader *self, size_t row, const json_t *component) {
    if (components[row].list) {
        const json_t *list = required_field(self, component, components[row].list, JSON_ARRAY);
        for (size_t i = 0; i < json_array_size(list) && self->status == GPUC_OK; i++)
            read_component(self, json_array_get(list, i));
        return;
    }
    int stage = components[row].decoder_stage;
    if (stage > 0 && stage <= self->decoder_stage)
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "%s so late in its decoder is not supported", components[row].type);
    self->decoder_stage = stage;
    components[row].read(self, component);
}

static void read_component(loader *self, const json_t *component) {
    const char *type = string_field(self, component, "type", NULL);
    for (size_t row = 0; row < COUNT_OF(components); row++) {
        if (strcmp(components[row].part, self->part) == 0 && strcmp(components[row].type, type) == 0) {
            read_row(self, row, component);
            return;
        }
    }
    REFUSE(self, GPUC_ERROR_UNSUPPORTED, "its %s %.100s is not supported", self->part, type);
}

// Returns whether the file has it.
static bool read_part(loader *self, const json_t *file, const char *part) {
    self->part = "top level";
    const json_t *component = optional_field(self, file, part, JSON_OBJECT);
    self->part = part;
    if (component)
        read_component(self, component);
    return component;
}

// ---- Added tokens

// A token that is looked for in normalised text is normalised too. So far, the normalizer is all but the first step.
static span normalised(loader *self, span content) {
    for (size_t i = 1; i < self->tokenizer->step_count && self->status == GPUC_OK; i++) {
        text out = {0};
        step_rewrite(&self->tokenizer->steps[i], content, true, &out);
        loader_check(self, !out.failed);
        content = loader_keep(self, span_of_text(&out));
        text_free(&out);
    }
    return content;
}

static void read_added_token(loader *self, const json_t *entry) {
    gpuc_tokenizer *made = self->tokenizer;
    int32_t id = (int32_t)json_integer_value(json_object_get(entry, "id"));
    token *named = &made->vocabulary.tokens[id];
    if (flag_field(self, entry, "single_word", false))
        REFUSE(self, GPUC_ERROR_UNSUPPORTED, "the \"single_word\" of its added token '%.100s' is not supported",
               named->name.bytes);
    bool is_normalised = flag_field(self, entry, "normalized", !named->is_special);
    span content = named->normalised = is_normalised ? normalised(self, named->name) : named->name;
    added_token *added = self->status == GPUC_OK ? arena_allocate(&made->memory, 1, sizeof *added) : NULL;
    if (!loader_check(self, added) || !added || content.length == 0)
        return;
    added_tokens *all = is_normalised ? &made->in_normalised_text : &made->in_raw_text;
    added_token **first = &all->by_first_byte[(unsigned char)content.bytes[0]];
    *added = (added_token){*first, content, id, flag_field(self, entry, "lstrip", false),
                           flag_field(self, entry, "rstrip", false)};
    *first = added;
}

void read_steps(loader *self, const json_t *file) {
    gpuc_tokenizer *made = self->tokenizer;
    add_step(self, (step){STEP_FIND_ADDED, .added = &made->in_raw_text});
    read_part(self, file, "normalizer");

    const json_t *added = json_object_get(file, self->part = "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        read_added_token(self, json_array_get(added, i));
    add_step(self, (step){STEP_FIND_ADDED, .added = &made->in_normalised_text});

    read_part(self, file, "pre_tokenizer");
    read_part(self, file, "post_processor");
    made->decoding.adds_spaces = !read_part(self, file, "decoder");
}
