// The times of launches, which the device fills in as it runs them. They serve both the public profile and $GPUC_DEBUG.
#ifndef RUNTIME_PROFILE_H
#define RUNTIME_PROFILE_H

#include "runtime/launches.h"

// Later launches are only counted, so a profile that is left on stays within some tens of megabytes.
enum {
    MAX_PROFILED_LAUNCHES = 1 << 18
};

typedef struct profiled_call {
    struct profiled_call *next;
    shared_source *source;
    uint64_t number;
    uint32_t launch_count;
    struct launch_size {
        uint32_t groups, workgroup_size; // a launch of no groups did not run
    } * sizes;
    launch_times times[]; // followed by what `sizes` points to
} profiled_call;

// Starts zeroed.
typedef struct launch_profile {
    bool is_on, is_printed; // the second is for $GPUC_DEBUG
    profiled_call *oldest, *newest;
    size_t launches;
    uint64_t launches_left_out;
} launch_profile;

static inline bool profile_is_wanted(const launch_profile *profile) {
    return profile->is_on || profile->is_printed;
}

// These go round the launches of a call, and the second passes on their status. If there is a record, each launch that
// is queued notes its groups there, and reports its times there.
gpuc_status profile_begin(gpuc_context *context, const variant *chosen, profiled_call **record);
gpuc_status profile_end(gpuc_context *context, profiled_call *record, uint32_t queued, gpuc_status status);

// As launches_queue(), but with the launches timed.
gpuc_status profile_queue(gpuc_context *context, plan_run *run);

// The device has been waited for.
void profile_clear(launch_profile *profile);

#endif
