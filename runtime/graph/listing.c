// A compiled graph as a list of its launches, and for Graphviz.
#include "runtime/graph/graph.h"
#include "support/memory.h"

#include <inttypes.h>

static gpuc_status check_compiled(const char *caller, const gpuc_graph *graph) {
    if (graph_check(graph) != GPUC_OK)
        return fail_propagated();
    if (graph->stage != GRAPH_COMPILED)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the graph has not been compiled", caller);
    return GPUC_OK;
}

// Launches that ran when the graph was compiled are not counted.
static void name_step(text *out, const gpuc_graph *graph, int number) {
    int call = graph->steps[number].call;
    int first = number;
    int end = number;
    while (first > 0 && graph->steps[first - 1].call == call)
        first--;
    while (end < graph->step_count && graph->steps[end].call == call)
        end++;
    text_add(out, graph->traced.calls[call].label);
    if (end - first > 1)
        text_format(out, " (%d of %d)", number - first + 1, end - first);
}

// The call's first output.
static void describe_result(text *out, const graph_call *call) {
    int operand = call->source->parsed->result_count > 0 ? call->call.signature.input_count : 0;
    while (!call_writes_operand(call, operand))
        operand++;
    const graph_view *view = call_operand(call, operand);
    text_format(out, "%s %s", dtypes[view->dtype].name, shape_text(view->layout.shape).chars);
}

// ---- The list

static void list_port(text *out, const char *role, const gpuc_port *port) {
    text_format(out, "%6s  %s: %s %s\n", role, port->name, dtypes[port->dtype].name, shape_text(port->shape).chars);
}

static const char *plural(uint64_t count, const char *ending) {
    return count == 1 ? "" : ending;
}

char *gpuc_graph_to_string(const gpuc_graph *graph) {
    if (check_compiled("gpuc_graph_to_string", graph) != GPUC_OK)
        return NULL;
    const gpuc_graph_stats *stats = &graph->stats;
    text out = {0};
    text_format(&out,
                "%" PRIu64 " call%s in %" PRIu64 " launch%s, with %" PRIu64 " bytes of temporaries and %" PRIu64
                " of computed constants\n",
                stats->calls, plural(stats->calls, "s"), stats->launches, plural(stats->launches, "es"),
                stats->arena_bytes, stats->constant_bytes);
    for (const graph_input *input = graph->inputs; input; input = input->next)
        list_port(&out, "input", &input->port);
    for (int i = 0; i < graph->step_count; i++) {
        text_format(&out, "%6d  ", i + 1);
        name_step(&out, graph, i);
        text_add(&out, ": ");
        describe_result(&out, &graph->traced.calls[graph->steps[i].call]);
        text_add(&out, "\n");
    }
    for (const graph_output *output = graph->outputs; output; output = output->next)
        list_port(&out, "output", &output->port);
    return text_take(&out);
}

// ---- Graphviz

static void quote(text *out, const char *name) {
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            text_add(out, "\\");
        text_append(out, (unsigned char)*name < ' ' ? " " : name, 1);
    }
}

static void draw_port(text *out, const char *kind, int number, const gpuc_port *port) {
    text_format(out, "    %s%d [shape=ellipse, label=\"", kind, number);
    quote(out, port->name);
    text_format(out, "\\n%s %s\"];\n", dtypes[port->dtype].name, shape_text(port->shape).chars);
}

// Constants are left out unless they have names, as a model's would be most of the picture.
static bool has_node(const graph_buffer *buffer) {
    return buffer->role == BUFFER_INPUT || buffer->role == BUFFER_STATE ||
           (buffer->role == BUFFER_CONSTANT && buffer->storage && buffer->name);
}

static void draw_buffers(text *out, const gpuc_graph *graph) {
    for (const graph_input *input = graph->inputs; input; input = input->next)
        draw_port(out, "buffer", input->buffer, &input->port);
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        const graph_buffer *buffer = &graph->traced.buffers[i];
        if (!has_node(buffer) || buffer->role == BUFFER_INPUT)
            continue;
        text_format(out, "    buffer%d [shape=%s, label=\"", i, buffer->role == BUFFER_STATE ? "cylinder" : "plain");
        quote(out, buffer->name ? buffer->name : "state");
        text_add(out, "\"];\n");
    }
}

// From each of the steps before `end` that writes the buffer.
static void draw_writers(text *out, const gpuc_graph *graph, int buffer, int end, const char *kind, int number) {
    for (int writer = 0; writer < end; writer++) {
        const graph_step *step = &graph->steps[writer];
        for (uint32_t i = 0; i < step->code->buffer_count; i++)
            if (step->buffers[i] == buffer && step_writes(step, i))
                text_format(out, "    launch%d -> %s%d;\n", writer + 1, kind, number);
    }
}

static void draw_step(text *out, const gpuc_graph *graph, int number) {
    const graph_step *step = &graph->steps[number];
    text_format(out, "    launch%d [label=\"%d: ", number + 1, number + 1);
    name_step(out, graph, number);
    text_add(out, "\\n");
    describe_result(out, &graph->traced.calls[step->call]);
    text_add(out, "\"];\n");
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        int buffer = step->buffers[i];
        if (buffer == NO_BUFFER)
            continue;
        if (has_node(&graph->traced.buffers[buffer]) && step_writes(step, i))
            text_format(out, "    launch%d -> buffer%d;\n", number + 1, buffer);
        else if (has_node(&graph->traced.buffers[buffer]))
            text_format(out, "    buffer%d -> launch%d;\n", buffer, number + 1);
        else if (!step_writes(step, i))
            draw_writers(out, graph, buffer, number, "launch", number + 1);
    }
}

char *gpuc_graph_to_dot(const gpuc_graph *graph) {
    if (check_compiled("gpuc_graph_to_dot", graph) != GPUC_OK)
        return NULL;
    text out = {0};
    text_add(&out, "strict digraph {\n    node [shape=box];\n");
    draw_buffers(&out, graph);
    for (int i = 0; i < graph->step_count; i++)
        draw_step(&out, graph, i);
    int number = 0;
    for (const graph_output *output = graph->outputs; output; output = output->next, number++) {
        draw_port(&out, "output", number, &output->port);
        draw_writers(&out, graph, output->buffer, graph->step_count, "output", number);
    }
    text_add(&out, "}\n");
    return text_take(&out);
}
