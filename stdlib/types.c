#include "stdlib/types.h"

#include "runtime/value.h"
#include "stdlib/each.h"

#include <math.h>

extern const char embedded_copy[];

// ---- Choosing a type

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

static gpuc_dtype type_of(gpuc_value value) {
    if (value.kind == GPUC_VALUE_TENSOR)
        return gpuc_tensor_dtype(value.as.tensor);
    return value.kind == GPUC_VALUE_FLOAT ? GPUC_F32 : value.kind == GPUC_VALUE_BOOL ? GPUC_BOOL : GPUC_I64;
}

// Only the values that are highest by this measure have a say: first by kind, and then by what they are.
static int precedence(gpuc_value value) {
    int standing = value.kind != GPUC_VALUE_TENSOR ? 0 : gpuc_tensor_shape(value.as.tensor).rank == 0 ? 1 : 2;
    return 3 * kind_rank(type_of(value)) + standing;
}

gpuc_dtype promote(const gpuc_value *values, size_t count) {
    size_t first = 0;
    for (size_t i = 1; i < count; i++)
        first = precedence(values[i]) > precedence(values[first]) ? i : first;
    gpuc_dtype dtype = type_of(values[first]);
    for (size_t i = first + 1; i < count; i++)
        if (precedence(values[i]) == precedence(values[first]))
            dtype = promote_types(dtype, type_of(values[i]));
    return dtype;
}

gpuc_dtype promote_to_float(const gpuc_value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (dtype_is_float(type_of(values[i])))
            return promote(values, count);
    return GPUC_F32;
}

gpuc_dtype float_type(gpuc_dtype dtype) {
    return dtype == GPUC_DTYPE_AUTO || dtype_is_float(dtype) ? dtype : GPUC_F32;
}

gpuc_dtype widest_float(const gpuc_context *context) {
    return gpuc_device(context)->has_double ? GPUC_F64 : GPUC_F32;
}

gpuc_dtype total_type(gpuc_dtype asked, gpuc_dtype elements) {
    if (asked == GPUC_DTYPE_AUTO)
        return dtype_is_float(elements) || elements == GPUC_U64 ? elements : GPUC_I64;
    if (asked != GPUC_BOOL)
        return asked;
    fail(GPUC_ERROR_INVALID_ARGUMENT, "a total has a type that holds numbers, not bool");
    return GPUC_DTYPE_AUTO;
}

gpuc_dtype index_type(gpuc_dtype asked) {
    if (asked == GPUC_DTYPE_AUTO || asked == GPUC_I64 || asked == GPUC_I32)
        return asked ? asked : GPUC_I64;
    if (dtype_check(asked) == GPUC_OK)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "an index is i64 or i32, not %s", gpuc_dtype_name(asked));
    return GPUC_DTYPE_AUTO;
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

// ---- Converting

static kernel_name converter_to(gpuc_dtype dtype) {
    return dtype == GPUC_F32   ? KERNEL(copy, convert_to_float)
           : dtype == GPUC_I32 ? KERNEL(copy, convert_to_int)
                               : KERNEL(copy, convert);
}

gpuc_tensor *converted(gpuc_tensor *x, gpuc_dtype dtype) {
    return CALL_FOR_EACH(converter_to(dtype), dtype, GPUC_VALUE(x));
}

bool copy_into(gpuc_tensor *destination, gpuc_tensor *x) {
    each_call copy = {.kernel = converter_to(gpuc_tensor_dtype(destination)), .destination = destination};
    return destination && call_for_each(copy, ARGUMENTS(GPUC_VALUE(x)));
}

gpuc_tensor *as_dtype(gpuc_tensor *x, gpuc_dtype dtype) {
    if (dtype == GPUC_DTYPE_AUTO)
        return NULL;
    return gpuc_tensor_dtype(x) == dtype ? x : converted(x, dtype);
}

bool can_hold(gpuc_dtype dtype, gpuc_value number) {
    if (!dtype_is_integer(dtype))
        return true;
    double real = number_convert(&number, GPUC_F64).real;
    bool is_in_reach = real == trunc(real) && real >= -0x1p63 && (real < 0x1p64 || number.kind != GPUC_VALUE_FLOAT);
    if (is_in_reach && (real < 0 ? number_convert(&number, GPUC_I64).integer >= scalar_lowest(dtype).integer
                                 : number_convert(&number, GPUC_U64).bits <= scalar_highest(dtype).bits))
        return true;
    fail(GPUC_ERROR_INVALID_ARGUMENT, "the type %s cannot hold %.17g", dtypes[dtype].name, real);
    return false;
}

gpuc_value number_as(gpuc_context *context, gpuc_value number, gpuc_dtype dtype) {
    if (dtype == GPUC_DTYPE_AUTO || !can_hold(dtype, number))
        return gpuc_tensor_value(NULL);
    scalar held = number_convert(&number, dtype);
    gpuc_dtype computed = dtypes[dtype].computed_as;
    if (computed == GPUC_F32)
        return gpuc_float_value(held.real);
    if (computed == GPUC_I32)
        return gpuc_int_value(held.integer);
    if (computed == GPUC_BOOL)
        return gpuc_bool_value(held.integer != 0);
    uint32_t narrow = (uint32_t)held.bits;
    const void *bytes = computed == GPUC_U32 ? (const void *)&narrow : &held;
    return gpuc_tensor_value(gpuc_from_host(context, computed, GPUC_SHAPE(), bytes));
}

gpuc_tensor *computed_as(gpuc_tensor *x, gpuc_dtype dtype) {
    if (!x || dtype == GPUC_DTYPE_AUTO)
        return NULL;
    gpuc_dtype computed = dtypes[dtype].computed_as;
    return dtypes[gpuc_tensor_dtype(x)].computed_as == computed ? x : converted(x, computed);
}

gpuc_tensor *bias_computed_as(gpuc_tensor *bias, gpuc_tensor *weights, gpuc_dtype dtype) {
    return bias == GPUC_NONE ? gpuc_view(weights, GPUC_SHAPE(0), NULL, 0) : computed_as(bias, dtype);
}
