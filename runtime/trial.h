// Running variants on a call's real inputs, with no effect that the caller could see: they write to scratch tensors,
// and their faults go nowhere.
#ifndef RUNTIME_TRIAL_H
#define RUNTIME_TRIAL_H

#include "runtime/arguments.h"
#include "runtime/variant.h"

typedef struct trial_bench trial_bench;

// Runs `reference`, whose outputs the others must match. Gives NULL if it cannot, or if that run faults.
trial_bench *trial_open(gpuc_context *context, const bound_call *bound, variant *reference);
void trial_close(trial_bench *bench);

typedef enum trial_verdict {
    TRIAL_AGREES,  // to within rounding
    TRIAL_DIFFERS, // or it faults
    TRIAL_FAILED,  // for want of memory, or of the device
} trial_verdict;

// Each takes a variant of the same kernel that has the call's values in place.
trial_verdict trial_check(trial_bench *bench, variant *tried);
bool trial_time(trial_bench *bench, variant *tried, double *milliseconds);

#endif
