// The autotuner. It compiles a call for each of the device's other tunings, and keeps the fastest plan that gives the
// untuned one's results.
#ifndef RUNTIME_TUNE_H
#define RUNTIME_TUNE_H

#include "runtime/arguments.h"
#include "runtime/variant.h"

// A variant that is ready to launch, with the call's values in place, and the plan that it was loaded from.
typedef struct compiled_variant {
    variant *loaded;
    text bytes;
} compiled_variant;

// Replaces the untuned variant if it finds a better one. It cannot fail, and leaves the last error alone. Returns
// whether it saw the contest through, so that the winner is worth keeping on disk.
bool tune(gpuc_context *context, const kernel_call *call, const bound_call *bound, compiled_variant *best);

#endif
