// Arithmetic on shapes and strides. Once a shape has passed shape_check(), none of it can overflow.
#ifndef RUNTIME_SHAPE_H
#define RUNTIME_SHAPE_H

#include <gpuc.h>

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

gpuc_status shape_check(const gpuc_shape *shape);
int64_t shape_count(const gpuc_shape *shape);
bool shapes_are_equal(const gpuc_shape *a, const gpuc_shape *b);
bool shape_is_of_image(const gpuc_shape *shape);

// Row-major if `strides` is NULL. What cannot matter is made uniform, as compiler/call.h asks, so that equal layouts
// look equal: an axis of size 1 gets its row-major stride, and an empty tensor gets strides and an offset of 0.
tensor_layout layout_make(const gpuc_shape *shape, const int64_t *strides, int64_t offset);

bool layout_is_contiguous(const tensor_layout *layout);

// The layout is not empty, and no stride is beyond MAX_ELEMENTS.
layout_span layout_reach(const tensor_layout *layout);

#endif
