// Quantised tensors, against the formats' definitions in plain double-precision C.
#include "tests/specimens.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define EACH_FORMAT(format) for (gpuc_quant_format format = GPUC_QUANT_FP16; (format) <= GPUC_QUANT_INT4; (format)++)

static const struct {
    int bits;
    double largest;
} formats[] = {[GPUC_QUANT_FP16] = {16, 65504},
               [GPUC_QUANT_FP8] = {8, 448},
               [GPUC_QUANT_FP4] = {4, 6},
               [GPUC_QUANT_INT8] = {8, 127},
               [GPUC_QUANT_INT4] = {4, 7}};

static gpuc_tensor *random_matrix(int rows, int columns) {
    return random_sample(GPUC_SHAPE(rows, columns), -3, 3).tensor;
}

// ---- Codes

// As IEEE 754 and the Open Compute Project's 8-bit and microscaling formats define them.
static double value_of_code(gpuc_quant_format format, int code) {
    static const double e2m1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    int sign_bit = 1 << (formats[format].bits - 1);
    int rest = code & (sign_bit - 1);
    double sign = code & sign_bit ? -1 : 1;
    if (format == GPUC_QUANT_FP4)
        return sign * e2m1[rest];
    if (format == GPUC_QUANT_FP8)
        return rest == 127 ? NAN : sign * (rest < 8 ? rest / 512.0 : (1 + rest % 8 / 8.0) * ldexp(1, rest / 8 - 7));
    if (format == GPUC_QUANT_FP16 && rest >= 0x7C00)
        return rest == 0x7C00 ? sign * INFINITY : NAN;
    if (format == GPUC_QUANT_FP16)
        return sign * (rest < 1024 ? ldexp(rest, -24) : (1 + rest % 1024 / 1024.0) * ldexp(1, rest / 1024 - 15));
    return rest - (code & sign_bit);
}

TEST(every_code_decodes_as_its_standard_says) {
    EACH_FORMAT(format) {
        int bits = formats[format].bits, count = 1 << bits, size = count * bits / 8;
        uint8_t *bytes = test_memory((size_t)size + 1, 1);
        for (int code = 0; code < count; code++) {
            bytes[code * bits / 8] |= (uint8_t)(code << code * bits % 8);
            bytes[code * bits / 8 + 1] |= (uint8_t)(code >> 8);
        }
        gpuc_tensor *all = gpuc_from_quantized(gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(size), bytes),
                                               gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(), &(float){4}),
                                               GPUC_SHAPE(count), format, 0, 0);
        const double *values = values_of(all);
        for (int code = 0; code < count; code++) {
            double expected = 4 * value_of_code(format, code);
            bool is_same = isnan(expected) ? isnan(values[code])
                                           : values[code] == expected && !signbit(values[code]) == !signbit(expected);
            if (!CHECK_THAT(is_same, "%s code %d is %g, not %g", gpuc_quant_format_name(format), code, values[code],
                            expected))
                break;
        }
    }
}

// The largest value comes first, which makes the scale 1. Then come each tie and the numbers on both sides of it.
TEST(codes_round_to_nearest_and_ties_to_even) {
    EACH_FORMAT(format) {
        float *given = test_memory(3 << formats[format].bits, sizeof(float));
        double *expected = test_memory(3 << formats[format].bits, sizeof(double));
        size_t count = 1;
        expected[0] = given[0] = (float)formats[format].largest;
        for (int code = 0; value_of_code(format, code) < formats[format].largest; code++) {
            double low = value_of_code(format, code), high = value_of_code(format, code + 1);
            for (int i = 0; i < 6; i++, count++) {
                int side = i % 3 - 1, sign = i < 3 ? 1 : -1;
                given[count] = (float)(sign * ((low + high) / 2 + side * (high - low) / 256));
                expected[count] = sign * (side > 0 || (side == 0 && code % 2) ? high : low);
            }
        }
        CHECK_CLOSE(gpuc_quantize(gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(count), given), format, 0, 0), expected,
                    count, 0);
    }
}

// ---- Round trips

