// Runs once the steps whose inputs are all constant, and makes constants of what they write. That is how weights come
// to be packed once: packing is a launch of its own, and reads nothing else.
//
// What a step writes has an identity, made of the step's and its inputs'. So if another graph has computed the same,
// that is shared. Each buffer is released after its last use, so the originals and the packed weights are seldom both
// held for long.
#include "runtime/graph/graph.h"
#include "support/file.h"
#include "support/memory.h"

#include <limits.h>

// Smaller steps often come between those that pack weights, and leave the spare memory to those.
enum {
    WORK_OF_A_LARGE_STEP = 1 << 18
};

typedef struct buffer_facts {
    bool is_constant; // once the folded steps have run
    bool is_kept;     // a step that is not folded reads it
    bool is_needed;   // a folded step must compute it
    bool shares_a_writer;
    int last_writer, last_use; // the second among the steps that run now
    identity contents;
} buffer_facts;

typedef struct step_facts {
    bool is_folded, runs_now;
} step_facts;

typedef struct folding {
    gpuc_graph *graph;
    graph_buffer *buffers;
    buffer_facts *of_buffer;
    step_facts *of_step;
} folding;

// ---- Which steps are folded

static uint64_t distinct_elements(const tensor_layout *layout) {
    int64_t count = shape_count(&layout->shape);
    layout_span span = count > 0 ? layout_reach(layout) : (layout_span){0};
    return (uint64_t)(count <= span.last - span.first ? count : span.last - span.first + 1);
}

// How much of a buffer a call uses, as it is stored: all of it, if it is a temporary of the call's plan.
static uint64_t bytes_used(const folding *self, const graph_call *call, int buffer, bool *is_quantized) {
    for (int i = 0; i < call_operand_count(call); i++) {
        const graph_view *view = call_operand(call, i);
        if (view->buffer != buffer)
            continue;
        int format = i < call->call.signature.input_count ? call->call.signature.inputs[i].quant_format : 0;
        *is_quantized |= format != GPUC_QUANT_NONE;
        return distinct_elements(&view->layout) *
               (uint64_t)(format ? quant_formats[format].bits : dtypes[view->dtype].size * CHAR_BIT) / CHAR_BIT;
    }
    return self->buffers[buffer].bytes;
}

static bool is_worth_folding(const folding *self, const graph_step *step) {
    const graph_call *call = &self->graph->traced.calls[step->call];
    if (call_varies(call))
        return false;
    uint64_t read = 0;
    uint64_t written = 0;
    bool unpacks = false;
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        uint32_t first = 0;
        while (step->buffers[first] != step->buffers[i])
            first++;
        if (first == i)
            *(step_writes(step, i) ? &written : &read) += bytes_used(self, call, step->buffers[i], &unpacks);
    }
    return unpacks ? written <= read : is_worth_keeping(read, written);
}

static bool uses_only_constants(const folding *self, const graph_step *step) {
    for (uint32_t i = 0; i < step->code->buffer_count; i++)
        if (!self->of_buffer[step->buffers[i]].is_constant)
            return false;
    return true;
}

// A buffer that is read before its last write has more than one value.
static void assume_the_best(const folding *self) {
    const gpuc_graph *graph = self->graph;
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        buffer_role role = self->buffers[i].role;
        self->of_buffer[i] = (buffer_facts){
            .is_constant = role == BUFFER_CONSTANT || role == BUFFER_TEMPORARY, .last_writer = -1, .last_use = -1};
    }
    for (int number = graph->step_count - 1; number >= 0; number--) {
        const graph_step *step = &graph->steps[number];
        self->of_step[number].is_folded = is_worth_folding(self, step);
        for (uint32_t i = 0; i < step->code->buffer_count; i++) {
            if (step->buffers[i] == NO_BUFFER)
                continue;
            buffer_facts *facts = &self->of_buffer[step->buffers[i]];
            if (!step_writes(step, i) && facts->last_writer > number)
                facts->is_constant = false;
            else if (step_writes(step, i) && facts->last_writer < 0)
                facts->last_writer = number;
        }
    }
}

// Returns whether it has learnt that any buffer is not constant.
static bool rule_out(const folding *self) {
    bool has_changed = false;
    for (int number = 0; number < self->graph->step_count; number++) {
        const graph_step *step = &self->graph->steps[number];
        step_facts *facts = &self->of_step[number];
        facts->is_folded = facts->is_folded && uses_only_constants(self, step);
        for (uint32_t i = 0; i < step->code->buffer_count && !facts->is_folded; i++) {
            if (step->buffers[i] == NO_BUFFER)
                continue;
            buffer_facts *used = &self->of_buffer[step->buffers[i]];
            used->is_kept = true;
            has_changed |= used->is_constant && step_writes(step, i);
            used->is_constant &= !step_writes(step, i);
        }
    }
    return has_changed;
}

// ---- Which of those must run

