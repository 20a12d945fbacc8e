// Rotary position embedding from tables of cosines and sines.
#include "stdlib/layer.h"

extern const char embedded_rotate[];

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
