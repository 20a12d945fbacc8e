// A compiled kernel: the launches that a call runs, and the arithmetic on the call's slots that sizes them. The
// compiler writes a plan as bytes, so one that is fresh and one from the disk cache take the same path.
#ifndef COMPILER_PLAN_H
#define COMPILER_PLAN_H

#include "compiler/call.h"
#include "compiler/launch.h"

// An index into the values that plan_evaluate() gives.
typedef uint32_t plan_value;

typedef enum plan_buffer_kind {
    PLAN_INPUT,
    PLAN_OUT, // an input that is written too
    PLAN_RESULT,
    PLAN_PRINTS,    // a launch_prints
    PLAN_TEMPORARY, // lives for one call
} plan_buffer_kind;

typedef struct plan_buffer {
    plan_buffer_kind kind;
    uint32_t number;  // which input or result it is
    plan_value bytes; // how much of it, from the start of its storage, the launches touch; not rounded
} plan_buffer;

// The sizes and strides of one with a destination are the destination's.
typedef struct plan_result {
    gpuc_dtype dtype;
    bool is_image;
    uint32_t rank;
    plan_value sizes[GPUC_MAX_RANK], strides[GPUC_MAX_RANK];
} plan_result;

typedef struct plan_number {
    plan_value value;
    gpuc_dtype dtype;
} plan_number;

typedef struct plan_launch {
    launch_code code;
    plan_value groups, work; // a launch of 0 groups is skipped
    const uint32_t *buffers; // for each of the code's buffers, which of the plan's it is
    uint32_t number_count;
    const plan_number *numbers;
} plan_launch;

// Where a fault can arise, or a kernel prints. The thread of either is a row-major index into `thread_sizes`.
typedef struct plan_site {
    gpuc_status status; // an index out of range, an assertion or a loop limit; GPUC_OK for a print
    int line, column;

    // The array that was indexed, the assertion's message or the print's format. It is empty for the driver's own limit
    // on loops, and not for the user's.
    const char *subject;
} plan_site;

typedef struct plan {
    uint32_t slot_count, value_count; // the values are the slots, then the constants, then one for each step
    uint32_t constant_count, step_count, guard_count;
    const scalar *constants;
    const struct plan_step *steps;
    const plan_value *guards;

    uint32_t thread_rank;
    plan_value thread_sizes[GPUC_MAX_RANK];

    uint32_t result_count, buffer_count, launch_count, site_count;
    const plan_result *results;
    const plan_buffer *buffers;
    const plan_launch *launches;
    const plan_site *sites;
    const char *warnings;
} plan;

// Copies what it needs. Bytes that are damaged, or are not a plan for such a call, fail with GPUC_ERROR_FILE_FORMAT.
plan *plan_load(const void *bytes, size_t size, const kernel_call *call);
void plan_free(plan *self);

// Fills `values`, which has room for value_count. Returns whether the plan serves a call with these slots.
bool plan_evaluate(const plan *self, const scalar *slots, scalar *values);

// A number takes one word, or two with the low one first.
static inline uint32_t plan_number_words(gpuc_dtype dtype) {
    return dtypes[dtype].size == 8 ? 2 : 1;
}

// Fills the launch's code.number_words words.
void plan_pack_numbers(const plan_launch *launch, const scalar *values, uint32_t *words);

#endif