static void identify_writes(const folding *self, const graph_step *step) {
    identity work = identity_mix((identity){0, step->request.groups}, step->code->code, step->code->code_size);
    work = identity_mix(work, step->numbers, step->code->number_words * sizeof(uint32_t));
    int writes = 0;
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        work = identity_mix(work, &self->of_buffer[step->buffers[i]].contents, sizeof(identity));
        writes += step_writes(step, i);
    }
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        if (step_writes(step, i)) {
            self->of_buffer[step->buffers[i]].contents = identity_mix(work, &i, sizeof i);
            self->of_buffer[step->buffers[i]].shares_a_writer |= writes > 1;
        }
    }
}

static void identify_buffers(const folding *self) {
    for (int i = 0; i < self->graph->traced.buffer_count; i++) {
        const graph_buffer *buffer = &self->buffers[i];
        self->of_buffer[i].contents = buffer->storage ? buffer->storage->freeze.contents : (identity){1, buffer->bytes};
    }
    for (int number = 0; number < self->graph->step_count; number++)
        if (self->of_step[number].is_folded)
            identify_writes(self, &self->graph->steps[number]);
}

// One that shares a writer with another is not looked for, as computing the other would write it too.
static void require(const folding *self, int number) {
    graph_buffer *buffer = &self->buffers[number];
    buffer_facts *facts = &self->of_buffer[number];
    if (!buffer->storage && !facts->is_needed && !facts->shares_a_writer)
        buffer->storage = frozen_find(self->graph->context, facts->contents);
    facts->is_needed = !buffer->storage;
}

// A step that can fault has been seen not to, if what it writes is found.
static bool must_run(const folding *self, const graph_step *step) {
    bool is_found = false;
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        if (step_writes(step, i) && self->of_buffer[step->buffers[i]].is_needed)
            return true;
        is_found |= step_writes(step, i) && self->buffers[step->buffers[i]].storage;
    }
    return !is_found && self->graph->traced.calls[step->call].traits.may_fault;
}

static void choose_steps_to_run(const folding *self) {
    for (int i = 0; i < self->graph->traced.buffer_count; i++)
        if (self->of_buffer[i].is_constant && self->of_buffer[i].is_kept)
            require(self, i);
    for (int number = self->graph->step_count - 1; number >= 0; number--) {
        const graph_step *step = &self->graph->steps[number];
        if (!self->of_step[number].is_folded || !must_run(self, step))
            continue;
        self->of_step[number].runs_now = true;
        for (uint32_t i = 0; i < step->code->buffer_count; i++) {
            buffer_facts *used = &self->of_buffer[step->buffers[i]];
            used->last_use = used->last_use < 0 ? number : used->last_use;
            used->is_needed |= step_writes(step, i);
            require(self, step->buffers[i]);
        }
    }
}

// ---- Running them

static void release_unless_kept(const folding *self, int number) {
    graph_buffer *buffer = &self->buffers[number];
    if (!self->of_buffer[number].is_constant || self->of_buffer[number].is_kept || !buffer->storage)
        return;
    if (self->of_buffer[number].last_use >= 0 && buffer->storage->is_file_backed)
        file_rest(buffer->storage->host, buffer->storage->bytes);
    storage_release(self->graph->context, buffer->storage);
    buffer->storage = NULL;
}

// An earlier step may have done the same work, as when a loop was unrolled.
static bool is_done_already(const folding *self, const graph_step *step) {
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        graph_buffer *buffer = &self->buffers[step->buffers[i]];
        buffer_facts *facts = &self->of_buffer[step->buffers[i]];
        if (!step_writes(step, i) || facts->shares_a_writer)
            continue;
        if (!buffer->storage && (buffer->storage = frozen_find(self->graph->context, facts->contents)))
            facts->is_needed = false;
        return !facts->is_needed;
    }
    return false;
}

static gpuc_status launch_step(const folding *self, int number, launch_faults *faults) {
    gpuc_context *context = self->graph->context;
    graph_step *step = &self->graph->steps[number];
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        graph_buffer *buffer = &self->buffers[step->buffers[i]];
        if (!buffer->storage && !(buffer->storage = storage_allocate(context, NULL, buffer->bytes)))
            return fail_propagated();
        step->bindings[i].buffer = buffer->storage->buffer;
    }
    step->request.faults = faults;
    if (context_check_interrupt(context) != GPUC_OK ||
        context->device->operations->launch(context->device, &step->request) != GPUC_OK)
        return fail_propagated();
    context->stats.launches++;
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        const buffer_facts *facts = &self->of_buffer[step->buffers[i]];
        if (facts->last_writer == number)
            frozen_add(context, self->buffers[step->buffers[i]].storage, facts->contents);
    }
    return GPUC_OK;
}

static void trim_device(const folding *self) {
    device *owner = self->graph->context->device;
    if (owner->operations->trim)
        owner->operations->trim(owner);
}

