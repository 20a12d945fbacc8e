#include "runtime/launches.h"

#include "runtime/tensor.h"

// ---- Buffers

// Nothing on the device would stop a launch at the end of a tensor, so the plan's claim is checked here.
static device_buffer *find_buffer(const plan_run *run, const plan_buffer *wanted) {
    device *owner = run->chosen->device;
    uint64_t bytes = (uint64_t)variant_value(run->chosen, wanted->bytes);
    if (wanted->kind == PLAN_TEMPORARY)
        return owner->operations->allocate(owner, bytes);
    if (wanted->kind == PLAN_PRINTS && run->prints && bytes <= sizeof(launch_prints))
        return run->prints;
    gpuc_tensor *const *tensors = wanted->kind == PLAN_RESULT ? run->results : run->inputs;
    const gpuc_tensor *tensor = wanted->kind == PLAN_PRINTS ? NULL : tensors[wanted->number];
    if (tensor && bytes <= tensor_storage_bytes(tensor))
        return tensor->storage->buffer;
    fail(GPUC_ERROR_INTERNAL, "the plan for '%s' reaches outside a tensor's storage",
         run->chosen->source->parsed->name);
    return NULL;
}

// Queued work holds the temporaries that it needs.
static void release_temporaries(const variant *chosen, uint32_t buffer_count) {
    for (uint32_t i = 0; i < buffer_count; i++)
        if (chosen->plan->buffers[i].kind == PLAN_TEMPORARY)
            chosen->device->operations->release(chosen->device, chosen->buffers[i]);
}

static device_binding binding_for(const variant *chosen, uint32_t buffer) {
    uint64_t bytes = (uint64_t)variant_value(chosen, chosen->plan->buffers[buffer].bytes);
    return (device_binding){.buffer = chosen->buffers[buffer], .size = device_binding_size(bytes)};
}

// ---- Launches

static gpuc_status queue_launch(plan_run *run, uint32_t index, launch_faults *faults) {
    variant *chosen = run->chosen;
    device_launch request;
    gpuc_status status = variant_launch(chosen, index, chosen->numbers, &request);
    if (status != GPUC_OK || request.groups == 0)
        return status;
    const plan_launch *launch = &chosen->plan->launches[index];
    device_binding bindings[LAUNCH_MAX_BUFFERS];
    for (uint32_t i = 0; i < launch->code.buffer_count; i++)
        bindings[i] = binding_for(chosen, launch->buffers[i]);
    request.bindings = bindings;
    request.faults = faults;
    request.times = run->times ? &run->times[index] : NULL;
    run->has_begun = true;
    status = chosen->device->operations->launch(chosen->device, &request);
    run->queued += status == GPUC_OK;
    return status;
}

gpuc_status launches_queue(plan_run *run) {
    const plan *compiled = run->chosen->plan;
    uint32_t found = 0;
    while (found < compiled->buffer_count &&
           (run->chosen->buffers[found] = find_buffer(run, &compiled->buffers[found])))
        found++;
    gpuc_status status = found == compiled->buffer_count ? GPUC_OK : fail_propagated();
    launch_faults *records = run->faults;
    for (uint32_t i = 0; i < compiled->launch_count && status == GPUC_OK; i++)
        status = queue_launch(run, i, compiled->launches[i].code.reports_faults ? records++ : NULL);
    release_temporaries(run->chosen, found);
    return status;
}
