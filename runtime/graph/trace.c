// Recording calls, and giving each tensor that they use a buffer.
#include "runtime/graph/trace.h"

#include "runtime/graph/graph.h"
#include "runtime/in_place.h"
#include "support/memory.h"

#include <string.h>

// A model repeats its calls from layer to layer, and one that is among this many recent ones is not checked again.
enum {
    REMEMBERED_CALLS = 256
};

// ---- Buffers

static bool stands_for(const graph_buffer *buffer, buffer_role role, const tensor_storage *storage) {
    return buffer->storage == storage && buffer->role == role && !buffer->is_joined;
}

// The storage as a rule knows the answer. It may not if a trace inside this one has captured it since.
static int find_buffer(const gpuc_graph *graph, buffer_role role, const tensor_storage *storage) {
    if (storage->captured_in < graph->number)
        return NO_BUFFER;
    if (storage->captured_in == graph->number &&
        stands_for(&graph->traced.buffers[storage->captured_as], role, storage))
        return storage->captured_as;
    for (int i = graph->traced.buffer_count - 1; i >= 0; i--)
        if (stands_for(&graph->traced.buffers[i], role, storage))
            return i;
    return NO_BUFFER;
}

// Gives `number`, which may be NO_BUFFER.
static int note_capture(const gpuc_graph *graph, int number) {
    tensor_storage *storage = number == NO_BUFFER ? NULL : graph->traced.buffers[number].storage;
    if (storage && storage->captured_in <= graph->number) {
        storage->captured_in = graph->number;
        storage->captured_as = number;
    }
    return number;
}

static int find_state(const gpuc_graph *graph, const tensor_storage *storage) {
    return storage->pins > 0 ? find_buffer(graph, BUFFER_STATE, storage) : NO_BUFFER;
}

// It takes over a reference to the storage.
static int add_stored(gpuc_graph *graph, buffer_role role, tensor_storage *storage, const char *name) {
    const char *copy = recording_copy_string(&graph->traced, name);
    if (name && !copy) {
        storage_release(graph->context, storage);
        return NO_BUFFER;
    }
    graph_buffer buffer = {.role = role, .bytes = storage->bytes, .storage = storage, .name = copy};
    return note_capture(graph, recording_add_buffer(&graph->traced, buffer));
}

// It takes over a reference to the storage.
static int add_constant(gpuc_graph *graph, tensor_storage *frozen, const char *name) {
    int found = find_buffer(graph, BUFFER_CONSTANT, frozen);
    if (found == NO_BUFFER)
        return add_stored(graph, BUFFER_CONSTANT, frozen, name);
    storage_release(graph->context, frozen);
    return found;
}

// Calls that have read the storage as it is now were reading the state.
static int adopt_constant(gpuc_graph *graph, tensor_storage *storage) {
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        graph_buffer *buffer = &graph->traced.buffers[i];
        if (buffer->role != BUFFER_CONSTANT || buffer->is_joined ||
            !identities_are_equal(buffer->storage->freeze.contents, storage->freeze.contents))
            continue;
        storage_release(graph->context, buffer->storage);
        buffer->storage = storage;
        return note_capture(graph, i);
    }
    return NO_BUFFER;
}

int trace_add_state(gpuc_graph *graph, tensor_storage *storage, const char *name) {
    int number = find_state(graph, storage);
    if (number != NO_BUFFER)
        return number;
    storage->references++;
    number = adopt_constant(graph, storage);
    if (number == NO_BUFFER)
        number = add_stored(graph, BUFFER_CONSTANT, storage, name);
    if (number == NO_BUFFER || (!storage->is_read_only && storage_thaw(graph->context, storage) != GPUC_OK))
        return NO_BUFFER;
    graph->traced.buffers[number].role = BUFFER_STATE;
    storage->pins++;
    storage->made_in = 0;
    return number;
}

// What such a tensor holds now is not what it will hold when the traces run.
static gpuc_status refuse_outer_state(const gpuc_graph *graph, const gpuc_tensor *tensor) {
    for (const gpuc_graph *outer = graph->outer; outer; outer = outer->outer)
        if (find_state(outer, tensor->storage) != NO_BUFFER)
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "the tensor %s %s is state of a trace around this one\n"
                        "    hint: declare it with gpuc_graph_state() in this one too",
                        dtypes[tensor->dtype].name, shape_text(tensor->layout.shape).chars);
    return GPUC_OK;
}

