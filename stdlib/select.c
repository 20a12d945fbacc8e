// Operators whose result has a size that depends on the elements. Each reads one count back from the device.
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_select[];

typedef struct selection {
    gpuc_tensor *counts; // for each element, how many are chosen up to and including it
    gpuc_tensor *places; // of the chosen, in row-major order; NULL after a failure
} selection;

// Chooses the elements that are not 0.
static selection choose(gpuc_tensor *x) {
    if (!x)
        return (selection){0};
    if (gpuc_is_tracing(gpuc_tensor_context(x))) {
        fail(GPUC_ERROR_UNSUPPORTED, "it cannot be traced, as the size of its result depends on the elements");
        return (selection){0};
    }
    gpuc_tensor *is_chosen = reshaped(computed_as(x, GPUC_BOOL), GPUC_SHAPE((int64_t)gpuc_tensor_count(x)));
    gpuc_tensor *counts = gpuc_cumsum(is_chosen, 0, GPUC_CUMSUM(.dtype = GPUC_I32));
    int32_t count = 0;
    if (!counts || (gpuc_tensor_count(x) > 0 && gpuc_read_element(counts, GPUC_INDEX(-1), GPUC_I32, &count) != GPUC_OK))
        return (selection){0};
    gpuc_tensor *places = unwritten(gpuc_tensor_context(x), GPUC_I32, GPUC_SHAPE(count));
    return (selection){counts, CALL_KERNEL(KERNEL(select, list_chosen), GPUC_DTYPE_AUTO, NULL, GPUC_VALUE(is_chosen),
                                           GPUC_VALUE(counts), GPUC_VALUE(places))};
}

// ---- Elements that are not 0

static gpuc_tensor *nonzero(gpuc_tensor *x) {
    gpuc_context *context = gpuc_tensor_context(x);
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_tensor *places = choose(x).places;
    if (!places)
        return NULL;
    int64_t strides[GPUC_MAX_RANK] = {0};
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        strides[axis] = axis == shape.rank - 1 ? 1 : strides[axis + 1] * shape.sizes[axis + 1];
    return CALL_KERNEL(KERNEL(select, index_on_axis), GPUC_I64, NULL, GPUC_VALUE(gpuc_unsqueeze(places, GPUC_AXES(1))),
                       GPUC_VALUE(gpuc_from_host(context, GPUC_I64, GPUC_SHAPE(shape.rank), shape.sizes)),
                       GPUC_VALUE(gpuc_from_host(context, GPUC_I64, GPUC_SHAPE(shape.rank), strides)));
}

gpuc_tensor *gpuc_nonzero(gpuc_tensor *x) {
    operation call;
    return OPERATION_BEGIN(&call, "nonzero", OPERAND(x)) ? operation_end(&call, nonzero(x)) : NULL;
}

static gpuc_tensor *compress(gpuc_tensor *x, gpuc_tensor *condition, int axis) {
    if (resolve_real_axis(gpuc_tensor_shape(x), axis, &axis) != GPUC_OK)
        return NULL;
    if (gpuc_tensor_shape(condition).rank != 1)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the condition is %s; it must have one axis", SHAPE_OF(condition));
    return gpuc_gather(x, choose(condition).places, axis);
}

gpuc_tensor *gpuc_compress(gpuc_tensor *x, gpuc_tensor *condition, int axis) {
    operation call;
    if (!OPERATION_BEGIN(&call, "compress", OPERAND(x), OPERAND(condition)))
        return NULL;
    return operation_end(&call, compress(x, condition, axis));
}

// ---- Distinct slices

// The places that put rows [count, width] in dictionary order. Each sort is stable, so the last column goes first.
static gpuc_tensor *order_of_rows(gpuc_tensor *rows) {
    gpuc_context *context = gpuc_tensor_context(rows);
    gpuc_shape shape = gpuc_tensor_shape(rows);
    gpuc_tensor *order = gpuc_arange(context, GPUC_I32, 0, (double)shape.sizes[0], 1);
    for (int64_t column = shape.sizes[1] - 1; order && column >= 0; column--) {
        gpuc_scope step = gpuc_scope_begin(context);
        gpuc_tensor *keys = gpuc_gather(reshaped(narrowed(rows, 1, column, 1), GPUC_SHAPE(shape.sizes[0])), order, 0);
        gpuc_tensor *moves;
        gpuc_topk(keys, shape.sizes[0], 0, &moves, GPUC_TOPK(.smallest = true, .index_type = GPUC_I32));
        if (gpuc_assign(&order, gpuc_gather(order, moves, 0)) != GPUC_OK)
            order = NULL;
        gpuc_scope_end(step);
    }
    return order;
}

enum {
    FIRST,
    INVERSE,
    COUNTS,
    EXTRA_COUNT
};

// Sorting brings equal slices together in runs. It sets those of the extras that are wanted.
static gpuc_tensor *unique(gpuc_tensor *x, int axis, gpuc_tensor **const *extras) {
    if (resolve_real_axis(gpuc_tensor_shape(x), axis, &axis) != GPUC_OK)
        return NULL;
    gpuc_shape around = around_axis(gpuc_tensor_shape(x), axis);
    gpuc_tensor *rows = reshaped(permuted(reshaped(x, around), GPUC_AXES(1, 0, 2)),
                                 GPUC_SHAPE(around.sizes[1], around.sizes[0] * around.sizes[2]));
    gpuc_tensor *order = rows ? order_of_rows(rows) : NULL;
    selection runs =
        choose(CALL_KERNEL(KERNEL(select, starts_run), GPUC_BOOL, NULL, GPUC_VALUE(gpuc_gather(rows, order, 0))));
    gpuc_tensor *first = gpuc_gather(order, runs.places, 0);
    if (!first)
        return NULL;
    if (extras[FIRST])
        *extras[FIRST] = converted(first, GPUC_I64);
    if (extras[INVERSE])
        *extras[INVERSE] =
            converted(gpuc_scatter_elements(order, order, gpuc_sub(runs.counts, 1), 0, GPUC_SCATTER_REPLACE), GPUC_I64);
    if (extras[COUNTS])
        *extras[COUNTS] = CALL_KERNEL(KERNEL(select, run_length), GPUC_I64, NULL, GPUC_VALUE(runs.places),
                                      GPUC_VALUE(around.sizes[1]));
    for (int i = 0; i < EXTRA_COUNT; i++)
        if (extras[i] && !*extras[i])
            return NULL;
    return gpuc_gather(x, first, axis);
}

gpuc_tensor *gpuc_unique(gpuc_tensor *x, int axis, gpuc_tensor **first, gpuc_tensor **inverse, gpuc_tensor **counts) {
    gpuc_tensor **const extras[] = {[FIRST] = first, [INVERSE] = inverse, [COUNTS] = counts};
    operation call;
    bool has_begun = OPERATION_BEGIN(&call, "unique", OPERAND(x));
    gpuc_tensor *distinct = has_begun ? unique(x, axis, extras) : NULL;
    for (int i = 0; i < EXTRA_COUNT; i++)
        if (extras[i])
            *extras[i] = distinct ? gpuc_keep(*extras[i]) : NULL;
    return has_begun ? operation_end(&call, distinct) : NULL;
}
