// The operators that create tensors or copy elements, against plain C.
#include "tests/operator_types.h"

#include <math.h>

static const value_range any_values = {-99, 99, true};

// ---- Creating

TEST(constants_have_their_type_and_shape) {
    FOR_EACH_TYPE (dtype, 7) {
        CHECK_RESULT(gpuc_full(gpu, dtype, GPUC_SHAPE(1, 3), 7), dtype, GPUC_SHAPE(1, 3), ((double[]){7, 7, 7}), 0,
                     "full");
        CHECK_VECTOR(gpuc_ones(gpu, dtype, GPUC_SHAPE(3)), dtype, 1, 1, 1);
        CHECK_RESULT(gpuc_eye(gpu, dtype, 2, 3), dtype, GPUC_SHAPE(2, 3), ((double[]){1, 0, 0, 0, 1, 0}), 0, "eye");
    }
    CHECK_RESULT(gpuc_scalar(gpu, GPUC_F64, 0.1), GPUC_F64, GPUC_SHAPE(), &(double){0.1}, 0, "scalar");
    CHECK_TYPE(gpuc_full(gpu, GPUC_F32, GPUC_SHAPE(2, 0), NAN), GPUC_F32, GPUC_SHAPE(2, 0));
    CHECK_ERROR(!gpuc_full(gpu, GPUC_U8, GPUC_SHAPE(1), 256), GPUC_ERROR_INVALID_ARGUMENT, "u8 cannot hold 256");
    CHECK_ERROR(!gpuc_scalar(gpu, GPUC_I32, 0.5), GPUC_ERROR_INVALID_ARGUMENT, "scalar: the type i32 cannot hold 0.5");
    CHECK_ERROR(!gpuc_scalar(gpu, GPUC_I64, 0x1p63), GPUC_ERROR_INVALID_ARGUMENT, "cannot hold");
    CHECK_ERROR(!gpuc_eye(gpu, GPUC_F32, 1 << 16, 1 << 16), GPUC_ERROR_INVALID_SHAPE, "beyond the limit");
}

TEST(sequences_start_and_end_where_they_should) {
    FOR_EACH_TYPE (dtype, 7) {
        if (dtype != GPUC_BOOL)
            CHECK_VECTOR(gpuc_arange(gpu, dtype, 9, 0, -3), dtype, 9, 6, 3);
    }
    CHECK_VECTOR(gpuc_arange(gpu, GPUC_F32, 1, 1.8, 0.25), GPUC_F32, 1, 1.25, 1.5, 1.75);
    CHECK_TYPE(gpuc_arange(gpu, GPUC_I32, 5, 2, 1), GPUC_I32, GPUC_SHAPE(0));
    CHECK_ERROR(!gpuc_arange(gpu, GPUC_F32, 0, 1, 0), GPUC_ERROR_INVALID_ARGUMENT, "is no range");
    CHECK_ERROR(!gpuc_arange(gpu, GPUC_F32, 0, 1e10, 1), GPUC_ERROR_INVALID_SHAPE, "beyond the limit");
    CHECK_ERROR(!gpuc_arange(gpu, GPUC_I8, 0, 200, 1), GPUC_ERROR_INVALID_ARGUMENT, "i8 cannot hold 199");
    CHECK_ERROR(!gpuc_arange(gpu, GPUC_I32, 0, 2, 0.5), GPUC_ERROR_INVALID_ARGUMENT, "whole number");

    double expected[1003];
    for (int i = 0; i < 1003; i++)
        expected[i] = -0.1 + i * 7.4 / 1002;
    gpuc_tensor *line = gpuc_linspace(gpu, GPUC_F32, -0.1, 7.3, 1003);
    CHECK_RESULT(line, GPUC_F32, GPUC_SHAPE(1003), expected, 0.1, "linspace");
    CHECK_CLOSE(gpuc_slice(line, GPUC_SHAPE(0), GPUC_SHAPE(2), GPUC_SHAPE(1002)), ((double[]){-0.1F, 7.3F}), 2, 0);
    CHECK_VECTOR(gpuc_linspace(gpu, GPUC_F64, 0.1, 5, 1), GPUC_F64, 0.1);
    CHECK_ERROR(!gpuc_linspace(gpu, GPUC_I32, 0, 1, 2), GPUC_ERROR_UNSUPPORTED, "must be a float type");
}

