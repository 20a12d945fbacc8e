// A graph's life: its trace begins, its ports are declared, the trace ends, and at last it is destroyed.
#include "runtime/graph/graph.h"

#include "runtime/graph/trace.h"
#include "support/memory.h"

#include <string.h>

// ---- Failure

// It leaves the last error alone, even if there is no memory for the message.
static gpuc_status keep_failure(gpuc_graph *graph, gpuc_status failure, const char *message) {
    bool was_muted = mute_errors(true);
    graph->failure_message = memory_copy_string(message);
    mute_errors(was_muted);
    return graph->failure = failure;
}

gpuc_status graph_fail(gpuc_graph *graph) {
    if (graph->failure != GPUC_OK)
        return graph_check(graph);
    gpuc_status failure = fail_propagated();
    return keep_failure(graph, failure, gpuc_last_error()->message);
}

// An error that still stands keeps its place in a kernel's source.
gpuc_status graph_check(const gpuc_graph *graph) {
    if (!graph)
        return fail_propagated();
    if (graph->failure == GPUC_OK)
        return GPUC_OK;
    const char *message = graph->failure_message ? graph->failure_message : gpuc_status_name(graph->failure);
    if (gpuc_last_error()->code != graph->failure || strcmp(gpuc_last_error()->message, message) != 0)
        fail(graph->failure, "%s", message);
    return graph->failure;
}

// ---- The stack of traces

static void note_who_records(gpuc_context *context) {
    context->trace_number = context->trace && context->pauses == 0 ? context->trace->number : 0;
}

static void destroy_resident(resident *self) {
    graph_destroy((gpuc_graph *)self);
}

gpuc_graph *gpuc_trace_begin(gpuc_context *context) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    gpuc_graph *graph = memory_allocate(1, sizeof *graph);
    if (!graph)
        return NULL;
    *graph = (gpuc_graph){.resident.destroy = destroy_resident,
                          .context = context,
                          .number = ++context->traces_begun,
                          .outer = context->trace,
                          .outer_pauses = context->pauses,
                          .scope = gpuc_scope_begin(context),
                          .traced.context = context};
    resident_enter(&context->graphs, &graph->resident);
    context->trace = graph;
    context->pauses = 0;
    note_who_records(context);
    return graph;
}

static void mark_traced(gpuc_graph *graph) {
    graph->stage = GRAPH_TRACED;
    for (; graph->joined; graph->joined = graph->joined->older)
        graph_recall(graph->joined->tensor);
}

// Traces inside it end too, and are left with a failure that no one has been told of.
static void leave_trace(gpuc_graph *graph) {
    gpuc_context *context = graph->context;
    for (; context->trace != graph; context->trace = context->trace->outer) {
        gpuc_graph *inner = context->trace;
        mark_traced(inner);
        if (inner->failure == GPUC_OK)
            keep_failure(inner, GPUC_ERROR_INVALID_ARGUMENT, "the trace around this one ended before it did");
    }
    mark_traced(graph);
    context->trace = graph->outer;
    context->pauses = graph->outer_pauses;
    note_who_records(context);
    gpuc_scope_end(graph->scope);
}

gpuc_status gpuc_trace_pause(gpuc_context *context) {
    if (!context)
        return fail_propagated();
    context->pauses++;
    note_who_records(context);
    return GPUC_OK;
}

