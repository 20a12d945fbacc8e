// What is known of a call once it has been checked, and before it has been scheduled.
#ifndef COMPILER_DESCRIPTION_H
#define COMPILER_DESCRIPTION_H

#include "compiler/call.h"

typedef struct result_description {
    gpuc_dtype dtype;
    bool is_image;
    gpuc_shape shape;
    int64_t strides[GPUC_MAX_RANK]; // those of its destination, if it has one
} result_description;

// What decides whether a call can be fused with its neighbours, and whether that pays.
typedef struct call_traits {
    bool may_fault, prints;
} call_traits;

typedef struct call_description {
    int result_count;
    result_description results[MAX_RESULTS];
    call_traits traits;
} call_description;

#endif
