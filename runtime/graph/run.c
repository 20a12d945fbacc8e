// Running a compiled graph. All that a run needs was made when it was compiled, unless it prints or is being timed.
#include "runtime/graph/graph.h"
#include "runtime/graph/trace.h"

#include <string.h>

typedef struct graph_run {
    gpuc_graph *graph;
    gpuc_context *context;
    launch_faults *faults; // a record for each step that reports any
    int next;              // step
    bool has_begun;        // a launch was tried
} graph_run;

// ---- Calls that vary

// The key is the one that the call would take if the trace's calls ran at once.
static gpuc_status take_draw(const graph_run *run, const graph_call *call, int end) {
    random_keys keys = run->context->random;
    keys.used += (uint64_t)call->draw;
    random_key_to_slots(random_next_key(&keys), (scalar *)call->call.slots + call->call.slot_count - RANDOM_KEY_SLOTS);
    variant *chosen = call->compiled->chosen;
    if (!variant_serves(chosen, &call->call))
        return fail(GPUC_ERROR_INTERNAL, "the plan for '%s' depends on its random key", call->label);
    for (graph_step *step = &run->graph->steps[run->next]; step < &run->graph->steps[end]; step++)
        plan_pack_numbers(&chosen->plan->launches[step->launch], chosen->values, step->numbers);
    return GPUC_OK;
}

static gpuc_status begin_printing(const graph_run *run, const graph_call *call, int end) {
    gpuc_context *context = run->context;
    if (context->prints.count == MAX_PENDING_PRINTERS && context_wait(context) != GPUC_OK)
        return fail_propagated();
    device_buffer *records = prints_begin(&context->prints, call->compiled->chosen);
    for (graph_step *step = &run->graph->steps[run->next]; step < &run->graph->steps[end]; step++)
        for (uint32_t i = 0; i < step->code->buffer_count; i++)
            if (step->buffers[i] == NO_BUFFER)
                step->bindings[i].buffer = records;
    return records ? GPUC_OK : fail_propagated();
}

// ---- Launching

static gpuc_status launch_steps(graph_run *run, int end, profiled_call *record) {
    device *owner = run->context->device;
    for (; run->next < end; run->next++) {
        graph_step *step = &run->graph->steps[run->next];
        step->request.faults = step->code->reports_faults ? run->faults + step->faults_before : NULL;
        step->request.times = record ? &record->times[step->launch] : NULL;
        if (record)
            record->sizes[step->launch].groups = step->request.groups;
        run->has_begun = true;
        if (owner->operations->launch(owner, &step->request) != GPUC_OK)
            return fail_propagated();
    }
    return GPUC_OK;
}

static gpuc_status launch_timed(graph_run *run, const graph_call *call, int end) {
    profiled_call *record;
    if (profile_begin(run->context, call->compiled->chosen, &record) != GPUC_OK)
        return fail_propagated();
    int first = run->next;
    gpuc_status status = launch_steps(run, end, record);
    return profile_end(run->context, record, (uint32_t)(run->next - first), status);
}

static gpuc_status launch_call(graph_run *run) {
    const gpuc_graph *graph = run->graph;
    int number = graph->steps[run->next].call;
    const graph_call *call = &graph->traced.calls[number];
    int end = run->next + 1;
    while (end < graph->step_count && graph->steps[end].call == number)
        end++;
    if ((call->draw != NO_DRAW && take_draw(run, call, end) != GPUC_OK) ||
        (call->compiled->chosen->prints && begin_printing(run, call, end) != GPUC_OK))
        return fail_propagated();
    gpuc_status status =
        profile_is_wanted(&run->context->profile) ? launch_timed(run, call, end) : launch_steps(run, end, NULL);
    run->context->stats.calls += status == GPUC_OK;
    return status;
}

static gpuc_status replay_sequence(graph_run *run) {
    const graph_step *steps = run->graph->steps;
    const graph_step *first = &steps[run->next];
    device *owner = run->context->device;
    run->has_begun = true;
    if (owner->operations->replay(owner, first->sequence, run->faults + first->faults_before) != GPUC_OK)
        return fail_propagated();
    run->next = first->sequence_end;
    run->context->stats.calls += (uint64_t)(steps[run->next - 1].call - first->call + 1);
    return GPUC_OK;
}

static gpuc_status launch_all(graph_run *run) {
    gpuc_context *context = run->context;
    gpuc_status status = GPUC_OK;
    while (status == GPUC_OK && run->next < run->graph->step_count) {
        bool replays = run->graph->steps[run->next].sequence && !profile_is_wanted(&context->profile);
        status = context_check_interrupt(context);
        if (status == GPUC_OK)
            status = replays ? replay_sequence(run) : launch_call(run);
    }
    context->stats.launches += (uint64_t)run->next;
    context->random.used += run->has_begun || status == GPUC_OK ? (uint64_t)run->graph->traced.draw_count : 0;
    return status;
}

