// Reductions, running sums and top-k, against plain double-precision C.
#include "tests/operator_types.h"

#include <math.h>
#include <stdlib.h>

enum {
    LONG_ROW = 70001 // more steps than Debian's lavapipe lets a loop take
};

// A tensor's elements, sorted into rows by the axes that are not worked along.
typedef struct rows {
    gpuc_axes axes;
    gpuc_shape kept; // with a size of 1 on the others
    size_t count, length;
    size_t *positions; // [count][length]
} rows;

static rows rows_along(gpuc_shape shape, unsigned mask) {
    rows made = {.kept = shape, .length = 1};
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (mask >> axis & 1) {
            made.axes.list[made.axes.count++] = axis - shape.rank;
            made.length *= (size_t)shape.sizes[axis];
            made.kept.sizes[axis] = 1;
        }
    }
    made.count = count_of(made.kept);
    made.positions = test_memory(count_of(shape), sizeof(size_t));
    size_t *filled = test_memory(made.count, sizeof(size_t));
    for (size_t i = 0; i < count_of(shape); i++) {
        int64_t indexes[GPUC_MAX_RANK];
        indexes_of(shape, i, indexes);
        size_t row = position_of(made.kept, indexes, shape.rank);
        made.positions[row * made.length + filled[row]++] = i;
    }
    return made;
}

// Not every device has i64, the default for indexes and for totals of integers.
static gpuc_dtype widest_integer(void) {
    return gpuc_device(gpu)->has_long ? GPUC_I64 : GPUC_I32;
}

static gpuc_dtype total_for(gpuc_dtype dtype) {
    return dtype_is_float(dtype) || dtype == GPUC_U64 ? dtype : widest_integer();
}

static gpuc_dtype asked_for(gpuc_dtype result) {
    return gpuc_device(gpu)->has_long ? GPUC_DTYPE_AUTO : result;
}

// ---- Reductions

typedef enum reducer {
    SUM,
    PROD,
    MEAN,
    MIN,
    MAX,
    ARGMIN,
    ARGMAX,
} reducer;

static const struct {
    const char *name;
    gpuc_tensor *(*call)(gpuc_tensor *x, gpuc_axes axes, const gpuc_reduce_options *options);
} reducers[] = {{"sum", gpuc_sum}, {"prod", gpuc_prod},     {"mean", gpuc_mean},    {"min", gpuc_min},
                {"max", gpuc_max}, {"argmin", gpuc_argmin}, {"argmax", gpuc_argmax}};

static double reduce_row(reducer how, const double *x, const size_t *positions, size_t length) {
    long double total = how == PROD;
    size_t best = 0;
    for (size_t i = 0; i < length; i++) {
        double own = x[positions[i]];
        double top = x[positions[best]];
        total = how == PROD ? total * own : total + own;
        if (!isnan(top) && (isnan(own) || (how == MIN || how == ARGMIN ? own < top : own > top)))
            best = i;
    }
    if (how <= MEAN)
        return (double)(how == MEAN ? total / length : total);
    return how <= MAX ? x[positions[best]] : (double)best;
}

static void check_reduction(reducer how, specimen x, unsigned mask) {
    gpuc_dtype dtype = gpuc_tensor_dtype(x.tensor);
    rows seen = rows_along(x.shape, mask);
    double *expected = test_memory(seen.count, sizeof(double));
    for (size_t row = 0; row < seen.count; row++)
        expected[row] = reduce_row(how, x.at, seen.positions + row * seen.length, seen.length);
    gpuc_dtype result = how <= PROD ? total_for(dtype) : how == MEAN ? as_float(dtype) : dtype;
    result = how >= ARGMIN ? widest_integer() : result;
    gpuc_tensor *y =
        reducers[how].call(x.tensor, seen.axes, GPUC_REDUCE(.keep_dims = true, .dtype = asked_for(result)));
    double scale = how == SUM ? (double)seen.length : how == MEAN;
    CHECK_RESULT(y, result, seen.kept, expected, scale, case_name(reducers[how].name, dtype));
}

