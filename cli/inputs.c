// What the text of an argument means. A new kind of file is a row of the table here.
#include "cli/inputs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef enum file_kind {
    FILE_UNKNOWN,
    FILE_NPY,
    FILE_IMAGE,
    FILE_JSON,
    FILE_JSON_LINES,
    FILE_TABLE,
} file_kind;

static const struct {
    const char *extension;
    file_kind kind;
    const char *magic; // its first bytes, for a pipe or a file with another extension
} formats[] = {
    {".npy", FILE_NPY, "\x93NUMPY"},    {".png", FILE_IMAGE, "\x89PNG"}, {".jpg", FILE_IMAGE, "\xFF\xD8\xFF"},
    {".jpeg", FILE_IMAGE, NULL},        {".json", FILE_JSON, NULL},      {".jsonl", FILE_JSON_LINES, NULL},
    {".ndjson", FILE_JSON_LINES, NULL}, {".csv", FILE_TABLE, NULL},      {".tsv", FILE_TABLE, NULL},
};

struct input_file {
    input_file *next;
    const char *name; // for messages
    file_kind kind;
    const table_options *options;
    file_contents contents; // unless the library reads the file itself
    json_t *document;
    csv_table *table;
    char path[];
};

bool give_tensor(gpuc_tensor *tensor, gpuc_value *value) {
    *value = gpuc_tensor_value(tensor);
    return tensor || report_last_error();
}

// ---- PATH and PATH:SELECTOR

static file_kind kind_by_extension(const char *path) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(extension_of(path), formats[i].extension) == 0)
            return formats[i].kind;
    return FILE_UNKNOWN;
}

static bool exists(const char *path) {
    return strcmp(path, "-") == 0 || access(path, F_OK) == 0;
}

static bool has_known_extension(const char *path) {
    return kind_by_extension(path) != FILE_UNKNOWN;
}

// The length of the longest part of a text that is a path and ends at a colon or at the end, or else 0.
static size_t longest_path(const char *text, bool (*is_path)(const char *path)) {
    char path[PATH_MAX];
    for (size_t length = strnlen(text, sizeof path - 1); length > 0; length--) {
        if (text[length] != ':' && text[length] != '\0')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)length, text);
        if (is_path(path))
            return length;
    }
    return 0;
}

// The element type that a text such as "f32[512,512]" begins with, or GPUC_DTYPE_AUTO.
static gpuc_dtype type_in(const char *text) {
    char name[8];
    size_t length = strcspn(text, "[");
    if (text[length] != '[' || length >= sizeof name)
        return GPUC_DTYPE_AUTO;
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    return gpuc_dtype_from_name(name);
}

// Whether a text was meant as JSON, so that "sales.xlsx" and "2024.txt" are not reported as bad JSON.
static bool looks_like_json(const char *text) {
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    text += strspn(text, " \t\r\n");
    return *text != '\0' && (strchr("[{\"", *text) || text[strspn(text, "0123456789+-.,eE \t\r\n")] == '\0');
}

// How much of a text is a path, or 0 if it names no file. Both a path and a column's name may hold a colon, so what is
// on the disk decides. A literal is never a file, whatever is there.
static size_t path_length(const char *text) {
    size_t by_extension = longest_path(text, has_known_extension);
    if (by_extension == 0 && strcmp(text, "-") != 0 && (looks_like_json(text) || type_in(text) != GPUC_DTYPE_AUTO))
        return 0;
    size_t existing = longest_path(text, exists);
    return existing > 0 ? existing : by_extension;
}

// ---- Reading a file once

static file_kind kind_by_magic(file_contents contents) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].magic && strncmp(contents.bytes, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].kind;
    return FILE_UNKNOWN;
}

static bool is_binary(const input_file *file) {
    return file->kind == FILE_NPY || file->kind == FILE_IMAGE;
}

static bool read_file(const input_set *inputs, input_file *file, name_list wanted) {
    file->kind = kind_by_extension(file->path);
    if (is_binary(file))
        return true;
    if (!read_whole_file(file->path, gpuc_device(inputs->gpu)->memory_bytes, &file->contents))
        return false;
    if (file->kind == FILE_UNKNOWN)
        file->kind = kind_by_magic(file->contents);
    if (is_binary(file))
        return true;
    if (!decode_text(&file->contents, file->name))
        return false;
    char *text = file->contents.bytes;
    char first = text[strspn(text, " \t\r\n")];
    if (first == '\0')
        return report("%s is empty", file->name);
    if (file->kind == FILE_UNKNOWN)
        file->kind = first == '[' || first == '{' ? FILE_JSON : FILE_TABLE;
    if (file->kind == FILE_TABLE)
        file->table = csv_open((span){text, file->contents.size}, file->name, file->options, wanted);
    else
        file->document = json_read(text, file->name, file->kind == FILE_JSON_LINES);
    return file->table || file->document;
}

