// Networks of named layers. The operators have tests of their own, so these are about what reaches them.
#include "support/text.h"
#include "tests/samples.h"

#include <math.h>
#include <string.h>

static bool has_shape(gpuc_layer *layer, gpuc_shape expected, int line) {
    gpuc_shape actual = gpuc_layer_shape(layer);
    bool is_equal = actual.rank == expected.rank && !memcmp(actual.sizes, expected.sizes, 8 * (size_t)expected.rank);
    return check_that(is_equal, __FILE__, line, "'%s' is %s%s", gpuc_layer_name(layer), shape_text(actual).chars,
                      actual.rank < 0 ? gpuc_last_error()->message : "");
}

#define CHECK_LAYER(layer, ...) has_shape((layer), GPUC_SHAPE(__VA_ARGS__), __LINE__)
#define CHECK_WRONG(layer, code, message) CHECK_ERROR(gpuc_layer_shape(layer).rank == -1, code, message)

static gpuc_tensor *seeded(gpuc_shape shape) {
    return random_sample(shape, -1, 1).tensor;
}

static gpuc_tensor *shaped(gpuc_tensor *values, gpuc_shape shape) {
    return gpuc_view(values, shape, NULL, 0);
}

// Marks the layers, builds, destroys the network and runs the graph once on x.
static gpuc_graph *run_once(gpuc_network *network, gpuc_layer *const *outputs, size_t count, gpuc_tensor *x) {
    for (size_t i = 0; i < count; i++)
        gpuc_network_mark_output(network, outputs[i]);
    gpuc_graph *graph = gpuc_network_build(network, NULL);
    gpuc_destroy_network(network);
    CHECK_OK(gpuc_run(graph, x));
    return graph;
}

TEST(a_classifier_matches_the_references) {
    gpuc_tensor *image = seeded(GPUC_SHAPE(2, 4, 9, 8)), *filters = seeded(GPUC_SHAPE(6, 2, 3, 2));
    gpuc_tensor *bias = seeded(GPUC_SHAPE(6)), *dense = seeded(GPUC_SHAPE(5, 6 * 3 * 4));
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "image", GPUC_F32, GPUC_SHAPE(2, 4, 9, 8));
    x = gpuc_network_add_convolution(network, "conv", x, filters, bias);
    gpuc_set_layer_groups(x, 2);
    CHECK_LAYER(x, 2, 6, 7, 7);
    gpuc_set_layer_stride(x, GPUC_SHAPE(2, 1));
    gpuc_set_layer_dilation(x, GPUC_SHAPE(1, 2));
    gpuc_set_layer_padding(x, GPUC_SHAPE(1, 0), GPUC_SHAPE(2, 3));
    CHECK_LAYER(x, 2, 6, 5, 9);
    x = gpuc_network_add_activation(network, "relu", x, GPUC_ACTIVATION_RELU);
    x = gpuc_network_add_pooling(network, "pool", x, GPUC_POOLING_MAX, GPUC_SHAPE(2, 3));
    CHECK_LAYER(x, 2, 6, 4, 7);
    gpuc_set_layer_stride(x, GPUC_SHAPE(2, 2));
    gpuc_set_layer_ceil_mode(x, true);
    x = gpuc_network_add_fully_connected(network, "dense", x, dense, GPUC_NONE);
    x = gpuc_network_add_softmax(network, "odds", x, 0);
    gpuc_set_layer_axis(x, 1);
    CHECK_LAYER(x, 2, 5);
    gpuc_graph *graph = run_once(network, GPUC_LAYERS(x), image);

    gpuc_tensor *y = gpuc_reference_conv2d(
        image, filters, bias, GPUC_CONV(.groups = 2, .stride = {2, 1}, .dilation = {1, 2}, .pad = {1, 0, 2, 3}));
    y = gpuc_reference_max_pool2d(gpuc_reference_relu(y), 2, 3, GPUC_POOL(.stride = {2, 2}, .ceil_mode = true));
    y = gpuc_reference_matmul(shaped(y, GPUC_SHAPE(2, 72)), dense, GPUC_NONE, GPUC_MATMUL(.transpose_b = true));
    CHECK_THAT(gpuc_allclose(gpuc_graph_result(graph, "odds"), gpuc_reference_softmax(y, 1), 1e-4, 1e-6, NULL), "%s",
               gpuc_last_error()->message);
    gpuc_destroy_graph(graph);
}

