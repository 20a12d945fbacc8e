// What the layers' suites share: operands of any type, and a comparison that knows each type's precision.
#ifndef TESTS_LAYER_CASES_H
#define TESTS_LAYER_CASES_H

#include "tests/specimens.h"

typedef enum layout {
    ROW_MAJOR,
    SCATTERED, // a view whose first axis varies fastest and runs backwards, with gaps between the elements
} layout;

// A tensor, and its elements exactly, in row-major order.
typedef struct known {
    gpuc_tensor *tensor;
    gpuc_shape shape;
    double *at;
    size_t count;
} known;

// Floats lie within 2 of `centre`. Integers lie within 4, or up to 4 above it if they have no sign.
known random_known(gpuc_dtype dtype, gpuc_shape shape, layout stored, double centre);

// Zeros on the host only, for a reference to fill.
known blank(gpuc_shape shape);

// A case runs in the type that its table gives it, and with GPUC_TEST_ALL=1 in every type but bool. A type that the
// device lacks is a skip.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_TYPE(dtype, own)                                     \
    for (gpuc_dtype dtype = GPUC_F32; dtype < GPUC_BOOL; dtype++) \
        if ((dtype == (own) || tests_everything()) && test_needs_type(dtype))

#define EACH_CASE(type, given, table) for (const type *given = table; given < table + COUNT_OF(table); given++)
// NOLINTEND(bugprone-macro-parentheses)

// The element of x that NumPy's broadcasting puts at this row-major index of `shape`.
double broadcast_at(known x, gpuc_shape shape, size_t index);

// The result has this type, and the shape and the elements of `expected`. Integers wrap, and must be exact.
#define CHECK_AGREES(result, dtype, expected) check_agrees((result), (dtype), (expected), __FILE__, __LINE__)
bool check_agrees(gpuc_tensor *result, gpuc_dtype dtype, known expected, const char *file, int line);

#endif
