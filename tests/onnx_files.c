// Loading ONNX files: what is refused and why, what is described, and where external data may lie.
#include "tests/onnx_writer.h"

#include <string.h>

#define CHECK_REFUSED(model, fragment) CHECK_ERROR(!parse_model((model), NULL), GPUC_ERROR_FILE_FORMAT, (fragment))

static piece text_piece(const char *contents) {
    return (piece){contents, strlen(contents)};
}

static piece branch_of(piece graph) {
    piece other = GRAPH(output("x"));
    return NODE_WITH("If x -> y", graph_attribute("then_branch", graph), graph_attribute("else_branch", other));
}

// It has a part of each kind, and needs no kernel.
static piece varied_model(void) {
    piece twice = function("my:Count a -> b", FUNCTION_NODE(node_fields("Size a -> b")));
    piece branch = GRAPH(NODE("my:Count w -> n"), NODE("Add n one -> m"), output("m"));
    piece choice = NODE_WITH("If c -> y", graph_attribute("then_branch", branch),
                             graph_attribute("else_branch", GRAPH(output("one"))));
    float weights[70] = {0};
    return JOIN(
        twice, model_of(GRAPH(input("c", BOOL, ""), choice, INT_CONSTANT("one", "", 1),
                              initializer("w", FLOAT, "7,10", weights, sizeof weights), typed_output("y", INT64, ""))));
}

// ---- Files that are no model

TEST_ONCE(a_file_that_is_no_model_is_named_for_what_it_is) {
    CHECK_REFUSED(text_piece(""), "it is empty");
    CHECK_REFUSED(text_piece("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"), "Git LFS pointer");
    CHECK_REFUSED(text_piece("<!DOCTYPE html><html>"), "a web page");
    CHECK_REFUSED(text_piece("PK\3\4...."), "a zip archive");
    CHECK_REFUSED(text_piece("\x93NUMPY\1"), "not in ONNX's format");
    CHECK_REFUSED(number_field(1, 10), "it has no graph");
    CHECK_REFUSED(JOIN(varied_model(), message_field(7, output("y"))), "does not belong there");
    CHECK_ERROR(!gpuc_load_onnx(gpu, test_path("absent.onnx"), NULL), GPUC_ERROR_IO, "absent.onnx");
    CHECK_ERROR(!gpuc_load_onnx(gpu, test_file("empty.onnx", "", 0), NULL), GPUC_ERROR_FILE_FORMAT,
                "empty.onnx: it is empty");
}

TEST_ONCE(every_truncation_is_called_one) {
    piece whole = varied_model();
    for (size_t size = 1; size < whole.size; size++)
        CHECK_REFUSED(((piece){whole.bytes, size}), "truncated");
}

TEST_ONCE(a_changed_byte_gives_an_error_or_another_model) {
    piece whole = varied_model();
    size_t refused = 0;
    for (size_t i = 0; i < 3 * whole.size; i++) {
        uint8_t *changed = memcpy(test_memory(whole.size, 1), whole.bytes, whole.size);
        changed[i / 3] ^= (uint8_t[]){0x01, 0x0a, 0x80}[i % 3];
        gpuc_onnx *model = gpuc_parse_onnx(gpu, changed, whole.size, NULL);
        CHECK(model || gpuc_last_error()->code != GPUC_ERROR_INTERNAL);
        refused += !model;
        gpuc_destroy_onnx(model);
    }
    CHECK(refused > 100);
}

TEST_ONCE(a_function_cannot_call_itself) {
    CHECK_REFUSED(JOIN(function("my:f a -> b", FUNCTION_NODE(node_fields("my:g a -> b"))),
                       function("my:g a -> b", FUNCTION_NODE(node_fields("my:f a -> b"))), X_TO_Y(NODE("my:f x -> y"))),
                  "cyclic: the function 'f' calls itself");
}

TEST_ONCE(a_cycle_is_refused) {
    CHECK_REFUSED(X_TO_Y(NODE("Add x z -> y"), NODE("Relu y -> z")), "cyclic: the value 'y' depends on itself");
    CHECK_REFUSED(X_TO_Y(NODE("Relu y -> y")), "cyclic");
    CHECK_REFUSED(X_TO_Y(branch_of(GRAPH(NODE("Relu y -> z"), output("z")))), "cyclic");
}