// The distance between the codes around this magnitude, in a group whose largest is `top`.
static double step_near(gpuc_quant_format format, double magnitude, double top) {
    double scale = top / formats[format].largest;
    if (format == GPUC_QUANT_FP16)
        return fmax(magnitude / 1024, ldexp(scale, -23));
    if (format == GPUC_QUANT_FP8)
        return fmax(magnitude / 8, scale / 512);
    return format == GPUC_QUANT_FP4 ? fmax(magnitude, scale) / 2 : scale;
}

static double top_of_group(const specimen *x, size_t place, int group, int axis) {
    double top = 0;
    int64_t indexes[GPUC_MAX_RANK];
    indexes_of(x->shape, place, indexes);
    for (size_t i = 0; group == 0 && i < x->count; i++)
        top = fmax(top, fabs(x->at[i]));
    for (int64_t i = 0, first = group ? indexes[axis] / group * group : 0;
         i < group && first + i < x->shape.sizes[axis]; i++) {
        indexes[axis] = first + i;
        top = fmax(top, fabs(x->at[position_of(x->shape, indexes, x->shape.rank)]));
    }
    return top;
}

static void check_round_trip(gpuc_quant_format format, const specimen *x, int group, int axis) {
    gpuc_tensor *packed = gpuc_quantize(x->tensor, format, group, axis);
    if (!CHECK_TYPE(packed, GPUC_F32, x->shape))
        return;
    CHECK(gpuc_quantized_format(packed) == format);
    gpuc_tensor *rebuilt = gpuc_from_quantized(gpuc_quantized_codes(packed), gpuc_quantized_scales(packed), x->shape,
                                               format, gpuc_quantized_group(packed), gpuc_quantized_axis(packed));
    const double *values = values_of(packed);
    CHECK_CLOSE(rebuilt, values, x->count, 0);
    for (size_t i = 0; i < x->count; i++) {
        double top = top_of_group(x, i, group, axis);
        double allowed = step_near(format, fabs(x->at[i]), top) / 2 + 4 * FLT_EPSILON * fabs(x->at[i]);
        if (!CHECK_THAT(fabs(values[i] - x->at[i]) <= allowed, "%s in groups of %d: element %zu is %g, and was %g",
                        gpuc_quant_format_name(format), group, i, values[i], x->at[i]))
            break;
    }
}

TEST(round_trips_are_within_half_a_step) {
    static const struct {
        gpuc_shape shape;
        int group, axis;
        arrangement stored;
        gpuc_dtype dtype;
        double reach;
    } cases[] = {
        {{2, {5, 77}}, 32, 1, STRIDED, GPUC_F32, 1e30},   {{2, {7, 3}}, 3, 0, CONTIGUOUS, GPUC_F32, 1e-20},
        {{2, {3, 11}}, 0, 1, BROADCAST, GPUC_F32, 1},     {{2, {4, 9}}, 1000, 1, CONTIGUOUS, GPUC_F32, 1},
        {{3, {2, 13, 3}}, 4, 1, PERMUTED, GPUC_F16, 100}, {{2, {3, 0}}, 8, 1, CONTIGUOUS, GPUC_F32, 1},
        {{2, {0, 3}}, 0, 1, CONTIGUOUS, GPUC_F32, 1},     {{0, {0}}, 0, 0, CONTIGUOUS, GPUC_F32, 1},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        EACH_FORMAT(format) {
            if (!tests_everything() && (GPUC_QUANT_INT4 - format) != c % 5)
                continue;
            specimen x = random_specimen(cases[c].dtype, cases[c].shape, cases[c].stored,
                                         (value_range){-cases[c].reach, cases[c].reach, false});
            check_round_trip(format, &x, cases[c].group, cases[c].axis);
        }
    }
}

TEST(a_group_of_zeros_stays_so_and_one_that_is_not_finite_is_all_nan) {
    gpuc_tensor *x = FLOATS(0, 0, 1, NAN, INFINITY, 2, FLT_MAX, -FLT_MAX);
    const double expected[] = {0, 0, NAN, NAN, NAN, NAN, FLT_MAX, -FLT_MAX};
    CHECK_CLOSE(gpuc_quantize(x, GPUC_QUANT_INT8, 2, 0), expected, 8, 1e-3);
    CHECK_CLOSE(gpuc_quantize(x, GPUC_QUANT_FP16, 2, 0), expected, 8, 1e-3);
}