TEST(layers_that_move_elements_follow_their_settings) {
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(2, 3));
    gpuc_layer *shuffled = gpuc_network_add_shuffle(network, "shuffled", x);
    CHECK_LAYER(shuffled, 2, 3);
    gpuc_set_layer_first_transpose(shuffled, GPUC_AXES(1, 0)); // 1 4 / 2 5 / 3 6
    CHECK_LAYER(shuffled, 3, 2);
    gpuc_set_layer_reshape(shuffled, GPUC_SHAPE(2, -1)); // 1 4 2 / 5 3 6
    gpuc_set_layer_second_transpose(shuffled, GPUC_AXES(1, 0));
    gpuc_layer *cut =
        gpuc_network_add_slice(network, "cut", shuffled, GPUC_SHAPE(0, 0), GPUC_SHAPE(1, 1), GPUC_SHAPE(1, 1));
    gpuc_set_layer_start(cut, GPUC_SHAPE(2, 0));
    gpuc_set_layer_shape(cut, GPUC_SHAPE(2, 2));
    gpuc_set_layer_stride(cut, GPUC_SHAPE(-2, 1));
    gpuc_layer *both = gpuc_network_add_concatenation(network, "both", GPUC_LAYERS(cut, x), 1);
    gpuc_layer *product = gpuc_network_add_matrix_multiply(network, "product", x, cut);
    gpuc_set_layer_transposes(product, true, false);

    gpuc_graph *graph =
        run_once(network, GPUC_LAYERS(product, shuffled, both), shaped(FLOATS(1, 2, 3, 4, 5, 6), GPUC_SHAPE(2, 3)));
    CHECK_VALUES(gpuc_graph_result(graph, "shuffled"), 1, 5, 4, 3, 2, 6);
    CHECK_VALUES(gpuc_graph_result(graph, "both"), 2, 6, 1, 2, 3, 1, 5, 4, 5, 6);
    CHECK_VALUES(gpuc_graph_result(graph, NULL), 6, 26, 9, 37, 12, 48);
    gpuc_destroy_graph(graph);
}

TEST(layers_on_images_follow_their_settings) {
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(1, 1, 1, 2));
    gpuc_layer *nearest = gpuc_network_add_resize(network, "nearest", x, GPUC_RESIZE_NEAREST);
    gpuc_set_layer_scales(nearest, 1, 2.5);
    gpuc_set_layer_rounding(nearest, GPUC_ROUND_UP);
    gpuc_layer *smooth = gpuc_network_add_resize(network, "smooth", x, GPUC_RESIZE_BILINEAR);
    gpuc_set_layer_shape(smooth, GPUC_SHAPE(1, 1, 1, 4));
    gpuc_set_layer_coordinates(smooth, GPUC_ALIGN_CORNERS);
    gpuc_layer *mean = gpuc_network_add_pooling(network, "mean", x, GPUC_POOLING_AVERAGE, GPUC_SHAPE(1, 2));
    gpuc_set_layer_padding(mean, GPUC_SHAPE(0, 1), GPUC_SHAPE(0, 0));
    gpuc_set_layer_count_padding(mean, true);
    gpuc_layer *spread =
        gpuc_network_add_deconvolution(network, "spread", x, shaped(FLOATS(1, 10), GPUC_SHAPE(1, 1, 1, 2)), GPUC_NONE);
    gpuc_set_layer_stride(spread, GPUC_SHAPE(1, 2));

    gpuc_graph *graph =
        run_once(network, GPUC_LAYERS(nearest, smooth, mean, spread), shaped(FLOATS(2, 8), GPUC_SHAPE(1, 1, 1, 2)));
    CHECK_VALUES(gpuc_graph_result(graph, "nearest"), 2, 8, 8, 8, 8);
    CHECK_VALUES(gpuc_graph_result(graph, "smooth"), 2, 4, 6, 8);
    CHECK_VALUES(gpuc_graph_result(graph, "mean"), 1, 5);
    CHECK_VALUES(gpuc_graph_result(graph, "spread"), 2, 20, 8, 80);
    gpuc_destroy_graph(graph);
}

static gpuc_tensor *scaled_total(gpuc_tensor *const *operands, size_t count, void *factor) {
    return gpuc_mul(gpuc_sum(operands[count - 1], GPUC_ALL_AXES, NULL), *(double *)factor);
}

