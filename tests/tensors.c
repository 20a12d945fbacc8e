// Making tensors, viewing them and reading them back.
#include "tests/samples.h"

#include <math.h>
#include <string.h>

TEST(every_type_comes_back_as_it_went) {
    unsigned char bytes[7 * 8];
    for (gpuc_dtype dtype = GPUC_F32; dtype < GPUC_BOOL; dtype++) {
        unsigned char back[sizeof bytes] = {0};
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (unsigned char)(37 * i + dtype);
        gpuc_tensor *tensor = gpuc_from_host(gpu, dtype, GPUC_SHAPE(7), bytes);
        size_t size = 7 * gpuc_dtype_size(dtype);
        CHECK_OK(gpuc_read(tensor, dtype, back, 7));
        CHECK(gpuc_tensor_dtype(tensor) == dtype && memcmp(back, bytes, size) == 0);
        CHECK(size == sizeof bytes || back[size] == 0);
    }
}

TEST(a_tensor_describes_itself) {
    gpuc_tensor *tensor = counting_as(gpu, GPUC_I32, GPUC_SHAPE(2, 1, 3));
    gpuc_shape shape = gpuc_tensor_shape(tensor);
    const int64_t *strides = gpuc_tensor_strides(tensor);
    CHECK(shape.rank == 3 && shape.sizes[0] == 2 && shape.sizes[1] == 1 && shape.sizes[2] == 3);
    CHECK(strides[0] == 3 && strides[1] == 3 && strides[2] == 1);
    CHECK(gpuc_tensor_count(tensor) == 6 && gpuc_is_contiguous(tensor) && gpuc_tensor_context(tensor) == gpu);
    CHECK(gpuc_is_contiguous(gpuc_view(tensor, GPUC_SHAPE(1, 3), (int64_t[]){INT64_MIN, 1}, 2)));
    CHECK(!gpuc_is_contiguous(gpuc_view(tensor, GPUC_SHAPE(3), (int64_t[]){2}, 0)));
}

TEST(an_upload_is_done_with_its_memory_when_it_returns) {
    float numbers[] = {1, 2, 3};
    gpuc_tensor *tensor = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3), numbers);
    memset(numbers, 0, sizeof numbers);
    CHECK_VALUES(tensor, 1, 2, 3);
}

TEST(reading_converts_as_kernels_do) {
    gpuc_tensor *reals = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(5), (float[]){-1.75F, 0, 300.5F, NAN, 1e20F});
    int16_t shorts[5];
    CHECK_OK(gpuc_read(reals, GPUC_I16, shorts, 5));
    CHECK(memcmp(shorts, (int16_t[]){-1, 0, 300, 0, INT16_MAX}, sizeof shorts) == 0);
    bool truths[5];
    CHECK_OK(gpuc_read(reals, GPUC_BOOL, truths, 5));
    CHECK(memcmp(truths, (bool[]){true, false, true, true, true}, sizeof truths) == 0);
    uint8_t wrapped[2];
    CHECK_OK(gpuc_read(gpuc_from_host(gpu, GPUC_I64, GPUC_SHAPE(2), (int64_t[]){-1, 258}), GPUC_U8, wrapped, 2));
    CHECK(wrapped[0] == 255 && wrapped[1] == 2);
    CHECK_VALUES(gpuc_from_host(gpu, GPUC_F16, GPUC_SHAPE(2), (uint16_t[]){0x3C00, 0xC100}), 1, -2.5);
}

TEST(any_byte_but_zero_uploads_as_true) {
    uint8_t back[4];
    CHECK_OK(gpuc_read(gpuc_from_host(gpu, GPUC_BOOL, GPUC_SHAPE(4), (uint8_t[]){0, 1, 2, 255}), GPUC_BOOL, back, 4));
    CHECK(memcmp(back, (uint8_t[]){0, 1, 1, 1}, sizeof back) == 0);
}

