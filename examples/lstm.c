// An LSTM cell, built layer by layer as in TensorRT, and run over a sequence. Its four gates are slices of one product:
//
//     i, f, g, o = [x, h] W' + b        c = sigmoid(f) c + sigmoid(i) tanh(g)        h = sigmoid(o) tanh(c)
#include "demo.h"

enum {
    BATCH = 3,
    INPUTS = 10,
    HIDDEN = 32,
    JOINED = INPUTS + HIDDEN,
    GATES = 4 * HIDDEN, // in PyTorch's order: input, forget, candidate, output
};

typedef struct model {
    float *weights;  // [GATES, JOINED]
    float *bias;     // [GATES]
    float *sequence; // [steps, BATCH, INPUTS]
    int steps;
} model;

static gpuc_layer *add_gate(gpuc_network *network, const char *name, gpuc_layer *gates, int which,
                            gpuc_activation_kind kind) {
    gpuc_layer *part = gpuc_network_add_slice(network, NULL, gates, GPUC_SHAPE(0, which * HIDDEN),
                                              GPUC_SHAPE(BATCH, HIDDEN), GPUC_SHAPE(1, 1));
    return gpuc_network_add_activation(network, name, part, kind);
}

static gpuc_graph *build_cell(gpuc_context *gpu, model lstm) {
    gpuc_tensor *weights = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(GATES, JOINED), lstm.weights);
    gpuc_tensor *bias = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(GATES), lstm.bias);

    gpuc_network *network = gpuc_create_network(gpu);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(BATCH, INPUTS));
    gpuc_layer *h = gpuc_network_add_input(network, "h", GPUC_F32, GPUC_SHAPE(BATCH, HIDDEN));
    gpuc_layer *c = gpuc_network_add_input(network, "c", GPUC_F32, GPUC_SHAPE(BATCH, HIDDEN));
    gpuc_layer *joined = gpuc_network_add_concatenation(network, "joined", GPUC_LAYERS(x, h), 1);
    gpuc_layer *gates = gpuc_network_add_fully_connected(network, "gates", joined, weights, bias);
    require(gpuc_layer_shape(gates).sizes[1] == GATES); // a layer's shape is known as soon as it is added

    gpuc_layer *input = add_gate(network, "input", gates, 0, GPUC_ACTIVATION_SIGMOID);
    gpuc_layer *forget = add_gate(network, "forget", gates, 1, GPUC_ACTIVATION_SIGMOID);
    gpuc_layer *candidate = add_gate(network, "candidate", gates, 2, GPUC_ACTIVATION_TANH);
    gpuc_layer *output = add_gate(network, "output", gates, 3, GPUC_ACTIVATION_SIGMOID);

    gpuc_layer *kept = gpuc_network_add_elementwise(network, "kept", forget, c, GPUC_ELEMENTWISE_PROD);
    gpuc_layer *added = gpuc_network_add_elementwise(network, "added", input, candidate, GPUC_ELEMENTWISE_PROD);
    gpuc_layer *next_c = gpuc_network_add_elementwise(network, "next_c", kept, added, GPUC_ELEMENTWISE_SUM);

    // A kernel of one's own is a layer like any other.
    gpuc_kernel *squash = gpuc_create_kernel(gpu, "gate * tanh(cell)");
    gpuc_layer *next_h = gpuc_network_add_kernel(network, "next_h", squash, GPUC_LAYERS(output, next_c));

    gpuc_network_mark_output(network, next_h);
    gpuc_network_mark_output(network, next_c);
    gpuc_graph *cell = gpuc_network_build(network, NULL);
    gpuc_destroy_network(network);
    return cell;
}

// Each step's outputs are the next one's inputs, and stay on the device. Closing it frees all that is made here.
static bool run_on(gpuc_context *gpu, model lstm, double expected[BATCH][HIDDEN]) {
    gpuc_graph *cell = build_cell(gpu, lstm);
    gpuc_tensor *h = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(BATCH, HIDDEN)), *c = h;
    // A driver may compile at the first run.
    require(gpuc_run(cell, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(BATCH, INPUTS)), h, c) == GPUC_OK &&
            gpuc_sync(gpu) == GPUC_OK);

    double start = now_ms();
    for (int step = 0; step < lstm.steps; step++) {
        gpuc_tensor *x =
            gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(BATCH, INPUTS), lstm.sequence + step * BATCH * INPUTS);
        require(gpuc_run(cell, x, h, c) == GPUC_OK);
        gpuc_release(x);
        h = gpuc_graph_result(cell, "next_h");
        c = gpuc_graph_result(cell, "next_c");
    }
    double actual[BATCH][HIDDEN], error = 0;
    require(gpuc_read(h, GPUC_F64, actual, BATCH * HIDDEN) == GPUC_OK);
    double milliseconds = now_ms() - start;

    for (int row = 0; row < BATCH; row++)
        for (int i = 0; i < HIDDEN; i++)
            error = worse(error, fabs(actual[row][i] - expected[row][i]));
    label("network", gpu);
    printf("%3d launches a step %9.2f ms  ", (int)gpuc_get_graph_stats(cell)->launches, milliseconds);
    return verdict(error, 1e-5);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void step_in_plain_c(model lstm, const float *x, double *h, double *c) {
    double gates[GATES];
    for (int gate = 0; gate < GATES; gate++) {
        gates[gate] = lstm.bias[gate];
        for (int i = 0; i < JOINED; i++)
            gates[gate] += lstm.weights[gate * JOINED + i] * (i < INPUTS ? x[i] : h[i - INPUTS]);
    }
    for (int i = 0; i < HIDDEN; i++) {
        c[i] = sigmoid(gates[HIDDEN + i]) * c[i] + sigmoid(gates[i]) * tanh(gates[2 * HIDDEN + i]);
        h[i] = sigmoid(gates[3 * HIDDEN + i]) * tanh(c[i]);
    }
}

static float *centred_floats(size_t count, uint64_t seed, float bound) {
    float *numbers = seeded_floats(count, seed);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (2 * numbers[i] - 1) * bound;
    return numbers;
}

int main(int argc, char **argv) {
    int steps = size_argument(argc, argv, 100, 1 << 20);
    model lstm = {centred_floats(GATES * JOINED, 1, 0.3F), centred_floats(GATES, 2, 0.3F),
                  centred_floats((size_t)steps * BATCH * INPUTS, 3, 1), steps};
    double h[BATCH][HIDDEN] = {0}, c[BATCH][HIDDEN] = {0};
    for (int i = 0; i < steps * BATCH; i++)
        step_in_plain_c(lstm, lstm.sequence + i * INPUTS, h[i % BATCH], c[i % BATCH]);

    device_set devices = open_devices("An LSTM cell");
    printf("  %d steps, against plain C\n", steps);
    bool passed = true;
    for (int i = 0; i < devices.count; i++)
        passed &= run_on(devices.contexts[i], lstm, h);
    close_devices(devices);
    free(lstm.weights);
    free(lstm.bias);
    free(lstm.sequence);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
