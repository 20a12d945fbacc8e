// A graph, as the files of this folder see it. It is traced (trace.c), closed (graph.c), compiled (compile.c), and then
// run (run.c), or joined to another trace (join.c).
#ifndef RUNTIME_GRAPH_GRAPH_H
#define RUNTIME_GRAPH_GRAPH_H

#include "runtime/graph/recording.h"

typedef enum graph_stage {
    GRAPH_TRACING,
    GRAPH_TRACED,
    GRAPH_COMPILED,
} graph_stage;

typedef struct graph_input {
    gpuc_port port;
    struct graph_input *next;
    int buffer;
    bool is_image;
    const gpuc_value *given; // during a run
    struct input_use *uses;  // the bindings that read it
} graph_input;

typedef struct input_use {
    device_binding *binding;
    struct input_use *next;
} input_use;

typedef struct graph_output {
    gpuc_port port;
    struct graph_output *next;
    int buffer;
    gpuc_tensor *tensor; // lent to the caller. It is traced until the graph is compiled
} graph_output;

// What an output of a graph that joined a trace is in that trace, which owns the handle.
typedef struct joined_output {
    uint64_t graph; // its number
    const graph_output *output;
    gpuc_tensor *tensor;
    struct joined_output *older;
} joined_output;

// One launch of a call.
typedef struct graph_step {
    int call;
    uint32_t launch;
    const launch_code *code;
    int *buffers; // for each binding; NO_BUFFER for the call's prints
    device_binding *bindings;
    uint32_t *numbers;
    device_launch request;  // with those two
    uint32_t faults_before; // how many of the earlier steps report any

    // What the device has recorded of the steps from this one to `sequence_end`, or NULL.
    device_sequence *sequence;
    int sequence_end;
} graph_step;

// As many runs as this may be queued before one has to wait, if they can fault.
enum {
    GRAPH_OUTCOMES = 8
};

struct gpuc_graph {
    resident resident;
    gpuc_context *context;
    graph_stage stage;
    gpuc_function *function; // that owns it, or NULL
    gpuc_status failure;     // the first, and its message unless there was no memory for that
    char *failure_message;
    void *data;
    gpuc_release_handler *release_data;
    gpuc_graph_stats stats;

    uint64_t number;   // of its trace
    gpuc_graph *outer; // while it is tracing: the trace around it, and how often that was paused
    int outer_pauses;
    gpuc_scope scope;
    joined_output *joined;

    recording traced;
    graph_input *inputs;
    graph_output *outputs;
    size_t input_count;

    // Once it is compiled. The arrays are in the recording's memory.
    graph_step *steps;
    int step_count;
    tensor_storage *arena;
    tensor_storage **touched; // its outputs and the state that it replaces, other state that it writes, and the rest
    int replaced_count, written_count, touched_count; // where each of those ends
    fault_suspect *suspects;
    uint32_t suspect_count;
    call_outcome *outcomes[GRAPH_OUTCOMES];
    call_outcome **doubts; // room for the outcomes of the inputs and the state
};

static inline bool step_writes(const graph_step *step, uint32_t binding) {
    return step->code->accesses[binding] & LAUNCH_WRITES;
}

// Whether its launches differ from run to run by more than their inputs.
static inline bool call_varies(const graph_call *call) {
    return call->draw != NO_DRAW || call->compiled->chosen->prints;
}

// ---- graph.c

// Makes the last error the graph's own, unless it has one, and gives that.
gpuc_status graph_fail(gpuc_graph *graph);

// Fails if the graph is NULL, or has failed.
gpuc_status graph_check(const gpuc_graph *graph);

// Ends the trace, whether or not that succeeds. Each output is then row-major, in a buffer whose role says so.
gpuc_status graph_end_trace(gpuc_graph *graph);

// Even if a function owns it.
void graph_destroy(gpuc_graph *graph);

// Takes a handle from its scope, to be lent to the caller, and releases one that was. Both take NULL.
gpuc_tensor *graph_lend(gpuc_tensor *tensor);
void graph_recall(gpuc_tensor *tensor);

// ---- trace.c

// Storage with one reference that stands for a buffer, or NULL.
tensor_storage *trace_storage_for(const gpuc_graph *graph, int buffer);

// These give a buffer's number in the innermost trace, or NO_BUFFER on failure.
int trace_buffer_of(gpuc_graph *graph, gpuc_tensor *tensor);
int trace_add_state(gpuc_graph *graph, tensor_storage *storage, const char *name);

// ---- inputs.c

// Gives each input its value, or says what is wrong with them.
gpuc_status inputs_match(gpuc_graph *graph, const gpuc_value *values, size_t count);

// The element that a number which was matched stands for.
uint64_t input_element(const graph_input *input);

// Lets the launches read the values that were matched.
gpuc_status inputs_supply(gpuc_graph *graph);

// ---- join.c

// Adds the graph's calls, on the values that were matched, to the trace that is recording.
gpuc_status graph_join(gpuc_graph *graph);

// The output as of the last time that the graph joined the trace that is recording, or NULL if it has not.
gpuc_tensor *joined_result(const gpuc_graph *graph, const graph_output *output);

// ---- compile.c, and its stages in their order

gpuc_status graph_build(gpuc_graph *graph, const gpuc_graph_options *options);

// Another for a compiled graph's runs.
call_outcome *graph_new_outcome(const gpuc_graph *graph);

// Frees what building it made.
void graph_unbuild(gpuc_graph *graph);

gpuc_status drop_dead_calls(recording *traced);
gpuc_status find_variants(gpuc_graph *graph, const gpuc_graph_options *options);
gpuc_status list_steps(gpuc_graph *graph);
gpuc_status fold_constants(gpuc_graph *graph);
gpuc_status place_buffers(gpuc_graph *graph);

// ---- steps.c

// Puts the values of the step's call in its variant, which other calls may share.
fault_suspect step_suspect(const gpuc_graph *graph, const graph_step *step);

#endif
