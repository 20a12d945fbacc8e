// What a GPU.js user does around a kernel: images, added helpers, maps, random numbers, prints and long sums.
#include "tests/samples.h"

#include <string.h>

static gpuc_tensor *image_of(gpuc_shape shape, const uint8_t *bytes) {
    return gpuc_as_image(gpuc_from_host(gpu, GPUC_U8, shape, bytes));
}

TEST(only_the_gpujs_form_sees_an_image_as_pixels_from_the_bottom_up) {
    gpuc_tensor *colour = image_of(GPUC_SHAPE(2, 1, 3), (uint8_t[]){255, 0, 51, 0, 102, 255});
    gpuc_kernel *pixels = gpuc_create_kernel(gpu, "function(image) { return image[this.thread.x][0]; }");
    gpuc_set_output(pixels, 3);
    CHECK_VALUES(gpuc_call(pixels, colour), 0, 0.4, 1, 1, 1, 0, 0.2, 1, 0, 0, 0, 0);
    CHECK_VALUES(gpuc_call(pixels, image_of(GPUC_SHAPE(2, 1, 2), (uint8_t[]){51, 255, 102, 0})), 0.4, 0.4, 0.4, 0, 0.2,
                 0.2, 0.2, 1, 0, 0, 0, 0);
    CHECK_VALUES(gpuc_call(gpuc_create_kernel(gpu, "float f(float image[][][]) { return image[0][0]; }"), colour), 255,
                 0, 51);
}

TEST(a_filter_keeps_an_image_the_right_way_up_and_feeds_the_next) {
    gpuc_kernel *swap = gpuc_create_kernel(gpu, "function(image) {\n"
                                                "    const pixel = image[this.thread.y][this.thread.x];\n"
                                                "    [pixel.r, pixel.b] = [pixel.b, pixel.r];\n"
                                                "    this.color(pixel);\n"
                                                "}");
    gpuc_tensor *once = gpuc_call(swap, image_of(GPUC_SHAPE(2, 1, 4), (uint8_t[]){1, 2, 3, 4, 251, 252, 253, 254}));
    CHECK_VALUES(once, 3, 2, 1, 4, 253, 252, 251, 254);
    CHECK_VALUES(gpuc_call(swap, once), 1, 2, 3, 4, 251, 252, 253, 254);
}

TEST(helpers_of_either_form_serve_kernels_of_the_other) {
    gpuc_kernel *script = gpuc_create_kernel_with(
        gpu, "function(a) { return flip([a[0], total(a)]); }",
        GPUC_OPTIONS(gpuc_kernel_options, .functions = "float2 flip(float2 v) { return v.yx; }\n"
                                                       "int total(int a[n]) { return a[0] + a[n - 1]; }"));
    gpuc_tensor *numbers = FLOATS(1.5F, 4.5F);
    CHECK_VALUES(gpuc_call(script, numbers), 5, 1.5);
    gpuc_kernel *plain = gpuc_create_kernel_with(
        gpu, "float f(float a[]) { return ratios(a, int2(1, 2))[1]; }",
        GPUC_OPTIONS(gpuc_kernel_options, .functions = "const ratios = (a, v) => [a[0], a[1] + v[0] / v[1]];"));
    CHECK_VALUES(gpuc_call(plain, numbers), 5);
}

TEST(a_map_keeps_the_last_value_of_each_helper) {
    gpuc_kernel *kernel = gpuc_create_kernel_with(gpu,
                                                  "function span(n) { return [n, n * n]; }\n"
                                                  "function() {\n"
                                                  "    let total = 0;\n"
                                                  "    for (let i = 1; i <= this.thread.x; i++) total += span(i)[1];\n"
                                                  "    return total;\n"
                                                  "}",
                                                  GPUC_OPTIONS(gpuc_kernel_options, .map = "last=span"));
    gpuc_set_output(kernel, 3);
    gpuc_tensor *result = gpuc_call(kernel);
    CHECK_VALUES(result, 0, 1, 5);
    CHECK_VALUES(gpuc_named_output(result, "last"), 0, 0, 1, 1, 2, 4);
}

// The C form's stream is checked against the generator's definition elsewhere.
TEST(math_random_draws_the_seeded_stream) {
    static const char *const sources[] = {"float f() { return {random(), random()}; }",
                                          "function() { const draw = () => Math.random(); return [draw(), draw()]; }"};
    double drawn[2][6];
    for (int i = 0; i < 2; i++) {
        gpuc_kernel *kernel = gpuc_create_kernel(gpu, sources[i]);
        gpuc_set_output(kernel, 3);
        gpuc_set_random_seed(gpu, 7);
        CHECK_OK(gpuc_read(gpuc_call(kernel), GPUC_F64, drawn[i], 6));
    }
    for (int i = 0; i < 6; i++)
        CHECK(drawn[0][i] == drawn[1][i] && drawn[0][i] != drawn[0][(i + 1) % 6]);
}

