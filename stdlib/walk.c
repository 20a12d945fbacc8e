#include "stdlib/walk.h"

void broadcast_strides(const gpuc_tensor *x, int rank, int64_t *strides) {
    gpuc_shape from = gpuc_tensor_shape(x);
    for (int axis = 0; axis < rank; axis++) {
        int own = axis - (rank - from.rank);
        strides[axis] = own < 0 || from.sizes[own] == 1 ? 0 : gpuc_tensor_strides(x)[own];
    }
}

tensor_walk walk_together(gpuc_tensor *const *tensors, int count) {
    tensor_walk all = {.count = count};
    for (int i = 0; i < count; i++) {
        gpuc_shape own = gpuc_tensor_shape(tensors[i]);
        shape_broadcast(&all.shape, &own);
    }
    for (int i = 0; i < count; i++)
        broadcast_strides(tensors[i], all.shape.rank, all.strides[i]);
    return all;
}

static bool continues(const tensor_walk *merged, const tensor_walk *all, int axis) {
    int last = merged->shape.rank - 1;
    for (int i = 0; i < all->count && last >= 0; i++)
        if (merged->strides[i][last] != all->strides[i][axis] * all->shape.sizes[axis])
            return false;
    return last >= 0;
}

tensor_walk merge_axes(const tensor_walk *all, gpuc_axes order) {
    tensor_walk merged = {.shape.sizes = {1}, .count = all->count};
    for (int place = 0; place < order.count; place++) {
        int axis = (int)order.list[place];
        if (all->shape.sizes[axis] == 1)
            continue;
        if (!continues(&merged, all, axis))
            merged.shape.sizes[merged.shape.rank++] = 1;
        merged.shape.sizes[merged.shape.rank - 1] *= all->shape.sizes[axis];
        for (int i = 0; i < all->count; i++)
            merged.strides[i][merged.shape.rank - 1] = all->strides[i][axis];
    }
    merged.shape.rank = merged.shape.rank > 0 ? merged.shape.rank : 1;
    return merged;
}