enum {
    DRAWS = 40000
};

// The share of the draws below a limit is within five standard errors of what it should be.
static void check_share_below(const double *draws, double limit, double share) {
    int below = 0;
    for (int i = 0; i < DRAWS; i++)
        below += draws[i] < limit;
    CHECK_THAT(fabs((double)below / DRAWS - share) <= 5 * sqrt(share * (1 - share) / DRAWS), "%d are below %g", below,
               limit);
}

TEST(random_numbers_have_their_distributions) {
    CHECK_OK(gpuc_set_random_seed(gpu, 11));
    const double *uniform = values_of(gpuc_random_uniform(gpu, GPUC_F32, GPUC_SHAPE(200, 200), -3, 5));
    const double *normal = values_of(gpuc_random_normal(gpu, GPUC_F32, GPUC_SHAPE(DRAWS), 10, 2));
    for (int step = -3; step <= 5; step++)
        check_share_below(uniform, step, (step + 3) / 8.0);
    for (int step = -3; step <= 3; step++)
        check_share_below(normal, 10 + 2 * step, erfc(-step / sqrt(2)) / 2);
    check_share_below(values_of(gpuc_random_uniform(gpu, GPUC_BF16, GPUC_SHAPE(DRAWS), 0, 1)), 1, 1);
    CHECK_OK(gpuc_set_random_seed(gpu, 11));
    CHECK_CLOSE(gpuc_random_uniform(gpu, GPUC_F32, GPUC_SHAPE(DRAWS), -3, 5), uniform, DRAWS, 0);
    CHECK(values_of(gpuc_random_uniform(gpu, GPUC_F32, GPUC_SHAPE(DRAWS), -3, 5))[0] != uniform[0]);
    CHECK_ERROR(!gpuc_random_uniform(gpu, GPUC_F32, GPUC_SHAPE(1), 2, 1), GPUC_ERROR_INVALID_ARGUMENT, "in order");
    CHECK_ERROR(!gpuc_random_normal(gpu, GPUC_F32, GPUC_SHAPE(1), 0, -1), GPUC_ERROR_INVALID_ARGUMENT, "at least 0");
}

// ---- Joining

// Three parts, of which the second is empty, or two that are a little larger than the shape.
static void check_concat(gpuc_dtype dtype, gpuc_shape shape, int axis, size_t count) {
    specimen parts[3];
    gpuc_tensor *tensors[3];
    gpuc_shape own = shape;
    shape.sizes[axis] = 0;
    for (size_t i = 0; i < count; i++) {
        own.sizes[axis] = count == 2 ? own.sizes[axis] + 1 : i == 1 ? 0 : random_between(1, 5);
        shape.sizes[axis] += own.sizes[axis];
        parts[i] = random_specimen(dtype, own, random_between(0, ARRANGEMENT_COUNT - 1), any_values);
        tensors[i] = parts[i].tensor;
    }
    double *expected = test_memory(count_of(shape), sizeof(double));
    for (size_t i = 0; i < count_of(shape); i++) {
        int64_t indexes[GPUC_MAX_RANK];
        indexes_of(shape, i, indexes);
        const specimen *part = parts;
        while (indexes[axis] >= part->shape.sizes[axis])
            indexes[axis] -= part++->shape.sizes[axis];
        expected[i] = part->at[position_of(part->shape, indexes, shape.rank)];
    }
    CHECK_RESULT(gpuc_concat(tensors, count, axis - shape.rank), dtype, shape, expected, 0, case_name("concat", dtype));
}

