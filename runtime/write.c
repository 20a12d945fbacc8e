// Filling, writing and copying tensors. The host writes a contiguous tensor itself, which needs no kernel and works for
// types that the device cannot compute with. Any other view is written by a copy on the device, as is whatever a
// trace must record.
#include "runtime/graph/trace.h"
#include "runtime/in_place.h"
#include "runtime/overlap.h"
#include "runtime/tensor.h"
#include "runtime/value.h"
#include "support/memory.h"

#include <string.h>

static gpuc_status check_writable(const char *caller, const gpuc_tensor *tensor) {
    gpuc_status status = tensor_check_stored(caller, tensor);
    if (status != GPUC_OK)
        return status;
    const tensor_layout *layout = &tensor->layout;
    if (gpuc_is_read_only(tensor))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the tensor is read-only; write into a gpuc_clone of it", caller);
    if (layout_overlaps_itself(layout))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: a view of shape %s and strides %s repeats its elements", caller,
                    shape_text(layout->shape).chars,
                    shape_text(gpuc_make_shape(layout->shape.rank, layout->strides)).chars);
    return GPUC_OK;
}

static uint64_t offset_in_bytes(const gpuc_tensor *tensor) {
    return (uint64_t)(tensor->layout.offset * dtypes[tensor->dtype].size);
}

// Storage that the host has written whole is good again, and storage that it failed to write may be half written.
static gpuc_status note_written(gpuc_tensor *tensor, gpuc_status status) {
    if (status != GPUC_OK || tensor_is_whole(tensor)) {
        outcome_release(tensor->storage->outcome);
        tensor->storage->outcome = status == GPUC_OK ? NULL : outcome_of_abandoned(&tensor->context->faults);
    }
    return status;
}

// No NULL flows on from a write that failed, so a trace is told.
static gpuc_status end_write(const gpuc_tensor *tensor, const gpuc_tensor *other, gpuc_status status) {
    if (status != GPUC_OK)
        trace_note_lost_write(gpuc_tensor_context(tensor ? tensor : other));
    return status;
}

// ---- Copies on the device

static bool is_run_of_words(const gpuc_tensor *tensor) {
    return gpuc_is_contiguous(tensor) && !tensor_is_quantized(tensor) &&
           (offset_in_bytes(tensor) | gpuc_tensor_bytes(tensor) | (uintptr_t)tensor->storage->host) % 4 == 0 &&
           (offset_in_bytes(tensor) + gpuc_tensor_bytes(tensor)) / 4 <= MAX_ELEMENTS;
}

static gpuc_tensor *view_of_words(const gpuc_tensor *tensor) {
    gpuc_shape shape = GPUC_SHAPE((int64_t)gpuc_tensor_bytes(tensor) / 4);
    tensor_layout layout = layout_make(&shape, NULL, (int64_t)offset_in_bytes(tensor) / 4);
    tensor->storage->references++;
    return tensor_adopt(tensor->context, tensor->storage, GPUC_U32, &layout);
}

// Runs of words keep every bit, and share one kernel whatever their type and rank. A trace keeps the shapes where the
// device can compute with the type, so that the copy can be fused.
static gpuc_status copy_on_device(gpuc_tensor *from, gpuc_tensor *to) {
    const gpuc_device_info *info = &from->context->device->info;
    bool is_lacking = dtypes[from->dtype].size == 8 && !(from->dtype == GPUC_F64 ? info->has_double : info->has_long);
    if (!is_run_of_words(from) || !is_run_of_words(to) || (from->context->trace_number && !is_lacking))
        return tensor_copy(from, to);
    gpuc_tensor *source = view_of_words(from);
    gpuc_tensor *destination = source ? view_of_words(to) : NULL;
    gpuc_status status = destination ? tensor_copy(source, destination) : fail_propagated();
    gpuc_release(source);
    gpuc_release(destination);
    return status;
}

// ---- From the host

// Tells whether the host can write it. A trace need not record what the host writes into a tensor that is its own.
static gpuc_status prepare_for_host(const char *caller, gpuc_tensor *tensor, bool *is_direct) {
    *is_direct = gpuc_is_contiguous(tensor) && (!tensor->context->trace_number || trace_owns(tensor));
    if (*is_direct && tensor->storage->buffer)
        return storage_thaw(tensor->context, tensor->storage);
    return tensor_prepare_write(caller, tensor);
}

static gpuc_status write_elements(const char *caller, gpuc_tensor *tensor, const void *elements) {
    device *owner = tensor->context->device;
    bool is_direct;
    if (prepare_for_host(caller, tensor, &is_direct) != GPUC_OK)
        return fail_propagated();
    if (is_direct)
        return note_written(tensor, owner->operations->write(owner, tensor->storage->buffer, offset_in_bytes(tensor),
                                                             elements, gpuc_tensor_bytes(tensor)));
    gpuc_tensor *staged = gpuc_from_host(tensor->context, tensor->dtype, tensor->layout.shape, elements);
    gpuc_status status = staged ? copy_on_device(staged, tensor) : fail_propagated();
    gpuc_release(staged);
    return status;
}

