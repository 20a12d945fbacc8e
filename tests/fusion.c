// What graphs fuse, and that it changes no answer. Expected values are worked out here in double-precision C.
#include "tests/layer_cases.h"

#include <math.h>
#include <string.h>

// ---- One graph at a time

static struct {
    gpuc_graph *graph;
    gpuc_value inputs[8];
    size_t input_count, output_count;
} traced;

static void begin(void) {
    gpuc_destroy_graph(traced.graph);
    memset(&traced, 0, sizeof traced);
    traced.graph = gpuc_trace_begin(gpu);
}

static void end(void) {
    gpuc_destroy_graph(traced.graph);
    traced.graph = NULL;
}

static known floats(gpuc_shape shape) {
    return random_known(GPUC_F32, shape, ROW_MAJOR, 0);
}

static gpuc_tensor *input(known given) {
    traced.inputs[traced.input_count] = GPUC_VALUE(given.tensor);
    return gpuc_graph_input(traced.graph, test_format("in%zu", traced.input_count++), gpuc_tensor_dtype(given.tensor),
                            given.shape);
}

static void output(gpuc_tensor *tensor) {
    CHECK_OK(gpuc_graph_output(traced.graph, test_format("out%zu", traced.output_count++), tensor));
}

static gpuc_tensor *result(size_t index) {
    return gpuc_graph_result(traced.graph, test_format("out%zu", index));
}

// Marks the last output, compiles, runs, and gives that output.
static gpuc_tensor *finish(gpuc_tensor *last) {
    output(last);
    CHECK_OK(gpuc_graph_compile(traced.graph, NULL));
    CHECK_OK(gpuc_graph_run(traced.graph, traced.inputs, traced.input_count));
    return result(traced.output_count - 1);
}

#define CHECK_LAUNCHES(count) check_launches((count), __LINE__)
static void check_launches(uint64_t count, int line) {
    const gpuc_graph_stats *stats = gpuc_get_graph_stats(traced.graph);
    char *listing = gpuc_graph_to_string(traced.graph);
    check_that(stats && stats->launches == count, __FILE__, line, "expected %d launches in\n%s", (int)count,
               listing ? listing : "nothing");
    gpuc_free(listing);
}

static known product_of(known a, known b) {
    int64_t depth = b.shape.sizes[0], columns = b.shape.sizes[1];
    known product = blank(GPUC_SHAPE((int64_t)a.count / depth, columns));
    for (int64_t i = 0; i < (int64_t)product.count; i++)
        for (int64_t k = 0; k < depth; k++)
            product.at[i] += a.at[i / columns * depth + k] * b.at[k * columns + i % columns];
    return product;
}

// ---- Consumers into stores

TEST(convolution_batch_norm_residual_and_relu_are_one_launch) {
    enum {
        DEPTH = 16,
        HEIGHT = 5,
        WIDTH = 7,
        PIXELS = HEIGHT * WIDTH
    };
    known x = floats(GPUC_SHAPE(1, HEIGHT, WIDTH, DEPTH)), w = floats(GPUC_SHAPE(DEPTH, DEPTH, 3, 3));
    known mean = floats(GPUC_SHAPE(DEPTH)), variance = random_known(GPUC_F32, GPUC_SHAPE(DEPTH), ROW_MAJOR, 30);
    known scale = floats(GPUC_SHAPE(DEPTH)), bias = floats(GPUC_SHAPE(DEPTH));
    known expected = blank(GPUC_SHAPE(1, DEPTH, HEIGHT, WIDTH));
    for (int i = 0; i < (int)expected.count; i++) {
        int filter = i / PIXELS;
        double sum = 0;
        for (int tap = 0; tap < DEPTH * 9; tap++) {
            int row = i % PIXELS / WIDTH + tap / 3 % 3 - 1, column = i % WIDTH + tap % 3 - 1;
            if (row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH)
                sum += x.at[(row * WIDTH + column) * DEPTH + tap / 9] * w.at[filter * DEPTH * 9 + tap];
        }
        sum = (sum - mean.at[filter]) / sqrt(variance.at[filter] + 1e-5) * scale.at[filter] + bias.at[filter];
        expected.at[i] = fmax(sum + x.at[i % PIXELS * DEPTH + filter], 0);
    }
    begin();
    gpuc_tensor *images = gpuc_permute(input(x), GPUC_AXES(0, 3, 1, 2));
    gpuc_tensor *y = gpuc_conv2d(images, w.tensor, GPUC_NONE, GPUC_CONV(.pad = {1, 1, 1, 1}));
    y = gpuc_batch_norm(y, mean.tensor, variance.tensor, scale.tensor, bias.tensor, 1, 1e-5);
    CHECK_AGREES(finish(gpuc_relu(gpuc_add(y, images))), GPUC_F32, expected);
    CHECK_LAUNCHES(1);
    end();
}

