// What kernels print. Each call that may print has a buffer of records on the device, which is turned into text once
// the device has been waited for.
#ifndef RUNTIME_PRINTS_H
#define RUNTIME_PRINTS_H

#include "runtime/variant.h"

// Each takes a mebibyte of the device's memory.
enum {
    MAX_PENDING_PRINTERS = 16
};

// Starts zeroed.
typedef struct print_queue {
    gpuc_print_handler *handler;
    void *state;
    struct printing_call {
        variant *called;
        device_buffer *records;
    } pending[MAX_PENDING_PRINTERS];
    size_t count;
} print_queue;

// Gives an empty launch_prints for a call that is about to be queued. The queue has room.
device_buffer *prints_begin(print_queue *queue, variant *called);

// Hands over the text of every call, oldest first, once the device has been waited for, with or without success.
void prints_deliver(print_queue *queue, bool has_finished);

#endif
