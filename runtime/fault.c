#include "runtime/fault.h"

#include "runtime/context.h"
#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

struct call_outcome {
    size_t references;
    bool is_pending, is_unwritten;
    call_outcome *next; // in the queue

    // While it is pending. The inputs are held.
    call_outcome **inputs;
    size_t input_count;

    // Once it is settled: the call whose fault spoils this one, or NULL. It is held, unless it is this one.
    call_outcome *culprit;

    // While it is pending, and afterwards if it is its own culprit. There is no variant if it stands for no call.
    variant *called;
    gpuc_shape threads;
    const struct launch_fault *fault; // NULL if the device failed before the call was seen to finish

    const fault_suspect *suspects; // for each record, if it stands for a graph's run
    uint32_t record_count;
    _Alignas(call_outcome *) launch_faults records[]; // followed by what `inputs` points to
};

call_outcome *outcome_hold(call_outcome *outcome) {
    if (outcome)
        outcome->references++;
    return outcome;
}

void outcome_release(call_outcome *outcome) {
    if (!outcome || --outcome->references > 0)
        return;
    if (outcome->culprit != outcome)
        outcome_release(outcome->culprit);
    variant_release(outcome->called);
    memory_free(outcome);
}

gpuc_status faults_open(fault_queue *queue) {
    queue->abandoned = memory_allocate(1, sizeof(call_outcome));
    if (!queue->abandoned)
        return GPUC_ERROR_OUT_OF_MEMORY;
    queue->abandoned->culprit = outcome_hold(queue->abandoned);
    queue->unwritten = memory_allocate(1, sizeof(call_outcome));
    if (!queue->unwritten)
        return GPUC_ERROR_OUT_OF_MEMORY;
    queue->unwritten->culprit = outcome_hold(queue->unwritten);
    queue->unwritten->is_unwritten = true;
    return GPUC_OK;
}

void faults_close(fault_queue *queue) {
    outcome_release(queue->unreported);
    outcome_release(queue->abandoned);
    outcome_release(queue->unwritten);
}

call_outcome *outcome_of_abandoned(fault_queue *queue) {
    return outcome_hold(queue->abandoned);
}

launch_faults *outcome_records(call_outcome *outcome) {
    return outcome ? outcome->records : NULL;
}

// ---- Queueing

// Keeps the outcomes that are pending or spoiled, and returns how many.
static size_t keep_doubtful(call_outcome **outcomes, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (outcomes[i] && (outcomes[i]->is_pending || outcomes[i]->culprit) &&
            (kept == 0 || outcomes[kept - 1] != outcomes[i]))
            outcomes[kept++] = outcomes[i];
    return kept;
}

static uint32_t fault_records_of(const variant *called) {
    return called ? called->fault_records : 0;
}

static call_outcome *new_outcome(uint32_t record_count, size_t most_inputs) {
    size_t extra = record_count * sizeof(launch_faults) + most_inputs * sizeof(call_outcome *);
    call_outcome *outcome = memory_allocate(1, sizeof *outcome + extra);
    if (!outcome)
        return NULL;
    outcome->references = 1;
    outcome->record_count = record_count;
    outcome->inputs = (call_outcome **)(outcome->records + record_count);
    return outcome;
}

static void blame(call_outcome *outcome, fault_suspect suspect) {
    outcome->called = suspect.called;
    outcome->called->references++;
    outcome->threads = suspect.threads;
}

static void enqueue(fault_queue *queue, call_outcome *added, call_outcome **inputs, size_t input_count) {
    added->is_pending = true;
    added->input_count = input_count;
    for (size_t i = 0; i < input_count; i++)
        added->inputs[i] = outcome_hold(inputs[i]);
    *(queue->count > 0 ? &queue->newest->next : &queue->oldest) = outcome_hold(added);
    queue->newest = added;
    queue->count++;
}