static gpuc_status write_converted(gpuc_tensor *tensor, gpuc_dtype dtype, const void *data, size_t count) {
    if (check_writable("gpuc_write", tensor) != GPUC_OK || dtype_check(dtype) != GPUC_OK)
        return fail_propagated();
    if (count != gpuc_tensor_count(tensor))
        return fail(GPUC_ERROR_BUFFER_SIZE, "gpuc_write: a tensor of shape %s has %zu elements, but the data has %zu",
                    shape_text(tensor->layout.shape).chars, gpuc_tensor_count(tensor), count);
    if (count == 0)
        return GPUC_OK;
    if (!data)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_write: the data is NULL");
    if (dtype == tensor->dtype && dtype != GPUC_BOOL)
        return write_elements("gpuc_write", tensor, data);
    size_t given_size = gpuc_dtype_size(dtype);
    size_t stored_size = gpuc_dtype_size(tensor->dtype);
    char *converted = memory_allocate(count, stored_size);
    if (!converted)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        element_convert((const char *)data + i * given_size, dtype, converted + i * stored_size, tensor->dtype);
    gpuc_status status = write_elements("gpuc_write", tensor, converted);
    memory_free(converted);
    return status;
}

gpuc_status gpuc_write(gpuc_tensor *tensor, gpuc_dtype dtype, const void *data, size_t count) {
    return end_write(tensor, NULL, write_converted(tensor, dtype, data, count));
}

static gpuc_status encode_number(gpuc_value number, gpuc_dtype dtype, uint64_t *element) {
    if (!number_dtype(&number))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_fill takes a number; for a tensor, use gpuc_copy");
    *element = scalar_encode(number_convert(&number, dtype), dtype);
    return GPUC_OK;
}

static gpuc_status fill(gpuc_tensor *tensor, gpuc_value number) {
    uint64_t element = 0;
    bool is_direct;
    if (check_writable("gpuc_fill", tensor) != GPUC_OK || encode_number(number, tensor->dtype, &element) != GPUC_OK ||
        prepare_for_host("gpuc_fill", tensor, &is_direct) != GPUC_OK)
        return fail_propagated();
    if (is_direct)
        return note_written(tensor, storage_fill(tensor->context, tensor->storage, offset_in_bytes(tensor),
                                                 gpuc_tensor_bytes(tensor), &element, gpuc_dtype_size(tensor->dtype)));
    gpuc_tensor *one = gpuc_from_host(tensor->context, tensor->dtype, GPUC_SHAPE(), &element);
    gpuc_tensor *repeated = gpuc_view(one, tensor->layout.shape, (int64_t[GPUC_MAX_RANK]){0}, 0);
    gpuc_status status = repeated ? tensor_copy(repeated, tensor) : fail_propagated();
    gpuc_release(one);
    gpuc_release(repeated);
    return status;
}

gpuc_status gpuc_fill_value(gpuc_tensor *tensor, gpuc_value number) {
    return end_write(tensor, NULL, fill(tensor, number));
}

// ---- Between tensors

static gpuc_status copy_through_host(gpuc_tensor *from, gpuc_tensor *to) {
    size_t count = gpuc_tensor_count(from);
    void *elements = memory_allocate(count, gpuc_dtype_size(from->dtype));
    gpuc_status status = elements ? gpuc_read(from, from->dtype, elements, count) : GPUC_ERROR_OUT_OF_MEMORY;
    if (status == GPUC_OK)
        status = write_elements("gpuc_copy", to, elements);
    memory_free(elements);
    return status;
}

static gpuc_status copy_elements(gpuc_tensor *from, gpuc_tensor *to) {
    if (gpuc_tensor_count(from) == 0)
        return GPUC_OK;
    if (from->context != to->context)
        return copy_through_host(from, to);
    if (trace_refuse_traced("gpuc_copy", from) != GPUC_OK || tensor_prepare_write("gpuc_copy", to) != GPUC_OK)
        return fail_propagated();
    return copy_on_device(from, to);
}

static gpuc_tensor *new_copy(gpuc_tensor *tensor, gpuc_context *context) {
    tensor_layout layout = layout_make(&tensor->layout.shape, NULL, 0);
    gpuc_tensor *copy = tensor_allocate(context, tensor->dtype, &layout);
    if (copy && copy_elements(tensor, copy) == GPUC_OK)
        return tensor_label_like(copy, tensor);
    gpuc_release(copy);
    return NULL;
}

static gpuc_status copy_between(gpuc_tensor *from, gpuc_tensor *to) {
    if (!to || tensor_check_stored("gpuc_copy", from) != GPUC_OK || check_writable("gpuc_copy", to) != GPUC_OK)
        return fail_propagated();
    bool has_same_shape = shapes_are_equal(&from->layout.shape, &to->layout.shape);
    if (!has_same_shape || from->dtype != to->dtype)
        return fail(has_same_shape ? GPUC_ERROR_INVALID_ARGUMENT : GPUC_ERROR_INVALID_SHAPE,
                    "gpuc_copy: the source is %s %s and the destination is %s %s; they must be equal",
                    dtypes[from->dtype].name, shape_text(from->layout.shape).chars, dtypes[to->dtype].name,
                    shape_text(to->layout.shape).chars);
    if (from->context != to->context || !tensors_overlap(from, to))
        return copy_elements(from, to);
    gpuc_tensor *apart = new_copy(from, from->context);
    gpuc_status status = apart ? copy_elements(apart, to) : fail_propagated();
    gpuc_release(apart);
    return status;
}

gpuc_status gpuc_copy(gpuc_tensor *from, gpuc_tensor *to) {
    return end_write(to, from, copy_between(from, to));
}

gpuc_tensor *gpuc_clone(gpuc_tensor *tensor) {
    return tensor_check_stored("gpuc_clone", tensor) == GPUC_OK ? new_copy(tensor, tensor->context) : NULL;
}

gpuc_tensor *gpuc_to_device(gpuc_tensor *tensor, gpuc_context *context) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    return tensor_check_stored("gpuc_to_device", tensor) == GPUC_OK ? new_copy(tensor, context) : NULL;
}
