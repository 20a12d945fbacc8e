// Making quantised tensors, and taking them apart. The compiler's unpack pass is what reads them.
#include "compiler/user_limits.h"
#include "runtime/tensor.h"
#include "stdlib/shapes.h"

extern const char embedded_quantize[];

// A tensor as rows along its quantised axis. An empty one has no rows.
typedef struct row_form {
    gpuc_shape shape;
    int axis;
    int64_t rows;
    packing stored;
} row_form;

// ---- Rows

static int64_t length_along(gpuc_shape shape, int axis) {
    return shape.rank > 0 ? shape.sizes[axis] : 1;
}

static int64_t count_rows(gpuc_shape shape, int axis) {
    return shape_count(&shape) > 0 ? shape_count(&shape) / length_along(shape, axis) : 0;
}

static gpuc_status plan_rows(gpuc_shape shape, gpuc_quant_format format, int64_t group, int axis, row_form *form) {
    *form = (row_form){.shape = shape};
    if (!gpuc_quant_format_name(format))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%d is not a quantised format; pass one such as GPUC_QUANT_INT8",
                    (int)format);
    if (group < 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the group is %lld; it must be a count of elements, or 0 for all",
                    (long long)group);
    if (shape_check(&shape) != GPUC_OK || resolve_axis(shape, axis, &form->axis) != GPUC_OK)
        return fail_propagated();
    int64_t length = length_along(shape, form->axis);
    int64_t longest = length > 0 ? length : 1;
    form->rows = count_rows(shape, form->axis);
    form->stored = (packing){.format = format, .group = group < longest ? group : longest, .row_length = length};
    form->stored.count = form->rows * packing_row_stride(&form->stored);
    if (form->stored.count > MAX_ELEMENTS)
        return fail(GPUC_ERROR_INVALID_SHAPE,
                    "the shape %s, in whole groups of %lld, is beyond the limit of %d elements",
                    shape_text(shape).chars, (long long)group, MAX_ELEMENTS);
    return GPUC_OK;
}

// The other axes in order, and then one of this size in place of the quantised one.
static gpuc_shape with_row_size(const row_form *form, int64_t size) {
    gpuc_shape shape = {0};
    for (int axis = 0; axis < form->shape.rank; axis++)
        if (axis != form->axis)
            shape.sizes[shape.rank++] = form->shape.sizes[axis];
    shape.sizes[shape.rank++] = size;
    return shape;
}

static int64_t bytes_in_row(const packing *stored) {
    return (stored->row_length * quant_formats[stored->format].bits + 7) / 8;
}

static gpuc_shape shape_of_scales(const row_form *form) {
    const packing *stored = &form->stored;
    return stored->group ? with_row_size(form, packing_row_stride(stored) / stored->group) : GPUC_SHAPE();
}

static tensor_layout layout_of_rows(const row_form *form) {
    int64_t strides[GPUC_MAX_RANK] = {0};
    int64_t stride = form->rows > 0 ? packing_row_stride(&form->stored) : 0;
    for (int axis = form->shape.rank - 1; axis >= 0; axis--) {
        strides[axis] = axis == form->axis ? 1 : stride;
        stride *= axis == form->axis ? 1 : form->shape.sizes[axis];
    }
    return layout_make(&form->shape, strides, 0);
}

static bool has_rows_of(const gpuc_tensor *x, const row_form *form) {
    tensor_layout expected = layout_of_rows(form);
    for (int axis = 0; axis < form->shape.rank; axis++)
        if (x->layout.strides[axis] != expected.strides[axis])
            return false;
    return length_along(form->shape, form->axis) == form->stored.row_length &&
           (form->rows == 0 || x->layout.offset % packing_row_stride(&form->stored) == 0);
}

// Whether a quantised tensor is whole rows of its storage, one after another.
static bool find_rows(const gpuc_tensor *x, row_form *form) {
    gpuc_shape shape = x->layout.shape;
    for (int axis = shape.rank > 0 ? shape.rank - 1 : 0; axis >= 0; axis--) {
        *form = (row_form){shape, axis, count_rows(shape, axis), x->storage->packing};
        if (has_rows_of(x, form))
            return true;
    }
    return false;
}

// ---- Packing

// Nothing else has the storage of `words`.
static gpuc_tensor *as_quantized(gpuc_tensor *words, const row_form *form) {
    gpuc_tensor *made = words ? tensor_share(words) : NULL;
    if (made) {
        made->storage->packing = form->stored;
        made->storage->is_read_only = true;
        made->dtype = GPUC_F32;
        made->layout = layout_of_rows(form);
    }
    return made;
}