// If the calls ran at once, it would hold the new result.
static gpuc_status refuse_stale(const gpuc_graph *graph, const gpuc_tensor *tensor) {
    for (const gpuc_graph *open = graph; open; open = open->outer)
        if (open->number == tensor->storage->stale_in)
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "the tensor %s %s is the result of a graph from before that ran inside the trace\n"
                        "    hint: call gpuc_graph_result() again after that run",
                        dtypes[tensor->dtype].name, shape_text(tensor->layout.shape).chars);
    return GPUC_OK;
}

int trace_buffer_of(gpuc_graph *graph, gpuc_tensor *tensor) {
    tensor_storage *storage = tensor->storage;
    if (storage->traced_in)
        return storage->traced_as;
    if (refuse_stale(graph, tensor) != GPUC_OK)
        return NO_BUFFER;
    int state = find_state(graph, storage);
    if (state != NO_BUFFER)
        return state;
    if (refuse_outer_state(graph, tensor) != GPUC_OK || (storage->outcome && tensor_settle(tensor) != GPUC_OK))
        return NO_BUFFER;
    tensor_storage *frozen = storage_frozen(graph->context, storage);
    return frozen ? add_constant(graph, frozen, tensor->name) : NO_BUFFER;
}

static int add_temporary(gpuc_graph *graph, uint64_t bytes) {
    return recording_add_buffer(&graph->traced, (graph_buffer){.role = BUFFER_TEMPORARY, .bytes = bytes});
}

tensor_storage *trace_storage_for(const gpuc_graph *graph, int buffer) {
    tensor_storage *storage = storage_for_placeholder(graph->traced.buffers[buffer].bytes);
    if (storage) {
        storage->kind = GPUC_MEMORY_DEVICE;
        storage->traced_in = graph->number;
        storage->traced_as = buffer;
    }
    return storage;
}

tensor_storage *trace_allocate(gpuc_graph *graph, uint64_t bytes) {
    int number = add_temporary(graph, bytes);
    return number == NO_BUFFER ? NULL : trace_storage_for(graph, number);
}

// ---- Questions

bool gpuc_is_tracing(const gpuc_context *context) {
    return context && context->trace_number;
}

bool gpuc_is_traced(const gpuc_tensor *tensor) {
    if (!tensor_is_present(tensor))
        return false;
    const gpuc_context *context = tensor->context;
    return tensor->storage->traced_in ||
           (context->trace_number && find_state(context->trace, tensor->storage) != NO_BUFFER);
}

bool trace_owns(const gpuc_tensor *tensor) {
    const tensor_storage *storage = tensor->storage;
    return storage->made_in == tensor->context->trace_number && storage->buffer && !storage->host && !storage->pins;
}

const char *trace_input_name(const gpuc_graph *graph, const gpuc_tensor *tensor) {
    if (tensor->context != graph->context || tensor->storage->traced_in != graph->number)
        return NULL;
    const graph_buffer *buffer = &graph->traced.buffers[tensor->storage->traced_as];
    return buffer->role == BUFFER_INPUT ? buffer->name : NULL;
}

gpuc_status trace_refuse_traced(const char *caller, const gpuc_tensor *tensor) {
    uint64_t number = tensor->storage->traced_in;
    if (!number || number == tensor->context->trace_number)
        return GPUC_OK;
    const gpuc_graph *open = tensor->context->trace;
    while (open && open->number != number)
        open = open->outer;
    const char *why = !open ? "that has ended\n    hint: mark it with gpuc_graph_output(), and use gpuc_graph_result()"
                      : open == tensor->context->trace
                          ? "that is paused"
                          : "around this one\n    hint: give it to the inner graph as an input";
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the tensor %s %s is traced, and belongs to a trace %s", caller,
                dtypes[tensor->dtype].name, shape_text(tensor->layout.shape).chars, why);
}

