// Every math function of the language, each with a reference in long double that is libm's or is written over libm's.
#ifndef TESTS_MATH_FUNCTIONS_H
#define TESTS_MATH_FUNCTIONS_H

#include "tests/harness.h"

typedef long double real;

typedef enum accuracy {
    CLOSE,             // within the precision's tolerance, relative to the result
    EXACT,             // the nearest number to the true result
    ABSOLUTE,          // as CLOSE, but results below 1 count as 1, since terms cancel
    ABSOLUTE_AT_ZEROS, // the same, but only where x < -2, since lgamma() crosses zero there
} accuracy;

typedef struct function {
    const char *call; // in x and y. It is in the GPU.js form if it starts with "Math."
    accuracy accuracy;
    float low, high; // where one of the sweeps is dense
    bool needs_long, is_float_only;
    bool is_formula;   // that is a user's to keep from overflowing, so it has only that sweep
    bool has_any_zero; // the sign of a zero is not promised
    real (*unary)(real);
    real (*binary)(real, real);
    real (*binary_for_double)(real, real); // where the right answer depends on the precision
} function;

typedef struct function_table {
    const function *rows;
    size_t count;
} function_table;

// C's functions that are written in the prelude or that drivers get wrong, the rest of the C form, and JavaScript's.
extern const function_table functions_of_c, functions_beyond_c, functions_of_script;

real next_float(real x, real y);
real next_double(real x, real y);
real nearest_half(real x);
real nearest_bfloat16(real x);

#endif
