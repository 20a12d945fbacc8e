// Runs a math function on a device, over special values and seeded sweeps, and compares it with its reference.
#ifndef TESTS_MATH_COMPARISON_H
#define TESTS_MATH_COMPARISON_H

#include "tests/math_functions.h"

typedef struct precision {
    const char *type;
    gpuc_dtype dtype;
    double tolerance, epsilon, smallest, largest;
    double hardest_angle; // the number that lies closest to a multiple of pi / 2
    real (*next)(real, real);
} precision;

extern const precision floats, doubles;

// Each of these reports a skip if the device lacks a type.
bool supports(gpuc_context *context, const precision *format);
bool can_run(gpuc_context *context, const function *row, const precision *format);

typedef struct arguments {
    const precision *format;
    double *x, *y;
    size_t count;
} arguments;

arguments no_arguments(const precision *format);
void add_arguments(arguments *list, real x, real y);

// The value of an expression in x and y for each pair of arguments, or NULL after a failed check.
const double *evaluate(gpuc_context *context, const char *expression, const arguments *list);

// Checks each result against the row's accuracy, and gives the worst error in units in the last place. Each round has
// 16,384 arguments, which depend only on the row and the precision.
double compare_with_libm(gpuc_context *context, const function *row, const precision *format, int rounds);

#endif
