#include "stdlib/tokenizer/pattern.h"

#include "support/lazy_library.h"
#include "support/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// clang-format off
#define PCRE2_FUNCTIONS(F)                                                                                     \
    F(pcre2_general_context_create_8) F(pcre2_general_context_free_8) F(pcre2_compile_context_create_8)        \
    F(pcre2_compile_context_free_8) F(pcre2_compile_8) F(pcre2_code_free_8) F(pcre2_get_error_message_8)       \
    F(pcre2_match_data_create_8) F(pcre2_match_data_free_8) F(pcre2_match_8) F(pcre2_get_ovector_pointer_8)
// clang-format on

static struct { PCRE2_FUNCTIONS(LAZY_POINTER) } pcre;

#define FUNCTION_ROW(name) {#name, &pcre.name},
static const lazy_function functions[] = {PCRE2_FUNCTIONS(FUNCTION_ROW)};

static lazy_library library = {
    .format = "tokenizer.json",
    .project = "PCRE2",
    .file = "libpcre2-8.so.0",
    .functions = functions,
    .function_count = COUNT_OF(functions),
};

struct pattern {
    pcre2_general_context *allocator;
    pcre2_code *code;
};

static void *on_allocate(size_t size, void *state) {
    (void)state;
    return memory_allocate_unset(size);
}

static void on_free(void *memory, void *state) {
    (void)state;
    memory_free(memory);
}

static gpuc_status fail_in_library(gpuc_status code, int error, const char *what) {
    if (error == PCRE2_ERROR_NOMEMORY || error == PCRE2_ERROR_HEAP_FAILED)
        return fail(GPUC_ERROR_OUT_OF_MEMORY, "out of host memory for a regular expression");
    unsigned char reason[256];
    pcre.pcre2_get_error_message_8(error, reason, sizeof reason);
    return fail(code, "%s: %s", what, (const char *)reason);
}

// ---- From Oniguruma's syntax

// The length of an escape such as \p{L}, of a count such as {1,3}, or else 1.
static size_t item_length(const char *at) {
    bool is_escape = at[0] == '\\' && at[1];
    if (is_escape && at[2] == '{' && strchr("pPx", at[1]) && strchr(at, '}'))
        return (size_t)(strchr(at, '}') - at) + 1;
    size_t digits = at[0] == '{' ? strspn(at + 1, "0123456789,") : 0;
    if (digits > 0 && at[digits + 1] == '}')
        return digits + 2;
    return is_escape ? 2 : 1;
}

// How many characters here the two libraries would read differently, if any.
static size_t disputed_length(const char *at, bool in_class) {
    size_t length = item_length(at);
    if (at[0] == '\\')
        return length == 2 && strchr("bBhHvVwWQ", at[1]) ? 2 : 0;
    if (in_class)
        return at[0] == '[' ? 1 : strncmp(at, "&&", 2) == 0 ? 2 : 0;
    if (at[0] == '{' && length > 1)
        return at[1] == ',' ? length : at[length] == '+' ? length + 1 : 0;
    return strncmp(at, "(?m", 3) == 0 ? 3 : 0;
}

static gpuc_status translate(const char *source, text *out) {
    // To PCRE2, \s includes U+180E. Releases before 10.40 lack the property that leaves it out.
    bool has_property = PCRE2_MINOR >= 40;
    bool in_class = false;
    for (const char *at = source; *at; at += item_length(at)) {
        size_t disputed = disputed_length(at, in_class);
        if (disputed > 0)
            return fail(GPUC_ERROR_UNSUPPORTED, "the '%.*s' at byte %td of its pattern '%.300s' is not supported",
                        (int)disputed, at, at - source, source);
        in_class = at[0] == '[' || (in_class && at[0] != ']');
        if (has_property && at[0] == '\\' && (at[1] == 's' || at[1] == 'S'))
            text_add(out, at[1] == 's' ? "\\p{White_Space}" : "\\P{White_Space}");
        else
            text_append(out, at, item_length(at));
    }
    return out->failed ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
}

// ---- Patterns

static void compile(pattern *made, span source, uint32_t flags) {
    made->allocator = pcre.pcre2_general_context_create_8(on_allocate, on_free, NULL);
    pcre2_compile_context *context = made->allocator ? pcre.pcre2_compile_context_create_8(made->allocator) : NULL;
    if (!context)
        return;
    int error;
    size_t place;
    made->code = pcre.pcre2_compile_8((PCRE2_SPTR)source.bytes, source.length, flags, &error, &place, context);
    pcre.pcre2_compile_context_free_8(context);
    if (!made->code)
        fail_in_library(GPUC_ERROR_FILE_FORMAT, error, "a pattern of its pre_tokenizer is no regular expression");
}

pattern *pattern_compile(const char *source, bool is_literal) {
    pattern *made = lazy_library_load(&library) == GPUC_OK ? memory_allocate(1, sizeof *made) : NULL;
    if (!made)
        return NULL;
    text translated = {0};
    if (is_literal)
        compile(made, span_of(source), PCRE2_UTF | PCRE2_LITERAL);
    else if (translate(source, &translated) == GPUC_OK)
        compile(made, span_of_text(&translated), PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C);
    text_free(&translated);
    if (made->code)
        return made;
    pattern_free(made);
    return NULL;
}

void pattern_free(pattern *compiled) {
    if (!compiled)
        return;
    pcre.pcre2_code_free_8(compiled->code);
    pcre.pcre2_general_context_free_8(compiled->allocator);
    memory_free(compiled);
}

// ---- Searches

gpuc_status search_next(search *state, const pattern *wanted, span subject, size_t from) {
    if (!state->memory)
        state->memory = pcre.pcre2_match_data_create_8(1, wanted->allocator);
    if (!state->memory)
        return GPUC_ERROR_OUT_OF_MEMORY;
    // Checking the subject again for each match would take quadratic time.
    int result = pcre.pcre2_match_8(wanted->code, (PCRE2_SPTR)subject.bytes, subject.length, from, PCRE2_NO_UTF_CHECK,
                                    state->memory, NULL);
    state->found = result >= 0;
    if (state->found) {
        const size_t *places = pcre.pcre2_get_ovector_pointer_8(state->memory);
        state->begin = places[0];
        state->end = places[1];
    }
    if (state->found || result == PCRE2_ERROR_NOMATCH)
        return GPUC_OK;
    return fail_in_library(GPUC_ERROR_UNSUPPORTED, result, "tokenize: the tokenizer's pattern gave up on this text");
}

void search_free(search *state) {
    if (state->memory)
        pcre.pcre2_match_data_free_8(state->memory);
}