TEST(kernels_constants_and_handlers_are_layers) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float a[], float b) { return a[this.thread.x / 2] + b; }");
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(2));
    gpuc_scope brief = gpuc_scope_begin(gpu);
    gpuc_layer *ten = gpuc_network_add_constant(network, NULL, shaped(FLOATS(10), GPUC_SHAPE()));
    gpuc_scope_end(brief);
    gpuc_layer *less = gpuc_network_add_elementwise(network, NULL, x, ten, GPUC_ELEMENTWISE_SUB);
    gpuc_layer *leaky = gpuc_network_add_activation(network, "leaky", less, GPUC_ACTIVATION_LEAKY_RELU);
    gpuc_layer *clipped = gpuc_network_add_activation(network, "clipped", less, GPUC_ACTIVATION_CLIP);
    gpuc_set_layer_alpha(clipped, -3);
    gpuc_set_layer_beta(clipped, 4);
    gpuc_layer *twice = gpuc_network_add_kernel(network, "twice", kernel, GPUC_LAYERS(clipped, ten));
    gpuc_set_layer_shape(twice, GPUC_SHAPE(4));
    gpuc_layer *total = gpuc_network_add_custom(network, "total", scaled_total, &(double){0.5}, GPUC_LAYERS(twice));
    CHECK(gpuc_layer_shape(total).rank == 0 && gpuc_network_layer_count(network) == 7);
    CHECK(gpuc_network_find_layer(network, "elementwise_2") == less && gpuc_network_layer(network, 1) == ten);

    gpuc_graph *graph = run_once(network, GPUC_LAYERS(leaky, twice, total), FLOATS(2, 15));
    gpuc_destroy_kernel(kernel);
    CHECK_VALUES(gpuc_graph_result(graph, "leaky"), -0.08, 5);
    CHECK_VALUES(gpuc_graph_result(graph, "twice"), 7, 7, 14, 14);
    CHECK_VALUES(gpuc_graph_result(graph, "total"), 21);
    gpuc_destroy_graph(graph);
}

TEST(a_function_builds_a_network_for_each_size) {
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(1));
    gpuc_network_mark_output(network, gpuc_network_add_elementwise(network, "square", x, x, GPUC_ELEMENTWISE_PROD));
    gpuc_function *square = gpuc_create_function(gpu, gpuc_network_trace, network, NULL);
    gpuc_value given[] = {GPUC_VALUE(FLOATS(3, 4)), GPUC_VALUE(FLOATS(1, 2, 5))};
    CHECK_VALUES(gpuc_graph_result(gpuc_function_run(square, &given[0], 1, NULL), "square"), 9, 16);
    CHECK_VALUES(gpuc_graph_result(gpuc_function_run(square, &given[1], 1, NULL), "square"), 1, 4, 25);
    CHECK_ERROR(!gpuc_function_run(square, given, 2, NULL), GPUC_ERROR_INVALID_ARGUMENT, "1 inputs, but is given 2");
    given[0] = GPUC_VALUE(seeded(GPUC_SHAPE(2, 2)));
    CHECK_ERROR(!gpuc_function_run(square, given, 1, NULL), GPUC_ERROR_INVALID_SHAPE,
                "'x' is [1], but is given [2, 2]");
    gpuc_destroy_function(square);
    gpuc_destroy_network(network);
}

TEST_ONCE(named_inputs_of_a_networks_function_cannot_trade_places) {
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *a = gpuc_network_add_input(network, "a", GPUC_F32, GPUC_SHAPE(2));
    gpuc_layer *b = gpuc_network_add_input(network, "b", GPUC_F32, GPUC_SHAPE(2));
    gpuc_network_mark_output(network, gpuc_network_add_elementwise(network, NULL, a, b, GPUC_ELEMENTWISE_SUB));
    gpuc_function *subtract = gpuc_create_function(gpu, gpuc_network_trace, network, NULL);
    gpuc_value given[] = {GPUC_NAMED("b", FLOATS(1, 2)), GPUC_NAMED("a", FLOATS(10, 10)),
                          GPUC_NAMED("b", FLOATS(1, 2))};
    CHECK_ERROR(!gpuc_function_run(subtract, given, 2, NULL), GPUC_ERROR_INVALID_ARGUMENT,
                "'b' is given in the place of 'a'");
    CHECK_VALUES(gpuc_graph_result(gpuc_function_run(subtract, given + 1, 2, NULL), NULL), 9, 8);
    gpuc_destroy_function(subtract);
    gpuc_destroy_network(network);
}

