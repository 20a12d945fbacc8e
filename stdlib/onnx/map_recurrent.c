// RNN, GRU and LSTM. The input's share of the gates is one product for all the steps. The steps are then unrolled, and
// a graph fuses the element-wise work of each.
#include "stdlib/onnx/layers.h"

#include <string.h>

enum {
    INPUT,
    INPUT_WEIGHTS,
    HIDDEN_WEIGHTS,
    BIASES,
    LENGTHS,
    FIRST_HIDDEN,
    FIRST_CELL,
    PEEPHOLES,
    SCALES, // of a quantised LSTM: a scale and a zero point for each of the two weights
};

enum {
    MAX_ACTIVATIONS = 3,
    AFFINE = -1, // beside the values of gpuc_activation_kind
};

// ---- Activations

typedef struct activation {
    const char *name;
    int kind;
    int parameters; // how many of alpha and beta the node may give
    double alpha, beta;
} activation;

static const activation activations[] = {
    {"Relu", GPUC_ACTIVATION_RELU, 0, 0, 0},
    {"Tanh", GPUC_ACTIVATION_TANH, 0, 0, 0},
    {"Sigmoid", GPUC_ACTIVATION_SIGMOID, 0, 0, 0},
    {"Affine", AFFINE, 2, 1, 0},
    {"LeakyRelu", GPUC_ACTIVATION_LEAKY_RELU, 1, 0.01, 0},
    {"ThresholdedRelu", GPUC_ACTIVATION_THRESHOLDED_RELU, 1, 1, 0},
    {"ScaledTanh", GPUC_ACTIVATION_SCALED_TANH, 2, 1, 1},
    {"HardSigmoid", GPUC_ACTIVATION_HARD_SIGMOID, 2, 0.2, 0.5},
    {"Elu", GPUC_ACTIVATION_ELU, 1, 1, 0},
    {"Softsign", GPUC_ACTIVATION_SOFTSIGN, 0, 0, 0},
    {"Softplus", GPUC_ACTIVATION_SOFTPLUS, 0, 1, 1},
};

static bool find_activation(const char *name, activation *found) {
    for (size_t i = 0; i < COUNT_OF(activations); i++) {
        if (strcmp(activations[i].name, name) == 0) {
            *found = activations[i];
            return true;
        }
    }
    fail(GPUC_ERROR_UNSUPPORTED, "the activation %s is not supported", name);
    return false;
}

static gpuc_tensor *activated(activation f, gpuc_tensor *x) {
    return f.kind == AFFINE ? gpuc_add(gpuc_mul(x, f.alpha), f.beta)
                            : gpuc_activation((gpuc_activation_kind)f.kind, x, f.alpha, f.beta);
}

// ---- One step

// One direction of a layer.
typedef struct layer {
    onnx_node *node;
    int64_t size;
    gpuc_tensor *weights, *bias, *peepholes; // those of the hidden state
    activation f[MAX_ACTIVATIONS];
    bool is_quantized;
} layer;

// Each is [batch, size]. Only an LSTM has a cell.
typedef struct state {
    gpuc_tensor *hidden, *cell;
} state;

static gpuc_tensor *gate(const layer *own, gpuc_tensor *gates, int index) {
    return part_along(gates, gpuc_tensor_shape(gates).rank - 1, index * own->size, own->size);
}

static gpuc_tensor *opened(const layer *own, int which, gpuc_tensor *x) {
    double limit = onnx_real(own->node, "clip", 0);
    return activated(own->f[which], limit > 0 ? gpuc_clamp(x, -limit, limit) : x);
}

// The hidden state's share of `count` gates.
static gpuc_tensor *fed_back(const layer *own, gpuc_tensor *hidden, int first, int count) {
    return gpuc_linear(own->is_quantized ? onnx_rounded_to_bytes(hidden) : hidden,
                       part_along(own->weights, 0, first * own->size, count * own->size),
                       part_along(own->bias, 0, first * own->size, count * own->size));
}

static state rnn_step(const layer *own, gpuc_tensor *input, state old) {
    return (state){opened(own, 0, gpuc_add(input, fed_back(own, old.hidden, 0, 1))), GPUC_NONE};
}

