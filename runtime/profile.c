#include "runtime/profile.h"

#include "runtime/context.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdio.h>

static profiled_call *new_record(const variant *chosen, uint64_t number) {
    uint32_t count = chosen->plan->launch_count;
    profiled_call *record =
        memory_allocate(1, sizeof *record + count * (sizeof(launch_times) + sizeof(struct launch_size)));
    if (!record)
        return NULL;
    record->source = chosen->source;
    record->source->references++;
    record->number = number;
    record->launch_count = count;
    record->sizes = (struct launch_size *)(record->times + count);
    for (uint32_t i = 0; i < count; i++)
        record->sizes[i].workgroup_size = chosen->plan->launches[i].code.workgroup_size;
    return record;
}

static void free_record(profiled_call *record) {
    source_release(record->source);
    memory_free(record);
}

static void print_record(const profiled_call *record) {
    for (uint32_t i = 0; i < record->launch_count; i++)
        if (record->sizes[i].groups > 0)
            fprintf(stderr, "gpuc: %s: launch %" PRIu32 " of %" PRIu32 ", %" PRIu32 " x %" PRIu32 " threads, %.3f ms\n",
                    record->source->parsed->name, i + 1, record->launch_count, record->sizes[i].groups,
                    record->sizes[i].workgroup_size, record->times[i].end_ms - record->times[i].start_ms);
}

static void keep_record(launch_profile *profile, profiled_call *record, uint32_t launches) {
    *(profile->oldest ? &profile->newest->next : &profile->oldest) = record;
    profile->newest = record;
    profile->launches += launches;
}

static bool has_room(const launch_profile *profile) {
    return profile->is_on && profile->launches < MAX_PROFILED_LAUNCHES;
}

gpuc_status profile_begin(gpuc_context *context, const variant *chosen, profiled_call **record) {
    bool is_timed = has_room(&context->profile) || context->profile.is_printed;
    *record = is_timed ? new_record(chosen, context->stats.calls) : NULL;
    return is_timed && !*record ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
}

// Only a record that is kept may go without a wait, as the device writes to it later.
gpuc_status profile_end(gpuc_context *context, profiled_call *record, uint32_t queued, gpuc_status status) {
    launch_profile *profile = &context->profile;
    bool is_kept = has_room(profile);
    if (profile->is_printed || status != GPUC_OK) {
        gpuc_status waited = context->device->operations->wait(context->device);
        status = waited == GPUC_OK ? status : waited;
    }
    if (status == GPUC_OK && profile->is_printed)
        print_record(record);
    if (status == GPUC_OK && is_kept && queued > 0)
        keep_record(profile, record, queued);
    else if (record)
        free_record(record);
    if (profile->is_on && !is_kept)
        profile->launches_left_out += queued;
    return status;
}

gpuc_status profile_queue(gpuc_context *context, plan_run *run) {
    profiled_call *record;
    if (profile_begin(context, run->chosen, &record) != GPUC_OK)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; record && i < record->launch_count; i++)
        record->sizes[i].groups = (uint32_t)variant_value(run->chosen, run->chosen->plan->launches[i].groups);
    run->times = record ? record->times : NULL;
    gpuc_status status = launches_queue(run);
    return profile_end(context, record, run->queued, status);
}

void profile_clear(launch_profile *profile) {
    while (profile->oldest) {
        profiled_call *record = profile->oldest;
        profile->oldest = record->next;
        free_record(record);
    }
    profile->launches = 0;
    profile->launches_left_out = 0;
}

gpuc_status gpuc_set_profiling(gpuc_context *context, bool on) {
    if (!context)
        return fail_propagated();
    gpuc_status status = on && context->profile.oldest ? context_wait(context) : GPUC_OK;
    if (on)
        profile_clear(&context->profile);
    context->profile.is_on = on;
    return status;
}
