#ifndef RUNTIME_VALUE_H
#define RUNTIME_VALUE_H

#include <gpuc.h>

// The type in which a value holds its number, or GPUC_DTYPE_AUTO if it is no number.
gpuc_dtype number_dtype(const gpuc_value *value);

#endif