TEST(tensors_may_be_empty_or_of_rank_zero) {
    gpuc_tensor *empty = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(INT32_MAX, INT32_MAX, INT32_MAX, 0), NULL);
    CHECK(empty && gpuc_tensor_count(empty) == 0 && gpuc_is_contiguous(empty));
    CHECK_OK(gpuc_read(empty, GPUC_F64, NULL, 0));
    gpuc_tensor *single = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(), &(float){2.5F});
    CHECK(gpuc_tensor_shape(single).rank == 0);
    CHECK_VALUES(single, 2.5);
    CHECK_OK(gpuc_read(gpuc_view(single, GPUC_SHAPE(0, 4), NULL, 99), GPUC_F32, NULL, 0));
}

TEST(views_transpose_slice_reverse_and_broadcast) {
    gpuc_tensor *base = counting_as(gpu, GPUC_I32, GPUC_SHAPE(2, 3));
    CHECK_VALUES(gpuc_view(base, GPUC_SHAPE(3, 2), (int64_t[]){1, 3}, 0), 0, 3, 1, 4, 2, 5);
    CHECK_VALUES(gpuc_view(base, GPUC_SHAPE(2, 2), (int64_t[]){0, 2}, 1), 1, 3, 1, 3);
    CHECK_VALUES(gpuc_view(base, GPUC_SHAPE(), NULL, 4), 4);
    gpuc_tensor *last_row = gpuc_view(base, GPUC_SHAPE(3), NULL, 3);
    gpuc_release(base);
    CHECK_VALUES(last_row, 3, 4, 5);
    CHECK_VALUES(gpuc_view(last_row, GPUC_SHAPE(3), (int64_t[]){-2}, 1), 4, 2, 0);
    CHECK_VALUES(gpuc_view(last_row, GPUC_SHAPE(2), NULL, -3), 0, 1);
}

// The storage is 9 MB, so these are read through several windows, or in many small pieces.
TEST(large_views_are_gathered_piece_by_piece) {
    enum {
        ROWS = 1501,
        COLUMNS = 1499
    };
    static const struct {
        int64_t sizes[2], strides[2], offset;
    } views[] = {
        {{COLUMNS, ROWS}, {1, COLUMNS}, 0},   {{ROWS, COLUMNS}, {-COLUMNS, -1}, ROWS * COLUMNS - 1},
        {{ROWS, 2}, {COLUMNS, 7}, 5},         {{2, 2}, {(ROWS - 1) * COLUMNS, COLUMNS - 1}, 0},
        {{2, ROWS * COLUMNS / 2}, {1, 2}, 0},
    };
    gpuc_tensor *base = counting_as(gpu, GPUC_I32, GPUC_SHAPE(ROWS, COLUMNS));
    int32_t *same = test_memory(ROWS * COLUMNS, sizeof *same);
    int64_t *wider = test_memory(ROWS * COLUMNS, sizeof *wider);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        gpuc_tensor *view = gpuc_view(base, gpuc_make_shape(2, views[i].sizes), views[i].strides, views[i].offset);
        CHECK_OK(gpuc_read(view, GPUC_I32, same, ROWS * COLUMNS));
        CHECK_OK(gpuc_read(view, GPUC_I64, wider, ROWS * COLUMNS));
        size_t wrong = 0;
        for (int64_t y = 0, at = 0; y < views[i].sizes[0]; y++) {
            for (int64_t x = 0; x < views[i].sizes[1]; x++, at++) {
                int64_t expected = views[i].offset + y * views[i].strides[0] + x * views[i].strides[1];
                wrong += same[at] != expected || wider[at] != expected;
            }
        }
        CHECK_THAT(wrong == 0, "view %zu has %zu wrong elements", i, wrong);
    }
}

TEST(a_view_must_stay_within_its_storage) {
    static const int64_t views[][3] = {
        // size, stride, offset
        {7, 1, 0},         {6, 1, 1},         {2, -1, 0},        {1, 1, -1},        {1, 1, 6},
        {3, INT64_MAX, 0}, {3, INT64_MIN, 5}, {2, 1, INT64_MAX}, {2, 1, INT64_MIN},
    };
    gpuc_tensor *base = counting_as(gpu, GPUC_I32, GPUC_SHAPE(6));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        CHECK_ERROR(!gpuc_view(base, GPUC_SHAPE(views[i][0]), &views[i][1], views[i][2]), GPUC_ERROR_INDEX_OUT_OF_RANGE,
                    "outside its storage, which has 6 elements");
}

