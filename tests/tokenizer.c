// Tokenizers, against ids that the tokenizers package gave. tests/peers/compare_tokenizer.py has the real models.
#include "support/text.h"
#include "tests/harness.h"

#include <jansson.h>
#include <string.h>

#define BYTE_LEVEL "tests/tokenizer/byte_level.json"
#define METASPACE "tests/tokenizer/metaspace.json"
#define REPLACEMENT "\xEF\xBF\xBD"

// Single quotes stand for double ones. `model` and `rest` are more members, each after a comma.
static gpuc_tokenizer *tiny(const char *model, const char *rest) {
    const char *tokens = strstr(model, "vocab") ? "" : ", 'vocab': {'a': 0, 'b': 1, 'ab': 2, 'aa': 3, 'aaaa': 4}";
    const char *merges = strstr(model, "merges") ? "" : ", 'merges': ['a b', ['a', 'a'], 'aa aa']";
    char *json = (char *)test_format("{'model': {'fuse_unk': false %s %s %s} %s}", tokens, merges, model, rest);
    for (char *quote = json; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    return gpuc_parse_tokenizer(json, strlen(json));
}

// The ids as text, such as "3 1".
static const char *ids_of(const gpuc_tokenizer *tokenizer, const char *utf8, const gpuc_tokenize_options *options) {
    size_t count;
    int32_t *ids = gpuc_tokenize(tokenizer, utf8, strlen(utf8), options, &count);
    const char *list = ids ? "" : gpuc_last_error()->message;
    for (size_t i = 0; ids && i < count; i++)
        list = test_format("%s%s%d", list, i ? " " : "", ids[i]);
    gpuc_free(ids);
    return list;
}

static bool is_text(const json_t *expected, const char *actual, size_t length) {
    return actual && length == json_string_length(expected) && memcmp(actual, json_string_value(expected), length) == 0;
}

static void check_stream(const gpuc_tokenizer *tokenizer, const int32_t *ids, size_t count, const json_t *expected) {
    gpuc_detokenizer *stream = gpuc_create_detokenizer(tokenizer, NULL);
    for (int again = 0; again < 2; again++) {
        text whole = {0};
        for (size_t i = 0, length; i <= count; i++) {
            const char *piece =
                i < count ? gpuc_detokenizer_add(stream, ids[i], &length) : gpuc_detokenizer_finish(stream, &length);
            json_t *valid = json_stringn(piece, length);
            CHECK_THAT(valid, "the piece for id %zu is not UTF-8", i);
            json_decref(valid);
            text_append(&whole, piece, length);
        }
        CHECK_THAT(is_text(expected, whole.data, whole.length), "the stream gave '%s'", text_string(&whole));
        text_free(&whole);
    }
    gpuc_destroy_detokenizer(stream);
}

static void check_case(const json_t *row) {
    const json_t *source = json_object_get(row, "text"), *expected = json_object_get(row, "ids");
    gpuc_tokenizer *tokenizer =
        gpuc_open_tokenizer(test_format("tests/tokenizer/%s", json_string_value(json_object_get(row, "file"))));
    size_t count, length;
    int32_t *ids = gpuc_tokenize(tokenizer, json_string_value(source), json_string_length(source), NULL, &count);
    bool are_equal = ids && count == json_array_size(expected);
    for (size_t i = 0; are_equal && i < count; i++)
        are_equal = ids[i] == json_integer_value(json_array_get(expected, i));
    CHECK_THAT(are_equal, "the ids of '%s' differ", json_string_value(source));

    char *decoded = gpuc_detokenize(tokenizer, ids, count, NULL, &length);
    CHECK_THAT(is_text(json_object_get(row, "decoded"), decoded, length), "'%s' came back", decoded ? decoded : "");
    if (ids)
        check_stream(tokenizer, ids, count, json_object_get(row, "decoded"));
    gpuc_free(decoded);
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
}

TEST_ONCE(ids_and_text_are_those_of_the_tokenizers_package) {
    const char *cases = contents_of("tests/tokenizer/cases.jsonl").bytes;
    int count = 0;
    for (const char *line = cases, *end; (end = strchr(line, '\n')) != NULL; line = end + 1, count++) {
        json_t *row = json_loadb(line, (size_t)(end - line), JSON_ALLOW_NUL, NULL);
        if (CHECK(row))
            check_case(row);
        json_decref(row);
    }
    CHECK(count == 20);
}

TEST_ONCE(merges_go_by_rank_and_then_from_the_left) {
    gpuc_tokenizer *tokenizer = tiny("", "");
    CHECK(strcmp(ids_of(tokenizer, "aab", NULL), "0 2") == 0);
    CHECK(strcmp(ids_of(tokenizer, "aaaaaaa", NULL), "4 3 0") == 0);
    CHECK(strcmp(ids_of(tokenizer, "", NULL), "") == 0);

    // Quadratic merging would take hours over this.
    size_t length = 1 << 19, count, fours = 0;
    int32_t *ids = gpuc_tokenize(tokenizer, memset(test_memory(length, 1), 'a', length), length, NULL, &count);
    for (size_t i = 0; i < count; i++)
        fours += ids[i] == 4;
    CHECK(count == length / 4 && fours == count);
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
}

TEST_ONCE(special_tokens_can_be_named_left_out_and_read_as_text) {
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer(METASPACE);
    CHECK(gpuc_vocabulary_size(tokenizer) == 381);
    CHECK(gpuc_token_id(tokenizer, "</s>") == 2 && gpuc_token_id(tokenizer, "<eos>") == -1);
    CHECK(strcmp(gpuc_token_name(tokenizer, 3), "<0x00>") == 0);
    CHECK(!gpuc_token_name(tokenizer, 381) && !gpuc_token_name(tokenizer, -1));
    CHECK(gpuc_is_special_token(tokenizer, 2) && !gpuc_is_special_token(tokenizer, 380));

    CHECK(strcmp(ids_of(tokenizer, "</s>", NULL), "1 2") == 0);
    CHECK(strcmp(ids_of(tokenizer, "</s>", GPUC_OPTIONS(gpuc_tokenize_options, .no_template = true)), "2") == 0);
    size_t count;
    int32_t *ids =
        gpuc_tokenize(tokenizer, "</s>", 4, GPUC_OPTIONS(gpuc_tokenize_options, .special_as_text = true), &count);
    char *kept = gpuc_detokenize(tokenizer, ids, count, GPUC_OPTIONS(gpuc_detokenize_options, .skip_special = 1), NULL);
    CHECK(kept && strcmp(kept, "</s>") == 0); // without the <s> that the template put first
    gpuc_free(kept);
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
}

static bool adds(gpuc_detokenizer *stream, unsigned char byte, const char *expected) {
    const char *piece = gpuc_detokenizer_add(stream, 3 + byte, NULL);
    return piece && strcmp(piece, expected) == 0;
}

TEST_ONCE(a_stream_holds_a_character_back_until_it_is_whole) {
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer(METASPACE);
    gpuc_detokenizer *stream = gpuc_create_detokenizer(tokenizer, NULL);
    CHECK(adds(stream, 0xE2, "") && adds(stream, 0x82, ""));
    CHECK_ERROR(!gpuc_detokenizer_add(stream, 381, NULL), GPUC_ERROR_INDEX_OUT_OF_RANGE,
                "no token has the id 381; the ids go from 0 to 380");
    CHECK(adds(stream, 0xAC, "\xE2\x82\xAC"));
    CHECK(adds(stream, 0xE2, "") && adds(stream, 0x82, "") && adds(stream, 'a', REPLACEMENT "a"));
    CHECK(adds(stream, 0xED, "") && adds(stream, 0xA0, REPLACEMENT REPLACEMENT)); // a surrogate
    CHECK(adds(stream, 0xF0, "") && strcmp(gpuc_detokenizer_finish(stream, NULL), REPLACEMENT) == 0);
    gpuc_destroy_detokenizer(stream);
    gpuc_close_tokenizer(tokenizer);
}

TEST_ONCE(bad_text_and_missing_arguments_are_refused) {
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer(BYTE_LEVEL);
    size_t count = 1;
    CHECK_ERROR(!gpuc_tokenize(tokenizer, "caf\xE9 ", 5, NULL, &count), GPUC_ERROR_INVALID_ARGUMENT,
                "not UTF-8: byte 3, 0xE9, begins no character");
    CHECK(count == 0);
    CHECK_ERROR(!gpuc_tokenize(tokenizer, "\xC3\xA9", 1, NULL, &count), GPUC_ERROR_INVALID_ARGUMENT, "cut off");
    CHECK_ERROR(!gpuc_tokenize(tokenizer, NULL, 1, NULL, &count), GPUC_ERROR_INVALID_ARGUMENT, "the text is NULL");
    CHECK_ERROR(!gpuc_tokenize(tokenizer, "a", 1, NULL, NULL), GPUC_ERROR_INVALID_ARGUMENT, "the count is NULL");
    CHECK_ERROR(!gpuc_detokenize(tokenizer, (int32_t[]){1, -1}, 2, NULL, NULL), GPUC_ERROR_INDEX_OUT_OF_RANGE, "-1");
    char *rest = gpuc_detokenize(tokenizer, (int32_t[]){1, 9999}, 2,
                                 GPUC_OPTIONS(gpuc_detokenize_options, .skip_missing = true), NULL);
    CHECK(rest && strcmp(rest, "!") == 0);
    gpuc_free(rest);
    gpuc_close_tokenizer(tokenizer);

    tokenizer = gpuc_open_tokenizer("tests/tokenizer/absent.json");
    CHECK_ERROR(!gpuc_tokenize(tokenizer, "a", 1, NULL, &count), GPUC_ERROR_IO, "absent.json");
    CHECK_ERROR(!gpuc_detokenizer_add(gpuc_create_detokenizer(tokenizer, NULL), 0, NULL), GPUC_ERROR_IO, "absent.json");
}

#define SPLIT_BY(regex) \
    ", 'pre_tokenizer': {'type': 'Split', 'pattern': {'Regex': '" regex "'}, 'behavior': 'Isolated'}"

typedef struct refusal {
    const char *model, *rest, *message;
} refusal;

TEST_ONCE(what_is_not_implemented_is_refused_by_name) {
    static const refusal cases[] = {
        {", 'type': 'WordPiece'", "", "its model is WordPiece"},
        {", 'vocab': [['a', 0.5]]", "", "its model is Unigram"},
        {", 'dropout': 0.1", "", "\"dropout\""},
        {", 'end_of_word_suffix': '</w>'", "", "\"end_of_word_suffix\""},
        {"", ", 'truncation': {'max_length': 8}", "\"truncation\""},
        {"", ", 'normalizer': {'type': 'Sequence', 'normalizers': [{'type': 'NFC'}]}", "normalizer NFC"},
        {"", ", 'normalizer': {'type': 'Replace', 'pattern': {'Regex': ' +'}, 'content': ' '}", "Replace by Regex"},
        {"", ", 'pre_tokenizer': {'type': 'Punctuation'}", "pre_tokenizer Punctuation"},
        {"", ", 'decoder': {'type': 'CTC'}", "decoder CTC"},
        {"", ", 'decoder': {'type': 'Sequence', 'decoders': [{'type': 'Fuse'}, {'type': 'ByteFallback'}]}", "so late"},
        {"", ", 'added_tokens': [{'id': 5, 'content': 'x', 'single_word': true}]", "\"single_word\""},
        {"", SPLIT_BY("a\\\\h"), "the '\\h' at byte 1"},
        {"", SPLIT_BY("[^a[bc]]"), "the '[' at byte 3"},
        {"", SPLIT_BY("\\\\p{N}{1,3}+"), "the '{1,3}+' at byte 5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_ERROR(!tiny(cases[i].model, cases[i].rest), GPUC_ERROR_UNSUPPORTED, cases[i].message);
}

TEST_ONCE(a_corrupt_file_is_refused_with_its_cause) {
    static const refusal cases[] = {
        {", 'vocab': {}", "", "\"vocab\" is empty"},
        {", 'vocab': {'a': 0, 'a': 1}", "", "duplicate"},
        {", 'vocab': {'a': 0, 'b': 0}", "", "'a' and 'b' both have the id 0"},
        {", 'vocab': {'a': 4000000000}", "", "the id of 'a' is not an integer from 0"},
        {", 'vocab': {'a': -1}", "", "the id of 'a'"},
        {", 'merges': null", "", "\"merges\" is missing from its model"},
        {", 'merges': ['a b', 'ab']", "", "merge 1 is neither"},
        {", 'merges': [['a', 1]]", "", "merge 0 is neither"},
        {", 'merges': ['b a']", "", "merge 0 needs 'ba'"},
        {", 'unk_token': '?'", "", "unk_token '?'"},
        {", 'byte_fallback': 'true'", "", "\"byte_fallback\" in its model is not true or false"},
        {"", ", 'added_tokens': [{'id': 5, 'content': 'ab'}]", "'ab' has two ids, 2 and 5"},
        {"", ", 'added_tokens': [7]", "\"content\" is missing from its added_tokens"},
        {"", ", 'post_processor': {'type': 'BertProcessing', 'cls': ['a', 0], 'sep': ['x', 5]}", "no token has"},
        {"", SPLIT_BY("(a"), "no regular expression: missing closing parenthesis"},
        {"", ",", "it is not JSON: line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_ERROR(!tiny(cases[i].model, cases[i].rest), GPUC_ERROR_FILE_FORMAT, cases[i].message);

    static const char *const files[][2] = {{"", "it is empty"},
                                           {"version https://git-lfs.github.com", "git lfs pull"},
                                           {"{\"a\": 0}", "has no \"model\""}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        CHECK_ERROR(!gpuc_open_tokenizer(text_file("tokenizer.json", files[i][0])), GPUC_ERROR_FILE_FORMAT,
                    files[i][1]);
}

TEST_ONCE(a_stream_that_ran_out_of_memory_fails_to_its_end_and_then_serves_again) {
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer(BYTE_LEVEL);
    int32_t *ids = gpuc_tokenize(tokenizer, "a", 1, NULL, &(size_t){0});
    gpuc_detokenizer *stream = gpuc_create_detokenizer(tokenizer, NULL);
    int32_t id = ids ? ids[0] : -1;
    memory_fail_after(0);
    CHECK_ERROR(!gpuc_detokenizer_add(stream, id, NULL), GPUC_ERROR_OUT_OF_MEMORY, "memory");
    CHECK(!gpuc_detokenizer_add(stream, id, NULL) && !gpuc_detokenizer_finish(stream, NULL));
    const char *piece = gpuc_detokenizer_add(stream, id, NULL);
    CHECK(piece && strcmp(piece, "a") == 0);
    gpuc_destroy_detokenizer(stream);
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
}