gpuc_status trace_check_readable(const char *caller, const gpuc_tensor *tensor) {
    if (!gpuc_is_traced(tensor))
        return gpuc_is_tracing(tensor->context) ? refuse_stale(tensor->context->trace, tensor) : GPUC_OK;
    if (!tensor->storage->traced_in)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "%s: the tensor is state of the graph that is being traced, so its elements are not known until "
                    "that runs\n    hint: to read what it holds now, use gpuc_trace_pause()",
                    caller);
    return fail(GPUC_ERROR_INVALID_ARGUMENT,
                "%s: the tensor is traced, so it has a shape but no elements\n"
                "    hint: mark it with gpuc_graph_output(), run the graph, and read gpuc_graph_result()",
                caller);
}

// ---- Writing

static gpuc_tensor *view_of_all(gpuc_context *context, tensor_storage *storage, gpuc_dtype dtype) {
    gpuc_shape shape = GPUC_SHAPE((int64_t)storage->bytes / dtypes[dtype].size);
    tensor_layout layout = layout_make(&shape, NULL, 0);
    storage->references++;
    return tensor_adopt(context, storage, dtype, &layout);
}

// Words serve for every type of a word or more, even one that the device lacks.
static gpuc_status record_first_contents(gpuc_context *context, tensor_storage *storage, tensor_storage *frozen) {
    gpuc_dtype dtype = storage->bytes % 4 == 0 && storage->bytes / 4 <= MAX_ELEMENTS ? GPUC_U32 : GPUC_U8;
    gpuc_tensor *to = view_of_all(context, storage, dtype);
    gpuc_tensor *zero = storage->is_blank ? gpuc_zeros(context, dtype, GPUC_SHAPE()) : NULL;
    gpuc_tensor *from = storage->is_blank ? gpuc_view(zero, gpuc_tensor_shape(to), (int64_t[]){0}, 0)
                                          : view_of_all(context, frozen, dtype);
    gpuc_status status = from && to ? tensor_copy(from, to) : fail_propagated();
    gpuc_release(from);
    gpuc_release(zero);
    gpuc_release(to);
    return status;
}

static gpuc_status make_traced(gpuc_graph *graph, tensor_storage *storage) {
    if (storage->bytes > MAX_ELEMENTS * (storage->bytes % 4 == 0 ? UINT64_C(4) : 1))
        return fail(GPUC_ERROR_UNSUPPORTED, "a tensor this large cannot start afresh on each run; declare it as state");
    int number = add_temporary(graph, storage->bytes);
    tensor_storage *frozen = number == NO_BUFFER ? NULL : storage_frozen(graph->context, storage);
    if (!frozen)
        return fail_propagated();
    storage_give_up_buffer(graph->context, storage);
    storage->traced_in = graph->number;
    storage->traced_as = number;
    gpuc_status status = record_first_contents(graph->context, storage, frozen);
    storage_release(graph->context, frozen);
    return status;
}

gpuc_status trace_prepare_write(const char *caller, gpuc_tensor *tensor) {
    gpuc_graph *graph = tensor->context->trace;
    const tensor_storage *storage = tensor->storage;
    if (trace_owns(tensor))
        return make_traced(graph, tensor->storage);
    if (trace_input_name(graph, tensor))
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "%s cannot write into '%s', which is an input of the graph\n"
                    "    hint: write into a gpuc_clone() of it, or use gpuc_graph_state() in place of an input",
                    caller, trace_input_name(graph, tensor));
    if (storage->traced_in || find_state(graph, storage) != NO_BUFFER)
        return trace_refuse_traced(caller, tensor);
    return fail(GPUC_ERROR_INVALID_ARGUMENT,
                "%s cannot write into the tensor %s %s, which comes from outside the trace\n"
                "    hint: declare it with gpuc_graph_state(), or write it now, after gpuc_trace_pause()",
                caller, dtypes[tensor->dtype].name, shape_text(tensor->layout.shape).chars);
}

void trace_note_lost_write(gpuc_context *context) {
    if (gpuc_is_tracing(context))
        graph_fail(context->trace);
}

// ---- Calls

static bool calls_are_equal(const kernel_call *a, const kernel_call *b) {
    return a->slot_count == b->slot_count && memcmp(a->slots, b->slots, (size_t)a->slot_count * sizeof(scalar)) == 0 &&
           memcmp(&a->signature, &b->signature, sizeof a->signature) == 0;
}