gpuc_status outcome_begin(fault_queue *queue, variant *called, call_outcome **inputs, size_t input_count,
                          call_outcome **outcome) {
    input_count = keep_doubtful(inputs, input_count);
    // A call that cannot fault, with one input in doubt, is exactly as good as that input.
    if (fault_records_of(called) == 0 && input_count <= 1) {
        *outcome = input_count > 0 ? outcome_hold(inputs[0]) : NULL;
        return GPUC_OK;
    }
    call_outcome *added = new_outcome(fault_records_of(called), input_count);
    if (!added)
        return GPUC_ERROR_OUT_OF_MEMORY;
    if (called)
        blame(added, (fault_suspect){called, variant_threads(called)});
    enqueue(queue, added, inputs, input_count);
    *outcome = added;
    return GPUC_OK;
}

gpuc_status outcome_join(fault_queue *queue, call_outcome *older, call_outcome *newer, call_outcome **joined) {
    return outcome_begin(queue, NULL, (call_outcome *[]){older, newer}, 2, joined);
}

// ---- The runs of a graph

call_outcome *outcome_for_runs(const fault_suspect *suspects, uint32_t suspect_count, size_t most_inputs) {
    call_outcome *outcome = new_outcome(suspect_count, most_inputs);
    if (outcome && suspect_count > 0)
        outcome->suspects = suspects;
    return outcome;
}

bool outcome_recycle(call_outcome *outcome) {
    if (outcome->references > 1)
        return false;
    if (outcome->culprit != outcome)
        outcome_release(outcome->culprit);
    variant_release(outcome->called);
    outcome->culprit = NULL;
    outcome->called = NULL;
    memset(outcome->records, 0, outcome->record_count * sizeof(launch_faults));
    return true;
}

call_outcome *outcome_end_run(fault_queue *queue, call_outcome *clear, call_outcome **inputs, size_t input_count) {
    input_count = keep_doubtful(inputs, input_count);
    if (clear->record_count == 0 && input_count <= 1)
        return input_count > 0 ? outcome_hold(inputs[0]) : NULL;
    enqueue(queue, clear, inputs, input_count);
    return outcome_hold(clear);
}

bool outcome_is_pending(const call_outcome *outcome) {
    return outcome && outcome->is_pending;
}

bool outcome_is_spoiled(const call_outcome *outcome) {
    return outcome && outcome->culprit;
}

// ---- Settling

// The first launch that had any fault, or else the count of records.
static uint32_t first_to_fault(const call_outcome *outcome) {
    uint32_t launch = 0;
    while (launch < outcome->record_count && outcome->records[launch].count == 0)
        launch++;
    return launch;
}

// The fault of the lowest thread.
static const struct launch_fault *first_fault(const launch_faults *record) {
    const struct launch_fault *first = NULL;
    for (uint32_t i = 0; i < record->count && i < LAUNCH_FAULT_CAPACITY; i++)
        if (!first || record->entries[i].thread < first->thread)
            first = &record->entries[i];
    return first;
}

// A call that was given spoiled numbers is not to blame for any fault of its own.
static void settle(fault_queue *queue, call_outcome *outcome, bool has_finished) {
    outcome->is_pending = false;
    for (size_t i = 0; i < outcome->input_count; i++) {
        if (!outcome->culprit && outcome->inputs[i]->culprit)
            outcome->culprit = outcome_hold(outcome->inputs[i]->culprit);
        outcome_release(outcome->inputs[i]);
    }
    uint32_t launch = has_finished ? first_to_fault(outcome) : 0;
    outcome->fault = has_finished && launch < outcome->record_count ? first_fault(&outcome->records[launch]) : NULL;
    if (outcome->suspects && launch < outcome->record_count)
        blame(outcome, outcome->suspects[launch]);
    if (outcome->culprit || !outcome->called || (has_finished && !outcome->fault)) {
        variant_release(outcome->called);
        outcome->called = NULL;
        return;
    }
    outcome->culprit = outcome;
    if (queue->unreported)
        queue->later_faults++;
    else
        queue->unreported = outcome_hold(outcome);
}

void faults_settle(fault_queue *queue, bool has_finished) {
    for (; queue->count > 0; queue->count--) {
        call_outcome *outcome = queue->oldest;
        queue->oldest = outcome->next;
        settle(queue, outcome, has_finished);
        outcome_release(outcome);
    }
}

// ---- Reporting