TEST(concat_agrees_with_plain_c) {
    for (int rank = 2; rank <= 8; rank += tests_everything() ? 3 : 6) {
        FOR_EACH_TYPE (dtype, 9 + (size_t)rank) {
            check_concat(dtype, random_shape(rank, 3), random_between(0, rank - 1), 3);
        }
    }
    for (int axis = tests_everything() ? 0 : 2; axis < 3; axis++) {
        FOR_EACH_TYPE (dtype, 1 + (size_t)axis) {
            gpuc_shape shape = GPUC_SHAPE(2, 3, 5, 2);
            shape.sizes[axis] = 33;
            check_concat(dtype, shape, axis, 2);
        }
    }
    gpuc_tensor *many[100];
    double expected[100];
    gpuc_tensor *source = counting(GPUC_SHAPE(100));
    for (int i = 0; i < 100; i++) {
        many[i] = i == 7 ? VECTOR(GPUC_I8, int8_t, 92) : gpuc_slice_axis(source, 0, 99 - i, 100 - i);
        expected[i] = 99 - i;
    }
    CHECK_RESULT(gpuc_concat(many, 100, 0), GPUC_F32, GPUC_SHAPE(100), expected, 0, "concat of many");
    CHECK_ERROR(!gpuc_concat((gpuc_tensor *[]){counting(GPUC_SHAPE(2, 3)), counting(GPUC_SHAPE(2, 4))}, 2, 0),
                GPUC_ERROR_INVALID_SHAPE, "concat: tensor 0 is [2, 3] and tensor 1 is [2, 4]");
    CHECK_ERROR(!gpuc_concat(many, 0, 0), GPUC_ERROR_INVALID_ARGUMENT, "at least one");
}

// ---- Padding

// It steps toward the inside until it is there, or gives -1 for the constant.
static int64_t source_index(int64_t i, int64_t n, gpuc_pad_mode mode) {
    while ((i < 0 || i >= n) && mode != GPUC_PAD_CONSTANT) {
        if (mode == GPUC_PAD_WRAP)
            i += i < 0 ? n : -n;
        else if (mode == GPUC_PAD_EDGE || n == 1)
            i += i < 0 ? 1 : -1;
        else
            i = i < 0 ? -i : 2 * (n - 1) - i;
    }
    return i >= 0 && i < n ? i : -1;
}

static void check_pad(gpuc_dtype dtype, int rank, gpuc_pad_mode mode) {
    specimen x = random_specimen(dtype, random_shape(rank, 4), STRIDED, any_values);
    gpuc_shape before = random_shape(rank, 7);
    gpuc_shape after = random_shape(rank, 7);
    gpuc_shape shape = x.shape;
    for (int axis = 0; axis < rank; axis++)
        shape.sizes[axis] += --before.sizes[axis] + --after.sizes[axis];
    double *expected = test_memory(count_of(shape), sizeof(double));
    for (size_t i = 0; i < count_of(shape); i++) {
        int64_t indexes[GPUC_MAX_RANK];
        indexes_of(shape, i, indexes);
        bool is_inside = true;
        for (int axis = 0; axis < rank; axis++) {
            indexes[axis] = source_index(indexes[axis] - before.sizes[axis], x.shape.sizes[axis], mode);
            is_inside &= indexes[axis] >= 0;
        }
        expected[i] = is_inside ? x.at[position_of(x.shape, indexes, rank)] : 5;
    }
    CHECK_RESULT(gpuc_pad(x.tensor, before, after, GPUC_PAD(.mode = mode, .value = 5)), dtype, shape, expected, 0,
                 test_format("%s in mode %d", case_name("pad", dtype), (int)mode));
}

TEST(pad_agrees_with_plain_c) {
    for (gpuc_pad_mode mode = GPUC_PAD_CONSTANT; mode <= GPUC_PAD_WRAP; mode++) {
        FOR_EACH_TYPE (dtype, 3 + (size_t)mode) {
            check_pad(dtype, 4 - (int)mode % 3, mode);
        }
    }
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3));
    CHECK_VALUES(gpuc_pad(x, GPUC_SHAPE(-1), GPUC_SHAPE(1), NULL), 1, 2, 0, 4, 5, 0);
    CHECK_VALUES(gpuc_pad(counting(GPUC_SHAPE(3)), GPUC_SHAPE(-4), GPUC_SHAPE(3), GPUC_PAD(.value = 2)), 2, 2);
    CHECK_VALUES(gpuc_pad(counting(GPUC_SHAPE(0)), GPUC_SHAPE(1), GPUC_SHAPE(1), GPUC_PAD(.value = 2)), 2, 2);
    CHECK_ERROR(!gpuc_pad(x, GPUC_SHAPE(-2), GPUC_SHAPE(-2), NULL), GPUC_ERROR_INVALID_SHAPE, "axis 1 has 3 elements");
    CHECK_ERROR(!gpuc_pad(x, GPUC_SHAPE(-3), GPUC_SHAPE(1), GPUC_PAD(.mode = GPUC_PAD_EDGE)), GPUC_ERROR_INVALID_SHAPE,
                "no elements left");
    CHECK_ERROR(!gpuc_pad(x, GPUC_SHAPE(INT64_MAX), GPUC_SHAPE(1), NULL), GPUC_ERROR_INVALID_SHAPE, "beyond the limit");
    CHECK_ERROR(!gpuc_pad(x, GPUC_SHAPE(1, 1), GPUC_SHAPE(1), NULL), GPUC_ERROR_INVALID_ARGUMENT, "2 and 1 numbers");
}