TEST_ONCE(a_shape_error_names_its_layer_and_can_be_mended) {
    uint64_t launches = gpuc_get_stats(gpu)->launches;
    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(1, 3, 8));
    gpuc_layer *conv = gpuc_network_add_convolution(network, "conv1", x, seeded(GPUC_SHAPE(2, 4, 3)), GPUC_NONE);
    gpuc_layer *last = gpuc_network_add_elementwise(network, "last", conv, conv, GPUC_ELEMENTWISE_LESS);
    gpuc_network_mark_output(network, last);
    CHECK_WRONG(last, GPUC_ERROR_INVALID_SHAPE, "layer 'conv1': conv1d: ");
    CHECK_ERROR(!gpuc_network_build(network, NULL), GPUC_ERROR_INVALID_SHAPE, "layer 'conv1': conv1d: ");
    CHECK(!gpuc_is_tracing(gpu));
    CHECK_LAYER(gpuc_network_add_shuffle(network, "apart", x), 1, 3, 8);

    gpuc_set_layer_shape(x, GPUC_SHAPE(5, 4, 8));
    CHECK_LAYER(last, 5, 2, 6);
    CHECK(gpuc_layer_dtype(last) == GPUC_BOOL);
    gpuc_set_layer_stride(conv, GPUC_SHAPE(2, 2));
    CHECK_WRONG(last, GPUC_ERROR_INVALID_SHAPE, "layer 'conv1': its stride is [2, 2], but its window has 1 axis");
    gpuc_set_layer_stride(conv, GPUC_SHAPE(0));
    CHECK_WRONG(last, GPUC_ERROR_INVALID_ARGUMENT, "layer 'conv1': its stride is [0], but must be at least 1");
    gpuc_set_layer_stride(conv, GPUC_SHAPE(2));
    gpuc_set_layer_padding(conv, GPUC_SHAPE(0), GPUC_SHAPE(1));
    CHECK_LAYER(last, 5, 2, 4);

    gpuc_layer *resized = gpuc_network_add_resize(network, "up", x, GPUC_RESIZE_NEAREST);
    gpuc_set_layer_shape(resized, GPUC_SHAPE(16, 16));
    CHECK_WRONG(resized, GPUC_ERROR_INVALID_SHAPE, "layer 'up': x is [5, 4, 8] and its shape is [16, 16]");
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "a + b");
    CHECK_WRONG(gpuc_network_add_kernel(network, "mine", kernel, GPUC_LAYERS(x, conv)), GPUC_ERROR_INVALID_SHAPE,
                "layer 'mine': ");
    CHECK(gpuc_get_stats(gpu)->launches == launches);
    gpuc_destroy_network(network);
    gpuc_destroy_kernel(kernel);
}

static gpuc_layer *lone_output(gpuc_network *network) {
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(2));
    gpuc_network_mark_output(network, x);
    return x;
}

// Closing the context frees these networks.
TEST_ONCE(a_network_that_refused_a_call_is_not_built) {
    gpuc_context *own = open_with_settings("");
    gpuc_network *network = gpuc_create_network(own), *other = gpuc_create_network(own);
    CHECK_ERROR(!gpuc_network_build(network, NULL), GPUC_ERROR_INVALID_ARGUMENT, "has no output");
    gpuc_layer *x = lone_output(network);
    CHECK_ERROR(gpuc_set_layer_stride(x, GPUC_SHAPE(2)), GPUC_ERROR_INVALID_ARGUMENT,
                "layer 'x' (input) has no stride");
    CHECK_ERROR(!gpuc_network_add_shuffle(network, "x", x), GPUC_ERROR_INVALID_ARGUMENT,
                "already has a layer named 'x'");
    CHECK_ERROR(!gpuc_network_add_constant(network, "k", FLOATS(1)), GPUC_ERROR_INVALID_ARGUMENT, "another context");
    CHECK_ERROR(!gpuc_network_add_shuffle(other, "y", x), GPUC_ERROR_INVALID_ARGUMENT, "another network");
    CHECK_ERROR(!gpuc_network_find_layer(network, "y"), GPUC_ERROR_INVALID_ARGUMENT, "no layer named 'y'");
    CHECK_ERROR(!gpuc_network_build(network, NULL), GPUC_ERROR_INVALID_ARGUMENT, "has no stride");

    network = gpuc_create_network(own);
    x = gpuc_network_add_fully_connected(network, "dense", lone_output(network), gpuc_load_npy(own, "absent.npy"),
                                         GPUC_NONE);
    gpuc_set_layer_axis(gpuc_network_add_softmax(network, "odds", x, 0), 1);
    CHECK_ERROR(!gpuc_network_build(network, NULL), GPUC_ERROR_IO, "absent.npy");
    gpuc_close(own);
}

TEST(the_lstm_example_matches_plain_c) {
    command_result result = run_command("$GPUC_BUILD/examples/lstm 7");
    CHECK_THAT(result.status == 0 && strstr(result.out, " ok\n"), "%s%s", result.out, result.err);
}
