// Each limit on a file is met by one that loads, and passed by one that is refused by number.
#include "runtime/image/picture.h"
#include "runtime/safetensors/format.h"
#include "tests/limits.h"
#include "tests/onnx_writer.h"

#include <string.h>

// ---- Tensors and images

static gpuc_safetensors *with_header_of(size_t size) {
    char *bytes = memset(test_memory(8 + size, 1), ' ', 8 + size);
    for (int i = 0; i < 8; i++)
        bytes[i] = (char)(size >> 8 * i);
    bytes[8] = '{';
    bytes[9] = '}';
    return gpuc_parse_safetensors(bytes, 8 + size);
}

CPU_TEST(a_safetensors_header_is_limited) {
    gpuc_safetensors *stored = with_header_of(MAX_HEADER_BYTES);
    CHECK(stored != NULL);
    gpuc_close_safetensors(stored);
    CHECK_ERROR(!with_header_of(MAX_HEADER_BYTES + 1), GPUC_ERROR_UNSUPPORTED, "limit of 16777216");
}

#define BYTES(literal) ((piece){literal, sizeof(literal) - 1})

// A progressive JPEG of mid grey, each of whose scans gives the mean of its first block again.
static gpuc_tensor *load_jpeg(int width, int height, int scans) {
    piece quantisers = JOIN(BYTES("\xFF\xDB\x00\x43\x00"), {repeated("\x01", 64), 64});
    const char sizes[] = {(char)(height >> 8), (char)height, (char)(width >> 8), (char)width};
    piece frame = JOIN(BYTES("\xFF\xC2\x00\x0B\x08"), {sizes, 4}, BYTES("\x01\x01\x11\x00"));
    piece one_code = JOIN(BYTES("\xFF\xC4\x00\x14\x00\x01"), {test_memory(16, 1), 16});
    piece file = JOIN(BYTES("\xFF\xD8"), quantisers, frame, one_code);
    for (int i = 0; i < scans; i++)
        file = JOIN(file, BYTES("\xFF\xDA\x00\x08\x01\x01\x00\x00\x00\x00\x7F"));
    file = JOIN(file, BYTES("\xFF\xD9"));
    return gpuc_load_image(gpu, test_file("grey.jpg", file.bytes, file.size));
}

CPU_TEST(scans_and_pixels_of_an_image_are_limited) {
    CHECK_VALUES(load_jpeg(2, 1, 500), 128, 128);
    CHECK_ERROR(!load_jpeg(2, 1, 501), GPUC_ERROR_UNSUPPORTED, "limit of 500");
    CHECK_OK(picture_check_size(&(picture){.width = 16384, .height = 16384})); // which is too large to load here
    CHECK_ERROR(!load_jpeg(16384, 16385, 1), GPUC_ERROR_UNSUPPORTED, "the limit is 268435456");
}

// ---- Tokenizers

// Gives the id of "a", or -1. Each step of its normalizer changes b to a.
static int id_with(int id, int steps) {
    const char *step = ", {\"type\": \"Replace\", \"pattern\": {\"String\": \"b\"}, \"content\": \"a\"}";
    const char *json = test_format("{\"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": %d}, \"merges\": []},"
                                   " \"normalizer\": {\"type\": \"Sequence\", \"normalizers\": [%s]}}",
                                   id, repeated(step, steps) + 1);
    gpuc_tokenizer *tokenizer = gpuc_parse_tokenizer(json, strlen(json));
    size_t count = 0;
    int32_t *ids = tokenizer ? gpuc_tokenize(tokenizer, "b", 1, NULL, &count) : NULL;
    int found = ids && count == 1 ? ids[0] : -1;
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
    return found;
}

CPU_TEST(ids_and_steps_of_a_tokenizer_are_limited) {
    CHECK(id_with(4194303, 32) == 4194303);
    CHECK_ERROR(id_with(4194304, 1) < 0, GPUC_ERROR_FILE_FORMAT, "from 0 to 4194303");
    CHECK_ERROR(id_with(0, 33) < 0, GPUC_ERROR_UNSUPPORTED, "more than 32 steps");
}

// ---- ONNX

static bool loads(piece model) {
    gpuc_onnx *loaded = parse_model(model, NULL);
    gpuc_destroy_onnx(loaded);
    return loaded != NULL;
}

