// A graph that is run inside a trace adds its calls to that trace, on buffers of that trace.
//
// A compiled graph has let go of the constants that it no longer needs, such as weights that it has packed. A call that
// read those joins *sealed*, with the variant and the packed buffers that it has.
#include "runtime/graph/graph.h"
#include "runtime/graph/trace.h"
#include "runtime/in_place.h"
#include "support/memory.h"

typedef struct joining {
    gpuc_graph *inner, *outer;
    int *numbers; // for each of the inner graph's buffers, the outer one's
} joining;

// ---- Buffers

// The calls expect elements from the start of a buffer in row-major order, and that none of them writes those.
static bool serves_as_input(const gpuc_graph *outer, gpuc_tensor *tensor, int buffer) {
    return gpuc_is_contiguous(tensor) && tensor->layout.offset == 0 && !tensor_is_quantized(tensor) &&
           outer->traced.buffers[buffer].role != BUFFER_STATE;
}

static int join_input(const joining *self, const graph_input *input) {
    gpuc_tensor *tensor = input->given->kind == GPUC_VALUE_TENSOR
                              ? input->given->as.tensor
                              : gpuc_from_host(self->outer->context, input->port.dtype, input->port.shape,
                                               &(uint64_t){input_element(input)});
    int buffer = tensor ? trace_buffer_of(self->outer, tensor) : NO_BUFFER;
    if (buffer == NO_BUFFER || serves_as_input(self->outer, tensor, buffer))
        return buffer;
    tensor = gpuc_clone(tensor);
    return tensor ? trace_buffer_of(self->outer, tensor) : NO_BUFFER;
}

static int join_buffer(const joining *self, const graph_buffer *buffer) {
    if (buffer->role == BUFFER_STATE)
        return trace_add_state(self->outer, buffer->storage, buffer->name);
    recording *traced = &self->outer->traced;
    if (buffer->role != BUFFER_CONSTANT)
        return recording_add_buffer(traced, (graph_buffer){.role = BUFFER_TEMPORARY, .bytes = buffer->bytes});
    graph_buffer constant = {.role = BUFFER_CONSTANT,
                             .bytes = buffer->bytes,
                             .storage = buffer->storage,
                             .name = recording_copy_string(traced, buffer->name),
                             .is_joined = true};
    if (buffer->name && !constant.name)
        return NO_BUFFER;
    if (constant.storage)
        constant.storage->references++;
    return recording_add_buffer(traced, constant);
}

// State comes before the inputs, which may be some of it.
static gpuc_status join_buffers(const joining *self) {
    const recording *traced = &self->inner->traced;
    for (int i = 0; i < traced->buffer_count; i++)
        if (traced->buffers[i].role != BUFFER_INPUT &&
            (self->numbers[i] = join_buffer(self, &traced->buffers[i])) == NO_BUFFER)
            return fail_propagated();
    for (const graph_input *input = self->inner->inputs; input; input = input->next)
        if ((self->numbers[input->buffer] = join_input(self, input)) == NO_BUFFER)
            return fail_propagated();
    return GPUC_OK;
}

static int renumbered(const joining *self, int buffer) {
    return buffer == NO_BUFFER ? NO_BUFFER : self->numbers[buffer];
}

// ---- Calls

// Another plan for the call might read a constant that this one, with its numbers baked in, does not.
static bool needs_seal(const recording *traced, const graph_call *call) {
    if (!call->compiled)
        return false;
    for (uint32_t i = 0; i < call->compiled->chosen->plan->launch_count; i++)
        if (call->compiled->is_folded[i])
            return true;
    for (int i = 0; i < call->call.signature.input_count; i++) {
        int number = call->inputs[i].buffer;
        if (number != NO_BUFFER && traced->buffers[number].role == BUFFER_CONSTANT && !traced->buffers[number].storage)
            return true;
    }
    return false;
}

