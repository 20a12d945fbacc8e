#include "stdlib/onnx/value.h"

#include "runtime/shape.h"
#include "support/error.h"
#include "support/memory.h"

#include <string.h>

void onnx_value_clear(onnx_value *value) {
    if (value->tensor)
        gpuc_release(value->tensor);
    memory_free(value->numbers);
    *value = (onnx_value){0};
}

size_t onnx_value_count(const onnx_value *value) {
    return (size_t)shape_count(&value->shape);
}

bool onnx_value_hold(onnx_value *value, gpuc_tensor *tensor) {
    if (!gpuc_retain(tensor))
        return false;
    onnx_value_clear(value);
    *value = (onnx_value){gpuc_tensor_dtype(tensor), gpuc_tensor_shape(tensor), .tensor = tensor};
    return true;
}

// One more than is needed, so that an empty value is known too.
static scalar *allocate_numbers(const gpuc_shape *shape) {
    return memory_allocate((size_t)shape_count(shape) + 1, sizeof(scalar));
}

scalar *onnx_value_make(onnx_value *value, gpuc_dtype dtype, gpuc_shape shape) {
    onnx_value_clear(value);
    scalar *numbers = allocate_numbers(&shape);
    if (numbers)
        *value = (onnx_value){dtype, shape, .numbers = numbers};
    return numbers;
}

bool onnx_value_copy_numbers(onnx_value *value, const onnx_value *from) {
    if (!onnx_value_make(value, from->dtype, from->shape))
        return false;
    memcpy(value->numbers, from->numbers, onnx_value_count(from) * sizeof(scalar));
    return true;
}

bool onnx_value_copy(onnx_value *value, const onnx_value *from) {
    if (!from->numbers)
        return onnx_value_hold(value, from->tensor);
    if (!onnx_value_copy_numbers(value, from))
        return false;
    value->tensor = from->tensor ? gpuc_retain(from->tensor) : NULL;
    return true;
}

gpuc_tensor *onnx_value_upload(onnx_value *value, gpuc_context *context) {
    if (value->tensor)
        return value->tensor;
    size_t count = onnx_value_count(value), size = gpuc_dtype_size(value->dtype);
    char *elements = memory_allocate(count + 1, size);
    if (!elements)
        return NULL;
    for (size_t i = 0; i < count; i++)
        scalar_store(value->numbers[i], value->dtype, elements + i * size);
    value->tensor = gpuc_retain(gpuc_from_host(context, value->dtype, value->shape, elements));
    memory_free(elements);
    return value->tensor;
}

onnx_outcome onnx_value_fetch(onnx_value *value) {
    if (value->numbers)
        return ONNX_DONE;
    size_t count = onnx_value_count(value);
    if (count > 0 && gpuc_is_traced(value->tensor))
        return ONNX_BLOCKED;
    scalar *numbers = allocate_numbers(&value->shape);
    if (!numbers || (count > 0 && gpuc_read(value->tensor, dtype_held_as(value->dtype), numbers, count) != GPUC_OK)) {
        memory_free(numbers);
        return ONNX_FAILED;
    }
    value->numbers = numbers;
    return ONNX_DONE;
}
