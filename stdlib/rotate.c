// Rotary position embedding.
#include "stdlib/layer.h"

extern const char embedded_rotate[];

// ---- From positions

static gpuc_status check_rope(const gpuc_tensor *x, gpuc_tensor *positions, const gpuc_tensor *frequencies,
                              gpuc_rope_options *options) {
    gpuc_shape rows = gpuc_tensor_shape(x);
    if (rows.rank < 2)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be [..., T, D]", SHAPE_OF(x));
    int64_t length = rows.sizes[--rows.rank];
    options->rotated = or_default(options->rotated, length);
    options->base = options->base != 0 ? options->base : 10000;
    if (options->rotated < 0 || options->rotated > length || options->rotated % 2 != 0)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, and %lld elements turn; that must be even, and from 0 to %lld",
                    SHAPE_OF(x), (long long)options->rotated, (long long)length);
    if (!(options->base > 0))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the base is %g; it must be positive", options->base);
    if (options->offset < INT32_MIN || options->offset > INT32_MAX - rows.sizes[rows.rank - 1])
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the offset is %lld; positions must fit in 32 bits",
                    (long long)options->offset);
    gpuc_shape given = gpuc_tensor_shape(frequencies);
    if (frequencies != GPUC_NONE && (given.rank != 1 || given.sizes[0] != options->rotated / 2))
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s and frequencies is %s; it must be [%lld]", SHAPE_OF(x),
                    SHAPE_OF(frequencies), (long long)options->rotated / 2);
    return check_broadcasts_to(OPERAND(positions), "the rows of x", rows);
}

// The sines and cosines are worked out once, for all the heads that share their positions.
static gpuc_tensor *rope(gpuc_tensor *x, gpuc_tensor *positions, gpuc_tensor *frequencies,
                         const gpuc_rope_options *given) {
    gpuc_rope_options options;
    if (read_options("gpuc_rope_options", given, &options, sizeof options) != GPUC_OK ||
        check_rope(x, positions, frequencies, &options) != GPUC_OK)
        return NULL;
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    gpuc_shape shape = gpuc_tensor_shape(x);
    gpuc_shape table = positions == GPUC_NONE ? GPUC_SHAPE(shape.sizes[shape.rank - 2]) : gpuc_tensor_shape(positions);
    positions = with_new_axis(optional_as(positions, dtype), table.rank);
    table.sizes[table.rank++] = options.rotated / 2;
    x = computed_as(x, dtype);
    gpuc_tensor *turns =
        CALL_WITH(KERNEL(rotate, turns), CALL_OPTIONS(.shape = &table, WITH_CONSTANT("base", options.base)),
                  GPUC_VALUE(bias_computed_as(frequencies, x, dtype)), tensor_or(positions, 0),
                  GPUC_VALUE(positions == GPUC_NONE), GPUC_VALUE(options.offset));
    return CALL_KERNEL(KERNEL(rotate, rope), dtype, NULL, GPUC_VALUE(x), GPUC_VALUE(turns),
                       GPUC_VALUE(options.interleaved));
}

gpuc_tensor *gpuc_rope(gpuc_tensor *x, gpuc_tensor *positions, gpuc_tensor *frequencies,
                       const gpuc_rope_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "rope", OPERAND(x), OPTIONAL_OPERAND(positions), OPTIONAL_OPERAND(frequencies)))
        return NULL;
    return operation_end(&call, rope(x, positions, frequencies, options));
}

// ---- From tables of cosines and sines

static gpuc_tensor *rotate_pairs(gpuc_tensor *x, gpuc_tensor *cosines, gpuc_tensor *sines, bool interleaved) {
    gpuc_shape rows = gpuc_tensor_shape(x), angles = gpuc_tensor_shape(cosines);
    if (rows.rank < 1 || angles.rank < 1 || !same_shape(angles, gpuc_tensor_shape(sines)) ||
        2 * angles.sizes[angles.rank - 1] > rows.sizes[rows.rank - 1])
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "x is %s, cosines is %s and sines is %s; they must be [..., D] and twice [..., D / 2 or fewer]",
                      SHAPE_OF(x), SHAPE_OF(cosines), SHAPE_OF(sines));
    rows.sizes[rows.rank - 1] = angles.sizes[angles.rank - 1];
    if (check_broadcasts_to(OPERAND(cosines), "the pairs of x", rows) != GPUC_OK)
        return NULL;
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    return CALL_KERNEL(KERNEL(rotate, rotate_pairs), dtype, NULL, GPUC_VALUE(computed_as(x, dtype)),
                       GPUC_VALUE(computed_as(cosines, dtype)), GPUC_VALUE(computed_as(sines, dtype)),
                       GPUC_VALUE(interleaved));
}

gpuc_tensor *gpuc_rotate_pairs(gpuc_tensor *x, gpuc_tensor *cosines, gpuc_tensor *sines, bool interleaved) {
    operation call;
    if (!OPERATION_BEGIN(&call, "rotate_pairs", OPERAND(x), OPERAND(cosines), OPERAND(sines)))
        return NULL;
    return operation_end(&call, rotate_pairs(x, cosines, sines, interleaved));
}
