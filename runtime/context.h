// A context: one open device, and everything that was made on it.
#ifndef RUNTIME_CONTEXT_H
#define RUNTIME_CONTEXT_H

#include "compiler/compiler.h"
#include "runtime/cache.h"
#include "runtime/device.h"
#include "runtime/fault.h"
#include "runtime/freeze.h"
#include "runtime/functions.h"
#include "runtime/prints.h"
#include "runtime/profile.h"
#include "runtime/random.h"
#include "runtime/resident.h"
#include "runtime/scope.h"

// What $GPUC_DEBUG prints on stderr. Each level includes those before it.
typedef enum debug_level {
    DEBUG_NOTHING,
    DEBUG_DEVICE,
    DEBUG_TIMES,
    DEBUG_SCHEDULE,
    DEBUG_CODE,
} debug_level;

struct gpuc_context {
    device *device;
    compiler *compiler;
    disk_cache cache;
    scope_stack scopes;
    fault_queue faults;
    print_queue prints;
    launch_profile profile;
    random_keys random;
    added_functions functions;
    bool tunes_by_default;
    gpuc_kernel *kernels, *library_kernels;
    gpuc_memory_pool *pools, *pool_in_use;
    resident *residents, *graph_functions, *graphs; // destroyed in this order
    gpuc_graph *trace;                              // the innermost that is open, or NULL
    uint64_t trace_number;                          // its number, or 0 if there is none or it is paused
    uint64_t traces_begun;
    int pauses;
    frozen_table frozen;
    gpuc_interrupt_handler *interrupt;
    void *interrupt_state;
    debug_level debug;
    gpuc_stats stats;    // kept up to date
    gpuc_stats snapshot; // what gpuc_get_stats() last returned
};

// Whether a queued call may yet turn out to have faulted or printed.
static inline bool context_awaits_reports(const gpuc_context *context) {
    return context->faults.count > 0 || context->prints.count > 0;
}

// Whether the next call must wait for those, as what is kept for them is bounded.
static inline bool context_is_full(const gpuc_context *context) {
    return context->faults.count >= MAX_PENDING_OUTCOMES || context->prints.count == MAX_PENDING_PRINTERS;
}

// Waits for the device, and takes in what the calls have reported. It fails only if the device does.
gpuc_status context_wait(gpuc_context *context);

// Fails if the interrupt handler says so.
gpuc_status context_check_interrupt(const gpuc_context *context);

#endif