// The gates are update, reset and candidate.
static state gru_step(const layer *own, gpuc_tensor *input, state old) {
    bool resets_last = onnx_int(own->node, "linear_before_reset", 0);
    gpuc_tensor *past = fed_back(own, old.hidden, 0, resets_last ? 3 : 2);
    gpuc_tensor *update = opened(own, 0, gpuc_add(gate(own, input, 0), gate(own, past, 0)));
    gpuc_tensor *reset = opened(own, 0, gpuc_add(gate(own, input, 1), gate(own, past, 1)));
    past = resets_last ? gpuc_mul(reset, gate(own, past, 2)) : fed_back(own, gpuc_mul(reset, old.hidden), 2, 1);
    gpuc_tensor *candidate = opened(own, 1, gpuc_add(gate(own, input, 2), past));
    return (state){gpuc_add(gpuc_mul(gpuc_sub(1.0, update), candidate), gpuc_mul(update, old.hidden)), GPUC_NONE};
}

static gpuc_tensor *lstm_gate(const layer *own, gpuc_tensor *gates, int index, gpuc_tensor *cell) {
    gpuc_tensor *x = gate(own, gates, index);
    return opened(own, 0,
                  own->peepholes == GPUC_NONE ? x : gpuc_add(x, gpuc_mul(gate(own, own->peepholes, index), cell)));
}

// The gates are input, output, forget and candidate.
static state lstm_step(const layer *own, gpuc_tensor *input, state old) {
    gpuc_tensor *gates = gpuc_add(input, fed_back(own, old.hidden, 0, 4));
    gpuc_tensor *admits = lstm_gate(own, gates, 0, old.cell);
    gpuc_tensor *keeps =
        onnx_int(own->node, "input_forget", 0) ? gpuc_sub(1.0, admits) : lstm_gate(own, gates, 2, old.cell);
    gpuc_tensor *cell = gpuc_add(gpuc_mul(keeps, old.cell), gpuc_mul(admits, opened(own, 1, gate(own, gates, 3))));
    return (state){gpuc_mul(lstm_gate(own, gates, 1, cell), activated(own->f[2], cell)), cell};
}

typedef struct cell_kind {
    state (*step)(const layer *own, gpuc_tensor *input, state old);
    int gates;
    size_t activation_count;
    const char *activations[MAX_ACTIVATIONS];
    bool has_cell, is_quantized;
} cell_kind;

static const cell_kind RNN = {rnn_step, 1, 1, {"Tanh"}, false, false};
static const cell_kind GRU = {gru_step, 3, 2, {"Sigmoid", "Tanh"}, false, false};
static const cell_kind LSTM = {lstm_step, 4, 3, {"Sigmoid", "Tanh", "Tanh"}, true, false};
static const cell_kind QUANTIZED_LSTM = {lstm_step, 4, 3, {"Sigmoid", "Tanh", "Tanh"}, true, true};

// ---- The operands

enum {
    FORWARD,
    REVERSE,
    BOTH_WAYS
};

typedef struct recurrence {
    onnx_node *node;
    const cell_kind *kind;
    bool is_batch_first;
    int64_t directions, steps, batch, size;
    gpuc_tensor *operands[PEEPHOLES + 1]; // with the steps or the directions first
    activation f[2][MAX_ACTIVATIONS];
} recurrence;

// The alphas and the betas go in turn to the activations that take them.
static bool read_activations(recurrence *plan) {
    onnx_strings names = onnx_string_list(plan->node, "activations");
    onnx_reals alphas = onnx_real_list(plan->node, "activation_alpha");
    onnx_reals betas = onnx_real_list(plan->node, "activation_beta");
    size_t each = plan->kind->activation_count, count = each * (size_t)plan->directions, alpha = 0, beta = 0;
    if (names.count > 0 && names.count < count) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "it has %zu activations, but needs %zu", names.count, count);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        activation *f = &plan->f[i / each][i % each];
        if (!find_activation(names.count > 0 ? names.at[i] : plan->kind->activations[i % each], f))
            return false;
        f->alpha = f->parameters >= 1 && alpha < alphas.count ? alphas.at[alpha++] : f->alpha;
        f->beta = f->parameters == 2 && beta < betas.count ? betas.at[beta++] : f->beta;
    }
    return true;
}

