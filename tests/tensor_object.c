// A tensor's name and format, and writing, copying and printing its elements.
#include "tests/samples.h"

#include <math.h>
#include <string.h>

static gpuc_tensor *spoiled_pair(void) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float x) { assert(x > 5, \"small\"); return x; }");
    gpuc_tensor *result = gpuc_call(kernel, counting_as(gpu, GPUC_F32, GPUC_SHAPE(2)));
    gpuc_destroy_kernel(kernel);
    return result;
}

// ---- Description

TEST(a_format_names_the_axes) {
    gpuc_tensor *x = gpuc_placeholder(gpu, GPUC_F16, GPUC_SHAPE(2, 5, 7, 3));
    gpuc_tensor *y = gpuc_zeros(gpu, GPUC_F16, GPUC_SHAPE(2, 5, 7, 3));
    CHECK(gpuc_same_description(x, y) && gpuc_same_device(x, y) && gpuc_tensor_extent(x, 'N') == -1);
    CHECK_OK(gpuc_set_tensor_format(x, "NHWC"));
    CHECK_OK(gpuc_set_tensor_name(x, "input"));
    CHECK_OK(gpuc_set_tensor_name(x, gpuc_tensor_name(x) + 2));
    CHECK(strcmp(gpuc_tensor_name(x), "put") == 0 && !*gpuc_tensor_name(y) && !gpuc_same_description(x, y));
    CHECK(gpuc_tensor_extent(x, 'N') == 2 && gpuc_tensor_extent(x, 'H') == 5 && gpuc_tensor_extent(x, 'W') == 7);
    CHECK(gpuc_tensor_extent(x, 'C') == 3 && gpuc_tensor_extent(x, 'D') == -1 && gpuc_tensor_extent(x, 0) == -1);
    CHECK_ERROR(gpuc_set_tensor_format(x, "NC"), GPUC_ERROR_INVALID_SHAPE, "NC has 2 axes, but the shape [2, 5, 7, 3]");
    CHECK_ERROR(gpuc_set_tensor_format(x, "NHHC"), GPUC_ERROR_INVALID_ARGUMENT, "'NHHC' is not a format");
    CHECK_ERROR(gpuc_set_tensor_format(x, "nhwc"), GPUC_ERROR_INVALID_ARGUMENT, "capital");
    CHECK_ERROR(gpuc_set_tensor_name(GPUC_NONE, "x"), GPUC_ERROR_INVALID_ARGUMENT, "GPUC_NONE");
    CHECK(strcmp(gpuc_tensor_format(x), "NHWC") == 0 && gpuc_tensor_bytes(x) == 420 && gpuc_tensor_capacity(x) == 0);
    CHECK(gpuc_is_empty(x) && !gpuc_is_empty(y) && gpuc_tensor_capacity(y) == 420);
}

// ---- Data

TEST(writes_go_through_views_and_convert) {
    gpuc_tensor *x = counting_as(gpu, GPUC_I8, GPUC_SHAPE(2, 3));
    CHECK_OK(gpuc_fill(gpuc_view(x, GPUC_SHAPE(2), (int64_t[]){3}, 1), -7));
    CHECK_OK(gpuc_write(gpuc_view(x, GPUC_SHAPE(2), (int64_t[]){-3}, 3), GPUC_F32, (float[]){300, -2.9F}, 2));
    CHECK_OK(gpuc_fill(gpuc_view(x, GPUC_SHAPE(), NULL, 5), (bool)true));
    CHECK_VALUES(x, -2, -7, 2, 127, -7, 1);
    CHECK_ERROR(gpuc_write(x, GPUC_I8, "abc", 3), GPUC_ERROR_BUFFER_SIZE, "6 elements, but the data has 3");
    CHECK_ERROR(gpuc_fill(gpuc_view(x, GPUC_SHAPE(2), (int64_t[]){0}, 0), 1), GPUC_ERROR_INVALID_ARGUMENT, "repeats");
    CHECK_ERROR(gpuc_fill(x, x), GPUC_ERROR_INVALID_ARGUMENT, "takes a number");

    gpuc_tensor *wide = gpuc_zeros(gpu, GPUC_I64, GPUC_SHAPE(3, 50001)); // more than one piece of a fill
    int64_t last = 0;
    CHECK_OK(gpuc_fill(wide, INT64_MAX - 1));
    CHECK(gpuc_read_element(wide, GPUC_INDEX(2, -1), GPUC_I64, &last) == GPUC_OK && last == INT64_MAX - 1);
    CHECK_ERROR(gpuc_read_element(wide, GPUC_INDEX(3, 0), GPUC_I64, &last), GPUC_ERROR_INDEX_OUT_OF_RANGE,
                "[3, 0] is outside the shape [3, 50001]");
    CHECK_ERROR(gpuc_read_element(wide, GPUC_INDEX(0), GPUC_I64, &last), GPUC_ERROR_INVALID_SHAPE, "2 numbers, not 1");
    CHECK(gpuc_item(gpuc_view(x, GPUC_SHAPE(1, 1), NULL, 3)) == 127);
    CHECK_ERROR(isnan(gpuc_item(x)), GPUC_ERROR_INVALID_SHAPE, "6 elements, not 1");
}