// The next step may reuse the memory that this one lets go of. What it does not reuse goes back to the system.
static gpuc_status run_step(const folding *self, int number, launch_faults *faults) {
    const graph_step *step = &self->graph->steps[number];
    if (!is_done_already(self, step) && launch_step(self, number, faults) != GPUC_OK)
        return fail_propagated();
    if (step->request.work >= WORK_OF_A_LARGE_STEP)
        trim_device(self);
    for (uint32_t i = 0; i < step->code->buffer_count; i++)
        if (self->of_buffer[step->buffers[i]].last_use == number)
            release_unless_kept(self, step->buffers[i]);
    return GPUC_OK;
}

static gpuc_status run_steps(const folding *self, launch_faults *faults) {
    gpuc_status status = GPUC_OK;
    for (int number = 0; number < self->graph->step_count && status == GPUC_OK; number++)
        if (self->of_step[number].runs_now)
            status = run_step(self, number, self->graph->steps[number].code->reports_faults ? faults++ : NULL);
    return status;
}

// A fault here would be one of every run, so the graph is refused.
static gpuc_status run_and_check(const folding *self) {
    gpuc_graph *graph = self->graph;
    fault_suspect *suspects = recording_allocate(&graph->traced, (size_t)graph->step_count, sizeof *suspects);
    uint32_t count = 0;
    for (int number = 0; suspects && number < graph->step_count; number++)
        if (self->of_step[number].runs_now && graph->steps[number].code->reports_faults)
            suspects[count++] = step_suspect(graph, &graph->steps[number]);
    call_outcome *clear = suspects ? outcome_for_runs(suspects, count, 0) : NULL;
    if (!clear)
        return fail_propagated();
    gpuc_status status = run_steps(self, outcome_records(clear));
    call_outcome *outcome = outcome_end_run(&graph->context->faults, clear, NULL, 0);
    gpuc_status waited = outcome ? context_wait(graph->context) : GPUC_OK;
    if (status == GPUC_OK)
        status = waited == GPUC_OK && outcome_is_spoiled(outcome) ? faults_report(graph->context, outcome) : waited;
    outcome_release(outcome);
    outcome_release(clear);
    return status;
}

// ---- What is left

// No other graph may find what a step that faulted wrote.
static void discard_results(const folding *self) {
    for (int i = 0; i < self->graph->traced.buffer_count; i++) {
        self->of_buffer[i].is_kept = false;
        release_unless_kept(self, i);
    }
}

// A buffer that no step writes has nothing in it to keep. Several may share their storage.
static void keep_constants(const folding *self) {
    gpuc_graph *graph = self->graph;
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        graph_buffer *buffer = &self->buffers[i];
        if (buffer->role == BUFFER_TEMPORARY && self->of_buffer[i].is_constant && self->of_buffer[i].last_writer >= 0) {
            buffer->role = BUFFER_CONSTANT;
            if (buffer->storage && buffer->storage->counted_in != graph->number)
                graph->stats.constant_bytes += buffer->bytes;
        }
        if (buffer->storage)
            buffer->storage->counted_in = graph->number;
    }
}

// A call with no steps left is dropped.
static void keep_other_steps(const folding *self) {
    gpuc_graph *graph = self->graph;
    int kept_steps = 0;
    int kept_calls = 0;
    int next = 0;
    for (int number = 0; number < graph->traced.call_count; number++) {
        graph_call *call = &graph->traced.calls[number];
        int first = kept_steps;
        for (; next < graph->step_count && graph->steps[next].call == number; next++) {
            call->compiled->is_folded[graph->steps[next].launch] = self->of_step[next].is_folded;
            if (self->of_step[next].is_folded)
                continue;
            graph->steps[kept_steps] = graph->steps[next];
            graph->steps[kept_steps++].call = kept_calls;
        }
        if (kept_steps > first)
            kept_calls++;
        else
            recording_drop_call(call);
    }
    graph->step_count = kept_steps;
    recording_close_gaps(&graph->traced);
}

static gpuc_status fold(const folding *self) {
    assume_the_best(self);
    while (rule_out(self))
        continue;
    identify_buffers(self);
    choose_steps_to_run(self);
    for (int i = 0; i < self->graph->traced.buffer_count; i++)
        if (self->of_buffer[i].last_use < 0)
            release_unless_kept(self, i);
    if (run_and_check(self) != GPUC_OK) {
        discard_results(self);
        return fail_propagated();
    }
    keep_constants(self);
    keep_other_steps(self);
    if (self->graph->stats.constant_bytes > 0)
        trim_device(self);
    return GPUC_OK;
}

gpuc_status fold_constants(gpuc_graph *graph) {
    folding self = {graph, graph->traced.buffers,
                    memory_allocate((size_t)graph->traced.buffer_count, sizeof(buffer_facts)),
                    memory_allocate((size_t)graph->step_count, sizeof(step_facts))};
    gpuc_status status = self.of_buffer && self.of_step ? fold(&self) : GPUC_ERROR_OUT_OF_MEMORY;
    memory_free(self.of_buffer);
    memory_free(self.of_step);
    return status;
}