static gpuc_tensor *as_rows(gpuc_tensor *x, const row_form *form) {
    gpuc_axes order = {.count = form->shape.rank};
    for (int i = 0; i < order.count; i++)
        order.list[i] = i == order.count - 1 ? form->axis : i + (i >= form->axis);
    return reshaped(permuted(x, order), GPUC_SHAPE(form->rows, form->stored.row_length));
}

static gpuc_tensor *find_scales(gpuc_tensor *rows, const packing *stored) {
    gpuc_shape shape = GPUC_SHAPE(1, 1);
    if (stored->group)
        shape = GPUC_SHAPE(gpuc_tensor_shape(rows).sizes[0], packing_row_stride(stored) / stored->group);
    else
        rows = reshaped(rows, GPUC_SHAPE(1, stored->count));
    if (!rows)
        return NULL;
    return CALL_KERNEL(KERNEL(quantize, find_scales), GPUC_F32, &shape, GPUC_VALUE(rows),
                       GPUC_VALUE(stored->group ? stored->group : stored->count),
                       GPUC_VALUE(quant_formats[stored->format].largest),
                       gpuc_bool_value(stored->format == GPUC_QUANT_FP16));
}

static gpuc_tensor *quantize(gpuc_tensor *x, gpuc_quant_format format, int64_t group, int axis) {
    row_form form;
    gpuc_tensor *rows = plan_rows(x->layout.shape, format, group, axis, &form) == GPUC_OK ? as_rows(x, &form) : NULL;
    gpuc_tensor *scales = rows ? find_scales(rows, &form.stored) : NULL;
    if (!scales)
        return NULL;
    const quant_format_info *info = &quant_formats[format];
    gpuc_tensor *words =
        CALL_KERNEL(KERNEL(quantize, pack), GPUC_U32, NULL, GPUC_VALUE(rows), GPUC_VALUE(scales),
                    GPUC_VALUE(packing_code_words(&form.stored)), GPUC_VALUE(packing_row_stride(&form.stored)),
                    GPUC_VALUE(info->bits), GPUC_VALUE(form.stored.group), GPUC_VALUE(info->exponent_bits),
                    GPUC_VALUE(info->largest));
    return as_quantized(words, &form);
}

gpuc_tensor *gpuc_quantize(gpuc_tensor *x, gpuc_quant_format format, int64_t group, int axis) {
    operation call;
    return OPERATION_BEGIN(&call, "quantize", OPERAND(x)) ? operation_end(&call, quantize(x, format, group, axis))
                                                          : NULL;
}

static gpuc_status check_part(operand part, gpuc_dtype dtype, gpuc_shape shape, const row_form *form) {
    gpuc_shape given = part.tensor->layout.shape;
    bool fits = shapes_are_equal(&given, &shape);
    if (fits && part.tensor->dtype == dtype)
        return GPUC_OK;
    return fail(fits ? GPUC_ERROR_INVALID_ARGUMENT : GPUC_ERROR_INVALID_SHAPE,
                "%s is %s %s, but %s %s in groups of %lld along axis %d needs %s %s", part.name,
                dtypes[part.tensor->dtype].name, shape_text(given).chars, quant_formats[form->stored.format].name,
                shape_text(form->shape).chars, (long long)form->stored.group, form->axis, dtypes[dtype].name,
                shape_text(shape).chars);
}

static gpuc_tensor *from_parts(gpuc_tensor *codes, gpuc_tensor *scales, const row_form *form) {
    const packing *stored = &form->stored;
    if (check_part(OPERAND(codes), GPUC_U8, with_row_size(form, bytes_in_row(stored)), form) != GPUC_OK ||
        check_part(OPERAND(scales), GPUC_F32, shape_of_scales(form), form) != GPUC_OK)
        return NULL;
    codes = reshaped(codes, GPUC_SHAPE(form->rows, bytes_in_row(stored)));
    scales = codes ? reshaped(scales, GPUC_SHAPE(packing_scale_count(stored))) : NULL;
    if (!scales)
        return NULL;
    gpuc_tensor *words =
        CALL_KERNEL(KERNEL(quantize, pack_codes), GPUC_U32, NULL, GPUC_VALUE(codes), GPUC_VALUE(scales),
                    GPUC_VALUE(packing_code_words(stored)), GPUC_VALUE(packing_row_stride(stored)),
                    GPUC_VALUE(quant_formats[stored->format].bits));
    return as_quantized(words, form);
}

gpuc_tensor *gpuc_from_quantized(gpuc_tensor *codes, gpuc_tensor *scales, gpuc_shape shape, gpuc_quant_format format,
                                 int64_t group, int axis) {
    operation call;
    row_form form;
    if (!OPERATION_BEGIN(&call, "from_quantized", OPERAND(codes), OPERAND(scales)))
        return NULL;
    bool is_planned = plan_rows(shape, format, group, axis, &form) == GPUC_OK;
    return operation_end(&call, is_planned ? from_parts(codes, scales, &form) : NULL);
}

