// The constructors of gpuc_value, which are functions so that callers in other languages can use them.
#include "runtime/value.h"

gpuc_value gpuc_tensor_value(gpuc_tensor *tensor) {
    return (gpuc_value){.kind = GPUC_VALUE_TENSOR, .as.tensor = tensor};
}

gpuc_value gpuc_int_value(int64_t integer) {
    return (gpuc_value){.kind = GPUC_VALUE_INT, .as.integer = integer};
}

gpuc_value gpuc_uint_value(uint64_t unsigned_integer) {
    return (gpuc_value){.kind = GPUC_VALUE_UINT, .as.unsigned_integer = unsigned_integer};
}

gpuc_value gpuc_float_value(double real) {
    return (gpuc_value){.kind = GPUC_VALUE_FLOAT, .as.real = real};
}

gpuc_value gpuc_bool_value(bool boolean) {
    return (gpuc_value){.kind = GPUC_VALUE_BOOL, .as.boolean = boolean};
}

gpuc_value gpuc_named_value(const char *name, gpuc_value value) {
    value.name = name;
    return value;
}

gpuc_dtype number_dtype(const gpuc_value *value) {
    switch (value->kind) {
    case GPUC_VALUE_INT:
        return GPUC_I64;
    case GPUC_VALUE_UINT:
        return GPUC_U64;
    case GPUC_VALUE_FLOAT:
        return GPUC_F64;
    case GPUC_VALUE_BOOL:
        return GPUC_BOOL;
    case GPUC_VALUE_TENSOR:
        break;
    }
    return GPUC_DTYPE_AUTO;
}

scalar number_convert(const gpuc_value *value, gpuc_dtype dtype) {
    return scalar_convert(scalar_load(&value->as, number_dtype(value)), number_dtype(value), dtype);
}
