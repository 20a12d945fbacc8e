#include "runtime/tensor.h"

#include "runtime/graph/trace.h"
#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

// ---- Storage

uint64_t tensor_storage_bytes(const gpuc_tensor *tensor) {
    return tensor->storage->bytes;
}

bool tensor_is_whole(const gpuc_tensor *tensor) {
    const tensor_storage *storage = tensor->storage;
    int64_t size = dtypes[tensor->dtype].size;
    return shape_bytes(&tensor->layout.shape, tensor->dtype) == storage->bytes - storage->padding &&
           (storage->padding == 0 || layout_reach(&tensor->layout).first * size == storage->padding);
}

bool tensor_can_swap_contents(const gpuc_tensor *tensor) {
    const tensor_storage *storage = tensor->storage;
    return tensor_is_whole(tensor) && !storage->host && storage->allocated == storage->bytes && !storage->pins &&
           !tensor->context->trace_number && storage->pool == tensor->context->pool_in_use;
}

void tensor_swap_contents(gpuc_tensor *a, gpuc_tensor *b) {
    tensor_storage old = *a->storage;
    a->storage->buffer = b->storage->buffer;
    a->storage->outcome = b->storage->outcome;
    b->storage->buffer = old.buffer;
    b->storage->outcome = old.outcome;
}

void tensor_release_storage(gpuc_tensor *tensor) {
    storage_release(tensor->context, tensor->storage);
}

gpuc_status tensor_settle(const gpuc_tensor *tensor) {
    gpuc_status status = context_awaits_reports(tensor->context) ? context_wait(tensor->context) : GPUC_OK;
    return status == GPUC_OK ? faults_report(tensor->context, tensor->storage->outcome) : status;
}

gpuc_status tensor_prepare_write(const char *caller, gpuc_tensor *tensor) {
    if (tensor->context->trace_number)
        return trace_prepare_write(caller, tensor);
    gpuc_status status = trace_refuse_traced(caller, tensor);
    return status == GPUC_OK ? storage_thaw(tensor->context, tensor->storage) : status;
}

// ---- Handles

gpuc_tensor *tensor_adopt(gpuc_context *context, tensor_storage *storage, gpuc_dtype dtype,
                          const tensor_layout *layout) {
    if (!storage)
        return NULL;
    gpuc_tensor *tensor = memory_allocate_unset(sizeof *tensor);
    if (!tensor) {
        storage_release(context, storage);
        return NULL;
    }
    memory_clear(tensor, sizeof *tensor);
    tensor->context = context;
    tensor->storage = storage;
    tensor->dtype = dtype;
    tensor->layout = *layout;
    scope_adopt(tensor);
    return tensor;
}

static gpuc_tensor *new_view(const gpuc_tensor *tensor, const tensor_layout *layout) {
    tensor->storage->references++;
    return tensor_adopt(tensor->context, tensor->storage, tensor->dtype, layout);
}

static uint64_t bytes_to_hold(gpuc_dtype dtype, const tensor_layout *layout) {
    return shape_count(&layout->shape) > 0 ? (uint64_t)((layout_reach(layout).last + 1) * dtypes[dtype].size) : 0;
}

static gpuc_tensor *allocate_stored(gpuc_context *context, gpuc_dtype dtype, const tensor_layout *layout) {
    return tensor_adopt(context, storage_allocate(context, context->pool_in_use, bytes_to_hold(dtype, layout)), dtype,
                        layout);
}

gpuc_tensor *tensor_allocate(gpuc_context *context, gpuc_dtype dtype, const tensor_layout *layout) {
    if (context->trace_number)
        return tensor_adopt(context, trace_allocate(context->trace, bytes_to_hold(dtype, layout)), dtype, layout);
    return allocate_stored(context, dtype, layout);
}

// A result's strides come from its plan, which may have come from the disk.
static bool has_sound_strides(const tensor_layout *layout) {
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t stride = layout->strides[axis];
        if (stride < 0 || stride > INT32_MAX || (layout->shape.sizes[axis] - 1) * stride > INT32_MAX)
            return false;
    }
    return true;
}