TEST_ONCE(an_inconsistent_model_is_refused) {
    piece add = NODE("Add x w -> y");
    CHECK_REFUSED(X_TO_Y(add), "Add, which gives 'y': nothing gives the value 'w'");
    CHECK_REFUSED(X_TO_Y(NODE("Relu x -> z")), "nothing gives the value 'y'");
    CHECK_REFUSED(X_TO_Y(NODE("Relu x -> y"), NODE("Neg x -> y")), "two things give the value 'y'");
    CHECK_REFUSED(X_TO_Y(NODE("Add x -> y")), "input 1 is missing");
    CHECK_REFUSED(X_TO_Y(NODE("If x -> y")), "the attribute 'then_branch' is missing");
    CHECK_REFUSED(X_TO_Y(NODE_WITH("Shape x -> y", int_attribute("end", 0), int_attribute("end", 1))), "'end' twice");
    CHECK_REFUSED(X_TO_Y(NODE("Constant -> y")), "must have one attribute");
    CHECK_REFUSED(X_TO_Y(add, FLOAT_CONSTANT("w", "3", 1, 2)), "'w': it is f32[3], which needs 12 bytes, but it has 8");
    CHECK_REFUSED(X_TO_Y(add, message_field(5, tensor_header("w", FLOAT, "1000000000"))), "but it has 0");
    CHECK_ERROR(!parse_model(X_TO_Y(add, FLOAT_CONSTANT("w", "-1", 1)), NULL), GPUC_ERROR_INVALID_SHAPE, "negative");
    CHECK_ERROR(!parse_model(X_TO_Y(add, FLOAT_CONSTANT("w", "4294967296,4294967296", 1)), NULL),
                GPUC_ERROR_INVALID_SHAPE, "limit");
    CHECK_REFUSED(model_of(input("x", FLOAT, "")), "no outputs");
}

// ---- Describing

static piece unsupported_model(void) {
    return X_TO_Y(input("words", STRING, "n"), NODE("Frobnicate x -> a"), NODE("my.domain:Twist a -> b"),
                  NODE("Frobnicate b -> c"), NODE_WITH("Shape c -> d", int_attribute("stride", 2)),
                  branch_of(GRAPH(NODE("Hidden x -> z"), output("z"))));
}

TEST_ONCE(one_message_lists_all_that_is_unsupported) {
    CHECK_ERROR(!parse_model(unsupported_model(), NULL), GPUC_ERROR_UNSUPPORTED,
                "the type string; Frobnicate; my.domain.Twist; Shape with the attribute stride; Hidden");
    CHECK_ERROR(!parse_model(model_of_opset(99, GRAPH(input("x", FLOAT, ""), NODE("Size x -> y"), output("y"))), NULL),
                GPUC_ERROR_UNSUPPORTED, "opset 99");
}

TEST_ONCE(a_model_that_cannot_run_can_be_described) {
    gpuc_onnx *model = parse_model(unsupported_model(), GPUC_OPTIONS(gpuc_onnx_options, .describe_only = true));
    if (!CHECK(model))
        return;
    const gpuc_onnx_port *words = gpuc_onnx_input_port(model, 1);
    CHECK(strcmp(gpuc_onnx_input_port(model, 0)->description, "f32[2]") == 0 && !gpuc_onnx_input_port(model, 2));
    CHECK(strcmp(words->description, "string[n]") == 0 && words->dtype == GPUC_DTYPE_AUTO);
    CHECK(words->shape.rank == 1 && words->shape.sizes[0] == -1 && strcmp(words->size_names[0], "n") == 0);
    CHECK(gpuc_onnx_output_port(model, 0)->shape.rank == -1);
    CHECK(strcmp(gpuc_onnx_unsupported(model, 4), "Hidden") == 0 && !gpuc_onnx_unsupported(model, 5));
    CHECK(gpuc_get_onnx_info(model)->opset == 20 && gpuc_get_onnx_info(model)->nodes == 6);
    CHECK_ERROR(gpuc_onnx_run(model, NULL, 0), GPUC_ERROR_INVALID_ARGUMENT, "describe_only");
}

// ---- Tensors

static gpuc_tensor *load_tensor(piece fields) {
    return gpuc_load_onnx_tensor(gpu, test_file("tensor.pb", fields.bytes, fields.size));
}

