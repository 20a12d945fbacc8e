// Seeded operands of any element type and layout, with their numbers on the host, and a check that knows each type's
// precision. The operators' suites share them.
#ifndef TESTS_SPECIMENS_H
#define TESTS_SPECIMENS_H

#include "tests/samples.h"

// ---- What to cover

// Whether GPUC_TEST_ALL is set, which asks a table for every row with every type, in place of a sample.
bool tests_everything(void);

// Whether the device can compute with this type. If not, it reports a skip.
bool test_needs_type(gpuc_dtype dtype);

// ---- Shapes

int random_between(int low, int high); // both included

// Sizes from 1 to `largest`.
gpuc_shape random_shape(int rank, int largest);

// Between a row-major position and an index for each axis. position_of() takes the last indexes of `rank`, and
// broadcasts.
void indexes_of(gpuc_shape shape, size_t place, int64_t *indexes);
size_t position_of(gpuc_shape shape, const int64_t *indexes, int rank);

// ---- Operands

typedef enum arrangement {
    CONTIGUOUS,
    PERMUTED,  // without gaps, and with the axes stored in a random order
    STRIDED,   // the same with gaps, which hold NaN or 77, and with a random axis that runs backwards
    BROADCAST, // a random axis has a stride of 0
    ARRANGEMENT_COUNT,
} arrangement;

typedef struct specimen {
    gpuc_tensor *tensor;
    gpuc_shape shape;
    size_t count;
    const double *at; // in row-major order, and exactly as the tensor holds them
} specimen;

typedef struct value_range {
    double low, high; // an unsigned type takes magnitudes, and a bool is true half of the time
    bool special;     // one number in four is NaN, an infinity, a zero, a half, huge or tiny, as far as the type allows
} value_range;

specimen random_specimen(gpuc_dtype dtype, gpuc_shape shape, arrangement stored, value_range values);

// The numbers are in row-major order, and are converted to the type. BROADCAST repeats some in place of the others.
specimen make_specimen(gpuc_dtype dtype, gpuc_shape shape, arrangement stored, const double *numbers);

// ---- Results

// The type itself if it is a float, and otherwise f32.
gpuc_dtype as_float(gpuc_dtype dtype);

// A number as the type holds it. Integers wrap, and floats round to nearest even.
double held_as(gpuc_dtype dtype, double number);

// The tensor has this type and shape, and these numbers once they are held_as() that type. Integers are equal. A float
// is within the type's precision (2e-6 for f32) times the larger of its magnitude and `scale`, so the scale of a sum is
// the sum of its terms' magnitudes. `what` names the case in a failure.
#define CHECK_RESULT(tensor, dtype, shape, expected, scale, what) \
    check_result((tensor), (dtype), (shape), (expected), (scale), (what), __FILE__, __LINE__)
bool check_result(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape, const double *expected, double scale,
                  const char *what, const char *file, int line);

#endif
