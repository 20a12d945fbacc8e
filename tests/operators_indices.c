// The operators that read, write and select by index, against plain C.
#include "tests/operator_types.h"

#include <math.h>
#include <string.h>

// ---- An index for each element

// Where in x the index at this position leads.
static size_t target_of(specimen x, specimen indices, int axis, size_t position) {
    int64_t indexes[GPUC_MAX_RANK];
    indexes_of(indices.shape, position, indexes);
    indexes[axis] = ((int64_t)indices.at[position] + x.shape.sizes[axis]) % x.shape.sizes[axis];
    return position_of(x.shape, indexes, x.shape.rank);
}

TEST(gather_elements_agrees_with_plain_c) {
    FOR_EACH_TYPE (dtype, 3) {
        specimen x = random_specimen(dtype, GPUC_SHAPE(3, 5, 4, 2), STRIDED, (value_range){-99, 99, true});
        specimen indices = random_specimen(GPUC_I32, GPUC_SHAPE(2, 7, 3, 2), PERMUTED, (value_range){-4.9, 4.9, false});
        double *expected = test_memory(indices.count, sizeof(double));
        for (size_t i = 0; i < indices.count; i++)
            expected[i] = x.at[target_of(x, indices, 1, i)];
        CHECK_RESULT(gpuc_gather_elements(x.tensor, indices.tensor, -3), dtype, indices.shape, expected, 0,
                     case_name("gather_elements", dtype));
    }
    CHECK_ERROR(!gpuc_gather_elements(counting(GPUC_SHAPE(2, 2)), INTS(0), 0), GPUC_ERROR_INVALID_SHAPE,
                "x is [2, 2] and indices is [1]");
}

static void check_scatter(gpuc_dtype dtype, gpuc_scatter_mode mode, gpuc_shape shape, gpuc_shape picks) {
    value_range values = {mode == GPUC_SCATTER_MUL ? 1 : -3, 3, mode >= GPUC_SCATTER_MAX};
    specimen x = random_specimen(dtype, shape, PERMUTED, values);
    specimen indices = random_specimen(GPUC_I32, picks, CONTIGUOUS, (value_range){-4.9, 4.9, false});
    specimen updates = random_specimen(dtype, picks, STRIDED, values);
    double *expected = memcpy(test_memory(x.count, sizeof(double)), x.at, x.count * sizeof(double));
    for (size_t i = 0; i < indices.count; i++) {
        double *own = &expected[target_of(x, indices, 0, i)];
        double update = updates.at[i];
        if (mode == GPUC_SCATTER_ADD || mode == GPUC_SCATTER_MUL)
            *own = mode == GPUC_SCATTER_ADD ? *own + update : *own * update;
        else if (mode == GPUC_SCATTER_REPLACE || isnan(update) ||
                 (mode == GPUC_SCATTER_MAX ? update > *own : update < *own))
            *own = update;
    }
    CHECK_RESULT(gpuc_scatter_elements(x.tensor, indices.tensor, updates.tensor, 0, mode), dtype, shape, expected,
                 mode == GPUC_SCATTER_ADD ? (double)picks.sizes[0] : 0,
                 test_format("%s in mode %d", case_name("scatter", dtype), (int)mode));
    CHECK_RESULT(x.tensor, dtype, shape, x.at, 0, "the operand");
}

// A long column takes atomics where it can, and short ones are updated in order.
TEST(scatter_elements_agrees_with_plain_c) {
    for (gpuc_scatter_mode mode = GPUC_SCATTER_REPLACE; mode <= GPUC_SCATTER_MIN; mode++) {
        FOR_EACH_TYPE (dtype, 3 * (size_t)mode) {
            if (mode != GPUC_SCATTER_REPLACE)
                check_scatter(dtype, mode, GPUC_SHAPE(5), GPUC_SHAPE(9));
            if (mode == GPUC_SCATTER_REPLACE || mode == GPUC_SCATTER_MAX || tests_everything())
                check_scatter(dtype, mode, GPUC_SHAPE(5, 4, 7), GPUC_SHAPE(mode == GPUC_SCATTER_REPLACE ? 1 : 6, 3, 5));
        }
    }
    if (test_needs_type(GPUC_I64))
        check_scatter(GPUC_I64, GPUC_SCATTER_ADD, GPUC_SHAPE(5), GPUC_SHAPE(70001));
}

// ---- Rows of indexes

