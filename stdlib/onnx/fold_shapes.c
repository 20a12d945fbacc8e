// The folders that only move numbers. See fold.h.
#include "stdlib/onnx/fold.h"
#include "stdlib/onnx/ranges.h"

// Gives the elements that a layout picks from the first input.
static bool give_view(const onnx_node *node, tensor_layout view) {
    const onnx_value *x = onnx_input_value(node, 0);
    folded out = fold_output(node, x->dtype, view.shape);
    for (size_t i = 0; i < out.count; i++) {
        int64_t place = view.offset, rest = (int64_t)i;
        for (int axis = view.shape.rank - 1; axis >= 0; rest /= view.shape.sizes[axis--])
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a shape with a size of 0 has no elements
            place += rest % view.shape.sizes[axis] * view.strides[axis];
        out.numbers[i] = x->numbers[place];
    }
    return !out.ran_out;
}

static tensor_layout plain_layout(gpuc_shape shape) {
    return layout_make(&shape, NULL, 0);
}

// Makes an axis count from the start, and is false if there is none such.
static bool settle(int64_t *axis, int64_t rank) {
    *axis += *axis < 0 ? rank : 0;
    return *axis >= 0 && *axis < rank;
}

// A bit for each axis in the list. False if one is out of range or comes twice.
static bool mark_axes(onnx_ints axes, int64_t rank, unsigned *marked) {
    for (size_t i = 0; axes.at && i < axes.count; i++) {
        int64_t axis = axes.at[i];
        if (!settle(&axis, rank) || (*marked >> axis & 1))
            return false;
        *marked |= 1u << axis;
    }
    return true;
}

// A shape that an input lists, if its sizes are from `least` up and small.
static bool listed_shape(onnx_node *node, size_t input, int64_t least, gpuc_shape *shape) {
    onnx_ints sizes = onnx_input_ints(node, input);
    for (size_t i = 0; i < sizes.count; i++)
        if (sizes.at[i] < least || sizes.at[i] > ONNX_SMALL)
            return false;
    *shape = gpuc_make_shape((int)sizes.count, sizes.at);
    return sizes.at && sizes.count <= GPUC_MAX_RANK;
}

bool fold_copy(onnx_node *node, int kind) {
    (void)kind;
    return onnx_value_copy(&node->outputs.at[0]->value, onnx_input_value(node, 0));
}

bool fold_reshape(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *x = onnx_input_value(node, 0);
    gpuc_shape shape;
    int inferred = -1;
    if (!listed_shape(node, 1, -1, &shape))
        return DECLINED;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.sizes[axis] == 0 || (shape.sizes[axis] < 0 && inferred >= 0))
            return DECLINED;
        if (shape.sizes[axis] < 0)
            shape.sizes[inferred = axis] = 1;
    }
    if (inferred >= 0)
        shape.sizes[inferred] = shape_count(&x->shape) / shape_count(&shape);
    return shape_count(&shape) == shape_count(&x->shape) ? give_view(node, plain_layout(shape)) : DECLINED;
}

bool fold_squeeze(onnx_node *node, int kind) {
    (void)kind;
    gpuc_shape old = onnx_input_shape(node, 0), shape = {0};
    onnx_ints axes = onnx_attribute_or_input(node, "axes", 1);
    unsigned marked = 0;
    if ((axes.at && axes.count == 0) || !mark_axes(axes, old.rank, &marked))
        return DECLINED;
    for (int axis = 0; axis < old.rank; axis++) {
        if (!(axes.at ? marked >> axis & 1 : old.sizes[axis] == 1))
            shape.sizes[shape.rank++] = old.sizes[axis];
        else if (old.sizes[axis] != 1)
            return DECLINED;
    }
    return give_view(node, plain_layout(shape));
}

