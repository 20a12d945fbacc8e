#include "stdlib/shapes.h"

#include "stdlib/walk.h"

#include <stdlib.h>

extern const char embedded_copy[];

// ---- Rules

gpuc_status resolve_axis(gpuc_shape shape, int64_t given, int *axis) {
    int rank = shape.rank > 0 ? shape.rank : 1;
    *axis = 0;
    if (given < -rank || given >= rank)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "axis %lld is out of range for shape %s, whose axes are %d to %d",
                    (long long)given, shape_text(shape).chars, -rank, rank - 1);
    *axis = (int)(given < 0 ? given + rank : given);
    return GPUC_OK;
}

gpuc_status resolve_real_axis(gpuc_shape shape, int64_t given, int *axis) {
    gpuc_status status = resolve_axis(shape, given, axis);
    if (shape.rank == 0)
        return fail(GPUC_ERROR_INVALID_SHAPE, "a tensor of rank 0 has no axis %lld", (long long)given);
    return status;
}

gpuc_status resolve_axes(gpuc_shape shape, gpuc_axes *axes) {
    if (axes->all)
        *axes = all_axes(shape);
    if (axes->count < 0 || axes->count > GPUC_MAX_RANK)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a list holds at most %d axes", GPUC_MAX_RANK);
    bool seen[GPUC_MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++) {
        int axis;
        gpuc_status status = resolve_axis(shape, axes->list[i], &axis);
        if (status != GPUC_OK)
            return status;
        if (seen[axis])
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "axis %d of shape %s is named twice", axis,
                        shape_text(shape).chars);
        seen[axis] = true;
        axes->list[i] = axis;
    }
    return GPUC_OK;
}

bool has_axis(gpuc_axes axes, int axis) {
    for (int i = 0; i < axes.count; i++)
        if (axes.list[i] == axis)
            return true;
    return false;
}

int64_t clamp_bound(int64_t bound, int64_t length, int64_t lowest, int64_t highest) {
    bound += bound < 0 ? length : 0;
    bound = bound < lowest ? lowest : bound;
    return bound > highest ? highest : bound;
}

gpuc_status fail_to_broadcast(operand first, operand second, int axis) {
    const gpuc_shape a = gpuc_tensor_shape(first.tensor), b = gpuc_tensor_shape(second.tensor);
    return fail(GPUC_ERROR_INVALID_SHAPE,
                "%s is %s and %s is %s; the sizes %lld and %lld of axis %d must be equal, or one of them 1", first.name,
                shape_text(a).chars, second.name, shape_text(b).chars, (long long)shape_size_from_end(&a, axis),
                (long long)shape_size_from_end(&b, axis), axis);
}

gpuc_status broadcast_shapes(operand first, operand second, gpuc_shape *both) {
    const gpuc_shape a = gpuc_tensor_shape(first.tensor), b = gpuc_tensor_shape(second.tensor);
    *both = a;
    int clash = shape_broadcast(both, &b);
    if (clash)
        return fail_to_broadcast(first, second, clash);
    int64_t count = 1;
    for (int axis = 0; axis < both->rank; axis++)
        if (both->sizes[axis] > 0 && __builtin_mul_overflow(count, both->sizes[axis], &count))
            return fail(GPUC_ERROR_INVALID_SHAPE, "%s is %s and %s is %s; together they have too many elements",
                        first.name, shape_text(a).chars, second.name, shape_text(b).chars);
    return GPUC_OK;
}

bool can_fill(gpuc_shape from, gpuc_shape shape) {
    bool fits = from.rank <= shape.rank;
    for (int axis = 0; fits && axis < from.rank; axis++)
        fits = from.sizes[axis] == 1 || from.sizes[axis] == shape.sizes[shape.rank - from.rank + axis];
    return fits;
}

gpuc_status check_bias(const gpuc_tensor *w, const gpuc_tensor *bias) {
    int64_t rows = gpuc_tensor_shape(w).sizes[0];
    if (bias == GPUC_NONE || (gpuc_tensor_shape(bias).rank == 1 && gpuc_tensor_shape(bias).sizes[0] == rows))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_SHAPE, "w is %s and bias is %s; bias must be [%lld]", SHAPE_OF(w), SHAPE_OF(bias),
                (long long)rows);
}

gpuc_shape with_rank(gpuc_shape shape, int rank) {
    gpuc_shape longer = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        longer.sizes[axis] = axis < rank - shape.rank ? 1 : shape.sizes[axis - (rank - shape.rank)];
    return longer;
}

gpuc_shape insert_axis(gpuc_shape shape, int axis, int64_t size) {
    for (int later = shape.rank++; later > axis; later--)
        shape.sizes[later] = shape.sizes[later - 1];
    shape.sizes[axis] = size;
    return shape;
}

gpuc_shape around_axis(gpuc_shape shape, int axis) {
    shape = shape.rank > 0 ? shape : GPUC_SHAPE(1);
    return GPUC_SHAPE(shape_count_between(&shape, 0, axis), shape.sizes[axis],
                      shape_count_between(&shape, axis + 1, shape.rank));
}

// ---- Orders of axes

