#include "runtime/graph/recording.h"

#include "support/memory.h"

#include <string.h>

void *recording_allocate(recording *self, size_t count, size_t size) {
    return arena_allocate(&self->memory, count, size);
}

void *recording_copy(recording *self, const void *items, size_t count, size_t size) {
    void *copy = recording_allocate(self, count, size);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

const char *recording_copy_string(recording *self, const char *string) {
    return string ? recording_copy(self, string, strlen(string) + 1, 1) : NULL;
}

int recording_add_buffer(recording *self, graph_buffer buffer) {
    graph_buffer *buffers =
        memory_with_room(self->buffers, (size_t)self->buffer_count, &self->buffer_capacity, sizeof *buffers);
    if (!buffers) {
        if (buffer.storage)
            storage_release(self->context, buffer.storage);
        return NO_BUFFER;
    }
    self->buffers = buffers;
    buffers[self->buffer_count] = buffer;
    return self->buffer_count++;
}

gpuc_status recording_copy_call(recording *self, const graph_call *model, graph_call *copy) {
    const kernel_call *call = &model->call;
    graph_call made = *model;
    made.call.slots = recording_copy(self, call->slots, call->slot_count, sizeof(scalar));
    if (call->is_changing)
        made.call.is_changing = recording_copy(self, call->is_changing, call->slot_count, sizeof(bool));
    made.inputs = recording_copy(self, model->inputs, call->signature.input_count, sizeof(graph_view));
    made.results = recording_copy(self, model->results, model->source->parsed->result_count, sizeof(graph_view));
    made.label = recording_copy_string(self, model->label ? model->label : model->source->parsed->name);
    made.compiled = NULL;
    if (!made.call.slots || (call->is_changing && !made.call.is_changing) || !made.inputs || !made.results ||
        !made.label)
        return GPUC_ERROR_OUT_OF_MEMORY;
    made.source->references++;
    *copy = made;
    return GPUC_OK;
}

gpuc_status recording_add_call(recording *self, const graph_call *model) {
    graph_call *calls = memory_with_room(self->calls, (size_t)self->call_count, &self->call_capacity, sizeof *calls);
    if (!calls)
        return GPUC_ERROR_OUT_OF_MEMORY;
    self->calls = calls;
    gpuc_status status = recording_copy_call(self, model, &calls[self->call_count]);
    self->call_count += status == GPUC_OK;
    return status;
}

void recording_drop_call(graph_call *call) {
    source_release(call->source);
    call->source = NULL;
    if (call->compiled)
        variant_release(call->compiled->chosen);
    call->compiled = NULL;
}

void recording_close_gaps(recording *self) {
    int kept = 0;
    for (int i = 0; i < self->call_count; i++)
        if (self->calls[i].source)
            self->calls[kept++] = self->calls[i];
    self->call_count = kept;
}

void recording_free(recording *self) {
    for (int i = 0; i < self->call_count; i++)
        recording_drop_call(&self->calls[i]);
    for (int i = 0; i < self->buffer_count; i++)
        if (self->buffers[i].storage)
            storage_release(self->context, self->buffers[i].storage);
    memory_free(self->calls);
    memory_free(self->buffers);
    arena_free(&self->memory);
    *self = (recording){.context = self->context};
}
