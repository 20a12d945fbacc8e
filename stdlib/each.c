#include "stdlib/each.h"

#include "stdlib/shapes.h"

// The first of those with the most elements, where what a view repeats counts once.
static int find_largest(const tensor_walk *all) {
    int largest = 0;
    int64_t most = 0;
    for (int i = 0; i < all->count; i++) {
        int64_t elements = 1;
        for (int axis = 0; axis < all->shape.rank; axis++)
            elements *= all->strides[i][axis] != 0 ? all->shape.sizes[axis] : 1;
        largest = elements > most ? i : largest;
        most = elements > most ? elements : most;
    }
    return largest;
}

// An axis that it is broadcast along gets the size 1, which shows the scheduler that threads share its loads.
static gpuc_value following(const tensor_walk *merged, int which, gpuc_tensor *tensor) {
    gpuc_shape shape = merged->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = merged->strides[which][axis] != 0 ? shape.sizes[axis] : 1;
    return GPUC_VALUE(gpuc_view(tensor, shape, merged->strides[which], 0));
}

static gpuc_tensor *call_merged(each_call call, const tensor_walk *merged, const gpuc_value *arguments, size_t count) {
    gpuc_context *context = NULL;
    int next = 0;
    gpuc_value destination = call.destination ? following(merged, next++, call.destination) : GPUC_VALUE(GPUC_NONE);
    gpuc_value views[MAX_EACH_ARGUMENTS];
    for (size_t i = 0; i < count; i++) {
        views[i] = arguments[i];
        if (arguments[i].kind != GPUC_VALUE_TENSOR)
            continue;
        context = gpuc_tensor_context(arguments[i].as.tensor);
        views[i] = following(merged, next++, arguments[i].as.tensor);
    }
    return call_kernel_with(context, call.kernel,
                            CALL_OPTIONS(.shape = &merged->shape, .result_type = call.result_type,
                                         .constants = call.constants, .constant_count = call.constant_count,
                                         .destinations = &destination, .destination_count = call.destination != NULL),
                            views, count);
}

gpuc_tensor *call_for_each(each_call call, const gpuc_value *arguments, size_t count) {
    gpuc_tensor *tensors[MAX_WALKERS] = {call.destination};
    int tensor_count = call.destination != NULL;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].kind != GPUC_VALUE_TENSOR)
            continue;
        if (!arguments[i].as.tensor)
            return NULL;
        tensors[tensor_count++] = arguments[i].as.tensor;
    }
    tensor_walk all = walk_together(tensors, tensor_count);
    if (shape_check(&all.shape) != GPUC_OK)
        return NULL;
    if (shape_count(&all.shape) == 0)
        return call.destination ? call.destination
                                : unwritten(gpuc_tensor_context(tensors[0]), call.result_type, all.shape);
    gpuc_axes order = storage_order(all.shape, all.strides[call.destination ? 0 : find_largest(&all)]);
    tensor_walk merged = merge_axes(&all, order);
    gpuc_tensor *result = call_merged(call, &merged, arguments, count);
    if (!result || call.destination)
        return result;
    return permuted(reshaped(result, in_order(all.shape, order)), inverse_order(order));
}