TEST(a_tensor_may_list_its_elements) {
    gpuc_tensor *halves =
        load_tensor(JOIN(tensor_header("h", FLOAT16, "2"), number_field(5, 0x3c00), number_field(5, 0xc100)));
    CHECK_VALUES(halves, 1, -2.5);
    CHECK(gpuc_tensor_dtype(halves) == GPUC_F16 && strcmp(gpuc_tensor_name(halves), "h") == 0);
    CHECK_VALUES(load_tensor(JOIN(tensor_header("", INT32, ""), number_field(5, -7))), -7);
    CHECK(gpuc_tensor_shape(load_tensor(tensor_header("", FLOAT, "3,0"))).sizes[0] == 3);
    CHECK_ERROR(!load_tensor(tensor_header("", STRING, "0")), GPUC_ERROR_UNSUPPORTED, "the type string");
}

// ---- External data

// Its output is two floats of another file.
static piece external_model(const char *location, const char *offset) {
    piece where = JOIN(number_field(14, 1), external_entry("location", location), external_entry("offset", offset));
    return model_of(GRAPH(message_field(5, JOIN(tensor_header("w", FLOAT, "2"), where)), output("w")));
}

static gpuc_tensor *weights_of(gpuc_onnx *model) {
    gpuc_onnx_run(model, NULL, 0);
    return gpuc_onnx_result(model, NULL);
}

static gpuc_tensor *load_external(const char *location, const char *offset) {
    piece model = external_model(location, offset);
    return weights_of(gpuc_load_onnx(gpu, test_file("inner/model.onnx", model.bytes, model.size), NULL));
}

static void arrange_files(const char *commands) {
    test_file("data", (float[]){1, 2, 3}, 3 * sizeof(float));
    CHECK(run_command("cd %s && %s", test_path(""), commands).status == 0);
}

TEST_ONCE(external_data_comes_only_from_the_models_folder) {
    arrange_files(
        "mkdir -p inner/sub inner-too && cp data inner/sub && cp data inner-too && ln -s sub/data inner/near && "
        "ln -s ../data inner/far && ln -s ../inner-too inner/away && mkfifo inner/pipe && "
        "echo version https://git-lfs.github.com/spec/v1 > inner/pointer");
    CHECK_VALUES(load_external("sub/data", "4"), 2, 3);
    CHECK_VALUES(load_external("near", "0"), 1, 2);
    const char *outside[] = {"../data", "sub/../../data", test_path("data"), "far", "away/data"};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        CHECK_ERROR(!load_external(outside[i], "0"), GPUC_ERROR_FILE_FORMAT, "outside the model's folder");
    CHECK_ERROR(!load_external("pipe", "0"), GPUC_ERROR_FILE_FORMAT, "not a regular file");
    CHECK_ERROR(!load_external("pointer", "0"), GPUC_ERROR_FILE_FORMAT, "Git LFS pointer");
    CHECK_ERROR(!load_external("absent", "0"), GPUC_ERROR_IO, "its data is in 'absent'");
    CHECK_ERROR(!load_external("near", "8"), GPUC_ERROR_FILE_FORMAT, "it has 12 bytes, and the tensor ends at 16");
    CHECK_ERROR(!load_external("near", "-4"), GPUC_ERROR_FILE_FORMAT, "no number of bytes");
}

TEST_ONCE(bytes_have_external_data_only_under_a_root) {
    arrange_files("true");
    piece model = external_model("data", "0");
    CHECK_ERROR(!parse_model(model, NULL), GPUC_ERROR_INVALID_ARGUMENT, "set data_root");
    CHECK_VALUES(weights_of(parse_model(model, GPUC_OPTIONS(gpuc_onnx_options, .data_root = test_path("")))), 1, 2);
}

TEST_ONCE(a_model_in_the_hugging_face_cache_loads) {
    piece model = external_model("model.onnx_data", "0");
    test_file("graph", model.bytes, model.size);
    arrange_files("mkdir -p blobs snapshots/main && mv graph data blobs && cd snapshots/main && "
                  "ln -s ../../blobs/graph model.onnx && ln -s ../../blobs/data model.onnx_data");
    CHECK_VALUES(weights_of(gpuc_load_onnx(gpu, test_path("snapshots/main/model.onnx"), NULL)), 1, 2);
}
