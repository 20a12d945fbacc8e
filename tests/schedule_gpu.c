// The schedules that only a GPU gets are right, at sizes that leave every kind of edge. The elements are small whole
// numbers, so each answer is exact.
#include "tests/samples.h"

#include <math.h>
#include <string.h>

static int element(int64_t i) {
    return (int)((uint32_t)i * 2654435761U >> 29) - 3;
}

static gpuc_tensor *elements(gpuc_context *context, gpuc_shape shape) {
    int64_t count = (int64_t)count_of(shape);
    float *numbers = test_memory((size_t)count, sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (float)element(i);
    return gpuc_from_host(context, GPUC_F32, shape, numbers);
}

// Calls a kernel of two tensors, once its plan is seen to have `word` in it.
static gpuc_tensor *call_with_plan(gpuc_kernel *kernel, const char *word, gpuc_tensor *a, gpuc_tensor *b) {
    const char *plan = emitted(kernel, (gpuc_value[]){GPUC_VALUE(a), GPUC_VALUE(b)}, 2, GPUC_CODE_IR);
    CHECK_THAT(strstr(plan, word), "the plan has no '%s'", word);
    return gpuc_call(kernel, a, b);
}

// ---- Products

static const char product[] =
    "float product(float a[m][k], float b[k][n]) shape(m, n) { float sum = 0;"
    "for (int i = 0; i < k; i++) sum += a[this.thread.y][i] * b[i][this.thread.x]; return sum; }";

// The operands are both stored as they are indexed, or both transposed.
static void check_product(gpuc_kernel *kernel, gpuc_context *context, const char *word, gpuc_shape sizes, bool turned) {
    int64_t m = sizes.sizes[0];
    int64_t k = sizes.sizes[1];
    int64_t n = sizes.sizes[2];
    const int64_t a_strides[] = {turned ? 1 : k, turned ? m : 1};
    const int64_t b_strides[] = {turned ? 1 : n, turned ? k : 1};
    double *expected = test_memory((size_t)(m * n), sizeof *expected);
    for (int64_t y = 0; y < m; y++)
        for (int64_t i = 0; i < k; i++)
            for (int64_t x = 0, a = element(y * a_strides[0] + i * a_strides[1]); x < n; x++)
                expected[y * n + x] += (double)(a * element(i * b_strides[0] + x * b_strides[1]));
    gpuc_tensor *a = gpuc_view(elements(context, GPUC_SHAPE(m * k)), GPUC_SHAPE(m, k), a_strides, 0);
    gpuc_tensor *b = gpuc_view(elements(context, GPUC_SHAPE(k * n)), GPUC_SHAPE(k, n), b_strides, 0);
    CHECK_CLOSE(call_with_plan(kernel, word, a, b), expected, (size_t)(m * n), 0);
}

VULKAN_TEST(the_largest_blocks_are_right_at_their_edges) {
    gpuc_context *context = open_with_settings("gpu-schedules");
    check_product(gpuc_create_kernel(context, product), context, "shared rows", GPUC_SHAPE(1021, 20, 2044), false);
    gpuc_close(context);
}

// The second and third calls share a plan that takes its sizes at run time. The third has no whole stage.
VULKAN_TEST(transposed_operands_are_right_at_the_smallest_limits) {
    gpuc_context *context = open_with_settings("gpu-schedules,small-limits");
    gpuc_kernel *kernel = gpuc_create_kernel(context, product);
    check_product(kernel, context, "shared rows", GPUC_SHAPE(60, 32, 44), true);
    check_product(kernel, context, "shared rows", GPUC_SHAPE(67, 31, 93), true);
    check_product(kernel, context, "grid", GPUC_SHAPE(9, 9, 10), true);
    gpuc_close(context);
}

VULKAN_TEST(a_convolution_is_right_as_a_product) {
    enum {
        DEPTH = 19,
        HEIGHT = 7,
        WIDTH = 9,
        FILTERS = 21,
        PIXELS = HEIGHT * WIDTH
    };
    gpuc_context *context = open_with_settings("gpu-schedules");
    gpuc_kernel *kernel = gpuc_create_kernel(
        context, "float convolve(float image[depth][h][w], float filters[count][depth][2]) shape(count, h, w) {"
                 "float sum = 0; for (int c = 0; c < depth; c++) for (int i = 0; i < 2; i++)"
                 "sum += image[c][this.thread.y - i][this.thread.x + i] * filters[this.thread.z][c][i]; return sum; }");
    double expected[FILTERS * PIXELS] = {0};
    for (int at = 0; at < FILTERS * PIXELS; at++) {
        int y = at % PIXELS / WIDTH;
        int x = at % WIDTH;
        for (int c = 0; c < DEPTH; c++)
            for (int i = 0; i < 2 && y - i >= 0 && x + i < WIDTH; i++)
                expected[at] +=
                    element(c * PIXELS + (y - i) * WIDTH + x + i) * element((at / PIXELS * DEPTH + c) * 2 + i);
    }
    CHECK_CLOSE(call_with_plan(kernel, "shared columns", elements(context, GPUC_SHAPE(DEPTH, HEIGHT, WIDTH)),
                               elements(context, GPUC_SHAPE(FILTERS, DEPTH, 2))),
                expected, COUNT_OF(expected), 0);
    gpuc_close(context);
}

VULKAN_TEST(a_list_that_every_thread_goes_through_is_right_staged) {
    enum {
        POINTS = 2101,
        OTHERS = 301
    };
    gpuc_context *context = open_with_settings("gpu-schedules");
    gpuc_kernel *kernel = gpuc_create_kernel(
        context, "float spread(float p[m], float2 q[n]) shape(m) { float sum = 0;"
                 "for (int i = 0; i < n; i++) sum += abs(p[this.thread.x] - q[i].x) * q[i].y; return sum; }");
    double expected[POINTS] = {0};
    for (int x = 0; x < POINTS; x++)
        for (int64_t i = 0; i < OTHERS; i++)
            expected[x] += fabs((double)element(x) - element(2 * i)) * element(2 * i + 1);
    CHECK_CLOSE(call_with_plan(kernel, "shared rows", elements(context, GPUC_SHAPE(POINTS)),
                               elements(context, GPUC_SHAPE(OTHERS, 2))),
                expected, POINTS, 0);
    gpuc_close(context);
}

// ---- Rows

// The three lengths take one subgroup's lanes, a small workgroup and a whole one.
VULKAN_TEST(rows_are_right_with_subgroups_and_without) {
    static const char *const settings[] = {"gpu-schedules", "gpu-schedules,no-subgroups"};
    static const int64_t lengths[] = {167, 1030, 2051};
    enum {
        ROWS = 7
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        gpuc_context *context = open_with_settings(settings[i]);
        gpuc_kernel *kernel =
            gpuc_create_kernel(context, "float f(float a[m][n], float v[n]) shape(m) { float sum = 0;"
                                        "for (int i = 0; i < n; i++) sum += a[this.thread.x][i] * v[i]; return sum; }");
        for (size_t j = 0; j < COUNT_OF(lengths); j++) {
            double expected[ROWS] = {0};
            for (int64_t at = 0; at < ROWS * lengths[j]; at++)
                expected[at / lengths[j]] += element(at) * element(at % lengths[j]);
            CHECK_CLOSE(gpuc_call(kernel, elements(context, GPUC_SHAPE(ROWS, lengths[j])),
                                  elements(context, GPUC_SHAPE(lengths[j]))),
                        expected, ROWS, 0);
        }
        gpuc_close(context);
    }
}

// ---- Runs

VULKAN_TEST(runs_are_right_whatever_is_left_over) {
    enum {
        LONGEST = 70003
    };
    gpuc_context *context = open_with_settings("gpu-schedules");
    gpuc_kernel *kernel = gpuc_create_kernel(context, "a * b");
    gpuc_tensor *all = elements(context, GPUC_SHAPE(LONGEST + 4));
    double *expected = test_memory(LONGEST, sizeof *expected);
    for (int offset = 0; offset < 4; offset++) {
        gpuc_shape shape = GPUC_SHAPE(LONGEST - offset);
        for (int i = 0; i < LONGEST; i++)
            expected[i] = element(i) * element(i + 2 * offset % 4);
        CHECK_CLOSE(gpuc_call(kernel, gpuc_view(all, shape, NULL, 0), gpuc_view(all, shape, NULL, 2 * offset % 4)),
                    expected, (size_t)(LONGEST - offset), 0);
    }
    gpuc_close(context);
}

static int count_in_glsl(gpuc_context *context, const char *source, gpuc_shape shape, const char *word) {
    gpuc_value tensor = GPUC_VALUE(gpuc_placeholder(context, GPUC_F32, shape));
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    return occurrences(emitted(kernel, (gpuc_value[]){tensor, tensor}, 2, GPUC_CODE_GLSL), word);
}

// Each array's name stands once in its declaration.
VULKAN_TEST(a_split_sum_and_a_product_load_only_whole_runs) {
    gpuc_context *context = open_with_settings("gpu-schedules");
    CHECK(count_in_glsl(context, "sum(a * b)", GPUC_SHAPE(1 << 24), " a_0[") == 1);
    CHECK(count_in_glsl(context, product, GPUC_SHAPE(1024, 1024), " a_0[") == 1);
    CHECK(count_in_glsl(context, product, GPUC_SHAPE(1024, 1024), " b_1[") == 1);
    gpuc_close(context);
}

VULKAN_TEST(the_two_views_of_an_out_array_are_marked_as_aliases) {
    gpuc_context *context = open_with_settings("gpu-schedules");
    CHECK(count_in_glsl(context, "void add(float x, out float y) { y += x; }", GPUC_SHAPE(70003), "Aliased") == 2);
    gpuc_close(context);
}
