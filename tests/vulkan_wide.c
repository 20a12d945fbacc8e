// Instructions that take many elements at once: 16-byte accesses, and cooperative matrices.
#include "tests/samples.h"

#include "compiler/emit/spirv.h"
#include "runtime/context.h"

#include <math.h>
#include <string.h>

static bool emits(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count, gpuc_code_format format,
                  const char *fragment) {
    return strstr(emitted(kernel, arguments, count, format), fragment) != NULL;
}

// Every type holds these exactly, and so does a float their sums of products.
static double small_number(int64_t i) {
    return (double)(i * 7919 % 251 % 23);
}

static gpuc_tensor *small_numbers(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, double less) {
    int64_t count = (int64_t)count_of(shape);
    size_t size = gpuc_dtype_size(dtype);
    char *bytes = test_memory((size_t)count, size);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = scalar_encode(scalar_convert((scalar){.real = small_number(i) - less}, GPUC_F64, dtype), dtype);
        memcpy(bytes + (size_t)i * size, &bits, size);
    }
    return gpuc_from_host(context, dtype, shape, bytes);
}

// ---- Runs

// Each thread reverses the next row, which the last thread does not have. Only an aligned view may be read in runs.
static void check_runs(gpuc_context *context, gpuc_dtype dtype, int offset, const char *expected_view) {
    enum {
        ROWS = 600,
        LENGTH = 8
    };
    gpuc_kernel *kernel =
        gpuc_create_kernel(context, "float flip(float x[n][8]) shape(n) {\n"
                                    "    float row[8];\n"
                                    "    for (int i = 0; i < 8; i++) row[7 - i] = x[this.thread.x + 1][i];\n"
                                    "    return row;\n"
                                    "}");
    CHECK_OK(gpuc_set_result_type(kernel, dtype));
    gpuc_value x = gpuc_tensor_value(gpuc_view(small_numbers(context, dtype, GPUC_SHAPE(ROWS * LENGTH + offset), 9),
                                               GPUC_SHAPE(ROWS, LENGTH), (int64_t[]){LENGTH, 1}, offset));
    double *expected = test_memory(ROWS * LENGTH, sizeof *expected);
    for (int i = 0; i < (ROWS - 1) * LENGTH; i++)
        expected[i] = small_number(offset + LENGTH + (i ^ 7)) - 9;
    CHECK_CLOSE(gpuc_invoke(kernel, &x, 1, NULL), expected, ROWS * LENGTH, 0);
    CHECK_THAT(emits(kernel, &x, 1, GPUC_CODE_GLSL, expected_view), "%s has no %s", gpuc_dtype_name(dtype),
               expected_view);
}

TEST(neighbouring_elements_move_as_one) {
    const char *const settings[] = {"gpu-schedules", "gpu-schedules,no-optional-types,small-bindings"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        gpuc_context *context = open_with_settings(settings[i]);
        if (!context)
            return;
        check_runs(context, i == 0 ? GPUC_F32 : GPUC_I32, 4, "x_0_by4");
        check_runs(context, i == 0 ? GPUC_F16 : GPUC_BF16, i == 0 ? 0 : 4, i == 0 ? "x_0_by4" : "x_0_by2");
        check_runs(context, GPUC_I8, i == 0 ? 1 : 8, i == 0 ? "result_1_by2" : "x_0_by2");
        gpuc_close(context);
    }
}

