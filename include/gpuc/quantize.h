// Quantised weights, included by gpuc.h. The manual for this header is docs/quantize.md.
//
// A quantised tensor is a read-only f32 tensor that is stored as short codes, with one scale for each group of
// neighbours along one axis. Any kernel or operator takes it, and any view of it, and decodes elements as it loads
// them.
#ifndef GPUC_QUANTIZE_H
#define GPUC_QUANTIZE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuc_quant_format {
    GPUC_QUANT_NONE = 0,
    GPUC_QUANT_FP16 = 1,
    GPUC_QUANT_FP8 = 2, // E4M3FN
    GPUC_QUANT_FP4 = 3, // E2M1
    GPUC_QUANT_INT8 = 4,
    GPUC_QUANT_INT4 = 5,
} gpuc_quant_format;

GPUC_API const char *gpuc_quant_format_name(gpuc_quant_format format);    // "int4"; NULL if it is no format
GPUC_API gpuc_quant_format gpuc_quant_format_from_name(const char *name); // GPUC_QUANT_NONE if it is no format

// Each `group` elements along `axis`, which should be the one that products sum over, share a scale. The last group may
// be shorter, and 0 means one scale for the whole tensor. Codes are rounded to nearest, with ties to even.
GPUC_API gpuc_tensor *gpuc_quantize(gpuc_tensor *x, gpuc_quant_format format, int64_t group, int axis);

// The values, as a plain tensor of a float type. GPUC_DTYPE_AUTO means f32.
GPUC_API gpuc_tensor *gpuc_dequantize(gpuc_tensor *x, gpuc_dtype dtype);

// These give GPUC_QUANT_NONE, 0 and -1 for any other tensor. The axis is also -1 for a view that is not whole rows,
// one after another, where a row is all the elements along the axis that was quantised.
GPUC_API gpuc_quant_format gpuc_quantized_format(const gpuc_tensor *x);
GPUC_API int64_t gpuc_quantized_group(const gpuc_tensor *x);
GPUC_API int gpuc_quantized_axis(const gpuc_tensor *x);

// Copies of what is stored for a tensor that has an axis. The codes are u8 [other axes..., bytes in a row], low half
// first. The scales are f32 [other axes..., groups in a row], or of rank 0 if the group is 0.
GPUC_API gpuc_tensor *gpuc_quantized_codes(gpuc_tensor *x);
GPUC_API gpuc_tensor *gpuc_quantized_scales(gpuc_tensor *x);

// The quantised tensor of this shape that has such codes and scales, which it copies.
GPUC_API gpuc_tensor *gpuc_from_quantized(gpuc_tensor *codes, gpuc_tensor *scales, gpuc_shape shape,
                                          gpuc_quant_format format, int64_t group, int axis);

#ifdef __cplusplus
}
#endif

#endif