#define CHECK_LOADS(model) CHECK_OK(loads(model) ? GPUC_OK : gpuc_last_error()->code)

// Each of f1 to fN calls the one before it, once or twice. The node of f0 has the name.
static piece chain_of_functions(int count, bool doubles, const char *name) {
    piece functions = function("my:f0 a -> b", FUNCTION_NODE(node_fields("Shape a -> b"), text_field(3, name)));
    for (int i = 1; i <= count; i++) {
        piece call = FUNCTION_NODE(node_fields(test_format("my:f%d a -> b", i - 1)));
        piece again = doubles ? FUNCTION_NODE(node_fields(test_format("my:f%d a -> c", i - 1))) : (piece){0};
        functions = JOIN(functions, function(test_format("my:f%d a -> b", i), JOIN(call, again)));
    }
    return JOIN(functions, X_TO_Y(NODE(test_format("my:f%d x -> y", count))));
}

static piece nested_branches(int depth) {
    piece inner = NODE("Identity x -> y");
    for (int i = 0; i < depth; i++)
        inner = NODE_WITH("If x -> y", graph_attribute("then_branch", GRAPH(inner, output("y"))),
                          graph_attribute("else_branch", GRAPH(output("x"))));
    return X_TO_Y(inner);
}

CPU_TEST(nesting_in_a_model_is_limited) {
    CHECK_LOADS(chain_of_functions(63, false, ""));
    CHECK_ERROR(!loads(chain_of_functions(64, false, "")), GPUC_ERROR_FILE_FORMAT, "functions pass 64 levels");
    CHECK_LOADS(nested_branches(32));
    CHECK_ERROR(!loads(nested_branches(33)), GPUC_ERROR_FILE_FORMAT, "messages pass 100 levels");
}

CPU_TEST(functions_cannot_make_a_small_model_large) {
    CHECK_LOADS(chain_of_functions(16, true, ""));
    CHECK_ERROR(!loads(chain_of_functions(17, true, "")), GPUC_ERROR_UNSUPPORTED, "limit of about 262144 nodes");
    CHECK_ERROR(!loads(chain_of_functions(50, true, "")), GPUC_ERROR_UNSUPPORTED, "limit of about 262144 nodes");
    CHECK_ERROR(!loads(chain_of_functions(12, true, test_format("%*s", 1 << 20, ""))), GPUC_ERROR_UNSUPPORTED,
                "more than 512 MiB");
}

static piece with_attributes(int count) {
    piece attributes = {0};
    for (int i = 0; i < count; i++)
        attributes = JOIN(attributes, int_attribute(test_format("a%d", i), i));
    return X_TO_Y(NODE_WITH("Relu x -> y", attributes));
}

static piece with_opsets(int count) {
    piece opsets = {0};
    for (int i = 1; i < count; i++)
        opsets = JOIN(opsets, message_field(8, JOIN(text_field(1, test_format("d%d", i)), number_field(2, 1))));
    return JOIN(opsets, X_TO_Y(NODE("Relu x -> y")));
}

CPU_TEST(attributes_and_opsets_are_limited) {
    // No operator has so many, but they are read.
    CHECK_ERROR(!loads(with_attributes(64)), GPUC_ERROR_UNSUPPORTED, "Relu with the attribute a0");
    CHECK_ERROR(!loads(with_attributes(65)), GPUC_ERROR_FILE_FORMAT, "more than 64 attributes");
    CHECK_LOADS(with_opsets(1024));
    CHECK_ERROR(!loads(with_opsets(1025)), GPUC_ERROR_FILE_FORMAT, "more than 1024 opsets");
}

CPU_TEST(the_length_of_a_transform_is_limited) {
    gpuc_onnx *model = parse_model(model_of(GRAPH(input("x", FLOAT, "1,n,1"), output("y"), NODE("DFT x -> y"))), NULL);
    gpuc_value signal = GPUC_VALUE(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1, 4097, 1)));
    CHECK_ERROR(gpuc_onnx_run(model, &signal, 1), GPUC_ERROR_UNSUPPORTED, "only 1 to 4096");
    gpuc_destroy_onnx(model);
}
