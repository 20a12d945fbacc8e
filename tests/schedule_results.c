// Every schedule gives the right answer. Each kernel below is also written in plain C, and the two are compared at
// sizes on both sides of the scheduler's thresholds, with the schedules of this device and, on Vulkan, a GPU's too.
#include "tests/harness.h"

#include <math.h>

// The kernels take a[rows][n] and b[n][columns], and give [rows, columns].
typedef struct problem {
    int rows, columns, n;
    const float *a, *b;
} problem;

typedef double reference(const problem *of, int y, int x);

#define A(y, i) ((double)of->a[(size_t)(y) * (size_t)of->n + (size_t)(i)])
#define B(i, x) ((double)of->b[(size_t)(i) * (size_t)of->columns + (size_t)(x)])

// Multiples of 1/8 are exact in a float, and are often equal, which tests how ties are broken.
static const float *eighths(size_t count) {
    float *numbers = random_floats(count + 1, 0, 4);
    for (size_t i = 0; i < count; i++)
        numbers[i] = floorf(8 * numbers[i]) / 8;
    return numbers;
}

static gpuc_kernel *kernel_of(gpuc_context *context, const char *body) {
    return gpuc_create_kernel(context,
                              test_format("float kernel(float a[rows][n], float b[n][columns]) shape(rows, columns) {"
                                          "int x = this.thread.x, y = this.thread.y; %s }",
                                          body));
}

static void compare(gpuc_context *context, gpuc_kernel *kernel, reference *expected_at, const int *sizes) {
    problem of = {sizes[0], sizes[1], sizes[2], NULL, NULL};
    of.a = eighths((size_t)of.rows * (size_t)of.n);
    of.b = eighths((size_t)of.n * (size_t)of.columns);
    size_t count = (size_t)of.rows * (size_t)of.columns;
    double *expected = test_memory(count, sizeof *expected);
    for (size_t i = 0; i < count; i++)
        expected[i] = expected_at(&of, (int)i / of.columns, (int)i % of.columns);
    gpuc_tensor *a = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(of.rows, of.n), of.a);
    gpuc_tensor *b = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(of.n, of.columns), of.b);
    CHECK_THAT(CHECK_CLOSE(gpuc_call(kernel, a, b), expected, count, 2e-6), "at %d x %d x %d", of.rows, of.columns,
               of.n);
}

// The list of {rows, columns, n} ends with zeros.
static void compare_at(const char *body, reference *expected_at, const int (*sizes)[3]) {
    gpuc_context *contexts[] = {open_with_settings(""), on_cpu() ? NULL : open_with_settings("gpu-schedules")};
    for (size_t i = 0; i < COUNT_OF(contexts) && contexts[i]; i++) {
        gpuc_kernel *kernel = kernel_of(contexts[i], body);
        for (int at = 0; sizes[at][0]; at++)
            compare(contexts[i], kernel, expected_at, sizes[at]);
        gpuc_close(contexts[i]);
    }
}

#define COMPARE(body, expected_at, ...) compare_at((body), (expected_at), (const int[][3]){__VA_ARGS__, {0}})

// ---- Tiles

static double overhanging_product(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = 0; i < of->n; i++)
        if (x + i >= 3 && x + i - 3 < of->columns)
            sum += A(y, i) * B(0, x + i - 3);
    return sum;
}

TEST(a_window_that_many_rows_share_reads_zeros_past_both_edges) {
    COMPARE("float sum = 0; for (int i = 0; i < n; i++) sum += a[y][i] * b[0][x + i - 3]; return sum;",
            overhanging_product, {33, 70, 19}, {40, 9, 21});
}

static const char product_source[] = "float sum = 0; for (int i = 0; i < n; i++) sum += a[y][i] * b[i][x]; return sum;";

static double product(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = 0; i < of->n; i++)
        sum += A(y, i) * B(i, x);
    return sum;
}

TEST(a_product_is_right_at_sizes_that_no_tile_divides) {
    COMPARE(product_source, product, {509, 77, 131}, {301, 263, 19}, {7, 9, 0}, {3, 5, 70001});
}

TEST(a_product_is_right_with_each_pass_switched_off) {
    static const char *const schedules[] = {"none",     "no-bounds", "no-hoist,no-unroll",
                                            "no-split", "no-tile",   "no-lanes,no-stage"};
    gpuc_kernel *kernel = kernel_of(gpu, product_source);
    for (size_t i = 0; i < COUNT_OF(schedules); i++) {
        CHECK_OK(gpuc_set_schedule(kernel, schedules[i]));
        compare(gpu, kernel, product, (int[]){37, 21, 1100});
    }
    gpuc_destroy_kernel(kernel);
}