// Quantised weights are stored transposed, with a scale for each direction or for each of its rows.
static gpuc_tensor *dequantized_weights(const recurrence *plan, size_t index) {
    size_t scale = SCALES + 2 * (index - INPUT_WEIGHTS);
    gpuc_shape beside = GPUC_SHAPE(plan->directions, -1, 1);
    gpuc_tensor *codes = gpuc_permute(working_input(plan->node, index), GPUC_AXES(0, 2, 1));
    return gpuc_mul(gpuc_sub(codes, gpuc_reshape(working_input(plan->node, scale + 1), beside)),
                    gpuc_reshape(working_input(plan->node, scale), beside));
}

static gpuc_tensor *operand_of(const recurrence *plan, size_t index) {
    if (index == LENGTHS)
        return onnx_input(plan->node, index);
    if (plan->kind->is_quantized && (index == INPUT_WEIGHTS || index == HIDDEN_WEIGHTS))
        return dequantized_weights(plan, index);
    gpuc_tensor *x = working_input(plan->node, index);
    bool has_batch = index == INPUT || index == FIRST_HIDDEN || index == FIRST_CELL;
    return plan->is_batch_first && has_batch && x != GPUC_NONE ? gpuc_transpose(x, 0, 1) : x;
}

static bool read_operands(recurrence *plan) {
    for (size_t i = INPUT; i <= PEEPHOLES; i++)
        if (!(plan->operands[i] = operand_of(plan, i)))
            return false;
    gpuc_shape x = gpuc_tensor_shape(plan->operands[INPUT]);
    plan->steps = x.sizes[0];
    plan->batch = x.sizes[1];
    plan->size = gpuc_tensor_shape(plan->operands[HIDDEN_WEIGHTS]).sizes[2];
    const int64_t ways = plan->directions, size = plan->size, rows = plan->kind->gates * size;
    const struct {
        const char *name;
        gpuc_shape shape;
    } expected[] = {
        {"X", GPUC_SHAPE(plan->steps, plan->batch, x.sizes[2])},
        {"W", GPUC_SHAPE(ways, rows, x.sizes[2])},
        {"R", GPUC_SHAPE(ways, rows, onnx_int(plan->node, "hidden_size", size))},
        {"B", GPUC_SHAPE(ways, 2 * rows)},
        {"sequence_lens", GPUC_SHAPE(plan->batch)},
        {"initial_h", GPUC_SHAPE(ways, plan->batch, size)},
        {"initial_c", GPUC_SHAPE(ways, plan->batch, size)},
        {"P", GPUC_SHAPE(ways, 3 * size)},
    };
    for (size_t i = INPUT; i <= PEEPHOLES; i++) {
        if (plan->operands[i] != GPUC_NONE && !same_shape(gpuc_tensor_shape(plan->operands[i]), expected[i].shape)) {
            fail(GPUC_ERROR_INVALID_SHAPE, "%s is %s; it must be %s", expected[i].name, SHAPE_OF(plan->operands[i]),
                 shape_text(expected[i].shape).chars);
            return false;
        }
    }
    return true;
}

// ---- The sequence

// x[index]
static gpuc_tensor *item(gpuc_tensor *x, int64_t index) {
    return x == GPUC_NONE ? x : gpuc_flatten(part_along(x, 0, index, 1), 0, 1);
}

static gpuc_tensor *first_state(const recurrence *plan, size_t index, int64_t way) {
    gpuc_tensor *given = item(plan->operands[index], way);
    return given != GPUC_NONE
               ? given
               : gpuc_full(onnx_context(plan->node), working_type(plan->node), GPUC_SHAPE(plan->batch, plan->size), 0);
}