TEST(codes_and_scales_are_laid_out_as_documented) {
    gpuc_tensor *x = gpuc_reshape(FLOATS(7, -7, 14, 3.5, 1, -28), GPUC_SHAPE(2, 3));
    gpuc_tensor *packed = gpuc_quantize(x, GPUC_QUANT_INT4, 2, -1);
    CHECK_VALUES(gpuc_quantized_codes(packed), 0x97, 0x07, 0x27, 0x09);
    CHECK_VALUES(gpuc_quantized_scales(packed), 1, 2, 0.5, 4);
    gpuc_tensor *last_row = gpuc_view(packed, GPUC_SHAPE(3), NULL, gpuc_tensor_strides(packed)[0]);
    CHECK_VALUES(gpuc_quantized_codes(last_row), 0x27, 0x09);
    CHECK_VALUES(gpuc_quantized_scales(last_row), 0.5, 4);
    CHECK(gpuc_quantized_axis(gpuc_permute(packed, GPUC_AXES(1, 0))) == 0);
    CHECK_RESULT(gpuc_dequantize(packed, GPUC_F16), GPUC_F16, GPUC_SHAPE(2, 3), ((double[]){7, -7, 14, 3.5, 1, -28}), 0,
                 "halves");
}

// ---- Kernels that read them

TEST(any_view_is_read_in_place_by_a_kernel_in_either_form) {
    gpuc_tensor *packed = gpuc_quantize(random_matrix(6, 128), GPUC_QUANT_FP4, 16, 1);
    const double *whole = values_of(packed);
    gpuc_tensor *view = gpuc_view(packed, GPUC_SHAPE(20, 3), (int64_t[]){-3, 256}, 128 + 101);
    CHECK(gpuc_quantized_format(view) == GPUC_QUANT_FP4);
    double expected[21][3] = {{0}};
    for (int i = 0; i < 20 * 3; i++)
        expected[i / 3][i % 3] = whole[128 + 101 - i / 3 * 3 + i % 3 * 256];
    const char *sources[] = {"float f(float w[][]) { return w[this.thread.y][this.thread.x]; }",
                             "function (w) { return this.thread.y < 20 ? w[this.thread.y][this.thread.x] : 0; }"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gpuc_kernel *kernel = gpuc_create_kernel(gpu, sources[i]);
        gpuc_set_output(kernel, 3, 21);
        CHECK_CLOSE(gpuc_call(kernel, view), &expected[0][0], sizeof expected / sizeof(double), 0);
        gpuc_destroy_kernel(kernel);
    }
}

static const char product_source[] =
    "float product(float x[m][k], float w[n][k]) shape(m, n) {\n"
    "    float sum = 0;\n"
    "    for (int i = 0; i < k; i++) sum += x[this.thread.y][i] * w[this.thread.x][i];\n"
    "    return sum;\n"
    "}\n";

static void check_product(gpuc_tensor *result, gpuc_tensor *x, gpuc_tensor *w) {
    int64_t m = gpuc_tensor_shape(x).sizes[0], n = gpuc_tensor_shape(w).sizes[0], k = gpuc_tensor_shape(w).sizes[1];
    const double *inputs = values_of(x), *weights = values_of(w);
    double *expected = test_memory((size_t)(m * n), sizeof(double));
    for (int64_t out = 0; out < m * n; out++)
        for (int64_t i = 0; i < k; i++)
            expected[out] += inputs[out / n * k + i] * weights[out % n * k + i];
    CHECK_RESULT(result, GPUC_F32, GPUC_SHAPE(m, n), expected, (double)k,
                 gpuc_quant_format_name(gpuc_quantized_format(w)));
}

TEST(a_packed_product_is_that_of_the_unpacked_weights) {
    static const struct {
        gpuc_quant_format format;
        int m, n, k, group;
    } cases[] = {
        {GPUC_QUANT_INT4, 1, 37, 512, 32}, {GPUC_QUANT_INT4, 1, 5, 1096, 8}, {GPUC_QUANT_INT8, 2, 19, 384, 128},
        {GPUC_QUANT_FP4, 70, 45, 131, 32}, {GPUC_QUANT_FP8, 11, 64, 96, 48}, {GPUC_QUANT_FP16, 1, 33, 257, 0},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        EACH_FORMAT(format) {
            if (!tests_everything() && format != cases[c].format)
                continue;
            gpuc_tensor *x = random_matrix(cases[c].m, cases[c].k);
            gpuc_tensor *w = gpuc_quantize(random_matrix(cases[c].n, cases[c].k), format, cases[c].group, -1);
            check_product(gpuc_linear(x, w, GPUC_NONE), x, w);
        }
    }
}

