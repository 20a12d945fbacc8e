// Reading a tensor back. A contiguous one of the wanted type goes straight to the caller. Any other is halved until
// each box of it lies in a window of storage that is worth fetching whole, and gathered from there. So a read needs
// little memory of its own, and a few scattered elements do not fetch all that lies between them.
#include "runtime/tensor.h"

#include "runtime/graph/trace.h"
#include "runtime/in_place.h"
#include "support/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // A round trip to the device takes about as long as moving this much, so a smaller window is never divided.
    SMALL_WINDOW_BYTES = 64 << 10,
    // A larger window is fetched only if the box has an element for every few of its own, and only up to a size that
    // stays in the processor's cache while it is gathered.
    MOST_FETCHED_PER_ELEMENT = 8,
    LARGEST_WINDOW_BYTES = 4 << 20,
};

typedef struct readback {
    const gpuc_tensor *tensor;
    gpuc_dtype dtype;                   // the caller's
    int64_t stored_size, wanted_size;   // bytes per element
    int64_t out_strides[GPUC_MAX_RANK]; // in the caller's elements
    unsigned char *window;
} readback;

// Elements that are a fixed number of bytes apart.
typedef struct row {
    unsigned char *bytes;
    int64_t step;
} row;

// Inlined with each constant size, so that the copies become plain moves.
static inline void copy_elements(row from, row to, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to.bytes + i * to.step, from.bytes + i * from.step, size);
}

static void copy_row(row from, row to, int64_t count, int64_t size) {
    if (from.step == size && to.step == size)
        memcpy(to.bytes, from.bytes, (size_t)(count * size));
    else if (size == sizeof(uint32_t))
        copy_elements(from, to, count, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        copy_elements(from, to, count, sizeof(uint64_t));
    else
        copy_elements(from, to, count, (size_t)size);
}

static void widen_row(row from, row to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float narrow;
        memcpy(&narrow, from.bytes + i * from.step, sizeof narrow);
        memcpy(to.bytes + i * to.step, &(double){narrow}, sizeof(double));
    }
}