static input_file *open_file(input_set *inputs, span path, name_list wanted) {
    for (input_file *file = inputs->files; file; file = file->next)
        if (span_equals(span_of(file->path), path))
            return file;
    input_file *file = allocate(1, sizeof *file + path.length + 1);
    if (!file)
        return NULL;
    file->next = inputs->files;
    file->options = &inputs->asked->tables;
    memcpy(file->path, path.start, path.length);
    file->name = file_name_of(file->path);
    inputs->files = file;
    return read_file(inputs, file, wanted) ? file : NULL;
}

void inputs_free(input_set *inputs) {
    while (inputs->files) {
        input_file *file = inputs->files;
        inputs->files = file->next;
        free(file->table);
        json_decref(file->document);
        free(file->contents.bytes);
        free(file);
    }
}

// ---- Values

// The library reads by name, so what has come through a pipe is handed to it as an unnamed file.
static bool load_binary(recipient to, const input_file *file, gpuc_value *value) {
    gpuc_tensor *(*load)(gpuc_context *, const char *) = file->kind == FILE_NPY ? gpuc_load_npy : gpuc_load_image;
    if (!file->contents.bytes)
        return give_tensor(load(to.gpu, file->path), value);
    FILE *copy = tmpfile();
    bool loaded = copy && fwrite(file->contents.bytes, 1, file->contents.size, copy) == file->contents.size &&
                  fseek(copy, 0, SEEK_SET) == 0;
    if (loaded) {
        char path[32];
        snprintf(path, sizeof path, "/dev/fd/%d", fileno(copy));
        loaded = give_tensor(load(to.gpu, path), value) || report("that was a copy of %s", file->name);
    } else {
        report("cannot make a temporary copy of %s: %s", file->name, strerror(errno));
    }
    if (copy)
        fclose(copy);
    return loaded;
}

static bool load_selected(recipient to, const input_file *file, name_list selector, gpuc_value *value) {
    if (file->table)
        return csv_load(to, file->table, selector, value);
    if (file->document && selector.count > 0)
        return json_load_field(to, file->document, file->name, file->options, selector.items[0], value);
    if (file->document)
        return json_convert(to, file->document, file->name, false, value);
    if (selector.count > 0)
        return report("%s has no columns, so %s cannot be chosen", file->name, quoted(selector.items[0]).chars);
    return load_binary(to, file, value);
}

// `names` has room for one more than the text's length.
static name_list split_selector(const char *text, span *names) {
    size_t count = 0;
    names[count++] = span_of(text);
    for (const char *part = strchr(text, ',') ? text : ""; *part; part += *part == ',') {
        names[count++] = (span){part, strcspn(part, ",")};
        part += strcspn(part, ",");
    }
    return (name_list){names, count};
}

static bool load_from_file(input_set *inputs, recipient to, span path, gpuc_value *value) {
    const char *rest = path.start + path.length;
    span *names = allocate(strlen(rest), sizeof(span));
    if (!names)
        return false;
    name_list selector = *rest == ':' ? split_selector(rest + 1, names) : (name_list){0};
    const input_file *file = open_file(inputs, path, selector);
    bool loaded = file && load_selected(to, file, selector, value);
    free(names);
    return loaded;
}

static bool load_type(const input_set *inputs, recipient to, const char *text, gpuc_value *value) {
    gpuc_shape shape;
    const char *rest = parse_sizes(strchr(text, '[') + 1, &shape);
    if (!rest || strcmp(rest, "]") != 0)
        return report("'%s' is not a type; write one as f32[512,512], with up to %d sizes", text, GPUC_MAX_RANK);
    if (inputs->asked->command == COMMAND_COMPILE)
        return give_tensor(gpuc_placeholder(to.gpu, type_in(text), shape), value);
    if (!to.is_out)
        return report("'%s' is a type with no data, which only 'compile' takes, or an 'out' parameter", text);
    return give_tensor(gpuc_zeros(to.gpu, type_in(text), shape), value);
}

bool load_value(input_set *inputs, recipient to, const char *text, gpuc_value *value) {
    size_t length = path_length(text);
    if (length > 0)
        return load_from_file(inputs, to, (span){text, length}, value);
    if (type_in(text) != GPUC_DTYPE_AUTO)
        return load_type(inputs, to, text, value);
    if (looks_like_json(text))
        return json_read_literal(to, text, value);
    return report("'%s' is neither a JSON literal%s nor a file that exists", text,
                  inputs->asked->command == COMMAND_COMPILE ? ", a type such as f32[512,512]," : "");
}

// ---- Whole tables

bool open_if_table(input_set *inputs, const char *text, name_list wanted, input_file **table) {
    *table = NULL;
    if (*text == '\0' || path_length(text) != strlen(text))
        return true;
    input_file *file = open_file(inputs, span_of(text), wanted);
    if (file && (file->table || json_has_records(file->document)))
        *table = file;
    return file != NULL;
}

bool table_has(const input_file *table, span name) {
    return table->table ? csv_has_column(table->table, name) : json_has_field(table->document, name);
}

bool table_load(recipient to, const input_file *table, span name, gpuc_value *value) {
    return load_selected(to, table, (name_list){&name, 1}, value);
}

size_t table_name_count(const input_file *table) {
    return table->table ? csv_name_count(table->table) : SIZE_MAX;
}