gpuc_axes all_axes(gpuc_shape shape) {
    return (gpuc_axes){.count = shape.rank, .list = {0, 1, 2, 3, 4, 5, 6, 7}};
}

gpuc_axes swapping(gpuc_shape shape, int first, int second) {
    gpuc_axes order = all_axes(shape);
    order.list[first] = second;
    order.list[second] = first;
    return order;
}

gpuc_axes inverse_order(gpuc_axes order) {
    gpuc_axes inverse = {.count = order.count};
    for (int place = 0; place < order.count; place++)
        inverse.list[order.list[place]] = place;
    return inverse;
}

gpuc_shape in_order(gpuc_shape shape, gpuc_axes order) {
    gpuc_shape ordered = {.rank = shape.rank};
    for (int place = 0; place < shape.rank; place++)
        ordered.sizes[place] = shape.sizes[order.list[place]];
    return ordered;
}

gpuc_axes storage_order(gpuc_shape shape, const int64_t *strides) {
    gpuc_axes order = all_axes(shape);
    int64_t steps[GPUC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        steps[axis] = shape.sizes[axis] > 1 ? llabs(strides[axis]) : 0;
    for (int place = 0; place < shape.rank; place++) {
        for (int later = place + 1; later < shape.rank; later++) {
            int64_t axis = order.list[place];
            if (steps[axis] > 0 && steps[axis] < steps[order.list[later]]) {
                order.list[place] = order.list[later];
                order.list[later] = axis;
            }
        }
    }
    return order;
}

// ---- Views

gpuc_tensor *broadcast(gpuc_tensor *x, gpuc_shape shape) {
    if (!x)
        return NULL;
    int64_t strides[GPUC_MAX_RANK] = {0};
    broadcast_strides(x, shape.rank, strides);
    return gpuc_view(x, shape, strides, 0);
}

gpuc_tensor *flipped(gpuc_tensor *x, gpuc_axes axes) {
    if (!x)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_shape strides = gpuc_make_shape(shape.rank, gpuc_tensor_strides(x));
    int64_t offset = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (has_axis(axes, axis)) {
            offset += (shape.sizes[axis] - 1) * strides.sizes[axis];
            strides.sizes[axis] *= -1;
        }
    }
    return gpuc_view(x, shape, strides.sizes, offset);
}

gpuc_tensor *narrowed(gpuc_tensor *x, int axis, int64_t begin, int64_t size) {
    if (!x)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(x);
    shape.sizes[axis] = size;
    return gpuc_view(x, shape, gpuc_tensor_strides(x), begin * gpuc_tensor_strides(x)[axis]);
}

gpuc_tensor *permuted(gpuc_tensor *x, gpuc_axes order) {
    if (!x)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_shape strides = gpuc_make_shape(shape.rank, gpuc_tensor_strides(x));
    return gpuc_view(x, in_order(shape, order), in_order(strides, order).sizes, 0);
}

// Finds strides that show x, which is not empty, in another shape. Working from the last axis, it gathers old axes into
// a run of evenly spaced elements and deals the run out to new axes. It fails if a new axis would span two runs.
static bool find_strides(const gpuc_tensor *x, gpuc_shape shape, int64_t *strides) {
    gpuc_shape from = gpuc_tensor_shape(x);
    const int64_t *old_strides = gpuc_tensor_strides(x);
    int old_axis = from.rank - 1;
    int64_t run_length = 1;
    int64_t run_stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        for (; run_length % shape.sizes[axis] != 0; old_axis--) {
            if (run_length == 1)
                run_stride = old_strides[old_axis];
            else if (from.sizes[old_axis] != 1 && old_strides[old_axis] != run_stride * run_length)
                return false;
            run_length *= from.sizes[old_axis];
        }
        strides[axis] = run_stride;
        run_stride *= shape.sizes[axis];
        run_length /= shape.sizes[axis];
    }
    return true;
}

bool has_view(const gpuc_tensor *x, gpuc_shape shape) {
    return gpuc_tensor_count(x) == 0 || gpuc_is_contiguous(x) || find_strides(x, shape, (int64_t[GPUC_MAX_RANK]){0});
}

// A copy then has long rows to fill its vectors and tiles with: to convert an image's channels is one plain transpose.
static gpuc_tensor *with_fewest_axes(gpuc_tensor *x) {
    tensor_walk all = walk_together(&x, 1);
    tensor_walk merged = merge_axes(&all, all_axes(all.shape));
    return gpuc_view(x, merged.shape, merged.strides[0], 0);
}

gpuc_tensor *row_major(gpuc_tensor *x, gpuc_shape shape) {
    if (gpuc_tensor_count(x) > 0 && !gpuc_is_contiguous(x))
        x = CALL_KERNEL(KERNEL(copy, flatten), gpuc_tensor_dtype(x), NULL, GPUC_VALUE(with_fewest_axes(x)));
    return gpuc_view(x, shape, NULL, 0);
}

gpuc_tensor *reshaped(gpuc_tensor *x, gpuc_shape shape) {
    int64_t strides[GPUC_MAX_RANK] = {0};
    if (gpuc_tensor_count(x) > 0 && !gpuc_is_contiguous(x) && find_strides(x, shape, strides))
        return gpuc_view(x, shape, strides, 0);
    return row_major(x, shape);
}
