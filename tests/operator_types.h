// What the operators' tables share: the element types that a row is tried with, and short checks.
#ifndef TESTS_OPERATOR_TYPES_H
#define TESTS_OPERATOR_TYPES_H

#include "support/dtype.h"
#include "tests/specimens.h"

// Each type costs a compile, so a row gets one, by turns, unless everything is asked for. Floats take most turns.
static inline bool is_tried(size_t row, gpuc_dtype dtype) {
    static const gpuc_dtype turns[] = {GPUC_I8,  GPUC_F32, GPUC_F64, GPUC_F16, GPUC_I64, GPUC_F32,  GPUC_BF16, GPUC_U32,
                                       GPUC_F32, GPUC_I32, GPUC_F64, GPUC_U8,  GPUC_F32, GPUC_BOOL, GPUC_F32};
    return (tests_everything() || dtype == turns[row % COUNT_OF(turns)]) && test_needs_type(dtype);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_TYPE(dtype, row)                                  \
    for (gpuc_dtype dtype = GPUC_F32; dtype <= GPUC_BOOL; dtype++) \
        if (is_tried((row), dtype))
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *case_name(const char *name, gpuc_dtype dtype) {
    return test_format("%s of %s", name, gpuc_dtype_name(dtype));
}

#define CHECK_VECTOR(tensor, dtype, ...)                                                                           \
    CHECK_RESULT((tensor), (dtype), GPUC_SHAPE(COUNT_OF(((double[]){__VA_ARGS__}))), ((double[]){__VA_ARGS__}), 0, \
                 #tensor)

#endif
