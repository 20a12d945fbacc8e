// The operators that change only how a tensor's elements are arranged.
#include "stdlib/shapes.h"

static gpuc_tensor *refuse_reshape(gpuc_tensor *x, gpuc_shape shape, const char *reason) {
    return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s, with %zu elements, and cannot become %s; %s", SHAPE_OF(x),
                  gpuc_tensor_count(x), shape_text(shape).chars, reason);
}

static gpuc_tensor *reshape(gpuc_tensor *x, gpuc_shape shape) {
    if (shape.rank < 0 || shape.rank > GPUC_MAX_RANK)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "a shape has at most %d axes", GPUC_MAX_RANK);
    int inferred = -1;
    int64_t known = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.sizes[axis] == -1 && inferred < 0)
            inferred = axis;
        else if (shape.sizes[axis] < 0)
            return refuse_reshape(x, shape, "the only negative size allowed is a single -1");
        else if (__builtin_mul_overflow(known, shape.sizes[axis], &known))
            return refuse_reshape(x, shape, "that count is too large for 64 bits");
    }
    int64_t count = (int64_t)gpuc_tensor_count(x);
    if (inferred < 0)
        return known == count ? reshaped(x, shape) : refuse_reshape(x, shape, "the counts must be equal");
    if (known == 0 || count % known != 0)
        return refuse_reshape(x, shape, known == 0 ? "a -1 beside a 0 cannot be inferred" : "no size fits the -1");
    shape.sizes[inferred] = count / known;
    return reshaped(x, shape);
}

gpuc_tensor *gpuc_reshape(gpuc_tensor *x, gpuc_shape shape) {
    operation call;
    if (shape_is_of_failure(&shape) || !OPERATION_BEGIN(&call, "reshape", OPERAND(x)))
        return NULL;
    return operation_end(&call, reshape(x, shape));
}

static gpuc_tensor *flatten(gpuc_tensor *x, int first, int last) {
    gpuc_shape from = gpuc_tensor_shape(x);
    if (resolve_axis(from, first, &first) != GPUC_OK || resolve_axis(from, last, &last) != GPUC_OK)
        return NULL;
    if (first > last)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "x is %s, and the first axis, %d, comes after the last, %d",
                      SHAPE_OF(x), first, last);
    gpuc_shape shape = from;
    shape.rank = first;
    shape.sizes[shape.rank++] = from.rank > 0 ? shape_count_between(&from, first, last + 1) : 1;
    for (int axis = last + 1; axis < from.rank; axis++)
        shape.sizes[shape.rank++] = from.sizes[axis];
    return reshaped(x, shape);
}

gpuc_tensor *gpuc_flatten(gpuc_tensor *x, int first, int last) {
    operation call;
    return OPERATION_BEGIN(&call, "flatten", OPERAND(x)) ? operation_end(&call, flatten(x, first, last)) : NULL;
}

static gpuc_tensor *squeeze(gpuc_tensor *x, gpuc_axes axes) {
    gpuc_shape from = gpuc_tensor_shape(x);
    bool drops_any = axes.all;
    if (resolve_axes(from, &axes) != GPUC_OK)
        return NULL;
    gpuc_shape shape = {0};
    for (int axis = 0; axis < from.rank; axis++) {
        if (from.sizes[axis] != 1 && has_axis(axes, axis) && !drops_any)
            return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; the size of axis %d must be 1", SHAPE_OF(x), axis);
        if (from.sizes[axis] != 1 || !has_axis(axes, axis))
            shape.sizes[shape.rank++] = from.sizes[axis];
    }
    return reshaped(x, shape);
}

gpuc_tensor *gpuc_squeeze(gpuc_tensor *x, gpuc_axes axes) {
    operation call;
    return OPERATION_BEGIN(&call, "squeeze", OPERAND(x)) ? operation_end(&call, squeeze(x, axes)) : NULL;
}

static gpuc_tensor *unsqueeze(gpuc_tensor *x, gpuc_axes axes) {
    gpuc_shape from = gpuc_tensor_shape(x);
    if (axes.all || axes.count < 0 || axes.count > GPUC_MAX_RANK - from.rank)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "x is %s, so it needs a list of at most %d new axes", SHAPE_OF(x),
                      GPUC_MAX_RANK - from.rank);
    gpuc_shape shape = with_rank(from, from.rank + axes.count);
    if (resolve_axes(shape, &axes) != GPUC_OK)
        return NULL;
    for (int axis = 0, next = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = has_axis(axes, axis) ? 1 : from.sizes[next++];
    return reshaped(x, shape);
}

