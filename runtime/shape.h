// Arithmetic on shapes and strides. Once a shape has passed shape_check(), none of it can overflow.
#ifndef RUNTIME_SHAPE_H
#define RUNTIME_SHAPE_H

#include "support/dtype.h"

// Where a tensor's elements lie in its storage. Strides and the offset count elements.
typedef struct tensor_layout {
    gpuc_shape shape;
    int64_t strides[GPUC_MAX_RANK];
    int64_t offset;
} tensor_layout;

// The lowest and the highest place that a layout reaches.
typedef struct layout_span {
    int64_t first, last;
} layout_span;

// The shape of NULL, which flows on as NULL does.
gpuc_shape shape_of_failure(void);
bool shape_is_of_failure(const gpuc_shape *shape);

gpuc_status shape_check(const gpuc_shape *shape);
int64_t shape_count(const gpuc_shape *shape);
int64_t shape_count_between(const gpuc_shape *shape, int first, int end); // of those axes alone
uint64_t shape_bytes(const gpuc_shape *shape, gpuc_dtype dtype);
bool shapes_are_equal(const gpuc_shape *a, const gpuc_shape *b);
bool shape_is_of_image(const gpuc_shape *shape);

// Makes `shape` the one that both broadcast to, by NumPy's rule. If there is none, it gives the first axis from the
// end on which they clash, as a negative number, and otherwise 0.
int shape_broadcast(gpuc_shape *shape, const gpuc_shape *other);

// The size of an axis that counts from the end, as -1 does. Past the first axis it is 1.
static inline int64_t shape_size_from_end(const gpuc_shape *shape, int axis) {
    return shape->rank + axis >= 0 ? shape->sizes[shape->rank + axis] : 1;
}

// Row-major if `strides` is NULL. What cannot matter is made uniform, as compiler/call.h asks, so that equal layouts
// look equal: an axis of size 1 gets its row-major stride, and an empty tensor gets strides and an offset of 0.
tensor_layout layout_make(const gpuc_shape *shape, const int64_t *strides, int64_t offset);

bool layout_is_contiguous(const tensor_layout *layout);

// The layout is not empty, and no stride is beyond MAX_ELEMENTS.
layout_span layout_reach(const tensor_layout *layout);

// Writes the layout as a call's slots have it, and gives how many those are.
static inline int layout_to_slots(const tensor_layout *layout, scalar *slots) {
    int rank = layout->shape.rank;
    for (int axis = 0; axis < rank; axis++) {
        slots[axis].integer = layout->shape.sizes[axis];
        slots[rank + axis].integer = layout->strides[axis];
    }
    slots[2 * rank].integer = layout->offset;
    return 2 * rank + 1;
}

#endif
