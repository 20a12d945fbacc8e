// A loaded model: graphs of nodes in the order that they run, with every function inlined and every name resolved to a
// slot. No graph can call itself, so a slot holds its value during a run.
//
//     load.c → wire.c, build.c (rows.c, ports.c, weights.c, external.c), order.c
//     run.c  → stage.c ⇄ interpret.c → fold.c, control.c, custom.c, or a handler in map_*.c over node.c
#ifndef STDLIB_ONNX_MODEL_H
#define STDLIB_ONNX_MODEL_H

#include "runtime/library.h"
#include "stdlib/onnx/node.h"
#include "stdlib/onnx/value.h"
#include "support/arena.h"

// Sets the last error, and is false.
#define REJECT(...) (fail(__VA_ARGS__), false)
#define INCONSISTENT(...) REJECT(GPUC_ERROR_FILE_FORMAT, __VA_ARGS__)

typedef struct onnx_graph onnx_graph;
typedef struct onnx_stage onnx_stage;

typedef enum onnx_host_need {
    HOST_NEVER,
    HOST_MAY_FOLD, // arithmetic leads from it to a value that the host needs
    HOST_NEEDS,
} onnx_host_need;

typedef struct onnx_slot {
    const char *name;
    onnx_graph *graph;
    struct onnx_slot *next; // of its graph
    onnx_node *producer;    // NULL for an input or a constant

    // Places between its graph's nodes, where 0 is before the first: it has a value from `born`, and needs none from
    // `dies`. What nothing reads dies at 0, and an output never does.
    size_t born, dies;
    onnx_host_need host_need;
    bool is_input;
    uint64_t mark;

    onnx_value value;    // during a run
    onnx_value constant; // where it has no value
} onnx_slot;

typedef struct onnx_slots {
    size_t count;
    onnx_slot **at; // NULL for an input or an output that is absent
} onnx_slots;

// The numbers are ONNX's.
typedef enum onnx_attribute_kind {
    ATTRIBUTE_REAL = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_GRAPH = 5,
    ATTRIBUTE_REALS = 6,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8,
} onnx_attribute_kind;

// A single number or string is a list of one.
typedef struct onnx_attribute {
    const char *name;
    onnx_attribute_kind kind;
    size_t count;
    int64_t *ints;
    double *reals;
    const char **strings;
    onnx_slot *tensor;
    onnx_graph *graph;
} onnx_attribute;

typedef onnx_outcome onnx_runner(onnx_node *node);

// Gives a node's output from the values of its inputs, or else leaves it without one. It is false if memory ran out.
typedef bool onnx_folder(onnx_node *node, int kind);

typedef struct onnx_fold {
    const char *name;
    onnx_folder *fold;
    int kind;
} onnx_fold;

struct onnx_node {
    gpuc_onnx *model;
    const char *name, *operation;
    int opset;
    onnx_slots inputs, outputs;
    onnx_slots reads; // its inputs that are present, and what its subgraphs take from around them
    onnx_attribute *attributes;
    size_t attribute_count;

    onnx_runner *run;
    const onnx_mapping *row;
    const onnx_fold *fold; // NULL if the host cannot compute it
    gpuc_kernel *kernel;   // of a custom operator
    bool is_untraced;
    onnx_stage *stage; // that begins at it, if one ever has

    struct onnx_node *next; // of its graph, while that is being built
    size_t visited;         // for the search that orders them
};

struct onnx_graph {
    onnx_graph *next; // of its model
    onnx_node **nodes;
    size_t node_count;
    onnx_slot *slots;
    onnx_slots inputs, outputs, captures;
    gpuc_onnx_port *input_ports, *output_ports;
};

struct gpuc_onnx {
    resident resident;
    gpuc_context *context;
    arena memory;
    onnx_graph *main, *graphs;
    gpuc_onnx_info info;
    const char **unsupported;
    size_t unsupported_count;
    bool is_description, is_eager;
    gpuc_graph_options graph_options;

    gpuc_tensor **results; // lent to the caller, as a graph's are
    onnx_stage *stages;
    uint64_t runs, marks;
    bool has_several_stages;
    size_t unrolled_nodes; // in the trace that is open

    // Of the node whose handler is running.
    arena scratch;
    gpuc_status failure;
    text failure_message;
};

static inline onnx_value *onnx_slot_value(onnx_slot *slot) {
    return slot->value.dtype ? &slot->value : &slot->constant;
}

static inline bool onnx_slot_is_fixed(const onnx_slot *slot) {
    return !slot->producer && !slot->is_input;
}

// ---- node.c

onnx_value *onnx_input_value(const onnx_node *node, size_t index); // NULL if it is absent
const onnx_attribute *onnx_find_attribute(const onnx_node *node, const char *name);

// Puts the node before the last error's message, and is false.
bool onnx_blame(const onnx_node *node);

// Ends what the accessors began: frees their lists, and is false, with the error back in place, if one failed.
bool onnx_end_accesses(gpuc_onnx *model);

// ---- types.c

gpuc_dtype onnx_type_dtype(int64_t number); // GPUC_DTYPE_AUTO if gpuc lacks it
const char *onnx_type_name(int64_t number); // NULL if it is not known

// ---- rows.c

// The place of `value` among those that a row lists for an attribute, or -1.
int onnx_find_choice(const onnx_mapping *row, const char *attribute, const char *value);

// ---- order.c

// Sorts a list of nodes into the graph, drops those that nothing needs, and gives each slot its lifetime.
bool onnx_order(gpuc_onnx *model, onnx_graph *graph, onnx_node *first, size_t count);
void onnx_find_host_needs(gpuc_onnx *model);

// The slots, other than constants, that have a value before node `start` and are read from there on.
bool onnx_find_live_slots(gpuc_onnx *model, const onnx_graph *graph, size_t start, onnx_slots *live);

// ---- interpret.c, stage.c and control.c

// Runs node `*place` and advances, until `end` or until a node is not done.
onnx_outcome onnx_interpret(const onnx_graph *graph, size_t *place, size_t end);

// Takes a graph from its inputs' values to its outputs': in the trace that is open, or else in stages.
onnx_outcome onnx_evaluate(gpuc_onnx *model, const onnx_graph *graph);

// These clear the graph's values: those in the list that are dead at this place, and those born from this place on.
void onnx_clear_dead(const onnx_graph *graph, onnx_slots slots, size_t place);
void onnx_clear_slots(const onnx_graph *graph, size_t from);

void onnx_destroy_stages(gpuc_onnx *model);

onnx_runner onnx_run_mapping, onnx_run_shape, onnx_run_size, onnx_run_if, onnx_run_loop, onnx_run_scan;

// ---- fold.c, custom.c and run.c

const onnx_fold *onnx_find_fold(const char *name);
onnx_handler onnx_call_custom;
void onnx_clear_results(const gpuc_onnx *model);

#endif