TEST(a_users_kernels_in_either_form_join_a_product) {
    known a = floats(GPUC_SHAPE(9, 12)), b = floats(GPUC_SHAPE(12, 20));
    gpuc_kernel *bend = gpuc_create_kernel(gpu, "float bend(float x, float slope) {"
                                                "    for (int i = 0; i < 2; i++) x = x > 0 ? x : slope * x;"
                                                "    return x; }");
    gpuc_kernel *turn = gpuc_create_kernel(
        gpu, "function(a) { return a[this.thread.x][this.thread.y] * this.constants.gain + this.thread.x; }");
    gpuc_set_output(turn, 9, 20);
    gpuc_set_constant(turn, "gain", 1.5);
    known product = product_of(a, b), expected = blank(GPUC_SHAPE(20, 9));
    for (size_t i = 0; i < expected.count; i++) {
        double element = product.at[i % 9 * 20 + i / 9];
        expected.at[i] = (element > 0 ? element : 0.25 * element) * 1.5 + (double)(i % 9);
    }
    begin();
    gpuc_tensor *y = gpuc_call(turn, gpuc_call(bend, gpuc_matmul(input(a), b.tensor, GPUC_NONE, NULL), 0.5));
    gpuc_destroy_kernel(bend);
    gpuc_destroy_kernel(turn);
    CHECK_AGREES(finish(y), GPUC_F32, expected);
    CHECK_LAUNCHES(1);
    end();
}

TEST(an_exported_gelu_joins_its_product_and_a_value_on_the_way_is_kept) {
    known a = floats(GPUC_SHAPE(2, 3, 8)), b = floats(GPUC_SHAPE(8, 17)), bias = floats(GPUC_SHAPE(17));
    known biased = product_of(a, b), expected = blank(GPUC_SHAPE(2, 3, 17));
    biased.shape = expected.shape;
    for (size_t i = 0; i < expected.count; i++) {
        biased.at[i] += bias.at[i % 17];
        expected.at[i] = biased.at[i] * (erf(biased.at[i] / sqrt(2)) + 1) * 0.5;
    }
    begin();
    gpuc_tensor *x = gpuc_add(gpuc_matmul(input(a), b.tensor, GPUC_NONE, NULL), bias.tensor);
    output(x);
    CHECK_AGREES(finish(gpuc_mul(gpuc_mul(x, gpuc_add(gpuc_erf(gpuc_div(x, sqrt(2))), 1)), 0.5)), GPUC_F32, expected);
    CHECK_AGREES(result(0), GPUC_F32, biased);
    CHECK_LAUNCHES(1);
    end();
}

TEST(a_value_that_is_not_stored_is_still_rounded_to_its_type) {
    known x = {FLOATS(2049, 300.75F, -1e6F), GPUC_SHAPE(3), NULL, 3};
    gpuc_kernel *narrow = gpuc_create_kernel(gpu, "function(x) { return x[this.thread.x]; }");
    gpuc_set_output(narrow, 3);
    gpuc_set_result_type(narrow, GPUC_F16);
    begin();
    gpuc_tensor *given = input(x);
    output(gpuc_cast(gpuc_cast(given, GPUC_U8), GPUC_F32));
    output(gpuc_cast(gpuc_cast(given, GPUC_BF16), GPUC_F32));
    CHECK_VALUES(finish(gpuc_cast(gpuc_call(narrow, given), GPUC_F32)), 2048, 300.75, -INFINITY);
    CHECK_VALUES(result(0), 255, 255, 0);
    CHECK_VALUES(result(1), 2048, 300, -999424);
    CHECK_LAUNCHES(3);
    end();
    gpuc_destroy_kernel(narrow);
}

