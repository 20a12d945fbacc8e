#include "runtime/variant.h"

#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

shared_source *source_share(kernel_source *parsed) {
    shared_source *source = parsed ? memory_allocate(1, sizeof *source) : NULL;
    if (source)
        *source = (shared_source){.references = 1, .parsed = parsed};
    else if (parsed)
        kernel_source_free(parsed);
    return source;
}

void source_release(shared_source *source) {
    if (!source || --source->references > 0)
        return;
    kernel_source_free(source->parsed);
    memory_free(source);
}

variant *variant_create(shared_source *source, plan *compiled, device *owner) {
    if (!compiled)
        return NULL;
    variant *self = NULL;
    if (compiled->result_count == (uint32_t)source->parsed->result_count)
        self = memory_allocate(1, sizeof *self);
    else
        fail(GPUC_ERROR_FILE_FORMAT, "a compiled kernel has the wrong number of results");
    if (!self) {
        plan_free(compiled);
        return NULL;
    }
    *self = (variant){.references = 1, .source = source, .plan = compiled, .device = owner};
    source->references++;
    uint32_t most_words = 0;
    for (uint32_t i = 0; i < compiled->launch_count; i++) {
        const launch_code *code = &compiled->launches[i].code;
        self->fault_records += code->reports_faults;
        most_words = code->number_words > most_words ? code->number_words : most_words;
    }
    for (uint32_t i = 0; i < compiled->buffer_count; i++)
        self->prints |= compiled->buffers[i].kind == PLAN_PRINTS;
    self->programs = memory_allocate(compiled->launch_count, sizeof *self->programs);
    self->values = memory_allocate(compiled->value_count, sizeof *self->values);
    self->buffers = memory_allocate(compiled->buffer_count, sizeof *self->buffers);
    self->numbers = memory_allocate(most_words, sizeof *self->numbers);
    if (self->programs && self->values && self->buffers && self->numbers)
        return self;
    variant_release(self);
    return NULL;
}

void variant_release(variant *self) {
    if (!self || --self->references > 0)
        return;
    for (uint32_t i = 0; self->programs && i < self->plan->launch_count; i++)
        if (self->programs[i])
            self->device->operations->unload(self->device, self->programs[i]);
    memory_free(self->programs);
    memory_free(self->values);
    memory_free(self->buffers);
    memory_free(self->numbers);
    plan_free(self->plan);
    source_release(self->source);
    memory_free(self);
}

// Most calls repeat the numbers of the one before.
bool variant_serves(variant *self, const kernel_call *call) {
    if (!self->has_values || memcmp(self->values, call->slots, self->plan->slot_count * sizeof(scalar)) != 0)
        self->guards_hold = plan_evaluate(self->plan, call->slots, self->values);
    self->has_values = true;
    return self->guards_hold;
}

gpuc_shape variant_threads(const variant *self) {
    gpuc_shape threads = {.rank = (int)self->plan->thread_rank};
    for (int axis = 0; axis < threads.rank; axis++)
        threads.sizes[axis] = variant_value(self, self->plan->thread_sizes[axis]);
    return threads;
}

gpuc_status variant_launch(const variant *self, uint32_t index, uint32_t *numbers, device_launch *request) {
    const plan_launch *launch = &self->plan->launches[index];
    int64_t groups = variant_value(self, launch->groups);
    *request = (device_launch){.program = self->programs[index],
                               .groups = (uint32_t)groups,
                               .numbers = numbers,
                               .work = (uint64_t)variant_value(self, launch->work)};
    if (groups < 0 || groups > UINT32_MAX)
        return fail(GPUC_ERROR_INTERNAL, "the plan for '%s' launches %" PRId64 " workgroups",
                    self->source->parsed->name, groups);
    plan_pack_numbers(launch, self->values, numbers);
    return GPUC_OK;
}

gpuc_status variant_load_programs(variant *self) {
    for (uint32_t i = 0; i < self->plan->launch_count; i++) {
        const launch_code *code = &self->plan->launches[i].code;
        self->programs[i] = self->device->operations->load(self->device, code, self->source->parsed->name);
        if (!self->programs[i])
            return fail_propagated();
    }
    return GPUC_OK;
}
