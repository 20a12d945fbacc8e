// Whatever can fail for want of memory comes before the launches, so that such a call changes no tensor.
#include "runtime/call.h"

#include "runtime/graph/trace.h"
#include "runtime/kernel.h"
#include "runtime/launches.h"
#include "runtime/tensor.h"

_Static_assert(MAX_RESULTS <= MAX_PARAMETERS, "a kernel has at most MAX_PARAMETERS outputs");

typedef struct running_call {
    gpuc_context *context;
    const kernel_source *source;
    const bound_call *bound;
    variant *chosen;

    // For each output that has been made: the caller's handle, the tensor that the launches write, and the outcome
    // that its storage is to have afterwards.
    int count;
    gpuc_tensor *handles[MAX_PARAMETERS], *written[MAX_PARAMETERS];
    call_outcome *outcomes[MAX_PARAMETERS];
} running_call;

// ---- Outputs

static gpuc_status add_output(running_call *call, gpuc_tensor *handle, gpuc_tensor *stand_in) {
    if (!handle)
        return fail_propagated();
    call->handles[call->count] = handle;
    call->written[call->count] = stand_in ? stand_in : handle;
    call->outcomes[call->count++] = NULL;
    return GPUC_OK;
}

static gpuc_status add_result(running_call *call, int index) {
    const gpuc_tensor *destination = call->bound->destinations[index];
    gpuc_tensor *handle =
        destination ? tensor_share(destination) : tensor_allocate_result(call->context, call->chosen, index);
    if (handle && call->chosen->plan->results[index].is_image)
        handle->is_image = true;
    return add_output(call, handle, call->bound->stand_ins[index]);
}

static gpuc_status add_outputs(running_call *call) {
    const kernel_source *source = call->source;
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < source->result_count && status == GPUC_OK; i++)
        status = add_result(call, i);
    for (int i = 0; call->count < source->output_count && status == GPUC_OK; i++)
        if (source->input_is_out[i])
            status = add_output(call, tensor_share(call->bound->tensors[i]), NULL);
    return status;
}

// ---- Outcomes

static gpuc_status begin_outcome(const running_call *call, call_outcome **outcome) {
    call_outcome *inputs[MAX_INPUTS];
    size_t count = 0;
    for (int i = 0; i < call->bound->call.signature.input_count; i++) {
        const gpuc_tensor *tensor = call->bound->tensors[i];
        if (tensor && tensor->storage->outcome)
            inputs[count++] = tensor->storage->outcome;
    }
    return outcome_begin(&call->context->faults, call->chosen, inputs, count, outcome);
}

// Storage that is written in part keeps its doubts about the rest. Those of an `out` tensor are already the call's.
static gpuc_status share_outcome(running_call *call, call_outcome *outcome) {
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < call->count && status == GPUC_OK; i++) {
        call_outcome *old = call->written[i]->storage->outcome;
        if (old && (i >= call->source->result_count || tensor_is_whole(call->written[i])))
            old = NULL;
        if (old || outcome)
            status = outcome_join(&call->context->faults, old, outcome, &call->outcomes[i]);
    }
    return status;
}

static void swap_outcomes(running_call *call) {
    for (int i = 0; i < call->count; i++) {
        call_outcome *old = call->written[i]->storage->outcome;
        call->written[i]->storage->outcome = call->outcomes[i];
        call->outcomes[i] = old;
    }
}

static void abandon_outputs(running_call *call) {
    for (int i = 0; i < call->count; i++) {
        outcome_release(call->outcomes[i]);
        call->outcomes[i] = outcome_of_abandoned(&call->context->faults);
    }
    swap_outcomes(call);
}

// ---- The call

static gpuc_status launch(running_call *call, call_outcome *outcome) {
    gpuc_context *context = call->context;
    plan_run run = {.chosen = call->chosen,
                    .inputs = call->bound->tensors,
                    .results = call->written,
                    .faults = outcome_records(outcome)};
    run.prints = call->chosen->prints ? prints_begin(&context->prints, call->chosen) : NULL;
    if (call->chosen->prints && !run.prints)
        return fail_propagated();
    gpuc_status status = profile_is_wanted(&context->profile) ? profile_queue(context, &run) : launches_queue(&run);
    context->stats.launches += run.queued;
    if (status == GPUC_OK)
        swap_outcomes(call);
    else if (run.has_begun)
        abandon_outputs(call);
    return status;
}

static gpuc_status run_variant(running_call *call) {
    call_outcome *outcome = NULL;
    gpuc_status status = context_is_full(call->context) ? context_wait(call->context) : GPUC_OK;
    if (status == GPUC_OK)
        status = add_outputs(call);
    if (status == GPUC_OK)
        status = outputs_attach(call->handles[0], call->chosen->source, call->handles);
    if (status == GPUC_OK)
        status = begin_outcome(call, &outcome);
    if (status == GPUC_OK)
        status = share_outcome(call, outcome);
    if (status == GPUC_OK)
        status = launch(call, outcome);
    outcome_release(outcome);
    return status;
}

gpuc_tensor *call_queue(gpuc_kernel *kernel, const bound_call *bound) {
    if (kernel->context->trace_number)
        return trace_record(kernel->context->trace, kernel->source, bound);
    running_call call; // too large to zero for every call
    call.context = kernel->context;
    call.source = kernel->source->parsed;
    call.bound = bound;
    call.count = 0;
    call.handles[0] = NULL;
    call.chosen = specialise(kernel, bound);
    bool is_queued = call.chosen && run_variant(&call) == GPUC_OK;
    gpuc_tensor *returned = is_queued ? call.handles[0] : NULL;
    for (int i = 0; i < call.count; i++) {
        outcome_release(call.outcomes[i]);
        if (call.handles[i] != returned)
            gpuc_release(call.handles[i]);
    }
    return returned;
}