// ---- Rearranging

// Each element of the storage holds its own place.
static void check_copy_of_view(gpuc_shape shape, const int64_t *strides, int64_t offset) {
    double *expected = test_memory(count_of(shape), sizeof(double));
    for (size_t i = 0; i < count_of(shape); i++) {
        int64_t indexes[GPUC_MAX_RANK];
        indexes_of(shape, i, indexes);
        expected[i] = (double)offset;
        for (int axis = 0; axis < shape.rank; axis++)
            expected[i] += (double)(indexes[axis] * strides[axis]);
    }
    gpuc_tensor *copy = gpuc_contiguous(gpuc_view(counting(GPUC_SHAPE(700)), shape, strides, offset));
    CHECK(gpuc_is_contiguous(copy));
    CHECK_RESULT(copy, GPUC_F32, shape, expected, 0, "contiguous");
}

TEST(a_copy_joins_only_the_axes_that_follow_on_in_memory) {
    check_copy_of_view(GPUC_SHAPE(1, 20, 5, 7), (int64_t[]){3, 1, 140, 20}, 0);     // channels last
    check_copy_of_view(GPUC_SHAPE(1, 20, 5, 6), (int64_t[]){3, 1, 140, 20}, 20);    // with a column cut off
    check_copy_of_view(GPUC_SHAPE(20, 5, 1, 7), (int64_t[]){1, -140, 9, -20}, 680); // backwards on both axes
    check_copy_of_view(GPUC_SHAPE(20, 5, 1, 7), (int64_t[]){1, 140, 9, -20}, 120);  // and on one
    check_copy_of_view(GPUC_SHAPE(2, 3, 5, 7), (int64_t[]){0, 0, 7, 1}, 4);         // repeated
}

TEST(tile_repeats_the_last_axes) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 2));
    CHECK_VALUES(gpuc_tile(x, GPUC_SHAPE(2)), 0, 1, 0, 1, 2, 3, 2, 3);
    CHECK_RESULT(gpuc_tile(x, GPUC_SHAPE(2, 1, 1)), GPUC_F32, GPUC_SHAPE(2, 2, 2), ((double[]){0, 1, 2, 3, 0, 1, 2, 3}),
                 0, "tile");
    CHECK_TYPE(gpuc_tile(x, GPUC_SHAPE(0, 3)), GPUC_F32, GPUC_SHAPE(0, 6));
    CHECK_ERROR(!gpuc_tile(x, GPUC_SHAPE(-1)), GPUC_ERROR_INVALID_ARGUMENT, "tile: the repeats are [-1]");
}

TEST(triangles_end_at_their_diagonal) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(1, 2, NAN, 4, 5, 6), GPUC_SHAPE(1, 2, 3));
    CHECK_VALUES(gpuc_tril(x, 1), 1, 2, 0, 4, 5, 6);
    CHECK_VALUES(gpuc_triu(x, 0), 1, 2, NAN, 0, 5, 6);
    CHECK_VALUES(gpuc_triu(x, INT64_MAX), 0, 0, 0, 0, 0, 0);
    CHECK_ERROR(!gpuc_tril(FLOATS(1), 0), GPUC_ERROR_INVALID_SHAPE, "it must be [..., M, N]");
}