static inline gpuc_tensor *allocate_result(gpuc_context *context, const char *kernel, gpuc_dtype dtype,
                                           const gpuc_shape *shape, const int64_t *strides) {
    if (shape_check(shape) != GPUC_OK) {
        fail_within("the result of %s", kernel);
        return NULL;
    }
    tensor_layout layout = layout_make(shape, strides, 0);
    if (!has_sound_strides(&layout)) {
        fail(GPUC_ERROR_INTERNAL, "the plan of %s gives its result strides that no tensor can have", kernel);
        return NULL;
    }
    return tensor_allocate(context, dtype, &layout);
}

gpuc_tensor *tensor_allocate_described(gpuc_context *context, const char *kernel, const result_description *result) {
    return allocate_result(context, kernel, result->dtype, &result->shape, result->strides);
}

gpuc_tensor *tensor_allocate_result(gpuc_context *context, const variant *chosen, int index) {
    int64_t strides[GPUC_MAX_RANK];
    gpuc_shape shape = variant_result(chosen, index, strides);
    return allocate_result(context, chosen->source->parsed->name, chosen->plan->results[index].dtype, &shape, strides);
}

gpuc_tensor *tensor_share(const gpuc_tensor *tensor) {
    gpuc_tensor *shared = new_view(tensor, &tensor->layout);
    if (!shared)
        return NULL;
    shared->is_image = tensor->is_image;
    memcpy(shared->format, tensor->format, sizeof shared->format);
    return shared;
}

gpuc_tensor *tensor_hold(const gpuc_tensor *tensor) {
    gpuc_tensor *held = tensor_share(tensor);
    if (held)
        scope_move(held, SCOPE_OF_CALLER);
    return held;
}

void gpuc_release(gpuc_tensor *tensor) {
    if (!tensor || tensor == GPUC_NONE)
        return;
    if (tensor->retains > 0) {
        tensor->retains--;
        return;
    }
    if (tensor->is_lent)
        return;
    scope_disown(tensor);
    if (tensor->name)
        memory_free(tensor->name);
    if (tensor->outputs)
        outputs_free(tensor->outputs);
    tensor_release_storage(tensor);
    memory_free(tensor);
}

gpuc_tensor *gpuc_none(void) {
    static gpuc_tensor none = {.layout.shape.rank = -1};
    return &none;
}

// ---- Making tensors

gpuc_status tensor_check(const char *caller, const gpuc_tensor *tensor) {
    if (tensor == GPUC_NONE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the tensor is GPUC_NONE", caller);
    return tensor ? GPUC_OK : fail_propagated();
}

gpuc_status tensor_check_stored(const char *caller, const gpuc_tensor *tensor) {
    if (tensor_is_present(tensor) && storage_is_placeholder(tensor->storage))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the tensor is a placeholder, which has no storage", caller);
    return tensor_check(caller, tensor);
}

// The shape is checked before the type, as it is the one that shows whether both came from a NULL tensor.
gpuc_status description_check(const gpuc_context *context, gpuc_dtype dtype, const gpuc_shape *shape) {
    gpuc_status status = context ? shape_check(shape) : fail_propagated();
    return status == GPUC_OK ? dtype_check(dtype) : status;
}

gpuc_tensor *gpuc_placeholder(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    if (description_check(context, dtype, &shape) != GPUC_OK)
        return NULL;
    tensor_layout layout = layout_make(&shape, NULL, 0);
    return tensor_adopt(context, storage_for_placeholder(bytes_to_hold(dtype, &layout)), dtype, &layout);
}

static gpuc_status write_bytes(gpuc_tensor *tensor, const void *bytes, size_t size) {
    device *owner = tensor->context->device;
    return owner->operations->write(owner, tensor->storage->buffer, 0, bytes, size);
}

// Any byte but 0 is true, and kernels rely on its being 1.
static gpuc_status write_bools(gpuc_tensor *tensor, const unsigned char *bytes, size_t count) {
    unsigned char *normal = memory_allocate(count, 1);
    if (!normal)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        normal[i] = bytes[i] != 0;
    gpuc_status status = write_bytes(tensor, normal, count);
    memory_free(normal);
    return status;
}

gpuc_tensor *gpuc_from_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, const void *data) {
    if (description_check(context, dtype, &shape) != GPUC_OK)
        return NULL;
    if (!data && shape_count(&shape) > 0) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the data for a tensor of shape %s is NULL", shape_text(shape).chars);
        return NULL;
    }
    tensor_layout layout = layout_make(&shape, NULL, 0);
    gpuc_tensor *tensor = allocate_stored(context, dtype, &layout);
    if (!tensor || !data)
        return tensor;
    size_t size = (size_t)tensor_storage_bytes(tensor);
    if ((dtype == GPUC_BOOL ? write_bools(tensor, data, size) : write_bytes(tensor, data, size)) == GPUC_OK)
        return tensor;
    gpuc_release(tensor);
    return NULL;
}

