#include "runtime/shape.h"

#include "compiler/user_limits.h"
#include "support/text.h"

#include <string.h>

// The mark tells this shape from one whose rank is the caller's own mistake.
static const gpuc_shape failure = {.rank = -1, .sizes = {INT64_MIN}};

gpuc_shape shape_of_failure(void) {
    return failure;
}

bool shape_is_of_failure(const gpuc_shape *shape) {
    return shape->rank == failure.rank && shape->sizes[0] == failure.sizes[0];
}

// A rank that is out of range is kept, for whatever receives the shape to report.
gpuc_shape gpuc_make_shape(int rank, const int64_t *sizes) {
    gpuc_shape shape = {.rank = rank};
    if (rank <= 0 || rank > GPUC_MAX_RANK)
        return shape;
    if (!sizes) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the sizes of a shape of rank %d are NULL", rank);
        return failure;
    }
    memcpy(shape.sizes, sizes, (size_t)rank * sizeof *sizes);
    return shape;
}

// Stops growing just past the limit, so that a later size of 0 still makes it 0.
int64_t shape_count_between(const gpuc_shape *shape, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++) {
        count *= shape->sizes[axis];
        if (count > MAX_ELEMENTS)
            count = (int64_t)MAX_ELEMENTS + 1;
    }
    return count;
}

int64_t shape_count(const gpuc_shape *shape) {
    return shape_count_between(shape, 0, shape->rank);
}

uint64_t shape_bytes(const gpuc_shape *shape, gpuc_dtype dtype) {
    return (uint64_t)shape_count(shape) * (uint64_t)dtypes[dtype].size;
}

gpuc_status shape_check(const gpuc_shape *shape) {
    if (shape_is_of_failure(shape))
        return fail_propagated();
    if (shape->rank < 0 || shape->rank > GPUC_MAX_RANK)
        return fail(GPUC_ERROR_INVALID_SHAPE, "a shape has rank %d; the rank must be from 0 to %d", shape->rank,
                    GPUC_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->sizes[axis] < 0)
            return fail(GPUC_ERROR_INVALID_SHAPE, "the shape %s has a negative size", shape_text(*shape).chars);
        if (shape->sizes[axis] > MAX_ELEMENTS)
            return fail(GPUC_ERROR_INVALID_SHAPE, "the shape %s has a size beyond the limit of %d elements",
                        shape_text(*shape).chars, MAX_ELEMENTS);
    }
    if (shape_count(shape) > MAX_ELEMENTS)
        return fail(GPUC_ERROR_INVALID_SHAPE, "the shape %s is beyond the limit of %d elements",
                    shape_text(*shape).chars, MAX_ELEMENTS);
    return GPUC_OK;
}

bool shapes_are_equal(const gpuc_shape *a, const gpuc_shape *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
}

bool shape_is_of_image(const gpuc_shape *shape) {
    return (shape->rank == 3 || shape->rank == 4) && shape->sizes[shape->rank - 1] >= 1 &&
           shape->sizes[shape->rank - 1] <= 4;
}

int shape_broadcast(gpuc_shape *shape, const gpuc_shape *other) {
    gpuc_shape both = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (int axis = -1; axis >= -both.rank; axis--) {
        int64_t own = shape_size_from_end(shape, axis), others = shape_size_from_end(other, axis);
        if (own != others && own != 1 && others != 1)
            return axis;
        both.sizes[both.rank + axis] = own == 1 ? others : own;
    }
    *shape = both;
    return 0;
}

tensor_layout layout_make(const gpuc_shape *shape, const int64_t *strides, int64_t offset) {
    tensor_layout layout = {.shape.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        layout.shape.sizes[axis] = shape->sizes[axis];
    if (shape_count(shape) == 0)
        return layout;
    layout.offset = offset;
    int64_t row_major = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        layout.strides[axis] = strides && shape->sizes[axis] > 1 ? strides[axis] : row_major;
        row_major *= shape->sizes[axis];
    }
    return layout;
}

bool layout_is_contiguous(const tensor_layout *layout) {
    int64_t row_major = shape_count(&layout->shape) > 0;
    for (int axis = layout->shape.rank - 1; axis >= 0; row_major *= layout->shape.sizes[axis--])
        if (layout->strides[axis] != row_major)
            return false;
    return true;
}

layout_span layout_reach(const tensor_layout *layout) {
    layout_span span = {layout->offset, layout->offset};
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t distance = (layout->shape.sizes[axis] - 1) * layout->strides[axis];
        *(distance < 0 ? &span.first : &span.last) += distance;
    }
    return span;
}
