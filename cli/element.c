#include "cli/element.h"

#include <math.h>

written_number number_from_real(double real) {
    bool is_whole = real == trunc(real) && fabs(real) < 0x1p64;
    return (written_number){.real = real, .is_whole = is_whole, .magnitude = is_whole ? (uint64_t)fabs(real) : 0};
}

written_number number_from_integer(int64_t integer) {
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    return (written_number){.real = (double)integer, .is_whole = true, .magnitude = magnitude};
}

gpuc_dtype column_type(gpuc_dtype declared) {
    return declared == GPUC_DTYPE_AUTO || declared == GPUC_F16 || declared == GPUC_BF16 ? GPUC_F32 : declared;
}

static bool store_integer(gpuc_dtype dtype, written_number number, void *element) {
    size_t size = gpuc_dtype_size(dtype);
    bool is_signed = *gpuc_dtype_name(dtype) == 'i';
    bool is_negative = number.real < 0;
    uint64_t highest = dtype == GPUC_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size + is_signed);
    if (!number.is_whole || (is_negative && !is_signed) || number.magnitude - is_negative > highest)
        return false;
    uint64_t bits = is_negative ? -number.magnitude : number.magnitude;
    if (size == 8)
        *(uint64_t *)element = bits;
    else if (size == 4)
        *(uint32_t *)element = (uint32_t)bits;
    else if (size == 2)
        *(uint16_t *)element = (uint16_t)bits;
    else
        *(uint8_t *)element = (uint8_t)bits;
    return true;
}

bool store_element(gpuc_dtype dtype, written_number number, void *element) {
    if (dtype == GPUC_F64) {
        *(double *)element = number.real;
        return !number.is_too_large;
    }
    if (dtype == GPUC_F32) {
        *(float *)element = (float)number.real;
        return !number.is_too_large && !isinf(*(float *)element) == !isinf(number.real);
    }
    return store_integer(dtype, number, element);
}
