// tokenizer.json, and then encoding and decoding with it. What follows a form feed is a text to encode.
#include "tests/fuzz/fuzzer.h"

#include <jansson.h>
#include <string.h>

#define SAMPLE "  Hello, it's 2024! <s>the\tcafé 日本 🙂</s><|endoftext|> \n\n"

// A stream must give what decoding all the ids at once gives.
static void decode(const gpuc_tokenizer *tokenizer, const int32_t *ids, size_t count, bool skips_special) {
    gpuc_detokenize_options options = {sizeof options, .skip_special = skips_special, .skip_missing = true};
    size_t length, done = 0;
    char *whole = gpuc_detokenize(tokenizer, ids, count, &options, &length);
    gpuc_detokenizer *stream = gpuc_create_detokenizer(tokenizer, &options);
    require(whole && stream, "%s", gpuc_last_error()->message);
    for (size_t i = 0, size; i <= count; i++, done += size) {
        const char *part =
            i < count ? gpuc_detokenizer_add(stream, ids[i], &size) : gpuc_detokenizer_finish(stream, &size);
        require(part && size <= length - done && memcmp(part, whole + done, size) == 0, "a stream differs from '%s'",
                whole);
    }
    require(done == length, "a stream stops short of '%s'", whole);
    json_t *string = json_stringn(whole, length);
    require(string, "the decoded text is not UTF-8");
    json_decref(string);
    gpuc_destroy_detokenizer(stream);
    gpuc_free(whole);
}

static void encode(const gpuc_tokenizer *tokenizer, const char *utf8, size_t length, bool is_plain) {
    gpuc_tokenize_options options = {sizeof options, .no_template = is_plain, .special_as_text = is_plain};
    size_t count;
    int32_t *ids = gpuc_tokenize(tokenizer, utf8, length, &options, &count);
    if (accepted(ids))
        decode(tokenizer, ids, count, is_plain);
    gpuc_free(ids);
}

static void feed_tokenizer(const text *input) {
    size_t size = strcspn(input->data, "\f");
    gpuc_tokenizer *tokenizer = gpuc_parse_tokenizer(input->data, size);
    if (!accepted(tokenizer))
        return;
    encode(tokenizer, SAMPLE, strlen(SAMPLE), true);
    encode(tokenizer, input->data + size + (size < input->length), input->length - size - (size < input->length),
           false);
    int32_t ids[64];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = (int32_t)((i * i + input->length) % (gpuc_vocabulary_size(tokenizer) + 1));
    decode(tokenizer, ids, COUNT_OF(ids), false);
    gpuc_close_tokenizer(tokenizer);
}

// ---- Seeds

static void add_with_sample(const char *json) {
    text seed = {0};
    text_format(&seed, "%s\f%s", json, SAMPLE);
    add_seed(seed.data, seed.length);
    text_free(&seed);
}

static void add_file(const char *path, const text *contents) {
    (void)path;
    add_with_sample(contents->data);
}

// In a real file nearly every change falls on the vocabulary, so these two have almost none.
static void make_seeds(void) {
    add_with_sample(
        "{\"added_tokens\":[{\"id\":5,\"content\":\"<s>\",\"special\":true,\"lstrip\":false,\"normalized\":false},\n"
        "{\"id\":6,\"content\":\"the\",\"rstrip\":true,\"normalized\":true}],\n"
        "\"normalizer\":{\"type\":\"Sequence\",\"normalizers\":[{\"type\":\"Prepend\",\"prepend\":\"▁\"},\n"
        "{\"type\":\"Replace\",\"pattern\":{\"String\":\" \"},\"content\":\"▁\"}]},\n"
        "\"pre_tokenizer\":{\"type\":\"Metaspace\",\"replacement\":\"▁\",\"prepend_scheme\":\"first\",\"split\":true},"
        "\n"
        "\"post_processor\":{\"type\":\"RobertaProcessing\",\"cls\":[\"<s>\",5],\"sep\":[\"<s>\",5]},\n"
        "\"decoder\":{\"type\":\"Sequence\",\"decoders\":[{\"type\":\"Replace\",\"pattern\":{\"String\":\"▁\"},"
        "\"content\":\" \"},\n{\"type\":\"ByteFallback\"},\n{\"type\":\"Fuse\"},\n"
        "{\"type\":\"Strip\",\"content\":\" \",\"start\":1,\"stop\":0}]},\n"
        "\"model\":{\"type\":\"BPE\",\"unk_token\":\"?\",\"fuse_unk\":true,\"byte_fallback\":true,\n"
        "\"vocab\":{\"?\":0,\"▁\":1,\"t\":2,\"▁t\":3,\"<0xC3>\":4},\"merges\":[\"▁ t\"]}}");
    add_with_sample(
        "{\"pre_tokenizer\":{\"type\":\"Sequence\",\"pretokenizers\":[\n"
        "{\"type\":\"Split\",\"pattern\":{\"Regex\":\"(?i:'s)|\\\\p{L}+|\\\\s+(?!\\\\S)|[^\\\\s\\\\d]{1,3}\"},"
        "\"behavior\":\"Isolated\",\"invert\":false},\n{\"type\":\"Digits\",\"individual_digits\":true},\n"
        "{\"type\":\"ByteLevel\",\"add_prefix_space\":true,\"use_regex\":false}]},\n"
        "\"decoder\":{\"type\":\"ByteLevel\"},\n\"model\":{\"type\":\"BPE\",\"ignore_merges\":true,\n"
        "\"vocab\":{\"Ġ\":0,\"l\":1,\"ll\":2,\"Ã\":3,\"©\":4},\"merges\":[[\"l\",\"l\"]]}}");
    for_each_file("tests/tokenizer/*.json", add_file);
    for_each_file("tests/models/*/tokenizer.json", add_file);
}

const fuzzer tokenizer_fuzzer = {
    "tokenizer", make_seeds, feed_tokenizer, mutate_text,
    "BertProcessing ByteFallback ByteLevel Contiguous Digits Fuse Isolated MergedWithNext MergedWithPrevious Metaspace "
    "Prepend Regex Removed Replace Sequence Split String Strip TemplateProcessing Unigram always never first lstrip "
    "rstrip single_word normalized invert dropout truncation padding null true false [] {} \"\" \\u0000 \\ud800 * +? | "
    "^ "
    "$ \\\\K \\\\C \\\\b \\\\h (?<=a) (*ACCEPT) ▁ Ġ <0xFF>"};
