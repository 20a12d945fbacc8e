// A tensor's name and format, and the questions that can be asked of it.
#include "runtime/tensor.h"

#include "runtime/pool.h"
#include "support/memory.h"

#include <string.h>

// ---- Names and formats

gpuc_status gpuc_set_tensor_name(gpuc_tensor *tensor, const char *name) {
    gpuc_status status = tensor_check("gpuc_set_tensor_name", tensor);
    if (status != GPUC_OK)
        return status;
    char *copy = name ? memory_copy_string(name) : NULL;
    if (name && !copy)
        return GPUC_ERROR_OUT_OF_MEMORY;
    memory_free(tensor->name);
    tensor->name = copy;
    return GPUC_OK;
}

gpuc_status gpuc_set_tensor_format(gpuc_tensor *tensor, const char *format) {
    gpuc_status status = tensor_check("gpuc_set_tensor_format", tensor);
    if (status != GPUC_OK)
        return status;
    format = format ? format : "";
    for (const char *letter = format; *letter; letter++)
        if (*letter < 'A' || *letter > 'Z' || strchr(letter + 1, *letter))
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "'%.40s' is not a format, which has a different capital letter for each axis, as in NCHW",
                        format);
    size_t length = strlen(format);
    if (length > 0 && length != (size_t)tensor->layout.shape.rank)
        return fail(GPUC_ERROR_INVALID_SHAPE, "the format %s has %zu axes, but the shape %s has %d", format, length,
                    shape_text(tensor->layout.shape).chars, tensor->layout.shape.rank);
    memmove(tensor->format, format, length + 1);
    return GPUC_OK;
}

gpuc_tensor *tensor_label_like(gpuc_tensor *tensor, const gpuc_tensor *model) {
    if (!tensor || gpuc_set_tensor_name(tensor, model->name) != GPUC_OK) {
        gpuc_release(tensor);
        return NULL;
    }
    memcpy(tensor->format, model->format, sizeof tensor->format);
    tensor->is_image = model->is_image;
    return tensor;
}

const char *gpuc_tensor_name(const gpuc_tensor *tensor) {
    return tensor && tensor->name ? tensor->name : "";
}

const char *gpuc_tensor_format(const gpuc_tensor *tensor) {
    return tensor ? tensor->format : "";
}

int64_t gpuc_tensor_extent(const gpuc_tensor *tensor, char letter) {
    const char *found = tensor && letter ? strchr(tensor->format, letter) : NULL;
    return found ? tensor->layout.shape.sizes[found - tensor->format] : -1;
}

// ---- Elements

gpuc_context *gpuc_tensor_context(const gpuc_tensor *tensor) {
    return tensor ? tensor->context : NULL;
}

gpuc_dtype gpuc_tensor_dtype(const gpuc_tensor *tensor) {
    return tensor ? tensor->dtype : GPUC_DTYPE_AUTO;
}

gpuc_shape gpuc_tensor_shape(const gpuc_tensor *tensor) {
    return tensor ? tensor->layout.shape : shape_of_failure();
}

const int64_t *gpuc_tensor_strides(const gpuc_tensor *tensor) {
    return tensor_is_present(tensor) ? tensor->layout.strides : NULL;
}

size_t gpuc_tensor_count(const gpuc_tensor *tensor) {
    return tensor_is_present(tensor) ? (size_t)shape_count(&tensor->layout.shape) : 0;
}

size_t gpuc_tensor_bytes(const gpuc_tensor *tensor) {
    if (tensor_is_present(tensor) && tensor_is_quantized(tensor))
        return tensor->storage->bytes;
    return gpuc_tensor_count(tensor) * gpuc_dtype_size(gpuc_tensor_dtype(tensor));
}

bool gpuc_is_image(const gpuc_tensor *tensor) {
    return tensor && tensor->is_image;
}

bool gpuc_is_contiguous(const gpuc_tensor *tensor) {
    return tensor_is_present(tensor) && layout_is_contiguous(&tensor->layout);
}

bool gpuc_is_empty(const gpuc_tensor *tensor) {
    return tensor_is_present(tensor) && (gpuc_tensor_count(tensor) == 0 || storage_is_placeholder(tensor->storage));
}

// ---- Storage

gpuc_memory_pool *gpuc_tensor_pool(const gpuc_tensor *tensor) {
    gpuc_memory_pool *pool = tensor_is_present(tensor) ? tensor->storage->pool : NULL;
    return pool && pool_context(pool) ? pool : NULL;
}

gpuc_memory_kind gpuc_tensor_memory(const gpuc_tensor *tensor) {
    if (gpuc_tensor_pool(tensor))
        return GPUC_MEMORY_POOLED;
    return tensor_is_present(tensor) ? (gpuc_memory_kind)tensor->storage->kind : GPUC_MEMORY_NONE;
}

const void *gpuc_tensor_buffer(const gpuc_tensor *tensor) {
    return gpuc_tensor_memory(tensor) == GPUC_MEMORY_NONE ? NULL : tensor->storage;
}

bool gpuc_is_external(const gpuc_tensor *tensor) {
    return gpuc_tensor_memory(tensor) == GPUC_MEMORY_EXTERNAL || gpuc_tensor_memory(tensor) == GPUC_MEMORY_MAPPED;
}

bool gpuc_is_pooled(const gpuc_tensor *tensor) {
    return gpuc_tensor_pool(tensor) != NULL;
}

bool gpuc_is_read_only(const gpuc_tensor *tensor) {
    return tensor_is_present(tensor) && (tensor->storage->is_read_only || tensor_is_quantized(tensor));
}

// ---- Pairs

bool gpuc_same_device(const gpuc_tensor *a, const gpuc_tensor *b) {
    return tensor_is_present(a) && tensor_is_present(b) && a->context == b->context;
}

bool gpuc_same_pool(const gpuc_tensor *a, const gpuc_tensor *b) {
    return gpuc_is_pooled(a) && gpuc_tensor_pool(a) == gpuc_tensor_pool(b);
}

bool gpuc_same_description(const gpuc_tensor *a, const gpuc_tensor *b) {
    return tensor_is_present(a) && tensor_is_present(b) && a->dtype == b->dtype && strcmp(a->format, b->format) == 0 &&
           shapes_are_equal(&a->layout.shape, &b->layout.shape) &&
           memcmp(a->layout.strides, b->layout.strides, sizeof a->layout.strides) == 0;
}