// So many calls that differ only in an offset or a number share code, in which those are not constants.
TEST(fused_calls_that_are_alike_each_read_their_own_elements) {
    enum {
        STEPS = 6,
        LENGTH = 6
    };
    known x = floats(GPUC_SHAPE(2, 3)), w = floats(GPUC_SHAPE(3, 3)), table = floats(GPUC_SHAPE(STEPS, LENGTH));
    gpuc_kernel *add_part = gpuc_create_kernel(gpu, "float add_part(float x, float table[], float first) {"
                                                    "    return x + table[int(first) + this.thread.x]; }");
    begin();
    gpuc_tensor *state = input(x), *rows = input(table);
    for (int step = 0; step < 2 * STEPS; step++) {
        int row = step % STEPS, first = step < STEPS ? row * LENGTH : row;
        state = gpuc_reshape(gpuc_matmul(state, w.tensor, GPUC_NONE, NULL), GPUC_SHAPE(LENGTH));
        state = step < STEPS ? gpuc_add(state, gpuc_slice_axis(rows, 0, row, row + 1))
                             : gpuc_call(add_part, state, gpuc_reshape(rows, GPUC_SHAPE(-1)), (double)first);
        state = gpuc_reshape(gpuc_mul(state, 0.25), GPUC_SHAPE(2, 3));
        x = product_of(x, w);
        for (int i = 0; i < LENGTH; i++)
            x.at[i] = (x.at[i] + table.at[first + i]) * 0.25;
    }
    CHECK_AGREES(finish(state), GPUC_F32, x);
    CHECK_LAUNCHES((uint64_t)2 * STEPS);
    end();
    gpuc_destroy_kernel(add_part);
}

// ---- Producers into loads

TEST(an_exported_layer_norm_stores_only_its_statistics) {
    enum {
        ROWS = 5,
        LENGTH = 24
    };
    known x = floats(GPUC_SHAPE(ROWS, LENGTH)), gain = floats(GPUC_SHAPE(LENGTH)), expected = blank(x.shape);
    for (size_t i = 0; i < x.count; i++) {
        const double *row = x.at + i / LENGTH * LENGTH;
        double mean = 0, variance = 0;
        for (int k = 0; k < LENGTH; k++)
            mean += row[k] / LENGTH;
        for (int k = 0; k < LENGTH; k++)
            variance += (row[k] - mean) * (row[k] - mean) / LENGTH;
        expected.at[i] = (x.at[i] - mean) / sqrt(variance + 1e-5) * gain.at[i % LENGTH];
    }
    begin();
    gpuc_tensor *rows = input(x);
    gpuc_tensor *centred = gpuc_sub(rows, gpuc_mean(rows, GPUC_AXES(1), GPUC_REDUCE(.keep_dims = true)));
    gpuc_tensor *variance = gpuc_mean(gpuc_pow(centred, 2), GPUC_AXES(1), GPUC_REDUCE(.keep_dims = true));
    CHECK_AGREES(finish(gpuc_mul(gpuc_div(centred, gpuc_sqrt(gpuc_add(variance, 1e-5))), gain.tensor)), GPUC_F32,
                 expected);
    CHECK_LAUNCHES(3);
    end();
}

// The producer gives 1 for a 0, and the view ends inside it, so either mistake would show at the edges.
TEST(a_read_outside_an_inlined_producer_gives_zero) {
    known x = floats(GPUC_SHAPE(4, 21)), expected = blank(GPUC_SHAPE(4, 18));
    gpuc_kernel *beside = gpuc_create_kernel(gpu, "float beside(float a[m][n]) shape(m, n) {"
                                                  "    int y = this.thread.y, x = this.thread.x;"
                                                  "    return a[y][x - 1] + 10 * a[y + 1][x + 1]; }");
    for (size_t i = 0; i < expected.count; i++) {
        size_t row = i / 18, column = i % 18;
        expected.at[i] = (column > 0 ? x.at[row * 21 + 19 - column] + 1 : 0) +
                         (row < 3 && column < 17 ? 10 * (x.at[(row + 1) * 21 + 17 - column] + 1) : 0);
    }
    begin();
    gpuc_tensor *view = gpuc_flip(gpuc_slice_axis(gpuc_add(input(x), 1), 1, 1, 19), GPUC_AXES(1));
    CHECK_AGREES(finish(gpuc_call(beside, view)), GPUC_F32, expected);
    CHECK_LAUNCHES(1);
    end();
    gpuc_destroy_kernel(beside);
}

TEST(a_producer_is_not_repeated_for_every_column_of_a_product) {
    known a = floats(GPUC_SHAPE(32, 32)), b = floats(GPUC_SHAPE(32, 64)), squashed = blank(a.shape);
    for (size_t i = 0; i < a.count; i++)
        squashed.at[i] = tanh(a.at[i]);
    begin();
    CHECK_AGREES(finish(gpuc_matmul(gpuc_tanh(input(a)), b.tensor, GPUC_NONE, NULL)), GPUC_F32,
                 product_of(squashed, b));
    CHECK_LAUNCHES(2);
    end();
}

// ---- Effects

