// Operators that read by index.
#include "stdlib/each.h"
#include "stdlib/indices.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_binary[], embedded_index[];

// ---- Whole slices

// The shape of x, with that of the indices in the place of one axis.
static gpuc_status picked_shape(const gpuc_tensor *x, operand indices, int axis, gpuc_shape *shape) {
    gpuc_shape from = gpuc_tensor_shape(x);
    gpuc_shape picks = gpuc_tensor_shape(indices.tensor);
    *shape = (gpuc_shape){.rank = from.rank - 1 + picks.rank};
    if (check_integers(indices) != GPUC_OK)
        return fail_propagated();
    if (shape->rank > GPUC_MAX_RANK)
        return fail(GPUC_ERROR_INVALID_SHAPE, "picking %s from %s would give %d axes, and the limit is %d",
                    SHAPE_OF(indices.tensor), SHAPE_OF(x), shape->rank, GPUC_MAX_RANK);
    for (int i = 0; i < shape->rank; i++)
        shape->sizes[i] = i < axis                ? from.sizes[i]
                          : i < axis + picks.rank ? picks.sizes[i - axis]
                                                  : from.sizes[i + 1 - picks.rank];
    return shape_check(shape);
}

static gpuc_tensor *pick(kernel_name kernel, gpuc_tensor *from, gpuc_tensor *indices, gpuc_shape shape) {
    gpuc_tensor *list = reshaped(indices, GPUC_SHAPE((int64_t)gpuc_tensor_count(indices)));
    return reshaped(call_checked(kernel, gpuc_tensor_dtype(from), NULL, ARGUMENTS(GPUC_VALUE(from), GPUC_VALUE(list))),
                    shape);
}

static gpuc_tensor *gather(gpuc_tensor *x, gpuc_tensor *indices, int axis) {
    gpuc_shape shape;
    if (resolve_real_axis(gpuc_tensor_shape(x), axis, &axis) != GPUC_OK ||
        picked_shape(x, OPERAND(indices), axis, &shape) != GPUC_OK)
        return NULL;
    return pick(KERNEL(index, gather), reshaped(x, around_axis(gpuc_tensor_shape(x), axis)), indices, shape);
}

gpuc_tensor *gpuc_gather(gpuc_tensor *x, gpuc_tensor *indices, int axis) {
    operation call;
    if (!OPERATION_BEGIN(&call, "gather", OPERAND(x), OPERAND(indices)))
        return NULL;
    return operation_end(&call, gather(x, indices, axis));
}

static gpuc_tensor *embedding(gpuc_tensor *table, gpuc_tensor *ids) {
    gpuc_shape shape;
    if (gpuc_tensor_shape(table).rank != 2)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the table is %s; it must be [V, D]", SHAPE_OF(table));
    return picked_shape(table, OPERAND(ids), 0, &shape) == GPUC_OK ? pick(KERNEL(index, embedding), table, ids, shape)
                                                                   : NULL;
}

gpuc_tensor *gpuc_embedding(gpuc_tensor *table, gpuc_tensor *ids) {
    operation call;
    if (!OPERATION_BEGIN(&call, "embedding", OPERAND(table), OPERAND(ids)))
        return NULL;
    return operation_end(&call, embedding(table, ids));
}

// ---- Single elements

static gpuc_tensor *pick_elements(gpuc_tensor *x, indexing plan) {
    if (!plan.indices)
        return NULL;
    gpuc_tensor *picked = call_checked(KERNEL(index, gather_elements), gpuc_tensor_dtype(x), &plan.picks,
                                       ARGUMENTS(GPUC_VALUE(reshaped(x, plan.from)), GPUC_VALUE(plan.indices)));
    return reshaped(picked, plan.picked);
}

gpuc_tensor *gpuc_gather_elements(gpuc_tensor *x, gpuc_tensor *indices, int axis) {
    operation call;
    if (!OPERATION_BEGIN(&call, "gather_elements", OPERAND(x), OPERAND(indices)))
        return NULL;
    gpuc_tensor *part = reached_part(x, indices, &axis);
    return operation_end(&call, pick_elements(part, index_elements(part, indices, axis)));
}

gpuc_tensor *gpuc_gather_nd(gpuc_tensor *x, gpuc_tensor *indices, int batch_axes) {
    operation call;
    if (!OPERATION_BEGIN(&call, "gather_nd", OPERAND(x), OPERAND(indices)))
        return NULL;
    return operation_end(&call, pick_elements(x, index_by_rows(x, indices, batch_axes)));
}

// ---- Classes

static gpuc_tensor *one_hot(gpuc_tensor *indices, int64_t classes, gpuc_dtype dtype) {
    gpuc_shape shape = GPUC_SHAPE(classes);
    if (check_integers(OPERAND(indices)) != GPUC_OK || shape_check(&shape) != GPUC_OK || dtype_check(dtype) != GPUC_OK)
        return NULL;
    gpuc_tensor *each_class = gpuc_arange(gpuc_tensor_context(indices), GPUC_I32, 0, (double)classes, 1);
    return CALL_FOR_EACH(KERNEL(binary, each_equal), dtype, GPUC_VALUE(gpuc_unsqueeze(indices, GPUC_AXES(-1))),
                         GPUC_VALUE(each_class));
}

gpuc_tensor *gpuc_one_hot(gpuc_tensor *indices, int64_t classes, gpuc_dtype dtype) {
    operation call;
    if (!OPERATION_BEGIN(&call, "one_hot", OPERAND(indices)))
        return NULL;
    return operation_end(&call, one_hot(indices, classes, dtype));
}
