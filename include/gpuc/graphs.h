// Graphs: calls that are traced once, fused, and replayed. The manual for this header is docs/graphs.md.
//
// Between gpuc_trace_begin() and gpuc_graph_compile() the context records calls in place of running them, whether they
// are operators or the user's own kernels. Their results are *traced*: they have a type and a shape, but no elements.
// Graphs and functions belong to their context. A call on a graph whose trace has failed fails with the first error.
#ifndef GPUC_GRAPHS_H
#define GPUC_GRAPHS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuc_graph gpuc_graph;
typedef struct gpuc_function gpuc_function;

// ---- Tracing --------------------------------------------------------------------------------------------------------

// Traces nest: calls go to the innermost one. A trace is also a scope, which ends with it.
GPUC_API gpuc_graph *gpuc_trace_begin(gpuc_context *context);

GPUC_API bool gpuc_is_tracing(const gpuc_context *context);
GPUC_API bool gpuc_is_traced(const gpuc_tensor *tensor);

// Between these two, calls run at once, as if there were no trace. They nest.
GPUC_API gpuc_status gpuc_trace_pause(gpuc_context *context);
GPUC_API gpuc_status gpuc_trace_resume(gpuc_context *context);

// A tensor that each run supplies. One of rank 0, such as a position or a time step, may be supplied as a number.
GPUC_API gpuc_tensor *gpuc_graph_input(gpuc_graph *graph, const char *name, gpuc_dtype dtype, gpuc_shape shape);

// Any other tensor that a traced call reads is frozen: the graph keeps the elements that it had at that call. That is
// unless it is declared as state. Each run then reads it as it is, and the calls that write into it update it in place.
// Returns the tensor.
GPUC_API gpuc_tensor *gpuc_graph_state(gpuc_graph *graph, gpuc_tensor *tensor);

GPUC_API gpuc_status gpuc_graph_output(gpuc_graph *graph, const char *name, gpuc_tensor *tensor);

// Is told, on the calling thread, how many of the graph's kernels are ready. It must not use the context.
typedef void gpuc_progress_handler(size_t done, size_t total, void *state);

typedef struct gpuc_graph_options {
    size_t size;
    bool no_fusion; // keeps each call apart
    gpuc_progress_handler *progress;
    void *progress_state;
} gpuc_graph_options;

// Ends the trace, whether or not it succeeds, and compiles it. `options` may be NULL.
GPUC_API gpuc_status gpuc_graph_compile(gpuc_graph *graph, const gpuc_graph_options *options);

// Also ends its trace, if that is still open.
GPUC_API void gpuc_destroy_graph(gpuc_graph *graph);

// A pointer of the caller's. `release`, unless it is NULL, gets it when it is replaced or the graph is destroyed.
GPUC_API gpuc_status gpuc_set_graph_data(gpuc_graph *graph, void *data, gpuc_release_handler *release);
GPUC_API void *gpuc_graph_data(const gpuc_graph *graph);

// Is asked, on the calling thread, between the kernels that a graph compiles and between the calls that it runs. True
// makes that fail with GPUC_ERROR_INTERRUPTED. It must not use the context.
typedef bool gpuc_interrupt_handler(void *state);
GPUC_API gpuc_status gpuc_set_interrupt_handler(gpuc_context *context, gpuc_interrupt_handler *handler, void *state);

// ---- Running --------------------------------------------------------------------------------------------------------

// Queues a run, which allocates nothing and compiles nothing. Named values go to their inputs, and the others fill the
// rest in order. Inside another trace, the graph's calls join that trace. gpuc_run(graph, ...) is a macro over this.
GPUC_API gpuc_status gpuc_graph_run(gpuc_graph *graph, const gpuc_value *inputs, size_t count);

// The output of that name, or for NULL the first. It is row-major. The graph owns the handle, and each run overwrites
// its elements. It may be fed back as an input.
GPUC_API gpuc_tensor *gpuc_graph_result(gpuc_graph *graph, const char *name);

// ---- Looking inside -------------------------------------------------------------------------------------------------

typedef struct gpuc_port {
    const char *name;
    gpuc_dtype dtype;
    gpuc_shape shape;
} gpuc_port;

// Its inputs and outputs in the order of their declaration, and NULL past the last. They live as long as the graph.
GPUC_API const gpuc_port *gpuc_graph_input_port(const gpuc_graph *graph, size_t index);
GPUC_API const gpuc_port *gpuc_graph_output_port(const gpuc_graph *graph, size_t index);

typedef struct gpuc_graph_stats {
    uint64_t calls;          // that were traced
    uint64_t launches;       // in each run
    uint64_t arena_bytes;    // that its temporaries share
    uint64_t constant_bytes; // that it computed once and keeps, such as packed weights
} gpuc_graph_stats;

GPUC_API const gpuc_graph_stats *gpuc_get_graph_stats(const gpuc_graph *graph);

// Text for gpuc_free(): a line for each launch, with the calls that were fused into it; and the same for Graphviz.
GPUC_API char *gpuc_graph_to_string(const gpuc_graph *graph);
GPUC_API char *gpuc_graph_to_dot(const gpuc_graph *graph);

// ---- Functions ------------------------------------------------------------------------------------------------------

// Makes the calls of a trace from its inputs, and marks its outputs with gpuc_graph_output().
typedef gpuc_status gpuc_build_handler(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state);

typedef struct gpuc_function_options {
    size_t size;
    const gpuc_graph_options *graph;
    size_t max_graphs; // past this many, the one that was run longest ago is destroyed; by default 64
} gpuc_function_options;

// A function is traced again for each new set of input types and shapes, and keeps the graphs.
GPUC_API gpuc_function *gpuc_create_function(gpuc_context *context, gpuc_build_handler *build, void *state,
                                             const gpuc_function_options *options);
GPUC_API void gpuc_destroy_function(gpuc_function *function);

typedef struct gpuc_function_call_options {
    size_t size;
    const void *key; // bytes that stand for whatever else the build depends on: each key has graphs of its own
    size_t key_size;
} gpuc_function_call_options;

// Runs the function's graph for these inputs, and returns it for gpuc_graph_result(). The function owns it. A number
// becomes an input of rank 0.
GPUC_API gpuc_graph *gpuc_function_run(gpuc_function *function, const gpuc_value *inputs, size_t count,
                                       const gpuc_function_call_options *options);

#ifdef __cplusplus
}
#endif

#endif
