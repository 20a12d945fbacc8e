// A tensor is a handle with one owner. Its storage is counted, and shared with its views.
#ifndef RUNTIME_TENSOR_H
#define RUNTIME_TENSOR_H

#include "runtime/context.h"
#include "runtime/outputs.h"
#include "runtime/shape.h"
#include "support/packing.h"

typedef struct tensor_storage {
    size_t references;
    device_buffer *buffer; // NULL for a placeholder
    int64_t count;         // in elements
    call_outcome *outcome; // whether its contents can be trusted; NULL if they can
    packing packing;       // if it is quantised
} tensor_storage;

struct gpuc_tensor {
    gpuc_context *context; // NULL for GPUC_NONE
    tensor_storage *storage;
    gpuc_dtype dtype;
    tensor_layout layout;
    bool is_image;
    bool is_result;        // a call returned this very handle
    call_outputs *outputs; // that call's, unless it had only a result
    scope_place place;
};

// Whether its layout counts the elements that codes stand for. A handle of another type sees the bytes themselves.
static inline bool tensor_is_quantized(const gpuc_tensor *tensor) {
    return tensor->dtype == GPUC_F32 && tensor->storage->packing.format;
}

// A tensor in the innermost scope, with contents yet to be written. Its storage ends where the layout does.
gpuc_tensor *tensor_allocate(gpuc_context *context, gpuc_dtype dtype, const tensor_layout *layout);

// The same for one of a variant's results, as the call whose values are in place would have it.
gpuc_tensor *tensor_allocate_result(gpuc_context *context, const variant *chosen, int index);

// Sets each byte of its storage.
gpuc_status tensor_fill(gpuc_tensor *tensor, unsigned char byte);

// Another handle on the same elements: in the innermost scope, or outside every scope.
gpuc_tensor *tensor_share(const gpuc_tensor *tensor);
gpuc_tensor *tensor_hold(const gpuc_tensor *tensor);

uint64_t tensor_storage_bytes(const gpuc_tensor *tensor);

// For a copy of a handle that took a reference of its own.
void tensor_release_storage(gpuc_tensor *tensor);

// Whether it has all the elements of its storage, given that it has none twice.
bool tensor_is_whole(const gpuc_tensor *tensor);

// Gives each the other's storage's elements, and their outcome. The two storages are of one size.
void tensor_swap_contents(gpuc_tensor *a, gpuc_tensor *b);

gpuc_status dtype_check(gpuc_dtype dtype);

#endif
