// A function: a build handler, and the graphs that it has been traced into.
#include "runtime/graph/graph.h"
#include "runtime/graph/trace.h"
#include "runtime/value.h"
#include "support/memory.h"

#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_MAX_GRAPHS = 64,
    MAX_BUILDS_AT_ONCE = 64, // of one function, whose handler runs it
};

typedef struct function_graph {
    struct function_graph *older; // by when they were last run
    gpuc_graph *graph;
    size_t key_size;
    char key[];
} function_graph;

struct gpuc_function {
    resident resident;
    gpuc_context *context;
    gpuc_build_handler *build;
    void *state;
    gpuc_graph_options options;
    size_t max_graphs;
    function_graph *newest;
    int builds; // in progress
};

typedef struct function_call {
    const gpuc_value *inputs;
    size_t count;
    gpuc_function_call_options options;
} function_call;

// ---- Creating and destroying

static void destroy_resident(resident *self) {
    gpuc_destroy_function((gpuc_function *)self);
}

gpuc_function *gpuc_create_function(gpuc_context *context, gpuc_build_handler *build, void *state,
                                    const gpuc_function_options *options) {
    if (!context || !build) {
        if (context)
            fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_create_function: the build handler is NULL");
        fail_propagated();
        return NULL;
    }
    gpuc_function_options chosen;
    gpuc_function made = {.resident.destroy = destroy_resident, .context = context, .build = build, .state = state};
    if (read_options("gpuc_function_options", options, &chosen, sizeof chosen) != GPUC_OK ||
        read_options("gpuc_graph_options", chosen.graph, &made.options, sizeof made.options) != GPUC_OK)
        return NULL;
    gpuc_function *function = memory_allocate(1, sizeof *function);
    if (!function)
        return NULL;
    *function = made;
    function->max_graphs = chosen.max_graphs ? chosen.max_graphs : DEFAULT_MAX_GRAPHS;
    resident_enter(&context->graph_functions, &function->resident);
    return function;
}

static void drop(function_graph **link) {
    function_graph *dropped = *link;
    *link = dropped->older;
    graph_destroy(dropped->graph);
    memory_free(dropped);
}

static void keep_newest(gpuc_function *function, size_t count) {
    function_graph **link = &function->newest;
    for (; *link && count > 0; count--)
        link = &(*link)->older;
    while (*link)
        drop(link);
}

void gpuc_destroy_function(gpuc_function *function) {
    if (!function)
        return;
    resident_leave(&function->resident);
    keep_newest(function, 0);
    memory_free(function);
}

// ---- Finding a graph

// Numbers have the types that a kernel's own literals would.
static gpuc_port port_for(const gpuc_value *value) {
    gpuc_port port = {.name = value->name};
    switch (value->kind) {
    case GPUC_VALUE_TENSOR:
        port.dtype = value->as.tensor->dtype;
        port.shape = value->as.tensor->layout.shape;
        break;
    case GPUC_VALUE_INT:
        port.dtype = value->as.integer >= INT32_MIN && value->as.integer <= INT32_MAX ? GPUC_I32 : GPUC_I64;
        break;
    case GPUC_VALUE_UINT:
        port.dtype = value->as.unsigned_integer <= INT32_MAX   ? GPUC_I32
                     : value->as.unsigned_integer <= INT64_MAX ? GPUC_I64
                                                               : GPUC_U64;
        break;
    case GPUC_VALUE_FLOAT:
        port.dtype = GPUC_F32;
        break;
    case GPUC_VALUE_BOOL:
        port.dtype = GPUC_BOOL;
        break;
    }
    return port;
}

static bool is_image(const gpuc_value *value) {
    return value->kind == GPUC_VALUE_TENSOR && value->as.tensor->is_image;
}

static bool fits_input(const graph_input *input, const gpuc_value *value) {
    gpuc_port port = port_for(value);
    return port.dtype == input->port.dtype && shapes_are_equal(&port.shape, &input->port.shape) &&
           is_image(value) == input->is_image && (!port.name || strcmp(port.name, input->port.name) == 0);
}

static bool serves(const function_graph *entry, const function_call *call) {
    if (entry->graph->input_count != call->count || entry->key_size != call->options.key_size ||
        (entry->key_size > 0 && memcmp(entry->key, call->options.key, entry->key_size) != 0))
        return false;
    const gpuc_value *value = call->inputs;
    for (const graph_input *input = entry->graph->inputs; input; input = input->next)
        if (!fits_input(input, value++))
            return false;
    return true;
}

// What is found leaves the list.
static function_graph *take_graph(gpuc_function *function, const function_call *call) {
    function_graph **link = &function->newest;
    while (*link && !serves(*link, call))
        link = &(*link)->older;
    function_graph *found = *link;
    if (found)
        *link = found->older;
    return found;
}

