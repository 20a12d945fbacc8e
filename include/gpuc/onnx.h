// ONNX models, included by gpuc.h. The manual for this header is docs/onnx.md.
//
// A model belongs to its context. It is traced and compiled at its first run with each set of input shapes.
#ifndef GPUC_ONNX_H
#define GPUC_ONNX_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuc_onnx gpuc_onnx;

// ---- Loading --------------------------------------------------------------------------------------------------------

// A kernel that implements an operator, ahead of any built-in one. A node's inputs fill its parameters in order, and
// its outputs are the node's. An attribute goes to the parameter of its name, or else is a constant.
typedef struct gpuc_onnx_operator {
    const char *domain; // NULL or "" for ONNX's own
    const char *name;
    gpuc_kernel *kernel; // must last as long as the model
} gpuc_onnx_operator;

typedef struct gpuc_onnx_options {
    size_t size;
    const char *data_root; // the folder of its external data; by default the file's own, and none for bytes
    const gpuc_onnx_operator *operators;
    size_t operator_count;
    bool describe_only; // loads no weights and accepts what is unsupported, so the model cannot run
    bool eager;         // calls each operator at each run, with no graph
    const gpuc_graph_options *graph;
} gpuc_onnx_options;

// Both are done with the file or the bytes when they return. `options` may be NULL. A model that needs what gpuc lacks
// fails with GPUC_ERROR_UNSUPPORTED, and a message that lists all of it.
GPUC_API gpuc_onnx *gpuc_load_onnx(gpuc_context *context, const char *path, const gpuc_onnx_options *options);
GPUC_API gpuc_onnx *gpuc_parse_onnx(gpuc_context *context, const void *bytes, size_t size,
                                    const gpuc_onnx_options *options);
GPUC_API void gpuc_destroy_onnx(gpuc_onnx *model);

// One tensor in ONNX's format, as in the .pb files of its test data. It has the name that the file gives it.
GPUC_API gpuc_tensor *gpuc_load_onnx_tensor(gpuc_context *context, const char *path);

// ---- Describing -----------------------------------------------------------------------------------------------------

// All that these return lives as long as the model.
typedef struct gpuc_onnx_port {
    const char *name;
    gpuc_dtype dtype;                      // GPUC_DTYPE_AUTO if the model does not say, or gpuc lacks the type
    gpuc_shape shape;                      // a size that varies is -1, and so is a rank that the model does not give
    const char *size_names[GPUC_MAX_RANK]; // of the sizes that vary, such as "batch"; otherwise NULL
    const char *description;               // as in "f32[batch, 3, 224, 224]"
    bool optional;                         // an input for which the model has a value of its own
} gpuc_onnx_port;

// In the model's order, but with optional inputs last, and NULL past the end.
GPUC_API const gpuc_onnx_port *gpuc_onnx_input_port(const gpuc_onnx *model, size_t index);
GPUC_API const gpuc_onnx_port *gpuc_onnx_output_port(const gpuc_onnx *model, size_t index);

// A phrase for each thing that the model needs and gpuc lacks, and NULL past the last.
GPUC_API const char *gpuc_onnx_unsupported(const gpuc_onnx *model, size_t index);

typedef struct gpuc_onnx_info {
    const char *producer; // the program that wrote it, and its version
    int64_t opset;        // of ONNX's own operators
    uint64_t nodes, weight_bytes;
} gpuc_onnx_info;

GPUC_API const gpuc_onnx_info *gpuc_get_onnx_info(const gpuc_onnx *model);

// ---- Running --------------------------------------------------------------------------------------------------------

// Queues a run. Named values go to their inputs, and the others fill the rest in order. A number serves for an input of
// one element. It waits for the device only where a shape or a branch depends on data. Inside a trace, the model's
// calls join that trace.
GPUC_API gpuc_status gpuc_onnx_run(gpuc_onnx *model, const gpuc_value *inputs, size_t count);

// The latest run's output of that name, or for NULL the first. The model owns the handle, which lasts until the next
// run and may be one of that run's inputs.
GPUC_API gpuc_tensor *gpuc_onnx_result(gpuc_onnx *model, const char *name);

// The graphs that the latest run went through, and NULL past the last. They last until the next run.
GPUC_API const gpuc_graph *gpuc_onnx_graph(const gpuc_onnx *model, size_t index);

#ifdef __cplusplus
}
#endif

#endif
