// Writes ONNX's format, for tests. A piece is some fields of a message, and lasts until the test ends. Each function
// gives the field that its parent message has for it, so pieces are simply listed:
//
//     model_of(GRAPH(input("x", FLOAT, "n,3"), NODE("Relu x -> y"), output("y")))
#ifndef TESTS_ONNX_WRITER_H
#define TESTS_ONNX_WRITER_H

#include "tests/harness.h"

typedef struct piece {
    const char *bytes;
    size_t size;
} piece;

typedef enum element_type {
    FLOAT = 1,
    INT32 = 6,
    INT64 = 7,
    STRING = 8,
    BOOL = 9,
    FLOAT16 = 10,
} element_type;

// ---- Any message

piece join_pieces(const piece *pieces, size_t count);
#define JOIN(...) join_pieces((const piece[]){__VA_ARGS__}, COUNT_OF(((const piece[]){__VA_ARGS__})))

piece number_field(int field, int64_t number);
piece text_field(int field, const char *string);
piece message_field(int field, piece contents);

// ---- In a graph. Sizes are as in "n,3", or NULL for any.

#define GRAPH JOIN
piece input(const char *name, element_type type, const char *sizes);
piece output(const char *name);
piece typed_output(const char *name, element_type type, const char *sizes);

// The fields of a tensor but for its elements, and then whole initializers.
piece tensor_header(const char *name, element_type type, const char *sizes);
piece initializer(const char *name, element_type type, const char *sizes, const void *elements, size_t size);
piece external_entry(const char *key, const char *value); // a field of a tensor whose data is in another file
#define INT_CONSTANT(name, sizes, ...) \
    initializer(name, INT64, sizes, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))
#define FLOAT_CONSTANT(name, sizes, ...) \
    initializer(name, FLOAT, sizes, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

// As in "Add a b -> c" or "my.domain:Twice a -> b", where _ is a value that is left out.
piece node_fields(const char *line);
#define NODE(line) message_field(1, node_fields(line))
#define NODE_WITH(line, ...) message_field(1, JOIN(node_fields(line), __VA_ARGS__))

// ---- In a node

piece int_attribute(const char *name, int64_t number);
piece ints_attribute(const char *name, int64_t only_item);
piece float_attribute(const char *name, float number);
piece string_attribute(const char *name, const char *string);
piece graph_attribute(const char *name, piece graph);
piece reference_attribute(const char *name, const char *reference);

// ---- In a model

// `line` is as a node's. `rest` has nodes that FUNCTION_NODE() made, and any other fields.
piece function(const char *line, piece rest);
#define FUNCTION_NODE(...) message_field(7, JOIN(__VA_ARGS__))

piece model_of_opset(int opset, piece graph);
#define model_of(graph) model_of_opset(20, (graph))
#define X_TO_Y(...) model_of(GRAPH(input("x", FLOAT, "2"), output("y"), __VA_ARGS__))

// On `gpu`. It is destroyed with that context.
gpuc_onnx *parse_model(piece model, const gpuc_onnx_options *options);

#endif