static double min_plus(const problem *of, int y, int x) {
    double least = INFINITY;
    for (int i = 0; i < of->n; i++)
        least = fmin(least, 1 + A(y, i) + B(i, x));
    return least;
}

// A step past the edge would read zeros, and they would win.
TEST(an_edge_tile_adds_no_step_to_a_minimum) {
    COMPARE(
        "float least = INFINITY; for (int i = 0; i < n; i++) least = min(least, 1 + a[y][i] + b[i][x]); return least;",
        min_plus, {67, 93, 21}, {2, 1, 9001});
}

static double masked_product(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = 0; y % 3 != 1 && i <= x && i < of->n; i++)
        sum += A(y, i) * B(i, x);
    return sum;
}

TEST(the_outputs_of_a_tile_may_take_different_paths) {
    COMPARE("if (y % 3 == 1) return 0;"
            "float sum = 0; for (int i = 0; i <= x && i < n; i++) sum += a[y][i] * b[i][x]; return sum;",
            masked_product, {131, 45, 40});
}

static double transposed_product(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = 0; i < of->n; i++)
        sum += A(y, i) * A(x, i);
    return sum;
}

// With 1,300 terms the sum is in blocks, the last of them short, and a panel must not read past it.
TEST(a_strided_operand_is_right_from_a_panel) {
    COMPARE("float sum = 0; for (int i = 0; i < n; i++) sum += a[y][i] * a[x][i]; return sum;", transposed_product,
            {83, 75, 1300});
}

static double transposed(const problem *of, int y, int x) {
    return B(x, y);
}

static double window(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = -1; i <= 1; i++) {
        for (int j = -2; j <= 2; j++) {
            bool is_inside = y + i >= 0 && y + i < of->rows && x + j >= 0 && x + j < of->n;
            int clamped = x + j < 0 ? 0 : x + j < of->columns ? x + j : of->columns - 1;
            sum += (is_inside ? (i + 2) * A(y + i, x + j) : 0) + j * j * B(y, clamped);
        }
    }
    return sum;
}

TEST(a_window_is_right_in_the_interior_and_at_every_edge) {
    COMPARE("float sum = 0;"
            "for (int i = -1; i <= 1; i++)"
            "    for (int j = -2; j <= 2; j++)"
            "        sum += (i + 2) * a[y + i][x + j] + j * j * b[y][min(max(x + j, 0), columns - 1)];"
            "return sum;",
            window, {131, 150, 141});
}

TEST(a_transpose_is_right_at_its_edges) {
    COMPARE("return b[x][y];", transposed, {101, 139, 139});
}

static double column_top(const problem *of, int y, int x) {
    int best = 0;
    for (int i = 0; i < of->n; i++)
        best = B(i, x) > B(best, x) ? i : best;
    return best + y;
}

CPU_TEST(a_tall_column_is_right_in_bands) {
    COMPARE("float top = -1; int best = 0;"
            "for (int i = 0; i < n; i++) if (b[i][x] > top) { top = b[i][x]; best = i; }"
            "return best + y;",
            column_top, {1, 2111, 2003});
}

// The second output ends in the middle of a row.
TEST(an_axis_that_the_kernel_divides_is_right_whole_or_not) {
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "float kernel(float a[], float b[], int n, int columns) {"
                                "int y = this.thread.x / columns, x = this.thread.x % columns; float sum = 0;"
                                "for (int i = 0; i < n; i++) sum += a[y * n + i] * b[i * columns + x];"
                                "return sum; }");
    enum {
        ROWS = 43,
        COLUMNS = 37,
        N = 29,
        COUNT = ROWS * COLUMNS
    };
    problem of = {ROWS, COLUMNS, N, eighths((size_t)ROWS * N), eighths((size_t)N * COLUMNS)};
    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = product(&of, i / COLUMNS, i % COLUMNS);
    gpuc_tensor *a = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(ROWS, N), of.a);
    gpuc_tensor *b = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(N, COLUMNS), of.b);
    static const int counts[] = {COUNT, COUNT - 5, COUNT - COLUMNS};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        gpuc_set_output(kernel, counts[i]);
        CHECK_CLOSE(gpuc_call(kernel, a, b, N, COLUMNS), expected, (size_t)counts[i], 1e-6);
    }
    gpuc_destroy_kernel(kernel);
}

