// The rules of Range and Slice, which their folders and their handlers share. A step is never 0.
#ifndef STDLIB_ONNX_RANGES_H
#define STDLIB_ONNX_RANGES_H

#include "stdlib/shapes.h"

// It counts in unsigned integers, which hold the distance between any two.
static inline uint64_t onnx_range_count(int64_t start, int64_t limit, int64_t step) {
    if (step > 0)
        return start < limit ? ((uint64_t)limit - (uint64_t)start - 1) / (uint64_t)step + 1 : 0;
    return start > limit ? ((uint64_t)start - (uint64_t)limit - 1) / -(uint64_t)step + 1 : 0;
}

typedef struct onnx_slice {
    int64_t first, count;
} onnx_slice;

static inline onnx_slice onnx_slice_of(int64_t length, int64_t start, int64_t end, int64_t step) {
    int64_t backwards = step < 0;
    int64_t first = clamp_bound(start, length, 0, length - backwards);
    int64_t limit = clamp_bound(end, length, -backwards, length - backwards);
    return (onnx_slice){first, (int64_t)onnx_range_count(first, limit, step)};
}

#endif
