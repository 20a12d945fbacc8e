// Drops the calls whose work nothing uses. A call that can fault or print is kept for that.
#include "runtime/graph/graph.h"
#include "support/memory.h"

static bool is_needed(const graph_call *call, const bool *is_live) {
    for (int i = 0; i < call_operand_count(call); i++)
        if (call_writes_operand(call, i) && is_live[call_operand(call, i)->buffer])
            return true;
    return call->traits.may_fault || call->traits.prints;
}

// A result is written whole, and repeats no element.
static bool overwrites(const recording *traced, const graph_view *result) {
    return shape_bytes(&result->layout.shape, result->dtype) == traced->buffers[result->buffer].bytes;
}

gpuc_status drop_dead_calls(recording *traced) {
    bool *is_live = memory_allocate((size_t)traced->buffer_count, sizeof(bool));
    if (!is_live)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < traced->buffer_count; i++)
        is_live[i] = traced->buffers[i].role == BUFFER_OUTPUT || traced->buffers[i].role == BUFFER_STATE;
    for (int number = traced->call_count - 1; number >= 0; number--) {
        graph_call *call = &traced->calls[number];
        if (!is_needed(call, is_live)) {
            recording_drop_call(call);
            continue;
        }
        for (int i = 0; i < call->source->parsed->result_count; i++)
            if (overwrites(traced, &call->results[i]))
                is_live[call->results[i].buffer] = false;
        for (int i = 0; i < call->call.signature.input_count; i++)
            if (call->inputs[i].buffer != NO_BUFFER)
                is_live[call->inputs[i].buffer] = true;
    }
    for (int i = 0; i < traced->buffer_count; i++)
        traced->buffers[i].is_replaced = !is_live[i];
    recording_close_gaps(traced);
    memory_free(is_live);
    return GPUC_OK;
}
