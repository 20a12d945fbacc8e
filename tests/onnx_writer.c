#include "tests/onnx_writer.h"

#include <stdlib.h>
#include <string.h>

piece join_pieces(const piece *pieces, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    char *bytes = test_memory(size, 1);
    for (size_t i = 0, done = 0; i < count; done += pieces[i++].size)
        if (pieces[i].size > 0)
            memcpy(bytes + done, pieces[i].bytes, pieces[i].size);
    return (piece){bytes, size};
}

static piece varint(uint64_t number) {
    char *bytes = test_memory(10, 1);
    size_t size = 0;
    do {
        bytes[size++] = (char)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));
        number >>= 7;
    } while (number > 0);
    return (piece){bytes, size};
}

piece number_field(int field, int64_t number) {
    return JOIN(varint((uint64_t)field << 3), varint((uint64_t)number));
}

piece message_field(int field, piece contents) {
    return JOIN(varint((uint64_t)field << 3 | 2), varint(contents.size), contents);
}

piece text_field(int field, const char *string) {
    return message_field(field, (piece){string, strlen(string)});
}

// The next word of a list, or NULL.
static const char *take_word(const char **list, const char *marks) {
    *list += strspn(*list, marks);
    size_t length = strcspn(*list, marks);
    *list += length;
    return length > 0 ? test_format("%.*s", (int)length, *list - length) : NULL;
}

static piece port(int field, const char *name, element_type type, const char *sizes) {
    piece shape = {0};
    for (const char *list = sizes ? sizes : "", *size; (size = take_word(&list, ","));)
        shape =
            JOIN(shape, message_field(1, *size > '9' ? text_field(2, size) : number_field(1, strtoll(size, NULL, 10))));
    piece tensor = JOIN(number_field(1, type), sizes ? message_field(2, shape) : (piece){0});
    return message_field(field, JOIN(text_field(1, name), message_field(2, message_field(1, tensor))));
}

piece input(const char *name, element_type type, const char *sizes) {
    return port(11, name, type, sizes);
}

piece output(const char *name) {
    return message_field(12, text_field(1, name));
}

piece typed_output(const char *name, element_type type, const char *sizes) {
    return port(12, name, type, sizes);
}

piece tensor_header(const char *name, element_type type, const char *sizes) {
    piece fields = JOIN(text_field(8, name), number_field(2, type));
    for (const char *size; (size = take_word(&sizes, ","));)
        fields = JOIN(fields, number_field(1, strtoll(size, NULL, 10)));
    return fields;
}

piece initializer(const char *name, element_type type, const char *sizes, const void *elements, size_t size) {
    return message_field(5, JOIN(tensor_header(name, type, sizes), message_field(9, (piece){elements, size})));
}

piece external_entry(const char *key, const char *value) {
    return message_field(13, JOIN(text_field(1, key), text_field(2, value)));
}

typedef struct line_fields {
    int name, domain, inputs, outputs;
} line_fields;

static piece write_line(const char *line, line_fields numbers) {
    const char *name = take_word(&line, " "), *colon = strchr(name, ':');
    piece fields = text_field(numbers.name, colon ? colon + 1 : name);
    if (colon)
        fields = JOIN(fields, message_field(numbers.domain, (piece){name, (size_t)(colon - name)}));
    int field = numbers.inputs;
    for (const char *word; (word = take_word(&line, " "));) {
        if (strcmp(word, "->") == 0)
            field = numbers.outputs;
        else
            fields = JOIN(fields, text_field(field, strcmp(word, "_") == 0 ? "" : word));
    }
    return fields;
}

piece node_fields(const char *line) {
    return write_line(line, (line_fields){.name = 4, .domain = 7, .inputs = 1, .outputs = 2});
}

piece function(const char *line, piece rest) {
    return message_field(
        25, JOIN(write_line(line, (line_fields){.name = 1, .domain = 10, .inputs = 4, .outputs = 5}), rest));
}

static piece attribute(const char *name, int type, piece value) {
    return message_field(5, JOIN(text_field(1, name), number_field(20, type), value));
}

piece int_attribute(const char *name, int64_t number) {
    return attribute(name, 2, number_field(3, number));
}

piece ints_attribute(const char *name, int64_t only_item) {
    return attribute(name, 7, number_field(8, only_item));
}

piece float_attribute(const char *name, float number) {
    return attribute(name, 1, JOIN(varint(2 << 3 | 5), {(const char *)&number, sizeof number}));
}

piece string_attribute(const char *name, const char *string) {
    return attribute(name, 3, text_field(4, string));
}

piece graph_attribute(const char *name, piece graph) {
    return attribute(name, 5, message_field(6, graph));
}

piece reference_attribute(const char *name, const char *reference) {
    return attribute(name, 0, text_field(21, reference));
}

piece model_of_opset(int opset, piece graph) {
    return JOIN(number_field(1, 10), message_field(7, graph), message_field(8, number_field(2, opset)));
}

gpuc_onnx *parse_model(piece model, const gpuc_onnx_options *options) {
    return gpuc_parse_onnx(gpu, model.bytes, model.size, options);
}