// ---- Hoisting

static double standardised(const problem *of, int y, int x) {
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < of->n; i++)
        mean += A(y, i) / of->n;
    for (int i = 0; i < of->n; i++)
        variance += (A(y, i) - mean) * (A(y, i) - mean) / of->n;
    return (A(y, x) - mean) / sqrt(variance);
}

TEST(a_loop_may_need_the_result_of_another) {
    COMPARE("float mean = 0, variance = 0;"
            "for (int i = 0; i < n; i++) mean += a[y][i];"
            "mean /= n;"
            "for (int i = 0; i < n; i++) variance += (a[y][i] - mean) * (a[y][i] - mean);"
            "return (a[y][x] - mean) / sqrt(variance / n);",
            standardised, {2100, 41, 70}, {300, 9, 1500}, {2, 50, 100003});
}

static double cosine(const problem *of, int y, int x) {
    double row = 0;
    double column = 0;
    for (int i = 0; i < of->n; i++) {
        row += A(y, i) * A(y, i);
        column += B(i, x) * B(i, x);
    }
    return product(of, y, x) / sqrt(row * column);
}

TEST(loops_may_ignore_different_axes) {
    COMPARE("float row = 0, column = 0, both = 0;"
            "for (int i = 0; i < n; i++) row += a[y][i] * a[y][i];"
            "for (int i = 0; i < n; i++) column += b[i][x] * b[i][x];"
            "for (int i = 0; i < n; i++) both += a[y][i] * b[i][x];"
            "return both / sqrt(row * column);",
            cosine, {45, 38, 50});
}

static double two_layers(const problem *of, int y, int x) {
    double sum = 0;
    for (int unit = 0; x != 2 && unit < of->columns; unit++)
        sum += fmax(product(of, y, unit) - 4 * of->n, 0) * B(unit, x);
    return sum;
}

TEST(an_inner_loop_is_hoisted_out_of_a_branch_and_a_loop) {
    COMPARE("if (x == 2) return 0;"
            "float sum = 0;"
            "for (int unit = 0; unit < columns; unit++) {"
            "    float hidden = 0;"
            "    for (int i = 0; i < n; i++) hidden += a[y][i] * b[i][unit];"
            "    sum += max(hidden - 4 * n, 0) * b[unit][x];"
            "}"
            "return sum;",
            two_layers, {20, 30, 60});
}

// ---- Splitting

static double extremes(const problem *of, int y, int x) {
    int first_highest = -1;
    int last_lowest = -1;
    for (int i = 0; i < of->n; i++) {
        if (A(y, i) > (first_highest < 0 ? 1 : A(y, first_highest)))
            first_highest = i;
        if (i % 2 == 0 && A(y, i) <= (last_lowest < 0 ? x - 1 : A(y, last_lowest)))
            last_lowest = i;
    }
    return first_highest + 2 * last_lowest;
}

// With x == 0 nothing is low enough, so the initial values must survive.
TEST(a_split_choice_breaks_ties_as_the_loop_would) {
    COMPARE("float highest = 1, lowest = x - 1; int first = -1, last = -1;"
            "for (int i = 0; i < n; i++) {"
            "    if (a[y][i] > highest) { highest = a[y][i]; first = i; }"
            "    if (i % 2 == 0 && a[y][i] <= lowest) { lowest = a[y][i]; last = i; }"
            "}"
            "return first + 2 * last;",
            extremes, {3, 3, 100003}, {40, 2, 300});
}

static double records(const problem *of, int y, int x) {
    double best = x;
    int count = 0;
    for (int i = 0; i < of->n; i++) {
        count += A(y, i) > best;
        best = fmax(best, A(y, i));
    }
    return count;
}

TEST(a_loop_that_reads_its_running_value_keeps_its_order) {
    COMPARE("float best = x; int count = 0;"
            "for (int i = 0; i < n; i++) if (a[y][i] > best) { best = a[y][i]; count++; }"
            "return count;",
            records, {5, 2, 9001});
}

static double strided_tail(const problem *of, int y, int x) {
    double sum = 0;
    for (int i = 1000 * x + y; i < of->n; i += 3)
        sum -= A(y, i) > 1 ? A(y, i) : 0;
    return sum;
}

