// What the library asks of a gpuc_value.
#ifndef RUNTIME_VALUE_H
#define RUNTIME_VALUE_H

#include "support/dtype.h"

// The type in which a value holds its number, or GPUC_DTYPE_AUTO if it is no number.
gpuc_dtype number_dtype(const gpuc_value *value);

// The number of a value that is one, converted as a kernel would.
scalar number_convert(const gpuc_value *value, gpuc_dtype dtype);

static inline bool value_is_failure(gpuc_value value) {
    return value.kind == GPUC_VALUE_TENSOR && !value.as.tensor;
}

#endif
