// The contract between generated code and the device that runs it.
//
// On Vulkan a launch is a compute shader with entry point "main", for Vulkan 1.1, dispatched along x alone.
//
//   push constant word 0    the number of the dispatch's first workgroup, so that a large launch can be several
//   parameter words         follow it, or else fill the buffer at LAUNCH_PARAMETER_BINDING. First come the addresses of
//                           the buffers that go by address, in order, low word first; then the launch's numbers.
//   set 0                   storage buffers, each only if the launch has it: the fault record, the parameters, and
//                           buffer i at LAUNCH_FIRST_BINDING + i
#ifndef COMPILER_LAUNCH_H
#define COMPILER_LAUNCH_H

#include "compiler/user_limits.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LAUNCH_FAULT_BINDING = 0,
    LAUNCH_PARAMETER_BINDING = 1,
    LAUNCH_FIRST_BINDING = 2,
    LAUNCH_MAX_BUFFERS = 128,
    LAUNCH_FAULT_CAPACITY = 15,
    LAUNCH_PRINT_CAPACITY = 1 << 18, // words
};

typedef enum launch_access {
    LAUNCH_READS = 1 << 0,
    LAUNCH_WRITES = 1 << 1,
    LAUNCH_BY_ADDRESS = 1 << 2,
} launch_access;

// What a shader relies on, of the things that its target offers.
typedef enum launch_need {
    LAUNCH_SUBGROUPS = 1 << 0, // full subgroups of the target's size
    LAUNCH_MATRICES = 1 << 1,  // cooperative matrices
} launch_need;

typedef struct launch_code {
    const void *code; // aligned for uint32_t
    size_t code_size;
    uint32_t workgroup_size;
    uint32_t buffer_count;
    const uint8_t *accesses; // launch_access flags for each buffer
    uint32_t number_words;
    uint32_t needs; // launch_need flags
    bool parameters_in_buffer;
    bool reports_faults;
} launch_code;

// Zeroed before the launch. A thread that faults adds an entry only if no earlier thread has, so the first fault is
// among the entries unless more than the capacity of them raced.
typedef struct launch_faults {
    uint32_t count;    // may pass the capacity
    uint32_t earliest; // the complement of the lowest thread that has faulted
    uint32_t unused[2];
    struct launch_fault {
        uint32_t site, thread;
        int32_t index, size;
    } entries[LAUNCH_FAULT_CAPACITY];
} launch_faults;

// A record of a print is these words, and then the words that it counts.
enum {
    PRINT_SITE,
    PRINT_THREAD,
    PRINT_WORD_COUNT,
    PRINT_HEADER_WORDS,
};

// What a call prints. To a device this is a buffer like any other, which all of the call's launches share, and whose
// two counts are zeroed before the first. Records lie end to end, and one is kept if it starts within the capacity.
// Each thread's are in the order in which it made them, and those that it loses are its last.
typedef struct launch_prints {
    uint32_t used; // words; may pass the capacity
    uint32_t lost; // records
    uint32_t words[LAUNCH_PRINT_CAPACITY + PRINT_HEADER_WORDS + MAX_PRINTED_WORDS];
} launch_prints;

// On the processor a launch is a shared object that needs no other. It exports these two:
//
//   const uint64_t gpuc_scratch_bytes
//   void gpuc_run(const native_launch *launch, void *scratch, uint32_t first_group, uint32_t end_group)
//
// Each thread that runs groups has scratch memory of its own, aligned to 64 bytes. Generated code declares the same
// struct.
typedef struct native_launch {
    void *const *buffers;
    const uint32_t *numbers;
    void (*fault)(const struct native_launch *launch, int32_t site, int32_t thread, int32_t index, int32_t size);
} native_launch;

#endif