gpuc_tensor *gpuc_unsqueeze(gpuc_tensor *x, gpuc_axes axes) {
    operation call;
    return OPERATION_BEGIN(&call, "unsqueeze", OPERAND(x)) ? operation_end(&call, unsqueeze(x, axes)) : NULL;
}

gpuc_tensor *gpuc_flip(gpuc_tensor *x, gpuc_axes axes) {
    operation call;
    if (!OPERATION_BEGIN(&call, "flip", OPERAND(x)))
        return NULL;
    return operation_end(&call, resolve_axes(gpuc_tensor_shape(x), &axes) == GPUC_OK ? flipped(x, axes) : NULL);
}

static gpuc_tensor *permute(gpuc_tensor *x, gpuc_axes order) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_axes(shape, &order) != GPUC_OK)
        return NULL;
    if (order.count != shape.rank)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "x is %s, so the order must name %d axes, not %d", SHAPE_OF(x),
                      shape.rank, order.count);
    return permuted(x, order);
}

gpuc_tensor *gpuc_permute(gpuc_tensor *x, gpuc_axes order) {
    operation call;
    return OPERATION_BEGIN(&call, "permute", OPERAND(x)) ? operation_end(&call, permute(x, order)) : NULL;
}

static gpuc_tensor *transpose(gpuc_tensor *x, int first, int second) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (resolve_axis(shape, first, &first) != GPUC_OK || resolve_axis(shape, second, &second) != GPUC_OK)
        return NULL;
    return permuted(x, swapping(shape, first, second));
}

gpuc_tensor *gpuc_transpose(gpuc_tensor *x, int first, int second) {
    operation call;
    return OPERATION_BEGIN(&call, "transpose", OPERAND(x)) ? operation_end(&call, transpose(x, first, second)) : NULL;
}

static gpuc_tensor *shuffle(gpuc_tensor *x, gpuc_axes first, gpuc_shape shape, gpuc_axes second) {
    x = permute(x, first);
    if (!x)
        return NULL;
    gpuc_shape from = gpuc_tensor_shape(x);
    for (int axis = 0; axis < shape.rank && axis < GPUC_MAX_RANK; axis++) {
        if (shape.sizes[axis] == 0 && axis >= from.rank)
            return refuse_reshape(x, shape, "a 0 copies the size of an axis that x lacks");
        if (shape.sizes[axis] == 0)
            shape.sizes[axis] = from.sizes[axis];
    }
    x = reshape(x, shape);
    return x ? permute(x, second) : NULL;
}

gpuc_tensor *gpuc_shuffle(gpuc_tensor *x, gpuc_axes first, gpuc_shape shape, gpuc_axes second) {
    operation call;
    if (shape_is_of_failure(&shape) || !OPERATION_BEGIN(&call, "shuffle", OPERAND(x)))
        return NULL;
    return operation_end(&call, shuffle(x, first, shape, second));
}

static gpuc_tensor *broadcast_to(gpuc_tensor *x, gpuc_shape shape) {
    if (shape_check(&shape) != GPUC_OK)
        return NULL;
    if (can_fill(gpuc_tensor_shape(x), shape))
        return broadcast(x, shape);
    return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s and cannot fill %s; from the end, each size must be equal or 1",
                  SHAPE_OF(x), shape_text(shape).chars);
}

gpuc_tensor *gpuc_broadcast_to(gpuc_tensor *x, gpuc_shape shape) {
    operation call;
    if (shape_is_of_failure(&shape) || !OPERATION_BEGIN(&call, "broadcast_to", OPERAND(x)))
        return NULL;
    return operation_end(&call, broadcast_to(x, shape));
}

gpuc_tensor *gpuc_contiguous(gpuc_tensor *x) {
    operation call;
    if (!OPERATION_BEGIN(&call, "contiguous", OPERAND(x)))
        return NULL;
    return operation_end(&call, row_major(x, gpuc_tensor_shape(x)));
}
