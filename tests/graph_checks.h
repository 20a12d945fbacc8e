// What the tests of graphs share. Most use vectors of four floats and few kernels, as each variant costs a compile.
#ifndef TESTS_GRAPH_CHECKS_H
#define TESTS_GRAPH_CHECKS_H

#include "tests/harness.h"
#include "tests/specimens.h"

#define UNFUSED GPUC_OPTIONS(gpuc_graph_options, .no_fusion = true)
#ifndef FINISHING
#define FINISHING UNFUSED
#endif
#define INVALID GPUC_ERROR_INVALID_ARGUMENT

static inline gpuc_tensor *vector(float a, float b, float c, float d) {
    return gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(4), (float[]){a, b, c, d});
}

static inline gpuc_tensor *vector_input(gpuc_graph *graph, const char *name) {
    return gpuc_graph_input(graph, name, GPUC_F32, GPUC_SHAPE(4));
}

static inline gpuc_tensor *result_of(gpuc_graph *graph) {
    return gpuc_graph_result(graph, NULL);
}

// Marks the one output, and compiles with the options FINISHING.
static inline gpuc_graph *finish(gpuc_graph *graph, gpuc_tensor *output) {
    gpuc_graph_output(graph, "y", output);
    CHECK_OK(gpuc_graph_compile(graph, FINISHING));
    return graph;
}

static inline uint64_t launches_in(const gpuc_graph *graph) {
    const gpuc_graph_stats *stats = gpuc_get_graph_stats(graph);
    return stats ? stats->launches : UINT64_MAX;
}

// y = x + addend
static inline gpuc_graph *adding(gpuc_tensor *addend) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    return finish(graph, gpuc_add(vector_input(graph, "x"), addend));
}

#endif
