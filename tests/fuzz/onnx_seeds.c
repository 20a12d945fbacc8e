// Models to start from: some for each row of the importer's tables, a few with structure, and ONNX's own tests.
#include "tests/fuzz/onnx.h"

#include "stdlib/onnx/node.h"
#include "tests/onnx_cases.h"

#include <ctype.h>
#include <string.h>

enum {
    NEWEST_OPSET = 24,
    MOST_INPUTS = 9,
    LONGEST_CONSTANT = 300, // bytes of a test's input that a seed takes in
    LONGEST_TEST = 4096,
};

static void add_model(piece model) {
    add_seed(model.bytes, model.size);
}

// ---- Each operator

// `listed` is as in a row's attributes. It has a value of each kind, so one change of its type can make it right.
static piece any_attribute(const char *listed) {
    size_t length = strcspn(listed, " !=");
    const char *name = test_format("%.*s", (int)length, listed), *rest = listed + length + (listed[length] == '!');
    if (*rest == '=' && !isdigit((unsigned char)rest[1]))
        return string_attribute(name, test_format("%.*s", (int)strcspn(rest + 1, " |"), rest + 1));
    piece fields = random_field(&(mutation){0}, int_attribute(name, 1), 0).contents;
    return message_field(5, JOIN(fields, number_field(8, 1), number_field(8, 2)));
}

static void add_operator(const onnx_mapping *row, int inputs, const char *sizes, piece attributes) {
    const char *line = row->name;
    piece values = {0};
    for (int i = 0; i < inputs && i < MOST_INPUTS; i++) {
        const char *name = test_format("%c", 'a' + i);
        line = test_format("%s %s", line, name);
        values = JOIN(values, row->host & HOST(i) ? INT_CONSTANT(name, "2", 1, 2) : input(name, FLOAT, sizes));
    }
    piece node = NODE_WITH(test_format("%s -> y%s", line, row->outputs > 1 ? " z" : ""), attributes);
    add_model(model_of_opset(row->until ? row->until : NEWEST_OPSET, GRAPH(values, node, output("y"))));
}

static const char *next_listed(const char *list) {
    list += strcspn(list, " ");
    return list + strspn(list, " ");
}

static void add_row(const onnx_mapping *row) {
    const char *first = row->attributes ? row->attributes : "";
    piece required = {0};
    for (const char *list = first; *list; list = next_listed(list))
        if (list[strcspn(list, " !")] == '!')
            required = JOIN(required, any_attribute(list));
    int least = row->inputs.most ? row->inputs.least : 1;
    add_operator(row, least, "2,2,2,2", required);
    if (row->inputs.most > least)
        add_operator(row, row->inputs.most, "2,2,2", required);
    for (const char *list = first; *list; list = next_listed(list))
        if (list[strcspn(list, " !")] != '!')
            add_operator(row, least, "2,2,2,2", JOIN(required, any_attribute(list)));
}

// ---- Structure

static void add_functions(void) {
    piece local = message_field(8, JOIN(text_field(1, "local"), number_field(2, 1)));
    piece graph = GRAPH(input("x", FLOAT, "n,3"), NODE_WITH("local:Outer x -> y", int_attribute("a", 1)), output("y"));
    piece inner = JOIN(FUNCTION_NODE(node_fields("Softmax a -> c"), reference_attribute("axis", "b")),
                       FUNCTION_NODE(node_fields("Add c b -> y")));
    piece outer = FUNCTION_NODE(node_fields("local:Inner x x -> z"), reference_attribute("b", "a"));
    add_model(
        JOIN(model_of(graph), local, function("local:Outer x -> z", outer), function("local:Inner a b -> y", inner)));
}

static void add_control_flow(void) {
    piece body = GRAPH(input("a", INT64, ""), input("b", BOOL, ""), input("c", FLOAT, NULL), NODE("Add c x -> d"),
                       NODE("Identity b -> z"), output("z"), output("d"), output("d"));
    add_model(model_of(GRAPH(input("x", FLOAT, "2"), INT_CONSTANT("W", "", 3),
                             NODE_WITH("Loop W _ x -> y Y", graph_attribute("body", body)), output("y"), output("Y"))));
    piece step =
        GRAPH(input("a", FLOAT, NULL), input("b", FLOAT, NULL), NODE("Mul a b -> c"), output("c"), output("c"));
    add_model(model_of(GRAPH(input("x", FLOAT, "2"), input("X", FLOAT, "3,2"), output("Y"),
                             NODE_WITH("Scan x X -> y Y", graph_attribute("body", step),
                                       int_attribute("num_scan_inputs", 1), ints_attribute("scan_output_axes", 1)))));
    add_model(
        model_of(GRAPH(input("x", FLOAT, "2"), input("b", BOOL, ""), output("y"),
                       NODE_WITH("If b -> y", graph_attribute("then_branch", GRAPH(NODE("Shape x -> a"), output("a"))),
                                 graph_attribute("else_branch", GRAPH(NODE("Size x -> a"), output("a")))))));
}

static void add_external_data(void) {
    piece weights =
        JOIN(tensor_header("W", FLOAT, "2"), number_field(14, 1), external_entry("location", "dense_bias.npy"),
             external_entry("offset", "128"), external_entry("length", "8"));
    add_model(model_of(GRAPH(input("x", FLOAT, "2"), message_field(5, weights), NODE("Add x W -> y"), output("y"))));
}

// ---- ONNX's tests

// A test's small inputs become initializers, from the first of them or from the second, so that changes reach them.
static void add_node_test(const char *path, const text *contents) {
    field graph = random_field(&(mutation){0}, (piece){contents->data, contents->length}, 7);
    const char *folder = test_format("%.*s/test_data_set_0", (int)(strrchr(path, '/') - path), path);
    for (int i = MOST_INPUTS; i >= 0 && contents->length <= LONGEST_TEST; i--) {
        text tensor = {0};
        if (file_read(test_format("%s/input_%d.pb", folder, i), LONGEST_CONSTANT, &tensor) == GPUC_OK)
            graph.contents = JOIN(graph.contents, message_field(5, (piece){tensor.data, tensor.length}));
        text_free(&tensor);
        if (i <= 1)
            add_model(JOIN(graph.before, message_field(7, graph.contents), graph.after));
    }
    forget_pieces();
}

void make_model_seeds(void) {
    static const onnx_mapping *const tables[] = {
#define TABLE(name) onnx_##name##_mappings,
#include "stdlib/onnx/tables.h"
#undef TABLE
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const onnx_mapping *row = tables[i]; row->name; row++)
            add_row(row);
    add_functions();
    add_control_flow();
    add_external_data();
    forget_pieces();
    for_each_file("examples/*.onnx", add_seed_file);
    if (wants_every_seed())
        for_each_file(DEBIAN_NODE_TESTS "/*/model.onnx", add_node_test);
}
