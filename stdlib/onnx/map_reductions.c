// The ONNX operators that work along axes: reductions, running totals, top-k and determinants.
#include "runtime/shape.h"
#include "stdlib/onnx/node.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

#include <math.h>

extern const char embedded_determinant[];

// ---- Reductions

// A formula may give any type, as its result is converted to that of x.
typedef struct reduction {
    gpuc_tensor *x;
    gpuc_axes axes; // resolved
    bool keep_dims;
    gpuc_dtype computed; // what the elements of x are computed in
    int64_t length;      // how many of them make one result
} reduction;

typedef struct formula {
    gpuc_tensor *(*apply)(reduction of);
} formula;

static gpuc_tensor *total(reduction of, gpuc_tensor *terms) {
    gpuc_dtype dtype = dtypes[gpuc_tensor_dtype(terms)].computed_as;
    return gpuc_sum(terms, of.axes, GPUC_REDUCE(.keep_dims = of.keep_dims, .dtype = dtype));
}

// x in a float type that loses as little of it as the device allows.
static gpuc_tensor *as_floats(reduction of) {
    return as_dtype(of.x, dtype_is_float(of.computed) ? of.computed : widest_float(gpuc_tensor_context(of.x)));
}

static gpuc_tensor *sum(reduction of) {
    return gpuc_sum(of.x, of.axes, GPUC_REDUCE(.keep_dims = of.keep_dims, .dtype = gpuc_tensor_dtype(of.x)));
}

static gpuc_tensor *product(reduction of) {
    return gpuc_prod(of.x, of.axes, GPUC_REDUCE(.keep_dims = of.keep_dims, .dtype = gpuc_tensor_dtype(of.x)));
}

static gpuc_tensor *mean(reduction of) {
    const gpuc_reduce_options *options = GPUC_REDUCE(.keep_dims = of.keep_dims);
    return dtype_is_float(of.computed) ? gpuc_mean(of.x, of.axes, options)
                                       : gpuc_trunc_div(gpuc_sum(of.x, of.axes, options), of.length);
}

static gpuc_tensor *l1_norm(reduction of) {
    return total(of, gpuc_abs(of.x));
}

static gpuc_tensor *l2_norm(reduction of) {
    return gpuc_sqrt(total(of, gpuc_pow(as_floats(of), 2)));
}

static gpuc_tensor *sum_of_squares(reduction of) {
    gpuc_tensor *x = as_dtype(of.x, of.computed);
    return total(of, gpuc_mul(x, x));
}

static gpuc_tensor *log_sum(reduction of) {
    return gpuc_log(total(of, as_floats(of)));
}

static gpuc_tensor *log_sum_exp(reduction of) {
    return gpuc_logsumexp(as_floats(of), of.axes, GPUC_REDUCE(.keep_dims = of.keep_dims));
}

// Of no elements it is an infinity, which converts to the limit of an integer type.
static gpuc_tensor *extreme(reduction of, bool is_greatest) {
    const gpuc_reduce_options *options = GPUC_REDUCE(.keep_dims = of.keep_dims);
    if (of.computed == GPUC_BOOL)
        return (is_greatest ? gpuc_any : gpuc_all)(of.x, of.axes, options);
    if (of.length == 0)
        return gpuc_add(total(of, as_dtype(of.x, GPUC_F32)), is_greatest ? -INFINITY : INFINITY);
    return (is_greatest ? gpuc_max : gpuc_min)(of.x, of.axes, options);
}

static gpuc_tensor *greatest(reduction of) {
    return extreme(of, true);
}

static gpuc_tensor *least(reduction of) {
    return extreme(of, false);
}

static gpuc_tensor *reduce(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    gpuc_dtype dtype = onnx_input_dtype(node, 0);
    reduction of = {onnx_input(node, 0), onnx_as_axes(node, onnx_attribute_or_input(node, "axes", 1)),
                    onnx_int(node, "keepdims", 1) != 0, dtypes[dtype].computed_as, 1};
    of.axes.all = of.axes.count == 0 && !onnx_int(node, "noop_with_empty_axes", 0);
    if (!of.x || resolve_axes(shape, &of.axes) != GPUC_OK)
        return NULL;
    for (int axis = 0; axis < shape.rank; axis++)
        of.length *= has_axis(of.axes, axis) ? shape.sizes[axis] : 1;
    const formula *chosen = onnx_row(node)->with.data;
    return as_dtype(chosen->apply(of), dtype);
}

// The last of equals is the first from the end.
static gpuc_tensor *index_of_extreme(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int axis;
    if (resolve_real_axis(shape, onnx_axis(node, "axis", 0), &axis) != GPUC_OK)
        return NULL;
    bool takes_last = onnx_int(node, "select_last_index", 0) != 0;
    gpuc_tensor *x = takes_last ? gpuc_flip(onnx_input(node, 0), GPUC_AXES(axis)) : onnx_input(node, 0);
    gpuc_tensor *index = (onnx_row(node)->with.kind == GPUC_ELEMENTWISE_MAX ? gpuc_argmax : gpuc_argmin)(
        x, GPUC_AXES(axis), GPUC_REDUCE(.keep_dims = onnx_int(node, "keepdims", 1) != 0));
    return takes_last ? gpuc_sub(shape.sizes[axis] - 1, index) : index;
}

// ---- Running totals

static gpuc_tensor *cumulative_sum(onnx_node *node) {
    int axis;
    if (resolve_real_axis(onnx_input_shape(node, 0), onnx_input_int(node, 1, 0), &axis) != GPUC_OK)
        return NULL;
    return gpuc_cumsum(onnx_input(node, 0), axis,
                       GPUC_CUMSUM(.exclusive = onnx_int(node, "exclusive", 0) != 0,
                                   .reverse = onnx_int(node, "reverse", 0) != 0, .dtype = onnx_input_dtype(node, 0)));
}

