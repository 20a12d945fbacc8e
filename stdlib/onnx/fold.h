// Shape arithmetic on the host. A folder takes only the plain cases of its operator, on small values that the host
// knows. It leaves all else, and every error, to the operator's handler.
#ifndef STDLIB_ONNX_FOLD_H
#define STDLIB_ONNX_FOLD_H

#include "stdlib/onnx/model.h"

// What a folder returns when it leaves the node to the handler.
#define DECLINED true

// The node's output, which is yet to be given. It has no numbers if it would not be small, or has a negative size.
typedef struct folded {
    scalar *numbers;
    size_t count;
    bool ran_out; // of memory
} folded;

folded fold_output(const onnx_node *node, gpuc_dtype dtype, gpuc_shape shape);

// The element of `value` that broadcasts to the `index`th of `shape`.
scalar fold_element(const onnx_value *value, const gpuc_shape *shape, size_t index);

// In fold_shapes.c.
onnx_folder fold_copy, fold_reshape, fold_squeeze, fold_unsqueeze, fold_expand, fold_transpose, fold_slice, fold_gather,
    fold_concat, fold_constant_of_shape;

#endif