TEST(rows_of_indexes_pick_and_update_slices) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3, 2));
    gpuc_tensor *rows = gpuc_reshape(INTS(1, -1, 0, 1), GPUC_SHAPE(2, 2));
    CHECK_RESULT(gpuc_gather_nd(x, rows, 0), GPUC_F32, GPUC_SHAPE(2, 2), ((double[]){10, 11, 2, 3}), 0, "gather_nd");
    CHECK_VECTOR(gpuc_gather_nd(x, rows, 1), GPUC_F32, 3, 7);
    CHECK_VALUES(gpuc_scatter_nd(x, rows, FLOATS(-1, -2), GPUC_SCATTER_REPLACE), 0, 1, -1, -2, 4, 5, 6, 7, 8, 9, -1,
                 -2);
    CHECK_TYPE(gpuc_gather_nd(x, gpuc_slice_axis(rows, 0, 0, 0), 0), GPUC_F32, GPUC_SHAPE(0, 2));
    CHECK_ERROR(!gpuc_gather_nd(x, INTS(0, 0, 0, 0), 0), GPUC_ERROR_INVALID_SHAPE, "indices must be [..., K]");
    CHECK_ERROR(!gpuc_scatter_nd(x, rows, FLOATS(1, 2, 3), 0), GPUC_ERROR_INVALID_SHAPE, "broadcast to, [2, 2]");
}

// [0, 3] would be a valid place among the six, but is not on its own axis.
TEST(each_index_of_a_row_is_checked_against_its_axis) {
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3, 2));
    CHECK(gpuc_gather_nd(x, gpuc_reshape(INTS(0, 3, 0, 0), GPUC_SHAPE(2, 2)), 0) != NULL);
    CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_INDEX_OUT_OF_RANGE, "3");
    CHECK(gpuc_scatter_nd(x, INTS(-3), FLOATS(1), GPUC_SCATTER_REPLACE) != NULL);
    CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_INDEX_OUT_OF_RANGE, "-3");
}

// The copy of a constant operand must be made again in each run, or the updates would pile up.
TEST(a_traced_scatter_starts_afresh_in_each_run) {
    gpuc_tensor *x = FLOATS(10, 20, 30);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *indices = gpuc_graph_input(graph, "indices", GPUC_I32, GPUC_SHAPE(2));
    CHECK_ERROR(!gpuc_nonzero(indices), GPUC_ERROR_UNSUPPORTED, "nonzero: it cannot be traced");
    CHECK_OK(gpuc_graph_output(graph, "y", gpuc_scatter_elements(x, indices, FLOATS(1, 2), 0, GPUC_SCATTER_ADD)));
    CHECK_OK(gpuc_graph_compile(graph, NULL));
    CHECK_OK(gpuc_run(graph, INTS(0, 0)));
    CHECK_VALUES(gpuc_graph_result(graph, "y"), 13, 20, 30);
    CHECK_OK(gpuc_run(graph, INTS(2, 1)));
    CHECK_VALUES(gpuc_graph_result(graph, "y"), 10, 22, 31);
    gpuc_destroy_graph(graph);
}

TEST(one_hot_marks_each_class) {
    CHECK_RESULT(gpuc_one_hot(INTS(2, -1, 0), 3, GPUC_F32), GPUC_F32, GPUC_SHAPE(3, 3),
                 ((double[]){0, 0, 1, 0, 0, 0, 1, 0, 0}), 0, "one_hot");
}

// ---- Selecting

TEST(nonzero_and_compress_keep_what_is_chosen) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(0, NAN, -0.0F, 2, 0, 0.5F), GPUC_SHAPE(2, 3));
    CHECK_RESULT(gpuc_nonzero(x), GPUC_I64, GPUC_SHAPE(3, 2), ((double[]){0, 1, 1, 0, 1, 2}), 0, "nonzero");
    CHECK_TYPE(gpuc_nonzero(counting(GPUC_SHAPE(2, 0))), GPUC_I64, GPUC_SHAPE(0, 2));
    CHECK_VALUES(gpuc_compress(x, FLOATS(0, 1), 1), NAN, 0);
    CHECK_TYPE(gpuc_compress(x, FLOATS(0, 0), 0), GPUC_F32, GPUC_SHAPE(0, 3));
}

TEST(unique_sorts_the_distinct_slices) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(2, 1, NAN, 0, 0, 9, 2, 1, -0.0F, 9, 2, 0, NAN, 0), GPUC_SHAPE(7, 2));
    gpuc_tensor *first;
    gpuc_tensor *inverse;
    gpuc_tensor *counts;
    CHECK_RESULT(gpuc_unique(x, 0, &first, &inverse, &counts), GPUC_F32, GPUC_SHAPE(4, 2),
                 ((double[]){0, 9, 2, 0, 2, 1, NAN, 0}), 0, "unique");
    CHECK_VECTOR(first, GPUC_I64, 2, 5, 0, 1);
    CHECK_VECTOR(inverse, GPUC_I64, 2, 3, 0, 2, 0, 1, 3);
    CHECK_VECTOR(counts, GPUC_I64, 2, 1, 2, 2);
    CHECK_ERROR(!gpuc_unique(x, 2, &first, NULL, NULL) && !first, GPUC_ERROR_INVALID_ARGUMENT, "unique: axis 2");
}
