// From a trace that has ended to a graph that can run.
#include "runtime/graph/fuse.h"
#include "runtime/graph/graph.h"
#include "support/memory.h"

// ---- What a run keeps track of

static bool is_written(const gpuc_graph *graph, int buffer) {
    for (const graph_step *step = graph->steps; step < graph->steps + graph->step_count; step++)
        for (uint32_t i = 0; i < step->code->buffer_count; i++)
            if (step->buffers[i] == buffer && step_writes(step, i))
                return true;
    return false;
}

typedef enum touch {
    TOUCH_NONE,
    TOUCH_REPLACES,
    TOUCH_UPDATES,
    TOUCH_READS,
} touch;

// What a run does to a buffer that the caller can see.
static touch touch_of(const gpuc_graph *graph, int number) {
    const graph_buffer *buffer = &graph->traced.buffers[number];
    if (buffer->role != BUFFER_STATE)
        return buffer->role == BUFFER_OUTPUT ? TOUCH_REPLACES : TOUCH_NONE;
    return buffer->is_replaced ? TOUCH_REPLACES : is_written(graph, number) ? TOUCH_UPDATES : TOUCH_READS;
}

// Gives where they end.
static int add_touched(gpuc_graph *graph, touch wanted) {
    for (int i = 0; i < graph->traced.buffer_count; i++)
        if (touch_of(graph, i) == wanted)
            graph->touched[graph->touched_count++] = graph->traced.buffers[i].storage;
    return graph->touched_count;
}

static gpuc_status prepare_outcomes(gpuc_graph *graph) {
    recording *traced = &graph->traced;
    graph->touched = recording_allocate(traced, (size_t)traced->buffer_count, sizeof(tensor_storage *));
    graph->doubts = recording_allocate(traced, (size_t)traced->buffer_count, sizeof(call_outcome *));
    graph->suspects = recording_allocate(traced, (size_t)graph->step_count, sizeof(fault_suspect));
    if (!graph->touched || !graph->doubts || !graph->suspects)
        return GPUC_ERROR_OUT_OF_MEMORY;
    graph->replaced_count = add_touched(graph, TOUCH_REPLACES);
    graph->written_count = add_touched(graph, TOUCH_UPDATES);
    add_touched(graph, TOUCH_READS);
    for (graph_step *step = graph->steps; step < graph->steps + graph->step_count; step++) {
        step->faults_before = graph->suspect_count;
        if (step->code->reports_faults)
            graph->suspects[graph->suspect_count++] = step_suspect(graph, step);
    }
    for (int i = 0; i < GRAPH_OUTCOMES; i++)
        if (!(graph->outcomes[i] = graph_new_outcome(graph)))
            return GPUC_ERROR_OUT_OF_MEMORY;
    return GPUC_OK;
}

call_outcome *graph_new_outcome(const gpuc_graph *graph) {
    return outcome_for_runs(graph->suspects, graph->suspect_count, graph->input_count + (size_t)graph->touched_count);
}

// ---- Sequences

// The device records each stretch of steps between the calls that vary.
static gpuc_status record_sequences(gpuc_graph *graph) {
    device *owner = graph->context->device;
    if (!owner->operations->record)
        return GPUC_OK;
    device_launch *launches = memory_allocate((size_t)graph->step_count, sizeof *launches);
    gpuc_status status = launches ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    for (int first = 0, end = 0; first < graph->step_count && status == GPUC_OK; first = ++end) {
        for (; end < graph->step_count && !call_varies(&graph->traced.calls[graph->steps[end].call]); end++)
            launches[end] = graph->steps[end].request;
        if (end == first)
            continue;
        graph->steps[first].sequence = owner->operations->record(owner, launches + first, (size_t)(end - first));
        graph->steps[first].sequence_end = end;
        status = graph->steps[first].sequence ? GPUC_OK : fail_propagated();
    }
    memory_free(launches);
    return status;
}

// ---- The stages

static gpuc_status simplify_calls(recording *traced, const gpuc_graph_options *options) {
    gpuc_status status = drop_dead_calls(traced);
    if (status != GPUC_OK || options->no_fusion)
        return status;
    return fuse_calls(traced) == GPUC_OK ? drop_dead_calls(traced) : fail_propagated();
}

gpuc_status graph_build(gpuc_graph *graph, const gpuc_graph_options *options) {
    if (simplify_calls(&graph->traced, options) != GPUC_OK || find_variants(graph, options) != GPUC_OK ||
        list_steps(graph) != GPUC_OK || fold_constants(graph) != GPUC_OK || place_buffers(graph) != GPUC_OK ||
        prepare_outcomes(graph) != GPUC_OK || record_sequences(graph) != GPUC_OK)
        return graph_fail(graph);
    graph->stats.launches = (uint64_t)graph->step_count;
    graph->stage = GRAPH_COMPILED;
    return GPUC_OK;
}

// An outcome that is pending points to the graph's suspects.
void graph_unbuild(gpuc_graph *graph) {
    gpuc_context *context = graph->context;
    for (int i = 0; i < GRAPH_OUTCOMES; i++) {
        if (outcome_is_pending(graph->outcomes[i])) {
            bool was_muted = mute_errors(true);
            context_wait(context);
            mute_errors(was_muted);
        }
        outcome_release(graph->outcomes[i]);
    }
    for (int i = 0; i < graph->step_count; i++)
        if (graph->steps[i].sequence)
            context->device->operations->forget(context->device, graph->steps[i].sequence);
    if (graph->arena)
        storage_release(context, graph->arena);
}

gpuc_status gpuc_graph_compile(gpuc_graph *graph, const gpuc_graph_options *options) {
    if (!graph)
        return fail_propagated();
    if (graph->function)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_graph_compile: the graph's function compiles it");
    gpuc_graph_options chosen;
    if (graph_end_trace(graph) != GPUC_OK)
        return fail_propagated();
    if (read_options("gpuc_graph_options", options, &chosen, sizeof chosen) != GPUC_OK)
        return graph_fail(graph);
    return graph_build(graph, &chosen);
}
