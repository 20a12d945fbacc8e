// The softmaxes, the norms and the losses.
#include "stdlib/onnx/layers.h"

// ---- Softmax

// 1 at the first of the largest.
static gpuc_tensor *hardmax(gpuc_tensor *x, int axis) {
    gpuc_shape shape = gpuc_tensor_shape(x);
    if (!x || resolve_real_axis(shape, axis, &axis) != GPUC_OK)
        return NULL;
    if (gpuc_tensor_count(x) == 0)
        return x;
    gpuc_tensor *best = gpuc_argmax(x, GPUC_AXES(axis), GPUC_REDUCE(.keep_dims = true, .dtype = GPUC_I32));
    gpuc_tensor *places = gpuc_arange(gpuc_tensor_context(x), GPUC_I32, 0, (double)shape.sizes[axis], 1);
    return gpuc_cast(gpuc_equal(best, along_first_of(places, shape.rank - axis)), gpuc_tensor_dtype(x));
}

enum {
    SOFTMAX,
    LOG_SOFTMAX,
    HARDMAX
};

// Before opset 13, they work on all the axes from `axis` on, as one.
static gpuc_tensor *softmax(onnx_node *node) {
    static gpuc_tensor *(*const kinds[])(gpuc_tensor *, int) = {gpuc_softmax, gpuc_log_softmax, hardmax};
    gpuc_tensor *x = onnx_input(node, 0);
    int kind = onnx_row(node)->with.kind;
    if (onnx_opset(node) >= 13)
        return kinds[kind](x, onnx_axis(node, "axis", -1));
    return reshaped(kinds[kind](gpuc_flatten(x, onnx_axis(node, "axis", 1), -1), -1), onnx_input_shape(node, 0));
}

// ---- Norms

typedef struct moments {
    gpuc_tensor *mean, *deviations, *variance;
} moments;

// The first input's, which keep their axes.
static moments moments_over(onnx_node *node, gpuc_axes axes) {
    gpuc_tensor *x = working_input(node, 0), *mean = gpuc_mean(x, axes, GPUC_REDUCE(.keep_dims = true));
    gpuc_tensor *deviations = gpuc_sub(x, mean);
    return (moments){mean, deviations,
                     gpuc_mean(gpuc_mul(deviations, deviations), axes, GPUC_REDUCE(.keep_dims = true))};
}

static double epsilon_of(onnx_node *node) {
    return onnx_real(node, "epsilon", 1e-5);
}

// The running statistic that is this input, moved toward the batch's.
static gpuc_tensor *updated(onnx_node *node, size_t index, gpuc_tensor *current) {
    double momentum = onnx_real(node, "momentum", 0.9);
    return in_type(gpuc_add(gpuc_mul(working_input(node, index), momentum), gpuc_mul(current, 1 - momentum)),
                   onnx_input_dtype(node, index));
}

static gpuc_tensor *batch_normalization(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0), *mean = onnx_input(node, 3), *variance = onnx_input(node, 4);
    gpuc_shape shape = onnx_input_shape(node, 0);
    if (onnx_int(node, "training_mode", 0)) {
        gpuc_axes others = {0};
        for (int axis = 0; axis < shape.rank; axis += axis == 0 ? 2 : 1)
            others.list[others.count++] = axis;
        moments batch = moments_over(node, others);
        mean = gpuc_flatten(batch.mean, 0, -1);
        variance = gpuc_flatten(batch.variance, 0, -1);
        onnx_set_output(node, 1, updated(node, 3, mean));
        onnx_set_output(node, 2, updated(node, 4, variance));
    } else if (onnx_wants_output(node, 1) || onnx_wants_output(node, 2)) {
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "it gives running statistics only with training_mode");
    }
    gpuc_tensor *result = gpuc_batch_norm(shape.rank == 1 ? with_new_axis(x, 1) : x, mean, variance,
                                          onnx_input(node, 1), onnx_input(node, 2), 1, epsilon_of(node));
    return as_first_input(node, shape.rank == 1 ? reshaped(result, shape) : result);
}

static gpuc_tensor *instance_normalization(onnx_node *node) {
    return gpuc_instance_norm(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2), epsilon_of(node));
}

// Before opset 21, the scale and the bias have an element for each group.
static gpuc_tensor *for_each_channel(onnx_node *node, size_t index, int64_t groups) {
    gpuc_tensor *given = onnx_input(node, index);
    if (onnx_opset(node) >= 21 || groups < 1 || !same_shape(gpuc_tensor_shape(given), GPUC_SHAPE(groups)))
        return given;
    gpuc_shape grouped = GPUC_SHAPE(groups, onnx_input_shape(node, 0).sizes[1] / groups);
    return gpuc_flatten(broadcast(with_new_axis(given, 1), grouped), 0, 1);
}

static gpuc_tensor *group_normalization(onnx_node *node) {
    int64_t groups = onnx_int(node, "num_groups", 1);
    return gpuc_group_norm(onnx_input(node, 0), groups, for_each_channel(node, 1, groups),
                           for_each_channel(node, 2, groups), epsilon_of(node));
}