// x moved along an axis, with `filler` in the places that it leaves.
static gpuc_tensor *shifted(gpuc_tensor *x, int axis, int64_t distance, double filler) {
    gpuc_shape before = {.rank = gpuc_tensor_shape(x).rank};
    gpuc_shape after = before;
    before.sizes[axis] = distance;
    after.sizes[axis] = -distance;
    return gpuc_pad(x, before, after, GPUC_PAD(.value = filler));
}

// Hillis and Steele's scan by the row's function: each round doubles the number of elements that a result covers.
static gpuc_tensor *scan(onnx_node *node, double neutral) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int axis;
    if (resolve_real_axis(shape, onnx_input_int(node, 1, onnx_axis(node, "axis", 0)), &axis) != GPUC_OK)
        return NULL;
    int direction = onnx_int(node, "reverse", 0) ? -1 : 1;
    gpuc_tensor *x = as_dtype(onnx_input(node, 0), dtypes[onnx_input_dtype(node, 0)].computed_as);
    if (onnx_int(node, "exclusive", 0) && shape.sizes[axis] > 0)
        x = shifted(x, axis, direction, neutral);
    for (int64_t covered = 1; covered < shape.sizes[axis]; covered *= 2)
        x = onnx_row(node)->with.binary(x, shifted(x, axis, direction * covered, neutral));
    return as_dtype(x, onnx_input_dtype(node, 0));
}

static gpuc_tensor *cumulative_product(onnx_node *node) {
    return scan(node, 1);
}

// Two equal infinities would have a difference of NaN.
static gpuc_tensor *log_add_exp(gpuc_tensor *a, gpuc_tensor *b) {
    gpuc_tensor *distance = gpuc_where(gpuc_equal(a, b), 0, gpuc_abs(gpuc_sub(a, b)));
    return gpuc_add(gpuc_maximum(a, b), gpuc_softplus(distance, 1, -1));
}

static gpuc_tensor *cumulative_log_sum_exp(onnx_node *node) {
    return scan(node, -INFINITY);
}

// ---- Top-k

static gpuc_tensor *top_k(onnx_node *node) {
    gpuc_tensor *indices;
    gpuc_tensor *values =
        gpuc_topk(onnx_input(node, 0), onnx_input_int(node, 1, onnx_int(node, "k", 0)), onnx_axis(node, "axis", -1),
                  &indices, GPUC_TOPK(.smallest = !onnx_int(node, "largest", 1)));
    onnx_set_output(node, 1, indices);
    return values;
}

// ---- Determinants

static gpuc_tensor *determinant(onnx_node *node) {
    gpuc_shape batch = onnx_input_shape(node, 0);
    if (batch.rank < 2 || batch.sizes[batch.rank - 1] != batch.sizes[batch.rank - 2])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "the input is %s; it must be [..., N, N]", shape_text(batch).chars);
    batch.rank -= 2;
    int64_t count = shape_count(&batch);
    int64_t size = batch.sizes[batch.rank];
    gpuc_dtype computed = dtypes[onnx_input_dtype(node, 0)].computed_as;
    gpuc_tensor *matrices = converted(gpuc_reshape(onnx_input(node, 0), GPUC_SHAPE(count, size, size)), computed);
    gpuc_tensor *results =
        CALL_KERNEL(KERNEL(determinant, determinants), GPUC_DTYPE_AUTO, NULL,
                    GPUC_VALUE(unwritten(onnx_context(node), computed, GPUC_SHAPE(count))), GPUC_VALUE(matrices));
    return as_dtype(gpuc_reshape(results, batch), onnx_input_dtype(node, 0));
}

// ---- The table

// clang-format off
#define REDUCTION(name, function)                                                                          \
    {(name), reduce, .inputs = {1, 2}, .host = HOST(1), .attributes = "axes keepdims noop_with_empty_axes", \
     .with.data = &(const formula){(function)}}

const onnx_mapping onnx_reductions_mappings[] = {
    REDUCTION("ReduceL1",        l1_norm),
    REDUCTION("ReduceL2",        l2_norm),
    REDUCTION("ReduceLogSum",    log_sum),
    REDUCTION("ReduceLogSumExp", log_sum_exp),
    REDUCTION("ReduceMax",       greatest),
    REDUCTION("ReduceMean",      mean),
    REDUCTION("ReduceMin",       least),
    REDUCTION("ReduceProd",      product),
    REDUCTION("ReduceSum",       sum),
    REDUCTION("ReduceSumSquare", sum_of_squares),

    {"ArgMax", index_of_extreme, .attributes = "axis keepdims select_last_index", .with.kind = GPUC_ELEMENTWISE_MAX},
    {"ArgMin", index_of_extreme, .attributes = "axis keepdims select_last_index", .with.kind = GPUC_ELEMENTWISE_MIN},

    {"CumProd",      cumulative_product,     .inputs = {2, 2}, .host = HOST(1), .attributes = "exclusive reverse", .with.binary = gpuc_mul},
    {"CumSum",       cumulative_sum,         .inputs = {2, 2}, .host = HOST(1), .attributes = "exclusive reverse"},
    {"LogCumSumExp", cumulative_log_sum_exp, .attributes = "axis", .with.binary = log_add_exp},

    {"Det",  .handler = determinant},
    {"TopK", top_k, .until = 9, .outputs = 2, .attributes = "axis k!"},
    {"TopK", top_k, .since = 10, .inputs = {2, 2}, .outputs = 2, .host = HOST(1), .attributes = "axis largest sorted"},
    {0},
};
// clang-format on
