// Faults at run time, and the results that they spoil.
//
// A call returns before it has run, so whether its result can be trusted is not known yet. That question is an
// *outcome*. A call has one if it can fault, or if any of its inputs has one. Outcomes wait in the context's queue
// until something waits for the device. Then they are settled, oldest first, so that a fault passes from each call to
// those that used its result.
#ifndef RUNTIME_FAULT_H
#define RUNTIME_FAULT_H

#include "runtime/variant.h"

// The device runs dry each time that the queue fills, so this is large, yet the records take under half a megabyte.
enum {
    MAX_PENDING_OUTCOMES = 1024
};

typedef struct call_outcome call_outcome;

typedef struct fault_queue {
    call_outcome *oldest, *newest;
    size_t count;
    call_outcome *unreported; // the first call to fault since the last report
    uint64_t later_faults;    // how many more have since
    call_outcome *abandoned;
    call_outcome *unwritten; // of a graph's results until it has run
} fault_queue;

// The queue starts zeroed, and none of its outcomes is pending when it is closed.
gpuc_status faults_open(fault_queue *queue);
void faults_close(fault_queue *queue);

// Gives a call its outcome, which is NULL if nothing can spoil it. `inputs` are the outcomes of the call's inputs,
// where they have any. This comes before the call's launches, and nothing may settle it in between.
gpuc_status outcome_begin(fault_queue *queue, variant *called, call_outcome **inputs, size_t input_count,
                          call_outcome **outcome);

// The outcome of storage that holds the work of two calls. Either may be NULL.
gpuc_status outcome_join(fault_queue *queue, call_outcome *older, call_outcome *newer, call_outcome **joined);

// A graph's run has one outcome, with a record for each launch that reports faults. It is used again and again, so that
// a run allocates none. The suspects must last as long as it is pending.
typedef struct fault_suspect {
    variant *called;
    gpuc_shape threads;
} fault_suspect;

call_outcome *outcome_for_runs(const fault_suspect *suspects, uint32_t suspect_count, size_t most_inputs);

// Clears it for another run, unless something other than its maker holds it. Returns whether it did.
bool outcome_recycle(call_outcome *outcome);

// As outcome_begin(), but after the launches, with an outcome that is clear. It cannot fail.
call_outcome *outcome_end_run(fault_queue *queue, call_outcome *clear, call_outcome **inputs, size_t input_count);

// Both take NULL.
bool outcome_is_pending(const call_outcome *outcome);
bool outcome_is_spoiled(const call_outcome *outcome);

// The outcome of storage that a call failed halfway through writing.
call_outcome *outcome_of_abandoned(fault_queue *queue);

// One record for each of the variant's launches that reports faults, if there are any.
launch_faults *outcome_records(call_outcome *outcome);

// Both take NULL too.
call_outcome *outcome_hold(call_outcome *outcome);
void outcome_release(call_outcome *outcome);

// Settles every outcome, once the device has been waited for, with or without success.
void faults_settle(fault_queue *queue, bool has_finished);

// Fails with the fault that spoils this settled outcome, which may be NULL, or else with one that is unreported.
gpuc_status faults_report(gpuc_context *context, const call_outcome *outcome);

#endif