static gpuc_tensor *layer_normalization(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int first = 0;
    if (resolve_real_axis(shape, onnx_axis(node, "axis", -1), &first) != GPUC_OK)
        return NULL;
    if (onnx_wants_output(node, 1) || onnx_wants_output(node, 2)) {
        gpuc_axes axes = {0};
        for (int axis = first; axis < shape.rank; axis++)
            axes.list[axes.count++] = axis;
        moments rows = moments_over(node, axes);
        gpuc_dtype stash = onnx_dtype(node, onnx_int(node, "stash_type", 1));
        onnx_set_output(node, 1, in_type(rows.mean, stash));
        onnx_set_output(node, 2, in_type(gpuc_rsqrt(gpuc_add(rows.variance, epsilon_of(node))), stash));
    }
    return as_first_input(
        node, gpuc_layer_norm(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2), first, epsilon_of(node)));
}

static gpuc_tensor *rms_normalization(onnx_node *node) {
    return in_type(gpuc_rms_norm(onnx_input(node, 0), onnx_input(node, 1), GPUC_NONE, onnx_axis(node, "axis", -1),
                                 epsilon_of(node)),
                   onnx_input_dtype(node, 1));
}

static gpuc_tensor *mean_variance_normalization(onnx_node *node) {
    onnx_ints axes = onnx_int_list(node, "axes");
    moments own = moments_over(node, !axes.at     ? GPUC_AXES(0, 2, 3)
                                     : axes.count ? onnx_as_axes(node, axes)
                                                  : GPUC_ALL_AXES);
    return as_first_input(
        node, gpuc_div(own.deviations, gpuc_add(gpuc_sqrt(own.variance), onnx_real(node, "epsilon", 1e-9))));
}

static gpuc_tensor *lp_normalization(onnx_node *node) {
    return gpuc_normalize(onnx_input(node, 0), (double)onnx_int(node, "p", 2), onnx_axis(node, "axis", -1), 0);
}

static gpuc_tensor *lrn(onnx_node *node) {
    return gpuc_local_response_norm(onnx_input(node, 0), onnx_int(node, "size", 1), onnx_real(node, "alpha", 1e-4),
                                    onnx_real(node, "beta", 0.75), onnx_real(node, "bias", 1));
}

// ---- Losses

#define LOSS_ATTRIBUTES "ignore_index reduction=mean|sum|none" // in the order of gpuc_loss_reduction

static gpuc_loss_options loss_options(onnx_node *node) {
    return *GPUC_LOSS(.reduction = (gpuc_loss_reduction)onnx_choice(node, "reduction"),
                      .ignores = onnx_has_attribute(node, "ignore_index"),
                      .ignored = onnx_int(node, "ignore_index", 0));
}

static gpuc_tensor *negative_log_likelihood_loss(onnx_node *node) {
    gpuc_loss_options options = loss_options(node);
    return gpuc_nll_loss(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2), &options);
}

static gpuc_tensor *softmax_cross_entropy_loss(onnx_node *node) {
    gpuc_loss_options options = loss_options(node);
    if (onnx_wants_output(node, 1))
        onnx_set_output(node, 1, gpuc_log_softmax(onnx_input(node, 0), 1));
    return gpuc_cross_entropy(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2), &options);
}

const onnx_mapping onnx_norms_mappings[] = {
    {"Softmax", softmax, .attributes = "axis", .with.kind = SOFTMAX},
    {"LogSoftmax", softmax, .attributes = "axis", .with.kind = LOG_SOFTMAX},
    {"Hardmax", softmax, .attributes = "axis", .with.kind = HARDMAX},
    {"BatchNormalization", batch_normalization, .until = 13, .inputs = {5, 5},
     .attributes = "consumed_inputs epsilon is_test=1 momentum spatial=1"},
    {"BatchNormalization", batch_normalization, .since = 14, .inputs = {5, 5}, .outputs = 3,
     .attributes = "epsilon momentum training_mode"},
    {"InstanceNormalization", instance_normalization, .inputs = {3, 3}, .attributes = "consumed_inputs epsilon"},
    {"GroupNormalization", group_normalization, .inputs = {3, 3}, .attributes = "epsilon num_groups! stash_type"},
    {"LayerNormalization", layer_normalization, .inputs = {2, 3}, .outputs = 3,
     .attributes = "axis epsilon stash_type"},
    {"RMSNormalization", rms_normalization, .inputs = {2, 2}, .attributes = "axis epsilon stash_type"},
    {"MeanVarianceNormalization", mean_variance_normalization, .since = 9, .attributes = "axes epsilon"},
    {"LpNormalization", lp_normalization, .attributes = "axis p"},
    {"LRN", lrn, .attributes = "alpha beta bias size!"},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss, .inputs = {2, 3}, .attributes = LOSS_ATTRIBUTES},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss, .inputs = {2, 3}, .outputs = 2,
     .attributes = LOSS_ATTRIBUTES},
    {0},
};
