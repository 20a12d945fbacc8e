// The values that a run is given: which input each is for, whether it fits, and how the launches come to read it.
#include "runtime/graph/graph.h"
#include "runtime/graph/trace.h"
#include "runtime/in_place.h"
#include "runtime/value.h"
#include "support/memory.h"

#include <string.h>

// ---- Matching

// Adds the graph's inputs to the last error.
static gpuc_status list_inputs(const gpuc_graph *graph) {
    text list = {0};
    for (const graph_input *input = graph->inputs; input; input = input->next)
        text_format(&list, "%s%s %s %s", list.length > 0 ? ", " : "", input->port.name, dtypes[input->port.dtype].name,
                    shape_text(input->port.shape).chars);
    if (!list.failed && graph->inputs)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s\n    hint: its inputs are %s", gpuc_last_error()->message,
             text_string(&list));
    text_free(&list);
    return fail_propagated();
}

static gpuc_status match_by_name(const gpuc_graph *graph, const gpuc_value *value) {
    graph_input *input = graph->inputs;
    while (input && strcmp(input->port.name, value->name) != 0)
        input = input->next;
    if (!input)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph has no input named '%s'", value->name);
    if (input->given)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph was given '%s' twice", value->name);
    input->given = value;
    return GPUC_OK;
}

static gpuc_status match(const gpuc_graph *graph, const gpuc_value *values, size_t count) {
    for (graph_input *input = graph->inputs; input; input = input->next)
        input->given = NULL;
    for (size_t i = 0; i < count; i++)
        if (values[i].name && match_by_name(graph, &values[i]) != GPUC_OK)
            return list_inputs(graph);
    if (count != graph->input_count) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph takes %zu input%s, but was given %zu", graph->input_count,
             graph->input_count == 1 ? "" : "s", count);
        return list_inputs(graph);
    }
    size_t next = 0;
    for (graph_input *input = graph->inputs; input; input = input->next)
        for (; !input->given && next < count; next++)
            input->given = values[next].name ? NULL : &values[next];
    return GPUC_OK;
}

// ---- Checking

static gpuc_status check_tensor(const gpuc_graph *graph, const gpuc_port *port, const gpuc_tensor *tensor) {
    const char *problem = tensor == GPUC_NONE                       ? "is GPUC_NONE, but a graph has no optional inputs"
                          : tensor->context != graph->context       ? "belongs to another context"
                          : storage_is_placeholder(tensor->storage) ? "is a placeholder, which has no elements"
                                                                    : NULL;
    if (problem)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph's input '%s' %s", port->name, problem);
    bool has_shape = shapes_are_equal(&port->shape, &tensor->layout.shape);
    if (!has_shape || tensor->dtype != port->dtype)
        return fail(has_shape ? GPUC_ERROR_INVALID_ARGUMENT : GPUC_ERROR_INVALID_SHAPE,
                    "the graph's input '%s' is %s %s, but was given %s %s", port->name, dtypes[port->dtype].name,
                    shape_text(port->shape).chars, dtypes[tensor->dtype].name, shape_text(tensor->layout.shape).chars);
    return trace_refuse_traced(port->name, tensor);
}

uint64_t input_element(const graph_input *input) {
    return scalar_encode(number_convert(input->given, input->port.dtype), input->port.dtype);
}

static long double exact_value(const void *element, gpuc_dtype dtype) {
    scalar number = scalar_load(element, dtype);
    if (dtype_is_float(dtype))
        return number.real;
    return dtype == GPUC_U64 ? (long double)number.bits : (long double)number.integer;
}

// A float type rounds a number, but no other may change it.
static gpuc_status check_number(const graph_input *input) {
    const gpuc_port *port = &input->port;
    gpuc_dtype given = number_dtype(input->given);
    if (!given)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph's input '%s' is not a value; make one with GPUC_VALUE()",
                    port->name);
    if (port->shape.rank > 0)
        return fail(GPUC_ERROR_INVALID_SHAPE, "the graph's input '%s' is %s %s, but was given a number", port->name,
                    dtypes[port->dtype].name, shape_text(port->shape).chars);
    uint64_t element = input_element(input);
    long double wanted = exact_value(&input->given->as, given);
    if (!dtype_is_float(port->dtype) && exact_value(&element, port->dtype) != wanted)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph's input '%s' is %s, which cannot hold %.15g", port->name,
                    dtypes[port->dtype].name, (double)wanted);
    return GPUC_OK;
}

gpuc_status inputs_match(gpuc_graph *graph, const gpuc_value *values, size_t count) {
    if (!values && count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a run has %zu inputs, but their array is NULL", count);
    for (size_t i = 0; i < count; i++)
        if (value_is_failure(values[i]))
            return fail_propagated();
    gpuc_status status = match(graph, values, count);
    for (const graph_input *input = graph->inputs; input && input->given && status == GPUC_OK; input = input->next)
        status = input->given->kind == GPUC_VALUE_TENSOR ? check_tensor(graph, &input->port, input->given->as.tensor)
                                                         : check_number(input);
    return status;
}

// ---- Supplying

static bool storages_overlap(const tensor_storage *a, const tensor_storage *b) {
    uintptr_t first = (uintptr_t)a->host;
    uintptr_t second = (uintptr_t)b->host;
    return a == b || (first && second && first < second + b->bytes && second < first + a->bytes);
}

// Launches that the device has recorded read the buffer that they were recorded with.
static bool can_read_in_place(const gpuc_graph *graph, const tensor_storage *storage) {
    for (int i = 0; i < graph->written_count; i++)
        if (storages_overlap(storage, graph->touched[i]))
            return false;
    return graph->context->device->operations->wrap != NULL;
}

static gpuc_status copy_by_kernel(gpuc_tensor *from, tensor_storage *storage) {
    tensor_layout layout = layout_make(&from->layout.shape, NULL, 0);
    storage->references++;
    gpuc_tensor *to = tensor_adopt(from->context, storage, from->dtype, &layout);
    gpuc_status status = to ? tensor_copy(from, to) : fail_propagated();
    gpuc_release(to);
    return status;
}

// Gives where the launches find it.
static gpuc_status supply(gpuc_graph *graph, const graph_input *input, device_binding *place) {
    device *owner = graph->context->device;
    tensor_storage *own = graph->traced.buffers[input->buffer].storage;
    *place = (device_binding){.buffer = own->buffer};
    if (input->given->kind != GPUC_VALUE_TENSOR)
        return owner->operations->write(owner, own->buffer, 0, &(uint64_t){input_element(input)}, own->bytes);
    gpuc_tensor *tensor = input->given->as.tensor;
    if (!gpuc_is_contiguous(tensor) || tensor_is_quantized(tensor))
        return copy_by_kernel(tensor, own);
    device_binding given = {tensor->storage->buffer, own->bytes,
                            (uint64_t)tensor->layout.offset * dtypes[tensor->dtype].size};
    if (!can_read_in_place(graph, tensor->storage))
        return owner->operations->copy(owner, given, own->buffer);
    *place = given;
    return GPUC_OK;
}

gpuc_status inputs_supply(gpuc_graph *graph) {
    for (const graph_input *input = graph->inputs; input; input = input->next) {
        device_binding place = {0};
        if (input->uses && supply(graph, input, &place) != GPUC_OK)
            return fail_propagated();
        for (const input_use *use = input->uses; use; use = use->next)
            *use->binding = (device_binding){place.buffer, use->binding->size, place.offset};
    }
    return GPUC_OK;
}
