// A tensor is a handle with one owner. Its storage is counted, and shared with its views.
#ifndef RUNTIME_TENSOR_H
#define RUNTIME_TENSOR_H

#include "runtime/context.h"
#include "runtime/shape.h"

typedef struct tensor_storage {
    size_t references;
    device_buffer *buffer; // NULL for a placeholder
    int64_t count;         // in elements
    call_outcome *outcome; // whether its contents can be trusted; NULL if they can
} tensor_storage;

struct gpuc_tensor {
    gpuc_context *context; // NULL for GPUC_NONE
    tensor_storage *storage;
    gpuc_dtype dtype;
    tensor_layout layout;
    bool is_image;
    scope_place place;
};

// A tensor in the innermost scope, with contents yet to be written. The layout has neither gaps nor overlaps.
gpuc_tensor *tensor_allocate(gpuc_context *context, gpuc_dtype dtype, const tensor_layout *layout);

// Another handle on the same elements: in the innermost scope, or outside every scope.
gpuc_tensor *tensor_share(const gpuc_tensor *tensor);
gpuc_tensor *tensor_hold(const gpuc_tensor *tensor);

uint64_t tensor_storage_bytes(const gpuc_tensor *tensor);

gpuc_status dtype_check(gpuc_dtype dtype);

#endif
