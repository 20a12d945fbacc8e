// What tensors and calls ask of a trace. One is *recording* if it is the innermost that is open, and is not paused.
// `caller` is for messages.
#ifndef RUNTIME_GRAPH_TRACE_H
#define RUNTIME_GRAPH_TRACE_H

#include "runtime/arguments.h"
#include "runtime/storage.h"

// Traced storage with one reference, for a trace that is recording.
tensor_storage *trace_allocate(gpuc_graph *graph, uint64_t bytes);

// As call_queue(), for a trace that is recording.
gpuc_tensor *trace_record(gpuc_graph *graph, shared_source *source, const bound_call *bound);

// Whether it was made with elements while the recording trace was, and nothing outside that can be using them.
bool trace_owns(const gpuc_tensor *tensor);

// The name of the input of the graph that the tensor is, or is a view of; otherwise NULL.
const char *trace_input_name(const gpuc_graph *graph, const gpuc_tensor *tensor);

// Lets the recording trace write the tensor. One that it owns becomes traced, and starts afresh on each run.
gpuc_status trace_prepare_write(const char *caller, gpuc_tensor *tensor);

// Fails if the tensor is traced, and its trace is not recording.
gpuc_status trace_refuse_traced(const char *caller, const gpuc_tensor *tensor);

// Fails if it has no elements yet that the host could read.
gpuc_status trace_check_readable(const char *caller, const gpuc_tensor *tensor);

// If a trace is recording, it fails with the last error, as its graph would otherwise lack a write without a word.
// `context` may be NULL.
void trace_note_lost_write(gpuc_context *context);

#endif