// Huge numbers would make a sum depend on its order, so only the choices get them.
static specimen operand_for(reducer how, gpuc_dtype dtype, gpuc_shape shape, arrangement stored) {
    return random_specimen(dtype, shape, stored, (value_range){how == PROD ? 1 : -4, 4, how > MEAN});
}

TEST(reductions_agree_with_plain_c) {
    for (reducer how = SUM; how <= ARGMAX; how++) {
        FOR_EACH_TYPE (dtype, 2 * (size_t)how) {
            check_reduction(how, operand_for(how, dtype, GPUC_SHAPE(37, 7), CONTIGUOUS), 2);
        }
        for (int rank = 0; rank <= 8; rank++) {
            if (!tests_everything() && rank != (int)(how + 8) % 9)
                continue;
            specimen x = operand_for(how, GPUC_F32, random_shape(rank, how == PROD || rank > 4 ? 2 : 6), rank % 4);
            check_reduction(how, x, (unsigned)random_between(0, (1 << rank) - 1));
        }
    }
}

TEST(reductions_of_long_rows) {
    for (reducer how = SUM; how <= ARGMAX; how++) {
        FOR_EACH_TYPE (dtype, 1 + 4 * (size_t)how) {
            value_range values = how == PROD ? (value_range){1, 1, false} : (value_range){-1, 3, false};
            check_reduction(how, random_specimen(dtype, GPUC_SHAPE(2, LONG_ROW), CONTIGUOUS, values), 2);
        }
    }
}

TEST(reductions_of_special_values_and_empty_axes) {
    double numbers[] = {1, NAN, 2, INFINITY, 1, 2, INFINITY, -INFINITY, 0, 1e30, 1e30, 1e30};
    check_reduction(SUM, make_specimen(GPUC_F32, GPUC_SHAPE(4, 3), CONTIGUOUS, numbers), 2);
    gpuc_tensor *empty = counting(GPUC_SHAPE(2, 0));
    CHECK_VECTOR(gpuc_prod(empty, GPUC_AXES(1), NULL), GPUC_F32, 1, 1);
    CHECK_VECTOR(gpuc_mean(empty, GPUC_AXES(1), NULL), GPUC_F32, NAN, NAN);
    CHECK_TYPE(gpuc_max(empty, GPUC_AXES(0), NULL), GPUC_F32, GPUC_SHAPE(0));
    CHECK_ERROR(!gpuc_max(empty, GPUC_ALL_AXES, NULL), GPUC_ERROR_INVALID_SHAPE, "max: x is [2, 0], and an empty axis");
}

TEST(logsumexp_neither_overflows_nor_makes_nans) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(1, 2, 500, 500, -INFINITY, -INFINITY, 0, INFINITY, NAN, 0), GPUC_SHAPE(5, 2));
    CHECK_VECTOR(gpuc_logsumexp(x, GPUC_AXES(1), NULL), GPUC_F32, log(exp(1) + exp(2)), 500 + log(2), -INFINITY,
                 INFINITY, NAN);
    CHECK_VECTOR(gpuc_logsumexp(counting(GPUC_SHAPE(1, 0)), GPUC_AXES(1), NULL), GPUC_F32, -INFINITY);
}

TEST(any_and_all_take_what_is_not_zero_for_true) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(0, 0, 0, 0.5F, NAN, -1), GPUC_SHAPE(3, 2));
    CHECK_VECTOR(gpuc_any(x, GPUC_AXES(1), NULL), GPUC_BOOL, 0, 1, 1);
    CHECK_VECTOR(gpuc_all(x, GPUC_AXES(1), NULL), GPUC_BOOL, 0, 0, 1);
    CHECK_VECTOR(gpuc_all(counting(GPUC_SHAPE(1, 0)), GPUC_AXES(1), NULL), GPUC_BOOL, 1);
}