TEST(a_loop_whose_length_differs_between_threads_is_split) {
    COMPARE("float sum = 0;"
            "for (int i = 1000 * x + y; i < n; i += 3) { if (a[y][i] <= 1) continue; sum -= a[y][i]; }"
            "return sum;",
            strided_tail, {2, 3, 250007}, {1, 20, 15000});
}

static double whole_sum(const problem *of, int y, int x) {
    double sum = y + x;
    for (int row = 0; row < of->rows; row++)
        for (int i = 0; i < of->n; i++)
            sum += A(row, i);
    return sum;
}

TEST(nested_loops_are_split_whichever_is_long) {
    COMPARE("float sum = 0;"
            "for (int row = rows - 1; row >= 0; row--) for (long i = 0; i != n; ++i) sum += a[row][i];"
            "return sum + y + x;",
            whole_sum, {3, 1, 200001}, {400, 1, 400});
}

static double lagged(const problem *of, int y, int x) {
    double total = 0;
    for (int lag = 0; lag < 3; lag++)
        for (int row = lag; row < of->rows - lag; row += 2)
            for (int i = lag; i < of->n; i++)
                total += A(row, i) * A(y, i - lag);
    return total + x;
}

// Once the short loop is unrolled, the host knows the others' bounds. They do not start from 0, and some are empty.
TEST(loops_are_split_whatever_their_start_and_step) {
    COMPARE("float total = 0;"
            "for (int lag = 0; lag < 3; lag++)"
            "    for (int row = lag; row < rows - lag; row += 2)"
            "        for (int i = lag; i < n; i++) total += a[row][i] * a[y][i - lag];"
            "return total + x;",
            lagged, {7, 1, 5000}, {1, 1, 20000});
}

static double after_empty_loops(const problem *of, int y, int x) {
    double total = 0;
    for (int less = 0; less < 3; less++)
        for (int column = 0; column < of->columns - less; column++)
            total = total / 2 + product(of, y, column);
    return total + x;
}

TEST(a_loop_inside_one_of_negative_length_is_split) {
    COMPARE("float total = 0;"
            "for (int less = 0; less < 3; less++)"
            "    for (int column = 0; column < columns - less; column++) {"
            "        float sum = 0;"
            "        for (int i = 0; i < n; i++) sum += a[y][i] * b[i][column];"
            "        total = total / 2 + sum;"
            "    }"
            "return total + x;",
            after_empty_loops, {2, 1, 10000});
}

// Taken in order, such sums are off by 2e-4 or more.
TEST(a_long_sum_stays_accurate_where_there_are_threads_enough) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float kernel(float x, int n) {"
                                                  "float sum = 0; for (int i = 0; i < n; i++) sum += x; return sum; }");
    enum {
        THREADS = 300,
        TERMS = 30000
    };
    const float *terms = random_floats(THREADS, 0.1F, 0.2F);
    double expected[THREADS];
    for (int i = 0; i < THREADS; i++)
        expected[i] = (double)terms[i] * TERMS;
    CHECK_CLOSE(gpuc_call(kernel, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(THREADS), terms), TERMS), expected, THREADS,
                1e-5);
    gpuc_destroy_kernel(kernel);
}

// ---- Variants

// The first kernel is compiled for these sizes. The second has seen others, and takes its sizes at run time.
TEST(every_variant_gives_the_same_bits) {
    static const char source[] =
        "float kernel(float a[rows][n]) shape(rows, rows) { float sum = 0;"
        "for (int i = 0; i < n; i++) sum += a[this.thread.y][i] * a[this.thread.x][i] / n; return sum; }";
    static const int shapes[][2] = {{70, 12}, {41, 1300}, {2, 50000}};
    const float *numbers = random_floats(100000, -1, 1);
    gpuc_kernel *general = gpuc_create_kernel(gpu, source);
    for (int rows = 2; rows < 5; rows++)
        CHECK(gpuc_call(general, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(rows, rows), numbers)));
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        gpuc_tensor *a = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(shapes[i][0], shapes[i][1]), numbers);
        gpuc_kernel *special = gpuc_create_kernel(gpu, source);
        size_t count = (size_t)shapes[i][0] * (size_t)shapes[i][0];
        double *expected = test_memory(count, sizeof *expected);
        CHECK_OK(gpuc_read(gpuc_call(special, a), GPUC_F64, expected, count));
        CHECK_CLOSE(gpuc_call(general, a), expected, count, 0);
        gpuc_destroy_kernel(special);
    }
    gpuc_destroy_kernel(general);
}