gpuc_status gpuc_trace_resume(gpuc_context *context) {
    if (!context)
        return fail_propagated();
    if (context->pauses == 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_trace_resume: the trace is not paused");
    context->pauses--;
    note_who_records(context);
    return GPUC_OK;
}

// ---- Handles that the graph owns

gpuc_tensor *graph_lend(gpuc_tensor *tensor) {
    if (tensor) {
        scope_move(tensor, SCOPE_OF_CALLER);
        tensor->is_lent = true;
    }
    return tensor;
}

void graph_recall(gpuc_tensor *tensor) {
    if (tensor)
        tensor->is_lent = false;
    gpuc_release(tensor);
}

// ---- Declarations. One that fails makes the trace fail.

static gpuc_status check_tracing(const char *caller, const gpuc_graph *graph) {
    if (graph_check(graph) != GPUC_OK)
        return fail_propagated();
    if (graph->stage != GRAPH_TRACING)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the graph's trace has ended", caller);
    return GPUC_OK;
}

static gpuc_status check_innermost(const char *caller, const gpuc_graph *graph) {
    if (graph->context->trace == graph)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: a trace that began inside this one is still open", caller);
}

static gpuc_status check_declared(const char *caller, const gpuc_graph *graph, const gpuc_tensor *tensor) {
    if (tensor_check_stored(caller, tensor) != GPUC_OK || check_innermost(caller, graph) != GPUC_OK)
        return fail_propagated();
    if (tensor->context != graph->context)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the tensor and the graph belong to different contexts", caller);
    return tensor->storage->traced_in == graph->number ? GPUC_OK : trace_refuse_traced(caller, tensor);
}

static gpuc_status check_name(const char *caller, const char *name) {
    return name && *name ? GPUC_OK : fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the name is NULL or empty", caller);
}

static gpuc_tensor *add_input(gpuc_graph *graph, const char *name, gpuc_dtype dtype, gpuc_shape shape) {
    if (description_check(graph->context, dtype, &shape) != GPUC_OK ||
        check_name("gpuc_graph_input", name) != GPUC_OK || check_innermost("gpuc_graph_input", graph) != GPUC_OK)
        return NULL;
    graph_input **end = &graph->inputs;
    for (; *end; end = &(*end)->next) {
        if (strcmp((*end)->port.name, name) == 0) {
            fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph already has an input named '%s'", name);
            return NULL;
        }
    }
    graph_input *input = recording_allocate(&graph->traced, 1, sizeof *input);
    name = input ? recording_copy_string(&graph->traced, name) : NULL;
    tensor_storage *storage = name ? trace_allocate(graph, shape_bytes(&shape, dtype)) : NULL;
    if (!storage)
        return NULL;
    tensor_layout layout = layout_make(&shape, NULL, 0);
    *input = (graph_input){.port = {name, dtype, layout.shape}, .buffer = storage->traced_as};
    *end = input;
    graph->input_count++;
    graph->traced.buffers[input->buffer].role = BUFFER_INPUT;
    graph->traced.buffers[input->buffer].name = name;
    return tensor_adopt(graph->context, storage, dtype, &layout);
}

gpuc_tensor *gpuc_graph_input(gpuc_graph *graph, const char *name, gpuc_dtype dtype, gpuc_shape shape) {
    if (check_tracing("gpuc_graph_input", graph) != GPUC_OK)
        return NULL;
    gpuc_tensor *tensor = add_input(graph, name, dtype, shape);
    if (!tensor)
        graph_fail(graph);
    return tensor;
}

static gpuc_status add_state(gpuc_graph *graph, gpuc_tensor *tensor) {
    if (check_declared("gpuc_graph_state", graph, tensor) != GPUC_OK)
        return fail_propagated();
    if (tensor->storage->traced_in)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "gpuc_graph_state: the tensor is traced, so it has no elements to keep\n"
                    "    hint: make it before the trace, and declare it before any call writes it");
    return trace_add_state(graph, tensor->storage, tensor->name) == NO_BUFFER ? fail_propagated() : GPUC_OK;
}

gpuc_tensor *gpuc_graph_state(gpuc_graph *graph, gpuc_tensor *tensor) {
    if (check_tracing("gpuc_graph_state", graph) != GPUC_OK)
        return NULL;
    if (add_state(graph, tensor) == GPUC_OK)
        return tensor;
    graph_fail(graph);
    return NULL;
}

static gpuc_status add_output(gpuc_graph *graph, const char *name, gpuc_tensor *tensor) {
    if (check_declared("gpuc_graph_output", graph, tensor) != GPUC_OK ||
        check_name("gpuc_graph_output", name) != GPUC_OK)
        return fail_propagated();
    graph_output **end = &graph->outputs;
    for (; *end; end = &(*end)->next)
        if (strcmp((*end)->port.name, name) == 0)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph already has an output named '%s'", name);
    graph_output *output = recording_allocate(&graph->traced, 1, sizeof *output);
    name = output ? recording_copy_string(&graph->traced, name) : NULL;
    gpuc_tensor *held = name ? graph_lend(tensor_share(tensor)) : NULL;
    if (!held)
        return fail_propagated();
    *output = (graph_output){.port = {name, tensor->dtype, tensor->layout.shape}, .tensor = held};
    *end = output;
    return GPUC_OK;
}