TEST(a_reduction_over_the_pixels_of_channels_last_images_copies_nothing) {
    gpuc_tensor *x = gpuc_permute(counting(GPUC_SHAPE(2, 2, 2, 3)), GPUC_AXES(0, 3, 2, 1));
    uint64_t before = gpuc_get_stats(gpu)->calls;
    CHECK_VALUES(gpuc_mean(x, GPUC_AXES(2, 3), NULL), 4.5, 5.5, 6.5, 16.5, 17.5, 18.5);
    CHECK(gpuc_get_stats(gpu)->calls == before + 1);
}

static void check_weighted_average(gpuc_dtype dtype, gpuc_shape shape, unsigned mask, arrangement weights_stored) {
    specimen values = random_specimen(dtype, shape, STRIDED, (value_range){1, 9, false});
    specimen weights = random_specimen(dtype, shape, weights_stored, (value_range){1, 3, false});
    rows seen = rows_along(shape, mask);
    double *expected = test_memory(seen.count, sizeof(double));
    for (size_t row = 0; row < seen.count; row++) {
        const size_t *positions = seen.positions + row * seen.length;
        long double total = 0;
        for (size_t i = 0; i < seen.length; i++)
            total += values.at[positions[i]] * weights.at[positions[i]];
        expected[row] = (double)total / reduce_row(SUM, weights.at, positions, seen.length);
    }
    CHECK_RESULT(gpuc_weighted_average(values.tensor, weights.tensor, seen.axes, GPUC_REDUCE(.keep_dims = true)),
                 as_float(dtype), seen.kept, expected, 0, case_name("weighted_average", dtype));
}

TEST(weighted_average_agrees_with_plain_c) {
    FOR_EACH_TYPE (dtype, 2) {
        check_weighted_average(dtype, GPUC_SHAPE(3, 37, 5), 2, BROADCAST);
    }
    check_weighted_average(GPUC_F32, GPUC_SHAPE(2, LONG_ROW), 2, CONTIGUOUS);
    CHECK_VALUES(gpuc_weighted_average(VECTOR(GPUC_I32, int32_t, 10, 20, 31), VECTOR(GPUC_U8, uint8_t, 2, 3, 5),
                                       GPUC_ALL_AXES, NULL),
                 23.5);
    CHECK_VALUES(gpuc_weighted_average(FLOATS(1, 2, 3), FLOATS(0, 0, 0), GPUC_ALL_AXES, NULL), NAN);
}

// ---- Running sums

static void check_cumsum(specimen x, int axis, gpuc_cumsum_options options) {
    gpuc_dtype dtype = gpuc_tensor_dtype(x.tensor);
    gpuc_dtype result = options.dtype ? options.dtype : total_for(dtype);
    rows seen = rows_along(x.shape, 1U << axis);
    double *expected = test_memory(x.count, sizeof(double));
    for (size_t row = 0; row < seen.count; row++) {
        long double total = 0;
        for (size_t i = 0; i < seen.length; i++) {
            size_t position = seen.positions[row * seen.length + (options.reverse ? seen.length - 1 - i : i)];
            expected[position] = (double)(options.exclusive ? total : total + x.at[position]);
            total += x.at[position];
        }
    }
    options.size = sizeof options;
    options.dtype = options.dtype ? options.dtype : asked_for(result);
    CHECK_RESULT(gpuc_cumsum(x.tensor, axis, &options), result, x.shape, expected, 0, case_name("cumsum", dtype));
}

