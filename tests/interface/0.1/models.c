// graphs.h, network.h, onnx.h and tokenizer.h.
#include "expect.h"

static gpuc_context *gpu;
static gpuc_tensor *x; // [[1, 2, 3]]

static void a_graph(void) {
    gpuc_tensor *total = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1, 3));
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *rows = gpuc_graph_input(graph, "rows", GPUC_F32, GPUC_SHAPE(1, 3));
    gpuc_tensor *gain = gpuc_graph_input(graph, "gain", GPUC_F32, GPUC_SHAPE());
    gpuc_tensor *sum = gpuc_add(gpuc_graph_state(graph, total), gpuc_mul(rows, gain));
    EXPECT_OK(gpuc_graph_output(graph, "sum", sum));
    EXPECT_OK(gpuc_graph_compile(graph, NULL));
    EXPECT_OK(gpuc_fill(total, 100));
    EXPECT_OK(gpuc_run(graph, GPUC_NAMED("gain", 2), x));
    EXPECT_VALUES(gpuc_graph_result(graph, "sum"), 102, 104, 106);
    EXPECT(strcmp(gpuc_graph_input_port(graph, 1)->name, "gain") == 0 && gpuc_get_graph_stats(graph)->calls == 2);
    gpuc_destroy_graph(graph);
}

static void a_network(void) {
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *input = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(1, 3));
    gpuc_layer *dense = gpuc_network_add_fully_connected(network, NULL, input, x, GPUC_NONE);
    gpuc_layer *both = gpuc_network_add_concatenation(network, NULL, GPUC_LAYERS(input, dense), 1);
    gpuc_layer *clipped = gpuc_network_add_activation(network, "y", both, GPUC_ACTIVATION_CLIP);
    EXPECT(gpuc_set_layer_alpha(clipped, 2) == GPUC_OK && gpuc_set_layer_beta(clipped, 20) == GPUC_OK);
    EXPECT(gpuc_network_mark_output(network, clipped) == GPUC_OK && gpuc_layer_shape(clipped).sizes[1] == 4);

    gpuc_function *function = gpuc_create_function(gpu, gpuc_network_trace, network, NULL);
    gpuc_graph *graph = gpuc_function_run(function, (gpuc_value[]){GPUC_VALUE(x)}, 1, NULL);
    EXPECT_VALUES(gpuc_graph_result(graph, "y"), 2, 2, 3, 14);
    gpuc_destroy_function(function);
    gpuc_destroy_network(network);
}

static void onnx_models(void) {
    gpuc_onnx *dense = gpuc_load_onnx(gpu, "dense.onnx", NULL);
    EXPECT(dense && gpuc_onnx_input_port(dense, 0)->shape.sizes[1] == 3 && !gpuc_onnx_unsupported(dense, 0));
    EXPECT_OK(gpuc_onnx_run(dense, (gpuc_value[]){GPUC_NAMED("x", x)}, 1));
    EXPECT_VALUES(gpuc_onnx_result(dense, NULL), 7.5, 0);
    gpuc_destroy_onnx(dense);

    gpuc_onnx_operator own[] = {{"my.ops", "Unused", gpuc_create_kernel(gpu, "x")},
                                {"my.ops", "SoftClip", gpuc_create_kernel(gpu, "min(x, limit)")}};
    gpuc_onnx *custom =
        gpuc_load_onnx(gpu, "custom.onnx", GPUC_OPTIONS(gpuc_onnx_options, .operators = own, .operator_count = 2));
    EXPECT_OK(gpuc_onnx_run(custom, (gpuc_value[]){GPUC_VALUE(gpuc_flatten(x, 0, 1))}, 1));
    EXPECT_VALUES(gpuc_onnx_result(custom, "y"), 1, 2, 2);
}

static void a_tokenizer(void) {
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer("tokenizer.json");
    size_t count = 0;
    int32_t *ids = gpuc_tokenize(tokenizer, "ab b<end>", 9, NULL, &count);
    EXPECT(count == 4 && ids[0] == 3 && ids[1] == 2 && ids[2] == 1 && gpuc_is_special_token(tokenizer, ids[3]));
    char *text =
        gpuc_detokenize(tokenizer, ids, count, GPUC_OPTIONS(gpuc_detokenize_options, .skip_special = true), NULL);
    EXPECT(text && strcmp(text, "ab b") == 0);
    gpuc_free(text);
    gpuc_free(ids);
    gpuc_close_tokenizer(tokenizer);
}

int main(void) {
    gpu = gpuc_open(NULL);
    x = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1, 3), (float[]){1, 2, 3});
    a_graph();
    a_network();
    onnx_models();
    a_tokenizer();
    gpuc_close(gpu);
}