TEST(copies_keep_labels_and_allow_overlap) {
    gpuc_tensor *x = counting_as(gpu, GPUC_F32, GPUC_SHAPE(2, 3));
    gpuc_tensor *turned = gpuc_view(x, GPUC_SHAPE(3, 2), (int64_t[]){1, 3}, 0);
    CHECK(gpuc_set_tensor_name(turned, "t") == GPUC_OK && gpuc_set_tensor_format(turned, "CN") == GPUC_OK);
    gpuc_context *other = gpuc_open(on_cpu() ? "vulkan" : "cpu");
    gpuc_tensor *copies[] = {gpuc_clone(turned), gpuc_to_device(turned, other)};
    CHECK_OK(gpuc_copy(gpuc_view(x, GPUC_SHAPE(5), NULL, 0), gpuc_view(x, GPUC_SHAPE(5), NULL, 1)));
    CHECK_VALUES(x, 0, 0, 1, 2, 3, 4);
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        CHECK_VALUES(copies[i], 0, 3, 1, 4, 2, 5);
        CHECK(strcmp(gpuc_tensor_name(copies[i]), "t") == 0 && gpuc_tensor_extent(copies[i], 'C') == 3);
        CHECK(gpuc_is_contiguous(copies[i]) && gpuc_same_device(copies[i], x) == (i == 0));
    }
    CHECK_OK(gpuc_copy(copies[1], turned));
    CHECK_VALUES(x, 0, 1, 2, 3, 4, 5);
    CHECK_ERROR(gpuc_copy(x, turned), GPUC_ERROR_INVALID_SHAPE, "f32 [2, 3] and the destination is f32 [3, 2]");
    CHECK_ERROR(gpuc_copy(x, counting_as(gpu, GPUC_I32, GPUC_SHAPE(2, 3))), GPUC_ERROR_INVALID_ARGUMENT,
                "is i32 [2, 3]");
    CHECK_ERROR(gpuc_share_storage(x, copies[1]), GPUC_ERROR_INVALID_ARGUMENT, "different contexts");
    gpuc_close(other);
}

TEST(a_fault_follows_copies_until_all_is_overwritten) {
    gpuc_tensor *spoiled = spoiled_pair();
    gpuc_tensor *copy = gpuc_clone(spoiled);
    CHECK_ERROR(!gpuc_tensor_to_string(copy), GPUC_ERROR_ASSERTION, "small");
    gpuc_tensor *half = gpuc_view(spoiled, GPUC_SHAPE(1), NULL, 0);
    CHECK_OK(gpuc_fill(half, 1));
    CHECK_ERROR(isnan(gpuc_item(gpuc_view(spoiled, GPUC_SHAPE(), NULL, 1))), GPUC_ERROR_ASSERTION, "small");
    CHECK_OK(gpuc_fill(spoiled, 2));
    CHECK_VALUES(spoiled, 2, 2);
    CHECK_OK(gpuc_copy(spoiled, copy));
    CHECK_VALUES(copy, 2, 2);
}

TEST(a_retained_tensor_outlives_its_owner) {
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_tensor *twice = gpuc_retain(gpuc_retain(counting_as(gpu, GPUC_U8, GPUC_SHAPE(2))));
    gpuc_release(gpuc_retain(counting_as(gpu, GPUC_U8, GPUC_SHAPE(4))));
    gpuc_tensor *state = counting_as(gpu, GPUC_U8, GPUC_SHAPE(1));
    gpuc_tensor *old = gpuc_retain(state);
    CHECK_OK(gpuc_assign(&state, counting_as(gpu, GPUC_U8, GPUC_SHAPE(8))));
    gpuc_scope_end(scope);
    gpuc_release(twice);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before + 3);
    CHECK_VALUES(twice, 0, 1);
    gpuc_release(twice);
    gpuc_release(old);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before);
}

static void check_string(gpuc_tensor *tensor, const char *description, const char *elements) {
    char *string = gpuc_tensor_to_string(tensor);
    const char *expected = test_format("%s on %s\n%s\n", description, gpuc_device(gpu)->id, elements);
    CHECK_THAT(string && strcmp(string, expected) == 0, "got\n%s", string ? string : gpuc_last_error()->message);
    gpuc_free(string);
}

TEST(a_large_tensor_is_abbreviated) {
    gpuc_tensor *x = counting_as(gpu, GPUC_F32, GPUC_SHAPE(2, 1, 2));
    CHECK(gpuc_set_tensor_name(x, "x") == GPUC_OK && gpuc_set_tensor_format(x, "NCL") == GPUC_OK);
    CHECK_OK(gpuc_fill(gpuc_view(x, GPUC_SHAPE(), NULL, 0), -0.5));
    check_string(x, "x: f32 [2, 1, 2] NCL", "[[[-0.5,    1]],\n\n [[   2,    3]]]");
    check_string(counting_as(gpu, GPUC_I32, GPUC_SHAPE(7, 200)), "i32 [7, 200]",
                 "[[   0,    1,    2, ...,  197,  198,  199],\n [ 200,  201,  202, ...,  397,  398,  399],\n"
                 " [ 400,  401,  402, ...,  597,  598,  599],\n ...,\n [ 800,  801,  802, ...,  997,  998,  999],\n"
                 " [1000, 1001, 1002, ..., 1197, 1198, 1199],\n [1200, 1201, 1202, ..., 1397, 1398, 1399]]");
    check_string(counting_as(gpu, GPUC_BOOL, GPUC_SHAPE()), "bool []", "false");
    check_string(counting_as(gpu, GPUC_U8, GPUC_SHAPE(3, 0)), "u8 [3, 0]", "[]");
    check_string(gpuc_placeholder(gpu, GPUC_F16, GPUC_SHAPE(4)), "f16 [4]", "(no storage)");
}