TEST(matmul_takes_weights_that_are_quantised_down_their_columns) {
    gpuc_tensor *x = random_matrix(3, 96);
    gpuc_tensor *w = gpuc_quantize(random_matrix(96, 40), GPUC_QUANT_INT8, 32, 0);
    check_product(gpuc_matmul(x, w, GPUC_NONE, NULL), x, gpuc_permute(w, GPUC_AXES(1, 0)));
}

TEST(embedding_decodes_the_rows_that_it_picks) {
    gpuc_tensor *table = gpuc_quantize(random_matrix(9, 80), GPUC_QUANT_INT4, 32, 1);
    const double *values = values_of(table);
    const int32_t ids[] = {8, 0, 5};
    double expected[3][80];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        memcpy(expected[i], values + ids[i] * COUNT_OF(*expected), sizeof *expected);
    gpuc_tensor *picks = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(3), ids);
    uint64_t launches = gpuc_get_stats(gpu)->launches;
    CHECK_CLOSE(gpuc_embedding(table, picks), &expected[0][0], sizeof expected / sizeof(double), 0);
    CHECK(gpuc_get_stats(gpu)->launches == launches + 1);
}

TEST(a_workgroup_kernel_reads_them) {
    gpuc_kernel *kernel = gpuc_create_kernel(
        gpu, "void rows(float x[][k], float w[n][k], out float y[][])\n"
             "    shape(n, 64) workgroup(1, 64) {\n"
             "    float sum = 0;\n"
             "    for (int i = 0; i < k; i += 64) sum += x[0][i + this.local.x] * w[this.thread.y][i + this.local.x];\n"
             "    atomic_add(y[0][this.thread.y], sum);\n"
             "}\n");
    gpuc_tensor *x = random_matrix(1, 192);
    gpuc_tensor *w = gpuc_quantize(random_matrix(5, 192), GPUC_QUANT_INT4, 32, 1);
    check_product(gpuc_call(kernel, x, w, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1, 5))), x, w);
    gpuc_destroy_kernel(kernel);
}

// The first call is compiled for its own sizes, and the later ones share a plan only where their alignment allows.
TEST(a_kernel_follows_weights_that_move) {
    gpuc_kernel *product = gpuc_create_kernel(gpu, product_source);
    gpuc_tensor *w = gpuc_quantize(random_matrix(9, 512), GPUC_QUANT_INT4, 32, 1);
    gpuc_tensor *x = random_matrix(1, 384);
    static const int offsets[] = {0, 64, 8, 3};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        gpuc_tensor *slice = gpuc_view(w, GPUC_SHAPE(9, 384), gpuc_tensor_strides(w), offsets[i]);
        check_product(gpuc_call(product, x, slice), x, slice);
    }
    gpuc_destroy_kernel(product);
}

static bool is_unpacked_first(gpuc_kernel *product, int rows, gpuc_tensor *w) {
    gpuc_tensor *x = gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(rows, gpuc_tensor_shape(w).sizes[1]));
    const char *plan = emitted(product, (gpuc_value[]){GPUC_VALUE(x), GPUC_VALUE(w)}, 2, GPUC_CODE_IR);
    const char *first_load = strstr(plan, "load w_codes");
    CHECK(first_load && strstr(first_load, "store result"));
    return first_load && strstr(first_load, "store panel");
}

// The scheduler copies plain weights of all these shapes into a panel on a processor.
TEST(weights_are_unpacked_only_into_a_bounded_temporary_that_many_rows_read) {
    gpuc_tensor *plain = random_matrix(512, 256);
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_tensor *w = gpuc_quantize(plain, GPUC_QUANT_INT4, 32, 1);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes - before == 512 * 256 / 2 + 512 * 256 / 32 * sizeof(float));
    gpuc_kernel *product = gpuc_create_kernel(gpu, product_source);
    CHECK(!is_unpacked_first(product, 12, w));
    CHECK(is_unpacked_first(product, 48, w) == on_cpu());
    gpuc_tensor *x = random_matrix(17, 256);
    check_product(gpuc_call(product, x, w), x, w);
    if (on_cpu())
        CHECK(!is_unpacked_first(
            product, 192, gpuc_quantize(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(4160, 2048)), GPUC_QUANT_INT4, 32, 1)));
    gpuc_destroy_kernel(product);
}