// Some of the accesses between those of each four touch the same elements, so their order shows.
TEST(runs_in_an_out_array_keep_their_order) {
    gpuc_context *context = open_with_settings("gpu-schedules");
    gpuc_kernel *kernel =
        gpuc_create_kernel(context, "void mix(out int x[n][8], int at[]) shape(n) workgroup(2) {\n"
                                    "    int t = this.thread.x, k = at[t], row[4];\n"
                                    "    for (int i = 0; i < 4; i++) row[i] = x[t][i];\n"
                                    "    for (int i = 0; i < 4; i++) x[t][4 + i] = row[3 - i];\n"
                                    "    x[t][0] = 10; x[t][k] = 50; x[t][1] = 11; x[t][2] = 12; x[t][3] = 13;\n"
                                    "    int sum = x[t][4] + x[t][5];\n"
                                    "    x[t][k + 6] = 100;\n"
                                    "    sum += x[t][6] + x[t][7];\n"
                                    "    x[t][5] = sum;\n"
                                    "}");
    int32_t start[2][8] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    gpuc_value arguments[] = {gpuc_tensor_value(gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2, 8), start)),
                              gpuc_tensor_value(gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int32_t[]){0, 1}))};
    CHECK_VALUES(gpuc_invoke(kernel, arguments, 2, NULL), 50, 11, 12, 13, 4, 108, 100, 1, 10, 11, 12, 13, 8, 121, 6,
                 100);
    CHECK(emits(kernel, arguments, 2, GPUC_CODE_GLSL, "= x_0_by4["));
    CHECK(emits(kernel, arguments, 2, GPUC_CODE_GLSL, "] = uvec4("));
    gpuc_close(context);
}

// ---- Matrices

static const char layer_source[] = "float layer(half a[...][m][k], half b[k][n], float bias[n]) shape(..., m, n) {\n"
                                   "    float sum = bias[this.thread.x];\n"
                                   "    for (int i = 0; i < k; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];\n"
                                   "    return max(sum, 0) + this.thread.y;\n"
                                   "}";

static const char batched_source[] =
    "float batched(half a[count][m][k], half b[count][k][n], float bias[n]) shape(count, m, n) {\n"
    "    float sum = 0;\n"
    "    int z = this.thread.z;\n"
    "    for (int i = 0; i < k; i++) sum += b[z][i][this.thread.x] * a[z][this.thread.y][i];\n"
    "    return max(sum + bias[this.thread.x], 0) + this.thread.y;\n"
    "}";

typedef struct product_case {
    int64_t count, m, k, n;
    bool is_batched; // b has the leading axis too
    bool is_a_transposed, is_b_transposed;
} product_case;

static void make_operands(gpuc_context *context, product_case sizes, gpuc_value *arguments, double *expected) {
    int64_t m = sizes.m;
    int64_t k = sizes.k;
    int64_t n = sizes.n;
    int64_t a_strides[] = {m * k, sizes.is_a_transposed ? 1 : k, sizes.is_a_transposed ? m : 1};
    int64_t b_strides[] = {sizes.is_batched ? k * n : 0, sizes.is_b_transposed ? 1 : n, sizes.is_b_transposed ? k : 1};
    gpuc_tensor *a = small_numbers(context, GPUC_F16, GPUC_SHAPE(sizes.count * m * k), 3);
    gpuc_tensor *b = small_numbers(context, GPUC_F16, GPUC_SHAPE(sizes.count * k * n), 7.5);
    arguments[0] = gpuc_tensor_value(gpuc_view(a, GPUC_SHAPE(sizes.count, m, k), a_strides, 0));
    arguments[1] = gpuc_tensor_value(sizes.is_batched ? gpuc_view(b, GPUC_SHAPE(sizes.count, k, n), b_strides, 0)
                                                      : gpuc_view(b, GPUC_SHAPE(k, n), b_strides + 1, 0));
    arguments[2] = gpuc_tensor_value(small_numbers(context, GPUC_F32, GPUC_SHAPE(n), 500));
    for (int64_t at = 0; at < sizes.count * m * n; at++) {
        int64_t z = at / n / m;
        int64_t y = at / n % m;
        double sum = small_number(at % n) - 500;
        for (int64_t i = 0; i < k; i++)
            sum += (small_number(z * a_strides[0] + y * a_strides[1] + i * a_strides[2]) - 3) *
                   (small_number(z * b_strides[0] + i * b_strides[1] + at % n * b_strides[2]) - 7.5);
        expected[at] = fmax(sum, 0) + (double)y;
    }
}

