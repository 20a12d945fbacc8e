// What flows along an edge of a model: a tensor on the device, numbers on the host, or both.
#ifndef STDLIB_ONNX_VALUE_H
#define STDLIB_ONNX_VALUE_H

#include "support/dtype.h"

// Values of up to this many elements are shapes and settings, which the host keeps and computes with.
enum {
    ONNX_SMALL = 64
};

typedef enum onnx_outcome {
    ONNX_FAILED, // the last error says why
    ONNX_DONE,
    ONNX_BLOCKED, // it cannot be done inside this trace, as it needs elements that are yet to be computed
} onnx_outcome;

static inline onnx_outcome onnx_done_if(bool succeeded) {
    return succeeded ? ONNX_DONE : ONNX_FAILED;
}

// Starts zeroed, which is no value. It owns both its forms.
typedef struct onnx_value {
    gpuc_dtype dtype;
    gpuc_shape shape;
    gpuc_tensor *tensor; // retained; NULL until the device needs it
    scalar *numbers;     // NULL unless the host knows them
} onnx_value;

void onnx_value_clear(onnx_value *value);
size_t onnx_value_count(const onnx_value *value);

// These three replace the value. The second gives zeros to fill in, or NULL.
bool onnx_value_hold(onnx_value *value, gpuc_tensor *tensor);
scalar *onnx_value_make(onnx_value *value, gpuc_dtype dtype, gpuc_shape shape);
bool onnx_value_copy(onnx_value *value, const onnx_value *from);

// onnx_value_copy() of a value that the host knows, without its tensor.
bool onnx_value_copy_numbers(onnx_value *value, const onnx_value *from);

// These two give it the other form too. Uploading leaves a handle in the innermost scope.
gpuc_tensor *onnx_value_upload(onnx_value *value, gpuc_context *context);
onnx_outcome onnx_value_fetch(onnx_value *value);

#endif