// ---- Refusals

TEST(a_quantised_tensor_cannot_be_written) {
    gpuc_tensor *packed = gpuc_quantize(FLOATS(7, -1), GPUC_QUANT_INT4, 0, 0);
    gpuc_kernel *copy = gpuc_create_kernel(gpu, "float copy(float x) { return x; }");
    gpuc_kernel *clear = gpuc_create_kernel(gpu, "void clear(out float y[n]) shape(n) { y[this.thread.x] = 0; }");
    gpuc_value given = GPUC_VALUE(FLOATS(1, 2)), destination = GPUC_VALUE(packed);
    CHECK_ERROR(!gpuc_invoke(copy, &given, 1,
                             GPUC_OPTIONS(gpuc_call_options, .destinations = &destination, .destination_count = 1)),
                GPUC_ERROR_INVALID_ARGUMENT, "read-only");
    CHECK_ERROR(!gpuc_call(clear, packed), GPUC_ERROR_INVALID_ARGUMENT, "read-only");
    if (on_cpu())
        CHECK_ERROR(!gpuc_emit(copy, &destination, 1, NULL, GPUC_CODE_C), GPUC_ERROR_UNSUPPORTED, "'x' is quantised");
    CHECK_VALUES(packed, 7, -1);
    gpuc_destroy_kernel(copy);
    gpuc_destroy_kernel(clear);
}

TEST(bad_requests_are_refused) {
    gpuc_tensor *x = random_matrix(2, 6);
    gpuc_tensor *packed = gpuc_quantize(x, GPUC_QUANT_INT4, 4, 1);
    gpuc_tensor *codes = gpuc_quantized_codes(packed), *scales = gpuc_quantized_scales(packed);
    CHECK_ERROR(!gpuc_quantize(x, GPUC_QUANT_NONE, 4, 1), GPUC_ERROR_INVALID_ARGUMENT, "0 is not a quantised format");
    CHECK_ERROR(!gpuc_quantize(x, GPUC_QUANT_FP8, -4, 1), GPUC_ERROR_INVALID_ARGUMENT, "the group is -4");
    CHECK_ERROR(!gpuc_quantize(x, GPUC_QUANT_FP8, 4, 2), GPUC_ERROR_INVALID_ARGUMENT, "axis 2 is out of range");
    CHECK_ERROR(!gpuc_quantize(gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(700000000, 3)), GPUC_QUANT_FP8, 2, 1),
                GPUC_ERROR_INVALID_SHAPE, "in whole groups of 2, is beyond the limit");
    CHECK_ERROR(!gpuc_dequantize(x, GPUC_F32), GPUC_ERROR_INVALID_ARGUMENT, "not quantised");
    CHECK_ERROR(!gpuc_dequantize(packed, GPUC_I32), GPUC_ERROR_INVALID_ARGUMENT, "must be a float type");
    CHECK_ERROR(!gpuc_view(packed, GPUC_SHAPE(17), NULL, 0), GPUC_ERROR_INDEX_OUT_OF_RANGE, "outside its storage");
    CHECK_ERROR(!gpuc_quantized_codes(gpuc_view(packed, GPUC_SHAPE(6), NULL, 1)), GPUC_ERROR_UNSUPPORTED,
                "not whole rows of 6");
    CHECK_ERROR(!gpuc_from_quantized(codes, scales, GPUC_SHAPE(2, 6), GPUC_QUANT_INT8, 4, 1), GPUC_ERROR_INVALID_SHAPE,
                "codes is u8 [2, 3], but int8 [2, 6] in groups of 4 along axis 1 needs u8 [2, 6]");
    CHECK_ERROR(!gpuc_from_quantized(codes, scales, GPUC_SHAPE(2, 6), GPUC_QUANT_INT4, 2, 1), GPUC_ERROR_INVALID_SHAPE,
                "needs f32 [2, 3]");
    CHECK(!gpuc_quantized_format(x) && !gpuc_quantized_format(GPUC_NONE) && gpuc_quantized_axis(NULL) == -1);
}
