// The losses of a classifier.
#include "stdlib/indices.h"
#include "stdlib/layer.h"

extern const char embedded_loss[];

static gpuc_status check_classes(const gpuc_tensor *x, gpuc_tensor *targets, const gpuc_tensor *weights) {
    gpuc_shape shape = gpuc_tensor_shape(x), each = shape;
    for (int axis = 2; axis < shape.rank; axis++)
        each.sizes[axis - 1] = shape.sizes[axis];
    each.rank--;
    if (shape.rank < 2 || !same_shape(gpuc_tensor_shape(targets), each))
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s and targets is %s; they must be [N, C, ...] and [N, ...]",
                    SHAPE_OF(x), SHAPE_OF(targets));
    if (weights != GPUC_NONE && !same_shape(gpuc_tensor_shape(weights), GPUC_SHAPE(shape.sizes[1])))
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s and weights is %s; it must be [%lld]", SHAPE_OF(x),
                    SHAPE_OF(weights), (long long)shape.sizes[1]);
    return check_integers(OPERAND(targets));
}

static gpuc_tensor *loss(gpuc_tensor *x, gpuc_tensor *targets, gpuc_tensor *weights, const gpuc_loss_options *given,
                         bool takes_softmax) {
    gpuc_loss_options options;
    if (read_options("gpuc_loss_options", given, &options, sizeof options) != GPUC_OK ||
        check_classes(x, targets, weights) != GPUC_OK)
        return NULL;
    if ((unsigned)options.reduction > GPUC_LOSS_EACH)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "the reduction is %d; it goes from 0 to 2", (int)options.reduction);
    gpuc_dtype dtype = PROMOTE_FLOATS(x, weights);
    gpuc_shape planes = around_axis(gpuc_tensor_shape(x), 1);
    x = reshaped(computed_as(x, dtype), planes);
    x = takes_softmax ? gpuc_log_softmax(x, 1) : x;
    const gpuc_value constants[] = {GPUC_NAMED("ignores", options.ignores), GPUC_NAMED("ignored", options.ignored)};
    gpuc_tensor *terms = CALL_WITH(KERNEL(loss, nll_terms), CALL_OPTIONS(WITH_CONSTANTS(constants)), GPUC_VALUE(x),
                                   GPUC_VALUE(bias_computed_as(weights, x, dtype)),
                                   GPUC_VALUE(reshaped(targets, GPUC_SHAPE(planes.sizes[0], planes.sizes[2]))));
    if (options.reduction == GPUC_LOSS_EACH)
        return reshaped(converted(part_along(terms, 2, 0, 1), dtype), gpuc_tensor_shape(targets));
    bool is_mean = options.reduction == GPUC_LOSS_MEAN;
    return CALL_WITH(KERNEL(loss, nll_total), CALL_OPTIONS(.result_type = dtype, WITH_CONSTANT("is_mean", is_mean)),
                     GPUC_VALUE(gpuc_flatten(terms, 0, 1)));
}

gpuc_tensor *gpuc_nll_loss(gpuc_tensor *x, gpuc_tensor *targets, gpuc_tensor *weights,
                           const gpuc_loss_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "nll_loss", OPERAND(x), OPERAND(targets), OPTIONAL_OPERAND(weights)))
        return NULL;
    return operation_end(&call, loss(x, targets, weights, options, false));
}

gpuc_tensor *gpuc_cross_entropy(gpuc_tensor *x, gpuc_tensor *targets, gpuc_tensor *weights,
                                const gpuc_loss_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "cross_entropy", OPERAND(x), OPERAND(targets), OPTIONAL_OPERAND(weights)))
        return NULL;
    return operation_end(&call, loss(x, targets, weights, options, true));
}