TEST(bad_shapes_and_types_are_refused) {
    float one = 1;
    CHECK_ERROR(!gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2, -1), &one), GPUC_ERROR_INVALID_SHAPE, "[2, -1]");
    CHECK_ERROR(!gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(65536, 32768), &one), GPUC_ERROR_INVALID_SHAPE, "2147483647");
    CHECK_ERROR(!gpuc_placeholder(gpu, GPUC_U8, GPUC_SHAPE(INT64_MAX, 4, 0)), GPUC_ERROR_INVALID_SHAPE, "limit");
    CHECK_ERROR(!gpuc_placeholder(gpu, GPUC_U8, GPUC_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)), GPUC_ERROR_INVALID_SHAPE,
                "rank 9");
    CHECK_ERROR(!gpuc_placeholder(gpu, GPUC_U8, (gpuc_shape){.rank = -1}), GPUC_ERROR_INVALID_SHAPE, "rank -1");
    CHECK_ERROR(!gpuc_placeholder(gpu, GPUC_U8, gpuc_make_shape(2, NULL)), GPUC_ERROR_INVALID_ARGUMENT, "are NULL");
    CHECK_ERROR(!gpuc_from_host(gpu, GPUC_DTYPE_AUTO, GPUC_SHAPE(1), &one), GPUC_ERROR_INVALID_ARGUMENT,
                "element type");
    CHECK_ERROR(!gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1), NULL), GPUC_ERROR_INVALID_ARGUMENT, "data");
}

TEST(a_bad_read_writes_nothing) {
    gpuc_tensor *tensor = counting_as(gpu, GPUC_I32, GPUC_SHAPE(2, 2));
    float out[4] = {-1};
    CHECK_ERROR(gpuc_read(tensor, GPUC_F32, out, 3), GPUC_ERROR_BUFFER_SIZE, "4 elements, but the buffer holds 3");
    CHECK_ERROR(gpuc_read(tensor, GPUC_F32, NULL, 4), GPUC_ERROR_INVALID_ARGUMENT, "NULL");
    CHECK_ERROR(gpuc_read(tensor, (gpuc_dtype)99, out, 4), GPUC_ERROR_INVALID_ARGUMENT, "99 is not an element type");
    CHECK_ERROR(gpuc_read(GPUC_NONE, GPUC_F32, out, 4), GPUC_ERROR_INVALID_ARGUMENT, "GPUC_NONE");
    CHECK(out[0] == -1);
}

TEST(a_placeholder_has_a_shape_but_no_storage) {
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_tensor *huge = gpuc_placeholder(gpu, GPUC_F64, GPUC_SHAPE(INT32_MAX));
    CHECK(gpuc_tensor_count(huge) == INT32_MAX && gpuc_get_stats(gpu)->tensor_bytes == before);
    double out;
    CHECK_ERROR(gpuc_read(gpuc_view(huge, GPUC_SHAPE(1), NULL, 7), GPUC_F64, &out, 1), GPUC_ERROR_INVALID_ARGUMENT,
                "placeholder");
}

TEST(zeros_are_zero_even_in_memory_that_was_used) {
    enum {
        COUNT = 300001
    };
    gpuc_release(gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(COUNT), random_floats(COUNT, 1, 2)));
    CHECK_OK(gpuc_sync(gpu));
    CHECK_CLOSE(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(COUNT)), test_memory(COUNT, sizeof(double)), COUNT, 0);
    CHECK(gpuc_zeros(gpu, GPUC_BOOL, GPUC_SHAPE(3, 0)) != NULL);
    CHECK_ERROR(!gpuc_zeros(gpu, GPUC_DTYPE_AUTO, GPUC_SHAPE()), GPUC_ERROR_INVALID_ARGUMENT, "not an element type");
}
