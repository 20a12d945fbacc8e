// Views, and how every operator fails and cleans up. The suites operators_* check what they compute.
#include "tests/samples.h"

static uint64_t launches(void) {
    return gpuc_get_stats(gpu)->launches;
}

// Not every device has the default type, i64.
#define AS_I32 GPUC_REDUCE(.dtype = GPUC_I32)

// ---- Shapes

TEST(views_launch_nothing) {
    uint64_t before = launches();
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3, 4));
    CHECK_TYPE(gpuc_reshape(x, GPUC_SHAPE(4, -1)), GPUC_F32, GPUC_SHAPE(4, 6));
    CHECK_TYPE(gpuc_flatten(x, 1, -1), GPUC_F32, GPUC_SHAPE(2, 12));
    CHECK_TYPE(gpuc_flatten(x, 0, 1), GPUC_F32, GPUC_SHAPE(6, 4));
    CHECK_TYPE(gpuc_flatten(x, 1, 1), GPUC_F32, GPUC_SHAPE(2, 3, 4));
    CHECK_TYPE(gpuc_flatten(counting(GPUC_SHAPE()), 0, -1), GPUC_F32, GPUC_SHAPE(1));
    CHECK_TYPE(gpuc_reshape(counting(GPUC_SHAPE(0, 3)), GPUC_SHAPE(3, -1, 2)), GPUC_F32, GPUC_SHAPE(3, 0, 2));
    CHECK_TYPE(gpuc_contiguous(x), GPUC_F32, GPUC_SHAPE(2, 3, 4));
    gpuc_tensor *moved = gpuc_permute(x, GPUC_AXES(-1, 0, 1));
    CHECK_TYPE(moved, GPUC_F32, GPUC_SHAPE(4, 2, 3));
    gpuc_tensor *regrouped = gpuc_reshape(moved, GPUC_SHAPE(2, 2, 1, 6));
    CHECK(launches() == before);
    CHECK_VALUES(regrouped, 0, 4, 8, 12, 16, 20, 1, 5, 9, 13, 17, 21, 2, 6, 10, 14, 18, 22, 3, 7, 11, 15, 19, 23);
}

TEST(slices_and_splits_launch_nothing) {
    uint64_t before = launches();
    gpuc_tensor *x = counting(GPUC_SHAPE(3, 4));
    CHECK_VALUES(gpuc_transpose(x, -1, 0), 0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11);
    CHECK_VALUES(gpuc_slice(x, GPUC_SHAPE(-1, 1), GPUC_SHAPE(2, 2), GPUC_SHAPE(-2, 2)), 9, 11, 1, 3);
    CHECK_VALUES(gpuc_slice(x, GPUC_SHAPE(1, 2), GPUC_SHAPE(1, 2), GPUC_SHAPE(INT64_MAX, 0)), 6, 6);
    CHECK_TYPE(gpuc_slice(x, GPUC_SHAPE(3, 0), GPUC_SHAPE(0, 4), GPUC_SHAPE(1, 1)), GPUC_F32, GPUC_SHAPE(0, 4));
    CHECK_VALUES(gpuc_slice_axis(x, 1, -2, INT64_MAX), 2, 3, 6, 7, 10, 11);
    CHECK_VALUES(gpuc_slice_axis(x, 0, INT64_MIN, 1), 0, 1, 2, 3);
    CHECK_TYPE(gpuc_slice_axis(x, 0, 2, 1), GPUC_F32, GPUC_SHAPE(0, 4));
    CHECK_VALUES(gpuc_broadcast_to(gpuc_slice_axis(x, 1, 1, 2), GPUC_SHAPE(1, 3, 2)), 1, 1, 5, 5, 9, 9);
    gpuc_tensor *shuffled = gpuc_shuffle(x, GPUC_ALL_AXES, GPUC_SHAPE(0, 2, -1), GPUC_AXES(2, 0, 1));
    CHECK_TYPE(shuffled, GPUC_F32, GPUC_SHAPE(2, 3, 2));
    CHECK_VALUES(shuffled, 0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11);
    CHECK_TYPE(gpuc_shuffle(x, GPUC_AXES(1, 0), GPUC_SHAPE(0, 1, -1), GPUC_ALL_AXES), GPUC_F32, GPUC_SHAPE(4, 1, 3));
    gpuc_tensor *parts[3];
    CHECK_OK(gpuc_split(x, 1, (int64_t[]){1, 0, 3}, 3, parts));
    CHECK_VALUES(parts[0], 0, 4, 8);
    CHECK_TYPE(parts[1], GPUC_F32, GPUC_SHAPE(3, 0));
    CHECK_VALUES(parts[2], 1, 2, 3, 5, 6, 7, 9, 10, 11);
    CHECK_OK(gpuc_split(x, 0, NULL, 2, parts));
    CHECK_TYPE(parts[0], GPUC_F32, GPUC_SHAPE(2, 4));
    CHECK_VALUES(parts[1], 8, 9, 10, 11);
    CHECK(launches() == before);
}

