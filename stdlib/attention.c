// Scaled dot-product attention.
//
// The scores of all the queries against all the keys are never held at once. A band of queries has about BAND_SCORES of
// them, or those of FEWEST_QUERIES if that is more, which is still linear in the number of keys.
#include "stdlib/layer.h"

#include <math.h>

extern const char embedded_attention[];

enum {
    BAND_SCORES = 1 << 22,
    FEWEST_QUERIES = 16, // so that each key and each value that is loaded serves several
};

// The heads that share their keys have an axis of their own, which k and v broadcast along.
enum {
    HEAD_AXIS = 1,
    ROW_AXIS = 3,
};

typedef struct attention {
    gpuc_tensor *q, *k, *v; // [B, Hkv, H / Hkv or 1, T or S, D]
    gpuc_tensor *added, *keeps;
    double scale;
    int64_t diagonal; // the last key that the first query sees, from -T to S
    gpuc_dtype dtype;
} attention;

static gpuc_status check_heads(const gpuc_tensor *q, const gpuc_tensor *k, const gpuc_tensor *v) {
    gpuc_shape queries = gpuc_tensor_shape(q), keys = gpuc_tensor_shape(k), values = gpuc_tensor_shape(v);
    const char *rule = NULL;
    if (queries.rank != 4 || keys.rank != 4 || values.rank != 4)
        rule = "they must be [B, H, T, D], [B, Hkv, S, D] and [B, Hkv, S, Dv]";
    else if (queries.sizes[0] != keys.sizes[0] || queries.sizes[3] != keys.sizes[3])
        rule = "q and k must have the same first size and the same last size";
    else if (keys.sizes[0] != values.sizes[0] || keys.sizes[1] != values.sizes[1] || keys.sizes[2] != values.sizes[2])
        rule = "k and v may differ only in their last size";
    else if (keys.sizes[1] == 0 || queries.sizes[1] % keys.sizes[1] != 0)
        rule = "the number of heads in k must divide that in q";
    return !rule ? GPUC_OK
                 : fail(GPUC_ERROR_INVALID_SHAPE, "q is %s, k is %s and v is %s; %s", SHAPE_OF(q), SHAPE_OF(k),
                        SHAPE_OF(v), rule);
}

static gpuc_tensor *part_of_mask(gpuc_tensor *mask, int64_t first, int64_t queries, int64_t keys) {
    if (mask == GPUC_NONE)
        return mask;
    gpuc_shape shape = gpuc_tensor_shape(mask);
    mask = shape.sizes[ROW_AXIS] == 1 ? mask : part_along(mask, ROW_AXIS, first, queries);
    return shape.sizes[ROW_AXIS + 1] == 1 ? mask : part_along(mask, ROW_AXIS + 1, 0, keys);
}

// The result for `count` queries, in `destination` unless that is GPUC_NONE.
static gpuc_tensor *attend(const attention *plan, int64_t first, int64_t count, gpuc_tensor *destination) {
    int64_t keys = gpuc_tensor_shape(plan->k).sizes[ROW_AXIS];
    int64_t diagonal = plan->diagonal + first < keys ? plan->diagonal + first : keys;
    int64_t seen = diagonal + count < 0 ? 0 : diagonal + count < keys ? diagonal + count : keys;
    gpuc_tensor *added = part_of_mask(plan->added, first, count, seen);
    gpuc_tensor *keeps = part_of_mask(plan->keeps, first, count, seen);
    gpuc_tensor *scores = CALL_WITH(KERNEL(attention, scores), CALL_OPTIONS(WITH_CONSTANT("scale", plan->scale)),
                                    GPUC_VALUE(part_along(plan->q, ROW_AXIS, first, count)),
                                    GPUC_VALUE(part_along(plan->k, ROW_AXIS, 0, seen)), tensor_or(added, 0),
                                    tensor_or(keeps, true), GPUC_VALUE(diagonal));
    gpuc_tensor *weights = CALL_KERNEL(KERNEL(attention, weights), GPUC_DTYPE_AUTO, NULL, GPUC_VALUE(scores));
    return CALL_WITH(KERNEL(attention, blend), CALL_OPTIONS(.result_type = plan->dtype, INTO(destination)),
                     GPUC_VALUE(weights), GPUC_VALUE(part_along(plan->v, ROW_AXIS, 0, seen)));
}

