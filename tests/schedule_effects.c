// However a launch is scheduled, each thread's prints, atomics and updates in place happen once.
// No size here is a whole number of vectors, runs or tiles.
#include "tests/samples.h"

// Vulkan's turn goes to a GPU's schedules, which repeat more work than a software driver's do.
static gpuc_context *open_scheduled(void) {
    return open_with_settings(on_cpu() ? "" : "gpu-schedules");
}

static int element(size_t i) {
    return (int)(i * 7 % 11) - 4;
}

static gpuc_tensor *elements(gpuc_context *context, gpuc_shape shape) {
    size_t count = count_of(shape);
    float *numbers = test_memory(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (float)element(i);
    return gpuc_from_host(context, GPUC_F32, shape, numbers);
}

// The second loop would never end on the zeros that a masked read gives.
TEST(an_update_in_place_happens_once) {
    enum {
        COUNT = 70003
    };
    static const char *const sources[] = {
        "void update(float x, out float y) { y += x + 9; }",
        "void update(float x, out float y) { float goal = y + x + 9; y++; while (y != goal) y += y < goal ? 1 : -1; }",
    };
    gpuc_context *context = open_scheduled();
    double *expected = test_memory(COUNT, sizeof *expected);
    for (size_t i = 0; i < COUNT; i++)
        expected[i] = 2 * element(i) + 9;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gpuc_tensor *y = elements(context, GPUC_SHAPE(COUNT));
        CHECK(gpuc_call(gpuc_create_kernel(context, sources[i]), elements(context, GPUC_SHAPE(COUNT)), y));
        CHECK_CLOSE(y, expected, COUNT, 0);
    }
    gpuc_close(context);
}

TEST(the_edges_of_a_product_add_to_their_outputs_once) {
    enum {
        M = 37,
        K = 21,
        N = 71
    };
    gpuc_context *context = open_scheduled();
    gpuc_kernel *kernel = gpuc_create_kernel(
        context, "void add_product(float a[m][k], float b[k][n], out float c[m][n], out int visits[1]) shape(m, n) {"
                 "float sum = c[this.thread.y][this.thread.x];"
                 "for (int i = 0; i < k; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];"
                 "c[this.thread.y][this.thread.x] = sum; atomic_add(visits[0], 1); }");
    double expected[M * N];
    for (size_t at = 0; at < COUNT_OF(expected); at++) {
        expected[at] = element(at);
        for (size_t i = 0; i < K; i++)
            expected[at] += element(at / N * K + i) * element(i * N + at % N);
    }
    gpuc_tensor *c = elements(context, GPUC_SHAPE(M, N));
    gpuc_tensor *visits = gpuc_zeros(context, GPUC_I32, GPUC_SHAPE(1));
    CHECK(gpuc_call(kernel, elements(context, GPUC_SHAPE(M, K)), elements(context, GPUC_SHAPE(K, N)), c, visits));
    CHECK_CLOSE(c, expected, COUNT_OF(expected), 0);
    CHECK_VALUES(visits, M * N);
    gpuc_close(context);
}

TEST(lanes_that_share_a_row_print_and_store_for_it_once) {
    enum {
        ROWS = 5,
        N = 203
    };
    gpuc_context *context = open_scheduled();
    const char *printed = "";
    gpuc_set_print_handler(context, append_printed, &printed);
    gpuc_kernel *kernel = gpuc_create_kernel(
        context, "void add_rows(float a[m][n], out float y[m]) shape(m) { float sum = y[this.thread.x];"
                 "assert(sum != 0, \"a masked read\");"
                 "for (int i = 0; i < n; i++) sum += a[this.thread.x][i];"
                 "y[this.thread.x] = sum; printf(\"#\\n\"); }");
    double expected[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        expected[row] = element(row);
        for (size_t i = 0; i < N; i++)
            expected[row] += element(row * N + i);
    }
    gpuc_tensor *y = elements(context, GPUC_SHAPE(ROWS));
    CHECK(gpuc_call(kernel, elements(context, GPUC_SHAPE(ROWS, N)), y));
    CHECK_CLOSE(y, expected, ROWS, 0);
    CHECK_THAT(occurrences(printed, "#") == ROWS, "it printed %s", printed);
    gpuc_close(context);
}
