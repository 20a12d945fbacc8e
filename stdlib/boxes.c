// Pooling within boxes, and choosing among boxes.
#include "stdlib/indices.h"
#include "stdlib/layer.h"

extern const char embedded_boxes[];

// ---- Pooling within boxes

static gpuc_tensor *roi_align(gpuc_tensor *x, gpuc_tensor *boxes, gpuc_tensor *images, int64_t height, int64_t width,
                              const gpuc_roi_align_options *given) {
    gpuc_roi_align_options options;
    if (read_options("gpuc_roi_align_options", given, &options, sizeof options) != GPUC_OK ||
        check_integers(OPERAND(images)) != GPUC_OK)
        return NULL;
    gpuc_shape from = gpuc_tensor_shape(x), named = gpuc_tensor_shape(images);
    if (from.rank != 4 || named.rank != 1 || !same_shape(gpuc_tensor_shape(boxes), GPUC_SHAPE(named.sizes[0], 4)))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE,
                      "x is %s, boxes is %s and images is %s; they must be [N, C, H, W], [K, 4] and [K]", SHAPE_OF(x),
                      SHAPE_OF(boxes), SHAPE_OF(images));
    if (height < 1 || width < 1 || options.samples < 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "the bins are %lld by %lld with %lld samples; the sizes must be positive, and samples 0 or more",
                      (long long)height, (long long)width, (long long)options.samples);
    gpuc_shape shape = GPUC_SHAPE(named.sizes[0], from.sizes[1], height, width);
    gpuc_dtype dtype = PROMOTE_FLOATS(x);
    const gpuc_value constants[] = {GPUC_NAMED("aligned", options.aligned), GPUC_NAMED("largest", options.largest)};
    return CALL_WITH(KERNEL(boxes, roi_align),
                     CALL_OPTIONS(.shape = &shape, .result_type = dtype, WITH_CONSTANTS(constants)),
                     GPUC_VALUE(computed_as(x, dtype)), GPUC_VALUE(computed_as(boxes, dtype)), GPUC_VALUE(images),
                     GPUC_VALUE(options.scale != 0 ? options.scale : 1), GPUC_VALUE(options.samples));
}

gpuc_tensor *gpuc_roi_align(gpuc_tensor *x, gpuc_tensor *boxes, gpuc_tensor *images, int64_t height, int64_t width,
                            const gpuc_roi_align_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "roi_align", OPERAND(x), OPERAND(boxes), OPERAND(images)))
        return NULL;
    return operation_end(&call, roi_align(x, boxes, images, height, width, options));
}

// ---- Non-maximum suppression

// Some drivers stop a thread that loops for too long, so the rounds are shared among several calls.
enum {
    TEAM = 128, // as in the kernel
    STEPS_IN_A_CALL = 40000,
    STEPS_TO_AGREE = 32, // in a round's atomics
    MOST_CALLS = 512,
};

static int64_t rounds_in_a_call(int64_t boxes, int64_t limit) {
    int64_t fitting = STEPS_IN_A_CALL / (boxes / TEAM + STEPS_TO_AGREE), needed = (limit + MOST_CALLS - 1) / MOST_CALLS;
    return fitting > needed ? fitting : needed;
}

// Lists of scores that are neighbours and have the same boxes, as an image's classes do, share one copy of them.
static gpuc_tensor *sets_of_boxes(gpuc_tensor *boxes, gpuc_shape scores) {
    gpuc_shape shape = with_rank(gpuc_tensor_shape(boxes), scores.rank + 1);
    bool is_shared = true;
    for (int axis = scores.rank - 2; axis >= 0; axis--) {
        is_shared = is_shared && shape.sizes[axis] == 1;
        shape.sizes[axis] = is_shared ? 1 : scores.sizes[axis];
    }
    return reshaped(broadcast(boxes, shape), around_axis(shape, shape.rank - 2));
}

static bool boxes_fit_scores(gpuc_shape boxes, gpuc_shape scores) {
    if (boxes.rank < 2 || scores.rank == GPUC_MAX_RANK || boxes.rank > scores.rank + 1)
        return false;
    boxes = with_rank(boxes, scores.rank + 1);
    for (int axis = 0; axis < scores.rank; axis++)
        if (boxes.sizes[axis] != scores.sizes[axis] && (boxes.sizes[axis] != 1 || axis == scores.rank - 1))
            return false;
    return boxes.sizes[scores.rank] == 4;
}

static gpuc_tensor *nms(gpuc_tensor *boxes, gpuc_tensor *scores, double max_overlap, double min_score,
                        const gpuc_nms_options *given) {
    gpuc_nms_options options;
    gpuc_shape listed = gpuc_tensor_shape(scores);
    if (read_options("gpuc_nms_options", given, &options, sizeof options) != GPUC_OK)
        return NULL;
    if (!boxes_fit_scores(gpuc_tensor_shape(boxes), listed))
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "boxes is %s and scores is %s; they must be [..., N, 4] and [..., N]",
                      SHAPE_OF(boxes), SHAPE_OF(scores));
    if (!(max_overlap >= 0 && max_overlap <= 1) || options.limit < 0)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT,
                      "max_overlap is %g and the limit %lld; they must be from 0 to 1, and 0 or more", max_overlap,
                      (long long)options.limit);
    gpuc_context *context = gpuc_tensor_context(scores);
    gpuc_shape shape = listed, rows = around_axis(listed, listed.rank - 1);
    int64_t count = rows.sizes[1], limit = options.limit > 0 && options.limit < count ? options.limit : count;
    shape.sizes[shape.rank - 1] = limit;
    if (gpuc_tensor_count(scores) == 0)
        return gpuc_zeros(context, GPUC_I64, shape);
    rows.rank = 2;
    boxes = sets_of_boxes(boxes, listed);
    scores = reshaped(scores, rows);
    gpuc_tensor *kept = gpuc_full(context, GPUC_I32, GPUC_SHAPE(rows.sizes[0], limit), -1);
    gpuc_tensor *live = unwritten(context, GPUC_I32, rows);
    int64_t rounds = rounds_in_a_call(count, limit);
    for (int64_t first = 0; first < limit; first += rounds)
        if (!CALL_WITH(KERNEL(boxes, suppress), CALL_OPTIONS(WITH_CONSTANT("centred", options.centred)),
                       GPUC_VALUE(boxes), GPUC_VALUE(scores), GPUC_VALUE(max_overlap), GPUC_VALUE(min_score),
                       GPUC_VALUE(first), GPUC_VALUE(first + rounds < limit ? first + rounds : limit), GPUC_VALUE(kept),
                       GPUC_VALUE(live)))
            return NULL;
    return reshaped(converted(kept, GPUC_I64), shape);
}

gpuc_tensor *gpuc_nms(gpuc_tensor *boxes, gpuc_tensor *scores, double max_overlap, double min_score,
                      const gpuc_nms_options *options) {
    operation call;
    if (!OPERATION_BEGIN(&call, "nms", OPERAND(boxes), OPERAND(scores)))
        return NULL;
    return operation_end(&call, nms(boxes, scores, max_overlap, min_score, options));
}
