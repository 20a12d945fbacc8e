#include "support/dtype.h"

#include "support/error.h"

#include <math.h>
#include <string.h>

// clang-format off
const dtype_info dtypes[DTYPE_COUNT] = {
    //                   name    spelling    npy   stored  size  family           computed as
    [GPUC_DTYPE_AUTO] = {NULL,   "auto",     NULL, NULL,   0,    FAMILY_NONE,     GPUC_DTYPE_AUTO},
    [GPUC_F32]        = {"f32",  "float",    "f4", "F32",  4,    FAMILY_FLOAT,    GPUC_F32},
    [GPUC_F16]        = {"f16",  "half",     "f2", "F16",  2,    FAMILY_FLOAT,    GPUC_F32},
    [GPUC_BF16]       = {"bf16", "bfloat16", NULL, "BF16", 2,    FAMILY_FLOAT,    GPUC_F32},
    [GPUC_F64]        = {"f64",  "double",   "f8", "F64",  8,    FAMILY_FLOAT,    GPUC_F64},
    [GPUC_I64]        = {"i64",  "long",     "i8", "I64",  8,    FAMILY_SIGNED,   GPUC_I64},
    [GPUC_I32]        = {"i32",  "int",      "i4", "I32",  4,    FAMILY_SIGNED,   GPUC_I32},
    [GPUC_I16]        = {"i16",  "int16_t",  "i2", "I16",  2,    FAMILY_SIGNED,   GPUC_I32},
    [GPUC_I8]         = {"i8",   "int8_t",   "i1", "I8",   1,    FAMILY_SIGNED,   GPUC_I32},
    [GPUC_U64]        = {"u64",  "ulong",    "u8", "U64",  8,    FAMILY_UNSIGNED, GPUC_U64},
    [GPUC_U32]        = {"u32",  "uint",     "u4", "U32",  4,    FAMILY_UNSIGNED, GPUC_U32},
    [GPUC_U16]        = {"u16",  "uint16_t", "u2", "U16",  2,    FAMILY_UNSIGNED, GPUC_I32},
    [GPUC_U8]         = {"u8",   "uint8_t",  "u1", "U8",   1,    FAMILY_UNSIGNED, GPUC_I32},
    [GPUC_BOOL]       = {"bool", "bool",     "b1", "BOOL", 1,    FAMILY_BOOL,     GPUC_BOOL},
};
// clang-format on

const char *gpuc_dtype_name(gpuc_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? dtypes[dtype].name : NULL;
}

size_t gpuc_dtype_size(gpuc_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? (size_t)dtypes[dtype].size : 0;
}

gpuc_status dtype_check(gpuc_dtype dtype) {
    if (gpuc_dtype_size(dtype) > 0)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%d is not an element type; pass one such as GPUC_F32", (int)dtype);
}

gpuc_dtype gpuc_dtype_from_name(const char *name) {
    for (int dtype = GPUC_F32; name && dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0)
            return (gpuc_dtype)dtype;
    return GPUC_DTYPE_AUTO;
}

// The two 16-bit float formats differ only in how they divide their bits.
typedef struct short_float {
    int fraction_bits, bias;
} short_float;

static short_float short_format(gpuc_dtype dtype) {
    return dtype == GPUC_F16 ? (short_float){10, 15} : (short_float){7, 127};
}

static uint64_t encode_short(double real, short_float format) {
    uint64_t sign = signbit(real) ? 0x8000 : 0;
    uint64_t infinity = (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
    if (!isfinite(real))
        return sign | infinity | (isnan(real) ? 1U << (format.fraction_bits - 1) : 0);
    int exponent = real == 0 || ilogb(real) < 1 - format.bias ? 1 - format.bias : ilogb(real);
    // The significand's leading 1, and any carry out of rounding it, add to the exponent field.
    uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(real), format.fraction_bits - exponent));
    uint64_t bits = ((uint64_t)(exponent + format.bias - 1) << format.fraction_bits) + significand;
    return sign | (bits < infinity ? bits : infinity);
}

static double decode_short(uint64_t bits, short_float format) {
    int one = 1 << format.fraction_bits;
    int fraction = (int)bits & (one - 1);
    int exponent = (int)(bits & 0x7FFF) >> format.fraction_bits;
    double magnitude = ldexp(exponent ? one + fraction : 2 * fraction, exponent - format.bias - format.fraction_bits);
    if (exponent == 2 * format.bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

uint64_t scalar_encode(scalar number, gpuc_dtype dtype) {
    if (dtype == GPUC_F16 || dtype == GPUC_BF16)
        return encode_short(number.real, short_format(dtype));
    if (dtype != GPUC_F32)
        return number.bits & (UINT64_MAX >> (64 - 8 * dtypes[dtype].size));
    float narrow = (float)number.real;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

scalar scalar_decode(uint64_t bits, gpuc_dtype dtype) {
    if (dtype == GPUC_F16 || dtype == GPUC_BF16)
        return (scalar){.real = decode_short(bits, short_format(dtype))};
    if (dtype == GPUC_F32) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
        return (scalar){.real = narrow};
    }
    int unused = 64 - 8 * dtypes[dtype].size;
    if (dtype_is_signed(dtype))
        return (scalar){.integer = (int64_t)(bits << unused) >> unused};
    bits = bits << unused >> unused;
    return (scalar){.bits = dtype == GPUC_BOOL ? bits != 0 : bits};
}

scalar scalar_highest(gpuc_dtype dtype) {
    return (scalar){.bits = UINT64_MAX >> (64 - 8 * dtypes[dtype].size + dtype_is_signed(dtype))};
}

scalar scalar_lowest(gpuc_dtype dtype) {
    return (scalar){.bits = dtype_is_signed(dtype) ? ~scalar_highest(dtype).bits : 0};
}

static scalar saturate(double real, gpuc_dtype to) {
    if (isnan(real))
        return (scalar){0};
    if (real <= (double)scalar_lowest(to).integer)
        return scalar_lowest(to);
    if (real >= (double)scalar_highest(to).bits)
        return scalar_highest(to);
    return dtype_is_signed(to) ? (scalar){.integer = (int64_t)real} : (scalar){.bits = (uint64_t)real};
}

scalar scalar_convert(scalar number, gpuc_dtype from, gpuc_dtype to) {
    if (to == GPUC_BOOL)
        return (scalar){.integer = dtype_is_float(from) ? number.real != 0 : number.bits != 0};
    if (!dtype_is_float(to))
        return dtype_is_float(from) ? saturate(number.real, to) : scalar_decode(number.bits, to);
    // A 64-bit integer goes straight to float, because passing through double would round it twice.
    if (from == GPUC_U64)
        number.real = to == GPUC_F32 ? (float)number.bits : (double)number.bits;
    else if (!dtype_is_float(from))
        number.real = to == GPUC_F32 ? (float)number.integer : (double)number.integer;
    return scalar_decode(scalar_encode(number, to), to);
}

// Hosts are little-endian, as devices are, so an element is the first bytes of its 64 bits.
void scalar_store(scalar number, gpuc_dtype dtype, void *element) {
    uint64_t bits = scalar_encode(number, dtype);
    memcpy(element, &bits, (size_t)dtypes[dtype].size);
}

scalar scalar_load(const void *element, gpuc_dtype dtype) {
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dtypes[dtype].size);
    return scalar_decode(bits, dtype);
}

void element_convert(const void *element, gpuc_dtype from, void *converted, gpuc_dtype to) {
    scalar_store(scalar_convert(scalar_load(element, from), from, to), to, converted);
}