gpuc_status gpuc_graph_output(gpuc_graph *graph, const char *name, gpuc_tensor *tensor) {
    if (check_tracing("gpuc_graph_output", graph) != GPUC_OK)
        return fail_propagated();
    return add_output(graph, name, tensor) == GPUC_OK ? GPUC_OK : graph_fail(graph);
}

// ---- Ending

// An output that is only part of a buffer would keep the rest out of the arena, and its calls from being fused.
static bool can_be_output(const gpuc_graph *graph, const gpuc_tensor *tensor) {
    const tensor_storage *storage = tensor->storage;
    return storage->traced_in && graph->traced.buffers[storage->traced_as].role != BUFFER_INPUT &&
           !storage->is_read_only && gpuc_is_contiguous(tensor) && tensor_is_whole(tensor);
}

static gpuc_status settle_output(gpuc_graph *graph, graph_output *output) {
    if (!can_be_output(graph, output->tensor)) {
        gpuc_tensor *copy = graph_lend(gpuc_clone(output->tensor));
        if (!copy)
            return fail_propagated();
        graph_recall(output->tensor);
        output->tensor = copy;
    }
    output->buffer = output->tensor->storage->traced_as;
    graph->traced.buffers[output->buffer].role = BUFFER_OUTPUT;
    graph->traced.buffers[output->buffer].name = output->port.name;
    return GPUC_OK;
}

gpuc_status graph_end_trace(gpuc_graph *graph) {
    if (graph->stage != GRAPH_TRACING)
        return check_tracing("gpuc_graph_compile", graph);
    gpuc_status status = graph_check(graph);
    if (status == GPUC_OK)
        status = check_innermost("gpuc_graph_compile", graph);
    graph->context->pauses = 0;
    note_who_records(graph->context);
    uint64_t calls = graph->stats.calls;
    for (graph_output *output = graph->outputs; output && status == GPUC_OK; output = output->next)
        status = settle_output(graph, output);
    graph->stats.calls = calls;
    leave_trace(graph);
    return status == GPUC_OK ? GPUC_OK : graph_fail(graph);
}

void graph_destroy(gpuc_graph *graph) {
    if (graph->stage == GRAPH_TRACING)
        leave_trace(graph);
    resident_leave(&graph->resident);
    gpuc_set_graph_data(graph, NULL, NULL);
    graph_unbuild(graph);
    for (graph_output *output = graph->outputs; output; output = output->next)
        graph_recall(output->tensor);
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        const graph_buffer *buffer = &graph->traced.buffers[i];
        if (buffer->storage && (buffer->role == BUFFER_STATE || buffer->role == BUFFER_OUTPUT))
            buffer->storage->pins--;
    }
    recording_free(&graph->traced);
    memory_free(graph->failure_message);
    memory_free(graph);
}

void gpuc_destroy_graph(gpuc_graph *graph) {
    if (graph && !graph->function)
        graph_destroy(graph);
}

// ---- Questions

gpuc_status gpuc_set_graph_data(gpuc_graph *graph, void *data, gpuc_release_handler *release) {
    if (!graph)
        return fail_propagated();
    if (graph->release_data && graph->data != data)
        graph->release_data(graph->data);
    graph->data = data;
    graph->release_data = release;
    return GPUC_OK;
}

void *gpuc_graph_data(const gpuc_graph *graph) {
    return graph ? graph->data : NULL;
}

const gpuc_port *gpuc_graph_input_port(const gpuc_graph *graph, size_t index) {
    const graph_input *input = graph ? graph->inputs : NULL;
    for (; input && index > 0; index--)
        input = input->next;
    return input ? &input->port : NULL;
}

const gpuc_port *gpuc_graph_output_port(const gpuc_graph *graph, size_t index) {
    const graph_output *output = graph ? graph->outputs : NULL;
    for (; output && index > 0; index--)
        output = output->next;
    return output ? &output->port : NULL;
}

const gpuc_graph_stats *gpuc_get_graph_stats(const gpuc_graph *graph) {
    return graph_check(graph) == GPUC_OK ? &graph->stats : NULL;
}
