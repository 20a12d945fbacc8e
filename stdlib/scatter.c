// Operators that write by index, into a copy of their operand.
#include "stdlib/indices.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_index[];

enum {
    UPDATES_PER_LAUNCH = 4096 // of one column, so that no driver cuts a thread's loop short
};

static gpuc_tensor *row_major_copy(gpuc_tensor *x, gpuc_dtype dtype) {
    gpuc_tensor *copy = x ? unwritten(gpuc_tensor_context(x), dtype, gpuc_tensor_shape(x)) : NULL;
    return copy_into(copy, x) ? copy : NULL;
}

// ---- Updating [outer, n, inner] in place

static bool update_in_order(gpuc_tensor *to, indexing plan, gpuc_tensor *updates, gpuc_scatter_mode mode) {
    gpuc_tensor *indices = broadcast(plan.indices, plan.picks);
    for (int64_t begin = 0; begin < plan.picks.sizes[1]; begin += UPDATES_PER_LAUNCH) {
        int64_t end = begin + UPDATES_PER_LAUNCH;
        if (!call_checked(KERNEL(index, scatter_in_order), GPUC_DTYPE_AUTO, NULL,
                          ARGUMENTS(GPUC_VALUE(gpuc_slice_axis(indices, 1, begin, end)),
                                    GPUC_VALUE(gpuc_slice_axis(updates, 1, begin, end)), GPUC_VALUE((int)mode),
                                    GPUC_VALUE(to))))
            return false;
    }
    return true;
}

// Atomics pay where the columns alone would make few threads. There are none for products, or for 64 bits.
static bool suits_atomics(gpuc_shape picks, gpuc_dtype dtype, gpuc_scatter_mode mode) {
    return mode != GPUC_SCATTER_MUL && dtypes[dtype].size == 4 && picks.sizes[1] > picks.sizes[0] * picks.sizes[2];
}

static bool update(gpuc_tensor *to, indexing plan, gpuc_tensor *updates, gpuc_scatter_mode mode) {
    if (!to || !updates)
        return false;
    if (mode != GPUC_SCATTER_REPLACE && !suits_atomics(plan.picks, gpuc_tensor_dtype(to), mode))
        return update_in_order(to, plan, updates, mode);
    kernel_name kernel = mode == GPUC_SCATTER_ADD   ? KERNEL(index, scatter_add)
                         : mode == GPUC_SCATTER_MAX ? KERNEL(index, scatter_max)
                         : mode == GPUC_SCATTER_MIN ? KERNEL(index, scatter_min)
                                                    : KERNEL(index, scatter_replace);
    return call_checked(kernel, GPUC_DTYPE_AUTO, &plan.picks,
                        ARGUMENTS(GPUC_VALUE(plan.indices), GPUC_VALUE(updates), GPUC_VALUE(to)));
}

// ---- The operators

// Updates are combined in the type that x is computed in, so a half is rounded once.
static gpuc_tensor *scatter(gpuc_tensor *x, indexing plan, gpuc_tensor *updates, gpuc_scatter_mode mode) {
    if (!plan.indices)
        return NULL;
    if ((unsigned)mode > GPUC_SCATTER_MIN)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the mode is %d; it must be from 0 to %d", (int)mode,
                      GPUC_SCATTER_MIN);
    if (!can_fill(gpuc_tensor_shape(updates), plan.picked))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "updates is %s; for these indices it must be, or broadcast to, %s",
                      SHAPE_OF(updates), shape_text(plan.picked).chars);
    gpuc_dtype dtype = gpuc_tensor_dtype(x);
    gpuc_tensor *spread = broadcast(as_dtype(updates, dtype), plan.picked);
    gpuc_dtype working = mode == GPUC_SCATTER_REPLACE ? dtype : dtypes[dtype].computed_as;
    gpuc_tensor *result = row_major_copy(x, working);
    if (!update(reshaped(result, plan.from), plan, reshaped(spread, plan.picks), mode))
        return NULL;
    return as_dtype(result, dtype);
}

static gpuc_tensor *scatter_elements(gpuc_tensor *x, gpuc_tensor *indices, gpuc_tensor *updates, int axis,
                                     gpuc_scatter_mode mode) {
    gpuc_tensor *part = reached_part(x, indices, &axis);
    part = scatter(part, index_elements(part, indices, axis), updates, mode);
    if (!part)
        return NULL;
    if (gpuc_tensor_count(part) == gpuc_tensor_count(x))
        return reshaped(part, gpuc_tensor_shape(x));
    gpuc_tensor *whole = row_major_copy(x, gpuc_tensor_dtype(x));
    return whole && copy_into(reached_part(whole, indices, &axis), part) ? whole : NULL;
}

gpuc_tensor *gpuc_scatter_elements(gpuc_tensor *x, gpuc_tensor *indices, gpuc_tensor *updates, int axis,
                                   gpuc_scatter_mode mode) {
    operation call;
    if (!OPERATION_BEGIN(&call, "scatter_elements", OPERAND(x), OPERAND(indices), OPERAND(updates)))
        return NULL;
    return operation_end(&call, scatter_elements(x, indices, updates, axis, mode));
}

gpuc_tensor *gpuc_scatter_nd(gpuc_tensor *x, gpuc_tensor *indices, gpuc_tensor *updates, gpuc_scatter_mode mode) {
    operation call;
    if (!OPERATION_BEGIN(&call, "scatter_nd", OPERAND(x), OPERAND(indices), OPERAND(updates)))
        return NULL;
    return operation_end(&call, scatter(x, index_by_rows(x, indices, 0), updates, mode));
}