// A thread is named as its kernel would see it: by x, y and z, or beyond three axes by this.thread[k].
static void describe_thread(text *message, const call_outcome *culprit) {
    gpuc_shape place = {.rank = culprit->threads.rank};
    int64_t rest = culprit->fault->thread;
    for (int axis = place.rank - 1; axis >= 0 && culprit->threads.sizes[axis] > 0; axis--) {
        place.sizes[axis] = rest % culprit->threads.sizes[axis];
        rest /= culprit->threads.sizes[axis];
    }
    if (place.rank > 3)
        text_format(message, ", in thread %s", shape_text(place).chars);
    for (int i = 0; place.rank <= 3 && i < place.rank; i++)
        text_format(message, ", %s%c = %" PRId64, i == 0 ? "in thread " : "", "xyz"[i],
                    place.sizes[place.rank - 1 - i]);
}

static void describe_loop_limit(text *message, const call_outcome *culprit, const plan_site *site) {
    if (*site->subject)
        text_format(message, "this loop would make more than the kernel's loop limit of %" PRIu32 " trips",
                    (uint32_t)culprit->fault->size);
    else
        text_format(message,
                    "a loop ran too long: this driver stops a thread's loops after %" PRIu32
                    " steps, so the result was discarded",
                    culprit->called->device->target.loop_budget);
}

static void describe_fault(text *message, const call_outcome *culprit, const plan_site *site) {
    if (site->status == GPUC_ERROR_LOOP_LIMIT) {
        describe_loop_limit(message, culprit, site);
        return;
    }
    int32_t index = culprit->fault->index; // a wider one has been clamped
    if (site->status == GPUC_ERROR_ASSERTION)
        text_format(message, "assertion failed%s%s", *site->subject ? ": " : "", site->subject);
    else
        text_format(message, "index %" PRId32 "%s is out of range for '%s' on an axis of size %" PRId32, index,
                    index == INT32_MAX   ? " or more"
                    : index == INT32_MIN ? " or less"
                                         : "",
                    site->subject, culprit->fault->size);
    describe_thread(message, culprit);
}

// Running out of memory here costs the detail, but not the fault.
static gpuc_status fail_with_fault(const call_outcome *culprit, uint64_t later_faults) {
    if (!culprit->called)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s",
                    culprit->is_unwritten
                        ? "this tensor is the result of a graph that has not run, or was computed from one"
                        : "a call failed while it was writing this tensor, or one that it was computed from");
    const plan *compiled = culprit->called->plan;
    const kernel_source *source = culprit->called->source->parsed;
    if (!culprit->fault)
        return fail(GPUC_ERROR_DEVICE_LOST, "the device failed before a call of '%s' finished", source->name);
    if (culprit->fault->site >= compiled->site_count || compiled->sites[culprit->fault->site].status == GPUC_OK)
        return fail(GPUC_ERROR_INTERNAL, "'%s' reported a fault at a place that it does not have", source->name);
    const plan_site *site = &compiled->sites[culprit->fault->site];
    source_line line = source_find_line(source->sources, site->line);
    text cause = {0};
    text message = {0};
    describe_fault(&cause, culprit, site);
    kernel_source_point_at(source, site->line, site->column, text_string(&cause), &message);
    if (later_faults > 0)
        text_format(&message, "\n    note: %" PRIu64 " later call%s faulted too", later_faults,
                    later_faults == 1 ? "" : "s");
    if (cause.failed || message.failed)
        fail(site->status, "%s:%d:%d: error: %s", line.source->file, line.number, site->column,
             gpuc_status_name(site->status));
    else
        fail(site->status, "%s", text_string(&message));
    if (site->line > 0)
        fail_locate(line.source->file, line.number, site->column);
    text_free(&cause);
    text_free(&message);
    return site->status;
}

gpuc_status faults_report(gpuc_context *context, const call_outcome *outcome) {
    fault_queue *queue = &context->faults;
    if (outcome && outcome->culprit && outcome->culprit != queue->unreported)
        return fail_with_fault(outcome->culprit, 0);
    if (!queue->unreported)
        return GPUC_OK;
    gpuc_status status = fail_with_fault(queue->unreported, queue->later_faults);
    outcome_release(queue->unreported);
    queue->unreported = NULL;
    queue->later_faults = 0;
    return status;
}
