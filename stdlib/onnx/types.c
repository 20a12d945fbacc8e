// ONNX's element types, by their numbers.
#include "stdlib/onnx/model.h"

static const struct {
    const char *name;
    gpuc_dtype dtype;
} types[] = {
    [1] = {"float", GPUC_F32},      [2] = {"uint8", GPUC_U8},          [3] = {"int8", GPUC_I8},
    [4] = {"uint16", GPUC_U16},     [5] = {"int16", GPUC_I16},         [6] = {"int32", GPUC_I32},
    [7] = {"int64", GPUC_I64},      [8] = {.name = "string"},          [9] = {"bool", GPUC_BOOL},
    [10] = {"float16", GPUC_F16},   [11] = {"double", GPUC_F64},       [12] = {"uint32", GPUC_U32},
    [13] = {"uint64", GPUC_U64},    [14] = {.name = "complex64"},      [15] = {.name = "complex128"},
    [16] = {"bfloat16", GPUC_BF16}, [17] = {.name = "float8e4m3fn"},   [18] = {.name = "float8e4m3fnuz"},
    [19] = {.name = "float8e5m2"},  [20] = {.name = "float8e5m2fnuz"}, [21] = {.name = "uint4"},
    [22] = {.name = "int4"},        [23] = {.name = "float4e2m1"},     [24] = {.name = "float8e8m0"},
    [25] = {.name = "uint2"},       [26] = {.name = "int2"},
};

gpuc_dtype onnx_type_dtype(int64_t number) {
    return (uint64_t)number < COUNT_OF(types) ? types[number].dtype : GPUC_DTYPE_AUTO;
}

const char *onnx_type_name(int64_t number) {
    return (uint64_t)number < COUNT_OF(types) ? types[number].name : NULL;
}