TEST(nothing_is_fused_across_a_write) {
    gpuc_tensor *state = FLOATS(1, 2, 3);
    gpuc_kernel *bump = gpuc_create_kernel(gpu, "void bump(out float x[n]) shape(n) { x[this.thread.x] += 100; }");
    begin();
    gpuc_graph_state(traced.graph, state);
    gpuc_tensor *before = gpuc_mul(state, 2), *changed = gpuc_neg(state);
    gpuc_call(bump, state);
    gpuc_call(bump, changed);
    CHECK_VALUES(finish(gpuc_add(gpuc_add(before, state), changed)), 202, 204, 206);
    end();
    gpuc_destroy_kernel(bump);
}

TEST(a_fault_names_its_own_line_and_thread) {
    known x = {FLOATS(1, 2, 3, 4, -5, 6), GPUC_SHAPE(6), NULL, 6};
    gpuc_kernel *root = gpuc_create_kernel(gpu, "float root(float x) {\n"
                                                "    assert(x >= 0, \"negative\");\n"
                                                "    return sqrt(x);\n"
                                                "}");
    begin();
    gpuc_tensor *turned = gpuc_transpose(gpuc_reshape(gpuc_mul(input(x), 2), GPUC_SHAPE(3, 2)), 0, 1);
    gpuc_tensor *roots = finish(gpuc_neg(gpuc_call(root, turned)));
    float read[6];
    CHECK_ERROR(gpuc_read(roots, GPUC_F32, read, 6) != GPUC_OK, GPUC_ERROR_ASSERTION,
                ":2:5: error: assertion failed: negative, in thread x = 2, y = 0\n        assert(x >= 0");
    CHECK_LAUNCHES(1);
    end();
    gpuc_destroy_kernel(root);
}

TEST(prints_keep_their_order) {
    known x = {INTS(1, 2), GPUC_SHAPE(2), NULL, 2};
    gpuc_kernel *show = gpuc_create_kernel(gpu, "int show(int x) { printf(\"%d;\", x); return 10 * x; }");
    const char *printed = "";
    gpuc_set_print_handler(gpu, append_printed, &printed);
    begin();
    CHECK_VALUES(finish(gpuc_call(show, gpuc_call(show, input(x)))), 100, 200);
    CHECK_THAT(strcmp(printed, "1;2;10;20;") == 0, "printed %s", printed);
    end();
    gpuc_set_print_handler(gpu, NULL, NULL);
    gpuc_destroy_kernel(show);
}

// The streams themselves are checked against their published values elsewhere.
TEST(random_numbers_are_those_of_the_calls_on_their_own) {
    known x = floats(GPUC_SHAPE(6, 5)), expected = blank(GPUC_SHAPE(5, 6));
    gpuc_kernel *jitter = gpuc_create_kernel(gpu, "float jitter(float x) { return x + random(); }");
    double first[30], second[30];
    gpuc_set_random_seed(gpu, 7);
    CHECK_OK(gpuc_read(gpuc_call(jitter, gpuc_zeros(gpu, GPUC_F32, expected.shape)), GPUC_F64, first, 30));
    CHECK_OK(gpuc_read(gpuc_call(jitter, gpuc_zeros(gpu, GPUC_F32, expected.shape)), GPUC_F64, second, 30));
    for (size_t i = 0; i < expected.count; i++)
        expected.at[i] = -x.at[i % 6 * 5 + i / 6] + first[i] + second[i];
    gpuc_set_random_seed(gpu, 7);
    begin();
    gpuc_tensor *turned = gpuc_transpose(gpuc_neg(input(x)), 0, 1);
    CHECK_AGREES(finish(gpuc_call(jitter, gpuc_call(jitter, turned))), GPUC_F32, expected);
    CHECK_LAUNCHES(2);
    end();
    gpuc_destroy_kernel(jitter);
}

// ---- Seeded random graphs. Each step makes a tensor of rank 3 from earlier ones, both in the trace and on the host.

static int pick(int count) {
    return (int)((unsigned)random_floats(1, 0, 1 << 20)[0] % (unsigned)count);
}

// The elements of x at these strides.
static known seen_as(gpuc_tensor *tensor, known x, const int64_t strides[3], int64_t offset) {
    known seen = blank(gpuc_tensor_shape(tensor));
    const int64_t *sizes = seen.shape.sizes;
    for (int64_t i = 0; i < (int64_t)seen.count; i++)
        seen.at[i] = x.at[offset + i / sizes[2] / sizes[1] * strides[0] + i / sizes[2] % sizes[1] * strides[1] +
                          i % sizes[2] * strides[2]];
    seen.tensor = tensor;
    return seen;
}