// ---- Outcomes

static call_outcome *recycle_outcome(gpuc_graph *graph) {
    for (int i = 0; i < GRAPH_OUTCOMES; i++)
        if (outcome_recycle(graph->outcomes[i]))
            return graph->outcomes[i];
    return NULL;
}

// Only the caller's tensors, computed from the results of many runs, can hold them all once they are settled.
static call_outcome *clear_outcome(gpuc_graph *graph) {
    call_outcome *outcome = context_is_full(graph->context) ? NULL : recycle_outcome(graph);
    if (outcome || context_wait(graph->context) != GPUC_OK || (outcome = recycle_outcome(graph)))
        return outcome;
    outcome = graph_new_outcome(graph);
    if (outcome) {
        outcome_release(graph->outcomes[0]);
        graph->outcomes[0] = outcome;
    }
    return outcome;
}

// What a run replaces passes on no doubt, unless it is fed back.
static size_t list_doubts(const gpuc_graph *graph) {
    size_t count = 0;
    for (const graph_input *input = graph->inputs; input; input = input->next)
        if (input->uses && input->given->kind == GPUC_VALUE_TENSOR)
            graph->doubts[count++] = input->given->as.tensor->storage->outcome;
    for (int i = graph->replaced_count; i < graph->touched_count; i++)
        graph->doubts[count++] = graph->touched[i]->outcome;
    return count;
}

// It takes over the outcome.
static void mark_written(const gpuc_graph *graph, call_outcome *outcome) {
    for (int i = 0; i < graph->written_count; i++) {
        tensor_storage *storage = graph->touched[i];
        call_outcome *old = storage->outcome;
        storage->outcome = outcome_hold(outcome);
        outcome_release(old);
        storage_note_change(storage);
    }
    outcome_release(outcome);
}

static gpuc_status run_compiled(gpuc_graph *graph) {
    gpuc_context *context = graph->context;
    call_outcome *clear = clear_outcome(graph);
    if (!clear || inputs_supply(graph) != GPUC_OK)
        return fail_propagated();
    graph_run run = {.graph = graph, .context = context, .faults = outcome_records(clear)};
    gpuc_status status = launch_all(&run);
    if (status != GPUC_OK && !run.has_begun)
        return status;
    call_outcome *outcome = outcome_end_run(&context->faults, clear, graph->doubts, list_doubts(graph));
    if (status != GPUC_OK) {
        outcome_release(outcome);
        outcome = outcome_of_abandoned(&context->faults);
    }
    mark_written(graph, outcome);
    return status;
}

// ---- The public functions

static gpuc_status check_ready(const char *caller, const gpuc_graph *graph) {
    if (graph_check(graph) != GPUC_OK)
        return fail_propagated();
    if (graph->stage == GRAPH_COMPILED || (graph->stage == GRAPH_TRACED && graph->context->trace))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the graph has not been compiled; use %s", caller,
                graph->function ? "gpuc_function_run()" : "gpuc_graph_compile()");
}

gpuc_status gpuc_graph_run(gpuc_graph *graph, const gpuc_value *inputs, size_t count) {
    gpuc_status status = check_ready("gpuc_graph_run", graph);
    if (status == GPUC_OK)
        status = inputs_match(graph, inputs, count);
    if (status == GPUC_OK && gpuc_is_tracing(graph->context))
        status = graph_join(graph);
    else if (status == GPUC_OK && graph->stage == GRAPH_COMPILED)
        status = run_compiled(graph);
    else if (status == GPUC_OK)
        status = fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_graph_run: the graph has not been compiled");
    if (status != GPUC_OK && graph)
        trace_note_lost_write(graph->context);
    return status;
}

static void refuse_name(const gpuc_graph *graph, const char *name) {
    text names = {0};
    for (const graph_output *output = graph->outputs; output; output = output->next)
        text_add_item(&names, output->port.name);
    if (!graph->outputs)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph has no outputs; mark one with gpuc_graph_output()");
    else if (!names.failed)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the graph has no output named '%s'; it has %s", name, text_string(&names));
    text_free(&names);
}

gpuc_tensor *gpuc_graph_result(gpuc_graph *graph, const char *name) {
    if (check_ready("gpuc_graph_result", graph) != GPUC_OK)
        return NULL;
    const graph_output *output = graph->outputs;
    while (output && name && strcmp(output->port.name, name) != 0)
        output = output->next;
    if (!output) {
        refuse_name(graph, name);
        return NULL;
    }
    gpuc_tensor *joined = joined_result(graph, output);
    return joined ? joined : output->tensor;
}
