// What a trace records: calls, in the order in which they must appear to run, on views of numbered buffers. It knows
// nothing of operators, and holds no kernel and no tensor handle.
//
// A buffer stands for a storage. Most are written whole by one call, but destinations and `out` parameters let several
// calls write one, each in part. Nothing that a call writes overlaps anything else that it uses.
#ifndef RUNTIME_GRAPH_RECORDING_H
#define RUNTIME_GRAPH_RECORDING_H

#include "runtime/tensor.h"
#include "support/arena.h"

typedef enum buffer_role {
    BUFFER_TEMPORARY, // its contents matter only to the calls that read it
    BUFFER_OUTPUT,    // the same, but the caller reads it after the run
    BUFFER_INPUT,     // each run supplies it, and no call writes it
    BUFFER_CONSTANT,  // no call writes it, and it never changes
    BUFFER_STATE,     // the caller's own, which calls may read and write
} buffer_role;

typedef struct graph_buffer {
    buffer_role role;
    uint64_t bytes;
    tensor_storage *storage; // held, if it has any yet
    const char *name;        // for listings, or NULL
    bool is_joined;   // a constant of a graph that ran inside the trace, which stays one whatever is declared later
    bool is_replaced; // a run writes all of it before it reads any. This is known once dead calls are dropped
} graph_buffer;

enum {
    NO_BUFFER = -1,
    NO_DRAW = -1,
};

typedef struct graph_view {
    int buffer;
    gpuc_dtype dtype;
    tensor_layout layout;
    bool is_image; // of a result: the kernel marks it as one
} graph_view;

typedef struct compiled_call {
    variant *chosen; // held
    cache_key key;
    int *buffers;    // for each of the plan's; NO_BUFFER for its prints
    bool *is_folded; // for each launch, that it ran when the graph was compiled
} compiled_call;

typedef struct graph_call {
    shared_source *source; // held
    kernel_call call;      // its slots agree with the views, and with the key of some draw
    call_traits traits;
    graph_view
        *inputs; // for each of the signature's, NO_BUFFER unless it is a tensor. Those that are `out` are written
    graph_view *results; // for each of the source's, whether or not it has a destination
    int draw;            // which of a run's random keys it takes, or NO_DRAW
    const char *label;   // its kernel's name, or the names of those that were fused into it

    // NULL until it is compiled. A call that has this before then came from a graph that ran inside the trace, and is
    // *sealed*: it must stay as it is, as some of its inputs may be gone.
    compiled_call *compiled;
} graph_call;

// Starts zeroed, but for its context. All that its calls and buffers point to is in `memory`, unless it is held.
typedef struct recording {
    gpuc_context *context;
    arena memory;
    graph_buffer *buffers;
    graph_call *calls;
    int buffer_count, call_count;
    size_t buffer_capacity, call_capacity;
    int draw_count; // the random keys that a run uses up, those of dropped calls included
} recording;

// Gives the new buffer's number, or NO_BUFFER on failure. It takes over the storage even then.
int recording_add_buffer(recording *self, graph_buffer buffer);

// Gives a copy whose slots, views and label are in the recording's memory, and which holds its source. It is in no
// list yet: append it, or drop a call and assign it to that one's place.
gpuc_status recording_copy_call(recording *self, const graph_call *model, graph_call *copy);

// Appends such a copy.
gpuc_status recording_add_call(recording *self, const graph_call *model);

// Releases what the call holds, and leaves it with no source, until recording_close_gaps() removes it.
void recording_drop_call(graph_call *call);
void recording_close_gaps(recording *self);

// Zeroed, or a copy. A count may be 0.
void *recording_allocate(recording *self, size_t count, size_t size);
void *recording_copy(recording *self, const void *items, size_t count, size_t size);

// NULL gives NULL, as does failure.
const char *recording_copy_string(recording *self, const char *string);

void recording_free(recording *self);

// Work on constants is left to each run if it would trade them for a much larger one, as by writing out a broadcast.
static inline bool is_worth_keeping(uint64_t bytes_read, uint64_t bytes_written) {
    enum {
        MOST_GROWTH = 2, // as from halves to floats
        GROWTH_ALLOWANCE_BYTES = 1 << 20,
    };
    return bytes_written <= MOST_GROWTH * bytes_read + GROWTH_ALLOWANCE_BYTES;
}

// A call's operands are its inputs and then its results.
static inline int call_operand_count(const graph_call *call) {
    return call->call.signature.input_count + call->source->parsed->result_count;
}

static inline graph_view *call_operand(const graph_call *call, int index) {
    int inputs = call->call.signature.input_count;
    return index < inputs ? &call->inputs[index] : &call->results[index - inputs];
}

static inline bool call_writes_operand(const graph_call *call, int index) {
    return index >= call->call.signature.input_count || call->source->parsed->input_is_out[index];
}

#endif