static void check_blocks(gpuc_tensor *x, gpuc_block_order order) {
    gpuc_shape shape = GPUC_SHAPE(1, 3, 4, 6);
    double deep[72];
    double expected[72];
    CHECK_OK(gpuc_read(x, GPUC_F64, deep, COUNT_OF(deep)));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        int64_t to[GPUC_MAX_RANK];
        indexes_of(shape, i, to);
        int64_t pixel = to[2] % 2 * 2 + to[3] % 2;
        int64_t channel = order == GPUC_BLOCKS_BY_CHANNEL ? to[1] * 4 + pixel : pixel * 3 + to[1];
        expected[i] = deep[(channel * 2 + to[2] / 2) * 3 + to[3] / 2];
    }
    gpuc_tensor *wide = gpuc_depth_to_space(x, 2, order);
    CHECK_RESULT(wide, GPUC_F32, shape, expected, 0, "depth_to_space");
    CHECK(gpuc_is_contiguous(gpuc_is_contiguous(x) ? wide : gpuc_permute(wide, GPUC_AXES(0, 2, 3, 1))));
    CHECK_RESULT(gpuc_space_to_depth(wide, 2, order), GPUC_F32, gpuc_tensor_shape(x), deep, 0, "space_to_depth");
}

TEST(blocks_of_pixels_move_between_depth_and_space) {
    gpuc_tensor *x = counting(GPUC_SHAPE(1, 12, 2, 3));
    check_blocks(x, GPUC_BLOCKS_BY_CHANNEL);
    check_blocks(gpuc_permute(counting(GPUC_SHAPE(1, 2, 3, 12)), GPUC_AXES(0, 3, 1, 2)), GPUC_BLOCKS_BY_PIXEL);
    CHECK_ERROR(!gpuc_depth_to_space(x, 3, 0), GPUC_ERROR_INVALID_SHAPE, "a multiple of 9");
    CHECK_ERROR(!gpuc_space_to_depth(x, 2, 0), GPUC_ERROR_INVALID_SHAPE, "multiples of 2");
}

// ---- Picking

static void check_gather(gpuc_dtype dtype, gpuc_dtype index_type, int axis) {
    specimen x = random_specimen(dtype, GPUC_SHAPE(5, 5, 5), STRIDED, any_values);
    specimen picks = random_specimen(index_type, GPUC_SHAPE(2, 7), PERMUTED, (value_range){-4.9, 4.9, false});
    gpuc_shape shape = GPUC_SHAPE(5, 5, 5, 5);
    shape.sizes[axis] = 2;
    shape.sizes[axis + 1] = 7;
    double expected[5 * 5 * 2 * 7];
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        int64_t to[GPUC_MAX_RANK];
        indexes_of(shape, i, to);
        int64_t from[] = {to[0], to[axis < 1 ? 2 : 1], to[3]};
        from[axis] = ((int64_t)picks.at[to[axis] * 7 + to[axis + 1]] + 5) % 5;
        expected[i] = x.at[position_of(x.shape, from, 3)];
    }
    CHECK_RESULT(gpuc_gather(x.tensor, picks.tensor, axis), dtype, shape, expected, 0, case_name("gather", dtype));
}

TEST(gather_agrees_with_plain_c) {
    static const gpuc_dtype index_types[] = {GPUC_I32, GPUC_I64, GPUC_U8};
    for (int axis = tests_everything() ? 0 : 1; axis < 3; axis++) {
        FOR_EACH_TYPE (dtype, (size_t)axis - 1) {
            check_gather(dtype, index_types[axis], axis);
        }
    }
}

TEST(an_index_out_of_range_is_a_fault) {
    gpuc_tensor *table = counting(GPUC_SHAPE(3, 2));
    CHECK_VALUES(gpuc_embedding(table, VECTOR(GPUC_I32, int32_t, 2, 0)), 4, 5, 0, 1);
    CHECK(gpuc_embedding(table, VECTOR(GPUC_I32, int32_t, 1, -1)) != NULL);
    CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_INDEX_OUT_OF_RANGE, "-1");
    CHECK_VALUES(gpuc_gather(table, VECTOR(GPUC_I32, int32_t, -3, 1), 0), 0, 1, 2, 3);
    CHECK(gpuc_gather(table, VECTOR(GPUC_I32, int32_t, 0, -4), 0) != NULL);
    CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_INDEX_OUT_OF_RANGE, "-4");
    CHECK_ERROR(!gpuc_gather(table, FLOATS(1), 0), GPUC_ERROR_INVALID_ARGUMENT, "indices is f32");
    CHECK_ERROR(!gpuc_embedding(FLOATS(1), table), GPUC_ERROR_INVALID_SHAPE, "must be [V, D]");
}
