// Giving a tensor storage, taking it away, and laying tensors over bytes that exist.
#include "runtime/tensor_memory.h"

#include "runtime/graph/trace.h"
#include "runtime/pool.h"
#include "support/memory.h"

#include <inttypes.h>

enum {
    MAX_ALIGNMENT = 2 << 20
};

// The handle takes over a reference to the storage, and stops being a call's result.
static void rebuild(gpuc_tensor *tensor, tensor_storage *storage, gpuc_dtype dtype, const tensor_layout *layout) {
    if (tensor->outputs)
        outputs_free(tensor->outputs);
    tensor_release_storage(tensor);
    if (layout->shape.rank != tensor->layout.shape.rank)
        tensor->format[0] = '\0';
    tensor->is_image = tensor->is_image && shapes_are_equal(&layout->shape, &tensor->layout.shape);
    tensor->is_result = false;
    tensor->outputs = NULL;
    tensor->storage = storage;
    tensor->dtype = dtype;
    tensor->layout = *layout;
}

// A graph would go on writing the storage that its result had.
static gpuc_status check_rebuildable(const char *caller, const gpuc_tensor *tensor) {
    gpuc_status status = tensor_check(caller, tensor);
    if (status == GPUC_OK && tensor->is_lent)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "%s: the tensor is a graph's result, and the graph owns the handle\n"
                    "    hint: use a view of it; to have a run write a tensor of yours, use gpuc_graph_state()",
                    caller);
    return status;
}

// ---- Allocating

static gpuc_status check_storage_options(const gpuc_tensor *tensor, const gpuc_storage_options *options) {
    if (options->pool && pool_context(options->pool) != tensor->context)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the tensor and the memory pool belong to different contexts");
    if (options->alignment > MAX_ALIGNMENT || (options->alignment & (options->alignment - 1)) != 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the alignment is %zu; it must be a power of two up to %d",
                    options->alignment, MAX_ALIGNMENT);
    if (options->capacity > tensor->context->device->info.memory_bytes)
        return fail(GPUC_ERROR_OUT_OF_MEMORY, "could not reserve %zu bytes: the device has %" PRIu64, options->capacity,
                    tensor->context->device->info.memory_bytes);
    if (options->alignment > DEVICE_ALIGNMENT &&
        gpuc_tensor_count(tensor) + options->alignment / gpuc_dtype_size(tensor->dtype) > MAX_ELEMENTS)
        return fail(GPUC_ERROR_INVALID_SHAPE, "aligned to %zu, the shape %s is beyond the limit of %d elements",
                    options->alignment, shape_text(tensor->layout.shape).chars, MAX_ELEMENTS);
    return GPUC_OK;
}

gpuc_status gpuc_allocate(gpuc_tensor *placeholder, const gpuc_storage_options *options) {
    gpuc_storage_options chosen;
    if (tensor_check("gpuc_allocate", placeholder) != GPUC_OK ||
        read_options("gpuc_storage_options", options, &chosen, sizeof chosen) != GPUC_OK ||
        check_storage_options(placeholder, &chosen) != GPUC_OK)
        return fail_propagated();
    if (!storage_is_placeholder(placeholder->storage))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_allocate: the tensor has storage; deallocate it first");
    gpuc_context *context = placeholder->context;
    uint64_t needed = gpuc_tensor_bytes(placeholder);
    tensor_storage *storage =
        storage_allocate_aligned(context, chosen.pool ? chosen.pool : context->pool_in_use,
                                 chosen.capacity > needed ? chosen.capacity : needed, chosen.alignment);
    if (!storage)
        return fail_propagated();
    gpuc_status status = storage_fill(context, storage, 0, storage->bytes, "", 1);
    if (status != GPUC_OK) {
        storage_release(context, storage);
        return status;
    }
    storage->is_blank = true;
    tensor_layout layout =
        layout_make(&placeholder->layout.shape, NULL, storage->padding / dtypes[placeholder->dtype].size);
    rebuild(placeholder, storage, placeholder->dtype, &layout);
    return GPUC_OK;
}