// Gives whether the code for the product has cooperative matrices, once it has run.
static bool check_product(gpuc_context *context, gpuc_kernel *kernel, product_case sizes) {
    size_t count = (size_t)(sizes.count * sizes.m * sizes.n);
    gpuc_value arguments[3];
    double *expected = test_memory(count, sizeof *expected);
    make_operands(context, sizes, arguments, expected);
    CHECK_CLOSE(gpuc_invoke(kernel, arguments, 3, NULL), expected, count, 0);
    return emits(kernel, arguments, 3, GPUC_CODE_GLSL, "coopMatMulAdd");
}

static bool has_matrices(const gpuc_context *context) {
    return context && test_needs(context->device->target.matrix_depth > 0,
                                 "VK_KHR_cooperative_matrix in the driver, the headers and shaderc");
}

TEST(products_of_halves_run_on_cooperative_matrices) {
    static const product_case cases[] = {
        {1, 136, 96, 72, false, false, false},
        {3, 45, 51, 67, false, false, true},
        {2, 40, 33, 24, true, true, false},
        {2, 17, 40, 16, true, true, true},
    };
    gpuc_context *context = open_with_settings("gpu-schedules");
    if (has_matrices(context)) {
        CHECK(check_product(context, gpuc_create_kernel(context, layer_source), cases[0]));
        // A kernel's second case takes its sizes at run time.
        gpuc_kernel *kernels[] = {gpuc_create_kernel(context, layer_source),
                                  gpuc_create_kernel(context, batched_source)};
        context->device->target.busy_threads = 256; // so that a few large tiles seem enough
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            CHECK(check_product(context, kernels[cases[i].is_batched], cases[i]));
    }
    gpuc_close(context);
}

TEST(a_driver_whose_matrices_are_wrong_does_without) {
    gpuc_context *context = open_with_settings("gpu-schedules,wrong-matrices");
    if (has_matrices(context))
        CHECK(!check_product(context, gpuc_create_kernel(context, layer_source),
                             (product_case){.count = 1, .m = 32, .k = 32, .n = 32}));
    gpuc_close(context);
}

// The code for a discrete card's shape is made on any driver, and validated wherever the tools know the extension.
TEST(only_large_products_of_halves_choose_cooperative_matrices) {
    gpuc_context *context = open_with_settings("gpu-schedules");
    if (!context)
        return;
    target *limits = &context->device->target;
    limits->matrix_rows = limits->matrix_columns = limits->matrix_depth = 16;
    limits->subgroup_size = 32;
    limits->max_workgroup_size = 1024;
    limits->shared_bytes = 32768;
    limits->features |= TARGET_SHARED_VECTORS;
    gpuc_kernel *kernel = gpuc_create_kernel(context, layer_source);
    gpuc_tensor *halves = gpuc_zeros(context, GPUC_F16, GPUC_SHAPE(2048, 64));
    gpuc_value arguments[] = {gpuc_tensor_value(halves),
                              gpuc_tensor_value(gpuc_view(halves, GPUC_SHAPE(64, 2048), (int64_t[]){2048, 1}, 0)),
                              gpuc_tensor_value(gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(2048)))};
    CHECK(emits(kernel, arguments, 3, GPUC_CODE_GLSL, "m13 = coopMatMulAdd(m3, m5, m13)"));
    CHECK(emits(kernel, arguments, 3, GPUC_CODE_GLSL, "b_1_by4["));
    if (test_needs(spirv_knows_matrices(), "a shaderc that knows cooperative matrices"))
        CHECK(emits(kernel, arguments, 3, GPUC_CODE_SPIRV_ASM, "OpCooperativeMatrixMulAddKHR"));
    arguments[0].as.tensor = gpuc_zeros(context, GPUC_F16, GPUC_SHAPE(1, 64));
    CHECK(!emits(kernel, arguments, 3, GPUC_CODE_GLSL, "coopmat"));
    arguments[0].as.tensor = gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(2048, 64));
    CHECK(!emits(kernel, arguments, 3, GPUC_CODE_GLSL, "coopmat"));
    gpuc_close(context);
}