TEST(cumsum_agrees_with_plain_c) {
    value_range values = {0, 9, false};
    FOR_EACH_TYPE (dtype, 0) {
        check_cumsum(random_specimen(dtype, GPUC_SHAPE(2, 131, 3), STRIDED, values), 1,
                     (gpuc_cumsum_options){.reverse = true});
    }
    FOR_EACH_TYPE (dtype, 1) {
        check_cumsum(random_specimen(dtype, GPUC_SHAPE(2, LONG_ROW), CONTIGUOUS, values), 1, (gpuc_cumsum_options){0});
    }
    for (gpuc_dtype result = GPUC_I32; result <= (tests_everything() ? GPUC_U8 : GPUC_I32); result++)
        check_cumsum(random_specimen(GPUC_U8, GPUC_SHAPE(3, 127), STRIDED, values), 1,
                     (gpuc_cumsum_options){.exclusive = true, .reverse = true, .dtype = result});
    double special[40] = {1, [20] = INFINITY, [30] = -INFINITY};
    check_cumsum(make_specimen(GPUC_F32, GPUC_SHAPE(40), CONTIGUOUS, special), 0,
                 (gpuc_cumsum_options){.exclusive = true});
    check_cumsum(make_specimen(GPUC_F32, GPUC_SHAPE(), CONTIGUOUS, special), 0, (gpuc_cumsum_options){0});
    CHECK_TYPE(gpuc_cumsum(counting(GPUC_SHAPE(2, 0)), 1, NULL), GPUC_F32, GPUC_SHAPE(2, 0));
}

// ---- Top-k

typedef struct ranked {
    double value, direction;
    size_t index;
} ranked;

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first;
    const ranked *b = second;
    bool is_larger = a->value > b->value || (isnan(a->value) && !isnan(b->value));
    bool is_smaller = a->value < b->value || (!isnan(a->value) && isnan(b->value));
    return is_larger || is_smaller ? (is_smaller - is_larger) * (int)a->direction : a->index < b->index ? -1 : 1;
}

static void check_topk(specimen x, int axis, int k, bool smallest) {
    gpuc_shape shape = x.shape;
    shape.sizes[axis] = k;
    rows from = rows_along(x.shape, 1U << axis);
    rows to = rows_along(shape, 1U << axis);
    double *values = test_memory(count_of(shape), sizeof(double));
    double *places = test_memory(count_of(shape), sizeof(double));
    ranked *order = test_memory(from.length, sizeof(ranked));
    for (size_t row = 0; row < from.count; row++) {
        for (size_t i = 0; i < from.length; i++)
            order[i] = (ranked){x.at[from.positions[row * from.length + i]], smallest ? -1 : 1, i};
        qsort(order, from.length, sizeof(ranked), compare_ranked);
        for (size_t i = 0; i < to.length; i++) {
            values[to.positions[row * to.length + i]] = order[i].value;
            places[to.positions[row * to.length + i]] = (double)order[i].index;
        }
    }
    gpuc_dtype dtype = gpuc_tensor_dtype(x.tensor);
    gpuc_tensor *indices = NULL;
    gpuc_tensor *top = gpuc_topk(x.tensor, k, axis, &indices, GPUC_TOPK(.smallest = smallest, .index_type = GPUC_I32));
    CHECK_RESULT(top, dtype, shape, values, 0, case_name("topk", dtype));
    CHECK_RESULT(indices, GPUC_I32, shape, places, 0, case_name("topk", dtype));
}

TEST(topk_agrees_with_a_stable_sort) {
    value_range values = {-99, 99, true};
    check_topk(random_specimen(GPUC_F32, GPUC_SHAPE(2, 301, 3), STRIDED, values), 1, 301, false);
    check_topk(random_specimen(GPUC_F32, GPUC_SHAPE(LONG_ROW), CONTIGUOUS, (value_range){-9, 9, false}), 0, 70, true);
    for (size_t turn = 0; turn <= 4; turn += 2) {
        FOR_EACH_TYPE (dtype, turn) {
            int length = tests_everything() ? 60 + 50 * (int)turn : 37;
            check_topk(random_specimen(dtype, GPUC_SHAPE(3, length), CONTIGUOUS, values), 1, length - 9, turn == 2);
        }
    }
    gpuc_tensor *x = counting(GPUC_SHAPE(2, 3));
    gpuc_tensor *indices = x;
    CHECK_ERROR(!gpuc_topk(x, 4, 1, &indices, NULL) && !indices, GPUC_ERROR_INVALID_ARGUMENT, "from 0 to 3, not 4");
    CHECK_TYPE(gpuc_topk(x, 0, 0, NULL, NULL), GPUC_F32, GPUC_SHAPE(0, 3));
}
