#include "stdlib/indices.h"

#include "stdlib/shapes.h"

gpuc_status check_integers(operand indices) {
    if (dtype_is_integer(gpuc_tensor_dtype(indices.tensor)))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s is %s; it must hold integers", indices.name,
                gpuc_dtype_name(gpuc_tensor_dtype(indices.tensor)));
}

gpuc_tensor *call_checked(kernel_name kernel, gpuc_dtype result_type, const gpuc_shape *shape,
                          const gpuc_value *arguments, size_t count) {
    gpuc_context *context = gpuc_tensor_context(arguments->as.tensor);
    if (gpuc_set_checks(kernel_in(context, kernel), true) != GPUC_OK)
        return NULL;
    return call_kernel(kernel, result_type, shape, arguments, count);
}

// ---- An index for each element

gpuc_tensor *reached_part(gpuc_tensor *x, const gpuc_tensor *indices, int *axis) {
    gpuc_shape from = gpuc_tensor_shape(x);
    gpuc_shape part = gpuc_tensor_shape(indices);
    if (resolve_real_axis(from, *axis, axis) != GPUC_OK)
        return NULL;
    part.sizes[*axis] = from.sizes[*axis];
    bool fits = part.rank == from.rank;
    for (int i = 0; fits && i < from.rank; i++)
        fits = part.sizes[i] <= from.sizes[i];
    if (fits)
        return gpuc_view(x, part, gpuc_tensor_strides(x), 0);
    return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                  "x is %s and indices is %s; indices must have as many axes, and may be larger only on axis %d",
                  SHAPE_OF(x), SHAPE_OF(indices), *axis);
}

indexing index_elements(const gpuc_tensor *part, gpuc_tensor *indices, int axis) {
    if (!part || check_integers(OPERAND(indices)) != GPUC_OK)
        return (indexing){0};
    gpuc_shape picked = gpuc_tensor_shape(indices);
    gpuc_shape picks = around_axis(picked, axis);
    return (indexing){around_axis(gpuc_tensor_shape(part), axis), picks, picked, reshaped(indices, picks)};
}

// ---- Rows of indexes

static gpuc_status check_rows(const gpuc_tensor *x, gpuc_tensor *indices, int batch_axes) {
    gpuc_shape from = gpuc_tensor_shape(x);
    gpuc_shape rows = gpuc_tensor_shape(indices);
    bool fits = batch_axes >= 0 && batch_axes < rows.rank && rows.sizes[rows.rank - 1] <= from.rank - batch_axes;
    for (int axis = 0; fits && axis < batch_axes; axis++)
        fits = rows.sizes[axis] == from.sizes[axis];
    if (!fits)
        return fail(GPUC_ERROR_INVALID_SHAPE,
                    "x is %s and indices is %s; after %d equal sizes, indices must be [..., K], where x has at least K "
                    "more axes",
                    SHAPE_OF(x), SHAPE_OF(indices), batch_axes);
    if (rows.rank - 1 + from.rank - batch_axes - rows.sizes[rows.rank - 1] > GPUC_MAX_RANK)
        return fail(GPUC_ERROR_INVALID_SHAPE, "picking %s from %s would give more than %d axes", SHAPE_OF(indices),
                    SHAPE_OF(x), GPUC_MAX_RANK);
    return check_integers(OPERAND(indices));
}

// The row-major place that each row stands for among axes of these sizes. Picking from a count checks each index
// against its own axis, and resolves a negative one.
static gpuc_tensor *places_of(gpuc_tensor *indices, const int64_t *sizes) {
    gpuc_context *context = gpuc_tensor_context(indices);
    gpuc_shape rows = gpuc_tensor_shape(indices);
    int64_t depth = rows.sizes[--rows.rank];
    if (depth <= 1)
        return depth == 1 ? indices : gpuc_full(context, GPUC_I32, rows, 0);
    gpuc_tensor *places = NULL;
    for (int64_t i = 0; i < depth; i++) {
        gpuc_tensor *count = gpuc_arange(context, GPUC_I32, 0, (double)sizes[i], 1);
        gpuc_tensor *own = gpuc_gather(count, narrowed(indices, rows.rank, i, 1), 0);
        places = i == 0 ? own : gpuc_add(gpuc_mul(places, sizes[i]), own);
    }
    return places;
}

indexing index_by_rows(const gpuc_tensor *x, gpuc_tensor *indices, int batch_axes) {
    if (check_rows(x, indices, batch_axes) != GPUC_OK)
        return (indexing){0};
    gpuc_shape from = gpuc_tensor_shape(x);
    gpuc_shape picked = gpuc_tensor_shape(indices);
    int rest = batch_axes + (int)picked.sizes[--picked.rank];
    int64_t outer = shape_count_between(&from, 0, batch_axes);
    int64_t count = shape_count_between(&picked, batch_axes, picked.rank);
    int64_t inner = shape_count_between(&from, rest, from.rank);
    for (int axis = rest; axis < from.rank; axis++)
        picked.sizes[picked.rank++] = from.sizes[axis];
    if (shape_check(&picked) != GPUC_OK)
        return (indexing){0};
    return (indexing){GPUC_SHAPE(outer, shape_count_between(&from, batch_axes, rest), inner),
                      GPUC_SHAPE(outer, count, inner), picked,
                      reshaped(places_of(indices, from.sizes + batch_axes), GPUC_SHAPE(outer, count, 1))};
}