static void gather(const readback *job, const tensor_layout *box, int axis, unsigned char *stored, unsigned char *out) {
    int64_t count = axis < box->shape.rank ? box->shape.sizes[axis] : 1;
    row from = {stored, box->strides[axis] * job->stored_size};
    row to = {out, job->out_strides[axis] * job->wanted_size};
    if (axis < box->shape.rank - 1) {
        for (int64_t i = 0; i < count; i++)
            gather(job, box, axis + 1, from.bytes + i * from.step, to.bytes + i * to.step);
    } else if (job->tensor->dtype == job->dtype) {
        copy_row(from, to, count, job->stored_size);
    } else if (job->tensor->dtype == GPUC_F32 && job->dtype == GPUC_F64) {
        widen_row(from, to, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            element_convert(from.bytes + i * from.step, job->tensor->dtype, to.bytes + i * to.step, job->dtype);
    }
}

static gpuc_status fetch(const gpuc_tensor *tensor, layout_span span, void *bytes) {
    device *owner = tensor->context->device;
    size_t size = gpuc_dtype_size(tensor->dtype);
    return owner->operations->read(owner, tensor->storage->buffer, (uint64_t)span.first * size, bytes,
                                   (size_t)(span.last - span.first + 1) * size);
}

// The axis with the longest steps, among those that take any.
static int outermost_axis(const tensor_layout *box) {
    int outermost = 0;
    int64_t longest = 0;
    for (int axis = 0; axis < box->shape.rank; axis++) {
        if (box->shape.sizes[axis] > 1 && llabs(box->strides[axis]) > longest) {
            outermost = axis;
            longest = llabs(box->strides[axis]);
        }
    }
    return outermost;
}

static gpuc_status read_box(const readback *job, tensor_layout box, unsigned char *out) {
    layout_span span = layout_reach(&box);
    int64_t length = span.last - span.first + 1;
    bool is_dense = length <= MOST_FETCHED_PER_ELEMENT * shape_count(&box.shape);
    if (length * job->stored_size <= (is_dense ? LARGEST_WINDOW_BYTES : SMALL_WINDOW_BYTES)) {
        gpuc_status status = fetch(job->tensor, span, job->window);
        if (status == GPUC_OK)
            gather(job, &box, 0, job->window + (box.offset - span.first) * job->stored_size, out);
        return status;
    }
    int axis = outermost_axis(&box);
    int64_t half = box.shape.sizes[axis] / 2;
    tensor_layout rest = box;
    box.shape.sizes[axis] = half;
    rest.shape.sizes[axis] -= half;
    rest.offset += half * box.strides[axis];
    gpuc_status status = read_box(job, box, out);
    return status == GPUC_OK ? read_box(job, rest, out + half * job->out_strides[axis] * job->wanted_size) : status;
}

static gpuc_status read_elements(const gpuc_tensor *tensor, gpuc_dtype dtype, void *out) {
    layout_span span = layout_reach(&tensor->layout);
    if (dtype == tensor->dtype && layout_is_contiguous(&tensor->layout))
        return fetch(tensor, span, out);
    readback job = {
        .tensor = tensor, .dtype = dtype, .stored_size = dtypes[tensor->dtype].size, .wanted_size = dtypes[dtype].size};
    tensor_layout row_major = layout_make(&tensor->layout.shape, NULL, 0);
    memcpy(job.out_strides, row_major.strides, sizeof job.out_strides);
    int64_t bytes = (span.last - span.first + 1) * job.stored_size;
    job.window = memory_allocate((size_t)(bytes < LARGEST_WINDOW_BYTES ? bytes : LARGEST_WINDOW_BYTES), 1);
    gpuc_status status = job.window ? read_box(&job, tensor->layout, out) : GPUC_ERROR_OUT_OF_MEMORY;
    memory_free(job.window);
    return status;
}

static gpuc_status check_read(const gpuc_tensor *tensor, gpuc_dtype dtype, const void *out, size_t capacity) {
    size_t count = gpuc_tensor_count(tensor);
    if (tensor == GPUC_NONE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "GPUC_NONE has no elements to read");
    if (trace_check_readable("gpuc_read", tensor) != GPUC_OK)
        return fail_propagated();
    if (!tensor->storage->buffer)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a placeholder has no elements to read");
    if (capacity < count)
        return fail(GPUC_ERROR_BUFFER_SIZE, "a tensor of shape %s has %zu elements, but the buffer holds %zu",
                    shape_text(tensor->layout.shape).chars, count, capacity);
    if (!out && count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the buffer to read into is NULL");
    return dtype_check(dtype);
}

static gpuc_status read_decoded(gpuc_tensor *quantized, gpuc_dtype dtype, void *out) {
    tensor_layout row_major = layout_make(&quantized->layout.shape, NULL, 0);
    gpuc_trace_pause(quantized->context);
    gpuc_tensor *plain = tensor_allocate(quantized->context, GPUC_F32, &row_major);
    gpuc_status status = plain ? tensor_copy(quantized, plain) : fail_propagated();
    if (status == GPUC_OK)
        status = gpuc_read(plain, dtype, out, gpuc_tensor_count(plain));
    gpuc_release(plain);
    gpuc_trace_resume(quantized->context);
    return status;
}

gpuc_status gpuc_read(gpuc_tensor *tensor, gpuc_dtype dtype, void *out, size_t capacity) {
    if (!tensor)
        return fail_propagated();
    gpuc_status status = check_read(tensor, dtype, out, capacity);
    if (status == GPUC_OK)
        status = tensor_settle(tensor);
    if (status == GPUC_OK && gpuc_tensor_count(tensor) > 0)
        status = tensor_is_quantized(tensor) ? read_decoded(tensor, dtype, out) : read_elements(tensor, dtype, out);
    return status;
}

gpuc_status gpuc_read_element(gpuc_tensor *tensor, gpuc_shape index, gpuc_dtype dtype, void *out) {
    gpuc_status status = tensor_check_stored("gpuc_read_element", tensor);
    if (status == GPUC_OK)
        status = trace_check_readable("gpuc_read_element", tensor);
    if (status != GPUC_OK)
        return status;
    const tensor_layout *layout = &tensor->layout;
    if (index.rank != layout->shape.rank)
        return fail(GPUC_ERROR_INVALID_SHAPE, "gpuc_read_element: the shape is %s, so an index has %d numbers, not %d",
                    shape_text(layout->shape).chars, layout->shape.rank, index.rank);
    int64_t offset = 0;
    for (int axis = 0; axis < index.rank; axis++) {
        int64_t place = index.sizes[axis] + (index.sizes[axis] < 0 ? layout->shape.sizes[axis] : 0);
        if (place < 0 || place >= layout->shape.sizes[axis])
            return fail(GPUC_ERROR_INDEX_OUT_OF_RANGE, "gpuc_read_element: the index %s is outside the shape %s",
                        shape_text(index).chars, shape_text(layout->shape).chars);
        offset += place * layout->strides[axis];
    }
    gpuc_tensor *element = gpuc_view(tensor, GPUC_SHAPE(), NULL, offset);
    status = gpuc_read(element, dtype, out, 1);
    gpuc_release(element);
    return status;
}

double gpuc_item(gpuc_tensor *tensor) {
    double item = NAN;
    if (tensor_check_stored("gpuc_item", tensor) != GPUC_OK || trace_check_readable("gpuc_item", tensor) != GPUC_OK)
        return NAN;
    if (gpuc_tensor_count(tensor) == 1)
        return gpuc_read(tensor, GPUC_F64, &item, 1) == GPUC_OK ? item : NAN;
    fail(GPUC_ERROR_INVALID_SHAPE, "gpuc_item: a tensor of shape %s has %zu elements, not 1",
         shape_text(tensor->layout.shape).chars, gpuc_tensor_count(tensor));
    return NAN;
}
