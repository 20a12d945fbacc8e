// A tensor is a handle with one owner. Its storage is counted, and shared with its views.
#ifndef RUNTIME_TENSOR_H
#define RUNTIME_TENSOR_H

#include "runtime/outputs.h"
#include "runtime/shape.h"
#include "runtime/storage.h"

struct gpuc_tensor {
    gpuc_context *context; // NULL for GPUC_NONE
    tensor_storage *storage;
    gpuc_dtype dtype;
    tensor_layout layout;
    char *name;                     // or NULL
    char format[GPUC_MAX_RANK + 1]; // or empty
    bool is_image;
    bool is_lent;          // a graph owns it, so nothing else can release it
    bool is_result;        // a call returned this very handle
    call_outputs *outputs; // that call's, unless it had only a result
    size_t retains;
    scope_place place;
};

// Whether its layout counts the elements that codes stand for. A handle of another type sees the bytes themselves.
static inline bool tensor_is_quantized(const gpuc_tensor *tensor) {
    return tensor->dtype == GPUC_F32 && tensor->storage->packing.format;
}

// Whether it is neither NULL nor GPUC_NONE.
static inline bool tensor_is_present(const gpuc_tensor *tensor) {
    return tensor && tensor->context;
}

// A handle in the innermost scope, which takes over a reference to the storage, even if it fails. NULL flows through.
gpuc_tensor *tensor_adopt(gpuc_context *context, tensor_storage *storage, gpuc_dtype dtype,
                          const tensor_layout *layout);

// A tensor in the innermost scope, with contents yet to be written. Its storage ends where the layout does. While a
// trace is recording, it is traced.
gpuc_tensor *tensor_allocate(gpuc_context *context, gpuc_dtype dtype, const tensor_layout *layout);

// The same for a kernel's result, and for one of a variant's, as the call whose values are in place would have it.
gpuc_tensor *tensor_allocate_described(gpuc_context *context, const char *kernel, const result_description *result);
gpuc_tensor *tensor_allocate_result(gpuc_context *context, const variant *chosen, int index);

// Sets each byte of its storage.
gpuc_status tensor_fill(gpuc_tensor *tensor, unsigned char byte);

// Another handle on the same elements, with no name: in the innermost scope, or outside every scope.
gpuc_tensor *tensor_share(const gpuc_tensor *tensor);
gpuc_tensor *tensor_hold(const gpuc_tensor *tensor);

uint64_t tensor_storage_bytes(const gpuc_tensor *tensor);

// For a copy of a handle that took a reference of its own.
void tensor_release_storage(gpuc_tensor *tensor);

// Whether it has all the elements of its storage, given that it has none twice.
bool tensor_is_whole(const gpuc_tensor *tensor);

// Whether it is whole, and a buffer from tensor_allocate() could take the place of its own unnoticed.
bool tensor_can_swap_contents(const gpuc_tensor *tensor);

// Gives each the other's storage's elements, and their outcome. The two storages are of one size.
void tensor_swap_contents(gpuc_tensor *a, gpuc_tensor *b);

// Gives a tensor the name, the format and the image mark of another of its rank. It is released if that fails.
gpuc_tensor *tensor_label_like(gpuc_tensor *tensor, const gpuc_tensor *model);

// Comes before anything writes into an existing tensor, so that no graph that has frozen it can tell. While a trace is
// recording, the write must then be recorded too. `caller` is for messages.
gpuc_status tensor_prepare_write(const char *caller, gpuc_tensor *tensor);

// Waits if need be, and fails with any fault that spoils the tensor or is unreported.
gpuc_status tensor_settle(const gpuc_tensor *tensor);

// These refuse NULL and GPUC_NONE, and the second a placeholder too. `caller` is for messages.
gpuc_status tensor_check(const char *caller, const gpuc_tensor *tensor);
gpuc_status tensor_check_stored(const char *caller, const gpuc_tensor *tensor);

// Checks what a caller gives to make a tensor from.
gpuc_status description_check(const gpuc_context *context, gpuc_dtype dtype, const gpuc_shape *shape);

#endif
