// A variant is one plan of a kernel, with its programs loaded on the device.
#ifndef RUNTIME_VARIANT_H
#define RUNTIME_VARIANT_H

#include "compiler/compiler.h"
#include "runtime/device.h"

// Sources and variants are counted, because a fault is described from them, perhaps after its kernel is gone.
typedef struct shared_source {
    size_t references;
    kernel_source *parsed;
} shared_source;

typedef struct variant {
    size_t references;
    struct variant *next; // in its kernel's list
    shared_source *source;
    plan *plan;
    device *device;
    device_program **programs; // for each launch
    uint32_t fault_records;    // how many of the launches report faults
    bool prints;

    // Room for one call, so that calling allocates none.
    scalar *values;
    bool has_values, guards_hold; // for the slots that `values` begins with
    device_buffer **buffers;
    uint32_t *numbers;
} variant;

// Each takes over the thing that it wraps, even if it fails, and passes a NULL on.
shared_source *source_share(kernel_source *parsed);
variant *variant_create(shared_source *source, plan *compiled, device *owner);

void source_release(shared_source *source);
void variant_release(variant *self);

// Whether the plan's guards hold for this call. If so, `values` are the call's until the next question.
bool variant_serves(variant *self, const kernel_call *call);

static inline int64_t variant_value(const variant *self, plan_value value) {
    return self->values[value].integer;
}

// These describe the call whose values are in place.
static inline gpuc_shape variant_result(const variant *self, int index, int64_t strides[GPUC_MAX_RANK]) {
    const plan_result *result = &self->plan->results[index];
    gpuc_shape shape = {.rank = (int)result->rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.sizes[axis] = variant_value(self, result->sizes[axis]);
        strides[axis] = variant_value(self, result->strides[axis]);
    }
    return shape;
}

gpuc_shape variant_threads(const variant *self);

// Fills in a launch, but for its bindings and what it reports to, and packs its numbers. It may have no groups.
gpuc_status variant_launch(const variant *self, uint32_t index, uint32_t *numbers, device_launch *request);

gpuc_status variant_load_programs(variant *self);

#endif
