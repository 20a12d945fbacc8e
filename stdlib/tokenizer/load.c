// Opening a tokenizer.json.
#include "stdlib/tokenizer/loader.h"
#include "support/file.h"
#include "support/json.h"
#include "support/memory.h"
#include "support/reader.h"

// ---- Fields

bool loader_check(loader *self, bool succeeded) {
    if (!succeeded && self->status == GPUC_OK)
        self->status = fail_propagated();
    return self->status == GPUC_OK;
}

static const char *const type_names[] = {
    [JSON_OBJECT] = "an object",   [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
    [JSON_INTEGER] = "an integer", [JSON_REAL] = "a number", [JSON_TRUE] = "true or false",
};

json_t *optional_field(loader *self, const json_t *object, const char *key, json_type type) {
    json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return NULL;
    if (json_typeof(value) == type || (type == JSON_TRUE && json_is_false(value)) ||
        (type == JSON_REAL && json_is_integer(value)))
        return value;
    REFUSE(self, GPUC_ERROR_FILE_FORMAT, "\"%s\" in its %s is not %s", key, self->part, type_names[type]);
    return NULL;
}

json_t *required_field(loader *self, const json_t *object, const char *key, json_type type) {
    json_t *value = optional_field(self, object, key, type);
    if (!value)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "\"%s\" is missing from its %s", key, self->part);
    return value;
}

bool flag_field(loader *self, const json_t *object, const char *key, bool otherwise) {
    const json_t *value = optional_field(self, object, key, JSON_TRUE);
    return value ? json_is_true(value) : otherwise;
}

const char *string_field(loader *self, const json_t *object, const char *key, const char *otherwise) {
    const json_t *value = (otherwise ? optional_field : required_field)(self, object, key, JSON_STRING);
    return value ? json_string_value(value) : otherwise ? otherwise : "";
}

span loader_keep(loader *self, span string) {
    char *copy = self->status == GPUC_OK ? arena_allocate(&self->tokenizer->memory, string.length + 1, 1) : NULL;
    if (!loader_check(self, copy) || !copy)
        return span_of("");
    return (span){memcpy(copy, string.bytes, string.length), string.length};
}

// ---- The file

static json_t *parse(loader *self, reader input) {
    reader_accept(&input, "\xEF\xBB\xBF");
    if (input.left == 0)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "it is empty");
    if (reader_accept(&input, "version https://git-lfs"))
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "it is a Git LFS pointer; fetch the file itself with `git lfs pull`");
    if (reader_accept(&input, "\xFF\xFE") || reader_accept(&input, "\xFE\xFF"))
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "it is UTF-16 text; save it as UTF-8");
    if (self->status != GPUC_OK)
        return NULL;
    json_error_t error;
    json_t *file = json_parse(input.next, input.left, &error);
    if (!file && json_lacked_memory())
        REFUSE(self, GPUC_ERROR_OUT_OF_MEMORY, "out of host memory");
    else if (!file)
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "it is not JSON: line %d, column %d: %s", error.line, error.column,
               error.text);
    else if (!json_is_object(json_object_get(file, "model")))
        REFUSE(self, GPUC_ERROR_FILE_FORMAT, "it has no \"model\"; the file to open is the one named tokenizer.json");
    return file;
}

static gpuc_tokenizer *load(const char *origin, const void *bytes, size_t size) {
    loader self = {.tokenizer = memory_allocate(1, sizeof *self.tokenizer), .part = "top level"};
    if (!self.tokenizer)
        return NULL;
    json_t *file = parse(&self, reader_over(bytes, size));
    static const char *const lengths[] = {"truncation", "padding"};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (optional_field(&self, file, lengths[i], JSON_OBJECT))
            REFUSE(&self, GPUC_ERROR_UNSUPPORTED, "its \"%s\" is not supported; set that to null", lengths[i]);
    if (self.status == GPUC_OK)
        read_model(&self, file);
    if (self.status == GPUC_OK)
        read_steps(&self, file);
    json_decref(file);
    if (self.status == GPUC_OK)
        return self.tokenizer;
    fail_within("cannot load %s", origin);
    gpuc_close_tokenizer(self.tokenizer);
    return NULL;
}

gpuc_tokenizer *gpuc_open_tokenizer(const char *path) {
    if (!path) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_open_tokenizer: the path is NULL");
        return NULL;
    }
    file_view file = {0};
    gpuc_tokenizer *loaded = file_view_open(path, &file) == GPUC_OK ? load(path, file.bytes, file.size) : NULL;
    file_view_close(&file);
    return loaded;
}

gpuc_tokenizer *gpuc_parse_tokenizer(const void *json, size_t size) {
    if (json)
        return load("the tokenizer in memory", json, size);
    fail_propagated();
    return NULL;
}

void gpuc_close_tokenizer(gpuc_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    for (size_t i = 0; i < tokenizer->step_count; i++)
        pattern_free(tokenizer->steps[i].split.by);
    text_free(&tokenizer->before);
    text_free(&tokenizer->after);
    arena_free(&tokenizer->memory);
    memory_free(tokenizer);
}
