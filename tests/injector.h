// Makes the library's Nth request of some kind fail, on whichever thread makes it. The library has no part in this:
// the linker sends its calls through injector.c, and injector_vulkan.c stands between it and the driver.
#ifndef TESTS_INJECTOR_H
#define TESTS_INJECTOR_H

#include <gpuc.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_HOST_MEMORY,   // an allocation, or a request of an arena that is not a compilation's
    FAULT_DEVICE_MEMORY, // a buffer of a context that was given to injector_watch()
    FAULT_DRIVER_MEMORY, // any Vulkan call that has a result
    FAULT_DEVICE_LOSS,   // a Vulkan call that may report it
    FAULT_FULL_DISK,     // a step in making a file or a folder; a write stores half of its bytes first
    FAULT_DEATH,         // SIGKILL before such a step
    FAULT_SYSTEM_LIMIT,  // a descriptor, a mapping, a thread or a process
} fault_kind;

typedef struct fault {
    fault_kind kind;
    long allowed;    // requests that succeed before the one that fails
    bool is_lasting; // every later one fails too
} fault;

// No other thread may be in the library during these two. Stopping gives how many requests of that kind were made, so
// the fault has struck if that is more than it allowed.
void injector_start(fault planned);
long injector_stop(void);

void injector_watch(gpuc_context *context);

// Counts a request, and returns whether it should fail.
bool injector_strikes(fault_kind kind);

// Applies to the contexts that are opened afterwards, of which only one may be open at a time.
void injector_enter_vulkan(void);

// Those that the library has made and not undone.
long injector_live_mappings(void);

#endif
