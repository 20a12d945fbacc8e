// Tracing a network's layers: all that its outputs read, to build it, or those with no shape yet, to learn one.
#include "runtime/graph/trace.h"
#include "stdlib/network.h"
#include "support/memory.h"

typedef struct walk {
    const gpuc_network *network;
    gpuc_graph *graph;
    bool *is_needed;       // for each layer
    gpuc_tensor **outputs; // likewise
    gpuc_tensor **operands;
} walk;

static gpuc_status walk_begin(walk *self, const gpuc_network *network, gpuc_graph *graph) {
    size_t most_operands = 0;
    for (size_t i = 0; i < network->layer_count; i++)
        if (network->layers[i]->operand_count > most_operands)
            most_operands = network->layers[i]->operand_count;
    *self = (walk){network, graph, memory_allocate(network->layer_count, sizeof(bool)),
                   memory_allocate(network->layer_count, sizeof(gpuc_tensor *)),
                   memory_allocate(most_operands, sizeof(gpuc_tensor *))};
    return self->is_needed && self->outputs && self->operands ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
}

static void walk_end(walk *self) {
    memory_free(self->is_needed);
    memory_free(self->outputs);
    memory_free(self->operands);
}

static void need_operands(walk *self, const gpuc_layer *layer) {
    for (size_t i = 0; i < layer->operand_count; i++)
        self->is_needed[layer->operands[i]->index] = true;
}

static gpuc_status blame(const gpuc_layer *layer) {
    return fail_within("layer '%s'", layer->name);
}

static gpuc_status record(walk *self, const gpuc_layer *layer, gpuc_tensor *output) {
    self->outputs[layer->index] = output;
    return output ? GPUC_OK : blame(layer);
}

static gpuc_tensor *declare_input(gpuc_graph *graph, const gpuc_layer *input) {
    return gpuc_graph_input(graph, input->name, (gpuc_dtype)input->settings.variant, input->settings.shape);
}

static gpuc_status apply(walk *self, const gpuc_layer *layer) {
    if (layer->kind == &input_layer_kind)
        return record(self, layer, declare_input(self->graph, layer));
    for (size_t i = 0; i < layer->operand_count; i++)
        self->operands[i] = self->outputs[layer->operands[i]->index];
    return record(self, layer, layer->kind->apply(layer, self->operands));
}

// ---- Shapes

// A layer that is described already is not traced again: an input of its shape stands for it. A constant stands for
// itself, as it may be quantised.
static bool has_stand_in(const gpuc_layer *layer) {
    return layer->is_described && layer->operand_count > 0;
}

static gpuc_status describe_one(walk *self, gpuc_layer *layer) {
    if (has_stand_in(layer))
        return record(self, layer, gpuc_graph_input(self->graph, layer->name, layer->dtype, layer->shape));
    gpuc_status status = apply(self, layer);
    layer->is_described = status == GPUC_OK;
    layer->dtype = gpuc_tensor_dtype(self->outputs[layer->index]);
    layer->shape = gpuc_tensor_shape(self->outputs[layer->index]);
    return status;
}

static gpuc_status describe_up_to(walk *self, const gpuc_layer *last) {
    gpuc_layer *const *layers = self->network->layers;
    self->is_needed[last->index] = true;
    for (size_t i = last->index + 1; i-- > 0;)
        if (self->is_needed[i] && !has_stand_in(layers[i]))
            need_operands(self, layers[i]);
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i <= last->index && status == GPUC_OK; i++)
        if (self->is_needed[i])
            status = describe_one(self, layers[i]);
    return status;
}

static bool describe(gpuc_layer *layer) {
    if (!layer)
        return !fail_propagated();
    if (layer->is_described)
        return true;
    walk self = {0};
    gpuc_graph *scratch = gpuc_trace_begin(layer->network->context);
    if (scratch && walk_begin(&self, layer->network, scratch) == GPUC_OK)
        describe_up_to(&self, layer);
    walk_end(&self);
    gpuc_destroy_graph(scratch);
    return layer->is_described;
}

gpuc_shape gpuc_layer_shape(gpuc_layer *layer) {
    return describe(layer) ? layer->shape : gpuc_tensor_shape(NULL);
}