// Gives the last state, and puts each step's output in `outputs`. Past its own length, a sequence keeps its state and
// gives zeros.
static state run_one_way(const recurrence *plan, int64_t way, bool is_reversed, gpuc_tensor **outputs) {
    gpuc_tensor *const *operands = plan->operands;
    gpuc_tensor *biases = item(operands[BIASES], way), *lengths = with_new_axis(operands[LENGTHS], 1);
    int64_t rows = plan->kind->gates * plan->size;
    layer own = {.node = plan->node,
                 .size = plan->size,
                 .weights = item(operands[HIDDEN_WEIGHTS], way),
                 .bias = part_along(biases, 0, rows, rows),
                 .peepholes = item(operands[PEEPHOLES], way),
                 .is_quantized = plan->kind->is_quantized};
    memcpy(own.f, plan->f[way], sizeof own.f);
    gpuc_tensor *inputs = gpuc_linear(own.is_quantized ? onnx_rounded_to_bytes(operands[INPUT]) : operands[INPUT],
                                      item(operands[INPUT_WEIGHTS], way), part_along(biases, 0, 0, rows));
    state now = {first_state(plan, FIRST_HIDDEN, way),
                 plan->kind->has_cell ? first_state(plan, FIRST_CELL, way) : GPUC_NONE};
    for (int64_t done = 0; now.hidden && done < plan->steps; done++) {
        int64_t t = is_reversed ? plan->steps - 1 - done : done;
        state next = plan->kind->step(&own, item(inputs, t), now);
        gpuc_tensor *output = next.hidden;
        if (lengths != GPUC_NONE) {
            gpuc_tensor *is_running = gpuc_greater(lengths, t);
            output = gpuc_where(is_running, output, 0.0);
            next.hidden = gpuc_where(is_running, next.hidden, now.hidden);
            next.cell = plan->kind->has_cell ? gpuc_where(is_running, next.cell, now.cell) : GPUC_NONE;
        }
        outputs[t * plan->directions + way] = output;
        now = next;
    }
    return now;
}

// Joins tensors [batch, size] into [steps, directions, batch, size], or with no steps into [directions, batch, size].
static gpuc_tensor *stacked(const recurrence *plan, gpuc_tensor *const *parts, bool has_steps) {
    gpuc_shape shape = has_steps ? GPUC_SHAPE(plan->steps, plan->directions, plan->batch, plan->size)
                                 : GPUC_SHAPE(plan->directions, plan->batch, plan->size);
    size_t count = (size_t)((has_steps ? plan->steps : 1) * plan->directions);
    gpuc_tensor *all = count == 0   ? gpuc_zeros(onnx_context(plan->node), working_type(plan->node), shape)
                       : count == 1 ? parts[0]
                                    : gpuc_concat(parts, count, 0);
    all = reshaped(as_first_input(plan->node, all), shape);
    return plan->is_batch_first ? permuted(all, has_steps ? GPUC_AXES(2, 0, 1, 3) : GPUC_AXES(1, 0, 2)) : all;
}

static gpuc_tensor *recur(onnx_node *node) {
    int direction = onnx_choice(node, "direction");
    recurrence plan = {.node = node,
                       .kind = onnx_row(node)->with.data,
                       .is_batch_first = onnx_int(node, "layout", 0),
                       .directions = direction == BOTH_WAYS ? 2 : 1};
    if (!read_activations(&plan) || !read_operands(&plan))
        return NULL;
    gpuc_tensor **outputs = onnx_allocate(node, (size_t)(plan.steps * plan.directions) + 1, sizeof *outputs);
    gpuc_tensor *hidden[2] = {0}, *cell[2] = {0};
    if (!outputs)
        return NULL;
    for (int way = 0; way < plan.directions; way++) {
        state last = run_one_way(&plan, way, direction == REVERSE || way == 1, outputs);
        hidden[way] = last.hidden;
        cell[way] = last.cell;
    }
    if (onnx_wants_output(node, 1))
        onnx_set_output(node, 1, stacked(&plan, hidden, false));
    if (onnx_wants_output(node, 2))
        onnx_set_output(node, 2, stacked(&plan, cell, false));
    return stacked(&plan, outputs, true);
}

#define ATTRIBUTES \
    "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional hidden_size layout=0|1"

const onnx_mapping onnx_recurrent_mappings[] = {
    {"RNN", recur, .since = 7, .inputs = {3, 6}, .outputs = 2, .attributes = ATTRIBUTES, .with.data = &RNN},
    {"GRU", recur, .since = 7, .inputs = {3, 6}, .outputs = 2, .attributes = ATTRIBUTES " linear_before_reset",
     .with.data = &GRU},
    {"LSTM", recur, .since = 7, .inputs = {3, 8}, .outputs = 3, .attributes = ATTRIBUTES " input_forget",
     .with.data = &LSTM},
    {"com.microsoft.DynamicQuantizeLSTM", recur, .inputs = {3, 12}, .outputs = 3,
     .attributes = ATTRIBUTES " input_forget", .with.data = &QUANTIZED_LSTM},
    {0},
};
