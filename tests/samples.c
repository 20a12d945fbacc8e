#include "tests/samples.h"

#include "support/text.h"

#include <string.h>

size_t count_of(gpuc_shape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.sizes[axis];
    return count;
}

sample random_sample(gpuc_shape shape, float low, float high) {
    size_t count = count_of(shape);
    const float *numbers = random_floats(count, low, high);
    return (sample){gpuc_from_host(gpu, GPUC_F32, shape, numbers), numbers, count};
}

gpuc_tensor *counting(gpuc_shape shape) {
    float *numbers = test_memory(count_of(shape), sizeof(float));
    for (size_t i = 0; i < count_of(shape); i++)
        numbers[i] = (float)i;
    return gpuc_from_host(gpu, GPUC_F32, shape, numbers);
}

gpuc_tensor *counting_as(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    size_t count = count_of(shape);
    int32_t *numbers = test_memory(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int32_t)i;
    if (dtype == GPUC_I32)
        return gpuc_from_host(context, dtype, shape, numbers);
    gpuc_tensor *tensor = gpuc_zeros(context, dtype, shape);
    CHECK_OK(gpuc_write(tensor, GPUC_I32, numbers, count));
    return tensor;
}

double *values_of(gpuc_tensor *tensor) {
    size_t count = gpuc_tensor_count(tensor);
    double *values = test_memory(count, sizeof(double));
    CHECK_OK(gpuc_read(tensor, GPUC_F64, values, count));
    return values;
}

gpuc_status read_all(gpuc_tensor *tensor) {
    size_t count = gpuc_tensor_count(tensor);
    return gpuc_read(tensor, GPUC_F32, test_memory(count, sizeof(float)), count);
}

void append_printed(const char *printed, void *state) {
    const char **all = state;
    *all = test_format("%s%s", *all, printed);
}

const char *emitted(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count, gpuc_code_format format) {
    gpuc_code **pieces = gpuc_emit(kernel, arguments, count, NULL, format);
    const char *joined = "";
    CHECK_THAT(pieces, "%s", gpuc_last_error()->message);
    for (int i = 0; pieces && pieces[i]; i++)
        joined = test_format("%s%s", joined, pieces[i]->data);
    gpuc_free(pieces);
    return joined;
}

bool check_type(const gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape, const char *file, int line) {
    if (!check_that(tensor != NULL, file, line, "%s", gpuc_last_error()->message))
        return false;
    shape_string expected = shape_text(shape);
    shape_string actual = shape_text(gpuc_tensor_shape(tensor));
    return check_that(gpuc_tensor_dtype(tensor) == dtype && strcmp(actual.chars, expected.chars) == 0, file, line,
                      "expected %s %s, but got %s %s", gpuc_dtype_name(dtype), expected.chars,
                      gpuc_dtype_name(gpuc_tensor_dtype(tensor)), actual.chars);
}
