// What is known of a call once it has been checked, and before it has been scheduled.
#ifndef COMPILER_DESCRIPTION_H
#define COMPILER_DESCRIPTION_H

#include "compiler/call.h"
#include "compiler/digits.h"

typedef struct result_description {
    gpuc_dtype dtype;
    bool is_image;
    gpuc_shape shape;
    int64_t strides[GPUC_MAX_RANK]; // those of its destination, if it has one
} result_description;

// Only a call's first inputs are described, and so only those can be fused with their producers.
enum {
    DESCRIBED_INPUTS = 12
};

typedef struct input_traits {
    int loads;    // in the code
    double reads; // about how many the whole call makes; infinite if there is no telling

    // Whether each thread reads at most one element, and never outside; and if so, where in the storage that is.
    bool follows_threads;
    digit_map places;
} input_traits;

// What decides whether a call can be fused with its neighbours, and whether that pays.
typedef struct call_traits {
    bool may_fault, prints;
    bool is_fusable; // each thread makes one element of one new tensor, and the scheduler may move the threads
    bool is_brief;   // it has no scratch arrays, and no loops but short ones that load nothing
    int size;        // about how many operations its code is
    input_traits inputs[DESCRIBED_INPUTS];
} call_traits;

typedef struct call_description {
    int result_count;
    result_description results[MAX_RESULTS];
    call_traits traits;
} call_description;

#endif