static known random_view(known x) {
    const int64_t *sizes = x.shape.sizes;
    int64_t strides[3] = {sizes[1] * sizes[2], sizes[2], 1};
    int axis = pick(3), other = (axis + 1 + pick(2)) % 3, kind = pick(5);
    int64_t step = strides[axis], begin = pick((int)sizes[axis]) / 2;
    if (kind == 0)
        return seen_as(gpuc_slice_axis(x.tensor, axis, begin, sizes[axis] - begin / 2), x, strides, begin * step);
    if (kind == 1) {
        strides[axis] = -step;
        return seen_as(gpuc_flip(x.tensor, GPUC_AXES(axis)), x, strides, (sizes[axis] - 1) * step);
    }
    if (kind == 2)
        return seen_as(gpuc_reshape(x.tensor, GPUC_SHAPE(sizes[2], sizes[0], sizes[1])), x,
                       (int64_t[]){sizes[0] * sizes[1], sizes[1], 1}, 0);
    if (kind == 3)
        return seen_as(gpuc_reshape(x.tensor, GPUC_SHAPE(1, sizes[0], sizes[1] * sizes[2])), x,
                       (int64_t[]){0, sizes[1] * sizes[2], 1}, 0);
    strides[axis] = strides[other];
    strides[other] = step;
    return seen_as(gpuc_transpose(x.tensor, axis, other), x, strides, 0);
}

static bool broadcasts_to(known from, known to) {
    for (int axis = 0; axis < 3; axis++)
        if (from.shape.sizes[axis] != 1 && from.shape.sizes[axis] != to.shape.sizes[axis])
            return false;
    return true;
}

static known random_pair(known a, const known *earlier, int count) {
    known b = a, made = blank(a.shape);
    for (int i = 0; i < 2 * count && b.tensor == a.tensor; i++) {
        known other = earlier[pick(count)];
        b = broadcasts_to(other, a) ? other : b;
    }
    bool subtracts = pick(2);
    for (size_t i = 0; i < made.count; i++) {
        double second = broadcast_at(b, a.shape, i);
        made.at[i] = subtracts ? a.at[i] - 0.5 * second : fmax(a.at[i], second);
    }
    made.tensor = subtracts ? gpuc_sub(a.tensor, gpuc_mul(b.tensor, 0.5)) : gpuc_maximum(a.tensor, b.tensor);
    return made;
}

static known random_work(known x, gpuc_kernel *shift) {
    int64_t length = x.shape.sizes[2];
    int kind = pick(3);
    known made = blank(GPUC_SHAPE(x.shape.sizes[0], x.shape.sizes[1], kind == 0 ? 1 : length));
    for (int64_t i = 0; i < (int64_t)x.count; i++) {
        if (kind == 0)
            made.at[i / length] += x.at[i] / (double)length;
        else
            made.at[i] = kind == 1 ? 1 / (1 + exp(-x.at[i])) : x.at[i] - (i % length > 0 ? x.at[i - 1] : 0) / 2;
    }
    made.tensor = kind == 0   ? gpuc_mean(x.tensor, GPUC_AXES(2), GPUC_REDUCE(.keep_dims = true))
                  : kind == 1 ? gpuc_sigmoid(x.tensor)
                              : gpuc_call(shift, x.tensor);
    return made;
}

static void check_random_graph(gpuc_kernel *shift) {
    enum {
        STEPS = 14
    };
    known made[STEPS] = {floats(GPUC_SHAPE(2 + pick(3), 3 + pick(4), pick(2) ? 32 : 5 + pick(16)))};
    begin();
    made[0].tensor = input(made[0]);
    for (int i = 1; i < STEPS; i++)
        made[i] = made[0];
    for (int i = 1; i < STEPS; i++) {
        known x = made[pick(4) > 0 ? i - 1 : pick(i)];
        int kind = pick(3);
        made[i] = kind == 0 ? random_view(x) : kind == 1 ? random_pair(x, made, i) : random_work(x, shift);
    }
    known also = made[STEPS / 2 + pick(STEPS / 2)];
    output(also.tensor);
    CHECK_AGREES(finish(made[STEPS - 1].tensor), GPUC_F32, made[STEPS - 1]);
    CHECK_AGREES(result(0), GPUC_F32, also);
    end();
}

TEST(seeded_random_graphs_agree_with_plain_c) {
    gpuc_kernel *shift = gpuc_create_kernel(
        gpu, "float shift(float x[...][n]) shape(..., n) { return x[this.thread.x] - x[this.thread.x - 1] / 2; }");
    for (int i = 0; i < (tests_everything() ? 120 : 4); i++)
        check_random_graph(shift);
    gpuc_destroy_kernel(shift);
}
