#include "support/packing.h"

#include <string.h>

// clang-format off
const quant_format_info quant_formats[QUANT_FORMAT_COUNT] = {
    //                   name    bits exponent NaN    largest
    [GPUC_QUANT_FP16] = {"fp16", 16,  5,       true,  65504},
    [GPUC_QUANT_FP8]  = {"fp8",  8,   4,       true,  448},
    [GPUC_QUANT_FP4]  = {"fp4",  4,   2,       false, 6},
    [GPUC_QUANT_INT8] = {"int8", 8,   0,       false, 127},
    [GPUC_QUANT_INT4] = {"int4", 4,   0,       false, 7},
};
// clang-format on

const char *gpuc_quant_format_name(gpuc_quant_format format) {
    return (unsigned)format < QUANT_FORMAT_COUNT ? quant_formats[format].name : NULL;
}

gpuc_quant_format gpuc_quant_format_from_name(const char *name) {
    for (int format = GPUC_QUANT_FP16; name && format < QUANT_FORMAT_COUNT; format++)
        if (strcmp(name, quant_formats[format].name) == 0)
            return (gpuc_quant_format)format;
    return GPUC_QUANT_NONE;
}

int64_t packing_row_stride(const packing *of) {
    return of->group ? (of->row_length + of->group - 1) / of->group * of->group : of->row_length;
}

int64_t packing_code_words(const packing *of) {
    return (of->count * quant_formats[of->format].bits + WORD_BITS - 1) / WORD_BITS;
}

int64_t packing_scale_count(const packing *of) {
    return of->group ? of->count / of->group : 1;
}
