// A run: checks the inputs against their ports, evaluates the main graph, and keeps its outputs.
#include "runtime/graph/graph.h"
#include "runtime/tensor.h"
#include "stdlib/onnx/model.h"

#include <string.h>

// ---- Inputs

static bool fits_shape(const gpuc_onnx_port *port, gpuc_shape shape) {
    for (int axis = 0; axis < port->shape.rank && axis < shape.rank; axis++)
        if (port->shape.sizes[axis] >= 0 && port->shape.sizes[axis] != shape.sizes[axis])
            return false;
    return port->shape.rank < 0 || port->shape.rank == shape.rank;
}

// Floats become floats of any width. An integer becomes only an integer that can hold it.
static bool converts(gpuc_dtype from, gpuc_dtype to) {
    if (dtype_is_float(from) || dtype_is_float(to))
        return dtype_is_float(from) && dtype_is_float(to);
    return scalar_lowest(to).integer <= scalar_lowest(from).integer && to != GPUC_BOOL &&
           scalar_highest(to).bits >= scalar_highest(from).bits;
}

// A result is about to be overwritten. One graph reads its inputs first, but a later stage would be too late, and so
// would the caller, where the input is an output too.
static bool is_at_risk(const gpuc_onnx *model, const onnx_slot *input, const gpuc_tensor *tensor) {
    bool is_read_late = !gpuc_is_tracing(model->context) && (model->has_several_stages || input->dies == SIZE_MAX);
    for (size_t i = 0; is_read_late && i < model->main->outputs.count; i++)
        if (model->results[i] && gpuc_tensor_buffer(model->results[i]) == gpuc_tensor_buffer(tensor))
            return true;
    return false;
}

static bool bind_tensor(const gpuc_onnx *model, const gpuc_onnx_port *port, gpuc_tensor *tensor, onnx_slot *slot) {
    if (!tensor)
        return fail_propagated() == GPUC_OK;
    if (tensor == GPUC_NONE)
        return true;
    gpuc_dtype dtype = gpuc_tensor_dtype(tensor);
    bool is_other_type = port->dtype && port->dtype != dtype, fits = fits_shape(port, gpuc_tensor_shape(tensor));
    if (gpuc_tensor_context(tensor) != model->context)
        return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the input '%s' belongs to another context", port->name);
    if (!fits || (is_other_type && !converts(dtype, port->dtype)))
        return REJECT(fits ? GPUC_ERROR_INVALID_ARGUMENT : GPUC_ERROR_INVALID_SHAPE,
                      "the input '%s' is %s%s, but the model takes %s", port->name, gpuc_dtype_name(dtype),
                      SHAPE_OF(tensor), port->description);
    if (is_other_type)
        return onnx_value_hold(&slot->value, gpuc_cast(tensor, port->dtype));
    return onnx_value_hold(&slot->value, is_at_risk(model, slot, tensor) ? gpuc_clone(tensor) : tensor);
}

static bool bind_number(const gpuc_onnx_port *port, gpuc_value given, onnx_value *value) {
    gpuc_dtype from = given.kind == GPUC_VALUE_FLOAT ? GPUC_F64 : given.kind == GPUC_VALUE_UINT ? GPUC_U64 : GPUC_I64;
    scalar number = {given.kind == GPUC_VALUE_BOOL ? given.as.boolean : given.as.integer}; // or the same bits
    gpuc_dtype dtype = port->dtype ? port->dtype : from == GPUC_F64 ? GPUC_F32 : from;
    gpuc_shape shape = {.rank = port->shape.rank > 0 ? port->shape.rank : 0};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = 1;
    scalar converted = scalar_convert(number, from, dtype);
    bool is_exact = scalar_convert(converted, dtype, GPUC_F64).real == scalar_convert(number, from, GPUC_F64).real;
    if (!fits_shape(port, shape) || !(dtype_is_float(dtype) || is_exact))
        return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the input '%s' is the number %g, but the model takes %s",
                      port->name, scalar_convert(number, from, GPUC_F64).real, port->description);
    scalar *made = onnx_value_make(value, dtype, shape);
    if (made)
        *made = converted;
    return made != NULL;
}

static bool bind(const gpuc_onnx *model, size_t index, gpuc_value given) {
    const gpuc_onnx_port *port = &model->main->input_ports[index];
    onnx_slot *slot = model->main->inputs.at[index];
    if (slot->value.dtype)
        return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the input '%s' is given twice", port->name);
    return given.kind == GPUC_VALUE_TENSOR ? bind_tensor(model, port, given.as.tensor, slot)
                                           : bind_number(port, given, &slot->value);
}