TEST(axes_come_go_and_turn_without_a_launch) {
    uint64_t before = launches();
    gpuc_tensor *x = gpuc_unsqueeze(gpuc_transpose(counting(GPUC_SHAPE(2, 3)), 0, 1), GPUC_AXES(-1, 1));
    CHECK_TYPE(x, GPUC_F32, GPUC_SHAPE(3, 1, 2, 1));
    CHECK_TYPE(gpuc_squeeze(x, GPUC_AXES(-3)), GPUC_F32, GPUC_SHAPE(3, 2, 1));
    CHECK_TYPE(gpuc_squeeze(x, GPUC_ALL_AXES), GPUC_F32, GPUC_SHAPE(3, 2));
    CHECK_VALUES(gpuc_flip(x, GPUC_AXES(0)), 2, 5, 1, 4, 0, 3);
    CHECK_VALUES(gpuc_flip(x, GPUC_ALL_AXES), 5, 2, 4, 1, 3, 0);
    CHECK_TYPE(gpuc_flip(counting(GPUC_SHAPE(0, 2)), GPUC_ALL_AXES), GPUC_F32, GPUC_SHAPE(0, 2));
    CHECK(launches() == before);
    CHECK_ERROR(!gpuc_squeeze(x, GPUC_AXES(2)), GPUC_ERROR_INVALID_SHAPE, "the size of axis 2 must be 1");
    CHECK_ERROR(!gpuc_unsqueeze(x, GPUC_AXES(0, 1, 2, 3, 4)), GPUC_ERROR_INVALID_ARGUMENT, "at most 4 new axes");
}

TEST(bad_views_are_refused) {
    gpuc_tensor *x = counting(GPUC_SHAPE(3, 4));
    CHECK_ERROR(!gpuc_slice(x, GPUC_SHAPE(0, 1), GPUC_SHAPE(1, 3), GPUC_SHAPE(1, 2)), GPUC_ERROR_INDEX_OUT_OF_RANGE,
                "slice: x is [3, 4], and 3 elements from 1 by 2 reach outside axis 1");
    CHECK_ERROR(!gpuc_slice(x, GPUC_SHAPE(1, 0), GPUC_SHAPE(3, 1), GPUC_SHAPE(INT64_MIN, 1)),
                GPUC_ERROR_INDEX_OUT_OF_RANGE, "outside axis 0");
    CHECK_ERROR(!gpuc_slice(x, GPUC_SHAPE(0), GPUC_SHAPE(1), GPUC_SHAPE(1)), GPUC_ERROR_INVALID_ARGUMENT, "2 numbers");
    CHECK_ERROR(!gpuc_slice_axis(counting(GPUC_SHAPE()), 0, 0, 1), GPUC_ERROR_INVALID_SHAPE, "rank 0 has no axis");
    CHECK_ERROR(!gpuc_broadcast_to(x, GPUC_SHAPE(3, 8)), GPUC_ERROR_INVALID_SHAPE,
                "x is [3, 4] and cannot fill [3, 8]");
    CHECK_ERROR(!gpuc_broadcast_to(x, GPUC_SHAPE(1 << 30, 3, 4)), GPUC_ERROR_INVALID_SHAPE, "beyond the limit");
    CHECK_ERROR(!gpuc_shuffle(x, GPUC_ALL_AXES, GPUC_SHAPE(3, 4, 0), GPUC_ALL_AXES), GPUC_ERROR_INVALID_SHAPE, "lacks");
    gpuc_tensor *parts[] = {x, x};
    CHECK_ERROR(gpuc_split(x, 1, (int64_t[]){1, 2}, 2, parts) != GPUC_OK, GPUC_ERROR_INVALID_SHAPE, "up to 4, not 3");
    CHECK(!parts[0] && !parts[1]);
    CHECK_ERROR(!gpuc_activation(12, x, 0, 0), GPUC_ERROR_INVALID_ARGUMENT, "the kind is 12; it must be from 0 to 11");
    CHECK_ERROR(!gpuc_elementwise(14, GPUC_VALUE(x), GPUC_VALUE(x)), GPUC_ERROR_INVALID_ARGUMENT, "from 0 to 13");
    CHECK_ERROR(!gpuc_cast(x, 99), GPUC_ERROR_INVALID_ARGUMENT, "cast: 99 is not an element type");
    CHECK_ERROR(!gpuc_where(x, 0, FLOATS(1, 2)), GPUC_ERROR_INVALID_SHAPE, "condition is [3, 4] and b is [2]");
}

TEST(a_reshape_that_strides_cannot_express_copies) {
    gpuc_tensor *transposed = gpuc_permute(counting(GPUC_SHAPE(2, 3)), GPUC_AXES(1, 0));
    CHECK_VALUES(gpuc_reshape(transposed, GPUC_SHAPE(2, 3)), 0, 3, 1, 4, 2, 5);
    gpuc_tensor *copy = gpuc_contiguous(transposed);
    CHECK(gpuc_is_contiguous(copy) && !gpuc_is_contiguous(transposed));
    CHECK_TYPE(copy, GPUC_F32, GPUC_SHAPE(3, 2));
    CHECK_VALUES(copy, 0, 3, 1, 4, 2, 5);
    gpuc_tensor *repeated = gpuc_view(VECTOR(GPUC_I8, int8_t, -1, 2, -3), GPUC_SHAPE(2, 3), (int64_t[]){0, 1}, 0);
    gpuc_tensor *flat = gpuc_flatten(repeated, 0, 1);
    CHECK_TYPE(flat, GPUC_I8, GPUC_SHAPE(6));
    CHECK_VALUES(flat, -1, 2, -3, -1, 2, -3);
}