bool fold_unsqueeze(onnx_node *node, int kind) {
    (void)kind;
    onnx_ints axes = onnx_attribute_or_input(node, "axes", 1);
    gpuc_shape old = onnx_input_shape(node, 0), shape = {.rank = old.rank + (int)axes.count};
    unsigned marked = 0;
    if (!axes.at || axes.count > (size_t)(GPUC_MAX_RANK - old.rank) || !mark_axes(axes, shape.rank, &marked))
        return DECLINED;
    for (int axis = 0, kept = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = marked >> axis & 1 ? 1 : old.sizes[kept++];
    return give_view(node, plain_layout(shape));
}

bool fold_expand(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *x = onnx_input_value(node, 0);
    gpuc_shape shape;
    if (!listed_shape(node, 1, 0, &shape) || shape_broadcast(&shape, &x->shape) != 0)
        return DECLINED;
    folded out = fold_output(node, x->dtype, shape);
    for (size_t i = 0; i < out.count; i++)
        out.numbers[i] = fold_element(x, &shape, i);
    return !out.ran_out;
}

bool fold_transpose(onnx_node *node, int kind) {
    (void)kind;
    tensor_layout old = plain_layout(onnx_input_shape(node, 0)), view = old;
    onnx_ints order = onnx_int_list(node, "perm");
    int rank = old.shape.rank;
    unsigned marked = 0;
    if (order.at && (order.count != (size_t)rank || !mark_axes(order, rank, &marked)))
        return DECLINED;
    for (int axis = 0; axis < rank; axis++) {
        int64_t from = order.at ? (order.at[axis] + rank) % rank : rank - 1 - axis;
        view.shape.sizes[axis] = old.shape.sizes[from];
        view.strides[axis] = old.strides[from];
    }
    return give_view(node, view);
}

static void slice_axis(tensor_layout *view, int64_t axis, int64_t start, int64_t end, int64_t step) {
    onnx_slice part = onnx_slice_of(view->shape.sizes[axis], start, end, step);
    view->shape.sizes[axis] = part.count;
    view->offset += part.first * view->strides[axis];
    view->strides[axis] *= part.count > 1 ? step : 0;
}

bool fold_slice(onnx_node *node, int kind) {
    (void)kind;
    tensor_layout view = plain_layout(onnx_input_shape(node, 0));
    onnx_ints starts = onnx_attribute_or_input(node, "starts", 1), ends = onnx_attribute_or_input(node, "ends", 2);
    onnx_ints axes = onnx_attribute_or_input(node, "axes", 3), steps = onnx_input_ints(node, 4);
    unsigned marked = 0;
    if (ends.count != starts.count || (axes.at && axes.count != starts.count) ||
        (steps.at && steps.count != starts.count) || !mark_axes(axes, view.shape.rank, &marked))
        return DECLINED;
    for (size_t i = 0; i < starts.count; i++) {
        int64_t axis = axes.at ? axes.at[i] : (int64_t)i, step = steps.at ? steps.at[i] : 1;
        if (!settle(&axis, view.shape.rank) || step == 0)
            return DECLINED;
        slice_axis(&view, axis, starts.at[i], ends.at[i], step);
    }
    return give_view(node, view);
}

bool fold_gather(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *x = onnx_input_value(node, 0), *indices = onnx_input_value(node, 1);
    int64_t axis = onnx_int(node, "axis", 0);
    gpuc_shape shape = {.rank = x->shape.rank - 1 + indices->shape.rank};
    if (!settle(&axis, x->shape.rank) || !dtype_is_signed(indices->dtype) || shape.rank > GPUC_MAX_RANK)
        return DECLINED;
    int64_t size = x->shape.sizes[axis];
    size_t picks = onnx_value_count(indices),
           inner = (size_t)shape_count_between(&x->shape, (int)axis + 1, x->shape.rank);
    for (size_t i = 0; i < picks; i++)
        if (indices->numbers[i].integer < -size || indices->numbers[i].integer >= size)
            return DECLINED;
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = i < axis                         ? x->shape.sizes[i]
                         : i < axis + indices->shape.rank ? indices->shape.sizes[i - axis]
                                                          : x->shape.sizes[i - indices->shape.rank + 1];
    folded out = fold_output(node, x->dtype, shape);
    for (size_t i = 0; picks > 0 && i < out.count; i++) {
        size_t pick = (size_t)((indices->numbers[i / inner % picks].integer + size) % size);
        out.numbers[i] = x->numbers[(i / inner / picks * (size_t)size + pick) * inner + i % inner];
    }
    return !out.ran_out;
}

bool fold_concat(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *first = onnx_input_value(node, 0);
    gpuc_shape shape = first->shape;
    int64_t axis = onnx_int(node, "axis", 1);
    if (!settle(&axis, shape.rank))
        return DECLINED;
    for (size_t i = 1; i < node->inputs.count; i++) {
        gpuc_shape other = onnx_input_shape(node, i);
        int64_t length = other.sizes[axis];
        other.sizes[axis] = shape.sizes[axis];
        if (onnx_input_dtype(node, i) != first->dtype || !shapes_are_equal(&shape, &other))
            return DECLINED;
        shape.sizes[axis] += length;
    }
    folded out = fold_output(node, first->dtype, shape);
    for (size_t done = 0, row = 0; done < out.count; row++) {
        for (size_t i = 0; i < node->inputs.count; i++) {
            const onnx_value *part = onnx_input_value(node, i);
            size_t length = (size_t)shape_count_between(&part->shape, (int)axis, shape.rank);
            for (size_t k = 0; k < length; k++)
                out.numbers[done++] = part->numbers[row * length + k];
        }
    }
    return !out.ran_out;
}

bool fold_constant_of_shape(onnx_node *node, int kind) {
    (void)kind;
    const onnx_attribute *given = onnx_find_attribute(node, "value");
    const onnx_value *value = given && given->tensor ? &given->tensor->constant : NULL;
    gpuc_shape shape;
    if ((given && (!value || onnx_value_count(value) != 1)) || !listed_shape(node, 0, 0, &shape))
        return DECLINED;
    folded out = fold_output(node, value ? value->dtype : GPUC_F32, shape);
    for (size_t i = 0; value && i < out.count; i++)
        out.numbers[i] = *value->numbers;
    return !out.ran_out;
}
