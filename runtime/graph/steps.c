// From calls to steps: each launch of each plan, with its numbers worked out, and a buffer for each temporary.
#include "runtime/graph/graph.h"

#include <string.h>

fault_suspect step_suspect(const gpuc_graph *graph, const graph_step *step) {
    const graph_call *call = &graph->traced.calls[step->call];
    variant_serves(call->compiled->chosen, &call->call);
    return (fault_suspect){call->compiled->chosen, variant_threads(call->compiled->chosen)};
}

// ---- A plan's buffers

// Later calls were traced on what the compiler said then, and nothing on a device would notice a difference.
static gpuc_status check_results(const graph_call *call) {
    for (int i = 0; i < call->source->parsed->result_count; i++) {
        const graph_view *view = &call->results[i];
        const variant *chosen = call->compiled->chosen;
        int64_t strides[GPUC_MAX_RANK];
        gpuc_shape shape = variant_result(chosen, i, strides);
        tensor_layout layout = layout_make(&shape, strides, 0);
        if (chosen->plan->results[i].dtype != view->dtype || !shapes_are_equal(&layout.shape, &view->layout.shape) ||
            memcmp(layout.strides, view->layout.strides, (size_t)layout.shape.rank * sizeof(int64_t)) != 0)
            return fail(GPUC_ERROR_INTERNAL, "the plan for '%s' gives another result than was traced", call->label);
    }
    return GPUC_OK;
}

static gpuc_status find_buffer(recording *traced, const graph_call *call, const plan_buffer *wanted, int *number) {
    uint64_t bytes = (uint64_t)variant_value(call->compiled->chosen, wanted->bytes);
    if (wanted->kind == PLAN_TEMPORARY) {
        *number = recording_add_buffer(traced, (graph_buffer){.role = BUFFER_TEMPORARY, .bytes = bytes});
        return *number == NO_BUFFER ? fail_propagated() : GPUC_OK;
    }
    const graph_view *views = wanted->kind == PLAN_RESULT ? call->results : call->inputs;
    *number = wanted->kind == PLAN_PRINTS ? NO_BUFFER : views[wanted->number].buffer;
    if (wanted->kind == PLAN_PRINTS ? bytes <= sizeof(launch_prints)
                                    : *number != NO_BUFFER && bytes <= traced->buffers[*number].bytes)
        return GPUC_OK;
    return fail(GPUC_ERROR_INTERNAL, "the plan for '%s' reaches outside a tensor's storage", call->label);
}

static gpuc_status find_buffers(recording *traced, const graph_call *call) {
    compiled_call *compiled = call->compiled;
    const plan *planned = compiled->chosen->plan;
    compiled->buffers = recording_allocate(traced, planned->buffer_count, sizeof(int));
    compiled->is_folded = recording_allocate(traced, planned->launch_count, sizeof(bool));
    gpuc_status status = compiled->buffers && compiled->is_folded ? check_results(call) : GPUC_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < planned->buffer_count && status == GPUC_OK; i++)
        status = find_buffer(traced, call, &planned->buffers[i], &compiled->buffers[i]);
    return status;
}

// ---- Steps

static gpuc_status add_step(gpuc_graph *graph, int number, uint32_t index) {
    recording *traced = &graph->traced;
    const graph_call *call = &traced->calls[number];
    const variant *chosen = call->compiled->chosen;
    const plan_launch *launch = &chosen->plan->launches[index];
    if (call->compiled->is_folded[index] || variant_value(chosen, launch->groups) == 0)
        return GPUC_OK;
    graph_step step = {.call = number,
                       .launch = index,
                       .code = &launch->code,
                       .buffers = recording_allocate(traced, launch->code.buffer_count, sizeof(int)),
                       .bindings = recording_allocate(traced, launch->code.buffer_count, sizeof(device_binding)),
                       .numbers = recording_allocate(traced, launch->code.number_words, sizeof(uint32_t))};
    if (!step.buffers || !step.bindings || !step.numbers)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < launch->code.buffer_count; i++) {
        const plan_buffer *bound = &chosen->plan->buffers[launch->buffers[i]];
        step.buffers[i] = call->compiled->buffers[launch->buffers[i]];
        step.bindings[i].size = device_binding_size((uint64_t)variant_value(chosen, bound->bytes));
    }
    if (variant_launch(chosen, index, step.numbers, &step.request) != GPUC_OK)
        return fail_propagated();
    step.request.bindings = step.bindings;
    graph->steps[graph->step_count++] = step;
    return GPUC_OK;
}

static gpuc_status add_steps(gpuc_graph *graph, int number) {
    const graph_call *call = &graph->traced.calls[number];
    variant_serves(call->compiled->chosen, &call->call);
    gpuc_status status = call->compiled->buffers ? GPUC_OK : find_buffers(&graph->traced, call);
    for (uint32_t i = 0; i < call->compiled->chosen->plan->launch_count && status == GPUC_OK; i++)
        status = add_step(graph, number, i);
    return status;
}

gpuc_status list_steps(gpuc_graph *graph) {
    recording *traced = &graph->traced;
    size_t most = 0;
    for (int i = 0; i < traced->call_count; i++)
        most += traced->calls[i].compiled->chosen->plan->launch_count;
    graph->steps = recording_allocate(traced, most, sizeof(graph_step));
    gpuc_status status = graph->steps ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < traced->call_count && status == GPUC_OK; i++)
        status = add_steps(graph, i);
    return status;
}
