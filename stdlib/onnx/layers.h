// What the mappings share: the types that they compute in, and a few formulas.
#ifndef STDLIB_ONNX_LAYERS_H
#define STDLIB_ONNX_LAYERS_H

#include "stdlib/layer.h"
#include "stdlib/onnx/node.h"

// as_dtype(), through which GPUC_NONE passes.
static inline gpuc_tensor *in_type(gpuc_tensor *x, gpuc_dtype dtype) {
    return x == GPUC_NONE ? x : as_dtype(x, dtype);
}

// The type for the steps between a node's inputs and its outputs, so that halves are rounded only once.
static inline gpuc_dtype working_type(const onnx_node *node) {
    return onnx_input_dtype(node, 0) == GPUC_F64 ? GPUC_F64 : GPUC_F32;
}

static inline gpuc_tensor *working_input(onnx_node *node, size_t index) {
    return in_type(onnx_input(node, index), working_type(node));
}

// A result in the type of the node's first input.
static inline gpuc_tensor *as_first_input(const onnx_node *node, gpuc_tensor *result) {
    return in_type(result, onnx_input_dtype(node, 0));
}

// NumPy's matmul, as a layer where b is one matrix, in map_products.c.
gpuc_tensor *onnx_multiply(gpuc_tensor *a, gpuc_tensor *b);

// The floats that x stands for after DynamicQuantizeLinear, in map_quantized.c.
gpuc_tensor *onnx_rounded_to_bytes(gpuc_tensor *x);

#endif