gpuc_tensor *gpuc_zeros_with(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape,
                             const gpuc_storage_options *options) {
    gpuc_tensor *tensor = gpuc_placeholder(context, dtype, shape);
    if (gpuc_allocate(tensor, options) == GPUC_OK)
        return tensor;
    gpuc_release(tensor);
    return NULL;
}

gpuc_tensor *gpuc_zeros(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    return gpuc_zeros_with(context, dtype, shape, NULL);
}

static gpuc_status make_placeholder(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape) {
    tensor_storage *storage = storage_for_placeholder(shape_bytes(&shape, dtype));
    if (!storage)
        return GPUC_ERROR_OUT_OF_MEMORY;
    tensor_layout layout = layout_make(&shape, NULL, 0);
    rebuild(tensor, storage, dtype, &layout);
    return GPUC_OK;
}

gpuc_status gpuc_deallocate(gpuc_tensor *tensor) {
    gpuc_status status = check_rebuildable("gpuc_deallocate", tensor);
    return status == GPUC_OK ? make_placeholder(tensor, tensor->dtype, tensor->layout.shape) : status;
}

gpuc_status gpuc_clear(gpuc_tensor *tensor) {
    if (check_rebuildable("gpuc_clear", tensor) != GPUC_OK ||
        make_placeholder(tensor, tensor->dtype, GPUC_SHAPE(0)) != GPUC_OK)
        return fail_propagated();
    tensor->format[0] = '\0';
    return gpuc_set_tensor_name(tensor, NULL);
}

// ---- Over another tensor's bytes

// An empty tensor has no offset, so it counts as lying at the start.
static uint64_t first_byte(const gpuc_tensor *tensor) {
    return gpuc_tensor_count(tensor) == 0 ? tensor->storage->padding
                                          : (uint64_t)(tensor->layout.offset * dtypes[tensor->dtype].size);
}

size_t gpuc_tensor_capacity(const gpuc_tensor *tensor) {
    if (gpuc_tensor_memory(tensor) == GPUC_MEMORY_NONE)
        return 0;
    return tensor->storage->bytes - (tensor_is_quantized(tensor) ? 0 : first_byte(tensor));
}

static gpuc_status check_has_plain_bytes(const char *caller, const gpuc_tensor *tensor) {
    gpuc_status status = tensor_check_stored(caller, tensor);
    if (status == GPUC_OK && tensor->storage->packing.format)
        return fail(GPUC_ERROR_UNSUPPORTED, "%s: the tensor is quantised; use gpuc_dequantize", caller);
    return status;
}

// Kernels rely on a bool's being 0 or 1, so its bytes are never shared with another type.
static gpuc_status lay_over(const char *caller, const gpuc_tensor *source, gpuc_dtype dtype, const gpuc_shape *shape,
                            tensor_layout *layout) {
    if (check_has_plain_bytes(caller, source) != GPUC_OK || description_check(source->context, dtype, shape) != GPUC_OK)
        return fail_propagated();
    if ((dtype == GPUC_BOOL) != (source->dtype == GPUC_BOOL))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the bytes of %s cannot be seen as %s; use gpuc_cast", caller,
                    dtypes[source->dtype].name, dtypes[dtype].name);
    if (shape_bytes(shape, dtype) > gpuc_tensor_capacity(source))
        return fail(GPUC_ERROR_BUFFER_SIZE, "%s: %s %s takes %" PRIu64 " bytes, but the capacity is %zu", caller,
                    dtypes[dtype].name, shape_text(*shape).chars, shape_bytes(shape, dtype),
                    gpuc_tensor_capacity(source));
    uint64_t size = gpuc_dtype_size(dtype);
    if (first_byte(source) % size != 0 || (uintptr_t)source->storage->host % size != 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: %s must start on a multiple of %" PRIu64 " bytes", caller,
                    dtypes[dtype].name, size);
    int64_t offset = (int64_t)(first_byte(source) / size);
    if (offset + shape_count(shape) > MAX_ELEMENTS)
        return fail(GPUC_ERROR_INVALID_SHAPE, "%s: from element %" PRId64 ", %s is beyond the limit of %d elements",
                    caller, offset, shape_text(*shape).chars, MAX_ELEMENTS);
    *layout = layout_make(shape, NULL, offset);
    source->storage->references++;
    return GPUC_OK;
}

