// A number that was read from text, and storing it as an element of a tensor only if the type holds it.
#ifndef CLI_ELEMENT_H
#define CLI_ELEMENT_H

#include <gpuc.h>

typedef struct written_number {
    double real;
    bool is_too_large; // for a double
    bool is_whole;     // and so has an exact magnitude, which fits 64 bits
    uint64_t magnitude;
} written_number;

written_number number_from_real(double real);
written_number number_from_integer(int64_t integer);

// The type of a column for a parameter of this type. With none declared even whole numbers are floats, so that dividing
// them does not truncate.
gpuc_dtype column_type(gpuc_dtype declared);

// For a type that column_type() gives. A float may round the number; anything else that it would lose gives false.
bool store_element(gpuc_dtype dtype, written_number number, void *element);

#endif