// ---- Questions

gpuc_quant_format gpuc_quantized_format(const gpuc_tensor *x) {
    return x && tensor_is_quantized(x) ? x->storage->packing.format : GPUC_QUANT_NONE;
}

int64_t gpuc_quantized_group(const gpuc_tensor *x) {
    return gpuc_quantized_format(x) ? x->storage->packing.group : 0;
}

int gpuc_quantized_axis(const gpuc_tensor *x) {
    row_form form;
    return gpuc_quantized_format(x) && find_rows(x, &form) ? form.axis : -1;
}

// ---- Unpacking

static gpuc_status check_quantized(const gpuc_tensor *x) {
    if (tensor_is_quantized(x))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "x is plain %s %s, and not quantised", dtypes[x->dtype].name, SHAPE_OF(x));
}

static gpuc_tensor *dequantize(gpuc_tensor *x, gpuc_dtype dtype) {
    if (dtype_check(dtype) != GPUC_OK)
        return NULL;
    if (!dtype_is_float(dtype))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the result's type is %s; it must be a float type",
                      dtypes[dtype].name);
    if (check_quantized(x) != GPUC_OK)
        return NULL;
    return CALL_KERNEL(KERNEL(quantize, dequantize), dtype, NULL, GPUC_VALUE(x));
}

gpuc_tensor *gpuc_dequantize(gpuc_tensor *x, gpuc_dtype dtype) {
    operation call;
    if (!OPERATION_BEGIN(&call, "dequantize", OPERAND(x)))
        return NULL;
    return operation_end(&call, dequantize(x, dtype ? dtype : GPUC_F32));
}

// All of the storage, as a list of words.
static gpuc_tensor *words_of(gpuc_tensor *x, row_form *form) {
    if (check_quantized(x) != GPUC_OK)
        return NULL;
    if (!find_rows(x, form))
        return REFUSE(GPUC_ERROR_UNSUPPORTED,
                      "x is a view of shape %s and strides %s, which is not whole rows of %lld, one after another",
                      SHAPE_OF(x), shape_text(gpuc_make_shape(x->layout.shape.rank, x->layout.strides)).chars,
                      (long long)form->stored.row_length);
    gpuc_tensor *words = tensor_share(x);
    if (words) {
        gpuc_shape shape = GPUC_SHAPE(packing_code_words(&form->stored) + packing_scale_count(&form->stored));
        words->dtype = GPUC_U32;
        words->layout = layout_make(&shape, NULL, 0);
    }
    return words;
}

static gpuc_tensor *codes_of(gpuc_tensor *x) {
    row_form form;
    gpuc_tensor *words = words_of(x, &form);
    if (!words)
        return NULL;
    const packing *stored = &form.stored;
    gpuc_shape rows = GPUC_SHAPE(form.rows, bytes_in_row(stored));
    gpuc_tensor *codes = CALL_KERNEL(KERNEL(quantize, unpack_codes), GPUC_U8, &rows, GPUC_VALUE(words),
                                     GPUC_VALUE(x->layout.offset), GPUC_VALUE(packing_row_stride(stored)),
                                     GPUC_VALUE(stored->row_length), GPUC_VALUE(quant_formats[stored->format].bits));
    return gpuc_view(codes, with_row_size(&form, bytes_in_row(stored)), NULL, 0);
}

gpuc_tensor *gpuc_quantized_codes(gpuc_tensor *x) {
    operation call;
    return OPERATION_BEGIN(&call, "quantized_codes", OPERAND(x)) ? operation_end(&call, codes_of(x)) : NULL;
}

static gpuc_tensor *scales_of(gpuc_tensor *x) {
    row_form form;
    gpuc_tensor *words = words_of(x, &form);
    if (!words)
        return NULL;
    gpuc_shape shape = shape_of_scales(&form);
    int64_t first = packing_code_words(&form.stored) + (form.stored.group ? x->layout.offset / form.stored.group : 0);
    gpuc_tensor *own = gpuc_view(words, GPUC_SHAPE(shape_count(&shape)), NULL, first);
    return own ? gpuc_view(CALL_KERNEL(KERNEL(quantize, unpack_scales), GPUC_F32, NULL, GPUC_VALUE(own)), shape, NULL,
                           0)
               : NULL;
}

gpuc_tensor *gpuc_quantized_scales(gpuc_tensor *x) {
    operation call;
    return OPERATION_BEGIN(&call, "quantized_scales", OPERAND(x)) ? operation_end(&call, scales_of(x)) : NULL;
}
