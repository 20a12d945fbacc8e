#include "tests/samples.h"

#include "support/text.h"

#include <math.h>
#include <string.h>

size_t count_of(gpuc_shape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.sizes[axis];
    return count;
}

// The gaps hold NaN, which spoils any result that reads one.
static gpuc_tensor *scatter(const float *numbers, gpuc_shape shape) {
    size_t count = count_of(shape);
    size_t room = 2 * count + 1;
    float *stored = test_memory(room, sizeof(float));
    for (size_t i = 0; i < room; i++)
        stored[i] = NAN;
    int64_t strides[GPUC_MAX_RANK] = {2};
    for (int axis = 1; axis < shape.rank; axis++)
        strides[axis] = strides[axis - 1] * shape.sizes[axis - 1];
    strides[0] = -2;
    int64_t offset = 2 * shape.sizes[0] - 1;
    for (size_t i = 0; i < count; i++) {
        int64_t place = offset;
        int64_t rest = (int64_t)i;
        for (int axis = shape.rank - 1; axis >= 0; rest /= shape.sizes[axis--])
            place += rest % shape.sizes[axis] * strides[axis];
        stored[place] = numbers[i];
    }
    return gpuc_view(gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(room), stored), shape, strides, offset);
}

sample random_sample(gpuc_shape shape, layout stored, float low, float high) {
    size_t count = count_of(shape);
    const float *numbers = random_floats(count, low, high);
    gpuc_tensor *tensor = stored == SCATTERED ? scatter(numbers, shape) : gpuc_from_host(gpu, GPUC_F32, shape, numbers);
    return (sample){tensor, numbers, count};
}

gpuc_tensor *counting(gpuc_shape shape) {
    float *numbers = test_memory(count_of(shape), sizeof(float));
    for (size_t i = 0; i < count_of(shape); i++)
        numbers[i] = (float)i;
    return gpuc_from_host(gpu, GPUC_F32, shape, numbers);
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