static gpuc_tensor *attend_in_bands(const attention *plan, gpuc_shape shape, int64_t band) {
    gpuc_context *context = gpuc_tensor_context(plan->q);
    gpuc_tensor *result = gpuc_zeros(context, plan->dtype, shape);
    int64_t queries = shape.sizes[ROW_AXIS];
    for (int64_t first = 0; result && first < queries; first += band) {
        int64_t count = band < queries - first ? band : queries - first;
        gpuc_scope scope = gpuc_scope_begin(context);
        if (!attend(plan, first, count, part_along(result, ROW_AXIS, first, count)))
            result = NULL;
        gpuc_scope_end(scope);
    }
    return result;
}

static int64_t queries_in_band(gpuc_shape scores) {
    double for_each_query = (double)scores.sizes[0] * (double)scores.sizes[1] * (double)scores.sizes[3];
    if (for_each_query == 0)
        return INT64_MAX;
    int64_t fitting = (int64_t)(BAND_SCORES / for_each_query);
    return fitting > FEWEST_QUERIES ? fitting - fitting % FEWEST_QUERIES : FEWEST_QUERIES;
}

// A mask keeps its axes of size 1, as a view of all the scores might be too large for a tensor.
static gpuc_tensor *mask_in_groups(gpuc_tensor *mask, int64_t groups) {
    while (mask && gpuc_tensor_shape(mask).rank < 4)
        mask = with_new_axis(mask, 0);
    return in_groups(mask, HEAD_AXIS, gpuc_tensor_shape(mask).sizes[HEAD_AXIS] == 1 ? 1 : groups);
}

static gpuc_tensor *sdpa(gpuc_tensor *q, gpuc_tensor *k, gpuc_tensor *v, gpuc_tensor *mask,
                         const gpuc_sdpa_options *given) {
    gpuc_sdpa_options options;
    if (read_options("gpuc_sdpa_options", given, &options, sizeof options) != GPUC_OK ||
        check_heads(q, k, v) != GPUC_OK)
        return NULL;
    // A tokenizer's mask of ones and zeros would be added, and hide nothing.
    if (mask != GPUC_NONE && dtype_is_integer(gpuc_tensor_dtype(mask)))
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "mask is %s; cast it to bool to keep keys, or to floats to add it",
                      gpuc_dtype_name(gpuc_tensor_dtype(mask)));
    gpuc_shape shape = gpuc_tensor_shape(q), scores = shape;
    int64_t groups = gpuc_tensor_shape(k).sizes[1], queries = shape.sizes[2], keys = gpuc_tensor_shape(k).sizes[2];
    scores.sizes[3] = keys;
    if (check_broadcasts_to(OPERAND(mask), "the scores", scores) != GPUC_OK)
        return NULL;
    attention plan = {.added = GPUC_NONE, .keeps = GPUC_NONE, .diagonal = keys, .dtype = PROMOTE_FLOATS(q, k, v)};
    plan.scale = options.scale != 0 ? options.scale : 1 / sqrt((double)or_default(shape.sizes[3], 1));
    if (options.causal && options.offset < keys)
        plan.diagonal = options.offset > -queries ? options.offset : -queries;
    plan.q = in_groups(computed_as(q, plan.dtype), HEAD_AXIS, groups);
    plan.k = in_groups(computed_as(k, plan.dtype), HEAD_AXIS, groups);
    plan.v = in_groups(computed_as(v, plan.dtype), HEAD_AXIS, groups);
    if (mask != GPUC_NONE && gpuc_tensor_dtype(mask) == GPUC_BOOL)
        plan.keeps = mask_in_groups(mask, groups);
    else if (mask != GPUC_NONE)
        plan.added = mask_in_groups(computed_as(mask, plan.dtype), groups);
    if (!plan.q || !plan.k || !plan.v || !plan.added || !plan.keeps)
        return NULL;

    shape.sizes[3] = gpuc_tensor_shape(v).sizes[3];
    int64_t band = queries_in_band(scores);
    return reshaped(queries <= band ? attend(&plan, 0, queries, GPUC_NONE)
                                    : attend_in_bands(&plan, split_axis(shape, HEAD_AXIS, groups), band),
                    shape);
}

gpuc_tensor *gpuc_sdpa(gpuc_tensor *q, gpuc_tensor *k, gpuc_tensor *v, gpuc_tensor *mask,
                       const gpuc_sdpa_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "sdpa", OPERAND(q), OPERAND(k), OPERAND(v), OPTIONAL_OPERAND(mask)))
        return NULL;
    return operation_end(&call, sdpa(q, k, v, mask, options));
}