TEST(bad_shapes_and_axes_are_refused) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3));
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(4, 2)), GPUC_ERROR_INVALID_SHAPE,
                "reshape: x is [2, 3], with 6 elements, and cannot become [4, 2]");
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(4, -1)), GPUC_ERROR_INVALID_SHAPE, "no size fits the -1");
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(-1, -1)), GPUC_ERROR_INVALID_SHAPE, "a single -1");
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(0, -1)), GPUC_ERROR_INVALID_SHAPE, "cannot be inferred");
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(INT64_MAX, 3)), GPUC_ERROR_INVALID_SHAPE, "too large");
    CHECK_ERROR(!gpuc_reshape(x, GPUC_SHAPE(6, 1, 1, 1, 1, 1, 1, 1, 1)), GPUC_ERROR_INVALID_SHAPE, "at most 8 axes");
    CHECK_ERROR(!gpuc_flatten(x, 1, 0), GPUC_ERROR_INVALID_ARGUMENT, "comes after the last");
    CHECK_ERROR(!gpuc_flatten(x, 0, 2), GPUC_ERROR_INVALID_ARGUMENT, "axis 2 is out of range for shape [2, 3]");
    CHECK_ERROR(!gpuc_permute(x, GPUC_AXES(0, -2)), GPUC_ERROR_INVALID_ARGUMENT, "named twice");
    CHECK_ERROR(!gpuc_permute(x, GPUC_AXES(0)), GPUC_ERROR_INVALID_ARGUMENT, "must name 2 axes, not 1");
    CHECK_ERROR(!gpuc_add(x, counting(GPUC_SHAPE(2))), GPUC_ERROR_INVALID_SHAPE, "add: a is [2, 3] and b is [2]");
    CHECK_ERROR(!gpuc_argmax(counting(GPUC_SHAPE(2, 0)), GPUC_AXES(1), NULL), GPUC_ERROR_INVALID_SHAPE, "empty axis");
    CHECK_ERROR(!gpuc_argmax(x, GPUC_ALL_AXES, GPUC_REDUCE(.dtype = GPUC_F32)), GPUC_ERROR_INVALID_ARGUMENT, "not f32");
    CHECK_ERROR(!gpuc_weighted_average(x, counting(GPUC_SHAPE(4)), GPUC_ALL_AXES, NULL), GPUC_ERROR_INVALID_SHAPE,
                "values is [2, 3] and weights is [4]");
    CHECK_ERROR(!gpuc_weighted_average(x, x, GPUC_ALL_AXES, GPUC_REDUCE(.dtype = GPUC_I32)),
                GPUC_ERROR_INVALID_ARGUMENT, "not i32");
    CHECK_VALUES(gpuc_relu(x), 0, 1, 2, 3, 4, 5);
}

// ---- What every operator does

TEST(a_failure_flows_through_operators_and_keeps_its_message) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3));
    gpuc_tensor *y = gpuc_cumsum(gpuc_add(x, gpuc_relu(gpuc_reshape(x, GPUC_SHAPE(5)))), 0, NULL);
    CHECK_ERROR(!gpuc_linear(x, x, y), GPUC_ERROR_INVALID_SHAPE, "reshape: x is [2, 3]");
    CHECK(!gpuc_concat((gpuc_tensor *[]){x, y}, 2, 0) && !gpuc_activation(99, y, 0, 0) && !gpuc_where(x, 1, y));
    CHECK(!gpuc_ones(gpu, gpuc_tensor_dtype(y), gpuc_tensor_shape(y)) && !gpuc_reshape(x, gpuc_tensor_shape(y)));
    CHECK(gpuc_last_error()->message[0] == 'r');
    CHECK_ERROR(!gpuc_add(x, GPUC_NONE), GPUC_ERROR_INVALID_ARGUMENT, "add: b is GPUC_NONE");
    gpuc_context *other = gpuc_open(NULL);
    CHECK_ERROR(!gpuc_add(x, gpuc_from_host(other, GPUC_F32, GPUC_SHAPE(), &(float){1})), GPUC_ERROR_INVALID_ARGUMENT,
                "different contexts");
    gpuc_close(other);
}

TEST(an_operator_leaves_only_its_result) {
    gpuc_tensor *x = gpuc_permute(counting(GPUC_SHAPE(2, 3)), GPUC_AXES(1, 0));
    CHECK_OK(gpuc_sync(gpu));
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_tensor *index = gpuc_argmax(x, GPUC_ALL_AXES, AS_I32); // copies x first
    CHECK_VALUES(index, 5);
    gpuc_release(index);
    CHECK_OK(gpuc_sync(gpu));
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before);
}
