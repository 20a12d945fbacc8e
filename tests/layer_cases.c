#include "tests/layer_cases.h"

#include "support/dtype.h"

#include <math.h>
#include <string.h>

known blank(gpuc_shape shape) {
    size_t count = count_of(shape);
    return (known){NULL, shape, test_memory(count, sizeof(double)), count};
}

known random_known(gpuc_dtype dtype, gpuc_shape shape, layout stored, double centre) {
    known made = blank(shape);
    bool is_scattered = stored == SCATTERED && shape.rank > 0 && made.count > 0;
    int64_t strides[GPUC_MAX_RANK] = {2};
    for (int axis = 1; axis < shape.rank; axis++)
        strides[axis] = strides[axis - 1] * shape.sizes[axis - 1];
    strides[0] = -2;
    int64_t offset = 2 * shape.sizes[0] - 1;
    size_t size = gpuc_dtype_size(dtype), room = is_scattered ? 2 * made.count + 1 : made.count;
    char *bytes = memset(test_memory(room, size), dtype == GPUC_BOOL ? 0 : 0xff, room * size); // NaN in the gaps
    const float *numbers = random_floats(made.count, -2, 2);
    for (size_t i = 0; i < made.count; i++) {
        double whole = roundf(dtype_is_signed(dtype) ? 2 * numbers[i] : 2 + numbers[i]);
        scalar number = {.real = centre + (dtype_is_float(dtype) ? numbers[i] : whole)};
        number = dtype == GPUC_BOOL ? (scalar){.integer = numbers[i] > -1} : scalar_convert(number, GPUC_F64, dtype);
        made.at[i] = scalar_convert(number, dtype, GPUC_F64).real;
        int64_t place = offset, rest = (int64_t)i;
        for (int axis = shape.rank - 1; axis >= 0; rest /= shape.sizes[axis--])
            place += rest % shape.sizes[axis] * strides[axis];
        uint64_t bits = scalar_encode(number, dtype);
        memcpy(bytes + (is_scattered ? (size_t)place : i) * size, &bits, size);
    }
    made.tensor = gpuc_from_host(gpu, dtype, is_scattered ? GPUC_SHAPE(room) : shape, bytes);
    made.tensor = is_scattered ? gpuc_view(made.tensor, shape, strides, offset) : made.tensor;
    return made;
}

double broadcast_at(known x, gpuc_shape shape, size_t index) {
    int64_t indexes[GPUC_MAX_RANK] = {0};
    indexes_of(shape, index, indexes);
    return x.at[position_of(x.shape, indexes, shape.rank)];
}

// Halves may be off by their one rounding, and the others by those of a sum.
static double tolerance_of(gpuc_dtype dtype) {
    return dtype == GPUC_F16 ? 0x1.1p-11 : dtype == GPUC_BF16 ? 0x1.1p-8 : dtype == GPUC_F32 ? 2e-5 : 1e-12;
}

bool check_agrees(gpuc_tensor *result, gpuc_dtype dtype, known expected, const char *file, int line) {
    for (size_t i = 0; i < expected.count && dtype_is_integer(dtype); i++)
        expected.at[i] = held_as(dtype, expected.at[i]);
    return check_type(result, dtype, expected.shape, file, line) &&
           check_close(result, expected.at, expected.count, tolerance_of(dtype), file, line);
}
