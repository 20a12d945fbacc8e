// What the runtime asks of a device. The layer above checks all of the user's input, so a back end trusts its
// arguments. A function that fails sets the last error. A device is used by one thread at a time.
//
// Work takes effect in the order in which it is given: a back end may overlap launches, but only where nothing could
// tell. Buffers and programs may be released while queued work still uses them.
#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "compiler/launch.h"
#include "compiler/target.h"

#include <gpuc.h>

typedef struct device device;
typedef struct device_buffer device_buffer;
typedef struct device_program device_program;
typedef struct device_sequence device_sequence;

typedef struct device_binding {
    device_buffer *buffer;
    uint64_t size;   // the launch touches only this many bytes: a multiple of 4, and at least 8
    uint64_t offset; // where they start: a multiple of DEVICE_OFFSET_STEP, or of an element if the device can wrap
} device_binding;

static inline uint64_t device_binding_size(uint64_t bytes) {
    return bytes < 8 ? 8 : (bytes + 3) / 4 * 4;
}

// When a launch ran, by a clock of the device's own that starts anywhere and never goes back.
typedef struct launch_times {
    double start_ms, end_ms;
} launch_times;

enum {
    DEVICE_MAX_TUNINGS = 32,
    DEVICE_ALIGNMENT = 64, // of every allocated buffer
    DEVICE_OFFSET_STEP = 256,
};

typedef struct device_launch {
    device_program *program;
    uint32_t groups; // at least 1, and possibly more than one dispatch allows
    const device_binding *bindings;
    const uint32_t *numbers;
    uint64_t work; // a rough count of loop steps over all threads, for keeping submissions short

    // If the program reports faults: zeroed memory that lives until the next wait(), and holds them by then.
    launch_faults *faults;

    // If not NULL: memory that lives until the next wait(), and holds the launch's times by then. Asking for them does
    // not make the host wait.
    launch_times *times;
} device_launch;

typedef struct device_operations {
    // Waits for queued work first. Every buffer and program has been released.
    void (*close)(device *self);

    // The size may be 0. The buffer is padded so that a binding may round it up as device_binding requires.
    device_buffer *(*allocate)(device *self, uint64_t size);
    void (*release)(device *self, device_buffer *buffer);

    // Gives the system the released buffers that it has kept for reuse. It is NULL if that would take a wait.
    void (*trim)(device *self);

    // A buffer over host memory that is aligned for its elements. It is NULL if the device cannot use such memory. A
    // device that can finishes each launch before it returns, so the memory is free to go when the buffer is released.
    device_buffer *(*wrap)(device *self, void *bytes);

    // Where the host can read and write a buffer while the device is idle, or NULL, which is no error.
    void *(*host_address)(device *self, device_buffer *buffer);

    // Both are done with `bytes` when they return, so a read waits for the work that it depends on.
    gpuc_status (*write)(device *self, device_buffer *buffer, uint64_t offset, const void *bytes, size_t size);
    gpuc_status (*read)(device *self, device_buffer *buffer, uint64_t offset, void *bytes, size_t size);

    // Queues a copy of the bytes that `from` binds, which need not be rounded, to the start of another buffer.
    gpuc_status (*copy)(device *self, device_binding from, device_buffer *to);

    // Copies what it needs of `code` and of `name`, which is for messages.
    device_program *(*load)(device *self, const launch_code *code, const char *name);
    void (*unload)(device *self, device_program *program);

    // Queues a launch. The queue is bounded, so this may wait for earlier work.
    gpuc_status (*launch)(device *self, const device_launch *launch);

    // These are NULL unless it pays to record launches once and queue them many times. The launches are not timed, and
    // their programs and buffers outlive the sequence. A replay has a record for each launch that reports faults.
    device_sequence *(*record)(device *self, const device_launch *launches, size_t count);
    gpuc_status (*replay)(device *self, device_sequence *sequence, launch_faults *faults);
    void (*forget)(device *self, device_sequence *sequence);

    // Waits for all queued work. Whether or not it fails, no pointer of a launch is used afterwards.
    gpuc_status (*wait)(device *self);

    // Gives the targets that the autotuner should try besides the device's own, and returns how many. They differ from
    // that only in tuning. It is NULL if there are none.
    int (*list_tunings)(const device *self, target candidates[DEVICE_MAX_TUNINGS]);
} device_operations;

// A back end's own struct begins with this one.
struct device {
    const device_operations *operations;
    gpuc_device_info info;
    target target;
    uint64_t reserved_bytes;
};

#endif