gpuc_dtype gpuc_layer_dtype(gpuc_layer *layer) {
    return describe(layer) ? layer->dtype : GPUC_DTYPE_AUTO;
}

// ---- Building

static gpuc_status check_buildable(const gpuc_network *network) {
    if (!network)
        return fail_propagated();
    if (network->refused != GPUC_OK)
        return fail(network->refused, "%s", network->refusal);
    if (network->output_count == 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the network has no output; mark one with gpuc_network_mark_output()");
    return GPUC_OK;
}

static gpuc_status mark_outputs(const walk *self) {
    gpuc_layer *const *layers = self->network->layers;
    for (size_t number = 1; number <= self->network->output_count; number++)
        for (size_t i = 0; i < self->network->layer_count; i++)
            if (layers[i]->output_number == number &&
                gpuc_graph_output(self->graph, layers[i]->name, self->outputs[i]) != GPUC_OK)
                return blame(layers[i]);
    return GPUC_OK;
}

// Every input is needed, so that values passed in order go where the caller expects.
static gpuc_status trace_layers(walk *self) {
    gpuc_layer *const *layers = self->network->layers;
    for (size_t i = self->network->layer_count; i-- > 0;) {
        self->is_needed[i] |= layers[i]->output_number > 0 || layers[i]->kind == &input_layer_kind;
        if (self->is_needed[i])
            need_operands(self, layers[i]);
    }
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i < self->network->layer_count && status == GPUC_OK; i++)
        if (self->is_needed[i] && !self->outputs[i])
            status = apply(self, layers[i]);
    return status == GPUC_OK ? mark_outputs(self) : status;
}

gpuc_graph *gpuc_network_build(gpuc_network *network, const gpuc_graph_options *options) {
    walk self = {0};
    gpuc_graph *graph = check_buildable(network) == GPUC_OK ? gpuc_trace_begin(network->context) : NULL;
    bool is_traced = graph && walk_begin(&self, network, graph) == GPUC_OK && trace_layers(&self) == GPUC_OK;
    walk_end(&self);
    if (is_traced && gpuc_graph_compile(graph, options) == GPUC_OK)
        return graph;
    gpuc_destroy_graph(graph);
    return NULL;
}

static gpuc_status take_input(walk *self, const gpuc_layer *input, gpuc_tensor *given) {
    gpuc_dtype dtype = (gpuc_dtype)input->settings.variant;
    if (!given)
        return fail_propagated();
    const char *name = trace_input_name(self->graph, given);
    const gpuc_layer *namesake = network_layer_named(self->network, name);
    if (namesake && namesake != input && namesake->kind == &input_layer_kind)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "'%s' is given in the place of '%s'; inputs go in the order of their adding", name, input->name);
    if (gpuc_tensor_dtype(given) != dtype)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the input '%s' is given another type than its own, namely %s",
                    input->name, gpuc_dtype_name(gpuc_tensor_dtype(given)));
    if (gpuc_tensor_shape(given).rank != input->settings.shape.rank)
        return fail(GPUC_ERROR_INVALID_SHAPE, "the input '%s' is %s, but is given %s, which has another rank",
                    input->name, shape_text(input->settings.shape).chars, shape_text(gpuc_tensor_shape(given)).chars);
    return record(self, input, given);
}

static gpuc_status take_inputs(walk *self, gpuc_tensor *const *inputs, size_t count) {
    size_t declared = 0;
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i < self->network->layer_count && status == GPUC_OK; i++)
        if (self->network->layers[i]->kind == &input_layer_kind && declared++ < count)
            status = take_input(self, self->network->layers[i], inputs ? inputs[declared - 1] : NULL);
    if (status == GPUC_OK && declared != count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the network has %zu inputs, but is given %zu", declared, count);
    return status;
}

gpuc_status gpuc_network_trace(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *network) {
    walk self = {0};
    gpuc_status status = graph ? check_buildable(network) : fail_propagated();
    if (status == GPUC_OK)
        status = walk_begin(&self, network, graph);
    if (status == GPUC_OK)
        status = take_inputs(&self, inputs, count);
    if (status == GPUC_OK)
        status = trace_layers(&self);
    walk_end(&self);
    return status;
}