TEST(console_log_prints_as_javascript_does) {
    const char *printed = "";
    gpuc_set_print_handler(gpu, append_printed, &printed);
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "function() {\n"
                                "    const x = this.thread.x;\n"
                                "    console.log(`at ${x}:`, x / 4, x > 0, '100% ' + [x][0], -x >>> 0, [x, 2]);\n"
                                "    return x;\n"
                                "}");
    gpuc_set_output(kernel, 2);
    CHECK_VALUES(gpuc_call(kernel), 0, 1);
    CHECK_THAT(strcmp(printed, "at 0: 0 false 100% 0 0 [0, 2]\nat 1: 0.25 true 100% 1 4294967295 [1, 2]\n") == 0,
               "it printed: %s", printed);
    gpuc_set_print_handler(gpu, NULL, NULL);
}

// ---- The weighted average, in the three ways that people write it

static const char averages[] =
    "function products(values, weights) {\n"
    "    let total = 0;\n"
    "    for (let i = 0; i < this.constants.len; i++) total += values[i] * weights[i];\n"
    "    return total;\n"
    "}\n"
    "function both(values, weights) {\n"
    "    let total = 0, weight = 0;\n"
    "    for (let i = 0; i < this.constants.len; i++) { total += values[i] * weights[i]; weight += weights[i]; }\n"
    "    return [total, weight];\n"
    "}\n"
    "function chunks(values, weights) {\n"
    "    const size = Math.ceil(this.constants.len / this.constants.threads), start = this.thread.x * size;\n"
    "    let total = 0;\n"
    "    for (let i = start; i < Math.min(start + size, this.constants.len); i++) total += values[i] * weights[i];\n"
    "    return total;\n"
    "}";

static gpuc_kernel *average_named(const char *name, gpuc_value rows) {
    gpuc_kernel *kernel = gpuc_create_kernel_with(gpu, averages, GPUC_OPTIONS(gpuc_kernel_options, .name = name));
    gpuc_set_constant(kernel, "len", rows);
    return kernel;
}

static gpuc_tensor *repeated(float number, int64_t rows) {
    return gpuc_view(gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1), &number), GPUC_SHAPE(rows), (int64_t[]){0}, 0);
}

TEST(sums_need_no_output_and_a_pair_comes_once_for_each_thread) {
    gpuc_tensor *values = FLOATS(10, 20, 30);
    gpuc_tensor *weights = FLOATS(2, 3, 5);
    CHECK_VALUES(gpuc_call(average_named("products", GPUC_VALUE(3)), values, weights), 230);
    gpuc_kernel *both = average_named("both", GPUC_VALUE(3));
    gpuc_set_output(both, 2);
    CHECK_VALUES(gpuc_call(both, values, weights), 230, 10, 230, 10);
}

// A plain float loop would stall at 2^24, and lavapipe would stop it long before.
TEST(a_pasted_sum_is_split_and_stays_accurate) {
    enum {
        ROWS = 1 << 25
    };
    gpuc_tensor *sums = gpuc_call(average_named("both", GPUC_VALUE(ROWS)), repeated(0.1F, ROWS), repeated(0.75F, ROWS));
    CHECK_CLOSE(sums, ((double[]){0.075 * ROWS, 0.75 * ROWS}), 2, 1e-5);
}

TEST(chunks_lose_no_row_where_a_float_quotient_would) {
    enum {
        ROWS = (1 << 25) + 1
    };
    int threads = gpuc_device(gpu)->max_workgroup_size;
    double *parts = test_memory((size_t)threads, sizeof *parts);
    gpuc_value lengths[] = {GPUC_VALUE(ROWS), GPUC_VALUE((double)ROWS)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        gpuc_kernel *chunks = average_named("chunks", lengths[i]);
        gpuc_set_constant(chunks, "threads", threads);
        gpuc_set_output(chunks, threads);
        CHECK_OK(gpuc_read(gpuc_call(chunks, repeated(1, ROWS), repeated(1, ROWS)), GPUC_F64, parts, (size_t)threads));
        double rows = 0;
        for (int thread = 0; thread < threads; thread++)
            rows += parts[thread];
        CHECK_THAT(rows == ROWS, "it counted %.0f rows", rows);
    }
}

// Unless it is split, this is more than lavapipe runs.
TEST(a_sum_of_whole_products_is_a_reduction) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "function(a) {\n"
                                                  "    let sum = 0;\n"
                                                  "    for (let i = 0; i < a.length; i++) {\n"
                                                  "        const cell = Math.floor(a[i]);\n"
                                                  "        if (cell + 1 > 3) sum += cell * (cell + 1);\n"
                                                  "    }\n"
                                                  "    return sum;\n"
                                                  "}");
    gpuc_tensor *numbers = gpuc_view(FLOATS(2.5F, 3.5F), GPUC_SHAPE(100000), (int64_t[]){0}, 1);
    gpuc_set_output(kernel, 1);
    CHECK_VALUES(gpuc_call(kernel, numbers), 1200000);
}