static void describe_as(const graph_call *earlier, call_description *description) {
    description->traits = earlier->traits;
    description->result_count = earlier->source->parsed->result_count;
    for (int i = 0; i < description->result_count; i++) {
        const graph_view *view = &earlier->results[i];
        result_description *result = &description->results[i];
        *result = (result_description){.dtype = view->dtype, .is_image = view->is_image, .shape = view->layout.shape};
        memcpy(result->strides, view->layout.strides, sizeof result->strides);
    }
}

static gpuc_status describe(gpuc_graph *graph, const shared_source *source, const kernel_call *call,
                            call_description *description) {
    const recording *traced = &graph->traced;
    for (int i = traced->call_count - 1; i >= 0 && i >= traced->call_count - REMEMBERED_CALLS; i--) {
        if (traced->calls[i].source == source && calls_are_equal(&traced->calls[i].call, call)) {
            describe_as(&traced->calls[i], description);
            return GPUC_OK;
        }
    }
    gpuc_context *context = graph->context;
    return compiler_describe(context->compiler, source->parsed, call, &context->device->target, description);
}

static gpuc_status view_of(gpuc_graph *graph, gpuc_tensor *tensor, graph_view *view) {
    *view = (graph_view){.buffer = NO_BUFFER};
    if (!tensor)
        return GPUC_OK;
    *view = (graph_view){.buffer = trace_buffer_of(graph, tensor), .dtype = tensor->dtype, .layout = tensor->layout};
    return view->buffer == NO_BUFFER ? fail_propagated() : GPUC_OK;
}

// Fills in the caller's handles, and the views of the results.
static gpuc_status make_outputs(gpuc_graph *graph, const bound_call *bound, const call_description *description,
                                graph_call *call, gpuc_tensor **handles) {
    const kernel_source *source = call->source->parsed;
    int count = 0;
    for (; count < source->result_count; count++) {
        const result_description *result = &description->results[count];
        gpuc_tensor *stand_in = bound->stand_ins[count];
        handles[count] = bound->destinations[count] ? tensor_share(bound->destinations[count])
                                                    : tensor_allocate_described(graph->context, source->name, result);
        if (!handles[count] || view_of(graph, stand_in ? stand_in : handles[count], &call->results[count]) != GPUC_OK)
            return fail_propagated();
        call->results[count].is_image = result->is_image;
        handles[count]->is_image |= result->is_image;
    }
    for (int i = 0; count < source->output_count; i++)
        if (source->input_is_out[i] && !(handles[count++] = tensor_share(bound->tensors[i])))
            return fail_propagated();
    return outputs_attach(handles[0], call->source, handles);
}

static gpuc_status record(gpuc_graph *graph, shared_source *source, const bound_call *bound, gpuc_tensor **handles) {
    call_description description = {0};
    graph_view inputs[MAX_INPUTS];
    graph_view results[MAX_RESULTS];
    graph_call call = {.source = source, .call = bound->call, .inputs = inputs, .results = results};
    call.call.signature.is_tuned = false;
    call.draw = source->parsed->draws_random ? graph->traced.draw_count : NO_DRAW;
    gpuc_status status = describe(graph, source, &call.call, &description);
    for (int i = 0; i < call.call.signature.input_count && status == GPUC_OK; i++)
        status = view_of(graph, bound->tensors[i], &inputs[i]);
    if (status != GPUC_OK || make_outputs(graph, bound, &description, &call, handles) != GPUC_OK)
        return fail_propagated();
    call.traits = description.traits;
    return recording_add_call(&graph->traced, &call);
}

gpuc_tensor *trace_record(gpuc_graph *graph, shared_source *source, const bound_call *bound) {
    gpuc_tensor *handles[MAX_PARAMETERS] = {0};
    bool is_recorded = record(graph, source, bound, handles) == GPUC_OK;
    for (int i = is_recorded; i < source->parsed->output_count; i++)
        gpuc_release(handles[i]);
    if (!is_recorded)
        return NULL;
    graph->stats.calls++;
    graph->traced.draw_count += source->parsed->draws_random;
    return handles[0];
}