gpuc_tensor *gpuc_view_as(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape) {
    tensor_layout layout = {0};
    if (lay_over("gpuc_view_as", tensor, dtype, &shape, &layout) != GPUC_OK)
        return NULL;
    return tensor_adopt(tensor->context, tensor->storage, dtype, &layout);
}

gpuc_status gpuc_redescribe(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape) {
    if (check_rebuildable("gpuc_redescribe", tensor) != GPUC_OK)
        return fail_propagated();
    if (storage_is_placeholder(tensor->storage))
        return description_check(tensor->context, dtype, &shape) == GPUC_OK ? make_placeholder(tensor, dtype, shape)
                                                                            : fail_propagated();
    tensor_layout layout = {0};
    gpuc_status status = lay_over("gpuc_redescribe", tensor, dtype, &shape, &layout);
    if (status == GPUC_OK)
        rebuild(tensor, tensor->storage, dtype, &layout);
    return status;
}

gpuc_status gpuc_share_storage(gpuc_tensor *tensor, gpuc_tensor *source) {
    if (!source || check_rebuildable("gpuc_share_storage", tensor) != GPUC_OK)
        return fail_propagated();
    if (tensor_is_present(source) && source->context != tensor->context)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_share_storage: the tensors belong to different contexts");
    tensor_layout layout = {0};
    gpuc_status status = lay_over("gpuc_share_storage", source, tensor->dtype, &tensor->layout.shape, &layout);
    if (status == GPUC_OK)
        rebuild(tensor, source->storage, tensor->dtype, &layout);
    return status;
}

// ---- The host's memory

gpuc_tensor *tensor_over_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, void *data,
                              gpuc_memory_kind kind) {
    if (description_check(context, dtype, &shape) != GPUC_OK)
        return NULL;
    if (!context->device->operations->wrap || !data || shape_count(&shape) == 0 ||
        (uintptr_t)data % gpuc_dtype_size(dtype) != 0)
        return gpuc_from_host(context, dtype, shape, data);
    tensor_layout layout = layout_make(&shape, NULL, 0);
    return tensor_adopt(context, storage_over_host(context, data, shape_bytes(&shape, dtype), kind), dtype, &layout);
}

gpuc_tensor *gpuc_wrap_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, void *data,
                            const gpuc_wrap_options *options) {
    gpuc_wrap_options chosen;
    if (description_check(context, dtype, &shape) != GPUC_OK ||
        read_options("gpuc_wrap_options", options, &chosen, sizeof chosen) != GPUC_OK)
        return NULL;
    if ((uintptr_t)data % gpuc_dtype_size(dtype) != 0) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_wrap_host: %s must start on a multiple of %d bytes, and %p is not one",
             dtypes[dtype].name, dtypes[dtype].size, data);
        return NULL;
    }
    gpuc_tensor *tensor = tensor_over_host(context, dtype, shape, data, GPUC_MEMORY_EXTERNAL);
    if (tensor) {
        tensor->storage->release = chosen.release;
        tensor->storage->release_state = chosen.state;
        tensor->storage->is_read_only = chosen.read_only;
    }
    return tensor;
}

void *gpuc_tensor_data(gpuc_tensor *tensor) {
    if (check_has_plain_bytes("gpuc_tensor_data", tensor) != GPUC_OK ||
        trace_check_readable("gpuc_tensor_data", tensor) != GPUC_OK ||
        (!gpuc_is_read_only(tensor) && storage_thaw(tensor->context, tensor->storage) != GPUC_OK))
        return NULL;
    device *owner = tensor->context->device;
    char *host = owner->operations->host_address(owner, tensor->storage->buffer);
    if (!host) {
        fail(GPUC_ERROR_UNSUPPORTED, "the host cannot reach the memory of %s; use gpuc_read and gpuc_write",
             owner->info.name);
        return NULL;
    }
    if (context_wait(tensor->context) != GPUC_OK || tensor_settle(tensor) != GPUC_OK)
        return NULL;
    tensor->storage->host = host;
    return host + first_byte(tensor);
}
