// Evaluates a graph by calling its operators directly.
#include "stdlib/onnx/model.h"

void onnx_destroy_stages(gpuc_onnx *model) {
    (void)model;
}

onnx_outcome onnx_evaluate(gpuc_onnx *model, const onnx_graph *graph) {
    (void)model;
    size_t place = 0;
    return onnx_interpret(graph, &place, graph->node_count);
}

const gpuc_graph *gpuc_onnx_graph(const gpuc_onnx *model, size_t index) {
    (void)model;
    (void)index;
    return NULL;
}