// Its place among the ports, or else `count`, after an error that lists them.
static size_t find_port(const gpuc_onnx_port *ports, size_t count, const char *name, const char *kind) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(ports[i].name, name) == 0)
            return i;
    text names = {0};
    for (size_t i = 0; i < count && !ports[i].optional; i++)
        text_format(&names, "%s%s", i > 0 ? ", " : "; it has ", ports[i].name);
    fail(GPUC_ERROR_INVALID_ARGUMENT, "the model has no %s '%s'%s", kind, name, text_string(&names));
    text_free(&names);
    return count;
}

static bool bind_inputs(const gpuc_onnx *model, const gpuc_value *inputs, size_t count) {
    const onnx_graph *graph = model->main;
    size_t total = graph->inputs.count;
    for (size_t i = 0; i < count; i++) {
        size_t index = inputs[i].name ? find_port(graph->input_ports, total, inputs[i].name, "input") : 0;
        if (inputs[i].name && (index == total || !bind(model, index, inputs[i])))
            return false;
    }
    for (size_t i = 0, index = 0; i < count; i++) {
        if (inputs[i].name)
            continue;
        while (index < total && graph->inputs.at[index]->value.dtype)
            index++;
        if (index == total)
            return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the model has %zu inputs, but is given %zu", total, count);
        if (!bind(model, index++, inputs[i]))
            return false;
    }
    for (size_t i = 0; i < total; i++)
        if (!onnx_slot_value(graph->inputs.at[i])->dtype)
            return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the input '%s' is missing; the model takes %s",
                          graph->input_ports[i].name, graph->input_ports[i].description);
    return true;
}

// ---- Outputs

void onnx_clear_results(const gpuc_onnx *model) {
    for (size_t i = 0; model->results && i < model->main->outputs.count; i++) {
        graph_recall(model->results[i]);
        model->results[i] = NULL;
    }
}

static bool keep_results(const gpuc_onnx *model) {
    for (size_t i = 0; i < model->main->outputs.count; i++) {
        const gpuc_onnx_port *port = &model->main->output_ports[i];
        onnx_value *value = onnx_slot_value(model->main->outputs.at[i]);
        if (port->dtype && port->dtype != value->dtype)
            return INCONSISTENT("the model declares its output '%s' as %s, but computes %s", port->name,
                                gpuc_dtype_name(port->dtype), gpuc_dtype_name(value->dtype));
        if (!onnx_value_upload(value, model->context) || !(model->results[i] = graph_lend(tensor_share(value->tensor))))
            return false;
    }
    return true;
}

static bool evaluate(gpuc_onnx *model) {
    model->unrolled_nodes = 0;
    onnx_clear_results(model);
    onnx_outcome outcome = onnx_evaluate(model, model->main);
    if (outcome == ONNX_BLOCKED)
        fail(GPUC_ERROR_UNSUPPORTED,
             "the model cannot join a trace, as it has a long loop, or a shape or a branch that depends on data");
    return outcome == ONNX_DONE && keep_results(model);
}

gpuc_status gpuc_onnx_run(gpuc_onnx *model, const gpuc_value *inputs, size_t count) {
    if (!model)
        return fail_propagated();
    if (model->is_description)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the model was loaded with describe_only, so it cannot run");
    if (!inputs && count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_onnx_run: the inputs are NULL");
    model->runs++;
    gpuc_scope scope = gpuc_scope_begin(model->context);
    bool has_run = bind_inputs(model, inputs, count) && evaluate(model);
    if (!has_run)
        onnx_clear_results(model);
    onnx_clear_slots(model->main, 0);
    gpuc_scope_end(scope);
    return has_run ? GPUC_OK : gpuc_last_error()->code;
}

gpuc_tensor *gpuc_onnx_result(gpuc_onnx *model, const char *name) {
    if (!model || (model->runs > 0 && !model->results[0])) {
        fail_propagated();
        return NULL;
    }
    size_t count = model->main->outputs.count;
    size_t index = name ? find_port(model->main->output_ports, count, name, "output") : 0;
    if (index == count)
        return NULL;
    return model->results[index] ? model->results[index]
                                 : REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the model has not run yet");
}
