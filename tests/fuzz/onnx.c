// ONNX models: loaded, and then traced, which checks and lowers each call but compiles none. A model that cannot join a
// trace is run instead.
#include "tests/fuzz/onnx.h"

#include <string.h>

enum {
    MAX_INPUTS = 16,
    MOST_STEPS = 100, // a model's loop may have no end
};

static bool is_enough(void *steps) {
    return ++*(int *)steps > MOST_STEPS;
}

static bool run(gpuc_onnx *model) {
    gpuc_value inputs[MAX_INPUTS];
    size_t count = 0;
    for (const gpuc_onnx_port *port;
         count < MAX_INPUTS && (port = gpuc_onnx_input_port(model, count)) && !port->optional;) {
        gpuc_shape shape = port->shape.rank < 0 ? GPUC_SHAPE(2, 3) : port->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            shape.sizes[axis] = shape.sizes[axis] < 0 ? 2 : shape.sizes[axis];
        inputs[count++] = GPUC_VALUE(gpuc_zeros(gpu, port->dtype ? port->dtype : GPUC_F32, shape));
    }
    int steps = 0;
    gpuc_set_interrupt_handler(gpu, is_enough, &steps);
    bool has_run = accepted(gpuc_onnx_run(model, inputs, count) == GPUC_OK);
    gpuc_set_interrupt_handler(gpu, NULL, NULL);
    return has_run;
}

static void feed_model(const text *input) {
    gpuc_onnx_options options = {sizeof options, .data_root = "examples/digits"};
    gpuc_onnx *model = gpuc_parse_onnx(gpu, input->data, input->length, &options);
    if (!accepted(model)) {
        options.describe_only = true;
        model = gpuc_parse_onnx(gpu, input->data, input->length, &options);
        accepted(model);
    } else {
        gpuc_graph *graph = gpuc_trace_begin(gpu);
        bool is_blocked = !run(model) && strstr(gpuc_last_error()->message, "cannot join a trace");
        gpuc_destroy_graph(graph);
        if (is_blocked)
            run(model);
    }
    gpuc_destroy_onnx(model);
}

const fuzzer onnx_fuzzer = {
    "onnx", make_model_seeds, feed_model, mutate_model,
    "a b c d x y X Y W B z data input output axes shape  axis keepdims mode value body pads strides dilations group "
    "kernel_shape auto_pad SAME_UPPER VALID ceil_mode reflect wrap cubic nearest antialias reduction add max reverse "
    "bidirectional layout to location offset length 0 128 -1 99999999999999999999 ai.onnx local Outer Inner"};
