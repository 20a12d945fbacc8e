#include "stdlib/types.h"

#include "stdlib/operation.h"

extern const char embedded_copy[];

static int kind_rank(gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? 2 : dtype_is_integer(dtype) ? 1 : 0;
}

static gpuc_dtype signed_type_holding(gpuc_dtype signed_type, gpuc_dtype unsigned_type) {
    static const gpuc_dtype by_width[] = {GPUC_I16, GPUC_I32, GPUC_I64};
    for (size_t i = 0; i < COUNT_OF(by_width); i++) {
        int size = dtypes[by_width[i]].size;
        if (size >= dtypes[signed_type].size && size > dtypes[unsigned_type].size)
            return by_width[i];
    }
    fail(GPUC_ERROR_UNSUPPORTED, "no integer type holds both %s and %s", dtypes[signed_type].name,
         dtypes[unsigned_type].name);
    return GPUC_DTYPE_AUTO;
}

gpuc_dtype promote_types(gpuc_dtype a, gpuc_dtype b) {
    if (a == GPUC_DTYPE_AUTO || b == GPUC_DTYPE_AUTO)
        return GPUC_DTYPE_AUTO;
    if (kind_rank(a) != kind_rank(b))
        return kind_rank(a) > kind_rank(b) ? a : b;
    if (dtypes[a].family != dtypes[b].family)
        return dtype_is_signed(a) ? signed_type_holding(a, b) : signed_type_holding(b, a);
    if (dtypes[a].size != dtypes[b].size)
        return dtypes[a].size > dtypes[b].size ? a : b;
    return a == b ? a : GPUC_F32; // f16 with bf16
}

gpuc_dtype promote_tensors(const gpuc_tensor *a, const gpuc_tensor *b) {
    gpuc_dtype a_type = gpuc_tensor_dtype(a);
    gpuc_dtype b_type = gpuc_tensor_dtype(b);
    bool a_has_axes = gpuc_tensor_shape(a).rank > 0;
    bool b_has_axes = gpuc_tensor_shape(b).rank > 0;
    if (a_has_axes != b_has_axes && kind_rank(a_type) == kind_rank(b_type))
        return a_has_axes ? a_type : b_type;
    return promote_types(a_type, b_type);
}

gpuc_dtype float_type(gpuc_dtype dtype) {
    return dtype == GPUC_DTYPE_AUTO || dtype_is_float(dtype) ? dtype : GPUC_F32;
}

gpuc_dtype promote_layer(const gpuc_tensor *x, const gpuc_tensor *w, const gpuc_tensor *bias) {
    gpuc_dtype dtype = promote_types(gpuc_tensor_dtype(x), gpuc_tensor_dtype(w));
    if (bias != GPUC_NONE)
        dtype = promote_types(dtype, gpuc_tensor_dtype(bias));
    if (dtype != GPUC_BOOL)
        return dtype;
    fail(GPUC_ERROR_UNSUPPORTED, "x and w are both bool; one of them must hold numbers");
    return GPUC_DTYPE_AUTO;
}

gpuc_tensor *computed_as(gpuc_tensor *x, gpuc_dtype dtype) {
    if (!x || dtype == GPUC_DTYPE_AUTO)
        return NULL;
    gpuc_dtype computed = dtypes[dtype].computed_as;
    if (dtypes[gpuc_tensor_dtype(x)].computed_as == computed)
        return x;
    kernel_name convert = computed == GPUC_F32 ? KERNEL(copy, convert_to_float) : KERNEL(copy, convert);
    return CALL_KERNEL(convert, computed, NULL, GPUC_VALUE(x));
}

gpuc_tensor *bias_computed_as(gpuc_tensor *bias, gpuc_tensor *weights, gpuc_dtype dtype) {
    return bias == GPUC_NONE ? gpuc_view(weights, GPUC_SHAPE(0), NULL, 0) : computed_as(bias, dtype);
}
