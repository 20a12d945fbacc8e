// The operator library, included by gpuc.h. The manual for this header is docs/operators.md.
//
// Each operator queues its work and returns one new tensor, or NULL if it fails or an operand is NULL. Operands may
// have any strides. Mixed element types promote as in PyTorch, and a negative axis counts from the end. An options
// pointer may be NULL, which means every default.
#ifndef GPUC_OPERATORS_H
#define GPUC_OPERATORS_H

#ifdef __cplusplus
extern "C" {
#endif

// ---- Lists of axes --------------------------------------------------------------------------------------------------

// Write one as GPUC_AXES(0, -1) or GPUC_ALL_AXES.
typedef struct gpuc_axes {
    bool all; // every axis in order, whatever the rank; the list is then ignored
    int count;
    int64_t list[GPUC_MAX_RANK];
} gpuc_axes;

static inline gpuc_axes gpuc_private_axes(bool all, gpuc_shape numbers) {
    gpuc_axes axes = {all, numbers.rank, {0}};
    for (int i = 0; i < numbers.rank && i < GPUC_MAX_RANK; i++)
        axes.list[i] = numbers.sizes[i];
    return axes;
}

#define GPUC_AXES(...) gpuc_private_axes(false, GPUC_SHAPE(__VA_ARGS__))
#define GPUC_ALL_AXES gpuc_private_axes(true, GPUC_SHAPE())

// ---- Shapes ---------------------------------------------------------------------------------------------------------

// The same elements in row-major order. One size may be -1, and is inferred. It is a view wherever strides can express
// the new shape, and otherwise a copy.
GPUC_API gpuc_tensor *gpuc_reshape(gpuc_tensor *x, gpuc_shape shape);

// A reshape that merges the axes from `first` to `last`, both included.
GPUC_API gpuc_tensor *gpuc_flatten(gpuc_tensor *x, int first, int last);

// A view whose axis i is axis order[i] of x.
GPUC_API gpuc_tensor *gpuc_permute(gpuc_tensor *x, gpuc_axes order);

// The same tensor stored in row-major order: a view if it already is, and otherwise a copy.
GPUC_API gpuc_tensor *gpuc_contiguous(gpuc_tensor *x);

// ---- Element by element ---------------------------------------------------------------------------------------------

// a + b, broadcast by NumPy's rule.
GPUC_API gpuc_tensor *gpuc_add(gpuc_tensor *a, gpuc_tensor *b);

// max(x, 0). NaN stays NaN.
GPUC_API gpuc_tensor *gpuc_relu(gpuc_tensor *x);

// ---- Reductions -----------------------------------------------------------------------------------------------------

typedef struct gpuc_reduce_options {
    size_t size;
    bool keep_dims;   // leaves each reduced axis in place, with size 1
    gpuc_dtype dtype; // the result's type, which sums are also taken in, or in f32 if it is narrower
} gpuc_reduce_options;

// The index of the largest element, as i64 or, if asked, i32. The first of equals wins, and NaN is larger than any
// number. Over several axes, the index counts their elements in row-major order.
GPUC_API gpuc_tensor *gpuc_argmax(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);

// sum(values * weights) / sum(weights), after the two are broadcast together. Integers give f32.
GPUC_API gpuc_tensor *gpuc_weighted_average(gpuc_tensor *values, gpuc_tensor *weights, gpuc_axes axes,
                                            const gpuc_reduce_options *options);

#ifdef __cplusplus
}
#else

// Options in place, as in GPUC_REDUCE(.keep_dims = true).
#define GPUC_REDUCE(...) GPUC_OPTIONS(gpuc_reduce_options, __VA_ARGS__)

#endif
#endif