// ---- Tracing one

static gpuc_tensor *declare_input(gpuc_graph *graph, const gpuc_value *value, size_t index) {
    char name[32];
    snprintf(name, sizeof name, "input_%zu", index);
    gpuc_port port = port_for(value);
    gpuc_tensor *tensor = gpuc_graph_input(graph, port.name ? port.name : name, port.dtype, port.shape);
    if (!tensor)
        return NULL;
    graph_input *input = graph->inputs;
    while (input->next)
        input = input->next;
    tensor->is_image = input->is_image = is_image(value);
    return tensor;
}

static gpuc_status call_handler(gpuc_function *function, gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count) {
    if (function->builds == MAX_BUILDS_AT_ONCE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a function's build handler runs the function more than %d deep",
                    MAX_BUILDS_AT_ONCE);
    function->builds++;
    gpuc_status status = function->build(graph, inputs, count, function->state);
    function->builds--;
    if (status != GPUC_OK && status != gpuc_last_error()->code)
        return fail(status, "the function's build handler failed: %s", gpuc_status_name(status));
    if (status == GPUC_OK && graph->input_count != count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a function's build handler cannot declare inputs of its own");
    return status;
}

static gpuc_status trace_function(gpuc_function *function, gpuc_graph *graph, const function_call *call) {
    gpuc_tensor **inputs = memory_allocate(call->count, sizeof(gpuc_tensor *));
    gpuc_status status = inputs ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < call->count && status == GPUC_OK; i++)
        status = (inputs[i] = declare_input(graph, &call->inputs[i], i)) ? GPUC_OK : fail_propagated();
    if (status == GPUC_OK)
        status = call_handler(function, graph, inputs, call->count);
    memory_free(inputs);
    return status == GPUC_OK ? graph_end_trace(graph) : graph_fail(graph);
}

static function_graph *new_graph(gpuc_function *function, const function_call *call) {
    size_t key_size = call->options.key_size;
    function_graph *entry = memory_allocate(1, sizeof *entry + key_size);
    gpuc_graph *graph = entry ? gpuc_trace_begin(function->context) : NULL;
    if (!graph) {
        memory_free(entry);
        return NULL;
    }
    graph->function = function;
    *entry = (function_graph){.graph = graph, .key_size = key_size};
    if (key_size > 0)
        memcpy(entry->key, call->options.key, key_size);
    if (trace_function(function, graph, call) != GPUC_OK)
        drop(&entry);
    return entry;
}

// ---- Running

static gpuc_status check_call(const gpuc_function *function, const function_call *call) {
    if (!call->inputs && call->count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a run has %zu inputs, but their array is NULL", call->count);
    if (call->options.key_size > 0 && (!call->options.key || call->options.key_size > PTRDIFF_MAX))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a function's key has %zu bytes, but is NULL or too long",
                    call->options.key_size);
    for (size_t i = 0; i < call->count; i++)
        if (value_is_failure(call->inputs[i]))
            return fail_propagated();
    for (size_t i = 0; i < call->count; i++) {
        const gpuc_value *value = &call->inputs[i];
        if (!port_for(value).dtype ||
            (value->kind == GPUC_VALUE_TENSOR && value->as.tensor->context != function->context))
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "the function's input %zu is neither a number nor a tensor of its context", i);
    }
    return GPUC_OK;
}

// Inside a trace its calls are only joined to that, so nothing is compiled.
static gpuc_graph *ready_graph(gpuc_function *function, const function_call *call) {
    function_graph *entry = take_graph(function, call);
    if (!entry && !(entry = new_graph(function, call)))
        return NULL;
    entry->older = function->newest;
    function->newest = entry;
    bool is_ready = entry->graph->stage == GRAPH_COMPILED || gpuc_is_tracing(function->context);
    if (!is_ready && graph_build(entry->graph, &function->options) != GPUC_OK) {
        drop(&function->newest);
        return NULL;
    }
    return entry->graph;
}

// The inputs may be results of a graph that is about to go, so that waits until they have been read.
gpuc_graph *gpuc_function_run(gpuc_function *function, const gpuc_value *inputs, size_t count,
                              const gpuc_function_call_options *options) {
    if (!function) {
        fail_propagated();
        return NULL;
    }
    function_call call = {.inputs = inputs, .count = count};
    gpuc_graph *graph = NULL;
    if (read_options("gpuc_function_call_options", options, &call.options, sizeof call.options) == GPUC_OK &&
        check_call(function, &call) == GPUC_OK)
        graph = ready_graph(function, &call);
    if (!graph) {
        trace_note_lost_write(function->context);
        return NULL;
    }
    gpuc_status status = gpuc_graph_run(graph, inputs, count);
    keep_newest(function, function->max_graphs);
    return status == GPUC_OK ? graph : NULL;
}
