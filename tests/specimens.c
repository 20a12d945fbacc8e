#include "tests/specimens.h"

#include "support/dtype.h"
#include "support/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// ---- What to cover

bool tests_everything(void) {
    const char *setting = getenv("GPUC_TEST_ALL");
    return setting && *setting && strcmp(setting, "0") != 0;
}

bool test_needs_type(gpuc_dtype dtype) {
    if (dtype == GPUC_F64)
        return test_needs(gpuc_device(gpu)->has_double, "double");
    return dtypes[dtype].size < 8 || test_needs(gpuc_device(gpu)->has_long, "long");
}

// ---- Shapes

int random_between(int low, int high) {
    int drawn = low + (int)*random_floats(1, 0, (float)(high - low + 1));
    return drawn < high ? drawn : high;
}

gpuc_shape random_shape(int rank, int largest) {
    gpuc_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.sizes[axis] = random_between(1, largest);
    return shape;
}

void indexes_of(gpuc_shape shape, size_t place, int64_t *indexes) {
    for (int axis = shape.rank - 1; axis >= 0; place /= (size_t)shape.sizes[axis--])
        indexes[axis] = (int64_t)(place % (size_t)shape.sizes[axis]);
}

size_t position_of(gpuc_shape shape, const int64_t *indexes, int rank) {
    int64_t place = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        place = place * shape.sizes[axis] + (shape.sizes[axis] == 1 ? 0 : indexes[rank - shape.rank + axis]);
    return (size_t)place;
}

// ---- Operands

static scalar scalar_of(gpuc_dtype dtype, double number) {
    if (!dtype_is_integer(dtype) || !(fabs(number) < 0x1p63))
        return scalar_convert((scalar){.real = number}, GPUC_F64, dtype);
    return scalar_convert((scalar){.integer = (int64_t)number}, GPUC_I64, dtype);
}

double held_as(gpuc_dtype dtype, double number) {
    return scalar_convert(scalar_of(dtype, number), dtype, GPUC_F64).real;
}

typedef struct placement {
    int64_t strides[GPUC_MAX_RANK], offset, room;
} placement;

static placement choose_placement(gpuc_shape shape, arrangement stored) {
    int order[GPUC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int other = stored == PERMUTED || stored == STRIDED ? random_between(0, axis) : axis;
        order[axis] = order[other];
        order[other] = axis;
    }
    placement placed = {.offset = stored == STRIDED, .room = stored == STRIDED ? 2 : 1};
    for (int i = shape.rank - 1; i >= 0; i--) {
        placed.strides[order[i]] = placed.room;
        placed.room *= shape.sizes[order[i]];
    }
    if (shape.rank > 0 && (stored == STRIDED || stored == BROADCAST)) {
        int axis = random_between(0, shape.rank - 1);
        placed.offset += stored == STRIDED ? (shape.sizes[axis] - 1) * placed.strides[axis] : 0;
        placed.strides[axis] *= stored == STRIDED ? -1 : 0;
    }
    return placed;
}

static int64_t stored_at(const placement *placed, gpuc_shape shape, size_t position) {
    int64_t indexes[GPUC_MAX_RANK] = {0};
    indexes_of(shape, position, indexes);
    int64_t place = placed->offset;
    for (int axis = 0; axis < shape.rank; axis++)
        place += indexes[axis] * placed->strides[axis];
    return place;
}