static gpuc_status seal(const joining *self, graph_call *call, const compiled_call *model) {
    recording *traced = &self->outer->traced;
    const plan *compiled = model->chosen->plan;
    compiled_call *sealed = recording_copy(traced, model, 1, sizeof *model);
    if (!sealed || !(sealed->buffers = recording_allocate(traced, compiled->buffer_count, sizeof(int))) ||
        !(sealed->is_folded = recording_copy(traced, model->is_folded, compiled->launch_count, sizeof(bool))))
        return fail_propagated();
    for (uint32_t i = 0; i < compiled->buffer_count; i++)
        sealed->buffers[i] = renumbered(self, model->buffers[i]);
    sealed->chosen->references++;
    call->compiled = sealed;
    return GPUC_OK;
}

static gpuc_status join_call(const joining *self, const graph_call *model) {
    recording *traced = &self->outer->traced;
    if (recording_add_call(traced, model) != GPUC_OK)
        return fail_propagated();
    graph_call *call = &traced->calls[traced->call_count - 1];
    for (int i = 0; i < call_operand_count(call); i++)
        call_operand(call, i)->buffer = renumbered(self, call_operand(call, i)->buffer);
    if (call->draw != NO_DRAW)
        call->draw += traced->draw_count;
    return needs_seal(&self->inner->traced, model) ? seal(self, call, model->compiled) : GPUC_OK;
}

// ---- Results

// Outputs that share a buffer must share a storage, as that is how a call finds that its operands overlap.
static tensor_storage *storage_of_output(const gpuc_graph *outer, int buffer) {
    for (const joined_output *entry = outer->joined; entry; entry = entry->older) {
        if (entry->tensor->storage->traced_as == buffer) {
            entry->tensor->storage->references++;
            return entry->tensor->storage;
        }
    }
    return trace_storage_for(outer, buffer);
}

static gpuc_status join_output(const joining *self, const graph_output *output) {
    gpuc_graph *outer = self->outer;
    joined_output *entry = recording_allocate(&outer->traced, 1, sizeof *entry);
    gpuc_tensor *joined = entry ? tensor_share(output->tensor) : NULL;
    tensor_storage *storage = joined ? storage_of_output(outer, self->numbers[output->buffer]) : NULL;
    if (!storage)
        return fail_propagated();
    output->tensor->storage->stale_in = outer->number;
    tensor_release_storage(joined);
    joined->storage = storage;
    *entry = (joined_output){self->inner->number, output, graph_lend(joined), outer->joined};
    outer->joined = entry;
    return GPUC_OK;
}

gpuc_tensor *joined_result(const gpuc_graph *graph, const graph_output *output) {
    const joined_output *entry = gpuc_is_tracing(graph->context) ? graph->context->trace->joined : NULL;
    while (entry && (entry->graph != graph->number || entry->output != output))
        entry = entry->older;
    return entry ? entry->tensor : NULL;
}

static gpuc_status join_all(const joining *self) {
    const recording *traced = &self->inner->traced;
    gpuc_status status = join_buffers(self);
    for (int i = 0; i < traced->call_count && status == GPUC_OK; i++)
        status = join_call(self, &traced->calls[i]);
    for (graph_output *output = self->inner->outputs; output && status == GPUC_OK; output = output->next)
        status = join_output(self, output);
    self->outer->traced.draw_count += traced->draw_count;
    return status;
}

gpuc_status graph_join(gpuc_graph *graph) {
    joining self = {graph, graph->context->trace, memory_allocate((size_t)graph->traced.buffer_count, sizeof(int))};
    uint64_t calls = self.outer->stats.calls + graph->stats.calls;
    gpuc_scope scope = gpuc_scope_begin(graph->context);
    gpuc_status status = self.numbers ? join_all(&self) : GPUC_ERROR_OUT_OF_MEMORY;
    gpuc_scope_end(scope);
    memory_free(self.numbers);
    self.outer->stats.calls = calls;
    return status;
}