gpuc_status tensor_fill(gpuc_tensor *tensor, unsigned char byte) {
    return storage_fill(tensor->context, tensor->storage, 0, tensor->storage->bytes, &byte, 1);
}

// ---- Views

static gpuc_status check_viewable(const gpuc_tensor *tensor) {
    if (tensor == GPUC_NONE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "GPUC_NONE has no elements to view");
    return tensor ? GPUC_OK : fail_propagated();
}

static bool is_within_limit(int64_t distance) {
    return distance >= -MAX_ELEMENTS && distance <= MAX_ELEMENTS;
}

// The view's offset counts from `origin`.
static bool lies_within(const tensor_layout *view, int64_t origin, int64_t count) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (!is_within_limit(view->strides[axis]))
            return false;
    if (!is_within_limit(view->offset))
        return false;
    layout_span span = layout_reach(view);
    return origin + span.first >= 0 && origin + span.last < count;
}

// Storage may hold more elements of a narrow type than a kernel can count.
static int64_t reachable_count(const gpuc_tensor *tensor) {
    if (tensor_is_quantized(tensor))
        return tensor->storage->packing.count;
    int64_t count = (int64_t)tensor->storage->bytes / dtypes[tensor->dtype].size;
    return count < MAX_ELEMENTS ? count : MAX_ELEMENTS;
}

static gpuc_status place_view(const gpuc_tensor *tensor, tensor_layout *view) {
    if (shape_count(&view->shape) == 0)
        return GPUC_OK;
    int64_t origin = tensor->layout.offset;
    int64_t count = reachable_count(tensor);
    if (!lies_within(view, origin, count))
        return fail(GPUC_ERROR_INDEX_OUT_OF_RANGE,
                    "a view of shape %s, strides %s and offset %" PRId64 " reaches outside its storage, which has "
                    "%" PRId64 " elements and holds the tensor's first at %" PRId64,
                    shape_text(view->shape).chars, shape_text(gpuc_make_shape(view->shape.rank, view->strides)).chars,
                    view->offset, count, origin);
    view->offset += origin;
    return GPUC_OK;
}

gpuc_tensor *gpuc_view(gpuc_tensor *tensor, gpuc_shape shape, const int64_t *strides, int64_t offset) {
    if (check_viewable(tensor) != GPUC_OK || shape_check(&shape) != GPUC_OK)
        return NULL;
    tensor_layout view = layout_make(&shape, strides, offset);
    if (place_view(tensor, &view) != GPUC_OK)
        return NULL;
    return new_view(tensor, &view);
}

gpuc_tensor *gpuc_as_image(gpuc_tensor *tensor) {
    if (check_viewable(tensor) != GPUC_OK)
        return NULL;
    if (!shape_is_of_image(&tensor->layout.shape)) {
        fail(GPUC_ERROR_INVALID_SHAPE,
             "an image is [H, W, C] or [N, H, W, C] with 1 to 4 channels, but this tensor is %s",
             shape_text(tensor->layout.shape).chars);
        return NULL;
    }
    gpuc_tensor *image = tensor_share(tensor);
    if (image)
        image->is_image = true;
    return image;
}