specimen make_specimen(gpuc_dtype dtype, gpuc_shape shape, arrangement stored, const double *numbers) {
    size_t count = count_of(shape);
    placement placed = choose_placement(shape, stored);
    double *storage = test_memory((size_t)placed.room, sizeof(double));
    for (int64_t i = 0; i < placed.room; i++)
        storage[i] = dtype_is_float(dtype) ? NAN : 77;
    for (size_t i = 0; i < count; i++)
        storage[stored_at(&placed, shape, i)] = held_as(dtype, numbers[i]);
    double *at = test_memory(count, sizeof(double));
    for (size_t i = 0; i < count; i++)
        at[i] = storage[stored_at(&placed, shape, i)];

    size_t size = gpuc_dtype_size(dtype);
    unsigned char *bytes = test_memory((size_t)placed.room, size);
    for (size_t i = 0; i < (size_t)placed.room; i++)
        memcpy(bytes + i * size, &(uint64_t){scalar_encode(scalar_of(dtype, storage[i]), dtype)}, size);
    gpuc_tensor *whole = gpuc_from_host(gpu, dtype, GPUC_SHAPE(placed.room), bytes);
    return (specimen){gpuc_view(whole, shape, placed.strides, placed.offset), shape, count, at};
}

// A 64-bit integer stays small enough that a double holds the product of two.
static double special_number(gpuc_dtype dtype) {
    static const double floats[] = {NAN, INFINITY, -INFINITY, 0, -0.0, 1, -1, 0.5, -2.5, 100, -100, 1e30, -1e30, 1e-4};
    static const double integers[] = {0, 1, -1, 127, -128, 255, 65537, -(1 << 24) - 1};
    if (dtype_is_float(dtype))
        return floats[random_between(0, COUNT_OF(floats) - 1)];
    return integers[random_between(0, COUNT_OF(integers) - 1)];
}

specimen random_specimen(gpuc_dtype dtype, gpuc_shape shape, arrangement stored, value_range values) {
    size_t count = count_of(shape);
    const float *fractions = random_floats(2 * count, 0, 1);
    double *numbers = test_memory(count, sizeof(double));
    for (size_t i = 0; i < count; i++) {
        bool is_special = values.special && fractions[count + i] < 0.25;
        numbers[i] = is_special ? special_number(dtype) : values.low + fractions[i] * (values.high - values.low);
        if (dtypes[dtype].family == FAMILY_UNSIGNED)
            numbers[i] = fabs(numbers[i]);
        if (dtype == GPUC_BOOL)
            numbers[i] = fractions[i] < 0.5;
    }
    return make_specimen(dtype, shape, stored, numbers);
}

// ---- Results

gpuc_dtype as_float(gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? dtype : GPUC_F32;
}

// A device may flush what is below the least normal number.
static bool is_near(gpuc_dtype dtype, double actual, double expected, double scale) {
    static const double precisions[DTYPE_COUNT] = {
        [GPUC_F32] = 2e-6, [GPUC_F64] = 2e-14, [GPUC_F16] = 0x1p-10, [GPUC_BF16] = 0x1p-7};
    double held = held_as(dtype, expected);
    if (actual == held || (isnan(actual) && isnan(held)))
        return true;
    double least = dtype == GPUC_F16 ? 0x1p-24 : dtype == GPUC_F64 ? DBL_MIN : FLT_MIN;
    return dtype_is_float(dtype) && isfinite(expected) &&
           fabs(actual - expected) <= precisions[dtype] * fmax(scale, fabs(expected)) + least;
}

bool check_result(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape, const double *expected, double scale,
                  const char *what, const char *file, int line) {
    size_t count = gpuc_tensor_count(tensor);
    double *actual = test_memory(count, sizeof(double));
    gpuc_status status = gpuc_read(tensor, GPUC_F64, actual, count);
    if (status != GPUC_OK)
        return !skipped_for_a_type(status, what) &&
               check_that(false, file, line, "%s: %s", what, gpuc_last_error()->message);
    if (!check_type(tensor, dtype, shape, file, line))
        return check_that(false, file, line, "that was %s", what);
    for (size_t i = 0; i < count; i++)
        if (!is_near(dtype, actual[i], expected[i], scale))
            return check_that(false, file, line, "%s: element %zu of %s %s is %.17g, not %.17g", what, i,
                              gpuc_dtype_name(dtype), shape_text(shape).chars, actual[i], expected[i]);
    return check_that(true, file, line, "%s", what);
}
