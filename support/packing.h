// The table of quantised formats, and how a quantised tensor's storage is laid out.
//
// The storage stands for a flat list of `count` floats, which views address with strides as they would any other.
// Element p is code p times scale p / group. The codes come first, packed into words from their low bits up, and the
// scales follow as floats. Each row of the quantised axis is padded to whole groups, so that none spans two rows.
#ifndef SUPPORT_PACKING_H
#define SUPPORT_PACKING_H

#include <gpuc.h>
#include <gpuc/quantize.h>

enum {
    QUANT_FORMAT_COUNT = GPUC_QUANT_INT4 + 1,
    WORD_BITS = 32
};

// A float code is a sign, an exponent whose bias is the usual one, and a fraction. An integer is in two's complement.
typedef struct quant_format_info {
    const char *name;
    int bits;
    int exponent_bits; // 0 for an integer
    bool has_nan;      // where all but the sign are ones
    double largest;
} quant_format_info;

extern const quant_format_info quant_formats[QUANT_FORMAT_COUNT];

typedef struct packing {
    gpuc_quant_format format;
    int64_t group;      // 0 if there is one scale
    int64_t row_length; // without the padding
    int64_t count;      // with it
} packing;

int64_t packing_row_stride(const packing *of);
int64_t packing_code_words(const packing *of);
int64_t packing_scale_count(const packing *of);

#endif
