// The last step of a call: each of a plan's buffers gets its memory, and the launches are queued.
#ifndef RUNTIME_LAUNCHES_H
#define RUNTIME_LAUNCHES_H

#include "runtime/variant.h"

// Whatever the launches report to must live until the device is next waited for.
typedef struct plan_run {
    variant *chosen; // with the call's values in place
    gpuc_tensor *const *inputs, *const *results;
    launch_faults *faults; // one for each launch that reports any
    device_buffer *prints; // if the variant prints
    launch_times *times;   // one for each launch, or NULL

    // What came of it.
    uint32_t queued;
    bool has_begun; // a launch was tried, so the results may have changed even if the run failed
} plan_run;

gpuc_status launches_queue(plan_run *run);

#endif
