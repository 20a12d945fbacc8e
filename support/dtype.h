// The table of element types, and single numbers of those types on the host.
#ifndef SUPPORT_DTYPE_H
#define SUPPORT_DTYPE_H

#include <gpuc.h>

enum {
    DTYPE_COUNT = GPUC_BOOL + 1
};

typedef enum dtype_family {
    FAMILY_NONE,
    FAMILY_BOOL,
    FAMILY_SIGNED,
    FAMILY_UNSIGNED,
    FAMILY_FLOAT,
} dtype_family;

typedef struct dtype_info {
    const char *name;     // in the API and on the command line
    const char *spelling; // in the kernel language
    const char *npy;      // NumPy's code, without the byte order; NULL if it has none
    const char *safetensors;
    int size;
    dtype_family family;
    gpuc_dtype computed_as; // itself, unless it is a type for storage only
} dtype_info;

extern const dtype_info dtypes[DTYPE_COUNT];

// Fails unless a caller's number is that of an element type.
gpuc_status dtype_check(gpuc_dtype dtype);

static inline bool dtype_is_float(gpuc_dtype dtype) {
    return dtypes[dtype].family == FAMILY_FLOAT;
}

static inline bool dtype_is_signed(gpuc_dtype dtype) {
    return dtypes[dtype].family == FAMILY_SIGNED;
}

static inline bool dtype_is_integer(gpuc_dtype dtype) {
    return dtypes[dtype].family == FAMILY_SIGNED || dtypes[dtype].family == FAMILY_UNSIGNED;
}

// A number whose type is known from elsewhere. Every float type is held in `real`, already rounded to that type. Every
// integer type and bool is held in `integer`, extended by its sign or by zeros; `bits` is the same, unsigned.
typedef union scalar {
    int64_t integer;
    uint64_t bits;
    double real;
} scalar;

// The type whose elements in memory are the scalars of this one.
static inline gpuc_dtype dtype_held_as(gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? GPUC_F64 : dtype == GPUC_U64 ? GPUC_U64 : GPUC_I64;
}

// Converts as kernels do: integers wrap, floats round to nearest even, and a float saturates to an integer type, with
// NaN giving 0.
scalar scalar_convert(scalar number, gpuc_dtype from, gpuc_dtype to);

// The smallest and largest values of an integer type.
scalar scalar_lowest(gpuc_dtype dtype);
scalar scalar_highest(gpuc_dtype dtype);

// To and from the bits that stand for a number in memory.
uint64_t scalar_encode(scalar number, gpuc_dtype dtype);
scalar scalar_decode(uint64_t bits, gpuc_dtype dtype);

// To and from an element in memory, which need not be aligned.
void scalar_store(scalar number, gpuc_dtype dtype, void *element);
scalar scalar_load(const void *element, gpuc_dtype dtype);

// scalar_convert() from one such element to another.
void element_convert(const void *element, gpuc_dtype from, void *converted, gpuc_dtype to);

#endif
